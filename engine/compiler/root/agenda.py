"""WF's agenda as one Python function.

Every rule waits at the start, so the first turns are straight-line code that keeps no agenda at all. Only when a rule
wakes one that has had its first turn does the function leave that line, work off the `pending` repeats, and `resume`.
Rules that can repeat are therefore written twice. In the masks, the highest bit is the first of those rules.
"""

from __future__ import annotations

import ast
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from operator import itemgetter
from typing import Any, TypeAlias

from engine.compiler.code import HITS, Code
from engine.compiler.expressions import ExpressionCompiler, LocalMember
from engine.language.checking.rulesets import Branch, CheckedRule
from engine.language.dependencies import positions_in
from engine.language.queries import can_fail, conjuncts
from engine.language.typed import Constant, Field, Halt, Operation, Store, Typed, Update
from engine.model.errors import Part
from engine.runtime.budget import budget_for_root, first_check

_SHORTEST_RUN = 4
_DEEPEST = 8

_BODY = """
resume = pending = repeats = 0
may_wake = EVERY_RULE
check_at = FIRST_CHECK if cancel is None else SOONER
budget = None
while True:
    REPEATS
    FIRST_TURNS
    FINISH
"""
_REPEATS = """
while pending:
    turn = pending.bit_length()
    repeats += 1
    if repeats >= check_at:
        budget = budget or BUDGET(facts, cancel)
        check_at = budget.check(resume, repeats, POSITIONS[-turn])
    RULES
"""
_LEAVE_FIRST_TURNS = """
ready = PASSED & may_wake
pending = WOKEN & ready
resume = NEXT
continue
"""
_WAKE_ALL = """
if EVERY_RULE and not repeats:
    pending = ready = EVERY_RULE
    continue
"""
_GUARDS_IN_A_ROW = 6


@dataclass(frozen=True, slots=True)
class _RuleTests:
    """A rule, with those of its `and`ed tests that no look-up has answered."""

    position: int
    tests: tuple[Typed, ...]


@dataclass(slots=True)
class _RuleLookup:
    """Neighbouring rules, by the constant that each tests one member for."""

    key: Field
    first: int
    position: int  # of its last rule
    cases: dict[Any, list[_Step]] = field(default_factory=dict)


_Step: TypeAlias = _RuleTests | _RuleLookup
_AfterActing: TypeAlias = Callable[[int, bool], list[ast.stmt]]  # what follows the actions, by position and result
_Keys: TypeAlias = dict[LocalMember, tuple[Operation, Field, Any]]


class _RuleIndexer:
    """Replaces the equality tests that neighbouring rules share with one look-up.

    A rule is skipped only where nothing could tell: it has no Else, and the tests before the look-up cannot fail.
    """

    def __init__(self, agenda: Sequence[CheckedRule], expressions: ExpressionCompiler) -> None:
        self._agenda = agenda
        self._local, self._is_at_hand = expressions.local, expressions.is_at_hand
        self._tests: dict[Typed, tuple[bool, tuple[LocalMember, Field, Any] | None]] = {}

    def plan(self, entries: Sequence[_RuleTests], depth: int = 0) -> list[_Step]:
        if len(entries) < _SHORTEST_RUN or depth == _DEEPEST:
            return [*entries]
        keys = [self._keys(each) for each in entries]
        steps: list[_Step] = []
        start = 0
        while start < len(entries):
            end, key = max(
                ((_run_end(keys, start, key), key) for key in keys[start]), key=itemgetter(0), default=(0, None)
            )
            if key is None or end - start < _SHORTEST_RUN:
                steps.append(entries[start])
                start += 1
                continue
            groups: dict[Any, list[_RuleTests]] = {}
            for entry, entry_keys in zip(entries[start:end], keys[start:end], strict=True):
                test, _, value = entry_keys[key]
                rest = tuple(each for each in entry.tests if each is not test)
                groups.setdefault(value, []).append(_RuleTests(entry.position, rest))
            cases = {value: self.plan(group, depth + 1) for value, group in groups.items()}
            steps.append(_RuleLookup(keys[start][key][1], entries[start].position, entries[end - 1].position, cases))
            start = end
        return steps

    def _keys(self, entry: _RuleTests) -> _Keys:
        rule = self._agenda[entry.position]
        keys: _Keys = {}
        if rule.otherwise.actions:
            return keys
        for index, test in enumerate(entry.tests):
            if test not in self._tests:
                self._tests[test] = not can_fail(test, self._is_at_hand, native_only=True), self._equality(test)
            cannot_fail, equality = self._tests[test]
            # A missing member fails its first reader, so it can be a key only where every rule reads it first.
            if equality is not None and (cannot_fail or index == 0) and isinstance(test, Operation):
                keys.setdefault(equality[0], (test, *equality[1:]))
            if not cannot_fail:
                break
        for action in rule.then.actions if keys else ():
            if isinstance(action, Store) and (changed := self._local(action.target)):
                keys.pop(changed, None)
        return keys

    def _equality(self, test: Typed) -> tuple[LocalMember, Field, Any] | None:
        if isinstance(test, Operation) and test.symbol == "==" and test.operator.is_native:
            for member, constant in ((test.left, test.right), (test.right, test.left)):
                if (local := self._local(member)) and isinstance(member, Field) and isinstance(constant, Constant):
                    return (local, member, constant.value) if constant.value == constant.value else None  # NaN
        return None


