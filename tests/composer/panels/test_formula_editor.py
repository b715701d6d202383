"""Writing formulas in the window, and putting them in order."""

import pytest

from composer.state.scenarios import blank_set
from tests.composer.analyst import TREE
from tests.support import checked

QUOTE = """format 2
ruleset "Quote"
    mode sequential
    this Quote
fact Quote
    Price: decimal
    Quantity: int
scenario "Three"
    given {"Price": 2.50, "Quantity": 3}
"""
VALUE = "Value of the formula"


@pytest.fixture
def quote(analyst):
    analyst.open_text("quote.ruleset", QUOTE)
    return analyst


def write(analyst, text):
    analyst.press("Ctrl+=")
    analyst.type(text + " ")
    analyst.settle()
    analyst.press("Return")


def members(analyst):
    return {each.path[0]: (each.type.name, each.default) for each in analyst.workspace.ruleset.facts[0].members}


def order(analyst):
    return [analyst.workspace.ruleset.rules[at].name for _, at in analyst.workspace.listed_items()]


@pytest.mark.slow
def test_a_formula_declares_its_member_and_shows_its_value(quote):
    quote.click("Add a formula")
    quote.type("Net = Price * Quantity")
    quote.settle()
    assert quote.reads(VALUE).startswith("Net is new.")
    assert not quote.reads("Problems in Formula")
    quote.press("Return")
    quote.until(lambda: quote.reads(VALUE) == "= 7.50")
    write(quote, "Boxes = Quantity + 1")
    write(quote, "Fee = 5")
    assert [*members(quote).items()][2:] == [
        ("Net", ("decimal", None)),
        ("Boxes", ("int", None)),
        ("Fee", ("decimal", None)),
    ]
    assert [each[:5] for each in quote.column(TREE, 0)] == ["ƒ Net", "ƒ Box", "ƒ Fee"]


def test_an_empty_window_runs_top_to_bottom(analyst):
    analyst.press("Ctrl+N")
    write(analyst, "Net = 2 + 3")
    write(analyst, "Gross = Net * 2")
    analyst.until(lambda: analyst.reads(VALUE) == "= 10")
    assert (analyst.workspace.ruleset.mode, order(analyst)) == ("sequential", ["Net", "Gross"])


def test_a_value_that_is_read_too_early_is_put_in_order_in_one_step(quote):
    write(quote, "Net = Price * Quantity")
    write(quote, "Gross = Net * 2")
    quote.press("Alt+Up")
    quote.until(lambda: "“Gross” reads Net before “Net” works it out" in quote.reads(VALUE))
    with quote.answering("Reorder") as said:
        quote.command("Order by dependencies")
    assert "“Net” goes first: priority" in said[0]
    quote.until(lambda: quote.reads(VALUE) == "= 15.00")
    quote.press("Ctrl+Z")
    assert order(quote) == ["Gross", "Net"]


def test_a_formula_is_copied_and_pasted(quote):
    write(quote, "Net = Price * Quantity")
    quote.select("ƒ Net")
    quote.press("Ctrl+C", "Ctrl+V")
    assert quote.rule("Net (2)").is_formula


def test_the_tree_says_when_folders_hide_the_order(analyst):
    rules = (f'formula {name} = 1\n    folder "{folder}"\n' for name, folder in zip("CBA", "XYX", strict=True))
    analyst.open_text("folders.ruleset", 'format 2\nruleset "R"\n' + "".join(rules))
    assert [each[:3] for each in analyst.column(TREE, 0)] == ["X o", "ƒ A", "ƒ C", "Y o", "ƒ B"]
    assert analyst.all("Rules run in another order…")


def test_a_formula_that_starts_as_in_excel_is_asked_for_a_name(quote):
    write(quote, "=Price * 2")
    assert "Put a name for the result before the =" in quote.reads("Problems in Formula")
    quote.fill("Formula", 'Code = "" ')
    quote.press("Return")
    quote.until(lambda: quote.reads(VALUE) == "= empty")


def test_what_a_required_table_looks_up_is_not_given_a_blank():
    table = 'table "Rates"\n    required\n    | if Size | then Rate |\n    | 1 | 2 |\n'
    assert blank_set(checked(table)) == {"Size": 0}
