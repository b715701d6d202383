"""Asks what a new ruleset starts from, and shows the fact types that are proposed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QPushButton, QWidget

from composer.dialogs.dialects import read_asking, without_folder
from composer.dialogs.fact_types import TypePicker, ask_source, type_name_fault
from composer.dialogs.time_zone import own_zone
from composer.document.declarations import default_words, written_words
from composer.document.edits import name_fault
from composer.document.type_changes import with_proposal_noted
from composer.widgets.controls import Label, Message, combo_box, named, text_field
from composer.widgets.item_views import Cell, Row, Table, dialog_size, line_height
from composer.widgets.layouts import STRETCH, boxed, column, row
from composer.widgets.prompts import FormDialog, cancellable, choose
from composer.wording import MODES, NEW_MODE
from engine.facts import proposing
from engine.facts.proposing import MOST_TEST_FACTS, Corrections, MemberKey, TypeProposal
from engine.facts.tabular.cells import ErrorCell, loosely
from engine.facts.tabular.dialect import Dialect
from engine.model.documents import RuleSet
from engine.model.errors import RuleError
from engine.model.syntax import TypeName
from engine.model.words import first_lines

_EXAMPLES = 3

_INVITATION = (
    "Choose a file that shows the data that your rules work on, and its fact types are proposed here.\n\n"
    "A sample (Excel, CSV, JSON or XML) also gives you test facts. A JSON Schema, an XSD or Python classes give only "
    "the types.\n\nWithout a file, the types are worked out from the rules that you write."
)


class _ProposedTypes(QWidget):
    """Lists the proposed fact types and their members, and lets the selected one be corrected."""

    changed = Signal()

    def __init__(self, corrections: Corrections) -> None:
        super().__init__()
        self._corrections = corrections
        self._proposal = TypeProposal(RuleSet(""))
        self._keys: list[MemberKey] = []  # a type's own row has no member's name
        self._types: dict[MemberKey, TypeName] = {}
        self._headings: dict[MemberKey, str] = {}
        self._table = Table("Proposed types", {"Name": 0.4, "Type": 0.3, "In the sample": 0}, has_header=True)
        self._table.setMinimumHeight(line_height() * 8)
        self._table.visited.connect(self._load)
        self._name = text_field("Name of the selected line")
        self._name.textEdited.connect(self._rename)
        self._table.doubleClicked.connect(lambda: self._name.setFocus())
        self._picker = TypePicker()
        self._picker.changed.connect(self._retype)
        form = row(Label("Name"), self._name, Label("Type"), self._picker)
        self.setLayout(column(self._table, form, spacing=10))
        self.setFocusProxy(self._table)

    @property
    def fault(self) -> str:
        """Why some name cannot be used, or nothing."""
        for key in (*self._corrections.member_names, *((each, "") for each in self._corrections.type_names)):
            members = [each for each in self._keys if each[0] == key[0] and each[1]]
            rivals = members if key[1] else [each for each in self._keys if not each[1]]
            fault_in = name_fault if key[1] else type_name_fault
            if fault := fault_in(self._name_of(key), [self._name_of(each) for each in rivals if each != key]):
                return fault
        return ""

    def offer(self, proposal: TypeProposal) -> None:
        self._proposal, facts = proposal, proposal.ruleset.facts
        self._types = {(fact.name, each.path[0]): each.type for fact in facts for each in fact.members if each.type}
        self._headings = {(fact.name, m.path[0]): m.source or m.path[0] for fact in facts for m in fact.members}
        self._keys = [(fact.name, name) for fact in facts for name in ("", *(each.path[0] for each in fact.members))]
        self._keys += [(each.name, "") for each in proposal.ruleset.enums]
        self._refresh()
        self._table.mark(0)
        self._load(0)

    def _name_of(self, key: MemberKey) -> str:
        corrections = self._corrections
        return corrections.member_names.get(key, key[1]) if key[1] else corrections.type_names.get(key[0], key[0])

    def _type_of(self, key: MemberKey) -> TypeName:
        return self._corrections.member_types.get(key, self._types[key])

    def _refresh(self) -> None:
        self._table.rows.show(len(self._keys), self._row)
        self.changed.emit()

    def _row(self, number: int) -> Row:
        key = self._keys[number]
        if not key[1]:
            values = next((", ".join(dict(e.values)) for e in self._proposal.ruleset.enums if e.name == key[0]), "")
            kind = Cell("list of choices" if values else "fact type", "muted")
            return Row((Cell(self._name_of(key), is_bold=True), kind, Cell(values, "muted")))
        words = written_words(proposing.renamed_type(self._type_of(key), self._corrections.type_names))
        examples = islice(dict.fromkeys(_examples(self._proposal.examples, loosely(self._headings[key]))), _EXAMPLES)
        return Row((Cell(f"    {self._name_of(key)}"), Cell(words), Cell(" · ".join(examples), "muted")))

    def _load(self, number: int) -> None:
        key = self._keys[number]
        self._name.setText(self._name_of(key))
        own_types = {name: self._name_of((name, "")) for name, member in self._keys if not member}
        self._picker.offer(self._type_of(key) if key[1] else TypeName(key[0]), own_types)
        self._picker.setEnabled(bool(key[1]))

    def _rename(self, name: str) -> None:
        key = self._keys[self._table.currentIndex().row()]
        if key[1]:
            self._corrections.member_names[key] = name.strip()
        else:
            self._corrections.type_names[key[0]] = name.strip()
        self._refresh()

    def _retype(self) -> None:
        self._corrections.member_types[self._keys[self._table.currentIndex().row()]] = self._picker.chosen
        self._refresh()


def _examples(values: Sequence[Any], name: str) -> Iterator[str]:
    """The simple values under that name, at any depth."""
    for value in values:
        if isinstance(value, list):
            yield from _examples(value, name)
        for key, each in value.items() if isinstance(value, dict) else ():
            if isinstance(each, dict | list):
                yield from _examples([each], name)
            elif name in (loosely(key), loosely(key.rpartition(".")[2])) and each not in ("", None):
                yield _example_text(each)


def _example_text(value: object) -> str:
    if isinstance(value, ErrorCell):
        return "error"
    return default_words(value) if isinstance(value, bool) else str(value).removesuffix(" 00:00:00")


class NewRulesetDialog(FormDialog):
    """The New ruleset dialog. Once it is accepted, `ruleset` is its answer."""

    def __init__(self, parent: QWidget) -> None:
        self.ruleset = RuleSet("New ruleset", mode=NEW_MODE)
        self._proposal: TypeProposal | None = None
        self._corrections = Corrections(self.ruleset.name, self.ruleset.mode, timezone=own_zone())
        self._source = named(Label("Nothing", "muted", wraps=True), "Starts from")
        browse = named(QPushButton("Choose a file…"), "Choose a file")
        self._title = text_field("Name of the ruleset", self.ruleset.name)
        self._mode = combo_box("Mode of the ruleset", [title for title, _ in MODES.values()])
        self._mode.setCurrentIndex(list(MODES).index(NEW_MODE))
        self._about_mode = Label(look="muted", wraps=True)
        self._invitation = boxed(column(Label(_INVITATION, "plain-box", wraps=True), STRETCH))
        self._types = _ProposedTypes(self._corrections)
        self._types.hide()
        self._notices = named(Label(wraps=True), "How the sample was read")
        self._notices.hide()
        self._fault = named(Message(), "What is wrong")
        source = row(Label("Start from"), browse, self._source, spacing=10, grow=[self._source])
        settings = column(row(Label("Ruleset"), self._title, Label("Mode"), self._mode, spacing=10), self._about_mode)
        parts = settings, source, self._invitation, self._types, self._notices
        super().__init__(parent, "New ruleset", *parts, foot=[self._fault], answer="Create")
        self.resize(dialog_size(46, 33))
        self._create = named(self.accept_button, "Create")
        browse.clicked.connect(lambda: self._browse())
        for signal in (self._title.textChanged, self._mode.currentIndexChanged, self._types.changed):
            signal.connect(self._refresh)
        browse.setFocus()
        self._refresh()

    @cancellable
    def _browse(self) -> None:
        self.start_from(ask_source(self))

    def start_from(self, path: Path) -> None:
        try:
            proposal = self._proposal = read_asking(self, f"Reading {path.name}", partial(proposing.propose, path))[0]
        except RuleError as error:
            self._fault.say(str(error))
            return
        corrections = self._corrections
        corrections.type_names, corrections.member_names, corrections.member_types = {}, {}, {}
        note = f"Up to {MOST_TEST_FACTS} rows become test facts. " if len(proposal.examples) > 1 else ""
        self._source.setText(f"{path.name}. {note}Select a line to correct it.")
        self._notices.setText(first_lines([*map(without_folder, proposal.notices)], 4))
        self._notices.setVisible(bool(proposal.notices))
        self._invitation.hide()
        self._types.show()
        self._types.offer(proposal)
        self._types.setFocus()
        self._create.setDefault(True)
        if not self._title.isModified():
            self._title.setText(proposal.ruleset.name)
        if "inference" in (proposal.ruleset.mode, corrections.mode):
            self._mode.setCurrentIndex(
                list(MODES).index("inference" if proposal.ruleset.mode == "inference" else NEW_MODE)
            )

    def _refresh(self) -> None:
        self._corrections.title = self._title.text().strip()
        self._corrections.mode = list(MODES)[self._mode.currentIndex()]
        self._about_mode.setText(MODES[self._corrections.mode][1])
        self._fault.say(name_fault(self._corrections.title, ()) or self._types.fault)
        self._create.setEnabled(not self._fault.text())

    @cancellable
    def accept(self) -> None:
        proposal, corrections = self._proposal, self._corrections
        self.ruleset = RuleSet(corrections.title, mode=corrections.mode, timezone=corrections.timezone)
        if proposal:

            def read(dialect: Dialect) -> tuple[RuleSet, list[str]]:
                return proposing.corrected(replace(proposal, dialect=dialect), corrections)

            try:
                (ruleset, faults), _ = read_asking(self, "Reading the test facts", read, proposal.dialect)
            except RuleError as error:
                self._fault.say(str(error))
                return
            if faults:
                headline = "Some of the sample cannot become test facts. If a type is the cause, cancel and correct it."
                choose(self, headline, first_lines(faults), "Leave those out")
            proposed = proposing.with_type_names(proposal.ruleset, corrections.type_names)
            self.ruleset = with_proposal_noted(ruleset, proposed)
        super().accept()
