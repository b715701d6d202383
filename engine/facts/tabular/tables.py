"""Finds the table in the rows of a CSV file or a sheet, and reads each of its rows as one set of facts."""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial
from itertools import chain, compress, dropwhile, islice, pairwise, repeat, takewhile, zip_longest
from operator import not_
from typing import Any, NamedTuple, TypeAlias

from engine.background import give_way
from engine.facts.tabular.cells import (
    CURRENCY,
    NO_VALUES,
    AmbiguousCellError,
    Cell,
    CellReader,
    ErrorCell,
    cell_reader,
    date_readings,
    dialect_evidence,
    inferred_dialect,
    is_grouped_money,
    loosely,
    number_readings,
)
from engine.facts.tabular.columns import FactColumn, columns_of, count_members, headings_of, mapped_headings
from engine.facts.tabular.dialect import AmbiguityError, Dialect, Notify
from engine.facts.tabular.totals import TotalsDetector, is_note
from engine.model import types
from engine.model.errors import FactError, FileError, Place, RuleError, located
from engine.model.types import FactType, LibraryType
from engine.model.words import counted, listing, shortened

HEADER_ROWS = 30  # the header is looked for among this many

_ROWS_AT_ONCE = 500
_ROWS_IN_A_BLOCK = 128
_MOST_NOTICES = 100
_CASES = (str, str.lower, str.upper, str.title)
_NAME = re.compile(r"[^;\t|]*[^\W\d][^;\t|]*").fullmatch  # has a letter, and no sign of a wrong separator
_NOTE = re.compile(r"[*#]+ |(?:source|note|quelle|hinweis|generated|exported|printed)s?(?: ?:| on )", re.I).match
_SENTENCE = re.compile(r"[^:]+: |(?:\S+ ){2}\S|\*").match
# A value with two readings, such as 1,234 or 01/02/2024, has this in it.
_MAY_BE_AMBIGUOUS = re.compile(r"[-/., ．，](?:\d{3}(?!\d)|\d\d?(?:[A-Za-z]{2})?[-/., ]{1,2}\d{4})").search
_TIME = re.compile(r"[0-9]+:[0-9][0-9](?::[0-9][0-9](?:\.[0-9]+)?)?")
_CURRENCY = re.compile(CURRENCY).search
_CURRENCIES = re.compile(CURRENCY).findall
_NAMES_CURRENCY = re.compile("(?i)curr|ccy|währung|devise|moneda|valuta").search
_ONES = str.maketrans("23456789", "1" * 8)
TOTALS = "This looks like a row of totals. Delete it or, if it holds facts, move it to another place."

# A row's number, and its cells or the reason why they cannot be read. Blank rows are left out.
Line: TypeAlias = tuple[int, Sequence[Cell] | str]


class RowLayout(NamedTuple):
    """A table's headings and dialects: all that another process needs to read its rows."""

    headings: tuple[str, ...]
    dialects: tuple[tuple[Any, Any], ...]  # each column's decimal mark and order of dates
    is_grid: bool  # a sheet, whose cells cannot slip into the next column as a CSV file's can
    sheet: str = ""
    columns: tuple[tuple[str, str], ...] = ()  # the dialect's, by which equal headings can differ

    def readers(self, root: FactType) -> list[tuple[FactColumn, CellReader]]:
        """The columns, each with the reader of its cells."""
        return _readers(self, root)


