import re
from dataclasses import replace
from importlib.resources import files

import pytest

import engine
from engine.assistance.refactoring import name_problem
from engine.assistance.search import definition, find_text, replaced
from engine.assistance.symbols import Symbol
from engine.facts.json_codec import parse_facts
from engine.facts.json_schema import read_schema
from engine.formats.files import read_bytes
from engine.formats.saving import document_bytes, ruleset_text
from engine.language.checking.rulesets import check
from engine.scenarios.running import ScenarioRunner
from tests.engine.assistance.one_ruleset import renamed
from tests.engine.assistance.shop import LOANS, SHOP, checked, read

TOTAL = Symbol("member", "Total", "Order")


def text_after(symbol, new, source=SHOP, keep=lambda each: True):
    document = read(source)
    found = check(document.rulesets[0])
    ruleset = renamed(found, symbol, new, keep)
    return ruleset_text(replace(document, rulesets=(ruleset,)))


def squeezed(text):
    return re.sub(r" +", " ", text)


def old_headings(*facts):
    return {"inference\n": "inference\n" + "".join(f' detail "column {each}.SSN" "{each}.Id"\n' for each in facts)}


def test_a_member_is_renamed_everywhere_and_look_alikes_are_left():
    expected = SHOP.replace("Total", "Sum")
    for kept in ("Sku: string\n    Total", '!= "Total"  # Total so', "line.Total", '"Sku": "Total", "Total"'):
        expected = expected.replace(kept.replace("Total", "Sum"), kept)
    assert squeezed(text_after(TOTAL, "Sum")) == squeezed(expected)


@pytest.mark.parametrize(
    ("symbol", "new", "source", "changes"),
    [
        (Symbol("type", "Tier"), "Rank", SHOP, {"Tier": "Rank", "= Gold": '= "Gold"'}),
        (Symbol("type", "Order"), "Sale", SHOP, {"this Order": "this Sale", "fact Order": "fact Sale"}),
        (Symbol("type", "Zone"), "Area", SHOP, {"Zone": "Area"}),
        (Symbol("rule", "Add up"), 'Say "hi"', SHOP, {'"Add up"': r'"Say \"hi\""'}),
        (
            Symbol("value", "Gold", "Tier"),
            "Top",
            SHOP,
            {", Gold": ", Top", "= Gold": '= "Top"', ".Gold": ".Top", 'l": "Gold': 'l": "Top', 'e": "Gold': 'e": "Top'},
        ),
        (
            Symbol("term", "give {percent} percent off"),
            "take {percent}% away",
            SHOP,
            {"[give {": "[take {", "} percent off]": "}% away]"},
        ),
        (
            Symbol("term", "the order is large"),
            "it's big",
            SHOP,
            {"the order is large": "it's big", "The order  is large": "it's big"},
        ),
        (Symbol("type", "Letter"), "Note", LOANS, {"Letter": "Note"}),
        (Symbol("type", "Application"), "Ask", LOANS, {"Application": "Ask"}),
        (
            Symbol("member", "SSN", "Letter"),
            "Id",
            LOANS,
            {"Letter\n    SSN": "Letter\n    Id", "l.SSN": "l.Id", "(SSN": "(Id", '{"SSN": "2': '{"Id": "2'}
            | old_headings("Letter"),
        ),
        (
            Symbol("member", "SSN", "Application"),
            "Id",
            LOANS,
            {"n\n    SSN": "n\n    Id", "s.SSN": "s.Id", "n.SSN": "n.Id", '{"SSN": "1': '{"Id": "1'}
            | old_headings("Application", "Staff"),
        ),
    ],
    ids=lambda each: each if isinstance(each, str) and len(each) < 30 else "",
)
def test_each_kind_of_symbol(symbol, new, source, changes):
    expected = source
    for old, text in changes.items():
        expected = expected.replace(old, text)
    assert squeezed(text_after(symbol, new, source)) == squeezed(expected)


@pytest.mark.parametrize("new", ["line", "Order total", "not", "Tier", "Halt", "percent", "Größe"])
@pytest.mark.parametrize("old", ["Total", "Discount", "Lines"])
def test_an_awkward_name_changes_no_result(old, new):
    def outcome(text):
        document = read(text)
        given = parse_facts(document.rulesets[0].scenarios[0].given.replace('"Region": "Gold"', '"Region": "EU"'))
        return engine.load(document).run(given).facts

    before = outcome(SHOP)
    before[new] = before.pop(old)
    assert outcome(text_after(Symbol("member", old, "Order"), new)) == before


def test_a_declined_use_stays():
    text = text_after(TOTAL, "Sum", keep=lambda each: each.passage.path[0] != "conditions")
    assert "Review and Total > 5" in text
    assert "= Sum > 1000" in text


def test_text_that_does_not_parse_is_reached():
    assert "Review and (Sum >\n" in text_after(TOTAL, "Sum", SHOP.replace("and Total > 5", "and (Total >"))


