"""Printing and exporting the rule book."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from threading import Event

from PySide6.QtCore import QLocale
from PySide6.QtGui import QPageLayout, QPageSize

from composer.commands.base import Commands
from composer.state.background import cancel_on_exit
from composer.widgets import prompts
from composer.wording import ruleset_title
from engine.formats.atomic import write_atomically
from engine.formats.registry import RULE_BOOK
from engine.model.words import one_of

_KINDS = {".pdf": "PDF document", RULE_BOOK.ending: RULE_BOOK.title}


class BookCommands(Commands):
    """Prints and exports the rule book. Each command imports what it needs, so that the window starts without it."""

    with_facts = False  # never remembered, as test facts may be personal data

    def toggle_facts(self) -> None:
        self.with_facts = not self.with_facts
        self._announce(f"Rule books now {'include' if self.with_facts else 'leave out'} test facts.")

    def export(self, ending: str) -> None:
        from composer.document.book_pages import pdf_bytes
        from engine.formats.plain_language.book import book_html, book_pieces

        document, ruleset = self._document, self._ruleset
        state, title = self._state(), self._title()
        suggestion = (document.folder or Path.cwd()) / f"{Path(document.file_name).stem} rule book{ending}"
        path = prompts.ask_target(self._window, "Export the rule book", suggestion, [(_KINDS[ending], ending)])
        if path.suffix.lower() not in _KINDS:
            self._refuse(f"{path.name} was not written.", f"End a rule book's name with {one_of([*_KINDS])}.")
        is_letter = QLocale().measurementSystem() == QLocale.MeasurementSystem.ImperialUSSystem
        size = QPageSize(QPageSize.PageSizeId.Letter if is_letter else QPageSize.PageSizeId.A4)

        def write(cancel: Event) -> None:
            if path.suffix.lower() == ".pdf":
                data = pdf_bytes(book_pieces(ruleset, state, with_facts=self.with_facts), title, size, cancel.is_set)
            else:
                data = book_html([ruleset], state, with_facts=self.with_facts).encode("utf-8", "backslashreplace")
            if not cancel.is_set():
                write_atomically(path, data)

        self._work(f"Writing {path.name}", write)
        self._announce(f"Exported the rule book to {path}")

    def print(self) -> None:
        from PySide6.QtPrintSupport import QPrintDialog, QPrinter

        from composer.document.book_pages import MARGINS_MM, paint_book
        from engine.formats.plain_language.book import book_pieces

        printer = QPrinter(QPrinter.PrinterMode.HighResolution)
        printer.setDocName(self._title())
        printer.setPageMargins(MARGINS_MM, QPageLayout.Unit.Millimeter)
        dialog = QPrintDialog(printer, self._window)
        dialog.setWindowTitle("Print the rule book")
        dialog.setOption(QPrintDialog.PrintDialogOption.PrintPageRange, False)
        prompts.require(dialog)
        pieces, title = book_pieces(self._ruleset, self._state(), with_facts=self.with_facts), self._title()

        def is_cancelled(cancel: Event) -> bool:
            if cancel.is_set():
                printer.abort()
            return cancel.is_set()

        self._work("Printing", lambda cancel: paint_book(pieces, title, printer, partial(is_cancelled, cancel)))
        self._announce("Sent the rule book to the printer.")

    def _work(self, doing: str, work: Callable[[Event], object]) -> None:
        with self._reporting("The rule book could not be made."), cancel_on_exit() as cancel:
            self._wait(doing, work, cancel)

    def _title(self) -> str:
        return f"{ruleset_title(self._ruleset)} {self._ruleset.version}".strip()

    def _state(self) -> str:
        document = self._document
        state = document.version.state if document.version else document.name
        return f"{state}{', with unsaved changes' if document.is_modified else ''}"
