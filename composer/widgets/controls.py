"""Labels, buttons and fields. Qt would read markup in a label or a tooltip, and `&` in a menu; these never let it."""

from __future__ import annotations

import html
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QEvent, QMimeData, QSize, Qt
from PySide6.QtGui import QAction, QKeyEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QLabel,
    QLineEdit,
    QMenu,
    QStyle,
    QStyleOptionComboBox,
    QTabBar,
    QToolButton,
    QWidget,
)

from engine.model.words import shortened

W = TypeVar("W", bound=QWidget)
ANY_LENGTH = 2**31 - 1  # a QLineEdit would cut its text at 32,767 characters
SEARCH_BOX = "search-box"


def tooltip(text: str) -> str:
    return text and f'<p style="white-space: pre-wrap">{html.escape(shortened(text))}</p>'


def menu_text(text: str) -> str:
    return " ".join(text.split()).replace("&", "&&")


def is_enter(event: QEvent) -> bool:
    return isinstance(event, QKeyEvent) and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)


def styled(widget: W, look: str) -> W:
    """Give the widget one of the looks of window.qss."""
    if widget.property("look") != look:
        widget.setProperty("look", look)
        widget.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        if widget.testAttribute(Qt.WidgetAttribute.WA_WState_Polished):
            widget.setStyleSheet(f"/* {look} */")  # only a new style sheet makes Qt match the selectors again
    return widget


def named(widget: W, name: str) -> W:
    """Gives the widget the name by which screen readers, and the tests, find it."""
    widget.setAccessibleName(name)
    return widget


class Label(QLabel):
    """A label of plain text, in one of the looks of window.qss."""

    def __init__(self, text: str = "", look: str = "", *, wraps: bool = False) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setText(text)
        self.setWordWrap(wraps)
        styled(self, look)


class Message(Label):
    """A label that wraps, and takes no room while it has nothing to say."""

    def __init__(self) -> None:
        super().__init__(wraps=True)
        self.setMinimumWidth(1)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.hide()

    def say(self, text: str, look: str = "error") -> None:
        styled(self, look).setText(shortened(text))
        self.setVisible(bool(text))


class ElidedLabel(Label):
    """A label of one line, which gives way instead of widening the window."""

    def say(self, text: str) -> None:
        self.setText(" ".join(shortened(text).splitlines()))
        self.setToolTip(tooltip(text))

    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        area = self.contentsRect()
        with QPainter(self) as painter:
            text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, area.width())
            painter.drawText(area, Qt.AlignmentFlag.AlignVCenter, text)


class _ElidedComboBox(QComboBox):
    """A drop-down list whose choice loses its middle if it is too long. Qt would cut off its end, without a sign."""

    def initStyleOption(self, option: QStyleOptionComboBox) -> None:
        super().initStyleOption(option)
        parts = QStyle.ComplexControl.CC_ComboBox, option, QStyle.SubControl.SC_ComboBoxEditField
        room = self.style().subControlRect(*parts, self).width()
        text = self.fontMetrics().elidedText(self.currentText(), Qt.TextElideMode.ElideMiddle, room)
        option.currentText = text  # type: ignore[attr-defined]


class UnscrolledComboBox(_ElidedComboBox):
    """A drop-down list that ignores the wheel, so that scrolling past it changes no rule."""

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


def action_button(action: QAction, look: str = "link", text: str = "") -> QToolButton:
    """A button for one of the window's actions, under a wording of its own."""
    result = button(text or action.iconText(), action.trigger, look)
    result.setToolTip(action.toolTip())
    result.setEnabled(action.isEnabled())
    action.enabledChanged.connect(result.setEnabled)
    return result


def button(text: str, clicked: Callable[[], object], look: str = "link") -> QToolButton:
    result = named(styled(QToolButton(), look), text.removeprefix("+ "))
    result.setText(menu_text(text))
    result.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    result.clicked.connect(lambda: clicked())
    return result


def menu_button(text: str, name: str, actions: Iterable[QAction], look: str = "link") -> QToolButton:
    result = named(styled(QToolButton(), look), name)
    result.setText(f"{text} ▾")
    result.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    menu = QMenu(result)
    menu.addActions(list(actions))
    result.setMenu(menu)
    return result


def offer_in_context_menu(widget: QWidget, actions: Iterable[QAction]) -> None:
    widget.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
    widget.addActions(list(actions))


def add_menu_item(menu: QMenu, text: str, run: Callable[[], object], is_checked: bool | None = None) -> QAction:
    """Adds an entry that calls `run`. It has a tick box if `is_checked` is given."""
    action = menu.addAction(menu_text(text))
    action.setCheckable(is_checked is not None)
    action.setChecked(bool(is_checked))
    action.triggered.connect(lambda: run())
    return action


def check_box(text: str, *, name: str = "", tip: str = "") -> QCheckBox:
    result = named(QCheckBox(text), name or text)
    result.setToolTip(tip)
    return result


def combo_box(name: str, entries: Iterable[str] = (), *, least_characters: int | None = None) -> QComboBox:
    """A drop-down list. With `least_characters` it asks for that width, and not for that of its longest entry."""
    result = named(_ElidedComboBox(), name)
    result.addItems([*entries])
    if least_characters is not None:
        result.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        result.setMinimumContentsLength(least_characters)
    return result


def set_entries(box: QComboBox, entries: list[str]) -> None:
    """Fills the drop-down list anew, unless it has those entries already."""
    if entries != [box.itemText(at) for at in range(box.count())]:
        box.clear()
        box.addItems(entries)


def text_field(name: str, text: str = "", placeholder: str = "") -> QLineEdit:
    result = named(QLineEdit(), name)
    result.setMaxLength(ANY_LENGTH)
    result.setText(text)
    result.setPlaceholderText(placeholder)
    return result


def search_box(name: str, placeholder: str) -> QLineEdit:
    """A text box that edits no document, and so keeps Ctrl+Z to itself."""
    result = styled(text_field(name, placeholder=placeholder), SEARCH_BOX)
    result.setClearButtonEnabled(True)
    return result


def tab_bar(name: str, *titles: str) -> QTabBar:
    result = named(QTabBar(), name)
    result.setExpanding(False)
    result.setUsesScrollButtons(False)
    for title in titles:
        result.addTab(title)
    return result


def local_files(data: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]
