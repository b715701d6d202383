"""What a document remembers of the BRL file that it came from."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, ClassVar

from engine.formats.brl.bindings import Binding
from engine.formats.markup.tree import Element
from engine.model.documents import Rule, RuleSet, Vocabulary
from engine.model.source import Source
from engine.model.syntax import Binary, Literal
from engine.model.types import BOOL, INT


@dataclass(frozen=True, slots=True)
class BrlFile:
    ending: ClassVar = ".xml"

    source: Source
    root: Element | None = None
    rulesets: tuple[RuleSet, ...] = ()
    vocabularies: tuple[Vocabulary, ...] = ()


@dataclass(slots=True, eq=False)
class Origin:
    """An item's element, and the item as it was read."""

    element: Element
    item: Any = None


@dataclass(slots=True, eq=False)
class PolicyOrigin(Origin):
    bindings: list[tuple[Element, Binding]] = field(default_factory=list)

    def skipped(self) -> list[Rule]:
        """The rules that an earlier release saved as `if 1 == 0`, beside their text."""
        return [each for each in self.item.rules if _is_stand_in(each.origin.stored[0][1]) and not _is_stand_in(each)]


@dataclass(slots=True, eq=False)
class RuleOrigin(Origin):
    """`stored` has each element with the rule that its XML says, whatever a note adds. An `else` has the second."""

    stored: list[tuple[Element, Rule]] = field(default_factory=list)


def _is_stand_in(rule: Rule) -> bool:
    never = Binary("==", Literal(INT, 1), Literal(INT, 0)), Literal(BOOL, False)
    return not (rule.then.nodes or rule.otherwise.nodes) and all(each in never for each in rule.condition.nodes)
