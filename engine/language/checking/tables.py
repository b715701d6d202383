"""Checks a decision table's headings and cells, and makes its condition and its action."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import chain
from typing import Any, NoReturn

from engine.language import optional_members, typed
from engine.language.checking import messages
from engine.language.checking.expressions import ExpressionChecker
from engine.language.checking.lints import Lint
from engine.language.checking.overloads import converted
from engine.language.dependencies import path_of
from engine.language.queries import find_all
from engine.language.suggestions import suggestion
from engine.language.syntax.cells import CellTest, Comparison, parse_heading, parse_result, parse_test
from engine.language.syntax.literals import quoted
from engine.language.syntax.printer import Printer
from engine.language.tables import (
    MATH,
    NO_HIT,
    NOT_CONSTANT,
    cell_test_syntax,
    compared_constant,
    constant_of,
    folded,
    in_column,
    literal_cells,
)
from engine.language.typed import CheckedColumn, CheckedTable, SemanticError, Typed
from engine.library.formatting import printer
from engine.library.members.lookup import instance_members
from engine.model import syntax
from engine.model.documents import RuleSet
from engine.model.errors import RunError
from engine.model.syntax import Expression, Unparsed
from engine.model.tables import HEADING, DecisionTable
from engine.model.types import (
    BOOL,
    DECIMAL,
    DOUBLE,
    FRACTIONS,
    INT,
    INTEGER,
    LONG,
    STRING,
    VOID,
    EnumType,
    FactType,
    Function,
    ListType,
    Parameter,
    Primitive,
    Type,
    without_null,
)

_MOST_FAULTS = 500  # different faulty cells in a column; advice for each takes time
_TOTALS = (INT, LONG, INTEGER, DECIMAL, DOUBLE)


def check_table(
    checker: ExpressionChecker, table: DecisionTable, report: Callable[[SemanticError, tuple[int, int]], None]
) -> CheckedTable:
    """Checks each column. A fault goes to `report`, with its row and its column."""
    columns = []
    for number, (written, cells) in enumerate(zip(table.columns, table.cells_by_column, strict=True)):
        heading = checker.scope.terms.expression(parse_heading(written.text), checker.variables, (HEADING, number))
        columns.append(column := CheckedColumn(written.part, cells, heading))
        try:
            _check_heading(checker, column, may_append=table.policy.collects)
            column.ignores_case = table.ignore_case and column.part == "if" and column.type is STRING
            if column.part == "then" and table.policy.totals:
                _check_total(checker, column, table, number)
            if written.ranks and table.policy.is_ranked:
                column.ranks = _check_ranks(checker, column, written.ranks)
        except SemanticError as error:
            report(error, (HEADING, number))
            continue
        for text, cell_error in (check_cells(checker, column, number) | _misfits(column)).items():
            for row in column.rows_by_text[text]:
                report(cell_error, (row, number))
    results = [at for at, each in enumerate(table.columns) if each.part == "then"]
    if table.policy.is_ranked and results and not any(table.columns[at].ranks for at in results):
        example = f'then {table.columns[results[0]].text} ranked "Declined", "Approved"'
        problem = f"Rank the values of a Then column, the highest first, in its heading: {example}."
        report(SemanticError(columns[results[0]].heading, "ranks", problem), (HEADING, results[0]))
    return CheckedTable(table.hit, len(table.rows), tuple(columns), table.required)


def _check_total(checker: ExpressionChecker, column: CheckedColumn, table: DecisionTable, number: int) -> None:
    """Fills in how a row's cell is combined with what the rows above it have made."""
    heading, type_, hit = column.heading, without_null(column.type), table.hit
    if any(each.part == "then" for each in table.columns[:number]):
        raise SemanticError(heading, "type", f"`hit {hit}` makes one number, so it takes one Then column. Split it.")
    assert column.value is not None
    if type_ not in _TOTALS:
        problem = f"`hit {hit}` sets a whole number or a decimal, but this is {messages.described(column.type)}."
        raise SemanticError(heading, "type", problem)
    column.type = type_
    if hit == "count":
        column.cells = ("1",) * len(column.cells)
    so_far = converted(column.value, type_)
    if hit in ("sum", "count"):
        column.combining = checker.operation(heading, "+", so_far, so_far)
    else:
        plain = syntax.Cast(checker.scope.name_of(type_), heading, span=heading.span)
        column.combining = checker.check_made(syntax.Call(MATH, hit.capitalize(), (plain, plain), span=heading.span))


