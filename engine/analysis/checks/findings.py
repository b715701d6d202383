"""What the checks report, and the waivers that set a finding aside."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from engine.analysis.wording import listed
from engine.model.documents import WAIVER, Details, RuleSet
from engine.model.errors import ItemKind
from engine.model.words import counted

# Each code, and what its check looks for.
CHECKS = {
    "loop": "endless loops",
    "never-true": "conditions that are never true",
    "hidden": "hidden rules and rows",
    "order": "outcomes that depend on a tie",
    "table-gap": "gaps in tables",
    "table-overlap": "overlaps in tables",
    "silent-miss": "look-ups that miss and leave a default",
    "period-gap": "gaps between periods",
    "period-overlap": "periods that overlap",
    "null": "values that may be null",
    "division-by-zero": "division by zero",
    "int-wrap": "whole numbers that get too large",
    "integer-division": "lost fractions",
    "empty-list": "the least or greatest of an empty list",
    "missing-update": "missing Updates",
    "early-read": "members that are read before they are set",
    "unset": "members that rules can leave without a value",
    "undone": "writes that are undone",
    "unused-term": "unused terms",
}
FAILING_CALLS = "failing-call"  # these are named as not checked, and never found
_SUBJECTS = CHECKS | {FAILING_CALLS: "calls and indexes that can fail"}
_FAILURES = ("loop", "table-overlap", "null", "division-by-zero", "empty-list", "unset")
_STARTS = {"0": "Start at 0", '""': "Start empty", "false": "Start as no"}
_LISTS = {"rule": "rules", "term": "terms"}


@dataclass(frozen=True, slots=True)
class Finding:
    """A fault that a check found.

    `items` are what it is about, the one to mend first. `example` holds facts on which the engine showed it.
    """

    code: str
    message: str
    items: tuple[tuple[ItemKind, int], ...] = ()
    rules: tuple[str, ...] = ()  # their names
    example: dict[str, Any] | None = None
    row: int | None = None  # of a table, from 0
    start: tuple[str, str, str] | None = None  # a fact, its member, and as JSON a starting value that mends it

    @property
    def can_be_waived(self) -> bool:
        return self.code in CHECKS and all(kind in _LISTS for kind, _ in self.items)

    @property
    def fix(self) -> str:
        """The title of its quick fix, if it has one. `fixed` makes any but the ordering by dependencies."""
        if self.code == "early-read" and len(self.items) > 1:
            return "Reorder…"
        if self.start:
            return _STARTS[self.start[2]]
        return "Make required" if self.code == "silent-miss" else ""

    @property
    def shown_at(self) -> str | None:
        """The rule at which to look at the example, or None for the end of the run, where it fails."""
        return None if self.code in _FAILURES else self.rules[0]

    def as_json(self) -> dict[str, Any]:
        return {"code": self.code, "rules": [*self.rules], "message": self.message, "example": self.example}


@dataclass(frozen=True, slots=True)
class Inconclusive:
    """A check that could neither find its fault in these rules nor rule it out."""

    code: str
    rules: tuple[str, ...]

    def __str__(self) -> str:
        return f"Not checked for {_SUBJECTS[self.code]}: {listed(f'“{each}”' for each in self.rules)}."

    def as_json(self) -> dict[str, Any]:
        return {"code": self.code, "rules": [*self.rules], "message": str(self)}


@dataclass(frozen=True, slots=True)
class Assumption(Inconclusive):
    """These rules are free of the check's fault only as long as this holds."""

    words: str

    def __str__(self) -> str:
        return f"Assumed for {listed(f'“{each}”' for each in self.rules)}: {self.words}."


@dataclass(frozen=True, slots=True)
class CheckReport:
    """What the checks of one ruleset found, left open and assumed."""

    findings: tuple[Finding, ...] = ()
    waived: tuple[tuple[Finding, str], ...] = ()  # each with the reason
    doubts: tuple[Inconclusive, ...] = ()
    assumed: tuple[Assumption, ...] = ()

    @property
    def reservation(self) -> str:
        """Why a lack of findings proves less than it seems to, if it does."""
        return "not fully checked" if self.doubts else "checked with assumptions" if self.assumed else ""

    @property
    def headline(self) -> str:
        found = [counted(len(self.findings), "finding")] if self.findings else []
        waived = [f"{len(self.waived):,} waived"] if self.waived else []
        if not self.reservation:
            return ", ".join([*(found or ["no findings"]), *waived])
        return ", ".join([*found, *waived, self.reservation] if found else [self.reservation, "nothing found", *waived])


def reason_to_waive(ruleset: RuleSet, finding: Finding) -> str | None:
    """The waiver's reason, if each item of the finding has one: one excused clash does not excuse another."""
    if not finding.can_be_waived:
        return None
    holders = (getattr(ruleset, _LISTS[kind])[index] for kind, index in finding.items)
    reasons = [dict(each.details).get(WAIVER + finding.code) for each in holders]
    return None if None in reasons else reasons[0]


def fixed(ruleset: RuleSet, finding: Finding) -> RuleSet:
    """The ruleset with the fix of a finding that has one."""
    if finding.start:
        name, member, value = finding.start
        fact = next(each for each in ruleset.facts if each.name == name)
        members = tuple(replace(each, default=value) if each.path == (member,) else each for each in fact.members)
        return replace(ruleset, facts=tuple(replace(e, members=members) if e is fact else e for e in ruleset.facts))
    rules, index = [*ruleset.rules], finding.items[0][1]
    table = rules[index].table
    assert finding.fix and table
    rules[index] = replace(rules[index], table=replace(table, required=True))
    return replace(ruleset, rules=tuple(rules))


def waived(ruleset: RuleSet, finding: Finding, reason: str) -> RuleSet:
    """The ruleset with a waiver of the finding on each of its items."""
    return _with_waiver(ruleset, finding, ((WAIVER + finding.code, reason),))


def unwaived(ruleset: RuleSet, finding: Finding) -> RuleSet:
    return _with_waiver(ruleset, finding, ())


def _with_waiver(ruleset: RuleSet, finding: Finding, waiver: Details) -> RuleSet:
    """The ruleset in which each item of the finding has this in place of any waiver that it had for that check."""
    for kind, index in finding.items:
        items = [*getattr(ruleset, _LISTS[kind])]
        others = tuple(each for each in items[index].details if each[0] != WAIVER + finding.code)
        items[index] = replace(items[index], details=others + waiver)
        changed: dict[str, Any] = {_LISTS[kind]: tuple(items)}
        ruleset = replace(ruleset, **changed)
    return ruleset
