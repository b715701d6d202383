from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.language.syntax.parser import parse_actions, parse_condition, parse_type
from engine.model import syntax, types
from engine.model.errors import RuleError
from engine.model.syntax import (
    ARRAY,
    MAX_DEPTH,
    OPTIONAL,
    Assign,
    Binary,
    Call,
    Cast,
    Halt,
    Literal,
    Logical,
    Member,
    Name,
    This,
    TypeName,
    TypeReference,
    Unary,
    Unparsed,
    Update,
)
from tests.support import conformance_cases

A, B, C = map(Name, "ABC")
ONE = Literal(types.INT, 1)


def tree(text):
    (node,) = parse_condition(text).nodes
    return node


def test_every_recorded_text_parses():
    rules = [rule for case in conformance_cases() for rule in case["rules"]]
    clauses = [parse_condition(rule["condition"]) for rule in rules]
    clauses += [parse_actions(action) for rule in rules for action in rule["then"] + rule["else"]]
    assert len(clauses) > 5000
    assert [each.text for each in clauses if isinstance(each.nodes[0], Unparsed)] == []


@pytest.mark.parametrize(
    ("text", "bracketed"),
    [
        ("A || B && C", "A or (B and C)"),
        ("A AND B | C & D", "A and (B | (C & D))"),
        ("A & 1 = 1", "A & (1 == 1)"),
        ("A <> B < C", "A != (B < C)"),
        ("A - B - C MOD 2", "(A - B) - (C % 2)"),
        ("NOT A == 1", "(!A) == 1"),
        ("-A.B[0]", "-((A.B)[0])"),
        ("(int)A.B + 1", "((int)(A.B)) + 1"),
        ("Me.A == Nothing", "this.A == null"),
        ("A # why\n  and B", "A and B"),
    ],
)
def test_precedence_and_synonyms(text, bracketed):
    assert not isinstance(tree(text), Unparsed)
    assert tree(text) == tree(bracketed)


@pytest.mark.parametrize(
    ("text", "node"),
    [
        ("(B) - 1", Binary("-", B, ONE)),
        ("(int)-1", Cast(TypeName("int"), Unary("-", ONE))),
        ("(System.Int32)-1", Cast(TypeName("System.Int32"), Unary("-", ONE))),
        ("(A.Long) - 1", Binary("-", Member(A, "Long"), ONE)),
        ("(Tier)1", Cast(TypeName("Tier"), ONE)),
        ("(Tier)(A)", Cast(TypeName("Tier"), A)),
        ("(int[])A", Cast(TypeName(ARRAY, (TypeName("int"),)), A)),
        ("(Nullable<bool>)A", Cast(TypeName("Nullable", (TypeName("bool"),)), A)),
        ("(A < B)", Binary("<", A, B)),
        ("F(A < B, C > 1)", Call(This(), "F", (Binary("<", A, B), Binary(">", C, ONE)))),
        ("N.Help<string>.Get()", Call(TypeReference(TypeName("N.Help", (TypeName("string"),))), "Get")),
        ("INT.MaxValue", Member(TypeReference(TypeName("int")), "MaxValue")),
        ("A.new.And", Member(Member(A, "new"), "And")),
        ("Long > Update", Binary(">", Name("Long"), Name("Update"))),
        (r"`Order Total`.`a\`\n`", Member(Name("Order Total"), "a`\n")),
        ("(A and B) and C", Logical("and", (A, B, C))),
        ("A and (B and C)", Logical("and", (A, Logical("and", (B, C))))),
        ('opaque("expression", "<a />")', syntax.Opaque("expression", "<a />")),
        ("opaque(A, B)", Call(This(), "opaque", (A, B))),
    ],
)
def test_shape_settles_what_is_ambiguous(text, node):
    assert tree(text) == node


@pytest.mark.parametrize(
    ("text", "type_", "value"),
    [
        ("2147483647", types.INT, 2**31 - 1),
        ("2147483648", types.LONG, 2**31),
        ("9223372036854775808", types.ULONG, 2**63),
        ("0xFFFFFFFF", types.LONG, 2**32 - 1),
        ("0x1f", types.INT, 31),
        ("1u", types.UINT, 1),
        ("1Lu", types.ULONG, 1),
        (".5", types.DOUBLE, 0.5),
        ("1E-2", types.DOUBLE, 0.01),
        ("0.1f", types.FLOAT, 0.10000000149011612),
        ("1.50m", types.DECIMAL, Decimal("1.50")),
        ("1e2m", types.DECIMAL, Decimal("100")),
        (r"'\''", types.CHAR, "'"),
        (r'"#\u00e9\ud83d\ude00\0"', types.STRING, "#é😀\0"),
        ('@"a\\\n""b"""', types.STRING, 'a\\\n"b"'),
        ("TRUE", types.BOOL, True),
    ],
)
def test_literals(text, type_, value):
    assert tree(text) == Literal(type_, value)


def test_only_a_fraction_without_a_suffix_keeps_its_digits():
    assert [tree(each).written for each in ("1.10", "1.10d", "1")] == ["1.10", "", ""]


@pytest.mark.parametrize(
    "text", ["A = 1\nB = 1", "A = 1; B = 1;", "A = 1 B = 1", "\n# first\nA = (\n  1 # one\n)\r\n\nB = 1 # last"]
)
def test_ways_to_end_an_action(text):
    assert parse_actions(text).nodes == (Assign(A, ONE), Assign(B, ONE))


