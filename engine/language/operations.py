"""Types a binary operator, given its checked operands."""

import re
from contextlib import suppress

from engine.language.conversions import converted, implicit, may_be_related, narrowed_literal
from engine.language.typed import Admit, Constant, Invoke, Operation, Typed
from engine.language.unbound import Unbound
from engine.library.boxes import unboxed
from engine.library.dates import parse_iso
from engine.library.operators import COMPARING, Operator, operator
from engine.model.syntax import Node
from engine.model.types import (
    BOOL,
    DECIMAL,
    NULL,
    OBJECT,
    STRING,
    UNKNOWN,
    VOID,
    WHOLE_NUMBERS,
    EnumType,
    FactType,
    Function,
    Nullable,
    Parameter,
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


def _is_same_value(left: object, right: object) -> bool:
    left, right = unboxed(left), unboxed(right)
    if isinstance(left, dict | list) or isinstance(left, bool) != isinstance(right, bool):
        return left is right
    if type(left) is str and type(right) is str and left != right and _ISO_DATE(left) and _ISO_DATE(right):
        with suppress(ValueError):  # JSON and XML hold dates as text
            return parse_iso(left) == parse_iso(right)
    return bool(left == right)


_SAME_VALUE = Operator(UNKNOWN, UNKNOWN, BOOL, _is_same_value, False, None)


def operation(node: Node, symbol: str, left: Typed, right: Typed) -> Typed | None:
    """None if the operator does not take these operands."""
    types = (left.type, right.type)
    if VOID in types:
        return None
    if symbol == "+" and STRING in types:
        return _apply(
            node, symbol, operator(symbol, *(OBJECT if each is UNKNOWN else each for each in types)), left, right
        )
    if UNKNOWN in types:
        return _with_unknown(node, symbol, left, right)
    if isinstance(left.type, FactType) and symbol != "==":
        return _overloaded(node, symbol, left, right)
    if symbol == "==" and may_be_related(*types):
        return Operation(BOOL, node, symbol, _SAME_VALUE, left, right)
    if symbol in COMPARISONS:
        left, right = _zero_as_enum(left, right.type), _zero_as_enum(right, left.type)
    return (
        _with_types(node, symbol, left, right)
        # Such as a ulong with an int literal.
        or _with_types(node, symbol, left, narrowed_literal(right, left.type) or right)
        or _with_types(node, symbol, narrowed_literal(left, right.type) or left, right)
    )


def _zero_as_enum(value: Typed, other: Type) -> Typed:
    return (isinstance(without_null(other), EnumType) and narrowed_literal(value, without_null(other))) or value


def _with_types(node: Node, symbol: str, left: Typed, right: Typed) -> Typed | None:
    first, second = without_null(left.type), without_null(right.type)
    if first is NULL and second is NULL:
        return Constant(BOOL, node, True) if symbol == "==" else None
    first, second = (second if first is NULL else first), (first if second is NULL else second)
    found = operator(symbol, first, second)
    if found is None:
        return None
    may_be_null = any(isinstance(each, Nullable) or each is NULL for each in (left.type, right.type))
    if not (may_be_null and is_value_type(found.left) and is_value_type(found.right)):
        return _apply(node, symbol, found, left, right)
    left, right = (
        converted(value, type_ if is_value_type(value.type) else or_null(type_))
        for value, type_ in ((left, found.left), (right, found.right))
    )
    returns = BOOL if symbol in COMPARISONS else or_null(found.returns)
    return Operation(returns, node, symbol, found, left, right, is_lifted=True)


def _apply(node: Node, symbol: str, found: Operator | None, left: Typed, right: Typed) -> Typed | None:
    if found is None:
        return None
    left, right = (
        value if value.type in (NULL, UNKNOWN) else converted(value, type_)
        for value, type_ in ((left, found.left), (right, found.right))
    )
    return Operation(found.returns, node, symbol, found, left, right)


def _with_unknown(node: Node, symbol: str, left: Typed, right: Typed) -> Typed | None:
    """A value of unknown type must turn out to be of the other side's kind."""
    known = right.type if left.type is UNKNOWN else left.type
    if known in (UNKNOWN, NULL, OBJECT):
        return Operation(BOOL, node, symbol, _SAME_VALUE, left, right) if symbol == "==" else None
    if without_null(known) in WHOLE_NUMBERS and symbol not in "&|":
        known = DECIMAL
    left, right = (Admit(known, each.source, each) if each.type is UNKNOWN else each for each in (left, right))
    return operation(node, symbol, left, right)


def _overloaded(node: Node, symbol: str, left: Typed, right: Typed) -> Typed | None:
    owner = left.type
    assert isinstance(owner, FactType)
    name = OPERATOR_METHODS[symbol]
    overloads = owner.methods.get(name, ())
    if not overloads and owner.is_open and owner.python_class is None:
        returns: Type = BOOL if symbol in COMPARISONS else owner
        overloads = (Function(name, (Parameter("other", UNKNOWN),), returns, Unbound("operator", name), is_host=True),)
    for function in overloads:
        if argument := implicit(right, function.parameters[0].type):
            returns = function.returns
            if returns is UNKNOWN:
                returns = BOOL if symbol in COMPARISONS else owner
            return Invoke(returns, node, function, left, (argument,))
    return None
