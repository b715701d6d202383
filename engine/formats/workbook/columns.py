"""The columns of a table on a sheet: the members that their typed headings name, and their types."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, repeat
from operator import itemgetter

from engine.facts.tabular.cells import loosely
from engine.facts.tabular.dialect import UNSTATED, Dialect
from engine.formats.workbook.cells import DASHES, CellConverter, Side, guessed_type, one_line
from engine.language.checking.rulesets import Checked, check
from engine.language.scope import dotted_name
from engine.language.syntax.literals import word_text
from engine.language.syntax.parser import parse_condition
from engine.language.syntax.printer import name_text
from engine.model.documents import Rule, RuleSet
from engine.model.syntax import Unparsed
from engine.model.tables import Column, DecisionTable
from engine.model.types import BOOL, STRING, UNKNOWN, FactMember, FactType, Schema, Type, without_null

_HEADING = re.compile(r"(if|then)(?:[\s:]+(.*))?", re.IGNORECASE | re.DOTALL).fullmatch
_LABEL = re.compile(r"[^\W\d]\w*(?:(?: ?[-/&] ?| )[^\W\d]\w*)*(?P<unit> \([^\W\d][\w /]*\))?").fullmatch


def split_heading(cell: str) -> tuple[Side, str] | None:
    """A heading's side and what follows that word, which may be nothing. None if the cell is no heading."""
    found = _HEADING(cell.strip())
    return found and ("if" if found[1].lower() == "if" else "then", one_line(found[2] or ""))


class Headings:
    """Turns headings, typed in any letter case and with spaces, into the rule text that names their members.

    A member that nothing declares keeps the spelling of the first heading that names it.
    """

    def __init__(self, checked: Checked) -> None:
        rules = checked.ruleset.rules
        self._used = {column.text for each in rules if each.table for column in each.table.columns}
        self._spellings = {loosely(each): each for each in sorted(self._used)}
        self._start: Mapping[str, FactMember] = (
            {name: FactMember(name, each) for name, each in checked.fact_types.items()}
            if checked.scope.has_working_memory
            else _members(checked.root)
        )

    def rule_text(self, typed: str, side: Side = "if", cells: Sequence[str] | None = None) -> str:
        """A heading as rule text. Given its cells, it raises ValueError if that could be a name or a calculation."""
        if typed in self._used:
            return typed
        if found := self.member(typed):
            return found[0]
        is_name = "`" not in typed and isinstance(parse_condition(typed).nodes[0], Unparsed)
        is_name = is_name or (cells is not None and self._is_label(typed, side, cells))
        text = name_text(typed) if is_name else typed
        return self._spellings.setdefault(loosely(typed), text) if is_name or typed.isidentifier() else text

    def _is_label(self, typed: str, side: Side, cells: Sequence[str]) -> bool:
        """Whether it is a name that only parses as an expression by chance, as Ship-to and Weight (kg) do."""
        label, words = _LABEL(typed), set(re.findall(r"\w+", typed))
        is_of_members = words - {"and", "or", "not", "mod"} <= {*self._start, *self._spellings.values()}
        if not label or typed.isidentifier() or is_of_members:
            return False
        kind = guessed_type(((side, each) for each in cells), {})
        if side == "then" or label["unit"] or kind is STRING:
            return True
        if kind is not BOOL and re.search(r"\w[-/]\w", typed):
            spaced = re.sub("[-/]", r" \g<0> ", typed)
            raise ValueError(f"This heading could be a name or a calculation. Write {name_text(typed)} or {spaced}.")
        return kind is BOOL and bool(re.search(r"\w[-/]\w", typed))

    def member(self, typed: str) -> tuple[str, Type] | None:
        """The rule text and the type of the member that a heading names."""
        found = self._found(typed)
        return found and (found[0], found[1].type)

    def choices(self, typed: str) -> frozenset[str]:
        """The texts that a schema lists for the member that a heading names. A blank cell is never one of them."""
        return frozenset(found[1].choices if (found := self._found(typed)) else ()) - {"", "null", *DASHES}

    def shown(self, typed: str) -> str:
        """The display format of the member that a heading names."""
        return found[1].shown if (found := self._found(typed)) else ""

    def path(self, text: str) -> tuple[str, ...]:
        """The names that lead to the member that a heading's rule text names, if it does."""
        return tuple(dotted_name(parse_condition(text).nodes[0]) or ()) if self._found(text) else ()  # type: ignore[arg-type]

    def _found(self, typed: str) -> tuple[str, FactMember] | None:
        members, path = self._start, list[str]()
        for word in typed.replace("`", "").split("."):
            alike = [word] if word in members else [each for each in members if loosely(each) == loosely(word)]
            if len(alike) != 1:
                return self._read_from(typed)
            path.append((word_text if path else name_text)(alike[0]))
            members = _members((member := members[alike[0]]).type)
        return ".".join(path), member

    def _read_from(self, typed: str) -> tuple[str, FactMember] | None:
        """The member whose facts come from a column with this heading."""
        found = [each for each in self._start.values() if each.source and loosely(each.source) == loosely(typed)]
        return (name_text(found[0].name), found[0]) if len(found) == 1 else None


