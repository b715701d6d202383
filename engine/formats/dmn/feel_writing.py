"""Writes the expressions and the cells of rules in FEEL, where it gives the same results."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable
from dataclasses import replace
from datetime import datetime, time, timedelta
from decimal import Decimal
from typing import NamedTuple

from engine.formats.dmn.feel import KEYWORDS
from engine.formats.dmn.values import (
    AND,
    ATOM,
    BOOLEAN,
    COMPARISON,
    DURATION,
    MOMENT,
    NUMBER,
    OR,
    PRODUCT,
    STRING,
    SUM,
    TIME,
    BeyondError,
)
from engine.language.syntax.cells import CellTest, as_comparisons
from engine.library.characters import lower
from engine.model import syntax
from engine.model.syntax import Expression
from engine.model.types import EnumType, FactMember, FactType, ListType, Nullable, Type

_KINDS = dict.fromkeys(("decimal", "int", "long", "integer", "short", "byte"), NUMBER)
_KINDS |= {"string": STRING, "bool": BOOLEAN, "datetime": MOMENT, "timespan": DURATION}
_LIST, _STRUCTURE, _NULL = "list", "context", "null"
# By name and number of values: the FEEL, and the type of its result. A method's target comes first.
_FUNCTIONS = {
    ("ABS", 1): ("abs({0})", NUMBER),
    ("INT", 1): ("floor({0})", NUMBER),
    ("ROUND", 2): ("round half up({0}, {1})", NUMBER),
    ("ROUNDUP", 2): ("round up({0}, {1})", NUMBER),
    ("ROUNDDOWN", 2): ("round down({0}, {1})", NUMBER),
    ("MOD", 2): ("modulo({0}, {1})", NUMBER),
    ("SQRT", 1): ("sqrt({0})", NUMBER),
    ("POWER", 2): ("(({0}) ** ({1}))", NUMBER),
    ("LEN", 1): ("string length({0})", NUMBER),
    ("UPPER", 1): ("upper case({0})", STRING),
    ("LOWER", 1): ("lower case({0})", STRING),
    ("LEFT", 2): ('(if {0} = "" then "" else substring({0}, 1, {1}))', STRING),
    ("MID", 3): ('(if ({1}) > string length({0}) then "" else substring({0}, {1}, {2}))', STRING),
    ("YEAR", 1): ("({0}).year", NUMBER),
    ("MONTH", 1): ("({0}).month", NUMBER),
    ("DAY", 1): ("({0}).day", NUMBER),
    ("Math.Abs", 1): ("abs({0})", NUMBER),
    ("Math.Floor", 1): ("floor({0})", NUMBER),
    ("Math.Ceiling", 1): ("ceiling({0})", NUMBER),
    ("Math.Round", 1): ("decimal({0}, 0)", NUMBER),
    ("Math.Round", 2): ("decimal({0}, {1})", NUMBER),
    ("Math.Min", 2): ("min({0}, {1})", NUMBER),
    ("Math.Max", 2): ("max({0}, {1})", NUMBER),
    ("string.Contains", 2): ("contains({0}, {1})", BOOLEAN),
    ("string.StartsWith", 2): ("starts with({0}, {1})", BOOLEAN),
    ("string.EndsWith", 2): ("ends with({0}, {1})", BOOLEAN),
    ("list.Contains", 2): ("list contains({0}, {1})", BOOLEAN),
}
_PARTS = {(STRING, "Length"): "string length({0})", (_LIST, "Count"): "count({0})"}
_PARTS |= {(MOMENT, each): f"({{0}}).{each.lower()}" for each in ("Year", "Month", "Day")}
_OF_LISTS = {"SUM": "sum", "MIN": "min", "MAX": "max", "AVERAGE": "mean"}
_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"}


class FeelText(NamedTuple):
    """An expression in FEEL, and what is known of its value."""

    text: str
    kind: str
    level: int = ATOM
    may_be_null: bool = False
    is_whole: bool = False
    type: Type | None = None  # of a member

    def at(self, level: int) -> str:
        return self.text if self.level >= level else f"({self.text})"


def plain(type_: Type) -> Type:
    return type_.inner if isinstance(type_, Nullable) else type_


def kind_of(type_: Type) -> str:
    """FEEL's name for a type."""
    type_ = plain(type_)
    kind = {EnumType: STRING, FactType: _STRUCTURE, ListType: _LIST}.get(type(type_)) or _KINDS.get(str(type_))
    if kind is None:
        raise BeyondError(f"It uses a value of the type {type_}, which FEEL lacks")
    return kind


