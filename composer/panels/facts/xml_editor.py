"""Edits the XML documents among the test facts, one at a time."""

from __future__ import annotations

from pygments.lexers.html import XmlLexer
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QWidget

from composer.document.given_facts import FactKey, fact_label
from composer.state.context import Context
from composer.widgets.code_editor import CodeEditor
from composer.widgets.parts import action_button, column, named, row
from engine.facts.xml.documents import XmlDocument
from engine.model.errors import FileError


class XmlEditor(QWidget):
    """Every keystroke goes into the test facts, whether or not the XML is well-formed."""

    judged = Signal()

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._sets = context.fact_sets
        self._documents: dict[FactKey, str] = {}
        self.fault = ""
        self._choice = named(QComboBox(), "Test document")
        self._choice.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self._choice.activated.connect(lambda number: self.choose(list(self._documents)[number]))
        self._code = CodeEditor("Test document as XML", XmlLexer())
        self._code.edited.connect(
            lambda text, burst: self._sets.put_document(self._sets.shown_document[0], text, burst)
        )
        top = row(self._choice, action_button(context.actions["load_document"], text="Load from a file…"))
        top.setStretch(0, 1)
        self.setLayout(column(top, self._code, margins=(8, 2, 8, 8)))
        self.setFocusProxy(self._code)

    def show_documents(self, documents: dict[FactKey, str]) -> None:
        if documents.keys() != self._documents.keys():
            self._choice.clear()
            self._choice.addItems([fact_label(each) for each in documents])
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
        self.judged.emit()
