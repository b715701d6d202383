import re
from dataclasses import replace
from importlib import resources

import pytest

from engine.assistance.symbols import Symbol
from engine.formats.files import read_document
from engine.formats.saving import write_document
from engine.model.errors import RuleError
from engine.projects.renaming import Renaming
from engine.projects.sections import find_in, replaced_in, sections_of
from tests.engine.projects.samples import AUDIT, FILES, FLOW, PRICING, SALES, WORDS, project_files, write_project
from tests.engine.projects.samples import texts as whole_texts

TOTAL = Symbol("member", "Total", "Order")
LARGE = Symbol("term", "it is large")
CALLER = """format 1

ruleset "Main"
    mode inference

fact Claim
    Sum: int

rule "Hand over"
    if Claim.Sum > 0 and "Part" != ""
    then Run("Part", Claim)

ruleset "Part"
    mode inference

rule "Cap"
    if Claim.Sum > 5
    then Claim.Sum = 5
"""


@pytest.fixture
def files(tmp_path):
    return project_files(write_project(tmp_path))


def prepared(files, symbol, home="pricing.ruleset", at=0):
    return Renaming([*files.values()], files[home].sections[at], symbol)


def group(renaming, name):
    return next(each for each in renaming.groups if each.section.file.name == name)


def texts(contents):
    """The files' texts, less the lines that keep a member's old heading."""
    return {name: re.sub(r' +detail "column .*\n', "", text) for name, text in whole_texts(contents).items()}


def squeezed(found):
    return {name: re.sub(" +", " ", text) for name, text in found.items()}


def test_a_member_is_renamed_where_it_is_the_same_and_nowhere_else(files):
    renaming = prepared(files, TOTAL)
    flow = FLOW.replace('{"Total": "@trig', '{"Net": "@trig').replace("?.Total", "?.Net").replace("y['Total", "y['Net")
    same = {"pricing.ruleset": PRICING, "audit.ruleset": AUDIT, "sales.ruleset": SALES, "Words.ruleset": WORDS}
    expected = {name: re.sub(r"\bTotal\b", "Net", text) for name, text in same.items()} | {"flow.json": flow}
    assert squeezed(texts(renaming.contents("Net"))) == squeezed(expected)
    assert 'detail "column Total" "Net"' in whole_texts(renaming.contents("Net"))["pricing.ruleset"]
    assert [*renaming.remarks.values()] == ["declares Order differently"]
    assert not renaming.stranded
    assert "?['Net total']" in texts(renaming.contents("Net total"))["flow.json"]


def test_files_and_places_are_left_out_or_taken_in(files):
    renaming = prepared(files, TOTAL)
    renaming.switch_place(group(renaming, "audit.ruleset"), 0)  # its definition, and so all of it
    renaming.switch_groups([group(renaming, "kitchen.ruleset")])
    assert not renaming.stranded
    assert "kitchen.ruleset" in renaming.problem("Dish")
    renaming.switch_groups([group(renaming, "pricing.ruleset")])
    changed = texts(renaming.contents("Net"))
    assert "audit.ruleset" not in changed
    assert 'then Dish = "Total"' in changed["kitchen.ruleset"] and "= Net > 12" in changed["kitchen.ruleset"]
    assert changed["pricing.ruleset"] == PRICING.replace("Total: decimal", "Net: decimal")
    assert renaming.stranded == 4


def test_a_file_that_is_left_out_is_stranded_if_its_vocabulary_changes(files):
    renaming = prepared(files, TOTAL)
    renaming.switch_groups([group(renaming, "sales.ruleset")])
    assert renaming.stranded == 2


def test_types_of_other_classes_are_not_even_listed(tmp_path):
    bound = {f"{each}.ruleset": AUDIT.replace("fact Order\n", f'fact Order\n    clr "{each}.Order"\n') for each in "ab"}
    renaming = prepared(project_files(write_project(tmp_path, bound)), TOTAL, "a.ruleset")
    assert [each.section.file.name for each in renaming.groups] == ["a.ruleset"]


@pytest.mark.parametrize("home", ["pricing.ruleset", "Words.ruleset"])
def test_a_shared_term_is_renamed_for_those_that_use_the_vocabulary(files, home):
    same = {"pricing.ruleset": PRICING, "sales.ruleset": SALES, "Words.ruleset": WORDS}
    expected = {name: text.replace("it is large", "it is big") for name, text in same.items()}
    assert texts(prepared(files, LARGE, home).contents("it is big")) == expected


def test_what_a_closed_file_shares_is_refused_or_named(files):
    del files["sales.ruleset"]
    assert any("sales.ruleset" in each for each in prepared(files, LARGE).notes)
    del files["Words.ruleset"]
    for symbol in (TOTAL, LARGE):
        with pytest.raises(RuleError, match="vocabulary Words"):
            prepared(files, symbol)


