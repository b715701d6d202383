"""The arrangement of the panels around open rules.

A new panel gets its tab from one `@_page` entry at the end. It is imported and made when it is first shown.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QResizeEvent
from PySide6.QtWidgets import QWidget

from composer.panels.facts.panel import FactsPanel
from composer.panels.files import FilesPanel
from composer.panels.members import MembersPanel, TermsPanel, TypeQuestion
from composer.panels.problems import ProblemsPanel
from composer.panels.rule_editor.panel import RuleEditorPanel
from composer.panels.rule_tree import RuleTreePanel
from composer.panels.ruleset_header import DocumentNotice, RulesetMode
from composer.panels.run_steps import AgendaPanel, TimelinePanel, TracePanel
from composer.panels.vocabulary import VocabularyPanel
from composer.panels.why import WhyPanel
from composer.state.arrangement import Pane
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.controls import action_button, button, named, styled
from composer.widgets.item_views import line_height
from composer.widgets.layouts import STRETCH, boxed, column, row, scrolling
from composer.widgets.panel import Hint, Panel, with_own_keys
from composer.widgets.panes import KeptSplitter, MakePanel, Pages, TabPage, hideable
from composer.widgets.read_only import ReadOnlyLock

_ACROSS, _DOWN = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
_IN_EDITOR = (Spot.EDITOR, Spot.NAME, Spot.PRIORITY, Spot.SLOTS, Spot.CLAUSE, Spot.CELL)
_ON_THE_RIGHT = (Spot.AGENDA, Spot.RESULTS, Spot.FACTS, Spot.TEST_DOCUMENT)
_ROOMY_LINES = 36  # a narrower bottom panel keeps its top line for the tabs
_LEAST_SIDE, _LEAST_CENTRE = 190, 430  # in pixels, to fit the smallest window


def workbench(context: Context) -> QWidget:
    edit = TabPage("Edit", _editor, _IN_EDITOR)
    pages = Pages(context, "View of the rules", (edit, *_CENTRE_PAGES))
    context.on_reveal(Spot.RULES, lambda *_: None if pages.is_at(Spot.OVERVIEW) else pages.turn_to(Spot.EDITOR))
    pane = partial(hideable, context, take_focus=pages.take_focus)
    left = pane(_left(context), Pane.LEFT)
    # Out of sight, the tree must not keep the focus: its keys would change rules unseen.
    context.on_reveal(Spot.RULES, lambda *_: pages.take_focus() if left.isHidden() else None)
    centre = _centre(context, pages)
    why, bottom = with_own_keys(styled(WhyPanel(context), "panel")), pane(_Bottom(context), Pane.BOTTOM)
    middle = KeptSplitter(context, "centre", _DOWN, (centre, 280, 1), (why, 190, 1), (bottom, 144, 0))
    right = pane(_right(context), Pane.RIGHT)
    for each, width in ((left, _LEAST_SIDE), (middle, _LEAST_CENTRE), (right, _LEAST_SIDE)):
        each.setMinimumWidth(width)
    return KeptSplitter(context, "rules", _ACROSS, (left, 270, 0), (middle, 718, 1), (right, 290, 0))


def _left(context: Context) -> QWidget:
    tabs = (
        TabPage("Rules", _rules, (Spot.FILTER,)),
        TabPage("Facts", lambda _: with_own_keys(MembersPanel(context)), (Spot.MEMBERS,)),
        TabPage("Terms", lambda _: with_own_keys(TermsPanel(context)), (Spot.TERMS,)),
        TabPage("Files", lambda _: with_own_keys(FilesPanel(context)), (Spot.EXPLORER,)),
    )
    pages = Pages(context, "Contents", tabs, Pane.LEFT)
    context.on_reveal(Spot.RULES, lambda *_: pages.turn_to(Spot.FILTER))
    pages.make(Spot.FILTER, Spot.EXPLORER)
    question = column(with_own_keys(TypeQuestion(context)), margins=(8, 0, 8, 0))
    return boxed(column(row(pages.tabs, STRETCH, margins=(14, 0, 0, 1)), question, pages, spacing=0), "panel")


def _rules(context: Context) -> QWidget:
    rules = boxed(column(RuleTreePanel(context), with_own_keys(RulesetMode(context)), spacing=0))
    files = action_button(context.actions["show_explorer"], text="Choose a ruleset")
    return _for_ruleset_or_vocabulary(context, rules, Hint("A vocabulary has definitions, and no rules.", files))


def _editor(context: Context) -> QWidget:
    return _for_ruleset_or_vocabulary(context, RuleEditorPanel(context), VocabularyPanel(context))


def _for_ruleset_or_vocabulary(context: Context, for_ruleset: QWidget, for_vocabulary: QWidget) -> QWidget:
    def follow() -> None:
        for_vocabulary.setVisible(context.workspace.vocabulary is not None)
        for_ruleset.setVisible(context.workspace.vocabulary is None)

    both = boxed(column(for_ruleset, for_vocabulary))
    context.workspace.changed.connect(follow)
    return both


def _centre(context: Context, pages: Pages) -> QWidget:
    pages.make(Spot.EDITOR)
    ReadOnlyLock(context.workspace, *map(pages.holder_of, (Spot.EDITOR, Spot.TEXT)))
    to_flow = action_button(context.actions["back_to_flow"], text="← Back to the flow")
    bar = boxed(row(pages.tabs, STRETCH, to_flow, margins=(16, 0, 0, 1)), "underlined")

    def follow() -> None:
        is_vocabulary = context.workspace.vocabulary is not None
        to_flow.setVisible(bool(context.workspace.flows) and context.flows.stepped_into is context.workspace.document)
        if pages.tabs.tabText(0) != (title := "Definitions" if is_vocabulary else "Edit"):
            pages.tabs.setTabText(0, title)
            pages.tabs.setTabVisible(pages.number_of(Spot.OVERVIEW), not is_vocabulary)
            if is_vocabulary and not pages.is_at(Spot.TEXT, Spot.COMPARE, Spot.HISTORY):
                pages.turn_to(Spot.EDITOR)

    context.workspace.changed.connect(follow)
    return boxed(column(bar, DocumentNotice(context), pages, spacing=0))


def _right(context: Context) -> QWidget:
    for each in _ON_THE_RIGHT:
        context.on_reveal(each, lambda *_: context.arrangement.show(Pane.RIGHT))
    agenda, facts = AgendaPanel(context), FactsPanel(context)
    facts.setMinimumWidth(1)  # its values, at the right, must not scroll out of sight
    parts = (agenda, 250, 1), (scrolling(facts), 364, 1)
    return with_own_keys(boxed(column(KeptSplitter(context, "right", _DOWN, *parts)), "panel"))


class _Bottom(Panel):
    """The pane under the centre. It opens for a run, on request, and for rules that come with errors.

    Nothing that is typed opens or closes it. The status bar counts the problems meanwhile.
    """

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._arrangement = arrangement = context.arrangement
        self._place: object = None  # the ruleset whose first check has been seen
        tabs = (
            TabPage("Timeline", TimelinePanel, (Spot.TIMELINE,)),
            TabPage("Problems", lambda _: problems, (Spot.PROBLEMS,)),
            TabPage("Trace", lambda _: trace, (Spot.TRACE,)),
            *_BOTTOM_PAGES,
        )
        self._pages = pages = Pages(context, "Details", tabs, Pane.BOTTOM)
        problems, trace = ProblemsPanel(context), TracePanel(context)
        pages.make(Spot.TIMELINE, Spot.PROBLEMS, Spot.TRACE)
        pages.turn_to(Spot.PROBLEMS)
        number = pages.number_of(Spot.PROBLEMS)
        problems.counted.connect(
            lambda count: pages.tabs.setTabText(number, f"Problems ({count:,})" if count else "Problems")
        )
        self._keep, self._of_trace = action_button(context.actions["keep_scenario"]), boxed(row(trace.tools))
        self._save_trace = trace.save
        close = named(button("✕", self._close, "close"), "Close the bottom panel")
        close.setToolTip("Close (Esc)")
        bar = row(pages.tabs, STRETCH, self._of_trace, self._keep, close, margins=(16, 0, 0, 0), spacing=0)
        self.setLayout(column(bar, pages, spacing=0))
        self.setMinimumHeight(6 * line_height())
        pages.tabs.currentChanged.connect(self._show_tools)
        self._player.changed.connect(self._show_tools)
        self._show_tools()
        arrangement.run_started.connect(self._open_for_run)
        arrangement.run_ended.connect(self._close_after_run)
        self._checks.changed.connect(self._greet_ruleset)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._show_tools()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self._close()
        else:
            super().keyPressEvent(event)

    def _close(self) -> None:
        self._arrangement.hide(Pane.BOTTOM)

    def _show_tools(self) -> None:
        self._of_trace.setVisible(self._pages.is_at(Spot.TRACE))
        has_room = self.width() > _ROOMY_LINES * line_height()
        self._save_trace.setVisible(has_room)
        self._keep.setVisible(has_room and self._pages.is_at(Spot.TIMELINE) and self._player.recording is not None)

    def _open_for_run(self) -> None:
        if self._arrangement.shows(Pane.TIMELINE):
            if self._pages.is_at(Spot.PROBLEMS) or not self._arrangement.shows(Pane.BOTTOM):
                self._pages.turn_to(Spot.TIMELINE)
            self._arrangement.show(Pane.BOTTOM)

    def _close_after_run(self) -> None:
        if self._pages.is_at(Spot.TIMELINE, Spot.TRACE) and not self._workspace.flow:
            self._close()
            self._pages.turn_to(Spot.PROBLEMS)

    def _greet_ruleset(self) -> None:
        """Shows the errors of a ruleset that has just come into view, or closes a list that it leaves empty."""
        checked, place = self._checks.fresh, self._checks.subject.place
        if checked is None or place == self._place:
            return
        self._place, is_idle = place, not self._player.is_active
        is_spare = self._pages.is_at(Spot.PROBLEMS, Spot.TIMELINE, Spot.TRACE)
        if self._workspace.flow or not is_idle or (self._arrangement.shows(Pane.BOTTOM) and not is_spare):
            return
        self._pages.turn_to(Spot.PROBLEMS)
        if checked.errors:
            self._arrangement.show(Pane.BOTTOM)
        elif not (checked.diagnostics or self.isAncestorOf(self.window().focusWidget())):
            self._close()


_CENTRE_PAGES: list[TabPage] = []  # after Edit
_BOTTOM_PAGES: list[TabPage] = []  # after Timeline, Problems and Trace


def _page(bar: list[TabPage], title: str, *spots: Spot) -> Callable[[MakePanel], MakePanel]:
    def add(make: MakePanel) -> MakePanel:
        bar.append(TabPage(title, make, spots))
        return make

    return add


@_page(_CENTRE_PAGES, "Overview", Spot.OVERVIEW, Spot.LIST_OPTIONS)
def _overview(context: Context) -> QWidget:
    from composer.panels.rule_list import RuleListPanel

    return RuleListPanel(context)


@_page(_CENTRE_PAGES, "Scenarios", Spot.SCENARIOS)
def _scenarios(context: Context) -> QWidget:
    from composer.panels.scenarios.panel import ScenariosPanel

    return with_own_keys(ScenariosPanel(context))


@_page(_CENTRE_PAGES, "Graph", Spot.GRAPH)
def _graph(context: Context) -> QWidget:
    from composer.panels.graph import GraphPanel

    return GraphPanel(context)


@_page(_CENTRE_PAGES, "Compare", Spot.COMPARE, Spot.IMPACT)
def _compare(context: Context) -> QWidget:
    from composer.panels.compare import ComparePanel

    return with_own_keys(ComparePanel(context))


@_page(_CENTRE_PAGES, "History", Spot.HISTORY)
def _history(context: Context) -> QWidget:
    from composer.panels.history import HistoryPanel

    return with_own_keys(HistoryPanel(context))


@_page(_CENTRE_PAGES, "Text", Spot.TEXT)
def _text(context: Context) -> QWidget:
    from composer.panels.text import TextPanel

    return with_own_keys(TextPanel(context), rename=context.actions["rename_symbol"].trigger)


@_page(_BOTTOM_PAGES, "Breakpoints", Spot.BREAKPOINTS)
def _breakpoints(context: Context) -> QWidget:
    from composer.panels.breakpoints import BreakpointsPanel

    return with_own_keys(BreakpointsPanel(context))


@_page(_BOTTOM_PAGES, "Find", Spot.FIND, Spot.USES)
def _find(context: Context) -> QWidget:
    from composer.panels.find import FindPanel

    return with_own_keys(FindPanel(context))


@_page(_BOTTOM_PAGES, "Unnoticed", Spot.MUTATIONS)
def _mutations(context: Context) -> QWidget:
    from composer.panels.mutations import MutationsPanel

    return with_own_keys(MutationsPanel(context))
