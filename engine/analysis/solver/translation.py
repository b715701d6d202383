"""Translates checked expressions, actions, aggregates and the rows of tables into formulas."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from typing import Any, assert_never

from engine.analysis.solver.formulas import NOT_KNOWN, Symbolic, Truth, is_simple, is_text
from engine.analysis.solver.operations import called, converted, invoked, operated
from engine.analysis.solver.state import SymbolicState
from engine.background import paced
from engine.language import typed
from engine.language.queries import callee_name, defined_callee, find_all
from engine.language.syntax.cells import BLANKS, CellTest
from engine.language.tables import NO_HIT, folded
from engine.language.typed import ApplyRows, CheckedColumn, Hits, Typed
from engine.library.conversions import default_value
from engine.model import types
from engine.model.types import DECIMAL, INT, OBJECT, UNKNOWN, WHOLE_NUMBERS, ListType, Type, is_value_type, without_null

MISSING = "MissingValue"
_DEEPEST_FOLD = 3  # each level doubles the formulas
_LINKS = 8  # of a chain of `or` over rows, between two labels


class Translation(SymbolicState):
    """A symbolic state that typed trees can be evaluated in."""

    cell = ""  # the text of the `then` cell that is acting
    has_total: Truth = False  # whether a row above it has acted, where rows make one number
    is_guarded = True  # whether a test that fails keeps those after it from running

    def condition(self, node: Typed) -> Truth:
        self.is_guarded = not self.has_working_memory
        value = self.value(node)
        self.is_guarded = True
        self.fail(node, "RuleEvaluation", value.null)
        return value.term

    def value(self, node: Typed) -> Symbolic:
        match node:
            case typed.Constant():
                return self.constant(node.value, node.type)
            case typed.Field():
                owner = self._owner(node)
                if owner.place is None or node.member.is_computed:
                    return self.lose(node.type)
                value = self.read(path := (*owner.place, node.member.name), node.member)
                self.fail(node, MISSING, self.lacks(path))
                return value
            case typed.Root():
                return Symbolic(self.logic.number(0), place=())
            case typed.Variable() if node in self.variables:
                return self.variables[node]
            case typed.Operation():
                return operated(self, node, self.value(node.left), self.value(node.right))
            case typed.Logical():
                return Symbolic(self._junction(node))
            case typed.Not():
                return Symbolic(self.logic.negated(self.value(node.operand).term))
            case typed.Convert():
                return converted(self, node, self.value(node.operand))
            case typed.Conditional():
                with self.only_if(truth := self._test_of(node)):
                    then = self.value(node.then)
                with self.only_if(self.logic.negated(truth)):
                    chosen = self.logic.either(truth, then, self.value(node.otherwise))
                return chosen if is_simple(node.type) else self.lose(node.type)
            case typed.Invoke():
                values = [*map(self.value, node.parts())]
                return self._by_definition(node, values) or invoked(self, node, values)
            case typed.ArrayOf(size=None) if all(is_simple(each.type) or each.type is OBJECT for each in node.items):
                values = [*map(self.value, node.items)]
                return replace(called(self, node, "array", None, values, may_fail=False), null=False)
            case typed.Aggregate():
                return _aggregate(self, node)
            case typed.AnyHit(operand=typed.Hits() as hits):
                return Symbolic(_any_hit(self, hits))
            case typed.CellValue(combined=typed.TypedNode()) if node.combined:
                with self.only_if(self.has_total):
                    total = self.value(node.combined)
                return self.logic.either(self.has_total, total, self.value(replace(node, combined=None)))
            case typed.CellValue(column=column) if self.cell in column.computed:
                return self.value(column.computed[self.cell])
            case typed.CellValue(column=column):
                return self.constant(column.constants[self.cell], column.type)
            case (
                typed.Variable()
                | typed.Static()
                | typed.Blank()
                | typed.Build()
                | typed.Admit()
                | typed.Reference()
                | typed.ArrayOf()
                | typed.Try()
                | typed.AnyHit()
                | typed.Hits()
                | typed.RowsPassing()
                | typed.Store()
                | typed.Update()
                | typed.Halt()
                | typed.Control()
                | typed.RunOther()
                | typed.ApplyRows()
                | typed.ColumnActions()
            ):
                for each in node.parts():  # no formula says what these give, but their parts may fail
                    self.value(each)
                return self.anything(node.type) if self.has_working_memory else self.lose(node.type)
            case _:
                assert_never(node)

    def act(self, node: Typed) -> None:
        match node:
            case typed.Store(target=typed.Field() as target):
                self._store(target, node.value)
            case typed.Halt() | typed.Control(kind="halt" | "halt and clear" | "clear"):
                self.halted = self.logic.any_of(self.halted, self.guard)
            case typed.Control(fact=typed.Build() as made):
                for member, value in made.settings:  # kept as if the new fact were there already
                    self.write((id(made.source), member.name), replace(member, name=""), self.value(value))
            case typed.Control(kind="retract", fact=typed.Variable() as slot) if slot in self.variables:
                place = self.variables[slot].place
                self.retracted[place] = self.logic.any_of(self.retracted.get(place, False), self.guard)
            case typed.Update() | typed.Control():
                pass
            case typed.ApplyRows():
                _apply_rows(self, node)
            case typed.Invoke(type=types.VOID, target=None) if callee_name(node) == NO_HIT:
                self.fail(node, NO_HIT, True)
            case typed.Invoke():
                self.value(node)
            case _:
                self.lose(node.type)

    def constant(self, value: Any, type_: Type) -> Symbolic:
        if value is not None and not is_simple(type_):
            return Symbolic(self.logic.named(("constant", repr(value)), "Int"), known=value)
        try:
            return self.world.constant(value, type_)
        except ValueError:
            return self.lose(type_)

    def _owner(self, node: typed.Field) -> Symbolic:
        owner = self.value(node.owner)
        self.fail(node, "NullReference", owner.null)
        return owner

    def _store(self, target: typed.Field, source: Typed) -> None:
        value, member = self.value(source), target.member
        owner = self._owner(target)
        is_token = member.type in (UNKNOWN, OBJECT) and (is_simple(source.type) or source.type in (UNKNOWN, OBJECT))
        if is_token and is_simple(source.type):
            boxing = typed.Convert(target.type, source.source, source, None)
            boxed = called(self, boxing, ("box", str(source.type)), None, [value], may_fail=False)
            value = replace(boxed, null=value.null)
        if owner.place is None or member.is_computed or not (is_token or is_simple(member.type)):
            self.lose(member.type)  # two paths may now lead to one fact
        else:
            fitted = value if value.null is not True else self.logic.constant(None, member.type)
            self.write((*owner.place, member.name), member, fitted)

    def _test_of(self, node: typed.Conditional) -> Truth:
        """Within a value, one test guards the next in every mode."""
        outer, self.is_guarded = self.is_guarded, True
        truth = self.value(node.test).term
        self.is_guarded = outer
        return truth

    def _by_definition(self, node: typed.Invoke, values: list[Symbolic]) -> Symbolic | None:
        """What a function of numbers or dates gives. One of text is better known by running it on examples."""
        function = defined_callee(node)
        if function is None or not all(is_simple(each.type) for each in node.arguments):
            return None
        pairs = zip(node.arguments, values, strict=True)
        if is_text(node.type) or any(is_text(each.type) and value.known is NOT_KNOWN for each, value in pairs):
            return None
        inner = Translation(self.world, has_working_memory=False)
        inner.variables = dict(zip(function.variables, values, strict=True))
        found = inner.value(function.body)
        if inner.lost is not False:
            return None
        self.fail(node, function.name, inner.failed)
        return replace(found, place=None)

    def _junction(self, node: typed.Logical) -> Truth:
        logic, outer, truths = self.logic, self.guard, []
        for each in node.operands:
            truths.append(truth := self.value(each).term)
            if self.is_guarded and each is not node.operands[-1]:
                self.guard = logic.all_of(self.guard, truth if node.is_and else logic.negated(truth))
        self.guard = outer
        return (logic.all_of if node.is_and else logic.any_of)(*truths)

    def tried(self, node: Typed) -> tuple[Symbolic, bool]:
        """A node's value, and whether working that out may fail or lose the facts. The state stays as it is."""
        trial = Translation(self.world, has_working_memory=self.has_working_memory)
        trial.written, trial.variables, trial.lost = dict(self.written), self.variables, self.lost
        trial.unset = dict(self.unset)
        return trial.value(node), bool(trial.hazards) or trial.lost is not self.lost


