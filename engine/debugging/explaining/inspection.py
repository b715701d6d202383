"""What a rule's clauses and actions came to in one step, in the author's words and at their places in the text.

Inference mode records no clauses, so there a rule is tried again on the recorded facts, clause by clause. That also
finds the facts that come nearest to a match, and the items that decided an aggregate.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from difflib import SequenceMatcher
from functools import lru_cache, partial
from heapq import nsmallest
from typing import Any, Literal, NamedTuple, TypeAlias

from engine.background import paced
from engine.compiler.inference.network import slots_used
from engine.debugging.changes import FactChange, Path, path_words, value_words
from engine.debugging.explaining.replay import NOT_RECORDED, Labels, Replayer, ReplayExpression
from engine.debugging.recording.listener import current_as
from engine.debugging.recording.probes import Prober, needs_item, use_of
from engine.debugging.rewriting import python_call
from engine.debugging.timeline import (
    AgendaEntry,
    Probe,
    ProbeKind,
    RecordedCall,
    Timeline,
    moment,
    step_and_action,
)
from engine.language import typed
from engine.language.checking.rulesets import Checked, CheckedRule
from engine.language.queries import ExpressionShapes, conjuncts, find_all, key_of
from engine.language.syntax.cells import BLANKS
from engine.language.syntax.printer import ShownPrinter
from engine.language.typed import Aggregate, Constant, Typed
from engine.model.errors import RuleError
from engine.model.syntax import Span
from engine.model.types import BOOL
from engine.model.words import listing

Verdict: TypeAlias = Literal["true", "false", "skipped", "error"]

_MOST_TRIES = 10_000  # for each slot, or each aggregate
_MOST_KEPT = 200  # partial matches
_MOST_NAMED = 3
_STALE = "it was matched on values that have changed since, without an Update"


@dataclass(frozen=True, slots=True)
class EvaluatedValue:
    """A value that a rule used, of a list or a fact only the size. `path` is where it was read, if it was."""

    text: str
    span: Span | None
    value: Any
    words: str
    path: Path | None = None


@dataclass(frozen=True, slots=True)
class IntegerWrap:
    """An operation whose result wrapped around."""

    text: str
    span: Span | None
    exact: int
    result: int

    @property
    def words(self) -> str:
        return f"{self.text} is {self.exact}, which wrapped around to {self.result}"


@dataclass(frozen=True, slots=True)
class EvaluatedClause:
    """A condition, or a clause of one. The `parts` of a term are its definition, which has no spans in this rule."""

    kind: ProbeKind
    text: str
    span: Span | None
    verdict: Verdict
    values: tuple[EvaluatedValue, ...] = ()
    parts: tuple[EvaluatedClause, ...] = ()
    wraps: tuple[IntegerWrap, ...] = ()
    note: str = ""  # why it could not be worked out, which facts it found, or why its values are not the latest
    as_of: int | None = None  # the step after which they were read, if that was before the rule matched

    def clauses(self) -> Iterator[EvaluatedClause]:
        """Those that the author wrote between `and`, `or` and `not`."""
        if self.kind in ("test", "term", "table"):
            yield self
        else:
            for part in self.parts:
                yield from part.clauses()

    def deciding(self) -> Iterator[EvaluatedClause]:
        """The clauses that gave it its verdict."""
        if self.kind in ("and", "or"):
            for part in self.parts:
                if part.verdict == self.verdict:
                    yield from part.deciding()
        else:
            yield self

    def every_value(self) -> list[EvaluatedValue]:
        found = (*self.values, *(value for part in self.parts for value in part.every_value()))
        return [*{each.text: each for each in found}.values()]


@dataclass(frozen=True, slots=True)
class EvaluatedAction:
    """One action of a step. `old` and `new` are an assignment's, and `number` counts from 1 in running order."""

    number: int
    part: Literal["then", "else"]
    text: str
    span: Span | None
    state: Literal["done", "error", "skipped"]
    old: EvaluatedValue | None
    new: EvaluatedValue | None
    values: tuple[EvaluatedValue, ...]
    changes: tuple[FactChange, ...]
    calls: tuple[RecordedCall, ...]
    wraps: tuple[IntegerWrap, ...]
    meaning: str = ""  # what a term stands for
    cell: tuple[int, int] | None = None  # of a table: row and column from 0

    @property
    def words(self) -> str:
        """`0.05 → 0.07`, or nothing."""
        return "" if self.new is None else f"{self.old.words if self.old else ''} → {self.new.words}".lstrip()


