"""The values and lists of a scenario as the cells of a sheet hold them, in both directions."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from typing import Any

from engine.facts.json_codec import json_text, json_value, parse_json
from engine.facts.tabular.cells import Cell, CellReader, cell_reader, cell_text, clean_text
from engine.facts.tabular.dialect import UNSTATED, Dialect
from engine.facts.validation import member_converter
from engine.facts.values import MismatchError, converter
from engine.model.errors import FileError
from engine.model.types import STRING, FactMember, Type, is_value_type

NULL = "null"


def text_cell(text: str) -> str:
    """A text for a cell. One that a reader would trim, or take for a blank or for null, goes in JSON's quotes."""
    return _in_quotes(text) if _needs_quotes(text) else text


def text_in(cell: Cell) -> str:
    """The text that `text_cell` made this of. Quotes that it would not have added are part of the text."""
    text = cell_text(cell)
    inner = _quoted_in(text)
    return inner if inner is not None and _needs_quotes(inner) else text


def lines_cell(lines: Sequence[str]) -> str:
    """Several texts in one cell: a line each or, where that would not keep them apart, a JSON list."""
    plain = "\n".join(lines)
    is_plain = not plain.startswith("[") and not any("\n" in each or _needs_quotes(each) for each in lines)
    return plain if is_plain else f"[{', '.join(map(_in_quotes, lines))}]"


def lines_in(cell: Cell) -> list[str]:
    text = cell_text(cell)
    with suppress(FileError):
        if text.startswith('["') and all(isinstance(each, str) for each in parse_json(text)):
            return list(parse_json(text))
    return [each.strip() for each in text.split("\n") if each.strip()]


def value_reader(type_: Type, given: FactMember | None, dialect: Dialect = UNSTATED) -> CellReader:
    """Reads a cell that is not blank as the value that JSON would give. It raises ValueError with the cause.

    `given` is the member, if the value is an input and not an expected one.
    """
    read = text_in if type_ is STRING else cell_reader(type_, dialect)
    convert = member_converter(given) if given else converter(type_, True)
    has_null = not is_value_type(type_) and (given is None or given.accepts_null)

    def value(cell: Cell) -> Any:
        if has_null and cell == NULL:
            return None
        found = json_value(read(cell), type_)
        try:
            convert(deepcopy(found) if isinstance(found, list | dict) else found)
        except MismatchError as mismatch:
            raise ValueError(f"This does not fit: {mismatch}.") from None
        return found

    return value


def is_same(first: Any, second: Any) -> bool:
    """Whether two values are equal. To Python, true is also 1."""
    return bool(first == second) and isinstance(first, bool) == isinstance(second, bool)


def _needs_quotes(text: str) -> bool:
    if text in ("", NULL) or text != clean_text(text).strip() or not text.replace("\n", "").isprintable():
        return True
    return (inner := _quoted_in(text)) is not None and _needs_quotes(inner)


def _quoted_in(text: str) -> str | None:
    if len(text) > 1 and text[0] == text[-1] == '"':
        with suppress(FileError):
            return str(parse_json(text))
    return None


def _in_quotes(text: str) -> str:
    quoted = json_text(text)
    return quoted if quoted == clean_text(quoted) and quoted.isprintable() else json.dumps(text)
