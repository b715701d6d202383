"""Finds how a branch of IF can be worked out harmlessly when it is not taken, since WF has no conditional value.

An export picks IF's result from an array, and WF works out all of an array's items. So each step that could fail is
given harmless operands while its branch is not taken: `A / B` divides by 1.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import compress, islice, product
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

from engine.language import typed
from engine.language.checking.rulesets import Checked
from engine.language.dependencies import UsageFinder
from engine.language.desugaring import ExplicitForm
from engine.language.queries import calls_host, code_of, every_node, fields_written, member_path
from engine.language.typed import Typed
from engine.library.clr_types import item_type
from engine.library.conversions import converts_implicitly
from engine.library.operators import ARITHMETIC
from engine.model import types
from engine.model.errors import RunError
from engine.model.types import EnumType, FactMember, FactType, ListType, Nullable, Property, Type, without_null

StandIns: TypeAlias = Mapping[int, tuple[Type, Any]]  # a value for each operand, by its key

_ANY: Any = object()  # a value that depends on the facts
BLANK: Any = object()  # a new fact
_NEVER_FAIL = ("Max", "Min", "Floor", "Ceiling", "Truncate", "Concat")
_OF_ANY_TEXT = ("LEFT", "RIGHT", "MID", "LEN", "TRIM", "UPPER", "LOWER")
_MOST_TRIES = 500
_HARMLESS: Mapping[Type, tuple[Any, ...]] = {
    **dict.fromkeys(types.WHOLE_NUMBERS, (0, 1)),
    types.DECIMAL: (Decimal(0), Decimal(1)),
    types.DOUBLE: (0.0, 1.0),
    types.FLOAT: (0.0, 1.0),
    types.BOOL: (False, True),
    types.CHAR: ("0",),
    types.STRING: ("", "0", "2000-01-01", "true"),
    types.DATETIME: (datetime(2000, 1, 1),),
    types.TIMESPAN: (timedelta(),),
}
_WRITTEN: WeakKeyDictionary[Checked, set[FactMember]] = WeakKeyDictionary()


@dataclass(frozen=True, slots=True)
class IdleStep:
    """What one step does in a branch that is not taken."""

    value: Any = _ANY
    stand_ins: StandIns = field(default_factory=dict)
    is_risky: bool = False  # as it was written, it or a step below it could fail or have an effect
    needs_blank: bool = False  # a new fact must stand in for one that may be null
    is_stuck: bool = False  # no stand-in makes it harmless
    guarded: int = 0  # how many stand-ins and risky tests it takes, each of which repeats the tests of the IFs around
    size: int = 1  # its nodes, once functions are written out
    repeated: int = 0  # the nodes that the IFs within it add by repeating their tests


class IdleBranches:
    """Answers for the nodes of one condition or action."""

    def __init__(self, checked: Checked) -> None:
        self._checked, self._form = checked, ExplicitForm(checked)
        self._steps: dict[Typed, IdleStep] = {}
        self._used_anyway: set[tuple[str, ...] | None] = set()
        self._noted: set[Typed] = set()
        self._safe: set[Typed] = set()  # the steps of functions that cannot fail as a whole

    def note_owners(self, node: Typed) -> None:
        """Notes the facts whose members a clause uses in any case. If one is null, it fails whatever IF does."""
        parts = self.parts(node)
        if isinstance(node, typed.Field) and (path := member_path(node.owner)):
            self._used_anyway.add(path)
        for each in parts[:1] if isinstance(node, typed.Conditional | typed.Logical) else parts:
            if each not in self._noted:
                self._noted.add(each)
                self.note_owners(each)

    def parts(self, node: Typed) -> list[Typed]:
        """Its parts, each use of a function as the core language says it."""
        return [*map(self._core, node.parts())]

    def _core(self, node: Typed) -> Typed:
        if isinstance(node, typed.Convert) and not node.is_cast:
            return operand if (operand := self._core(node.operand)).type == node.type else node
        source: Any = node.source
        meant = self._form.meant(source)
        if meant is source or self._form.typed(source) is not node:
            return node
        core = self._form.typed(meant) or node
        if _always_gives_text(node) and core not in self._safe:
            self._safe |= {*every_node([core])} - {*every_node(node.parts())}
        return core

    def key(self, node: Typed) -> int:
        """What tells an operand in `StandIns`. A constant that has been converted is a new node, of the same syntax."""
        return id(self._form.meant(node.source))  # type: ignore[arg-type]

    def can_pick(self, node: typed.Conditional) -> bool:
        """Whether an array can give its value, with only constants standing in."""
        return not self.step(node).needs_blank and self.can_pick_with_blanks(node)

    def can_pick_with_blanks(self, node: typed.Conditional) -> bool:
        test, *branches = self.parts(node)
        steps = [*map(self.step, branches)]
        repeats_call = any(each.is_risky for each in steps) and any(map(calls_host, every_node([test])))
        return not (repeats_call or has_writes(test) or any(each.is_stuck for each in steps))

    def step(self, node: Typed) -> IdleStep:
        if node not in self._steps:
            self._steps[node] = self._find(node)
        return self._steps[node]

    def _find(self, node: Typed) -> IdleStep:
        if isinstance(node, typed.Constant):
            return IdleStep(node.value)
        operands = [*dict.fromkeys(self._operands(node))]
        steps = [*map(self.step, operands)]
        if isinstance(node, typed.Conditional):
            own = IdleStep(needs_blank=not self.can_pick_with_blanks(node))
        elif node in self._safe:
            own = IdleStep()
        else:
            own = self._own_step(node, operands, [each.value for each in steps])
        steps.append(own)
        is_risky = any(each.is_risky for each in steps)
        size, repeated = sum(each.size for each in steps), sum(each.repeated for each in steps)
        if isinstance(node, typed.Conditional):
            repeated += steps[0].size * sum(each.guarded for each in steps[1:])
        if node.type is types.BOOL:  # `and` passes over it
            return IdleStep(False if is_risky else own.value, is_risky=is_risky, guarded=is_risky, size=size)
        guarded = len(own.stand_ins) + sum(each.guarded for each in steps)
        needs_blank, is_stuck = any(each.needs_blank for each in steps), any(each.is_stuck for each in steps)
        return IdleStep(own.value, own.stand_ins, is_risky, needs_blank, is_stuck, guarded, size, repeated)

    def _operands(self, node: Typed) -> Iterator[Typed]:
        """The parts that have text of their own."""
        for each in self.parts(node):
            yield from self._operands(each) if _is_implied(each, node) else [each]

    def _own_step(self, node: Typed, operands: list[Typed], values: list[Any]) -> IdleStep:
        """The fewest stand-ins with which the node itself cannot fail."""
        if self._is_foreign(node) or any(isinstance(each, typed.Reference) for each in operands):
            return IdleStep(is_risky=True, is_stuck=True)
        choices = [(value, *_harmless(each)) for each, value in zip(operands, values, strict=True)]
        picks: list[tuple[int, ...]] = [*islice(product(*(range(len(each)) for each in choices)), _MOST_TRIES)]
        picks.append(tuple(int(each[0] is _ANY and len(each) > 1) for each in choices))
        costs = [2 if each is _ANY else 3 for each in values]  # what follows from a constant is known too
        for pick in sorted(picks, key=lambda each: sum(compress(costs, each))):
            given = {each: own[at] for each, own, at in zip(operands, choices, pick, strict=True)}
            with suppress(RunError):
                value = self._value(node, given)
                stand_ins = {self.key(x): (x.type, given[x]) for x, at in zip(operands, pick, strict=True) if at}
                # Behind a stand-in, a member or a list's Count no longer wakes a rule as it did.
                is_listed = isinstance(node, typed.Invoke) and isinstance(node.callee, Property)
                needs_blank = any(x is BLANK or (is_listed and type(x) is list) for _, x in stand_ins.values())
                return IdleStep(value, stand_ins, bool(stand_ins), needs_blank)
        return IdleStep(is_risky=True, is_stuck=True)

    def _is_foreign(self, node: Typed) -> bool:
        """Whether it runs code of which we know nothing."""
        if isinstance(node, typed.Invoke):
            return node.callee.is_host or isinstance(code_of(node.callee), typed.Unbound)
        return isinstance(node, typed.Operation) and isinstance(node.operator.call, typed.Unbound)

    def _value(self, node: Typed, given: Mapping[Typed, Any]) -> Any:
        """The node's value with these operands. Raises RunError if it could fail."""
        parts = self.parts(node)
        values = [given[each] if each in given else self._value(each, given) for each in parts]
        is_known = not any(each is _ANY or each is BLANK for each in values)
        match node:
            case typed.Field() if values[0] is BLANK or self._is_there(parts[0]):
                return _ANY
            case typed.ArrayOf(size=None):
                return values if is_known else _ANY
            case typed.Convert(function=function) if is_known:
                if values[0] is None and types.is_value_type(node.type):
                    raise RunError("NullReference", "")
                return values[0] if values[0] is None or function is None else function(values[0])
            case typed.Convert() if _always_converts(parts[0].type, node.type):
                return _ANY
            case typed.Operation() if is_known:
                return None if node.is_lifted and None in values else node.operator.call(*values)
            case typed.Operation() if _never_fails(node, *values):
                return _ANY
            case typed.Invoke(target=None, arguments=()) if node.type is types.DATETIME:  # the clock
                return _ANY
            case typed.Invoke() if is_known and not (node.target and values[0] is None):
                return code_of(node.callee)(*values)
            case typed.Invoke(callee=Property()) if not isinstance(parts[0].type, Nullable):
                if types.is_value_type(parts[0].type) or self._is_there(parts[0]):
                    return _ANY
            case typed.Invoke(target=None, callee=types.Function(name=name)) if name in _NEVER_FAIL:
                if all(isinstance(x, typed.ArrayOf) or not item_type(x.type) or x.type is types.STRING for x in parts):
                    return _ANY
            case typed.Root() | typed.Blank() | typed.Not() | typed.Logical() | typed.Admit():
                return _ANY
        raise RunError("Argument", "")

    def _is_there(self, owner: Typed) -> bool:
        """Whether it cannot be null."""
        if not isinstance(owner, typed.Field):
            return isinstance(owner, typed.Root | typed.Blank | typed.ArrayOf)
        if member_path(owner) in self._used_anyway:
            return True
        member = owner.member
        if member.accepts_null or member.is_optional or member.is_inferred or self.step(owner).is_risky:
            return False
        if self._checked not in _WRITTEN:
            _WRITTEN[self._checked] = {each.member for each in fields_written(self._checked.all_nodes)}
        return member not in _WRITTEN[self._checked]


