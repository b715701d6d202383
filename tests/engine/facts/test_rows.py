import operator
import sqlite3
from contextlib import closing
from datetime import datetime
from decimal import Decimal
from itertools import product

import pytest
import sqlalchemy as sql

from engine.facts.row_sources import CsvTable
from engine.facts.sql import SqlTable
from engine.model.errors import FactError, FileError, RunError
from engine.model.types import BOOL, DATETIME, DECIMAL, INT, STRING, FactMember, FactType, Nullable
from tests.support import infer, rule

COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def fact(*members, table="Northwind.Customers"):
    return FactType("Customer", members={each.name: each for each in members}, table=table)


CUSTOMER = fact(
    FactMember("Id", INT),
    FactMember("Name", STRING, source="full name"),
    FactMember("Balance", DECIMAL),
    FactMember("Exact", DECIMAL),
    FactMember("Since", DATETIME),
    FactMember("Gold", BOOL),
    FactMember("Age", Nullable(INT), accepts_null=True),
)


@pytest.fixture
def connection():
    database = sql.create_engine("sqlite://")
    with database.connect() as connection:
        connection.exec_driver_sql(
            'create table customers (id integer primary key, "Full Name" text collate nocase, balance numeric(10, 2), '
            "exact text, since datetime, gold boolean, age integer)"
        )
        connection.exec_driver_sql(
            "insert into customers values (1, 'ann', 19.99, '0.1234567890123456789012', '2024-01-31 10:30:00', 1, 30),"
            "(2, 'Ann', 0.125, '10', '2024-02-01', 0, null), (3, 'Bob', null, '9', '2024-03-01', 0, 50)"
        )
        connection.commit()
        yield connection
    database.dispose()


def ids(connection, wanted):
    return [each["Id"] for each in SqlTable(connection).rows(CUSTOMER, wanted)]


def test_rows_are_exact_facts(connection):
    first, second, third = SqlTable(connection).rows(CUSTOMER, None)
    assert first == {
        "Id": 1,
        "Name": "ann",
        "Balance": Decimal("19.99"),
        "Exact": Decimal("0.1234567890123456789012"),
        "Since": datetime(2024, 1, 31, 10, 30),
        "Gold": True,
        "Age": 30,
    }
    assert (second["Balance"], second["Age"], "Balance" in third) == (Decimal("0.125"), None, False)


def test_the_database_leaves_out_rows_that_no_rule_wants(connection):
    assert ids(connection, [[("Id", "==", 1)]]) == [1]
    assert ids(connection, [[("Id", ">", 1), ("Name", "==", "Ann")], [("Id", "==", 3)]]) == [2, 3]
    assert ids(connection, [[("Id", "==", 1)], []]) == [1, 2, 3]
    assert ids(connection, [[("Name", "==", "' or 1=1 --")]]) == []
    assert ids(connection, [[("Id", "==", each)] for each in range(5000)]) == [1, 2, 3]


def test_no_row_that_passes_a_test_is_left_out(connection):
    near = Decimal("1e-20")
    constants = {
        "Name": ["ann", "Ann", "B", ""],
        "Balance": [Decimal("19.99") + near, Decimal("19.99"), Decimal("19.99") - near, 1, 10**25],
        "Exact": [Decimal("10.0"), 9],
        "Id": [Decimal("1.5"), 1 + near, 2],
        "Since": [datetime(2024, 2, 1)],
    }
    rows = SqlTable(connection).rows(CUSTOMER, None)
    for name, values in constants.items():
        for symbol, value in product(COMPARISONS, values):
            passing = {each["Id"] for each in rows if name in each and COMPARISONS[symbol](each[name], value)}
            assert passing <= set(ids(connection, [[(name, symbol, value)]])), (name, symbol, value)
    assert ids(connection, [[("Age", "!=", 30)]]) == [2, 3]


PEOPLE = """
fact C
    table "C"
    Id: int
    Name: string
    Age: int
    Flag: int
fact Limit
    Age: int
"""


def flags(connection, rules, **options):
    connection.exec_driver_sql("create table C (Id integer primary key, Name text, Age integer, Flag integer)")
    connection.exec_driver_sql("insert into C values (1, 'Fraud', null, 0), (2, 'Ann', 70, 0), (3, 'Bob', 20, 0)")
    infer(PEOPLE + rules).run({"C": SqlTable(connection), "Limit": {"Age": 65}}, **options)
    return connection.exec_driver_sql("select Flag from C order by Id").scalars().all()


@pytest.mark.parametrize("options", [{}, {"tracking": lambda event: None}])
@pytest.mark.parametrize("blocked", ['C.Name == "Fraud"', "C.Id < Limit.Age - 63"])
@pytest.mark.parametrize(
    "senior",
    [
        "C.Age > 65",
        "C.Age > Limit.Age",
        "C.Age + 1 > 66 and C.Id > 0",
        "not (C.Age <= 65)",
        "any(l: Limit where l.Age < C.Age)",
    ],
)
def test_a_null_skips_its_row_only_in_the_rules_that_test_it(connection, blocked, senior, options):
    rules = rule(blocked, "C.Flag = 1", name="Block") + rule(senior, "C.Flag = 2", name="Senior")
    assert flags(connection, rules, **options) == [1, 2, 0]


def test_a_null_takes_neither_then_nor_else(connection):
    assert flags(connection, rule("C.Age > 65", "C.Flag = 2") + "    else C.Flag = 3\n") == [0, 2, 3]


