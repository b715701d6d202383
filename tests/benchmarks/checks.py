"""Times the checks, and typing while they run: `python -m tests.benchmarks.checks`."""

import gzip
import os
import random
import statistics
import tempfile
import time
from pathlib import Path

from composer.widgets import theme
from engine.analysis.checks.running import find_faults, find_faults_again
from engine.execution.loading import RuleSource
from engine.formats.files import read_document
from engine.language.checking.rulesets import check
from engine.model.process import collect_seldom
from tests.benchmarks.editing import BETWEEN_KEYS_MS, QApplication, opened
from tests.benchmarks.features.inputs import ruleset
from tests.support import DATA

WORKLOADS = DATA / "workloads" / "wf"


def unpacked(name, folder):
    path, packed = folder / f"{name}.rules", WORKLOADS / f"{name}.rules.gz"
    path.write_bytes(gzip.decompress(packed.read_bytes()) if packed.exists() else (WORKLOADS / path.name).read_bytes())
    return path


def keystrokes(analyst, is_wanted):
    """Milliseconds on the clock. The keys go to the filter, since an edit would end the check."""
    clock, times = analyst.qtbot, []
    while is_wanted(times):
        clock.wait(BETWEEN_KEYS_MS)
        start = time.perf_counter()
        analyst.press("Backspace" if len(times) % 2 else "T", settle=False)
        clock.wait(0)
        times.append((time.perf_counter() - start) * 1e3)
    return f"median {statistics.median(times):.0f} ms, worst {max(times):.0f} ms, of {len(times)}"


def in_window(path):
    theme.follow_system(QApplication.instance() or QApplication([]))
    analyst = opened(path)
    findings = analyst.window.context.findings
    findings.cancel()
    analyst.click("Filter rules")
    print("a key, with nothing running:", keystrokes(analyst, lambda times: len(times) < 40))
    findings.start()
    print("a key, during the check:    ", keystrokes(analyst, lambda times: not findings.is_fresh))
    findings.start()
    analyst.qtbot.wait(500)
    findings.cancel()
    spent = time.process_time()
    analyst.qtbot.wait(1500)
    print(f"processor time after Cancel: {(time.process_time() - spent) * 1e3:.0f} ms")


def after_an_edit(path):
    """Does what the window's solver process does: checks the types, and then for faults with the earlier verdicts."""
    collect_seldom()
    text, verdicts = ruleset(2000, random.Random(1)), {}
    for name, each in (
        ("2,000 mixed rules", text),
        ("after an edit", text.replace("Product == 7 ", "Product == 8 ", 1)),
    ):
        path.write_text(each, encoding="utf-8")
        rules, start = read_document(path).rulesets[0], time.process_time()
        report, verdicts = find_faults_again(check(rules), verdicts)
        print(f"{name}: {time.process_time() - start:.2f} s, {len(report.findings)} found")


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.environ["RULE_COMPOSER_DATA"] = os.environ["XDG_CONFIG_HOME"] = folder
        for name in ("pricing-20", "underwriting-200", "tariff-2000"):
            path = unpacked(name, Path(folder))
            checked = check(read_document(path).rulesets[0], RuleSource(schema=WORKLOADS / "schema.json").types)
            start = time.process_time()
            report = find_faults(checked)
            print(f"{name}: {time.process_time() - start:.2f} s, {len(report.findings)} found")
        after_an_edit(Path(folder) / "mixed.ruleset")
        in_window(path)


if __name__ == "__main__":
    main()
