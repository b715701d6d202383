"""A decision table to compare and merge."""

from engine.model.documents import Clause, Document, Rule, RuleSet
from engine.model.tables import Column, DecisionTable


def table(*rows, columns=("if Total", "then Rate")):
    cells = tuple(tuple(cell.strip() for cell in row.split("|")) for row in rows)
    found = DecisionTable(tuple(Column(*each.split()) for each in columns), cells)
    return Document((RuleSet("Test", (Rule("T", Clause(), table=found),)),))
