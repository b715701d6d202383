"""What happened in a step, in a few words. Steps count from 1."""

from __future__ import annotations

from composer.state.player import Player
from composer.widgets.rows import Cell
from composer.wording import listing, path_words, value_words
from engine.debugging.timeline import ABSENT, Change, Step


def step_title(step: Step) -> str:
    return f"{step.name} ↻" if step.repeat else step.name


def step_summary(player: Player, number: int, *, with_old_values: bool = True) -> Cell:
    step = player.steps[number - 1]
    if error := player.error_in(number):
        return Cell(f"✕ {error.message}", "error")
    parts = [_change_words(each, with_old_values) for each in step.changes]
    if step.output:
        parts.append(f"printed “{step.output.strip()}”")
    if player.recording and player.recording.timeline.halted and number == len(player.steps):
        parts.append("Halt")
    if parts:
        return Cell(listing(parts))
    return Cell("changed nothing" if step.result or step.acted else "not met", "muted")


def _change_words(change: Change, with_old_value: bool) -> str:
    old = f" {value_words(change.old)}" if with_old_value and change.old is not ABSENT else ""
    return f"{path_words(change.path)}{old} → {value_words(change.new)}"
