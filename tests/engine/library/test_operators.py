import math
import operator as python
from datetime import datetime, timedelta
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.library.operators import operator
from engine.model import types as t
from engine.model.errors import RunError
from tests.engine.library.calling import converted

TIER = t.EnumType("Tier", "Shop.Tier", {"Basic": 0, "Silver": 1, "Gold": 2})
CUSTOMER = t.FactType("Customer", "Shop.Customer, Shop")
ORDER = t.FactType("Order")
WHEN = datetime(2024, 1, 31, 10, 30)


def applied(left_type, left, symbol, right_type, right):
    found = operator(symbol, left_type, right_type)
    return found.call(converted(left, left_type, found.left), converted(right, right_type, found.right))


@pytest.mark.parametrize(
    ("left", "right", "result"),
    [
        (t.BYTE, t.SHORT, t.INT),
        (t.CHAR, t.CHAR, t.INT),
        (t.UINT, t.USHORT, t.UINT),
        (t.UINT, t.INT, t.LONG),
        (t.ULONG, t.UINT, t.ULONG),
        (t.LONG, t.FLOAT, t.FLOAT),
        (t.FLOAT, t.DOUBLE, t.DOUBLE),
        (t.ULONG, t.DECIMAL, t.DECIMAL),
        (t.INTEGER, t.INT, t.INTEGER),
        (t.INTEGER, t.DECIMAL, t.DECIMAL),
    ],
)
def test_numbers_are_promoted_as_in_c_sharp(left, right, result):
    assert operator("*", left, right).returns is result
    assert operator("*", right, left).returns is result


@pytest.mark.parametrize(
    ("left", "symbol", "right"),
    [
        (t.DECIMAL, "*", t.DOUBLE),
        (t.DECIMAL, "<", t.FLOAT),
        (t.ULONG, "+", t.INT),
        (t.DOUBLE, "&", t.INT),
        (t.BOOL, ">", t.BOOL),
        (t.BOOL, "==", t.INT),
        (t.STRING, "-", t.STRING),
        (t.STRING, "==", t.INT),
        (t.STRING, "+", t.VOID),
        (TIER, "==", t.INT),
        (TIER, "==", t.STRING),
        (TIER, "+", TIER),
        (t.INT, "-", TIER),
        (t.DATETIME, "+", t.DATETIME),
        (CUSTOMER, "<", CUSTOMER),
        (CUSTOMER, "==", ORDER),
    ],
)
def test_there_is_no_operator_where_wf_has_none(left, symbol, right):
    assert operator(symbol, left, right) is None


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ((t.INT, -7, "/", t.INT, 2), -3),
        ((t.INT, -7, "%", t.INT, -3), -1),
        ((t.INT, 2**31 - 1, "+", t.INT, 1), -(2**31)),
        ((t.LONG, 2**63 - 1, "*", t.INT, 3), 2**63 - 3),
        ((t.UINT, 1, "-", t.UINT, 2), 2**32 - 1),
        ((t.INTEGER, 2**63, "*", t.INT, 4), 2**65),
        ((t.CHAR, "a", "+", t.INT, 1), 98),
        ((t.DOUBLE, -1.0, "/", t.INT, 0), -math.inf),
        ((t.DOUBLE, 0.0, "/", t.INT, 0), math.nan),
        ((t.DOUBLE, 1.0, "%", t.INT, 0), math.nan),
        ((t.DOUBLE, -7.5, "%", t.INT, 2), -1.5),
        ((t.INT, 16777217, "+", t.FLOAT, 1.0), 16777216.0),
        ((t.INT, 16777217, "==", t.FLOAT, 16777216.0), True),
        ((t.DECIMAL, Decimal("-10.50"), "*", t.INT, 0), Decimal("0.00")),
        ((t.INT, 5, "==", t.DECIMAL, Decimal("5.00")), True),
        ((TIER, "Silver", "+", t.INT, 1), "Gold"),
        ((t.INT, 5, "+", TIER, "Gold"), 7),
        ((TIER, "Gold", "-", TIER, "Silver"), 1),
        ((TIER, "Gold", ">", TIER, "Silver"), True),
        ((t.DATETIME, WHEN, "-", t.DATETIME, datetime(2024, 1, 1)), timedelta(30.4375)),
        ((t.DATETIME, WHEN, "+", t.TIMESPAN, timedelta(1)), datetime(2024, 2, 1, 10, 30)),
        ((t.STRING, "a", "<", t.STRING, "B"), True),
        ((t.STRING, None, "<", t.STRING, ""), True),
        ((t.STRING, None, "<=", t.NULL, None), True),
        ((CUSTOMER, {}, "==", CUSTOMER, {}), False),
        ((CUSTOMER, None, "==", t.NULL, None), True),
        ((t.OBJECT, 1, "==", t.OBJECT, 1), False),
        ((t.STRING, "x", "+", t.STRING, None), None),
        ((t.STRING, None, "+", t.STRING, "x"), "x"),
        ((t.STRING, None, "+", t.INT, 1), None),
        ((t.STRING, "v", "+", t.Nullable(t.INT), None), None),
        ((t.Nullable(t.DECIMAL), None, "+", t.STRING, "v"), "v"),
        ((t.STRING, "x", "+", t.NULL, None), "x"),
        ((t.STRING, "x", "+", t.Nullable(t.DATETIME), None), "x"),
        ((t.STRING, None, "+", TIER, "Basic"), "Basic"),
        ((t.STRING, "", "+", t.FLOAT, 16777216.0), "1.677722E+07"),
        ((t.STRING, "", "+", t.DATETIME, WHEN), "01/31/2024 10:30:00"),
        ((t.STRING, "", "+", CUSTOMER, {}), "Shop.Customer"),
        ((t.STRING, "", "+", t.ListType(t.STRING), []), "System.Collections.Generic.List`1[System.String]"),
    ],
)
def test_results_are_wfs(case, expected):
    assert repr(applied(*case)) == repr(expected)


