"""The impact of a change for each value of one member, such as each region."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from decimal import ROUND_FLOOR, Context, Decimal
from itertools import count
from typing import Any

from engine.debugging.changes import value_words
from engine.model.errors import RuleError
from engine.model.words import shortened

NOT_SET = None

_MOST_VALUES = 100_000
_MOST_LISTED, _MOST_BANDS = 20, 12
_LONGEST_LABEL = 80
_EXACT = Context(prec=200, traps=[])
_ZERO = Decimal(0)
_IS_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:T|$)").match


@dataclass(slots=True)
class ImpactGroup:
    """The rows that share a value: how many there are and how many change, with their totals by field."""

    rows: int = 0
    affected: int = 0
    before: dict[str, Decimal] = field(default_factory=dict)
    after: dict[str, Decimal] = field(default_factory=dict)

    def totals_of(self, name: str) -> tuple[Decimal, Decimal]:
        return self.before.get(name, _ZERO), self.after.get(name, _ZERO)

    def add(
        self, rows: int, affected: int, before: Iterable[tuple[str, Decimal]], after: Iterable[tuple[str, Decimal]]
    ) -> None:
        self.rows += rows
        self.affected += affected
        for totals, numbers in ((self.before, before), (self.after, after)):
            for name, number in numbers:
                totals[name] = _EXACT.add(totals.get(name, _ZERO), number)

    def merge(self, other: ImpactGroup) -> None:
        self.add(other.rows, other.affected, other.before.items(), other.after.items())


@dataclass(slots=True)
class Breakdown:
    """A group of rows for each value of a member. Together they are all the rows that could be compared."""

    member: str
    shown: str = ""  # the member's display format
    groups: defaultdict[Any, ImpactGroup] = field(default_factory=lambda: defaultdict(ImpactGroup))

    def count(self, value: Any, is_affected: bool, *numbers: Iterable[tuple[str, Decimal]]) -> None:
        if isinstance(value, float | Decimal):
            value = number if (number := Decimal(str(value))).is_finite() else str(value)
        self.groups[value.isoformat() if isinstance(value, datetime) else value].add(1, is_affected, *numbers)

    def add(self, later: Breakdown) -> None:
        for value, group in later.groups.items():
            self.groups[value].merge(group)
        if len(self.groups) > _MOST_VALUES:
            raise RuleError(f"{self.member} has over {_MOST_VALUES:,} different values. Choose a member with fewer.")

    def listed(self, most: int = _MOST_LISTED) -> list[tuple[str, ImpactGroup]]:
        """The groups in order. Many numbers go into bands, dates into months or years, and rare texts together."""
        values = [each for each in self.groups if each is not NOT_SET]
        label: Callable[[Any], str]
        if all(isinstance(each, int | Decimal) for each in values):
            values.sort()
            label = self._bands(values[0], values[-1]) if len(values) > _MOST_LISTED else self._number
        elif all(_IS_DATE(str(each)) for each in values):
            values.sort()
            length = next((each for each in (10, 7) if len({one[:each] for one in values}) <= _MOST_LISTED), 4)
            label = {each: each[:length] for each in values}.__getitem__
        else:
            values.sort(key=lambda each: (-self.groups[each].rows, str(each)))
            rare = {*values[most - 1 :]} if len(values) > most else set()
            values.sort(key=lambda each: (each in rare, str(each).casefold()))
            others = f"({len(rare):,} others)"
            label = {
                each: others if each in rare else shortened(str(each), _LONGEST_LABEL) for each in values
            }.__getitem__
        merged = defaultdict[str, ImpactGroup](ImpactGroup)
        for value in values:
            merged[label(value)].merge(self.groups[value])
        return [*merged.items(), *([("(not set)", self.groups[NOT_SET])] if NOT_SET in self.groups else [])]

    def _number(self, number: int | Decimal) -> str:
        return value_words(number, shown=self.shown)

    def _bands(self, least: int | Decimal, greatest: int | Decimal) -> Callable[[Any], str]:
        span = _EXACT.subtract(greatest, least)
        widths = (Decimal(step).scaleb(power) for power in count(span.adjusted() - 2) for step in (1, 2, 5))
        width = next(each for each in widths if span < _EXACT.multiply(each, _MOST_BANDS))

        def label(number: int | Decimal) -> str:
            start = _EXACT.multiply(_EXACT.divide(number, width).to_integral_value(ROUND_FLOOR), width)
            first, last = (self._number(Decimal(f"{each:f}")) for each in (start, _EXACT.add(start, width)))
            return f"{first} to under {last}"

        return label

    def as_json(self, fields: Sequence[str]) -> dict[str, Any]:
        groups = [
            {"value": label, "rows": group.rows, "affected": group.affected}
            | {"totals": {name: dict(zip(("before", "after"), group.totals_of(name), strict=True)) for name in fields}}
            for label, group in self.listed(_MOST_VALUES)
        ]
        return {"by": self.member, "groups": groups}
