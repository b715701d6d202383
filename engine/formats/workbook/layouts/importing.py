"""Brings mapped tables into a ruleset, with declarations for their new members and priorities that order them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from pathlib import PurePath

from engine.facts.declarations import member_names
from engine.formats.workbook.cell_tests import shown
from engine.formats.workbook.cells import CellConverter, guessed_type
from engine.formats.workbook.columns import ColumnTypes, Headings, checked_without_rows
from engine.formats.workbook.layouts.grids import TURNED, SheetGrid, workbook_area
from engine.formats.workbook.layouts.mappings import MappedField, TableMapping, is_hand_edited, remembering
from engine.formats.workbook.layouts.proposing import period_label
from engine.formats.workbook.layouts.rows import SheetRows, field_words
from engine.language.checking.rulesets import Checked
from engine.language.declarations import with_lines
from engine.language.display_formats import member_format_fault
from engine.model import syntax, types
from engine.model.documents import Clause, MemberDeclaration, Rule, RuleSet, clause_nodes
from engine.model.syntax import TypeName
from engine.model.tables import Column, DecisionTable
from engine.model.types import Schema
from engine.model.words import counted, listing

_PRIORITY_GAP = 10
_MOST_LISTED = 200  # of a sheet's rows outside its tables


@dataclass(frozen=True, slots=True)
class TableImport:
    """What importing tables would give. While there are `faults`, its `ruleset` must not be used."""

    ruleset: RuleSet
    tables: tuple[tuple[SheetRows, ...], ...]  # for each mapping, one for each of its periods
    faults: tuple[str, ...]
    warnings: tuple[str, ...]
    left_out: tuple[str, ...]
    hand_edited: tuple[str, ...]  # the tables whose edits would be overwritten


def imported_tables(
    ruleset: RuleSet,
    schema: Schema | None,
    grids: Sequence[SheetGrid],
    mappings: Sequence[TableMapping],
    file: str,
    dated_by: str = "",
) -> TableImport:
    """Reads the tables into the ruleset. One whose name is there already gets new rows, and keeps its settings.

    `dated_by` is the date for periods, if the ruleset has none yet. Pasted cells have no `file` to refresh from.
    """
    checked, sheets = checked_without_rows(ruleset, schema), {each.title: each for each in grids}
    headings = Headings(checked)
    tables = [[SheetRows(sheets[each.sheet], part) for part in _by_period(each, headings)] for each in mappings]
    every = [each for group in tables for each in group]
    sound = [each for each in every if each.fields]
    new = _with_new_members(checked, headings, sound)
    if any(_period(each.mapping) for each in sound) and not new.dated_by:
        new = _with_date(new, schema, headings.rule_text(dated_by.strip() or "StartDate"))
    for rows, readers in zip(sound, _readers(new, schema, headings, sound), strict=True):
        rows.convert(readers)
    rules, names = list(ruleset.rules), [each.mapping.name for each in every]
    places = {each.name: at for at, each in enumerate(rules)}
    faults = [f'Two tables are named "{each}". Rename one.' for each in dict.fromkeys(names) if names.count(each) > 1]
    faults += ["A table has no name."] * ("" in names)
    edited, warnings = list[str](), list[str]()
    for rows in sound:
        at = places.get(name := rows.mapping.name, len(rules))
        old = rules[at] if at < len(rules) else None
        if old and not old.table:
            faults.append(f'There is a rule named "{name}". Give the table another name.')
            continue
        rule = _rule(rows, old)
        rules[at : at + 1] = [remembering(rule, rows.mapping, PurePath(file).name) if file else rule]
        edited += [name] if old and is_hand_edited(old) and old.table != rule.table else []
    warnings += (f'"{each}" has been edited by hand. The workbook\'s rows would overwrite that.' for each in edited)
    warnings += _shared_results([each.mapping for each in sound if each.mapping.name not in places])
    new = replace(new, rules=_with_priorities(rules, len(new.rules)))
    faults += (each for rows in every for each in (*rows.questions, *(cell.message for cell in rows.unread.values())))
    faults = faults or [*_check_faults(checked, checked_without_rows(new, schema), names)]
    warnings += (each for rows in every for each in rows.warnings)
    left_out = [*(each for rows in every for each in rows.left_out), *_left_out(grids, mappings)]
    lists = (tuple(dict.fromkeys(each)) for each in (faults, warnings, left_out, edited))
    return TableImport(new, tuple(map(tuple, tables)), *lists)


def _shared_results(mappings: Sequence[TableMapping]) -> Iterator[str]:
    setters = defaultdict(list)
    for each in mappings:
        for member in (member for side, member in each.targets if side == "then" and each.layout != "rules"):
            setters[member, _period(each)].append(f'"{each.name}"')
    for (member, _), names in setters.items():
        if names[1:]:
            yield f"{listing(names)} each set {member}, so only the last counts. Give each a member of its own."


def _period(mapping: TableMapping) -> str:
    return next((each.period for each in mapping.fields if each.role == "then"), "")


def _member_text(typed: str, headings: Headings) -> str:
    """What was typed for a member, as rule text. Words that name none become a name that an export can have."""
    text = headings.rule_text(typed)
    is_new_label = text.startswith("`") and "`" not in typed and not headings.member(typed)
    return member_names([typed])[typed] if is_new_label else text


def _by_period(mapping: TableMapping, headings: Headings) -> Iterator[TableMapping]:
    """A mapping for each period of the results, with its members as rule text."""
    fields = [replace(each, member=each.member and _member_text(each.member, headings)) for each in mapping.fields]
    periods = {each.period: period_label(each) for each in fields if each.role == "then"}
    for period, label in periods.items() or [("", "")]:
        own = (
            replace(each, role="left out") if each.role == "then" and each.period != period else each for each in fields
        )
        name = f"{mapping.name} {label or period}" if len(periods) > 1 and period else mapping.name
        yield replace(mapping, name=name.strip(), fields=tuple(own))


def _with_new_members(checked: Checked, headings: Headings, tables: Sequence[SheetRows]) -> RuleSet:
    uses: dict[str, list[tuple[SheetRows, MappedField]]] = defaultdict(list)
    for rows in tables:
        for field in rows.fields:
            uses[field.member].append((rows, field))
    lines = []
    for name, found in uses.items():
        if checked.scope.has_working_memory or not name.isidentifier() or headings.member(name):
            continue
        cells = [(field.side, each) for rows, field in found for each in rows.typed[field]]
        type_ = guessed_type(cells, {}) or types.STRING
        if type_ is types.DECIMAL and all(side == "if" and re.fullmatch("[0-9]{0,9}", cell) for side, cell in cells):
            type_ = types.INT
        formats = {rows.grid.display_format(rows.spots[field]) for rows, field in found} - {""}
        format_ = min(formats) if len(formats) == 1 and not member_format_fault(min(formats), type_) else ""
        written = TypeName(str(type_))
        if type_ is not types.STRING and any(cell == "null" for _, cell in cells):
            written = TypeName(syntax.OPTIONAL, (written,))
        lines.append((checked.root, (name,), MemberDeclaration((name,), written, shown=format_)))
    return with_lines(checked, lines)


def _with_date(ruleset: RuleSet, schema: Schema | None, name: str) -> RuleSet:
    checked = checked_without_rows(ruleset, schema)
    if name.isidentifier() and name not in checked.root.members and not checked.scope.has_working_memory:
        ruleset = with_lines(checked, [(checked.root, (name,), MemberDeclaration((name,), TypeName("datetime")))])
    return replace(ruleset, dated_by=name)


def _readers(
    ruleset: RuleSet, schema: Schema | None, headings: Headings, tables: Sequence[SheetRows]
) -> Iterator[dict[MappedField, CellConverter]]:
    """For each table, the converter of each field: the one that a sheet with these headings would get."""
    drafts = {
        len(ruleset.rules) + at: DecisionTable(
            tuple(Column(field.side, field.member) for field in each.fields),
            tuple(zip(*each.typed.values(), strict=True)),
            "all" if each.mapping.layout == "rules" else "first",
        )
        for at, each in enumerate(tables)
    }
    rules = (Rule(f"Imported table {at}", Clause(), table=each) for at, each in drafts.items())
    found = ColumnTypes(replace(ruleset, rules=(*ruleset.rules, *rules)), schema).readers(drafts)
    for rows, readers in zip(tables, found.values(), strict=True):
        readers = [replace(each, choices=headings.choices(each.heading)) for each in readers]
        yield dict(zip(rows.fields, readers, strict=True))


def _rule(rows: SheetRows, old: Rule | None) -> Rule:
    mapping = rows.mapping
    if old and old.table and old.table.columns:
        kept = {(each.part, each.text): each for each in old.table.columns}
        columns = tuple(kept.get((each.part, each.text), each) for each in rows.columns)
        across = old.table.across if Column("if", old.table.across) in columns else ""
        table = replace(old.table, columns=columns, rows=rows.rows, lines=(), across=across).with_notes_of(old.table)
        if rows.notes:
            table = replace(
                table, notes=tuple(new or own for new, own in zip(rows.notes, table.all_notes, strict=True))
            )
        return replace(old, table=table, effective=_period(mapping) or old.effective)
    across = next((each.member for each in reversed(rows.fields) if each.place == "heading row"), "")
    is_look_up = mapping.layout != "rules"
    table = DecisionTable(rows.columns, rows.rows, "first" if is_look_up else "all", required=is_look_up, across=across)
    old = old or Rule(mapping.name, Clause())
    table = replace(
        table, notes=rows.notes, ignore_case=mapping.ignore_case or bool(old.table and old.table.ignore_case)
    )
    return replace(old, table=table, effective=_period(mapping) or old.effective)


def _members(rule: Rule) -> tuple[set[str], set[str]]:
    """The last names of the members that a rule reads, and of those that it sets."""
    if rule.table:
        sides = ([each.text for each in rule.table.columns if each.part == side] for side in ("if", "then"))
        read, written = ({word for each in side for word in re.findall(r"\w+\b(?!\.)", each)} for side in sides)
        return read, written
    nodes, named = [*syntax.walk(*clause_nodes(rule))], syntax.Name | syntax.Member
    targets = (each.target for each in nodes if isinstance(each, syntax.Assign))
    written = {each.name for each in targets if isinstance(each, named)}
    return {each.name for each in nodes if isinstance(each, named)} - written, written


def _with_priorities(rules: list[Rule], first_new: int) -> tuple[Rule, ...]:
    """Puts each new table after whatever sets what it tests, and before whatever reads its results."""
    new = range(first_new, len(rules))
    members = [*map(_members, rules)] if new else []
    feeding = {
        at: [other for other, each in enumerate(members) if other != at and each[1] & members[at][0]] for at in new
    }
    results = {name for at in new for name in members[at][1]}
    floor = max((rules[at].priority for at in range(first_new) if new and members[at][0] & results), default=0)
    order = list(new)
    with suppress(CycleError):
        order = [at for at in TopologicalSorter(feeding).static_order() if at in new]
    depths: dict[int, int] = {}
    for at in order:
        depths[at] = 1 + max((depths.get(each, 0) for each in feeding[at]), default=0)
    levels = max(depths.values(), default=0) + 1
    before = (rules[each].priority for at in new for each in feeding[at] if each < first_new)
    ceiling = min(before, default=floor + _PRIORITY_GAP * levels)
    gap = max(1, min(_PRIORITY_GAP, (ceiling - floor) // levels))
    return tuple(
        replace(each, priority=ceiling - gap * depths[at]) if at in new else each for at, each in enumerate(rules)
    )


def _check_faults(before: Checked, after: Checked, names: Sequence[str]) -> Iterator[str]:
    """The errors that the tables' headings and periods would bring."""
    old = {each.message for each in before.diagnostics}
    for each in after.diagnostics:
        if each.severity == "error" and each.message not in old and each.place.rule in (*names, None):
            yield f"{each.place.rule}: {each.message}" if each.place.rule else each.message


def _left_out(grids: Sequence[SheetGrid], mappings: Sequence[TableMapping]) -> Iterator[str]:
    for grid in dict.fromkeys(each.upright for each in grids):
        own = [each for each in mappings if each.sheet in (grid.title, grid.title + TURNED)]
        if not own:
            yield f"The {'hidden ' * (not grid.is_visible)}sheet {grid.title}."
            continue
        used = {(each.area, field.place, field.at) for each in own for field in each.fields if field.role != "left out"}
        for mapping in own:
            unused = (each for each in mapping.fields if (mapping.area, each.place, each.at) not in used)
            yield from (f"{grid.title}: {field_words(mapping, each)}." for each in unused if each.place == "column")
        rest = [*grid.outside([workbook_area(each.sheet, each.area) for each in own])]
        for row, (first, *more) in rest[:_MOST_LISTED]:
            others = f" and {counted(len(more), 'cell')} beside it" * bool(more)
            yield f"{grid.address(row, first)} ({shown(grid.text(row, first))}){others}."
        if rest[_MOST_LISTED:]:
            rows = f"{rest[_MOST_LISTED][0] + 1} to {rest[-1][0] + 1}"
            yield f"{grid.title}: all else outside its tables, in rows {rows}."
