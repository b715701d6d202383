"""Places the boxes of a diagram in layers, with few crossings, and routes the arrows between them."""

from __future__ import annotations

from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from statistics import fmean, median
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

if TYPE_CHECKING:
    import networkx

from engine.background import paced

Point: TypeAlias = tuple[float, float]
Size: TypeAlias = tuple[float, float]
Edge: TypeAlias = tuple[Hashable, Hashable]

_SWEEPS = 12
_BOX_GAP, _LINE_GAP = 18, 9
_LAYER_GAPS = 38, 130  # the least and the most: slanting arrows need more room
_PORT_GAP = 12
FRAME_PADDING = 7  # around a frame's boxes, and between them


class BoxGroup(NamedTuple):
    """Boxes that are kept together, behind a heading of that size."""

    keys: Sequence[Hashable]
    heading: Size


class FrameHeading(NamedTuple):
    """The key of a frame's heading. A group has a frame in each layer that it reaches."""

    group: Hashable
    layer: int


@dataclass(frozen=True, slots=True)
class DiagramLayout:
    """Where the boxes go, and each edge's route from source to target, which is empty for a loop on one box."""

    centres: dict[Hashable, Point]
    routes: list[list[Point]]
    size: Size
    runs_across: bool  # from left to right, and not downwards
    frames: dict[FrameHeading, list[Hashable]]  # the boxes in each


def layered(
    sizes: Mapping[Hashable, Size],
    edges: Sequence[Edge],
    groups: Mapping[Hashable, BoxGroup] | None = None,
    *,
    runs_across: bool = False,
) -> DiagramLayout:
    """Lays the boxes out. Where edges form a cycle, the later ones point backwards. Ties keep the order of `sizes`."""

    def turned(point: Point) -> Point:
        return (point[1], point[0]) if runs_across else point

    groups = groups or {}
    numbers = {key: number for number, key in enumerate(sizes)}
    pairs = [(numbers[source], numbers[target]) for source, target in edges]
    ranks = _ranks_together(
        _without_cycles(len(sizes), pairs), ([*map(numbers.__getitem__, e.keys)] for e in groups.values())
    )
    frames: dict[FrameHeading, list[Hashable]] = defaultdict(list)
    for name, group in groups.items():
        for key in group.keys:
            frames[FrameHeading(name, ranks[numbers[key]])].append(key)
    numbers |= {heading: number for number, heading in enumerate(frames, len(sizes))}
    extents = [*map(turned, (*sizes.values(), *(groups[each.group].heading for each in frames)))]
    framed = {numbers[key]: numbers[heading] for heading, keys in frames.items() for key in (heading, *keys)}
    grid = _Grid(extents, pairs, [*ranks, *(each.layer for each in frames)], framed)
    grid.untangle()
    grid.straighten()
    grid.stack()
    centres = {key: turned(grid.centre(number)) for key, number in numbers.items()}
    routes = [[*map(turned, each)] for each in grid.routes()]
    return DiagramLayout(centres, routes, turned(grid.size), runs_across, frames)


