"""A version's state, as a word on a colour."""

from __future__ import annotations

from PySide6.QtCore import QRect, QRectF, QSize, Qt
from PySide6.QtGui import QFontMetrics, QPainter, QPaintEvent

from composer.widgets import theme
from composer.widgets.controls import Label

_COLOURS = {"draft": ("warning", "warning_fill"), "deployed": ("good", "good_fill"), "deleted": ("error", "error_fill")}
_PADDING = 9


def _badge_size(text: str) -> QSize:
    metrics = QFontMetrics(theme.font())
    return QSize(metrics.horizontalAdvance(text) + 2 * _PADDING, metrics.height() + 4)


def paint_badge(painter: QPainter, area: QRect, text: str) -> None:
    """Paints a badge at the left of the area. The text's last word is the state."""
    tone, fill = _COLOURS.get(text.rpartition(" ")[2], ("muted", "line"))
    size = _badge_size(text)
    pill = QRectF(area.left(), area.center().y() + 1 - size.height() / 2, size.width(), size.height())
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(theme.colour(fill))
    painter.drawRoundedRect(pill, pill.height() / 2, pill.height() / 2)
    painter.setFont(theme.font())
    painter.setPen(theme.colour("text" if tone == "muted" else tone))
    painter.drawText(pill, Qt.AlignmentFlag.AlignCenter, text)


class Badge(Label):
    """A label that is painted as a badge."""

    def sizeHint(self) -> QSize:
        return _badge_size(self.text()) + QSize(0, 2)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            paint_badge(painter, self.rect(), self.text())
