"""Explains why a value is what it is, why an entry is on the agenda, and which rows of a table fitted."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from heapq import nsmallest
from typing import Any, Literal, TypeAlias

from engine.debugging.changes import Path, SampledSize, for_facts, is_name, value_words
from engine.debugging.explaining.inspection import (
    EvaluatedAction,
    EvaluatedClause,
    EvaluatedValue,
    IntegerWrap,
    actions_in,
    condition_in,
    condition_of_entry,
    deciding_items,
)
from engine.debugging.explaining.replay import Labels, Replayer, compiled, last_set, value_at
from engine.debugging.timeline import AgendaEntry, Timeline, moment, step_and_action
from engine.facts.json_codec import json_value
from engine.facts.values import ABSENT, converter
from engine.language.periods import period_words
from engine.language.queries import format_of_value
from engine.language.syntax.cells import BLANKS
from engine.language.tables import folded, passes
from engine.language.typed import Typed
from engine.model.errors import Part, RuleError
from engine.model.syntax import Span
from engine.model.words import day_words

ExplanationKind: TypeAlias = Literal[
    "set",  # a value that a step set
    "given",  # or that none did
    "condition",
    "clause",
    "value",  # worked out within a clause
    "row",
    "cause",  # what put an entry on the agenda
    "order",
    "fired",
    "false",
    "error",
    "off",
    "had its turn",
    "cut off",
    "waiting",
    "withdrawn",
    "unnoticed change",
    "missing fact",
    "near match",
    "note",
]

_ENDINGS = {"true": "is true", "false": "is false", "skipped": "was not worked out", "error": "failed"}

_NEAREST_ROWS = 3


@dataclass(frozen=True, slots=True)
class Explanation:
    """One line of a tree of reasons. It can lead to its step, its rule and its place in that rule's text.

    `more` works out the lines below it, since a chain can be as long as the run. It is None if there are none.
    """

    kind: ExplanationKind
    words: str
    step: int | None = None
    rule: int | None = None  # index in the ruleset
    part: Part | None = None
    span: Span | None = None
    cell: tuple[int, int] | None = None  # of a table: row and column from 0
    more: Callable[[], Iterable[Explanation]] | None = field(default=None, compare=False, repr=False)

    @property
    def children(self) -> list[Explanation]:
        return [*self.more()] if self.more else []


def outline(lines: Iterable[Explanation], depth: int) -> Iterator[str]:
    """As indented text, down to that many levels. A clause always comes with its parts and their values."""
    for line in lines:
        yield line.words
        left = max(depth - 1, line.kind == "clause")
        yield from (f"  {each}" for each in outline(line.children if left else (), left))


def why_value(timeline: Timeline, path: Path, step: int, action: int | None = None) -> Explanation:
    """The step that last set a value of `facts_at(step, action)`. Below it are the values that it used, and so on."""
    at = last_set(timeline, path, moment(step, action))
    if not at:
        is_missing = value_at(timeline, path, step, action) is ABSENT
        return Explanation("given", "No rule has set it yet" if is_missing else "It is as it was at the start", 0)
    line = _setting(timeline, at)
    maker = timeline.steps[(line.step or 0) - 1]
    verb = "asserted" if ("asserted", path[0]) in maker.activity and len(path) < 3 and line.part else "set"
    using = ", using" if any(each.kind != "condition" for each in line.children) else ""
    return replace(line, words=f"Step {line.step:,}: “{maker.name}” {verb} it{using}")


def _setting(timeline: Timeline, at: int) -> Explanation:
    number, count = step_and_action(at)
    step = timeline.steps[number - 1]
    action = next((each for each in actions_in(timeline, number) if each.number == count), None)
    line = action_line(step.rule, number, action) if action else Explanation("set", "", number, step.rule, "if")

    def used() -> Iterator[Explanation]:
        names = dict.fromkeys(e.name for e in timeline.calls_in(number) if e.action == count and e.is_stand_in)
        for name in names:
            yield Explanation("note", f"the stand-in for {name}", number, step.rule, line.part, line.span)
        if action:
            yield from _wrap_lines(action.wraps, number, step.rule, action.part)
            yield from _value_lines(timeline, action.values, moment(number, count - 1), number, step.rule, action.part)
        if (test := condition_in(timeline, number)) and test.every_value():
            held = f"row {line.cell[0] + 1:,} fits" if line.cell else test.text if step.result else f"not ({test.text})"
            below = partial(deciding_lines, timeline, test, step.entry, number)
            yield Explanation("condition", f"because {held}", number, step.rule, "if", test.span, line.cell, below)

    return replace(line, more=used)


def action_line(rule: int, step: int, action: EvaluatedAction) -> Explanation:
    outcome = {"done": action.words and f": {action.words}", "error": " failed", "skipped": " did not run"}
    text = f"{action.text}, that is {action.meaning}" if action.meaning else action.text
    wraps = partial(_wrap_lines, action.wraps, step, rule, action.part) if action.wraps else None
    words = f"{text}{outcome[action.state]}"
    return Explanation("set", words, step, rule, action.part, action.span, action.cell, wraps)


def _wrap_lines(wraps: Iterable[IntegerWrap], step: int | None, rule: int, part: Part) -> list[Explanation]:
    return [Explanation("error", each.words, step, rule, part, each.span) for each in wraps]


def _value_lines(
    timeline: Timeline, values: Iterable[EvaluatedValue], at: int, step: int | None, rule: int, part: Part
) -> Iterator[Explanation]:
    """Each value that was read at that moment, with where it came from."""
    for value in values:
        is_counted = isinstance(value.value, SampledSize) and value.value.items is not None
        words = f"{value.text} {'has' if is_counted else 'is'} {value.words}"
        set_at = last_set(timeline, value.path, at) if value.path else 0
        if value.value == SampledSize(None) and not set_at:
            continue  # that a fact is there says nothing
        if value.path is None:
            yield Explanation("value", words, step, rule, part, value.span)
        elif set_at:
            line = _setting(timeline, set_at)
            setter = timeline.steps[(line.step or 0) - 1].name
            yield replace(line, words=f"{words}, from “{setter}”, step {line.step:,}")
        else:
            yield Explanation("given", f"{words}, as at the start", 0, rule, part, value.span)


def deciding_lines(
    timeline: Timeline, test: EvaluatedClause, entry: AgendaEntry, step: int | None
) -> Iterator[Explanation]:
    """The clauses that decided the condition of an entry, which that step took."""
    after = entry.first if timeline.is_inference or step is None else step - 1
    return ClauseExplainer(timeline, entry.rule, timeline.labels_of(entry), after, step).lines(test.deciding())


@dataclass(frozen=True, slots=True)
class ClauseExplainer:
    """Explains a rule's clauses, which were tested on the facts after step `after`. Its lines lead to `step`."""

    timeline: Timeline
    rule: int
    labels: Labels
    after: int
    step: int | None

    def lines(self, tests: Iterable[EvaluatedClause], term: str = "") -> Iterator[Explanation]:
        """A line for each clause. `term` is the one that these clauses define."""
        rule = self.timeline.checked.ruleset.rules[self.rule]
        for test in tests:
            if rule.is_formula and test.text == "true":  # nobody wrote that
                continue
            then = self if test.as_of is None else replace(self, after=test.as_of)
            if test.kind == "table" and test.verdict in ("true", "false"):
                yield from then._values(test.values)
                continue
            words = f"{test.text} {_ENDINGS[test.verdict]}" + (f": {test.note}" if test.note else "")
            below = partial(then._below, test, term) if test.parts or test.values else None
            yield Explanation("clause", words, self.step, self.rule, "if", test.span, more=below)

    def _below(self, test: EvaluatedClause, term: str) -> Iterator[Explanation]:
        yield from self.lines((each for part in test.parts for each in part.deciding()), test.text)
        yield from _wrap_lines(test.wraps, self.step, self.rule, "if")
        yield from self._values(each for each in test.values if each.path or each.text not in (test.text, term))
        for value in (each for each in test.values if not each.path):
            for item in deciding_items(self.timeline, self.rule, self.labels, self.after, value):
                words = f"{item.name} {'fits' if item.test.verdict == 'true' else 'does not fit'}"
                below = partial(self.lines, [*item.test.deciding()])
                yield Explanation("clause", words, self.step, self.rule, "if", value.span, more=below)

    def _values(self, values: Iterable[EvaluatedValue]) -> Iterator[Explanation]:
        return _value_lines(self.timeline, values, moment(self.after), self.step, self.rule, "if")


