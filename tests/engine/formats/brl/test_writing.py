import re
from dataclasses import replace

import pytest

import engine
from engine.formats.brl.export_checks import ruleset_errors
from engine.formats.files import read_bytes
from engine.formats.saving import document_bytes, ruleset_text, write_document
from engine.language.checking.rulesets import check
from engine.model.documents import FactDeclaration, MemberDeclaration, Slot
from engine.model.errors import CheckError
from engine.model.syntax import TypeName
from tests.engine.formats.brl.samples import GREATER, LESS, POLICY, exported, native, opened, saved, with_fact
from tests.engine.formats.samples import clause_texts, with_rule, with_ruleset

DOCUMENT = opened(POLICY)
TOTAL = DOCUMENT.rulesets[0].facts[2].members[0]
READ_ONCE = (MemberDeclaration(("IsBusy",), side_effects=False),)


@pytest.mark.parametrize(
    ("document", "old", "new"),
    [
        (with_rule(DOCUMENT, priority=-1), 'priority="5"', 'priority="-1"'),
        (with_rule(DOCUMENT, 1, name="A & B"), '"Busy"', '"A &amp; B"'),
        (with_rule(DOCUMENT, active=False), 'active="true" owner', 'active="false" owner'),
        (with_ruleset(DOCUMENT, name="Boxes"), '"Parcels"', '"Boxes"'),
        (with_ruleset(DOCUMENT, version="2.1"), 'major="1" minor="4"', 'major="2" minor="1"'),
        (with_fact(DOCUMENT, "Order", instances=3), '"Orders" instances="16"', '"Orders" instances="3"'),
        (with_fact(DOCUMENT, "Courier", selectivity=9), 'selectivity="1">', 'selectivity="9">'),
        (with_fact(DOCUMENT, "Order", selector="/Order"), "/*[local-name()='Order']", "/Order"),
        (with_fact(DOCUMENT, "Order", members=(replace(TOTAL, side_effects=True),)), '"false"', '"true"'),
        (with_fact(DOCUMENT, "Courier", members=READ_ONCE), 'IsBusy" sideeffects="true', 'IsBusy" sideeffects="false'),
        (with_rule(DOCUMENT, then="Courier.Call((Speed)2)"), '"Book"', '"Call"'),
        (with_rule(DOCUMENT, condition="Order.Total>100m"), "", ""),
        (replace(DOCUMENT, vocabularies=(replace(DOCUMENT.vocabularies[0], name="Caps"),)), '"Limits"', '"Caps"'),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_an_edit_changes_only_its_own_text(document, old, new):
    assert saved(document) == exported(document) == POLICY.replace(old, new)


def test_line_ends_and_the_byte_order_mark_stay():
    text = "\ufeff" + POLICY.replace("\n", "\r\n")
    result = saved(with_rule(opened(text), 1, then="Update(Courier) # again"))
    assert result.startswith("\ufeff")
    assert not re.search(r"(?<!\r)\n", result)


def test_a_changed_operator_gets_its_own_link():
    expected = POLICY.replace("greater than", "less than").replace(GREATER, LESS)
    assert saved(with_rule(DOCUMENT, condition="Order.Total < 100m")) == expected


def test_a_changed_constant_loses_its_link():
    expected = re.sub(r'<vocabularylink uri="v-1" element="d-1" />\s*<decimal>100', "<decimal>250", POLICY)
    assert saved(with_rule(DOCUMENT, condition="Order.Total > 250m")) == expected


def test_a_test_that_moves_keeps_its_links_and_comments():
    result = saved(with_rule(DOCUMENT, condition="Courier.IsBusy and Order.Total > 100m"))
    start, end = POLICY.index("<compare"), POLICY.index("</compare>")
    assert "".join(POLICY[start:end].split()) in "".join(result.split())
    assert result.startswith(POLICY[:start])
    assert result.endswith(POLICY[POLICY.index("</if>") :])


def test_a_comment_outlives_the_test_that_held_it():
    result = saved(with_rule(DOCUMENT, condition="Courier.IsBusy"))
    assert result.count("<!--within the test-->") == 1
    assert "rule-composer" not in result


def test_bindings_are_added_as_rules_need_them():
    van = FactDeclaration("Van", clr="Shop.Van, Shop", is_external=True)
    document = with_ruleset(DOCUMENT, facts=(*DOCUMENT.rulesets[0].facts, van))
    slots = (Slot("other", TypeName("Courier")),)
    result = exported(with_rule(document, 1, slots=slots, then="Van.Swap(Courier, other)"))
    assert re.findall(r'<class ref="(\w+)" class="\w+" instance="(\d)"', result) == [
        ("Courier", "0"),
        ("Courier2", "1"),
        ("Van", "0"),
    ]
    assert clause_texts(opened(result), 1)[1] == "Van.Swap(Courier, courier1)"


def test_rules_can_be_reordered_copied_and_removed():
    large, busy = DOCUMENT.rulesets[0].rules
    result = saved(with_ruleset(DOCUMENT, rules=(replace(large, name="Copy", origin=None), large)))
    assert [each.name for each in opened(result).rulesets[0].rules] == ["Copy", "Large"]
    assert result.count('element="d-total"') == 2
    swapped = saved(with_ruleset(DOCUMENT, rules=(busy, large)))
    assert sorted(swapped.splitlines()) == sorted(POLICY.splitlines())
    assert swapped.index('"Busy"') < swapped.index("before the rule")


@pytest.mark.parametrize(
    "changes",
    [
        {"condition": "Order.Total > -- <!--"},
        {"condition": "count(c: Courier) > 1"},
        {"then": "Order.Total = Order.Total * 2\nUpdate(Order.Total)"},
        {"then": 'Courier.Say("\\0")'},
        {"once": True},
    ],
    ids=str,
)
def test_a_save_refuses_a_rule_that_brl_cannot_say(changes):
    draft = with_rule(DOCUMENT, **changes)
    with pytest.raises(CheckError, match='rule "Large"'):
        saved(draft)
    kept = read_bytes(document_bytes(draft, ".ruleset", keep_drafts=True), "a.ruleset")
    assert (clause_texts(kept), kept.rulesets[0].rules[0].once) == (clause_texts(draft), "once" in changes)


def test_a_note_is_ignored_once_the_xml_beside_it_changes():
    result = saved(with_rule(DOCUMENT, condition="Order.Total > 7m # lucky"))
    assert clause_texts(opened(result))[0] == "Order.Total > 7m # lucky"
    assert clause_texts(opened(result.replace("<decimal>7", "<decimal>8")))[0] == "Order.Total > 8m"


def test_else_is_a_second_rule():
    document = with_rule(DOCUMENT, otherwise="Courier.Wait()")
    assert clause_texts(opened(exported(document)), 1) == ("not (Order.Total > 100m)", "Courier.Wait()", "")
    again = opened(saved(document))
    assert clause_texts(again) == clause_texts(document)
    assert saved(with_rule(again, priority=9)).count('priority="9"') == 2
    assert saved(with_rule(again, otherwise="")) == POLICY


def test_a_native_ruleset_is_saved_whole():
    rule = 'rule "R"\n    description "Why"\n    for a: Buyer, b: Buyer\n    if a.Years > b.Years\n    then Retract(b)'
    settings = {"version": "1.2", "ties_newest": True, "timezone": "Europe/Oslo", "arithmetic": "wf", "target": "brl"}
    document = with_ruleset(native(rule), **settings)
    assert opened(saved(document)).rulesets == document.rulesets


def test_an_export_keeps_a_waiver_but_no_description_or_comment():
    notes = '    description "Secret"\n    waive loop "It ends"\n'
    document = native(f'rule "R"\n{notes}    for b: Buyer\n    if b.Years > 1  # secret\n    then Retract(b)')
    data = document_bytes(document, ".xml")
    assert b"ecret" not in data
    assert read_bytes(data, "export.xml").rulesets[0].rules[0].details == (("waive loop", "It ends"),)


def test_an_export_runs_as_its_original_does():
    document = native(
        """\
rule "Loyal"
    for b: Buyer
    if b.Years >= 3 and Exists(Basket.Note) and Match("^gift", Basket.Note)
    then b.Points = b.Points + Basket.Total + -0.5
         Update(Basket)
         Retract(b)

rule "Senior"
    priority 2
    for a: Buyer, b: Buyer
    if a.Since < b.Since and a.Since > new DateTime(2000, 1, 1)
    then a.Points = a.Points + 1

rule "Rate"
    if Basket.Total > 100
    then Basket.Rate = 0.1
    else Basket.Rate = 0"""
    )

    def results(source, total):
        rules = engine.load(source)
        buyers = [{"Years": 5, "Since": "2019-01-01T00:00:00"}, {"Years": 1, "Since": "2023-01-01T00:00:00"}]
        facts = rules.conformed({"Buyer": buyers})
        basket = f'<Basket rate="9"><Total>{total}</Total><Note>gift</Note></Basket>'
        result = rules.run({**facts, "Baskets": basket})
        return [each["Points"] for each in facts["Buyer"]], rules.plain(result.facts)["Baskets"]

    again = opened(exported(document))
    for total, points, rate in ((200, 200.5, "0.1"), (50, 50.5, "0")):
        assert results(again, total) == results(document, total)
        assert results(again, total)[0] == [points, 0]
        assert f'rate="{rate}"' in results(again, total)[1][0]


def test_an_export_gives_numbers_the_types_of_their_members():
    document = native('rule "R"\n    if Basket.Total > 5\n    then Basket.Rate = Basket.Rate + 0.1')
    assert clause_texts(opened(exported(document)))[:2] == ("Basket.Total > 5m", "Basket.Rate = Basket.Rate + 0.1m")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("if any(b: Buyer where b.Years > 1)", r"no any\("),
        ("if true\n    then Update(Basket.Total)", r"Write Update\(Basket\)"),
        ("if true\n    then Assert(new Buyer(Years: 1))", "named arguments"),
        ("if Buyer.Years > 1.5", "1.5m"),
        ("if true\n    then RetractByType(Buyer)", "RetractByType is written"),
        ("if Loose.Value > 1", "what Loose is"),
        ("if Basket.Note.Length > 1", "members of a fact itself"),
        ("for b: Buyer\n    if Basket.Total > 1", "Use b"),
        ("if Basket.Total > 1\n    else Buyer.Years = 1", "Write two rules"),
    ],
)
def test_what_brl_cannot_say_is_refused_by_rule_name(body, cause, tmp_path):
    document = native(f'rule "Odd"\n    {body}')
    with pytest.raises(CheckError, match=cause) as refusal:
        write_document(document, tmp_path / "a.xml")
    assert refusal.value.rule == "Odd"
    assert list(tmp_path.iterdir()) == []
    assert [each.item for each in ruleset_errors(check(document.rulesets[0]))] == [("rule", 0)]


