"""The Breakpoints tab."""

from __future__ import annotations

import re
from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QLineEdit

from composer.state.breakpoints import Entry, WatchEntry, entry_words
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.controls import ElidedLabel, Label, button, check_box, named, search_box
from composer.widgets.item_views import Cell, Row, Table, line_height
from composer.widgets.layouts import STRETCH, column, row
from composer.widgets.panel import Panel
from engine.debugging.breakpoints import OnChange, OnCondition, OnError
from engine.debugging.explaining.replay import Watch
from engine.language.checking.rulesets import Checked
from engine.model.errors import RuleError

_CHANGES = re.compile(r"(.+?)\s+changes", re.IGNORECASE)


class BreakpointsPanel(Panel):
    """Lists the breakpoints and watches, below the boxes in which new ones are typed."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._stops = context.player.stops
        self._list = Table("Breakpoints and watches", {"Kind": 0.3, "What": 0}, padding=8)
        self._list.empty_text = "A run stops at the breakpoints listed here. F7 sets one on a rule."
        delete = QShortcut(QKeySequence.StandardKey.Delete, self._list, context=Qt.ShortcutContext.WidgetShortcut)
        delete.activated.connect(self._remove)
        self._remover = named(button("Remove", self._remove), "Remove the breakpoint or watch")
        tip = "Stop where a whole number wraps around. An error always stops a run."
        self._on_error = check_box("Stop at wrapping", name="Stop at wrapped numbers", tip=tip)
        self._on_error.clicked.connect(lambda: self._stops.switch(OnError()))
        self._fault = named(ElidedLabel(look="error"), "Problem in what was typed")
        boxes = {
            "stop": self._box("Stop when", "Total > 1000, or Total changes", self._breakpoint),
            "watch": self._box("Watch", "Total - Discount", _watch),
        }
        stop, watch = boxes.values()
        stop.setToolTip("Type a condition, or a member and “changes”. Then press Enter.")
        watch.setToolTip("Type an expression, and press Enter. During a run, its value is shown above the facts.")
        typing = row(Label("Stop when", "muted"), stop, Label("Watch", "muted"), watch, margins=(10, 0, 0, 0))
        typing.setStretchFactor(stop, 5)
        typing.setStretchFactor(watch, 3)
        self._list.setMinimumHeight(line_height() + 8)
        tools = column(row(self._remover, self._on_error), STRETCH)
        below = row(self._list, tools, grow=[self._list])
        self.setLayout(column(typing, row(self._fault, margins=(10, 0, 0, 0)), below, margins=(6, 0, 14, 0), spacing=0))
        context.on_reveal(Spot.BREAKPOINTS, lambda box="": boxes.get(box, self._list).setFocus())
        self._say("")
        context.follow(self._refresh)

    def _box(self, name: str, placeholder: str, entry_of: Callable[[Checked, str], Entry]) -> QLineEdit:
        box = search_box(name, placeholder)

        def add() -> None:
            try:
                entry = entry_of(self._checks.fresh or self._checks.subject.check(), box.text().strip())
            except RuleError as error:
                self._say(f"✕ {error.message}")
                return
            box.clear()
            if not self._stops.has(entry):
                self._stops.switch(entry)

        box.returnPressed.connect(lambda: add() if box.text().strip() else None)
        box.textChanged.connect(lambda: self._say(""))
        return box

    def _say(self, fault: str) -> None:
        self._fault.say(fault)
        self._fault.setVisible(bool(fault))

    def _breakpoint(self, checked: Checked, text: str) -> Entry:
        if not (found := _CHANGES.fullmatch(text)):
            Watch(checked, text, is_condition=True)
            return OnCondition(text)
        if self._player.recording:
            OnChange(found[1]).test_for(self._player.recording.timeline)
        return OnChange(found[1])

    def _refresh(self) -> None:
        entries = self._stops.entries
        self._list.rows.show_items(entries, self._row)
        self._remover.setEnabled(bool(entries))
        self._on_error.setChecked(self._stops.has(OnError()))

    def _row(self, entry: Entry) -> Row:
        kind = Cell("Watch", "muted") if isinstance(entry, WatchEntry) else Cell("● Stop", "error")
        fault, is_hit = self._stops.faults.get(entry), entry == self._player.stopped_by
        note = f"⚠ {fault}" if fault else "stopped here" if is_hit else ""
        return Row((kind, Cell(entry_words(entry), note=note, note_tone="warning" if fault else "accent")))

    def _remove(self) -> None:
        if entries := self._stops.entries:
            number = max(0, self._list.currentIndex().row())
            self._stops.switch(entries[number])
            self._list.mark(min(number, len(entries) - 2))


def _watch(checked: Checked, text: str) -> Entry:
    Watch(checked, text)
    return WatchEntry(text)
