"""Which rows of a table fitted, and which cell failed in the others. A row is worked out when it is asked for."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from heapq import nsmallest
from typing import Any, Literal

from engine.debugging.lines import Line
from engine.debugging.recorded_run import Timeline
from engine.debugging.replay import Labels, Replay, compiled
from engine.debugging.steps import Size
from engine.debugging.words import is_name, value_words
from engine.facts.json_writing import json_value
from engine.facts.values import converter
from engine.language.syntax.cells import BLANKS
from engine.language.tables import passes
from engine.language.typed import Typed
from engine.model.errors import RuleError

_NEAREST = 3


@dataclass(frozen=True, slots=True)
class RowVerdict:
    """A row that "fits" did not act, as when an earlier one did. `column` is the first cell that ruled it out."""

    verdict: Literal["hit", "fits", "false", "error"]
    column: int | None
    words: str


class TableReading:
    """Rows and columns count from 0. `sampled` are the columns' values, as far as the run read them."""

    def __init__(
        self, replay: Replay, rule: int, labels: Labels, hits: tuple[int, ...], sampled: Mapping[int, Any]
    ) -> None:
        self.hits = hits
        self._replay, self._rule, self._labels, self._sampled = replay, rule, labels, sampled
        self._checked = replay.timeline.checked
        self._table = self._checked.tables[rule]
        written = self._checked.ruleset.rules[rule].table
        self._headings = [each.text for each in written.columns] if written else []
        self._values: dict[int, Any] = {}
        self._cells: dict[tuple[int, str], bool | RuleError] = {}

    def words_of(self, number: int) -> str:
        """The value of an `if` column."""
        column = self._table.columns[number]
        try:
            return value_words(json_value(self._value(number), column.type), is_name=is_name(column.type))
        except RuleError:
            return "not known"

    def row(self, row: int) -> RowVerdict:
        if row in self.hits:
            return RowVerdict("hit", None, "it fits")
        for number, found in self._failures(row):
            if isinstance(found, RuleError):
                return RowVerdict("error", number, found.message)
            return RowVerdict("false", number, self._mismatch(row, number))
        reason = self._table.policy.outranked.format(f"{self.hits[0] + 1:,}") if self.hits else ""
        return RowVerdict("fits", None, f"it fits, but {reason}" if reason else "it fits")

    def lines(self, step: int) -> Iterator[Line]:
        """The rows that hit, or else those that come nearest."""
        for row in self.hits[: 4 * _NEAREST]:
            yield Line("row", f"Row {row + 1:,} fits", step, self._rule, "if", cell=(row, 0))
        rows = () if self.hits else range(self._table.row_count)
        for row in nsmallest(_NEAREST, rows, key=lambda each: len([*self._failures(each)])):
            failures = [*self._failures(row)]
            reasons = [self._mismatch(row, at) if found is False else self.row(row).words for at, found in failures]
            cell = row, failures[0][0] if failures else 0
            yield Line("row", f"Row {row + 1:,}: {'; '.join(reasons) or 'it fits'}", step, self._rule, "if", cell=cell)

    def _mismatch(self, row: int, number: int) -> str:
        cell = self._table.columns[number].cells[row]
        return f"{self._headings[number]} is {self.words_of(number)}, but the row asks for {cell}"

    def _failures(self, row: int) -> Iterator[tuple[int, bool | RuleError]]:
        for number, column in enumerate(self._table.columns):
            if column.part == "if" and (text := column.cells[row]) not in BLANKS:
                if (number, text) not in self._cells:
                    self._cells[number, text] = self._passes(number, text)
                if self._cells[number, text] is not True:
                    yield number, self._cells[number, text]

    def _passes(self, number: int, text: str) -> bool | RuleError:
        column = self._table.columns[number]
        try:
            if text in column.computed:
                return bool(self._evaluated(column.computed[text]))
            return passes(column.constants[text], self._value(number))
        except RuleError as error:
            return error

    def _value(self, number: int) -> Any:
        column = self._table.columns[number]
        if number not in self._values:
            assert column.value is not None
            is_sampled = number in self._sampled and not isinstance(self._sampled[number], Size)
            found = converter(column.type)(self._sampled[number]) if is_sampled else self._evaluated(column.value)
            self._values[number] = found
        return self._values[number]

    def _evaluated(self, node: Typed) -> Any:
        return self._replay.evaluate(compiled(self._checked, self._rule, node), self._labels)


def table_in(timeline: Timeline, number: int) -> TableReading | None:
    """None unless that step was a table's."""
    step = timeline.steps[number - 1]
    if step.rule not in timeline.checked.tables or not timeline.can_replay(step.rule):
        return None
    probe = timeline.probes[step.rule].condition
    columns = (each for each in reversed(probe.values if probe else ()) if each.kind == "column")
    sampled = {e.column: step.samples[e.number] for e in columns if e.column is not None and e.number in step.samples}
    replay = Replay(timeline, step.entry.first) if timeline.is_inference else Replay(timeline, number, 0)
    return TableReading(replay, step.rule, timeline.labels_of(step.entry), step.rows, sampled)
