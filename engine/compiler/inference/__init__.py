"""Compiles rules that run on a working memory.

An *alpha memory* holds the facts that pass a slot's own tests; rules with the same tests share one. A change to a fact
only adds or drops entries there. Joins run when a rule's turn comes, unless running them late could be noticed. Each
match is found once, from the youngest of its entries, so nothing has to remember what has fired.
"""
