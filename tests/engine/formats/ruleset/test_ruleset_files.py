from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.formats.saving import ruleset_text
from engine.language.syntax.parser import parse_condition, parse_type
from engine.model.documents import Document, MemberDeclaration, NamedCondition, Rule, RuleSet, Scenario
from engine.model.errors import FileError
from tests.engine.formats import samples
from tests.engine.formats.samples import clause_texts, with_rule, with_ruleset

SAMPLE = """\
# Ours.
format 1

ruleset "Pricing"
    this Order   # the root
    description "Says \\"hi\\" # not a comment"
    version 1.2
    limit 500

enum Tier: Basic, Silver = 5,
    Gold
    clr "Shop.Tier"

fact Order extends Sale
    Level: Tier = Tier.Gold
    `Gift Note`: string? = "a # b"  field
    Lines: list of Line = []

# ---- Rules ----

# About the first.
rule "First"
    priority   10  # high
    once
    if Level == Tier.Gold
        and Total > 1
# between
    then Total = (1 +
           2)
         # inside
    # outside
    else Halt

condition "Large" = Total > 100

rule "Second"
    inactive
    if true

scenario "Gold"
    given {"Level":
           "Gold"}
    expect Total == 3

# The end."""
FIRST = SAMPLE[SAMPLE.index("\n# About") : SAMPLE.index("\ncondition")]
SECOND = SAMPLE[SAMPLE.index('\nrule "Second') : SAMPLE.index("\nscenario")]
STYLES = [str, lambda text: "\ufeff" + text.replace("\n", "\r\n"), lambda text: text.replace("\n    ", "\n\t")]


def opened(text):
    return samples.opened(text, "test.ruleset")


def saved(document):
    return samples.saved(document, ".ruleset")


def test_every_part_is_read():
    document = opened(SAMPLE)
    (ruleset,) = document.rulesets
    assert (ruleset.this, ruleset.version, ruleset.limit, ruleset.unread) == ("Order", "1.2", 500, ())
    assert ruleset.description == 'Says "hi" # not a comment'
    assert (ruleset.enums[0].values, ruleset.enums[0].clr) == ((("Basic", 0), ("Silver", 5), ("Gold", 6)), "Shop.Tier")
    assert ruleset.facts[0].base == "Sale"
    assert ruleset.facts[0].members[:2] == (
        MemberDeclaration(("Level",), parse_type("Tier"), '"Gold"'),
        MemberDeclaration(("Gift Note",), parse_type("string?"), '"a # b"', "field"),
    )
    first, second = ruleset.rules
    assert (first.line, first.priority, first.once, first.active, second.active) == (22, 10, True, True, False)
    assert clause_texts(document) == ("Level == Tier.Gold\nand Total > 1", "Total = (1 +\n  2)\n# inside", "Halt")
    assert first.condition.starts == ((25, 8), (26, 9))
    assert ruleset.conditions[0].condition.text == "Total > 100"
    assert ruleset.scenarios == (Scenario("Gold", '{"Level":\n "Gold"}', ("Total == 3",)),)


@pytest.mark.parametrize("style", STYLES)
def test_an_edit_changes_only_its_lines(style):
    document = opened(style(SAMPLE))
    assert saved(document) == style(SAMPLE)
    edited = with_rule(document, priority=3, once=False, active=False, otherwise="A = 1\nB = 2")
    expected = SAMPLE.replace("   10  # high\n    once", " 3  # high\n    inactive")
    assert saved(edited) == style(expected.replace("else Halt", "else A = 1\n         B = 2"))


def test_a_document_without_a_file_is_written_whole():
    def fresh(items):
        return tuple(replace(each, origin=None) for each in items)

    (ruleset,) = opened(SAMPLE).rulesets
    kinds = ("rules", "conditions", "facts", "enums", "scenarios")
    document = Document(fresh([replace(ruleset, **{kind: fresh(getattr(ruleset, kind)) for kind in kinds})]) * 2)
    assert opened(saved(document)) == document


def test_rules_are_moved_deleted_and_added_in_place():
    document = opened(SAMPLE)
    first, second = document.rulesets[0].rules
    swapped = SAMPLE.replace(FIRST, "@").replace(SECOND, FIRST).replace("@", SECOND)
    assert saved(with_ruleset(document, rules=(second, first))) == swapped
    assert saved(with_ruleset(document, rules=(second,))) == SAMPLE.replace(FIRST, "")
    added = with_ruleset(document, rules=(first, second, Rule("New", parse_condition("A"))))
    assert saved(added) == SAMPLE.replace(SECOND, SECOND + '\nrule "New"\n    if A\n')


