"""A flow's forms: an action's name, run-after, retries, layout, ruleset and simulated answers, and the input."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, TypeVar

from pygments.lexers.data import JsonLexer
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFormLayout,
    QGridLayout,
    QLineEdit,
    QPlainTextEdit,
    QScrollArea,
    QWidget,
)

from composer.document import flow_wording
from composer.document.edits import name_fault, unused_name
from composer.document.flow_document import Keys
from composer.document.flow_edits import FlowOutline, an_object
from composer.document.flow_wording import KINDS, NO_ANSWERS, STATUS_STYLES, duration_words, read_duration, title_of
from composer.widgets.code_editor import CodeEditor
from composer.widgets.controls import ElidedLabel, Label, Message, button, combo_box, named, text_field
from composer.widgets.item_views import dialog_size, line_height
from composer.widgets.layouts import STRETCH, LayoutPart, boxed, column, row
from composer.widgets.prompts import FormDialog, ask_files, cancellable, require
from engine.facts.json_codec import json_text, parse_json
from engine.flows.checking import MAX_NAME
from engine.flows.definitions import (
    MAX_RETRIES,
    OURS,
    RETRY_TYPES,
    RUN_AFTER,
    FlowAction,
    FlowStatus,
    RetryPolicy,
    read_policy,
)
from engine.flows.expressions.parsing import parse_value
from engine.flows.flow import Flow
from engine.flows.running.http import read_answers
from engine.flows.secrets import HIDDEN, is_credential
from engine.flows.values import ActionError, compact_json, dig, duration_text, expect
from engine.formats.registry import EDITABLE, file_patterns
from engine.model.errors import RuleError

T = TypeVar("T")

_SIGNALS = {
    QLineEdit: "textChanged",
    QPlainTextEdit: "textChanged",
    QComboBox: "currentIndexChanged",
    QCheckBox: "toggled",
}

_POLICIES = ["The usual: four more tries", "Never try again", "At a fixed interval", "At growing intervals"]
_DURATIONS = {"interval": "Interval", "minimumInterval": "Shortest wait", "maximumInterval": "Longest wait"}

_USUAL = ("200 OK", "400 Bad request", "404 Not found", "429 Too busy", "500 Server error", "503 Unavailable")
_GIVEN = ("parameters", "settings", "headers", "queries")


class _PreviewForm:
    """A dialog that says, as it is filled in, what is wrong with its answer or else what that would do."""

    def __init__(self, parent: QWidget, title: str, *parts: LayoutPart) -> None:
        self._verdict = named(Message(), "Verdict")
        self.dialog = FormDialog(parent, title, *parts, foot=[self._verdict])
        self.dialog.setMinimumWidth(500)
        self._read: Callable[[], tuple[Any, str]] = lambda: (None, "")

    def ask(self, read: Callable[[], tuple[T, str]]) -> T:
        """`read` gives the answer and its effect in words, or raises the reason why there is none."""
        self._read = read
        self.watch(self.dialog)
        require(self.dialog)
        return read()[0]

    def watch(self, part: QWidget) -> None:
        for kind, signal in _SIGNALS.items():
            for each in part.findChildren(kind):  # type: ignore[var-annotated]
                getattr(each, signal).connect(lambda *_: self.validate())
        self.validate()

    def validate(self) -> None:
        try:
            words, look = self._read()[1], "plain-box"
        except (ActionError, RuleError) as error:
            words, look = f"✕ {error.message}", "error-box"
        self._verdict.say(words, look)
        self.dialog.accept_button.setEnabled(look == "plain-box")


def _fields(by_title: dict[str, QWidget]) -> QWidget:
    layout = QFormLayout()
    layout.setContentsMargins(0, 0, 0, 0)
    for title, each in by_title.items():
        layout.addRow(Label(title), named(each, title))
    return boxed(layout)


def _choice(titles: list[str], current: int = 0) -> QComboBox:
    box = combo_box("", titles)
    box.setMinimumWidth(line_height() * 9)
    box.setMaxVisibleItems(26)
    box.setCurrentIndex(current)
    return box


def _line(text: object = "", placeholder: str = "") -> QLineEdit:
    field = text_field("", "" if text is None else str(text), placeholder)
    field.setCursorPosition(0)
    return field


def ask_new_action(window: QWidget, outline: FlowOutline, selected: FlowAction | None) -> tuple[Keys, str, str | None]:
    """Asks for a new action. Gives its path, its kind, and the action that it follows."""
    places: list[tuple[str, Keys, str | None]] = []
    if selected:
        places.append((f"After {title_of(selected.name)}", selected.path[:-1], selected.name))
        for group in selected.groups:
            title = ": ".join(filter(None, (title_of(selected.name), flow_wording.branch_title(selected, group))))
            places.append((f"First inside {title}", (*group.path, "actions"), None))
    root = outline.flow.root
    if root.actions and root.actions[-1] is not selected:
        places.append((f"After {title_of(root.actions[-1].name)}", (*root.path, "actions"), root.actions[-1].name))
    places.append(("At the start of the flow", (*root.path, "actions"), None))
    is_empty = selected and selected.groups and not selected.groups[0].actions
    where = _choice([title for title, _, _ in places], 1 if is_empty else 0)
    kinds, name = _choice([f"{each.title} ({kind})" for kind, each in KINDS.items()]), _line()

    def read() -> tuple[tuple[Keys, str, str | None], str]:
        kind, taken = [*KINDS][kinds.currentIndex()], {title_of(each) for each in outline.flow.actions}
        name.setPlaceholderText(unused_name(KINDS[kind].title.replace(",", ""), taken))
        given = _checked_name(name.text().strip() or name.placeholderText(), taken)
        _, path, after = places[where.currentIndex()]
        note = "This type is Rule Composer's own, and does not run on Azure." if kind in OURS else ""
        return ((*path, given), kind, after), note

    fields = _fields({"What it does": kinds, "Name": name, "Where": where})
    return _PreviewForm(window, "Add an action", fields).ask(read)


def ask_name(window: QWidget, outline: FlowOutline, action: FlowAction) -> str:
    name = _line(title_of(action.name))
    name.selectAll()
    taken = {title_of(each) for each in outline.flow.actions if each != action.name}

    def read() -> tuple[str, str]:
        given = _checked_name(name.text().strip(), taken) if name.text() != title_of(action.name) else action.name
        return given, "Whatever runs after it, or reads it, gets the new name too."

    return _PreviewForm(window, "Rename", _fields({"Name": name})).ask(read)


def _checked_name(typed: str, taken: set[str]) -> str:
    title = title_of(typed)
    if fault := name_fault(title, taken):
        raise ActionError(fault)
    if len(title) > MAX_NAME or re.search(r"[<>%&\\?/']", title):
        raise ActionError(f"A name has {MAX_NAME} characters at most, and none of < > % & \\ ? / '")
    return title.replace(" ", "_")


def ask_run_after(window: QWidget, outline: FlowOutline, action: FlowAction) -> dict[str, list[FlowStatus]]:
    others = [each for each in outline.within(action.path) if each is not action]
    grid, boxes = QGridLayout(), dict[str, dict[FlowStatus, QCheckBox]]()
    for number, other in enumerate(sorted(others, key=lambda each: each.name not in action.run_after)):
        grid.addWidget(label := ElidedLabel(), number, 0)
        label.say(title_of(other.name))
        for place, status in enumerate(RUN_AFTER, 1):
            box = named(QCheckBox(STATUS_STYLES[status].words), f"{title_of(other.name)} {STATUS_STYLES[status].words}")
            box.setChecked(status in action.run_after.get(other.name, ()))
            grid.addWidget(boxes.setdefault(other.name, {}).setdefault(status, box), number, place)
    grid.setColumnStretch(0, 1)
    grid.setHorizontalSpacing(14)
    grid.setRowStretch(len(others), 1)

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
            f"“{title_of(name)}” {' or '.join(STATUS_STYLES[each].words for each in ends)}"
            for name, ends in wanted.items()
        ]
        return wanted, f"It runs if {', and '.join(tests)}. Otherwise it is skipped." if tests else "It starts at once."

    advice = f"Tick how each action must have ended for “{title_of(action.name)}” to run."
    heading = Label(advice if others else "No action stands beside it.", wraps=True)
    return _PreviewForm(window, "Runs after", heading, grid).ask(read)


def ask_layout(window: QWidget, action: FlowAction) -> dict[str, Any]:
    """Asks how a Join or a Table writes its list, and gives its inputs. What is left as it was keeps its value."""
    old = an_object(action.inputs)

    def shown(value: Any) -> str:
        return value if isinstance(value, str) else "" if value is None else compact_json(value)

    def typed(field: QLineEdit, before: Any) -> Any:
        value = before if before is not None and field.text() == shown(before) else field.text()
        parse_value(value)
        return value

    items, between = _line(shown(old.get("from"))), _line(shown(old.get("joinWith")))
    if action.kind == "Join":
        return _PreviewForm(window, "Layout", _fields({"List": items, "Between items": between})).ask(
            lambda: (
                old | {"from": typed(items, old.get("from")), "joinWith": typed(between, old.get("joinWith"))},
                "It gives one text.",
            )
        )
    stated = shown(old.get("format")) or "CSV"
    formats = _choice([stated, *(each for each in ("CSV", "HTML") if each != stated.upper())])
    grid, rows = QGridLayout(), list[dict[str, tuple[QLineEdit, Any]]]()
    add = button("Add a column", lambda: add_row({}))
    inside = boxed(column(boxed(grid), STRETCH))
    scroll = named(QScrollArea(), "Columns")
    scroll.setWidgetResizable(True)
    scroll.setWidget(inside)
    form = _PreviewForm(window, "Layout", _fields({"List": items, "Format": formats}), scroll, row(add, STRETCH))

    def add_row(given: dict[str, Any]) -> None:
        rows.append({})
        for place, (key, hint) in enumerate({"header": "Heading", "value": "@item()?['name']"}.items()):
            field = named(_line(shown(given.get(key)), hint), f"Column {len(rows)} {key}")
            field.textChanged.connect(lambda *_: form.validate())
            grid.addWidget(field, len(rows), place)
            field.show()  # now, so that it can take the focus
            QWidget.setTabOrder(add.previousInFocusChain(), field)
            rows[-1][key] = field, given.get(key)
        if not given:
            rows[-1]["header"][0].setFocus()

    def read() -> tuple[dict[str, Any], str]:
        filled = (each for each in rows if any(field.text() for field, _ in each.values()))
        columns = [{key: typed(*pair) for key, pair in each.items()} for each in filled]
        new = old | {"from": typed(items, old.get("from")), "format": formats.currentText(), "columns": columns}
        if not columns:
            del new["columns"]
        return new, "Empty a column's two fields to remove it." if columns else "Each member of the items is a column."

    for each in old["columns"] if isinstance(old.get("columns"), list) else ():
        add_row(an_object(each))
    return form.ask(read)


def ask_retries(window: QWidget, outline: FlowOutline, action: FlowAction) -> dict[str, Any] | None:
    """Asks for an action's retry policy. Gives None for the default."""
    old, policy = an_object(dig(action.inputs, "retryPolicy")), outline.flow.retry_policy(action) or RetryPolicy()
    known = dict(zip(_DURATIONS, (policy.interval, policy.minimum, policy.maximum), strict=True))
    kinds, count = _choice(_POLICIES, RETRY_TYPES.index(policy.type)), _line(policy.count or 3)
    times = {key: _line(duration_words(known[key]) if key in old else "", "optional") for key in _DURATIONS}
    times["interval"] = _line(duration_words(policy.interval if "interval" in old else 10), "such as 30 s or 2 min")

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
            is_unchanged = key in old and policy.type == kind and seconds == known[key]
            new[key] = old[key] if is_unchanged else duration_text(seconds)
        try:
            words = flow_wording.waits_words(read_policy(new, outline.flow.kind))
        except ActionError as failure:
            raise ActionError(_in_plain_words(failure.message)) from None
        is_unsaid = kind == "default" and (not old or policy.type != kind)
        return None if is_unsaid else {key: new[key] for key in (*old, *new) if key in new}, words

    advice = Label("It tries again after a timeout, no connection, 408, 429 or 5xx.", "muted", wraps=True)
    parts = {"Try again": kinds, "More tries": count, **{_DURATIONS[key]: each for key, each in times.items()}}
    return _PreviewForm(window, f"Retries of {title_of(action.name)}", advice, _fields(parts)).ask(read)


