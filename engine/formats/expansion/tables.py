"""Writes a decision table out as a plain rule for each row, or says why plain rules could not do the same.

Three things can set the two apart: rows that overlap, tests that can fail, and the table's one turn on the agenda.
A set of rows is a bit mask, in which bit n is row n.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cached_property, reduce
from itertools import chain
from operator import and_, or_
from typing import Any, Literal, assert_never

from engine.background import paced
from engine.formats.markup.writing import ExportError
from engine.language.checking.rulesets import Checked, CheckedRule
from engine.language.dependencies import Paths, Readers, UsageFinder, positions_in, shown
from engine.language.desugaring import cell_actions, cell_condition, plain_syntax
from engine.language.ordering import firing_order
from engine.language.queries import every_node, failure_causes, find_all, is_root_member
from engine.language.syntax.cells import BLANKS
from engine.language.syntax.printer import Printer
from engine.language.tables import TEXT, ColumnIndex, mask_of, rows_in
from engine.language.typed import Aggregate, CheckedColumn, CheckedTable, Field, Halt, Invoke, Store, Update, Variable
from engine.library.clr_types import EXCEPTION, EXCEPTION_THROWER
from engine.model import syntax
from engine.model.documents import Clause, Rule
from engine.model.syntax import Action, Expression
from engine.model.types import (
    BOOL,
    DATETIME,
    DECIMAL,
    DOUBLE,
    INT,
    LONG,
    NULL,
    NUMBERS,
    STRING,
    EnumType,
    Function,
    Primitive,
    Type,
    without_null,
)

_MOST_EXCLUSIONS = 10_000  # beyond two for each row. Each takes some kilobytes of XML
_LONGEST_CHAIN = 8  # of `or`
_TRUE, _ZERO = syntax.Literal(BOOL, True), syntax.Literal(INT, 0)
# The lowest and the highest value of each type that a table can take the greatest or the least of.
_ENDS: dict[Primitive, tuple[Any, Any]] = {
    INT: (-(2**31), 2**31 - 1),
    LONG: (-(2**63), 2**63 - 1),
    DECIMAL: (Decimal(1 - 2**96), Decimal(2**96 - 1)),
    DOUBLE: (-math.inf, math.inf),
}
# Names decide ties, so the first of these that keeps the rows together in the table's place is taken.
_ROW_NAMES = ("{} row {}", "{} #{}", "{}  #{}")


class RowWriter:
    """Writes the rules for the rows of a table that has no faults. It raises an error if they cannot do the same."""

    def __init__(self, checked: Checked, index: int) -> None:
        self._checked, self._index = checked, index
        self._rule, self._table = checked.ruleset.rules[index], checked.tables[index]
        self._printer = Printer(checked.ruleset)
        self._overlaps = _RowOverlaps(self._table)
        self._hazards = None if checked.scope.has_working_memory else _RowHazards(self._table)
        turns = (_AgendaTurn(checked, at) for at, each in enumerate(checked.agenda) if each.index == index)
        self._turn = next(turns, None)
        self._tested = [at for at, each in enumerate(self._table.columns) if each.part == "if"]
        self._set = [at for at, each in enumerate(self._table.columns) if each.part == "then"]
        self._tests: dict[tuple[int, str], Expression | None] = {}
        self._tests_by_row: dict[int, list[Expression]] = {}
        # A member that facts may leave out reads as null throughout a table that tests for that, so each row does.
        self._null_tests = [
            syntax.Binary("==", plain_syntax(checked, each.heading), syntax.Literal(NULL, None))
            for each in (self._table.columns[at] for at in self._tested)
            if isinstance(each.value, Field) and each.value.member.is_omissible and each.value.member.is_optional
        ]
        # Names decide which rule goes first, so rows that act by rank are numbered by it.
        is_by_rank, rows = self._table.policy.collects, range(self._table.row_count)
        self._order, self._places = (self._table.order, self._table.places) if is_by_rank else (rows, rows)
        self._wakers = [*self._find_wakers()]

    def rules(self, most: int | None = None) -> list[Rule]:
        """A rule for each row that does something, or can fail.

        With `most`, rows after that many are left out unless they have a computed cell.
        """
        table = self._table
        if table.policy.refuses_overlap and (pair := self._overlaps.first_clash()):
            cause = f"Rows {pair[0]} and {pair[1]} can both match, and plain rules cannot make that an error."
            raise ExportError(f"{cause} Narrow one of them, or let the first matching row act.")
        if self._can_miss and table.required and self._checked.scope.has_working_memory:
            cause = "It is required, and a BizTalk rule has no way to fail."
            raise ExportError(f"{cause} Add a last row for all else, or take `required` away.")
        if self._checked.scope.has_working_memory and any(e.ignores_case and e.filled for e in table.columns):
            raise ExportError("BizTalk cannot ignore letter case. List each spelling, and take `ignore case` away.")
        if table.hit in ("min", "max") and self._checked.scope.has_working_memory:
            raise ExportError(
                f"BizTalk has no {table.hit.upper()}. Rank the values, and let the best ranked match act."
            )
        if self._turn and (obstacle := self._turn.obstacle(self._overlaps)):
            raise ExportError(obstacle)
        exclusions, pattern = self._exclusions(), self._name_pattern()
        rows = self._order
        if most is not None:
            computed = (each.rows_by_text[text][0] for each in table.columns for text in each.computed)
            rows = sorted({*range(min(most, table.row_count)), *computed}, key=self._places.__getitem__)
        found = (self._row(row, exclusions[row] if most is None or row < most else 0, pattern) for row in rows)
        return [*self._openers(rows, self._name(pattern, -1)), *filter(None, found)]

    @cached_property
    def _can_miss(self) -> bool:
        tested = reduce(or_, (self._table.columns[at].filled for at in self._tested), 0)
        return tested.bit_count() == self._table.row_count

    def _openers(self, rows: Sequence[int], name: str) -> Iterator[Rule]:
        """The rules that go before the rows: one that fails if none fits, and one that starts a total."""
        table = self._table
        if table.required and self._can_miss:
            misses: list[Expression] = [syntax.Unary("not", self._any_of(rows))] if rows else []
            yield self._plain_rule(name, misses + self._readings([*rows], misses), [self._failing()])
        for column in (each for each in table.columns if each.combining):
            type_ = next((each for each in _ENDS if each is column.type), LONG)  # which `integer` is exported as
            start = syntax.Literal(type_, _ENDS[type_][table.hit == "min"]) if table.hit in ("min", "max") else _ZERO
            adding = [each for each in rows if table.hit != "count" and column.filled >> each & 1]
            if adding or table.hit == "count":
                tests = [self._any_of(adding)] if adding else []
                actions = [syntax.Assign(plain_syntax(self._checked, column.heading), start)]
                yield self._plain_rule(f"{name} start", tests + self._readings(adding, tests), actions)

    def _any_of(self, rows: Sequence[int]) -> Expression:
        """That one of these rows fits. Halving keeps the XML shallow, as WF's reader needs."""
        if len(rows) <= _LONGEST_CHAIN:
            return joined("or", (joined("and", self._row_tests(each)) for each in rows))
        half = len(rows) // 2
        return syntax.Logical("or", (self._any_of(rows[:half]), self._any_of(rows[half:])))

    def _failing(self) -> Action:
        """Throws an exception that names the table, and the values of the columns that are plain members."""
        message: Expression = syntax.Literal(STRING, f"No row of the table “{self._rule.name}” fits")
        columns = (self._table.columns[at] for at in self._tested)
        named = {e.heading: None for e in columns if e.filled and is_root_member(e.value) and _is_printable(e.type)}
        for at, heading in enumerate(plain_syntax(self._checked, each) for each in named):
            words = syntax.Literal(STRING, f"{',' if at else ' where'} {self._printer.node(heading)} is ")
            message = syntax.Call(TEXT, "Concat", (message, words, heading))  # with +, a null would make all null
        error = syntax.New(syntax.TypeName(EXCEPTION.clr), (message,))
        thrower = syntax.TypeReference(syntax.TypeName(EXCEPTION_THROWER.clr))
        return syntax.Call(syntax.Call(thrower, "Capture", (error,)), "Throw")

    def _exclusions(self) -> list[int]:
        """For each row, a mask of the rows that must not fit if it is to act."""
        match self._table.hit:
            case "first":
                return self._earlier_overlaps()
            case "any" | "priority":
                return self._within_limit(self._overlaps.outranking())
            case "unique" | "all" | "output order" | "sum" | "min" | "max" | "count":
                return [0] * self._table.row_count
            case _:
                assert_never(self._table.hit)

    def _earlier_overlaps(self) -> list[int]:
        needs_guards = self._hazards is not None and not self._hazards.fails_only_at_first()
        earlier = self._overlaps.earlier(with_guards=needs_guards)
        guards = self._overlaps.partial_readers() if needs_guards else 0
        return self._within_limit(self._overlaps.widest(each) | each & guards for each in earlier)

    def _within_limit(self, exclusions: Iterable[int]) -> list[int]:
        found, total = [], -2 * self._table.row_count
        for rows in exclusions:
            found.append(rows)
            if (total := total + found[-1].bit_count()) > _MOST_EXCLUSIONS:
                cause = f"More than {_MOST_EXCLUSIONS:,} pairs of its rows overlap, and each would need a test."
                raise ExportError(f"{cause} Write ranges that do not overlap, such as [0..50) and [50..100).")
        return found

    def _name(self, pattern: str, row: int) -> str:
        return pattern.format(self._rule.name, str(row + 1).zfill(len(str(self._table.row_count))))

    def _name_pattern(self) -> str:
        ruleset, rule, count = self._checked.ruleset, self._rule, self._table.row_count
        taken = {each.name for each in ruleset.rules}
        ties = [each for each in ruleset.rules if each.priority == rule.priority and each.active and each is not rule]
        place = firing_order([rule, *ties], ruleset.mode).index(0)
        first = -1 if self._table.required or self._table.policy.totals else 0
        for pattern in _ROW_NAMES:
            ends = [replace(rule, name=self._name(pattern, row)) for row in (first, max(count - 1, 0))]
            is_in_place = firing_order([*ends, *ties], ruleset.mode)[place : place + 2] == [0, 1]
            names = chain(
                (self._name(pattern, row) for row in range(first, count)), [f"{self._name(pattern, -1)} start"]
            )
            if is_in_place and taken.isdisjoint(names):
                return pattern
        cause = "Its rows cannot be named so that they keep its place among equal priorities."
        raise ExportError(f"{cause} Give it its own.")

    def _row(self, row: int, excluded: int, pattern: str) -> Rule | None:
        actions = [each for at in self._set for each in cell_actions(self._checked, self._index, row, at)]
        if not actions and not (self._hazards and self._hazards.can_fail(row)):
            return None
        others = rows_in(excluded)
        own = self._row_tests(row)
        negations: list[Expression] = [syntax.Unary("not", joined("and", self._row_tests(each))) for each in others]
        is_guarded = self._overlaps.can_fail and self._table.policy.stops_at_first
        tests = [*negations, *own] if is_guarded else [*own, *negations]
        tests += self._readings([row, *others], tests)
        return self._plain_rule(self._name(pattern, self._places[row]), tests, actions, row)

    def _plain_rule(self, name: str, tests: list[Expression], actions: Sequence[Action], row: int = -1) -> Rule:
        self._refuse_lost_slots(row, [*tests, *actions])
        condition = as_typed(Clause((joined("and", tests),)), self._printer)
        then = as_typed(Clause(tuple(actions)), self._printer)
        return replace(self._rule, name=name, condition=condition, then=then, table=None, origin=None)

    def _test(self, row: int, at: int) -> Expression | None:
        key = at, self._table.columns[at].cells[row]
        if key not in self._tests:
            self._tests[key] = cell_condition(self._checked, self._index, row, at)
        return self._tests[key]

    def _row_tests(self, row: int) -> list[Expression]:
        if row not in self._tests_by_row:
            first: list[Expression] = []
            rest = [*self._tested]
            for at, ways in self._hazards.shortcuts(row) if self._hazards else ():
                unread = [syntax.Unary("not", joined("and", self._tests_in(*way))) for way in ways if way[1]]
                first.append(joined("or", [*([joined("and", unread)] if unread else []), *self._tests_in(row, [at])]))
                rest = [each for each in rest if unread or each != at]
            self._tests_by_row[row] = [*first, *self._tests_in(row, rest)]
        return self._tests_by_row[row]

    def _tests_in(self, row: int, columns: list[int]) -> list[Expression]:
        return [test for at in columns if (test := self._test(row, at))]

    def _find_wakers(self) -> Iterator[tuple[int, str | None, Expression]]:
        """The headings and computed cells through which the table can be woken, each with a test that reads it."""
        is_memory, usage, seen = self._checked.scope.has_working_memory, UsageFinder(), set[str]()
        for at in self._tested:
            column = self._table.columns[at]
            heading = plain_syntax(self._checked, column.heading)
            for text, typed in (None, column.value), *column.computed.items():
                assert typed is not None
                slots = (each.name for each in find_all(Variable, [typed]))
                reads = tuple(each for each in (slots if is_memory else usage.of(typed).reads) if each not in seen)
                if reads and (is_memory or (self._turn and self._turn.is_woken_through(reads))):
                    seen.update(reads if text is None and not is_memory else ())
                    test = text and self._test(column.rows_by_text[text][0], at)
                    yield at, text, test or syntax.Binary("==", heading, heading)

    def _readings(self, rows: list[int], tests: list[Expression]) -> list[Expression]:
        """Tests that only name what the row does not test, so that it is woken whenever its table would be."""
        missing: list[Expression] = []
        for at, text, test in self._wakers:
            if self._checked.scope.has_working_memory:  # where whole facts are updated
                is_read = self._slots_in([test]) <= self._slots_in([*tests, *missing])
            else:
                cells = {self._table.columns[at].cells[each] for each in rows}
                is_read = bool(cells.difference(BLANKS)) if text is None else text in cells
            if not is_read:
                missing.append(test)
        missing += self._null_tests
        return [joined("or", [_TRUE, *missing])] if missing else []

    def _slots_in(self, nodes: Iterable[Action]) -> set[str]:
        slots = {name for name, _ in self._checked.slots_of(self._index)}
        return slots and slots & {each.name for each in syntax.walk(*nodes) if isinstance(each, syntax.Name)}

    def _refuse_lost_slots(self, row: int, nodes: list[Action]) -> None:
        if lost := {name for name, _ in self._checked.slots_of(self._index)} - self._slots_in(nodes):
            what = f"Row {row + 1}" if row >= 0 else "The start of its total"
            raise ExportError(f"{what} does not use {min(lost)}, so it would not wait for one. Split the table.")


