"""A `.rules` file gives in WF what the rules give here, or is refused.

Each `in_wf` value, and all of `exports.jsonl.gz`, was recorded from Microsoft's engine on Mono. The text of each export
is recorded beside its results: if that changes, the results say nothing of the new export.
"""

import re
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from textwrap import dedent

import pytest

import engine
from engine.assistance.symbols import member_symbol
from engine.facts.json_schema import read_schema
from engine.formats.files import read_bytes
from engine.formats.saving import ruleset_text
from engine.formats.wf.dotnet_classes import with_answers
from engine.language.checking.rulesets import check
from engine.model.errors import CheckError, RunError
from tests.engine.assistance.one_ruleset import renamed
from tests.engine.formats.samples import (
    assignment,
    binary,
    clause_texts,
    element,
    member,
    opened,
    rules_file,
    saved,
    value,
    with_rule,
    with_ruleset,
)
from tests.engine.formats.samples import rule as xml_rule
from tests.engine.formats.wf.exports import as_wf_sees, export_text
from tests.support import DATA, document, json_lines, rule


def order(members, body, header=""):
    lines = "".join(f"    {each}\n" for each in members.split("; "))
    others = "enum Tier: Basic, Gold\nfact Buyer\n    Age: int\n"
    return document(f"{others}fact Order\n{lines}{dedent(body)}", f"this Order\n    {header}")


def outcome(original, facts):
    try:
        found = engine.load(original).run(facts).facts
    except RunError as error:
        return error.kind
    return {name: each.isoformat() if isinstance(each, datetime) else each for name, each in found.items()}


def refusal(original, **options):
    with pytest.raises(CheckError) as caught:
        saved(original, **options)
    return caught.value


def table(*rows, hit="first"):
    return "\n    ".join(['table "T"', f"hit {hit}", *(f"| {each} |" for each in rows)])


