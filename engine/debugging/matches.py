"""Tries a rule of inference mode on recorded facts, clause by clause, and finds the facts that come nearest."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Any, NamedTuple

from engine.background import paced
from engine.debugging.probes import Prober, slots_used
from engine.debugging.readings import Samples, Test, Verdict
from engine.debugging.recorded_run import filled_path
from engine.debugging.replay import NOT_RECORDED, Expression, Labels, Replay
from engine.debugging.steps import Probe, moment, step_and_action
from engine.debugging.value_probes import use_of
from engine.language import typed
from engine.language.checking.rulesets import Checked
from engine.language.queries import ExpressionShapes, conjuncts, find_all
from engine.language.syntax.printer import Printer
from engine.language.typed import Typed
from engine.model.errors import RuleError
from engine.model.words import listing

_MOST_TRIES = 10_000  # for each slot
_MOST_KEPT = 200  # partial matches
_MOST_NAMED = 3
_STALE = "it was matched on values that have changed since, without an Update"


class _Clause(NamedTuple):
    expression: Expression
    probe: Probe
    slots: frozenset[int]
    constants: tuple[Any, ...]


@dataclass(frozen=True, slots=True)
class Candidate:
    """Facts for a rule's slots, with the verdict of each clause on them."""

    labels: dict[int, str]
    tests: dict[int, Test]
    failures: int = 0
    distance: float = 0

    @property
    def facts(self) -> tuple[str, ...]:
        return tuple(self.labels.values())


@lru_cache(maxsize=64)
def matching_of(checked: Checked, index: int) -> Matching:
    return Matching(checked, index)


class Matching:
    """As in the matcher, no clause of the outermost `and` guards another."""

    def __init__(self, checked: Checked, index: int) -> None:
        rule = next(each for each in checked.agenda if each.index == index)
        assert rule.condition is not None
        shapes, printer = ExpressionShapes(), Printer(checked.ruleset)
        prober = Prober(printer, shapes, rule)
        self.slots = [rule.slots[number] for number in slots_used(shapes, rule, True)]
        self._text = printer.text(rule.rule.condition)
        self._clauses = []
        for node in conjuncts(rule.condition, stays_whole=use_of):
            sampled, probe = prober.condition(node)
            slots = frozenset(key for key in shapes.keys(node) if key >= 0)
            self._clauses.append(_Clause(Expression(checked, rule.rule, sampled), probe, slots, constants_in(node)))

    def condition(self, replay: Replay, labels: Labels, result: bool | None = None) -> Test:
        """`result` is what the matcher found, which may have gone by values that then changed without an Update."""
        tests = tuple((_last_held if result else _tried)(clause, replay, labels) for clause in self._clauses)
        verdicts: list[Verdict] = ["error", "false", "skipped", "true"]
        verdict = min((each.verdict for each in tests), key=verdicts.index)
        whole = Test("and", " ".join(self._text.split()), (0, len(self._text)), verdict, parts=tests)
        whole = tests[0] if len(tests) == 1 else whole
        if result is None or verdict == (found := verdicts[3 if result else 1]):
            return whole
        return replace(whole, verdict=found, note=_STALE)

    def nearest(self, replay: Replay) -> tuple[list[Candidate], bool]:
        """The best first, and whether there were too many to be sure that none is better."""
        found, was_cut = [self._extended(replay, Candidate({}, {}), {})], False
        for slot in self.slots:
            labels = replay.labels_of(slot.type)
            pairs = ((each, label) for each in found for label in labels)
            tried = [
                self._extended(replay, each, {slot.number: label})
                for (each, label), _ in zip(paced(pairs), range(_MOST_TRIES), strict=False)
            ]
            tried.sort(key=lambda each: (each.failures, each.distance))
            was_cut |= len(found) * len(labels) > _MOST_TRIES
            if slot is not self.slots[-1]:
                was_cut |= any(not each.failures for each in tried[_MOST_KEPT:])
                del tried[_MOST_KEPT:]
            found = tried
        # That a fact does not pair with itself is seldom the answer.
        apart = [each for each in found if not each.failures or len({*each.facts}) == len(each.facts)]
        return apart or found, was_cut

    def as_last_matched(self, replay: Replay, candidate: Candidate) -> Candidate:
        """With the verdicts from before any change without an Update, if the facts failed then too."""
        then = Replay(replay.timeline, _last_arrival(replay, candidate.facts))
        tests = {
            number: candidate.tests[number]
            if each.expression.searches_memory
            else replace(_tried(each, then, candidate.labels), as_of=then.step)
            for number, each in enumerate(self._clauses)
        }
        failures = sum(each.verdict != "true" for each in tests.values())
        return replace(candidate, tests=tests, failures=failures) if failures and candidate.failures else candidate

    def _extended(self, replay: Replay, known: Candidate, more: dict[int, str]) -> Candidate:
        labels, tests, failures, gap = known.labels | more, {**known.tests}, known.failures, known.distance
        for number, clause in enumerate(self._clauses):
            if number not in tests and clause.slots <= labels.keys():
                test = tests[number] = _tried(clause, replay, labels)
                if test.verdict != "true":
                    failures += 1
                    gap += distance(test, clause.constants)
        return Candidate(labels, tests, failures, gap)


