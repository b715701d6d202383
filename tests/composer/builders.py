"""Works the builders of If and Then."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest


def choose(analyst, name, entry, number=-1):
    box = analyst.all(name)[number]
    box.setFocus()
    while box.currentText() != entry:
        QTest.keyClick(box, Qt.Key.Key_Down if box.findText(entry) > box.currentIndex() else Qt.Key.Key_Up)
        assert box.findText(entry) >= 0
    analyst.settle()


def click_last(analyst, name):
    QTest.mouseClick(analyst.all(name)[-1], Qt.MouseButton.LeftButton)
    analyst.settle()


def choose_kind(analyst, kind):
    # The button's menu has an event loop of its own.
    QTimer.singleShot(0, lambda: analyst.pick(kind))
    click_last(analyst, "Kind of value")


def type_value(analyst, text):
    box = analyst.all("Value")[-1]
    box.setFocus()
    box.selectAll()
    analyst.type(text)
