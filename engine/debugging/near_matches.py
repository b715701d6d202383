"""Why a rule of inference mode has no match: the fact that is missing, or the facts that come nearest."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from engine.debugging.lines import Line
from engine.debugging.matches import Candidate, matching_of
from engine.debugging.recorded_run import Timeline
from engine.debugging.replay import Replay
from engine.debugging.steps import moment, step_and_action
from engine.debugging.table_readings import TableReading
from engine.debugging.unnoticed import ending, unnoticed_changes
from engine.debugging.why import Testing
from engine.debugging.words import for_facts
from engine.language.dependencies import arrival_path
from engine.language.suggestions import suggestion
from engine.language.typed import Variable

_MOST = 3


@dataclass(frozen=True, slots=True, eq=False)
class Nearest:
    candidate: Candidate
    table: TableReading | None


def nearest_match(timeline: Timeline, rule: int, step: int) -> Nearest | None:
    """None if the rule lacks a fact of some type."""
    matching, replay = matching_of(timeline.checked, rule), Replay(timeline, step)
    best = next((matching.as_last_matched(replay, each) for each in matching.nearest(replay)[0]), None)
    return Nearest(best, _table(timeline, rule, best, step)) if best else None


def _table(timeline: Timeline, rule: int, candidate: Candidate, step: int) -> TableReading | None:
    if rule not in timeline.checked.tables:
        return None
    seen = min(step if each.as_of is None else each.as_of for each in candidate.tests.values())
    return TableReading(Replay(timeline, seen), rule, candidate.labels, (), {})


def unmatched(timeline: Timeline, rule: int, step: int) -> Iterator[Line]:
    matching, replay = matching_of(timeline.checked, rule), Replay(timeline, step)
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
        yield Line("note", words, rule=rule)


def _mismatch(timeline: Timeline, rule: int, then: Candidate, now: Candidate, step: int) -> Line:
    failed = {number: test for number, test in sorted(then.tests.items()) if test.verdict != "true"}

    def below() -> Iterator[Line]:
        for number, test in failed.items():
            after = step if test.as_of is None else test.as_of
            yield from Testing(timeline, rule, then.labels, after, step).lines(test.deciding())
            if now.tests[number].verdict == "true":
                yield from unnoticed_changes(timeline, test.every_value(), moment(after), step)
        if table := _table(timeline, rule, then, step):
            yield from table.lines(step)

    return Line("near match", f"It does not match{for_facts(then.facts)}", step, rule, more=below)


def _late_match(timeline: Timeline, rule: int, candidate: Candidate, step: int) -> Line:
    values = [value for _, test in sorted(candidate.tests.items()) for value in test.every_value()]
    came = max((timeline.presence_of(each).first for each in candidate.facts), default=0)
    changes = [*unnoticed_changes(timeline, values, came, step)]
    words = f"Its condition holds now{for_facts(candidate.facts)}, but did not when the facts were last matched"
    if timeline.error and step == len(timeline.steps) and not changes:
        return Line("cut off", f"It was not matched{for_facts(candidate.facts)} before {ending(timeline)}", step, rule)
    return Line("unnoticed change", words, step, rule, more=changes.copy if changes else None)


def _missing(timeline: Timeline, rule: int, slot: Variable, step: int) -> Line:
    name = str(slot.type)
    words = f"It needs a fact of type {name}, and there is none"
    if gone := max((each.end for each in timeline.presences_of(name) if each.end <= moment(step)), default=0):
        number = step_and_action(gone)[0]
        words += f": “{timeline.steps[number - 1].name}” retracted the last in step {number:,}"
        return Line("missing fact", words, number, timeline.steps[number - 1].rule)
    document, selector = getattr(slot.type, "document", ""), getattr(slot.type, "selector", "")
    given = dict.fromkeys(each.types[0] for each in timeline.presences if not each.document)
    if document in given:
        return Line("missing fact", f"{words}: its selector {selector} finds nothing in the document", None, rule)
    if document:
        words = f"It needs an XML document of type {document}, and there is none"
    wanted, known = document or name, timeline.checked.fact_types.values()
    strangers = [each for each in given if not any(each == (fact.document or fact.name) for fact in known)]
    near = (each for each in strangers if suggestion(each.rpartition(".")[2], [wanted.rpartition(".")[2]]))
    if stranger := next(near, None):
        words += f". One was given as {stranger}. Did you mean {wanted}?"
    elif givers := [f"“{timeline.checked.ruleset.rules[each].name}”" for each in _asserters(timeline, slot)]:
        words += f". {' or '.join(givers[:_MOST])} would assert one"
    return Line("missing fact", words, None, rule)


def _asserters(timeline: Timeline, slot: Variable) -> list[int]:
    arrival = arrival_path(slot.type)
    return [each.index for each in timeline.checked.agenda if arrival in (*each.then.writes, *each.otherwise.writes)]
