"""Where an untracked run takes a short cut, and where it must not."""

from copy import deepcopy
from math import nan
from types import SimpleNamespace

import pytest

import engine
from tests.support import fired, infer, rule

MEMBERS = "    Code: string?\n    N: int\n    X: double\n"
PAIRS = f"fact A\n{MEMBERS}fact B extends A\nfact C\n{MEMBERS}"


def facts_of(*values):
    return [{"Code": code, "N": number, "X": x} for code, number, x in values]


def outcome(rules, facts, **options):
    try:
        result = rules.run(deepcopy(facts), trace=True, **options)
    except engine.RunError as error:
        return error.kind
    return [(each["A"], each["C"]) for each in result.facts["Pair"]]


@pytest.mark.parametrize(
    ("condition", "last_code", "expected"),
    [
        ("A.Code.ToUpper() == C.Code.Trim()", "z", [(0, 1), (1, 0), (2, 1)]),
        ("A.Code.ToUpper() == C.Code.Trim()", None, "NullReference"),
        ("A.Code.ToUpper() == C.Code.Trim() and A.N < C.N", None, [(0, 1)]),  # the null is in no pair
        ("A.Code.ToUpper() == C.Code.Trim() and 1 / (A.N - C.N - 3) < 2", "z", "DivideByZero"),
        ("A.N - 1 == C.N * 2", "z", [(1, 0), (3, 1)]),
        ("A.X == C.X", "z", [(0, 0), (2, 0)]),
    ],
)
@pytest.mark.parametrize("other", ["", rule("A.N < 0", "Update(A)", "Update(C)", name="Never")])
def test_a_join_on_worked_out_values(condition, last_code, expected, other):
    pair = "fact Pair\n    A: int\n    C: int\n"
    rules = infer(PAIRS + pair + rule(condition, "Assert(new Pair(A: A.N, C: C.N))") + other)
    facts = {
        "A": facts_of(("x", 0, 0.0), ("y", 1, nan), ("X", 2, -0.0), (last_code, 3, 1.5)),
        "C": facts_of((" Y", 0, 0.0), ("X ", 1, nan)),
    }
    assert outcome(rules, facts) == outcome(rules, facts, tracking=engine.Trace()) == expected


def test_a_join_on_worked_out_values_does_not_try_every_pair():
    rules = infer(PAIRS + rule("A.N / 2 == C.N / 2"))
    facts = {name: facts_of(*(("", each, 0.0) for each in range(20_000))) for name in "AC"}
    assert len(fired(rules, facts)) == 40_000  # 400 million pairs would never end


BLOCKED = PAIRS + rule("not any(c: C where c.N == A.N)")


@pytest.mark.parametrize(("fires_between", "again"), [(True, 1), (False, 0)])
def test_a_blocker_that_leaves_wakes_a_match_only_if_it_was_seen(fires_between, again):
    session = infer(BLOCKED).session()
    session.add("A", {"N": 1})
    assert session.fire() == 1
    blocker = session.add("C", {"N": 1})
    if fires_between:
        assert session.fire() == 0
    session.retract(blocker)
    assert session.fire() == again


def test_blocked_matches_outlast_the_sweeping_of_dead_ones():
    session = infer(BLOCKED).session()
    blocker, facts = session.add("C", {"N": 1}), session.add("A", [{"N": 1} for _ in range(1500)])
    assert session.fire() == 0
    for each in facts[:1000]:
        session.retract(each)
    session.add("A", [{"N": 1} for _ in range(3000)])
    assert session.fire() == 0
    session.retract(blocker)
    assert session.fire() == 3500


def test_an_updated_fact_is_joined_by_its_new_values_to_one_that_comes_later():
    session = infer(PAIRS + rule('A.Code != "off" and A.N == C.N and A.X > C.X')).session()
    moved, grown, gone = session.add("A", facts_of(("", 1, 5.0), ("", 2, 0.0), ("", 2, 5.0)))
    assert session.fire() == 0
    for fact, member, value in ((moved, "N", 2), (grown, "X", 5.0), (gone, "Code", "off")):
        fact[member] = value
        session.update(fact, member)
        assert session.fire() == 0
    session.add("C", facts_of(("", 1, 1.0)))
    assert session.fire() == 0
    session.add("C", facts_of(("", 2, 1.0)))
    assert session.fire() == 2


def test_a_fact_that_is_given_twice_counts_once_and_errors_number_the_facts():
    rules, fact = infer(PAIRS + rule("10 / A.N > 1")), {"N": 1}
    assert rules.run({"A": [fact, {"N": 2}, fact]}).facts["A"] == [fact, {"N": 2}]
    with pytest.raises(engine.RunError) as raised:
        rules.run({"C": {"N": 0}, "A": [fact, fact, {"N": 0}]})
    assert raised.value.place.facts == ("A 2",)


def test_retract_by_type_finds_what_was_asserted_since_the_last_time():
    rules = infer(PAIRS + rule("C.N > 0", "RetractByType(A)", "Assert(new B(N: C.N))"))
    facts = rules.run({"A": {"N": 0}, "C": [{"N": 1}, {"N": 2}, {"N": 3}]}).facts
    assert (facts["A"], [each["N"] for each in facts["B"]]) == ([], [3])


@pytest.mark.parametrize("tracking", [None, lambda event: None])
def test_a_product_that_never_matches_can_be_cancelled(tracking):
    slots = [f"t{number}" for number in range(40)]
    text = f'rule "R"\n    for {": A, ".join(slots)}: A\n    if {".N + ".join(slots)}.N < 0\n    then Halt\n'
    answers = iter([False] * 50 + [True])
    cancel = SimpleNamespace(is_set=lambda: next(answers))
    with pytest.raises(engine.RunError, match="cancelled"):
        infer(PAIRS + text).run({"A": [{"N": 1}, {"N": 2}]}, tracking=tracking, cancel=cancel)