PRODUCT = rule("true", "Bytes = Count * 1000000")
AGREEMENTS = {
    "an enum without a .NET name": (
        order("Level: Tier; Review: bool", rule("Level == Tier.Gold", "Review = true")),
        {"Level": "Gold", "Review": False},
        ['Level.ToString() == "Gold" => Review = true'],
        {"Review": True},
    ),
    "an enum whose numbers are not known": (
        order("Level: Tier; Review: bool", rule("Level > Tier.Basic", "Review = true")),
        {"Level": "Gold", "Review": False},
        ['Level.ToString() == "Gold" => Review = true'],
        {"Review": True},
    ),
    "a quotient of decimals that a sample proposed": (
        order('detail "proposed" ""; Percent: decimal; Net: decimal', rule("true", "Net = 50 * (1 - Percent / 100)")),
        {"Percent": 20, "Net": 0},
        ["true => Net = 50 * (1 - (decimal)Percent / 100)"],
        {"Net": 40},
    ),
    "undeclared numbers stored in a double": (
        document("fact this external\n    Net: double\n" + rule("true", "Net = Kilos * 2.5")),
        {"Kilos": 3, "Net": 0},
        ["true => Net = (double)((decimal)Kilos * 2.5m)"],
        {"Net": 7.5},
    ),
    "the word null in an import": (
        order(
            "N: int; Flag: bool; Text: string?; Maybe: bool?",
            rule("true", 'Text = "v" + (N + null)', "Maybe = Flag & null"),
            "target rules",
        ),
        {"N": 5, "Flag": False, "Text": "", "Maybe": True},
        ['true => Text = "v" + (N + null)\nMaybe = Flag & null'],
        {"Text": "v5", "Maybe": None},
    ),
    "an enum and null": (
        order("Level: Tier; Review: bool", rule("Level != null", "Review = true")),
        {"Level": "Gold", "Review": False},
        ["(Nullable<int>)Level != null => Review = true"],
        {"Review": True},
    ),
    "an integer passed as an int": (
        order("Months: integer; Due: datetime", rule("true", "Due = Due.AddMonths(Months)")),
        {"Months": 1, "Due": "2024-01-31T00:00:00"},
        ["true => Due = Due.AddMonths((int)Months)"],
        {"Due": "2024-02-29T00:00:00"},
    ),
    "a product of integers": (
        order("Count: integer; Bytes: long", PRODUCT),
        {"Count": 3000, "Bytes": 0},
        ["true => Bytes = (long)((long)Count * 1000000m)"],
        {"Bytes": 3_000_000_000},
    ),
    "an overflow": (
        order("Count: int; Bytes: int", PRODUCT),
        {"Count": 3000, "Bytes": 0},
        ["true => Bytes = (int)(Count * 1000000L)"],
        "Overflow",
    ),
    "a wrap": (
        order("Count: int; Bytes: int", PRODUCT, "arithmetic wf"),
        {"Count": 3000, "Bytes": 0},
        ["true => Bytes = Count * 1000000"],
        {"Bytes": -1294967296},
    ),
    "a product that cannot overflow": (
        order("Count: short; Bytes: int", rule("true", "Bytes = Count * 100 + 1")),
        {"Count": 3000, "Bytes": 0},
        ["true => Bytes = Count * 100 + 1"],
        {"Bytes": 300001},
    ),
    "a quotient of literals": (
        order("Price: decimal", rule("true", "Price = Price * (1 + 3 / 100)")),
        {"Price": 100},
        ["true => Price = Price * (1 + 3m / 100)"],
        {"Price": 103},
    ),
    "undeclared numbers": (
        document("fact this external\n    Net: decimal\n" + rule("Percent > 0", "Net = Price * (1 - Percent / 100)")),
        {"Percent": 20, "Price": 50, "Net": 0},
        ["Percent > 0 => Net = (decimal)Price * (1 - (decimal)Percent / 100)"],
        {"Net": 40},
    ),
    "an undeclared argument of a term": (
        document(
            "fact this external\n    Discount: decimal\nterm [give {p: decimal} off] does Discount = p / 100\n"
            + rule("true", "[give {Percent} off]")
        ),
        {"Percent": 20, "Discount": 0},
        ["true => Discount = (decimal)Percent / 100"],
        {"Discount": Decimal("0.2")},
    ),
    "the word null": (
        order(
            "N: int; Flag: bool; Text: string?; Maybe: bool?",
            rule("true", 'Text = "v" + (N + null)', "Maybe = Flag & null"),
        ),
        {"N": 5, "Flag": False, "Text": "", "Maybe": True},
        ['true => Text = "v" + (N + (Nullable<int>)null)\nMaybe = Flag & (Nullable<bool>)null'],
        {"Text": None, "Maybe": False},
    ),
    "null text given to a term": (
        order("Text: string?", 'term [greet {n: string}] does Text = "Dear " + n\n' + rule("true", "[greet {null}]")),
        {"Text": ""},
        ['true => Text = "Dear " + (string)null'],
        {"Text": None},
    ),
    "a row that does nothing but fail": (
        order("Name: string?; Points: int", table("if Name.Length | then Points", "- | 1", "0 | -", hit="all")),
        {"Name": None, "Points": 0},
        ["true => Points = 1", "Name.Length == 0"],
        "NullReference",
    ),
    "a row that is ruled out before it can fail": (
        order(
            "Payer: Buyer?; Guest: bool; Points: int",
            table("if Payer.Age | if Guest | then Points", "- | true | 1", ">= 18 | false | 2", hit="unique"),
        ),
        {"Payer": None, "Guest": True, "Points": 0},
        ["Guest == true => Points = 1", "not Guest and Payer.Age >= 18 => Points = 2"],
        {"Points": 1},
    ),
}


@pytest.mark.parametrize(("original", "facts", "export", "in_wf"), AGREEMENTS.values(), ids=AGREEMENTS)
def test_an_export_gives_our_result(original, facts, export, in_wf):
    assert export_text(original) == export
    expected = in_wf if isinstance(in_wf, str) else facts | in_wf
    for each in (original, opened(saved(original)), opened(saved(original, keep_drafts=True))):
        assert outcome(each, dict(facts)) == expected


@pytest.mark.slow
def test_random_exports_gave_our_results_in_wf():
    cases = json_lines(DATA / "exports.jsonl.gz")
    assert len(cases) == 60
    for case in cases:
        original = read_bytes(case["source"].encode(), "random.ruleset")
        assert export_text(original) == case["export"], case["source"]
        for facts, in_wf in zip(case["facts"], case["in_wf"], strict=True):
            found = outcome(original, facts)
            assert as_decimals(found) == (in_wf.get("error") or in_wf["facts"]), case["source"]