def test_a_refusal_marks_its_place_in_the_text():
    (found,) = ruleset_errors(check(native('rule "R"\n    if Basket.Total > Power(2m, 2m)').rulesets[0]))
    assert (found.place.part, found.span) == ("if", (15, 28))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"mode": "chaining"}, "chaining mode"), ({"limit": 5}, "limit"), ({"version": "1.2.3"}, "two numbers")],
)
def test_a_header_that_brl_cannot_say_is_refused(changes, cause):
    with pytest.raises(CheckError, match=cause):
        exported(with_ruleset(DOCUMENT, **changes))


def test_a_type_error_stops_an_export():
    with pytest.raises(CheckError, match='rule "R"'):
        exported(native('rule "R"\n    if Basket.Total > "many"'))


def test_a_vocabulary_alone_does_not_become_an_empty_wf_file():
    with pytest.raises(CheckError, match="vocabulary"):
        document_bytes(replace(DOCUMENT, rulesets=()), ".rules")


def test_a_rule_below_a_vocabulary_stops_the_ruleset_above():
    text = 'ruleset "R"\nvocabulary "V"\ndefinition "D"\n    constant ""\nrule "Lost"\n    if true\n'
    document = opened(text, "a.ruleset")
    assert "Move it below" in check(document.rulesets[0]).errors[0].message
    assert document.vocabularies[0].definitions[0].constant == ""
    assert ruleset_text(document) == text
