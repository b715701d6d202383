"""The flow's JSON. The cursor selects the action that it is in, and a selected action is brought into view."""

from __future__ import annotations

from pygments.lexers.data import JsonLexer
from PySide6.QtCore import QEvent
from PySide6.QtGui import QTextCharFormat, QTextFormat, QTextLayout
from PySide6.QtWidgets import QTextEdit, QWidget

from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets import theme
from composer.widgets.code_editor import CodeEditor, Colouring
from composer.widgets.controls import Message, named, styled
from composer.widgets.layouts import boxed, column


class _Code(CodeEditor):
    def _formats(self, line: int) -> list[QTextLayout.FormatRange]:
        """Colours one line. Nothing in JSON spans lines, so a keystroke costs the same however long the file is."""
        return Colouring(self._lexer, self.document().findBlockByNumber(line).text()).formats(0)


class FlowText(QWidget):
    """The editor of the flow's JSON."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._workspace, self._flows = context.workspace, context.flows
        self._shown: object = None
        self._is_following = False
        self._code = styled(_Code("JSON of the flow", JsonLexer()), "page")
        self._code.setLineWrapMode(CodeEditor.LineWrapMode.NoWrap)
        small = self._code.font()
        small.setPointSizeF(small.pointSizeF() * 0.88)
        self._code.setFont(small)
        self._code.edited.connect(lambda text, burst: self._flows.edit("edit of the JSON", text, burst=burst))
        self._code.cursorPositionChanged.connect(self._select_at_cursor)
        self._message = named(Message(), "Problem in the JSON")
        self._fault = boxed(column(self._message, margins=(8, 2, 8, 6)))
        self.setLayout(column(self._code, self._fault, spacing=0))
        context.on_reveal(Spot.FLOW_TEXT, self._code.setFocus)
        self._flows.changed.connect(self._refresh)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and self._workspace.flow:
            self._refresh()

    def go_to(self, line: int, column: int) -> None:
        start = sum(len(each) + 1 for each in self._code.text.split("\n")[: line - 1]) + column - 1
        self._code.select((start, start))
        self._code.centerCursor()
        self._code.setFocus()

    def _select_at_cursor(self) -> None:
        outline = self._flows.session.outline
        if self._is_following or not self._code.hasFocus():
            return
        # The cursor moves before an edit is announced, when the places are those of the text before it.
        if outline.text != self._code.document().toRawText().replace("\u2029", "\n"):
            return
        if (path := outline.path_at(self._code.position)) != self._flows.document.selection:
            self._shown = self._flows.document, path
            self._flows.select(path)

    def _refresh(self) -> None:
        session, document = self._flows.session, self._flows.document
        self._is_following = True
        scrolled = self._code.verticalScrollBar().value()
        if (text := document.content.text) != self._code.text:
            self._code.show_text(text)
            if not self._code.hasFocus():
                self._code.verticalScrollBar().setValue(scrolled)
        if self._flows.is_read:
            self._fault.setVisible(session.refusal is not None)
            if refusal := session.refusal:
                where = f"Line {refusal.place.line}: " if refusal.place.line else ""
                self._message.say(f"✕ {where}{refusal.message}", "error-box")
                self._code.underline_place(refusal.place)
            else:
                self._mark_selection()
        self._is_following = False

    def _mark_selection(self) -> None:
        document = self._flows.document
        place = self._flows.session.outline.places.get(document.selection)
        style = QTextCharFormat()
        style.setBackground(theme.colour("selected"))
        style.setProperty(QTextFormat.Property.FullWidthSelection, True)
        mark = QTextEdit.ExtraSelection()
        if place:
            span = self._code.text.rfind("\n", 0, place.start) + 1, place.end
            mark.cursor, mark.format = self._code.cursor_over(span), style  # type: ignore[attr-defined]
        self._code.setExtraSelections([mark] if place else [])
        if self._shown != (document, document.selection):
            self._shown = document, document.selection
            start = place.start if place else 0
            self._code.select((start, start))
            self._code.verticalScrollBar().setValue(self._code.textCursor().blockNumber() - 1)
            indent = " " * min(self._code.textCursor().positionInBlock() - 1, 40)
            self._code.horizontalScrollBar().setValue(self._code.fontMetrics().horizontalAdvance(indent))
