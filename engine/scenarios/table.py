"""Scenarios as a table: a row for each, and columns for what it is given, what it expects and what its run gave."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Any, Literal, TypeAlias

from engine.background import paced
from engine.facts.display import display_text, exact_text
from engine.facts.json_codec import json_text, json_value, parse_facts
from engine.facts.values import ABSENT
from engine.language.checking.rulesets import Checked
from engine.language.queries import fields_written, find_all
from engine.language.syntax.calls import expected_calls
from engine.language.typed import Field
from engine.library.dates import parse_timespan
from engine.model import types
from engine.model.documents import Scenario
from engine.model.errors import FileError
from engine.model.types import FactMember, FactType, ListType, Type, without_null
from engine.scenarios.expectations import ScenarioStatus
from engine.scenarios.given import named_file, row_type
from engine.scenarios.running import ScenarioResult
from engine.scenarios.stated import MemberPath, Stated, Statements, is_stated_whole, rounded_as_shown

ColumnKind: TypeAlias = Literal[
    "result", "name", "expected", "actual", "fired", "not fired", "calls", "other", "file", "given"
]

_HEADINGS = {
    "result": "Result",
    "name": "Scenario",
    "expected": "Expected {}",
    "actual": "Actual {}",
    "fired": "Expected fired",
    "not fired": "Expected not fired",
    "calls": "Expected calls",
    "other": "Other expectations",
    "file": "Facts from",
    "given": "{}",
}
_PAIR: tuple[ColumnKind, ...] = "expected", "actual"
_FURTHER: tuple[ColumnKind, ...] = "fired", "not fired", "calls", "other", "file"
_RESULTS = ("Error", "Failed", "Not run", "Passed", "Sample")  # in the order in which they sort
_DIGITS = re.compile("[0-9]+")
_CACHED_ROWS, _CACHED_TEXTS = 512, 100_000
_DEEPEST, _MOST_MEMBERS = 6, 2000  # types may refer to each other


@dataclass(frozen=True, slots=True)
class ScenarioColumn:
    """A column of the table. Those of a member's value have its path, its type and its display format."""

    kind: ColumnKind
    path: MemberPath = ()
    type: Type = field(default=types.STRING, compare=False)
    shown: str = field(default="", compare=False)

    @property
    def member(self) -> str:
        return ".".join(self.path)

    @property
    def heading(self) -> str:
        heading = _HEADINGS[self.kind].format(self.member)
        is_taken = self.kind == "given" and heading.capitalize() in (_HEADINGS["result"], _HEADINGS["name"])
        return f"Given: {heading}" if is_taken else heading

    @property
    def holds_numbers(self) -> bool:
        return without_null(self.type) in types.NUMBERS


RESULT, NAME = ScenarioColumn("result"), ScenarioColumn("name")


