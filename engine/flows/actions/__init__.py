"""What each kind of action does. Every module lists its kinds in `PERFORMERS`."""
