"""Transactions on either database, its format, and its faults in plain words."""

from __future__ import annotations

import os
import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import NoReturn

from sqlalchemy import Connection, Engine, NullPool, create_engine, inspect
from sqlalchemy.exc import DBAPIError, MultipleResultsFound, NoResultFound, SQLAlchemyError

from engine.model.errors import Place
from engine.repository.errors import DatabaseError
from engine.repository.locations import Location, default_file
from engine.repository.tables import FORMAT, FORMAT_TABLE, READABLE_FORMATS

PATIENCE = 10.0  # seconds to wait for a lock
_NETWORK_LIMITS = {"connect_timeout": 5, "keepalives_idle": 10, "tcp_user_timeout": 20_000}  # s, s, ms

_MIGRATING = threading.Lock()  # Alembic keeps its state in modules
_WRITERS_LOCK = 0x52756C6573  # any number that other programs on the server are unlikely to use

_ABSENT = "There is no repository here yet. Check the address, or import rules to make one."
_LOCKED = "Another program keeps the repository locked. Try again in a moment."
_FULL = "The repository's disk is full. Make room, and try again."
_DAMAGED = "The repository is damaged. Restore it from a backup."
_NOT_A_DATABASE = "The repository is damaged, or this file is none. Check the path; if it is right, restore a backup."
_NO_FOLDER = "The repository's folder cannot be reached. Check the path, the network and your permissions."
_READ_ONLY = "The repository can be read but not changed. Ask for permission to write to it."
_NOT_GRANTED = (
    "This database user lacks a permission that the repository needs. Authors edit, publish and deploy. "
    "Approvers approve and send back. The repository's owner grants those roles, sets the policy, and upgrades it."
)
_NOT_UPGRADED = (
    "The repository is in an earlier format, and only the owner of its tables can upgrade it. Until then it can be "
    "read, but not changed. Ask the owner to run: rule-composer repo policy --approvals 0"
)
# By the start of SQLite's name for the error, or of PostgreSQL's SQLSTATE.
_CAUSES = {
    ("SQLITE_BUSY", "SQLITE_LOCKED", "55P03"): _LOCKED,
    ("SQLITE_FULL", "53100"): _FULL,
    ("SQLITE_CORRUPT", "XX00", "42P01", "42703"): _DAMAGED,
    ("SQLITE_NOTADB",): _NOT_A_DATABASE,
    ("SQLITE_READONLY_DIRECTORY",): "The repository's folder is read-only. Ask for permission to write to that too.",
    ("SQLITE_READONLY", "25006"): _READ_ONLY,
    ("SQLITE_CANTOPEN",): "The repository cannot be opened. Check that the file and its folder are there and allowed.",
    ("SQLITE_IOERR",): "The repository's disk failed, or is full. Check it, and try again.",
    ("42501",): _NOT_GRANTED,
}
_SIGNS_OF_DAMAGE = ("no such table", "no such column", "malformed", "unsupported file format", "Could not decode")


class DamagedError(Exception):
    """A row holds what we never wrote."""


