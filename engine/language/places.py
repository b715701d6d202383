"""Says where a node stands, in the file and in its clause's text."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from engine.model.documents import NamedCondition, Rule, RuleSet, Term
from engine.model.errors import Part, Place
from engine.model.syntax import MarkedSpan, Node, Span
from engine.model.tables import HEADING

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

    def of(self, item: Rule | NamedCondition | Term, part: Part, node: Node) -> tuple[Place, Span]:
        """A clause from XML has no lines of its own, so its place is the rule's line and an excerpt."""
        mark = node.span if isinstance(node.span, MarkedSpan) else MarkedSpan(None)
        if isinstance(item, Rule) and item.table:
            return self.of_cell(item, mark.cell, node)
        clause, node = item.clauses[part], mark.use or node
        text = self._printer.text(clause)
        start, end = node.span or self._printer.span(clause, node) or (0, len(text))
        line, column = item.line, None
        row = text.count("\n", 0, start)
        if row < len(clause.starts):
            line, column = clause.starts[row]
            column += start - (text.rfind("\n", 0, start) + 1)
        excerpt = _excerpt(text[start:end])
        if isinstance(item, Term):
            return Place(self.file, line, column, excerpt=excerpt, term=item.name), (start, end)
        return Place(self.file, line, column, item.name, part, excerpt, term=mark.term), (start, end)

    def of_cell(self, rule: Rule, cell: tuple[int, int] | None, node: Node) -> tuple[Place, Span]:
        table = rule.table
        if table is None or cell is None:
            return Place(self.file, rule.line, rule=rule.name), (0, 0)
        row, column = cell[0], table.columns[cell[1]]
        text = column.text if row == HEADING else table.rows[row][cell[1]]
        mark = node.span if isinstance(node.span, MarkedSpan) else MarkedSpan(None)
        is_elsewhere = mark.cell is not None and (mark.cell[0] == HEADING) != (row == HEADING)
        start, end = (0, len(text)) if node.span is None or is_elsewhere else node.span
        line = table.lines[row + 1] if len(table.lines) == len(table.rows) + 1 else rule.line
        place = Place(self.file, line, None, rule.name, column.part, _excerpt(text[start:end]))
        return replace(place, row=row + 1 or None, term=mark.term), (start, end)


def _excerpt(text: str) -> str:
    excerpt = " ".join(text.split())
    return excerpt if len(excerpt) <= _EXCERPT_LENGTH else excerpt[: _EXCERPT_LENGTH - 1] + "…"
