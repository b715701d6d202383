"""Which rule reads, writes and wakes what."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

import networkx

from engine.background import paced
from engine.language.checking.rulesets import Checked, CheckedRule
from engine.language.dependencies import UsageFinder, path_of, positions_in, shown
from engine.language.queries import find_all
from engine.language.typed import Invoke
from engine.model.folders import is_within, lineage
from engine.model.types import VOID, ListType, MapType


class ClosedFolder(NamedTuple):
    """One node that stands for all the rules in a folder."""

    path: str


Node: TypeAlias = int | str | ClosedFolder  # an int is a rule's index in its ruleset, and a str names a field or a fact
Side: TypeAlias = Literal["before", "after"]

_SIDES: tuple[Side, ...] = ("before", "after")


class GraphLink(NamedTuple):
    """An edge: a rule writes a field, or a field leads to a rule that reads it or that some write of it wakes."""

    source: Node
    target: Node
    kind: Literal["writes", "wakes", "reads"]
    is_in_cycle: bool = False
    through: tuple[str, ...] = ()  # where one rule wakes another: the fields


@dataclass(slots=True)
class Subgraph:
    """Some nodes of the graph, with their links. `left_out` counts the neighbours that a node has beyond these."""

    nodes: list[Node]
    links: list[GraphLink] = field(default_factory=list)
    left_out: dict[tuple[Node, Side], int] = field(default_factory=dict)
    held: dict[Node, list[int]] = field(default_factory=dict)  # the rules of each closed folder


class RuleGraph:
    """The active rules and their fields. `cycles` are the sets of rules that wake each other, in firing order."""

    def __init__(self, checked: Checked) -> None:
        self.checked = checked
        self.rules = {each.index: each for each in checked.agenda}
        self._positions = {index: position for position, index in enumerate(self.rules)}
        waking = self._waking()
        self.cycles: list[list[int]] = []
        self.cycle_of: dict[Node, int] = {}  # of rules, and of the paths through which they wake each other
        self._find_cycles(waking)
        links = {(each.source, each.target): each for rule in paced(checked.agenda) for each in _uses(rule)}
        for source, target in waking.edges:
            ends = (source, shown(str(target))) if isinstance(source, int) else (shown(str(source)), target)
            is_in_cycle = self._share_cycle(source, target) or (ends in links and links[ends].is_in_cycle)
            links[ends] = GraphLink(ends[0], ends[1], "writes" if isinstance(source, int) else "wakes", is_in_cycle)
        self._links: dict[Side, dict[Node, dict[Node, GraphLink]]] = {side: defaultdict(dict) for side in _SIDES}
        for (source, target), link in links.items():
            self._links["after"][source][target] = self._links["before"][target][source] = link
        self.fields = list(dict.fromkeys(end for ends in links for end in ends if isinstance(end, str)))

    def _waking(self) -> networkx.DiGraph[Node]:
        """Who wakes whom, with paths between the rules, since a link for each pair of rules could make millions."""
        graph: networkx.DiGraph[Node] = networkx.DiGraph()
        agenda = self.checked.agenda
        for position, rule in enumerate(paced(agenda)):
            for path in (*rule.then.writes, *rule.otherwise.writes):
                woken = self.checked.readers.woken_by(path)
                if woken & rule.may_wake(position):
                    if path not in graph:
                        graph.add_edges_from((path, agenda[each].index) for each in positions_in(woken))
                    graph.add_edge(rule.index, path)
        return graph

    def _find_cycles(self, waking: networkx.DiGraph[Node]) -> None:
        found = []
        for group in networkx.strongly_connected_components(waking):
            rules = sorted((each for each in group if isinstance(each, int)), key=self._positions.__getitem__)
            if len(rules) > 1 or (len(group) > 1 and not self.rules[rules[0]].rule.once):
                found.append((rules, group))
        for number, (rules, group) in enumerate(sorted(found, key=lambda each: self._positions[each[0][0]])):
            self.cycles.append(rules)
            self.cycle_of |= dict.fromkeys(group, number)

    def _share_cycle(self, first: Node, second: Node) -> bool:
        return first in self.cycle_of and self.cycle_of[first] == self.cycle_of.get(second)

    def neighbours(self, node: Node, side: Side, *, with_fields: bool = True) -> list[Node]:
        """The nodes on one side of this one. Without fields, the rules that wake a rule or that it wakes."""
        if with_fields or not isinstance(node, int):
            return [*self._links[side].get(node, ())]
        agenda, own = self.checked.agenda, self._positions[node]
        if side == "after":
            return [agenda[each].index for each in positions_in(agenda[own].may_wake(own))]
        return [each.index for position, each in enumerate(agenda) if each.may_wake(position) >> own & 1]

    def adds_to(self, name: Node, rule: Node) -> bool:
        """Whether the rule writes that field too, and is not woken by it. The field then follows from the rule."""
        link = self._links["before"].get(rule, {}).get(name)
        return link is not None and link.kind == "reads" and name in self._links["after"].get(rule, ())

    def folded(self, closed: Container[str] = (), only: str = "") -> dict[int, Node]:
        """The node for each rule in the folder `only`: its own, or that of the closed folder that hides it."""
        paths = {each.rule.folder for each in self.rules.values()}
        hiding = {path: folder_hiding(path, closed, only) for path in paths if is_within(path, only)}
        return {at: hiding[each.rule.folder] or at for at, each in self.rules.items() if each.rule.folder in hiding}

    def whole(self, folded: Mapping[int, Node] | None = None, *, with_fields: bool = True) -> Subgraph:
        """All the rules, or those of `folded`. A closed folder also hides the fields that nothing else there uses."""
        rules: dict[Node, list[int]] = defaultdict(list)
        for index, node in (self.folded() if folded is None else folded).items():
            rules[node].append(index)
        held: dict[Node, list[int]] = {node: each for node, each in rules.items() if isinstance(node, ClosedFolder)}
        if not with_fields:
            return Subgraph([*rules], [*self._wakings(rules)], held=held)
        links = [link for node, each in rules.items() for link in self._merged_links(node, each)]
        users: dict[Node, set[Node]] = defaultdict(set)
        for link in links:
            name, user = link[:2] if isinstance(link.source, str) else (link.target, link.source)
            users[name].add(user)
        fields = [each for each in self.fields if len(users[each]) > 1 or users[each] - held.keys()]
        inside = {*rules, *fields}
        return Subgraph([*rules, *fields], [each for each in links if inside.issuperset(each[:2])], held=held)

    def _merged_links(self, node: Node, rules: Sequence[int]) -> Iterator[GraphLink]:
        """The rules' links to and from fields, as those of one node. Each says the most that any of them does."""
        for side in _SIDES:
            found: dict[Node, list[GraphLink]] = defaultdict(list)
            for name, link in (each for index in rules for each in self._links[side].get(index, {}).items()):
                found[name].append(link)
            for name, links in found.items():
                source, target = (name, node) if side == "before" else (node, name)
                kind = max((each.kind for each in links), key=lambda each: each == "wakes")
                yield GraphLink(source, target, kind, any(each.is_in_cycle for each in links))

    def _wakings(self, rules: Mapping[Node, Sequence[int]]) -> Iterator[GraphLink]:
        """A link wherever a rule of one node wakes a rule of another. Within a closed folder, only a cycle shows."""
        places = {node: sum(1 << self._positions[at] for at in each) for node, each in rules.items()}
        cycles = [sum(1 << self._positions[at] for at in each) for each in self.cycles]
        for source, indexes in rules.items():
            woken = in_cycle = 0
            for at in indexes:
                woken |= (own := self.rules[at].may_wake(self._positions[at]))
                in_cycle |= own & cycles[self.cycle_of[at]] if at in self.cycle_of else 0
            branches = (each for at in indexes for each in (self.rules[at].then, self.rules[at].otherwise))
            paths = dict.fromkeys(path for each in branches for path in each.writes)
            for target, place in places.items():
                if place & (in_cycle if source == target and isinstance(source, ClosedFolder) else woken):
                    through = (shown(each) for each in paths if self.checked.readers.woken_by(each) & place)
                    yield GraphLink(source, target, "wakes", bool(place & in_cycle), tuple(dict.fromkeys(through)))

    def around(
        self,
        centre: Node,
        breadth: Callable[[Node, Side, int], int],
        is_preferred: Callable[[Node], bool],
        *,
        with_fields: bool = True,
    ) -> Subgraph:
        """What leads to a node and what follows from it, nearest first.

        `breadth` says how many neighbours to take of a node, given how many nodes there are so far.
        """
        nodes = {centre: None}
        waiting = deque((centre, side) for side in _SIDES)
        beyond: dict[tuple[Node, Side], list[Node]] = {}
        while waiting:
            node, side = waiting.popleft()
            near = self.neighbours(node, side, with_fields=with_fields)
            new = [
                e for e in near if e not in nodes and not self.adds_to(*((e, node) if side == "before" else (node, e)))
            ]
            new.sort(key=lambda each: not is_preferred(each))
            taken = breadth(node, side, len(nodes))
            nodes |= dict.fromkeys(new[:taken])
            waiting.extend((each, side) for each in new[:taken])
            beyond[node, side] = new[taken:]
        counts = {key: sum(each not in nodes for each in others) for key, others in beyond.items()}
        ordered = sorted(nodes, key=lambda each: self._positions[each] if isinstance(each, int) else len(self.rules))
        return self._linked(Subgraph(ordered, [], {key: count for key, count in counts.items() if count}), with_fields)

    def _linked(self, part: Subgraph, with_fields: bool) -> Subgraph:
        inside = set(part.nodes)
        for source in paced(part.nodes):
            targets = (each for each in self.neighbours(source, "after", with_fields=with_fields) if each in inside)
            part.links += (self._link(source, each) for each in targets)
        return part

    def _link(self, source: Node, target: Node) -> GraphLink:
        if not (isinstance(source, int) and isinstance(target, int)):
            return self._links["after"][source][target]
        rule = self.rules[source]
        through = self.checked.through(rule.then.writes + rule.otherwise.writes, self._positions[target])
        return GraphLink(source, target, "wakes", self._share_cycle(source, target), through)


def folder_hiding(path: str, closed: Container[str], only: str = "") -> ClosedFolder | None:
    """The outermost closed folder on a path. The folder `only`, and those that hold it, count as open."""
    return next((ClosedFolder(each) for each in lineage(path)[len(lineage(only)) :] if each in closed), None)


def _uses(rule: CheckedRule) -> Iterator[GraphLink]:
    """The links for all that a rule reads and writes, also the writes that wake nothing."""
    usage = UsageFinder().of_all(rule.actions)
    # To the engine, `Reasons.Add(…)` only reads the list.
    calls = (each for each in find_all(Invoke, rule.actions) if each.type is VOID or each in rule.actions)
    filled = [path_of(e.target) for e in calls if e.target and isinstance(e.target.type, ListType | MapType)]
    reads = dict.fromkeys(map(shown, (*rule.reads, *(each for each in usage.reads if each not in filled))))
    owners = {"this"} | {each.partition(".")[0] for each in reads if "." in each}
    yield from (GraphLink(each, rule.index, "reads") for each in reads if each not in owners)
    yield from (GraphLink(rule.index, shown(each), "writes") for each in (*usage.writes, *filled) if each)
