"""Records what LibreOffice Calc gives for generated and edge inputs, in calc.jsonl.gz. It needs `soffice`.

Each line is a function's name, its arguments and the result. A date is {"date": …}, and an error value {"error": …}.
"""

import gzip
import json
import random
import subprocess
import tempfile
from datetime import datetime, timedelta
from itertools import product
from pathlib import Path

import openpyxl

PICK = random.Random(16)
NUMBERS = [0, 1, -1, 0.5, -0.5, 1.5, 2.5, -2.5, 1.005, 2.675, 0.285, -1234.5678, 999.995, 15, 149999.5, 0.00001]
STEPS = [0, 1, -1, 2, -2, 0.05, 0.1, -0.25, 3, 50]
TEXTS = ["", " ", "a", "YO3 9BH", "  Ann   Lee ", "aaaa", "Ünïcödé é", "a-b-c-d", "tab\there", "no\u00a0break "]
NUMBER_TEXTS = "0|12|-12.5|+3|.5|5.|1e3|1.5E-2| 7 |12%|12.5 %|-3%|1,234|1,234,567.89|-1,000|1,5|12,34|1.234,5|(5)|$5"
NUMBER_TEXTS += "|$1,200.50|abc||1 2|5%%|1.2.3|--1|0x10|007"
ENDS = ["2000-02-29", "2001-02-28", "2001-03-01", "2023-12-31", "2024-01-31", "2024-02-29", "2025-03-30 23:30"]
DATES = [*map(datetime.fromisoformat, ENDS)]
NEWER = ("CONCAT", "DAYS", "IFS")  # a workbook spells these with a prefix


def number():
    return round(PICK.uniform(-1, 1) * 10 ** PICK.randint(0, 6), PICK.randint(0, 5))


def text():
    return "".join(PICK.choices("abAB  é-", k=PICK.randint(0, 12)))


def date():
    return datetime(1940, 1, 1) + timedelta(days=PICK.randrange(45_000))


def truth():
    return PICK.random() < 0.5


def among(values):
    return lambda: PICK.choice(values)


def cases():
    def of(names, edges, count, *makers):
        for name in names.split():
            yield from ((name, [*each]) for each in (product(*edges) if edges else ()))
            yield from ((name, [make() for make in makers]) for _ in range(count))

    counts, digits, months = range(-1, 14), range(-4, 7), range(-40, 40)
    yield from of("ROUND ROUNDUP ROUNDDOWN", [NUMBERS, [-6, -1, 0, 1, 2, 2.9, 10, 30]], 100, number, among(digits))
    yield from of("CEILING FLOOR MROUND MOD", [NUMBERS, STEPS], 80, number, among(STEPS))
    yield from of("INT ABS SQRT", [NUMBERS], 60, number)
    bases = among([1.05, 0.97, 1.0025, 2, 7.5, 10, -1.5])
    yield from of("POWER", [[0, 1, -1, 2, -8, 1.1], [0, 1, -1, 2, 3, 0.5, -0.5]], 80, bases, among(range(-6, 24)))
    for count in (1, 2, 5):
        yield from of("MIN MAX SUM AVERAGE", [], 20, *[number] * count)
    yield from of("LEFT RIGHT", [TEXTS, [-1, 0, 1, 2.9, 100]], 50, text, among(counts))
    yield from of("LEFT RIGHT LEN TRIM UPPER LOWER", [TEXTS], 30, text)
    yield from of("MID", [TEXTS, [0, 1, 3, 50], [-1, 0, 2, 50]], 80, text, among(counts), among(counts))
    parts = among(["", "a", "aa", " ", "B", "-"])
    yield from of("SUBSTITUTE", [TEXTS, ["", "a", "aa"], ["", "xa"]], 50, text, parts, parts)
    yield from of(
        "SUBSTITUTE", [["aaaa", "a-b"], ["", "a", "aa"], ["x"], range(6)], 80, text, parts, parts, among(counts)
    )
    yield from of("CONCAT", [], 50, text, number, text)
    yield from of("LEN LEFT", [], 20, number)
    yield from of(
        "VALUE", [NUMBER_TEXTS.split("|")], 60, lambda: format(number(), PICK.choice([",", ".2f", ".1%", "e"]))
    )
    years, days = among(range(1905, 2100)), among(range(-400, 400))
    yield from of(
        "DATE", [[1999, 2024, 2024.9], [-1, 0, 2, 12, 13], [-1, 0, 1, 29, 32]], 80, years, among(months), days
    )
    yield from of("YEAR MONTH DAY WEEKDAY", [DATES], 30, date)
    yield from of("WEEKDAY", [DATES, [0, 1, 2, 3, 4, *range(10, 19)]], 40, date, among([1, 2, 3, *range(11, 18)]))
    yield from of("DAYS", [DATES, DATES], 40, date, date)
    units = ["Y", "M", "D", "YM", "YD", "md"]
    yield from of("DATEDIF", [DATES, DATES, units], 0)
    yield from (("DATEDIF", [*sorted([date(), date()]), unit]) for unit in units * 50)
    yield from of("EDATE EOMONTH", [DATES, [-13, -1.9, 0, 1, 1.9, 12]], 60, date, among(months))
    yield from of("AND OR", [[True, False]] * 3, 0)
    yield from of("NOT", [[True, False]], 0)
    yield from of("IF", [], 10, truth, number, number)
    yield from of("IFS", [], 16, truth, number, truth, number)
    yield from of("ISBLANK", [["a", " ", 0, 1.5]], 0)


def written(value):
    if isinstance(value, datetime):
        return f"(DATE({value.year},{value.month},{value.day})+TIME({value.hour},{value.minute},0))"
    return f'"{value}"' if isinstance(value, str) else str(value).upper()


def results(found):
    workbook = openpyxl.Workbook()
    for name, arguments in found:
        workbook.active.append([f"={'_xlfn.' * (name in NEWER)}{name}({','.join(map(written, arguments))})"])
    with tempfile.TemporaryDirectory() as folder:
        workbook.save(path := Path(folder, "cases.xlsx"))
        profile, out = f"-env:UserInstallation={Path(folder, 'profile').as_uri()}", Path(folder, "out")
        subprocess.run(["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", out, path], check=True)
        cells = openpyxl.load_workbook(out / path.name, data_only=True).active["A"]
    for (name, _), cell in zip(found, cells, strict=True):
        if cell.data_type == "e":
            yield {"error": cell.value}
        elif name in ("DATE", "EDATE", "EOMONTH") and not isinstance(cell.value, datetime):
            yield datetime(1899, 12, 30) + timedelta(days=cell.value)
        else:
            yield "" if cell.value is None else cell.value


if __name__ == "__main__":
    ALL = [*cases()]
    ROWS = ([name, arguments, result] for (name, arguments), result in zip(ALL, results(ALL), strict=True))
    LINES = (json.dumps(each, default=lambda date: {"date": date.isoformat()}) + "\n" for each in ROWS)
    Path(__file__).with_name("calc.jsonl.gz").write_bytes(gzip.compress("".join(LINES).encode(), mtime=0))
