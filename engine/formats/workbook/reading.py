"""Reads a workbook as a document, or its tables into a ruleset."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date, datetime
from functools import cache, lru_cache, partial
from itertools import groupby
from pathlib import PurePath

from engine.facts.declarations import with_formats
from engine.facts.sheets.stored import StoredCell
from engine.facts.tabular.cells import AmbiguousCellError, Cell, ErrorCell, cell_text
from engine.facts.tabular.column_formats import sheet_formats
from engine.facts.tabular.dialect import UNSTATED, AmbiguityError, Dialect
from engine.facts.tabular.workbooks import OpenSheet, open_sheets, padded_text, sheet_named, stored_value
from engine.formats.ruleset.format_1 import with_meaning_kept
from engine.formats.ruleset.reading import read_ruleset_file
from engine.formats.workbook.cell_tests import AFTER, BEFORE, SIGN, range_text, shown
from engine.formats.workbook.cells import VERBATIM, CellConverter, PaddedNumber, StoredValue, verbatim
from engine.formats.workbook.columns import ColumnTypes, Headings, checked_without_rows, sheet_tables
from engine.formats.workbook.sheets import (
    FORMAT_1_MARK,
    PLACE_MARK,
    SCALE_FORMAT,
    TEXT_MARK,
    CellRange,
    Sheet,
    SheetColumn,
)
from engine.language.checking.rulesets import check
from engine.language.syntax.cells import CellTest, read_test
from engine.language.syntax.lexer import QUOTED_TEXT
from engine.language.syntax.literals import quoted
from engine.model.documents import Clause, Document, Rule, RuleSet
from engine.model.errors import FileError, ForeignSheetError, NoTableError, Place
from engine.model.source import Source
from engine.model.tables import MAX_CELLS, DecisionTable
from engine.model.types import STRING, Schema
from engine.model.words import listing, ruleset_label

_PRIORITY_GAP = 10
_STRUCK = ErrorCell("The cell is struck through, but would count. Delete its row, or take the line off.")
_NO_TABLE = (
    'No sheet holds a decision table. One has a row of headings such as "if Region" and "then Shipping". '
    "For any other layout, open the workbook in the window, or convert it to a .ruleset file."
)


def read_workbook(data: bytes, file: str, schema: Schema | None, dialect: Dialect = UNSTATED) -> Document:
    """The document that a workbook holds: its sheet of text, if it has one, and a table for each other sheet."""
    document, sheets, notices = _contents(data, file, dialect)
    document = document or Document(file=file)
    rulesets = document.rulesets or ((RuleSet(PurePath(file).stem),) if sheets else ())
    labels = [ruleset_label(each) for each in rulesets]
    read = []
    for at, ruleset in enumerate(rulesets):
        own = [each for each in sheets if _owner(each, labels) == at]
        names = {each.table_name for each in own}
        gone = {index for index in sheet_tables(ruleset) if ruleset.rules[index].name not in names}
        rules = tuple(each for index, each in enumerate(ruleset.rules) if index not in gone)
        notices += [f'The table "{ruleset.rules[index].name}" has no sheet, and is left out.' for index in sorted(gone)]
        read.append(_with_sheets(replace(ruleset, rules=rules), own, schema, dialect))
    _refuse_faults(sheets, file)
    document = replace(document, rulesets=tuple(read), notices=_notices([*document.notices, *notices], sheets, file))
    return with_meaning_kept(document, is_stated=True) if any(each.is_format_1 for each in sheets) else document


def with_workbook_tables(
    ruleset: RuleSet,
    data: bytes,
    file: str,
    schema: Schema | None,
    dialect: Dialect = UNSTATED,
    notify: Callable[[Sequence[str]], object] | None = None,
) -> RuleSet:
    """The ruleset with each sheet in place of the table of its name, or added. `notify` is told what was left out."""
    _, every, notices = _contents(data, file, dialect)
    sheets = [each for each in every if each.settings.get("ruleset") == ruleset_label(ruleset)] or every
    if not sheets:
        raise NoTableError(_NO_TABLE, Place(file))
    others = (each for each in every if each not in sheets)
    notices += [f"The sheet {each.title} is of another ruleset, and is left out." for each in others]
    ruleset = _with_sheets(ruleset, sheets, schema, dialect)
    _refuse_faults(sheets, file)
    if notify:
        notify(_notices(notices, sheets, file))
    return ruleset


def _notices(general: list[str], sheets: Sequence[Sheet], file: str) -> tuple[str, ...]:
    of_sheets = (notice for each in sheets for notice in each.notices())
    return tuple(f"{file}: {notice}" for notice in (*general, *of_sheets))


def _owner(sheet: Sheet, labels: list[str]) -> int:
    label = sheet.settings.get("ruleset", labels[0])
    if label not in labels and len(labels) > 1:
        sheet.faults[sheet.lines[0], 0] = f'There is no ruleset "{label}". Name one of: {", ".join(labels)}.'
    return labels.index(label) if label in labels else 0


def _contents(data: bytes, file: str, dialect: Dialect) -> tuple[Document | None, list[Sheet], list[str]]:
    """The document on the sheet of text, the tables' sheets, and notices of those that are left out.

    A hidden sheet tends to be out of date. It counts only if it is named, or the workbook was exported.
    """
    sheets, notices = list[Sheet](), list[str]()
    with open_sheets(data, file, dialect, lambda each: notices.append(each.removeprefix(f"{file}: "))) as opened:
        holder, mark = next(((each, mark) for each in opened if (mark := _mark(each))), (None, ""))
        document = _text_document(holder, file) if holder else None
        chosen = sheet_named(opened, dialect.sheet, file) if dialect.sheet else None
        for each in opened:
            if each is holder or (each is not chosen and next(each.lines(stored_value), None) is None):
                continue
            if chosen not in (None, each):
                notices.append(f"The sheet {each.title} was not asked for, and is left out.")
            elif not (chosen or holder or each.is_visible):
                notices.append(f"The sheet {each.title} is hidden, and is left out. To read it, unhide it.")
            elif (sheet := _sheet(each, file, mark)).columns or sheet.faults:
                sheets.append(sheet)
            else:
                notices.append(f"The sheet {each.title} has no row of if and then headings, and is left out.")
    if document is None and not sheets:
        raise NoTableError(" ".join([_NO_TABLE, *(each for each in notices if "is hidden" in each)]), Place(file))
    return document, sheets, notices


def sheet_cells(opened: OpenSheet, file: str) -> tuple[list[tuple[int, Sequence[Cell]]], list[CellRange]]:
    """A sheet's rows and merged areas, unless the cells up to its last row and column in use are too many."""
    merged, lines, width = opened.merged_areas(), [], 0
    for number, cells in opened.lines(_value):
        used = next(at for at in range(len(cells), 0, -1) if cells[at - 1] != "")
        lines.append((number, cells[:used]))
        width = max(width, used)
        if len(lines) * width > MAX_CELLS:
            break
    last = lines[-1][0] if lines else 0
    repeated = sum(
        max(0, min(bottom, last) - top) * min(right - left + 1, width) for left, top, right, bottom in merged
    )
    if max(len(lines) * width, repeated) > MAX_CELLS:
        raise FileError(f"The sheet {opened.title} is over the limit of {MAX_CELLS:,} cells.", Place(file))
    return lines, merged


