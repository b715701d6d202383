"""Selecting, moving, changing, filtering, sorting and copying many rules at once."""

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from composer.editors import rule_listing
from engine.formats.saving import ruleset_text
from tests.composer.analyst import LEFT, RULES, TREE

FACTS = 'ruleset "R"\n  this T\nfact T\n  X: int\n'
PRIORITIES = {"e": 100, "d": 70, "c": 60, "b": 50, "a": 20, "f": 10}
TEXT = FACTS + "".join(f'rule "{name}"\n  priority {each}\n  if X > {each}\n' for name, each in PRIORITIES.items())


@pytest.fixture
def six(analyst):
    analyst.open_text("six.ruleset", TEXT)
    return analyst


def names(analyst):
    return "".join(each[0] for each in analyst.column(RULES, 2))


def choose(analyst, first, *others):
    analyst.click_row(RULES, first, column=2)
    for name in others:
        viewport, point = analyst.point_at(RULES, name, 2)
        QTest.mouseClick(viewport, LEFT, Qt.KeyboardModifier.ControlModifier, point)


def test_dragging_two_rules_changes_two_numbers_in_one_step(six):
    choose(six, "a", "f")
    viewport, start = six.point_at(RULES, "f")
    row_height = six.find(RULES).rowHeight(0)
    QTest.mousePress(viewport, LEFT, pos=start)
    QTest.mouseMove(viewport, start - QPoint(0, 20))
    six.find(RULES).scrollToTop()
    QTest.mouseMove(viewport, QPoint(start.x(), row_height))
    QTest.mouseRelease(viewport, LEFT, pos=QPoint(start.x(), row_height))
    assert (names(six), six.column(RULES, 1)) == ("eafdcb", ["100", "90", "80", "70", "60", "50"])
    assert six.find(RULES).selected_rows == [1, 2]
    six.press("Alt+Up")
    assert names(six) == "afedcb"
    six.press("Ctrl+Z", "Ctrl+Z")
    assert ruleset_text(six.document.content) == TEXT
    assert six.find(RULES).selected_rows == [4, 5]


def test_bulk_edits_reach_the_selection_and_ties_show_their_order(six):
    choose(six, "d")
    six.press("Shift+Down", "Shift+Down")
    assert six.reads("What the list shows") == "3 selected"
    with six.answering("-5"):
        six.command("raise or lower")
    assert six.column(RULES, 1) == ["100", "65", "55", "45", "20", "10"]
    with six.answering("20"):
        six.press("Ctrl+P")
    assert (names(six), six.column(RULES, 1)[1:5]) == ("eabcdf", ["20 1st", "20 2nd", "20 3rd", "20 4th"])
    six.press("Ctrl+/")
    six.command("fire at most once")
    assert [each.name for each in six.workspace.ruleset.rules if each.once and not each.active] == ["d", "c", "b"]
    six.press("Ctrl+1", "Del")
    assert (names(six), six.workspace.item.name) == ("eaf", "f")
    assert six.document.history.count() == 5


def test_filters_and_sorting_leave_the_ruleset_alone(six):
    six.select("c")
    six.fill("If", "Y")
    choose(six, "b", "a")
    six.press("Ctrl+/")
    for kind, shown in (("With problems", "c"), ("Switched off", "ba"), ("Switched on", "edcf")):
        six.command("show and sort")
        six.pick(kind)
        assert names(six) == shown
    header = six.find(RULES).horizontalHeader()
    for shown in ("cdef", "fedc"):
        QTest.mouseClick(header.viewport(), LEFT, pos=QPoint(header.sectionViewportPosition(2) + 20, 5))
        assert names(six) == shown
    assert "not in firing order" in six.reads("What the list shows")
    assert not six.workspace.selection.also
    six.click("Show all in firing order")
    assert (names(six), six.document.history.count()) == ("edcbaf", 2)


def test_a_filter_takes_hidden_rules_out_of_the_selection(six):
    six.press("Ctrl+1", "Ctrl+A")
    six.fill("Filter rules", "10")
    six.press("Ctrl+1", "Del")
    assert [each.name for each in six.workspace.ruleset.rules] == [*"dcba"]


def test_rules_are_cut_and_pasted_into_another_file(six):
    choose(six, "d", "a")
    six.press("Ctrl+X")
    assert names(six) == "ecbf"
    six.open_text("other.ruleset", FACTS)
    six.press("Ctrl+1", "Ctrl+V", "Ctrl+V")
    assert [row[1:3] for row in six.rows(RULES)] == [
        ("70 1st", "d"),
        ("70 2nd", "d 2"),
        ("20 1st", "a"),
        ("20 2nd", "a 2"),
    ]
    six.press("Ctrl+Z", "Ctrl+Z")
    assert not six.document.is_modified


