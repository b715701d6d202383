from dataclasses import replace

import pytest

from engine.formats.files import read_bytes
from engine.formats.ruleset.declarations import read_slots
from engine.formats.saving import document_bytes
from engine.language.checking.rulesets import check
from engine.language.syntax.parser import parse_slots, parse_type
from engine.model.documents import Document, MemberDeclaration
from engine.model.errors import CheckError
from tests.engine.formats.samples import clause_texts, opened, rule, rules_file, saved, value, with_rule, with_ruleset

SAMPLE = """\
format 1

ruleset "Loans"
    mode inference
    ties newest
    retriever "Rates"
    detail "mode" "x"
    detail "mode" ""

fact Status
    document "Orders"
    selector "/*[local-name()='Root']"
    instances 0
    selectivity 1
    detail "a" "b # c"
    Gold: bool = false from "*[@a=\\"1\\"]" sideeffects false detail "a" "b" detail "c" "from \\"d\\""
    document: string = "a from " sideeffects true
    detail: int

fact Customer external
    table "Northwind.Customers"
    table from "Table"
    selector

rule "Pair"
    priority 1
    detail "if" "y"
    for a: Status, s: list of string
    if a.Gold and count(c: Customer) > 0
    then Status.detail = 1
"""


def sample(text=SAMPLE):
    return opened(text, "test.ruleset")


def test_every_line_is_read():
    (ruleset,) = sample().rulesets
    status, customer = ruleset.facts
    assert (ruleset.mode, ruleset.ties_newest, ruleset.retriever, ruleset.unread) == ("inference", True, "Rates", ())
    assert (ruleset.details, status.details) == ((("mode", "x"), ("mode", "")), (("a", "b # c"),))
    assert (status.document, status.instances, status.selectivity) == ("Orders", 0, 1)
    assert (status.selector, customer.table) == ("/*[local-name()='Root']", "Northwind.Customers")
    assert status.members == (
        MemberDeclaration(
            ("Gold",), parse_type("bool"), "false", None, '*[@a="1"]', False, (("a", "b"), ("c", 'from "d"'))
        ),
        MemberDeclaration(("document",), parse_type("string"), '"a from "', side_effects=True),
        MemberDeclaration(("detail",), parse_type("int")),
    )
    assert customer.members == (MemberDeclaration(("table",), source="Table"), MemberDeclaration(("selector",)))
    assert (ruleset.rules[0].slots, ruleset.rules[0].details) == (
        parse_slots("a: Status, s: List<string>"),
        (("if", "y"),),
    )


def test_every_line_is_written_afresh():
    (ruleset,) = sample().rulesets
    fresh = {kind: tuple(replace(each, origin=None) for each in getattr(ruleset, kind)) for kind in ("facts", "rules")}
    assert saved(Document((replace(ruleset, origin=None, **fresh),)), ".ruleset") == SAMPLE


def test_an_edit_keeps_comments_and_other_lines():
    text = SAMPLE.replace("list of string", "list of string  # both").replace('detail "if"', 'detail   "if"')
    edited = with_rule(sample(text), slots=parse_slots("a: Status"))
    assert saved(edited, ".ruleset") == text.replace(", s: list of string", "")


def test_an_inference_ruleset_is_not_saved_as_rules():
    with pytest.raises(CheckError, match="inference mode, which WF lacks"):
        saved(sample(), keep_drafts=True)


@pytest.mark.parametrize("text", ["a", "a: A, # -- more", '"', "a:\nif true then"])
def test_a_for_line_that_does_not_parse_is_kept_and_stops_the_run(text):
    slots = read_slots(text)
    edited = with_rule(sample('ruleset "R"\n  mode inference\nrule "r"\n  for b: B\n  if true\n'), slots=slots)
    (again,) = read_bytes(document_bytes(edited, ".ruleset", keep_drafts=True), "a.ruleset").rulesets
    assert again.rules[0].slots == slots
    assert [(each.code, each.item) for each in check(again).errors] == [("slot", ("rule", 0))]
    assert "a name and a type" in check(again).errors[0].message
    with pytest.raises(CheckError, match=r'rule "r".*a name and a type'):
        document_bytes(edited, ".xml", keep_drafts=True)


def test_slots_that_an_earlier_release_saved_in_a_rules_file_are_read_but_not_written():
    note = '<!--rule-composer rule lines:\nruleset ""\nrule ""\n    for a: A\n-->'
    imported = opened(rules_file(rule("R", value("Boolean", "true")).replace("><", f">{note}<", 1)))
    assert imported.rulesets[0].rules[0].slots == parse_slots("a: A")
    for keep_drafts in (False, True):
        with pytest.raises(CheckError, match="no `for`"):
            saved(with_rule(imported, priority=1), keep_drafts=keep_drafts)
    again = opened(saved(with_ruleset(with_rule(imported, slots=()), ties_newest=True), keep_drafts=True))
    assert (again.rulesets[0].rules[0].slots, again.rulesets[0].ties_newest) == ((), True)
    assert clause_texts(again) == clause_texts(imported)
