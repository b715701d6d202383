"""A ruleset that runs on a working memory."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Sequence
from contextvars import ContextVar
from logging import DEBUG, INFO
from typing import Any

from engine.compiler.code import OnDemand
from engine.compiler.inference.matcher import Matcher
from engine.execution.fact_loading import FactLoader, Group, LongTermFacts
from engine.execution.rules import Linkage, Result, Rules, Tracking, running_only, sound_condition
from engine.execution.sessions import Session
from engine.facts.json_codec import json_value
from engine.facts.row_sources import RowSource
from engine.facts.xml.documents import as_document, is_xml
from engine.language.checking.rulesets import Checked
from engine.language.type_traversal import is_unsettled
from engine.language.typed import Control
from engine.model.documents import Rule
from engine.model.errors import CheckError, Diagnostic, Place, RunError
from engine.model.process import collector_paused
from engine.model.types import UNKNOWN, VOID, ListType, Type, lineage
from engine.runtime.budget import Cancel, cancellable
from engine.runtime.events import is_tracing, logger
from engine.runtime.tracking import MatchObserver, TrackingEvent
from engine.runtime.working_memory import GrowingMemory, WorkingMemory, document_of, is_value

_DEEPEST_CALL = 32
_call_depth = ContextVar("call_depth", default=0)


class InferenceRules(Rules):
    """Rules in inference mode. Each run has a working memory of its own."""

    _ZONED_METHODS = (*Rules._ZONED_METHODS, "execute")

    def __init__(self, checked: Checked, linkage: Linkage) -> None:
        super().__init__(checked, linkage)
        self.loader = FactLoader(checked)
        self._matchers: OnDemand[tuple[bool, bool, bool], Matcher] = OnDemand(
            lambda key: Matcher(checked, linkage.options, is_session=key[0], with_events=key[1], with_rows=key[2])
        )
        self._needs_classes = any(map(is_unsettled, self.fact_types.values()))
        self._by_classes: dict[frozenset[type], InferenceRules] = {}
        self._conditions: dict[str, InferenceRules] = {}
        self._long_term = LongTermFacts(linkage.retriever, self.loader) if linkage.retriever else None
        if checked.ruleset.retriever and self._long_term is None:
            message = f"The long-term facts come from {checked.ruleset.retriever}. Name a host module that has it."
            raise CheckError([Diagnostic("host", message, Place(checked.places.file, checked.ruleset.line))])
        for name in checked.callees:
            linkage.refuse_unknown_ruleset(name)
        self._matchers[False, False, False]  # plans now, not in the first run

    def run(
        self, facts: Any, *, trace: bool = False, tracking: Tracking | None = None, cancel: Cancel | None = None
    ) -> Result:
        """Asserts the facts, given by type name, and fires. `tracking` is called with each of BizTalk's four events."""
        if is_tracing(DEBUG):
            tracking = _logging(tracking)
        observer = None if tracking is None else MatchObserver(self.name, tracking)
        result = self.execute(facts, observer, cancel, with_log=trace or is_tracing(INFO))
        if is_tracing(INFO):
            for name, branch in result.evaluations or ():
                logger.info('Rule "%s" fired its %s', name, "Then" if branch else "Else")
        if not trace:
            result.evaluations = None
        return result

    def execute(
        self,
        facts: Any,
        observer: MatchObserver | None,
        cancel: Cancel | None,
        *,
        with_log: bool = False,
        matcher_for: Callable[[Checked], Matcher] | None = None,
    ) -> Result:
        """As `run`, under an observer of the caller's own, and with a matcher of its own if it needs one."""
        groups = [*self.loader.groups(facts)]
        if self._long_term is None:
            return self._execute(groups, observer, cancel, with_log, matcher_for)
        with self._long_term.refreshed() as long_term:
            result = self._execute([*long_term, *groups], observer, cancel, with_log, matcher_for)
            self._long_term.keep_changes(result.facts)
            return result

    def _execute(
        self,
        groups: list[Group],
        observer: MatchObserver | None,
        cancel: Cancel | None,
        with_log: bool,
        matcher_for: Callable[[Checked], Matcher] | None,
    ) -> Result:
        rules = self._for_classes(groups) if self._needs_classes else self
        has_rows = any(isinstance(group, RowSource) for _, group in groups)
        matcher = matcher_for(rules.checked) if matcher_for else rules._matchers[False, observer is not None, has_rows]
        with collector_paused(unless=matcher.runs_host_code):
            return cancellable(cancel, rules._run_once, matcher, groups, observer, cancel, with_log)

    def _run_once(
        self, matcher: Matcher, groups: list[Group], observer: MatchObserver | None, cancel: Cancel | None, trace: bool
    ) -> Result:
        run_other = self._run_other
        memory = (
            GrowingMemory(matcher, run_other) if matcher.only_grows else WorkingMemory(matcher, observer, run_other)
        )
        memory.log = [] if trace else None
        memory.cancel = cancel
        memory.start()
        given = self.loader.load(memory, groups, is_first=True)
        halted = memory.fire(cancel)
        for source in given.sources:
            source.finish()
        if observer is not None:
            observer.closing(memory.records.values())
        warnings = tuple(dict.fromkeys((*given.warnings, *memory.warnings)))
        result = Result(self.loader.contents(memory, given.documents), halted, memory.log, warnings)
        if halted:  # paused joins refer back to the memory, which would leave it all to the cycle collector
            vars(memory).clear()
        return result

    def session(self, *, tracking: Callable[[TrackingEvent], object] | None = None) -> Session:
        observer = None if tracking is None else MatchObserver(self.name, tracking)
        matcher = self._matchers[True, observer is not None, True]
        return Session(WorkingMemory(matcher, observer, self._run_other), self.loader)

    def condition(self, name: str, facts: Any, warnings: list[str] | None = None) -> bool:
        """Whether the named condition holds for any combination of the facts."""
        if name not in self._conditions:
            self._conditions[name] = condition_rules(*self._find_condition(name))
        return bool(self._conditions[name].execute(facts, None, None).halted)

    def plain(self, facts: Any) -> Any:
        return {name: [self._plain_fact(name, each) for each in group] for name, group in facts.items()}

    def _plain_fact(self, type_name: str, fact: Any) -> Any:
        if is_xml(fact):
            return as_document(fact).text()
        return json_value(fact, self.loader.type_named(type_name) or UNKNOWN)

    def conformed(self, facts: dict[str, Any]) -> Any:
        return self.loader.conformed(facts)

    def _for_classes(self, groups: Sequence[Group]) -> InferenceRules:
        """The rules as checked for these objects, whose classes give the types that nothing declares."""
        samples = {type(fact): fact for _, group in groups if isinstance(group, list) for fact in group}
        classes = frozenset(python_class for python_class, fact in samples.items() if not is_xml(fact))
        if classes not in self._by_classes:
            checked = self.linkage.check_with(None, sorted(classes, key=str))
            self._by_classes[classes] = self if checked is None else InferenceRules(checked, self.linkage)
        return self._by_classes[classes]

    def _run_other(self, name: str, facts: Sequence[tuple[Any, Type]], memory: WorkingMemory) -> None:
        """Does `Run`, in a working memory of its own. A node of an XML document brings the whole document."""
        if _call_depth.get() == _DEEPEST_CALL:
            raise RunError("Loop", f'Rulesets have called each other {_DEEPEST_CALL} deep, last of all "{name}".')
        other = self.linkage.resolve(name)
        if not isinstance(other, InferenceRules) and len(facts) != 1:
            raise RunError("Argument", f'"{name}" runs on one fact, but is given {len(facts)}.')
        token = _call_depth.set(_call_depth.get() + 1)
        try:
            given = _by_type(facts, memory, other.fact_types) if isinstance(other, InferenceRules) else facts[0][0]
            result = other.run(given, cancel=memory.cancel)
            memory.warnings += (f'In "{name}": {each}' for each in result.warnings)
        finally:
            _call_depth.reset(token)


