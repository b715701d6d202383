"""Places a flow's actions from the top down. A container is laid out first, and then placed as one large box."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from PySide6.QtCore import QPointF, QRectF

from composer.document.flow_document import Keys
from composer.document.flow_outline import Outline
from composer.document.flow_wording import branch_title
from composer.widgets.diagram_layout import Point, Size, layered
from engine.flows.definition.model import ActionGroup, FlowAction

LANE_TITLE = 22
LABEL_ROOM = 22

_PADDING = 8
_LANE_GAP = 8
_EMPTY_LANE = 84, 18
_CLOSER = 12  # than the layers of other diagrams, since most arrows here are short and straight


class Frame(NamedTuple):
    """The outline of a container, of one of its branches, or of the gap in an empty branch."""

    kind: Literal["container", "lane", "empty"]
    area: QRectF
    title: str = ""


class Link(NamedTuple):
    """The route of an arrow from an action to one that runs after it."""

    source: Keys
    target: Keys
    statuses: Sequence[str]  # none, from a trigger
    route: list[QPointF]


@dataclass(slots=True)
class Plan:
    """The places of the cards, frames and arrows of a flow, or of a part of it."""

    size: Size = 0, 0
    cards: dict[Keys, QRectF] = field(default_factory=dict)
    frames: list[Frame] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)

    def take(self, part: Plan, left: float, top: float) -> None:
        by = QPointF(left, top)
        self.cards |= {path: area.translated(by) for path, area in part.cards.items()}
        self.frames += [each._replace(area=each.area.translated(by)) for each in part.frames]
        self.links += [each._replace(route=[point + by for point in each.route]) for each in part.links]


class Planner:
    """Places actions from the top down. A container is laid out first, and then placed as one large box."""

    def __init__(self, sizes: Mapping[Keys, Size], folded: Collection[Keys]) -> None:
        self._sizes, self._folded = sizes, folded

    def plan(self, outline: Outline) -> Plan:
        return self._siblings(outline.flow.root.actions, outline.triggers)

    def _siblings(self, actions: Sequence[FlowAction], triggers: Sequence[FlowAction] = ()) -> Plan:
        by_name = {each.name: each.path for each in actions}
        edges: dict[tuple[Keys, Keys], Sequence[str]] = {}
        for action in actions:
            known = {(by_name[name], action.path): ends for name, ends in action.run_after.items()}
            edges |= known or {(each.path, action.path): () for each in triggers}
        parts = {each.path: self._action(each) for each in (*triggers, *actions)}
        labelled = {target for (_, target), ends in edges.items() if needs_label(ends)}
        sizes = {path: (each.size[0], each.size[1] - _CLOSER) for path, each in parts.items()}
        layout = layered(dict[Hashable, Size](sizes.items()), [*edges])
        layers: dict[float, list[Keys]] = {}
        for path in parts:
            layers.setdefault(layout.centres[path][1], []).append(path)
        # The boxes of a layer are centred on one line, but a flow reads better with their tops in line.
        plan, areas, rooms = Plan(), {}, dict[float, float]()
        for y, paths in sorted(layers.items()):
            top = y - max(sizes[each][1] for each in paths) / 2
            rooms[top] = LABEL_ROOM if labelled.intersection(paths) else 0
            for path in paths:
                left = layout.centres[path][0] - sizes[path][0] / 2
                areas[path] = QRectF(left, top + sum(rooms.values()), *parts[path].size)
                plan.take(parts[path], left, areas[path].top())
        plan.size = layout.size[0], layout.size[1] + sum(rooms.values()) + _CLOSER
        for ((source, target), ends), route in zip(edges.items(), layout.routes, strict=True):
            if lowered := [(x, y + sum(room for top, room in rooms.items() if top <= y + 1)) for x, y in route]:
                plan.links.append(Link(source, target, ends, _fitted(lowered, areas[source], areas[target])))
        return plan

    def _action(self, action: FlowAction) -> Plan:
        width, height = self._sizes[action.path]
        if not action.groups or action.path in self._folded:
            return Plan((width, height), {action.path: QRectF(0, 0, width, height)})
        lanes = [self._lane(each) for each in action.groups]
        across = sum(each.size[0] for each in lanes) + _LANE_GAP * (len(lanes) - 1)
        down = max(each.size[1] for each in lanes)
        plan = Plan((max(width, across + 2 * _LANE_GAP), height + down + 2 * _LANE_GAP))
        plan.cards[action.path] = QRectF(0, 0, plan.size[0], height)
        plan.frames.append(Frame("container", QRectF(0, 0, *plan.size)))
        left, top = (plan.size[0] - across) / 2, height + _LANE_GAP
        for group, lane in zip(action.groups, lanes, strict=True):
            if group.label:
                plan.frames.append(Frame("lane", QRectF(left, top, lane.size[0], down), branch_title(action, group)))
            plan.take(lane, left, top)
            left += lane.size[0] + _LANE_GAP
        return plan

    def _lane(self, group: ActionGroup) -> Plan:
        empty = Plan(_EMPTY_LANE, frames=[Frame("empty", QRectF(0, 0, *_EMPTY_LANE), "nothing")])
        inside = self._siblings(group.actions) if group.actions else empty
        top = LANE_TITLE + 2 if group.label else _PADDING / 2
        plan = Plan((inside.size[0] + 2 * _PADDING, inside.size[1] + top + _PADDING))
        plan.take(inside, _PADDING, top)
        return plan


def needs_label(statuses: Sequence[str]) -> bool:
    return bool(set(statuses) - {"Succeeded"})


def _fitted(route: list[Point], source: QRectF, target: QRectF) -> list[QPointF]:
    """The route, from edge to edge of its cards. In a cycle, which is an error, one route leads upwards."""
    if route[0][1] > route[-1][1]:
        return _fitted(route[::-1], target, source)[::-1]
    between = [each for each in route if source.bottom() + 1 < each[1] < target.top() - LABEL_ROOM - 1]
    return [QPointF(*each) for each in ((route[0][0], source.bottom()), *between, (route[-1][0], target.top()))]
