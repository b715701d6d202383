"""Looks for facts on which a small edit of the rules would change the outcome."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from engine.analysis.checks.inquiry import USUAL_START, Answer, Facts, Inquiry
from engine.analysis.solving.logic import Truth
from engine.analysis.solving.replays import Replay
from engine.analysis.solving.runs import Entry, Run, ends_differ
from engine.analysis.solving.world import World
from engine.analysis.wording import difference_words
from engine.debugging.changes import changes_between
from engine.language.checking import Checked, check
from engine.language.dependencies import positions_in
from engine.model.documents import Rule
from engine.model.types import FactMember

_MOST_RULES = 100  # for all of them to be run twice over
ONE_FACT = "they meet on one fact of each type"


def with_rules(checked: Checked, changed: dict[int, Rule]) -> Checked:
    rules = tuple(changed.get(index, each) for index, each in enumerate(checked.ruleset.rules))
    return check(replace(checked.ruleset, rules=rules), checked.scope.given_schema)


@dataclass
class Variation:
    """`vary` makes the edit for the solver, and `edited` for the engine. With `only`, no other member counts."""

    inquiry: Inquiry
    vary: Callable[[list[Entry]], list[Entry]]
    edited: Callable[[], Checked]
    only: FactMember | None = None

    def answer(self, *positions: int) -> Answer:
        """The positions are those of the rules that the edit concerns, in order."""
        inquiry, logic = self.inquiry, self.inquiry.logic
        run, differs = self._differing(positions)
        if run.search.is_impossible(differs):
            has_joins = any(len(rule.slots) > 1 for _, rule in inquiry.entries(*positions))
            return Answer(is_ruled_out=True, assumed=ONE_FACT if has_joins else "")
        if halting := positions_in(inquiry.effects.halting & ((1 << positions[0]) - 1)):
            run, differs = self._differing([*halting[:_MOST_RULES], *positions])
        answer = self._shown(run, logic.all_of(differs, inquiry.usual_start(run.world, results_too=True)))
        count = len(inquiry.checked.agenda)
        if answer.example is not None or not inquiry.can_run_whole or count > _MOST_RULES:
            return answer
        run, differs = self._differing(range(count))
        goal = logic.all_of(differs, inquiry.usual_start(run.world, results_too=True))
        if not run.search.is_impossible(goal):
            return self._shown(run, goal)
        assumed = "" if run.search.is_impossible(differs) else USUAL_START
        return Answer(is_ruled_out=inquiry.is_followed_to_the_end, assumed=assumed)

    def _differing(self, positions: Sequence[int]) -> tuple[Run, Truth]:
        inquiry, logic = self.inquiry, self.inquiry.logic
        world, entries = World(logic), inquiry.entries(*positions)
        first, second = (Run(world, inquiry.checked, each) for each in (entries, self.vary(entries)))
        with_effects = (rule for _, rule in entries if inquiry.effects.changes_memory(rule))
        acts = (logic.negated(logic.apply(first.acted(each), "==", second.acted(each))) for each in with_effects)
        differs = logic.any_of(ends_differ(first, second, with_printing=False), *acts)
        if self.only:
            paths = (each for each in first.written if world.inputs[each].member is self.only)
            differs = logic.any_of(*(logic.negated(logic.same(first.current(e), second.current(e))) for e in paths))
        return first, logic.unless(differs, logic.any_of(first.failed, second.failed))

    def _shown(self, run: Run, goal: Truth) -> Answer:
        answer = Answer(self.inquiry.example(run, goal, self._difference))
        return answer if answer.example is None else replace(answer, words=self._difference(answer.example))

    def _difference(self, facts: Facts) -> str:
        """An error is some other check's finding, and the clock makes any two runs differ."""
        before, after = self.inquiry.replay(facts), self._replay(facts)
        if before.error or after.error or not before.differs_from(after):
            return ""
        changed = {each.path[-1] for each in changes_between(before.facts, after.facts) if each.old != each.new}
        if self.only and self.only.name not in changed:
            return ""
        return "" if before.differs_from(self.inquiry.replay(facts)) else difference_words(before, after)

    @cached_property
    def _replay(self) -> Replay:
        return Replay(self.edited())
