"""What the checker found."""
