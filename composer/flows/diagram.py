"""A flow as cards, containers and arrows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping

from PySide6.QtCore import QMarginsF, QPointF, QRectF, Qt

from composer.document.flow_document import Keys
from composer.document.flow_outline import Outline
from composer.document.flow_wording import STATUS_LOOKS, branch_title, statuses_words
from composer.flows.layout import LABEL_ROOM, Link, Plan, Planner, needs_label
from composer.flows.shapes import Card, CardShape, FrameShape, LabelShape
from composer.widgets.controls import tooltip
from composer.widgets.diagram import Arrow, ArrowShape, BoxShape, Diagram

_MARGIN = QMarginsF(16, 16, 16, 16)
_SMALLEST_LEGIBLE = 0.75


class FlowDiagram(Diagram):
    """Draws a flow. It is laid out in the background, and again only when its shape changes."""

    def __init__(self) -> None:
        super().__init__("Diagram of the flow")
        self.labels: list[LabelShape] = []
        self._shape: object = None
        self._cards: Mapping[Keys, Card] = {}
        self._is_new = True
        self.setAlignment(Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignTop)

    def start_afresh(self) -> None:
        """Makes the next flow that is shown take over neither the zoom nor the place."""
        self._shape, self._is_new = None, True

    def show_flow(self, outline: Outline, cards: Mapping[Keys, Card], folded: frozenset[Keys]) -> None:
        sizes, self._cards = {keys: each.size for keys, each in cards.items()}, cards
        links = [
            (each.run_after, [(at.path, branch_title(each, at)) for at in each.groups])
            for each in outline.actions.values()
        ]
        if (sizes, links, folded) != self._shape:
            self._shape = sizes, links, folded
            self.job.start(lambda _: Planner(sizes, folded).plan(outline), self._draw_plan)
        for keys, card in cards.items():
            if (shape := self.boxes.get(keys)) and shape.box != card:
                shape.box = card
                shape.setToolTip(tooltip(card.tip))
        self._mark()

    def _draw_plan(self, plan: Plan) -> None:
        scene = self.scene()
        scene.clear()
        self.boxes = {keys: CardShape(self._cards[keys], area) for keys, area in plan.cards.items()}
        self.arrows = [
            ArrowShape(_arrow(each), [(point.x(), point.y()) for point in each.route], QRectF(), False)
            for each in plan.links
        ]
        ends = Counter(each.target for each in plan.links)
        self.labels = [_label(each, ends[each.target] > 1) for each in plan.links if needs_label(each.statuses)]
        for shape in (*map(FrameShape, plan.frames), *self.arrows, *self.boxes.values(), *self.labels):
            scene.addItem(shape)
        scene.setSceneRect(scene.itemsBoundingRect() + _MARGIN)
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

    def _visit(self, shape: BoxShape) -> None:
        """Selects a card. Nothing fades, since the statuses of a run must stay readable."""
        self.current = shape.box.key
        self._mark()
        self.visited.emit(self.current)

    def _next(self, right: int, down: int) -> BoxShape | None:
        """Up and down go through all the actions in the order of reading. Left and right go to the nearest."""
        order = [*self.boxes.values()]
        if (here := self.boxes.get(self.current)) is None:
            return next(iter(order), None)
        if down:
            return order[max(0, min(order.index(here) + down, len(order) - 1))]
        area = here.area
        beside = [
            each for each in order if (each.area.left() > area.right(), each.area.right() < area.left())[right < 0]
        ]
        return min(beside, key=lambda each: (each.area.center() - area.center()).manhattanLength(), default=None)


def _tone(link: Link) -> str:
    if not needs_label(link.statuses) or "Succeeded" in link.statuses:
        return "muted"
    return "error" if "Failed" in link.statuses else STATUS_LOOKS[link.statuses[0]].tone


def _arrow(link: Link) -> Arrow:
    tip = f"“{link.target[-1]}” runs after “{link.source[-1]}” {statuses_words(link.statuses)}."
    is_dashed = needs_label(link.statuses) and "Succeeded" not in link.statuses
    return Arrow(link.source, link.target, _tone(link), is_dashed=is_dashed, tip=tip if link.statuses else "")


def _label(link: Link, is_crowded: bool) -> LabelShape:
    """An arrow's label. Where several arrows end at one action, each sits nearer the start of its own."""
    centre = link.route[0] + QPointF(0, 16) if is_crowded else link.route[-1] - QPointF(0, LABEL_ROOM)
    return LabelShape(statuses_words(link.statuses), _tone(link), centre)
