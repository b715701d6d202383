"""The work of making a run, which happens off the UI thread."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from threading import Event
from typing import TYPE_CHECKING, Any, TypeAlias

from composer.state.recording import Recording
from composer.state.stops import Faults, search
from engine.facts.json_reading import parse_facts
from engine.facts.json_writing import json_text
from engine.facts.xml.documents import XmlDocument
from engine.model.errors import RuleError

if TYPE_CHECKING:
    from engine.debugging.breakpoints import Breakpoint
    from engine.debugging.recorded_run import Timeline
    from engine.language.checking.rulesets import Checked

Verdict: TypeAlias = bool | RuleError


@dataclass(frozen=True, slots=True)
class Source:
    """The facts that are being debugged in place of the test facts. A saved trace has no `given`."""

    title: str
    given: str | None = None

    @classmethod
    def of(cls, title: str, facts: dict[str, Any] | str) -> Source:
        return cls(title, facts if isinstance(facts, str) else json_text(facts, indent=2))

    @property
    def is_document(self) -> bool:
        """Whether the root fact is an XML document, which test facts cannot hold."""
        return (self.given or "").lstrip().startswith("<")

    def read(self, checked: Checked) -> Any:
        return XmlDocument(self.given) if self.is_document else parse_facts(self.given or "{}")


@dataclass(frozen=True, slots=True)
class Landing:
    """The step at which a run is to pause, and the breakpoint that stopped it there."""

    step: int
    breakpoint: Breakpoint | None = None
    faults: Faults | None = None  # of the breakpoints, if they were searched for


Goal: TypeAlias = Callable[[Recording, Event], Landing]


def the_start(recording: Recording, cancel: Event) -> Landing:
    return Landing(0)


def the_end(recording: Recording, cancel: Event) -> Landing:
    return Landing(len(recording.timeline.steps))


def a_breakpoint(breakpoints: Sequence[Breakpoint], step: int = 0, *, backwards: bool = False) -> Goal:
    def find(recording: Recording, cancel: Event) -> Landing:
        stop, faults = search(recording.timeline, breakpoints, step, cancel, backwards=backwards)
        if stop:
            return Landing(stop.step, stop.breakpoint, faults)
        return Landing(0 if backwards else len(recording.timeline.steps), None, faults)

    return find


def the_rule(name: str) -> Goal:
    """Pauses where the rule first fired, or else where it was last evaluated, or else at the end."""

    def find(recording: Recording, cancel: Event) -> Landing:
        turns = [(number, each) for number, each in enumerate(recording.timeline.steps, 1) if each.name == name]
        last = turns[-1][0] if turns else len(recording.timeline.steps)
        return Landing(next((number for number, each in turns if each.result), last))

    return find


def the_same_place(old: Timeline, step: int) -> Goal:
    from engine.debugging.alignment import Alignment

    def find(recording: Recording, cancel: Event) -> Landing:
        known = recording.alignment if old is recording.baseline else None
        return Landing((known or Alignment(old, recording.timeline)).place(step))

    return find


def verdicts_of(checked: Checked, facts: dict[str, Any], cancel: Event) -> list[Verdict]:
    """The result of each named condition on the facts."""
    from engine.debugging.timeline import try_condition

    verdicts: list[Verdict] = []
    for index in range(len(checked.ruleset.conditions)):
        if cancel.is_set():
            break
        try:
            verdicts.append(try_condition(checked, index, facts))
        except RuleError as error:
            verdicts.append(error)
    return verdicts
