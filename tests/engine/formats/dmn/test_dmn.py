"""DMN models give DMN's results as they are opened, as `.ruleset` text and from our own export."""

from dataclasses import replace
from decimal import Decimal
from html import escape

import pytest

import engine
from engine.formats.dmn.writing import miss_notice
from engine.formats.files import read_bytes, read_document
from engine.formats.registry import DMN
from engine.formats.saving import document_bytes, export_notice
from engine.language.checking.rulesets import check
from engine.model.documents import Vocabulary
from engine.model.errors import CheckError, FileError, RunError
from engine.scenarios.running import ScenarioRunner
from tests.support import CORPUS, document

INPUTS = {"a": "number", "Net pay": "number", "s": "string", "b": "boolean", "d": "date"}


def model(logic, more=""):
    inputs = "".join(
        f'<inputData id="i{at}" name="{name}"><variable name="{name}" typeRef="{type_}"/></inputData>'
        for at, (name, type_) in enumerate(INPUTS.items())
    )
    links = "".join(
        f'<informationRequirement><requiredInput href="#i{at}"/></informationRequirement>' for at in range(5)
    )
    return (
        f'<definitions xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/" name="M">{more}{inputs}'
        f'<decision id="r" name="R">{links}{logic}</decision></definitions>'
    ).encode()


def literal(text):
    return f"<literalExpression><text>{escape(text)}</text></literalExpression>"


def table(subject, rows, head='hitPolicy="FIRST"', values=""):
    rules = "".join(
        f"<rule><inputEntry><text>{escape(test)}</text></inputEntry><outputEntry><text>{value}</text></outputEntry></rule>"
        for test, value in rows
    )
    column = f"<input><inputExpression><text>{subject}</text></inputExpression>{values}</input>"
    return f"<decisionTable {head}>{column}<output/>{rules}</decisionTable>"


def all_forms(read):
    return [read, *(read_bytes(document_bytes(read, each), "a") for each in (".ruleset", ".dmn"))]


def results(read, facts, name="R"):
    return [engine.load(each).run(dict(facts)).facts.get(name) for each in all_forms(read)]


@pytest.mark.parametrize(
    ("text", "facts", "expected"),
    [
        ("Net  pay * 1.1 - a", {"Net pay": 100, "a": 10}, 100),
        ("10 / 4", {}, Decimal("2.5")),
        ("1 / a", {"a": 0}, None),
        ("a > 1", {}, None),
        ("if not(a > 1) then 1 else 2", {}, 2),
        ("a > 1 or true", {}, True),
        ('"Dear " + s', {}, None),
        ('s < "a"', {"s": "B"}, True),
        ("a in (1, [5..7), > 10)", {"a": 7}, False),
        ("a between 1 and 7 and b", {"a": 7, "b": True}, True),
        ("decimal(a, 1)", {"a": Decimal("2.25")}, Decimal("2.2")),
        ('d < date("2026-04-01") and d.year = 2026', {"d": "2026-03-31"}, True),
    ],
)
def test_a_literal_decision_gives_what_feel_does(text, facts, expected):
    assert results(read_bytes(model(literal(text)), "a"), facts) == [expected] * 3


@pytest.mark.parametrize(
    ("subject", "test", "facts", "fits"),
    [
        ("a", "not(< 5)", {}, False),
        ("a", "not(< 5)", {"a": 5}, True),
        ("a", "1,500", {"a": 500}, True),
        ("a", "]1..5[", {"a": 5}, False),
        ("a", "< Net pay", {"a": 1, "Net pay": 2}, True),
        ("s", 'not("x", "y")', {}, True),
        ("s", 'starts with(?, "a|")', {"s": "a|b"}, True),
        ("d", '>= date("2026-04-01")', {"d": "2026-04-01"}, True),
        ("b", "", {}, True),
    ],
)
def test_an_input_entry_fits_as_in_feel(subject, test, facts, fits):
    read = read_bytes(model(table(subject, [(test, "true"), ("-", "false")])), "a")
    assert results(read, facts) == [fits] * 3


def test_a_value_that_is_not_allowed_stops_the_run():
    data = model(table("s", [("-", "1")], values='<inputValues><text>"x", "y"</text></inputValues>'))
    for each in all_forms(read_bytes(data, "a")):
        with pytest.raises(RunError, match="Allowed values of s"):
            engine.load(each).run({"s": "z"})


