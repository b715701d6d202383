"""The dialog in which the user says what each column of a table is, and sees what importing it would do."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, get_args

from PySide6.QtWidgets import QSizePolicy, QStackedWidget, QWidget

from composer.dialogs.dialects import ColumnList, ImportNotes, ask_dialect, without_folder
from composer.state.background import LatestJob, or_error
from composer.widgets.controls import Label, Message, button, check_box, combo_box, named, set_entries, tab_bar
from composer.widgets.item_views import Cell, Row, Table, dialog_size, line_height
from composer.widgets.layouts import STRETCH, boxed, column, row
from composer.widgets.prompts import FormDialog, cancellable
from engine.facts.loaded_tables import LoadedTable
from engine.facts.tabular.dialect import AmbiguityError, Dialect
from engine.model.errors import RuleError
from engine.model.types import is_value_type
from engine.model.words import counted, listing
from engine.scenarios.cells import CellsError
from engine.scenarios.tabular.importing import ImportPlan, differences, offered_formats, planned_import
from engine.scenarios.tabular.mapping import LEFT_OUT, UNDECIDED, Blank, ColumnRole, Roles, empty_value, with_role

_NAME = ColumnRole(is_name=True)
_ROUNDINGS = ["exactly", *(f"rounded to {counted(each, 'decimal')}" for each in range(10))]
_COLUMNS, _CHANGES, _REMARKS = range(3)


@dataclass(frozen=True, slots=True)
class ImportDraft:
    """A table with the roles of its columns, and what importing it would do or why it cannot be done."""

    roles: Roles
    table: LoadedTable
    mapping: dict[str, ColumnRole]
    notes: dict[str, str]  # by heading, on a role that was proposed
    dialect: Dialect
    outcome: ImportPlan | RuleError | None = None  # None while it is being worked out

    def worked_out(self) -> ImportDraft:
        plan = partial(planned_import, self.roles, self.table, self.mapping, self.dialect)
        return replace(self, outcome=or_error(plan))


class ImportDialog(FormDialog):
    """Once it is accepted, `draft` has a plan, and `deleted` the positions of the scenarios that are to go."""

    def __init__(self, parent: QWidget, draft: ImportDraft, *, takes_formats: bool) -> None:
        self._tabs, self._pages = tab_bar("Parts of the import", "Columns", "Changes", "Notes"), QStackedWidget()
        self._columns = ColumnList([*draft.mapping])
        self._changes = Table("Changes", {"": 17, "Scenario": 0.4, "Detail": 0}, has_header=True, padding=7)
        self._notes = ImportNotes()
        self._is_name = check_box("It also names the scenarios")
        self._rounding, self._blank = combo_box("Compare", _ROUNDINGS), combo_box("A blank cell expects")
        self._rounding_label, self._blank_label = Label("Compare", "muted"), Label("A blank cell expects", "muted")
        self._note = named(Message(), "About the column")
        self._summary = named(Label(look="subtitle"), "What the import does")
        self._ask = button("Say how the table is written…", self._ask_dialect)
        self._deletes = check_box("", name="Delete those that are not in the table")
        self.takes_formats = check_box("", name="Take display formats from the sheet")
        outcome = row(self._summary, STRETCH, self._ask)
        foot = boxed(outcome), self._notes.warning, self._notes.omitted, self._deletes, self.takes_formats
        title = f"Import scenarios from {Path(draft.table.file).name}"
        super().__init__(parent, title, self._tabs, self._pages, foot=foot, answer="Import")
        self.draft, self.deleted = draft, set[int]()
        self._job = LatestJob(self, cuts_short=True)
        self._settled = draft.mapping
        self._choices: list[ColumnRole] = []
        self._blanks: list[Blank] = []
        self.takes_formats.setChecked(takes_formats)
        self._lay_out()
        self._connect()
        self._show()
        doubts = (at for at, each in enumerate(draft.mapping.values()) if each.kind == "undecided")
        self._columns.mark(next(doubts, 0))
        self._show_column()
        self._columns.setFocus()
        self.resize(dialog_size(54, 39))

    def _lay_out(self) -> None:
        options = row(self._is_name, self._rounding_label, self._rounding, self._blank_label, self._blank, STRETCH)
        parts = self._columns, self._columns.choice, options, self._note
        self._pages.addWidget(boxed(column(*parts, spacing=6, grow=[self._columns])))
        self._pages.addWidget(self._changes)
        self._pages.addWidget(self._notes)
        self._pages.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self._columns.setMinimumHeight(line_height() * 7)

    def _connect(self) -> None:
        self._tabs.currentChanged.connect(self._pages.setCurrentIndex)
        self._columns.visited.connect(self._visit)
        self._columns.entered_by_key.connect(self._enter)
        self._columns.kind.activated.connect(self._choose_kind)
        self._is_name.clicked.connect(lambda is_on: self._change(is_name=is_on))
        self._rounding.activated.connect(lambda at: self._change(places=at - 1 if at else None))
        self._blank.activated.connect(lambda at: self._change(blank=self._blanks[at]))
        self._changes.chosen.connect(self._switch_deletion)
        self._deletes.clicked.connect(self._delete_all)
        self.finished.connect(self._job.cancel)

    @property
    def _plan(self) -> ImportPlan | None:
        return self.draft.outcome if isinstance(self.draft.outcome, ImportPlan) else None

    @property
    def _absent(self) -> set[int]:
        return {each.position for each in self._plan.changes if each.status == "absent"} if self._plan else set()

    def _enter(self) -> None:
        if self.accept_button.isEnabled():
            self.accept()
        else:
            self._columns.open_choices()

    def _choose_kind(self, at: int) -> None:
        """Keys step through other entries on their way to the one that is meant, and those must leave no trace."""
        chosen, old = self._choices[at], self._settled[self._columns.heading]
        role = replace(chosen, is_name=chosen.is_name or (old.is_name and chosen.kind == "given"))
        self._set_mapping(
            with_role(self._settled, self._columns.heading, old if old.path and chosen == old.subject else role)
        )

    def _change(self, **options: Any) -> None:
        self._settled = with_role(
            self.draft.mapping, self._columns.heading, replace(self.draft.mapping[self._columns.heading], **options)
        )
        self._set_mapping(self._settled)

    def _visit(self) -> None:
        self._settled = self.draft.mapping
        self._show_column()

    def _set_mapping(self, mapping: dict[str, ColumnRole]) -> None:
        notes = {heading: each for heading, each in self.draft.notes.items() if heading != self._columns.heading}
        self._work_out(replace(self.draft, mapping=mapping, notes=notes))

    @cancellable
    def _ask_dialect(self) -> None:
        if isinstance(error := self.draft.outcome, AmbiguityError):
            answer: dict[str, Any] = {error.setting: ask_dialect(self, error)}
            self._work_out(replace(self.draft, dialect=replace(self.draft.dialect, **answer)))

    def _work_out(self, draft: ImportDraft) -> None:
        self.deleted = set()  # other rows may now match, so that choice is made anew
        self._accept(replace(draft, outcome=None))
        self._job.start(lambda _: draft.worked_out(), self._accept)

    def _accept(self, draft: ImportDraft) -> None:
        self.draft = draft
        self._show()
        self._show_column()

    def _switch_deletion(self, at: int) -> None:
        if self._plan and self._plan.changes[at].status == "absent":
            self.deleted ^= {self._plan.changes[at].position}
            self._show_changes()

    def _delete_all(self, is_on: bool) -> None:
        self.deleted = self._absent if is_on else set()
        self._show_changes()
        if is_on:  # so that nothing goes unseen
            self._tabs.setCurrentIndex(_CHANGES)
            self._changes.mark(self._changes.rows.rowCount() - len(self.deleted))

    def _show(self) -> None:
        draft, plan, outcome = self.draft, self._plan, self.draft.outcome
        self._columns.show_columns(draft.table.sample_texts, self._role_cell)
        self.accept_button.setEnabled(plan is not None)
        self._ask.setVisible(isinstance(outcome, AmbiguityError))
        faults = outcome.faults if isinstance(outcome, CellsError) else ()
        if isinstance(outcome, AmbiguityError):
            faults = (
                f"Row {outcome.place.line} can be read in more than one way: {' or '.join(outcome.previews.values())}.",
            )
        elif isinstance(outcome, RuleError):
            faults = faults or tuple(outcome.message.splitlines())
        warnings, left_out = (plan.warnings, [*map(without_folder, plan.left_out)]) if plan else ((), [])
        self._notes.show_notes(faults, warnings, left_out)
        self._tabs.setTabText(_REMARKS, self._notes.title)
        formats = offered_formats(draft.roles, draft.table, draft.mapping)
        self.takes_formats.setVisible(bool(formats))
        members = listing([".".join(each) for each in formats], 3).replace("&", "&&")
        self.takes_formats.setText(f"Show values as the sheet does: {members}")
        self._show_changes()

    def _show_changes(self) -> None:
        plan, absent, outcome = self._plan, self._absent, self.draft.outcome
        self._changes.rows.show(len(plan.changes) if plan else 0, self._change_row)
        self._changes.empty_text = "No scenario changes." if plan else "The changes show here once all can be read."
        self._deletes.setVisible(bool(absent))
        self._deletes.setChecked(bool(absent) and self.deleted == absent)
        self._deletes.setText(f"Delete the {counted(len(absent), 'scenario')} that the table does not have")
        if plan:
            self._summary.setText(plan.summary + f", {len(self.deleted):,} deleted" * bool(self.deleted))
        else:
            self._summary.setText("Nothing can be imported yet" if outcome else "Reading the rows…")

    def _role_cell(self, heading: str) -> Cell:
        role = self.draft.mapping[heading]
        tone = {"undecided": "error", "left out": "text" if role.is_name else "muted"}.get(role.kind, "text")
        extras = ("and name" * (role.is_name and role != _NAME), "rounded" * (role.places is not None))
        note = ", ".join(filter(None, extras)) or "proposed" * bool(role.path and self.draft.notes.get(heading))
        return Cell("? " * (role.kind == "undecided") + role.words, tone, is_bold=role.kind == "expected", note=note)

    def _change_row(self, at: int) -> Row:
        assert self._plan
        change = self._plan.changes[at]
        name = Cell(change.scenario.name, keeps_end=True)
        if change.status == "absent":
            goes = change.position in self.deleted
            advice = f"It is not in the table. Click or press Enter to {'keep' if goes else 'delete'} it."
            return Row((Cell("✕ Deleted", "error") if goes else Cell("Kept", "muted"), name, Cell(advice, "muted")))
        status = Cell("+ New", "good") if change.status == "new" else Cell("Changed", "warning")
        detail = (
            "; ".join(differences(self.draft.roles, change) or change.scenario.expectations) or "It expects nothing."
        )
        return Row((status, name, Cell(detail, note=f"row {change.row:,}")))

    def _show_column(self) -> None:
        roles, heading = self.draft.roles, self._columns.heading
        role = self.draft.mapping[heading]
        self._choices = [*[UNDECIDED] * (role.kind == "undecided"), LEFT_OUT, _NAME, *roles.choices[1:]]
        current = role if role == _NAME else role.subject
        if (settled := self._settled[heading].subject).path and settled not in self._choices:  # an entry of a map
            self._choices.append(settled)
        self._columns.show_choices([each.words for each in self._choices], self._choices.index(current))
        self._is_name.setVisible(role.kind == "given")
        self._is_name.setChecked(role.is_name)
        self._rounding.setCurrentIndex(0 if role.places is None else role.places + 1)
        type_ = roles.type_of(role.path) if role.kind == "expected" else None
        words = dict(zip(get_args(Blank), ("nothing", _empty_words(empty_value(type_)), ""), strict=True))
        words["null"] = "no value (null)" if type_ and not is_value_type(type_) else ""
        self._blanks = [each for each in words if words[each] or each == role.blank]
        set_entries(self._blank, [words[each] or each for each in self._blanks])
        self._blank.setCurrentIndex(self._blanks.index(role.blank))
        for each in (self._rounding_label, self._rounding):
            each.setVisible(roles.can_round(role))
        for each in (self._blank_label, self._blank):
            each.setVisible(type_ is not None)
        self._note.say(self.draft.notes.get(heading, ""), "warning" if role.kind == "undecided" else "muted")


def _empty_words(value: object) -> str:
    return {int: "0", bool: "no", str: "empty text", list: "an empty list"}.get(type(value), "")