class Database:
    """The connection to SQLite or PostgreSQL. It is safe to share between threads, and opens on first use."""

    def __init__(self, location: Location) -> None:
        self.location = location
        self._engines: dict[int, Engine] = {}  # by process, as a fork must not use its parent's connections
        self._is_ready = False
        weakref.finalize(self, _dispose, self._engines)

    def close(self) -> None:
        _dispose(self._engines)

    @contextmanager
    def transaction(self, *, writes: bool = False, may_create: bool = True) -> Iterator[Connection]:
        """Begins a transaction. Writers take turns, so what one has read stays true until it commits."""
        try:
            if not self._is_ready:
                self._prepare(may_create)
            with self._begun(writes) as connection:
                # A later release may have moved the format on since we last looked.
                if (found := stated_format(connection)) not in READABLE_FORMATS:
                    self._refuse_format(found)
                if writes and found != FORMAT:
                    self._migrate(connection)
                yield connection
        except (SQLAlchemyError, sqlite3.Error, DamagedError) as error:
            self._fail(_explained(error))

    def _fail(self, message: str) -> NoReturn:
        error = DatabaseError(self.location.scrubbed(message), Place(self.location.label))
        try:
            raise error
        finally:
            error.__context__ = None  # a driver's error holds its connection, and so the password

    def _refuse_format(self, found: str | None) -> NoReturn:
        if found is None:
            self._fail(_DAMAGED)
        self._fail(
            f"The repository is in format {found}, and this Rule Composer knows only up to format {FORMAT}. "
            "Open it with a later version."
        )

    @contextmanager
    def _begun(self, writes: bool) -> Iterator[Connection]:
        if os.getpid() not in self._engines:
            self._engines[os.getpid()] = self._new_engine()
        with self._engines[os.getpid()].begin() as connection:
            if self.location.file:
                connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
            else:
                connection.exec_driver_sql(f"SET LOCAL lock_timeout = {int(PATIENCE * 1000)}")
                if writes:
                    connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_WRITERS_LOCK})")
            yield connection

    def _new_engine(self) -> Engine:
        url, file = self.location.url, self.location.file
        if url is None:
            # A connection that was kept would go on reading a file that has been replaced.
            return create_engine("sqlite://", creator=lambda: _sqlite_connection(Path(str(file))), poolclass=NullPool)
        unstated = {name: value for name, value in _NETWORK_LIMITS.items() if name not in url.query}
        try:
            # The lock makes writers take turns only if each statement sees what was committed before it.
            return create_engine(
                url, connect_args=unstated, client_encoding="utf8", pool_pre_ping=True, isolation_level="READ COMMITTED"
            )
        except ImportError:
            self._fail('PostgreSQL needs its driver. Install it with: pip install "rule-composer[postgresql]"')

    def _prepare(self, may_create: bool) -> None:
        if may_create and self.location.file:
            self._make_file(self.location.file)
        elif self.location.file and not os.path.lexists(self.location.file):
            is_reached = self.location.file == default_file() or os.access(self.location.file.parent, os.X_OK)
            self._fail(_ABSENT if is_reached else _NO_FOLDER)
        with self._begun(writes=False) as connection:
            found = self._format_or_none(connection)
        if found is None and not may_create:
            self._fail(_ABSENT)
        if found not in READABLE_FORMATS:
            with self._begun(writes=True) as connection:
                self._migrate(connection)
        self._is_ready = True

    def _make_file(self, file: Path) -> None:
        try:
            if file == default_file():
                file.parent.mkdir(parents=True, exist_ok=True)
            if file.is_file() and file.stat().st_size == 1:  # SQLite would take it for empty, and write over it
                self._fail(_NOT_A_DATABASE)
            if not file.exists():
                # Opening and closing it by other means would drop the locks that SQLite holds in this process.
                sqlite3.connect(file).close()
        except OSError as error:
            self._fail(f"The repository cannot be made. {error.strerror}.")

    def _format_or_none(self, connection: Connection) -> str | None:
        tables = inspect(connection).get_table_names()
        if FORMAT_TABLE in tables:
            return stated_format(connection) or self._refuse_format(None)
        if tables and self.location.file:
            self._fail("This is another program's database, not a repository. Name another file.")
        return None

    def _migrate(self, connection: Connection) -> None:
        from alembic import command
        from alembic.config import Config
        from alembic.script import ScriptDirectory

        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
        known = [each.revision for each in ScriptDirectory.from_config(config).walk_revisions()]
        if (found := self._format_or_none(connection)) not in (None, *known):
            self._refuse_format(found)
        try:
            with _MIGRATING:
                command.upgrade(config, "head")
        except DBAPIError as error:
            if found and _explained(error) == _NOT_GRANTED:
                self._fail(_NOT_UPGRADED)
            raise


def _dispose(engines: dict[int, Engine]) -> None:
    if engine := engines.get(os.getpid()):
        engine.dispose()


def sqlite_uri(file: PurePath) -> str:
    """A file's URI. SQLite allows no server after `file://`, so that of a Windows share goes into the path."""
    place = file.as_uri().removeprefix("file://")
    return f"file://{place if place.startswith('/') else f'//{place}'}?mode=rw"


def _sqlite_connection(file: Path) -> sqlite3.Connection:
    """Connects without making the file: one that has gone must not come back as an empty repository."""
    connection = sqlite3.connect(sqlite_uri(file), timeout=PATIENCE, isolation_level=None, uri=True)
    connection.execute("PRAGMA foreign_keys = ON")
    return connection


def stated_format(connection: Connection) -> str | None:
    return connection.exec_driver_sql(f"SELECT version_num FROM {FORMAT_TABLE}").scalar()


def _explained(error: Exception) -> str:
    cause = error.orig if isinstance(error, DBAPIError) else error
    code = getattr(cause, "sqlite_errorname", None) or getattr(cause, "sqlstate", None) or ""
    for starts, message in _CAUSES.items():
        if code.startswith(starts):
            return message
    said = str(cause).partition("\n")[0].rstrip(".")
    if isinstance(error, DamagedError | NoResultFound | MultipleResultsFound) or said.startswith(_SIGNS_OF_DAMAGE):
        return _DAMAGED
    if isinstance(cause, sqlite3.Error):
        return f"The repository cannot be used. SQLite said: {said}."
    return f"The repository cannot be {'used' if code else 'reached'}. The server or its driver said: {said}."
