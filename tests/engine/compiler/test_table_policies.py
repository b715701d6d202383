"""Required tables, tables that ignore case, and DMN's hit policies: against a naive table, and against the export."""

import random
from collections import Counter
from copy import deepcopy
from decimal import Decimal

import pytest

import engine
from engine.analysis.behaviour import compare_behaviour
from engine.analysis.checks.findings import fixed
from engine.analysis.checks.running import find_faults
from engine.assistance.symbols import Symbol
from engine.debugging.explaining.inspection import actions_in
from engine.debugging.explaining.why import table_in
from engine.formats.files import read_bytes
from engine.formats.saving import document_bytes
from engine.language.checking.rulesets import check
from engine.model.errors import CheckError, RunError
from engine.model.tables import HIT_POLICIES, Column
from tests.engine.assistance.one_ruleset import renamed
from tests.engine.debugging.looking import run
from tests.support import checked, document, load

ORDER = """
fact Order
    clr "Shop.Order, Shop"
    A: int
    S: string?
    T: string = "é"
    X: decimal = 0
    N: decimal? = null
    L: list of decimal = []
    Y: decimal = 0
    Boss: Order? = null
"""
ROOT = "this Order"
TEXTS = ("ab", "AB", "É", "é", "ß", "SS", "", "ı", "I", None)
RANKS = (3, 1, 2)
NUMBER_TESTS = {"-": lambda a: True, "1": lambda a: a == 1, "< 3": lambda a: a < 3, "[2..4]": lambda a: 2 <= a <= 4}
NUMBER_TESTS |= {"> 3": lambda a: a > 3, "5, 0": lambda a: a in (5, 0), "A * 2": lambda a: a == 0}
# Each cell's values, and whether it is negated.
TEXT_TESTS = {'"aB"': (["aB"], False), '"É", "ss"': (["É", "ss"], False), 'not("ab", "")': (["ab", ""], True)}
TEXT_TESTS |= {"null": ([None], False), "T": (["é"], False), "-": ([], True), '"i"': (["i"], False)}
CAPITALS = str.maketrans("abésij", "ABÉSIJ")


def table(settings, *lines, name="T"):
    return f'table "{name}"\n' + "".join(f"    {each}\n" for each in (*settings, *(f"| {each} |" for each in lines)))


def random_table(chance):
    hit = chance.choice([*HIT_POLICIES])
    policy = HIT_POLICIES[hit]
    target = "L" if policy.collects else chance.choice("XN")
    results = ["1", "2", "3", "-", *(() if policy.is_ranked else ["A + 10"])]
    cells = [*NUMBER_TESTS], [*TEXT_TESTS], results
    rows = [[*map(chance.choice, cells)] for _ in range(chance.randint(1, 5))]
    flags = [each for each in ("required", "ignore case") if chance.random() < 0.5]
    heading = f"if A | if S | then {target}" + " ranked 3, 1, 2" * policy.is_ranked
    text = ORDER + table([f"hit {hit}", *flags], heading, *map(" | ".join, rows))
    return text, (hit, flags, target, rows)


def naive(hit, flags, target, rows, facts):
    """The target's value after the table, or the kind of error."""

    def key(text):
        return text and text.translate(CAPITALS) if "ignore case" in flags else text

    def fits(number, text):
        values, is_negated = TEXT_TESTS[text]
        return NUMBER_TESTS[number](facts["A"]) and (key(facts["S"]) in map(key, values)) != is_negated

    cells = [cell for number, text, cell in rows if fits(number, text)]
    if not cells and "required" in flags:
        return "NoHit"
    if (hit == "unique" and len(cells) > 1) or (hit == "any" and len({*cells}) > 1):
        return "MultipleHits"
    if hit in ("priority", "output order"):
        cells.sort(key=lambda each: 9 if each == "-" else RANKS.index(int(each)))
    acting = cells[:1] if hit in ("first", "unique", "any", "priority") else cells
    values = [facts["A"] + 10 if each == "A + 10" else int(each) for each in acting if each != "-"]
    if hit == "count":
        return len(cells)
    if target == "L":
        return values
    return {"min": min, "max": max}.get(hit, sum)(values) if values else facts[target]


def outcome(rules, facts, target):
    try:
        return rules.run(deepcopy(facts)).facts[target]
    except RunError as error:
        return "NoHit" if "No row of the table “T” fits" in error.message else error.kind


