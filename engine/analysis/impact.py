"""The impact of a change of the rules: the same facts are replayed through both versions, and the outcomes compared."""

from __future__ import annotations

import io
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from contextlib import closing, redirect_stdout, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from decimal import Context, Decimal, localcontext
from functools import cached_property, lru_cache
from itertools import compress
from operator import not_
from typing import Any, Literal, NamedTuple, TypeAlias

from engine.analysis.breakdowns import NOT_SET, Breakdown
from engine.analysis.comparison import compare
from engine.background import paced
from engine.batch.batches import Batch, RecordRunner, error_words
from engine.batch.inputs import Entry, FactsFile, Feed, facts_file
from engine.batch.recipes import Recipe
from engine.batch.summaries import verdicts_in
from engine.batch.workers import ALONE, Progress, Workers
from engine.debugging.changes import Path, path_words
from engine.execution.rules import Rules
from engine.facts.display import display_text, exact_text, is_percentage
from engine.facts.json_codec import ValueColumn, json_text, json_values
from engine.facts.tabular.cells import loosely
from engine.facts.tabular.columns import key_column
from engine.facts.tabular.dialect import UNSTATED, Dialect, kept_dialect
from engine.facts.tabular.tables import FactRow
from engine.facts.xml.documents import XmlDocument
from engine.language.checking.rulesets import CheckedRule
from engine.language.dependencies import UsageFinder, shown
from engine.language.display_formats import member_at
from engine.language.queries import every_node
from engine.language.suggestions import suggestion
from engine.language.type_traversal import reachable_facts
from engine.language.typed import Control, Halt, Invoke, RunOther
from engine.model.documents import Document
from engine.model.errors import RuleError, unexpected
from engine.model.types import DECIMAL, UNKNOWN, VOID, FactType, Type, without_null
from engine.model.words import counted, growth_words, share, shortened
from engine.scenarios.given import row_type

# How a rule takes part in a changed row: it fires only in the new rules, only in the old, or in another way.
Role: TypeAlias = Literal["starts", "stops", "differs"]
_Values: TypeAlias = dict[Path, Any]  # null and what is missing are both left out
_Evaluations: TypeAlias = Iterable[tuple[str, bool]]

ERROR = "(error)"  # the field that changes when a run fails on one side only, or in another way
_OTHER_FIELDS = "(other fields)"
_ANY_FIELD = ""
_MOST_FIELDS = 5000  # the keys of a map are fields too, and there may be no end to them
_MOST_MOVES = 30
_FIRST_ROWS, _ROWS_OF_EACH, _MOST_ROWS = 1000, 100, 3000
_MOST_FAULTS = 100
_DIFFERENCES_OF_A_FIELD = 5
_LONGEST_VALUE = 200
_ROWS_FOR_KEY = 200

_NUMBERS = frozenset({int, float, Decimal})
_EXACT = Context(prec=200, traps=[])  # a total keeps every digit of its decimals
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,27})(?:\.[0-9]{1,28})?").fullmatch


class FieldDifference(NamedTuple):
    """One value of a row that the two versions leave otherwise."""

    field: str
    place: str  # the field, with the positions in lists
    old: str
    new: str

    def __str__(self) -> str:
        return f"{self.place}: {self.old} → {self.new}"


class ChangedRow(NamedTuple):
    """A set of facts whose outcome changes, with the rules that have a part in that."""

    entry: Entry
    differences: tuple[FieldDifference, ...]  # the first few of each field
    rules: dict[str, Role]

    @property
    def place(self) -> str:
        return str(self.entry[1].place)

    @property
    def subjects(self) -> set[tuple[str, str]]:
        return {("field", each.field) for each in self.differences} | {("rule", each) for each in self.rules}


class KeyedRow(NamedTuple):
    """A changed row in full, for an export: each value that differs, before and after, by its field and its place."""

    key: Any
    place: str
    group: Any
    values: dict[tuple[str, str], tuple[Any, Any]]
    rules: tuple[str, ...]


