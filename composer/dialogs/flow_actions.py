"""The forms for a new action, and for an action's name, run-after, retry policy and ruleset."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QCheckBox, QGridLayout, QScrollArea, QWidget

from composer.dialogs.flow_form import Form, choice, fields, line
from composer.document.edits import name_fault, unused_name
from composer.document.flow_document import Keys
from composer.document.flow_kinds import KINDS
from composer.document.flow_outline import Outline, an_object
from composer.document.flow_wording import (
    STATUS_LOOKS,
    branch_title,
    duration_words,
    read_duration,
    title_of,
    waits_words,
)
from composer.widgets.controls import ElidedLabel, Label, button, named
from composer.widgets.item_views import line_height
from composer.widgets.layouts import boxed, row
from composer.widgets.prompts import ask_files, cancellable
from engine.flows.checking import MAX_NAME
from engine.flows.definition.model import (
    MAX_RETRIES,
    OURS,
    RETRY_TYPES,
    RUN_AFTER,
    FlowAction,
    FlowStatus,
    RetryPolicy,
    read_policy,
)
from engine.flows.values import ActionError, dig, duration_text
from engine.formats.registry import EDITABLE, file_patterns

_POLICIES = ["The usual: four more tries", "Never try again", "At a fixed interval", "At growing intervals"]
_DURATIONS = {"interval": "Interval", "minimumInterval": "Shortest wait", "maximumInterval": "Longest wait"}


def ask_new_action(window: QWidget, outline: Outline, selected: FlowAction | None) -> tuple[Keys, str, str | None]:
    """Asks for a new action. Gives its path, its kind, and the action that it follows."""
    places: list[tuple[str, Keys, str | None]] = []
    if selected:
        places.append((f"After {title_of(selected.name)}", selected.path[:-1], selected.name))
        for group in selected.groups:
            title = ": ".join(filter(None, (title_of(selected.name), branch_title(selected, group))))
            places.append((f"First inside {title}", (*group.path, "actions"), None))
    root = outline.flow.root
    if root.actions and root.actions[-1] is not selected:
        places.append((f"After {title_of(root.actions[-1].name)}", (*root.path, "actions"), root.actions[-1].name))
    places.append(("At the start of the flow", (*root.path, "actions"), None))
    is_empty = selected and selected.groups and not selected.groups[0].actions
    where = choice([title for title, _, _ in places], 1 if is_empty else 0)
    kinds, name = choice([f"{each.title} ({kind})" for kind, each in KINDS.items()]), line()

    def read() -> tuple[tuple[Keys, str, str | None], str]:
        kind, taken = [*KINDS][kinds.currentIndex()], {title_of(each) for each in outline.flow.actions}
        name.setPlaceholderText(unused_name(KINDS[kind].title.replace(",", ""), taken))
        given = _checked_name(name.text().strip() or name.placeholderText(), taken)
        _, path, after = places[where.currentIndex()]
        note = "This type is Rule Composer's own, and does not run on Azure." if kind in OURS else ""
        return ((*path, given), kind, after), note

    return Form(window, "Add an action", fields({"What it does": kinds, "Name": name, "Where": where})).ask(read)


def ask_name(window: QWidget, outline: Outline, action: FlowAction) -> str:
    name = line(title_of(action.name))
    name.selectAll()
    taken = {title_of(each) for each in outline.flow.actions if each != action.name}

    def read() -> tuple[str, str]:
        given = _checked_name(name.text().strip(), taken) if name.text() != title_of(action.name) else action.name
        return given, "Whatever runs after it, or reads it, gets the new name too."

    return Form(window, "Rename", fields({"Name": name})).ask(read)


def _checked_name(typed: str, taken: set[str]) -> str:
    title = title_of(typed)
    if fault := name_fault(title, taken):
        raise ActionError(fault)
    if len(title) > MAX_NAME or re.search(r"[<>%&\\?/']", title):
        raise ActionError(f"A name has {MAX_NAME} characters at most, and none of < > % & \\ ? / '")
    return title.replace(" ", "_")


def ask_run_after(window: QWidget, outline: Outline, action: FlowAction) -> dict[str, list[FlowStatus]]:
    others = [each for each in outline.within(action.path) if each is not action]
    grid, boxes = QGridLayout(), dict[str, dict[FlowStatus, QCheckBox]]()
    for number, other in enumerate(sorted(others, key=lambda each: each.name not in action.run_after)):
        grid.addWidget(label := ElidedLabel(), number, 0)
        label.say(title_of(other.name))
        for place, status in enumerate(RUN_AFTER, 1):
            box = named(QCheckBox(STATUS_LOOKS[status].words), f"{title_of(other.name)} {STATUS_LOOKS[status].words}")
            box.setChecked(status in action.run_after.get(other.name, ()))
            grid.addWidget(boxes.setdefault(other.name, {}).setdefault(status, box), number, place)
    grid.setColumnStretch(0, 1)
    grid.setRowStretch(len(others), 1)
    area = named(QScrollArea(), "Actions beside it")
    area.setWidget(boxed(grid, "clear"))
    area.setWidgetResizable(True)
    area.setMinimumSize(660, (line_height() + 10) * (min(len(others), 12) + 1))

    def read() -> tuple[dict[str, list[FlowStatus]], str]:
        ticked = {name: [each for each, box in ends.items() if box.isChecked()] for name, ends in boxes.items()}
        wanted = {name: each for name, each in ticked.items() if each}
        try:
            TopologicalSorter({each.name: [*each.run_after] for each in others} | {action.name: [*wanted]}).prepare()
        except CycleError as error:
            if action.name in error.args[1]:
                circle = " → ".join(map(title_of, error.args[1]))
                raise ActionError(f"These would wait for each other for ever: {circle}.") from None
        tests = [
            f"“{title_of(name)}” {' or '.join(STATUS_LOOKS[each].words for each in ends)}"
            for name, ends in wanted.items()
        ]
        return wanted, f"It runs if {', and '.join(tests)}. Otherwise it is skipped." if tests else "It starts at once."

    advice = f"Tick how each action must have ended for “{title_of(action.name)}” to run."
    return Form(window, "Runs after", Label(advice if others else "No action stands beside it.", wraps=True), area).ask(
        read
    )


def ask_retries(window: QWidget, outline: Outline, action: FlowAction) -> dict[str, Any] | None:
    """Asks for an action's retry policy. Gives None for the default."""
    old, policy = an_object(dig(action.inputs, "retryPolicy")), outline.flow.retry_policy(action) or RetryPolicy()
    known = dict(zip(_DURATIONS, (policy.interval, policy.minimum, policy.maximum), strict=True))
    kinds, count = choice(_POLICIES, RETRY_TYPES.index(policy.type)), line(policy.count or 3)
    times = {key: line(duration_words(known[key]) if key in old else "", "optional") for key in _DURATIONS}
    times["interval"] = line(duration_words(policy.interval if "interval" in old else 10), "such as 30 s or 2 min")

    def read() -> tuple[dict[str, Any] | None, str]:
        kind = RETRY_TYPES[kinds.currentIndex()]
        used = {"fixed": ["interval"], "exponential": [*_DURATIONS]}.get(kind, [])
        count.setEnabled(bool(used))
        for key, each in times.items():
            each.setEnabled(key in used)
        new: dict[str, Any] = {"type": old["type"] if str(old.get("type")).lower() == kind else kind}
        if used:
            if not re.fullmatch("[0-9]{1,2}", count.text().strip()) or not 1 <= int(count.text()) <= MAX_RETRIES:
                raise ActionError(f"More tries is a whole number from 1 to {MAX_RETRIES}.")
            new["count"] = int(count.text())
        for key in (each for each in used if each == "interval" or times[each].text().strip()):
            seconds = read_duration(times[key].text(), _DURATIONS[key])
            new[key] = (
                old[key] if key in old and policy.type == kind and seconds == known[key] else duration_text(seconds)
            )
        try:
            words = waits_words(read_policy(new, outline.flow.kind))
        except ActionError as failure:
            raise ActionError(_in_plain_words(failure.message)) from None
        is_unsaid = kind == "default" and (not old or policy.type != kind)
        return None if is_unsaid else {key: new[key] for key in (*old, *new) if key in new}, words

    advice = Label("It tries again after a timeout, no connection, 408, 429 or 5xx.", "muted", wraps=True)
    parts = {"Try again": kinds, "More tries": count, **{_DURATIONS[key]: each for key, each in times.items()}}
    return Form(window, f"Retries of {title_of(action.name)}", advice, fields(parts)).ask(read)


