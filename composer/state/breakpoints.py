"""The breakpoints and watches of each open ruleset. They are no part of the document, and outlast its edits."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeAlias

from PySide6.QtCore import QObject, Signal

from composer.document.rules_document import RulesDocument
from composer.state.workspace import Workspace
from engine.debugging.breakpoints import Breakpoint, OnChange, OnCondition, OnRule, next_stop
from engine.model.documents import Rule
from engine.model.errors import RuleError

if TYPE_CHECKING:
    from threading import Event

    from engine.debugging.breakpoints import BreakpointHit
    from engine.debugging.timeline import Timeline


@dataclass(frozen=True, slots=True)
class WatchEntry:
    """A watch: an expression whose value is shown at each step."""

    text: str


Entry: TypeAlias = Breakpoint | WatchEntry
BreakpointErrors: TypeAlias = dict[Entry, str]


@dataclass(slots=True)
class _Kept:
    rules: tuple[Rule, ...] = ()
    entries: list[Entry] = field(default_factory=list)
    faults: BreakpointErrors = field(default_factory=dict)


class BreakpointList(QObject):
    """The breakpoints and watches of the selected ruleset."""

    changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self._by_place: dict[tuple[RulesDocument, int], _Kept] = {}
        self._kept = _Kept()
        workspace.changed.connect(self._follow)

    @property
    def entries(self) -> list[Entry]:
        """All in view. The breakpoint of a deleted rule is kept out of sight, for when the deletion is undone."""
        kept = self._kept
        names = {each.name for each in kept.rules} if kept.entries else ()
        return [each for each in kept.entries if not isinstance(each, OnRule) or each.name in names]

    @property
    def breakpoints(self) -> list[Breakpoint]:
        return [each for each in self.entries if not isinstance(each, WatchEntry)]

    @property
    def watches(self) -> list[WatchEntry]:
        return [each for each in self._kept.entries if isinstance(each, WatchEntry)]

    @property
    def faults(self) -> BreakpointErrors:
        """Why the last search could not use some of the breakpoints."""
        return self._kept.faults

    def has(self, entry: Entry) -> bool:
        return entry in self._kept.entries

    def switch(self, entry: Entry) -> None:
        (self._kept.entries.remove if self.has(entry) else self._kept.entries.append)(entry)
        self._kept.faults.pop(entry, None)
        self.changed.emit()

    def clear(self) -> None:
        self._kept.entries, self._kept.faults = [*self.watches], {}
        self.changed.emit()

    def note_faults(self, faults: BreakpointErrors) -> None:
        self._kept.faults = faults

    def _follow(self) -> None:
        workspace = self._workspace
        self._by_place = {place: each for place, each in self._by_place.items() if place[0] in workspace.documents}
        kept = self._kept = self._by_place.setdefault((workspace.document, workspace.selection.ruleset), _Kept())
        old, kept.rules = kept.rules, workspace.ruleset.rules
        if kept.entries and old is not kept.rules and len(old) == len(kept.rules):
            names = {each.name for each in kept.rules}
            pairs = zip(old, kept.rules, strict=True)
            renamed: dict[Entry, Entry] = {on_rule(a.name): on_rule(b.name) for a, b in pairs if a.name not in names}
            kept.entries = [*dict.fromkeys(renamed.get(each, each) for each in kept.entries)]


def on_rule(name: str) -> OnRule:
    """A breakpoint on a rule. It stops even where the condition was false, since that is worth looking into."""
    return OnRule(name, "evaluated")


def entry_words(entry: Entry) -> str:
    match entry:
        case OnRule():
            return f"at “{entry.name}”"
        case OnCondition():
            return f"when {entry.text}"
        case OnChange():
            return f"when {entry.field} changes"
        case WatchEntry():
            return entry.text
    return "at an error, or a number that wraps around"


def find_stop(
    timeline: Timeline, breakpoints: Sequence[Breakpoint], step: int, cancel: Event, *, backwards: bool = False
) -> tuple[BreakpointHit | None, BreakpointErrors]:
    """Finds the next stop. A breakpoint that an edit has made faulty does not keep the others from working."""
    faults: BreakpointErrors = {}
    for each in breakpoints:
        try:
            each.test_for(timeline)
        except RuleError as error:
            faults[each] = error.message
    sound = [each for each in breakpoints if each not in faults]
    return next_stop(timeline, sound, step, backwards=backwards, cancel=cancel), faults
