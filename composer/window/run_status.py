"""Where the run stands, in one line."""

from __future__ import annotations

from composer.state.player import Player
from composer.state.stops import entry_words
from composer.wording import refusal_words
from engine.model.errors import CheckError
from engine.model.words import counted


def run_words(player: Player) -> str:
    """Where the run stands, in one line."""
    if player.job.is_busy:
        if player.recording:
            return "Looking for a breakpoint…"
        return f"Running… {player.recorded:,} steps so far" if player.recorded else "Running…"
    if isinstance(player.refusal, CheckError):
        return f"✕ The rules cannot run until the problems are mended. {player.refusal.message}"
    if player.refusal:
        return f"✕ The run could not start. {refusal_words(player.refusal)}"
    if player.verdicts:
        return f"Tested {counted(len(player.verdicts), 'named condition')}"
    if player.recording is None:
        return "The run is out of date because of an edit." if player.is_outdated else ""
    faults = [f"⚠ Cannot stop {entry_words(entry)}: {fault}" for entry, fault in player.stops.faults.items()]
    hit = [f"● Breakpoint {entry_words(player.stopped_by)}"] if player.stopped_by else []
    return " · ".join((_place_words(player), *hit, *faults))


def _place_words(player: Player) -> str:
    assert player.recording is not None
    timeline, total = player.recording.timeline, len(player.steps)
    if player.action is not None:
        pauses = player.pauses_in(player.position)
        where = f"before action {pauses.index(player.action) + 1:,} of {len(pauses):,}"
        return f"Paused in step {player.position:,} of {total:,}, {where}"
    if error := player.error_in(player.position):
        return f"✕ Stopped by an error in step {total:,}. {error.message}"
    if player.is_inference and not total and not timeline.was_cancelled:
        return "Finished. No rule matched these facts."
    if player.is_at_end:
        ending = "Cancelled" if timeline.was_cancelled else "Halted" if timeline.halted else "Finished"
        return f"{ending} after {counted(total, 'step')}"
    if player.position:
        return f"Paused after step {player.position:,} of {total:,}"
    return f"Paused before the first of {counted(total, 'step')}"