def test_camundas_decisions_name_their_inputs_in_use_and_each_other_by_output():
    data = b"""<definitions xmlns="http://www.omg.org/spec/DMN/20151101/dmn.xsd" name="Dinner"
      namespace="http://camunda.org/schema/1.0/dmn">
    <decision id="drink" name="Drink"><extensionElements/>
      <informationRequirement><requiredDecision href="#meal"/></informationRequirement>
      <literalExpression><text>if dish = "Soup" then guests * 2 else 0</text></literalExpression></decision>
    <decision id="meal" name="Meal of the day"><decisionTable>
      <input><inputExpression typeRef="integer"><text>party.size</text></inputExpression></input>
      <output name="dish" typeRef="string"/>
      <rule><description>Few came</description><inputEntry><text><![CDATA[< 4]]></text></inputEntry>
        <outputEntry><text>"Soup"</text></outputEntry></rule></decisionTable></decision></definitions>"""
    read = read_bytes(data, "a")
    assert results(read, {"party": {"size": 3}, "guests": 3}, "Drink") == [6] * 3
    assert [each.rulesets[0].rules[0].table.notes for each in all_forms(read)] == [("Few came",)] * 3


@pytest.mark.parametrize(
    "logic",
    [
        literal("for x in [1] return x"),
        literal("(" * 500),
        literal("s + 1"),
        '<informationRequirement><requiredDecision href="other.dmn#x"/></informationRequirement>' + literal("1"),
        '<informationRequirement><requiredDecision href="#r"/></informationRequirement>' + literal("1"),
        "<relation/>",
    ],
    ids=range(6),
)
def test_what_is_beyond_is_refused_by_name_and_nothing_runs(logic):
    with pytest.raises(CheckError, match="decision “R”"):
        engine.load(read_bytes(model(logic), "a"))


@pytest.mark.parametrize(("unit", "expected"), [("Y", 44), ("M", 530)])
def test_an_age_is_exported(unit, expected):
    body = f'fact this\n    Born: datetime\n    R: decimal\nformula R = DATEDIF(Born, 2026-03-02, "{unit}")\n'
    assert results(document(body), {"Born": "1981-12-10"}) == [expected] * 3


def test_entities_are_not_read():
    with pytest.raises(FileError):
        read_bytes(b'<!DOCTYPE definitions [<!ENTITY e "1">]>' + model(literal("1")), "a")


FACTS = "fact this\n    A: int\n    B: decimal = 7\n    C: decimal?\n    S: string\n"


@pytest.mark.parametrize("a", [0, 2, 9])
def test_rules_that_set_one_member_become_one_decision(a):
    rules = 'rule "1"\n    if A > 1\n    then B = A * 1.5\nrule "2"\n    if A > 5\n    then B = 0\n'
    assert len(set(results(document(FACTS + rules + "formula C = ROUND(B / 4, 1)\n"), {"A": a}, "C"))) == 1


@pytest.mark.parametrize(
    "body",
    [
        'rule "X"\n    if B > 1\n    then B = 1',
        'rule "X"\n    if A > 1\n    then Halt',
        'rule "X"\n    if S < "a"\n    then B = 1',
        'table "X"\n    required\n    | if A | if S |\n    | 1 | "a" |',
        'table "X"\n    ignore case\n    | if S | then B |\n    | "οδος" | 2 |',
        'table "X"\n    | if C | then B |\n    | not(< 1) | 2 |',
    ],
)
def test_an_export_refuses_by_name_what_dmn_would_do_otherwise(body):
    with pytest.raises(CheckError, match=r'rule "X".*DMN cannot'):
        document_bytes(document(FACTS + body + "\n"), ".dmn")


def test_the_display_formats_of_results_and_of_parts_come_back():
    facts = 'fact this\n    Car: Auto\n    Fee: decimal = 0 shown "0.00"\nfact Auto\n    Rate: decimal shown "0%"\n'
    read = all_forms(document(f"{facts}formula Fee = Car.Rate * 2\n"))[2]
    members = check(read.rulesets[0]).root.members
    assert (members["Fee"].shown, members["Car"].type.members["Rate"].shown) == ("0.00", "0%")


