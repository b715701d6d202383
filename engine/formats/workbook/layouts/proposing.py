"""Proposes what a table is: its layout, the role and the member of each column, and the periods of its results."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from itertools import pairwise

from engine.facts.declarations import fact_label, is_reserved, member_names
from engine.facts.tabular.cells import date_readings, loosely, number_readings
from engine.formats.workbook.cell_tests import is_any
from engine.formats.workbook.cells import DASHES
from engine.formats.workbook.columns import Headings, split_heading
from engine.formats.workbook.layouts import finding
from engine.formats.workbook.layouts.finding import SIDE_WORDS, kind_at
from engine.formats.workbook.layouts.grids import SheetArea, SheetGrid
from engine.formats.workbook.layouts.mappings import (
    BOUND_SIGNS,
    LOWER_BOUNDS,
    FieldRole,
    MappedField,
    TableLayout,
    TableMapping,
)
from engine.formats.workbook.sheets import column_letter, is_aside
from engine.library.date_text import MONTHS
from engine.model.words import free_name, shortened

_SAMPLED_ROWS = 200
_BOUND_WORDS: dict[FieldRole, str] = {
    "to": "but not over|not over|not exceeding|not more than|up to|upto|to|until|through|at most|max|maximum|upper|high"
    "|end|bis|<=|≤",
    "under": "but less than|less than|under|below|unter|<",
    "from": "from|at least|min|minimum|lower|low|start|von|ab|>=|≥",
    "over": "over|above|more than|greater than|exceeding|über|>",
}
_BOUNDS = {
    role: re.compile(rf"(?i)(?<![^\W_])(?:{words})(?: (?:bound|limit))?(?![^\W_])")
    for role, words in _BOUND_WORDS.items()
}
_MONTH = "|".join(f"{each[:3]}(?:{each[3:]})?" for each in MONTHS)
_PERIOD = re.compile(
    rf"(?i)(?:\b(?:from|effective|as of) )?(?:(?P<day>\b\d{{4}}-\d\d-\d\d|\b\d\d? (?:{_MONTH}) \d{{4}})"
    rf"|(?:\b(?P<month>{_MONTH})[ -]|\bQ(?P<quarter>[1-4])[ -])?(?<![\d.,/-])(?P<year>(?:19|20)\d\d)"
    r"(?: ?Q(?P<late>[1-4]))?(?![\d/-]))"
)
_NAMELESS = re.compile(r"(?i)(?:sheet|tabelle|feuil|hoja|tables?|data) ?\d*").fullmatch
_PARAMETER = r'"?\$(?:param|1)"?'
_DROOLS_TEST = re.compile(rf"(?:\$\w+\.)?([\w.]+)(?: ?([=!<>]=|[<>]|in) ?(?:\(?{_PARAMETER}\)?)?)?").fullmatch
_DROOLS_RANGE = re.compile(r"(?:\$\w+\.)?([\w.]+) ?>= ?\$1 ?(?:,|&&) ?(?:\$\w+\.)?\1 ?<= ?\$2").fullmatch
_DROOLS_ACTION = re.compile(rf"\$?\w+\.set(\w+)\( ?{_PARAMETER} ?\) ?;?").fullmatch
_GETTER = re.compile(r"\$?\w+\.(?:get|is)([A-Z]\w*)\(\)")
_OPENL_TITLE = re.compile(r"(Simple|Smart)?Rules \S+ (\w+) ?\(.*\)").fullmatch
_OPENL_TEST = re.compile(r"([\w.]+) ?([=!<>]=|[<>]) ?([\w.]+)").fullmatch
_STEPS = re.compile(r"(?i)threshold|bracket|limit|break").search
_CODES = re.compile(r"(?i)(?:code|\b(?:zip|id|no|nr|number|sku|year|zone|plz|group|class|item|account))\b").search
_NOTES = re.compile(r"(?i)(?:note|comment|remark|description)s?").fullmatch
_ROLES_BY_SIGN: dict[str, FieldRole] = {">=": "from", ">": "over", "<=": "to", "<": "under", "!=": "not"}


def proposed_mappings(grids: Sequence[SheetGrid], headings: Headings) -> list[TableMapping]:
    """A mapping for each table that the sheets seem to hold."""
    found: list[TableMapping] = []
    for grid in grids:
        areas = [each for each in finding.table_areas(grid) if not finding.is_prose(grid, each)]
        for area in areas:
            mapping = proposed_mapping(grid, area, headings, is_alone=len(areas) == 1)
            name = free_name([mapping.name], {each.name for each in found}, f"{mapping.name} ")
            found.append(replace(mapping, name=name))
    return _with_periods(found)


def proposed_mapping(
    grid: SheetGrid,
    area: SheetArea,
    headings: Headings,
    layout: TableLayout | None = None,
    heading_rows: int | None = None,
    keys: int | None = None,
    *,
    is_alone: bool = False,
) -> TableMapping:
    """A mapping for that range. What is not stated is proposed. `keys` counts a matrix's columns of headings."""
    title = finding.title_of(grid, area)
    label = re.sub(r"^(?:RuleTable|DecisionTable\w*) +", "", title)
    function = _OPENL_TITLE(title)
    label = function[2] if function else label
    is_named = is_alone and not _NAMELESS(grid.title)
    name = grid.title if is_named or not 0 < len(label) <= 60 else label
    count = finding.heading_rows(grid, area) if heading_rows is None else min(heading_rows, len(area.rows) - 1)
    mapping = TableMapping(name, grid.title, area, "list", count, title=title)
    columns = [MappedField("column", at, grid.heading(mapping.headings, at)) for at in area.columns]
    marked = _openl_fields(grid, mapping, columns, function) if function else _marked(grid, mapping, columns)
    keys = keys or (0 if marked else _matrix_keys(grid, mapping))
    if layout == "matrix" or (keys and not layout):
        keys = max(1, min(keys, len(columns) - 1))
        mapping = replace(mapping, layout="matrix", fields=_matrix_fields(grid, mapping, columns[:keys]))
    else:
        layout = layout or ("rules" if finding.is_drools(grid, area) else "list")
        mapping = replace(mapping, layout=layout, fields=tuple(marked or _list_fields(grid, mapping, columns)))
    mapping = _with_members(mapping, headings)
    for at, field in enumerate(mapping.fields):
        if field.role == "left out" and mapping.layout != "matrix" and _NOTES(field.heading):
            mapping = mapping.with_field(at, role="note")
        elif not marked and _may_be_bounds(grid, mapping, field):
            mapping = mapping.with_field(at, role="undecided")
    return _with_periods([mapping])[0]


