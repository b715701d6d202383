"""Works out undeclared types from how the rules use each member.

`uses` reads the rules, `unknowns` joins up what must be the same, `guesses` and `numbers` settle what is left, and
`settling` writes the result into the scope's open facts.
"""