def has_writes(node: Typed) -> bool:
    return bool(UsageFinder().of(node).writes)


def _always_gives_text(node: Typed) -> bool:
    """Whether it is a function of texts and constants that has a result for them all."""
    if not (isinstance(node, typed.Invoke) and isinstance(node.callee, typed.DefinedFunction)):
        return False
    has_plain_arguments = all(x.type is types.STRING or isinstance(x, typed.Constant) for x in node.arguments)
    return node.callee.name in _OF_ANY_TEXT and has_plain_arguments and not node.callee.can_fail


def _is_implied(node: Typed, parent: Typed) -> bool:
    """Whether the checker added it: a conversion, or the array for a call's last arguments."""
    if isinstance(node, typed.ArrayOf):
        return node.source is parent.source
    return isinstance(node, typed.Admit) or (isinstance(node, typed.Convert) and not node.is_cast)


def _harmless(node: Typed) -> tuple[Any, ...]:
    if isinstance(inner := without_null(node.type), EnumType):
        return tuple(map(inner.value_named, islice(inner.numbers, 1)))
    if isinstance(inner, FactType):
        return (BLANK,) if inner.name and not inner.is_open else ()
    if isinstance(inner, ListType) and not (isinstance(node, typed.Field) and node.member.is_inferred):
        return tuple([each] * count for each in _HARMLESS.get(inner.item, ())[:1] for count in (1, 2, 3))
    return _HARMLESS.get(inner, ())


def _always_converts(source: Type, target: Type) -> bool:
    if without_null(source) is types.INTEGER:
        source = Nullable(types.LONG) if isinstance(source, Nullable) else types.LONG
    return converts_implicitly(source, target) or (source in types.NUMBERS and target is types.DOUBLE)


def _never_fails(node: typed.Operation, left: Any, right: Any) -> bool:
    """Whether it gives a value whatever the operand that is not known may be."""
    operator = node.operator
    if node.symbol in ("/", "%"):
        return operator.returns in (types.DOUBLE, types.FLOAT) or (right not in (_ANY, None) and right >= 1)
    if node.symbol not in ARITHMETIC or operator.can_wrap or operator.left is operator.right is types.DATETIME:
        return True
    if operator.returns not in (*types.WHOLE_NUMBERS, types.DECIMAL, types.DATETIME, types.TIMESPAN):
        return True
    known = right if left is _ANY else left
    if known is _ANY or (node.symbol == "-" and right is _ANY):
        return node.symbol == "-" and left == 0 and operator.returns is types.DECIMAL
    return not known or (node.symbol == "*" and 0 <= known <= 1)
