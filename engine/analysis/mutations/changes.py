"""The small changes that mutation testing makes to rules, tables and terms."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, time, timedelta
from decimal import Context, Decimal
from heapq import nsmallest
from itertools import count, product, zip_longest
from random import Random
from typing import Any, TypeAlias

from engine.background import paced
from engine.language.checking.rulesets import Checked
from engine.language.periods import DAY, Period, periods_of
from engine.language.syntax.cells import BLANKS, CellTest, Comparison, parse_result, parse_test
from engine.language.syntax.literals import moment_text
from engine.language.syntax.printer import ShownPrinter
from engine.language.tables import in_column
from engine.language.terms import keys_used_by
from engine.language.typed import CheckedColumn
from engine.model import syntax, types
from engine.model.documents import CLAUSE_FIELDS, Clause, Rule, RuleSet, Term
from engine.model.errors import Part
from engine.model.syntax import BinaryOperator, Literal, Node
from engine.model.tables import DecisionTable, Row
from engine.model.words import shortened

EXACT = Context(prec=100)  # whatever the caller's own is

_Path: TypeAlias = tuple[int, ...]  # the number of a clause's node, and then of each child on the way down
_NodeChange: TypeAlias = tuple[str, str, _Path, Node, Node | None]  # kind, detail, where, the old node and the new
_CellChange: TypeAlias = tuple[str, str, str]  # kind, detail and the new text

_BOUND, _TURNED, _SWAPPED = "Bound moved", "Comparison turned", "And/or swapped"
_TEST, _ROW = "Test dropped", "Row dropped"
ACTION_DROPPED, VALUE_CHANGED = "Action dropped", "Value changed"

_OPPOSITE: dict[str, BinaryOperator] = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}
# Taking a bound in, or leaving it out, moves it one way. The other way takes a step of its value.
_OTHER_END: dict[str, BinaryOperator] = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
_STEP = {"<": -1, "<=": 1, ">": 1, ">=": -1}
_LONGEST, _CONTEXT = 90, 16  # characters of quoted rule text, and of what leads up to a change


@dataclass(frozen=True, slots=True, eq=False)
class Mutation:
    """One small change to a rule, a table or a term."""

    kind: str  # such as "Bound moved"
    detail: str
    owner: Rule | Term = field(repr=False)
    rule: int | None  # its index in the ruleset, or None for a term
    part: Part | None = None  # None if a table's row is dropped, or the period changes
    span: syntax.Span | None = None  # in the clause's text
    cell: tuple[int, int] | None = None  # a table's row and column, from 0
    _path: _Path = field(default=(), repr=False)
    _new: Any = field(default=None, repr=False)  # a node or a cell's text; None drops what is there

    @property
    def words(self) -> str:
        return f"{self.kind}: {self.detail}"

    @property
    def is_of_period(self) -> bool:
        return self.part is None and self.cell is None

    @property
    def place(self) -> str:
        """Such as `Shipping · Row 2`."""
        if self.rule is None:
            return f"Term: {self.owner.name}"
        part = (self.part or "effective dates").capitalize()
        return f"{self.owner.name} · {f'Row {self.cell[0] + 1:,}' if self.cell else part}"

    def __str__(self) -> str:
        return f"{self.place}: {self.words}"

    def nodes(self) -> list[Node]:
        """The part of a clause that changes, as it is and as it would be. A table's cells have none."""
        level, found = self.owner.clauses[self.part or "if"].nodes, []
        for at in self._path:
            found, level = [level[at], *filter(None, [self._new])], tuple(syntax.children(level[at]))
        return found

    def changed_rows(self) -> tuple[Row, ...]:
        """What takes the place of the table's row: one row, or none."""
        assert isinstance(self.owner, Rule) and self.owner.table and self.cell
        row, column = self.owner.table.rows[self.cell[0]], self.cell[1]
        return () if self._new is None else ((*row[:column], self._new, *row[column + 1 :]),)

    def changed_rule(self) -> Rule:
        rule = self.owner
        assert isinstance(rule, Rule)
        if self.is_of_period:
            return replace(rule, effective=self._new)
        if rule.table and self.cell:
            rows, at = rule.table.rows, self.cell[0]
            return replace(rule, table=replace(rule.table, rows=(*rows[:at], *self.changed_rows(), *rows[at + 1 :])))
        clause: dict[str, Any] = {CLAUSE_FIELDS[self.part or "if"]: self._changed_clause()}
        return replace(rule, **clause)

    def applied(self, ruleset: RuleSet) -> RuleSet:
        """The ruleset with this change. A vocabulary's term is hidden by a changed one of the ruleset's own."""
        if isinstance(term := self.owner, Term):
            others = (each for each in ruleset.terms if each.key != term.key)
            return replace(ruleset, terms=(*others, replace(term, body=self._changed_clause())))
        rules = (self.changed_rule() if at == self.rule else each for at, each in enumerate(ruleset.rules))
        return replace(ruleset, rules=tuple(rules))

    def _changed_clause(self) -> Clause:
        return Clause(_with_change(self.owner.clauses[self.part or "if"].nodes, self._path, self._new))


