"""The typed tree, in which every name is resolved, every overload chosen and every conversion spelled out.

Like the syntax they come from, typed trees may share nodes. They compare by identity.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NoReturn, TypeAlias

from engine.language.syntax.cells import BLANKS
from engine.library.operators import Operator
from engine.model.errors import RunError
from engine.model.syntax import Expression, Node
from engine.model.tables import HIT_POLICIES, Hit, HitPolicy
from engine.model.types import UNKNOWN, Direction, FactMember, Function, Indexer, Property, Type


class SemanticError(Exception):
    """A fault that the checker found in one node. The check of a ruleset turns it into a `Diagnostic`."""

    def __init__(self, node: Node, code: str, message: str) -> None:
        super().__init__(message)
        self.node = node
        self.code = code
        self.message = message


@dataclass(slots=True, eq=False)
class TypedNode:
    """What every kind of node has. Annotations use `Typed`, which lists the kinds."""

    type: Type
    source: Node

    def parts(self) -> Iterable[Typed]:
        """The nodes directly below this one."""
        return ()


@dataclass(slots=True, eq=False)
class Constant(TypedNode):
    """A value that is known without running."""

    value: Any
    is_literal: bool = False  # a literal may take any whole-number type that it fits


@dataclass(slots=True, eq=False)
class Root(TypedNode):
    """`this`, the one fact that the rules work on outside inference mode."""


@dataclass(slots=True, eq=False)
class Variable(TypedNode):
    """The fact in one of a rule's slots, or the item that an aggregate has reached."""

    name: str
    number: int  # of the slot, or of the aggregates around this one
    is_slot: bool
    path: str | None  # where its members count as read


@dataclass(slots=True, eq=False)
class Static(TypedNode):
    """A type, standing before one of its static members."""


@dataclass(slots=True, eq=False)
class Blank(TypedNode):
    """A new fact, each member at its default."""


@dataclass(slots=True, eq=False)
class Field(TypedNode):
    """A member of a fact."""

    owner: Typed
    member: FactMember

    def parts(self) -> Iterable[Typed]:
        return (self.owner,)


@dataclass(slots=True, eq=False)
class Invoke(TypedNode):
    """A method, constructor, computed property or indexer. Static ones have no target."""

    callee: Function | Property | Indexer
    target: Typed | None
    arguments: tuple[Typed, ...] = ()

    def parts(self) -> Iterable[Typed]:
        return self.arguments if self.target is None else (self.target, *self.arguments)


@dataclass(slots=True, eq=False)
class Wrapper(TypedNode):
    """The base of the nodes that have one operand."""

    operand: Typed

    def parts(self) -> Iterable[Typed]:
        return (self.operand,)


@dataclass(slots=True, eq=False)
class Convert(Wrapper):
    """A conversion of the operand to this type. Without a `function` the value stays as it is."""

    function: Callable[[Any], Any] | None
    is_cast: bool = False


@dataclass(slots=True, eq=False)
class Admit(Wrapper):
    """A check at run time that a value of unknown type fits this type."""


@dataclass(slots=True, eq=False)
class Not(Wrapper):
    """`not`, and the negation in `a != b`."""


@dataclass(slots=True, eq=False)
class Reference(Wrapper):
    """An argument marked `in`, `out` or `ref`."""

    direction: Direction


@dataclass(slots=True, eq=False)
class Operation(TypedNode):
    """A binary operator. If `is_lifted`, either side may be null and `operator` sees only values."""

    symbol: str
    operator: Operator
    left: Typed
    right: Typed
    is_lifted: bool = False

    def parts(self) -> Iterable[Typed]:
        return self.left, self.right


@dataclass(slots=True, eq=False)
class Logical(TypedNode):
    """Two or more operands, joined by `and` or by `or`."""

    is_and: bool
    operands: tuple[Typed, ...]

    def parts(self) -> Iterable[Typed]:
        return self.operands


@dataclass(slots=True, eq=False)
class Conditional(TypedNode):
    """One of two values. The other is not worked out."""

    test: Typed
    then: Typed
    otherwise: Typed

    def parts(self) -> Iterable[Typed]:
        return self.test, self.then, self.otherwise


@dataclass(slots=True, eq=False)
class ArrayOf(TypedNode):
    """A new array, as written or as the tail of a call's arguments."""

    items: tuple[Typed, ...]
    size: Typed | None = None

    def parts(self) -> Iterable[Typed]:
        return self.items if self.size is None else (self.size, *self.items)


