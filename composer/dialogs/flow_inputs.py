"""The forms for what a run is given: the trigger's input, and the answers of simulated calls."""

from __future__ import annotations

from functools import partial
from typing import Any

from pygments.lexers.data import JsonLexer
from PySide6.QtWidgets import QScrollArea, QWidget

from composer.dialogs.flow_form import Form, choice, line
from composer.document.flow_outline import an_object
from composer.document.flow_wording import SILENCES, answer_list, answer_words, title_of
from composer.widgets.code_editor import CodeEditor
from composer.widgets.controls import Label, button, named
from composer.widgets.layouts import STRETCH, boxed, column, row
from engine.facts.json_reading import parse_json
from engine.facts.json_writing import json_text
from engine.flows.definition.model import FlowAction
from engine.flows.flow import Flow
from engine.flows.running.http import read_answers
from engine.flows.secrets import HIDDEN, is_credential
from engine.flows.values import ActionError, expect
from engine.model.errors import RuleError

_USUAL = ("200 OK", "400 Bad request", "404 Not found", "429 Too busy", "500 Server error", "503 Unavailable")
_GIVEN = ("parameters", "settings", "headers", "queries")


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
    parts = (
        *(Label(f"The body of the request, as JSON. {kept}", wraps=True), body),
        *(Label("Parameters, app settings, headers and queries. These are never saved.", wraps=True), more),
    )
    return Form(window, "The trigger's input", *parts).ask(read)


def ask_answers(window: QWidget, action: FlowAction) -> list[Any]:
    answers: list[_Answer] = []
    lines = column(STRETCH)
    area = named(QScrollArea(), "Answers")
    area.setWidget(boxed(lines, "clear"))
    area.setWidgetResizable(True)
    area.setMinimumSize(680, 170)

    def add(given: Any = 200) -> None:
        answers.append(answer := _Answer(given))
        answer.remove.clicked.connect(partial(remove, answer))
        lines.insertWidget(len(answers) - 1, answer)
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
        words = ", then ".join(map(answer_words, found))
        return found, f"Answers {words}. The last one repeats." if found else "With no answer, the action fails."

    advice = Label("Each attempt gets the next answer. Nothing is really called.", "muted", wraps=True)
    form = Form(
        window, f"Answers to {title_of(action.name)}", advice, area, boxed(row(button("+ Answer", add), STRETCH))
    )
    for each in answer_list(action) or [200]:
        add(each)
    return form.ask(read)


class _Answer(QWidget):
    def __init__(self, given: Any) -> None:
        super().__init__()
        self._given, self._title = an_object(given), Label(look="muted")
        status = str(self._given.get("statusCode", 200) if isinstance(given, dict) else given)
        self._status = choice([*_USUAL, *SILENCES.values()])
        self._status.setEditable(True)
        self._status.setCompleter(None)  # type: ignore[arg-type]
        self._status.setEditText(next((each for each in _USUAL if each[:3] == status), SILENCES.get(status, status)))
        body, headers = (json_text(self._given[key]) if key in self._given else "" for key in ("body", "headers"))
        self._body, self._headers = line(body, 'Body, such as {"score": 700}'), line(headers, "Headers")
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
        silence = next((key for key, each in SILENCES.items() if text.lower() in (key, each.lower())), None)
        self._body.setEnabled(not silence)
        self._headers.setEnabled(not silence)
        if silence:
            return silence
        code = text.partition(" ")[0]
        if not (len(code) == 3 and code.isascii() and code.isdigit()):
            raise ActionError(f"{self._status.accessibleName()} is a status such as 503, Timeout or No connection.")
        typed = {
            key: _json(each.text(), each.accessibleName())
            for key, each in (("body", self._body), ("headers", self._headers))
        }
        answer = {
            key: each for key, each in (self._given | {"statusCode": int(code)} | typed).items() if each is not None
        }
        return answer if len(answer) > 1 else int(code)


def _json(text: str, what: str) -> Any:
    try:
        return parse_json(text) if text.strip() else None
    except RuleError as error:
        advice = "" if text.lstrip()[0] in '{["' else " Put plain text in double quotes."
        raise ActionError(f"{what}: {error.message}{advice}") from None
