"""Works dialogs that take more than one answer."""

from contextlib import contextmanager

from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialogButtonBox, QWidget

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


class Dialog:
    def __init__(self, widget):
        self.widget = widget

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
def _taking_steps(analyst, steps, is_meant, wrapper):
    waiting, seen, faults, timers = list(steps), [], [], []

    def watch():
        timers.append(timer := QTimer())
        timer.timeout.connect(look)
        timer.start(5)

    def look():
        dialog = QApplication.activeModalWidget()
        if not dialog or dialog in seen or not is_meant(dialog, waiting):
            return
        seen.append(dialog)
        timers[-1].stop()
        watch()  # the timer that called would not fire again while its step waits
        try:
            assert waiting, f"unexpected dialog: {dialog.windowTitle()}"
            waiting.pop(0)(wrapper(dialog))
        except BaseException as fault:
            faults.append(fault)
            dialog.reject()

    watch()
    try:
        yield
    finally:
        timers[-1].stop()
    if faults:
        raise faults[0]
    assert not waiting, "an expected dialog did not open"
    analyst.settle()


def filling(analyst, title, steps):
    """`steps` is given the dialog of that title, once it opens."""

    def is_meant(dialog, waiting):
        return waiting and dialog.windowTitle().startswith(title) and dialog.isActiveWindow()

    return _taking_steps(analyst, [steps], is_meant, lambda dialog: Form(dialog, analyst.qtbot))


def working_in(analyst, *steps):
    """Each step is given the next dialog that opens, which may be one that an earlier step opened."""
    return _taking_steps(analyst, steps, lambda dialog, _: dialog.windowTitle() != "Please wait", Dialog)


def start_from(analyst, path, correct=lambda form: None):
    def steps(form):
        with form.answering(path):
            QTest.mouseClick(form.find("Choose a file"), LEFT)
        correct(form)
        if form.window.isVisible():
            form.finish("Create")

    with filling(analyst, "New ruleset", steps):
        analyst.press("Ctrl+Shift+N")
