"""Rule text: its tokens, its parser, its printer and its colours."""
