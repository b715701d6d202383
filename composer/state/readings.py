"""The plain-language reading of each item, made when it is first asked for."""

from __future__ import annotations

from typing import TYPE_CHECKING

from engine.model.documents import NamedCondition, Rule, RuleSet, Term

if TYPE_CHECKING:
    from engine.formats.plain_language.sentences import Paraphraser


class Readings:
    """A cache of the plain-language reading of each item, made when it is first asked for."""

    def __init__(self) -> None:
        self._basis: object = None
        self._reader: Paraphraser | None = None
        # By identity, since hashing a rule visits every node. Holding the item keeps its id from being reused.
        self._made: dict[int, tuple[object, str]] = {}

    def of(self, ruleset: RuleSet, item: Rule | NamedCondition | Term) -> str:
        basis = ruleset.facts, ruleset.enums, ruleset.mode, ruleset.shared
        if self._reader is None or basis != self._basis:
            from engine.formats.plain_language import sentences  # the window starts without the parser

            self._basis, self._reader, self._made = basis, sentences.Paraphraser(ruleset), {}
        if id(item) not in self._made:
            self._made[id(item)] = item, self._reader.item(item)
        return self._made[id(item)][1]
