"""General building blocks, which know nothing of any panel, and the theme."""
