"""What nobody edited keeps its XML, however often a policy is saved and opened again."""

import re

import pytest

from tests.engine.formats import samples as wf
from tests.engine.formats.brl.linked_policies import HEAD, links_in
from tests.engine.formats.brl.samples import exported, opened, saved
from tests.engine.formats.samples import clause_texts, with_rule, with_ruleset
from tests.support import document, rule

TEST = 'Exists(Head, "//Gift") and Head.Days > 15'
WAIVED = (("waive never-fires", "Agreed"),)
TERMS = document("term [the cap] = 15").rulesets[0].terms


def without_notes(text):
    return re.sub(r"(?s)\s*<!--rule-composer .*?-->", "", text).strip()


def part(text, name):
    return re.search(rf"(?s)<{re.escape(name)}>.*</{re.escape(name)}>", text)[0]


@pytest.fixture
def original():
    """A policy with what we would write otherwise: a bare XPath, and an `or` of one test."""
    text = without_notes(exported(document(HEAD + rule(TEST, "Head.Days = 15"), "mode inference")))
    text = text.replace("<exists>", "<or><exists>").replace("</exists>", "</exists></or>")
    assert "//*[local-name()='Gift']" in text
    return text.replace("//*[local-name()='Gift']", "//Gift")


def after(text, *edits):
    for each in edits:
        text = saved(with_rule(opened(text), **each))
    return text


@pytest.mark.parametrize("setting", [{"description": "Gifts"}, {"details": WAIVED}])
def test_settings_come_and_go_and_leave_the_clauses_as_imported(original, setting):
    noted = after(original, setting, {"priority": 3}, {"folder": "A"}, {"priority": 0})
    (read,), (imported,) = (opened(each).rulesets[0].rules for each in (noted, original))
    assert {name: getattr(read, name) for name in setting} == setting
    assert (read.clauses, without_notes(noted)) == (imported.clauses, original)
    assert after(noted, {"description": "", "details": (), "folder": ""}) == original


@pytest.mark.parametrize("edit", [{"then": "Head.Days = 2  # why"}, {"otherwise": "Head.Days = 3"}])
def test_an_edit_of_actions_leaves_the_condition(original, edit):
    assert part(original, "if") in after(original, {"description": "Gifts"}, edit, {"priority": 3})


def test_a_comment_in_a_condition_leaves_its_xml_and_a_later_edit_its_path(original):
    noted = after(original, {"condition": f"{TEST}  # why"}, {"description": "Gifts"})
    assert (without_notes(noted), clause_texts(opened(noted))[0]) == (original, f"{TEST}  # why")
    edited = without_notes(after(noted, {"condition": TEST.replace("15", "16")}))
    assert "<int>16</int>" in edited and "<string>//Gift</string>" in edited


def test_a_term_in_the_actions_leaves_the_condition_as_imported(original):
    text = saved(with_ruleset(with_rule(opened(original), then="Head.Days = [the cap]"), terms=TERMS))
    text = after(text, {"priority": 3})
    assert part(original, "if") in text
    assert [each.text for each in opened(text).rulesets[0].rules[0].clauses.values()][:2] == [
        None,
        "Head.Days = [the cap]",
    ]


def test_a_typed_rule_keeps_the_constants_that_it_was_first_saved_with():
    body = HEAD + rule("Head.Points > 5", "Head.Points = 6") + "    else Head.Points = 7\n"
    first = saved(document(body, "mode inference"))
    assert first.count("<decimal>") == 4
    assert without_notes(after(first, {"description": "Points"})) == without_notes(first)


def test_a_changed_declaration_still_reaches_a_noted_rule(original):
    content = opened(after(original, {"description": "Gifts"}))
    facts = opened(original.replace('type="int"', 'type="long"')).rulesets[0].facts
    assert saved(with_ruleset(content, facts=facts)).count('type="long"') == 2


def test_an_edit_of_the_condition_leaves_the_links_of_the_actions(original):
    text = original
    for name in ("limit", "award"):
        text = re.sub(
            r"<constant>(?=\s*<int>)", f'<constant><vocabularylink uri="v" element="{name}" />', text, count=1
        )
    edited = after(text, {"condition": TEST.replace("15", "16")})
    assert (part(edited, "then"), links_in(edited, "R")[-1]) == (part(text, "then"), "award")


def test_an_edit_within_a_nested_group_replaces_the_old_test():
    test = "(Head.Days == 1 or Head.Days == 2) and (Head.Days > 3 and Head.Days > 4) and Head.Days > 5"
    text = without_notes(exported(document(HEAD + rule(test), "mode inference")))
    nested = text.replace("<and>", "<and><and>", 1).replace("</and>", "</and></and>", 1)
    edited = after(nested, {"condition": test.replace("2", "9")})
    assert clause_texts(opened(without_notes(edited)))[0] == test.replace("2", "9")


def test_a_rules_file_keeps_its_clauses_too():
    test = wf.binary("GreaterThan", wf.member("Total", "Field"), wf.value("Double", "1.50"))
    text = original = wf.rules_file(wf.rule("R", test, wf.assignment(wf.member("Fee"), wf.value("Int32", "1"))))
    for edit in ({"details": WAIVED}, {"description": "Fees"}, {"then": "Fee = [the cap]"}, {"priority": 3}):
        text = wf.saved(with_ruleset(with_rule(wf.opened(text), **edit), terms=TERMS), keep_drafts=True)
        assert part(original, "Rule.Condition") in text
        assert wf.opened(text).rulesets[0].rules[0].condition == wf.opened(original).rulesets[0].rules[0].condition
