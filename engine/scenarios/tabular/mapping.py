"""What each column of a table is to the scenarios that are made of it: proposed, corrected and remembered."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, TypeAlias

from engine.assistance.symbols import Symbol, fact_labels
from engine.facts.loaded_tables import LoadedTable
from engine.facts.tabular.cells import loosely
from engine.facts.tabular.columns import fits, heading_words, key_column, mapped_headings, members_meant
from engine.facts.tabular.dialect import COLUMN_DETAIL, Dialect, dialect_detail, kept_dialect
from engine.formats.saving import SCENARIO_DETAIL
from engine.language.checking.rulesets import Checked
from engine.language.queries import fields_written, find_all, lists_added_to
from engine.language.suggestions import is_near_miss
from engine.language.typed import Field
from engine.model import types
from engine.model.documents import RuleSet
from engine.model.types import FactMember, FactType, ListType, MapType, Type, lineage, without_null
from engine.model.words import one_of
from engine.scenarios.given import row_type
from engine.scenarios.stated import MemberPath, can_round
from engine.scenarios.table import NAME, RESULT, ScenarioColumn, ScenarioTable

RoleKind: TypeAlias = Literal["undecided", "left out", "given", "expected", "fired", "not fired", "other", "facts"]
Blank: TypeAlias = Literal["", "empty", "null"]

FACTS_HEADING = "Facts as JSON"

_COLUMN = f"{SCENARIO_DETAIL}column "
_STORED = re.compile(
    r"(?P<name>name, )?(?P<kind>left out|given|expected|fired|not fired|other|facts)(?: (?P<path>.+?))?"
    r"(?:, rounded to (?P<places>[0-9]))?(?:, blank is (?P<blank>empty|null))?"
).fullmatch
_EXPECTING = re.compile(
    r"(?i:expected|expect)[\s_.:-]*(?P<after>.*)|(?i:exp)[\s_.:-]+(?P<short>.+)|(?P<before>.+?)[\s_(-]*(?i:expected)\)?"
).fullmatch
_WITH_ROUNDING = re.compile(r"(.+) \(rounded to ([0-9])\)").fullmatch  # a heading of an export
_TITLES = ("scenario", "test", "name")
_FIRINGS: dict[str, RoleKind] = {"fired": "fired", "notfired": "not fired"}
_WORDS = {
    "undecided": "Choose what it is",
    "left out": "Left out",
    "given": "Input: {}",
    "expected": "Expected: {}",
    "fired": "Rules that fire",
    "not fired": "Rules that do not fire",
    "other": "Expectations, as rule text",
    "facts": "All the facts, as JSON",
}
_JUDGED_ROWS = 200


@dataclass(frozen=True, slots=True)
class ColumnRole:
    """What a column is. Whatever its kind, it may also name the scenarios."""

    kind: RoleKind = "left out"
    path: MemberPath = ()
    is_name: bool = False
    places: int | None = None  # an expected number is compared after rounding to so many decimals
    blank: Blank = ""  # what a blank expected cell expects: nothing, its type's empty value, or null

    @property
    def subject(self) -> ColumnRole:
        """The role without its options. No two columns may have the same, unless they are left out."""
        return ColumnRole(self.kind, self.path)

    @property
    def words(self) -> str:
        is_only_name = self.is_name and self.kind == "left out"
        return "Scenario’s name" if is_only_name else _WORDS[self.kind].format(".".join(self.path))

    @property
    def text(self) -> str:
        """As a document keeps it."""
        rounding = "" if self.places is None else f"rounded to {self.places}"
        subject = f"{self.kind} {'.'.join(self.path)}".strip()
        return ", ".join(
            filter(None, ("name" * self.is_name, subject, rounding, self.blank and f"blank is {self.blank}"))
        )


ColumnMapping: TypeAlias = Mapping[str, ColumnRole]  # by heading, in the order of the table

UNDECIDED, LEFT_OUT = ColumnRole("undecided"), ColumnRole()


class Roles:
    """The roles that a column can have under some rules, and the headings that name them beyond doubt."""

    def __init__(self, checked: Checked) -> None:
        self.checked, self.table, self._row = checked, ScenarioTable(checked, ()), row_type(checked)
        self.members = {path: each for path, each in self.table.members.items() if not each.is_computed}
        used, written = find_all(Field, checked.all_nodes), fields_written(checked.all_nodes)
        self._written = {each.member for each in written}
        self._read = {each.member for each in used} - self._written
        self._filled = {each.member for each in lists_added_to(checked.all_nodes)}

    @cached_property
    def choices(self) -> list[ColumnRole]:
        """In the order of a list to choose from. What the rules set comes first among the expected values."""
        paths = sorted(self.table.members, key=lambda path: not self.is_set(path))
        expected = [ColumnRole("expected", each) for each in paths if self.can_expect(each)]
        further: tuple[RoleKind, ...] = "fired", "not fired", "other", "facts"
        return [LEFT_OUT, *expected, *(ColumnRole("given", each) for each in self.members), *map(ColumnRole, further)]

    def type_of(self, path: MemberPath) -> Type | None:
        """The type at a path, which may lead into a map. None if the facts have no such member."""
        type_: Type = self._row
        for name in path:
            if isinstance(type_, FactType) and name in type_.members:
                type_ = type_.members[name].type
            elif isinstance(type_, MapType):
                type_ = type_.value
            elif type_ is not types.UNKNOWN:
                return None
        return type_ if path else None

    def can_expect(self, path: MemberPath) -> bool:
        """Whether rule text can reach the member or the entry. In inference mode a fact goes member by member."""
        *owners, type_ = (self.type_of(path[:length]) for length in range(len(path) + 1))
        is_whole_fact = self.table.is_inference and isinstance(type_, FactType)
        return type_ is not None and types.UNKNOWN not in owners and not is_whole_fact

    def can_round(self, role: ColumnRole) -> bool:
        type_ = self.type_of(role.path) if role.kind == "expected" and not self.table.is_inference else None
        return can_round(type_)

    def is_set(self, path: MemberPath) -> bool:
        """Whether some rule assigns the member."""
        return self.table.statements.member_at(path) in self._written

    def is_input(self, path: MemberPath) -> bool:
        """Whether the rules read the member, and never set it."""
        return self.table.statements.member_at(path) in self._read

    def needed(self) -> list[MemberPath]:
        """The members that the rules read and never set or fill, and that have no value unless one is given."""
        return [each for each in self._lacking if each[:1] not in self.empty_lists]

    @cached_property
    def empty_lists(self) -> list[MemberPath]:
        """The lists of the root fact that the rules fill, which a new scenario must start empty if it gives none."""
        return [each for each in self._lacking if len(each) == 1 and self.members[each] in self._filled]

    @cached_property
    def _lacking(self) -> list[MemberPath]:
        read = ((path, each) for path, each in self.members.items() if each in self._read)
        return [path for path, each in read if each.default is types.NO_DEFAULT and not each.is_optional]

    def heading_for(self, role: ColumnRole) -> str:
        """The heading that an export gives a column of that role."""
        own = (each for each in self._headings_of(role) if self._exported.get(each, role).subject == role.subject)
        return next(own, "") + f" (rounded to {role.places})" * (role.places is not None)

    @cached_property
    def known_headings(self) -> list[str]:
        """Those by which the header of a table can be found."""
        kept = (key.removeprefix(_COLUMN) for key, _ in self.checked.ruleset.details if key.startswith(_COLUMN))
        sources = (each.source for each in self.members.values() if each.source)
        return [*self._exported, *sources, *kept, *(f"expect {'.'.join(each)}" for each in self.members)]

    def proposed(self, table: LoadedTable) -> tuple[dict[str, ColumnRole], dict[str, str]]:
        """A role for each column, and a sentence for each that is in doubt or is only a likely reading."""
        roles, notes = self._plain(table), dict[str, str]()
        kept = {
            loosely(key.removeprefix(_COLUMN)): each for key, each in self.checked.ruleset.details if _is_column(key)
        }
        remembered: dict[str, ColumnRole] = {}
        for heading in table.positions:
            if (role := _role_in(kept.get(loosely(heading), ""))) and not (is_export(table) and heading in roles):
                if ".".join(role.path) == ".".join(meant := roles.get(heading, role).path):
                    role = replace(role, path=meant)  # a map's key may have a point in it
                remembered[heading] = role
                if role.path and not (self.can_expect if role.kind == "expected" else self.type_of)(role.path):
                    remembered[heading] = replace(UNDECIDED, is_name=role.is_name)
                    notes[heading] = f"Last time it was “{role.subject.words}”, but there is no such member now."
                elif role == LEFT_OUT and roles.get(heading, LEFT_OUT).path:
                    notes[heading] = f"It was left out last time. By its heading it is “{roles[heading].words}”."
        if any(each.is_name for each in remembered.values()):
            roles = {heading: replace(each, is_name=False) for heading, each in roles.items()}
        roles |= remembered
        expects = any(each.kind == "expected" for each in roles.values()) or any(map(_EXPECTING, table.positions))
        for heading, role in [*roles.items()]:
            if role.kind == "given" and heading not in remembered and not expects and self.is_set(role.path):
                roles[heading], notes[heading] = UNDECIDED, self._either(role.path)
        taken = {each.subject for each in roles.values()}
        likely = {each: self.likely(table, each, taken) for each in table.positions if each not in roles}
        claims = Counter(role for role, _ in likely.values())
        for heading, (role, note) in likely.items():
            is_shared = role.path and claims[role] > 1
            roles[heading] = UNDECIDED if is_shared else role
            notes[heading] = f"Another column could be {'.'.join(role.path)} too." if is_shared else note
        if not any(each.is_name for each in roles.values()):
            new = (each for each in table.positions if each not in remembered)
            columns = {e: table.cells(e, _JUDGED_ROWS) for e in new if roles[e].kind in ("left out", "given")}
            if key := key_column(columns):
                roles[key] = replace(roles[key], is_name=True)
        return {each: roles[each] for each in table.positions}, notes

    def remembering(self, ruleset: RuleSet, table: LoadedTable, mapping: ColumnMapping, dialect: Dialect) -> RuleSet:
        """The ruleset with details that keep the mapping, so that it outlasts a member's name.

        The columns of an export need none, since each export is headed anew.
        """
        plain, new = self._plain(table), dict[str, str]()
        keys = {loosely(key): key for key, _ in ruleset.details if _is_column(key)}
        for heading, role in mapping.items():
            key = keys.get(loosely(_COLUMN + heading), _COLUMN + heading)
            if not (is_export(table) and (heading in plain or role == LEFT_OUT)):
                new[key] = role.text
        before = remembered_dialect(ruleset, table.file).settings
        answers = ((name, each) for name, each in dialect.settings.items() if each != before[name])
        new |= {SCENARIO_DETAIL + dialect_detail(name, table.file): each for name, each in answers}
        old = [(key, new.pop(key, each)) for key, each in ruleset.details]
        return replace(ruleset, details=(*old, *new.items()))

    @staticmethod
    def _headings_of(role: ColumnRole) -> Iterator[str]:
        if role.kind == "facts":
            yield FACTS_HEADING
        elif role.kind != "left out" and role.kind != "undecided":
            yield ScenarioColumn(role.kind, role.path).heading
        if role.path:
            yield f"{role.kind.capitalize()}: {'.'.join(role.path)}"  # for a member named like another column

    @cached_property
    def _exported(self) -> dict[str, ColumnRole]:
        found = {RESULT.heading: LEFT_OUT, NAME.heading: ColumnRole(is_name=True)}
        found |= {ScenarioColumn("actual", each).heading: LEFT_OUT for each in self.table.members}
        for role in sorted(self.choices, key=lambda each: (bool(each.path), each.kind == "given")):
            if heading := next((each for each in self._headings_of(role) if each not in found), ""):
                found[heading] = role
        return found

    def _plain(self, table: LoadedTable) -> dict[str, ColumnRole]:
        """The roles of the columns whose headings have only one reading."""
        found = {}
        for heading in table.positions:
            if is_export(table) and heading in self._exported:
                found[heading] = self._exported[heading]
            elif (parts := _WITH_ROUNDING(heading)) and self.can_round(own := self._exported.get(parts[1], LEFT_OUT)):
                found[heading] = replace(own, places=int(parts[2]))
            elif role := self._meant(heading):
                found[heading] = role
        for heading in [each for each, role in found.items() if role.is_name][1:]:
            found[heading] = LEFT_OUT
        return found

    def _meant(self, heading: str) -> ColumnRole | None:
        if (path := self.member_named(heading)) and (not _expected_part(heading) or self.is_input(path)):
            return ColumnRole("given", path)
        if loosely(heading) in _TITLES:
            return ColumnRole(is_name=True)
        if subject := _expected_part(heading):
            if (path := self.member_named(subject)) and self.can_expect(path):
                return ColumnRole("expected", path)
            if kind := _FIRINGS.get(loosely(subject)):
                return ColumnRole(kind)
        return None if self.member_named(heading) else self._exported.get(heading)

    def member_named(self, heading: str) -> MemberPath:
        (heading,) = mapped_headings([heading], self._row, kept_dialect(self.checked.ruleset, "").columns)
        paths = [path for path, type_ in members_meant(heading, self._row) if type_]
        paths = [each for each in paths if ".".join(each) == heading] or paths
        return paths[0] if len(paths) == 1 else ()

    def likely(self, table: LoadedTable, heading: str, taken: set[ColumnRole]) -> tuple[ColumnRole, str]:
        """The one member that a heading speaks of and that its cells fit, if there is one."""
        words, is_expected = heading_words(heading), _expected_part(heading) is not None
        is_slip = any(is_near_miss(each, word) for each in words for word in ("expect", "expected"))
        if "actual" in words[:1] + words[-1:] or (is_export(table) and not is_expected and not is_slip):
            return LEFT_OUT, ""
        kind: RoleKind = "expected" if is_expected or "expected" in words else "given"
        main = {*heading_words(re.sub(r"[(\[].*?[)\]]", " ", _expected_part(heading) or heading))}
        cells = [each for each in table.cells(heading, _JUDGED_ROWS) if each != ""]
        scores = {
            path: score
            for path, member in self.members.items()
            if (score := _likeness(main, path, member))
            and ColumnRole(kind, path) not in taken
            and (kind == "given" or self.can_expect(path))
        }
        fitting = [path for path in scores if 2 * sum(fits(e, self.members[path].type) for e in cells) >= len(cells)]
        if scores and not fitting:
            return (
                UNDECIDED,
                f"By its heading it is {'.'.join(max(scores, key=scores.__getitem__))}, but its values do not fit.",
            )
        results = [each for each in fitting if kind == "expected" and self.is_set(each)]
        scores = {path: scores[path] for path in results or fitting}
        best = [path for path, each in scores.items() if each == max(scores.values())]
        if len(best) > 1:
            return UNDECIDED, f"It could be {one_of(['.'.join(each) for each in best[:5]])}."
        if not best:
            if kind == "expected":  # passing over it would make its scenarios pass without it
                return UNDECIDED, "It seems to be an expected value, but it names no member."
            return (UNDECIDED, "It could be several members.") if members_meant(heading, self._row) else (LEFT_OUT, "")
        is_named = not results and best[0] == self.member_named(heading)  # such as ExpectedMileage, before any rule
        if is_named or (kind == "given" and (is_slip or self.is_set(best[0]))):
            return UNDECIDED, self._either(best[0])
        return ColumnRole(kind, best[0]), "This is proposed from its heading and its values."

    @staticmethod
    def _either(path: MemberPath) -> str:
        return f"It could be what you expect of {'.'.join(path)}, or the value that it starts with."


def is_export(table: LoadedTable) -> bool:
    """Whether the table starts as an export of scenarios does, and so has its headings."""
    return [*table.positions][:2] == [RESULT.heading, NAME.heading]


def with_role(mapping: ColumnMapping, heading: str, role: ColumnRole) -> dict[str, ColumnRole]:
    """The mapping with one column changed. If that now names the scenarios, no other does."""
    others = {each: replace(old, is_name=old.is_name and not role.is_name) for each, old in mapping.items()}
    return others | {heading: role}


def open_questions(mapping: ColumnMapping) -> list[str]:
    """A sentence for each thing that must be settled before the rows can be read."""
    found = [f"Choose what “{heading}” is." for heading, each in mapping.items() if each.kind == "undecided"]
    first: dict[ColumnRole, str] = {}
    for heading, role in mapping.items():
        if role.subject not in (LEFT_OUT, UNDECIDED) and (other := first.setdefault(role.subject, heading)) != heading:
            found.append(f"“{other}” and “{heading}” are both “{role.subject.words}”. Change one of them.")
    given = {each.path: heading for each, heading in first.items() if each.kind == "given"}
    for path, heading in given.items():
        owners = (given[path[:length]] for length in range(1, len(path)) if path[:length] in given)
        found += [f"“{each}” holds all of what “{heading}” is a part of. Leave one of them out." for each in owners]
    return found if found or first else ["No column is an input or an expected value. Choose at least one."]


def with_mapping_renamed(checked: Checked, ruleset: RuleSet, symbol: Symbol, new: str) -> RuleSet:
    """The ruleset with a new name for a member or a type in its remembered columns. `checked` has the old one.

    The old name of an input stays its heading, so that earlier files of facts are still read. Rules that were
    imported from another engine get their facts from its host, so they keep one only if they have read a table before.
    """
    labels = fact_labels(checked.scope)

    def renamed(path: MemberPath) -> Iterator[str]:
        owner: Type = row_type(checked)
        for depth, name in enumerate(path):
            if depth == 0 and checked.scope.has_working_memory:
                is_meant = symbol.kind == "type"
            else:
                facts = (each for each in lineage(owner) if isinstance(each, FactType))
                is_meant = symbol.kind == "member" and symbol.owner in map(labels.get, facts)
            yield new if is_meant and name == symbol.name else name
            owner = owner.members[name].type if isinstance(owner, FactType) and name in owner.members else types.VOID

    def text_of(key: str, text: str) -> str:
        if key.startswith(COLUMN_DETAIL):
            return ".".join(renamed(tuple(text.split("."))))
        role = _role_in(text) if _is_column(key) else None
        return replace(role, path=tuple(renamed(role.path))).text if role else text

    kept = {key: text_of(key, text) for key, text in ruleset.details}
    is_imported = ruleset.target and any(each.is_external for each in ruleset.facts)
    if symbol.kind == "member" and (not is_imported or any(key.startswith((COLUMN_DETAIL, _COLUMN)) for key in kept)):
        roles = Roles(checked)
        for path in (path for path, each in roles.members.items() if not (each.source or roles.is_set(path))):
            if path != (now := tuple(renamed(path))):
                kept[COLUMN_DETAIL + ".".join(path)] = ".".join(now)
    details = tuple((key, text) for key, text in kept.items() if key != COLUMN_DETAIL + text)
    return ruleset if details == ruleset.details else replace(ruleset, details=details)


def remembered_dialect(ruleset: RuleSet, file: str) -> Dialect:
    """The answers that an earlier import of that file was given, or else those for any reading of it."""
    details = dict(ruleset.details)
    own: dict[str, Any] = {e: details.get(SCENARIO_DETAIL + dialect_detail(e, file), "") for e in Dialect().settings}
    return kept_dialect(ruleset, file, Dialect(**own))


def empty_value(type_: Type | None) -> Any:
    """What `blank is empty` expects of a type, as JSON has it. None if the type has no such value."""
    type_ = type_ and without_null(type_)
    if isinstance(type_, ListType):
        return []
    return 0 if type_ in types.NUMBERS else "" if type_ is types.STRING else False if type_ is types.BOOL else None


def _is_column(key: str) -> bool:
    return key.startswith(_COLUMN)


def _role_in(text: str) -> ColumnRole | None:
    """The role that a detail keeps. None for one that someone has damaged, so that its column is proposed anew."""
    found: Any = _STORED(text)
    if found is None or bool(found["path"]) != (found["kind"] in ("given", "expected")):
        return None
    path, places = tuple(found["path"].split(".")) if found["path"] else (), found["places"] and int(found["places"])
    return ColumnRole(found["kind"], path, bool(found["name"]), places, found["blank"] or "")


def _expected_part(heading: str) -> str | None:
    """What a heading such as "Total (expected)" expects, or None if it is no such heading."""
    found = _EXPECTING(heading)
    return found and (found["after"] or found["short"] or found["before"] or "")


def _likeness(words: set[str], path: MemberPath, member: FactMember) -> int:
    """How many words a heading shares with a member, if either has all the words of the other."""
    names = [{*heading_words(each)} for each in (member.name, member.source) if each]
    if not words or not any(each and (each <= words or words <= each) for each in names):
        return 0
    return len(words & {*heading_words(" ".join((*path, member.source)))})
