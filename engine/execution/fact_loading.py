"""Loads facts into working memory: those that a caller gives, and the long-term ones that a retriever keeps."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping, MutableSequence, ValuesView
from contextlib import ExitStack, contextmanager, suppress
from copy import copy, deepcopy
from dataclasses import dataclass, replace
from itertools import count, groupby
from typing import Any, TypeAlias

from engine.compiler.code import OnDemand
from engine.facts.row_sources import RowSource
from engine.facts.validation import Validator, refuse_non_fact, validated
from engine.facts.values import ABSENT, MACHINERY, is_foreign
from engine.facts.xml.documents import XmlDocument, as_document, document_type_of, is_xml
from engine.language import typed
from engine.language.checking.rulesets import Checked
from engine.language.queries import declared_writes, every_node, find_all, written_by
from engine.language.suggestions import suggestion
from engine.language.type_traversal import reachable_facts
from engine.library.boxes import Box, unboxed
from engine.model.errors import FactError, RuleError, RunError
from engine.model.types import VOID, EnumType, FactType, Function, ListType, MapType, NodeFact, Type, without_null
from engine.runtime import working_memory
from engine.runtime.working_memory import CompiledNetwork, FactKind, WorkingMemory, is_value

Group: TypeAlias = tuple[str, Any]  # a type's name, or none, with its facts or the table that has them

_COLLECTIONS = (list, set, frozenset, deque, ValuesView, Iterator)


@dataclass(slots=True)
class LoadedInput:
    """What one run was given, besides the facts themselves."""

    documents: dict[XmlDocument, Any]  # each with the form in which to give it back
    sources: list[RowSource]
    warnings: list[str]


class FactLoader:
    """Checks a ruleset's input and asserts it, and lists what working memory holds afterwards."""

    def __init__(self, checked: Checked) -> None:
        self.checked = checked
        self._types = checked.fact_types
        self._document_types = {each.document for each in self._types.values() if each.document}
        read = {node.member.name for node in find_all(typed.Field, checked.nodes)}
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
            group = value if isinstance(value, RowSource) else _listed(value)
            if isinstance(group, list) and name in self._types and is_foreign(self._types[name]):
                group = [self._conformed(name, *each) for each in enumerate(group, 1)]  # .NET needs its own objects
            yield str(name), group

    def rows(self, name: str, source: RowSource, network: CompiledNetwork | None) -> list[Any]:
        """Reads a table's rows. With a network, rows that its rules cannot use may be left out."""
        if name not in self._types:
            raise FactError(f"There is no fact named {name} for these rows.{suggestion(name, self._types)}")
        return source.rows(self._types[name], network.wanted_rows(self._types[name]) if network else None)

    def load(self, memory: WorkingMemory, groups: Iterable[Group], *, is_first: bool) -> LoadedInput:
        """Asserts the groups. `is_first` says that the memory has done no matching yet."""
        given, values = LoadedInput({}, [], []), set[int]()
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
                    members = [working_memory.separate(each, memory, values) for each in members]
                if isinstance(members[0], XmlDocument):
                    working_memory.assert_document(memory, members[0], is_first=is_first)
                elif is_first:
                    memory.load(members, kind)
                else:
                    for fact in members:
                        if record := memory.records.get(id(fact)):
                            working_memory.refuse_two_kinds(record[1], kind)
                        memory.add(fact, kind)
                if not kind.is_used and (warning := self._unused(kind.name)) not in given.warnings:
                    given.warnings.append(warning)
        return given

    def _admitted(
        self,
        network: CompiledNetwork,
        name: str,
        type_: Type | None,
        facts: list[Any],
        first_number: int,
        given: LoadedInput,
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
        document = as_document(source)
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
        """The facts by type name. A document is listed even if it was retracted, as its changes are the result."""
        found: dict[str, list[Any]] = {name: [] for name, each in self._types.items() if not each.document}
        for name, facts in memory.groups():
            if not isinstance(facts[0], NodeFact | XmlDocument):
                found.setdefault(name, []).extend(map(unboxed, facts) if is_value(facts[0]) else facts)
        for document, as_given in documents.items():
            found.setdefault(document.type_name, []).append(as_given)
        return found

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
    """One fact or several, as a list. A named tuple is one fact."""
    return [*facts] if type(facts) is tuple or isinstance(facts, _COLLECTIONS) else [] if facts is None else [facts]


class LongTermFacts:
    """The facts that a host's retriever keeps from one run to the next.

    Each run finds them as the retriever left them, so that no result depends on the runs before it.
    """

    def __init__(self, retriever: Callable[[LongTermFacts, Any], Any], loader: FactLoader) -> None:
        self._retriever = retriever
        self._loader = loader
        self._lock = threading.RLock()
        self._facts: dict[int, tuple[str, Any]] = {}
        self._value_keys = count(-1, -1)  # equal values each count, so these do not go by their ids
        self._handle: Any = None
        self._noted: list[tuple[Any, Any, Any]] = []  # in a run: a fact, a part of it, and what that part held
        self._changed = _changed_members(loader.checked)
        self._reached = self._changed | {each.member.name for each in find_all(typed.Field, loader.checked.nodes)}

    def add(self, type_name: str, fact: Any) -> Any:
        """Keeps a fact, a list of them or a table's rows, which are read now. Gives it back."""
        ((_, group),) = self._loader.groups({type_name: fact})
        if isinstance(group, RowSource):
            fact = group = self._loader.rows(type_name, group, None)
        self._facts |= {next(self._value_keys) if is_value(each) else id(each): (type_name, each) for each in group}
        return fact

    def retract(self, fact: Any) -> None:
        equal = (key for key, (_, each) in self._facts.items() if key < 0 and each == fact)
        if self._facts.pop(next(equal, 0) if is_value(fact) else id(fact), None) is None:
            raise FactError("This is not a long-term fact. Give the very object that was added, not a copy.")

    def clear(self) -> None:
        self._facts.clear()

    @contextmanager
    def refreshed(self) -> Iterator[list[Group]]:
        """Calls the retriever, and gives the facts for one run. What it changes is undone, so runs take turns.

        They are not copied: a run's own facts may refer to them, and a host's object may not allow it.
        """
        with self._lock, ExitStack() as undoing:
            try:
                self._handle = self._retriever(self, self._handle)
            except RuleError:
                raise
            except Exception as error:
                raise RunError("Host", f"The fact retriever failed: {type(error).__name__}: {error}") from error
            by_type: dict[str, list[Any]] = {}
            self._noted = []
            for type_name, fact in self._facts.values():
                by_type.setdefault(type_name, []).append(fact)
            for type_name, facts in by_type.items():
                if self._may_change(type_name):
                    facts[:] = (deepcopy(each) if is_xml(each) else each for each in facts)
                    seen: set[int] = set()
                    for each in facts:
                        if not is_xml(each):
                            self._note_state(each, seen, undoing)
            yield [*by_type.items()]

    def keep_changes(self, result: dict[str, list[Any]]) -> None:
        """Puts a copy of each fact that the run has changed into its result, before the changes are undone."""
        changed = {id(fact) for fact, part, old in self._noted if _has_changed(part, old)}
        for facts in result.values() if changed else ():
            facts[:] = (_copied(each) if id(each) in changed else each for each in facts)

    def _may_change(self, type_name: str) -> bool:
        type_ = self._loader.type_named(type_name)
        if not isinstance(type_, FactType) or type_.document:
            return bool(self._changed)
        return any(each.is_open or self._changed & {*each.members, ""} for each in reachable_facts([type_]))

    def _note_state(self, fact: Any, seen: set[int], undoing: ExitStack) -> None:
        waiting = [fact]
        old: Any
        while waiting:
            owner = waiting.pop()
            if owner is None or is_value(owner) or isinstance(owner, MACHINERY) or id(owner) in seen:
                continue
            seen.add(id(owner))
            if isinstance(owner, MutableMapping):
                old = dict(owner)
                waiting += owner.values()
            elif isinstance(owner, MutableSequence):
                old = [*owner]
                waiting += owner
            elif isinstance(owner, tuple | set | frozenset) and not hasattr(owner, "_fields"):
                waiting += owner
                continue
            else:
                values = {name: getattr(owner, name, ABSENT) for name in self._reached if _is_state(owner, name)}
                old = {name: values[name] for name in self._changed & {*values}}
                waiting += values.values()
            self._noted.append((fact, owner, old))
            undoing.callback(_put_back, owner, old)


def _changed_members(checked: Checked) -> set[str]:
    """The names of the members that actions may set, or whose lists and maps they may change. "" stands for any.

    What a host's method does without declaring it, such as keeping a log, is the host's own affair.
    """
    names: set[str] = set()
    for action in (each for rule in checked.agenda for each in rule.actions):
        for node in every_node([action]):
            target = written_by(node)
            if isinstance(node, typed.RunOther):
                facts = reachable_facts(each.type for each in node.facts)
                names |= {name for fact in facts for name in (*fact.members, *[""] * fact.is_open)}
            elif isinstance(node, typed.Invoke) and isinstance(callee := node.callee, Function):
                names |= {name.strip("*") for name in declared_writes(node)}
                if not callee.is_host and (node is action or callee.returns is VOID):
                    target = node.target or next(iter(node.arguments), None)
            while isinstance(target, typed.Invoke):  # an item of a list or a map
                target = target.target
            if target is not None:
                names.add(target.member.name if isinstance(target, typed.Field) else "")
    return names


def _is_state(owner: Any, name: str) -> bool:
    """Whether an attribute is put back. A property that cannot be set is not, and may be costly to read."""
    found = getattr(type(owner), name, None)
    return bool(name) and not callable(found) and (not isinstance(found, property) or found.fset is not None)


def _has_changed(owner: Any, old: Any) -> bool:
    if isinstance(owner, MutableMapping):
        return len(owner) != len(old) or any(owner.get(key, ABSENT) is not value for key, value in old.items())
    if isinstance(owner, MutableSequence):
        return bool([*owner] != old)  # admission may have put equal values in
    return any(getattr(owner, name, ABSENT) is not value for name, value in old.items())


def _copied(fact: Any) -> Any:
    """The deepest copy that can be made. A host's object may hold what cannot be copied, such as a lock."""
    for attempt in (deepcopy, copy):
        with suppress(Exception):
            return attempt(fact)
    return fact


def _put_back(owner: Any, old: Any) -> None:
    """Gives a map, a list or an object the entries, items or attributes that it had."""
    if isinstance(owner, MutableMapping):
        if _has_changed(owner, old):
            owner.clear()
            owner.update(old)
    elif isinstance(owner, MutableSequence):
        owner.clear()
        owner.extend(old)
    else:
        for name, value in old.items():
            if (now := getattr(owner, name, ABSENT)) is not value and value is ABSENT:
                delattr(owner, name)
            elif now is not value:
                setattr(owner, name, value)