def as_typed(clause: Clause, printer: Printer) -> Clause:
    """The clause with its printed text.

    Without text it would pass for one from XML, which leaves nothing to look up.
    """
    return replace(clause, text=printer.text(clause))


def _is_printable(type_: Type) -> bool:
    return without_null(type_) in (*NUMBERS, STRING, BOOL, DATETIME) or isinstance(type_, EnumType)


def joined(operator: Literal["and", "or"], tests: Iterable[Expression]) -> Expression:
    flat: list[Expression] = []
    for each in tests:
        flat += each.operands if isinstance(each, syntax.Logical) and each.operator == operator else [each]
    return syntax.Logical(operator, tuple(flat)) if len(flat) > 1 else flat[0] if flat else _TRUE


class _ColumnOverlaps:
    def __init__(self, column: CheckedColumn) -> None:
        self.cells, self.computed, self.filled = column.cells, column.computed, column.filled
        self.can_fail = not is_root_member(column.value)
        self._tests, self._index, self._rows_by_text = column.constants, ColumnIndex(column), column.rows_by_text
        self._unknown = mask_of(row for text in column.computed for row in column.rows_by_text[text])
        self._meeting: dict[str, int] = {}
        self._within: dict[str, int] = {}

    def rows_meeting(self, text: str) -> int:
        """The rows whose cell may pass a value that this one passes. A computed cell may meet any other."""
        if text not in self._meeting:
            is_known = text in self._tests
            self._meeting[text] = self._index.rows_meeting(self._tests[text]) | self._unknown if is_known else -1
        return self._meeting[text]

    def rows_within(self, text: str) -> int:
        """The rows whose cell passes nothing that this one fails."""
        if text not in self._within:
            if test := self._tests.get(text):
                opposite = test._replace(is_negated=not test.is_negated)
                self._within[text] = ~(self._index.rows_meeting(opposite) | self._unknown)
            else:
                self._within[text] = -1 if text in BLANKS else mask_of(self._rows_by_text[text])
        return self._within[text]


