"""Questions about typed trees: what they hold, read, write and call, and whether evaluating them can fail."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from copy import copy
from typing import Any, TypeAlias, TypeVar

from engine.language import typed
from engine.language.typed import Typed
from engine.library.operators import COMPARING
from engine.model import syntax
from engine.model.types import (
    DOUBLE,
    FLOAT,
    NUMBERS,
    WHOLE_NUMBERS,
    FactType,
    Function,
    Indexer,
    ListType,
    MapType,
    Property,
    without_null,
)

T = TypeVar("T", bound=Typed)

# A variable's key is its slot's number, or for the variable of an aggregate -1 less its depth.
Key: TypeAlias = int
MEMORY: Key = -1_000_000  # stands among the keys of whatever searches working memory
_CHANGING_METHODS = frozenset(("Add", "AddRange", "Insert", "Remove", "RemoveAt", "Clear"))


def every_node(roots: Iterable[Typed | None]) -> Iterator[Typed]:
    """Each node once, parents first and right to left. None, which stands for a faulty clause, has no nodes."""
    seen: set[Typed] = set()
    stack = [each for each in roots if each is not None]
    while stack:
        node = stack.pop()
        if node not in seen:
            seen.add(node)
            yield node
            stack.extend(node.parts())


def find_all(kind: type[T], roots: Iterable[Typed | None]) -> Iterator[T]:
    """The nodes of one kind, in the order of `every_node`."""
    return (each for each in every_node(roots) if isinstance(each, kind))


def certain_parts(node: Typed) -> Iterable[Typed]:
    """Its parts, less the branches of an IF, which may never be worked out."""
    return (node.test,) if isinstance(node, typed.Conditional) else node.parts()


def certain_nodes(node: Typed) -> Iterator[Typed]:
    """The nodes outside the branches of any IF, left to right and parts first."""
    for part in certain_parts(node):
        yield from certain_nodes(part)
    yield node


def memory_searches(roots: Iterable[Typed | None]) -> Iterator[typed.Aggregate]:
    """The aggregates over working memory."""
    return (each for each in find_all(typed.Aggregate, roots) if each.items is None)


def unconverted(node: Typed, *, keeps_casts: bool = False) -> Typed:
    """The value inside any conversions."""
    while isinstance(node, typed.Convert) and not (keeps_casts and node.is_cast):
        node = node.operand
    return node


def is_whole_valued(node: Typed) -> bool:
    """Whether it is a number that never has a fraction, even if its type could."""
    match node:
        case _ if without_null(node.type) in WHOLE_NUMBERS:
            return True
        case typed.Constant() if node.type in NUMBERS:
            return bool(node.value == node.value and abs(node.value) < 2**96 and node.value == int(node.value))
        case typed.Convert() | typed.Operation(symbol="+" | "-" | "*" | "%"):
            return all(map(is_whole_valued, node.parts()))
        case typed.Conditional():
            return is_whole_valued(node.then) and is_whole_valued(node.otherwise)
    function = defined_callee(node)
    return function is not None and function.is_whole


def _as_stored(node: Typed) -> Typed:
    """Looks through a conversion that changes nothing, as from int to long."""
    return node.operand if isinstance(node, typed.Convert) and node.function is None else node


# Reads, writes and calls


def member_path(node: Typed) -> tuple[str, ...] | None:
    """The names in `this.A.B`, or None if the node is anything but such a chain of fact members."""
    if isinstance(node, typed.Root):
        return ()
    if isinstance(node, typed.Field) and (path := member_path(node.owner)) is not None:
        return (*path, node.member.name)
    return None


def member_chain(node: Typed) -> tuple[typed.Variable, list[typed.Field]] | None:
    """The variable and the members of `x.A.B`."""
    fields: list[typed.Field] = []
    while isinstance(node, typed.Field):
        fields.insert(0, node)
        node = node.owner
    return (node, fields) if isinstance(node, typed.Variable) else None


def is_root_member(node: Typed | None) -> bool:
    """Whether it is `this.A`, which has no owner that could be null."""
    return isinstance(node, typed.Field) and isinstance(node.owner, typed.Root)


def written_by(node: Typed) -> Typed | None:
    """What an assignment, or an `out` or `ref` argument, stores into."""
    if isinstance(node, typed.Store):
        return node.target
    return node.operand if isinstance(node, typed.Reference) and node.direction != "in" else None


def fields_written(roots: Iterable[Typed | None]) -> list[typed.Field]:
    """The members of facts that are assigned, or passed as `out` or `ref`."""
    return [each for each in map(written_by, every_node(roots)) if isinstance(each, typed.Field)]


def collection_changed_by(node: Typed) -> Typed | None:
    """The list or map that a call adds to or removes from."""
    if isinstance(node, typed.Invoke) and callee_name(node) in _CHANGING_METHODS and node.target:
        return node.target if isinstance(node.target.type, ListType | MapType) else None
    return None


def lists_added_to(roots: Iterable[Typed | None]) -> list[typed.Field]:
    """The members of facts that are lists, and that `Add` is called on."""
    targets = (each.target for each in find_all(typed.Invoke, roots) if callee_name(each) == "Add")
    return [each for each in targets if isinstance(each, typed.Field) and isinstance(each.type, ListType)]


def fields_read(roots: Iterable[Typed], nodes: Iterable[Typed]) -> set[typed.Field]:
    """The members of facts that stand anywhere but as the target of an assignment.

    `nodes` is `every_node(roots)`, which the compiler has at hand, and would take time to find again.
    """
    operands = (part for node in nodes for part in ((node.value,) if type(node) is typed.Store else node.parts()))
    return {each for each in (*roots, *operands) if type(each) is typed.Field}


def declared_writes(call: typed.Invoke) -> set[str]:
    """The names in the paths that a method declares with RuleWrite."""
    declared = call.callee.dependencies if isinstance(call.callee, Function) else ()
    return {name for each in declared if each.kind == "writes" for name in each.path.split("/")}


def callee_name(node: Typed) -> str:
    """The name of the method or the property that the node itself calls, or nothing."""
    return node.callee.name if isinstance(node, typed.Invoke) and not isinstance(node.callee, Indexer) else ""


def defined_callee(node: Typed) -> typed.DefinedFunction | None:
    """The function of Excel that the node itself calls, if any."""
    return node.callee if isinstance(node, typed.Invoke) and isinstance(node.callee, typed.DefinedFunction) else None


def code_of(callee: Function | Property | Indexer) -> Callable[..., Any]:
    """The Python that gives its value."""
    return callee.call if isinstance(callee, Function) else callee.get


def call_name(call: typed.Invoke) -> str:
    """`Customer.Score`, or plain `Score` for a method of the root fact."""
    own = "[ ]" if isinstance(call.callee, Indexer) else f".{getattr(code_of(call.callee), 'name', call.callee.name)}"
    owner = None if call.target is None or isinstance(call.target, typed.Root) else call.target.type
    return f"{owner}{own}" if isinstance(owner, FactType) and "." not in own[1:] else own.lstrip(".")


def calls_host(node: Typed) -> bool:
    """Whether the node itself calls the user's Python, which may read or change any fact."""
    return isinstance(node, typed.Invoke) and node.callee.is_host


