"""Decision tables when they run, and against their cells written out as a rule a row."""

import random
from copy import deepcopy
from datetime import datetime
from decimal import Decimal
from math import nan

import pytest

import engine
from engine.language.desugaring import cell_actions, cell_condition
from engine.language.syntax.printer import Printer
from tests.support import checked, fired, infer, load, rule

ORDER = """
enum Tier: Basic, Silver, Gold
fact Customer
    Age: int
fact Order
    Level: Tier = Basic
    Region: string? = null
    Qty: int = 0
    Score: int? = null
    Price: decimal = 0
    Weight: double = 0
    Placed: datetime = "2024-01-31"
    Rush: bool = false
    Limit: int = 10
    Buyer: Customer?
    Pick: int = 0
    Fee: decimal = 0
    Seen: int = 0
    Tags: list of string = []
term [the usual limit] = 10
"""


def table(*lines, hit="first", name="T", settings=""):
    return f'table "{name}"\n    hit {hit}\n    {settings}\n' + "".join(f"    | {each} |\n" for each in lines)


def run(text, facts, header=""):
    return load(ORDER + text, f"this Order\n    {header}").run(facts).facts


@pytest.mark.parametrize(
    ("heading", "cell", "passing", "failing"),
    [
        ("Qty", "5", [5], [4, 6]),
        ("Qty", "-5", [-5], [5]),
        ("Qty", "1, 3,5", [1, 3, 5], [2, 4]),
        ("Qty", "<5, <3, >= 9", [2, 4, 9], [5, 8]),
        ("Qty", "!= 5", [4, 6], [5]),
        ("Qty", "<> 5, != 6", [4, 5, 6], []),
        ("Qty", "= 5", [5], [6]),
        ("Qty", "[1..5]", [1, 5], [0, 6]),
        ("Qty", "(1..5)", [2, 4], [1, 5]),
        ("Qty", "]1..5[, 7", [2, 4, 7], [1, 5]),
        ("Qty", "[-5..-1)", [-5, -2], [-1]),
        ("Qty", "[5..1]", [], [1, 3, 5]),
        ("Qty", "not([1..5], 7)", [0, 6, 8], [1, 5, 7]),
        ("Qty", "< 2.5", [2], [3]),
        ("Qty", "> Limit", [11], [10]),
        ("Qty", "[Limit / 2..[the usual limit]]", [5, 10], [4, 11]),
        ("Qty", "Math.Max(1, 2), 4", [2, 4], [1]),
        ("Score", "null", [None], [0]),
        ("Score", "not(null)", [0], [None]),
        ("Score", "< 5", [4], [None, 5]),
        ("Score", "not(< 5)", [None, 5], [4]),
        ("Score", "null, > 5", [None, 6], [5]),
        ("Price", "0.1", [Decimal("0.10")], [Decimal("0.1000000000000000055")]),
        ("Price", "(0.1..0.3]", [Decimal("0.3")], [Decimal("0.1")]),
        ("Weight", ">= 1.5", [1.5], [1.25, nan]),
        ("Weight", "not(>= 1.5)", [1.25, nan], [1.5]),
        ("Region", '"EU", "a|b, c"', ["EU", "a|b, c"], ["eu", "", None]),
        ("Region", '""', [""], [None]),
        ("Region", 'not("EU")', ["US", None], ["EU"]),
        ("Region", '["A".."M")', ["B", "L"], ["N"]),
        ("Level", "Gold, Tier.Silver", ["Gold", "Silver"], ["Basic"]),
        ("Level", '"Gold"', ["Gold"], ["Basic"]),
        ("Level", ">= Silver", ["Gold", "Silver"], ["Basic"]),
        ("Placed", "2024-01-31", [datetime(2024, 1, 31)], [datetime(2024, 1, 31, 9)]),
        ("Placed", '[date("2024-01-01").."2024-02-01")', [datetime(2024, 1, 31, 9)], [datetime(2024, 2, 1)]),
        ("Placed", "< new DateTime(2024, 1, 1), > 2024-06-01T12:00", ["2023-12-31", "2024-06-02"], ["2024-06-01"]),
        ("Rush", "true", [True], [False]),
        ("Rush", "-", [True, False], []),
        ("Rush", "", [True, False], []),
    ],
)
def test_cell(heading, cell, passing, failing):
    text = ORDER + table(f"if {heading} | then Pick", f"{cell} | 1")
    root = load(text, "this Order")
    memory = infer(
        ORDER + table(f"if Order.{heading} | then Order.Pick", f"{cell.replace('Limit', 'Order.Limit')} | 1")
    )
    for value in (*passing, *failing):
        assert root.run({heading: value}).facts["Pick"] == (value in passing), value
        assert memory.run({"Order": {heading: value}}).facts["Order"][0].get("Pick", 0) == (value in passing), value


