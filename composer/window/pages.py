"""A bar of tabs whose pages are made when they are first shown, so that the window starts quickly."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from PySide6.QtWidgets import QStackedWidget, QWidget

from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.controls import boxed, column, tab_bar


@dataclass(frozen=True, slots=True)
class Page:
    title: str
    make: Callable[[], QWidget]
    spots: tuple[Spot, ...]  # revealing one of them turns to this page


class Pages(QStackedWidget):
    """Make this before any page's panel, so that it turns to a page before that page asks for the focus."""

    def __init__(self, context: Context, name: str, pages: Sequence[Page]) -> None:
        super().__init__()
        self._workspace = context.workspace
        self._unmade = dict(enumerate(pages))
        self._numbers = {spot: number for number, each in enumerate(pages) for spot in each.spots}
        self.tabs = tab_bar(name, *(each.title for each in pages))
        self.tabs.currentChanged.connect(self._show)
        self._workspace.revealing.connect(self._reveal)
        for _ in pages:
            self.addWidget(boxed(column()))

    def number_of(self, spot: Spot) -> int:
        return self._numbers[spot]

    def is_at(self, spot: Spot) -> bool:
        return self.tabs.currentIndex() == self._numbers[spot]

    def make(self, spot: Spot) -> None:
        """Makes a page ahead of its being shown."""
        self._make(self._numbers[spot])

    def _make(self, number: int) -> None:
        if (page := self._unmade.pop(number, None)) and (layout := self.widget(number).layout()) is not None:
            layout.addWidget(panel := page.make())
            panel.show()  # Qt would wait for the next round of events, and the page could not take the focus

    def _show(self, number: int) -> None:
        self._make(number)
        self.setCurrentIndex(number)

    def _reveal(self, spot: Spot, detail: object) -> None:
        if (number := self._numbers.get(spot)) is not None:
            is_new = number in self._unmade
            self.tabs.setCurrentIndex(number)
            if is_new:  # it was not there to hear the request
                self._workspace.reveal(spot, detail)
