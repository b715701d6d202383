"""Terms, ranges, sets and decision tables in `.ruleset` files."""

import random
from dataclasses import replace
from difflib import ndiff

import pytest
from pygments.token import Error, Keyword, Name

from engine.formats.files import read_bytes
from engine.formats.ruleset.writing import document_text
from engine.language.syntax.highlighting import RulesetLexer
from engine.language.syntax.parser import parse_actions, parse_condition
from engine.language.syntax.printer import Printer
from engine.model import syntax
from engine.model.documents import Clause, Document, Rule, RuleSet, Term, TermParameter, ValueSet, VocabularyUse
from engine.model.tables import Column, DecisionTable

TEXT = """format 1

vocabulary "Words"
    version 1.0

term [VAT] = 0.2

ruleset "Test"
    uses "Words" 1.0   # agreed
    uses "More"

values Percent: decimal = [0..100]  # no more
    description "A share."
term [give {percent: Percent} percent off] does Discount = percent / 100  # of the total
    Review = true
    description "For offers."

table "Shipping"
    priority 5
    | IF Region  | if Subtotal | then Shipping |
    | "EU"       | >= 100      | 0             |  # free | really
    # Small orders
    | "EU"       | ]0..50[     | 4.90          |
    |"a|b"|-|1
    | -          | 2024-01-31  | 7.50          |
"""


def read(text):
    return read_bytes(text.encode(), "test.ruleset")


def saved(change, text=TEXT):
    document = read(text)
    (ruleset,) = document.rulesets
    rule = replace(ruleset.rules[0], table=change(ruleset.rules[0].table))
    written = document_text(replace(document, rulesets=(replace(ruleset, rules=(rule,)),)))
    assert read(written).rulesets[0].rules == (rule,)
    return written


def changed_lines(text):
    return [each for each in ndiff(TEXT.splitlines(), text.splitlines()) if each[0] in "+-"]


def test_reading():
    document = read(TEXT)
    (ruleset,), (words,) = document.rulesets, document.vocabularies
    assert ruleset.unread == () and document_text(document) == TEXT
    assert [each.name for each in (*words.terms, *ruleset.terms)] == ["VAT", "give {percent} percent off"]
    assert ruleset.uses == (VocabularyUse("Words", "1.0"), VocabularyUse("More"))
    assert ruleset.value_sets == (ValueSet("Percent", syntax.TypeName("decimal"), "[0..100]", "A share."),)
    assert (len(ruleset.terms[0].body.nodes), ruleset.terms[0].description) == (2, "For offers.")
    table = ruleset.rules[0].table
    assert (table.hit, table.columns[0], table.rows[2]) == ("first", Column("if", "Region"), ('"a|b"', "-", "1"))


def test_one_cell_changes_one_line_and_keeps_its_comment():
    text = saved(lambda table: replace(table, rows=(('"EU"', ">= 150", "0"), *table.rows[1:])))
    assert changed_lines(text) == [
        '-     | "EU"       | >= 100      | 0             |  # free | really',
        '+     | "EU"       | >= 150      | 0             |  # free | really',
    ]
    assert changed_lines(saved(lambda table: replace(table, hit="all"))) == ["+     hit all"]


def test_a_comment_moves_with_its_row_and_outlives_it():
    assert '|-|1\n    # Small orders\n    | "EU"       | ]0' in saved(
        lambda table: replace(table, rows=table.rows[::-1])
    )
    assert saved(lambda table: replace(table, rows=table.rows[2:])).count("# ") == TEXT.count("# ")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_any_table_survives_a_save(newline):
    pick = random.Random(1)
    pieces = ['"', "|", "\\", "#", "`", "a", " ", "\n", "n", '"x|y"', "'|'", "[1..2)", "é"]

    def cell():
        return "".join(pick.choices(pieces, k=pick.randrange(4))).strip()

    def change(table):
        width = pick.choice([1, 3, 3, 4])
        rows = [tuple(cell() for _ in range(width)) for _ in range(pick.randrange(4))]
        rows += pick.choices(table.rows, k=3) if width == 3 else []
        columns = tuple(Column(pick.choice(["if", "then"]), cell()) for _ in range(width))
        return DecisionTable(columns, tuple(pick.sample(rows, len(rows))))

    for _ in range(200):
        assert "# Small orders" in saved(change, TEXT.replace("\n", newline).rstrip())


def test_new_items_read_back():
    parameter = TermParameter("the list", syntax.TypeName(syntax.ARRAY, (syntax.TypeName("int"),)))
    ruleset = RuleSet(
        "New",
        (Rule("Empty", Clause(), table=DecisionTable()), replace(read(TEXT).rulesets[0].rules[0], origin=None)),
        terms=(Term(('a [b] {c} \\ # "', ""), parse_actions("A = 1\nB = 2"), (parameter,), True, "Odd."),),
        value_sets=(ValueSet("Zone", syntax.TypeName("string"), '"#1", "US"'),),
        uses=(VocabularyUse("Words", "next one"),),
    )
    assert read(document_text(Document((ruleset,)))).rulesets == (ruleset,)


@pytest.mark.parametrize("lines", ["| Region |", "| if A |\n    | 1 | 2 |", "| if A |\n    1 |\n    | 2 |"])
def test_a_table_that_cannot_be_read_is_kept(lines):
    text = f'ruleset "R"\ntable "T"\n    {lines}\n'
    document = read(text)
    assert len(document.rulesets[0].unread) == 1 and document_text(document) == text


@pytest.mark.parametrize(
    ("text", "uses"),
    [
        ("[a] and not [b {1} c {[d]}]", 3),
        ("A > [limit] and (decimal)[it's #1] < 2", 2),
        ("any(x in [the lines] where [big {x}])", 2),
        ("(Tier)([level]) == [list][0]", 2),
        ("Lines [0] == Lines\n[1] and F(A)[0]", 0),
        ("new List<int>[3] != new int[] {1} and (int[])A != null", 0),
    ],
)
def test_a_bracket_opens_a_term_only_where_no_value_precedes_it(text, uses):
    (node,) = parse_condition(text).nodes
    assert not isinstance(node, syntax.Unparsed)
    assert sum(isinstance(each, syntax.TermUse) for each in syntax.walk(node)) == uses
    assert parse_condition(Printer(RuleSet("")).node(node)).nodes == (node,)


def test_colours():
    tokens = [(style, text) for _, style, text in RulesetLexer().get_tokens_unprocessed(TEXT)]
    assert "".join(text for _, text in tokens) == TEXT and not any(style is Error for style, _ in tokens)
    assert [text for style, text in tokens if style is Name.Entity] == ["VAT", "give ", " percent off"]
    assert {"uses", "does", "if", "then", "table", "term", "values"} <= {
        text for style, text in tokens if style in Keyword
    }