def _run_end(keys: Sequence[_Keys], start: int, key: LocalMember) -> int:
    return next((index for index in range(start, len(keys)) if key not in keys[index]), len(keys))


def repeatable_positions(agenda: Sequence[CheckedRule]) -> list[int]:
    """The rules that can be woken after their first turn."""
    wakes = [_wakes(each.then) | _wakes(each.otherwise) for each in agenda]
    found = 0
    for latest in reversed(range(len(agenda))):
        passed = (2 << latest) - 1
        woken = wakes[latest] & passed & ~found
        while woken:
            found |= woken
            for position in positions_in(woken):
                woken |= wakes[position] & passed
            woken &= ~found
    return positions_in(found)


def _wakes(branch: Branch) -> int:
    return 0 if branch.halts else branch.wakes


class TurnWriter:
    """Writes one turn of a rule: its condition, its actions and their events."""

    def __init__(self, code: Code, expressions: ExpressionCompiler, *, with_events: bool) -> None:
        self._agenda = code.checked.agenda
        self._code = code
        self._expressions = expressions
        self._with_events = with_events

    def turn(self, position: int, tests: Sequence[Typed], after: _AfterActing) -> list[ast.stmt]:
        """The turn of a rule that holds if all of `tests` do."""
        code, rule = self._code, self._agenda[position]
        assert rule.condition is not None
        before = self._event("evaluating", position)
        self._expressions.begin(rule.rule, "if", rule.condition)
        test = code.all_of([self._expressions.condition(each) for each in tests])
        then, otherwise = (self._branch(position, result, after) for result in (True, False))
        if rule.period and rule.otherwise.actions:
            self._expressions.begin(rule.rule, "if", rule.period)
            in_effect = self._expressions.condition(rule.period)
            otherwise = [code.branch(in_effect, otherwise, self._event("passed_over", position))]
        return [*before, code.branch(test, then, otherwise)]

    def _branch(self, position: int, result: bool, after: _AfterActing) -> list[ast.stmt]:
        code, rule = self._code, self._agenda[position]
        branch = rule.branch(result)
        part: Part = "then" if result else "else"
        body = self._event("hit", position, code.load(HITS.name)) if result and rule.rule.table else []
        body += self._event("evaluated", position, result)
        if not branch.actions:
            return body
        for action in branch.actions:
            if not isinstance(action, Halt | Update):
                self._expressions.begin(rule.rule, part, action)
                body.append(self._expressions.action(action))
        return body + self._event("acted", position, result) + after(position, result)

    def _event(self, name: str, *arguments: object) -> list[ast.stmt]:
        if not self._with_events:
            return []
        code = self._code
        code.leave()
        method = code.member("observer", name, is_attribute=True)
        values = [each if isinstance(each, ast.expr) else code.constant(each) for each in arguments]
        return [ast.Expr(ast.Call(method, values, [], **code.at), **code.at)]