def test_a_row_is_tested_once_a_rule_has_filled_its_null(connection):
    filling = rule('C.Name == "Fraud"', "C.Age = 99", "Update(C.Age)", name="Fill")
    assert flags(connection, filling + rule("C.Age > 65", "C.Flag = 2")) == [2, 2, 0]


def test_a_null_beside_an_or_is_an_error_and_not_a_missed_row(connection):
    with pytest.raises(RunError, match="no Age"):
        flags(connection, rule('C.Age > 65 or C.Name == "Fraud"', "C.Flag = 1"))


@pytest.mark.parametrize(
    ("column", "stored", "hour", "written"),
    [
        ("text", "2024-03-01T23:30:00Z", 0, "2024-03-03T00:30:00+01:00"),
        ("datetime", "2024-07-01 10:00:00+00:00", 12, "2024-07-02 12:00:00+02:00"),
        ("text", "2024-03-01", 0, "2024-03-02"),
        ("text", "2024-03-01+05:00", 0, "2024-03-02+05:00"),
    ],
)
def test_a_time_is_read_in_the_rulesets_zone_and_keeps_an_offset(connection, column, stored, hour, written):
    connection.exec_driver_sql(f"create table T (Id integer primary key, At {column}, Hour integer)")
    connection.exec_driver_sql("insert into T values (1, ?, -1)", (stored,))
    body = "fact T\n    At: datetime\n    Hour: int\n" + rule("true", "T.Hour = T.At.Hour", "T.At = T.At.AddDays(1)")
    infer(body, 'timezone "Europe/Berlin"').run({"T": SqlTable(connection)})
    assert connection.exec_driver_sql("select Hour, At from T").one() == (hour, written)


def test_changed_columns_are_written_by_key_and_never_committed(connection):
    table = SqlTable(connection)
    first, second, _ = table.rows(CUSTOMER, None)
    connection.exec_driver_sql("update customers set age = 31 where id = 1")
    first.update(Name="'; drop table customers", Balance=Decimal("0.10"), Exact=Decimal("1.000000000000000000000001"))
    second.update(Id=20, Gold=True, Since=datetime(2025, 1, 1, 8), Age=5)
    table.finish()
    second["Age"] = None
    table.finish()
    rows = SqlTable(connection).rows(CUSTOMER, None)
    assert (rows[0], rows[2]) == (first | {"Age": 31}, second)
    connection.rollback()
    assert ids(connection, None) == [1, 2, 3]


def test_a_decimal_that_the_column_would_round_is_refused_before_any_write(connection):
    table = SqlTable(connection)
    first, second, _ = table.rows(CUSTOMER, None)
    first["Age"], second["Balance"] = 1, Decimal(1) / 3
    with pytest.raises(RunError, match=r"column balance of Northwind\.Customers, where id is 2, cannot hold 0\.333"):
        table.finish()
    assert SqlTable(connection).rows(CUSTOMER, None)[0]["Age"] == 30


def test_writing_needs_a_primary_key(connection):
    connection.exec_driver_sql("create table loose as select * from customers")
    table = SqlTable(connection, "Loose")
    rows = table.rows(CUSTOMER, None)
    table.finish()
    rows[0]["Age"] = 1
    with pytest.raises(RunError, match="changed Age in Loose, which has no primary key"):
        table.finish()


def test_a_write_that_the_database_refuses(connection):
    table = SqlTable(connection)
    table.rows(CUSTOMER, None)[0]["Id"] = 2
    with pytest.raises(RunError, match="cannot be written: UNIQUE constraint failed"):
        table.finish()


@pytest.mark.parametrize(
    ("type_", "message"),
    [
        (fact(table="Orders"), "The database has no table Orders"),
        (fact(FactMember("City", STRING)), "has no column City"),
        (fact(FactMember("Balance", INT)), "where id is 1, does not fit Balance: it is 19.99"),
    ],
)
def test_a_table_that_does_not_fit(connection, type_, message):
    with pytest.raises(FactError, match=message):
        SqlTable(connection).rows(type_, None)


def test_a_drivers_own_connection_is_refused():
    with closing(sqlite3.connect(":memory:")) as raw, pytest.raises(FactError, match=r"not sqlite3\.Connection"):
        SqlTable(raw)


def test_csv_rows(tmp_path):
    path = tmp_path / "customers.csv"
    path.write_text("Customers\nID;Full name;Balance;City\n1;Ann;1.234,50;Oslo\n2;Bob;;\n")
    assert CsvTable(path).rows(CUSTOMER, None) == [
        {"Id": 1, "Name": "Ann", "Balance": Decimal("1234.50"), "City": "Oslo"},
        {"Id": 2, "Name": "Bob"},
    ]
    path.write_text("Id,Balance\n")
    assert CsvTable(path).rows(CUSTOMER, None) == []


@pytest.mark.parametrize("cell", ["many", "3000000000"])
def test_a_bad_csv_row_names_its_line(tmp_path, cell):
    (tmp_path / "a.csv").write_text(f"Id\n1\n{cell}\n")
    with pytest.raises(FactError, match=rf"a\.csv:3: .*Id.*{cell}"):
        CsvTable(tmp_path / "a.csv").rows(CUSTOMER, None)


def test_a_missing_or_empty_csv_file(tmp_path):
    (tmp_path / "empty.csv").touch()
    with pytest.raises(FileError, match="the table is empty"):
        CsvTable(tmp_path / "empty.csv").rows(CUSTOMER, None)
    with pytest.raises(FileError, match=r"absent\.csv"):
        CsvTable(tmp_path / "absent.csv").rows(CUSTOMER, None)
