"""Any value as text: `ToString` and `string.Format`."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from engine.library import characters, clr_types
from engine.library.boxes import type_of, unboxed
from engine.library.clr_types import ANY_VALUE, ARRAY_CLASS, TYPE, runtime_name
from engine.library.date_text import date_text, span_text
from engine.library.decimals import plain_text
from engine.library.errors import bad_format, check_length, quoted
from engine.library.integers import enum_number
from engine.library.number_text import number_text
from engine.model import types
from engine.model.errors import RunError
from engine.model.types import EnumType, FactType, LibraryType, Type, without_null

_CLASSES_WITH_TEXT = (clr_types.STRING_BUILDER, clr_types.CULTURE_INFO, clr_types.FORMAT_PROVIDER)
_PRINT_THEMSELVES = {*types.WHOLE_NUMBERS, types.BOOL, types.CHAR, types.STRING, *_CLASSES_WITH_TEXT}


def formatter(type_: Type) -> Callable[..., str] | None:
    """`ToString(format)`, for the types that have formats."""
    if type_ in types.NUMBERS:
        return partial(number_text, type_)
    if isinstance(type_, EnumType):
        return partial(_enum_text, type_)
    return date_text if type_ is types.DATETIME else span_text if type_ is types.TIMESPAN else None


def printer(type_: Type) -> Callable[[Any], str]:
    """`ToString()` for the type's values other than null."""
    type_ = without_null(type_)
    if type_ in _PRINT_THEMSELVES:
        return str
    if type_ is types.DECIMAL:
        return plain_text
    if type_ in (*ANY_VALUE, types.NULL, ARRAY_CLASS):
        return object_text
    if type_ == TYPE:
        return runtime_name
    match type_:
        case LibraryType("KeyValuePair", _, (key, value)):
            key_text, value_text = text_or_empty(key), text_or_empty(value)
            return lambda pair: f"[{key_text(pair[0])}, {value_text(pair[1])}]"
        case FactType():
            return partial(_fact_text, runtime_name(type_))
    return formatter(type_) or (lambda value: runtime_name(type_))


def text_or_empty(type_: Type) -> Callable[[Any], str]:
    """As `printer`, with null as empty text."""
    text_of = printer(type_)
    return lambda value: "" if value is None else text_of(value)


def _fact_text(name: str, fact: Any) -> str:
    # A host class's `__str__` stands for an override of ToString.
    return str(fact) if any("__str__" in vars(each) for each in type(fact).__mro__[:-1]) else name


def _enum_text(type_: EnumType, value: Any, format_: str | None = None) -> str:
    match (format_ or "G").upper():
        case "G" | "F":
            return type_.name_of(value)
        case "D":
            return str(enum_number(type_, value))
        case "X":
            return number_text(types.INT, enum_number(type_, value), "X8")
    raise bad_format(format_ or "", "an enum, which takes G, D or X")


def object_text(value: Any, format_: str | None = None) -> str:
    """A value of type `object` as text. A format is ignored where the value's type has none."""
    if value is None:
        return ""
    if type(value) is str:
        return value
    type_ = type_of(value)
    if type_ in ANY_VALUE:
        return runtime_name(type_)
    if format_ and (formatted := formatter(type_)):
        return formatted(unboxed(value), format_)
    return printer(type_)(unboxed(value))


_PLACEHOLDER = r"\{\{|\}\}|\{([0-9]{1,6}) *(?:, *(-?[0-9]{1,6}) *)?(?::((?:[^{}]|\{\{|\}\})*+))?\}|[{}]"


def composite(format_: str, values: Sequence[Any]) -> str:
    """Fills placeholders such as `{0}` and `{1,8:N2}`."""
    length = len(format_)

    def filled(found: re.Match[str]) -> str:
        nonlocal length
        if found[0] in ("{{", "}}"):
            return found[0][0]
        if not found[1]:
            raise RunError("Format", f"{quoted(format_)} has a stray brace. Write {{0}} for a value, {{{{ for a brace.")
        if int(found[1]) >= len(values):
            raise RunError(
                "Format", f"{quoted(format_)} asks for {found[0]}, but values count from 0 and fewer follow."
            )
        text = object_text(values[int(found[1])], found[3] and found[3].replace("{{", "{").replace("}}", "}"))
        width = int(found[2] or 0)
        padding = " " * (abs(width) - characters.length(text))
        length += len(text) + len(padding) - len(found[0])
        check_length(length)
        return text + padding if width < 0 else padding + text

    return re.sub(_PLACEHOLDER, filled, format_)
