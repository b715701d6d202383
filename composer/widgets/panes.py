"""The frames that hold panels: bars of tabs, splitters that keep their sizes, and panes that can be hidden."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QApplication, QSplitter, QStackedWidget, QWidget

from composer.state.arrangement import Pane
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.controls import W, styled, tab_bar
from composer.widgets.item_views import line_height
from composer.widgets.layouts import boxed, column, scrolling

MakePanel: TypeAlias = Callable[[Context], QWidget]

_NARROW_LINES = 62  # in a narrower window, tabs move closer together


@dataclass(frozen=True, slots=True)
class TabPage:
    """One tab, and the way to make its panel."""

    title: str
    make: MakePanel
    spots: tuple[Spot, ...]  # revealing one of them turns to this page


class Pages(QStackedWidget):
    """A bar of tabs. Make it before any page's panel, so that it turns to a page before that asks for the focus."""

    def __init__(self, context: Context, name: str, pages: Sequence[TabPage], pane: Pane | None = None) -> None:
        """Revealing a page also shows the `pane` that the pages lie in."""
        super().__init__()
        self._context, self._workspace, self._pane = context, context.workspace, pane
        self._unmade = dict(enumerate(pages))
        self._numbers = {spot: number for number, each in enumerate(pages) for spot in each.spots}
        self._holders = [boxed(column()) for _ in pages]
        self.tabs = tab_bar(name, *(each.title for each in pages))
        self.tabs.setElideMode(Qt.TextElideMode.ElideRight)
        self.tabs.currentChanged.connect(self._show)
        self._workspace.revealing.connect(self._reveal)
        for each in self._holders:
            self.addWidget(scrolling(each))

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        styled(self.tabs, "tight" if self.window().width() < _NARROW_LINES * line_height() else "")

    def number_of(self, spot: Spot) -> int:
        return self._numbers[spot]

    def holder_of(self, spot: Spot) -> QWidget:
        """The widget to which that page's panel is added."""
        return self._holders[self._numbers[spot]]

    def is_at(self, *spots: Spot) -> bool:
        return self.tabs.currentIndex() in map(self.number_of, spots)

    def turn_to(self, spot: Spot) -> None:
        """Turns the page, and leaves the focus and the pane as they are."""
        self.tabs.setCurrentIndex(self._numbers[spot])

    def make(self, *spots: Spot) -> None:
        """Makes pages ahead of their being shown."""
        for each in spots:
            self._make(self._numbers[each])

    def take_focus(self) -> None:
        """Gives the focus to what last had it on the page in view."""
        last = self.currentWidget().focusWidget()
        (last if last and last.isVisible() else self.tabs).setFocus()

    def _make(self, number: int) -> None:
        if (page := self._unmade.pop(number, None)) and (layout := self._holders[number].layout()) is not None:
            layout.addWidget(panel := page.make(self._context))
            panel.show()  # Qt would wait for the next round of events, and the page could not take the focus

    def _show(self, number: int) -> None:
        self._make(number)
        self.setCurrentIndex(number)

    def _reveal(self, spot: Spot, detail: object) -> None:
        if (number := self._numbers.get(spot)) is not None:
            is_new = number in self._unmade
            if self._pane:
                self._context.arrangement.show(self._pane)
            self.tabs.setCurrentIndex(number)
            if is_new:  # it was not there to hear the request
                self._workspace.reveal(spot, detail)


class KeptSplitter(QSplitter):
    """A splitter whose sizes are remembered under its name, once the user has dragged it."""

    def __init__(
        self, context: Context, name: str, orientation: Qt.Orientation, *parts: tuple[QWidget, int, int]
    ) -> None:
        """Each part comes with its first size in a window of 1280 by 720, and its share of any further room."""
        super().__init__(orientation)
        self._arrangement, self._name = context.arrangement, name
        self._first = tuple(size for _, size, _ in parts)
        self.setHandleWidth(1)
        self.setChildrenCollapsible(False)
        for index, (widget, _, share) in enumerate(parts):
            self.addWidget(widget)
            self.setStretchFactor(index, share)
        self.splitterMoved.connect(self._note_sizes)
        self._arrangement.changed.connect(self._restore)  # which also ends any loan of room to a long list
        self._restore()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._restore()
        super().resizeEvent(event)

    def _wanted(self) -> tuple[int, ...]:
        """Parts shrink in proportion. Side by side they also grow so, for a larger window to show longer names."""
        saved = self._arrangement.saved.splitters.get(self._name, ())
        sizes = saved if len(saved) == len(self._first) else self._first
        if not self.testAttribute(Qt.WidgetAttribute.WA_Resized):
            return sizes
        if self.orientation() == Qt.Orientation.Horizontal:
            scale = (self.width() - self.handleWidth() * (len(sizes) - 1)) / sum(sizes)
        else:
            scale = 1 if sizes is saved else min(self.height() / sum(sizes), 1)
        return tuple(max(round(each * scale), 1) for each in sizes)

    def _restore(self) -> None:
        self.setSizes(self._wanted())

    def _note_sizes(self) -> None:
        """A hidden part keeps its size, which it will take back from the largest."""
        shown, before = self.sizes(), self._wanted()
        sizes = [size or earlier for size, earlier in zip(shown, before, strict=True)]
        largest = shown.index(max(shown))
        sizes[largest] = max(sizes[largest] - (sum(sizes) - sum(shown)), sizes[largest] // 2)
        self._arrangement.note_sizes(self._name, tuple(sizes))


def hideable(context: Context, widget: W, *panes: Pane, take_focus: Callable[[], object]) -> W:
    """Shows the widget while any of the panes is to be shown. If it goes with the focus in it, calls `take_focus`."""

    def follow() -> None:
        is_wanted = any(map(context.arrangement.shows, panes))
        if not is_wanted:
            if widget.isAncestorOf(QApplication.focusWidget()):
                take_focus()
            widget.hide()
        elif widget.parentWidget():  # or it would open as a window of its own
            widget.show()

    context.arrangement.changed.connect(follow)
    follow()
    return widget