def _sheet(opened: OpenSheet, file: str, mark: str) -> Sheet:
    sheet = Sheet(opened.title, *sheet_cells(opened, file), bool(mark))
    sheet.formats = {
        at: each for at, each in sheet_formats(opened, sheet.lines[1:]).items() if is_for_display(each, mark)
    }
    if mark == FORMAT_1_MARK:
        sheet.is_format_1 = True
        _restore_format_1_cells(sheet, opened)
    return sheet


def is_for_display(number_format: str, mark: str) -> bool:
    """Whether a format is its author's way to show values, and neither part of a test nor one that an export set."""
    is_exported = SCALE_FORMAT(number_format) or (mark and re.fullmatch(r"yyyy-mm-dd|0\.0+", number_format))
    return not (is_exported or number_format.endswith(PLACE_MARK) or _comparison_in(number_format))


def is_read_alike(number_format: str) -> bool:
    """Whether a cell in this format is read as the value that it holds."""
    return not (_comparison_in(number_format) or _shows_part_of_date(number_format))


def _mark(sheet: OpenSheet) -> str:
    """What marks it as the sheet that holds an export's text, or nothing."""
    first = next(sheet.lines(stored_value), (0, [""]))[1][0]
    return str(first) if first in (TEXT_MARK, FORMAT_1_MARK) else ""


def _text_document(sheet: OpenSheet, file: str) -> Document:
    lines = dict(sheet.lines(lambda cell: cell.value if cell.kind == "text" else stored_value(cell)))
    first, text = min(lines) + 1, ""
    for number in range(first, max(lines) + 1):
        try:
            text += "".join(each if type(each) is str else cell_text(each) for each in lines.get(number, ())) + "\n"
        except ValueError as fault:
            raise FileError(f"{sheet.title}!A{number}: {fault}", Place(file)) from None
    return read_ruleset_file(Source(text, name=file), first)