@dataclass(slots=True)
class FieldImpact:
    """How one field changes. The totals are over all rows that both versions ran; `moves` count other values."""

    changed: int = 0
    rose: int = 0
    fell: int = 0
    totals: tuple[Decimal, Decimal] | None = None
    moves: Counter[tuple[str, str]] = field(default_factory=Counter)
    shown: str = ""  # its display format

    @property
    def growth(self) -> Decimal | None:
        return self.totals and _EXACT.subtract(self.totals[1], self.totals[0])

    def add_totals(self, old: Decimal, new: Decimal) -> None:
        self.totals = (_EXACT.add(self.totals[0], old), _EXACT.add(self.totals[1], new)) if self.totals else (old, new)

    def add(self, other: FieldImpact) -> None:
        self.changed += other.changed
        self.rose += other.rose
        self.fell += other.fell
        if other.totals:
            self.add_totals(*other.totals)
        for move, count in other.moves.items():
            if move in self.moves or len(self.moves) < _MOST_MOVES:
                self.moves[move] += count


@dataclass(slots=True)
class Impact:
    """What a change does to many sets of facts. Its size has a bound, however many there are.

    `affected` rows have another outcome. `failed` rows have none: both versions refuse them or fail alike.
    """

    rows: int = 0
    affected: int = 0
    failed: int = 0
    fields: dict[str, FieldImpact] = field(default_factory=dict)
    rules: dict[str, Counter[Role]] = field(default_factory=dict)
    sample: list[ChangedRow] = field(default_factory=list)  # the first, and the first of each field and rule
    faults: list[str] = field(default_factory=list)  # of the first failed rows
    edited: frozenset[str] = frozenset()  # the rules that are not the same in both versions
    breakdown: Breakdown | None = None
    names: dict[str, None] = field(default_factory=dict)  # of members and columns that the rows have, in their order
    keyed: list[KeyedRow] = field(default_factory=list)  # of one chunk only, on their way to an export
    _sampled: Counter[tuple[str, str]] = field(default_factory=Counter)

    def field_named(self, name: str) -> FieldImpact:
        if name not in self.fields:
            name = name if len(self.fields) < _MOST_FIELDS else _OTHER_FIELDS
            self.fields.setdefault(name, FieldImpact())
        return self.fields[name]

    def keep(self, row: ChangedRow) -> None:
        if self._wants(subjects := row.subjects):
            self.sample.append(row)
            self._sampled.update(subjects)

    def _wants(self, subjects: Iterable[tuple[str, str]]) -> bool:
        if len(self.sample) < _FIRST_ROWS:
            return True
        return len(self.sample) < _MOST_ROWS and any(self._sampled[each] < _ROWS_OF_EACH for each in subjects)

    def add(self, later: Impact) -> None:
        self.rows += later.rows
        self.affected += later.affected
        self.failed += later.failed
        for name, each in later.fields.items():
            self.field_named(name).add(each)
        for name, roles in later.rules.items():
            self.rules.setdefault(name, Counter()).update(roles)
        if self._wants(later._sampled):
            for row in later.sample:
                self.keep(row)
        if self.breakdown and later.breakdown:
            self.breakdown.add(later.breakdown)
        if len(self.names) < _MOST_FIELDS:
            self.names |= later.names
        self.faults += later.faults[: _MOST_FAULTS - len(self.faults)]

    def changed_fields(self) -> list[tuple[str, FieldImpact]]:
        """The fields that changed, the most often changed first."""
        changed = ((name, each) for name, each in self.fields.items() if each.changed)
        return sorted(changed, key=lambda each: (-each[1].changed, each[0]))

    def changed_totals(self) -> list[tuple[str, FieldImpact]]:
        """The changed fields that hold numbers."""
        return [each for each in self.changed_fields() if each[1].totals and (each[1].rose or each[1].fell)]

    def last_totals(self, most: int) -> list[tuple[str, FieldImpact]]:
        """The changed totals that the facts have last, from the end, since results follow what they rest on."""
        order = {name: at for at, name in enumerate(self.names)}
        return sorted(self.changed_totals(), key=lambda each: -order.get(each[0], -1))[:most]

    def group_table(self, most_fields: int) -> list[tuple[str, ...]]:
        """The breakdown in words, under a row of headings."""
        assert self.breakdown is not None
        fields = self.last_totals(most_fields)
        table = [(self.breakdown.member, "Rows", "Changed", *(f"Change in {name}" for name, _ in fields))]
        for label, group in self.breakdown.listed():
            totals = ((group.totals_of(name), each.shown) for name, each in fields)
            changes = (
                change_words(old, new, shown) if old != new else ("no change", "") for (old, new), shown in totals
            )
            words = (f"{amount} ({per_cent})" if per_cent else amount for amount, per_cent in changes)
            table.append(
                (label, f"{group.rows:,}", f"{group.affected:,} ({share(group.affected, group.rows)})", *words)
            )
        return table

    def involved_rules(self) -> list[tuple[str, Counter[Role]]]:
        """The rules that had a part, the edited ones first, since the others only follow from them."""
        return sorted(self.rules.items(), key=lambda each: (each[0] not in self.edited, -each[1].total(), each[0]))

    @property
    def headline(self) -> str:
        ran = self.rows - self.failed
        if not self.affected:
            return f"No outcome changes in {counted(ran, 'row')}." if ran else "No row could be run."
        verb = "changes" if self.affected == 1 else "change"
        return f"{self.affected:,} of {counted(ran, 'outcome')} {verb} ({share(self.affected, ran)})."

    def as_json(self) -> dict[str, Any]:
        return {
            "rows": self.rows,
            "failed": self.failed,
            "fields": [
                {"field": name, "changed": each.changed, "rose": each.rose, "fell": each.fell}
                | dict(zip(("before", "after"), each.totals or (None, None), strict=True))
                for name, each in self.changed_fields()
            ],
            "rules": [
                {"rule": name, "edited": name in self.edited, "starts": roles["starts"], "stops": roles["stops"]}
                | {"differs": roles["differs"]}
                for name, roles in self.involved_rules()
            ],
            "sample": [
                {"input": each.place, "changes": [*map(str, each.differences)], "rules": each.rules}
                for each in self.sample
            ],
        } | (self.breakdown.as_json([name for name, _ in self.changed_totals()]) if self.breakdown else {})


