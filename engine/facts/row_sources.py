"""Tables that supply the facts of one type: a CSV file, a sheet or an SQL table. SQLAlchemy is imported late."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias

from engine.facts.tabular.dialect import UNSTATED, Dialect
from engine.facts.validation import validated
from engine.language.checking.rulesets import Checked
from engine.model.errors import FactError, RunError
from engine.model.types import FactType

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from engine.facts.sql import SqlSelection

# A member's name, one of == != < <= > >=, and a constant.
Test: TypeAlias = tuple[str, str, Any]
# A row is needed only if it passes all the tests of some inner list. None asks for every row.
Wanted: TypeAlias = list[list[Test]] | None


class SqlRow(dict[str, Any]):
    """Names the kind of a database's rows, which are plain dicts. A rule skips one that lacks what it tests."""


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


class SqlTable(RowSource):
    """Reads rows through the caller's connection, and writes changed columns back. The caller commits.

    Without `table_name`, the table is the one that the fact type declares, or else the one with the type's name.
    """

    kind = SqlRow

    def __init__(self, connection: Connection, table_name: str | None = None) -> None:
        from sqlalchemy import Connection

        if not isinstance(connection, Connection):
            raise FactError(
                f"SqlTable needs an SQLAlchemy Connection, not {type(connection).__module__}."
                f"{type(connection).__name__}. Get one from engine.connect() or session.connection()."
            )
        self._connection = connection
        self._table_name = table_name
        self._selections: dict[FactType, SqlSelection] = {}

    def rows(self, fact: FactType, wanted: Wanted = None) -> list[dict[str, Any]]:
        from engine.facts.sql import SqlSelection

        name = self._table_name or fact.table or fact.name
        with _database_errors(f"The table {name} cannot be read"):
            selection = self._selections[fact] = SqlSelection(self._connection, name, fact, wanted)
        return selection.facts

    def finish(self) -> None:
        for selection in self._selections.values():
            with _database_errors(f"The table {selection.name} cannot be written"):
                selection.write_back()


@contextmanager
def _database_errors(what: str) -> Iterator[None]:
    from sqlalchemy.exc import SQLAlchemyError

    try:
        yield
    except SQLAlchemyError as error:
        # SQLAlchemy's own text adds the statement and its values.
        raise RunError("Database", f"{what}: {getattr(error, 'orig', None) or error}.") from error
