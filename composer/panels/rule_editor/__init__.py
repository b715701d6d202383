"""The selected rule or named condition."""
