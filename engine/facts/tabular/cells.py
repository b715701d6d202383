"""Reads one cell, of facts or of a decision table, as the value that JSON would give. Its type decides how.

Numbers and dates are parsed as people and spreadsheets write them: 1.234,50, €12, (3), 5%, 31/01/2024, 31 Jan 2024.
"""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache, partial
from typing import Any, Literal, NamedTuple, TypeAlias

from engine.facts.json_codec import exact_number, json_text, json_value, parse_json
from engine.facts.tabular.dialect import UNSTATED, AmbiguityError, Dialect
from engine.library.date_text import MONTHS
from engine.library.dates import iso_text, parse_iso, parse_timespan, timespan_text
from engine.model import types
from engine.model.errors import FileError, Place
from engine.model.types import EnumType, FactType, LibraryType, ListType, MapType, Nullable, Type
from engine.model.words import shortened

CURRENCY = r"[$€£¥₹₩₽₺₪]"
# Digits with what may stand around them: a sign or brackets, a currency, an exponent and a per cent sign.
_NUMBER = re.compile(
    rf"{CURRENCY}?\s*(?P<bracket>\()?(?P<sign>[-−+]?)\s*{CURRENCY}?\s*(?(bracket)|(?P<late_sign>[-−])?)"
    rf"(?P<digits>[\d.,](?:[\d.,'’\s]*[\d.,])?)(?P<exponent>[eE][-+]?\d+)?"
    rf"(?P<last_sign>-)?\s*(?:(?P<percent>%)|{CURRENCY})?(?(bracket)\))"
)
_ZERO = re.compile(rf"{CURRENCY}\s*-|-\s*{CURRENCY}").fullmatch  # in Excel's accounting format
_FULL_WIDTH = str.maketrans("０１２３４５６７８９．，－％", "0123456789.,-%")
_LONGEST = 500

# An amount such as $1,234. Where these signs are written right before an amount, a comma groups thousands.
is_grouped_money = re.compile(r"-?[$£¥₹][1-9][0-9]{0,2},[0-9]{3}").fullmatch


_MONTH_NUMBERS = {name.lower()[:length]: number for number, name in enumerate(MONTHS, 1) for length in (3, 4, 9)}

_DATE_PART = r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?"
_DATE = re.compile(
    r"(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?,? )?"
    rf"{_DATE_PART}[-/., ]{{1,2}}{_DATE_PART}[-/., ]{{1,2}}{_DATE_PART}\.?"
    r"(?:[t, ]{1,2}(?P<hour>\d{1,2}):(?P<minute>\d\d)(?P<second>:\d\d(?:\.\d+)?)?\s?(?P<half>[ap]m)?)?",
    re.ASCII,
)


def _digits_pattern(mark: str, group: str) -> re.Pattern[str]:
    grouped = rf"(?!0)\d{{1,3}}(?P<gap>[{group}'’\s])(?:\d{{2,3}}(?P=gap))*\d{{3}}"  # India groups by twos
    return re.compile(rf"(?P<whole>{grouped}|\d+|(?=[{mark}]\d))(?:[{mark}](?P<fraction>\d*))?")


