"""How the window shares its room, and what it remembers of that."""

import json
import os
from pathlib import Path

import pytest
from PySide6.QtCore import QPoint, QRect, QSize, Qt
from PySide6.QtGui import QAccessible, QDrag, QDragEnterEvent, QDropEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractItemView, QApplication, QHeaderView, QSplitterHandle

from composer.document.saved_layout import SavedLayout, read_layout
from composer.widgets import theme
from composer.widgets.panes import Pages
from composer.window.main_window import MainWindow
from composer.window.placement import SMALLEST, fitted
from tests.composer.analyst import LEFT, TREE, Analyst
from tests.composer.flow_analyst import DIAGRAM, FlowAnalyst
from tests.composer.grid import GRID

TABLE = "▦ Base rates from April 2026"
_HEAD = (
    'ruleset "Motor rating"\nfact this\n    Group: int\n    Age: int\n    Rate: decimal = 0\n    Premium: decimal = 0\n'
)
_ROWS = "".join(f"    | {each} | {300 + each * 47} |\n" for each in range(1, 41))
_RULES = "".join(
    f'rule "Loading for age band {each}"\n    priority {50 - each}\n    if Age > {each * 4} and Rate > 0\n'
    f"    then Premium = Rate + {each}\n"
    for each in range(1, 25)
)
JOB = (
    f'{_HEAD}table "{TABLE[2:]}"\n    priority 60\n    | if Group | then Rate |\n{_ROWS}{_RULES}'
    'scenario "Q1005"\n    given {"Group": 5, "Age": 55}\n    expect Premium == 548\n'
)


@pytest.fixture
def motor(analyst):
    analyst.open_text("motor.ruleset", JOB)
    return analyst


def whole_rows(analyst, name):
    """How many rows of a list show from top to bottom."""
    (view,) = analyst.all(name)
    shown = view.viewport().visibleRegion().boundingRect()
    areas = [view.visualRect(view.model().index(each, 0)) for each in range(view.model().rowCount())]
    return sum(each.height() > 0 and shown.top() <= each.top() and each.bottom() <= shown.bottom() for each in areas)


def in_view(analyst):
    return {name for name in ("Contents", "View of the test facts", "Details", "Agenda") if analyst.all(name)}


def layout_file():
    return Path(os.environ["RULE_COMPOSER_DATA"], "layout.json")


@pytest.fixture
def start_again(themed, qtbot):
    """Opens another window, as the next start would."""
    windows = []

    def start():
        windows.append(window := MainWindow())
        window.show()
        analyst = Analyst(window, qtbot)
        analyst.settle()
        analyst.click("Sample: Order pricing")
        return analyst

    yield start
    for each in windows:
        each.hide()
        each.deleteLater()
    theme.choose("system")


def test_a_laptop_shows_15_rules_beside_15_rows_and_7_entries_of_the_agenda(motor):
    motor.select(TABLE)
    assert motor.window.size() == QSize(1280, 720)
    assert min(whole_rows(motor, TREE), whole_rows(motor, GRID)) >= 15
    assert not motor.all("Agenda") and not motor.all("Details")
    motor.press("F10", "F10", "F10")
    assert whole_rows(motor, "Agenda") >= 7 and whole_rows(motor, TREE) >= 15
    assert motor.all("Steps")
    motor.click_row("Agenda", "Loading for age band 3")
    motor.until(lambda: "Loading for age band 3" in motor.reads("Question"))
    motor.press("F8")
    assert not motor.all("Agenda") and motor.all("Steps")
    motor.press("Shift+F5")
    assert not motor.all("Details")


@pytest.mark.parametrize(("size", "rows"), [(QSize(1280, 720), 15), (SMALLEST, 2)])
def test_a_table_keeps_its_rows_above_the_timeline_and_gets_its_settings_back(motor, size, rows):
    motor.window.resize(size)
    motor.select(TABLE)
    motor.press("F10", "F10")
    motor.select(TABLE)
    assert motor.all("Steps")
    motor.until(lambda: whole_rows(motor, GRID) >= rows)
    motor.press("Shift+F5")
    name = motor.find("Name")
    motor.until(lambda: name.visibleRegion().boundingRect() == name.rect())


