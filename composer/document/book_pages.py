"""Lays the rule book and the release report out on pages. It works on any thread."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile

from PySide6.QtCore import QBuffer, QEventLoop, QIODevice, QLocale, QMarginsF, QRectF, QSizeF, Qt
from PySide6.QtGui import (
    QAbstractTextDocumentLayout,
    QColor,
    QFont,
    QImage,
    QPagedPaintDevice,
    QPageLayout,
    QPageSize,
    QPainter,
    QPdfWriter,
    QTextDocument,
)

from engine.formats.plain_language.book import BookPiece, book_style
from engine.model.errors import FileError

MARGINS_MM = QMarginsF(18, 16, 18, 12)

_DPI = 96  # the style's pixels are a screen's
_FOOTER = 30


def pdf_bytes(pieces: Iterable[BookPiece], title: str, is_cancelled: Callable[[], bool] = bool) -> bytes:
    """The pages, on the paper that is usual where the user lives."""
    is_letter = QLocale().measurementSystem() == QLocale.MeasurementSystem.ImperialUSSystem
    size = QPageSize(QPageSize.PageSizeId.Letter if is_letter else QPageSize.PageSizeId.A4)
    buffer = QBuffer()
    buffer.open(QIODevice.OpenModeFlag.WriteOnly)
    writer = QPdfWriter(buffer)
    writer.setTitle(title)
    writer.setCreator("Rule Composer")
    writer.setPageLayout(QPageLayout(size, QPageLayout.Orientation.Portrait, MARGINS_MM, QPageLayout.Unit.Millimeter))
    paint_book(pieces, title, writer, is_cancelled)
    # Qt 6.8.0 does not close the dictionary that holds the title. The length is the same, so no offset moves.
    return bytes(buffer.data().data()).replace(b"/Trapped /False\n2\n", b"/Trapped/False\n>>\n", 1)


def paint_book(
    pieces: Iterable[BookPiece], title: str, device: QPagedPaintDevice, is_cancelled: Callable[[], bool]
) -> None:
    """Paints the pieces. Each is laid out alone, which keeps a rule on one page, and the time linear."""
    QEventLoop()  # gives this thread what the timers of a text's layout need
    painter = QPainter()
    if not painter.begin(device):
        raise FileError("The printer did not take the pages.")
    with painter:
        pages = _Pages(painter, device, title)
        laid = [(each, pages.laid_out(each.html)) for each in takewhile(lambda _: not is_cancelled(), pieces)]
        numbers = {piece.anchor: number for (piece, _), (number, _) in zip(laid, pages.places(laid), strict=True)}
        # A page's number stands in a column of its own, so it moves nothing.
        laid = [(each, pages.laid_out(each.paged(numbers)) if each.paged else text) for each, text in laid]
        for (_, text), (number, top) in zip(laid, pages.places(laid), strict=True):
            if is_cancelled():
                return
            pages.add(text, number, top)


class _Pages:
    def __init__(self, painter: QPainter, device: QPagedPaintDevice, title: str) -> None:
        self._painter, self._device, self._title = painter, device, " ".join(title.split())
        self._scale = device.logicalDpiX() / _DPI
        self._size = QSizeF(device.width() / self._scale, device.height() / self._scale - _FOOTER)
        self._style = book_style()
        self._paper = QImage(1, 1, QImage.Format.Format_Mono)  # measures text at `_DPI`, whatever the screen has
        self._paper.setDotsPerMeterX(round(_DPI / 0.0254))
        self._paper.setDotsPerMeterY(round(_DPI / 0.0254))
        self._number, self._top = 1, 0.0
        self._footer()

    def laid_out(self, html: str) -> QTextDocument:
        text = QTextDocument()
        text.setLayoutEnabled(False)  # or each of these steps would lay it out again
        text.setUndoRedoEnabled(False)
        text.setUseDesignMetrics(True)
        text.setDocumentMargin(0)
        text.setDefaultStyleSheet(self._style)
        text.documentLayout().setPaintDevice(self._paper)
        text.setHtml(f"<body>{html}</body>")
        text.setPageSize(self._size)
        text.setLayoutEnabled(True)
        text.pageCount()  # which finishes the layout
        return text

    def places(self, laid: Iterable[tuple[BookPiece, QTextDocument]]) -> Iterator[tuple[int, float]]:
        """The page on which each piece starts, and how far down."""
        number, top, height = 1, 0.0, self._size.height()
        for piece, text in laid:
            count = text.pageCount()
            last = text.documentLayout().blockBoundingRect(text.lastBlock()).bottom() - (count - 1) * height
            # Qt leaves out the margin above a document's first line.
            top += top and text.firstBlock().blockFormat().topMargin()
            if top and (piece.starts_page or count > 1 or top + last > height):
                number, top = number + 1, 0.0
            yield number, top
            number, top = number + count - 1, top + last

    def add(self, text: QTextDocument, number: int, top: float) -> None:
        for page in range(text.pageCount()):
            if self._number < number + page:
                self._turn()
            self._top = 0 if page else top
            area = QRectF(0, page * self._size.height(), self._size.width(), self._size.height())
            self._paint(text.documentLayout(), area)

    def _paint(self, layout: QAbstractTextDocumentLayout, area: QRectF) -> None:
        painter, context = self._painter, QAbstractTextDocumentLayout.PaintContext()
        context.clip = area  # type: ignore[attr-defined]
        painter.save()
        painter.translate(0, self._top * self._scale)
        painter.scale(self._scale, self._scale)
        painter.translate(0, -area.top())
        painter.setClipRect(area.adjusted(-1, -1, 1, 0))
        layout.draw(painter, context)
        painter.restore()

    def _turn(self) -> None:
        self._device.newPage()
        self._number, self._top = self._number + 1, 0.0
        self._footer()

    def _footer(self) -> None:
        painter, font = self._painter, QFont()
        font.setPointSize(8)
        painter.setFont(font)
        painter.setPen(QColor("#555d6e"))
        area = QRectF(0, 0, self._device.width(), self._device.height())
        title = painter.fontMetrics().elidedText(self._title, Qt.TextElideMode.ElideRight, int(area.width() * 0.8))
        painter.drawText(area, Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignLeft, title)
        painter.drawText(area, Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignRight, f"Page {self._number:,}")