ROWS = ("if Qty | then Pick | then Fee", "> 1 | 1 | 1.50", "> 2 | Pick + 10 | -", "> 5 | | Price * 1.1")


def test_first_takes_the_top_row_and_all_takes_each_in_order():
    assert [run(table(*ROWS), {"Qty": 9})[each] for each in ("Pick", "Fee")] == [1, Decimal("1.50")]
    facts = run(table(*ROWS, hit="all"), {"Qty": 9, "Price": 10})
    assert (facts["Pick"], str(facts["Fee"])) == (11, "11.0")


def test_no_hit_is_a_false_condition():
    rules = load(ORDER + table(*ROWS), "this Order")
    assert rules.run({"Qty": 0}, trace=True).evaluations == [("T", False)]


def test_unique_names_both_rows_and_writes_nothing():
    assert run(table(*ROWS, hit="unique"), {"Qty": 2})["Pick"] == 1
    with pytest.raises(engine.RuleError, match="Rows 1 and 2 both fit, and so does 1 other") as caught:
        run(table(*ROWS, hit="unique"), facts := {"Qty": 9})
    assert (caught.value.kind, caught.value.rule, facts.get("Pick", 0)) == ("MultipleHits", "T", 0)


def test_a_list_column_appends_and_wakes_the_lists_readers():
    tags = table("if Qty | then Tags", '> 1 | "some"', '> 9 | "lots"', '> 2 | "several"', hit="all")
    facts = run(rule("Tags.Count > 1", "Pick = 1", name="A") + tags, {"Qty": 3, "Tags": ["given"]})
    assert (facts["Tags"], facts["Pick"]) == (["given", "some", "several"], 1)


@pytest.mark.parametrize(("qty", "seen"), [(1, 2), (2, 1)])
@pytest.mark.parametrize("trace", [False, True])
def test_a_blank_cell_wakes_nothing(qty, seen, trace):
    text = rule("Fee >= 0", "Seen = Seen + 1", name="A") + table(
        "if Qty | then Fee | then Pick", "1 | 5 | 1", "2 | | 1"
    )
    assert load(ORDER + text, "this Order").run({"Qty": qty}, trace=trace).facts["Seen"] == seen


@pytest.mark.parametrize(("mode", "out"), [("chaining", 2), ("explicit", 1), ("sequential", 1)])
def test_a_write_to_a_column_wakes_the_table_only_when_chaining(mode, out):
    text = table("if Qty | then Pick", "0 | 1", "7 | 2") + rule("true", "Qty = 7", name="Z")
    assert run(text, {}, f"mode {mode}")["Pick"] == out


def test_an_earlier_row_or_column_guards_a_later_one():
    rows = ("if Buyer | if Buyer.Age | then Pick", "null | - | 1", "- | >= 18 | 2")
    assert [run(table(*rows), facts)["Pick"] for facts in ({}, {"Buyer": {"Age": 20}})] == [1, 2]
    assert run(table(rows[0], "not(null) | >= 18 | 2", hit="all"), {})["Pick"] == 0
    with pytest.raises(engine.RuleError, match="Age"):
        run(table(*rows, hit="all"), {})


