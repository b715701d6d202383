"""A window of its own with the impact of a change, which stays open while its rows are debugged."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePath
from typing import TypeAlias

from PySide6.QtCore import QRect, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QPainter, QPainterPath, QPaintEvent
from PySide6.QtWidgets import QDialog, QWidget

from composer.dialogs.dialects import without_folder, workers_for
from composer.state.context import Context
from composer.widgets import theme
from composer.widgets.controls import Label, Message, button, combo_box, named
from composer.widgets.item_views import PADDING, Cell, Index, Row, Table, dialog_size
from composer.widgets.layouts import STRETCH, boxed, column, row, scrolling, splitter
from composer.widgets.prompts import (
    FormDialog,
    ask_target,
    cancellable,
    reporting,
    require,
    screen_room,
    tell,
    wait_for,
    wait_for_rows,
)
from engine.analysis.impact import ERROR, ChangedRow, FieldImpact, Impact, Replay, Role, field_words, rule_words
from engine.batch.batches import check_output
from engine.formats.atomic import write_atomically
from engine.model.errors import FileError
from engine.model.words import counted, shortened

_Parts: TypeAlias = Sequence[tuple[int, str]]  # counts, each with its tone

_MOST_TOTALS = 3
_THICKNESS = 12
_THINNEST = 3  # so that one row in a million is still seen

_FIELD_COLUMNS = {"Member": 0.25, "Changed rows": 16, "": 11, "Up": 12, "Down": 12, "Before → after": 0}
_RULE_COLUMNS = {"Rule": 0.45, "Changed rows": 16, "": 11, "Its part in them": 0}


def _paint_bar(painter: QPainter, area: QRect, parts: _Parts, whole: int) -> None:
    track = QRectF(area.left(), area.center().y() + 1 - _THICKNESS / 2, area.width(), _THICKNESS)
    outline = QPainterPath()
    outline.addRoundedRect(track, 4, 4)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.fillPath(outline, theme.colour("hover"))
    painter.setClipPath(outline)
    left = track.left()
    for count, tone in parts:
        if count:
            width = max(track.width() * count / whole, _THINNEST)
            painter.fillRect(QRectF(left, track.top(), width, _THICKNESS), theme.colour(tone))
            left += width + 1


class _Bar(QWidget):
    """A bar of coloured parts. The words beside it say all that its colours do."""

    def __init__(self, name: str, parts: _Parts, whole: int) -> None:
        super().__init__()
        named(self, name)
        self._parts, self._whole = parts, whole

    def sizeHint(self) -> QSize:
        return QSize(0, _THICKNESS + 6)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            _paint_bar(painter, self.rect(), self._parts, self._whole)


class _BarTable(Table):
    """A table whose second column draws a row's subject as a bar. A full bar stands for `whole`."""

    def __init__(self, name: str, columns: Mapping[str, float], whole: int) -> None:
        super().__init__(name, columns, has_header=True)
        self._whole = whole

    def paint_item(self, painter: QPainter, area: QRect, index: Index) -> None:
        super().paint_item(painter, area, index)
        if index.column() == 1:
            parts = self.rows.row_at(index.row()).subject
            _paint_bar(painter, area.adjusted(PADDING, 0, -PADDING, 0), parts, self._whole)


