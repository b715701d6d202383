"""A program for a run that is recorded, which is quick to compile and slower to run.

Python cannot leave off compiling a function, and one that holds thousands of rules would freeze the window. Here each
function holds a few rules, and no rule is written twice.
"""

from __future__ import annotations

import ast
from typing import Any

from engine.background import paced
from engine.compiler.code import HITS, Code
from engine.compiler.expressions import ExpressionCompiler
from engine.compiler.root.agenda import TurnWriter, repeatable_positions
from engine.compiler.root.members import MemberUse, validation
from engine.language.checking.rulesets import Checked
from engine.language.queries import conjuncts
from engine.runtime.budget import Cancel, budget_for_root, first_check
from engine.runtime.events import Observer, PendingRules
from engine.runtime.operations import WrapLog

_RULES_PER_FUNCTION = 32


class StepwiseProgram:
    """Runs rules on facts of any make, one turn at a time. `wraps` is where it tells of numbers that wrap around."""

    def __init__(self, checked: Checked) -> None:
        self.wraps: WrapLog = {}
        self._checked = checked
        self._repeatable = len(repeatable_positions(checked.agenda))
        code = self._code = Code(checked, wraps=self.wraps)
        start = validation(code, MemberUse(checked.nodes), {}) or code.fill("pass")
        self._validate = code.define("validate(facts)", start, "Checks the facts")
        writer = TurnWriter(code, ExpressionCompiler(code), with_events=True)
        self._functions = []
        for first in paced(range(0, len(checked.agenda), _RULES_PER_FUNCTION)):
            turns = []
            for position, rule in enumerate(checked.agenda[first : first + _RULES_PER_FUNCTION], first):
                assert rule.condition is not None
                turns.append(writer.turn(position, tuple(conjuncts(rule.condition)), self._after_acting))
            code.leave()
            body = code.dispatch("position", turns, first)
            self._functions.append(code.define("turn(position, facts, observer)", body, "Takes a rule's turn"))

    def _after_acting(self, position: int, result: bool) -> list[ast.stmt]:
        has_hits = result and self._checked.agenda[position].rule.table
        return self._code.fill("return RESULT, ROWS", RESULT=result, ROWS=HITS if has_hits else 0)

    def __call__(self, facts: Any, observer: Observer, cancel: Cancel | None) -> bool:
        """Gives whether a rule halted the run."""
        checked, pending = self._checked, PendingRules(self._checked.agenda)
        self._validate(facts)
        first_turns = repeats = 0
        budget, check_at, halted = None, first_check(checked, can_cancel=cancel is not None), False
        while pending.waiting and not halted:
            position = (pending.waiting & -pending.waiting).bit_length() - 1
            pending.take(position)
            if position == first_turns:
                first_turns += 1
            elif (repeats := repeats + 1) >= check_at:
                budget = budget or budget_for_root(checked, self._repeatable, facts, cancel)
                check_at = budget.check(first_turns, repeats, position)
            if acted := self._functions[position // _RULES_PER_FUNCTION](position, facts, observer):
                result, pending.hits = acted
                pending.wake(position, result)
                halted = checked.agenda[position].branch(result).halts
        if checked.ruleset.limit is not None:
            (budget or budget_for_root(checked, self._repeatable, facts, cancel)).settle(first_turns + repeats)
        return halted