def _value(cell: StoredCell) -> Cell:
    """What a cell shows. Its number format can make that differ from its value, and its author means what it shows."""
    if (value := stored_value(cell)) == "":
        return value
    if cell.is_struck:
        return _STRUCK
    if isinstance(value, str):
        return str(cell.value).strip() if value.startswith(f"{VERBATIM} ") else value  # rule text, to the letter
    if cell.number_format == "General" and cell.kind == "number":
        return value
    if isinstance(value, date) and _shows_part_of_date(cell.number_format):
        advice = "Format it with day, month and year, or type a range with a ' before it."
        return ErrorCell(f"The cell hides part of the date {cell_text(value)}, which Excel may have made up. {advice}")
    if type(value) in (int, float, datetime) and (words := _comparison_in(cell.number_format)):
        return StoredValue(f"{words[0]} {cell_text(value)} {words[1]}".strip())
    if type(value) in (int, float) and (scale := SCALE_FORMAT(cell.number_format)):
        whole, _, fraction = cell_text(value).partition(".")
        return StoredValue(f"{whole}.{fraction.ljust(len(scale[1]) - 2, '0')}")
    if type(cell.value) in (int, float) and cell.number_format.endswith(PLACE_MARK):
        whole, _, fraction = cell_text(cell.value).partition(".")
        return StoredValue(f"{whole}.{fraction.ljust(cell.number_format.count(PLACE_MARK), '0')}")
    return PaddedNumber(shown) if (shown := padded_text(cell)) else value


@lru_cache(maxsize=256)
def _shows_part_of_date(number_format: str) -> bool:
    """Whether the format hides the day or the year, as it does when Excel has made a date of 1-5 or Jan 2024."""
    letters = set(re.sub(r'"[^"]*"|\\.|\[[^]]*\]', "", number_format).lower())
    return "m" in letters and len(letters & {"d", "y"}) == 1


@lru_cache(maxsize=256)
def _comparison_in(number_format: str) -> tuple[str, str] | None:
    """What a format such as ">= "0 shows before and after the value, if that makes it a comparison."""
    literals = r'((?:"[^"]*"|\\.|[<>=+ ])*)'
    found = re.fullmatch(f"{literals}.+?{literals}", number_format.partition(";")[0])
    before, after = (re.sub(r'["\\]', "", each).strip() for each in (found.groups() if found else ("", "")))
    is_compared = re.match(f"(?!=$){SIGN}|{BEFORE}", before) or re.search(f"{AFTER}$", after)
    return (before, after) if is_compared else None


def _with_sheets(ruleset: RuleSet, sheets: Sequence[Sheet], schema: Schema | None, dialect: Dialect) -> RuleSet:
    sheets = [each for each in sheets if each.columns]
    if not sheets:
        return ruleset
    headings = Headings(checked_without_rows(ruleset, schema))
    rules, replaceable = list(ruleset.rules), [index for index, each in enumerate(ruleset.rules) if each.table]
    placed: dict[int, Sheet] = {}
    for sheet in sheets:
        index = next((at for at in replaceable if at not in placed and rules[at].name == sheet.table_name), len(rules))
        old = rules[index] if index < len(rules) else Rule(sheet.table_name, Clause())
        order = [*map(str, old.table.columns)] if sheet.is_matrix and old.table else []
        if sorted(order) == sorted(f"{each.side} {each.heading}" for each in sheet.columns):
            sheet.columns.sort(key=lambda each: order.index(f"{each.side} {each.heading}"))
        columns = sheet.named_columns(headings)
        rows = tuple(zip(*(each.cells for each in sheet.columns), strict=True))
        table = DecisionTable(
            columns, rows, lines=tuple(sheet.lines), notes=tuple(sheet.notes), **sheet.stated(DecisionTable)
        )
        rules[index : index + 1] = [replace(old, table=table, **sheet.stated(Rule))]
        placed[index] = sheet
    _order_by_tabs(rules, placed, len(ruleset.rules))
    typed = replace(ruleset, rules=tuple(rules))
    tables = sheet_tables(typed)
    for index, readers in ColumnTypes(typed, schema).readers({at: tables[at] for at in placed}, dialect).items():
        readers = [replace(each, choices=headings.choices(each.heading)) for each in readers]
        cells = (_rule_texts(placed[index], *each) for each in zip(placed[index].columns, readers, strict=True))
        rules[index] = replace(rules[index], table=replace(tables[index], rows=tuple(zip(*cells, strict=True))))
    ruleset = _with_column_formats(replace(ruleset, rules=tuple(rules)), placed, schema)
    joined = (_with_ranges(each, placed[at].ranges) if at in placed else each for at, each in enumerate(ruleset.rules))
    return replace(ruleset, rules=tuple(joined))