def _aggregate(state: Translation, node: typed.Aggregate) -> Symbolic:
    """An aggregate's value. A list's first few items are told apart; a longer one only gives the same again."""
    logic, world = state.logic, state.world
    if node.items is None:
        return state.anything(node.type)
    items = state.value(node.items)
    state.fail(node, "NullReference", items.null)
    is_number = without_null(node.type) in WHOLE_NUMBERS or without_null(node.type) is DECIMAL
    is_given_list = items.place in world.inputs and isinstance(node.items.type, ListType)
    if not is_given_list or node.variable.number >= _DEEPEST_FOLD or (node.operator and not is_number):
        return state.lose(node.type)
    length, is_short = world.length(items.term), state.is_short(items)
    is_empty = node.function in ("min", "max")
    total = logic.constant(None if is_empty else node.function == "all" or default_value(node.type), node.type)
    for at in range(world.most_items):
        state.variables[node.variable] = state.item(items, at, node.variable.type)
        is_open = logic.negated(total.term) if node.function == "any" else node.function != "all" or total.term
        with state.only_if(reached := logic.all_of(is_short, length > at, is_open)):
            counts = node.where is None or state.value(node.where).term
            with state.only_if(counts):
                step = _folded(state, node, total, Symbolic(True) if node.value is None else state.value(node.value))
        total = logic.either(logic.all_of(reached, counts), step, total)
    if is_empty and is_value_type(node.type):
        state.fail(node, "InvalidOperation", logic.all_of(is_short, total.null))
        total = replace(total, null=False)
    with state.only_if(logic.negated(is_short)):
        changed = _paths_in(state, node)
        outer = [*map(state.current, changed), *_outer_variables(state, node)]
        beyond = state.unknown((_shape(node), *changed), node.type, [items, *outer], node)
    if node.function == "count":
        world.certain.append(beyond.term >= 0)
    return logic.either(is_short, total, replace(beyond, is_rough=False))


