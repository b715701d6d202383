"""Runs versions from a repository: one fixed release, or whichever is deployed."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from threading import Event, Lock, Thread
from time import monotonic
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from engine.execution.loading import Resolver, RuleSource, SchemaSource
from engine.execution.rules import Result, Rules, Tracking
from engine.language.checking.rulesets import Checked
from engine.model.documents import Document
from engine.model.errors import RuleError
from engine.repository.contents import VersionContent
from engine.repository.errors import DatabaseError, NotFoundError, RepositoryError
from engine.repository.records import Address, VersionNumber
from engine.runtime.budget import Cancel

if TYPE_CHECKING:
    from engine.execution.sessions import Session
    from engine.facts.hosts import Host
    from engine.repository.store import Transaction, VersionStore

# By name, or by name and version: the version that this stands for, and its revision.
Revisions: TypeAlias = dict[str, tuple[VersionNumber, int] | None]

INTERVAL = 1.0  # seconds for which an answer from the database is trusted
_WAIT = 0.5  # how long runs wait for the next answer before they carry on
_IDLE = 5.0  # after so long without a run, the first waits for a new version to be compiled

logger = logging.getLogger("engine.repository")


def revisions_now(repository: VersionStore, names: Iterable[str]) -> Revisions:
    """The version and revision that each name stands for now, or None if there is none."""
    with repository.transaction(may_create=False) as db:
        return _revisions(db, names)


def _revisions(db: Transaction, names: Iterable[str], at: datetime | None = None) -> Revisions:
    found: Revisions = dict.fromkeys(names)
    for name in found:
        with suppress(NotFoundError):
            version = db.find(Address.of(name, "ruleset"), at=at).version
            found[name] = version.number, version.revision
    return found


class _Change(NamedTuple):
    """The next scheduled change of what some names stand for."""

    moment: datetime
    deadline: float  # the same on the monotonic clock, so that it does not matter how the host's own is set
    revisions: Revisions


def _outlook(repository: VersionStore, names: Revisions) -> tuple[Revisions, _Change | None]:
    """What the names stand for now, and next."""
    with repository.transaction(may_create=False) as db:
        time, clock = db.now, monotonic()
        now, rows = _revisions(db, names), (db.entry_row(Address(each, None, "ruleset")) for each in names)
        schedules = db.schedules(each.id for each in rows if each).values()
        for moment in sorted(each.moment for schedule in schedules for each in schedule.pending):
            if (then := _revisions(db, names, moment)) != now:
                return now, _Change(moment, clock + (moment - time).total_seconds(), then)
    return now, None


class Release:
    """One version with the deployed rulesets that it runs, so that no run sees two versions of anything.

    Each name is looked up once. A copy in another process has the same versions, and needs no database.
    With `at`, they are those that will be live at that moment.
    """

    def __init__(self, content: VersionContent, repository: VersionStore, at: datetime | None = None) -> None:
        self.content, self._at = content, at
        self.others: dict[str, VersionContent | None] = {}
        self._repository: VersionStore | None = repository

    def __str__(self) -> str:
        others = ", ".join(str(each.version) for each in self.others.values() if each)
        return f"{self.content.version}, with {others}" if others else str(self.content.version)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_repository": None}

    def source(
        self, document: Document | None = None, *, schema: SchemaSource | None = None, host: Host | None = None
    ) -> RuleSource:
        """The version, with its own types unless a schema is given. `document` is an edit to run in its place."""
        schema = self.content.schema if schema is None else schema
        return _PreloadingSource(document or self.content.runnable, schema, host, self.resolver(host))

    def revisions(self, name: str) -> Revisions:
        """The revisions in this release. `name` is what it was asked for by. Compare them with `revisions_now`."""
        contents = {**self.others, name: self.content}
        return {key: (each.version.number, each.revision) if each else None for key, each in contents.items()}

    def resolver(self, host: Host | None = None) -> Resolver:
        """Gives the rulesets that `Run` names."""
        compiled: dict[str, Rules] = {}

        def resolve(name: str) -> Rules:
            if name not in compiled:
                other = self._content_named(name)
                compiled[name] = RuleSource(other.runnable, other.schema, host, resolve).load()
                _prepare_callees(compiled[name].checked, resolve)
            return compiled[name]

        return resolve

    def _content_named(self, name: str) -> VersionContent:
        if name == self.content.version.name:
            return self.content
        if name not in self.others and self._repository:
            try:
                self.others[name] = self._repository.open(Address.of(name, "ruleset"), at=self._at)
            except NotFoundError:
                self.others[name] = None
        if found := self.others.get(name):
            return found
        raise NotFoundError(f'The rules run "{name}", but no version of that is deployed.')


class _PreloadingSource(RuleSource):
    """Loading also compiles all that a run may need, so that a run never waits for the database."""

    def load(self, name: str | None = None, retriever: Any = None) -> Rules:
        rules = super().load(name, retriever)
        _prepare_callees(rules.checked, rules.linkage.resolve)
        return rules


def _prepare_callees(checked: Checked, resolve: Resolver) -> None:
    for name in checked.callees:
        with suppress(NotFoundError):  # that stops only a run that comes to it
            resolve(name)


@dataclass(slots=True)
class _Poll:
    """One query of the database, on a thread that lasts no longer, so that an idle host costs nothing and may fork."""

    thread: Thread
    deadline: float
    follows_idleness: bool
    is_compiling: bool = False
    done: Event = field(default_factory=Event)


class _Loaded(NamedTuple):
    release: Release
    held: tuple[Rules, str]


class Deployed:
    """Rules that follow a repository's deployments. They are used like loaded rules, and as safe to share."""

    def __init__(
        self, repository: VersionStore, name: str, schema: SchemaSource | None, host: Host | None, retriever: Any
    ) -> None:
        if Address.of(name).number:
            raise RepositoryError(f'Give the name alone to follow its deployments, or use load("{name}").')
        self.name = name
        self._repository = repository
        self._schema, self._host, self._retriever = schema, host, retriever
        self._seen: Revisions = {}
        self._held: tuple[Rules, str] | str  # the rules and their version, or why there are none
        self._next: tuple[_Change, _Loaded | None] | None = None  # compiled ahead, unless that failed
        self._is_lost = False
        self._poll: _Poll | None = None
        self._starting = Lock()
        self._counted = repository.deployments
        self._switch()
        self._look_ahead(_outlook(repository, self._seen)[1])
        self._due = self._next_look()

    def __repr__(self) -> str:
        return f"{self._repository!r}.deployed({self.name!r})"

    @property
    def current(self) -> Rules:
        """The rules that a run would use now. They stay that version, so several calls on them agree."""
        return self._now()[0]

    @property
    def version(self) -> str:
        return self._now()[1]

    def run(
        self, facts: Any, *, trace: bool = False, tracking: Tracking | None = None, cancel: Cancel | None = None
    ) -> Result:
        rules, version = self._now()
        result = rules.run(facts, trace=trace, tracking=tracking, cancel=cancel)
        result.version = version
        return result

    def condition(self, name: str, facts: Any) -> bool:
        return self.current.condition(name, facts)

    def session(self, *, tracking: Tracking | None = None) -> Session:
        """Starts a session, which keeps the version that it started with."""
        return self.current.session(tracking=tracking)

    def _now(self) -> tuple[Rules, str]:
        if monotonic() >= self._due or self._counted != self._repository.deployments:
            self._catch_up()
        coming, held = self._next, self._held
        if coming and coming[1] and monotonic() >= coming[0].deadline:  # the database is slow to confirm it, or away
            held = coming[1].held
        if isinstance(held, str):
            raise NotFoundError(held)
        return held

    def _catch_up(self) -> None:
        with self._starting:
            poll, now = self._poll, monotonic()
            if poll is None or poll.done.is_set() or not poll.thread.is_alive():
                thread = Thread(target=self._run_poll, name=f"Follows {self.name}", daemon=True)
                is_urgent = now - self._due > _IDLE or self._counted != self._repository.deployments
                poll = self._poll = _Poll(thread, now + (0 if self._is_lost and not is_urgent else _WAIT), is_urgent)
                thread.start()
        if now < poll.deadline:
            poll.done.wait(poll.deadline - now)
        if poll.is_compiling and poll.follows_idleness:
            poll.done.wait()

    def _run_poll(self) -> None:
        poll, counted = self._poll, self._repository.deployments
        assert poll is not None
        try:
            self._refresh(poll)
        finally:
            self._due, self._counted = self._next_look(), counted
            poll.done.set()

    def _next_look(self) -> float:
        """A run at a scheduled moment asks first, so that it hears of a cancellation in the last second."""
        now, coming = monotonic(), self._next
        return min(now + INTERVAL, coming[0].deadline) if coming and not self._is_lost else now + INTERVAL

    def _refresh(self, poll: _Poll) -> None:
        now = self._seen
        try:
            now, change = _outlook(self._repository, self._seen)
            if now != self._seen:
                poll.is_compiling = True
                self._switch(now)
                change = _outlook(self._repository, self._seen)[1]
            self._look_ahead(change)
        except NotFoundError as error:
            self._held, self._seen, self._next = error.message, now, None
            logger.error("%s", error)
        except RepositoryError as error:
            if not self._is_lost:
                logger.warning('"%s" carries on %s. %s', self.name, self._holding(), error)
            self._is_lost = True
            return
        except Exception as error:
            self._seen, self._next = now, None  # it would fail again, so it is not tried before the next deployment
            cause = error if isinstance(error, RuleError) else repr(error)
            logger.error('"%s" carries on %s, as what is deployed fails to load. %s', self.name, self._holding(), cause)
        if self._is_lost:
            logger.warning('"%s" has its repository back.', self.name)
        self._is_lost = False

    def _holding(self) -> str:
        return "without a version" if isinstance(self._held, str) else f"with version {self._held[1]}"

    def _load(self, at: datetime | None = None) -> _Loaded:
        release = Release(self._repository.open(Address(self.name, None, "ruleset"), at=at), self._repository, at)
        rules = release.source(schema=self._schema, host=self._host).load(retriever=self._retriever)
        return _Loaded(release, (rules, str(release.content.version.number)))

    def _switch(self, now: Revisions | None = None) -> None:
        ready = self._next[1] if self._next and self._next[0].revisions == now else None
        if not ready:
            self._next = None
        release, self._held = ready or self._load()
        self._seen, self._next = release.revisions(self.name), None
        logger.info("Now running %s.", release)

    def _look_ahead(self, change: _Change | None) -> None:
        """Compiles what is scheduled, so that the first run after its moment has it."""
        known = self._next
        if change is None:
            self._next = None
        elif known and known[0].revisions == change.revisions:
            self._next = change, known[1]
        else:
            self._next = None
            try:
                self._next = change, self._load(change.moment)
            except DatabaseError:
                raise
            except Exception as error:
                self._next = change, None
                logger.error('What "%s" is to run from %s fails to load. %s', self.name, change.moment, error)