@pytest.mark.parametrize("row", ["{} | > 1 / Qty | 1", "{} | - | 1 / Qty"])
def test_a_failure_names_the_row_that_was_reached(row):
    with pytest.raises(engine.RuleError, match=r'rule "T", row 2, (if|then), at `1 / Qty`') as caught:
        run(table("if Rush | if Limit | then Pick", row.format("true"), row.format("false")), {})
    assert caught.value.kind == "DivideByZero"


def test_objects_and_host_code():
    class Parcel:
        Zone: str
        Cost: int

        def Size(self) -> int:
            self.Zone = "far"
            return 3

    parcel = Parcel()
    parcel.Zone = "near"
    load(table("if Size() | if Zone | then Cost", '3 | "near" | 1', '3 | "far" | 2'), schema=Parcel).run(parcel)
    assert parcel.Cost == 2


def test_types_are_worked_out_from_the_cells():
    text = "enum Tier: Basic, Gold\n" + table("if Zone | if Total | if Level | then Fee", '"EU" | [1..5) | Gold | 2.50')
    members = checked(text).root.members
    assert {name: str(each.type) for name, each in members.items()} == {
        "Zone": "string",
        "Total": "decimal",
        "Level": "Tier",
        "Fee": "decimal",
    }
    facts = infer(table("if Order.Zone | then Order.Fee", '"EU" | 2.50')).run({"Order": [{"Zone": "EU"}]}).facts
    assert facts["Order"][0]["Fee"] == Decimal("2.50")


@pytest.mark.parametrize("heading", ["Order.Qty", "Order.Qty + Customer.Age"])
def test_inference_picks_the_row_when_it_matches(heading):
    text = ORDER + rule("Order.Limit > 0", "Order.Qty = 2") + table(f"if {heading} | then Order.Pick", "1 | 1", "2 | 2")
    assert infer(text).run({"Order": {"Qty": 1}, "Customer": {"Age": 0}}).facts["Order"][0]["Pick"] == 1
    updating = infer(text.replace("Order.Qty = 2", "Order.Qty = 2; Update(Order.Qty)"))
    assert updating.run({"Order": {"Qty": 1}, "Customer": {"Age": 0}}).facts["Order"][0]["Pick"] == 2


def test_inference_with_slots_an_aggregate_and_a_session():
    rows = ("if o.Qty | if count(c: Customer) | then o.Pick", "1 | 0 | 1", "1 | > 0 | 2")
    rules = infer(ORDER + table(*rows, settings="for o: Order"))
    assert fired(rules, {"Order": [{"Qty": 1}, {"Qty": 2}]}) == ["T"]
    session, order = rules.session(), {"Qty": 0}
    session.add("Order", order)
    session.add("Customer", {"Age": 1})
    assert session.fire() == 0
    order["Qty"] = 1
    session.update(order, "Qty")
    assert (session.fire(), order["Pick"]) == (1, 2)


@pytest.mark.parametrize(
    ("lines", "cell", "marked", "advice"),
    [
        (["if Qtty | then Pick", "1 | 1"], (-1, 0), "Qtty", "Did you mean Qty"),
        (["if | then Pick", "1 | 1"], (-1, 0), "", "no heading"),
        (["if Qty | then Pick + 1", "1 | 1"], (-1, 1), "Pick + 1", "can be set"),
        (["if Qty | then Pick", "1 | 1", '2, "x" | 1'], (1, 0), '"x"', "cannot be compared"),
        (["if Qty | then Pick", "1..5 | 1"], (0, 0), "1..5", "[1..10]"),
        (["if Qty | then Pick", ">= 1,500 | 1"], (0, 0), ">= 1,500", "one number or two"),
        (["if Qty | then Pick", "1, | 1"], (0, 0), ",", "missing"),
        (["if Qty | then Pick", "1 | 1.5"], (0, 1), "1.5", "an int is needed"),
        (["if Qty | then Fee", "1 | 4,90"], (0, 1), ",", "comma"),
        (["if Region | then Pick", "EU | 1"], (0, 0), "EU", '"EU"'),
        (["if Level | then Pick", "Glod | 1"], (0, 0), "Glod", "Basic, Silver, Gold"),
        (["if Placed | then Pick", "31/01/2024 | 1"], (0, 0), "31/01/2024", "2024-01-31"),
        (["if Placed | then Pick", "> 2024-02-30 | 1"], (0, 0), "2024-02-30", "not a date"),
        (["if Qty | then Pick", "< [the limit] | 1"], (0, 0), "[the limit]", "[the usual limit]"),
        (["if Qty | then Tags", '1 | "x"'], (0, 1), '"x"', "hit all"),
    ],
)
def test_a_fault_names_its_cell(lines, cell, marked, advice):
    result = checked(ORDER + table(*lines), "this Order")
    (fault,) = result.diagnostics
    written = result.ruleset.rules[0].table
    text = written.columns[cell[1]].text if cell[0] < 0 else written.rows[cell[0]][cell[1]]
    assert (fault.item, fault.cell, text[slice(*fault.span)]) == (("rule", 0), cell, marked)
    assert fault.place.line == written.lines[cell[0] + 1] and advice in fault.message