def _check_ranks(checker: ExpressionChecker, column: CheckedColumn, text: str) -> tuple[Any, ...]:
    test = parse_test(text)
    if isinstance(test, CellTest) and not test.is_negated and all(e[0].symbol == "==" for e in test.alternatives):
        is_of_facts = isinstance(without_null(column.type), FactType)
        try:
            values = [checker.check_made(in_column(each, column.type)) for each in test.operands]
            ranks = tuple(constant_of(each if is_of_facts else checker.fit(each, column.type)) for each in values)
        except SemanticError as error:
            raise SemanticError(column.heading, "ranks", f"A ranked value is wrong. {error.message}") from None
        if NOT_CONSTANT not in ranks:
            return ranks
    raise SemanticError(column.heading, "ranks", 'List plain values after `ranked`, like "Declined", "Approved".')


def _misfits(column: CheckedColumn) -> dict[str, SemanticError]:
    """The computed cells that have no rank, or that would see a total before it is complete."""
    found, own = {}, column.combining and column.value and path_of(column.value)
    for text, value in column.computed.items() if column.ranks or own else ():
        if column.ranks and not isinstance(value, typed.Build):
            found[text] = "A ranked column takes plain values, as a calculation has no rank."
        elif own and any(path_of(each) == own for each in find_all(typed.Field, [value])):
            found[text] = "A cell cannot use the total that its table is making. Keep the total in another member."
    return {text: SemanticError(column.syntax[text], "type", problem) for text, problem in found.items()}


def _check_heading(checker: ExpressionChecker, column: CheckedColumn, *, may_append: bool) -> None:
    if column.part == "if":
        checker.note_condition(column.heading)
    value = checker.check(column.heading)
    if checker.scope.tests_absence and column.part == "if" and optional_members.tests_for_null(column.cells):
        value = checker.as_member(value)
    type_ = value.type
    if type_ is VOID:
        raise SemanticError(column.heading, "type", messages.for_conversion(value, BOOL))
    if column.part == "then" and may_append and isinstance(type_, ListType) and not type_.is_array:
        column.appends, type_ = True, type_.item
    elif column.part == "then":
        value = checker.assignable(column.heading)
    column.value, column.type = value, type_


def check_cells(checker: ExpressionChecker, column: CheckedColumn, number: int) -> dict[str, SemanticError]:
    """Fills in what the cells mean, and gives the faults by their cells' text."""
    faults: dict[str, SemanticError] = {}
    plain, is_test = without_null(column.type), column.part == "if"
    # Other types are made afresh by each check, so nothing that is kept for them would be found again.
    literals, others = literal_cells(column.cells, plain if type(plain) is Primitive else VOID, is_test)
    column.constants.update(literals)
    for text in others:
        cell = _Cell(checker, column, text, number)
        try:
            if (constant := cell.check_test() if is_test else cell.check_result()) is not NOT_CONSTANT:
                column.constants[text] = constant
        except SemanticError as error:
            faults[text] = error
            if len(faults) == _MOST_FAULTS:
                break
    if column.ignores_case:
        column.constants = {text: test.mapped(folded) for text, test in column.constants.items()}
    return faults


