from dataclasses import replace
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import engine
from engine.formats.files import read_bytes
from engine.formats.saving import document_bytes, ruleset_text
from engine.language.syntax.literals import quoted
from engine.language.syntax.parser import parse_condition
from engine.model.documents import Clause, Document, NamedCondition, Rule, RuleSet
from engine.model.errors import CheckError
from tests.engine.formats.samples import (
    ASSEMBLY,
    assignment,
    binary,
    clause_texts,
    element,
    member,
    opened,
    rule,
    rules_file,
    saved,
    type_reference,
    value,
    with_rule,
    with_ruleset,
)
from tests.support import conformance_cases, conformance_schema, document, recorded_as_text

A = member("A")
SET_A = assignment(A, value("Int32", 1))
FIRST = rule("First", binary("ValueEquality", member("on", "Field"), value("Boolean", "false")), f"<!-- why -->{SET_A}")
SECOND = rule("Second", binary("LessThan", A, value("Int16", -5)), attributes="v:Owner='me' Priority='3'")
SAMPLE = rules_file(FIRST, "<!-- about the second -->", SECOND)


def shape(element):
    """An element without what the serializer leaves free: prefixes, layout and the order of properties."""
    attributes = {name: "null" if text.endswith(":Null}") else text for name, text in element.attrib.items()}
    children = [shape(each) for each in element]
    is_holder = "." in element.tag.rpartition("}")[2]
    return element.tag, attributes, "" if children else element.text or "", children if is_holder else sorted(children)


@pytest.mark.slow
def test_exports_have_the_shape_that_microsofts_serializer_gives():
    different = []
    for case in conformance_cases()[:220]:
        written = saved(opened(recorded_as_text(case), "a.ruleset"), schema=conformance_schema())
        recorded = case["rules_xml"].replace('"RuleSet1"', '"Recorded"')
        if shape(ElementTree.fromstring(written)) != shape(ElementTree.fromstring(recorded)):
            different.append(case["id"])
    assert different == []


@pytest.mark.parametrize(
    ("change", "old", "new"),
    [
        ({"priority": 9}, "Priority='3'", 'Priority="9"'),
        ({"name": 'a "<b>"\n'}, 'Name="Second"', 'Name="a &quot;&lt;b&gt;&quot;&#xA;"'),
        ({"description": "{d}"}, "Priority='3'", "Priority='3' Description=\"{}{d}\""),
        ({"active": False}, "Priority='3'", "Priority='3' Active=\"False\""),
    ],
)
def test_a_setting_changes_only_its_attribute(change, old, new):
    assert saved(with_rule(opened(SAMPLE), 1, **change)) == SAMPLE.replace(old, new)


def test_text_retyped_to_the_same_meaning_changes_nothing():
    edited = with_rule(opened(SAMPLE), 0, condition="this.on == FALSE", then="Me.A = 1;")
    assert saved(with_rule(edited, 1, condition="(A < (short)-5)")) == SAMPLE


def test_an_edit_keeps_the_files_manner_and_the_other_actions():
    original = "\ufeff" + SAMPLE.replace("\n", "\r\n")
    edited = with_rule(read_bytes(original.encode("utf-16-le"), "a.rules"), then="A = 1\non = Math.Abs(A) > 2")
    text = document_bytes(edited, ".rules").decode("utf-16-le")
    before, after = original.split(SET_A)
    assert text.startswith(before + SET_A)
    assert text.endswith(after)
    added = text[len(before + SET_A) : -len(after)]
    assert '<c:CodeFieldReferenceExpression FieldName="on">' in added
    assert f'Type="System.Math, mscorlib, {ASSEMBLY}"' in added
    assert "xmlns" not in added
    assert added.count("\n") == added.count("\r\n") > 0


def test_a_type_keeps_the_spelling_that_the_file_gives_it():
    source = rules_file(rule("R", member("X", "Field", type_reference("N.G`2[N.A, N.B]"))))
    assert saved(with_rule(opened(source), then="Y = G<A, B>.X")).count('"N.G`2[N.A, N.B]"') == 2


