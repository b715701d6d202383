"""Runs the selected ruleset, stops at breakpoints, and after an edit runs again to the same place."""

from __future__ import annotations

import gc
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from threading import Event
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from PySide6.QtCore import QTimer, Signal

from composer.document.rules_document import source_maker
from composer.state.background import LatestJob, or_error
from composer.state.breakpoints import BreakpointErrors, BreakpointList, find_stop
from composer.state.checks import CheckInputs, Checks
from composer.state.playhead import Playhead, Recording
from composer.state.scenarios import FactSets
from composer.state.workspace import Spot, Workspace
from engine.facts.json_codec import json_text, parse_facts
from engine.facts.xml.documents import XmlDocument
from engine.model.errors import CheckError, RuleError
from engine.model.process import collector_paused

if TYPE_CHECKING:
    from engine.debugging.breakpoints import Breakpoint
    from engine.debugging.timeline import Timeline
    from engine.language.checking.rulesets import Checked

Verdict: TypeAlias = bool | RuleError

T = TypeVar("T")

_PAUSE_MS = 400
_PROGRESS_MS = 200


@dataclass(frozen=True, slots=True)
class DebugFacts:
    """The facts that are being debugged in place of the test facts. A saved trace has no `given`."""

    title: str
    given: str | None = None

    @property
    def is_document(self) -> bool:
        """Whether the root fact is an XML document, which test facts cannot hold."""
        return (self.given or "").lstrip().startswith("<")

    def read(self, checked: Checked) -> Any:
        return XmlDocument(self.given) if self.is_document else parse_facts(self.given or "{}")


@dataclass(frozen=True, slots=True)
class _Pause:
    """The step at which a run is to pause, and the breakpoint that stopped it there."""

    step: int
    breakpoint: Breakpoint | None = None
    faults: BreakpointErrors | None = None  # of the breakpoints, if they were searched for


_Target: TypeAlias = Callable[[Recording, Event], _Pause]


