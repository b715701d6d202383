"""The text of a table's cells: DMN's tests under `if`, and values under `then`. Spans count the cell's characters."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Generic, NamedTuple, TypeAlias, TypeVar

from engine.language.syntax.lexer import DATE, KEYWORDS, QUOTED_NAME, QUOTED_TEXT, TIME, Token
from engine.language.syntax.literals import RuleSyntaxError, date_literal, read_literal, time_literal
from engine.language.syntax.parser import parse_condition
from engine.model import syntax
from engine.model.syntax import BinaryOperator, Expression, Unparsed

T = TypeVar("T")
U = TypeVar("U")

BLANKS = ("", "-")  # any value under `if`; nothing to write under `then`
UNREAD = "? "  # starts a cell that the grid could not read, which is kept as it was typed

_PLAIN = re.compile(
    rf'(?P<NUMBER>[0-9]+(?:\.[0-9]+)?)|(?P<STRING>{QUOTED_TEXT})|(?:date(?: and time)?\(")?(?P<DATE>{DATE})(?:"\))?'
)
_LOCAL_DATE = re.compile(r"\d\d?([/-])\d\d?\1\d{4}|\d{4}([/-])\d\d?\2\d\d?")
_SIGN = re.compile(rf"{QUOTED_TEXT}|{QUOTED_NAME}|'\\?.'|\\.|\.\.|[][(){{}},]")
_COMPARISON = re.compile(r"<=|>=|==|!=|<>|[<>=]")
_SYNONYMS = {"=": "==", "<>": "!="}
_NEGATION = re.compile(r"\s*not\s*\((.*)\)\s*", re.IGNORECASE | re.DOTALL)
_ENDS_ALTERNATIVE = re.compile(r"\s*(?:,|\Z)")
_COMMA_IN_NUMBER = re.compile(r"(?:[<>]=?\s*-?\d+,\d+|-?\d{1,3},\d{3}(?!\d)|-?\d+,0\d+)")
_SECOND_COMPARISON = re.compile(r"\s(?:and|&&)\s*[<>]", re.IGNORECASE)
_RANGE_ADVICE = "Write a range like [1..10]. A round bracket leaves that end out: [0..50)."


class Comparison(NamedTuple, Generic[T]):
    """One comparison in a cell. The column's value stands on its left."""

    symbol: BinaryOperator
    operand: T


class CellTest(NamedTuple, Generic[T]):
    """The test in an `if` cell, which passes if all the comparisons of one alternative hold, or if negated, of none.

    A range is two comparisons.
    """

    alternatives: tuple[tuple[Comparison[T], ...], ...]
    is_negated: bool = False

    @staticmethod
    def of(value: U) -> CellTest[U]:
        return CellTest(((Comparison("==", value),),))

    @property
    def operands(self) -> list[T]:
        return [each.operand for alternative in self.alternatives for each in alternative]

    def mapped(self, change: Callable[[T], U]) -> CellTest[U]:
        alternatives = [
            tuple([Comparison(symbol, change(value)) for symbol, value in each]) for each in self.alternatives
        ]
        return CellTest(tuple(alternatives), self.is_negated)


ParsedTest: TypeAlias = CellTest[Expression] | Unparsed | None


def read_test(text: str) -> ParsedTest:
    """Reads an `if` cell. None stands for any value."""
    if text in BLANKS:
        return None
    try:
        _refuse_unread(text)
        negation = _NEGATION.fullmatch(text)
        return CellTest(tuple(_alternatives(text, *(negation.span(1) if negation else (0, len(text))))), bool(negation))
    except RuleSyntaxError as fault:
        return fault.node


def read_result(text: str) -> Expression | None:
    """Reads a `then` cell. None stands for nothing to write."""
    try:
        _refuse_unread(text)
        return None if text in BLANKS else _operand(text, 0, len(text))
    except RuleSyntaxError as fault:
        return fault.node


# For those who come back to the same cells, as a grid does when it paints.
parse_test = lru_cache(maxsize=2**16)(read_test)
parse_result = lru_cache(maxsize=2**16)(read_result)


def parse_heading(text: str) -> Expression:
    return parse_result(text) or Unparsed("This column has no heading. Name a member.", span=(0, len(text)))


def operands_in(text: str, part: str) -> list[Comparison[Expression]]:
    """The expressions in a cell of either kind that parses. A `then` cell's one comes as an equality."""
    if part == "if":
        test = parse_test(text)
        return [each for alternative in test.alternatives for each in alternative] if isinstance(test, CellTest) else []
    result = parse_result(text)
    return [] if result is None or isinstance(result, Unparsed) else [Comparison("==", result)]


def condition_for(
    column: Expression, test: CellTest[Expression], spell: Callable[[syntax.Binary], Expression] = lambda each: each
) -> Expression:
    """The test as an ordinary condition. `spell` may put something else for each comparison."""

    def joined(operator: str, operands: list[Expression]) -> Expression:
        if len(operands) == 1:
            return operands[0]
        return syntax.Logical("and" if operator == "and" else "or", tuple(operands), span=operands[0].span)

    alternatives = [
        joined("and", [spell(syntax.Binary(symbol, column, operand, span=operand.span)) for symbol, operand in each])
        for each in test.alternatives
    ]
    condition = joined("or", alternatives)
    return syntax.Unary("not", condition, span=condition.span) if test.is_negated else condition


