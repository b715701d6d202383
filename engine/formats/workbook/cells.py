"""A table's cells as people type them, in a spreadsheet or the grid, and the rule text that they stand for."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from decimal import Decimal
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any, Literal

from engine.facts.tabular.cells import (
    AmbiguousCellError,
    FormattedNumber,
    cell_reader,
    clean_text,
    column_dialect,
    date_readings,
    dialect_evidence,
    is_grouped_money,
    loosely,
    number_readings,
)
from engine.facts.tabular.dialect import UNSTATED, Dialect
from engine.facts.tabular.totals import is_totals
from engine.formats.workbook import cell_tests
from engine.formats.workbook.cell_tests import is_plain_number, is_quoted, joined_values, shown, two_readings
from engine.language.suggestions import suggestion
from engine.language.syntax.cells import UNREAD, CellTest, Comparison, read_result, read_test
from engine.language.syntax.lexer import QUOTED_TEXT, TYPE_WORDS
from engine.language.syntax.literals import quoted
from engine.language.syntax.parser import parse_condition
from engine.language.syntax.printer import name_text
from engine.library.clr_types import TYPE_NAMES
from engine.model import syntax, types
from engine.model.tables import HIT_POLICIES, Hit
from engine.model.types import EnumType, ListType, Type, without_null

Side = Literal["if", "then"]

VERBATIM = "="  # what follows it is rule text, whatever the column holds
DASHES = frozenset("-‐‑‒–—―−")
_TESTS = "Write a test such as 5, >= 100 or [0..50), or leave it blank for any value."
_DATE_TESTS = "Write a test such as 2024-01-31, before 2024-02-01 or 2024-01-01 to 2024-01-31."
_NULLS = ("null", "NULL")
_NULL_TEST = re.compile(r"(?i)(?:(?:is )?(not )|is )null").fullmatch
_IS_SIGN = re.compile(r"=[=<>]|=[-$€£]?[0-9]").match
_WORDS = re.compile(r"[\w/.-]+(?: \w[\w/.-]*)*").fullmatch  # n/a parses as a quotient, but is not meant as one
_CODE = re.compile(r"0[0-9]+").fullmatch
_CLOCK = re.compile(r"-?(?:[0-9]+\.)?[0-9]+:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?").fullmatch
_TIME_OF_DAY = re.compile(r"(?:[01]?[0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9])?").fullmatch
_NUMBER = r"-?(?:0|[1-9][0-9]{0,17})(?:\.(?![0-9]{3}(?![0-9]))[0-9]{1,18})?"  # 1.125 has two readings
# Large tables are mostly made of these, which are rule text already.
_SIMPLEST = re.compile(rf"(?:[<>]=? ?)?{_NUMBER}|[\[(]{_NUMBER}\.\.{_NUMBER}[\])]").fullmatch
_TEXTS = re.compile(r'"[ !#-[\]-~]*"(?:, "[ !#-[\]-~]*")*').fullmatch
_NUMBERED = re.compile(r"([A-Za-z]+(?:[ -][A-Za-z]+)*[ -]?0?)[0-9]+").fullmatch
# Zone 5 is a name, but in another language the word may be a comparison, or a unit.
_WORDED_NUMBER = re.compile(r"(?:[^\W\d]+\.? ){1,3}[0-9][0-9.,]*|[0-9][0-9.,]*(?: [^\W\d]+){1,3}").fullmatch
_FROM_TO = re.compile(r"([A-Z]\w*) (?:to|through|thru|bis) (?!\1\Z)[A-Z]\w*").fullmatch
_RISING = re.compile(
    rf"(?<![0-9.,])[1-9][0-9]{{2}} ?(?:{cell_tests.DASH}|{cell_tests.TO}) ?([0-9]{{1,2}}[.,][0-9]{{3}})$"
)
_DAY = re.compile(r"(?<!\")[0-9]{4}-[0-9]{2}-[0-9]{2}(?![T ]?[0-9])")
_ONE_DAY = re.compile(rf"\[({_DAY.pattern})\.\.({_DAY.pattern})\)")
_MIDNIGHT = "T00:00:00"
_FRACTION = re.compile(r"[0-9]\.[0-9]+").search
_THOUSANDS = re.compile(r"(?:[^,]|,[0-9]{3}(?![0-9]))*").fullmatch
_SPELLED = (*types.NUMBERS, types.BOOL, types.DATETIME, types.TIMESPAN)
_POINTS = Dialect(decimal="point")


class StoredValue(str):
    """The text of a number, a date or a truth that a sheet stores as such, so that no dialect bears on it."""


class PaddedNumber(StoredValue):
    """A number with the trailing zeros that its format shows. They count only in a column of text."""


@dataclass
class CellConverter:
    """Converts the cells of one column between what people type and rule text.

    `names` are the members that a cell may name, with their types if they are known. With `expects_points`, 1.125 is a
    fraction unless the dialect says otherwise. `choices` are the texts that a schema lists for the column's member, and
    `neighbours` the column's cells.
    """

    side: Side
    type: Type | None
    names: Mapping[str, Type] = field(default_factory=dict)
    dialect: Dialect = UNSTATED
    heading: str = "x"
    hit: Hit = "first"
    expects_points: bool = False
    choices: Collection[str] = ()
    neighbours: Collection[str] = ()

    def __post_init__(self) -> None:
        self.type = value_type(self.type)
        self._bare: dict[str, bool] = {}

    def suited_to(self, cells: Collection[str]) -> CellConverter:
        """The converter with the decimal mark, the order of dates or the texts that these cells show."""
        if self.type not in (*types.NUMBERS, types.DATETIME):
            return replace(self, neighbours=[*self.neighbours, *cells])
        values, typed = set(), {each for each in cells if type(each) is str}
        for cell in {each for each in typed if not _is_verbatim(each)}:
            if not _SIMPLEST(cell):
                values.update(_values_in(self.side, clean_text(cell).strip(), self.names))
            elif _FRACTION(cell):
                values.add("0.5")
        # As fractions, 500 - 1,000 would run backwards, and 1,000 would not follow 999.
        grouped = {found[1] for each in typed if (found := _RISING.search(each))}
        grouped |= values & {"1,000", "1.000"} if "999" in values else set()
        values.update("0.5" if "," in each else "0,5" for each in grouped)
        dialect = column_dialect(values, self.dialect)
        is_money = not dialect.decimal and any(map(is_grouped_money, values))
        if is_money and "comma" not in {*chain(*map(dialect_evidence, values))}:
            dialect = replace(dialect, decimal="point")
        return replace(self, dialect=dialect)

    def rule_text(self, typed: str) -> str:
        """The rule text for a typed cell. Raises ValueError if it does not suit the column, or has two readings."""
        if isinstance(typed, StoredValue | FormattedNumber):
            if self.type is types.STRING:
                return quoted(typed)
            if isinstance(typed, PaddedNumber):
                typed = StoredValue(typed.rstrip("0").rstrip("."))
            if self.type in types.FRACTIONS and isinstance(typed, StoredValue) and is_plain_number(typed):
                return str(typed)
            stored = typed.number if isinstance(typed, FormattedNumber) else typed
            return replace(self, dialect=_POINTS).rule_text(str(stored))
        if _is_verbatim(typed := typed.strip()):
            return one_line(typed.removeprefix(VERBATIM))
        if self.type is types.STRING and (text := self._plain_text(typed)):
            return text
        is_simple = self.type in types.NUMBERS and _SIMPLEST(typed) and (self.side == "if" or is_plain_number(typed))
        if is_simple and (not _FRACTION(typed) or (self.type in types.FRACTIONS and self.dialect.decimal != "comma")):
            return typed
        if not (typed := clean_text(typed).strip()) or typed in DASHES:
            return typed and "-"
        if cell_tests.is_ditto(typed) and not self._is_choice(typed):
            raise ValueError(f"{shown(typed)} seems to stand for the cell above. Repeat its value, or merge the cells.")
        if self.side == "if" and self._is_any(typed):
            return "-"
        if self.side == "if" and (null := _NULL_TEST(typed)):
            return "not(null)" if null[1] else "null"
        if self.type is None:
            return typed.lower() if typed in ("TRUE", "FALSE") else one_line(typed)
        if self.side == "then":
            return self._value(typed.removeprefix("=").strip() if _IS_SIGN(typed) else typed, False)
        test = self._text_test(typed) if self.type is types.STRING else self._value_test(typed)
        name = test.operands[0] if self.type is types.STRING and test.is_negated else ""
        if name in self.names and name != self.heading and self._may_hold_text(name):
            raise two_readings(typed, f"= not({name}) for the member", f'not("{name}") for that text')
        is_compared = {each.operand for alternative in test.alternatives for each in alternative if each.symbol != "=="}
        test = test.mapped(lambda each: self._value(each, each in is_compared))
        self._refuse_implausible(typed, test)
        if self.type is types.DATETIME:
            test = test._replace(alternatives=tuple(tuple(_whole_days(each)) for each in test.alternatives))
        text = cell_tests.rule_text_of(test)
        if test.is_negated and len(test.operands) == 1 and not is_compared and typed[:2] in ("<>", "!="):
            text = f"{typed[:2]} {test.operands[0]}"
        is_alike = text != typed and re.sub(r"[][()\s]", "", text) == re.sub(r"[][()\s]", "", typed)
        return typed if is_alike and "\n" not in typed and _means_the_same(typed, text) else text

    def assumption(self, typed: str) -> str:
        """What reading a sound cell takes for granted, if it might have been meant otherwise."""
        if self.type is not types.STRING or self.side == "then" or type(typed) is not str or _is_verbatim(typed):
            return ""
        if self._plain_text(typed := typed.strip()):
            return ""
        if typed in self.names and typed != self.heading and self._may_hold_text(typed):
            return f"{shown(typed)} is read as text. For the member, write = {typed}."
        values = [] if not typed or self._is_any(typed) or typed in DASHES else self._text_test(typed).operands
        if values[1:] and not all(is_quoted(each) or re.fullmatch("[A-Z]{2,3}", each) for each in values):
            return f"{shown(typed)} is read as a list of {len(values)} values. If it is one text, put it in quotes."
        if joined := next(filter(joined_values, values), None):
            return f"{shown(joined)} is read as one text. For several values, write {', '.join(joined_values(joined))}."
        if typed in ("ROW", "RoW"):
            return f"{shown(typed)} is read as that text. For the rest of the world, leave the cell blank."
        if _FROM_TO(typed):
            return f"{shown(typed)} is read as one text. For a range, list its values, with commas."
        if self.names.get(self.heading) is types.UNKNOWN and typed.islower() and _WORDED_NUMBER(typed):
            return f"{shown(typed)} is read as text. For a number, write it alone or after a sign such as >=."
        return ""

    def typed_text(self, text: str) -> str:
        """The plainest spelling that `rule_text` turns back into this text."""
        if text.startswith(UNREAD):
            return verbatim(text)
        if self.type is types.STRING and _TEXTS(text) and text.count('"') == 2:
            return text[1:-1] if self._is_bare(text[1:-1]) else text
        if self.type is types.DATETIME:
            spellings = [_ONE_DAY.sub(_as_day, text), _DAY.sub(r"\g<0> 00:00", text)]
        else:
            spellings = [re.sub(QUOTED_TEXT, self._unquoted, text) if self.type is types.STRING else text, text]
        for plain in dict.fromkeys(spellings):
            with suppress(ValueError):
                if self.rule_text(plain) == text:
                    return plain
        return verbatim(text)

    def _may_be_several(self, value: str) -> bool:
        """Whether one text may be a list: Gold and Silver if the column has Gold, or Gold/Silver among plain texts."""
        if not (parts := joined_values(value)) or value in self.choices:
            return False
        if not self._known_texts.isdisjoint(parts):
            return True
        is_slashed = "/" in value and len({bool(re.search("[0-9]", each)) for each in parts}) == 1
        return is_slashed and not self._is_column_of_paths

    @cached_property
    def _is_column_of_paths(self) -> bool:
        """Whether most of its texts have a slash, as Europe/Berlin and 32/34 do."""
        paths = sum("/" in each for each in self._known_texts)
        return paths > 2 and 2 * paths > len(self._known_texts)

    def _unquoted(self, found: re.Match[str]) -> str:
        return word if self._is_bare(word := found[0][1:-1]) else found[0]

    def _is_bare(self, word: str) -> bool:
        """Whether text can go without quotes, and not look like a number, a list or anything else."""
        word = word if word in self.names else _stand_in(word)
        if word not in self._bare:
            self._bare[word] = False
            with suppress(ValueError):
                is_text = word.strip() and not is_totals([word]) and _kind(word, {}) is types.STRING
                self._bare[word] = bool(is_text) and self.rule_text(word) == f'"{word}"' and not self.assumption(word)
        return self._bare[word]

    def _plain_text(self, typed: str) -> str:
        """The rule text of a text cell that needs no closer look, as most do not."""
        if typed in self.choices:
            return quoted(typed)
        if _TEXTS(typed):
            return typed if self.side == "if" or typed.count('"') == 2 else ""
        return f'"{typed}"' if typed not in self.names and _stand_in(typed) != typed and self._is_bare(typed) else ""

    @cached_property
    def _known_texts(self) -> set[str]:
        return {*self.choices, *(each.strip() for each in re.split('[,;\n"]', "\n".join({*self.neighbours})))}

    def _text_test(self, typed: str) -> CellTest[str]:
        if self.choices and {*(listed := re.split(r"\s*[,;\n]\s*", typed))} <= {*self.choices}:
            return CellTest(tuple((Comparison("==", quoted(each)),) for each in listed))
        test = cell_tests.text_test(typed)
        if value := next(filter(self._may_be_several, test.operands), None):
            several = ", ".join(joined_values(value))
            raise two_readings(value, f"{several} for any of them", f"{shown(value)} in quotes for one text")
        return test

    def _is_any(self, typed: str) -> bool:
        word = typed[1:-1] if typed[0] + typed[-1] in ("()", "<>") else typed
        if word in self.names or self._is_choice(typed):
            return False
        is_code = typed == "ALL" and self.type is types.STRING and not self.choices  # it is also a currency
        if is_code and any(re.fullmatch("(?!ALL)[A-Z]{3}", each) for each in self._known_texts):
            raise two_readings(typed, '"ALL" in quotes for that code', "leave the cell blank for any value")
        if cell_tests.is_otherwise(word) or (self.type is not types.STRING and cell_tests.is_other(word)):
            if not HIT_POLICIES[self.hit].stops_at_first:
                advice = "Write the test that is meant, or choose hit first."
                raise ValueError(f"{shown(typed)} needs a table in which only the first row that fits acts. {advice}")
            return True
        return bool(cell_tests.is_any(word))

    def _is_choice(self, text: str) -> bool:
        return isinstance(self.type, EnumType) and self._is_value(text)

    def _is_value(self, text: str) -> bool:
        if isinstance(self.type, EnumType):
            return loosely(text.removeprefix(f"{self.type.name}.")) in map(loosely, self.type.numbers)
        if self.type is types.BOOL:
            return text.isalnum()
        return _literal_kind(text) is (types.DECIMAL if self.type in types.NUMBERS else self.type)

    def _value_test(self, typed: str) -> CellTest[str]:
        if self.type in types.NUMBERS and re.match(r"[-−] +[0-9.,]+\Z", typed):
            raise two_readings(typed, f"-{typed[1:].strip()} for that number", f"<={typed[1:]} for up to it")
        if self._is_value(typed) and "," not in typed:
            return CellTest.of(typed)
        tests = cell_tests.ValueTestParser(
            self._is_value, lambda each: _is_known(each, self.names), self._is_list, self.heading
        )
        is_negated_choice = re.match("(?i)non[- ]", typed) and self._is_choice(typed[4:])
        return tests.read(f"not {typed[4:]}" if is_negated_choice else typed)

    def _is_list(self, text: str) -> bool:
        """Whether the commas of 4,90 or 1,500 part alternatives."""
        one, several = text.replace(",", ""), text.replace(",", ", ")
        if not _THOUSANDS(text):
            if self.dialect.decimal or self.type in types.WHOLE_NUMBERS:
                return self.dialect.decimal != "comma"
            cause = str(two_readings(text, f"{text.replace(',', '.')} for one number", f"{several} for several"))
            readings = {"point": f"{text} is a list", "comma": f"{text} has a fraction"}
            raise AmbiguousCellError(cause, "decimal", readings)
        cause = f"{shown(text)} could be one number or several. Write {one} or {several}."
        if re.fullmatch("[0-9]{3}(?:,[0-9]{3})+", text) and self.dialect.decimal != "comma":
            raise ValueError(cause)
        if not self.dialect.decimal:
            raise AmbiguousCellError(cause, "decimal", {"point": f"{text} is {one}", "comma": f"{text} has a fraction"})
        return False

    def _refuse_implausible(self, typed: str, test: CellTest[str]) -> None:
        bounds = [each for alternative in test.alternatives for each in alternative if each.symbol != "=="]
        if bounds and self.type not in (*_SPELLED, types.STRING) and not re.search(r"[<>]|\.\.", typed):
            raise ValueError(f"{shown(typed)} depends on an order of the values. List them, with commas.")
        match test.alternatives:
            case (((">" | ">=", low),), (("<" | "<=", high),)) | ((("<" | "<=", high),), ((">" | ">=", low),)):
                if _is_lower(low, high):
                    raise ValueError(f"Every value passes one of {shown(typed)}. For between, write [{low}..{high}].")
        for start, end in (each for each in test.alternatives if len(each) == 2):
            if _is_lower(end.operand, start.operand) and ".." not in typed:
                night = f" For hours across midnight, write >= {start.operand}, < {end.operand}."
                advice = f"Write its lower end first.{night * (self.type is types.TIMESPAN)}"
                raise ValueError(f"No value lies in {shown(typed)}. {advice}")

    def _value(self, text: str, is_compared: bool) -> str:
        if text in _NULLS:
            return "null"
        if self.type is types.STRING:
            if self.side == "then" and self._is_formula(text):
                raise two_readings(text, f"= {text} for the member's value", f"{shown(text)} in quotes for that text")
            return _text_value(text)
        try:
            return self._spelled(text)
        except AmbiguousCellError as ambiguity:
            if self.side == "if" and not is_compared and re.fullmatch("[0-9]+(?:,[0-9]{3})+", text):
                self._is_list(text)
            raise ambiguity from None
        except ValueError:
            names = [] if re.search("[0-9]%", text) else _names_in(text := one_line(text))  # 10% + 5 is a remainder
            if names and (is_compared or not _WORDS(text) or _is_known(text, self.names)):
                return text
            if self.side == "if" and self.type in types.NUMBERS and not number_readings(text):
                raise ValueError(f"{shown(text)} is not a number. {_TESTS}") from None
            if self.side == "if" and self.type is types.DATETIME and not date_readings(text) and not text.isdigit():
                raise ValueError(f"{shown(text)} is not a date. {_DATE_TESTS}") from None
            raise

    def _is_formula(self, text: str) -> bool:
        """Whether it names a member, or calculates with one."""
        if is_quoted(text) or text[0] == '"' or text == self.heading:
            return False
        if text in self.names:
            return self._may_hold_text(text)
        return bool(re.search(r"[+*]|\w\.\w| [-/] ", text)) and any(each in self.names for each in _names_in(text))

    def _may_hold_text(self, name: str) -> bool:
        """Whether the member could be text. If the column's own type was only guessed, any member could."""
        is_guessed = self.names.get(self.heading) is types.UNKNOWN
        return is_guessed or without_null(self.names[name]) in (types.STRING, types.UNKNOWN, types.OBJECT)

    def _read(self, text: str) -> Any:
        is_fraction = self.expects_points and not self.dialect.decimal and self.type in types.FRACTIONS
        return _reader(self.type, _POINTS if is_fraction and is_plain_number(text) else self.dialect)(text)

    def _spelled(self, text: str) -> str:
        type_ = self.type
        if isinstance(type_, EnumType):
            name = self._read(text.removeprefix(f"{type_.name}.").strip("\"“”`'"))
            if name in type_.numbers or (type_.is_open and str(name).isidentifier()):
                return text if text in (f"{type_.name}.{name}", quoted(name)) else name_text(name)
            raise ValueError(f"{quoted(text)} is not a {type_.name}.{suggestion(text, type_.numbers)}")
        value = self._read(text)
        if type_ in types.FRACTIONS and is_plain_number(text) and Decimal(text) == Decimal(value):
            return text
        if type_ is types.TIMESPAN:
            return text if _TIME_OF_DAY(text) else f"TimeSpan.Parse({quoted(value)})"
        if type_ is types.DATETIME:
            return str(value if self.side == "if" and ":" in text else value.removesuffix(_MIDNIGHT))
        if isinstance(value, str):
            return f"{type_}.Parse({quoted(value)})"
        return str(value).lower() if type_ is types.BOOL else format(Decimal(value), "f")


