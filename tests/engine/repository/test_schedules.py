"""Exactly one version is live, now and at any moment."""

import random
import shutil
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta

import pytest

from engine.repository import releases
from engine.repository.errors import RepositoryError
from engine.repository.release_reports import ReleaseReport
from engine.repository.repository import Repository
from tests.engine.repository.stock import FOUR_RULES, callee, caller, edit, parsed, published, release, start
from tests.support import PROJECT

APRIL, MAY = "2090-04-01T00:00Z", "2090-05-01T00:00+02:00"


@pytest.fixture(autouse=True)
def example(repository):
    repository.add(parsed(FOUR_RULES))
    release(repository, "Example@1.0")
    for value in (8, 9):
        draft = repository.copy("Example@1.0").address
        edit(repository, draft, "E = 7", f"E = {value}")
        repository.publish(draft)


def statuses(repository):
    return [each.status for each in reversed(repository.versions("Example"))]


def test_the_last_deployment_is_live_and_rollbacks_retrace_them(repository):
    repository.deploy("Example@1.2")
    assert "E = 9 → E = 8" in repository.plan_deployment("Example@1.1", downgrade=True).difference.changes_text()
    repository.deploy("Example@1.1", downgrade=True)
    assert statuses(repository) == ["published", "live", "published"]
    assert [str(repository.rollback("Example")) for _ in range(2)] == ["Example@1.2", "Example@1.0"]
    with pytest.raises(RepositoryError, match="no earlier deployment"):
        repository.rollback("Example")
    assert statuses(repository) == ["live", "published", "published"]


def test_plain_deployments_leave_callers_on_the_highest_version(repository):
    choose, deployed = random.Random(3).choice, {"Example@1.0"}
    for _ in range(30):
        version = f"Example@1.{choose(range(3))}"
        (repository.undeploy if version in deployed else repository.deploy)(version)
        deployed ^= {version}
        assert str(repository.live("Example")) == str(max(deployed, default=None))


def test_a_fallback_goes_live_only_by_a_downgrade_or_a_rollback(repository):
    repository.deploy("Example@1.2")
    repository.deploy("Example@1.1")
    assert repository.history("Example@1.1")[0].detail == "as a fallback for 1.2"
    with pytest.raises(RepositoryError, match="as a downgrade"):
        repository.deploy("Example@1.1")
    assert str(repository.plan_rollback("Example").served) == "Example@1.1"
    assert repository.deploy("Example@1.1", downgrade=True).state == "deployed"
    assert repository.deploy("Example@1.0").state == "deployed"  # callers have had it


def test_a_report_compares_with_what_its_version_replaced(repository):
    def earlier():
        reports = (ReleaseReport(repository, f"Example@1.{each}") for each in range(3))
        return [each.earlier and each.earlier.version.number.minor for each in reports]

    repository.deploy("Example@1.1", at=APRIL)
    repository.deploy("Example@1.2", at=MAY)
    assert earlier() == [None, 0, 1]
    repository.deploy("Example@1.1")
    repository.rollback("Example")
    repository.deploy("Example@1.2")
    assert earlier() == [None, 0, 0]


def test_a_plan_repeats_the_reason_for_failing_scenarios(repository):
    repository.add(parsed(f'{FOUR_RULES}scenario "s"\n    given {{"E": 1}}\n    expect E == 2\n'), as_next=True)
    repository.publish("Example@1.3", despite="x")
    waiver = repository.plan_deployment("Example@1.3").waiver
    assert waiver == "first published Example@1.3 although 1 of its scenarios failed: x"


def test_what_is_live_at_each_moment_follows_the_schedule(repository):
    repository.deploy("Example@1.1", at=APRIL)
    repository.deploy("Example@1.0", at=MAY)
    moments = "2020-01-01T00:00Z", None, "2090-03-31T23:59:59Z", APRIL, MAY
    assert [str(repository.schedule("Example", at).live) for at in moments] == ["None", "1.0", "1.0", "1.1", "1.0"]
    assert statuses(repository) == ["live", "scheduled", "published"]
    plan = repository.plan_deployment("Example@1.2", at="2090-04-15T00:00Z")
    assert str(plan.difference.previous.version) == "Example@1.1"
    assert "1.1 is still set to go live at 2090-04-01 00:00 UTC" in plan.notes[0]
    with pytest.raises(RepositoryError, match="another moment"):
        repository.deploy("Example@1.2", at=APRIL)
    repository.cancel("Example@1.1")
    assert str(repository.live("Example", APRIL)) == "Example@1.0"


