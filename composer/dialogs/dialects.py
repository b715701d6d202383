"""Asks how a table is written where it can be read in several ways, and says what its reader left out."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QListWidget, QWidget

from composer.state.workspace import Workspace
from composer.widgets.controls import Label, Message, named
from composer.widgets.item_views import Cell, Row, Table
from composer.widgets.layouts import column
from composer.widgets.prompts import ask_form, tell, wait_for
from engine.facts.tabular.dialect import UNSTATED, AmbiguityError, Dialect, keeping_dialect, kept_dialect
from engine.model.words import first_lines

T = TypeVar("T")
_Wait: TypeAlias = Callable[[QWidget, str, Callable[..., T]], T]  # `wait_for` or `wait_for_rows`

_QUESTIONS = {
    "sheet": "Which sheet do you want?",
    "encoding": "Which of these shows the right letters?",
    "decimal": "How are its numbers written?",
    "dates": "How are its dates written?",
}
_ANSWERS = {"point": "Decimal point", "comma": "Decimal comma", "dmy": "Day first", "mdy": "Month first"}
_IN_VIEW, _BESIDE_BUTTONS = 8, 2


def read_asking(
    parent: QWidget, doing: str, read: Callable[..., T], dialect: Dialect = UNSTATED, wait: _Wait[T] = wait_for
) -> tuple[T, Dialect]:
    """Reads off the UI thread, and again after each answer. `read` takes the dialect, then what `wait` passes."""
    while True:
        try:
            return wait(parent, doing, partial(read, dialect)), dialect
        except AmbiguityError as error:
            if getattr(dialect, error.setting) in error.choices:  # asking again would not help
                raise
            answer: dict[str, Any] = {error.setting: ask_dialect(parent, error)}
            dialect = replace(dialect, **answer)


def read_facts(
    workspace: Workspace, parent: QWidget, doing: str, path: Path, read: Callable[..., T], wait: _Wait[T] = wait_for
) -> T:
    """As `read_asking`, with the answers kept in the selected ruleset."""
    kept = kept_dialect(workspace.ruleset, str(path))
    result, dialect = read_asking(parent, doing, read, kept, wait)
    if dialect != kept and not workspace.document.is_read_only:
        workspace.edit_ruleset(f"answer about {path.name}", keeping_dialect(workspace.ruleset, str(path), dialect))
    return result


def ask_dialect(parent: QWidget, error: AmbiguityError) -> str:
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

    file = Path(error.place.file).name or "The table"
    line = f"Line {error.place.line:,} of " if error.place.line else ""
    label = Label(f"{line}{file} can be read in more than one way. {question}", wraps=True)
    return ask_form(parent, "How to read the table", answer, (answers.itemSelectionChanged,), (label, answers))


def without_folder(notice: str) -> str:
    """Takes the folder off the file that a notice starts with, since the user has just chosen that file."""
    place, colon, cause = notice.partition(": ")
    return f"{Path(place).name}{colon}{cause}" if Path(place).is_absolute() else notice


class ImportNotes(QWidget):
    """The page of an import that lists what to mend, to check, and what is left out.

    `warning` and `omitted` say the first of these, and belong beside the dialog's buttons.
    """

    def __init__(self) -> None:
        super().__init__()
        self.notes = Table("Notes", {"": 17, "Note": 0}, padding=7)
        self.notes.empty_text = "There is nothing to check, and nothing is left out."
        self.warning, self.omitted = named(Message(), "What to check"), named(Message(), "What is left out")
        self._whole = named(Message(), "The whole note")
        self._lines: list[tuple[str, str, str]] = []
        self.notes.visited.connect(lambda at: self._whole.say(self._lines[at][2], "plain-box"))
        self.setLayout(column(self.notes, self._whole, grow=[self.notes]))

    @property
    def title(self) -> str:
        return f"Notes ({len(self._lines):,})" if self._lines else "Notes"

    def show_notes(self, faults: Sequence[str], warnings: Sequence[str], left_out: Sequence[str]) -> None:
        self._lines = [("✕ To mend", "error", each) for each in faults]
        self._lines += [("⚠ To check", "warning", each) for each in warnings]
        self._lines += [("Left out", "muted", each) for each in left_out]
        self.notes.rows.show_items(self._lines, lambda each: Row((Cell(*each[:2]), Cell(each[2]))))
        self._whole.say("")
        said = [f"{'✕' if faults else '⚠'} {each}" for each in faults or warnings]
        more = " See Notes." * (len(said) > _BESIDE_BUTTONS)
        self.warning.say(first_lines(said, _BESIDE_BUTTONS) + more, "error-box" if faults else "warning-box")
        others = f" And {len(left_out) - 1:,} more, under Notes." * (len(left_out) > 1)
        self.omitted.say(f"Left out: {left_out[0]}{others}" if left_out else "", "muted")


def tell_left_out(parent: QWidget, notices: Sequence[str]) -> None:
    """Shows the reader's notices, if there are any."""
    if notices:
        notices = [*map(without_folder, notices)]
        details = "\n".join(notices) if len(notices) > _IN_VIEW else ""
        tell(parent, "Please check how the file was read.", first_lines(notices, _IN_VIEW), details)
