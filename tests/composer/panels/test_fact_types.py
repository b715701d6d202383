"""Starting from data, and editing and updating types in the Facts panel."""

import json

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QDrag
from PySide6.QtTest import QTest

from engine.formats.ruleset.declarations import enum_text, member_text
from tests.composer.analyst import LEFT
from tests.composer.forms import filling, open_menu, start_from

TYPES = "Fact members"
TEXT = """ruleset "R"
    this Order
enum Tier: Basic, Gold = 5
fact Line
    `Unit price`: decimal
fact Order
    Level: Tier
    Lines: list of Line
    Total: decimal = 0
rule "Gold"
    if Level == Tier.Gold
    then Total = 1.5
scenario "One"
    given {"Level": "Basic", "Lines": [{"Unit price": 2.5}]}
"""


@pytest.fixture
def orders(analyst):
    analyst.open_text("orders.ruleset", TEXT)
    return analyst


def members(analyst, fact):
    return [member_text(line) for each in analyst.workspace.ruleset.facts if each.name == fact for line in each.members]


def changes(form):
    view = form.find("Changes of types")
    return {view.item(at).text(): view.item(at).checkState() == Qt.CheckState.Checked for at in range(view.count())}


def test_a_new_ruleset_may_start_from_nothing(analyst):
    def steps(form):
        form.fill("Name of the ruleset", "Claims")
        form.choose("Mode of the ruleset", "Inf")
        form.finish("Create")

    with filling(analyst, "New ruleset", steps):
        analyst.click("New ruleset")
    assert (analyst.workspace.ruleset.name, analyst.workspace.ruleset.mode) == ("Claims", "inference")


def test_proposed_names_and_types_are_corrected(analyst, tmp_path):
    (tmp_path / "export.csv").write_text("Qty;Zip\n3;01234\n2,5;99999\n", encoding="utf-8")

    def correct(form):
        assert form.rows("Proposed types")[1:] == [("Qty", "decimal", "3 · 2,5"), ("Zip", "text", "01234 · 99999")]
        form.fill("Name of the selected line", "Order")
        form.click_row("Proposed types", "    Qty")
        form.fill("Name of the selected line", "Zip")
        assert "is taken" in form.reads("What is wrong")
        assert not form.button("Create").isEnabled()
        form.fill("Name of the selected line", "Quantity")
        form.choose("Type", "Whole")
        with form.answering("Leave those out") as said:
            form.finish("Create")
        assert 'Row 3: In the column "Qty", "2,5" is not a whole number' in said[0]

    start_from(analyst, tmp_path / "export.csv", correct)
    assert members(analyst, "Order") == ['Quantity: int from "Qty"', "Zip: string"]
    assert [json.loads(each.given) for each in analyst.workspace.ruleset.scenarios] == [{"Quantity": 3, "Zip": "01234"}]
    assert analyst.document.is_modified


def test_a_result_member_takes_two_clicks_and_a_name(orders):
    with orders.answering("Discount"):
        orders.click("Add member")
    assert members(orders, "Order")[-1] == "Discount: decimal"
    orders.press("Ctrl+Z")
    assert not orders.document.is_modified


def test_a_member_of_a_nested_fact_is_added_with_its_type_and_default(orders):
    def steps(form):
        form.fill("Name", "Grade")
        form.choose("Type", "Tier")
        form.tick("Has a starting value")
        assert form.find("Starting value").text() == "Basic"
        form.fill("Starting value", "Platinum")
        assert "Platinum" in form.reads("What is wrong")
        form.fill("Starting value", "gold")
        form.tick("May be missing")
        form.finish()

    open_menu(orders, "Lines")
    with filling(orders, "New member of Line", steps):
        orders.pick("Add member")
    assert members(orders, "Line")[-1] == 'Grade: Tier? = "Gold"'


def test_a_change_of_type_says_which_test_facts_it_would_break(orders):
    def steps(form):
        form.choose("Type", "Whole")
        form.finish()

    open_menu(orders, "Unit price")
    box = []

    def refuse(form):
        box.append(form.window.text())
        form.finish("Cancel")

    with filling(orders, "Type of", steps), filling(orders, "Rule Composer", refuse):
        orders.pick("Change type")
    assert "Test facts “One”: Lines[0].Unit price does not fit" in box[0]
    assert not orders.document.is_modified


