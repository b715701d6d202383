"""Writes JSON. The standard library's writer cannot write a `Decimal` as a number."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable
from decimal import Decimal
from json.encoder import encode_basestring as _quoted
from typing import Any

from engine.model.errors import FactError

# Half a surrogate pair cannot be encoded, and some readers of JSON lines break a line at the others.
_UNSAFE = re.compile("[\ud800-\udfff\x85\u2028\u2029]")


def json_text(tree: Any, indent: int | None = None) -> str:
    """The text of a tree such as `plain` gives: on one line, unless there is an indent."""
    try:
        text = _WRITERS[type(tree)](tree) if indent is None else _indented(tree, "\n", " " * indent)
    except ValueError:
        raise FactError("The facts hold a whole number with too many digits to write.") from None
    return text if text.isascii() else _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def _object(members: dict[str, Any]) -> str:
    return "{" + ", ".join([f"{_quoted(name)}: {_WRITERS[type(each)](each)}" for name, each in members.items()]) + "}"


def _array(items: list[Any] | tuple[Any, ...]) -> str:
    return "[" + ", ".join([_WRITERS[type(each)](each) for each in items]) + "]"


def _decimal(value: Decimal) -> str:
    text = str(value)  # much quicker than `format`, and nearly always the same
    return format(value, "f") if "E" in text or "e" in text else text


def _double(value: float) -> str:
    return repr(value) if math.isfinite(value) else f'"{json.dumps(value)}"'


_WRITERS: dict[type, Callable[[Any], str]] = {
    dict: _object,
    list: _array,
    tuple: _array,
    str: _quoted,
    int: repr,
    Decimal: _decimal,
    float: _double,
    **dict.fromkeys((bool, type(None)), {True: "true", False: "false", None: "null"}.__getitem__),
}


def _indented(tree: Any, margin: str, step: str) -> str:
    inner = margin + step
    if tree and isinstance(tree, dict):
        members = (f"{inner}{_quoted(name)}: {_indented(each, inner, step)}" for name, each in tree.items())
        return "{" + ",".join(members) + margin + "}"
    if tree and isinstance(tree, list | tuple):
        return "[" + ",".join(inner + _indented(each, inner, step) for each in tree) + margin + "]"
    return _WRITERS[type(tree)](tree)