class _Grid:
    """The layers, from the top down. An edge that skips one has a node of no size in it, which keeps a lane free."""

    def __init__(
        self, sizes: list[Size], edges: list[tuple[int, int]], ranks: list[int], framed: dict[int, int]
    ) -> None:
        """`framed` gives the heading of each node that is in a frame, the heading itself included."""
        self._sizes, self._boxes, self._edges = sizes, len(sizes), edges
        self._ranks, self._framed = ranks, framed
        self._chains = [self._chain(*sorted(edge, key=ranks.__getitem__)) for edge in edges]
        self._above: list[list[int]] = [[] for _ in self._sizes]
        self._below: list[list[int]] = [[] for _ in self._sizes]
        for upper, lower in (pair for chain in self._chains for pair in pairwise(chain)):
            self._below[upper].append(lower)
            self._above[lower].append(upper)
        self._layers: list[list[int]] = [[] for _ in range(max(self._ranks, default=-1) + 1)]
        for node, rank in enumerate(self._ranks):
            self._layers[rank].append(node)
        for layer in self._layers:
            self._gather(layer)
        self._x = [0.0] * len(self._sizes)
        self._bands: list[tuple[float, float]] = []  # the top and the bottom of each layer
        self.size: Size = 0, 0

    def _chain(self, upper: int, lower: int) -> list[int]:
        if upper == lower:
            return []
        skipped, first = range(self._ranks[upper] + 1, self._ranks[lower]), len(self._sizes)
        self._ranks += skipped
        self._sizes += [(0, 0)] * len(skipped)
        return [upper, *range(first, len(self._sizes)), lower]

    def _frame_of(self, node: int) -> int:
        """Its frame's heading. A node that is in no frame stands for itself."""
        return self._framed.get(node, node)

    def _gather(self, layer: list[int]) -> None:
        """Brings each frame's nodes together behind their heading, at the mean of their places."""
        if self._framed:
            places: dict[int, list[int]] = defaultdict(list)
            for place, node in enumerate(layer):
                if self._framed.get(node) != node:
                    places[self._frame_of(node)].append(place)
            means = {frame: fmean(each) for frame, each in places.items()}
            layer.sort(key=lambda node: (means[frame := self._frame_of(node)], frame, node != frame))

    def _sweep(self, number: int) -> tuple[list[list[int]], list[list[int]]]:
        return (self._layers[::-1], self._below) if number % 2 else (self._layers, self._above)

    def untangle(self) -> None:
        """Sorts each layer by where its neighbours are, down and up in turn, and keeps the best order seen."""
        places = {node: place for layer in self._layers for place, node in enumerate(layer)}
        fewest, best = self._crossings(places), [[*each] for each in self._layers]
        for number in paced(range(_SWEEPS)):
            layers, neighbours = self._sweep(number)
            for layer in layers:
                pulls = {node: fmean([places[each] for each in neighbours[node]]) for node in layer if neighbours[node]}
                moved = iter(sorted(pulls, key=pulls.__getitem__))
                layer[:] = [next(moved) if node in pulls else node for node in layer]
                self._gather(layer)
                places |= {node: place for place, node in enumerate(layer)}
            if (crossings := self._crossings(places)) < fewest:
                fewest, best = crossings, [[*each] for each in self._layers]
        self._layers = best

    def _crossings(self, places: dict[int, int]) -> int:
        count = 0
        for layer in self._layers:
            ends: list[int] = []
            for end in (each for node in layer for each in sorted(places[lower] for lower in self._below[node])):
                count += len(ends) - bisect_right(ends, end)
                insort(ends, end)
        return count

    def straighten(self) -> None:
        """Moves each node as near to its neighbours as the others of its layer allow."""
        for layer in self._layers:
            self._spread(layer, [0] * len(layer))
        for number in paced(range(_SWEEPS * 2)):
            layers, ahead = self._sweep(number)
            for layer in layers:
                near = [ahead[node] if number < _SWEEPS else self._above[node] + self._below[node] for node in layer]
                pairs = zip(layer, near, strict=True)
                self._spread(layer, [median([self._x[each] for each in others or [node]]) for node, others in pairs])
        left = min((x - width / 2 for x, (width, _) in zip(self._x, self._sizes, strict=True)), default=0)
        self._x = [each - left for each in self._x]

    def _spread(self, layer: list[int], wishes: Sequence[float]) -> None:
        """Nodes that would overlap are pooled into a block, which stands at the mean of their wishes."""
        offsets = [0.0]
        for left, right in pairwise(layer):
            gap = _BOX_GAP if min(left, right) < self._boxes else _LINE_GAP
            gap += FRAME_PADDING * ((left in self._framed) + (right in self._framed))
            gap = FRAME_PADDING if self._frame_of(left) == self._frame_of(right) else gap
            offsets.append(offsets[-1] + (self._sizes[left][0] + self._sizes[right][0]) / 2 + gap)
        blocks: list[tuple[float, int]] = []
        for _, frame in groupby(zip(layer, wishes, offsets, strict=True), lambda each: self._frame_of(each[0])):
            slacks = [wish - offset for _, wish, offset in frame]
            total, count = sum(slacks), len(slacks)
            while blocks and blocks[-1][0] / blocks[-1][1] > total / count:
                earlier = blocks.pop()
                total, count = total + earlier[0], count + earlier[1]
            blocks.append((total, count))
        starts = (total / count for total, count in blocks for _ in range(count))
        for node, start, offset in zip(layer, starts, offsets, strict=True):
            self._x[node] = start + offset

    def stack(self) -> None:
        top, (least, most) = 0.0, _LAYER_GAPS
        for layer in self._layers:
            self._bands.append((top, top + max(self._sizes[node][1] for node in layer)))
            slants = (abs(self._x[node] - self._x[lower]) for node in layer for lower in self._below[node])
            top = self._bands[-1][1] + min(least + max(slants, default=0) / 12, most)
        right = max((x + width / 2 for x, (width, _) in zip(self._x, self._sizes, strict=True)), default=0)
        self.size = right, self._bands[-1][1] if self._bands else 0

    def centre(self, node: int) -> Point:
        return self._x[node], fmean(self._bands[self._ranks[node]])

    def routes(self) -> list[list[Point]]:
        starts, ends = self._ports(0, 1), self._ports(-1, -2)
        routes = []
        for number, (chain, (source, _)) in enumerate(zip(self._chains, self._edges, strict=True)):
            points: list[Point] = []
            for node in chain:
                (x, y), (top, bottom) = self.centre(node), self._bands[self._ranks[node]]
                if node == chain[0]:
                    points += [(starts[number], y + self._sizes[node][1] / 2), (starts[number], bottom)]
                elif node == chain[-1]:
                    points += [(ends[number], top), (ends[number], y - self._sizes[node][1] / 2)]
                else:
                    points += [(x, top), (x, bottom)]
            points = list(dict.fromkeys(points))
            routes.append(points if chain[:1] == [source] else points[::-1])
        return routes

    def _ports(self, end: int, beside: int) -> dict[int, float]:
        """Spreads the edges along one side of each box, in the order of where they lead."""
        by_box = defaultdict(list)
        for number, chain in enumerate(self._chains):
            if chain:
                by_box[chain[end]].append((self._x[chain[beside]], number))
        ports = {}
        for box, edges in by_box.items():
            step = min(_PORT_GAP, self._sizes[box][0] * 0.6 / len(edges))
            for place, (_, number) in enumerate(sorted(edges)):
                ports[number] = self._x[box] + step * (place - (len(edges) - 1) / 2)
        return ports


