"""The compiled matcher fires exactly as the naive one, on random rulesets."""

import random
from collections import Counter
from copy import deepcopy
from threading import Event

import pytest

import engine
from tests.engine.compiler.naive_matcher import (
    DECLARATIONS,
    FIELDS,
    SYMBOLS,
    TYPES,
    Aggregate,
    Compare,
    Either,
    NaiveEngine,
    Spec,
    TooLong,
)
from tests.support import load

LIMIT = 40
RULESETS = 40
FLAVOURS = {
    "only asserts": {"new"},
    "without Update": {"new", "set"},
    "with Update": {"new", "set", "Update", "Retract"},
    "negation": {"new", "none"},
    "negation by keys": {"new", "none", "keys"},
    "blockers that leave": {"new", "Update", "Retract", "Assert", "none", "keys", "rare"},
    "aggregates": {"new", "set", "Update", "Retract", "none", "aggregate"},
    "everything": {"new", "set", "Update", "Retract", "Assert", "none", "aggregate", "else", "rare"},
}


class Maker(random.Random):
    def field(self, variables):
        return self.choice(list(variables)), self.choice(FIELDS)

    def term(self, variables):
        return self.field(variables) if variables and self.random() < 0.6 else self.randrange(3)

    def compare(self, subjects, others):
        left, right = self.field(subjects), self.term(others)
        return Compare(left, self.choice(["==", *SYMBOLS, "!="]), right, int(self.random() < 0.1))

    def test(self, slots, flavour):
        forms = ["none", "none"] * ("none" in flavour) + ["any", "count", "sum", "max", "all"] * (
            "aggregate" in flavour
        )
        if forms and (not slots or self.random() < 0.45):
            where = tuple(self.compare("q", slots) for _ in range(self.randrange(3)))
            if "keys" in flavour:  # a look-up answers these, with no test left over
                where = tuple(Compare(("q", each), "==", self.term(slots)) for each in FIELDS[: self.randint(1, 2)])
            return Aggregate(self.choice(forms), self.choice(list(TYPES)), where)
        first = self.compare(slots, slots)
        return Either(first, self.compare(slots, slots)) if self.random() < 0.15 else first

    def actions(self, slots, flavour):
        actions = []
        for kind in self.choices(sorted(flavour & {"new", "set", "Update", "Retract", "Assert", "rare"}), k=2):
            if kind == "new" and self.random() < 0.35:
                actions.append(("new", self.choice(list(TYPES)), self.term(slots), self.term(slots)))
            elif kind == "rare" and self.random() < 0.3:
                rare = [("Halt", "true"), ("Halt", "false"), ("Clear",), ("RetractByType", self.choice(list(TYPES)))]
                actions.append(self.choice(rare))
            elif slots and kind in ("set", "Update"):
                slot, field = self.field(slots)
                actions.append(("set", (slot, field), self.term(slots)))
                actions += [("Update", slot, self.choice([None, field, field]))] * (kind == "Update")
            elif slots and kind in ("Retract", "Assert") and self.random() < 0.6:
                actions.append((kind, self.choice(list(slots))))
        return tuple(actions)

    def spec(self, flavour):
        count = self.choice([0 if "none" in flavour else 1, 1, 1, 2, 2, 2, 3])
        slots = {name: self.choice(list(TYPES)) for name in "abc"[:count]}
        tests = tuple(self.test(slots, flavour) for _ in range(self.choice([1, 1, 2, 2, 3])))
        otherwise = self.actions(slots, flavour) if "else" in flavour and self.random() < 0.25 else ()
        return Spec(self.randrange(2), slots, tests, self.actions(slots, flavour), otherwise)

    def fact(self):
        return {field: self.randrange(3) for field in FIELDS}

    def rules(self, flavour):
        specs, newest = [self.spec(flavour) for _ in range(self.randint(2, 5))], self.random() < 0.3
        hint = self.choice(["", "", "    instances 2\n"])
        text = DECLARATIONS + hint + "".join(spec.text(f"R{number}") for number, spec in enumerate(specs))
        header = f"mode inference\n    limit {LIMIT}" + "\n    ties newest" * newest
        return load(text, header), lambda: NaiveEngine(specs, newest, LIMIT), text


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