def test_a_recovered_flow_says_so(analyst):
    user = FlowAnalyst(analyst.window, analyst.qtbot)
    user.click("Sample: Loan flow")
    assert not user.all("Notice")
    user.document.is_recovered = True
    user.press("Ctrl+3", "Ctrl+Home")
    user.type(" ")
    user.until(lambda: "recovered" in user.reads("Notice").lower())


def test_the_graphs_tools_fit_the_smallest_window(loans):
    loans.window.resize(SMALLEST)
    loans.turn_to("Graph")
    loans.until(lambda: bool(loans.all("Go to the next cycle")))
    loans.settle()
    for each in map(loans.find, ("Save picture…", "Kinds of arrow")):
        assert each.visibleRegion().boundingRect().width() >= each.sizeHint().width()


def spoken(interface):
    """The names of a view's cells, as a screen reader is given them."""
    children = (interface.child(each) for each in range(interface.childCount()))
    cells = (QAccessible.Role.Cell, QAccessible.Role.TreeItem, QAccessible.Role.ListItem)
    return [each.text(QAccessible.Text.Name) for each in children if each and each.role() in cells]


def test_every_list_gives_each_rows_text_to_screen_readers(pricing):
    heard = set()

    def listen():
        for view in pricing.window.findChildren(QAbstractItemView):
            if view.isVisible() and not isinstance(view, QHeaderView) and (rows := pricing.rows(view.accessibleName())):
                interface = QAccessible.queryAccessibleInterface(view)
                said = " ".join(spoken(interface))
                assert interface.text(QAccessible.Text.Name) == view.accessibleName()
                assert all(any(row) and all(cell in said for cell in row if cell) for row in rows), rows
                heard.add(view.accessibleName())
                QAccessible.deleteAccessibleInterface(QAccessible.uniqueId(interface))

    pricing.select("Gold bonus")
    pricing.fill("Else", "Missing = 1")
    pricing.click("State of the rules")
    listen()
    pricing.press("Ctrl+Z", "F7", "F10", "F10", "F6")
    pricing.until(lambda: "Subtotal" in pricing.reads("Question"))
    pricing.select("▦ Shipping")
    for pages in pricing.window.findChildren(Pages):
        for number in range(pages.count()):
            pricing.click_tab(pages.tabs.accessibleName(), number)
            pricing.settle()
            listen()
    assert heard >= {TREE, GRID, "Rules in firing order", "Fact members", "Terms", "Open files", "Agenda", "Answer"}
    assert heard >= {"Steps", "Problems", "Trace", "Breakpoints and watches"}


def test_typing_never_opens_or_closes_the_bottom_panel_and_the_count_leads_to_it(pricing):
    pricing.select("Subtotal")
    pricing.fill("If", "Quantty > 0")
    count = pricing.find("State of the rules")
    assert (count.text(), count.property("look"), pricing.all("Details")) == ("1 error", "errors", [])
    pricing.click("State of the rules")
    assert pricing.all("Problems")[0].hasFocus()
    pricing.fill("If", "Quantity > 0")
    assert pricing.all("Problems")
    pricing.press("Ctrl+8", "Escape")
    assert not pricing.all("Details") and pricing.find("If").hasFocus()
    pricing.press("F10", "F10", "Ctrl+2", "Ctrl+End")
    for text in (" and", " true"):
        pricing.type(text)
        pricing.settle()
        assert pricing.all("Details") and pricing.all("Size of the agenda")


def test_rules_that_come_with_errors_show_them(motor):
    motor.open_text("faulty.ruleset", JOB.replace("Age > 4 ", "Aeg > 4 "))
    assert motor.all("Problems") and motor.find(TREE).hasFocus()
    motor.find("Open rulesets").menu().popup(QPoint(0, 0))
    motor.pick("Motor rating · motor.ruleset")
    assert motor.document.name == "motor.ruleset" and not motor.all("Details")


