"""The tabbed pages of the workbench. Each is imported and made when it is first shown, so that files open quickly.

A new panel gets its tab from one `@_page` entry at the end of this module.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from PySide6.QtWidgets import QStackedWidget, QWidget

from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.controls import tab_bar
from composer.widgets.layouts import boxed, column
from composer.widgets.own_keys import with_own_keys

_MakePanel: TypeAlias = Callable[[Context], QWidget]


@dataclass(frozen=True, slots=True)
class Page:
    """One tab, and the way to make its panel."""

    title: str
    make: _MakePanel
    spots: tuple[Spot, ...]  # revealing one of them turns to this page


class Pages(QStackedWidget):
    """A bar of tabs. Make it before any page's panel, so that it turns to a page before that asks for the focus."""

    def __init__(self, context: Context, name: str, pages: Sequence[Page]) -> None:
        super().__init__()
        self._context, self._workspace = context, context.workspace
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
            layout.addWidget(panel := page.make(self._context))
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


CENTRE_PAGES: list[Page] = []  # after Rules
BOTTOM_PAGES: list[Page] = []  # after Timeline, Problems and Trace


def _page(bar: list[Page], title: str, *spots: Spot) -> Callable[[_MakePanel], _MakePanel]:
    def add(make: _MakePanel) -> _MakePanel:
        bar.append(Page(title, make, spots))
        return make

    return add


@_page(CENTRE_PAGES, "Text", Spot.TEXT)
def _text(context: Context) -> QWidget:
    from composer.panels.text import TextPanel

    return with_own_keys(TextPanel(context), rename=context.actions["rename_symbol"].trigger)


@_page(CENTRE_PAGES, "Scenarios", Spot.SCENARIOS)
def _scenarios(context: Context) -> QWidget:
    from composer.panels.scenarios import ScenariosPanel

    return with_own_keys(ScenariosPanel(context))


@_page(CENTRE_PAGES, "Graph", Spot.GRAPH)
def _graph(context: Context) -> QWidget:
    from composer.panels.graph import GraphPanel

    return GraphPanel(context)


@_page(CENTRE_PAGES, "Compare", Spot.COMPARE, Spot.IMPACT)
def _compare(context: Context) -> QWidget:
    from composer.panels.compare import ComparePanel

    return with_own_keys(ComparePanel(context))


@_page(CENTRE_PAGES, "History", Spot.HISTORY)
def _history(context: Context) -> QWidget:
    from composer.panels.history import HistoryPanel

    return with_own_keys(HistoryPanel(context))


@_page(BOTTOM_PAGES, "Breakpoints", Spot.BREAKPOINTS)
def _breakpoints(context: Context) -> QWidget:
    from composer.panels.breakpoints import BreakpointsPanel

    return with_own_keys(BreakpointsPanel(context))


@_page(BOTTOM_PAGES, "Find", Spot.FIND, Spot.USES)
def _find(context: Context) -> QWidget:
    from composer.panels.find import FindPanel

    return with_own_keys(FindPanel(context))
