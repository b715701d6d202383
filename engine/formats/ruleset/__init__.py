"""Our own `.ruleset` files."""