def test_panels_are_hidden_by_keys_and_come_back_when_they_are_needed(motor):
    motor.select(TABLE)
    width = motor.find(GRID).width()
    motor.press("F11")
    assert not in_view(motor) and motor.find(GRID).width() > 1200
    motor.press("Del", "F11")  # the tree had the focus, and its keys must not act unseen
    assert (motor.find(GRID).width(), len(motor.workspace.ruleset.rules)) == (width, 25)
    motor.press("Ctrl+Shift+L", "Ctrl+Shift+G", "Ctrl+Shift+B")
    assert in_view(motor) == {"Details"}
    motor.press("Ctrl+1", "Ctrl+6", "Ctrl+Shift+B")
    assert motor.find(TREE).isVisible() and motor.all("Size of the agenda") and not motor.all("Details")
    motor.command("Show the agenda during a run")
    motor.command("Show the timeline during a run")
    motor.press("F10", "F10")
    assert not {"Agenda", "Details"} & in_view(motor)


def test_the_layout_and_the_theme_are_remembered_until_they_are_reset(pricing, start_again):
    pricing.window.setGeometry(10, 40, 780, 500)
    pricing.press("Ctrl+Shift+G")
    tabs = pricing.find("Contents")
    handles = [each for each in pricing.window.findChildren(QSplitterHandle) if each.isVisible()]
    handle = min(handles, key=lambda each: each.mapTo(pricing.window, QPoint()).x())
    first = tabs.parentWidget().width()
    QTest.mousePress(handle, LEFT, pos=QPoint(2, 50))
    QTest.mouseMove(handle, QPoint(62, 50))
    QTest.mouseRelease(handle, LEFT, pos=QPoint(2, 50))
    dragged = tabs.parentWidget().width()
    assert dragged > first + 50
    pricing.command("Dark theme")
    assert pricing.window.grab().toImage().pixelColor(600, 5).lightness() < 60
    geometry = pricing.window.geometry()
    assert pricing.window.close()
    theme.choose("system")

    again = start_again()
    assert again.window.geometry() == fitted(geometry, [again.window.screen().availableGeometry()])
    assert in_view(again) == {"Contents"}
    assert abs(again.find("Contents").parentWidget().width() - dragged) < 10
    QApplication.styleHints().colorSchemeChanged.emit(Qt.ColorScheme.Light)
    assert theme.colour("page").lightness() < 60
    again.command("Reset layout")
    assert again.find("Contents").parentWidget().width() < dragged - 30 and len(in_view(again)) == 2
    assert read_layout() == SavedLayout(theme="dark")


@pytest.mark.parametrize(
    "stored",
    [
        b"",
        b"\xff\x00{",
        b"[1, 2]",
        b"[" * 100_000,
        b'{"window": [0, 0, -5, 1e99], "splitters": [], "hidden": 3, "theme": ["dark"], "is_maximised": "yes"}',
        b'{"window": [0, 0, 99999999999, true], "splitters": {"rules": [0, 0, 0], "centre": "x"}, "hidden": [[]]}',
    ],
    ids=range(6),
)
def test_a_damaged_layout_is_the_default(stored):
    layout_file().parent.mkdir()
    layout_file().write_bytes(stored)
    assert read_layout() == SavedLayout()


def test_a_layout_that_fits_neither_the_screen_nor_the_panels_is_mended(start_again):
    layout_file().parent.mkdir()
    splitters = {"rules": [99_999, 1, 1], "centre": [5]}
    layout_file().write_text(json.dumps({"window": [9000, -9000, 5000, 5000], "splitters": splitters, "hidden": ["?"]}))
    analyst = start_again()
    assert analyst.window.screen().availableGeometry().contains(analyst.window.frameGeometry())
    assert analyst.find("If").width() > 200 and len(in_view(analyst)) == 2


