"""The members of `Convert`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from engine.library.boxes import type_of, unboxed
from engine.library.clr_types import runtime_name
from engine.library.conversions import conversion, default_value, is_numeric
from engine.library.date_text import parse_date
from engine.library.errors import null_argument
from engine.library.formatting import object_text, printer
from engine.library.integers import bit_width
from engine.library.members.objects import itself
from engine.library.members.signatures import Table
from engine.library.members.strings import parse_char
from engine.library.number_text import parse_bool, parse_in_base, parse_number
from engine.model import types
from engine.model.errors import RunError
from engine.model.types import Type

_VALUES = (*types.INTEGER_RANGES, types.FLOAT, types.DOUBLE, types.DECIMAL, types.BOOL, types.CHAR, types.DATETIME)
_PARSERS: dict[Type, Callable[[str], Any]] = {
    types.BOOL: parse_bool,
    types.CHAR: parse_char,
    types.DATETIME: parse_date,
}
_BASE_LETTERS = {2: "b", 8: "o", 10: "d", 16: "x"}


def method_name(target: Type) -> str:
    return runtime_name(target).replace("System.", "To")


def convert_table() -> Table:
    table: Table = {
        "static string ToString(object; IFormatProvider)": object_text,
        "static string ToString(string; IFormatProvider)": itself,
    }
    for target in _VALUES:
        method = f"static {target} {method_name(target)}"
        table |= {f"{method}({source})": _converter(source, target) for source in _VALUES}
        table[f"{method}(string; IFormatProvider)"] = partial(_from_text, target)
        table[f"{method}(object; IFormatProvider)"] = partial(_from_object, target)
        if target in types.INTEGER_RANGES:
            table[f"{method}(string, int base)"] = partial(_from_base, target)
    for source in (*_VALUES, types.INTEGER):
        table[f"static string ToString({source}; IFormatProvider)"] = printer(source)
    for source in (types.BYTE, types.SHORT, types.INT, types.LONG):
        table[f"static string ToString({source}, int base)"] = partial(_in_base, source)
    return table


def _converter(source: Type, target: Type) -> Callable[[Any], Any]:
    pair = {source, target}
    is_possible = all(each is types.BOOL or is_numeric(each) for each in pair) and not (
        types.CHAR in pair and pair & {types.BOOL, types.FLOAT, types.DOUBLE, types.DECIMAL}
    )
    if source is target or is_possible:
        return conversion(source, target) or itself

    def refuse(value: Any) -> Any:
        raise RunError("InvalidCast", f"A value of type {source} cannot be converted to {target}.")

    return refuse


def _from_text(target: Type, text: str | None) -> Any:
    if text is not None:
        return _PARSERS[target](text) if target in _PARSERS else parse_number(target, text)
    if target is types.CHAR:
        raise null_argument("The text given to ToChar")
    return default_value(target)


def _from_object(target: Type, value: Any) -> Any:
    if value is None:
        return default_value(target)
    source = type_of(value)
    return _from_text(target, value) if source is types.STRING else _converter(source, target)(unboxed(value))


def _check_base(base: int) -> None:
    if base not in _BASE_LETTERS:
        raise RunError("Argument", f"The base is {base}, but it must be 2, 8, 10 or 16.")


def _from_base(target: Type, text: str | None, base: int) -> Any:
    _check_base(base)
    if text is None or base == 10:
        return _from_text(target, text)
    return parse_in_base(target, text.lower().removeprefix("0x") if base == 16 else text, base)


def _in_base(source: Type, value: int, base: int) -> str:
    _check_base(base)
    return format(value if base == 10 else value % 2 ** bit_width(source), _BASE_LETTERS[base])
