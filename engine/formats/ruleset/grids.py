"""The grid of a decision table in a `.ruleset` file: the lines that stand between bars, read and written."""

from __future__ import annotations

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from operator import gt

from engine.formats.ruleset.blocks import FileLine
from engine.formats.ruleset.declarations import RulesetSyntaxError
from engine.model.tables import MAX_CELLS, Column, DecisionTable, Row

GRID = "|"  # the key of the entry that holds the headings and the rows

_QUOTED = r'"(?:[^"\\\r\n]|\\[^\r\n])*+"|`(?:[^`\\\r\n]|\\[^\r\n])*+`'
# What follows a bar is a cell, unless it is a comment.
_CELL = re.compile(rf'\|(\s*#.*|(?:[^|"`\\]++|{_QUOTED}|\\.|["`\\])*+)')
_NEEDS_ESCAPE = re.compile(rf'({_QUOTED})|[|"`\\\r\n]|^#')
_ESCAPED = re.compile(rf'({_QUOTED})|\\([|"`\\#rn])')
_LETTERS = {"\r": "r", "\n": "n"}
_CHARACTERS = {letter: character for character, letter in _LETTERS.items()}
_HEADING = re.compile(r"(if|then)\b\s*(.*)", re.IGNORECASE | re.DOTALL)
_NOTE = "note"  # heads a last column, of the rows' notes
_WIDEST = 40  # one long cell does not widen every row


def is_grid_line(line: FileLine) -> bool:
    return line.text.lstrip().startswith("|")


def read_grid(lines: Sequence[FileLine]) -> DecisionTable:
    heading, *others = (each for each in lines if not each.is_remark)
    columns = []
    headings = _cells(heading)
    has_notes = len(headings) > 1 and headings[-1].lower() == _NOTE
    for cell in headings[: len(headings) - has_notes]:
        match = _HEADING.fullmatch(cell)
        if match is None:
            advice = "A table's first line has a heading for each column, like | if Region | then Shipping |."
            raise RulesetSyntaxError(advice, heading.number)
        columns.append(Column.read("if" if match[1].lower() == "if" else "then", match[2]))
    if len(others) * len(columns) > MAX_CELLS:
        raise RulesetSyntaxError(f"This table is over the limit of {MAX_CELLS:,} cells. Split it.", heading.number)
    shared: dict[str, str] = {}
    rows = []
    for line in others:
        cells = _cells(line)
        if len(cells) != len(headings):
            problem = f"This row needs a cell for each heading, so {len(headings)}, but it has {len(cells)}."
            advice = "Put a | after each cell, and write \\| for one inside a cell."
            raise RulesetSyntaxError(f"{problem} {advice}", line.number)
        rows.append(tuple(map(shared.setdefault, cells, cells)))
    table = DecisionTable(tuple(columns), tuple(rows), lines=tuple(each.number for each in (heading, *others)))
    return table.with_noted_rows(rows) if has_notes else table


def _pieces(line: FileLine) -> tuple[list[str], str]:
    """The cells as they stand in the file, and the comment after them."""
    pieces = _CELL.findall(line.text)
    return (pieces[:-1], pieces[-1].rstrip()) if pieces[-1].lstrip()[:1] in ("", "#") else (pieces, "")


def _cells(line: FileLine) -> list[str]:
    cells = [*map(str.strip, _pieces(line)[0])]
    if "\\" not in line.text:
        return cells
    return [_ESCAPED.sub(lambda each: each[1] or _CHARACTERS.get(each[2], each[2]), cell) for cell in cells]


class _Escaped(dict[str, str]):
    def __missing__(self, cell: str) -> str:
        self[cell] = _NEEDS_ESCAPE.sub(lambda each: each[1] or "\\" + _LETTERS.get(each[0], each[0]), cell.strip())
        return self[cell]


def _all_rows(table: DecisionTable) -> list[Row]:
    headings = tuple(map(str, table.columns))
    return [(*headings, _NOTE), *table.noted_rows] if table.notes else [headings, *table.rows]


def _widths(rows: Sequence[Row], escaped: _Escaped) -> list[int]:
    return [min(_WIDEST, max(len(escaped[cell]) for cell in {*column})) for column in zip(*rows, strict=True)]


def _row_text(row: Row, widths: Sequence[int], escaped: _Escaped) -> str:
    return f"| {' | '.join(escaped[cell].ljust(width) for cell, width in zip(row, widths, strict=True))} |"


def grid_text(table: DecisionTable) -> str:
    rows, escaped = _all_rows(table), _Escaped()
    widths = _widths(rows, escaped)
    return "\n".join(_row_text(row, widths, escaped) for row in rows) if widths else ""


def revised_grid(lines: Sequence[FileLine], old: DecisionTable, new: DecisionTable, newline: str) -> list[FileLine]:
    """The grid's lines for an edited table. An unchanged row keeps its line, and any row keeps its comments."""
    groups: list[list[FileLine]] = [[]]  # each row's line, after the comments above it
    for line in lines:
        groups[-1].append(line._replace(ending=line.ending or newline))
        if not line.is_remark:
            groups.append([])
    before, after, escaped = _all_rows(old), _all_rows(new), _Escaped()
    widths = [len(each) - 2 for each in _pieces(lines[0])[0]]
    # The first rows set the widths, unless the headings leave them room.
    needed = _widths(after, escaped) if len(widths) != len(after[0]) or not old.rows else widths
    is_realigned = len(needed) != len(widths) or any(map(gt, needed, widths))
    widths = needed if is_realigned else widths
    sources = [0, *(None if each is None else each + 1 for each in _sources(old.rows, new.rows))]
    kept = {*sources}
    revised: list[FileLine] = []
    for row, source in zip(after, sources, strict=True):
        if source is None:
            revised.append(FileLine(0, lines[0].indent + _row_text(row, widths, escaped), newline))
            continue
        *remarks, line = groups[source]
        if row != before[source] or is_realigned:
            line = line._replace(text=line.indent + _row_text(row, widths, escaped) + _pieces(line)[1])
        revised += [*remarks, line]
        while (source := source + 1) < len(before) and source not in kept:
            revised += _comments_of(groups[source])
    return revised


def _comments_of(group: list[FileLine]) -> Iterator[FileLine]:
    *remarks, line = group
    yield from remarks
    if comment := _pieces(line)[1]:
        yield line._replace(text=line.indent + comment.lstrip())


def _sources(old: Sequence[Row], new: Sequence[Row]) -> list[int | None]:
    """For each new row, the old one that it stands for: one that is equal, or else the next of those left over."""
    shorter = min(len(old), len(new))
    head = next((at for at in range(shorter) if old[at] != new[at]), shorter)
    tail = next((at for at in range(shorter - head) if old[~at] != new[~at]), shorter - head)
    found: dict[int, int] = {}
    middle = range(head, len(new) - tail)
    if len(old) == len(new):
        found = {at: at for at in middle if old[at] == new[at]}
    places: dict[Row, deque[int]] = defaultdict(deque)
    for at in range(head, len(old) - tail):
        if at not in found:
            places[old[at]].append(at)
    found |= {at: places[new[at]].popleft() for at in middle if at not in found and places.get(new[at])}
    left_over = iter(sorted(at for each in places.values() for at in each))
    moved = [found[at] if at in found else next(left_over, None) for at in middle]
    return [*range(head), *moved, *range(len(old) - tail, len(old))]
