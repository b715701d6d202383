"""The arrangement of the panels around open rules.

A new panel gets its tab from one `@_page` entry at the end. It is imported and made when it is first shown.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QStackedWidget, QWidget

from composer.commands.rules import RuleCommands
from composer.panels.facts.panel import FactsPanel
from composer.panels.files import FilesPanel
from composer.panels.members import MembersPanel
from composer.panels.problems import ProblemsPanel
from composer.panels.rule_editor.panel import RuleEditorPanel, hide_beside_enlarged_table, make_room_for_tables
from composer.panels.rule_list import RuleListPanel
from composer.panels.ruleset_header import RulesetHeader
from composer.panels.run_steps import AgendaPanel, TimelinePanel, TracePanel
from composer.panels.vocabulary import VocabularyPanel
from composer.panels.why import WhyPanel
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.controls import action_button, tab_bar
from composer.widgets.layouts import STRETCH, boxed, column, row, splitter
from composer.widgets.panel import with_own_keys
from composer.widgets.read_only import ReadOnlyLock

_MakePanel: TypeAlias = Callable[[Context], QWidget]

_ACROSS, _DOWN = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
_ON_RULES_TAB = (
    Spot.RULES,
    Spot.FILTER,
    Spot.LIST_OPTIONS,
    Spot.NAME,
    Spot.PRIORITY,
    Spot.SLOTS,
    Spot.CLAUSE,
    Spot.CELL,
)


@dataclass(frozen=True, slots=True)
class _Page:
    """One tab, and the way to make its panel."""

    title: str
    make: _MakePanel
    spots: tuple[Spot, ...]  # revealing one of them turns to this page


class Pages(QStackedWidget):
    """A bar of tabs. Make it before any page's panel, so that it turns to a page before that asks for the focus."""

    def __init__(self, context: Context, name: str, pages: Sequence[_Page]) -> None:
        super().__init__()
        self._context, self._workspace = context, context.workspace
        self._unmade = dict(enumerate(pages))
        self._numbers = {spot: number for number, each in enumerate(pages) for spot in each.spots}
        self.tabs = tab_bar(name, *(each.title for each in pages))
        self.tabs.currentChanged.connect(self._show)
        self._workspace.revealing.connect(self._reveal)
        for _ in pages:
            self.addWidget(boxed(column()))

    def number_of(self, spot: Spot) -> int:
        return self._numbers[spot]

    def is_at(self, spot: Spot) -> bool:
        return self.tabs.currentIndex() == self._numbers[spot]

    def make(self, spot: Spot) -> None:
        """Makes a page ahead of its being shown."""
        self._make(self._numbers[spot])

    def _make(self, number: int) -> None:
        if (page := self._unmade.pop(number, None)) and (layout := self.widget(number).layout()) is not None:
            layout.addWidget(panel := page.make(self._context))
            panel.show()  # Qt would wait for the next round of events, and the page could not take the focus

    def _show(self, number: int) -> None:
        self._make(number)
        self.setCurrentIndex(number)

    def _reveal(self, spot: Spot, detail: object) -> None:
        if (number := self._numbers.get(spot)) is not None:
            is_new = number in self._unmade
            self.tabs.setCurrentIndex(number)
            if is_new:  # it was not there to hear the request
                self._workspace.reveal(spot, detail)


def workbench(context: Context, rules: RuleCommands) -> QWidget:
    left = _side((FilesPanel(context), 185, 1), (MembersPanel(context), 365, 2))
    centre = _centre(context, rules)
    right = _side((AgendaPanel(context), 160, 1), (FactsPanel(context), 300, 2), (WhyPanel(context), 280, 2))
    top = splitter(_ACROSS, (left, 250, 0), (centre, 700, 1), (right, 330, 0))
    bottom = _bottom(context)
    hide_beside_enlarged_table(context, left, right, bottom)
    return splitter(_DOWN, (top, 480, 1), (bottom, 134, 0))


def _side(*parts: tuple[QWidget, int, int]) -> QWidget:
    return with_own_keys(boxed(column(splitter(_DOWN, *parts)), "panel"))