class _Cell:
    """Checks one cell, and gives its constant. One that has none is entered among its column's computed cells."""

    def __init__(self, checker: ExpressionChecker, column: CheckedColumn, text: str, number: int) -> None:
        self._checker = checker
        self._column = column
        self._text = text
        self._place = column.rows_by_text[text][0], number

    def check_test(self) -> Any:
        checker, column, parsed = self._checker, self._column, parse_test(self._text)
        if isinstance(parsed, Unparsed):
            raise SemanticError(parsed, "syntax", parsed.message)
        assert parsed is not None
        test = column.syntax[self._text] = parsed.mapped(self._operand)
        checker.note_condition(*test.operands)
        values = CellTest(tuple(tuple(map(self._compared, each)) for each in test.alternatives), test.is_negated)
        if not any(each is NOT_CONSTANT for each in values.operands):
            return values
        column.computed[self._text] = checker.check_made(cell_test_syntax(column, test))
        return NOT_CONSTANT

    def _compared(self, comparison: Comparison[Expression]) -> Comparison[Any]:
        (symbol, operand), column = comparison, self._column
        assert column.value is not None
        found = self._checker.check_made(syntax.Binary(symbol, column.heading, operand, span=operand.span))
        unnegated = found.operand if isinstance(found, typed.Not) else found
        return Comparison(symbol, compared_constant(unnegated, column.value))

    def check_result(self) -> Any:
        checker, column, parsed = self._checker, self._column, parse_result(self._text)
        assert parsed is not None
        node = column.syntax[self._text] = self._operand(parsed)
        value = checker.check(node)
        if isinstance(column.type, ListType) and value.type == column.type.item:
            raise SemanticError(
                node, "type", "This column is a list. To add to it, let every row that fits act: hit all."
            )
        value = checker.fit(value, column.type)
        if (constant := constant_of(value)) is NOT_CONSTANT:
            column.computed[self._text] = value
        return constant

    def _operand(self, written: Expression) -> Expression:
        checker, type_ = self._checker, without_null(self._column.type)
        word = self._text[slice(*written.span)] if written.span else ""
        if isinstance(self._column.type, EnumType) and word in self._column.type.numbers:
            written = syntax.Name(word, span=written.span)  # even Nothing or Me
        node: Expression = checker.scope.terms.expression(in_column(written, type_), checker.variables, self._place)
        names = {*checker.scope.root.members, *checker.variables}
        if isinstance(written, syntax.Name) and isinstance(node, syntax.Name) and node.name not in names:
            if type_ is STRING:
                hint = suggestion(node.name, names)
                raise SemanticError(node, "unknown-member", f"Text goes in double quotes: {quoted(node.name)}.{hint}")
            if isinstance(type_, EnumType):
                raise SemanticError(node, "unknown-member", messages.for_enum_value(type_, node.name))
        return node


def lint_cells(table: CheckedTable, written: DecisionTable) -> Iterator[tuple[Lint, tuple[int, int]]]:
    """Sound cells that are hardly what was meant: tests that all values pass, or none, and results without a rank."""
    if written.across and written.across_column is None and written.columns:
        message = f"`across {written.across}` names no If column of this table. Give it the heading of one."
        yield Lint(Unparsed(message), "across", message), (HEADING, 0)
    for number, column in enumerate(table.columns):
        for text in (each for each, value in column.constants.items() if column.ranks and value not in column.ranks):
            message = "This value is not among those that the heading ranks, so it ranks last."
            lint = Lint(Unparsed(message, span=(0, len(text))), "ranks", message)
            yield from ((lint, (row, number)) for row in column.rows_by_text[text])
        for text in chain(column.constants, column.computed) if column.part == "if" else ():
            if ("," in text or "-" in text or ".." in text) and (message := _lint_message(column, text)):
                lint = Lint(Unparsed(message, span=(0, len(text))), "doubtful-cell", message)
                yield from ((lint, (row, number)) for row in column.rows_by_text[text])


