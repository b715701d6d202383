"""The page that shows while no file is open."""

from __future__ import annotations

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction, QIcon, QShowEvent
from PySide6.QtWidgets import QGridLayout, QPushButton, QWidget

from composer.document.samples import SAMPLES, Sample
from composer.document.user_data import recent_files
from composer.state.context import Context
from composer.widgets.controls import Label, named, styled
from composer.widgets.item_views import Cell, Row, Table, line_height
from composer.widgets.layouts import STRETCH, boxed, column, row, scrolling

_PURPOSE = "Edit business rules, step through them on test facts, and export them for WF, BizTalk or Logic Apps."
_CARDS_IN_A_ROW = 3


class WelcomePage(QWidget):
    """Samples, recent files, and the ways to start with one's own rules."""

    file_chosen = Signal(object)

    def __init__(self, context: Context) -> None:
        super().__init__()
        actions = context.actions
        self._paths: list[Path] = []
        self._recent = Table("Recent files", {"File": 0.6, "Folder": 0}, padding=9)
        self._recent.chosen.connect(lambda number: self.file_chosen.emit(self._paths[number]))
        self._recent_part = boxed(column(Label("RECENT FILES", "heading"), self._recent, spacing=8))
        starts = (
            _button(actions["open"], "Open a file…", "primary"),
            _button(actions["open_folder"], "Open a folder…", ""),
            _button(actions["new_from_data"], "New ruleset…", ""),
            _button(actions["search_repository"], "Open from the repository…", ""),
        )
        waiting, catalogue = _button(actions["drafts_in_review"], "Drafts in review…", "primary"), context.catalogue

        def show_waiting() -> None:
            waiting.setText(f"{catalogue.listing.waiting_text}…")
            named(waiting, waiting.text())
            waiting.setVisible(bool(catalogue.listing.waiting))

        catalogue.changed.connect(show_waiting)
        waiting.hide()
        logo = Label()
        logo.setPixmap(QIcon("icons:application.svg").pixmap(56))
        logo.setFixedWidth(56)
        cards = QGridLayout()
        cards.setSpacing(12)
        for number, sample in enumerate(SAMPLES):
            cards.addWidget(_card(sample, actions[sample.file]), *divmod(number, _CARDS_IN_A_ROW))
        content = boxed(
            column(
                row(
                    logo,
                    column(Label("Rule Composer", "banner"), Label(_PURPOSE, "muted", wraps=True)),
                    waiting,
                    spacing=16,
                ),
                row(
                    *starts,
                    Label("or drop rules, a folder or a CSV sample here", "muted", wraps=True),
                    STRETCH,
                    spacing=10,
                ),
                self._recent_part,
                column(Label("TRY A SAMPLE", "heading"), cards, spacing=10),
                STRETCH,
                margins=(0, 40, 0, 16),
                spacing=24,
            )
        )
        content.setMaximumWidth(line_height() * 62)
        self.setLayout(column(scrolling(boxed(row(content, margins=(16, 0, 16, 0))))))
        self.setFocusProxy(starts[0])

    def showEvent(self, event: QShowEvent) -> None:
        paths = self._paths = recent_files()
        self._recent.rows.show_items(paths, _file_row)
        self._recent.setFixedHeight(len(paths) * self._recent.verticalHeader().defaultSectionSize())
        self._recent_part.setVisible(bool(paths))


def _file_row(path: Path) -> Row:
    return Row((Cell(path.name, "accent"), Cell(str(path.parent), "muted", keeps_end=True)), tip=str(path))


def _button(action: QAction, text: str, look: str) -> QPushButton:
    button = named(styled(QPushButton(text), look), text.removesuffix("…"))
    button.clicked.connect(action.trigger)
    return button


def _card(sample: Sample, action: QAction) -> QPushButton:
    card = named(_button(action, "", "card"), f"Sample: {sample.title}")
    card.setAccessibleDescription(sample.summary)
    labels = Label(sample.title, "subtitle"), Label(sample.summary, "muted", wraps=True)
    card.setLayout(column(*labels, STRETCH, margins=(16, 11, 16, 6), spacing=4))
    card.setFixedHeight(line_height() * 5 + 2)
    return card