def as_decimals(facts):
    if isinstance(facts, str):
        return facts
    return {name: Decimal(repr(each)) if isinstance(each, float) else each for name, each in facts.items()}


CEILING = rule("true", "Boxes = (integer)Math.Ceiling(Price / 3)")


@pytest.mark.parametrize("keep_drafts", [False, True])
@pytest.mark.parametrize(
    ("original", "cause"),
    [
        (order("Price: decimal; Boxes: integer", CEILING), "Which type of number is Boxes"),
        (order("Count: integer; Bytes: integer", PRODUCT), "Which type of number is Bytes"),
        (order("Sizes: list of integer; N: long", rule("true", "Sizes.Add(N)")), "Which type of number is Sizes"),
        (document(rule("Percent > 0", "Net = Price * (1 - Percent / 100)")), "Which type of number is Net"),
        (document(rule("Price > 0", 'Note = "at " + Price')), "Price .* written as text"),
        (document(rule("Price > 0", "Charge(Price * 2)")), "Price .* a method is given"),
        (document("term [half {n: int}] = n / 2\n" + rule("[half {A}] > 1")), "Which type of number is A"),
        (order("Level: Tier", rule("true", "Level = Tier.Gold")), 'clr "Shop.Tier"'),
        (order("Payer: Buyer?", rule("true", "Payer = new Buyer()")), 'clr "Shop.Buyer"'),
        (order("`Rate (%)`: decimal", rule("`Rate (%)` > 3")), r"`Rate \(%\)` cannot be a name"),
        (document(rule("Level == Tier.Gold")), "declare it: enum Tier: Gold"),
        (document(rule("_count > 1")), "whether _count is a field"),
        (order("A: int", rule("A" + " + 1" * 72 + " > 0")), "nested too deeply"),
        (order("A: list of int", rule("sum(x for x in A) > 0")), "WF has no sum"),
        (order("A: datetime", rule("A.ToLocalTime() > A"), 'timezone "Asia/Tokyo"'), "the server's"),
        (order("A: datetime; S: string", rule("DateTime.Parse(S) > A")), "the server's"),
        (order("A: datetime", rule("DateTime.Now > A"), 'timezone "Antarctica/Troll"'), "Windows has no time zone"),
    ],
)
def test_what_could_differ_is_refused_by_rule_name(original, cause, keep_drafts):
    error = refusal(original, keep_drafts=keep_drafts)
    assert error.rule == "R"
    assert re.search(cause, error.message)


def test_an_integer_of_a_schema_is_settled_in_the_schema(tmp_path):
    (path := tmp_path / "order.json").write_text('{"properties": {"A": {"type": "integer"}}, "type": "object"}')
    assert "int32 or int64" in refusal(document(rule("A < 9", "A = A + 1")), schema=read_schema(path)).message


def test_answers_are_declared_and_let_the_export_through():
    body = "enum Tier: Basic, Gold\n" + rule("_count > 1", "Level = Tier.Gold", "Lines[0].Net = 1.5", "Cap = null")
    original = document(body + "         Cap = 2.5")
    answers = {"_count": "field", "Tier": "Shop.Tier", "Net": "double", "Cap": "decimal"}
    questions = {each: answers[each.member[-1]] for each in refusal(original).diagnostics}
    answered = replace(original, rulesets=(with_answers(check(original.rulesets[0]), questions),))
    assert "    Cap: decimal?\n" in ruleset_text(answered)
    for written in ('FieldName="_count"', 'Type="Shop.Tier"', ">1.5</ns1:Double>", ">2.5</ns1:Decimal>"):
        assert written in saved(answered)


def test_a_table_is_refused_if_its_rows_would_fail_elsewhere():
    rows = ("if Payer.Age | if A | if B | then C", "- | - | 1 | 1", "- | 1 | 2 | 2", "> 1 | 2 | - | 3")
    error = refusal(order("Payer: Buyer?; A: int; B: int; C: int", table(*rows)))
    assert error.rule == "T"
    assert "Move the columns that can fail" in error.message


