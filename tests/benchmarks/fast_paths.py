"""Times each fast path of the compiler on against off: `python -m tests.benchmarks.fast_paths [NAME…]`."""

import gc
import pickle
import sys
import time

from engine.compiler.options import FAST_PATHS, CompilerOptions
from tests.benchmarks.fast_path_workloads import WORKLOADS

SIZE = 1000
ROUNDS = 25


def seconds(rules, inputs):
    fresh, run = pickle.loads(pickle.dumps(inputs)), rules.run
    gc.collect()
    start = time.process_time()
    for facts in fresh:
        run(facts)
    return time.process_time() - start


def compare(name):
    """The two sides take turns, so that a change in the machine's load slows both."""
    workload = WORKLOADS[name](SIZE)
    sides = [workload.rules(CompilerOptions(without)) for without in ([], [name])]
    gc.collect()
    gc.freeze()  # so that neither side pays for looking through the rules
    times = [[seconds(rules, workload.inputs) for rules in sides] for _ in range(ROUNDS if workload.is_warm else 1)]
    on, off = map(min, zip(*times, strict=True))
    print(
        f"{name:22}{WORKLOADS[name].__name__:24}{on * 1e3:8.2f} ms on{off * 1e3:9.2f} ms off{off / on:8.2f}x",
        flush=True,
    )


if __name__ == "__main__":
    for name in sys.argv[1:] or FAST_PATHS:
        compare(name)