def _with_change(nodes: Sequence[Node], path: _Path, new: Node | None) -> tuple[Any, ...]:
    at = path[0]
    if len(path) > 1:
        parent, parts = nodes[at], _with_change([*syntax.children(nodes[at])], path[1:], new)
        if isinstance(parent, syntax.Logical):
            new = replace(parent, operands=parts) if len(parts) > 1 else parts[0]
        else:
            remaining = iter(parts)
            new = syntax.map_children(parent, lambda _: next(remaining))
    return (*nodes[:at], *(() if new is None else (new,)), *nodes[at + 1 :])


def mutations_of(checked: Checked, limit: int) -> tuple[list[Mutation], int]:
    """At most `limit` changes to the active rules and their terms, and how many there are in all.

    The rules take turns, and each one's changes come in a shuffled order that is always the same. So any first part of
    the list is a fair sample.
    """
    maker, random, numbers = _Maker(checked), Random(0), count()
    rules, terms = [each.rule for each in checked.agenda], checked.scope.terms.visible
    used = keys_used_by(rules, terms)
    sources = [maker.of_rule(each.rule, each.index) for each in checked.agenda]
    sources += [maker.of_clauses(term, None) for key, term in terms.items() if key in used]
    drawn = (nsmallest(limit, ((random.random(), next(numbers), e) for e in paced(each))) for each in sources)
    turns = [each[2] for turn in zip_longest(*drawn) for each in turn if each]
    return turns[:limit], next(numbers)


