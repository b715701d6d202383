"""Completion, help, quick fixes and drops, in the rule editor and the Text tab."""

import pytest
from PySide6.QtCore import QEvent, QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QHelpEvent
from PySide6.QtWidgets import QApplication, QToolTip

from composer.state.workspace import Spot
from tests.composer.text_tab import TEXT, offered, open_tab, put_cursor
from tests.engine.assistance.shop import LOANS, SHOP


@pytest.fixture
def shop(analyst):
    analyst.open_text("shop.ruleset", SHOP)
    return analyst


@pytest.mark.slow
def test_a_condition_is_completed_as_it_is_typed_and_undone_in_one_step(shop):
    before = shop.document.content
    shop.fill("If", "lev")
    assert offered(shop) == ["Level"]
    shop.press("Tab")
    shop.type(" == ")
    assert offered(shop)[:3] == ["Tier.Basic", "Tier.Silver", "Tier.Gold"]
    shop.press("Down", "Return")
    shop.type(" and [it")
    shop.press("Return")
    assert offered(shop)[:2] == ['"EU"', '"US"']
    shop.click_row("Completions", '"US"')
    assert shop.rule("Add up").condition.text == 'Level == Tier.Silver and [it goes to {"US"}]'
    shop.press("Ctrl+Z")
    assert shop.document.content is before


def test_the_list_keeps_out_of_the_way(shop):
    shop.fill("Then", "Discount = Total\nReview = true\nTot")
    assert shop.find("Then").text == "Discount = Total\nReview = true\nTot"
    shop.press("Escape")
    assert not offered(shop)
    shop.press("Ctrl+Space")
    assert offered(shop) == ["Total"]
    shop.press("Left")
    assert not offered(shop)


def test_completion_in_an_imported_policy(returns):
    returns.fill("If", "isop")
    returns.press("Return")
    assert returns.find("If").text == "Item.IsOpened"


def test_help_for_a_call_and_for_a_name(shop):
    shop.fill("Then", "Total = Math.Round(Total, ")
    assert "Value 2: int or MidpointRounding" in shop.reads("Help")
    box = shop.find("Then")
    put_cursor(box, "To")
    shop.press("Ctrl+I")
    assert shop.reads("Help").startswith("Total of Order: decimal\nStarts as 0")
    point = box.cursorRect().center()
    QApplication.sendEvent(box.viewport(), QHelpEvent(QEvent.Type.ToolTip, point, box.mapToGlobal(point)))
    assert "Total of Order" in QToolTip.text()
    QToolTip.hideText()


def test_quick_fixes_by_click_and_by_key(shop):
    shop.fill("If", "Totl > 5 ")
    shop.click("Change to Total")
    assert shop.rule("Add up").condition.text == "Total > 5 "
    shop.press("Ctrl+Z")
    assert shop.find("If").text == "Totl > 5 "
    shop.fill("If", "(Items / Boxes < 0.2")
    shop.press("Ctrl+.", "Ctrl+.")
    shop.pick("Keep the remainder")
    assert shop.find("If").text == "((decimal)Items / Boxes < 0.2)"
    assert not shop.reads("Problems in If")


@pytest.mark.parametrize(
    ("after", "typed", "first"),
    [
        ("if Lines.Count > 0 and ", "disc", "Discount"),
        ('Update("this/Total")', "\n         [gi", "[give"),
        ("Discount = ", "perc", "percent"),
        ("| -         | -              | f", "", "false"),
        ("| Tier.Gold", ", ", "Tier.Basic"),
        ("expect ", "Best.", "Sku"),
        ("Best: Li", "", "Line"),
    ],
)
def test_completion_in_the_text_tab(shop, after, typed, first):
    put_cursor(open_tab(shop), after)
    shop.type(typed)
    shop.press("Ctrl+Space")
    assert offered(shop)[0] == first


def test_the_text_tab_points_out_and_mends_a_fault_at_the_cursor(shop):
    box = open_tab(shop)
    put_cursor(box, "if Lines.Count > 0 and ")
    shop.type("not Total == 1 and ")
    shop.until(lambda: "brackets" in shop.reads("Problem at the cursor"))
    shop.press("Ctrl+.", "Ctrl+S")
    assert "and not (Total == 1) and Region" in shop.rule("Add up").condition.text
    assert shop.find(TEXT).text == SHOP.replace("0 and Region", "0 and not (Total == 1) and Region")


def drag_over(box, data):
    """Whether it was taken, and so dropped."""
    how = Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    point = QPoint(box.viewport().width() - 5, box.viewport().height() - 10)
    QApplication.sendEvent(box.viewport(), entering := QDragEnterEvent(point, *how))
    QApplication.sendEvent(box.viewport(), QDropEvent(QPointF(point), *how))
    return entering.isAccepted()


def test_a_dropped_term_is_inserted_and_a_dropped_file_is_opened(shop, tmp_path):
    data = QMimeData()
    data.setText("[give {} percent off]")
    assert drag_over(shop.find("Then"), data)
    shop.type("5")
    assert shop.rule("Add up").then.text.endswith('Total")\n[give {5} percent off]')
    shop.workspace.reveal(Spot.INSERT, "Total")
    assert shop.rule("Add up").then.text.endswith("{5 Total} percent off]")
    (tmp_path / "other.ruleset").write_text('ruleset "Other"')
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(tmp_path / "other.ruleset")])
    assert drag_over(shop.find("Then"), data)
    shop.until(lambda: shop.workspace.ruleset.name == "Other")


@pytest.mark.parametrize(
    ("source", "part", "text", "fact", "type_", "default"),
    [
        (SHOP, "Then", "Zeal = 5", "Order", "decimal", None),
        (SHOP, "Then", "Zeal = Tier.Gold", "Order", "Tier", None),
        (SHOP, "If", 'Zeal == "x"', "Order", "string", None),
        (SHOP, "If", "Zeal", "Order", "bool", None),
        (LOANS, "If", "Letter.Zeal > 1", "Letter", "decimal", None),
    ],
)
def test_a_member_is_added_from_where_it_is_used(analyst, source, part, text, fact, type_, default):
    analyst.open_text("rules.ruleset", source)
    analyst.fill(part, text)
    with analyst.answering(Qt.Key.Key_Return):
        analyst.click("Add the member Zeal…")
    added = next(each for each in analyst.workspace.ruleset.facts if each.name == fact).members[-1]
    assert (added.path, added.type.name, added.default) == (("Zeal",), type_, default)
    assert not analyst.reads(f"Problems in {part}")
