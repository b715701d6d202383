"""Reads the rows of an SQL table as facts, and writes back what rules changed in them."""

from __future__ import annotations

import operator
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime, time, timedelta
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID

import sqlalchemy as sql

from engine.facts.row_sources import RowSource, SqlRow, Wanted
from engine.facts.values import MismatchError, converter, default_maker
from engine.facts.xml.lexical import xml_text
from engine.library.boxes import unboxed
from engine.library.dates import iso_text, timespan_text, with_zone
from engine.library.operators import COMPARING
from engine.model import types
from engine.model.errors import FactError, RunError
from engine.model.types import NO_DEFAULT, EnumType, FactMember, FactType, without_null

_COMPARISONS = {**COMPARING, "!=": operator.ne}
_WIDENED = {"<": "<=", ">": ">="}
_SAFE_IN_DOUBLE = 2**53
_HAS_OFFSET = re.compile(r"(?:Z|[-+][0-9]{2}:[0-9]{2})$").search

_MOST_TESTS = 400  # databases limit the parameters of a query, and the depth of its conditions


def _may_be_null(member: FactMember | None) -> bool:
    """Whether a rule can read the member of a row that has no value for it."""
    return member is None or member.accepts_null or member.is_optional or member.default is not NO_DEFAULT


class SqlColumn:
    """One column: its values in both directions, and the tests that the database may make for us."""

    def __init__(self, reflected: sql.Column[Any], member: FactMember | None, dialect: str) -> None:
        self.name = reflected.name
        self.member = member
        self._sql_type = reflected.type
        self._type = without_null(member.type) if member else types.UNKNOWN
        self._convert = converter(self._type)
        self._is_sqlite = dialect == "sqlite"
        is_long_text = isinstance(reflected.type, sql.Text) and dialect in ("mssql", "oracle")
        self._holds_text = isinstance(reflected.type, sql.String)
        self._compares_text = self._holds_text and not (is_long_text or isinstance(reflected.type, sql.Enum))
        # Elsewhere a float column may have 32 bits, and compare unlike the digits that it shows.
        is_float = isinstance(reflected.type, sql.Float)
        self._compares_numbers = self._is_sqlite if is_float else isinstance(reflected.type, sql.Integer | sql.Numeric)

    def read(self, value: Any) -> Any:
        """The value as a fact holds it. Raises MismatchError."""
        is_flag = self._type is types.BOOL or (self._type is types.UNKNOWN and isinstance(self._sql_type, sql.Boolean))
        if is_flag and value in (0, 1):
            return bool(value)
        if self._type is types.STRING and isinstance(value, int | UUID):
            return str(value)
        return self._convert(value.isoformat() if isinstance(value, time) else value)

    def test(self, symbol: str, value: Any) -> sql.ColumnElement[bool]:
        """An SQL condition that is true of every row that passes the engine's own test, and perhaps of more.

        Collations may ignore capitals and spaces, which only makes text equal more often, and order it in any way.
        """
        column: sql.ColumnClause[Any] = sql.column(self.name)
        if self._type is types.STRING:
            is_safe = self._compares_text and symbol == "==" and type(value) is str and value and value.isprintable()
            comparison = column == value if is_safe else sql.true()
        else:
            comparison = self._number_test(column, symbol, value)
        return sql.or_(comparison, column.is_(None)) if _may_be_null(self.member) else comparison

    def _number_test(self, column: sql.ColumnClause[Any], symbol: str, value: Any) -> Any:
        is_exact = self._type in types.WHOLE_NUMBERS or self._type is types.DECIMAL
        if not (self._compares_numbers and is_exact and type(value) in (int, Decimal) and abs(value) < _SAFE_IN_DOUBLE):
            return sql.true()
        if value == int(value):
            return _COMPARISONS[symbol](column, sql.literal(int(value), sql.BigInteger()))
        if not self._is_sqlite:
            return _COMPARISONS[symbol](column, value)
        # SQLite holds fractions as doubles, and two decimals can share one.
        return sql.true() if symbol == "!=" else _COMPARISONS[_WIDENED.get(symbol, symbol)](column, float(value))

    def written(self, value: Any, old: Any) -> sql.BindParameter[Any]:
        """The value as the column takes it. Raises ValueError, with the cause, if part of it would be lost."""
        value, sql_type = unboxed(value), self._sql_type
        if isinstance(self._type, EnumType) and value is not None:
            value = self._type.number_of(value) if isinstance(sql_type, sql.Integer) else self._type.name_of(value)
        if isinstance(value, datetime):
            return self._date(value, old)
        if isinstance(value, timedelta) and (self._is_sqlite or self._holds_text):
            value = timespan_text(value)
        elif isinstance(value, Decimal) or type(value) is int:
            value = self._number(Decimal(value))
        return sql.literal(value, sql.types.NullType())

    def _date(self, value: datetime, old: Any) -> sql.BindParameter[Any]:
        if isinstance(self._sql_type, sql.Date):
            if value.time() != time():
                raise ValueError("it holds days, without a time")
            return sql.literal(value.date(), self._sql_type)
        if isinstance(old, str) and (self._holds_text or _HAS_OFFSET(old)):
            text = xml_text(value, old=old.replace(" ", "T", 1))  # a day stays a day, and a moment keeps an offset
            return sql.literal(text.replace("T", " ") if " " in old else text)
        if isinstance(self._sql_type, sql.DateTime):
            has_zone = self._sql_type.timezone or getattr(old, "tzinfo", None)
            return sql.literal(with_zone(value) if has_zone else value, self._sql_type)
        return sql.literal(iso_text(value))

    def _number(self, value: Decimal) -> Any:
        if self._holds_text:
            return f"{value:f}"
        if value == int(value) and abs(value) < 2**63:
            return int(value)
        if self._is_sqlite or isinstance(self._sql_type, sql.Float):
            if Decimal(repr(float(value))) != value:
                raise ValueError("it keeps about 15 digits. Round the value in the rule, or make the column TEXT")
            return float(value)
        places = 0 if isinstance(self._sql_type, sql.Integer) else getattr(self._sql_type, "scale", None)
        if places is not None and len(f"{value:f}".partition(".")[2].rstrip("0")) > places:
            raise ValueError(f"it keeps {places} decimal places. Round the value in the rule")
        return value


