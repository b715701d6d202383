"""Finds the blocks of a sheet that are tables, and tells their headings from the titles and notes around them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Literal

from engine.background import paced
from engine.facts.tabular.cells import date_readings, number_readings
from engine.formats.workbook.cell_tests import has_bounds
from engine.formats.workbook.layouts.grids import SheetArea, SheetGrid

_MOST_HEADING_ROWS = 4
_TITLE_REACH = 3
_RULES_TITLE = re.compile(r"(?:DecisionTable\w*|Decision|(?:Simple|Smart)?Rules) \S").match
_SET_UP_TITLE = re.compile(
    r"Environment|(?:Glossary|Datatype|DecisionObject|DecisionTableTest) \w+"
    r"|(?:Spreadsheet|Method) \S+ \w+ ?\(.*\)|//.*"
).fullmatch
_MOST_PROSE_ROWS = 40
_COVER_TITLE = re.compile(r"(?i)cover (?:page|sheet)|read ?me|instructions|guide?lines|contents|about|notes").fullmatch
_COVER_LABEL = re.compile(
    r"(?i)(?:\w+ by|author|owner|version|date|title|status|contact|purpose|valid from|effective(?: date| from)?)"
).fullmatch
_TYPE_NAME = re.compile(r"(?i)string|text|int|integer|long|double|decimal|number|boolean|date").fullmatch
OPENL_COLUMN = re.compile(r"C\d+|A\d+|RET\d*").fullmatch
_DROOLS_WORDS = {"CONDITION", "ACTION"}
SIDE_WORDS: dict[str, Literal["if", "then"]] = {
    **dict.fromkeys(("if", "condition", "conditions", "input", "inputs", "when"), "if"),
    **dict.fromkeys(("then", "action", "actions", "conclusion", "output", "outputs"), "then"),
}

CellKind = Literal["", "value", "test", "text"]


def kind_at(grid: SheetGrid, row: int, column: int) -> CellKind:
    """Whether the cell is blank, a number or a date, a comparison or a range, or other text."""
    cell = grid.cell(row, column)
    return _text_kind(cell) if isinstance(cell, str) else "value"


@lru_cache(maxsize=4096)
def _text_kind(text: str) -> CellKind:
    if not re.search("[0-9]", text):
        return "text" if text else ""
    if number_readings(text) or date_readings(text):
        return "value"
    return "test" if len(text) < 40 and has_bounds(text) else "text"


def table_areas(grid: SheetGrid) -> list[SheetArea]:
    """The range of each table, with its headings."""
    if found := [*_drools_areas(grid)]:  # all else on such a sheet is declarations and remarks
        return found
    for block in sorted(_blocks(grid, SheetArea(0, 0, grid.height - 1, grid.width - 1))):
        above = (each for each in reversed(found) if each.left <= block.right and block.left <= each.right)
        if (last := next(above, None)) and _carries_on(grid, last, block):
            found[found.index(last)] = last._replace(bottom=block.bottom, left=min(last.left, block.left))
        else:
            found.append(block)
    found = [each for each in found if any(grid.filled(row, each.columns)[1:] for row in each.rows)]  # no merged note
    return [each for each in found if each.bottom > each.top and not _is_set_up(grid, each)]


def _drools_areas(grid: SheetGrid) -> Iterator[SheetArea]:
    """A RuleTable has four rows of headings, which may be blank, and ends at a blank row."""
    titles = [
        (row, at)
        for row, cells in paced(grid.rows.items())
        for at, cell in cells.items()
        if type(cell) is str and cell.startswith("RuleTable") and grid.corner(row, at) == (row, at)
    ]
    for row, left in sorted(titles):
        area = SheetArea(row + 1, left, row + _MOST_HEADING_ROWS, max(grid.rows.get(row + 1, ()), default=left))
        while grid.filled(area.bottom + 1, area.columns) and (area.bottom + 1, left) not in titles:
            area = area._replace(bottom=area.bottom + 1)
        if is_drools(grid, area) and len(area.rows) > _MOST_HEADING_ROWS:
            yield area


def _is_set_up(grid: SheetGrid, area: SheetArea) -> bool:
    """Whether it is a block with which OpenRules or OpenL declares things, or a table that is commented out."""
    is_calls = [grid.text(area.top, at) for at in area.columns[:2]] == ["Decisions", "Execute Decision Tables"]
    return is_calls or bool(_SET_UP_TITLE(title_of(grid, area)))


def is_prose(grid: SheetGrid, area: SheetArea) -> bool:
    """Whether it is a part of a cover or of instructions: labels beside who, when and why, or beside sentences."""
    if len(area.rows) > _MOST_PROSE_ROWS or any(grid.filled(row, area.columns)[3:] for row in area.rows):
        return False
    labels, texts = ([grid.text(row, at) for row in area.rows] for at in (area.left, area.right))
    is_form = 2 * sum(bool(re.search(r":(?: |$)", each)) or bool(_COVER_LABEL(each)) for each in labels) > len(labels)
    is_wordy = all(_is_wordy(grid, row, area) for row in area.rows)
    return is_form or (is_wordy and (bool(_COVER_TITLE(grid.title)) or all(each.count(" ") > 3 for each in texts)))


def _runs(numbers: Iterable[int]) -> list[tuple[int, int]]:
    runs: list[tuple[int, int]] = []
    for each in sorted(numbers):
        if runs and runs[-1][1] == each - 1:
            runs[-1] = runs[-1][0], each
        else:
            runs.append((each, each))
    return runs


def _column_runs(cells: dict[int, set[int]]) -> list[tuple[int, int]]:
    """The runs of filled columns. A lone column is no table, so it joins the run that a blank column parts it from."""

    def goes_with(lone: tuple[int, int], run: tuple[int, int]) -> bool:
        beside = (used for used in cells.values() if run[0] in used or run[1] in used)
        return lone[0] == lone[1] and all(lone[0] in used for used in beside)

    runs = _runs(set[int]().union(*cells.values()))
    gaps = (a[1] + 1 for a, b in pairwise(runs) if b[0] - a[1] == 2 and (goes_with(a, b) or goes_with(b, a)))
    return _runs([*gaps, *(at for left, right in runs for at in range(left, right + 1))])


def _blocks(grid: SheetGrid, whole: SheetArea) -> Iterator[SheetArea]:
    """Cuts an area along its blank rows and columns, and takes off the titles and notes, until no more can be."""
    waiting = [whole]
    while waiting:
        area = waiting.pop()
        span = set(area.columns)
        cells = {row: used for row in paced(area.rows) if (used := span.intersection(grid.rows.get(row, ())))}
        rows, columns = _runs(cells), _column_runs(cells)
        if len(area.columns) < 2 or not cells:
            continue
        if columns != [(area.left, area.right)]:
            parts = [area._replace(left=left, right=right) for left, right in columns]
        elif rows != [(area.top, area.bottom)]:
            parts = [area._replace(top=top, bottom=bottom) for top, bottom in rows]
        else:
            parts = _without_titles(grid, area)
        if parts == [area]:
            yield area
        else:
            waiting += parts


def _without_titles(grid: SheetGrid, area: SheetArea) -> list[SheetArea]:
    def is_title(row: int) -> bool:
        filled = grid.filled(row, area.columns)
        return len(filled) == 1 and kind_at(grid, row, filled[0]) == "text" and grid.corner(row, filled[0])[0] == row

    def is_at_left(row: int) -> bool:
        return is_title(row) and grid.cell(row, area.left) != ""

    top, bottom = area.top, area.bottom
    # A lone text further right is the caption of a matrix's headings, unless another follows it.
    while top <= bottom and (is_at_left(top) or (is_title(top) and (top == bottom or is_title(top + 1)))):
        top += 1
    while bottom >= top and is_at_left(bottom):
        bottom -= 1
    for row in range(top + 1, bottom - 1):
        is_rules = any(_RULES_TITLE(each) for each in grid.rows[row].values() if type(each) is str) and is_title(row)
        is_caption = is_at_left(row) and grid.text(top, area.left) != "C1"  # below which OpenL has its code
        if is_rules or (is_caption and _is_wordy(grid, row + 1, area) and not _is_wordy(grid, row + 2, area)):
            return [area._replace(top=top, bottom=row - 1), area._replace(top=row + 1, bottom=bottom)]
    return [area._replace(top=top, bottom=bottom)]


def _kinds(grid: SheetGrid, row: int, area: SheetArea) -> list[CellKind]:
    return [kind_at(grid, row, at) for at in area.columns]


def _is_wordy(grid: SheetGrid, row: int, area: SheetArea) -> bool:
    return "value" not in _kinds(grid, row, area)


def _carries_on(grid: SheetGrid, above: SheetArea, block: SheetArea) -> bool:
    """Whether a block is more rows of the one above, after a blank row or a caption."""
    if block.right != above.right or abs(block.left - above.left) > 1 or block.top - above.bottom > 3:
        return False
    first, last = _kinds(grid, block.top, block), _kinds(grid, above.bottom, block)
    if len(above.rows) <= 2 and _is_wordy(grid, above.bottom, above):
        return "value" in first and (len(above.rows) == 1 or block.left == above.left)
    if "value" not in first or first != last or grid.text(block.top, block.left) == grid.text(above.top, above.left):
        return False
    # The headings of a second matrix are numbers too, but it has a title, or headings like the first's.
    headings = [[grid.text(row, at) for at in block.columns[1:]] for row in (above.top, block.top)]
    return headings[0] != headings[1] and (_is_wordy(grid, above.top, above) or block.top - above.bottom == 2)


def is_drools(grid: SheetGrid, area: SheetArea) -> bool:
    has_words = not _DROOLS_WORDS.isdisjoint(grid.text(area.top, at) for at in area.columns)
    return has_words and grid.text(area.top - 1, area.left).startswith("RuleTable")


def is_openl(grid: SheetGrid, area: SheetArea) -> bool:
    """Whether its columns are headed C1, C2 and RET1, above their code, their parameters and their labels."""
    words = [grid.text(area.top, at) for at in area.columns]
    is_headed = "C1" in words and all(map(OPENL_COLUMN, words[1:]))
    return is_headed and title_of(grid, area).startswith("Rules ")


def is_types(grid: SheetGrid, row: int, area: SheetArea) -> bool:
    """Whether the row names the type of each column."""
    texts = [text for at in area.columns if (text := grid.text(row, at))]
    return len(texts) > 1 and all(map(_TYPE_NAME, texts[len(texts) > 2 :]))


def heading_rows(grid: SheetGrid, area: SheetArea) -> int:
    """How many of an area's first rows are headings."""
    most = min(_MOST_HEADING_ROWS, len(area.rows) - 1)
    if is_drools(grid, area) or is_openl(grid, area):
        return most
    typed = [row for row in area.rows[1 : _MOST_HEADING_ROWS + 2] if is_types(grid, row, area)]
    if len(typed) == 1 and typed[0] < area.bottom:
        return typed[0] - area.top + 1
    first = _kinds(grid, area.top, area)
    is_year = re.fullmatch(r"(?:19|20)\d\d(?:-.*)?", grid.text(area.top, area.right))
    is_narrow = len(first) == 2 or first[-1] == "text" != first[0]
    if is_narrow and not is_year and "value" in first and first == _kinds(grid, area.top + 1, area):
        return 0
    return next((count for count in range(1, most) if not _is_heading(grid, area.top + count, area)), max(most, 1))


