import pytest

from engine.formats.files import read_bytes
from engine.formats.saving import document_bytes, ruleset_text
from engine.formats.wf.xaml import read_type, write_type
from engine.model.errors import FileError
from engine.model.syntax import ARRAY, Opaque, TypeName
from tests.engine.formats.samples import (
    NAMESPACES,
    assignment,
    binary,
    clause_texts,
    condition,
    element,
    member,
    opened,
    rule,
    rules_file,
    saved,
    type_reference,
    value,
)

A, FALSE = member("A"), value("Boolean", "false")
SAMPLE = rules_file(rule("Größe", binary("LessThan", A, value("Int32", 5)), assignment(A, value("String", "é"))))


@pytest.mark.parametrize(
    ("xml", "text"),
    [
        (binary("ValueEquality", A, FALSE), "not A"),
        (binary("ValueEquality", binary("ValueEquality", A, A), FALSE), "A != A"),
        (binary("Subtract", value("Int32", 0), A), "-A"),
        (binary("Subtract", value("Int64", 0), A), "0L - A"),
        (binary("IdentityInequality", A, "<c:CodePrimitiveExpression />"), "not object.ReferenceEquals(A, null)"),
        (value("String", " a\r\n&#xD;<!-- - --><![CDATA[<&]]> "), r'" a\n\r<& "'),
        (value("String", "{}{x:Null}"), '"{x:Null}"'),
        ('<c:CodePrimitiveExpression Value="text" />', '"text"'),
        ('<c:CodePrimitiveExpression Value="{x:Null}" />', "null"),
        (element("c:CodePrimitiveExpression", Value="<x:Null />"), "null"),
        (value("Char", " "), "' '"),
        (value("Double", "1E-05"), "1e-05"),
        (binary("Add", value("Double", "0.5"), value("Decimal", "-1.50")), "0.5d + -1.50m"),
        (value("DateTime", "01/31/2024 08:00:00"), "new DateTime(2024, 1, 31, 8, 0, 0)"),
        ('<c:CodeArrayCreateExpression CreateType="System.Int32" Size="2" />', "new int[2]"),
    ],
)
def test_expressions_show_as_text(xml, text):
    assert clause_texts(opened(rules_file(rule("R", xml))))[0] == text


def test_a_simple_property_may_be_an_attribute_or_an_element():
    spelled_out = element(
        "Rule", Name="<s:String>{}{R}</s:String>", Priority=" 7 ", Active="false", Condition=condition(A)
    )
    usual = rule("{}{R}", A, attributes='Priority="7" Active="False" Description="{x:Null}"')
    first, second = opened(rules_file(spelled_out, usual)).rulesets[0].rules
    assert first == second
    assert (first.name, first.priority, first.active, first.description) == ("{R}", 7, False, "")
    assert (first.line, second.line) == (3, 4)


@pytest.mark.parametrize(
    ("prolog", "codec"),
    [
        ("\ufeff", "utf-8"),
        ("\ufeff", "utf-16-le"),
        ("\ufeff<?xml version='1.0' encoding='utf-16'?>", "utf-16-be"),
        ("", "utf-16-le"),
        ('<?xml version="1.0" encoding="utf-16"?>\r\n<!-- <a> -->', "utf-8"),
        ('<?xml version="1.0" encoding="windows-1252"?>', "cp1252"),
    ],
)
def test_any_encoding_opens_and_saves_unchanged(prolog, codec):
    data = (prolog + SAMPLE).encode(codec)
    document = read_bytes(data, "a.module")
    assert document == opened(SAMPLE)
    assert document_bytes(document, ".module") == document_bytes(document, ".RULES") == data


def test_equal_subtrees_are_one_object():
    first, second = opened(rules_file(rule("1", A), rule("2", binary("Add", f" {A} ", A)))).rulesets[0].rules
    assert first.condition.nodes[0] is second.condition.nodes[0].left


def test_the_same_text_under_another_namespace_is_read_anew():
    document = opened(rules_file(rule("1", A), rule("2", A, attributes='xmlns:c="urn:other"')))
    assert [type(each.condition.nodes[0]).__name__ for each in document.rulesets[0].rules] == ["Member", "Opaque"]


def test_bindings_are_stated_once_as_external_facts():
    test = binary(
        "Add",
        member("level", "Field", member("cust", "Field")),
        binary(
            "Add",
            member("Now", "Property", type_reference("A.Clock, Lib")),
            member("X", "Field", type_reference("B.Clock")),
        ),
    )
    text = ruleset_text(opened(rules_file(rule("R", test))))
    assert "fact this external\n    cust field\n    cust.level field\n" in text
    assert 'fact A_Clock external\n    clr "A.Clock, Lib"\n    Now property\n' in text
    assert "if cust.level + (A_Clock.Now + B_Clock.X)" in text
    assert ruleset_text(opened(saved(opened(text, "a.ruleset")))) == text


