"""The main window: its table of commands, its bars, and the arrangement of its panels."""