def value_type(type_: Type | None) -> Type | None:
    """What a column of that type holds in its cells, or None if only rule text can say it."""
    inner = type_ and without_null(type_)
    if isinstance(inner, ListType):
        return value_type(inner.item)
    return inner if inner is types.STRING or inner in _SPELLED or isinstance(inner, EnumType) else None


def guessed_type(cells: Iterable[tuple[Side, str]], names: Mapping[str, Type]) -> Type | None:
    """The type of most of the values. Text loses a tie, so that a stray word is reported and numbers stay numbers."""
    votes: Counter[Type | None] = Counter()
    is_compared = False
    alike: Counter[tuple[Side, str]] = Counter()
    for (side, cell), count in Counter(cells).items():
        alike[side, "0" if _SIMPLEST(cell) else _stand_in(cell)] += count
    worded = 0
    for (side, cell), count in alike.items():
        if not cell or cell in DASHES or _is_verbatim(cell) or cell.startswith(UNREAD):
            continue
        if side == "if" and (cell_tests.is_any(cell) or cell_tests.is_otherwise(cell) or cell_tests.is_other(cell)):
            continue
        if _TEXTS(cell):
            votes[types.STRING] += count * cell.count('"') // 2
            continue
        values = [cell] if cell == "0" else _values_in(side, clean_text(cell).strip(), names)
        if any(map(_CODE, values)):
            return types.STRING  # a number would lose the zeros
        kinds = [_kind(each, names) for each in values]
        is_unread = side == "if" and '"' not in cell and set(kinds) <= {types.STRING, None}
        if is_unread and (cell_tests.has_bounds(cell) or re.fullmatch(r"[\[(]\w.*\.\.\w.*[\])]", cell)):
            is_compared, kinds = True, [types.DECIMAL] * bool(re.search("[0-9]", cell))
        elif is_unread and _WORDED_NUMBER(cell):
            worded, kinds = worded + count, []  # among numbers alone it is refused, however few they are
        for kind in kinds:
            votes[kind] += count
    votes.pop(None, 0)
    if types.STRING in votes:
        votes[types.STRING] += worded
    # > Limit is the same text for any type that has an order.
    otherwise = types.DECIMAL if is_compared else types.STRING if worded else None
    return max(votes, key=lambda kind: (votes[kind], kind is not types.STRING), default=otherwise)


