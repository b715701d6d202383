"""The arrangement of the panels around an open flow, and the editor of its JSON."""

from __future__ import annotations

from functools import partial

from pygments.lexers.data import JsonLexer
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QKeyEvent, QResizeEvent, QTextCharFormat, QTextFormat, QTextLayout
from PySide6.QtWidgets import QBoxLayout, QWidget

from composer.document.flow_document import Keys
from composer.document.flow_wording import STATUS_STYLES, duration_words
from composer.flows.diagram import FlowDiagram, cards_of
from composer.flows.inspectors import ActionDetails, FlowResults
from composer.state.arrangement import Pane
from composer.state.context import Context
from composer.state.flows import FlowSession
from composer.state.workspace import Spot
from composer.widgets import theme
from composer.widgets.code_editor import CodeEditor, Colouring
from composer.widgets.controls import (
    ElidedLabel,
    Label,
    Message,
    action_button,
    combo_box,
    named,
    offer_in_context_menu,
    styled,
)
from composer.widgets.item_views import line_height
from composer.widgets.layouts import STRETCH, boxed, column, row
from composer.widgets.panes import KeptSplitter, hideable
from engine.model.errors import Place, RuleError
from engine.model.words import counted, shortened

_ACROSS, _DOWN = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
_NARROW_LINES = 28
_CONTEXT_MENU = (
    "add_action",
    "set_run_after",
    "set_retries",
    "set_ruleset",
    "set_layout",
    "set_answers",
    "debug_rules",
    "rename_action",
    "remove_action",
)
_PANES = {Spot.EXPLORER: Pane.LEFT, Spot.FLOW_TEXT: Pane.RIGHT, Spot.FLOW_PROBLEMS: Pane.BOTTOM}
# Opening a card runs the first of these that applies to it.
_ON_OPENING = ("debug_rules", "set_ruleset", "set_layout", "set_answers", "set_run_after", "set_input")


