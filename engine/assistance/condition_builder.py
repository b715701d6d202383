"""A condition as nested groups of tests, each a field, a comparison and a value, and back to text.

Parts that are not changed keep their text.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from typing import Any, Literal, TypeAlias

from engine.assistance.completion import listed_values, term_type, value_set
from engine.assistance.snippets import Snippet
from engine.facts.display import exact_text, in_per_cent, is_percentage, with_per_cent, without_quoted_per_cent
from engine.facts.tabular.cells import number_readings
from engine.language.scope import dotted_name
from engine.language.syntax.cells import cell_test_of
from engine.language.syntax.lexer import CLOSING, OPENING, scan
from engine.language.syntax.literals import literal_text, moment_text, quoted, word_text
from engine.language.syntax.parser import parse_condition
from engine.language.syntax.printer import name_text, term_text
from engine.library.dates import iso_text
from engine.model import syntax, types
from engine.model.documents import Term
from engine.model.syntax import Node
from engine.model.types import EnumType, FactMember, FactType, ListType, Nullable, Type, is_value_type, without_null

_DEEPEST = 4
_MOST_FIELDS = 2000
_EQUALITY = {"is": "{} == {}", "is not": "{} != {}"}
_AMOUNTS = {"is more than": "{} > {}", "is at least": "{} >= {}", "is less than": "{} < {}", "is at most": "{} <= {}"}
_TIMES = {"is after": "{} > {}", "is on or after": "{} >= {}", "is before": "{} < {}", "is on or before": "{} <= {}"}
_CONTAINING = {"contains": "{}.Contains({})", "does not contain": "not {}.Contains({})"}
_ENDS = {"starts with": "{}.StartsWith({})", "ends with": "{}.EndsWith({})"}
BETWEEN = {"is between": "{} between {} and {}", "is not between": "{} not between {} and {}"}
ONE_OF = {"is one of": "{} in ({})", "is not one of": "{} not in ({})"}
_PRESENCE = {"has a value": "{} != null", "has no value": "{} == null"}
_DIGITS = re.compile(r"-?[0-9]+(?:\.[0-9]+)?").fullmatch

Quantity: TypeAlias = Literal["all", "any", "none"]


@dataclass(frozen=True, slots=True)
class ValuePlace:
    """A place for a value. `shown` is its display format, and `listed` the rule text of the only values it takes."""

    name: str
    type: Type
    shown: str = ""
    listed: tuple[str, ...] = ()
    may_be_left: bool = False


@dataclass(frozen=True, slots=True)
class FieldChoice:
    """What a test can be about: a member, or a term with `{}` for each argument."""

    label: str
    text: str
    type: Type
    term: Term | None = None
    member: FactMember | None = None

    @property
    def blank(self) -> ValuePlace:
        """The place for what it is compared with, or set to."""
        member = self.member or FactMember("", self.type)
        return ValuePlace("Value", self.value_type, member.shown, tuple(map(quoted, member.choices)))

    @property
    def value_type(self) -> Type:
        """The type of what it is compared with."""
        return without_null(self.type.item if isinstance(self.type, ListType) else self.type)

    @property
    def comparisons(self) -> dict[str, str]:
        """The words for each comparison that it allows, and its text around the field and the value."""
        plain = without_null(self.type)
        found = {} if isinstance(plain, FactType) else _CONTAINING if isinstance(plain, ListType) else _EQUALITY
        if plain in types.NUMBERS or plain in (types.TIMESPAN, types.UNKNOWN, types.DATETIME):
            found = found | (_TIMES if plain is types.DATETIME else _AMOUNTS) | BETWEEN | ONE_OF
        elif plain is types.STRING or isinstance(plain, EnumType):
            found = found | ONE_OF | (_CONTAINING | _ENDS if plain is types.STRING else {})
        return found | _PRESENCE if isinstance(self.type, Nullable) or not is_value_type(self.type) else found


def fact_choices(snippet: Snippet) -> dict[object, FieldChoice]:
    """The facts of working memory that a rule can name: its slots, and the types that have none."""
    scope = snippet.checked.scope
    if not scope.has_working_memory:
        return {}
    facts = {name: each.type for name, each in snippet.checker().variables.items()}
    named = set(facts.values())
    facts |= {each.name: each for each in scope.named_types if isinstance(each, FactType) and each not in named}
    return {(name,): FieldChoice(name, name_text(name), type_) for name, type_ in facts.items()}


def field_choices(snippet: Snippet) -> dict[object, FieldChoice]:
    """The fields in reach, by the names that lead to a member, or by a term's key."""
    scope = snippet.checked.scope
    starts = {name: each.type for name, each in (scope.root.members | snippet.checker().variables).items()}
    starts |= {each.label: each.type for each in fact_choices(snippet).values()}
    found: dict[object, FieldChoice] = {}
    for name, start in starts.items():
        for path, type_, member in _paths((name,), start, scope.root.members.get(name), ()):
            if len(found) < _MOST_FIELDS and (len(path) > 1 or not scope.has_working_memory):
                text = ".".join((name_text(name), *map(word_text, path[1:])))
                found[path] = FieldChoice(".".join(path), text, type_, member=member)
    for key, term in scope.terms.visible.items():
        if not term.is_action and (result := term_type(snippet, term)):
            found[key] = FieldChoice("…".join(term.words), term_text(term), result, term)
    return found


