"""Versions that a repository of format 1 published give the results that its release gave. Never change the file."""

import json
import shutil
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pytest

import engine
from composer.document.snapshots import RECORD, Snapshot
from engine.debugging.explaining.inspection import actions_in
from engine.debugging.traces import read_trace
from engine.formats.files import read_bytes
from engine.formats.saving import document_bytes
from tests.composer.cli.conftest import command  # noqa: F401
from tests.engine.repository.stock import edit
from tests.support import document, rule

STORED = Path(__file__).with_name("format-1-arithmetic") / "repository.db"
TOTALS = {"Wraps": -2044967296, "Rise": 314, "Worded": -2044967296, "Table": 3, "Policy": 214, "Plain": 2250}


@pytest.fixture
def repository(tmp_path):
    return engine.Repository(shutil.copy(STORED, tmp_path))


def total(rules):
    order = {"Count": 1500, "Cents": 1500000}
    rules.run({"Order": order} if rules.checked.ruleset.mode == "inference" else order)
    return order["Total"]


def totals(repository):
    return {name: total(repository.deployed(name).current) for name in TOTALS}


def format_of(path):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute("SELECT version_num FROM rule_format").fetchone()[0]


def test_running_gives_the_old_results_and_writes_nothing(repository, tmp_path):
    assert totals(repository) == TOTALS
    assert (tmp_path / "repository.db").read_bytes() == STORED.read_bytes()


def test_the_first_change_migrates_it_and_keeps_the_results(repository, tmp_path):
    repository.copy("Plain@1.0")
    assert format_of(tmp_path / "repository.db") == "3"
    assert totals(engine.Repository(tmp_path / "repository.db")) == TOTALS


@pytest.mark.parametrize("name", TOTALS)
def test_an_export_says_the_arithmetic_where_that_matters(repository, name):
    text = repository.open(name).file_bytes(".ruleset", together=True)
    assert (b"format 2" in text, b"arithmetic wf" in text) == (name != "Plain",) * 2
    assert total(engine.load(read_bytes(text, "exported.ruleset"))) == TOTALS[name]


def test_a_copy_keeps_the_arithmetic_until_its_line_is_removed(repository):
    repository.copy("Rise@1.0")
    assert repository.review("Rise@1.1").changes == []
    edit(repository, "Rise@1.1", " + Count / 7", "")
    assert total(repository.load("Rise@1.1")) == 100
    edit(repository, "Rise@1.1", "    arithmetic wf\n", "")
    assert total(repository.load("Rise@1.1")) == Decimal("103.00")
    assert total(repository.load("Rise@1.0")) == 314


def test_a_new_save_of_the_same_text_has_todays_arithmetic(repository):
    text = repository.open("Wraps").packed.text.replace(b'"Wraps"', b'"Again"')
    repository.add(read_bytes(text, "again.ruleset"))
    with pytest.raises(engine.RunError, match="2250000000 is outside the range of int"):
        total(repository.load("Again@1.0"))


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the machine's zone cannot be changed here")
def test_the_clock_is_still_the_machines_and_offsets_are_still_read_in_utc(repository):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "FAR-9")
        time.tzset()
        facts = repository.deployed("Clock").run({"Placed": "2024-03-01T00:30+01:00"}).facts
    time.tzset()
    ahead = facts["Seen"] - datetime.now(UTC).replace(tzinfo=None)
    assert (round(ahead / timedelta(hours=1)), facts["Hour"]) == (9, 23)


def test_a_trace_of_a_wrap_still_opens():
    rules = engine.load(STORED.with_name("wraps.ruleset"))
    timeline = read_trace(STORED.with_name("wraps.trace"), rules.checked)
    assert [(each.exact, each.result) for each in actions_in(timeline, 1)[0].wraps] == [(2250000000, -2044967296)]


def saved_in_format_1(path, body):
    facts = "fact this\n    A: int = 7\n    B: int = 2\n    Total: decimal = 0\n    Due: datetime?\n"
    engine.Repository(path).add(document(facts + body))
    return marked_as_format_1(path)


def marked_as_format_1(path):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("UPDATE rule_revisions SET is_format_1 = 1")
    return engine.Repository(path)


@pytest.mark.parametrize(
    "item",
    [
        'rule "Off"\n    inactive\n    if true\n    then Total = A / B',
        "term [unused] = Total * (A / B)",
        'scenario "Halved"\n    given {}\n    expect Total == A / B',
    ],
)
def test_a_quotient_that_no_run_reaches_stops_neither_running_nor_publishing(tmp_path, item):
    repository = saved_in_format_1(tmp_path / "old.db", rule("true", "Total = 3") + item)
    repository.publish("Test@1.0")
    assert repository.load("Test@1.0").run({}).facts["Total"] == 3


@pytest.mark.parametrize("clock", ["datetime.Now", "`DateTime`.`Today`", 'DateTime.Parse("17:00")'])
def test_every_way_to_read_the_clock_keeps_the_machines(tmp_path, clock):
    repository = saved_in_format_1(tmp_path / "old.db", rule("true", f"Due = {clock}"))
    assert repository.load("Test@1.0").checked.ruleset.timezone == "host"


def test_a_draft_keeps_the_machines_clock_through_a_rules_file(command, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.setenv("RULE_COMPOSER_DATA", str(tmp_path / "data"))
    rules, place = tmp_path / "clock.rules", ("--repository", tmp_path / "old.db")
    clock = document("fact this\n    Due: datetime\n" + rule("true", "Due = DateTime.Now"), "target rules")
    rules.write_bytes(document_bytes(clock, ".rules"))
    command("repo", "import", rules, *place)
    repository = marked_as_format_1(tmp_path / "old.db")
    for verb in ("export", "save"):
        assert command("repo", verb, "Test@1.0", rules, *place).status == 0
    assert repository.load("Test@1.0").checked.ruleset.timezone == "host"


@pytest.mark.parametrize(("is_old", "arithmetic"), [(True, "wf"), (False, "")])
def test_edits_that_the_first_release_kept_for_a_crash_get_the_drafts_arithmetic(tmp_path, is_old, arithmetic):
    repository, folder = saved_in_format_1(tmp_path / "old.db", rule("true", "Total = 3/100")), tmp_path / "kept"
    draft, edited = repository.open("Test@1.0"), document(rule("true", "Total = 4/100"))
    Snapshot("Test", edited, None, None, draft, draft.document).write(folder, lambda: repository)
    if is_old:
        record = json.loads((folder / RECORD).read_text())
        del record["is_upgraded"]
        (folder / RECORD).write_text(json.dumps(record))
    (ruleset,) = Snapshot.read(folder, lambda: repository).content.rulesets
    assert (ruleset.arithmetic, ruleset.rules[0].then.text) == (arithmetic, "Total = 4/100")
