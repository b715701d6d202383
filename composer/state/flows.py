"""What the window knows of each open flow: how it reads, and its last run."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from io import StringIO
from threading import Event
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from composer.document.flow_document import EMPTY_FLOW, FlowDocument, Keys
from composer.document.flow_edits import TRIGGER, FlowOutline
from composer.document.samples import samples_folder
from composer.state.background import LatestJob, or_error
from composer.state.catalogue import Catalogue
from composer.state.workspace import Workspace
from engine.background import in_thread
from engine.flows.definitions import CONNECTOR, FAILURES, FlowAction
from engine.flows.running.records import ActionRecord, FlowRun
from engine.model.errors import Diagnostic, RuleError

_POLL_MS = 80


class MonitoredRun:
    """Runs a flow off the UI thread, and gathers its records when it is polled."""

    def __init__(self, outline: FlowOutline, is_live: bool, options: Callable[[], dict[str, Any]]) -> None:
        """`options` gives more arguments for the engine, and may be slow."""
        self.outline, self.is_live = outline, is_live
        self.cancel = Event()
        self.log = StringIO()
        self.records: dict[str, dict[str, ActionRecord]] = {}  # by action, then by tracking id
        self.ended: list[ActionRecord] = []  # in the order of the log
        self.started: datetime | None = None
        self.result: FlowRun | RuleError | None = None
        self.heard = 0  # changes of status so far
        self._unread: deque[ActionRecord] = deque()
        self._future = in_thread(lambda: self._perform(options()))

    def _perform(self, options: dict[str, Any]) -> FlowRun:
        flow = self.outline.flow
        # A connector has no live form here.
        answers = {name: each.saved_answers for name, each in flow.actions.items() if each.kind == CONNECTOR}
        return flow.run(
            **{"body": flow.sample_body, **options},
            simulate=not self.is_live,
            answers={name: each for name, each in answers.items() if each is not None},
            log=self.log,
            watch=self._unread.append,
            cancel=self.cancel,
        )

    def catch_up(self) -> bool:
        """Takes in what has happened since the last call, and tells whether there was anything."""
        is_done, count = self._future.done(), len(self._unread)
        for record in (self._unread.popleft() for _ in range(count)):
            self.started = self.started or record.started
            self.records.setdefault(record.name, {})[record.tracking_id] = record
            if record.ended:
                self.ended.append(record)
        self.heard += count
        if is_done:
            try:
                self.result = self._future.result()
            except RuleError as error:
                self.result = error
            except Exception as error:
                self.result = RuleError(f"Something went wrong in Rule Composer ({type(error).__name__}).")
                raise
        return is_done or bool(count)

    def of(self, name: str) -> list[ActionRecord]:
        """The records of an action: one for each round of the loops around it."""
        return sorted(self.records.get(name, {}).values(), key=lambda each: each.repetition)


@dataclass(slots=True, eq=False)
class FlowSession:
    """What the window knows of one open flow. None of it is kept once the flow is closed."""

    outline: FlowOutline  # the last that could be read
    read_error: RuleError | None = None  # why a later text could not
    read: tuple[str, str] | None = None  # that text, and its file
    run: MonitoredRun | None = None
    is_live: bool = False
    given: dict[str, Any] = field(default_factory=dict)  # parameters, headers and the like, which may be secret
    folded: frozenset[Keys] = frozenset()
    chosen: ActionRecord | None = None  # a repetition that the user went to

    @property
    def is_running(self) -> bool:
        return self.run is not None and self.run.result is None

    @property
    def faults(self) -> tuple[Diagnostic, ...]:
        """What is wrong with the text as it was last read."""
        error = self.read_error
        return (Diagnostic("flow", error.message, error.place),) if error else self.outline.flow.faults


class Flows(QObject):
    """Reads and runs the open flows. `document` and `session` are of the flow in view, or the one that last was."""

    changed = Signal()

    def __init__(self, workspace: Workspace, catalogue: Catalogue) -> None:
        super().__init__(workspace)
        self._workspace, self._catalogue = workspace, catalogue
        self._sessions: dict[FlowDocument, FlowSession] = {}
        self._last = FlowDocument(EMPTY_FLOW, "", None)
        self._wanted: object = None
        self.stepped_into: object = None  # the document of rules that an action last led to
        self.job = LatestJob(self)
        self._poll = QTimer(self)
        self._poll.timeout.connect(self._catch_up)
        workspace.changed.connect(self._follow)
        self._follow()

    @property
    def document(self) -> FlowDocument:
        return self._workspace.flow or self._last

    @property
    def session(self) -> FlowSession:
        if self.document not in self._sessions:
            self._sessions[self.document] = FlowSession(FlowOutline('{"actions": {}}', ""))
        return self._sessions[self.document]

    @property
    def selected(self) -> FlowAction | None:
        action = self.session.outline.actions.get(self.document.selection)
        return action if action and action.kind != TRIGGER else None

    @property
    def editable(self) -> FlowAction | None:
        """The selected action, unless the JSON must be mended first."""
        return None if self.session.read_error else self.selected

    @property
    def repetitions(self) -> list[ActionRecord]:
        run, action = self.session.run, self.selected
        return run.of(action.name) if run and action else []

    @property
    def record(self) -> ActionRecord | None:
        """The selected action's record: the repetition that was chosen, or the first that failed, or the last."""
        records, chosen = self.repetitions, self.session.chosen
        same = (each for each in records if chosen and each.repetition == chosen.repetition)
        return next(same, None) or failed_or_last(records)

    @property
    def is_read(self) -> bool:
        return self.session.read == self._subject()

    def select(self, path: Keys, record: ActionRecord | None = None) -> None:
        session = self.session
        session.chosen = record or session.chosen
        session.folded -= {each.path for each in session.outline.holders(path)}
        self.document.select(path)

    def select_named(self, name: str, record: ActionRecord | None = None) -> None:
        if action := self.session.outline.flow.actions.get(name):
            self.select(action.path, record)

    def edit(self, label: str, text: str, path: Keys | None = None, burst: object = None) -> None:
        document = self.document
        document.edit(label, document.content.with_text(text), document.selection if path is None else path, burst)

    def reading(self) -> tuple[Callable[[], FlowOutline | RuleError], Callable[[FlowOutline | RuleError], None]]:
        """The work of reading the text as it is now, and what takes its answer on the UI thread."""
        subject = self._subject()
        return lambda: or_error(partial(FlowOutline, *subject)), partial(self._accept, self.session, subject)

    def start(self) -> None:
        session, catalogue, host = self.session, self._catalogue, self.document.types.host_name
        given = session.given | {"host": host}

        def options() -> dict[str, Any]:
            return given | {"repository": catalogue.repository() if catalogue.location else None}

        session.run, session.chosen = MonitoredRun(session.outline, session.is_live, options), None
        self._poll.start(_POLL_MS)
        self.refresh()

    def stop(self) -> None:
        """Cancels the run, or puts away one that has ended."""
        session = self.session
        if session.run and session.is_running:
            session.run.cancel.set()
        else:
            session.run = None
            self.refresh()

    def go_back(self) -> None:
        flows = self._workspace.flows
        self._workspace.switch_to(self._last if self._last in flows else flows[-1])

    def refresh(self) -> None:
        """Tells of a change through the workspace, so that the commands follow too."""
        self._workspace.changed.emit()

    def _subject(self) -> tuple[str, str]:
        """The text to read, and its path. A flow that has no file yet finds the samples beside it."""
        document = self.document
        return document.content.text, str(document.file.path if document.file else samples_folder() / document.name)

    def _follow(self) -> None:
        for closed in self._sessions.keys() - {*self._workspace.flows}:
            if run := self._sessions.pop(closed).run:
                run.cancel.set()
        if flow := self._workspace.flow:
            self._last = flow
            if self.is_read:
                self.job.cancel()
            elif not self.job.is_busy or self._wanted != (self._last, self._subject()):
                self._wanted = self._last, self._subject()
                work, accept = self.reading()
                self.job.start(lambda _: work(), accept)
            self.changed.emit()

    def _accept(self, session: FlowSession, subject: tuple[str, str], answer: FlowOutline | RuleError) -> None:
        session.read = subject
        if isinstance(answer, FlowOutline):
            session.outline, session.read_error = answer, None
        else:
            session.read_error = answer
        self.refresh()

    def _catch_up(self) -> None:
        running = [each.run for each in self._sessions.values() if each.run and each.is_running]
        if not running:
            self._poll.stop()
        for run in filter(MonitoredRun.catch_up, running):
            is_in_view = self._workspace.flow and run is self.session.run
            failures = (each for each in run.ended if each.status in FAILURES)
            if run.result and is_in_view and not self.selected and (first := next(failures, None)):
                self.select_named(first.name)
            self.refresh()


def failed_or_last(records: list[ActionRecord]) -> ActionRecord | None:
    """The first record that failed, or else the last."""
    return next((each for each in records if each.status in FAILURES), records[-1] if records else None)
