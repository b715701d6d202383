"""Type inference: works out undeclared types from how the rules use each member. "Inference" here names a mode.

`constraints` reads the rules, `unification` joins up what must be the same, and `solver` settles what is left and
writes the result into the scope's open facts.
"""
