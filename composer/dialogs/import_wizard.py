"""The import wizard: a workbook's sheets with the tables seen in them, and what each column is."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal, get_args

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import (
    QCompleter,
    QLayout,
    QListWidget,
    QListWidgetItem,
    QSizePolicy,
    QStackedWidget,
    QWidget,
)

from composer.dialogs.dialects import ImportNotes, ask_dialect
from composer.state.background import LatestJob
from composer.widgets.controls import Label, Message, button, check_box, combo_box, is_enter, named, tab_bar, text_field
from composer.widgets.item_views import Cell, Row, Table, dialog_size, line_height
from composer.widgets.layouts import STRETCH, boxed, column, row
from composer.widgets.prompts import FormDialog, cancellable, confirm_loss, wait_for
from composer.widgets.sheet_view import SheetView
from engine.formats.workbook.columns import Headings
from engine.formats.workbook.layouts.grids import TURNED, SheetArea, SheetGrid, line_words, workbook_area
from engine.formats.workbook.layouts.importing import TableImport
from engine.formats.workbook.layouts.mappings import BandEnds, FieldRole, MappedField, TableLayout, TableMapping
from engine.formats.workbook.layouts.proposing import proposed_mapping
from engine.formats.workbook.layouts.refreshing import picked
from engine.formats.workbook.layouts.rows import SheetRows
from engine.language.checking.rulesets import Checked
from engine.model.errors import Place
from engine.model.types import DATETIME, without_null
from engine.model.words import counted, free_name, listing

_ROLES: dict[FieldRole, str] = {
    "if": "If: a value or a test",
    "text": "If: exactly this text",
    "group": "If: a blank repeats the last",
    "not": "If: anything but this",
    "from": "Band: from",
    "over": "Band: over",
    "to": "Band: up to",
    "under": "Band: under",
    "between": "Band: both ends, as in 1, 9",
    "sign": "The sign for the next column",
    "then": "Then: a result",
    "note": "A note for the row",
    "left out": "Left out",
    "undecided": "? Not yet said",
}
_LAYOUTS = ("List: the first fit acts", "Matrix", "Rules: every fit acts")
_ENDS = ("? Choose one", "the band that starts there", "the band that ends there")
_NOTES, _MOST_HEADINGS = 2, 9
_TYPING_PAUSE_MS = 200


@dataclass(frozen=True, slots=True)
class WorkbookSource:
    """A workbook's sheets, and the ruleset that its tables are for."""

    path: Path
    grids: list[SheetGrid]  # to which the wizard adds those that it turns
    checked: Checked  # without the rows of its tables

    def grid(self, title: str) -> SheetGrid:
        return next(each for each in self.grids if each.title == title)