def _members(type_: Type) -> Mapping[str, FactMember]:
    fact = without_null(type_)
    return fact.members if isinstance(fact, FactType) else {}


def sheet_tables(ruleset: RuleSet) -> dict[int, DecisionTable]:
    """The tables that get a sheet, by the index of their rules.

    A draft that sets nothing would not be recognised on a sheet, and stays text.
    """
    tables = ((index, each.table) for index, each in enumerate(ruleset.rules) if each.table)
    return {
        index: table
        for index, table in tables
        if any(each.part == "then" for each in table.columns) and all(each.text for each in table.columns)
    }


def without_rows(rule: Rule) -> Rule:
    return replace(rule, table=replace(rule.table, rows=())) if rule.table else rule


def checked_without_rows(ruleset: RuleSet, schema: Schema | None) -> Checked:
    """The types that a ruleset has before the cells of its tables have any say."""
    return check(replace(ruleset, rules=tuple(map(without_rows, ruleset.rules))), schema)


class ColumnTypes:
    """Gives each column the type that the rest of its ruleset gives it, or else the one that its cells suggest."""

    def __init__(self, ruleset: RuleSet, schema: Schema | None) -> None:
        checked = checked_without_rows(ruleset, schema)
        self.headings = Headings(checked)
        self._stated = {index: [each.type for each in table.columns] for index, table in checked.tables.items()}
        self._names = {**checked.fact_types, **{name: each.type for name, each in checked.root.members.items()}}

    def readers(
        self, tables: Mapping[int, DecisionTable], dialect: Dialect = UNSTATED
    ) -> dict[int, list[CellConverter]]:
        """A converter for each column of each table. Columns with the same heading get the same type."""
        unstated: dict[str, list[Iterator[tuple[Side, str]]]] = defaultdict(list)
        for index, table in tables.items():
            for at, column in enumerate(table.columns):
                if self._stated[index][at] is UNKNOWN:
                    unstated[column.text].append(zip(repeat(column.part), map(itemgetter(at), table.rows)))
        headings = (column.text for table in tables.values() for column in table.columns)
        names = dict.fromkeys(headings, UNKNOWN) | self._names | dict.fromkeys(unstated, UNKNOWN)
        guessed = {heading: guessed_type(chain(*cells), names) for heading, cells in unstated.items()}

        def reader(table: DecisionTable, column: Column, stated: Type) -> CellConverter:
            type_ = guessed[column.text] if stated is UNKNOWN else stated
            return CellConverter(column.part, type_, names, dialect, column.text, table.hit)

        return {
            index: [reader(table, *each) for each in zip(table.columns, self._stated[index], strict=True)]
            for index, table in tables.items()
        }
