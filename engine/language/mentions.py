"""The names that an inference ruleset uses as facts."""

from collections.abc import Iterator

from engine.language.built_ins import XML_HELPER
from engine.model import syntax
from engine.model.documents import NamedCondition, Rule, RuleSet


def mentioned_facts(ruleset: RuleSet) -> list[str]:
    items: list[Rule | NamedCondition] = [*ruleset.rules, *ruleset.conditions]
    return list(dict.fromkeys(name for item in items for name in _in_item(item)))


def _in_item(item: Rule | NamedCondition) -> Iterator[str]:
    slots = item.slots if isinstance(item, Rule) else ()
    nodes = list(syntax.walk(*(node for clause in item.clauses.values() for node in clause.nodes)))
    variables = {each.name for each in slots} | {each.variable for each in nodes if isinstance(each, syntax.Aggregate)}
    yield from (each.type.name for each in slots)
    for node in nodes:
        if isinstance(node, syntax.Name) and node.name not in (*variables, XML_HELPER, "System"):
            yield node.name
        elif isinstance(node, syntax.New | syntax.Aggregate) and node.type is not None:
            yield node.type.name
