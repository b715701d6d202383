"""A record tells the truth: it ends as an untraced run does, and each state is the same however it is reached."""

import json
import random
from copy import deepcopy

import pytest

import engine
from engine.debugging.changes import changes_between
from engine.debugging.explaining.inspection import condition_in
from engine.debugging.explaining.why_not import why_rule
from engine.debugging.recording.recorders import record, recorder_for
from engine.debugging.traces import read_trace, write_trace
from engine.execution.loading import rules_for
from engine.formats.files import read_bytes
from engine.language.checking.rulesets import check
from tests.engine.compiler.naive_matcher import TYPES
from tests.engine.compiler.random_rules import FLAVOURS, Maker
from tests.engine.debugging.looking import run, state
from tests.support import checked, conformance_cases, conformance_schema, rule

LONGEST_VISITED = 300


def untraced(rules, facts):
    facts = rules.conformed(deepcopy(facts))
    try:
        result = rules.run(facts, trace=True)
    except engine.RunError as error:
        return rules.plain(facts), None, str(error)
    return rules.plain(result.facts), (result.evaluations, result.halted), "None"


def assert_every_way_agrees(timeline, seed):
    steps = [*range(min(len(timeline.steps), LONGEST_VISITED) + 1)]
    forwards = {each: state(timeline, each) for each in steps}
    for order in (steps[::-1], random.Random(seed).sample(steps, len(steps))):
        assert {each: state(timeline, each) for each in order} == forwards
    for number, step in enumerate(timeline.steps[:LONGEST_VISITED], 1):
        assert timeline.agenda_at(number - 1)[0] is step.entry
        assert condition_in(timeline, number).verdict == {True: "true", False: "false", None: "error"}[step.result]


@pytest.mark.slow
@pytest.mark.parametrize("part", range(4))
def test_records_of_the_recorded_cases(part):
    for case in conformance_cases()[part::4]:
        result = check(read_bytes(case["rules_xml"].encode(), "case.rules").rulesets[0], conformance_schema())
        rules = rules_for(result)
        for number, each in enumerate(each for each in case["runs"] if each["expect"].get("error") != "Loop"):
            running = rules.conformed(deepcopy(each["facts"]))
            timeline = recorder_for(rules, running).record(running)
            facts, ending, error = untraced(rules, each["facts"])
            assert not [*changes_between(facts, timeline.facts_at(len(timeline.steps)))], case["id"]
            assert str(timeline.error) == error, case["id"]
            assert ending in (None, ([(step.name, step.result) for step in timeline.steps], timeline.halted))
            if number == 0:
                assert_every_way_agrees(timeline, case["id"])


@pytest.mark.slow
def test_each_state_is_the_one_that_the_running_facts_had():
    """The record is told only what was touched, so it is compared with whole copies taken during another run."""
    for case in conformance_cases()[::2]:
        result = check(read_bytes(case["rules_xml"].encode(), "case.rules").rulesets[0], conformance_schema())
        rules, given = rules_for(result), case["runs"][0]
        if "error" not in given["expect"]:
            facts, seen = rules.conformed(deepcopy(given["facts"])), []
            rules.run(facts, tracking=lambda *_, f=facts, s=seen, r=rules: s.append(r.plain(f)))
            timeline = record(result, given["facts"])
            for number, each in enumerate(seen[:LONGEST_VISITED], 1):
                assert not [*changes_between(each, timeline.facts_at(number, 0))], (case["id"], number)


@pytest.mark.slow
@pytest.mark.parametrize("flavour", ["without Update", "aggregates", "everything"])
def test_records_of_random_inference_rules(flavour, tmp_path):
    steps = 0
    for seed in range(25):
        maker = Maker(f"debugged {flavour} {seed}")
        rules, _, text = maker.rules(FLAVOURS[flavour])
        given = {type_: [maker.fact() for _ in range(maker.randint(1, 3))] for type_ in TYPES}
        timeline, (facts, ending, error) = record(rules.checked, given), untraced(rules, given)
        steps += (end := len(timeline.steps))
        assert str(timeline.error) == error, text
        if ending is not None:
            assert ending == ([(each.name, each.result) for each in timeline.steps], timeline.halted), text
            kept = sorted(f"{label.split()[0]} {fact}" for label, fact in timeline.facts_at(end).items())
            assert kept == sorted(f"{name} {fact}" for name, group in facts.items() for fact in group), text
        assert_every_way_agrees(timeline, seed)
        assert all(why_rule(timeline, each.index, end // 2) for each in rules.checked.agenda)
        write_trace(timeline, tmp_path / "run.trace")
        assert state(read_trace(tmp_path / "run.trace", rules.checked), end // 2) == state(timeline, end // 2)
    assert steps > 100


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_a_record_of_many_rules_repeats_halts_and_meets_its_limit_as_a_run_does(seed):
    pick = random.Random(seed)
    members = [f"N{number}" for number in range(12)]
    texts = ["fact Root\n" + "".join(f"    {each}: int = 0\n" for each in members)]
    for number in range(70):
        own, other = pick.sample(members, 2)
        rare = pick.choice(["Halt", f"{own} = {own} / ({other} - {other})", f"{own} = 0", *[f"{other} = {other}"] * 40])
        text = rule(f"{own} < {pick.randint(1, 9)}", f"{own} = {own} + 1", rare, name=f"R{number:02}")
        texts.append(text.replace("\n", "\n    once\n", 1) if pick.random() < 0.3 else text)
    result = checked("".join(texts), f"this Root\n    limit {pick.choice([75, 400, 3000])}")
    timeline, seen = record(result, {}), []
    rules = rules_for(result)
    facts = rules.conformed({})
    try:
        ending = rules.run(facts, tracking=lambda *each: seen.append(each)).halted, "None"
    except engine.RunError as error:
        ending = False, str(error)
    assert [(step.name, step.result) for step in timeline.steps] == seen
    assert (timeline.halted, str(timeline.error)) == ending
    assert timeline.facts_at(len(seen)) == facts


def test_far_into_a_long_run_the_facts_and_a_long_agenda_are_right():
    timeline = run(rule("Seen.Count < 2000", "Seen.Add(Seen.Count)", "Update(Seen)"), '{"Seen": []}')
    for step in random.Random(1).sample(range(2001), 50):
        assert timeline.facts_at(step) == {"Seen": [*range(step)]}
    many = run(
        "fact A\n    N: int\n" + rule("A.N >= 0", "Retract(A)"), json.dumps({"A": [{"N": 1}] * 900}), "mode inference"
    )
    for step in random.Random(2).sample(range(890), 30):
        agenda, facts = many.agenda_at(step), many.facts_at(step)
        assert (len(agenda), agenda[7].facts, agenda[-1].facts) == (900 - step, (f"A {step + 8}",), ("A 900",))
        assert [each.label for each in facts.present[2:4]] == [f"A {step + 3}", f"A {step + 4}"]
