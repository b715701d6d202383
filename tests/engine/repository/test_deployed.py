import logging
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from sqlalchemy import make_url

import engine
from engine.formats.files import read_bytes
from engine.formats.saving import document_bytes
from engine.repository import releases
from engine.repository.errors import DatabaseError, NotFoundError
from tests.engine.repository.stock import FOUR_RULES, edit, parsed, release, start

HOST = """
import sys, time, engine
rules = engine.Repository(sys.argv[1]).deployed("Example")
for wanted in sys.stdin:
    give_up = time.monotonic() + 10
    while (result := rules.run(dict(A=0, B=0, C=5, D=2, E=0))).version != wanted.strip() and time.monotonic() < give_up:
        time.sleep(0.02)
    print(result.version, *result.facts.values(), flush=True)
"""

CALLER = """\
ruleset "Caller"
    mode inference

fact Box
    A: int
    B: int
    C: int
    D: int
    E: int

condition "Is set" = Box.E > 0

rule "Call"
    if Box.C == 5
    then Run("Example", Box)
"""


@pytest.fixture(autouse=True)
def example(repository):
    repository.add(read_bytes(document_bytes(parsed(FOUR_RULES), ".rules"), "example.rules"))
    release(repository, "Example@1.0")
    edit(repository, repository.copy("Example@1.0", major=True).address, "E = 7", "E = 7000")
    repository.publish("Example@2.0")


@pytest.fixture
def eager(monkeypatch):
    """Every run asks the database, and waits for its answer."""
    monkeypatch.setattr(releases, "INTERVAL", 0)
    monkeypatch.setattr(releases, "_WAIT", 30)


def outcome(rules):
    result = rules.run(start())
    return result.version, result.facts["E"]


@pytest.mark.slow
def test_the_toolkits_story_with_a_host_that_never_restarts(repository, location):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", HOST, location], **pipes) as host:

        def once_on(version):
            print(version, file=host.stdin, flush=True)
            return host.stdout.readline().strip()

        assert once_on("1.0") == "1.0 15 5 5 2 7"
        repository.deploy("Example@2.0")
        assert once_on("2.0") == "2.0 15 5 5 2 7000"
        repository.undeploy("Example@2.0")
        assert once_on("1.0") == "1.0 15 5 5 2 7"


def test_a_deployment_through_the_same_object_counts_at_once(repository, monkeypatch):
    monkeypatch.setattr(releases, "INTERVAL", 3600)
    rules = repository.deployed("Example")
    repository.deploy("Example@2.0")
    assert outcome(rules) == ("2.0", 7000)


def test_rules_are_compiled_once_and_drafts_never_reach_a_host(repository, colleague, eager):
    rules = repository.deployed("Example")
    compiled = rules.current
    edit(colleague, colleague.copy("Example@1.0").address, "E = 7", "E = 8")
    colleague.publish("Example@1.1")
    assert (outcome(rules), rules.current) == (("1.0", 7), compiled)


def test_runs_between_looks_do_not_touch_the_database(repository, monkeypatch):
    monkeypatch.setattr(releases, "INTERVAL", 3600)
    rules = repository.deployed("Example")
    visits = []
    monkeypatch.setattr(repository, "transaction", lambda **options: visits.append(options))
    assert ({outcome(rules) for _ in range(100)}, visits) == ({("1.0", 7)}, [])


def test_nothing_deployed_is_an_error_until_something_is(repository, colleague, eager):
    rules = repository.deployed("Example")
    colleague.undeploy("Example@1.0")
    for attempt in (lambda: rules.run(start()), lambda: repository.deployed("Example")):
        with pytest.raises(NotFoundError, match='No version of "Example" is deployed'):
            attempt()
    colleague.deploy("Example@1.0")
    assert outcome(rules) == ("1.0", 7)


