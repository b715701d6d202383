"""The `RuleSet` table of Microsoft's External RuleSet Toolkit, on SQLite, PostgreSQL or SQL Server."""

from __future__ import annotations

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import (
    Column,
    Connection,
    DateTime,
    Delete,
    Engine,
    Insert,
    Integer,
    MetaData,
    NullPool,
    Select,
    SmallInteger,
    Table,
    Unicode,
    UnicodeText,
    Update,
    create_engine,
    inspect,
    select,
)
from sqlalchemy.dialects.mssql import NTEXT
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from engine.model.errors import Place
from engine.model.words import listing
from engine.repository.database import PATIENCE, sqlite_uri
from engine.repository.errors import DatabaseError, RepositoryError
from engine.repository.locations import Location
from engine.repository.records import VersionNumber

LONGEST_NAME = 128
_EXTRAS = {"postgresql": "postgresql", "mssql": "sqlserver"}
_COLUMNS: dict[str, Any] = {
    "Name": Unicode(LONGEST_NAME),
    "MajorVersion": Integer,
    "MinorVersion": Integer,
    "RuleSet": UnicodeText().with_variant(NTEXT(), "mssql"),
    "Status": SmallInteger,
    "AssemblyPath": Unicode(256),
    "ActivityName": Unicode(128),
    "ModifiedDate": DateTime,
}
_KEY = [*_COLUMNS][:3]
_NO_TABLE = "This database has no table RuleSet. Check the address. A push can make the table, if you ask it to."


class ToolkitRow(NamedTuple):
    """A row, less its date. Any but the first three may be null in a row that others wrote."""

    name: str
    major: int
    minor: int
    text: str | None
    status: int | None = 0
    assembly: str | None = ""
    activity: str | None = ""

    @property
    def number(self) -> VersionNumber:
        return VersionNumber(self.major, self.minor)

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(ascii(tuple(self)).encode()).hexdigest()[:16]

    def __str__(self) -> str:
        return f'"{self.name}" {self.number}'


class ToolkitStatements:
    """The statements on the table. None compares or sorts by the rules, since SQL Server cannot with ntext."""

    def __init__(self, name: str = "RuleSet", spellings: dict[str, str] | None = None) -> None:
        columns = (
            Column((spellings or {}).get(key.lower(), key), type_, key=key, primary_key=key in _KEY)
            for key, type_ in _COLUMNS.items()
        )
        self.table = Table(name, MetaData(), *columns)

    def select(self, name: str | None = None, *, locks: bool = False) -> Select[Any]:
        query = select(*[*self.table.c][:-1])
        query = query if name is None else query.where(self.table.c.Name == name)
        return query.with_hint(self.table, "WITH (UPDLOCK, HOLDLOCK)", "mssql") if locks else query

    def insert(self, row: ToolkitRow) -> Insert:
        return self.table.insert().values(self._values(row))

    def update(self, row: ToolkitRow) -> Update:
        values = {key: value for key, value in self._values(row).items() if key not in _KEY}
        return self.table.update().where(*self._has_key(row)).values(values)

    def delete(self, row: ToolkitRow) -> Delete:
        return self.table.delete().where(*self._has_key(row))

    def _values(self, row: ToolkitRow) -> dict[str, Any]:
        return dict(zip(_COLUMNS, (*row, datetime.now().replace(microsecond=0)), strict=True))

    def _has_key(self, row: ToolkitRow) -> list[Any]:
        return [self.table.c[key] == value for key, value in zip(_KEY, row, strict=False)]


