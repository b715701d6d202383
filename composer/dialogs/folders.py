"""The dialog that asks which folder to move rules to."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QWidget

from composer.document.folder_edits import namesake
from composer.widgets.controls import Label, text_field
from composer.widgets.item_views import MOVES, Cell, Row, Table, dialog_size
from composer.widgets.prompts import FormDialog, require
from engine.model.folders import SEPARATOR, is_within, joined, tidy

TOP_LEVEL = "Top level"


def ask_folder(parent: QWidget, what: str, folders: Sequence[str], moving: Collection[str]) -> str:
    """Asks for one of the folders or a new one, but for none within those that are `moving`."""
    dialog = _FolderChoice(parent, what, folders, moving)
    require(dialog)
    return dialog.folder


class _FolderChoice(FormDialog):
    """A box over the folders that match it. The last row offers to make the one that was typed."""

    def __init__(self, parent: QWidget, what: str, folders: Sequence[str], moving: Collection[str]) -> None:
        typed = text_field("Folder", placeholder="Type to find a folder, or to name a new one")
        matches = Table("Folders", {"Folder": 0}, padding=10)
        question = Label(f"Move {what} to:", wraps=True)
        note = Label("Priorities and results stay as they are.", "muted")
        super().__init__(parent, "Move to folder", question, typed, matches, note, answer="Move")
        self._folders, self._known, self._moving, self._list = folders, set(folders), moving, matches
        self._offered: list[str] = []
        matches.empty_text = "A folder cannot be moved into itself."
        matches.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        matches.doubleClicked.connect(self.accept)
        typed.textChanged.connect(self._offer)
        self._offer("")
        self.resize(dialog_size(26, 24))

    @property
    def folder(self) -> str:
        return self._offered[self._list.currentIndex().row()]

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in MOVES:
            self._list.move_by(MOVES[Qt.Key(event.key())])
        else:
            super().keyPressEvent(event)

    def _offer(self, text: str) -> None:
        typed, words = self._spelled(tidy(text)), text.casefold().replace(SEPARATOR, " ").split()
        found = [each for each in ("", *self._folders) if all(word in (each or TOP_LEVEL).casefold() for word in words)]
        found = [*found, typed] if typed not in found else sorted(found, key=lambda each: each != typed)
        self._offered = [each for each in found if not any(is_within(each, moved) for moved in self._moving)]
        self._list.rows.show_items(self._offered, self._row)
        self._list.mark(0 if self._offered else -1)
        self.accept_button.setEnabled(bool(self._offered))

    def _spelled(self, typed: str) -> str:
        """The path with the capitals of the folders that exist, so that “rates” makes no twin of “Rates”."""
        path = ""
        for name in typed.split(SEPARATOR):
            path = joined(path, name)
            path = path if path in self._known else namesake(path, self._folders) or path
        return path

    def _row(self, folder: str) -> Row:
        note = "new folder" if folder and folder not in self._known else ""
        return Row((Cell(folder or TOP_LEVEL, is_bold=not folder, note=note, note_tone="accent", keeps_end=True),))