class FlowWorkbench(QWidget):
    """The page that the window shows for a flow."""

    def __init__(self, context: Context, files: QWidget, notice: QWidget) -> None:
        """`files` is the panel that lists the open files, and `notice` the one that tells of recovered edits."""
        super().__init__()
        self._flows, self._actions = context.flows, context.actions
        self._workspace, self._arrangement = context.workspace, context.arrangement
        self._results_of: tuple[object, object] = None, None
        self._session: FlowSession | None = None
        self._drawn: object = None
        self._on_opening = [self._actions[name] for name in _ON_OPENING]
        self._state = named(Label(wraps=True), "State of the flow")
        self._calls = combo_box("Calls", ("Simulated calls", "⚠ Live calls"))
        self._calls.activated.connect(self._choose_calls)
        self._legend = ElidedLabel(look="muted")
        self._diagram = FlowDiagram()
        self._diagram.visited.connect(self._flows.select)
        self._diagram.chosen.connect(self._open)
        offer_in_context_menu(self._diagram, (self._actions[name] for name in _CONTEXT_MENU))
        for spot, wanted in _PANES.items():  # before the panels hear of it, and ask for the focus
            context.on_reveal(spot, partial(self._show_pane, wanted))
        text, results = _JsonPanel(context), FlowResults(context)
        self._results = results
        results.place_chosen.connect(partial(self._show_pane, Pane.RIGHT))
        results.place_chosen.connect(text.go_to)
        pane = partial(hideable, context, take_focus=self._diagram.setFocus)
        left = KeptSplitter(context, "flow left", _DOWN, (files, 290, 1), (ActionDetails(context), 330, 1))
        parts = (pane(text, Pane.RIGHT), 300, 1), (pane(results, Pane.BOTTOM), 320, 1)
        right = pane(KeptSplitter(context, "flow right", _DOWN, *parts), Pane.RIGHT, Pane.BOTTOM)
        footer = boxed(row(self._legend, STRETCH, *self._diagram.zoom_buttons(), margins=(14, 0, 10, 2), spacing=4))
        centre = boxed(column(self._header(), notice, self._diagram, footer, spacing=0, grow=[self._diagram]))
        across = (pane(boxed(column(left), "panel"), Pane.LEFT), 250, 0), (centre, 608, 1), (right, 420, 0)
        self.setLayout(column(KeptSplitter(context, "flow", _ACROSS, *across)))
        context.on_reveal(Spot.DIAGRAM, self._diagram.setFocus)
        context.on_reveal(Spot.FLOW_PICTURE, self._diagram.save)
        self._flows.changed.connect(self._refresh)
        self._flows.changed.emit()

    def _show_pane(self, pane: Pane, *_: object) -> None:
        self._arrangement.show(pane)

    def _show_results(self, session: FlowSession) -> None:
        """Opens the results for a run, and for a flow that comes with errors. Typing leaves them as they are."""
        before, self._results_of = self._results_of, (self._workspace.flow, session.run)
        if self._workspace.flow and before != self._results_of:
            has_errors = any(each.severity == "error" for each in session.faults)
            (self._arrangement.show if session.run or has_errors else self._arrangement.hide)(Pane.BOTTOM)
            if has_errors and not session.run:
                self._results.turn_to_problems()

    def _header(self) -> QWidget:
        tools = (
            action_button(self._actions["add_action"], text="+ Action"),
            action_button(self._actions["set_input"], text="Input…"),
            self._calls,
        )
        return _Header(self._state, row(STRETCH, *tools, spacing=8))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Delete and self._diagram.hasFocus():
            self._actions["remove_action"].trigger()
        else:
            super().keyPressEvent(event)

    def _open(self, path: Keys) -> None:
        session, action = self._flows.session, self._flows.selected
        if action and action.groups:
            session.folded ^= {path}
            self._flows.refresh()
            return
        next(each for each in self._on_opening if each.isEnabled()).trigger()

    def _choose_calls(self, number: int) -> None:
        if bool(number) != self._flows.session.is_live:
            self._actions["switch_live"].trigger()

    def _refresh(self) -> None:
        session = self._flows.session
        words, look = _state_words(session)
        styled(self._state, look).setText(shortened(words, 200))
        self._calls.setCurrentIndex(session.is_live)
        if session.read_error:
            self._legend.say("⚠ The diagram catches up once the JSON is mended.")
        elif session.outline.flow.actions:
            self._legend.say("A plain arrow follows success. Double-click a group to fold it.")
        else:
            self._legend.say("This flow has no actions yet. Start with + Action.")
        if self._flows.is_read:
            self._show_results(session)
        if session is not self._session:
            self._session = session
            self._diagram.start_afresh()
        if (drawn := (session.outline, session.folded, session.run, session.run and session.run.heard)) != self._drawn:
            self._drawn = drawn
            self._diagram.show_flow(session.outline, cards_of(session), session.folded)
        self._diagram.mark(self._flows.document.selection)


class _Header(QWidget):
    """The state of the flow beside its tools, or below them where the diagram is narrow."""

    def __init__(self, state: QWidget, tools: QBoxLayout) -> None:
        super().__init__()
        state.setMinimumWidth(1)
        self._parts = row(state, tools, margins=(16, 4, 12, 5), spacing=2, grow=[state])
        styled(self, "underlined").setLayout(self._parts)

    def resizeEvent(self, event: QResizeEvent) -> None:
        is_narrow = self.width() < _NARROW_LINES * line_height()
        self._parts.setDirection(QBoxLayout.Direction.BottomToTop if is_narrow else QBoxLayout.Direction.LeftToRight)


def _state_words(session: FlowSession) -> tuple[str, str]:
    run, errors = session.run, len(session.outline.flow.errors)
    if session.read_error or errors:
        return f"✕ {counted(1 if session.read_error else errors, 'problem')} to mend before it can run", "error"
    if run is None:
        return "", ""
    if run.result is None:
        return "▶ Running with live calls…" if run.is_live else "▶ Running…", ""
    if isinstance(run.result, RuleError):
        return f"✕ The run could not start. {run.result.message}", "error"
    look, took = STATUS_STYLES[run.result.status], (run.result.ended - run.result.started).total_seconds()
    words = f"{look.sign} The {'live' if run.is_live else 'simulated'} run {look.words}"
    words += f" after {duration_words(took, 0)}" if took >= 1 else ""
    if run.outline.text != session.outline.text:
        return f"{words}. Edited since: run it again", "warning"
    return words, look.tone


