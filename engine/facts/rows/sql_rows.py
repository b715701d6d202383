"""The rows that one query gave, and the way back for what rules changed in them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import sqlalchemy as sql

from engine.facts.access import default_maker
from engine.facts.rows.sources import Wanted
from engine.facts.rows.sql_columns import Column, may_be_null
from engine.facts.values import Misfit
from engine.model.errors import FactError, RunError
from engine.model.types import NO_DEFAULT, FactType

_MOST_TESTS = 400  # databases limit the parameters of a query, and the depth of its conditions


class _Row(NamedTuple):
    fact: dict[str, Any]
    saved: dict[str, Any]  # the fact as the table holds it
    key: dict[str, Any]  # the primary key as the driver gave it
    stored: Mapping[Any, Any]  # all columns, in the form that they had


class Selection:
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

    def _matched(self, table: sql.Table) -> dict[str, Column]:
        """By the name that each has in a fact. A column that is no member keeps its own."""
        dialect = self._connection.dialect.name
        columns = {}
        for name, member in self._fact.members.items():
            if found := _named(member.source or name, table.columns.keys()):
                columns[name] = Column(table.columns[found], member, dialect)
            elif not may_be_null(member):
                raise FactError(
                    f"The table {self.name} has no column {member.source or name}, which {self._fact} needs. "
                    f"Its columns are {', '.join(table.columns.keys())}."
                )
        taken = {*self._fact.members, *(each.name for each in columns.values())}
        return {each.name: Column(each, None, dialect) for each in table.columns if each.name not in taken} | columns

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
            except Misfit as misfit:
                raise FactError(f"{self._place(key, column)} does not fit {name}: {misfit}.") from None
        return _Row(fact, dict(fact), key, stored)

    def _place(self, key: dict[str, Any], column: Column) -> str:
        row = " and ".join(f"{name} is {value}" for name, value in key.items())
        return f"The column {column.name} of {self.name}" + (row and f", where {row},")

    def write_back(self) -> None:
        """Whatever can be refused beforehand is refused before the first row is written."""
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
    """In `Northwind.Customers`, the first part is a schema if there is one so named, and else only a label."""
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
