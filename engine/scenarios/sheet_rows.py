"""Reads the rows of a table under a mapping, as what each says of a scenario."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any

from engine.background import paced
from engine.facts.loaded_tables import LoadedTable
from engine.facts.tabular.cells import AmbiguousCellError, Cell, CellReader, cell_text
from engine.facts.tabular.dialect import AmbiguityError, Dialect
from engine.facts.tabular.tables import TOTALS, FactRow
from engine.facts.values import ABSENT
from engine.model import types
from engine.model.errors import Place, RuleError
from engine.model.types import Type
from engine.model.words import listing
from engine.scenarios.cells import rule_names
from engine.scenarios.expectations import value_text
from engine.scenarios.mapping import ColumnMapping, ColumnRole, Roles, empty_value, is_export
from engine.scenarios.sheet_cells import lines_in, text_in, value_reader
from engine.scenarios.stated import MemberPath, is_stated_whole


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
                if type(cell) in (int, float) and (role is None or self._type(role) is types.STRING):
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
        return self._roles.type_of(role.path) or types.STRING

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