def feel_name(name: str) -> str:
    if not re.fullmatch(r"[^\W\d][\w?]*(?:[ ./’'+*-][\w?]+)*", name) or name.split()[0] in KEYWORDS:
        raise BeyondError(f"“{name}” cannot be a name in FEEL")
    return name


def feel_string(text: str) -> str:
    escaped = re.sub(
        r'[\\"\x00-\x1f\ud800-\udfff\ufffe\uffff]', lambda each: _ESCAPES.get(each[0], f"\\u{ord(each[0]):04x}"), text
    )
    return f'"{escaped}"'


def choice(test: FeelText, then: FeelText, otherwise: FeelText) -> FeelText:
    kinds = {then.kind, otherwise.kind} - {_NULL} or {_NULL}
    if len(kinds) > 1:
        raise BeyondError("It chooses between values of different types")
    text = f"if {test.at(OR)} then {then.at(OR)} else {otherwise.text}"
    return FeelText(
        text, kinds.pop(), OR - 1, then.may_be_null or otherwise.may_be_null, then.is_whole and otherwise.is_whole
    )


def in_lower_case(value: FeelText) -> FeelText:
    """Text for a column that ignores case. In capitals, FEEL would take ß for SS."""
    if value.kind != STRING:
        return value
    if not re.fullmatch(r'"[^"\\]*"', value.text):
        return value._replace(text=f"lower case({value.text})", level=ATOM)
    if "σ" in value.text.casefold() or value.text.lower() != lower(value.text):
        raise BeyondError(f"It ignores the case of {value.text}, whose small letters FEEL works out in another way")
    return value._replace(text=value.text.lower())


