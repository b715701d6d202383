"""Merges two authors' work, and has the user choose wherever it clashes or takes something away."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QDialogButtonBox, QPushButton, QWidget

from composer.widgets.controls import Label, named
from composer.widgets.item_views import Cell, Row, Table, line_height
from composer.widgets.layouts import boxed, row
from composer.widgets.prompts import FormDialog, choose_over, require, wait_for
from engine.model.documents import Document
from engine.model.words import counted

if TYPE_CHECKING:
    from engine.analysis.merging import Clash, Side


_Button = QDialogButtonBox.StandardButton
_CHOICES = {None: Cell("? To choose", "warning"), "mine": Cell("✓ Mine", "good"), "theirs": Cell("✓ Theirs", "good")}


def merged_by_choice(
    window: QWidget, name: str, base: Document, mine: Document, theirs: Document, author: str = ""
) -> Document:
    """The merged document. Backing out raises `Cancelled`, with nothing changed."""
    from engine.analysis.merging import merge

    merged = wait_for(window, "Merging", partial(merge, base, mine, theirs))
    choices = _ClashChooser(window, name, merged.clashes, author).ask() if merged.clashes else []
    keeps = False
    if gone := wait_for(window, "Merging", partial(merged.removals, choices)):
        headline = f"{author or 'Someone'} changed {name} while you had it open. Merging would remove these:"
        keeps = choose_over(window, headline, gone, "Keep them", "Remove them") == "Keep them"
    return wait_for(window, "Merging", partial(merged.resolved, choices, keeps=keeps))


class _ClashChooser:
    """The dialog in which one side of each clash is kept."""

    def __init__(self, window: QWidget, name: str, clashes: Sequence[Clash], author: str) -> None:
        from composer.editors.diff_view import SideBySide

        self._clashes = clashes
        self._choices: list[Side | None] = [None] * len(clashes)
        self._list = Table("Clashes", {"Choice": 14, "What": 30, "Why": 0})
        self._list.setFixedHeight(min(len(clashes), 5) * self._list.verticalHeader().defaultSectionSize() + 2)
        self._list.visited.connect(self._show)
        self._sides = SideBySide(("Mine", "Theirs"), ("warning", "warning"), missing="Deleted.")
        self._sides.set_titles("Mine", f"Theirs ({author})" if author else "Theirs")
        words = (
            f"{author or 'Someone'} changed {name} while you were editing it. All else is merged, but "
            f"{counted(len(clashes), 'thing')} changed on both sides. Choose which to keep."
        )
        keep = boxed(row(self._button("Keep &mine", "mine"), self._button("Keep &theirs", "theirs"), spacing=10))
        parts = Label(words, wraps=True), self._list, self._sides, keep
        self._dialog = FormDialog(window, "Changes that clash", *parts, buttons=_Button.Save | _Button.Cancel)
        self._dialog.resize(line_height() * 56, line_height() * 30)
        self._refresh(0)

    def ask(self) -> list[Side]:
        require(self._dialog)
        return list(filter(None, self._choices))

    def _button(self, text: str, side: Side) -> QPushButton:
        button = named(QPushButton(text), text.replace("&", ""))
        button.setAutoDefault(False)
        button.clicked.connect(lambda: self._choose(side))
        return button

    def _choose(self, side: Side) -> None:
        at = self._list.currentIndex().row()
        self._choices[at] = side
        self._refresh(self._choices.index(None) if None in self._choices else at)

    def _refresh(self, at: int) -> None:
        clashes, choices = self._clashes, self._choices
        self._list.rows.show(
            len(clashes), lambda n: Row((_CHOICES[choices[n]], Cell(clashes[n].subject), Cell(clashes[n].cause)))
        )
        self._list.mark(at)
        self._show(at)
        self._dialog.accept_button.setEnabled(None not in choices)

    def _show(self, at: int) -> None:
        from composer.editors.diff_view import Differences

        self._sides.show_differences(Differences.of(self._clashes[at].mine, self._clashes[at].theirs))