class _Maker:
    """Finds the changes that can be made to one ruleset."""

    def __init__(self, checked: Checked) -> None:
        self._checked, self._printer = checked, ShownPrinter(checked.ruleset)

    def of_rule(self, rule: Rule, index: int) -> Iterator[Mutation]:
        yield from self._of_table(rule, rule.table, index) if rule.table else self.of_clauses(rule, index)
        periods = periods_of(rule.effective) or ()
        for period, end, step in product(periods if len(periods) == 1 else (), Period._fields, (-DAY, DAY)):
            if datetime.min + DAY < (moment := getattr(period, end)) < datetime.max - DAY and (
                moved := period._replace(**{end: moment + step})
            ):
                yield Mutation(_BOUND, f"{period.words} becomes {moved.words}", rule, index, _new=moved.text)

    def of_clauses(self, owner: Rule | Term, index: int | None) -> Iterator[Mutation]:
        is_formula = isinstance(owner, Rule) and owner.is_formula  # which has no If, and is nothing without its action
        for part, clause in owner.clauses.items():
            for at, top in enumerate(() if is_formula and part == "if" else clause.nodes):
                text, whole = self._text(top), list[_NodeChange]()
                if part != "if" and not is_formula:
                    whole.append((ACTION_DROPPED, text, (at,), top, None))
                elif part == "if" and index is not None and not isinstance(top, Literal | syntax.Logical):
                    whole.append((_TEST, text, (at,), top, Literal(types.BOOL, True)))
                for kind, detail, path, old, new in (*whole, *self._within(top, (at,), text)):
                    yield Mutation(kind, detail, owner, index, part, self._printer.span(clause, old), None, path, new)

    def _text(self, node: Node) -> str:
        return shortened(self._printer.node(node), _LONGEST)

    def _within(self, node: Node, path: _Path, around: str) -> Iterator[_NodeChange]:
        """The changes to a node and its parts. `around` is the test or the action in which it stands."""

        def becoming(kind: str, new: Node) -> _NodeChange:
            return kind, _becomes(self._printer.node(node), self._printer.node(new)), path, node, new

        if (other := self._other_value(node)) is not None:
            kind, detail, *_ = becoming(VALUE_CHANGED, other)
            yield kind, detail if around == self._text(node) else f"{detail} in {around}", path, node, other
            return
        parts = dict(enumerate(syntax.children(node)))
        match node:
            case syntax.Update():
                return
            case syntax.Call(syntax.This(), "Run"):  # which names a ruleset
                return
            case syntax.Binary(operator, left, right) if operator in _OPPOSITE:
                around = self._text(node)
                yield becoming(_TURNED, replace(node, operator=_OPPOSITE[operator]))
                if operator in _OTHER_END:
                    yield becoming(_BOUND, replace(node, operator=_OTHER_END[operator]))
                    if moved := _moved(right, _STEP[operator]):
                        yield becoming(_BOUND, replace(node, right=moved))
                        del parts[1]
                    elif moved := _moved(left, -_STEP[operator]):
                        yield becoming(_BOUND, replace(node, left=moved))
                        del parts[0]
            case syntax.Logical(operator):
                yield becoming(_SWAPPED, replace(node, operator="or" if operator == "and" else "and"))
                yield from ((_TEST, self._text(each), (*path, at), each, None) for at, each in parts.items())
            case syntax.Unary("not", operand):
                yield becoming(_TURNED, operand)
            case syntax.Within():
                around, parts = self._text(node), {0: node.subject}
                yield from (becoming(*each) for each in _changed_within(node))
        for at, each in parts.items():
            yield from self._within(each, (*path, at), around)

    def _other_value(self, node: Node) -> syntax.Expression | None:
        """Another constant of the same type, or None if the node is no constant."""
        match node:
            case Literal(types.BOOL, value):
                return Literal(types.BOOL, not value)
            case Literal(types.STRING, value):
                return Literal(types.STRING, "another" if value == "other" else "other")
            case syntax.Member(syntax.Name(owner) | syntax.TypeReference(syntax.TypeName(owner)), name):
                enum = self._checked.scope.find(owner)
                names = [*enum.numbers] if isinstance(enum, types.EnumType) else []
                return replace(node, name=names[names.index(name) - 1]) if name in names and names[1:] else None
        return _moved(node, 1)

    def _of_table(self, rule: Rule, table: DecisionTable, index: int) -> Iterator[Mutation]:
        columns, known = self._checked.tables[index].columns, dict[tuple[int, str], list[_CellChange]]()
        for row, cells in enumerate(table.rows):
            filled = (each for each in zip(table.columns, cells, strict=True) if each[1] not in BLANKS)
            tests = (f"{column.text} {cell}" for column, cell in filled if column.part == "if")
            yield Mutation(
                _ROW, shortened(", ".join(tests), _LONGEST) or "the row for any facts", rule, index, cell=(row, 0)
            )
            for at, (column, text) in enumerate(zip(columns, cells, strict=True)):
                is_label = column.part == "then" and table.hit == "count"
                if text not in BLANKS and (at, text) not in known and not is_label:
                    of_cell = self._of_test if column.part == "if" else self._of_result
                    known[at, text] = [*of_cell(text, column, table.columns[at].text)]
                for kind, detail, new in known.get((at, text), ()):
                    yield Mutation(kind, detail, rule, index, column.part, None, (row, at), (), new)

    def _of_result(self, text: str, column: CheckedColumn, heading: str) -> Iterator[_CellChange]:
        node, shown = parse_result(text), shortened(text, _LONGEST)
        assert node is not None
        if text in column.computed:
            yield ACTION_DROPPED, f"{heading} = {shown}", BLANKS[1]
        for kind, _, path, _, new in self._within(in_column(node, column.type), (0,), ""):
            changed = self._cell_text(_with_change([in_column(node, column.type)], path, new)[0])
            yield kind, f"{heading} {_becomes(text, changed)}", changed

    def _of_test(self, text: str, column: CheckedColumn, heading: str) -> Iterator[_CellChange]:
        test, shown = parse_test(text), f"{heading} {shortened(text, _LONGEST)}"
        assert isinstance(test, CellTest)
        written = [*test.mapped(lambda node: text[slice(*node.span or (0, 0))]).alternatives]

        def with_part(at: int, *new: tuple[Comparison[str], ...]) -> str:
            listed = ", ".join(map(_alternative_text, (*written[:at], *new, *written[at + 1 :])))
            return f"not({listed})" if test.is_negated else listed

        # In a column without blanks, as of a price list, a dropped test mostly matters only to values that never come.
        if column.filled.bit_count() < len(column.cells):
            yield _TEST, f"{shown} becomes any value", BLANKS[1]
        for at, alternative in enumerate(test.alternatives):
            if len(written) > 1:
                yield _TEST, f"{_alternative_text(written[at])} is left out of {shown}", with_part(at)
            for end, (symbol, operand) in enumerate(alternative):
                own, changes = written[at][end].operand, list[tuple[str, Comparison[str]]]()
                if symbol in _OTHER_END:
                    changes.append((_BOUND, Comparison(_OTHER_END[symbol], own)))
                    if moved := _moved(in_column(operand, column.type), _STEP[symbol]):
                        changes.append((_BOUND, Comparison(symbol, self._cell_text(moved))))
                if symbol != "==" and len(alternative) == 1:
                    changes.append((_TURNED, Comparison(_OPPOSITE[symbol], own)))
                for kind, new in changes:
                    changed = with_part(at, (*written[at][:end], new, *written[at][end + 1 :]))
                    yield kind, f"{heading} {_becomes(text, changed)}", changed

    def _cell_text(self, node: Node) -> str:
        return (isinstance(node, Literal) and _time_text(node.value)) or self._printer.node(node)