def test_equal_faulty_cells_are_each_marked():
    faults = checked(ORDER + table("if Qty", "x", "1", "x"), "this Order").diagnostics
    assert [each.cell for each in faults] == [(0, 0), (2, 0)]


VALUES = {
    "Qty": ["0", "1", "2", "3", "-1", "2.5", "@Limit"],
    "Score": ["0", "1", "2", "null"],
    "Price": ["0", "1.5", "2", "2.50"],
    "Weight": ["0", "1.5", "2"],
    "Region": ['"A"', '"B"', '""', "null"],
    "Level": ["Tier.Basic", "Tier.Silver", "Tier.Gold"],
}
RESULTS = {"Pick": ["1", "2", "@Pick + 3", "-"], "Fee": ["1.50", "@Fee + @Price", ""], "Tags": ['"x"', '"y"', "-"]}


def random_cell(pick, name):
    """A cell, and the condition that it means."""
    if pick.random() < 0.3:
        return "-", "true"
    alternatives = []
    for _ in range(pick.choice([1, 1, 2, 3])):
        low, high = pick.choices(VALUES[name], k=2)
        symbol = pick.choice(["==", "==", "!=", "<", "<=", ">", ">=", "range"])
        if symbol == "range":
            (opening, above), (closing, below) = pick.choice(["[≥", "(>", "]>"]), pick.choice(["]≤", ")<", "[<"])
            alternatives.append(
                (f"{opening}{low}..{high}{closing}", f"@{name} {above} {low} and @{name} {below} {high}")
            )
        else:
            alternatives.append((f"{symbol} {low}".removeprefix("== "), f"@{name} {symbol} {low}"))
    cell, condition = ", ".join(each for each, _ in alternatives), " or ".join(each for _, each in alternatives)
    condition = condition.replace("≥", ">=").replace("≤", "<=")
    return (f"not({cell})", f"not ({condition})") if pick.random() < 0.2 else (cell, f"({condition})")


def random_facts(pick):
    choices = {
        "Qty": range(-1, 5),
        "Limit": range(3),
        "Score": [None, 0, 1, 2, 3],
        "Price": [Decimal(each) for each in ("0", "1.5", "1.7", "2.00", "3")],
        "Weight": [0.0, 1.5, 1.7, nan],
        "Region": ["A", "B", "C", "", None],
        "Level": ["Basic", "Silver", "Gold"],
    }
    return {name: pick.choice(each) for name, each in choices.items()} | {"Pick": 0, "Fee": 0, "Tags": []}