def field_words(impact: FieldImpact) -> str:
    """A field's totals or, if it holds no numbers, its commonest changes."""
    if impact.totals and (impact.rose or impact.fell):
        old, new = (amount_words(each, impact.shown) for each in impact.totals)
        return f"total {old} → {new} ({', '.join(filter(None, change_words(*impact.totals, impact.shown)))})"
    return "; ".join(f"{old} → {new} ({count:,})" for (old, new), count in impact.moves.most_common(3))


def change_words(old: Decimal, new: Decimal, shown: str) -> tuple[str, str]:
    """How a total changes, as an amount and as a percentage."""
    change = _EXACT.subtract(new, old)
    return ("-" if change.is_signed() else "+") + amount_words(change.copy_abs(), shown), growth_words(old, new)


def amount_words(number: Decimal, shown: str) -> str:
    """A total in its member's format, or else cut to six places, since 28 digits would hide the few that matter."""
    if shown and not is_percentage(shown):  # a sum of percentages would be taken for one
        return display_text(number, DECIMAL, shown)
    exact = f"{number:,f}"
    is_long = len(exact.partition(".")[2]) > 6 and number.copy_abs() > Decimal("0.001")
    return f"{_EXACT.quantize(number, Decimal('1e-6')):,f}…" if is_long else exact


def rule_words(roles: Counter[Role]) -> str:
    words: dict[Role, str] = {"starts": "now fires in", "stops": "no longer fires in", "differs": "acts differently in"}
    return ", ".join(f"{text} {roles[role]:,}" for role, text in words.items() if roles[role])