class _Row(NamedTuple):
    fact: dict[str, Any]
    saved: dict[str, Any]  # the fact as the table holds it
    key: dict[str, Any]  # the primary key as the driver gave it
    stored: Mapping[Any, Any]  # all columns, in the form that they had


class SqlSelection:
    """The rows that one query gave, as facts, and the way back to the table."""

    def __init__(self, connection: sql.Connection, name: str, fact: FactType, wanted: Wanted) -> None:
        self.name = name
        self._connection = connection
        self._fact = fact
        reflected = _reflected(connection, name)
        # Untyped, so that values come as the driver gives them: SQLAlchemy's Numeric would round them on SQLite.
        plain: list[sql.ColumnClause[Any]] = [sql.column(each.name) for each in reflected.columns]
        self._table = sql.table(reflected.name, *plain, schema=reflected.schema)
        self._key = [each.name for each in reflected.primary_key]
        self._columns = self._matched(reflected)

        query = sql.select(self._table).order_by(*(self._table.c[each] for each in self._key))
        if wanted:
            query = query.where(self._filter(wanted))
        self._rows = [*map(self._row, connection.execute(query).mappings())]
        self.facts = [each.fact for each in self._rows]

    def _matched(self, table: sql.Table) -> dict[str, SqlColumn]:
        """The columns, by the name that each has in a fact. One that is no member keeps its own."""
        dialect = self._connection.dialect.name
        columns = {}
        for name, member in self._fact.members.items():
            if found := _named(member.source or name, table.columns.keys()):
                columns[name] = SqlColumn(table.columns[found], member, dialect)
            elif not _may_be_null(member):
                raise FactError(
                    f"The table {self.name} has no column {member.source or name}, which {self._fact} needs. "
                    f"Its columns are {', '.join(table.columns.keys())}."
                )
        taken = {*self._fact.members, *(each.name for each in columns.values())}
        return {each.name: SqlColumn(each, None, dialect) for each in table.columns if each.name not in taken} | columns

    def _filter(self, wanted: list[list[tuple[str, str, Any]]]) -> sql.ColumnElement[bool]:
        """Lets through at least the rows that are wanted."""
        if sum(map(len, wanted)) > _MOST_TESTS:
            return sql.true()
        groups = (
            [self._columns[name].test(symbol, value) for name, symbol, value in group if name in self._columns]
            for group in wanted
        )
        return sql.or_(*(sql.and_(sql.true(), *each) for each in groups))

    def _row(self, stored: Mapping[Any, Any]) -> _Row:
        key = {each: stored[each] for each in self._key}
        fact = {name: default_maker(m)() for name, m in self._fact.members.items() if m.default is not NO_DEFAULT}
        for name, column in self._columns.items():
            member, value = column.member, stored[column.name]
            if value is None:
                if member is None or member.accepts_null:
                    fact[name] = None
                continue
            try:
                fact[name] = column.read(value)
            except MismatchError as mismatch:
                raise FactError(f"{self._place(key, column)} does not fit {name}: {mismatch}.") from None
        return _Row(fact, dict(fact), key, stored)

    def _place(self, key: dict[str, Any], column: SqlColumn) -> str:
        row = " and ".join(f"{name} is {value}" for name, value in key.items())
        return f"The column {column.name} of {self.name}" + (row and f", where {row},")

    def write_back(self) -> None:
        """Updates the changed rows. All the new values are checked before the first is written."""
        updates = [(row, values) for row in self._rows if (values := self._changes(row))]
        for row, values in updates:
            is_that_row = (self._table.c[name] == value for name, value in row.key.items())
            if not self._connection.execute(sql.update(self._table).where(*is_that_row).values(values)).rowcount:
                raise RunError("Database", f"A row of {self.name} that rules changed is no longer there: {row.key}.")
            row.saved.update(row.fact)
            row.key.update({name: values[name].value for name in row.key if name in values})

    def _changes(self, row: _Row) -> dict[str, sql.BindParameter[Any]]:
        values = {}
        for name, column in self._columns.items():
            new, old = row.fact.get(name), row.saved.get(name)
            if new is old or new == old:
                continue
            if not row.key or None in row.key.values():
                raise RunError(
                    "Database",
                    f"Rules changed {name} in {self.name}, which has no primary key to find the row by. "
                    "Give the table one, or pass its rows as dicts.",
                )
            try:
                values[column.name] = column.written(new, row.stored[column.name])
            except ValueError as error:
                raise RunError("Database", f"{self._place(row.key, column)} cannot hold {new}: {error}.") from None
        return values


