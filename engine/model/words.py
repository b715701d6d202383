"""Counts, lists, long texts and names, spelled alike everywhere."""

import itertools
import re
from collections.abc import Container, Sequence
from datetime import datetime
from decimal import Context, Decimal, localcontext

from engine.model.documents import RuleSet
from engine.model.tables import DecisionTable

MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905


def day_words(value: datetime) -> str:
    """Such as `1 April 2026`, with the time of day if there is one."""
    time = f" {value:%H:%M:%S}" if value.time() != datetime.min.time() else ""
    return f"{value.day} {MONTHS[value.month - 1]} {value.year}{time}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shortened(text: str, most: int = 1500) -> str:
    return text if len(text) <= most else f"{text[:most]}…"


def listing(parts: Sequence[str], most: int = 12) -> str:
    """The parts with commas between them, and a count of those that are left out."""
    more = f" and {len(parts) - most:,} more" if len(parts) > most else ""
    return ", ".join(parts[:most]) + more


def one_of(choices: Sequence[str]) -> str:
    """The choices as `a, b or c`."""
    return " or ".join(filter(None, (", ".join(choices[:-1]), choices[-1])))


def first_lines(lines: Sequence[object], most: int = 8) -> str:
    """The first lines, and then one that counts those that are left out."""
    more = [f"… and {len(lines) - most:,} more."] if len(lines) > most else []
    return "\n".join((*map(str, lines[:most]), *more))


def table_summary(table: DecisionTable) -> str:
    return f"{counted(len(table.rows), 'row')}, {table.policy.summary}"


def ruleset_label(ruleset: RuleSet) -> str:
    """A ruleset's name with its version, which tells it from its namesakes in one file."""
    return f"{ruleset.name}@{ruleset.version}" if ruleset.version else ruleset.name


def free_name(wishes: Sequence[str], taken: Container[str], stem: str = "") -> str:
    """The first wish that is free, or else the stem with a number. The stem is the first wish, unless one is given."""
    numbered = (f"{stem or wishes[0]}{number}" for number in itertools.count(2))
    return next(each for each in itertools.chain(wishes, numbered) if each not in taken)


def name_words(name: str) -> str:
    """A programmer's name as words: `GetHTTPHeader` is "get HTTP header"."""
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z])|(?<=[a-z])(?=[0-9])|_", " ", name)
    return " ".join(each if each[1:] != each[1:].lower() else each.lower() for each in spaced.split()) or name


def share(part: int, whole: int) -> str:
    """A percentage, which is never 0% or 100% unless the share is."""
    if 0 < part < whole and not 0.001 <= part / whole <= 0.999:
        return "under 0.1%" if part * 2 < whole else "over 99.9%"
    return f"{100 * part / (whole or 1):.1f}".removesuffix(".0") + "%"


def growth_words(old: Decimal, new: Decimal) -> str:
    """Such as `+3%`. There is none from zero, or where the sign changes."""
    if not (old.is_finite() and new.is_finite()) or not old or (new and old.is_signed() != new.is_signed()):
        return ""
    with localcontext(Context()):  # the caller's may round or trap
        per_cent = (100 * (new - old) / abs(old)).normalize()
    if not per_cent:
        return "0%"
    if per_cent.copy_abs() < Decimal("0.05"):
        return f"{'up' if per_cent > 0 else 'down'} under 0.1%"
    return f"{per_cent:+,.1f}".removesuffix(".0") + "%"
