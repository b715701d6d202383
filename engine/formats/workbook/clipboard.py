"""Cells as the tab-separated text that spreadsheets copy and paste."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from engine.facts.tabular.cells import clean_text
from engine.formats.workbook.headings import split_heading
from engine.formats.workbook.typed_tests import is_plain_number

if TYPE_CHECKING:
    from engine.formats.workbook.sheets import Sheet

_TITLES = 20  # the rows among which headings are looked for

# Excel quotes a cell only if it has a tab or a line break, so the quotes of "EU" or "" are the cell's own.
# The csv module would take them off, and empty text would become any value.
_FIELD = re.compile(r'(?:"((?=[^"\t\n]*+(?:""|[\t\n]))(?:[^"]|"")++)"|([^\t\n]*))(\t|\n|\Z)')


def read_block(text: str) -> list[list[str]]:
    """Every row is as long as the longest."""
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
    if not any(
        {found[0] for cell in row if (found := split_heading(cell))} == {"if", "then"} for row in block[:_TITLES]
    ):
        return None
    from engine.formats.workbook.sheets import Sheet  # openpyxl is slow to import

    lines = ((number, [clean_text(each).strip() for each in row]) for number, row in enumerate(block, 1))
    return Sheet("Pasted cells", (each for each in lines if any(each[1])), (), is_own)


def block_text(rows: Iterable[Iterable[str]]) -> str:
    text = io.StringIO()
    # The csv module would write a lone blank cell as "".
    csv.writer(text, "excel-tab", lineterminator="\n").writerows(
        cells if (cells := [*map(_as_text, row)]) != [""] else [] for row in rows
    )
    return text.getvalue()


def _as_text(cell: str) -> str:
    """A space keeps a spreadsheet from taking the cell for a formula."""
    return f" {cell}" if cell.startswith(("=", "+", "-", "@")) and cell != "-" and not is_plain_number(cell) else cell
