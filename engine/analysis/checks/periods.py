"""Finds gaps and overlaps between the periods of items that are versions of one another."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator

from engine.analysis.checks.context import ADDS, CheckContext, named
from engine.analysis.wording import listed
from engine.assistance.periods import undated_name
from engine.language.canonical import canonical_trees
from engine.language.dependencies import positions_in, shown
from engine.language.periods import Period, gaps_in, is_dated, periods_of
from engine.model import syntax, types

_ALWAYS = canonical_trees(syntax.Literal(types.BOOL, True))


def check_periods(context: CheckContext) -> None:
    reported: set[Hashable] = set()
    for positions in _series(context):
        for code, pair, message in _faults(context, positions):
            if (code, pair) not in reported:
                reported.add((code, pair))
                context.report(code, [context.agenda[each] for each in pair], message)


def _series(context: CheckContext) -> Iterable[list[int]]:
    """The dated items that differ in name only by a date, and those that set the same members on the same condition."""
    found: dict[Hashable, list[int]] = defaultdict(list)
    for position, (entry, effect) in enumerate(zip(context.agenda, context.effects.of, strict=True)):
        if is_dated(rule := entry.rule) and periods_of(rule.effective):
            found[undated_name(rule.name)].append(position)
            if effect.sets and ADDS not in effect.sets.values() and not effect.uses & effect.sets.keys():
                test = _ALWAYS if rule.table or rule.otherwise.nodes else canonical_trees(*rule.condition.nodes)
                found[frozenset(effect.sets), test].append(position)
    return (each for each in found.values() if each[1:])


def _faults(context: CheckContext, positions: list[int]) -> Iterator[tuple[str, tuple[int, int], str]]:
    """Each with its code, the later and the earlier item, and its message."""
    agenda, effects = context.agenda, context.effects

    def covered(position: int) -> tuple[Period, ...]:
        return periods_of(agenda[position].rule.effective) or (Period(),)

    # Items that share their whole period were made to work together, as a table and its exceptions are.
    (reached, earlier), *rest = sorted((period, each) for each in positions for period in covered(each))
    for period, later in rest:
        first, second = named(agenda[earlier]), named(agenda[later])
        members = effects.of[earlier].sets.keys() & effects.of[later].sets.keys()
        what = listed(map(shown, sorted(members)))
        is_twin = undated_name(agenda[earlier].rule.name) == undated_name(agenda[later].rule.name)
        if (both := period.shared_with(reached)) and (is_twin or covered(earlier) != covered(later)):
            message = f"{first} and {second} are both in effect {both.words}{f', and both set {what}' * bool(what)}."
            yield "period-overlap", (later, earlier), f"{message} End one where the other starts."
        others = (each for at in positions_in(effects.setting(members)) if at not in positions for each in covered(at))
        if earlier != later and (gaps := gaps_in(Period(reached.end, period.start), others)):
            message = f"Neither {first} nor {second} is in effect {gaps[0].words}"
            yield "period-gap", (later, earlier), f"{message}{f', so nothing sets {what} then' * bool(what)}."
        if period.end > reached.end:
            reached, earlier = period, later