def _in_plain_words(message: str) -> str:
    message = re.sub(r"retryPolicy\.(\w+)", lambda match: _DURATIONS.get(match[1], match[1]), message)
    return re.sub(r"\bPT?\d[\w.]*\w", lambda match: duration_words(read_duration(match[0], "")), message)


def ask_ruleset(window: QWidget, inputs: dict[str, Any], folder: Path | None) -> dict[str, Any]:
    """Asks which rules an action runs, and gives its new inputs. `folder` is the flow's, if it has been saved."""
    is_function = "functionName" in inputs
    old = an_object(inputs.get("parameters")) if is_function else inputs
    boxes = {
        "file": line(old.get("file"), "leave empty for the repository"),
        "ruleSet": line(old.get("ruleSetName" if is_function else "ruleSet"), "needed unless the file has only one"),
        "version": line(old.get("ruleSetVersion" if is_function else "version"), "the highest deployed"),
    }

    @cancellable
    def browse() -> None:
        path = str(
            ask_files(form.dialog, "Choose rules", folder or Path.cwd(), f"Rules ({file_patterns(EDITABLE)})")[0]
        )
        with suppress(ValueError):  # on another drive
            path = os.path.relpath(path, folder) if folder else path
        boxes["file"].setText(Path(path).as_posix())

    def read() -> tuple[dict[str, Any], str]:
        typed = {key: each.text().strip() for key, each in boxes.items()}
        if not typed["file"] and not typed["ruleSet"]:
            raise ActionError("Choose a file, or type the name of a ruleset in the repository.")
        if is_function:
            typed = {"ruleSetName": typed["ruleSet"], "ruleSetVersion": typed["version"]}
        changed = {key: each for key, each in typed.items() if each != str(old.get(key, ""))}
        new = {key: each for key, each in (old | changed).items() if changed.get(key) != ""}
        return inputs | {"parameters": new} if is_function else new, "The rules are looked up each time that it runs."

    file = {"File": boxed(row(named(boxes["file"], "Rules file"), button("Choose…", browse)))}
    parts = {**({} if is_function else file), "Ruleset": boxes["ruleSet"], "Version": boxes["version"]}
    form = Form(window, "Ruleset", fields(parts))
    return form.ask(read)