def kept_unread(typed: str, type_: Type | None) -> str:
    """The rule text for a cell that was refused. It has a fault, as 20-10 by itself would not."""
    text = one_line(typed)
    # For a word in any other column, the checker suggests a member or a value.
    is_word = type_ is not types.STRING and text.isidentifier() and isinstance(read_result(text), syntax.Name)
    return text if is_word else f"{UNREAD}{text}"


def _means_the_same(typed: str, text: str) -> bool:
    return isinstance(test := read_test(typed), CellTest) and test == read_test(text)


def _is_verbatim(typed: str) -> bool:
    return typed.startswith(VERBATIM) and not _IS_SIGN(typed)


def verbatim(text: str) -> str:
    """Rule text as a cell that is read to the letter."""
    return f"{VERBATIM} {text}".strip()


def one_line(text: str) -> str:
    return " ".join(each.strip() for each in re.split(r"[\r\n]+", text)).strip()


_reader = lru_cache(maxsize=64)(cell_reader)


def _stand_in(text: str) -> str:
    """A text that is read alike, SKU-1 for SKU-17, which spares a closer look at each of thousands."""
    return f"{found[1]}1" if (found := _NUMBERED(text)) else text


def _day_after(day: str) -> str | None:
    is_day = _DAY.fullmatch(day) and day != date.max.isoformat()
    return (date.fromisoformat(day) + timedelta(1)).isoformat() if is_day else None


