"""The facts at the current step, with what that step changed, the watches, and any warnings."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

from PySide6.QtCore import QModelIndex, QPoint, QPointF, Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QMenu

from composer.document.xml_changes import NodeChange, changed_nodes
from composer.editors.run_outcomes import call_words
from composer.panels.facts.nodes import FactNode, FactPath
from composer.panels.facts.value_view import PAGE, ValueView, paged, section_row
from composer.state.background import soon
from composer.state.breakpoints import Entry, WatchEntry
from composer.state.context import Context
from composer.state.player import Player
from composer.state.playhead import Recording, last_operations
from composer.state.why_questions import AboutValue
from composer.state.workspace import Spot
from composer.widgets.code_editor import CodeEditor, LazyXmlLexer
from composer.widgets.controls import ElidedLabel, Message, add_menu_item, button, named, tooltip
from composer.widgets.item_views import Cell, Row, Tree
from composer.widgets.layouts import boxed, column, splitter
from composer.widgets.painting import paint_polygon
from composer.widgets.panel import Panel, heading
from composer.wording import fact_words, facts_words
from engine.debugging.breakpoints import OnChange
from engine.debugging.changes import Items, is_same, path_words
from engine.debugging.explaining.inspection import actions_in
from engine.debugging.explaining.replay import Replayer, Watch, WatchValue, fields_of
from engine.debugging.timeline import RecordedMemory, Timeline, moment
from engine.facts.values import ABSENT
from engine.language.syntax.printer import name_text
from engine.model import types
from engine.model.errors import RuleError
from engine.model.types import LibraryType, ListType
from engine.model.words import counted, first_lines, listing

_FIELDS = ("fields",)  # the key of their row

_MOST_OPENED_NODES = 5

_SIGNS = {
    "asserted": ("+", "good", "good_fill"),
    "updated": ("↻", "accent", "selected"),
    "retracted": ("✕", "error", "error_fill"),
}
_MOST_OPENED_FACTS = 30

_MOST_CALLS = 20
_compiled = lru_cache(maxsize=64)(Watch)

_MARGIN = 14
_MOST_MARKED = 200
_ARROW = ((3, -4.5), (10.5, 0), (3, 4.5))

_MOST_OPENED = 20
_MOST_WARNINGS = 2


def _long(count: int, row_at: Callable[[int], Row], touched: list[Row], first: int = 0) -> list[Row]:
    """A long list in pages, and after them what the step touched, where it needs no searching for."""
    return [*paged(range(count), row_at, first), *touched[:PAGE]]


def _changed_row(label: str, change: NodeChange) -> Row:
    note = "new" if change.old is None else f"was {change.old or 'empty'}"
    value = Cell(change.new, is_bold=True, note=note, note_tone="warning")
    tip = f"{change.path}: {change.new}, {note}"
    return Row((Cell(change.path), value), change.path, (label, change), "warning_fill", tip=tip)


def _earlier_row(label: str, change: NodeChange) -> Row:
    return Row((Cell(change.path), Cell(change.new)), change.path, (label, None), tip=f"{change.path}: {change.new}")


def _fields_row(replay: Replayer, document: str) -> Row:
    """The row of an XML document's fields that rules know. It starts closed, as the document must be read for it."""
    rows = partial(_field_rows if replay.timeline.root_document else _node_rows, replay, document)
    return Row((Cell("Values that rules use", "muted"), Cell()), _FIELDS, children=rows, is_wide=True)


def _node_rows(replay: Replayer, document: str) -> list[Row]:
    timeline = replay.timeline
    nodes = (each for each in timeline.lifetimes if each.document == document)
    labels = [*dict.fromkeys(each.label for each in nodes if each.types[0] in timeline.checked.fact_types)]

    def row_at(number: int) -> Row:
        label = labels[number]
        name, rows = Cell(fact_words(label), is_bold=True, keeps_end=True), partial(_field_rows, replay, label)
        is_open = len(labels) <= _MOST_OPENED_NODES
        return Row((name, Cell()), label, tip=label, children=rows, starts_open=is_open, is_wide=True)

    return paged(range(len(labels)), row_at, 1)


def _field_rows(replay: Replayer, label: str) -> list[Row]:
    timeline, fields = replay.timeline, fields_of(replay, label)
    if timeline.root_document:
        return _rows(FactNode((), fields, timeline.checked.root))
    return _rows(FactNode((label,), fields, timeline.checked.fact_types[timeline.lifetime_of(label).types[0]]))


