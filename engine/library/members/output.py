"""The members of `Console` and `StringBuilder`. The context variable `output` says where the console's text goes."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from functools import partial
from typing import Any

from engine.library import characters
from engine.library.errors import check_length, check_not_negative
from engine.library.formatting import composite, text_or_empty
from engine.library.members import strings
from engine.library.members.signatures import Table
from engine.model.types import BOOL, CHAR, DECIMAL, DOUBLE, FLOAT, INT, INTEGER, LONG, OBJECT, STRING, UINT, ULONG

output: ContextVar[Callable[[str], object] | None] = ContextVar("output", default=None)

_NEW_LINE = "\n"


def write(text: str) -> None:
    if (sink := output.get()) is not None:
        sink(text)
    elif sys.stdout is not None:  # a windowed program has none
        sys.stdout.write(text)


def _printers() -> dict[str, Callable[[Any], str]]:
    """How each type that can be written becomes text."""
    types = (BOOL, CHAR, INT, UINT, LONG, ULONG, INTEGER, FLOAT, DOUBLE, DECIMAL, STRING, OBJECT)
    return {str(each): text_or_empty(each) for each in types} | {"char[]": lambda chars: "".join(chars or ())}


def environment_table() -> Table:
    return {"static string NewLine": lambda: _NEW_LINE}


def console_table() -> Table:
    table: Table = {"static void WriteLine()": partial(write, _NEW_LINE)}
    for method, ending in (("static void Write", ""), ("static void WriteLine", _NEW_LINE)):
        table |= {f"{method}({name})": partial(_write, ending, text_of) for name, text_of in _printers().items()}
        table |= strings.format_methods(method, partial(_write, ending, composite))
    return table


def _write(ending: str, text_of: Callable[..., str], *arguments: Any) -> None:
    write(text_of(*arguments) + ending)


class StringBuilder:
    """.NET's text that grows."""

    def __init__(self, text: str | None = None, capacity: int = 0) -> None:
        check_not_negative("capacity", capacity)
        self.clear().append(text)

    def __str__(self) -> str:
        return "".join(self._parts)

    def clear(self) -> StringBuilder:
        self._parts: list[str] = []
        self.length = 0
        return self

    def append(self, text: str | None) -> StringBuilder:
        if text:
            length = self.length + characters.length(text)
            check_length(length)
            self._parts.append(text)
            self.length = length
        return self

    def append_format(self, format_: str, values: Sequence[Any]) -> StringBuilder:
        return self.append(composite(format_, values))

    def edit(self, change: Callable[..., str], *arguments: Any) -> StringBuilder:
        text = change(str(self), *arguments)
        return self.clear().append(text)


def builder_table() -> Table:
    table: Table = {
        "new(; string text; int capacity)": StringBuilder,
        "new(int capacity)": partial(StringBuilder, None),
        "int Length": lambda builder: builder.length,
        "string ToString(int start, int length)": lambda builder, *part: strings.substring(str(builder), *part),
        "Self Clear()": StringBuilder.clear,
        "Self Append(char, int count)": lambda builder, *run: builder.append(strings.repeated(*run)),
        "Self AppendLine(; string)": lambda builder, text=None: builder.append(text).append(_NEW_LINE),
        **strings.format_methods("Self AppendFormat", StringBuilder.append_format),
        **strings.format_methods("Self AppendFormat", StringBuilder.append_format, "IFormatProvider, "),
        "Self Remove(int start, int count)": lambda builder, *part: builder.edit(strings.remove, *part),
        "Self Replace(char old, char new | string! old, string new)": (
            lambda builder, old, new: builder.edit(strings.replace, old, new)
        ),
    }
    for name, text_of in _printers().items():
        table[f"Self Append({name})"] = partial(_append, text_of)
        table[f"Self Insert(int start, {name})"] = partial(_insert, text_of)
    return table


def _append(text_of: Callable[[Any], str], builder: StringBuilder, value: Any) -> StringBuilder:
    return builder.append(text_of(value))


def _insert(text_of: Callable[[Any], str], builder: StringBuilder, start: int, value: Any) -> StringBuilder:
    return builder.edit(strings.insert, start, text_of(value))
