import pytest

from engine.formats.saving import ruleset_text
from engine.language.checking.rulesets import check
from engine.model.documents import Slot
from engine.model.errors import FileError
from engine.model.syntax import TypeName
from tests.engine.formats.brl.samples import ENUM, POLICY, opened, policy, saved, through_ruleset
from tests.engine.formats.samples import clause_texts

PERSON = '<class ref="P{0}" class="Person" instance="{0}"><assembly>A</assembly><namespace>N</namespace></class>'
TRUE = '<predicate><classmember classref="P0" member="get_Ok" /></predicate>'
ONE = "<constant><int>1</int></constant>"
ME = '<object><reference><classref ref="P0" /></reference></object>'


def holding(name, *holders, **attributes):
    spelled = "".join(f' {key}="{value}"' for key, value in attributes.items())
    return f"<{name}{spelled}>{''.join(f'<{each}>{ONE}</{each}>' for each in holders)}</{name}>"


def passing(term):
    return f'<function><classmember classref="P0" member="Take"><argument>{term}</argument></classmember></function>'


def equal(left, right):
    return f'<compare operator="equal"><lhs>{left}</lhs><rhs>{right}</rhs></compare>'


def selector(ref, xpath, document="Shop.Orders"):
    return f'<xmldocument ref="{ref}" doctype="{document}"><selector>{xpath}</selector></xmldocument>'


def assert_survives(document):
    assert ruleset_text(opened(through_ruleset(document))) == ruleset_text(document)


def test_a_policy_reads_as_rules():
    document = opened(POLICY)
    (ruleset,) = document.rulesets
    assert (ruleset.mode, ruleset.target, ruleset.version) == ("inference", "brl", "1.4")
    assert [each.name for each in ruleset.facts] == ["Courier", "Speed", "Order"]
    assert clause_texts(document) == ("Order.Total > 100m", "Courier.Book((Speed)2)", "")
    assert (ruleset.rules[0].priority, ruleset.rules[0].line) == (5, 34)
    assert "sideeffects" not in ruleset_text(document)
    assert not check(ruleset).errors


def test_the_trip_through_text_keeps_links_versions_comments_and_unknown_elements():
    again = through_ruleset(opened(POLICY))
    kept = ('element="d-total"', 'element="d-1"', 'major="3"', "<future", "<review", "within the test", "order.xsd")
    assert [each for each in (*kept, ENUM, 'id="v-1"', 'id="d-1"') if each not in again] == []
    assert "rule-composer" not in again
    assert_survives(opened(POLICY))


def test_a_vocabulary_shows_its_definitions():
    expected = 'definition "Large"\n    id "d-1"\n    reads "a large order"\n    type "decimal"\n    constant "100"\n'
    assert expected in ruleset_text(opened(POLICY))


def test_a_definition_of_an_unknown_kind_is_carried():
    document = opened(POLICY.replace("literaldefinition", "setdefinition"))
    assert "<setdefinition" in through_ruleset(document)
    assert_survives(document)


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("<decimal>5.0</decimal>", "5.0m"),
        ("<decimal>-5</decimal>", "-5m"),
        ("<float>20</float>", "20f"),
        ("<long>5</long>", "5L"),
        ("<int>-2147483648</int>", "int.MinValue"),
        ("<double>1.5</double>", "1.5d"),
        ("<double>-INF</double>", "double.NegativeInfinity"),
        ("<short>-3</short>", "(short)-3"),
        ("<boolean>1</boolean>", "true"),
        ("<string> {a} &amp; </string>", '" {a} & "'),
        ("<string />", '""'),
        ("<datetime>2024-01-31T10:00:00.5</datetime>", "new DateTime(2024, 1, 31, 10, 0, 0).AddTicks(5000000)"),
        ('<null type="string" />', "null"),
        ('<object encoding="base64">AAEAAAD/////AQAAAAAAAAAGAQAAAAJoaQs=</object>', '"hi"'),
    ],
)
def test_a_constant_keeps_its_type(value, text):
    document = opened(policy(PERSON.format(0), TRUE, passing(f"<constant>{value}</constant>")))
    assert clause_texts(document)[1] == f"Person.Take({text})"
    assert_survives(document)


