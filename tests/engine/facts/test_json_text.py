import enum
import gzip
import json
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.facts.json_codec import json_text, json_value, parse_facts
from engine.facts.json_schema import read_schema
from engine.library.conversions import conversion
from engine.library.floats import to_single
from engine.model import types as t
from engine.model.errors import FactError, FileError
from tests.support import DATA

CONFORMANCE = DATA / "conformance/wf"
TIER = t.EnumType("Tier", "", {"Basic": 0, "Gold": 2})


class Colour(enum.IntEnum):
    RED = 1


def fact(**members):
    return t.FactType("Fact", members={name: t.FactMember(name, type_) for name, type_ in members.items()})


def test_recorded_facts_are_spelled_as_they_were_recorded():
    root = read_schema(CONFORMANCE / "schema.json").root
    with gzip.open(CONFORMANCE / "cases.jsonl.gz", "rt", encoding="utf-8") as cases:
        runs = [run for line in cases for run in parse_facts(line)["runs"]]
    for facts in (run["expect"].get("facts", run["facts"]) for run in runs):
        assert repr(parse_facts(json_text(json_value(facts, root)))) == repr(facts)


@pytest.mark.parametrize(
    ("value", "type_", "text"),
    [
        (Decimal("21.000"), t.DECIMAL, "21.000"),
        (Decimal("2E-28"), t.DECIMAL, "0.0000000000000000000000000002"),
        (Decimal("1E+3"), t.DECIMAL, "1000"),
        (Decimal("-0.00"), t.DECIMAL, "0.00"),
        (1e-7, t.DECIMAL, "0.0000001"),
        (Decimal("3.0"), t.INT, "3"),
        (Decimal("0.10"), t.DOUBLE, "0.1"),
        (3, t.Nullable(t.DOUBLE), "3.0"),
        (None, t.Nullable(t.DOUBLE), "null"),
        (float("nan"), t.DOUBLE, '"NaN"'),
        (float("-inf"), t.FLOAT, '"-Infinity"'),
        (to_single(1 / 3), t.FLOAT, "0.33333334"),
        (Decimal("0.1"), t.FLOAT, "0.1"),
        (datetime(2024, 1, 31, 10, 30, 1, 235000), t.DATETIME, '"2024-01-31T10:30:01.235"'),
        ("2024-01-31", t.DATETIME, '"2024-01-31T00:00:00"'),
        (date(2024, 1, 31), t.DATETIME, '"2024-01-31T00:00:00"'),
        ("P1DT2H", t.TIMESPAN, '"1.02:00:00"'),
        (timedelta(minutes=90), t.UNKNOWN, '"01:30:00"'),
        (2, TIER, '"Gold"'),
        (7, TIER, "7"),
        (Colour.RED, t.UNKNOWN, '"RED"'),
        ({1: Decimal("1.5")}, t.MapType(t.INT, t.DOUBLE), '{"1": 1.5}'),
        (iter([1]), t.OBJECT, "null"),
        ("soon", t.DATETIME, '"soon"'),
        ({"Price": 1, "Extra": [Decimal("1.50")]}, fact(Price=t.DOUBLE), '{"Price": 1.0, "Extra": [1.50]}'),
        ('é"\n\ud800\u2028', t.STRING, '"é\\"\\n\\ud800\\u2028"'),
    ],
)
def test_a_value_has_one_spelling(value, type_, text):
    assert json_text(json_value(value, type_)) == text


@pytest.mark.parametrize(
    ("value", "type_", "text"), [(5, t.LONG, "5"), (to_single(0.1), t.FLOAT, "0.1"), ("Gold", TIER, '"Gold"')]
)
def test_a_boxed_value_is_spelled_as_its_own_type(value, type_, text):
    assert json_text(json_value(conversion(type_, t.OBJECT)(value), t.OBJECT)) == text


def test_an_object_gives_its_members_and_public_attributes():
    @dataclass
    class Order:
        Price: int
        Note: str
        _secret: str = "hidden"

        @property
        def Double(self):
            return self.Price * 2

        @property
        def Broken(self):
            raise ZeroDivisionError

    order = fact(Price=t.DOUBLE, Double=t.INT, Broken=t.INT)
    assert json_text(json_value(Order(2, "x"), order)) == '{"Price": 2.0, "Double": 4, "Note": "x"}'


def test_the_tree_shares_nothing_with_the_facts():
    facts = {"Tags": ["a"], "Extra": {"b": []}}
    tree = json_value(facts, fact(Tags=t.ListType(t.STRING)))
    facts["Tags"].clear()
    facts["Extra"]["b"].append(1)
    assert tree == {"Tags": ["a"], "Extra": {"b": []}}


def test_a_cycle_is_refused_but_a_shared_fact_is_not():
    shared = {"Zip": 1}
    facts = {"Home": shared, "Work": shared}
    assert json_value(facts, fact()) == facts
    shared["Owner"] = facts
    with pytest.raises(FactError, match="circle"):
        json_value(facts, fact())


def test_an_indent_gives_the_usual_layout():
    tree = {"a": [1, {"b": None}], "c": {}, "d": []}
    assert json_text(tree, indent=2) == json.dumps(tree, indent=2)


_FRACTIONS = st.builds(lambda digits, scale: Decimal(f"{digits}e-{scale}"), st.integers(), st.integers(1, 28))
_TREES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text() | _FRACTIONS,
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)


@pytest.mark.slow
@settings(derandomize=True, deadline=None)
@given(_TREES, st.sampled_from([None, 2]))
def test_text_comes_back_digit_for_digit(tree, indent):
    assert repr(parse_facts(json_text({"x": tree}, indent).encode())) == repr({"x": tree})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_any_encoding_of_json_is_read(encoding):
    assert parse_facts('{"Name": "Zoë"}'.encode(encoding)) == {"Name": "Zoë"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "f.json:1:1: There is nothing here"),
        ('{"A": 1,\n "B": ', "f.json:2:7: The JSON stops too early"),
        ('{"A": 1,}', "Remove the comma"),
        ("{}\n{}", "f.json:2:1: .*jsonl"),
        ("[1]", "one JSON object"),
        ('{"B": {"A": 1}, "A": "{",\n"\\u0041": 2}', "f.json:2:1: .* is given twice"),
        ('{"A": 1e999999999}', "f.json:1:7: This number"),
        ('{"A": 0e-999999999}', "f.json:1:7: This number"),
        pytest.param('{"A": ' + "9" * 100_000 + "}", "f.json:1:7: This number", id="long"),
        pytest.param('{"A": ' + "[" * 100 + "]" * 100 + "}", "f.json:1:106: .*nested", id="deep"),
        pytest.param("[" * 100_000, "f.json:1:101: .*nested", id="endless"),
        (b'{\n"A": "\xe9"}', "f.json:2: This is not UTF-8"),
    ],
)
def test_bad_json_is_refused_with_its_place(text, message):
    with pytest.raises(FileError, match=message):
        parse_facts(text, "f.json")
