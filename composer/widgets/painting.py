"""Paints text and simple shapes. Each `tone` and `fill` is the name of one of the theme's colours."""

from __future__ import annotations

from collections.abc import Iterable

from PySide6.QtCore import QPointF, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QFont, QFontMetrics, QPainter, QPen

from composer.widgets import theme

ALIGN_LEFT, ALIGN_CENTRE = Qt.AlignmentFlag.AlignVCenter, Qt.AlignmentFlag.AlignCenter
ALIGN_RIGHT = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignRight
WRAPPED = Qt.AlignmentFlag.AlignVCenter | Qt.TextFlag.TextWordWrap

_BADGES = {
    "draft": ("warning", "warning_fill"),
    "live": ("good", "good_fill"),
    "scheduled": ("accent", "selected"),
    "deleted": ("error", "error_fill"),
}
_BADGE_PADDING = 9


def paint_text(
    painter: QPainter, area: QRect | QRectF, text: str, tone: str, flags: int = ALIGN_LEFT, font: QFont | None = None
) -> None:
    painter.setFont(font or theme.font())
    painter.setPen(theme.colour(tone))
    painter.drawText(area, flags, text)


def wrapped_height(text: str, width: int) -> int:
    return QFontMetrics(theme.font()).boundingRect(QRect(0, 0, width, 0), WRAPPED, text).height()


def pen(tone: str, width: float = 1, is_dashed: bool = False) -> QPen:
    result = QPen(theme.colour(tone), width)
    if is_dashed:
        result.setDashPattern([3, 3])
    return result


def paint_rounded(painter: QPainter, area: QRectF, radius: float, fill: str, outline: QPen | None = None) -> None:
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(outline or Qt.PenStyle.NoPen)
    painter.setBrush(theme.colour(fill) if fill else Qt.BrushStyle.NoBrush)
    painter.drawRoundedRect(area, radius, radius)
    painter.restore()


def paint_box(painter: QPainter, area: QRect, fill: str, outline: str = "") -> None:
    if fill or outline:
        paint_rounded(painter, QRectF(area).adjusted(0.5, 0.5, -0.5, -0.5), 6, fill, pen(outline or fill))


def paint_polygon(painter: QPainter, origin: QPointF, corners: Iterable[tuple[float, float]], fill: str) -> None:
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(theme.colour(fill))
    painter.drawPolygon([origin + QPointF(*each) for each in corners])
    painter.restore()


def badge_size(text: str) -> QSize:
    metrics = QFontMetrics(theme.font())
    return QSize(metrics.horizontalAdvance(text) + 2 * _BADGE_PADDING, metrics.height() + 4)


def paint_badge(painter: QPainter, area: QRect, text: str) -> None:
    """Paints a version's state, which is the text's last word, on its colour at the left of the area."""
    tone, fill = _BADGES.get(text.rpartition(" ")[2], ("text", "line"))
    size = badge_size(text)
    pill = QRectF(area.left(), area.center().y() + 1 - size.height() / 2, size.width(), size.height())
    paint_rounded(painter, pill, pill.height() / 2, fill)
    paint_text(painter, pill, text, tone, ALIGN_CENTRE)