@pytest.mark.parametrize(
    ("condition", "action", "texts"),
    [
        (holding("range", "testvalue", "rangelow", "rangehigh"), "<clear />", ("Range(1, 1, 1)", "Clear()")),
        (holding("before", "time1", "time2"), "<halt />", ("Before(1, 1)", "Halt")),
        (holding("after", "time1", "time2"), '<halt clearagenda="true" />', ("After(1, 1)", "Halt(true)")),
        (TRUE, "<halt><constant><boolean>false</boolean></constant></halt>", ("Person.Ok", "Halt(false)")),
        (f"<not>{TRUE}</not>", f"<retract>{ME}</retract>", ("not Person.Ok", "Retract(Person)")),
        (
            f"<and><and>{TRUE}{TRUE}</and><or>{TRUE}{TRUE}</or></and>",
            passing(holding("arithmetic", "lhs", "rhs", operator="subtract")),
            ("Person.Ok and Person.Ok and (Person.Ok or Person.Ok)", "Person.Take(1 - 1)"),
        ),
    ],
)
def test_a_spelling_that_a_file_shows_is_read_and_may_go_back(condition, action, texts):
    document = opened(policy(PERSON.format(0), condition, action))
    assert clause_texts(document)[:2] == texts
    assert_survives(document)


def test_instances_and_bare_strings_become_slots():
    references = (f'<reference><classref ref="{each}" /></reference>' for each in ("P2", "string"))
    document = opened(policy(PERSON.format(0) + PERSON.format(2), f"<and>{TRUE}{equal(*references)}</and>"))
    assert document.rulesets[0].rules[0].slots == (
        Slot("text", TypeName("string")),
        Slot("person2", TypeName("Person")),
    )
    assert clause_texts(document)[0] == "Person.Ok and person2 == text"
    assert_survives(document)


def test_names_are_short_and_unique():
    paths = ("/", "/a:Order/Line[@n='/x']", "/*[local-name()='Return' and namespace-uri()='http://a/b']/Line", "/Match")
    bindings = "".join(selector(f"x{at}", each) for at, each in enumerate((*paths, "/ship-to")))
    facts = opened(policy(bindings, equal(ONE, ONE))).rulesets[0].facts
    assert [each.name for each in facts] == ["Orders", "Line", "ReturnLine", "MatchFact", "shipTo"]


def test_one_field_with_two_types_is_two_members():
    reads = (
        f'<function><xmldocumentmember xmldocumentref="x" type="{type_}" sideeffects="{effects}">'
        "<field>@id</field><fieldalias>@id</fieldalias></xmldocumentmember></function>"
        for type_, effects in (("int", "false"), ("long", "true"))
    )
    document = opened(policy(selector("x", "/Order"), equal(*reads)))
    assert clause_texts(document)[0] == "Order.id == Order.idAsLong"
    assert [each.side_effects for each in document.rulesets[0].facts[0].members] == [None, True]
    assert_survives(document)


@pytest.mark.parametrize(
    "action",
    [
        '<retractbytype><classref ref="P0" /></retractbytype>',
        passing('<reference><classref ref="missing" /></reference>'),
        passing("<constant><!--how many?--><int>many</int></constant>"),
        passing(f'<constant><object classref="P0" encoding="base64">{ENUM[:-8]}</object></constant>'),
        passing(f'<arithmetic operator="add"><rhs>{ONE}</rhs><lhs>' * 500 + ONE + "</lhs></arithmetic>" * 500),
    ],
    ids=range(5),
)
def test_what_is_not_understood_blocks_only_running(action):
    text = policy(PERSON.format(0), TRUE, action)
    document = opened(text)
    assert "opaque" in [each.code for each in check(document.rulesets[0]).errors]
    assert saved(document) == text
    assert 'ref="P0" class="Person"' in through_ruleset(document)
    assert_survives(document)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (POLICY[: POLICY.index("<bindings>")], 18, "cut off"),
        (POLICY.replace("</bindings>", "</binding>"), 32, "mismatched tag"),
        (POLICY.replace("<brl", "<!DOCTYPE brl>\n<brl"), 2, "DOCTYPE"),
        (POLICY.replace('priority="5"', 'priority="high"'), 34, "whole number"),
        (POLICY.replace('active="true" owner', 'active="yes" owner'), 34, "true or false"),
        (POLICY.replace('class ref="Speed"', 'class ref="Courier"'), 24, "Two bindings"),
    ],
    ids=range(6),
)
def test_a_broken_file_is_refused_with_line_and_cause(text, line, cause):
    with pytest.raises(FileError, match=cause) as refusal:
        opened(text)
    assert (refusal.value.place.file, refusal.value.place.line) == ("a.xml", line)