def condition_in(timeline: Timeline, number: int) -> EvaluatedClause | None:
    """The condition of a step, or None for a trace of events. In inference mode, as the facts matched it."""
    step = timeline.steps[number - 1]
    if timeline.is_inference:
        return condition_of_entry(timeline, step.entry)
    probe = timeline.probes[step.rule].condition
    assert probe is not None
    failure = _failure(timeline, number) if step.result is None else ""
    return _samples(timeline, number, step.samples).test(probe, failure)


def condition_of_entry(timeline: Timeline, entry: AgendaEntry, step: int | None = None) -> EvaluatedClause | None:
    """For inference mode: the rule's condition on the entry's facts, when they matched or else after that step."""
    if not timeline.can_replay(entry.rule):
        return None
    labels = timeline.labels_of(entry)
    replay = Replayer(timeline, entry.first if step is None else step)
    return matcher_of(timeline.checked, entry.rule).condition(replay, labels, entry.branch if step is None else None)


def actions_in(timeline: Timeline, number: int) -> list[EvaluatedAction]:
    """The actions of a step. `timeline.facts_at(number, action.number)` gives the facts after one of them."""
    step = timeline.steps[number - 1]
    table, calls = timeline.checked.ruleset.rules[step.rule].table, timeline.calls_in(number)
    changes = defaultdict(list)
    for change in step.log:
        changes[change.action].append(change)
    actions: list[EvaluatedAction] = []
    for at, (probe, taken, row) in enumerate(timeline.actions_of(step), 1):
        text, cell, samples = probe.text, None, _samples(timeline, number, taken)
        if table and row is not None and probe.column is not None:
            cell, written = (row, probe.column), table.rows[row][probe.column]
            if (written := "1" if table.hit == "count" else written) in BLANKS:
                continue
            if table.policy.totals and actions:
                written = (
                    f"{table.hit.upper()}({text}, {written})" if table.hit in ("min", "max") else f"{text} + {written}"
                )
            text = f"{text} = {written}" if probe.target else f"{text}.Add({written})"
        has_failed = at == step.done + 1 and bool(_failure(timeline, number))
        action = EvaluatedAction(
            at,
            "then" if step.result else "else",
            text,
            probe.span,
            "done" if at <= step.done else "error" if has_failed else "skipped",
            samples.value(probe.target),
            samples.value(probe) if at <= step.done else None,
            samples.values(probe),
            tuple(changes[at]),
            tuple(each for each in calls if each.action == at),
            samples.wraps(probe),
            probe.meaning,
            cell,
        )
        actions.append(action)
    return actions


def _samples(timeline: Timeline, number: int, taken: Mapping[int, Any]) -> _Samples:
    return _Samples(taken, partial(timeline.path_of, step=timeline.steps[number - 1], samples=taken))


def _failure(timeline: Timeline, number: int) -> str:
    return timeline.error.message if timeline.error and number == len(timeline.steps) else ""


