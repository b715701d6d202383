"""Writes a rule's effective dates into its condition. An Else becomes a second rule, since it too has to wait."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from engine.formats.expansion.tables import as_typed
from engine.formats.markup.writing import ExportError
from engine.language.checking.rulesets import Branch, Checked, CheckedRule
from engine.language.dependencies import Readers, UsageFinder
from engine.language.desugaring import plain_syntax
from engine.language.ordering import firing_order
from engine.language.queries import calls_host, every_node
from engine.language.syntax.printer import Printer
from engine.language.typed import Aggregate, Halt, Invoke, Store, Update
from engine.model import syntax
from engine.model.documents import Clause, Rule
from engine.model.types import BOOL

# Names decide ties, so the first pair that keeps both in the rule's place is taken.
_THEN_FIRST = (("{}", "{} (else)"), ("{}", "{} #2"), ("{}", "{}  #2"))
_ELSE_FIRST = (("{} (else)", "{} (then)"), ("{} #1", "{} #2"), ("{}  #1", "{}  #2"))


def undated_rules(checked: Checked, index: int, written: list[Rule], entry: CheckedRule | None) -> list[Rule]:
    """The plain rules that were written for an item, each with its period as a test. `entry` is None if it is off."""
    period, printer = plain_syntax(checked, checked.periods[index].source), Printer(checked.ruleset)

    def dated(rule: Rule, test: Any, **changes: Any) -> Rule:
        # In inference mode no test guards another, and the order in which facts are named decides ties.
        parts = (test, period) if checked.scope.has_working_memory else (period, test)
        tests = tuple(each for part in parts for each in _conjuncts(part) if each != syntax.Literal(BOOL, True))
        condition = Clause((syntax.Logical("and", tests) if tests[1:] else tests[0],))
        return replace(rule, condition=as_typed(condition, printer), otherwise=Clause(), effective="", **changes)

    found = []
    for rule in written:
        test = plain_syntax(checked, rule.condition.nodes[0])
        if not rule.otherwise.nodes:
            found.append(dated(rule, test))
            continue
        pair = [dated(rule, test), dated(rule, syntax.Unary("not", test), then=rule.otherwise, origin=None)]
        is_then_first = entry is None or checked.scope.has_working_memory or _is_then_first(checked, entry)
        names = _names(checked, index, rule.name, _THEN_FIRST if is_then_first else _ELSE_FIRST)
        found += (replace(e, name=name) for e, name in zip(pair[:: 1 if is_then_first else -1], names, strict=True))
    return found


def _conjuncts(test: Any) -> tuple[Any, ...]:
    return test.operands if isinstance(test, syntax.Logical) and test.operator == "and" else (test,)


def _is_then_first(checked: Checked, rule: CheckedRule) -> bool:
    """Which branch can have its turn first without making the other's condition true."""
    if rule.rule.once and checked.woken_by(rule.index):
        raise ExportError("It fires at most once, but each of them could. Let it fire again, or remove its Else.")
    if any(map(calls_host, every_node([rule.condition]))):
        raise ExportError("Each of them would call the method in its If. Keep that result in a member first.")
    for is_then in (True, False):
        if not _changes_unseen(checked, rule, rule.branch(is_then)):
            return is_then
    raise ExportError("Then and Else both change what its If tests, so both could run. Set that in another rule.")


def _changes_unseen(checked: Checked, rule: CheckedRule, branch: Branch) -> bool:
    """Whether the branch, or a rule that may run straight after it, can change the condition and not wake it."""
    position = checked.agenda.index(rule)
    if branch.halts or branch.wakes >> position & 1:
        return False
    between = checked.agenda[:position] if branch.wakes & ((1 << position) - 1) else ()
    actions = [*branch.actions, *(action for each in between for action in each.actions)]
    looks_inside = any(isinstance(each, Invoke | Aggregate) for each in every_node([rule.condition]))
    if any(map(calls_host, every_node(actions))):
        return True
    if looks_inside and not all(isinstance(each, Store | Update | Halt) for each in actions):
        return True
    writes = UsageFinder().of_all(actions).writes
    return checked.ruleset.mode != "chaining" and any(map(Readers([rule.reads]).woken_by, writes))


def _names(checked: Checked, index: int, name: str, patterns: tuple[tuple[str, str], ...]) -> list[str]:
    ruleset, own = checked.ruleset, checked.ruleset.rules[index]
    others = [each for each in ruleset.rules if each is not own]
    ties = [each for each in others if each.priority == own.priority and each.active]
    place = firing_order([own, *ties], ruleset.mode).index(0)
    for names in ([each.format(name) for each in pair] for pair in patterns):
        order = firing_order([*(replace(own, name=each) for each in names), *ties], ruleset.mode)
        if order[place : place + 2] == [0, 1] and not any(each.name in names for each in others):
            return names
    raise ExportError("They cannot be named so that they keep its place among equal priorities. Give it its own.")