def _paths(
    path: tuple[str, ...], type_: Type, member: FactMember | None, around: tuple[Type, ...]
) -> Iterator[tuple[tuple[str, ...], Type, FactMember | None]]:
    if isinstance(type_, ListType):
        yield (*path, "Length" if type_.is_array else "Count"), types.INT, None
    elif isinstance(type_, FactType) and type_ not in around and len(path) < _DEEPEST:
        for name, each in type_.members.items():
            yield from _paths((*path, name), each.type, each, (*around, type_))
    if not (isinstance(type_, ListType) and isinstance(type_.item, FactType)):
        yield path, type_, member


def term_blanks(snippet: Snippet, term: Term | None) -> tuple[ValuePlace, ...]:
    """The places for a term's arguments."""
    return tuple(
        ValuePlace(
            each.name,
            without_null(snippet.resolve(each.type) or types.UNKNOWN),
            "",
            (*listed_values(value_set(snippet, each)),),
        )
        for each in (term.parameters if term else ())
    )


def with_arguments(term: str, arguments: Sequence[str]) -> str:
    """A term's text with its braces filled."""
    first, *rest = term.split("{}")
    return first + "".join(f"{{{each}}}{words}" for each, words in zip(arguments, rest, strict=True))


def as_operand(text: str, tighter: str) -> str:
    """A calculation, in brackets unless its last operation is among the `tighter` signs or it has them already."""
    node = parse_condition(text).nodes[0]
    is_loose = isinstance(node, syntax.Logical | syntax.Binary | syntax.Within)
    is_bare = is_loose and len([*_outside_brackets(text)]) > 1
    return f"({text})" if is_bare and getattr(node, "operator", "in") not in tighter else text


def _outside_brackets(text: str) -> Iterator[str]:
    """The types of the tokens that no bracket encloses."""
    depth = 0
    for token in scan(text, is_one_expression=True):
        if not depth:
            yield token.type
        depth += (token.type in OPENING) - (token.type in CLOSING)


def field_key(node: syntax.Node) -> object:
    """The key among `field_choices` of what the node names."""
    match node:
        case syntax.TermUse():
            return node.key
        case syntax.Name(name) | syntax.Member(syntax.This(), name):
            return (name,)
        case syntax.Member(target, name) if isinstance(start := field_key(target), tuple):
            return (*start, name)
    return None


def plain_value(text: str, type_: Type, shown: str = "") -> str | None:
    """A value as an analyst would give it, in that display format. None if the text is no plain value of the type."""
    node: Any = parse_condition(text).nodes[0]
    match node:
        case syntax.Literal(value=bool(value)) if type_ is types.BOOL:
            return "yes" if value else "no"
        case syntax.Literal(value=str(value)) if node.type is types.STRING is type_ and value.isprintable():
            return value
        case syntax.Literal() | syntax.Unary("-", syntax.Literal()) if type_ in types.NUMBERS or type_ is types.UNKNOWN:
            literal: Any = node if isinstance(node, syntax.Literal) else node.operand
            digits = literal_text(literal).rstrip("mfdLU") if literal.type in types.NUMBERS else ""
            return _in_format(("" if literal is node else "-") + digits, type_, shown) if digits[:1].isdigit() else None
        case syntax.Literal() if node.type is type_ and type_ in (types.DATETIME, types.TIMESPAN):
            return moment_text(node.value) if type_ is types.DATETIME else text
        case syntax.Member(target, name) if isinstance(type_, EnumType) and name in type_.numbers:
            return name if dotted_name(target) == [type_.name] else None
        case syntax.New(syntax.TypeName("DateTime"), parts) if type_ is types.DATETIME and len(parts) in (3, 6):
            numbers: list[Any] = [getattr(each, "value", None) for each in parts]
            with suppress(TypeError, ValueError, OverflowError):
                return iso_text(datetime(*numbers)).removesuffix("T00:00:00")
    return None


