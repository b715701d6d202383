"""Open files, their rulesets, and the members of the facts."""