@pytest.mark.parametrize(
    ("at", "cause"),
    [
        ("2090-04-01T00:00", "with a zone"),
        ("", "with a zone"),
        ("2001-01-01T00:00Z", "passed"),
        ("9090-01-01T00:00Z", "year"),
    ],
)
def test_a_moment_that_is_unclear_or_past_changes_nothing(repository, at, cause):
    with pytest.raises(RepositoryError, match=cause):
        repository.deploy("Example@1.1", at=at)
    assert statuses(repository) == ["live", "published", "published"]


def test_callers_are_tested_with_what_will_be_live_then(repository):
    repository.deploy(published(repository, callee(1)).address)
    repository.deploy(published(repository, callee(2)).address, at=APRIL)
    main = published(repository, caller("Main", "Sub")).address
    assert (len(repository.plan_deployment(main).failures), len(repository.plan_deployment(main, at=MAY).failures)) == (
        0,
        1,
    )


def test_of_two_deployments_or_rollbacks_at_once_one_is_refused(repository, colleague):
    def race(*plans):
        def attempt(who, plan):
            with suppress(RepositoryError):
                return who.carry_out(plan)

        with ThreadPoolExecutor(2) as pool:
            return [*filter(None, pool.map(attempt, (repository, colleague), plans))]

    (winner,) = race(*map(repository.plan_deployment, ("Example@1.1", "Example@1.2")))
    assert [each for each in repository.versions() if each.state == "deployed"] == [winner]
    assert len(race(repository.plan_rollback("Example"), colleague.plan_rollback("Example"))) == 1
    assert statuses(repository) == ["live", "published", "published"]


@pytest.mark.slow
@pytest.mark.parametrize("meanwhile", ["nothing", "cancelled", "unreachable"])
def test_a_running_host_switches_at_the_moment(repository, colleague, monkeypatch, meanwhile):
    monkeypatch.setattr(releases, "INTERVAL", 3600)  # so it is not an ordinary look that notices
    monkeypatch.setattr(releases, "_WAIT", 30)
    moment = colleague.deploy("Example@1.1", at=datetime.now(UTC) + timedelta(seconds=2)).scheduled
    rules = repository.deployed("Example")
    monkeypatch.setattr(releases.RuleSource, "load", lambda *_, **__: 1 / 0)  # it was compiled ahead
    assert rules.run(start()).version == "1.0"
    if meanwhile == "cancelled":
        colleague.cancel("Example@1.1")
    elif meanwhile == "unreachable":
        monkeypatch.setattr(repository, "transaction", lambda **_: repository._database._fail("Gone."))
    time.sleep((moment - datetime.now(UTC)).total_seconds() + 0.05)
    assert rules.run(start()).facts["E"] == (7 if meanwhile == "cancelled" else 8)
    if meanwhile == "nothing":
        with pytest.raises(RepositoryError, match="roll it back instead"):
            colleague.cancel("Example@1.1")
        assert str(colleague.rollback("Example")) == "Example@1.0"


@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
def test_of_several_versions_deployed_by_the_first_release_the_highest_stays_live(tmp_path):
    path = shutil.copy(PROJECT / "tests/stored/format-1/repository.db", tmp_path / "old.db")
    with closing(sqlite3.connect(path)) as db, db:  # as that release wrote: deploy 2.2, undeploy 2.1, deploy 2.1
        db.execute("UPDATE rule_versions SET state = 'deployed' WHERE (major, minor) = (2, 2)")
        for minor, action in ((2, "deployed"), (1, "undeployed"), (1, "deployed")):
            db.execute(
                "INSERT INTO rule_events (entry, version, action, author, time, why, detail) "
                "SELECT entry, id, ?, author, time, '', '' FROM rule_versions WHERE (major, minor) = (2, ?)",
                (action, minor),
            )
    old = Repository(path)
    assert [each.status for each in old.versions("Checkout")] == ["draft", "live", "published"]
    assert (old.in_review(), old.policies(), old.sign_off("Checkout@3.0").stage) == ([], [], "not asked")
    old.set_policy(1)
    assert (str(old.live("Checkout")), str(old.rollback("Checkout"))) == ("Checkout@2.2", "Checkout@2.1")
