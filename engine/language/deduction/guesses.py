"""Settles what the rules only hint at, the surest hints first."""

from __future__ import annotations

from collections.abc import Iterator, Set

from engine.language.deduction.unknowns import Shape, Unknown, Unknowns
from engine.language.deduction.uses import Uses
from engine.library.clr_types import find_type
from engine.library.members.lookup import instance_members
from engine.model.types import (
    DATETIME,
    STRING,
    TIMESPAN,
    FactType,
    ListType,
    MapType,
    Property,
    Schema,
    Type,
)

# Facts often have members of these names, so one of them alone does not show a library type. The run finds out.
_EVERYDAY_NAMES = frozenset(
    {"Capacity", "Count", "Current", "Keys", "Length", "Value", "Values"}
    | {"Date", "Day", "Hour", "Kind", "Minute", "Month", "Second", "Year"}
    | {"Days", "Hours", "Minutes", "Seconds", "TotalDays", "TotalHours"}
)


def guess(uses: Uses) -> None:
    steps = (_decide_sums, _recognise_nullables, _recognise_types, _take_as_text, _take_as_numbers)
    while any(step(uses) for step in steps):
        pass


def _undecided(unknowns: Unknowns) -> Iterator[Unknown]:
    return (each for each in [*unknowns.all] if each.shape.type is None and not each.shape.is_number)


def _decide_sums(uses: Uses) -> bool:
    waiting, uses.undecided = uses.undecided, []
    still_waiting = [each for each in waiting if not uses.decide(*each)]
    uses.undecided += still_waiting
    return len(still_waiting) < len(waiting)


def _recognise_types(uses: Uses) -> bool:
    found = False
    for unknown in _undecided(uses.unknowns):
        if unknown.shape.has_parts and (type_ := _host_class(uses, unknown.shape) or _library_type(uses, unknown)):
            uses.unknowns.bind(unknown, type_)
            found = True
    return found


def class_offering(schema: Schema, methods: Set[str]) -> FactType | None:
    """The one host class that has all these methods."""
    classes = [each for each in schema.types if isinstance(each, FactType) and methods <= each.methods.keys()]
    bases = [each for each in classes if each.base not in classes]
    return bases[0] if methods and len(bases) == 1 else None


def _host_class(uses: Uses, shape: Shape) -> Type | None:
    found = class_offering(uses.scope.schema, {name for name, _ in shape.calls})
    return None if found is None or _library_candidates(shape, STRING) else found


def _library_candidates(shape: Shape, item: Type) -> list[Type]:
    enumerator = find_type("IEnumerator", (item,))
    assert enumerator is not None
    collections: list[Type] = [ListType(item), ListType(item, is_array=True), MapType(STRING, item)]
    if shape.keys:
        candidates = collections[2:] if shape.keys == (STRING,) else [*collections, STRING]
    else:
        candidates = [*collections, STRING, DATETIME, TIMESPAN, enumerator]

    def offers_all(type_: Type) -> bool:
        members = instance_members(type_)
        return all(isinstance(members.get(name), Property) for name in shape.members) and all(
            isinstance(overloads := members.get(name), tuple)
            and any(each.is_variadic or len(each.parameters) == count for each in overloads)
            for name, count in shape.calls
        )

    return [*filter(offers_all, candidates)] if len(shape.keys) < 2 else []


def _library_type(uses: Uses, unknown: Unknown) -> Type | None:
    shape = unknown.shape
    if not (shape.calls or shape.keys or shape.members.keys() - _EVERYDAY_NAMES or _is_in_sum(uses, shape)):
        return None
    candidates = _library_candidates(shape, STRING)
    if not candidates or (STRING in candidates and len(candidates) > 1 and not shape.keys):
        return None  # `Tags.Contains("x")` suits text and lists alike
    item = shape.item or uses.unknowns.new(unknown.path)
    found = _library_candidates(shape, item)[0]
    if isinstance(found, ListType) and shape.keys and uses.unknowns.known(shape.keys[0]) is STRING:
        return MapType(STRING, item)
    return found


def _is_in_sum(uses: Uses, shape: Shape) -> bool:
    parts = (uses.unknowns.get(part) for each in uses.undecided for part in each[1:])
    return any(each is not None and each.shape is shape for each in parts)


def _recognise_nullables(uses: Uses) -> bool:
    """`X.HasValue` shows that X may be null, and that `X.Value` is like X. It is a number unless shown otherwise."""
    found = False
    for unknown in uses.unknowns.all:
        shape = unknown.shape
        values = [each for (name, _), each in shape.calls.items() if name == "GetValueOrDefault"]
        if unknown.path and (values or "HasValue" in shape.members or (shape.is_number and "Value" in shape.members)):
            values += [each for name, each in shape.members.items() if name == "Value"]
            shape.members, shape.calls, shape.uses = {}, {}, []
            unknown.may_be_null = shape.is_ordered = found = True
            for value in values:
                uses.unknowns.compare(value, unknown.stand_in)
    return found


def _take_as_text(uses: Uses) -> bool:
    found = False
    for unknown in _undecided(uses.unknowns):
        shape = unknown.shape
        if shape.has_parts:
            is_text = STRING in _library_candidates(shape, STRING) and (shape.is_ordered or _is_in_sum(uses, shape))
        else:
            is_text = shape.is_joined_to_text and not shape.is_ordered and not _is_constant(uses, shape)
        if is_text:
            uses.unknowns.bind(unknown, STRING)
            found = True
    return found


def _is_constant(uses: Uses, shape: Shape) -> bool:
    values = (value for statics in uses.statics.values() for value in statics.members.values())
    return any((unknown := uses.unknowns.get(value)) and unknown.shape is shape for value in values)


def _take_as_numbers(uses: Uses) -> bool:
    """Last of all, whatever is added, ordered or cast is a number. So is a loose value that meets one."""
    unknowns = uses.unknowns
    waiting, uses.undecided = uses.undecided, []
    for each in waiting:
        uses.arithmetic(*each)
    found = bool(waiting)
    for unknown in _undecided(unknowns):
        neighbours = (*unknown.sources, *unknown.targets, *unknown.peers)
        meets_number = any(each.shape.is_number and not each.shape.is_mixed for each in neighbours)
        if (unknown.shape.is_ordered or meets_number) and not unknown.shape.has_parts:
            unknowns.make_number(unknown.stand_in)
            found = True
    return found
