"""What a document remembers of the BRL file that it came from."""

from __future__ import annotations

from dataclasses import dataclass, field

from engine.formats.brl.bindings import Binding
from engine.formats.markup.editing import ElementOrigin
from engine.formats.markup.tree import Element
from engine.model.documents import FileOrigin, Rule, RuleSet, Vocabulary
from engine.model.syntax import Binary, Literal
from engine.model.types import BOOL, INT


@dataclass(frozen=True, slots=True)
class BrlFileOrigin(FileOrigin):
    """The origin of a document that was read from a BRL file."""

    ending = ".xml"

    root: Element | None = None
    rulesets: tuple[RuleSet, ...] = ()
    vocabularies: tuple[Vocabulary, ...] = ()


@dataclass(slots=True, eq=False)
class PolicyOrigin(ElementOrigin[RuleSet]):
    """The origin of a policy, with the element of each binding."""

    bindings: list[tuple[Element, Binding]] = field(default_factory=list)

    def skipped(self) -> list[Rule]:
        """The rules that an earlier release saved as `if 1 == 0`, beside their text."""
        return [each for each in self.item.rules if is_skipped(each)]


@dataclass(slots=True, eq=False)
class RuleOrigin(ElementOrigin[Rule]):
    """The origin of a rule. `stored` is what its XML says, whatever a note adds. An `else` has a second element."""

    stored: list[tuple[Element, Rule]] = field(default_factory=list)


def stored_for(rule: Rule) -> list[tuple[Element, Rule]]:
    """The elements that a rule was read from, each with the rule that its XML says."""
    return rule.origin.stored if isinstance(rule.origin, RuleOrigin) else []


def is_skipped(rule: Rule) -> bool:
    """Whether the XML of a rule, as it was read, only stands in for the text in its note."""
    return _is_stand_in(stored_for(rule)[0][1]) and not _is_stand_in(rule)


def _is_stand_in(rule: Rule) -> bool:
    never = Binary("==", Literal(INT, 1), Literal(INT, 0)), Literal(BOOL, False)
    return not (rule.then.nodes or rule.otherwise.nodes) and all(each in never for each in rule.condition.nodes)
