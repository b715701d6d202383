from datetime import datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.language.syntax.parser import parse_actions, parse_condition, parse_type
from engine.language.syntax.printer import Printer, type_text
from engine.model import syntax, types
from engine.model.documents import Clause, FactDeclaration, RuleSet
from engine.model.syntax import Literal, Member, This, TypeName, TypeReference

PRINTER = Printer(RuleSet("R", facts=(FactDeclaration("Order", clr="Shop.Sale+Order, Shop"), FactDeclaration("Math"))))


@pytest.mark.parametrize(
    ("typed", "printed"),
    [
        ("((this.A + (B * 2))) <> 1 && !Me.Flag || FALSE", "A + B * 2 != 1 and not Flag or false"),
        ("A - (B - C) mod 2", "A - (B - C) % 2"),
        ("!(A = 1)", "not (A == 1)"),
        ("!A = B", "(not A) == B"),
        ("- -A", "-(-A)"),
        ("(Tier)(-1)", "(Tier)(-1)"),
        ("(int)(-1)", "(int)-1"),
        ("(1).ToString()", "(1).ToString()"),
        ("this.Order.Total + this.Type + this.new + this.Long", "this.Order.Total + this.Type + this.new + this.Long"),
        ("this.`Order Total`", "`Order Total`"),
        ('@"a\\""b"', r'"a\\\"b"'),
        ("new int[3]{1,2}[0] + F(out A)", "new int[3] {1, 2}[0] + F(out A)"),
        ("0.10 + 1d + 0.1f + 0x10L + 1.50m", "0.10 + 1d + 0.1f + 16L + 1.50m"),
    ],
)
def test_a_tree_prints_as_an_analyst_would_write_it(typed, printed):
    assert PRINTER.text(Clause(parse_condition(typed).nodes)) == printed


@pytest.mark.parametrize(
    ("type_", "value", "printed"),
    [
        (types.SHORT, -5, "(short)-5"),
        (types.INT, -(2**31), "int.MinValue"),
        (types.DOUBLE, float("nan"), "double.NaN"),
        (types.FLOAT, float("-inf"), "float.NegativeInfinity"),
        (types.DOUBLE, -0.0, "(-1d * 0d)"),
        (types.DOUBLE, 0.1 + 0.2, "0.30000000000000004d"),
        (types.DATETIME, datetime(2024, 1, 31), "new DateTime(2024, 1, 31)"),
        (types.DATETIME, datetime(2024, 1, 31, 0, 0, 1, 5), "new DateTime(2024, 1, 31, 0, 0, 1).AddTicks(50)"),
        (types.TIMESPAN, timedelta(seconds=1), "new TimeSpan(10000000L)"),
    ],
)
def test_literals_that_have_no_suffix(type_, value, printed):
    assert PRINTER.node(Literal(type_, value)) == printed


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        (TypeName("Shop.Sale+Order"), "Order"),
        (TypeName("System.Int32", assembly="mscorlib"), "int"),
        (TypeName("System.DateTime"), "DateTime"),
        (TypeName("System.Math"), "System.Math"),
        (TypeName("System.Collections.Generic.List", (TypeName("Other.A+B"),)), "List<Other.A.B>"),
    ],
)
def test_types_get_their_shortest_name_that_means_them(name, printed):
    assert PRINTER.node(Member(TypeReference(name), "X")) == f"{printed}.X"


@pytest.mark.parametrize("text", ["list of int?", "map of list of Line", "List<int>?", "`a b`[]", "`Long`"])
def test_declared_types_print_as_written(text):
    assert type_text(parse_type(text)) == text


def test_typed_text_is_kept_and_a_tree_has_one_action_a_line():
    clause = parse_actions("this.A = 1;  halt # done")
    assert PRINTER.text(clause) == clause.text
    assert PRINTER.text(Clause(clause.nodes)) == "A = 1\nHalt"


def test_spans_count_in_the_printed_text():
    clause = Clause(parse_actions("this.A = 1; this.B = this.C").nodes)
    assert PRINTER.span(clause, clause.nodes[1].value) == (10, 11)
    assert PRINTER.span(clause, This()) is None


NAMES = st.sampled_from(
    ["A", "and", "int", "Halt", "opaque", "Order", "", "1", "for", "where", "count", "in"]
) | st.text(max_size=3)
TYPES = st.sampled_from([parse_type(each) for each in ("int", "Tier", "A.B[]", "List<List<int>>")])


def _branches(inner):
    some = st.lists(inner, max_size=2).map(tuple)
    return st.one_of(
        st.builds(syntax.Binary, st.sampled_from(["+", "-", "*", "&", "|", "==", "!=", "<", ">"]), inner, inner),
        st.builds(syntax.Unary, st.sampled_from(["not", "-"]), inner),
        st.builds(syntax.Logical, st.sampled_from(["and", "or"]), st.tuples(st.builds(syntax.Name, NAMES), inner)),
        st.builds(Member, inner.filter(lambda each: each != This()), NAMES, st.just(False)),
        st.builds(syntax.Call, inner, NAMES, some, st.just("")),
        st.builds(syntax.Index, inner, st.tuples(inner), st.just(False)),
        st.builds(syntax.Cast, TYPES, inner),
        st.builds(syntax.New, TYPES, some | st.tuples(inner, st.builds(syntax.Named, NAMES, inner))),
        st.builds(syntax.Aggregate, st.just("sum"), NAMES, st.none(), inner, st.none() | inner, st.none() | inner),
        st.builds(syntax.Aggregate, st.just("any"), NAMES, TYPES, st.none(), st.none() | inner, st.none() | inner),
        st.builds(syntax.NewArray, TYPES, st.none() | inner, some),
    )


TREES = st.recursive(
    st.just(This())
    | st.builds(syntax.Name, NAMES)
    | st.builds(Literal, st.just(types.STRING), st.text(max_size=4))
    | st.builds(Literal, st.just(types.INT), st.integers(0, 9))
    | st.builds(Literal, st.just(types.DOUBLE), st.floats(0, allow_infinity=False)),
    _branches,
    max_leaves=8,
)


@pytest.mark.slow
@settings(derandomize=True, max_examples=300, deadline=None)
@given(TREES, TREES)
def test_printed_text_parses_to_the_same_tree(first, second):
    assert parse_condition(PRINTER.node(first)).nodes == (first,)
    actions = (syntax.Assign(first, second), second, syntax.Halt(), syntax.Halt(True), syntax.Halt(False))
    assert parse_actions(PRINTER.text(Clause(actions))).nodes == actions
