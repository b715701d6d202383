"""Checked expressions and actions as formulas."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, assert_never

from engine.analysis.solving import arithmetic
from engine.analysis.solving.calls import invoked
from engine.analysis.solving.evaluation import Evaluation
from engine.analysis.solving.folds import aggregate
from engine.analysis.solving.logic import Truth
from engine.analysis.solving.rows import any_hit, apply_rows
from engine.analysis.solving.values import Value, is_simple
from engine.language import typed
from engine.language.typed import Typed
from engine.model.types import OBJECT, UNKNOWN, Type

MISSING = "MissingValue"


class Translation(Evaluation):
    cell = ""  # the text of the `then` cell that is acting
    is_guarded = True  # whether a test that fails keeps those after it from running

    def condition(self, node: Typed) -> Truth:
        self.is_guarded = not self.has_working_memory
        value = self.value(node)
        self.is_guarded = True
        self.fail(node, "RuleEvaluation", value.null)
        return value.term

    def value(self, node: Typed) -> Value:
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
                return Value(self.logic.number(0), place=())
            case typed.Variable() if node in self.variables:
                return self.variables[node]
            case typed.Operation():
                return arithmetic.operated(self, node, self.value(node.left), self.value(node.right))
            case typed.Logical():
                return Value(self._junction(node))
            case typed.Not():
                return Value(self.logic.negated(self.value(node.operand).term))
            case typed.Convert():
                return arithmetic.converted(self, node, self.value(node.operand))
            case typed.Invoke():
                return invoked(self, node, [*map(self.value, node.parts())])
            case typed.ArrayOf(size=None) if all(is_simple(each.type) or each.type is OBJECT for each in node.items):
                values = [*map(self.value, node.items)]
                return replace(
                    arithmetic.called(self, node, "array", None, node.items, values, may_fail=False), null=False
                )
            case typed.Aggregate():
                return aggregate(self, node)
            case typed.AnyHit(operand=typed.Hits() as hits):
                return Value(any_hit(self, hits))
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
                apply_rows(self, node)
            case typed.Invoke():
                self.value(node)
            case _:
                self.lose(node.type)

    def constant(self, value: Any, type_: Type) -> Value:
        if value is not None and not is_simple(type_):
            return Value(self.logic.named(("constant", repr(value)), "Int"), known=value)
        try:
            return self.world.constant(value, type_)
        except ValueError:
            return self.lose(type_)

    def _owner(self, node: typed.Field) -> Value:
        owner = self.value(node.owner)
        self.fail(node, "NullReference", owner.null)
        return owner

    def _store(self, target: typed.Field, source: Typed) -> None:
        value, member = self.value(source), target.member
        owner = self._owner(target)
        is_token = member.type in (UNKNOWN, OBJECT) and (is_simple(source.type) or source.type in (UNKNOWN, OBJECT))
        if is_token and is_simple(source.type):
            boxed = arithmetic.called(self, target, ("box", str(source.type)), None, [source], [value], may_fail=False)
            value = replace(boxed, null=value.null)
        if owner.place is None or member.is_computed or not (is_token or is_simple(member.type)):
            self.lose(member.type)  # two paths may now lead to one fact
        else:
            fitted = value if value.null is not True else self.logic.constant(None, member.type)
            self.write((*owner.place, member.name), member, fitted)

    def _junction(self, node: typed.Logical) -> Truth:
        logic, outer, truths = self.logic, self.guard, []
        for each in node.operands:
            truths.append(truth := self.value(each).term)
            if self.is_guarded and each is not node.operands[-1]:
                self.guard = logic.all_of(self.guard, truth if node.is_and else logic.negated(truth))
        self.guard = outer
        return (logic.all_of if node.is_and else logic.any_of)(*truths)

    def tried(self, node: Typed) -> tuple[Value, bool]:
        """Its value, and whether working that out may fail or lose the facts, which for now it does not."""
        trial = Translation(self.world, has_working_memory=self.has_working_memory)
        trial.written, trial.variables, trial.lost = dict(self.written), self.variables, self.lost
        trial.unset = dict(self.unset)
        return trial.value(node), bool(trial.hazards) or trial.lost is not self.lost