class _JsonPanel(QWidget):
    """The flow's JSON. The cursor selects the action that it is in, and a selected action is brought into view."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._workspace, self._flows = context.workspace, context.flows
        self._shown: object = None
        self._is_following = False
        self._code = styled(_Code("JSON of the flow", JsonLexer()), "page")
        self._code.setLineWrapMode(CodeEditor.LineWrapMode.NoWrap)
        self._code.setFont(theme.font(is_code=True, scale=0.88))
        self._code.edited.connect(lambda text, burst: self._flows.edit("edit of the JSON", text, burst=burst))
        self._code.cursorPositionChanged.connect(self._select_at_cursor)
        self._message = named(Message(), "Problem in the JSON")
        self._fault = boxed(column(self._message, margins=(8, 2, 8, 6)))
        self.setLayout(column(self._code, self._fault, spacing=0))
        context.on_reveal(Spot.FLOW_TEXT, self._focus)
        self._flows.changed.connect(self._refresh)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and self._workspace.flow:
            self._refresh()

    def _focus(self, span: tuple[int, int] | None = None) -> None:
        self._code.setFocus()
        if span:
            self._shown = self._flows.document, self._flows.document.selection  # which must not take the cursor back
            self._code.select(span)
            self._code.centerCursor()

    def go_to(self, place: Place) -> None:
        self._code.move_to(self._code.position_at(place))
        self._code.centerCursor()
        self._code.setFocus()

    def _select_at_cursor(self) -> None:
        outline = self._flows.session.outline
        if self._is_following or not self._code.hasFocus():
            return
        # The cursor moves before an edit is announced, when the places are those of the text before it.
        if outline.text != self._code.whole_text():
            return
        if (path := outline.path_at(self._code.position)) != self._flows.document.selection:
            self._shown = self._flows.document, path
            self._flows.select(path)

    def _refresh(self) -> None:
        session, document = self._flows.session, self._flows.document
        self._is_following = True
        scrolled = self._code.verticalScrollBar().value()
        if (text := document.content.text) != self._code.text:
            self._code.show_text(text)
            if not self._code.hasFocus():
                self._code.verticalScrollBar().setValue(scrolled)
        if self._flows.is_read:
            self._fault.setVisible(session.read_error is not None)
            if read_error := session.read_error:
                where = f"Line {read_error.place.line}: " if read_error.place.line else ""
                self._message.say(f"✕ {where}{read_error.message}", "error-box")
                self._code.underline_place(read_error.place)
            else:
                self._mark_selection()
        self._is_following = False

    def _mark_selection(self) -> None:
        document = self._flows.document
        place = self._flows.session.outline.places.get(document.selection)
        style = QTextCharFormat()
        style.setBackground(theme.colour("selected"))
        style.setProperty(QTextFormat.Property.FullWidthSelection, True)
        spans = [(self._code.text.rfind("\n", 0, place.start) + 1, place.end)] if place else []
        self._code.setExtraSelections([self._code.mark_over(each, style) for each in spans])
        if self._shown != (document, document.selection):
            self._shown = document, document.selection
            self._code.move_to(place.start if place else 0)
            self._code.verticalScrollBar().setValue(self._code.textCursor().blockNumber() - 1)
            indent = " " * min(self._code.textCursor().positionInBlock() - 1, 40)
            self._code.horizontalScrollBar().setValue(self._code.fontMetrics().horizontalAdvance(indent))


class _Code(CodeEditor):
    def _formats(self, line: int) -> list[QTextLayout.FormatRange]:
        """Colours one line. Nothing in JSON spans lines, so a keystroke costs the same however long the file is."""
        return Colouring(self._lexer, self.document().findBlockByNumber(line).text()).formats(0)