def _rows(parent: FactNode) -> list[Row]:
    nodes = parent.children()

    def row_at(number: int) -> Row:
        node = nodes[number]
        children = partial(_rows, node) if node.has_children else None
        return Row((Cell(node.title), Cell(node.words)), node.key, node, tip=node.tip(), children=children)

    return paged(range(len(nodes)), row_at)


class _StepRows:
    """Makes the rows of the facts at a step, with what that step did to them and how they differ since an edit.

    A row's subject is its FactNode, or for an XML document its label and the change to one of its nodes.
    """

    def __init__(self, recording: Recording, position: int, action: int | None) -> None:
        self._recording, self._timeline = recording, recording.timeline
        self._position, self._action = position, action
        step = self._timeline.steps[position - 1] if position else None
        if step and action is not None:
            step = replace(step, log=tuple(each for each in step.log if each.action <= action), activity=())
        self._facts = self._timeline.facts_at(position, action)
        self.before: dict[FactPath, Any] = {each.path: each.old for each in step.changes} if step else {}
        self._activity = last_operations(step) if step else {}
        self.documents = {label: self._facts[label] for label in recording.documents if label in self._facts}

    @property
    def touched(self) -> list[FactPath]:
        return [*self.before, *((label,) for label in self._activity)]

    def node_changes(self, label: str) -> tuple[NodeChange, ...]:
        old = self.before.get((label,))
        return changed_nodes(old, self.documents[label]) if isinstance(old, str) else ()

    @property
    def is_parted(self) -> bool:
        """Whether what the rules have set stands apart from what was given. Pages of facts keep their order."""
        return not (isinstance(self._facts, RecordedMemory) and len(self._facts) > PAGE)

    def top(self, is_over: bool, calls: list[Row]) -> list[Row]:
        """What has been set, as it came or once the run is over the most final first; the calls; the rest."""
        rows, recording = self._all(), self._recording
        if not (self.is_parted and self._timeline.has_facts):
            return [*rows, *calls]
        now, by_key = moment(self._position, self._action), {each.key: each for each in rows}
        keys = [key for key, first in recording.first_set.items() if first <= now and key in by_key]
        done = [by_key.pop(key) for key in (keys if is_over else sorted(keys, key=recording.first_set.__getitem__))]
        done += [by_key.pop(label) for label in self._activity if label in by_key]
        named_rows = (each for each in by_key.values() if each.key in recording.result_names)
        nodes = [each.subject for each in named_rows if isinstance(each.subject, FactNode)]
        unset = [by_key.pop(e.key) for e in nodes if e.value is ABSENT or is_same(e.value, e.default)]
        parts = ("GIVEN", [*by_key.values()]), ("NOT SET" if is_over else "NOT SET YET", unset)
        nothing = Row((Cell("Nothing" if is_over else "Nothing yet", "muted"), Cell()), ("nothing",), is_wide=True)
        return [
            *(done or [nothing]),
            *calls,
            *(row for title, own in parts if own for row in (section_row(title), *own)),
        ]

    def _all(self) -> list[Row]:
        facts = self._facts
        if not isinstance(facts, RecordedMemory):
            root = FactNode((), facts, self._timeline.checked.root)
            return [*map(self._fact_row, self.documents)] or self._rows(root)
        touched = dict.fromkeys(str(each[0]) for each in self.touched)
        if len(facts) > PAGE:
            return _long(len(facts), lambda at: self._fact_row(facts.present[at].label), self._fact_rows(touched), 1)
        # The engine's own order stays the same whichever way the user came to this step.
        ranks = self._recording.ranks
        return self._fact_rows(sorted({*facts, *touched}, key=lambda each: (ranks.get(each, len(ranks)), each)))

    def _fact_rows(self, labels: Iterable[str]) -> list[Row]:
        return [self._fact_row(e) if e in self._facts or (e,) in self.before else self._heading(e) for e in labels]

    def _fact_row(self, label: str) -> Row:
        if label in self.documents:
            nodes = self._set_nodes(label)
            if self._timeline.is_document(label):
                nodes.append(_fields_row(Replayer(self._timeline, self._position, self._action), label))
            return self._heading(label, nodes, "XML document")
        value = self._facts[label] if label in self._facts else self.before[label,]
        if label in self._recording.documents:
            return self._heading(label, words="XML document")
        node = FactNode((label,), value, self._timeline.fact_types.get(label, types.UNKNOWN))
        row = self._heading(label, node if node.has_children else None, "" if node.has_children else node.words)
        return replace(row, subject=node)

    def _set_nodes(self, label: str) -> list[Row]:
        """The nodes of a document that this step changed, and then those that earlier steps did."""
        start, now = self._timeline.value_at((label,), 0), self.node_changes(label)
        paths = {each.path for each in now}
        changes = changed_nodes(start, self.documents[label]) if isinstance(start, str) else ()
        earlier = [each for each in changes if each.path not in paths]
        rows = paged(range(len(earlier)), lambda at: _earlier_row(label, earlier[at]), 1)
        return [*(_changed_row(label, each) for each in now), *rows]

    def _heading(self, label: str, inside: FactNode | list[Row] | None = None, words: str = "") -> Row:
        """A fact's own row. An XML node, and a fact that came and went within the step, have nothing inside."""
        operation = self._activity.get(label, "")
        sign, tone, fill = _SIGNS.get(operation, ("", "muted", ""))
        note = f"{sign} {operation}" if operation else words
        shade = "muted" if operation == "retracted" else "text"
        name = Cell(fact_words(label), shade, is_bold=True, note=note, note_tone=tone, keeps_end=True)
        return Row(
            (name, Cell()),
            tip=f"{label} {note}".strip(),
            key=label,
            subject=(label, None) if label in self.documents else None,
            fill=fill,
            children=partial(self._rows, inside) if isinstance(inside, FactNode) else inside.copy if inside else None,
            starts_open=len(self._facts) <= _MOST_OPENED_FACTS,
            is_wide=True,
        )

    def _rows(self, parent: FactNode) -> list[Row]:
        items, path = parent.value, parent.path
        if not isinstance(items, Items) or len(items) <= PAGE:
            return [self._row(each) for each in parent.children()]
        item_type = parent.type.item if isinstance(parent.type, ListType) else types.UNKNOWN

        def row_at(number: int) -> Row:
            return self._row(FactNode((*path, number), items[number], item_type, shown=parent.shown))

        inside = dict.fromkeys(e[len(path)] for e in self.before if len(e) > len(path) and e[: len(path)] == path)
        return _long(len(items), row_at, [row_at(e) for e in inside if isinstance(e, int) and e < len(items)])

    def _row(self, node: FactNode) -> Row:
        # A record holds no enumerator or the like, so null would be a false report of one.
        if isinstance(node.type, LibraryType) and node.value is None:
            return Row((Cell(node.title), Cell("not shown", "muted")), node.key)
        is_changed, other = node.path in self.before, self._before_the_edit(node)
        was = node.was(self.before[node.path]) if is_changed else ""
        note, note_tone = (f"≠ {other} before the edit", "keyword") if other else (was, "warning")
        tone = "muted" if node.is_blank or (node.is_container and not node.is_inline) else "text"
        value = Cell(node.words, tone, is_bold=is_changed, note=note, note_tone=note_tone)
        return Row(
            (Cell(node.title), value),
            node.key,
            node,
            "warning_fill" if is_changed else "",
            tip=", ".join(filter(None, dict.fromkeys((node.tip(), was, note)))),
            children=partial(self._rows, node) if node.has_children else None,
            starts_open=node.starts_open,
        )

    def _before_the_edit(self, node: FactNode) -> str:
        alignment = self._recording.alignment
        if alignment is None or self._action is not None or isinstance(node.value, Items | dict):
            return ""
        old = alignment.old_value(node.path, self._position)
        return "" if is_same(old, node.value) else replace(node, value=old).exact.words


