"""What Microsoft's two XML formats share: a tree with positions, edits that keep the bytes, and notes in comments."""
