"""One module or package for each panel. A panel shows shared state and asks for edits; none imports another."""
