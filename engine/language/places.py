"""Says where a node stands, in the file and in its clause's text."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from engine.model.diagnostics import Part, Place
from engine.model.documents import NamedCondition, Rule, RuleSet
from engine.model.syntax import Node, Span

if TYPE_CHECKING:
    from engine.language.printing import Printer

_EXCERPT_LENGTH = 60


class Places:
    def __init__(self, ruleset: RuleSet, file: str) -> None:
        self._ruleset = ruleset
        self.file = file

    @cached_property
    def _printer(self) -> Printer:
        from engine.language.printing import Printer

        return Printer(self._ruleset)

    def text_of(self, node: Node) -> str:
        return self._printer.node(node)

    def of(self, item: Rule | NamedCondition, part: Part, node: Node) -> tuple[Place, Span]:
        """A clause from XML has no lines of its own, so its place is the rule's line and an excerpt."""
        clause = item.clauses[part]
        text = self._printer.text(clause)
        start, end = span = node.span or self._printer.span(clause, node) or (0, len(text))
        line, column = item.line, None
        row = text.count("\n", 0, start)
        if row < len(clause.starts):
            line, column = clause.starts[row]
            column += start - (text.rfind("\n", 0, start) + 1)
        excerpt = " ".join(text[start:end].split())
        if len(excerpt) > _EXCERPT_LENGTH:
            excerpt = excerpt[: _EXCERPT_LENGTH - 1] + "…"
        return Place(self.file, line, column, item.name, part, excerpt), span
