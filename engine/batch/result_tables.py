"""Writes outcomes as CSV or as an Excel workbook, a row each. Text stays text, and no number loses a digit.

The input's columns come first, under their own headings. Other members are headed as in a table of facts, and what is
no member stands in brackets. Rows are spelled a column at a time, since the values of one are nearly always alike.
"""

from __future__ import annotations

import codecs
import marshal
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from decimal import Decimal
from itertools import chain, repeat
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO, NamedTuple, TypeAlias

from engine.background import paced
from engine.batch.workers import Progress
from engine.facts.files import FactRecord
from engine.facts.json_codec import ValueColumn, json_text, json_values, plain_texts
from engine.facts.tabular import sheet_writing
from engine.facts.tabular.sheet_writing import is_like_a_formula
from engine.model import types
from engine.model.errors import FileError, Place
from engine.model.types import FactType, Type, without_null

Heading: TypeAlias = tuple[str, ...]
_TypedColumn: TypeAlias = tuple[ValueColumn, Type]

INPUT, ERROR = ("(input)",), ("(error)",)

MOST_SHEET_ROWS = 1_048_575  # below the headings
_MOST_COLUMNS = 16_384
_IS_ISO = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d").fullmatch
_ODD_START = re.compile(r"\n[-+=@\s]").search  # of a line
_CSV_WORDS = {True: '"true"', False: '"false"', None: '""'}


class TableBlock(NamedTuple):
    """Some rows of results, with their cells spelled as the file needs them."""

    size: int
    inputs: dict[Heading, str]  # the columns of the input, with their own headings
    is_filled: dict[Heading, bool]  # for each column, in order
    cells: bytes  # the columns, marshalled


def table_block(lines: list[dict[str, Any]], records: Sequence[FactRecord], root: FactType, path: Path) -> TableBlock:
    """Turns lines of `run --json` into rows. A row that failed keeps the cells of its input."""
    parts = ValueColumn(lines).members()
    facts = parts.pop("facts", None) or ValueColumn([None] * len(lines))
    if str in facts.kinds:
        facts = ValueColumn({"(document)": each} if type(each) is str else each for each in facts)
    columns = dict(_spread(facts, root, ()))
    inputs = _add_inputs(columns, facts, [*map(itemgetter(2), records)], root)
    errors, asked = parts.pop("error", None), parts.pop("condition", None)
    for name, values in parts.items():
        label = next(filter(None, asked)) if asked and name == "result" else name
        for heading, column in _spread(values, types.UNKNOWN, () if name == "conditions" else (label,)):
            columns[f"({heading[0]})",] = column
    places = ValueColumn([f"{file}:{line}" if line else file for file, line, _ in records])
    columns[INPUT] = places, types.STRING
    columns[ERROR] = ValueColumn([each and each["message"] for each in errors or [None] * len(lines)]), types.STRING
    is_sheet = _is_sheet(path)
    spell = sheet_writing.column_xml if is_sheet else _csv_column
    cells = []
    for heading, (values, type_) in columns.items():
        try:
            cells.append(spell(_for_people(values, type_, heading in inputs, is_sheet)))
        except sheet_writing.LongCellError as error:
            cause = f"{'.'.join(heading)} of {places[error.row]} {error} Give a name that ends in .csv or .jsonl."
            raise FileError(cause, Place(str(path))) from None
    is_filled = {heading: values.kinds != {type(None)} for heading, (values, _) in columns.items()}
    return TableBlock(len(lines), inputs, is_filled, marshal.dumps(cells))


def _add_inputs(
    columns: dict[Heading, _TypedColumn], facts: ValueColumn, rows: list[Any], root: FactType
) -> dict[Heading, str]:
    """Gives the headings of the rows that come from tables, and puts the cells of those that failed in the columns."""
    layouts = [*map(getattr, rows, repeat("layout"), repeat(None))]
    distinct = dict(zip(map(id, layouts), layouts, strict=True))
    given = {key: [column for column, _ in each.readers(root)] if each else [] for key, each in distinct.items()}
    inputs: dict[Heading, str] = {}
    for column in chain(*given.values()):
        inputs.setdefault(column.path, str(column.heading))
    if type(None) in facts.kinds:
        columns |= {each: (ValueColumn(columns[each][0]), columns[each][1]) for each in inputs if each in columns}
        for at in (at for at, each in enumerate(facts) if each is None):
            for position, _, path, type_ in given[id(layouts[at])]:
                if path not in columns:
                    columns[path] = ValueColumn([None] * len(rows)), type_ or types.UNKNOWN
                columns[path][0][at] = rows[at].given(position, root)
    return inputs


def _spread(values: ValueColumn, type_: Type, heading: Heading) -> Iterator[tuple[Heading, _TypedColumn]]:
    """The column of these values and, if some are facts, those of their members."""
    fact = without_null(type_)
    if not (isinstance(fact, FactType) and values.kinds <= {dict, type(None)}):
        values = json_values(values, type_)
    if dict not in values.kinds:
        yield from [(heading, (values, type_))] if heading else []
        return
    if heading:
        yield heading, (ValueColumn([None if type(each) is dict and each else each for each in values]), type_)
    owners = values if len(values.kinds) == 1 else ValueColumn([each if type(each) is dict else {} for each in values])
    members = fact.members if isinstance(fact, FactType) else {}
    for name, column in owners.members().items():
        yield from _spread(column, members[name].type if name in members else types.UNKNOWN, (*heading, name))


