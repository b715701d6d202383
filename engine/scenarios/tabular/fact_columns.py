"""Finds the columns of a file of facts that the user should be asked about, as they may give what the rules lack."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from engine.facts.files import is_table
from engine.facts.loaded_tables import load_table
from engine.facts.tabular.columns import MappedHeading, mapped_headings, members_meant
from engine.facts.tabular.dialect import Dialect
from engine.language.checking.rulesets import Checked
from engine.model.types import FactType
from engine.scenarios.given import row_type
from engine.scenarios.tabular.mapping import ColumnRole, Roles

_SAMPLED_ROWS = 200


class UnmatchedColumns(NamedTuple):
    """The columns that name no member, and the members that no column gives."""

    samples: dict[str, list[str]]  # the first values, by heading
    proposed: dict[str, str]  # a member, by heading
    members: list[str]
    needed: list[str]  # those that have no value unless a column gives one


def unmatched_columns(checked: Checked, path: Path, dialect: Dialect) -> UnmatchedColumns | None:
    """None unless a column that nobody has explained may be an input. Raises FileError."""
    if not is_table(str(path)):
        return None
    roles, root = Roles(checked), row_type(checked)
    known = [*roles.known_headings, *(heading for heading, _ in dialect.columns)]
    table = load_table(path, known, dialect, _SAMPLED_ROWS, is_sample=True)
    meant = {each: members_meant(each, root) for each in mapped_headings([*table.positions], root, dialect.columns)}
    given = {path for found in meant.values() for path, type_ in found if type_}
    unread = [each for each, found in meant.items() if not any(type_ for _, type_ in found)]
    lacking = [
        path
        for path, member in roles.members.items()
        if not isinstance(member.type, FactType) and given.isdisjoint(path[: at + 1] for at in range(len(path)))
    ]
    taken = {ColumnRole("given", each) for each in given}
    likely = {each: roles.likely(table, each, taken)[0] for each in unread if not isinstance(each, MappedHeading)}
    proposed = {h: ".".join(e.path) for h, e in likely.items() if e.path in lacking and roles.is_input(e.path)}
    owners = {(), *(each[:-1] for each in given)}  # a row may leave out a whole fact
    needed = [".".join(each) for each in roles.needed() if each in lacking and each[:-1] in owners]
    if not (proposed or (likely and needed)):
        return None
    members = [".".join(each) for each in sorted(lacking, key=lambda each: not roles.is_input(each))]
    return UnmatchedColumns({str(each): table.sample_texts(each) for each in unread}, proposed, members, needed)
