"""Shows boxes and arrows in layers. It can be zoomed, walked with the keyboard and saved as a picture."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise
from pathlib import Path

from PySide6.QtCore import QBuffer, QLineF, QPoint, QPointF, QRectF, QSize, QSizeF, Qt, Signal
from PySide6.QtGui import (
    QFont,
    QFontMetricsF,
    QImage,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPainterPath,
    QPainterPathStroker,
    QResizeEvent,
    QTransform,
    QWheelEvent,
)
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QFrame, QGraphicsItem, QGraphicsScene, QGraphicsView, QStyleOptionGraphicsItem, QWidget

from composer.state.background import LatestJob
from composer.widgets import theme
from composer.widgets.controls import button, is_enter, named, tooltip
from composer.widgets.diagram_layout import FRAME_PADDING, BoxGroup, DiagramLayout, Point, Size, layered
from composer.widgets.painting import ALIGN_CENTRE, paint_rounded, paint_text, pen
from composer.widgets.prompts import ask_target, cancellable, reporting, wait_for
from engine.formats.atomic import write_atomically

_Line = tuple[str, QFont, str]  # a text, its font and its tone

_WIDEST_TEXT = 210
_PADDING = 12
_HEAD = 7
_LOOP = 26
_FADED = 0.22

_ZOOM_STEP = 1.25
_ZOOMS = 0.05, 3.0
_SMALLEST_LEGIBLE = 0.62
_MARGIN = 16
_MOST_PIXELS = 8000  # along a side of a PNG file
_Key = Qt.Key
_DIRECTIONS = {_Key.Key_Left: (-1, 0), _Key.Key_Right: (1, 0), _Key.Key_Up: (0, -1), _Key.Key_Down: (0, 1)}
_ZOOM_KEYS = {_Key.Key_Plus: _ZOOM_STEP, _Key.Key_Equal: _ZOOM_STEP, _Key.Key_Minus: 1 / _ZOOM_STEP}


@dataclass(frozen=True, slots=True)
class DiagramBox:
    """What one box shows. Its tones and fills are the theme's colours."""

    key: Hashable
    title: str
    note: str = ""  # a second line
    note_tone: str = "muted"
    tone: str = "text"
    fill: str = "page"
    outline: str = "faint"
    is_round: bool = False
    is_dashed: bool = False
    tip: str = ""
    heading: DiagramBox | None = None  # of the frame that it stands in, with the others that have that heading

    @property
    def size(self) -> Size:
        lines = [(QFontMetricsF(font), text) for text, font, _ in self.lines()]
        width = min(max(metrics.horizontalAdvance(text) for metrics, text in lines), _WIDEST_TEXT)
        return width + 2 * _PADDING + 2, sum(metrics.height() for metrics, _ in lines) + (8 if self.is_round else 14)

    def lines(self) -> list[_Line]:
        small = theme.font(scale=0.85)
        lines = [(self.title, theme.font(is_bold=not self.is_round), self.tone), (self.note, small, self.note_tone)]
        return [(_one_line(text), font, tone) for text, font, tone in lines[: 2 if self.note else 1]]


@dataclass(frozen=True, slots=True)
class Arrow:
    """How an arrow between the boxes of two keys is drawn."""

    source: Hashable
    target: Hashable
    tone: str = "muted"
    width: float = 1.3
    is_dashed: bool = False
    tip: str = ""
    is_two_way: bool = False


def _one_line(text: str) -> str:
    """The text without control characters, which an SVG file cannot hold."""
    return "".join(each if each.isprintable() else " " for each in text[:200])


class BoxShape(QGraphicsItem):
    """Paints a box at its place in the scene."""

    def __init__(self, box: DiagramBox, area: QRectF) -> None:
        super().__init__()
        self.box, self.area = box, area
        self.is_current = False
        self.setZValue(1)
        self.setToolTip(tooltip(box.tip or box.title))
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def boundingRect(self) -> QRectF:
        return self.area.adjusted(-5, -5, 5, 5)

    def paint(self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None) -> None:
        self._paint_outline(painter, min(self.area.height() / 2, 16) if self.box.is_round else 7, 3.5)
        for area, (text, font, tone) in stacked(self.area, self.box.lines()):
            text = QFontMetricsF(font).elidedText(text, Qt.TextElideMode.ElideMiddle, _WIDEST_TEXT)
            paint_text(painter, area, text, tone, ALIGN_CENTRE, font)

    def _paint_outline(self, painter: QPainter, radius: float, gap: float) -> None:
        """Paints the empty box. The current one has a ring around it, at that gap."""
        if self.is_current:
            paint_rounded(painter, self.area.adjusted(-gap, -gap, gap, gap), radius + 3, "", pen("accent", 2))
        paint_rounded(painter, self.area, radius, self.box.fill, pen(self.box.outline, 1.2, self.box.is_dashed))


