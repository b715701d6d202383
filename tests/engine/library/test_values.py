"""The functions that read, write and order values outside rules."""

import copy
import pickle
import re
from datetime import datetime, timedelta
from decimal import Decimal, DecimalException

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.library import characters, dates, decimals, floats
from engine.model.errors import RunError

quick = settings(derandomize=True, deadline=None)
DECIMALS = st.builds(
    lambda digits, places: Decimal(f"{digits}E-{places}"), st.integers(1 - 2**96, 2**96 - 1), st.integers(0, 28)
)


@quick
@given(st.sampled_from(["add", "subtract", "multiply", "divide", "remainder"]), DECIMALS, DECIMALS)
def test_decimal_arithmetic_gives_a_dotnet_decimal_or_dotnets_error(name, left, right):
    try:
        sign, digits, exponent = getattr(decimals, name)(left, right).as_tuple()
    except RunError as error:
        assert error.kind == ("Overflow" if right else "DivideByZero")
    else:
        assert -28 <= exponent <= 0
        assert int("".join(map(str, digits))) < 2**96
        assert any(digits) or not sign


@pytest.mark.parametrize(("written", "expected"), [("1E+2", "100"), ("-0.0", "0.0"), ("-1E-40", "0." + "0" * 28)])
def test_fit_normalises(written, expected):
    assert decimals.fit(Decimal(written)).as_tuple() == Decimal(expected).as_tuple()


@pytest.mark.parametrize("value", [2**96, Decimal("1E+999999"), Decimal("NaN"), Decimal("-Infinity")])
def test_fit_refuses_what_is_out_of_range(value):
    with pytest.raises(RunError, match="outside the range of decimal"):
        decimals.fit(value)


@pytest.mark.parametrize("value", [Decimal("1E-29"), 10**28, 1.5, "1"])
def test_exact_refuses_what_does_not_plainly_fit(value):
    with pytest.raises((DecimalException, TypeError)):
        decimals.exact(value)


@quick
@given(st.floats(width=32, allow_nan=False))
def test_a_floats_shortest_text_reads_back(value):
    assert floats.to_single(float(floats.shortest_single(value))) == value


@quick
@given(st.integers(0, dates.DATE_TICKS[-1]), st.integers(-(2**63), 2**63 - 1))
def test_dates_and_spans_keep_every_tick_through_text_and_copies(date_ticks, span_ticks):
    date = dates.parse_iso(dates.iso_text(dates.date_at(date_ticks)))
    span = dates.parse_timespan(dates.timespan_text(dates.span_of(span_ticks)))
    copies = pickle.loads(pickle.dumps(copy.deepcopy([date, span])))
    assert list(map(dates.ticks_of, copies)) == [date_ticks, span_ticks]


def test_pythons_comparisons_count_a_single_tick():
    later = dates.parse_iso("2024-01-01T00:00:00.0000001")
    assert datetime(2024, 1, 1) < later
    assert datetime(2024, 1, 1) != later
    assert len({later, dates.date_at(dates.ticks_of(later))}) == 1
    assert dates.span_of(-1) < timedelta()


def test_iso_text_is_read_as_utc():
    assert repr(dates.parse_iso("2024-01-01T01:00:00+02:00")) == repr(datetime(2023, 12, 31, 23))
    assert dates.parse_timespan("-P1DT2H0.5S") == -timedelta(days=1, hours=2, seconds=0.5)


@pytest.mark.parametrize(
    ("parse", "text"),
    [
        (dates.parse_iso, "0001-01-01T00:00:00+01:00"),
        (dates.parse_iso, "31/01/2024"),
        *((dates.parse_timespan, text) for text in ("P", "PT", "P1M", "24:00:00", "5", "P99999999D")),
    ],
)
def test_other_text_is_refused(parse, text):
    with pytest.raises(ValueError, match=re.escape(text)):
        parse(text)


@pytest.mark.parametrize("order", ["_x 1x a A ab B", "Rule_1 Rule1 Rule10 Rule2 RuleA Rule-A", "e E é è f"])
def test_names_sort_as_wf_sorts_them(order):
    keys = [characters.sort_key(name) for name in order.split()]
    assert keys == sorted(set(keys))
