"""A flow as cards, containers and arrows: what they say, where they lie, and how they are painted."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal, NamedTuple

from PySide6.QtCore import QMarginsF, QPointF, QRectF, Qt
from PySide6.QtGui import QFont, QFontMetricsF, QPainter
from PySide6.QtWidgets import QGraphicsItem, QStyleOptionGraphicsItem, QWidget

from composer.document.flow_document import Keys
from composer.document.flow_edits import TRIGGER, FlowOutline
from composer.document.flow_wording import (
    SHOWN_KINDS,
    STATUS_STYLES,
    action_words,
    branch_title,
    statuses_words,
    title_of,
)
from composer.state.flows import FlowSession, failed_or_last
from composer.widgets import theme
from composer.widgets.controls import tooltip
from composer.widgets.diagram import Arrow, ArrowShape, BoxShape, Diagram, DiagramBox, centred, stacked
from composer.widgets.diagram_layout import Point, Size, layered
from composer.widgets.painting import ALIGN_CENTRE, ALIGN_LEFT, paint_rounded, paint_text, pen
from composer.wording import SEVERITY_SIGNS
from engine.flows.definitions import CONNECTOR, ActionGroup, FlowAction, FlowStatus
from engine.flows.running.records import ActionRecord
from engine.model.words import counted

_LANE_TITLE = 22
_LABEL_ROOM = 22

_PADDING = 8
_LANE_GAP = 8
_EMPTY_LANE = 84, 18
_CLOSER = 12  # than the layers of other diagrams, since most arrows here are short and straight

_RADIUS = 8
_TILE, _EDGE = 26, 8
_TEXT_WIDTHS = 132, 180
_MOST_LINES = 3

_SMALLEST_LEGIBLE = 0.75


@dataclass(frozen=True, slots=True)
class _Card(DiagramBox):
    """What is shown of an action. Its size does not depend on its note, so that a run moves nothing."""

    sign: str = ""
    sign_tone: str = "muted"

    @property
    def size(self) -> Size:
        metrics, (least, most), titles = QFontMetricsF(theme.font(is_bold=True)), _TEXT_WIDTHS, _wrapped(self.title)
        width = min(max(*(metrics.horizontalAdvance(each) + 2 for each in titles), least), most)
        return width + _TILE + 3 * _EDGE, (len(titles) + 1) * metrics.height() + 12


def cards_of(session: FlowSession) -> dict[Keys, _Card]:
    """What each action's card says: what it does, what is wrong with it, or how it fared in the run."""
    return {path: _card(session, action) for path, action in session.outline.actions.items()}


def _card(session: FlowSession, action: FlowAction) -> _Card:
    kind, faults, note = SHOWN_KINDS[action.kind], session.outline.diagnostics_of(action), action_words(action)
    tip = [action.name, note, str(action.settings.get("description", "")), *(each.message for each in faults)]
    title = title_of(action.name)
    if action.path in session.folded and action.groups:
        title = f"▸ {title}"
        note = f"{counted(sum(1 for group in action.groups for _ in group.walk()), 'action')} inside"
    card = _Card(action.path, title, note, tip="\n".join(filter(None, tip)), sign=kind.sign, sign_tone=kind.tone)
    if faults and faults[0].severity == "error":
        note = f"{SEVERITY_SIGNS['error']} {faults[0].message}"
        return replace(card, note=note, note_tone="error", outline="error", is_dashed=True)
    records = session.run.of(action.name) if session.run and action.kind != TRIGGER else []
    if record := failed_or_last(records):
        look = STATUS_STYLES[record.status]
        card = replace(card, note=_outcome_words(record, records), note_tone=look.tone, fill=look.fill)
        if record.status is FlowStatus.SKIPPED:
            return replace(card, tone="muted", sign_tone="faint", is_dashed=True)
        return replace(card, outline=look.tone)
    if action.kind == CONNECTOR and faults and action.saved_answers is None:
        return replace(card, note=f"{SEVERITY_SIGNS['warning']} Needs an answer", note_tone="warning")
    return card


def _outcome_words(record: ActionRecord, records: list[ActionRecord]) -> str:
    look = STATUS_STYLES[record.status]
    if len(records) > 1:
        alike = sum(each.status is record.status for each in records)
        return f"{look} in {alike:,} of {len(records):,}" if alike < len(records) else f"{look} ×{alike:,}"
    return f"{look}, {len(record.attempts):,} tries" if len(record.attempts) > 1 else str(look)