class Player(Playhead):
    """Runs and debugs the selected ruleset. An edit drops the record at once, so it is always of the rules shown."""

    progressed = Signal()

    def __init__(self, workspace: Workspace, checks: Checks, fact_sets: FactSets) -> None:
        super().__init__(workspace)
        self._checks, self._fact_sets = checks, fact_sets
        self.job = LatestJob(self)
        self.stops = BreakpointList(workspace)
        self.source: DebugFacts | None = None  # None for the test facts
        self.verdicts: list[Verdict] = []  # of the named conditions
        self.start_error: RuleError | None = None  # why the last run could not start
        self.recorded = 0  # steps so far, while a run is being recorded
        self._enough = Event()
        self._baseline: Timeline | None = None  # the last run that the user started
        self._again: _Target | None = None  # leads to where the user stood before the edit
        self._paused_at: object = None  # where that led. Unless the user moves on, it is still the place to go back to
        self._inputs = self._current_inputs()
        self._ticks = QTimer(self)
        self._ticks.timeout.connect(self.progressed)
        self.job.busy_changed.connect(self._tick_while_busy)
        self.stops.changed.connect(self.changed)
        workspace.changed.connect(self._follow_edit)
        checks.changed.connect(self._follow_edit)  # which reaches the panels first when the rules change

    @property
    def is_outdated(self) -> bool:
        """Whether an edit has taken the record away, and the run is still to be made again."""
        return self.recording is None and self._again is not None

    @property
    def is_active(self) -> bool:
        return bool(self.recording or self.verdicts or self.job.is_busy or self.is_outdated)

    @property
    def lacks_code(self) -> bool:
        """Whether the run stands at a call that neither a host nor a stand-in answers."""
        error = self.start_error or self.error_in(self.position)
        return error is not None and error.kind == "MissingMethod" and self.is_at_end and not self.source

    @property
    def is_running(self) -> bool:
        return self.job.is_pending

    def run(self) -> None:
        if self._workspace.ruleset.rules:
            self._begin(_at_breakpoint(self.stops.breakpoints))
        else:
            self.test_conditions()

    def debug(
        self, facts: dict[str, Any] | str, title: str, rule: str | None = None, *, at_start: bool = False
    ) -> None:
        """Runs the selected ruleset on these facts, or this JSON, and stands at the rule of that name.

        The document is not changed. Without a rule, the run goes to the first breakpoint or to its end,
        unless it is to stand `at_start`.
        """
        names = [each.name for each in self._workspace.ruleset.rules]
        self._workspace.reveal(Spot.RULES)
        target = _at_breakpoint(self.stops.breakpoints) if rule is None else _at_rule(rule)
        source = DebugFacts(title, facts if isinstance(facts, str) else json_text(facts, indent=2))
        self._begin(_at_start if at_start else target, source, keeps_selection=rule is not None)
        if rule in names:
            self._workspace.select(("rule", names.index(rule)))

    def show_trace(self, recording: Recording, title: str) -> None:
        """Shows a saved run, which must be of the selected ruleset as it is now."""
        self._reset(DebugFacts(title))
        self._play((recording, _at_end(recording, Event())))

    def ensure_run(self) -> None:
        """Makes a run if there is none, as a question about one may be asked first."""
        if self.is_outdated:
            self.run_again()
        elif not (self.recording or self.job.is_busy):
            self._begin(_at_end, keeps_selection=True)

    def run_again(self) -> None:
        if self._again:
            self._record(self._again, keeps_selection=True)

    def step(self) -> None:
        self._advance(lambda: self.go_to(self.agenda_step + 1))

    def step_into(self) -> None:
        self._advance(self.action_forwards)

    def go_on(self, *, backwards: bool = False) -> None:
        if not (recording := self.recording):
            return
        after = self.position if backwards else self.agenda_step
        target = _at_breakpoint(breakpoints := self.stops.breakpoints, after, backwards=backwards)
        if breakpoints:
            self.job.start(partial(target, recording), self._pause_at)
            self.changed.emit()
        else:
            self._pause_at(target(recording, Event()))

    def test_conditions(self) -> None:
        self._reset()
        stored = self._fact_sets.stored
        self._start(partial(_test_conditions, stored.answers if stored else ()), self._show_verdicts)

    def cancel(self) -> None:
        """Ends the work under way. A run that is being recorded keeps the steps that it has taken."""
        self._enough.set()
        if self.recording:
            self.job.cancel()
            self.changed.emit()
        elif not self.recorded:
            self.stop()

    def stop(self) -> None:
        self._reset()
        self.changed.emit()

    def _advance(self, move: Callable[[], None]) -> None:
        if self.recording:
            move()
        elif self.is_outdated:
            self.run_again()
        elif not self.job.is_busy:
            self._begin(_at_start)

    def _begin(self, target: _Target, source: DebugFacts | None = None, *, keeps_selection: bool = False) -> None:
        self._reset(source)
        self._record(target, keeps_selection=keeps_selection)

    def _record(self, target: _Target, *, keeps_selection: bool) -> None:
        from engine.debugging.recording.recorders import record

        self._clear()
        stored, baseline = self._fact_sets.stored, self._baseline
        answers, enough = stored.answers if stored else (), self._enough
        rule_source = source_maker(self._workspace.document)

        def note(count: int) -> None:
            self.recorded = self.recorded if enough.is_set() else count

        @collector_paused()  # a collection would search the whole record while the window waits
        def work(checked: Checked, facts: dict[str, Any], cancel: Event) -> tuple[Recording, _Pause]:
            timeline = record(checked, facts, enough, rule_source(), answers=answers, progress=note)
            recording = Recording(timeline, baseline)
            pause = target(recording, enough)
            gc.freeze()  # with the next line, this makes the record old without a search, which spares it two more
            gc.unfreeze()
            return recording, pause

        self._start(work, partial(self._play, keeps_selection=keeps_selection))

    def _start(self, work: Callable[[Checked, dict[str, Any], Event], T], done: Callable[[T], None]) -> None:
        check = self._checks.checker()
        read = self.source.read if self.source else self._fact_sets.reader()

        def attempt(cancel: Event) -> T | RuleError:
            checked = check()
            return or_error(lambda: work(checked, read(checked), cancel))

        self.job.start(
            attempt, lambda answer: self._show_start_error(answer) if isinstance(answer, RuleError) else done(answer)
        )
        self.changed.emit()

    def _play(self, answer: tuple[Recording, _Pause], *, keeps_selection: bool = False) -> None:
        self.recording, pause = answer
        timeline = self.recording.timeline
        self._baseline = self._baseline or timeline
        self._paused_at = (pause.step, None) if self._again else None
        has_failed = timeline.error is not None and pause.step == len(timeline.steps)
        self._pause_at(pause, select_rule=not keeps_selection and (has_failed or pause.breakpoint is not None))

    def _pause_at(self, pause: _Pause, *, select_rule: bool = True) -> None:
        if pause.faults is not None:
            self.stops.note_faults(pause.faults)
        self.go_to(pause.step, select_rule=select_rule, by=pause.breakpoint)

    def _show_verdicts(self, verdicts: list[Verdict]) -> None:
        self.verdicts = verdicts
        self.changed.emit()

    def _show_start_error(self, error: RuleError) -> None:
        self.start_error = error
        self.changed.emit()
        if not self.is_outdated:  # or the user is typing, and must keep the focus
            self._workspace.reveal(Spot.PROBLEMS if isinstance(error, CheckError) else Spot.FACTS)

    def _reset(self, source: DebugFacts | None = None) -> None:
        self._clear()
        self.source, self._baseline, self._again = source, None, None

    def _clear(self) -> None:
        self.recording, self.position, self.action, self.stopped_by = None, 0, None, None
        self.verdicts, self.start_error, self.recorded = [], None, 0
        self._enough.set()
        self._enough = Event()
        self.job.cancel()

    def _tick_while_busy(self) -> None:
        if self.job.is_busy:
            self._ticks.start(_PROGRESS_MS)
        else:
            self._ticks.stop()

    def _current_inputs(self) -> tuple[CheckInputs, object, object]:
        stored, subject = self._fact_sets.stored, self._checks.subject
        return subject, stored and (stored.given, stored.answers), (subject.place, self._workspace.selection.facts)

    def _follow_edit(self) -> None:
        previous, self._inputs = self._inputs, self._current_inputs()
        is_trace = self.source is not None and self.source.given is None
        compared = 1 if is_trace else 2
        if self._inputs[:compared] != previous[:compared] and (self.is_active or self.start_error):
            if self.recording and self.recording.timeline.was_cancelled:
                self._again = None  # it might never end
            elif self.recording and self._paused_at != (self.position, self.action):
                self._again = _at_same_place(self.recording.timeline, self.position)
            if self._again and self._inputs[2] == previous[2] and not is_trace:
                self._clear()
            else:
                self._reset()
            self.changed.emit()
        fresh, is_due = self._checks.fresh, self.is_outdated and not (self.is_running or self.start_error)
        # A host's methods may reach the world outside, so typing must not call them.
        if is_due and fresh and not fresh.errors and not self._workspace.document.types.host_name:
            self.job.debounce(_PAUSE_MS, self.run_again)