class _GroupFrame(QGraphicsItem):
    """Paints the ground of boxes that belong together."""

    def __init__(self, boxes: Sequence[BoxShape]) -> None:
        super().__init__()
        pad = FRAME_PADDING
        self._area = reduce(QRectF.united, (each.area for each in boxes)).adjusted(-pad, -pad, pad, pad)

    def boundingRect(self) -> QRectF:
        return self._area.adjusted(-1, -1, 1, 1)

    def paint(self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None) -> None:
        paint_rounded(painter, self._area, 10, "panel", pen("faint", 0.8))


def stacked(area: QRectF, lines: Sequence[_Line]) -> Iterator[tuple[QRectF, _Line]]:
    """Each line with its place, one below the other in the middle of the area."""
    heights = [QFontMetricsF(font).height() for _, font, _ in lines]
    top = area.center().y() - sum(heights) / 2
    for line, height in zip(lines, heights, strict=True):
        yield QRectF(area.left(), top, area.width(), height), line
        top += height


def centred(size: Size, centre: QPointF) -> QRectF:
    return QRectF(centre - QPointF(*size) * 0.5, QSizeF(*size))


class ArrowShape(QGraphicsItem):
    """Paints an arrow along its route."""

    def __init__(self, arrow: Arrow, route: Sequence[Point], start: QRectF, runs_across: bool) -> None:
        """An empty route is a loop at the corner of `start`."""
        super().__init__()
        self.arrow = arrow
        points = [QPointF(*each) for each in route]
        self._line, self._head = _curve(points, runs_across) if points else _loop(start)
        if arrow.is_two_way and points:
            self._head.addPath(_curve(points[::-1], runs_across)[1])
        self.setToolTip(tooltip(arrow.tip))

    def boundingRect(self) -> QRectF:
        return self._line.boundingRect().adjusted(-_HEAD - 2, -_HEAD - 2, _HEAD + 2, _HEAD + 2)

    def shape(self) -> QPainterPath:
        return QPainterPathStroker(pen("text", _HEAD)).createStroke(self._line)

    def paint(self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None) -> None:
        painter.strokePath(self._line, pen(self.arrow.tone, self.arrow.width, self.arrow.is_dashed))
        painter.fillPath(self._head, theme.colour(self.arrow.tone))


def _curve(points: list[QPointF], runs_across: bool) -> tuple[QPainterPath, QPainterPath]:
    def along(offset: QPointF) -> QPointF:
        return QPointF(offset.x(), 0) if runs_across else QPointF(0, offset.y())

    tip, last = points[-1], along(points[-1] - points[0])
    base = tip - last * (_HEAD / last.manhattanLength())
    line = QPainterPath(points[0])
    kept = [each for each in points[:-1] if along(tip - each).manhattanLength() > _HEAD]
    for start, end in pairwise([*kept, base]):
        pull = along(end - start) * 0.55
        line.cubicTo(start + pull, end - pull, end)
    return line, _head(base, tip)


def _loop(box: QRectF) -> tuple[QPainterPath, QPainterPath]:
    start, tip = box.topRight() + QPointF(0, 14), box.topRight() - QPointF(14, 0)
    base = tip - QPointF(0, _HEAD)
    line = QPainterPath(start)
    line.cubicTo(start + QPointF(_LOOP, 0), base + QPointF(6, -_LOOP), base)
    return line, _head(base, tip)


def _head(base: QPointF, tip: QPointF) -> QPainterPath:
    side = (QLineF(base, tip).normalVector().p2() - base) * 0.55
    head = QPainterPath(tip)
    head.lineTo(base + side)
    head.lineTo(base - side)
    head.closeSubpath()
    return head


