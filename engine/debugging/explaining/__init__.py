"""Answers questions about a recorded run, without running it again."""