def test_each_run_reports_the_version_that_it_ran(repository, colleague, eager):
    rules, seen, is_over = repository.deployed("Example"), set(), threading.Event()

    def keep_running():
        while not is_over.is_set():
            seen.add(outcome(rules))

    threads = [threading.Thread(target=keep_running) for _ in range(3)]
    for each in threads:
        each.start()
    for change in (colleague.deploy, colleague.undeploy) * 3:
        change("Example@2.0")
        seen.update(outcome(rules) for _ in range(2))
    is_over.set()
    for each in threads:
        each.join()
    assert seen == {("1.0", 7), ("2.0", 7000)}


@pytest.fixture
def set_reachable(location, request):
    def set_reachable(is_reachable):
        if "://" in location:
            server, name = request.getfixturevalue("server"), make_url(location).database
            server(f"ALTER DATABASE {name} ALLOW_CONNECTIONS {is_reachable}")
            server(f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'")
        else:
            here, away = Path(location), Path(f"{location}.away")
            away.rename(here) if is_reachable else here.rename(away)

    return set_reachable


def test_a_host_carries_on_without_its_database_and_says_so_once(repository, colleague, set_reachable, eager, caplog):
    rules = repository.deployed("Example")
    set_reachable(False)
    assert {outcome(rules) for _ in range(3)} == {("1.0", 7)}
    rules._poll.done.wait()
    (record,) = caplog.records
    assert (record.name, record.levelno) == ("engine.repository", logging.WARNING)
    assert '"Example" carries on with version 1.0' in record.message
    with pytest.raises(DatabaseError):
        engine.Repository(repository.label).deployed("Example")
    set_reachable(True)
    colleague.deploy("Example@2.0")
    rules.run(start())
    rules._poll.done.wait()
    assert outcome(rules) == ("2.0", 7000)
    assert "has its repository back" in caplog.records[1].message


def test_a_database_that_hangs_holds_no_run_up(repository, monkeypatch):
    monkeypatch.setattr(releases, "INTERVAL", 0)
    monkeypatch.setattr(releases, "_WAIT", 0.01)
    rules, answer = repository.deployed("Example"), threading.Event()
    monkeypatch.setattr("engine.repository.releases._outlook", lambda _, seen: answer.wait() and (seen, None))
    assert {outcome(rules) for _ in range(100)} == {("1.0", 7)}
    answer.set()


def test_a_version_that_fails_to_load_leaves_the_last_one_running(repository, colleague, eager, monkeypatch, caplog):
    rules = repository.deployed("Example")
    monkeypatch.setattr(releases.RuleSource, "load", lambda *_, **__: 1 / 0)
    colleague.deploy("Example@2.0")
    assert {outcome(rules) for _ in range(3)} == {("1.0", 7)}
    assert ["fails to load" in each.message for each in caplog.records] == [True]


def test_run_means_the_deployed_ruleset_and_a_session_keeps_its_versions(repository, colleague, eager):
    repository.add(parsed(CALLER))
    release(repository, "Caller@1.0")
    rules = repository.deployed("Caller")
    session = rules.session()
    assert rules.run({"Box": start()}).facts["Box"][0]["E"] == 7
    colleague.deploy("Example@2.0")
    assert rules.run({"Box": start()}).facts["Box"][0]["E"] == 7000
    box = session.add("Box", start())
    session.fire()
    assert box["E"] == 7
    assert [rules.condition("Is set", {"Box": each}) for each in (box, start())] == [True, False]
    for version in ("Example@1.0", "Example@2.0"):
        colleague.undeploy(version, despite="To see the caller fail")
    with pytest.raises(engine.RuleError, match='run "Example", but no version of that is deployed'):
        rules.run({"Box": start()})


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="Only where a server can fork its workers.")
def test_a_forked_worker_follows_deployments(repository, location):
    forking = HOST.replace(
        "for wanted", "import os\nif os.fork(): os.wait(); sys.exit()\nprint(flush=True)\nfor wanted"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", forking, location], **pipes) as host:
        host.stdout.readline()
        repository.deploy("Example@2.0")
        assert host.communicate("2.0\n")[0] == "2.0 15 5 5 2 7000\n"
