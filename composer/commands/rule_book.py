"""Printing and exporting the rule book, and exporting the release report."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from functools import partial
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING

from PySide6.QtGui import QPageLayout

from composer.commands.base import Commands
from composer.state.background import cancel_on_exit
from composer.widgets import prompts
from composer.widgets.controls import check_box
from composer.wording import ruleset_title
from engine.formats.atomic import write_atomically
from engine.model.words import one_of

if TYPE_CHECKING:
    from engine.formats.plain_language.book import BookPiece


class BookCommands(Commands):
    """Prints and exports the rule book. Each command imports what it needs, so that the window starts without it."""

    with_facts = False  # never remembered, as test facts may be personal data
    _left_out: Collection[str] = ()  # of the book's parts

    def toggle_facts(self) -> None:
        self.with_facts = not self.with_facts
        self._announce(f"Rule books now {'include' if self.with_facts else 'leave out'} test facts.")

    def choose_parts(self) -> None:
        from engine.formats.plain_language.book import BOOK_PARTS

        boxes = {name: check_box(title) for name, title in BOOK_PARTS.items()}
        for name, box in boxes.items():
            box.setChecked(name not in self._left_out)

        def left_out() -> set[str]:
            if not any(box.isChecked() for name, box in boxes.items() if name != "contents"):
                raise ValueError("Tick at least one part besides the contents.")
            return {name for name, box in boxes.items() if not box.isChecked()}

        signals = [each.toggled for each in boxes.values()]
        self._left_out = prompts.ask_form(self._window, "Parts of the rule book", left_out, signals, [*boxes.values()])

    def export(self, ending: str) -> None:
        path = self._ask_target("rule book", f"{Path(self._document.file_name).stem} rule book{ending}")
        self._write(path, self._pieces(), f"{self._title()}: rule book")
        self._announce(f"Exported the rule book to {path}")

    def export_report(self) -> None:
        from composer.dialogs.batch import ask_report_options, measure_impact
        from engine.repository.release_reports import ReleaseReport

        document, context, window = self._document, self._context, self._window
        self._workspace.committing.emit()
        if document.version is None or document.is_modified:
            explanation = "Save the draft first." if document.version else "Add these rules to the repository first."
            self._refuse("A release report is about a version as the repository has it.", explanation)
        address, host = document.version.address, document.types.host_name
        with self._reporting("The release report could not be made."):
            report = self._wait("Reading", lambda: ReleaseReport(self._catalogue.repository(), address, host=host))
        facts, by, with_facts = ask_report_options(context, window, report.earlier.version if report.earlier else None)
        impact = measure_impact(context, window, facts, report.replay, by)[1] if facts else None
        path = self._ask_target("release report", f"{Path(document.file_name).stem} release report.pdf")
        self._write(path, report.pieces(impact, with_facts=with_facts), f"{report.title}: release report")
        self._announce(f"Exported the release report to {path}")

    def _ask_target(self, noun: str, name: str) -> Path:
        from engine.formats.plain_language.book import PAGE_ENDINGS

        kinds = sorted(((title, each) for each, title in PAGE_ENDINGS.items()), key=lambda e: not name.endswith(e[1]))
        path = prompts.ask_target(
            self._window, f"Export the {noun}", (self._document.folder or Path.cwd()) / name, kinds
        )
        if path.suffix.lower() not in PAGE_ENDINGS:
            self._refuse(f"{path.name} was not written.", f"End a {noun}'s name with {one_of([*PAGE_ENDINGS])}.")
        return path

    def _write(self, path: Path, pieces: Iterable[BookPiece], title: str) -> None:
        from composer.document.book_pages import pdf_bytes
        from engine.formats.plain_language.book import web_page

        def write(cancel: Event) -> None:
            if path.suffix.lower() == ".pdf":
                data = pdf_bytes(pieces, title, cancel.is_set)
            else:
                data = web_page(title, pieces).encode("utf-8", "backslashreplace")
            if not cancel.is_set():
                write_atomically(path, data)

        self._work(f"Writing {path.name}", write)

    def _pieces(self) -> Iterable[BookPiece]:
        from engine.formats.plain_language.book import BOOK_PARTS, book_pieces

        parts = BOOK_PARTS.keys() - self._left_out
        return book_pieces([self._ruleset], self._state(), with_facts=self.with_facts, parts=parts)

    def print(self) -> None:
        from PySide6.QtPrintSupport import QPrintDialog, QPrinter

        from composer.document.book_pages import MARGINS_MM, paint_book

        printer = QPrinter(QPrinter.PrinterMode.HighResolution)
        printer.setDocName(self._title())
        printer.setPageMargins(MARGINS_MM, QPageLayout.Unit.Millimeter)
        dialog = QPrintDialog(printer, self._window)
        dialog.setWindowTitle("Print the rule book")
        dialog.setOption(QPrintDialog.PrintDialogOption.PrintPageRange, False)
        prompts.require(dialog)
        pieces, title = self._pieces(), self._title()

        def is_cancelled(cancel: Event) -> bool:
            if cancel.is_set():
                printer.abort()
            return cancel.is_set()

        self._work("Printing", lambda cancel: paint_book(pieces, title, printer, partial(is_cancelled, cancel)))
        self._announce("Sent the rule book to the printer.")

    def _work(self, doing: str, work: Callable[[Event], object]) -> None:
        with self._reporting("The pages could not be made."), cancel_on_exit() as cancel:
            self._wait(doing, work, cancel)

    def _title(self) -> str:
        return f"{ruleset_title(self._ruleset)} {self._ruleset.version}".strip()

    def _state(self) -> str:
        document = self._document
        state = document.version.state if document.version else document.name
        return f"{state}{', with unsaved changes' if document.is_modified else ''}"