def _may_be_bounds(grid: SheetGrid, mapping: TableMapping, field: MappedField) -> bool:
    """Whether numbers that rise, such as 0, 1000, 5000, or have fractions could as well be the ends of bands."""
    if field.role != "if" or _CODES(label := field.heading or field.member):
        return False
    across = (grid.text(mapping.area.top + field.at, at) for at in mapping.area.columns[len(mapping.columns) :])
    texts = dict.fromkeys(filter(None, _texts(grid, mapping, field.at) if field.place == "column" else across))
    numbers = [next(iter(found.values())) for each in texts if (found := number_readings(each))]
    if len(numbers) < max(len(texts), 2):
        return False
    steps = [after - before for before, after in pairwise(numbers)]
    is_sorted = min(steps) > 0 or max(steps) < 0
    is_stepped = is_sorted and any(abs(each) != 1 for each in steps)
    return bool(_STEPS(label)) or (len(steps) > 1 and (is_stepped or any(each != int(each) for each in numbers)))


def _texts(grid: SheetGrid, mapping: TableMapping, at: int) -> list[str]:
    return [grid.text(row, at) for row in mapping.body[:_SAMPLED_ROWS]]


def _share(grid: SheetGrid, mapping: TableMapping, at: int, *kinds: str) -> float:
    """How many of a column's filled cells are of these kinds, from 0 to 1."""
    rows = (row for row in mapping.body[:_SAMPLED_ROWS] if grid.text(row, at) not in DASHES)
    found = [kind for row in rows if (kind := kind_at(grid, row, at))]
    return sum(each in kinds for each in found) / max(len(found), 1)