def _for_people(values: ValueColumn, type_: Type, is_input: bool, is_sheet: bool) -> ValueColumn:
    """The values with text in place of lists, and dates as such in a sheet or else without a time of midnight."""
    if not values.kinds.isdisjoint((list, dict, tuple)):
        texts = (_list_text(each, is_input) if type(each) in (list, dict, tuple) else each for each in values)
        values = ValueColumn(texts)
    if without_null(type_) is not types.DATETIME:
        return values
    if is_sheet:
        return ValueColumn(map(_moment, values))
    return ValueColumn([each.removesuffix("T00:00:00") if type(each) is str else each for each in values])


def _moment(text: Any) -> Any:
    try:
        return datetime.fromisoformat(text) if type(text) is str and _IS_ISO(text) else text
    except ValueError:  # the cell of a row that failed
        return text


def _list_text(items: Any, is_input: bool) -> str | None:
    """Texts with semicolons between. JSON where that would be unclear, and in a column that is to be read again."""
    if items == [] and not is_input:
        return None
    if is_input or type(items) is not list or not all(type(each) is str and each and ";" not in each for each in items):
        return json_text(items)
    return "; ".join(items)


def _is_sheet(path: Path) -> bool:
    return path.suffix.lower() == ".xlsx"


def write_table(blocks: Iterable[TableBlock], stream: BinaryIO, path: Path, progress: Progress | None) -> None:
    """Writes the rows. They wait in a temporary file, as the headings are known only after the last."""
    inputs: dict[Heading, str] = {}
    found: dict[Heading, bool] = {}
    count = 0
    with TemporaryFile() as waiting:
        for block in blocks:
            count += block.size
            inputs |= {heading: name for heading, name in block.inputs.items() if heading not in inputs}
            found |= {heading: is_filled or found.get(heading, False) for heading, is_filled in block.is_filled.items()}
            if _is_sheet(path):
                check_sheet_rows(count, path)
            if len(found) > _MOST_COLUMNS:
                cause = f"The results have more than {_MOST_COLUMNS:,} columns. Give a name that ends in .jsonl."
                raise FileError(cause, Place(str(path)))
            marshal.dump((block.size, [*block.is_filled], block.cells), waiting)
        waiting.seek(0)
        headings = _in_order(inputs, found)
        names = [inputs.get(each) or ".".join(each) for each in headings]

        def parts(spell: Callable[[ValueColumn], list[str]]) -> Iterator[list[list[str]]]:
            done = 0
            while done < count:
                if progress:
                    progress("Writing", done, count)
                size, own, cells = marshal.load(waiting)
                columns = dict(zip(own, marshal.loads(cells), strict=True))
                yield [columns.get(each) or spell(ValueColumn([None] * size)) for each in headings]
                done += size

        if _is_sheet(path):
            try:
                sheet_writing.write_rows(stream, "Results", names, count, paced(parts(sheet_writing.column_xml)))
            except sheet_writing.LongCellError as error:
                cause = f"A heading of the results {error} Give a name that ends in .csv or .jsonl."
                raise FileError(cause, Place(str(path))) from None
            return
        # Without the mark, Excel does not read UTF-8.
        stream.write(codecs.BOM_UTF8)
        line = ("\t" if path.suffix.lower() == ".tsv" else ",").join
        for columns in paced(chain([[[_csv_cell(each)] for each in names]], parts(_csv_column))):
            stream.write("\r\n".join([*map(line, zip(*columns, strict=True)), ""]).encode("utf-8", "backslashreplace"))


def _in_order(inputs: dict[Heading, str], found: dict[Heading, bool]) -> list[Heading]:
    """The input's columns, the other members with those of each fact together, and what is said of the run."""
    owners = {each[:-1] for each in found}
    ranks = {heading: rank for rank, heading in enumerate(found)}
    others = [each for each in found if each not in inputs and (found[each] or each not in owners)]
    others.sort(key=lambda each: [ranks.get(each[: length + 1], 0) for length in range(len(each))])
    others.sort(key=lambda each: (each == ERROR, each == INPUT, each[0].startswith("(") and each != ("(document)",)))
    return [*(each for each in inputs if found.get(each) or each not in owners), *others]


def check_sheet_rows(count: int, path: Path) -> None:
    if count > MOST_SHEET_ROWS:
        cause = f"An Excel sheet holds {MOST_SHEET_ROWS:,} results, and there are more."
        raise FileError(f"{cause} Give a name that ends in .csv or .jsonl.", Place(str(path)))


def _csv_column(values: ValueColumn) -> list[str]:
    kinds = values.kinds
    if kinds <= {int, Decimal}:
        return plain_texts(values)
    if kinds == {str} and not _may_need_care("\n" + "\n".join(values)):
        return [f'"{each}"' for each in values]
    if kinds <= {str, bool, type(None)}:
        return [*map({each: _csv_cell(each) for each in {*values}}.__getitem__, values)]
    return [*map(_csv_cell, values)]


def _may_need_care(lines: str) -> bool:
    return '"' in lines or bool(_ODD_START(lines))


def _csv_cell(value: Any) -> str:
    """Text is always in quotes, so that no other separator can start a cell within it."""
    if type(value) is str:
        return '"' + "'" * bool(is_like_a_formula(value)) + value.replace('"', '""') + '"'
    return _CSV_WORDS[value] if value is None or type(value) is bool else json_text(value)
