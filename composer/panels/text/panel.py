"""Edits the whole file as text, which is written only while it is in view."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from composer.document.open_document import UnreadText
from composer.document.typed_text import with_text
from composer.state.background import LatestJob
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.code_editor import CodeEditor
from composer.widgets.parts import Message, boxed, button, column, named, row, styled
from engine.formats.files import ruleset_text
from engine.language.highlighting import RulesetLexer
from engine.model.documents import Document
from engine.model.errors import FileError

_PAUSE_MS = 600


class TextPanel(QWidget):
    """Typed text is applied after a pause, and before anything else happens. One stay in the box is one undo step."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._workspace = context.workspace
        self._shown: Document | UnreadText | None = None
        self._wanted = ""
        self._is_pending = self._is_applying = False
        self._burst = object()
        self._job = LatestJob(self)
        self._pause = QTimer(self)
        self._pause.setSingleShot(True)
        self._pause.timeout.connect(self._apply_in_background)
        self._code = styled(CodeEditor("Text of the document", RulesetLexer()), "page")
        self._code.setLineWrapMode(CodeEditor.LineWrapMode.NoWrap)
        self._code.setPlaceholderText("The whole file is edited here as text.")
        self._code.edited.connect(self._notice_edit)
        self._code.left.connect(self._commit)
        self._message = named(Message(), "Problem in the text")
        self._fault = boxed(row(self._message, button("Discard these edits", self._discard), margins=(12, 4, 12, 6)))
        self.setLayout(column(self._code, self._fault, spacing=0))
        context.on_reveal(Spot.TEXT, self._focus)
        self._workspace.committing.connect(self._commit)
        self._workspace.changed.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():
            self._shown = None

    def _refresh(self) -> None:
        document = self._workspace.document
        content, kept = document.content, document.unread_text
        self._fault.setVisible(kept is not None)
        self._message.say(_fault_words(kept, content) if kept else "", "error-box")
        if self._is_applying:
            self._shown = kept or content
        if not self.isVisible() or self._is_pending or (kept or content) is self._shown:
            return
        self._shown, self._burst = kept or content, object()
        self._code.setReadOnly(True)  # typing into the old text would undo what has changed since
        show = partial(self._show, follows_change=self._code.hasFocus())
        self._job.start(lambda _: ruleset_text(content) if kept is None else kept.text, show)

    def _focus(self, wanted: str = "") -> None:
        self._code.setFocus()
        self._wanted = wanted
        if not self._code.isReadOnly():
            self._show(self._code.text)

    def _show(self, text: str, *, follows_change: bool = False) -> None:
        self._code.setReadOnly(not follows_change)  # a read-only box stays where it was scrolled to
        self._code.show_text(text)
        self._code.setReadOnly(False)
        if self._wanted and (start := text.find(self._wanted)) >= 0:
            self._code.select((start, start + len(self._wanted)))
        self._wanted = ""

    def _notice_edit(self) -> None:
        self._is_pending = True
        self._job.cancel()
        self._pause.start(_PAUSE_MS)

    def _reading(self) -> Callable[[], Document | UnreadText]:
        document = self._workspace.document
        is_text_file = document.name.lower().endswith(".ruleset")
        return partial(_read, document.content, self._code.text, is_text_file)

    def _apply_in_background(self) -> None:
        read = self._reading()
        self._job.start(lambda _: read(), self._apply)

    def _commit(self) -> None:
        if self._is_pending:
            self._pause.stop()
            self._job.cancel()
            self._apply(self._reading()())
        self._burst = object()

    def _apply(self, answer: Document | UnreadText) -> None:
        self._is_pending, self._is_applying = False, True
        self._workspace.document.edit_text("edit of the text", answer, self._burst)
        self._is_applying = False

    def _discard(self) -> None:
        self._commit()
        document = self._workspace.document
        document.edit_text("discarding of text", document.content)


def _read(content: Document, text: str, is_text_file: bool) -> Document | UnreadText:
    try:
        return with_text(content, text, is_text_file=is_text_file)
    except FileError as error:
        return UnreadText(text, error.message, content)


def _fault_words(kept: UnreadText, content: Document) -> str:
    words = f"✕ {kept.message} Until then, these edits are neither used nor saved."
    if kept.base is not content:
        words += " The file was edited elsewhere after this was typed. Mending this text reverses those edits."
    return words
