"""Reads what each row of a table says of a scenario, and spells values so that they are read back as they were."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any

from engine.background import paced
from engine.facts.json_codec import json_text, json_value, parse_json
from engine.facts.loaded_tables import LoadedTable
from engine.facts.tabular.cells import AmbiguousCellError, Cell, CellReader, cell_reader, cell_text, clean_text
from engine.facts.tabular.dialect import UNSTATED, AmbiguityError, Dialect
from engine.facts.tabular.tables import TOTALS, FactRow
from engine.facts.validation import member_converter
from engine.facts.values import ABSENT, MismatchError, converter
from engine.model.errors import FileError, Place, RuleError
from engine.model.types import STRING, FactMember, Type, is_value_type
from engine.model.words import listing
from engine.scenarios.cells import rule_names
from engine.scenarios.expectations import value_text
from engine.scenarios.stated import MemberPath, is_stated_whole
from engine.scenarios.tabular.mapping import ColumnMapping, ColumnRole, Roles, empty_value, is_export

NULL = "null"


@dataclass(slots=True)
class SheetRow:
    """A row that has been read. Each mapped column has an entry, which is ABSENT for a blank."""

    number: int
    name: str = ""
    given: dict[MemberPath, Any] = field(default_factory=dict)
    expected: dict[MemberPath, Any] = field(default_factory=dict)
    whole: dict[str, Any] = field(default_factory=dict)  # by kind, the columns that are about no one member


class RowReader:
    """Reads a table once. It gathers the `faults`, each with its row's number, and what is `left_out`."""

    def __init__(self, roles: Roles, table: LoadedTable, mapping: ColumnMapping, dialect: Dialect) -> None:
        self._roles, self._table, self._dialect, self._statements = roles, table, dialect, roles.table.statements
        self._used = {heading: each for heading, each in mapping.items() if each.kind != "left out"}
        self._name = next((heading for heading, each in mapping.items() if each.is_name), "")
        self._rules = {each.name for each in roles.checked.ruleset.rules}
        self.faults: list[tuple[int, str]] = []
        unused = [f"“{each}”" for each in mapping if each not in self._used and each != self._name]
        if is_export(table):  # what a run gave is there to be read, and nobody expects it to be imported
            unused = [each for each in unused if not each.startswith(("“Result”", "“Actual "))]
        self.left_out = [f"The column{'s' * (len(unused) > 1)} {listing(unused)}."] * bool(unused) + [*table.notices]

    def rows(self) -> Iterator[SheetRow]:
        table = self._table
        readers = cache(self._readers)
        for number, cells, dialects in self._lines():
            row, faults = SheetRow(number), len(self.faults)
            for heading, role, read in readers(dialects):
                at = table.positions[heading]
                cell = cells[at] if at < len(cells) else ""
                if type(cell) in (int, float) and (role is None or self._type(role) is STRING):
                    cell = table.padded_text(number, at) or cell
                try:
                    value = read(cell)
                except AmbiguousCellError as error:
                    raise error.at(Place(table.file, number)) from None
                except ValueError as error:
                    self.faults.append((number, f"{table.address(number, heading)}: {error}"))
                    continue
                if role is None:
                    row.name = value
                elif role.path:
                    (row.given if role.kind == "given" else row.expected)[role.path] = value
                else:
                    row.whole[role.kind] = value
            if len(self.faults) == faults:
                yield row

    def _lines(self) -> Iterator[tuple[int, Sequence[Cell], tuple[tuple[Any, Any], ...]]]:
        """The rows that are no notes or totals, each with the decimal mark and the order of dates of its columns."""
        table, stated = self._table, (self._dialect.decimal, self._dialect.dates)
        if table.sheet and is_export(table):  # each row is a scenario, even one that is named Total
            dialects = (stated,) * (max(table.positions.values()) + 1)
            yield from ((number, cells, dialects) for number, cells in paced(table.body))
            return
        kinds = {heading: self._type(each) for heading, each in self._used.items() if each.path}
        root, rows = table.rows(kinds, self._dialect, self.left_out.append)
        for number, row in paced(rows):
            try:
                if not isinstance(row, FactRow):
                    raise row
                width = len(row.layout.headings)
                if not row.layout.is_grid and (len(row.cells) < width or any(row.cells[width:])):
                    row.facts(root)  # which says that its cells may have slipped
                yield number, row.cells, row.layout.dialects
            except AmbiguityError:
                raise
            except RuleError as error:
                if error.message == TOTALS:
                    self.left_out.append(f"Row {number:,}, which looks like a row of totals.")
                else:
                    self.faults.append((number, f"Row {number:,}: {error.message}"))

    def _readers(self, dialects: tuple[tuple[Any, Any], ...]) -> list[tuple[str, ColumnRole | None, CellReader]]:
        """The reader of each column that is used, blank cells included. The name's has no role."""
        found: list[tuple[str, ColumnRole | None, CellReader]] = [(self._name, None, text_in)] if self._name else []
        for heading, role in self._used.items():
            decimal, dates = dialects[self._table.positions[heading]]
            if role.path:
                read = self._value_reader(role, Dialect(decimal=decimal, dates=dates))
                found.append((heading, role, lru_cache(4096, typed=True)(read)))
            else:
                found.append((heading, role, {"other": lines_in, "facts": text_in}.get(role.kind, self._rules_in)))
        return found

    def _rules_in(self, cell: Cell) -> list[str]:
        return rule_names(cell_text(cell), self._rules)

    def _type(self, role: ColumnRole) -> Type:
        return self._roles.type_of(role.path) or STRING

    def _value_reader(self, role: ColumnRole, dialect: Dialect) -> CellReader:
        type_, member, is_given = self._type(role), self._statements.member_at(role.path), role.kind == "given"
        read = value_reader(type_, member if is_given else None, dialect)
        blank = ABSENT if is_given or not role.blank else None if role.blank == "null" else empty_value(type_)

        def value(cell: Cell) -> Any:
            if cell == "":
                return blank
            found = read(cell)
            if not is_given and is_stated_whole(type_):
                items = found if isinstance(found, list) else [found]
                if not all(value_text(each, getattr(type_, "item", type_)) for each in items):
                    raise ValueError("No expectation can state this value.")
            return found

        return value


def nested(values: dict[MemberPath, Any]) -> dict[str, Any]:
    """Facts as JSON has them, from the values at some paths."""
    facts: dict[str, Any] = {}
    for path, value in values.items():
        if value is not ABSENT:
            owner = facts
            for name in path[:-1]:
                owner = owner.setdefault(name, {})
            owner[path[-1]] = value
    return facts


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