def _is_heading(grid: SheetGrid, row: int, area: SheetArea) -> bool:
    """Whether a row below a row of headings is another."""
    above = [grid.text(row - 1, at) for at in area.columns]
    if {SIDE_WORDS.get(each.lower()) for each in above} >= {"if", "then"}:
        return True
    if any(grid.corner(row, at)[0] < row for at in area.columns):
        return True
    if row == area.top + 2 and {SIDE_WORDS.get(grid.text(area.top, at).lower()) for at in area.columns} == {
        "if",
        "then",
    }:
        return False
    kinds, below = _kinds(grid, row, area), _kinds(grid, row + 1, area)
    is_above_numbers = not {"value", "test"} & {*kinds} and 2 * below.count("value") > len(below)
    if is_above_numbers and kinds[-1] != below[-1] and (kinds[0] != below[0] or grid.text(row, area.left)[:1] == "("):
        return True
    start = next((at for at, each in enumerate(above) if each), 0)
    starts = grid.filled(row - 1, area.columns)
    is_spread = any(above[at - area.left] for at in area.columns if at not in starts)
    is_sparse = len(above) - start > 1 and 2 * len(starts) <= len(above) - start
    # Below a full row of headings, a sparse one holds remarks, and groups nothing.
    is_sparse = is_sparse and all(
        4 * len(grid.filled(each, area.columns)) <= 3 * len(above) for each in range(area.top, row)
    )
    return (is_spread or is_sparse) and (kinds != below or not above[0] or "value" not in kinds)


def title_of(grid: SheetGrid, area: SheetArea) -> str:
    """The nearest text that stands alone above a table."""
    for row in range(area.top - 1, max(area.top - 1 - _TITLE_REACH, -1), -1):
        if filled := grid.filled(row, area.columns):
            return "" if filled[1:] else grid.text(row, filled[0])
    return ""
