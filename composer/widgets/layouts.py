"""Rows, columns and splitters, and the moving of a splitter for a part that needs more room."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QBoxLayout, QHBoxLayout, QLayout, QScrollArea, QSplitter, QVBoxLayout, QWidget

from composer.widgets.controls import W, styled

Margins = tuple[int, int, int, int]
LayoutPart = QWidget | QLayout | None


STRETCH = None  # among the parts of a layout, empty room that grows
_NO_MARGINS = 0, 0, 0, 0


def row(
    *parts: LayoutPart, margins: Margins = _NO_MARGINS, spacing: int = 6, grow: Sequence[LayoutPart] = ()
) -> QBoxLayout:
    """The parts side by side. Those in `grow` share any spare room."""
    return _filled(QHBoxLayout(), parts, margins, spacing, grow)


def column(
    *parts: LayoutPart, margins: Margins = _NO_MARGINS, spacing: int = 4, grow: Sequence[LayoutPart] = ()
) -> QBoxLayout:
    """The parts one below the other. Those in `grow` share any spare room."""
    return _filled(QVBoxLayout(), parts, margins, spacing, grow)


def boxed(layout: QLayout, look: str = "") -> QWidget:
    """A widget that holds the layout."""
    result = styled(QWidget(), look)
    result.setLayout(layout)
    return result


class _Scrolled(QWidget):
    def heightForWidth(self, width: int) -> int:
        """The least that will do. A scroll area would otherwise give wrapping text's neighbours all that they like."""
        layout = self.layout()
        return layout.totalMinimumHeightForWidth(width) if layout else -1


def scrolling(widget: QWidget) -> QScrollArea:
    """Holds the widget, which fills it. Where there is less room than the widget needs, it scrolls."""
    area, holder = QScrollArea(), styled(_Scrolled(), "clear")
    holder.setLayout(column(widget))
    area.setWidget(holder)
    area.setWidgetResizable(True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return area


def splitter(orientation: Qt.Orientation, *parts: tuple[QWidget, int, int]) -> QSplitter:
    """A splitter. Each part comes with its first size, and its share of any further room."""
    result = QSplitter(orientation)
    result.setHandleWidth(1)
    result.setChildrenCollapsible(False)
    for index, (widget, _, share) in enumerate(parts):
        result.addWidget(widget)
        result.setStretchFactor(index, share)
    result.setSizes([size for _, size, _ in parts])
    return result


def _filled(
    layout: QBoxLayout, parts: Iterable[LayoutPart], margins: Margins, gap: int, grow: Sequence[LayoutPart]
) -> QBoxLayout:
    layout.setContentsMargins(*margins)
    layout.setSpacing(gap)
    for part in parts:
        if part is None:
            layout.addStretch(1)
        elif isinstance(part, QLayout):
            layout.addLayout(part, int(part in grow))
        else:
            layout.addWidget(part, int(part in grow))
    return layout


def ancestor(widget: QWidget, kind: type[W]) -> W | None:
    """The nearest widget of that kind that holds this one."""
    parent = widget.parentWidget()
    return parent if parent is None or isinstance(parent, kind) else ancestor(parent, kind)


def take_share(widget: QWidget, share: float, lines: int = 0) -> None:
    """Makes the last part of a splitter, in which the widget lies, at least that share and that many lines."""
    if splitter := ancestor(widget, QSplitter):
        first, *between, last = splitter.sizes()
        wanted = max(int(splitter.height() * share), lines * widget.fontMetrics().height())
        lacking = min(max(wanted - last, 0), max(first - 1, 0))
        splitter.setSizes([first - lacking, *between, last + lacking])