def _in_format(digits: str, type_: Type, shown: str) -> str:
    """The number in its format, if that can be typed back."""
    if digits.endswith("%") and "%" in shown and not is_percentage(shown):
        digits = f"{Decimal(digits[:-1]).scaleb(-2):f}"
    if is_percentage(shown) or not (shown and _DIGITS(digits)):
        return in_per_cent(digits, shown)
    text = exact_text(Decimal(digits), type_, shown)
    return text if {*number_readings(without_quoted_per_cent(text, shown)).values()} == {Decimal(digits)} else digits


def value_text(value: str | datetime, type_: Type, shown: str = "", mark: str = "point") -> str:
    """The reverse of `plain_value`. What is no value of the type is left as typed, for the check to explain.

    `mark` is the decimal mark of whoever types, for a number such as 1,200.
    """
    if isinstance(value, datetime):
        return moment_text(value)
    if isinstance(type_, EnumType):
        return f"{name_text(type_.name)}.{word_text(value)}"
    if type_ is types.BOOL:
        return "true" if value == "yes" else "false"
    if type_ is types.STRING:
        return quoted(value)
    text = without_quoted_per_cent(value.strip(), shown)
    if type_ is not types.TIMESPAN:
        text = with_per_cent(text, shown) if type_ not in types.WHOLE_NUMBERS and number_readings(text) else text
        readings = number_readings(text.removesuffix("%"))
        if readings and not _DIGITS(text.removesuffix("%")):
            text = f"{readings.get(mark, min(readings.values())):f}" + "%" * text.endswith("%")
    if type_ is types.FLOAT and is_percentage(shown) and _DIGITS(text.removesuffix("%")):
        text = f"{Decimal(text[:-1]).scaleb(-2):f}"  # 5% is a decimal, which a float does not take
    return f"{text}f" if type_ is types.FLOAT and "." in text and _DIGITS(text) else text


@dataclass(frozen=True, slots=True)
class FieldTest:
    """A field, one of its comparisons and a value. The value and a term's arguments are rule text."""

    field: FieldChoice
    comparison: str
    value: str = ""
    arguments: tuple[str, ...] = ()
    written: str = ""  # the text that it was read from
    further: tuple[str, ...] = ()  # the other end of a range, or the rest of a list


@dataclass(frozen=True, slots=True)
class TextTest:
    """A part that is no choice of field, comparison and value."""

    written: str


@dataclass(frozen=True, slots=True)
class ConditionGroup:
    """Tests of which all, any or none must hold."""

    quantity: Quantity = "all"
    parts: tuple[FieldTest | TextTest | ConditionGroup, ...] = ()
    written: str = ""


Test: TypeAlias = FieldTest | TextTest | ConditionGroup


def read_group(snippet: Snippet, fields: Mapping[object, FieldChoice]) -> ConditionGroup:
    """The snippet's condition as a group."""
    (node,) = parse_condition(snippet.text).nodes
    if not snippet.tokens or node == syntax.Literal(types.BOOL, True):
        return ConditionGroup()
    if isinstance(node, syntax.Unparsed):
        return ConditionGroup(parts=(TextTest(snippet.text),))
    found = _Reader(snippet, fields).test(node)
    return found if isinstance(found, ConditionGroup) else ConditionGroup(parts=(found,))


def condition_text(group: ConditionGroup, earlier: str = "") -> str:
    """A group as rule text. The comments of the `earlier` text are kept, at the end if their place has gone."""
    text = _joined(group, "\n")
    kept = _comments(text)
    return "\n".join((text, *(each for each in _comments(earlier) if each not in kept)))


def _comments(text: str) -> list[str]:
    return [each.text for each in scan(text) if each.type == "COMMENT"]


def _joined(group: ConditionGroup, gap: str) -> str:
    texts = [text for each in group.parts if (text := _text(each)).strip()]
    if not texts:
        return "false" if group.quantity == "any" else "true"
    if len(texts) > 1:
        texts = [f"({each})" if _is_logical(each) else each for each in texts]
    text = f"{gap}{'and' if group.quantity == 'all' else 'or'} ".join(texts)
    return f"not ({text})" if group.quantity == "none" else text


