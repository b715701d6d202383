"""The names that an inference ruleset uses as facts."""

from collections.abc import Iterator

from engine.language.built_ins import XML_HELPER
from engine.language.cell_values import unlike_cells
from engine.language.cells import operands_in, parse_heading
from engine.language.terms import Terms
from engine.model import syntax
from engine.model.documents import NamedCondition, Rule, RuleSet, Term, clause_nodes
from engine.model.tables import DecisionTable


def mentioned_facts(ruleset: RuleSet, terms: Terms) -> list[str]:
    items: list[Rule | NamedCondition | Term] = [*ruleset.rules, *ruleset.conditions, *ruleset.terms]
    return list(dict.fromkeys(name for item in items for name in _in_item(terms.expanded(item), terms)))


def _in_item(item: Rule | NamedCondition | Term, terms: Terms) -> Iterator[str]:
    slots = item.slots if isinstance(item, Rule) else ()
    variables = {each.name for each in (item.parameters if isinstance(item, Term) else slots)}
    roots = clause_nodes(item)
    if isinstance(item, Rule) and item.table:
        roots += (terms.expression(each, variables) for each in _in_table(item.table))
    nodes = list(syntax.walk(*roots))
    variables |= {each.variable for each in nodes if isinstance(each, syntax.Aggregate)}
    yield from (each.type.name for each in slots)
    for node in nodes:
        if isinstance(node, syntax.Name) and node.name not in (*variables, XML_HELPER, "System"):
            yield node.name
        elif isinstance(node, syntax.New | syntax.Aggregate) and node.type is not None:
            yield node.type.name


def _in_table(table: DecisionTable) -> Iterator[syntax.Expression]:
    """A name that is alone in a cell is an enum's value, or text that lacks its quotes."""
    for column, cells in zip(table.columns, table.cells_by_column, strict=True):
        yield parse_heading(column.text)
        for text in unlike_cells(cells):
            yield from (each for _, each in operands_in(text, column.part) if not isinstance(each, syntax.Name))
