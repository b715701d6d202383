"""The rules in firing order, and the named conditions."""