@dataclass(frozen=True, slots=True)
class _Samples:
    """Reads probes by what one evaluation sampled."""

    taken: Mapping[int, Any]
    path_of: Callable[[Probe], Path | None]

    def value(self, probe: Probe | None) -> EvaluatedValue | None:
        if probe is None or probe.number not in self.taken:
            return None
        value = self.taken[probe.number]
        return EvaluatedValue(
            probe.text,
            probe.span,
            value,
            value_words(value, is_name=probe.is_name, shown=probe.shown),
            self.path_of(probe),
        )

    def values(self, probe: Probe) -> tuple[EvaluatedValue, ...]:
        found: dict[str, EvaluatedValue] = {}
        for value in (self.value(each) for each in probe.values if each.kind != "wrap"):
            if value and not (value.text in found and found[value.text].path):
                found[value.text] = value
        return tuple(found.values())

    def wraps(self, probe: Probe) -> tuple[IntegerWrap, ...]:
        found = (each for each in probe.values if each.kind == "wrap" and each.number in self.taken)
        return tuple(IntegerWrap(each.text, each.span, *self.taken[each.number]) for each in found)

    def test(self, probe: Probe, failure: str = "", unfinished: Verdict = "error") -> EvaluatedClause:
        """With a `failure`, the evaluation stopped at the first clause that has no sample."""
        verdict: Verdict = unfinished if failure else "skipped"
        if probe.number in self.taken and self.taken[probe.number] is not None:
            verdict, failure = "true" if self.taken[probe.number] else "false", ""
        note, parts = failure, []
        for part in probe.parts:
            parts.append(self.test(part, failure, unfinished))
            failure = failure if part.number in self.taken else ""
        values, wraps = self.values(probe), self.wraps(probe)
        return EvaluatedClause(probe.kind, probe.text, probe.span, verdict, values, tuple(parts), wraps, note)


class _Clause(NamedTuple):
    expression: ReplayExpression
    probe: Probe
    slots: frozenset[int]
    constants: tuple[Any, ...]


@dataclass(frozen=True, slots=True)
class Candidate:
    """Facts for a rule's slots, with the verdict of each clause on them."""

    labels: dict[int, str]
    tests: dict[int, EvaluatedClause]
    failures: int = 0
    distance: float = 0

    @property
    def facts(self) -> tuple[str, ...]:
        return tuple(self.labels.values())


@lru_cache(maxsize=64)
def matcher_of(checked: Checked, index: int) -> ConditionMatcher:
    return ConditionMatcher(checked, index)


class ConditionMatcher:
    """Tries a rule of inference mode on recorded facts. As in a run, no `and`ed clause guards another."""

    def __init__(self, checked: Checked, index: int) -> None:
        rule = next(each for each in checked.agenda if each.index == index)
        assert rule.condition is not None
        shapes, printer = ExpressionShapes(), ShownPrinter(checked.ruleset)
        prober = Prober(printer, shapes, rule)
        self.slots = slots_used(shapes, rule, True)
        self._text = printer.text(rule.rule.condition)
        self._clauses = []
        for node in conjuncts(rule.condition, stays_whole=use_of):
            sampled, probe = prober.condition(node)
            slots = frozenset(key for key in shapes.keys(node) if key >= 0)
            expression = ReplayExpression(checked, rule.rule, sampled)
            self._clauses.append(_Clause(expression, probe, slots, _constants_in(node)))

    def condition(self, replay: Replayer, labels: Labels, result: bool | None = None) -> EvaluatedClause:
        """The verdicts on these facts. `result` is the run's, which may have gone by values changed since."""
        tests = tuple((_last_held if result else _tried)(clause, replay, labels) for clause in self._clauses)
        verdicts: list[Verdict] = ["error", "false", "skipped", "true"]
        verdict = min((each.verdict for each in tests), key=verdicts.index)
        whole = EvaluatedClause("and", " ".join(self._text.split()), (0, len(self._text)), verdict, parts=tests)
        whole = tests[0] if len(tests) == 1 else whole
        if result is None or verdict == (found := verdicts[3 if result else 1]):
            return whole
        return replace(whole, verdict=found, note=_STALE)

    def nearest(self, replay: Replayer) -> tuple[list[Candidate], bool]:
        """The candidates, best first, and whether there were too many to be sure that none is better."""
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
        distinct = [each for each in found if not each.failures or len({*each.facts}) == len(each.facts)]
        return distinct or found, was_cut

    def as_last_matched(self, replay: Replayer, candidate: Candidate) -> Candidate:
        """With the verdicts from before any change without an Update, if the facts failed then too."""
        then = Replayer(replay.timeline, _last_arrival(replay, candidate.facts))
        tests = {
            number: candidate.tests[number]
            if each.expression.searches_memory
            else replace(_tried(each, then, candidate.labels), as_of=then.step)
            for number, each in enumerate(self._clauses)
        }
        failures = sum(each.verdict != "true" for each in tests.values())
        return replace(candidate, tests=tests, failures=failures) if failures and candidate.failures else candidate

    def _extended(self, replay: Replayer, known: Candidate, more: dict[int, str]) -> Candidate:
        labels, tests, failures, gap = known.labels | more, {**known.tests}, known.failures, known.distance
        for number, clause in enumerate(self._clauses):
            if number not in tests and clause.slots <= labels.keys():
                test = tests[number] = _tried(clause, replay, labels)
                if test.verdict != "true":
                    failures += 1
                    gap += _distance(test, clause.constants)
        return Candidate(labels, tests, failures, gap)