@lru_cache(maxsize=2048)
def _wrapped(title: str) -> list[str]:
    """A title in lines. It is not just cut short, since long names often differ only at the end."""
    metrics, lines = QFontMetricsF(theme.font(is_bold=True)), [""]
    for word in re.split(r"(?<=[ :])(?! )", title[:200]):
        if lines[-1] and len(lines) < _MOST_LINES and metrics.horizontalAdvance(lines[-1] + word) > _TEXT_WIDTHS[1]:
            lines.append("")
        lines[-1] += word
    return [each.strip() for each in lines]


class FlowDiagram(Diagram):
    """Draws a flow. It is laid out in the background, and again only when its shape changes."""

    _can_fade = False  # the statuses of a run must stay readable

    def __init__(self) -> None:
        super().__init__("Diagram of the flow")
        self.labels: list[_LabelShape] = []
        self._shape: object = None
        self._cards: Mapping[Keys, _Card] = {}
        self._is_new = True
        self.setAlignment(Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignTop)

    def start_afresh(self) -> None:
        """Makes the next flow that is shown take over neither the zoom nor the place."""
        self._shape, self._is_new = None, True

    def show_flow(self, outline: FlowOutline, cards: Mapping[Keys, _Card], folded: frozenset[Keys]) -> None:
        sizes, self._cards = {keys: each.size for keys, each in cards.items()}, cards
        links = [
            (each.run_after, [(at.path, branch_title(each, at)) for at in each.groups])
            for each in outline.actions.values()
        ]
        if (sizes, links, folded) != self._shape:
            self._shape = sizes, links, folded
            self.job.start(lambda _: _Placer(sizes, folded).plan(outline), self._draw_plan)
        for keys, card in cards.items():
            if (shape := self.boxes.get(keys)) and shape.box != card:
                shape.box = card
                shape.setToolTip(tooltip(card.tip))
        self._mark()

    def _draw_plan(self, plan: _Placement) -> None:
        self.boxes = {keys: _CardShape(self._cards[keys], area) for keys, area in plan.cards.items()}
        self.arrows = [each.arrow() for each in plan.links]
        ends = Counter(each.target for each in plan.links)
        self.labels = [each.label(ends[each.target] > 1) for each in plan.links if _needs_label(each.statuses)]
        self._show_shapes(*map(_FrameShape, plan.frames), *self.arrows, *self.boxes.values(), *self.labels)
        self._follows_size |= self._is_new
        self._follow_size()
        if self._is_new and plan.cards:
            self._is_new = False
            self.centerOn(next(iter(plan.cards.values())).center())
        if current := self.boxes.get(self.current):
            self.ensureVisible(current.area, 20, 40)
        self._mark()

    def _follow_size(self) -> None:
        """Fits only the width, since a flow is read from the top down."""
        if self._follows_size:
            room = self.maximumViewportSize().width() - self.verticalScrollBar().sizeHint().width() - 4
            self._set_scale(min(max(room / max(self.sceneRect().width(), 1), _SMALLEST_LEGIBLE), 1))

    def _next(self, right: int, down: int) -> BoxShape | None:
        """Up and down go through all the actions in the order of reading. Left and right go to the nearest."""
        order = [*self.boxes.values()]
        if (here := self.boxes.get(self.current)) is None:
            return next(iter(order), None)
        if down:
            return order[max(0, min(order.index(here) + down, len(order) - 1))]
        area = here.area
        beside = [e for e in order if (e.area.left() > area.right() if right > 0 else e.area.right() < area.left())]
        return min(beside, key=lambda each: (each.area.center() - area.center()).manhattanLength(), default=None)


class _Frame(NamedTuple):
    """The outline of a container, of one of its branches, or of the gap in an empty branch."""

    kind: Literal["container", "lane", "empty"]
    area: QRectF
    title: str = ""


