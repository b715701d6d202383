"""Adds nodes to checked rules that report the values of clauses, and what each action touches."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import count
from typing import Any, assert_never

from engine.background import paced
from engine.compiler.inference.network import slots_used
from engine.debugging.changes import is_name
from engine.debugging.recording import listener
from engine.debugging.recording.change_tracker import APPENDED
from engine.debugging.recording.listener import with_row_notes
from engine.debugging.rewriting import (
    Implementation,
    python_call,
    reaches_outside,
    rebuilt,
    redirecting,
    rewritten,
)
from engine.debugging.timeline import Probe, ProbeKind, RuleProbes
from engine.language import typed
from engine.language.checking.rulesets import Checked, CheckedRule
from engine.language.queries import (
    MEMORY,
    ExpressionShapes,
    Key,
    call_name,
    callee_name,
    every_node,
    format_of_value,
    is_logical,
    is_new,
    key_of,
    member_chain,
)
from engine.language.syntax.printer import Printer, ShownPrinter
from engine.language.typed import Actions, AnyHit, ApplyRows, ColumnActions, Convert, Field, Invoke, RowsPassing, Typed
from engine.library.operators import ARITHMETIC
from engine.library.xpaths import readable_xpath
from engine.model import syntax
from engine.model.documents import Clause
from engine.model.process import collector_paused
from engine.model.syntax import MarkedSpan
from engine.model.types import BOOL, OBJECT, UNKNOWN, VOID, Function, Indexer, ListType, MapType, Primitive, Property
from engine.runtime import members

# Library methods that leave their lists and maps alone, and that rules call often.
_ONLY_READING = ("Contains", "Get", "IndexOf", "MoveNext", "TryGet")


@lru_cache(maxsize=4)
@collector_paused()
def probed(checked: Checked) -> tuple[Checked, dict[int, RuleProbes]]:
    """The rules to compile in place of these, and each one's probes by its index."""

    def logged(call: Invoke, code: Implementation) -> Implementation:
        found = members.late_bound(code, checked.scope.schema)
        return partial(listener.calling, call_name(call), call.target is not None, call.callee.is_host, found)

    printer, shapes = ShownPrinter(checked.ruleset), ExpressionShapes()
    agenda, probes = [], {}
    for old in paced(rewritten(checked, redirecting(logged)).agenda):
        prober = Prober(printer, shapes, old)
        assert old.condition is not None
        condition, probe = old.condition, None
        if not checked.scope.has_working_memory:
            condition, probe = prober.condition(condition)
        then, after_then = prober.actions(old.rule.then, old.then.actions)
        otherwise, after_else = prober.actions(old.rule.otherwise, old.otherwise.actions)
        branches = {"then": replace(old.then, actions=then), "otherwise": replace(old.otherwise, actions=otherwise)}
        agenda.append(replace(old, condition=condition, **branches))  # type: ignore[arg-type]
        for_else, for_then = (tuple(each.number for each in slots_used(shapes, old, e)) for e in (False, True))
        probes[old.index] = RuleProbes(probe, after_then, after_else, (for_else, for_then))
    return replace(checked, agenda=tuple(agenda)), probes


