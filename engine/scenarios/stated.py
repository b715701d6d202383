"""The values that a scenario's expectations state, such as `Total == 21`, and the expectations with one changed."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import cache, reduce
from typing import Any, NamedTuple, TypeAlias

from engine.facts.json_codec import json_value
from engine.facts.values import ABSENT, converter, stored_value
from engine.language.checking.rulesets import Checked
from engine.language.syntax.lexer import QUOTED_NAME, QUOTED_TEXT, WORD, scan
from engine.language.syntax.literals import RuleSyntaxError, quoted_text, read_literal, read_name, word_text
from engine.language.syntax.printer import Printer, name_text
from engine.library.dates import span_of
from engine.model import types
from engine.model.types import EnumType, FactMember, FactType, ListType, MapType, Type, without_null
from engine.scenarios.expectations import aggregate_text, firing_of, firing_text, value_text
from engine.scenarios.given import row_type

MemberPath: TypeAlias = tuple[str, ...]  # from the root fact or, in inference mode, from the name of a type

_NAME = rf"(?:{WORD}|{QUOTED_NAME})"
_CHAIN = rf"{_NAME}(?:\.{_NAME})*"
_VALUE = rf"{QUOTED_TEXT}|'(?:[^'\\]|\\.)+'|-?[0-9][\w.+-]*|new \w+\([-0-9L, ]+\)|{_CHAIN}"
_COMMENT = r"(?P<comment>\s*#[^\n]*)?\s*"
_TEST = rf"(?P<chain>{_CHAIN})(?:\[(?P<item>[0-9]{{1,4}})\])?\s*==\s*(?P<value>{_VALUE})"
_EQUALITY = re.compile(_TEST + _COMMENT).fullmatch
_ROUNDED = re.compile(
    rf"Math\.Round\((?P<chain>{_CHAIN}), (?P<places>[0-9]), MidpointRounding\.AwayFromZero\)"
    rf" == (?P<value>-?[0-9.]+[md]?){_COMMENT}"
).fullmatch
_TRUTH = re.compile(rf"(?P<negation>not\s+)?(?P<chain>{_CHAIN}){_COMMENT}").fullmatch
_ANY = re.compile(rf"any\((?P<variable>\w+): (?P<type>{_NAME}) where (?P<tests>.*)\){_COMMENT}").fullmatch
_NEXT_TEST = re.compile(rf"{_TEST}(?: and (?=.)|\Z)").match
_NUMBER = re.compile(r"(-?[0-9]{1,40}(?:\.[0-9]{1,40})?(?:[eE][-+]?[0-9]{1,3})?)[mdfL]?").fullmatch
_CONSTANTS = {"true": True, "false": False, "null": None}
_SIZES = ("Count", "Length")
_ROUNDING = Context(prec=1000, rounding=ROUND_HALF_UP)


class StatedValue(NamedTuple):
    """An expected value as JSON has it, and the positions of the expectations that state it. A list takes several."""

    value: Any
    positions: tuple[int, ...]
    places: int | None = None  # the outcome is rounded to so many decimals before it is compared


class Stated(NamedTuple):
    """A scenario's expectations, sorted by what they say."""

    values: dict[MemberPath, StatedValue]
    firings: dict[bool, dict[int, str]]  # by whether the rule is to fire: each position, and the rule's name
    others: list[int]  # the positions of those that have any other form


class _Equality(NamedTuple):
    path: MemberPath
    part: int | str | None  # of a list: the number of an item, or the word for its size
    value: Any
    places: int | None = None


