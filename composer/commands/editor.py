"""Commands on the name at the cursor: go to its definition, find its uses, rename it, complete it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QApplication, QWidget

from composer.commands.base import Commands
from composer.commands.fact_types import FactTypeCommands
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.prompts import Cancelled, checked_now
from engine.model.documents import Rule

if TYPE_CHECKING:
    from composer.editors.rule_text import Assistant
    from engine.assistance.symbols import Symbol


class EditorCommands(Commands):
    """Acts on the name at the cursor, or else on the selected rule."""

    def __init__(self, context: Context, window: QWidget) -> None:
        super().__init__(context, window)
        context.on_reveal(Spot.RENAME, self._rename)
        context.on_reveal(Spot.INSERT, self._insert)
        context.on_reveal(Spot.NEW_MEMBER, FactTypeCommands(context, window).add_lacking)

    def assistant(self) -> Assistant:
        """The assistant of the box that has the focus. If there is none, says so and ends the command."""
        from composer.editors.rule_text import Assistant

        if assistant := Assistant.in_focus(self._window):
            return assistant
        self._announce("Put the cursor in an If, Then or Else first, or in the text.")
        raise Cancelled

    def reveal_symbol(self, spot: Spot) -> None:
        self._workspace.reveal(spot, self._symbol())

    def go_to_definition(self) -> None:
        from composer.editors.occurrences import go_to  # the window starts without them
        from engine.assistance.search import definition

        symbol = self._symbol()
        checked = checked_now(self._context, self._window)
        if found := definition(checked, symbol):
            go_to(self._workspace, checked.ruleset, found)
        elif symbol.kind == "term":
            self._workspace.reveal(Spot.TERM, symbol.name)
        else:
            self._workspace.reveal(Spot.MEMBERS)
            origin = "a schema, a host module or a vocabulary, or was worked out from the rules"
            self._announce(f"{symbol.name} is not declared here. It comes from {origin}.")

    def find(self) -> None:
        from composer.widgets.code_editor import CodeEditor

        editor = QApplication.focusWidget()
        selected = editor.textCursor().selectedText() if isinstance(editor, CodeEditor) else ""
        self._workspace.reveal(Spot.FIND, selected if selected.isprintable() else "")

    def build_condition(self) -> None:
        self._workspace.reveal(Spot.CLAUSE)
        self._workspace.reveal(Spot.BUILDER)

    def _rename(self, symbol: Symbol) -> None:
        from composer.dialogs.rename import rename

        rename(self._context, self._window, symbol)

    def _symbol(self) -> Symbol:
        from composer.editors.rule_text import Assistant
        from engine.assistance.symbols import Symbol

        assistant, item = Assistant.in_focus(self._window), self._workspace.item
        if assistant is None and isinstance(item, Rule):
            return Symbol("rule", item.name)
        meaning = assistant.meaning() if assistant else None
        if meaning is None or meaning.symbol is None:
            self._announce("Put the cursor on the name of a member, a type, a value or a term.")
            raise Cancelled
        return meaning.symbol

    def _insert(self, text: str) -> None:
        """Inserts the text into the box that last had the focus, or else into the If."""
        from composer.editors.rule_text import Assistant

        latest = Assistant.latest(self._window)
        if latest is None:
            self._workspace.reveal(Spot.CLAUSE)
        if assistant := latest or Assistant.in_focus(self._window):
            assistant.insert(text)
