"""Finds the rules that a flow names. They are looked up at each use, and compiled again only if they have changed."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from pathlib import Path
from threading import RLock
from typing import TYPE_CHECKING, Any

from engine.flows.values import ActionError, expect, from_python, text_of, unwrapped
from engine.formats.registry import EDITABLE

if TYPE_CHECKING:
    from engine.execution.loading import RuleSource
    from engine.execution.rules import Rules
    from engine.model.documents import Vocabulary, VocabularyUse
    from engine.repository.repository import Repository


@dataclass(frozen=True, slots=True)
class RulesReference:
    """The rules that an action asks for: a file, or the name of a ruleset."""

    name: str = ""
    version: str = ""
    file: str = ""
    schema: str = ""

    @classmethod
    def of(cls, inputs: dict[str, Any]) -> RulesReference:
        name, file, schema = (expect(inputs.get(key, ""), key, str) for key in ("ruleSet", "file", "schema"))
        if not name and not file:
            raise ActionError("It needs a file, or the name of a ruleSet.")
        version = str(inputs.get("version") or "")
        return cls(name, "" if version == "0.0" else version, file, schema)  # 0.0 is WF's word for the latest

    @property
    def address(self) -> str:
        return f"{self.name}@{self.version}" if self.name and self.version else self.name


@dataclass(frozen=True, slots=True)
class LoadedRules:
    """Compiled rules, and where they came from."""

    rules: Rules
    source: RuleSource
    label: str  # a file's path, or repo:NAME@1.2
    stamp: Any  # differs once the rules have changed


class RulesCache:
    """What has been compiled for a flow, in any of its runs."""

    def __init__(self) -> None:
        self.entries: dict[Hashable, LoadedRules] = {}
        self.lock = RLock()


class RulesLoader:
    """Loads rules for one run, from files beside the flow or from a repository."""

    def __init__(
        self, folder: Path, cache: RulesCache, repository: Repository | str | Path | None, host: list[Any]
    ) -> None:
        self._folder, self._cache, self.host = folder, cache, host
        self._location = repository
        self._opened: Repository | None = None
        self._conditions: set[RulesReference] = set()

    def close(self) -> None:
        if self._opened is not None and self._opened is not self._location:
            self._opened.close()

    def find(self, reference: RulesReference) -> LoadedRules:
        with self._cache.lock:
            path = self._folder / reference.file if reference.file else self._file_named(reference)
            return self._from_file(path, reference) if path else self._from_repository(reference)

    def condition(self, request: Any) -> bool:
        reference = RulesReference.of(expect(request, "ruleCondition", dict))
        name = expect(request.get("name"), "The condition's name", str)
        reference = replace(reference, name=reference.name or name)
        rules = self.find(reference).rules
        self._conditions.add(reference)
        return rules.condition(name, facts_for(rules, request.get("facts")))

    def stamps(self) -> list[object]:
        """A value that differs from the last one once a condition that was tested may have changed."""
        return [self.find(each).stamp for each in self._conditions]

    def _file_named(self, reference: RulesReference) -> Path | None:
        """Where no repository is named, a file of that name beside the flow comes before the user's own repository."""
        if self._location is not None or reference.version:
            return None
        names = [reference.name + each.ending for each in EDITABLE]
        return next((each for each in sorted(self._folder.glob("*.*")) if each.name in names), None)

    def _schema(self, reference: RulesReference) -> Path | None:
        return self._folder / reference.schema if reference.schema else None

    def _from_file(self, path: Path, reference: RulesReference) -> LoadedRules:
        from engine.execution.loading import RuleSource
        from engine.facts.input_files import file_bytes
        from engine.formats.files import read_bytes

        schema = self._schema(reference)
        key, data = (path, reference, *self.host), (file_bytes(path), schema and file_bytes(schema))
        found = self._cache.entries.get(key)
        read = found.source.unlinked if found and found.stamp[0] == data else None
        read = read or read_bytes(data[0], str(path), RuleSource(schema=schema).types)
        source = RuleSource(read, schema, self.host or None, vocabularies=self._vocabulary)  # which may have changed
        stamp = data, [each.shared for each in source.rulesets()]
        if found is None or found.stamp != stamp:
            is_named = reference.file or len(read.rulesets) > 1
            name = reference.address if is_named and reference.name else None
            rules = source.load(name)
            if reference.version not in ("", rules.version):
                raise ActionError(f"{path.name} does not hold version {reference.version}.", "File")
            found = self._cache.entries[key] = LoadedRules(rules, source, str(path), stamp)
        return found

    def _vocabulary(self, use: VocabularyUse) -> Vocabulary | None:
        return None if self._location is None else self._repository().vocabulary(use.name, use.version)

    def _from_repository(self, reference: RulesReference) -> LoadedRules:
        from engine.repository.records import Address
        from engine.repository.releases import Release, revisions_now

        repository = self._repository()
        key = (repository.label, reference, *self.host)
        found = self._cache.entries.get(key)
        if found is None or found.stamp != revisions_now(repository, found.stamp):
            release = Release(repository.open(Address.of(reference.address, "ruleset")), repository)
            source = release.source(schema=self._schema(reference), host=self.host or None)
            rules, stamp = source.load(), release.revisions(reference.address)
            found = self._cache.entries[key] = LoadedRules(rules, source, release.content.label, stamp)
        return found

    def _repository(self) -> Repository:
        from engine.repository.repository import Repository

        if self._opened is None:
            self._opened = self._location if isinstance(self._location, Repository) else Repository(self._location)
        return self._opened


def as_given(facts: Any) -> Any:
    """A copy of the facts for rules to change, with XML as text."""
    if isinstance(facts, dict) and unwrapped(facts) is None:
        return {name: text_of(each) if unwrapped(each) else from_python(each) for name, each in facts.items()}
    return text_of(expect(facts, "facts", dict, str))


def document_types(rules: Rules) -> dict[str, str]:
    """The type of XML document that each name of a fact or a document stands for."""
    held = {name: each.document for name, each in rules.fact_types.items() if each.document}
    return held | {each: each for each in held.values()}


def facts_for(rules: Rules, given: Any) -> Any:
    """The facts as the rules take them: an object, an XML document, or in inference mode both by type name."""
    from engine.facts.xml.documents import XmlDocument, document_type_of

    facts = as_given(given)
    if rules.checked.ruleset.mode != "inference":
        return XmlDocument(facts) if isinstance(facts, str) else rules.conformed(facts)
    if isinstance(facts, str):
        document = XmlDocument(facts)
        document.type_name = document_type_of(document, rules.fact_types.values()) or ""
        if not document.type_name:
            raise ActionError("The rules have no fact for an XML document with this root.", "InvalidFact")
        return {document.type_name: [document]}
    types = document_types(rules)
    documents = {
        types[name]: [XmlDocument(text_of(each), types[name]) for each in (group if type(group) is list else [group])]
        for name, group in facts.items()
        if name in types
    }
    return rules.conformed({name: each for name, each in facts.items() if name not in types}) | documents
