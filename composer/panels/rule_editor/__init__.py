"""The editor of the selected rule, named condition or decision table."""