def _whole_days(alternative: cell_tests.Alternative) -> Iterator[Comparison[str]]:
    """The comparisons that make a date without a time all of that day. In rule text it is only its first midnight."""
    for symbol, value in alternative:
        if not (after := _day_after(value)) or symbol in ("<", ">="):
            yield Comparison(symbol, value.removesuffix(_MIDNIGHT))
        elif symbol == "==":
            yield from (Comparison(">=", value), Comparison("<", after))
        else:
            yield Comparison(">=" if symbol == ">" else "<", after)


def _as_day(found: re.Match[str]) -> str:
    with suppress(ValueError):
        return found[1] if _day_after(found[1]) == found[2] else found[0]
    return found[0]


def _values_in(side: Side, cell: str, names: Mapping[str, Type]) -> list[str]:
    """The values of a cell whose column is of any type but text. 4,90 shows no decimal mark, as it may be a list."""
    if side == "then" or not cell or cell_tests.is_label(cell):
        return [cell] if cell else []
    try:
        return cell_tests.ValueTestParser(_literal_kind, lambda each: _is_known(each, names)).read(cell).operands
    except ValueError:
        is_in_brackets = cell[0] + cell[-1] in ("[]", "()")
        return re.split(r";\s*|, (?![0-9]{4}\b(?!-))|(?<=[0-9]{4}),", cell[1:-1]) if is_in_brackets else [cell]


