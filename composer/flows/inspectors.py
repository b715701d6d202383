"""The panels beside a flow's diagram: the selected action's settings, what the run did, and the flow's problems."""

from __future__ import annotations

from datetime import datetime
from functools import partial
from itertools import islice
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QListView, QScrollArea, QStackedWidget, QWidget

from composer.document.flow_edits import FlowOutline
from composer.document.flow_wording import (
    SHOWN_KINDS,
    STATUS_STYLES,
    action_words,
    answer_list,
    answer_words,
    duration_words,
    statuses_words,
    title_of,
    waits_words,
)
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.controls import Label, Message, action_button, combo_box, named, tab_bar
from composer.widgets.item_views import Cell, ListModel, Row, Table, Tree, line_height
from composer.widgets.layouts import STRETCH, boxed, column, row
from composer.wording import SEVERITY_SIGNS
from engine.facts.json_codec import json_text
from engine.flows.definitions import OURS, FlowAction, FlowStatus
from engine.flows.running.records import ActionRecord, Attempt
from engine.flows.values import dig
from engine.model.errors import Diagnostic, RuleError
from engine.model.words import counted, listing

_SECTIONS = {
    "set_input": "Input",
    "set_run_after": "Runs after",
    "set_ruleset": "Ruleset",
    "set_layout": "Layout",
    "set_retries": "Retries",
    "set_answers": "Simulated answers",
}

_MOST_MEMBERS = 1000
_RUN, _PROBLEMS, _LOG = range(3)