def test_an_edit_still_indexes_an_array_as_an_array():
    zero = value("Int32", 0)
    cell = element("c:CodeArrayIndexerExpression", TargetObject=member("Nums", "Field"), Indices=zero)
    original = opened(rules_file(rule("R", cell)))
    assert "    Nums array\n    Nums field\n" in ruleset_text(original)
    for source in (original, opened(ruleset_text(original), "test.ruleset")):
        (test,) = opened(saved(with_rule(source, condition="Nums[1] > rows[2]"))).rulesets[0].rules[0].condition.nodes
        assert (test.left.on_array, test.left.target.is_field, test.right.on_array) == (True, True, False)


def test_a_wrong_encoding_is_not_written_again():
    edited = with_rule(opened('<?xml version="1.0" encoding="utf-16"?>' + SAMPLE), priority=1)
    assert saved(edited).startswith('<?xml version="1.0" encoding="utf-8"?>')


def test_rules_move_with_their_comments_and_leave_them_when_deleted():
    original = opened(SAMPLE)
    first, second = original.rulesets[0].rules
    comment = "<!-- about the second -->"
    assert saved(with_ruleset(original, rules=(second, first))) == rules_file(comment, SECOND, FIRST)
    assert saved(with_ruleset(original, rules=(first,))) == rules_file(FIRST, comment)
    assert saved(with_ruleset(original, rules=(first, second))) == SAMPLE


def test_a_rule_that_could_not_be_read_stays_through_a_save_and_stops_an_export():
    source = rules_file("<v:Rule />", SECOND)
    edited = with_rule(opened(source), priority=4)
    assert saved(edited, keep_drafts=True) == source.replace("'3'", '"4"')
    with pytest.raises(CheckError, match="cannot be read"):
        saved(edited)


def test_a_bare_ruleset_is_wrapped_when_it_gains_company():
    original = opened(SAMPLE)
    edited = with_ruleset(original, conditions=(NamedCondition("C", parse_condition("A > 1")),))
    edited = replace(edited, rulesets=(*edited.rulesets, RuleSet("Other")))
    text = saved(edited)
    assert text.startswith("<RuleDefinitions")
    assert SAMPLE.strip() in text
    assert [(each.name, len(each.conditions)) for each in opened(text).rulesets] == [("Set", 1), ("Other", 0)]


def test_a_rule_from_another_file_is_written_anew():
    (foreign,) = opened(saved(document('rule "R"\n    if A > 1\n    then Halt'))).rulesets[0].rules
    assert clause_texts(opened(saved(with_ruleset(opened(SAMPLE), rules=(foreign,))))) == ("A > 1", "Halt", "")


CONDITIONS = [
    "A > 1",
    "not on",
    "A >",
    "",
    "A > 2 # -- &#45; why-",
    'opaque("condition", "")',
    'opaque("expression", "<")',
]
ACTIONS = ["", "A = 1", "A = 2\nA = 1\nHalt", "A = (\0\n\n", "# later", "A = 1 # é", "Update(1)"]
EDITS = st.one_of(
    st.fixed_dictionaries({"condition": st.sampled_from(CONDITIONS)}),
    st.fixed_dictionaries({"then": st.sampled_from(ACTIONS)}),
    st.fixed_dictionaries({"otherwise": st.sampled_from(ACTIONS)}),
    st.fixed_dictionaries({"name": st.text("{}x:Null \r\t<"), "once": st.booleans()}),
)


@pytest.mark.slow
@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 2), EDITS), min_size=1, max_size=4))
def test_whatever_is_typed_comes_back_after_each_save(edits):
    current = opened(rules_file(FIRST, SECOND, '<Rule Name="Empty" Condition="{x:Null}" />'))
    for index, change in edits:
        edited = with_rule(current, index, **change)
        current = opened(saved(edited, keep_drafts=True))
        for at, (expected, found) in enumerate(zip(edited.rulesets[0].rules, current.rulesets[0].rules, strict=True)):
            assert (found.name, found.once, clause_texts(current, at)) == (
                expected.name,
                expected.once,
                clause_texts(edited, at),
            )


