"""Keeps the results of rulesets that were saved in a repository of format 1.

Then whole numbers always wrapped and truncated, and Now was the machine's clock. A ruleset that could tell the
difference gets the header lines that say so. Any other stays as it is, and so still exports byte for byte.
"""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

from engine.formats.saving import ruleset_text
from engine.language.checking.rulesets import check
from engine.language.queries import every_node
from engine.language.typed import Aggregate, Operation, Typed
from engine.library.dates import HOST
from engine.model.documents import Document, RuleSet
from engine.model.types import WHOLE_NUMBERS, FactType, Schema, without_null

# Parsing reads the clock too: "17:00" is that time today.
_CLOCK = re.compile(r"DateTime[`\s]*\.[`\s]*(?:Now|Today|(?:Try)?Parse)|ToDateTime", re.IGNORECASE)
_TEXT = re.compile(r'"[^"]*"')


def format_1_settings(ruleset: RuleSet, schema: Schema | None) -> dict[str, Any]:
    """The fields of the ruleset that must be set for it to run as it did."""
    reads_clock = _CLOCK.search(ruleset_text(Document((ruleset,), vocabularies=ruleset.shared)))
    settings = {"timezone": HOST} if reads_clock else {}
    return settings | {"arithmetic": "wf"} if not ruleset.arithmetic and _may_differ(ruleset, schema) else settings


def _may_differ(ruleset: RuleSet, schema: Schema | None) -> bool:
    checked = check(replace(ruleset, arithmetic="wf"), schema)
    if checked.errors:  # the rules may need a host's types, and nothing is known until it gives them
        return True
    if check(ruleset, schema).errors:  # also in a rule that is off, or a term that none uses
        return True
    if any("/" in _TEXT.sub("", text) for each in ruleset.scenarios for text in each.expectations):
        return True
    types = (checked.root, *checked.scope.named_types)
    is_open = any(isinstance(each, FactType) and each.is_open and each.members for each in types)
    nodes = every_node(checked.all_nodes)
    return any(_depends_on_arithmetic(each, is_open, checked.scope.wraps) for each in nodes)


def _depends_on_arithmetic(node: Typed, is_open: bool, wraps: bool) -> bool:
    """Whether the setting bears on a node. An open type's member may be whole once a host gives its class."""
    if not isinstance(node, Operation | Aggregate) or node.operator is None:
        return False
    symbol = node.symbol if isinstance(node, Operation) else "+" if node.function == "sum" else ""
    if symbol == "/":
        return is_open or without_null(node.type) in WHOLE_NUMBERS
    return symbol in ("+", "-", "*") and wraps and (is_open or node.operator.can_wrap)