def _watch_rows(player: Player, timeline: Timeline) -> list[Row]:
    rows = []
    for each in player.stops.watches:
        try:
            watch = _compiled(timeline.checked, each.text)
            values: Sequence[WatchValue] = watch.at(timeline, player.position, player.action)
        except RuleError as error:
            values = [WatchValue((), None, "error", error.message)]
        rows.append(_watch_row(each, values))
    return rows


def _call_rows(player: Player, timeline: Timeline) -> list[Row]:
    calls = [e for e in timeline.calls_in(player.position) if player.action is None or e.action <= player.action]
    return [
        Row((Cell(f"called {call_words(e)}", note="stand-in" * e.is_stand_in), Cell()), ("call", number), is_wide=True)
        for number, e in enumerate(calls[:_MOST_CALLS])
    ]


def _watch_row(watch: WatchEntry, values: Sequence[WatchValue]) -> Row:
    name = Cell(f"◉ {watch.text}", "accent")
    if len(values) == 1:
        return Row((name, _value(values[0])), watch, watch)
    rows = [Row((Cell(facts_words(each.facts), keeps_end=True), _value(each)), each.facts, watch) for each in values]
    summary = Cell(counted(len(values), "value") if values else "no such fact", "muted")
    return Row((name, summary), watch, watch, children=rows.copy if rows else None, starts_open=len(rows) < 5)


