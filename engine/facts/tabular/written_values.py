"""Parses numbers and dates as people and spreadsheets write them: 1.234,50, €12, (3), 5%, 31/01/2024, 31 Jan 2024."""

from __future__ import annotations

import re
from datetime import datetime
from decimal import Decimal

from engine.facts.json_reading import exact_number
from engine.library.dates import parse_iso

_CURRENCY = r"[$€£¥₹₩₽₺₪]"
_DRESSED = re.compile(
    rf"{_CURRENCY}?\s*(?P<bracket>\()?(?P<sign>[-−+]?)\s*{_CURRENCY}?\s*(?(bracket)|(?P<late_sign>[-−])?)"
    rf"(?P<digits>[\d.,](?:[\d.,'’\s]*[\d.,])?)(?P<exponent>[eE][-+]?\d+)?"
    rf"(?P<last_sign>-)?\s*(?:(?P<percent>%)|{_CURRENCY})?(?(bracket)\))"
)
_NOUGHT = re.compile(rf"{_CURRENCY}\s*-|-\s*{_CURRENCY}").fullmatch  # in Excel's accounting format
_FULL_WIDTH = str.maketrans("０１２３４５６７８９．，－％", "0123456789.,-%")
_LONGEST = 500

# Those who put these signs right before an amount group its thousands with commas.
is_grouped_money = re.compile(r"-?[$£¥₹][1-9][0-9]{0,2},[0-9]{3}").fullmatch

DAY_FIRST, MONTH_FIRST = "dmy", "mdy"

# Spelled out, because the standard library's month names follow the locale.
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {name[:length]: number for number, name in enumerate(_MONTHS.split(), 1) for length in (3, 4, 9)}

_PART = r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?"
_WRITTEN = re.compile(
    r"(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?,? )?"
    rf"{_PART}[-/., ]{{1,2}}{_PART}[-/., ]{{1,2}}{_PART}\.?"
    r"(?:[t, ]{1,2}(?P<hour>\d{1,2}):(?P<minute>\d\d)(?P<second>:\d\d(?:\.\d+)?)?\s?(?P<half>[ap]m)?)?",
    re.ASCII,
)


def _digits_pattern(mark: str, group: str) -> re.Pattern[str]:
    grouped = rf"(?!0)\d{{1,3}}(?P<gap>[{group}'’\s])(?:\d{{2,3}}(?P=gap))*\d{{3}}"  # India groups by twos
    return re.compile(rf"(?P<whole>{grouped}|\d+|(?=[{mark}]\d))(?:[{mark}](?P<fraction>\d*))?")


_DIGITS = {".": _digits_pattern(".", ","), ",": _digits_pattern(",", ".")}


def number_readings(text: str) -> dict[str, Decimal]:
    """What the text means under each decimal mark, "." or ",", that makes sense of it."""
    dress = _DRESSED.fullmatch(text.translate(_FULL_WIDTH)) if len(text) <= _LONGEST else None
    if not dress:
        return dict.fromkeys(_DIGITS, Decimal(0)) if _NOUGHT(text) else {}
    signs = [each for each in dress.group("bracket", "sign", "late_sign", "last_sign") if each]
    # SAP puts the minus last. But 12,- is a round price, and 65- an open range.
    if len(signs) > 1 or (dress["last_sign"] and not re.search(r"[.,]\d\d$", dress["digits"])):
        return {}
    readings = {}
    for mark, pattern in _DIGITS.items():
        if digits := pattern.fullmatch(dress["digits"]):
            whole = re.sub(r"\D", "", digits["whole"])
            exponent = int((dress["exponent"] or "e0")[1:]) - (2 if dress["percent"] else 0)
            sign = "-" if signs and signs != ["+"] else ""
            try:
                readings[mark] = exact_number(f"{sign}0{whole}.{digits['fraction'] or ''}e{exponent}")
            except ArithmeticError:
                return {}
    return readings


def date_readings(text: str) -> dict[str, datetime]:
    """What the text means in each order of day and month that makes sense of it. A year needs all four digits."""
    written = _WRITTEN.fullmatch(" ".join(text.lower().split()))
    if not written:
        return {}
    first, second, third = written.groups()[:3]
    if len(first) == 4 and first.isdigit():
        orders = dict.fromkeys((DAY_FIRST, MONTH_FIRST), (first, second, third))
    elif first.isalpha() or second.isalpha():
        day, month = sorted((first, second), key=str.isalpha)
        orders = dict.fromkeys((DAY_FIRST, MONTH_FIRST), (third, month, day))
    else:
        orders = {DAY_FIRST: (third, second, first), MONTH_FIRST: (third, first, second)}

    readings = {}
    for order, (year, month, day) in orders.items():
        try:
            date = f"{year}-{int(_MONTH_NUMBERS.get(month, month)):02}-{int(day):02}"
            if len(year) == 4:
                readings[order] = parse_iso(f"{date}T{_time(written)}")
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
