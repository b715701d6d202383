"""The release report, on a rise of 3% in the motor sample."""

import json
import re
import shutil
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import openpyxl
import pytest
from lxml import html

from engine.analysis.comparison import compare
from engine.analysis.impact_workbook import impact_workbook
from engine.analysis.table_changes import ChangedResult, trend_of
from engine.debugging.explaining.inspection import actions_in
from engine.debugging.recording.recorders import record
from engine.formats.files import read_bytes
from engine.language.checking.rulesets import check
from engine.model.errors import RuleError
from engine.repository.release_reports import ReleaseReport
from engine.repository.repository import Repository

MOTOR = (Path(__file__).parents[3] / "resources/samples/motor-rating.ruleset").read_text(encoding="utf-8")
NEW = "Motor rating@1.1"
MARKUP = "<img src=x onerror=alert(1)></td><b>&amp;"


def risen(text):
    start, end = text.index('table "Base rates from'), text.index('table "Age factors"')
    rates = re.sub(r"\| (\d{3}) ", lambda each: f"| {Decimal(each[1]) * Decimal('1.03')} ", text[start:end])
    return text[:start] + rates + text[end:]


@pytest.fixture
def release(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = (
        f"{at:04},{1950 + at % 50}-03-14,2026-{6 + at % 4:02}-15,{('CB4', 'LD1', 'SE5')[at % 3]} 9ZZ,"
        f"{('Small', 'Large', 'Sports')[at // 3 % 3]},{5000 + 97 * at},{at % 2},=Broker {at % 2}"
        for at in range(240)
    )
    Path("quotes.csv").write_text("\n".join(("Quote Ref,Born,Start,Postcode,Car,Worth,Claims,Broker", *rows)))

    def as_author(name):
        monkeypatch.setenv("RULE_COMPOSER_AUTHOR", name)
        return Repository(str(tmp_path / "rules.db"))

    def release(text=None, why="Claims cost more."):
        author = as_author("author")
        (first,) = author.add(read_bytes(MOTOR.encode(), "motor.ruleset"))
        author.deploy(author.publish(first.address).address)
        draft = author.copy(first.address)
        author.save(NEW, read_bytes((text or risen(MOTOR)).encode(), "motor.ruleset"), base=draft.revision)
        author.submit(NEW, why=why)
        as_author("approver").approve(NEW, why="Agreed.")
        return ReleaseReport(author, NEW)

    return release


def words(page):
    return " ".join(" ".join(html.fromstring(page).body.itertext()).split())


def test_a_rise_is_one_sentence_and_no_test_data_is_shown_unless_asked_for(release):
    report = release()
    impact = report.replay(["quotes.csv"]).measure(by="zone")
    text = words(report.html(impact))
    assert "All 9 values of Base rise by 3% (lowest £270.00 → £278.10, highest £990.00 → £1,019.70)." in text
    assert all(
        each in text for each in ("Asked for by author. Approved by approver.", "180 of 240", "By Zone", "2 of 4 pass")
    )
    assert not any(each in text for each in ("quotes.csv", "£829.15", "9ZZ"))
    assert all(each in words(report.html(impact, with_facts=True)) for each in ("quotes.csv:3", "Premium is £829.15"))


def test_a_rollback_is_called_one(release, tmp_path):
    release()
    repository = Repository(str(tmp_path / "rules.db"), author="author")
    repository.deploy(repository.publish(NEW, despite="Rates rise.").address)
    repository.rollback("Motor rating")
    assert "author Rolled back to 1.0" in words(ReleaseReport(repository, NEW).html())


def test_a_slip_among_the_risen_cells_is_listed_and_notes_stay_text(release):
    page = release(risen(MOTOR).replace("473.80", "4738"), MARKUP).html()
    assert "8 of the 9 values of Base rise by 3%" in words(page) and "£460.00 £4,738.00 +930%" in words(page)
    assert MARKUP in words(page) and not html.fromstring(page).xpath("//img | //b")


def test_a_new_period_is_compared_with_the_one_that_it_follows(release):
    start, end = MOTOR.index('table "Base rates from'), MOTOR.index('table "Age factors"')
    later = risen(MOTOR)[start:].partition('table "Age')[0].replace("July 2026", "2027").replace("2026-07", "2027-01")
    text = MOTOR[:end].replace(">= 2026-07-01", "[2026-07-01..2027-01-01)") + later + MOTOR[end:]
    text = words(release(text.replace("Worth > 60000", "Worth > 70000")).html())
    assert "follows “Base rates from July 2026”" in text and "All 9 values of Base rise by 3%" in text
    assert "Worth > 60000" in text and "Worth > 70000" in text


@pytest.mark.parametrize(
    ("pairs", "said"),
    [
        ("260:268 310:319 390:402 930:958", "rise by 3%, after rounding"),
        ("10:15 20:25 30:35", "rise by 5"),
        ("200:195 400:390 600:585", "fall by 2.5%"),
        ("5%:6% 10%:11% 20%:21%", "rise by 1 in percentage points"),
        ("1:2 2:3.5 3:5 0:9", None),
    ],
)
def test_trends(pairs, said):
    trend = trend_of([ChangedResult((each,), 0, *each.split(":")) for each in pairs.split()], "")
    assert (trend and trend.words) == said


@pytest.mark.parametrize(
    ("by", "first"), [("Worth", "£4,000 to under £6,000"), ("Start", "2026-06-15"), ("Broker", "=Broker 0")]
)
def test_the_groups_add_up_to_the_whole(release, by, first):
    impact = release().replay(["quotes.csv"]).measure(by=by)
    labels, groups = zip(*impact.breakdown.listed(), strict=True)
    assert (labels[0], sum(e.rows for e in groups), sum(e.affected for e in groups)) == (first, 240, 180)
    assert (
        tuple(map(sum, zip(*(e.totals_of("Premium") for e in groups), strict=True))) == impact.fields["Premium"].totals
    )


def test_the_workbook_names_every_changed_row_by_the_users_key(release):
    replay = release().replay(["quotes.csv"])
    Path("out.xlsx").write_bytes(impact_workbook(replay, by="Broker")[1])
    book = openpyxl.load_workbook("out.xlsx")
    headings, first, *rest = book["Changed rows"].values
    assert (headings[:4], len(rest)) == (("Quote Ref", "(input)", "Broker", "Base before"), 179)
    assert first[:7] == ("0001", "quotes.csv:3", "=Broker 1", 270, 278.1, 8.1, 0.03)
    assert book["Changed rows"]["C2"].data_type == book["Breakdown"]["A2"].data_type == "s"
    with pytest.raises(RuleError, match=r'named "Zome".*Zone'):
        replay.measure(by="Zome")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext")
def test_the_pdf_needs_no_display_and_is_under_five_pages(release, monkeypatch):
    release()
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[3]))

    def pages(file, *words):
        subprocess.run([sys.executable, "-m", "composer", *words, "--repository", "rules.db"], check=True)
        done = subprocess.run(["pdftotext", "-layout", file, "-"], capture_output=True, text=True, check=True)
        return done.stdout.split("\f")[:-1]

    report = pages("report.pdf", "repo", "report", NEW, "report.pdf", "quotes.csv", "--by", "Zone")
    assert len(report) < 5 and "rise by 3%" in report[0]
    book = pages("book.pdf", "convert", f"repo:{NEW}", "book.pdf")
    assert "Age factors" in book[int(re.search(r"Age factors +(\d+)", book[0])[1]) - 1]


