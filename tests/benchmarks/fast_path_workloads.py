"""For each fast path of the compiler, the work that it is meant for. `size` scales the facts, and seldom the rules."""

from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import NamedTuple

from engine.execution.loading import RuleSource, rules_for
from engine.execution.rules import Linkage
from engine.formats.files import read_document
from engine.language.checking.rulesets import check
from tests.benchmarks.ours import declared
from tests.support import checked, rule

HERE = Path(__file__).parent


class Workload(NamedTuple):
    checked: Callable  # checks the ruleset afresh, so that no two compilations share a table's indexes
    inputs: list  # the facts of each run
    is_warm: bool = True  # whether the rules have run before they are timed

    def rules(self, options):
        return rules_for(self.checked(), Linkage(options=options))


def on_root(members, rules, inputs, mode="sequential", host=None):
    text = "fact F\n" + "".join(f"    {name}: {type_}\n" for type_, names in members.items() for name in names.split())
    text += "".join(rule(*each, name=f"R{at:04}") for at, each in enumerate(rules)) if type(rules) is list else rules
    return Workload(lambda: checked(text, f"this F\n    mode {mode}", RuleSource(host=host).types), inputs)


def inferring(types, rules, facts):
    text = declared(**types) + "".join(rule(*each, name=f"R{at:04}") for at, each in enumerate(rules))
    return Workload(lambda: checked(text, "mode inference\n    limit 10000000"), [facts])


def from_file(name, facts):
    return Workload(lambda: check(read_document(HERE / name).rulesets[0]), [facts])


def facts(count, **limits):
    """`N` numbers the facts. Each other member is a random whole number below its limit."""
    pick = Random(f"{count} {limits}")
    return [{"N": at} | {name: pick.randrange(limit) for name, limit in limits.items()} for at in range(count)]