def _value(watched: WatchValue) -> Cell:
    return Cell(f"✕ {watched.error}", "error") if watched.error else Cell(watched.words)


class _MarkedXml(CodeEditor):
    """An XML document during a run. A node that the step changed is filled, underlined, and pointed at."""

    def __init__(self) -> None:
        super().__init__("XML at this step", LazyXmlLexer(), is_read_only=True)
        self.document().setDocumentMargin(_MARGIN)

    def show_document(self, text: str, changes: Sequence[NodeChange]) -> None:
        self.show_text(text)
        self.underline(((each.span, "warning") for each in changes[:_MOST_MARKED]), is_wavy=False)
        self.setAccessibleDescription(f"Changed: {listing([each.path for each in changes])}" if changes else "")
        if changes:
            self.bring_into_view(changes[0])
        self.viewport().update()

    def bring_into_view(self, change: NodeChange) -> None:
        self.move_to(change.span[0])
        self.centerCursor()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self.viewport()) as painter:
            for mark in self.extraSelections():
                cursor = mark.cursor  # type: ignore[attr-defined]
                cursor.setPosition(cursor.selectionStart())
                paint_polygon(painter, QPointF(0, self.cursorRect(cursor).center().y() + 1), _ARROW, "warning")


class _ValueMenu(QMenu):
    """What can be done with a value during a run: ask why, watch it, or stop when it changes."""

    def __init__(self, context: Context, tree: Tree) -> None:
        super().__init__(tree)
        self._workspace, self._player, self._tree = context.workspace, context.player, tree
        tree.clicked.connect(self._ask)
        tree.entered_by_key.connect(self._ask)
        tree.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        tree.customContextMenuRequested.connect(self._offer)

    def _ask(self) -> None:
        if question := self._question():
            self._workspace.reveal(Spot.WHY, question)

    def _offer(self, point: QPoint) -> None:
        subject, stops = self._tree.current_subject, self._player.stops
        question = self._question()
        self.clear()
        if question:
            add_menu_item(self, "Why is it so?", self._ask)
            field = ".".join(each for each in question.path if isinstance(each, str))
            entries: dict[str, Entry] = {
                f"Stop when {field} changes": OnChange(field),
                "Watch it": WatchEntry(self._text(question.path)),
            }
            for words, entry in entries.items():
                add_menu_item(self, words, partial(stops.switch, entry), stops.has(entry))
        if isinstance(subject, WatchEntry):
            add_menu_item(self, "Stop watching this", partial(stops.switch, subject))
        add_menu_item(self, "Watch an expression…", partial(self._workspace.reveal, Spot.BREAKPOINTS, "watch"))
        self.popup(self._tree.viewport().mapToGlobal(point))

    def _text(self, path: FactPath) -> str:
        """The path as a rule would write it. In inference mode that is by the fact's type."""
        recording = self._player.recording
        if recording and recording.timeline.is_inference:
            path = (recording.timeline.lifetime_of(str(path[0])).types[0], *path[1:])
        return path_words([name_text(each) if isinstance(each, str) else each for each in path])

    def _question(self) -> AboutValue | None:
        subject, recording = self._tree.current_subject, self._player.recording
        if isinstance(subject, FactNode):
            return AboutValue(subject.path, subject.is_name)
        if not (recording and isinstance(subject, tuple) and subject[1]):
            return None
        # A changed XML node is known to the record as a field of the fact that an action set.
        label, change = subject
        stores = actions_in(recording.timeline, self._player.position)
        name = change.path.rpartition("/")[2].lstrip("@").partition("[")[0]
        paths = {each.old.path for each in stores if each.old and each.old.path and each.old.path[-1] == name}
        return AboutValue(paths.pop() if len(paths) == 1 else (label,))