def test_a_member_is_added_beside_untouched_ones():
    document = opened(SAMPLE)
    (fact,) = document.rulesets[0].facts
    fact = replace(fact, members=(*fact.members, MemberDeclaration(("if",), parse_type("int"))))
    assert saved(with_ruleset(document, facts=(fact,))) == SAMPLE.replace("= []\n", "= []\n    if: int\n")


def test_an_item_may_follow_a_last_line_that_has_no_ending():
    document = opened('ruleset "R"\nrule "A"\n    if true')
    assert saved(with_rule(document, then="Halt")) == 'ruleset "R"\nrule "A"\n    if true\n    then Halt\n'


def test_clauses_need_not_be_lined_up():
    document = opened('ruleset "R"\nrule "A"\n  if A\n  and B\n  then\n    C = 1\n  D = 2\n')
    assert clause_texts(document) == ("A\nand B", "C = 1\nD = 2", "")


TEXTS = st.lists(st.sampled_from([*' \t\n\n(#"=', "then", "rule", "if", "A", "\u2028", "\x0c"]), max_size=8).map(
    "".join
)


@pytest.mark.slow
@settings(derandomize=True, max_examples=400, deadline=None)
@given(TEXTS, TEXTS, TEXTS, st.sampled_from(STYLES), st.integers(0, 1))
def test_any_text_comes_back_in_its_own_clause(condition, then, otherwise, style, index):
    edited = with_rule(opened(style(SAMPLE)), index, condition=condition, then=then, otherwise=otherwise, name=then)
    edited = with_ruleset(
        edited,
        conditions=(NamedCondition("C", parse_condition(then)),),
        scenarios=(Scenario("S", condition, (otherwise,)),),
    )
    again = opened(saved(edited))
    assert clause_texts(again, index) == (condition, then, otherwise)
    assert [each.name for each in again.rulesets[0].rules] == [each.name for each in edited.rulesets[0].rules]
    assert replace(again.rulesets[0], rules=()) == replace(edited.rulesets[0], rules=())


@pytest.mark.parametrize(
    ("lines", "line", "advice"),
    [
        ("term [big {x}] = A > 1", 2, "Write a term"),
        ('table "T"\n    | if A |\n    | 1 | 2 |', 4, "a cell for each heading"),
        ('rule "B"\n    detail "a"\n    if true', 3, "a name and a value"),
        ("    ties oldest", 2, "newest"),
        ("fact F\n    document Order", 3, "double quotes"),
        ("fact F\n    instances many", 3, "instances 16"),
        ('fact F\n    A: int from "a" from "b"', 3, "repeats"),
        ("rule Unquoted\n    if true", 2, "double quotes"),
        ('rule "B"\n    priority high\n    if true', 3, "priority 10"),
        ('rule "B"\n    if true\n    if false', 4, "already"),
        ('rule "B"\n    when true', 3, "starts with one of"),
        ("then Halt", 2, "indent it"),
        ("    mode fast", 2, "chaining"),
        ("    limit 0", 2, "above 0"),
        ("fact F\n    Total", 3, "with its type"),
        ("fact F\n    Total: int = 1m", 3, "not JSON"),
        ("fact F\n    Total: list of", 3, "not a type"),
        ("enum E: A, A", 2, "twice"),
        ('condition "C" A > 1', 2, "Is large"),
    ],
)
def test_what_cannot_be_read_is_reported_and_kept(lines, line, advice):
    text = f'ruleset "R"\n{lines}\nrule "Good"\n    if true\n'
    document = opened(text)
    (unread,) = document.rulesets[0].unread
    assert unread.line == line
    assert advice in unread.message
    edited = with_ruleset(
        document, rules=tuple(replace(each, name=f"{each.name}!") for each in document.rulesets[0].rules)
    )
    assert saved(edited) == text.replace('"Good"', '"Good!"').replace('"B"', '"B!"')


def test_a_vocabularys_declarations_are_not_taken_for_a_rulesets():
    text = 'vocabulary "V"\nfact A\nruleset "R"\nvocabulary "W"\nfact B\n'
    document = opened(text)
    assert document.rulesets[0].facts == ()
    assert saved(document) == text
    added = with_ruleset(document, rules=(Rule("New", parse_condition("A")),))
    assert len(opened(saved(added)).rulesets[0].rules) == 1


@pytest.mark.parametrize(
    ("text", "cause"), [('format 3\nruleset "R"', "later version"), ('format 1\nrule "R"', "holds no rules")]
)
def test_a_file_that_is_not_ours_is_refused(text, cause):
    with pytest.raises(FileError, match=cause):
        opened(text)


def test_show_gives_plain_line_ends():
    assert ruleset_text(opened(STYLES[1](SAMPLE))) == SAMPLE
    assert ruleset_text(Document((RuleSet("R"),))) == 'format 1\n\nruleset "R"\n    mode chaining\n'
