"""What several panels say of a run: a rule's outcome so far, a call to the host, or that there is no run."""

from __future__ import annotations

from PySide6.QtWidgets import QWidget

from composer.state.context import Context
from composer.state.player import Player
from composer.widgets.controls import action_button
from composer.widgets.item_views import Cell
from composer.widgets.layouts import Hint, column
from engine.debugging.changes import value_words
from engine.debugging.timeline import RecordedCall
from engine.facts.access import ABSENT
from engine.model.documents import Rule


def rule_outcome(player: Player, index: int, rule: Rule) -> Cell:
    if not rule.active:
        return Cell("off", "muted")
    recording, position = player.recording, player.position
    if recording is None:
        return Cell()
    if player.error_in(position) and player.steps[-1].rule == index:
        return Cell("✕ error", "error")
    if not player.is_at_end and player.steps[player.agenda_step].rule == index:
        return Cell("▸ next" if player.action is None else "▸ acting", "accent")
    fired, unmet = (recording.count(index, result, position) for result in (True, False))
    if fired:
        return Cell(f"✓ fired{_times(fired)}", "good")
    if unmet:
        return Cell(f"↳ else{_times(unmet)}", "good") if rule.otherwise.nodes else Cell("– not met", "muted")
    if player.is_inference and not recording.is_waiting(index, player.agenda_step):
        return Cell("not reached" if player.is_at_end and recording.timeline.halted else "– no match", "muted")
    return Cell("not reached" if player.is_at_end else "waiting", "muted")


def condition_outcome(player: Player, index: int) -> Cell:
    if not player.verdicts:
        return Cell()
    verdict = player.verdicts[index]
    if isinstance(verdict, bool):
        return Cell("✓ true", "good") if verdict else Cell("– false", "muted")
    return Cell("✕ error", "error")


def _times(count: int) -> str:
    return f" ×{count:,}" if count > 1 else ""


def short_name(method: str) -> str:
    """A method's name without its type or namespace, which would leave no room for the rest."""
    return ("new " if method.startswith("new ") and "." in method else "") + method.rpartition(".")[2]


def call_words(call: RecordedCall) -> str:
    result = "" if call.result is None or call.result is ABSENT else f" → {value_words(call.result)}"
    return f"{short_name(call.name)}({', '.join(map(value_words, call.arguments))}){result}"


class NoRunHint(QWidget):
    """Stands in a panel of the debugger while there is no run to show, or the run is out of date."""

    def __init__(self, context: Context, text: str, offer: QWidget) -> None:
        super().__init__()
        self._player = context.player
        self._unstarted = Hint(text, offer)
        again = action_button(context.actions["run_again"])
        self._outdated = Hint("The run is out of date because of your edit.", again)
        self.setLayout(column(self._unstarted, self._outdated))
        self._player.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        self._unstarted.setVisible(not self._player.is_outdated)
        self._outdated.setVisible(self._player.is_outdated)
