"""An open file: its content, its undo history, and the edits that can be made to it."""
