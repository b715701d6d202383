"""Facts that a host's retriever keeps in working memory from one run to the next."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from engine.compiler.matching.matcher import Matcher
from engine.execution.rules import Result
from engine.execution.sessions import Session
from engine.model.errors import RuleError, RunError
from engine.runtime.budget import Cancel
from engine.runtime.match_events import MatchObserver
from engine.runtime.working_memory import Memory

if TYPE_CHECKING:
    from engine.execution.inference_rules import InferenceRules


class LongTermFacts:
    """Keeps a retriever's facts between runs. Runs share its memory, and so take turns."""

    def __init__(self, rules: InferenceRules, retriever: Callable[[Session, Any], Any]) -> None:
        self._rules = rules
        self._retriever = retriever
        self._lock = threading.Lock()
        self._kept: tuple[Matcher, Memory, Session] | None = None
        self._handle: Any = None

    def run(self, facts: Any, observer: MatchObserver | None, cancel: Cancel | None, with_log: bool) -> Result:
        if observer is not None:  # its events must show the long-term facts arriving
            matcher, memory, session = self._start(observer)
            self._retrieve(session, None)
            return self._run_short_term(matcher, memory, facts, cancel, with_log)
        with self._lock:
            # A run that fails or halts leaves matches waiting, so the next one starts afresh.
            kept, handle, self._kept, self._handle = self._kept or self._start(None), self._handle, None, None
            handle = self._retrieve(kept[2], handle)
            result = self._run_short_term(kept[0], kept[1], facts, cancel, with_log)
            if not result.halted:
                kept[1].start()
                self._kept, self._handle = kept, handle
            return result

    def _start(self, observer: MatchObserver | None) -> tuple[Matcher, Memory, Session]:
        matcher, memory = self._rules.new_memory(observer, is_session=True)
        return matcher, memory, Session(matcher, memory, self._rules.intake)

    def _retrieve(self, session: Session, handle: Any) -> Any:
        try:
            return self._retriever(session, handle)
        except RuleError:
            raise
        except Exception as error:
            raise RunError("Host", f"The fact retriever failed: {type(error).__name__}: {error}") from error

    def _run_short_term(
        self, matcher: Matcher, memory: Memory, facts: Any, cancel: Cancel | None, with_log: bool
    ) -> Result:
        long_term = {*memory.records}
        result = self._rules.run_in(memory, matcher, facts, cancel, with_log, is_first=False)
        if memory.observer is not None:
            memory.observer.closing(each for key, each in memory.records.items() if key not in long_term)
            return result
        for key, (fact, *_) in [*memory.records.items()]:
            if key not in long_term:
                memory.retract(fact)
        return result
