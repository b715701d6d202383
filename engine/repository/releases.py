"""One version together with the deployed rulesets that it runs, so that no run sees two versions of anything."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeAlias

from engine.execution.loading import Resolver, RuleSource, SchemaSource
from engine.execution.rules import Rules
from engine.language.checking.rulesets import Checked
from engine.model.documents import Document
from engine.repository.contents import VersionContent
from engine.repository.errors import NotFoundError
from engine.repository.records import Address, VersionNumber

if TYPE_CHECKING:
    from engine.facts.hosts import Host
    from engine.repository.repository import Repository

# By name, or by name and version: the version that this stands for, and its revision.
Revisions: TypeAlias = dict[str, tuple[VersionNumber, int] | None]


def revisions_now(repository: Repository, names: Iterable[str]) -> Revisions:
    found: Revisions = dict.fromkeys(names)
    with repository.ledger(may_create=False) as ledger:
        for name in found:
            with suppress(NotFoundError):
                version = ledger.find(Address.of(name, "ruleset")).version
                found[name] = version.number, version.revision
    return found


class Release:
    """Each name is looked up once. A copy in another process has the same versions, and needs no database."""

    def __init__(self, content: VersionContent, repository: Repository) -> None:
        self.content = content
        self.others: dict[str, VersionContent | None] = {}
        self._repository: Repository | None = repository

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
        """`name` is what it was asked for by. Once `revisions_now` differs, that name means other rules."""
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
                self.others[name] = self._repository.open(Address.of(name, "ruleset"))
            except NotFoundError:
                self.others[name] = None
        if found := self.others.get(name):
            return found
        raise NotFoundError(f'The rules run "{name}", but no version of that is deployed.')


class _PreloadingSource(RuleSource):
    """Loading also compiles all that a run may need, so that a run never waits for the database."""

    def load(self, name: str | None = None, retriever: Any = None) -> Rules:
        rules = super().load(name, retriever)
        _prepare_callees(rules.checked, rules.context.resolve)
        return rules


def _prepare_callees(checked: Checked, resolve: Resolver) -> None:
    for name in checked.callees:
        with suppress(NotFoundError):  # that stops only a run that comes to it
            resolve(name)
