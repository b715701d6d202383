"""A ruleset that runs on one root fact, as WF's do."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from logging import INFO
from threading import get_ident
from typing import Any

from engine.compiler.root.members import MemberUse
from engine.compiler.root.programs import Layout, Program, compile_condition, compile_rules
from engine.execution.rules import Linkage, Result, Rules, Tracking, no_other_types, sound_condition
from engine.facts.json_codec import json_value
from engine.facts.validation import refuse_non_fact, validated
from engine.facts.values import is_foreign
from engine.facts.xml.documents import as_document, is_xml
from engine.language.checking.rulesets import Checked
from engine.library.dates import call_in, current_zone, zone_named
from engine.model.types import NodeFact
from engine.runtime.budget import Cancel, cancellable
from engine.runtime.events import TraceLog, TrackingObserver, is_tracing, log_dependencies, logger
from engine.runtime.operations import WrapLog

_new = object.__new__


class RootRules(Rules):
    """Rules in one of the three root modes. Their code is compiled for each class of facts that they meet."""

    _ZONED_METHODS = ("condition", "plain", "conformed")  # `run` enters the zone itself

    def __init__(self, checked: Checked, linkage: Linkage) -> None:
        super().__init__(checked, linkage)
        self._use = MemberUse(checked.nodes)
        # Two threads may compile the same program at once, which does no harm.
        self._program: Callable[[Layout, bool], Program] = cache(self._compile)
        self._condition: Callable[[str], Program] = cache(self._compile_condition)
        self._by_class: dict[type, tuple[RootRules, Program]] = {}
        self._wraps: WrapLog = {}
        self._zone = zone_named(checked.ruleset.timezone)
        if not is_foreign(self.root):
            call_in(self._zone, self._prepare_for, {})  # a default may be a time with an offset
        log_dependencies(checked)

    def run(
        self, facts: Any, *, trace: bool = False, tracking: Tracking | None = None, cancel: Cancel | None = None
    ) -> Result:
        """Runs the rules on a dict, an object or an lxml tree, which is changed in place.

        `tracking` is called with each rule's name and result, before its actions run.
        """
        if current_zone() is not self._zone:
            return call_in(self._zone, self.run, facts, trace=trace, tracking=tracking, cancel=cancel)
        prepared = self._by_class.get(type(facts))
        if prepared is None and is_xml(facts):
            root = as_document(facts).root_fact()
            return replace(self.run(root, trace=trace, tracking=tracking, cancel=cancel), facts=facts)
        if prepared is None and self._needs_object(facts):
            real = validated(dict(facts), self.root)
            try:
                return replace(self.run(real, trace=trace, tracking=tracking, cancel=cancel), facts=facts)
            finally:
                facts.update(json_value(real, self.root))
        rules, program = prepared or self._prepare_for(facts)
        try:
            if trace or tracking is not None or cancel is not None or (logger.level and is_tracing(INFO)):
                result = cancellable(cancel, rules._run_watched, facts, trace, tracking, cancel)
            else:
                if (halted := program(facts, None, cancel)) is None:
                    halted = rules._program("any", False)(facts, None, cancel)
                result = _new(Result)  # calling the class would add a tenth to a small run
                result.facts = facts
                result.halted = halted
        except BaseException:
            rules._wraps.pop(get_ident(), None)
            raise
        if rules._wraps:
            result.warnings = tuple(rules._wraps.pop(get_ident(), {}).values())
        return result

    def bound_to(self, facts: Any) -> tuple[RootRules, Any]:
        """The rules as checked for facts of this class, and the root fact to run them on."""
        root: Any = as_document(facts).root_fact() if is_xml(facts) else facts
        root = validated(dict(root), self.root) if self._needs_object(root) else root
        return (self._by_class.get(type(root)) or self._prepare_for(root))[0], root

    def condition(self, name: str, facts: Any, warnings: list[str] | None = None) -> bool:
        rules, root = self.bound_to(facts)
        try:
            return bool(rules._condition(name)(root))
        finally:
            if (wrapped := rules._wraps.pop(get_ident(), None)) and warnings is not None:
                warnings += wrapped.values()

    def plain(self, facts: Any) -> Any:
        return as_document(facts).text() if is_xml(facts) else json_value(facts, self.root)

    def conformed(self, facts: dict[str, Any]) -> Any:
        return facts if is_xml(facts) else validated(facts, self.root)

    def _needs_object(self, facts: Any) -> bool:
        """Whether these are plain facts for a class of .NET, whose code can work only on its own objects."""
        return is_foreign(self.root) and isinstance(facts, Mapping)

    def _run_watched(
        self, facts: Any, trace: bool, tracking: Callable[[str, bool], object] | None, cancel: Cancel | None
    ) -> Result:
        evaluations: list[tuple[str, bool]] = []
        tracking = tracking if callable(tracking) else None

        def note(name: str, result: bool) -> None:
            evaluations.append((name, result))
            if tracking is not None:
                tracking(name, result)

        callback = note if trace else tracking
        observer = None if callback is None else TrackingObserver(self.checked.agenda, callback)
        observer = TraceLog(self.checked, callback) if is_tracing(INFO) else observer
        halted = self._program(_layout_of(facts), observer is not None)(facts, observer, cancel)
        if halted is None:
            halted = self._program("any", observer is not None)(facts, observer, cancel)
        return Result(facts, halted, evaluations if trace else None)

    def _prepare_for(self, facts: Any) -> tuple[RootRules, Program]:
        """The rules as checked for facts of this class, and their untraced code."""
        refuse_non_fact(facts)
        brings_types = (
            self.root.is_open and self.root.python_class is None and not isinstance(facts, Mapping | NodeFact)
        )
        checked = self.linkage.check_with(type(facts), ()) if brings_types else None
        rules = self if checked is None else RootRules(checked, replace(self.linkage, check_with=no_other_types))
        compiled = partial(rules._program, _layout_of(facts), False)
        program: Program = compiled() if self.linkage.compiles_ahead else lambda *given: compiled()(*given)
        found = self._by_class[type(facts)] = rules, program
        return found

    def _compile(self, layout: Layout, with_events: bool) -> Program:
        checked, options = self.checked, self.linkage.options
        return compile_rules(checked, self._use, layout, with_events=with_events, wraps=self._wraps, options=options)

    def _compile_condition(self, name: str) -> Program:
        return condition_program(*self._find_condition(name), self._wraps)


def condition_program(checked: Checked, index: int, wraps: WrapLog | None = None) -> Program:
    return compile_condition(checked, index, sound_condition(checked, index), wraps)


def _layout_of(facts: Any) -> Layout:
    return "dicts" if type(facts) is dict else "any" if isinstance(facts, Mapping | NodeFact) else "objects"
