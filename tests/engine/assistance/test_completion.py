import random

import pytest

from engine.assistance.completion import completions, insertion, signature_at
from engine.assistance.quick_fixes import check_snippet, quick_fixes
from engine.assistance.symbols import Symbol, meaning_at
from tests.engine.assistance.shop import LOANS, SHOP, at_bar, checked


def offered(*place):
    return [each.text for each in completions(*at_bar(*place)).choices]


@pytest.mark.parametrize(
    ("marked", "kind", "first"),
    [
        ("dis|", "condition", ["Discount"]),
        ("Level == |", "condition", ["Tier.Basic", "Tier.Silver", "Tier.Gold", "Level"]),
        ("Level == go|", "condition", ["Tier.Gold"]),
        ("Level == Tier.|", "condition", ["Basic", "Silver", "Gold"]),
        ("Total > 1 and |", "condition", ["Review", "[the order is large]", "[it goes to {}]"]),
        ("Region == |", "condition", ["Region", "Coupon"]),
        ("Lines[0].|", "condition", ["Sku", "Total", "Grade"]),
        ("any(x in Lines where x.G|", "condition", ["Grade"]),
        ("sum(x.| for x in Lines) > 1", "condition", ["Sku"]),
        ("Region.sta|", "condition", ["StartsWith()"]),
        ("Total > 1 |", "condition", ["and", "or"]),
        ("[it g|", "condition", ["[it goes to {}]"]),
        ("larg|", "condition", ["[the order is large]"]),
        ("[it goes to {|}]", "condition", ['"EU"', '"US"']),
        ('[it goes to {"U|', "condition", ['"US"']),
        ("Total = 1\n[|", "actions", ["[give {} percent off]"]),
        ("Total = Math.Round(Total, 2, |", "actions", ["MidpointRounding.ToEven"]),
        ("Total = Math.rou|(1.5)", "actions", ["Round"]),
        ("Best = new L|", "actions", ["Line"]),
        ("Best = new Line(Sku: Region, |", "actions", ["Sku: ", "Total: "]),
        ("Best = new Line(Grade: |", "actions", ["Tier.Basic"]),
        ("Total = Total\n((Line)Best).G|", "actions", ["Grade"]),
        ("Total = (decimal)((Line)Best).T|", "actions", ["Total"]),
        ("Total = 1\nha|", "actions", ["Halt"]),
    ],
)
def test_the_best_choices_suit_the_place(marked, kind, first):
    assert offered(marked, kind)[: len(first)] == first


@pytest.mark.parametrize(
    ("marked", "kind", "first"),
    [
        ("s.|", "condition", ["SSN", "Income", "Grade"]),
        ("gra|", "condition", ["s.Grade"]),
        ("Appl|", "condition", ["Application"]),
        ("any(l: Le|", "condition", ["Letter"]),
        ("any(l: Letter where l.|", "condition", ["SSN"]),
        ("retr|", "actions", ["Retract()", "RetractByType()"]),
        ("a: St|", "slots", ["Staff"]),
    ],
)
def test_choices_in_inference_mode(marked, kind, first):
    assert offered(marked, kind, LOANS)[: len(first)] == first


@pytest.mark.parametrize("marked", ['Region == "To|', "Total > 1 # To|", "Total > 1|", "Nonsense.|"])
def test_nothing_is_offered_in_text_comments_and_numbers(marked):
    assert offered(marked) == []


def test_a_signature_says_what_the_argument_at_the_cursor_may_be():
    found = signature_at(*at_bar("Math.Round(Math.Abs(Total), |"))
    assert (found.argument, found.needs) == (1, "int or MidpointRounding")
    assert "Round(decimal, int) → decimal" in found.forms
    assert signature_at(*at_bar("[it goes to {|")).needs == 'zone: "EU", "US"'
    assert signature_at(*at_bar("Math.Abs(Total) > |")) is None


@pytest.mark.parametrize(
    ("marked", "symbol"),
    [
        ("To|tal > Best.Total", Symbol("member", "Total", "Order")),
        ("Total > Best.Total|", Symbol("member", "Total", "Line")),
        ("Level == Ti|er.Gold", Symbol("type", "Tier")),
        ("Level == Tier.G|old +", Symbol("value", "Gold", "Tier")),
        ('[it go|es to {"EU"}]', Symbol("term", "it goes to {zone}")),
    ],
)
def test_what_a_word_means(marked, symbol):
    assert meaning_at(*at_bar(marked)).symbol == symbol


