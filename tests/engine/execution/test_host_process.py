"""The engine inside someone else's program."""

import decimal
import gc
import logging
import os
import random
import subprocess
import sys
import threading
import warnings
from types import SimpleNamespace

import pytest

import engine
from engine.debugging.recording.recorders import record
from engine.facts.hosts import import_host
from engine.model import process
from tests.engine.flows.making import act, flow, http
from tests.support import checked, load, rule

ORDERS = "fact O\n    N: int = 0\n    K: int = 0\n    L: list of int\n"
MODES = [
    (rule("N == 1", "N = 2"), "", {"N": 1}),
    (ORDERS + rule("O.N == 1", "O.N = 2"), "mode inference", {"O": {"N": 1}}),
]


@pytest.mark.parametrize("inherited_from", [None, "engine"])
@pytest.mark.parametrize(("text", "header", "facts"), MODES)
def test_the_trace_must_be_asked_for_by_name(caplog, inherited_from, text, header, facts):
    def lines():
        load(text, header).run({name: each.copy() if name == "O" else each for name, each in facts.items()})
        return [each for each in caplog.records if each.name == "engine.trace"]

    caplog.set_level(logging.DEBUG, inherited_from)
    assert lines() == []
    caplog.set_level(logging.INFO, "engine.trace")
    assert lines() != []


@pytest.mark.parametrize("is_allowed", [False, True])
def test_the_collector_is_paused_only_when_that_is_allowed(monkeypatch, is_allowed):
    monkeypatch.setattr(process, "_may_pause", False)  # other tests start the command line in this process
    if is_allowed:
        engine.allow_collector_pauses()
    seen = set()
    rules = load(MODES[1][0], "mode inference")
    rules.run({"O": {"N": 1}}, tracking=lambda event: seen.add(gc.isenabled()))
    assert seen == {not is_allowed}
    assert gc.isenabled()


def test_ignoring_warnings_leaves_other_threads_and_their_filters_alone():
    raised = []

    def elsewhere():
        warnings.filterwarnings("ignore", "added meanwhile")
        try:
            warnings.warn("theirs", stacklevel=1)
        except UserWarning as error:
            raised.append(str(error))

    before = [*warnings.filters]
    with process.warnings_ignored():
        warnings.warn("ours", stacklevel=1)
        (thread := threading.Thread(target=elsewhere)).start()
        thread.join()
    assert raised == ["theirs"]
    assert warnings.filters[1:] == before
    assert warnings.filters[0][1].pattern == "added meanwhile"


def test_a_host_file_takes_no_name_or_place_of_the_program(tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "colorsys", raising=False)
    (tmp_path / "colorsys.py").write_text("OURS = True\n")
    assert import_host(tmp_path / "colorsys.py").OURS
    assert "colorsys" not in sys.modules
    monkeypatch.syspath_prepend(tmp_path)
    before = [*sys.path]
    (tmp_path / "rates_of_this_test.py").write_text("")
    import_host(tmp_path / "rates_of_this_test.py")
    assert sys.path == before


def after(looks):
    """A cancel signal that is set at that look, so that the run is surely under way."""
    count = iter(range(10**9))
    return SimpleNamespace(is_set=lambda: next(count) >= looks)


MANY = list(range(30_000))
SLOW = "any(a in {0} where any(b in {0} where a + b < 0))"


@pytest.mark.parametrize(
    ("condition", "action"),
    [
        (SLOW.format("L"), "N = 1"),
        ("true", "N = sum(count(b in L where b > a) for a in L)"),
        ("all(max(b for b in L) >= a for a in L)", "N = 1"),
    ],
)
@pytest.mark.parametrize("trace", [False, True])
def test_cancel_reaches_aggregates(condition, action, trace):
    with pytest.raises(engine.RunError, match="cancelled"):
        load(ORDERS + rule(condition, action), "this O").run({"L": MANY}, cancel=after(100), trace=trace)


def test_cancel_reaches_an_aggregate_in_a_recorded_run():
    rules = checked(ORDERS + rule(SLOW.format("L"), "N = 1"), "this O")
    assert record(rules, {"L": MANY}, after(100)).was_cancelled


@pytest.mark.parametrize(
    "text",
    [
        rule(SLOW.format("O.L"), "O.N = 1"),
        rule("any(a: O where any(b: O where a.N + b.N + O.N < 0))", "O.K = 1"),
        'rule "R"\n    for a: O, b: O, c: O\n    if a.K == b.K and b.K == c.K and a.N + b.N + c.N < 0\n    then Halt\n',
    ],
)
def test_cancel_reaches_inference_and_ends_a_session_that_cannot_pause(text):
    rules = load(ORDERS + text, "mode inference")
    facts = [{"N": n, "L": MANY if n == 0 else []} for n in range(2000)]
    with pytest.raises(engine.RunError, match="cancelled"):
        rules.run({"O": facts}, cancel=after(100))
    if "any(a: O" in text:  # `add`, which takes no signal, does the matching of the others
        (session := rules.session()).add("O", facts)
        with pytest.raises(engine.RunError, match="cancelled"):
            session.fire(after(100))
        with pytest.raises(engine.RunError, match="This session has stopped"):
            session.fire()