class _RowOverlaps:
    """Finds the earlier rows that may fit the same facts as a row, and that its rule must rule out."""

    def __init__(self, table: CheckedTable) -> None:
        self._table, self._count = table, table.row_count
        self._columns = [_ColumnOverlaps(each) for each in table.columns if each.part == "if"]
        self.can_fail = any(each.can_fail or each.computed for each in self._columns)

    def earlier(self, *, with_guards: bool = False) -> Iterator[int]:
        """For each row, those above it that may fit the same facts.

        Under `hit first` a row that fits also guards those below it from a test that would fail, as on a null.
        """
        guards: list[int] = []
        guarded = 0
        for row in paced(range(self._count)):
            rows, guarding = (1 << row) - 1, 0
            for column in self._columns:
                if rows and (text := column.cells[row]) not in BLANKS:
                    if text in column.computed or column.can_fail:
                        guarding |= rows if text in column.computed else rows & ~column.filled
                    rows &= column.rows_meeting(text)
            if with_guards and self.can_fail:
                for each in rows_in((rows | guarding) & guarded):
                    guarding |= guards[each]
                guards.append(guarding)
                guarded |= bool(guarding) << row
                rows |= guarding
            yield rows

    def partial_readers(self) -> int:
        """The rows that can fit while a test of another row would fail. Once any other fits, every test is safe."""
        if any(each.computed for each in self._columns):
            return -1
        return reduce(or_, (~each.filled for each in self._columns if each.can_fail), 0)

    def outranking(self) -> list[int]:
        """For each row, those that may fit the same facts and go before it."""
        found, before = [0] * self._count, 0
        for row in paced(self._table.order):
            meeting = (each.rows_meeting(each.cells[row]) for each in self._columns)
            found[row] = self.widest(reduce(and_, meeting, before))
            before |= 1 << row
        return found

    def first_clash(self) -> tuple[int, int] | None:
        """Two rows that may both fit, and must not, counted from 1."""
        kinds = self._table.kinds
        pairs = ((each, row) for row, rows in enumerate(self.earlier()) for each in rows_in(rows))
        return next(((each + 1, row + 1) for each, row in pairs if kinds[each] != kinds[row]), None)

    def widest(self, rows: int) -> int:
        """These rows, without those that fit only where a later one of them does, as `< 10` beside `< 20`."""
        kept = 0
        while rows:
            row = rows.bit_length() - 1
            kept |= 1 << row
            within = reduce(and_, (each.rows_within(each.cells[row]) for each in self._columns), -1)
            rows &= ~(within | kept)
        return kept

    def first_pair(self, among: int = -1) -> tuple[int, int] | None:
        """Two of these rows that may both fit, counted from 1."""
        found = ((rows & among, row) for row, rows in enumerate(self.earlier()) if among >> row & 1)
        return next(((rows_in(rows)[0] + 1, row + 1) for rows, row in found if rows), None)


