"""Compiles checked expressions and actions, for both back ends."""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache, partial
from typing import Any, assert_never

from engine.compiler.code import Code, Local, Site
from engine.compiler.tables import TableWriter
from engine.language import typed
from engine.language.checking.overloads import COMPARISONS
from engine.language.type_traversal import leaf_types
from engine.language.typed import Typed
from engine.library.boxes import storable
from engine.library.conversions import default_value
from engine.library.operators import Operator
from engine.model import types
from engine.model.documents import NamedCondition, Rule
from engine.model.errors import Part
from engine.model.types import FactMember, FactType, Function, Indexer, ListType, is_value_type, without_null
from engine.runtime import members, operations
from engine.runtime.agenda import attempted

_ARITHMETIC: dict[str, ast.operator] = {
    "+": ast.Add(),
    "-": ast.Sub(),
    "*": ast.Mult(),
    "/": ast.Div(),
    "%": ast.Mod(),
    "&": ast.BitAnd(),
    "|": ast.BitOr(),
}
_COMPARING: dict[str, ast.cmpop] = {"==": ast.Eq(), "<": ast.Lt(), "<=": ast.LtE(), ">": ast.Gt(), ">=": ast.GtE()}


class ExpressionCompiler:
    """Turns typed nodes into Python expressions and statements. Call `begin` for each clause of a rule."""

    short_circuits = True  # whether a test that fails keeps those after it from running

    def __init__(
        self, code: Code, local: Mapping[typed.Field, LocalMember] | None = None, in_attributes: bool = False
    ) -> None:
        self._code = code
        self._schema = code.checked.scope.schema
        self._local = local or {}
        self._tables = TableWriter(code, self)
        self._in_attributes = in_attributes
        self._accessors: dict[tuple[Any, FactMember], Callable[..., Any]] = {}
        self._temporaries = 0
        self._item: Rule | NamedCondition
        self._part: Part

    def local(self, node: Typed) -> LocalMember | None:
        return self._local.get(node) if type(node) is typed.Field else None

    def is_at_hand(self, node: Typed) -> bool:
        """Whether reading it can neither fail nor be noticed."""
        return (local := self.local(node)) is not None and not local.may_be_missing

    def begin(self, item: Rule | NamedCondition, part: Part, node: Typed) -> None:
        self._item, self._part, self._temporaries = item, part, 0
        self.enter(node)

    def condition(self, node: Typed) -> ast.expr:
        value = self.value(node)
        return value if node.type is types.BOOL else self._or_else(value, self._code.call(operations.null_condition))

    def acting(self, node: Typed) -> list[ast.stmt]:
        """An action, with whatever must follow it."""
        return [self.action(node)]

    def action(self, node: Typed) -> ast.stmt:
        code = self._code
        if isinstance(node, typed.ApplyRows):
            return self._tables.apply_rows(node)
        if isinstance(node, typed.Invoke):
            return ast.Expr(self._invoke(node, is_used=False), **code.at)
        assert isinstance(node, typed.Store)
        if isinstance(node.target, typed.Field) and (local := self.local(node.target)):
            value = self.stored(node.value)
            if self._in_attributes and not members.is_stored_as_it_is(local.member):
                self.enter(node.target)
                kept = ast.NamedExpr(code.store(local.variable.name), value, **code.at)
                write = self._accessor(members.writer, node.target)
                return ast.Expr(code.call(write, code.load(local.owner.name), kept), **code.at)
            stored = code.member(local.owner.name, local.member.name, is_attribute=self._in_attributes, is_target=True)
            return ast.Assign([code.store(local.variable.name), stored], value, **code.at)
        _, store, place = self._place(node.target)
        value = self.stored(node.value)
        self.enter(node.target)
        return ast.Expr(code.call(store, *place, value), **code.at)

    def value(self, node: Typed) -> ast.expr:
        match node:  # the most common kinds come first
            case typed.Field():
                return self._field(node)
            case typed.Constant():
                return self._code.constant(node.value)
            case typed.Operation():
                return self._operating(node, self._operand(node.left, node.right), self._operand(node.right, node.left))
            case typed.Root():
                return self._code.load("facts")
            case typed.Variable():
                return self._variable(node)
            case typed.Convert():
                return self._converted(node, node.function)
            case typed.Logical():
                operands = [*map(self.value, node.operands)]
                return ast.BoolOp(ast.And() if node.is_and else ast.Or(), operands, **self._code.at)
            case typed.Invoke():
                return self._invoke(node)
            case typed.Not():
                return ast.UnaryOp(ast.Not(), self.value(node.operand), **self._code.at)
            case typed.Conditional():
                return self._code.choice(*map(self.value, node.parts()))
            case typed.Admit():
                return self._converted(node, operations.admitting(node.type, "This value"))
            case typed.Aggregate():
                return self._aggregate(node)
            case typed.ArrayOf():
                return self._array(node)
            case typed.Reference():
                return self._reference(node)
            case typed.Blank():
                return self._code.call(members.blank, self._code.constant(node.type))
            case typed.Build():
                return self.building(node, [self.stored(each) for _, each in node.settings])
            case typed.Try():
                values = self._code.tuple_of([*map(self.value, node.parts())])
                return self._code.call(attempted, self._code.function("_", values))
            case typed.AnyHit():
                return self._tables.any_hit(node)
            case typed.Hits():
                return self._hits(node)
            case typed.RowsPassing():
                return self._tables.rows_passing(node)
            case typed.CellValue():
                return self._tables.cell_value(node)
            case (
                typed.Store()
                | typed.Update()
                | typed.Halt()
                | typed.Control()
                | typed.RunOther()
                | typed.ApplyRows()
                | typed.ColumnActions()
                | typed.Static()
            ):
                raise AssertionError(f"{type(node).__name__} has no value")
            case _:
                assert_never(node)

    def enter(self, node: Typed) -> None:
        """The code that is written next may fail, and then this node is the place to show."""
        self._code.enter(Site(self._item, self._part, node.source))

    def _keep(self, value: ast.expr) -> tuple[ast.expr, ast.expr]:
        """An expression that works the value out, and one that gives it again."""
        if isinstance(value, ast.Name | ast.Constant):
            return value, value
        name = self._temporary().name
        return ast.NamedExpr(self._code.store(name), value, **self._code.at), self._code.load(name)

    def _temporary(self) -> Local:
        self._temporaries += 1
        return Local(f"t{self._temporaries}")

    def _or_else(self, value: ast.expr, if_null: ast.expr) -> ast.expr:
        first, again = self._keep(value)
        return self._code.choice(self._code.is_none(first), if_null, again)

    def _accessor(self, make: Callable[[FactType, FactMember], Any], node: typed.Field) -> Callable[..., Any]:
        key = (make, node.member)
        if key not in self._accessors:
            assert isinstance(node.owner.type, FactType)
            self._accessors[key] = make(node.owner.type, node.member)
        return self._accessors[key]

    def building(self, node: typed.Build, given: list[ast.expr]) -> ast.expr:
        code, fact = self._code, node.type
        assert isinstance(fact, FactType)
        names = [member.name for member, _ in node.settings]
        values = ast.Dict([*map(code.constant, names)], given, **code.at)
        if fact.python_class is None and fact.members.keys() <= {*names} and code.options.dict_literals:
            return values
        self.enter(node)
        return code.call(members.built, code.constant(fact), values)

    def _variable(self, node: typed.Variable) -> ast.expr:
        return self._code.load(f"x{node.number}")

    def _hits(self, node: typed.Hits) -> ast.expr:
        return self._tables.hits(node)

    def _aggregate(self, node: typed.Aggregate) -> ast.expr:
        assert node.items is not None
        items = self.value(node.items)
        self.enter(node.items)
        items = self._code.call(operations.listed, items)
        return self._aggregating(node, items, f"x{node.variable.number}", () if node.where is None else (node.where,))

    def _aggregating(self, node: typed.Aggregate, items: ast.expr, parameter: str, tests: Sequence[Typed]) -> ast.expr:
        code = self._code
        where = code.function(parameter, code.all_of([*map(self.value, tests)])) if tests else code.constant(None)
        value = code.constant(None) if node.value is None else code.function(parameter, self.value(node.value))
        function: Callable[..., Any]
        if node.operator is None:
            function = {"any": operations.any_of, "all": operations.all_of, "count": operations.count_of}[node.function]
        elif node.function == "sum":
            function = partial(operations.sum_of, self._telling("+", node.operator), default_value(node.type))
        else:
            function = partial(operations.extreme_of, node.function, node.operator.call, not is_value_type(node.type))
        self.enter(node)
        return code.call(function, items, where, value)

    def _field(self, node: typed.Field) -> ast.expr:
        local = self._local.get(node)
        if local is not None and not local.may_be_missing:
            return self._code.load(local.variable.name)
        owner = self.value(node.owner)
        self.enter(node)
        read = self._code.call(self._accessor(members.reader, node), owner)
        return read if local is None else self._or_else(self._code.load(local.variable.name), read)

    def _invoke(self, node: typed.Invoke, *, is_used: bool = True) -> ast.expr:
        code, callee = self._code, node.callee
        name = "An item" if isinstance(callee, Indexer) else callee.name
        arguments = [] if node.target is None else [self._target(node, node.target, name)]
        unboxes = callee.is_host and not (isinstance(callee, Function) and callee.is_dotnet)
        arguments += map(self._for_host if unboxes else self.value, node.arguments)
        function = members.late_bound(callee.call if isinstance(callee, Function) else callee.get, self._schema)
        self.enter(node)
        if any(isinstance(each, typed.Reference) and each.direction != "in" for each in node.arguments):
            function = partial(operations.call_with_outputs, function)
        call = code.call(function, *arguments)
        if callee.is_host and is_used and node.type not in (types.VOID, types.UNKNOWN):
            return code.call(operations.admitting(node.type, f"What the host gave for {name}"), call)
        return call

    def _for_host(self, node: Typed) -> ast.expr:
        value = self.value(node)
        return self._code.call(operations.unboxed_for_host, value) if types.OBJECT in leaf_types(node.type) else value

    def stored(self, node: Typed) -> ast.expr:
        """A value as it goes into a member."""
        value = self.value(node)
        return self._code.call(storable, value) if node.type is types.OBJECT else value

    def _target(self, node: typed.Invoke, target: Typed, name: str) -> ast.expr:
        value, local = self.value(target), self.local(target)
        if is_value_type(target.type) or isinstance(target, typed.Root) or (local and not local.may_be_null):
            return value
        self.enter(node)
        if isinstance(target, typed.Field) and name == "Value" and isinstance(target.type, types.Nullable):
            return self._or_else(value, self._code.call(members.null_value, self._code.constant(target.member.name)))
        return self._or_else(value, self._code.call(members.null_owner, self._code.constant(name)))

    def _place(self, node: Typed) -> tuple[Callable[..., Any], Callable[..., None], list[ast.expr]]:
        """How to load and store something that can be set, and the arguments that both take first."""
        if isinstance(node, typed.Field):
            return self._accessor(members.reader, node), self._accessor(members.writer, node), [self.value(node.owner)]
        assert isinstance(node, typed.Invoke) and not isinstance(node.callee, Function) and node.callee.set
        load, store = (members.late_bound(each, self._schema) for each in (node.callee.get, node.callee.set))
        if node.target is not None:
            name = "An item" if isinstance(node.callee, Indexer) else node.callee.name
            load, store = (partial(operations.on_owner, name, each) for each in (load, store))
        return load, store, [*map(self.value, node.parts())]

    def _reference(self, node: typed.Reference) -> ast.expr:
        if node.direction == "in":
            return self.value(node.operand)
        load, store, place = self._place(node.operand)
        if node.direction == "out":
            load = partial(_ignoring_place, default_value(node.type))
        self.enter(node)
        output = partial(operations.Output, load, store, operations.admitting(node.type, f"The {node.direction} value"))
        return self._code.call(output, *place)

    def _converted(self, node: typed.Convert | typed.Admit, function: Callable[..., Any] | None) -> ast.expr:
        value = self.value(node.operand)
        if function is None:
            return value
        self.enter(node)
        return self._code.call(function, value)

    def _array(self, node: typed.ArrayOf) -> ast.expr:
        code = self._code
        size = None if node.size is None else self.value(node.size)
        items = ast.List([*map(self.value, node.items)], ast.Load(), **code.at)
        if size is None:
            return items
        assert isinstance(node.type, ListType)
        self.enter(node)
        return code.call(operations.sized_array, code.constant(default_value(node.type.item)), size, items)

    def _operating(self, node: typed.Operation, left: ast.expr, right: ast.expr) -> ast.expr:
        return self._lifted(node, left, right) if node.is_lifted else self._apply(node, left, right)

    def _operand(self, node: Typed, other: Typed) -> ast.expr:
        # Python compares two decimals faster than a decimal and an int.
        may_convert = self._code.options.decimal_constants and without_null(other.type) is types.DECIMAL
        if may_convert and type(node) is typed.Constant and type(node.value) is int:
            return self._code.constant(_decimal_of(node.value))
        return self.value(node)

    def _apply(self, node: typed.Operation, left: ast.expr, right: ast.expr) -> ast.expr:
        code, operator = self._code, node.operator
        if operator.is_native:
            return self._native(node.symbol, left, right)
        self.enter(node)
        if operator.wraps is None:
            return code.call(operator.call, left, right)
        if not code.options.inline_arithmetic:
            return code.call(self._telling(node.symbol, operator), left, right)
        (left, left_again), (right, right_again) = self._keep(left), self._keep(right)
        result, result_again = self._keep(self._native(node.symbol, left, right))
        low, high = operator.wraps.start, operator.wraps.stop - 1
        if high < 2**32:
            low, high = code.bounds(operator.wraps)
        fits = ast.Compare(code.constant(low), [ast.LtE(), ast.LtE()], [result, code.constant(high)], **code.at)
        return code.choice(fits, result_again, code.call(self._telling(node.symbol, operator), left_again, right_again))

    def _telling(self, symbol: str, operator: Operator) -> Callable[[Any, Any], Any]:
        """The operator's function, made to tell the run if its result wraps around."""
        if self._code.wraps is None or not operator.can_wrap:
            return operator.call
        return partial(operations.noting_wrap, self._code.wraps, self._item.name, symbol, operator)

    def _native(self, symbol: str, left: ast.expr, right: ast.expr) -> ast.expr:
        if symbol in COMPARISONS:
            return self._code.compare(left, _COMPARING[symbol], right)
        return ast.BinOp(left, _ARITHMETIC[symbol], right, **self._code.at)

    def _lifted(self, node: typed.Operation, left: ast.expr, right: ast.expr) -> ast.expr:
        code = self._code
        if node.symbol == "==" and node.operator.is_native:
            return self._native("==", left, right)
        (left, left_again), (right, right_again) = self._keep(left), self._keep(right)
        tests = [code.is_none(each) for each in (left, right)]
        if right is right_again:
            either: ast.expr = ast.BoolOp(ast.Or(), tests, **code.at)
        else:  # the right side runs even if the left is null
            either = ast.BinOp(tests[0], ast.BitOr(), tests[1], **code.at)
        if node.symbol == "==":
            if_null: ast.expr = ast.BoolOp(ast.And(), [code.is_none(left_again), code.is_none(right_again)], **code.at)
        elif node.operator.left is types.BOOL:
            if_null = code.call(operations.three_valued, code.constant(node.symbol == "|"), left_again, right_again)
        else:
            if_null = code.constant(False if node.symbol in COMPARISONS else None)
        return code.choice(either, if_null, self._apply(node, left_again, right_again))


_decimal_of = lru_cache(maxsize=1024)(Decimal)


def _ignoring_place(value: Any, *place: Any) -> Any:
    return value


@dataclass(frozen=True, slots=True)
class LocalMember:
    """A member of a fact that a run holds in a local variable."""

    variable: Local
    fact: FactType
    member: FactMember
    owner: Local
    is_read: bool
    is_written: bool

    @property
    def may_be_missing(self) -> bool:
        return self.is_written and self.member.default is types.NO_DEFAULT and not self.member.is_optional

    @property
    def may_be_null(self) -> bool:
        return self.is_written or (self.member.accepts_null and not isinstance(self.member.type, FactType))
