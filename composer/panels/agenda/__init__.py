"""The rules that wait to be evaluated."""