def test_an_export_names_the_vocabularies_that_it_leaves_behind():
    read = replace(document(FACTS + "formula C = A\n"), vocabularies=(Vocabulary("Words"),))
    assert "cannot hold “Words”" in export_notice(DMN, read, document_bytes(read, ".dmn"))


def test_a_miss_of_a_required_table_does_not_give_the_default():
    read = document(FACTS + 'table "X"\n    required\n    | if A | then B |\n    | 1 | 2 |\n    | 2 | - |\n')
    assert [results(read, {"A": each}, "B") for each in (1, 2)] == [[2] * 3, [7] * 3]
    assert b"defaultOutputEntry" not in document_bytes(read, ".dmn")
    assert "no row of “X” fits" in miss_notice(read)
    with pytest.raises(RunError, match="No row"):
        engine.load(all_forms(read)[2]).run({"A": 3})


@pytest.mark.parametrize(("text", "expected"), [("zÜrich", 1), ("STRAßE", 2), ("strasse", 7)])
def test_a_table_that_ignores_case_is_exported(text, expected):
    body = 'table "X"\n    ignore case\n    | if S | then B |\n    | "Zürich" | 1 |\n    | "Straße" | 2 |\n'
    assert results(document(FACTS + body), {"S": text}, "B") == [expected] * 3


@pytest.mark.parametrize(("facts", "expected"), [({}, 14), ({"B": 1}, 2)])
def test_an_input_keeps_its_default(facts, expected):
    assert results(document(FACTS + "formula C = B * 2\n"), facts, "C") == [expected] * 3


def test_a_name_may_be_a_question():
    read = read_bytes(model(literal("a > 1")).replace(b'name="R"', b'name="Is it enough?"'), "a")
    assert results(read, {"a": 2}, "Is it enough?") == [True] * 3


@pytest.mark.parametrize(("a", "expected"), [(2, [6, 4]), (0, [7, None])])
def test_terms_are_written_out(a, expected):
    body = "term [twice {n: decimal}] = n * 2\nterm [it is large] = A > 1\n"
    body += 'table "X"\n    | if [it is large] | then B |\n    | true | [twice {3}] |\n'
    body += 'rule "Y"\n    if [it is large]\n    then C = [twice {A}]\n'
    assert [results(document(FACTS + body), {"A": a}, each) for each in "BC"] == [[each] * 3 for each in expected]


@pytest.mark.parametrize("setting", ["required", "hit unique"])
@pytest.mark.parametrize(
    ("day", "expected"), [("2024-12-31", [7, None]), ("2025-12-31T12:00:00", [1, None]), ("2026-01-01", [2, 5])]
)
def test_the_periods_of_a_table_become_one_table(setting, day, expected):
    text = f'format 2\nruleset "R"\n    dated by D\n{FACTS}    D: datetime\n'
    for period, value in (("[2025-01-01..2025-12-31]", 1), (">= 2026-01-01", 2)):
        text += f'table "X{value}"\n    effective {period}\n    {setting}\n    | if A | then B |\n    | 1 | {value} |\n'
    read = read_bytes(
        f'{text}rule "Y"\n    effective >= 2026-01-01\n    if A > 1\n    then C = 4\n    else C = 5\n'.encode(), "a"
    )
    assert [results(read, {"A": 1, "D": day}, each) for each in "BC"] == [[each] * 3 for each in expected]


@pytest.mark.parametrize("path", sorted((CORPUS / "dmn").glob("*.dmn")), ids=lambda each: each.stem)
def test_the_cases_of_the_tck_pass(path):
    read = read_document(path)
    for each in all_forms(read):
        report = ScenarioRunner(check(each.rulesets[0])).run(read.rulesets[0].scenarios)
        assert {one.status for one in report.verdicts} == {"passed"}


def test_a_test_file_beside_the_model_gives_scenarios(tmp_path):
    (tmp_path / "m.dmn").write_bytes(model(literal("a * 2")))
    (tmp_path / "m-test-01.xml").write_text(
        '<testCases><testCase id="1"><inputNode name="a"><value>2</value></inputNode>'
        '<resultNode name="R"><expected><value>4</value></expected></resultNode></testCase></testCases>'
    )
    (scenario,) = read_document(tmp_path / "m.dmn").rulesets[0].scenarios
    assert scenario.expectations == ("R == 4",)
