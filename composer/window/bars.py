"""The toolbar and the status bar."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtGui import QKeySequence, QResizeEvent
from PySide6.QtWidgets import QProgressBar, QSizePolicy, QStatusBar, QToolBar, QToolButton

from composer.panels.facts.selector import FactsSelector
from composer.panels.ruleset_header import RulesetTitle
from composer.state.breakpoints import entry_words
from composer.state.checks import Checks, Findings
from composer.state.context import Context
from composer.state.player import Player
from composer.state.workspace import Spot, Workspace
from composer.widgets import theme
from composer.widgets.controls import ElidedLabel, Label, action_button, button, menu_button, named, styled, tooltip
from composer.widgets.item_views import line_height
from composer.widgets.layouts import STRETCH, boxed, row
from composer.wording import start_error_words
from engine.formats.registry import EXPORT_ORDER
from engine.model.errors import CheckError, Diagnostic
from engine.model.words import counted

_Style = Qt.ToolButtonStyle
_HISTORY = ("undo", "redo")
_PLAYER = ("run", "back", "step", "continue", "stop")
_STEPS = ("back", "step", "continue")

_TIGHTEST = 5
_TITLE_LINES = 16  # a longer title has only the room that the buttons leave
_PADDING = 16

_ANNOUNCEMENT_MS, _MS_A_CHARACTER = 6000, 80


class Toolbar(QToolBar):
    """The title, and buttons for the commonest commands. Those that need rules are hidden while a flow is in view.

    In a narrow window the buttons lose their words, and then those go that are least needed.
    """

    def __init__(self, context: Context) -> None:
        super().__init__("Toolbar")
        self._actions = actions = context.actions
        self._workspace = context.workspace
        self._fitted: object = None
        self.setMovable(False)
        self.toggleViewAction().setVisible(False)
        self._buttons = {name: self._button(name) for name in ("save", *_HISTORY, *_PLAYER)}
        self._title, self._facts = RulesetTitle(context), FactsSelector(context)
        self._search = named(action_button(actions["palette"], "search"), "Search or command")
        self._publish = action_button(actions["publish"], "", "Publish…")
        exports = (*(each.name for each in EXPORT_ORDER), "classes")
        self._export = menu_button("Export", "Export", (actions[f"export_{each}"] for each in exports), "")
        editing, playing = ([self._buttons[name] for name in each] for each in (("save", *_HISTORY), _PLAYER))
        self._tools = boxed(
            row(*editing, STRETCH, self._facts, *playing, STRETCH, self._search, self._publish, self._export, spacing=2)
        )
        self._line = boxed(row(self._title, self._tools, spacing=0, grow=[self._tools]))
        self._line.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self._line.setMinimumWidth(1)  # or the bar would hide all of it for want of a pixel
        self.addWidget(self._line)
        self._tint_icons()
        self._workspace.changed.connect(self._fit)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange:
            self._tint_icons()

    def _button(self, name: str) -> QToolButton:
        action = self._actions[name]
        action.setIconVisibleInMenu(False)
        result = named(styled(QToolButton(), "primary" if name == "run" else ""), action.iconText())
        result.setDefaultAction(action)
        result.setIconSize(QSize(14, 14))
        return result

    def _fit(self) -> None:
        title = min(self._title.sizeHint().width(), _TITLE_LINES * line_height())
        if (needs := (self.width(), title, not self._workspace.flow)) == self._fitted:
            return
        self._fitted = needs
        for tightness in range(_TIGHTEST + 1):
            self._arrange(tightness)
            if title + self._tools.minimumSizeHint().width() + _PADDING <= self.width():
                break

    def _arrange(self, tightness: int) -> None:
        has_rules = not self._workspace.flow
        keys = self._actions["palette"].shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        self._search.setText("Search" if tightness >= 2 else f"Search · {keys}")
        worded = {"run": _TIGHTEST, "stop": 0} | dict.fromkeys(_STEPS, 2)  # up to that tightness
        for name, most in worded.items():
            style = _Style.ToolButtonTextBesideIcon if tightness <= most else _Style.ToolButtonIconOnly
            self._buttons[name].setToolButtonStyle(style)
        for each in (self._facts, self._export, *(self._buttons[name] for name in _STEPS)):
            each.setVisible(has_rules)
        self._publish.setVisible(has_rules and tightness < 4)
        self._search.setVisible(tightness < 5)

    def _tint_icons(self) -> None:
        for name in (*_HISTORY, *_PLAYER):
            self._actions[name].setIcon(theme.icon(name, "on_accent" if name == "run" else "text"))


class StatusBar(QStatusBar):
    """Shows announcements, and the state of the run, the scenarios, the checks and the file."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context = context
        self.setSizeGripEnabled(False)
        self._run = named(ElidedLabel(look="muted"), "State of the run")
        self._progress = named(QProgressBar(), "Running")
        self._progress.setRange(0, 0)
        self._progress.setFixedWidth(120)
        self._cancel = button("Cancel", context.player.cancel)
        self._cancel.setFixedHeight(self.fontMetrics().height() + 6)
        self._checks = named(button("", context.actions["show_problems"].trigger), "State of the rules")
        self._checks.setToolTip(context.actions["show_problems"].toolTip())
        self._checks.setFixedHeight(self._cancel.height())
        self._scenarios = named(
            button("", partial(context.workspace.reveal, Spot.SCENARIOS, "failure")), "State of the scenarios"
        )
        self._scenarios.setFixedHeight(self._cancel.height())
        self._saved = named(Label(look="muted"), "State of the file")
        self._saved.setMinimumHeight(self._cancel.height())
        self.addWidget(self._run, 1)
        for each in (self._progress, self._cancel, self._scenarios, self._checks, self._saved):
            self.addPermanentWidget(each)
        context.workspace.announced.connect(self._announce)
        context.player.changed.connect(self.clearMessage)
        context.player.job.busy_changed.connect(self._refresh)
        context.player.progressed.connect(self._refresh)
        context.checks.job.busy_changed.connect(self._refresh)
        context.findings.changed.connect(self._refresh)
        context.scenario_runs.changed.connect(self._show_scenarios)
        context.scenario_runs.progressed.connect(self._show_scenarios)
        self._show_scenarios()
        context.follow(self._refresh)

    def _announce(self, text: str) -> None:
        """Shows a message. A long one stays longer, and the tooltip has what does not fit."""
        self.showMessage(f"  {text}", max(_ANNOUNCEMENT_MS, len(text) * _MS_A_CHARACTER))
        self.setToolTip(tooltip(text))

    def _refresh(self) -> None:
        player = self._context.player
        failed = player.start_error or (player.is_at_end and player.error_in(player.position))
        styled(self._run, "error" if failed else "muted").say(_run_words(player))
        self._progress.setVisible(player.job.is_busy)
        self._cancel.setVisible(player.job.is_busy)
        checks, findings = self._context.checks, self._context.findings
        if self._context.workspace.flow:
            faults = self._context.flows.session.faults
            look, words = _look_of(faults), _count_words(Counter(each.severity for each in faults)) or "No problems"
        else:
            look, words = _check_look(checks, findings), _check_words(checks, findings)
        styled(self._checks, look).setText(words)
        self._saved.setText(_file_words(self._context.workspace))

    def _show_scenarios(self) -> None:
        runs = self._context.scenario_runs
        self._scenarios.setVisible(bool(runs.report or runs.progress_words))
        if runs.progress_words:
            styled(self._scenarios, "stale").setText(f"Scenarios: {runs.progress_words}")
        elif report := runs.report:
            is_failing = report.passed < len(report.verdicts)
            look = "stale" if not runs.is_fresh else "failing" if is_failing else "passing"
            styled(self._scenarios, look).setText(f"{'✕' if is_failing else '✓'} Scenarios: {report.summary}")