def _with_ranges(rule: Rule, pairs: Sequence[tuple[int, int]]) -> Rule:
    """Makes one column of each pair of bounds, unless a row has more in them than a range can say."""
    if not (rule.table and pairs):
        return rule
    cells = dict(enumerate(rule.table.cells_by_column))
    for lower, upper in pairs:
        ranges = [*map(range_text, cells[lower], cells[upper])]
        if None not in ranges:
            cells[min(lower, upper)] = tuple(each or "" for each in ranges)
            del cells[max(lower, upper)]
    columns = tuple(rule.table.columns[at] for at in cells)
    return replace(rule, table=replace(rule.table, columns=columns, rows=tuple(zip(*cells.values(), strict=True))))


def _with_column_formats(ruleset: RuleSet, placed: dict[int, Sheet], schema: Schema | None) -> RuleSet:
    """Gives a member without a display format that of its columns, if they agree."""
    if not any(each.formats for each in placed.values()) or any(each.faults for each in placed.values()):
        return ruleset
    checked, tables = check(ruleset, schema), sheet_tables(ruleset)
    headings, found = Headings(checked), defaultdict(set)
    for index, sheet in placed.items():
        for column, own in zip(tables[index].columns, sheet.columns, strict=True):
            if own.at in sheet.formats and not headings.shown(column.text) and (path := headings.path(column.text)):
                found[path].add(sheet.formats[own.at])
    return with_formats(checked, {path: min(each) for path, each in found.items() if len(each) == 1})


def _order_by_tabs(rules: list[Rule], placed: dict[int, Sheet], old: int) -> None:
    """Gives each new table that states no priority one that fits its tab, among the tables that were there."""
    new = [at for at, sheet in placed.items() if at >= old and "priority" not in sheet.settings]
    order = [at for at in placed if at < old or at in new]
    is_stated = len(order) < len(placed)  # then the others stay near 0, which a stated priority was measured against
    for is_new, group in groupby(enumerate(order), lambda each: each[1] in new):
        places, indexes = zip(*group, strict=True)
        if not is_new:
            continue
        neighbours = places[0] - 1, places[-1] + 1
        above, below = (rules[order[at]].priority if 0 <= at < len(order) else None for at in neighbours)
        gap = 1 if is_stated else _PRIORITY_GAP
        if above is not None and below is not None:
            gap = max((above - below) // (len(indexes) + 1), 1)
        if above is not None:
            top = above - gap
        elif below is not None:
            top = below + gap * len(indexes)
        else:
            top = 0 if is_stated else gap * (len(indexes) - 1)
        for step, at in enumerate(indexes):
            rules[at] = replace(rules[at], priority=top - gap * step)
    if new and len(placed) > 1 and (old or is_stated):
        given = listing([f'"{rules[at].name}" has priority {rules[at].priority}' for at in new], len(new))
        placed[new[0]].assumptions[1, 0] = f"To run in the order of the tabs, {given}."


def _rule_texts(sheet: Sheet, column: SheetColumn, reader: CellConverter) -> list[str]:
    """Each text is read once. An assumption is told of at its first cell, and a fault at each."""
    reader, texts = reader.suited_to(column.cells), dict[type, dict[str, str]]()
    found, places = [], cache(partial(sheet.places, column))
    for at, typed in enumerate(column.cells):
        known = texts.get(type(typed)) or texts.setdefault(type(typed), {})
        if typed not in known:
            try:
                known[typed] = reader.rule_text(typed)
                if assumption := reader.assumption(typed):
                    sheet.assumptions[places()[at]] = assumption
            except AmbiguousCellError as ambiguity:
                sheet.faults[places()[at]], sheet.ambiguities[places()[at]] = ambiguity.advice, ambiguity
            except ValueError as fault:
                sheet.faults[places()[at]] = str(fault)
        found.append(known.get(typed, ""))
    return found


def _refuse_faults(sheets: Sequence[Sheet], file: str) -> None:
    """Raises an error that lists the faults. It asks for a dialect only if that would settle them all."""
    if messages := [message for each in sheets for message in each.messages()]:
        heading = [f"{len(messages):,} cells cannot be read."] if len(messages) > 1 else []
        text = "\n".join(heading + messages)
        ambiguities = [one for each in sheets for one in each.ambiguities.values()]
        if len(ambiguities) == len(messages):
            first = ambiguities[0]
            raise AmbiguityError(text, Place(file), first.setting, first.choices, first.readings)
        if any(each.is_own for each in sheets):
            raise FileError(text, Place(file))
        raise (ForeignSheetError if any(each.columns for each in sheets) else NoTableError)(text, Place(file))


# Workbooks that were exported in format 1. Their cells mean what they meant then, though some now look like tests.
_FORMAT_1_DASHES = frozenset("-–—−")
_NEGATION = re.compile(r"(not\s*\()(.*)\)", re.IGNORECASE | re.DOTALL).fullmatch
_GAPS = re.compile(rf"{QUOTED_TEXT}|“[^”]*”|\w\([^()]*\)|(\s*[,\n]\s*)")
_UNEQUAL = re.compile(r"((?:!=|<>)\s*)?(.*)", re.DOTALL)
_RULE_TEXT = re.compile(r'null|(?:[<>]=?\s*|[\[(\]]\s*)?".*').fullmatch
# Lists without spaces, fractions that look like thousands, subtractions and the like, which were plain rule text.
_NOW_AMBIGUOUS = re.compile(
    r"[0-9],-?[0-9]|\.[0-9]{3}(?![0-9])|(?:!=|<>|<|>).*,|,.*(?:!=|<>)"
    r"|[0-9]%|[^\W\d].*[-)]|-.*[^\W\d]"
).search
_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}").search  # in a test it was a midnight, and not all of the day