_DIGITS = {"point": _digits_pattern(".", ","), "comma": _digits_pattern(",", ".")}
_STATED = {
    "point": "a number with a decimal point",
    "comma": "a number with a decimal comma",
    "dmy": "a date with the day first",
    "mdy": "a date with the month first",
}
# These look like a space, or like nothing, and would fail a comparison.
_INVISIBLE = str.maketrans("\xa0\u2007\u202f", "   ", "\u200b\u2060\ufeff")
_NULLS = frozenset({"null", "NULL"})
NO_VALUES = _NULLS | {"NA", "na", "N/A", "n/a", "N.A.", "n.a.", "#N/A", "<NA>", "None", "Null", "NaN", "nan", "\\N"}
TRUTHS = {  # Excel writes them in its own language
    **dict.fromkeys(("true", "yes", "y", "t", "1", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"), True),
    **dict.fromkeys(("ja", "oui"), True),
    **dict.fromkeys(("false", "no", "n", "f", "0", "nein", "non", "falsch", "faux", "falso", "onwaar"), False),
}
_NOT_FINITE = {"nan": "NaN", "-infinity": "-Infinity", "-inf": "-Infinity", "infinity": "Infinity", "inf": "Infinity"}
_JSON_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,99})(\.[0-9]{1,99})?").fullmatch
_SERIAL = re.compile(r"[2-7][0-9]{4}(?:[.,][0-9]+)?").fullmatch  # a date as Excel's count of days
_SHORTENED = re.compile(r"[0-9](?:[.,][0-9]{1,5})E\+1[1-9]").fullmatch  # as Excel shows 12 digits or more
_SHORT_YEAR = re.compile(r"[0-9]{1,2}[-/. ]\w+[-/. ][0-9]{2}(?: .*)?").fullmatch
_EXCEL_EPOCH = date(1899, 12, 30)  # or 1904, in some workbooks, which is why such a number is not simply read
_WITH_OFFSET = re.compile(r".{10}[^-+].*(?:Z|[-+][0-9:.]+)").fullmatch
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d|(?:19|20)\d{6}$").match


class ErrorCell(NamedTuple):
    """A workbook's cell that has no value, such as #N/A."""

    cause: str


Cell: TypeAlias = str | bool | int | float | date | time | timedelta | ErrorCell  # "" when blank
CellReader: TypeAlias = Callable[[Any], Any]  # raises ValueError, whose text is the cause


class FormattedNumber(str):
    """The text that a digit format such as 00000-0000 shows for a number."""

    number: int


class AmbiguousCellError(ValueError):
    """A cell has two meanings. `readings` has its value, in words, under each choice of the setting."""

    def __init__(self, cause: str, setting: Literal["decimal", "dates"], readings: Mapping[str, str]) -> None:
        super().__init__(cause)
        self.setting, self.readings, self.choices = setting, readings, tuple(readings)

    @property
    def advice(self) -> str:
        return f"{self} Or state {' or '.join(f'--{self.setting} {each}' for each in self.choices)}."

    def at(self, place: Place, prefix: str = "") -> AmbiguityError:
        return AmbiguityError(prefix + self.advice, place, self.setting, self.choices, self.readings)


def cell_reader(type_: Type | None, dialect: Dialect = UNSTATED) -> CellReader:
    """The reader for cells that are not blank. A column that names no member has no type, and keeps its text."""
    match type_:
        case None:
            return _kept
        case Nullable(inner):
            read, nulls = cell_reader(inner, dialect), _nulls(inner)
            return lambda cell: None if cell in nulls else read(cell)
        case ListType() | MapType() | FactType():
            return partial(_json, '["a", "b"] or [1, 2]' if isinstance(type_, ListType) else '{"Name": 1}')
        case EnumType():
            return _cached(partial(_enum, type_))
        case LibraryType() | types.OBJECT | types.UNKNOWN:
            return partial(_guessed, dialect.decimal)
        case types.BOOL:
            return _cached(_truth)
        case types.DATETIME:
            return _cached(partial(_date, dialect.dates))
        case types.TIMESPAN:
            return _duration
        case types.DECIMAL:
            return partial(_decimal, dialect.decimal)
        case types.DOUBLE | types.FLOAT:
            return partial(_double, dialect.decimal)
    return partial(_whole, dialect.decimal) if type_ in types.WHOLE_NUMBERS else cell_text


def _cached(read: CellReader) -> CellReader:
    """The reader with a cache, for a type of which a column has few values."""
    return lru_cache(maxsize=4096, typed=True)(read)