class Replay:
    """Runs the same facts through two versions of the rules. `facts` are as for a `Batch`.

    Rules that have an error are refused here.
    """

    def __init__(
        self,
        old: Recipe,
        new: Recipe,
        facts: Iterable[str | os.PathLike[str] | FactsFile],
        *,
        dialect: Dialect = UNSTATED,
    ) -> None:
        given = [facts_file(each, dialect) for each in facts]
        # Both must read a file alike, whichever of them keeps its dialect.
        for ruleset in (new.rules.checked.ruleset, old.rules.checked.ruleset):
            given = [each._replace(dialect=kept_dialect(ruleset, each.file, each.dialect)) for each in given]
        if (old.rules.checked.ruleset.mode == "inference") != (new.rules.checked.ruleset.mode == "inference"):
            raise RuleError("Only one of the two is in inference mode, so they cannot run on the same facts.")
        self._runners = Batch(old, given).runner, Batch(new, given).runner
        self.feed = self._runners[1].feed

    def measure(
        self,
        workers: Workers = ALONE,
        progress: Progress | None = None,
        failed: Callable[[str], object] = lambda fault: None,
        *,
        by: str = "",
        key: str = "",
        changed: Callable[[KeyedRow], object] | None = None,
    ) -> Impact:
        """Replays every row. `failed` is told of each that neither version can run.

        `by` is a member or a column to break the figures down by. `changed` is given each changed row, named by `key`.
        """
        involvement = _Involvement(*(each.feed.recipe for each in self._runners))
        work = _ChunkComparison(*self._runners, involvement, by, key if changed else None)
        impact = Impact(edited=frozenset(involvement.edited), breakdown=Breakdown(by) if by else None)
        expected = self.feed.estimated_runs() if progress else None
        with closing(self.feed.entries()) as entries, closing(workers.map_chunks(work, entries)) as parts:
            for part in parts:
                impact.add(part)
                for fault in part.faults:
                    failed(fault)
                for row in part.keyed:
                    assert changed is not None
                    changed(row)
                if progress:
                    progress("Replaying", impact.rows, expected)
        known = {loosely(each): each for each in impact.names}
        for name in (each for each in (by, key) if each and known and loosely(each) not in known):
            raise RuleError(f'No row has a member or a column named "{name}".{suggestion(name, impact.names)}')
        impact.sample = [_in_words(each, work.format_of) for each in paced(impact.sample)]
        for name, each in impact.fields.items():
            each.shown = work.format_of(name)
        if impact.breakdown:
            impact.breakdown.member = known.get(loosely(by), by)
            impact.breakdown.shown = work.format_of(impact.breakdown.member)
        return impact

    def likely_key(self) -> str:
        """The column that tells the rows apart, such as "Quote Ref", or nothing if none plainly does."""
        rows = [_given_columns(self.feed, each) for each in self.feed.peek(_ROWS_FOR_KEY)]
        return key_column({name: [each.get(name, "") for each in rows] for name in rows[0]}) if rows else ""

    def given(self, row: ChangedRow) -> Any:
        """The facts of that row, as JSON would give them."""
        try:
            return self.feed.given(row.entry)
        except RuleError:  # a cell that only the old types can read
            return self._runners[0].feed.given(row.entry)


class _Run(NamedTuple):
    state: dict[str, Any]
    evaluations: list[tuple[str, bool]] | None = None
    error: RuleError | None = None


def _run(runner: RecordRunner, entry: Entry) -> _Run:
    feed = runner.feed
    try:
        facts = feed.facts_of(entry)
        given = {name: [*group] for name, group in facts.items()} if feed.is_inference else {}
        result, summary = runner.result(facts)
        if feed.is_inference:
            state = _memory_state(feed.rules, given, result.facts)
        else:
            state = _element_state(facts.root) if isinstance(facts, XmlDocument) else feed.rules.plain(facts)
    except Exception as error:
        return _Run({}, error=error if isinstance(error, RuleError) else unexpected(error))
    verdicts = {f"({name})": verdict for name, verdict in verdicts_in(summary).items()}
    return _Run({**state, **verdicts, "(halted)": result.halted}, result.evaluations)


