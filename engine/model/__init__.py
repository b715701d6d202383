"""The immutable model: documents, rules, tables and their settings, syntax trees, types and errors."""
