"""Test facts for inference mode: by type name, each value one fact or a list of them. An XML document is a string."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeAlias

from engine.facts.blank import blank_facts, blank_working_memory

if TYPE_CHECKING:
    from engine.language.checking.rulesets import Checked

Memory: TypeAlias = dict[str, list[Any]]
FactKey: TypeAlias = tuple[str, int]  # a type's name, and a place in its list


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
