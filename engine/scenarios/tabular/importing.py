"""Imports the rows of a table as scenarios: adds the new ones, and updates by name those that are there."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from engine.background import paced
from engine.facts.json_codec import json_text
from engine.facts.loaded_tables import LoadedTable, load_table
from engine.facts.tabular.dialect import UNSTATED, Dialect
from engine.facts.values import ABSENT
from engine.language.display_formats import member_format_fault
from engine.language.syntax.lexer import QUOTED_NAME, QUOTED_TEXT
from engine.library.dates import in_zone
from engine.model import types
from engine.model.documents import Scenario
from engine.model.errors import FileError, Place, RuleError
from engine.scenarios.cells import CellsError, why_fixed, with_given
from engine.scenarios.expectations import aggregate_text, equalities, values_within
from engine.scenarios.stated import MemberPath, StatedValue, as_compared, is_stated_whole, rounded_as_shown
from engine.scenarios.table import ScenarioTable
from engine.scenarios.tabular.import_warnings import about_columns, about_digits, about_expectations, about_names
from engine.scenarios.tabular.mapping import ColumnMapping, Roles, is_export, open_questions
from engine.scenarios.tabular.rows import RowReader, SheetRow, is_same, nested

MOST_SCENARIOS = 50_000

_BY_ROW = re.compile(r"(?:.*, r|R)ow [0-9]+(?: #[0-9]+)?").fullmatch  # a name that an import or a sample made up
_DOUBLE = re.compile(r"(.*) #[0-9]+").fullmatch


class ScenarioChange(NamedTuple):
    """What an import does to one scenario. One that is `absent` is not in the table, and has no row."""

    status: Literal["new", "changed", "absent"]
    scenario: Scenario
    position: int  # among the plan's scenarios
    row: int = 0
    before: Scenario | None = None


@dataclass(frozen=True, slots=True)
class ImportPlan:
    """The scenarios as an import would leave them, with those that the table lacks, and all to be said of it."""

    scenarios: tuple[Scenario, ...]
    changes: Sequence[ScenarioChange]
    unchanged: int
    warnings: Sequence[str]  # of what may not be meant, such as a test that checks nothing
    left_out: Sequence[str]

    def count(self, status: str) -> int:
        return sum(each.status == status for each in self.changes)

    @property
    def summary(self) -> str:
        return f"{self.count('new'):,} new, {self.count('changed'):,} changed, {self.unchanged:,} unchanged"

    def without(self, positions: Collection[int]) -> tuple[Scenario, ...]:
        return tuple(each for at, each in enumerate(self.scenarios) if at not in positions)


def scenario_table(
    roles: Roles, path: Path, dialect: Dialect = UNSTATED, progress: Callable[[int], object] = id
) -> LoadedTable:
    """Reads a file to import. `progress` is told how many rows have been read. Raises FileError."""
    table = load_table(path, roles.known_headings, dialect, MOST_SCENARIOS, progress)
    if not table.body:
        raise FileError("There are no rows below the header.", Place(str(path)))
    return table


def planned_import(roles: Roles, table: LoadedTable, mapping: ColumnMapping, dialect: Dialect = UNSTATED) -> ImportPlan:
    """Works out what an import does to the scenarios of the roles' ruleset, and changes nothing.

    Raises CellsError, which names every cell that cannot be read, AmbiguityError if the dialect must say more, or a
    RuleError if the mapping is not settled.
    """
    if questions := open_questions(mapping):
        raise RuleError("\n".join(questions))
    return in_zone(roles.checked.ruleset.timezone, _Import(roles, table, mapping, dialect).plan)()


class _Import:
    def __init__(self, roles: Roles, table: LoadedTable, mapping: ColumnMapping, dialect: Dialect) -> None:
        self._roles, self._table, self._mapping = roles, table, mapping
        self._grid, self._statements = roles.table, roles.table.statements
        self._reader = RowReader(roles, table, mapping, dialect)
        self._faults = self._reader.faults
        self._inputs = {e.path: self._grid.column("given", e.path) for e in mapping.values() if e.kind == "given"}
        self._expected = {each.path: each for each in mapping.values() if each.kind == "expected"}
        members = ((path, self._statements.member_at(path)) for path in self._expected)
        self._plain = [path for path, each in members if each and is_stated_whole(each.type)]  # as in the grid's cells
        patterns = (self._pattern_for(each) for each in self._expected if each not in self._plain)
        self._is_spelled_out = re.compile("|".join(patterns) or "(?!)").match
        self._rounding = {path: each.places for path, each in self._expected.items() if roles.can_round(each)}
        # A ruleset that was started from this table has a member for each column, even for what is expected.
        named = ((roles.member_named(heading), each) for heading, each in mapping.items() if each.kind == "expected")
        self._answers = {
            path: each.path for path, each in named if path and path not in self._inputs and not roles.is_input(path)
        }

    def plan(self) -> ImportPlan:
        rows, old = [*self._reader.rows()], self._roles.checked.ruleset.scenarios
        places, scenarios, changes = self._places(rows, old), [*old], []
        taken, wished = {each.name for each in old}, {each.name for each in rows}
        numbers: Counter[str] = Counter()
        unchanged, samples = 0, []
        for row in paced(rows):
            before = old[places[row.number]] if row.number in places else None
            if before is None:
                name = wish = row.name or f"{Path(self._table.file).stem}, row {row.number}"
                while name in taken or (name != row.name and name in wished):
                    numbers[wish] += 1
                    name = f"{wish} #{numbers[wish] + 1}"
                taken.add(name)
                scenarios.append(after := self._updated(Scenario(name), row))
                changes.append(ScenarioChange("new", after, len(scenarios) - 1, row.number))
            elif (after := self._updated(before, row)) != before:
                scenarios[places[row.number]] = after
                changes.append(ScenarioChange("changed", after, places[row.number], row.number, before))
            else:
                unchanged += 1
            if not after.expectations:
                samples.append(after.name)
        if self._faults:
            raise CellsError([fault for _, fault in sorted(self._faults, key=lambda each: each[0])])
        if not rows:
            raise FileError("There are no rows below the header.", Place(self._table.file))
        found = set(places.values())
        changes += (ScenarioChange("absent", each, at) for at, each in enumerate(old) if at not in found)
        return ImportPlan(
            tuple(scenarios), changes, unchanged, self._warnings(rows, samples, changes), self._reader.left_out
        )

    def _warnings(self, rows: list[SheetRow], samples: list[str], changes: list[ScenarioChange]) -> list[str]:
        pairs = ((each.before, each.scenario) for each in changes if each.before)
        weakened = [new.name for old, new in pairs if len(new.expectations) < len(old.expectations)]
        found = [*about_expectations(samples, rows, weakened), *about_names(rows)]
        if not is_export(self._table):  # whose columns and digits are those of the scenarios themselves
            found += about_columns(self._roles, self._mapping, adds_scenarios=any(e.status == "new" for e in changes))
            found += about_digits(self._roles, self._table, self._mapping, rows)
        return found

    def _places(self, rows: list[SheetRow], old: Sequence[Scenario]) -> dict[int, int]:
        """By a row's number, the position of the scenario that it updates.

        A row's place in the table says nothing, as rows are added and sorted. So where names do not tell rows apart,
        their inputs do.
        """
        named: dict[str, list[SheetRow]] = defaultdict(list)
        for row in rows:
            named[row.name].append(row)
        rivals: dict[str, list[int]] = defaultdict(list)
        for at, each in enumerate(old):
            double = _DOUBLE(each.name)
            if each.name and each.name in named:
                rivals[each.name].append(at)
            elif double and len(named.get(double[1], ())) > 1:
                rivals[double[1]].append(at)
            elif not each.name or _BY_ROW(each.name):
                rivals[""].append(at)
        places: dict[int, int] = {}
        for name, group in paced(named.items()):
            waiting = rivals[name]
            if waiting and (not name or len(group) > 1 or len(waiting) > 1):
                places |= self._by_inputs(group, waiting, old)
                found = {places.get(each.number) for each in group}
                group, waiting = [e for e in group if e.number not in places], [e for e in waiting if e not in found]
            if name:
                places.update(zip((each.number for each in group), waiting, strict=False))
        if rest := [*set(rivals[""]).difference(places.values())]:  # a sample's "Row 2" is this very row
            places |= self._by_inputs([each for each in rows if each.number not in places], sorted(rest), old)
        return places

    def _by_inputs(self, rows: list[SheetRow], waiting: list[int], old: Sequence[Scenario]) -> dict[int, int]:
        alike: dict[object, list[int]] = defaultdict(list)
        for at in paced(waiting[::-1]):
            alike[_key([self._grid.value(old[at], each) for each in self._inputs.values()])].append(at)
        places = {}
        for row in paced(rows if self._inputs else ()):
            if not row.whole.get("facts") and (found := alike.get(_key([row.given[each] for each in self._inputs]))):
                places[row.number] = found.pop()
        return places

    def _updated(self, scenario: Scenario, row: SheetRow) -> Scenario:
        """The scenario with what the row says. What the table has no column for stays."""
        try:
            given, expectations = self._given(scenario, row), self._expectations(scenario.expectations, row)
        except ValueError as error:
            self._faults.append((row.number, f"Row {row.number:,} cannot update “{scenario.name}”. {error}"))
            return scenario
        is_alike = expectations is scenario.expectations or sorted(expectations) == sorted(scenario.expectations)
        if given == scenario.given and is_alike:
            return scenario
        return replace(scenario, given=given, expectations=scenario.expectations if is_alike else expectations)

    def _given(self, scenario: Scenario, row: SheetRow) -> str:
        values, whole = row.given, row.whole.get("facts")
        if whole:  # the row's other inputs add to it
            scenario = replace(scenario, given=whole)
            if not (values := {path: each for path, each in values.items() if each is not ABSENT}):
                return str(whole)
        elif scenario.given == "{}":
            unnamed = () if is_export(self._table) else self._roles.empty_lists
            return json_text(nested(values | {each: [] for each in unnamed if each not in values}))
        given = scenario.given
        for path, expected in () if scenario.expectations else self._answers.items():
            # A sample that was given its own answer would pass even if no rule worked that out.
            value = self._grid.value(scenario, self._grid.column("given", path))
            if value is not ABSENT and is_same(value, row.expected[expected]):
                given = with_given(self._grid, given, path, ABSENT)
        for path, value in values.items():
            if not is_same(self._grid.value(scenario, self._inputs[path]), value):
                if cause := why_fixed(self._grid, scenario, self._inputs[path]):
                    if whole == "":
                        return json_text(nested(values))
                    raise ValueError(cause)
                given = with_given(self._grid, given, path, value)
        return given

    def _expectations(self, old: tuple[str, ...], row: SheetRow) -> tuple[str, ...]:
        statements, new = self._statements, old
        stated, others = self._grid.stated(old), row.whole.get("other")
        if others is not None:
            new = tuple(text for at, text in enumerate(old) if at not in stated.others or text in others)
        for kind, fired in (("fired", True), ("not fired", False)):
            if kind in row.whole and {*row.whole[kind]} != {*stated.firings[fired].values()}:
                new = statements.with_firings(new, row.whole[kind], fired=fired)
        spelled = self._spelled_out(row)
        kept = {*spelled, *(others or ())}
        new = tuple(each for each in new if each in kept or not self._is_spelled_out(each))
        new += tuple(each for each in spelled if each not in new)
        stated = self._grid.stated(new)
        start = () if self._grid.is_inference and not stated.values else new
        written = start
        for path in self._plain:
            value, known = row.expected[path], stated.values.get(path, StatedValue(ABSENT, ()))
            places = None if value is ABSENT or value is None else self._rounding.get(path)
            if known.places != places or not is_same(*(rounded_as_shown(e, places) for e in (known.value, value))):
                written = statements.with_value(written, path, value, places)
        # In working memory, what a row says of one fact may stand beside what is expected of others.
        new = written if start is new else (*new, *(each for each in written if each not in new))
        return (*new, *(Counter(others) - Counter(new)).elements()) if others else new

    def _spelled_out(self, row: SheetRow) -> list[str]:
        """The expectations that no cell of the grid can state: of a map or its entry, or of facts."""
        paths = [path for path, value in row.expected.items() if value is not ABSENT]
        own = [each for each in paths if each not in self._plain]
        if not self._grid.is_inference:
            return [test for each in own for test in self._tests(each, row.expected[each])]
        # All that a row expects of a type is about one fact.
        tests = {
            name: [test for each in paths if each[0] == name for test in self._tests(each, row.expected[each])]
            for name, *_ in own
        }
        return [aggregate_text("any", name, each) for name, each in tests.items()]

    def _tests(self, path: MemberPath, value: Any) -> list[str]:
        subject, value = as_compared(self._statements.expression(path), value, self._rounding.get(path))
        return equalities(values_within(subject, value, self._roles.type_of(path) or types.VOID))

    def _pattern_for(self, path: MemberPath) -> str:
        """Matches the start of what `_spelled_out` writes for that member, whatever the value."""
        subject = re.escape(self._statements.expression(path))
        rounded = rf"Math\.Round\({subject}, \d, MidpointRounding\.AwayFromZero\) == "
        if self._grid.is_inference:
            return rf"{re.escape(aggregate_text('any', path[0])[:-1])} where (?:.* and )?{subject}[.\[ ]"
        return rf"{rounded}|{subject}(?:[.\[](?:{QUOTED_TEXT}|{QUOTED_NAME}|[^\s\"`])*)? == "


def offered_formats(roles: Roles, table: LoadedTable, mapping: ColumnMapping) -> dict[MemberPath, str]:
    """The display formats that the members which have none could take from their columns."""
    found = {}
    for heading, role in () if is_export(table) else mapping.items():  # an export has none but the members' own
        member, shown = roles.members.get(role.path), table.number_format(heading)
        if member and shown and not member.shown and not member_format_fault(shown, member.type):
            found[role.path] = shown
    return found


def differences(roles: Roles, change: ScenarioChange) -> list[str]:
    """A few words on each value of a scenario that an import changes, or on what a new one expects."""
    old, new = change.before, change.scenario
    if old is None:
        table = ScenarioTable(roles.checked, (new,))
        expected = (each for each in table.columns if each.kind in ("expected", "fired", "not fired", "calls", "other"))
        return [f"{each.heading}: {text}" for each in expected if (text := table.text(new, each))]
    table, found = ScenarioTable(roles.checked, (old, new)), []
    for column in table.columns:
        if column.kind not in ("result", "actual") and table.value(old, column) != table.value(new, column):
            texts = [table.text(each, column) for each in (old, new)]
            if texts[0] == texts[1]:  # the format hides it
                texts = [table.text(each, replace(column, shown="")) for each in (old, new)]
            found.append(f"{column.heading}: {texts[0] or 'blank'} → {texts[1] or 'blank'}")
        elif column.kind == "expected" and table.places(old, column.path) != (places := table.places(new, column.path)):
            found.append(f"{column.heading} is now compared {'exactly' if places is None else 'rounded'}")
    return found


def _key(value: Any) -> object:
    """A value as the key of a dict, equal to another's if the values are."""
    if isinstance(value, dict):
        return frozenset((name, _key(each)) for name, each in value.items())
    return tuple(map(_key, value)) if isinstance(value, list | tuple) else value