@pytest.mark.parametrize(
    ("symbol", "new", "source"),
    [
        (TOTAL, "Region", SHOP),
        (TOTAL, " ", SHOP),
        (Symbol("member", "SSN", "Application"), "Grade", LOANS),
        (Symbol("type", "Tier"), "Math", SHOP),
        (Symbol("value", "Gold", "Tier"), "Basic", SHOP),
        (Symbol("rule", "Add up"), "Review", SHOP),
        (Symbol("term", "it goes to {zone}"), "it goes abroad", SHOP),
    ],
    ids=lambda each: each if isinstance(each, str) and len(each) < 30 else "",
)
def test_names_that_will_not_do(symbol, new, source):
    assert name_problem(checked(source), symbol, new)
    with pytest.raises(engine.RuleError):
        renamed(checked(source), symbol, new)


def test_a_member_of_a_schema_is_not_renamed(tmp_path):
    path = tmp_path / "order.json"
    path.write_text('{"title": "Order", "type": "object", "properties": {"Total": {"type": "number"}}}')
    found = check(read('ruleset "R"\nrule "r"\n  if Total > 1').rulesets[0], read_schema(path))
    assert definition(found, TOTAL) is None
    with pytest.raises(engine.RuleError, match="schema"):
        renamed(found, TOTAL, "Sum")


@pytest.mark.parametrize("xml", ['<Item Price="5"></Item>', "<Item><Price>5</Price></Item>"])
def test_an_xml_member_keeps_its_binding(xml):
    fact = 'fact Item\n  document "D"\n  selector "/Item"\n  Price: int'
    source = f'ruleset "R"\n  mode inference\n{fact}\nrule "r"\n  if Item.Price == 5\n'
    text = text_after(Symbol("member", "Price", "Item"), "Cost", source)
    assert "Item.Cost == 5" in text
    assert engine.load(read(text)).run({"D": [xml]}, trace=True).evaluations == [("r", True)]


def test_a_column_keeps_its_binding():
    source = 'ruleset "R"\n  mode inference\nfact Row\n  table "d.t"\n  Price: int\n'
    assert 'Cost: int from "Price"' in text_after(Symbol("member", "Price", "Row"), "Cost", source)


@pytest.mark.parametrize(
    ("name", "symbol"),
    [
        ("expense-claims.rules", Symbol("member", "Amount", "claim")),
        ("product-returns.xml", Symbol("member", "Price", "Item")),
    ],
)
def test_an_imported_file_changes_in_the_name_alone(name, symbol):
    data = (files("resources") / "samples" / name).read_bytes()
    document = read_bytes(data, name)
    ruleset = renamed(check(document.rulesets[0]), symbol, "Worth")
    saved = document_bytes(replace(document, rulesets=(ruleset,)), name[name.index(".") :], keep_drafts=True)
    assert ruleset_text(read_bytes(saved, name)) == ruleset_text(document).replace(symbol.name, "Worth")
    assert saved != data


def test_an_imported_file_that_has_read_a_table_keeps_the_old_heading():
    name = "expense-claims.rules"
    (ruleset,) = read_bytes((files("resources") / "samples" / name).read_bytes(), name).rulesets
    ruleset = replace(ruleset, details=(*ruleset.details, ("column Remark", "")))
    ruleset = renamed(check(ruleset), Symbol("member", "Amount", "claim"), "Worth")
    assert ("column claim.Amount", "claim.Worth") in ruleset.details


def test_find_and_replace_reach_rules_tables_and_terms():
    ruleset = checked().ruleset
    found = find_text(ruleset, "review", whole_word=True)
    assert {each.passage.path[0] for each in found} == {"facts", "conditions", "rules"}
    assert not find_text(ruleset, "review", match_case=True)
    result = replaced(ruleset, find_text(ruleset, "Total >"), "Total >=")
    assert result.terms[0].body.text == "Total >= 1000"
    assert result.rules[2].table.rows[0][2] == "Total >= 9"
    assert result.rules[1] is ruleset.rules[1]


def test_replacing_spoils_no_name():
    ruleset = checked().ruleset
    for old, new in (("Add up", "Review"), ("Add up", ""), ("{zone}", "there"), ("0", ""), ("Silver", "Gold")):
        with pytest.raises(engine.RuleError):
            replaced(ruleset, find_text(ruleset, old), new)


STAND_INS = b"""\
ruleset "Credit"

fact Report
    Points: int = 0

fact Customer external

fact this
    Buyer: Customer
    Last: Report?
    Score: int = 0

rule "Ask"
    if true
    then Last = Buyer.Rating()
         Score = Last.Points

scenario "Low"
    given {"Buyer": {}}
    answer Customer.Rating = {"Points": 550}
    answer new Report = {"Points": 1}
    expect Score == 550
"""


@pytest.mark.parametrize(
    ("symbol", "answers"),
    [
        (Symbol("type", "Customer"), {"New.Rating": '{"Points": 550}', "new Report": '{"Points": 1}'}),
        (Symbol("type", "Report"), {"Customer.Rating": '{"Points": 550}', "new New": '{"Points": 1}'}),
        (Symbol("member", "Points", "Report"), {"Customer.Rating": '{"New": 550}', "new Report": '{"New": 1}'}),
    ],
)
def test_the_answers_of_stand_ins_follow_a_new_name(symbol, answers):
    before = read_bytes(STAND_INS, "credit.ruleset").rulesets[0]
    after = renamed(check(before), symbol, "New")
    assert dict(after.scenarios[0].answers) == answers
    assert [ScenarioRunner(check(each)).run(each.scenarios).passed for each in (before, after)] == [1, 1]
    assert len(find_text(before, "Rating")) == 2
