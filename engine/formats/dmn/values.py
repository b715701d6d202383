"""FEEL's types, and its values as text in the rule language.

FEEL gives null where a rule would stop, as on dividing by zero. So a value carries the tests under which it is null.
They gather outwards, and become one IF around a whole calculation.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime, time, timedelta
from decimal import Decimal
from typing import NamedTuple, TypeAlias

from engine.language.syntax.literals import quoted_text
from engine.language.syntax.printer import name_text, type_text
from engine.model.syntax import OPTIONAL, TypeName

NUMBER, STRING, BOOLEAN, DATE, MOMENT, TIME = "number", "string", "boolean", "date", "date and time", "time"
DURATION, MONTHS, UNKNOWN = "days and time duration", "years and months duration", "Any"
DATE_DETAIL = ("dmn type", DATE)  # on a member that has no time of day
OR, AND, COMPARISON, SUM, PRODUCT, ATOM = range(6)  # how tightly an expression binds, in either language

_DECLARED = {NUMBER: "decimal", STRING: "string", BOOLEAN: "bool", DATE: "datetime", MOMENT: "datetime"}
_DECLARED |= {TIME: "timespan", DURATION: "timespan"}
_LONGEST = 20_000
_DURATION = re.compile(r"(-?)P(?=.*\d)(?:(\d+)D)?(?:T(?=\d)(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)S)?)?")
_MONTHS = re.compile(r"(-?)P(?=\d)(?:(\d+)Y)?(?:(\d+)M)?")


class BeyondError(Exception):
    """Something has no counterpart on the other side. The text says what."""


@dataclass(eq=False)
class Structure:
    """A type with components, which becomes a fact type. An open one gains those that expressions name."""

    name: str
    members: dict[str, FeelType] = field(default_factory=dict)
    is_open: bool = False
    allowed: dict[str, str] = field(default_factory=dict)  # the unary tests that members must pass

    def __str__(self) -> str:
        return "structure"


class FeelList(NamedTuple):
    """The type of a list."""

    item: FeelType

    def __str__(self) -> str:
        return "list"


FeelType: TypeAlias = str | Structure | FeelList


class NullTest(NamedTuple):
    """A condition under which a value is null, and its opposite."""

    holds: str
    fails: str

    @classmethod
    def of(cls, text: str, other: str = "null") -> NullTest:
        return cls(f"{text} == {other}", f"{text} != {other}")


@dataclass(frozen=True)
class FeelValue:
    """An expression. Its `text` is safe once no guard holds, and is then null just if one of `nulls` holds."""

    text: str
    type: FeelType
    level: int = ATOM
    guards: tuple[NullTest, ...] = ()
    nulls: tuple[NullTest, ...] = ()
    constant: object = None
    truth: tuple[FeelValue, FeelValue] | None = None  # whether it is true, and whether it is false
    slot: tuple[Structure, str] | None = None  # the member that it reads

    def __post_init__(self) -> None:
        if len(self.text) + sum(len(each.holds) for each in self.guards) > _LONGEST:
            raise BeyondError("It is too long once it is written out")

    def at(self, level: int) -> str:
        return self.text if self.level >= level else f"({self.text})"

    def bare(self, level: int = OR) -> str:
        """The text for a place that makes a number a decimal, where it needs no suffix."""
        return self.text.removesuffix("m") if isinstance(self.constant, Decimal) else self.at(level)

    @property
    def absences(self) -> tuple[NullTest, ...]:
        return self.guards + self.nulls

    @property
    def whole(self) -> FeelValue:
        """The same value without guards."""
        if not self.guards:
            return self
        text = f"IF({' or '.join(each.holds for each in self.guards)}, null, {self.text})"
        return FeelValue(text, self.type, nulls=(NullTest.of(text),))

    def being(self, wanted: bool) -> FeelValue:
        """Whether it is true, or whether it is false. Null is neither."""
        if self is NULL:
            return constant(False)
        if self.truth:
            return self.truth[not wanted]
        value = typed(self, BOOLEAN)
        if value.nulls or not wanted:
            value = FeelValue(f"{value.at(SUM)} == {constant(wanted).text}", BOOLEAN, COMPARISON)
        present = [FeelValue(each.fails, BOOLEAN, COMPARISON) for each in self.guards]
        return joined(AND, [*present, replace(value, guards=())])


NULL = FeelValue("null", "null", nulls=(NullTest("true", "false"),))


def joined(level: int, tests: Iterable[FeelValue]) -> FeelValue:
    """The `and` or the `or` of tests that are never null."""
    first, *rest = tests
    text = (" and " if level == AND else " or ").join(each.at(level) for each in (first, *rest))
    return FeelValue(text, BOOLEAN, level) if rest else first


def merged(*tests: Iterable[NullTest]) -> tuple[NullTest, ...]:
    return tuple(dict.fromkeys(each for some in tests for each in some))


def strict(template: str, type_: FeelType, *operands: FeelValue, unless: str = "", level: int = ATOM) -> FeelValue:
    """A calculation that is null if an operand is, or if the condition `unless` holds."""
    if any(each is NULL for each in operands):
        return NULL
    texts = [each.at(ATOM) for each in operands]
    own = [NullTest(f"({unless.format(*texts)})", f"not ({unless.format(*texts)})")] if unless else []
    return FeelValue(template.format(*texts), type_, level, merged(*(each.absences for each in operands), own))


def typed(value: FeelValue, *wanted: FeelType) -> FeelValue:
    """The value, which must have one of the types. An input without a type takes the first."""
    if value.type == UNKNOWN and value.slot:
        owner, name = value.slot
        if owner.members[name] == UNKNOWN:
            owner.members[name] = wanted[0]
        value = replace(value, type=owner.members[name])
    if value is not NULL and value.type not in wanted:
        raise BeyondError(f"It has a value of the type {value.type} where the type {wanted[0]} is needed")
    return value


def alike(*values: FeelValue) -> tuple[FeelType, list[FeelValue]]:
    """The one type of some values, and the values with it."""
    known = [each.type for each in values if each is not NULL and each.type != UNKNOWN]
    if not known and any(each is not NULL for each in values):
        raise BeyondError("It uses an input whose type the model does not give")
    type_ = known[0] if known else NULL.type
    return type_, [typed(each, type_) for each in values]


def member_of(owner: FeelValue | None, structure: Structure, name: str) -> FeelValue:
    """A component of a value, or without an owner, an input or a decision."""
    text = f"{owner.at(ATOM)}.{name_text(name)}" if owner else name_text(name)
    guards = owner.absences if owner else ()
    return FeelValue(text, structure.members[name], ATOM, guards, (NullTest.of(text),), slot=(structure, name))


def declared(type_: FeelType, *, is_optional: bool = False) -> TypeName:
    """The type of a member that holds such values."""
    if isinstance(type_, str) and type_ not in _DECLARED:
        raise BeyondError(f"Rules have no member for a value of the type {type_}")
    if isinstance(type_, FeelList):
        name = TypeName("List", (declared(type_.item),))
    else:
        name = TypeName(type_.name if isinstance(type_, Structure) else _DECLARED[type_])
    return TypeName(OPTIONAL, (name,)) if is_optional else name


def new_list(items: list[FeelValue], item: FeelType) -> FeelValue:
    if any(each is NULL or (each.absences and each.type != STRING) for each in items):
        raise BeyondError("It makes a list that may hold null")
    if isinstance(item, FeelList):
        raise BeyondError("It makes a list of lists")
    name, texts = type_text(declared(item)), ", ".join(each.whole.text for each in items)
    return FeelValue(f"new List<{name}>(new {name}[] {{{texts}}})", FeelList(item))


def new_structure(structure: Structure, parts: dict[str, FeelValue]) -> FeelValue:
    if parts.keys() != structure.members.keys():
        raise BeyondError(f"Its components are not those of the type {structure.name}")
    texts = (f"{name_text(name)}: {typed(each, structure.members[name]).whole.bare()}" for name, each in parts.items())
    return FeelValue(f"new {name_text(structure.name)}({', '.join(texts)})", structure)


def constant(value: bool | Decimal | str) -> FeelValue:
    if isinstance(value, bool):
        return FeelValue(str(value).lower(), BOOLEAN, constant=value)
    if isinstance(value, str):
        return FeelValue(quoted_text(value), STRING, constant=value)
    if abs(value.adjusted()) > 27 or len(f"{value:f}".lstrip("-0").replace(".", "")) > 28:
        raise BeyondError(f"The number {value} has more than 28 digits")
    return FeelValue(f"{value:f}m", NUMBER, constant=value)


def temporal(text: str, *wanted: str) -> FeelValue:
    """A date, a time or a duration from its ISO text."""
    day, clock = r"\d{4}-\d\d-\d\d", r"\d\d:\d\d:\d\d"
    forms: list[tuple[str, str, Callable[[str], object]]] = [
        (DATE, day, datetime.fromisoformat),
        (MOMENT, f"{day}(T{clock})?", datetime.fromisoformat),
        (TIME, clock, time.fromisoformat),
    ]
    try:
        for type_, pattern, parse in forms:
            if type_ in wanted and re.fullmatch(pattern, text):
                return FeelValue(text.replace("T", " "), type_, constant=parse(text))
        if DURATION in wanted and (found := _DURATION.fullmatch(text)):
            days, hours, minutes, seconds = parts = [int(found[1] + (each or "0")) for each in found.groups()[1:]]
            span = timedelta(days, seconds, hours=hours, minutes=minutes)
            return FeelValue(f"new TimeSpan({', '.join(map(str, parts))})", DURATION, constant=span)
        if MONTHS in wanted and (found := _MONTHS.fullmatch(text)):
            return FeelValue(f"{found[1]}{int(found[2] or 0) * 12 + int(found[3] or 0)}", MONTHS)
    except (ValueError, OverflowError):
        pass
    raise BeyondError(f"{quoted_text(text)} is not a {wanted[0]} in whole seconds and without a time zone")


def json_of(value: FeelValue) -> object:
    """A constant as facts give it."""
    match value.constant:
        case None if value is not NULL:
            raise BeyondError("Its default output is not a constant")
        case datetime() | time():
            return value.constant.isoformat()
        case timedelta():
            span = abs(value.constant)
            return f"{'-' * (value.constant.days < 0)}{span.days}.{(datetime.min + span).time().isoformat()}"
    return value.constant