class _Route(NamedTuple):
    """The route of an arrow from an action to one that runs after it."""

    source: Keys
    target: Keys
    statuses: Sequence[str]  # none, from a trigger
    route: list[QPointF]

    @property
    def tone(self) -> str:
        if not self.statuses or "Succeeded" in self.statuses:
            return "muted"
        return "error" if "Failed" in self.statuses else STATUS_STYLES[self.statuses[0]].tone

    def arrow(self) -> ArrowShape:
        tip = f"“{self.target[-1]}” runs after “{self.source[-1]}” {statuses_words(self.statuses)}."
        is_dashed = bool(self.statuses) and "Succeeded" not in self.statuses
        arrow = Arrow(self.source, self.target, self.tone, is_dashed=is_dashed, tip=tip if self.statuses else "")
        return ArrowShape(arrow, [(point.x(), point.y()) for point in self.route], QRectF(), False)

    def label(self, is_crowded: bool) -> _LabelShape:
        """The arrow's label. Where several arrows end at one action, each sits nearer the start of its own."""
        centre = self.route[0] + QPointF(0, 16) if is_crowded else self.route[-1] - QPointF(0, _LABEL_ROOM)
        return _LabelShape(statuses_words(self.statuses), self.tone, centre)


@dataclass(slots=True)
class _Placement:
    """The places of the cards, frames and arrows of a flow, or of a part of it."""

    size: Size = 0, 0
    cards: dict[Keys, QRectF] = field(default_factory=dict)
    frames: list[_Frame] = field(default_factory=list)
    links: list[_Route] = field(default_factory=list)

    def take(self, part: _Placement, left: float, top: float) -> None:
        by = QPointF(left, top)
        self.cards |= {path: area.translated(by) for path, area in part.cards.items()}
        self.frames += [each._replace(area=each.area.translated(by)) for each in part.frames]
        self.links += [each._replace(route=[point + by for point in each.route]) for each in part.links]


class _Placer:
    """Places actions from the top down. A container is laid out first, and then placed as one large box."""

    def __init__(self, sizes: Mapping[Keys, Size], folded: Collection[Keys]) -> None:
        self._sizes, self._folded = sizes, folded

    def plan(self, outline: FlowOutline) -> _Placement:
        return self._siblings(outline.flow.root.actions, outline.triggers)

    def _siblings(self, actions: Sequence[FlowAction], triggers: Sequence[FlowAction] = ()) -> _Placement:
        by_name = {each.name: each.path for each in actions}
        edges: dict[tuple[Keys, Keys], Sequence[str]] = {}
        for action in actions:
            known = {(by_name[name], action.path): ends for name, ends in action.run_after.items()}
            edges |= known or {(each.path, action.path): () for each in triggers}
        parts = {each.path: self._action(each) for each in (*triggers, *actions)}
        labelled = {target for (_, target), ends in edges.items() if _needs_label(ends)}
        sizes = {path: (each.size[0], each.size[1] - _CLOSER) for path, each in parts.items()}
        layout = layered(dict[Hashable, Size](sizes.items()), [*edges])
        layers: dict[float, list[Keys]] = {}
        for path in parts:
            layers.setdefault(layout.centres[path][1], []).append(path)
        # The boxes of a layer are centred on one line, but a flow reads better with their tops in line.
        plan, areas, rooms = _Placement(), {}, dict[float, float]()
        for y, paths in sorted(layers.items()):
            top = y - max(sizes[each][1] for each in paths) / 2
            rooms[top] = _LABEL_ROOM if labelled.intersection(paths) else 0
            for path in paths:
                left = layout.centres[path][0] - sizes[path][0] / 2
                areas[path] = QRectF(left, top + sum(rooms.values()), *parts[path].size)
                plan.take(parts[path], left, areas[path].top())
        plan.size = layout.size[0], layout.size[1] + sum(rooms.values()) + _CLOSER
        for ((source, target), ends), route in zip(edges.items(), layout.routes, strict=True):
            if lowered := [(x, y + sum(room for top, room in rooms.items() if top <= y + 1)) for x, y in route]:
                plan.links.append(_Route(source, target, ends, _fitted(lowered, areas[source], areas[target])))
        return plan

    def _action(self, action: FlowAction) -> _Placement:
        width, height = self._sizes[action.path]
        if not action.groups or action.path in self._folded:
            return _Placement((width, height), {action.path: QRectF(0, 0, width, height)})
        lanes = [self._lane(each) for each in action.groups]
        across = sum(each.size[0] for each in lanes) + _LANE_GAP * (len(lanes) - 1)
        down = max(each.size[1] for each in lanes)
        plan = _Placement((max(width, across + 2 * _LANE_GAP), height + down + 2 * _LANE_GAP))
        plan.cards[action.path] = QRectF(0, 0, plan.size[0], height)
        plan.frames.append(_Frame("container", QRectF(0, 0, *plan.size)))
        left, top = (plan.size[0] - across) / 2, height + _LANE_GAP
        for group, lane in zip(action.groups, lanes, strict=True):
            if group.label:
                plan.frames.append(_Frame("lane", QRectF(left, top, lane.size[0], down), branch_title(action, group)))
            plan.take(lane, left, top)
            left += lane.size[0] + _LANE_GAP
        return plan

    def _lane(self, group: ActionGroup) -> _Placement:
        empty = _Placement(_EMPTY_LANE, frames=[_Frame("empty", QRectF(0, 0, *_EMPTY_LANE), "nothing")])
        inside = self._siblings(group.actions) if group.actions else empty
        top = _LANE_TITLE + 2 if group.label else _PADDING / 2
        plan = _Placement((inside.size[0] + 2 * _PADDING, inside.size[1] + top + _PADDING))
        plan.take(inside, _PADDING, top)
        return plan


