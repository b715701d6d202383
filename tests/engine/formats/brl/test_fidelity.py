"""A policy's file means in BizTalk what the window showed, or is not written."""

import re
from dataclasses import replace

import pytest
from lxml import etree

import engine
from composer.cli.check import check_rules
from composer.cli.console import ExitStatus
from composer.cli.options import RulesOptions
from composer.document.type_changes import applied, in_own_names, type_changes
from engine.facts.proposing import propose
from engine.facts.xml.schemas import read_xml_schema
from engine.formats.files import read_document
from engine.formats.policy_drift import policy_warnings
from engine.formats.saving import document_bytes
from engine.formats.vocabularies import linked
from engine.language.checking.rulesets import check
from engine.language.syntax.parser import parse_condition
from engine.model.documents import NamedCondition
from engine.model.errors import CheckError
from tests.engine.formats.brl.linked_policies import BONUS, HEAD, SKIPPED, capped, links_in, policy, write_limits
from tests.engine.formats.brl.samples import exported, opened, saved
from tests.engine.formats.samples import clause_texts, with_rule, with_ruleset
from tests.support import document, rule

XSD = """<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" targetNamespace="urn:acme:claim">
 <xs:element name="Claim"><xs:complexType><xs:sequence>
  <xs:element name="Head"><xs:complexType><xs:sequence>
    <xs:element name="Points" type="xs:positiveInteger"/>
    <xs:element name="State" type="xs:token" minOccurs="0"/>
    <xs:element name="Days" type="xs:int"/>
  </xs:sequence></xs:complexType></xs:element>
  <xs:element name="Payee"><xs:complexType><xs:sequence>
    <xs:element name="Country" type="xs:token"/>
  </xs:sequence></xs:complexType></xs:element>
 </xs:sequence></xs:complexType></xs:element>
</xs:schema>"""
CLAIM = """<c:Claim xmlns:c="urn:acme:claim"><Head><Points>12</Points><State>New</State><Days>13</Days></Head>
<Payee><Country>NO</Country></Payee></c:Claim>"""


def with_more(content, body):
    return with_ruleset(content, rules=content.rulesets[0].rules + document(body).rulesets[0].rules)


def field_after(content, path, **options):
    tree = etree.XML(CLAIM)
    engine.load(content, **options).run({"Acme.Schemas.Claim": tree})
    return tree.findtext(path)


def warnings(content, **options):
    found = policy_warnings(check(linked(content, to_read=True).rulesets[0]), **options)
    return [(each.code, each.place.rule) for each in found]


def test_a_save_names_every_rule_that_brl_cannot_say():
    edited = with_more(
        with_rule(policy(), then="Head.Points = Power(Head.Points, 2)"), rule("Head.Days >", name="Half")
    )
    with pytest.raises(CheckError) as refusal:
        saved(edited)
    assert [each.place.rule for each in refusal.value.diagnostics] == ["Bonus", "Half"]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"limit": 5}, "limit"),
        ({"retriever": "Rates"}, "retriever"),
        ({"version": "beta"}, "two numbers"),
        ({"mode": "chaining"}, "chaining mode"),
        ({"conditions": (NamedCondition("Big", parse_condition("true")),)}, "named conditions"),
        ({"unread": document("rul R").rulesets[0].unread}, "rul"),
    ],
)
def test_a_save_refuses_a_setting_that_biztalk_would_not_see(changes, cause):
    with pytest.raises(CheckError, match=cause):
        saved(with_ruleset(policy(), **changes))


@pytest.mark.parametrize("write", [saved, exported])
@pytest.mark.parametrize("line", ["Points: decimal = 0", "Points: decimal?", 'Points: decimal empty "1"'])
def test_a_field_that_biztalk_would_read_otherwise_is_refused(write, line):
    with pytest.raises(CheckError, match=r'rule "Bonus".*Head\.Points'):
        write(document(HEAD.replace("Points: decimal", line) + BONUS, "mode inference"))


def test_written_paths_find_in_biztalk_what_they_found_here():
    body = 'fact Head\n    document "C"\n    selector "/Claim/Head"\n    Days: int from "../Head/Days"\n'
    written = etree.XML(exported(document(body + rule("Head.Days > 1"), "mode inference")).encode())
    (head,) = etree.XML(CLAIM).xpath(written.findtext(".//{*}selector"))
    assert [each.text for each in head.xpath(written.findtext(".//{*}field"))] == ["13"]


