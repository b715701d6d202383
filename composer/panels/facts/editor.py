"""Edits the chosen test facts: as values, as JSON, and any XML documents as XML."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Any

from pygments.lexers.data import JsonLexer
from pygments.lexers.html import XmlLexer
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedWidget, QWidget

from composer.dialogs.dialects import read_facts, without_folder
from composer.panels.facts.nodes import FactNode, memory_nodes
from composer.panels.facts.value_tree import ValuesEditor
from composer.state.background import LatestJob
from composer.state.context import Context
from composer.state.scenarios import FactKey, fact_label, in_lists
from composer.state.workspace import Spot
from composer.widgets.code_editor import CodeEditor
from composer.widgets.controls import Message, action_button, button, combo_box, named, set_entries, tab_bar
from composer.widgets.layouts import Hint, boxed, column, heading, row
from composer.widgets.prompts import cancellable, reporting
from composer.wording import start_error_words
from engine.facts.json_codec import json_text, parse_facts
from engine.facts.tabular.dialect import UNSTATED, Dialect, unheard
from engine.facts.xml.documents import XmlDocument
from engine.model.errors import CheckError, FileError, RuleError
from engine.scenarios.given import named_file, reading_givens

_VALUES, _JSON, _XML = range(3)


class _XmlEditor(QWidget):
    """Edits one XML document at a time. Every keystroke goes into the test facts, well-formed or not."""

    validated = Signal()

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._sets = context.fact_sets
        self._documents: dict[FactKey, str] = {}
        self.fault = ""
        self._choice = combo_box("Test document", least_characters=0)
        self._choice.activated.connect(lambda number: self.choose(list(self._documents)[number]))
        self._code = CodeEditor("Test document as XML", XmlLexer())
        self._code.edited.connect(
            lambda text, burst: self._sets.put_document(self._sets.shown_document[0], text, burst)
        )
        load = action_button(context.actions["load_document"], text="Load from a file…")
        self.setLayout(column(row(self._choice, load, grow=[self._choice]), self._code, margins=(8, 2, 8, 8)))
        self.setFocusProxy(self._code)

    def show_documents(self, documents: dict[FactKey, str]) -> None:
        set_entries(self._choice, [*map(fact_label, documents)])
        self._documents, self.fault = documents, ""
        if documents:
            self.choose(self._sets.shown_document if self._sets.shown_document in documents else next(iter(documents)))

    def choose(self, key: FactKey) -> None:
        self._sets.shown_document = key
        self._choice.setCurrentIndex(self._choice.findText(fact_label(key)))
        self._code.show_text(self._documents[key])
        try:
            XmlDocument(self._documents[key])
        except FileError as error:
            self.fault = f"{fact_label(key)}, line {error.place.line or 1}: {error.message}"
            self._code.underline_place(error.place)
        else:
            self.fault = ""
            self._code.underline([])
        self.validated.emit()


class FactsEditor(QWidget):
    """The Values, JSON and XML tabs, above the first fault of the test facts."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._sets, self._checks, self._player = context.fact_sets, context.checks, context.player
        self._workspace, self._file_job = context.workspace, LatestJob(self)
        self._shown: tuple[object, object] = None, None
        self._place: object = None
        self._syntax_fault = ""
        self._values = ValuesEditor(context)
        self._values.tree.on_current_changed(self._show_fault)
        self._values.tree.document_chosen.connect(self._show_document)
        load = context.actions["load_facts"]
        self._hint = Hint("The values to try the rules on go here, once a rule uses some.", action_button(load))
        self._json = CodeEditor("Test facts as JSON", JsonLexer())
        self._json.edited.connect(self._sets.write)
        self._xml = _XmlEditor(context)
        self._xml.validated.connect(self._show_fault)
        self._message = named(Message(), "Problem in the test facts")
        self._file = ""
        self._from_file = named(Message(), "Source of the test facts")
        self._copy_in = button("Copy them into the scenario", self._copy_from_file)
        source = column(self._from_file, self._copy_in, margins=(8, 0, 8, 0))
        pages = QStackedWidget()
        pages.addWidget(boxed(column(source, self._hint, self._values, spacing=0)))
        pages.addWidget(boxed(column(self._json, margins=(8, 2, 8, 8))))
        pages.addWidget(self._xml)
        self._tabs = tab_bar("View of the test facts", "Values", "JSON", "XML")
        self._tabs.currentChanged.connect(pages.setCurrentIndex)
        message = column(self._message, margins=(8, 2, 8, 2))
        self.setLayout(column(heading("TEST FACTS", self._tabs), pages, message, spacing=0))
        context.on_reveal(Spot.TEST_DOCUMENT, lambda: self._show_document(self._sets.shown_document))
        context.follow(self._refresh)

    def focus(self) -> None:
        if self._syntax_fault:
            self._tabs.setCurrentIndex(_JSON)
        (self._values, self._json, self._xml)[self._tabs.currentIndex()].setFocus()

    def _refresh(self) -> None:
        checked = self._checks.checked
        if self._shown != (self._sets.stored, checked):
            self._shown = self._sets.stored, checked
            self._file = named_file(self._sets.current)
            self._show_source()
            self._copy_in.setVisible(bool(self._file))
            self._show(self._parsed(self._sets.current.given))
        self._show_fault()

    def _show_source(self) -> None:
        """Names the file that the facts come from, with whatever is left out of it."""
        source = self._file and f"These facts come from the file {self._file}."
        read, checked = self._sets.reader(), self._checks.checked

        def lines(_: object) -> str:
            notices: list[str] = []
            with suppress(RuleError), reading_givens(UNSTATED, notices.append):  # a run says what is wrong
                if checked:
                    read(checked)
            return "\n".join((source, *map(without_folder, notices)))

        self._from_file.say(source, "plain-box")
        self._file_job.cancel()
        if source:
            self._file_job.start(lines, lambda text: self._from_file.say(text, "plain-box"))

    def _parsed(self, text: str) -> dict[str, Any] | None:
        self._json.show_text(text)
        try:
            facts, self._syntax_fault = None if self._file else parse_facts(text), ""
        except FileError as error:
            self._syntax_fault = f"JSON, line {error.place.line or 1}: {error.message}"
            self._json.underline_place(error.place)
            return None
        self._json.underline([])
        return facts

    def _show(self, facts: dict[str, Any] | None) -> None:
        checked, nodes = self._checks.checked, []
        if checked and facts is not None and checked.scope.has_working_memory:
            nodes = memory_nodes(checked, facts := in_lists(facts))
        elif checked and facts is not None:
            nodes = FactNode((), facts, checked.root).children()
        self._values.show_facts(facts or {}, nodes)
        is_empty = bool(checked) and facts is not None and not nodes
        self._hint.setVisible(is_empty)
        self._values.setVisible(not is_empty)
        documents = {(str(each.path[0]), int(each.path[1])): each.value for each in nodes if each.is_document}
        self._xml.show_documents(documents)
        if not documents and self._tabs.currentIndex() == _XML:
            self._tabs.setCurrentIndex(_VALUES)
        self._tabs.setTabVisible(_XML, bool(documents))
        self._tabs.updateGeometry()
        if checked and self._place != self._checks.subject.place:
            self._place = self._checks.subject.place
            if documents and len(documents) == len(nodes):
                self._tabs.setCurrentIndex(_XML)

    @cancellable
    def _copy_from_file(self) -> None:
        read, check = self._sets.reader(), self._checks.subject.check

        def text(dialect: Dialect) -> str:
            with reading_givens(dialect, unheard):  # what it leaves out is on show already
                return json_text(read(check()), indent=2)

        with reporting(self, f"{self._file} could not be read."):
            self._sets.write(read_facts(self._workspace, self, "Reading the facts", Path(self._file), text))

    def _show_document(self, key: FactKey) -> None:
        if self._tabs.isTabVisible(_XML):
            self._xml.choose(key)
            self._tabs.setCurrentIndex(_XML)
            self._xml.setFocus()

    def _show_fault(self) -> None:
        node: FactNode | None = self._values.tree.current_subject
        error = self._player.start_error
        refused = start_error_words(error) if error and not isinstance(error, CheckError) else ""
        fault = (
            self._syntax_fault or self._xml.fault or (node and node.fault and f"{node.title}: {node.fault}") or refused
        )
        self._message.say(fault and f"✕ {fault}", "error-box")