def _centre(context: Context, rules: RuleCommands) -> QWidget:
    header = RulesetHeader(context)
    editor = _Page("Rules", lambda _: boxed(column(editing, vocabulary)), _ON_RULES_TAB)
    pages = Pages(context, "View of the rules", (editor, *_CENTRE_PAGES))
    rule_list = RuleListPanel(context)
    rule_list.moved.connect(rules.move_to)
    rule_list.filter.setFixedWidth(130)
    add_rule = action_button(context.actions["add_rule"], text="+ Rule")
    add_table = action_button(context.actions["add_table"], text="+ Table")
    pages.tabs.currentChanged.connect(lambda: rule_list.filter.setEnabled(pages.is_at(Spot.RULES)))
    tools = (rule_list.filter, add_rule, add_table)
    bar = boxed(row(pages.tabs, STRETCH, *tools, margins=(16, 0, 12, 1)), "underlined")
    editing = splitter(_DOWN, (rule_list, 170, 1), (RuleEditorPanel(context), 245, 1))
    make_room_for_tables(context, editing)
    vocabulary = VocabularyPanel(context, rule_list.filter)
    pages.make(Spot.RULES)
    ReadOnlyLock(context.workspace, *(pages.widget(pages.number_of(each)) for each in (Spot.RULES, Spot.TEXT)))

    def follow_selection() -> None:
        is_vocabulary = context.workspace.vocabulary is not None
        pages.tabs.setTabText(0, "Definitions" if is_vocabulary else "Rules")
        vocabulary.setVisible(is_vocabulary)
        for each in (editing, add_rule, add_table):
            each.setVisible(not is_vocabulary)

    context.workspace.changed.connect(follow_selection)
    return boxed(column(header, bar, pages, spacing=0))


def _bottom(context: Context) -> QWidget:
    results = (
        _Page("Timeline", TimelinePanel, (Spot.TIMELINE,)),
        _Page("Problems", lambda _: problems, (Spot.PROBLEMS,)),
        _Page("Trace", lambda _: trace, (Spot.TRACE,)),
        *_BOTTOM_PAGES,
    )
    pages = Pages(context, "Results", results)
    tabs, problems, trace = pages.tabs, ProblemsPanel(context), TracePanel(context)
    for spot in (Spot.TIMELINE, Spot.PROBLEMS, Spot.TRACE):
        pages.make(spot)
    problems.counted.connect(lambda count: tabs.setTabText(pages.number_of(Spot.PROBLEMS), f"Problems ({count:,})"))

    def leave_problems_for_a_run() -> None:
        if context.player.recording and pages.is_at(Spot.PROBLEMS):
            tabs.setCurrentIndex(0)

    context.player.changed.connect(leave_problems_for_a_run)
    to_flow = action_button(context.actions["back_to_flow"], text="← Back to the flow")
    context.follow(lambda: to_flow.setVisible(context.actions["back_to_flow"].isEnabled()))
    keep = action_button(context.actions["keep_scenario"])
    tools = boxed(row(trace.tools))
    tools.hide()
    tabs.currentChanged.connect(lambda: tools.setVisible(pages.is_at(Spot.TRACE)))
    context.follow(lambda: keep.setVisible(context.player.recording is not None))
    return boxed(column(row(tabs, STRETCH, tools, keep, to_flow, margins=(14, 2, 12, 0), spacing=12), pages, spacing=0))


_CENTRE_PAGES: list[_Page] = []  # after Rules
_BOTTOM_PAGES: list[_Page] = []  # after Timeline, Problems and Trace


def _page(bar: list[_Page], title: str, *spots: Spot) -> Callable[[_MakePanel], _MakePanel]:
    def add(make: _MakePanel) -> _MakePanel:
        bar.append(_Page(title, make, spots))
        return make

    return add


@_page(_CENTRE_PAGES, "Text", Spot.TEXT)
def _text(context: Context) -> QWidget:
    from composer.panels.text import TextPanel

    return with_own_keys(TextPanel(context), rename=context.actions["rename_symbol"].trigger)


@_page(_CENTRE_PAGES, "Scenarios", Spot.SCENARIOS)
def _scenarios(context: Context) -> QWidget:
    from composer.panels.scenarios import ScenariosPanel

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


@_page(_BOTTOM_PAGES, "Breakpoints", Spot.BREAKPOINTS)
def _breakpoints(context: Context) -> QWidget:
    from composer.panels.breakpoints import BreakpointsPanel

    return with_own_keys(BreakpointsPanel(context))


@_page(_BOTTOM_PAGES, "Find", Spot.FIND, Spot.USES)
def _find(context: Context) -> QWidget:
    from composer.panels.find import FindPanel

    return with_own_keys(FindPanel(context))
