"""Takes what a caller gives as facts into working memory, and lists what is there afterwards."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence, ValuesView
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, TypeAlias

from engine.compiler.code import OnDemand
from engine.facts.json_writing import json_value
from engine.facts.row_sources import RowSource
from engine.facts.validation import Validator, refuse_non_fact, validated
from engine.facts.xml.documents import XmlDocument, document_type_of, is_xml
from engine.language.checking.rulesets import Checked
from engine.language.queries import find_all
from engine.language.suggestions import suggestion
from engine.language.type_traversal import reachable_facts
from engine.language.typed import Field
from engine.library.boxes import Box, unboxed
from engine.model.errors import FactError
from engine.model.types import UNKNOWN, EnumType, FactType, ListType, MapType, NodeFact, Type, without_null
from engine.runtime.working_memory import (
    CompiledNetwork,
    FactKind,
    WorkingMemory,
    assert_document,
    is_value,
    refuse_two_kinds,
    separate,
)

Group: TypeAlias = tuple[str, Any]  # a type's name, or none, with its facts or the table that has them

_COLLECTIONS = (list, set, frozenset, deque, ValuesView, Iterator)


@dataclass(slots=True)
class Given:
    """What one run was given, besides the facts themselves."""

    documents: dict[XmlDocument, Any]  # each with the form in which to give it back
    sources: list[RowSource]
    warnings: list[str]


class Intake:
    def __init__(self, checked: Checked) -> None:
        self.checked = checked
        self._types = checked.fact_types
        self._document_types = {each.document for each in self._types.values() if each.document}
        read = {node.member.name for node in find_all(Field, checked.nodes)}
        # Single values are checked as they are read, where the error can name the rule.
        wanted = {
            member
            for fact in reachable_facts(self._types.values())
            for member in fact.members.values()
            if member.name in read and isinstance(without_null(member.type), ListType | MapType | FactType | EnumType)
        }
        self._admissions: OnDemand[FactType, Validator] = OnDemand(lambda fact: Validator(fact, wanted))

    def type_named(self, name: str) -> Type | None:
        return self._types.get(name) or self.checked.scope.find(name)

    def groups(self, facts: Any) -> Iterator[Group]:
        """Each type's name with its facts. Objects and XML may also come without a name, alone or in a list."""
        if not isinstance(facts, Mapping):
            for fact in _listed(facts):
                if isinstance(fact, Mapping):
                    raise FactError('A dict has no type of its own. Give facts by type name: {"Order": [order]}.')
                yield "", [fact]
            return
        for name, value in facts.items():
            yield str(name), value if isinstance(value, RowSource) else _listed(value)

    def rows(self, name: str, source: RowSource, network: CompiledNetwork | None) -> list[Any]:
        """With compiled rules, rows that they cannot use may be left out."""
        if name not in self._types:
            raise FactError(f"There is no fact named {name} for these rows.{suggestion(name, self._types)}")
        return source.rows(self._types[name], network.wanted_rows(self._types[name]) if network else None)

    def load(self, memory: WorkingMemory, groups: Iterable[Group], *, is_first: bool) -> Given:
        """`is_first` says that the memory has done no matching yet."""
        given, values = Given({}, [], []), set[int]()
        for name, group in groups:
            type_ = self.type_named(name) if name else None
            if source := group if isinstance(group, RowSource) else None:
                given.sources.append(source)
                group = self.rows(name, source, memory.network)
            runs: list[tuple[FactKind, list[Any]]] = []
            number = 1
            for python_class, of_one_class in groupby(group, type):
                facts = [*of_one_class]
                facts = [*map(unboxed, facts)] if issubclass(python_class, Box) else facts
                runs += self._admitted(memory.network, name, type_, facts, number, given)
                number += len(facts)
            for kind, members in runs:
                if source and source.kind is not dict:
                    kind = memory.network.kind_of(source.kind(), type_)
                elif is_value(members[0]):
                    members = [separate(each, memory, values) for each in members]
                if isinstance(members[0], XmlDocument):
                    assert_document(memory, members[0], is_first=is_first)
                elif is_first:
                    memory.load(members, kind)
                else:
                    for fact in members:
                        if record := memory.records.get(id(fact)):
                            refuse_two_kinds(record[1], kind)
                        memory.add(fact, kind)
                if not kind.is_used and (warning := self._unused(kind.name)) not in given.warnings:
                    given.warnings.append(warning)
        return given

    def _admitted(
        self, network: CompiledNetwork, name: str, type_: Type | None, facts: list[Any], first_number: int, given: Given
    ) -> list[tuple[FactKind, list[Any]]]:
        """Facts of one Python class, with their kind. Each XML document has its own."""
        is_xml_type = name in self._document_types or (isinstance(type_, FactType) and type_.document)
        if is_xml(facts[0]) or (is_xml_type and isinstance(facts[0], str | bytes)):
            documents = [self.document(name, each) for each in facts]
            given.documents |= {new: old if is_xml(old) else new for new, old in zip(documents, facts, strict=True)}
            return [(network.kind_of(each, None, each.type_name), [each]) for each in documents]
        kind, number = network.kind_of(facts[0], type_, "" if type_ else name), first_number
        if kind.types and isinstance(own := kind.types[0], FactType):
            admission = self._admissions[own]
            try:
                refuse_non_fact(facts[0])
                for fact in facts if admission.has_work else ():
                    admission(fact)
                    number += 1
            except FactError as error:
                raise _about(error, kind.name, number) from None
        return [(kind, facts)]

    def document(self, name: str, source: Any) -> XmlDocument:
        document = source if isinstance(source, XmlDocument) else XmlDocument(source)
        if name in self._types and name not in self._document_types:
            if not self._types[name].document:
                raise FactError(
                    f"{name} is not declared as XML. Give it a `document` and a `selector`, or give a dict."
                )
            name = self._types[name].document
        found = name or document.type_name or document_type_of(document, self._types.values())
        document.type_name = found or document.root_name
        return document

    def _unused(self, name: str) -> str:
        used = [*(each for each in self._types if each != name), *(self._document_types - {name})]
        # BizTalk puts the project's name before a document type, and it is easily left out.
        qualified = [each for each in used if each.endswith(f".{name}") or name.endswith(f".{each}")]
        hint = f" Did you mean {qualified[0]}?" if qualified else "" if name in self._types else suggestion(name, used)
        return f"No rule can use a fact of type {name}, so it is ignored.{hint}"

    def contents(self, memory: WorkingMemory, documents: Mapping[XmlDocument, Any]) -> dict[str, list[Any]]:
        """A document is listed even if a rule retracted it, since its changes are the result."""
        found: dict[str, list[Any]] = {name: [] for name, each in self._types.items() if not each.document}
        for name, facts in memory.groups():
            if not isinstance(facts[0], NodeFact | XmlDocument):
                found.setdefault(name, []).extend(map(unboxed, facts) if is_value(facts[0]) else facts)
        for document, as_given in documents.items():
            found.setdefault(document.type_name, []).append(as_given)
        return found

    def plain(self, facts: Mapping[str, Sequence[Any]]) -> dict[str, list[Any]]:
        return {name: [self.plain_fact(each, self.type_named(name)) for each in group] for name, group in facts.items()}

    def plain_fact(self, fact: Any, type_: Type | None) -> Any:
        if is_xml(fact):
            return (fact if isinstance(fact, XmlDocument) else XmlDocument(fact)).text()
        return json_value(fact, type_ or UNKNOWN)

    def conformed(self, facts: Mapping[str, Any]) -> dict[str, Any]:
        """Facts from a file, each checked in full, and as a host's object where its type has a class."""
        return {
            name: group
            if isinstance(group, RowSource)
            else [self._conformed(name, *each) for each in enumerate(group, 1)]
            for name, group in self.groups(facts)
        }

    def _conformed(self, name: str, number: int, fact: Any) -> Any:
        try:
            return validated(fact, self._types[name]) if name in self._types and isinstance(fact, dict) else fact
        except FactError as error:
            raise _about(error, name, number) from None


def _about(error: FactError, type_name: str, number: int) -> FactError:
    error.place = replace(error.place, facts=(f"{type_name} {number}",))
    return error


def _listed(facts: Any) -> list[Any]:
    """A named tuple is one fact."""
    return [*facts] if type(facts) is tuple or isinstance(facts, _COLLECTIONS) else [] if facts is None else [facts]
