"""Reads FEEL's expressions and unary tests. Names may hold spaces and signs, so those in scope guide the reading."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple, TypeVar

from engine.formats.dmn import operations
from engine.formats.dmn.values import (
    AND,
    BOOLEAN,
    DATE,
    DURATION,
    MOMENT,
    MONTHS,
    NULL,
    OR,
    TIME,
    UNKNOWN,
    BeyondError,
    FeelList,
    FeelValue,
    Structure,
    alike,
    constant,
    member_of,
    new_list,
    new_structure,
    temporal,
    typed,
)

T = TypeVar("T")

KEYWORDS = frozenset(
    {"and", "or", "in", "between", "then", "else", "if", "for", "some", "every", "function", "instance"}
)
KEYWORDS |= {"true", "false", "null", "not", "return", "satisfies"}
_SPACE = re.compile(r"(?:\s|//[^\n]*|/\*.*?\*/)*", re.DOTALL)
_WORD = r"[^\W\d]\w*"
_NUMBER = r"(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,4})?"
_STRING = r'"(?:[^"\\]|\\.)*"'
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "'": "'", "\\": "\\"}
_DEEPEST = 40
_compiled = lru_cache(4096)(re.compile)


class FeelFunction(NamedTuple):
    """A function of the model, which is written out wherever it is called."""

    parameters: tuple[str, ...]
    apply: Callable[[list[FeelValue]], FeelValue]


@dataclass(frozen=True)
class FeelScope:
    """What names mean. `inputs` is the root fact, which may be open to inputs that the model does not declare."""

    inputs: Structure
    structure_for: Callable[[dict[str, FeelValue]], Structure]
    values: Mapping[str, FeelValue] = field(default_factory=dict)
    functions: Mapping[str, FeelFunction] = field(default_factory=dict)

    def having(self, values: Mapping[str, FeelValue]) -> FeelScope:
        return replace(self, values={**self.values, **values})


class UnaryTest(NamedTuple):
    """One of the tests of a cell: its outcome, and the same as a table's cell if it has that form."""

    outcome: FeelValue
    cell: str = ""
    is_equality: bool = False


def read_expression(text: str, scope: FeelScope) -> FeelValue:
    reader = _FeelReader(text, scope)
    return reader.finished(reader.expression())


def read_constants(text: str, scope: FeelScope) -> list[FeelValue]:
    reader = _FeelReader(text, scope)
    return reader.finished(reader.several(reader.expression))


def read_tests(text: str, subject: FeelValue, scope: FeelScope) -> UnaryTest:
    """All the tests of a cell, as one."""
    reader = _FeelReader(text, scope.having({"?": subject}))
    is_negated = bool(re.fullmatch(r"not\s*\(.*\)", text, re.DOTALL)) and "?" not in re.sub(_STRING, "", text)
    if is_negated:
        reader.take(r"not\s*\(")
    tests = reader.several(lambda: reader.test(subject))
    if is_negated:
        reader.need(")")
    outcome = reader.finished(operations.logical(OR, [each.outcome for each in tests]))
    # The space keeps two numbers from looking like one with a decimal comma.
    cell = ", ".join(each.cell for each in tests) if all(each.cell for each in tests) else ""
    if not is_negated:
        return UnaryTest(outcome, cell)
    # Null passes a table's `not(< 5)`, but not FEEL's.
    is_same = cell and (all(each.is_equality for each in tests) or not subject.absences)
    return UnaryTest(operations.negation(outcome), f"not({cell})" if is_same else "")


def _unescaped(literal: str) -> str:
    def character(found: re.Match[str]) -> str:
        code = found[1]
        return chr(int(code[1:], 16)) if code[1:] else _ESCAPES.get(code, found[0])

    text = re.sub(r"\\(u[0-9a-fA-F]{4}|U(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|.)", character, literal[1:-1])
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _operand(value: FeelValue) -> str:
    """A value as it stands in a cell."""
    is_plain = value.constant is not None or value is NULL or (value.slot and not value.guards)
    return value.bare() if is_plain else f"({value.whole.text})"


