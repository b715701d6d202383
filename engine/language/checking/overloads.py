"""Implicit conversions, and the overload resolution for operators and methods that rests on them, by C#'s rules."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from engine.language.type_traversal import is_unsettled
from engine.language.typed import (
    Admit,
    ArrayOf,
    Constant,
    Convert,
    Invoke,
    Operation,
    Reference,
    SemanticError,
    Typed,
    Unbound,
)
from engine.library.boxes import unboxed
from engine.library.conversions import conversion, converts_implicitly
from engine.library.dates import parse_iso
from engine.library.operators import COMPARING, Operator, operator
from engine.model import types
from engine.model.errors import RunError
from engine.model.syntax import Node
from engine.model.types import (
    EnumType,
    FactType,
    Function,
    ListType,
    Nullable,
    Parameter,
    Primitive,
    Type,
    is_value_type,
    or_null,
    without_null,
)

_ISO_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:$|[TZ]|[-+][0-9]{2}:)").match
COMPARISONS = frozenset(COMPARING)
# .NET's names for overloaded operators, under which a host's `__add__` and its like are listed.
OPERATOR_METHODS = {
    "+": "op_Addition",
    "-": "op_Subtraction",
    "*": "op_Multiply",
    "/": "op_Division",
    "%": "op_Modulus",
    "&": "op_BitwiseAnd",
    "|": "op_BitwiseOr",
    "<": "op_LessThan",
    "<=": "op_LessThanOrEqual",
    ">": "op_GreaterThan",
    ">=": "op_GreaterThanOrEqual",
}

_SIGNED = (types.SBYTE, types.SHORT, types.INT, types.LONG)
_UNSIGNED = (types.BYTE, types.USHORT, types.UINT, types.ULONG)


def may_be_related(source: Type, target: Type) -> bool:
    """Whether we know too little of two classes to deny that one is the other."""
    if isinstance(source, ListType) and isinstance(target, ListType):
        return may_be_related(source.item, target.item)
    if not (is_unsettled(source) or is_unsettled(target)):
        return False
    return not any(isinstance(each, Primitive) or is_value_type(without_null(each)) for each in (source, target))


def _narrowed_literal(value: Typed, target: Type) -> Constant | None:
    """A whole-number literal as any whole-number type that it fits, or 0 as an enum."""
    if not (isinstance(value, Constant) and value.is_literal and value.type in types.WHOLE_NUMBERS):
        return None
    plain = without_null(target)
    if value.value in types.INTEGER_RANGES.get(plain, ()):
        return Constant(target, value.source, value.value)
    if isinstance(plain, EnumType) and not plain.is_open and value.value == 0:
        return Constant(target, value.source, plain.value_numbered(0))
    return None


def implicit(value: Typed, target: Type) -> Typed | None:
    """`value` as a `target`, or None if that takes a cast."""
    source = value.type
    if source is types.VOID:
        return None
    if source == target or target is types.UNKNOWN or may_be_related(source, target):
        return value
    if source is types.UNKNOWN:
        return Admit(target, value.source, value)
    if source is types.NULL:
        return Constant(target, value.source, None) if or_null(target) == target else None
    if converts_implicitly(source, target):
        return converted(value, target)
    return _narrowed_literal(value, target)


def converted(value: Typed, target: Type) -> Typed:
    """`value` as a `target`, which it is known to convert to. A constant is converted at once."""
    if value.type == target:
        return value
    function = conversion(value.type, target)
    plain = without_null(target)
    if isinstance(value, Constant) and isinstance(plain, Primitive) and all(map(is_value_type, (value.type, plain))):
        with suppress(RunError):  # WF fails only if the run gets there
            return Constant(target, value.source, value.value if function is None else function(value.value))
    return Convert(target, value.source, value, function)


def common_type(first: Type, second: Type) -> Type | None:
    """The type of a value that is one of these two, if there is any."""
    kinds = [each for each in map(without_null, (first, second)) if each not in (types.NULL, types.UNKNOWN)]
    if types.VOID in kinds or not kinds:
        return None if kinds else types.UNKNOWN
    found = next((each for each in kinds if all(converts_implicitly(other, each) for other in kinds)), None)
    if found is None and {*kinds} <= types.NUMBERS:
        found = types.DECIMAL
    may_be_null = any(each is types.NULL or isinstance(each, Nullable) for each in (first, second))
    return or_null(found) if found and may_be_null else found


def _is_same_value(left: object, right: object) -> bool:
    left, right = unboxed(left), unboxed(right)
    if isinstance(left, dict | list) or isinstance(left, bool) != isinstance(right, bool):
        return left is right
    if type(left) is str and type(right) is str and left != right and _ISO_DATE(left) and _ISO_DATE(right):
        with suppress(ValueError):  # JSON and XML hold dates as text
            return parse_iso(left) == parse_iso(right)
    return bool(left == right)


_SAME_VALUE = Operator(types.UNKNOWN, types.UNKNOWN, types.BOOL, _is_same_value, False, None)


def operation(node: Node, symbol: str, left: Typed, right: Typed) -> Typed | None:
    """Types a binary operator, given its checked operands. None if it does not take them."""
    sides = (left.type, right.type)
    if types.VOID in sides:
        return None
    if symbol == "+" and types.STRING in sides:
        joining = operator(symbol, *(types.OBJECT if each is types.UNKNOWN else each for each in sides))
        return _applied(node, symbol, joining, left, right) if joining else None
    if types.UNKNOWN in sides:
        return _with_unknown(node, symbol, left, right)
    if isinstance(left.type, FactType) and symbol != "==":
        return _overloaded(node, symbol, left.type, left, right)
    if symbol == "==" and (own := _own_equality(node, left, right)):
        return own
    if symbol == "==" and may_be_related(*sides):
        return Operation(types.BOOL, node, symbol, _SAME_VALUE, left, right)
    if symbol in COMPARISONS:
        left, right = _zero_as_enum(left, right.type), _zero_as_enum(right, left.type)
    return (
        _with_types(node, symbol, left, right)
        # Such as a ulong with an int literal.
        or _with_types(node, symbol, left, _narrowed_literal(right, left.type) or right)
        or _with_types(node, symbol, _narrowed_literal(left, right.type) or left, right)
    )


def _zero_as_enum(value: Typed, other: Type) -> Typed:
    return (isinstance(without_null(other), EnumType) and _narrowed_literal(value, without_null(other))) or value


def _with_types(node: Node, symbol: str, left: Typed, right: Typed) -> Typed | None:
    first, second = without_null(left.type), without_null(right.type)
    if first is types.NULL and second is types.NULL:
        return Constant(types.BOOL, node, True) if symbol == "==" else None
    first, second = (second if first is types.NULL else first), (first if second is types.NULL else second)
    found = operator(symbol, first, second)
    if found is None:
        return None
    may_be_null = any(isinstance(each, Nullable) or each is types.NULL for each in (left.type, right.type))
    if not (may_be_null and is_value_type(found.left) and is_value_type(found.right)):
        return _applied(node, symbol, found, left, right)
    left, right = (
        converted(value, type_ if is_value_type(value.type) else or_null(type_))
        for value, type_ in ((left, found.left), (right, found.right))
    )
    returns = types.BOOL if symbol in COMPARISONS else or_null(found.returns)
    return Operation(returns, node, symbol, found, left, right, is_lifted=True)


def _applied(node: Node, symbol: str, found: Operator, left: Typed, right: Typed) -> Typed:
    left, right = (
        value if value.type in (types.NULL, types.UNKNOWN) else converted(value, type_)
        for value, type_ in ((left, found.left), (right, found.right))
    )
    return Operation(found.returns, node, symbol, found, left, right)


def _with_unknown(node: Node, symbol: str, left: Typed, right: Typed) -> Typed | None:
    """Types an operator beside a value of unknown type, which must turn out to be of the other side's kind."""
    known = right.type if left.type is types.UNKNOWN else left.type
    if known in (types.UNKNOWN, types.NULL, types.OBJECT):
        return Operation(types.BOOL, node, symbol, _SAME_VALUE, left, right) if symbol == "==" else None
    if without_null(known) in types.WHOLE_NUMBERS and symbol not in "&|":
        known = types.DECIMAL
    left, right = (Admit(known, each.source, each) if each.type is types.UNKNOWN else each for each in (left, right))
    return operation(node, symbol, left, right)


