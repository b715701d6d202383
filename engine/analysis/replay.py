"""Runs the same facts through two versions of the rules, to find the impact of the change."""

from __future__ import annotations

import io
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from contextlib import closing, redirect_stdout
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from engine.analysis.impact import ERROR, ChangedRow, Difference, Impact
from engine.analysis.involvement import Involvement
from engine.analysis.outcomes import NUMBERS, Values, field_of, memory_state, root_state, total, values_of
from engine.background import paced
from engine.batch.arguments import Argument, argument_of
from engine.batch.batches import Batch
from engine.batch.columns import verdicts_in
from engine.batch.feeds import Entry
from engine.batch.progress import Progress
from engine.batch.recipes import Recipe
from engine.batch.runner import Runner, error_words
from engine.batch.workers import ALONE, Workers
from engine.debugging.changes import Path
from engine.debugging.words import path_words
from engine.facts.files import XmlBytes
from engine.facts.json_writing import json_text
from engine.facts.tabular.dialect import UNSTATED, Dialect, kept_dialect
from engine.model.errors import RuleError, unexpected
from engine.model.words import shortened

_DIFFERENCES_OF_A_FIELD = 5
_LONGEST_VALUE = 200


class Replay:
    """`facts` are as for a `Batch`. Rules that have an error are refused here."""

    def __init__(
        self,
        old: Recipe,
        new: Recipe,
        facts: Iterable[str | os.PathLike[str] | Argument],
        *,
        dialect: Dialect = UNSTATED,
    ) -> None:
        given = [argument_of(each, dialect) for each in facts]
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
    ) -> Impact:
        """`failed` is told of each row that neither version can run."""
        work = _Work(*self._runners, Involvement(*(each.feed.recipe for each in self._runners)))
        impact = Impact(edited=frozenset(work.involvement.edited))
        expected = self.feed.estimated_runs() if progress else None
        with closing(self.feed.entries()) as entries, closing(workers.map_chunks(work, entries)) as parts:
            for part in parts:
                impact.add(part)
                for fault in part.faults:
                    failed(fault)
                if progress:
                    progress("Replaying", impact.rows, expected)
        return impact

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


def _run(runner: Runner, entry: Entry) -> _Run:
    feed = runner.feed
    try:
        facts = feed.facts_of(entry)
        given = {name: [*group] for name, group in facts.items()} if feed.is_inference else {}
        result, summary = runner.result(facts)
        state = memory_state(feed.rules, given, result.facts) if feed.is_inference else root_state(feed.rules, facts)
    except Exception as error:
        return _Run({}, error=error if isinstance(error, RuleError) else unexpected(error))
    verdicts = {f"({name})": verdict for name, verdict in verdicts_in(summary).items()}
    return _Run({**state, **verdicts, "(halted)": result.halted}, result.evaluations)


@dataclass(frozen=True)
class _Work:
    old: Runner
    new: Runner
    involvement: Involvement

    @cached_property
    def _traced(self) -> tuple[Runner, Runner]:
        return replace(self.old, trace=True), replace(self.new, trace=True)

    def __call__(self, chunk: list[Entry]) -> Impact:
        impact = Impact(rows=len(chunk))
        # Tracing is slow, so only a changed row is run again for it. A host must not be called twice for one run.
        has_host = any(each.feed.recipe.host is not None for each in (self.old, self.new))
        runners = self._traced if has_host else (self.old, self.new)
        same, before, after = (defaultdict[Path, list[Any]](list) for _ in range(3))
        with redirect_stdout(io.StringIO()):
            for entry in paced(chunk):
                if entry[0].is_refused and isinstance(refusal := entry[1].content, RuleError):
                    raise refusal  # figures that left out a whole file would mislead
                old, new = (_run(each, entry) for each in runners)
                if old.error and new.error and old.error.kind == new.error.kind:
                    impact.failed += 1
                    impact.faults.append(error_words(new.error, entry[1].place))
                elif old.error or new.error:
                    self._note_failure(impact, entry, old.error, new.error)
                elif old.state == new.state:
                    _gather_numbers(values_of(new.state), same)
                else:
                    was, now = values_of(old.state), values_of(new.state)
                    _gather_numbers(was, before)
                    _gather_numbers(now, after)
                    if was != now:
                        self._note_change(impact, entry, old, new, was, now)
        for path in same | before | after:
            shared = total(same[path])
            impact.field_named(field_of(path)).add_totals(total([shared, *before[path]]), total([shared, *after[path]]))
        return impact

    def _note_failure(self, impact: Impact, entry: Entry, old: RuleError | None, new: RuleError | None) -> None:
        counts = impact.field_named(ERROR)
        counts.changed += 1
        counts.moves[old.kind if old else "none", new.kind if new else "none"] += 1
        difference = Difference(ERROR, ERROR, *(each.message if each else "none" for each in (old, new)))
        names = self.involvement.new_name(old.rule or "") if old else "", new.rule if new else ""
        _note(impact, ChangedRow(entry, (difference,), dict.fromkeys(filter(None, names), "differs")))

    def _note_change(self, impact: Impact, entry: Entry, old: _Run, new: _Run, was: Values, now: Values) -> None:
        if old.evaluations is None:
            old, new = (_run(each, entry) for each in self._traced)
        differences = _differences(impact, was, now)
        # An XML field goes by its place in the document, and not by the name that rules give it.
        is_xml = isinstance(entry[1].content, XmlBytes) or any(
            each.document for each in self.new.feed.rules.fact_types.values()
        )
        fields = None if is_xml else {each.field for each in differences}
        roles = self.involvement.roles(old.evaluations or (), new.evaluations or (), fields)
        _note(impact, ChangedRow(entry, differences, roles))


def _note(impact: Impact, row: ChangedRow) -> None:
    impact.affected += 1
    for name, role in row.rules.items():
        impact.rules.setdefault(name, Counter())[role] += 1
    impact.keep(row)


def _gather_numbers(values: Values, numbers: defaultdict[Path, list[Any]]) -> None:
    for path, value in values.items():
        if type(value) in NUMBERS:
            numbers[path].append(value)


def _differences(impact: Impact, was: Values, now: Values) -> tuple[Difference, ...]:
    """Also counts them, once for each field."""
    by_field: defaultdict[str, list[Path]] = defaultdict(list)
    for path in now | was:
        if was.get(path) != now.get(path):
            by_field[field_of(path)].append(path)
    found: list[Difference] = []
    for name, paths in by_field.items():
        shown = [
            Difference(
                name, path_words([each for each in path if each != ""]), _words(was.get(path)), _words(now.get(path))
            )
            for path in paths[:_DIFFERENCES_OF_A_FIELD]
        ]
        found += shown
        counts = impact.field_named(name)
        counts.changed += 1
        old, new = ([each[path] for path in paths if type(each.get(path)) in NUMBERS] for each in (was, now))
        if old or new:
            counts.rose += total(new) > total(old)
            counts.fell += total(new) < total(old)
        else:
            counts.moves[shown[0].old, shown[0].new] += 1
    return tuple(found)


def _words(value: Any) -> str:
    text = "not set" if value is None else ("yes" if value else "no") if type(value) is bool else json_text(value)
    return shortened(text, _LONGEST_VALUE)
