"""The facts at the current step, with what that step changed, the watches, and any warnings."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from pygments.lexers.html import XmlLexer
from PySide6.QtCore import QModelIndex, QPoint, QPointF, Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QMenu, QWidget

from composer.document.xml_changes import NodeChange
from composer.panels.facts.nodes import FactNode, FactPath
from composer.panels.facts.step_rows import FIELDS, StepRows, call_rows, watch_rows
from composer.state.background import soon
from composer.state.context import Context
from composer.state.questions import AboutValue
from composer.state.stops import Entry, Watching
from composer.state.workspace import Spot
from composer.widgets import theme
from composer.widgets.code_editor import CodeEditor
from composer.widgets.controls import (
    ElidedLabel,
    Message,
    add_menu_item,
    boxed,
    button,
    column,
    heading,
    named,
    splitter,
    tooltip,
)
from composer.widgets.item_views import Tree
from engine.debugging.breakpoints import OnChange
from engine.debugging.inspection import actions_in
from engine.debugging.words import path_words
from engine.language.printing import name_text
from engine.model.words import first_lines, listing

_MARGIN = 14
_MOST_MARKED = 200
_ARROW = ((3, -4.5), (10.5, 0), (3, 4.5))

_MOST_OPENED = 20
_MOST_WARNINGS = 2


class MarkedXml(CodeEditor):
    """A changed node is filled, underlined, and pointed at from the margin."""

    def __init__(self) -> None:
        super().__init__("XML at this step", XmlLexer(), is_read_only=True)
        self.document().setDocumentMargin(_MARGIN)

    def show_document(self, text: str, changes: Sequence[NodeChange]) -> None:
        self.show_text(text)
        self.underline(((each.span, "warning") for each in changes[:_MOST_MARKED]), is_wavy=False)
        self.setAccessibleDescription(f"Changed: {listing([each.path for each in changes])}" if changes else "")
        if changes:
            self.bring_into_view(changes[0])
        self.viewport().update()

    def bring_into_view(self, change: NodeChange) -> None:
        self.select((change.span[0],) * 2)
        self.centerCursor()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self.viewport()) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(theme.colour("warning"))
            for mark in self.extraSelections():
                cursor = mark.cursor  # type: ignore[attr-defined]
                cursor.setPosition(cursor.selectionStart())
                middle = self.cursorRect(cursor).center().y() + 1
                painter.drawPolygon([QPointF(x, middle + y) for x, y in _ARROW])


class ValueMenu(QMenu):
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
                "Watch it": Watching(self._text(question.path)),
            }
            for words, entry in entries.items():
                add_menu_item(self, words, partial(stops.switch, entry), stops.has(entry))
        if isinstance(subject, Watching):
            add_menu_item(self, "Stop watching this", partial(stops.switch, subject))
        add_menu_item(self, "Watch an expression…", partial(self._workspace.reveal, Spot.BREAKPOINTS, "watch"))
        self.popup(self._tree.viewport().mapToGlobal(point))

    def _text(self, path: FactPath) -> str:
        """As a rule would write it. In inference mode that is by the fact's type."""
        recording = self._player.recording
        if recording and recording.timeline.is_inference:
            path = (recording.timeline.presence_of(str(path[0])).types[0], *path[1:])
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


class FactsAtStep(QWidget):
    """After an edit it keeps its rows until the run has been made again, so that typing does not make it flicker."""

    editing_wanted = Signal()

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._player, self._sets = context.player, context.fact_sets
        self._rows: StepRows | None = None
        self._document = ""
        self._title = ElidedLabel(look="heading")
        self._source = named(Message(), "Source of the run")
        self._warnings = named(Message(), "Warnings about the facts")
        self._tree = Tree("Facts at this step", columns=2)
        self._tree.on_current_changed(self._follow_cursor)
        self._tree.expanded.connect(self._open_below)
        self._tree.setMinimumHeight(30)
        self._tree.setAccessibleDescription("Press Enter on a value to see why it is so.")
        ValueMenu(context, self._tree)
        self._xml = MarkedXml()
        self._xml_box = boxed(column(self._xml, margins=(8, 6, 8, 8)))
        self._edit = button("Edit test facts", self.editing_wanted.emit)
        self._keep = button("Keep as test facts", self._keep_given)
        views = splitter(Qt.Orientation.Vertical, (self._tree, 110, 2), (self._xml_box, 200, 3))
        messages = column(self._source, self._warnings, margins=(8, 0, 8, 2))
        self.setLayout(column(heading(self._title, self._edit, self._keep), messages, views, spacing=0, grow=[views]))
        self.setFocusProxy(self._tree)
        self._player.changed.connect(self._refresh)

    def resizeEvent(self, event: QResizeEvent) -> None:
        """The answer to a click takes its room from here, and must not hide the value that was clicked."""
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
        rows = StepRows(player.recording, player.position, player.action)
        watches = watch_rows(player, timeline) if timeline.has_facts else []
        self._tree.rows.show([*watches, *rows.top(), *call_rows(player, timeline)])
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
        when = "AFTER" if player.action is None else "WITHIN"
        title = f"FACTS {when} STEP {player.position:,}" if player.position else "FACTS AT THE START"
        self._title.setText("FACTS BEFORE THE EDIT" if player.is_outdated else title)
        words = "" if source is None else f"From the trace {source.title}" if source.given is None else source.title
        has_none = player.recording and not player.recording.timeline.has_facts
        self._source.say(f"{words}, which holds events but no facts." if has_none else words, "plain-box")
        self._edit.setVisible(source is None)
        self._keep.setVisible(bool(source and source.given and not source.is_document))

    def _keep_given(self) -> None:
        if (source := self._player.source) and source.given:
            self._sets.add(source.title, source.given)
            self._player.run()

    def _open_below(self, index: QModelIndex) -> None:
        rows = self._tree.rows
        for number in range(rows.rowCount(index) if rows.row_at(index).key == FIELDS else 0):
            self._tree.setExpanded(below := rows.index(number, 0, index), rows.row_at(below).starts_open)

    def _follow_cursor(self) -> None:
        if self._rows and isinstance(subject := self._tree.current_subject, tuple):
            label, change = subject
            self._show_document(self._rows, label)
            if change:
                self._xml.bring_into_view(change)

    def _show_document(self, rows: StepRows, label: str) -> None:
        self._document = label
        self._xml.show_document(rows.documents[label], rows.node_changes(label))
