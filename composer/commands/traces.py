"""Saves a run, and opens one that was saved here, by the command line or by a host."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from composer.commands.base import Commands
from composer.state.playhead import Recording
from composer.widgets import prompts
from composer.widgets.prompts import cancellable, wait_for
from engine.model.errors import FileError

_RECORD = ("The whole run, for the debugger", ".trace")
_EVENTS = (("Tracking events as text", ".txt"), ("Tracking events as JSON lines", ".jsonl"))


class TraceCommands(Commands):
    """Saves and opens traces."""

    def save(self) -> None:
        from engine.debugging.traces import write_trace
        from engine.runtime.tracking import Trace

        assert self._player.recording is not None
        timeline = self._player.recording.timeline
        kinds = (_RECORD, *(_EVENTS if timeline.events else ()))
        suggestion = self._start_folder() / f"{Path(self._document.file_name).stem}.trace"
        path = prompts.ask_target(self._window, "Save the trace", suggestion, kinds)
        is_events = any(path.suffix.lower() == ending for _, ending in kinds[1:])
        write = Trace(timeline.events).save if is_events else partial(write_trace, timeline)
        with self._reporting(f"{path.name} could not be written."):
            wait_for(self._window, f"Writing {path.name}", partial(write, path), can_cancel=False)
        self._announce(f"Saved the trace to {path}")

    def open(self) -> None:
        self.open_path(self._ask_file("Open a trace", "Traces (*.trace *.jsonl)"))

    @cancellable
    def open_path(self, path: Path) -> None:
        from engine.debugging.traces import read_trace, traced_ruleset

        with self._reporting(f"{path.name} could not be opened."):
            self._turn_to(traced_ruleset(path))
            subject, check = self._checks.subject, self._checks.checker()
            recording = self._wait(f"Opening {path.name}", lambda: Recording(read_trace(path, check())))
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
