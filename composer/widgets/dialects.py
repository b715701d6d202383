"""Asks how a table is written where it can be read in several ways, and says what its reader left out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QListWidget, QWidget

from composer.widgets.parts import Label, named
from composer.widgets.prompts import ask_form, tell, wait_for
from engine.facts.dialect import UNSTATED, AmbiguityError, Dialect
from engine.model.words import first_lines

T = TypeVar("T")

_QUESTIONS = {
    "sheet": "Which sheet do you want?",
    "encoding": "Which of these shows the right letters?",
    "decimal": "How are its numbers written?",
    "dates": "How are its dates written?",
}
_ANSWERS = {"point": "Decimal point", "comma": "Decimal comma", "dmy": "Day first", "mdy": "Month first"}
_IN_VIEW = 8


def read_asking(
    parent: QWidget,
    doing: str,
    read: Callable[..., T],
    dialect: Dialect = UNSTATED,
    wait: Callable[[QWidget, str, Callable[..., T]], T] = wait_for,
) -> tuple[T, Dialect]:
    """Reads off the UI thread, and again after each answer. `read` takes the dialect, then what `wait` passes."""
    while True:
        try:
            return wait(parent, doing, partial(read, dialect)), dialect
        except AmbiguityError as error:
            if getattr(dialect, error.setting):
                raise
            answer: dict[str, Any] = {error.setting: _ask(parent, error)}
            dialect = replace(dialect, **answer)


def _ask(parent: QWidget, error: AmbiguityError) -> str:
    question = _QUESTIONS[error.setting]
    answers = named(QListWidget(), question)
    answers.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    answers.setSpacing(3)
    answers.setMinimumWidth(460)
    for choice in error.choices:
        title = choice if error.setting == "sheet" else _ANSWERS.get(choice, choice)
        answers.addItem("\n    ".join([title, *error.previews.get(choice, "").splitlines()]))

    def answer() -> str:
        if not answers.selectedItems():  # Enter alone must not choose
            raise ValueError("Select one.")
        return error.choices[answers.currentRow()]

    file = error.place.file.replace("\\", "/").rpartition("/")[2] or "The table"
    line = f"Line {error.place.line:,} of " if error.place.line else ""
    label = Label(f"{line}{file} can be read in more than one way. {question}", wraps=True)
    return ask_form(parent, "How to read the table", answer, (answers.itemSelectionChanged,), (label, answers))


def tell_left_out(parent: QWidget, notices: Sequence[str]) -> None:
    if notices:
        details = "\n".join(notices) if len(notices) > _IN_VIEW else ""
        tell(parent, "Please check how the file was read.", first_lines(notices, _IN_VIEW), details)