def _overloaded(node: Node, symbol: str, owner: FactType, left: Typed, right: Typed) -> Typed | None:
    """Types an operator that the class of its left operand defines."""
    name = OPERATOR_METHODS[symbol]
    overloads = owner.methods.get(name, ())
    usual = types.BOOL if symbol in COMPARISONS else owner  # what it gives unless its class says otherwise
    if not overloads and is_unsettled(owner):
        other = Parameter("other", types.UNKNOWN)
        overloads = (Function(name, (other,), usual, Unbound("operator", name), is_host=True),)
    for function in overloads:
        if argument := implicit(right, function.parameters[0].type):
            returns = usual if function.returns is types.UNKNOWN else function.returns
            return Invoke(returns, node, function, left, (argument,))
    return None


def _own_equality(node: Node, left: Typed, right: Typed) -> Typed | None:
    """Types the `==` of an assembly's class. It is static, so either side may be null."""
    owner = without_null(right.type if left.type is types.NULL else left.type)
    if not isinstance(owner, FactType):
        return None
    is_null_test, mine = types.NULL in (left.type, right.type), Parameter("left", or_null(owner))
    overloads = [
        replace(each, parameters=(mine, *(replace(one, type=or_null(one.type)) for one in each.parameters)))
        for each in owner.methods.get("op_Equality", ())
        # A test for null needs no stand-in.
        if not is_null_test or (each.is_dotnet and isinstance(each.parameters[0].type, FactType))
    ]
    if match := choose_overload(node, overloads, (left, right)):
        return Invoke(types.BOOL, node, match.function, None, match.arguments)
    if "op_Implicit" in owner.methods and not is_null_test and right.type is not types.OBJECT:
        cause = f"WF would compare what {owner} converts to, and conversion operators are not run here."
        raise SemanticError(node, "type", f"{cause} Compare members instead.")
    return None


