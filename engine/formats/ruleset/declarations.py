"""The one-line parts of a `.ruleset` file, read and written: names, facts, members and enums."""

from __future__ import annotations

import json
import re
from typing import Any, get_args, get_type_hints

from engine.facts.json_reading import parse_json
from engine.formats.ruleset.blocks import Line
from engine.language.literals import TextFault, read_name, word_text
from engine.language.parsing import parse_type
from engine.language.printing import type_text
from engine.language.tokens import QUOTED_NAME, QUOTED_TEXT, WORD, Token
from engine.model.documents import EnumDeclaration, FactDeclaration, MemberDeclaration
from engine.model.errors import RuleError
from engine.model.syntax import ARRAY

_BINDINGS = get_args(get_args(get_type_hints(MemberDeclaration)["binding"])[0])
_NAME = f"(?:{WORD}|{QUOTED_NAME})"
_PATH = rf"{_NAME}(?:\.{_NAME})*"
_FACT = re.compile(rf"fact\s+({_NAME})(?:\s+extends\s+({_NAME}))?(\s+external)?")
_ENUM = re.compile(rf"enum\s+({_NAME})\s*:(.*)", re.DOTALL)
_ENUM_VALUE = re.compile(rf"\s*({_NAME})(?:\s*=\s*(-?[0-9]{{1,20}}))? *(?:[,\n]\s*|\Z)")
_ARRAY = re.compile(rf"({_PATH})((?:\[\])+)\s+array")
_MEMBER = re.compile(
    rf"(?P<path>{_PATH})(?:\s*:\s*(?P<type>(?:{QUOTED_NAME}|[^=`])+?))?(?:\s*=\s*(?P<default>.+?))?"
    rf"(?:\s+(?P<binding>{'|'.join(_BINDINGS)}))?"
)


class Unreadable(Exception):
    """Its text says what to write instead."""


def read_text(text: str) -> str:
    if not re.fullmatch(QUOTED_TEXT, text):
        raise Unreadable('A name or a description goes in straight double quotes, like "Volume discount".')
    try:
        return str(json.loads(text, strict=False))
    except ValueError:
        raise Unreadable("This text has an unknown escape. For a backslash, write two.") from None


def quoted_text(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def read_word(text: str) -> str:
    if not re.fullmatch(_NAME, text):
        raise Unreadable("One name belongs here. Put it in backticks if it has spaces or signs.")
    try:
        return read_name(Token("NAME", text, (0, len(text))))
    except TextFault as fault:
        raise Unreadable(fault.message) from None


def _read_path(text: str) -> tuple[str, ...]:
    return tuple(map(read_word, re.findall(_NAME, text)))


def is_clr_line(line: Line) -> bool:
    return bool(re.match(r'clr\s*"', line.code))


def read_fact_head(code: str) -> tuple[str, str, bool]:
    head = _FACT.fullmatch(code)
    if head is None:
        raise Unreadable("Write a fact like this: fact Order, or fact RushOrder extends Order.")
    return read_word(head[1]), read_word(head[2]) if head[2] else "", bool(head[3])


def fact_head_text(fact: FactDeclaration) -> str:
    base = f" extends {word_text(fact.base)}" if fact.base else ""
    return f"fact {word_text(fact.name)}{base}{' external' if fact.is_external else ''}"


def read_member(line: Line, is_external: bool) -> MemberDeclaration:
    if is_external and (array := _ARRAY.fullmatch(line.code)):
        return MemberDeclaration(_read_path(array[1]) + (ARRAY,) * array[2].count(ARRAY), line=line.number)
    match = _MEMBER.fullmatch(line.code)
    if match is None or not (match["type"] or (is_external and not match["default"])):
        raise Unreadable("Write a member with its type, like Total: decimal or Discount: decimal = 0.")
    path = _read_path(match["path"])
    if len(path) > 1 and not is_external:
        raise Unreadable(f"Declare {path[-1]} in the fact that it belongs to.")
    try:
        type_ = parse_type(match["type"]) if match["type"] else None
    except RuleError as error:
        raise Unreadable(error.message) from None
    binding: Any = match["binding"]
    return MemberDeclaration(
        path, type_, match["default"] and _read_default(match["default"]), binding, line=line.number
    )


def _read_default(text: str) -> str:
    if text not in ("true", "false", "null") and re.fullmatch(_PATH, text):
        return quoted_text(_read_path(text)[-1])
    try:
        parse_json(text)
    except RuleError:
        raise Unreadable(f'The default {text} is not JSON. Write, for example, 0, 1.5, false, "text" or [].') from None
    return text


def member_text(member: MemberDeclaration) -> str:
    text = ".".join(word_text(each) for each in member.path if each != ARRAY)
    if member.path[-1] == ARRAY:
        return f"{text}{ARRAY * member.path.count(ARRAY)} array"
    if member.type:
        text += f": {type_text(member.type)}"
    if member.default is not None:
        text += " = " + re.sub(r"\s*[\r\n]\s*", " ", member.default)
    return f"{text} {member.binding}" if member.binding else text


def read_enum(lines: list[str]) -> tuple[str, tuple[tuple[str, int], ...]]:
    advice = "Write an enum like this: enum Tier: Basic, Silver, Gold = 5."
    head = _ENUM.fullmatch("\n".join(lines).strip())
    if head is None:
        raise Unreadable(advice)
    values: dict[str, int] = {}
    position, number = 0, -1
    while position < len(head[2]):
        value = _ENUM_VALUE.match(head[2], position)
        if value is None:
            raise Unreadable(advice)
        name = read_word(value[1])
        if name in values:
            raise Unreadable(f"This enum names {name} twice. Remove one of them.")
        number = values[name] = int(value[2]) if value[2] else number + 1
        position = value.end()
    return read_word(head[1]), tuple(values.items())


def enum_text(enum: EnumDeclaration) -> str:
    expected = (0, *(number + 1 for _, number in enum.values))
    values = (
        word_text(name) if number == implied else f"{word_text(name)} = {number}"
        for (name, number), implied in zip(enum.values, expected, strict=False)
    )
    return f"enum {word_text(enum.name)}: {', '.join(values)}".rstrip()
