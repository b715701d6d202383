"""Small labels that stand in a text box, each after the piece of text that it speaks of."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QEvent, QObject, QRect, QRectF, Qt
from PySide6.QtGui import QFont, QFontMetrics, QHelpEvent, QPainter, QPaintEvent, QTextCharFormat, QTextLayout
from PySide6.QtWidgets import QToolTip, QWidget

from composer.widgets import theme
from composer.widgets.code_editor import CodeEditor
from composer.widgets.parts import named, tooltip
from engine.library import utf16

_MARGIN = 7
_WIDEST = 240


@dataclass(frozen=True, slots=True)
class Pill:
    end: int  # of its piece of the text
    words: str
    tone: str
    fill: str
    tip: str = ""


class Pills(QWidget):
    """Lies over the box. The text makes room where the last letter before a pill is given a wide spacing."""

    def __init__(self, code: CodeEditor) -> None:
        super().__init__(code.viewport())
        named(self, f"Values in {code.accessibleName()}")
        self._code = code
        self._pills: Sequence[Pill] = ()
        self._text = ""
        self._font = QFont(theme.font())
        self._font.setPointSizeF(self._font.pointSizeF() * 0.88)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        code.further_formats = self._gaps
        code.viewport().installEventFilter(self)
        code.updateRequest.connect(self._cover)
        self.hide()

    def show_pills(self, pills: Sequence[Pill]) -> None:
        if (pills, self._code.text) != (self._pills, self._text) and (pills or self._pills):
            self._pills, self._text = pills, self._code.text
            self.setAccessibleDescription("\n".join(each.words for each in pills))
            self.setVisible(bool(pills))
            self._code.recolour()
            self._cover()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if self._pills and event.type() == QEvent.Type.Resize:
            self._code.recolour()
        elif self._pills and isinstance(event, QHelpEvent):
            for pill, area in self._placed():
                if area.contains(event.pos()):
                    QToolTip.showText(event.globalPos(), tooltip(pill.tip or pill.words), self)
                    return True
        return False

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(self._font)
            for pill, area in self._placed():
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(theme.colour(pill.fill))
                painter.drawRoundedRect(QRectF(area), area.height() / 2, area.height() / 2)
                painter.setPen(theme.colour(pill.tone))
                words = painter.fontMetrics().elidedText(pill.words, Qt.TextElideMode.ElideMiddle, _WIDEST)
                painter.drawText(area, Qt.AlignmentFlag.AlignCenter, words)

    def _cover(self) -> None:
        if self._pills:
            self.setGeometry(self._code.viewport().rect())
            self.update()

    def _width(self, pill: Pill) -> int:
        return min(QFontMetrics(self._font).horizontalAdvance(pill.words), _WIDEST) + 2 * _MARGIN

    def _current(self) -> Sequence[Pill]:
        return self._pills if self._text == self._code.text else ()

    def _placed(self) -> Iterator[tuple[Pill, QRect]]:
        """Only those in view. Qt counts some characters twice, so the first is taken early enough for all of them."""
        view = self._code.viewport().rect()
        first, last = (self._code.cursorForPosition(each).position() for each in (view.topLeft(), view.bottomRight()))
        first -= utf16.length(self._text) - len(self._text)
        for pill in (each for each in self._current() if first <= each.end <= last + 1):
            letter = self._code.cursorRect(self._code.cursor_over((pill.end - 1,) * 2))
            left = letter.left() + self._code.fontMetrics().horizontalAdvance(self._text[pill.end - 1]) + _MARGIN
            yield pill, QRect(left, letter.top() + 1, self._width(pill), letter.height() - 1)

    def _gaps(self, line: int) -> list[QTextLayout.FormatRange]:
        if not self._current():
            return []
        lines = self._text.split("\n")
        start, text = sum(len(each) + 1 for each in lines[:line]), lines[line] if line < len(lines) else ""
        pills = [each for each in self._pills if start < each.end <= start + len(text)]
        needed = self._code.fontMetrics().horizontalAdvance(text) + sum(self._width(e) + _MARGIN for e in pills)
        if pills and pills[-1].end == start + len(text) and needed < self._code.viewport().width() - 3 * _MARGIN:
            pills.pop()  # it has room as it is, and the cursor stays beside the text
        gaps = []
        for pill in pills:
            spacing = QTextCharFormat()
            spacing.setFontLetterSpacingType(QFont.SpacingType.AbsoluteSpacing)
            spacing.setFontLetterSpacing(self._width(pill) + _MARGIN)
            gap = QTextLayout.FormatRange()
            at = utf16.length(self._text[start : pill.end - 1])
            gap.start, gap.length, gap.format = at, 1, spacing  # type: ignore[attr-defined]
            gaps.append(gap)
        return gaps
