"""Writes a formula out as a plain rule."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from engine.formats.expansion.tables import as_typed
from engine.language.checking.rulesets import Checked, CheckedRule
from engine.language.dependencies import UsageFinder
from engine.language.desugaring import plain_syntax
from engine.language.syntax.printer import Printer
from engine.language.typed import Store, Typed
from engine.model import syntax
from engine.model.documents import Clause, Rule
from engine.model.types import BOOL


def plain_rule(checked: Checked, formula: Rule, entry: CheckedRule | None) -> Rule:
    """WF wakes a rule only through its condition. So that is `true or A == A or …`, which names all that is read.

    Nothing after the `true` is worked out, and so it cannot fail. `entry` is None for a formula that is switched off.
    """
    rule = replace(formula, is_formula=False)
    if entry is None or checked.ruleset.mode not in ("chaining", "explicit"):
        return rule
    usage, tests, named = UsageFinder(), list[Any](), set[str]()

    def reads_in(node: Typed) -> Iterator[Typed]:
        """The parts that read something of their own: members, and calls that depend on them."""
        parts = [node.value] if isinstance(node, Store) else [*node.parts()]
        if not {*usage.of(node).reads} <= {*usage.of_all(parts).reads} and not isinstance(node, Store):
            yield node
        else:
            for each in parts:
                yield from reads_in(each)

    for node in (each for action in entry.then.actions for each in reads_in(action)):
        if not named.issuperset(reads := usage.of(node).reads):
            named.update(reads)
            value = plain_syntax(checked, node.source)
            tests.append(syntax.Binary("==", value, value))
    condition = Clause((syntax.Logical("or", (syntax.Literal(BOOL, True), *tests)),))
    return replace(rule, condition=as_typed(condition, Printer(checked.ruleset))) if tests else rule
