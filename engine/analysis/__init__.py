"""Analysis of rules: comparing and merging versions, the impact of a change, the rule graph and the solver's checks."""
