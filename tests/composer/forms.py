"""Works dialogs that take more than one answer."""

from contextlib import contextmanager

from PySide6.QtCore import QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialogButtonBox

from tests.composer.analyst import LEFT, Analyst


def open_menu(analyst, name):
    analyst.click_row("Fact members", name)
    analyst.press("Return")


class Form(Analyst):
    """The analyst, inside a dialog."""

    def __init__(self, dialog, qtbot):
        self.window, self.qtbot = dialog, qtbot

    def settle(self):
        if self.window.isVisible() and not self.window.isActiveWindow():
            self.window.activateWindow()
            self.until(self.window.isActiveWindow)

    def choose(self, name, words):
        self.find(name).setFocus()
        self.type(words)

    def tick(self, name):
        self.find(name).setFocus()
        self.press("Space")

    def button(self, text):
        return next(each for each in self.window.findChild(QDialogButtonBox).buttons() if text in each.text())

    def finish(self, text="OK"):
        self.until(self.button(text).isEnabled)
        QTest.mouseClick(self.button(text), LEFT)


@contextmanager
def filling(analyst, title, steps):
    """`steps` is given the dialog of that title, once it opens."""
    faults, done = [], []

    def look():
        dialog = QApplication.activeModalWidget()
        if dialog and dialog.windowTitle().startswith(title) and dialog.isActiveWindow():
            timer.stop()
            try:
                steps(Form(dialog, analyst.qtbot))
            except BaseException as fault:
                faults.append(fault)
                dialog.reject()
            done.append(dialog)

    timer = QTimer()
    timer.timeout.connect(look)
    timer.start(5)
    yield
    timer.stop()
    if faults:
        raise faults[0]
    assert done, f"no dialog named {title!r} opened"
    analyst.settle()


def start_from(analyst, path, correct=lambda form: None):
    def steps(form):
        with form.answering(path):
            QTest.mouseClick(form.find("Choose a file"), LEFT)
        correct(form)
        if form.window.isVisible():
            form.finish("Create")

    with filling(analyst, "New ruleset", steps):
        analyst.press("Ctrl+Shift+N")