@pytest.mark.slow
def test_a_table_with_long_tests_stays_within_the_nesting_that_wf_reads():
    rows = [f"{', '.join(map(str, range(1000, 1090)))} | - | 0", *(f"- | < {n} | {n}" for n in range(1, 60))]
    original = order("Zip: int; Kilos: int; Fee: int", table("if Zip | if Kilos | then Fee", *rows))
    depth = deepest = 0
    for closes, ends in re.findall(r"<(/?)[\w:.]+[^<>]*?(/?)>", saved(original)):
        depth += -1 if closes else 1
        deepest = max(deepest, depth)
        depth -= bool(ends)
    assert deepest < 300
    assert outcome(as_wf_sees(original), {"Zip": 1, "Kilos": 5, "Fee": 0})["Fee"] == 6


def test_no_tie_is_left_between_names_that_cultures_order_differently():
    names = ["Fee ≥ 5", "Fee €", "Fee 1", "Fee 2"]
    original = order("Text: string", "".join(rule("true", f'Text = Text + "{each[-1]}"', name=each) for each in names))
    priorities = {each.name: each.priority for each in as_wf_sees(original).rulesets[0].rules}
    assert priorities == {"Fee €": 2, "Fee ≥ 5": 1, "Fee 1": 0, "Fee 2": 0}
    assert outcome(original, {"Text": ""}) == {"Text": "€512"}
    again = opened(text := saved(original, keep_drafts=True))
    assert [(each.priority, each.details) for each in again.rulesets[0].rules] == [(0, ())] * 4
    assert saved(with_rule(again, 3, once=True), keep_drafts=True).count('Priority="0"') == 2
    assert opened(text.replace('Priority="2"', 'Priority="7"')).rulesets[0].rules[1].priority == 7


@pytest.mark.parametrize(
    ("header", "export"),
    [
        ("", "DateTime.UtcNow.Date"),
        ('timezone "host"', "DateTime.Today"),
        ("target rules", "DateTime.Today"),
        (
            'timezone "Asia/Tokyo"',
            "TimeZoneInfo.ConvertTimeBySystemTimeZoneId(DateTime.UtcNow, new string[] "
            """{"Tokyo Standard Time", "Asia/Tokyo"}[(int)(Path.DirectorySeparatorChar == '/')]).Date""",
        ),
    ],
)
def test_an_export_reads_the_rulesets_clock(header, export):
    assert export_text(order("Due: datetime", rule("true", "Due = DateTime.Today"), header)) == [
        f"true => Due = {export}"
    ]


@pytest.mark.parametrize("header", ["", "arithmetic wf", 'timezone "Europe/Berlin"'])
def test_a_save_keeps_the_authors_text_and_header(header):
    body = rule("A*2 > 1 and Due < DateTime.Now", "B = B * 1.10", "Level = this.Level")
    original = order("A: int; B: decimal; Due: datetime; Level: Tier", body, header)
    again = opened(saved(original, keep_drafts=True))
    assert again == original
    assert saved(with_rule(again, priority=0), keep_drafts=True) == saved(original, keep_drafts=True)


def test_a_change_of_type_or_arithmetic_reaches_rules_that_were_not_edited():
    again = opened(saved(order("Count: int; Bytes: int", PRODUCT), keep_drafts=True))
    assert export_text(with_ruleset(again, arithmetic="wf")) == ["true => Bytes = Count * 1000000"]
    imported = opened(saved(order("Count: int; Bytes: int", PRODUCT, "target rules")))
    assert export_text(with_ruleset(imported, arithmetic="")) == ["true => Bytes = (int)(Count * 1000000L)"]


def test_the_declarations_of_an_earlier_release_mean_arithmetic_wf():
    text = re.sub(r' *detail "header".*\n', "", saved(order("A: int", rule("A > 1"))))
    (ruleset,) = opened(text).rulesets
    assert (ruleset.this, ruleset.arithmetic, ruleset.target) == ("Order", "wf", "rules")


def test_a_file_states_the_types_that_it_was_tested_with():
    text = saved(document("fact this external\n    Net: double\n" + rule("Buyer.Age > 1", "Net = 1", "Send()")))
    lines = ["Buyer.Age: decimal (assumed)", "Net: double", "Send(): a stand-in that reads and sets nothing"]
    assert re.findall(r"^#   (.*)", text, re.MULTILINE) == lines