def test_a_draft_leaves_nothing_that_wf_could_run():
    text = saved(with_rule(opened(SAMPLE), then="A = 1\nB = "), keep_drafts=True)
    (action,) = ElementTree.fromstring(text).iterfind(".//{*}RuleStatementAction")
    assert list(action) == []


def test_kept_text_gives_way_to_xml_that_was_changed_elsewhere():
    text = saved(with_rule(opened(SAMPLE), condition="A > 77 # why"), keep_drafts=True)
    assert clause_texts(opened(text.replace(">77<", ">78<")))[0] == "A > 78"


def test_named_conditions_are_edited_like_rules():
    exported = opened(saved(document('condition "C" = A > 1\ncondition "V" = opaque("condition", "<T Name=\'V\'/>")')))
    plain, vendor = exported.rulesets[0].conditions
    edited = (replace(vendor, name="W"), replace(plain, name="D", condition=parse_condition("A > # soon")))
    text = ruleset_text(opened(saved(with_ruleset(exported, conditions=edited), keep_drafts=True)))
    assert text.index('condition "W" = opaque(') < text.index('condition "D" = A > # soon')


DECLARED = """
enum Tier: Basic, Gold = 5
fact Order
    Level: Tier = Gold
    Count: int = 7
    Note: string = "a -- b"
    Price: decimal = 10
rule "R"
    if Level == Tier.Gold
    then Count = Count / 2
         Price = Price * 1.10
scenario "Private"
    given {"Note": "secret"}
"""


def test_an_export_runs_as_its_original_did():
    original = document(DECLARED, "this Order\n    limit 50\n    version 1.2")
    text = saved(original)
    exported = opened(text)
    assert repr(engine.load(exported).run({}).facts) == repr(engine.load(original).run({}).facts)
    assert (exported.rulesets[0].limit, exported.rulesets[0].version) == (50, "1.2")
    assert "secret" not in text
    assert saved(with_rule(exported, priority=1)) == text.replace('Priority="0"', 'Priority="1"')


@pytest.mark.parametrize("text", ["\0", "a\x01\x02b\ud800", " \r\n\t", "{a}", "{}", "]]>&<", "", "😀"], ids=ascii)
def test_any_text_literal_keeps_its_value(text):
    exported = opened(saved(document(f'rule "R"\n    if true\n    then Note = {quoted(text)}')))
    assert engine.load(exported).run({}).facts == {"Note": text}


@pytest.mark.slow
def test_a_long_chain_stays_within_the_nesting_that_wf_reads():
    condition = " or ".join(f"A == {n}" for n in range(3000))
    text = saved(document(f'rule "R"\n    if {condition}'))
    level, depth = [ElementTree.fromstring(text)], 0
    while level:
        level, depth = [child for each in level for child in each], depth + 1
    assert depth < 300
    assert clause_texts(opened(text))[0] == condition


@pytest.mark.parametrize(
    "condition", ["not " * 127 + "true", "1" + " != 2" * 70, "F(" * 127 + "1" + ")" * 127], ids=len
)
def test_the_deepest_trees_are_written_and_read(condition):
    tree = Clause(parse_condition(condition).nodes)
    text = saved(Document((RuleSet("S", (Rule("R", tree),)),)))
    assert clause_texts(opened(text))[0] == condition


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"condition": "A >"}, "missing"),
        ({"then": 'A = 1 - "a"'}, "does not work"),
        ({"then": "Halt\nA = 1"}, "after Halt"),
        ({"then": 'opaque("action", "<a>")'}, "one XML element"),
        ({"name": "Second"}, "Two rules"),
        ({"name": ""}, "no name"),
        ({"description": "\x0b"}, "XML cannot"),
    ],
)
def test_an_export_is_refused_by_rule_name(change, cause):
    with pytest.raises(CheckError, match=cause) as refusal:
        saved(with_rule(opened(SAMPLE), **change))
    assert refusal.value.rule == change.get("name", "First")