class _RowHazards:
    """Finds what rows need so that they fail, as on a null, just where their table does.

    A table goes row by row and left to right, but passes over a row that a value which it has already read rules out.
    Columns are numbered as in the table.
    """

    def __init__(self, table: CheckedTable) -> None:
        self._columns = {at: each for at, each in enumerate(table.columns) if each.part == "if"}
        self._of_column = {at: failure_causes(each.value) for at, each in self._columns.items()}
        self._of_cell = {
            (at, text): failure_causes(test)
            for at, each in self._columns.items()
            for text, test in each.computed.items()
        }
        self._can_fail = any(self._of_column.values()) or any(self._of_cell.values())
        first = self._filled(0)[:1] if table.row_count else []
        self._passed = self._of_column[first[0]] if first else set()  # once the first row has been looked at

    def fails_only_at_first(self) -> bool:
        """Whether nothing can fail once the first row's first test has not."""
        return self._passed.issuperset(set().union(*self._of_column.values(), *self._of_cell.values()))

    def _filled(self, row: int) -> list[int]:
        return [at for at, each in self._columns.items() if each.cells[row] not in BLANKS]

    def _open(self, row: int, columns: list[int]) -> set[Hashable]:
        found = (self._of_cell.get((at, self._columns[at].cells[row]), self._of_column[at]) for at in columns)
        return set().union(*found) - (self._passed if row else set())

    def can_fail(self, row: int) -> bool:
        return self._can_fail and bool(self._open(row, self._filled(row)))

    def shortcuts(self, row: int) -> Iterator[tuple[int, list[tuple[int, list[int]]]]]:
        """Each column that may rule this row out before a test to its left can fail.

        With it come the ways in which it may have been read by then: an earlier row, and that row's tests before it.
        """
        filled = self._filled(row) if self.can_fail(row) else []
        for place, at in enumerate(filled):
            if hazards := self._open(row, filled[:place]):
                ways = {}
                for earlier in rows_in(self._readers(row, at) & ~self._rows_past(hazards, at)):
                    before = [each for each in self._filled(earlier) if each < at]
                    self._refuse_chains(earlier, before, at, row)
                    ways[tuple((each, self._columns[each].cells[earlier]) for each in before)] = earlier, before
                    if not before:
                        ways = {(): (earlier, before)}
                        break
                if ways:
                    yield at, [*ways.values()]

    def _readers(self, row: int, at: int) -> int:
        """The earlier rows whose test of a column would also answer this row's."""
        column = self._columns[at]
        if (text := column.cells[row]) in column.computed:
            return mask_of(each for each in column.rows_by_text[text] if each < row)
        computed = mask_of(each for text in column.computed for each in column.rows_by_text[text])
        return column.filled & ~computed & ((1 << row) - 1)

    def _rows_past(self, hazards: set[Hashable], at: int) -> int:
        """The rows that reach a column only if none of these has struck."""
        rows = -1
        for hazard in hazards:
            meeting = (each.filled for n, each in self._columns.items() if n < at and hazard in self._of_column[n])
            rows &= reduce(or_, meeting, 0)
        return rows

    def _refuse_chains(self, earlier: int, before: list[int], at: int, row: int) -> None:
        """Refuses the table unless only the earlier row's own tests, which cannot fail, decide if it reads a column."""
        may_be_passed_over = any(self._readers(earlier, each) for each in self._filled(earlier) if each > at)
        if may_be_passed_over or self._open(earlier, before) - self._passed:
            raise ExportError(
                f"A test in row {row + 1} can fail, as on a null, and rules would reach it more often than the table "
                "does. Move the columns that can fail to the right of the others."
            )


