"""Parses the expressions in a flow's strings, and the trees that conditions may be written as."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NoReturn, TypeAlias

from engine.facts.json_codec import exact_number
from engine.flows.values import ActionError

MAX_EXPRESSION = 8192
MAX_NESTING = 64
RULE_CONDITION = "ruleCondition"

_TOKEN = re.compile(
    r"\s*(?:'(?P<text>(?:[^']|'')*+)'|(?P<number>[-+]?[0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?)"
    r"|(?P<name>(?:[^\W\d]|\$)[\w$]*)|(?P<mark>.|$))",
    re.DOTALL,
)
_INSERT = re.compile(r"@?@\{")
_CONSTANTS = {"true": True, "false": False, "null": None}


@dataclass(frozen=True, slots=True)
class FixedValue:
    """A value that is written out."""

    value: Any


@dataclass(frozen=True, slots=True)
class FunctionCall:
    """`name(arguments)`"""

    name: str
    arguments: tuple[Node, ...]


@dataclass(frozen=True, slots=True)
class Access:
    """Members and items read in turn from a value: `target.name?['key'][0]`."""

    target: Node
    steps: tuple[tuple[Node, bool], ...]  # each key, and whether `?` guards it


@dataclass(frozen=True, slots=True)
class Text:
    """A string with `@{…}` inserts."""

    parts: tuple[Node, ...]


@dataclass(frozen=True, slots=True)
class Array:
    """A JSON array, whose items may be expressions."""

    items: tuple[Node, ...]


@dataclass(frozen=True, slots=True)
class Object:
    """A JSON object, whose names and values may be expressions."""

    members: tuple[tuple[Node, Node], ...]


@dataclass(frozen=True, slots=True)
class RuleCondition:
    """A test of a ruleset's named condition."""

    request: Node


Node: TypeAlias = FixedValue | FunctionCall | Access | Text | Array | Object | RuleCondition


def parse_value(value: Any) -> Node:
    """Parses any JSON value, with expressions in its strings and names."""
    if isinstance(value, str):
        return _parse_string(value) if "@" in value else FixedValue(value)
    if isinstance(value, list):
        return Array(tuple(map(parse_value, value)))
    if isinstance(value, dict):
        return Object(tuple((parse_value(name), parse_value(each)) for name, each in value.items()))
    return FixedValue(value)


def parse_condition(value: Any) -> Node:
    """Parses `"@less(1, 2)"`, or a tree such as `{"not": {"less": [1, 2]}}`."""
    if not isinstance(value, dict):
        return parse_value(value)
    if len(value) != 1:
        raise ActionError('Each step of a condition has one name, such as {"equals": [1, 2]}.')
    ((name, given),) = value.items()
    if name.lower() == RULE_CONDITION.lower():
        return RuleCondition(parse_value(given))
    parse = parse_condition if name.lower() in ("and", "or", "not") else parse_value
    return FunctionCall(name, tuple(map(parse, given if isinstance(given, list) else [given])))


def is_fixed(value: Any) -> bool:
    """Whether it holds no expression, and so can be checked before a run."""
    return not any(isinstance(each, FunctionCall | Text) for each in nodes_in(parse_value(value)))


def nodes_in(node: Node) -> Iterator[Node]:
    yield node
    match node:
        case FunctionCall(_, children) | Text(children) | Array(children):
            pass
        case Access(target, steps):
            children = (target, *(key for key, _ in steps))
        case Object(members):
            children = tuple(each for pair in members for each in pair)
        case RuleCondition(request):
            children = (request,)
        case _:
            children = ()
    for child in children:
        yield from nodes_in(child)


@lru_cache(maxsize=4096)
def _parse_string(text: str) -> Node:
    if text[0] == "@" and text[1:2] not in ("", "@", "{"):
        return _Parser(text, 1).ending_with("")
    parts: list[Node] = []
    position = 0
    if text.startswith("@@") and not text.startswith("@@{"):
        parts, position = [FixedValue("@")], 2
    while found := _INSERT.search(text, position):
        parts.append(FixedValue(text[position : found.start()]))
        if found[0] == "@{":
            parser = _Parser(text, found.end())
            parts.append(parser.ending_with("}"))
            position = parser.token.end()
        else:
            parts.append(FixedValue("@{"))
            position = found.end()
    return Text((*parts, FixedValue(text[position:]))) if parts else FixedValue(text)


class _Parser:
    def __init__(self, text: str, start: int) -> None:
        self._text, self._start = text, start
        self.token = self._token_at(start)

    def ending_with(self, mark: str) -> Node:
        node = self._expression(0)
        if self.token["mark"] != mark:
            self._refuse(f"{mark or 'the end'} (there are no operators: write add(1, 2) or equals(1, 2))")
        return node

    def _token_at(self, position: int) -> re.Match[str]:
        token = _TOKEN.match(self._text, position)
        assert token is not None
        if token.end() - self._start > MAX_EXPRESSION:
            raise ActionError(f"An expression may have {MAX_EXPRESSION:,} characters at most.")
        return token

    def _take(self) -> re.Match[str]:
        taken, self.token = self.token, self._token_at(self.token.end())
        return taken

    def _accept(self, mark: str) -> bool:
        return self.token["mark"] == mark and bool(self._take())

    def _require(self, mark: str) -> None:
        if not self._accept(mark):
            self._refuse(mark)

    def _refuse(self, wanted: str) -> NoReturn:
        # The text is not quoted, as it may be a password that starts with @.
        where = self.token.end() - len(self.token[0].lstrip()) + 1
        raise ActionError(f"At character {where}, the expression needs {wanted}. For a plain @, write @@.")

    def _expression(self, depth: int) -> Node:
        if depth > MAX_NESTING:
            raise ActionError(f"An expression may be nested {MAX_NESTING} deep at most.")
        target = self._operand(depth)
        steps: list[tuple[Node, bool]] = []
        while self.token["mark"] in ("?", ".", "["):
            is_guarded = self._accept("?")
            if self._accept("["):
                steps.append((self._expression(depth + 1), is_guarded))
                self._require("]")
            else:
                self._require(".")
                if not self.token["name"]:
                    self._refuse("a name")
                steps.append((FixedValue(self._take()["name"]), is_guarded))
        return Access(target, tuple(steps)) if steps else target

    def _operand(self, depth: int) -> Node:
        if self.token["mark"] is not None:
            self._refuse("a function, a number or 'text' in single quotes")
        token = self._take()
        if token["text"] is not None:
            return FixedValue(token["text"].replace("''", "'"))
        if token["number"]:
            return FixedValue(number_of(token["number"]))
        if token["name"].lower() in _CONSTANTS:
            return FixedValue(_CONSTANTS[token["name"].lower()])
        self._require("(")
        arguments: list[Node] = []
        while not self._accept(")"):
            if arguments and not self._accept(","):
                self._refuse("a comma or )")
            arguments.append(self._expression(depth + 1))
        return FunctionCall(token["name"], tuple(arguments))


def number_of(text: str) -> Any:
    token = _TOKEN.fullmatch(text.strip())
    if not token or not token["number"]:
        raise ActionError(f"'{text[:60]}' is not a number.")
    try:
        return int(text) if token["number"].lstrip("+-").isdigit() else exact_number(token["number"])
    except (ValueError, ArithmeticError):
        raise ActionError("A number is too long, too large or too small.") from None
