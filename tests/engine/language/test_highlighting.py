import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.token import Comment, Error, Keyword, Name, Number, Operator, String

from engine.language.syntax.highlighting import RulesetLexer
from engine.language.syntax.parser import parse_actions, parse_condition
from engine.model import syntax
from tests.support import conformance_cases


def styles(text):
    return {piece: style for _, style, piece in RulesetLexer().get_tokens_unprocessed(text)}


def test_pygments_finds_the_lexer():
    assert isinstance(get_lexer_by_name("ruleset"), RulesetLexer)
    assert isinstance(get_lexer_for_filename("pricing.ruleset"), RulesetLexer)


def test_the_lexer_sees_the_values_and_names_that_the_parser_does():
    rules = [rule for case in conformance_cases()[:189] for rule in case["rules"]]
    clauses = [parse_condition(rule["condition"]) for rule in rules]
    clauses += [parse_actions("\n".join(rule["then"])) for rule in rules]
    for clause in clauses:
        tokens = RulesetLexer().get_tokens_unprocessed(clause.text)
        values, names = [], set()
        for _, style, piece in tokens:
            assert style is not Error
            if style in Number or style in String or style in Keyword.Constant:
                values.append(piece)
            elif style in Name:
                names.add(piece)
        nodes = list(syntax.walk(*clause.nodes))
        literals = [clause.text[slice(*each.span)] for each in nodes if isinstance(each, syntax.Literal)]
        assert [each.strip("()") for each in literals] == values
        assert {each.name for each in nodes if isinstance(each, syntax.Name | syntax.Member | syntax.Call)} <= names


@pytest.mark.parametrize(
    ("text", "piece", "style"),
    [
        ("A AND B", "AND", Operator.Word),
        ("A.and", "and", Name),
        ("Halt", "Halt", Keyword),
        ("Halt = 1", "Halt", Name),
        ("sum(x for x in A)", "for", Keyword),
        ("any(x: A where B)", "where", Keyword),
        ("any(x: A)", "any", Keyword),
        ("min(a, b)", "min", Name.Function),
        ("where > count", "where", Name),
        ('rule "R"\n    for a: A', "for", Keyword),
        ('fact A\n    table "T"', "table", Keyword),
        ("fact A\n    table: int", "table", Name),
        ('fact A\n    B: int from "b"', "from", Keyword),
        ("(int)A", "int", Keyword.Type),
        ("priority > 1", "priority", Name),
        ('A == "#" # why', "# why", Comment.Single),
        ("A == 0X1F", "0X1F", Error),
        ('A == "open', '"open', Error),
        ('rule "R"\n    priority 1', "rule", Keyword.Declaration),
        ('rule "R"\n    priority 1', "priority", Keyword),
        ("fact A\n    B: list of int?", "int", Keyword.Type),
    ],
)
def test_styles(text, piece, style):
    assert styles(text)[piece] is style


def test_a_sound_file_has_no_errors():
    text = 'format 1\nenum T: A\nfact F\n    X: int? = 0\nscenario "S"\n    given {"X": [1]}\n'
    assert Error not in styles(text).values()


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text("rule \"'`@#\\\n\r.1e(A?é\0"))
def test_any_text_is_covered_exactly(text):
    position = 0
    for start, _, piece in RulesetLexer().get_tokens_unprocessed(text):
        assert (start, piece) == (position, text[position : position + len(piece)])
        position += len(piece)
    assert position == len(text)


def test_a_per_cent_sign_that_ends_an_action_is_part_of_its_number():
    assert styles("Discount = 2%\nReview = true")["%"] is Number
    assert styles("Rest = 7 % Count\nReview = true")["%"] is Operator