class Statements:
    """Reads and rewrites the expectations that say no more than what a member holds, or whether a rule fired."""

    def __init__(self, checked: Checked) -> None:
        self._row, self._is_inference = row_type(checked), checked.scope.has_working_memory
        self._needs_this = Printer(checked.ruleset).needs_this
        self._path = cache(self._path_of)

    def member_at(self, path: MemberPath) -> FactMember | None:
        member, owner = None, self._row
        for name in path:
            if (member := owner.members.get(name)) is None:
                return None
            owner = member.type if isinstance(member.type, FactType) else FactType("")
        return member

    def expression(self, path: MemberPath) -> str:
        """The rule text for a member or a map's entry. In inference mode it is on the variable of `aggregate_text`."""
        text = ""
        type_: Type = self._row
        for name in path:
            if isinstance(type_, MapType):
                text, type_ = f"{text}[{value_text(name, type_.key) or quoted_text(name)}]", type_.value
            else:
                assert isinstance(type_, FactType)
                text, type_ = f"{text}.{word_text(name)}", type_.members[name].type
        if self._is_inference:
            return f"each{text.removeprefix(f'.{word_text(path[0])}')}"
        return f"this{text}" if self._needs_this(path[0]) else text[1:]

    def read(self, expectations: Sequence[str]) -> Stated:
        stated = Stated({}, {True: {}, False: {}}, [])
        found: dict[MemberPath, list[tuple[int, _Equality]]] = {}
        groups: dict[int, list[_Equality]] = {}
        for position, text in enumerate(expectations):
            if firing := firing_of(text):
                stated.firings[firing[1]][position] = firing[0]
            elif equalities := self._equalities(text):
                groups[position] = equalities
            else:
                stated.others.append(position)
        # Two expectations of `any` fact of one type may be about two facts, and a row has cells for only one.
        kinds = [each[0].path[0] for each in groups.values()] if self._is_inference else []
        for position, equalities in groups.items():
            if expectations[position].startswith("any(") and kinds.count(equalities[0].path[0]) > 1:
                stated.others.append(position)
            else:
                for each in equalities:
                    found.setdefault(each.path, []).append((position, each))
        for path, parts in found.items():
            positions = tuple(dict.fromkeys(position for position, _ in parts))
            if (value := _whole_value([each for _, each in parts])) is ABSENT:
                stated.others.extend(positions)
            else:
                stated.values[path] = StatedValue(value, positions, parts[0][1].places)
        if stated.others:
            stated.others[:] = sorted({*stated.others})
            for path in [path for path, each in stated.values.items() if each.positions[0] in stated.others]:
                del stated.values[path]
        return stated

    def with_value(
        self, expectations: Sequence[str], path: MemberPath, value: Any, places: int | None = None
    ) -> tuple[str, ...]:
        """The expectations, with this value or none for ABSENT. Raises ValueError if no rule text can state it.

        With `places`, a number is compared rounded.
        """
        if self.member_at(path) is None:
            raise ValueError(f"There is no member {'.'.join(path)}.")
        known = self.read(expectations).values
        if not self._is_inference:
            positions = known[path].positions if path in known else ()
            subject, value = as_compared(self.expression(path), value, places)
            return _replaced(expectations, positions, [*self._tests(subject, path, value)])
        # The values of a row are those of one fact, so they are stated together.
        same = {at: each for at, each in known.items() if at[0] == path[0]}
        is_apart = any(not expectations[each.positions[0]].startswith("any(") for each in same.values())
        if is_apart:
            chain = name_text(path[0]) + self.expression(path).removeprefix("each")
            return _replaced(
                expectations, same[path].positions if path in same else (), [*self._tests(chain, path, value)]
            )
        values = {at: each.value for at, each in same.items()} | {path: value}
        tests = [test for at, each in values.items() for test in self._tests(self.expression(at), at, each)]
        positions = tuple({position for each in same.values() for position in each.positions})
        return _replaced(expectations, positions, [aggregate_text("any", path[0], tests)] if tests else [])

    def with_lists_of(self, expectations: tuple[str, ...], facts: Any) -> tuple[str, ...]:
        """The expectations, with each whole list as the root fact holds it."""
        for path, stated in self.read(expectations).values.items():
            if isinstance(stated.value, list) and not self._is_inference and (member := self.member_at(path)):
                found = reduce(stored_value, path, facts)
                if found is not ABSENT and (actual := json_value(found, member.type)) != stated.value:
                    with suppress(ValueError):
                        expectations = self.with_value(expectations, path, actual)
        return expectations

    def with_firings(self, expectations: Sequence[str], rules: Sequence[str], *, fired: bool) -> tuple[str, ...]:
        """The expectations, with just these rules expected to fire, or else not to."""
        known = self.read(expectations).firings[fired]
        texts = {name: expectations[position] for position, name in known.items()}
        kept = [text for at, text in enumerate(expectations) if at not in known or known[at] in rules]
        return (*kept, *(firing_text(each, fired=fired) for each in dict.fromkeys(rules) if each not in texts))

    def _tests(self, chain: str, path: MemberPath, value: Any) -> Iterator[str]:
        member = self.member_at(path)
        if value is ABSENT or member is None:
            return
        parts = [(chain, value, member.type)]
        if isinstance(member.type, ListType) and value is not None:
            yield f"{chain}.{_SIZES[member.type.is_array]} == {len(value)}"
            parts = [(f"{chain}[{number}]", each, member.type.item) for number, each in enumerate(value)]
        for subject, each, type_ in parts:
            if not (literal := value_text(each, type_)):
                raise ValueError("No expectation can state this value in a cell. Type one below the grid.")
            yield f"{subject} == {literal}"

    def _equalities(self, text: str) -> list[_Equality]:
        """What an expectation states, or nothing if it says anything else."""
        with suppress(ValueError, ArithmeticError, RuleSyntaxError):
            if test := _EQUALITY(text):
                return [self._equality(test["chain"], test["item"], test["value"])]
            if not self._is_inference and (test := _ROUNDED(text)) and can_round(self._path(test["chain"])[1]):
                return [self._equality(test["chain"], None, test["value"])._replace(places=int(test["places"]))]
            # Of several facts, `not` denies of all, which `== false` does not.
            if (test := _TRUTH(text)) and not (self._is_inference and test["negation"]):
                return [self._equality(test["chain"], None, "false" if test["negation"] else "true")]
            if self._is_inference and (whole := _ANY(text)):
                found, at, variable = [], 0, f"{whole['variable']}."
                while (test := _NEXT_TEST(whole["tests"], at)) and test["chain"].startswith(variable):
                    chain = f"{whole['type']}.{test['chain'].removeprefix(variable)}"
                    found.append(self._equality(chain, test["item"], test["value"]))
                    at = test.end()
                return found if at == len(whole["tests"]) else []
        return []

    def _equality(self, chain: str, item: str | None, literal: str) -> _Equality:
        path, type_, size = self._path(chain)
        if size and not item:
            return _Equality(path, size, _literal_value(literal, types.INT))
        if isinstance(type_, ListType) and item and not size:
            return _Equality(path, int(item), _literal_value(literal, type_.item))
        if item or type_ is None:
            raise ValueError(chain)
        return _Equality(path, None, _literal_value(literal, type_))

    def _path_of(self, chain: str) -> tuple[MemberPath, Type | None, str]:
        """The member that a chain of names reaches, its type, and the word for its size if that follows a list."""
        names = tuple(read_name(each) for each in scan(chain.removeprefix("this.")) if each.text.strip(". "))
        if (owner := self.member_at(names[:-1])) and isinstance(owner.type, ListType) and names[-1] in _SIZES:
            return (names[:-1], owner.type, names[-1]) if is_stated_whole(owner.type) else (names, None, "")
        member = self.member_at(names)
        return names, member.type if member and is_stated_whole(member.type) else None, ""


