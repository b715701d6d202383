"""One subpackage for each panel. A panel shows shared state and asks for edits; none knows another."""