def _time_text(value: object) -> str:
    """A date or a time of day as a cell writes it, or nothing."""
    if isinstance(value, timedelta) and timedelta() <= value < timedelta(1):
        return (datetime.min + value).time().isoformat().removesuffix(":00")
    return moment_text(value) if isinstance(value, datetime) else ""


def _changed_within(node: syntax.Within) -> Iterator[tuple[str, Node]]:
    """The test turned, each value left out of its list, and each end of its range moved either way."""
    yield _TURNED, replace(node, is_negated=not node.is_negated)
    for at, operand in enumerate(node.operands):
        before, after = node.operands[:at], node.operands[at + 1 :]
        if node.form == "list":
            yield from [(_TEST, replace(node, operands=before + after))] if before or after else []
            continue
        brackets = [*"[]"] if node.form == "between" else [*node.form]
        step = (-1 if brackets[at] in "[]" else 1) * (-1 if at else 1)
        brackets[at] = {"[": "(", "(": "[", "]": ")", ")": "]"}[brackets[at]]
        form: Any = "".join(brackets)
        yield _BOUND, replace(node, form=form)
        if moved := _moved(operand, step):
            yield _BOUND, replace(node, operands=(*before, moved, *after))


def _becomes(old: str, new: str) -> str:
    """`old becomes new`. Of long texts, it leaves out the first words that both share."""
    shared = next((at for at, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]), 0)
    if start := old.rfind(" ", 0, shared - _CONTEXT) + 1 if shared > 2 * _CONTEXT else 0:
        old, new = f"…{old[start:]}", f"…{new[start:]}"
    return f"{shortened(old, _LONGEST)} becomes {shortened(new, _LONGEST)}"


def _alternative_text(alternative: tuple[Comparison[str], ...]) -> str:
    if len(alternative) == 1:
        ((symbol, operand),) = alternative
        return operand if symbol == "==" else f"{symbol} {operand}"
    low, high = alternative
    return f"{'[' if low.symbol == '>=' else '('}{low.operand}..{high.operand}{']' if high.symbol == '<=' else ')'}"


def _moved(node: Node, steps: int) -> syntax.Expression | None:
    """A number moved by its last written digit, a date by a day, or a time by a minute. None for anything else."""
    with suppress(OverflowError, ValueError):
        match node:
            case syntax.Unary("-", operand) if moved := _moved(operand, -steps):
                return replace(node, operand=moved)
            case syntax.New(
                syntax.TypeName("DateTime" | "System.DateTime"), (Literal(), Literal(), Literal()) as parts
            ):
                year, month, day = (e.value if isinstance(e, Literal) and e.type is types.INT else 0 for e in parts)
                date = datetime(year, month, day) + timedelta(steps)
                return replace(node, arguments=tuple(Literal(types.INT, each) for each in date.timetuple()[:3]))
            case Literal(type_, datetime() | timedelta() as value):
                is_day = isinstance(value, datetime) and value.time() == time()
                later = value + (timedelta(steps) if is_day else timedelta(minutes=steps))
                return Literal(type_, later, spelling=node.spelling and _time_text(later))
            case Literal(type_, value) if type_ in types.WHOLE_NUMBERS:
                fits = type_ not in types.INTEGER_RANGES or value + steps in types.INTEGER_RANGES[type_]
                return Literal(type_, value + steps) if fits else None
            case Literal(type_, value, written) if type_ in types.FRACTIONS and math.isfinite(value):
                number = Decimal(written or str(value))
                number = EXACT.add(number, Decimal(f"{steps}e{min(int(number.as_tuple().exponent), 0)}"))
                if node.spelling and number >= 0:
                    return Literal(type_, number, spelling=f"{number.scaleb(2, EXACT):f}%")
                return Literal(type_, number if type_ is types.DECIMAL else float(number), written and f"{number:f}")
    return None