class FactRow(NamedTuple):
    """One row of a table, with its cells still unread."""

    layout: RowLayout
    cells: Sequence[Cell]
    number: int

    def facts(self, root: FactType) -> dict[str, Any]:
        """The row as facts. A blank cell gives no member at all, so that it can never pass for 0."""
        layout, cells, _ = self
        width = len(layout.headings)
        if len(cells) != width:
            if not layout.is_grid and (len(cells) < width or any(cells[width:])):
                raise FactError(
                    f"The header has {counted(width, 'column')}, but this row has {len(cells)}. "
                    "Give every column a cell, and put quotes around a value that holds the separator."
                )
            cells = [*cells, *[""] * width]
        facts: dict[str, Any] = {}
        causes, ambiguity = [], None
        for (position, _, path, _), read in _readers(layout, root):
            cell = cells[position]
            if cell != "":
                owner = facts
                for each in path[:-1]:
                    owner = owner.setdefault(each, {})
                try:
                    owner[path[-1]] = read(cell)
                except ValueError as error:
                    where = f'In the column "{layout.headings[position]}"{self._address(position)}, '
                    causes.append(where + (error.advice if isinstance(error, AmbiguousCellError) else str(error)))
                    ambiguity = ambiguity or (error.at(Place()) if isinstance(error, AmbiguousCellError) else None)
        if ambiguity:
            ambiguity.message, ambiguity.kind = " ".join(causes), FactError.kind
            raise ambiguity
        if causes:
            raise FactError(" ".join(causes))
        return facts

    def given(self, position: int, root: FactType) -> Any:
        """One cell as JSON would give it or, if it cannot be read, as its text."""
        if (cell := self.cells[position] if position < len(self.cells) else "") == "":
            return None
        try:
            return next(read for each, read in _readers(self.layout, root) if each.position == position)(cell)
        except ValueError:
            return cell_reader(None)(cell) if not isinstance(cell, ErrorCell) else None

    def _address(self, position: int) -> str:
        if not self.layout.sheet:
            return ""
        from openpyxl.utils import get_column_letter

        return f" ({self.layout.sheet}!{get_column_letter(position + 1)}{self.number})"


_new_row: Callable[[tuple[Any, ...]], FactRow] = partial(tuple.__new__, FactRow)  # twice as quick as the class


class Header(NamedTuple):
    """A row that may be the header, with how many members it names and how many cells it fills."""

    members: int = 0
    width: int = 0
    headings: tuple[str, ...] = ()
    line: int = 0

    @property
    def rank(self) -> tuple[int, int]:
        return self.members, self.width


def find_header(lines: Iterable[Line], root: FactType, dialect: Dialect) -> Header:
    """The row that names the most members. What stands above it is taken for a title."""
    candidates = [Header()]
    for number, cells in islice(lines, HEADER_ROWS):
        if not isinstance(cells, str):
            headings = mapped_headings(headings_of(cells), root, dialect.columns)
            named = count_members(headings, root) if root.members else _header_score(cells)
            candidates.append(Header(named, sum(map(bool, headings)), headings, number))
    return max(candidates, key=lambda each: each.rank)


def _header_score(cells: Sequence[Cell]) -> int:
    """Scores a header when there are no members to look for: the most words and the least else."""
    names = {each for each in cells if isinstance(each, str) and _NAME(each) and not date_readings(each)}
    others = sum(each != "" for each in cells) - len(names)
    return max(2 * len(names) - others, 0)


