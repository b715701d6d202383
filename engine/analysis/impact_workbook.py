"""Writes the impact of a change as an Excel workbook: the totals, their breakdown, and every changed row."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Context, Decimal
from io import BytesIO
from pathlib import PurePath
from tempfile import TemporaryFile
from typing import Any, NamedTuple

from engine.analysis.impact import Impact, KeyedRow, Replay, rule_words
from engine.batch.result_tables import MOST_SHEET_ROWS
from engine.batch.workers import ALONE, Progress, Workers, reported
from engine.facts.json_codec import json_text
from engine.facts.tabular.sheet_writing import append_headings, exact_cell, written_sheet
from engine.model.errors import RuleError
from engine.model.words import shortened

_MOST_PLACES = 4000  # each takes up to four of a sheet's 16,384 columns
_LONGEST_TEXT = 16_000
_EXCEL = Context(prec=15, traps=[])
_EXACT = Context(prec=200, traps=[])
_FIGURES = ("before", "after", "change", "change %")


class _Figure(NamedTuple):
    value: Any
    shown: str


def impact_workbook(
    replay: Replay,
    workers: Workers = ALONE,
    progress: Progress | None = None,
    failed: Callable[[str], object] = lambda fault: None,
    *,
    by: str = "",
    key: str | None = None,
) -> tuple[Impact, bytes]:
    """Measures the impact, and gives it with its workbook. `key` names the rows, and by default is `likely_key`."""
    key = replay.likely_key() if key is None else key
    places: dict[tuple[str, str], None] = {}
    count = 0

    def keep(row: KeyedRow) -> None:
        nonlocal count
        count += 1
        places.update(dict.fromkeys(row.values))
        if count > MOST_SHEET_ROWS or len(places) > _MOST_PLACES:
            limits = f"{MOST_SHEET_ROWS:,} changed rows and {_MOST_PLACES:,} changed members"
            raise RuleError(f"An Excel sheet holds {limits}, and there are more. Replay a part of the facts.")
        pickle.dump(row, waiting)

    # The rows wait in a file, as the headings are known only after the last.
    with TemporaryFile() as waiting, BytesIO() as stream:
        impact = replay.measure(workers, progress, failed, by=by, key=key, changed=keep)
        waiting.seek(0)
        rows = (pickle.load(waiting) for _ in reported(range(count), "Writing", count, progress))
        with written_sheet(stream, "Changed rows", "B2") as sheet:
            _fill(sheet, _changed_rows(impact, key, [*places], rows))
            for title, table in _other_sheets(impact):
                _fill(sheet.parent.create_sheet(title), table)
        return impact, stream.getvalue()


def _fill(sheet: Any, table: Iterator[Sequence[Any]]) -> None:
    def cell(given: Any) -> Any:
        value, shown = given if isinstance(given, _Figure) else (given, "")
        if not isinstance(value, int | float | Decimal | None):
            value, shown = (
                shortened(json_text(value) if isinstance(value, list | dict) else str(value), _LONGEST_TEXT),
                "",
            )
        return exact_cell(sheet, value, shown)

    headings = [*map(cell, next(table))]
    append_headings(sheet, headings, [22, *[14] * (len(headings) - 1)])
    for row in table:
        sheet.append([*map(cell, row)])


def _figures(old: Any, new: Any, shown: str) -> list[_Figure | None]:
    """A value before and after, and for numbers the change, also as a percentage."""
    change = growth = None
    if all(type(each) in (int, float, Decimal) and Decimal(str(each)).is_finite() for each in (old, new)):
        first, second = Decimal(str(old)), Decimal(str(new))
        change = _Figure(_EXACT.subtract(second, first), shown)
        if first and _EXACT.multiply(first, second) >= 0:
            growth = _Figure(float(_EXCEL.divide(change.value, first.copy_abs())), "0.0%")
    return [_Figure(old, shown), _Figure(new, shown), change, growth]


def _changed_rows(
    impact: Impact, key: str, places: Sequence[tuple[str, str]], rows: Iterable[KeyedRow]
) -> Iterator[Sequence[Any]]:
    totalled = dict(impact.changed_totals())
    widths = {each: 4 if each[0] in totalled else 2 for each in places}
    by = [impact.breakdown.member] if impact.breakdown else []
    figures = (f"{place} {each}" for (_, place), width in widths.items() for each in _FIGURES[:width])
    yield [*[key] * bool(key), "(input)", *by, *figures, "Rules"]
    for row in rows:
        cells = [*[row.key] * bool(key), PurePath(row.place).name, *[row.group] * bool(by)]
        for place, width in widths.items():
            shown = totalled[place[0]].shown if place[0] in totalled else ""
            cells += _figures(*row.values.get(place, (None, None)), shown)[:width]
        yield [*cells, ", ".join(row.rules)]


def _other_sheets(impact: Impact) -> Iterator[tuple[str, Iterator[Sequence[Any]]]]:
    def counts(name: str, rows: int, affected: int) -> list[Any]:
        return [name, rows, affected, _Figure(affected / rows, "0.0%") if rows else None]

    ran, totalled = impact.rows - impact.failed, dict(impact.changed_totals())
    members: list[Sequence[Any]] = [
        ["Member", "Rows", "Changed", "Changed %", "Up", "Down", *(f"Total {each}" for each in _FIGURES)],
        counts("(any)", ran, impact.affected),
    ]
    for name, each in impact.changed_fields():
        totals = _figures(*each.totals, each.shown) if each.totals and name in totalled else []
        members.append([*counts(name, ran, each.changed), each.rose, each.fell, *totals])
    if impact.failed:
        members.append(["(failed in both versions, and left out)", impact.failed])
    yield "By member", iter(members)
    if impact.breakdown:
        headings = (f"{name} {each}" for name in totalled for each in _FIGURES)
        groups: list[Sequence[Any]] = [[impact.breakdown.member, "Rows", "Changed", "Changed %", *headings]]
        for label, group in impact.breakdown.listed(MOST_SHEET_ROWS):
            figures = (one for name, each in totalled.items() for one in _figures(*group.totals_of(name), each.shown))
            groups.append([*counts(label, group.rows, group.affected), *figures])
        yield "Breakdown", iter(groups)
    rules = ((name, name in impact.edited, roles.total(), rule_words(roles)) for name, roles in impact.involved_rules())
    yield "By rule", iter([("Rule", "Edited", "Changed", "Its part in them"), *rules])
