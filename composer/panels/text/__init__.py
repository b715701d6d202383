"""The document as .ruleset text."""
