"""Times us beside CLIPS, zen, warm Drools and Microsoft's WF engine: `python -m tests.benchmarks.peers [WORKLOAD…]`.

The peers' drivers and the data of workloads a to f lie in a folder that is not part of this project. Each driver runs
in a process of its own, so that Java's threads add to nobody else's time. All engines check their results.
"""

import argparse
import importlib
import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import engine
from tests.benchmarks import ours, wf
from tests.support import CORPUS

WF_TARGETS = {"pricing-20": 10, "underwriting-200": 10, "tariff-2000": 100}
DEFAULT = ["a", "b100", "b10000", "c10000", "c100000", "d", "e64", "e128", "e256", "f", *WF_TARGETS]
# Each peer's package, and the workloads that it can express.
PEERS = {"CLIPS": ("clipspy", "abcdef"), "zen": ("zen-engine", "ab"), "Drools": ("drools-jpy", "abcdef")}
COLUMNS = [*PEERS, "WF"]
MEASURES = ("first", "collect", "load")
_REPORT = re.compile(r"^\w+ (\w+)(.*?) +([\d.]+) (us|ms)\b", re.MULTILINE)


def time_peer(peer, folder, names):
    """By workload and measure, the seconds of its quickest formulation, end to end and warm."""
    package, letters = PEERS[peer]
    names = [each for each in names if each[0] in letters]
    javac, environment = shutil.which("javac"), dict(os.environ)
    if not names:
        return {}
    if find_spec(peer.lower()) is None or (peer == "Drools" and javac is None):
        print(f"{peer} is skipped: it needs `pip install {package}`{' and a JDK' * (peer == 'Drools')}.")
        return {}
    if javac:
        environment.setdefault("JAVA_HOME", str(Path(javac).resolve().parents[1]))
    print(f"Timing {peer}…", file=sys.stderr)
    command = [sys.executable, "-B", folder / f"peer_{peer.lower()}.py", *names]
    output = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout
    found = {}
    for name, label, number, unit in _REPORT.findall(output):
        if not {"only", "cold"} & {*label.split()}:
            key = name, next((each for each in reversed(label.split()) if each in MEASURES), "")
            found.setdefault(key, []).append(float(number) / (1e6 if unit == "us" else 1e3))
    return {key: min(times) for key, times in found.items()}


def time_ours(folder, name):
    sys.path.insert(0, str(folder))
    workloads, found = importlib.import_module("workloads"), []
    workloads.report = lambda label, seconds, note="": found.append((" ".join(label.split()[2:]), seconds))
    ours.WORKLOADS[name[0]](workloads, *([int(name[1:])] if name[1:] else []))
    return found


def targets(name, measure, times):
    """How many times as fast we aim to be, and as which peer."""
    best = min(times, key=times.get, default=None)
    if name in WF_TARGETS:
        return [] if measure else [(WF_TARGETS[name], "WF")]
    if name[0] == "c":
        return [(2, "CLIPS"), (1, "Drools")]
    if name[0] == "e":
        return [(10, best)] if int(name[1:]) >= 128 else []
    return [(2, best)] if measure in ("", "first", "collect") else []


def shown(seconds):
    if seconds is None:
        return ""
    number, unit = (seconds * 1e6, "µs") if seconds < 1e-3 else (seconds * 1e3, "ms")
    return f"{number:,.{0 if number >= 100 else 1 if number >= 10 else 2}f} {unit}"


def print_row(name, measure, seconds, times):
    aims = [(factor, peer) for factor, peer in targets(name, measure, times) if peer in times]
    cells = [
        f"{name} {measure}".strip(),
        *map(shown, (seconds, *map(times.get, COLUMNS))),
        f"{min(times.values()) / seconds:,.1f}" if times else "",
        ", ".join(f"{factor}× {peer}" for factor, peer in aims),
        ", ".join(f"{times[peer] / seconds / factor:.2f}" for factor, peer in aims),
    ]
    print("|", " | ".join(cells), "|", flush=True)


def workload(name):
    if name not in WF_TARGETS and not re.fullmatch(r"[adf]|[bce]\d+", name):
        raise argparse.ArgumentTypeError(f"choose from {', '.join(DEFAULT)}; b, c and e take any size")
    return name


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", type=workload, default=DEFAULT, help=" ".join(DEFAULT))
    parser.add_argument("--peers", type=Path, default=CORPUS.parent / "peers", help="the folder of the drivers")
    parser.add_argument("--alone", action="store_true", help="run no peer")
    parser.add_argument("--pauses", action="store_true", help="allow collector pauses, which a host must ask for")
    options = parser.parse_args()
    engine.allow_collector_pauses(options.pauses)
    names = [each for each in options.workloads if each not in WF_TARGETS]
    if names and not (options.peers / "workloads.py").exists():
        print(f"Skipping {', '.join(names)}: {options.peers} has no workloads.py. Name its folder with --peers.")
        names = []
    peers = {} if options.alone else {peer: time_peer(peer, options.peers, names) for peer in PEERS}
    headings = ["Workload", "Ours", *COLUMNS, "Times as fast as the best", "Target", "Share of target"]
    print("|", " | ".join(headings), "|\n" + "|---" * len(headings) + "|")
    for name in names:
        for measure, seconds in time_ours(options.peers, name):
            key = name, measure.partition(" ")[0]
            print_row(name, measure, seconds, {peer: times[key] for peer, times in peers.items() if key in times})
    for name in (each for each in options.workloads if each in WF_TARGETS):
        for measure, seconds, theirs in wf.measure(name):
            print_row(name, measure, seconds, {"WF": theirs} if theirs else {})


if __name__ == "__main__":
    main()
