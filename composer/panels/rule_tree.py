"""The tree of rules, tables and named conditions beside the editor, by folder.

It is a flat table with indented rows. Qt's own tree asks after every row whenever one is added, and this after none.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import NamedTuple

from PySide6.QtCore import QPoint, QPointF, QRect, QSignalBlocker, Qt, QTimer, Signal
from PySide6.QtGui import QFontMetrics, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QMenu

from composer.commands.folders import FolderCommands
from composer.document.edits import key_of
from composer.editors.rule_listing import RuleListing
from composer.editors.rule_table import RuleTable, paint_breakpoint
from composer.editors.run_outcomes import RESULT_CELLS
from composer.state.breakpoints import on_rule
from composer.state.context import Context
from composer.state.why_questions import AboutRule
from composer.state.workspace import Spot
from composer.widgets import theme
from composer.widgets.controls import add_menu_item, button, menu_button
from composer.widgets.item_views import PADDING, Cell, Index, Row, drag_to, line_height, paint_arrow
from composer.widgets.painting import ALIGN_CENTRE, ALIGN_RIGHT, paint_box, paint_text
from composer.widgets.prompts import cancellable
from engine.model.documents import ItemKey, Rule
from engine.model.folders import is_within, lineage, name_of, parent_of
from engine.model.outline import Outline, OutlineEntry
from engine.model.words import counted, shortened

_ADDING = ("add_rule", "add_formula", "add_table", "add_condition", "add_folder")
_DATED = "◷"
_INDENT = 14
_HANDLE = 16  # the room before a name, for a folder's arrow or a rule's breakpoint
_USUAL_OUTCOME = "– not met"
_NARROW_LINES = 13  # in a narrower tree, an outcome is only its sign
_OPENS_AFTER_MS = 700  # a closed folder, under a drag


class _TreeLine(NamedTuple):
    """What one row of the tree shows."""

    name: Cell
    parent: str  # the folder that holds it
    figure: str  # a rule's priority, or the number of rules in a closed folder
    outcome: Cell
    has_errors: bool
    folder: str = ""  # its own path, if it is one
    is_open: bool = False
    has_breakpoint: bool | None = None  # None for all but rules
    is_carried: bool = False  # it is a selected folder, or lies in one
    period: str = ""

    @property
    def outcome_words(self) -> str:
        """Nothing for a rule that only waits: the agenda lists those, and the room is better spent on the name."""
        return "" if self.outcome.text == "waiting" else self.outcome.text


class _TreeTable(RuleTable):
    """Paints the tree, and knows its handles and keys. Dragged rows land in a folder, and "" is the top level."""

    handle_clicked = Signal(int)
    outcome_clicked = Signal(int)
    opening = Signal(str, bool)  # a folder, and whether it is to be open
    went_sideways = Signal(int)  # with Left (-1) or Right (1)

    def __init__(self, obstacle: Callable[[str], str]) -> None:
        super().__init__("Rules", {"Rule": 0}, padding=6)
        self.has_run = False  # if so, the outcomes have a column of their own
        self._obstacle, self._refusal = obstacle, ""
        self._lingering = QTimer(self)
        self._lingering.setSingleShot(True)
        self._lingering.timeout.connect(lambda: self.opening.emit(self._target, True))

    def line(self, row: int) -> _TreeLine:
        line: _TreeLine = self.rows.row_at(row).subject
        return line

    def paint_item(self, painter: QPainter, area: QRect, index: Index) -> None:
        line, is_hovered = self.line(index.row()), index.row() == self.hovered_row and not self._is_dragging
        is_selected = self.selectionModel().isSelected(index) and (line.is_carried or not line.folder)
        is_current = self.hasFocus() and index.row() == self.currentIndex().row()
        is_target = bool(line.folder) and line.folder == self._target and not self._refusal
        fill = "marked" if is_target else "selected" if is_selected else "hover" * (is_hovered or line.is_carried)
        paint_box(painter, area.adjusted(PADDING, 0, -PADDING, 0), fill, "accent" * (is_current or is_target))
        handle = self._handle(line, area)
        if line.folder:
            paint_arrow(painter, QPointF(handle.center()) + QPointF(2, 1), line.is_open)
        elif line.has_breakpoint or (is_hovered and line.has_breakpoint is not None):
            paint_breakpoint(painter, handle, bool(line.has_breakpoint))
        self._paint_words(painter, area.adjusted(handle.right() + 2, 0, -2 * PADDING, 0), line)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self._target is None:
            return
        words = self._refusal or (f"Move to “{name_of(self._target)}”" if self._target else "Move to the top level")
        metrics, area = QFontMetrics(theme.font()), self.viewport().rect().adjusted(PADDING, 0, -PADDING, 0)
        box = QRect(area.left(), 0, area.width(), metrics.height() + 8)
        if self.pointer.y() < area.center().y():  # out of the pointer's way
            box.moveBottom(area.bottom())
        with QPainter(self.viewport()) as painter:
            paint_box(painter, box, "warning_fill" if self._refusal else "accent")
            words = metrics.elidedText(words, Qt.TextElideMode.ElideRight, box.width() - PADDING)
            paint_text(painter, box, words, "warning" if self._refusal else "on_accent", ALIGN_CENTRE)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._drag_start = None
        if (row := self._handle_at(event)) is None:
            super().mousePressEvent(event)
        else:
            self.handle_clicked.emit(row)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if (row := self._handle_at(event)) is None:
            super().mouseDoubleClickEvent(event)
        else:
            self.handle_clicked.emit(row)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if not self._is_dragging and self._handle_at(event) is not None:
            return
        point, is_click = event.position().toPoint(), self._drag_start is not None and not self._is_dragging
        super().mouseReleaseEvent(event)
        is_on_outcome = self.has_run and point.x() > self.viewport().width() - 2 * PADDING - self._outcome_width()
        if is_click and is_on_outcome and (row := self.rowAt(point.y())) >= 0 and self.line(row).outcome_words:
            self.outcome_clicked.emit(row)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Left, Qt.Key.Key_Right) and self.currentIndex().isValid():
            self.went_sideways.emit(-1 if event.key() == Qt.Key.Key_Left else 1)
        else:
            super().keyPressEvent(event)

    def _target_at(self, point: QPoint) -> str | None:
        drag_to(self, point.y(), 0)  # which scrolls
        self.viewport().update()
        if not 0 <= point.x() < self.viewport().width():
            return None
        row = self.rowAt(point.y()) if 0 <= point.y() < self.viewport().height() else -1
        return "" if row < 0 else self.line(row).folder or self.line(row).parent

    def _aim(self, target: object) -> None:
        if target != self._target:
            self._refusal = self._obstacle(target) if isinstance(target, str) else ""
            self._lingering.start(_OPENS_AFTER_MS) if target and not self._refusal else self._lingering.stop()
        super()._aim(target)

    def _handle(self, line: _TreeLine, area: QRect) -> QRect:
        indent = min(_INDENT * len(lineage(line.parent)), area.width() // 3)
        return QRect(PADDING + 2 + indent, area.top(), _HANDLE, area.height())

    def _handle_at(self, event: QMouseEvent) -> int | None:
        """The row whose handle a plain click is on."""
        index = self.indexAt(point := event.position().toPoint())
        if not index.isValid() or event.button() != Qt.MouseButton.LeftButton or event.modifiers():
            return None
        line = self.line(index.row())
        has_handle = line.folder or line.has_breakpoint is not None
        return index.row() if has_handle and self._handle(line, self.visualRect(index)).contains(point) else None

    def _outcome_width(self) -> int:
        return QFontMetrics(theme.font(scale=0.92)).horizontalAdvance(_USUAL_OUTCOME)

    def _paint_words(self, painter: QPainter, area: QRect, line: _TreeLine) -> None:
        """The name comes first. During a run, the priority gives way to one that would be cut."""
        font, small = theme.font(is_bold=line.name.is_bold), theme.font(scale=0.92)
        metrics, width_of = QFontMetrics(font), QFontMetrics(small).horizontalAdvance
        name, mark = " ".join(shortened(line.name.text, 300).splitlines()), " ✕" * line.has_errors
        wanted, right = metrics.horizontalAdvance(name + mark) + PADDING, area.right()
        figure = line.figure
        if self.has_run:
            words = line.outcome_words
            if self.width() < _NARROW_LINES * line_height() and not words[:1].isalpha():
                words = words[:1]
            paint_text(painter, area, words, line.outcome.tone, ALIGN_RIGHT, small)
            right -= width_of(words)
            column = min(right, area.right() - self._outcome_width()) - PADDING
            right, figure = (column, figure) if column - width_of(figure) - area.left() >= wanted else (right, "")
        else:
            figure = f"{line.outcome.text}   {figure}".strip()
            if line.period:  # in words where the name leaves room
                fits = wanted + width_of(f"{line.period}   {figure}") + PADDING < area.width()
                figure = f"{line.period}   {figure}" if fits else f"{_DATED} {figure}"
        area.setRight(right)
        paint_text(painter, area, figure, "muted", ALIGN_RIGHT, small)
        room = area.width() - width_of(figure) - PADDING - metrics.horizontalAdvance(mark)
        name = metrics.elidedText(name, Qt.TextElideMode.ElideMiddle, room + 1)
        paint_text(painter, area, name, line.name.tone, font=font)
        if mark:
            paint_text(painter, area.adjusted(metrics.horizontalAdvance(name), 0, 0, 0), mark, "error")


class RuleTreePanel(RuleListing):
    """The tree, with its filter box and the button that adds to it."""

    def __init__(self, context: Context) -> None:
        self._tree = tree = _TreeTable(lambda target: self._commands.obstacle(target))
        add = menu_button("+ Add", "Add to the rules", (context.actions[name] for name in _ADDING))
        super().__init__(context, tree, add, noun="tree", filter_name="Filter rules")
        self._folders, self._commands = context.folders, FolderCommands(context, self)
        self._outline = self._folders.outline  # of what is shown
        self._closed_in_filter = frozenset[str]()  # a filter starts with all open, and leaves the tree as it found it
        self._sources: tuple[object, object, object] = None, None, None  # of the rows
        self._lines: list[OutlineEntry] = []
        self._revealed: object = None
        self._is_folding = False
        self._folding = [context.actions[name] for name in ("open_folders", "close_folders")]
        self._faulty: tuple[object, set[str]] = None, set()  # a check, and the folders in which it found errors
        self._other_order = button("Rules run in another order…", lambda: self._workspace.reveal(Spot.OVERVIEW))
        self._other_order.setToolTip("The rules of these folders take turns. Overview lists them as they run.")
        self._other_order.setMinimumWidth(1)
        self._layout.addWidget(self._other_order)
        tree.clicked.connect(lambda: self._workspace.reveal(Spot.EDITOR))
        tree.entered_by_key.connect(self._enter)
        tree.doubleClicked.connect(self._enter)
        tree.dropped.connect(cancellable(self._commands.move_to))
        tree.handle_clicked.connect(self._use_handle)
        tree.outcome_clicked.connect(self._ask_why)
        tree.opening.connect(self._set_open)
        tree.went_sideways.connect(self._go_sideways)
        context.on_reveal(Spot.DAY, self.choose_day)
        context.on_reveal(Spot.RULES, self._take_focus)
        context.on_reveal(Spot.FILTER, lambda: self._focus_filter(by_default=True))
        self._folders.changed.connect(self._fold)
        context.follow(self._refresh)

    @property
    def _closed(self) -> frozenset[str]:
        return self._folders.closed if self._options.is_plain else self._closed_in_filter

    def _refresh(self, *, keeps_selection: bool = True) -> None:
        if not keeps_selection:  # the filter has changed
            self._closed_in_filter, self._revealed = frozenset(), None
        super()._refresh(keeps_selection=keeps_selection)
        self._other_order.setVisible(not self._folders.outline.is_in_order)
        self._tree.has_run = bool(self._player.recording or self._player.verdicts)
        first_condition = bisect_left(self._entries, True, key=lambda each: each[0] == "condition")
        self._tree.movable_rows = 0 if self._workspace.document.is_read_only else first_condition

    def _arranged(self) -> Sequence[OutlineEntry]:
        self._reveal_selection()
        outline, passing = self._folders.outline, None if self._options.is_plain else self._passing
        is_same = outline is self._sources[0] and passing is self._sources[1]
        if not is_same:
            self._outline = outline if passing is None else self._filtered(set(passing))
        if not is_same or self._closed != self._sources[2]:
            self._lines = [*self._outline.entries(closed=self._closed)]
        self._sources = outline, passing, self._closed
        return self._lines

    def _filtered(self, passing: set[ItemKey]) -> Outline:
        selection = self._workspace.selection
        return Outline(self._workspace.ruleset, selection.folders & selection.empty_folders, passing, self._listed)

    def _reveal_selection(self) -> None:
        """Opens the folders around whatever has been selected or moved since the last time."""
        selection, rules = self._workspace.selection, self._workspace.ruleset.rules
        revealed = self._place, selection.item, selection.also, selection.folders, self._folders.current
        if revealed == self._revealed:
            return
        self._revealed = revealed
        if self._closed:
            keys = filter(None, (selection.item, *selection.also))
            homes = {*map(parent_of, selection.folders), *(rules[at].folder for kind, at in keys if kind == "rule")}
            with QSignalBlocker(self._folders):  # the rows are being made anyway
                self._set_closed(self._closed.difference(*map(lineage, homes)))

    def _row(self, entry: OutlineEntry) -> Row:
        line, details = self._folder_line(entry) if isinstance(entry, str) else self._item_line(entry)
        said = (*details, line.outcome.text, "has errors" * line.has_errors, "breakpoint" * bool(line.has_breakpoint))
        note = ", ".join(filter(None, (*said, line.parent and f"in {line.parent}")))
        selected = self._workspace.selection.folders
        if selected and not selected.isdisjoint(lineage(line.folder or line.parent)):
            line = line._replace(is_carried=True)
        return Row((Cell(line.name.text, note=note),), subject=line, tip=f"{line.name.text}\n{note}")

    def _item_line(self, key: ItemKey) -> tuple[_TreeLine, list[str]]:
        """A rule's or a condition's row, and what a screen reader says of it beside that."""
        listed = self._listed_item(key)
        line = _TreeLine(Cell(listed.title, listed.tone), listed.folder, "condition", listed.outcome, listed.has_errors)
        if not isinstance(rule := listed.item, Rule):
            return line, ["named condition"]
        line = line._replace(figure=str(rule.priority), has_breakpoint=self._player.stops.has(on_rule(rule.name)))
        return line._replace(period=listed.period), [
            f"priority {rule.priority}",
            listed.period and f"in effect {listed.period}",
        ]

    def _folder_line(self, folder: str) -> tuple[_TreeLine, list[str]]:
        """A folder's row, and what a screen reader says of it beside that."""
        whole, is_open = self._folders.outline, folder not in self._closed
        size, shown = whole.sizes[folder], self._outline.sizes[folder]
        is_off = 0 < size == self._folders.switched_off[folder]
        count = "empty" if not size else counted(size, "rule") if shown == size else f"{shown:,} of {size:,}"
        name = Cell(name_of(folder), "muted" if is_off or not size else "text", is_bold=True)
        outcome = Cell("off", "muted") if is_off else Cell() if is_open else self._outcome_within(folder)
        figure = "" if is_open and 0 < shown == size else count
        line = _TreeLine(name, parent_of(folder), figure, outcome, folder in self._faulty_folders(), folder, is_open)
        return line, ["open folder" if is_open else "closed folder", count]

    def _outcome_within(self, folder: str) -> Cell:
        """Says that a closed folder hides the rule that failed, or the one that comes next."""
        player, rules = self._player, self._workspace.ruleset.rules
        if player.recording is None or (player.is_at_end and not player.error_in(player.position)):
            return Cell()
        at = player.steps[-1 if player.is_at_end else player.agenda_step].rule
        if not is_within(rules[at].folder, folder):
            return Cell()
        return RESULT_CELLS[None] if player.is_at_end else Cell("▸ next", "accent")

    def _faulty_folders(self) -> set[str]:
        if (checked := self._checks.checked) is not self._faulty[0]:
            keys = filter(None, map(key_of, checked.errors if checked else ()))
            homes = {checked.ruleset.rules[at].folder for kind, at in keys if checked and kind == "rule"}
            self._faulty = checked, set[str]().union(*map(lineage, homes))
        return self._faulty[1]

    def _selected_entries(self) -> Sequence[OutlineEntry | None]:
        selection = self._workspace.selection
        entries: list[OutlineEntry] = [*sorted(selection.folders), *selection.also]
        return [selection.item or next(iter(entries), None), *entries]

    def _select(self, entries: Sequence[OutlineEntry]) -> None:
        if len(entries) > 1:
            entries = self._meant(entries)
        super()._select(entries)
        self._workspace.reveal(Spot.EDITOR)

    def _meant(self, entries: Sequence[OutlineEntry]) -> Sequence[OutlineEntry]:
        """Drops the folders that a range only passes through, or they would bring rules that it stops short of."""
        picked, is_filtered = set(entries), not self._options.is_plain

        def is_whole(folder: str) -> bool:
            inside = () if folder in self._closed else self._outline.entries(folder, self._closed)
            is_all_shown = not is_filtered or self._outline.sizes[folder] == self._folders.outline.sizes[folder]
            return is_all_shown and len({each in picked for each in inside}) < 2

        return [each for each in entries if not isinstance(each, str) or is_whole(each)] or entries[-1:]

    def _follows_moves(self) -> bool:
        return not self._is_folding

    def _fold(self) -> None:
        self._is_folding = True
        self._refresh()
        self._is_folding = False

    def _set_closed(self, folders: frozenset[str]) -> None:
        if self._options.is_plain:
            self._folders.set_closed(folders)
        else:
            self._closed_in_filter = folders

    def _set_open(self, folder: str, is_open: bool) -> None:
        hidden = set() if is_open else set(self._outline.entries(folder))
        if not hidden.isdisjoint(self._selected_entries()):  # a command must not reach rules that are out of sight
            self._workspace.select(None, folders=frozenset({folder}))
        self._set_closed(self._closed - {folder} if is_open else self._closed | {folder})
        self._fold()

    def _use_handle(self, row: int) -> None:
        if isinstance(entry := self._entries[row], str):
            self._set_open(entry, entry in self._closed)
        else:
            self._player.stops.switch(on_rule(self._listed_item(entry).item.name))

    def _enter(self) -> None:
        if isinstance(self._entries[row := self._tree.currentIndex().row()], str):
            self._use_handle(row)
        else:
            self._workspace.reveal(Spot.CLAUSE)

    def _ask_why(self, row: int) -> None:
        if not isinstance(entry := self._entries[row], str) and entry[0] == "rule":
            self._workspace.reveal(Spot.WHY, AboutRule(self._listed_item(entry).item.name))

    def _go_sideways(self, step: int) -> None:
        """Left closes a folder or goes to the one above. Right opens a folder or goes into it."""
        row = self._tree.currentIndex().row()
        line = self._tree.line(row)
        if line.folder and line.is_open == (step < 0):
            self._set_open(line.folder, step > 0)
        elif step < 0 and line.parent:
            self._pick(line.parent)
        elif step > 0 and line.folder and (inside := next(self._outline.entries(line.folder), None)):
            self._pick(inside)

    def _add_options(self, menu: QMenu) -> None:
        menu.addActions(self._folding)
        add_menu_item(menu, "Show the firing order", lambda: self._workspace.reveal(Spot.OVERVIEW))