def _at_start(recording: Recording, cancel: Event) -> _Pause:
    return _Pause(0)


def _at_end(recording: Recording, cancel: Event) -> _Pause:
    return _Pause(len(recording.timeline.steps))


def _at_breakpoint(breakpoints: Sequence[Breakpoint], step: int = 0, *, backwards: bool = False) -> _Target:
    def find(recording: Recording, cancel: Event) -> _Pause:
        stop, faults = find_stop(recording.timeline, breakpoints, step, cancel, backwards=backwards)
        if stop:
            return _Pause(stop.step, stop.breakpoint, faults)
        return _Pause(0 if backwards else len(recording.timeline.steps), None, faults)

    return find


def _at_rule(name: str) -> _Target:
    """Pauses where the rule first fired, or else where it was last evaluated, or else at the end."""

    def find(recording: Recording, cancel: Event) -> _Pause:
        turns = [(number, each) for number, each in enumerate(recording.timeline.steps, 1) if each.name == name]
        last = turns[-1][0] if turns else len(recording.timeline.steps)
        return _Pause(next((number for number, each in turns if each.result), last))

    return find


def _at_same_place(old: Timeline, step: int) -> _Target:
    from engine.debugging.alignment import Alignment

    def find(recording: Recording, cancel: Event) -> _Pause:
        known = recording.alignment if old is recording.baseline else None
        return _Pause((known or Alignment(old, recording.timeline)).place(step))

    return find


def _test_conditions(
    answers: tuple[tuple[str, str], ...], checked: Checked, facts: dict[str, Any], cancel: Event
) -> list[Verdict]:
    """The result of each named condition on the facts."""
    from engine.debugging.recording.recorders import try_condition
    from engine.debugging.recording.stand_ins import answered

    checked = answered(checked, answers)
    indexes = range(len(checked.ruleset.conditions))
    return [or_error(partial(try_condition, checked, index, facts)) for index in indexes if not cancel.is_set()]
