"""The tree of rules, and folders in the window."""

import pytest
from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from composer.editors import rule_listing
from engine.formats.saving import ruleset_text
from tests.composer.analyst import LEFT, RULES, TREE
from tests.composer.dialogs import dialog_button, push, working
from tests.composer.repositories import search
from tests.support import document

HEAD = 'format 2\nruleset "R"\n  this T\nfact T\n  X: int = 0\n'
PLACES = (
    ("Young", "Checks", 80),
    ("Claims", "Checks", 76),
    ("Area", "Rates", 70),
    ("Old", "Rates/2025", 60),
    ("New", "Rates/2026", 55),
)
TEXT = (
    HEAD
    + "".join(f'rule "{name}"\n  priority {n}\n  folder "{folder}"\n  if X < {n}\n' for name, folder, n in PLACES)
    + 'rule "Total"\n  priority 10\n  if X > 1\ncondition "Large" = X > 9\n'
)
ALL = "Checks Young Claims Rates Area 2025 Old 2026 New Total Large"


@pytest.fixture
def motor(analyst):
    analyst.open_text("motor.ruleset", TEXT)
    return analyst


def shown(analyst):
    model = analyst.find(TREE).model()
    return " ".join(model.index(row, 0).data() for row in range(model.rowCount()))


def said(analyst, name):
    return next(each for each in analyst.column(TREE, 0) if each.startswith(name))


def folders(analyst):
    return {each.name: each.folder for each in analyst.workspace.ruleset.rules}


def status(analyst):
    return analyst.window.statusBar().currentMessage()


def drag(analyst, name, onto, *keys):
    """Drags a row onto another, or for None below them all."""
    viewport, start = analyst.point_at(TREE, name)
    end = analyst.point_at(TREE, onto)[1] if onto else QPoint(start.x(), viewport.height() - 2)
    QTest.mousePress(viewport, LEFT, pos=start)
    QTest.mouseMove(viewport, end)
    analyst.press(*keys)
    QTest.mouseRelease(viewport, LEFT, pos=end)
    analyst.settle()


def click_handle(analyst, name, depth=0):
    viewport, point = analyst.point_at(TREE, name)
    QTest.mouseClick(viewport, LEFT, pos=QPoint(16 + 14 * depth, point.y()))


def test_rows_tell_of_priority_errors_breakpoints_and_the_run(motor):
    assert shown(motor) == ALL
    assert said(motor, "Rates") == "Rates open folder, 3 rules"
    click_handle(motor, "Area", depth=1)
    click_handle(motor, "Rates")
    assert said(motor, "Rates") == "Rates closed folder, 3 rules"
    motor.press("F5")
    assert said(motor, "Young") == "Young priority 80, ✓ fired, in Checks"
    assert "breakpoint" in said(motor, "Area")  # the run stopped there, which opened its folder
    viewport, point = motor.point_at(TREE, "Young")
    QTest.mouseClick(viewport, LEFT, pos=QPoint(viewport.width() - 20, point.y()))
    motor.until(lambda: "“Young”" in motor.reads("Question"))
    motor.press("Shift+F5")
    motor.select("Old")
    motor.fill("If", "Y")
    click_handle(motor, "Rates")
    assert said(motor, "Rates") == "Rates closed folder, 3 rules, has errors"
    assert motor.reads("Selected folder") == "Rates"


def test_keys_walk_the_tree_and_closed_folders_are_remembered(motor):
    motor.select("New")
    motor.press("Left", "Left", "Left", "Left")
    assert shown(motor) == "Checks Young Claims Rates Total Large"
    motor.press("Right", "Right")
    assert (motor.workspace.item.name, shown(motor)) == ("Area", ALL.replace(" New", ""))
    motor.press("Return")
    assert motor.find("If").hasFocus()
    motor.command("collapse all")
    assert shown(motor) == "Checks Rates Total Large"
    path = motor.document.file.path
    motor.press("Ctrl+W")
    motor.open(path)
    assert shown(motor) == "Checks Young Claims Rates Total Large"
    motor.press("Ctrl+F")
    motor.type("2026")
    assert (shown(motor), said(motor, "Rates")) == ("Rates 2026 New", "Rates open folder, 1 of 3")
    motor.command("total")
    assert shown(motor) == "Rates 2026 New Total"
    motor.click("Show all")
    assert shown(motor) == "Checks Young Claims Rates Total Large"
    motor.command("old")
    assert shown(motor) == ALL.replace(" New", "")


def test_dragging_changes_only_the_folder(motor):
    order = motor.column(RULES, 2), motor.column(RULES, 1)
    drag(motor, "Total", "Young")
    drag(motor, "2026", "Checks")
    drag(motor, "Old", None)
    assert [*folders(motor).values()] == ["Checks", "Checks", "Rates", "", "Checks/2026", "Checks"]
    assert said(motor, "2025") == "2025 open folder, empty, in Rates"
    assert (motor.column(RULES, 2), motor.column(RULES, 1)) == order
    drag(motor, "Checks", "New")
    assert "cannot be moved into itself" in status(motor)
    drag(motor, "Claims", "Young")
    assert "drag them in Overview" in status(motor)
    drag(motor, "Claims", "Rates", "Esc")
    assert motor.document.history.count() == 3
    motor.press("Ctrl+Z", "Ctrl+Z", "Ctrl+Z")
    assert (ruleset_text(motor.document.content), shown(motor)) == (TEXT, ALL)


