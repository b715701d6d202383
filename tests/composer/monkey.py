"""Works the window at random. It finds commands and widgets by looking, so new ones join in."""

import random
from contextlib import contextmanager

from PySide6.QtCore import QEvent, QPoint, Qt, QTimer
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractScrollArea,
    QApplication,
    QComboBox,
    QFileDialog,
    QLabel,
    QLineEdit,
    QMenu,
    QTabBar,
    QWidget,
)
from shiboken6 import isValid

from composer.state.workspace import Spot
from tests.composer.analyst import LEFT

# None names a place outside the current folder, since any of them may be taken for a repository's.
WORDS = ("Other", "7", "-1", "0.5", "a & <b>", "é😀", "Total", " and true", " or (", '"', "[", "{}", "null", "1e999")
KEYS = (
    *("Up", "Down", "Left", "Right", "Home", "End", "PgDown", "Shift+Down", "Shift+Right", "Tab", "Shift+Tab", "Space"),
    *("Return", "Return", "Esc", "Del", "Backspace", "F2", "Ctrl+A", "Ctrl+C", "Ctrl+Space"),
)
_KINDS = (QAbstractButton, QAbstractItemView, QAbstractScrollArea, QComboBox, QLineEdit, QTabBar, QLabel)
_ALWAYS_CANCELLED = ("Print", "live calls")


