"""Finds imported tables again in a newer workbook, by their headings, and imports without the wizard."""

from __future__ import annotations

import codecs
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import count
from pathlib import PurePath

from engine.facts.input_files import file_bytes
from engine.facts.tabular.cells import loosely
from engine.facts.tabular.dialect import UNSTATED, AmbiguityError, Dialect
from engine.formats.workbook.cell_tests import shown
from engine.formats.workbook.columns import Headings, checked_without_rows
from engine.formats.workbook.layouts.finding import heading_rows, table_areas, title_of
from engine.formats.workbook.layouts.grids import TURNED, SheetArea, SheetGrid, read_grids, workbook_area
from engine.formats.workbook.layouts.importing import TableImport, imported_tables
from engine.formats.workbook.layouts.mappings import MappedField, TableMapping, remembered, workbook_of
from engine.formats.workbook.layouts.proposing import proposed_mappings, start_of, without_period
from engine.language.syntax.literals import quoted
from engine.model.documents import Rule, RuleSet
from engine.model.errors import FileError, Place
from engine.model.types import Schema
from engine.model.words import first_lines, listing


def refresh_tables(
    ruleset: RuleSet, workbook: str | os.PathLike[str], schema: Schema | None = None, dialect: Dialect = UNSTATED
) -> TableImport:
    """Reads a ruleset's imported tables from a newer workbook. Nothing is saved.

    Raises FileError if a cell cannot be read, or a sheet or a heading has gone.
    """
    file = os.fspath(workbook)
    grids = newer_grids(ruleset, file, dialect)
    mappings, doubts = found_again(ruleset, grids, file, is_part=bool(dialect.sheet))
    if doubts:
        raise FileError("\n".join([*doubts, "To settle this, refresh in the window."]), Place(file))
    for at, each in enumerate(mappings):
        stated = {name: value for name, value in dialect.settings.items() if value}
        mappings[at] = replace(each, dialect=replace(each.dialect, **stated))
    return _without_faults(imported_tables(ruleset, schema, grids, mappings, file), file)


def proposed_import(file: str, schema: Schema | None, dialect: Dialect) -> TableImport:
    """A new ruleset of the tables that the wizard would propose. Raises FileError where it would ask."""
    ruleset, grids = RuleSet(PurePath(file).stem), read_grids(file_bytes(file), file, dialect)
    shown_grids = [each for each in grids if each.is_visible or dialect.sheet]
    found = proposed_mappings(shown_grids, Headings(checked_without_rows(ruleset, schema)))
    result = imported_tables(ruleset, schema, grids, [replace(each, dialect=dialect) for each in found], file)
    if faults := result.faults if found else ("No table was found.",):
        result = replace(result, faults=(*faults, "To settle this, open the workbook in the window."))
    return _without_faults(result, file)


def newer_grids(ruleset: RuleSet, file: str, dialect: Dialect) -> list[SheetGrid]:
    """The sheets for a refresh. A remembered encoding counts only where the file leaves it open."""
    data, kept = file_bytes(file), [remembered(each) for each in ruleset.rules if workbook_of(each)]
    try:
        grids = read_grids(data, file, dialect)
    except AmbiguityError as error:
        said = {codecs.lookup(each.dialect.encoding).name for each in kept if each.dialect.encoding}
        known = [each for each in error.choices if error.setting == "encoding" and codecs.lookup(each).name in said]
        if len(known) != 1:
            raise
        grids = read_grids(data, file, replace(dialect, encoding=known.pop()))
    turned = {loosely(each.sheet) for each in kept if each.sheet.endswith(TURNED)}
    if len(grids) == len(turned) == len({each.sheet for each in kept}) == 1:
        return [grids[0].turned]
    return grids + [each.turned for each in grids if loosely(each.title + TURNED) in turned]


def _without_faults(result: TableImport, file: str) -> TableImport:
    if result.faults:
        advice = [rows.ambiguity.advice for group in result.tables for rows in group if rows.ambiguity]
        raise FileError(first_lines([*advice[:1], *result.faults], 200), Place(file))
    return result


