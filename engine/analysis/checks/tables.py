"""Checks of decision tables: gaps, overlaps and hidden rows, as far as the hit policy makes them faults.

All that a table can be given is divided into regions, in each of which the same rows fit. Rows are bits of a mask.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cached_property, partial, reduce
from itertools import count, groupby, islice, pairwise, takewhile
from math import ceil, floor
from operator import or_
from typing import Any, NamedTuple, assert_never

from engine.analysis.checks.context import CheckContext, CheckResult, named
from engine.analysis.solver.examples import ExampleResult, Facts
from engine.analysis.solver.formulas import Symbolic, Truth, is_ordered, is_simple, is_text
from engine.analysis.solver.runs import SymbolicRun
from engine.analysis.solver.search import known_results
from engine.analysis.wording import listed
from engine.background import paced
from engine.debugging.changes import is_name, value_words
from engine.facts.json_codec import json_value
from engine.language.checking.rulesets import Checked, CheckedRule
from engine.language.dependencies import path_of, positions_in, shown
from engine.language.syntax.cells import BLANKS, CellTest
from engine.language.syntax.literals import quoted
from engine.language.syntax.printer import name_text
from engine.language.tables import NO_HIT, ColumnIndex, best_row, clashing_rows, mask_of, rows_in
from engine.language.typed import CheckedColumn, CheckedTable, Field
from engine.model import types
from engine.model.tables import TO_FILL, Row
from engine.model.types import NO_DEFAULT, EnumType, is_value_type, without_null

_FEW_ROWS = 64
_MOST_KEPT = 10_000
_MOST_STEPS = 1_500_000
_MOST_SHOWN = 5  # of each kind, for one table
_MOST_TRIED = 20
_MOST_SOLVED_ROWS = 200
_MOST_ADDED = 2_000
_NEVER_FITS = "never fits, whatever the facts"
_CODES = ("table-gap", "table-overlap", "hidden")


def check_tables(context: CheckContext) -> None:
    faulty = {each.item for each in context.checked.errors}
    for position, rule in enumerate(context.agenda):
        table = context.checked.tables.get(rule.index)
        if table and table.row_count and ("rule", rule.index) not in faulty:
            _TableCheck(context, position, rule, table).run()


def missing_rows(checked: Checked, index: int) -> list[Row]:
    """Rows for the gaps of the table with this index, with their results left to fill. Raises ValueError."""
    if any(each.item == ("rule", index) for each in checked.errors):
        raise ValueError("The table has faults. Mend or fill in its marked cells first.")
    position = next((at for at, each in enumerate(checked.agenda) if each.index == index), None)
    if position is None:
        raise ValueError("The table is not active.")
    return _TableCheck(CheckContext(checked), position, checked.agenda[position], checked.tables[index]).missing_rows()


class _TableCheck:
    def __init__(self, context: CheckContext, position: int, rule: CheckedRule, table: CheckedTable) -> None:
        self._context, self._position, self._rule, self._table = context, position, rule, table
        tested = [each for each in table.columns if each.part == "if" and each.filled]
        self._is_plain = all(is_simple(each.type) or _tests_only_null(each) for each in tested)
        axes = [_Axis(e, has_fallback=self._has_fallback, is_closed=table.required) for e in tested if self._is_plain]
        self._expects_hit = table.required or table.policy.expects_hit
        rival = "a row that goes before it by rank fits too" if table.policy.is_ranked else "a row above it fits first"
        self._never_acts = f"never acts: wherever it fits, {rival}"
        differing = " with different results" * table.policy.allows_agreement
        self._fails = f"{differing}, and under “{table.hit}” the run then fails"
        self._axes = sorted(axes, key=lambda each: len(each.values))
        self._is_computed = any(each.computed for each in tested)
        # Regions take each column to be free of the others, and to hold any value of its type.
        paths = {path_of(each.value) if isinstance(each.value, Field) else None for each in tested}
        self._are_free = None not in paths and len(paths) == len(tested)

    @cached_property
    def _has_fallback(self) -> bool:
        """Whether what the table sets has a value even if no row fits."""
        setters = self._context.effects.setters
        return not self._table.required and all(
            each.member.default is not NO_DEFAULT or setters.get(path_of(each) or "", 0).bit_count() > 1
            for each in self._targets
        )

    @property
    def _targets(self) -> list[Field]:
        return [each.value for each in self._table.columns if each.part == "then" and isinstance(each.value, Field)]

    def run(self) -> None:
        context, table = self._context, self._table
        policy = table.policy
        gaps: list[_Region] = []
        overlaps: dict[int, _Region] = {}
        fitting: dict[int, _Region] = {}  # for rows that are beaten somewhere
        acting = beaten = 0
        misses: list[_Region] = []  # outside what the cells speak of
        try:
            if not self._is_plain:
                raise _TooManyRegionsError
            for region in _regions(self._axes, table.row_count):
                acting |= _rows_that_may_act(table, region)
                if not region.possible:
                    found = gaps if region.is_expected else misses
                    found += [region] * (self._expects_hit and len(found) < _MOST_TRIED)
                elif policy.refuses_overlap:
                    if len(overlaps) < _MOST_TRIED and (clash := clashing_rows(table, region.certain)):
                        overlaps.setdefault(mask_of(clash[:2]), region)
                elif policy.outranked and (rest := region.certain ^ _winner(table, region.certain)) & ~beaten:
                    fitting |= dict.fromkeys(rows_in(rest & ~beaten), region)
                    beaten |= rest
        except _TooManyRegionsError:
            acting = -1
            for code in _CODES:
                context.not_checked(code, [self._rule])
        hidden = rows_in(~acting & ((1 << table.row_count) - 1))
        self._report_rows(hidden, fitting)
        self._solve_rows(hidden)
        # A region stands for all in which the same rows fit. Where the facts cannot get to it, they may to another.
        before = len(context.findings)
        if not self._report_gaps(gaps) and self._expects_hit and (gaps or self._is_computed):
            self._solve_gaps()
        if len(context.findings) == before and misses and not table.required:
            self._report_silent_miss(misses)
        if not self._report_overlaps(overlaps) and policy.refuses_overlap and (overlaps or self._is_computed):
            self._solve_overlaps()
        if misses and table.required:
            context.assume("table-gap", [self._rule], f"the run is meant to fail where {self._outside_words(misses)}")
        elif misses and not self._has_fallback:
            context.assume("table-gap", [self._rule], "no value comes that lies outside what the cells speak of")

    def missing_rows(self) -> list[Row]:
        table, found, steps = self._table, list[Row](), count()
        if not (self._expects_hit and table.row_count and self._targets):
            return []
        if self._is_computed or not (self._is_plain and self._are_free):
            raise ValueError("Its tests are calculations, or depend on each other. Problems has an example of any gap.")
        axes = sorted(self._axes, key=lambda each: table.columns.index(each.column))
        bands = [each.bands() for each in axes]

        def divide(tests: tuple[str, ...], rows: int) -> None:
            if next(steps) > _MOST_STEPS or len(found) > _MOST_ADDED:
                raise ValueError("The table has too many gaps, or cases, to list. Add a last row for all else.")
            if len(tests) < len(axes):
                for test, passed in bands[len(tests)]:
                    divide((*tests, test), rows & passed)
            elif not rows:
                cells = dict(zip((each.column for each in axes), tests, strict=True))
                found.append(tuple(cells.get(each, "-" if each.part == "if" else TO_FILL) for each in table.columns))

        divide((), (1 << table.row_count) - 1)
        return found

    def _outside_words(self, misses: Sequence[_Region]) -> str:
        """The values beyond its cells that a required table refuses. That it refuses null goes without saying."""
        text, said = self._context.checked.places.text_of, {}
        for region in misses:
            axis, at = next(
                each for each in zip(self._axes, region.places, strict=False) if each[1] not in each[0].expected
            )
            said[f"{text(axis.column.heading)} is {_place_words(axis, at)}"] = axis.values[at] is not None
        return ", or ".join(islice([each for each, is_told in said.items() if is_told] or said, _MOST_SHOWN))

    def _report_silent_miss(self, misses: Sequence[_Region]) -> None:
        """Reports a look-up whose miss leaves an empty default, such as 0, that a later rule takes for its result."""
        context, effects = self._context, self._context.effects
        look_ups = sum(bool(each.rule.table) << at for at, each in enumerate(context.agenda))
        for target in self._targets:
            path, default = path_of(target) or "", target.member.default
            readers = effects.readers.get(path, 0) >> self._position + 1
            if not readers or default not in (0, "") or default is False or effects.setters.get(path, 0) & ~look_ups:
                continue

            def is_silent(ending: ExampleResult, setters: int = effects.setters.get(path, 0)) -> bool:
                acted = (ending.branches[context.agenda[each].index, True] for each in positions_in(setters))
                return self._is_missed(ending) and not any(acted)

            for region in filter(self._is_look_up_miss, misses[:_MOST_SHOWN]):
                if (example := self._example_in(region, is_silent)) is not None:
                    reader = context.agenda[positions_in(readers)[0] + self._position + 1]
                    message = (
                        f"No row fits where {self._words(region)}, so {named(reader)} goes on with {shown(path)} at "
                        f"its default of {value_words(default)}. Make the table required, or add a row for all else."
                    )
                    context.report("silent-miss", [self._rule], message, example)
                    return

    def _is_look_up_miss(self, region: _Region) -> bool:
        """Whether a key or a band is not listed. Short of a threshold, as for a discount, the default is meant."""
        outside = (axis.column for axis, at in zip(self._axes, region.places, strict=False) if at not in axis.expected)
        tests = (each for column in outside for test in column.constants.values() for each in test.alternatives)
        return any(len(each) == 2 or each[0].symbol == "==" for each in tests)

    def _report_rows(self, hidden: Sequence[int], fitting: dict[int, _Region]) -> None:
        context, rule = self._context, self._rule
        for row in hidden[:_MOST_SHOWN]:
            others = len(hidden) - _MOST_SHOWN if row == hidden[:_MOST_SHOWN][-1] else 0
            more = f" Nor do {others:,} more rows." if others > 0 else ""
            if row not in fitting:
                context.report("never-true", [rule], f"Row {row + 1} {_NEVER_FITS}.{more}", row=row)
                continue
            region = fitting[row]
            (top,) = rows_in(_winner(self._table, region.certain))
            example = self._example_in(region, partial(self._acts, top))
            message = f"Row {row + 1} {self._never_acts}, such as row {top + 1}.{more}"
            context.report("hidden", [rule], message, example, row)

    def _acts(self, row: int, ending: ExampleResult) -> bool:
        return bool(ending.rows[self._rule.index, row])

    def _is_missed(self, ending: ExampleResult) -> bool:
        if self._table.required:
            return ending.fails_in(self._rule, NO_HIT)
        index = self._rule.index
        is_reached = self._context.is_inference or ending.branches[index, False] > 0
        return is_reached and not (ending.error or ending.branches[index, True])

    def _is_ambiguous(self, ending: ExampleResult) -> bool:
        return ending.fails_in(self._rule, "MultipleHits")

    def _report_gaps(self, gaps: Sequence[_Region]) -> bool:
        """Names the first few gaps in one finding, and tells whether there were any."""
        examples = ((each, self._example_in(each, self._is_missed)) for each in gaps)
        found = [*islice(((region, facts) for region, facts in examples if facts is not None), 3)]
        if found:
            cases = "; nor where ".join(self._words(each) for each, _ in found)
            cases += ", so the run fails" * self._table.required
            message = f"No row fits where {cases}. Add {'rows' if len(found) > 1 else 'a row'}, or widen one."
            self._context.report("table-gap", [self._rule], message, found[0][1])
        return bool(found)

    def _report_overlaps(self, overlaps: dict[int, _Region]) -> bool:
        is_found = False
        for pair, region in [*overlaps.items()][:_MOST_SHOWN]:
            if (example := self._example_in(region, self._is_ambiguous)) is not None:
                first, second = rows_in(pair)
                message = f"Rows {first + 1} and {second + 1} both fit where {self._words(region)}{self._fails}."
                self._context.report("table-overlap", [self._rule], message, example, second)
                is_found = True
        return is_found

    def _example_in(self, region: _Region, shows: Callable[[ExampleResult], object]) -> Facts | None:
        """Facts in the region. The solver finds them, as columns may depend on each other and on earlier rules."""
        context, rule = self._context, self._rule
        if context.checked.errors:
            return None

        def inside(run: SymbolicRun) -> Truth:
            cases = []
            for reached, values in run.lookups.get(rule.index, ()):
                places = zip(self._axes, region.places, strict=False)
                tests = (_lies_at(run, axis, at, values[axis.column]) for axis, at in places)
                cases.append(run.logic.all_of(reached, *tests))
            return run.logic.any_of(*cases)

        answer = context.witness(self._position, inside, lambda facts: shows(context.replay(facts)), headings_only=True)
        return answer.example

    def _can_solve(self, *codes: str) -> bool:
        if is_beyond := self._table.row_count > _MOST_SOLVED_ROWS or bool(self._context.checked.errors):
            for code in codes:
                self._context.not_checked(code, [self._rule])
        return not is_beyond

    def _solve_rows(self, hidden: Sequence[int]) -> None:
        """Rows that cannot act because of an expression, of another column, or of what earlier rules set."""
        context, rule, logic, effects = self._context, self._rule, self._context.logic, self._context.effects
        setters = effects.setting(effects.of[self._position].tests) & ((1 << self._position) - 1)
        is_led = bool(setters) and not context.is_inference
        if (self._are_free and not self._is_computed and not is_led) or not self._can_solve("never-true", "hidden"):
            return
        alone, room = context.alone(self._position), len(context.findings) + _MOST_SHOWN
        known = logic.all_of(*known_results(alone.world))
        # A last row for all else is a precaution, and is meant to stand idle.
        filled = reduce(or_, (each.filled for each in self._table.columns if each.part == "if"), 0)
        rows = ((rule, each) for each in range(self._table.row_count) if each not in hidden)
        for _, row in context.within_budget("hidden", takewhile(lambda _: len(context.findings) < room, rows)):
            if alone.search.is_impossible(logic.all_of(alone.fits[row], known)):
                context.report("never-true", [rule], f"Row {row + 1} {_NEVER_FITS}{self._clash(row)}.", row=row)
            elif self._table.policy.allows_agreement:  # a row may repeat what others say
                continue
            elif alone.search.is_impossible(logic.all_of(alone.rows[row], known)):
                context.report("hidden", [rule], f"Row {row + 1} {self._never_acts}.", row=row)
            elif is_led and filled >> row & 1 and self._is_cut_off(row):
                names = listed(named(context.agenda[each]) for each in positions_in(setters))
                message = f"Row {row + 1} never acts on the values that come from {names}."
                context.report("hidden", [rule], message, row=row)

    def _clash(self, row: int) -> str:
        text = self._context.checked.places.text_of
        tested = [text(e.heading) for e in self._table.columns if e.part == "if" and e.filled >> row & 1]
        twice = next((each for each in tested if tested.count(each) > 1), None)
        advice = "For a range, write one cell such as [17..20]"
        return f": {twice} must pass all its cells at once. {advice}" if twice else ""

    def _is_cut_off(self, row: int) -> bool:
        context = self._context
        if not context.is_followed_to_the_end:
            context.not_checked("hidden", [self._rule])
            return False
        hits = context.whole.hit.get(self._rule.index)
        return hits is not None and context.whole.search.can_be(hits[row], roughly=True) is False

    def _solve_gaps(self) -> None:
        context, rule = self._context, self._rule

        def missed(run: SymbolicRun) -> Truth:
            logic, cases = run.logic, []
            for _, values in run.lookups.get(rule.index, ()):
                axes = (each for each in self._axes if not self._is_computed)
                places = ([_lies_at(run, e, at, values[e.column]) for at in sorted(e.expected)] for e in axes)
                cases.append(logic.all_of(*(logic.any_of(*each) for each in places)))
            return logic.all_of(run.gave(rule, False), logic.any_of(*cases))

        if not self._can_solve("table-gap"):
            return
        answer = context.witness(self._position, missed, lambda facts: self._is_missed(context.replay(facts)))
        may_mean_default = self._is_computed and self._table.policy.stops_at_first and self._has_fallback
        if answer.example is not None and may_mean_default:
            answer = CheckResult()  # there is no telling a gap from where the default is meant
        context.settle("table-gap", [rule], answer, "There are facts that no row fits. Add a row, or widen one.")

    def _solve_overlaps(self) -> None:
        context, rule = self._context, self._rule

        def overlaps(run: SymbolicRun) -> Truth:
            return run.logic.any_of(*(each.when for each in run.hazards if each.node is rule.then.actions[0]))

        def shows(facts: Facts) -> bool:
            return self._is_ambiguous(context.replay(facts))

        if self._can_solve("table-overlap"):
            answer = context.witness(self._position, overlaps, shows)
            if answer.assumed:  # rows that are meant to exclude each other should do so on any facts
                answer = CheckResult(context.example(context.whole, overlaps(context.whole), shows))
            context.settle("table-overlap", [rule], answer, f"Two rows can both fit{self._fails}.")

    def _words(self, region: _Region) -> str:
        order = self._table.columns
        pairs = sorted(zip(self._axes, region.places, strict=False), key=lambda each: order.index(each[0].column))
        text = self._context.checked.places.text_of
        return listed((f"{text(axis.column.heading)} is {_place_words(axis, place)}" for axis, place in pairs), 8)


def _tests_only_null(column: CheckedColumn) -> bool:
    return all(each is None for test in column.constants.values() for each in test.operands)


class _Axis:
    """One tested column. `values` stand for all that it can hold: those its cells name, and one of each stretch.

    `expected` are the places of those for which the author may be taken to have wanted a row. If the table
    `is_closed`, it refuses on purpose what lies beyond its lowest and highest bounds.
    """

    values: list[Any]
    expected: set[int]

    def __init__(self, column: CheckedColumn, *, has_fallback: bool, is_closed: bool) -> None:
        self.column, self._index, type_ = column, ColumnIndex(column), without_null(column.type)
        self.computed = sum(mask_of(column.rows_by_text[each]) for each in column.computed)
        self.points = points = self._index.points
        self.is_ordered = is_ordered(type_)
        if self.is_ordered:
            self.points = points = sorted(points)
            self.values = _spread(points, is_whole=type_ in types.WHOLE_NUMBERS) if points else [_ZEROS.get(type_, 0)]
            wanted = self._span(has_fallback) if self._index.is_ordered else points
            if is_closed and self._index.is_ordered:
                rows = self._index.rows_for
                wanted = [each for each in self.values if points[0] < each < points[-1] or rows(each) & column.filled]
        elif type_ is types.BOOL or (isinstance(type_, EnumType) and not type_.is_open):
            self.values = [*map(type_.value_named, type_.numbers)] if isinstance(type_, EnumType) else [False, True]
            wanted = self.values
        else:
            other = next(text for number in count(1) if {text := f"Other {number}", text.upper()}.isdisjoint(points))
            wanted, self.values = sorted(points, key=str), [*sorted(points, key=str), other]
        self._places = {value: at for at, value in enumerate(self.values)}
        self.expected = {self._places[each] for each in wanted if each in self._places}
        if not self.expected:  # a lone threshold speaks only of what passes it
            self.expected = {next((at for at in self._places.values() if self.rows_at(at) & column.filled), 0)}
        self._size = len(self.values)
        if not is_value_type(column.type):
            self.values = [*self.values, None]

    def _span(self, has_fallback: bool) -> list[Any]:
        """The values that are expected to have a row.

        Beyond the lowest threshold, or a single one, a default may take over. No amount is 0 or less.
        """
        first, last, zero = self.points[0], self.points[-1], _ZEROS.get(without_null(self.column.type), 0)
        is_amount, is_banded = not isinstance(zero, datetime), len(self.column.constants) > 1
        has_low, has_high = (is_banded and self.rows_at(each) & self.column.filled for each in (0, -1))
        lows = [each for each in self.values if zero < each < first] if is_amount and not has_fallback else []
        has_top = has_high or (is_amount and (first < last or not has_fallback))
        inside = [each for each in self.values if first < each and (has_top or each < last)]
        return [*lows, *([first] if lows or has_low else []), *inside]

    def rows_at(self, place: int) -> int:
        return self._index.rows_for(self.values[place])

    def bands(self) -> list[tuple[str, int]]:
        """Tests that share out the expected values, each with the rows that it passes. Cells lend their spelling."""
        places = range(self._size)
        runs = groupby(places, lambda at: (self.rows_at(at), at in self.expected, -1 if self.is_ordered else at))
        found = [(rows, is_expected, [*run]) for (rows, is_expected, _), run in runs]
        seen = twice = 0
        for rows, _, _ in found:
            seen, twice = seen | rows, twice | seen & rows
        own = self.column.filled & ~twice  # rows whose cell is just one band
        return [
            (self.column.cells[(rows & own).bit_length() - 1] if rows & own else self._test(run[0], run[-1]), rows)
            for rows, is_expected, run in found
            if is_expected and not self.is_other(run[0])
        ]

    def _test(self, first: int, last: int) -> str:
        def literal(value: Any) -> str:
            type_, plain = without_null(self.column.type), json_value(value, self.column.type)
            if isinstance(type_, EnumType):
                return name_text(plain)
            if type_ is types.TIMESPAN:
                return f"TimeSpan.Parse({quoted(plain)})"
            if type_ is types.DATETIME:
                return str(plain).removesuffix("T00:00:00")
            if is_text(type_):
                return quoted(value)
            return str(value).lower() if type_ is types.BOOL else f"{Decimal(str(value)):f}"

        below, above = self.stretch(first), self.stretch(last)
        low, high = below[0] if below else self.values[first], above[1] if above else self.values[last]
        if low is None or high is None:
            return f"<{'=' * (not above)} {literal(high)}" if low is None else f">{'=' * (not below)} {literal(low)}"
        if low == high:
            return literal(low)
        return f"{'(' if below else '['}{literal(low)}..{literal(high)}{')' if above else ']'}"

    def places_for(self, rows: int) -> Sequence[int]:
        """Enough places to tell those rows apart."""
        if self._size < _FEW_ROWS or rows.bit_count() * 4 > self._size:
            return range(len(self.values))
        texts = {self.column.cells[each] for each in rows_in(rows)}.difference(BLANKS, self.column.computed)
        tests: list[CellTest[Any]] = [self.column.constants[each] for each in texts]
        named = {self._place_of(each) for test in tests for each in test.operands if each is not None}
        near = {place + step for place in (*named, 0, self._size - 1) for step in (-1, 0, 1)} | {min(self.expected)}
        return sorted(each for each in near if 0 <= each < len(self.values))

    def _place_of(self, value: Any) -> int:
        return self._places[value] if value in self._places else bisect_left(self.values, value, hi=self._size)

    def is_other(self, place: int) -> bool:
        """Whether it stands for all the texts that no cell names."""
        return is_text(self.column.type) and place == self._size - 1

    def stretch(self, place: int) -> tuple[Any, Any] | None:
        """The named values on either side of one that is not named."""
        value = self.values[place]
        if not self.is_ordered or value is None or not self.points:
            return None
        at = bisect_left(self.points, value)
        is_named = at < len(self.points) and self.points[at] == value
        return None if is_named else (self.points[at - 1] if at else None, next(iter(self.points[at:]), None))


_ZEROS: dict[Any, Any] = {types.DATETIME: datetime(2025, 1, 1), types.TIMESPAN: timedelta()}


def _step(value: Any) -> Any:
    return timedelta(1) if isinstance(value, datetime | timedelta) else 1


def _spread(points: list[Any], *, is_whole: bool) -> list[Any]:
    if is_whole:
        return sorted({each for point in points for each in (ceil(point) - 1, floor(point), floor(point) + 1)})
    first, last = points[0], points[-1]
    is_small = not isinstance(first, datetime | timedelta) and 0 < first <= 1
    below = [first / 2 if is_small else first - _step(first)] if first != datetime.min else []
    above = [last + _step(last)] if not (isinstance(last, datetime) and last.year == datetime.max.year) else []
    return sorted({*below, *points, *(_between(*each) for each in pairwise(points)), *above})


def _between(low: Any, high: Any) -> Any:
    if low + _step(low) < high:
        return low + _step(low)
    return low + (high - low) / (Decimal(2) if isinstance(high - low, int) else 2)


class _Region(NamedTuple):
    """A place on each axis so far. The `certain` rows fit there, and the `possible` ones may."""

    places: tuple[int, ...]
    certain: int
    possible: int
    is_expected: bool


class _TooManyRegionsError(Exception):
    """The table has more regions than there is time for."""


def _regions(axes: Sequence[_Axis], row_count: int) -> Iterator[_Region]:
    """Divides the table so that each set of rows comes at least once. Where none can fit, it divides no further."""
    seen: set[tuple[int, int, int, bool]] = set()
    steps, every_row = 0, (1 << row_count) - 1

    def divided(region: _Region) -> Iterator[_Region]:
        nonlocal steps
        depth = len(region.places)
        if depth == len(axes) or not region.possible:
            yield region
            return
        axis = axes[depth]
        places = axis.places_for(region.possible)
        if (steps := steps + len(places)) > _MOST_STEPS:
            raise _TooManyRegionsError
        for place in places:
            rows = axis.rows_at(place)
            certain, possible = region.certain & rows, region.possible & (rows | axis.computed)
            is_expected = region.is_expected and place in axis.expected
            key = depth, certain, possible, is_expected
            if key not in seen or not possible:
                seen.update([key] if depth + 1 < len(axes) and len(seen) < _MOST_KEPT else ())
                yield from divided(_Region((*region.places, place), certain, possible, is_expected))

    return iter(paced(divided(_Region((), every_row, every_row, True))))


def _place_words(axis: _Axis, place: int) -> str:
    def words(value: Any) -> str:
        return value_words(json_value(value, axis.column.type), is_name=is_name(axis.column.type))

    if not is_simple(axis.column.type):
        return "null" if axis.values[place] is None else "not null"
    if axis.is_other(place):
        return "any other text"
    if (stretch := axis.stretch(place)) is None:
        return words(axis.values[place])
    low, high = stretch
    if low is None or high is None:
        return f"below {words(high)}" if low is None else f"above {words(low)}"
    return f"between {words(low)} and {words(high)}"


def _lies_at(run: SymbolicRun, axis: _Axis, place: int, value: Symbolic) -> Truth:
    logic, world, type_ = run.logic, run.world, axis.column.type
    if not is_simple(type_):
        return value.null if axis.values[place] is None else logic.negated(value.null)
    if axis.is_other(place):
        named = (logic.same(value, world.constant(each, type_)) for each in axis.points)
        return logic.negated(logic.any_of(value.null, *named))
    if (stretch := axis.stretch(place)) is None:
        return logic.same(value, world.constant(axis.values[place], type_))
    world.constant(axis.values[place], type_)  # which makes it one of the values that an example may take
    tests = []
    for symbol, end in zip("><", stretch, strict=True):
        if end is not None:
            bound = world.constant(end, types.DECIMAL if isinstance(end, Decimal) else type_)
            tests.append(logic.apply(value.term, symbol, bound.term))
    return logic.unless(logic.all_of(*tests), value.null)


def _winner(table: CheckedTable, rows: int) -> int:
    return best_row(table, rows) if table.policy.is_ranked else rows & -rows


def _rows_that_may_act(table: CheckedTable, region: _Region) -> int:
    match table.hit:
        case "first":  # none after the first that surely fits
            return region.possible & (2 * (region.certain & -region.certain) - 1)
        case "priority":
            doubtful = rows_in(region.possible & ~region.certain)
            best = best_row(table, region.certain)
            return best | mask_of(each for each in doubtful if best_row(table, best | 1 << each) != best)
        case "unique" | "any" | "all" | "output order" | "sum" | "min" | "max" | "count":
            return region.possible
        case _:
            assert_never(table.hit)
