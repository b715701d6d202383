"""XML documents as facts."""