def found_again(
    ruleset: RuleSet, grids: Sequence[SheetGrid], file: str, *, is_part: bool = False
) -> tuple[list[TableMapping], list[str]]:
    """The mappings for these sheets, and why some are only guesses that the user must look at.

    They are of the tables that came from a workbook of this name, or else from the one with most of these sheets.
    If the user chose these as a part of the workbook, the tables of its other sheets stay as they are.
    """
    kept = [(workbook_of(each), remembered(each)) for each in ruleset.rules if workbook_of(each)]
    if not kept or not grids:
        cause = "The workbook is empty." if kept else "No table of these rules was imported from a workbook."
        raise FileError(cause, Place(file))
    sheets, areas_of = {loosely(each.title): each for each in grids}, cache(table_areas)
    fit = Counter(name for name, each in kept if loosely(each.sheet) in sheets)
    source = max((name for name, _ in kept), key=lambda name: (name == PurePath(file).name, fit[name]))
    old = [each for name, each in kept if name == source]
    old = [each for each in old if is_part and loosely(each.sheet) in sheets] or old
    mappings, doubts = [], []
    for mapping in old:
        is_only_sheet = len(grids) == len({each.sheet for each in old}) == 1
        grid = grids[0] if is_only_sheet else sheets.get(loosely(mapping.sheet))
        taken = {loosely(each.sheet) for each in old}
        searched = [grid] if grid else [each for each in grids if loosely(each.title) not in taken] or grids
        found = [
            _placed(mapping, each, area)
            for each in searched
            for area in (areas_of(each) if mapping.stop is None else _picked_areas(mapping, each))
        ] or [_placed(mapping, searched[0], mapping.area)]
        found.sort(key=lambda each: (len(each.needed), each.title != mapping.title))
        best, rivals = found[0], [each for each in found if not each.needed]
        mappings.append(best)
        if not grid:
            doubts.append(f'"{mapping.name}" was on the sheet {mapping.sheet}, which is no longer there.')
        elif best.needed:
            gone = [shown(each.heading) for each in mapping.columns if each.has_member and each.member in best.needed]
            doubts.append(f'"{mapping.name}": The sheet {grid.title} has no table with the heading {listing(gone)}.')
        elif rivals[1:] and sum(each.title == mapping.title for each in rivals) != 1:
            areas = [str(workbook_area(each.sheet, each.area)) for each in rivals]
            doubts.append(f'"{mapping.name}" could be any of {listing(areas)}.')
        elif mapping.stop is None and heading_rows(grid, best.area) != mapping.heading_rows:
            doubts.append(f'"{mapping.name}" seems to have another number of rows of headings.')
    rules, titled = {each.name: each for each in ruleset.rules}, {each.title: each for each in grids}
    for was, now in zip(old, mappings, strict=True):
        rest = _texts_outside(titled[now.sheet], [each.area for each in mappings if each.sheet == now.sheet])
        doubts += _surprises(rules[was.name], was, now, titled[now.sheet], rest)
    readers = defaultdict(list)  # a copy of a table, as for a new period, must not overwrite the original unasked
    for one in mappings:
        readers[one.sheet, one.area, *(each.at for each in one.fields if each.role == "then")].append(f'"{one.name}"')
    shared = (names for names in readers.values() if names[1:])
    doubts += (f"{listing(names)} would be read from the same cells. Untick any that should stay." for names in shared)
    return mappings, [*dict.fromkeys(doubts)]


def _surprises(rule: Rule, old: TableMapping, new: TableMapping, grid: SheetGrid, rest: set[str]) -> Iterator[str]:
    """Signs that a table with the right headings is another one, is for another period, or is not whole.

    `rest` has the texts of the sheet that no table holds, in quotes.
    """
    is_other = without_period(old.title) not in without_period(new.title)
    dated = {without_period(each.heading) for each in old.columns if each.role == "then" and start_of(each.heading)}
    is_later = rule.effective and not dated and start_of(old.title) != start_of(new.title)
    if old.title and new.title and (is_other or is_later):
        yield f'"{old.name}" stood under {shown(old.title)}, but the table that fits is under {shown(new.title)}.'
    known = {loosely(each.heading) for each in old.columns}
    for heading in (each.heading for each in new.columns if loosely(each.heading) not in known):
        if start_of(heading) and without_period(heading) in dated:
            yield f"{shown(heading)} is a new period, which no table would get. To add it, import the sheet again."
    keys = {each[0] for each in rule.table.rows} & rest if rule.table else set()
    if keys and (lost := keys - {quoted(grid.text(row, at)) for row in new.area.rows for at in new.area.columns}):
        yield f'"{old.name}" seems to go on outside {workbook_area(new.sheet, new.area)}, where {min(lost)} stands.'