def _marked(grid: SheetGrid, mapping: TableMapping, columns: list[MappedField]) -> list[MappedField]:
    """The fields of a table whose headings say which columns test and which set. Any other table has none."""
    top, last, fields = mapping.area.top, mapping.headings.stop - 1, list[MappedField]()
    is_drools = finding.is_drools(grid, mapping.area) and mapping.heading_rows > 2
    has_types = last > top + 1 and finding.is_types(grid, last, mapping.area)
    for column in columns:
        word, label = grid.text(top, column.at), grid.text(top + 1 if has_types else last, column.at)
        side, label = (SIDE_WORDS.get(word.lower()), label) if last > top else split_heading(word) or (None, label)
        side = side or SIDE_WORDS.get(re.split(r"[\W\d]", word.lower())[0])  # as in Input 1
        role: FieldRole = side or "left out"
        if is_drools:
            role, name = _drools_field(word, grid.text(top + 2, column.at))
            label = name or label
        elif side and grid.corner(last, column.at + 1) == grid.corner(last, column.at):
            role = "sign"
        fields.append(replace(column, role=role, member=label))
    if is_drools:
        return fields
    return _with_bounds(grid, mapping, fields) if {"if", "then"} <= {each.role for each in fields} else []


def _openl_fields(
    grid: SheetGrid, mapping: TableMapping, columns: list[MappedField], title: re.Match[str]
) -> list[MappedField]:
    """A table of OpenL is a function, so its result is named after it. In a simple one, that is the last column."""
    top, fields = mapping.area.top, list[MappedField]()
    if title[1]:
        fields = [replace(each, role="if", member=each.heading) for each in columns[:-1]]
        return [*fields, replace(columns[-1], role="then", member=f"{title[2]} {columns[-1].heading}")]
    for column in columns if finding.is_openl(grid, mapping.area) else ():
        word, code, declared, label = (grid.text(top + each, column.at) for each in range(4))
        parameter = declared.rpartition(" ")[2]
        role: FieldRole = "undecided" if finding.OPENL_COLUMN(word) else "note"
        if word.startswith("RET") and code in ("", parameter):
            role, label = "then", f"{title[2]} {label}"
        elif word.startswith("C") and re.fullmatch(r"[\w.]+", code) and code != parameter:
            role, label = "if", code
        elif word.startswith("C") and (found := _OPENL_TEST(code)) and parameter in (found[1], found[3]):
            is_swapped = found[1] == parameter
            sign = found[2].translate(str.maketrans("<>", "><")) if is_swapped else found[2]
            role, label = _ROLES_BY_SIGN.get(sign, "if"), found[3 if is_swapped else 1]
        fields.append(replace(column, role=role, member=label))
    return fields


def _drools_field(keyword: str, code: str) -> tuple[FieldRole, str]:
    """The role and the member of a column whose code only compares or sets one member."""
    code = _GETTER.sub(r"\1", code)
    if keyword == "CONDITION" and (found := _DROOLS_RANGE(code)):
        return "between", found[1]
    if keyword == "CONDITION" and (found := _DROOLS_TEST(code)):
        return _ROLES_BY_SIGN.get(found[2], "if"), found[1]
    if keyword == "ACTION" and (found := _DROOLS_ACTION(code)):
        return "then", found[1]
    return "note" if keyword in ("NAME", "DESCRIPTION") else "undecided" if keyword else "left out", ""


def _bound_of(label: str) -> tuple[FieldRole, str] | None:
    """The end of a band that a heading names, and the rest of the heading."""
    found = ((role, pattern.sub(" ", label, 1)) for role, pattern in _BOUNDS.items() if pattern.search(label))
    return next(found, None)


