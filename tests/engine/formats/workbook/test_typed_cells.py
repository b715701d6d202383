"""Tests as people type them are read as they were meant, or refused. They are never read as anything else."""

import random
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import pytest

import engine
from engine.facts.json_schema import read_schema
from engine.formats.files import read_bytes
from engine.formats.workbook.cells import CellConverter
from engine.language.syntax.cells import read_test
from engine.model.errors import FileError
from engine.model.types import INT
from tests.engine.formats.workbook.samples import as_typed, workbook

BOUNDS = {
    ">=": [">= {}", ">={}", "=> {}", "≥ {}", "at least {}", "From {}", "{} or more", "{} and over", "{}+", "ab {}"],
    "<=": ["<= {}", "=<{}", "≤{}", "at most {}", "Up to {}", "{} or less", "no more than {}", "bis {}", "max. {}"],
    ">": ["> {}", "over {}", "More than {}", "above {}", "über {}", "plus de {}", "after {}", "x > {}"],
    "<": ["<{}", "under {}", "less than {}", "BELOW {}", "moins de {}", "before {}", "Value < {}"],
}
RANGES = {
    (">=", "<="): [
        *("{} - {}", "{}-{}", "{}–{}", "{} — {}", "{} to {}", "from {} to {}", "Between {} and {}", "[{}..{}]"),
        *("{}..{}", "in [{}..{}]", "von {} bis {}", "de {} à {}", ">= {} and <= {}", "[{}; {}]", "{} ~ {}"),
    ],
    (">=", "<"): ["[{}..{})", "[{}, {})", ">= {} & < {}", "{} to under {}", "{} - <{}", "{} <= x < {}", ">={}, <{}"],
    (">", "<="): ["({}..{}]", "over {} up to {}", "> {} <= {}", "]{};{}]", ">{} - {}", "Over {} but not over {}"],
    (">", "<"): ["({}..{})", "({},{})", "({}, {})", "> {} but < {}", "in ({}..{})"],
}
NEGATIONS = ["not {}", "not({})", "NOT ({})", "not in ({})", "<> {}", "!= {}", "≠{}", "except {}", "Other than {}"]
NEGATIONS += ["all but {}", "none of {}", "außer {}", "sauf {}", "Not {}"]
LISTS = ["{}", "{}", "in ({})", "one of {}", "{{{}}}"]
GAPS = [", ", ", ", "; ", " or ", "\n", " | ", ","]
TIMES = [time(0), time(10), time(23, 59, 59)]
TEXTS = ["EU", "US", "Germany", "New Zealand", "Notting Hill", "A-1", "Réunion", "In progress", "Overseas", "Andorra"]
QUOTED = ["Korea, South", "<none>", "any", "Not started", "18-25", "Cash or card", "> 5"]
STAGES = ["New", "Done", "NotStarted", "Other", "In"]
SCHEMAS = {
    "number": {"type": "number"},
    "whole": {"type": "integer"},
    "date": {"type": "string", "format": "date-time"},
    "text": {"type": "string"},
    "enum": {"title": "Stage", "enum": STAGES},
}
HOLDS = {">=": lambda a, b: a >= b, "<=": lambda a, b: a <= b, ">": lambda a, b: a > b, "<": lambda a, b: a < b}


def numbers(chance, is_whole):
    """Three in order, and one way to spell them."""
    scale = 1 if is_whole else chance.choice([1, 1, Decimal("0.1"), Decimal("0.01"), Decimal("0.001")])
    pool = chance.choice([range(100), range(-50, 50), range(900, 90_000), range(1000, 9000, 500)])
    marks = str.maketrans(",.", chance.choice([",.", ",.", ".,", " ,", "\xa0,", "'."]))
    shape, dress = chance.choice(["f", ",f"]), chance.choice(["{}", "{}", "{}", "${}", "{} €", *["{}%"][is_whole:]])
    if dress == "${}" and format(scale, "f").translate(marks) == "0,001":
        dress = "$ {}"  # $1,250 is thousands
    factor = 100 if "%" in dress else 1
    values = [Decimal(each) * scale / factor for each in sorted(chance.sample(pool, 3))]
    return values, lambda value: dress.format(format((value * factor).quantize(scale), shape).translate(marks))


