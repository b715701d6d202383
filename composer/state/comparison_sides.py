"""The sides of a comparison: an open document, a file, or a version in the repository."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from composer.document import storage
from composer.document.open_document import TypeSource
from composer.document.rules_document import RulesDocument
from composer.state.catalogue import Catalogue, name_address
from engine.model.documents import Document, RuleSet
from engine.repository.records import Address

if TYPE_CHECKING:
    from engine.batch.recipes import Recipe
    from engine.repository.releases import Release


@dataclass(frozen=True, slots=True)
class ComparisonSide:
    """Rules to compare. `read`, `release` and `recipe` are for any thread but the UI's, and may raise."""

    title: str
    read: Callable[[], Document] = field(compare=False)
    key: object = None  # tells apart two of one title
    release: Callable[[], Release | None] = field(default=lambda: None, compare=False)
    types: Callable[[], TypeSource | None] = field(default=lambda: None, compare=False)  # if it is open

    def recipe(self, like: RuleSet, usual: TypeSource) -> Recipe:
        """How to load its ruleset of that name, or else its only one. `usual` serves if it has no types."""
        from engine.batch.recipes import Recipe

        release, own = self.release(), self.types()
        document = release.content.runnable if release and own is None else self.read()
        types = own if own and own.names else usual
        schema = None if release and release.content.schema and types is not own else types.schema_name
        namesakes = [each for each in document.rulesets if each.name == like.name]
        name = f"{like.name}@{like.version}" if len(namesakes) > 1 else like.name if namesakes else None
        return Recipe(document, schema, name, types.host_name, release)


def as_it_is(document: RulesDocument) -> ComparisonSide:
    return _of_open(document, "as it is now", lambda: document.content)


def as_saved(document: RulesDocument) -> ComparisonSide:
    state = "as last saved" if document.file or document.stored else "as it was opened"
    return _of_open(document, state, lambda: document.saved)


def _of_open(document: RulesDocument, state: str, read: Callable[[], Document]) -> ComparisonSide:
    return ComparisonSide(f"{document.name}, {state}", read, id(document), document.release, lambda: document.types)


def in_repository(
    catalogue: Catalogue, address: Address, revision: int | None = None, note: str = ""
) -> ComparisonSide:
    def read() -> Document:
        return catalogue.repository().open(address, revision).document

    def release() -> Release:
        from engine.repository.releases import Release

        return Release(catalogue.repository().open(address, revision), catalogue.repository())

    title = f"{address.name} {address.number}{f', {note}' if note else ''}"
    return ComparisonSide(title, cache(read) if revision else read, (address, revision), release)


def in_file(path: Path) -> ComparisonSide:
    return ComparisonSide(path.name, lambda: storage.load(path)[0], path)


def other_versions(catalogue: Catalogue, document: RulesDocument) -> list[ComparisonSide]:
    """The other versions of the document's name. The one before its own comes first."""
    own = document.version
    if own is None:
        return []
    others = (each for each in catalogue.versions_of(name_address(own)) or () if each.number != own.number)
    ordered = sorted(others, key=lambda each: each.number > own.number)
    return [in_repository(catalogue, each.address, each.revision, each.status) for each in ordered]