def _last_arrival(replay: Replay, labels: Sequence[str]) -> int:
    """The last step that asserted or updated one of the facts, or 0."""
    steps, wanted = replay.timeline.steps, {*labels, *map(replay.timeline.document_of, labels)}
    earlier = range(replay.step, 0, -1)
    return next((each for each in earlier if any(label in wanted for _, label in steps[each - 1].activity)), 0)


def _tried(clause: _Clause, replay: Replay, labels: Labels) -> Test:
    failure, verdict = "", "error"
    try:
        replay.evaluate(clause.expression, labels)
    except RuleError as error:
        failure, verdict = error.message, error.kind
    samples = Samples(replay.samples, lambda probe: filled_path(probe, labels, replay.samples))
    test = samples.test(clause.probe, failure, "skipped" if verdict == NOT_RECORDED else "error")
    return replace(test, note=test.note or "; ".join(_findings(replay)))


def _findings(replay: Replay) -> Iterator[str]:
    for type_, found in replay.searched.items():
        if found:
            yield f"it finds {listing(found, _MOST_NAMED)}"
        elif count := len(replay.labels_of(type_)):
            yield f"no {type_} fits, of {count:,}"
        else:
            yield f"there is no {type_}"


def _last_held(clause: _Clause, replay: Replay, labels: Labels) -> Test:
    timeline, step = replay.timeline, replay.step
    test = latest = _tried(clause, replay, labels)
    for _ in range(_MOST_KEPT):
        changes = (timeline.last_set(each.path, moment(step)) for each in test.every_value() if each.path)
        if test.verdict == "true" or (step := step_and_action(max(changes, default=0))[0] - 1) < 0:
            break
        test = replace(_tried(clause, Replay(timeline, step), labels), note=_STALE, as_of=step)
    return test if test.verdict == "true" else latest


def constants_in(node: Typed) -> tuple[Any, ...]:
    return tuple(each.value for each in find_all(typed.Constant, [node]))


def distance(test: Test, constants: Sequence[Any]) -> float:
    """How far apart the two sides of a failed comparison are, from 0 to 1."""
    values = [*(each.value for each in next(test.deciding(), test).every_value()), *constants]
    first, last = (values[0], values[-1]) if len(values) > 1 else (None, None)
    if isinstance(first, str) and isinstance(last, str):
        return 1 - SequenceMatcher(None, first[:100], last[:100]).ratio()
    if all(type(each) in (int, float, Decimal) for each in (first, last)):
        one, other = (Decimal(each or 0) for each in (first, last))
        return float(abs(one - other) / (abs(one) + abs(other) or 1)) if one.is_finite() and other.is_finite() else 1
    return 1
