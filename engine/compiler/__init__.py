"""Checked rules to Python code, with or without events."""
