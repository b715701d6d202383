"""Literal values, as the text of elements such as `Int32`."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

from engine.formats.markup.tree import ElementError
from engine.library import dates, decimals, floats
from engine.model import types
from engine.model.errors import RunError
from engine.model.syntax import Literal
from engine.model.types import INTEGER_RANGES, Primitive, Type

_NUMBER = re.compile(r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
_NOT_FINITE = {"NaN": "nan", "Infinity": "inf", "-Infinity": "-inf", "INF": "inf", "-INF": "-inf"}
_INVARIANT_DATE = re.compile(r"(\d\d)/(\d\d)/(\d{4})(.*)")


def _digits(text: str) -> str:
    if not _NUMBER.fullmatch(text.strip()):
        raise ValueError(text)
    return text.strip()


def _real(text: str) -> float:
    return float(_NOT_FINITE.get(text.strip()) or _digits(text))


def _character(text: str) -> str:
    # .NET's converter spells the character 0 as nothing.
    character = (text.strip() if len(text) > 1 else text) or "\0"
    if len(character) > 1:
        raise ValueError(text)
    return character


def _whole(type_: Type, text: str) -> int:
    value = int(_digits(text))
    if value not in INTEGER_RANGES[type_]:
        raise ValueError(text)
    return value


_READERS: dict[Any, Callable[[str], Any]] = {
    types.STRING: str,
    types.CHAR: _character,
    types.BOOL: lambda text: {"true": True, "false": False}[text.strip().lower()],
    types.DOUBLE: _real,
    types.FLOAT: lambda text: floats.to_single(_real(text)),
    types.DECIMAL: lambda text: decimals.fit(Decimal(_digits(text))),
    types.DATETIME: lambda text: dates.parse_iso(_INVARIANT_DATE.sub(r"\3-\1-\2\4", text.strip())),
    types.TIMESPAN: lambda text: dates.parse_timespan(text.strip()),
    **{type_: partial(_whole, type_) for type_ in INTEGER_RANGES},
}


def element_name(type_: Primitive) -> str:
    return type_.clr.removeprefix("System.")


_TYPES: dict[str, Primitive] = {element_name(type_): type_ for type_ in _READERS}


def read_value(name: str, text: str) -> Literal:
    """The literal that an element of that name holds. Raises ElementError."""
    try:
        type_ = _TYPES[name]
        value = _READERS[type_](text)
    except (KeyError, ValueError, ArithmeticError, RunError):
        raise ElementError from None
    has_digits = type_ is types.DOUBLE and math.isfinite(value) and repr(value) != "-0.0"
    return Literal(type_, value, repr(value) if has_digits else "")


def value_text(literal: Literal) -> str:
    value = literal.value
    if literal.type is types.BOOL:
        return "true" if value else "false"
    if isinstance(value, float):
        digits = floats.shortest_single(value) if literal.type is types.FLOAT else repr(value)
        if float(short := f"{float(digits):.15g}") == float(digits):
            digits = short
        return next((name for name, each in _NOT_FINITE.items() if each == digits), digits.removesuffix(".0").upper())
    if literal.type is types.DATETIME:
        return dates.iso_text(value)
    if literal.type is types.TIMESPAN:
        return dates.timespan_text(value)
    return f"{value:f}" if isinstance(value, Decimal) else str(value)
