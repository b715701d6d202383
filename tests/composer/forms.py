"""Fills in the forms that a command opens."""

from contextlib import contextmanager

from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialogButtonBox, QWidget


class Dialog:
    def __init__(self, widget, analyst):
        self.widget, self._analyst = widget, analyst

    def __getitem__(self, name):
        return next(each for each in self.widget.findChildren(QWidget) if each.accessibleName() == name)

    def fill(self, name, text):
        QTest.keyClick(self[name], Qt.Key.Key_A, Qt.KeyboardModifier.ControlModifier)
        QTest.keyClicks(self[name], text)

    @property
    def ok(self):
        return self.widget.findChild(QDialogButtonBox).button(QDialogButtonBox.StandardButton.Ok)

    def accept(self):
        assert self.ok.isEnabled()
        QTest.mouseClick(self.ok, Qt.MouseButton.LeftButton)


@contextmanager
def working_in(analyst, *steps):
    """Each step is given the next dialog that opens, which may be one that an earlier step opened."""
    waiting, seen, faults, is_over = list(steps), [], [], False

    def look():
        widget = QApplication.activeModalWidget()
        if not is_over:
            QTimer.singleShot(5, look)  # a running timer would not fire again while its step waits
        if is_over or not widget or widget in seen or widget.windowTitle() == "Please wait":
            return
        seen.append(widget)
        try:
            assert waiting, f"unexpected dialog: {widget.windowTitle()}"
            waiting.pop(0)(Dialog(widget, analyst))
        except BaseException as fault:
            faults.append(fault)
            widget.done(0)

    QTimer.singleShot(5, look)
    try:
        yield
    finally:
        is_over = True
    if faults:
        raise faults[0]
    assert not waiting
    analyst.settle()