class ActionDetails(QScrollArea):
    """The panel of the selected action's settings, or of the trigger's input."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._flows = context.flows
        self._title, self._about = named(Message(), "Selected action"), Message()
        self._faults = named(Message(), "Problems of the action")
        self._sections: dict[str, tuple[QWidget, Message]] = {}
        for command, title in _SECTIONS.items():
            change = named(action_button(context.actions[command], text="Change…"), f"Change: {title}")
            words = named(Message(), title)
            heading = Label(title.upper(), "heading", wraps=True)
            section = boxed(column(row(heading, change, grow=[heading]), words, spacing=0), "clear")
            self._sections[command] = section, words
        rename = action_button(context.actions["rename_action"], text="Rename…")
        remove = action_button(context.actions["remove_action"], text="Remove")
        self._tools = boxed(row(rename, remove, STRETCH), "clear")
        top = boxed(column(self._title, self._about, spacing=2), "clear")
        parts = top, self._faults, *(each for each, _ in self._sections.values()), self._tools, STRETCH
        self.setWidget(boxed(column(*parts, margins=(14, 10, 8, 8), spacing=8), "clear"))
        self.setWidgetResizable(True)
        self.setMinimumWidth(line_height() * 10)
        named(self, "Settings of the action")
        self._flows.changed.connect(self._refresh)

    def _refresh(self) -> None:
        outline, action = self._flows.session.outline, self._flows.selected
        faults = outline.diagnostics_of(action) if action else []
        self._title.say(title_of(action.name if action else outline.flow.trigger_name or "Trigger"), "subtitle")
        self._about.say(_about(action) if action else "Starts the flow. Select an action to see its settings.", "muted")
        lines = (f"{SEVERITY_SIGNS[each.severity]} {each.message}" for each in faults)
        self._faults.say("\n".join(lines), f"{faults[0].severity}-box" if faults else "")
        settings = _settings(outline, action) if action else {"set_input": self._input_words(outline)}
        for command, (section, words) in self._sections.items():
            words.say(settings.get(command, ""), "")
            section.setVisible(command in settings)
        self._tools.setVisible(action is not None)

    def _input_words(self, outline: FlowOutline) -> str:
        given = self._flows.session.given
        body = given.get("body", outline.flow.sample_body)
        words = "No body." if body is None else "A body."
        if isinstance(body, dict):
            words = f"A body with {listing([*body])}."
        needed = [each for each in outline.flow.needed_parameters if each not in given.get("parameters", {})]
        return f"{words}\n⚠ Needs a value for {listing(needed)}." if needed else words


def _about(action: FlowAction) -> str:
    ours = " Does not run on Azure." if action.kind in OURS else ""
    return f"{SHOWN_KINDS[action.kind].title} ({action.type}).{ours} {action.settings.get('description', '')}".strip()


def _settings(outline: FlowOutline, action: FlowAction) -> dict[str, str]:
    after = [f"{title_of(name)}: {statuses_words(statuses)}" for name, statuses in action.run_after.items()]
    found = {"set_run_after": "\n".join(after) or "Nothing: it starts at once."}
    if action.runs_rules:
        found["set_ruleset"] = action_words(action)
    if action.kind == "Join":
        found["set_layout"] = f"One text, with “{dig(action.inputs, 'joinWith') or ''}” between the items."
    if action.kind == "Table":
        found["set_layout"] = f"A table in {dig(action.inputs, 'format') or 'no format yet'}."
    if action.can_retry:
        policy = outline.flow.retry_policy(action)
        found["set_retries"] = waits_words(policy) if policy else "See its retryPolicy in the JSON."
    if action.calls_out:
        answers = [*map(answer_words, answer_list(action))]
        found["set_answers"] = ", then ".join(answers) or "⚠ None yet, so it fails in a simulated run."
    return found


class FlowResults(QWidget):
    """The tabs This run, Problems and Run log."""

    place_chosen = Signal(object)  # in the JSON

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._flows = context.flows
        self._run: object = None
        self._faults: tuple[Diagnostic, ...] = ()
        self._tabs = tab_bar("Results of the flow", "This run", "Problems", "Run log")
        self._problems = Table("Problems of the flow", {"Action": 0.4, "Problem": 0})
        self._problems.empty_text = "Nothing is wrong with this flow."
        self._problems.chosen.connect(self._go_to_fault)
        self._log = Table("Run log", {"At": 0.25, "Action": 0, "Outcome": 0.35}, has_header=True)
        self._log.empty_text = "Press Run, and each action is listed here as it ends."
        self._log.visited.connect(self._go_to_record)
        pages = QStackedWidget()
        for each in (_Inspector(context), self._problems, self._log):
            pages.addWidget(each)
        self._tabs.currentChanged.connect(pages.setCurrentIndex)
        save = action_button(context.actions["save_log"], text="Save the log…")
        self._tabs.currentChanged.connect(lambda number: save.setVisible(number == _LOG))
        self.setLayout(column(row(self._tabs, STRETCH, save, margins=(14, 2, 10, 0)), pages, spacing=0))
        save.hide()
        context.on_reveal(Spot.FLOW_PROBLEMS, self._show_problems)
        self._flows.changed.connect(self._refresh)

    def turn_to_problems(self) -> None:
        self._tabs.setCurrentIndex(_PROBLEMS)

    def _show_problems(self) -> None:
        self.turn_to_problems()
        self._problems.setFocus()

    def _refresh(self) -> None:
        session = self._flows.session
        run, faults = session.run, session.faults
        self._faults = faults
        self._problems.rows.show_items(faults, _fault_row)
        self._tabs.setTabText(_PROBLEMS, f"Problems ({len(faults):,})")
        ended = run.ended if run else []
        self._log.rows.show(len(ended), lambda number: _log_row(ended[number], run.started if run else None))
        if run and run is not self._run and self._tabs.currentIndex() == _PROBLEMS:
            self._tabs.setCurrentIndex(_RUN)
        self._run = run

    def _go_to_fault(self, number: int) -> None:
        fault = self._faults[number]
        self._flows.select_named(fault.action)
        self.place_chosen.emit(fault.place)

    def _go_to_record(self, number: int) -> None:
        if run := self._flows.session.run:
            self._flows.select_named(run.ended[number].name, run.ended[number])


class _Inspector(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._flows = context.flows
        self._shown: ActionRecord | None = None
        self._outcome = named(Message(), "Outcome of the action")
        self._rounds, self._choice = ListModel(("Round",)), combo_box("Round", least_characters=0)
        self._choice.setView(view := QListView())
        view.setUniformItemSizes(True)
        self._choice.setModel(self._rounds)
        self._choice.activated.connect(self._choose_round)
        self._debug = action_button(context.actions["debug_rules"], "primary")
        self._tree = Tree("Inputs, outputs and attempts", 2)
        top = column(self._outcome, self._choice, row(self._debug, STRETCH), margins=(12, 6, 10, 2))
        self.setLayout(column(boxed(top), self._tree, spacing=0))
        self._flows.changed.connect(self._refresh)

    def _choose_round(self, number: int) -> None:
        record = self._flows.repetitions[number]
        self._flows.select_named(record.name, record)

    def _refresh(self) -> None:
        records, record = self._flows.repetitions, self._flows.record
        self._rounds.show_items(records, _round_row)
        self._choice.setCurrentIndex(records.index(record) if record else -1)
        self._choice.setVisible(bool(record and record.repetition))
        self._debug.setVisible(bool(record and record.rules_call))
        self._outcome.say(*(_outcome(record) if record else self._instead()))
        if record is not self._shown:
            if not (record and self._shown and record.name == self._shown.name):
                self._tree.rows.show([])
            self._shown = record
            self._tree.rows.show(_record_rows(record) if record else [])

    def _instead(self) -> tuple[str, str]:
        run = self._flows.session.run
        if run is None:
            return "Press Run (F5). Then select an action to see its inputs, outputs and attempts.", "muted"
        if isinstance(run.result, RuleError):
            return f"✕ The run could not start. {run.result.message}", "error-box"
        if run.result and run.result.error:
            return f"✕ {run.result.error['message']}", "error-box"
        return "Select an action to see its inputs, outputs and attempts.", "muted"


def _outcome(record: ActionRecord) -> tuple[str, str]:
    look, error = STATUS_STYLES[record.status], record.error
    took = (record.ended - record.started).total_seconds() if record.ended else 0
    words = f"{look.sign} {title_of(record.name)} {'was ' * (record.status is FlowStatus.SKIPPED)}{look.words}"
    words += f" after {duration_words(took, 1)}." if took >= 0.05 else "."
    cause = error["message"] if error else record.attempts[-1].message if record.attempts else ""
    return f"{words} {cause}".strip(), f"{look.tone if look.tone in ('good', 'error', 'warning') else 'plain'}-box"


def _record_rows(record: ActionRecord) -> list[Row]:
    attempts = [_attempt_row(number, each) for number, each in enumerate(record.attempts, 1)]
    cells = Cell("Attempts", is_bold=True), Cell(str(len(attempts)), "muted")
    rows = [Row(cells, "attempts", children=lambda: attempts, starts_open=True)] if attempts else []
    parts = {"Outputs": record.outputs, "Inputs": record.inputs, "Tracked": record.tracked or None}
    return rows + [_value_row(0, name, value) for name, value in parts.items() if value is not None]


def _attempt_row(number: int, attempt: Attempt) -> Row:
    sign, tone = ("✕", "error") if attempt.message else ("✓", "good")
    wait = "" if attempt.wait is None else f"waits {duration_words(attempt.wait, 1)}"
    answer = Cell(str(attempt.status_code or attempt.code), tone, note=wait)
    return Row((Cell(f"{sign} Attempt {number}"), answer), number, tip=f"{attempt.code}. {attempt.message}")


def _value_row(depth: int, name: str, value: Any) -> Row:
    title = Cell(name, is_bold=not depth)
    if not (value and isinstance(value, dict | list)):
        return Row((title, Cell(json_text(value), is_code=True)), name)
    size = Cell(counted(len(value), "item") if isinstance(value, list) else "", "muted")
    is_open = depth < 2 and len(value) <= 12
    return Row((title, size), name, children=partial(_member_rows, depth + 1, value), starts_open=is_open)


def _member_rows(depth: int, value: Any) -> list[Row]:
    members = value.items() if isinstance(value, dict) else enumerate(value, 1)
    rows = [_value_row(depth, str(name), each) for name, each in islice(members, _MOST_MEMBERS)]
    more = len(value) - len(rows)
    return [*rows, Row((Cell(f"and {more:,} more", "muted"), Cell()))] if more else rows


def _round_words(record: ActionRecord) -> str:
    return ".".join(str(each + 1) for each in record.repetition)


def _round_row(record: ActionRecord) -> Row:
    return Row((Cell(f"Round {_round_words(record)}: {STATUS_STYLES[record.status]}"),))


def _log_row(record: ActionRecord, started: datetime | None) -> Row:
    look, at = STATUS_STYLES[record.status], (record.ended or record.started) - (started or record.started)
    name = Cell(title_of(record.name), note=f"round {_round_words(record)}" if record.repetition else "")
    return Row((Cell(duration_words(at.total_seconds(), 0), "muted"), name, Cell(str(look), look.tone)))


def _fault_row(fault: Diagnostic) -> Row:
    subject = f"{SEVERITY_SIGNS[fault.severity]} {title_of(fault.action) or 'The flow'}"
    return Row((Cell(subject, fault.severity, keeps_end=True), Cell(fault.message)), tip=f"{subject}: {fault.message}")
