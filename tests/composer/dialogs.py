"""Works dialogs that need more than one answer."""

from contextlib import contextmanager

from PySide6.QtCore import QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication

from tests.composer.analyst import LEFT, _answer


def dialog_button(text):
    buttons = QApplication.activeModalWidget().findChildren(QAbstractButton)
    return next(each for each in buttons if each.text().replace("&", "") == text)


def push(text):
    button = dialog_button(text)
    assert button.isEnabled(), f"{text} is greyed out"
    QTest.mouseClick(button, LEFT)


@contextmanager
def working(analyst, *scripts):
    """Each script is called while the next dialog is open, and must end it."""
    waiting, faults = list(scripts), []

    def work():
        dialog = QApplication.activeModalWidget()
        if dialog is None or dialog.windowTitle() == "Please wait" or not dialog.isActiveWindow():
            return
        try:
            assert waiting, f"unexpected dialog: {dialog.windowTitle()} {getattr(dialog, 'text', str)()}"
            waiting.pop(0)()
        except BaseException as fault:
            faults.append(fault)
            dialog.reject()

    timer = QTimer()
    timer.timeout.connect(work)
    timer.start(5)
    try:
        yield
        analyst.until(lambda: not waiting or bool(faults))
    finally:
        timer.stop()
        if faults:
            raise faults[0]
    analyst.settle()


def replay(analyst, path, entry="On a CSV"):
    """Answers the file dialog from a timer of its own, since another dialog may be open beneath it."""

    def answer():
        dialog = QApplication.activeModalWidget()
        if dialog and dialog.windowTitle().startswith("Choose a") and dialog.isActiveWindow():
            timer.stop()
            _answer(dialog, path)

    timer = QTimer()
    timer.timeout.connect(answer)
    timer.start(5)
    next(
        each for each in analyst.find("Impact on real data").menu().actions() if each.text().startswith(entry)
    ).trigger()