class Monkey:
    """`done` says what it did. It opens and writes files only in `folder`."""

    def __init__(self, analyst, seed, folder):
        self.done = []
        self._analyst, self._window, self._folder = analyst, analyst.window, folder
        self._chance = random.Random(seed)
        self._unused = []
        self._is_in_dialog = set()

    def act(self):
        self._chance.choice(
            (self.command, self.command, *[self._use_widget] * 4, self._press, self._type, self._go_deep)
        )()
        self.rest()

    def rest(self):
        for _ in range(3):
            if popup := QApplication.activePopupWidget():
                self._use_popup(popup)
        while popup := QApplication.activePopupWidget():
            popup.close()
        QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        if self._chance.random() < 0.3 or not self._window.isActiveWindow():  # otherwise it overtakes background work
            self._analyst.settle()

    def command(self, names=None):
        """Each has its turn before any comes again, as far as they are enabled."""
        actions = self._window.context.actions
        enabled = [name for name in names or actions if actions[name].isEnabled() and name != "quit"]
        if not (fresh := [each for each in enabled if each in self._unused]):
            self._unused, fresh = [*actions], enabled
        self._unused.remove(name := self._chance.choice(fresh))
        self.done.append(name)
        document = self._analyst.document
        actions[name].trigger()
        if document in self._analyst.workspace.open_documents and self._chance.random() < 0.7:
            self._analyst.workspace.switch_to(document)  # or most of the time would go to whatever was opened last

    def _go_deep(self):
        """Clicks seldom reach a cell, a flow's action or a step of a run, and many commands need one."""
        workspace = self._analyst.workspace
        tables = [at for at, each in enumerate(workspace.ruleset.rules) if each.table]
        self.done.append("go deep")
        if workspace.flow:
            self._use_menu("Flow")
        elif tables and self._chance.random() < 0.7:
            workspace.select(("rule", tables[0]))
            workspace.reveal(Spot.CELL, (self._chance.randrange(2), self._chance.randrange(2)))
            self._use_menu("Table")
        else:
            self._use_menu("Run")

    def _use_menu(self, title):
        menus = self._window.menuBar().findChildren(QMenu)
        entries = next(each for each in menus if each.title().replace("&", "") == title).actions()
        actions = self._window.context.actions
        if names := [name for name, each in actions.items() if each in entries and each.isEnabled()]:
            self.command(names)

    def _press(self, keys=(*KEYS, "Ctrl+X", "Ctrl+V", "Ctrl+Z", "Ctrl+Y")):
        self.done.append(key := self._chance.choice(keys))
        self._analyst.press(key, settle=False)

    def _type(self):
        self.done.append(repr(word := self._chance.choice(WORDS)))
        self._analyst.type(word)

    def _use_widget(self, within=None):
        shown = [each for each in (within or self._window).findChildren(QWidget) if each.isVisible()]
        groups = [[each for each in shown if isinstance(each, kind) and _is_usable(each)] for kind in _KINDS]
        if not any(groups):
            return
        widget = self._chance.choice(self._chance.choice([each for each in groups if each]))
        surface = widget.viewport() if isinstance(widget, QAbstractScrollArea) else widget
        point, gesture = self._point(widget, surface), self._chance.choice(("click",) * 4 + ("double", "menu"))
        self.done.append(f"{gesture} {widget.accessibleName() or type(widget).__name__} {point.toTuple()}")
        if gesture == "menu" and not within:
            event = QContextMenuEvent(QContextMenuEvent.Reason.Mouse, point, surface.mapToGlobal(point))
            QApplication.sendEvent(surface, event)
        elif gesture == "double" and isinstance(widget, QAbstractScrollArea):
            QTest.mouseDClick(surface, LEFT, pos=point)
        else:
            QTest.mouseClick(surface, LEFT, pos=point)

    def _point(self, widget, surface):
        width, height = max(2, surface.width()), max(2, surface.height())
        points = [QPoint(self._chance.randrange(1, width), self._chance.randrange(1, height)) for _ in range(8)]
        if isinstance(widget, QAbstractItemView):
            return next((each for each in points if widget.indexAt(each).isValid()), points[0])
        return surface.rect().center() if isinstance(widget, QAbstractButton) else points[0]

    def _use_popup(self, popup):
        entries = [each for each in popup.actions() if each.isEnabled() and each.text()]
        if isinstance(popup, QMenu) and entries:
            self.done.append(f"pick {(entry := self._chance.choice(entries)).text()}")
            QTest.mouseClick(popup, LEFT, pos=popup.actionGeometry(entry).center())
        elif isinstance(popup.parent(), QComboBox):
            for key in (*[self._chance.choice(("Up", "Down"))] * self._chance.randrange(4), "Return"):
                self._press([key])
        else:
            self._press(("Down", "Esc"))

    @contextmanager
    def answering(self):
        """Whatever waits for the user meanwhile is answered somehow, or cancelled."""

        def look():
            waiting = QApplication.activePopupWidget() or QApplication.activeModalWidget()
            is_modal = waiting and (waiting.isModal() or self._window.thread().loopLevel() > self._level)
            if is_modal and waiting.windowTitle() != "Please wait" and waiting not in self._is_in_dialog:
                self._is_in_dialog.add(waiting)
                QTimer.singleShot(0, self._window, lambda: self._answer(waiting))  # which may open another

        self._level = self._window.thread().loopLevel()
        timer = QTimer()
        timer.timeout.connect(look)
        timer.start(5)
        try:
            yield
        finally:
            timer.stop()

    def _answer(self, dialog):
        def is_open():
            return isValid(dialog) and dialog.isVisible()

        if is_open() and not dialog.isModal():
            self._use_popup(dialog)
        elif is_open():
            said = " ".join((dialog.windowTitle(), *(each.text() for each in dialog.findChildren(QLabel))))
            self.done.append(f"dialog {said[:80]!r}")
            if isinstance(dialog, QFileDialog):
                self._choose_file(dialog)
            elif not any(each in said for each in _ALWAYS_CANCELLED):
                self._fill_in(dialog, is_open)
        if is_open():
            dialog.close()
        self._is_in_dialog.discard(dialog)

    def _fill_in(self, dialog, is_open):
        dialog.activateWindow()
        QApplication.processEvents()
        steps = (self._type, lambda: self._press(KEYS), lambda: self._use_widget(dialog))
        for step in (*self._chance.choices(steps, k=self._chance.randrange(4)), lambda: self._press(["Return"])):
            if is_open():
                step()
            while popup := QApplication.activePopupWidget():
                self._press(("Down", "Return"))
                popup.close()

    def _choose_file(self, dialog):
        if dialog.acceptMode() == QFileDialog.AcceptMode.AcceptSave:
            path = self._folder / f"written {self._chance.randrange(3)}.{dialog.defaultSuffix()}"
        else:
            files = sorted(each for each in self._folder.iterdir() if each.is_file())
            fitting = [each for each in files if f"*{each.suffix}" in dialog.selectedNameFilter()]
            path = self._chance.choice(self._chance.choice((fitting, fitting, files)) or [self._folder])
        self.done.append(path.name)
        field = dialog.findChild(QLineEdit, "fileNameEdit")
        field.setCompleter(None)
        field.setText(str(path))
        if self._chance.random() < 0.9:
            QTest.keyClick(field, Qt.Key.Key_Return)


def _is_usable(widget):
    return widget.isEnabled() and (not isinstance(widget, QLabel) or "<a " in widget.text())