def _outer_variables(state: Translation, node: typed.Aggregate) -> list[Symbolic]:
    inside = {each.variable for each in find_all(typed.Aggregate, [node])}
    used = (each for each in find_all(typed.Variable, [node]) if each not in inside)
    return [state.variables[each] for each in used if each in state.variables]


def _folded(state: Translation, node: typed.Aggregate, total: Symbolic, item: Symbolic) -> Symbolic:
    logic = state.logic
    if node.function == "count":
        return Symbolic(total.term + 1)
    if node.operator is None:
        return item
    if node.function == "sum":
        step = typed.Constant(without_null(node.type), node.source, 0)
        adding = typed.Operation(step.type, node.source, "+", node.operator, step, step)
        return logic.either(item.null, total, replace(operated(state, adding, total, item), null=False))
    is_better = logic.apply(item.term, "<" if node.function == "min" else ">", total.term)
    return logic.either(logic.unless(logic.any_of(total.null, is_better), item.null), item, total)


def _paths_in(state: Translation, node: Typed) -> list[Any]:
    """The paths that have been written, of the members that a node reads."""
    names = {each.member.name for each in find_all(typed.Field, [node])}
    return sorted((path for path in state.written if path[-1] in names), key=str)


def _shape(node: Typed) -> Hashable:
    """A key that is equal for two trees that say the same."""
    own: Hashable = None
    match node:
        case typed.Constant():
            own = repr(node.value)
        case typed.Field():
            own = node.member.name
        case typed.Variable():
            own = node.number
        case typed.Operation():
            own = node.symbol, node.operator.is_checked
        case typed.Logical():
            own = node.is_and
        case typed.Invoke():
            own = node.callee
        case typed.Aggregate():
            own = node.function, node.where is None, node.operator and node.operator.is_checked
        case (
            typed.Root()
            | typed.Static()
            | typed.Blank()
            | typed.Build()
            | typed.Convert()
            | typed.Admit()
            | typed.Not()
            | typed.Conditional()
            | typed.Reference()
            | typed.ArrayOf()
            | typed.Try()
            | typed.AnyHit()
            | typed.Hits()
            | typed.RowsPassing()
            | typed.CellValue()
            | typed.Store()
            | typed.Update()
            | typed.Halt()
            | typed.Control()
            | typed.RunOther()
            | typed.ApplyRows()
            | typed.ColumnActions()
        ):
            pass
        case _:
            assert_never(node)
    return type(node).__name__, str(node.type), own, *map(_shape, node.parts())


def look_up(state: Translation, node: Hits) -> list[bool]:
    """Fills in `headings`, and tells for each column whether reading it can fail."""
    trials = [(each.column, *state.tried(each.operand)) for each in node.lookups]
    state.headings = {e: _folded_text(state, e, value) if e.ignores_case else value for e, value, _ in trials}
    return [fails or bool(column.computed) for column, _, fails in trials]


def _folded_text(state: Translation, column: CheckedColumn, text: Symbolic) -> Symbolic:
    """The text in capitals, as the same unknown function that `ToUpperInvariant` is."""
    assert column.value is not None
    function = types.Function("ToUpperInvariant", (), types.STRING, folded)
    call = typed.Invoke(types.STRING, column.heading, function, column.value)
    found = called(state, call, (function.name, str(types.STRING)), folded, [text], may_fail=False)
    # What the cells name is worked out, so that texts which earlier rules set are known to fit.
    for each in {each for test in column.constants.values() for each in test.operands if each is not None}:
        named = state.constant(each, types.STRING)
        is_wrong = state.logic.unless(state.logic.same(text, named), state.logic.apply(found.term, "==", named.term))
        state.world.certain.append(state.logic.negated(is_wrong))
    return replace(found, null=text.null)