class _FeelReader:
    """One reading of a text, with a method for each level of FEEL's precedence."""

    def __init__(self, text: str, scope: FeelScope) -> None:
        self._text, self._scope = text, scope
        self._at = self._depth = 0
        self._skip(0)

    def _skip(self, start: int) -> None:
        space = _SPACE.match(self._text, start)
        self._at = space.end() if space else start

    def take(self, pattern: str) -> str:
        found = _compiled(pattern).match(self._text, self._at)
        if found:
            self._skip(found.end())
        return found[0] if found else ""

    def need(self, word: str) -> None:
        if not self.take(re.escape(word) + r"\b" * word.isalpha()):
            raise self._stuck()

    def finished(self, value: T) -> T:
        if self._at < len(self._text):
            raise self._stuck()
        return value

    def several(self, read: Callable[[], T]) -> list[T]:
        found = [read()]
        while self.take(","):
            found.append(read())
        return found

    def _stuck(self) -> BeyondError:
        rest = " ".join(self._text[self._at : self._at + 40].split())
        return BeyondError(f"Its FEEL cannot be followed from “{rest}”" if rest else "Its FEEL ends too early")

    def _name(self, names: Iterable[str]) -> str:
        """The longest of the names that stands next."""
        start = self._text[self._at : self._at + 1]
        for name in sorted((each for each in names if each and each[0] == start), key=len, reverse=True):
            if self.take(r"\s+".join(map(re.escape, name.split())) + r"(?!\w)"):
                return name
        return ""

    def expression(self) -> FeelValue:
        self._depth += 1
        if self._depth > _DEEPEST:
            raise BeyondError("It is nested too deeply")
        value = self._chain(OR)
        self._depth -= 1
        return value

    def _chain(self, level: int) -> FeelValue:
        operands: list[FeelValue] = []
        while not operands or self.take(r"or\b" if level == OR else r"and\b"):
            operands.append(self._chain(AND) if level == OR else self._comparison())
        return operations.logical(level, operands)

    def _comparison(self) -> FeelValue:
        value = self._arithmetic()
        if sign := self.take("<=|>=|!=|[<>=]"):
            return operations.compared(sign, value, self._arithmetic())
        if self.take(r"between\b"):
            low = self._arithmetic()
            self.need("and")
            return self._between(value, "[", low, self._arithmetic(), "]", is_strict=True).outcome
        if not self.take(r"in\b"):
            return value
        if not (test := self._range(value)) and self.take(r"\("):
            tests = self.several(lambda: self.test(value))
            self.need(")")
            return operations.logical(OR, [each.outcome for each in tests])
        return (test or self.test(value, self._arithmetic)).outcome

    def test(self, subject: FeelValue, read: Callable[[], FeelValue] | None = None) -> UnaryTest:
        if sign := self.take("<=|>=|!=|[<>=]"):
            return self._compared(sign, subject, self._arithmetic())
        if test := self._range(subject):
            return test
        if self.take(r"\["):
            items = self.several(self.expression)
            self.need("]")
            tests = [self._compared("=", subject, each) for each in items]
            outcome = operations.logical(OR, [each.outcome for each in tests])
            return UnaryTest(outcome, ", ".join(each.cell for each in tests), is_equality=True)
        start = self._at
        value = (read or self.expression)()
        if read is None and "?" in re.sub(_STRING, "", self._text[start : self._at]):
            return UnaryTest(typed(value, BOOLEAN))
        if isinstance(value.type, FeelList):
            return UnaryTest(operations.contained(value, subject))
        if read is None and value.type == BOOLEAN != subject.type and value.constant is None:
            return UnaryTest(value)  # as Camunda reads a condition that names the input
        return self._compared("=", subject, value)

    def _compared(self, sign: str, subject: FeelValue, value: FeelValue) -> UnaryTest:
        outcome, is_equality = operations.compared(sign, subject, value), sign in ("=", "!=")
        has_form = is_equality or (value is not NULL and value.type != "string")  # rules order text as people do
        return UnaryTest(outcome, f"{sign} {_operand(value)}".removeprefix("= ") if has_form else "", is_equality)

    def _range(self, subject: FeelValue) -> UnaryTest | None:
        start = self._at
        if ".." in self._text and (opener := self.take(r"[\[(\]]")) and not self.take(r"[<>=!\[(\]]"):
            low = self._arithmetic()
            if self.take(r"\.\."):
                high = self._arithmetic()
                if not (closer := self.take(r"[\])\[]")):
                    raise self._stuck()
                return self._between(subject, opener, low, high, closer)
        self._at = start
        return None

    def _between(
        self, subject: FeelValue, opener: str, low: FeelValue, high: FeelValue, closer: str, is_strict: bool = False
    ) -> UnaryTest:
        if low is NULL or high is NULL:
            if is_strict:
                return UnaryTest(NULL)
            raise BeyondError("It has a range that ends in null")
        ends = (
            self._compared(">=" if opener == "[" else ">", subject, low),
            self._compared("<=" if closer == "]" else "<", subject, high),
        )
        cell = f"{'[' if opener == '[' else '('}{_operand(low)}..{_operand(high)}{']' if closer == ']' else ')'}"
        return UnaryTest(operations.logical(AND, [each.outcome for each in ends]), cell if ends[0].cell else "")

    def _arithmetic(self, signs: tuple[str, ...] = ("[-+]", r"\*(?!\*)|/", r"\*\*")) -> FeelValue:
        if not signs:
            return self._signed()
        value = self._arithmetic(signs[1:])
        while sign := self.take(signs[0]):
            value = operations.arithmetic(sign, value, self._arithmetic(signs[1:]))
        return value

    def _signed(self) -> FeelValue:
        if self.take("-"):
            return operations.negative(self._signed())
        value = self._primary()
        while self.take(r"\.(?!\.)"):
            value = self._part(value)
        return value

    def _part(self, owner: FeelValue) -> FeelValue:
        if owner.type == UNKNOWN and owner.slot:
            holder, name = owner.slot
            if holder.members[name] == UNKNOWN:
                holder.members[name] = Structure(f"{name.title()}Type", is_open=True)
            owner = replace(owner, type=holder.members[name])
        if not isinstance(owner.type, Structure):
            return operations.property_of(owner, self.take(_WORD))
        if not (name := self._name(owner.type.members)):
            if not owner.type.is_open or not (name := self.take(_WORD)):
                raise self._stuck()
            owner.type.members[name] = UNKNOWN
        return member_of(owner, owner.type, name)

    def _primary(self) -> FeelValue:
        scope = self._scope
        if digits := self.take(_NUMBER):
            return constant(Decimal(digits))
        if literal := self.take(_STRING):
            return constant(_unescaped(literal))
        if literal := self.take("@" + _STRING):
            return temporal(literal[2:-1], DATE, MOMENT, TIME, DURATION, MONTHS)
        if self.take(r"\("):
            value = self.expression()
            self.need(")")
            return value
        if self.take(r"\[(?!\s*\])"):
            item, items = alike(*self.several(self.expression))
            self.need("]")
            return new_list(items, item)
        if self.take(r"\{"):
            return self._context()
        start = self._at
        if (name := self._name({*scope.functions, *operations.FUNCTION_NAMES})) and self.take(r"\("):
            return self._call(name)
        self._at = start
        if name := self._name(scope.values):
            return scope.values[name]
        if word := self.take(r"(?:true|false|null)\b"):
            return NULL if word == "null" else constant(word == "true")
        if self.take(r"if\b"):
            test = self.expression()
            self.need("then")
            then = self.expression()
            self.need("else")
            return operations.conditional(test, then, self.expression())
        if scope.inputs.is_open and (name := self.take(rf"{_WORD}\b(?!\s*\()")) and name not in KEYWORDS:
            scope.inputs.members.setdefault(name, UNKNOWN)
            return member_of(None, scope.inputs, name)
        self._at = start
        raise self._stuck()

    def _context(self) -> FeelValue:
        outer, parts = self._scope, dict[str, FeelValue]()
        while not parts or self.take(","):
            key = _unescaped(literal) if (literal := self.take(_STRING)) else self.take(rf"{_WORD}(?: \w+)*")
            if not key.strip() or key in parts:
                raise self._stuck()
            self.need(":")
            parts[key] = self.expression()
            self._scope = outer.having(parts)
        self.need("}")
        self._scope = outer
        return new_structure(outer.structure_for(parts), parts)

    def _call(self, name: str) -> FeelValue:
        arguments: list[FeelValue] = []
        if not self.take(r"\)"):
            arguments = self.several(self.expression)
            self.need(")")
        if (function := self._scope.functions.get(name)) is None:
            return operations.called(name, arguments)
        if len(arguments) != len(function.parameters):
            raise BeyondError(f"It gives {name} the wrong number of values")
        return function.apply(arguments)