class ScenarioTable:
    """The columns that some scenarios need, and the cells of any scenario under them.

    `also` are columns to have even if they are empty. With no expected value at all, each value that the rules set has
    its pair of columns.
    """

    def __init__(self, checked: Checked, scenarios: Iterable[Scenario], also: Iterable[ScenarioColumn] = ()) -> None:
        self.checked, self.statements = checked, Statements(checked)
        self.is_inference = checked.scope.has_working_memory
        self._row = row_type(checked)
        self._facts = lru_cache(_CACHED_ROWS)(_facts_in)
        self.stated = lru_cache(_CACHED_ROWS)(self.statements.read)
        self._texts: dict[tuple[MemberPath, bool, str], str] = {}
        used: dict[tuple[ColumnKind, MemberPath], None] = {(each.kind, each.path): None for each in also}
        for scenario in paced(scenarios):
            used.update(dict.fromkeys(self._needs(scenario)))
        self.expected_paths = self._in_order(path for kind, path in used if kind == "expected")
        given = [path for kind, path in used if kind == "given"]
        owners = {path[:length] for path in given for length in range(1, len(path))}
        self.columns = (
            RESULT,
            NAME,
            *(self.column(kind, path) for path in self.expected_paths or self._set_by_rules() for kind in _PAIR),
            *(ScenarioColumn(kind) for kind in _FURTHER if (kind, ()) in used),
            *(self.column("given", path) for path in self._in_order(given) if path not in owners),
        )

    def column(self, kind: ColumnKind, path: MemberPath) -> ScenarioColumn:
        member = self.statements.member_at(path)
        return ScenarioColumn(kind, path, *((member.type, member.shown) if member else (types.UNKNOWN, "")))

    def further_columns(self) -> list[ScenarioColumn]:
        """The columns that could be added, to be typed into."""
        expected = [self.column("expected", path) for path, each in self.members.items() if is_stated_whole(each.type)]
        given = [self.column("given", path) for path in self.members if not self._is_xml(path)]
        firings = ScenarioColumn("fired"), ScenarioColumn("not fired")
        return [each for each in (*expected, *firings, *given) if each not in self.columns]

    def value(self, scenario: Scenario, column: ScenarioColumn, result: ScenarioResult | None = None) -> Any:
        """A cell's value as JSON has it, or ABSENT for a blank.

        It is a tuple for rules, for other expectations, and for a member of a type of which there are several facts.
        """
        match column.kind:
            case "result":
                status = result.status.capitalize() if result else "Not run"
                return status if scenario.expectations else "Sample"
            case "name":
                return scenario.name
            case "file":
                return named_file(scenario) or ABSENT
            case "given":
                return self._found(scenario.given, column)
            case "actual":
                return self._found(result.after, column) if result else ABSENT
        stated = self.stated(scenario.expectations)
        if column.kind == "expected":
            return stated.values[column.path].value if column.path in stated.values else ABSENT
        if column.kind in ("calls", "other"):
            return tuple(scenario.expectations[each] for each in _others(scenario, stated, column.kind)) or ABSENT
        return tuple(stated.firings[column.kind == "fired"].values()) or ABSENT

    def places(self, scenario: Scenario, path: MemberPath) -> int | None:
        """To how many decimals the scenario rounds a member before it compares it, if it does."""
        stated = self.stated(scenario.expectations).values.get(path)
        return stated.places if stated else None

    def text(self, scenario: Scenario, column: ScenarioColumn, result: ScenarioResult | None = None) -> str:
        """A cell as people write it. A format rounds only an actual value, and only if nothing is expected of it."""
        value = self.value(scenario, column, result)
        if value is ABSENT or not column.path:
            return "" if value is ABSENT else "; ".join(value) if isinstance(value, tuple) else value
        if column.kind == "actual":
            value = rounded_as_shown(value, self.places(scenario, column.path))
        values = value if isinstance(value, tuple) else (value,)
        may_round = column.kind == "actual" and column.path not in self.stated(scenario.expectations).values
        # Formats are slow, and a column has few values. `repr` tells 1.0 from 1.00, which are equal.
        if (text := self._texts.get(key := (column.path, may_round, repr(value)))) is None:
            write = display_text if may_round else exact_text
            text = "; ".join(write(each, column.type, column.shown) for each in values)
            if len(self._texts) < _CACHED_TEXTS:
                self._texts[key] = text
        return text

    def status(
        self, scenario: Scenario, column: ScenarioColumn, result: ScenarioResult | None
    ) -> ScenarioStatus | None:
        """How the expectations behind a cell fared, or None if there are none or they were not judged."""
        if result is None or not result.results:
            return None
        stated = self.stated(scenario.expectations)
        positions: Collection[int] = ()
        if column.kind in ("expected", "actual") and column.path in stated.values:
            positions = stated.values[column.path].positions
            if len(positions) > 1 and any(result.results[each].status == "failed" for each in positions):
                return "failed"  # of a list that is too short, the items cannot be checked
        elif column.kind in ("calls", "other"):
            positions = _others(scenario, stated, column.kind)
        elif column.kind in ("fired", "not fired"):
            positions = stated.firings[column.kind == "fired"]
        found = {result.results[each].status for each in positions}
        return "error" if "error" in found else "failed" if "failed" in found else "passed" if found else None

    def has(self, scenario: Scenario, words: Sequence[str], result: ScenarioResult | None) -> bool:
        """Whether each of the words, which are in lower case, is somewhere in the row as it is shown."""
        missing = words
        for column in self.columns:
            text = self.text(scenario, column, result).casefold()
            if not (missing := [each for each in missing if each not in text]):
                return True
        return False

    def sort_key(self, scenario: Scenario, column: ScenarioColumn, result: ScenarioResult | None) -> Any:
        """What a cell sorts by, or None for a blank. Numbers and dates go by value, and "Q9" comes before "Q10"."""
        value = self.value(scenario, column, result)
        if value is ABSENT or value is None:
            return None
        if column.kind == "result":
            return 0, _RESULTS.index(value)
        if without_null(column.type) is types.TIMESPAN and isinstance(value, str):
            with suppress(ValueError):
                value = parse_timespan(value).total_seconds()
        if isinstance(value, int | float | Decimal) and value == value:
            return 0, Decimal(value)
        text = value if isinstance(value, str) else json_text(value)
        return 1, _DIGITS.sub(lambda digits: digits[0].zfill(20), text.casefold())

    def _found(self, text: str, column: ScenarioColumn) -> Any:
        """The value at the column's path in facts that are given as JSON."""
        facts = self._facts(text)
        if not self.is_inference:
            found = [self._within(facts, self._row, column.path)]
        else:
            owner = self._row.members.get(column.path[0])
            group = facts_of_type(facts.get(column.path[0]))
            found = [self._within(each, owner.type if owner else types.UNKNOWN, column.path[1:]) for each in group]
        values = [json_value(each, column.type) for each in found if each is not ABSENT]
        return tuple(values) if values and len(found) > 1 else values[0] if values else ABSENT

    def _within(self, value: Any, type_: Type, path: MemberPath) -> Any:
        for name in path:
            if not isinstance(value, dict):
                return ABSENT
            member = type_.members.get(name) if isinstance(type_, FactType) else None
            value, type_ = value.get(key_in(value, name, member), ABSENT), member.type if member else types.UNKNOWN
        return value

    def _needs(self, scenario: Scenario) -> Iterator[tuple[ColumnKind, MemberPath]]:
        stated = self.statements.read(scenario.expectations)
        yield from (("expected", path) for path in stated.values)
        calls, others = (_others(scenario, stated, each) for each in ("calls", "other"))
        contents = stated.firings[True], stated.firings[False], calls, others, named_file(scenario)
        yield from ((kind, ()) for kind, content in zip(_FURTHER, contents, strict=True) if content)
        facts = _facts_in(scenario.given)
        rows = [{name: each} for name in facts for each in facts_of_type(facts[name])] if self.is_inference else [facts]
        yield from (("given", path) for each in rows for path in _leaves(each, self._row, ()))

    @cached_property
    def members(self) -> dict[MemberPath, FactMember]:
        """The members that hold values, in the order of their declarations."""
        found: dict[MemberPath, FactMember] = {}

        def enter(owners: tuple[FactType, ...], path: MemberPath) -> None:
            for name, member in owners[-1].members.items():
                if not isinstance(member.type, FactType):
                    found[(*path, name)] = member
                elif member.type not in owners and len(path) < _DEEPEST and len(found) < _MOST_MEMBERS:
                    enter((*owners, member.type), (*path, name))

        enter((self._row,), ())
        return found

    def _in_order(self, paths: Iterable[MemberPath]) -> list[MemberPath]:
        places = {path: at for at, path in enumerate(self.members)}
        return sorted(paths, key=lambda path: places.get(path, len(places)))

    def _set_by_rules(self) -> list[MemberPath]:
        """The members that rules set, and the lists that start empty for them to fill."""
        written = {each.member for each in fields_written(self.checked.nodes)}
        used = (each.member for each in find_all(Field, self.checked.nodes))
        written.update(each for each in used if isinstance(each.type, ListType) and each.default == [])
        plain = ((path, each) for path, each in self.members.items() if not self._is_xml(path))
        return [path for path, each in plain if each in written and is_stated_whole(each.type)]

    def _is_xml(self, path: MemberPath) -> bool:
        owner = self._row.members[path[0]].type
        return self.is_inference and isinstance(owner, FactType) and bool(owner.document)


def _others(scenario: Scenario, stated: Stated, kind: str) -> list[int]:
    """The positions of the expectations on calls, or of those that no other column holds."""
    return [at for at in stated.others if bool(expected_calls(scenario.expectations[at])) == (kind == "calls")]


def facts_of_type(given: Any) -> list[Any]:
    """In inference mode, a type is given one fact or a list of them."""
    return given if isinstance(given, list) else [] if given is None else [given]


def key_in(fact: dict[str, Any], name: str, member: FactMember | None) -> str:
    """The key under which a fact has a member: its name, or the one that it is declared `from`."""
    return member.source if member and member.source and name not in fact and member.source in fact else name


def _facts_in(text: str) -> dict[str, Any]:
    try:
        return parse_facts(text)
    except FileError:  # it names a file, or is still being typed
        return {}


def _leaves(fact: dict[str, Any], type_: FactType, path: MemberPath) -> Iterator[MemberPath]:
    members = type_.members
    for key, value in fact.items():
        member = members.get(key) or next((each for each in members.values() if each.source == key), None)
        if member and isinstance(member.type, FactType) and isinstance(value, dict):
            yield from _leaves(value, member.type, (*path, member.name))
        else:
            yield (*path, member.name if member else key)
