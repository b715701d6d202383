"""Each feature as an analyst uses it. A function prepares, yields, and then does the work to time."""

import os
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from time import perf_counter, process_time

from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QApplication, QDialog, QDialogButtonBox, QFileDialog, QLineEdit

from composer.state import checks
from composer.state.background import LatestJob
from composer.state.workspace import Spot
from engine.assistance.symbols import Symbol
from tests.benchmarks.features.inputs import LAST_RULE

_TICK_MS = 10
_PATIENCE_SECONDS = 300


class Driver:
    """Triggers the commands of the menus, and accepts each dialog once it has been painted."""

    def __init__(self, window):
        self.window, self.context, self.workspace = window, window.context, window.context.workspace
        self.ticks, self._answers = [], []
        self._timer = QTimer()
        self._timer.timeout.connect(self._tick)
        self._timer.start(_TICK_MS)

    def _tick(self):
        self.ticks.append((perf_counter(), process_time()))
        dialog = QApplication.activeModalWidget()
        if dialog and dialog.windowTitle() != "Please wait":
            QTimer.singleShot(0, dialog, lambda: dialog.isVisible() and self._answer(dialog))

    def _answer(self, dialog):
        assert self._answers, f"Nothing was to be asked: {getattr(dialog, 'text', dialog.windowTitle)()}"
        answer = self._answers.pop(0)
        if isinstance(dialog, QFileDialog):
            dialog.findChild(QLineEdit, "fileNameEdit").setText(str(Path(answer).resolve()))
            QDialog.accept(dialog)
        else:
            dialog.findChild(QLineEdit).setText(answer)
            dialog.findChild(QDialogButtonBox).button(QDialogButtonBox.StandardButton.Ok).click()

    def until(self, condition):
        deadline = perf_counter() + _PATIENCE_SECONDS
        while True:
            loop = QEventLoop()
            QTimer.singleShot(_TICK_MS, loop.quit)
            loop.exec()
            if condition():
                return
            assert perf_counter() < deadline

    def do(self, act, *answers):
        """Until all that follows from it has been worked out and painted."""
        self.window.activateWindow()  # with no window manager, it does not get the focus back from a dialog
        QApplication.processEvents()
        self._answers = [*answers]
        act()
        self.until(lambda: self.context.checks.fresh or self.workspace.flow)
        while busy := [each for each in self.window.findChildren(LatestJob) if each.is_busy]:
            self.until(lambda: not any(each.is_busy for each in busy))
        self.until(lambda: True)
        assert not self._answers

    def command(self, name, *answers):
        assert self.context.actions[name].isEnabled(), name
        self.do(self.context.actions[name].trigger, *answers)

    def open(self, name="cover.ruleset"):
        self.do(lambda: self.window.files.open_paths([Path(name)]))

    def select_last_rule(self):
        names = [each.name for each in self.workspace.ruleset.rules]
        self.do(lambda: self.workspace.select(("rule", names.index(LAST_RULE))))

    def type_in_condition(self, text):
        self.select_last_rule()
        self.command("show_clause")
        editor = self.window.focusWidget()
        editor.moveCursor(QTextCursor.MoveOperation.End)
        self.do(lambda: editor.insertPlainText(text))

    def shows(self, name):
        return any(each.accessibleName() == name and each.isVisible() for each in QApplication.allWidgets())


def time_open(driver):
    yield
    driver.open()
    assert not driver.context.checks.fresh.errors


def time_save(driver):
    driver.open()
    driver.type_in_condition(" and Product < 777")
    yield
    driver.command("save")
    assert b"Product < 777" in Path("cover.ruleset").read_bytes()


def time_import(driver):
    yield
    driver.open("cover.rules")
    assert driver.workspace.ruleset.rules


def time_export(driver):
    driver.open()
    yield
    driver.command("export_rules", "out.rules")
    assert Path("out.rules").stat().st_size


def time_complete(driver):
    driver.open()
    driver.type_in_condition(" and Lo")
    yield
    driver.command("complete")
    assert driver.shows("Completions")


def time_rename(driver):
    driver.open()
    yield
    driver.do(lambda: driver.workspace.reveal(Spot.RENAME, Symbol("member", "Amount", "Policy")), "Line")
    driver.until(lambda: "Line" in driver.workspace.ruleset.rules[0].condition.text and driver.context.checks.fresh)


def time_check(driver):
    driver.open()
    yield
    driver.command("check_rules")
    assert driver.context.findings.report.findings


def time_compare(driver):
    driver.open()
    driver.open("edited.ruleset")
    yield
    from composer.state.comparison_sides import as_it_is

    driver.do(lambda: driver.workspace.reveal(Spot.COMPARE, as_it_is(driver.workspace.documents[0])))
    assert driver.shows("Behaviour")


def time_step(driver):
    driver.open()
    yield
    for _ in range(10):
        driver.command("step")
    assert driver.context.player.position >= 9


def time_why(driver):
    driver.open()
    driver.command("run")
    driver.select_last_rule()
    yield
    driver.command("why_not")
    assert driver.shows("Answer")


def time_publish(driver):
    driver.open()
    driver.command("add_to_repository")
    yield
    driver.command("publish", "It is ready.")
    assert driver.workspace.document.version.state == "published"


def time_batch(driver):
    driver.open("few.ruleset")
    yield
    driver.command("run_on_file", "policies.jsonl", "out.csv")
    assert Path("out.csv").stat().st_size


def time_flow(driver):
    yield
    driver.open("flow.json")
    flows = driver.context.flows
    driver.until(lambda: flows.is_read)
    assert not flows.session.is_live
    driver.command("run")
    driver.until(lambda: not flows.session.is_running)
    assert flows.session.run.result.status == "Succeeded"


def _processor_seconds():
    return process_time() + sum(os.times()[2:4])


def measure(window, feature):
    """Seconds, and the longest stall. Time in which other programs had the processor is no stall of ours."""
    checks._SOLVER_PAUSE_MS = 10**9  # the search for faults would start by itself, and it has a row of its own
    driver = Driver(window)
    driver.until(lambda: "workbench" in vars(window))  # as it is before anyone has chosen a file
    next(script := globals()[f"time_{feature}"](driver))
    driver.ticks, start = [(perf_counter(), process_time())], _processor_seconds()
    with suppress(StopIteration):
        next(script)
    stall = max(min(b[0] - a[0], b[1] - a[1]) for a, b in pairwise(driver.ticks))
    return _processor_seconds() - start, stall