@dataclass(frozen=True)
class _ChunkComparison:
    """Runs a chunk of rows through both versions, perhaps in a worker process."""

    old: RecordRunner
    new: RecordRunner
    involvement: _Involvement
    by: str = ""
    key: str | None = None  # None unless the changed rows are wanted in full

    @cached_property
    def format_of(self) -> Callable[[str], str]:
        """Gives a field's display format."""
        root = row_type(self.new.feed.rules.checked)
        return lru_cache(_MOST_FIELDS)(lambda name: found.shown if (found := member_at(root, name.split("."))) else "")

    def __getstate__(self) -> dict[str, Any]:
        return {name: each for name, each in vars(self).items() if name != "format_of"}

    @cached_property
    def _traced(self) -> tuple[RecordRunner, RecordRunner]:
        return replace(self.old, trace=True), replace(self.new, trace=True)

    @cached_property
    def _has_same_types(self) -> bool:
        """Whether no member has another type now. Equal values of a float and a double are different outcomes."""
        old, new = (
            {
                (fact.name, name, str(each.type))
                for fact in reachable_facts([root])
                for name, each in fact.members.items()
            }
            for root in (self.old.feed.row_type, self.new.feed.row_type)
        )
        return old <= new or new <= old

    def __call__(self, chunk: list[Entry]) -> Impact:
        impact = Impact(rows=len(chunk), breakdown=Breakdown(self.by) if self.by else None)
        # Tracing is slow, so only a changed row is run again for it. A host must not be called twice for one run.
        has_host = any(each.feed.recipe.host is not None for each in (self.old, self.new))
        same, before, after = (defaultdict[Path, list[Any]](list) for _ in range(3))
        can_sift = not (has_host or self.by or self.new.feed.is_inference or self.old.conditions or self.new.conditions)
        if can_sift and self._has_same_types and type(chunk[0][1].content) is not bytes:
            chunk = self._sifted(chunk, same)
        runners = self._traced if has_host or len(chunk) < impact.rows else (self.old, self.new)
        with redirect_stdout(io.StringIO()):
            for entry in paced(chunk):
                if entry[0].is_refused and isinstance(refusal := entry[1].content, RuleError):
                    raise refusal  # figures that left out a whole file would mislead
                old, new = (_run(each, entry) for each in runners)
                if old.error and new.error and old.error.kind == new.error.kind:
                    impact.failed += 1
                    impact.faults.append(error_words(new.error, entry[1].place))
                    continue
                now, row = _values_of(new.state), None
                was = now if old.state == new.state else _values_of(old.state)
                if old.error or new.error:
                    row = self._note_failure(impact, entry, old.error, new.error)
                elif was is now:
                    _gather_numbers(now, same)
                else:
                    _gather_numbers(was, before)
                    _gather_numbers(now, after)
                    if was != now:
                        row = self._note_change(impact, entry, old, new, was, now)
                if self.by or not impact.names or (row and self.key is not None):
                    self._note_group(impact, entry, row, was, now)
        for path in same | before | after:
            shared = _total(same[path])
            totals = _total([shared, *before[path]]), _total([shared, *after[path]])
            impact.field_named(_field_of(path)).add_totals(*totals)
        return impact

    def _sifted(self, chunk: list[Entry], numbers: defaultdict[Path, list[Any]]) -> list[Entry]:
        """The rows that need a closer look. Of the rest, whose outcomes are equal, it gathers the numbers by column."""
        old, new = (each.each(chunk, keeps_facts=True, is_only_run=False)[1] for each in (self.old, self.new))
        feed, found = self.new.feed, defaultdict[Path, list[Any]](list)
        try:
            is_same = [was == now and type(now.get("facts")) is dict for was, now in zip(old, new, strict=True)]
            if True in is_same:
                is_same[is_same.index(True)] = False  # which gives the names of the fields
            _gather_columns(ValueColumn(each["facts"] for each in compress(new, is_same)), feed.row_type, (), found)
        except RecursionError:  # facts that refer to each other in a circle
            return chunk
        numbers |= found
        return [*compress(chunk, map(not_, is_same))]

    def _note_group(self, impact: Impact, entry: Entry, row: ChangedRow | None, was: _Values, now: _Values) -> None:
        """Counts a row in its group, and keeps it for an export. Its group is that under the earlier rules."""
        columns = _given_columns(self.new.feed, entry)
        given: _Values = {(name,): each for name, each in columns.items() if each != ""}
        if len(impact.names) < _MOST_FIELDS:
            impact.names |= dict.fromkeys([*columns, *(e for e in map(_field_of, was | now) if e[:1] not in "(")])
        group = _value_named(self.by, was, now, given) if self.by else NOT_SET
        has_failed = row is not None and row.differences[0].field == ERROR
        if impact.breakdown:
            numbers = (
                ((_field_of(path), _decimal(each)) for path, each in values.items() if type(each) in _NUMBERS)
                for values in (({}, {}) if has_failed else (was, now))
            )
            impact.breakdown.count(group, row is not None, *numbers)
        if row and self.key is not None:
            paths = () if has_failed else (each for each in now | was if was.get(each) != now.get(each))
            values = {(_field_of(each), _place_of(each)): (was.get(each), now.get(each)) for each in paths}
            values = values or {(ERROR, ERROR): (row.differences[0].old, row.differences[0].new)}
            key = _value_named(self.key, given, was, now) if self.key else NOT_SET
            impact.keyed.append(KeyedRow(key, row.place, group, values, tuple(row.rules)))

    def _note_failure(self, impact: Impact, entry: Entry, old: RuleError | None, new: RuleError | None) -> ChangedRow:
        counts = impact.field_named(ERROR)
        counts.changed += 1
        counts.moves[old.kind if old else "none", new.kind if new else "none"] += 1
        difference = FieldDifference(ERROR, ERROR, *(each.message if each else "none" for each in (old, new)))
        names = self.involvement.new_name(old.rule or "") if old else "", new.rule if new else ""
        return _note(impact, ChangedRow(entry, (difference,), dict.fromkeys(filter(None, names), "differs")))

    def _note_change(
        self, impact: Impact, entry: Entry, old: _Run, new: _Run, was: _Values, now: _Values
    ) -> ChangedRow:
        if old.evaluations is None:
            old, new = (_run(each, entry) for each in self._traced)
        differences = _differences(impact, was, now)
        # An XML field goes by its place in the document, and not by the name that rules give it.
        fact_types = self.new.feed.rules.fact_types.values()
        is_xml = isinstance(entry[1].content, bytes) or any(each.document for each in fact_types)
        fields = None if is_xml else {each.field for each in differences}
        roles = self.involvement.roles(old.evaluations or (), new.evaluations or (), fields)
        return _note(impact, ChangedRow(entry, differences, roles))


