"""The selection in a ruleset, and changed copies of it: items added, replaced, removed or moved in the firing order."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any, TypeAlias, TypeVar

from engine.language.ordering import firing_order, name_order
from engine.model.documents import CLAUSE_FIELDS, Clause, Document, Item, ItemKey, Mode, NamedCondition, Rule, RuleSet
from engine.model.errors import Diagnostic, Part
from engine.model.types import INT, INTEGER_RANGES
from engine.model.words import free_name

Editable: TypeAlias = Rule | NamedCondition

T = TypeVar("T")
_Item = TypeVar("_Item", bound=Item)

LOWEST, HIGHEST = INTEGER_RANGES[INT][0], INTEGER_RANGES[INT][-1]
GAP = 10  # leaves room for later rules in between


@dataclass(frozen=True, slots=True)
class Selection:
    """The ruleset, item, test facts or vocabulary that is selected in a document of rules."""

    ruleset: int = 0
    item: ItemKey | None = None
    facts: int = 0  # which of the ruleset's scenarios
    vocabulary: int | None = None  # shown in place of the ruleset
    also: frozenset[ItemKey] = frozenset()  # selected together with `item`
    folders: frozenset[str] = frozenset()  # selected with all that they hold. If they are alone, there is no `item`
    empty_folders: frozenset[str] = frozenset()  # no file can hold these, yet making one is a step to undo

    def on(
        self, item: ItemKey | None, also: frozenset[ItemKey] = frozenset(), folders: Iterable[str] = ()
    ) -> Selection:
        return replace(self, item=item, vocabulary=None, also=also - {item}, folders=frozenset(folders))


def listed_items(ruleset: RuleSet) -> list[ItemKey]:
    """The rules in firing order, then the named conditions."""
    rules: list[ItemKey] = [("rule", index) for index in firing_order(ruleset.rules, ruleset.mode)]
    return rules + [("condition", index) for index in range(len(ruleset.conditions))]


def first_item(ruleset: RuleSet) -> ItemKey | None:
    return next(iter(listed_items(ruleset)), None)


def first_selection(content: Document) -> Selection:
    if content.rulesets:
        return Selection(item=first_item(content.rulesets[0]))
    return Selection(vocabulary=0 if content.vocabularies else None)


def nearest_selection(content: Document, old: Selection) -> Selection:
    """The old selection, as far as the content still has that place."""
    if old.vocabulary is not None and content.vocabularies:
        return Selection(vocabulary=min(old.vocabulary, len(content.vocabularies) - 1))
    if old.ruleset >= len(content.rulesets):
        return first_selection(content)
    ruleset = content.rulesets[old.ruleset]
    is_there = old.item is not None and old.item[1] < len(siblings(ruleset, old.item))
    facts = old.facts if old.facts < len(ruleset.scenarios) else 0
    return Selection(old.ruleset, old.item if is_there else first_item(ruleset), facts, empty_folders=old.empty_folders)


def siblings(ruleset: RuleSet, key: ItemKey) -> tuple[Editable, ...]:
    """All the ruleset's items of the key's kind."""
    return ruleset.rules if key[0] == "rule" else ruleset.conditions


def item_at(ruleset: RuleSet, key: ItemKey) -> Editable:
    return siblings(ruleset, key)[key[1]]


def key_of(diagnostic: Diagnostic) -> ItemKey | None:
    """The rule or the named condition that a diagnostic is about."""
    match diagnostic.item:
        case ("rule" | "condition" as kind, index):
            return kind, index
    return None


def spliced(items: tuple[T, ...], index: int, *new: T) -> tuple[T, ...]:
    """The items, with `new` in place of the one at `index`. Just past the end, it is appended."""
    return (*items[:index], *new, *items[index + 1 :])


def with_ruleset(content: Document, index: int, ruleset: RuleSet) -> Document:
    return replace(content, rulesets=spliced(content.rulesets, index, ruleset))


def with_items(ruleset: RuleSet, key: ItemKey, *new: Editable) -> RuleSet:
    changes: dict[str, Any] = {f"{key[0]}s": spliced(siblings(ruleset, key), key[1], *new)}
    return replace(ruleset, **changes)


def with_clause(item: Editable, part: Part, clause: Clause) -> Editable:
    changes: dict[str, Any] = {CLAUSE_FIELDS[part]: clause}
    return replace(item, **changes)


def unused_name(wanted: str, names: Iterable[str]) -> str:
    taken = names if isinstance(names, set) else set(names)
    return free_name([wanted], taken, f"{wanted} ")


def name_fault(name: str, others: Iterable[str]) -> str:
    """Why the name cannot be used, or nothing."""
    if not name.strip():
        return "A name cannot be empty."
    return f"The name “{name}” is taken. Choose another." if name in others else ""


def as_new(item: _Item) -> _Item:
    """The item without its place in a file, so that a save writes it afresh."""
    return replace(item, origin=None, line=None)


def priority_beside(rules: Sequence[Rule], index: int | None) -> int:
    """The priority of a new rule that is to follow this one, or else all of them.

    It is tried straight after that rule. Where no number is free for that, or others share it, it gets the same.
    """
    numbers = [each.priority for each in rules]
    if index is None:
        return max(min(numbers, default=GAP) - GAP, LOWEST)
    own = numbers[index]
    below = max((each for each in numbers if each < own), default=own - 2 * GAP)
    return own if numbers.count(own) > 1 else max(own - GAP, own - (own - below) // 2, LOWEST)


def with_room_below(rules: Sequence[Rule], priority: int) -> tuple[tuple[Rule, ...], int]:
    """A priority that comes next after this one and that no rule has, with the rules lowered if it must be freed."""
    lower = [each.priority for each in rules if each.priority < priority]
    if max(lower, default=priority - 2) == priority - 1 and min(lower) - GAP >= LOWEST:
        rules = [replace(each, priority=each.priority - GAP) if each.priority < priority else each for each in rules]
    below = max((each.priority for each in rules if each.priority < priority), default=priority - 2 * GAP)
    return tuple(rules), max(priority - GAP, priority - (priority - below) // 2, LOWEST)


def with_added(ruleset: RuleSet, items: Iterable[Editable], after: int | None = None) -> tuple[RuleSet, list[ItemKey]]:
    """The ruleset with the items at its end, or the rules `after` that one, and their keys.

    A name that is taken gets a number.
    """
    place = len(ruleset.rules) if after is None else after + 1
    rules, conditions = list(ruleset.rules[:place]), list(ruleset.conditions)
    names = {"rule": {each.name for each in ruleset.rules}, "condition": {each.name for each in conditions}}
    keys: list[ItemKey] = []
    for item in items:
        keys.append(("rule", len(rules)) if isinstance(item, Rule) else ("condition", len(conditions)))
        taken = names[keys[-1][0]]
        name = unused_name(item.name, taken)
        taken.add(name)
        if isinstance(item, Rule):
            rules.append(replace(item, name=name))
        else:
            conditions.append(replace(item, name=name))
    return replace(ruleset, rules=(*rules, *ruleset.rules[place:]), conditions=tuple(conditions)), keys


def without_items(ruleset: RuleSet, keys: Container[ItemKey]) -> RuleSet:
    return replace(
        ruleset,
        rules=tuple(each for at, each in enumerate(ruleset.rules) if ("rule", at) not in keys),
        conditions=tuple(each for at, each in enumerate(ruleset.conditions) if ("condition", at) not in keys),
    )


def with_rules_moved(
    rules: Sequence[Rule], chosen: Collection[int], place: int, mode: Mode
) -> tuple[tuple[Rule, ...], list[int]]:
    """Puts the chosen rules together below `place` others in the firing order. Gives each rule's new index too.

    As few priorities as possible change. In WF's modes equal priorities go by name, so a priority must drop between two
    neighbours only where their names are out of order. Add to each priority the drops that are needed above it, and the
    order holds exactly when these *levels* never rise. The rules that can stay as they are therefore form a longest
    subsequence of levels that never rises.
    """
    order = firing_order(rules, mode)
    others = [each for each in order if each not in chosen]
    return _in_order(
        rules, [*others[:place], *(each for each in order if each in chosen), *others[place:]], chosen, mode
    )


def with_active_in_order(
    rules: Sequence[Rule], active: Sequence[int], moved: Collection[int], mode: Mode
) -> tuple[tuple[Rule, ...], list[int]]:
    """As `with_rules_moved`, for a whole order of the active rules. The others stay where they are."""
    followers: dict[int | None, list[int]] = defaultdict(list)
    above = None
    for each in firing_order(rules, mode):
        if not rules[each].active:
            followers[above].append(each)
        elif each not in moved:
            above = each
    return _in_order(rules, [*followers[None], *(e for each in active for e in (each, *followers[each]))], moved, mode)


def _in_order(
    rules: Sequence[Rule], order: list[int], chosen: Collection[int], mode: Mode
) -> tuple[tuple[Rule, ...], list[int]]:
    if mode != "inference":
        names = [(name_order(rules[each].name), each) for each in order]
        drops = [0, *accumulate(int(above > below) for above, below in pairwise(names))]
        return tuple(_renumbered(rules, order, drops, chosen)), list(range(len(rules)))

    # Here ties go by place in the file, so rules of one priority exchange places.
    renumbered = _renumbered(rules, order, [0] * len(order), chosen)
    indexes = dict(zip(order, firing_order(renumbered, mode), strict=True))
    in_file = sorted(indexes, key=indexes.__getitem__)
    return tuple(renumbered[each] for each in in_file), [indexes[each] for each in range(len(rules))]


def _renumbered(rules: Sequence[Rule], order: list[int], drops: list[int], chosen: Collection[int]) -> list[Rule]:
    levels = [rules[each].priority + drop for each, drop in zip(order, drops, strict=True)]
    floor = LOWEST + drops[-1]
    may_stay = [at for at, level in enumerate(levels) if floor <= level <= HIGHEST]
    # Where it costs no more, the rules that were moved are the ones to change.
    others = [at for at in may_stay if order[at] not in chosen]
    staying = max(_never_rising(levels, others), _never_rising(levels, may_stay), key=len)

    result = list(rules)
    for above, below in pairwise([-1, *staying, len(order)]):
        upper = rules[order[above]].priority if above >= 0 else None
        lower = rules[order[below]].priority if below < len(order) else None
        ceiling = HIGHEST if upper is None else levels[above]
        for at, wanted in enumerate(_spread(upper, lower, below - above - 1), above + 1):
            ceiling = min(ceiling, max(wanted + drops[at], floor if lower is None else levels[below]))
            result[order[at]] = replace(rules[order[at]], priority=ceiling - drops[at])
    return result


def _spread(upper: int | None, lower: int | None, count: int) -> list[int]:
    """Priorities at even steps between the two, either of which may be open."""
    span = GAP * (count + 1)
    upper = (lower or 0) + span if upper is None else upper
    lower = upper - span if lower is None else lower
    return [lower + (upper - lower) * steps // (count + 1) for steps in range(count, 0, -1)]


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
