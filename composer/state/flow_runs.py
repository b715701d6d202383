"""One run of a flow, which goes on off the UI thread and is looked at a few times a second."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from datetime import datetime
from io import StringIO
from threading import Event
from typing import Any

from composer.document.flow_outline import Outline
from engine.background import in_thread
from engine.flows.definition.model import CONNECTOR
from engine.flows.running.records import ActionRecord
from engine.flows.running.records import FlowRun as Run
from engine.model.errors import RuleError


class FlowRun:
    """Runs a flow off the UI thread, and gathers its records when it is polled."""

    def __init__(self, outline: Outline, is_live: bool, options: Callable[[], dict[str, Any]]) -> None:
        """`options` gives more arguments for the engine, and may be slow."""
        self.outline, self.is_live = outline, is_live
        self.cancel = Event()
        self.log = StringIO()
        self.records: dict[str, dict[str, ActionRecord]] = {}  # by action, then by tracking id
        self.ended: list[ActionRecord] = []  # in the order of the log
        self.started: datetime | None = None
        self.result: Run | RuleError | None = None
        self.heard = 0  # changes of status so far
        self._unread: deque[ActionRecord] = deque()
        self._future = in_thread(lambda: self._perform(options()))

    def _perform(self, options: dict[str, Any]) -> Run:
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