def test_a_rule_that_the_first_release_saved_as_dead_opens_whole_with_a_warning():
    content = read_document(SKIPPED)
    assert clause_texts(content)[:2] == ("Head.Points > 10", "Head.Points = Head.Points * 2")
    assert warnings(content) == [("skipped", "Bonus"), ("skipped", "Bands")]
    assert warnings(opened(saved(content))) == []
    assert b"Head.Points * 2" in document_bytes(content, ".ruleset")
    mended = with_rule(content, then="Head.Points = Head.Points + Head.Points")
    mended = with_ruleset(mended, rules=mended.rulesets[0].rules[:1])
    assert clause_texts(opened(re.sub(r"(?s)<!--.*?-->", "", saved(mended)))) == clause_texts(mended)


def test_a_policy_has_wf_arithmetic_exactly_where_it_divides():
    text = exported(policy(HEAD + rule("true", "Head.Points = Head.Days + 2")))
    assert opened(text).rulesets[0].arithmetic == ""
    dividing = opened(text.replace('"add"', '"divide"'))
    assert (dividing.rulesets[0].arithmetic, field_after(dividing, "Head/Points")) == ("wf", "6")
    assert "rule-composer" not in saved(with_rule(dividing, priority=3))
    exact = with_ruleset(with_rule(dividing, then="Head.Points = Head.Points + 1 / 2"), arithmetic="")
    assert field_after(exact, "Head/Points") == "12.5"
    with pytest.raises(CheckError, match=r'rule "R".*drops the remainder'):
        saved(exact)


@pytest.mark.parametrize("settings", [{"arithmetic": "wf"}, {"timezone": "Europe/Oslo"}])
@pytest.mark.parametrize("write", [saved, exported])
def test_arithmetic_and_zone_survive(write, settings):
    again = opened(write(with_ruleset(policy(), **settings))).rulesets[0]
    assert {name: getattr(again, name) for name in settings} == settings


NORWAY = rule('Payee.Country == "NO"', "Head.Days = 1", name="Norway")


@pytest.fixture
def xsd(tmp_path):
    (path := tmp_path / "claim.xsd").write_text(XSD)
    return path


def test_a_record_from_a_schema_joins_the_policys_type_of_document(xsd):
    content, schema = with_more(policy(HEAD + rule("Head.Days > 99", "Head.Days = 2")), NORWAY), read_xml_schema(xsd)
    text = document_bytes(content, ".xml", schema=schema).decode()
    assert set(re.findall('doctype="(.*?)"', text)) == {"Acme.Schemas.Claim"}
    assert field_after(content, "Head/Days", schema=schema) == field_after(opened(text), "Head/Days") == "1"


def test_updating_types_adds_records_and_leaves_the_rules_as_they_were(xsd):
    content = policy(HEAD + BONUS + rule("false", "Head.Days = 2"))
    ruleset, before = content.rulesets[0], saved(content)
    proposed = in_own_names(ruleset, propose(xsd).ruleset)
    changes = type_changes(ruleset, proposed)
    assert [(each.subject, each.is_advised) for each in changes if each.kind == "changed"] == [("Head.Points", False)]
    updated = replace(content, rulesets=(applied(ruleset, proposed, [each for each in changes if each.is_advised]),))
    text = saved(with_more(updated, NORWAY))
    assert re.search(r"(?s)<rule .*</rule>", before)[0] in text
    assert set(re.findall('doctype="(.*?)"', text)) == {"Acme.Schemas.Claim"}
    assert field_after(opened(text), "Head/Days") == "1"
    assert 'type="long"' in saved(replace(content, rulesets=(applied(ruleset, proposed, changes),)))


@pytest.mark.parametrize("write", [saved, exported])
def test_a_new_rule_is_linked_where_it_uses_a_term(tmp_path, write):
    table = 'table "T"\n    | if [the days] | then Head.Days |\n    | > [the cap] | 3 |\n'
    added = rule("Head.Days != 15 and [the days] < [the cap]", "Head.Days = [the cap]", name="New") + table
    text = write(with_more(read_document(capped(tmp_path)), added))
    assert links_in(text, "New") == ["days", "", "days", "cap", "", "cap"]
    assert links_in(text, "T row 1") == ["days", "cap", "", ""]


