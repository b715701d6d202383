import copy
import enum
import math
from decimal import Decimal

import pytest

from engine.library.boxes import storable, unboxed
from engine.library.conversions import conversion, converts_explicitly, converts_implicitly
from engine.library.formatting import object_text
from engine.library.members.objects import objects_equal
from engine.model import types as t
from engine.model.errors import RunError
from tests.engine.library.calling import converted, named


class Colour(enum.Enum):
    RED = 1
    BLUE = 4


class Parcel:
    def __str__(self):
        return "a parcel"


COLOUR = t.EnumType("Colour", "", {"RED": 1, "BLUE": 4}, Colour)
DAY = named("DayOfWeek")
PERSON = t.FactType("Person")
CUSTOMER = t.FactType("Customer", "Shop.Customer", base=PERSON)
PARCEL = t.FactType("Parcel", python_class=Parcel)
IMPLICIT, EXPLICIT, NEITHER = (True, True), (False, True), (False, False)


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("int", "long", IMPLICIT),
        ("char", "int", IMPLICIT),
        ("long", "float", IMPLICIT),
        ("ulong", "integer", IMPLICIT),
        ("integer", "int", IMPLICIT),
        ("int", "Nullable<decimal>", IMPLICIT),
        ("Nullable<int>", "Nullable<long>", IMPLICIT),
        ("Nullable<int>", "object", IMPLICIT),
        ("string[]", "object[]", IMPLICIT),
        ("int[]", "IList<int>", IMPLICIT),
        ("List<string>", "IEnumerable<object>", IMPLICIT),
        ("Collection<int>", "ICollection", IMPLICIT),
        ("Dictionary<string,int>", "IEnumerable", IMPLICIT),
        ("IEnumerator<int>", "IEnumerator", IMPLICIT),
        ("int", "uint", EXPLICIT),
        ("byte", "char", EXPLICIT),
        ("double", "decimal", EXPLICIT),
        ("bool", "double", EXPLICIT),
        ("DayOfWeek", "int", EXPLICIT),
        ("Nullable<int>", "int", EXPLICIT),
        ("object", "string", EXPLICIT),
        ("IEnumerable<int>", "List<int>", EXPLICIT),
        ("bool", "decimal", NEITHER),
        ("string", "int", NEITHER),
        ("int[]", "object[]", NEITHER),
        ("List<int>", "int[]", NEITHER),
        ("List<int>", "IEnumerable<object>", NEITHER),
        ("List<string>", "List<object>", NEITHER),
    ],
)
def test_which_types_convert(source, target, expected):
    pair = named(source), named(target)
    assert (converts_implicitly(*pair), converts_explicitly(*pair)) == expected


def test_null_and_facts_convert_as_references_do():
    assert converts_implicitly(t.NULL, CUSTOMER)
    assert not converts_explicitly(t.NULL, t.INT)
    assert converts_implicitly(CUSTOMER, PERSON)
    assert (converts_implicitly(PERSON, CUSTOMER), converts_explicitly(PERSON, CUSTOMER)) == EXPLICIT
    assert not converts_explicitly(PERSON, PARCEL)


@pytest.mark.parametrize(("source", "target"), [(t.INT, t.LONG), (t.INT, t.Nullable(t.INT)), (CUSTOMER, PERSON)])
def test_a_value_that_stays_as_it_is_needs_no_call(source, target):
    assert conversion(source, target) is None


