"""Asks what a `.rules` file must know of the .NET classes, and declares the answers."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtWidgets import QComboBox, QFormLayout, QLineEdit, QScrollArea, QWidget

from composer.document.edits import with_ruleset
from composer.state.workspace import Workspace
from composer.widgets.controls import Label, named
from composer.widgets.layouts import boxed
from composer.widgets.prompts import Cancelled, ask_form, wait_for
from composer.wording import choice_words
from engine.formats.registry import WF
from engine.formats.saving import document_bytes
from engine.model import types
from engine.model.documents import Document, RuleSet
from engine.model.errors import CheckError, Diagnostic

if TYPE_CHECKING:
    from engine.language.checking.rulesets import Checked

T = TypeVar("T")

_NUMBERS = (types.DECIMAL, types.INT, types.LONG, types.DOUBLE, types.FLOAT)
_INTRODUCTION = (
    "Workflow Foundation runs “{}” on .NET classes, and gives the same results only if the file fits them. "
    "A developer can read the answers from those classes. They are kept with the fact types."
)


def asking_about_classes(workspace: Workspace, window: QWidget, write: Callable[[], T], *, is_save: bool = False) -> T:
    """Writes, and asks first if an answer may help. A save without answers is refused, so that another is offered."""
    while True:
        try:
            return write()
        except CheckError as error:
            from engine.formats.wf.dotnet_classes import ANSWERABLE

            may_help = any(each.code in ANSWERABLE for each in error.diagnostics)
            with suppress(Cancelled) if is_save else nullcontext():
                if may_help and not workspace.document.is_read_only and _ask(workspace, window):
                    continue
            raise


def tested_types_text(workspace: Workspace, window: QWidget, known: Checked | None) -> str:
    from engine.formats.vocabularies import linked
    from engine.formats.wf.dotnet_classes import types_sentence

    content, schema = workspace.document.standalone_content, workspace.document.types.schema
    return wait_for(window, "Listing the types", lambda: types_sentence(linked(content).rulesets, schema, known))


def _ask(workspace: Workspace, window: QWidget) -> bool:
    from engine.formats.wf.dotnet_classes import with_answers

    document, schema = workspace.document, workspace.document.types.schema
    content, whole = document.content, document.standalone_content
    for at, ruleset in enumerate(content.rulesets):
        checked, questions = wait_for(window, "Checking the rules", partial(_questions, whole, ruleset, schema))
        if questions:
            answers = _form(window, ruleset, questions)
            new = wait_for(window, "Declaring the types", partial(with_answers, checked, answers))
            new = replace(ruleset, facts=new.facts, enums=new.enums)
            document.edit("answers about .NET", with_ruleset(content, at, new), document.selection)
            return new != ruleset
    return False


def _questions(whole: Document, ruleset: RuleSet, schema: types.Schema | None) -> tuple[Checked, list[Diagnostic]]:
    from engine.formats.vocabularies import linked
    from engine.formats.wf.dotnet_classes import ANSWERABLE
    from engine.language.checking.rulesets import check

    alone, found = linked(replace(whole, rulesets=(ruleset,), origin=None)), {}
    try:
        document_bytes(alone, WF.ending, schema=schema, keep_drafts=True)
    except CheckError as error:
        found = {(each.code, each.member): each for each in error.diagnostics if each.code in ANSWERABLE}
    return check(alone.rulesets[0], schema), [*found.values()]


def _form(window: QWidget, ruleset: RuleSet, questions: list[Diagnostic]) -> dict[Diagnostic, str]:
    fields = {each: _field(each) for each in questions}
    form = QFormLayout()
    for field in fields.values():
        form.addRow(Label(field.accessibleName(), wraps=True))
        form.addRow(field)
    page = QScrollArea()
    page.setWidgetResizable(True)
    page.setFrameShape(QScrollArea.Shape.NoFrame)
    page.setMinimumSize(460, min(68 * len(fields) + 20, 400))
    page.setWidget(boxed(form))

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


def _field(question: Diagnostic) -> QLineEdit | QComboBox:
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