def _last_arrival(replay: Replayer, labels: Sequence[str]) -> int:
    """The last step that asserted or updated one of the facts, or 0."""
    steps, wanted = replay.timeline.steps, {*labels, *map(replay.timeline.document_of, labels)}
    earlier = range(replay.step, 0, -1)
    return next((each for each in earlier if any(label in wanted for _, label in steps[each - 1].activity)), 0)


def _tried(clause: _Clause, replay: Replayer, labels: Labels) -> EvaluatedClause:
    failure, verdict = "", "error"
    try:
        replay.evaluate(clause.expression, labels)
    except RuleError as error:
        failure, verdict = error.message, error.kind
    samples = _Samples(replay.samples, lambda probe: probe.path_in(labels, replay.samples))
    test = samples.test(clause.probe, failure, "skipped" if verdict == NOT_RECORDED else "error")
    return replace(test, note=test.note or "; ".join(_findings(replay)))


def _findings(replay: Replayer) -> Iterator[str]:
    for type_, found in replay.searched.items():
        if found:
            yield f"it finds {listing(found, _MOST_NAMED)}"
        elif count := len(replay.labels_of(type_)):
            yield f"no {type_} fits, of {count:,}"
        else:
            yield f"there is no {type_}"


def _last_held(clause: _Clause, replay: Replayer, labels: Labels) -> EvaluatedClause:
    timeline, step = replay.timeline, replay.step
    test = latest = _tried(clause, replay, labels)
    for _ in range(_MOST_KEPT):
        changes = (timeline.last_set(each.path, moment(step)) for each in test.every_value() if each.path)
        if test.verdict == "true" or (step := step_and_action(max(changes, default=0))[0] - 1) < 0:
            break
        test = replace(_tried(clause, Replayer(timeline, step), labels), note=_STALE, as_of=step)
    return test if test.verdict == "true" else latest


def _constants_in(node: Typed) -> tuple[Any, ...]:
    return tuple(each.value for each in find_all(typed.Constant, [node]))


def _distance(test: EvaluatedClause, constants: Sequence[Any]) -> float:
    """How far distinct the two sides of a failed comparison are, from 0 to 1."""
    values = [*(each.value for each in next(test.deciding(), test).every_value()), *constants]
    first, last = (values[0], values[-1]) if len(values) > 1 else (None, None)
    if isinstance(first, str) and isinstance(last, str):
        return 1 - SequenceMatcher(None, first[:100], last[:100]).ratio()
    if all(type(each) in (int, float, Decimal) for each in (first, last)):
        one, other = (Decimal(each or 0) for each in (first, last))
        return float(abs(one - other) / (abs(one) + abs(other) or 1)) if one.is_finite() and other.is_finite() else 1
    return 1


