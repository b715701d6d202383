import threading
from pathlib import Path

import openpyxl
from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMenu

from engine.formats.files import read_bytes
from tests.composer.analyst import LEFT
from tests.composer.dialogs import push, replay, working
from tests.composer.repositories import search
from tests.support import rule

RULES = 'ruleset "Test"\nfact this\n    Amount: decimal\n    Fee: decimal = 0\n' + rule(
    "Amount > 10", "Fee = 1", name="Fee"
)


def amounts(*cells):
    Path("rows.csv").write_text("\n".join(["Amount", *map(str, cells)]))
    return Path("rows.csv").resolve()


def edited(analyst):
    analyst.open_text("fees.ruleset", RULES)
    analyst.fill("If", "Amount > 20")
    analyst.click_tab("View of the rules", 4)


def test_a_file_of_facts_is_run_and_bad_rows_are_named(analyst):
    analyst.open_text("fees.ruleset", RULES)
    with analyst.answering(amounts(5, "lots", 50), Path("out.xlsx").resolve(), "OK") as said:
        analyst.command("Run on a file of facts")
    assert "1 of 3 runs failed" in said[0] and "rows.csv:3" in said[0]
    assert [row[1] for row in openpyxl.load_workbook("out.xlsx").active.values] == ["Fee", 0, None, 1]


def test_cancel_ends_the_work_and_writes_nothing(analyst):
    analyst.open_text("fees.ruleset", RULES)
    threads = set(threading.enumerate())

    def cancel():
        if "Running" in analyst.reads("Rows done"):
            timer.stop()
            push("Cancel")

    timer = QTimer()
    timer.timeout.connect(cancel)
    timer.start(5)
    with analyst.answering(amounts(*range(60_000)), Path("out.csv").resolve()):
        analyst.command("Run on a file of facts")
    analyst.until(lambda: set(threading.enumerate()) <= threads)
    assert not timer.isActive()
    assert not [*Path().glob("out.*"), *Path().glob(".*.tmp")]


def test_the_impact_of_an_edit_leads_to_the_debugger(analyst):
    edited(analyst)
    replay(analyst, amounts(5, 15, 18, 50))
    assert analyst.reads("Outcomes that change") == "2 of 4 outcomes change (50%)."
    assert analyst.rows("Changes by member") == [("Fee", "", "2", "", "▼ 2", "total 3 → 1 (-2, -66.7%)")]
    assert analyst.rows("Changes by rule") == [("Fee edited", "", "2", "no longer fires in 2")]
    QTest.keyClick(analyst.find("Changed rows"), Qt.Key.Key_Down)
    QTest.keyClick(analyst.find("Changed rows"), Qt.Key.Key_Return)
    analyst.settle()
    assert (analyst.player.source.title, analyst.player.recording.timeline.start["Amount"]) == ("rows.csv:4", 18)


def test_the_run_menu_leads_to_the_impact(analyst):
    analyst.open_text("fees.ruleset", RULES)
    offered = []

    def look():
        popup = QApplication.activePopupWidget()
        if isinstance(popup, QMenu):
            offered.extend(each.text() for each in popup.actions())
            popup.close()

    timer = QTimer()
    timer.timeout.connect(look)
    timer.start(5)
    analyst.command("Impact on real data")
    analyst.until(lambda: bool(offered))
    timer.stop()
    assert offered == ["On a CSV, Excel or JSON file…", "On a folder of XML…", "On the scenarios' facts"]


def test_a_changed_document_opens_in_the_debugger(analyst):
    edited(analyst)
    Path("inbox").mkdir()
    Path("inbox/a.xml").write_text("<Claim><Amount>15</Amount><Fee>0</Fee></Claim>")
    replay(analyst, Path("inbox").resolve(), "On a folder")
    assert analyst.rows("Changed rows") == [("a.xml", "Fee[0]: 1 → 0")]
    analyst.click("Debug this row")
    assert [each.result for each in analyst.player.steps] == [False]


def test_publishing_offers_the_impact_and_debugging_puts_it_off(analyst, repository):
    repository.add(read_bytes(RULES.encode(), "fees.ruleset"))
    repository.publish(repository.review("Test@1.0"))
    repository.copy("Test@1.0")
    search(analyst, "")
    analyst.fill("If", "Amount > 20")

    def look():
        replay(analyst, amounts(5, 15))
        assert analyst.reads("Impact found") == "1 of 2 outcomes changes (50%)."
        QTest.mouseClick(analyst.find("Debug this row"), LEFT)

    with working(analyst, look):
        analyst.command("Publish")
    assert (analyst.document.version.state, analyst.player.source.title) == ("draft", "rows.csv:3")
    assert analyst.rows("Changed rows") == [("rows.csv:3", "Fee: 1 → 0")]


def test_the_impact_is_broken_down_and_exported(analyst):
    edited(analyst)
    Path("rows.csv").write_text("Policy No,Area,Amount\nP1,North,5\nP2,North,15\nP3,South,18")
    replay(analyst, Path("rows.csv").resolve())
    with analyst.answering("Area"):
        analyst.click("Break down…")
    assert analyst.rows("Changes by group") == [
        ("North", "2", "1 (50%)", "-1 (-100%)"),
        ("South", "1", "1 (100%)", "-1 (-100%)"),
    ]
    with analyst.answering(Qt.Key.Key_Return, Path("impact.xlsx").resolve()):
        analyst.click("Export to Excel…")
    assert [row[0] for row in openpyxl.load_workbook("impact.xlsx").active.values] == ["Policy No", "P2", "P3"]


def test_the_release_report_and_a_book_of_chosen_parts_are_exported(analyst):
    analyst.open_text("fees.ruleset", RULES)
    analyst.command("Add to the repository")
    with analyst.answering(Qt.Key.Key_Return):
        analyst.command("Publish")
    analyst.command("Edit as new version")
    analyst.select("Fee")
    analyst.fill("If", "Amount > 20")
    analyst.press("Ctrl+S")
    with analyst.answering(Qt.Key.Key_Return, amounts(5, 15), Path("report.html").resolve()):
        analyst.command("Release report")
    page = Path("report.html").read_text(encoding="utf-8")
    assert "1 of 2 outcomes changes" in page and "Amount &gt; 10" in page and "Amount &gt; 20" in page

    def without_signatures():
        QTest.keyClick(analyst.find("Sign-off"), Qt.Key.Key_Space)
        push("OK")

    with working(analyst, without_signatures):
        analyst.command("Choose the parts")
    with analyst.answering(Path("book.html").resolve()):
        analyst.command("book as web")
    book = Path("book.html").read_text(encoding="utf-8")
    assert "Fact types" in book and "Sign-off" not in book
