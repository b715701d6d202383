"""Times editing in the window with 20 and with 10,000 rules: `python -m tests.benchmarks.editing`.

Each figure is the median time from a real key or wheel event until the window has been painted. It is the processor
time of all threads, so background work that gets in the way counts, and other programs do not.
"""

import gzip
import os
import statistics
import tempfile
import time
from pathlib import Path

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

from PySide6.QtCore import QEventLoop, QPoint, QPointF, Qt, QTimer
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication

from composer.widgets import theme
from composer.window.main_window import MainWindow
from engine.assistance.symbols import Symbol
from engine.model.process import allow_collector_pauses
from tests.composer.analyst import TREE, Analyst
from tests.engine.assistance.one_ruleset import renamed
from tests.support import DATA

SIZES = (20, 10_000)
REPEATS = 15
BETWEEN_KEYS_MS = 30
CHECK_STARTS_MS = 250
TEXT = "Text of the document"


def ruleset(size):
    head = 'format 2\n\nruleset "Many"\n    this Order\n\nfact Order\n    Zone: int\n    Weight: decimal\n'
    rules = (
        f'\nrule "Rate {at}"\n  priority {at % 7}\n  folder "Rates {at % 2}/Band {at // 100}"\n'
        f"  if Zone == {at} and Weight > {at % 50}\n  then Fee = {at}.5\n"
        for at in range(size)
    )
    return f"{head}    Fee: decimal = 0\n{''.join(rules)}"


class Clock:
    """Waits in Qt's own loop, as the window does, so that background work gets its turn."""

    def wait(self, milliseconds):
        loop = QEventLoop()
        QTimer.singleShot(milliseconds, loop.quit)
        loop.exec()

    def waitUntil(self, condition, timeout):
        while not condition():
            self.wait(10)

    def milliseconds(self, act):
        start = time.process_time()
        act()
        self.wait(0)
        QApplication.processEvents()
        return (time.process_time() - start) * 1e3

    def median(self, act, prepare=lambda: None):
        times = []
        for _ in range(REPEATS):
            prepare()
            self.wait(BETWEEN_KEYS_MS)
            times.append(self.milliseconds(act))
        return statistics.median(times)


def opened(path):
    allow_collector_pauses()  # as the application does
    window = MainWindow()
    window.resize(1280, 720)
    window.show()
    window.files.open_paths([path])
    analyst = Analyst(window, Clock())
    analyst.settle()
    return analyst


def scroller(view):
    def scroll():
        bar, where = view.verticalScrollBar(), QPointF(50, 50)
        turn = QPoint(0, 120 if bar.value() else -120)
        how = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase, False
        QApplication.sendEvent(view.viewport(), QWheelEvent(where, where, QPoint(), turn, *how))

    return scroll


def in_text_tab(analyst):
    analyst.press("Ctrl+3")
    box = analyst.find(TEXT)
    analyst.until(lambda: not box.isReadOnly())
    box.select((box.text.index("\n", box.text.index(" if ", len(box.text) // 2)),) * 2)
    return box


def leaving_text(analyst, typed):
    in_text_tab(analyst)
    analyst.type(typed)
    return analyst.qtbot.milliseconds(lambda: analyst.press("Ctrl+1", settle=False))


def in_tree(analyst):
    clock = analyst.qtbot

    def keys(*chords):
        return lambda: analyst.press(*chords, settle=False)

    found = {"an arrow key in the tree": clock.median(keys("Down"), keys("Home", "Down", "Down"))}
    found["opening a folder"] = clock.median(keys("Right"), keys("Home", "Down", "Left"))
    analyst.press("Home", "Down", "Down")
    found["switching a rule off or on"] = clock.median(keys("Ctrl+/"))
    found["adding a rule"] = clock.median(keys("Ctrl+R"), keys("Ctrl+Z", "Ctrl+1"))
    analyst.press("Ctrl+Z", "F10")
    found["a step of a run"] = clock.median(keys("F10"))
    analyst.press("Shift+F5")
    return found


def measures(path):
    analyst = opened(path)
    clock = analyst.qtbot

    def key():
        analyst.type(" ")

    def undo():
        analyst.press("Ctrl+Z", settle=False)

    def edit():
        analyst.press("Home", "End", settle=False)
        analyst.type(" ")

    def edit_and_check():
        """Twenty rules are checked in no time, so their figures are those of a window at rest."""
        edit()
        clock.wait(CHECK_STARTS_MS)

    scroll = scroller(analyst.find(TREE))
    found = {"scrolling the rules": clock.median(scroll)} | in_tree(analyst)
    analyst.press("Ctrl+2")
    found["a keystroke in If"] = clock.median(key)
    found["undo"] = clock.median(undo, edit)
    for name, act in (("a keystroke", key), ("undo", undo), ("scrolling", scroll)):
        found[f"{name} during a check"] = clock.median(act, edit_and_check)
    analyst.settle()
    box = in_text_tab(analyst)
    found["scrolling the Text tab"] = clock.median(scroller(box))
    in_text_tab(analyst)
    found["a keystroke in the Text tab"] = clock.median(key)
    found["leaving the Text tab after typing"] = leaving_text(analyst, " and true")
    found["the same, with a new line"] = leaving_text(analyst, "\n        and true")
    analyst.settle()
    checked, member = analyst.window.context.checks.fresh, Symbol("member", "Weight", "Order")
    found["renaming a member of every rule"] = clock.milliseconds(lambda: renamed(checked, member, "Kilos"))
    analyst.window.hide()
    return found


def main():
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["RULE_COMPOSER_DATA"] = os.environ["XDG_CONFIG_HOME"] = scratch
        theme.follow_system(QApplication([]))
        results = []
        for size in SIZES:
            path = Path(scratch) / f"{size}.ruleset"
            path.write_text(ruleset(size), encoding="utf-8")
            results.append(measures(path))
        print(f"| Measure | {SIZES[0]} rules | {SIZES[1]:,} rules | Ratio |\n|---|---|---|---|")
        for name, small in results[0].items():
            print(f"| {name} | {small:.1f} ms | {results[1][name]:.1f} ms | {results[1][name] / small:.1f} |")
        path = Path(scratch) / "tariff-2000.rules"
        path.write_bytes(gzip.decompress((DATA / "workloads/wf/tariff-2000.rules.gz").read_bytes()))
        print(f"\nLeaving the Text tab of {path.name} after typing: {leaving_text(opened(path), ' and true'):.0f} ms")


if __name__ == "__main__":
    main()
