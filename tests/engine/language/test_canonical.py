import json
import re
from dataclasses import dataclass, fields, replace

import pytest

from engine.analysis.equivalence import changed_settings
from engine.debugging.traces import fingerprint, first_difference
from engine.formats.files import read_document
from engine.formats.saving import document_bytes
from engine.language.canonical import bears_on_runs, canonical_form
from engine.language.checking.rulesets import check
from engine.model.documents import EnumDeclaration, FactDeclaration, Rule, RuleSet
from engine.model.tables import DecisionTable
from tests.support import DATA, STORED, document

RECORDED = json.loads((DATA / "stored_digests.json").read_text(encoding="utf-8"))
TEXT = """
rule "R"
    if A > 1
    then B = 2

table "T"
    hit first
    | if A | then B |
    | [1..2] | 3 |
"""
RULESET = document(TEXT).rulesets[0]
RULE, TABLE = RULESET.rules[0], RULESET.rules[1].table


@pytest.mark.parametrize(("name", "recorded"), RECORDED.items())
def test_the_digests_that_files_store_stay_as_they_were_released(name, recorded):
    read = read_document(STORED / name)
    assert [fingerprint(check(each)) for each in read.rulesets] == recorded["fingerprints"]
    if ".rules" in recorded:
        saved = document_bytes(read, ".rules", keep_drafts=True).decode()
        assert re.findall(r'\b\w+ [0-9a-f]{8}\b(?=[:"])', saved) == recorded[".rules"]


def another(item, name):
    match value := getattr(item, name):
        case bool():
            return not value
        case _ if name in ("condition", "then", "otherwise"):
            return RULE.then if name == "condition" else RULE.condition
        case _ if name == "rules":
            return (RULE,)
        case _ if name == "rows":
            return (("1", "3"),)
        case _ if name in ("facts", "enums"):
            return (FactDeclaration("Order") if name == "facts" else EnumDeclaration("Tier", ()),)
    return "another" if name == "folder" else ("another",)


@pytest.mark.parametrize(
    ("item", "name"),
    [pytest.param(e, f.name, id=f"{type(e).__name__}.{f.name}") for e in (RULE, TABLE, RULESET) for f in fields(e)],
)
def test_each_field_changes_the_form_or_is_declared_passive(item, name):
    changed = replace(item, **{name: another(item, name)})
    assert (canonical_form(changed) != canonical_form(item)) == bears_on_runs(item, name)


def test_a_description_is_passive_and_a_priority_is_not():
    assert [bears_on_runs(RULE, each) for each in ("description", "line", "priority")] == [False, False, True]


def test_layout_and_comments_are_not_part_of_the_form():
    retyped = TEXT.replace("A > 1", "(this.A>1)  # why").replace("[1..2]", "[ 1 .. 2 ]")
    assert canonical_form(document(retyped).rulesets[0]) == canonical_form(RULESET)
    assert canonical_form(document(TEXT.replace("[1..2]", "[1..2)")).rulesets[0]) != canonical_form(RULESET)


def with_later_field(item, value):
    later = dataclass(frozen=True)(type("Later", (type(item),), {"__annotations__": {"group": str}, "group": ""}))
    return later(**{each.name: getattr(item, each.name) for each in fields(item)}, group=value)


def ruleset_with_later_field(kind, value):
    rule, table = RULESET.rules
    if kind is RuleSet:
        return with_later_field(RULESET, value)
    if kind is Rule:
        return replace(RULESET, rules=(with_later_field(rule, value), table))
    return replace(RULESET, rules=(rule, replace(table, table=with_later_field(TABLE, value))))


@pytest.mark.parametrize(
    ("kind", "difference"),
    [
        (Rule, "the rule “R” has changed"),
        (DecisionTable, "the rule “T” has changed"),
        (RuleSet, "the setting group is new"),
    ],
)
def test_a_later_field_counts_once_it_leaves_its_default(kind, difference):
    today, at_default, stated = map(check, (RULESET, *(ruleset_with_later_field(kind, each) for each in ("", "A"))))
    assert fingerprint(at_default) == fingerprint(today)
    assert first_difference(fingerprint(today), fingerprint(stated)) == difference
    assert (changed_settings(today, at_default), changed_settings(today, stated)) == ([], ["group"])
