"""What editing a decision table costs at 20 rows and at 10,000, with 30 columns.

Run `python -m tests.benchmarks.grid`. Times are the UI thread's own, painting included. Add `--files` for Excel,
or `--matrix` for matrices of 20 by 20 and 300 by 300.
"""

import os
import random
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QWidget

from composer.widgets import theme
from composer.window.main_window import MainWindow
from engine.formats.files import read_bytes
from engine.formats.saving import document_bytes
from engine.model.process import allow_collector_pauses

SIZES = (20, 10_000)
REPEATS = 25


def table_text(rows):
    chance = random.Random(1)
    kinds = {
        "string": lambda: f'"Z{chance.randrange(400)}"',
        "decimal": lambda: f"[{(low := chance.randrange(900))}..{low + 50})",
        "int": lambda: chance.choice(["-", str(chance.randrange(50))]),
    }
    tests = [(f"In{number}", [*kinds][number % 3]) for number in range(24)]
    results = [(f"Out{number}", "decimal") for number in range(6)]
    lines = ['format 1\n\nruleset "Tariff"\n    this Order\n\nfact Order']
    lines += [f"    {name}: {kind}" for name, kind in tests + results]
    grid = [[f"if {name}" for name, _ in tests] + [f"then {name}" for name, _ in results]]
    for _ in range(rows):
        grid.append([kinds[kind]() for _, kind in tests] + [f"{chance.randrange(9999) / 100:.2f}" for _ in results])
    return "\n".join([*lines, '\ntable "Rates"', *(f"    | {' | '.join(row)} |" for row in grid)]) + "\n"


def matrix_text(size):
    head = 'format 2\nruleset "Tariff"\nfact this\n    Age: int\n    Area: string\n    Rate: decimal\ntable "Rates"\n'
    rows = (f'    | {age} | "Z{area}" | {100 + age * area % 900} |\n' for age in range(size) for area in range(size))
    return f"{head}    across Area\n    | if Age | if Area | then Rate |\n{''.join(rows)}"


def milliseconds(action, clock=time.thread_time):
    start = clock()
    action()
    QApplication.processEvents()
    return (clock() - start) * 1000


def window_costs(path):
    allow_collector_pauses()  # as the application does
    window = MainWindow()
    window.resize(1280, 720)
    window.show()
    context = window.context

    def settle():
        while not context.checks.fresh:
            QApplication.processEvents()
            time.sleep(0.005)

    costs = {"open": milliseconds(lambda: window.files.open_paths([path]), time.process_time)}
    costs["check"] = milliseconds(settle, time.process_time)
    view = next(each for each in window.findChildren(QWidget) if each.accessibleName() == "Decision table")
    window.activateWindow()
    bar, top = view.verticalScrollBar(), view.model().rowCount() // 2
    samples = {"keystroke": [], "cell edit": [], "undo": [], "scroll": []}
    for turn in range(REPEATS):
        view.setFocus()
        view.setCurrentIndex(view.model().index(top, 1))
        QTest.keyClick(view, "1")
        QApplication.processEvents()
        editor = view.indexWidget(view.currentIndex())
        samples["keystroke"].append(milliseconds(lambda editor=editor: QTest.keyClick(editor, "2")))
        samples["cell edit"].append(milliseconds(lambda editor=editor: QTest.keyClick(editor, Qt.Key.Key_Return)))
        assert context.grid.layout.text(top, 1) == "12"
        samples["undo"].append(milliseconds(context.actions["undo"].trigger))
        place = bar.maximum() * (turn + 1) // REPEATS if bar.maximum() > 100 else bar.maximum() * (turn % 2)
        samples["scroll"].append(milliseconds(lambda place=place: bar.setValue(place)))
    context.actions["clear_cells"].trigger()
    costs["save"] = milliseconds(window.files.saving.save, time.process_time)
    settle()
    window.close()
    return {name: median(each) for name, each in samples.items()} | costs


def workbook_costs(text):
    document, made = read_bytes(text.encode(), "rates.ruleset"), []
    costs = {"write .xlsx": milliseconds(lambda: made.append(document_bytes(document, ".xlsx")), time.process_time)}
    costs["read .xlsx"] = milliseconds(lambda: made.append(read_bytes(made[0], "rates.xlsx")), time.process_time)
    assert made[1] == document
    return costs


def main():
    theme.follow_system(QApplication([]))
    found, (sizes, text_of) = [], ((20, 300), matrix_text) if "--matrix" in sys.argv else (SIZES, table_text)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["RULE_COMPOSER_DATA"] = folder
        for number, rows in enumerate((sizes[0], *sizes)):  # the first round pays for imports
            path = Path(folder, f"rates{number}.ruleset")
            path.write_text(text := text_of(rows))
            found.append(window_costs(path) | (workbook_costs(text) if "--files" in sys.argv else {}))
    _, small, large = found
    print(f"{'ms':12}{sizes[0]:>8,} rows{sizes[1]:>8,} rows   ratio")
    for name in small:
        print(f"{name:12}{small[name]:13.1f}{large[name]:13.1f}{large[name] / small[name]:8.1f}")


if __name__ == "__main__":
    main()
