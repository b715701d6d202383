"""Where a table stands in a workbook and what its columns are, and the `detail` lines that remember it."""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias, get_args

from engine.facts.tabular.dialect import UNSTATED, Dialect
from engine.formats.workbook.layouts.grids import SheetArea
from engine.model.documents import Details, Rule
from engine.model.errors import FileError, Place
from engine.model.tables import DecisionTable

# In a list of rules every row that fits acts, and a bound is only a comparison. The others are look-ups.
TableLayout: TypeAlias = Literal["list", "matrix", "rules"]
FieldRole: TypeAlias = Literal[
    "if",
    "text",
    "group",
    "not",
    "from",
    "over",
    "to",
    "under",
    "between",
    "sign",
    "then",
    "note",
    "left out",
    "undecided",
]
FieldPlace: TypeAlias = Literal["column", "heading row", "cells"]
BandEnds: TypeAlias = Literal["", "start", "end"]  # which of two bands has the value at which they meet: by its…

BOUND_SIGNS = {"from": ">=", "over": ">", "to": "<=", "under": "<"}
LOWER_BOUNDS = ("from", "over")
_PREFIX = "import "


@dataclass(frozen=True, slots=True)
class MappedField:
    """A column of a sheet, or a matrix's row of headings or its cells, and what it is for a member."""

    place: FieldPlace
    at: int  # the column of the sheet, or which row of headings
    heading: str
    role: FieldRole = "undecided"
    member: str = ""
    period: str = ""  # of a result: the `effective` of its table

    @property
    def has_member(self) -> bool:
        return self.role not in ("sign", "note", "left out", "undecided")

    @property
    def side(self) -> Literal["if", "then"]:
        return "then" if self.role == "then" else "if"


@dataclass(frozen=True, slots=True)
class TableMapping:
    """How to read one table from a sheet. It gives a decision table for each period of its results."""

    name: str
    sheet: str
    area: SheetArea
    layout: TableLayout = "list"
    heading_rows: int = 1
    fields: tuple[MappedField, ...] = ()
    title: str = ""  # the text above it, which tells it from others with the same headings
    ends: BandEnds = ""
    skipped: tuple[str, ...] = ()  # the texts of unread cells whose rows the user has chosen to leave out
    dialect: Dialect = UNSTATED
    stop: str | None = None  # for a range that the user picked: the text below it, or "" for a blank row
    ignore_case: bool = False  # for a new table, which then keeps it as its own setting
    needed: tuple[str, ...] = ()  # in a refresh, the members whose headings have gone

    @property
    def headings(self) -> range:
        return range(self.area.top, self.area.top + self.heading_rows)

    @property
    def body(self) -> range:
        return range(self.headings.stop, self.area.bottom + 1)

    @property
    def columns(self) -> list[MappedField]:
        return [each for each in self.fields if each.place == "column"]

    @property
    def targets(self) -> list[tuple[Literal["if", "then"], str]]:
        """The side and the member of each column of the decision table."""
        found = dict.fromkeys((each.side, each.member) for each in self.fields if each.has_member)
        return sorted(found, key=lambda each: each[0])

    def is_tested_twice(self, field: MappedField) -> bool:
        """Whether it is one of two columns of tests with the same heading, such as `>= 18` beside `< 65`."""
        alike = [each.role for each in self.columns if each.heading == field.heading != ""]
        return field.role == "if" and alike.count("if") == 2

    def with_field(self, at: int, **changes: Any) -> TableMapping:
        return replace(self, fields=(*self.fields[:at], replace(self.fields[at], **changes), *self.fields[at + 1 :]))


