"""A working memory that lasts for as long as its caller keeps it."""

from __future__ import annotations

from collections.abc import Callable
from time import monotonic
from typing import Any

from engine.execution.fact_loading import FactLoader, LoadedInput
from engine.facts.row_sources import RowSource
from engine.facts.validation import other_names
from engine.facts.xml.documents import XmlDocument
from engine.language.suggestions import suggestion
from engine.library.dates import call_in, current_zone, zone_named
from engine.model.errors import FactError, RuleError, RunError
from engine.model.types import FactType
from engine.runtime import working_memory
from engine.runtime.budget import Cancel, cancellable, cancelled
from engine.runtime.working_memory import Record, WorkingMemory, meant_by

_NOT_THERE = "A fact that is not in the session was updated or retracted. Either a rule retracted it, or it is a copy."
_GRACE = 0.5  # seconds that a cancelled `fire` has to finish a join or a firing


class _PausingCancel:
    """Turns a cancel into a pause between two firings, which loses nothing. It is set only if none comes in time."""

    def __init__(self, cancel: Cancel, memory: WorkingMemory) -> None:
        self._cancel, self._memory = cancel, memory
        self.deadline: float | None = None

    def is_set(self) -> bool:
        if self.deadline is None:
            if not self._cancel.is_set():
                return False
            self.deadline = monotonic() + _GRACE
            self._memory.pause()
        return monotonic() > self.deadline


class Session:
    """A working memory to which a caller adds facts, and which it fires, again and again.

    It is for one thread at a time. The rules see a change that the caller makes to a fact once `update` tells them.
    """

    def __init__(self, memory: WorkingMemory, loader: FactLoader) -> None:
        self.halted = False  # by the last `fire`; the next one carries on
        self.warnings: list[str] = []
        self._memory = memory
        self._loader = loader
        self._zone = zone_named(loader.checked.ruleset.timezone)
        self._documents: dict[int, XmlDocument] = {}  # by the id of what the caller holds
        self._as_given: dict[XmlDocument, Any] = {}
        self._sources: list[RowSource] = []
        self._failure: RuleError | None = None
        facts = loader.checked.fact_types.values()
        self._has_other_names = any(each.source for fact in facts for each in fact.members.values())
        memory.start()

    @property
    def facts(self) -> dict[str, list[Any]]:
        return self._loader.contents(self._memory, self._as_given)

    def add(self, type_name: str, fact: Any) -> Any:
        """Asserts a fact, a list of them or a table's rows, and gives it back. XML text comes back as a document."""
        if current_zone() is not self._zone:
            return call_in(self._zone, self.add, type_name, fact)
        known = self._documents.get(id(fact))
        before = self._memory.clock
        try:
            given = self._loader.load(self._memory, self._loader.groups({type_name: known or fact}), is_first=False)
        except RuleError:
            for added in [each for each, _, place, _ in self._memory.records.values() if abs(place) > before]:
                self._memory.retract(added)
            raise
        self._note(given)
        return next(iter(given.documents)) if given.documents and isinstance(fact, str | bytes) else fact

    def _note(self, given: LoadedInput) -> None:
        self._sources += given.sources
        self._warn(given.warnings)
        for document, as_given in given.documents.items():
            self._as_given.setdefault(document, as_given)
            self._documents[id(document)] = self._documents[id(document.source)] = document

    def update(self, fact: Any, member: str | None = None, /, *others: str) -> None:
        """Matches a fact again, in the rules that read these members, or with none named in all that read it."""
        if current_zone() is not self._zone:
            call_in(self._zone, self.update, fact, member, *others)
            return
        memory = self._memory
        record = memory.records.get(id(fact)) or memory.records.get(id(meant_by(memory, fact)))
        if record is None or type(fact) is XmlDocument:
            if document := self._documents.get(id(fact)):
                working_memory.update_document(memory, document)
            else:
                memory.update(fact, None)
                self._warn([_NOT_THERE])
            return
        if self._has_other_names and type(fact) is dict:
            member = _take_other_names(record, member)
        (record[1].updates.get(member) or self._first_update(record, member))(memory, record)
        if others:
            for each in others:
                self.update(fact, each)

    def retract(self, fact: Any) -> None:
        if current_zone() is not self._zone:
            call_in(self._zone, self.retract, fact)
            return
        if document := self._documents.get(id(fact)):
            working_memory.retract_document(self._memory, document)
            del self._as_given[document], self._documents[id(document)], self._documents[id(document.source)]
        else:
            fact = fact if id(fact) in self._memory.records else meant_by(self._memory, fact)
            if id(fact) not in self._memory.records:
                self._warn([_NOT_THERE])
            self._memory.retract(fact)

    def fire(self, cancel: Cancel | None = None) -> int:
        """Fires until the agenda is empty or a rule halts, and gives the number of firings."""
        memory = self._memory
        if not (memory.dirty or memory.due or self._sources or self._failure):
            memory.settled, self.halted = memory.clock, False
            return 0
        if current_zone() is not self._zone:
            return call_in(self._zone, self.fire, cancel)
        if self._failure is not None:
            raise RunError("InvalidOperation", f"This session has stopped; start a new one. It met: {self._failure}")
        stop = None if cancel is None else _PausingCancel(cancel, memory)
        try:
            self.halted = memory.fire() if stop is None else cancellable(stop, memory.fire, stop)
        except RuleError as error:
            if error.place.part == "if" or error.kind == "Cancelled":  # matches that were still to be found are lost
                self._failure = error
            raise
        finally:
            memory.cancel = None
            if memory.warnings:
                self._warn(memory.warnings)
                memory.warnings.clear()
        if stop and stop.deadline and not self.halted:
            raise cancelled()
        if memory.must_clear_agenda:
            memory.clear_agenda()
        for source in self._sources:
            source.finish()
        return memory.firings

    def _warn(self, warnings: list[str]) -> None:
        self.warnings += (each for each in warnings if each not in self.warnings)

    def _first_update(self, record: Record, member: str | None) -> Callable[[WorkingMemory, Record], None]:
        """Finds the update for a member. An unknown name is refused, as it would wake nothing and go unnoticed."""
        fact, kind, _, _ = record
        declared = [name for each in kind.types if isinstance(each, FactType) for name in each.members]
        if (
            member is None
            or member in declared
            or (member in fact if isinstance(fact, dict) else hasattr(fact, member))
        ):
            return kind.updates[member]
        raise FactError(f"This fact has no member named {member}.{suggestion(member, declared)}")


def _take_other_names(record: Record, member: str | None) -> str | None:
    """Moves what was set again under a `from` name to its member, and gives the own name of the one that is meant."""
    fact, kind, _, _ = record
    for type_ in (each for each in kind.types if isinstance(each, FactType)):
        for source, name in other_names(type_).items():
            if source in fact:
                fact[name] = fact.pop(source)
            member = name if member == source else member
    return member
