"""Conditions and actions as trees.

A tree is *explicit* when it leaves nothing to look up, as in a `.rules` file: it has no `Name`, types carry their .NET
names, and members say whether they are fields. Trees parsed from text are not. One node may stand in several places of
the trees of an imported file.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields, replace
from operator import is_
from typing import Any, TypeAlias, TypeVar, get_args
from typing import Literal as OneOf

from engine.model.types import Direction, Primitive

# Readers refuse deeper trees, so every pass may recurse. A chain of `and` or of `or` is one level, however long.
MAX_DEPTH = 128

Span: TypeAlias = tuple[int, int]  # start and end, in characters of the clause's text


class MarkedSpan(tuple[int, int]):
    """The span of a node that is not in a clause's own text: it lies in a table's cell, or came from a term.

    For the second, this is the span of `use`, which the author wrote, and `term` names the innermost term.
    """

    cell: tuple[int, int] | None
    use: TermUse | None
    term: str | None

    def __new__(
        cls, span: Span | None, cell: tuple[int, int] | None = None, use: TermUse | None = None, term: str | None = None
    ) -> MarkedSpan:
        marked = super().__new__(cls, span or (0, 0))
        marked.cell, marked.use, marked.term = cell, use, term
        return marked


ARRAY = "[]"
OPTIONAL = "?"


@dataclass(frozen=True, slots=True)
class TypeName:
    """A type as written.

    `T[]` is named `ARRAY` and `T?` is named `OPTIONAL`, each with `T` as its argument. `list of T` is `List<T>`, and
    `map of T` is `Dictionary<string, T>`. A .NET name keeps a nested type's `+` and drops a generic one's "`1".
    """

    name: str
    arguments: tuple[TypeName, ...] = ()
    assembly: str = ""


@dataclass(frozen=True, slots=True)
class SyntaxNode:
    """What every kind of node has. Annotations use `Node`, which lists the kinds."""

    span: Span | None = field(default=None, compare=False, repr=False, kw_only=True)


@dataclass(frozen=True, slots=True, eq=False)
class Literal(SyntaxNode):
    """A constant.

    `written` holds a fraction's digits if it has no suffix, since such a literal may yet be read as a decimal.
    `spelling` holds the text of a date, a time or a percentage that was written as one in an expression.
    """

    type: Primitive
    value: Any
    written: str = ""
    spelling: str = ""

    def __eq__(self, other: object) -> bool:
        # 1.0m and 1.00m are different literals, and NaN is the same literal as NaN.
        return isinstance(other, Literal) and self.type is other.type and repr(self.value) == repr(other.value)

    def __hash__(self) -> int:
        return hash((self.type, repr(self.value)))


@dataclass(frozen=True, slots=True)
class This(SyntaxNode):
    """`this`: the root fact."""


@dataclass(frozen=True, slots=True)
class Name(SyntaxNode):
    """A member of `this`, a type, or the start of a type's full name."""

    name: str


@dataclass(frozen=True, slots=True)
class TypeReference(SyntaxNode):
    """The owner of a static member. In text only a generic type or a keyword such as `int` parses as one."""

    type: TypeName


@dataclass(frozen=True, slots=True)
class Member(SyntaxNode):
    """`target.name`: a property or a field."""

    target: Expression
    name: str
    is_field: bool = False


@dataclass(frozen=True, slots=True)
class Call(SyntaxNode):
    """A call of a method.

    `target` is `This` where text gives none. `extension` is the .NET class that defines an extension method.
    `says_this` marks a method of the root fact that has the very name of a function of Excel.
    """

    target: Expression
    name: str
    arguments: tuple[Expression, ...] = ()
    extension: str = ""
    says_this: bool = False


@dataclass(frozen=True, slots=True)
class Index(SyntaxNode):
    """`target[indexes]`: an item of an array, a list or a map."""

    target: Expression
    indexes: tuple[Expression, ...]
    on_array: bool = False


@dataclass(frozen=True, slots=True)
class Directed(SyntaxNode):
    """An argument marked `in`, `out` or `ref`."""

    direction: Direction
    operand: Expression


@dataclass(frozen=True, slots=True)
class Unary(SyntaxNode):
    """`not x` or `-x`. WF has neither: it stores `not x` as `x == false`, and `-x` as `0 - x`."""

    operator: OneOf["not", "-"]
    operand: Expression


BinaryOperator: TypeAlias = OneOf["+", "-", "*", "/", "%", "&", "|", "==", "!=", "<", "<=", ">", ">="]


@dataclass(frozen=True, slots=True)
class Binary(SyntaxNode):
    """Arithmetic or a comparison. WF stores `a != b` as `(a == b) == false`."""

    operator: BinaryOperator
    left: Expression
    right: Expression


@dataclass(frozen=True, slots=True)
class Logical(SyntaxNode):
    """A chain of `and` or of `or`.

    Two or more operands, grouped leftwards. The first is never a `Logical` with the same operator.
    """

    operator: OneOf["and", "or"]
    operands: tuple[Expression, ...]


@dataclass(frozen=True, slots=True)
class Within(SyntaxNode):
    """`subject in (a, b)`, `subject between a and b`, or `subject in [a..b)`, whose form is its two brackets."""

    subject: Expression
    form: OneOf["list", "between", "[]", "[)", "(]", "()"]
    operands: tuple[Expression, ...]
    is_negated: bool = False


