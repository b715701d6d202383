"""Open rules and flows: their content, their undo history, their files, and the edits that can be made to them."""
