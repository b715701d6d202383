"""Why a value is what it is, and why an entry is on the agenda."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from engine.debugging.aggregates import deciding_items
from engine.debugging.changes import Path
from engine.debugging.inspection import actions_in, condition_in, condition_of_entry
from engine.debugging.lines import Line
from engine.debugging.readings import Action, Test, Value, Wrap
from engine.debugging.recorded_run import Timeline
from engine.debugging.replay import Labels
from engine.debugging.steps import Size, Waiting, moment, step_and_action
from engine.debugging.words import for_facts
from engine.debugging.xml_fields import last_set, value_at
from engine.facts.access import ABSENT
from engine.model.errors import Part

_ENDINGS = {"true": "is true", "false": "is false", "skipped": "was not worked out", "error": "failed"}


def why_value(timeline: Timeline, path: Path, step: int, action: int | None = None) -> Line:
    """The step that last set a value of `facts_at(step, action)`. Below it are the values that it used, and so on."""
    at = last_set(timeline, path, moment(step, action))
    if not at:
        is_missing = value_at(timeline, path, step, action) is ABSENT
        return Line("given", "No rule has set it yet" if is_missing else "It is as it was at the start", 0)
    line = _setting(timeline, at)
    maker = timeline.steps[(line.step or 0) - 1]
    verb = "asserted" if ("asserted", path[0]) in maker.activity and len(path) < 3 and line.part else "set"
    using = ", using" if any(each.kind != "condition" for each in line.children) else ""
    return replace(line, words=f"Step {line.step:,}: “{maker.name}” {verb} it{using}")


def _setting(timeline: Timeline, at: int) -> Line:
    number, count = step_and_action(at)
    step = timeline.steps[number - 1]
    action = next((each for each in actions_in(timeline, number) if each.number == count), None)
    line = action_line(step.rule, number, action) if action else Line("set", "", number, step.rule, "if")

    def used() -> Iterator[Line]:
        if action:
            yield from _wrap_lines(action.wraps, number, step.rule, action.part)
            yield from value_lines(timeline, action.values, moment(number, count - 1), number, step.rule, action.part)
        if (test := condition_in(timeline, number)) and test.every_value():
            held = f"row {line.cell[0] + 1:,} fits" if line.cell else test.text if step.result else f"not ({test.text})"
            below = partial(deciding_lines, timeline, test, step.entry, number)
            yield Line("condition", f"because {held}", number, step.rule, "if", test.span, line.cell, below)

    return replace(line, more=used)


def action_line(rule: int, step: int, action: Action) -> Line:
    outcome = {"done": action.words and f": {action.words}", "error": " failed", "skipped": " did not run"}
    text = f"{action.text}, that is {action.meaning}" if action.meaning else action.text
    wraps = partial(_wrap_lines, action.wraps, step, rule, action.part) if action.wraps else None
    return Line("set", f"{text}{outcome[action.state]}", step, rule, action.part, action.span, action.cell, wraps)


def _wrap_lines(wraps: Iterable[Wrap], step: int | None, rule: int, part: Part) -> list[Line]:
    return [Line("error", each.words, step, rule, part, each.span) for each in wraps]


def value_lines(
    timeline: Timeline, values: Iterable[Value], at: int, step: int | None, rule: int, part: Part
) -> Iterator[Line]:
    """Each value that was read at that moment, with where it came from."""
    for value in values:
        is_counted = isinstance(value.value, Size) and value.value.items is not None
        words = f"{value.text} {'has' if is_counted else 'is'} {value.words}"
        set_at = last_set(timeline, value.path, at) if value.path else 0
        if value.value == Size(None) and not set_at:
            continue  # that a fact is there says nothing
        if value.path is None:
            yield Line("value", words, step, rule, part, value.span)
        elif set_at:
            line = _setting(timeline, set_at)
            yield replace(
                line, words=f"{words}, from “{timeline.steps[(line.step or 0) - 1].name}”, step {line.step:,}"
            )
        else:
            yield Line("given", f"{words}, as at the start", 0, rule, part, value.span)


def deciding_lines(timeline: Timeline, test: Test, entry: Waiting, step: int | None) -> Iterator[Line]:
    """The clauses that decided the condition of an entry, which that step took."""
    after = entry.first if timeline.is_inference or step is None else step - 1
    return Testing(timeline, entry.rule, timeline.labels_of(entry), after, step).lines(test.deciding())


@dataclass(frozen=True, slots=True)
class Testing:
    """A rule's clauses were tested on the facts after step `after`. Their lines lead to `step`."""

    timeline: Timeline
    rule: int
    labels: Labels
    after: int
    step: int | None

    def lines(self, tests: Iterable[Test], term: str = "") -> Iterator[Line]:
        """`term` is the one that these clauses define."""
        for test in tests:
            then = self if test.as_of is None else replace(self, after=test.as_of)
            if test.kind == "table" and test.verdict in ("true", "false"):
                yield from then._values(test.values)
                continue
            words = f"{test.text} {_ENDINGS[test.verdict]}" + (f": {test.note}" if test.note else "")
            below = partial(then._below, test, term) if test.parts or test.values else None
            yield Line("clause", words, self.step, self.rule, "if", test.span, more=below)

    def _below(self, test: Test, term: str) -> Iterator[Line]:
        yield from self.lines((each for part in test.parts for each in part.deciding()), test.text)
        yield from _wrap_lines(test.wraps, self.step, self.rule, "if")
        yield from self._values(each for each in test.values if each.path or each.text not in (test.text, term))
        for value in (each for each in test.values if not each.path):
            for item in deciding_items(self.timeline, self.rule, self.labels, self.after, value):
                words = f"{item.name} {'fits' if item.test.verdict == 'true' else 'does not fit'}"
                below = partial(self.lines, [*item.test.deciding()])
                yield Line("clause", words, self.step, self.rule, "if", value.span, more=below)

    def _values(self, values: Iterable[Value]) -> Iterator[Line]:
        return value_lines(self.timeline, values, moment(self.after), self.step, self.rule, "if")


