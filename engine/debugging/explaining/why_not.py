"""Explains why a rule fired or did not: its turns, a change that woke nothing, a missing fact or a near miss."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from engine.debugging.changes import Items, for_facts, is_same, path_words
from engine.debugging.explaining.inspection import (
    Candidate,
    EvaluatedValue,
    actions_in,
    condition_in,
    condition_of_entry,
    matcher_of,
)
from engine.debugging.explaining.replay import Replayer, compiled, last_set, value_at
from engine.debugging.explaining.why import (
    ClauseExplainer,
    EvaluatedTable,
    Explanation,
    action_line,
    deciding_lines,
    missed_period,
    table_in,
    why_entered,
    why_waiting,
)
from engine.debugging.timeline import AgendaEntry, Timeline, moment, step_and_action
from engine.language.dependencies import arrival_path
from engine.language.periods import period_words
from engine.language.queries import conjuncts
from engine.language.suggestions import suggestion
from engine.language.typed import Variable
from engine.model.errors import RuleError
from engine.model.words import counted

_NOT_WOKEN = {
    "sequential": "in sequential mode each rule is evaluated only once",
    "explicit": "in explicit mode only an Update wakes a rule, and there was none for it",
    "chaining": "only an assignment to that very member wakes a rule. Add an Update after the change",
    "inference": "there was no Update for it, so the facts were not matched again",
}

_MOST = 3  # lines of one kind


def why_rule(timeline: Timeline, rule: int, step: int | None = None) -> list[Explanation]:
    """Explains the rule at that index in the ruleset, up to a step or else for the whole run."""
    step = len(timeline.steps) if step is None else step
    if not timeline.checked.ruleset.rules[rule].active:
        return [Explanation("off", "It is switched off. Make it active to give it a turn", rule=rule)]
    lines = [*_turns(timeline, rule, step), *_entries(timeline, rule, step)]
    error = timeline.error if step == len(timeline.steps) else None
    if error and error.rule == timeline.checked.ruleset.rules[rule].name:
        where = f" at `{error.place.excerpt}`" if error.place.excerpt else ""
        words = f"The run stopped in this rule{where}{for_facts(error.place.facts)}: {error.message}"
        is_told = any(each.kind == "error" or (each.kind == "cut off" and error.kind == "Loop") for each in lines)
        return lines if is_told else [*lines, Explanation("error", words, step, rule, error.place.part)]
    if not timeline.is_inference:
        lines += _since_last_turn(timeline, rule, step)
    elif timeline.can_replay(rule):
        lines += _unmatched(timeline, rule, step)
    warnings = (e for e in timeline.checked.diagnostics if e.item == ("rule", rule) and e.code != "host-needed")
    lines += (Explanation("note", each.message, None, rule, each.place.part, each.span) for each in warnings)
    return lines or [Explanation("note", "It did not fire. Why not cannot be worked out from this trace", rule=rule)]


def _turns(timeline: Timeline, rule: int, step: int) -> Iterator[Explanation]:
    """The last few times that it acted, and its last evaluation."""
    turns = timeline.steps_of(rule, step)
    acting = [each for each in turns if timeline.steps[each - 1].result or timeline.steps[each - 1].acted]
    if len(acting) > _MOST:
        fired = sum(bool(timeline.steps[each - 1].result) for each in acting)
        counts = {"It fired": fired, "its Else ran" if fired else "Its Else ran": len(acting) - fired}
        words = " and ".join(f"{what} {counted(count, 'time')}" for what, count in counts.items() if count)
        yield Explanation("note", f"{words}, first in step {acting[0]:,}", acting[0], rule)
    for number in sorted({*acting[-_MOST:], *turns[-1:]}):
        yield _turn(timeline, number)


def _turn(timeline: Timeline, number: int) -> Explanation:
    step, actions = timeline.steps[number - 1], actions_in(timeline, number)

    def below() -> Iterator[Explanation]:
        if timeline.is_inference:
            yield why_entered(timeline, step.entry)
        elif test := condition_in(timeline, number):
            yield from deciding_lines(timeline, test, step.entry, number)
        if table := table_in(timeline, number):
            yield from table.lines(number)
        yield from (action_line(step.rule, number, each) for each in actions)

    line = partial(Explanation, step=number, rule=step.rule, more=below)
    when = f"in step {number:,}{for_facts(step.facts)}"
    is_table = step.rule in timeline.checked.tables
    has_failed = any(each.state == "error" for each in actions) or (is_table and step.result and not step.rows)
    if timeline.error and (step.result is None or has_failed):
        what = "Its condition failed" if step.result is None else "An action failed"
        return line("error", f"{what} {when}: {timeline.error.message}")
    if step.result:
        return line("fired", f"It fired {when}")
    if missed := missed_period(timeline, number):
        return line("false", f"It was not in effect {when}. {missed}")
    what = "No row fitted" if is_table else "Its condition was false"
    return line("false", f"{what} {when}{', so its Else ran' * step.acted}")


def _entries(timeline: Timeline, rule: int, step: int) -> Iterator[Explanation]:
    """What became of the last entry for each set of facts, unless a step took it."""
    latest = {each.facts: each for each in timeline.entries if each.rule == rule and each.first <= step}
    untaken = [each for each in latest.values() if each.end > step or each.fate != "taken"]
    for entry in untaken[:_MOST]:
        yield _fate(timeline, entry, step)
    if len(untaken) > _MOST:
        words = f"It has not fired for {len(untaken) - _MOST:,} more of its matches either"
        yield Explanation("note", words, rule=rule)


def _fate(timeline: Timeline, entry: AgendaEntry, step: int) -> Explanation:
    subject = f"Its match{for_facts(entry.facts)}" if entry.facts else "It"
    if entry.end <= step and entry.fate == "withdrawn":

        def now() -> Iterator[Explanation]:
            yield why_entered(timeline, entry)
            if timeline.has_facts and all(map(Replayer(timeline, entry.end).has, entry.facts)):
                test = condition_of_entry(timeline, entry, entry.end)
                testing = ClauseExplainer(timeline, entry.rule, timeline.labels_of(entry), entry.end, entry.end)
                yield from testing.lines(test.deciding() if test else ())

        words = f"{subject} was withdrawn in step {entry.end:,}" + f", when {entry.withdrawal}" * bool(entry.withdrawal)
        return Explanation("withdrawn", words, entry.end, _rule_in(timeline, entry.end), more=now)
    if step < len(timeline.steps):
        words = f"{subject} is still waiting"
        return Explanation("waiting", words, step, entry.rule, more=partial(why_waiting, timeline, entry, step))
    before = max(entry.first, step - 1) if entry.end > max(entry.first, step - 1) else None
    reasons = partial(why_waiting, timeline, entry, before) if before is not None else None
    words = f"{subject} was still waiting when {_ending(timeline)}"
    return Explanation("cut off", words, step, _rule_in(timeline, step), more=reasons)


def _rule_in(timeline: Timeline, step: int) -> int | None:
    return timeline.steps[step - 1].rule if step else None


def _since_last_turn(timeline: Timeline, rule: int, step: int) -> Iterator[Explanation]:
    turns = timeline.steps_of(rule, step)
    if not turns or any(each.rule == rule and turns[-1] <= each.first <= step for each in timeline.entries):
        return
    if timeline.checked.ruleset.rules[rule].once and timeline.steps[turns[-1] - 1].acted:
        words = f"It fires at most once, and had its turn in step {turns[-1]:,}"
        yield Explanation("had its turn", words, turns[-1], rule)
    elif test := condition_in(timeline, turns[-1]):
        values = (value for each in test.deciding() for value in each.every_value())
        changes = [*_unnoticed_changes(timeline, values, moment(turns[-1], 0), step)]
        if changes and test.verdict == "false" and _is_false(timeline, rule, step):
            anyway = "The condition is false all the same"
            changes = [replace(each, kind="note", words=f"{each.words}. {anyway}") for each in changes]
        yield from changes


def _is_false(timeline: Timeline, rule: int, step: int) -> bool:
    """Whether the condition is known to be so after that step."""
    condition = next(each.condition for each in timeline.checked.agenda if each.index == rule)
    with suppress(RuleError):
        if condition and timeline.can_replay(rule):
            return not Replayer(timeline, step).evaluate(compiled(timeline.checked, rule, condition), {})
    return False


@dataclass(frozen=True, slots=True, eq=False)
class NearMiss:
    """The facts that come nearest to matching a rule of inference mode."""

    candidate: Candidate
    table: EvaluatedTable | None


def nearest_match(timeline: Timeline, rule: int, step: int) -> NearMiss | None:
    """The near miss after that step, or None if the rule lacks a fact of some type."""
    matching, replay = matcher_of(timeline.checked, rule), Replayer(timeline, step)
    best = next((matching.as_last_matched(replay, each) for each in matching.nearest(replay)[0]), None)
    return NearMiss(best, _table(timeline, rule, best, step)) if best else None


def _table(timeline: Timeline, rule: int, candidate: Candidate, step: int) -> EvaluatedTable | None:
    if rule not in timeline.checked.tables:
        return None
    seen = min(step if each.as_of is None else each.as_of for each in candidate.tests.values())
    return EvaluatedTable(Replayer(timeline, seen), rule, candidate.labels, (), {})


def _unmatched(timeline: Timeline, rule: int, step: int) -> Iterator[Explanation]:
    matching, replay = matcher_of(timeline.checked, rule), Replayer(timeline, step)
    matched = {each.facts for each in timeline.entries if each.rule == rule and each.first <= step and each.branch}
    if missing := [each for each in matching.slots if not replay.labels_of(each.type)]:
        yield from dict.fromkeys(_missing(timeline, rule, slot, step) for slot in missing if not matched)
        return
    found, was_cut = matching.nearest(replay)
    others = [each for each in found if each.facts not in matched]
    # Once a join has matched, the combinations that do not are mostly those that were never meant to.
    worst = 0 if matched and len(matching.slots) > 1 else others[0].failures if others else 0
    for now in [each for each in others if each.failures <= worst][:_MOST]:
        if now.failures:
            yield _mismatch(timeline, rule, matching.as_last_matched(replay, now), now, step)
        else:
            yield _late_match(timeline, rule, now, step)
    if was_cut and not matched:
        words = "There are too many combinations of facts to try them all, so a nearer one may exist"
        yield Explanation("note", words, rule=rule)


def _mismatch(timeline: Timeline, rule: int, then: Candidate, now: Candidate, step: int) -> Explanation:
    failed = {number: test for number, test in sorted(then.tests.items()) if test.verdict != "true"}

    def below() -> Iterator[Explanation]:
        for number, test in failed.items():
            after = step if test.as_of is None else test.as_of
            yield from ClauseExplainer(timeline, rule, then.labels, after, step).lines(test.deciding())
            if now.tests[number].verdict == "true":
                yield from _unnoticed_changes(timeline, test.every_value(), moment(after), step)
        if table := _table(timeline, rule, then, step):
            yield from table.lines(step)

    period = timeline.checked.periods.get(rule)
    if period and min(failed, default=len(then.tests)) < len([*conjuncts(period)]):
        applies = period_words(timeline.checked.ruleset.rules[rule].effective)
        words = f"It is not in effect{for_facts(then.facts)}. It applies {applies}"
        return Explanation("near match", words, step, rule, more=below)
    return Explanation("near match", f"It does not match{for_facts(then.facts)}", step, rule, more=below)


def _late_match(timeline: Timeline, rule: int, candidate: Candidate, step: int) -> Explanation:
    values = [value for _, test in sorted(candidate.tests.items()) for value in test.every_value()]
    came = max((timeline.lifetime_of(each).first for each in candidate.facts), default=0)
    changes = [*_unnoticed_changes(timeline, values, came, step)]
    words = f"Its condition holds now{for_facts(candidate.facts)}, but did not when the facts were last matched"
    if timeline.error and step == len(timeline.steps) and not changes:
        words = f"It was not matched{for_facts(candidate.facts)} before {_ending(timeline)}"
        return Explanation("cut off", words, step, rule)
    return Explanation("unnoticed change", words, step, rule, more=changes.copy if changes else None)


def _missing(timeline: Timeline, rule: int, slot: Variable, step: int) -> Explanation:
    name = str(slot.type)
    words = f"It needs a fact of type {name}, and there is none"
    if gone := max((each.end for each in timeline.lifetimes_of(name) if each.end <= moment(step)), default=0):
        number = step_and_action(gone)[0]
        words += f": “{timeline.steps[number - 1].name}” retracted the last in step {number:,}"
        return Explanation("missing fact", words, number, timeline.steps[number - 1].rule)
    document, selector = getattr(slot.type, "document", ""), getattr(slot.type, "selector", "")
    given = dict.fromkeys(each.types[0] for each in timeline.lifetimes if not each.document)
    if document in given:
        words += f": its selector {selector} finds nothing in the document"
        return Explanation("missing fact", words, None, rule)
    if document:
        words = f"It needs an XML document of type {document}, and there is none"
    wanted, known = document or name, timeline.checked.fact_types.values()
    strangers = [each for each in given if not any(each == (fact.document or fact.name) for fact in known)]
    near = (each for each in strangers if suggestion(each.rpartition(".")[2], [wanted.rpartition(".")[2]]))
    if stranger := next(near, None):
        words += f". One was given as {stranger}. Did you mean {wanted}?"
    elif givers := [f"“{timeline.checked.ruleset.rules[each].name}”" for each in _asserters(timeline, slot)]:
        words += f". {' or '.join(givers[:_MOST])} would assert one"
    return Explanation("missing fact", words, None, rule)


def _asserters(timeline: Timeline, slot: Variable) -> list[int]:
    arrival = arrival_path(slot.type)
    return [each.index for each in timeline.checked.agenda if arrival in (*each.then.writes, *each.otherwise.writes)]


def _unnoticed_changes(
    timeline: Timeline, values: Iterable[EvaluatedValue], since: int, step: int
) -> Iterator[Explanation]:
    for path, value in {each.path: each for each in values if each.path}.items():
        at = last_set(timeline, path, moment(step))
        old, new = value_at(timeline, path, *step_and_action(since)), value_at(timeline, path, step)
        if type(value.value) is int and isinstance(old, Items) and isinstance(new, Items):  # only the count was read
            old, new = len(old), len(new)
        if at <= since or is_same(old, new):
            continue
        number, count = step_and_action(at)
        maker = timeline.steps[number - 1]
        action = next((each for each in actions_in(timeline, number) if each.number == count), None)
        what = f"“{maker.name}” changed {path_words(path)} in step {number:,}"
        what += f" ({action.words})" if action and action.words and action.old and action.old.path == path else ""
        if timeline.halted and number == len(timeline.steps):
            yield Explanation("cut off", f"{what}, but then stopped the run with Halt", number, maker.rule)
        elif not (timeline.error and number == len(timeline.steps)):
            words = f"{what}, but {_NOT_WOKEN[timeline.checked.ruleset.mode]}"
            part, span = (action.part, action.span) if action else (None, None)
            yield Explanation("unnoticed change", words, number, maker.rule, part, span)


def _ending(timeline: Timeline) -> str:
    where = f" in step {len(timeline.steps):,}" if timeline.steps else ""
    if timeline.halted:
        return f"“{timeline.steps[-1].name}” stopped the run with Halt{where}"
    if timeline.error and timeline.error.kind == "Loop":
        return f"the run passed its limit{where}"
    if timeline.error:
        return f"an error stopped the run{where}: {timeline.error.message}"
    return "the run was cancelled" if timeline.was_cancelled else "the record ends"
