"""Records a run on one root fact."""

from __future__ import annotations

from collections.abc import Iterable
from copy import deepcopy
from functools import cache, lru_cache
from threading import get_ident
from typing import Any

from engine.compiler.held_members import MemberUse
from engine.compiler.programs import Program, compile_rules
from engine.debugging.changes import Change
from engine.debugging.probes import probed
from engine.debugging.recorded_run import Timeline
from engine.debugging.recorder import Progress, Recorder
from engine.debugging.steps import Waiting
from engine.execution.root_rules import RootRules
from engine.execution.rules import Result
from engine.language.checking.rulesets import Checked
from engine.language.dependencies import positions_in
from engine.model.documents import ROOT
from engine.model.process import collector_paused
from engine.runtime.budget import Cancel, cancellable
from engine.runtime.calls import WrapLog
from engine.runtime.document_facts import document_of
from engine.runtime.events import Observer, Pending


@lru_cache(maxsize=4)
@collector_paused()
def _program(checked: Checked) -> tuple[Program, WrapLog]:
    wraps: WrapLog = {}
    return compile_rules(checked, MemberUse(checked.nodes), "any", with_events=True, wraps=wraps), wraps


class RootRecorder(Recorder, Observer):
    def __init__(self, rules: RootRules, facts: Any, cancel: Cancel | None, progress: Progress | None) -> None:
        rules, self._root = rules.bound_to(facts)
        checked = self._checked = rules.checked
        super().__init__(Timeline(checked), cancel, progress)
        self._probed, self.timeline.probes = probed(checked)
        self._pending = Pending(checked.agenda)
        self._through = cache(
            lambda by, result, woken: checked.through(checked.agenda[by].branch(result).writes, woken)
        )
        self._waiting = [self._enter(position) for position in range(len(checked.agenda))]
        document = document_of(self._root)
        self.timeline.root_document = document.root_name if document else ""
        self._label = self.timeline.root_document or ROOT
        self._mirror.hold(self._label, document or self._root, checked.root)

    def _run(self, facts: Any) -> Result:
        program, wraps = _program(self._probed)
        try:
            halted = cancellable(self._cancel, program, self._root, self, self._cancel)
        finally:
            wrapped = wraps.pop(get_ident(), {})
        return Result(facts, halted, warnings=tuple(wrapped.values()))

    def _note_start(self) -> None:
        self._mirror.refresh(self._label)
        known = self._mirror.known
        self.timeline.start = deepcopy(known if self.timeline.root_document else known[ROOT] or {})

    def _read_all(self, *, is_last: bool) -> Iterable[Change]:
        return self._mirror.refresh(self._label)

    def _log(self, changes: Iterable[Change]) -> None:
        skipped = 0 if self.timeline.root_document else 1
        self._steps[-1].log += tuple(Change(e.path[skipped:], e.old, e.new, self._action) for e in changes)

    def _shown(self, value: Any) -> Any:
        return ROOT if value is self._root else super()._shown(value)

    def _enter(self, position: int, cause: str = "", through: tuple[str, ...] = ()) -> Waiting:
        rule = self._checked.agenda[position]
        entry = Waiting(rule.index, rule.rule.name, rule.rule.priority, (position,), len(self._steps), cause, through)
        self.timeline.entries.append(entry)
        return entry

    def evaluating(self, position: int) -> None:
        self._begin(self._waiting[position])
        self._pending.take(position)

    def hit(self, position: int, rows: int) -> None:
        self._pending.hits = rows

    def evaluated(self, position: int, result: bool) -> None:
        step = self._steps[-1]
        step.result, step.acted = result, bool(self._checked.agenda[position].branch(result).actions)
        self._note_changes()
        self._action = int(step.acted)

    def acted(self, position: int, result: bool) -> None:
        step = self._steps[-1]
        self._action = step.done = len(self.timeline.actions_of(step))
        for woken in positions_in(self._pending.wake(position, result)):
            self._waiting[woken] = self._enter(woken, f"“{step.name}”", self._through(position, result, woken))
            step.woke += (self._waiting[woken].rule,)