def random_facts(chance):
    return [{"A": chance.randrange(6), "S": chance.choice(TEXTS), "X": 7, "N": None} for _ in range(15)]


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["chaining", "sequential"])
def test_random_tables_do_what_a_naive_one_does_and_so_do_their_exports(mode):
    chance, exports = random.Random(mode), Counter()
    for _ in range(70):
        text, said = random_table(chance)
        original = document(text, f"mode {mode}\n    {ROOT}")
        forms = [engine.load(original)]
        try:
            forms.append(engine.load(read_bytes(document_bytes(original, ".rules"), "t.rules")))
            exports[said[0]] += 1
        except CheckError as refusal:
            assert "can both match" in str(refusal) or "can fail" in str(refusal), text
        for facts in random_facts(chance):
            assert [outcome(each, facts, said[2]) for each in forms] == [naive(*said, facts)] * len(forms), (
                text,
                facts,
            )
    assert len(exports) >= len(HIT_POLICIES) - 1


def test_random_tables_in_inference_mode():
    chance = random.Random(3)
    for _ in range(40):
        text, said = random_table(chance)
        text = text.replace("if ", "if Order.").replace("then ", "then Order.").replace("| T |", "| Order.T |")
        rules = load(text.replace("| A ", "| Order.A "), "mode inference")
        for facts in random_facts(chance):
            found = outcome(rules, {"Order": [facts]}, "Order")
            assert (found if isinstance(found, str) else found[0][said[2]]) == naive(*said, facts), (text, facts)


def test_a_miss_names_the_table_and_the_values_although_one_cannot_be_read():
    text = ORDER + table(["required"], "if S | if Boss | if Boss.A | then X", '"a" | not(null) | 1 | 1')
    with pytest.raises(RunError) as failure:
        load(text, ROOT).run({"A": 1, "S": "b"})
    assert failure.value.kind == "NoHit"
    assert failure.value.message == 'No row of the table “T” fits where S is "b", Boss is null, Boss.A is not known.'


def test_a_required_table_is_refused_for_biztalk_unless_a_row_takes_all_else():
    text = ORDER.replace("?", "") + table(["required"], "if Order.A | then Order.X", "1 | 1")
    text = text.replace("    Boss: Order = null\n", "").replace("N: decimal = null", "N: decimal")
    with pytest.raises(CheckError, match="no way to fail"):
        document_bytes(document(text, "mode inference"), ".xml")
    assert b"T row 2" in document_bytes(document(f"{text}    | - | 2 |", "mode inference"), ".xml")


def test_a_long_table_ignores_case():
    rules = load(ORDER + table(["ignore case"], "if S | then X", *(f'"kä{n}" | {n}' for n in range(1500))), ROOT)
    assert [rules.run({"A": 0, "S": each}).facts["X"] for each in ("KÄ1499", "Kä7", None)] == [1499, 7, 0]


def test_order_ignores_case_too():
    rules = load(ORDER + table(["ignore case"], "if S | then X", '["a".."b"] | 1'), ROOT)
    assert [rules.run({"A": 0, "S": each}).facts["X"] for each in ("A", "B", "c", None)] == [1, 1, 0, 0]


def test_why_and_the_solver_ignore_case():
    text = ORDER + table(["ignore case"], "if S | if A | then X", '"ab" | 1 | 1')
    assert table_in(run(text, '{"A": 2, "S": "Ab"}', ROOT), 1).row(0).words == "A is 2, but the row asks for 1"
    same, strict = text.replace('"ab"', '"AB"'), text.replace("    ignore case\n", "")
    verdicts = [compare_behaviour([checked(text, ROOT)], [checked(each, ROOT)]).verdict for each in (same, strict)]
    assert verdicts == ["same", "different"]


def test_rows_that_differ_only_in_case_hide_each_other():
    text = ORDER + table(["ignore case"], "if S | then X", '"ab" | 1', '"AB" | 2')
    assert [(each.code, each.row) for each in find_faults(checked(text, ROOT)).findings] == [("hidden", 1)]


def test_the_debugger_shows_how_a_total_grows_and_where_a_miss_fails():
    timeline = run(ORDER + table(["hit sum"], "if A | then X", "> 1 | 5", "> 2 | A"), '{"A": 3, "S": "", "X": 9}', ROOT)
    assert [(e.text, e.words) for e in actions_in(timeline, 1)] == [("X = 5", "9 → 5"), ("X = X + A", "5 → 8")]
    timeline = run(ORDER + table(["required"], "if A | then X", "1 | 5"), '{"A": 3, "S": ""}', ROOT)
    assert (timeline.error.kind, [each.state for each in actions_in(timeline, 1)]) == ("NoHit", ["error"])


