"""The page that shows while no file is open."""