def test_a_saved_rule_with_an_error_stops_wf_too():
    original = order("A: int; B: decimal", rule("true", "B = A / 2"))
    assert clause_texts(as_wf_sees(original, keep_drafts=True))[1].startswith('opaque("action"')
    assert clause_texts(opened(saved(original, keep_drafts=True)))[1] == "B = A / 2"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (table("if A | then B", "> 1 | 1", "> 2 | 2", hit="unique"), 'rule "T": .* can both match'),
        (table("if A | then B", "1"), "needs a cell for each heading"),
    ],
)
def test_a_save_never_leaves_a_table_out(body, cause):
    assert re.search(cause, str(refusal(order("A: int; B: int", body), keep_drafts=True)))


FEE, VISITS = member("Fee"), member("_visits", "Field")
FEES = rules_file(
    xml_rule(
        "Base",
        binary("GreaterThan", VISITS, value("Int32", 3)),
        assignment(FEE, binary("Add", FEE, value("Int32", 12))) + assignment(member("Rate"), value("Double", "0.5")),
    )
)


@pytest.mark.parametrize("is_converted", [False, True])
@pytest.mark.parametrize(
    ("action", "cause"),
    [
        ("Fee = Fee * 0.9", "Which type of number is Fee"),
        ("Fee = _visits * 1000000", "Which type of number is _visits"),
        ("Fee = _vists", "_vists is new, and is nearly _visits"),
        ("Fee = _refunds", "whether _refunds is a field"),
        ("Fee = fee", "is nearly"),
    ],
)
def test_an_edit_of_an_import_asks_what_the_file_does_not_show(action, cause, is_converted):
    original = opened(ruleset_text(opened(FEES)), "fees.ruleset") if is_converted else opened(FEES)
    error = refusal(with_rule(original, otherwise=action), keep_drafts=True)
    assert error.rule == "Base"
    assert cause in error.message
    text = saved(with_rule(original, otherwise="Fee = Fee * 0.9m + _visits\nRate = Rate * 0.9"))
    assert (len(re.findall(r">0.9</\w+:Decimal>", text)), len(re.findall(r">0.9</\w+:Double>", text))) == (1, 1)


def test_a_new_division_in_an_import_asks_for_the_type():
    error = refusal(with_rule(opened(FEES), otherwise="Fee = Fee / 2"), keep_drafts=True)
    assert (error.rule, error.diagnostics[0].member) == ("Base", ("Fee",))


def test_only_a_new_product_in_an_import_asks_for_types():
    original = opened(
        rules_file(xml_rule("R", value("Boolean", "true"), assignment(FEE, binary("Multiply", FEE, VISITS))))
    )
    assert "Multiply" in saved(with_rule(original, then="Fee = Fee * _visits\nFee = 1"), keep_drafts=True)
    error = refusal(with_rule(original, then="Fee = Fee * _visits * 12"), keep_drafts=True)
    assert [each.member for each in error.diagnostics] == [("Fee",), ("_visits",)]


def test_a_converted_file_asks_about_a_large_product_that_its_xml_did_not_have():
    product = assignment(FEE, binary("Multiply", VISITS, value("Int32", 1000)))
    text = ruleset_text(opened(rules_file(xml_rule("R", value("Boolean", "true"), product))))
    assert "Multiply" in saved(opened(text, "a.ruleset"))
    edited = opened(text.replace("_visits * 1000", "Fee * 1000000"), "a.ruleset")
    assert refusal(edited).diagnostics[0].member == ("Fee",)


@pytest.mark.parametrize("product", ["Fee * _visits", "(Fee + 1) * 2 * _visits", "Fee * 365 * 24"])
def test_a_converted_file_asks_about_a_new_product_of_members_or_of_small_numbers(product):
    text = ruleset_text(opened(FEES)) + f'rule "New"\n    if true\n    then Fee = {product}\n'
    assert refusal(opened(text, "a.ruleset")).diagnostics[0].member == ("Fee",)