def cell_test_of(node: syntax.Within) -> CellTest[Expression]:
    """The cell's test that says the same."""
    if node.form == "list":
        return CellTest(tuple((Comparison("==", each),) for each in node.operands), node.is_negated)
    (low, high), brackets = node.operands, "[]" if node.form == "between" else node.form
    return CellTest((range_between(brackets[0], low, high, brackets[1]),), node.is_negated)


def as_comparisons(node: syntax.Within) -> Expression:
    return condition_for(node.subject, cell_test_of(node))


def _refuse_unread(text: str) -> None:
    if text.startswith(UNREAD):
        raise RuleSyntaxError('This could not be read as typed. Write it like 4.90, [1..10] or "text".', (0, len(text)))


def _alternatives(text: str, start: int, end: int) -> Iterator[tuple[Comparison[Expression], ...]]:
    while start <= end:
        start = end - len(text[start:end].lstrip())
        first = text[start:end][:1]
        sign, at = _next_sign(text, start + 1, end) if first in ("[", "(", "]") else ("", end)
        if sign == "..":
            closer, stop = _next_sign(text, at + 2, end)
            rest = _ENDS_ALTERNATIVE.match(text, stop + 1, end)
            if closer not in ("]", ")", "[") or rest is None:
                raise RuleSyntaxError(_RANGE_ADVICE, (start, end))
            low, high = _operand(text, start + 1, at), _operand(text, at + 2, stop)
            yield range_between(first, low, high, closer)
            start = rest.end() + (not rest[0].endswith(","))
            continue
        sign, stop = _next_sign(text, start, end)
        if sign == "..":
            raise RuleSyntaxError(_RANGE_ADVICE, (start, end))
        if sign == "," and (number := _COMMA_IN_NUMBER.match(text, start, end)):
            advice = "Write a number like 1500 or 4.90. Between alternatives, put a space after the comma."
            raise RuleSyntaxError(f"This could be one number or two. {advice}", number.span())
        stop = stop if sign == "," else end
        written = _COMPARISON.match(text, start, stop)
        symbol = _SYNONYMS.get(written[0], written[0]) if written else "=="
        yield (Comparison(symbol, _operand(text, written.end() if written else start, stop)),)  # type: ignore[arg-type]
        start = stop + 1


def range_between(opener: str, low: T, high: T, closer: str) -> tuple[Comparison[T], ...]:
    """The two comparisons of a range. A square bracket that faces its end includes it."""
    return Comparison(">=" if opener == "[" else ">", low), Comparison("<=" if closer == "]" else "<", high)


def _next_sign(text: str, start: int, end: int) -> tuple[str, int]:
    """The first comma, `..` or end of a range that is outside quotes and brackets."""
    depth = 0
    for match in _SIGN.finditer(text, start, end):
        sign = match[0]
        if sign in ("(", "{") or (sign == "[" and not _ENDS_ALTERNATIVE.match(text, match.end(), end)):
            depth += 1
        elif depth and sign in (")", "]", "}"):
            depth -= 1
        elif not depth and sign in (",", "..", ")", "]", "["):
            return sign, match.start()
    return "", end


def _operand(text: str, start: int, end: int) -> Expression:
    piece = text[start:end].strip()
    if not piece:
        raise RuleSyntaxError("A value is missing. Write one, or leave the whole cell blank.", (max(start - 1, 0), end))
    start = text.index(piece, start)
    span = start, start + len(piece)
    if (plain := _PLAIN.fullmatch(piece)) and piece.startswith("date") == piece.endswith(")"):
        if plain.lastgroup == "DATE":
            return date_literal(plain["DATE"], span)
        return read_literal(Token(plain.lastgroup or "", piece, span))
    if re.fullmatch(TIME, piece):
        return time_literal(piece, span)
    if KEYWORDS.get(piece.lower(), "THIS") not in ("CONSTANT", "THIS"):  # an enum's value may be named New
        return syntax.Name(piece, span=span)
    if re.fullmatch(rf"{DATE}(?:Z|[-+]\d\d:\d\d)", piece):
        raise RuleSyntaxError(f'Leave the time zone out, or write DateTime.Parse("{piece}").', span)
    if _LOCAL_DATE.fullmatch(piece):  # which would otherwise be worked out as a sum or a quotient
        raise RuleSyntaxError("Write a date as year, month and day, like 2024-01-31.", span)
    (node,) = parse_condition(" " * start + piece).nodes
    if isinstance(node, Unparsed) and _SECOND_COMPARISON.search(piece):
        raise RuleSyntaxError(_RANGE_ADVICE, span)
    if isinstance(node, Unparsed):
        raise RuleSyntaxError(node.message, node.span or span)
    return node  # type: ignore[return-value]