def _run_words(player: Player) -> str:
    """Where the run stands, in one line."""
    if player.job.is_busy:
        if player.recording:
            return "Looking for a breakpoint…"
        return f"Running… {player.recorded:,} steps so far" if player.recorded else "Running…"
    if isinstance(player.start_error, CheckError):
        return f"✕ The rules cannot run until the problems are mended. {player.start_error.message}"
    if player.start_error:
        return f"✕ The run could not start. {start_error_words(player.start_error)}"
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


def _check_look(checks: Checks, findings: Findings) -> str:
    """Problems stand out, since their panel may be closed. The last check counts, so that typing makes no flicker."""
    look = "errors" if checks.has_failed else _look_of(checks.checked.diagnostics if checks.checked else ())
    return "warnings" if look == "calm" and findings.report and findings.report.findings else look


def _look_of(problems: Sequence[Diagnostic]) -> str:
    return "errors" if any(each.severity == "error" for each in problems) else "warnings" if problems else "calm"


def _count_words(counts: Counter[str]) -> str:
    return ", ".join(counted(count, severity) for severity, count in sorted(counts.items()))


def _check_words(checks: Checks, findings: Findings) -> str:
    if checks.fresh is None:
        return "✕ The rules could not be checked" if checks.has_failed else "Checking…"
    counts: Counter[str] = Counter(each.severity for each in checks.diagnostics)
    counts.update("finding" for _ in (findings.report.findings if findings.report else ()))
    if counts:
        return _count_words(counts)
    if findings.report and findings.is_fresh and not findings.is_cancelled:
        return (findings.report.reservation or "no problems").capitalize()
    return "No errors so far" if findings.job.is_pending else "Not fully checked"


def _file_words(workspace: Workspace) -> str:
    document, rules = workspace.in_view, workspace.document
    if rules.unread_text:
        return "✕ Edits in the Text tab are not used or saved"
    if document.is_modified:
        return "Unsaved changes"
    if document.file and (others := sum(each.is_modified for each in workspace.open_documents)):
        return f"{counted(others, 'other file')} unsaved"
    if rules.version:
        return "Read-only" if rules.is_read_only else "Saved in the repository"
    return "Saved" if document.file else "Not saved to a file"