@pytest.mark.parametrize(
    "item",
    [
        rule("R", binary("Add", A, '<v:Near Of="{x:Null}"><Inner /></v:Near>')),
        rule("R", value("Guid", "1")),
        rule("R", value("Int32", "many")),
        rule("R", binary("Assign", A, A)),
        rule("R", A, '<v:Log Text="a --&gt; b" />'),
        rule("R", A, element("RuleStatementAction", CodeDomStatement="<c:CodeGotoStatement />")),
        element("Rule", 'Name="R"', Condition="<v:Test />"),
        element("Rule", 'Name="R"', Condition='<RuleExpressionCondition Expression="{x:Null}" />'),
        '<Rule Name="R" />',
    ],
)
def test_what_is_not_understood_survives_conversion(item):
    text = ruleset_text(opened(rules_file(item)))
    assert "opaque(" in text
    assert ruleset_text(opened(saved(opened(text, "a.ruleset")))) == text


def test_a_rule_that_cannot_be_read_does_not_stop_the_others():
    (ruleset,) = opened(rules_file(rule("Bad", A, attributes='Priority="high"'), rule("Good", A))).rulesets
    assert [each.name for each in ruleset.rules] == ["Good"]
    assert [(each.line, each.message) for each in ruleset.unread] == [
        (3, 'The Rule "Bad" cannot be read. Priority is "high". Write a whole number, such as 10.')
    ]


def test_a_tree_that_is_too_deep_is_kept_as_it_is():
    deep = A
    for _ in range(400):
        deep = member("B", target=deep)
    bad, good = opened(rules_file(rule("Deep", deep), rule("Good", A))).rulesets[0].rules
    assert isinstance(bad.condition.nodes[0], Opaque)
    assert good.condition.nodes[0].name == "A"


def test_named_conditions_without_a_ruleset_get_a_holder():
    document = opened(element("RuleDefinitions", NAMESPACES, Conditions=condition(A, "Is on")))
    (holder,) = document.rulesets
    assert (holder.name, [each.name for each in holder.conditions]) == ("Conditions", ["Is on"])
    again = saved(opened(ruleset_text(document), "a.ruleset"))
    assert "<RuleSet" not in again
    assert opened(again) == document


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (SAMPLE[: SAMPLE.index("</RuleSet.Rules>")], 4, "cut off"),
        (SAMPLE[: SAMPLE.index("LessThan")], 3, "cut off"),
        (SAMPLE + "<!-- open", 6, "cut off"),
        (SAMPLE.replace("</Rule>", "</Rules>"), 3, "mismatched tag"),
        (SAMPLE.replace("é", "a & b"), 3, "misplaced"),
        (SAMPLE.replace("é", "&secret;"), 3, "undefined entity"),
        (SAMPLE.replace("<s:Int32>5</s:Int32>", "<q:Int32>5</q:Int32>"), 3, "unbound prefix"),
        (SAMPLE.replace('Name="Größe"', 'Name="a" Name="b"'), 3, "duplicate attribute"),
        (SAMPLE.replace("é", '<?xml version="1.0"?>'), 3, "declaration not at start"),
        (SAMPLE + SAMPLE, 6, "junk after"),
        (SAMPLE + "</RuleSet>", 6, "malformed"),
        ('<!DOCTYPE a [<!ENTITY secret SYSTEM "secret.txt">]>' + SAMPLE.replace("é", "&secret;"), 1, "DOCTYPE"),
        ("<brl />", 1, "not a BizTalk policy"),
        ("<html />", 1, "holds no rules"),
        ("Dear reader", 1, "not a .rules file"),
        ("", None, "empty"),
    ],
    ids=lambda each: str(each)[-20:],
)
def test_a_broken_file_is_refused_with_place_and_cause(text, line, cause):
    with pytest.raises(FileError, match=cause) as refusal:
        opened(text)
    assert (refusal.value.place.file, refusal.value.place.line) == ("test.rules", line)


def test_every_cut_of_a_file_is_refused():
    data = SAMPLE.rstrip().encode("utf-16")
    for size in range(0, len(data), 7):
        with pytest.raises(FileError):
            read_bytes(data[:size], "a.rules")


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("A.B+C, Lib, Version=1", TypeName("A.B+C", (), "Lib, Version=1")),
        ("A[], Lib", TypeName(ARRAY, (TypeName("A", (), "Lib"),))),
        (
            "M`2[[K, Core],V[]], Lib",
            TypeName("M", (TypeName("K", (), "Core"), TypeName(ARRAY, (TypeName("V"),))), "Lib"),
        ),
        ("L`1[M`2[A,B]]", TypeName("L", (TypeName("M", (TypeName("A"), TypeName("B"))),))),
    ],
)
def test_type_names(text, name):
    assert read_type(text) == name
    assert write_type(name) == text
