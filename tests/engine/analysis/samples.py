"""A decision table to compare and merge."""

from engine.model.documents import Clause, Document, Rule, RuleSet
from engine.model.tables import Column, DecisionTable


def table(*rows, columns=("if Total", "then Rate")):
    cells = tuple(tuple(cell.strip() for cell in row.split("|")) for row in rows)
    found = DecisionTable(tuple(Column(*each.split()) for each in columns), cells)
    return Document((RuleSet("Test", (Rule("T", Clause(), table=found),)),))


# Its rule has no Else, and so leaves Bonus without a value.
PAY = """format 2

ruleset "Pay"
    mode sequential
    this Pay

fact Pay
    Years: int
    Bonus: decimal
    Total: decimal

rule "Loyalty"
    priority 1
    if Years >= 5
    then Bonus = 75

formula Total = 900 + Bonus
"""
