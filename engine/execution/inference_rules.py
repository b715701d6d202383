"""A ruleset that runs on a working memory."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from dataclasses import replace
from logging import DEBUG, INFO
from typing import Any

from engine.compiler.matching.matcher import Matcher
from engine.compiler.on_demand import OnDemand
from engine.execution.collector import collector_paused
from engine.execution.intake import Intake
from engine.execution.long_term import LongTermFacts
from engine.execution.rules import Context, Result, Rules, sound_condition
from engine.execution.sessions import Session
from engine.facts.xml.documents import is_xml
from engine.language.checking import Branch, Checked, CheckedRule
from engine.language.typed import Control, RunOther, every_node
from engine.model.diagnostics import Diagnostic, Place
from engine.model.documents import Rule
from engine.model.errors import CheckError, RunError
from engine.model.types import VOID, Type
from engine.runtime.budget import Cancel
from engine.runtime.document_facts import document_of
from engine.runtime.match_events import Event, MatchObserver
from engine.runtime.trace_log import logger
from engine.runtime.working_memory import Memory

_DEEPEST_CALL = 32
_call_depth = ContextVar("call_depth", default=0)


class InferenceRules(Rules):
    def __init__(self, checked: Checked, context: Context | None = None) -> None:
        super().__init__(checked, context)
        self.intake = Intake(checked)
        self._matchers: OnDemand[tuple[bool, bool], Matcher] = OnDemand(
            lambda key: Matcher(checked, is_session=key[0], with_events=key[1])
        )
        self._needs_classes = any(each.code == "host-needed" for each in checked.diagnostics)
        self._by_classes: dict[frozenset[type], InferenceRules] = {}
        self._conditions: dict[str, InferenceRules] = {}
        self._long_term = LongTermFacts(self, self._context.retriever) if self._context.retriever else None
        if checked.ruleset.retriever and self._long_term is None:
            message = f"The long-term facts come from {checked.ruleset.retriever}. Name a host module that has it."
            raise CheckError([Diagnostic("host", message, Place(checked.places.file, checked.ruleset.line))])
        for call in (each for each in every_node(checked.nodes) if isinstance(each, RunOther)):
            self._context.refuse_unknown_ruleset(call.name)
        self.new_memory(None, is_session=self._long_term is not None)  # compiles now, not in the first run

    def run(
        self,
        facts: Any,
        *,
        trace: bool = False,
        tracking: Callable[..., object] | None = None,
        cancel: Cancel | None = None,
    ) -> Result:
        """Asserts the facts, given by type name, and fires. `tracking` is called with each of BizTalk's four events."""
        rules = self._for_classes(facts) if self._needs_classes and self._long_term is None else self
        if logger.isEnabledFor(DEBUG):
            tracking = _logging(tracking)
        observer = None if tracking is None else MatchObserver(self.name, tracking)
        result = rules.execute(facts, observer, cancel, with_log=trace or logger.isEnabledFor(INFO))
        for name, branch in result.evaluations or () if logger.isEnabledFor(INFO) else ():
            logger.info('Rule "%s" fired its %s', name, "Then" if branch else "Else")
        return result if trace else replace(result, evaluations=None)

    def execute(
        self, facts: Any, observer: MatchObserver | None, cancel: Cancel | None, *, with_log: bool = False
    ) -> Result:
        if self._long_term is not None:
            return self._long_term.run(facts, observer, cancel, with_log)
        matcher, memory = self.new_memory(observer, is_session=False)
        memory.start()
        with collector_paused(unless=matcher.runs_host_code):
            result = self.run_in(memory, matcher, facts, cancel, with_log, is_first=True)
            if observer is not None:
                observer.closing(memory.records.values())
            del memory  # before the collector wakes and searches it
        return result

    def run_in(
        self, memory: Memory, matcher: Matcher, facts: Any, cancel: Cancel | None, with_log: bool, *, is_first: bool
    ) -> Result:
        memory.log = [] if with_log else None
        given = self.intake.load(memory, matcher, facts, is_first=is_first)
        halted = memory.fire(cancel)
        contents = self.intake.contents(memory, given.documents)
        for source in given.sources:
            source.finish()
        return Result(contents, halted, memory.log, tuple(given.warnings))

    def session(self, *, tracking: Callable[[Event], object] | None = None) -> Session:
        observer = None if tracking is None else MatchObserver(self.name, tracking)
        return Session(*self.new_memory(observer, is_session=True), self.intake)

    def new_memory(self, observer: MatchObserver | None, *, is_session: bool) -> tuple[Matcher, Memory]:
        matcher = self._matchers[is_session, observer is not None]
        return matcher, Memory(matcher, observer, self._run_other)

    def condition(self, name: str, facts: Any) -> bool:
        """Whether the named condition holds for any combination of the facts."""
        if name not in self._conditions:
            self._conditions[name] = condition_rules(*self._find_condition(name))
        return bool(self._conditions[name].execute(facts, None, None).halted)

    def plain(self, facts: Any) -> Any:
        return self.intake.plain(facts)

    def conformed(self, facts: dict[str, Any]) -> Any:
        return self.intake.conformed(facts)

    def _for_classes(self, facts: Any) -> InferenceRules:
        """The classes of the objects that are given may have the methods that nothing else supplies."""
        groups = (group for _, group in self.intake.groups(facts) if isinstance(group, list | tuple))
        classes = frozenset(type(fact) for group in groups for fact in group if not is_xml(fact))
        if classes not in self._by_classes:
            checked = self._context.check_with(None, sorted(classes, key=str))
            self._by_classes[classes] = self if checked is None else InferenceRules(checked, self._context)
        return self._by_classes[classes]

    def _run_other(self, name: str, facts: Sequence[tuple[Any, Type]], memory: Memory) -> None:
        """The other ruleset has a working memory of its own. A node of an XML document brings the whole document."""
        if _call_depth.get() == _DEEPEST_CALL:
            raise RunError("Loop", f'Rulesets have called each other {_DEEPEST_CALL} deep, last of all "{name}".')
        other = self._context.resolve(name)
        by_type: dict[str, list[Any]] = {}
        for fact, type_ in facts:
            record, document = memory.records.get(id(fact)), document_of(fact)
            type_name = document.type_name if document else str(type_) if record is None else record[1].name
            if document is None or document not in by_type.get(type_name, ()):
                by_type.setdefault(type_name, []).append(document or fact)
        if not isinstance(other, InferenceRules) and len(facts) != 1:
            raise RunError("Argument", f'"{name}" runs on one fact, but is given {len(facts)}.')
        token = _call_depth.set(_call_depth.get() + 1)
        try:
            other.run(by_type if isinstance(other, InferenceRules) else facts[0][0], cancel=memory.cancel)
        finally:
            _call_depth.reset(token)


def condition_rules(checked: Checked, index: int) -> InferenceRules:
    """A ruleset that halts if the named condition has a match."""
    condition, named = sound_condition(checked, index), checked.ruleset.conditions[index]
    halt = Branch((Control(VOID, condition.source, "halt"),), (), 0)
    slots = checked.slots["condition", index]
    rule = CheckedRule(
        Rule(named.name, named.condition, line=named.line), 0, condition, (), halt, Branch((), (), 0), slots
    )
    ruleset = replace(checked.ruleset, retriever="")
    return InferenceRules(replace(checked.without_rules(), agenda=(rule,), ruleset=ruleset))


def _logging(tracking: Callable[[Event], object] | None) -> Callable[[Event], None]:
    def log(event: Event) -> None:
        logger.debug("%s", event)
        if tracking is not None:
            tracking(event)

    return log