class Prober:
    """Makes and numbers the probes of one rule. Those for values gather in `_values`."""

    def __init__(self, printer: Printer, shapes: ExpressionShapes, rule: CheckedRule, item: Key | None = None) -> None:
        """What hangs on the variable of an aggregate is sampled only if that is `item`."""
        self._item = item
        self._printer = printer
        self._shapes = shapes
        self._rule = rule
        self._numbers = count()
        self._sampled: dict[Typed, int] = {}
        self._values: list[Probe] = []
        self._clause = rule.rule.condition
        self._term_uses = _term_uses(rule.nodes)

    def named(self, node: Typed) -> Probe:
        """The words and the path of a part of the condition, which is not sampled."""
        return replace(self._probe("value", node), path=self._path(node, is_owner=True))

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
                ending = python_call(VOID, action, listener.ending_action)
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
                sampled, inner = self.condition(each)
                probe.parts += (inner,)
                return sampled

            return self._sampling(probe, rebuilt(node, part)), probe
        probe, self._values = self._probe("test", node, is_definition=is_definition), []
        inner = self._compared(node)
        probe.values = tuple(self._values)
        return self._sampling(probe, inner), probe

    def _compared(self, node: Typed) -> Typed:
        """Samples both sides of a comparison, even where they are worked out."""
        if isinstance(node, typed.Not):
            return rebuilt(node, self._compared)
        if isinstance(node, typed.Operation):
            return rebuilt(node, lambda side: self._value(side, is_wanted=True))
        return self._value(node)

    def _action(self, node: Typed, probe: Probe) -> Typed:
        if isinstance(node, ColumnActions):
            return rebuilt(node, lambda each: self._action(each, probe))
        if isinstance(node, typed.RunOther):
            return rebuilt(node, lambda each: _through(listener.touching_all, each))
        if not isinstance(node, typed.Store):
            return self._inside(node)
        target: Any = self._inside(node.target)
        probe.target = old = self._probe("value", node.target)
        old.path, probe.is_name, probe.shown = self._path(node.target), old.is_name, old.shown
        value = self._sampling(probe, self._value(node.value))
        if isinstance(target, Field):
            owner = _through(partial(listener.storing, old.number, target.member), target.owner)
            chain = member_chain(target.owner)
            # The matcher has to see whose member is written, so such an owner is looked at on the side.
            if chain is not None and not any(each.member.is_computed for each in chain[1]):
                value = python_call(value.type, value, listener.second, owner, value)
            else:
                target = replace(target, owner=owner)
        elif isinstance(target.callee, Indexer) and target.callee.set and not target.callee.is_host:
            store = partial(listener.storing_item, old.number, target.type, target.callee.set)
            target = replace(target, callee=replace(target.callee, set=store))
        return replace(node, target=target, value=value)

    def _probe(self, kind: ProbeKind, node: Typed, *, is_definition: bool = False) -> Probe:
        """A new probe. What a term stands for goes by its name; its parts, and those of a cell, have no span."""
        source, use = node.source, use_of(node)
        cell = source.span.cell if isinstance(source.span, MarkedSpan) else None
        if use and id(source) in self._term_uses and not is_definition:
            source = use
        span = None if cell or (use and source is not use) else self._printer.span(self._clause, source)
        text = self._printer.node(source) if span is None else self._printer.text(self._clause)[slice(*span)]
        text = self._printer.node(source) if "\n" in text and self._clause.text is None else text
        words = readable_xpath(" ".join(map(str.strip, text.splitlines())))
        column, shown = cell[1] if cell else None, format_of_value(node)
        return Probe(next(self._numbers), kind, words, span, is_name(node.type), column=column, shown=shown)

    def _sampling(self, probe: Probe, node: Typed) -> Typed:
        return Convert(node.type, node.source, node, partial(listener.sample, probe.number, node.type))

    def _value(self, node: Typed, *, is_wanted: bool = False, is_owner: bool = False) -> Typed:
        match node:
            case Invoke(callee=typed.DefinedFunction()) | typed.Conditional():
                is_wanted = is_wanted or isinstance(node.source, syntax.Call)
            case Field() | Invoke():
                is_wanted = is_wanted or (_owner_of(node) is not None and not is_owner) or reaches_outside(node)
            case typed.Variable() if key_of(node) == self._item and not is_owner:
                is_wanted = True
            case typed.Constant() | typed.Root() | typed.Variable() | typed.Static():
                return node
            case Convert() | typed.Admit() if is_owner:
                return rebuilt(node, partial(self._value, is_owner=True))
            case typed.Reference():
                return rebuilt(node, self._value if node.direction == "in" else self._passed)
            case typed.Aggregate():
                is_wanted = True
            case (
                typed.Operation()
                | typed.Convert()
                | typed.Admit()
                | typed.Logical()
                | typed.Not()
                | typed.ArrayOf()
                | typed.Blank()
                | typed.Build()
                | typed.Try()
                | typed.AnyHit()
                | typed.Hits()
                | typed.RowsPassing()
                | typed.CellValue()
                | typed.Store()
                | typed.Update()
                | typed.Halt()
                | typed.Control()
                | typed.RunOther()
                | typed.ApplyRows()
                | typed.ColumnActions()
            ):
                pass  # worth a probe only where the caller wants one, or it stands for a term
            case _:
                assert_never(node)
        is_wanted = is_wanted or (id(node.source) in self._term_uses and node.type is not BOOL and not is_owner)
        if not is_wanted or node.type is VOID or needs_item(self._shapes.keys(node) - {self._item}):
            return self._inside(node)
        self._values.append(probe := self._probe("value", node))
        if isinstance(node, typed.Variable):  # whose source is the whole aggregate
            probe.text = node.name
        inner = self._inside(node)
        probe.path, self._sampled[node] = self._path(node), probe.number
        return self._sampling(probe, inner)

    def _passed(self, place: Typed) -> Typed:
        """Notes a change to an `out` or `ref` argument, which has to stay something that can be set."""
        return rebuilt(place, lambda each: _through(partial(listener.touching, None), each))

    def _inside(self, node: Typed) -> Typed:
        if isinstance(node, typed.Aggregate) and node.items is None:
            return node  # the matcher answers it from its indexes

        def part(each: Typed) -> Typed:
            is_owner = each is _owner_of(node)
            is_index = isinstance(node, Invoke) and isinstance(node.callee, Indexer) and not is_owner
            is_choice = isinstance(node, typed.Conditional) and each is node.test
            found = self._value(each, is_wanted=is_index or is_choice, is_owner=is_owner)
            if isinstance(node, Invoke) and _may_change(node, each):
                is_append = each is node.target and callee_name(node) == "Add"
                return _through(partial(listener.touching, APPENDED if is_append else None), found)
            return found

        return self._noting_wraps(rebuilt(node, part))

    def _noting_wraps(self, node: Typed) -> Typed:
        if not (isinstance(node, typed.Operation | typed.Aggregate) and (operator := node.operator)):
            return node
        exact = ARITHMETIC.get(node.symbol if isinstance(node, typed.Operation) else "+")
        if exact is None or not operator.can_wrap:
            return node
        self._values.append(probe := self._probe("wrap", node))
        call = partial(listener.noting_wraps, probe.number, exact, operator.call)
        return replace(node, operator=replace(operator, call=call))

    def _path(self, node: Typed, *, is_owner: bool = False) -> tuple[Any, ...] | None:
        """Where in the facts a value is read. `Lines.Count` reads `Lines`."""
        if isinstance(node, typed.Root):
            return ()
        if isinstance(node, typed.Variable):
            return (("slot", key_of(node)),) if node.is_slot or key_of(node) == self._item else None
        if isinstance(node, Convert | typed.Admit):
            return self._path(node.operand, is_owner=is_owner)
        owner = _owner_of(node)
        if owner is None or (path := self._path(owner, is_owner=True)) is None:
            return None
        if isinstance(node, Field):
            return (*path, node.member.name)
        if isinstance(node, Invoke) and isinstance(node.callee, Indexer) and len(node.arguments) == 1:
            (key,) = node.arguments
            if isinstance(key, typed.Constant) or key in self._sampled:
                return (*path, key.value if isinstance(key, typed.Constant) else ("probe", self._sampled[key]))
        return None if is_owner else path


