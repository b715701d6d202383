"""The dialogs that ask where the toolkit's table is, show what a push will do, and say what a pull did."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtWidgets import QDialogButtonBox, QPlainTextEdit, QWidget

from composer.dialogs.repository import database_fields
from composer.widgets.controls import Label, Message, check_box, combo_box, named, text_field
from composer.widgets.item_views import dialog_size, line_height
from composer.widgets.layouts import STRETCH, boxed, row
from composer.widgets.prompts import FormDialog, require
from engine.model.words import counted

if TYPE_CHECKING:
    from engine.repository.toolkit import PullResult, PushPlan

_PULL = "Rulesets that are new in the External RuleSet Toolkit's table become drafts here. The table is only read."
_PUSH = "Hosts of the External RuleSet Toolkit get what is live. You see what would change before anything does."


class ToolkitChoice(NamedTuple):
    """Where the table is, and what to push to it. No names means all."""

    url: str
    password: str
    names: tuple[str, ...]
    create: bool


def ask_toolkit(window: QWidget, label: str, live: Sequence[str] | None = None) -> ToolkitChoice:
    """Asks for the address. For a push, `live` names the rulesets to choose from."""
    example = "mssql+pyodbc://USER@HOST/Rules?driver=…, postgresql://…, or a file's path"
    url, browse, password = database_fields("Database", label, example, "Choose the toolkit's database")
    parts = [url, boxed(row(browse, STRETCH)), password]
    which = combo_box("Rulesets to push", ["All rulesets that are live", *(live or ())], least_characters=20)
    create = check_box("Make the table if it is not there")
    if live is None:
        dialog = FormDialog(window, "Pull from WF hosts", Label(_PULL, wraps=True), *parts, answer="Pull")
    else:
        dialog = FormDialog(window, "Push to WF hosts", Label(_PUSH, wraps=True), *parts, which, create, answer="Next")
    dialog.setMinimumWidth(line_height() * 36)
    dialog.accept_button.setEnabled(bool(label))
    url.textChanged.connect(lambda text: dialog.accept_button.setEnabled(bool(text.strip())))
    url.setFocus()
    require(dialog)
    names = (which.currentText(),) if which.currentIndex() else ()
    return ToolkitChoice(url.text(), password.text(), names, create.isChecked())


def show_pull(window: QWidget, label: str, result: PullResult) -> None:
    summary = named(Message(), "Summary")
    summary.say(result.summary, "warning-box" if result.unread else "good-box")
    lines = [*(f"✕ {each}" for each in result.unread), *result.pulled]
    _show(window, "Pulled from WF hosts", label, summary, lines)


def ask_to_push(window: QWidget, label: str, plan: PushPlan) -> str:
    """Shows what a push will do, and gives why. With nothing to do, it only says how things stand."""
    summary = named(Message(), "Summary")
    start = f"{counted(len(plan.changes), 'row')} will change. After that:" if plan.changes else "Nothing to change."
    summary.say(f"{start} {plan.outcome}", "warning-box" if plan.obstacles else "good-box")
    lines = [
        *(f"✕ {each}" for each in plan.obstacles),
        *(f"⚠ {each}" for each in plan.notices),
        *map(str, plan.changes),
    ]
    why = text_field("Why", "", "Why? This goes into the history")
    _show(window, "Push to WF hosts", label, summary, lines, why if plan.changes else None)
    return why.text().strip()


def _show(
    window: QWidget, title: str, label: str, summary: Message, lines: list[str], why: QWidget | None = None
) -> None:
    parts: list[QWidget] = [Label(label, "muted", wraps=True), summary]
    if lines:
        details = named(QPlainTextEdit(), "Rows")
        details.setPlainText("\n".join(lines))
        details.setReadOnly(True)
        details.setTabChangesFocus(True)
        parts.append(details)
    if why:
        dialog = FormDialog(window, title, *parts, foot=[why], answer="Push")
    else:
        dialog = FormDialog(window, title, *parts, buttons=QDialogButtonBox.StandardButton.Ok)
    if lines:
        dialog.resize(dialog_size(48, 24))
    (why or dialog.accept_button).setFocus()
    require(dialog)
