"""Checked trees: every name is resolved, every overload chosen and every conversion spelled out.

Like the syntax they come from, they may share nodes, and they compare by identity.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from engine.library.operators import Operator
from engine.model.syntax import Node
from engine.model.types import Direction, FactMember, Function, Indexer, Property, Type


class Refusal(Exception):
    """The checker's verdict on one node."""

    def __init__(self, node: Node, code: str, message: str) -> None:
        super().__init__(message)
        self.node = node
        self.code = code
        self.message = message


@dataclass(slots=True, eq=False)
class Typed:
    type: Type
    source: Node

    def parts(self) -> Iterable[Typed]:
        return ()


@dataclass(slots=True, eq=False)
class Constant(Typed):
    value: Any
    is_literal: bool = False  # a literal may take any whole-number type that it fits


@dataclass(slots=True, eq=False)
class Root(Typed):
    pass


@dataclass(slots=True, eq=False)
class Variable(Typed):
    """The fact in one of a rule's slots, or the item that an aggregate has reached."""

    name: str
    number: int  # of the slot, or of the aggregates around this one
    is_slot: bool
    path: str | None  # where its members count as read


@dataclass(slots=True, eq=False)
class Static(Typed):
    """A type, standing before one of its static members."""


@dataclass(slots=True, eq=False)
class Blank(Typed):
    """A new fact, each member at its default."""


@dataclass(slots=True, eq=False)
class Field(Typed):
    owner: Typed
    member: FactMember

    def parts(self) -> Iterable[Typed]:
        return (self.owner,)


@dataclass(slots=True, eq=False)
class Invoke(Typed):
    """A method, constructor, computed property or indexer. Static ones have no target."""

    callee: Function | Property | Indexer
    target: Typed | None
    arguments: tuple[Typed, ...] = ()

    def parts(self) -> Iterable[Typed]:
        return self.arguments if self.target is None else (self.target, *self.arguments)


@dataclass(slots=True, eq=False)
class Wrapper(Typed):
    operand: Typed

    def parts(self) -> Iterable[Typed]:
        return (self.operand,)


@dataclass(slots=True, eq=False)
class Convert(Wrapper):
    function: Callable[[Any], Any] | None
    is_cast: bool = False


@dataclass(slots=True, eq=False)
class Admit(Wrapper):
    """A value of unknown type that must turn out to fit this type."""


@dataclass(slots=True, eq=False)
class Not(Wrapper):
    pass


@dataclass(slots=True, eq=False)
class Reference(Wrapper):
    direction: Direction


@dataclass(slots=True, eq=False)
class Operation(Typed):
    """If `is_lifted`, either side may be null and `operator` sees only values."""

    symbol: str
    operator: Operator
    left: Typed
    right: Typed
    is_lifted: bool = False

    def parts(self) -> Iterable[Typed]:
        return self.left, self.right


@dataclass(slots=True, eq=False)
class Junction(Typed):
    is_and: bool
    operands: tuple[Typed, ...]

    def parts(self) -> Iterable[Typed]:
        return self.operands


@dataclass(slots=True, eq=False)
class ArrayOf(Typed):
    items: tuple[Typed, ...]
    size: Typed | None = None

    def parts(self) -> Iterable[Typed]:
        return self.items if self.size is None else (self.size, *self.items)


@dataclass(slots=True, eq=False)
class Fold(Typed):
    """An aggregate over `items`, or without them over working memory. `operator` adds values up or orders them."""

    function: str
    variable: Variable
    items: Typed | None
    where: Typed | None
    value: Typed | None
    operator: Operator | None = None

    def parts(self) -> Iterable[Typed]:
        return [each for each in (self.items, self.where, self.value) if each is not None]


@dataclass(slots=True, eq=False)
class Build(Typed):
    """`new Letter(SSN: …)`."""

    settings: tuple[tuple[FactMember, Typed], ...]

    def parts(self) -> Iterable[Typed]:
        return [value for _, value in self.settings]


@dataclass(slots=True, eq=False)
class Control(Typed):
    """A change to working memory or the agenda, which waits until the rule's other actions have run."""

    kind: Literal["assert", "update", "retract", "retract type", "clear", "halt", "halt and clear"]
    fact: Typed | None = None  # `Static` for "retract type"
    member: str | None = None  # for an update of one member

    def parts(self) -> Iterable[Typed]:
        return () if self.fact is None else (self.fact,)


@dataclass(slots=True, eq=False)
class RunOther(Typed):
    """Runs another ruleset on some facts."""

    name: str
    facts: tuple[Typed, ...]

    def parts(self) -> Iterable[Typed]:
        return self.facts


@dataclass(slots=True, eq=False)
class Store(Typed):
    target: Field | Invoke
    value: Typed

    def parts(self) -> Iterable[Typed]:
        return self.target, self.value


@dataclass(slots=True, eq=False)
class Stop(Typed):
    """`Halt`."""


@dataclass(slots=True, eq=False)
class Touch(Typed):
    """`Update`: it does nothing but count as a write of `path`."""

    path: str


Actions: TypeAlias = tuple[Typed, ...]


def every_node(roots: Iterable[Typed]) -> Iterator[Typed]:
    seen: set[Typed] = set()
    stack = list(roots)
    while stack:
        node = stack.pop()
        if node not in seen:
            seen.add(node)
            yield node
            stack.extend(node.parts())


def written_by(node: Typed) -> Typed | None:
    """What an assignment, or an `out` or `ref` argument, stores into."""
    if isinstance(node, Store):
        return node.target
    return node.operand if isinstance(node, Reference) and node.direction != "in" else None


def member_path(node: Typed) -> tuple[str, ...] | None:
    """The names in `this.A.B`, or None if the node is anything but such a chain of fact members."""
    if isinstance(node, Root):
        return ()
    if isinstance(node, Field) and (path := member_path(node.owner)) is not None:
        return (*path, node.member.name)
    return None
