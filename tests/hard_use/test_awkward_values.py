"""Nulls and missing values that other rule engines have been reported to get wrong."""

from itertools import product

import pytest

from engine.debugging.recording.recorders import record
from engine.model.errors import RunError
from tests.support import checked, infer, load, rule

XSI = "http://www.w3.org/2001/XMLSchema-instance"
NUMBERS = "fact this\n    A: decimal?\n    B: decimal?\n    Hit: bool = false\n"


@pytest.mark.parametrize(("sign", "test"), [*product("+-*/%", ("< 0.2", ">= 0.2"))])
def test_a_result_of_null_is_neither_below_nor_above_in_a_plain_or_a_recorded_run(sign, test):
    body = NUMBERS + rule(f"A {sign} B {test}", "Hit = true")
    for a, b in ((None, None), (None, 1), (1, None)):
        assert load(body).run({"A": a, "B": b}).facts["Hit"] is False
        assert [each.result for each in record(checked(body), {"A": a, "B": b}).steps] == [False]


@pytest.mark.parametrize("facts", [{}, {"Buyer": None}, {"Buyer": {}}, {"Buyer": {"Score": None}}])
def test_a_guard_holds_on_a_fact_that_is_null_or_absent(facts):
    types = "fact Person\n    Score: int?\nfact this\n    Buyer: Person?\n"
    rules = load(types + rule("Buyer != null and Buyer.Score > 5", "Halt"))
    assert not rules.run(facts).halted
    assert rules.run({"Buyer": {"Score": 6}}).halted


@pytest.mark.parametrize(
    ("content", "outcome"),
    [
        ("", "fine"),  # a selector that finds nothing is harmless
        ("<Buyer/>", "MissingValue"),
        ("<Buyer><Score/></Buyer>", "Format"),
        (f'<Buyer xmlns:xsi="{XSI}"><Score xsi:nil="true"/></Buyer>', "MissingValue"),
        ("<Buyer>\n\t<Note></Note> <Score> 6 </Score>\r\n</Buyer>", "fired"),
    ],
)
def test_absent_empty_and_nil_never_pass_for_a_number(content, outcome):
    types = 'fact Buyer\n    document "Order"\n    selector "/Order/Buyer"\n    Score: int\n'
    rules, document = infer(types + rule("Buyer.Score < 7", "Halt")), f"<Order>{content}</Order>"
    try:
        result = rules.run(rules.conformed({"Order": document}))
    except RunError as error:
        assert (error.kind, "Score" in str(error)) == (outcome, True)
    else:
        assert ("fired" if result.halted else "fine") == outcome
        assert rules.plain(result.facts)["Order"] == [document]
