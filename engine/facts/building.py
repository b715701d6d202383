"""Writes out what a `Validator` does to facts of one shape, as a function that builds them in one step."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from engine.facts.validation import MemberCheck, ValidationPlan, whole_validator
from engine.facts.values import Converter, near_miss, usual_class
from engine.library.dates import call_in, current_zone
from engine.model import types
from engine.model.types import FactType, is_value_type, without_null

Builder: TypeAlias = Callable[[Any], dict[str, Any]]  # raises ValueError for a value that does not fit


@dataclass(slots=True)
class GivenValue:
    """One value that each record has: its key there, the member that it gives, and what reads it first."""

    key: Any
    path: tuple[str, ...]
    read: Converter | None = None
    remember: Callable[[Converter], Converter] | None = None  # adds a cache
    prepared: Converter | None = None  # reads and converts, for every shape that has this value


class _NoBuilderError(Exception):
    """The validator does more to such facts than to convert values and fill in defaults."""


def facts_builder(root: FactType, values: Sequence[GivenValue]) -> Builder | None:
    """A function from a record to what `validated` makes of its facts, if there can be one. It keeps the time zone."""
    writer = _BuilderWriter()
    try:
        source = writer.fact(whole_validator(root).plan, values, 0)
    except (_NoBuilderError, ValueError, RecursionError):
        return None
    build: Builder = eval(f"lambda record: {source}", writer.names)
    return build


class _BuilderWriter:
    """Writes an expression. Every key and value in it stands under a made-up name, so no user's text is in the code."""

    def __init__(self) -> None:
        self.names: dict[str, Any] = {}

    def _name(self, value: Any) -> str:
        self.names[name := f"_{len(self.names)}"] = value
        return name

    def fact(self, plan: ValidationPlan, values: Sequence[GivenValue], depth: int) -> str:
        given: dict[str, list[GivenValue]] = {}
        for each in values:
            given.setdefault(each.path[depth], []).append(each)
        absent = {name: make for name, make in plan.may_be_absent if name not in given}
        if plan.fact.python_class or plan.names.keys() & given or any(near_miss(given, plan.fact, n) for n in absent):
            raise _NoBuilderError
        checks = {each.member.name: each for each in plan.checks}
        members = {name: self._member(checks.get(name), inner, depth + 1) for name, inner in given.items()}
        members |= {name: self._default(checks.get(name), make) for name, make in absent.items() if make}
        return "{" + ", ".join(f"{self._name(name)}: {each}" for name, each in members.items()) + "}"

    def _member(self, check: MemberCheck | None, values: list[GivenValue], depth: int) -> str:
        value = values[0]
        if len(value.path) > depth:
            if not (check and isinstance(fact := check.member.type, FactType)):
                raise _NoBuilderError
            return self.fact(whole_validator(fact).plan, values, depth)
        source = f"record[{self._name(value.key)}]"
        if check and check.needs_no_check is str:  # reading a text is quicker than looking it up
            source = f"{self._name(value.read)}({source})" if value.read else source
        elif value.read:
            value.prepared = value.prepared or _prepared(value, value.read, check)
            return f"{self._name(value.prepared)}({source})"
        if not check:
            return source
        usual, convert = self._name(check.needs_no_check), self._name(_converter(check))
        return f"(each if type(each := {source}) is {usual} else {convert}(each))"

    def _default(self, check: MemberCheck | None, make: Callable[[], Any]) -> str:
        convert = _converter(check) if check else lambda value: value
        value = convert(make())
        if value is None or type(value) is str or (check and is_value_type(without_null(check.member.type))):
            return self._name(value)
        if type(value) in (list, dict) and not value:
            return repr(value)
        return f"{self._name(convert)}({self._name(make)}())"


def _converter(check: MemberCheck) -> Converter:
    convert, descend, zone = check.convert, check.descend, current_zone()

    def convert_whole(given: Any) -> Any:
        value = convert(given)
        return value if value is None or descend is None else descend(value, set())

    type_ = without_null(check.member.type)
    may_hold_times = type_ is types.DATETIME or usual_class(type_) in (list, dict)
    return (lambda given: call_in(zone, convert_whole, given)) if may_hold_times else convert


def _prepared(value: GivenValue, read: Converter, check: MemberCheck | None) -> Converter:
    if check is None:
        return read
    convert = _converter(check)

    def prepare(cell: Any) -> Any:
        return convert(read(cell))

    type_ = without_null(check.member.type)
    can_share = is_value_type(type_) and not isinstance(type_, types.LibraryType)
    return value.remember(prepare) if value.remember and can_share else prepare