@dataclass(slots=True, eq=False)
class Aggregate(TypedNode):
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
class Build(TypedNode):
    """A new fact with named values: `new Letter(SSN: …)`."""

    settings: tuple[tuple[FactMember, Typed], ...]

    def parts(self) -> Iterable[Typed]:
        return [value for _, value in self.settings]


@dataclass(slots=True, eq=False)
class Control(TypedNode):
    """A change to working memory or the agenda, which waits until the rule's other actions have run."""

    kind: Literal["assert", "update", "retract", "retract type", "clear", "halt", "halt and clear"]
    fact: Typed | None = None  # `Static` for "retract type"
    member: str | None = None  # for an update of one member

    def parts(self) -> Iterable[Typed]:
        return () if self.fact is None else (self.fact,)


@dataclass(slots=True, eq=False)
class RunOther(TypedNode):
    """Runs another ruleset on some facts."""

    name: str
    facts: tuple[Typed, ...]

    def parts(self) -> Iterable[Typed]:
        return self.facts


@dataclass(slots=True, eq=False)
class Store(TypedNode):
    """An assignment."""

    target: Field | Invoke
    value: Typed

    def parts(self) -> Iterable[Typed]:
        return self.target, self.value


@dataclass(slots=True, eq=False)
class Halt(TypedNode):
    """`Halt` on one root fact. Inference mode has a `Control` for it."""


@dataclass(slots=True, eq=False)
class Update(TypedNode):
    """`Update` on one root fact, which does nothing but count as a write of `path`."""

    path: str


@dataclass(slots=True, eq=False)
class Try(Wrapper):
    """Its operand's value, or a mark if working that out fails. The same goes for `guards`, whose values are unused."""

    guards: tuple[Typed, ...] = ()

    def parts(self) -> Iterable[Typed]:
        return (*self.guards, self.operand)


# Decision tables. A set of rows is a bit mask, in which bit n is row n, counted from 0.


