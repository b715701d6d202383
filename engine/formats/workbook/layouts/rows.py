"""Reads the rows of one decision table from a sheet, as its mapping says."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from engine.background import paced
from engine.facts.tabular.cells import AmbiguousCellError, ErrorCell, cell_text, loosely
from engine.facts.tabular.totals import is_totals
from engine.formats.workbook.cell_tests import is_plain_number, range_text, shown
from engine.formats.workbook.cells import DASHES, CellConverter, StoredValue
from engine.formats.workbook.layouts.finding import kind_at
from engine.formats.workbook.layouts.grids import SheetGrid, line_words, workbook_area
from engine.formats.workbook.layouts.mappings import BOUND_SIGNS, LOWER_BOUNDS, MappedField, TableMapping
from engine.formats.workbook.sheets import bounded
from engine.language.syntax.cells import BLANKS
from engine.model import types
from engine.model.tables import MAX_CELLS, Column, Row
from engine.model.words import listing

SheetSpot: TypeAlias = tuple[int, int]  # a row and a column of the sheet

_VALUE = r"-?[0-9]+(?:\.[0-9]+)?|[0-9]{4}-[0-9]{2}-[0-9]{2}"
_CLOSED = re.compile(rf"\[({_VALUE})\.\.({_VALUE})([])])|>= ?({_VALUE})|<(=?) ?({_VALUE})").fullmatch
_BOUND = re.compile(rf"([<>]=?) ?({_VALUE})").fullmatch
_UNIT_CELLS = 2000
_OPPOSITES = {">=": "<", ">": "<=", "<=": ">", "<": ">="}
_SIGN_WORDS = dict.fromkeys(("", "is", "=", "==", "isoneof", "within", "inside", "interval"), "")
_SIGN_WORDS |= {"isnot": "<> ", "isnotoneof": "<> ", "!=": "<> ", **{each: f"{each} " for each in _OPPOSITES}}


class UnreadCell(NamedTuple):
    """A cell that keeps its row from being read."""

    text: str
    message: str  # with its address


@dataclass
class SheetRows:
    """The rows that a mapping gives, with all that could not be read, was assumed or was left out."""

    grid: SheetGrid
    mapping: TableMapping
    columns: tuple[Column, ...] = ()
    rows: tuple[Row, ...] = ()
    notes: tuple[str, ...] = ()
    questions: list[str] = field(default_factory=list)  # what the mapping must yet say
    unread: dict[SheetSpot, UnreadCell] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    ambiguity: AmbiguousCellError | None = None
    meeting: str = ""  # a value at which one band ends and the next starts

    def __post_init__(self) -> None:
        mapping = self.mapping
        self._dropped: set[int] = set()
        self._vacant: set[SheetSpot] = set()  # records without a result, at which the bands beside them still end
        self.questions += (f"{mapping.name}: {each}" for each in self._questions())
        self.fields = [] if self.questions else [each for each in mapping.fields if each.has_member]
        self._records = [*self._find_records()] if self.fields else []
        self.spots = {each: self._spots(each) for each in self.fields}
        self.typed = {each: self._typed(each) for each in self.fields}

    def _questions(self) -> Iterator[str]:
        mapping = self.mapping
        members = {member for _, member in mapping.targets}
        for member in (each for each in mapping.needed if each not in members):
            yield f"The heading of {member} is no longer there. Say which column it is now."
        for each in mapping.fields:
            if each.role == "undecided" and self._holds_numbers(each):
                yield f"Say what {field_words(mapping, each)} is: values to match, or where bands start or end."
            elif each.role == "undecided" or (each.has_member and not each.member):
                yield f"Say what {field_words(mapping, each)} is{', and for which member' * each.has_member}."
        is_said = all(each.role != "undecided" for each in mapping.fields)
        if is_said and {side for side, _ in mapping.targets} != {"if", "then"}:
            yield "A table needs a column to test and a result."
        for side, member in mapping.targets:
            own = [each for each in mapping.fields if each.has_member and (each.side, each.member) == (side, member)]
            roles = [each.role for each in own]
            if len(own) == 2 and all(map(mapping.is_tested_twice, own)):
                continue
            if roles[1:] and sorted(each in LOWER_BOUNDS for each in roles if each in BOUND_SIGNS) != [False, True]:
                advice = "Give each result a period" if side == "then" else "Make them the two ends of a band"
                if side == "then" or mapping.layout != "rules" or roles[2:]:
                    yield f"Several columns are for {member}. {advice}, or a member of its own."
        if len(mapping.area.rows) * len(mapping.area.columns) > MAX_CELLS:
            yield f"The range is over the limit of {MAX_CELLS:,} cells."

    def _holds_numbers(self, field: MappedField) -> bool:
        if field.place == "heading row":
            return True
        is_first = all(each.role != "then" for each in self.mapping.columns if each.at < field.at)
        is_open = is_first and not self.mapping.needed and self.mapping.heading_rows < 4  # more hold code
        return is_open and kind_at(self.grid, self.mapping.body.start, field.at) == "value"

    def _find_records(self) -> Iterator[SheetSpot]:
        """The row of each record, and in a matrix the column of its result."""
        grid, mapping, area = self.grid, self.mapping, self.mapping.area
        results = [each.at for each in self.fields if each.role == "then"]
        across, sheet = [-1], grid.upright.title
        if mapping.layout == "matrix":
            results = across = [*range(mapping.columns[-1].at + 1, area.right + 1)]
            for at in [each for each in across if is_totals([grid.heading(mapping.headings, each) or "?"])]:
                self.left_out.append(f"{sheet}: {line_words(grid.title, 'column', at)}, which holds totals.")
                across.remove(at)
        blanks, last = list[SheetSpot](), mapping.headings.stop - 1
        for row in paced(mapping.body):
            if not (filled := grid.filled(row, area.columns)):
                continue
            first = grid.text(row, filled[0])
            is_caption = not filled[1:] and grid.corner(row, area.right) == grid.corner(row, area.left)
            is_repeat = mapping.heading_rows and all(grid.cell(row, at) == grid.cell(last, at) for at in area.columns)
            is_empty = mapping.layout != "rules" and all(grid.cell(row, at) == "" for at in results)
            is_aside = is_caption or is_repeat or is_totals([first])
            if is_aside or is_empty:
                where = line_words(grid.title, "row", row)
                self.left_out.append(f"{sheet}: {where} ({shown(first)}), which gives no result.")
            if is_aside or (is_empty and all(kind_at(grid, row, at) == "text" for at in filled)):
                continue
            for at in across:
                if is_empty or (at >= 0 and grid.text(row, at) in ("", *DASHES)):
                    self._vacant.add((row, at))
                    blanks += [] if is_empty else [(row, at)]
                yield row, at
        if blanks:
            places = listing([grid.address(*each) for each in blanks[:500]], 500)
            self.left_out.append(f"{len(blanks):,} of the matrix's cells, which are blank: {places}.")

    def _spots(self, field: MappedField) -> list[SheetSpot]:
        """Where each record has its value for the field."""
        area, grid = self.mapping.area, self.grid
        if field.place == "cells":
            return self._records
        is_down = field.place == "column"
        start = self.mapping.body.start if is_down else self.mapping.columns[-1].at + 1
        found, last = dict[int, SheetSpot](), None
        for each in range(start, (area.bottom if is_down else area.right) + 1):
            spot = (each, field.at) if is_down else (area.top + field.at, each)
            last = found[each] = last if last and field.role == "group" and grid.cell(*spot) == "" else spot
        return [found[record[not is_down]] for record in self._records]

    def _typed(self, field: MappedField) -> list[str]:
        """The field's cells, as they would be typed in the grid."""
        has_sign = field.place == "column" and any(
            each.role == "sign" and each.at == field.at - 1 for each in self.mapping.columns
        )
        known: dict[SheetSpot, str] = {}
        for spot in paced(dict.fromkeys(self.spots[field])):
            cell = "" if spot in self._vacant else self.grid.cell(*spot)
            text = (
                "" if isinstance(cell, ErrorCell) else cell if isinstance(cell, str) else StoredValue(cell_text(cell))
            )
            if isinstance(cell, ErrorCell):
                self._refuse(spot, cell.cause)
            if has_sign and text:
                sign = _SIGN_WORDS.get(loosely(word := self.grid.text(spot[0], spot[1] - 1)))
                if sign is None or (sign and field.role == "then"):
                    self._refuse(spot, f"{shown(word)} is not a plain comparison.")
                text = (StoredValue if isinstance(text, StoredValue) else str)(sign + text) if sign else text
            if field.role == "text" and text:
                text = json.dumps(str(text), ensure_ascii=False)
            elif field.role == "not" and text:
                text = StoredValue(f"<> {text}") if isinstance(text, StoredValue) else f"not({text})"
            elif field.role == "between" and text:
                if len(ends := text.split(",")) != 2:
                    self._refuse(spot, f"{shown(text)} is not two ends with a comma between them.")
                text = f"[{ends[0].strip()}..{ends[-1].strip()}]"
            known[spot] = bounded(BOUND_SIGNS[field.role], text) if field.role in BOUND_SIGNS else text
        used = {
            spot for spot, record in zip(self.spots[field], self._records, strict=True) if record not in self._vacant
        }
        blanks = [
            self.grid.address(*at) for at, text in known.items() if not text and at in used and at not in self.unread
        ]
        if blanks and field.role in ("if", "text") and self.mapping.layout != "rules":
            self.warnings.append(f"{listing(blanks, 6)}: A blank cell is read as any {field.member}.")
        return [known[each] for each in self.spots[field]]

    def _refuse(self, spot: SheetSpot, cause: str) -> None:
        message = f"{self.grid.address(*spot)}: {cause[0].upper()}{cause[1:]}"
        self.unread.setdefault(spot, UnreadCell(self.grid.text(*spot), message))

    def convert(self, readers: Mapping[MappedField, CellConverter]) -> None:
        """Makes the rows, in rule text."""
        texts = {each: self._rule_texts(each, readers[each]) for each in self.fields}
        self._dropped.update(at for at, each in enumerate(self._records) if each in self._vacant)
        kept = [at for at in range(len(self._records)) if at not in self._dropped]
        targets = self.mapping.targets if self.fields else []
        groups = [[each for each in self.fields if (each.side, each.member) == target] for target in targets]
        cells = [self._joined(group, texts) for group in groups]
        tests = [at for at, (side, _) in enumerate(targets) if side == "if"]
        for at in tests if self.mapping.layout != "rules" else ():
            if groups[at][0].role in BOUND_SIGNS or any(".." in each or _BOUND(each) for each in {*cells[at]}):
                peers = defaultdict(list)  # rows that differ only in this column
                for row in range(len(self._records)):
                    peers[tuple(cells[other][row] for other in tests if other != at)].append(row)
                for rows in paced(peers.values()):
                    bands = self._bands(groups[at], [cells[at][row] for row in rows], rows)
                    for row in rows:
                        cells[at][row] = bands.get(cells[at][row], cells[at][row])
                misfits = (_misfit([cells[at][row] for row in rows], readers[groups[at][0]]) for rows in peers.values())
                if misfit := next(filter(None, misfits), ""):
                    self.warnings.append(f"{self.mapping.name}, {targets[at][1]}: {misfit}")
        if self.meeting and not self.mapping.ends:
            self.questions.append(f"{self.mapping.name}: Two bands meet at {self.meeting}. Say which includes it.")
        self.columns = tuple(Column(*each) for each in targets)
        every, seen = [*zip(*cells, strict=True)], dict[Row, int]()
        for at in kept if self.mapping.layout != "rules" else ():
            first = seen.setdefault(every[at][: len(tests)], at)
            if every[first] != every[at]:
                spots = self.spots[groups[len(tests)][0]]
                self._refuse(
                    spots[at], f"It has the same tests as {self.grid.address(*spots[first])}, but another result."
                )
                self._dropped.add(at)
        kept = [at for at in kept if at not in self._dropped]
        self.rows = tuple(every[at] for at in kept)
        noted = [self._spots(each) for each in self.mapping.fields if each.role == "note" and kept]
        notes = (" ".join(filter(None, (self.grid.text(*each[at]) for each in noted))) for at in kept)
        self.notes = tuple(notes) if noted else ()
        for spot in [spot for spot, each in self.unread.items() if each.text in self.mapping.skipped]:
            self.left_out.append(f"{self.grid.address(*spot)} ({shown(self.unread.pop(spot).text)}), with its row.")
        if not (self.rows or self.questions or self.unread):
            area = workbook_area(self.mapping.sheet, self.mapping.area)
            self.questions.append(f"{self.mapping.name}: The range {area} has no rows with a result.")

    def _rule_texts(self, field: MappedField, reader: CellConverter) -> list[str]:
        typed, known = self.typed[field], dict[tuple[type, str], str]()
        reader, texts = replace(reader, dialect=self.mapping.dialect).suited_to(typed), []
        for at, (cell, spot) in paced(enumerate(zip(typed, self.spots[field], strict=True))):
            try:
                if (key := (type(cell), cell)) not in known and spot not in self.unread:
                    known[key] = reader.rule_text(cell)
                    if assumption := reader.assumption(cell):
                        self.warnings.append(f"{self.grid.address(*spot)}: {assumption}")
            except AmbiguousCellError as ambiguity:
                self.ambiguity = self.ambiguity or ambiguity
                self._refuse(spot, str(ambiguity))
            except ValueError as fault:
                is_text = field.role == "if" and "quotes" in str(fault)
                self._refuse(spot, str(fault) + ' Or make the column "If: exactly this text".' * is_text)
            if spot in self.unread:
                self._dropped.add(at)
            texts.append(known.get(key, ""))
        if reader.type in types.NUMBERS:
            self._warn_of_units(field)
        return texts

    def _warn_of_units(self, field: MappedField) -> None:
        """Names a cell in each unit, if there are several. A bare number can be money or a fraction, but not 3%."""
        units: dict[str, SheetSpot] = {}
        for spot in paced(self.spots[field][:_UNIT_CELLS]):
            unit, cell = self.grid.unit(*spot), self.grid.cell(*spot)
            if unit or (isinstance(cell, int | float) and cell > 1):
                units.setdefault(unit, spot)
        if len(units.keys() - ({""} if "%" not in units else set())) > 1:
            cells = listing([f"{self.grid.address(*spot)} ({unit or 'no sign'})" for unit, spot in units.items()])
            self.warnings.append(f"{cells} are in different units. {field.member} gets only their numbers.")

    def _joined(self, group: Sequence[MappedField], texts: Mapping[MappedField, list[str]]) -> list[str]:
        if len(group) == 1:
            return texts[group[0]]
        joined = []
        for at, (first, second) in enumerate(zip(*(texts[each] for each in group), strict=True)):
            text = range_text(first, second) or range_text(second, first)
            ends = [_order(found[2]) for each in sorted((first, second), reverse=True) if (found := _BOUND(each))]
            if text is None or (ends[1:] and ends[0] > ends[1]):
                self._refuse(self.spots[group[1]][at], f"{first} and {second} cannot be one test.")
                self._dropped.add(at)
            joined.append(text or "")
        return joined

    def _bands(self, group: Sequence[MappedField], cells: Sequence[str], rows: Sequence[int]) -> dict[str, str]:
        """What the cells of rows that are otherwise alike become, so that no two bands share a value."""
        if len(group) == 1 and group[0].role in BOUND_SIGNS:
            return _between_bounds({*cells}, group[0].role in LOWER_BOUNDS, is_bounds=True)
        for sign in "><":  # as in 1+, 10+ and 100+, of which the first would take every value
            values = [_order(each[2]) for each in map(_BOUND, cells) if each and each[1][0] == sign]
            is_hidden = values != sorted(values, reverse=sign == ">") or not self._dropped.isdisjoint(rows)
            if values[1:] and is_hidden and not any(".." in each for each in cells):
                return _between_bounds({*cells}, sign == ">")
        typed = self.typed[group[0]][rows[0]]
        ends = {each: found for each in cells if (found := _included_ends(each)) and found[0] != found[1]}
        lows, highs = ({_order(each[side]) for each in ends.values() if each[side]} for side in (0, 1))
        if typed.startswith(("[", "(")) or not (shared := lows & highs):
            return {}
        self.meeting = self.meeting or next(low for low, _ in sorted(ends.values()) if low and _order(low) in shared)
        bands = {}
        for cell, (low, high) in ends.items() if self.mapping.ends else ():
            lower, upper = low and f">= {low}", high and (f"< {_day(high, 1)}" if _is_day(high) else f"<= {high}")
            if self.mapping.ends == "start" and high and _order(high) in shared:
                upper = f"< {high}"
            elif self.mapping.ends == "end" and low and _order(low) in shared:
                lower = f">= {_day(low, 1)}" if _is_day(low) else f"> {low}"
            bands[cell] = range_text(lower, upper) or cell
        return bands


