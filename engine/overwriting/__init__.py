"""Keeps an export or a run from overwriting a file that holds other work."""
