"""Tells a person what a run did."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from composer.wording import path_words
from engine.debugging.changes import ABSENT, changes_between
from engine.facts.json_text import json_text
from engine.model.diagnostics import Place


def account(place: Place, before: dict[str, Any], result: dict[str, Any]) -> str:
    """`result` is what `--json` would print."""
    return "".join([f"{place}\n", *(f"  {line}\n" for line in _lines(before, result))])


def _lines(before: dict[str, Any], result: dict[str, Any]) -> Iterator[str]:
    verdicts = {result["condition"]: result["result"]} if "condition" in result else result.get("conditions")
    if verdicts:
        yield from (f"{name}: {json_text(verdict)}" for name, verdict in verdicts.items())
        return
    for number, (name, verdict) in enumerate(result.get("evaluations", ()), 1):
        yield f"{number}. {name}: {json_text(verdict)}"
    if result["halted"]:
        yield "Stopped by Halt."
    changes = list(changes_between(before, result["facts"]))
    yield from (f"{path_words(each.path)}: {_value(each.old)} → {_value(each.new)}" for each in changes)
    if not changes:
        yield "Nothing changed."


def _value(value: Any) -> str:
    return "(not given)" if value is ABSENT else json_text(value)