_SPLIT = "Set it in a second table or rule."


class _AgendaTurn:
    """An active table's one turn on the agenda. It finds where a turn for each row would give another outcome."""

    def __init__(self, checked: Checked, position: int) -> None:
        self._checked, self._position = checked, position
        self._rule = checked.agenda[position]
        self.table: CheckedTable = checked.tables[self._rule.index]
        self._later = self._reached((1 << len(checked.agenda)) - (1 << position), -1)
        self._later_writes = {path for each in self._later for path in each.then.writes + each.otherwise.writes}

    def is_woken_through(self, reads: Paths) -> bool:
        """Whether a rule that can run after the table's first turn writes one of these."""
        readers = Readers([reads])
        return any(map(readers.woken_by, self._later_writes))

    def obstacle(self, overlaps: _RowOverlaps) -> str:
        """Why a rule for each row would not give the same outcome, or nothing."""
        if self.table.row_count + (self.table.required or self.table.policy.totals) < 2:
            return ""
        return self._in_working_memory() if self._checked.scope.has_working_memory else self._on_one_fact(overlaps)

    def _reached(self, start: int, within: int) -> list[CheckedRule]:
        """The rules at these positions, and all that they wake in turn, as far as they are `within` a set."""
        found, new = 0, start & within
        while new:
            found |= new
            woken = (self._checked.agenda[each].may_wake(each) for each in positions_in(new))
            new = reduce(or_, woken) & within & ~found
        return [self._checked.agenda[each] for each in positions_in(found)]

    def _on_one_fact(self, overlaps: _RowOverlaps) -> str:
        rule, table, readers = self._rule, self.table, Readers([self._rule.reads])
        writes = UsageFinder().of_all(rule.then.actions).writes
        own = next((shown(each) for each in writes if readers.woken_by(each)), "")
        if own and (self._checked.ruleset.mode != "chaining" or not table.policy.has_one_hit or rule.rule.once):
            return f"It sets {own}, which it also tests, so a later row would see what an earlier one did. {_SPLIT}"
        wakers = (each for each in self._later if (each.then.wakes | each.otherwise.wakes) >> self._position & 1)
        if rule.rule.once and (waker := next(wakers, None)):
            cause = f'"{waker.rule.name}" can wake it after it has acted, and another row could then act too.'
            return f"It fires at most once, but {cause} Give that rule a higher priority, or let the table fire again."
        between = self._reached(rule.then.wakes, (1 << self._position) - 1)
        acting = reduce(or_, (each.filled for each in table.columns if each.part == "then"), 0)
        if between and table.policy.totals:
            cause = f'"{between[0].rule.name}" would run between its rows, and see an unfinished total.'
            return f"{cause} Give the table the higher priority."
        if between and table.policy.collects and (pair := overlaps.first_pair(acting)):
            cause = f'"{between[0].rule.name}" would run between rows {pair[0]} and {pair[1]}, which can both act.'
            return f"{cause} Give the table the higher priority."
        if caller := next((each for each in between if self._may_change_unseen(each)), None):
            cause = "would run between its rows, and calls a method that may change what they test."
            return f'"{caller.rule.name}" {cause} Give the table the higher priority.'
        return ""

    def _may_change_unseen(self, other: CheckedRule) -> bool:
        calls = (each.callee for each in find_all(Invoke, other.actions))
        if any(isinstance(each, Function) and each.is_host for each in calls):
            return True
        looks_inside = any(isinstance(each, Invoke | Aggregate) for each in every_node([self._rule.condition]))
        return looks_inside and not all(isinstance(each, Store | Update | Halt) for each in other.actions)

    def _in_working_memory(self) -> str:
        """The obstacle in inference mode: a table goes fact by fact, but its rules go row by row.

        That shows if two matches set the same fact.
        """
        slots, declarations = self._rule.slots, self._checked.scope.declarations
        many = [each for each in slots if each.type not in declarations or declarations[each.type].instances != 1]
        written = _slots_written(each.value for each in self.table.columns if each.part == "then" and each.filled)
        if len(slots) < 2 or not many or (len(many) == 1 and written <= {many[0].name}):
            return ""
        name = next((each for each in many if {each.name} != written), many[0]).type
        return (
            f"With several {name} facts, its rows would set the same member in another order. "
            f"If there is only ever one, give the fact {name} the line `instances 1`."
        )


def _slots_written(targets: Iterable[object]) -> set[str]:
    names = set()
    for target in targets:
        while isinstance(target, Field | Invoke):
            target = target.owner if isinstance(target, Field) else target.target
        names.add(target.name if isinstance(target, Variable) else "")
    return names
