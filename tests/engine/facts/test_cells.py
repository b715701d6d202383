from datetime import datetime, time, timedelta

import pytest

from engine.facts.json_codec import json_text
from engine.facts.tabular.cells import ErrorCell, cell_reader
from engine.model import types as t

TIER = t.EnumType("Tier", "", {"Basic": 0, "GoldPlus": 1})


@pytest.mark.parametrize(
    ("type_", "cell", "expected"),
    [
        (t.DECIMAL, "10.50", "10.50"),
        (t.DECIMAL, "10,50", "10.50"),
        (t.DECIMAL, "0.075", "0.075"),
        (t.DECIMAL, ".5", "0.5"),
        (t.DECIMAL, "1,234.50", "1234.50"),
        (t.DECIMAL, "1.234,50", "1234.50"),
        (t.DECIMAL, "1\u00a0234,5", "1234.5"),
        (t.DECIMAL, "1'234.5", "1234.5"),
        (t.DECIMAL, "12,34,567", "1234567"),
        (t.DECIMAL, "1.2345E+03", "1234.5"),
        (t.DECIMAL, "12.5%", "0.125"),
        (t.DECIMAL, "-$3.20", "-3.20"),
        (t.DECIMAL, "$-3.20", "-3.20"),
        (t.DECIMAL, "3,20 €", "3.20"),
        (t.DECIMAL, "($3.20)", "-3.20"),
        (t.DECIMAL, "−3", "-3"),
        (t.DECIMAL, "１２．５", "12.5"),
        (t.DECIMAL, 0.1 + 0.2, "0.3"),
        (t.DOUBLE, 0.1 + 0.2, "0.30000000000000004"),
        (t.DOUBLE, "NaN", '"NaN"'),
        (t.INT, "12.0", "12"),
        (t.INT, "007", "7"),
        (t.INT, "1,200", "1200"),
        (t.INT, 3.0, "3"),
        (t.Nullable(t.INT), "null", "null"),
        (t.BOOL, "Yes", "true"),
        (t.BOOL, "FALSE", "false"),
        (t.BOOL, 1, "true"),
        (t.BOOL, "WAHR", "true"),
        (t.BOOL, "FAUX", "false"),
        (t.DECIMAL, "1.234,50-", "-1234.50"),
        (t.DECIMAL, "$-", "0"),
        (t.BOOL, "Nein", "false"),
        (t.Nullable(t.DECIMAL), "NaN", "null"),
        (t.Nullable(t.DOUBLE), "NaN", '"NaN"'),
        (t.DATETIME, "20240131", '"2024-01-31T00:00:00"'),
        (t.DATETIME, "Wednesday, January 31, 2024", '"2024-01-31T00:00:00"'),
        (t.DATETIME, "2024-01-31 10:00:00 UTC", '"2024-01-31 10:00:00Z"'),
        (t.TIMESPAN, "2:30 PM", '"14:30:00"'),
        (t.STRING, "007", '"007"'),
        (t.STRING, "null", '"null"'),
        (t.STRING, 98052, '"98052"'),
        (TIER, "gold plus", '"GoldPlus"'),
        *(
            (t.DATETIME, each, '"2024-01-31T00:00:00"')
            for each in (
                *("2024-01-31", "2024/1/31", "31/01/2024", "1/31/2024", "31.01.2024", "31-Jan-2024"),
                *("January 31st, 2024", "1/31/2024 12:00 AM", "2024-01-31+01:00", datetime(2024, 1, 31)),
            )
        ),
        (t.DATETIME, "2024-01-31T01:00:00+01:00", '"2024-01-31T01:00:00+01:00"'),
        (t.DATETIME, "2/2/2024 2:05:09 PM", '"2024-02-02T14:05:09"'),
        (t.TIMESPAN, "36:00:00", '"1.12:00:00"'),
        (t.TIMESPAN, "-2:30", '"-02:30:00"'),
        (t.TIMESPAN, "PT5M", '"00:05:00"'),
        (t.TIMESPAN, time(2, 30), '"02:30:00"'),
        (t.TIMESPAN, timedelta(days=2), '"2.00:00:00"'),
        (t.ListType(t.DECIMAL), "[1.50]", "[1.50]"),
        (t.UNKNOWN, "1.50", "1.50"),
        (t.UNKNOWN, "007", '"007"'),
        (t.UNKNOWN, "TRUE", "true"),
        (None, "12", '"12"'),
    ],
)
def test_a_cell_is_read_as_its_type(type_, cell, expected):
    assert json_text(cell_reader(type_)(cell)) == expected


@pytest.mark.parametrize(
    ("type_", "cell", "cause"),
    [
        (t.DECIMAL, "1.234", "Write 1.2340 for the one or 1234 for the other"),
        (t.DECIMAL, "1,234", "Write 1.2340 for the one or 1234 for the other"),
        *((t.DECIMAL, each, "is not a number") for each in ("n/a", "NaN", "12 kg", "1,2,3", "1 2", "--1", "1e999999")),
        (t.DECIMAL, True, "is not a number"),
        (t.INT, "1.000", "could be a fraction or thousands"),
        (t.INT, "2.5", "not a whole number"),
        (t.INT, "100%", "not a whole number"),
        (t.LONG, "1.23457E+15", "has lost digits"),
        (t.DECIMAL, "65-", "is not a number"),
        (t.DATETIME, "1/31/24", "its year needs four digits"),
        (t.BOOL, "maybe", "neither true nor false"),
        (t.DATETIME, "01/02/2024", "Write 2024-01-02 or 2024-02-01"),
        *((t.DATETIME, each, "is not a date") for each in ("31/01/24", "2024-02-30", "2024", time(1))),
        *((t.DATETIME, each, "perhaps Excel.s for 2024-01-31") for each in ("45322", 45322)),
        (t.TIMESPAN, "90", "is not a duration"),
        (t.ListType(t.STRING), "a, b", "Write JSON"),
        (t.STRING, ErrorCell("the cell shows #N/A"), "#N/A"),
    ],
)
def test_a_doubtful_cell_is_refused_with_a_fix(type_, cell, cause):
    with pytest.raises(ValueError, match=cause):
        cell_reader(type_)(cell)