class FeelWriter:
    """Writes the expressions of one ruleset, and notes the members of the root fact that they read."""

    def __init__(
        self, root: FactType, enums: Iterable[EnumType], has_only_dates: bool, decided: Container[str]
    ) -> None:
        self._decided = decided  # the members that are no inputs
        self.reads: dict[str, None] = {}
        self._root, self._has_only_dates = root, has_only_dates
        self._enums = {each.name: each for each in enums}
        self._present: frozenset[str] = frozenset()  # what an enclosing IF has found not to be null

    def constant(self, value: object, type_: Type | None = None) -> FeelText:
        """A literal's value, or with its type, a member's default."""
        match value, plain(type_) if type_ else None:
            case None, _:
                return FeelText("null", _NULL, may_be_null=True)
            case bool(), _:
                return FeelText(str(value).lower(), BOOLEAN)
            case int() | Decimal() | float(), inner if not isinstance(inner, EnumType):
                return FeelText(f"{Decimal(str(value)):f}", NUMBER, is_whole=isinstance(value, int))
            case str(), inner if inner is None or kind_of(inner) == STRING:
                return FeelText(feel_string(value), STRING)
            case datetime(), _ if not self._has_only_dates:
                return FeelText(f'date and time("{value.isoformat()}")', MOMENT)
            case datetime(), _ if value.time() == time():
                return FeelText(f'date("{value.date()}")', MOMENT)
            case timedelta(), _ if not value.microseconds:
                return FeelText(
                    f'duration("{"-" * (value.days < 0)}P{abs(value).days}DT{abs(value).seconds}S")', DURATION
                )
            case list(), ListType(item=item):
                return FeelText(f"[{', '.join(self.constant(each, item).text for each in value)}]", _LIST)
        raise BeyondError("It has a constant or a default that cannot be written in FEEL")

    def expression(self, node: Expression, expected: Type | None = None) -> FeelText:
        """`expected` is the type that it is compared with or stored in, by which an enum's value needs no type."""
        enum = plain(expected) if expected else None
        match node:
            case syntax.Literal():
                return self.constant(Decimal(node.written) if node.written else node.value)
            case syntax.Name(name=name) if (
                isinstance(enum, EnumType) and name in enum.numbers and name not in self._root.members
            ):
                return self.constant(name)
            case syntax.Name(name=name) | syntax.Member(target=syntax.This(), name=name) if name in self._root.members:
                self.reads[name] = None
                return self._member(feel_name(name), self._root.members[name])
            case syntax.Member(target=syntax.Name(name=owner)) if (
                owner in self._enums and owner not in self._root.members
            ):
                return self.constant(node.name)
            case syntax.Member():
                return self._part(self.expression(node.target), node.name)
            case syntax.Unary(operator="not"):
                return FeelText(f"not({self.expression(node.operand).text})", BOOLEAN)
            case syntax.Unary() if (operand := self.expression(node.operand)).kind == NUMBER:
                return operand._replace(text=f"-{operand.at(ATOM)}", level=PRODUCT, type=None)
            case syntax.Logical():
                return self._chain(node, is_test=False)
            case syntax.Within():
                return self.expression(as_comparisons(node))
            case syntax.Binary(operator="==" | "!=" | "<" | "<=" | ">" | ">="):
                test = self._comparison(node)
                return FeelText(f"({test.text}) = true", BOOLEAN, COMPARISON) if test.may_be_null else test
            case syntax.Binary(operator="+" | "-" | "*" | "/"):
                return self._arithmetic(node.operator, self.expression(node.left), self.expression(node.right))
            case syntax.Cast(type=syntax.TypeName(name="decimal")) if (
                operand := self.expression(node.operand)
            ).kind == NUMBER:
                return operand._replace(is_whole=False)
            case syntax.Conditional():
                return self._conditional(node.test, node.then, node.otherwise, expected)
            case syntax.Call():
                return self._call(node, expected)
            case syntax.New(type=syntax.TypeName(name="List"), arguments=(syntax.NewArray(size=None, items=items),)):
                return FeelText(f"[{', '.join(self.expression(each).text for each in items)}]", _LIST)
            case syntax.New(type=syntax.TypeName(name="TimeSpan"), arguments=(_, _, _, _)):
                texts = [self.expression(each).text for each in node.arguments]
                if all(re.fullmatch(r"-?\d+", each) for each in texts):
                    days, hours, minutes, seconds = map(int, texts)
                    return self.constant(timedelta(days, seconds, hours=hours, minutes=minutes))
            case syntax.New() if isinstance(enum, FactType):
                pairs = (f"{feel_string(key)}: {each.text}" for key, each in self.components(node, enum).items())
                return FeelText(f"{{{', '.join(pairs)}}}", _STRUCTURE)
        name = getattr(node, "name", "")
        raise BeyondError(f"It uses {name or 'an expression'}, for which FEEL has nothing that gives the same results")

    def components(self, node: Expression, fact: FactType) -> dict[str, FeelText]:
        """The value of each member of a new fact."""
        if not isinstance(node, syntax.New) or not all(isinstance(each, syntax.Named) for each in node.arguments):
            raise BeyondError("It gives a fact that is not made with new and the names of its members")
        given = {each.name: each.value for each in node.arguments if isinstance(each, syntax.Named)}
        return {
            key: self.expression(given[key], each.type) if key in given else self.default(each)
            for key, each in fact.members.items()
        }

    def default(self, member: FactMember) -> FeelText:
        is_stated = isinstance(member.default, bool | int | float | Decimal | str | list | dict)
        return self.constant(member.default if is_stated else None, member.type)

    def test(self, node: Expression) -> FeelText:
        """A condition, for a place where null counts as false."""
        match node:
            case syntax.Logical():
                return self._chain(node, is_test=True)
            case syntax.Within():
                return self.test(as_comparisons(node))
            case syntax.Binary(operator="==" | "!=" | "<" | "<=" | ">" | ">="):
                return self._comparison(node)
        return self.expression(node)

    def cell(self, test: CellTest[Expression], subject: FeelText, *, ignores_case: bool) -> str:
        texts, is_open = [], False
        for alternative in test.alternatives:
            ends = [(sign, self.expression(operand, subject.type)) for sign, operand in alternative]
            ends = [(sign, in_lower_case(end) if ignores_case else end) for sign, end in ends]
            for sign, end in ends:
                self._check_comparable(sign, subject, end)
                is_open |= sign not in ("==", "!=") and (subject.may_be_null or end.may_be_null)
            (sign, first), *rest = ends
            if rest:
                opener, closer = "[" if sign == ">=" else "(", "]" if rest[0][0] == "<=" else ")"
                texts.append(f"{opener}{first.at(SUM)}..{rest[0][1].at(SUM)}{closer}")
            elif sign == "!=":
                is_alone = len(test.alternatives) == 1 and not test.is_negated
                texts.append(f"not({first.text})" if is_alone else f"? != {first.at(SUM)}")
            else:
                texts.append(f"{sign} {first.at(SUM)}".removeprefix("== "))
        if not test.is_negated:
            return ", ".join(texts)
        if is_open:
            raise BeyondError("It has not(…) around a range or a limit, which null passes here but not in DMN")
        return f"not({', '.join(texts)})"

    def _member(self, text: str, member: FactMember) -> FeelText:
        may_be_null = member.accepts_null or member.is_optional or isinstance(member.type, Nullable)
        kind = kind_of(member.type)
        is_whole = kind == NUMBER and str(plain(member.type)) != "decimal"
        has_default = kind in (NUMBER, STRING, BOOLEAN) and (default := self.default(member)).kind != _NULL
        if has_default and not may_be_null and text not in self._decided:  # DMN gives null for what is left out
            text = f"(if {text} = null then {default.text} else {text})"
        return FeelText(text, kind, ATOM, may_be_null and text not in self._present, is_whole, member.type)

    def _part(self, owner: FeelText, name: str) -> FeelText:
        if owner.type and isinstance(fact := plain(owner.type), FactType) and name in fact.members:
            return self._member(f"{owner.text}.{feel_name(name)}", fact.members[name])
        if owner.kind != _STRUCTURE and (name == "Value" or (name == "Date" and self._has_only_dates)):
            return owner._replace(may_be_null=False)
        if (owner.kind, name) == (MOMENT, "Date"):
            return FeelText(f'date and time(date({owner.text}), time("00:00:00"))', MOMENT)
        if (owner.kind, name) not in _PARTS:
            raise BeyondError(f"It uses {name}, for which FEEL has nothing that gives the same results")
        return FeelText(_PARTS[owner.kind, name].format(owner.text), NUMBER, is_whole=True)

    def _chain(self, node: syntax.Logical, is_test: bool) -> FeelText:
        level, write = AND if node.operator == "and" else OR, self.test if is_test else self.expression
        return FeelText(f" {node.operator} ".join(write(each).at(level) for each in node.operands), BOOLEAN, level)

    def _check_comparable(self, sign: str, left: FeelText, right: FeelText) -> None:
        kinds = {left.kind, right.kind}
        allowed = {NUMBER, MOMENT, DURATION, TIME} | ({STRING, BOOLEAN} if sign in ("==", "!=") else set())
        if _NULL not in kinds and (len(kinds) > 1 or not kinds <= allowed):
            raise BeyondError(f"It compares values of the type {left.kind} with {sign}, which FEEL does in another way")

    def _comparison(self, node: syntax.Binary) -> FeelText:
        match node.left, node.right:
            case syntax.Call(name="CompareOrdinal", arguments=(first, second)), syntax.Literal(value=0):
                left, right = self.expression(first), self.expression(second)
            case _:
                left = self.expression(node.left)
                right = self.expression(node.right, left.type)
                self._check_comparable(node.operator, left, right)
        may_be_null = node.operator not in ("==", "!=") and (left.may_be_null or right.may_be_null)
        return FeelText(
            f"{left.at(SUM)} {node.operator.replace('==', '=')} {right.at(SUM)}", BOOLEAN, COMPARISON, may_be_null
        )

    def _arithmetic(self, sign: str, left: FeelText, right: FeelText) -> FeelText:
        kinds, is_whole = (left.kind, right.kind), left.is_whole and right.is_whole
        if kinds == (STRING, STRING):
            left, right, kind = self._as_text(left), self._as_text(right), STRING
        elif kinds in ((NUMBER, NUMBER), (DURATION, DURATION)) or (
            kinds == (MOMENT, DURATION) and not self._has_only_dates
        ):
            kind = left.kind
        elif kinds == (MOMENT, MOMENT):
            kind = DURATION
        else:
            raise BeyondError(
                f"It uses {sign} on the types {left.kind} and {right.kind}, which FEEL does in another way"
            )
        if sign == "/" and is_whole:
            raise BeyondError("It divides whole numbers, whose remainder FEEL would keep. Make one a decimal")
        level = SUM if sign in "+-" else PRODUCT
        return FeelText(
            f"{left.at(level)} {sign} {right.at(level + 1)}",
            kind,
            level,
            left.may_be_null or right.may_be_null,
            is_whole,
        )

    def _as_text(self, value: FeelText) -> FeelText:
        """Null counts as empty text in rules, but not in FEEL."""
        if not value.may_be_null or value.kind != STRING:
            return value
        return FeelText(f'if {value.at(SUM)} = null then "" else {value.text}', STRING, OR - 1)

    def _conditional(
        self, test: Expression, then: Expression, otherwise: Expression, expected: Type | None
    ) -> FeelText:
        condition, first, outer = self.test(test), self.expression(then, expected), self._present
        for each in test.operands if isinstance(test, syntax.Logical) and test.operator == "or" else (test,):
            if (
                isinstance(each, syntax.Binary)
                and each.operator == "=="
                and isinstance(each.right, syntax.Literal)
                and each.right.value is None
            ):
                self._present |= {self.expression(each.left).text}
        second = self.expression(otherwise, expected)
        self._present = outer
        return choice(condition, first, second)

    def _call(self, node: syntax.Call, expected: Type | None) -> FeelText:
        name, nodes = node.name.upper(), node.arguments
        if isinstance(node.target, syntax.Name) and node.target.name == "Math" and "Math" not in self._root.members:
            name = f"Math.{node.name}"
        elif not isinstance(node.target, syntax.This):
            name, nodes = f"{self.expression(node.target).kind}.{node.name}", (node.target, *nodes)
        elif node.says_this or node.name in self._root.methods:
            raise BeyondError(f"It calls {node.name}, a method of the host")
        if name == "IF":
            return (
                self._conditional(nodes[0], nodes[1], nodes[2], expected)
                if nodes[2:]
                else choice(self.test(nodes[0]), self.expression(nodes[1]), self.constant(False))
            )
        if name == "IFS" and nodes:
            rest = self._call(replace(node, arguments=nodes[2:]), expected) if nodes[2:] else self.constant(None)
            return choice(self.test(nodes[0]), self.expression(nodes[1], expected), rest)
        if name in ("AND", "OR"):
            return self._chain(syntax.Logical("and" if name == "AND" else "or", nodes), is_test=False)
        values = [self.expression(each) for each in nodes]
        kinds = {each.kind for each in values}
        if name == "ISBLANK":
            return FeelText(
                f"{values[0].at(SUM)} = null" + f' or {values[0].at(SUM)} = ""' * (kinds == {STRING}), BOOLEAN, OR
            )
        if name == "DATEDIF" and (unit := values[2].text.upper()) in ('"Y"', '"M"'):
            span = f"years and months duration(date({values[0].text}), date({values[1].text}))"
            text = f"{span}.years" if unit == '"Y"' else f"({span}.years * 12 + {span}.months)"
            return FeelText(text, NUMBER, is_whole=True)
        if name == "CONCAT" and kinds == {STRING}:
            return FeelText(" + ".join(self._as_text(each).at(PRODUCT) for each in values), STRING, SUM)
        is_whole = all(each.is_whole for each in values)
        if name in _OF_LISTS and (kinds == {NUMBER} or (kinds == {_LIST} and not values[1:])):
            if any(each.may_be_null for each in values):
                raise BeyondError(f"It uses {name} on a value that may be blank, which FEEL would not skip")
            text = f"{_OF_LISTS[name]}({', '.join(each.text for each in values)})"
            if name == "SUM" and kinds == {_LIST}:
                text = f"(if count({values[0].text}) = 0 then 0 else {text})"
            return FeelText(text, NUMBER, is_whole=is_whole)
        if (
            (name, len(values)) not in _FUNCTIONS
            or (name.startswith("Math.") and kinds != {NUMBER})
            or (name in ("LEN", "UPPER", "LOWER", "LEFT", "MID") and values[0].kind != STRING)
        ):
            raise BeyondError(f"It uses {node.name}, for which FEEL has nothing that gives the same results")
        template, kind = _FUNCTIONS[name, len(values)]
        texts = [self._as_text(each).at(OR) for each in values]
        return FeelText(template.format(*texts), kind, is_whole=kind == NUMBER and (is_whole or kinds != {NUMBER}))
