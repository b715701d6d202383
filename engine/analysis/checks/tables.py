"""Gaps, overlaps and hidden rows. Under `hit all` neither a gap nor an overlap is a fault."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import takewhile
from operator import or_
from typing import assert_never

from engine.analysis.checks.inquiry import Answer, Facts, Inquiry, named
from engine.analysis.checks.places import lies_at, place_words
from engine.analysis.checks.regions import Axis, Region, TooMany, regions
from engine.analysis.solving.logic import Truth
from engine.analysis.solving.replays import Ending
from engine.analysis.solving.runs import Run
from engine.analysis.solving.tastes import known_results
from engine.analysis.solving.values import is_simple
from engine.analysis.wording import listed
from engine.language.checking import CheckedRule
from engine.language.dependencies import path_of, positions_in
from engine.language.table_index import rows_in
from engine.language.typed import CheckedColumn, CheckedTable, Field
from engine.model.tables import Hit
from engine.model.types import NO_DEFAULT

_MOST_STEPS = 1_500_000
_MOST_SHOWN = 5  # of each kind, for one table
_MOST_TRIED = 20
_MOST_SOLVED_ROWS = 200
_NEVER_FITS = "never fits, whatever the facts"
_NEVER_ACTS = "never acts: wherever it fits, a row above it fits first"
_FAILS = "and under “unique” the run then fails"
_CODES = ("table-gap", "table-overlap", "hidden")


def check_tables(inquiry: Inquiry) -> None:
    faulty = {each.item for each in inquiry.checked.errors}
    for position, rule in enumerate(inquiry.checked.agenda):
        table = inquiry.checked.tables.get(rule.index)
        if table and table.row_count and ("rule", rule.index) not in faulty:
            _TableCheck(inquiry, position, rule, table).run()


class _TableCheck:
    def __init__(self, inquiry: Inquiry, position: int, rule: CheckedRule, table: CheckedTable) -> None:
        self._inquiry, self._position, self._rule, self._table = inquiry, position, rule, table
        tested = [each for each in table.columns if each.part == "if" and each.filled]
        self._is_plain = all(is_simple(each.type) or _tests_only_null(each) for each in tested)
        axes = [Axis(each, has_fallback=self._has_fallback()) for each in tested if self._is_plain]
        self._axes = sorted(axes, key=lambda each: len(each.values))
        self._is_computed = any(each.computed for each in tested)
        # Regions take each column to be free of the others, and to hold any value of its type.
        paths = {path_of(each.value) if isinstance(each.value, Field) else None for each in tested}
        self._are_free = None not in paths and len(paths) == len(tested)

    def _has_fallback(self) -> bool:
        """Whether what the table sets has a value even if no row fits."""
        setters = self._inquiry.effects.setters
        targets = [each.value for each in self._table.columns if each.part == "then" and isinstance(each.value, Field)]
        return all(
            e.member.default is not NO_DEFAULT or setters.get(path_of(e) or "", 0).bit_count() > 1 for e in targets
        )

    def run(self) -> None:
        inquiry, table = self._inquiry, self._table
        policy = table.policy
        gaps: list[Region] = []
        overlaps: dict[int, Region] = {}
        fitting: dict[int, Region] = {}  # for rows that are beaten somewhere
        acting = beaten = 0
        has_misses = False
        try:
            if not self._is_plain:
                raise TooMany
            for region in regions(self._axes, table.row_count, _MOST_STEPS):
                top = region.certain & -region.certain
                acting |= _rows_that_may_act(table.hit, region)
                has_misses |= not (region.possible or region.is_expected)
                if not region.possible and region.is_expected and not policy.collects and len(gaps) < _MOST_TRIED:
                    gaps.append(region)
                elif (rest := region.certain ^ top) and policy.refuses_overlap and len(overlaps) < _MOST_TRIED:
                    overlaps.setdefault(top | rest & -rest, region)
                elif rest & ~beaten and policy.outranked:
                    fitting |= dict.fromkeys(rows_in(rest & ~beaten), region)
                    beaten |= rest
        except TooMany:
            acting = -1
            for code in _CODES:
                inquiry.doubt(code, [self._rule])
        hidden = rows_in(~acting & ((1 << table.row_count) - 1))
        self._report_rows(hidden, fitting)
        self._solve_rows(hidden)
        # A region stands for all in which the same rows fit. Where the facts cannot get to it, they may to another.
        if not self._report_gaps(gaps) and not policy.collects and (gaps or self._is_computed):
            self._solve_gaps()
        if not self._report_overlaps(overlaps) and policy.refuses_overlap and (overlaps or self._is_computed):
            self._solve_overlaps()
        if has_misses and not policy.collects and not self._has_fallback():
            inquiry.assume("table-gap", [self._rule], "no value comes that lies outside what the cells speak of")

    def _report_rows(self, hidden: Sequence[int], fitting: dict[int, Region]) -> None:
        inquiry, rule = self._inquiry, self._rule
        for row in hidden[:_MOST_SHOWN]:
            others = len(hidden) - _MOST_SHOWN if row == hidden[:_MOST_SHOWN][-1] else 0
            more = f" Nor do {others:,} more rows." if others > 0 else ""
            if row not in fitting:
                inquiry.report("never-true", [rule], f"Row {row + 1} {_NEVER_FITS}.{more}", row=row)
                continue
            region = fitting[row]
            top = rows_in(region.certain)[0]
            answer = self._shown(region, partial(self._acts, top))
            message = f"Row {row + 1} {_NEVER_ACTS}, such as row {top + 1}.{more}"
            inquiry.report("hidden", [rule], message, answer.example, row)

    def _acts(self, row: int, ending: Ending) -> bool:
        return bool(ending.rows[self._rule.index, row])

    def _is_missed(self, ending: Ending) -> bool:
        index = self._rule.index
        return not (ending.error or ending.branches[index, True]) and (
            self._inquiry.is_inference or ending.branches[index, False] > 0
        )

    def _is_ambiguous(self, ending: Ending) -> bool:
        return ending.error is not None and (ending.failure, ending.error.rule) == (
            "MultipleHits",
            self._rule.rule.name,
        )

    def _report_gaps(self, gaps: Sequence[Region]) -> bool:
        """One finding names the first few."""
        answers = ((each, self._shown(each, self._is_missed)) for each in gaps)
        shown: list[tuple[Region, Answer]] = []
        for region, answer in answers:
            if answer.example is not None and len(shown := [*shown, (region, answer)]) == 3:
                break
        if shown:
            cases = "; nor where ".join(self._words(each) for each, _ in shown)
            message = f"No row fits where {cases}. Add {'rows' if len(shown) > 1 else 'a row'}, or widen one."
            self._inquiry.report("table-gap", [self._rule], message, shown[0][1].example)
        return bool(shown)

    def _report_overlaps(self, overlaps: dict[int, Region]) -> bool:
        shown = False
        for pair, region in [*overlaps.items()][:_MOST_SHOWN]:
            if (example := self._shown(region, self._is_ambiguous).example) is not None:
                first, second = rows_in(pair)
                message = f"Rows {first + 1} and {second + 1} both fit where {self._words(region)}, {_FAILS}."
                self._inquiry.report("table-overlap", [self._rule], message, example, second)
                shown = True
        return shown

    def _shown(self, region: Region, shows: Callable[[Ending], object]) -> Answer:
        """Columns may depend on each other, and on earlier rules, so the solver has to find the facts."""
        inquiry, rule = self._inquiry, self._rule
        if inquiry.checked.errors:
            return Answer()

        def inside(run: Run) -> Truth:
            cases = []
            for reached, values in run.lookups.get(rule.index, ()):
                places = zip(self._axes, region.places, strict=False)
                cases.append(
                    run.logic.all_of(reached, *(lies_at(run, axis, at, values[axis.column]) for axis, at in places))
                )
            return run.logic.any_of(*cases)

        return inquiry.witness(self._position, inside, lambda facts: shows(inquiry.replay(facts)), headings_only=True)

    def _can_solve(self, *codes: str) -> bool:
        if is_beyond := self._table.row_count > _MOST_SOLVED_ROWS or bool(self._inquiry.checked.errors):
            for code in codes:
                self._inquiry.doubt(code, [self._rule])
        return not is_beyond

    def _solve_rows(self, hidden: Sequence[int]) -> None:
        """Rows that cannot act because of an expression, of another column, or of what earlier rules set."""
        inquiry, rule, logic, effects = self._inquiry, self._rule, self._inquiry.logic, self._inquiry.effects
        setters = effects.setting(effects.of[self._position].tests) & ((1 << self._position) - 1)
        is_led = bool(setters) and not inquiry.is_inference
        if (self._are_free and not self._is_computed and not is_led) or not self._can_solve("never-true", "hidden"):
            return
        alone, room = inquiry.alone(self._position), len(inquiry.findings) + _MOST_SHOWN
        known = logic.all_of(*known_results(alone.world))
        # A last row for all else is a precaution, and is meant to stand idle.
        filled = reduce(or_, (each.filled for each in self._table.columns if each.part == "if"), 0)
        rows = ((rule, each) for each in range(self._table.row_count) if each not in hidden)
        for _, row in inquiry.within_means("hidden", takewhile(lambda _: len(inquiry.findings) < room, rows)):
            if alone.search.is_impossible(logic.all_of(alone.fits[row], known)):
                inquiry.report("never-true", [rule], f"Row {row + 1} {_NEVER_FITS}{self._clash(row)}.", row=row)
            elif alone.search.is_impossible(logic.all_of(alone.rows[row], known)):
                inquiry.report("hidden", [rule], f"Row {row + 1} {_NEVER_ACTS}.", row=row)
            elif is_led and filled >> row & 1 and self._is_cut_off(row):
                names = listed(named(inquiry.checked.agenda[each]) for each in positions_in(setters))
                inquiry.report(
                    "hidden", [rule], f"Row {row + 1} never acts on the values that come from {names}.", row=row
                )

    def _clash(self, row: int) -> str:
        text = self._inquiry.checked.places.text_of
        tested = [text(e.heading) for e in self._table.columns if e.part == "if" and e.filled >> row & 1]
        twice = next((each for each in tested if tested.count(each) > 1), None)
        return (
            f": {twice} must pass all its cells at once. For a range, write one cell such as [17..20]" if twice else ""
        )

    def _is_cut_off(self, row: int) -> bool:
        inquiry = self._inquiry
        if not inquiry.is_followed_to_the_end:
            inquiry.doubt("hidden", [self._rule])
            return False
        hits = inquiry.whole.hit.get(self._rule.index)
        return hits is not None and inquiry.whole.search.can_be(hits[row], roughly=True) is False

    def _solve_gaps(self) -> None:
        inquiry, rule = self._inquiry, self._rule

        def missed(run: Run) -> Truth:
            logic, cases = run.logic, []
            for _, values in run.lookups.get(rule.index, ()):
                axes = (each for each in self._axes if not self._is_computed)
                places = ([lies_at(run, e, at, values[e.column]) for at in sorted(e.expected)] for e in axes)
                cases.append(logic.all_of(*(logic.any_of(*each) for each in places)))
            return logic.all_of(run.gave(rule, False), logic.any_of(*cases))

        if not self._can_solve("table-gap"):
            return
        answer = inquiry.witness(self._position, missed, lambda facts: self._is_missed(inquiry.replay(facts)))
        if (
            answer.example is not None
            and self._is_computed
            and self._table.policy.stops_at_first
            and self._has_fallback()
        ):
            answer = Answer()  # there is no telling a gap from where the default is meant
        inquiry.settle("table-gap", [rule], answer, "There are facts that no row fits. Add a row, or widen one.")

    def _solve_overlaps(self) -> None:
        inquiry, rule = self._inquiry, self._rule

        def overlaps(run: Run) -> Truth:
            return run.logic.any_of(*(each.when for each in run.hazards if each.node is rule.then.actions[0]))

        def shows(facts: Facts) -> bool:
            return self._is_ambiguous(inquiry.replay(facts))

        if self._can_solve("table-overlap"):
            answer = inquiry.witness(self._position, overlaps, shows)
            if answer.assumed:  # rows that are meant to exclude each other should do so on any facts
                answer = Answer(inquiry.example(inquiry.whole, overlaps(inquiry.whole), shows))
            inquiry.settle("table-overlap", [rule], answer, f"Two rows can both fit, {_FAILS}.")

    def _words(self, region: Region) -> str:
        order = self._table.columns
        pairs = sorted(zip(self._axes, region.places, strict=False), key=lambda each: order.index(each[0].column))
        text = self._inquiry.checked.places.text_of
        return listed((f"{text(axis.column.heading)} is {place_words(axis, place)}" for axis, place in pairs), 8)


def _tests_only_null(column: CheckedColumn) -> bool:
    return all(each is None for test in column.constants.values() for each in test.operands)


def _rows_that_may_act(hit: Hit, region: Region) -> int:
    match hit:
        case "first":  # none after the first that surely fits
            return region.possible & (2 * (region.certain & -region.certain) - 1)
        case "unique" | "all":
            return region.possible
        case _:
            assert_never(hit)
