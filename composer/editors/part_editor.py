"""The box in which one part of a rule, a term's meaning or an expectation is typed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from composer.widgets.code_editor import CodeEditor
from composer.widgets.controls import Label, Message, button, menu_text, named, styled
from composer.widgets.item_views import line_height
from composer.widgets.layouts import STRETCH, column, row
from engine.language.syntax.highlighting import RulesetLexer
from engine.model.errors import Diagnostic
from engine.model.syntax import Span
from engine.model.words import shortened

_MOST_FIXES = 3
_LONGEST_TITLE = 36

_MOST_LINES = 12
_MOST_MESSAGES = 3


class FixBar(QWidget):
    """The quick fixes for a fault, as links beside its message."""

    def __init__(self) -> None:
        super().__init__()
        self._fixes: Sequence[tuple[str, Callable[[], None]]] = ()
        self._buttons = [button("Fix", partial(self._apply, number)) for number in range(_MOST_FIXES)]
        for each in self._buttons:  # Tab leads on to the next box, or a typed space would apply a fix
            each.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setLayout(row(Label("Fix (Ctrl+.):", "muted"), *self._buttons, STRETCH, spacing=12))
        self.setMinimumWidth(1)
        self.hide()

    def offer(self, fixes: Sequence[tuple[str, Callable[[], None]]]) -> None:
        self._fixes = fixes
        for number, each in enumerate(self._buttons):
            title = fixes[number][0] if number < len(fixes) else ""
            named(each, title or "Fix").setVisible(bool(title))
            each.setText(menu_text(shortened(title, _LONGEST_TITLE)))
        self.setVisible(bool(fixes))

    def _apply(self, number: int) -> None:
        self._fixes[number][1]()


class _GrowingEditor(CodeEditor):
    def __init__(self, name: str) -> None:
        super().__init__(name, RulesetLexer())
        self.setMinimumWidth(line_height() * 19)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.document().documentLayout().documentSizeChanged.connect(self.updateGeometry)

    def sizeHint(self) -> QSize:
        for number in range(min(self.blockCount(), _MOST_LINES)):
            self.blockBoundingRect(self.document().findBlockByNumber(number))  # wraps a line that is not yet wrapped
        lines = min(max(self.document().lineCount(), 1), _MOST_LINES)
        margins = 2 * (int(self.document().documentMargin()) + self.frameWidth())
        return QSize(100, lines * (self.fontMetrics().lineSpacing() + 1) + margins + 1)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.updateGeometry()


class PartEditor(QWidget):
    """A title, a box that grows with its text, and its diagnostics and quick fixes beneath."""

    def __init__(self, name: str, placeholder: str, *beside: QWidget) -> None:
        super().__init__()
        self.code = _GrowingEditor(name)
        self.code.setPlaceholderText(placeholder)
        self._message = named(Message(), f"Problems in {name}")
        self.title = title = Label(name, "part")
        title.setFixedSize(max(line_height() * 3, title.sizeHint().width() + 8) + 4, line_height() + 20)
        title.setIndent(4)
        self.fixes = FixBar()
        self._box = column(row(self.code, *beside, spacing=10), self._message, self.fixes, spacing=2)
        self.setLayout(row(column(title, STRETCH), self._box, spacing=2))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)

    def focus(self, span: Span | None = None) -> None:
        self.code.setFocus()
        self.code.select(span or (len(self.code.text),) * 2)

    def show_faults(self, faults: list[Diagnostic]) -> None:
        is_faulty = any(each.severity == "error" for each in faults)
        self.code.underline((each.span, each.severity) for each in faults if each.span)
        styled(self.code, "faulty" if is_faulty else "")
        lines = [f"{'✕' if each.severity == 'error' else '⚠'} {each.message}" for each in faults[:_MOST_MESSAGES]]
        self._message.say("\n".join(lines), "error" if is_faulty else "warning")
        self.code.setAccessibleDescription(self._message.text())


SLOT_CODES = ("slot", "unrelated-selectors")
