"""An error in the program costs no work, and its report can be copied."""

import sys

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QTextEdit

from composer.state.background import LatestJob, soon
from composer.window.launch import ErrorReporter
from tests.composer.analyst import copy_of_sample
from tests.composer.dialogs import push, working

FAULTS = {
    "on the UI thread": lambda window: soon(window, lambda: 1 / 0),
    "in the background": lambda window: LatestJob(window).start(lambda _: 1 / 0, print),
}


@pytest.mark.parametrize("where", FAULTS)
def test_the_report_can_be_copied_and_what_was_being_typed_can_be_saved(analyst, tmp_path, monkeypatch, where):
    def copy_report():
        push("Show Details...")
        details = QApplication.activeModalWidget().findChild(QTextEdit)
        for key in (Qt.Key.Key_A, Qt.Key.Key_C):
            QTest.keyClick(details, key, Qt.KeyboardModifier.ControlModifier)
        push("OK")

    analyst.open(path := copy_of_sample("order-pricing.ruleset", tmp_path))
    monkeypatch.setattr(sys, "excepthook", ErrorReporter(analyst.window))
    QApplication.clipboard().clear()
    analyst.press("Ctrl+2", "Ctrl+End")
    with working(analyst, copy_report):
        analyst.type(" and (")
        FAULTS[where](analyst.window)
    report = QApplication.clipboard().text()
    assert report.startswith("Python 3") and "ZeroDivisionError" in report
    analyst.press("Ctrl+S")
    assert "if Quantity > 0 and (" in path.read_text("utf-8")