@pytest.mark.parametrize(
    ("value", "source", "target", "expected"),
    [
        (2.5, t.DOUBLE, t.INT, 2),
        (2.7, t.DOUBLE, t.INT, 3),
        (Decimal("-3.5"), t.DECIMAL, t.INT, -4),
        (1e30, t.DOUBLE, t.INTEGER, int(1e30)),
        (65, t.INT, t.CHAR, "A"),
        (True, t.BOOL, t.DOUBLE, 1.0),
        (3, t.INT, DAY, "Wednesday"),
        (9, t.INT, DAY, 9),
        (4, t.INT, COLOUR, Colour.BLUE),
        (Colour.BLUE, COLOUR, DAY, "Thursday"),
        (None, t.Nullable(t.INT), t.Nullable(t.DECIMAL), None),
        (5, t.Nullable(t.INT), t.DECIMAL, Decimal(5)),
        (2**60 + 2**36 + 1, t.LONG, t.FLOAT, float(2**60 + 2**37)),
        (Decimal("1E+2"), t.OBJECT, t.DECIMAL, Decimal(100)),
        (Decimal("2.5"), t.UNKNOWN, t.DOUBLE, 2.5),
        ("Monday", t.OBJECT, DAY, "Monday"),
        (Colour.RED, t.OBJECT, t.INT, 1),
        ({}, PERSON, CUSTOMER, {}),
    ],
)
def test_casts_round_and_check_as_convert_does(value, source, target, expected):
    assert repr(converted(value, source, target)) == repr(expected)


@pytest.mark.parametrize(
    ("value", "source", "target", "kind"),
    [
        (math.nan, t.DOUBLE, t.INT, "Overflow"),
        (256, t.INT, t.BYTE, "Overflow"),
        (2**63, t.INTEGER, t.LONG, "Overflow"),
        (None, t.Nullable(t.INT), t.INT, "RuleEvaluation"),
        (None, t.OBJECT, t.INT, "RuleEvaluation"),
        (7, t.OBJECT, t.STRING, "RuleEvaluation"),
        ("7", t.OBJECT, t.INT, "RuleEvaluation"),
        ("Someday", t.OBJECT, DAY, "RuleEvaluation"),
        ({}, t.OBJECT, PARCEL, "RuleEvaluation"),
        (converted("Monday", DAY), t.OBJECT, t.STRING, "RuleEvaluation"),
        (converted({}, t.FactType("Order")), t.OBJECT, CUSTOMER, "RuleEvaluation"),
        (converted([], named("List<int>")), t.OBJECT, named("List<string>"), "RuleEvaluation"),
    ],
)
def test_a_cast_that_cannot_succeed_fails(value, source, target, kind):
    with pytest.raises(RunError) as raised:
        converted(value, source, target)
    assert raised.value.kind == kind


@pytest.mark.parametrize(
    ("value", "type_", "text"),
    [
        (0.10000000149011612, t.FLOAT, "0.1"),
        ("Monday", DAY, "Monday"),
        (Colour.RED, COLOUR, "RED"),
        ({}, CUSTOMER, "Shop.Customer"),
        (Parcel(), PARCEL, "a parcel"),
        ([1], named("int[]"), "System.Int32[]"),
        (("a", 1.5), named("KeyValuePair<string,double>"), "[a, 1.5]"),
    ],
)
def test_an_object_remembers_its_type_and_gives_the_value_back(value, type_, text):
    box = converted(value, type_)
    assert object_text(box) == text
    assert unboxed(box) is value
    assert converted(box, t.OBJECT, type_) is value


def test_what_is_stored_in_facts_passes_for_a_plain_value():
    fact, number = {}, storable(converted(5, t.LONG))
    assert storable(converted(fact, CUSTOMER)) is fact
    assert number + 1 == 6
    assert type(copy.deepcopy(number)) is int


def test_objects_are_equal_only_within_one_type():
    assert objects_equal(converted(5, t.LONG), 5)
    assert objects_equal(Colour.RED, Colour.RED)
    assert objects_equal(converted(Colour.RED, COLOUR), Colour.RED)
    assert objects_equal(math.nan, math.nan)
    assert not objects_equal(converted(5, t.LONG), converted(5, t.INT))
    assert not objects_equal(converted("Monday", DAY), "Monday")
    assert not objects_equal(True, 1)
    assert not objects_equal({}, {})
