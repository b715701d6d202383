"""Evaluates and writes what follows `expect`: a condition on the facts after the run, `fired "Rule"` or `called`."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, partial
from typing import Any, Literal, TypeAlias, TypeGuard

from engine.debugging.changes import value_words
from engine.debugging.recording.coverage import CoveredRun
from engine.execution.expressions import ExpressionEvaluator
from engine.facts.display import exact_text
from engine.facts.json_codec import json_value
from engine.facts.values import ABSENT, MismatchError, converter, stored_value
from engine.language.checking.rulesets import Checked
from engine.language.suggestions import suggestion
from engine.language.syntax.calls import expected_calls
from engine.language.syntax.lexer import scan
from engine.language.syntax.literals import literal_text, quoted_text, word_text
from engine.language.syntax.parser import parse_condition
from engine.language.syntax.printer import Printer, name_text
from engine.model import syntax, types
from engine.model.documents import RuleSet
from engine.model.errors import RuleError
from engine.model.types import EnumType, FactMember, FactType, ListType, MapType, NodeFact, Primitive, Type
from engine.scenarios.calls import CallExpectations

Values: TypeAlias = dict[str, str]  # an expression, and the literal that it equals
ScenarioStatus: TypeAlias = Literal["passed", "failed", "error"]

_VARIABLE = "each"
_DEEPEST = 8  # a host's objects may refer to each other
_PLAIN_TYPES = {bool: types.BOOL, str: types.STRING, int: types.LONG, Decimal: types.DECIMAL}
_EXACT_NUMBERS = (types.DECIMAL, *types.WHOLE_NUMBERS)

_FIRING = re.compile(r'\s*(?P<negation>not\s+)?fired\s*(?P<name>"(?:[^"\\]|\\.)*")\s*(#.*)?', re.DOTALL)
_ROUNDED = r"Math\.Round\(([\w.]+), [0-9], MidpointRounding\.AwayFromZero\)"  # as an import writes it
_STATEMENT = re.compile(
    rf"(?P<path>[\w.\[\]]+|{_ROUNDED})"
    r' == (?:(?P<number>-?[0-9]{1,14}(?P<fraction>\.[0-9]{1,14})?)|"(?P<text>[^"\\\n]*)")'
)
_MOST_VALUES = 5


def root_values(ruleset: RuleSet, fact: Any, root: FactType) -> Values:
    """The values that a root fact holds, by the expressions that reach them."""
    needs_this = Printer(ruleset).needs_this
    values = _members(fact, root, "", _DEEPEST)
    return {f"this{path}" if needs_this(_first_name(path)) else path[1:]: value for path, value in values}


def member_values(fact: Any, type_: FactType) -> Values:
    """The values that a fact in working memory holds, by expressions on the variable of `aggregate_text`."""
    return dict(_members(fact, type_, _VARIABLE, _DEEPEST))


def values_within(expression: str, value: Any, type_: Type) -> Values:
    """A plain value, or those inside a list, a map or a fact, by expressions that start with this one."""
    return dict(_leaves(value, type_, expression, _DEEPEST))


def equalities(values: Values) -> list[str]:
    return [f"{expression} == {value}" for expression, value in values.items()]


def aggregate_text(function: str, type_name: str, tests: Iterable[str] = ()) -> str:
    """An aggregate over working memory, such as `any(each: Order where each.Total == 5)`."""
    where = " and ".join(tests)
    return f"{function}({_VARIABLE}: {name_text(type_name)}{where and f' where {where}'})"


def _first_name(path: str) -> str:
    return path[1:].replace("[", ".").partition(".")[0]


def _members(fact: Any, type_: FactType, path: str, depth: int) -> Iterator[tuple[str, str]]:
    for name, member in type_.members.items():
        yield from _leaves(_read(fact, member), member.type, f"{path}.{word_text(name)}", depth - 1)


def _read(fact: Any, member: FactMember) -> Any:
    if isinstance(fact, NodeFact):
        return fact.read(member) if fact.has(member) else ABSENT
    return ABSENT if member.is_computed else stored_value(fact, member.name)


def _leaves(value: Any, declared: Type, path: str, depth: int) -> Iterator[tuple[str, str]]:
    if value is ABSENT or not depth:
        return
    match None if value is None else types.without_null(declared):
        case FactType() as fact:
            yield from _members(value, fact, path, depth)
        case ListType(item, is_array):
            yield f"{path}.{'Length' if is_array else 'Count'}", str(len(value))
            for number, each in enumerate(value):
                yield from _leaves(each, item, f"{path}[{number}]", depth - 1)
        case MapType(key, item):
            yield f"{path}.Count", str(len(value))
            for name, each in value.items():
                yield from _leaves(each, item, f"{path}[{value_text(name, key)}]", depth - 1)
        case _:
            if text := value_text(value, declared):
                yield path, text


def value_text(value: Any, declared: Type) -> str:
    """A value as an author would write it, or nothing if no literal equals it."""
    type_ = types.without_null(declared)
    if value is None:
        return "null"
    if type_ in (types.UNKNOWN, types.OBJECT):
        type_ = _PLAIN_TYPES.get(type(value), types.VOID)
    if not isinstance(type_, EnumType | Primitive) or type_ is types.VOID:
        return ""
    try:
        value = converter(type_)(value)
    except MismatchError:
        return ""
    if isinstance(type_, EnumType):
        owner = name_text(type_.name)
        return f"({owner}){value}" if type(value) is int else f"{owner}.{word_text(type_.name_of(value))}"
    if type(value) is float and math.isnan(value):
        return ""
    digits = f"{value:f}" if type(value) is Decimal else str(value)
    if type_ in _EXACT_NUMBERS:
        return digits if "." in digits or abs(value) < 2**63 else f"{digits}m"
    return literal_text(syntax.Literal(type_, value))


@dataclass(frozen=True, slots=True)
class ExpectationResult:
    """Whether an expectation was met. `actual` tells what was found instead, or why nothing could be."""

    expected: str
    status: ScenarioStatus
    actual: str = ""


def firing_text(rule: str, *, fired: bool = True) -> str:
    return f"{'' if fired else 'not '}fired {quoted_text(rule)}"


def firing_of(expected: str) -> tuple[str, bool] | None:
    """The rule that an expectation names, and whether it is to fire. None for a condition."""
    with suppress(ValueError):
        if firing := _FIRING.fullmatch(expected):
            return json.loads(firing["name"], strict=False), not firing["negation"]
    return None


class ExpectationEvaluator:
    """Tests expectations against the outcomes of runs. It compiles each distinct expression once."""

    def __init__(self, checked: Checked) -> None:
        self.calls = CallExpectations(checked)
        self._rules = {each.name: index for index, each in enumerate(checked.ruleset.rules)}
        self._condition: Callable[[str], ExpressionEvaluator] = cache(
            partial(ExpressionEvaluator, checked, is_condition=True)
        )
        self._value: Callable[[str], ExpressionEvaluator] = cache(partial(ExpressionEvaluator, checked))

    def evaluate(self, expected: str, outcome: CoveredRun) -> ExpectationResult:
        try:
            if firing := _FIRING.fullmatch(expected):
                count = outcome.branches[self._rule_index(firing["name"]), True]
                if bool(count) != bool(firing["negation"]):
                    return ExpectationResult(expected, "passed")
                return ExpectationResult(expected, "failed", "it fired" if count else "it did not fire")
            if pattern := expected_calls(expected):
                complaint = self.calls.complaint(pattern, outcome)
                return ExpectationResult(expected, "failed" if complaint else "passed", complaint)
            if self._holds(expected, outcome):
                return ExpectationResult(expected, "passed")
        except RuleError as error:
            return ExpectationResult(expected, "error", error.message)
        return ExpectationResult(expected, "failed", self._actual(expected, outcome))

    def restated(self, expected: str, outcome: CoveredRun) -> str:
        """Rewrites a failed expectation to state how the same things turned out.

        It gives nothing if one of them has no single value.
        """
        if firing := _FIRING.fullmatch(expected):
            return expected[firing.end("negation") :] if firing["negation"] else f"not {expected.strip()}"
        comments = [each.text for each in scan(expected) if each.type == "COMMENT"]
        if pattern := expected_calls(expected):
            return "  ".join((self.calls.restated(pattern, outcome), *comments))
        stated, node = {}, parse_condition(expected).nodes[0]
        for part in _telling_parts(node, expected):
            try:
                evaluator = self._value(part)
                (value,) = evaluator.values(outcome.result.facts)
            except (RuleError, ValueError):
                return ""
            if (text := value_text(value, evaluator.type)) != part:
                stated[part] = text
        whole = " and ".join(tests := equalities(stated))
        match node:
            case syntax.Aggregate("any", _, syntax.TypeName(name)) if tests[1:] and tests[0].endswith(") == 1"):
                # It keeps its form, and so its cells in the grid.
                whole = aggregate_text("any", name, (_VARIABLE + each.removeprefix(name) for each in tests[1:]))
        return "  ".join((whole, *comments)) if stated and all(stated.values()) else ""

    def _holds(self, expected: str, outcome: CoveredRun) -> bool:
        """Whether a condition is true. Of several facts one is enough, but what is denied is denied of all."""
        if (is_equal := self._compared(expected, outcome)) is not None:
            return is_equal
        values = self._condition(expected).values(outcome.result.facts)
        return any(values) and (all(values) or not _is_denial(parse_condition(expected).nodes[0]))

    def _compared(self, expected: str, outcome: CoveredRun) -> bool | None:
        """Tests `Total == 21` without compiling it anew for each of thousands of values. None for other forms."""
        if stated := _STATEMENT.fullmatch(expected):
            with suppress(RuleError):
                evaluator, number = self._value(stated["path"]), stated["number"]
                kinds = (types.DECIMAL,) if stated["fraction"] else _EXACT_NUMBERS if number else (types.STRING,)
                if types.without_null(evaluator.type) in kinds:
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

    def _actual(self, expected: str, outcome: CoveredRun) -> str:
        parts = dict.fromkeys(_telling_parts(parse_condition(expected).nodes[0], expected))
        return "; ".join(filter(None, (self._words(each, outcome) for each in parts))) or "it is false"

    def _words(self, part: str, outcome: CoveredRun) -> str:
        try:
            evaluator = self._value(part)
            values = evaluator.values(outcome.result.facts)
        except RuleError:  # a part that the whole never reached, or that means nothing alone
            return ""
        type_ = evaluator.type
        words = [value_text(each, type_) or value_words(json_value(each, type_)) for each in values[:_MOST_VALUES]]
        if words == [part]:
            return ""
        if evaluator.shown:
            words = [exact_text(each, type_, evaluator.shown) for each in values[:_MOST_VALUES]]
        more = " or …" if len(values) > _MOST_VALUES else ""
        subject = f"{found[1]}, rounded," if (found := re.fullmatch(_ROUNDED, part)) else part
        return f"{subject} is {' or '.join(words)}{more}" if words else f"no fact gives {part}"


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
        case syntax.Within():
            return _telling_parts(node.subject, text)
        case syntax.Aggregate("any" | "all" | "count", variable, syntax.TypeName(name)) if node.where or node.value:
            members = (each.name for each in syntax.walk(node) if _is_member_of(each, variable))
            return [aggregate_text("count", name), *(f"{name}.{each}" for each in members)]
        case syntax.Aggregate("any" | "all"):
            return []
    return [text[slice(*node.span)]] if node.span else []


def _is_member_of(node: syntax.Node, variable: str) -> TypeGuard[syntax.Member]:
    return isinstance(node, syntax.Member) and node.target == syntax.Name(variable)
