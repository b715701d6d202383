"""From a file of facts to a file of results, beside zen: python -m tests.benchmarks.files [ROWS] [--earlier FOLDER]

It needs zen-engine. Each figure is the processor's time for a whole process, the least of a few. Every result is
checked against zen's. FOLDER holds the source of an earlier version, to compare Excel to Excel with.
"""

import argparse
import csv
import json
import os
import random
import subprocess
import sys
from datetime import date, timedelta
from decimal import Decimal, InvalidOperation
from importlib.resources import files
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

ZEN = Path(__file__).with_name("zen_files.py")
AREAS = ("IV", "LD", "TD", "CB", "DH", "GL", "NW", "SE", "BD")
SHEET_SHARE, MEMORY_FACTOR = 4, 5  # a workbook has a quarter of the rows, and the largest file five times as many


def order(pick, number):
    level, region = pick.choice(["Basic", "Silver", "Gold"]), pick.choice(["EU", "EU", "US", "CA", "AU", "JP"])
    amounts = {"Quantity": pick.randint(0, 60), "Price": pick.randint(100, 30_000) / 100}
    return {"Id": f"A{number:07}", "Level": level, "Region": region, **amounts}


def quote(pick, number):
    return {
        "Id": f"Q{number:07}",
        "Born": date(1945, 1, 1) + timedelta(pick.randrange(23_000)),
        "Start": date(2026, 1, 1) + timedelta(pick.randrange(365)),
        "Postcode": f"{pick.choice(AREAS)}{pick.randint(1, 30)} {pick.randint(1, 9)}{pick.choice(AREAS)}",
        "Car": pick.choice(["Small", "Small", "Large", "Sports"]),
        "Worth": 50 * pick.randint(40, 1400),
        "Claims": pick.choice([0, 0, 0, 1, 1, 2, 4]),
    }


# The sample, what makes a row, and an edit that changes some outcomes.
WORKLOADS = {
    "orders": ("order-pricing", order, (b"Subtotal > 10000", b"Subtotal > 8000")),
    "motor": ("motor-rating", quote, (b"Worth > 60000", b"Worth > 55000")),
}


def write_facts(path, make, count, seed):
    pick = random.Random(seed)
    headings, rows = [*make(pick, 0)], (make(pick, number) for number in range(count))
    if path.suffix == ".xlsx":
        from openpyxl import Workbook

        sheet = (book := Workbook(write_only=True)).create_sheet()
        sheet.append(headings)
        for row in rows:
            sheet.append([*row.values()])
        book.save(path)
        return path
    with path.open("w", newline="") as file:
        if path.suffix == ".jsonl":
            file.writelines(json.dumps(row, default=str) + "\n" for row in rows)
        else:
            csv.writer(file).writerow(headings)
            csv.writer(file).writerows(row.values() for row in rows)
    return path


def results_in(path):
    if path.suffix == ".xlsx":
        from openpyxl import load_workbook

        rows = load_workbook(path, read_only=True).active.values
        headings = next(rows)
        yield from (dict(zip(headings, row, strict=True)) for row in rows)
        return
    with path.open(encoding="utf-8-sig", newline="") as file:
        is_csv = path.suffix == ".csv"
        yield from csv.DictReader(file) if is_csv else (each.get("facts", each) for each in map(json.loads, file))


def comparable(value):
    text = "" if value is None else str(value).lower().removesuffix("t00:00:00").removesuffix(" 00:00:00")
    try:
        return Decimal(text)
    except InvalidOperation:
        return text


def check(ours, zens):
    for own, expected in zip(results_in(ours), results_in(zens), strict=True):
        assert all(comparable(own[name]) == comparable(each) for name, each in expected.items()), (own, expected)


def measured(arguments, runs, source=None):
    """The least seconds of the processor, and the megabytes. `source` is the folder of the version to run."""
    found = []
    for _ in range(runs):
        env = os.environ | ({"PYTHONPATH": str(source)} if source else {})
        started = subprocess.Popen(
            [sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, cwd=source, env=env
        )
        _, status, usage = os.wait4(started.pid, 0)
        started.returncode = os.waitstatus_to_exitcode(status)
        assert started.returncode == ("compare" in arguments)
        found.append(
            (usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
        )
    return min(found)


def measure(part, name, folder, options):
    sample, make, edit = WORKLOADS[name]
    rules, edited, rows, runs = folder / "old.ruleset", folder / "new.ruleset", options.rows, options.runs
    rules.write_bytes((files("resources") / f"samples/{sample}.ruleset").read_bytes())
    edited.write_bytes(rules.read_bytes().replace(*edit))

    def facts(ending, count):
        return write_facts(folder / f"facts{ending}", make, count, options.seed)

    def run(given, runs=runs, source=None):
        output = given.with_stem("earlier" if source else "ours")
        return measured(["-m", "composer", "run", rules, given, "--output", output, "--force"], runs, source)

    def zen(given, runs=runs):
        return measured([ZEN, name, given, given.with_stem("zen")], runs)[0]

    if part in ("csv", "jsonl"):
        given = facts(ending := f".{part}", rows)
        (ours, _), zens = run(given), zen(given)
        check(given.with_stem("ours"), given.with_stem("zen"))
        print(f"{name:7}{ending:7}{rows:>10,} rows {ours:6.2f} s, zen {zens:.2f} s: {zens / ours:.2f}× zen", flush=True)
    if part == "impact":
        given = facts(".csv", rows)
        (ours, _), (both, _) = run(given), measured(["-m", "composer", "compare", rules, edited, given], runs)
        print(f"{name:7}impact {rows:>10,} rows {both:6.2f} s: {both / ours:.2f} times one run", flush=True)
    if part == "xlsx":
        given = facts(".xlsx", count := rows // SHEET_SHARE)
        ours, _ = run(given)
        zen(facts(".csv", count), 1)
        check(given.with_stem("ours"), folder / "zen.csv")
        print(f"{name:7}.xlsx  {count:>10,} rows {ours:6.2f} s", flush=True)
        # Both run the sample as the earlier version had it, since that cannot read today's.
        if options.earlier and (own := options.earlier / f"resources/samples/{sample}.ruleset").exists():
            rules.write_bytes(own.read_bytes())
            (ours, _), (earlier, _) = run(given), run(given, source=options.earlier.resolve())
            print(
                f"{name:7}.xlsx  {count:>10,} rows {ours:6.2f} s, earlier {earlier:.2f} s: {earlier / ours:.2f}× that"
            )
    if part == "memory":
        run(facts(".csv", 1), 1)
        counts = rows * MEMORY_FACTOR // 10, rows * MEMORY_FACTOR
        few, many = (run(facts(".csv", each), 1)[1] for each in counts)
        print(f"{name:7}memory {counts[0]:>10,} rows {few:6.1f} MB, {counts[1]:,} rows {many:.1f} MB", flush=True)


def main():
    parts = ["memory", "csv", "jsonl", "impact", "xlsx"]  # memory first, as a child counts that of its parent
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="?", type=int, default=200_000)
    parser.add_argument("--earlier", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        # An installed program has its bytecode, so the first of the runs may write it.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ.setdefault("PYTHONPYCACHEPREFIX", folder)
        for part, name in product(options.parts, WORKLOADS):
            measure(part, name, Path(folder), options)


if __name__ == "__main__":
    main()
