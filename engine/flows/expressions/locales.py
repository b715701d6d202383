"""Numbers and dates as a locale writes them. The names and marks are Unicode's (CLDR), by way of Babel."""

from __future__ import annotations

import re
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any

from engine.flows.expressions.parsing import number_of
from engine.flows.values import ActionError, expect
from engine.library.date_text import DAYS, MONTHS
from engine.library.number_text import number_text
from engine.model.types import DECIMAL, LONG

ENGLISH = "en-US"

_QUOTED = r"""'[^']*'|"[^"]*"|\\."""
_COMBINED = {"f": "Dt", "F": "DT", "U": "DT", "g": "dt", "G": "dT"}
_FIELDS = {"E": "dddd", "c": "dddd", "y": "yyyy", "a": "tt", "B": "tt", "G": "g"}  # CLDR's letters, as .NET's


def _is_english(name: Any) -> bool:
    return expect(name, "The locale", str).lower() in ("en-us", "en")


@lru_cache(64)
def _locale(name: str) -> Any:
    from babel import Locale, UnknownLocaleError

    try:
        if re.fullmatch("[A-Za-z0-9-]{2,20}", name):
            return Locale.parse(name, sep="-")
    except (ValueError, UnknownLocaleError):
        pass
    raise ActionError(f'There is no locale "{name[:60]}". Name a language and a country, such as "de-DE".')


def marks_of(locale: Any) -> tuple[str, str]:
    """The decimal mark, and the mark between thousands."""
    if _is_english(locale):
        return ".", ","
    symbols = _locale(locale).number_symbols["latn"]
    return symbols["decimal"], symbols["group"]


def read_number(text: str, locale: Any) -> Decimal:
    """As in .NET, thousands may be marked anywhere before the decimal mark, and the sign may come last."""
    point, group = marks_of(locale)
    text = text.strip()
    if text.endswith(("+", "-")):
        text = text[-1] + text[:-1]
    before, _, after = text.partition(point)
    if re.match(r"[-+]?[0-9]", before):
        before = "".join(before.split()) if group.isspace() else before.replace(group, "")
    if "." in before:
        raise ActionError(f"'{text[:60]}' is not a number in the locale {locale}.")
    if after:
        before += "0" * (before in ("", "+", "-")) + "." + "0" * (after[0] in "eE")
    return Decimal(number_of(before + after))


def format_number(number: Any, format_: Any, locale: Any = ENGLISH) -> str:
    type_ = LONG if type(expect(number, "The value", int, Decimal)) is int else DECIMAL
    letter = format_[0].upper() if re.fullmatch("[CcPp][0-9]{0,2}", expect(format_, "The format", str)) else ""
    if _is_english(locale):
        text = number_text(type_, number, format_)
        return text.replace("¤", "$").replace(" %", "%") if letter else text
    from babel import numbers

    known, sign = _locale(locale), ""
    if letter == "C":
        if not (currencies := numbers.get_territory_currencies(known.territory or "")):
            raise ActionError(f'The locale "{locale}" has no currency. Name a country too, as in "de-DE".')
        sign = numbers.get_currency_symbol(currencies[0], known)
        format_ = f"C{format_[1:] or numbers.get_currency_precision(currencies[0])}"
    text = number_text(type_, number, format_)
    if (letter and known.decimal_formats[None].grouping == (3, 2)) or format_[:1] in ("N", "n"):
        text = _regrouped(text, known.decimal_formats[None].grouping[1])
    marks = dict(zip(".,", marks_of(locale), strict=True))
    text = re.sub(r"(?:\.|(?<=[0-9]),)(?=[0-9])", lambda found: marks[found[0]], text)
    if not letter:
        return text
    pattern = known.currency_formats["standard"] if letter == "C" else known.percent_formats[None]
    side = text.startswith(("-", "("))
    return f"{pattern.prefix[side]}{text.strip('-()¤ %')}{pattern.suffix[side]}".replace("¤", sign).replace("\xa0", " ")