def outcome(rules, facts, **options):
    facts = deepcopy(facts)
    try:
        rules.run({"Order": facts} if rules.checked.scope.has_working_memory else facts, **options)
    except engine.RuleError as error:
        return error.kind
    return [facts[each] for each in RESULTS]


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["chaining", "explicit", "sequential", "inference"])
def test_a_table_agrees_with_its_rows_read_one_by_one(mode):
    pick, prefix = random.Random(mode), "Order." * (mode == "inference")
    header = f"mode {mode}" + "\n    this Order" * (not prefix)
    for _ in range(40):
        hit = pick.choice(["first", "unique", "all"])
        names, outputs = pick.sample(list(VALUES), pick.randint(1, 3)), [*RESULTS][: 2 + (hit == "all")]
        tests = [[random_cell(pick, name) for name in names] for _ in range(pick.choice([1, 4, 12, 40]))]
        results = [[pick.choice(RESULTS[name]) for name in outputs] for _ in tests]
        lines = [" | ".join([*(f"if @{each}" for each in names), *(f"then @{each}" for each in outputs)])]
        lines += [" | ".join([*(cell for cell, _ in row), *cells]) for row, cells in zip(tests, results, strict=True)]
        rules = load(ORDER + table(*lines, hit=hit).replace("@", prefix), header)
        printer, spelled = Printer(rules.checked.ruleset), []
        for row, cells in enumerate(tests):
            conditions = filter(None, (cell_condition(rules.checked, 0, row, at) for at in range(len(names))))
            spelled.append(" and ".join(f"({printer.node(each)})" for each in conditions) or "true")
            spelled.append(" and ".join(condition for _, condition in cells).replace("@", ""))
        each_row = "".join(rule(each.replace("Order.", ""), name=f"{at:03}") for at, each in enumerate(spelled))
        testing = load(ORDER + each_row, "this Order")
        for _ in range(12):
            facts = random_facts(pick)
            answers = [answer for _, answer in testing.run(deepcopy(facts), trace=True).evaluations]
            assert answers[::2] == answers[1::2]
            hits = [row for row, answer in enumerate(answers[1::2]) if answer]
            expected = by_hand(facts, outputs, [results[row] for row in (hits if hit == "all" else hits[:1])])
            expected = "MultipleHits" if hit == "unique" and len(hits) > 1 else expected
            assert outcome(rules, facts) == outcome(rules, facts, tracking=lambda *_: None) == expected, lines


@pytest.mark.parametrize("hit", ["first", "all"])
def test_a_table_cut_into_blocks_agrees_with_the_whole(hit, monkeypatch):
    pick = random.Random(hit)
    for _ in range(25):
        names = pick.sample(list(VALUES), pick.randint(1, 4))
        rows = [[random_cell(pick, name)[0] for name in names] for _ in range(40)]
        rows = [["-" if "@" in cell else cell for cell in row] for row in rows]  # computed cells go row by row
        for row in pick.sample(rows, pick.choice([0, 30, 38])):  # a column that can be the pivot
            row[0] = pick.choice([each for each in VALUES[names[0]] if "@" not in each])
        heading = " | ".join([*(f"if {each}" for each in names), "then Pick" if hit == "first" else "then Tags"])
        lines = [" | ".join([*row, f"{at}" if hit == "first" else f'"{at}"']) for at, row in enumerate(rows, 1)]
        whole = load(text := ORDER + table(heading, *lines, hit=hit), "this Order")
        with monkeypatch.context() as patch:
            for name in ("_MOST_ROWS", "_FEWEST_ROWS"):
                patch.setattr(f"engine.compiler.tables.{name}", 12)
            in_blocks = load(text, "this Order")
        for facts in (random_facts(pick) for _ in range(30)):
            assert outcome(in_blocks, facts) == outcome(whole, facts), text


def by_hand(facts, outputs, rows):
    out, fee, tags = 0, 0, []
    for row in rows:
        cells = dict(zip(outputs, row, strict=True))
        out = {"1": 1, "2": 2, "-": out}.get(cells["Pick"], out + 3)
        fee = {"1.50": Decimal("1.5"), "": fee}.get(cells["Fee"], fee + facts["Price"])
        tags += {'"x"': ["x"], '"y"': ["y"]}.get(cells.get("Tags"), [])
    return [out, fee, tags]