def _any_hit(state: Translation, node: Hits) -> Truth:
    """That some row fits. A cell is reached only if those to its left pass and, under `hit first`, no row above fits.

    Nor is it if what was read for a row above already rules out its row.
    """
    logic, table = state.logic, node.table
    may_fail = look_up(state, node)
    is_lazy = any(may_fail) and state.is_guarded
    answers: dict[tuple[int, str], Truth] = {}
    is_read: dict[tuple[int, str], Truth] = {}  # of a computed cell, or with no text of a column
    state.fits, state.rows, earlier = [], [], False
    for row in paced(range(table.row_count)):
        cells = [(at, e, text) for at, e in enumerate(node.lookups) if (text := e.column.cells[row]) not in BLANKS]
        keys = [(at, text * (text in each.column.computed)) for at, each, text in cells]
        for at, lookup, text in cells:
            if (at, text) not in answers and text not in lookup.column.computed:
                answers[at, text] = _passes(state, lookup.column, text)
        known = (
            (is_read[key], answers[at, text]) for key, (at, _, text) in zip(keys, cells, strict=True) if key in is_read
        )
        is_reached = not is_lazy or logic.negated(logic.any_of(earlier, *(logic.unless(*each) for each in known)))
        for key, (at, lookup, text) in zip(keys, cells, strict=True):
            if may_fail[at]:
                with state.only_if(is_reached):
                    value = state.value(lookup.column.computed.get(text, lookup.operand))
                if key[1]:
                    answers[key] = value.term
            if is_lazy:
                is_read[key] = _chained(state, is_read.get(key, False), is_reached, row)
                is_reached = logic.all_of(is_reached, answers[at, text])
        tests = [answers[at, text] for at, _, text in cells]
        state.fits.append(fits := logic.all_of(*tests))
        state.rows.append(logic.unless(fits, earlier))
        if table.policy.stops_at_first:
            earlier = _chained(state, earlier, fits, row)
    if table.policy.has_one_hit and table.policy.weighs_results:
        for place, row in enumerate(paced(table.order)):
            state.rows[row] = logic.unless(state.fits[row], earlier)
            earlier = _chained(state, earlier, state.fits[row], place)
    return logic.any_of(*state.fits)


def _chained(state: Translation, earlier: Truth, truth: Truth, row: int) -> Truth:
    either = state.logic.any_of(earlier, truth)
    return state.world.labelled(either) if row % _LINKS == _LINKS - 1 else either


def _passes(state: Translation, column: CheckedColumn, text: str) -> Truth:
    logic, value = state.logic, state.headings[column]
    test: CellTest[Any] = column.constants[text]

    def holds(symbol: str, constant: Any) -> Truth:
        is_fraction = without_null(column.type) in WHOLE_NUMBERS and not isinstance(constant, int)
        other = state.constant(constant, DECIMAL if is_fraction else column.type)
        if symbol in ("==", "!="):
            return logic.same(value, other) if symbol == "==" else logic.negated(logic.same(value, other))
        if is_text(column.type):
            return state.lose(column.type).term > 0
        return logic.unless(logic.apply(value.term, symbol, other.term), value.null)

    if not is_simple(column.type) and any(each is not None for each in test.operands):
        return state.lose(INT).term > 0
    found = logic.any_of(*(logic.all_of(*(holds(*one) for one in each)) for each in test.alternatives))
    return logic.negated(found) if test.is_negated else found


def _apply_rows(state: Translation, node: ApplyRows) -> None:
    logic, rows = state.logic, state.rows
    if node.table.policy.refuses_overlap:
        kinds: dict[int, list[Truth]] = {}
        for kind, fits in zip(node.table.kinds, state.fits, strict=True):
            kinds.setdefault(kind, []).append(fits)
        one, several = False, [False] * len(kinds)
        for row, each in paced(enumerate(logic.any_of(*alike) for alike in kinds.values())):
            one, several[row] = _chained(state, one, each, row), logic.all_of(one, each)
        state.fail(node, "MultipleHits", logic.any_of(*several))
    match node.table.hit:
        case "all" | "output order" | "sum" | "min" | "max" | "count":
            steps = [(each, each.column.cells[row], rows[row]) for row in node.table.order for each in node.columns]
        case "first" | "unique" | "any" | "priority":  # one row acts, so rows that write alike can go together
            texts = ((each, *pair) for each in node.columns for pair in each.column.rows_by_text.items())
            steps = [(each, text, logic.any_of(*(rows[row] for row in alike))) for each, text, alike in texts]
        case _:
            assert_never(node.table.hit)
    state.has_total = False
    for at, (column, state.cell, acts) in enumerate(paced(steps)):
        with state.only_if(acts):
            for action in column.actions if state.cell not in BLANKS else ():
                state.act(action)
        if node.table.policy.totals and state.cell not in BLANKS:
            state.has_total = _chained(state, state.has_total, acts, at)