def _needs_label(statuses: Sequence[str]) -> bool:
    return bool(set(statuses) - {"Succeeded"})


def _fitted(route: list[Point], source: QRectF, target: QRectF) -> list[QPointF]:
    """The route, from edge to edge of its cards. In a cycle, which is an error, one route leads upwards."""
    if route[0][1] > route[-1][1]:
        return _fitted(route[::-1], target, source)[::-1]
    between = [each for each in route if source.bottom() + 1 < each[1] < target.top() - _LABEL_ROOM - 1]
    return [QPointF(*each) for each in ((route[0][0], source.bottom()), *between, (route[-1][0], target.top()))]


class _CardShape(BoxShape):
    """Paints a card."""

    def paint(self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None) -> None:
        card = self.box
        assert isinstance(card, _Card)
        self._paint_outline(painter, _RADIUS, 3)
        # The card of a container is as wide as that is, and its words belong where its arrows are.
        area = self.area.adjusted(max(self.area.width() - card.size[0], 0) / 2, 0, 0, 0)
        tile = QRectF(area.left() + _EDGE, area.center().y() - _TILE / 2, _TILE, _TILE)
        paint_rounded(painter, tile, 6, card.sign_tone)
        _write(painter, tile, card.sign, theme.font(is_bold=True, scale=1.1), "page")
        (title, bold, title_tone), *note = card.lines()
        lines = [(each, bold, title_tone) for each in _wrapped(title)] + note
        for place, line in stacked(area.adjusted(_TILE + 2 * _EDGE, 0, -_EDGE, 0), lines):
            _write(painter, place, *line, ALIGN_LEFT)


class _FrameShape(QGraphicsItem):
    """Paints a frame."""

    def __init__(self, frame: _Frame) -> None:
        super().__init__()
        self._frame = frame
        self.setZValue(-1)

    def boundingRect(self) -> QRectF:
        return self._frame.area + QMarginsF(1, 1, 1, 1)

    def paint(self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None) -> None:
        kind, area, title = self._frame
        if kind == "empty":
            _write(painter, area, title, theme.font(scale=0.85), "muted")
            return
        fill, outline = ("panel", "faint") if kind == "container" else ("page", "line")
        paint_rounded(painter, area, _RADIUS, fill, pen(outline))
        line = QRectF(area.left() + _EDGE, area.top() + 1, area.width() - 2 * _EDGE, _LANE_TITLE)
        _write(painter, line, " ".join(title.split()), theme.font(is_bold=True, scale=0.85), "muted")


class _LabelShape(QGraphicsItem):
    """Paints the statuses on an arrow."""

    def __init__(self, text: str, tone: str, centre: QPointF) -> None:
        super().__init__()
        self.text, self._tone = text, tone
        metrics = QFontMetricsF(theme.font(scale=0.85))
        self._area = centred((metrics.horizontalAdvance(text) + 16, metrics.height() + 4), centre)
        self.setZValue(2)

    def boundingRect(self) -> QRectF:
        return self._area + QMarginsF(1, 1, 1, 1)

    def paint(self, painter: QPainter, option: QStyleOptionGraphicsItem, widget: QWidget | None = None) -> None:
        paint_rounded(painter, self._area, self._area.height() / 2, "page", pen(self._tone))
        _write(painter, self._area, self.text, theme.font(scale=0.85), self._tone)


def _write(painter: QPainter, area: QRectF, text: str, font: QFont, tone: str, side: int = ALIGN_CENTRE) -> None:
    text = QFontMetricsF(font).elidedText(text, Qt.TextElideMode.ElideRight, area.width())
    paint_text(painter, area, text, tone, side, font)
