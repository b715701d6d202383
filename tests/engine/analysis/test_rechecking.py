"""Holds the short cuts of the checks against the long way: verdicts kept over edits, and pairs that are passed over."""

import pickle
import random
from collections import Counter

import pytest

from engine.analysis.checks import reachability
from engine.analysis.checks.running import find_faults, find_faults_again
from engine.analysis.solver.formulas import Solver
from tests.engine.analysis.planted_faults import ORDER, rules
from tests.engine.analysis.random_rules import SMALL, Maker, WideMaker
from tests.support import checked


def gist(report):
    """A report without its examples, of which any will do."""
    return [(each.code, each.items, each.row) for each in report.findings], report.doubts, report.assumed


def codes(report):
    return [each.code for each in (*report.findings, *report.doubts, *report.assumed)]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_a_check_after_random_edits_agrees_with_a_fresh_one(seed):
    chance, verdicts = random.Random(seed), {}
    choices = [chance.randrange(5040) for _ in range(600)]
    text, used = None, 300
    for step in range(5):
        while True:
            edited = [*choices]
            for _ in range(1 if step else 100):
                edited[chance.randrange(used)] += 1
            body, header = (maker := WideMaker(edited)).ruleset()
            if (body, header) != text and not (ruleset := checked(body.replace("Out", "Result"), header)).errors:
                break
        choices, text, used = edited, (body, header), maker.used
        report, verdicts = find_faults_again(ruleset, verdicts)
        assert gist(report) == gist(find_faults(ruleset)), step


@pytest.mark.parametrize(
    ("body", "old", "new", "code"),
    [
        ("fact this\n    A: {}\n" + rules("R | - | A > 1 and A < 2 | A = 0"), "decimal", "int", "never-true"),
        ("fact this\n    A: {}\n" + rules("R | - | A == null | A = 0"), "int?", "int", "never-true"),
        (SMALL + "term [top] = {}\n" + rules("R | - | A > 5 and A < [top] | On = true"), "9", "3", "never-true"),
        (
            "enum Tier: {}\nfact this\n    L: Tier\n    On: bool\n"
            + rules("R | - | L != Tier.A and L != Tier.B | On = true"),
            "A, B, C",
            "A, B",
            "never-true",
        ),
        (ORDER + rules('R | - | Region.{}() == "a" | Count = 1'), "ToLower", "ToUpper", "never-true"),
        (ORDER + rules("R | - | Boxes {} 0 | Total = Price / Boxes"), ">", ">=", "division-by-zero"),
        (
            rules('R | - | Code != "b" and Code.Length > 1 | Count = 1', "S | priority -1 | Code == {} | On = true"),
            '"a"',
            "null",
            "null",
        ),
        (
            ORDER + rules("R | priority 1 | Boxes > 5 | Count = 1", "S | - | Boxes > {} | Count = 2"),
            "6",
            "4",
            "hidden",
        ),
    ],
)
def test_an_edit_of_anything_that_a_verdict_rests_on_brings_its_finding_and_takes_it_away(body, old, new, code):
    verdicts, counts = {}, []
    for each in (old, new, old):
        ruleset = checked(body.format(each))
        report, verdicts = find_faults_again(ruleset, verdicts)
        assert gist(report) == gist(find_faults(ruleset))
        counts.append(sum(finding.code == code for finding in report.findings))
    assert counts == [0, 1, 0]


def test_after_an_edit_the_solver_is_asked_only_about_the_edited_rule(monkeypatch):
    def ruleset(first):
        line = "R{0} | priority {1} | Quantity == {0} and Boxes > {2} | Total = Price / Boxes"
        return checked(ORDER + rules(*(line.format(at, 99 - at, at or first) for at in range(30))))

    queries, can_hold = [], Solver.can_hold
    monkeypatch.setattr(Solver, "can_hold", lambda *given: queries.append(1) or can_hold(*given))
    _, verdicts = find_faults_again(ruleset(1), {})
    assert len(queries) == 60
    _, verdicts = find_faults_again(ruleset("Missing"), pickle.loads(pickle.dumps(verdicts)))
    report, verdicts = find_faults_again(ruleset(2), verdicts)
    assert (len(queries), len(verdicts), codes(report)) == (62, 60, [])


@pytest.mark.slow
def test_the_sieve_passes_every_rule_that_overwrites_another(monkeypatch, seeds=range(12)):
    def ruleset(seed):
        maker = Maker([*map(random.Random(seed).randrange, [5040] * 600)])
        lines = (
            f"R{at} | priority {9 - at} | {maker.test()} | Result = {maker.pick('1', '2', maker.number())}"
            for at in range(6)
        )
        mode = maker.pick("sequential", "chaining")
        found = checked(f"{SMALL}    Result: int = 0\n{rules(*lines)}", f"mode {mode}\n    arithmetic wf")
        assert not found.errors
        return found

    def hidden():
        reports = (find_faults(ruleset(each)) for each in seeds)
        return [Counter(each.items for each in report.findings if each.code == "hidden") for report in reports]

    monkeypatch.setattr("engine.analysis.checks.hazards.check_hazards", lambda context: None)
    sieved = hidden()
    monkeypatch.setattr(reachability._Sieve, "may_follow", lambda self, position, others: others)
    assert sieved == hidden()
    assert sum(map(len, sieved)) > 5


@pytest.mark.parametrize(
    ("test", "stored", "found"), [("<", 2, []), ("<=", 1, []), ("<=", 2, ["order"]), ("<=", "Boxes", ["order"])]
)
def test_rules_tie_only_if_their_dates_meet_and_they_store_different_values(test, stored, found):
    lines = "P | - | Placed >= 2026-04-01 | Count = 1", f"Q | - | Placed {test} 2026-04-01 | Count = {stored}"
    assert codes(find_faults(checked(ORDER + rules(*lines)))) == found