def _nulls(type_: Type) -> frozenset[str]:
    """The texts that mean no value in this type. NA does only where it cannot be one: it is also North America."""
    if isinstance(type_, EnumType):
        names = {loosely(each) for each in type_.numbers}
        return _NULLS | {each for each in NO_VALUES if not type_.is_open and loosely(each) not in names}
    if type_ in (types.DOUBLE, types.FLOAT):
        return NO_VALUES - {"NaN", "nan"}
    return NO_VALUES if type_ in (*types.NUMBERS, types.BOOL, types.DATETIME, types.TIMESPAN) else _NULLS


def dialect_evidence(text: str) -> set[str]:
    """The decimal mark or the order of a date that this value shows, by making sense in no other."""
    readings = number_readings(text) or date_readings(text)
    return set(readings) if len(readings) == 1 else set()


def inferred_dialect(dialect: Dialect, signs: set[str]) -> Dialect:
    """Fills in each setting that is not stated, if the evidence agrees on it."""
    found = {"decimal": signs & {"point", "comma"}, "dates": signs & {"dmy", "mdy"}}
    settled: dict[str, Any] = {name: min(each) for name, each in found.items() if len(each) == 1}
    return replace(dialect, **{name: each for name, each in settled.items() if not getattr(dialect, name)})


def column_dialect(texts: Iterable[str], stated: Dialect = UNSTATED) -> Dialect:
    return inferred_dialect(stated, {sign for each in set(texts) for sign in dialect_evidence(each)})


def loosely(name: str) -> str:
    """A name less its letter case and spacing."""
    return re.sub(r"[\s_\ufeff\u200b-]+", "", unicodedata.normalize("NFKC", name)).casefold()


def _kept(cell: Cell) -> Any:
    if type(cell) is str:
        return cell
    return cell_text(cell) if isinstance(cell, FormattedNumber | time | ErrorCell) else json_value(cell, types.UNKNOWN)


