"""Starts a new period: closes rules on a date, and copies them from it."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any

from engine.assistance.search import with_expected_rules
from engine.language.ordering import firing_order
from engine.language.periods import CLOCKS, Period, periods_of
from engine.language.scope import dotted_name
from engine.language.syntax.literals import moment_text, quoted_text
from engine.language.syntax.parser import parse_condition
from engine.library.dates import zone_named
from engine.model.documents import Rule, RuleSet, Scenario
from engine.model.errors import RuleError
from engine.model.folders import is_within, joined, name_of, parent_of
from engine.model.words import MONTHS, day_words, free_name

_YEAR = r"(?:19|20|21)\d\d"
_WHEN = rf"(?:(?:\d\d? )?(?:{'|'.join(MONTHS)}) )?{_YEAR}(?:-\d\d-\d\d)?"
_DATED_NAME = re.compile(rf"(?:^| +)(?:(?i:from|until|before) )?{_WHEN}$| \([^a-zA-Z]*{_YEAR}-.*\)$")


def undated_name(name: str) -> str:
    """A name without the date at its end, as in `Base rates 2026` or `Fee from 1 April 2026`."""
    return _DATED_NAME.sub("", name)


def can_split(rule: Rule, start: datetime) -> bool:
    """Whether the rule is in effect both just before that moment and at it."""
    return any(each.start < start < each.end for each in periods_of(rule.effective) or ())


def with_new_period(
    ruleset: RuleSet, indexes: Iterable[int], start: datetime, folders: Collection[str] = ()
) -> tuple[RuleSet, list[int]]:
    """The ruleset in which these rules end at `start` and copies of them go on, with the indexes of the copies.

    No result changes. The copies of the rules in `folders` get folders of their own. Raises RuleError.
    """
    chosen = {each for each in indexes if can_split(ruleset.rules[each], start)}
    for names in _names(ruleset, sorted(chosen), start):
        rules, olds, news = list[Rule](), list[int](), list[int]()  # the places of each rule before and after the start
        for at, rule in enumerate(ruleset.rules):
            olds.append(len(rules))
            rules.append(replace(rule, effective=_part(rule, Period(end=start))) if at in chosen else rule)
            if at in chosen:
                effective, folder = _part(rule, Period(start)), _folder(rule.folder, start, folders)
                rules.append(replace(rule, name=names[at], effective=effective, folder=folder, origin=None, line=None))
            news.append(len(rules) - 1)
        result = replace(ruleset, rules=tuple(rules))
        is_distinct = len({each.name for each in result.rules}) - len({e.name for e in ruleset.rules}) == len(chosen)
        if is_distinct and all(_keeps_order(ruleset, result, places, start) for places in (olds, news)):
            early, late = (with_expected_rules(ruleset, _renamed(ruleset, result, each)) for each in (olds, news))
            versions = zip(early.scenarios, late.scenarios, strict=True)
            scenarios = (b if a != b and _is_from(b, ruleset, start) else a for a, b in versions)
            return replace(result, scenarios=tuple(scenarios)), [news[each] for each in sorted(chosen)]
    raise RuleError("The copies cannot be named so that they keep their order. Give these rules their own priorities.")


def _part(rule: Rule, within: Period) -> str:
    parts = map(within.shared_with, periods_of(rule.effective) or ())
    return ", ".join(each.text for each in parts if each)


def _names(ruleset: RuleSet, chosen: list[int], start: datetime) -> Iterator[dict[int, str]]:
    """Names for the copies, the plainest first. Names decide ties, which the later ones disturb less."""
    taken, day = {each.name for each in ruleset.rules}, day_words(start)

    def plain(name: str) -> str:
        stem = undated_name(name) or name
        by_year = [f"{stem} {start.year}"] if re.fullmatch(rf"{re.escape(stem)} {_YEAR}", name) else []
        taken.add(found := free_name([*by_year, f"{stem} from {day}"], taken, f"{stem} from {day} "))
        return found

    yield {each: plain(ruleset.rules[each].name) for each in chosen}
    for gap in (" ", "  "):
        yield {each: f"{ruleset.rules[each].name}{gap}from {moment_text(start)}" for each in chosen}


def _keeps_order(old: RuleSet, new: RuleSet, places: list[int], start: datetime) -> bool:
    """Whether the rules at these places go in the order of the old ones. Those that have ended do not count."""
    order = firing_order([new.rules[each] for each in places], new.mode)
    ended = {at for at, e in enumerate(old.rules) if all(p.end <= start for p in periods_of(e.effective) or [Period()])}
    return [e for e in order if e not in ended] == [e for e in firing_order(old.rules, old.mode) if e not in ended]


def _folder(folder: str, start: datetime, chosen: Collection[str]) -> str:
    """Beside a folder that is named after a date, or else within one that was chosen."""
    own = f"From {day_words(start).removeprefix('1 ')}"
    for above in (folder, parent_of(folder)):
        if above and (stem := undated_name(name := name_of(above))) != name:
            new = f"{stem} {own[0].lower()}{own[1:]}" if stem else own
            return joined(parent_of(above), new) + folder[len(above) :]
    return joined(folder, own) if any(is_within(folder, each) for each in chosen) else folder


def _is_from(scenario: Scenario, ruleset: RuleSet, start: datetime) -> bool:
    """Whether the scenario's date is known to lie at the start or after it."""
    zone = zone_named(ruleset.timezone or "UTC")
    with suppress(RecursionError, LookupError, TypeError, ValueError):
        value: Any = json.loads(scenario.given)
        if ruleset.dated_by in CLOCKS and ruleset.dated_by not in value:
            return datetime.now(zone).replace(tzinfo=None) >= start
        for name in dotted_name(parse_condition(ruleset.dated_by).nodes[0]) or [""]:  # type: ignore[arg-type]
            value = (value[0] if isinstance(value, list) else value)[name]
        moment = datetime.fromisoformat(value)
        return (moment.astimezone(zone).replace(tzinfo=None) if moment.tzinfo else moment) >= start
    return False


def _renamed(old: RuleSet, new: RuleSet, places: list[int]) -> dict[str, str]:
    """The quoted names of the rules at these places, by those of the old rules that had others."""
    pairs = ((rule.name, new.rules[at].name) for rule, at in zip(old.rules, places, strict=True))
    return {quoted_text(before): quoted_text(after) for before, after in pairs if before != after}
