"""Workflow Foundation's `.rules` files."""
