"""Puts a rule at another place in the firing order by changing as few priorities as possible.

In WF's modes equal priorities go by name, so a priority must drop between two neighbours only where their names are
out of order. Add to each priority the drops that are needed above it, and the order holds exactly when these *levels*
never rise. The rules that can stay as they are therefore form a longest subsequence of levels that never rises.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from engine.language.ordering import firing_order
from engine.library.collation import sort_key
from engine.model.documents import Rule
from engine.model.types import INT, INTEGER_RANGES

LOWEST, HIGHEST = INTEGER_RANGES[INT][0], INTEGER_RANGES[INT][-1]
GAP = 10  # leaves room for later rules in between


def moved(rules: Sequence[Rule], index: int, place: int) -> tuple[Rule, ...]:
    """The rules, still in file order, with `rules[index]` at `place` in the firing order."""
    order = firing_order(rules)
    order.remove(index)
    order.insert(place, index)
    names = [(sort_key(rules[each].name), each) for each in order]
    drops = [0, *accumulate(int(above > below) for above, below in pairwise(names))]
    levels = [rules[each].priority + drop for each, drop in zip(order, drops, strict=True)]
    floor = LOWEST + drops[-1]
    may_stay = [at for at, level in enumerate(levels) if floor <= level <= HIGHEST]
    # Where it costs no more, the rule that was moved is the one to change.
    others = [at for at in may_stay if order[at] != index]
    staying = max(_never_rising(levels, others), _never_rising(levels, may_stay), key=len)

    result = list(rules)
    for above, below in pairwise([-1, *staying, len(order)]):
        upper = rules[order[above]].priority if above >= 0 else None
        lower = rules[order[below]].priority if below < len(order) else None
        ceiling = HIGHEST if upper is None else levels[above]
        for at in range(above + 1, below):
            level = max(_between(upper, lower) + drops[at], floor if lower is None else levels[below])
            ceiling = min(ceiling, level)
            result[order[at]] = replace(rules[order[at]], priority=ceiling - drops[at])
    return tuple(result)


def moved_in_file(rules: Sequence[Rule], index: int, place: int) -> tuple[tuple[Rule, ...], int]:
    """For inference mode, where ties go by place in the file. Gives the rules, and the new index of the moved one."""
    rule, others = rules[index], [*rules[:index], *rules[index + 1 :]]
    order = firing_order(others, "inference")
    upper = others[order[place - 1]].priority if place else None
    lower = others[order[place]].priority if place < len(order) else None
    if (upper is not None and rule.priority > upper) or (lower is not None and rule.priority < lower):
        rule = replace(rule, priority=max(LOWEST, min(_between(upper, lower), HIGHEST)))
    if rule.priority == upper:
        index = max(index, order[place - 1] + 1)
    if rule.priority == lower:
        index = min(index, order[place])
    return (*others[:index], rule, *others[index:]), index


def _between(upper: int | None, lower: int | None) -> int:
    if upper is None:
        return 0 if lower is None else lower + GAP
    return upper - GAP if lower is None else (upper + lower) // 2


def _never_rising(levels: list[int], candidates: list[int]) -> list[int]:
    """A longest subsequence of the candidate positions along which the level never rises."""
    ends: list[int] = []  # for each length, where the best subsequence of that length ends
    previous: dict[int, int | None] = {}
    for at in candidates:
        length = bisect_right(ends, -levels[at], key=lambda end: -levels[end])
        previous[at] = ends[length - 1] if length else None
        ends[length : length + 1] = [at]
    chain = ends[-1:]
    while chain and (before := previous[chain[-1]]) is not None:
        chain.append(before)
    return chain[::-1]
