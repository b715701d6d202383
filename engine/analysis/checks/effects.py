"""What each rule reads and sets, and which rules can be true together. Sets of rules are bit masks of positions."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property, reduce
from operator import or_
from typing import Any

from engine.background import paced
from engine.language.cells import CellTest, Comparison
from engine.language.checking import Checked, CheckedRule
from engine.language.dependencies import UsageFinder, path_of
from engine.language.queries import callee_name, calls_host, conjuncts, every_node, find_all
from engine.language.table_index import ColumnIndex
from engine.language.typed import (
    Build,
    CheckedColumn,
    Constant,
    Control,
    Field,
    Invoke,
    Operation,
    RunOther,
    Store,
    Typed,
)
from engine.model import syntax
from engine.model.types import DECIMAL, STRING, WHOLE_NUMBERS, EnumType, FactMember, ListType, Type

ADDS = object()


@dataclass(slots=True)
class Effect:
    """`sets` has for each path the constant that is stored, or `ADDS` for a running total, or else the store itself."""

    nodes: list[Typed]
    tests: set[str]
    uses: set[str] = field(default_factory=set)  # in its actions, running totals aside
    sets: dict[str, object] = field(default_factory=dict)
    slots: set[Type] = field(default_factory=set)
    retracts: set[Type] = field(default_factory=set)
    halts: bool = False
    calls_out: bool = False

    @property
    def reads(self) -> set[str]:
        return self.tests | self.uses


class Effects:
    def __init__(self, checked: Checked) -> None:
        self._agenda = checked.agenda
        self._usage = UsageFinder()
        self.set_members: set[FactMember] = set()
        self.of = [self._effect(each) for each in paced(checked.agenda)]
        self.setters: dict[str, int] = defaultdict(int)
        self.readers: dict[str, int] = defaultdict(int)
        for position, effect in enumerate(self.of):
            for masks, paths in ((self.setters, effect.sets), (self.readers, effect.reads)):
                for path in paths:
                    masks[path] |= 1 << position
        stores = [(node, each) for each in self.of for node in each.nodes if isinstance(node, Store)]
        # Members that some rule works out from others, or that rules only ever add to.
        self.results = self.set_members - {_member(node) for node, effect in stores if not _adds_blindly(node, effect)}
        self.results.update(filter(None, (_member(node) for node, effect in stores if _is_worked_out(node, effect))))
        self.halting = sum(each.halts << position for position, each in enumerate(self.of))
        self.calling_out = sum(each.calls_out << position for position, each in enumerate(self.of))

    def _effect(self, rule: CheckedRule) -> Effect:
        nodes = [*every_node(rule.nodes)]
        effect = Effect(
            nodes,
            {*rule.reads},
            slots={each.type for each in rule.slots},
            halts=rule.then.halts or rule.otherwise.halts,
        )
        for node in nodes:
            effect.calls_out |= isinstance(node, RunOther) or calls_host(node)
            effect.halts |= isinstance(node, Control) and node.kind.startswith(("halt", "clear"))
            if isinstance(node, Control) and node.kind.startswith("retract") and node.fact:
                effect.retracts.add(node.fact.type)
            if isinstance(node, Store) and isinstance(node.target, Field) and (path := path_of(node.target)):
                self.set_members.add(node.target.member)
                stored = _stored(node, path)
                effect.sets[path] = stored if effect.sets.get(path, stored) == stored else node
        for action in rule.actions:
            is_total = isinstance(action, Store) and effect.sets.get(path_of(action.target) or "") is ADDS
            action = action.fact if isinstance(action, Control) and isinstance(action.fact, Build) else action
            effect.uses.update(
                self._usage.of([*action.value.parts()][1] if is_total and isinstance(action, Store) else action).reads
            )
        return effect

    def changes_memory(self, rule: CheckedRule) -> bool:
        return any(isinstance(each, Control) and each.kind != "update" for each in rule.actions)

    def setting(self, paths: Any) -> int:
        return reduce(or_, (self.setters.get(each, 0) for each in paths), 0)

    def reading(self, paths: Any) -> int:
        return reduce(or_, (self.readers.get(each, 0) for each in paths), 0)

    def compatible_with(self, position: int) -> int:
        """Leaves out rules that test a member, which neither sets, for other values. The tests make a table."""
        found = (1 << len(self._agenda)) - 1
        for path, test in self._limits[position].items():
            if path not in self.of[position].sets:
                if (key := (path, test)) not in self._met:
                    self._met[key] = self._indexes[path].rows_meeting(test) | self.setters.get(path, 0)
                found &= self._met[key]
        return found

    @cached_property
    def _met(self) -> dict[tuple[str, CellTest[Any]], int]:
        return {}

    @cached_property
    def _limits(self) -> list[dict[str, CellTest[Any]]]:
        return [{} if each.otherwise.actions else _limits_of(each) for each in paced(self._agenda)]

    @cached_property
    def _indexes(self) -> dict[str, ColumnIndex]:
        indexes = {}
        for path in paced({path for each in self._limits for path in each}):
            cells = tuple(str(each.get(path, "")) for each in self._limits)
            tests = {cell: each[path] for cell, each in zip(cells, self._limits, strict=True) if cell}
            indexes[path] = ColumnIndex(CheckedColumn("if", cells, syntax.Name(path), constants=tests))
        return indexes


def changed_by(node: Typed) -> Typed | None:
    """The member that a node sets, or the list that it adds to."""
    if isinstance(node, Store) and isinstance(node.target, Field):
        return node.target
    target = node.target if isinstance(node, Invoke) and callee_name(node) == "Add" else None
    return target if target and isinstance(target.type, ListType) else None


def _member(node: Store) -> FactMember | None:
    return node.target.member if isinstance(node.target, Field) else None


def _is_worked_out(node: Store, effect: Effect) -> bool:
    is_constant = not any(find_all(Field, [node.value]))
    return (
        not is_constant
        and path_of(node.target) not in effect.reads
        and effect.sets.get(path_of(node.target) or "") is not ADDS
    )


def _adds_blindly(node: Store, effect: Effect) -> bool:
    path = path_of(node.target) or ""
    return effect.sets.get(path) is ADDS and getattr(node.value, "symbol", "") == "+" and path not in effect.tests


def _stored(node: Store, path: str) -> object:
    value = node.value
    if isinstance(value, Constant):
        return value.value
    is_sum = isinstance(value, Operation) and value.symbol in "+-" and path_of(value.left) == path
    return ADDS if is_sum else node


def _limits_of(rule: CheckedRule) -> dict[str, CellTest[Any]]:
    limits: dict[str, list[Comparison[Any]]] = defaultdict(list)
    for test in conjuncts(rule.condition) if rule.condition else ():
        match test:
            case Operation(symbol=symbol, left=Field() as left, right=Constant(value=value)) if value is not None:
                is_named = symbol == "==" and (left.type is STRING or isinstance(left.type, EnumType))
                is_number = left.type is DECIMAL or left.type in WHOLE_NUMBERS
                if (is_named or is_number) and (path := path_of(left)) and len(rule.slots) < 2:
                    limits[path].append(Comparison(symbol, value))  # type: ignore[arg-type]
    return {path: CellTest((tuple(each),)) for path, each in limits.items()}
