"""Makes blank test facts for the user to fill in."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any

from engine.facts.values import is_foreign, neutral_value
from engine.model.types import NO_DEFAULT, FactType

_MAX_FACTS = 500  # types that all refer to each other would otherwise unfold into millions


def blank_facts(root: FactType) -> dict[str, Any]:
    """Every member with its default or a neutral value. A fact inside one of its own type is null, or left out."""
    blank: dict[str, Any] = {}
    unfilled: deque[tuple[dict[str, Any], tuple[FactType, ...]]] = deque([(blank, (root,))])
    room = _MAX_FACTS
    while unfilled:
        facts, owners = unfilled.popleft()
        for name, member in owners[-1].members.items():
            if member.is_computed or (member.is_private and is_foreign(owners[-1])):  # its class sets it
                continue
            if member.default is not NO_DEFAULT:
                facts[name] = deepcopy(member.default)
            elif not isinstance(member.type, FactType):
                facts[name] = neutral_value(member.type)
            elif room and member.type not in owners:
                room -= 1
                facts[name] = {}
                unfilled.append((facts[name], (*owners, member.type)))
            elif member.accepts_null:
                facts[name] = None
    return blank


def blank_working_memory(
    fact_types: Mapping[str, FactType], asked: Sequence[tuple[FactType, str]] = ()
) -> dict[str, Any]:
    """One blank fact of each type, and the text of a blank document for each type of XML document."""
    memory: dict[str, Any] = {name: blank_facts(fact) for name, fact in fact_types.items() if not fact.document}
    for document in dict.fromkeys(fact.document for fact in fact_types.values() if fact.document):
        from engine.facts.xml.skeletons import skeleton  # lxml is slow to import

        memory[document] = skeleton(
            document, [each for each in fact_types.values() if each.document == document], asked
        )
    return memory
