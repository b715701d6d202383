"""The file formats of rules: their registry, opening and saving, and a package for each."""