class ImpactReport(QDialog):
    """Counts the changed rows by member and by rule, and lists a sample of them."""

    debugging = Signal()  # a row is about to be opened in the main window

    def __init__(self, context: Context, parent: QWidget, replay: Replay, impact: Impact, subject: str) -> None:
        super().__init__(parent)
        self._context, self._replay, self.impact = context, replay, impact
        self._document, self._ruleset = context.workspace.document, context.workspace.ruleset.name
        self._listed = impact.sample
        self._fields, self._rules = impact.changed_fields(), impact.involved_rules()
        self.setWindowTitle("Impact on real data")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        whole = impact.affected
        self._by_field = _BarTable("Changes by member", _FIELD_COLUMNS, whole)
        self._by_field.rows.show(len(self._fields), lambda at: _field_row(*self._fields[at]))
        self._by_field.visited.connect(lambda at: self._narrow("field", self._fields[at][0]))
        self._by_rule = _BarTable("Changes by rule", _RULE_COLUMNS, whole)
        self._by_rule.rows.show(len(self._rules), lambda at: _rule_row(impact, *self._rules[at]))
        self._by_rule.visited.connect(lambda at: self._narrow("rule", self._rules[at][0]))
        self._by_rule.empty_text = "The same rules fire. The change comes from their order, a type or a default."
        self._rows = Table("Changed rows", {"Row": 0.3, "What changes": 0})
        self._rows.doubleClicked.connect(self._debug)
        self._rows.entered_by_key.connect(self._debug)
        self._about_rows = named(Label(look="heading"), "Which rows")
        self._all = button("Show all", lambda: self._narrow("", ""))
        self._rule: str | None = None
        debug = named(
            button(f"Debug in {shortened(self._document.name, 50)}", self._debug, "primary"), "Debug this row"
        )
        rows = column(row(self._about_rows, self._all, STRETCH, margins=(14, 10, 8, 0), spacing=12), self._rows)
        heights = (min(len(each) or 1, 6) * 30 + 40 for each in (self._fields, self._rules))
        tables = (self._by_field, next(heights), 1), (self._by_rule, next(heights), 1), (boxed(rows), 190, 2)
        body = self._body = splitter(Qt.Orientation.Vertical, *tables)
        self._groups: Table | None = None
        self._break_down = button("Break down…", self._show_groups, "")
        export = button("Export to Excel…", self._export, "")
        foot = row(
            self._break_down,
            export,
            STRETCH,
            debug,
            button("Close", self.close, ""),
            margins=(14, 6, 14, 12),
            spacing=10,
        )
        self.setLayout(column(scrolling(boxed(column(self._head(subject), body, grow=[body]))), foot))
        for table in (self._by_field, self._by_rule, self._rows):
            lines = 1 + min(max(table.rows.rowCount(), 1), 2)  # with the headings
            table.setMinimumHeight(lines * table.verticalHeader().defaultSectionSize())
        for each in (body, debug, self._break_down, export):
            each.setVisible(bool(whole))
        self._narrow("", "")
        self.resize(dialog_size(66, 41 if whole else 13).boundedTo(screen_room(parent)))
        self._rows.setFocus()

    def _head(self, subject: str) -> QWidget:
        impact, about, faults = self.impact, Message(), named(Message(), "Rows that did not run")
        about.say(subject, "muted")
        bar = _Bar(impact.headline, [(impact.affected, "accent")], impact.rows - impact.failed)
        failures = row(faults, spacing=10)
        if impact.failed:
            words = f"{counted(impact.failed, 'row')} failed in both versions, and cannot be compared."
            faults.say(f"✕ {words} {without_folder(impact.faults[0])}", "warning-box")
            if impact.failed > 1:
                listed = "\n".join(impact.faults)
                failures.addWidget(
                    button("List them…", lambda: tell(self, words, "The details list the first.", listed))
                )
        headline = named(Label(impact.headline, "title"), "Outcomes that change")
        return boxed(column(headline, about, bar, failures, margins=(14, 14, 14, 6), spacing=6))

    def _narrow(self, kind: str, name: str) -> None:
        impact = self.impact
        listed = self._listed = [each for each in impact.sample if not kind or (kind, name) in each.subjects]
        self._rule = name if kind == "rule" else None
        for table in (self._by_field, self._by_rule):
            if not kind or (table is self._by_rule) != (kind == "rule"):
                table.clearSelection()
        count = (
            impact.fields[name].changed if kind == "field" else impact.rules[name].total() if kind else impact.affected
        )
        which = f" where {name} changes" if kind == "field" else f" in which “{name}” has a part" if kind else ""
        some = f"{len(listed):,} of the " if len(listed) < count else ""
        self._about_rows.setText(f"{some}{counted(count, 'changed row')}{which}")
        self._all.setVisible(bool(kind))
        self._rows.rows.show(len(listed), lambda at: _changed_row(listed[at], name if kind == "field" else ""))
        self._rows.mark(0 if listed else -1)

    def _ask_name(self, title: str, question: str, none: str, usual: str) -> str:
        """Asks for one of the rows' members and columns, or none."""
        box = combo_box(question, [none, *self.impact.names], least_characters=20)
        box.setCurrentText(usual)
        require(FormDialog(self, title, Label(question), box))
        return box.currentText() if box.currentIndex() else ""

    @property
    def _by(self) -> str:
        return self.impact.breakdown.member if self.impact.breakdown else ""

    @cancellable
    def _show_groups(self) -> None:
        by = self._ask_name("Break down", "Break the impact down by", "(nothing)", self._by)
        self.impact.breakdown = self._measured(by).breakdown if by else None
        if self._groups:
            self._groups.setParent(None)
            self._groups.deleteLater()
        self._groups = None
        self._by_rule.setVisible(not by)  # the groups take its room
        if by:
            headings, *groups = self.impact.group_table(_MOST_TOTALS)
            headings = (f"By {headings[0]}", *headings[1:])
            widths = [0.2, 9, 17, *[0.2] * (len(headings) - 3)]
            self._groups = Table(
                "Changes by group", dict(zip(headings, [*widths[:-1], 0], strict=True)), has_header=True
            )
            self._groups.rows.show_items(groups, lambda each: Row(tuple(map(Cell, each)), tip="  ·  ".join(each)))
            self._body.insertWidget(1, self._groups)
            self._body.setSizes([self._by_field.height(), min(len(groups), 8) * 30 + 40, 0, 150])
            self._groups.setFocus()

    def _measured(self, by: str) -> Impact:
        replay = self._replay
        with reporting(self, f"The impact could not be broken down by {by}."):
            return wait_for_rows(
                self, f"Replaying by {by}", lambda each: replay.measure(workers_for(replay.feed), each, by=by)
            )

    @cancellable
    def _export(self) -> None:
        from engine.analysis.impact_workbook import impact_workbook

        replay, by = self._replay, self._by
        files = [Path(each.file) for each in replay.feed.arguments]
        with reporting(self, "The impact was not exported."):
            usual = wait_for(self, "Looking for a key", replay.likely_key)
            key = self._ask_name("Export to Excel", "Name the rows by", "(their lines in the file)", usual)
            source = files[0] if files else (self._document.folder or Path.cwd()) / "Scenarios"
            suggestion = source.with_name(f"{source.stem} impact.xlsx")
            path = ask_target(self, "Export the impact", suggestion, [("Excel workbook", ".xlsx")])
            if path.suffix.lower() != ".xlsx":
                raise FileError("End a workbook's name with .xlsx.")
            check_output(path, [*files, *replay.feed.recipe.files])
            _, data = wait_for_rows(
                self,
                f"Writing {path.name}",
                lambda each: impact_workbook(replay, workers_for(replay.feed), each, by=by, key=key),
            )
            write_atomically(path, data)
        self._context.workspace.announced.emit(f"Exported the impact to {path}")

    def _debug(self) -> None:
        workspace, at = self._context.workspace, self._rows.currentIndex().row()
        names = [each.name for each in self._document.content.rulesets]
        if self._document not in workspace.documents or self._ruleset not in names:
            tell(self, f"“{self._ruleset}” is no longer open.", "Open it, and replay the facts again.")
        elif at >= 0:
            changed = self._listed[at]
            edited = (each for each in changed.rules if each in self.impact.edited)
            rule = self._rule or next(edited, None) or next(iter(changed.rules), None)
            self.debugging.emit()
            workspace.switch_to(self._document, names.index(self._ruleset))
            self._context.player.debug(self._replay.given(changed), PurePath(changed.place).name, rule)
            if main := self.parentWidget():
                main.activateWindow()


