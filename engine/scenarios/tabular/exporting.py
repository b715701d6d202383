"""Exports scenarios to a workbook, a row each, so that importing it again changes nothing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime, time
from decimal import Decimal
from functools import cache, lru_cache
from io import BytesIO
from typing import Any

from engine.background import paced
from engine.facts.json_codec import json_text, parse_facts
from engine.facts.tabular.cells import Cell, CellReader, cell_text, clean_text
from engine.facts.tabular.sheet_writing import FIRST_DAY, append_headings, exact_cell, fits_as_number, written_sheet
from engine.facts.values import ABSENT
from engine.formats.saving import sealed_workbook
from engine.language.checking.rulesets import Checked
from engine.library.dates import in_zone
from engine.model import types
from engine.model.documents import Scenario
from engine.model.errors import FileError, RuleError
from engine.model.words import shortened
from engine.scenarios.cells import rule_names
from engine.scenarios.running import ScenarioResult
from engine.scenarios.table import NAME, RESULT, ScenarioColumn, ScenarioTable
from engine.scenarios.tabular.mapping import ColumnRole, Roles
from engine.scenarios.tabular.rows import NULL, is_same, lines_cell, nested, text_cell, value_reader

SHEET = "Exported scenarios"

_OTHER, _FACTS = ScenarioColumn("other"), ScenarioColumn("file")
_MEASURED_ROWS = 200
_FAILED_FILL = "FDE7E5"

_Cells = dict[ScenarioColumn, Any]


def scenario_workbook(
    checked: Checked,
    scenarios: Sequence[Scenario],
    result_of: Callable[[Scenario], ScenarioResult | None] = lambda _: None,
    progress: Callable[[str, int], object] = lambda *_: None,
) -> bytes:
    """A workbook with each scenario's result, name, inputs, and expected and actual values. Raises FileError."""
    from openpyxl.utils import get_column_letter

    export = _Export(checked, scenarios)
    cells_of = in_zone(checked.ruleset.timezone, export.cells)
    rows: list[_Cells] = []
    failures: list[Sequence[ScenarioColumn]] = []
    for scenario in paced(scenarios):
        result = result_of(scenario)
        rows.append(cells_of(scenario, result))
        failures.append(export.failed(scenario, result) if result and result.status != "passed" else ())
        progress("Running", len(rows))
    own = export.table.columns
    columns = [RESULT, NAME, *(each for each in own if each.kind == "given")]
    columns += [each for each in own if each.kind in ("expected", "actual", "fired", "not fired")]
    columns += [each for each in (_OTHER, _FACTS) if any(each in row for row in rows)]
    with written_sheet(stream := BytesIO(), SHEET, "C2") as sheet:
        headings = [exact_cell(sheet, export.heading(each)) for each in columns]
        append_headings(sheet, headings, [_width(each, rows[:_MEASURED_ROWS]) for each in columns])
        for done, (row, failed) in paced(enumerate(zip(rows, failures, strict=True))):
            progress("Writing", done)
            sheet.append([_sheet_cell(sheet, row, each, each in failed) for each in columns])
        sheet.auto_filter.ref = f"A1:{get_column_letter(len(columns))}{len(rows) + 1}"
    return sealed_workbook(stream.getvalue())


def _width(column: ScenarioColumn, rows: Sequence[_Cells]) -> int:
    """In characters, with room for what a format adds. Excel shows #### for a number that does not fit."""
    return max((len(str(each.get(column, ""))) for each in rows), default=0) + 2 + len(column.shown) // 2


def _sheet_cell(sheet: Any, row: _Cells, column: ScenarioColumn, has_failed: bool) -> Any:
    value, number_format = row.get(column), column.shown
    if type(value) is datetime:
        number_format = number_format or ("yyyy-mm-dd" if value.time() == time() else "yyyy-mm-dd hh:mm:ss")
    try:
        cell = exact_cell(sheet, value, number_format)
    except ValueError as error:
        raise FileError(f"{column.heading} of “{shortened(row[NAME], 40)}” {error} Export the others.") from None
    if has_failed and value is not None:
        from openpyxl.cell import WriteOnlyCell
        from openpyxl.styles import PatternFill

        cell = WriteOnlyCell(sheet, cell) if type(cell) in (bool, int) else cell
        cell.fill = PatternFill("solid", fgColor=_FAILED_FILL)
    return cell


