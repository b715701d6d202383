"""A highlighted text box. It has no undo history of its own: the document's serves."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any

from pygments.lexer import Lexer
from pygments.token import Token, _TokenType
from PySide6.QtCore import QEvent, QMimeData, Qt, Signal
from PySide6.QtGui import (
    QAction,
    QContextMenuEvent,
    QFocusEvent,
    QFont,
    QKeyEvent,
    QTextCharFormat,
    QTextCursor,
    QTextLayout,
)
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit

from composer.widgets import theme
from composer.widgets.controls import is_enter, named
from engine.library import characters
from engine.model.errors import Place
from engine.model.syntax import Span

_TONES = (
    (Token.Comment, "muted"),
    (Token.Keyword, "keyword"),
    (Token.Operator.Word, "keyword"),
    (Token.String, "string"),
    (Token.Number, "number"),
    (Token.Name.Attribute, "number"),
    (Token.Name, "name"),
)

_LONG = 5000  # characters
_Underline = QTextCharFormat.UnderlineStyle
_SEVERITY = QTextCharFormat.Property.UserProperty


class LazyXmlLexer(Lexer):
    """Pygments' lexer of XML, which is imported for the first text, as it brings those of several other languages."""

    def get_tokens_unprocessed(self, text: str) -> Iterator[tuple[int, _TokenType, str]]:
        if text.strip():
            from pygments.lexers.html import XmlLexer

            yield from XmlLexer().get_tokens_unprocessed(text)


class Colouring:
    """Turns a Pygments lexer's tokens into Qt's formats, line by line.

    It reads only as far as the last line that was asked for, so a long text costs no more than a short one.
    """

    def __init__(self, lexer: Lexer, text: str) -> None:
        self._tokens = lexer.get_tokens_unprocessed(f"{text}\n")
        self._lines: list[list[tuple[int, int, str]]] = [[]]
        self._column = 0

    def formats(self, line: int) -> list[QTextLayout.FormatRange]:
        while len(self._lines) <= line + 1 and (token := next(self._tokens, None)):
            self._add(token[1], token[2])
        return [_format_range(*run) for run in self._lines[line]] if line < len(self._lines) else []

    def _add(self, kind: _TokenType, text: str) -> None:
        for number, piece in enumerate(text.split("\n")):
            if number:
                self._lines.append([])
                self._column = 0
            length = characters.length(piece)
            if tone := _tone(kind):
                self._lines[-1].append((self._column, length, tone))
            self._column += length


@cache
def _tone(kind: _TokenType) -> str:
    return next((tone for family, tone in _TONES if family in kind.split()), "")


def _format_range(start: int, length: int, tone: str) -> QTextLayout.FormatRange:
    style = QTextCharFormat()
    style.setForeground(theme.colour(tone))
    if tone == "keyword":
        style.setFontWeight(QFont.Weight.Bold)
    result = QTextLayout.FormatRange()
    result.start, result.length, result.format = start, length, style  # type: ignore[attr-defined]
    return result


