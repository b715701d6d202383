"""The If, Then or Else of a rule, with its faults beneath it."""

from __future__ import annotations

from composer.document.edits import with_clause
from composer.panels.rule_editor.part_editor import PartEditor
from composer.state.context import Context
from engine.language.parsing import parse_actions, parse_condition
from engine.model.diagnostics import Diagnostic, Part
from engine.model.documents import Clause
from engine.model.syntax import Unparsed

_PLACEHOLDERS = {
    "if": "Type a condition, such as Total > 100",
    "then": "Nothing happens. Type an action, such as Discount = 0.05",
    "else": "Nothing happens. Type an action for when the If is false.",
}


class ClauseEditor(PartEditor):
    """Every keystroke goes straight into the document, so there is never typed text to lose."""

    def __init__(self, context: Context, part: Part) -> None:
        super().__init__(part.capitalize(), _PLACEHOLDERS[part])
        self._workspace, self._checks, self._part = context.workspace, context.checks, part
        self._clause: Clause | None = None
        self._untouched = ("", Clause())
        self.code.edited.connect(self._write)

    def refresh(self) -> None:
        item = self._workspace.item
        clause = item.clauses.get(self._part) if item else None
        self.setVisible(clause is not None)
        if item is None or clause is None:
            return
        if clause is not self._clause:
            self._clause, self._untouched = clause, (self._workspace.clause_text(clause), clause)
            self.code.show_text(self._untouched[0])
            self._show_faults([])
        unparsed = [node for node in clause.nodes if isinstance(node, Unparsed)]
        found = [each for each in self._checks.about(item) if each.place.part == self._part]
        if unparsed:
            self._show_faults([Diagnostic("syntax", node.message, span=node.span) for node in unparsed])
        elif found or self._checks.fresh:
            self._show_faults(found)
        else:
            self.code.underline([])  # the message stays until the check answers, so that the layout does not jump

    def _write(self, text: str, burst: object) -> None:
        if item := self._workspace.item:
            parse = parse_condition if self._part == "if" else parse_actions
            # Text that is typed back to what it was gets its clause back, and an imported one then saves as it came.
            self._clause = self._untouched[1] if text == self._untouched[0] else parse(text)
            self._workspace.edit_item("typing", with_clause(item, self._part, self._clause), burst)
