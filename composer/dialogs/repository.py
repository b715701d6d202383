"""The dialogs that choose a repository, search it for a version, and ask for a save's note."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication, QDialogButtonBox, QLineEdit, QWidget

from composer.state.background import LatestJob
from composer.state.catalogue import Catalogue
from composer.widgets.controls import Label, button, search_box, text_field
from composer.widgets.item_views import MOVES, Cell, Row, Table, dialog_size, line_height
from composer.widgets.layouts import STRETCH, boxed, row
from composer.widgets.prompts import FormDialog, ask_files, cancellable, require
from engine.model.errors import RuleError
from engine.repository.locations import default_file
from engine.repository.records import Address, SearchMatch

_Button = QDialogButtonBox.StandardButton
_MOST_MATCHES = 500
_EMPTY = "The repository is empty. Open a file or a sample, and choose Add to the repository in the Version menu."


class _Found(NamedTuple):
    address: Address
    row: Row
    match: SearchMatch | None = None


def ask_version(parent: QWidget, catalogue: Catalogue, title: str) -> tuple[Address, SearchMatch | None]:
    """Searches by name or by text. Gives the version that was chosen, and the line of it that was found."""
    return _VersionSearch(parent, catalogue, title).ask()


class _VersionSearch(QObject):
    def __init__(self, parent: QWidget, catalogue: Catalogue, title: str) -> None:
        super().__init__()
        self._catalogue = catalogue
        self._found: list[_Found] = []
        self._query = search_box("Search the repository", "Type the name of a ruleset, or any text in its rules")
        self._query.textChanged.connect(self._search)
        self._query.installEventFilter(self)
        self._list = Table("Found", {"Version": 0.5, "Place": 0.2, "Text": 0})
        self._dialog = FormDialog(parent, title, self._query, self._list, buttons=_Button.Open | _Button.Cancel)
        self._open = self._dialog.accept_button
        self._list.entered_by_key.connect(self._open.click)
        self._list.doubleClicked.connect(self._open.click)
        self._dialog.resize(dialog_size(56, 28))
        self._job = LatestJob(self._dialog)
        self._search()

    def ask(self) -> tuple[Address, SearchMatch | None]:
        require(self._dialog)
        found = self._found[self._list.currentIndex().row()]
        return found.address, found.match

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        is_move = isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress and event.key() in MOVES
        return is_move and QApplication.sendEvent(self._list, event)

    def _search(self) -> None:
        text = self._query.text().strip()
        self._open.setEnabled(False)
        self._job.start(lambda _: self._find(text), lambda answer: self._show(*answer))

    def _find(self, text: str) -> tuple[list[_Found], str]:
        try:
            repository = self._catalogue.repository()
            if text:
                return [*map(_of_match, repository.search(text, _MOST_MATCHES))], "No version has this text."
            entries = repository.entries()
        except RuleError as error:
            return [], f"✕ {error}"
        found = []
        for each in entries:
            deployed = Cell(f"{each.deployed} is live" if each.deployed else "", "good")
            cells = Cell(each.name, note=str(each.latest), keeps_end=True), Cell(each.kind, "muted"), deployed
            found.append(_Found(Address(each.name, each.latest, each.kind), Row(cells)))
        return found, _EMPTY

    def _show(self, found: list[_Found], if_none: str) -> None:
        self._found, self._list.empty_text = found, if_none
        self._list.rows.show_items(found, lambda each: each.row)
        self._list.mark(0 if found else -1)
        self._list.viewport().update()
        self._open.setEnabled(bool(found))
        more = f" (the first {_MOST_MATCHES})" if self._query.text().strip() and len(found) == _MOST_MATCHES else ""
        self._dialog.setWindowTitle(self._dialog.windowTitle().partition(" (")[0] + more)


def _of_match(match: SearchMatch) -> _Found:
    version = match.version
    name = Cell(version.name, note=f"{version.number} {version.status}", keeps_end=True)
    return _Found(version.address, Row((name, Cell(match.item, "muted"), Cell(match.text, is_code=True))), match)


def database_fields(name: str, text: str, placeholder: str, title: str) -> tuple[QLineEdit, QWidget, QLineEdit]:
    """The box for a database's path or URL, the button that picks a file under that title, and the password's box."""
    place = text_field(name, text, placeholder)
    place.selectAll()
    password = text_field("Password", placeholder="Password, if the server asks for one. It is never stored")
    password.setEchoMode(QLineEdit.EchoMode.Password)

    @cancellable
    def browse() -> None:
        place.setText(str(ask_files(place, title, Path.home(), "SQLite (*.db *.sqlite)")[0]))

    return place, button("Choose a file…", browse), password


def ask_location(window: QWidget, label: str) -> tuple[str, str]:
    """Asks for the repository's path or URL, and its password."""
    example = "A file's path, or postgresql://USER@HOST/DATABASE"
    place, browse, password = database_fields("Path or URL", label, example, "Choose a repository")
    use_own = button("Use my own", lambda: place.setText(str(default_file())))
    offers = row(browse, use_own, STRETCH, spacing=14)
    words = "Where are the versions kept? A team shares a PostgreSQL database. A file that is not there yet is made."
    note = Label("The password is needed again at the next start.", "muted", wraps=True)
    parts = Label(words, wraps=True), place, boxed(offers), password, note
    dialog = FormDialog(window, "Choose the repository", *parts, answer="Use it")
    dialog.setMinimumWidth(line_height() * 34)
    require(dialog)
    return place.text().strip() or str(default_file()), password.text()


def ask_note(window: QWidget) -> str:
    effect = Label("The history shows the note beside this save.", wraps=True)
    why = text_field("Why", "", "Why? This goes into the history")
    require(FormDialog(window, "Save with a note", effect, why, answer="Save"))
    return why.text().strip()
