"""Moves a splitter for a part that needs more room than it has."""

from __future__ import annotations

from PySide6.QtWidgets import QSplitter, QWidget

from composer.widgets.controls import W
from composer.widgets.item_views import line_height

_EDITOR_LINES = 34


def ancestor(widget: QWidget, kind: type[W]) -> W | None:
    parent = widget.parentWidget()
    return parent if parent is None or isinstance(parent, kind) else ancestor(parent, kind)


def sizes_for_editor(splitter: QSplitter, least_lines: int) -> list[int]:
    """The list above the editor keeps that many lines, a fifth of the room, or all that a large window can spare."""
    total = sum(splitter.sizes())
    above = max(least_lines * line_height(), total // 5, total - _EDITOR_LINES * line_height())
    return [above, total - above if total > above else 3 * above]  # it has no size before it is first shown


def take_share(widget: QWidget, share: float) -> None:
    """Makes the lower part of a splitter, in which the widget lies, at least that share of it."""
    if splitter := ancestor(widget, QSplitter):
        above, below = splitter.sizes()
        lacking = max(int((above + below) * share) - below, 0)
        splitter.setSizes([above - lacking, below + lacking])