def clean_text(text: str) -> str:
    """The text with one spelling for each space, line break and accented letter."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def cell_text(cell: Cell) -> str:
    """The cell as its sheet shows it. Raises ValueError for one that has no value."""
    if type(cell) is str and cell.isascii() and "\r" not in cell:
        return cell
    match cell:
        case str():
            return str(clean_text(cell))
        case ErrorCell(cause):
            raise ValueError(cause)
        case bool():
            return str(cell).upper()  # as the sheet shows it
        case float():
            return format(_as_shown(cell), "f")
        case datetime():
            return iso_text(cell).removesuffix("T00:00:00")
        case timedelta():
            return timespan_text(cell)
    return str(cell)


def _as_shown(number: float) -> Decimal:
    """The 15 digits that a spreadsheet shows. It works in binary, so its 0.1 + 0.2 means 0.3."""
    return Decimal(format(number, ".15g"))


def _quoted(cell: Cell) -> str:
    return json_text(shortened(cell_text(cell), 60))


def _truth(cell: Cell) -> bool:
    truth = TRUTHS.get(cell_text(cell).lower())
    if truth is None:
        raise ValueError(f"{_quoted(cell)} is neither true nor false. Write true or false, or yes or no.")
    return truth


def _enum(enum: EnumType, cell: Cell) -> Any:
    text = cell_text(cell)
    if text in enum.numbers:
        return text
    if re.fullmatch(r"-?[0-9]{1,20}", text):
        return int(text)
    alike = [name for name in enum.numbers if loosely(name) == loosely(text)]
    return alike[0] if len(alike) == 1 else text


def _json(example: str, cell: Cell) -> Any:
    text = cell_text(cell)
    try:
        return parse_json(text)
    except FileError as error:
        raise ValueError(f"{_quoted(cell)} cannot be read. {error.message} Write JSON, such as {example}.") from None


def _guessed(mark: str, cell: Cell) -> Any:
    """Reads a cell whose member has no type. Only what is spelled as in JSON counts as more than text."""
    if not isinstance(cell, str):
        return _as_shown(cell) if isinstance(cell, float) else _kept(cell)
    if _JSON_NUMBER(cell) or (mark == "comma" and _JSON_NUMBER(cell.replace(",", "."))):
        return _decimal(mark, cell)
    if cell.lower() in ("true", "false", "null"):
        return parse_json(cell.lower())
    return _json('["a", "b"]', cell) if cell[0] + cell[-1] in ("[]", "{}") else cell_text(cell)


def _whole(mark: str, cell: Cell) -> int:
    if type(cell) is str and (clean := _JSON_NUMBER(cell)) and not clean[1]:
        return int(cell)
    if type(cell) is str and _SHORTENED(cell):
        raise ValueError(
            f"{_quoted(cell)} has lost digits, as Excel shortens long numbers. Format the column as 0, and save again."
        )
    whole = {choice: each for choice, each in _number_readings(mark, cell).items() if each == int(each)}
    if not whole or cell_text(cell).endswith("%"):
        raise ValueError(f"{_quoted(cell)} is not a whole number.")
    return int(_unambiguous(cell, whole))


def _decimal(mark: str, cell: Cell) -> Decimal | int:
    if type(cell) is str and (clean := _JSON_NUMBER(cell)):
        if not clean[1]:
            return int(cell)
        if mark == "point" or (not mark and len(clean[1]) != len(".000")):
            return Decimal(cell)
    return _unambiguous(cell, _number_readings(mark, cell))


def _double(mark: str, cell: Cell) -> Any:
    if type(cell) is float:
        return cell
    return _NOT_FINITE.get(cell_text(cell).lower()) or _decimal(mark, cell)


def _number_readings(mark: str, cell: Cell) -> dict[str, Decimal]:
    stored = cell.number if isinstance(cell, FormattedNumber) else cell
    if type(stored) is int or (type(stored) is float and math.isfinite(stored)):
        return {mark: _as_shown(stored) if type(stored) is float else Decimal(stored)}
    readings = number_readings(cell_text(cell))
    if not readings:
        raise ValueError(f"{_quoted(cell)} is not a number. Write only the number, such as 1234.5, or leave it blank.")
    return _as_stated(cell, readings, mark)


def _as_stated(cell: Cell, readings: dict[str, Any], choice: str) -> dict[str, Any]:
    if readings and choice and choice not in readings:
        raise ValueError(f"{_quoted(cell)} is not {_STATED[choice]}, as was stated. Write it like the others.")
    return {choice: readings[choice]} if choice in readings else readings


def _unambiguous(cell: Cell, readings: dict[str, Decimal]) -> Decimal:
    small, *others = sorted(set(readings.values()), key=Decimal.copy_abs)
    if others:
        raise AmbiguousCellError(
            f"{_quoted(cell)} could be a fraction or thousands. "
            f"Write {small}0 for the one or {others[0]} for the other.",
            "decimal",
            {
                choice: f"{cell} is {each:f}" if each == others[0] else f"{cell} is {int(each)} and a fraction"
                for choice, each in readings.items()
            },
        )
    return small


def _date(order: str, cell: Cell) -> str:
    text = cell_text(cell)
    text = text[:-4] + "Z" if text.endswith(" UTC") else text
    if _ISO_DATE(text):
        try:
            moment = parse_iso(text)
        except ValueError:
            pass
        else:
            return text if _WITH_OFFSET(text) else iso_text(moment)  # only the run knows its zone
    readings = _as_stated(cell, date_readings(text), order)
    dates = sorted(set(readings.values()))
    if not dates and _SERIAL(text):
        day = _EXCEL_EPOCH + timedelta(int(text[:5]))
        raise ValueError(f"{text} is a number, perhaps Excel's for {day}. Format its column as dates, and save again.")
    if not dates:
        reason = ": its year needs four digits" if _SHORT_YEAR(text) else ""
        raise ValueError(f"{_quoted(cell)} is not a date{reason}. Write it as 2024-01-31 or 2024-01-31 14:30.")
    if len(dates) > 1:
        raise AmbiguousCellError(
            f"{_quoted(cell)} could be either of two days. Write {dates[0].date()} or {dates[1].date()}.",
            "dates",
            {choice: f"{text} is {each.day} {each:%B} {each.year}" for choice, each in readings.items()},
        )
    return iso_text(dates[0])


def _duration(cell: Cell) -> str:
    text = cell_text(cell)
    if text[-1:] in ("M", "m") and (day := date_readings(f"2000-01-01 {text}")):  # a time of day, such as 2:30 PM
        text = min(day.values()).time().isoformat()
    # .NET reads a bare 90 as days, and 36:00:00 as 36 days, which is not what a sheet means by them.
    if clock := re.fullmatch(r"(-?)([0-9]{1,6}):([0-5][0-9](?::[0-5][0-9](?:\.[0-9]+)?)?)", text):
        days, hours = divmod(int(clock[2]), 24)
        text = f"{clock[1]}{days}.{hours:02}:{clock[3]}"
    if not _JSON_NUMBER(text):
        with suppress(ValueError):
            return timespan_text(parse_timespan(text))
    raise ValueError(f"{_quoted(cell)} is not a duration. Write 02:30:00, or 1.02:30:00 with days.")


def number_readings(text: str) -> dict[str, Decimal]:
    """What the text means under each decimal mark, "point" or "comma", that makes sense of it."""
    parts = _NUMBER.fullmatch(text.translate(_FULL_WIDTH)) if len(text) <= _LONGEST else None
    if not parts:
        return dict.fromkeys(_DIGITS, Decimal(0)) if _ZERO(text) else {}
    signs = [each for each in parts.group("bracket", "sign", "late_sign", "last_sign") if each]
    # SAP puts the minus last. But 12,- is a round price, and 65- an open range.
    if len(signs) > 1 or (parts["last_sign"] and not re.search(r"[.,]\d\d$", parts["digits"])):
        return {}
    readings = {}
    for mark, pattern in _DIGITS.items():
        if digits := pattern.fullmatch(parts["digits"]):
            whole = re.sub(r"\D", "", digits["whole"])
            exponent = int((parts["exponent"] or "e0")[1:]) - (2 if parts["percent"] else 0)
            sign = "-" if signs and signs != ["+"] else ""
            try:
                readings[mark] = exact_number(f"{sign}0{whole}.{digits['fraction'] or ''}e{exponent}")
            except ArithmeticError:
                return {}
    return readings


def date_readings(text: str) -> dict[str, datetime]:
    """What the text means in each order of day and month that makes sense of it. A year needs all four digits."""
    written = _DATE.fullmatch(" ".join(text.lower().split()))
    if not written:
        return {}
    first, second, third = written.groups()[:3]
    if len(first) == 4 and first.isdigit():
        orders = dict.fromkeys(("dmy", "mdy"), (first, second, third))
    elif first.isalpha() or second.isalpha():
        day, month = sorted((first, second), key=str.isalpha)
        orders = dict.fromkeys(("dmy", "mdy"), (third, month, day))
    else:
        orders = {"dmy": (third, second, first), "mdy": (third, first, second)}

    readings = {}
    for order, (year, month, day) in orders.items():
        try:
            iso_day = f"{year}-{int(_MONTH_NUMBERS.get(month, month)):02}-{int(day):02}"
            if len(year) == 4:
                readings[order] = parse_iso(f"{iso_day}T{_time(written)}")
        except ValueError:
            continue
    return readings


def _time(written: re.Match[str]) -> str:
    hour = int(written["hour"] or 0)
    if written["half"]:
        if hour > 12:
            raise ValueError("not an hour of the 12-hour clock")
        hour = hour % 12 + (12 if written["half"] == "pm" else 0)
    return f"{hour:02}:{written['minute'] or '00'}{written['second'] or ':00'}"