@pytest.mark.parametrize("screen", [QRect(0, 0, 853, 440), QRect(0, 25, 1280, 655), QRect(-1920, 0, 1920, 1040)])
def test_the_window_opens_within_the_screen(screen):
    for wanted in (None, QRect(0, 0, 4000, 3000), QRect(700, 400, 900, 500), QRect(5000, 0, 10, 10)):
        area = fitted(wanted, [screen])
        assert screen.contains(area.adjusted(0, -30, 0, 0))  # with its title bar
        assert area.size().expandedTo(SMALLEST) == area.size()
    on_another = QRect(2100, 100, 1000, 600)
    assert fitted(on_another, [screen, QRect(2000, 0, 1920, 1080)]) == on_another


def test_the_smallest_window_keeps_its_toolbar_even_with_long_names(motor):
    motor.select("Loading for age band 1")
    motor.fill("Name", f"{'W' * 300}\n")
    with motor.answering("M" * 300):
        motor.command("rename ruleset")
    motor.window.resize(SMALLEST)
    motor.settle()
    assert motor.find("Name").visibleRegion().boundingRect().width() == motor.find("Name").width()
    motor.press("F10", "F10", "F10")
    assert motor.window.size() == SMALLEST
    for name in ("Set of test facts", "Run", "Back", "Step", "Continue", "Stop", "Export", "State of the file"):
        widget = motor.find(name)
        assert widget.visibleRegion().boundingRect().width() >= min(widget.width(), widget.sizeHint().width()) > 20
    assert motor.find("If").visibleRegion().boundingRect().width() == motor.find("If").width()


def test_a_low_window_gives_its_height_to_the_scenarios_and_to_the_answer(motor):
    motor.window.resize(SMALLEST)
    motor.turn_to("Scenarios")
    motor.until(lambda: bool(motor.all("Show the expectations")))
    assert not motor.all("Expectations")
    motor.click("Show the expectations")
    assert motor.column("Expectations", 1) == ["Premium == 548"]
    motor.select("Loading for age band 1")
    motor.press("F10", "F10")
    assert motor.all("Steps")
    motor.press("F6")
    motor.until(lambda: bool(motor.all("Answer")))
    assert not motor.all("Steps")


@pytest.mark.parametrize(
    ("tab", "name", "text"),
    [("Fact members", "Quantity", "Quantity"), ("Terms", "the order is large", "[the order is large]")],
)
def test_a_name_is_dragged_from_its_tab_into_the_editor(pricing, monkeypatch, tab, name, text):
    def carry(drag, actions):
        """Stands in for the system, which has no drags without a screen."""
        (box,) = pricing.all("Else")
        for kind in (QDragEnterEvent, QDropEvent):
            event = kind(QPoint(9, 9), actions, drag.mimeData(), LEFT, Qt.KeyboardModifier.NoModifier)
            QApplication.sendEvent(box.viewport(), event)

    monkeypatch.setattr("composer.panels.members.QDrag", type("Drag", (QDrag,), {"exec": carry}))
    pricing.select("Subtotal")
    viewport, point = pricing.point_at(tab, name)
    QTest.mousePress(viewport, LEFT, pos=point)
    QTest.mouseMove(viewport, point + QPoint(40, 0))
    QTest.mouseRelease(viewport, LEFT, pos=point)
    assert pricing.rule("Subtotal").clauses["else"].text == f"{text} Halt"


def test_a_flows_results_wait_for_a_run_and_only_its_rules_lead_back(pricing):
    user = FlowAnalyst(pricing.window, pricing.qtbot)
    user.command("Open sample: Loan flow")
    assert not user.all("Results of the flow") and user.reads("State of the rules") == "No problems"
    user.run()
    assert user.all("Results of the flow")
    user.click_card("Decide")
    user.press("Ctrl+F11")
    user.click("← Back to the flow")
    user.press("F11")
    assert user.find(DIAGRAM).width() > 1200
    user.press("Ctrl+3", "Ctrl+Home")
    user.type("x")
    user.settle()
    assert not user.all("Results of the flow") and user.reads("State of the rules") == "1 error"
    user.click("State of the rules")
    assert len(user.rows("Problems of the flow")) == 1
    user.press("Ctrl+0")
    user.click_row("Open files", "Order pricing")
    assert not user.all("← Back to the flow") and not user.all("Details")