def is_new(fact: Typed | None) -> bool:
    """Whether it makes a fact, as opposed to naming one that exists."""
    is_constructor = isinstance(fact, typed.Invoke) and isinstance(fact.source, syntax.New)
    return is_constructor or isinstance(fact, typed.Build | typed.Blank)


# The tests of a condition


def is_logical(node: Typed) -> bool:
    """Whether it is `and`, `or` or `not`. `a != b` is a `Not` too, but it is one test, as is an `in`."""
    if isinstance(node.source, syntax.Within) and not any(each.source == node.source for each in node.parts()):
        return False
    return isinstance(node, typed.Logical) or (isinstance(node, typed.Not) and node.source is not node.operand.source)


def negation(node: Typed) -> Typed:
    """`not node`. Its source is a copy, which tells it from the `Not` of `!=` and keeps the place."""
    return typed.Not(node.type, copy(node.source), node)


def conjuncts(node: Typed, stays_whole: Callable[[Typed], object] | None = None) -> Iterator[Typed]:
    """The operands of the outermost `and`s, as they were written. An `and` that `stays_whole` is not taken apart."""
    if isinstance(node, typed.Logical) and node.is_and and not (stays_whole and stays_whole(node)):
        for operand in node.operands:
            yield from conjuncts(operand, stays_whole)
    else:
        yield node


def required_tests(node: Typed) -> Iterator[Typed]:
    """The tests that must all hold: the conjuncts once `not not` and `true` are dropped and `not (a or b)` is split."""
    for each in conjuncts(node):
        match each:
            case typed.Not(operand=typed.Not(operand=inner)):
                yield from required_tests(inner)
            case typed.Not(operand=typed.Logical(is_and=False, operands=operands)):
                for operand in operands:
                    yield from required_tests(negation(operand))
            case typed.Constant(value=True):
                pass
            case _:
                yield each


def atoms(node: Typed) -> Iterator[Typed]:
    """The single tests beneath every `and`, `or` and `not`."""
    if is_logical(node):
        for part in node.parts():
            yield from atoms(part)
    else:
        yield node


def equated(test: Typed) -> list[tuple[Typed, Typed]]:
    """Both readings of an equality that a hash look-up can answer. NaN rules out doubles."""
    if isinstance(test, typed.Operation) and test.symbol == "==" and test.operator.is_native:
        left, right = _as_stored(test.left), _as_stored(test.right)
        return [] if test.operator.left in (DOUBLE, FLOAT) else [(left, right), (right, left)]
    return []


# Failing