def _regrouped(text: str, size: int) -> str:
    """With groups of this size before the last three digits, as in India's 12,34,567."""
    between = re.compile(rf"(?<=[0-9])(?=(?:[0-9]{{{size}}})*[0-9]{{3}}$)")
    return re.sub("[0-9,]+", lambda found: between.sub(",", found[0].replace(",", "")), text, count=1)


def date_pattern(format_: str, locale: Any) -> str:
    """The custom format that a standard one such as "D" stands for, with the locale's mark in place of `/`."""
    if format_ in _COMBINED:
        return " ".join(date_pattern(each, locale) for each in _COMBINED[format_])
    if format_ not in tuple("dDtTmMyY"):
        mark = "/" if _is_english(locale) else re.split("[a-zA-Z]+", date_pattern("d", locale))[1]
        return re.sub(f"({_QUOTED})|/", lambda found: found[1] or mark, format_)
    known = _locale(expect(locale, "The locale", str))
    pattern = {
        "d": known.date_formats["short"],
        "D": known.date_formats["full"],
        "t": known.time_formats["short"],
        "T": known.time_formats["medium"],
        **dict.fromkeys("mM", known.datetime_skeletons["MMMMd"]),
        **dict.fromkeys("yY", known.datetime_skeletons["yMMMM"]),
    }[format_].pattern.replace("\u202f", " ")
    return re.sub(
        r"'[^']*'|([A-Za-z])\1*",
        lambda each: _FIELDS.get(each[1], each[0].replace("L", "M") if each[1] else each[0]),
        pattern,
    )


def with_names(pattern: str, moment: datetime, locale: Any) -> str:
    """The custom format, with the locale's names of that day and month written into it."""
    if _is_english(locale):
        return pattern
    known = _locale(locale)
    form = "format" if re.search("(?<!d)dd?(?!d)", pattern) else "stand-alone"  # some languages decline the month

    def named(found: re.Match[str]) -> str:
        if not (field := found[1]):
            return found[0]
        width = "abbreviated" if len(field) == 3 else "wide"
        if field == "tt":
            name = known.day_periods["format"]["abbreviated"]["am" if moment.hour < 12 else "pm"]
        else:
            name = (
                known.days[form][width][moment.weekday()]
                if field[0] == "d"
                else known.months[form][width][moment.month]
            )
        return f'"{name}"'

    return re.sub(f"{_QUOTED}|(d{{3,}}|M{{3,}}|tt)", named, pattern)


def in_english(text: str, locale: Any, pattern: str | None) -> str:
    """A date with English names. Without a custom format to say otherwise, its month is also moved before its day."""
    if _is_english(locale):
        return text
    known = _locale(locale)
    names: dict[str, str] = {}
    days, months = (None if each in (pattern or "") else 3 for each in ("dddd", "MMMM"))  # letters to keep
    for width in ("abbreviated", "wide"):
        for form in ("format", "stand-alone"):
            names |= {name.lower(): DAYS[(day + 1) % 7][:days] for day, name in known.days[form][width].items()}
            names |= {name.lower(): MONTHS[month - 1][:months] for month, name in known.months[form][width].items()}
    words = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    text = re.sub(rf"(?i)(?<!\w)(?:{words})(?!\w)", lambda found: names.get(found[0].lower(), found[0]), text)
    if pattern:
        return text
    order = "".join(dict.fromkeys(re.findall("[dMy]", date_pattern("d", locale))))
    text = re.sub(r"(?<=[0-9])\.(?= [A-Z])| de(?= )", "", text)
    if order == "dMy":  # which may come without their year
        text = re.sub(r"^\s*([0-9]{1,2})[-./]([0-9]{1,2})\.?(?=$|\s+[0-9]+:)", r"\2/\1", text)
    moved = {"dMy": r"\2/\1/\3", "yMd": r"\2/\3/\1"}.get(order, r"\g<0>")
    return re.sub(r"(?<![0-9:])([0-9]{1,2})[-./] ?([0-9]{1,2})[-./] ?([0-9]{2}\b|[0-9]{4}\b)", moved, text)