def test_the_columns_that_an_import_remembers_follow(tmp_path):
    text = AUDIT.replace("this Order\n", 'this Order\n    detail "scenario column Due" "expected Total"\n')
    files = project_files(write_project(tmp_path, {"a.ruleset": text}))
    assert texts(prepared(files, TOTAL, "a.ruleset").contents("Net")) == {"a.ruleset": text.replace("Total", "Net")}


def test_a_rule_is_its_rulesets_own(files):
    changed = texts(prepared(files, Symbol("rule", "Check")).contents("Test"))
    assert changed == {"pricing.ruleset": PRICING.replace('"Check"', '"Test"')}


def test_a_ruleset_is_renamed_in_the_flows_that_name_it_within_its_file(files, tmp_path):
    changed = texts(prepared(files, Symbol("ruleset", "Pricing")).contents("Prices"))
    assert changed == {name: FILES[name].replace('"Pricing"', '"Prices"') for name in ("pricing.ruleset", "flow.json")}
    by_name = {"Pricing.ruleset": PRICING, "flow.json": FLOW.replace('"file": "pricing.ruleset", ', "")}
    files = project_files(write_project(tmp_path / "by name", by_name))
    renaming = prepared(files, Symbol("ruleset", "Pricing"), "Pricing.ruleset")
    assert [*texts(renaming.contents("Prices"))] == ["Pricing.ruleset"]
    assert not renaming.stranded


def test_run_follows_a_ruleset_and_hands_over_a_type(tmp_path):
    files = project_files(write_project(tmp_path, {"a.ruleset": CALLER, "b.ruleset": CALLER.replace("Sum", "Due")}))
    renaming = prepared(files, Symbol("ruleset", "Part"), "a.ruleset")
    expected = CALLER.replace('Run("Part', 'Run("Piece').replace('ruleset "Part', 'ruleset "Piece')
    assert texts(renaming.contents("Piece")) == {"a.ruleset": expected}
    assert "taken" in renaming.problem("Main")
    changed = texts(prepared(files, Symbol("member", "Sum", "Claim"), "a.ruleset").contents("Owed"))
    assert changed == {"a.ruleset": CALLER.replace("Sum", "Owed")}


def test_a_published_version_and_an_export_are_named_and_not_changed(tmp_path):
    folder = write_project(tmp_path, {"audit.ruleset": AUDIT, "old.ruleset": AUDIT})
    write_document(read_document(folder / "audit.ruleset"), folder / "audit.rules")
    files = project_files(folder)
    files["old.ruleset"] = replace(files["old.ruleset"], is_read_only=True)
    renaming = prepared(files, TOTAL, "audit.ruleset")
    renaming.switch_groups([group(renaming, "old.ruleset")])
    assert [*texts(renaming.contents("Net"))] == ["audit.ruleset"]
    assert {*renaming.remarks.values()} == {"an export of audit.ruleset", "published, so it never changes"}
    assert renaming.notes == ["audit.rules keeps the old name until you export audit.ruleset again."]


def test_text_is_replaced_in_folders_scenarios_vocabularies_and_flows(files):
    sections = sections_of(files.values())

    def after(old, new):
        return texts(replaced_in(find_in(sections, old, match_case=True), new))

    assert after("Totals", "Sums") == {"pricing.ruleset": PRICING.replace("Totals/", "Sums/")}
    assert after("Big", "Huge") == {"pricing.ruleset": PRICING.replace("Big", "Huge")}
    assert after("> 1000", "> 9") == {"Words.ruleset": WORDS.replace("1000", "9")}
    assert after("Answer", "Reply") == {"flow.json": FLOW.replace("Answer", "Reply")}
    assert sum(len(each.found) for each in find_in(sections, "e", most=40)) == 40
    for old, new, name in (("Checks", "a/b", "pricing"), ("Answer", '"', "flow")):
        with pytest.raises(RuleError, match=f"In {name}"):
            after(old, new)


@pytest.mark.parametrize("symbol", [Symbol("member", "Status", "Request"), Symbol("type", "Debt")], ids=str)
def test_the_sample_flow_follows_the_facts_of_its_rules(tmp_path, symbol):
    names = "loan-decision.ruleset", "loan-flow.json"
    samples = {name: (resources.files("resources") / "samples" / name).read_text("utf-8") for name in names}
    renaming = prepared(project_files(write_project(tmp_path, samples)), symbol, names[0])
    assert texts(renaming.contents("Other"))[names[1]] == re.sub(rf"\b{symbol.name}\b", "Other", samples[names[1]])
