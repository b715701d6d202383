"""The If, Then or Else of a rule, with its faults beneath it."""

from __future__ import annotations

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QSizePolicy, QWidget

from composer.document.edits import with_clause
from composer.state.context import Context
from composer.widgets.code_editor import CodeEditor
from composer.widgets.parts import STRETCH, Label, Message, column, row, styled
from composer.widgets.rows import line_height
from engine.language.highlighting import RulesetLexer
from engine.language.parsing import parse_actions, parse_condition
from engine.model.diagnostics import Diagnostic, Part
from engine.model.documents import Clause
from engine.model.syntax import Span, Unparsed

_PLACEHOLDERS = {
    "if": "Type a condition, such as Total > 100",
    "then": "Nothing happens. Type an action, such as Discount = 0.05",
    "else": "Nothing happens. Type an action for when the If is false.",
}
_MOST_LINES = 12
_MOST_MESSAGES = 3


class _GrowingEditor(CodeEditor):
    def __init__(self, name: str) -> None:
        super().__init__(name, RulesetLexer())
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.document().documentLayout().documentSizeChanged.connect(self.updateGeometry)

    def sizeHint(self) -> QSize:
        lines = min(max(self.document().lineCount(), 1), _MOST_LINES)
        margins = 2 * (int(self.document().documentMargin()) + self.frameWidth())
        return QSize(100, lines * (self.fontMetrics().lineSpacing() + 1) + margins + 1)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()


class ClauseEditor(QWidget):
    """Every keystroke goes straight into the document, so there is never typed text to lose."""

    def __init__(self, context: Context, part: Part) -> None:
        super().__init__()
        self._workspace, self._checks, self._part = context.workspace, context.checks, part
        self._clause: Clause | None = None
        self._untouched = ("", Clause())
        self.code = _GrowingEditor(part.capitalize())
        self.code.setPlaceholderText(_PLACEHOLDERS[part])
        self.code.edited.connect(self._write)
        self._message = Message()
        self._message.setAccessibleName(f"Problems in {part.capitalize()}")
        title = Label(part.capitalize(), "part")
        title.setFixedSize(line_height() * 3 + 4, line_height() + 20)
        title.setIndent(4)
        self.setLayout(row(column(title, STRETCH), column(self.code, self._message, spacing=2), spacing=2))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)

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

    def focus(self, span: Span | None) -> None:
        self.code.setFocus()
        self.code.select(span or (len(self.code.text),) * 2)

    def _show_faults(self, faults: list[Diagnostic]) -> None:
        is_faulty = any(each.severity == "error" for each in faults)
        self.code.underline((each.span, each.severity) for each in faults if each.span)
        styled(self.code, "faulty" if is_faulty else "")
        lines = [f"{'✕' if each.severity == 'error' else '⚠'} {each.message}" for each in faults[:_MOST_MESSAGES]]
        self._message.say("\n".join(lines), "error" if is_faulty else "warning")
        self.code.setAccessibleDescription(self._message.text())

    def _write(self, text: str, burst: object) -> None:
        if item := self._workspace.item:
            parse = parse_condition if self._part == "if" else parse_actions
            # Text that is typed back to what it was gets its clause back, and an imported one then saves as it came.
            self._clause = self._untouched[1] if text == self._untouched[0] else parse(text)
            self._workspace.edit_item("typing", with_clause(item, self._part, self._clause), burst)
