"""Actions as choices, and values as they are typed."""

import random
from dataclasses import replace

import pytest

from engine.assistance.action_builder import ActionLine, action_forms, actions_text, read_actions
from engine.assistance.condition_builder import field_choices, plain_value, value_text
from engine.assistance.quick_fixes import check_snippet
from engine.facts.display import in_per_cent, with_per_cent
from engine.model import types
from tests.engine.assistance.shop import LOANS, SHOP, at_bar


def forms_of(ruleset=SHOP):
    snippet = at_bar("", "actions", ruleset)[0]
    return action_forms(snippet, field_choices(snippet))


READINGS = [
    (SHOP, "Level = Tier.Gold", "Set", "Level", ("Tier.Gold",)),
    (SHOP, "Best.Total = (Total + 1) * 2", "Set", "Best.Total", ("(Total + 1) * 2",)),
    (SHOP, "Total = Total + Discount * 2", "Increase", "Total", ("Discount * 2",)),
    (SHOP, "Total = Total - (Discount - 1)", "Decrease", "Total", ("(Discount - 1)",)),
    (SHOP, "Total = Total - Discount - 1", "Set", "Total", ("Total - Discount - 1",)),
    (SHOP, "Total = Total * (1 - 7.5%)", "Decrease by %", "Total", ("7.5%",)),
    (SHOP, "Total = Total * (2 - 7.5%)", "Set", "Total", ("Total * (2 - 7.5%)",)),
    (SHOP, "Total = Total + 10%", "Set", "Total", ("Total + 10%",)),
    (SHOP, "[give {5} percent off]", "Do", "give … percent off", ("5",)),
    (SHOP, 'Console.WriteLine("a # b")', "Call", "Console.WriteLine(text)", ('"a # b"',)),
    (SHOP, "Halt", "Stop the run", "", ()),
    (LOANS, "Assert(new Letter(SSN: s.SSN))", "Assert a new", "Letter", ("s.SSN",)),
    (LOANS, "Assert(new Application(Income: 5))", "Assert a new", "Application", ("", "5")),
    (LOANS, "Assert(s)", "Assert again", "s", ()),
    (LOANS, "Update(s)", "Update", "s", ()),
    (LOANS, "Retract(Application)", "Retract", "Application", ()),
]


@pytest.mark.parametrize(("ruleset", "text", "verb", "subject", "values"), READINGS, ids=[each[1] for each in READINGS])
def test_an_action_is_read_as_choices_which_write_it_again(ruleset, text, verb, subject, values):
    (line,) = read_actions(text, forms_of(ruleset))
    assert (line.form.verb, line.form.label, line.values) == (verb, subject, values)
    assert actions_text([replace(line, written="")]) == text


def test_no_text_is_lost_or_rewritten():
    odd = ["", "  # why", "Total=1 ;  # so", "Total = 1; Halt", "Total = (1 + # a\n 2)", "Totl = ", "Halt(true)", ";"]
    odd += ['Region = "a', "Total = f(", "Total = 1\r", "Lines[0].Total = 1", "[give {", ")"]
    pieces, forms, chance = [*odd, *(each[1] for each in READINGS)], forms_of(), random.Random(1)
    for _ in range(200):
        text = "\n".join([*chance.choices(pieces, k=4), "Halt"])
        assert actions_text(read_actions(text, forms)) == text


def test_an_amount_in_per_cent_is_a_share():
    form = forms_of()["Increase"][("Total",)]
    text = actions_text([ActionLine(form, ("10%",))])
    assert text == "Total = Total * (1 + 10%)"
    assert not check_snippet(at_bar(text, "actions")[0])


@pytest.mark.parametrize(
    ("typed", "shown", "text", "words"),
    [
        ("5", "0%", "5%", "5%"),
        ("0.5", "0%", "0.5%", "0.5%"),
        ("-2,5 %", "0.0%", "-2.5%", "-2.5%"),
        ("5%", '0"%"', "5", "5%"),
        ("£1,200.5", "£#,##0.00", "1200.5", "£1,200.50"),
        ("1.005", "£#,##0.00", "1.005", "1.005"),
        ("1,200", "", "1200", "1200"),
    ],
)
def test_a_number_is_typed_and_shown_in_its_format(typed, shown, text, words):
    assert value_text(typed, types.DECIMAL, shown) == text
    assert plain_value(text, types.DECIMAL, shown) == words


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("5", "5%"), (".5", ".5%"), ("5%", "5%"), ("[5..7.5)", "[5%..7.5%)"), ("at least 5", "at least 5%")]
    + [(each, each) for each in ("= 0.05", "Rate * 2", "Rate2", "null", "-", "")],
)
def test_a_bare_number_in_a_percentage_is_in_per_cent(typed, meant):
    assert with_per_cent(typed, "0%") == meant
    assert with_per_cent(typed, "0.00") == with_per_cent(typed, '0"%"') == typed


def test_a_float_takes_a_percentage():
    assert value_text("5", types.FLOAT, "0%") == "0.05f"
    assert plain_value("0.05f", types.FLOAT, "0%") == "5%"


def test_a_percentage_is_edited_with_every_digit():
    assert in_per_cent("[0.055..1)", "0%") == "[5.5%..100%)"
