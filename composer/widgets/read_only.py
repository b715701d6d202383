"""Makes the editors in part of the window look and act read-only while a published version is shown."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from PySide6.QtCore import QEvent, QObject
from PySide6.QtWidgets import (
    QAbstractItemView,
    QAbstractSpinBox,
    QApplication,
    QCheckBox,
    QComboBox,
    QLineEdit,
    QPlainTextEdit,
    QWidget,
)

from composer.state.background import soon
from composer.state.workspace import Workspace
from composer.widgets.controls import SEARCH_BOX

_TEXT_BOXES = QLineEdit | QPlainTextEdit | QAbstractSpinBox
_READ_ONLY_LOOK = "QLineEdit, QPlainTextEdit, QAbstractSpinBox { background: transparent; border-style: dashed; }"
_NO_EDITING = QAbstractItemView.EditTrigger.NoEditTriggers


class ReadOnlyLock(QObject):
    """Locks the editors in some areas, so that none need know about versions. The document refuses edits anyway."""

    def __init__(self, workspace: Workspace, *areas: QWidget) -> None:
        super().__init__(areas[0])
        self._workspace, self._areas = workspace, areas
        self._releases: dict[QWidget, Callable[[], object]] = {}
        workspace.changed.connect(self._follow)
        for area in areas:
            area.installEventFilter(self)
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._follow)  # editors that are built on demand arrive later

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """A page is made when it is first shown, and an editor may make itself editable once its text is loaded."""
        if event.type() in (QEvent.Type.ChildAdded, QEvent.Type.ReadOnlyChange):
            soon(self, self._follow)
        return False

    def _follow(self, *_: object) -> None:
        if self._workspace.document.is_read_only:
            for area in self._areas:
                children: Iterable[QWidget] = area.findChildren(QWidget)
                for widget in children:
                    self._lock(widget)
        while self._releases and not self._workspace.document.is_read_only:
            widget, release = self._releases.popitem()
            with suppress(RuntimeError):  # it has been deleted
                widget.removeEventFilter(self)
                release()

    def _lock(self, widget: QWidget) -> None:
        if isinstance(widget, _TEXT_BOXES):
            if not widget.isReadOnly() and widget.property("look") != SEARCH_BOX:
                self._releases[widget] = partial(_set_read_only, widget, False)
                _set_read_only(widget, True)
            widget.installEventFilter(self)
        elif isinstance(widget, QCheckBox | QComboBox) and widget.isEnabled():
            self._releases[widget] = partial(widget.setEnabled, True)
            widget.setEnabled(False)
        elif isinstance(widget, QAbstractItemView) and widget.editTriggers() != _NO_EDITING:
            self._releases[widget] = partial(widget.setEditTriggers, widget.editTriggers())
            widget.setEditTriggers(_NO_EDITING)


def _set_read_only(box: QLineEdit | QPlainTextEdit | QAbstractSpinBox, is_read_only: bool) -> None:
    box.setReadOnly(is_read_only)
    if not isinstance(box.parent(), QAbstractSpinBox):
        box.setStyleSheet(_READ_ONLY_LOOK if is_read_only else "")