class CodeEditor(QPlainTextEdit):
    """A text box with syntax colours and underlined faults. Its spans count Python's characters, not Qt's.

    `edited` carries the text and its *burst*, an object that stays the same while the user types on at one place.
    """

    edited = Signal(str, object)
    typed = Signal(str)  # the key, once it has changed the text
    left = Signal()

    def __init__(self, name: str, lexer: Lexer, *, is_read_only: bool = False) -> None:
        super().__init__()
        self.text = ""
        self.menu_actions: list[QAction] = []
        self.further_formats: Callable[[int], list[QTextLayout.FormatRange]] = lambda line: []
        self._lexer = lexer
        self._colouring = Colouring(lexer, "")
        self._coloured: set[int] = set()
        self._is_loading = False
        self._changes: list[tuple[int, int, int]] = []
        self._burst: object = None
        self._typed_to = -1
        self._is_typing = False
        named(self, name).setFont(theme.font(is_code=True))
        self.setUndoRedoEnabled(False)
        self.setTabChangesFocus(True)
        self.document().setDocumentMargin(8)
        self.document().contentsChange.connect(self._note_change)
        self.textChanged.connect(self._notice_edit)
        self.updateRequest.connect(self._colour_visible_lines)
        if is_read_only:
            self.setReadOnly(True)
            self.setTextInteractionFlags(self.textInteractionFlags() | Qt.TextInteractionFlag.TextSelectableByKeyboard)

    @property
    def position(self) -> int:
        return self.position_of(self.textCursor())

    def position_of(self, cursor: QTextCursor) -> int:
        units = cursor.position()
        if self.text.isascii():
            return units
        return len(self.text[:units].encode("utf-16-le", "replace")[: 2 * units].decode("utf-16-le"))

    def put(self, span: Span, text: str, back: int = 0, *, is_typing: bool = False) -> None:
        """Edits as the user would, and leaves the cursor `back` characters before the end of the new text."""
        if self.isReadOnly():
            return
        self._is_typing = is_typing and self._typed_to >= 0
        self.cursor_over(span).insertText(text)
        self.move_to(span[0] + len(text) - back)
        self._typed_to = self.textCursor().position() if self._is_typing else -1
        self._is_typing = False

    def show_text(self, text: str) -> None:
        """Sets the text, and leaves the cursor where it differs, which is the place of an undone edit."""
        if text == self.text:
            return
        old = self.text
        same_end = _longest(min(len(old), len(text)), lambda size: old.endswith(text[len(text) - size :]))
        same_start = _longest(min(len(old), len(text)) - same_end, lambda size: old.startswith(text[:size]))
        scrolled = self.verticalScrollBar().value()
        self._is_loading = True
        # A long text is slow to set anew.
        if same_start + same_end > max(len(old) // 2, _LONG) and "\r" not in old + text:
            self.cursor_over((same_start, len(old) - same_end)).insertText(text[same_start : len(text) - same_end])
        else:
            self.setPlainText(text)
        self._is_loading = False
        self.text, self._typed_to = text, -1
        self.recolour()
        if self.isReadOnly():
            self.verticalScrollBar().setValue(scrolled)
        else:
            self.move_to(len(text) - same_end if self.hasFocus() else 0)

    def select(self, span: Span) -> None:
        self.setTextCursor(self.cursor_over(span))

    def move_to(self, position: int) -> None:
        self.select((position, position))

    def underline(self, faults: Iterable[tuple[Span, str]], *, is_wavy: bool = True) -> None:
        """Marks those spans, each of which comes with its severity."""
        marks = []
        for (start, end), severity in faults:
            if not self.text[start:end].strip():  # something is missing here, so mark what it should follow
                end = len(self.text[:end].rstrip())
                start = max(0, end - 1)
            style = QTextCharFormat()
            style.setUnderlineStyle(_Underline.WaveUnderline if is_wavy else _Underline.SingleUnderline)
            style.setProperty(_SEVERITY, severity)
            marks.append(_tinted(self.mark_over((start, end), style)))
        self.setExtraSelections(marks)

    def underline_place(self, place: Place) -> None:
        start = self.position_at(place)
        self.underline([((start, start + 1), "error")])

    def position_at(self, place: Place) -> int:
        lines_above = self.text.split("\n")[: (place.line or 1) - 1]
        return sum(len(each) + 1 for each in lines_above) + (place.column or 1) - 1

    def mark_over(self, span: Span, style: QTextCharFormat) -> QTextEdit.ExtraSelection:
        mark = QTextEdit.ExtraSelection()
        mark.cursor, mark.format = self.cursor_over(span), style  # type: ignore[attr-defined]
        return mark

    def keyPressEvent(self, event: QKeyEvent) -> None:
        cursor = self.textCursor()
        if is_enter(event):
            event.setModifiers(Qt.KeyboardModifier.NoModifier)  # with Shift, Qt inserts U+2028
        if is_enter(event) or cursor.hasSelection() or cursor.position() != self._typed_to:
            self._burst = object()
        self._is_typing = event.text().isprintable() or event.text() in "\b\r\x7f"  # not pasting or cutting
        before = self.text
        super().keyPressEvent(event)
        was_typing, self._is_typing = self._is_typing, False
        if was_typing and self.text is not before:
            self.typed.emit(event.text())

    def canInsertFromMimeData(self, source: QMimeData) -> bool:
        """A dropped file is left to the window, which opens it."""
        return super().canInsertFromMimeData(source) and not any(each.isLocalFile() for each in source.urls())

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._typed_to = -1
        super().focusOutEvent(event)
        self.left.emit()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if event.reason() == QContextMenuEvent.Reason.Mouse and not self.textCursor().hasSelection():
            self.setTextCursor(self.cursorForPosition(event.pos()))
        menu = self.createStandardContextMenu()
        for action in menu.actions():
            action.setVisible(action.objectName() not in ("edit-undo", "edit-redo"))
        menu.addSeparator()
        menu.addActions(self.menu_actions)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.popup(event.globalPos())

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange:
            self.recolour()
            self.setExtraSelections([*map(_tinted, self.extraSelections())])

    def cursor_over(self, span: Span) -> QTextCursor:
        cursor = QTextCursor(self.document())
        last = self.document().characterCount() - 1
        start, end = (min(characters.length(self.text[:each].replace("\r\n", "\n")), last) for each in span)
        cursor.setPosition(start)
        cursor.setPosition(end, QTextCursor.MoveMode.KeepAnchor)
        return cursor

    def _notice_edit(self) -> None:
        if self._is_loading:
            return
        changes, self._changes = self._changes, []
        text = self._spliced(*changes[0]) if len(changes) == 1 else self.whole_text()
        is_changed, self.text = text != self.text, text
        self._typed_to = self.textCursor().position() if self._is_typing else -1
        self.recolour()
        if is_changed:
            self.edited.emit(text, self._burst if self._is_typing else None)

    def _note_change(self, start: int, removed: int, added: int) -> None:
        if not self._is_loading:
            self._changes.append((start, removed, added))

    def _spliced(self, start: int, removed: int, added: int) -> str:
        """Spares reading a long text whole at each key, where Qt and Python count its characters alike."""
        old, length = self.text, self.document().characterCount() - 1
        if "\r" in old or len(old) - removed + added != length or start + added > length:
            return self.whole_text()
        cursor = QTextCursor(self.document())
        cursor.setPosition(start)
        cursor.setPosition(start + added, QTextCursor.MoveMode.KeepAnchor)
        return "".join((old[:start], cursor.selectedText().replace("\u2029", "\n"), old[start + removed :]))

    def whole_text(self) -> str:
        # `toPlainText` would turn a no-break space inside a string into an ordinary one.
        return self.document().toRawText().replace("\u2029", "\n")

    def recolour(self) -> None:
        self._colouring = Colouring(self._lexer, self.text)
        self._coloured.clear()
        self._colour_visible_lines()

    def _formats(self, line: int) -> list[QTextLayout.FormatRange]:
        return self._colouring.formats(line)

    def _colour_visible_lines(self) -> None:
        if self._is_loading:
            return
        first = max(self.firstVisibleBlock().blockNumber(), 0)
        in_view = self.viewport().height() // self.fontMetrics().lineSpacing() + 2
        lines = [each for each in range(first, min(first + in_view, self.blockCount())) if each not in self._coloured]
        self._coloured.update(lines)  # first, since marking a line as changed comes back here
        for line in lines:
            block = self.document().findBlockByNumber(line)
            block.layout().setFormats([*self._formats(line), *self.further_formats(line)])
            self.document().markContentsDirty(block.position(), block.length())


def _longest(most: int, holds: Callable[[int], bool]) -> int:
    return bisect_left(range(1, most + 1), True, key=lambda size: not holds(size))


def _tinted(mark: Any) -> Any:
    """The mark in the colours that the theme has now."""
    style = QTextCharFormat(mark.format)
    if severity := style.property(_SEVERITY):
        style.setUnderlineColor(theme.colour(severity))
        style.setBackground(theme.colour(f"{severity}_fill"))
        mark.format = style
    return mark
