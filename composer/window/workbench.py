"""The arrangement of the panels around an open file."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QStackedWidget, QTabBar, QWidget

from composer.panels.agenda.panel import AgendaPanel
from composer.panels.explorer.files import FilesPanel
from composer.panels.explorer.members import MembersPanel
from composer.panels.facts.panel import FactsPanel
from composer.panels.problems.panel import ProblemsPanel
from composer.panels.rule_editor.panel import RuleEditorPanel
from composer.panels.rule_list.header import RulesetHeader
from composer.panels.rule_list.panel import RuleListPanel
from composer.panels.text.panel import TextPanel
from composer.panels.timeline.cards import TimelinePanel
from composer.panels.timeline.trace import TracePanel
from composer.panels.vocabulary.panel import VocabularyPanel
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.parts import STRETCH, action_button, boxed, column, row, splitter, tab_bar
from composer.window.edit_commands import RuleCommands

_ACROSS, _DOWN = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
_ON_RULES_TAB = (Spot.RULES, Spot.FILTER, Spot.NAME, Spot.PRIORITY, Spot.SLOTS, Spot.CLAUSE)


def workbench(context: Context, rules: RuleCommands) -> QWidget:
    left = _side((FilesPanel(context), 170, 1), (MembersPanel(context), 380, 3))
    centre = _centre(context, rules)
    right = _side((AgendaPanel(context), 190, 1), (FactsPanel(context), 360, 2))
    top = splitter(_ACROSS, (left, 250, 0), (centre, 700, 1), (right, 330, 0))
    return splitter(_DOWN, (top, 480, 1), (_bottom(context), 134, 0))


def _side(*parts: tuple[QWidget, int, int]) -> QWidget:
    return boxed(column(splitter(_DOWN, *parts)), "panel")


def _centre(context: Context, rules: RuleCommands) -> QWidget:
    header = RulesetHeader(context)
    tabs = _tabs(context, "View of the rules", {"Rules": _ON_RULES_TAB, "Text": (Spot.TEXT,)})
    rule_list = RuleListPanel(context)
    rule_list.moved.connect(rules.move_to)
    rule_list.filter.setFixedWidth(150)
    add_rule = action_button(context.actions["add_rule"], text="+ Rule")
    add_condition = action_button(context.actions["add_condition"], text="+ Condition")
    tabs.currentChanged.connect(lambda number: rule_list.filter.setEnabled(number == 0))
    bar = boxed(row(tabs, STRETCH, rule_list.filter, add_rule, add_condition, margins=(16, 0, 12, 1)), "underlined")
    editing = splitter(_DOWN, (rule_list, 170, 1), (RuleEditorPanel(context), 245, 1))
    vocabulary = VocabularyPanel(context, rule_list.filter)

    def follow_selection() -> None:
        is_vocabulary = context.workspace.vocabulary is not None
        tabs.setTabText(0, "Definitions" if is_vocabulary else "Rules")
        vocabulary.setVisible(is_vocabulary)
        for each in (editing, add_rule, add_condition):
            each.setVisible(not is_vocabulary)

    context.workspace.changed.connect(follow_selection)
    pages = _pages(tabs, boxed(column(editing, vocabulary)), TextPanel(context))
    return boxed(column(header, bar, pages, spacing=0))


def _bottom(context: Context) -> QWidget:
    spots = {"Timeline": (Spot.TIMELINE,), "Problems": (Spot.PROBLEMS,), "Trace": (Spot.TRACE,)}
    tabs = _tabs(context, "Results", spots)
    problems = ProblemsPanel(context)
    problems.counted.connect(lambda count: tabs.setTabText(1, f"Problems ({count:,})"))

    def leave_problems_for_a_run() -> None:
        if context.player.recording and tabs.currentIndex() == 1:
            tabs.setCurrentIndex(0)

    context.player.changed.connect(leave_problems_for_a_run)
    trace = TracePanel(context)
    tools = boxed(row(trace.tools))
    tools.hide()
    tabs.currentChanged.connect(lambda number: tools.setVisible(number == 2))
    pages = _pages(tabs, TimelinePanel(context), problems, trace)
    return boxed(column(row(tabs, STRETCH, tools, margins=(14, 2, 12, 0)), pages, spacing=0))


def _tabs(context: Context, name: str, spots: Mapping[str, tuple[Spot, ...]]) -> QTabBar:
    """Made before its pages, so that it turns to a page before that page asks for the focus."""
    tabs = tab_bar(name, *spots)

    def turn_to(number: int, *_: object) -> None:
        tabs.setCurrentIndex(number)

    for number, on_page in enumerate(spots.values()):
        for spot in on_page:
            context.on_reveal(spot, partial(turn_to, number))
    return tabs


def _pages(tabs: QTabBar, *pages: QWidget) -> QStackedWidget:
    stack = QStackedWidget()
    for page in pages:
        stack.addWidget(page)
    tabs.currentChanged.connect(stack.setCurrentIndex)
    return stack
