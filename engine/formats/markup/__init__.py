"""What the XML formats share: a tree that keeps every byte, edits to it, and notes in comments."""
