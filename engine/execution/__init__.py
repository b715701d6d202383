"""Loads rules and runs them."""
