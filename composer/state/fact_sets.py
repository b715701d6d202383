"""The named sets of test facts of the selected ruleset.

In inference mode a set goes by type name, and each value is one fact or a list of them. An XML document is a string.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from composer.document.edits import spliced, unused_name, with_ruleset
from composer.state.checks import Checks
from composer.state.workspace import Workspace
from engine.facts.blank import blank_facts, blank_working_memory
from engine.facts.json_reading import parse_facts
from engine.facts.json_writing import json_text
from engine.model.documents import Document, Scenario

if TYPE_CHECKING:
    from engine.language.checking.rulesets import Checked

Memory: TypeAlias = dict[str, list[Any]]
FactKey: TypeAlias = tuple[str, int]  # a type's name, and a place in its list

BLANK = "Blank facts"
_OWN = "My facts"


class FactSets:
    """Reads and edits the test facts. A ruleset without any is offered a blank set, which an edit adds to it."""

    def __init__(self, workspace: Workspace, checks: Checks) -> None:
        self._workspace = workspace
        self._checks = checks
        self.shown_document: FactKey = ("", 0)

    @property
    def names(self) -> list[str]:
        return [each.name for each in self._workspace.ruleset.scenarios]

    @property
    def stored(self) -> Scenario | None:
        scenarios = self._workspace.ruleset.scenarios
        return scenarios[self._workspace.selection.facts] if scenarios else None

    @property
    def current(self) -> Scenario:
        return self.stored or Scenario(BLANK, self.blank_text())

    @property
    def folder(self) -> Path | None:
        """Where the files that scenarios name are looked for."""
        file = self._workspace.document.file
        return file.path.parent if file else None

    def reader(self) -> Callable[[Checked], dict[str, Any]]:
        """Gives the chosen facts as they are now, on any thread, or raises RuleError."""
        from engine.scenarios.given import given_facts

        stored = self.stored
        return partial(given_facts, scenario=stored, folder=self.folder) if stored else blank_set

    def blank_text(self) -> str:
        checked = self._checks.checked
        return json_text(blank_set(checked) if checked else {}, indent=2)

    def write(self, given: str, burst: object = None) -> None:
        facts = self.stored or Scenario(_OWN)
        self._splice("edit of test facts", self._workspace.selection.facts, replace(facts, given=given), burst=burst)

    def note_typing(self, given: Callable[[], str] | None) -> None:
        """Gives the facts as a value that is still in its box would leave them, for recovery after a crash."""
        content, selection = self._workspace.document.content, self._workspace.selection
        ruleset, facts = self._workspace.ruleset, self.stored or Scenario(_OWN)

        def typed(given: Callable[[], str]) -> Document:
            scenarios = spliced(ruleset.scenarios, selection.facts, replace(facts, given=given()))
            return with_ruleset(content, selection.ruleset, replace(ruleset, scenarios=scenarios))

        self._workspace.typing.emit(given and partial(typed, given))

    def put_document(self, type_name: str, text: str, burst: object = None) -> None:
        """Replaces the document in view if it is of that type, and otherwise the type's first. Raises FileError."""
        memory = in_lists(parse_facts(self.current.given))
        documents = memory.setdefault(type_name, [])
        name, index = self.shown_document
        index = min(index, len(documents)) if name == type_name else 0
        documents[index : index + 1] = [text]
        self.shown_document = type_name, index
        self.write(json_text(memory, indent=2), burst)

    def add(self, name: str, given: str) -> None:
        self.extend([Scenario(name, given)])

    def extend(self, scenarios: Iterable[Scenario]) -> None:
        taken, added = set(self.names), []
        for each in scenarios:
            taken.add(name := unused_name(each.name, taken))
            added.append(replace(each, name=name))
        self._splice("new test facts", len(self.names), *added)

    def expect(self, expectations: tuple[str, ...], burst: object = None) -> None:
        scenario = replace(self.stored or Scenario(_OWN, self.blank_text()), expectations=expectations)
        self._splice("edit of expectations", self._workspace.selection.facts, scenario, burst=burst)

    def answer(self, answers: tuple[tuple[str, str], ...], burst: object = None) -> None:
        scenario = replace(self.stored or Scenario(_OWN, self.blank_text()), answers=answers)
        self._splice("edit of stand-ins", self._workspace.selection.facts, scenario, burst=burst)

    def rename(self, name: str) -> None:
        self._splice("renaming of test facts", self._workspace.selection.facts, replace(self.current, name=name))

    def delete(self) -> None:
        self._splice("deletion of test facts", self._workspace.selection.facts)

    def _splice(self, label: str, index: int, *new: Scenario, burst: object = None) -> None:
        workspace = self._workspace
        scenarios = spliced(workspace.ruleset.scenarios, index, *new)
        selection = replace(workspace.selection, facts=max(0, min(index, len(scenarios) - 1)))
        workspace.edit_ruleset(label, replace(workspace.ruleset, scenarios=scenarios), selection, burst)


def blank_set(checked: Checked) -> dict[str, Any]:
    """Facts in which every member is blank, for a ruleset of any mode."""
    return blank_working_memory(checked.fact_types) if checked.scope.has_working_memory else blank_facts(checked.root)


def in_lists(facts: dict[str, Any]) -> Memory:
    return {name: each if isinstance(each, list) else [] if each is None else [each] for name, each in facts.items()}


def document_types(checked: Checked) -> list[str]:
    return list(dict.fromkeys(each.document for each in checked.fact_types.values() if each.document))


def is_document(checked: Checked, name: str, fact: Any) -> bool:
    """Whether a fact is an XML document. Text under a name that nothing declares is one if it looks like one."""
    if not isinstance(fact, str):
        return False
    known = checked.fact_types.get(name)
    if name in document_types(checked) or (known and known.document):
        return True
    return fact.lstrip().startswith("<") and checked.scope.find(name) is None


def fact_label(key: FactKey) -> str:
    """The fact's name in a run."""
    return f"{key[0]} {key[1] + 1}"
