"""What the editors of an If, a Then, an Else and a formula have in common."""

from __future__ import annotations

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QToolButton

from composer.document.edits import with_clause
from composer.editors.rule_text import Assistant, PartEditor, snippet_in
from composer.editors.run_outcomes import ValuesInPlace
from composer.state.context import Context
from composer.widgets.controls import button, named
from engine.assistance.snippets import Kind
from engine.language.syntax.parser import parse_actions, parse_condition
from engine.model.documents import Clause
from engine.model.errors import Diagnostic, Part
from engine.model.syntax import Unparsed


class ClauseBox(PartEditor):
    """Edits a clause of the selected item. Every keystroke goes into the document, so no typed text can be lost."""

    def __init__(self, context: Context, part: Part, name: str, placeholder: str, **commands: QToolButton) -> None:
        """`commands` are further buttons, each by the command that it stands for."""
        pick = named(button("fx", self._pick_function), f"Insert a function in {name}")
        super().__init__(name, placeholder, pick, *commands.values())
        self._context, self._workspace, self._checks, self._part = context, context.workspace, context.checks, part
        self._clause: Clause | None = None
        self._untouched = ("", Clause())
        self._mended: object = None
        kind: Kind = "condition" if part == "if" else "actions"
        self._locate = snippet_in(context, self.code, kind, lambda: getattr(self._workspace.item, "slots", ()))
        self.code.installEventFilter(self)  # before the assistant does, so that its list gets Enter first
        self._assistant = Assistant(context, self.code, self._locate)
        self._values = ValuesInPlace(context, self.code, part)
        self.code.edited.connect(self._write)
        for command, each in (commands | {"insert_function": pick}).items():
            action = context.actions[command]
            each.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # Tab leads from If to Then, and the commands have keys
            each.setToolTip(action.toolTip())
            each.setEnabled(action.isEnabled())
            action.enabledChanged.connect(each.setEnabled)

    def show_faults(self, faults: list[Diagnostic]) -> None:
        super().show_faults(faults)
        if (subject := (self.code.text, faults, self._checks.checked)) != self._mended:
            self._mended = subject
            self.fixes.offer(self._assistant.fixes(faults) if faults else [])

    def _show_clause(self, clause: Clause) -> list[Diagnostic]:
        """Shows the clause, and gives the faults of its syntax."""
        if clause is not self._clause:
            self._clause, self._untouched = clause, (self._workspace.clause_text(clause), clause)
            self.code.show_text(self._untouched[0])
            self.show_faults([])
        self._values.refresh()
        return [Diagnostic("syntax", e.message, span=e.span) for e in clause.nodes if isinstance(e, Unparsed)]

    def _show_found(self, faults: list[Diagnostic]) -> None:
        if faults or self._checks.fresh:
            self.show_faults(faults)
        else:
            self.code.underline([])  # the message stays until the check answers, so that the layout does not jump

    def _pick_function(self) -> None:
        if not self.isAncestorOf(self.window().focusWidget()) or not Assistant.in_focus(self.window()):
            self.focus()
        (Assistant.in_focus(self.window()) or self._assistant).pick_function()

    def _write(self, text: str, burst: object) -> None:
        if item := self._workspace.item:
            parse = parse_condition if self._part == "if" else parse_actions
            # Text that is typed back to what it was gets its clause back, and an imported one then saves as it came.
            self._clause = self._untouched[1] if text == self._untouched[0] else parse(text)
            self._workspace.edit_item("typing", with_clause(item, self._part, self._clause), burst)