def test_only_the_first_equals_sign_of_an_action_assigns():
    assert parse_actions("A = B = 1").nodes == (Assign(A, Binary("==", B, ONE)),)


def test_halt_and_update_are_keywords_only_where_members_could_not_be():
    nodes = parse_actions("update(A)\nUpdate = 1\nHalt = 1\nHALT").nodes
    assert nodes == (Update(A), Assign(Name("Update"), ONE), Assign(Name("Halt"), ONE), Halt())


def test_no_actions_is_no_fault():
    assert parse_actions(" \n# nothing yet").nodes == ()


def test_each_node_spans_its_text():
    text = "(A + 1) * F(x.y[0]) > new int[] {2}.Length"
    assert [text[slice(*node.span)] for node in syntax.walk(tree(text))] == [
        *(text, "(A + 1) * F(x.y[0])", "(A + 1)", "A", "1", "F(x.y[0])", "F", "x.y[0]", "x.y", "x", "0"),
        *("new int[] {2}.Length", "new int[] {2}", "2"),
    ]


@pytest.mark.parametrize(
    ("parse", "text", "marked", "advice"),
    [
        (parse_condition, "", "", "Total > 100"),
        (parse_condition, "A > ", ">", "Write one after >"),
        (parse_condition, "(A > 1", "(", "Add )"),
        (parse_condition, "A[1)", ")", "Write ]"),
        (parse_condition, "A > 1 B > 1", "B", "Write an operator"),
        (parse_condition, "A > 1;", ";", "Remove it"),
        (parse_condition, "A > 1 // note", "//", "Write #"),
        (parse_condition, 'A == "abc', '"abc', 'End it with "'),
        (parse_condition, "A == 'ab'", "'ab'", '"ab"'),
        (parse_condition, r'A == "a\q"', r"\q", r"\\q"),
        (parse_condition, "A == “a”", "“", "straight"),
        (parse_condition, "(A ^ 1) == 0", "^", "POWER"),
        (parse_condition, "A << 1 > 0", "<<", "power of 2"),
        (parse_condition, "~A == 0", "~", "-1 - A"),
        (parse_condition, "+A > 0", "+", "needs no sign"),
        (parse_condition, "A => 1", "=>", "Write >="),
        (parse_condition, "A is Customer", "is", "== or !="),
        (parse_condition, "A in B", "in", "Contains"),
        (parse_condition, "New > 1", "New", "this.New"),
        (parse_condition, "A > 1,000", ",", "1000.5"),
        (parse_condition, "A > " + "9" * 5000, "9" * 5000, "end it with m"),
        (parse_condition, "A > 1e99m", "1e99m", "too large"),
        (parse_condition, "A > 1e999", "1e999", "too large"),
        (parse_condition, "A == 0X1F", "0X1F", "0x1F"),
        (parse_condition, '1.ToString() == "1"', "1.ToString", "(1).ToString"),
        (parse_actions, "A = (int?)1", "int?", "Nullable<int>"),
        (parse_actions, "A += 1", "+=", "Total = Total + 1"),
        (parse_actions, "A++", "++", "Count = Count + 1"),
        (parse_actions, "A = B ? 1 : 2", "?", "IF(test"),
        (parse_actions, "A = B ?? 0", "??", "ISBLANK"),
        (parse_actions, "A = 1 +\n2", "+", "ends with its line"),
        (parse_actions, "Halt()", "Halt()", "Write Halt alone"),
    ],
    ids=lambda each: each[:20] if isinstance(each, str) else "",
)
def test_a_fault_is_marked_with_what_to_write_instead(parse, text, marked, advice):
    (node,) = parse(text).nodes
    assert advice in node.message
    assert text[slice(*node.span)] == marked


def test_a_long_chain_is_one_level():
    assert len(tree(" or ".join(f"A == {n}" for n in range(5000))).operands) == 5000


@pytest.mark.parametrize(
    "text", ["-" * 5000 + "A", "A" + " + 1" * 5000, "F(" * 5000 + ")" * 5000, "(int" + "[]" * 5000 + ")A"], ids=len
)
def test_deep_nesting_is_refused(text):
    assert "levels deep" in tree(text).message


def test_the_deepest_tree_is_accepted():
    assert isinstance(tree("!" * (MAX_DEPTH - 1) + "Abc"), Unary)
    assert isinstance(tree("!" * MAX_DEPTH + "A"), Unparsed)


PIECES = [*"()[]{}<>.,;=!+-#`'\"\\\n ?@", "A", "1", "new ", "int", "in ", "and ", "Halt", "Update", "this", "e"]


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_gives_a_clause_whose_spans_lie_within_it(text):
    for clause in (parse_condition(text), parse_actions(text)):
        assert clause.text == text
        assert all(0 <= node.span[0] <= node.span[1] <= len(text) for node in syntax.walk(*clause.nodes))


def test_declared_types():
    optional = TypeName(OPTIONAL, (TypeName("int"),))
    assert parse_type("list of int?") == TypeName("List", (optional,))
    assert parse_type("map of A.B") == TypeName("Dictionary", (TypeName("string"), TypeName("A.B")))
    with pytest.raises(RuleError, match="list of Line"):
        parse_type("list of")
