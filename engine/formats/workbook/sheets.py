"""Finds the settings, headings and cells of the table on a sheet, or in text that was copied from a spreadsheet."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, combinations, takewhile
from typing import Any

from engine.facts.tabular.cells import AmbiguousCellError, Cell, cell_reader, cell_text, clean_text, loosely
from engine.facts.tabular.totals import is_totals
from engine.formats.ruleset.declarations import RulesetSyntaxError, read_text
from engine.formats.workbook import cell_tests
from engine.formats.workbook.cell_tests import is_plain_number, is_quoted, shown
from engine.formats.workbook.cells import DASHES, VERBATIM, Side, StoredValue, guessed_type, one_line
from engine.formats.workbook.columns import Headings, split_heading
from engine.model import types
from engine.model.documents import Rule
from engine.model.settings import HIT, SETTINGS
from engine.model.tables import HIT_POLICIES, Column, DecisionTable
from engine.model.words import listing, one_of

CellRange = tuple[int, int, int, int]  # first column, first row, last column, last row, counted from 1

# The first cell of the sheet that holds the `.ruleset` text, a line a row.
# Without its last sentence, the workbook is of format 1, whose text cells had few tests and so needed few quotes.
FORMAT_1_MARK = "Rule Composer: the rest of the rules, as text. Each table's own sheet overrides what this says of it."
TEXT_MARK = f"{FORMAT_1_MARK} Workbook format 2."

# A decimal keeps its trailing zeros, which a stored number cannot. Only our own number format carries them.
SCALE_FORMAT = re.compile(r"(0\.0+);\\?-\1;\1").fullmatch
# After a member's display format, each of these narrow spaces stands for one decimal place.
PLACE_MARK = "_."

# The row above a matrix's headings starts with a label, as in "across Area", and has that column's tests.
BY_COLUMN = " (read column by column)"
_ACROSS = re.compile(rf"across (.+?)({re.escape(BY_COLUMN)})?").fullmatch
NOTES = "Notes"

_ONE_CELL_SETTING = re.compile(
    r'(hit[ _-]?policy|hit|priority)\s*[:=\s]\s*(\S+)|(table) (".*")', re.IGNORECASE
).fullmatch
_HIT_IN_TITLE = re.compile(
    rf"\bhit(?:[ _-]?policy)?(?: is)?\W+({'|'.join(HIT_POLICIES)}|collect)\b", re.IGNORECASE
).search
_SETTINGS = {each.field: each for each in (*SETTINGS[DecisionTable], *SETTINGS[Rule])}
# Each label, spelled loosely, and the key of its value in `Sheet.settings`.
_LABELS = {loosely(word): each.field for each in _SETTINGS.values() for word in (each.field, each.label)}
_LABELS |= {"table": "table", "tablename": "table", "ruleset": "ruleset"}
_LABELS |= {"enabled": "active", "isactive": "active", "salience": "priority"}
is_aside = re.compile(
    r"#|(?:rule |row )?(?:no|nr|id|name|number)\.?|rule|row|(?:note|comment|remark|description|annotation)s?",
    re.IGNORECASE,
).fullmatch
_SENTENCE = re.compile(r"[*\s]*[^\W\d][^\s,]*:? \w").match
_HIT_WORDS = {loosely(word): hit for hit in HIT_POLICIES for word in (hit, f"{hit}match")} | {"allmatches": "all"}
# "Any match" may as well mean that each one acts, so only the bare word is DMN's policy.
del _HIT_WORDS["anymatch"]
_HIT_LABELS = ("policy", "match", "matching", "hits", "mode")  # before any other word, they start a title
_LOWER, _UPPER = "from|min|minimum|von|ab", "to|up to|max|maximum|bis"
_BOUND = re.compile(rf"(?i)({_LOWER}|{_UPPER})\.?[ _]+(.+)|(.+?)[ _]+\(?({_LOWER}|{_UPPER})\.?\)?( \(.+\))?").fullmatch
_HAS_OWN_BOUND = re.compile(rf"{cell_tests.SIGN}|{cell_tests.BEFORE}\s|.*{cell_tests.AFTER}\Z|(?i:null)\Z").match
_BARE_VALUE = re.compile(r"[-−$€£]?[0-9][0-9.,]*%?|[0-9]{4}-[0-9]{2}-[0-9]{2}").fullmatch

_TITLES = 20  # the rows among which headings are looked for

# Excel quotes a cell only if it has a tab or a line break, so the quotes of "EU" or "" are the cell's own.
# The csv module would take them off, and empty text would become any value.
_FIELD = re.compile(r'(?:"((?=[^"\t\n]*+(?:""|[\t\n]))(?:[^"]|"")++)"|([^\t\n]*))(\t|\n|\Z)')


@dataclass(slots=True)
class SheetColumn:
    """A column of the table on a sheet, with its heading and its cells as they were typed."""

    at: int  # from 0
    side: Side
    heading: str
    cells: list[str] = field(default_factory=list)
    places: list[tuple[int, int]] = field(default_factory=list)  # in a matrix, each cell's row number and column


class Sheet:
    """The table on one sheet, with what could not be read and what was assumed.

    `columns` is empty if the sheet holds no table. `lines` has the number of the header row, then of each row.
    """

    def __init__(
        self, title: str, lines: Iterable[tuple[int, Sequence[Cell]]], merged: Iterable[CellRange], is_own: bool = False
    ) -> None:
        """`is_own` is for a table that was exported or copied from here, whose columns may be in any order."""
        self.is_own = is_own
        self.is_format_1 = False  # the first release exported it
        self.title = title
        self.settings: dict[str, Any] = {}
        self.columns: list[SheetColumn] = []
        self.lines: list[int] = []
        self.formats: dict[int, str] = {}  # the number formats of its columns, by index
        self.faults: dict[tuple[int, int], str] = {}  # by row number and column index
        self.ambiguities: dict[tuple[int, int], AmbiguousCellError] = {}  # the faults that a dialect would settle
        self.assumptions: dict[tuple[int, int], str] = {}
        self.ranges: list[tuple[int, int]] = []  # the positions in `columns` of each lower and upper bound
        self.notes: list[str] = []
        self.is_matrix = False
        self._left_out: list[str] = []
        self._rows = {number: list(cells) for number, cells in lines}
        self._merged = list(merged)
        self._repeat_merged()
        if header := self._find_header():
            label = _ACROSS(self._words(header[0] - 1).get(0, ""))
            for number in self._rows:
                if number < header[0] - bool(label):
                    self._read_settings(number)
            self._read_table(*header)
            if label and self.columns:
                self._unfold(label[1], is_by_column=bool(label[2]))

    @property
    def table_name(self) -> str:
        return str(self.settings.get("table", self.title))

    def stated(self, kind: type) -> dict[str, Any]:
        """The settings of a rule, or of a table, that the sheet states, by their fields."""
        return {each.field: self.settings[each.field] for each in SETTINGS[kind] if each.field in self.settings}

    def places(self, column: SheetColumn) -> list[tuple[int, int]]:
        """The row number and the column of each of its cells."""
        return column.places or [(number, column.at) for number in self.lines[1:]]

    def messages(self) -> list[str]:
        """Each fault, after the address of its cell."""
        return self._placed(self.faults)

    def notices(self) -> list[str]:
        """What was left out or assumed."""
        left_out = [f"{self.title}: Left out {listing(self._left_out, len(self._left_out))}."] if self._left_out else []
        return left_out + self._placed(self.assumptions)

    def _placed(self, causes: dict[tuple[int, int], str]) -> list[str]:
        return [
            f"{self.title}!{cell_address(*place)}: {cause[0].upper()}{cause[1:]}"
            for place, cause in sorted(causes.items())
        ]

    def named_columns(self, headings: Headings) -> tuple[Column, ...]:
        """The headings as rule text. Two columns of bounds become tests of their member."""
        self._read_bounds(headings)
        named = []
        for each in self.columns:
            column = Column.read(each.side, each.heading)
            try:
                text = headings.rule_text(column.text, each.side, None if self.is_own else each.cells)
            except ValueError as fault:
                self.faults[self.lines[0], each.at], text = str(fault), column.text
            named.append(Column(each.side, text, column.ranks))
        return tuple(named)

    def _read_bounds(self, headings: Headings) -> None:
        tests = [] if self.is_own else [each for each in self.columns if each.side == "if"]
        paired: set[int] = set()
        for pair in combinations(tests, 2):
            first, second = pair
            if paired & {first.at, second.at}:
                continue
            if loosely(first.heading) == loosely(second.heading):
                rows = zip(first.cells, second.cells, strict=True)
                if any(a != b and all(_BARE_VALUE(each) or each.isalpha() for each in (a, b)) for a, b in rows):
                    self.faults[self.lines[0], second.at] = (
                        f"{first.heading} cannot equal the values of both its columns. If they are the ends of a "
                        f'range, head them "if {first.heading} from" and "if {first.heading} to".'
                    )
                continue
            found = [_BOUND(each.heading) for each in pair if not headings.member(each.heading)]
            ends = [
                (each[2] or each[3] + (each[5] or ""), bool(re.fullmatch(_LOWER, each[1] or each[4], re.I)))
                for each in found
                if each
            ]
            if len(ends) < 2 or loosely(ends[0][0]) != loosely(ends[1][0]) or ends[0][1] == ends[1][1]:
                continue
            if guessed_type((("if", each) for each in first.cells), {}) in (types.STRING, types.BOOL):
                continue  # as in Ship from and Ship to
            cause = f"{shown(first.heading)} and {shown(second.heading)} are read as a range of {ends[0][0]}"
            self.assumptions[self.lines[0], first.at] = f"{cause}, with both its ends."
            paired |= {first.at, second.at}
            lower, upper = pair if ends[0][1] else pair[::-1]
            self.ranges.append((self.columns.index(lower), self.columns.index(upper)))
            for column, (_, is_lower) in zip(pair, ends, strict=True):
                column.heading, sign = ends[0][0], ">=" if is_lower else "<="
                column.cells = [bounded(sign, each) for each in column.cells]

    def _repeat_merged(self) -> None:
        width, last = max(map(len, self._rows.values()), default=0), max(self._rows, default=0)
        width = max([width, *(right for _, _, right, _ in self._merged if right <= 2 * width)])
        for left, top, right, bottom in self._merged:
            if (value := self._cell(top, left - 1)) != "":
                right = min(right, width)
                for number in range(top, min(bottom, last) + 1):
                    row = self._rows.setdefault(number, [])
                    row += [""] * (right - len(row))
                    row[left - 1 : right] = [value] * (right - left + 1)
        self._rows = dict(sorted(self._rows.items()))

    def _cell(self, number: int, at: int) -> Cell:
        row = self._rows.get(number, ())
        return row[at] if at < len(row) else ""

    def _words(self, number: int) -> dict[int, str]:
        return {at: each for at, each in enumerate(self._rows.get(number, ())) if isinstance(each, str) and each}

    def _find_header(self) -> tuple[int, int] | None:
        """The first and last row of the headings, which differ where IF and THEN stand alone above the names."""
        half, is_stated = None, False
        for number, row in self._rows.items():
            found = [heading for each in self._words(number).values() if (heading := split_heading(each))]
            sides = {side for side, _ in found}
            if len(sides) == 2:
                return number, number + any(not name for _, name in found)
            filled = {each for each in row if each != ""}
            is_setting = loosely(next(iter(self._words(number).values()), "").rstrip(":")) in _LABELS
            is_stated |= is_setting
            # Without a setting above it, a lone "Then save" is more likely a sentence than a table with no tests.
            if is_stated and sides == {"then"} and len({*found}) == len(filled):
                return number, number
            if sides and len(filled) > 1 and not is_setting:
                half = half or (number, min(self._words(number)))
        if half:
            self.faults[half] = "A table needs a heading that starts with if, and one that starts with then."
        return None

    def _read_settings(self, number: int) -> None:
        """Reads a row above the table. A setting is a label and a value, in one cell or two; the rest is a title."""
        cells = [(at, each) for at, each in enumerate(self._rows[number]) if each != ""]
        while cells:
            at, label = cells.pop(0)
            cells = [each for each in cells if each[1] != label]  # the rest of a merged label
            word = loosely(label.rstrip(":")) if isinstance(label, str) else ""
            is_hit = word in _HIT_LABELS and cells and loosely(str(cells[0][1])) in (*_HIT_WORDS, "collect")
            if not isinstance(label, str):
                self._left_out.append(cell_address(number, at))
            elif (name := "hit" if is_hit else _LABELS.get(word)) and cells:
                self._set(name, number, *cells.pop(0))
            elif found := _ONE_CELL_SETTING(label):
                name, value = _LABELS[loosely(found[1] or found[3])], found[2] or found[4]
                if name != "priority" or not value.isalpha():  # "Priority customers" is a title
                    self._set(name, number, at, value)
                else:
                    self._leave_out(number, at)
            elif found := _HIT_IN_TITLE(label):
                self._set("hit", number, at, found[1])
            else:
                self._leave_out(number, at)

    def _leave_out(self, number: int, at: int, what: str = "") -> None:
        self._left_out.append(f"{what or cell_address(number, at)} ({shown(str(self._cell(number, at)))})")

    def _set(self, name: str, number: int, at: int, cell: Cell) -> None:
        try:
            value = _setting(name, cell)
            if self.settings.setdefault(name, value) != value:
                raise ValueError(f"This sheet states its {name} twice. Remove one of them.")
        except (ValueError, RulesetSyntaxError) as fault:
            self.faults[number, at] = str(fault)

    def _read_table(self, first: int, last: int) -> None:
        headings = self._headings(first, last)
        self.columns = [SheetColumn(at, *found) for at, found in headings.items() if found]
        if not self.columns:
            return
        left, right = self.columns[0].at, self.columns[-1].at
        across = (each for each in self._merged if each[0] <= left + 1 and each[2] > right > left)
        captions = {
            number
            for start, top, _, bottom in across
            if isinstance(self._cell(top, start - 1), str)  # a number or an error is a cell's, however wide
            for number in self._rows
            if top <= number <= bottom
        }
        footnotes = self._footnotes(last, left) if self.columns[0].side == "if" else []
        for number in footnotes:
            self._read_settings(number)
        header = [self._cell(first, each.at) for each in self.columns]
        gaps = [at for at in range(left, right) if at not in headings]
        self.lines = [first]
        self._refuse_second_table(first, gaps)
        strays: dict[int, int] = {}
        distinct = set(chain.from_iterable(self._rows.values()))
        heading_like = {each for each in distinct if isinstance(each, str) and split_heading(each)}
        places, body = [each.at for each in self.columns], list[list[Cell]]()
        noted = next((at for at in headings if self.is_own and self._cell(last, at) == NOTES), None)
        for number in self._rows:
            row = self._rows[number]
            cells = [row[at] for at in places] if len(row) > right else [self._cell(number, at) for at in places]
            if number <= last or number in footnotes or cells == header:
                continue
            if number in captions or all(each == "" or each in DASHES for each in cells):
                start = next(at for at, each in enumerate(self._rows[number]) if each != "")
                self._leave_out(number, start, f"row {number}")
                continue
            for at in chain(range(min(left, len(row))), range(right + 1, len(row))):
                if row[at] != "" and at not in headings:
                    strays.setdefault(at, number)
            if not heading_like.isdisjoint(cells) and _is_header_row(cells):
                self.faults[number, left] = "A second table starts here. Give it a sheet of its own."
                break
            for at in [each for each in gaps if self._cell(number, each) != ""]:
                self.faults[first, at] = "This column has values, but no heading. Start one with if or then."
            self.lines.append(number)
            if noted is not None:
                self.notes.append(str(self._text(number, noted, self._cell(number, noted))))
            body.append(cells)
        for column, own in zip(self.columns, zip(*body, strict=True), strict=False):
            column.cells = self._texts(column.at, own)
        for at, number in sorted(
            (strays | {at: last for at, found in headings.items() if not found and at != noted}).items()
        ):
            self._leave_out(number, at, f"column {column_letter(at)}")
        tests = [cell for each in self.columns if each.side == "if" for cell in each.cells[-1:] if cell]
        if len(tests) == 1 and not self.is_own and not is_quoted(tests[0]) and is_totals(tests):
            cause = "This looks like a row of totals. Delete it or, if it is a case, put the word in quotes."
            self.faults[self.lines[-1], left] = cause
        self._drop_repeats()
        if not self.is_own:
            self._check_blank_groups()

    def _unfold(self, heading: str, *, is_by_column: bool) -> None:
        """Makes a row of each filled crossing of a matrix."""
        keys, above = [each for each in self.columns if each.side == "if"], self.lines[0] - 1
        results = [each for each in self.columns if each.side == "then"]
        names = [*dict.fromkeys(each.heading for each in results)]
        groups = [results[at : at + len(names)] for at in range(0, len(results), len(names) or 1)]
        tests = [self._text(above, each[0].at, self._cell(above, each[0].at)) for each in groups]
        for group, test in zip(groups, tests, strict=True):
            if [each.heading for each in group] != names:
                self.faults[above + 1, group[0].at] = f"Each column of the matrix needs {listing(names, len(names))}."
                return
            if not test:
                self.faults[above, group[0].at] = f"Write a test of {heading} above this column, or - for any value."
        for at, cell in enumerate(self._rows[above]):
            if at and cell != "" and at not in {each[0].at for each in groups}:
                self.faults[above, at] = "This test needs a then heading below it."
        if any(self.notes):
            self._left_out.append("the notes, as a line of a matrix is many rows")
        if not groups:
            return
        crossings = [(line, at) for line in range(len(self.lines) - 1) for at in range(len(groups))]
        crossings = [(line, at) for line, at in crossings if any(each.cells[line] for each in groups[at])]
        crossings.sort(key=lambda each: each[is_by_column])

        def unfolded(sources: Sequence[SheetColumn]) -> SheetColumn:
            cells = [sources[at].cells[line] for line, at in crossings]
            places = [(self.lines[line + 1], sources[at].at) for line, at in crossings]
            return replace(sources[0], cells=cells, places=places)

        places = [(above, groups[at][0].at) for _, at in crossings]
        across = SheetColumn(-1, "if", heading, [tests[at] for _, at in crossings], places)
        self.columns = [*(unfolded([e] * len(groups)) for e in keys), across, *map(unfolded, zip(*groups, strict=True))]
        self.lines[1:] = [self.lines[line + 1] for line, _ in crossings]
        self.notes, self.is_matrix = [], True
        self.settings.setdefault("across", heading)

    def _check_blank_groups(self) -> None:
        """Reports blank cells that may stand for the value above them, though a blank cell passes any value."""
        tests = [each for each in self.columns if each.side == "if"]
        rows = [*zip(*(each.cells for each in tests), strict=True)]
        advice = "If it stands for the cell above, repeat that value or merge the cells. For any value, write -."
        for at, column in (each for each in enumerate(tests[:-1]) if "" in each[1].cells):
            group, groups = "", dict[tuple[str, ...], tuple[str, int]]()
            for number, row in zip(self.lines[1:], rows, strict=True):
                if row[at] and groups and row[at] != group and not at:
                    first = next(iter(groups.values()))[1]
                    self.assumptions[first, column.at] = f"This blank cell is read as any value. {advice}"
                group = row[at] or group
                if group and not row[at] and any(row[at + 1 :]):
                    owner, first = groups.setdefault(row, (group, number))
                    if owner != group and HIT_POLICIES[self.settings.get("hit", HIT.default)].has_one_hit:
                        cause = f"This blank cell gives the row the same tests as row {first}."
                        self.faults[number, column.at] = f"{cause} {advice}"

    def _refuse_second_table(self, header: int, gaps: list[int]) -> None:
        """Reports tests that follow another table's results, and have results of their own."""
        sides = "".join(each.side[0] for each in self.columns)
        if found := re.search("it+(i)i*t", sides):
            before, start = self.columns[found.start(1) - 1 : found.end(1)]
            if not self.is_own or any(before.at < each < start.at for each in gaps):
                self.faults[header, start.at] = "A second table starts here. Give it a sheet of its own."

    def _footnotes(self, header: int, left: int) -> list[int]:
        """The last rows, if a blank one sets them apart and each has only a sentence at the left. They set nothing."""
        found: list[int] = []
        for number in takewhile(lambda each: each > header + 1, reversed(self._rows)):
            filled = [(at, each) for at, each in enumerate(self._rows[number]) if each != ""]
            at, cell = filled[0]
            if filled[1:] or at > left or not (isinstance(cell, str) and _SENTENCE(cell)):
                break
            found.append(number)
        while found and found[-1] - 1 in self._rows:
            found.pop()
        return found

    def _headings(self, first: int, last: int) -> dict[int, tuple[Side, str] | None]:
        """The side and the name of each heading, by its column. None stands for a column of notes."""
        headings: dict[int, tuple[Side, str] | None] = {}
        for at in range(max(len(self._rows.get(each, ())) for each in (first, last))):
            parts = dict.fromkeys(self._text(each, at, self._cell(each, at)) for each in (first, last))
            if text := one_line(" ".join(parts)):
                found = split_heading(text)
                headings[at] = found if found and found[1] else None
                if not headings[at] and not is_aside(text):
                    self.faults[last, at] = (
                        f'"{text}" is not a heading. Write if or then and a member, or Notes for a column to leave out.'
                    )
        return headings

    def _texts(self, at: int, cells: Sequence[Cell]) -> list[str]:
        """The texts of a column. Cells that are alike are mostly one object, which is read once."""
        with suppress(ValueError):
            distinct = dict(zip(map(id, cells), cells, strict=True))
            texts = {
                key: each if isinstance(each, str) else StoredValue(cell_text(each)) for key, each in distinct.items()
            }
            return [*map(texts.__getitem__, map(id, cells))]
        return [self._text(number, at, each) for number, each in zip(self.lines[1:], cells, strict=True)]

    def _text(self, number: int, at: int, cell: Cell) -> str:
        try:
            return cell if isinstance(cell, str) else StoredValue(cell_text(cell))
        except ValueError as fault:
            self.faults[number, at] = str(fault)
            return ""

    def _drop_repeats(self) -> None:
        """Makes one column of two that share a merged heading, unless the second says something more."""
        joined = {at for left, top, right, _ in self._merged if top <= self.lines[0] + 1 for at in range(left, right)}
        kept = self.columns[:1]
        for column in self.columns[1:]:
            previous = kept[-1]
            is_same = column.at in joined and (column.side, column.heading) == (previous.side, previous.heading)
            pairs = zip(column.cells, previous.cells, strict=True)
            if not is_same or any(cell not in ("", own) for cell, own in pairs):
                kept.append(column)
        self.columns = kept