def scoring(size):
    rules = [(f"A * {at} + B > C - {at}", f"Score = Score + A * {at} - B") for at in range(20)]
    return on_root({"int": "N A B C Score"}, rules, facts(size // 2, A=50, B=50, C=500, Score=1))


def thresholds(size):
    rules = [(f"Total > {at * 50} and Total <= {at * 50 + 50}", f"Band = {at}") for at in range(40)]
    return on_root({"int": "N Band", "decimal": "Total"}, rules, facts(size, Total=2000))


def building(size):
    text = "fact Line\n    A: int\n    B: int\n" + "".join(
        rule(f"A < {at + 10}", f"Last = new Line(A: A, B: {at})", name=f"R{at}") for at in range(20)
    )
    return on_root({"int": "N A", "Line": "Last"}, text, facts(size // 2, A=15))


def wide_fact(size):
    names = [f"M{at}" for at in range(30)]
    rules = [(f"{name} > 90", f"N = {at}") for at, name in enumerate(names)]
    return on_root({"int": " ".join(["N", *names])}, rules, facts(size // 2, **dict.fromkeys(names, 100)))


class Audit:
    @staticmethod
    def note(number: int) -> None:
        """The host's code."""


def host_calls(size, every=20):
    rules = [
        (f"Total > {at * 50} and Rate < {at}", f"Band = {at}") if at % every else ("N >= 0", "Audit.note(N)")
        for at in range(40)
    ]
    return on_root(
        {"int": "N Band", "decimal": "Total Rate"}, rules, facts(size // 5, Total=2000, Rate=40), host=[Audit]
    )


def many_host_calls(size):
    return host_calls(size, every=2)


def counters(size):
    rules = [(f"M{at} < 1", f"M{at} = 1") for at in range(size // 5)]
    names = [f"M{at}" for at in range(len(rules))]
    return on_root({"int": " ".join(["N", *names])}, rules, facts(20, **dict.fromkeys(names, 2)), "chaining")


def tariff(size):
    rules = [(f"A == {at % 20} and B == {at // 20}", f"N = {at}") for at in range(200)]
    return on_root({"int": "N A B"}, rules, facts(size, A=21, B=11))


def table(size, row_count=100):
    pick, text = Random(row_count), 'table "T"\n    hit first\n    | if A | if B | if C | if D | then N |\n'
    for at in range(row_count):
        keys = [pick.randrange(limit) if pick.random() < 0.97 else "-" for limit in (40, 10)]
        low, high = pick.randrange(80), pick.randrange(10_000)
        text += f"    | {keys[0]} | {keys[1]} | [{low}..{low + 20}] | [{high}..{high + 2000}] | {at} |\n"
    return on_root({"int": "N A B C D"}, text, facts(size, A=41, B=10, C=100, D=12_000))


def long_table(size):
    return table(size, 1100 + 9 * size)


def long_table_just_loaded(size):
    """Without blocks, each mask is worked out when a run first needs it."""
    return long_table(size)._replace(is_warm=False)


PAIR = {"A": "N K V", "B": "N K V", "Pair": "X Y"}
PAIRED = "Assert(new Pair(X: A.N, Y: B.N))"


def pairs(count, keys=None):
    return {"A": facts(count, K=keys or count, V=10), "B": facts(count + 1, K=keys or count, V=10)}


def equality_join(size):
    return inferring(PAIR, [("A.K == B.K and A.V <= B.V", PAIRED)], pairs(size))


def computed_join(size):
    return inferring(PAIR, [("A.K / 2 == B.K + 1", PAIRED)], pairs(size // 3))


def three_way_join(size):
    given = pairs(size // 3) | {"C": facts(size // 3, K=size // 3)}
    return inferring(PAIR | {"C": "N K"}, [("A.V >= 0 and B.V >= 0 and A.K == C.N and C.K == B.K", PAIRED)], given)


def similar_joins(size):
    rules = [(f"A.V == {at % 2} and B.V < 9 and A.K == B.K and A.N > B.N", PAIRED) for at in range(20)]
    return inferring(PAIR, rules, pairs(2 * size))


def different_joins(size):
    rules = [(f"A.V != {at} and B.V != {at + 10} and A.K == B.K and A.N > B.N", PAIRED) for at in range(10)]
    return inferring(PAIR, rules, pairs(2 * size, 40 * size))


def classifying(size):
    rules = [(f"A.K == {at}", f"A.V = {at}") for at in range(200)]
    return inferring(PAIR, rules, {"A": facts(3 * size, K=400, V=1)})


def first_of_product(size):
    return inferring(PAIR, [("A.V <= B.V", PAIRED, "Retract(A)", "Retract(B)")], pairs(size // 4))


def group_totals(size):
    return inferring(PAIR, [("A.V * 50 < max(b.N for b: B where b.K == A.K)", "A.V = 0")], pairs(size, 5))


def closure(size):
    return from_file("chain.ruleset", {"Edge": [{"a": at, "b": at + 1} for at in range(size // 10)]})


def manners(size):
    pick, count = Random(size), 2 * (3 + size // 60)
    guests = [{"name": at, "sex": at % 2, "hobby": hobby} for at in range(count) for hobby in pick.sample(range(3), 2)]
    others = {"Last": {"seat": count}, "Count": {"c": 0}, "Context": {"state": "start"}}
    return from_file("manners.ruleset", {"Guest": guests, **others})


def blocked(size):
    """Each firing adds a fact under a key that blocks many matches already."""
    rules = [("A.V >= 0 and not any(o: Pair where o.X == A.K)", "A.V = 0"), ("Pair.Y < 0", "Retract(Pair)")]
    rules += [("B.V >= 0", "Assert(new Pair(X: B.K, Y: B.N))")]
    return inferring(PAIR, rules, pairs(size // 2, 5))


def lookups(size):
    return inferring(
        PAIR,
        [("A.V == 0 and not any(b: B where b.K == A.K)", "A.V = 1")],
        pairs(5 * size, size) | {"A": facts(20, K=2 * size, V=2)},
    )


def copying(size):
    limits = dict.fromkeys("KLMPQRS", 10)
    copy = f"Assert(new B({', '.join(f'{name}: A.{name}' for name in limits)}))"
    rules = [("A.N >= 0", copy), (" and ".join(f"B.{name} > 1" for name in limits) + " and B.K > 8", "B.K = 0")]
    return inferring({"A": " ".join(["N", *limits]), "B": " ".join(limits)}, rules, {"A": facts(3 * size, **limits)})


def filtering(size):
    return inferring(PAIR, [("A.K > 8 and A.V > 8 and A.N > 8", "A.V = 0")], {"A": facts(10 * size, K=10, V=10)})


def rare_partners(size):
    """Each fact that arrives could be the youngest of a match of ten rules, and hardly ever is."""
    rules = [(f"B.V >= 0 and B.K == Pair.X and Pair.Y == {at}", "B.V = 0", "Retract(Pair)") for at in range(10)]
    rules += [("A.V >= 0", "Assert(new B(N: A.N, K: A.K, V: A.V))")]
    outs = [{"X": at, "Y": at} for at in range(10)]
    return inferring(PAIR, rules, {"A": facts(size, K=size, V=10), "Pair": outs})


def dense_join(size):
    return inferring(
        PAIR, [("A.K == B.K and A.N != B.N", "Assert(new Pair(X: A.N, Y: B.N))")], pairs(size // 2, size // 20)
    )


WORKLOADS = {
    "inline-arithmetic": scoring,
    "small-ints": scoring,
    "decimal-constants": thresholds,
    "dict-literals": building,
    "local-members": scoring,
    "inline-type-checks": wide_fact,
    "member-cache": host_calls,
    "conversion-cache": many_host_calls,
    "straight-line": scoring,
    "nested-resume": counters,
    "rule-index": tariff,
    "table-masks": table,
    "inline-columns": table,
    "table-blocks": long_table_just_loaded,
    "table-pivot": long_table,
    "shared-memories": similar_joins,
    "alpha-hashing": classifying,
    "inline-reads": filtering,
    "direct-asserts": closure,
    "passed-members": copying,
    "append-only-memories": closure,
    "shared-entries": different_joins,
    "growing-memory": filtering,
    "hash-joins": equality_join,
    "computed-keys": computed_join,
    "join-order": three_way_join,
    "static-slots": closure,
    "lazy-joins": manners,
    "join-precheck": rare_partners,
    "streamed-products": first_of_product,
    "ordered-agenda": dense_join,
    "fire-as-found": dense_join,
    "reused-values": dense_join,
    "aggregate-cache": group_totals,
    "key-only-indexes": lookups,
    "unwatched-aggregates": closure,
    "lazy-negation": blocked,
}