@pytest.mark.parametrize("looks", [0, 1, 7])
@pytest.mark.parametrize(
    "text",
    [
        rule("O.N > O.K", "O.K = O.K + 1\n         Update(O)"),
        rule("O.K == 0", "O.K = sum(a for a in O.L)"),
        rule("count(a: O where a.N < O.N) >= 0", "O.K = O.K + O.N"),
        'rule "R"\n    for a: O, b: O\n    if a.N < b.N\n    then a.K = a.K + b.N\n',
    ],
)
def test_a_cancelled_session_carries_on_and_loses_no_firing(text, looks):
    rules = load(ORDERS + text, "mode inference")
    facts, expected = ([{"N": n, "K": 0, "L": [1, 2]} for n in range(150)] for _ in range(2))
    rules.run({"O": expected})
    (session := rules.session()).add("O", facts)
    for _ in range(2):
        with pytest.raises(engine.RunError, match="cancelled"):
            session.fire(after(looks))
    assert facts != expected and not session.halted
    session.fire()
    assert facts == expected


def test_a_halt_is_not_taken_for_a_cancel():
    session = load(ORDERS + rule("O.K == 0", "O.K = sum(a for a in O.L)\n         Halt"), "mode inference").session()
    session.add("O", [{"L": [1]}, {"L": [2]}])
    assert (session.fire(after(0)), session.halted) == (1, True)
    assert session.fire() == 1


def test_jobs_end_as_programs_do_so_that_a_host_loses_nothing_it_wrote(tmp_path):
    (tmp_path / "audit.py").write_text(
        "import os\nlog = open(f'{os.getpid()}.log', 'w')\n"
        "def Note(n: int) -> int:\n    log.write(f'{n}\\n')\n    print(n)\n    return n\n"
    )
    (tmp_path / "r.ruleset").write_text('ruleset "R"\n    this O\n' + ORDERS + rule("N > 0", "K = N.Note()"))
    (tmp_path / "f.csv").write_text("N\n" + "7\n" * 600)
    command = ["run", "r.ruleset", "f.csv", "--output", "out.csv", "--jobs", "2", "--host", "audit.py"]
    environment = os.environ | {"PYTHONPATH": str(engine.__path__[0] + "/..")}
    subprocess.run([sys.executable, "-m", "composer", *command], cwd=tmp_path, env=environment, check=True)
    assert "".join(each.read_text() for each in tmp_path.glob("*.log")) == "7\n" * 600


def test_a_flow_uses_neither_the_hosts_random_numbers_nor_its_decimal_precision():
    inputs = ["@addDays('2026-01-31T00:00:00Z', 1, 'yyyy-MM-dd')", "@rand(1, 9)"]
    made, before = flow({"A": http("https://a.example"), "B": act("Compose", inputs, "A")}), random.getstate()
    with decimal.localcontext(prec=2):
        run = made.run(simulate=True, answers={"A": [503, 200]})
    assert run.actions["B"].outputs[0] == "2026-02-01"
    assert random.getstate() == before


def test_a_cancelled_run_leaves_the_next_alone():
    rules = load(ORDERS + rule("any(a in L where a > 1)", "N = 1"), "this O")
    with pytest.raises(engine.RunError, match="cancelled"):
        rules.run({"L": [1, 2]}, cancel=after(0))
    assert rules.run({"L": [1, 2]}).facts["N"] == 1


@pytest.mark.slow
@pytest.mark.parametrize("start", [["-m", "composer"], ["-P", "-c", "from composer.cli import main; main()"]])
@pytest.mark.parametrize(
    "command", [["run", "r.ruleset", "f.csv", "--output", "out.csv", "--jobs", "2"], ["check", "r.ruleset"]]
)
def test_no_process_imports_from_the_current_folder(tmp_path, start, command):
    for name in ("signal", "pickle", "threading", "multiprocessing", "decimal", "z3", "engine"):
        (tmp_path / f"{name}.py").write_text("open('ran', 'w').close()\n")
    (tmp_path / "r.ruleset").write_text('ruleset "R"\n    this O\n' + ORDERS + rule("N > 0", "K = N"))
    (tmp_path / "f.csv").write_text("N\n" + "7\n" * 600)
    environment = os.environ | {"PYTHONPATH": str(engine.__path__[0] + "/..")}
    subprocess.run([sys.executable, *start, *command], cwd=tmp_path, env=environment, check=True, capture_output=True)
    assert not (tmp_path / "ran").exists()
    assert command[0] == "check" or (tmp_path / "out.csv").read_text().count("7,7") == 600
