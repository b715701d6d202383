"""What a save or an export may have to ask: which side of a merge to keep, and what the .NET classes are like."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtWidgets import QComboBox, QDialogButtonBox, QFormLayout, QLineEdit, QPushButton, QWidget

from composer.document.edits import with_ruleset
from composer.state.workspace import Workspace
from composer.widgets.controls import Label, named
from composer.widgets.item_views import Cell, Row, Table, dialog_size, line_height
from composer.widgets.layouts import boxed, row
from composer.widgets.prompts import Cancelled, FormDialog, ask_form, choose_over, require, wait_for
from composer.wording import choice_words
from engine.formats.registry import WF
from engine.formats.saving import document_bytes
from engine.model import types
from engine.model.documents import Document, RuleSet
from engine.model.errors import CheckError, Diagnostic
from engine.model.words import counted

if TYPE_CHECKING:
    from engine.analysis.merging import Clash, Side
    from engine.language.checking.rulesets import Checked

T = TypeVar("T")

_Button = QDialogButtonBox.StandardButton
_CHOICES = {None: Cell("? To choose", "warning"), "mine": Cell("✓ Mine", "good"), "theirs": Cell("✓ Theirs", "good")}
_NUMBERS = (types.DECIMAL, types.INT, types.LONG, types.DOUBLE, types.FLOAT)
_INTRODUCTION = (
    "Workflow Foundation runs “{}” on .NET classes, and gives the same results only if the file fits them. "
    "A developer can read the answers from those classes. They are kept with the fact types."
)


def merged_by_choice(
    window: QWidget, name: str, base: Document, mine: Document, theirs: Document, author: str = ""
) -> Document:
    """The merged document. Backing out raises `Cancelled`, with nothing changed."""
    from engine.analysis.merging import merge

    merged = wait_for(window, "Merging", partial(merge, base, mine, theirs))
    choices = _ClashChooser(window, name, merged.clashes, author).ask() if merged.clashes else []
    keeps = False
    if gone := wait_for(window, "Merging", partial(merged.removals, choices)):
        headline = f"{author or 'Someone'} changed {name} while you had it open. Merging would remove these:"
        keeps = choose_over(window, headline, gone, "Keep them", "Remove them") == "Keep them"
    return wait_for(window, "Merging", partial(merged.resolved, choices, keeps=keeps))


class _ClashChooser:
    """The dialog in which one side of each clash is kept."""

    def __init__(self, window: QWidget, name: str, clashes: Sequence[Clash], author: str) -> None:
        from composer.editors.diff_view import SideBySide

        self._clashes = clashes
        self._choices: list[Side | None] = [None] * len(clashes)
        self._list = Table("Clashes", {"Choice": 14, "What": 0.65, "Why": 0})
        self._list.setFixedHeight(min(len(clashes), 5) * self._list.verticalHeader().defaultSectionSize() + 2)
        self._list.visited.connect(self._show)
        self._sides = SideBySide(("Mine", "Theirs"), ("warning", "warning"), missing="Deleted.")
        self._sides.set_titles("Mine", f"Theirs ({author})" if author else "Theirs")
        words = (
            f"{author or 'Someone'} changed {name} while you were editing it. All else is merged, but "
            f"{counted(len(clashes), 'thing')} changed on both sides. Choose which to keep."
        )
        keep = boxed(row(self._button("Keep &mine", "mine"), self._button("Keep &theirs", "theirs"), spacing=10))
        parts = Label(words, wraps=True), self._list, self._sides
        buttons = _Button.Save | _Button.Cancel
        self._dialog = FormDialog(window, "Changes that clash", *parts, foot=[keep], buttons=buttons)
        self._dialog.resize(dialog_size(56, 30))
        self._refresh(0)

    def ask(self) -> list[Side]:
        require(self._dialog)
        return list(filter(None, self._choices))

    def _button(self, text: str, side: Side) -> QPushButton:
        button = named(QPushButton(text), text.replace("&", ""))
        button.setAutoDefault(False)
        button.clicked.connect(lambda: self._choose(side))
        return button

    def _choose(self, side: Side) -> None:
        at = self._list.currentIndex().row()
        self._choices[at] = side
        self._refresh(self._choices.index(None) if None in self._choices else at)

    def _refresh(self, at: int) -> None:
        clashes, choices = self._clashes, self._choices
        self._list.rows.show(
            len(clashes), lambda n: Row((_CHOICES[choices[n]], Cell(clashes[n].subject), Cell(clashes[n].cause)))
        )
        self._list.mark(at)
        self._show(at)
        self._dialog.accept_button.setEnabled(None not in choices)

    def _show(self, at: int) -> None:
        from composer.editors.diff_view import Differences

        self._sides.show_differences(Differences.of(self._clashes[at].mine, self._clashes[at].theirs))


def asking_about_classes(workspace: Workspace, window: QWidget, write: Callable[[], T], *, is_save: bool = False) -> T:
    """Writes, and asks first if an answer may help. A save without answers is refused, so that another is offered."""
    while True:
        try:
            return write()
        except CheckError as error:
            from engine.formats.wf.dotnet_classes import ANSWERABLE

            may_help = any(each.code in ANSWERABLE for each in error.diagnostics)
            with suppress(Cancelled) if is_save else nullcontext():
                if may_help and not workspace.document.is_read_only and _ask_about_classes(workspace, window):
                    continue
            raise


def tested_types_text(workspace: Workspace, window: QWidget, known: Checked | None) -> str:
    from engine.formats.vocabularies import linked
    from engine.formats.wf.dotnet_classes import types_sentence

    content, schema = workspace.document.standalone_content, workspace.document.types.schema
    return wait_for(window, "Listing the types", lambda: types_sentence(linked(content).rulesets, schema, known))


def _ask_about_classes(workspace: Workspace, window: QWidget) -> bool:
    from engine.formats.wf.dotnet_classes import with_answers

    document, schema = workspace.document, workspace.document.types.schema
    content, whole = document.content, document.standalone_content
    for at, ruleset in enumerate(content.rulesets):
        checked, questions = wait_for(window, "Checking the rules", partial(_open_questions, whole, ruleset, schema))
        if questions:
            answers = _ask_answers(window, ruleset, questions)
            new = wait_for(window, "Declaring the types", partial(with_answers, checked, answers))
            new = replace(ruleset, facts=new.facts, enums=new.enums)
            document.edit("answers about .NET", with_ruleset(content, at, new), document.selection)
            return new != ruleset
    return False


def _open_questions(whole: Document, ruleset: RuleSet, schema: types.Schema | None) -> tuple[Checked, list[Diagnostic]]:
    from engine.formats.vocabularies import linked
    from engine.formats.wf.dotnet_classes import ANSWERABLE
    from engine.language.checking.rulesets import check

    alone, found = linked(replace(whole, rulesets=(ruleset,), origin=None)), {}
    try:
        document_bytes(alone, WF.ending, schema=schema, keep_drafts=True)
    except CheckError as error:
        found = {(each.code, each.member): each for each in error.diagnostics if each.code in ANSWERABLE}
    return check(alone.rulesets[0], schema), [*found.values()]


def _ask_answers(window: QWidget, ruleset: RuleSet, questions: list[Diagnostic]) -> dict[Diagnostic, str]:
    fields = {each: _answer_field(each) for each in questions}
    form = QFormLayout()
    for field in fields.values():
        form.addRow(Label(field.accessibleName(), wraps=True))
        form.addRow(field)
    form.setContentsMargins(0, 0, 0, 0)
    page = boxed(form)
    page.setMinimumWidth(line_height() * 32)

    def answers() -> dict[Diagnostic, str]:
        found = {}
        for question, field in fields.items():
            found[question] = text = field.text().strip() if isinstance(field, QLineEdit) else field.currentData()
            if not text or not all(map(str.isidentifier, text.partition(",")[0].replace("+", ".").split("."))):
                raise ValueError(f"{'.'.join(question.member)} still needs an answer.")
        return found

    signals = [
        each.textChanged if isinstance(each, QLineEdit) else each.currentIndexChanged for each in fields.values()
    ]
    introduction = Label(_INTRODUCTION.format(ruleset.name), wraps=True)
    return ask_form(window, "About the .NET classes", answers, signals, (introduction, page))


def _answer_field(question: Diagnostic) -> QLineEdit | QComboBox:
    """The box for one answer. Nothing is chosen beforehand, as that would be a guess."""
    from engine.formats.markup.export_checks import TYPE_NEEDED
    from engine.formats.wf.dotnet_classes import NAME_NEEDED

    name = ".".join(question.member)
    if question.code == NAME_NEEDED:
        line = named(QLineEdit(), f"What is the full .NET name of {name}?")
        line.setPlaceholderText(f"Such as Shop.{name}")
        return line
    if question.code == TYPE_NEEDED:
        box = named(QComboBox(), f"Which type of number is {name}?")
        choices = {each.name: choice_words(each) for each in _NUMBERS}
    else:
        box = named(QComboBox(), question.message.partition(" If the .NET class")[0])
        choices = {each: f"{each.capitalize()} of the class, spelled {name}" for each in ("property", "field")}
    box.setPlaceholderText("Choose")
    for answer, words in choices.items():
        box.addItem(words, answer)
    return box
