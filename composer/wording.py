"""Types, values and changes in an analyst's words."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from itertools import dropwhile

from engine.model import types
from engine.model.documents import Mode, Rule, RuleSet
from engine.model.errors import RuleError
from engine.model.types import ListType, MapType, Nullable, Primitive, Type
from engine.model.words import listing

SEVERITY_SIGNS = {"error": "✕", "warning": "⚠"}

LIKELY_NUMBERS = (types.INT, types.DECIMAL, types.DOUBLE)
TYPE_CHOICES = (*LIKELY_NUMBERS, types.LONG, types.FLOAT, types.STRING, types.BOOL, types.DATETIME, types.TIMESPAN)

_TYPE_WORDS: dict[Type, str] = {
    types.BOOL: "yes/no",
    types.STRING: "text",
    types.CHAR: "character",
    types.INT: "whole number",
    types.LONG: "long whole number",
    types.INTEGER: "any whole number",
    types.DOUBLE: "floating point",
    types.FLOAT: "short floating point",
    types.DATETIME: "date and time",
    types.TIMESPAN: "duration",
    types.OBJECT: "any value",
}


def type_words(type_: Type) -> str:
    match type_:
        case Nullable(inner):
            return f"{type_words(inner)} or null"
        case ListType(item):
            return f"list of {type_words(item)}"
        case MapType(_, value):
            return f"map of {type_words(value)}"
    return _TYPE_WORDS.get(type_, str(type_))


def choice_words(choice: Primitive) -> str:
    words = type_words(choice)
    return words.capitalize() if words == choice.name else f"{words.capitalize()} ({choice.name})"


def fact_words(label: str) -> str:
    """A fact's label, shortened. That of an XML node keeps only the steps of its path that tell it from others."""
    type_name, _, path = label.partition(" /")
    steps = "/".join(dropwhile(lambda step: "[" not in step, path.split("/")))
    return steps if steps.rpartition("/")[2].partition("[")[0] == type_name else f"{type_name} {steps}".strip()


def facts_words(labels: Sequence[str]) -> str:
    return ", ".join(map(fact_words, labels))


def start_error_words(error: RuleError) -> str:
    """Why a run could not start. Matching starts before the first step, so it may name a rule and facts."""
    where = [] if error.rule is None or not error.place.facts else [f"“{error.rule}”"]
    subject = ", for ".join([*where, listing(error.place.facts)])
    return f"{subject}: {error.message}" if subject else error.message


def ruleset_title(ruleset: RuleSet) -> str:
    return ruleset.name or "Unnamed ruleset"


FORMULA_SIGN = "ƒ"


def rule_title(rule: Rule) -> str:
    """Its name, after the sign of a table or a formula."""
    return f"▦ {rule.name}" if rule.table else f"{FORMULA_SIGN} {rule.name}" if rule.is_formula else rule.name


NEW_MODE: Mode = "sequential"  # of a ruleset that is made in the window
MODES: dict[Mode, tuple[str, str]] = {
    "chaining": ("Full chaining", "A rule is tried again when what its If reads changes. Formulas follow, like cells."),
    "explicit": ("Explicit Update only", "A rule is tried again only when an Update action names what its If reads."),
    "sequential": (
        "Sequential",
        "Top to bottom: each rule is tried once. Full chaining goes back when a value changes.",
    ),
    "inference": ("Inference", "A rule fires once for each match among many facts, as in BizTalk and Logic Apps."),
}


def time_text(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M}"
