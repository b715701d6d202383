"""What a change of types would break."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from engine.facts.json_reading import parse_facts
from engine.facts.validation import validated
from engine.model.documents import Scenario
from engine.model.errors import RuleError

if TYPE_CHECKING:
    from engine.language.checking.rulesets import Checked


def newly_broken(before: Checked, after: Checked, scenarios: tuple[Scenario, ...]) -> list[str]:
    """A sentence for each fault that only `after` has."""
    old = set(_faults(before, scenarios))
    return [each for each in dict.fromkeys(_faults(after, scenarios)) if each not in old]


def _faults(checked: Checked, scenarios: tuple[Scenario, ...]) -> Iterator[str]:
    for error in checked.errors:
        subject = f"“{error.place.rule}”" if error.place.rule else f"[{error.place.term}]" if error.place.term else ""
        yield f"{subject}: {error.message}" if subject else error.message
    for each in () if checked.scope.has_working_memory or checked.root.python_class else scenarios:
        try:
            validated(parse_facts(each.given), checked.root)
        except RuleError as fault:
            yield f"Test facts “{each.name}”: {fault.message}"
