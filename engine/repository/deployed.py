"""Rules that follow a repository's deployments."""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Event, Lock, Thread
from time import monotonic
from typing import TYPE_CHECKING, Any

from engine.execution.rules import Result, Rules
from engine.model.errors import RuleError
from engine.repository.errors import NotFoundError, RepositoryError
from engine.repository.records import Address
from engine.repository.releases import Release, Revisions, revisions_now
from engine.runtime.budget import Cancel

if TYPE_CHECKING:
    from engine.execution.loading import SchemaSource
    from engine.execution.sessions import Session
    from engine.facts.hosts import Host
    from engine.repository.repository import Repository

INTERVAL = 1.0  # seconds for which an answer from the database is trusted
_WAIT = 0.5  # how long runs wait for the next answer before they carry on
_IDLE = 5.0  # after so long without a run, the first waits for a new version to be compiled

logger = logging.getLogger("engine.repository")


@dataclass(slots=True)
class _Look:
    """One visit to the database, on a thread that lasts no longer, so that an idle host costs nothing and may fork."""

    thread: Thread
    deadline: float
    follows_idleness: bool
    is_compiling: bool = False
    done: Event = field(default_factory=Event)


class Deployed:
    """Used like loaded rules, and as safe to share between threads."""

    def __init__(
        self, repository: Repository, name: str, schema: SchemaSource | None, host: Host | None, retriever: Any
    ) -> None:
        if Address.of(name).number:
            raise RepositoryError(f'Give the name alone to follow its deployments, or use load("{name}").')
        self.name = name
        self._repository = repository
        self._schema, self._host, self._retriever = schema, host, retriever
        self._seen: Revisions = {}
        self._held: tuple[Rules, str] | str  # the rules and their version, or why there are none
        self._is_lost = False
        self._look: _Look | None = None
        self._starting = Lock()
        self._counted = repository.deployments
        self._switch()
        self._due = monotonic() + INTERVAL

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
        self,
        facts: Any,
        *,
        trace: bool = False,
        tracking: Callable[..., object] | None = None,
        cancel: Cancel | None = None,
    ) -> Result:
        rules, version = self._now()
        result = rules.run(facts, trace=trace, tracking=tracking, cancel=cancel)
        result.version = version
        return result

    def condition(self, name: str, facts: Any) -> bool:
        return self.current.condition(name, facts)

    def session(self, *, tracking: Callable[..., object] | None = None) -> Session:
        """A session keeps the version that it started with."""
        return self.current.session(tracking=tracking)

    def _now(self) -> tuple[Rules, str]:
        if monotonic() >= self._due or self._counted != self._repository.deployments:
            self._catch_up()
        held = self._held
        if isinstance(held, str):
            raise NotFoundError(held)
        return held

    def _catch_up(self) -> None:
        with self._starting:
            look, now = self._look, monotonic()
            if look is None or look.done.is_set() or not look.thread.is_alive():
                thread = Thread(target=self._visit, name=f"Follows {self.name}", daemon=True)
                is_urgent = now - self._due > _IDLE or self._counted != self._repository.deployments
                look = self._look = _Look(thread, now + (0 if self._is_lost and not is_urgent else _WAIT), is_urgent)
                thread.start()
        if now < look.deadline:
            look.done.wait(look.deadline - now)
        if look.is_compiling and look.follows_idleness:
            look.done.wait()

    def _visit(self) -> None:
        look, counted = self._look, self._repository.deployments
        assert look is not None
        try:
            self._refresh(look)
        finally:
            self._due, self._counted = monotonic() + INTERVAL, counted
            look.done.set()

    def _refresh(self, look: _Look) -> None:
        now = self._seen
        try:
            now = revisions_now(self._repository, self._seen)
            if now != self._seen:
                look.is_compiling = True
                self._switch()
        except NotFoundError as error:
            self._held, self._seen = error.message, now
            logger.error("%s", error)
        except RepositoryError as error:
            if not self._is_lost:
                logger.warning('"%s" carries on %s. %s', self.name, self._holding(), error)
            self._is_lost = True
            return
        except Exception as error:
            self._seen = now  # it would fail again, so it is not tried before the next deployment
            cause = error if isinstance(error, RuleError) else repr(error)
            logger.error('"%s" carries on %s, as what is deployed fails to load. %s', self.name, self._holding(), cause)
        if self._is_lost:
            logger.warning('"%s" has its repository back.', self.name)
        self._is_lost = False

    def _holding(self) -> str:
        return "without a version" if isinstance(self._held, str) else f"with version {self._held[1]}"

    def _switch(self) -> None:
        release = Release(self._repository.open(Address(self.name, None, "ruleset")), self._repository)
        rules = release.source(schema=self._schema, host=self._host).load(retriever=self._retriever)
        self._seen = release.revisions(self.name)
        self._held = rules, str(release.content.version.number)
        logger.info("Now running %s.", release)
