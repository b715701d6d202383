"""Matches the names above a table's columns with the members of the root fact."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from engine.facts.cells import Cell, loosely
from engine.model.types import UNKNOWN, FactMember, FactType, ListType, MapType, Type

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\dA-Z_]*|\d+|[^\s_-]").finditer
_UNIT = re.compile(
    r"(?:(?:in|en|per)[\s_-]*)?(?:[^\w\s]+\w{0,3}|(?:[kmcµ]?[gmlw]|t|lb|oz|ft|yd|mi|in|gal|kwh|[kmgt]b|ms|s|sec|h|hr|"
    r"d|yr|mph|kmh|pct|pc|qty|eur|usd|gbp|chf|jpy|cad|aud|nzd|sek|nok|dkk|pln|czk|huf|inr|cny|brl|mxn|zar|percent|"
    r"cent|pence|euro|dollar|pound|ounce|(?:kilo)?gram|kilo|ton|tonne|lit(?:re|er)|(?:kilo|centi|milli)?met(?:re|er)|"
    r"mile|inche?|feet|second|minute|hour|day|week|month|year|unit|piece|thousand|million|k)s?[23²³]?)"
    r"(?:\s*(?:/|per)\s*\w+)?"
).fullmatch


class Column(NamedTuple):
    position: int
    heading: str
    path: tuple[str, ...]
    type: Type | None  # None for a column that names no member


def headings_of(cells: Sequence[Cell]) -> tuple[str, ...]:
    headings = [cell if isinstance(cell, str) else str(cell) for cell in cells]
    while headings and not headings[-1]:
        headings.pop()
    return tuple(headings)


def count_members(headings: Sequence[str], root: FactType) -> int:
    return sum(bool(_matches(each, root)) for each in set(headings))


def columns_of(headings: Sequence[str], root: FactType) -> list[Column]:
    """The columns that have a heading. Raises ValueError, whose text is the cause, if one is not clear."""
    columns = [_column(position, heading, root) for position, heading in enumerate(headings) if heading]
    by_path: dict[tuple[str, ...], Column] = {}
    for column in sorted(columns, key=lambda each: len(each.path)):
        for length in range(1, len(column.path) + 1):
            if other := by_path.get(column.path[:length]):
                raise ValueError(
                    f'The columns "{other.heading}" and "{column.heading}" both give {".".join(column.path)}. '
                    "Remove or rename one of them."
                )
        by_path[column.path] = column
    for column in columns:
        if column.type is None:
            _refuse_near_heading(column, root, by_path)
    return columns


def _column(position: int, heading: str, root: FactType) -> Column:
    matches = _matches(heading, root)
    exact = [each for each in matches if ".".join(each[0]) == heading]
    if len(exact or matches) > 1:
        choices = " or ".join(".".join(path) for path, _ in matches)
        raise ValueError(f'The column "{heading}" could be {choices}. Spell it as one of them.')
    path, type_ = (exact or matches or [((heading,), None)])[0]
    return Column(position, heading, path, type_)


def _matches(heading: str, owner: Type) -> list[tuple[tuple[str, ...], Type | None]]:
    """Every path that a heading can mean. Its steps are parted by points, or by spaces, hyphens or underscores."""
    if isinstance(owner, MapType):
        return [((heading,), owner.value)]
    if not isinstance(owner, FactType):
        return [(tuple(heading.split(".")), UNKNOWN)] if owner is UNKNOWN else []
    key = loosely(heading)
    if exact := [each for each in owner.members.values() if heading == (each.source or each.name)]:
        return [((each.name,), each.type) for each in exact]
    found: list[tuple[tuple[str, ...], Type | None]]
    found = [((name,), member.type) for name, member in owner.members.items() if key in _spellings(member)]
    if found:
        return found
    for gap in re.finditer(r"\s*\.\s*|[\s_-]+", heading):
        first, rest = loosely(heading[: gap.start()]), heading[gap.end() :]
        for name, member in owner.members.items():
            is_fact = isinstance(member.type, FactType)
            if rest and first in _spellings(member) and (is_fact or "." in gap[0]):
                inner = _matches(rest, member.type) or ([((rest,), None)] if is_fact and "." in gap[0] else [])
                found += [((name, *path), type_) for path, type_ in inner]
    return found


def _spellings(member: FactMember) -> set[str]:
    return {loosely(member.name), loosely(member.source or member.name)}


def _refuse_near_heading(column: Column, root: FactType, given: dict[tuple[str, ...], Column]) -> None:
    """Passing over "Rate (%)", "Weight kg" or "Lines[0].Qty" would leave a member at its default without a word."""
    stems = [re.split(r"[.(\[%$€£*?:]", column.path[-1])[0].strip()]
    stems += [stem for stem, rest in _splits(column.path[-1]) if _UNIT(rest.lower())]
    for path, type_ in _unfilled(column, stems, root, given):
        member = ".".join(path)
        hint = ", and write the whole list in it as JSON" if isinstance(type_, ListType) else ""
        raise ValueError(f'The column "{column.heading}" is not quite {member}. Name it {member}{hint}.')


def near_members(columns: Sequence[Column], root: FactType) -> Iterator[tuple[Column, tuple[str, ...], Type]]:
    """Each column, such as "Net weight", that holds the name of a member which no column gives, and that member."""
    given = {each.path: each for each in columns}
    for column in (each for each in columns if each.type is None):
        stems = [stem for stem, _ in _splits(column.path[-1])]
        stems += [name for name in root.members if any(_stands_for(each, name) for each in (column.path[-1], *stems))]
        for path, type_ in _unfilled(column, stems, root, given):
            yield column, path, type_


def _stands_for(word: str, name: str) -> bool:
    """As Qty and Quantities do for Quantity, and Vol for Volume."""
    short, full = loosely(word).rstrip("."), loosely(name)
    if re.fullmatch(r"[a-z][b-df-hj-np-tv-z]{1,4}", short) and re.fullmatch(".*".join(short), full):
        return True
    is_start = len(short) in (3, 4) and full.startswith(short) and len([*_WORDS(name)]) == 1
    return is_start or short in (f"{full}s", f"{full[:-1]}ies")


def _splits(heading: str) -> Iterator[tuple[str, str]]:
    """Each run of words at its start or its end, with the rest."""
    for word in list(_WORDS(heading))[1:20]:
        before, after = heading[: word.start()].strip(" _-,"), heading[word.start() :].strip(" _-,")
        yield from ((before, after), (after, before))


def _unfilled(
    column: Column, stems: Sequence[str], root: FactType, given: dict[tuple[str, ...], Column]
) -> Iterator[tuple[tuple[str, ...], Type]]:
    for stem in filter(None, dict.fromkeys(stems)):
        for path, type_ in _matches(".".join((*column.path[:-1], stem)), root):
            if type_ and not any(each[: len(path)] == path for each in given):
                yield path, type_