def remembering(rule: Rule, mapping: TableMapping, workbook: str) -> Rule:
    """The rule with the mapping among its details. `workbook` is a name without a folder."""
    assert rule.table

    def lines() -> Iterator[tuple[str, str]]:
        yield from (("workbook", workbook), ("sheet", mapping.sheet), ("range", str(mapping.area)))
        yield from (("layout", mapping.layout), ("heading rows", str(mapping.heading_rows)))
        for each in mapping.fields:
            label = {"column": f"column {each.heading}", "heading row": f"heading row {each.at + 1}"}
            yield label.get(each.place, "cells"), f"{each.role}: {each.member}" if each.has_member else each.role
        stated = {"title": mapping.title, "bands include their": mapping.ends}
        stated |= {"decimal": mapping.dialect.decimal, "dates": mapping.dialect.dates}
        stated |= {"encoding": mapping.dialect.encoding}
        yield from (each for each in stated.items() if each[1])
        yield from (("leaves out", each) for each in mapping.skipped)
        yield from [("stops at", mapping.stop)] if mapping.stop is not None else []

    new = [(_PREFIX + name, value) for name, value in (*lines(), ("checksum", _checksum(rule.table)))]
    return replace(rule, details=(*(each for each in rule.details if not each[0].startswith(_PREFIX)), *new))


def workbook_of(rule: Rule) -> str:
    """The name of the workbook that the table was imported from, if it was."""
    return dict(_own(rule)).get("workbook", "") if rule.table else ""


def is_hand_edited(rule: Rule) -> bool:
    """Whether the table has rows other than those that were last imported."""
    return bool(rule.table and rule.table.rows and dict(_own(rule)).get("checksum") != _checksum(rule.table))


def remembered(rule: Rule) -> TableMapping:
    """The mapping of an imported table, with the present names of its members. Raises FileError."""
    lines = _own(rule)
    said: dict[str, Any] = dict(lines)
    try:
        area, fields = SheetArea.parse(said["range"]), list[MappedField]()
        for name, value in lines:
            role: Any
            role, _, member = value.partition(": ")
            if name.startswith("column "):
                at = area.left + sum(each.place == "column" for each in fields)
                fields.append(MappedField("column", at, name.removeprefix("column "), role, member))
            elif name.startswith("heading row "):
                fields.append(MappedField("heading row", int(name.split()[-1]) - 1, "", role, member))
            elif name == "cells":
                fields.append(MappedField("cells", 0, "", role, member))
        mapping = TableMapping(
            rule.name,
            said["sheet"],
            area,
            said["layout"],
            int(said["heading rows"]),
            tuple(fields),
            said.get("title", ""),
            said.get("bands include their", ""),
            tuple(value for name, value in lines if name == "leaves out"),
            Dialect(encoding=said.get("encoding", ""), decimal=said.get("decimal", ""), dates=said.get("dates", "")),
            said.get("stops at"),
        )
        is_known = mapping.layout in get_args(TableLayout) and mapping.ends in get_args(BandEnds)
        is_known = is_known and mapping.heading_rows in range(len(area.rows))
        if is_known and all(each.role in get_args(FieldRole) for each in fields):
            return _renamed(mapping, rule.table or DecisionTable())
    except (KeyError, ValueError):
        pass
    raise FileError('Its lines that start with detail "import are damaged. Import it again.', Place(rule=rule.name))


def _renamed(mapping: TableMapping, table: DecisionTable) -> TableMapping:
    """Follows members that have been renamed: the table's columns with new names, in their order."""
    old, new = mapping.targets, [(each.part, each.text) for each in table.columns]
    names: dict[tuple[str, str], str] = {}
    for side in ("if", "then"):
        gone = [each for each in old if each[0] == side and each not in new]
        come = [each[1] for each in new if each[0] == side and each not in old]
        names |= dict(zip(gone, come, strict=True)) if len(gone) == len(come) else {}
    fields = (replace(each, member=names.get((each.side, each.member), each.member)) for each in mapping.fields)
    return replace(mapping, fields=tuple(fields))


def _own(rule: Rule) -> Details:
    return tuple((name.removeprefix(_PREFIX), value) for name, value in rule.details if name.startswith(_PREFIX))


def _checksum(table: DecisionTable) -> str:
    return f"{zlib.crc32(json.dumps(table.rows).encode()):08x}"
