"""Icons, themes and samples, read with `importlib.resources`."""