def _without_cycles(count: int, edges: list[tuple[int, int]]) -> networkx.DiGraph[int]:
    import networkx  # slow to import, and here we are off the UI thread

    given: networkx.DiGraph[int] = networkx.DiGraph(edges)
    groups = networkx.strongly_connected_components(given)
    group_of = {node: number for number, group in enumerate(groups) for node in group}
    graph: networkx.DiGraph[int] = networkx.DiGraph()
    graph.add_nodes_from(range(count))
    for source, target in paced(edges):
        if source != target:
            closes_cycle = group_of[source] == group_of[target] and networkx.has_path(graph, target, source)
            graph.add_edge(*((target, source) if closes_cycle else (source, target)))
    return graph


def _ranks_together(graph: networkx.DiGraph[int], groups: Iterable[list[int]]) -> list[int]:
    """Each node's layer. Those of a group share one, unless one of them leads to another. The graph is used up."""
    import networkx

    leaders = [*range(len(graph))]
    for group in paced([{*each} for each in groups if len(each) > 1]):
        depths: dict[int, int] = {}  # the most nodes of the group on a path to this one, itself included
        for node in networkx.topological_sort(graph):
            depths[node] = max((depths[each] for each in graph.pred[node]), default=0) + (node in group)
        firsts: dict[int, int] = {}
        for node in sorted(group):
            if (leader := firsts.setdefault(depths[node], node)) != node:
                leaders[node] = leader
                networkx.contracted_nodes(graph, leader, node, copy=False)
    ranks = _ranks(graph)
    return [ranks[each] for each in leaders]


def _ranks(graph: networkx.DiGraph[int]) -> dict[int, int]:
    """Each node comes as early as it can, and then moves down if that shortens more edges than it lengthens."""
    import networkx

    ranks = {node: rank for rank, nodes in enumerate(networkx.topological_generations(graph)) for node in nodes}
    for node in reversed([*ranks]):
        leaves = [each for each in graph.succ[node] if len(graph.pred[each]) == 1 and not graph.succ[each]]
        others = [ranks[each] for each in graph.succ[node] if each not in leaves]
        if len(others) > len(graph.pred[node]):
            ranks[node] = min(others) - 1
            ranks |= dict.fromkeys(leaves, min(others))
    used = {rank: number for number, rank in enumerate(sorted({*ranks.values()}))}
    return {node: used[rank] for node, rank in ranks.items()}
