"""Every field of a rule, a table and a ruleset is kept by every format, or else refused."""

import re
from contextlib import suppress
from dataclasses import fields, replace

import pytest

from engine.formats.files import read_bytes
from engine.formats.registry import BRL, DMN, FORMATS, READABLE, RULESET, TARGETS
from engine.formats.saving import document_bytes
from engine.language.canonical import canonical_trees, clause_trees
from engine.language.syntax.printer import Printer
from engine.model.documents import Clause, Document, Rule, RuleSet, VocabularyUse
from engine.model.errors import CheckError, RuleError
from engine.model.settings import RULE_SETTINGS, SETTINGS
from engine.model.tables import DecisionTable
from tests.support import document

FIELDS = [(kind, each.name) for kind in (Rule, DecisionTable, RuleSet) for each in fields(kind) if each.compare]
# Each differs from what `ruleset_for` gives. A new field needs one here or, if it is not a plain value, in `DONOR`.
SAMPLES = {
    (Rule, "name"): "Renamed",
    (Rule, "priority"): 7,
    (Rule, "active"): False,
    (Rule, "once"): True,
    (Rule, "description"): "Why it is so",
    (Rule, "effective"): ">= 2026-04-01",
    (RuleSet, "dated_by"): "Now",
    (Rule, "folder"): "Rates/2026",
    (Rule, "details"): (("waive loop", "It ends"), ("owner", "Sales")),
    (DecisionTable, "rows"): (("< 5", "4"), (">= 5", "6")),
    (DecisionTable, "notes"): ("", 'Agreed | "2026", # 4\nby Sales'),
    (DecisionTable, "hit"): "all",
    (DecisionTable, "required"): True,
    (DecisionTable, "ignore_case"): True,
    (DecisionTable, "across"): "Total",
    (RuleSet, "name"): "Renamed",
    (RuleSet, "mode"): "sequential",
    (RuleSet, "this"): "Basket",
    (RuleSet, "description"): "What it is for",
    (RuleSet, "version"): "3.4",
    (RuleSet, "limit"): 500,
    (RuleSet, "target"): "rules",
    (RuleSet, "ties_newest"): True,
    (RuleSet, "retriever"): "Shop.Facts",
    (RuleSet, "details"): (("owner", "Sales"),),
    (RuleSet, "uses"): (VocabularyUse("Sales words", "1.2"),),
    (RuleSet, "arithmetic"): "wf",
    (RuleSet, "timezone"): "Europe/Berlin",
}
MEMBERS = "    Total: int\n    Fee: int\n    Points: int\n"
FACTS = "".join(f'fact {name}\n    clr "Shop.{name}, Shop"\n{MEMBERS}\n' for name in ("Order", "Basket"))
RULE = 'rule "R"\n    if @Total > 1\n    then @Fee = 2\n'
TABLE = 'table "R"\n    | if @Total | then @Fee |\n    | < 10 | 1 |\n    | >= 10 | 2 |\n'
# The field takes its value from a ruleset that has this text.
DONOR = {
    (Rule, "condition"): RULE.replace("> 1", "< 8"),
    (Rule, "then"): RULE.replace("= 2", "= 8"),
    (Rule, "otherwise"): f"{RULE}    else @Fee = 3\n",
    (Rule, "slots"): RULE.replace("    if", "    for basket1: Basket\n    if"),
    (Rule, "table"): TABLE,
    (Rule, "is_formula"): "formula @Fee = 2",
    (DecisionTable, "columns"): TABLE.replace("Fee", "Points"),
    (RuleSet, "rules"): RULE + RULE.replace('"R"', '"S"'),
    (RuleSet, "conditions"): 'condition "Is large" = @Total > 100',
    (RuleSet, "facts"): 'fact Extra\n    clr "Shop.Extra, Shop"\n    Size: int = 3',
    (RuleSet, "enums"): 'enum Tier: Basic, Gold\n    clr "Shop.Tier, Shop"',
    (RuleSet, "scenarios"): 'scenario "Small"\n    given {"Total": 1}\n    expect Fee == 0',
    (RuleSet, "unread"): "nonsense",
    (RuleSet, "terms"): "term [the order is large] = @Total > 100",
    (RuleSet, "value_sets"): "values Percent: int = [0..100]",
}
BESIDE = {"slots": RULE.replace("> 1", "> basket1.Total"), "table": 'table "R"'}  # the rest of a rule that has these
BESIDE["is_formula"] = DONOR[Rule, "is_formula"]
KEEPERS = [each for each in READABLE if each is not DMN]  # which keeps results, but not the form of rules
WAYS = ("save", "edit", "export")


def ruleset_for(format_, body):
    """In a mode that the format has, with an @ standing for the order."""
    header, order = ("mode inference", "Order.") if format_ is BRL else ("this Order", "")
    return document(FACTS + body.replace("@", order), header).rulesets[0]