def _is_header_row(cells: Sequence[Cell]) -> bool:
    return {found[0] for each in cells if type(each) is str and (found := split_heading(each))} == {"if", "then"}


def column_letter(at: int) -> str:
    from openpyxl.utils import get_column_letter  # slow to import, and a paste seldom needs it

    return get_column_letter(at + 1)


def cell_address(number: int, at: int) -> str:
    return f"{column_letter(max(at, 0))}{number}"


def bounded(sign: str, cell: str) -> str:
    """A cell that is only a value becomes a comparison with it."""
    if not cell or cell in DASHES or cell_tests.is_any(cell) or (sign == "<=" and cell_tests.is_endless(cell)):
        return ""
    value = cell.removeprefix(f"{VERBATIM} ")
    if _HAS_OWN_BOUND(value) or cell_tests.is_absent(value) or cell_tests.is_ditto(value):
        return cell
    return StoredValue(f"{sign} {value}") if isinstance(cell, StoredValue) else f"{sign} {value}"


def _setting(name: str, cell: Cell) -> object:
    text, setting = cell_text(cell), _SETTINGS.get(name)
    if setting is HIT:
        if loosely(text) not in _HIT_WORDS:
            raise ValueError(f'"{text}" is not a hit policy. Write {one_of([*HIT_POLICIES])}.')
        return _HIT_WORDS[loosely(text)]
    if setting and setting.kind == "number":
        if (number := cell_reader(types.INT)(text)) not in setting.numbers:
            raise ValueError(setting.advice.format(""))
        return number
    if setting and setting.kind == "flag":
        return cell_reader(types.BOOL)(text)
    return read_text(text) if text.startswith('"') else text