@pytest.mark.parametrize(
    ("text", "cause"), [("Hello", "holds no rules"), ('rule "x"\n  priorty 5\n  if true', "priorty")]
)
def test_other_text_is_not_pasted(six, text, cause):
    QApplication.clipboard().setText(text)
    with six.answering("OK") as said:
        six.press("Ctrl+1", "Ctrl+V")
    assert cause in said[0]
    assert not six.document.is_modified


def test_typing_makes_only_the_rows_in_view(analyst, monkeypatch):
    analyst.open_text("many.ruleset", FACTS + "".join(f'rule "r{n}"\n  if X > {n}\n' for n in range(300)))
    analyst.fill("Filter rules", "r")
    analyst.click("If")
    made, item_at = set(), rule_listing.item_at
    monkeypatch.setattr(rule_listing, "item_at", lambda ruleset, key: made.add(key) or item_at(ruleset, key))
    analyst.type("1")
    analyst.find(TREE).viewport().repaint()
    assert 0 < len(made) < 30


WORDED = f"""{FACTS}values Small: int = [0..9]
term [large] = X > [limit]
term [limit] = 5
term [unused] = 1
term [add {{n: Small}}] does X = X + n
rule "r"
  if [large]
table "t"
  | if X | then X |
  | 1    | [Spare] |
term [spare] = 2
rule "s"
  if true
  then [add {{1}}]
"""


def test_copied_rules_bring_the_terms_that_they_need(analyst):
    analyst.open_text("from.ruleset", WORDED)
    analyst.press("Ctrl+1", "Ctrl+A", "Ctrl+C")
    analyst.open_text("to.ruleset", f"{FACTS}term [limit] = 7\n")
    with analyst.answering("Paste") as said:
        analyst.press("Ctrl+1", "Ctrl+V")
    assert "another meaning to [limit]" in said[0]
    terms = {each.name: each.body.text for each in analyst.workspace.ruleset.terms}
    assert terms == {"limit": "7", "large": "X > [limit]", "add {n}": "X = X + n", "spare": "2"}
    assert analyst.reads("State of the rules") == "No errors so far"


def test_rules_from_an_xml_file_are_copied_as_text(analyst):
    analyst.click("Sample: Expense claims")
    readings = analyst.column(RULES, 3)
    analyst.press("Ctrl+1", "Ctrl+A", "Ctrl+C", "Ctrl+N", "Ctrl+1", "Ctrl+V")
    assert analyst.column(RULES, 3) == readings


def test_rules_pasted_under_a_filter_are_in_view(six):
    choose(six, "d", "a")
    six.press("Ctrl+C")
    six.fill("Filter rules", "100")
    six.press("Ctrl+1", "Ctrl+V")
    assert [each.partition(" priority")[0] for each in six.column(TREE, 0)] == ["e", "d 2", "a 2"]


TYPED = """ruleset "From"
  this Order
enum Tier: Basic, Gold
enum Unused: A
fact Buyer
  Level: Tier
  Age: int
fact Order
  X: decimal
  Who: Buyer
  `Fee due`: decimal = 0
  Spare: string
rule "r"
  if Who.Level == Tier.Gold and X > 1
  then `Fee due` = "Spare".Length
"""


@pytest.mark.parametrize(
    ("target", "facts"),
    [
        (FACTS, {"T": ["X: int", "Who: Buyer", "Fee due: decimal"], "Buyer": ["Level: Tier"]}),
        ('ruleset "Empty"\n', {"Buyer": ["Level: Tier"], "Order": ["X: decimal", "Who: Buyer", "Fee due: decimal"]}),
        ('ruleset "Undeclared"\nrule "own"\n  if Y > 1\n', {}),
    ],
)
def test_copied_rules_bring_the_members_that_are_lacking(analyst, target, facts):
    analyst.open_text("from.ruleset", TYPED)
    analyst.press("Ctrl+1", "Ctrl+C")
    analyst.open_text("to.ruleset", target)
    analyst.press("Ctrl+1", "Ctrl+V")
    ruleset = analyst.workspace.ruleset
    assert {each.name: [f"{m.path[0]}: {m.type.name}" for m in each.members] for each in ruleset.facts} == facts
    assert [each.name for each in ruleset.enums] == ["Tier"] * bool(facts)
    assert not facts or analyst.reads("State of the rules") == "No errors so far"
    analyst.press("Ctrl+Z")
    assert not analyst.document.is_modified


def test_a_long_list_is_filtered_between_events(analyst):
    analyst.open_text("many.ruleset", FACTS + "".join(f'rule "r{n}"\n  if X > {n}\n' for n in range(900)))
    analyst.press("Ctrl+F")
    analyst.type("8")
    assert not analyst.reads("What the tree shows")
    analyst.type("99")
    analyst.until(lambda: analyst.reads("What the tree shows") == "1 of 900 shown")
