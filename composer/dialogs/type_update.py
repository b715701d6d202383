"""Takes types from a changed sample or schema, after showing what changes and what would break."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeAlias

from PySide6.QtCore import Qt
from PySide6.QtGui import QUndoCommand
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from composer.dialogs.assemblies import ask_class
from composer.dialogs.dialects import read_facts, tell_left_out
from composer.dialogs.fact_types import ask_source
from composer.document.declarations import newly_broken
from composer.document.open_document import TypeSource
from composer.document.rules_document import RulesDocument, load_types
from composer.document.type_changes import (
    TypeChange,
    applied,
    in_own_names,
    line_changes,
    type_changes,
    with_proposal_noted,
)
from composer.state.background import LatestJob
from composer.state.checks import CheckInputs
from composer.state.context import Context
from composer.widgets.controls import Label, Message, named
from composer.widgets.item_views import dialog_size
from composer.widgets.prompts import FormDialog, require, tell, wait_for
from engine.execution.loading import assembly_named
from engine.facts.declarations import declarations_of
from engine.facts.dotnet.keeping import with_assembly_types
from engine.facts.proposing import propose
from engine.model.errors import RuleError
from engine.model.types import Schema
from engine.model.words import first_lines

_Outcome: TypeAlias = Callable[[list[TypeChange]], CheckInputs]  # what to check if those changes are made

_CHOOSING = "Your own members, starting values and bindings stay. Only the ticked changes are made."


def reload_types(context: Context, window: QWidget) -> None:
    """A schema that is in use is read again. Otherwise the user names a file, and the declarations are updated."""
    try:
        if context.workspace.document.types.schema_name:
            _reload_schema(context, window)
        elif not assembly_named(path := ask_source(window, with_assemblies=True)):
            _update_declarations(context, window, path)
        else:
            _use_assembly(context, window, path)
    except RuleError as error:
        tell(window, "The types could not be loaded.", str(error))


def _use_assembly(context: Context, window: QWidget, path: Path) -> None:
    """Asks for a class of the assembly, and declares their types in the ruleset."""
    ruleset, subject = context.workspace.ruleset, context.checks.subject
    root = None if context.workspace.is_inference else ask_class(window, ruleset, path)
    new, notices = wait_for(window, f"Reading {path.name}", partial(with_assembly_types, ruleset, path, root))
    if not any(each.assembly for each in new.facts):
        raise RuleError(f"{path.name} has none of the classes that these rules use. Is it the right file?")
    note = " ".join([f"These types are kept with the rules, so nobody else needs {path.name}.", *notices])
    if running := assembly_named(subject.types.host_name):  # its types would hide these, and it may be an older build
        subject = replace(subject, types=TypeSource())
        note += f" The rules will stop running on {running[0].name}. To run real code again, choose it in Facts."
    changes = wait_for(window, "Comparing types", lambda: [*line_changes(ruleset, new)])
    outcome = replace(subject, ruleset=replace(subject.ruleset, facts=new.facts, enums=new.enums, this=new.this))
    _review(context, window, path.name, changes, lambda _: outcome, can_choose=False, note=note)
    context.workspace.edit_ruleset("update of types", new)
    if running:
        context.workspace.document.use_types(subject.types)


def _update_declarations(context: Context, window: QWidget, path: Path) -> None:
    proposal = read_facts(context.workspace, window, f"Reading {path.name}", path, partial(propose, path))
    tell_left_out(window, proposal.notices)
    ruleset, subject = context.workspace.ruleset, context.checks.subject
    proposed = in_own_names(ruleset, proposal.ruleset)

    def outcome(chosen: list[TypeChange]) -> CheckInputs:
        return replace(subject, ruleset=applied(subject.ruleset, proposed, chosen))

    if changes := type_changes(ruleset, proposed, is_sample=proposal.sample is not None):
        chosen = _review(context, window, path.name, changes, outcome, can_choose=True)
        context.workspace.edit_ruleset("update of types", applied(ruleset, proposed, chosen))
    else:
        context.workspace.announced.emit(f"{path.name} brings no change of types.")


def _reload_schema(context: Context, window: QWidget) -> None:
    document, subject = context.workspace.document, context.checks.subject
    old = document.types
    new = wait_for(window, "Loading types", partial(load_types, old.schema_name, old.host_name))
    before, after = (declarations_of(each.schema or Schema()) for each in (old, new))
    changes = type_changes(with_proposal_noted(before, before), in_own_names(before, after))
    _review(context, window, old.names[0], changes, lambda _: replace(subject, types=new), can_choose=False)
    document.history.push(_OtherTypes(document, new))


def _review(
    context: Context,
    window: QWidget,
    name: str,
    changes: list[TypeChange],
    outcome: _Outcome,
    *,
    can_choose: bool,
    note: str = "",
) -> list[TypeChange]:
    listing, broken = named(QListWidget(), "Changes of types"), named(Message(), "What would break")
    listing.setUniformItemSizes(True)
    listing.setSpacing(3)
    for change in changes:
        item = QListWidgetItem(f"{change.subject} is {change.kind}: {change.detail}", listing)
        if can_choose:
            item.setCheckState(Qt.CheckState.Checked if change.is_advised else Qt.CheckState.Unchecked)
    state = "The schema now differs in this." if changes else "Its types are as they were."
    note = note or (_CHOOSING if can_choose else state)
    dialog = FormDialog(window, f"Types from {name}", Label(note, wraps=True), listing, foot=[broken], answer="Apply")
    dialog.resize(dialog_size(40, 26))
    job, subject, scenarios = LatestJob(dialog), context.checks.subject, context.workspace.ruleset.scenarios

    def chosen() -> list[TypeChange]:
        return [each for at, each in enumerate(changes) if listing.item(at).checkState() == Qt.CheckState.Checked]

    def show(faults: list[str]) -> None:
        text = f"This would break:\n{first_lines(faults)}" if faults else "✓ No rule would break."
        broken.say(text, "warning-box" if faults else "good-box")
        dialog.accept_button.setEnabled(True)

    def check(*_: object) -> None:
        wanted = chosen()
        broken.say("Checking the rules…", "plain-box")
        dialog.accept_button.setEnabled(False)
        job.start(lambda _: newly_broken(subject.check(), outcome(wanted).check(), scenarios), show)

    listing.itemChanged.connect(check)
    check()
    require(dialog)
    return chosen()


class _OtherTypes(QUndoCommand):
    """The undo step for a schema that was read again."""

    def __init__(self, document: RulesDocument, types: TypeSource) -> None:
        super().__init__("update of types")
        self._document, self._before, self._after = document, document.types, types

    def redo(self) -> None:
        self._document.use_types(self._after)

    def undo(self) -> None:
        self._document.use_types(self._before)