def _with_bounds(grid: SheetGrid, mapping: TableMapping, fields: list[MappedField]) -> list[MappedField]:
    """Marks the columns that hold the ends of bands: pairs, and a lone one that comes before any other number."""
    numeric = [at for at, each in enumerate(fields) if _share(grid, mapping, each.at, "value") >= 0.5]
    named = {at: found for at in numeric if fields[at].role == "if" and (found := _bound_of(fields[at].member))}
    for at, following in pairwise(numeric):
        if following == at + 1 and at not in named and fields[at].heading == fields[following].heading != "":
            named |= {at: ("from", fields[at].member), following: ("to", fields[at].member)}
    fields = list(fields)
    for at, (role, rest) in named.items():
        step = 1 if role in LOWER_BOUNDS else -1
        other = named.get(at + step)
        if other and (other[0] in LOWER_BOUNDS) != (role in LOWER_BOUNDS):
            stems = [_plain(rest), _plain(other[1])][::step]
            if len({*map(loosely, filter(None, stems))}) < 2 or at + min(step, 0) == numeric[0]:
                fields[at] = replace(fields[at], role=role, member=stems[0] or stems[1] or "Amount")
        elif at == numeric[0] and len(fields) > 1 and not (mapping.layout == "list" and 0 < at == len(fields) - 1):
            fields[at] = replace(fields[at], role=role, member=_plain(rest) or "Amount")
    return fields


def _is_grouped(texts: Sequence[str]) -> bool:
    """Whether each label seems to stand for the blank cells after it too."""
    labels = [*filter(None, texts)]
    return bool(texts and texts[0]) and 1 < len({*labels}) == len(labels) <= len(texts) / 2


def _overlap(grid: SheetGrid, mapping: TableMapping, fields: Sequence[MappedField]) -> bool:
    """Whether the first two columns of bounds make bands that lie across each other."""
    bounds = [each.at for each in fields if each.role in BOUND_SIGNS][:2]
    ends = ([grid.cell(row, at) for at in bounds] for row in mapping.body[:_SAMPLED_ROWS])
    numbers = ([each for each in pair if isinstance(each, int | float)] for pair in ends)
    return any(below[1] > above[0] for below, above in pairwise(sorted(each for each in numbers if each[1:])))


def _list_fields(grid: SheetGrid, mapping: TableMapping, columns: list[MappedField]) -> list[MappedField]:
    """The tests are the bands, the columns with comparisons, and as many of the first as tell the rows apart."""
    cells = {each.at: _texts(grid, mapping, each.at) for each in columns}
    asides = {each.at for each in columns if is_aside(each.heading) or not any(cells[each.at])}
    asides |= {
        each.at for each in columns[:1] if each.heading in ("U", "F")
    }  # DMN's hit policy, above the rules' names
    asides = asides if len(columns) - len(asides) > 1 else set()
    named = [
        row for row in mapping.headings if row == mapping.area.top or not finding.is_types(grid, row, mapping.area)
    ]
    fields = [
        replace(each, role="left out" if each.at in asides else "if", member=grid.heading(named, each.at))
        for each in columns
    ]
    banded = _with_bounds(grid, mapping, fields)
    lead = next(each for each in banded if each.at not in asides)
    first = cells[lead.at]
    if lead.role != "if" or len({*first}) < len(first) or not _overlap(grid, mapping, banded):
        fields = banded  # otherwise they are limits that the first column looks up
    plain = [each.at for each in fields if each.role == "if"]
    bounds = [each.at for each in fields if each.role in BOUND_SIGNS]
    if not plain:  # only bounds, which are then results
        return [replace(each, role="then" if at else "if", member=each.heading) for at, each in enumerate(columns)]
    compared = [at for at in plain if _share(grid, mapping, at, "test") > 0.3 or any(map(is_any, cells[at]))]
    compared = compared if bounds or compared != plain else compared[:-1]
    keys = bounds + [at for at in compared if at != plain[-1] or len(plain) == 2]
    rows = [row for row in range(len(cells[plain[0]])) if sum(bool(each[row]) for each in cells.values()) > 1]
    # A column before them that has a value of its own in each row only names the band.
    repeating = [at for at in plain[:-1] if len({cells[at][row] for row in rows}) < len(rows)]
    keys += [at for at in repeating if at < max(keys, default=0) and at not in keys]
    rest = [at for at in plain if at not in keys]
    while rest[1:] and (not keys or len({tuple(cells[at][row] for at in keys) for row in rows}) < len(rows)):
        keys.append(rest.pop(0))
    rest = rest or [plain[-1]]
    for at, each in enumerate(fields):
        if each.at in rest:
            fields[at] = replace(each, role="then")
        elif each.at == plain[0] and len(keys) > 1 and _is_grouped(cells[each.at]):
            fields[at] = replace(each, role="group")
    return fields