@dataclass
class FactTable:
    """The rows of a CSV file or a sheet, below a known header. `lines` reads it from its start at each call."""

    lines: Callable[[], Iterator[Line]]
    header: Header
    root: FactType
    file: str
    dialect: Dialect
    notify: Notify
    separator: str = ""  # a sheet has none
    sheet: str = ""
    summing: Container[int] = ()  # the rows with a formula that sums its own column
    _noticed: set[object] = field(default_factory=set)
    _currencies: dict[int, str] = field(default_factory=dict)  # the first sign in each column

    def rows(self) -> Iterator[tuple[int, FactRow | RuleError]]:
        """The rows with their numbers. One that holds no facts is refused, or else `notify` is told of it."""
        columns, lines, headings = self._columns, self.lines(), self.header.headings
        self._skip_titles(list(takewhile(lambda line: line[0] < self.header.line, lines)))  # and the header
        layout = self._layout({})
        positions = {each.position for each in columns if _may_be_ambiguous(each, self.dialect)}
        may_vary = [at in positions for at in range(len(headings))]
        unnamed = [at for at, each in enumerate(headings) if not each]
        names = {case(name) for name in (*filter(None, headings), *self.root.members) for case in _CASES}
        has_labels = columns[0].value_type not in types.NUMBERS
        totals = TotalsDetector(self._body, self.summing, "comma" if self.separator == ";" else "point", has_labels)
        amounts = {each.position for each in columns if each.value_type in types.NUMBERS}
        is_amount = [] if any(map(_NAMES_CURRENCY, headings)) else [at in amounts for at in range(len(headings))]
        is_footnote = False
        above: Line = 0, ()
        for block in _blocks(lines):
            is_calm = not (is_footnote or totals.has_just_found) and block[0][0] == above[0] + 1
            if is_calm and (rows := self._ordinary_rows(block, layout, names, totals, is_amount, may_vary)):
                above = block[-2]
                yield from rows
                continue
            for (number, cells), (next_number, below) in pairwise(block):
                if isinstance(cells, str):
                    yield number, FactError(cells)
                    continue
                if not names.isdisjoint(cells) and self._repeats_header(number, cells):
                    continue
                if number > above[0] + 1 and above[0] and self._starts_table(cells, below, above[1]):
                    raise self._second_header(next_number if is_note(cells) else number, self.header.line)
                texts: Any = cells if self.separator else [each if type(each) is str else "" for each in cells]
                if is_footnote or totals.has_just_found:
                    is_footnote = self.header.width > 1 and is_note(cells)
                else:
                    is_footnote = (not below or "" in below or len(below) == 1) and _is_footnote(
                        above, (number, cells), below
                    )
                above = number, cells
                if is_footnote:
                    self._notice(number, f"{_shown(cells)} was left out, as a note.")
                elif totals.finds(number, cells, texts, below):
                    yield number, FactError(TOTALS)
                elif _CURRENCY("".join(compress(texts, is_amount))) and (
                    mixed := self._other_currency(texts, is_amount)
                ):
                    yield number, mixed
                else:
                    if totals.caveat:
                        self._notice(number, f"{_shown(cells)} was read as facts, {totals.caveat}.", (cells[0],))
                    if unnamed or len(cells) > len(headings):
                        self._mention_unnamed(number, cells, unnamed)
                    yield number, self._settled(FactRow(layout, cells, number), may_vary)

    def _ordinary_rows(
        self,
        block: list[Line],
        layout: RowLayout,
        names: set[str],
        totals: TotalsDetector,
        is_amount: list[bool],
        may_vary: list[bool],
    ) -> Iterator[tuple[int, FactRow | RuleError]] | None:
        """The rows of a block, if none has a sign of anything that `rows` looks for. They are searched by column."""
        numbers, rows = zip(*block, strict=True)
        if len(block) < 2 or numbers[-1] - numbers[0] != len(block) - 1 or str in map(type, rows):
            return None
        columns: list[Any] = [*zip_longest(*rows, fillvalue="")]
        headings, distinct = self.header.headings, [*map(set, columns)]
        if len(columns) > len(headings) or any(own != {""} for own in compress(distinct, map(not_, headings))):
            return None
        if "" in distinct[0] or not all(map(names.isdisjoint, distinct)):
            return None
        if all("" in each for each in distinct[1:]) and any(map(is_note, rows)):
            return None
        texts = distinct if self.separator else [[each for each in own if type(each) is str] for own in distinct]
        for at, own in compress(enumerate(texts), is_amount):
            if not {*_CURRENCIES("".join(own))} <= {self._currencies.get(at)}:
                return None
        if not totals.passes_over(numbers[:-1], chain(*texts[:2]), rows[-2]):
            return None
        made = zip(numbers[:-1], map(_new_row, zip(repeat(layout), rows, numbers)), strict=False)
        if not _MAY_BE_AMBIGUOUS("\n".join(chain(*compress(texts, may_vary)))):
            return made
        return ((number, self._settled(row, may_vary)) for number, row in made)

    @cached_property
    def _columns(self) -> list[FactColumn]:
        if not self.header.width:
            raise FileError("There are no facts to run: the table is empty, without even a header.", Place(self.file))
        if self.root.members and not self.header.members:
            advice = f"Start with a row of names, such as {', '.join(islice(self.root.members, 5))}."
            raise FileError(f"No row names a member of the facts. {advice}", Place(self.file))
        try:
            return columns_of(self.header.headings, self.root)
        except ValueError as error:
            raise FileError(str(error), Place(self.file, self.header.line)) from None

    def _body(self) -> Iterator[tuple[int, Sequence[Cell]]]:
        return ((at, cells) for at, cells in self.lines() if at > self.header.line and not isinstance(cells, str))

    def _notice(self, line: int, cause: str, subject: object = None) -> None:
        """Gives a notice, unless one has been given about that subject."""
        if (subject or (line, cause)) not in self._noticed and len(self._noticed) <= _MOST_NOTICES:
            self._noticed.add(subject or (line, cause))
            is_last = len(self._noticed) > _MOST_NOTICES
            self.notify(located(Place(self.file, line), cause + " No more of this kind are listed." * is_last))

    def _other_currency(self, texts: Sequence[str], is_amount: list[bool]) -> FactError | None:
        for at, text in compress(enumerate(texts), is_amount):
            if (sign := _CURRENCY(text)) and (first := self._currencies.setdefault(at, sign[0])) != sign[0]:
                return FactError(
                    f'In the column "{self.header.headings[at]}", {_shown([text])} is not in {first}, as those above '
                    "are. The rules see only the number: convert it, or add a column Currency."
                )
        return None

    def _skip_titles(self, titles: list[Line]) -> None:
        for (number, cells), (_, below) in pairwise(titles):
            is_lone_column = len(cells) == len(below) == 1 and cells[0] in self.header.headings and not is_note(below)
            if is_lone_column or self._is_header(cells):
                raise self._second_header(self.header.line, number)
        if shown := [_shown(cells) for _, cells in titles if not str(cells[0]).startswith("sep=")]:
            self._notice(titles[0][0], f"What stands above the header was left out: {listing(shown, 3)}.")

    def _is_header(self, cells: Sequence[Cell]) -> bool:
        headings, own = [*filter(None, headings_of(cells))], {*map(loosely, self.header.headings)}
        named = sum(loosely(each) in own or count_members([each], self.root) for each in {*headings})
        return 2 * named >= max(len(headings), 4) and not isinstance(cells, str) and all(map(_NAME, headings))

    def _repeats_header(self, number: int, cells: Sequence[Cell]) -> bool:
        if self.header.width > 1 and [*map(loosely, headings_of(cells))] == [*map(loosely, self.header.headings)]:
            self._notice(number, "This row was left out, as it repeats the header.")
            return True
        if self._is_header(cells):
            raise self._second_header(number, self.header.line)
        return False

    def _starts_table(self, cells: Sequence[Cell], below: Sequence[Cell], above: Sequence[Cell]) -> bool:
        """Whether the row after a gap, or the one under that title, has only words, also where numbers belong."""
        if not below or (self.separator and any("\n" in str(each) for each in above)):  # which is no gap
            return False
        row = {at: each for at, each in enumerate(below if is_note(cells) else cells) if each != ""}
        numbers = (each.position for each in self._columns if each.value_type in types.NUMBERS)
        return len(row) > 1 and all(map(_is_word, row.values())) and not row.keys().isdisjoint(numbers)

    def _second_header(self, line: int, first: int) -> FileError:
        cause = f"This is a second header, with other columns than the one in line {first}."
        return FileError(f"{cause} Give each table a file of its own.", Place(self.file, line))

    def _mention_unnamed(self, number: int, cells: Sequence[Cell], unnamed: list[int]) -> None:
        beyond = () if self.separator else range(len(self.header.headings), len(cells))  # in CSV, the row is refused
        for at in (at for at in chain(unnamed, beyond) if at < len(cells) and cells[at] != ""):
            self._notice(number, f"Column {at + 1} was left out, as it has no heading.", at + 1)

    def _layout(self, dialects: dict[int, Dialect]) -> RowLayout:
        by_position = (dialects.get(at, self.dialect) for at in range(len(self.header.headings)))
        settings = tuple((each.decimal, each.dates) for each in by_position)
        return RowLayout(self.header.headings, settings, not self.separator, self.sheet, self.dialect.columns)

    def _settled(self, row: FactRow, may_vary: list[bool]) -> FactRow | RuleError:
        """The row under the inferred dialects if it needs them, or the error that asks the user for one."""
        _, cells, number = row
        if not _MAY_BE_AMBIGUOUS("\n".join([each for each in compress(cells, may_vary) if type(each) is str])):
            return row
        layout, is_ambiguous = self._inferred_layout
        row = _new_row((layout, cells, number))
        try:
            if is_ambiguous:  # it is found out here, so that whoever can ask need not wait for another process
                row.facts(self.root)
        except AmbiguityError as error:
            error.place = Place(self.file, number)
            return error
        except FactError:
            pass
        return row

    @cached_property
    def _inferred_layout(self) -> tuple[RowLayout, bool]:
        """The layout with the dialects that the whole file shows, and whether some column is still ambiguous."""
        columns = [each for each in self._columns if _may_be_ambiguous(each, self.dialect)]
        signs: dict[FactColumn, set[str]] = {each: set() for each in columns}
        least = len(self.header.headings) if self.separator else 0
        lines = dropwhile(lambda line: line[0] <= self.header.line, self.lines())
        while some := list(islice(lines, _ROWS_AT_ONCE)):
            give_way()
            rows = [cells for _, cells in some if not isinstance(cells, str) and len(cells) >= least]
            by_position = [*zip_longest(*rows, fillvalue="")]
            for column, found in signs.items():
                for cells in by_position[column.position :][:1]:
                    found.update(*map(_signs, _shapes(cells, column.value_type is types.DATETIME)))
        in_file = {sign for column, own in signs.items() if not _is_untyped(column) for sign in own}
        dialects = {}
        for column, own in signs.items():
            shown = own - {"grouped", "money"} or set(in_file)
            if self.separator == "," and ("grouped" not in own or "money" in own) and "comma" not in shown:
                shown.add("point")  # where commas part the cells, 1.234 is a fraction
            if _is_untyped(column) and "comma" in shown:
                shown.add("point")  # so it stays ambiguous, or 0,5 would be a number only in rows with such a cell
            dialects[column.position] = inferred_dialect(self.dialect, shown)
        return self._layout(dialects), any(_may_be_ambiguous(each, dialects[each.position]) for each in columns)