def test_a_converted_file_keeps_its_own_product_of_members_unasked():
    product = assignment(FEE, binary("Multiply", FEE, VISITS))
    text = ruleset_text(opened(rules_file(xml_rule("R", value("Boolean", "true"), product))))
    in_format_1 = re.sub(r" +(arithmetic|detail) .*\n", "", text).replace("format 2", "format 1")
    assert all("Multiply" in saved(opened(each, "a.ruleset")) for each in (text, in_format_1))


def test_a_renamed_member_stays_a_double():
    half = assignment(FEE, binary("Multiply", FEE, value("Double", "0.5")))
    original = opened(rules_file(xml_rule("R", value("Boolean", "true"), half)))
    checked = check(original.rulesets[0])
    ruleset = renamed(checked, member_symbol(checked.scope, checked.root, "Fee"), "Charge")
    assert saved(replace(original, rulesets=(ruleset,))).count('"Charge"') == 2


def test_the_export_of_an_import_states_its_types_once_it_has_new_members():
    assert "<!--" not in saved(with_rule(opened(FEES), otherwise="Fee = 1"))
    assert "#   Waived: bool (assumed)\n" in saved(with_rule(opened(FEES), otherwise="Waived = true"))


def test_a_file_states_the_starting_values_that_its_class_needs():
    text = saved(order("Factor: decimal = 1; Net: decimal = 0", rule("true", "Net = Factor")))
    assert re.findall(r"^#   (.*)", text, re.MULTILINE) == ["Factor: decimal (starts as 1)", "Net: decimal"]


def call(*arguments):
    method = element("c:CodeMethodReferenceExpression", 'MethodName="Report"', TargetObject=member("Errors"))
    invocation = element("c:CodeMethodInvokeExpression", Method=method, Parameters="".join(arguments))
    return element("RuleStatementAction", CodeDomStatement=element("c:CodeExpressionStatement", Expression=invocation))


def test_a_call_must_have_as_many_arguments_as_the_file_shows():
    one, true = value("Int32", 1), value("Boolean", "true")
    original = opened(rules_file(xml_rule("R", true, call(one, one, one))))
    assert "Report is given 2 values here, and 3 elsewhere" in str(
        refusal(with_rule(original, then="Errors.Report(1, 2)"))
    )
    overloaded = opened(rules_file(xml_rule("R", true, call(one, one, one) + call(one, one))))
    text = ruleset_text(overloaded)
    assert opened(saved(opened(text, "a.ruleset"))) == overloaded
    assert refusal(opened(re.sub(" *detail .*\n", "", text), "a.ruleset")).rule == "R"


def test_a_run_says_how_to_declare_an_unknown_enum():
    with pytest.raises(RunError, match="If it is a list of choices, declare it: enum Tier: Gold"):
        engine.load(document(rule("Level == Tier.Gold"))).run({"Level": "Gold"})


def test_a_policy_is_refused_for_a_call_with_too_few_arguments():
    calls = rule("true", 'Errors.Add("E1", 15)') + rule("true", 'Errors.Add("E2")', name="S")
    facts = 'fact Errors external\n    clr "Acme.Errors, Acme"\n'
    with pytest.raises(CheckError, match='"S", then: Add is given 1 value here, and 2 elsewhere'):
        saved(document(facts + calls, "mode inference"), ".xml")
    policy = opened(saved(document(facts + calls, 'mode inference\n    detail "overloads" "Add"'), ".xml"))
    assert policy.rulesets[0].details.count(("overloads", "Add")) == 1


def test_a_member_that_a_schema_lets_facts_leave_out_is_cast_where_it_is_not_tested(tmp_path):
    (path := tmp_path / "order.json").write_text('{"properties": {"A": {"type": "integer"}}, "type": "object"}')
    original = document(rule("A == null") + rule("A * 2 > 1", name="S"))
    exported = as_wf_sees(original, schema=read_schema(path))
    assert [clause_texts(exported, at)[0] for at in (0, 1)] == ["A == null", "(long)A * 2m > 1"]
    original = document(rule("A == null") + rule("DateTime.MinValue.AddMonths(A).Year > 1", name="S"))
    assert "AddMonths((int)(long)A)" in clause_texts(as_wf_sees(original, schema=read_schema(path)), 1)[0]
