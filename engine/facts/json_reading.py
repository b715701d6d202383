"""Reads JSON without passing a number through binary floating point."""

from __future__ import annotations

import decimal
import json
import re
from typing import Any

from engine.facts.input_files import NOT_UTF8
from engine.model.errors import FileError, Place

MAX_DEPTH = 100
MAX_DIGITS = 4000
MAX_EXPONENT = 400  # beyond any double, and small enough to write out in full

# Whatever this context would have to round or clamp is refused, so what it accepts is exact.
exact_number = decimal.Context(
    prec=MAX_DIGITS,
    Emin=-MAX_EXPONENT,
    Emax=MAX_EXPONENT,
    traps=[decimal.InvalidOperation, decimal.Overflow, decimal.Rounded, decimal.Subnormal, decimal.Clamped],
).create_decimal

_TOKEN = re.compile(
    r'(?P<text>"(?:[^"\\]|\\.)*+")(?P<key>\s*:)?|(?P<open>[\[{])|(?P<close>[\]}])'
    r"|(?P<number>\d++(?P<fraction>(?:\.\d+)?(?:[eE][-+]?\d+)?))"
)


def parse_facts(text: str | bytes, file: str = "") -> dict[str, Any]:
    """One set of facts. Numbers come as `int` or as an exact `Decimal`."""
    return as_facts(parse_json(text, file), Place(file))


def as_facts(value: Any, place: Place) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise FileError('A set of facts is one JSON object, such as {"Quantity": 3}.', place)
    return value


def parse_json(text: str | bytes, file: str = "", first_line: int = 1) -> Any:
    """Any JSON value. `first_line` is the line of the file on which the text starts."""
    try:
        if isinstance(text, bytes):
            text = text.decode(json.detect_encoding(text))
        return _parse(text.removeprefix("\ufeff"))
    except UnicodeDecodeError as error:
        line = first_line + error.object.count(b"\n", 0, error.start)
        raise FileError(NOT_UTF8, Place(file, line)) from None
    except json.JSONDecodeError as error:
        raise FileError(error.msg, Place(file, first_line + error.lineno - 1, error.colno)) from None


def _parse(text: str) -> Any:
    try:
        value = _decode(text)
    except json.JSONDecodeError as error:
        raise json.JSONDecodeError(_explained(error), text, error.pos) from None
    except (ValueError, ArithmeticError, RecursionError):
        _refuse_first_excess(text)
        raise
    if text.count("{") + text.count("[") > MAX_DEPTH and _is_too_deep(value):
        _refuse_first_excess(text)
    return value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) != len(pairs):
        raise ValueError("a name is repeated")
    return members


_decode = json.JSONDecoder(parse_float=exact_number, object_pairs_hook=_without_repeats).decode


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        children = (child for each in level for child in (each.values() if type(each) is dict else each))
        level = [child for child in children if type(child) in (dict, list)]
    return bool(level)


def _explained(error: json.JSONDecodeError) -> str:
    rest = error.doc[error.pos :].strip()
    if not error.doc.strip():
        return 'There is nothing here. Write JSON, such as {"Quantity": 3}.'
    if not rest:
        return "The JSON stops too early. Is it cut off, or is a closing bracket missing?"
    if error.msg == "Extra data":
        return "More follows the end of the JSON. For several sets of facts, use a .jsonl file with one a line."
    # Python 3.13 points at the comma, and earlier versions at the bracket.
    if "trailing comma" in error.msg or (rest[0] in "}]" and error.doc[: error.pos].rstrip().endswith(",")):
        return "This is not valid JSON. Remove the comma before the closing bracket."
    return f"This is not valid JSON. {error.msg.removesuffix(' at').removesuffix(' starting')}."


def _refuse_first_excess(text: str) -> None:
    """Finds the place of a fault that the decoder's hooks can only notice."""
    open_names: list[set[str]] = []
    for token in _TOKEN.finditer(text):
        cause = ""
        if token["open"]:
            open_names.append(set())
            if len(open_names) > MAX_DEPTH:
                cause = f"The JSON is nested more than {MAX_DEPTH} levels deep."
        elif token["close"]:
            open_names.pop()
        elif token["key"]:
            name = json.loads(token["text"])
            if name in open_names[-1]:
                cause = f"{token['text']} is given twice in one object. Remove one of them."
            open_names[-1].add(name)
        elif token["number"]:
            try:
                (exact_number if token["fraction"] else int)(token["number"])
            except (ValueError, ArithmeticError):
                cause = f"This number is too long, too large or too small: the limits are {MAX_DIGITS:,} digits"
                cause += f" and an exponent of ±{MAX_EXPONENT}."
        if cause:
            raise json.JSONDecodeError(cause, text, token.start()) from None