@dataclass(frozen=True, slots=True)
class TriedItem:
    """One item of an aggregate, with what its test came to."""

    name: str
    test: EvaluatedClause


def deciding_items(
    timeline: Timeline, rule: int, labels: Labels, step: int, aggregate: EvaluatedValue
) -> list[TriedItem]:
    """The items that break an `all`. For another aggregate those that fit, or else those that come nearest."""
    search = _searches(timeline.checked, rule).get(aggregate.text) if timeline.can_replay(rule) else None
    if search is None:
        return []
    items = search.items(_Walk(timeline, step), labels)
    fitting, failing = ([each for each in items if each.test.verdict == verdict] for verdict in ("true", "false"))
    if search.node.function == "all":
        return failing[:_MOST_NAMED]
    return fitting[:_MOST_NAMED] or nsmallest(_MOST_NAMED, failing, key=lambda e: _distance(e.test, search.constants))


class _Walk(Replayer):
    def __init__(self, timeline: Timeline, step: int) -> None:
        super().__init__(timeline, step)
        self.position = -1
        self.tried: list[tuple[int, str, dict[int, Any]]] = []  # with the label of a fact in working memory


def _arrive(is_wanted: bool) -> bool:
    current_as(_Walk).position += 1
    return is_wanted


def _keep_samples(is_in_memory: bool, item: Any, verdict: bool) -> bool:
    walk = current_as(_Walk)
    walk.tried.append((walk.position, walk.shown(item) if is_in_memory else "", walk.samples))
    walk.samples = {}
    return len(walk.tried) < _MOST_TRIES


class _Search:
    """An `all` over the aggregate's items, which keeps what the test sampled on each."""

    def __init__(self, checked: Checked, rule: CheckedRule, prober: Prober, node: Aggregate, test: Typed) -> None:
        self.node, self.constants = node, _constants_in(test)
        sampled, self._probe = prober.condition(test)
        self._list = node.items and prober.named(node.items)
        is_wanted = node.where if node.where and node.where is not test else Constant(BOOL, node.source, True)
        where = python_call(BOOL, node, _arrive, is_wanted)
        value = python_call(BOOL, node, partial(_keep_samples, node.items is None), node.variable, sampled)
        walk = replace(node, type=BOOL, function="all", where=where, value=value, operator=None)
        self._expression = ReplayExpression(checked, rule.rule, walk)

    def items(self, walk: _Walk, labels: Labels) -> list[TriedItem]:
        with suppress(RuleError):  # the run may never have come to the item that fails
            walk.evaluate(self._expression, labels)
        return [self._item(labels, *each) for each in walk.tried]

    def _item(self, labels: Labels, position: int, label: str, samples: dict[int, Any]) -> TriedItem:
        own: Path | None = (label,)
        if self._list:
            held = self._list.path_in(labels, {})
            own = (*held, position) if held and len(held) == len(self._list.path or ()) else None
            label = path_words(own or (self._list.text, position))
        key = key_of(self.node.variable)

        def path_of(probe: Probe) -> Path | None:
            path = probe.path_in({**labels, key: label}, samples)
            return own and (*own, *path[1:]) if path and path[0] == label else path

        return TriedItem(label, _Samples(samples, path_of).test(self._probe))


@lru_cache(maxsize=64)
def _searches(checked: Checked, index: int) -> dict[str, _Search]:
    """A rule's aggregates by their words. One that needs the item of another cannot be tried alone."""
    rule = next(each for each in checked.agenda if each.index == index)
    printer, shapes, found = ShownPrinter(checked.ruleset), ExpressionShapes(), {}
    for node in find_all(Aggregate, [rule.condition]):
        if not needs_item(shapes.keys(node)):
            prober = Prober(printer, shapes, rule, key_of(node.variable))
            if test := (node.value if node.function in ("any", "all") else None) or node.where:
                found[prober.named(node).text] = _Search(checked, rule, prober, node, test)
    return found
