"""A table as a rule for each row that does something, or can fail."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Literal, assert_never

from engine.formats.expansion.agenda import Turn
from engine.formats.expansion.failures import Failures
from engine.formats.expansion.overlaps import Overlaps
from engine.formats.markup.writing import Unsayable
from engine.language.cells import BLANKS
from engine.language.checking import Checked
from engine.language.dependencies import UsageFinder
from engine.language.expansion import cell_actions, cell_condition, plain_syntax
from engine.language.ordering import firing_order
from engine.language.printing import Printer
from engine.language.queries import find_all
from engine.language.table_index import rows_in
from engine.language.typed import Field, Variable
from engine.model import syntax
from engine.model.documents import Clause, Rule
from engine.model.syntax import Action, Expression
from engine.model.types import BOOL, NULL

_MOST_EXCLUSIONS = 10_000  # beyond two for each row. Each takes some kilobytes of XML
_TRUE = syntax.Literal(BOOL, True)
# Names decide ties, so the first of these that keeps the rows together in the table's place is taken.
_ROW_NAMES = ("{} row {}", "{} #{}", "{}  #{}")


class RowWriter:
    """For a table without faults. Raises Unsayable if plain rules cannot do the same."""

    def __init__(self, checked: Checked, index: int) -> None:
        self._checked, self._index = checked, index
        self._rule, self._table = checked.ruleset.rules[index], checked.tables[index]
        self._printer = Printer(checked.ruleset)
        self._overlaps = Overlaps(self._table)
        self._failures = None if checked.scope.has_working_memory else Failures(self._table)
        self._turn = next((Turn(checked, at) for at, each in enumerate(checked.agenda) if each.index == index), None)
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
        self._wakers = [*self._find_wakers()]

    def rules(self, most: int | None = None) -> list[Rule]:
        """With `most`, rows after that many are left out unless they have a computed cell."""
        table = self._table
        if table.policy.refuses_overlap and (pair := self._overlaps.first_pair()):
            cause = f"Rows {pair[0]} and {pair[1]} can both match, and plain rules cannot make that an error."
            raise Unsayable(f"{cause} Narrow one of them, or let the first matching row act.")
        if self._turn and (obstacle := self._turn.obstacle(self._overlaps)):
            raise Unsayable(obstacle)
        exclusions, pattern = self._exclusions(), self._name_pattern()
        rows: Iterable[int] = range(table.row_count)
        if most is not None:
            computed = (each.rows_by_text[text][0] for each in table.columns for text in each.computed)
            rows = sorted({*range(min(most, table.row_count)), *computed})
        found = (self._row(row, exclusions[row] if most is None or row < most else 0, pattern) for row in rows)
        return [each for each in found if each]

    def _exclusions(self) -> list[int]:
        """For each row, a mask of the rows that must not fit if it is to act."""
        match self._table.hit:
            case "first":
                return self._earlier_overlaps()
            case "unique" | "all":
                return [0] * self._table.row_count
            case _:
                assert_never(self._table.hit)

    def _earlier_overlaps(self) -> list[int]:
        needs_guards = self._failures is not None and not self._failures.fails_only_at_first()
        found, total = [], -2 * self._table.row_count
        for rows in self._overlaps.earlier(with_guards=needs_guards):
            found.append(rows if needs_guards else self._overlaps.widest(rows))
            if (total := total + found[-1].bit_count()) > _MOST_EXCLUSIONS:
                cause = f"More than {_MOST_EXCLUSIONS:,} pairs of its rows overlap, and each would need a test."
                raise Unsayable(f"{cause} Write ranges that do not overlap, such as [0..50) and [50..100).")
        return found

    def _name(self, pattern: str, row: int) -> str:
        return pattern.format(self._rule.name, str(row + 1).zfill(len(str(self._table.row_count))))

    def _name_pattern(self) -> str:
        ruleset, rule, count = self._checked.ruleset, self._rule, self._table.row_count
        taken = {each.name for each in ruleset.rules}
        ties = [each for each in ruleset.rules if each.priority == rule.priority and each.active and each is not rule]
        place = firing_order([rule, *ties], ruleset.mode).index(0)
        for pattern in _ROW_NAMES:
            ends = [replace(rule, name=self._name(pattern, row)) for row in (0, max(count - 1, 0))]
            is_in_place = firing_order([*ends, *ties], ruleset.mode)[place : place + 2] == [0, 1]
            if is_in_place and taken.isdisjoint(self._name(pattern, row) for row in range(count)):
                return pattern
        raise Unsayable("Its rows cannot be named so that they keep its place among equal priorities. Give it its own.")

    def _row(self, row: int, excluded: int, pattern: str) -> Rule | None:
        actions = [each for at in self._set for each in cell_actions(self._checked, self._index, row, at)]
        if not actions and not (self._failures and self._failures.can_fail(row)):
            return None
        others = rows_in(excluded)
        own = self._row_tests(row)
        negations: list[Expression] = [syntax.Unary("not", _joined("and", self._row_tests(each))) for each in others]
        tests = [*negations, *own] if self._overlaps.can_fail else [*own, *negations]
        tests += self._readings([row, *others], tests)
        self._refuse_lost_slots(row, [*tests, *actions])
        clauses = {"condition": self._clause([_joined("and", tests)]), "then": self._clause(actions)}
        return replace(self._rule, name=self._name(pattern, row), table=None, origin=None, **clauses)  # type: ignore[arg-type]

    def _test(self, row: int, at: int) -> Expression | None:
        key = at, self._table.columns[at].cells[row]
        if key not in self._tests:
            self._tests[key] = cell_condition(self._checked, self._index, row, at)
        return self._tests[key]

    def _row_tests(self, row: int) -> list[Expression]:
        if row not in self._tests_by_row:
            first: list[Expression] = []
            rest = [*self._tested]
            for at, ways in self._failures.shortcuts(row) if self._failures else ():
                unread = [syntax.Unary("not", _joined("and", self._tests_in(*way))) for way in ways if way[1]]
                first.append(_joined("or", [*([_joined("and", unread)] if unread else []), *self._tests_in(row, [at])]))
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
        """A row must be woken whenever its table would be, so it names what it does not test, to no other effect."""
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
        return [_joined("or", [_TRUE, *missing])] if missing else []

    def _slots_in(self, nodes: Iterable[Action]) -> set[str]:
        slots = {name for name, _ in self._checked.slots_of(self._index)}
        return slots and slots & {each.name for each in syntax.walk(*nodes) if isinstance(each, syntax.Name)}

    def _refuse_lost_slots(self, row: int, nodes: list[Action]) -> None:
        if lost := {name for name, _ in self._checked.slots_of(self._index)} - self._slots_in(nodes):
            raise Unsayable(f"Row {row + 1} does not use {min(lost)}, so it would not wait for one. Split the table.")

    def _clause(self, nodes: Iterable[Action]) -> Clause:
        return as_typed(Clause(tuple(nodes)), self._printer)


def as_typed(clause: Clause, printer: Printer) -> Clause:
    """A clause without text would pass for one from XML, which leaves nothing to look up."""
    return replace(clause, text=printer.text(clause))


def _joined(operator: Literal["and", "or"], tests: Iterable[Expression]) -> Expression:
    flat = [
        part
        for each in tests
        for part in (each.operands if isinstance(each, syntax.Logical) and each.operator == operator else (each,))
    ]
    return syntax.Logical(operator, tuple(flat)) if len(flat) > 1 else flat[0] if flat else _TRUE