def needs_item(keys: Iterable[Key]) -> bool:
    """Whether one of them is the variable of an aggregate."""
    return any(MEMORY < key < 0 for key in keys)


def use_of(node: Typed) -> syntax.TermUse | None:
    """The term in the author's text that the node comes from."""
    return node.source.span.use if isinstance(node.source.span, MarkedSpan) else None


def _term_uses(roots: Sequence[Typed]) -> set[int]:
    """The ids of the sources of those nodes that stand for a whole term."""
    outermost = [each for each in roots if use_of(each)]
    for node in every_node(roots):
        outermost += [each for each in node.parts() if use_of(each) not in (None, use_of(node))]
    return {id(each.source) for each in outermost if not isinstance(each, typed.Variable)}


def _through(function: Implementation, node: Typed) -> Typed:
    return Convert(node.type, node.source, node, function)


def _owner_of(node: Typed) -> Typed | None:
    """What a member, a property or an item is read from."""
    if isinstance(node, Invoke) and isinstance(node.callee, Property | Indexer):
        return node.target
    return node.owner if isinstance(node, Field) else None


def _may_change(call: Invoke, part: Typed) -> bool:
    if not isinstance(call.callee, Function) or call.callee.is_host or call.callee.name.startswith(_ONLY_READING):
        return False
    is_container = isinstance(part.type, ListType | MapType) or part.type in (OBJECT, UNKNOWN)
    is_node = bool(getattr(part.type, "selector", ""))  # which XmlHelper adds to
    is_query = call.type is not BOOL and call.type is not VOID and isinstance(call.type, Primitive)
    is_open_to_change = part is call.target or (call.target is None and not is_query)
    return (is_container or is_node) and is_open_to_change and not isinstance(part, typed.Reference)