def test_compare_and_why_use_display_formats_too():
    old, new = (read_bytes(each.encode(), "motor.ruleset") for each in (MOTOR, risen(MOTOR)))
    first = compare(old, new)[0]
    assert (first.detail[-7:], first.new[-6:]) == ("£278.10", "278.10") and "£" not in first.new
    checked = check(new.rulesets[0])
    timeline = record(checked, json.loads(new.rulesets[0].scenarios[1].given))
    words = [each.new.words for at in range(len(timeline.steps)) for each in actions_in(timeline, at + 1) if each.new]
    assert {"25%", "£473.80", "£829.15"} < set(words)


def test_the_approval_of_a_deleted_draft_is_not_that_of_the_next_with_its_number(release):
    release()
    repository = Repository("rules.db", author="author")
    repository.delete(NEW)
    repository.copy("Motor rating@1.0")
    assert "approver" not in words(ReleaseReport(repository, NEW).html())


def test_the_reason_outlasts_a_second_request_and_a_changed_cell_names_its_column(release):
    release(MOTOR.replace("| 460 ", "| 470 "))
    repository = Repository("rules.db")
    repository.reject(NEW, why="Wait.")
    repository.submit(NEW, why="As you asked.")
    text = words(ReleaseReport(repository, NEW).html())
    assert "Why Claims cost more." in text and "Base for " in text
