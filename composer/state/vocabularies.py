"""Keeps the rulesets of the selected document supplied with the vocabularies that they use."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import Future, wait
from dataclasses import replace
from operator import is_
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtCore import QObject

from composer.document.rules_document import RulesDocument
from composer.state.background import when_done
from composer.state.catalogue import Catalogue
from composer.state.workspace import Workspace
from engine.background import in_thread
from engine.formats import vocabularies
from engine.formats.files import read_document
from engine.formats.vocabularies import Finder, among, beside, first_of, found_for
from engine.model.documents import FactDeclaration, Rule, RuleSet, Vocabulary, VocabularyUse
from engine.model.errors import RuleError

if TYPE_CHECKING:
    from engine.repository.repository import Repository

_UNNOTICED_SECONDS = 0.1

_Found = dict[VocabularyUse, Vocabulary | None]


class _Wording(NamedTuple):
    found: Sequence[Vocabulary]
    basis: object
    shared: tuple[Vocabulary, ...]
    facts: list[FactDeclaration]
    rules: Sequence[Rule] = ()  # those whose facts have been declared


class Vocabularies(QObject):
    """Fills in `RuleSet.shared`. That is no part of a document's meaning or history, so it takes no edit."""

    def __init__(self, workspace: Workspace, catalogue: Catalogue) -> None:
        super().__init__(workspace)
        self._workspace, self._catalogue = workspace, catalogue
        self.repository: Repository | None = None
        self._document: RulesDocument | None = None
        self._request: object = None
        self._fetching: Future[_Found] | None = None
        self._elsewhere: _Found = {}
        self._wanted: dict[int, tuple[object, list[VocabularyUse]]] = {}
        self._wordings: dict[int, _Wording] = {}
        workspace.changed.connect(self._follow)
        catalogue.changed.connect(self._follow_catalogue)

    def finder(self) -> Finder:
        """Looks in the document, beside its file, in the other open files and in the repository. It may be slow."""
        document, others, repository = self._workspace.document, self._others(), self.repository
        opened = {each.file.path: each.content.vocabularies for each in others if each.file}

        def held_by(path: Path) -> Sequence[Vocabulary]:
            return opened[path] if path in opened else read_document(path).vocabularies

        finders = [
            _within(document),
            beside(str(document.file.path) if document.file else "", held_by),
            among([vocabulary for each in others for vocabulary in each.content.vocabularies]),
        ]
        if repository:
            from engine.repository.repository import finder

            finders.append(finder(repository))
        return first_of(*finders)

    def _others(self) -> list[RulesDocument]:
        """The other documents to look in. A version cannot use a file, which a deployment would not find."""
        own = self._workspace.document
        return [each for each in self._workspace.documents if each is not own and (each.stored or not own.stored)]

    def _follow_catalogue(self) -> None:
        has_any = any(each.kind == "vocabulary" for each in self._catalogue.listing.entries)
        if has_any or self.repository:
            self.repository, self._request = self._catalogue.repository() if has_any else None, None
            self._workspace.changed.emit()

    def _follow(self) -> None:
        document = self._workspace.document
        content = document.content
        if document is not self._document:
            self._document, self._request, self._elsewhere, self._wanted, self._wordings = document, None, {}, {}, {}
        wanted = [self._wanted_by(at, each) for at, each in enumerate(content.rulesets)]
        own = _within(document)
        self._fetch({use for uses in wanted for use in uses if own(use) is None})
        find = first_of(own, self._elsewhere.get, among(document.shared_vocabularies))
        rulesets = tuple(
            self._supplied(at, each, found_for(wanted[at], find)) for at, each in enumerate(content.rulesets)
        )
        if not all(map(is_, rulesets, content.rulesets)):
            document.content = replace(content, rulesets=rulesets)

    def _wanted_by(self, at: int, ruleset: RuleSet) -> list[VocabularyUse]:
        """The vocabularies that a ruleset uses. Cached, as a policy's links take a pass over its rules."""
        basis = ruleset.uses, ruleset.target, ruleset.facts, len(ruleset.rules), ruleset.shared
        if at not in self._wanted or self._wanted[at][0] != basis:
            self._wanted[at] = basis, vocabularies.wanted_by(ruleset, to_read=True)
        return self._wanted[at][1]

    def _fetch(self, uses: set[VocabularyUse]) -> None:
        file = self._workspace.document.file
        request = uses, file and file.path, [each.content.vocabularies for each in self._others()]
        if request != self._request:
            self._request, self._fetching = request, None
            if uses:
                find = self.finder()
                self._fetching = in_thread(lambda: {use: find(use) for use in uses})
                if not wait([self._fetching], _UNNOTICED_SECONDS).done:
                    when_done(self._fetching, self, lambda _: self._workspace.changed.emit())
        if self._fetching and self._fetching.done():
            fetched, self._fetching, self._elsewhere = self._fetching, None, {}
            try:
                self._elsewhere = fetched.result()
            except RuleError as error:
                self._workspace.announced.emit(f"A vocabulary could not be read. {error}")

    def _supplied(self, at: int, ruleset: RuleSet, found: Sequence[Vocabulary]) -> RuleSet:
        basis = ruleset.facts, [each.key for each in ruleset.terms] if found else ()
        wording = self._wordings.get(at)
        if wording is None or (wording.found, wording.basis) != (found, basis):
            wording = _Wording(found, basis, *vocabularies.worded_for(ruleset, found))
        self._wordings[at] = wording._replace(rules=ruleset.rules)
        is_supplied = ruleset.shared is wording.shared
        supplied = ruleset if is_supplied else replace(ruleset, shared=wording.shared)
        return vocabularies.with_needed_facts(supplied, wording.facts, wording.rules)


def _within(document: RulesDocument) -> Finder:
    """Looks in the document itself. A published version keeps the vocabularies that it was published with."""
    return among(document.shared_vocabularies if document.is_read_only else document.content.vocabularies)