class ToolkitTable:
    """The table within one transaction. A writer keeps other writers out, so what it has read stays true."""

    def __init__(self, connection: Connection, writes: bool, create: bool) -> None:
        self._execute, self._writes = connection.execute, writes
        inspector = inspect(connection)
        names = [each for each in inspector.get_table_names() if each.lower() == "ruleset"]
        if len(names) > 1:
            raise RepositoryError(f"This database has the tables {listing(names)}. It is not clear which hosts read.")
        if not names and not create:
            raise RepositoryError(_NO_TABLE)
        self._exists = bool(names) or writes
        if not names:
            self._statements = ToolkitStatements()
            if writes:
                self._statements.table.create(connection)
            return
        # PostgreSQL has folded the names that were not quoted.
        spellings = {each["name"].lower(): each["name"] for each in inspector.get_columns(names[0])}
        if lacking := [each for each in _COLUMNS if each.lower() not in spellings]:
            raise RepositoryError(f"This table RuleSet is not the toolkit's. It lacks {listing(lacking)}.")
        self._statements = ToolkitStatements(names[0], spellings)
        if writes and connection.dialect.name == "postgresql":
            connection.exec_driver_sql(f'LOCK TABLE "{names[0]}" IN SHARE ROW EXCLUSIVE MODE')

    def rows(self, name: str | None = None) -> list[ToolkitRow]:
        """All rows, or those that a host finds by a name. SQL Server usually ignores its letter case."""
        query = self._statements.select(name, locks=self._writes)
        return [ToolkitRow._make(each) for each in self._execute(query)] if self._exists else []

    def change(self, old: ToolkitRow | None, new: ToolkitRow | None) -> None:
        """Adds, replaces or removes a row, and makes sure that the table then holds just what was meant."""
        row, statements = new or old, self._statements
        assert row is not None
        statement = statements.delete(row) if not new else statements.update(row) if old else statements.insert(row)
        if self._execute(statement).rowcount > 1:
            raise RepositoryError(f"The table has several rows {row}. Nothing was pushed. Remove all but one.")
        if new and new not in self.rows(row.name):
            cause = "Its columns may not take every letter"
            raise RepositoryError(f"The table did not keep {row} as it was written. {cause}. Nothing was pushed.")


@contextmanager
def toolkit_table(location: Location, *, writes: bool = False, create: bool = False) -> Iterator[ToolkitTable]:
    """Begins a transaction. With `create`, a table that is not there reads as empty, and a writer makes it."""
    try:
        with _engine(location, writes, create).begin() as connection:
            wait = int(PATIENCE * 1000)
            beginnings = {
                "sqlite": "BEGIN IMMEDIATE" if writes else "BEGIN",
                "postgresql": f"SET LOCAL lock_timeout = {wait}",
                "mssql": f"SET LOCK_TIMEOUT {wait}",
            }
            connection.exec_driver_sql(beginnings[connection.dialect.name])
            yield ToolkitTable(connection, writes, create)
        return
    except (SQLAlchemyError, sqlite3.Error) as error:
        said = str(error.orig if isinstance(error, DBAPIError) else error).partition("\n")[0].rstrip(".")
    # Raised out here, since a driver's error holds its connection, and so the password.
    cause = location.scrubbed(f"The toolkit's table cannot be used. The database or its driver said: {said}.")
    raise DatabaseError(cause, Place(location.label))


def _engine(location: Location, writes: bool, create: bool) -> Engine:
    url, file = location.url, location.file

    def connect() -> sqlite3.Connection:
        assert file is not None
        uri = sqlite_uri(file)
        if create and not file.exists():
            uri = uri.removesuffix("rw") + "rwc" if writes else ":memory:"
        connection = sqlite3.connect(uri, timeout=PATIENCE, isolation_level=None, uri=True)
        connection.text_factory = lambda data: data.decode(errors="surrogateescape")  # spoils one row, and not all
        return connection

    if url is None:
        return create_engine("sqlite://", creator=connect, poolclass=NullPool)
    backend = url.get_backend_name()
    defaults = {"connect_timeout": "5", "client_encoding": "utf8"} if backend == "postgresql" else {}
    url = url.update_query_dict({key: value for key, value in defaults.items() if key not in url.query})
    try:
        return create_engine(url, poolclass=NullPool, isolation_level="READ COMMITTED")
    except ImportError:
        cause = f'This database needs its driver. Install it with: pip install "rule-composer[{_EXTRAS[backend]}]"'
    except (ValueError, TypeError):
        cause = "The driver does not take the options in this address."
    raise DatabaseError(cause, Place(location.label))
