"""Holds a run against one that was recorded from Microsoft's engine."""

from decimal import Decimal
from types import SimpleNamespace

import engine
from engine.facts.json_codec import json_value
from engine.model.types import DECIMAL, FactType, ListType, MapType, without_null


def exact(value, type_):
    """Makes equality strict: a decimal's scale counts, and so does the sign of a double's zero."""
    type_ = without_null(type_)
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(type_, FactType):
        return {name: exact(each, type_.members[name].type) for name, each in value.items()}
    if isinstance(type_, ListType):
        return [exact(each, type_.item) for each in value]
    if isinstance(type_, MapType):
        return {key: exact(each, type_.value) for key, each in value.items()}
    if type_ is DECIMAL:
        return f"{Decimal(value):f}"
    return value if type_.name in ("int", "long") else repr(float(value))


def as_objects(value, type_):
    if isinstance(type_, FactType) and value is not None:
        return SimpleNamespace(**{name: as_objects(each, type_.members[name].type) for name, each in value.items()})
    if isinstance(type_, ListType) and value is not None:
        return [as_objects(each, type_.item) for each in value]
    return value


def assert_as_recorded(rules, facts, run, trace):
    expect = run["expect"]
    try:
        result = rules.run(facts, trace=trace)
    except engine.RunError as error:
        assert error.kind == expect.get("error"), error
        assert error.rule is not None
        if "at_error" in run and error.kind != "Loop":
            assert exact(json_value(facts, rules.root), rules.root) == exact(run["at_error"]["facts"], rules.root)
        return
    assert "error" not in expect
    assert result.facts is facts
    assert exact(json_value(facts, rules.root), rules.root) == exact(expect["facts"], rules.root)
    assert result.halted is expect["halted"]
    if trace:
        assert result.evaluations == [tuple(each) for each in expect["evaluations"]]


def Idle(this):
    pass