def why_waiting(timeline: Timeline, entry: AgendaEntry, step: int) -> list[Explanation]:
    """What put an entry of `agenda_at(step)` there, and why it stands where it does."""
    agenda = timeline.agenda_at(step)
    place = bisect_left(agenda, entry.order, key=lambda each: each.order)
    lines = [why_entered(timeline, entry)]
    if place:
        ahead = agenda[place - 1]
        words = f"It comes after “{ahead.name}”{for_facts(ahead.facts)}: {_precedence(timeline, ahead, entry)}"
        lines.append(Explanation("order", words, rule=ahead.rule))
    else:
        lines.append(Explanation("order", "It is next", rule=entry.rule))
    if place + 1 < len(agenda):
        behind = agenda[place + 1]
        words = f"It comes before “{behind.name}”{for_facts(behind.facts)}: {_precedence(timeline, entry, behind)}"
        lines.append(Explanation("order", words, rule=behind.rule))
    return lines


def why_entered(timeline: Timeline, entry: AgendaEntry) -> Explanation:
    maker = timeline.steps[entry.first - 1].rule if entry.first else entry.rule
    if not timeline.is_inference:
        words = f"It was {entry.reason}" if entry.first else "Every rule waits for its first turn from the start"
        return Explanation("cause", words, entry.first, maker)

    def matched() -> Iterable[Explanation]:
        test = condition_of_entry(timeline, entry)
        return deciding_lines(timeline, test, entry, None) if test else ()

    when = f"when {entry.cause} in step {entry.first:,}" if entry.first else "from the start"
    words = f"{'It' if entry.branch else 'Its Else'} matched {when}"
    return Explanation("cause", words, entry.first, maker, more=matched)


