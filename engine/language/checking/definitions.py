"""Makes a function that can be called from a definition of one of Excel's: checks its text, and evaluates the tree."""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping, Sequence
from functools import cache, lru_cache, reduce
from operator import is_
from typing import Any, NoReturn, TypeAlias

from engine.language import typed
from engine.language.checking.expressions import ExpressionChecker
from engine.language.functions.definitions import DIV_0, ErrorValue
from engine.language.queries import code_of
from engine.language.scope import TypeScope
from engine.language.syntax.parser import parse_condition
from engine.language.typed import DefinedFunction, Typed
from engine.library.clr_types import TYPE_NAMES, clr_name, find_type
from engine.model import syntax
from engine.model.documents import RuleSet
from engine.model.errors import RunError
from engine.model.syntax import Expression
from engine.model.types import Parameter, Type

_Evaluator: TypeAlias = Callable[..., Any]  # takes the arguments, and after them an aggregate's item
_AGGREGATES: Mapping[str, Callable[[list[Any]], Any]] = {"min": min, "max": max, "count": len}


def variable_name(position: int) -> str:
    """What a definition's text calls an argument."""
    return f"a{position}"


@lru_cache(maxsize=1024)
def defined_function(
    name: str,
    parameters: tuple[Parameter, ...],
    body: str,
    errors: tuple[ErrorValue, ...],
    needed: tuple[int, ...],
    is_whole: bool,
) -> DefinedFunction:
    """The function with this body. `needed` are the positions of the arguments that must not be blank.

    Equal uses get the same function, by which the matcher and the solver know them to be equal.
    """
    types = [each.type for each in parameters]
    variables, tree = _checked(body, types)
    evaluate = _evaluator(tree, variables)

    def failure(error: RunError, arguments: tuple[Any, ...]) -> RunError:
        for blank in (parameters[each] for each in needed if arguments[each] is None):
            advice = "Test it with ISBLANK first."
            return RunError("MissingValue", f"{name} has no value for its {blank.name}. {advice}")
        for each in errors:
            names, test = _checked(each.when, types)
            if _evaluator(test, names)(*arguments):
                kind = "DivideByZero" if each.name == DIV_0 else "Argument"
                return RunError(kind, f"{name} gives {each.name} here: {each.cause}.")
        return RunError(error.kind, f"{name} has no result here. {error.message}")

    def call(*arguments: Any) -> Any:
        try:
            return evaluate(*arguments)
        except RunError as error:
            raise failure(error, arguments) from None

    return DefinedFunction(
        name, parameters, tree.type, call, variables=variables, body=tree, is_whole=is_whole, can_fail=bool(errors)
    )


@cache
def _scope() -> TypeScope:
    return TypeScope(RuleSet(""), None, _unused)


def _unused(*arguments: Any) -> NoReturn:
    raise AssertionError("A definition has no declarations, terms or functions.")


def _checked(text: str, types: Sequence[Type]) -> tuple[tuple[typed.Variable, ...], Typed]:
    checker = ExpressionChecker(_scope(), _unused, _unused)
    for position, type_ in enumerate(types):
        node = syntax.Name(variable_name(position))
        checker.variables[node.name] = typed.Variable(type_, node, node.name, position, is_slot=True, path=None)
    (parsed,) = parse_condition(text).nodes
    return (*checker.variables.values(),), checker.check(_core(parsed))


def _core(node: Any) -> Expression:
    """The tree with no name that a ruleset could have given another meaning."""
    if isinstance(node, syntax.Name) and node.name in TYPE_NAMES and (type_ := find_type(node.name)):
        return syntax.TypeReference(clr_name(type_))
    made: Expression = syntax.map_children(node, _core)
    return syntax.Conditional(*made.arguments) if isinstance(made, syntax.Call) and made.name == "IF" else made


def _evaluator(node: Typed, variables: tuple[typed.Variable, ...]) -> _Evaluator:
    """Makes a Python function of the kinds of node that definitions use. The compiler lies above this package."""
    names: dict[str, Any] = {}

    def named(value: Any) -> ast.expr:
        names[name := f"g{len(names)}"] = value
        return ast.Name(name, ast.Load())

    def code(node: Typed) -> ast.expr:
        if isinstance(node, typed.Aggregate):
            return ast.Call(named(_aggregating(node, variables)), [*map(code, variables)], [])
        parts = [*map(code, node.parts())]
        match node:
            case typed.Constant(value=value):
                return named(value)
            case typed.Variable():
                return ast.Name(variable_name(variables.index(node)), ast.Load())
            case typed.Conditional():
                return ast.IfExp(*parts)
            case typed.Logical():
                return ast.BoolOp(ast.And() if node.is_and else ast.Or(), parts)
            case typed.Not():
                return ast.UnaryOp(ast.Not(), *parts)
            case typed.ArrayOf():
                return ast.List(parts, ast.Load())
            case typed.Convert():
                return parts[0] if node.function is None else ast.Call(named(node.function), parts, [])
            case typed.Operation():  # only a test for null is lifted
                return ast.Call(named(is_ if node.is_lifted else node.operator.call), parts, [])
        assert isinstance(node, typed.Invoke)
        return ast.Call(named(code_of(node.callee)), parts, [])

    parameters = [ast.arg(variable_name(each)) for each in range(len(variables))]
    function = ast.Expression(ast.Lambda(ast.arguments([], parameters, None, [], [], None, []), code(node)))
    evaluate: _Evaluator = eval(compile(ast.fix_missing_locations(function), "<definition>", "eval"), names)
    return evaluate


def _aggregating(node: typed.Aggregate, variables: tuple[typed.Variable, ...]) -> _Evaluator:
    assert node.items and node.where
    inner = (*variables, node.variable)
    items, where = _evaluator(node.items, variables), _evaluator(node.where, inner)
    value = _evaluator(node.value or node.variable, inner)

    def evaluate(*given: Any) -> Any:
        if (listed := items(*given)) is None:
            raise RunError("NullReference", "Its list is null.")
        values = [value(*given, each) for each in listed if where(*given, each)]
        if node.operator and node.function == "sum":
            return reduce(node.operator.call, values)
        return _AGGREGATES[node.function](values)

    return evaluate
