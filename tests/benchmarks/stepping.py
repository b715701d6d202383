"""Times the window on runs of 1,000 and 100,000 steps: `python -m tests.benchmarks.stepping`.

A step or a jump is the move with all its repainting. A stall is the longest that the window went unattended while the
run was being recorded.
"""

import json
import os
import random
import tempfile
from itertools import pairwise
from statistics import median
from time import perf_counter, process_time

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

from PySide6.QtCore import QEventLoop, QTimer, qInstallMessageHandler
from PySide6.QtWidgets import QApplication

from composer.document.rules_document import RulesDocument
from composer.widgets import theme
from composer.window.main_window import MainWindow
from engine.formats.files import read_bytes
from engine.model.process import allow_collector_pauses
from tests.benchmarks.debugging import SIZES, counting, many_facts, updating, walking

MOVES = 40


def longest_stall(until):
    loop, timer, ticks = QEventLoop(), QTimer(), [perf_counter()]
    timer.timeout.connect(lambda: (ticks.append(perf_counter()), until() and loop.quit()))
    timer.start(5)
    loop.exec()
    return max(later - earlier for earlier, later in pairwise(ticks)) * 1000


def milliseconds(player, steps):
    times = []
    for step in steps:
        start = process_time()
        player.go_to(step)
        QApplication.processEvents()
        times.append(process_time() - start)
    return median(times) * 1000


def measure(window, workload, size):
    header, body, facts = workload(size)
    context = window.context
    text = f'ruleset "Long"\n    {header}\n    limit {2 * size}\n{body}'
    context.workspace.add(RulesDocument(read_bytes(text.encode(), "long.ruleset"), "long.ruleset", None))
    longest_stall(lambda: context.checks.fresh)
    context.player.debug(json.dumps(facts), "Facts")
    stall = longest_stall(lambda: not context.player.is_running)
    assert len(context.player.steps) == size
    stepping = milliseconds(context.player, range(size // 2, size // 2 + MOVES))
    return stepping, milliseconds(context.player, random.Random(1).sample(range(1, size), MOVES)), stall


def main():
    application = QApplication([])
    qInstallMessageHandler(lambda *_: None)  # the offscreen platform remarks on each resize
    theme.follow_system(application)
    allow_collector_pauses()  # as the application does
    window = MainWindow()
    window.resize(1280, 720)
    window.show()
    for workload in (counting, updating, many_facts, walking):
        small, large = (measure(window, workload, size) for size in SIZES)
        for name, one, other in zip(("step", "jump", "stall"), small, large, strict=True):
            print(f"{workload.__name__:11} {name:6} {one:7.1f} ms {other:7.1f} ms  ×{other / one:.2f}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["RULE_COMPOSER_DATA"] = folder
        main()
