"""The compiled matcher fires exactly as the naive one, on random rulesets."""

from collections import Counter
from copy import deepcopy
from threading import Event

import pytest

import engine
from tests.engine.compiler.naive_matcher import (
    FIELDS,
    TYPES,
    TooLong,
)
from tests.engine.compiler.random_rules import FLAVOURS, LIMIT, Maker

RULESETS = 40


@pytest.mark.slow
@pytest.mark.parametrize("flavour", FLAVOURS)
def test_runs(flavour):
    fired = Counter()
    for seed in range(RULESETS):
        maker = Maker(f"{flavour} {seed}")
        rules, new_naive, text = maker.rules(FLAVOURS[flavour])
        for _ in range(3):
            facts = {type_: [maker.fact() for _ in range(maker.randint(1, 3))] for type_ in TYPES}
            naive = new_naive()
            for type_, group in deepcopy(facts).items():
                for each in group:
                    naive.add(type_, each)
            try:
                expected = (*naive.fire(), naive.contents())
            except TooLong:
                continue
            fired[len(expected[0]) > 3] += 1
            for tracking in (None, engine.Trace()):
                result = rules.run(deepcopy(facts), trace=True, tracking=tracking)
                assert (result.evaluations, result.halted, result.facts) == expected, f"{text}\n{facts}"
    assert fired[True] > RULESETS / 4


@pytest.mark.slow
@pytest.mark.parametrize("flavour", ["with Update", "blockers that leave", "everything"])
def test_a_session_that_is_cancelled_again_and_again_ends_as_one_that_is_not(flavour):
    (cancel := Event()).set()
    pauses = 0
    for seed in range(RULESETS):
        maker = Maker(f"cancelled {flavour} {seed}")
        rules, new_naive, text = maker.rules(FLAVOURS[flavour])
        session, naive = rules.session(), new_naive()
        for type_ in [*TYPES] * 3:
            naive.add(type_, dict(session.add(type_, maker.fact())))
        try:
            _, halted = naive.fire()
        except TooLong:
            continue
        for _ in range(2 * LIMIT):
            try:
                session.fire(cancel)
                break
            except engine.RunError as error:
                assert error.kind == "Cancelled"
                pauses += 1
        assert (session.halted, session.facts) == (halted, naive.contents()), text
    assert pauses > RULESETS


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flavour", "least_firings"), [("with Update", 3), ("blockers that leave", 2), ("aggregates", 3), ("everything", 3)]
)
def test_sessions(flavour, least_firings):
    firings = 0
    for seed in range(RULESETS):
        maker = Maker(f"session {flavour} {seed}")
        rules, new_naive, text = maker.rules(FLAVOURS[flavour])
        session, naive = rules.session(), new_naive()
        for _ in range(25):
            type_, roll = maker.choice(list(TYPES)), maker.random()
            pairs = [*zip(session.facts[type_], (each for each in naive.facts if each.type == type_), strict=True)]
            if roll < 0.35 or not pairs:
                naive.add(type_, dict(session.add(type_, maker.fact())))
            elif roll < 0.6:
                (ours, theirs), field = maker.choice(pairs), maker.choice(FIELDS)
                ours[field] = theirs.values[field] = maker.randrange(3)
                session.update(ours, field)
                naive.update(theirs, field)
            elif roll < 0.7:
                ours, theirs = maker.choice(pairs)
                session.retract(ours)
                naive.retract(theirs)
            else:
                try:
                    expected, halted = naive.fire()
                except TooLong:
                    break
                assert (session.fire(), session.halted, session.facts) == (len(expected), halted, naive.contents()), (
                    text
                )
                firings += len(expected)
    assert firings > least_firings * RULESETS
