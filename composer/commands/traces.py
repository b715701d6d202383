"""Saves a run, and opens one that was saved here, by the command line or by a host."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from composer.state.context import Context
from composer.state.playhead import Recording
from composer.widgets import prompts
from composer.widgets.prompts import cancellable, reporting, wait_for
from engine.model.errors import FileError

_RECORD = ("The whole run, for the debugger", ".trace")
_EVENTS = (("Tracking events as text", ".txt"), ("Tracking events as JSON lines", ".jsonl"))


class TraceCommands:
    """Saves and opens traces."""

    def __init__(self, context: Context, window: QWidget, folder: Callable[[], Path]) -> None:
        self._workspace, self._checks, self._player = context.workspace, context.checks, context.player
        self._window, self._folder = window, folder

    def save(self) -> None:
        from engine.debugging.traces import write_trace
        from engine.runtime.tracking import Trace

        assert self._player.recording is not None
        timeline = self._player.recording.timeline
        kinds = (_RECORD, *(_EVENTS if timeline.events else ()))
        suggestion = self._folder() / f"{Path(self._workspace.document.file_name).stem}.trace"
        path = prompts.ask_target(self._window, "Save the trace", suggestion, kinds)
        is_events = any(path.suffix.lower() == ending for _, ending in kinds[1:])
        write = Trace(timeline.events).save if is_events else partial(write_trace, timeline)
        with reporting(self._window, f"{path.name} could not be written."):
            wait_for(self._window, f"Writing {path.name}", partial(write, path), can_cancel=False)
        self._workspace.announced.emit(f"Saved the trace to {path}")

    def open(self) -> None:
        self.open_path(prompts.ask_files(self._window, "Open a trace", self._folder(), "Traces (*.trace *.jsonl)")[0])

    @cancellable
    def open_path(self, path: Path) -> None:
        from engine.debugging.traces import read_trace, traced_ruleset

        with reporting(self._window, f"{path.name} could not be opened."):
            self._turn_to(traced_ruleset(path))
            subject, check = self._checks.subject, self._checks.checker()
            recording = wait_for(self._window, f"Opening {path.name}", lambda: Recording(read_trace(path, check())))
        if subject == self._checks.subject:
            self._player.show_trace(recording, path.name)

    def _turn_to(self, name: str | None) -> None:
        """Selects the ruleset of that name if only another has it. Otherwise the selected one is tried."""
        workspace = self._workspace
        if not workspace.documents:
            rules = f"the rules “{name}”" if name else "its rules"
            raise FileError(f"This is the trace of a run. Open {rules} first, and then the trace.")
        for document in (workspace.document, *workspace.documents) if name != workspace.ruleset.name else ():
            for index, ruleset in enumerate(document.content.rulesets):
                if ruleset.name == name:
                    workspace.switch_to(document, index)
                    return
