"""Asks how a table is written where it can be read in several ways, and says what its reader left out."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QListWidget, QWidget

from composer.state.workspace import Workspace
from composer.widgets.controls import Label, Message, combo_box, named, set_entries
from composer.widgets.item_views import Cell, Row, Table, line_height
from composer.widgets.layouts import STRETCH, boxed, column, row
from composer.widgets.prompts import ask_form, tell, wait_for
from engine.facts.tabular.dialect import UNSTATED, AmbiguityError, Dialect, keeping_dialect, kept_dialect
from engine.model.errors import FileError
from engine.model.words import first_lines, listing, shortened

if TYPE_CHECKING:
    from engine.batch.inputs import Feed
    from engine.batch.workers import Workers
    from engine.language.checking.rulesets import Checked
    from engine.scenarios.tabular.fact_columns import UnmatchedColumns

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
_FEW_ROWS = 5000  # these are done before other processes would have started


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
    workspace: Workspace,
    parent: QWidget,
    doing: str,
    path: Path,
    read: Callable[..., T],
    wait: _Wait[T] = wait_for,
    checked: Checked | None = None,
) -> T:
    """As `read_asking`, with the answers kept in the selected ruleset. Given the rules, it asks about columns too."""
    dialect = kept = kept_dialect(workspace.ruleset, str(path))
    if checked:
        dialect = _with_columns_settled(parent, checked, path, kept)
    result, dialect = read_asking(parent, doing, read, dialect, wait)
    if dialect != kept and not workspace.document.is_read_only:
        workspace.edit_ruleset(f"answer about {path.name}", keeping_dialect(workspace.ruleset, str(path), dialect))
    return result


def _with_columns_settled(parent: QWidget, checked: Checked, path: Path, dialect: Dialect) -> Dialect:
    def look(stated: Dialect) -> UnmatchedColumns | None:
        from engine.scenarios.tabular.fact_columns import unmatched_columns

        try:
            return unmatched_columns(checked, path, stated)
        except FileError as error:
            if isinstance(error, AmbiguityError):
                raise
            return None  # reading the facts will tell of it

    found, dialect = read_asking(parent, f"Reading {path.name}", look, dialect)
    if not found:
        return dialect
    return replace(dialect, columns=tuple((dict(dialect.columns) | _ask_columns(parent, path, found)).items()))


class ColumnList(Table):
    """A file's columns with their first values. `choice`, which belongs below it, says what the marked one is."""

    def __init__(self, headings: Sequence[str]) -> None:
        super().__init__("Columns", {"Column": 0.4, "First values": 0, "What it is": 0.35}, has_header=True, padding=7)
        self._headings, self._subject = headings, Label()
        self.kind = combo_box("What the column is", least_characters=24)
        self.kind.setMaxVisibleItems(20)
        self.choice = boxed(row(self._subject, self.kind, STRETCH))
        self.doubleClicked.connect(self.open_choices)

    @property
    def heading(self) -> str:
        return self._headings[max(self.currentIndex().row(), 0)]

    def show_columns(self, samples: Callable[[str], Sequence[str]], what: Callable[[str], Cell]) -> None:
        self.rows.show_items(
            self._headings, lambda each: Row((Cell(each), Cell(" · ".join(samples(each)), "muted"), what(each)))
        )

    def show_choices(self, choices: list[str], current: int) -> None:
        self._subject.setText(f"“{shortened(self.heading, 50)}” is")
        set_entries(self.kind, choices)
        self.kind.setCurrentIndex(current)

    def open_choices(self) -> None:
        self.kind.setFocus()
        self.kind.showPopup()


def _ask_columns(parent: QWidget, path: Path, found: UnmatchedColumns) -> dict[str, str]:
    """The member that each column gives, or "" for none."""
    answers = {each: found.proposed.get(each, "") for each in found.samples}
    members, table = ["", *found.members], ColumnList([*answers])
    words = {each: f"Input: {each}" if each else "Left out" for each in members}
    table.setMinimumSize(560, line_height() * 10)

    def what(heading: str) -> Cell:
        return Cell(words[answers[heading]], "text" if answers[heading] else "muted")

    def visit() -> None:
        table.show_choices([*words.values()], members.index(answers[table.heading]))

    def choose(at: int) -> None:
        answers[table.heading] = members[at]
        table.show_columns(found.samples.__getitem__, what)

    def answer() -> dict[str, str]:
        chosen = [*filter(None, answers.values())]
        if twice := next((each for each in chosen if chosen.count(each) > 1), None):
            raise ValueError(f"Two columns are both {twice}. Change one of them.")
        if lacking := [each for each in found.needed if each not in chosen]:
            raise ValueError(f"The rules need {listing(lacking, 5)}. Choose the column that gives each.")
        return answers

    table.show_columns(found.samples.__getitem__, what)
    table.visited.connect(visit)
    table.kind.activated.connect(choose)
    table.mark(next((at for at, each in enumerate(answers.values()) if each), 0))
    visit()
    label = Label(f"These columns of {path.name} name no member. Say what each is; the ruleset remembers.", wraps=True)
    return ask_form(parent, "What the columns are", answer, (table.kind.activated,), (label, table, table.choice))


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


def workers_for(feed: Feed) -> Workers:
    """How many processes to use. A host may carry something from one run to the next, so it stays in one."""
    from engine.batch.workers import ALONE, Workers

    is_few = (feed.estimated_runs() or _FEW_ROWS) < _FEW_ROWS
    return ALONE if is_few or feed.recipe.host else Workers(os.cpu_count() or 1)
