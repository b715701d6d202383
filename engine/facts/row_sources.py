"""Tables that supply the facts of one type, and the one that reads a CSV file or a sheet. `sql` has another."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Any, TypeAlias

from engine.facts.tabular.dialect import UNSTATED, Dialect
from engine.facts.validation import validated
from engine.language.checking.rulesets import Checked
from engine.model.errors import FactError
from engine.model.types import FactType

# A member's name, one of == != < <= > >=, and a constant.
Test: TypeAlias = tuple[str, str, Any]
# A row is needed only if it passes all the tests of some inner list. None asks for every row.
Wanted: TypeAlias = list[list[Test]] | None


class SqlRow(dict[str, Any]):
    """Stands for the class of a database's rows, which are plain dicts. A rule skips a row that lacks what it tests."""


class RowSource:
    """A table that is given in place of the facts of one type."""

    kind: type = dict

    def rows(self, fact: FactType, wanted: Wanted) -> list[dict[str, Any]]:
        """The facts, by member name. Rows that are not wanted may be among them."""
        raise NotImplementedError

    def finish(self) -> None:
        """Called after a run that did not fail."""


class CsvTable(RowSource):
    """Reads a .csv or .xlsx file for each run. Changes stay in the run's facts: the file is never written.

    `notices` says what the last reading left out.
    """

    def __init__(
        self, path: str | os.PathLike[str], dialect: Dialect = UNSTATED, *, checked: Checked | None = None
    ) -> None:
        self.path, self.dialect, self._checked = os.fspath(path), dialect, checked
        self.notices: list[str] = []

    def rows(self, fact: FactType, wanted: Wanted = None) -> list[dict[str, Any]]:
        from engine.facts.files import table_records

        headings = {name: member.source or name for name, member in fact.members.items()}
        members = {headings[name]: replace(member, name=headings[name]) for name, member in fact.members.items()}
        by_heading = FactType(fact.name, members=members)
        rows = []
        notices: list[str] = []
        for record in table_records(self.path, by_heading, self.dialect, notices.append, self._checked):
            try:
                cells = record.facts(by_heading)
                row = {heading: value for heading, value in cells.items() if heading not in by_heading.members}
                row |= {name: cells[heading] for name, heading in headings.items() if heading in cells}
                rows.append(validated(row, fact))
            except FactError as error:
                raise FactError(error.message, record.place) from None
        self.notices = notices
        return rows
