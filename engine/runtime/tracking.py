"""BizTalk's four tracking events: how inference mode reports them, and how they are kept and saved."""

from __future__ import annotations

import json
import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, fields
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Literal

from engine.facts.json_codec import json_text, json_value
from engine.facts.xml.documents import XmlDocument
from engine.formats.atomic import write_atomically
from engine.model.types import UNKNOWN, FactType, NodeFact
from engine.runtime.agenda import Entries, Entry, Production
from engine.runtime.working_memory import FactKind, Operation, Record

TRACE_FORMAT = 1


@dataclass(frozen=True, slots=True)
class TrackingEvent:
    """Something that happened in a run or a session of inference mode."""

    heading: ClassVar[str]

    time: datetime
    engine: str  # tells one run or session from another
    ruleset: str


@dataclass(frozen=True, slots=True)
class FactActivity(TrackingEvent):
    """A fact was asserted, updated or retracted."""

    heading = "FACT ACTIVITY"

    operation: Operation
    object_type: str
    instance: int  # facts are numbered as they are first seen
    is_recognized: bool  # false if no rule uses its type, or if it is not in working memory


@dataclass(frozen=True, slots=True)
class ConditionTest(TrackingEvent):
    """One test of a condition was evaluated."""

    heading = "CONDITION EVALUATION TEST (MATCH)"

    expression: str
    left: Any
    right: Any
    result: bool


@dataclass(frozen=True, slots=True)
class AgendaUpdate(TrackingEvent):
    """A match of a rule came onto the agenda, or left it unfired."""

    heading = "AGENDA UPDATE"

    operation: Literal["Add", "Remove"]
    rule: str
    priority: int


@dataclass(frozen=True, slots=True)
class RuleFired(TrackingEvent):
    """A rule's actions are about to run."""

    heading = "RULE FIRED"

    rule: str
    priority: int


class MatchObserver:
    """Turns generated code's calls into events. It follows the agenda, to tell which matches go with an entry."""

    def __init__(self, ruleset: str, callback: Callable[[TrackingEvent], object]) -> None:
        self._ruleset = ruleset
        self._callback = callback
        self._engine = str(uuid.uuid4())
        self._numbers: dict[int, tuple[int, Any]] = {}  # keeps each fact, so that its id is not used again
        self._count = 0
        self._queued: dict[tuple[int, ...], tuple[Production, Entries]] = {}
        self._by_entry: dict[int, dict[tuple[int, ...], None]] = {}

    def fact_changed(self, operation: Operation, fact: Any, kind: FactKind | None) -> None:
        if id(fact) not in self._numbers:
            self._count += 1
            self._numbers[id(fact)] = self._count, fact
        number, _ = self._numbers.pop(id(fact)) if operation == "Retract" else self._numbers[id(fact)]
        selector = _selector_of(fact, kind)
        if selector != "/":  # the document's own event stands for it
            name = type(fact).__name__ if kind is None else _object_type(fact, kind, selector)
            self._emit(FactActivity, operation, name, number, kind is not None and kind.is_used)

    def tested(self, expression: str, left: Any, right: Any, result: bool) -> bool:
        self._emit(ConditionTest, expression, _shown(left), _shown(right), result)
        return result

    def activated(self, production: Production, entries: Entries) -> None:
        key = activation_key(production, entries)
        self._queued[key] = production, entries
        for entry in entries:
            self._by_entry.setdefault(id(entry), {})[key] = None
        self._emit(AgendaUpdate, "Add", production.evaluation[0], production.priority)

    def withdrawn(self, production: Production, entries: Entries) -> None:
        if self._leave_agenda(production, entries):
            self._emit(AgendaUpdate, "Remove", production.evaluation[0], production.priority)

    def dropped(self, entry: Entry) -> None:
        for key in [*self._by_entry.get(id(entry), ())]:
            self.withdrawn(*self._queued[key])
        self._by_entry.pop(id(entry), None)

    def agenda_cleared(self) -> None:
        for each in [*self._queued.values()]:
            self.withdrawn(*each)

    def firing(self, production: Production, entries: Entries) -> None:
        self._leave_agenda(production, entries)
        self._emit(RuleFired, production.evaluation[0], production.priority)

    def fired(self) -> None:
        """The firing's actions have run, and the agenda is up to date."""

    def closing(self, records: Iterable[Record]) -> None:
        """The run is over, and these facts leave with it."""
        for fact, kind, _, _ in records:
            self.fact_changed("Retract", fact, kind)

    def _leave_agenda(self, production: Production, entries: Entries) -> bool:
        """Gives whether the activation was waiting."""
        key = activation_key(production, entries)
        if self._queued.pop(key, None) is None:
            return False
        for entry in entries:
            self._by_entry[id(entry)].pop(key, None)
        return True

    def _emit(self, kind: Callable[..., TrackingEvent], *details: Any) -> None:
        self._callback(kind(datetime.now(UTC), self._engine, self._ruleset, *details))


def activation_key(production: Production, entries: Entries) -> tuple[int, ...]:
    return id(production), *map(id, entries)


def _selector_of(fact: Any, kind: FactKind | None) -> str:
    own = kind and next((each for each in kind.types if isinstance(each, FactType)), None)
    return own.selector if isinstance(own, FactType) and isinstance(fact, NodeFact) else ""


def _object_type(fact: Any, kind: FactKind, selector: str) -> str:
    own = next(iter(kind.types), None)
    if isinstance(fact, XmlDocument):
        return f"TypedXmlDocument:{fact.type_name}"
    if isinstance(own, FactType) and selector:
        return f"TypedXmlDocument:{own.document}:{selector}"
    return f"TypedDataRow:{own.table.replace('.', ':')}" if isinstance(own, FactType) and own.table else kind.name


def _shown(value: Any) -> Any:
    """An operand as it was when it was tested. A whole fact is not copied."""
    is_simple = value is None or isinstance(value, str | int | float | Decimal | date | timedelta | Enum)
    return json_value(value, UNKNOWN) if is_simple else type(value).__name__


class Trace:
    """Collects events: give it as `tracking`."""

    def __init__(self, events: Iterable[TrackingEvent] = ()) -> None:
        self.events = [*events]

    def __call__(self, event: TrackingEvent) -> None:
        self.events.append(event)

    def __iter__(self) -> Iterator[TrackingEvent]:
        return iter(self.events)

    def text(self) -> str:
        """For reading, in the manner of BizTalk's trace."""
        blocks = [f"RULE ENGINE TRACE for RULESET: {each.ruleset} {each.time.isoformat()}" for each in self.events[:1]]
        for event in self.events:
            details = (f"{name.replace('_', ' ').capitalize()}: {value}" for name, value in _details(event).items())
            blocks.append("\n".join((event.heading, *details)))
        return "\n\n".join(blocks) + "\n"

    def save(self, path: str | PathLike[str]) -> None:
        """Writes `text()` to a .txt file, and JSON lines to any other: the format's version, then an event a line."""
        if Path(path).suffix.lower() == ".txt":
            text = self.text()
        else:
            lines = [json_text({"event": each.heading, **_details(each)}) for each in self.events]
            text = "\n".join((json.dumps({"trace": TRACE_FORMAT}), *lines)) + "\n"
        write_atomically(Path(path), text.encode(errors="backslashreplace"))


def _details(event: TrackingEvent) -> dict[str, Any]:
    return {each.name: getattr(event, each.name) for each in fields(event)} | {"time": event.time.isoformat()}
