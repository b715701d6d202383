"""Times the window with 20 and with 20,000 scenarios: `python -m tests.benchmarks.scenarios`.

A key's figure is the median processor time, of all threads, from a real key until the window has been painted. A stall
is the most processor time that passed between two ticks of a timer on the UI thread, from an edit until all the work
that it causes is done.
"""

import gc
import os
import sys
import tempfile
import time
from pathlib import Path

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication

from composer.state.workspace import Spot
from composer.widgets import theme
from engine.model.process import collect_seldom
from tests.benchmarks.editing import TEXT, opened

SIZES = (20, 20_000)
RUN_STARTS_MS = 600
RULES = """\
format 2

ruleset "Fees"
    mode sequential

fact this
    Zone: int
    Weight: decimal
    Sent: datetime shown "d mmm yyyy"
    Sender: string
    Rate: decimal = 0
    Fee: decimal = 0 shown "£#,##0.00"

rule "Fee"
    priority 1
    if Weight > 0
    then Fee = Rate * Weight

table "Rate"
    priority 2
    | if Zone | then Rate |
"""


def ruleset(size):
    rows = "".join(f"    | {zone} | {zone}.5 |\n" for zone in range(20))
    scenarios = (
        f'\nscenario "Parcel {at}"\n'
        f'    given {{"Zone": {at % 20}, "Weight": {at + 1}, "Sent": "2026-04-{at % 28 + 1:02}", "Sender": "S{at}"}}\n'
        f"    expect Fee == {(at % 20 + 0.5) * (at + 1)}\n"
        for at in range(size)
    )
    return RULES + rows + "".join(scenarios)


def until_idle(analyst):
    context = analyst.window.context
    analyst.until(lambda: context.scenario_runs.is_fresh and not context.scenario_grid.job.is_pending)


def stall_and_total(analyst, act):
    """The longest stall, and the processor time of all the work, in milliseconds."""
    ticks, timer = [time.process_time()], QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: ticks.append(time.process_time()))
    timer.start()
    act()
    until_idle(analyst)
    timer.stop()
    ticks.append(time.process_time())
    return max(map(float.__sub__, ticks[1:], ticks)) * 1e3, (ticks[-1] - ticks[0]) * 1e3


def in_text_tab(analyst):
    analyst.turn_to("Text")
    box = analyst.find(TEXT)
    analyst.until(lambda: not box.isReadOnly())
    box.setFocus()
    box.select((box.text.index("\n", box.text.index("    if Weight")),) * 2)


def measures(path):
    analyst = opened(path)
    clock, workspace = analyst.qtbot, analyst.workspace
    until_idle(analyst)

    def pressing(*keys):
        return lambda: analyst.press(*keys, settle=False)

    def typing(text):
        return lambda: analyst.type(text)

    def note(name, act):
        stalls[name] = stall_and_total(analyst, act)

    keys, stalls = {}, {}
    analyst.select("Fee")
    analyst.click("If")
    analyst.press("End")
    keys["a key in a rule"] = clock.median(typing(" "))
    note("after an edit that breaks them all", typing("+ 1000000"))
    analyst.type("0")
    clock.wait(RUN_STARTS_MS)
    keys["a key in a rule, after a run has started"] = clock.median(typing(" "))
    until_idle(analyst)
    note("on turning to the grid", lambda: workspace.reveal(Spot.SCENARIOS))
    analyst.press("Right", "Right")
    keys["an arrow key in the grid"] = clock.median(pressing("Down"))
    analyst.type("1")
    keys["a key in a cell"] = clock.median(typing("1"))
    analyst.press("Escape", "PgUp", "PgUp")
    keys["Enter in a cell"] = clock.median(pressing("Return"), typing("7"))
    keys["undoing that"] = clock.median(pressing("Ctrl+Z"))
    note("after an edit of one scenario", typing("8\n"))
    note("on sorting", pressing("Alt+Down"))
    note("on showing failures only", pressing("Shift+F4"))
    keys["selecting all"] = clock.median(pressing("Ctrl+A"), pressing("Down"))
    analyst.press("Ctrl+F")
    note("on filtering", typing("apr"))
    keys["a key in the filter"] = clock.median(typing("r"), pressing("Backspace"))
    analyst.press("Ctrl+A", "Backspace", "Return")
    until_idle(analyst)
    note("on accepting all", pressing("Ctrl+A", "Ctrl+Return"))
    analyst.settle()
    analyst.press("Shift+F4")
    until_idle(analyst)
    analyst.click("Expect")
    analyst.press("End")
    keys["a key in an expectation"] = clock.median(typing("0"))
    until_idle(analyst)
    note("on turning to the Text tab", lambda: in_text_tab(analyst))
    keys["a key in the Text tab"] = clock.median(typing("0"))
    note("on leaving the Text tab after typing", lambda: (analyst.type("0"), analyst.turn_to("Edit")))
    note("on saving", pressing("Ctrl+S"))
    analyst.window.files.recovery.end()
    analyst.window.hide()
    return keys, stalls


def main():
    collect_seldom()
    sizes = [*map(int, sys.argv[1:])] or SIZES
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["RULE_COMPOSER_DATA"] = os.environ["XDG_CONFIG_HOME"] = scratch
        theme.follow_system(QApplication([]))
        gc.freeze()  # as the application does
        results = []
        for size in sizes:
            path = Path(scratch) / f"{size}.ruleset"
            path.write_text(ruleset(size), encoding="utf-8")
            results.append(measures(path))
    (few, _), (many, stalls) = results[0], results[-1]
    print(f"| Key | {sizes[0]:,} scenarios | {sizes[-1]:,} scenarios | Ratio |\n|---|---|---|---|")
    for name, small in few.items():
        print(f"| {name} | {small:.1f} ms | {many[name]:.1f} ms | {many[name] / small:.1f} |")
    print(f"\n| With {sizes[-1]:,} scenarios | Longest stall | All the work |\n|---|---|---|")
    for name, (stall, total) in stalls.items():
        print(f"| {name} | {stall:.0f} ms | {total / 1e3:.2f} s |")


if __name__ == "__main__":
    main()