def _precedence(timeline: Timeline, first: AgendaEntry, second: AgendaEntry) -> str:
    if first.priority != second.priority:
        return f"priority {first.priority} is higher than {second.priority}"
    tie = f"both have priority {first.priority}, so"
    if not timeline.is_inference:
        return f"{tie} they go in the order of their names"
    if first.rule != second.rule:
        return f"{tie} they go in the order in which they are written"
    if first.branch != second.branch:
        return "a rule's Then goes before its Else"
    return f"the facts that were asserted {'last' if timeline.checked.ruleset.ties_newest else 'first'} go first"


@dataclass(frozen=True, slots=True)
class RowVerdict:
    """What became of a row. One that "fits" did not act. `column` is the first cell that ruled it out."""

    verdict: Literal["hit", "fits", "false", "error"]
    column: int | None
    words: str


class EvaluatedTable:
    """Tries a table's rows, from 0, as they are asked for. `sampled` are the column values that the run read."""

    def __init__(
        self, replay: Replayer, rule: int, labels: Labels, hits: tuple[int, ...], sampled: Mapping[int, Any]
    ) -> None:
        self.hits = hits
        self._replay, self._rule, self._labels, self._sampled = replay, rule, labels, sampled
        self._checked = replay.timeline.checked
        self._table = self._checked.tables[rule]
        written = self._checked.ruleset.rules[rule].table
        self._headings = [each.text for each in written.columns] if written else []
        self._values: dict[int, Any] = {}
        self._cells: dict[tuple[int, str], bool | RuleError] = {}

    def words_of(self, number: int) -> str:
        """The value of an `if` column."""
        column = self._table.columns[number]
        try:
            value = json_value(self._value(number), column.type)
            return value_words(value, is_name=is_name(column.type), shown=format_of_value(column.value))
        except RuleError:
            return "not known"

    def row(self, row: int) -> RowVerdict:
        if row in self.hits:
            return RowVerdict("hit", None, "it fits")
        for number, found in self._failures(row):
            if isinstance(found, RuleError):
                return RowVerdict("error", number, found.message)
            return RowVerdict("false", number, self._mismatch(row, number))
        reason = self._table.policy.outranked.format(f"{self.hits[0] + 1:,}") if self.hits else ""
        return RowVerdict("fits", None, f"it fits, but {reason}" if reason else "it fits")

    def lines(self, step: int) -> Iterator[Explanation]:
        """The rows that hit, or else those that come nearest."""
        for row in self.hits[: 4 * _NEAREST_ROWS]:
            yield Explanation("row", f"Row {row + 1:,} fits", step, self._rule, "if", cell=(row, 0))
        rows = () if self.hits else range(self._table.row_count)
        for row in nsmallest(_NEAREST_ROWS, rows, key=lambda each: len([*self._failures(each)])):
            failures = [*self._failures(row)]
            reasons = [self._mismatch(row, at) if found is False else self.row(row).words for at, found in failures]
            cell = row, failures[0][0] if failures else 0
            words = f"Row {row + 1:,}: {'; '.join(reasons) or 'it fits'}"
            yield Explanation("row", words, step, self._rule, "if", cell=cell)

    def _mismatch(self, row: int, number: int) -> str:
        cell = self._table.columns[number].cells[row]
        return f"{self._headings[number]} is {self.words_of(number)}, but the row asks for {cell}"

    def _failures(self, row: int) -> Iterator[tuple[int, bool | RuleError]]:
        for number, column in enumerate(self._table.columns):
            if column.part == "if" and (text := column.cells[row]) not in BLANKS:
                if (number, text) not in self._cells:
                    self._cells[number, text] = self._passes(number, text)
                if self._cells[number, text] is not True:
                    yield number, self._cells[number, text]

    def _passes(self, number: int, text: str) -> bool | RuleError:
        column = self._table.columns[number]
        try:
            if text in column.computed:
                return bool(self._evaluated(column.computed[text]))
            value = self._value(number)
            return passes(column.constants[text], folded(value) if column.ignores_case else value)
        except RuleError as error:
            return error

    def _value(self, number: int) -> Any:
        column = self._table.columns[number]
        if number not in self._values:
            assert column.value is not None
            is_sampled = number in self._sampled and not isinstance(self._sampled[number], SampledSize)
            found = converter(column.type)(self._sampled[number]) if is_sampled else self._evaluated(column.value)
            self._values[number] = found
        return self._values[number]

    def _evaluated(self, node: Typed) -> Any:
        return self._replay.evaluate(compiled(self._checked, self._rule, node), self._labels)


