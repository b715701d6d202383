"""Which rule makes a value that another uses: the values that are read too early, and an order that mends them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from engine.background import paced
from engine.language import typed
from engine.language.dependencies import Readers, UsageFinder, path_of, positions_in, shown
from engine.language.queries import collection_changed_by, every_node, fields_written
from engine.model.types import NO_DEFAULT
from engine.model.words import listing

if TYPE_CHECKING:
    import networkx

    from engine.language.checking.rulesets import Checked, CheckedRule

_MOST_PAIRS = 100_000  # of rules in the wrong order, for the fewest moves to be sought among them


class PrematureRead(NamedTuple):
    """A rule that reads a member without a default before any rule has worked it out."""

    reader: CheckedRule
    maker: CheckedRule
    path: str

    @property
    def words(self) -> str:
        reader, maker, member = self.reader.rule.name, self.maker.rule.name, shown(self.path)
        return f"“{reader}” reads {member} before “{maker}” works it out, so {member} has no value yet."


class DependencyOrder(NamedTuple):
    """An order in which values are made before they are used. Rules go by their index in the ruleset."""

    order: list[int]  # of the active rules
    moved: set[int]
    circles: list[list[int]]  # rules that need each other's results, and keep their order


class DataFlow:
    """For each path, the positions of the rules that write it, and as a mask those of the others that read it."""

    def __init__(self, checked: Checked) -> None:
        self._agenda, self._usage = checked.agenda, UsageFinder()
        self._writers: dict[str, list[int]] = defaultdict(list)
        self._unset: dict[str, None] = {}  # the members that have no value until the facts or a rule give one
        for position, rule in enumerate(paced(checked.agenda)):
            for path in dict.fromkeys(filter(None, _writes(rule))):
                self._writers[path].append(position)
            for field in fields_written(rule.actions):
                if field.member.default is NO_DEFAULT and not field.member.is_optional and (own := path_of(field)):
                    self._unset[own] = None

    def results(self) -> list[str]:
        """The members without a default that rules work out afresh, rather than adjust."""
        return [each for each in self._unset if not self._reads(self._makers(each)[0], each)]

    def partial_results(self) -> list[str]:
        """The results that rules read, though no one rule sets them in every case."""
        read = (each for each in self.results() if self._readers.woken_by(each))
        return [path for path in read if not any(_always_sets(self._agenda[e], path) for e in self._writers[path])]

    def early_reads(self) -> Iterator[PrematureRead]:
        for path in self.results():
            writers = [each for each in self._writers[path] if not self._reads(each, path)]
            maker = next((self._agenda[each] for each in writers if _always_sets(self._agenda[each], path)), None)
            for reader in positions_in(self._readers.woken_by(path) & ((1 << writers[0]) - 1)) if maker else ():
                assert maker is not None
                yield PrematureRead(self._agenda[reader], maker, path)

    def order(self) -> DependencyOrder:
        """Moves as few rules as will do. Those that write one member keep their order, but for a formula."""
        import networkx  # which is slow to import

        graph: networkx.DiGraph[int] = networkx.DiGraph()
        graph.add_nodes_from(range(len(self._agenda)))
        for path in paced(self._writers):
            writers = self._makers(path)
            readers = positions_in(self._readers.woken_by(path) & ~sum(1 << each for each in writers))
            graph.add_edges_from(pairwise(writers))
            graph.add_edges_from((writer, each) for writer in {writers[0], writers[-1]} for each in readers)
        circles = sorted(sorted(each) for each in networkx.strongly_connected_components(graph) if len(each) > 1)
        for circle in circles:
            graph.remove_edges_from([(a, b) for a, b in graph.subgraph(circle).edges if a > b])
        moved = _fewest_moves(graph)
        graph.add_edges_from(pairwise(each for each in range(len(self._agenda)) if each not in moved))
        indexes = [each.index for each in self._agenda]
        order = [indexes[each] for each in networkx.lexicographical_topological_sort(graph)]
        return DependencyOrder(order, {indexes[e] for e in moved}, [[indexes[e] for e in each] for each in circles])

    @cached_property
    def _readers(self) -> Readers:
        return Readers([(*each.reads, *self._usage.of_all(each.nodes).reads) for each in paced(self._agenda)])

    def _reads(self, position: int, path: str) -> bool:
        return any(each.startswith(path) for each in self._usage.of_all(self._agenda[position].nodes).reads)

    def _makers(self, path: str) -> list[int]:
        """The writers in the order that they need: first the formulas, and a rule that gives a value to adjust."""
        writers = self._writers[path]
        first = [each for each in writers if self._agenda[each].rule.is_formula]
        if not first and path in self._unset and self._reads(writers[0], path):
            afresh = (each for each in writers if not self._reads(each, path))
            first = [each for each in afresh if _always_sets(self._agenda[each], path)][:1]
        return [*dict.fromkeys((*first, *writers))]


def premature_reads(checked: Checked) -> list[PrematureRead]:
    """The reads that are sure to come too early.

    Where no formula or required table shows that rules are meant to work members out, the facts may give any.
    """
    rules = (each.rule for each in checked.agenda)
    works_out = any(each.is_formula or (each.table and each.table.required) for each in rules)
    return [*DataFlow(checked).early_reads()] if works_out else []


def unset_notice(checked: Checked) -> str:
    """Names the members for whose lack a run fails here, where an export goes on."""
    if not (names := [*map(shown, DataFlow(checked).partial_results())]):
        return ""
    return (
        f"Rules may leave {listing(names, most=40)} without a value. A run that reads such a member fails here, "
        "but .NET reads 0 or empty. Add an Else or a starting value, unless the facts always give one."
    )


def _writes(rule: CheckedRule) -> Iterator[str | None]:
    """The paths that the rule sets or fills. In inference mode, a fact that it asserts has all its members set."""
    usage = UsageFinder()
    for node in every_node(rule.actions):
        if isinstance(node, typed.Store | typed.Invoke) or (isinstance(node, typed.Control) and node.kind == "assert"):
            yield from usage.of(node).writes
        if collection := collection_changed_by(node):
            yield path_of(collection)


def _always_sets(rule: CheckedRule, path: str) -> bool:
    """Whether the rule is there to give the member its value, and not to replace that in some cases."""
    then, otherwise = (path in map(path_of, fields_written(e.actions)) for e in (rule.then, rule.otherwise))
    is_always_true = isinstance(rule.condition, typed.Constant) and rule.condition.value is True
    return then and (otherwise or is_always_true or rule.rule.is_formula or bool(rule.rule.table))


def _fewest_moves(graph: networkx.DiGraph[int]) -> set[int]:
    """The fewest positions to move, so that no two that stay are in the wrong order.

    Being in the wrong order is a partial order, so those that stay are its largest antichain, which a matching finds.
    """
    import networkx

    after: dict[int, int] = {}
    for position in paced(reversed([*networkx.topological_sort(graph)])):
        after[position] = 0
        for each in graph[position]:
            after[position] |= after[each] | 1 << each
    late = {position: wrong for position, mask in after.items() if (wrong := mask & ((1 << position) - 1))}
    if sum(each.bit_count() for each in late.values()) > _MOST_PAIRS:
        return {*late}
    pairs: networkx.Graph[int] = networkx.Graph()
    pairs.add_edges_from((position, ~each) for position, wrong in late.items() for each in positions_in(wrong))
    matching = networkx.bipartite.hopcroft_karp_matching(pairs, late)
    reached = {each for each in late if each not in matching}
    for position in (waiting := [*reached]):  # along alternating paths, as in König's theorem
        for other in pairs[position].keys() - reached:
            reached |= {other, matching[other]}
            waiting.append(matching[other])
    return (late.keys() - reached) | {~each for each in reached if each < 0}