def _by_type(facts: Iterable[tuple[Any, Type]], memory: WorkingMemory, known: Container[str]) -> dict[str, list[Any]]:
    """Groups facts, and the items of lists, under the nearest of their types that the other ruleset knows."""
    by_type: dict[str, dict[object, Any]] = {}
    for value, stated in facts:
        items, type_ = (value or (), stated.item) if isinstance(stated, ListType) else ((value,), stated)
        for fact in items:
            record, document = memory.records.get(id(fact)), document_of(fact)
            names = [str(each) for each in (record[1].types if record else lineage(type_))] or [str(type_)]
            name = document.type_name if document else next((each for each in names if each in known), names[0])
            key = object() if is_value(fact) else id(document or fact)  # equal values each count
            by_type.setdefault(name, {})[key] = document or fact
    return {name: [*group.values()] for name, group in by_type.items()}


def condition_rules(checked: Checked, index: int) -> InferenceRules:
    """A ruleset that halts if the named condition has a match."""
    condition, named = sound_condition(checked, index), checked.ruleset.conditions[index]
    rule, halt = Rule(named.name, named.condition, line=named.line), Control(VOID, condition.source, "halt")
    return InferenceRules(running_only(checked, rule, condition, halt, checked.slots["condition", index]), Linkage())


def _logging(tracking: Callable[[TrackingEvent], object] | None) -> Callable[[TrackingEvent], None]:
    def log(event: TrackingEvent) -> None:
        logger.debug("%s", event)
        if tracking is not None:
            tracking(event)

    return log
