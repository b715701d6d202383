"""The settings of the selected action in words, each with the way to change it."""

from __future__ import annotations

from PySide6.QtWidgets import QScrollArea, QWidget

from composer.document.flow_edits import FlowOutline
from composer.document.flow_wording import (
    SEVERITY_SIGNS,
    SHOWN_KINDS,
    action_words,
    answer_list,
    answer_words,
    statuses_words,
    title_of,
    waits_words,
)
from composer.state.context import Context
from composer.widgets.controls import Label, Message, action_button, named
from composer.widgets.layouts import STRETCH, boxed, column, row
from engine.flows.definition.model import OURS, FlowAction
from engine.model.words import listing

_SECTIONS = {
    "set_input": "Input",
    "set_run_after": "Runs after",
    "set_ruleset": "Ruleset",
    "set_retries": "Retries",
    "set_answers": "Simulated answers",
}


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
            section = boxed(column(row(Label(title.upper(), "heading"), STRETCH, change), words, spacing=0), "clear")
            self._sections[command] = section, words
        rename = action_button(context.actions["rename_action"], text="Rename…")
        self._tools = boxed(
            row(rename, action_button(context.actions["remove_action"], text="Remove"), STRETCH), "clear"
        )
        parts = (
            boxed(column(self._title, self._about, spacing=2), "clear"),
            self._faults,
            *(each for each, _ in self._sections.values()),
        )
        self.setWidget(boxed(column(*parts, self._tools, STRETCH, margins=(14, 10, 8, 8), spacing=8), "clear"))
        self.setWidgetResizable(True)
        named(self, "Settings of the action")
        self._flows.changed.connect(self._refresh)

    def _refresh(self) -> None:
        outline, action = self._flows.session.outline, self._flows.selected
        faults = outline.faults_of(action) if action else []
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
        words = (
            "No body." if body is None else f"A body with {listing([*body])}." if isinstance(body, dict) else "A body."
        )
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
    if action.can_retry:
        policy = outline.flow.retry_policy(action)
        found["set_retries"] = waits_words(policy) if policy else "See its retryPolicy in the JSON."
    if action.calls_out:
        answers = [*map(answer_words, answer_list(action))]
        found["set_answers"] = ", then ".join(answers) or "⚠ None yet, so it fails in a simulated run."
    return found
