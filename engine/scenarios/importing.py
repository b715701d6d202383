"""Scenarios from a table: a row each, with `expect …` columns for the outcome."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from engine.facts.files import table_records
from engine.facts.json_writing import json_text, json_value
from engine.facts.tabular.cells import loosely
from engine.facts.tabular.dialect import UNSTATED, AmbiguityError, Dialect, Notify, unheard
from engine.language.checking.rulesets import Checked
from engine.language.suggestions import is_near_miss, suggestion
from engine.library.zones import in_zone
from engine.model.documents import Scenario
from engine.model.errors import CheckError, Diagnostic, FactError, FileError, Place, RuleError
from engine.model.types import STRING, FactMember, FactType
from engine.scenarios.expectations import aggregate_text, equalities, firing_text, member_values, root_values
from engine.scenarios.given import row_type

MOST_SCENARIOS = 10_000

_TITLES = ("Scenario", "Test", "Name")
_EXPECTING = ("expect", "expected")
_OTHER_HEADINGS = ("expected{}", "expect{}", "exp{}", "expected:{}", "expect:{}", "{}expected", "{}(expected)")
_ADVICE = 'Head it "expect" and the name of a value.'
_FIRINGS = {"fired": True, "not fired": False}


def imported_scenarios(
    checked: Checked, path: Path, dialect: Dialect = UNSTATED, notify: Notify = unheard
) -> list[Scenario]:
    """Makes a scenario of each row. Raises AmbiguityError, or else a RuleError that names every faulty row."""
    table = _Table(checked)
    scenario = in_zone(checked.ruleset.timezone, table.scenario)
    scenarios: list[Scenario] = []
    faults: list[Diagnostic] = []
    for record in table_records(str(path), table.row, dialect, notify, checked):
        if len(scenarios) + len(faults) == MOST_SCENARIOS:
            raise FileError(f"There are more than {MOST_SCENARIOS:,} rows, too many for scenarios.", Place(str(path)))
        try:
            scenarios.append(scenario(record.facts(table.row), f"{path.stem}, row {record.line}"))
        except AmbiguityError:
            raise
        except RuleError as error:
            faults.append(Diagnostic("row", error.message, record.place))
    if faults:
        raise CheckError(faults)
    if not scenarios:
        raise FileError("There are no rows below the header.", Place(str(path)))
    return scenarios


class _Table:
    """Makes the further columns members of the row, so that they are found and read as those of the facts are."""

    def __init__(self, checked: Checked) -> None:
        self._checked = checked
        self._facts = facts = row_type(checked)
        self._titles, self._expecting = _free(_TITLES, facts), _free(_EXPECTING, facts)
        self._firings = _free(_FIRINGS, facts)
        self._outcome = replace(
            facts, members=facts.members | {each: FactMember(each, STRING) for each in self._firings}
        )
        further = {each: FactMember(each, STRING) for each in self._titles}
        further |= {each: FactMember(each, self._outcome) for each in self._expecting}
        plain_members = [name for name, each in self._outcome.members.items() if not isinstance(each.type, FactType)]
        spellings = {loosely(e.format(name)): name for name in plain_members for e in _OTHER_HEADINGS}
        self._meant = {each: spellings[each] for each in _free(spellings, facts) if self._expecting == [*_EXPECTING]}
        further |= {each: FactMember(each, self._outcome.members[name].type) for each, name in self._meant.items()}
        self.row = replace(facts, members=facts.members | further)

    def scenario(self, row: dict[str, Any], fallback: str) -> Scenario:
        titles = [row.pop(each) for each in self._titles if each in row]
        expected = {name: value for each in self._expecting for name, value in row.pop(each, {}).items()}
        expected |= {self._meant[each]: row.pop(each) for each in [*row] if each in self._meant}
        self._refuse_unknown([*filter(self._is_stray, row), *expected])
        expectations = [*self._expected_firings(expected), *self._expected_values(expected)]
        return Scenario(next(iter(titles), fallback), json_text(json_value(row, self._facts)), tuple(expectations))

    def _is_stray(self, heading: str) -> bool:
        if heading in self._facts.members:
            return False
        slips = (e for e in re.findall(r"[^\W_]+", heading) if any(is_near_miss(e, word) for word in _EXPECTING))
        is_slip = any(not _free([heading.replace(each, "")], self._outcome) for each in slips)
        return is_slip or loosely(heading).startswith(_EXPECTING)

    def _refuse_unknown(self, headings: list[str]) -> None:
        """Refuses a misspelt column, since passing over it would make its scenarios pass without it."""
        for heading in headings:
            if heading not in self._outcome.members:
                hint = "".join(suggestion(each, self._outcome.members) for each in heading.split())
                raise FactError(f'It is not clear what the column "{heading}" expects. {_ADVICE}{hint}')

    def _expected_firings(self, expected: dict[str, Any]) -> Iterator[str]:
        known = {each.name for each in self._checked.ruleset.rules}
        for column in self._firings:
            cell = expected.pop(column, "")
            names = [cell] if cell in known else re.split(r"\s*[;,\n]\s*", cell)
            yield from (firing_text(name, fired=_FIRINGS[column]) for name in names if name)

    def _expected_values(self, expected: dict[str, Any]) -> list[str]:
        checked = self._checked
        if not checked.scope.has_working_memory:
            return equalities(root_values(checked.ruleset, expected, checked.root))
        facts = ((name, member_values(each, checked.fact_types[name])) for name, each in expected.items())
        return [aggregate_text("any", name, equalities(values)) for name, values in facts]


def _free(headings: Iterable[str], facts: FactType) -> list[str]:
    """The headings that no member of the facts has, as a member keeps its column."""
    taken = set(map(loosely, facts.members))
    return [each for each in headings if loosely(each) not in taken]