def test_enums_and_their_values_are_added_and_deleted(orders):
    def steps(form):
        form.fill("Name", "Zone")
        form.fill("Choices", "EU\nRest of world")
        form.finish()

    with filling(orders, "New list", steps):
        orders.command("add list of choices")
    open_menu(orders, "Tier")
    with orders.answering("Platinum"):
        orders.pick("Add choice")
    orders.press("Right")
    open_menu(orders, "Gold")
    with orders.answering("Delete it anyway") as said:
        orders.pick("Delete")
    assert "“Gold”: " in said[0]
    enums = ["enum Tier: Basic, Platinum = 6", "enum Zone: EU, `Rest of world`"]
    assert [enum_text(each) for each in orders.workspace.ruleset.enums] == enums


def test_a_member_is_dragged_as_a_rule_spells_it(orders, monkeypatch):
    dragged = []
    monkeypatch.setattr(QDrag, "exec", lambda drag, *_: dragged.append(drag.mimeData().text()))
    for name in ("Total", "Unit price"):
        viewport, point = orders.point_at(TYPES, name)
        QTest.mousePress(viewport, LEFT, pos=point)
        QTest.mouseMove(viewport, point + QPoint(40, 0))
        QTest.mouseRelease(viewport, LEFT, pos=point + QPoint(40, 0))
    assert dragged == ["Total", "Lines[0].`Unit price`"]


def test_a_changed_sample_keeps_the_users_work_and_shows_what_would_break(analyst, tmp_path):
    sample = tmp_path / "orders.csv"
    sample.write_text("Qty,Zip,Old,Price\n3,1000,x,1\n", encoding="utf-8")

    def correct(form):
        form.click_row("Proposed types", "    Qty")
        form.fill("Name of the selected line", "Quantity")
        form.choose("Type", "Whole")

    start_from(analyst, sample, correct)
    with analyst.answering("Discount"):
        analyst.click("Add member")
    analyst.press("Ctrl+R")
    analyst.fill("If", 'Old == "x"')
    before = analyst.document.content
    sample = tmp_path / "march.csv"
    sample.write_text("Qty,Zip,Price,New\n3,1000,1,yes\n,N1,,no\n", encoding="utf-8")

    def review(form):
        assert changes(form) == {
            "Order.Quantity is changed: whole number → whole number or null": True,
            "Order.Zip is changed: decimal → text": False,
            "Order.Price is changed: decimal → decimal or null": True,
            "Order.New is added: yes/no": True,
            "Order.Old is removed: text": True,
        }
        form.until(lambda: "“New rule”: " in form.reads("What would break"))
        form.find("Changes of types").setFocus()
        form.press("End", "Space")
        form.until(lambda: "No rule would break" in form.reads("What would break"))
        form.finish("Apply")

    def choose(form):
        form.type(f"{sample}\n")

    with filling(analyst, "Choose a sample", choose), filling(analyst, "Types from", review):
        analyst.command("update types")
    kept = ['Quantity: int? from "Qty"', "Zip: decimal", "Old: string", "Price: decimal?", "Discount: decimal"]
    assert members(analyst, "Order") == [*kept, "New: bool"]
    analyst.press("Ctrl+Z")
    assert analyst.document.content == before


def test_a_schema_in_use_is_read_again_in_one_step(analyst, tmp_path):
    schema = tmp_path / "a.json"
    schema.write_text('{"properties": {"A": {"type": "number"}}}', encoding="utf-8")
    analyst.open_text("a.ruleset", 'ruleset "R"\nrule "r"\n  if A > 1\n')
    with analyst.answering(schema):
        analyst.command("use a json schema")
    schema.write_text('{"properties": {"B": {"type": "number"}}}', encoding="utf-8")

    def review(form):
        assert list(changes(form)) == ["Facts.B is added: decimal", "Facts.A is removed: decimal"]
        form.until(lambda: "“r”: " in form.reads("What would break"))
        form.finish("Apply")

    with filling(analyst, "Types from", review):
        analyst.command("update types")
    assert "B decimal" in analyst.column(TYPES, 0)
    analyst.press("Ctrl+Z")
    assert "A decimal" in analyst.column(TYPES, 0)


def test_a_double_click_puts_a_member_in_the_editor(orders):
    orders.fill("Else", "Total = 2 * ")
    viewport, point = orders.point_at(TYPES, "Total")
    QTest.mouseClick(viewport, LEFT, pos=point)
    QTest.mouseDClick(viewport, LEFT, pos=point)
    orders.settle()
    assert orders.rule("Gold").otherwise.text == "Total = 2 * Total"
