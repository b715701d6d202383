"""Finds commands and rules by name."""