class ImportWizard(FormDialog):
    """Once it is accepted, `outcome` has the ruleset with the tables."""

    def __init__(
        self,
        parent: QWidget,
        source: WorkbookSource,
        mappings: Sequence[TableMapping],
        work_out: Callable[[Sequence[TableMapping], str], TableImport],
        doubts: Sequence[str] = (),
    ) -> None:
        """`work_out` takes the mappings and the date for periods. `doubts` are those of a refresh."""
        self._source, self._work_out, self._doubts = source, work_out, doubts
        self._mappings, self._headings = [*mappings], Headings(source.checked)
        self._notes = ImportNotes()
        self._summary = named(Label(look="subtitle"), "What the import does")
        self._ask = button("Say how the cells are written…", self._ask_dialect)
        self._skip = button("Leave out the rows of unread cells", self._skip_unread)
        foot = boxed(row(self._summary, STRETCH, self._ask, self._skip)), self._notes.warning, self._notes.omitted
        halves = boxed(self._sheet_side()), boxed(self._table_side())
        body = boxed(row(*halves, spacing=16, grow=halves))
        body.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        title = f"{'Refresh' if doubts else 'Import'} tables from {source.path.name}"
        super().__init__(parent, title, body, foot=foot, answer="Continue" if doubts else "Import")
        self.outcome: TableImport | None = None
        self._read: dict[int, Sequence[SheetRows]] = {}
        self._job, self._is_edited = LatestJob(self, cuts_short=True), False
        for each in mappings:
            self._list(each, bool(doubts) or source.grid(each.sheet).is_visible)
        self._connect()
        self._tables.setCurrentRow(next((at for at, each in enumerate(mappings) if each.needed), 0))
        self._show_table()
        self._start()
        self._tables.setFocus()
        self.resize(dialog_size(76, 44))

    def _sheet_side(self) -> QLayout:
        self._tables = named(QListWidget(), "Tables to import")
        self._tables.setFixedHeight(line_height() * 7)
        titles = (each.title + " (hidden)" * (not each.is_visible) for each in self._source.grids)
        self._sheets, self._sheet = combo_box("Sheet", titles, least_characters=14), SheetView("Cells of the sheet")
        self._add = button("+ Table from selection", self._add_selection)
        self._use = button("Use as its range", self._use_selection)
        tools = row(Label("Sheet", "muted"), self._sheets, STRETCH, self._add, self._use)
        ticks = (
            button(text, partial(self._tick_all, is_on)) for text, is_on in (("Tick all", True), ("Tick none", False))
        )
        head = row(Label("Tables to import", "part"), STRETCH, *ticks)
        return column(head, self._tables, tools, self._sheet, spacing=6, grow=[self._sheet])

    def _tick_all(self, is_on: bool) -> None:
        with QSignalBlocker(self._tables):
            for at in range(self._tables.count()):
                self._tables.item(at).setCheckState(Qt.CheckState.Checked if is_on else Qt.CheckState.Unchecked)
        self._start()

    def _table_side(self) -> QLayout:
        self._name, self._range = text_field("Name of the table"), text_field("Range")
        self._range.setMaximumWidth(line_height() * 7)
        self._layout = combo_box("Layout", _LAYOUTS, least_characters=16)
        self._heading_rows = combo_box("Rows of headings", map(str, range(_MOST_HEADINGS + 1)))
        self._keys = combo_box("Columns of headings", map(str, range(1, _MOST_HEADINGS + 1)))
        self._ends, self._meeting = combo_box("Which band has the value at which two meet", _ENDS), Label()
        self._any_case = check_box("Text matches in any letter case")
        self._any_case.setEnabled(not self._doubts)
        self._turned = check_box("Each rule is a column")
        self._fault = named(Message(), "What is wrong")
        self._tabs, self._pages = tab_bar("Parts of the import", "Columns", "Rows", "Notes"), QStackedWidget()
        widths = {"In the sheet": 0.34, "What it is": 0.33, "Member": 0}
        self._fields, self._rows = Table("Columns", widths, has_header=True, padding=7), SheetView("Resulting rows")
        self._fields.setMinimumHeight(line_height() * 6)
        self._role = combo_box("What the column is", _ROLES.values(), least_characters=16)
        self._member = text_field("Member", placeholder="Member")
        self._period = text_field("Period", placeholder="Always. Or, for example, >= 2026-04-01")
        root = self._source.checked.root.members
        self._member.setCompleter(completer := QCompleter(sorted(root), self._member))
        completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        dates = [name for name, each in root.items() if without_null(each.type) is DATETIME]
        likely = (each for each in dates if not dates[1:] or each.lower().startswith(("start", "effective", "date")))
        self._dated_by = text_field("Dated by", next(likely, "StartDate"))
        self._dated_by.setMaximumWidth(line_height() * 8)
        self._date = boxed(row(Label("by the date", "muted"), self._dated_by))
        self._when = boxed(row(Label("In force", "muted"), self._period, self._date))
        self._band = boxed(row(self._meeting, self._ends, STRETCH))
        self._across = boxed(row(Label("columns", "muted"), self._keys))
        choice = row(self._role, self._member, grow=[self._role, self._member])
        for page in (boxed(column(self._fields, choice, self._when, spacing=6, grow=[self._fields])), self._rows):
            self._pages.addWidget(page)
        self._pages.addWidget(self._notes)
        naming = row(Label("Name", "muted"), self._name, Label("Range", "muted"), self._range)
        shape = row(
            self._layout, Label("Headings: rows", "muted"), self._heading_rows, self._across, grow=[self._layout]
        )
        self._form = boxed(
            column(naming, shape, row(self._any_case, self._turned, STRETCH), self._fault, self._band, spacing=6)
        )
        return column(self._form, self._tabs, self._pages, spacing=6, grow=[self._pages])

    def _connect(self) -> None:
        self._tables.currentRowChanged.connect(lambda _: self._show_table())
        self._tables.itemChanged.connect(lambda _: self._start())
        self._sheets.currentIndexChanged.connect(lambda _: self._show_sheet())
        self._sheet.selectionModel().selectionChanged.connect(lambda *_: self._offer_selection())
        self._name.textEdited.connect(lambda text: self._change(name=text.strip()))
        self._range.editingFinished.connect(self._take_range)
        self._layout.activated.connect(lambda at: self._reshape(layout=get_args(TableLayout)[at]))
        self._heading_rows.activated.connect(lambda count: self._reshape(heading_rows=count))
        self._keys.activated.connect(lambda at: self._reshape(keys=at + 1))
        self._ends.activated.connect(lambda at: self._change(ends=get_args(BandEnds)[at]))
        self._any_case.clicked.connect(lambda is_on: self._change(ignore_case=is_on))
        self._turned.clicked.connect(lambda _: self._turn())
        self._tabs.currentChanged.connect(self._pages.setCurrentIndex)
        self._fields.visited.connect(lambda _: self._show_field())
        self._fields.entered_by_key.connect(self._role.setFocus)
        self._role.activated.connect(self._choose_role)
        self._member.textEdited.connect(lambda text: self._change_field(member=text.strip()))
        self._member.completer().activated.connect(lambda text: self._change_field(member=text))
        self._period.textEdited.connect(lambda text: self._change_field(period=text.strip()))
        self._dated_by.textEdited.connect(lambda _: self._start())
        self.finished.connect(self._job.cancel)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not (is_enter(event) and self._range.hasFocus()):  # there it takes the range, which has yet to be seen
            super().keyPressEvent(event)

    @cancellable
    def reject(self) -> None:
        """Escape comes here, and Cancel does not."""
        if self._is_edited:
            confirm_loss(self, "Discard what you have said of the tables?", "Nothing has been imported.", "Discard")
        super().reject()

    @property
    def _mapping(self) -> TableMapping:
        return self._mappings[self._tables.currentRow()]

    @property
    def _grid(self) -> SheetGrid:
        return self._source.grids[self._sheets.currentIndex()]

    @property
    def _field_at(self) -> int:
        return max(self._fields.currentIndex().row(), 0)

    @property
    def _chosen(self) -> list[int]:
        return [at for at in range(self._tables.count()) if self._tables.item(at).checkState() == Qt.CheckState.Checked]

    def _list(self, mapping: TableMapping, is_chosen: bool) -> None:
        item = QListWidgetItem(mapping.name)
        item.setCheckState(Qt.CheckState.Checked if is_chosen else Qt.CheckState.Unchecked)
        self._tables.addItem(item)

    def _set(self, mapping: TableMapping) -> None:
        self._mappings[self._tables.currentRow()], self._is_edited = mapping, True
        self._show_fields()
        self._start(_TYPING_PAUSE_MS)

    def _change(self, **changes: Any) -> None:
        self._set(replace(self._mapping, **changes))

    def _change_field(self, **changes: Any) -> None:
        self._set(self._mapping.with_field(self._field_at, **changes))

    def _choose_role(self, at: int) -> None:
        field, role = self._mapping.fields[self._field_at], [*_ROLES][at]
        if field.place == "cells" or (self._mapping.layout == "matrix" and role == "then"):
            self._fault.say("The result of a matrix is in its cells. For columns of results, make it a list.")
        else:
            self._change_field(role=role, member=field.member or next(iter(self._mapping.needed), field.heading))
        self._show_field()

    def _proposed(self, grid: SheetGrid, area: SheetArea, **shape: Any) -> TableMapping:
        return wait_for(self, "Reading", lambda: picked(proposed_mapping(grid, area, self._headings, **shape), grid))

    @cancellable
    def _reshape(self, grid: SheetGrid | None = None, area: SheetArea | None = None, **shape: Any) -> None:
        """Proposes the fields anew. A column that still has its heading stays what it was said to be."""
        old = self._mapping
        shape = {} if area else {"layout": old.layout, "heading_rows": old.heading_rows} | shape
        if shape.get("layout") == old.layout == "matrix":
            shape.setdefault("keys", len(old.columns))
        new = self._proposed(grid or self._source.grid(old.sheet), area or old.area, **shape)
        if (new.layout == "matrix") == (old.layout == "matrix"):
            said = {(each.place, each.heading or each.at): each for each in old.fields if each.role != "undecided"}
            same = {(each.place, each.heading, each.at): each for each in old.fields}  # two can share a heading
            kept = (
                same.get((each.place, each.heading, each.at))
                or replace(said.get((each.place, each.heading or each.at), each), at=each.at)
                for each in new.fields
            )
            new = replace(new, fields=tuple(kept))
        place = {name: getattr(new, name) for name in ("sheet", "area", "layout", "heading_rows", "title", "stop")}
        self._change(fields=new.fields, **place)
        self._show_table()

    @cancellable
    def _turn(self) -> None:
        """Reads the table from its sheet with the rows and columns swapped, or swapped back."""
        old = self._source.grid(self._mapping.sheet)
        self._turned.setChecked(old.upright is not old)  # until it is done
        if (grid := wait_for(self, "Reading", lambda: old.turned)) not in self._source.grids:
            self._source.grids.append(grid)
            self._sheets.addItem(grid.title)
        new = self._proposed(grid, self._mapping.area.turned)
        self._set(replace(new, name=self._mapping.name, dialect=self._mapping.dialect, needed=self._mapping.needed))
        self._show_table()

    def _within_sheet(self, area: SheetArea, grid: SheetGrid) -> SheetArea | None:
        area = area._replace(bottom=min(area.bottom, grid.height - 1), right=min(area.right, grid.width - 1))
        return area if area.right > area.left and area.bottom >= area.top else None

    def _take_range(self) -> None:
        if self._range.isModified():
            self._range.setModified(False)
            try:
                area = self._within_sheet(
                    workbook_area(self._grid.title, SheetArea.parse(self._range.text())), self._grid
                )
            except ValueError as fault:
                self._fault.say(str(fault))
                return
            self._fault.say("" if area else "A table needs two columns of the sheet's cells.")
            if area:
                self._reshape(self._grid, area)

    def _selection(self) -> SheetArea | None:
        selection = self._sheet.selectionModel().selection()
        blocks = [selection.at(at) for at in range(selection.size())]
        area = blocks and SheetArea(blocks[0].top(), blocks[0].left(), blocks[-1].bottom(), blocks[-1].right())
        return self._within_sheet(area, self._grid) if area else None

    def _offer_selection(self) -> None:
        self._add.setEnabled(bool(self._selection()))
        self._use.setEnabled(bool(self._selection() and self._mappings))

    def _use_selection(self) -> None:
        self._reshape(self._grid, self._selection())

    @cancellable
    def _add_selection(self) -> None:
        if area := self._selection():
            new = self._proposed(self._grid, area)
            new = replace(new, name=free_name([new.name], [each.name for each in self._mappings], f"{new.name} "))
            self._mappings.append(new)
            self._list(new, True)
            self._tables.setCurrentRow(len(self._mappings) - 1)
            self._set(new)

    @cancellable
    def _ask_dialect(self) -> None:
        at, found = next((at, each.ambiguity) for at, group in self._read.items() for each in group if each.ambiguity)
        answer: dict[str, Any] = {found.setting: ask_dialect(self, found.at(Place(str(self._source.path))))}
        self._mappings = [replace(each, dialect=replace(each.dialect, **answer)) for each in self._mappings]
        self._tables.setCurrentRow(at)
        self._start()

    def _skip_unread(self) -> None:
        texts = (cell.text for each in self._read.get(self._tables.currentRow(), ()) for cell in each.unread.values())
        self._change(skipped=(*self._mapping.skipped, *dict.fromkeys(texts)))

    def _start(self, pause: int = 0) -> None:
        chosen, self.outcome = self._chosen, None
        work = partial(self._work_out, [self._mappings[at] for at in chosen], self._dated_by.text())
        self.accept_button.setEnabled(False)
        self._summary.setText("Reading the rows…")
        self._job.debounce(pause, lambda: self._job.start(lambda _: work(), partial(self._show_outcome, chosen)))

    def _show_outcome(self, chosen: list[int], outcome: TableImport) -> None:
        self.outcome, self._read = outcome, dict(zip(chosen, outcome.tables, strict=True))
        every = [each for group in outcome.tables for each in group]
        self._tables.blockSignals(True)
        for at, mapping in enumerate(self._mappings):
            is_faulty = any(each.questions or each.unread for each in self._read.get(at, ()))
            sheet = f"{mapping.sheet}!" * (mapping.sheet != mapping.name)
            area = workbook_area(mapping.sheet, mapping.area)
            self._tables.item(at).setText(f"{'✕ ' * is_faulty}{mapping.name}  ·  {sheet}{area}")
        self._tables.blockSignals(False)
        self._notes.show_notes(outcome.faults, [*self._doubts, *outcome.warnings], outcome.left_out)
        self._tabs.setTabText(_NOTES, self._notes.title)
        self._ask.setVisible(any(each.ambiguity and each.unread for each in every))
        self.accept_button.setEnabled(bool(every) and not outcome.faults)
        size = f"{counted(len(every), 'table')} with {counted(sum(len(each.rows) for each in every), 'row')}"
        nothing = "Tick a table" if self._mappings else "No table was found. Select its cells, with the headings"
        self._summary.setText("Nothing can be imported yet" if outcome.faults else size if every else nothing)
        self._show_rows()
        self._show_sheet()

    def _show_table(self) -> None:
        for each in (self._form, self._pages.widget(0)):
            each.setEnabled(bool(self._mappings))
        if self._mappings:
            mapping = self._mapping
            self._name.setText(mapping.name)
            self._range.setText(str(workbook_area(mapping.sheet, mapping.area)))
            self._layout.setCurrentIndex(get_args(TableLayout).index(mapping.layout))
            self._heading_rows.setCurrentIndex(mapping.heading_rows)
            self._keys.setCurrentIndex(len(mapping.columns) - 1)
            self._across.setVisible(mapping.layout == "matrix")
            self._any_case.setChecked(mapping.ignore_case)
            self._turned.setChecked(mapping.sheet.endswith(TURNED))
            self._ends.setCurrentIndex(get_args(BandEnds).index(mapping.ends))
            self._sheets.setCurrentIndex(self._source.grids.index(self._source.grid(mapping.sheet)))
            self._show_fields()
            self._fields.mark(next((at for at, each in enumerate(mapping.fields) if each.role == "undecided"), 0))
            self._show_field()
        self._fault.say("")
        self._show_rows()
        self._show_sheet()
        self._sheet.clearSelection()
        if self._mappings:
            area = self._mapping.area
            for corner in ((min(area.bottom, area.top + 8), area.right), area[:2]):
                self._sheet.scrollTo(self._sheet.cells.index(*corner))

    def _show_fields(self) -> None:
        self._fields.rows.show_items(self._mapping.fields, partial(self._field_row, self._mapping))
        has_periods = any(each.period for mapping in self._mappings for each in mapping.fields)
        self._date.setVisible(has_periods and not self._source.checked.ruleset.dated_by)

    def _field_row(self, mapping: TableMapping, field: MappedField) -> Row:
        where = (
            f"{_label(mapping.sheet, 'column', field.at)}: {field.heading}" if field.place == "column" else "The cells"
        )
        if field.place == "heading row":
            grid, at = self._source.grid(mapping.sheet), mapping.area.top + field.at
            texts = dict.fromkeys(grid.text(at, each) for each in mapping.area.columns[len(mapping.columns) :][:8])
            where = f"{line_words(mapping.sheet, 'row', at).title()}: {listing([*filter(None, texts)], 8)}"
        tone = {"undecided": "error", "left out": "muted"}.get(field.role, "text")
        is_new = field.has_member and field.member and not self._headings.member(field.member)
        note = ", ".join(filter(None, ("new" * bool(is_new), field.period * (field.role == "then"))))
        return Row((Cell(where), Cell(_ROLES[field.role], tone), Cell(field.member * field.has_member, note=note)))

    def _show_field(self) -> None:
        field = self._mapping.fields[self._field_at]
        self._role.setCurrentIndex([*_ROLES].index(field.role))
        self._member.setText(field.member * field.has_member)
        self._member.setEnabled(field.has_member)
        self._period.setText(field.period)
        self._when.setVisible(field.role == "then")

    def _show_rows(self) -> None:
        """Shows the rows of the table that is selected. Those of several periods follow each other."""
        parts = self._read.get(self._tables.currentRow(), ())
        meeting = next((each.meeting for each in parts if each.meeting), "")
        self._meeting.setText(f"{meeting} belongs to")
        self._band.setVisible(bool(meeting))
        self._skip.setVisible(any(each.unread for each in parts))
        titles = [*dict.fromkeys(str(column) for each in parts for column in each.columns)]
        lines = [(each, cells) for each in parts for cells in each.rows]

        def cell_at(at: int, column: int) -> Row:
            part, cells = lines[at]
            by_title = dict(zip(map(str, part.columns), cells, strict=True))
            return Row((Cell(by_title.get(titles[column], "") if column < len(titles) else part.mapping.name),))

        self._rows.show_cells(len(lines), titles + ["Table"] * (len(parts) > 1), cell_at)
        self._tabs.setTabText(1, f"Rows ({len(lines):,})")

    def _show_sheet(self) -> None:
        grid, current = self._grid, self._tables.currentRow()
        shown = [(at, each) for at, each in enumerate(self._mappings) if each.sheet == grid.title]
        shown.sort(key=lambda each: each[0] != current)
        unread = [each.unread for group in self._read.values() for each in group if each.grid is grid]

        def cell_at(row: int, column: int) -> Row:
            text = grid.text(row, column) if grid.corner(row, column) == (row, column) else ""
            if fault := next((each[row, column] for each in unread if (row, column) in each), None):
                return Row((Cell(f"✕ {text}", "error"),), fill="error_fill", tip=fault.message)
            for at, each in shown:
                if each.area.holds(row, column):
                    is_heading = row in each.headings or (each.layout == "matrix" and column <= each.columns[-1].at)
                    fill = "selected" if at == current else "hover"
                    return Row((Cell(text, is_bold=is_heading),), fill=fill, tip=f"{text}\nIn the table {each.name}")
            return Row((Cell(text, "muted"),))

        self._sheet.cells.row_title = partial(_label, grid.title, "row")
        self._sheet.show_cells(grid.height, [_label(grid.title, "column", at) for at in range(grid.width)], cell_at)
        self._offer_selection()


def _label(sheet: str, axis: Literal["row", "column"], at: int) -> str:
    return line_words(sheet, axis, at).split()[1]
