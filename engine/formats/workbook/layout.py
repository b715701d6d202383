"""What the reader and the writer of workbooks agree on."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from engine.facts.tabular.dialect import UNSTATED, Dialect
from engine.formats.workbook.cells import ColumnCells, Side, guessed_type
from engine.language.checking import check
from engine.model.documents import Rule, RuleSet
from engine.model.tables import DecisionTable
from engine.model.types import UNKNOWN, Schema

# The first cell of the sheet that holds the `.ruleset` text, a line a row.
# Without its last sentence, the workbook is of format 1, whose text cells had few tests and so needed few quotes.
FORMAT_1_MARK = "Rule Composer: the rest of the rules, as text. Each table's own sheet overrides what this says of it."
TEXT_MARK = f"{FORMAT_1_MARK} Workbook format 2."

# A decimal keeps its trailing zeros, which a stored number cannot. Only our own number format carries them.
SCALE_FORMAT = re.compile(r"(0\.0+);\\?-\1;\1").fullmatch


def scale_format(places: int) -> str:
    return "{0};\\-{0};{0}".format("0." + "0" * places)


def sheet_tables(ruleset: RuleSet) -> dict[int, DecisionTable]:
    """By the index of their rules. A draft that sets nothing would not be recognised on a sheet, and stays text."""
    tables = ((index, each.table) for index, each in enumerate(ruleset.rules) if each.table)
    return {
        index: table
        for index, table in tables
        if any(each.part == "then" for each in table.columns) and all(each.text for each in table.columns)
    }


def without_rows(rule: Rule) -> Rule:
    return replace(rule, table=replace(rule.table, rows=())) if rule.table else rule


class ColumnTypes:
    """A column has the type that the rest of its ruleset gives it, or else the one that its cells suggest."""

    def __init__(self, ruleset: RuleSet, schema: Schema | None) -> None:
        checked = check(replace(ruleset, rules=tuple(map(without_rows, ruleset.rules))), schema)
        self._stated = {index: [each.type for each in table.columns] for index, table in checked.tables.items()}
        self._names = {**checked.fact_types, **{name: each.type for name, each in checked.root.members.items()}}

    def readers(self, tables: Mapping[int, DecisionTable], dialect: Dialect = UNSTATED) -> dict[int, list[ColumnCells]]:
        """Columns with the same heading get the same type, on whichever sheet."""
        unstated: dict[str, list[tuple[Side, str]]] = defaultdict(list)
        for index, table in tables.items():
            for at, column in enumerate(table.columns):
                if self._stated[index][at] is UNKNOWN:
                    unstated[column.text] += [(column.part, row[at]) for row in table.rows]
        headings = (column.text for table in tables.values() for column in table.columns)
        names = dict.fromkeys(headings, UNKNOWN) | self._names | dict.fromkeys(unstated, UNKNOWN)
        guessed = {heading: guessed_type(cells, names) for heading, cells in unstated.items()}
        return {
            index: [
                ColumnCells(
                    column.part,
                    guessed[column.text] if stated is UNKNOWN else stated,
                    names,
                    dialect,
                    column.text,
                    table.hit,
                )
                for column, stated in zip(table.columns, self._stated[index], strict=True)
            ]
            for index, table in tables.items()
        }