def test_a_long_table_finds_every_row():
    rows = [f'"P{number % 70}" | [{number}..{number + 99}] | {number}' for number in range(3000)]
    rules = load(ORDER + table("if Region | if Qty | then Pick", *rows), "this Order")
    for number in range(70, 3000, 7):
        first = number - 70
        assert rules.run({"Region": f"P{number % 70}", "Qty": number}).facts["Pick"] == first


def test_the_first_hit_of_a_long_table_may_be_in_a_block_that_starts_later():
    """The rows for any region start at row 0 and hit late. Those of P1 start later and hit sooner."""
    regions = ["-" if number % 10 == 0 else f'"P{number % 7}"' for number in range(6000)]
    rows = [f"{region} | {1 if number in (652, 2000) else 0} | {number}" for number, region in enumerate(regions)]
    rules = load(ORDER + table("if Region | if Qty | then Pick", *rows), "this Order")
    assert [rules.run({"Region": each, "Qty": 1}).facts["Pick"] for each in ("P1", "P2")] == [652, 2000]


@pytest.mark.parametrize(("mode", "waking"), [("chaining", ["Update(Tags)"]), ("explicit", [])])
def test_cells_are_written_out_as_ordinary_actions(mode, waking):
    rows = ("then Level | then Pick | then Fee | then Tags", 'Gold | [the usual limit] | - | "x"')
    result = checked(ORDER + table(*rows, hit="all"), f"this Order\n    mode {mode}")
    actions = [Printer(result.ruleset).node(each) for at in range(4) for each in cell_actions(result, 0, 0, at)]
    assert actions == ["Level = Tier.Gold", "Pick = 10", 'Tags.Add("x")', *waking]


def test_a_join_acts_on_each_pair_with_its_own_row():
    rows = ("if Order.Qty | if Customer.Age | then Order.Tags", '1 | < 18 | "minor"', '- | > Order.Qty | "older"')
    orders = [{"Qty": 1, "Tags": []}, {"Qty": 20, "Tags": []}]
    infer(ORDER + table(*rows, hit="all")).run({"Order": orders, "Customer": [{"Age": 10}, {"Age": 30}]})
    assert [each["Tags"] for each in orders] == [["minor", "older", "older"], ["older"]]


def test_a_fact_that_only_the_actions_use():
    rules = infer(ORDER + table("if Customer.Age | then Order.Seen", "1 | Order.Seen + 1", "2 | Order.Seen + 10"))
    facts = rules.run({"Order": [{}, {}], "Customer": [{"Age": 1}, {"Age": 2}, {"Age": 3}]}).facts
    assert [each["Seen"] for each in facts["Order"]] == [11, 11]


@pytest.mark.parametrize(("qty", "seen"), [(1, 2), (2, 1)])
def test_a_blank_cell_wakes_nothing_when_the_table_is_evaluated_again(qty, seen):
    text = rule("Fee >= 0", "Seen = Seen + 1", name="A") + table("if Qty | then Fee", "1 | 5", "2 | -")
    assert run(text + rule("true", f"Qty = {qty}", name="Z"), {})["Seen"] == seen


@pytest.mark.parametrize(
    ("cell", "severity", "words"),
    [
        (">= 20, < 30", "warning", "a comma means or. For between, write [20..30]"),
        ("[5..1]", "warning", "No value lies in this range"),
        ("> 5 and < 10", "error", "Write a range like"),
        ("2024-01-31T10:00:00Z", "error", "Leave the time zone out"),
        ("< 20, > 30, [1..1]", "", ""),
    ],
)
def test_a_slip_in_a_cell_is_named(cell, severity, words):
    found = checked(ORDER + table("if Qty | then Pick", f"{cell} | 1"), "this Order").diagnostics
    assert [(each.severity, each.cell, words in each.message) for each in found] == [(severity, (0, 0), True)] * bool(
        words
    )


def test_dmn_spells_a_moment_as_date_and_time():
    assert run(table("if Placed | then Pick", '< date and time("2024-01-31T00:00:01") | 1'), {})["Pick"] == 1
