"""Asks what a new ruleset starts from, and shows the fact types that are proposed."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QLineEdit, QPushButton, QWidget

from composer.document.edits import name_fault
from composer.document.type_changes import with_proposal_noted
from composer.panels.explorer.forms import ask_source
from composer.panels.new_ruleset.proposed_types import ProposedTypes
from composer.panels.rule_list.header import MODES
from composer.widgets.dialects import read_asking, without_folder
from composer.widgets.parts import STRETCH, ElidedLabel, Label, Message, boxed, column, named, row
from composer.widgets.prompts import cancellable, choose
from composer.widgets.time_zones import own_zone
from engine.facts.dialect import Dialect
from engine.facts.proposals.corrections import MOST_TEST_FACTS, Corrections, corrected, with_type_names
from engine.facts.proposals.sources import Proposal, propose
from engine.model.documents import RuleSet
from engine.model.errors import RuleError
from engine.model.words import first_lines

_INVITATION = (
    "Choose a file that shows the data that your rules work on, and its fact types are proposed here.\n\n"
    "A sample (Excel, CSV, JSON or XML) also gives you test facts. A JSON Schema, an XSD or Python classes give only "
    "the types.\n\nWithout a file, the types are worked out from the rules that you write."
)


class NewRulesetDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("New ruleset")
        self.resize(780, 560)
        self.ruleset = RuleSet("New ruleset")
        self._proposal: Proposal | None = None
        self._corrections = Corrections(self.ruleset.name, self.ruleset.mode, timezone=own_zone())
        self._source = named(ElidedLabel("Nothing", "muted"), "Starts from")
        browse = named(QPushButton("Choose a file…"), "Choose a file")
        browse.clicked.connect(lambda: self._browse())
        self._title = named(QLineEdit(self.ruleset.name), "Name of the ruleset")
        self._title.textChanged.connect(self._refresh)
        self._mode = named(QComboBox(), "Mode of the ruleset")
        self._mode.addItems([title for title, _ in MODES.values()])
        self._mode.currentIndexChanged.connect(self._refresh)
        self._about_mode = Label(look="muted", wraps=True)
        self._invitation = boxed(column(Label(_INVITATION, "plain-box", wraps=True), STRETCH))
        self._types = ProposedTypes(self._corrections)
        self._types.changed.connect(self._refresh)
        self._types.hide()
        self._notices = named(Label(wraps=True), "How the sample was read")
        self._notices.hide()
        self._fault = named(Message(), "What is wrong")
        buttons = QDialogButtonBox()
        self._create = named(buttons.addButton("Create", QDialogButtonBox.ButtonRole.AcceptRole), "Create")
        buttons.addButton("Cancel", QDialogButtonBox.ButtonRole.RejectRole)
        buttons.accepted.connect(lambda: self._finish())
        buttons.rejected.connect(self.reject)
        source = row(Label("Start from"), browse, self._source, spacing=10)
        source.setStretch(2, 1)
        settings = column(row(Label("Ruleset"), self._title, Label("Mode"), self._mode, spacing=10), self._about_mode)
        parts = settings, source, self._invitation, self._types, self._notices, self._fault, buttons
        self.setLayout(column(*parts, margins=(16, 16, 16, 16), spacing=12))
        browse.setFocus()
        self._refresh()

    @cancellable
    def _browse(self) -> None:
        self.start_from(ask_source(self))

    def start_from(self, path: Path) -> None:
        try:
            proposal = self._proposal = read_asking(self, f"Reading {path.name}", partial(propose, path))[0]
        except RuleError as error:
            self._fault.say(str(error))
            return
        corrections = self._corrections
        corrections.type_names, corrections.member_names, corrections.member_types = {}, {}, {}
        note = f"Up to {MOST_TEST_FACTS} rows become test facts. " if len(proposal.examples) > 1 else ""
        self._source.say(f"{path.name}. {note}Select a line to correct it.")
        self._notices.setText(first_lines([*map(without_folder, proposal.notices)], 4))
        self._notices.setVisible(bool(proposal.notices))
        self._invitation.hide()
        self._types.show()
        self._types.offer(proposal)
        self._types.setFocus()
        self._create.setDefault(True)
        if not self._title.isModified():
            self._title.setText(proposal.ruleset.name)
        self._mode.setCurrentIndex(list(MODES).index(proposal.ruleset.mode))

    def _refresh(self) -> None:
        self._corrections.title = self._title.text().strip()
        self._corrections.mode = list(MODES)[self._mode.currentIndex()]
        self._about_mode.setText(MODES[self._corrections.mode][1])
        self._fault.say(name_fault(self._corrections.title, ()) or self._types.fault)
        self._create.setEnabled(not self._fault.text())

    @cancellable
    def _finish(self) -> None:
        proposal, corrections = self._proposal, self._corrections
        self.ruleset = RuleSet(corrections.title, mode=corrections.mode, timezone=corrections.timezone)
        if proposal:

            def read(dialect: Dialect) -> tuple[RuleSet, list[str]]:
                return corrected(replace(proposal, dialect=dialect), corrections)

            try:
                (ruleset, faults), _ = read_asking(self, "Reading the test facts", read, proposal.dialect)
            except RuleError as error:
                self._fault.say(str(error))
                return
            if faults:
                headline = "Some of the sample cannot become test facts. If a type is the cause, cancel and correct it."
                choose(self, headline, first_lines(faults), "Leave those out")
            self.ruleset = with_proposal_noted(ruleset, with_type_names(proposal.ruleset, corrections.type_names))
        self.accept()
