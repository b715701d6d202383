"""Times comparing, merging, and the explorer on two sizes of repository: python -m tests.benchmarks.versions"""

import os
import tempfile
import time
from pathlib import Path

from engine.analysis.comparison import compare
from engine.analysis.merging import merge
from engine.model.process import allow_collector_pauses
from engine.repository.repository import Repository
from tests.benchmarks.repository import fill
from tests.support import document, filed, rule


def rules(count, edit=lambda number: 1, name="R"):
    return document("\n".join(rule(f"A{n} > {edit(n)}", f"B = {n}", name=f"{name}{n}") for n in range(count)))


def table(count, edit=lambda number: 1):
    return document('table "T"\n    | if A | then B |\n' + "\n".join(f"    | {n} | {edit(n)} |" for n in range(count)))


def seconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def time_analysis():
    for count in (1_000, 10_000):
        for make in (rules, table):
            base, mine, theirs = (
                make(count),
                make(count, lambda n: 1 + (n % 4 == 0)),
                make(count, lambda n: 1 + (n % 4 == 2)),
            )
            times = f"compare {seconds(compare, base, mine):.2f} s, merge {seconds(merge, base, mine, theirs):.2f} s"
            print(f"{make.__name__} of {count:,}, a quarter changed by each: {times}")
        print(
            f"rules of {count:,}, all renamed: compare {seconds(compare, rules(count), rules(count, name='S')):.2f} s"
        )
        old, new = (filed(rules(count), lambda name, top=top: f"{top}/{name[-1]}") for top in ("Rates", "Tariff"))
        times = f"compare {seconds(compare, old, new):.2f} s, merge {seconds(merge, old, new, old):.2f} s"
        print(f"rules of {count:,}, their folder renamed: {times}")


def filled(path, names):
    with Repository(path) as repository:
        fill(repository, range(names))
    return path


def time_explorer(folder):
    os.environ |= {"QT_QPA_PLATFORM": "offscreen", "RULE_COMPOSER_DATA": str(folder)}
    from PySide6.QtWidgets import QApplication

    from composer.widgets import theme
    from composer.window.main_window import MainWindow

    theme.follow_system(application := QApplication([]))

    def open_window(path):
        """Until the window has painted the names, and the versions of one."""
        allow_collector_pauses()  # as the application does
        window = MainWindow()
        window.show()
        window.files.new()
        catalogue = window.context.catalogue
        catalogue.use(Repository(path))
        while not (catalogue.listing.entries and catalogue.versions_of(catalogue.listing.entries[0].address)):
            application.processEvents()
            time.sleep(0.002)
        window.grab()
        window.hide()

    paths = {names: filled(folder / f"{names}.db", names) for names in (5, 500)}
    for names, path in paths.items():
        print(f"{names} rulesets of 20 versions: {min(seconds(open_window, path) for _ in range(5)):.3f} s")


if __name__ == "__main__":
    time_analysis()
    with tempfile.TemporaryDirectory() as folder:
        time_explorer(Path(folder))