def _restore_format_1_cells(sheet: Sheet, opened: OpenSheet) -> None:
    """Spells out each cell that would now be read otherwise. Those of a text column have the number format @."""
    texts = dict(opened.lines(_raw_text))
    for column in sheet.columns:
        reader = CellConverter(column.side, STRING)
        is_ambiguous = any(type(each) is str and _NOW_AMBIGUOUS(each) for each in column.cells)
        for row, (number, cell) in enumerate(zip(sheet.lines[1:], column.cells, strict=True)):
            is_dated = column.side == "if" and _DAY(cell)
            if is_dated and isinstance(cell, StoredValue):
                column.cells[row] = verbatim(cell)
            if type(cell) is not str or not cell or cell in _FORMAT_1_DASHES or cell.startswith(VERBATIM):
                continue
            raw = next(iter(texts.get(number, ())[column.at :]), "")
            if raw and isinstance(raw, str):
                text = _with_quotes(raw) if column.side == "if" else _in_quotes(raw)
                column.cells[row] = text if _reading(reader, text) == text else verbatim(text)
                if _reading(reader, cell) != text:
                    cause = "is read as by the earlier release that exported it"
                    sheet.assumptions[number, column.at] = f"{shown(cell)} {cause}: {text}."
            elif (is_ambiguous or is_dated) and _is_rule_text(cell):
                column.cells[row] = verbatim(cell)


def _is_rule_text(cell: str) -> bool:
    return isinstance(read_test(cell), CellTest) and not re.search(r"(?<![0-9-])[0-9.]+ ?- ?[0-9.]+(?![0-9T-])", cell)


def _raw_text(cell: StoredCell) -> str:
    return cell.value.strip() if isinstance(cell.value, str) and cell.number_format == "@" else ""


def _reading(reader: CellConverter, typed: str) -> str | None:
    try:
        return reader.rule_text(typed)
    except ValueError:
        return None


def _with_quotes(test: str) -> str:
    if negation := _NEGATION(test):
        return f"{negation[1].lower()}{_with_quotes(negation[2].strip())})"
    result, start = "", 0
    for end, gap in [*((each.start(), each[1]) for each in _GAPS.finditer(test) if each[1]), (len(test), "")]:
        if (found := _UNEQUAL.fullmatch(test[start:end])) and found[0]:
            sign, value = (found[1] or "", found[2]) if found[2] else ("", found[0])
            result += sign + _in_quotes(value, bool(_RULE_TEXT(value))) + (", " if "\n" in gap else gap)
        start = end + len(gap)
    return result


def _in_quotes(value: str, is_rule_text: bool = False) -> str:
    if (is_rule_text or value[0] == '"' or value == "null") and isinstance(read_test(value), CellTest):
        return value
    return quoted(value[1:-1] if value[0] + value[-1] == "“”" else value)
