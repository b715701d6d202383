"""Writes IF in WF's own terms and in its place, so that rules keep their names, their order and what wakes them.

Mostly an array gives the value: `new int[] {b, a}[(int)test]`. Where a branch cannot be made harmless, as with a call
of a method, or only at great length, the test or the assignment around it is written once for each branch, behind `and`
and `or`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from engine.formats.expansion.tables import joined
from engine.formats.markup.writing import ExportError
from engine.formats.wf.branches import BLANK, IdleBranches, StandIns, has_writes
from engine.language.checking.rulesets import Checked
from engine.language.desugaring import ExplicitForm
from engine.language.queries import every_node, find_all, member_path, unconverted
from engine.language.typed import Conditional, Field, Store, Typed
from engine.library import clr_types
from engine.library.clr_types import clr_name
from engine.model import syntax, types
from engine.model.syntax import Action, Expression, Literal, TypeReference
from engine.model.types import BOOL, EnumType, ListType, Type, without_null

_FEW_CASES = 16
_FEW_REPEATS = 100  # nodes of tests that an array may write again, to make its branches harmless
_MOST_NODES = 20_000
_TRUE = Literal(BOOL, True)
_ADVICE = "Work a part of it out first, into a member."
_TOO_LONG = f"WF has no IF and no variables, and this is too long when written out for it. {_ADVICE}"


@dataclass(frozen=True, slots=True)
class _Position:
    """Where the node that is being written stands."""

    tests: tuple[Expression, ...] = ()  # all of them hold when its branch is taken
    stand_ins: StandIns = field(default_factory=dict)  # for it and the other operands of its parent
    taken: Mapping[Typed, bool] = field(default_factory=dict)  # the IFs whose tests have been written further out


class ConditionalForm(ExplicitForm):
    """Spells out one condition or action, with no IF left in it. Raises ExportError if it cannot."""

    def __init__(self, checked: Checked) -> None:
        super().__init__(checked)
        self.has_functions = False
        self._branches = IdleBranches(checked)
        self._position = _Position()
        self._count = 0

    @contextmanager
    def _at(self, **changes: Any) -> Iterator[None]:
        outer, self._position = self._position, replace(self._position, **changes)
        yield
        self._position = outer

    def action(self, node: Action) -> Action:
        calls = (each for each in syntax.walk(node) if isinstance(each, syntax.Call))
        self.has_functions = any(map(self._scope.function_of, calls))
        if not self.has_functions:
            return super().action(node)
        if store := self.typed(node):
            self._branches.note_owners(store)
        if isinstance(store, Store) and isinstance(node, syntax.Assign) and self._goes_by_cases(store):
            cases = self._by_cases(store, lambda: self._storing(node, store.target))
            spelled: Action = syntax.Call(TypeReference(clr_name(clr_types.CONVERT)), "ToBoolean", (cases,))
        else:
            spelled = super().action(node)
        if _size(spelled, {}) > _MOST_NODES:
            raise ExportError(_TOO_LONG)
        return spelled

    def _storing(self, node: syntax.Assign, target: Typed) -> Expression:
        """An assignment as a test that always holds, so that `and` can pass over it."""
        value = _array(target.type, self.expression(node.value))
        queue = syntax.New(clr_name(clr_types.generic("ConcurrentQueue", target.type)), (value,))
        return syntax.Call(queue, "TryDequeue", (syntax.Directed("out", self.bare(self.expression(node.target))),))

    def bare(self, node: Expression) -> Expression:
        """The node without a cast that spelling it out has added."""
        return node

    def expression(self, node: Expression) -> Expression:
        if not self.has_functions:
            return super().expression(node)
        if isinstance(meant := self.meant(node), syntax.Unparsed):
            raise ExportError(meant.message)
        self._count += 1
        if self._count > _MOST_NODES:
            raise ExportError(_TOO_LONG)
        typed = self.typed(meant)
        if typed is None:
            return self.spelled(meant)
        if typed.type is BOOL:
            return self.standing_in(typed, self._guarded(typed, self._test(meant, typed)))
        if not self._position.tests:
            return self._value(meant, typed)
        step = self._branches.step(typed)
        if step.is_stuck:
            cause = "WF has no IF, and here it cannot pass over a branch that may fail or that calls a method."
            raise ExportError(f"{cause} Set a member to the IF in an action of its own, and use that member.")
        with self._at(stand_ins=step.stand_ins):
            spelled = self._value(meant, typed)
        return self.standing_in(typed, spelled)

    def standing_in(self, typed: Typed, spelled: Expression) -> Expression:
        """The node, or while its branch is not taken the harmless value that its parent needs."""
        if not (found := self._position.stand_ins and self._position.stand_ins.get(self._branches.key(typed))):
            return spelled
        type_, value = found
        return _pick(type_, [joined("and", self._position.tests)], [spelled, _constant(type_, value)])

    def _guarded(self, typed: Typed, test: Expression) -> Expression:
        tests = self._position.tests
        return joined("and", (*tests, test)) if tests and self._branches.step(typed).is_risky else test

    def _plain_test(self, node: Expression) -> Expression:
        """The test of an IF, for a place that is reached only if the IF is."""
        with self._at(tests=(), stand_ins={}):
            test = self.expression(node)
        typed = self.typed(self.meant(node))
        return test if typed and typed.type is BOOL else syntax.Cast(clr_name(BOOL), test)

    def _test(self, node: Expression, typed: Typed) -> Expression:
        with self._at(tests=(), stand_ins={}):
            if isinstance(node, syntax.Conditional) and isinstance(typed, Conditional):
                if self._branches.can_pick(typed) and not self._is_cheap(typed):
                    return self._picked(node, typed)
                _refuse_writes(typed)
                return _either(self._plain_test(node.test), self.expression(node.then), self.expression(node.otherwise))
            if self._goes_by_cases(typed):
                return self._by_cases(typed, lambda: self.spelled(node))
            test = self.spelled(node)
            if next(self._unpicked(typed, self._position.taken), None) is None:
                return test
            # Behind a stand-in for its owner, a member no longer wakes the rule.
            plain = ExplicitForm(self._checked)
            fields = (each for each in find_all(Field, [typed]) if len(member_path(each) or ()) > 1)
            members = dict.fromkeys(plain.spelled(each.source) for each in fields)  # type: ignore[arg-type]
            return joined("and", [joined("or", [_TRUE, *(syntax.Binary("==", x, x) for x in members)]), test])

    def _is_cheap(self, node: Conditional) -> bool:
        """Whether `and` and `or`, which repeat its test once, say an IF of tests no longer than an array does."""
        test, *branches = self._branches.parts(node)
        is_simple = not (has_writes(test) or any(isinstance(each, Conditional) for each in every_node([test])))
        return is_simple or any(self._branches.step(each).is_risky for each in branches)

    def _value(self, node: Expression, typed: Typed) -> Expression:
        if not (isinstance(node, syntax.Conditional) and isinstance(typed, Conditional)):
            return self.spelled(node)
        if typed not in self._position.taken:
            return self._picked(node, typed)
        branch = node.then if self._position.taken[typed] else node.otherwise
        own, spelled = self.typed(self.meant(branch)), self.expression(branch)
        return spelled if own and own.type == typed.type else syntax.Cast(clr_name(typed.type), spelled)

    def _picked(self, node: Expression, typed: Conditional) -> Expression:
        """An IF, with those that follow in its Else, as one array."""
        tests, values, passed = [], [], self._position.tests
        arm: Typed | None = typed
        while isinstance(node, syntax.Conditional) and isinstance(arm, Conditional) and arm.type == typed.type:
            _refuse_writes(arm)
            test = self._plain_test(node.test)
            with self._at(tests=passed):
                tests.append(self._guarded(self._branches.parts(arm)[0], test))
            with self._at(tests=(*passed, test), stand_ins={}):
                values.append(self.expression(node.then))
            passed, last = (*passed, syntax.Unary("not", test)), node.otherwise
            arm = self.typed(node := self.meant(last))
        with self._at(tests=passed, stand_ins={}):
            return _pick(typed.type, tests, [*values, self.expression(last)])

    def _unpicked(self, node: Typed, taken: Mapping[Typed, bool]) -> Iterator[Conditional]:
        """The IFs that an array should not give, from the left. A test below the node sees to its own."""
        seen, waiting = set[Typed](), self._branches.parts(node)[::-1]
        while waiting:
            part = waiting.pop()
            while isinstance(part, Conditional) and part in taken:
                part = self._branches.parts(part)[1 if taken[part] else 2]
            if part in seen or unconverted(part, keeps_casts=True).type is BOOL:
                continue
            seen.add(part)
            if not isinstance(part, Conditional):
                waiting += self._branches.parts(part)[::-1]
            elif not self._branches.can_pick(part) or self._branches.step(part).repeated > _FEW_REPEATS:
                yield part

    def _cases(self, node: Typed, taken: Mapping[Typed, bool]) -> Iterator[None]:
        if (first := next(self._unpicked(node, taken), None)) is None:
            yield None
        else:
            for is_taken in (True, False):
                yield from self._cases(node, {**taken, first: is_taken})

    def _goes_by_cases(self, node: Typed) -> bool:
        """Whether to write it once for each way through its IFs. New facts stand in where those would be many."""
        found = [*self._unpicked(node, self._position.taken)]
        if not found or not all(map(self._branches.can_pick_with_blanks, found)):
            return bool(found)
        return not [*islice(self._cases(node, self._position.taken), _FEW_CASES, _FEW_CASES + 1)]

    def _by_cases(self, node: Typed, write: Callable[[], Expression]) -> Expression:
        first = next(self._unpicked(node, self._position.taken), None)
        if first is None:
            return write()
        assert isinstance(first.source, syntax.Conditional)
        test, cases = self._plain_test(first.source.test), []
        for is_taken in (True, False):
            with self._at(taken={**self._position.taken, first: is_taken}):
                cases.append(self._by_cases(node, write))
        if isinstance(node, Store):
            return joined("or", [joined("and", [test, cases[0]]), cases[1]])
        _refuse_writes(first)
        return _either(test, *cases)


def _refuse_writes(node: Conditional) -> None:
    if has_writes(node.test):
        cause = "The test of this IF sets a member, and WF would have to work it out twice or too late."
        raise ExportError(f"{cause} Set a member to the test first, and let the IF use that.")


def _either(test: Expression, then: Expression, otherwise: Expression) -> Expression:
    return joined("or", [joined("and", [test, then]), joined("and", [syntax.Unary("not", test), otherwise])])


def _array(type_: Type, *items: Expression) -> Expression:
    return syntax.NewArray(clr_name(type_), None, items)


def _pick(type_: Type, tests: list[Expression], values: list[Expression]) -> Expression:
    """The value of the first test that holds, or else the last value."""
    index: Expression
    if len(tests) == 1:
        index, values = syntax.Cast(clr_name(types.INT), tests[0]), values[::-1]
    else:
        index = syntax.Call(
            TypeReference(clr_name(clr_types.ARRAY_CLASS)), "IndexOf", (_array(BOOL, *tests, _TRUE), _TRUE)
        )
    if isinstance(type_, ListType) and type_.is_array:  # WF cannot make an array of arrays
        return syntax.Cast(clr_name(type_), syntax.Index(_array(types.OBJECT, *values), (index,), on_array=True))
    return syntax.Index(_array(type_, *values), (index,), on_array=True)


def _constant(type_: Type, value: Any) -> Expression:
    type_ = without_null(type_)
    if value is BLANK or type_ is types.TIMESPAN:
        return syntax.New(clr_name(type_), ())
    if isinstance(type_, ListType):
        items = _array(type_.item, *(_constant(type_.item, each) for each in value))
        return items if type_.is_array else syntax.New(clr_name(type_), (items,))
    if isinstance(type_, EnumType):
        return syntax.Member(TypeReference(clr_name(type_)), type_.name_of(value), is_field=True)
    assert isinstance(type_, types.Primitive)
    return Literal(types.INT, int(value)) if type_ in types.NUMBERS else Literal(type_, value)


def _size(node: Action, known: dict[int, int]) -> int:
    """How many nodes it has when those that it shares are written out."""
    if id(node) not in known:
        known[id(node)] = 1 + sum(_size(each, known) for each in syntax.children(node))
    return known[id(node)]
