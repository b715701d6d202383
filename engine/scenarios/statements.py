"""Facts as the expectations that state them, such as `Total == 11167.50`."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any, TypeAlias

from engine.facts.access import ABSENT, stored_value
from engine.facts.values import MismatchError, converter
from engine.language.literals import literal_text, word_text
from engine.language.printing import Printer, name_text
from engine.model import types
from engine.model.documents import RuleSet
from engine.model.syntax import Literal
from engine.model.types import EnumType, FactMember, FactType, ListType, MapType, NodeFact, Primitive, Type

Values: TypeAlias = dict[str, str]  # an expression, and the literal that it equals

VARIABLE = "each"
_DEEPEST = 8  # a host's objects may refer to each other
_PLAIN_TYPES = {bool: types.BOOL, str: types.STRING, int: types.LONG, Decimal: types.DECIMAL}


def root_values(ruleset: RuleSet, fact: Any, root: FactType) -> Values:
    needs_this = Printer(ruleset).needs_this
    values = _members(fact, root, "", _DEEPEST)
    return {f"this{path}" if needs_this(_first_name(path)) else path[1:]: value for path, value in values}


def fact_values(fact: Any, type_: FactType) -> Values:
    return dict(_members(fact, type_, VARIABLE, _DEEPEST))


def equalities(values: Values) -> list[str]:
    return [f"{expression} == {value}" for expression, value in values.items()]


def over_memory(function: str, type_name: str, tests: Iterable[str] = ()) -> str:
    where = " and ".join(tests)
    return f"{function}({VARIABLE}: {name_text(type_name)}{where and f' where {where}'})"


def _first_name(path: str) -> str:
    return path[1:].replace("[", ".").partition(".")[0]


def _members(fact: Any, type_: FactType, path: str, depth: int) -> Iterator[tuple[str, str]]:
    for name, member in type_.members.items():
        yield from _leaves(_read(fact, member), member.type, f"{path}.{word_text(name)}", depth - 1)


def _read(fact: Any, member: FactMember) -> Any:
    if isinstance(fact, NodeFact):
        return fact.read(member) if fact.has(member) else ABSENT
    return ABSENT if member.is_computed else stored_value(fact, member.name)


def _leaves(value: Any, declared: Type, path: str, depth: int) -> Iterator[tuple[str, str]]:
    if value is ABSENT or not depth:
        return
    match None if value is None else types.without_null(declared):
        case FactType() as fact:
            yield from _members(value, fact, path, depth)
        case ListType(item, is_array):
            yield f"{path}.{'Length' if is_array else 'Count'}", str(len(value))
            for number, each in enumerate(value):
                yield from _leaves(each, item, f"{path}[{number}]", depth - 1)
        case MapType(key, item):
            yield f"{path}.Count", str(len(value))
            for name, each in value.items():
                yield from _leaves(each, item, f"{path}[{value_text(name, key)}]", depth - 1)
        case _:
            if text := value_text(value, declared):
                yield path, text


def value_text(value: Any, declared: Type) -> str:
    """As an author would write it, or nothing for a value that no literal equals."""
    type_ = types.without_null(declared)
    if value is None:
        return "null"
    if type_ in (types.UNKNOWN, types.OBJECT):
        type_ = _PLAIN_TYPES.get(type(value), types.VOID)
    if not isinstance(type_, EnumType | Primitive) or type_ is types.VOID:
        return ""
    try:
        value = converter(type_)(value)
    except MismatchError:
        return ""
    if isinstance(type_, EnumType):
        owner = name_text(type_.name)
        return f"({owner}){value}" if type(value) is int else f"{owner}.{word_text(type_.name_of(value))}"
    if type(value) is float and math.isnan(value):
        return ""
    digits = f"{value:f}" if type(value) is Decimal else str(value)
    if type_ in (types.DECIMAL, *types.WHOLE_NUMBERS):
        return digits if "." in digits or abs(value) < 2**63 else f"{digits}m"
    return literal_text(Literal(type_, value))