def _reflected(connection: sql.Connection, name: str) -> sql.Table:
    """The table of that name. In `Northwind.Customers`, the first part is a schema if there is one, or a label."""
    inspector = sql.inspect(connection)
    first, _, last = name.rpartition(".")
    schema = _named(first, inspector.get_schema_names()) if first else None
    tables = [*inspector.get_table_names(schema), *inspector.get_view_names(schema)]
    if found := _named(name, tables) or _named(last, tables):
        return sql.Table(found, sql.MetaData(), schema=schema, autoload_with=connection, resolve_fks=False)
    raise FactError(f'The database has no table {name}. Give its name: SqlTable(connection, "Name").')


def _named(name: str, names: Iterable[str]) -> str | None:
    """The name itself, or the only one that differs from it just in capitals."""
    alike = [each for each in names if each.casefold() == name.casefold()]
    return name if name in alike else alike[0] if len(alike) == 1 else None


class SqlTable(RowSource):
    """Reads rows through the caller's connection, and writes changed columns back. The caller commits.

    Without `table_name`, the table is the one that the fact type declares, or else the one with the type's name.
    """

    kind = SqlRow

    def __init__(self, connection: sql.Connection, table_name: str | None = None) -> None:
        if not isinstance(connection, sql.Connection):
            raise FactError(
                f"SqlTable needs an SQLAlchemy Connection, not {type(connection).__module__}."
                f"{type(connection).__name__}. Get one from engine.connect() or session.connection()."
            )
        self._connection = connection
        self._table_name = table_name
        self._selections: dict[FactType, SqlSelection] = {}

    def rows(self, fact: FactType, wanted: Wanted = None) -> list[dict[str, Any]]:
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
    try:
        yield
    except sql.exc.SQLAlchemyError as error:
        # SQLAlchemy's own text adds the statement and its values.
        raise RunError("Database", f"{what}: {getattr(error, 'orig', None) or error}.") from error
