"""The number formats of a sheet's columns, which an import takes as the display formats of their members."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import takewhile

from engine.facts.sheets.stored import StoredCell
from engine.facts.tabular.tables import FactRow
from engine.facts.tabular.workbooks import OpenSheet, open_sheets, sheet_named
from engine.library.excel_formats import format_fault

_SAMPLED_ROWS = 200
# Excel shows these as its user's system writes dates, and programs write the last unasked. Nobody chose their text.
_BY_SYSTEM = re.compile(r"(?i)mm-dd-yy|m/d/yy h:mm|\[\$-(?:F[48]00|x-sys\w+)\].*|yyyy-mm-dd hh?:mm:ss").fullmatch


def column_formats(file: str, rows: Sequence[FactRow]) -> dict[str, str]:
    """The format of each column that has one, by its heading, for rows that were read from that file.

    A CSV file has none. Whether a format suits a member is for `member_format_fault` to say.
    """
    if not (rows and rows[0].layout.sheet):
        return {}
    layout = rows[0].layout
    with open_sheets(file, file) as sheets:
        found = sheet_formats(sheet_named(sheets, layout.sheet, file), [each.number for each in rows[:_SAMPLED_ROWS]])
    return {heading: found[at] for at, heading in enumerate(layout.headings) if heading and at in found}


def sheet_formats(sheet: OpenSheet, numbers: Sequence[int]) -> dict[int, str]:
    """The formats by the columns' positions, judged by the first of the rows with these numbers."""
    wanted = set(numbers[:_SAMPLED_ROWS])
    last = max(wanted, default=0)
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    for number, cells in takewhile(lambda line: line[0] <= last, sheet.lines(format_of)):
        for at, cell in enumerate(cells if number in wanted else ()):
            if cell and isinstance(cell, str):
                counts[at][cell] += 1
    return {at: agreed for at, each in counts.items() if (agreed := agreed_format(each))}


def format_of(cell: StoredCell) -> str:
    return cell.number_format if cell.kind in ("number", "date") else ""


def agreed_format(counts: Counter[str]) -> str:
    """The format of most of a column, with the most decimals. If it mixes currencies or the like, it has none."""
    formats = counts.keys() - {"General"}
    if 2 * counts["General"] >= counts.total() or len({re.sub(r"\.0+", "", each) for each in formats}) > 1:
        return ""
    chosen = max(formats, key=len)
    if _BY_SYSTEM(chosen) or format_fault(chosen):
        return ""
    # Excel quotes and escapes signs that need neither.
    return re.sub(r'"([$£€¥])"|\\([-$£€¥ ()])|("[^"]*"|[\\_*].)', lambda each: each[each.lastindex or 0], chosen)