@pytest.mark.parametrize(
    "action", ["A = sum(x for x in Nums)", "Last = new Letter(SSN: 1)", "Halt(true)", "Halt(false)"]
)
def test_what_wf_lacks_is_refused_and_is_a_draft_only_if_it_does_not_run_here(action):
    facts = "fact Letter\n    SSN: int\nfact Root\n    A: int\n    Nums: list of int\n    Last: Letter?\n"
    original = document(f'{facts}rule "R"\n    if true\n    then {action}', "this Root")
    with pytest.raises(CheckError, match="WF") as refusal:
        saved(original)
    assert refusal.value.rule == "R"
    if action.startswith("Halt"):
        assert clause_texts(opened(saved(original, keep_drafts=True)))[1] == action
    else:
        with pytest.raises(CheckError, match='rule "R", then: WF has no'):
            saved(original, keep_drafts=True)


def test_a_declared_type_tells_a_list_from_the_arrays_in_it():
    original = document('fact this external\n    Rows: list of int[]\nrule "R"\n    if Rows[1][2] > 0')
    (test,) = opened(saved(original)).rulesets[0].rules[0].condition.nodes
    assert (test.left.on_array, test.left.target.on_array) == (True, False)


@pytest.mark.parametrize(
    ("body", "header", "cause"),
    [
        ("", "mode inference", "inference"),
        ('fact A\n    B: C\nrule "R"\n    if true', "", "no type"),
    ],
)
def test_a_ruleset_that_wf_could_not_run_is_refused(body, header, cause):
    with pytest.raises(CheckError, match=cause):
        saved(document(body, header))


def test_a_guess_at_types_does_not_keep_an_imported_ruleset_from_going_back():
    body = 'fact this external\nrule "R"\n    if A * 2 > 1 and A.Length > 1 and A'
    assert clause_texts(opened(saved(document(body, "target rules"))))[0] == "A * 2 > 1 and A.Length > 1 and A"
    with pytest.raises(CheckError):
        saved(document(body))


def test_a_static_member_that_our_library_lacks_goes_back_as_it_came():
    name = f"System.Environment, mscorlib, {ASSEMBLY}"
    original = opened(
        rules_file(rule("R", binary("ValueEquality", A, member("UserName", target=type_reference(name)))))
    )
    assert opened(saved(opened(ruleset_text(original), "a.ruleset"))) == original


def test_a_ruleset_without_a_name_is_written_bare():
    nameless = Document((RuleSet("", (Rule("R", parse_condition("true")),)),))
    assert saved(nameless).startswith("<RuleSet ")
    assert opened(saved(nameless)).rulesets[0].name == ""


def test_a_save_writes_an_unedited_rule_anew_only_when_its_types_have_changed():
    def saved(document):
        return document_bytes(document, ".rules", keep_drafts=True)

    text = 'ruleset "R"\n    this F\nfact F\n    N: {}\nrule "r"\n    if true\n    then N = N * N\n'
    opened = read_bytes(before := saved(read_bytes(text.format("decimal").encode(), "r.ruleset")), "r.rules")
    (ruleset,) = opened.rulesets
    raised = replace(ruleset, rules=(replace(ruleset.rules[0], priority=7),))
    assert saved(replace(opened, rulesets=(raised,))) == before.replace(b'Priority="0"', b'Priority="7"')
    retyped = replace(ruleset, facts=read_bytes(text.format("int").encode(), "r.ruleset").rulesets[0].facts)
    assert b"CodeCastExpression" not in before
    assert b"CodeCastExpression" in saved(replace(opened, rulesets=(retyped,)))
