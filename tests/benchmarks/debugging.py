"""Times the debugger on runs of 1,000 and 100,000 steps: `python -m tests.benchmarks.debugging`.

A visit is what the window asks for at a step: the facts and the agenda in view, and the step's clauses and actions.
"""

import gc
import random
import sys
import tracemalloc
from itertools import islice
from time import process_time

from engine.debugging.explaining.inspection import actions_in, condition_in
from engine.debugging.recording.recorders import record
from tests.support import checked, rule

SIZES = (1_000, 100_000)
VISITS = 300
IN_VIEW = 20


def counting(steps):
    return "", rule(f"N < {steps - 1}", "N = N + 1", "Total = Total + N * 0.5"), {"N": 0, "Total": 0}


def updating(steps):
    body = "fact A\n    N: int\n" + rule(f"A.N < {steps}", "A.N = A.N + 1", "Update(A)")
    return "mode inference", body, {"A": {"N": 0}}


def many_facts(steps):
    body = "fact A\n    N: int\nfact B\n    N: int\n" + rule("A.N >= 0", "Assert(new B(N: A.N))")
    return "mode inference", body, {"A": [{"N": each} for each in range(steps)]}


def walking(steps):
    """The facts grow with the run, and each visit gives the whole list."""
    body = "fact Line\n    Price: decimal\nfact this\n    Lines: list of Line\n    I: int\n"
    body += rule("I < Lines.Count", "Lines[I].Price = Lines[I].Price * 2", "I = I + 1")
    return "", body, {"I": 0, "Lines": [{"Price": 1} for _ in range(steps - 1)]}


def visit(timeline, step):
    facts = timeline.facts_at(step)
    return (
        [*islice(facts.items(), IN_VIEW)],
        timeline.agenda_at(step)[:IN_VIEW],
        condition_in(timeline, step),
        actions_in(timeline, step),
    )


def microseconds(timeline, steps):
    def once():
        start = process_time()
        for step in steps:
            visit(timeline, step)
        return (process_time() - start) / len(steps) * 1e6

    return min(once() for _ in range(3))


def recorded(workload, size):
    header, body, facts = workload(size)
    return record(checked(body, f"{header}\n    limit {2 * size}"), facts)


def bytes_per_step(workload, size):
    tracemalloc.start()
    timeline = recorded(workload, size)
    gc.collect()
    used = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return used / len(timeline.steps)


def measure(workload, size):
    start = process_time()
    timeline = recorded(workload, size)
    recording = (process_time() - start) / size * 1e6
    assert (len(timeline.steps), timeline.error) == (size, None)
    stepping = microseconds(timeline, range(size // 2, size // 2 + VISITS))
    return recording, stepping, microseconds(timeline, random.Random(1).sample(range(1, size), VISITS))


def main(with_memory):
    for workload in (counting, updating, many_facts, walking):
        recorded(workload, 10)
        small, large = (measure(workload, size) for size in SIZES)
        for name, one, other in zip(("record", "step", "jump"), small, large, strict=True):
            print(f"{workload.__name__:11} {name:7} {one:8.0f} µs {other:8.0f} µs  ×{other / one:.2f}")
        if with_memory:
            one, other = (bytes_per_step(workload, size) for size in SIZES)
            print(f"{workload.__name__:11} memory  {one:8.0f} B  {other:8.0f} B   ×{other / one:.2f}")


if __name__ == "__main__":
    main("--memory" in sys.argv)