def _in_plain_words(message: str) -> str:
    message = re.sub(r"retryPolicy\.(\w+)", lambda match: _DURATIONS.get(match[1], match[1]), message)
    return re.sub(r"\bPT?\d[\w.]*\w", lambda match: duration_words(read_duration(match[0], "")), message)


def ask_ruleset(window: QWidget, inputs: dict[str, Any], folder: Path | None) -> dict[str, Any]:
    """Asks which rules an action runs, and gives its new inputs. `folder` is the flow's, if it has been saved."""
    is_function = "functionName" in inputs
    old = an_object(inputs.get("parameters")) if is_function else inputs
    boxes = {
        "file": _line(old.get("file"), "leave empty for the repository"),
        "ruleSet": _line(old.get("ruleSetName" if is_function else "ruleSet"), "needed unless the file has only one"),
        "version": _line(old.get("ruleSetVersion" if is_function else "version"), "the live one"),
    }

    @cancellable
    def browse() -> None:
        kinds = f"Rules ({file_patterns(EDITABLE)})"
        path = str(ask_files(form.dialog, "Choose rules", folder or Path.cwd(), kinds)[0])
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
    form = _PreviewForm(window, "Ruleset", _fields(parts))
    return form.ask(read)


def ask_input(window: QWidget, flow: Flow, given: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """Asks for the trigger's input. Gives the body, and the rest by the names that the engine takes it under."""
    old = given.get("body", flow.sample_body)
    rest = {key: given.get(key, {}) for key in _GIVEN}
    rest["parameters"] = dict.fromkeys(flow.needed_parameters, "") | rest["parameters"]
    body, more = CodeEditor("Body", JsonLexer()), CodeEditor("Parameters and headers", JsonLexer())
    body.show_text("" if old is None else json_text(old, indent=2))
    body.setPlaceholderText('{"amount": 1200}')
    secret = {
        (key, name): each
        for key, values in rest.items()
        for name, each in values.items()
        if each != "" and (flow.is_secure_parameter(name) or is_credential(name, each))
    }
    shown = {key: {name: HIDDEN if (key, name) in secret else rest[key][name] for name in rest[key]} for key in rest}
    more.show_text(json_text(shown, indent=2))

    def read() -> tuple[tuple[Any, dict[str, Any]], str]:
        found = expect(_json(more.toPlainText(), "Parameters and headers") or {}, "Parameters and headers", dict)
        for key, each in found.items():
            if key not in _GIVEN:
                raise ActionError(f"“{key}” is none of {', '.join(_GIVEN)}.")
            expect(each, key, dict)
            each |= {name: secret[key, name] for name in each if (key, name) in secret and each[name] == HIDDEN}
        return (_json(body.toPlainText(), "Body"), found), ""

    kept = "It is secured, and so is not saved." if flow.has_secure_trigger else "It is saved with the flow."
    about_body = Label(f"The body of the request, as JSON. {kept}", wraps=True)
    about_more = Label("Parameters, app settings, headers and queries. These are never saved.", wraps=True)
    form = _PreviewForm(window, "The trigger's input", about_body, body, about_more, more)
    form.dialog.resize(dialog_size(36, 30))
    return form.ask(read)


def ask_answers(window: QWidget, action: FlowAction) -> list[Any]:
    answers: list[_Answer] = []
    lines = column()

    def add(given: Any = 200) -> None:
        answers.append(answer := _Answer(given))
        answer.remove.clicked.connect(partial(remove, answer))
        lines.addWidget(answer)
        renumber()
        form.watch(answer)

    def remove(answer: _Answer, *_: object) -> None:
        answers.remove(answer)
        answer.deleteLater()
        renumber()
        form.validate()

    def renumber() -> None:
        for number, each in enumerate(answers, 1):
            each.number(number)

    def read() -> tuple[list[Any], str]:
        found = [each.read() for each in answers]
        read_answers(found)
        words = ", then ".join(map(flow_wording.answer_words, found))
        return found, f"Answers {words}. The last one repeats." if found else "With no answer, the action fails."

    advice = Label("Each attempt gets the next answer. Nothing is really called.", "muted", wraps=True)
    offer = boxed(row(button("+ Answer", add), STRETCH))
    form = _PreviewForm(window, f"Answers to {title_of(action.name)}", advice, lines, offer, STRETCH)
    form.dialog.setMinimumWidth(line_height() * 40)
    for each in flow_wording.answer_list(action) or [200]:
        add(each)
    return form.ask(read)


class _Answer(QWidget):
    def __init__(self, given: Any) -> None:
        super().__init__()
        self._given, self._title = an_object(given), Label(look="muted")
        status = str(self._given.get("statusCode", 200) if isinstance(given, dict) else given)
        self._status = _choice([*_USUAL, *NO_ANSWERS.values()])
        self._status.setEditable(True)
        self._status.setCompleter(None)  # type: ignore[arg-type]
        self._status.setEditText(next((each for each in _USUAL if each[:3] == status), NO_ANSWERS.get(status, status)))
        body, headers = (json_text(self._given[key]) if key in self._given else "" for key in ("body", "headers"))
        self._body, self._headers = _line(body, 'Body, such as {"score": 700}'), _line(headers, "Headers")
        self._headers.setToolTip('Such as {"Retry-After": 30}')
        self._headers.setMaximumWidth(160)
        self.remove = button("✕", lambda: None)
        self.setLayout(row(self._title, self._status, self._body, self._headers, self.remove))

    def number(self, number: int) -> None:
        self._title.setText(f"{number}.")
        parts = {"Answer": self._status, "Body": self._body, "Headers": self._headers, "Remove answer": self.remove}
        for name, each in parts.items():
            named(each, f"{name} {number}")

    def read(self) -> Any:
        text = self._status.currentText().strip()
        silence = next((key for key, each in NO_ANSWERS.items() if text.lower() in (key, each.lower())), None)
        self._body.setEnabled(not silence)
        self._headers.setEnabled(not silence)
        if silence:
            return silence
        code = text.partition(" ")[0]
        if not (len(code) == 3 and code.isascii() and code.isdigit()):
            raise ActionError(f"{self._status.accessibleName()} is a status such as 503, Timeout or No connection.")
        body, headers = (_json(each.text(), each.accessibleName()) for each in (self._body, self._headers))
        typed = {"statusCode": int(code), "body": body, "headers": headers}
        answer = {key: each for key, each in (self._given | typed).items() if each is not None}
        return answer if len(answer) > 1 else int(code)


def _json(text: str, what: str) -> Any:
    try:
        return parse_json(text) if text.strip() else None
    except RuleError as error:
        advice = "" if text.lstrip()[0] in '{["' else " Put plain text in double quotes."
        raise ActionError(f"{what}: {error.message}{advice}") from None