def _blocks(lines: Iterator[Line]) -> Iterator[list[Line]]:
    """Some lines at a time, each time with the one that follows them, or else with an empty one."""
    block = [*islice(lines, 1)]
    for size in chain([1], repeat(_ROWS_IN_A_BLOCK)):  # the first row is often all that is wanted
        if not block:
            return
        try:
            block.extend(islice(lines, size))
        except RuleError:
            yield block  # the rows above a fault still count
            raise
        if len(block) <= size:
            yield [*block, (0, ())]
            return
        yield block
        block = block[-1:]


def _is_word(cell: Cell) -> bool:
    return isinstance(cell, str) and bool(_NAME(cell)) and cell not in NO_VALUES and not number_readings(cell)


def _shapes(cells: Iterable[Cell], is_date: bool) -> set[str]:
    """The distinct texts, with what shows no dialect levelled out: the time of a date, or the digits of a number."""
    text = "\0".join([each for each in {*cells} if type(each) is str])
    return {*(_TIME.sub("1:00", text) if is_date else text.translate(_ONES)).split("\0")}


@lru_cache(maxsize=8192)
def _signs(text: str) -> set[str]:
    return dialect_evidence(text) or ({"money"} if is_grouped_money(text) else {"grouped"} if "," in text else set())


def _is_footnote(above: Line, line: Line, below: Sequence[Cell]) -> bool:
    """Words alone in their row, at the foot of fuller rows: a sentence after a gap, or one that starts as notes do."""
    number, cells = line
    if not (is_note(cells) and (not below or is_note(below)) and len(above[1]) - above[1].count("") > 1):
        return False
    words = next(str(each) for each in cells if each != "")
    return bool(_NOTE(words) or (number > above[0] + 1 and _SENTENCE(words)))


def _is_untyped(column: FactColumn) -> bool:
    return column.value_type in (types.OBJECT, types.UNKNOWN) or isinstance(column.value_type, LibraryType)


def _may_be_ambiguous(column: FactColumn, dialect: Dialect) -> bool:
    """Whether the dialect leaves two readings for the column's cells."""
    if column.value_type is types.DATETIME:
        return not dialect.dates
    return not dialect.decimal and (column.value_type in types.NUMBERS or _is_untyped(column))


def _shown(cells: Sequence[Cell]) -> str:
    words = "a row that cannot be read" if isinstance(cells, str) else ", ".join(filter(None, headings_of(cells)))
    words = words.replace(" 00:00:00", "")  # a sheet keeps a date as a moment
    return f'"{shortened(" ".join(words.split()), 40)}"'


@lru_cache(maxsize=8)
def _readers(layout: RowLayout, root: FactType) -> list[tuple[FactColumn, CellReader]]:
    dialects = [Dialect(decimal=decimal, dates=dates) for decimal, dates in layout.dialects]
    columns = columns_of(layout.headings, root)
    return [(each, cell_reader(each.type, dialects[each.position])) for each in columns]
