"""Probes for the values within an expression, and for what evaluating it may change."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any, assert_never

from engine.debugging import listening
from engine.debugging.mirror import APPENDED
from engine.debugging.steps import Probe, ProbeKind
from engine.debugging.trees import Code, reaches_outside, rebuilt
from engine.debugging.words import is_name
from engine.language import typed
from engine.language.checking.rulesets import CheckedRule
from engine.language.queries import MEMORY, ExpressionShapes, Key, callee_name, every_node, key_of
from engine.language.syntax.printer import Printer
from engine.language.typed import Convert, Field, Invoke, Typed
from engine.library.operators import ARITHMETIC
from engine.model import syntax
from engine.model.syntax import MarkedSpan
from engine.model.types import (
    BOOL,
    OBJECT,
    UNKNOWN,
    VOID,
    Function,
    Indexer,
    ListType,
    MapType,
    Primitive,
    Property,
)

# Library methods that leave their lists and maps alone, and that rules call often.
_ONLY_READING = ("Contains", "Get", "IndexOf", "MoveNext", "TryGet")


class ValueProber:
    """For one rule, within which it numbers the probes. They gather in `_values`."""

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

    def _probe(self, kind: ProbeKind, node: Typed, *, is_definition: bool = False) -> Probe:
        """What a term stands for goes by the term's name. Its parts, and those of a cell, have no span."""
        source, use = node.source, use_of(node)
        cell = source.span.cell if isinstance(source.span, MarkedSpan) else None
        if use and id(source) in self._term_uses and not is_definition:
            source = use
        span = None if cell or (use and source is not use) else self._printer.span(self._clause, source)
        text = self._printer.node(source) if span is None else self._printer.text(self._clause)[slice(*span)]
        words = " ".join(map(str.strip, text.splitlines()))
        return Probe(next(self._numbers), kind, words, span, is_name(node.type), column=cell[1] if cell else None)

    def _sampling(self, probe: Probe, node: Typed) -> Typed:
        return Convert(node.type, node.source, node, partial(listening.sample, probe.number, node.type))

    def _value(self, node: Typed, *, is_wanted: bool = False, is_owner: bool = False) -> Typed:
        match node:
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
        """An `out` or `ref` argument has to stay something that can be set."""
        return rebuilt(place, lambda each: through(partial(listening.touching, None), each))

    def _inside(self, node: Typed) -> Typed:
        if isinstance(node, typed.Aggregate) and node.items is None:
            return node  # the matcher answers it from its indexes

        def part(each: Typed) -> Typed:
            is_owner = each is _owner_of(node)
            is_index = isinstance(node, Invoke) and isinstance(node.callee, Indexer) and not is_owner
            found = self._value(each, is_wanted=is_index, is_owner=is_owner)
            if isinstance(node, Invoke) and _may_change(node, each):
                is_append = each is node.target and callee_name(node) == "Add"
                return through(partial(listening.touching, APPENDED if is_append else None), found)
            return found

        return self._noting_wraps(rebuilt(node, part))

    def _noting_wraps(self, node: Typed) -> Typed:
        if not (isinstance(node, typed.Operation | typed.Aggregate) and (operator := node.operator)):
            return node
        exact = ARITHMETIC.get(node.symbol if isinstance(node, typed.Operation) else "+")
        if exact is None or not operator.can_wrap:
            return node
        self._values.append(probe := self._probe("wrap", node))
        call = partial(listening.noting_wraps, probe.number, exact, operator.call)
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


def through(function: Code, node: Typed) -> Typed:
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
