"""Outcomes that hang on how a tie is broken, and changes that the rules which test them never hear of."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from engine.analysis.checks.effects import Effect, changed_by
from engine.analysis.checks.inquiry import Inquiry, named
from engine.analysis.checks.variations import Variation, with_rules
from engine.analysis.solving.runs import Entry
from engine.language.checking import Checked, CheckedRule
from engine.language.dependencies import path_of, positions_in, shown
from engine.language.queries import every_node
from engine.language.typed import Typed
from engine.model import syntax
from engine.model.documents import Clause


def check_ties(inquiry: Inquiry) -> None:
    agenda = inquiry.checked.agenda
    decider = "their order in the list" if inquiry.is_inference else "the order of their names"
    for rule, (first, others) in inquiry.within_means("order", _ties(inquiry)):
        for other, second in inquiry.within_means("order", ((agenda[each], each) for each in others)):
            swap = partial(_swapped, first, second), partial(_reordered, inquiry.checked, first, second)
            answer = Variation(inquiry, *swap).answer(first, second)
            message = (
                f"{named(rule)} and {named(other)} have the same priority, so {decider} decides the outcome. "
                f"With {named(other)} first, {answer.words}. Give one a higher priority."
            )
            if inquiry.settle("order", [rule, other], answer, message):
                break


def _ties(inquiry: Inquiry) -> Iterator[tuple[CheckedRule, tuple[int, list[int]]]]:
    effects, agenda = inquiry.effects, inquiry.checked.agenda
    equals: dict[int, int] = defaultdict(int)
    for position, rule in enumerate(agenda):
        equals[rule.rule.priority] |= 1 << position
    retracting = sum(bool(each.retracts) << position for position, each in enumerate(effects.of))
    for position, (rule, effect) in enumerate(zip(agenda, effects.of, strict=True)):
        related = effects.setting([*effect.sets, *effect.reads]) | effects.reading(effect.sets) | effects.halting
        found = (
            equals[rule.rule.priority]
            & -(2 << position)
            & (-1 if effect.halts or effect.retracts else related | retracting)
        )
        others = positions_in(found and found & effects.compatible_with(position))
        if others := [each for each in others if _may_clash(effect, effects.of[each])]:
            yield rule, (position, others)


def _may_clash(first: Effect, second: Effect) -> bool:
    """Two rules may add to one total, or store one constant, in either order."""
    if (first.halts and second.sets) or (second.halts and first.sets):
        return True
    if first.retracts & second.slots or second.retracts & first.slots:
        return True
    if first.reads & second.sets.keys() or second.reads & first.sets.keys():
        return True
    return any(stored != second.sets.get(path, stored) for path, stored in first.sets.items())


def _swapped(first: int, second: int, entries: list[Entry]) -> list[Entry]:
    by_position = dict(entries)
    order = ({first: second, second: first}.get(each, each) for each in by_position)
    return [(each, by_position[each]) for each in order]


def _reordered(checked: Checked, first: int, second: int) -> Checked:
    order = _swapped(first, second, [*enumerate(checked.agenda)])
    return with_rules(checked, {each.index: replace(each.rule, priority=-at) for at, (_, each) in enumerate(order)})


def check_updates(inquiry: Inquiry) -> None:
    """Sequential mode has no Update, and is chosen so that nothing is tried again."""
    checked = inquiry.checked
    writes = () if checked.ruleset.mode == "sequential" else _unheard_writes(inquiry)
    for rule, (position, result, target, readers) in inquiry.within_means("missing-update", writes):
        if rule.rule.table:  # there is nowhere to write an Update, so no edit to try
            inquiry.doubt("missing-update", [rule])
            continue
        edited = partial(_with_update, checked, rule, result, target)
        for reader, at in inquiry.within_means("missing-update", ((checked.agenda[each], each) for each in readers)):
            answer = Variation(inquiry, partial(_waking, position, result, at), edited).answer(*sorted((position, at)))
            member = shown(path_of(target) or "")
            message = (
                f"{named(rule)} changes {member} without an Update, so {named(reader)} does not look at it again. "
                f"With Update({checked.places.text_of(target.source)}), {answer.words}."
            )
            if inquiry.settle("missing-update", [rule, reader], answer, message):
                break


def _unheard_writes(inquiry: Inquiry) -> Iterator[tuple[CheckedRule, tuple[int, bool, Typed, list[int]]]]:
    checked = inquiry.checked
    for position, rule in enumerate(checked.agenda):
        for result in (True, False):
            branch = rule.branch(result)
            targets = {path_of(each): each for each in map(changed_by, every_node(branch.actions)) if each}
            for path, target in targets.items() if not branch.halts else ():
                # On one fact, a later rule has yet to have its first turn.
                past = ~(1 << position) if inquiry.is_inference else (1 << position) - 1
                if path and (readers := checked.readers.woken_by(path) & past & ~branch.wakes):
                    yield rule, (position, result, target, positions_in(readers))


def _waking(writer: int, result: bool, reader: int, entries: list[Entry]) -> list[Entry]:
    rule = dict(entries)[writer]
    branch = replace(rule.branch(result), wakes=rule.branch(result).wakes | 1 << reader)
    waking = replace(rule, then=branch) if result else replace(rule, otherwise=branch)
    return [(position, waking if position == writer else each) for position, each in entries]


def _with_update(checked: Checked, rule: CheckedRule, result: bool, target: Typed) -> Checked:
    old = checked.scope.terms.expanded(rule.rule)
    clause = Clause((*(old.then if result else old.otherwise).nodes, syntax.Update(target.source)))  # type: ignore[arg-type]
    return with_rules(checked, {rule.index: replace(old, then=clause) if result else replace(old, otherwise=clause)})