def can_fail(node: Typed, is_at_hand: Callable[[Typed], bool], *, native_only: bool = False) -> bool:
    """Whether evaluating it could raise or have an effect, so that skipping or delaying it could be noticed.

    What `is_at_hand` has been worked out already. With `native_only`, whatever takes a call counts as able to fail.
    """
    if is_at_hand(node):
        return False
    match node:
        case typed.Operation():
            is_safe = node.operator.is_native or (node.symbol in COMPARING and not native_only)
        case typed.Constant() | typed.Variable() | typed.Not() | typed.Logical() | typed.Conditional():
            is_safe = True
        case typed.Convert():
            is_safe = not (node.is_cast or native_only)
        case typed.Aggregate():
            is_safe = node.items is None and node.function != "sum" and not native_only
        case _:
            is_safe = False
    return not is_safe or any(can_fail(part, is_at_hand, native_only=native_only) for part in node.parts())


def failure_causes(test: Typed | None) -> set[Hashable]:
    """What can make a test fail on complete facts: the path of each owner that may be null, and each risky node.

    Those are calls, casts, divisions and checked arithmetic. Once a test has run without failing, so will any other
    whose causes are among its own.
    """
    found: set[Hashable] = set()
    for node in every_node([test]):
        if isinstance(node, typed.Field | typed.Invoke):
            owner = node.owner if isinstance(node, typed.Field) else node.target
            if isinstance(owner, typed.Field) and (owner.member.accepts_null or owner.member.is_optional):
                found.add(member_path(owner) or owner)
        match node:
            case typed.Invoke(source=syntax.New()) if all(isinstance(each, typed.Constant) for each in node.parts()):
                pass  # a date
            case typed.Invoke() if node.arguments:
                found.add(node)
            case typed.Operation(symbol="/" | "%", right=divisor):
                found.update([] if isinstance(divisor, typed.Constant) and divisor.value else [node])
            case typed.Operation() if node.operator.is_checked:
                found.add(node)
            case typed.Convert(is_cast=True) | typed.Conditional():  # whose other branch has not been tried
                found.add(node)
    return found


# Sameness


def key_of(variable: typed.Variable) -> Key:
    """A number that tells a variable from the others in reach."""
    return variable.number if variable.is_slot else -1 - variable.number


class ExpressionShapes:
    """Finds the variables that expressions use, and numbers the expressions so that equal ones can be shared."""

    def __init__(self) -> None:
        self._keys: dict[Typed, frozenset[Key]] = {}
        self._shapes: dict[tuple[Typed, Key], int] = {}
        self._numbers: dict[Hashable, int] = {}

    def keys(self, node: Typed) -> frozenset[Key]:
        """The variables that a node uses and does not bring itself."""
        if node not in self._keys:
            found: set[Key] = {key_of(node)} if isinstance(node, typed.Variable) else set()
            for part in node.parts():
                found |= self.keys(part)
            if isinstance(node, typed.Aggregate):
                found = found - {key_of(node.variable)} | ({MEMORY} if node.items is None else set())
            self._keys[node] = frozenset(found)
        return self._keys[node]

    def shape(self, node: Typed, subject: Key) -> int:
        """A number that is the same for the same expression about one fact, whatever a rule calls that fact."""
        if (node, subject) not in self._shapes:
            parts = tuple(self.shape(part, subject) for part in node.parts())
            description: Hashable = (type(node).__name__, _particulars(node, subject), parts)
            self._shapes[node, subject] = self._numbers.setdefault(description, len(self._numbers))
        return self._shapes[node, subject]

    def shape_of_own(self, node: Typed) -> int | None:
        """The shape of an expression that is about exactly one fact."""
        keys = self.keys(node)
        return self.shape(node, next(iter(keys))) if len(keys) == 1 and MEMORY not in keys else None


def _particulars(node: Typed, subject: Key) -> Hashable:
    match node:
        case typed.Variable():
            return None if key_of(node) == subject else key_of(node)
        case typed.Constant():
            return node.type, repr(node.value)
        case typed.Field():
            return node.member.name, node.type
        case typed.Invoke():
            return node.callee
        case typed.Operation():
            return node.symbol, node.is_lifted
        case typed.Logical():
            return node.is_and
        case typed.Aggregate():
            return node.function, node.where is None
        case typed.Convert() | typed.Admit() | typed.Not() | typed.Try() | typed.Conditional():
            return node.type
    return node  # never shared


def asked_paths(roots: Iterable[Typed | None]) -> list[tuple[FactType, str]]:
    """The XPaths that `Exists` looks for, each with its fact. Those that are only wanted absent are left out."""
    nodes = [*every_node(roots)]
    negated = {each.operand for each in nodes if isinstance(each, typed.Not)}
    found = []
    for node in reversed(nodes):
        if isinstance(node, typed.Invoke) and callee_name(node) == "Exists" and node not in negated:
            match [*map(unconverted, node.arguments)]:
                case [fact, typed.Constant(value=str(path))] if isinstance(fact.type, FactType):
                    found.append((fact.type, path))
    return list(dict.fromkeys(found))


def format_of_value(node: Typed | None) -> str:
    """The display format of the member that the node reads, if it reads one."""
    return node.member.shown if isinstance(node, typed.Field) else ""
