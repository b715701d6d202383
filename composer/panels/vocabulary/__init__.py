"""The definitions of a vocabulary."""