def _field_row(name: str, impact: FieldImpact) -> Row:
    others = impact.changed - impact.rose - impact.fell
    parts = (impact.rose, "accent"), (impact.fell, "number"), (others, "error" if name == ERROR else "muted")
    moves = (Cell(f"{mark} {count:,}" if count else "", tone) for mark, (count, tone) in zip("▲▼", parts, strict=False))
    count = Cell(f"{impact.changed:,}", is_bold=True)
    return Row((Cell(name, keeps_end=True), Cell(), count, *moves, Cell(field_words(impact))), subject=parts)


def _rule_row(impact: Impact, name: str, roles: Counter[Role]) -> Row:
    parts = (roles["starts"], "good"), (roles["stops"], "number"), (roles["differs"], "muted")
    rule = Cell(name, note="edited" if name in impact.edited else "", note_tone="warning", keeps_end=True)
    return Row((rule, Cell(), Cell(f"{roles.total():,}", is_bold=True), Cell(rule_words(roles))), subject=parts)


def _changed_row(changed: ChangedRow, first: str) -> Row:
    differences = [*map(str, sorted(changed.differences, key=lambda each: each.field != first))]
    cells = Cell(PurePath(changed.place).name, "muted", keeps_end=True), Cell("  ·  ".join(differences))
    return Row(cells, tip="\n".join((changed.place, *differences)))