@dataclass(frozen=True, slots=True)
class OverloadMatch:
    """An overload that applies, with the arguments converted for it."""

    function: Function
    types: tuple[Type, ...]  # what each written argument becomes
    arguments: tuple[Typed, ...]
    is_expanded: bool


def choose_overload(node: Node, overloads: Sequence[Function], arguments: Sequence[Typed]) -> OverloadMatch | None:
    """The best overload, or None if none applies."""
    matches = [match for function in overloads if (match := _match(node, function, arguments))]
    # Math.Min(anInt, 3L) takes longs, though the literal would also fit an int.
    for pool in (matches, [each for each in matches if not _narrows(each, arguments)]):
        for each in pool:
            if all(each is other or _is_better(each, other, arguments) for other in pool):
                return each
    if not matches:
        return None
    unbeaten = [each for each in matches if not any(_is_better(other, each, arguments) for other in matches)]
    choices = " and ".join(signature(each.function) for each in unbeaten[:2])
    example = next((a for a, b in zip(unbeaten[0].types, unbeaten[-1].types, strict=True) if a != b), "decimal")
    raise SemanticError(node, "ambiguous", f"{choices} fit equally well. Choose one with a cast, such as ({example}).")


def signature(function: Function) -> str:
    """A function as messages show it: `Round(decimal, int)`."""
    parameters = (
        str(each.type) if each.direction == "in" else f"{each.direction} {each.type}" for each in function.parameters
    )
    return f"{function.name}({', '.join(parameters)})"


def _match(node: Node, function: Function, arguments: Sequence[Typed]) -> OverloadMatch | None:
    parameters = function.parameters
    if (fitted := _fitted_arguments(parameters, arguments)) is not None:
        return OverloadMatch(function, tuple(each.type for each in parameters), fitted, is_expanded=False)
    if not function.is_variadic:
        return None
    *fixed, tail = parameters
    assert isinstance(tail.type, ListType)
    expanded = [*fixed, *[Parameter(tail.name, tail.type.item)] * (len(arguments) - len(fixed))]
    if (fitted := _fitted_arguments(expanded, arguments)) is None:
        return None
    packed = (*fitted[: len(fixed)], ArrayOf(tail.type, node, fitted[len(fixed) :]))
    return OverloadMatch(function, tuple(each.type for each in expanded), packed, is_expanded=True)


def _fitted_arguments(parameters: Sequence[Parameter], arguments: Sequence[Typed]) -> tuple[Typed, ...] | None:
    if len(parameters) != len(arguments):
        return None
    fitted = []
    for parameter, argument in zip(parameters, arguments, strict=True):
        direction = argument.direction if isinstance(argument, Reference) else "in"
        if direction == "in":
            value = implicit(argument, parameter.type) if parameter.direction == "in" else None
        elif parameter.type is types.UNKNOWN:
            value = argument
        else:
            value = argument if (direction, argument.type) == (parameter.direction, parameter.type) else None
        if value is None:
            return None
        fitted.append(value)
    return tuple(fitted)


def _narrows(match: OverloadMatch, arguments: Sequence[Typed]) -> bool:
    pairs = zip(arguments, match.types, strict=True)
    return any(
        type_ in types.INTEGER_RANGES if each.type is types.INTEGER else not converts_implicitly(each.type, type_)
        for each, type_ in pairs
        if each.type is types.INTEGER or isinstance(each, Constant)
    )


def _is_better(first: OverloadMatch, second: OverloadMatch, arguments: Sequence[Typed]) -> bool:
    pairs = [(each.type, a, b) for each, a, b in zip(arguments, first.types, second.types, strict=True) if a != b]
    if not pairs:
        declares_more = len(first.function.parameters) > len(second.function.parameters)
        return second.is_expanded and (not first.is_expanded or declares_more)
    return any(_is_closer(*pair) for pair in pairs) and not any(_is_closer(source, b, a) for source, a, b in pairs)


def _is_closer(source: Type, first: Type, second: Type) -> bool:
    if source is types.UNKNOWN:
        return first is types.OBJECT
    if source in (first, second):
        return source == first
    if second is types.UNKNOWN or first is types.UNKNOWN:
        return second is types.UNKNOWN
    if types.INTEGER in (first, second) and (first in types.INTEGER_RANGES or second in types.INTEGER_RANGES):
        return second is types.INTEGER
    if source is types.INTEGER and second in types.INTEGER_RANGES:
        return first in _SIGNED and (second in _UNSIGNED or _SIGNED.index(first) > _SIGNED.index(second))
    if converts_implicitly(first, second) != converts_implicitly(second, first):
        return converts_implicitly(first, second)
    return first in _SIGNED and second in _UNSIGNED