def _note(impact: Impact, row: ChangedRow) -> ChangedRow:
    impact.affected += 1
    for name, role in row.rules.items():
        impact.rules.setdefault(name, Counter())[role] += 1
    impact.keep(row)
    return row


def _given_columns(feed: Feed, entry: Entry) -> dict[str, Any]:
    """A row as the user has it, also with the columns that are no members. A key such as 007 keeps its spelling."""
    if isinstance(row := entry[1].content, FactRow):
        return {str(name): cell for name, cell in zip(row.layout.headings, row.cells, strict=False) if name}
    with suppress(RuleError):
        if not isinstance(row, bytes):
            return {name: each for name, each in feed.given(entry).items() if not isinstance(each, dict | list)}
    return {}


def _value_named(name: str, *sources: _Values) -> Any:
    """The value of a field in the first source that has it. The items of a list may have several."""
    wanted = _loosely(name)
    for values in sources:
        if found := [each for path, each in values.items() if _loosely(_field_of(path)) == wanted]:
            value = found[0] if found.count(found[0]) == len(found) else "(several)"
            return _words(value) if isinstance(value, bool | list | dict) else value
    return NOT_SET


_loosely = lru_cache(_MOST_FIELDS)(loosely)


def _gather_numbers(values: _Values, numbers: defaultdict[Path, list[Any]]) -> None:
    for path, value in values.items():
        if type(value) in _NUMBERS:
            numbers[path].append(value)


def _gather_columns(values: ValueColumn, type_: Type, path: Path, numbers: defaultdict[Path, list[Any]]) -> None:
    """`_gather_numbers` for each of many values, as a run left them."""
    if values.kinds == {dict} and isinstance(fact := without_null(type_), FactType):
        for name, column in values.members().items():
            _gather_columns(
                column, fact.members[name].type if name in fact.members else UNKNOWN, (*path, name), numbers
            )
    elif not values.kinds <= {str, bool, datetime, type(None)}:
        values = json_values(values, type_)
        if values.kinds <= _NUMBERS:
            numbers[path] += values
        else:
            for each in filter(lambda each: each != [], values):
                _gather_numbers(_values_of({path[-1]: each}, path[:-1]), numbers)  # type: ignore[dict-item]