def holder(ruleset, kind):
    return ruleset if kind is RuleSet else ruleset.rules[0] if kind is Rule else ruleset.rules[0].table


def with_fields(ruleset, kind, **changes):
    changed = replace(holder(ruleset, kind), **changes)
    if kind is DecisionTable:
        return with_fields(ruleset, Rule, table=changed)
    return changed if kind is RuleSet else replace(ruleset, rules=(changed,))


def with_sample(ruleset, format_, kind, name):
    ruleset = replace(ruleset, dated_by="Today") if name == "effective" else ruleset
    if (kind, name) in SAMPLES:
        return with_fields(ruleset, kind, **{name: SAMPLES[kind, name]})
    assert (kind, name) in DONOR, f"Give {kind.__name__}.{name} a sample value."
    if name in BESIDE:
        rest = ruleset_for(format_, BESIDE[name]).rules[0]
        ruleset = with_fields(ruleset, Rule, condition=rest.condition, then=rest.then)
    return with_fields(ruleset, kind, **{name: getattr(holder(ruleset_for(format_, DONOR[kind, name]), kind), name)})


def through(format_, written, keep_drafts):
    return read_bytes(document_bytes(written, format_.ending, keep_drafts=keep_drafts), f"test{format_.ending}")


def said(ruleset, kind, name):
    """The field's value, without what differs between a clause from XML and the same one as text."""
    printer, value = Printer(ruleset), getattr(holder(ruleset, kind), name)
    if name in ("rules", "conditions"):
        return [(each.name, clause_trees(each, printer)) for each in value]
    return canonical_trees(*value.nodes, printer=printer) if isinstance(value, Clause) else value


def is_exempt(format_, way, kind, name):
    """Whether the manual says that the format has the field in another form, which that format's tests hold it to."""
    is_written_out = kind is DecisionTable or name in (
        "table",
        "is_formula",
        "effective",
        "terms",
        "value_sets",
        "uses",
    )
    return (
        (name == "scenarios" and not format_.holds_scenarios)  # they are saved beside the file
        or (way == "export" and is_written_out and not format_.holds_tables)  # as plain rules
        or (format_ is BRL and name == "target")  # it names the format that a ruleset was read from
        or (format_ is BRL and way == "export" and name == "otherwise")  # as a second rule
        or (format_ is BRL and way == "export" and (kind, name) == (Rule, "description"))  # withheld, like comments
    )


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("format_", KEEPERS, ids=lambda each: each.name)
@pytest.mark.parametrize(("kind", "name"), FIELDS, ids=lambda each: getattr(each, "__name__", each))
def test_a_field_is_kept_or_refused(kind, name, format_, way):
    """An edit changes a document that was read from the format, of which only what changed is written anew."""
    original = Document((ruleset_for(format_, TABLE if kind is DecisionTable else RULE),))
    stored = through(format_, original, keep_drafts=way != "export")  # so a refusal is about the field
    start = stored if way == "edit" else original
    changed = with_sample(start.rulesets[0], format_, kind, name)
    assert said(changed, kind, name) != said(start.rulesets[0], kind, name)
    if is_exempt(format_, way, kind, name):
        return
    try:
        (read,) = through(format_, replace(start, rulesets=(changed,)), keep_drafts=way != "export").rulesets
    except RuleError:
        assert format_ is not RULESET
    else:
        assert said(read, kind, name) == said(changed, kind, name)


@pytest.mark.parametrize("format_", TARGETS.values(), ids=lambda each: each.name)
@pytest.mark.parametrize("name", [each.field for each in RULE_SETTINGS if each.bears_on_runs])
def test_what_changes_a_run_is_not_left_to_a_comment_that_another_engine_ignores(name, format_):
    changed = with_sample(ruleset_for(format_, RULE), format_, Rule, name)
    with suppress(CheckError):
        data = re.sub(rb"(?s)<!--.*?-->", b"", document_bytes(Document((changed,)), format_.ending))
        read = read_bytes(data, f"test{format_.ending}").rulesets[0]
        if name == "effective":  # which has become a test
            assert "2026" in said(read, Rule, "condition")
        else:
            assert said(read, Rule, name) == SAMPLES[Rule, name]


@pytest.mark.parametrize("format_", [each for each in FORMATS if not each.reader], ids=lambda each: each.name)
@pytest.mark.parametrize("name", [name for kind, name in FIELDS if kind is Rule and name != "details"])
def test_a_format_that_is_only_written_shows_all_of_a_rule(name, format_):
    ruleset = ruleset_for(BRL, RULE)
    changed = with_sample(ruleset, BRL, Rule, name)
    assert len({document_bytes(Document((each,)), format_.ending) for each in (ruleset, changed)}) == 2, (
        f"{format_} does not show {name}. A setting needs a `phrase`."
    )


def test_each_setting_is_a_field_that_is_sent():
    assert {(kind, each.field) for kind in (Rule, DecisionTable, RuleSet) for each in SETTINGS[kind]} <= SAMPLES.keys()
