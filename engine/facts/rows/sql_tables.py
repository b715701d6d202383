"""The rows of an SQL table as facts. Importing this does not import SQLAlchemy."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from engine.facts.rows.sources import RowSource, SqlRow, Wanted
from engine.model.errors import FactError, RunError
from engine.model.types import FactType

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from engine.facts.rows.sql_rows import Selection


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
        self._selections: dict[FactType, Selection] = {}

    def rows(self, fact: FactType, wanted: Wanted = None) -> list[dict[str, Any]]:
        from engine.facts.rows.sql_rows import Selection

        name = self._table_name or fact.table or fact.name
        with _database_faults(f"The table {name} cannot be read"):
            selection = self._selections[fact] = Selection(self._connection, name, fact, wanted)
        return selection.facts

    def finish(self) -> None:
        for selection in self._selections.values():
            with _database_faults(f"The table {selection.name} cannot be written"):
                selection.write_back()


@contextmanager
def _database_faults(what: str) -> Iterator[None]:
    from sqlalchemy.exc import SQLAlchemyError

    try:
        yield
    except SQLAlchemyError as error:
        # SQLAlchemy's own text adds the statement and its values.
        raise RunError("Database", f"{what}: {getattr(error, 'orig', None) or error}.") from error