class FactsAtStep(Panel):
    """The facts during a run. After an edit it keeps its rows until the run is made again, so as not to flicker."""

    editing_wanted = Signal()

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._rows: _StepRows | None = None
        self._document = ""
        self._title = ElidedLabel(look="heading")
        self._source = named(Message(), "Source of the run")
        self._warnings = named(Message(), "Warnings about the facts")
        self._tree = ValueView("Facts at this step")
        self._tree.on_current_changed(self._follow_cursor)
        self._tree.expanded.connect(self._open_below)
        self._tree.setMinimumHeight(30)
        self._tree.setAccessibleDescription("Press Enter on a value to see why it is so.")
        _ValueMenu(context, self._tree)
        self._xml = _MarkedXml()
        self._xml_box = boxed(column(self._xml, margins=(8, 6, 8, 8)))
        self._edit = button("Edit test facts", self.editing_wanted.emit)
        self._keep = button("Keep as test facts", self._keep_given)
        views = splitter(Qt.Orientation.Vertical, (self._tree, 110, 2), (self._xml_box, 200, 3))
        messages = column(self._source, self._warnings, margins=(8, 0, 8, 2))
        self.setLayout(column(heading(self._title, self._edit, self._keep), messages, views, spacing=0, grow=[views]))
        self.setFocusProxy(self._tree)
        self._player.changed.connect(self._refresh)

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Keeps the clicked value in view, when the answer to the click takes its room from here."""
        super().resizeEvent(event)
        if self._tree.hasFocus():
            soon(self, lambda: self._tree.scrollTo(self._tree.currentIndex()))

    def _refresh(self) -> None:
        player, self._rows = self._player, None
        self._show_heading()
        if player.recording is None:
            if not player.is_outdated:
                self._tree.rows.show([])
            return
        timeline = player.recording.timeline
        warnings = [f"⚠ {each}" for each in timeline.warnings]
        self._warnings.say(first_lines(warnings, _MOST_WARNINGS), "warning-box")
        self._warnings.setToolTip(tooltip("\n".join(warnings)))
        rows = _StepRows(player.recording, player.position, player.action)
        is_over = player.is_at_end and not (timeline.error or timeline.was_cancelled)
        self._title.setText("FACTS" if not rows.is_parted else "RESULTS" if is_over else "SET SO FAR")
        watches = _watch_rows(player, timeline) if timeline.has_facts else []
        self._tree.rows.show([*watches, *rows.top(is_over, _call_rows(player, timeline))])
        for path in reversed(rows.touched[:_MOST_OPENED]):
            self._tree.reveal_whole(path)
        if watches:
            self._tree.scrollToTop()
        self._rows = rows
        self._xml_box.setVisible(bool(rows.documents))
        changed = (label for label in rows.documents if (label,) in rows.before)
        shown = next(changed, self._document if self._document in rows.documents else next(iter(rows.documents), ""))
        if shown:
            self._show_document(rows, shown)

    def _show_heading(self) -> None:
        player, source = self._player, self._player.source
        if player.is_outdated:
            self._title.setText("BEFORE THE EDIT")
        words = "" if source is None else f"From the trace {source.title}" if source.given is None else source.title
        has_none = player.recording and not player.recording.timeline.has_facts
        self._source.say(f"{words}, which holds events but no facts." if has_none else words, "plain-box")
        self._edit.setVisible(source is None)
        self._keep.setVisible(bool(source and source.given and not source.is_document))

    def _keep_given(self) -> None:
        if (source := self._player.source) and source.given:
            self._fact_sets.add(source.title, source.given)
            self._player.run()

    def _open_below(self, index: QModelIndex) -> None:
        rows = self._tree.rows
        for number in range(rows.rowCount(index) if rows.row_at(index).key == _FIELDS else 0):
            self._tree.setExpanded(below := rows.index(number, 0, index), rows.row_at(below).starts_open)

    def _follow_cursor(self) -> None:
        if self._rows and isinstance(subject := self._tree.current_subject, tuple):
            label, change = subject
            self._show_document(self._rows, label)
            if change:
                self._xml.bring_into_view(change)

    def _show_document(self, rows: _StepRows, label: str) -> None:
        self._document = label
        self._xml.show_document(rows.documents[label], rows.node_changes(label))
