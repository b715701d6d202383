"""A ruleset that is ready to run."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from logging import INFO
from typing import Any

from engine.compiler.programs import Layout, Program, compile_condition, compile_rules, member_use
from engine.facts.admission import refuse_non_fact
from engine.language.checking import Checked
from engine.language.spelling import suggestion
from engine.model.diagnostics import Place
from engine.model.errors import CheckError, RuleError
from engine.model.types import FactType
from engine.runtime.budget import Cancel
from engine.runtime.events import Observer, Observers, Tracking
from engine.runtime.trace_log import TraceLog, log_dependencies, logger


@dataclass(slots=True)
class Result:
    facts: Any
    halted: bool
    evaluations: list[tuple[str, bool]] | None = None  # with `trace=True`


class Rules:
    """Safe to share between threads: a run keeps all of its state to itself.

    `for_class` checks the ruleset again against the class of a fact that is an object. `others` gives the file's
    other rulesets, since a named condition may stand with any of them.
    """

    def __init__(
        self,
        checked: Checked,
        for_class: Callable[[type], Checked | None] | None = None,
        others: Callable[[], list[Checked]] = list,
    ) -> None:
        # A faulty named condition stops only those who ask for it.
        if errors := [each for each in checked.errors if each.item is None or each.item[0] == "rule"]:
            raise CheckError(errors)
        self.checked = checked
        self._for_class = for_class
        self._others = others
        self._use = member_use(checked)
        self._programs: dict[tuple[Layout, bool], Program] = {}
        self._conditions: dict[str, Program] = {}
        self._by_class: dict[type, tuple[Rules, Program]] = {}
        self._prepare_for({})
        log_dependencies(checked)

    @property
    def name(self) -> str:
        return self.checked.ruleset.name

    @property
    def root(self) -> FactType:
        return self.checked.root

    @property
    def condition_names(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.checked.ruleset.conditions)

    def run(
        self,
        facts: Any,
        *,
        trace: bool = False,
        tracking: Callable[[str, bool], object] | None = None,
        cancel: Cancel | None = None,
    ) -> Result:
        """Runs the rules on a dict or an object, which is changed in place.

        `tracking` is called with each rule's name and result, before its actions run.
        """
        rules, program = self._by_class.get(type(facts)) or self._prepare_for(facts)
        if trace or tracking is not None or logger.isEnabledFor(INFO):
            return rules._run_watched(facts, trace, tracking, cancel)
        halted = program(facts, None, cancel)
        return Result(
            facts, rules._program("any", with_events=False)(facts, None, cancel) if halted is None else halted
        )

    def execute(self, facts: Any, observer: Observer, cancel: Cancel | None) -> bool:
        """Runs the rules under an observer, and gives whether they halted."""
        halted = self._program(_layout_of(facts), with_events=True)(facts, observer, cancel)
        return bool(self._program("any", with_events=True)(facts, observer, cancel) if halted is None else halted)

    def condition(self, name: str, facts: Any) -> bool:
        """Tests a named condition."""
        rules, _ = self._by_class.get(type(facts)) or self._prepare_for(facts)
        return bool(rules._condition(name)(facts))

    def _run_watched(
        self, facts: Any, trace: bool, tracking: Callable[[str, bool], object] | None, cancel: Cancel | None
    ) -> Result:
        evaluations: list[tuple[str, bool]] = []
        callbacks = (trace and (lambda *evaluation: evaluations.append(evaluation)), tracking)
        observers: list[Observer] = [Tracking(self.checked.agenda, each) for each in callbacks if callable(each)]
        if logger.isEnabledFor(INFO):
            observers.insert(0, TraceLog(self.checked))
        halted = self.execute(facts, observers[0] if len(observers) == 1 else Observers(observers), cancel)
        return Result(facts, halted, evaluations if trace else None)

    def _prepare_for(self, facts: Any) -> tuple[Rules, Program]:
        """The rules as checked for facts of this class, and their untraced code."""
        refuse_non_fact(facts)
        checked = None if self._for_class is None or isinstance(facts, Mapping) else self._for_class(type(facts))
        rules = self if checked is None else Rules(checked, others=self._others)
        found = self._by_class[type(facts)] = rules, rules._program(_layout_of(facts), with_events=False)
        return found

    def _program(self, layout: Layout, *, with_events: bool) -> Program:
        # Two threads may compile the same program at once, which does no harm.
        key = (layout, with_events)
        if key not in self._programs:
            self._programs[key] = compile_rules(self.checked, self._use, layout, with_events=with_events)
        return self._programs[key]

    def _condition(self, name: str) -> Program:
        if name not in self._conditions:
            candidates = [self.checked] if name in self.condition_names else [self.checked, *self._others()]
            found = {c.name: (each, i) for each in candidates for i, c in enumerate(each.ruleset.conditions)}
            if name not in found:
                message = f'There is no condition named "{name}".{suggestion(name, found)}'
                raise RuleError(message, Place(self.checked.places.file))
            self._conditions[name] = condition_program(*found[name])
        return self._conditions[name]


def condition_program(checked: Checked, index: int) -> Program:
    condition = checked.conditions[index]
    errors = [each for each in checked.errors if each.item in (None, ("condition", index))]
    if errors or condition is None:
        raise CheckError(errors)
    return compile_condition(checked, index, condition)


def _layout_of(facts: Any) -> Layout:
    return "dicts" if type(facts) is dict else "any" if isinstance(facts, Mapping) else "objects"