def why_waiting(timeline: Timeline, entry: Waiting, step: int) -> list[Line]:
    """What put an entry of `agenda_at(step)` there, and why it stands where it does."""
    agenda = timeline.agenda_at(step)
    place = bisect_left(agenda, entry.order, key=lambda each: each.order)
    lines = [why_entered(timeline, entry)]
    if place:
        ahead = agenda[place - 1]
        words = f"It comes after “{ahead.name}”{for_facts(ahead.facts)}: {_precedence(timeline, ahead, entry)}"
        lines.append(Line("order", words, rule=ahead.rule))
    else:
        lines.append(Line("order", "It is next", rule=entry.rule))
    if place + 1 < len(agenda):
        behind = agenda[place + 1]
        words = f"It comes before “{behind.name}”{for_facts(behind.facts)}: {_precedence(timeline, entry, behind)}"
        lines.append(Line("order", words, rule=behind.rule))
    return lines


def why_entered(timeline: Timeline, entry: Waiting) -> Line:
    maker = timeline.steps[entry.first - 1].rule if entry.first else entry.rule
    if not timeline.is_inference:
        words = f"It was {entry.reason}" if entry.first else "Every rule waits for its first turn from the start"
        return Line("cause", words, entry.first, maker)

    def matched() -> Iterable[Line]:
        test = condition_of_entry(timeline, entry)
        return deciding_lines(timeline, test, entry, None) if test else ()

    when = f"when {entry.cause} in step {entry.first:,}" if entry.first else "from the start"
    words = f"{'It' if entry.branch else 'Its Else'} matched {when}"
    return Line("cause", words, entry.first, maker, more=matched)


def _precedence(timeline: Timeline, first: Waiting, second: Waiting) -> str:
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