def _is_logical(text: str) -> bool:
    """Whether `and` or `or` stands outside all brackets."""
    return not {"AND", "OR"}.isdisjoint(_outside_brackets(text))


def _text(test: Test) -> str:
    if test.written or isinstance(test, TextTest):
        return f"{test.written}\n" if _comments(test.written.rpartition("\n")[2]) else test.written
    if isinstance(test, ConditionGroup):
        return _joined(test, " ")
    field = with_arguments(test.field.text, test.arguments) if test.field.term else test.field.text
    if test.field.type is types.BOOL and test.value in ("true", "false"):
        return field if (test.value == "true") == (test.comparison == "is") else f"not {field}"
    values = [as_operand(each, "+-*/%") for each in (test.value, *test.further)]
    values = [", ".join(values)] if test.comparison in ONE_OF else values
    return test.field.comparisons[test.comparison].format(field, *values)


class _Reader:
    def __init__(self, snippet: Snippet, fields: Mapping[object, FieldChoice]) -> None:
        self._snippet, self._fields = snippet, fields

    def test(self, node: Node) -> Test:
        written = self._text(node)
        if found := self._field_test(node):
            return found
        match node:
            case syntax.Within():
                return self._within(node) or TextTest(written)
            case syntax.Logical(operator, operands):
                return ConditionGroup("all" if operator == "and" else "any", tuple(map(self.test, operands)), written)
            case syntax.Unary("not", syntax.Logical("or", operands)):
                return ConditionGroup("none", tuple(map(self.test, operands)), written)
            case syntax.Unary("not", operand) if not isinstance(inner := self.test(operand), TextTest):
                return ConditionGroup("none", (inner,), written)
        return TextTest(written)

    def _within(self, node: syntax.Within) -> Test | None:
        """One row if a comparison says it, and otherwise one for each value or end. It keeps its text until changed."""
        test, written = cell_test_of(node), self._text(node)
        found = [self._field_test(syntax.Binary(sign, node.subject, v)) for e in test.alternatives for sign, v in e]
        rows = tuple(replace(each, written="") for each in found if each)
        # An enum's value that stands without its type would not be understood in a comparison.
        is_bare = any(isinstance(e, syntax.Name) and field_key(e) not in self._fields for e in node.operands)
        if len(rows) < len(found) or is_bare:
            return None
        words = [*(ONE_OF if node.form == "list" else BETWEEN)][node.is_negated]
        is_plain = node.form in ("list", "between", "[]") and all(each.value for each in rows)
        if rows and is_plain and words in rows[0].field.comparisons:
            first, *further = map(self._text, node.operands)
            return replace(rows[0], comparison=words, value=first, further=tuple(further), written=written)
        if node.form == "list":
            return ConditionGroup("none" if node.is_negated else "any", rows, written)
        ends = ConditionGroup("all", rows)
        return ConditionGroup("none", (ends,), written) if node.is_negated else replace(ends, written=written)

    def _text(self, node: Node) -> str:
        return self._snippet.text[slice(*node.span or (0, 0))]

    def _field_test(self, node: Node) -> FieldTest | None:
        subject, value, form = node, "true", "{} == {}"
        match node:
            case syntax.Binary(symbol, subject, syntax.Literal(value=None)):
                value, form = "", f"{{}} {symbol} null"
            case syntax.Binary(symbol, subject, right):
                value, form = self._text(right), f"{{}} {symbol} {{}}"
            case syntax.Call(subject, name, (argument,)):
                value, form = self._text(argument), f"{{}}.{name}({{}})"
            case syntax.Unary("not", syntax.Call(subject, name, (argument,))):
                value, form = self._text(argument), f"not {{}}.{name}({{}})"
            case syntax.Unary("not", subject):
                value = "false"
        field = self._fields.get(field_key(subject))
        if field is None:
            return None
        comparison = next((words for words, each in field.comparisons.items() if each == form), None)
        arguments = tuple(map(self._text, subject.arguments)) if isinstance(subject, syntax.TermUse) else ()
        return FieldTest(field, comparison, value, arguments, self._text(node)) if comparison else None


def other_field(text: str, fields: Mapping[object, FieldChoice]) -> FieldChoice | None:
    """The field that a value's text names, if it needs no arguments."""
    field = fields.get(field_key(parse_condition(text).nodes[0]))
    return None if field and field.term and field.term.parameters else field