def missed_period(timeline: Timeline, number: int) -> str:
    """Why the rule of a step on a root fact was not in effect, or nothing if it was."""
    step, ruleset = timeline.steps[number - 1], timeline.checked.ruleset
    test = condition_in(timeline, number) if step.rule in timeline.checked.periods and not step.result else None
    if timeline.is_inference or test is None or test.parts[0].verdict != "false":
        return ""
    value = next((each.value for each in test.parts[0].every_value()), None)
    date = f", and {ruleset.dated_by} is {day_words(datetime.fromisoformat(str(value)))}" if value else ""
    return f"It applies {period_words(ruleset.rules[step.rule].effective)}{date}"


def table_in(timeline: Timeline, number: int) -> EvaluatedTable | None:
    """The table that a step evaluated, if it did."""
    step = timeline.steps[number - 1]
    if step.rule not in timeline.checked.tables or not timeline.can_replay(step.rule):
        return None
    probe = timeline.probes[step.rule].condition
    if probe and step.rule in timeline.checked.periods:
        if missed_period(timeline, number):
            return None
        probe = probe.parts[-1]
    columns = (each for each in reversed(probe.values if probe else ()) if each.kind == "column")
    sampled = {e.column: step.samples[e.number] for e in columns if e.column is not None and e.number in step.samples}
    replay = Replayer(timeline, step.entry.first) if timeline.is_inference else Replayer(timeline, number, 0)
    return EvaluatedTable(replay, step.rule, timeline.labels_of(step.entry), step.rows, sampled)
