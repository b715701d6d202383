import json
import random
from decimal import ROUND_DOWN, Decimal, Inexact, localcontext
from importlib.resources import files
from pathlib import Path

import pytest

import engine
from engine.analysis.impact import field_words
from engine.batch.workers import CHUNK
from tests.composer.cli.conftest import ORDERS
from tests.engine.batch.samples import POLICY, documents

PRICING = (files("resources") / "samples/order-pricing.ruleset").read_text("utf-8")
CHEAPER = PRICING.replace("Subtotal > 10000", "Subtotal > 8000").replace("| 7.50 ", "| 6.90 ")
LETTERS = """\
ruleset "Letters"
    mode inference

fact Claim
    Amount: decimal

fact Letter
    Amount: decimal

rule "Drop"
    priority 1
    if Claim.Amount < 10
    then Retract(Claim)

rule "Write"
    if Claim.Amount > 100
    then Assert(new Letter(Amount: Claim.Amount))
"""


def impact_of(old, new, *rows, workers=None):
    for name, text in (("old.ruleset", old), ("new.ruleset", new), ("rows.jsonl", "\n".join(map(json.dumps, rows)))):
        Path(name).write_text(text, encoding="utf-8")
    replay = engine.Replay(engine.Recipe("old.ruleset"), engine.Recipe("new.ruleset"), ["rows.jsonl"])
    return replay.measure(workers or engine.Workers())


def orders(count):
    pick = random.Random(1)
    return [
        {"Level": pick.choice(["Basic", "Gold"]), "Region": pick.choice(["EU", "US", "AU"])}
        | {"Quantity": pick.randint(0, 60), "Price": pick.randint(1, 300)}
        for _ in range(count)
    ]


def test_the_figures_are_those_of_running_each_row_twice_with_any_number_of_jobs():
    rows = orders(CHUNK * 3)
    impact = impact_of(PRICING, CHEAPER, *rows)
    versions = map(engine.load, ("old.ruleset", "new.ruleset"))
    before, after = ([rules.run(rules.conformed({**each})).facts for each in rows] for rules in versions)
    pairs = [*zip(before, after, strict=True)]
    assert 0 < impact.affected == sum(old != new for old, new in pairs) < len(rows)
    assert {name for name, _ in impact.changed_fields()} == {"Total", "Shipping", "Discount"}
    for name, found in impact.changed_fields():
        assert found.totals == tuple(sum(each[name] for each in side) for side in (before, after))
        assert (found.rose, found.fell) == (
            sum(o[name] < n[name] for o, n in pairs),
            sum(o[name] > n[name] for o, n in pairs),
        )
    assert impact.rules == {
        "Volume discount": {"starts": sum(8000 < each["Subtotal"] <= 10000 for each in before)},
        "Shipping": {"differs": impact.fields["Shipping"].changed},
    }
    assert impact_of(PRICING, CHEAPER, *rows, workers=engine.Workers(2)).as_json() == impact.as_json()


def test_the_sample_is_bounded_and_has_the_rare_change():
    new = (
        ORDERS.replace("Price / Quantity", "Price / Quantity + 1")
        + 'rule "Rare"\n    if Price == 7\n    then Price = 8\n'
    )
    impact = impact_of(ORDERS, new, *[{"Quantity": 1, "Price": 1}] * 1200, {"Quantity": 1, "Price": 7})
    assert (impact.affected, len(impact.sample), impact.sample[-1].place) == (1201, 1001, "rows.jsonl:1201")


def test_a_new_name_or_another_scale_changes_nothing():
    new = ORDERS.replace('rule "Total"', 'rule "Each"').replace("Total: decimal = 0", "Total: decimal = 0.00")
    assert impact_of(ORDERS, new, {"Quantity": 2, "Price": 1}, {"Quantity": -1, "Price": 1}).affected == 0


def test_a_retracted_fact_does_not_shift_the_others():
    new = LETTERS.replace("< 10", "< 20").replace("> 100", "> 50")
    impact = impact_of(LETTERS, new, {"Claim": [{"Amount": 15}, {"Amount": 30}, {"Amount": 60}]})
    assert sorted(map(str, impact.sample[0].differences)) == [
        "Claim[0].Amount: 15 → not set",
        "Letter[0].Amount: not set → 60",
    ]
    assert (impact.fields["Letter.Amount"].totals, impact.sample[0].rules) == (
        (0, 60),
        {"Drop": "starts", "Write": "starts"},
    )


