"""A table's cells as people type them, in a spreadsheet or the grid, and the rule text that they stand for."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from decimal import Decimal
from typing import Literal

from engine.facts.cells import cell_reader
from engine.facts.tables import is_totals
from engine.facts.typed_dates import date_readings
from engine.facts.typed_numbers import number_readings
from engine.formats.workbook.operands import Change, is_plain_number, with_operands
from engine.language.literals import quoted
from engine.language.parsing import parse_condition
from engine.language.printing import name_text
from engine.language.spelling import suggestion
from engine.language.tokens import QUOTED_TEXT, TYPE_WORDS
from engine.library.names import TYPE_NAMES
from engine.model import syntax, types
from engine.model.types import EnumType, ListType, Type, without_null

Side = Literal["if", "then"]

VERBATIM = "="  # what follows it is rule text, whatever the column holds
DASHES = frozenset("-–—−")
_TESTS = "Write a test such as 5, >= 100 or [0..50), or leave it blank for any value."
_NULLS = ("null", "NULL")
_QUOTED = re.compile(QUOTED_TEXT).fullmatch
_IN_ANY_QUOTES = re.compile(r'["“„](.*)["”“]', re.DOTALL).fullmatch
_WORDS = re.compile(r"[\w/.-]+(?: \w[\w/.-]*)*").fullmatch  # n/a parses as a quotient, but is not meant as one
_CODE = re.compile(r"0[0-9]+").fullmatch
_CLOCK = re.compile(r"-?(?:[0-9]+\.)?[0-9]+:[0-9]{2}:[0-9]{2}(?:\.[0-9]+)?").fullmatch
_SPELLED = (*types.NUMBERS, types.BOOL, types.DATETIME, types.TIMESPAN)


class ColumnCells:
    """The cells of one column. `names` are the members that a cell may name without being taken for a slip."""

    def __init__(self, side: Side, type_: Type | None, names: Collection[str] = ()) -> None:
        self._side = side
        self._names = names
        self.type = value_type(type_)
        self._read = cell_reader(self.type)

    def rule_text(self, typed: str) -> str:
        """Raises ValueError, whose text is the cause, for a value that does not suit the column."""
        typed = typed.strip()
        if typed.startswith(VERBATIM):
            return one_line(typed.lstrip(VERBATIM))
        if not typed or typed in DASHES:
            return typed and "-"
        return one_line(typed) if self.type is None else _each_value(typed, self._side, self.type, self._value)

    def typed_text(self, text: str) -> str:
        """The plainest spelling that `rule_text` turns back into this text."""
        with suppress(ValueError):
            plain = _each_value(text, self._side, self.type, self._unquoted) if '"' in text else text
            if self.rule_text(plain) == text:
                return plain
        return verbatim(text)

    def _unquoted(self, text: str, is_compared: bool) -> str:
        """Text keeps its quotes if it would look like a number, a list or anything else without them."""
        word = text[1:-1]
        is_word = self.type is types.STRING and word and _QUOTED(text) and not is_compared and not is_totals([word])
        return word if is_word and _kind(word, ()) is types.STRING and self.rule_text(word) == text else text

    def _value(self, text: str, is_compared: bool) -> str:
        if text in _NULLS:
            return "null"
        if self.type is types.STRING:
            return _text_value(text)
        try:
            return self._spelled(text)
        except ValueError:
            names = _names_in(text := one_line(text))
            if names and (is_compared or not _WORDS(text) or all(map(self._is_known, names))):
                return text
            if self._side == "if" and self.type in types.NUMBERS and not number_readings(text):
                raise ValueError(f"{quoted(text)} is not a number. {_TESTS}") from None
            raise

    def _is_known(self, name: str) -> bool:
        return name in self._names or (name in TYPE_NAMES and name not in TYPE_WORDS)

    def _spelled(self, text: str) -> str:
        type_ = self.type
        if type_ in types.FRACTIONS and is_plain_number(text):
            return text
        if isinstance(type_, EnumType):
            name = self._read(text.removeprefix(f"{type_.name}.").strip('"“”'))
            if name in type_.numbers or (type_.is_open and str(name).isidentifier()):
                return text if text in (f"{type_.name}.{name}", quoted(name)) else name_text(name)
            raise ValueError(f"{quoted(text)} is not a {type_.name}.{suggestion(text, type_.numbers)}")
        value = self._read(text)
        if type_ is types.TIMESPAN:
            return f"TimeSpan.Parse({quoted(value)})"
        if isinstance(value, str):
            return value.removesuffix("T00:00:00") if type_ is types.DATETIME else f"{type_}.Parse({quoted(value)})"
        return str(value).lower() if type_ is types.BOOL else format(Decimal(value), "f")


def value_type(type_: Type | None) -> Type | None:
    """What a column of that type holds in its cells, or None if only rule text can say it."""
    inner = type_ and without_null(type_)
    if isinstance(inner, ListType):
        return value_type(inner.item)
    return inner if inner is types.STRING or inner in _SPELLED or isinstance(inner, EnumType) else None


def guessed_type(cells: Iterable[tuple[Side, str]], names: Collection[str] = ()) -> Type | None:
    """What most values are. Words do not win a tie, so that a stray one is reported and numbers stay numbers."""
    votes: Counter[Type | None] = Counter()
    values: list[str] = []

    def note(value: str, _: bool) -> str:
        values.append(value)
        return value

    for (side, cell), count in Counter(cells).items():
        if cell and cell not in DASHES and not cell.startswith(VERBATIM):
            values.clear()
            try:
                _each_value(cell, side, types.DECIMAL, note)
            except ValueError:
                values.append("0")
            if any(map(_CODE, values)):
                return types.STRING  # a number would lose the zeros
            for value in values:
                votes[_kind(value, names)] += count
    votes.pop(None, 0)
    return max(votes, key=lambda kind: (votes[kind], kind is not types.STRING), default=None)


def verbatim(text: str) -> str:
    return f"{VERBATIM} {text}".strip()


def one_line(text: str) -> str:
    return " ".join(each.strip() for each in re.split(r"[\r\n]+", text)).strip()


def _each_value(cell: str, side: Side, type_: Type | None, change: Change) -> str:
    if side == "then":
        return change(cell, False)
    return with_operands(cell, change, holds_numbers=type_ in types.NUMBERS, holds_text=type_ is types.STRING)


def _kind(value: str, names: Collection[str]) -> Type | None:
    if value in _NULLS:
        return None
    if value.lower() in ("true", "false"):
        return types.BOOL
    if is_plain_number(value) or number_readings(value):
        return types.DECIMAL
    if date_readings(value[:19]):
        return types.DATETIME
    if _CLOCK(value):
        return types.TIMESPAN
    if re.search(r"\*| [-+/] ", value) and '"' not in value and (used := _names_in(value)):
        return types.DECIMAL if "*" in value or all(each in names for each in used) else types.STRING
    return types.STRING


def _text_value(text: str) -> str:
    if text.startswith('"'):
        node = parse_condition(text).nodes[0]
        if isinstance(node, syntax.Literal) or (isinstance(node, syntax.Binary) and node.operator == "+"):
            return one_line(text)
    inner = _IN_ANY_QUOTES(text)
    return quoted((inner[1] if inner else unicodedata.normalize("NFC", text)).replace("\r\n", "\n"))


def _names_in(text: str) -> list[str]:
    """The members, types and terms that an expression starts from. Text that does not parse has none."""
    nodes = syntax.walk(*parse_condition(text).nodes)
    starts = (each for each in nodes if isinstance(each, syntax.Name | syntax.TermUse))
    return [each.name if isinstance(each, syntax.Name) else each.key for each in starts]
