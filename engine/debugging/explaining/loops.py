"""The cycle in a run that passed its limit, and edits that would break it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from engine.debugging.changes import changes_between
from engine.debugging.timeline import Timeline
from engine.language import typed
from engine.language.checking.rulesets import Checked, CheckedRule
from engine.language.syntax.parser import parse_actions
from engine.language.syntax.printer import ShownPrinter, name_text
from engine.model import syntax
from engine.model.documents import RuleSet
from engine.model.types import lineage

_FOLLOWED = 512
_COMPARED = 32  # rounds, in search of one that left the facts as they are now


@dataclass(frozen=True, slots=True)
class CycleLink:
    """One rule wakes another. Rules are indexes in the ruleset."""

    source: int
    target: int
    fields: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class LoopRemedy:
    """An edit that would break a cycle."""

    words: str
    ruleset: RuleSet  # as it would be after the edit


@dataclass(frozen=True, slots=True)
class Cycle:
    """The rules that kept waking each other."""

    links: tuple[CycleLink, ...]  # in the order in which they were followed
    steps: range  # of its last round
    is_stuck: bool  # that round left the facts as it found them
    remedies: tuple[LoopRemedy, ...]

    @property
    def rules(self) -> tuple[int, ...]:
        return tuple(dict.fromkeys(each.source for each in self.links))


def cycle_in(timeline: Timeline) -> Cycle | None:
    """The cycle of a run that ended in the error `Loop`, or None. A run that was merely long has no links."""
    if timeline.error is None or timeline.error.kind != "Loop" or not timeline.steps:
        return None
    chain = [len(timeline.steps)]
    while len(chain) < _FOLLOWED and (cause := timeline.steps[chain[-1] - 1].entry.first):
        chain.append(cause)
    links = [*dict.fromkeys(_link(timeline, number) for number in reversed(chain[:-1]))]
    while links != (inner := _inner(links)):
        links = inner
    rule = links[-1].target if links else None
    turns = [number for number in chain if timeline.steps[number - 1].rule == rule]
    end, *earlier = turns[:_COMPARED] or chain[:1]
    last = dict(timeline.facts_at(end))
    alike = next((each for each in earlier if not any(changes_between(dict(timeline.facts_at(each)), last))), None)
    start, is_stuck = alike or next(iter(earlier), end - 1), alike is not None
    ways = [*_remedies(timeline.checked, links)]
    if not is_stuck:
        limit = 10 * max(len(timeline.steps), timeline.checked.ruleset.limit or 0)
        ways.append(LoopRemedy(f"Raise the limit to {limit:,} steps", replace(timeline.checked.ruleset, limit=limit)))
    return Cycle(tuple(links), range(start + 1, end + 1), is_stuck, tuple(ways))


def _inner(links: list[CycleLink]) -> list[CycleLink]:
    """The links less those that only lead into the cycle, or out of it."""
    sources, targets = {each.source for each in links}, {each.target for each in links}
    return [each for each in links if each.source in targets and each.target in sources]


def _link(timeline: Timeline, number: int) -> CycleLink:
    entry = timeline.steps[number - 1].entry
    cause = timeline.steps[entry.first - 1].rule
    return CycleLink(cause, entry.rule, entry.through or timeline.checked.wakes(cause).get(entry.rule, ()))


def _remedies(checked: Checked, links: Sequence[CycleLink]) -> Iterator[LoopRemedy]:
    ruleset = checked.ruleset
    sources = {each.source for each in links}
    rules = [each for each in checked.agenda if each.index in sources]
    if ruleset.mode == "inference":
        in_cycle = sum(1 << position for position, each in enumerate(checked.agenda) if each.index in sources)
        for rule in rules:
            yield from _fewer_updates(checked, rule, in_cycle)
        return
    for each in rules:
        yield LoopRemedy(f"Let “{each.rule.name}” fire at most once", _with_rule(ruleset, each.index, once=True))
    has_updates = any(isinstance(action, typed.Update) for each in rules for action in each.actions)
    if rules and not has_updates:
        yield LoopRemedy("Use explicit mode, where only an Update wakes a rule", replace(ruleset, mode="explicit"))
    if rules:
        yield LoopRemedy("Use sequential mode, where each rule has one turn", replace(ruleset, mode="sequential"))


def _fewer_updates(checked: Checked, rule: CheckedRule, in_cycle: int) -> Iterator[LoopRemedy]:
    printer = ShownPrinter(checked.ruleset)
    for name, branch in (("then", rule.then), ("otherwise", rule.otherwise)):
        clause = getattr(rule.rule, name)
        text = printer.text(clause)
        for action in branch.actions:
            is_own = isinstance(action.source, syntax.Update) and any(action.source is each for each in clause.nodes)
            if not (is_own and isinstance(action, typed.Control) and (span := printer.span(clause, action.source))):
                continue
            before, written, after = text[: span[0]], text[span[0] : span[1]], text[span[1] :]
            edits = [(f"Remove {written} from “{rule.rule.name}”", (before.rstrip() + after).strip())]
            if updates := _narrower(checked, action, branch.actions, in_cycle):
                words = f"In “{rule.rule.name}”, write {' and '.join(updates)} in place of {written}"
                edits.insert(0, (words, before + "\n".join(updates) + after))
            for words, edited in edits:
                yield LoopRemedy(words, _with_rule(checked.ruleset, rule.index, **{name: parse_actions(edited)}))


def _narrower(checked: Checked, update: typed.Control, actions: typed.Actions, in_cycle: int) -> list[str]:
    """Updates of just the members that the rule sets, if no rule of the cycle reads those."""
    fact = update.fact
    if update.member is not None or not isinstance(fact, typed.Variable):
        return []
    targets = (each.target for each in actions if isinstance(each, typed.Store))
    members = dict.fromkeys(
        each.member.name for each in targets if isinstance(each, typed.Field) and each.owner is fact
    )
    if any(
        checked.readers.woken_by(f"{each}/{member}/") & in_cycle for member in members for each in lineage(fact.type)
    ):
        return []
    return [f"Update({name_text(fact.name)}.{name_text(member)})" for member in members]


def _with_rule(ruleset: RuleSet, index: int, **changes: Any) -> RuleSet:
    rules = ruleset.rules
    return replace(ruleset, rules=(*rules[:index], replace(rules[index], **changes), *rules[index + 1 :]))