def test_an_error_on_one_side_is_a_change_and_on_both_is_a_bad_row(command):
    Path("new.ruleset").write_text(ORDERS.replace(">= 0", "> 0"))
    Path("rows.csv").write_text("Quantity,Price\n2,1\nmany,1\n0,1.50\n")
    ending = command("compare", "orders.ruleset", "new.ruleset", "rows.csv", "--json")
    (answer,) = ending.lines
    assert (ending.status, answer["verdict"], answer["affected"], answer["failed"]) == (1, "different", 1, 1)
    assert (answer["example"], answer["fields"][0]["field"]) == ({"Quantity": 0, "Price": "1.50"}, "(error)")
    assert ending.err.startswith("rows.csv:3: ")


def test_the_example_shows_a_changed_default(command):
    Path("new.ruleset").write_text(ORDERS.replace("decimal = 0", "decimal = 1"))
    Path("rows.json").write_text('[{"Quantity": 1, "Price": 1}, {"Quantity": -1, "Price": 1}]')
    (answer,) = command("compare", "orders.ruleset", "new.ruleset", "rows.json", "--json").lines
    assert (answer["affected"], answer["example"]) == (1, {"Quantity": -1, "Price": 1})


def test_a_folder_of_documents_is_compared_node_by_node(command):
    documents(9, 4, 1)
    Path("new.ruleset").write_text(POLICY.replace("> 5", "> 3"))
    said = command("compare", "policy.ruleset", "new.ruleset", "inbox").out
    assert "1 of 3 outcomes changes (33.3%)." in said
    assert 'Orders.Status  1  "" → "Large" (1)' in said
    assert "Large (edited)  1  now fires in 1" in said


def test_rows_that_agree_prove_nothing_and_unchanged_rules_are_the_same(command):
    Path("new.ruleset").write_text(ORDERS.replace(">= 0", ">= -5"))
    assert command("compare", "orders.ruleset", "new.ruleset", "order.json", "--json").lines[0]["verdict"] != "same"
    ending = command("compare", "orders.ruleset", "orders.ruleset", "order.json", "--json")
    assert (ending.status, ending.lines[0]["verdict"], ending.lines[0]["affected"]) == (0, "same", 0)


def test_a_file_that_cannot_be_read_gives_no_figures(command):
    Path("other.csv").write_text("Ann,Bob\n1,2\n")
    ending = command("compare", "orders.ruleset", "orders.ruleset", "order.json", "other.csv")
    assert (ending.status, ending.out, "other.csv" in ending.err) == (2, "", True)


def test_totals_keep_every_digit():
    third = impact_of(ORDERS, ORDERS.replace("Price / Quantity", "1000000"), *[{"Quantity": 3, "Price": 1}] * 30)
    assert third.fields["Total"].totals == (Decimal("9." + "9" * 27 + "0"), 30_000_000)


def test_the_callers_decimal_context_changes_no_figure():
    rules = (
        'ruleset "Shares"\nfact this\n    A: decimal\n    B: decimal = 0\nrule "R"\n    if true\n    then B = A / 3\n'
    )
    with localcontext(prec=2, rounding=ROUND_DOWN, traps=[Inexact]):
        impact = impact_of(rules, rules.replace("/ 3", "/ 4"), {"A": 1000}, {"A": 1000})
        assert field_words(impact.fields["B"]) == "total 666.666667… → 500 (-166.666667…, -25%)"


def test_a_member_that_only_changes_its_type_counts_in_every_row():
    rules = 'ruleset "Rates"\nfact this\n    Rate: float = 0\nrule "R"\n    if true\n    then Rate = 0.1f\n'
    impact = impact_of(rules, rules.replace("float", "double"), *[{}] * 4)
    assert (impact.affected, impact.fields["Rate"].totals) == (4, (Decimal("0.4"), Decimal("0.40000000596046448")))


def test_modes_that_take_other_facts_are_refused():
    with pytest.raises(engine.RuleError, match="inference mode"):
        impact_of(ORDERS, LETTERS, {})