@pytest.mark.parametrize(
    ("case", "kind"),
    [
        ((t.INT, 1, "/", t.INT, 0), "DivideByZero"),
        ((t.DECIMAL, Decimal(0), "/", t.INT, 0), "DivideByZero"),
        ((t.INT, -(2**31), "/", t.INT, -1), "Overflow"),
        ((t.INT, -(2**31), "%", t.INT, -1), "Overflow"),
        ((t.INTEGER, 10**3999, "+", t.DECIMAL, Decimal(1)), "Overflow"),
        ((t.INTEGER, 10**3000, "*", t.INTEGER, 10**3000), "OutOfMemory"),
        ((t.STRING, "x" * 6_000_000, "+", t.STRING, "x" * 6_000_000), "OutOfMemory"),
        ((t.DATETIME, datetime.min, "-", t.TIMESPAN, timedelta(1)), "ArgumentOutOfRange"),
    ],
)
def test_failures_have_dotnets_kind(case, kind):
    with pytest.raises(RunError) as raised:
        applied(*case)
    assert raised.value.kind == kind


def test_a_fact_is_the_same_as_itself_seen_as_an_object():
    fact = {}
    assert applied(CUSTOMER, fact, "==", t.OBJECT, converted(fact, CUSTOMER))
    assert not applied(CUSTOMER, fact, "==", t.OBJECT, converted({}, CUSTOMER))


def test_an_enum_worked_out_from_rules_has_no_order_yet():
    open_tier = t.EnumType("Tier", "", {}, is_open=True)
    assert applied(open_tier, "Gold", "==", open_tier, "Gold")
    with pytest.raises(RunError, match="Declare the enum Tier"):
        applied(open_tier, "Gold", ">", open_tier, "Basic")


@settings(derandomize=True, deadline=None)
@given(st.sampled_from([t.INT, t.UINT, t.LONG, t.ULONG]), st.sampled_from("+-*"), st.data())
def test_whole_numbers_wrap_only_outside_the_stated_range(type_, symbol, data):
    bounds = t.INTEGER_RANGES[type_]
    left, right = (data.draw(st.integers(bounds[0], bounds[-1])) for _ in range(2))
    found = operator(symbol, type_, type_)
    unwrapped = {"+": python.add, "-": python.sub, "*": python.mul}[symbol](left, right)
    result = found.call(left, right)
    assert result in bounds
    assert (result - unwrapped) % (bounds.stop - bounds.start) == 0
    assert (result == unwrapped) == (unwrapped in found.wraps)
