"""What mutation testing finds, in words, and the scenarios that it proposes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from engine.model.documents import Scenario
from engine.model.words import counted, free_name

if TYPE_CHECKING:
    from engine.analysis.mutations.changes import Mutation


@dataclass(frozen=True, slots=True)
class UnnoticedChange:
    """A change that no passing scenario notices. `advice` says what would, or why nothing is proposed.

    A proposed `scenario` passes on the rules as they are, and fails on the changed ones. If `is_existing`, it is one of
    the ruleset's with one more expectation, which is its last.
    """

    mutation: Mutation
    advice: str
    scenario: Scenario | None = None
    is_existing: bool = False


@dataclass(frozen=True, slots=True)
class MutationReport:
    """Which small changes to a ruleset its scenarios notice."""

    ruleset: str
    noticed: tuple[Mutation, ...]
    unnoticed: tuple[UnnoticedChange, ...]
    harmless: tuple[Mutation, ...]  # proved to make no difference, and so not counted
    untried: int = 0  # changes beyond the limits
    failing: int = 0  # scenarios, which notice nothing
    samples: int = 0  # test facts without expectations, which notice nothing either

    @property
    def score(self) -> int:
        """The percentage of the counted changes that are noticed. It is rounded down, so 100 means all."""
        return 100 * len(self.noticed) // (len(self.noticed) + len(self.unnoticed)) if self.unnoticed else 100

    @property
    def summary(self) -> str:
        if not (total := len(self.noticed) + len(self.unnoticed)):
            return "There was no small change to notice"
        return f"The scenarios notice {len(self.noticed):,} of {counted(total, 'small change')} ({self.score}%)"

    @property
    def notes(self) -> list[str]:
        """Sentences on what the score leaves out."""
        notes = (
            (self.failing, f"{counted(self.failing, 'failing scenario')} can notice nothing."),
            (self.samples, f"{counted(self.samples, 'sample')} with no expectation can notice nothing."),
            (self.harmless, f"Not counted: {counted(len(self.harmless), 'change')} proved to make no difference."),
            (self.untried, f"Not tried: {counted(self.untried, 'more change')}, beyond the limit of one test."),
        )
        return [words for count, words in notes if count]


def with_proposals(scenarios: Sequence[Scenario], changes: Iterable[UnnoticedChange]) -> tuple[Scenario, ...]:
    """The scenarios with what is proposed for these changes. Nothing is added twice."""
    index = ScenarioIndex(scenarios)
    for each in changes:
        index.add(each)
    return tuple(index.scenarios)


class ScenarioIndex:
    """Scenarios by their facts, to tell which proposals they hold already, and to add the others."""

    def __init__(self, scenarios: Sequence[Scenario]) -> None:
        self.scenarios = [*scenarios]
        self._names = {each.name for each in scenarios}
        self._places: dict[tuple[str, object], list[int]] = {}
        for at, each in enumerate(scenarios):
            self._places.setdefault((each.given, each.answers), []).append(at)

    def holds(self, change: UnnoticedChange) -> bool:
        if (proposed := change.scenario) is None:
            return False
        needed = {*proposed.expectations[-1 if change.is_existing else 0 :]}
        return any(needed <= {*self.scenarios[at].expectations} for at in self._alike(proposed))

    def add(self, change: UnnoticedChange) -> None:
        """Adds a proposal. If it extends a scenario whose name or facts have changed since, it stands alone."""
        if (proposed := change.scenario) is None or self.holds(change):
            return
        for at in self._alike(proposed) if change.is_existing else ():
            if (own := self.scenarios[at]).name == proposed.name:
                self.scenarios[at] = replace(own, expectations=(*own.expectations, proposed.expectations[-1]))
                return
        self._names.add(name := free_name([proposed.name], self._names, f"{proposed.name} "))
        self._places.setdefault((proposed.given, proposed.answers), []).append(len(self.scenarios))
        self.scenarios.append(replace(proposed, name=name, origin=None, line=None))

    def _alike(self, scenario: Scenario) -> Sequence[int]:
        return self._places.get((scenario.given, scenario.answers), ())