@pytest.mark.parametrize(
    ("marked", "kind", "result"),
    [
        ("true|", "condition", "X"),
        ("Total > |", "condition", "Total > X"),
        ("Rev|iew or Review", "condition", "Review and X or Review"),
        ("Total = 1|", "actions", "Total = 1\nX"),
        ("Math.Abs(|)", "condition", "Math.Abs(X)"),
    ],
)
def test_a_dropped_piece_is_joined_to_its_neighbours(marked, kind, result):
    snippet, position = at_bar(marked, kind)
    (start, end), text = insertion(snippet, position, "X")
    assert snippet.text[:start] + text + snippet.text[end:] == result


def mended(text, kind, source=SHOP):
    snippet, _ = at_bar(text, kind, source)
    return [fix.text for fix in quick_fixes(snippet, check_snippet(snippet)[0])]


@pytest.mark.parametrize(
    ("text", "kind", "fixes"),
    [
        ("Totl > 5 and Levl == Tier.Gold", "condition", ["Total > 5 and Levl == Tier.Gold"]),
        ("Total > 7.5 % and Review", "condition", ["Total > 0.075 and Review"]),
        ("Total = 10 %", "actions", ["Total = 0.10"]),
        ("Best.Totl > 5", "condition", ["Best.Total > 5"]),
        ("Level == Gold", "condition", ["Level == Tier.Gold"]),
        ('Level == "Gold"', "condition", ["Level == Tier.Gold"]),
        ("Level == Tier.Gould", "condition", ["Level == Tier.Gold"]),
        ("[the ordr is large]", "condition", ["[the order is large]"]),
        ("(Total > 5 or Review", "condition", ["(Total > 5 or Review)"]),
        ("Math.Round(Total, 2 > 5", "condition", ["Math.Round(Total, 2) > 5"]),
        ("Total > 5)", "condition", ["Total > 5"]),
        ('Region == "EU', "condition", ['Region == "EU"']),
        ("Region == “EU”", "condition", ['Region == "EU"']),
        ("[the order is large", "condition", ["[the order is large]"]),
        ("not Total == 1 and Review", "condition", ["not (Total == 1) and Review"]),
        ("Total = Math.Abs(Total\nReview = true", "actions", ["Total = Math.Abs(Total)\nReview = true"]),
        ("Total == 5", "actions", ["Total = 5"]),
        ("Total += 5", "actions", ["Total = Total + 5"]),
        ("Total = Math.Rond(Total, 2)", "actions", ["Total = Math.Round(Total, 2)"]),
        ("Items / Boxes < 0.2", "condition", ["(decimal)Items / Boxes < 0.2", "(long)(Items / Boxes) < 0.2"]),
        ("Zzzzzz > 1", "condition", []),
    ],
)
def test_quick_fixes(text, kind, fixes):
    assert mended(text, kind) == fixes


def test_both_fixes_of_a_whole_quotient_leave_no_fault():
    for text in mended("Total = (Items + 1) / Boxes * 1.5", "actions"):
        assert check_snippet(at_bar(text, "actions")[0]) == []
    assert mended("Grade > 1", "condition", LOANS) == ["s.Grade > 1"]


@pytest.mark.slow
@pytest.mark.parametrize("source", [SHOP, LOANS], ids=["root", "inference"])
def test_any_text_at_any_place_gets_an_answer(source):
    assert not checked(source).diagnostics
    words = [*"()[]{}.,:\"`'#\n =<", "any(", " in ", " for ", " where ", "new ", "not ", "1", "..", "😀", "\\"]
    words += ["Lines", "Line", "Tier", "Letter", "s", "x", "Math", "Update(", "[it goes to {", "this", "List<"]
    chance = random.Random(1)
    for _ in range(1500):
        text = "".join(chance.choices(words, k=chance.randint(1, 9)))
        snippet, _ = at_bar(text, chance.choice(["condition", "actions", "cell", "slots"]), source)
        position = chance.randint(0, len(text))
        start, end = completions(snippet, position).span
        assert 0 <= start <= position <= end <= len(text), text
        signature_at(snippet, position)
        meaning_at(snippet, position)
        insertion(snippet, position, "X")
        for fault in check_snippet(snippet):
            assert all(fix.text != text for fix in quick_fixes(snippet, fault))
