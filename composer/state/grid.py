"""The selected decision table, as the grid and its commands see it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from PySide6.QtCore import QLocale, QObject, Signal

from composer.document.table_edits import Area
from composer.document.table_layout import NOTE, TableLayout, TableListing
from composer.state.checks import Checks
from composer.state.workspace import Workspace, tell_of_typing
from engine.facts.tabular.dialect import UNSTATED, Dialect
from engine.language.syntax.cells import BLANKS, UNREAD
from engine.model.documents import Rule
from engine.model.errors import Diagnostic, Place
from engine.model.tables import HEADING, TO_FILL, Column, DecisionTable, Hit, Row
from engine.model.types import FRACTIONS, UNKNOWN, Type

if TYPE_CHECKING:
    from engine.formats.workbook.cells import CellConverter

_SAMPLED_ROWS = 100  # for the type of a column that no check has given one


@lru_cache(maxsize=2**17)  # a filter asks again with each key
def _in_format(text: str, shown: str) -> str:
    from engine.facts.display import displayed_cell

    return displayed_cell(text, shown) or ""


@dataclass(frozen=True, slots=True)
class TableEvaluation:
    """How one evaluation of the table went: the rows that hit, and for other rows the column whose test failed."""

    hits: Collection[int] = ()
    failed_column: Callable[[int], int | None] = lambda row: None


class Grid(QObject):
    """The selected table with its selected cells, the types of its columns, and the diagnostics of its cells."""

    area_changed = Signal()
    area_wanted = Signal(object)
    rearranged = Signal()
    filter_wanted = Signal()
    marks_changed = Signal()  # types, diagnostics or the evaluation

    def __init__(self, workspace: Workspace, checks: Checks) -> None:
        super().__init__(workspace)
        self._workspace, self._checks = workspace, checks
        self.area = Area()  # it may reach into the empty row below the last
        self.evaluation = TableEvaluation()
        self.table: DecisionTable | None = None
        self.layout = TableLayout(DecisionTable(), TableListing())
        self.place: object = None  # changes when another table is selected
        self._types: dict[Column, Type] = {}
        self._diagnostics: dict[tuple[int, int], tuple[str, Diagnostic]] = {}
        self._formats: dict[Column, str] = {}
        self._checked: object = None
        self._spellings = cache(self._shown)
        self._reader = cache(self._new_reader)
        workspace.changed.connect(self._follow)
        checks.changed.connect(self._follow)

    @property
    def rows(self) -> range:
        """The selected rows of the grid that exist."""
        return range(self.area.rows.start, min(self.area.rows.stop, len(self.layout.order)))

    @property
    def current_row(self) -> int | None:
        """The table's row in the first selected cell."""
        return self.layout.row_at(self.area.rows.start, self.area.columns.start)

    @property
    def can_edit(self) -> bool:
        return self.table is not None and not self._workspace.document.is_read_only

    def select(self, area: Area) -> None:
        if area != self.area:
            self.area = area
            self.area_changed.emit()

    def arrange(self, listing: TableListing) -> None:
        if self.table and listing != self.layout.listing:
            self._workspace.committing.emit()
            self.layout = TableLayout(self.table, listing, self.layout, self._formatted)
            self.rearranged.emit()
            self.area_changed.emit()

    def show_cell(self, row: int, column: int | None) -> None:
        """Goes to a cell of the table, or to its row. A filter that hides it is taken off."""
        if self.layout.locate(row, column) is None:
            self.arrange(self.layout.listing._replace(words=()))
        self.area_wanted.emit(Area.of(*self.layout.locate(row, column) or (0, 0)))

    def line_words(self, row: int) -> str:
        """The tests of a matrix's line."""
        layout, matrix = self.layout, self.layout.matrix
        tests = zip(matrix.keys, matrix.lines[layout.order[row]], strict=True) if matrix else ()
        return ", ".join(self._test_words(*each) for each in tests)

    def value_words(self, column: int) -> str:
        """The test above a column of a matrix."""
        matrix, value = self.layout.matrix, self.layout.value(column)
        return self._test_words(matrix.across, value) if matrix and value is not None else ""

    def _test_words(self, column: int, text: str) -> str:
        return "any" if text in BLANKS else self.displayed(self.layout.table.columns[column], text) or TO_FILL

    def show_evaluation(self, evaluation: TableEvaluation) -> None:
        """Marks how an evaluation went, until the table changes or another is selected."""
        self.evaluation = evaluation
        self.marks_changed.emit()

    def type_of(self, column: Column) -> Type | None:
        return self._types.get(column)

    def diagnostic_at(self, row: int, column: int) -> Diagnostic | None:
        """The cell's diagnostic. While a check is under way, that of the last one holds if the text is the same."""
        text, fault = self._diagnostics.get((row, column), ("", None))
        if not (fault and self.table and text == self.text_at(row, column)):
            return None
        if text == TO_FILL:
            return replace(fault, message="Fill in this cell.")
        try:
            if text.startswith(UNREAD):
                self._reader(self.table.columns[column]).rule_text(text.removeprefix(UNREAD))
        except ValueError as cause:
            return replace(fault, message=str(cause))
        return fault

    def text_at(self, row: int, column: int) -> str | None:
        if self.table is None or row >= len(self.table.rows) or column >= len(self.table.columns):
            return None
        return self.table.columns[column].text if row == HEADING else self.table.rows[row][column]

    def edit(self, label: str, table: DecisionTable, area: Area | None = None) -> None:
        if self.can_edit and isinstance(rule := self._workspace.item, Rule):
            self._workspace.edit_item(label, replace(rule, table=table))
            if area:
                self.area_wanted.emit(area)

    def notice_typing(self, row: int, column: int, text: str) -> None:
        if self.table and isinstance(rule := self._workspace.item, Rule):
            with suppress(ValueError):
                tell_of_typing(
                    self._workspace, replace(rule, table=self.read_into(self.layout, row, column, [[text]])[0])
                )

    def end_typing(self) -> None:
        tell_of_typing(self._workspace, None)

    def type_into(self, row: int, column: int, text: str) -> None:
        try:
            table, remarks = self.read_into(self.layout, row, column, [[text]])
            self.edit("change of cell", table)
        except ValueError as cause:
            remarks = [f"{cause} Nothing was changed."]
        if remarks:
            self._workspace.announced.emit(remarks[0])

    def read_into(
        self, layout: TableLayout, top: int, left: int, block: Sequence[Sequence[str]], dialect: Dialect | None = None
    ) -> tuple[DecisionTable, list[str]]:
        """The table with these typed cells, and the remarks of `read_cells`."""
        columns = [*map(layout.heading, range(left, min(left + max(map(len, block), default=0), len(layout.columns))))]
        cells, remarks = self.read_cells(columns, block, dialect, layout.table.hit)
        return layout.with_block(top, left, cells), remarks

    def read_cells(
        self,
        headings: Sequence[Column],
        block: Sequence[Sequence[str]],
        dialect: Dialect | None = None,
        hit: Hit | None = None,
    ) -> tuple[list[Row], list[str]]:
        """Typed cells as rule text, and the causes of their faults and then what was assumed.

        One that does not suit its column is kept, to be marked. Cells from elsewhere come with a dialect, and raise
        AmbiguityError if it needs another setting.
        """
        from engine.facts.tabular.cells import AmbiguousCellError
        from engine.formats.workbook.cells import kept_unread

        columns, causes, assumptions = list[Iterable[str]](), [], []
        for column, cells in zip(headings, zip(*block, strict=True), strict=False):
            if column is NOTE:
                columns.append(cells)
                continue
            reader, texts = replace(self._new_reader(column, cells), hit=hit or self.layout.table.hit), {}
            if dialect:
                reader = replace(reader, dialect=dialect, expects_points=False).suited_to(cells)
            for cell in dict.fromkeys(cells):
                try:
                    texts[cell] = reader.rule_text(cell)
                    assumptions.append(reader.assumption(cell))
                except ValueError as fault:
                    if dialect and isinstance(fault, AmbiguousCellError):
                        raise fault.at(Place("What you pasted")) from None
                    texts[cell] = kept_unread(cell, reader.type)
                    causes.append(str(fault))
            columns.append(map(texts.__getitem__, cells))
        return [*zip(*columns, strict=True)], [*causes, *filter(None, assumptions)]

    def value_type(self, column: Column) -> Type | None:
        return None if column is NOTE else self._reader(column).type

    def fraction_format(self, column: Column) -> str:
        """The display format of a column that holds fractions."""
        return self._formats.get(column, "") if self.value_type(column) in FRACTIONS else ""

    def displayed(self, column: Column, text: str) -> str:
        """A cell by the display format of its column's member, if it is a value, a comparison or a range.

        A value that the format would round stays as it was typed.
        """
        return self._formatted(column, text) or self.spelling(column, text)

    def _formatted(self, column: Column, text: str) -> str:
        """A cell by its display format, or "" if none applies."""
        shown, type_ = self._formats.get(column), self._types.get(column)
        return _in_format(text, shown) if column is not NOTE and shown and type_ else ""

    def spelling(self, column: Column, text: str) -> str:
        """A cell in its plainest spelling, which gives the same text when it is typed in again."""
        return text if column is NOTE else "" if text == TO_FILL else self._spellings(column, text)

    def _shown(self, column: Column, text: str) -> str:
        from engine.formats.workbook.cells import kept_unread

        reader, typed = self._reader(column), text.removeprefix(UNREAD)
        try:
            reader.rule_text(typed)
        except ValueError:
            if kept_unread(typed, reader.type) == text:
                return typed
        return reader.typed_text(text)

    def _new_reader(self, column: Column, typed: Sequence[str] = ()) -> CellConverter:
        from engine.formats.workbook.cells import CellConverter, guessed_type
        from engine.formats.workbook.columns import Headings

        checked, table, type_ = self._checks.checked, self.table, self._types.get(column)
        names = {name: each.type for name, each in checked.root.members.items()} if checked else {}
        if type_ is None and checked and (member := Headings(checked).member(column.text)):
            type_ = member[1]  # of a column that is newer than the last check
        places = [table.columns.index(column)] if table and column in table.columns else []
        cells = [*(row[at] for at in places for row in (table.rows if table else ())[:_SAMPLED_ROWS]), *typed]
        if type_ in (None, UNKNOWN):
            type_ = guessed_type(((column.part, each.strip()) for each in cells), names)
        expects_points = QLocale.system().decimalPoint() == "."  # where it is a comma, 1.000 is meant as a thousand
        hit, choices = table.hit if table else "first", Headings(checked).choices(column.text) if checked else ()
        return CellConverter(column.part, type_, names, UNSTATED, column.text, hit, expects_points, choices, cells)

    def _follow(self) -> None:
        workspace, checked = self._workspace, self._checks.fresh
        rule, key = workspace.item, workspace.selection.item
        table = rule.table if isinstance(rule, Rule) else None
        place = workspace.document, workspace.selection.ruleset, key
        earlier = self.layout if place == self.place else None
        if table is not self.table or not earlier:
            self.layout = TableLayout(
                table or DecisionTable(), earlier.listing if earlier else TableListing(), earlier, self._formatted
            )
        if place != self.place:
            self.place, self._types, self._diagnostics, self._checked = place, {}, {}, None
            self._forget_spellings()
        if table is not self.table:
            self.table, self.evaluation = table, TableEvaluation()
        if rule and key and table and checked and checked is not self._checked:
            self._checked = checked
            found = [*zip(table.columns, checked.tables[key[1]].columns, strict=True)]
            members = ((column, getattr(each.value, "member", None)) for column, each in found)
            self._formats = {column: member.shown for column, member in members if member}
            self._types = {column: each.type for column, each in found if each.type is not UNKNOWN}
            faults = reversed([each for each in checked.diagnostics if each.item == key])
            self._diagnostics = {each.cell: (self.text_at(*each.cell) or "", each) for each in faults if each.cell}
            self._forget_spellings()
            self.marks_changed.emit()

    def _forget_spellings(self) -> None:
        self._reader.cache_clear()
        self._spellings.cache_clear()
