"""Undo and Redo, and commands on the name at the cursor: go to its definition, find its uses, rename, complete."""

from __future__ import annotations

from contextlib import nullcontext
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QApplication, QTableView, QWidget

from composer.commands.base import Commands
from composer.commands.fact_types import FactTypeCommands
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.prompts import Cancelled, checked_now, choose, confirm_loss
from engine.model.documents import Rule
from engine.model.words import counted, listing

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
        from engine.projects.uses import uses_across

        symbol = self._symbol()
        checked = checked_now(self._context, self._window)
        files = self._workspace.open_files()
        if (home := files.selected) is None:
            return
        if symbol.kind == "ruleset":
            if uses := self._wait("Finding the ruleset", uses_across, files.files, home, symbol):
                go_to(self._workspace, files.documents[uses[0].section.file], uses[0].section, uses[0].found[0])
            else:
                self._announce(f"No open file has a ruleset named {symbol.name}.")
        elif found := definition(checked, symbol):
            go_to(self._workspace, self._document, home, found)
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

    def find_from_flow(self) -> None:
        """The Find tab lies among the panels of rules, though it looks in flows too."""
        self._workspace.switch_to(self._workspace.documents[-1])
        self._workspace.reveal(Spot.FIND)

    def rename_ruleset(self) -> None:
        from engine.assistance.symbols import Symbol

        self._rename(Symbol("ruleset", self._ruleset.name))

    def insert_function(self) -> None:
        """Opens the picker for the box that has or last had the focus, or else for the selected rule or cell."""
        from composer.editors.rule_text import Assistant, CellAssistant

        def in_focus() -> Assistant | CellAssistant | None:
            focused = self._window.focusWidget()
            in_cell = focused.findChild(CellAssistant) if focused else None
            return in_cell if isinstance(in_cell, CellAssistant) else Assistant.in_focus(self._window)

        assistant = in_focus() or Assistant.latest(self._window)
        if assistant is None:
            self._workspace.reveal(Spot.CLAUSE)
            if isinstance(grid := self._window.focusWidget(), QTableView) and self._context.grid.table:
                grid.edit(grid.currentIndex())
        (assistant or in_focus() or self.assistant()).pick_function()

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


class HistoryCommands(Commands):
    """Undoes and redoes. An edit of several files is undone in all of them, whichever is in view."""

    def undo(self) -> None:
        self._move(-1, "Undo", self._workspace.in_view.history.undoText())

    def redo(self) -> None:
        self._move(1, "Redo", self._workspace.in_view.history.redoText())

    def _move(self, by: int, verb: str, label: str) -> None:
        workspace = self._workspace
        positions, swept, lost = workspace.joint_edits.move(workspace.in_view, by, workspace.open_documents)
        if lost and by > 0:
            cause = f"It would reach only some of its files, as these were edited or closed since: {listing(lost)}."
            self._refuse(f"The {label} cannot be redone.", cause)
        if lost:
            cause = f"These were closed or published since, and stay as they are: {listing(lost)}."
            confirm_loss(self._window, f"The {label} cannot be undone everywhere.", cause, "Undo in the others")
        if swept:
            headline = f"{verb} the {label} in {counted(len(positions), 'file')}?"
            cause = f"That also {verb.lower()}es {'later' if by < 0 else 'earlier'} edits in {listing(swept)}."
            choose(self._window, headline, cause + " Redo there brings them back." * (by < 0), f"{verb} them too")
        with workspace.changing_many() if len(positions) > 1 else nullcontext():
            for document, position in positions.items():
                document.history.setIndex(position)
        if len(positions) > 1:
            self._announce(f"{verb[:2]}did the {label} in {counted(len(positions), 'file')}.")