def is_stated_whole(type_: Type) -> bool:
    """Whether one cell can hold what is expected of a member: it is a plain value, or a list of them."""
    return isinstance(without_null(type_.item if isinstance(type_, ListType) else type_), types.Primitive | EnumType)


def can_round(type_: Type | None) -> bool:
    return type_ in (types.DECIMAL, types.DOUBLE)


def rounded_as_shown(value: Any, places: int | None) -> Any:
    """A number rounded as in a spreadsheet, a half away from zero. Any other value, or one without places, stays."""
    if places is None or not isinstance(value, int | float | Decimal):
        return value
    exact = Decimal(str(value))
    return exact.quantize(Decimal(1).scaleb(-places), context=_ROUNDING) if exact.is_finite() else exact


def as_compared(subject: str, value: Any, places: int | None) -> tuple[str, Any]:
    """Both sides of an expectation, rounded to so many decimals if the value is a number."""
    if places is None or not isinstance(value, int | float | Decimal):
        return subject, value
    return f"Math.Round({subject}, {places}, MidpointRounding.AwayFromZero)", rounded_as_shown(value, places)


def _whole_value(parts: list[_Equality]) -> Any:
    """The one value that is stated, or a list whose size and every item are. Otherwise ABSENT."""
    if len(parts) == 1 and parts[0].part is None:
        return parts[0].value
    items = {each.part: each.value for each in parts}
    size = next((items.pop(each) for each in _SIZES if each in items), None)
    if size != len(parts) - 1 or items.keys() != {*range(len(parts) - 1)}:
        return ABSENT
    return [items[each] for each in range(len(items))]


def _literal_value(text: str, declared: Type) -> Any:
    """The value of a literal as JSON has it. Raises ValueError for other text, and for a value of another type."""
    type_ = without_null(declared)
    is_untyped = type_ in (types.UNKNOWN, types.OBJECT)
    value: Any
    if text in _CONSTANTS:
        value = _CONSTANTS[text]
    elif (number := _NUMBER(text)) and (type_ in types.NUMBERS or is_untyped):
        value = int(number[1]) if number[1].lstrip("-").isdigit() else Decimal(number[1])
    elif text[0] in "\"'" and (type_ in (types.STRING, types.CHAR) or is_untyped):
        value = read_literal(next(iter(scan(text)))).value if "\\" in text else text[1:-1]
    elif text.startswith("new DateTime(") and type_ is types.DATETIME and text.count(",") in (2, 5):
        value = datetime(*map(int, re.findall("-?[0-9]+", text)))  # type: ignore[arg-type]
    elif text.startswith("new TimeSpan(") and type_ is types.TIMESPAN:
        value = span_of(int(text.removeprefix("new TimeSpan(").rstrip("L)")))
    elif isinstance(type_, EnumType) and text.startswith(owner := f"{name_text(type_.name)}."):
        if (value := text.removeprefix(owner).strip("`")) not in type_.numbers:
            raise ValueError(text)
    else:
        raise ValueError(text)
    return json_value(converter(declared)(value), declared)


def _replaced(expectations: Sequence[str], positions: Sequence[int], new: list[str]) -> tuple[str, ...]:
    """The expectations with `new` in place of those at the positions, whose comments stay."""
    old = [expectations[each] for each in positions]
    if new and (
        comments := [each.text for text in old if "#" in text for each in scan(text) if each.type == "COMMENT"]
    ):
        new = ["  ".join((new[0], *comments)), *new[1:]]
    first = min(positions, default=len(expectations))
    return (
        *expectations[:first],
        *new,
        *(each for at, each in enumerate(expectations) if at > first and at not in positions),
    )
