"""Shows the If as groups of choices, and writes each change back as text."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QLayout, QScrollArea, QSplitter, QWidget

from composer.editors.condition_rows import GroupRow, Stock
from composer.state.pauses import pause_timer
from composer.widgets.controls import column, named
from composer.widgets.item_views import line_height
from composer.widgets.splitters import around, sizes_for_editor
from engine.language.assistance.choices import fields
from engine.language.assistance.groups import Group, TextTest, condition_text, read_group
from engine.language.assistance.snippets import Snippet

_PAUSE_MS = 250  # rows are slow to make, so they wait for a pause in the typing
_LAYOUT_MS = 30
_LIST_LINES = 5
_MOST_ROWS = 60


class ConditionBuilder(QWidget):
    """Rows are made anew only for text that they did not write, so a half-finished row stays as it is."""

    edited = Signal(str, object)

    def __init__(self, before: QWidget) -> None:
        """The Tab key leads here from `before`."""
        super().__init__()
        self._before = before
        named(self, "Condition builder").setLayout(column())
        self._top: GroupRow | None = None
        self._snippet: Snippet | None = None
        self._shown: tuple[object, str] = None, ""
        self._sizes_before: list[int] = []
        self._offered: list[tuple[str, str]] = []
        self._pause = pause_timer(self, self._build)

    def refresh(self, snippet: Snippet | None, subject: object) -> None:
        """`subject` tells one rule from another."""
        is_rechecked = snippet and self._snippet and snippet.checked is not self._snippet.checked
        self._snippet = snippet
        if snippet is None:
            self._shown = None, ""
            self.setEnabled(False)
        elif self._shown != (subject, snippet.text):
            is_same_rule, self._shown = self._shown[0] == subject, (subject, snippet.text)
            if is_same_rule and not self._has_focus():
                self.setEnabled(False)
                self._pause.start(_PAUSE_MS)
            else:
                self._build()
        elif is_rechecked and self.isEnabled() and not self._has_focus() and self._offered != _labels(snippet):
            self._build()

    def focus(self) -> None:
        if self._top:
            self._top.setFocus()

    def take_room(self, is_wanted: bool) -> None:
        """From the list of rules, for as long as the builder is open."""
        if splitter := around(self, QSplitter):
            sizes = splitter.sizes()
            splitter.setSizes(min(sizes, sizes_for_editor(splitter, _LIST_LINES)) if is_wanted else self._sizes_before)
            self._sizes_before = sizes

    def _show_focus(self) -> None:
        if (area := around(self, QScrollArea)) and self._has_focus():
            area.ensureWidgetVisible(self.window().focusWidget(), 0, line_height())

    def _has_focus(self) -> bool:
        focused = self.window().focusWidget()
        return focused is not None and self.isAncestorOf(focused)

    def _build(self) -> None:
        self._pause.stop()
        if (snippet := self._snippet) is None:
            return
        had_focus, old, offered = self._has_focus(), self._top, fields(snippet)
        group = read_group(snippet, offered)
        if sum(1 for _ in _all_parts(group)) > _MOST_ROWS:
            group = Group(parts=(TextTest(snippet.text),))
        self._offered = _labels(snippet)
        self._top = GroupRow(group, Stock(snippet, offered), is_top=True)
        self._top.edited.connect(self._write)
        if layout := self.layout():
            layout.addWidget(self._top)
        self._top.show()
        self.setEnabled(True)
        if had_focus:
            self.focus()
        if old:
            old.hide()
            old.deleteLater()
        self._order_tabs()

    def _order_tabs(self) -> None:
        """Qt would put each new box last in the window."""
        for first, second in pairwise((self._before, *_controls(self.layout()))):
            self.setTabOrder(first, second)

    def _write(self, burst: object) -> None:
        if self._top and isinstance(self._top.test, Group):
            self._shown = self._shown[0], condition_text(self._top.test, self._shown[1])
            self.edited.emit(self._shown[1], burst)
            self._order_tabs()
            QTimer.singleShot(_LAYOUT_MS, self, self._show_focus)


def _controls(layout: QLayout | None) -> Iterator[QWidget]:
    """The widgets that Tab reaches, in the order of the layout."""
    if layout is None:
        return
    # Not `itemAt`: PySide keeps its wrapper of a deleted item, and takes the next object at that address for it.
    near = (*layout.parentWidget().children(), *layout.children())
    parts = {layout.indexOf(each): each for each in near if isinstance(each, QWidget | QLayout)}
    for part in (parts[at] for at in sorted(parts) if at >= 0):
        if isinstance(part, QWidget) and part.focusPolicy() & Qt.FocusPolicy.TabFocus:
            yield part
        else:
            yield from _controls(part.layout() if isinstance(part, QWidget) else part)


def _labels(snippet: Snippet) -> list[tuple[str, str]]:
    return [(each.label, str(each.type)) for each in fields(snippet).values()]


def _all_parts(group: Group) -> Iterator[object]:
    for each in group.parts:
        yield each
        yield from _all_parts(each) if isinstance(each, Group) else ()