class _Export:
    """Makes the cells of each row. What would be read back as something else goes in a column that keeps it whole."""

    def __init__(self, checked: Checked, scenarios: Sequence[Scenario]) -> None:
        self.table, self._roles = ScenarioTable(checked, scenarios), Roles(checked)
        self._rules = {each.name for each in checked.ruleset.rules}
        self._of_kind = cache(lambda kind: [each for each in self.table.columns if each.kind == kind])
        self._reader = cache(self._reader_of)
        self._plain_cell = lru_cache(8192, typed=True)(self._exact)
        # A heading tells the rounding that most of its column has. Any other goes among the other expectations.
        stated = (self.table.stated(each.expectations).values for each in paced(scenarios))
        usual = Counter((path, each.places) for values in stated for path, each in values.items())
        self._places = dict(key for key, _ in reversed(usual.most_common()))

    def heading(self, column: ScenarioColumn) -> str:
        if column.kind == "given" or column.kind == "expected":
            places = self._places.get(column.path) if column.kind == "expected" else None
            return self._roles.heading_for(ColumnRole(column.kind, column.path, places=places))
        return self._roles.heading_for(ColumnRole("facts")) if column == _FACTS else column.heading

    def failed(self, scenario: Scenario, result: ScenarioResult) -> list[ScenarioColumn]:
        actual = self._of_kind("actual")
        return [RESULT, *(each for each in actual if self.table.status(scenario, each, result) == "failed")]

    def cells(self, scenario: Scenario, result: ScenarioResult | None) -> _Cells:
        cells = {RESULT: self.table.value(scenario, RESULT, result), NAME: text_cell(scenario.name)}
        for column in self._of_kind("actual"):
            if (value := self.table.value(scenario, column, result)) is not ABSENT:
                cells[column] = _natural(value, column)
        return cells | self._given(scenario) | self._expected(scenario)

    def _given(self, scenario: Scenario) -> _Cells:
        values = {each: self.table.value(scenario, each) for each in self._of_kind("given")}
        cells = {column: self._cell(column, each) for column, each in values.items() if each is not ABSENT}
        with suppress(RuleError, TypeError, AttributeError):  # no JSON, or a value in the place of a fact
            is_whole = _leaves(nested({c.path: each for c, each in values.items()})) == _leaves(
                parse_facts(scenario.given)
            )
            if is_whole and ABSENT not in cells.values():
                return cells
        return {_FACTS: text_cell(scenario.given)}

    def _expected(self, scenario: Scenario) -> _Cells:
        stated, cells = self.table.stated(scenario.expectations), _Cells()
        others, values = {*stated.others}, stated.values
        found = {
            each: self._cell(each, values[each.path].value) for each in self._of_kind("expected") if each.path in values
        }
        for column, cell in found.items():
            if cell is ABSENT or values[column.path].places != self._places[column.path]:
                others.update(values[column.path].positions)
        cells |= {column: each for column, each in found.items() if others.isdisjoint(values[column.path].positions)}
        for column in (*self._of_kind("fired"), *self._of_kind("not fired")):
            firings = stated.firings[column.kind == "fired"]
            if firings and self._lists_rules(text := "; ".join(firings.values()), [*firings.values()]):
                cells[column] = text
            else:
                others.update(firings)
        return cells | ({_OTHER: lines_cell([scenario.expectations[at] for at in sorted(others)])} if others else {})

    def _lists_rules(self, text: str, names: list[str]) -> bool:
        with suppress(ValueError):
            return rule_names(clean_text(text).strip(), self._rules) == names
        return False

    def _cell(self, column: ScenarioColumn, value: Any) -> Any:
        # A decimal is cached by its value, which would give 21.0 the places of 21.00.
        is_plain = type(value) in (str, int, bool)
        return self._plain_cell(column, value) if is_plain else self._exact(column, value)

    def _exact(self, column: ScenarioColumn, value: Any) -> Any:
        """A cell that an import reads as this very value, or ABSENT if there is none."""
        if isinstance(value, tuple):
            return ABSENT
        cell = _natural(value, column)
        with suppress(ValueError):
            if (stored := _as_stored(cell)) != "" and is_same(self._reader(column)(stored), value):
                return cell
        return ABSENT

    def _reader_of(self, column: ScenarioColumn) -> CellReader:
        return value_reader(
            column.type, self.table.statements.member_at(column.path) if column.kind == "given" else None
        )


def _natural(value: Any, column: ScenarioColumn) -> Any:
    """A value as a person would have it in a sheet: numbers and dates as such, and lists as JSON."""
    if isinstance(value, str):
        if types.without_null(column.type) is types.DATETIME:
            with suppress(ValueError):
                moment = datetime.fromisoformat(value)
                if not moment.tzinfo and "." not in value and moment >= FIRST_DAY:
                    return moment
        return text_cell(value)
    return NULL if value is None else json_text(value) if isinstance(value, dict | list | tuple) else value


def _as_stored(cell: Any) -> Cell:
    """What a reader of the workbook finds in the cell."""
    if isinstance(cell, str):
        return cell_text(cell).strip()
    if type(cell) is Decimal or type(cell) is int:
        digits = format(Decimal(cell), "f")
        return (float(digits) if "." in digits else int(digits)) if fits_as_number(digits) else digits
    return cell  # type: ignore[no-any-return]


def _leaves(value: Any) -> int:
    """How many values there are within some JSON. An empty object or list is one."""
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return sum(_leaves(each) or 1 for each in parts)
