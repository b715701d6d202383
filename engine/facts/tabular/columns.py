"""Matches a table's headings, or the keys of a JSON object, with the members of the root fact.

It also looks for a value that is given under another name, while its member falls back on a default.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from engine.facts.json_codec import json_text
from engine.facts.tabular.cells import TRUTHS, AmbiguousCellError, Cell, cell_reader, loosely
from engine.facts.tabular.dialect import COLUMN_DETAIL
from engine.language.checking.rulesets import Checked
from engine.language.queries import fields_written, find_all, lists_added_to
from engine.language.typed import Field
from engine.model.errors import FileError
from engine.model.types import NO_DEFAULT, STRING, UNKNOWN, FactMember, FactType, ListType, MapType, Type, without_null
from engine.model.words import listing

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\dA-Z_]*|\d+|[^\s_-]").finditer
_UNIT = re.compile(
    r"(?:(?:in|en|per)[\s_-]*)?(?:[^\w\s]+\w{0,3}|(?:[kmcµ]?[gmlw]|t|lb|oz|ft|yd|mi|in|gal|kwh|[kmgt]b|ms|s|sec|h|hr|"
    r"d|yr|mph|kmh|pct|pc|qty|eur|usd|gbp|chf|jpy|cad|aud|nzd|sek|nok|dkk|pln|czk|huf|inr|cny|brl|mxn|zar|percent|"
    r"cent|pence|euro|dollar|pound|ounce|(?:kilo)?gram|kilo|ton|tonne|lit(?:re|er)|(?:kilo|centi|milli)?met(?:re|er)|"
    r"mile|inche?|feet|second|minute|hour|day|week|month|year|unit|piece|thousand|million|k)s?[23²³]?)"
    r"(?:\s*(?:/|per)\s*\w+)?"
).fullmatch
_KEY_WORDS = ("ref", "reference", "id", "no", "nr", "number", "key", "name", "case", "test", "scenario")
_CODE = re.compile(r"[A-Za-z]{1,6}[-_/ ]?[0-9][-0-9/]*").fullmatch  # such as Q1001
_KEY_SHARE = 0.75  # of the rows, which have a key of their own


class FactColumn(NamedTuple):
    """A column of a table, and the member that it gives."""

    position: int
    heading: str
    path: tuple[str, ...]
    type: Type | None  # None for a column that names no member

    @property
    def is_unexplained(self) -> bool:
        return self.type is None and not isinstance(self.heading, MappedHeading)

    @property
    def value_type(self) -> Type | None:
        """The type of its cells that have a value."""
        return self.type and without_null(self.type)


class MappedHeading(str):
    """A heading that the ruleset explains. It gives the first of `names` that is a member, or none.

    There are several because two versions of the rules, which name a member differently, can read the same row.
    """

    names: tuple[str, ...] = ()


def mapped_headings(headings: Sequence[str], root: FactType, columns: Sequence[tuple[str, str]]) -> tuple[str, ...]:
    """The headings, with those marked that `columns` explains. A member's own name comes first, if it is in use."""
    if not columns:
        return tuple(headings)
    columns = [(old.removeprefix(f"{root.name}."), new.removeprefix(f"{root.name}.")) for old, new in columns]
    kept = {_key(old): new for old, new in columns if not new or _is_member(new, root)}
    claimed = {_key(kept[_key(each)]) for each in headings if _key(each) in kept}
    own = {_key(each) for each in headings if _is_member(each, root)}
    own -= claimed & kept.keys()  # a name that has passed from one member to another

    def marked(heading: str) -> str:
        is_own = _key(heading) in own
        member = heading if is_own else kept.get(_key(heading))
        if member is None or (not is_own and _key(member) in own):
            return heading
        earlier = [old for old, new in columns if new and _key(new) == _key(member)]
        if is_own and not earlier:
            return heading
        result = MappedHeading(heading)
        result.names = (member, *earlier) if member else ()
        return result

    return tuple(map(marked, headings))


def _key(heading: str) -> str:
    return loosely(heading).replace(".", "")


def _is_member(heading: str, root: FactType) -> bool:
    return any(type_ for _, type_ in members_meant(heading, root))


def headings_of(cells: Sequence[Cell]) -> tuple[str, ...]:
    headings = [cell if isinstance(cell, str) else str(cell) for cell in cells]
    while headings and not headings[-1]:
        headings.pop()
    return tuple(headings)


def count_members(headings: Sequence[str], root: FactType) -> int:
    return sum(bool(members_meant(each, root)) for each in set(headings))