class AgendaWriter:
    """Writes the body of the function that runs a ruleset."""

    def __init__(self, code: Code, expressions: ExpressionCompiler, *, with_events: bool) -> None:
        self._checked = checked = code.checked
        self._agenda = checked.agenda
        self._code = code
        self._expressions = expressions
        self._with_events = with_events
        self._turns = TurnWriter(code, expressions, with_events=with_events)
        repeatable = repeatable_positions(checked.agenda)
        self._repeatable = repeatable if code.options.straight_line else [*range(len(checked.agenda))]
        self._bits = {position: 1 << bit for bit, position in enumerate(reversed(self._repeatable))}
        self._every_rule = (1 << len(self._repeatable)) - 1
        self._masks = {0: 0}
        self._budget = partial(budget_for_root, checked, len(repeatable))

    def body(self) -> list[ast.stmt]:
        entries = []
        for position, rule in enumerate(self._agenda):
            assert rule.condition is not None
            entries.append(_RuleTests(position, tuple(conjuncts(rule.condition))))
        repeats = self._repeats([entries[position] for position in reversed(self._repeatable)])
        if self._code.options.straight_line:
            first_turns, count = self._first_turns(self._steps(entries)), len(entries)
        else:  # every turn counts as a repeat
            first_turns, count = self._code.fill(_WAKE_ALL, EVERY_RULE=self._every_rule), 0
        self._code.leave()
        holes = {"EVERY_RULE": self._every_rule, "FIRST_CHECK": first_check(self._checked)}
        holes["SOONER"] = first_check(self._checked, can_cancel=True)
        finish = self._finish(count, halted=False)
        if not self._repeatable and self._checked.ruleset.limit is None:
            return first_turns + finish
        return self._code.fill(_BODY, REPEATS=repeats, FIRST_TURNS=first_turns, FINISH=finish, **holes)

    def _steps(self, entries: Sequence[_RuleTests]) -> Sequence[_Step]:
        # Events tell of every evaluation, so no rule may be skipped.
        if self._with_events or not self._code.options.rule_index:
            return entries
        return _RuleIndexer(self._agenda, self._expressions).plan(entries)

    def _repeats(self, entries: Sequence[_RuleTests]) -> list[ast.stmt]:
        if not entries:
            return []
        code = self._code
        cases = []
        for entry in entries:
            code.leave()
            taking = code.fill("pending ^= BIT", BIT=self._bits[entry.position])
            cases.append(taking + self._rule(entry, is_repeat=True))
        code.leave()
        rules = code.dispatch("turn", cases, first=1)
        return code.fill(_REPEATS, RULES=rules, BUDGET=self._budget, POSITIONS=tuple(self._repeatable))

    def _first_turns(self, steps: Sequence[_Step]) -> list[ast.stmt]:
        """Cuts the line after each step that can leave it, so that it can be resumed there."""
        stretches: list[tuple[int, list[ast.stmt]]] = []
        body: list[ast.stmt] = []
        for step in steps:
            can_leave = self._can_leave(step)
            if can_leave and isinstance(step, _RuleLookup) and body:
                stretches.append((step.first - 1, body))
                body = []
            body += self._step(step, is_resumable=can_leave)
            if can_leave:
                stretches.append((step.position, body))
                body = []
        return self._guarded(stretches) + body

    def _guarded(self, stretches: list[tuple[int, list[ast.stmt]]]) -> list[ast.stmt]:
        """Skips the stretches, each given with its last position, that lie before `resume`. The tests nest."""
        code = self._code
        code.leave()
        guards = [
            (last, [code.branch(code.compare(code.load("resume"), ast.LtE(), code.constant(last)), body)])
            for last, body in stretches
        ]
        if len(guards) <= _GUARDS_IN_A_ROW or not code.options.nested_resume:
            return [guard for _, (guard,) in guards]
        groups = [guards[start : start + _GUARDS_IN_A_ROW] for start in range(0, len(guards), _GUARDS_IN_A_ROW)]
        return self._guarded([(group[-1][0], [guard for _, (guard,) in group]) for group in groups])

    def _can_leave(self, step: _Step) -> bool:
        if isinstance(step, _RuleLookup):
            return any(self._can_leave(each) for case in step.cases.values() for each in case)
        rule = self._agenda[step.position]
        return bool((_wakes(rule.then) | _wakes(rule.otherwise)) & ((2 << step.position) - 1))

    def _step(self, step: _Step, *, is_resumable: bool) -> list[ast.stmt]:
        if isinstance(step, _RuleTests):
            return self._rule(step, is_repeat=False)
        cases: list[list[ast.stmt]] = [[]]
        for case in step.cases.values():
            # Repeats may change the key, so the line can resume in the middle of any case.
            stretches = [(each.position, self._step(each, is_resumable=is_resumable)) for each in case]
            cases.append(self._guarded(stretches) if is_resumable else [line for _, body in stretches for line in body])
        self._expressions.begin(self._agenda[step.first].rule, "if", step.key)
        numbers = {value: number for number, value in enumerate(step.cases, start=1)}
        look_up = self._code.fill("case = NUMBERS.get(KEY, 0)", NUMBERS=numbers, KEY=self._expressions.value(step.key))
        return look_up + self._code.dispatch("case", cases, first=0)

    def _rule(self, entry: _RuleTests, *, is_repeat: bool) -> list[ast.stmt]:
        return self._turns.turn(entry.position, entry.tests, partial(self._after_acting, is_repeat=is_repeat))

    def _after_acting(self, position: int, result: bool, *, is_repeat: bool) -> list[ast.stmt]:
        code, rule = self._code, self._agenda[position]
        branch = rule.branch(result)
        if branch.halts:
            return self._finish(code.load("resume") if is_repeat else position + 1, halted=True)
        body = []
        if rule.rule.once and position in self._bits:
            template = "may_wake &= OTHERS; ready &= OTHERS" if is_repeat else "may_wake &= OTHERS"
            body += code.fill(template, OTHERS=self._every_rule ^ self._bits[position])
        if is_repeat:
            return body + (code.fill("pending |= WOKEN & ready", WOKEN=woken) if (woken := self._woken(branch)) else [])
        if branch.wakes & ((2 << position) - 1):
            passed = self._every_rule ^ (self._bit_up_to(position) - 1)
            body += code.fill(_LEAVE_FIRST_TURNS, PASSED=passed, WOKEN=self._woken(branch), NEXT=position + 1)
        return body

    def _bit_up_to(self, position: int) -> int:
        """The bit of the last repeatable rule at or before a position."""
        return self._bits[self._repeatable[bisect_right(self._repeatable, position) - 1]]

    def _woken(self, branch: Branch) -> int | ast.expr:
        """The mask of the rules that a branch wakes. For a table it may depend on which rows act."""
        if not branch.wakes_by_rows:
            return self._mask(branch.wakes)
        by_rows = tuple((rows, self._mask(wakes)) for rows, wakes in branch.wakes_by_rows)
        return self._code.call(replace(branch, wakes_by_rows=by_rows).wakes_for, self._code.load(HITS.name))

    def _mask(self, positions: int) -> int:
        if positions not in self._masks:
            self._masks[positions] = sum(self._bits.get(each, 0) for each in positions_in(positions))
        return self._masks[positions]

    def _finish(self, first_turns: object, *, halted: bool) -> list[ast.stmt]:
        """Returns from the run. A limit in the header is exact, so first turns count against it too."""
        self._code.leave()
        template = "return HALTED"
        if self._checked.ruleset.limit is not None:
            template = "(budget or BUDGET(facts, cancel)).settle(FIRST_TURNS + repeats)\n" + template
        return self._code.fill(template, HALTED=halted, BUDGET=self._budget, FIRST_TURNS=first_turns)
