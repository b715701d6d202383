"""One column of an SQL table: its values in both directions, and the tests that the database may make for us."""

from __future__ import annotations

import operator
import re
from datetime import datetime, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

import sqlalchemy as sql

from engine.facts.values import converter
from engine.facts.xml.lexical import xml_text
from engine.library.boxes import unboxed
from engine.library.dates import iso_text, timespan_text
from engine.library.zones import with_zone
from engine.model import types
from engine.model.types import NO_DEFAULT, EnumType, FactMember, without_null

_COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_WIDENED = {"<": "<=", ">": ">="}
_SAFE_IN_DOUBLE = 2**53
_HAS_OFFSET = re.compile(r"(?:Z|[-+][0-9]{2}:[0-9]{2})$").search


def may_be_null(member: FactMember | None) -> bool:
    """Whether a rule can read the member of a row that has no value for it."""
    return member is None or member.accepts_null or member.is_optional or member.default is not NO_DEFAULT


class Column:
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
        """Raises Misfit."""
        is_flag = self._type is types.BOOL or (self._type is types.UNKNOWN and isinstance(self._sql_type, sql.Boolean))
        if is_flag and value in (0, 1):
            return bool(value)
        if self._type is types.STRING and isinstance(value, int | UUID):
            return str(value)
        return self._convert(value.isoformat() if isinstance(value, time) else value)

    def test(self, symbol: str, value: Any) -> sql.ColumnElement[bool]:
        """True of every row that passes the engine's own test, and perhaps of more.

        Collations may ignore capitals and spaces, which only makes text equal more often, and order it in any way.
        """
        column: sql.ColumnClause[Any] = sql.column(self.name)
        if self._type is types.STRING:
            is_safe = self._compares_text and symbol == "==" and type(value) is str and value and value.isprintable()
            comparison = column == value if is_safe else sql.true()
        else:
            comparison = self._number_test(column, symbol, value)
        return sql.or_(comparison, column.is_(None)) if may_be_null(self.member) else comparison

    def _number_test(self, column: sql.ColumnClause[Any], symbol: str, value: Any) -> Any:
        is_exact = self._type in types.WHOLE_NUMBERS or self._type is types.DECIMAL
        if not is_exact or type(value) not in (int, Decimal) or abs(value) >= _SAFE_IN_DOUBLE:
            return sql.true()
        if not self._compares_numbers:
            return sql.true()
        if value == int(value):
            return _COMPARISONS[symbol](column, sql.literal(int(value), sql.BigInteger()))
        if not self._is_sqlite:
            return _COMPARISONS[symbol](column, value)
        # SQLite holds fractions as doubles, and two decimals can share one.
        return sql.true() if symbol == "!=" else _COMPARISONS[_WIDENED.get(symbol, symbol)](column, float(value))

    def written(self, value: Any, old: Any) -> sql.BindParameter[Any]:
        """Raises ValueError, whose text is the cause, where the column would lose part of the value."""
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
