"""Times reading, checking and editing a wide decision table: `python -m tests.benchmarks.tables`."""

import random
import time
from dataclasses import replace

import engine
from engine.formats.ruleset.writing import document_text
from engine.language.checking.rulesets import check
from tests.benchmarks.ours import forget_cells
from tests.support import document


def timed(work):
    start = time.process_time()
    result = work()
    return result, time.process_time() - start


def time_wide_table(variety):
    """`variety` is about how many different cells each column has."""
    pick = random.Random(1)
    makers = [
        ("if", "string", lambda number: f'"K{number}"'),
        ("if", "int", lambda number: f"[{number}..{number + 50})"),
        ("if", "decimal", lambda number: f">= {number}.50"),
        ("then", "decimal", lambda number: f"{number}.25"),
    ]
    columns = [makers[at % 3 if at < 24 else 3] for at in range(30)]
    text = "fact Request\n" + "".join(f"    M{at}: {type_}\n" for at, (_, type_, _) in enumerate(columns))
    rows = [[f"{part} M{at}" for at, (part, _, _) in enumerate(columns)]]
    rows += ([make(pick.randrange(variety)) for _, _, make in columns] for _ in range(10_000))
    text += 'table "Wide"\n' + "".join(f"    | {' | '.join(row)} |\n" for row in rows)
    forget_cells()
    source, reading = timed(lambda: document(text, "this Request"))
    loading = timed(lambda: engine.load(source))[1]
    (ruleset,) = source.rulesets
    table = ruleset.rules[0].table
    table = replace(table, rows=(('"new"', *table.rows[0][1:]), *table.rows[1:]))
    edited = replace(ruleset, rules=(replace(ruleset.rules[0], table=table),))
    again = timed(lambda: check(edited))[1]
    saving = timed(lambda: document_text(replace(source, rulesets=(edited,))))[1]
    print(
        f"10,000 x 30 cells, {variety:,} values a column: read {reading:.2f} s, check and compile {loading:.2f} s;",
        end=" ",
    )
    print(f"after a cell edit, check {again * 1e3:.0f} ms and write {saving * 1e3:.0f} ms")


if __name__ == "__main__":
    time_wide_table(200)
    time_wide_table(1_000_000)