def _texts_outside(grid: SheetGrid, areas: Sequence[SheetArea]) -> set[str]:
    return {quoted(grid.text(row, at)) for row, columns in grid.outside(areas) for at in columns}


def picked(mapping: TableMapping, grid: SheetGrid) -> TableMapping:
    """The mapping with what marks its end, if the user has given it a range that would not be found."""
    area = mapping.area
    if area in table_areas(grid) and heading_rows(grid, area) == mapping.heading_rows:
        return replace(mapping, stop=None)
    return replace(mapping, stop=_first_text(grid, area.bottom + 1, area.columns))


def _first_text(grid: SheetGrid, row: int, columns: range) -> str:
    return next((grid.text(row, at) for at in grid.filled(row, columns)), "")


def _picked_areas(mapping: TableMapping, grid: SheetGrid) -> Iterator[SheetArea]:
    """Each range that has the mapping's first heading. It is as long as before, and then goes on to its stop."""
    old, anchor = mapping.area, next((each for each in mapping.columns if each.heading), None)
    starts = [(old.top, old.left)] if not anchor else []
    for top in sorted(grid.rows) if anchor else ():
        for at, cell in grid.rows[top].items():
            if anchor and str(cell)[:1] in anchor.heading + anchor.heading.swapcase():
                for first in range(max(top - mapping.heading_rows + 1, 0), top + 1):
                    rows = range(first, first + mapping.heading_rows)
                    if loosely(grid.heading(rows, at)) == loosely(anchor.heading) and grid.cell(rows[-1], at) != "":
                        starts.append((first, max(at - anchor.at + old.left, 0)))
    for top, left in dict.fromkeys(starts):
        rows = range(top, top + max(mapping.heading_rows, 1))
        while anchor and mapping.layout != "matrix" and left and grid.heading(rows, left - 1):
            left -= 1
        right = left + len(mapping.columns) - 1
        while grid.heading(rows, right + 1):
            right += 1
        least = top + len(old.rows)
        for row in count(rows.stop):
            text = _first_text(grid, row, range(left, right + 1))
            if (text and text == mapping.stop) or (not text and row >= least):
                yield SheetArea(top, left, row - 1, right)
                break


def _numbered(headings: Iterable[str]) -> Iterator[tuple[str, int]]:
    """Each heading, with how many like it have come before."""
    seen = Counter[str]()
    for each in map(loosely, headings):
        seen[each] += 1
        yield each, seen[each]


def _placed(mapping: TableMapping, grid: SheetGrid, area: SheetArea) -> TableMapping:
    """The mapping for that range, whose columns have the roles of the old ones with the same headings."""
    new = replace(mapping, sheet=grid.title, area=area, title=title_of(grid, area))
    columns = area.columns[: len(mapping.columns)] if mapping.layout == "matrix" else area.columns
    old = dict(zip(_numbered(each.heading for each in mapping.columns), mapping.columns, strict=True))
    order, headings = {each: at for at, each in enumerate(old)}, [grid.heading(new.headings, at) for at in columns]
    keys = [*_numbered(headings)]
    needed = tuple(each.member for key, each in old.items() if each.has_member and key not in keys)
    unknown = MappedField("column", 0, "", "undecided" if needed else "left out")
    fields = [
        replace(old.get(key, unknown), at=at, heading=text)
        for key, at, text in zip(keys, columns, headings, strict=True)
    ]
    if mapping.layout != "matrix":  # the table keeps the order of its columns
        fields = [each for _, each in sorted(zip(keys, fields, strict=True), key=lambda e: order.get(e[0], len(order)))]
    return replace(new, fields=(*fields, *(each for each in mapping.fields if each.place != "column")), needed=needed)