class Diagram(QGraphicsView):
    """The view of a diagram. Its signals give a box's key. Whatever does not touch the visited box fades."""

    visited = Signal(object)  # with a click or an arrow key
    chosen = Signal(object)  # with a double click or Enter
    _can_fade = True

    def __init__(self, name: str, *, runs_across: bool | None = None) -> None:
        """Without `runs_across`, the layers run whichever way fits the view better."""
        super().__init__()
        named(self, name)
        self.job = LatestJob(self, cuts_short=True)
        self.current: Hashable = None
        self.boxes: dict[Hashable, BoxShape] = {}
        self.arrows: list[ArrowShape] = []
        self._directions = (False, True) if runs_across is None else (runs_across,)
        self._is_tracing = False
        self._follows_size = True  # until the user zooms
        self._placed: tuple[object, DiagramLayout] | None = None
        self.setScene(QGraphicsScene(self))
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setRenderHint(QPainter.RenderHint.Antialiasing)
        self.setDragMode(QGraphicsView.DragMode.ScrollHandDrag)

    def show_diagram(self, boxes: Sequence[DiagramBox], arrows: Sequence[Arrow]) -> None:
        """Lays them out, a cycle's later arrows backwards. The same ones as before keep the zoom and place."""
        sizes, edges = {each.key: each.size for each in boxes}, [(each.source, each.target) for each in arrows]
        room, directions = self.maximumViewportSize(), self._directions
        framed: dict[DiagramBox, list[Hashable]] = {}
        for each in boxes:
            if each.heading:
                framed.setdefault(each.heading, []).append(each.key)
        groups = {heading.key: BoxGroup(keys, heading.size) for heading, keys in framed.items()}
        shape = [*sizes], edges, groups
        is_same = self._placed is not None and self._placed[0] == shape
        if self._placed and is_same:
            directions = (self._placed[1].runs_across,)

        def place(_: object) -> DiagramLayout:
            layouts = (layered(sizes, edges, groups, runs_across=each) for each in directions)
            return max(layouts, key=lambda each: min(_scale_to_fit(each.size[0], each.size[1], room), 1))

        def draw(layout: DiagramLayout) -> None:
            self._placed = shape, layout
            headings = {each.key: each for each in framed}
            self._draw([*boxes, *(replace(headings[e.group], key=e) for e in layout.frames)], arrows, layout)
            if not is_same:
                self._follows_size, self._is_tracing = True, False
            self._mark()
            self._follow_size()

        self.job.start(place, draw)

    def _draw(self, boxes: Sequence[DiagramBox], arrows: Sequence[Arrow], layout: DiagramLayout) -> None:
        self.boxes = {
            each.key: BoxShape(each, centred(each.size, QPointF(*layout.centres[each.key]))) for each in boxes
        }
        self.arrows = [
            ArrowShape(arrow, route, self.boxes[arrow.source].area, layout.runs_across)
            for arrow, route in zip(arrows, layout.routes, strict=True)
        ]
        frames = (_GroupFrame([self.boxes[key] for key in (each, *keys)]) for each, keys in layout.frames.items())
        self._show_shapes(*frames, *self.arrows, *self.boxes.values())

    def _show_shapes(self, *shapes: QGraphicsItem) -> None:
        scene = self.scene()
        scene.clear()
        for shape in shapes:
            scene.addItem(shape)
        scene.setSceneRect(scene.itemsBoundingRect().adjusted(-_MARGIN, -_MARGIN, _MARGIN, _MARGIN))

    def mark(self, key: Hashable) -> None:
        """Rings that box, without it counting as the user's visit."""
        if key != self.current:
            self.current, self._is_tracing = key, False
            self._mark()
            if shape := self.boxes.get(key):
                self.ensureVisible(shape.area)

    def _mark(self) -> None:
        shape = self.boxes.get(self.current)
        is_tracing = self._is_tracing and shape is not None
        near = {self.current}
        for line in self.arrows:
            ends = line.arrow.source, line.arrow.target
            line.setOpacity(_FADED if is_tracing and self.current not in ends else 1)
            near.update(ends if self.current in ends else ())
        for key, each in self.boxes.items():
            each.is_current = each is shape
            each.setOpacity(_FADED if is_tracing and key not in near else 1)
        self.setAccessibleDescription(f"{shape.box.title}. {shape.box.note} {shape.box.tip}" if shape else "")
        self.viewport().update()

    def _visit(self, shape: BoxShape) -> None:
        self.current, self._is_tracing = shape.box.key, self._can_fade
        self._mark()
        self.visited.emit(self.current)

    def _zoom(self, factor: float) -> None:
        self._follows_size = False
        self._set_scale(self.transform().m11() * factor)

    def _fit(self) -> None:
        self._zoom(self._fitting_scale() / self.transform().m11())

    def zoom_buttons(self) -> list[QWidget]:
        smaller = button("−", lambda: self._zoom(1 / _ZOOM_STEP))
        larger = button("+", lambda: self._zoom(_ZOOM_STEP))
        return [named(smaller, "Zoom out"), named(larger, "Zoom in"), button("Fit", self._fit)]

    def _fitting_scale(self) -> float:
        whole = self.sceneRect()
        return min(_scale_to_fit(whole.width(), whole.height(), self.maximumViewportSize()), 1)

    def _set_scale(self, scale: float) -> None:
        scale = min(max(scale, _ZOOMS[0]), _ZOOMS[1])
        self.setTransform(QTransform.fromScale(scale, scale))

    def _follow_size(self) -> None:
        if self._follows_size:
            self._set_scale(max(self._fitting_scale(), _SMALLEST_LEGIBLE))
            shape = self.boxes.get(self.current)
            self.centerOn((shape.area if shape else self.sceneRect()).center())

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._follow_size()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.setTransformationAnchor(QGraphicsView.ViewportAnchor.AnchorUnderMouse)
            self._zoom(_ZOOM_STEP ** (event.angleDelta().y() / 120))
            self.setTransformationAnchor(QGraphicsView.ViewportAnchor.AnchorViewCenter)
        else:
            super().wheelEvent(event)

    def _box_at(self, point: QPoint) -> BoxShape | None:
        spot = self.mapToScene(point)
        return next((each for each in self.boxes.values() if each.area.contains(spot)), None)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if shape := self._box_at(event.position().toPoint()):
            self._visit(shape)
        else:
            self._stop_tracing()
            super().mousePressEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if shape := self._box_at(event.position().toPoint()):
            self.chosen.emit(shape.box.key)

    def _stop_tracing(self) -> None:
        self._is_tracing = False
        self._mark()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = _Key(event.key())
        if key in _DIRECTIONS:
            if shape := self._next(*_DIRECTIONS[key]):
                self._visit(shape)
                self.ensureVisible(shape.area)
        elif key in _ZOOM_KEYS:
            self._zoom(_ZOOM_KEYS[key])
        elif key == _Key.Key_0:
            self._fit()
        elif key == _Key.Key_Escape:
            self._stop_tracing()
        elif is_enter(event) and self.current in self.boxes:
            self.chosen.emit(self.current)
        else:
            super().keyPressEvent(event)

    def _next(self, right: int, down: int) -> BoxShape | None:
        """Along a layer, the next box in it. Across the layers, the nearest box of the next. So all can be reached."""
        if not self._placed or self.current not in self.boxes:
            return next(iter(self.boxes.values()), None)
        layout = self._placed[1]
        x, y = layout.centres[self.current]
        stays_in_layer = bool(down) == layout.runs_across
        ahead = []
        for key, (other_x, other_y) in layout.centres.items():
            forwards, aside = (other_x - x) * right + (other_y - y) * down, abs(other_x - x if down else other_y - y)
            if forwards > 0 and not (stays_in_layer and aside):
                ahead.append((forwards, aside, self.boxes[key]))
        return min(ahead, key=lambda each: each[:2])[2] if ahead else None

    @cancellable
    def save(self, suggestion: Path) -> None:
        """Asks for a file, and saves the diagram as a picture. `suggestion` has no ending."""
        kinds = (("Picture that scales", ".svg"), ("Picture", ".png"))
        target = ask_target(self, "Save as a picture", suggestion.with_name(f"{suggestion.name}.svg"), kinds)
        picture = self._png() if target.suffix.lower() == ".png" else self._svg()
        with reporting(self, "The picture was not saved."):
            wait_for(self, "Saving", lambda: write_atomically(target, _bytes_of(picture)), can_cancel=False)

    def _svg(self) -> QBuffer:
        buffer, picture, size = QBuffer(), QSvgGenerator(), self.sceneRect().size()
        picture.setOutputDevice(buffer)
        picture.setResolution(self.logicalDpiY())  # or text would not fit its box
        picture.setSize(size.toSize())
        picture.setViewBox(QRectF(QPointF(), size))
        picture.setTitle(self.accessibleName())
        picture.setDescription("")
        self._paint_whole(picture)
        return buffer

    def _png(self) -> QImage:
        size = self.sceneRect().size()
        scale = min(2, _MOST_PIXELS / max(size.width(), size.height()))
        picture = QImage((size * scale).toSize(), QImage.Format.Format_RGB32)
        self._paint_whole(picture)
        return picture

    def _paint_whole(self, picture: QImage | QSvgGenerator) -> None:
        marks, self.current = (self.current, self._is_tracing), None
        self._mark()
        with QPainter(picture) as painter:
            area = QRectF(0, 0, picture.width(), picture.height())
            painter.fillRect(area, theme.colour("page"))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self.scene().render(painter, area, self.sceneRect())
        self.current, self._is_tracing = marks
        self._mark()


def _bytes_of(picture: QImage | QBuffer) -> bytes:
    buffer = picture if isinstance(picture, QBuffer) else QBuffer()
    if isinstance(picture, QImage):
        picture.save(buffer, "PNG")  # type: ignore[call-overload]
    return bytes(buffer.data().data())


def _scale_to_fit(width: float, height: float, room: QSize) -> float:
    return min((room.width() - 4) / max(width, 1), (room.height() - 4) / max(height, 1))