def _lint_message(column: CheckedColumn, text: str) -> str:
    if band := re.fullmatch(r"([0-9.]+) ?- ?([0-9.]+)", text):
        return f"This is a subtraction. For a range, write [{band[1]}..{band[2]}]."
    if without_null(column.type) in FRACTIONS and re.fullmatch(r"[0-9]+,[0-9]+", text):
        return f"This is two numbers. Write {text.replace(',', '.')} for one, or {text.replace(',', ', ')} for two."
    match column.constants[text].alternatives if text in column.constants else ():
        case (((">" | ">=", low),), (("<" | "<=", high),)) if low < high:
            return f"Every value passes one of these, as a comma means or. For between, write [{low}..{high}]."
        case (((_, low), (_, high)),) if low > high:
            return "No value lies in this range. Write its lower end first."
    return ""


def table_clauses(table: CheckedTable, name: str) -> tuple[typed.AnyHit, typed.ApplyRows]:
    """The condition and the action of a table that has no faults."""
    source = syntax.Name(name)
    tested = [(each, each.value) for each in table.columns if each.part == "if" and each.value]
    lookups = tuple(typed.RowsPassing(INTEGER, column.heading, value, column) for column, value in tested)
    hits = typed.Hits(INTEGER, source, table, lookups, tuple(tuple(column.computed.values()) for column, _ in tested))
    written = [each for each in table.columns if each.part == "then" and (each.constants or each.computed)]
    actions = tuple(typed.ColumnActions(VOID, each.heading, each, tuple(_actions(each))) for each in written)
    return typed.AnyHit(BOOL, source, hits), typed.ApplyRows(VOID, source, table, actions)


def miss_actions(table: CheckedTable, name: str) -> typed.Actions:
    """What a table that has no faults does if no row fits."""
    if table.required:
        tested = [each for each in table.columns if each.part == "if" and each.filled and each.value]
        # A heading that a cell to its left guards may fail, which must not hide the miss.
        values = tuple(typed.Try(each.type, each.heading, each.value) for each in tested if each.value)
        headings = tuple((Printer(RuleSet("")).node(each.heading), each.type) for each in tested)
        parameters = tuple(Parameter(*each) for each in headings)
        failing = Function(NO_HIT, parameters, VOID, partial(_refuse_miss, name, headings))
        return (typed.Invoke(VOID, syntax.Name("required"), failing, None, values),)
    stores: list[Typed] = []
    for column in (each for each in table.columns if each.combining and table.hit == "count"):
        target: Any = column.value
        source = syntax.Assign(column.heading, syntax.Literal(INT, 0))
        stores.append(typed.Store(VOID, source, target, converted(typed.Constant(INT, source.value, 0), target.type)))
    return tuple(stores)


def _refuse_miss(name: str, headings: Sequence[tuple[str, Type]], *values: Any) -> NoReturn:
    def words(value: Any, type_: Type) -> str:
        if value is None or type(value) is object:  # the mark of a `Try` that failed
            return "null" if value is None else "not known"
        if isinstance(value, datetime):
            return value.isoformat(" ").removesuffix(" 00:00:00")
        return quoted(value) if type_ is STRING else printer(without_null(type_))(value)

    said = {f"{text} is {words(value, type_)}": None for (text, type_), value in zip(headings, values, strict=True)}
    raise RunError(NO_HIT, f"No row of the table “{name}” fits{' where ' * bool(said)}{', '.join(said)}.")


def _actions(column: CheckedColumn) -> Sequence[Typed]:
    target: Any = column.value
    value: Typed = typed.CellValue(column.type, column.heading, column, tuple(column.computed.values()))
    if isinstance(step := column.combining, typed.Operation | typed.Invoke):
        is_sum = isinstance(step, typed.Operation)
        changes: dict[str, Any] = {"right": value} if is_sum else {"arguments": (next(iter(step.parts())), value)}
        total = typed.CellValue(
            column.type, column.heading, column, (*column.computed.values(),), replace(step, **changes)
        )
        value = converted(total, target.type)
    if not column.appends:
        return [typed.Store(VOID, column.heading, target, value)]
    overloads = instance_members(target.type)["Add"]
    assert isinstance(overloads, tuple)
    adding, path = typed.Invoke(VOID, column.heading, overloads[0], target, (value,)), path_of(target)
    return [adding] if path is None else [adding, typed.Update(VOID, column.heading, path)]