def typed_test(chance, kind):
    """A cell, what it is meant to pass, and values to try."""
    if kind in ("text", "enum"):
        probes = TEXTS + QUOTED if kind == "text" else STAGES
        values, quote = chance.sample(probes, 3), chance.choice(["{}", "{}", '"{}"', "“{}”"])

        def spell(value):
            return f'"{value}"' if value in QUOTED else quote.format(value)
    elif kind == "date":
        values = [date(2024, 1, 1) + timedelta(each) for each in sorted(chance.sample(range(400), 3))]
        shape = chance.choice(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%b %d, %Y", "%d-%m-%Y"])
        probes, spell = [each + timedelta(by) for each in values for by in (-1, 0, 1)], lambda day: day.strftime(shape)
    else:
        values, spell = numbers(chance, kind == "whole")
        step = 1 if kind == "whole" else Decimal("0.000001")
        probes = [each + by for each in values for by in (-step, 0, step)]
    low, high, _ = values
    form = chance.choice(["list"] if kind in ("text", "enum") else ["list", "bound", "range", "range"])
    if form == "bound":
        symbol = chance.choice([*BOUNDS])
        return chance.choice(BOUNDS[symbol]).format(spell(low)), lambda x: HOLDS[symbol](x, low), probes
    if form == "range":
        above, below = chance.choice([*RANGES])
        cell = chance.choice(RANGES[above, below]).format(spell(low), spell(high))
        return cell, lambda x: HOLDS[above](x, low) and HOLDS[below](x, high), probes
    chosen, is_negated = values[: chance.randint(1, 3)], chance.random() < 0.5
    gap = chance.choice(GAPS[:-1] if kind in ("number", "whole") else GAPS + ["/", " / "] * (kind != "date"))
    cell = chance.choice(NEGATIONS if is_negated else LISTS).format(gap.join(map(spell, chosen)))
    return cell, lambda x: (x in chosen) != is_negated, probes


def as_facts(kind, value):
    """A day is meant with all its hours."""
    if kind == "date":
        return [datetime.combine(value, each).isoformat() for each in TIMES]
    return [int(value) if kind == "whole" else value]


def misreadings(kind, is_typed, seed, count):
    """Those of so many random cells, and how many of the cells were read."""
    chance, wrong, read = random.Random(f"{kind} {is_typed} {seed}"), [], 0
    properties = {"Value": SCHEMAS[kind], "Fits": {"type": "boolean"}}
    schema = {"title": "Case", "type": "object", "properties": properties} if is_typed else None
    for _ in range(count):
        cell, passes, probes = typed_test(chance, kind)
        data = workbook([["if Value", "then Fits"], [cell, True], ["any", False]], as_typed)
        try:
            document = read_bytes(data, "a.xlsx", schema and read_schema(schema))
        except FileError as error:
            wrong += [] if "Rates!A2: " in error.message else [(cell, error.message)]
            continue
        read += 1
        cases = [(given, passes(each)) for each in probes for given in as_facts(kind, each)]
        try:
            rules = engine.load(document, schema=schema)
            is_right = all(rules.run({"Value": given}).facts["Fits"] == fits for given, fits in cases)
        except engine.RuleError:
            is_right = False
        wrong += [] if is_right else [(cell, document.rulesets[0].rules[0].table.rows[0][0])]
    return wrong, read


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "is_typed"), [*((each, True) for each in SCHEMAS), *((each, False) for each in ("number", "date", "text"))]
)
def test_a_random_test_is_read_as_meant_or_refused_by_its_address(kind, is_typed):
    wrong, read = misreadings(kind, is_typed, 0, 60)
    assert wrong == []
    assert read >= 36


def test_each_spelling_is_read_unless_it_could_be_a_list():
    """Random cells miss some spellings, and may be refused."""
    meant = {each.format(10): [(symbol, 10)] for symbol, shapes in BOUNDS.items() for each in shapes}
    meant |= {each.format(10, 20): [(low, 10), (high, 20)] for (low, high), shapes in RANGES.items() for each in shapes}
    reader, refused = CellConverter("if", INT, heading="Value"), []
    for cell, comparisons in meant.items():
        try:
            (found,) = read_test(reader.rule_text(cell)).alternatives
            assert [(symbol, node.value) for symbol, node in found] == comparisons, cell
        except ValueError:
            refused.append(cell)
    assert refused == ["[10; 20]", ">=10, <20", "(10,20)", "(10, 20)"]