def _is_known(text: str, names: Mapping[str, Type]) -> bool:
    """Whether it is a term, or an expression of members that exist."""
    if re.fullmatch(r"\[[^\W\d][^][,.]*\]", text):
        return True
    used = _names_in(text) if re.search(r"[^\W\d]", text) and not re.search(r"[<>=]|\b(?:not|and|or)\b", text) else []
    return bool(used) and all(each in names or (each in TYPE_NAMES and each not in TYPE_WORDS) for each in used)


def _is_lower(first: str, second: str) -> bool:
    """Whether the first value is the lower, both being rule text.

    Those that only a run can work out are in no order.
    """
    if is_plain_number(first) and is_plain_number(second):
        return Decimal(first) < Decimal(second)
    low, high = read_result(first), read_result(second)
    if isinstance(low, syntax.Literal) and isinstance(high, syntax.Literal) and low.type is high.type:
        return low.type in (types.DATETIME, types.TIMESPAN) and bool(low.value < high.value)
    return False


def _literal_kind(value: str) -> Type | None:
    if is_plain_number(value) or number_readings(value):
        return types.DECIMAL
    if date_readings(re.sub(r"(?<=:[0-9]{2})(?:\.[0-9]+)?(?:Z|[-+][0-9]{2}:[0-9]{2})\Z", "", value)):
        return types.DATETIME
    return types.TIMESPAN if _CLOCK(value) else None


def _kind(value: str, names: Mapping[str, Type]) -> Type | None:
    if value in _NULLS:
        return None
    if value.lower() in ("true", "false"):
        return types.BOOL
    if kind := _literal_kind(value):
        return kind
    if re.search(r"\*| [-+/] |Math\.", value) and '"' not in value and (used := _names_in(value)):
        is_sum = re.search(r"\*|\+ [0-9]|[0-9] \+|Math\.", value)
        return types.DECIMAL if is_sum or all(each in names for each in used) else types.STRING
    return types.STRING


def _text_value(text: str) -> str:
    if text.startswith('"'):
        node = parse_condition(text).nodes[0]
        if isinstance(node, syntax.Literal) or (isinstance(node, syntax.Binary) and node.operator == "+"):
            return one_line(text)
    return quoted(text[1:-1] if is_quoted(text) or re.fullmatch(r'(?s)["“„].*["”“]', text) else text)


def _names_in(text: str) -> list[str]:
    """The members, types and terms that an expression starts from. Text that does not parse has none."""
    nodes = syntax.walk(*parse_condition(text).nodes)
    starts = (each for each in nodes if isinstance(each, syntax.Name | syntax.TermUse))
    return [each.name if isinstance(each, syntax.Name) else each.key for each in starts]