@dataclass(frozen=True, slots=True)
class Conditional(SyntaxNode):
    """What IF and IFS stand for. Only the branch that is taken is worked out."""

    test: Expression
    then: Expression
    otherwise: Expression


@dataclass(frozen=True, slots=True)
class Cast(SyntaxNode):
    """`(type)operand`: a conversion."""

    type: TypeName
    operand: Expression


@dataclass(frozen=True, slots=True)
class Argument(Cast):
    """Where a term has been written out: a parameter's value, converted as by an assignment."""

    parameter: str
    declared: TypeName  # the parameter's type as written, which may name a range or a set


@dataclass(frozen=True, slots=True)
class New(SyntaxNode):
    """`new type(arguments)`: a call of a constructor."""

    type: TypeName
    arguments: tuple[Expression, ...] = ()


@dataclass(frozen=True, slots=True)
class Named(SyntaxNode):
    """An argument of `new` that sets a member: `new Letter(SSN: a.SSN)`."""

    name: str
    value: Expression


@dataclass(frozen=True, slots=True)
class Aggregate(SyntaxNode):
    """`sum(value for variable in items where …)`, or over working memory with `variable: type` instead."""

    function: OneOf["any", "all", "count", "sum", "min", "max"]
    variable: str
    type: TypeName | None = None
    items: Expression | None = None
    value: Expression | None = None
    where: Expression | None = None


@dataclass(frozen=True, slots=True)
class NewArray(SyntaxNode):
    """`new item[size] { items }`: an array."""

    item: TypeName
    size: Expression | None = None
    items: tuple[Expression, ...] = ()


@dataclass(frozen=True, slots=True)
class TermUse(SyntaxNode):
    """The use of a term: `[give {5} percent off]`. `words` holds the text around the arguments, as a `Term`'s does."""

    words: tuple[str, ...]
    arguments: tuple[Expression, ...] = ()

    @property
    def key(self) -> str:
        return wording_key(self.words)


def wording_key(words: tuple[str, ...]) -> str:
    """What a use has in common with its term. Letter case and the amount of space do not count."""
    return " ".join(unicodedata.normalize("NFC", " {} ".join(words)).casefold().split())


@dataclass(frozen=True, slots=True)
class Opaque(SyntaxNode):
    """A piece of an imported file that we do not understand, kept as XML. An empty condition has none."""

    kind: OneOf["expression", "condition", "statement", "action"]
    xml: str


@dataclass(frozen=True, slots=True)
class Unparsed(SyntaxNode):
    """A whole clause whose text does not parse. Its span marks the fault."""

    message: str
    code: str = "syntax"  # of its diagnostic


@dataclass(frozen=True, slots=True)
class Assign(SyntaxNode):
    """`target = value`: an assignment."""

    target: Expression
    value: Expression


@dataclass(frozen=True, slots=True)
class Halt(SyntaxNode):
    """The action that ends a run.

    Only inference mode takes `Halt(true)`, which also empties the agenda, and `Halt(false)`.
    """

    clears: bool | None = None


@dataclass(frozen=True, slots=True)
class Update(SyntaxNode):
    """The action that wakes the rules which read its target.

    `Update("this/Total")` has a string `Literal` as its target.
    """

    target: Expression


Expression: TypeAlias = (
    Literal
    | This
    | Name
    | TypeReference
    | Member
    | Call
    | Index
    | Directed
    | Unary
    | Binary
    | Logical
    | Within
    | Conditional
    | Cast
    | Argument
    | New
    | Named
    | Aggregate
    | NewArray
    | TermUse
    | Opaque
    | Unparsed
)
Action: TypeAlias = Assign | Halt | Update | Expression
# Every kind of node. A pass over whole trees ends its `match` with `assert_never`, so mypy finds a kind that it misses.
Node: TypeAlias = Action

N = TypeVar("N", bound=Node)


_BRANCHES = {
    kind: tuple(each.name for each in fields(kind) if "Expression" in str(each.type)) for kind in get_args(Node)
}


def children(node: Node) -> Iterator[Expression]:
    for name in _BRANCHES[type(node)]:
        branch = getattr(node, name)
        if isinstance(branch, tuple):
            yield from branch
        elif branch is not None:
            yield branch


def walk(*roots: Node) -> Iterator[Node]:
    """Every node, parents first and left to right. A node that stands in several places comes once."""
    seen: set[int] = set()
    stack = list(reversed(roots))
    while stack:
        node = stack.pop()
        if id(node) not in seen:
            seen.add(id(node))
            yield node
            if _BRANCHES[type(node)]:
                stack += reversed([*children(node)])


def map_children(node: N, change: Callable[[Expression], Expression]) -> N:
    """The node with `change` applied to each of its children."""
    changes: dict[str, Any] = {}
    for name in _BRANCHES[type(node)]:
        branch = getattr(node, name)
        if branch is not None:
            changes[name] = tuple(map(change, branch)) if isinstance(branch, tuple) else change(branch)
    return replace(node, **changes) if changes else node


def with_children_changed(node: N, change: Callable[[Expression], Expression]) -> N:
    """As `map_children`, but a node whose children all stay the same objects stays the same object."""
    changed = map_children(node, change)
    return node if all(map(is_, children(changed), children(node))) else changed
