"""What follows `expect`: a condition on the facts after the run, `fired "Rule"` or `not fired "Rule"`."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, partial
from typing import Literal, TypeAlias, TypeGuard

from engine.debugging.trials import Outcome
from engine.debugging.words import value_words
from engine.execution.evaluation import Evaluator
from engine.facts.json_writing import json_value
from engine.language.checking import Checked
from engine.language.literals import quoted_text
from engine.language.parsing import parse_condition
from engine.language.spelling import suggestion
from engine.language.tokens import scan
from engine.model import syntax
from engine.model.errors import RuleError
from engine.model.types import DECIMAL, STRING, WHOLE_NUMBERS, without_null
from engine.scenarios.statements import equalities, over_memory, value_text

Status: TypeAlias = Literal["passed", "failed", "error"]

_FIRING = re.compile(r'\s*(?P<negation>not\s+)?fired\s*(?P<name>"(?:[^"\\]|\\.)*")\s*(#.*)?', re.DOTALL)
_STATEMENT = re.compile(
    r'(?P<path>[\w.\[\]]+) == (?:(?P<number>-?[0-9]{1,14}(?P<fraction>\.[0-9]{1,14})?)|"(?P<text>[^"\\\n]*)")'
)
_MOST_VALUES = 5


@dataclass(frozen=True, slots=True)
class Finding:
    """`actual` tells what was found instead, or why nothing could be."""

    expected: str
    status: Status
    actual: str = ""


def firing_text(rule: str, *, fired: bool = True) -> str:
    return f"{'' if fired else 'not '}fired {quoted_text(rule)}"


class Judge:
    """Compiles each distinct expression once."""

    def __init__(self, checked: Checked) -> None:
        self._rules = {each.name: index for index, each in enumerate(checked.ruleset.rules)}
        self._condition: Callable[[str], Evaluator] = cache(partial(Evaluator, checked, is_condition=True))
        self._value: Callable[[str], Evaluator] = cache(partial(Evaluator, checked))

    def finding(self, expected: str, outcome: Outcome) -> Finding:
        try:
            if firing := _FIRING.fullmatch(expected):
                count = outcome.branches[self._rule_index(firing["name"]), True]
                if bool(count) != bool(firing["negation"]):
                    return Finding(expected, "passed")
                return Finding(expected, "failed", "it fired" if count else "it did not fire")
            if self._holds(expected, outcome):
                return Finding(expected, "passed")
        except RuleError as error:
            return Finding(expected, "error", error.message)
        return Finding(expected, "failed", self._actual(expected, outcome))

    def restated(self, expected: str, outcome: Outcome) -> str:
        """The same things as a failed expectation is about, as they turned out. Nothing, if one has no single value."""
        if firing := _FIRING.fullmatch(expected):
            return expected[firing.end("negation") :] if firing["negation"] else f"not {expected.strip()}"
        stated = {}
        for part in _telling_parts(parse_condition(expected).nodes[0], expected):
            try:
                evaluator = self._value(part)
                (value,) = evaluator.values(outcome.result.facts)
            except (RuleError, ValueError):
                return ""
            if (text := value_text(value, evaluator.type)) != part:
                stated[part] = text
        comments = (each.text for each in scan(expected) if each.type == "COMMENT")
        return "  ".join((" and ".join(equalities(stated)), *comments)) if stated and all(stated.values()) else ""

    def _holds(self, expected: str, outcome: Outcome) -> bool:
        """Where a type's name stands for several facts, one is enough, but what is denied is denied of all."""
        if (is_equal := self._compared(expected, outcome)) is not None:
            return is_equal
        values = self._condition(expected).values(outcome.result.facts)
        return any(values) and (all(values) or not _is_denial(parse_condition(expected).nodes[0]))

    def _compared(self, expected: str, outcome: Outcome) -> bool | None:
        """Spares compiling `Total == 21` anew for each of thousands of numbers or texts. None for anything else."""
        if stated := _STATEMENT.fullmatch(expected):
            with suppress(RuleError):
                evaluator, number = self._value(stated["path"]), stated["number"]
                kinds = (DECIMAL,) if stated["fraction"] else (DECIMAL, *WHOLE_NUMBERS) if number else (STRING,)
                if without_null(evaluator.type) in kinds:
                    return (Decimal(number) if number else stated["text"]) in evaluator.values(outcome.result.facts)
        return None

    def _rule_index(self, quoted_name: str) -> int:
        try:
            name = json.loads(quoted_name, strict=False)
        except ValueError:
            raise RuleError("A backslash in a rule's name is written twice.") from None
        if name not in self._rules:
            raise RuleError(f'There is no rule named "{name}".{suggestion(name, self._rules)}')
        return self._rules[name]

    def _actual(self, expected: str, outcome: Outcome) -> str:
        parts = dict.fromkeys(_telling_parts(parse_condition(expected).nodes[0], expected))
        return "; ".join(filter(None, (self._words(each, outcome) for each in parts))) or "it is false"

    def _words(self, part: str, outcome: Outcome) -> str:
        try:
            evaluator = self._value(part)
            values = evaluator.values(outcome.result.facts)
        except RuleError:  # a part that the whole never reached, or that means nothing alone
            return ""
        type_ = evaluator.type
        words = [value_text(each, type_) or value_words(json_value(each, type_)) for each in values[:_MOST_VALUES]]
        if words == [part]:
            return ""
        more = " or …" if len(values) > _MOST_VALUES else ""
        return f"{part} is {' or '.join(words)}{more}" if words else f"no fact gives {part}"


def _is_denial(node: syntax.Node) -> bool:
    match node:
        case syntax.Unary("not") | syntax.Binary("!="):
            return True
        case syntax.Logical():
            return all(map(_is_denial, syntax.children(node)))
    return False


def _telling_parts(node: syntax.Node, text: str) -> list[str]:
    """The expressions whose values show why a condition is false."""
    match node:
        case syntax.Literal():
            return []
        case syntax.Logical() | syntax.Unary("not") | syntax.Binary("==" | "!=" | "<" | "<=" | ">" | ">="):
            return [part for each in syntax.children(node) for part in _telling_parts(each, text)]
        case syntax.Aggregate("any" | "all" | "count", variable, syntax.TypeName(name)) if node.where or node.value:
            members = (each.name for each in syntax.walk(node) if _is_member_of(each, variable))
            return [over_memory("count", name), *(f"{name}.{each}" for each in members)]
        case syntax.Aggregate("any" | "all"):
            return []
    return [text[slice(*node.span)]] if node.span else []


def _is_member_of(node: syntax.Node, variable: str) -> TypeGuard[syntax.Member]:
    return isinstance(node, syntax.Member) and node.target == syntax.Name(variable)
