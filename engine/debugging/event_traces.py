"""Opens what `engine.Trace` saves. Its events tell the firings and the agenda, but hold no facts."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from datetime import datetime

from engine.debugging.memory_recorder import PAST
from engine.debugging.packing import EVENTS
from engine.debugging.recorded_run import Timeline
from engine.debugging.steps import Step, Waiting
from engine.facts.json_reading import parse_json
from engine.language.checking.rulesets import Checked
from engine.model.errors import FileError, Place
from engine.runtime.match_events import AgendaUpdate, Event, FactActivity, RuleFired

_ONLY_EVENTS = "This trace holds tracking events only, so it cannot show the facts or their values."


def timeline_of_events(lines: str, checked: Checked) -> Timeline:
    timeline = Timeline(checked)
    timeline.warnings, timeline.has_facts = (_ONLY_EVENTS,), False
    timeline.events = [_event(line, number) for number, line in enumerate(lines.split("\n"), 2) if line.strip()]
    steps, positions = timeline.steps, {each.rule.name: at for at, each in enumerate(checked.agenda)}
    waiting: dict[str, deque[Waiting]] = defaultdict(deque)
    turns: Counter[str] = Counter()
    cause = ""
    for event in _without_closing(timeline.events):
        if event.ruleset != checked.ruleset.name or not timeline.is_inference:
            raise FileError(f"This trace is from other rules. It was made with “{event.ruleset}”, in inference mode.")
        if isinstance(event, FactActivity) and steps and event.is_recognized:
            steps[-1].activity += ((PAST[event.operation], f"{event.object_type} (instance {event.instance})"),)
            cause = f"“{steps[-1].name}” {' '.join(steps[-1].activity[-1])}"
        if not isinstance(event, AgendaUpdate | RuleFired):
            continue
        if event.rule not in positions:
            raise FileError(f"This trace is from other rules. Since then the rule “{event.rule}” is gone or off.")
        index, order = checked.agenda[positions[event.rule]].index, (positions[event.rule], len(timeline.entries))
        if isinstance(event, AgendaUpdate) and event.operation == "Add":
            timeline.entries.append(Waiting(index, event.rule, event.priority, order, len(steps), cause, branch=True))
            waiting[event.rule].append(timeline.entries[-1])
            continue
        entry = waiting[event.rule].popleft()
        if isinstance(event, RuleFired):
            steps.append(Step(index, event.rule, turns[event.rule], entry, result=True, acted=True))
            turns[event.rule] += 1
            entry.end, entry.fate = len(steps), "taken"
        else:
            entry.end, entry.fate, entry.withdrawal = len(steps), "withdrawn", cause
    return timeline


def _event(line: str, number: int) -> Event:
    try:
        details = parse_json(line)
        kind = next(each for each in EVENTS if each.heading == details["event"])
        del details["event"]
        return kind(**details | {"time": datetime.fromisoformat(details["time"])})
    except (FileError, StopIteration, KeyError, TypeError, ValueError):
        raise FileError("This trace is damaged: this line is not a tracking event.", Place(line=number)) from None


def _without_closing(events: list[Event]) -> list[Event]:
    """A run ends by retracting every fact, which no rule did."""
    end = len(events)
    while end and isinstance(last := events[end - 1], FactActivity) and last.operation == "Retract":
        end -= 1
    return events[:end]