def _differences(impact: Impact, was: _Values, now: _Values) -> tuple[FieldDifference, ...]:
    """The values that differ, not yet in words. They are also counted in `impact`, once for each field."""
    by_field: defaultdict[str, list[Path]] = defaultdict(list)
    for path in now | was:
        if was.get(path) != now.get(path):
            by_field[_field_of(path)].append(path)
    found: list[FieldDifference] = []
    for name, paths in by_field.items():
        shown = [
            FieldDifference(name, _place_of(path), was.get(path), now.get(path))  # type: ignore[arg-type]
            for path in paths[:_DIFFERENCES_OF_A_FIELD]
        ]
        found += shown
        counts = impact.field_named(name)
        counts.changed += 1
        old, new = ([each[path] for path in paths if type(each.get(path)) in _NUMBERS] for each in (was, now))
        if old or new:
            before, after = _total(old), _total(new)
            counts.rose += after > before
            counts.fell += after < before
        else:
            counts.moves[_words(shown[0].old), _words(shown[0].new)] += 1
    return tuple(found)


def _in_words(row: ChangedRow, format_of: Callable[[str], str]) -> ChangedRow:
    """The row with its values as texts. Display formats are slow, so this waits until the sample is known."""
    if row.differences[0].field == ERROR:
        return row
    differences = (
        FieldDifference(name, place, _words(old, format_of(name)), _words(new, format_of(name)))
        for name, place, old, new in row.differences
    )
    return row._replace(differences=(*differences,))


def _place_of(path: Path) -> str:
    return path_words([each for each in path if each != ""])


def _words(value: Any, shown: str = "") -> str:
    if shown and type(value) in _NUMBERS:
        return exact_text(value, UNKNOWN, shown)
    text = "not set" if value is None else ("yes" if value else "no") if type(value) is bool else json_text(value)
    return shortened(text, _LONGEST_VALUE)


class _Involvement:
    """Tells which rules have a part in a row's changed outcome. Rules go by their new names."""

    def __init__(self, old: Recipe, new: Recipe) -> None:
        agendas = [each.rules.checked.agenda for each in (old, new)]
        self._is_inference = new.rules.checked.scope.has_working_memory
        # An evaluation that is false does nothing, unless the rule has an Else.
        self._with_else = [{each.rule.name for each in agenda if each.otherwise.actions} for agenda in agendas]
        self._renamed: dict[str, str] = {}
        self.edited: dict[str, set[str]] = {}  # each with the fields that it may change although it fires as before
        acts_otherwise = set()
        for change in compare(_expanded(old), _expanded(new)):
            if change.item in ("rule", "formula", "table") and change.kind == "renamed":
                self._renamed[change.old] = change.name
            elif change.item in ("rule", "formula", "table") and change.bears_on_runs:
                fields = self.edited.setdefault(change.name, set())
                if change.kind in ("reprioritised", "moved"):
                    fields.add(_ANY_FIELD)
                elif change.part != "if":
                    acts_otherwise.add(change.name)
        for names, agenda in zip((self._renamed, {}), agendas, strict=True):
            for each in agenda:
                if (name := names.get(each.rule.name, each.rule.name)) in acts_otherwise:
                    self.edited[name] |= _fields_set_by(each)

    def new_name(self, old_name: str) -> str:
        return self._renamed.get(old_name, old_name)

    def roles(self, old: _Evaluations, new: _Evaluations, fields: Collection[str] | None) -> dict[str, Role]:
        """The role of each such rule. `fields` are those that changed, if they are named as the rules name them."""
        was, now = (defaultdict[str, list[bool]](list) for _ in range(2))
        for name, result in old:
            if result or name in self._with_else[0]:
                was[self.new_name(name)].append(result)
        for name, result in new:
            if result or name in self._with_else[1]:
                now[name].append(result)
        roles: dict[str, Role] = {}
        for name in now | was:
            before, after = was[name], now[name]
            if (True in before) != (True in after):
                roles[name] = "starts" if True in after else "stops"
            elif (before != after and self._fires_otherwise(name, before, after)) or self._may_change(name, fields):
                roles[name] = "differs"
        return roles

    def _fires_otherwise(self, name: str, before: list[bool], after: list[bool]) -> bool:
        """A rule that is only woken more often follows the change. In inference mode, it fires for other facts."""
        if name in self.edited or self._is_inference:
            return Counter(before) != Counter(after)
        return {*before} != {*after}

    def _may_change(self, name: str, fields: Collection[str] | None) -> bool:
        own = self.edited.get(name)
        if not own or fields is None or _ANY_FIELD in own:
            return bool(own)
        return any(
            f"{field}.".startswith(f"{each}.") or each.startswith(f"{field}.") for field in fields for each in own
        )


