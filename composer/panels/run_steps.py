"""The steps of a run: the Agenda of those to come, the Timeline of cards, and the Trace of lines or events."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QFontMetrics, QMouseEvent, QPainter, QPaintEvent, QResizeEvent, QShowEvent, QWheelEvent
from PySide6.QtWidgets import QApplication, QHeaderView, QSlider, QStackedWidget, QStyle, QWidget

from composer.document.xml_changes import changed_nodes
from composer.editors.run_outcomes import RESULT_CELLS, call_words, change_words
from composer.state.arrangement import Pane
from composer.state.background import soon
from composer.state.breakpoints import on_rule
from composer.state.context import Context
from composer.state.player import Player
from composer.state.playhead import Recording, last_operations
from composer.state.why_questions import AboutEntry
from composer.state.workspace import Spot
from composer.widgets import theme
from composer.widgets.controls import Label, action_button, check_box, named, tooltip
from composer.widgets.item_views import PADDING, TOP, Cell, Index, ListModel, Row, Table, line_height, paint_cell
from composer.widgets.layouts import boxed, column, row, take_share
from composer.widgets.painting import paint_box
from composer.widgets.panel import Hint, Panel, heading
from composer.wording import fact_words, facts_words
from engine.debugging.changes import FactChange
from engine.debugging.timeline import AgendaEntry, RecordedStep
from engine.facts.json_codec import json_text
from engine.model.words import counted, listing
from engine.runtime.tracking import AgendaUpdate, ConditionTest, FactActivity, RuleFired, TrackingEvent

_MOST_LISTED = 1000
_LEAST_LINES = 3
_TRACE_SHARE = 0.3  # of the height, since a list needs more than the timeline
_LEAST_DETAILS = 4  # line heights of width, below which an entry's details are left to its tooltip

_HANDLE = 16
_MARK = 3

_DIFFERENCES = {"added": "new", "verdict": "other outcome", "values": "other values", "error": "other ending"}
_LONGEST_COMPARED = 100_000  # characters of XML; every card and trace line in view compares two texts


class _AgendaLines(Table):
    """An entry to a line: its rule, as much of its facts or its cause as there is room for, and its priority."""

    def __init__(self) -> None:
        super().__init__("Agenda", {"Rule": 0, "Details": 0}, padding=8)
        self.hideColumn(1)
        self.setMinimumHeight(self.line)

    @property
    def line(self) -> int:
        return self.verticalHeader().defaultSectionSize()

    def paint_item(self, painter: QPainter, area: QRect, index: Index) -> None:
        line = self.rows.row_at(index.row())
        (name, details), entry = line.cells, line.subject
        is_current = self.hasFocus() and index.row() == self.currentIndex().row()
        paint_box(painter, area, line.fill, "text" if is_current else "accent" if line.fill else "")
        paint_cell(painter, area, replace(name, note=str(entry.priority)))
        before = QFontMetrics(theme.font(is_bold=name.is_bold)).horizontalAdvance(name.text) + PADDING
        between = area.adjusted(before, 0, -self.fontMetrics().horizontalAdvance(str(entry.priority)) - PADDING, 0)
        if (entry.first or entry.facts) and between.width() > _LEAST_DETAILS * line_height():
            paint_cell(painter, between, details)


class AgendaPanel(Panel):
    """Lists the entries in order. It appears while there are some, and a click on one tells what put it there."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._arrangement = context.arrangement
        self._most = 0  # entries so far in this run. It keeps their room, so that the facts below stay still
        self._is_needed = False
        self._entries = _AgendaLines()
        self._entries.chosen.connect(self._explain)
        self._count = named(Label(look="muted"), "Size of the agenda")
        self._hint = _NoRunHint(
            context,
            "During a run, the rules that wait their turn are listed here.",
            action_button(context.actions["step"], text="Step through the rules"),
        )
        self._heading = boxed(heading("AGENDA", self._count))
        self.setLayout(column(self._heading, self._hint, column(self._entries, margins=(8, 0, 6, 4)), spacing=0))
        context.on_reveal(Spot.AGENDA, self._open)
        self._player.changed.connect(self._refresh)
        self._arrangement.changed.connect(self._show_if_needed)
        self.hide()

    def _open(self) -> None:
        self._refresh()
        self._is_needed = True  # until the run moves on
        self._arrangement.show(Pane.AGENDA)
        self._show_if_needed()
        self._entries.setFocus()

    def _show_if_needed(self) -> None:
        self.setVisible(self._arrangement.shows(Pane.AGENDA) and self._is_needed)

    def _refresh(self) -> None:
        player = self._player
        agenda, recording, is_over = player.agenda, player.recording, player.is_at_end
        self._entries.empty_text = "Nothing is waiting, so the run is over."
        if recording and (recording.timeline.halted or recording.timeline.error or recording.timeline.was_cancelled):
            self._entries.empty_text = "The run was cut short."
        self._entries.rows.show(
            min(len(agenda), _MOST_LISTED), lambda at: _agenda_row(agenda[at], not at and not is_over)
        )
        self._entries.scrollToTop()
        self._entries.setVisible(recording is not None)
        self._hint.setVisible(recording is None)
        count = f"the first {_MOST_LISTED:,} of {len(agenda):,}" if len(agenda) > _MOST_LISTED else f"{len(agenda):,}"
        self._count.setText(f"{count} {'never reached' if is_over else 'waiting'} " if agenda else "")
        if not player.is_outdated:  # or it would come and go as the user types
            self._is_needed = bool(agenda)
            self._most = max(self._most, len(agenda)) if recording else 0
            lines = min(max(self._most, _LEAST_LINES), _MOST_LISTED)
            self.setMaximumHeight(self._heading.sizeHint().height() + lines * self._entries.line + 4)
        self._show_if_needed()

    def _explain(self, number: int) -> None:
        entry = self._player.agenda[number]
        self._workspace.select(("rule", entry.rule))
        self._workspace.reveal(Spot.WHY, AboutEntry(entry))


