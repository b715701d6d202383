"""Every function against what LibreOffice Calc gave. `tests/data/functions/record.py` recorded the values."""

import json
from datetime import datetime
from decimal import Decimal
from functools import cache

import pytest

import engine
from engine.execution.expressions import ExpressionEvaluator
from engine.language.checking.rulesets import new_checker
from engine.language.functions.catalogue import EXCEL_FUNCTIONS
from engine.language.syntax.parser import parse_condition
from engine.language.typed import Constant, SemanticError
from tests.support import DATA, checked, json_lines

FAILS = "an error value"
TYPES = {bool: "bool", int: "decimal", Decimal: "decimal", str: "string", datetime: "datetime"}


def read(value):
    if isinstance(value, dict):
        return datetime.fromisoformat(value["date"]) if "date" in value else FAILS
    return value


@cache
def recorded():
    rows = json_lines(DATA / "functions/calc.jsonl.gz")
    return [(name, [*map(read, arguments)], read(result)) for name, arguments, result in rows]


def literal(value):
    if isinstance(value, datetime):
        return value.isoformat()
    return format(value, "f") if isinstance(value, Decimal) else json.dumps(value, ensure_ascii=False)


@cache
def evaluator(text, types):
    members = "".join(f"    A{at}: {each}\n" for at, each in enumerate(types))
    return ExpressionEvaluator(checked(f"fact F\n{members}", "this F"), text)


def on_members(name, arguments):
    written = [literal(each) if (name, at) == ("DATEDIF", 2) else f"A{at}" for at, each in enumerate(arguments)]
    found = evaluator(f"{name}({', '.join(written)})", tuple(TYPES[type(each)] for each in arguments))
    try:
        return found.values({f"A{at}": each for at, each in enumerate(arguments)})[0]
    except engine.RunError as error:
        assert error.message.startswith(f"{name} gives #")
        return FAILS


@cache
def scope():
    return checked("fact F\n    A: int", "this F").scope


def on_constants(name, arguments):
    """Definitions are shorter for constants. The checker works such a use out, unless it fails."""
    (node,) = parse_condition(f"{name}({', '.join(map(literal, arguments))})").nodes
    try:
        found = new_checker(scope()).check(node)
    except SemanticError:
        return FAILS
    return found.value if isinstance(found, Constant) else FAILS


def excels(name, arguments, calcs):
    """What Excel's documentation says, where Calc gives something else. docs/functions.md lists these."""
    match name, arguments:
        case "MROUND", [number, multiple] if number * multiple < 0:
            return FAILS
        case "MROUND", _ if arguments == [Decimal("2.675"), Decimal("0.05")]:  # as a binary fraction it is less
            return Decimal("2.7")
        case "POWER", [0, 0]:
            return FAILS
        case "DAYS", [end, start] if end.time() != start.time():
            return (end.date() - start.date()).days
        case "ROUNDUP", [number, 10] if number == Decimal("999.995"):  # as a binary fraction it is a little more
            return number
    return calcs


def agree(name, arguments, found, expected):
    if found == expected or not isinstance(found, Decimal) or expected == FAILS:
        return found == expected
    # Calc has binary fractions, and shows 15 digits. Cancelling makes the error as large as that of the operands.
    size = max(map(abs, arguments)) if name in ("MOD", "SUM", "AVERAGE") else abs(found)
    return name in ("MOD", "SUM", "AVERAGE", "POWER", "SQRT") and abs(found - expected) <= size * Decimal("1e-14")


@pytest.mark.slow
@pytest.mark.parametrize("name", [each for each in EXCEL_FUNCTIONS if each != "TODAY"])
def test_a_function_gives_what_calc_gave(name):
    cases = [(arguments, excels(name, arguments, result)) for each, arguments, result in recorded() if each == name]
    ways = [on_members, on_constants] if EXCEL_FUNCTIONS[name].define else [on_members]
    found = [(arguments, way(name, arguments), expected) for arguments, expected in cases for way in ways]
    assert cases
    assert [each for each in found if not agree(name, *each)] == []
