"""Copies, cuts and pastes rules."""

from __future__ import annotations

from functools import partial

from PySide6.QtWidgets import QApplication, QWidget

from composer.document.copied_rules import copied_text, pasted
from composer.document.selection import item_at
from composer.state.context import Context
from composer.widgets.prompts import choose, tell, wait_for
from composer.window.edit_commands import RuleCommands
from engine.model.errors import RuleError
from engine.model.words import counted, listing


class RuleClipboard:
    def __init__(self, context: Context, window: QWidget, rules: RuleCommands) -> None:
        self._workspace, self._window, self._rules = context.workspace, window, rules

    def copy(self) -> None:
        document = self._workspace.document
        items = [item_at(document.ruleset, key) for key in self._rules.chosen]
        work = partial(copied_text, document.content, document.ruleset, items)
        QApplication.clipboard().setText(wait_for(self._window, "Copying", work))
        self._workspace.announced.emit(f"Copied {counted(len(items), 'rule')}.")

    def cut(self) -> None:
        self.copy()
        self._rules.delete("cut")

    def paste(self) -> None:
        document = self._workspace.document
        text = QApplication.clipboard().text()
        work = partial(pasted, document.content, document.ruleset, text, has_schema=document.types.schema is not None)
        try:
            found = wait_for(self._window, "Pasting", work)
        except RuleError as error:
            tell(self._window, "Nothing was pasted.", error.message)
            return
        if found.clashes:
            headline = f"This ruleset gives another meaning to {listing([f'[{each}]' for each in found.clashes])}."
            choose(self._window, headline, "The pasted rules will take on the meaning that it has here.", "Paste")
        self._rules.add("paste", *found.items, to=found.ruleset)
        declared = f", and added {listing(found.declared)} to the fact types" if found.declared else ""
        self._workspace.announced.emit(f"Pasted {counted(len(found.items), 'rule')}{declared}.")
