"""The tables of members, by subject. `engine.library.signatures` explains their notation."""