def columns_of(headings: Sequence[str], root: FactType) -> list[FactColumn]:
    """The columns that have a heading. Raises ValueError, whose text is the cause, if one is not clear."""
    columns = [_column(position, heading, root) for position, heading in enumerate(headings) if heading]
    by_path: dict[tuple[str, ...], FactColumn] = {}
    for column in sorted(columns, key=lambda each: len(each.path)):
        for length in range(1, len(column.path) + 1):
            if other := by_path.get(column.path[:length]):
                raise ValueError(
                    f'The columns "{other.heading}" and "{column.heading}" both give {".".join(column.path)}. '
                    "Remove or rename one of them."
                )
        by_path[column.path] = column
    for column in columns:
        if column.is_unexplained:
            _refuse_near_heading(column, root, by_path)
    return columns


def _column(position: int, heading: str, root: FactType) -> FactColumn:
    matches = members_meant(heading, root)
    exact = [each for each in matches if ".".join(each[0]) == heading]
    if len(exact or matches) > 1:
        choices = " or ".join(".".join(path) for path, _ in matches)
        raise ValueError(f'The column "{heading}" could be {choices}. Spell it as one of them.')
    path, type_ = (exact or matches or [((str(heading),), None)])[0]
    return FactColumn(position, heading, path, type_)


def members_meant(heading: str, owner: Type) -> list[tuple[tuple[str, ...], Type | None]]:
    """Every path that a heading can mean. Its steps are parted by points, or by spaces, hyphens or underscores."""
    if isinstance(heading, MappedHeading):
        return next(filter(None, (members_meant(each, owner) for each in heading.names)), [])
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
                inner = members_meant(rest, member.type) or ([((rest,), None)] if is_fact and "." in gap[0] else [])
                found += [((name, *path), type_) for path, type_ in inner]
    return found


def _spellings(member: FactMember) -> set[str]:
    return {loosely(member.name), loosely(member.source or member.name)}


def _refuse_near_heading(column: FactColumn, root: FactType, given: dict[tuple[str, ...], FactColumn]) -> None:
    """Refuses "Rate (%)", "Weight kg" or "Lines[0].Qty", which would leave a member at its default."""
    stems = [re.split(r"[.(\[%$€£*?:]", column.path[-1])[0].strip()]
    stems += [stem for stem, rest in _splits(column.path[-1]) if _UNIT(rest.lower())]
    for path, type_ in _unfilled(column, stems, root, given):
        member = ".".join(path)
        hint = ", and write the whole list in it as JSON" if isinstance(type_, ListType) else ""
        raise ValueError(f'The column "{column.heading}" is not quite {member}. Name it {member}{hint}.')


def _near_members(columns: Sequence[FactColumn], root: FactType) -> Iterator[tuple[FactColumn, tuple[str, ...], Type]]:
    """Each column, such as "Net weight", that holds the name of a member which no column gives, and that member."""
    given = {each.path: each for each in columns}
    for column in (each for each in columns if each.is_unexplained):
        stems = [stem for stem, _ in _splits(column.path[-1])]
        stems += [name for name in root.members if any(_stands_for(each, name) for each in (column.path[-1], *stems))]
        for path, type_ in _unfilled(column, stems, root, given):
            yield column, path, type_


def heading_words(heading: str) -> list[str]:
    """The words of a heading or a name, in lower case and without its signs."""
    return [each[0].casefold() for each in _WORDS(heading) if each[0].isalnum()]


def key_column(columns: Mapping[str, Sequence[Cell]]) -> str:
    """The heading of the column that tells the rows apart, such as "Quote Ref", or nothing if none plainly does."""
    for position, (heading, cells) in enumerate(columns.items()):
        keys = {each for each in cells if type(each) is int or (isinstance(each, str) and each)}
        are_codes = position == 0 and all(_CODE(str(each)) for each in keys)
        if keys and len(keys) >= _KEY_SHARE * len(cells) and (are_codes or _names_key(heading)):
            return heading
    return ""


def _names_key(heading: str) -> bool:
    return "#" in heading or any(each in _KEY_WORDS for each in heading_words(heading)[-1:])


def _stands_for(word: str, name: str) -> bool:
    """Whether a word is short for a name, or its plural, as Qty and Quantities are for Quantity."""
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
    column: FactColumn, stems: Sequence[str], root: FactType, given: dict[tuple[str, ...], FactColumn]
) -> Iterator[tuple[tuple[str, ...], Type]]:
    for stem in filter(None, dict.fromkeys(stems)):
        for path, type_ in members_meant(".".join((*column.path[:-1], stem)), root):
            if type_ and not any(each[: len(path)] == path for each in given):
                yield path, type_


