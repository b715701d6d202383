"""The arrangement of the panels around an open file."""

from __future__ import annotations

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from composer.commands.rules import RuleCommands
from composer.panels.agenda import AgendaPanel
from composer.panels.facts.panel import FactsPanel
from composer.panels.files import FilesPanel
from composer.panels.members import MembersPanel
from composer.panels.problems import ProblemsPanel
from composer.panels.rule_editor.panel import RuleEditorPanel, hide_beside_enlarged_table, make_room_for_tables
from composer.panels.rule_list.panel import RuleListPanel
from composer.panels.ruleset_header import RulesetHeader
from composer.panels.timeline import TimelinePanel, TracePanel
from composer.panels.vocabulary import VocabularyPanel
from composer.panels.why import WhyPanel
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.controls import action_button
from composer.widgets.layouts import STRETCH, boxed, column, row, splitter
from composer.widgets.own_keys import with_own_keys
from composer.widgets.read_only import ReadOnlyLock
from composer.window.pages import BOTTOM_PAGES, CENTRE_PAGES, Page, Pages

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
    editor = Page("Rules", lambda _: boxed(column(editing, vocabulary)), _ON_RULES_TAB)
    pages = Pages(context, "View of the rules", (editor, *CENTRE_PAGES))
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
        Page("Timeline", TimelinePanel, (Spot.TIMELINE,)),
        Page("Problems", lambda _: problems, (Spot.PROBLEMS,)),
        Page("Trace", lambda _: trace, (Spot.TRACE,)),
        *BOTTOM_PAGES,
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
