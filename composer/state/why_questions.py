"""What can be asked of a run, with `workspace.reveal(Spot.WHY, question)`. Answers are worked out off the UI thread."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

from composer.wording import fact_words, facts_words
from engine.debugging.changes import path_words, value_words

if TYPE_CHECKING:
    from engine.debugging.changes import Path
    from engine.debugging.explaining.loops import Cycle
    from engine.debugging.explaining.why import Explanation
    from engine.debugging.timeline import AgendaEntry, Timeline


@dataclass(frozen=True, slots=True)
class WhyAnswer:
    """What the Why panel shows for a question."""

    title: str
    lines: Sequence[Explanation]
    cycle: Cycle | None = None


@dataclass(frozen=True, slots=True)
class AboutValue:
    """Asks why a member has its value."""

    path: Path
    is_name: bool = False

    def answer(self, timeline: Timeline, step: int, action: int | None) -> WhyAnswer:
        from engine.debugging.changes import Items
        from engine.debugging.explaining.replay import value_at
        from engine.debugging.explaining.why import why_value
        from engine.debugging.outcomes import words_at

        value, key = value_at(timeline, self.path, step, action), str(self.path[0])
        name = path_words((fact_words(key), *self.path[1:]))
        is_whole = isinstance(value, dict | Items) or timeline.is_document(key)
        words = words_at(timeline, self.path, value, may_round=True) or value_words(value, is_name=self.is_name)
        title = f"Why is {name} {'as it is' if is_whole else words}?"
        return WhyAnswer(title, [why_value(timeline, self.path, step, action)])


@dataclass(frozen=True, slots=True)
class AboutRule:
    """Asks why a rule fired, or did not."""

    name: str

    def answer(self, timeline: Timeline, step: int, action: int | None) -> WhyAnswer | None:
        from engine.debugging.explaining.why_not import why_rule

        names = [each.name for each in timeline.checked.ruleset.rules]
        if self.name not in names:
            return None
        index = names.index(self.name)
        if any(timeline.steps[each - 1].result for each in timeline.steps_of(index, step)):
            title = f"Why did “{self.name}” fire?"
        elif step < len(timeline.steps):
            title = f"Why has “{self.name}” not fired yet?"
        else:
            title = f"Why did “{self.name}” not fire?"
        return WhyAnswer(title, why_rule(timeline, index, step))


@dataclass(frozen=True, slots=True)
class AboutEntry:
    """Asks why an entry is on the agenda. Once it has left, the question is about its rule."""

    entry: AgendaEntry

    def answer(self, timeline: Timeline, step: int, action: int | None) -> WhyAnswer | None:
        from engine.debugging.explaining.why import why_waiting

        entry, before = self.entry, step - (action is not None)
        if not (entry.first <= before < entry.end and any(each is entry for each in timeline.entries)):
            return AboutRule(entry.name).answer(timeline, step, action)
        facts = f" for {facts_words(entry.facts)}" if entry.facts else ""
        return WhyAnswer(f"Why is “{entry.name}” waiting{facts}?", why_waiting(timeline, entry, before))


@dataclass(frozen=True, slots=True)
class AboutError:
    """Asks why the run stopped. The panel asks it unprompted when the user comes to an error."""

    def answer(self, timeline: Timeline, step: int, action: int | None) -> WhyAnswer | None:
        from engine.debugging.explaining.loops import cycle_in
        from engine.debugging.explaining.why import Explanation
        from engine.debugging.explaining.why_not import why_rule

        if timeline.error is None:
            return None
        if cycle := cycle_in(timeline):
            if not cycle.links:
                return WhyAnswer("Why did the run stop?", [Explanation("error", timeline.error.message)], cycle)
            effect = "changes nothing" if cycle.is_stuck else "changes the facts again"
            words = f"Each round {effect}. The last began in step {cycle.steps[0]:,}"
            return WhyAnswer("Why does the run not end?", [Explanation("note", words, cycle.steps[0])], cycle)
        names = [each.name for each in timeline.checked.ruleset.rules]
        index = names.index(timeline.error.rule) if timeline.error.rule in names else timeline.steps[-1].rule
        lines = [each for each in why_rule(timeline, index) if each.kind == "error"]
        return WhyAnswer(
            "Why did the run stop?", lines or [Explanation("error", timeline.error.message, len(timeline.steps))]
        )


Question: TypeAlias = AboutValue | AboutRule | AboutEntry | AboutError


class ForFacts(AboutRule):
    """Asks why a rule did not fire, and for facts that would fire it."""