def unread_columns(
    headings: Sequence[str], cells: Sequence[Cell], root: FactType, checked: Checked | None
) -> Iterator[str]:
    """Warnings of columns that no member is read from, judged by the first row.

    Raises FileError for one, such as "Net weight", that may well be an input.
    """
    columns = columns_of(headings, root)
    for column in columns:
        if checked and column.value_type is STRING and cells[column.position :]:
            _refuse_other_truth(column, str(cells[column.position]), checked)
    unread = [each for each in columns if each.is_unexplained]
    lacking = {name for name in root.members if _may_lack(root, name)} - {each.path[0] for each in columns}
    inputs = _inputs(checked) if unread else set()
    for column, (name, *inner), type_ in _near_members(columns, root):
        if inner or name in lacking:
            member = ".".join((name, *inner))
            if (name, *inner)[-1] in inputs and all(fits(each, type_) for each in cells[column.position :][:1]):
                raise _near_name_error(f'The column "{column.heading}"', member, _advice(column, member))
            lacking.discard(name)
            yield f'The column "{column.heading}" was not read as {member}, which no column gives.'
    absent = {name for name in root.members if not _may_lack(root, name)} - {each.path[0] for each in columns}
    if defaulted := sorted((lacking | absent) & inputs):
        shown = listing([f'"{each.heading}"' for each in unread], 5)
        advice = _advice(unread[0], defaulted[0]) * bool(absent & inputs)
        yield f"No column gives {listing(defaulted, 5)}, which the rules read. No member is read from {shown}.{advice}"


def _advice(column: FactColumn, member: str) -> str:
    line = " ".join(map(json_text, (COLUMN_DETAIL + column.heading, member)))
    return f" The window asks what a column is, and the ruleset keeps the answer in a line such as: detail {line}"


def refuse_unread_names(facts: Mapping[str, Any], root: FactType, checked: Checked | None) -> None:
    """Raises FileError if a JSON object gives an input under another name, or holds the facts one level down."""
    unread = [each for each in facts if each not in root.members and not count_members([each], root)]
    lacking = {name for name, each in root.members.items() if each.default is not NO_DEFAULT}
    lacking = {name for name in lacking if name not in facts and root.members[name].source not in facts}
    if not (unread and lacking) or root.is_open:
        return
    for key in unread if len(unread) == len(facts) else ():
        inner = facts[key][0] if isinstance(facts[key], list) and facts[key] else facts[key]
        if isinstance(inner, dict) and inner.keys() & lacking:
            raise FileError(f'The facts seem to be inside "{key}". Give only what it holds.')
    columns = [FactColumn(0, key, (key,), None if key in unread else UNKNOWN) for key in facts]
    for column, (name, *_), type_ in _near_members(columns, root):
        if name in lacking and fits(str(facts[column.heading]), type_) and name in _inputs(checked):
            raise _near_name_error(f'"{column.heading}"', name)


def _refuse_other_truth(column: FactColumn, cell: str, checked: Checked) -> None:
    """Refuses true in a text column that a decision table tests for Yes and No, as no row would fit."""
    if (truth := TRUTHS.get(cell.lower())) is None:
        return
    member, tables = ".".join(column.path), (rule.table for rule in checked.ruleset.rules if rule.table)
    places = ((each, at) for each in tables for at, own in enumerate(each.columns) if own.part == "if")
    words = {row[at].strip('"') for each, at in places if each.columns[at].text == member for row in each.rows}
    words -= {"", "-"}
    if not words or cell in words or {each.lower() for each in words} - {"yes", "no", "y", "n"}:
        return
    if cell.lower() in ("true", "false") or truth in {TRUTHS[each.lower()] for each in words}:
        raise FileError(
            f'The column "{column.heading}" has {cell}, but a table tests it for the text {" or ".join(sorted(words))}.'
            f" Write both alike, or make {member} a bool: in a workbook, type TRUE and FALSE."
        )


def _near_name_error(given: str, member: str, advice: str = "") -> FileError:
    return FileError(
        f"{given} may be {member}, which the rules read and nothing else gives. "
        f"Name it {member} or, if it is something else, add a member for it.{advice}"
    )


def _may_lack(root: FactType, name: str) -> bool:
    return root.members[name].is_optional or root.members[name].default is not NO_DEFAULT


def fits(cell: Cell, type_: Type) -> bool:
    try:
        if cell != "":
            cell_reader(type_)(cell)
    except ValueError as error:
        return isinstance(error, AmbiguousCellError)
    return True


def _inputs(checked: Checked | None) -> set[str]:
    """The names of the members that the rules use and never set or add to."""
    nodes = checked.all_nodes if checked else []
    results = {each.member.name for each in (*fields_written(nodes), *lists_added_to(nodes))}
    return {each.member.name for each in find_all(Field, nodes)} - results
