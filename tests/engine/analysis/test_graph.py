import random
from itertools import combinations

import networkx
import pytest

from composer.widgets.diagram_layout import BoxGroup, layered
from engine.analysis.graph import ClosedFolder, RuleGraph
from engine.language.checking.rulesets import check
from tests.support import checked, document, filed, rule

PING_PONG = rule("A > 0", "B = C", name="Ping") + rule("B > 0", "A = 1", "Update(A)", name="Pong")


def links(graph, **options):
    name = {index: each.rule.name for index, each in graph.rules.items()}
    return {(name.get(e.source, e.source), e.kind, name.get(e.target, e.target)) for e in graph.whole(**options).links}


@pytest.mark.parametrize(
    ("mode", "a", "b", "cycles"),
    [
        ("chaining", "wakes", "wakes", [[0, 1]]),
        ("explicit", "wakes", "reads", []),
        ("sequential", "reads", "reads", []),
    ],
)
def test_the_mode_decides_which_writes_wake(mode, a, b, cycles):
    graph = RuleGraph(checked(PING_PONG, f"mode {mode}"))
    writes = {("Ping", "writes", "B"), ("Pong", "writes", "A")}
    assert links(graph) == writes | {("A", a, "Ping"), ("B", b, "Pong"), ("C", "reads", "Ping")}
    assert graph.cycles == cycles


def test_in_inference_mode_facts_wake_rules():
    facts = "fact Order\n    Total: int\nfact Letter\n    Sent: bool = false\n"
    body = rule("Order.Total > 1", "Assert(new Letter())", name="Write") + rule(
        "not Letter.Sent", "Letter.Sent = true", name="Send"
    )
    graph = RuleGraph(checked(facts + body, "mode inference"))
    assert links(graph) >= {
        ("Write", "writes", "Letter"),
        ("Letter", "wakes", "Send"),
        ("Send", "writes", "Letter.Sent"),
    }
    assert links(graph, with_fields=False) == {("Write", "wakes", "Send")}


def test_adding_to_a_list_writes_it():
    graph = RuleGraph(checked("fact this\n    Reasons: list of string\n" + rule("true", 'Reasons.Add("a")')))
    assert links(graph) == {("R", "writes", "Reasons")}


@pytest.mark.parametrize("seed", range(25))
def test_cycles_are_those_among_the_rules_that_wake_each_other(seed):
    pick = random.Random(seed)
    once = [pick.choice(["", "    once\n"]) for _ in range(8)]
    body = "".join(
        f'rule "R{n}"\n{once[n]}    if F{pick.randrange(6)} > 0\n    then F{pick.randrange(6)} = 1\n' for n in range(8)
    )
    rules = checked(body)
    waking = networkx.DiGraph([(each, woken) for each in range(8) for woken in rules.wakes(each)])
    groups = networkx.strongly_connected_components(waking)
    assert RuleGraph(rules).cycles == sorted(sorted(e) for e in groups if len(e) > 1 or waking.has_edge(*[*e] * 2))


def test_a_running_total_leads_on_to_its_readers_and_not_to_all_who_add_to_it():
    adders = "".join(rule("A > 0", "Points = Points + 1", name=f"Add {n}") for n in range(3))
    graph = RuleGraph(checked(adders + rule("Points > 2", name="Grade")))
    assert graph.around(0, lambda *_: 9, bool).nodes == [0, 3, "A", "Points"]


def test_a_neighbourhood_counts_what_it_leaves_out():
    graph = RuleGraph(checked("".join(rule(f"Zone == {n}", "Fee = 1", name=f"R{n:03}") for n in range(200))))
    part = graph.around("Fee", lambda *_: 5, lambda node: node == 150)
    assert (part.nodes, part.left_out) == ([0, 1, 2, 3, 150, "Fee", "Zone"], {("Fee", "before"): 195})


def test_a_closed_folder_has_the_links_of_its_rules_and_hides_what_is_its_own():
    bodies = {
        "A": ("Age > 0", "Own = 1"),
        "B": ("Own > 0", "Fee = 1"),
        "C": ("Fee > 0", "Age = 1"),
        "D": ("Age > 5", "X = 1"),
    }
    paths = {"A": "F", "B": "F/G", "C": "", "D": "H"}
    content = filed(document("".join(rule(*each, name=name) for name, each in bodies.items())), paths.get)
    graph, closed = RuleGraph(check(content.rulesets[0])), ClosedFolder("F")
    part = graph.whole(graph.folded({"F", "F/G"}))
    assert ({*part.nodes}, part.held) == ({closed, 2, 3, "Age", "Fee", "X"}, {closed: [0, 1]})
    assert {each[:4] for each in part.links if closed in each} == {
        ("Age", closed, "wakes", True),
        (closed, "Fee", "writes", True),
    }
    assert {*graph.whole(graph.folded({"F"}), with_fields=False).links} == {
        (closed, closed, "wakes", True, ("Own",)),
        (closed, 2, "wakes", True, ("Fee",)),
        (2, closed, "wakes", True, ("Age",)),
        (2, 3, "wakes", False, ("Age",)),
    }
    assert {*graph.whole(graph.folded({"F", "F/G"}, only="F")).nodes} == {0, ClosedFolder("F/G"), "Age", "Own"}


def test_a_group_shares_a_layer_unless_one_of_it_leads_to_another():
    edges = ["ab", "bc", "cd", "xy"]
    layout = layered(dict.fromkeys("abcdxy", (40, 20)), [*map(tuple, edges)], {"G": BoxGroup("bdx", (40, 20))})
    assert [*layout.frames.values()] == [["b", "x"], ["d"]]


@pytest.mark.parametrize("seed", range(20))
def test_no_boxes_overlap_and_each_route_joins_its_two(seed):
    pick = random.Random(seed)
    sizes = {each: (pick.randint(30, 200), pick.randint(20, 50)) for each in range(15)}
    edges = [(pick.randrange(15), pick.randrange(15)) for _ in range(25)]
    groups = {name: BoxGroup(range(name, 12, 3), (70, 25)) for name in range(3 if seed > 7 else 0)}
    layout = layered(sizes, edges, groups, runs_across=bool(seed % 2))
    sizes |= dict.fromkeys(layout.frames, (70, 25))
    for heading, keys in layout.frames.items():
        along, layer = seed % 2, layout.centres[heading][1 - seed % 2]
        places = sorted((at[along], str(key)) for key, at in layout.centres.items() if at[1 - along] == layer)
        order = [key for _, key in places]
        assert {*order[order.index(str(heading)) + 1 :][: len(keys)]} == {*map(str, keys)}

    def gap(point, box, size=(0, 0)):
        return max(
            abs(point[axis] - layout.centres[box][axis]) - (sizes[box][axis] + size[axis]) / 2 for axis in (0, 1)
        )

    assert all(gap(layout.centres[one], other, sizes[one]) > 0 for one, other in combinations(sizes, 2))
    for (source, target), route in zip(edges, layout.routes, strict=True):
        assert source == target or (gap(route[0], source), gap(route[-1], target)) == pytest.approx((0, 0), abs=1e-6)


def test_a_shuffled_tree_has_no_crossings():
    order = random.Random(1).sample(range(1, 32), 31)
    layout = layered(dict.fromkeys(order, (40, 20)), [(each // 2, each) for each in order if each > 1])
    for first in (2, 4, 8, 16):
        layer = sorted(range(first, 2 * first), key=layout.centres.get)
        parents = [layout.centres[each // 2][0] for each in layer]
        assert parents == sorted(parents)