def _expanded(recipe: Recipe) -> Document:
    """The ruleset with its terms written out, since an edit of a term is an edit of the rules that use it."""
    checked = recipe.rules.checked
    rules = tuple(map(checked.scope.terms.expanded, checked.ruleset.rules))
    return replace(recipe.document, rulesets=(replace(checked.ruleset, name="Rules", rules=rules, scenarios=()),))


def _fields_set_by(rule: CheckedRule) -> set[str]:
    actions = rule.actions
    for node in every_node(actions):
        is_call_for_effect = isinstance(node, Invoke) and (node.type is VOID or node in actions)
        if is_call_for_effect or isinstance(node, Control | RunOther | Halt):
            return {_ANY_FIELD}
    names = {shown(each).removesuffix(".*") for each in UsageFinder().of_all(actions).writes}
    return {_ANY_FIELD} if not names or names & {"this", "*"} else names


def _memory_state(rules: Rules, given: dict[str, list[Any]], facts: dict[str, list[Any]]) -> dict[str, list[Any]]:
    """Working memory as plain values. A given fact keeps its place, so a retraction seems to move no other."""
    state = {}
    for name, group in facts.items():
        others = [each for each in group if not isinstance(each, XmlDocument)]
        left = dict(zip(map(id, others), rules.plain({name: others})[name], strict=True))
        left |= {id(each): _element_state(each.root) for each in group if isinstance(each, XmlDocument)}
        kept = [left.pop(id(each), None) for each in given.get(name, ())]
        state[name] = [each if type(each) in (dict, type(None)) else {"": each} for each in (*kept, *left.values())]
    return state


def _element_state(element: Any) -> dict[str, Any]:
    """An XML element as plain values. Its text goes under an empty name."""
    state: dict[str, Any] = {f"@{name.rpartition('}')[2]}": _typed(value) for name, value in element.items()}
    for child in element.iterchildren("*"):
        state.setdefault(child.tag.rpartition("}")[2], []).append(_element_state(child))
    text = "".join([element.text or "", *(each.tail or "" for each in element)])
    if not len(element) or text.strip():
        state[""] = _typed(text)
    return state


def _typed(text: str) -> Any:
    return Decimal(text) if _NUMBER(text) else text


def _values_of(state: dict[str, Any], owner: Path = (), found: _Values | None = None) -> _Values:
    """Each value of a state by its path. A list of plain values is one value."""
    found = {} if found is None else found
    for name, value in state.items():
        kind = type(value)
        if kind is dict and value:
            _values_of(value, (*owner, name), found)
        elif kind is list and dict in map(type, value):
            _values_of(dict(enumerate(value)), (*owner, name), found)  # type: ignore[arg-type]
        elif value is not None and (kind is not list or value.count(None) < len(value)):
            found[*owner, name] = value
    return found


@lru_cache(_MOST_FIELDS)
def _field_of(path: Path) -> str:
    """The name of a path's field, which the items of a list, and the facts of a type, share."""
    return ".".join([each for each in path if isinstance(each, str) and each])


def _total(numbers: Collection[Any]) -> Decimal:
    with localcontext(_EXACT):
        return sum(map(_decimal, numbers) if float in map(type, numbers) else numbers, Decimal(0))


def _decimal(number: Any) -> Decimal:
    return Decimal(repr(number) if type(number) is float else number)