def _matrix_keys(grid: SheetGrid, mapping: TableMapping) -> int:
    """How many columns of headings the table has, if the rest is a matrix whose headings are values. Otherwise 0."""
    area, last = mapping.area, mapping.headings.stop - 1
    labels = [grid.text(last, at) for at in area.columns]
    for keys in range(1, min(len(labels) - 1, 5) if mapping.heading_rows else 0):
        start, across = area.left + keys, labels[keys:]
        columns = range(start, area.right + 1)
        if not all(across) or len({_share(grid, mapping, at, "value") > 0.5 for at in columns[:20]}) > 1:
            continue
        kinds = {kind_at(grid, last, at) for at in columns}
        stems = {_PERIOD.sub("", each) for each in across}
        is_year = all(re.fullmatch(r"\d{4}", each) for each in across)
        if all(map(_PERIOD.search, across)) and len(stems) < len(across) and not is_year:
            return 0  # a column for each period
        captions = grid.filled(area.top, columns)
        is_spanned = last > area.top and start in captions and grid.corner(area.top, start)[1] == start
        is_spanned = is_spanned and (len(captions) == 1 or 2 * len({*across}) <= len(across))
        is_coded = len({re.sub(r"\b(?:[A-Z]{1,2}|\d+)$", "", each) for each in across}) == 1 < len({*across})
        is_cornered = not any(labels[:keys]) or bool(re.search(r"\\| / ", labels[keys - 1]))
        is_square = len(across) > 2 and {*across} <= {*_texts(grid, mapping, start - 1)}
        is_bounded = any(all(map(_bound_of, pair)) for pair in pairwise(labels[keys - 1 : keys + 2])) and not is_coded
        if (kinds <= {"value", "test"} or is_spanned or is_coded or is_cornered or is_square) and not is_bounded:
            return keys
    return 0


def _matrix_fields(grid: SheetGrid, mapping: TableMapping, keys: list[MappedField]) -> tuple[MappedField, ...]:
    columns = range(keys[-1].at + 1, mapping.area.right + 1)
    inner = next((each for each in reversed(keys) if any(_texts(grid, mapping, each.at))), keys[-1])
    down, _, caption = (each.strip() for each in [*re.split(r"(\\| / )", inner.heading, maxsplit=1), "", ""][:3])
    fields, side, result = list[MappedField](), "", "Result" if _NAMELESS(mapping.name) else mapping.name
    for key in keys:
        texts = _texts(grid, mapping, key.at)
        is_unheaded = not key.heading or key.heading == inner.heading
        if key is not inner and not any(texts):
            fields.append(replace(key, role="left out"))
        elif key is not inner and len({*texts} - {""}) == 1 < len(texts) and is_unheaded:
            fields.append(replace(key, role="left out"))  # a caption down the side
            side = max(texts)
            down = "" if key.heading else down  # what is merged over both is the name of the result
        elif len(mapping.area.rows) == 2 and key.heading and kind_at(grid, mapping.area.bottom, key.at) == "text":
            fields.append(replace(key, role="left out"))  # a look-up on its side
            caption, result = key.heading, texts[0]
        else:
            is_grouped = key is not inner and _is_grouped(texts)
            label = (down if key is inner else key.heading) or side or "Row"
            fields.append(replace(key, role="group" if is_grouped else "if", member=label))
    fields = _with_bounds(grid, replace(mapping, layout="matrix"), [*fields, MappedField("cells", columns[0], "")])[:-1]
    for at, row in enumerate(mapping.headings):
        texts = [grid.text(row, each) for each in columns]
        if len({*texts} - {""}) < 2 and (len(columns) > 1 or row < mapping.headings[-1]):
            fields.append(MappedField("heading row", at, "", "left out"))
            caption = max(texts) or caption
            continue
        stems = {re.sub(r" *\b(?:[A-Z]{1,2}|\d+)$", "", each) for each in texts if each}
        is_years = all(re.fullmatch(r"(?:19|20)\d\d", each) for each in texts)
        caption, _, further = caption.partition(", ") if row < mapping.headings[-1] else (caption, "", "")
        label = caption or ("Year" if is_years else min(stems) if len(stems) == 1 else "") or "Column"
        fields.append(MappedField("heading row", at, "", "if" if all(texts) else "group", label))
        caption = further
    return (*fields, MappedField("cells", 0, "", "then", result))