def test_a_new_folder_is_a_step_of_its_own_and_new_rules_land_beside_the_selection(motor):
    def name_it():
        for name, fault in (("2026", "already a folder “2026”"), ("a/b", "cannot hold “/”"), (" ", "empty")):
            motor.press("Ctrl+A", settle=False)
            motor.type(name)
            assert fault in motor.reads("What is wrong") and not dialog_button("OK").isEnabled()
        motor.type("2027\n")

    motor.select("Area")
    with working(motor, name_it):
        motor.press("Ctrl+G", settle=False)
    assert (said(motor, "2027"), motor.document.is_modified) == ("2027 open folder, empty, in Rates", False)
    assert "not saved until" in motor.reads("About folders")
    motor.press("Ctrl+Z")
    assert shown(motor) == ALL
    motor.press("Ctrl+Y")
    motor.click("Add a rule here")
    motor.type("Next\n")
    for beside, name in (("Young", "Zed"), ("Area", "Zone")):
        motor.select(beside)
        motor.press("Ctrl+R")
        motor.type(f"{name}\n")
    assert shown(motor) == "Checks Young Zed Claims Rates Area Zone 2025 Old 2026 New 2027 Next Total Large"
    new = map(motor.rule, ("Next", "Zed", "Zone"))
    assert [(each.folder, each.priority) for each in new] == [("Rates/2027", 0), ("Checks", 78), ("Rates", 65)]


def test_a_folder_is_renamed_switched_duplicated_and_deleted_as_one(motor):
    motor.select("Old")
    motor.press("Ctrl+/")
    motor.select("Rates")
    with motor.answering("Tariff"):
        motor.press("F2")
    assert [*folders(motor).values()][2:5] == ["Tariff", "Tariff/2025", "Tariff/2026"]
    motor.press("Ctrl+/", "Alt+Up")
    assert [each.name for each in motor.workspace.ruleset.rules if not each.active] == ["Area", "Old", "New"]
    assert said(motor, "Tariff") == "Tariff open folder, 3 rules, off"
    motor.press("Ctrl+D")
    assert (folders(motor)["Old copy"], motor.reads("Selected folder")) == ("Tariff copy/2025", "Tariff copy")
    with motor.answering("Delete the rules too") as asked:
        motor.press("Del")
    assert "“Tariff copy”" in asked[0] and "3 rules" in asked[0]
    motor.select("Tariff")
    with motor.answering(Qt.Key.Key_Return):
        motor.press("Del")
    assert [*folders(motor).values()] == ["Checks", "Checks", "", "2025", "2026", ""]
    assert motor.document.history.count() == 6
    motor.press(*["Ctrl+Z"] * 6)
    assert ruleset_text(motor.document.content) == TEXT


def test_a_rule_that_was_off_before_its_folder_never_comes_on_unasked(motor):
    def off():
        return [each.name for each in motor.workspace.ruleset.rules if not each.active]

    motor.select("Checks")
    motor.press("Ctrl+/", "Ctrl+/")
    motor.select("2025")
    motor.press("Ctrl+/")
    motor.select("Rates")
    for answer, left in ((Qt.Key.Key_Return, ["Old"]), ("Switch on too", [])):
        motor.press("Ctrl+/")
        with motor.answering(answer) as asked:
            motor.press("Ctrl+/")
        assert asked[0].endswith("\n\nOld") and off() == left
    path = motor.document.file.path
    motor.press("Ctrl+/", "Ctrl+S", "Ctrl+W")
    motor.open(path)
    motor.select("Rates")
    for answer, left in (("Cancel", ["Area", "Old", "New"]), ("Switch on all", [])):
        with motor.answering(answer) as asked:
            motor.press("Ctrl+/")
        assert asked[0].endswith("Area\nOld\nNew") and off() == left


def test_the_keyboard_moves_to_a_folder_and_a_namesake_is_asked_about(motor):
    def move(typed, *further):
        with working(motor, lambda: motor.type(f"{typed}\n"), *further):
            motor.press("Ctrl+Shift+M", settle=False)

    def try_itself():
        motor.type("rates/2026")
        assert not dialog_button("Move").isEnabled()
        push("Cancel")

    motor.select("Young")
    move("checks / 2026")
    motor.select("Total")
    move("2025")
    assert (folders(motor)["Young"], folders(motor)["Total"]) == ("Checks/2026", "Rates/2025")
    motor.select("Young")
    motor.press("Left")
    for answer, folder in (("Keep both", "Rates/2026 2"), ("Merge", "Rates/2026")):
        move("Rates", lambda answer=answer: push(answer))
        assert folders(motor)["Young"] == folder
        motor.press("Ctrl+Z")
    motor.select("Rates")
    with working(motor, try_itself):
        motor.press("Ctrl+Shift+M", settle=False)
    motor.select("Old")
    move("top")
    assert folders(motor)["Old"] == ""


