import os
import time
from concurrent.futures import CancelledError
from contextvars import copy_context

import pytest

import engine
from engine.analysis.checks.running import find_faults
from engine.analysis.proposals import propose_facts
from engine.analysis.solver import process as module
from engine.analysis.solver.process import run_in_solver_process
from engine.background import between_items
from engine.execution.loading import RuleSource
from tests.engine.analysis.planted_faults import PLANTED, case, rules
from tests.support import checked


def test_one_other_process_gives_the_same_answers_and_errors():
    worker = run_in_solver_process(os.getpid)
    for name in ("no guard", "a term", "an edge in no row", "a tie in memory"):
        ruleset = checked(*PLANTED[name][2])
        assert run_in_solver_process(find_faults, ruleset) == find_faults(ruleset)
    with pytest.raises(engine.RuleError, match="Missing"):
        run_in_solver_process(propose_facts, checked(*case(rules("A | - | Missing > 1 | Total = 1"))), 0, {})
    assert run_in_solver_process(os.getpid) == worker != os.getpid()


def test_cancel_ends_work_that_never_looks_up():
    run_in_solver_process(os.getpid)
    (worker,) = module._idle

    def cancel():
        if not module._idle:  # the work has been handed over
            raise CancelledError

    context = copy_context()
    context.run(between_items.set, cancel)
    with pytest.raises(CancelledError):
        context.run(run_in_solver_process, time.sleep, 600)
    assert worker.returncode is not None


def test_a_process_whose_solver_is_stuck_is_ended():
    before = run_in_solver_process(os.getpid)
    run_in_solver_process(exec, "from engine.analysis.solver import process; process._queries[0] = 0, print")
    assert run_in_solver_process(os.getpid) != before


def test_a_process_that_dies_is_an_error_and_is_replaced():
    with pytest.raises(engine.RuleError, match="stopped unexpectedly"):
        run_in_solver_process(os._exit, 1)
    assert run_in_solver_process(abs, -1) == 1


class Order:
    Price: int
    Total: int


def test_rules_on_a_hosts_class_are_checked_here(monkeypatch):
    monkeypatch.setattr(module, "_free_worker", None)
    ruleset = checked(rules("A | - | Price >= 0 | Total = 5 / Price"), schema=RuleSource(schema=Order).types)
    assert [each.code for each in run_in_solver_process(find_faults, ruleset).findings] == ["division-by-zero"]