def _plain(label: str) -> str:
    """A heading without its unit."""
    return " ".join(re.sub(r"\([^)]*\)|\[[^]]*\]|[%£$€:*_]|[-–—] *$", " ", label).split())


def _with_members(mapping: TableMapping, headings: Headings) -> TableMapping:
    """Turns each field's label into a member that exists, or else into a name for a new one."""
    fields, names = list(mapping.fields), dict[object, str]()
    results = [each for each in fields if each.role == "then"]
    # Results choose first: of Postcode area and Rating area, the second is the Area.
    for at, field in sorted(enumerate(fields), key=lambda each: each[1].role != "then"):
        if not field.has_member:
            fields[at] = replace(field, member=_plain(field.member) * (field.role == "undecided"))
            continue
        label = _plain(_PERIOD.sub("", field.member) if field.role == "then" else field.member)
        label = label or (
            _plain(mapping.name) if field.role == "then" and field.heading else f"Column {column_letter(field.at)}"
        )
        is_dated = field.role == "then" and len(results) > 1 and _PERIOD.search(field.member)
        is_shared = is_dated or field.role in BOUND_SIGNS or (mapping.layout == "rules" and field.side == "if")
        is_shared = is_shared or (mapping.layout == "list" and mapping.is_tested_twice(field))
        key = (field.side, loosely(label)) if is_shared else at
        if key not in names:
            label = shortened(fact_label(label) or label if field.place == "cells" else label, 40)
            words = label.split()
            tests = (f"{_plain(each.member)} {label}" for each in fields if each.side != field.side == "then")
            wishes = (field.member, label, *tests, *(" ".join(words[start:]) for start in range(1, len(words))))
            known = [found[0] for each in wishes if each and (found := headings.member(each))]
            name = member_names([label[:1].upper() + label[1:]]).popitem()[1]
            name += "Value" * is_reserved(name)
            names[key] = free_name([*known, name], names.values(), name)
        fields[at] = replace(field, member=names[key])
    return replace(mapping, fields=tuple(fields))


def period_label(field: MappedField) -> str:
    """The words of a result's heading that name its period."""
    return found[0] if (found := _PERIOD.search(field.heading)) else field.heading


def without_period(text: str) -> str:
    """What a heading or a title has in common with the next period's: its letters, less those of any date."""
    return re.sub(r"[\W\d_]", "", _PERIOD.sub("", text)).casefold()


def start_of(text: str) -> date | None:
    """The first day of the period that a heading or a title names."""
    if not (found := _PERIOD.search(text)):
        return None
    if found["day"]:
        return next((each.date() for each in date_readings(found["day"]).values()), None)
    month = [each[:3].lower() for each in MONTHS].index(found["month"][:3].lower()) + 1 if found["month"] else 1
    quarter = found["quarter"] or found["late"]
    return date(int(found["year"]), 3 * int(quarter) - 2 if quarter else month, 1)


def _with_periods(mappings: list[TableMapping]) -> list[TableMapping]:
    """Gives results for one member, whose headings or tables name different dates, a period up to the next."""
    rivals: dict[object, list[tuple[date, int, int]]] = defaultdict(list)
    for index, mapping in enumerate(mappings):
        tested = frozenset(member for side, member in mapping.targets if side == "if")
        for at, field in enumerate(mapping.fields):
            texts = (field.heading, mapping.name, mapping.title) if field.role == "then" else ()
            if start := next(filter(None, map(start_of, texts)), None):
                rivals[tested, field.member].append((start, index, at))
    for group in rivals.values():
        starts = sorted({start for start, _, _ in group})
        for start, index, at in group if len(starts) == len(group) > 1 else ():
            end = next((each for each in starts if each > start), None)
            period = f">= {start}" if not end else f"< {end}" if start == starts[0] else f"[{start}..{end})"
            mappings[index] = mappings[index].with_field(at, period=period)
    return mappings
