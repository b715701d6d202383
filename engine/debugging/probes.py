"""Adds nodes to checked rules that report the values of clauses, and what each action touches."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

from engine.debugging import listening
from engine.debugging.row_notes import with_row_notes
from engine.debugging.steps import Probe, ProbeKind, RuleProbes
from engine.debugging.trees import Code, call_name, python_call, rebuilt, redirecting, rewritten
from engine.debugging.value_probes import ValueProber, through, use_of
from engine.language import typed
from engine.language.checking.rulesets import Checked, CheckedRule
from engine.language.queries import ExpressionShapes, is_logical, is_new, member_chain
from engine.language.syntax.printer import Printer
from engine.language.typed import Actions, AnyHit, ApplyRows, ColumnActions, Field, Invoke, RowsPassing, Typed
from engine.model.documents import Clause
from engine.model.process import collector_paused
from engine.model.types import (
    VOID,
    Indexer,
)
from engine.runtime import late


@lru_cache(maxsize=4)
@collector_paused()
def probed(checked: Checked) -> tuple[Checked, dict[int, RuleProbes]]:
    """The rules to compile in place of these, and each one's probes by its index."""

    def logged(call: Invoke, code: Code) -> Code:
        found = late.bound(code, checked.scope.schema)
        return partial(listening.calling, call_name(call), call.target is not None, call.callee.is_host, found)

    printer, shapes = Printer(checked.ruleset), ExpressionShapes()
    agenda, probes = [], {}
    for old in rewritten(checked, redirecting(logged)).agenda:
        prober = Prober(printer, shapes, old)
        assert old.condition is not None
        condition, probe = old.condition, None
        if not checked.scope.has_working_memory:
            condition, probe = prober.condition(condition)
        then, after_then = prober.actions(old.rule.then, old.then.actions)
        otherwise, after_else = prober.actions(old.rule.otherwise, old.otherwise.actions)
        branches = {"then": replace(old.then, actions=then), "otherwise": replace(old.otherwise, actions=otherwise)}
        agenda.append(replace(old, condition=condition, **branches))  # type: ignore[arg-type]
        slots = slots_used(shapes, old, False), slots_used(shapes, old, True)
        probes[old.index] = RuleProbes(probe, after_then, after_else, slots)
    return replace(checked, agenda=tuple(agenda)), probes


def slots_used(shapes: ExpressionShapes, rule: CheckedRule, result: bool) -> tuple[int, ...]:
    if not rule.slots or rule.condition is None:
        return ()
    used = frozenset().union(*map(shapes.keys, (rule.condition, *rule.branch(result).actions)))
    return tuple(each.number for each in rule.slots if each.number in used or each.number < len(rule.rule.slots))


class Prober(ValueProber):
    """Probes for the clauses and the actions of one rule."""

    def condition(self, node: Typed) -> tuple[Typed, Probe]:
        self._clause = self._rule.rule.condition
        return self._table(node) if isinstance(node, AnyHit) else self._test(node)

    def actions(self, clause: Clause, actions: Actions) -> tuple[Actions, tuple[Probe, ...]]:
        self._clause = clause
        if actions and isinstance(table := actions[0], ApplyRows):
            columns, probes = self._acting(table.columns)
            return (with_row_notes(table, self._rule.index, columns),), probes
        return self._acting(sorted(actions, key=lambda each: isinstance(each, typed.Control)))

    def _acting(self, actions: Sequence[Typed]) -> tuple[Actions, tuple[Probe, ...]]:
        nodes: list[Typed] = []
        probes = []
        for action in actions:
            self._values = []
            probes.append(probe := self._probe("action", action))
            if use_of(action) and probe.column is None:
                probe.meaning = self._printer.node(action.source)
            if isinstance(action, typed.Control):
                probe.control = "assert new" if is_new(action.fact) else action.kind
                nodes.append(rebuilt(action, lambda fact: rebuilt(fact, self._value) if is_new(fact) else fact))
            elif isinstance(action, typed.Halt):
                nodes.append(action)
            else:
                ending = python_call(VOID, action, listening.ending_action)
                nodes += [self._action(action, probe), ending]
            probe.values = tuple(self._values)
        return tuple(nodes), tuple(probes)

    def _table(self, node: AnyHit) -> tuple[Typed, Probe]:
        probe, self._values = self._probe("table", node), []
        probe.text = "a row fits"

        def part(each: Typed) -> Typed:
            if not isinstance(each, RowsPassing):
                return self._inside(each)
            first = len(self._values)
            sampled = rebuilt(each, lambda heading: self._value(heading, is_wanted=True))
            for column in self._values[first : first + 1]:
                column.kind = "column"
            return sampled

        inner = rebuilt(node, lambda hits: rebuilt(hits, part))
        probe.values = tuple(self._values)
        return self._sampling(probe, inner), probe

    def _test(self, node: Typed, *, is_definition: bool = False) -> tuple[Typed, Probe]:
        if id(node.source) in self._term_uses and not is_definition:
            probe = self._probe("term", node)
            inner, definition = self._test(node, is_definition=True)
            probe.parts = (definition,)
            return self._sampling(probe, inner), probe
        if is_logical(node):
            kind: ProbeKind = "not" if not isinstance(node, typed.Logical) else "and" if node.is_and else "or"
            probe = self._probe(kind, node, is_definition=is_definition)

            def part(each: Typed) -> Typed:
                sampled, inner = self._test(each)
                probe.parts += (inner,)
                return sampled

            return self._sampling(probe, rebuilt(node, part)), probe
        probe, self._values = self._probe("test", node, is_definition=is_definition), []
        inner = self._compared(node)
        probe.values = tuple(self._values)
        return self._sampling(probe, inner), probe

    def _compared(self, node: Typed) -> Typed:
        """Both sides of a comparison are worth showing, even where they are worked out."""
        if isinstance(node, typed.Not):
            return rebuilt(node, self._compared)
        if isinstance(node, typed.Operation):
            return rebuilt(node, lambda side: self._value(side, is_wanted=True))
        return self._value(node)

    def _action(self, node: Typed, probe: Probe) -> Typed:
        if isinstance(node, ColumnActions):
            return rebuilt(node, lambda each: self._action(each, probe))
        if isinstance(node, typed.RunOther):
            return rebuilt(node, lambda each: through(listening.touching_all, each))
        if not isinstance(node, typed.Store):
            return self._inside(node)
        target: Any = self._inside(node.target)
        probe.target = old = self._probe("value", node.target)
        old.path, probe.is_name = self._path(node.target), old.is_name
        value = self._sampling(probe, self._value(node.value))
        if isinstance(target, Field):
            owner = through(partial(listening.storing, old.number, target.member), target.owner)
            chain = member_chain(target.owner)
            # The matcher has to see whose member is written, so such an owner is looked at on the side.
            if chain is not None and not any(each.member.is_computed for each in chain[1]):
                value = python_call(value.type, value, listening.second, owner, value)
            else:
                target = replace(target, owner=owner)
        elif isinstance(target.callee, Indexer) and target.callee.set and not target.callee.is_host:
            store = partial(listening.storing_item, old.number, target.type, target.callee.set)
            target = replace(target, callee=replace(target.callee, set=store))
        return replace(node, target=target, value=value)
