"""Shows the text, which is written only while it is in view."""

from __future__ import annotations

from engine.language.highlighting import RulesetLexer
from PySide6.QtGui import QShowEvent, Qt

from composer.state.background import LatestJob
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.code_editor import CodeEditor
from composer.widgets.parts import styled
from engine.formats.files import ruleset_text
from engine.model.documents import Document


class TextPanel(CodeEditor):
    def __init__(self, context: Context) -> None:
        super().__init__("Text of the document", RulesetLexer())
        self._workspace = context.workspace
        self._shown: Document | None = None
        self._wanted = ""
        self._job = LatestJob(self)
        styled(self, "page").setReadOnly(True)
        self.setTextInteractionFlags(self.textInteractionFlags() | Qt.TextInteractionFlag.TextSelectableByKeyboard)
        self.setLineWrapMode(CodeEditor.LineWrapMode.NoWrap)
        self.setPlaceholderText("The whole file is shown here as text.")
        context.on_reveal(Spot.TEXT, self._focus)
        self._workspace.changed.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._refresh()

    def _refresh(self) -> None:
        content = self._workspace.document.content
        if self.isVisible() and content is not self._shown:
            self._shown = content
            self._job.start(lambda _: ruleset_text(content), self._show)

    def _focus(self, wanted: str = "") -> None:
        self.setFocus()
        self._wanted = wanted
        if not self._job.is_busy:
            self._show(self.text)

    def _show(self, text: str) -> None:
        self.show_text(text)
        if self._wanted and (start := text.find(self._wanted)) >= 0:
            self.select((start, start + len(self._wanted)))
        self._wanted = ""