def test_rules_that_keep_a_constants_old_value_are_found(tmp_path):
    path = capped(tmp_path)
    path.write_text(saved(with_more(read_document(path), rule("Head.Days < [the cap]", name="New"))))
    assert warnings(read_document(path)) == []
    write_limits(tmp_path, 12)
    assert warnings(read_document(path)) == [("outdated-constant", "Late"), ("outdated-file", "New")]
    path.write_text(text := saved(with_rule(read_document(path), condition="Head.Days > [the cap]")))
    assert (text.count("<int>12</int>"), links_in(text, "Late")[1], warnings(read_document(path))) == (2, "cap", [])
    assert field_after(read_document(path), "Head/State") == "Late"


def test_the_check_command_reports_both(tmp_path, capsys):
    path = capped(tmp_path)
    write_limits(tmp_path, 12)
    for each, words in ((path, "still runs with 15"), (SKIPPED, "BizTalk skips this rule")):
        assert check_rules(str(each), RulesOptions(), as_json=False) == ExitStatus.FAILED
        assert words in capsys.readouterr().out


def test_operands_that_have_no_common_type_are_refused():
    text = exported(policy(HEAD + rule("Head.Days > 500", "Head.Points = Head.Days")))
    with pytest.raises(CheckError, match=r'rule "R", if.*A date cannot be compared'):
        engine.load(opened(text.replace('type="int"', 'type="datetime"')))


def test_a_policys_fields_keep_their_types_under_a_schema(xsd):
    content = with_rule(policy(), then="Head.Points = Head.Points + 0.5m")
    assert field_after(content, "Head/Points", schema=read_xml_schema(xsd)) == "12.5"


def test_a_path_that_is_added_to_a_policy_matches_in_any_namespace_there_too():
    content = with_more(policy(), rule("Top.Days > 1", name="New"))
    top = document('fact Top\n    document "Acme.Schemas.Claim"\n    selector "/Claim"\n    Days: int')
    text = saved(with_ruleset(content, facts=content.rulesets[0].facts + top.rulesets[0].facts))
    assert all(etree.XML(CLAIM).xpath(each.text) for each in etree.XML(text.encode()).iter("{*}selector"))


@pytest.mark.parametrize(
    "body",
    [
        rule('Exists(Head, "/Claim/Payee")', name="N"),
        rule("true", 'XmlHelper.AddNode(Head, "/Claim/Payee", "A")', name="N"),
    ],
)
def test_a_path_that_a_rule_holds_matches_in_any_namespace_there_too(body):
    edited = with_rule(opened(saved(with_more(policy(), body))), 1, priority=1, then=body.partition("then ")[2])
    for text in exported(document(HEAD + body, "mode inference")), saved(edited):
        (path,) = (each.text for each in etree.XML(text.encode()).iter("{*}string") if "Payee" in each.text)
        assert [each.tag for each in etree.XML(CLAIM).xpath(path)] == ["Payee"]


def test_a_fraction_beside_a_policys_decimal_is_saved_as_one():
    content = with_rule(policy(), then="Head.Points = Head.Points + 0.1")
    as_seen = opened(re.sub(r"(?s)<!--rule-composer.*?-->", "", saved(content)))
    assert clause_texts(as_seen)[1] == "Head.Points = Head.Points + 0.1m"
    assert field_after(content, "Head/Points") == field_after(as_seen, "Head/Points") == "12.1"


def test_a_save_refuses_a_slip_in_the_name_of_a_classs_member():
    content = policy('fact Member external\n    clr "Acme.Member, Acme"\n' + rule("Member.Years > 2"))
    with pytest.raises(CheckError, match=r'rule "R".*Yeers is new, and is nearly Years'):
        saved(with_rule(content, then="Member.Yeers = 1"))
    assert "set_Level" in saved(with_rule(content, then="Member.Level = 1"))


def test_an_xml_fact_that_another_extends_is_refused():
    heir = 'fact Foot extends Head\n    document "Acme.Schemas.Claim"\n    selector "/Claim/Foot"\n'
    with pytest.raises(CheckError, match=r'rule "Bonus".*a Foot is no Head'):
        exported(document(HEAD + heir + BONUS, "mode inference"))


def test_a_save_refuses_a_call_that_has_lost_an_argument():
    content = policy('fact Courier external\n    clr "Shop.Courier, Shop"\n' + rule("true", "Courier.Book(1, 2)"))
    with pytest.raises(CheckError, match=r'rule "Short".*Book'):
        saved(with_more(content, rule("true", "Courier.Book(1)", name="Short")))
