"""How actions, their containers and the labels of arrows are painted."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache

from PySide6.QtCore import QMarginsF, QPointF, QRectF, Qt
from PySide6.QtGui import QFont, QFontMetricsF, QPainter
from PySide6.QtWidgets import QGraphicsItem, QStyleOptionGraphicsItem, QWidget

from composer.flows.layout import LANE_TITLE, Frame
from composer.widgets import theme
from composer.widgets.diagram import BoxShape, DiagramBox, pen

_RADIUS = 8
_TILE, _EDGE = 26, 8
_TEXT_WIDTHS = 132, 180
_MOST_LINES = 3
_Align = Qt.AlignmentFlag


@dataclass(frozen=True, slots=True)
class Card(DiagramBox):
    """What is shown of an action. Its size does not depend on its note, so that a run moves nothing."""

    sign: str = ""
    sign_tone: str = "muted"

    @property
    def size(self) -> tuple[float, float]:
        metrics, (least, most), titles = QFontMetricsF(theme.font(is_bold=True)), _TEXT_WIDTHS, _wrapped(self.title)
        width = min(max(*(metrics.horizontalAdvance(each) + 2 for each in titles), least), most)
        return width + _TILE + 3 * _EDGE, (len(titles) + 1) * metrics.height() + 12


@lru_cache(maxsize=2048)
def _wrapped(title: str) -> list[str]:
    """A title in lines. It is not just cut short, since long names often differ only at the end."""
    metrics, lines = QFontMetricsF(theme.font(is_bold=True)), [""]
    for word in re.split(r"(?<=[ :])(?! )", title[:200]):
        if lines[-1] and len(lines) < _MOST_LINES and metrics.horizontalAdvance(lines[-1] + word) > _TEXT_WIDTHS[1]:
            lines.append("")
        lines[-1] += word
    return [each.strip() for each in lines]


class CardShape(BoxShape):
    """Paints a card."""

    def __init__(self, card: Card, area: QRectF) -> None:
        super().__init__(card, (0, 0))
        self.area = area

    def paint(self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None) -> None:
        card, area = self.box, self.area
        assert isinstance(card, Card)
        if self.is_current:
            painter.setPen(pen("accent", 2, False))
            painter.drawRoundedRect(area + QMarginsF(3, 3, 3, 3), _RADIUS + 3, _RADIUS + 3)
        painter.setPen(pen(card.outline, 1.2, card.is_dashed))
        painter.setBrush(theme.colour(card.fill))
        painter.drawRoundedRect(area, _RADIUS, _RADIUS)
        # The card of a container is as wide as that is, and its words belong where its arrows are.
        spare = max(area.width() - card.size[0], 0) / 2
        area = area.adjusted(spare, 0, 0, 0)
        tile = QRectF(area.left() + _EDGE, area.center().y() - _TILE / 2, _TILE, _TILE)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(theme.colour(card.sign_tone))
        painter.drawRoundedRect(tile, 6, 6)
        _write(painter, tile, card.sign, _font(1.1, is_bold=True), "page", _Align.AlignHCenter)
        (title, bold, title_tone), *note = card.lines()
        lines = [(each, bold, title_tone) for each in _wrapped(title)] + note
        top = area.center().y() - sum(QFontMetricsF(font).height() for _, font, _ in lines) / 2
        for text, font, tone in lines:
            height = QFontMetricsF(font).height()
            _write(
                painter, QRectF(tile.right() + _EDGE, top, area.width() - _TILE - 3 * _EDGE, height), text, font, tone
            )
            top += height


class FrameShape(QGraphicsItem):
    """Paints a frame."""

    def __init__(self, frame: Frame) -> None:
        super().__init__()
        self._frame = frame
        self.setZValue(-1)

    def boundingRect(self) -> QRectF:
        return self._frame.area + QMarginsF(1, 1, 1, 1)

    def paint(self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None) -> None:
        kind, area, title = self._frame
        if kind == "empty":
            _write(painter, area, title, _font(0.85), "muted", _Align.AlignHCenter)
            return
        painter.setPen(pen("faint" if kind == "container" else "line", 1, False))
        painter.setBrush(theme.colour("panel" if kind == "container" else "page"))
        painter.drawRoundedRect(area, _RADIUS, _RADIUS)
        line = QRectF(area.left() + _EDGE, area.top() + 1, area.width() - 2 * _EDGE, LANE_TITLE)
        _write(painter, line, " ".join(title.split()), _font(0.85, is_bold=True), "muted", _Align.AlignHCenter)


class LabelShape(QGraphicsItem):
    """Paints the statuses on an arrow."""

    def __init__(self, text: str, tone: str, centre: QPointF) -> None:
        super().__init__()
        self.text, self._tone = text, tone
        metrics = QFontMetricsF(_font(0.85))
        self._area = QRectF(0, 0, metrics.horizontalAdvance(text) + 16, metrics.height() + 4)
        self._area.moveCenter(centre)
        self.setZValue(2)

    def boundingRect(self) -> QRectF:
        return self._area + QMarginsF(1, 1, 1, 1)

    def paint(self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None) -> None:
        painter.setPen(pen(self._tone, 1, False))
        painter.setBrush(theme.colour("page"))
        painter.drawRoundedRect(self._area, self._area.height() / 2, self._area.height() / 2)
        _write(painter, self._area, self.text, _font(0.85), self._tone, _Align.AlignHCenter)


def _font(scale: float, *, is_bold: bool = False) -> QFont:
    font = QFont(theme.font(is_bold=is_bold))
    font.setPointSizeF(font.pointSizeF() * scale)
    return font


def _write(
    painter: QPainter, area: QRectF, text: str, font: QFont, tone: str, side: Qt.AlignmentFlag = _Align.AlignLeft
) -> None:
    painter.setFont(font)
    painter.setPen(theme.colour(tone))
    text = QFontMetricsF(font).elidedText(text, Qt.TextElideMode.ElideRight, area.width())
    painter.drawText(area, side | _Align.AlignVCenter, text)