def test_a_range_takes_only_the_rules_that_it_covers_and_pasting_goes_to_the_selected_folder(motor):
    motor.select("Claims")
    motor.press("Shift+Down")
    assert motor.reads("What the tree shows") == "4 selected"
    motor.press("Shift+Down", "Del")
    assert shown(motor) == "Checks Young Rates 2025 Old 2026 New Total Large"
    motor.select("2026")
    motor.press("Ctrl+X")
    motor.select("Young")
    motor.press("Ctrl+V")
    assert folders(motor)["New"] == "Checks/2026"
    motor.press("Ctrl+C")
    motor.select("Rates")
    viewport, point = motor.point_at(TREE, "Rates")
    QTimer.singleShot(0, lambda: motor.pick("Paste rules"))
    event = QContextMenuEvent(QContextMenuEvent.Reason.Mouse, point, viewport.mapToGlobal(point))
    QApplication.sendEvent(viewport, event)
    motor.settle()
    assert folders(motor)["New 2"] == "Rates"


def test_typed_text_with_a_folder_is_pasted_and_saved_in_a_file_that_had_none(analyst):
    analyst.open_text("old.ruleset", HEAD.replace("format 2", "format 1") + 'rule "Own"\n  if X > 1\n')
    QApplication.clipboard().setText('rule "Sent"\n  folder "By mail"\n  if X > 2\n')
    analyst.press("Ctrl+1", "Ctrl+V")
    analyst.select("Own")
    analyst.press("Ctrl+R", "Return", "Ctrl+S")
    path = analyst.document.file.path
    analyst.press("Ctrl+W")
    analyst.open(path)
    assert [*folders(analyst).items()] == [("Own", ""), ("New rule", ""), ("Sent", "By mail")]


def test_a_published_version_has_its_folders_but_none_can_be_changed(analyst, repository):
    repository.add(document(TEXT))
    repository.publish("R@1.0")
    search(analyst, "")
    analyst.select("Rates")
    analyst.press("Left", "Ctrl+G", "Ctrl+Shift+M", "F2", "Del")
    drag(analyst, "Young", "Rates")
    assert (shown(analyst), analyst.document.history.count()) == ("Checks Young Claims Rates Total Large", 0)


def test_the_overview_leads_to_the_editor(motor):
    motor.select("Area")
    assert motor.find(RULES).rowAt(0) == motor.find(TREE).rowAt(0) == 0
    motor.click_row(RULES, "Old", column=3)
    assert "in Rates/2025" in motor.find(RULES).currentIndex().data(Qt.ItemDataRole.AccessibleDescriptionRole)
    motor.press("Ctrl+F")
    assert motor.find("Filter the overview").hasFocus()
    motor.type("total\n")
    motor.press("Return")
    assert (motor.workspace.item.name, motor.all(RULES)) == ("Total", [])
    assert motor.find("If").hasFocus()


def test_an_edit_or_a_key_makes_only_the_rows_in_view(analyst, monkeypatch):
    rules = (f'rule "r{n}"\n  folder "F{n // 50}"\n  if X > {n}\n' for n in range(300))
    analyst.open_text("many.ruleset", HEAD + "".join(rules))
    outline, made, item_at = analyst.window.context.folders.outline, set(), rule_listing.item_at
    monkeypatch.setattr(rule_listing, "item_at", lambda ruleset, key: made.add(key) or item_at(ruleset, key))
    analyst.press("Down", "Return")
    analyst.type("1")
    analyst.find(TREE).viewport().repaint()
    assert 0 < len(made) < 30
    assert analyst.window.context.folders.outline is outline


def test_the_overview_survives_growing_while_a_shorter_ruleset_comes_into_view(motor):
    motor.open_text("many.ruleset", HEAD + "".join(f'rule "r{n}"\n  if X > {n}\n' for n in range(40)))
    motor.press("F10")
    motor.turn_to("Overview")
    motor.press("Ctrl+W")  # which ends the run, and so closes the bottom panel
    assert len(motor.rows(RULES)) == 7


def test_commands_have_a_selection_after_a_folder_is_replaced_by_name_or_dragged_in_the_overview(motor):
    motor.select("Rates")
    motor.press("Ctrl+H")
    motor.type("Rates")
    motor.until(lambda: "place" in motor.reads("Number found"))
    motor.fill("Replace with", "Tariff")
    motor.click("Replace all")
    assert (folders(motor)["Area"], motor.all("Selected folder")) == ("Tariff", [])
    motor.press("Ctrl+8", "Escape")
    motor.select("Checks")
    viewport, start = motor.point_at(RULES, "Young", 2)
    QTest.mousePress(viewport, LEFT, pos=start)
    QTest.mouseMove(viewport, end := motor.point_at(RULES, "Total", 2)[1])
    QTest.mouseRelease(viewport, LEFT, pos=end)
    motor.press("Del")
    assert [*folders(motor)] == ["Area", "Old", "New", "Total"]