def scale_format(places: int) -> str:
    """The number format that shows this many decimal places, and that `SCALE_FORMAT` knows."""
    return "{0};\\-{0};{0}".format("0." + "0" * places)


def read_block(text: str) -> list[list[str]]:
    """The cells of tab-separated text, as spreadsheets copy it. Every row is as long as the longest."""
    rows: list[list[str]] = [[]]
    for quoted, plain, ending in _FIELD.findall(re.sub(r"\r\n?", "\n", text).removesuffix("\n")):
        rows[-1].append(quoted.replace('""', '"') or plain)
        if not ending:
            break
        if ending == "\n":
            rows.append([])
    width = max(map(len, rows))
    return [row + [""] * (width - len(row)) for row in rows]


def headed_sheet(block: list[list[str]], is_own: bool = False) -> Sheet | None:
    """The cells as a sheet, if they have a row of `if` and `then` headings."""
    if not any(map(_is_header_row, block[:_TITLES])):
        return None
    lines = ((number, [clean_text(each).strip() for each in row]) for number, row in enumerate(block, 1))
    return Sheet("Pasted cells", (each for each in lines if any(each[1])), (), is_own)


def block_text(rows: Iterable[Iterable[str]]) -> str:
    """Cells as tab-separated text that a spreadsheet can paste."""
    text = io.StringIO()
    # The csv module would write a lone blank cell as "".
    csv.writer(text, "excel-tab", lineterminator="\n").writerows(
        cells if (cells := [*map(_as_text, row)]) != [""] else [] for row in rows
    )
    return text.getvalue()


def _as_text(cell: str) -> str:
    """The cell, after a space if a spreadsheet would take it for a formula."""
    return f" {cell}" if cell.startswith(("=", "+", "-", "@")) and cell != "-" and not is_plain_number(cell) else cell