def _agenda_row(entry: AgendaEntry, is_next: bool) -> Row:
    name = Cell(
        f"▸ {entry.name}" if is_next else entry.name, is_bold=is_next, keeps_end=True, note=f"priority {entry.priority}"
    )
    tip = "\n".join((f"{entry.name}, priority {entry.priority}: {entry.reason}", *entry.facts))
    details = f"for {facts_words(entry.facts)}" if entry.facts else entry.reason
    return Row((name, Cell(details, "muted")), subject=entry, fill="page" * is_next, tip=tip)


class _NoRunHint(Panel):
    """Stands in a panel of the debugger while there is no run to show, or the run is out of date."""

    def __init__(self, context: Context, text: str, offer: QWidget) -> None:
        super().__init__(context)
        self._unstarted = Hint(text, offer)
        again = action_button(context.actions["run_again"])
        self._outdated = Hint("The run is out of date because of your edit.", again)
        self.setLayout(column(self._unstarted, self._outdated))
        self._player.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        self._unstarted.setVisible(not self._player.is_outdated)
        self._outdated.setVisible(self._player.is_outdated)


def _paint_card(painter: QPainter, area: QRect, lines: Row, outline: str) -> None:
    """A box that has one of the row's cells on each line, as far as they fit."""
    paint_box(painter, area, lines.fill, outline)
    height = line_height() + 3
    cells = lines.cells[: max((area.height() - 2) // height, 1)]
    top = area.center().y() + 1 - height * len(cells) // 2
    for number, cell in enumerate(cells):
        paint_cell(painter, QRect(area.left() + 4, top + number * height, area.width() - 8, height), cell)


class _Slider(QSlider):
    """The slider of a run, with a mark at each step that deserves a look."""

    def __init__(self) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.marks: dict[str, Sequence[int]] = {}  # by colour, in order

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """A click goes straight to its step, where Qt would go a page towards it."""
        self.setSliderPosition(self._step_at(int(event.position().x())))
        super().mousePressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        span = self.width() - _HANDLE
        with QPainter(self) as painter:
            for tone, steps in self.marks.items():
                at = 0
                while at < len(steps):
                    x = _HANDLE // 2 + QStyle.sliderPositionFromValue(0, self.maximum(), steps[at], span)
                    painter.fillRect(x - 1, 0, _MARK, 6, theme.colour(tone))
                    at = bisect_left(steps, self._step_at(x + _MARK), at + 1)

    def _step_at(self, x: int) -> int:
        return QStyle.sliderValueFromPosition(0, self.maximum(), x - _HANDLE // 2, self.width() - _HANDLE)


class _Scrubber(Panel):
    """The slider, and the finer moves beside it."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        actions = context.actions
        self._slider = named(_Slider(), "Step of the run")
        self._slider.actionTriggered.connect(lambda _: self._player.go_to(self._slider.sliderPosition()))
        self._differences = action_button(actions["next_difference"])
        moves = {"continue_back": "◂◂ Continue back", "action_back": "◂ Action", "step_into": "Action ▸"}
        buttons = (named(action_button(actions[e], text=words), actions[e].text()) for e, words in moves.items())
        self.setLayout(row(self._slider, self._differences, *buttons, spacing=2))
        self.setFocusProxy(self._slider)

    def refresh(self, recording: Recording) -> None:
        count = len(recording.timeline.steps)
        errors = [count] if recording.timeline.error else []
        self._slider.marks = {"keyword": recording.differing, "warning": recording.wraps, "error": errors}
        self._slider.setRange(0, count)
        self._slider.setPageStep(max(1, count // 10))
        self._slider.setValue(self._player.position)
        self._slider.update()
        self._differences.setVisible(recording.baseline is not None)
        if recording.baseline:
            parts = (len(recording.differing), "changed"), (len(recording.dropped), "gone")
            words = ", ".join(f"{counted(count, 'step')} {what}" for count, what in parts if count)
            self._differences.setText(f"≠ {words}" if words else "Same as before the edit")
            gone = listing([recording.baseline.steps[each - 1].name for each in recording.dropped[:10]])
            self._differences.setToolTip(tooltip("Go to the next step that differs." + f"\nGone: {gone}" * bool(gone)))


def _step_title(step: RecordedStep) -> str:
    """The rule's name, marked if it repeats. A rule that fires for other facts is not repeating itself."""
    return f"{step.name} ↻" if step.repeat and not step.facts else step.name


def _difference_words(recording: Recording, number: int) -> str:
    difference = recording.differences.get(number)
    return f"≠ since the edit: {_DIFFERENCES[difference.kind]}" if difference else ""


def _step_summary(player: Player, number: int, *, is_brief: bool = False) -> Cell:
    """What happened in a step, counted from 1. A brief summary leaves out old values, and whose members they are."""
    step, recording = player.steps[number - 1], player.recording
    assert recording is not None
    if error := player.error_in(number):
        return Cell(f"✕ {error.message}", "error")
    if player.is_inference:
        parts = [words for each in step.changes for words in _fact_change_words(recording, each, is_brief)]
        parts += [f"{operation} {fact_words(label)}" for label, operation in last_operations(step).items()]
    else:
        parts = [change_words(recording.timeline, each, is_brief=is_brief) for each in step.changes]
    parts += [f"called {call_words(each)}" for each in recording.timeline.calls_in(number)]
    if step.output:
        parts.append(f"printed “{step.output.strip()}”")
    if recording.timeline.halted and number == len(player.steps):
        parts.append("Halt")
    if step.wrapped:
        return Cell(listing(["⚠ a whole number wrapped around", *parts]), "warning")
    if parts:
        return Cell(listing(parts))
    return Cell("changed nothing" if step.result or step.acted else "not met", "muted")


def _fact_change_words(recording: Recording, change: FactChange, is_brief: bool) -> Iterator[str]:
    label, *inside = change.path
    if inside:
        yield change_words(recording.timeline, change, is_brief=is_brief, skipped=int(is_brief))
    elif isinstance(change.old, str) and isinstance(change.new, str) and label in recording.documents:
        if len(change.new) > _LONGEST_COMPARED:
            yield f"changed {label}"
            return
        for node in changed_nodes(change.old, change.new):
            name = node.path.rpartition("/")[2] if is_brief else node.path
            old = f" {node.old}" if node.old and not is_brief else ""
            yield f"added {name} {node.new}".strip() if node.old is None else f"{name}{old} → {node.new}"


class _SidewaysModel(ListModel):
    """One row, with a column for each entry."""

    def rowCount(self, parent: Index = TOP) -> int:
        return min(super().rowCount(parent), 1)

    def columnCount(self, parent: Index = TOP) -> int:
        return super().rowCount(parent)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        return self.row_at(index.column()).data(0, role) if index.isValid() else None


class _StepCards(Table):
    def __init__(self) -> None:
        super().__init__("Steps", {}, model=_SidewaysModel)
        self._names_facts = False
        self.setSelectionBehavior(Table.SelectionBehavior.SelectItems)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumHeight(line_height() + 8)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)

    def fit(self, *, names_facts: bool) -> None:
        """Fills the width with whole cards."""
        self._names_facts, room = names_facts, self.viewport().width()
        width = room // max(room // (line_height() * (11 if names_facts else 9)), 1)
        if width != self.horizontalHeader().defaultSectionSize():
            self.horizontalHeader().setDefaultSectionSize(width)  # which visits every card
            self.scrollTo(self.currentIndex())

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.fit(names_facts=self._names_facts)

    def position_of(self, index: Index) -> int:
        return index.column()

    def index_at(self, position: int) -> Index:
        return self.rows.index(0, position)

    def wheelEvent(self, event: QWheelEvent) -> None:
        QApplication.sendEvent(self.horizontalScrollBar(), event)

    def paint_item(self, painter: QPainter, area: QRect, index: Index) -> None:
        card = self.rows.row_at(index.column())
        area.setHeight(min(area.height(), line_height() * (len(card.cells) + 2)))
        outline = ("text" if self.hasFocus() else "accent") if self.selectionModel().isSelected(index) else "line"
        _paint_card(painter, area.adjusted(0, 0, -8, 0), card, outline)


class TimelinePanel(Panel):
    """A card for each step, under a slider."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._scrubber, self._cards = _Scrubber(context), _StepCards()
        self._cards.visited.connect(lambda number: self._player.go_to(number + 1))
        self._run = boxed(column(self._scrubber, self._cards, margins=(14, 0, 14, 6), spacing=2))
        self._hint = _NoRunHint(
            context,
            "Each step of a run is shown here, and you can go back to any of them.",
            action_button(context.actions["run"], text="Run on the test facts"),
        )
        self.setLayout(column(self._hint, self._run))
        context.on_reveal(Spot.TIMELINE, self._scrubber.setFocus)
        self._player.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        player = self._player
        self._run.setVisible(player.recording is not None)
        self._hint.setVisible(player.recording is None)
        if player.recording:
            self._scrubber.refresh(player.recording)
        self._cards.fit(names_facts=player.is_inference)
        self._cards.empty_text = "No rule matched these facts." if player.is_inference else ""
        self._cards.rows.show(len(player.steps), lambda number: self._card(number + 1))
        self._cards.mark(player.position - 1)

    def _card(self, number: int) -> Row:
        player, recording = self._player, self._player.recording
        assert recording is not None
        step, is_current = player.steps[number - 1], number == player.position
        dot = "● " if player.stops.has(on_rule(step.name)) else ""
        difference = _difference_words(recording, number)
        tone = "muted" if number > player.position else "text"
        words = f"{number:,}  {dot}{_step_title(step)}"
        title = Cell(words, tone, is_current, note=difference[:1], note_tone="keyword", keeps_end=True)
        facts = [Cell(f"for {facts_words(step.facts) or 'no fact'}", "muted")] if player.is_inference else []
        summary = _step_summary(player, number, is_brief=True)
        tip = "\n".join(filter(None, (title.text, *step.facts, _step_summary(player, number).text, difference)))
        if number > player.position:
            return Row((title, *facts, Cell("still to come", "faint")), tip=tip)
        is_marked = summary.tone in ("error", "warning")
        cells = title, *facts, summary if is_marked or facts else replace(summary, tone="muted")
        return Row(cells, fill=f"{summary.tone}_fill" if is_marked else "selected" if is_current else "panel", tip=tip)


class _EventTable(Table):
    """The four tracking events of inference mode, each on a line of its own."""

    def __init__(self, context: Context) -> None:
        super().__init__("Tracking events", {"Step": 7, "Event": 16, "Outcome": 11, "Details": 0}, padding=8)
        self._player = context.player
        self.visited.connect(lambda number: self._player.go_to(self._step_of(number)))
        self._player.changed.connect(self._refresh)

    def _refresh(self) -> None:
        recording, position = self._player.recording, self._player.position
        self.rows.show(len(self._player.events), self._row)
        current = self.currentIndex().row()
        if recording and recording.firings and (current < 0 or self._step_of(current) != position):
            self.mark(recording.firings[position - 1] if position else 0)

    def _step_of(self, number: int) -> int:
        """The last step that began before or with this event."""
        return bisect_right(self._player.recording.firings, number) if self._player.recording else 0

    def _row(self, number: int) -> Row:
        event = self._player.events[number]
        step = f"{self._step_of(number):,}" if isinstance(event, RuleFired) else ""
        return Row((Cell(step, "muted"), *_cells(event)))


def _cells(event: TrackingEvent) -> tuple[Cell, Cell, Cell]:
    match event:
        case FactActivity():
            fact = f"{event.object_type} (instance {event.instance})"
            details = Cell(fact) if event.is_recognized else Cell(f"{fact}: no rule uses it", "muted")
            return Cell("Fact activity"), Cell(event.operation), details
        case ConditionTest():
            operands = f"left {json_text(event.left)}, right {json_text(event.right)}"
            return Cell("Condition test"), RESULT_CELLS[event.result], Cell(f"{event.expression}  ({operands})")
        case AgendaUpdate():
            return Cell("Agenda update"), Cell(event.operation), Cell(f"{event.rule}, priority {event.priority}")
    assert isinstance(event, RuleFired)
    return Cell("Rule fired", is_bold=True), Cell(), Cell(f"{event.rule}, priority {event.priority}", is_bold=True)


class TracePanel(QStackedWidget):
    """Every step on a line of its own, or every tracking event."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._workspace, self._player = context.workspace, context.player
        self._steps = Table("Trace", {"Step": 0.1, "Rule": 0.3, "If": 0.25, "What happened": 0, "Woke": 0.2}, padding=8)
        self._events = _EventTable(context)
        self._steps.empty_text = "After a run, every step is listed here with what it changed and printed. Press F5."
        self._steps.visited.connect(lambda number: self._player.go_to(number + 1))
        self.addWidget(self._steps)
        self.addWidget(self._events)
        self._with_events = check_box("Events", name="Show tracking events", tip="Show tracking events")
        self._with_events.toggled.connect(self._refresh)
        self.save = action_button(context.actions["save_trace"])
        self.tools = boxed(row(self._with_events, self.save, spacing=10))
        context.on_reveal(Spot.TRACE, lambda: self.currentWidget().setFocus())
        self._player.changed.connect(self._refresh)
        self.tools.hide()

    def showEvent(self, event: QShowEvent) -> None:
        soon(self, lambda: take_share(self, _TRACE_SHARE))

    def _refresh(self) -> None:
        has_events = bool(self._player.events)
        self.tools.setVisible(self._player.recording is not None)
        self._with_events.setVisible(has_events)
        self.setCurrentWidget(self._events if has_events and self._with_events.isChecked() else self._steps)
        self._steps.rows.show(len(self._player.steps), self._row)
        self._steps.mark(self._player.position - 1)

    def _row(self, index: int) -> Row:
        step, rules = self._player.steps[index], self._workspace.ruleset.rules
        woke = f"woke {listing([rules[each].name for each in step.woke])}" if step.woke else ""
        recording, tone = self._player.recording, "text" if index < self._player.position else "muted"
        difference = _difference_words(recording, index + 1) if recording else ""
        title = Cell(_step_title(step), tone, note=difference[:1], note_tone="keyword")
        match = RESULT_CELLS[step.result]
        if step.facts:
            match = Cell(f"{'for' if step.result else 'else, for'} {facts_words(step.facts)}", "muted")
        summary = _step_summary(self._player, index + 1)
        return Row((Cell(f"{index + 1:,}", "muted"), title, match, summary, Cell(woke, "muted")))