def _is_day(value: str) -> bool:
    return value.count("-") == 2


def _day(day: str, later: int) -> str:
    return (date.fromisoformat(day) + timedelta(later)).isoformat()


def _order(value: str) -> Decimal:
    return Decimal(value if is_plain_number(value) or not _is_day(value) else value.replace("-", ""))


def _included_ends(cell: str) -> tuple[str, str] | None:
    """The lowest and the highest value of a band. One that it does not include, or does not have, is blank."""
    if not (found := _CLOSED(cell)):
        return None
    low, high, is_included = found[1] or found[4] or "", found[2] or found[6] or "", found[3] == "]" or found[5]
    if high and not is_included:  # a whole day is written as all before the next
        return (low, _day(high, -1)) if _is_day(high) else None
    return low, high


def _misfit(cells: Sequence[str], reader: CellConverter) -> str:
    """The first overlap of these bands of numbers, or the first gap of 1 or more that a value can fall into."""
    ends = (found for each in cells if (found := _included_ends(each)) and not any(map(_is_day, found)))
    bands = sorted({(Decimal(low or "-inf"), Decimal(high or "inf")) for low, high in ends})
    if (
        len(bands) < len({*cells} - {*BLANKS})
        or sum(low.is_infinite() or high.is_infinite() for low, high in bands) > 2
    ):
        return ""
    for (start, end), (low, high) in pairwise(bands):
        if low < end and (start.is_finite() or low.is_finite()) and (end.is_finite() or high.is_finite()):
            return f"Two bands share the values just above {low}. The row that comes first acts."
        if low - end >= 1 + (reader.type in types.WHOLE_NUMBERS):
            return f"No band has the values between {end} and {low}."
    return ""


def _between_bounds(cells: set[str], is_lower: bool, *, is_bounds: bool = False) -> dict[str, str]:
    """Makes each lower bound a band up to the next, or each upper bound one from the bound before it.

    In a column that `is_bounds`, a blank is the band beyond them all.
    """
    found = [each for cell in cells - {*BLANKS} if (each := _BOUND(cell)) and (each[1][0] == ">") == is_lower]
    found.sort(key=lambda each: _order(each[2]), reverse=not is_lower)
    bands = {"": f"{_OPPOSITES[found[0][1]]} {found[0][2]}"} if found and is_bounds else {}
    for own, following in pairwise(found):
        other = f"{_OPPOSITES[following[1]]} {following[2]}"
        bands[own[0]] = (range_text(own[0], other) if is_lower else range_text(other, own[0])) or own[0]
    return bands


def field_words(mapping: TableMapping, field: MappedField) -> str:
    """Where a field is, such as `column B ("Age")`."""
    if field.place == "column":
        return line_words(mapping.sheet, "column", field.at) + (f" ({shown(field.heading)})" if field.heading else "")
    return "the cells" if field.place == "cells" else line_words(mapping.sheet, "row", mapping.area.top + field.at)
