"""Looks for a value that is given under another name, while its member falls back on a default."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from engine.facts.cells import TRUTHS, AmbiguousCell, Cell, cell_reader
from engine.facts.columns import Column, columns_of, count_members, near_members
from engine.facts.tables import Row
from engine.language.checking import Checked
from engine.language.queries import fields_written, find_all
from engine.language.typed import Field
from engine.model.errors import FileError
from engine.model.types import NO_DEFAULT, STRING, UNKNOWN, FactType, Type, without_null
from engine.model.words import listing


def unread_columns(row: Row, root: FactType, checked: Checked | None) -> Iterator[str]:
    """Says what to warn of. Raises FileError for a column, such as "Net weight", that may well be an input."""
    columns = columns_of(row.layout.headings, root)
    for column in columns:
        if checked and column.type and without_null(column.type) is STRING and row.cells[column.position :]:
            _refuse_other_truth(column, str(row.cells[column.position]), checked)
    unread = [each for each in columns if each.type is None]
    lacking = {name for name in root.members if _may_lack(root, name)} - {each.path[0] for each in columns}
    inputs = _inputs(checked) if unread else set()
    for column, (name, *inner), type_ in near_members(columns, root):
        if inner or name in lacking:
            member = ".".join((name, *inner))
            if (name, *inner)[-1] in inputs and all(_fits(each, type_) for each in row.cells[column.position :][:1]):
                raise _doubt(f'The column "{column.heading}"', member)
            lacking.discard(name)
            yield f'The column "{column.heading}" was not read as {member}, which no column gives.'
    if defaulted := sorted(lacking & inputs):
        headings = listing([f'"{each.heading}"' for each in unread], 5)
        yield f"No column gives {listing(defaulted, 5)}, which the rules read. No member is read from {headings}."


def refuse_unread_names(facts: Mapping[str, Any], root: FactType, checked: Checked | None) -> None:
    """The same for an object of JSON, which may also hold the facts one level down."""
    unread = [each for each in facts if each not in root.members and not count_members([each], root)]
    lacking = {name for name, each in root.members.items() if each.default is not NO_DEFAULT}
    lacking = {name for name in lacking if name not in facts and root.members[name].source not in facts}
    if not (unread and lacking) or root.is_open:
        return
    for key in unread if len(unread) == len(facts) else ():
        inner = facts[key][0] if isinstance(facts[key], list) and facts[key] else facts[key]
        if isinstance(inner, dict) and inner.keys() & lacking:
            raise FileError(f'The facts seem to be inside "{key}". Give only what it holds.')
    columns = [Column(0, key, (key,), None if key in unread else UNKNOWN) for key in facts]
    for column, (name, *_), type_ in near_members(columns, root):
        if name in lacking and _fits(str(facts[column.heading]), type_) and name in _inputs(checked):
            raise _doubt(f'"{column.heading}"', name)


def _refuse_other_truth(column: Column, cell: str, checked: Checked) -> None:
    """Nothing says that a table's Yes and No are more than text, so true would fit none of its rows."""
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


def _doubt(given: str, member: str) -> FileError:
    return FileError(
        f"{given} may be {member}, which the rules read and nothing else gives. "
        f"Name it {member} or, if it is something else, add a member for it."
    )


def _may_lack(root: FactType, name: str) -> bool:
    return root.members[name].is_optional or root.members[name].default is not NO_DEFAULT


def _fits(cell: Cell, type_: Type) -> bool:
    try:
        if cell != "":
            cell_reader(type_)(cell)
    except ValueError as error:
        return isinstance(error, AmbiguousCell)
    return True


def _inputs(checked: Checked | None) -> set[str]:
    """The names of the members that the rules use and never set."""
    nodes = checked.all_nodes if checked else []
    return {each.member.name for each in find_all(Field, nodes)} - {each.member.name for each in fields_written(nodes)}