def test_check_tells_what_a_required_table_refuses_and_finds_its_holes():
    bands = ORDER + table(["required"], "if A | then X", "[17..20] | 1", "[21..30] | 2")
    report = find_faults(checked(bands, ROOT))
    assert not report.findings
    assert [each.words for each in report.assumed] == ["the run is meant to fail where A is below 17, or A is above 30"]
    (gap,) = find_faults(checked(bands.replace("21..", "22.."), ROOT)).findings
    assert (gap.example["A"], gap.message) == (
        21,
        "No row fits where A is between 20 and 22, so the run fails. Add a row, or widen one.",
    )


@pytest.mark.parametrize(
    ("lines", "is_found"),
    [
        (["if S | then X", '"a" | 1', '"b" | 2'], True),
        (["if S | then X", '"a" | 1', "- | 2"], False),
        (["if A | then X", ">= 100 | 1", ">= 50 | 2"], False),
        (["if S | then N", '"a" | 1'], False),
    ],
)
def test_a_miss_that_leaves_a_zero_for_a_later_rule_is_found_and_fixed(lines, is_found):
    given = checked(ORDER + table(["priority 1"], *lines) + 'rule "Use"\n    if true\n    then Y = X * 2', ROOT)
    findings = find_faults(given).findings
    assert [each.code for each in findings] == ["silent-miss"] * is_found
    for each in findings:
        assert not find_faults(check(fixed(given.ruleset, each))).findings


def test_several_outputs_make_a_list_of_facts_in_output_order():
    facts = "fact Offer\n    Status: string\n    Rate: int\n\nfact Order\n    A: int\n    Offers: list of Offer = []\n"
    rows = '> 0 | new Offer(Status: "No", Rate: 1)', '> 1 | new Offer(Status: "Yes", Rate: 2)'
    rules = load(facts + table(["hit output order"], 'if A | then Offers ranked "Yes", "No"', *rows), ROOT)
    assert rules.run({"A": 2}).facts["Offers"] == [{"Status": "Yes", "Rate": 2}, {"Status": "No", "Rate": 1}]


def test_a_total_keeps_its_scale():
    rules = load(ORDER + table(["hit sum"], "if A | then X", "- | 1.50", "- | 2.00"), ROOT)
    assert str(rules.run({"A": 0, "S": ""}).facts["X"]) == str(Decimal("3.50"))


@pytest.mark.parametrize(
    ("setting", "lines", "words"),
    [
        ("hit priority", ["if A | then X", "1 | 1"], "Rank the values"),
        ("hit priority", ["if A | then X ranked > 1", "1 | 1"], "List plain values"),
        ("hit priority", ['if A | then X ranked "a"', "1 | 1"], "A ranked value is wrong"),
        ("hit priority", ["if A | then X ranked 1", "1 | A"], "has no rank"),
        ("hit priority", ["if A | then X ranked 1", "1 | 2"], "ranks last"),
        ("hit sum", ["if A | then S", '1 | "a"'], "sets a whole number or a decimal"),
        ("hit sum", ["if A | then X | then Y", "1 | 1 | 1"], "one Then column"),
        ("hit sum", ["if A | then X", "1 | X * 2"], "cannot use the total"),
        ("across X", ["if A | then X", "1 | 1"], "names no If column"),
    ],
)
def test_what_is_wrong_is_said_at_its_cell(setting, lines, words):
    (found,) = checked(ORDER + table([setting], *lines), ROOT).diagnostics
    assert words in found.message
    assert found.cell


@pytest.mark.parametrize("text", ['Notes[" ranked x"]', "`Is ranked high`", "[the best ranked offer]"])
def test_the_word_ranked_may_stand_within_a_heading(text):
    assert Column.read("then", text) == Column("then", text)
    assert Column.read("then", f"{text} ranked 1, 2") == Column("then", text, "1, 2")


SETTLED = 'enum Tier: Basic, Gold\n    clr "Tier"\n\nfact Order\n    Area: string\n    Level: Tier\n\n' + table(
    ["hit priority", "required", "ignore case", "across Area"], "if Area | then Level ranked Gold, Basic", '"a" | Gold'
)


@pytest.mark.parametrize("ending", [".ruleset", ".xlsx", ".rules"])
def test_a_save_keeps_the_settings_and_the_ranks(ending):
    original = document(SETTLED, ROOT)
    back = read_bytes(document_bytes(original, ending, keep_drafts=True), f"t{ending}")
    assert back.rulesets[0].rules[0].table == original.rulesets[0].rules[0].table


def test_a_rename_reaches_across_and_the_ranks():
    found = renamed(checked(SETTLED, ROOT), Symbol("member", "Area", "Order"), "Zone")
    found = renamed(check(found), Symbol("value", "Gold", "Tier"), "Top").rules[0].table
    assert (found.across, found.columns[1].ranks, found.rows[0][1]) == ("Zone", "Top, Basic", "Top")
