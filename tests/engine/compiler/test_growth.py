"""Ten times the facts take about ten times the work, with the same results, and what cannot end is stopped."""

from copy import deepcopy
from random import Random

import pytest

import engine
from engine.compiler.options import CompilerOptions
from engine.execution.loading import rules_for
from engine.execution.rules import Linkage
from engine.runtime import budget
from tests.support import infer, rule, work_of

TYPES = "".join(
    f"fact {name}\n    Code: string?\n    Tag: string\n    N: int\n    W: double\n    Out: int = 0\n" for name in "AB"
)
SAME = "b.Code.ToUpper() == A.Code.ToUpper()"
RETAG = rule("A.N > 0", 'A.Tag = A.Tag + "x"', "Assert(new B(Code: A.Code, Tag: A.Tag, N: 0, W: 0))", name="Retag")
SHAPES = {
    "set without Update": rule("A.Tag == B.Tag", "B.Out = B.Out + 1") + RETAG,
    "worked out from that": RETAG + rule("A.Tag.ToUpper() == B.Tag.ToUpper()", "B.Out = B.Out + 1"),
    "calls in any": rule(f"any(b: B where {SAME})", "A.Out = 1"),
    "calls in a sum": rule(f"sum(b.N for b: B where {SAME}) > 0", "A.Out = A.Out + 1") + RETAG,
    "calls in an action": rule("true", f"A.Out = sum(b.N for b: B where {SAME})"),
    "blockers that leave": rule(f"not any(b: B where 6 / b.N > -1 and {SAME})", "A.Out = A.Out + 1")
    + rule("B.W >= 0", "Retract(B)", name="Drop"),
    "doubles in a count": rule("count(b: B where b.W == A.W) > 0", "A.Out = 1"),
    "doubles beside a risk": rule("A.W == B.W and A.N / B.N >= 0", "A.Out = A.Out + 1"),
    "calls beside a risk": rule("A.Code.Trim() == B.Code.Trim() and 6 / A.N <= B.N * 9", "A.Out = A.Out + 1"),
    "a count that falls": rule("A.N >= 0 and count(a: A) > 2", "Retract(A)"),
    "a count in a group": rule("count(a: A where a.Out == A.Out) % 9 != 1", "Retract(A)"),
    "until none is left": rule("A.N >= 0 and not any(b: B)", "A.Out = 1") + rule("true", "Retract(B)", name="Drop"),
}


def facts_of(size):
    one = [{"Code": f"c{at}", "Tag": f"t{at}", "N": at + 1, "W": at / 2} for at in range(size)]
    return {"A": one, "B": deepcopy(one)}


@pytest.mark.parametrize("shape", SHAPES)
def test_ten_times_the_facts_take_ten_times_the_work(shape):
    rules = infer(TYPES + SHAPES[shape])
    rules.run(facts_of(20))
    small, large = (work_of(rules.run, facts_of(size)) for size in (27, 270))
    assert large < 13 * small


def outcome(rules, facts, **options):
    try:
        result = rules.run(deepcopy(facts), trace=True, **options)
    except engine.RunError as error:
        return str(error)
    return result.evaluations, repr(result.facts)


@pytest.mark.parametrize("header", ["", "ties newest"])
@pytest.mark.parametrize("shape", SHAPES)
def test_look_ups_give_the_results_and_errors_of_a_run_that_tries_every_pair(shape, header):
    rules, random = infer(TYPES + SHAPES[shape], header), Random(shape)
    plain = rules_for(rules.checked, Linkage(options=CompilerOptions(["computed-keys"])))

    def fact():
        return {
            "Code": random.choices(["a", "A", "b", "c", None], [5, 5, 5, 5, 1])[0],
            "Tag": random.choice(["t", "tx", "TX", "u"]),
            "N": random.choices([0, 1, 2, 7], [1, 6, 6, 6])[0],
            "W": random.choice([0.0, -0.0, 0.5, 1.0, float("nan")]),
        }

    for _ in range(60):
        facts = {name: [fact() for _ in range(random.randrange(9))] for name in "AB"}
        found, tracked = outcome(rules, facts), outcome(rules, facts, tracking=lambda event: None)
        assert found == outcome(plain, facts), facts
        assert found == tracked or type(found) is type(tracked) is str, facts  # which may meet another error first


@pytest.mark.parametrize(
    "body",
    [
        'rule "Endless"\n    for a: A, b: A, c: B\n    if a.N < b.N and b.N < c.N and c.N < a.N\n    then a.Out = 1\n',
        'rule "Endless"\n    for a: A, b: A, c: B\n    if a.N + b.N + c.N < 0\n    then a.Out = 1\n',
        rule("any(a: A where any(b: B where a.N + b.N + A.N < 0))", "A.Out = 1", name="Endless"),
        rule("true", "A.Out = count(b: B where b.N + A.N < B.N)", name="Endless"),
    ],
)
def test_a_rule_that_tries_too_many_combinations_is_named(body, monkeypatch):
    monkeypatch.setattr(budget, "TRIES_PER_FIRING", 1)
    with pytest.raises(engine.RunError, match="65,536 combinations") as caught:
        infer(TYPES + rule("A.N == B.N", "B.Out = 1") + body).run(facts_of(60))
    assert (caught.value.kind, caught.value.rule) == ("Loop", "Endless")
    infer(TYPES + body, "limit 300000").run(facts_of(50))


@pytest.mark.parametrize("test", ["a.N + b.N + c.N > 0", "a.N + b.N > 0 and count(x: A where x.N == c.N) > 5"])
def test_matches_that_would_fill_the_memory_are_refused(test, monkeypatch):
    monkeypatch.setattr(budget, "MOST_MATCHES", 1)
    rules = infer(f'{TYPES}rule "Wide"\n    for a: A, b: A, c: B\n    if {test}\n    then Retract(a)\n')
    with pytest.raises(engine.RunError, match="65,536 matches") as caught:
        rules.run(facts_of(60))
    assert (caught.value.kind, caught.value.rule) == ("OutOfMemory", "Wide")


@pytest.mark.parametrize("also", ["", "; Update(A.Out)"])
def test_facts_that_would_fill_the_memory_are_refused_but_a_shared_text_counts_once(also, monkeypatch):
    monkeypatch.setattr(budget, "MOST_HELD", 1_000_000)
    action = "Assert(new A(Code: null, Tag: {}, N: A.N + 1, W: 0))" + also
    facts = {"A": [{"Code": None, "Tag": "x" * 5000, "N": 0, "W": 0.0}]}
    assert len(infer(TYPES + rule("A.N < 999", action.format("A.Tag"))).run(deepcopy(facts)).facts["A"]) == 1000
    with pytest.raises(engine.RunError, match="over 1,000,000 characters") as caught:
        infer(TYPES + rule("A.N < 300", action.format('A.Tag + "x"'), name="Longer")).run(facts)
    assert (caught.value.kind, caught.value.rule) == ("OutOfMemory", "Longer")


def test_a_product_that_fires_too_often_is_named():
    with pytest.raises(engine.RunError, match='500 firings: "Pairs" still had combinations') as caught:
        infer(TYPES + rule("true", "A.Out = B.N", name="Pairs"), "limit 500").run(facts_of(30))
    assert caught.value.rule == "Pairs"