@dataclass(eq=False)
class CheckedColumn:
    """A table's column, with the meaning of each cell kept by its text.

    A cell that is neither blank, constant nor computed has a fault. Under `if`, a constant is a `CellTest` of values
    and a computed cell is a whole condition. Under `then`, both are what is written.
    """

    part: Literal["if", "then"]
    cells: tuple[str, ...]  # by row
    heading: Expression
    value: Typed | None = None  # the checked heading, unless it has a fault
    type: Type = UNKNOWN  # of the cells' values: the heading's, or its items' if the column appends
    appends: bool = False
    ignores_case: bool = False  # its constants are then in capitals
    ranks: tuple[Any, ...] = ()  # its values from the highest down, if the hit policy goes by them
    combining: Typed | None = None  # under `sum` and its like, the operation that takes in one more row
    constants: dict[str, Any] = field(default_factory=dict)
    computed: dict[str, Typed] = field(default_factory=dict)
    syntax: dict[str, Any] = field(default_factory=dict)  # as it was checked, of cells that are more than literals

    @cached_property
    def rows_by_text(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {text: [] for text in dict.fromkeys(self.cells)}
        for row, text in enumerate(self.cells):
            found[text].append(row)
        return found

    def rank_of(self, text: str) -> tuple[int, ...]:
        """The place of a cell's value among the ranks, or those of a new fact's values. Others come last."""
        made = self.computed.get(text)
        values = (
            [getattr(e, "value", e) for _, e in made.settings]
            if isinstance(made, Build)
            else [self.constants.get(text, text)]
        )
        return tuple(self.ranks.index(each) if each in self.ranks else len(self.ranks) for each in values)

    @cached_property
    def filled(self) -> int:
        """The rows whose cell is not blank."""
        return int("0" + "".join(["0" if each in BLANKS else "1" for each in reversed(self.cells)]), 2)


@dataclass(frozen=True, eq=False)
class CheckedTable:
    """A decision table whose headings and cells have been checked."""

    hit: Hit
    row_count: int
    columns: tuple[CheckedColumn, ...]
    required: bool = False

    @cached_property
    def order(self) -> Sequence[int]:
        """The rows in the order in which they act: by their ranks, from the left, and then from the top."""
        rows = range(self.row_count)
        ranked = [(e.cells, {text: e.rank_of(text) for text in e.rows_by_text}) for e in self.columns if e.ranks]
        return sorted(rows, key=lambda row: [ranks[cells[row]] for cells, ranks in ranked]) if ranked else rows

    @cached_property
    def places(self) -> Sequence[int]:
        """Each row's place in `order`."""
        rows = range(self.row_count)
        return sorted(rows, key=self.order.__getitem__) if self.policy.is_ranked else rows

    @cached_property
    def kinds(self) -> Sequence[int]:
        """For each row, the first that it agrees with. Only under `hit any` can that be another."""
        rows, first = range(self.row_count), dict[tuple[Any, ...], int]()
        if not self.policy.allows_agreement:
            return rows
        results = [
            [e.constants.get(text, ("" if text in BLANKS else e.syntax.get(text, text),)) for text in e.cells]
            for e in self.columns
            if e.part == "then"
        ]
        return [first.setdefault(tuple(each[row] for each in results), row) for row in rows]

    @property
    def policy(self) -> HitPolicy:
        return HIT_POLICIES[self.hit]


@dataclass(slots=True, eq=False)
class RowsPassing(Wrapper):
    """The rows whose cell in a column is blank, or is a constant test that the operand passes."""

    column: CheckedColumn


@dataclass(slots=True, eq=False)
class Hits(TypedNode):
    """The rows that fit: under `hit first`, at most one. `tests` are the computed cells of each `if` column."""

    table: CheckedTable
    lookups: tuple[RowsPassing, ...]
    tests: tuple[tuple[Typed, ...], ...]

    def parts(self) -> Iterable[Typed]:
        return [*self.lookups, *(test for each in self.tests for test in each)]


@dataclass(slots=True, eq=False)
class AnyHit(Wrapper):
    """A table's condition. Its operand is `Hits`."""


@dataclass(slots=True, eq=False)
class CellValue(TypedNode):
    """What the row that is acting holds in a `then` column, or else `combined` once a row above it has acted."""

    column: CheckedColumn
    computed: tuple[Typed, ...]
    combined: Typed | None = None

    def parts(self) -> Iterable[Typed]:
        return self.computed if self.combined is None else (*self.computed, self.combined)


@dataclass(slots=True, eq=False)
class ColumnActions(TypedNode):
    """What a row does unless its cell in this column is blank."""

    column: CheckedColumn
    actions: tuple[Typed, ...]

    def parts(self) -> Iterable[Typed]:
        return self.actions


@dataclass(slots=True, eq=False)
class ApplyRows(TypedNode):
    """A table's one action: each row that hit acts, from left to right."""

    table: CheckedTable
    columns: tuple[ColumnActions, ...]

    def parts(self) -> Iterable[Typed]:
        return self.columns


# Every kind of node. A pass over whole trees ends its `match` with `assert_never`, so mypy finds a kind that it misses.
Typed: TypeAlias = (
    Constant
    | Root
    | Variable
    | Static
    | Blank
    | Field
    | Invoke
    | Convert
    | Admit
    | Not
    | Reference
    | Operation
    | Logical
    | Conditional
    | ArrayOf
    | Aggregate
    | Build
    | Control
    | RunOther
    | Store
    | Halt
    | Update
    | Try
    | RowsPassing
    | Hits
    | AnyHit
    | CellValue
    | ColumnActions
    | ApplyRows
)
Actions: TypeAlias = tuple[Typed, ...]


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class DefinedFunction(Function):
    """One of Excel's functions, for some types of argument. `body` says in the core language what `call` does."""

    variables: tuple[Variable, ...]  # which stand for the arguments
    body: Typed
    is_whole: bool  # its results never have a fraction
    can_fail: bool  # it has one of Excel's error values for some arguments


@dataclass(frozen=True, slots=True)
class Unbound:
    """Stands for .NET code that rules use and nothing has supplied, in the place of a function's `call`.

    A method may yet be found, in a run, on the value that it is called on.
    """

    kind: Literal["method", "static", "index", "store", "operator"]
    name: str

    @property
    def advice(self) -> str:
        what = "This operator" if self.kind == "operator" else self.name
        remedy = (
            "Give it an answer in a scenario, or choose its assembly, or a host module of Python that does the same."
        )
        return f"{what} is .NET code that is not part of this file. {remedy}"

    def __call__(self, *arguments: Any) -> NoReturn:
        raise RunError("MissingMethod", self.advice)
