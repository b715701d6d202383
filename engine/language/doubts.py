"""Finds what a sound clause still needs from the user: a type that only a guess has settled, or a host's code."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from engine.language.conversions import is_unsettled
from engine.language.scope import Scope
from engine.language.typed import Constant, Convert, Field, Invoke, Operation, Typed, Wrapper, every_node
from engine.language.unbound import Unbound
from engine.library.table import instance_members
from engine.model.syntax import Node
from engine.model.types import (
    BOOL,
    FRACTIONS,
    INTEGER,
    NUMBERS,
    STRING,
    WHOLE_NUMBERS,
    EnumType,
    Function,
    Indexer,
    ListType,
    without_null,
)

_KEEPS_ITS_KIND = frozenset({"Abs", "Max", "Min", "Value", "GetValueOrDefault", "Current"})


@dataclass(frozen=True, slots=True)
class Doubt:
    node: Node
    code: str
    message: str
    member: tuple[str, ...] = ()


def doubts(scope: Scope, roots: Iterable[Typed]) -> Iterator[Doubt]:
    for node in every_node(roots):
        if isinstance(node, Constant | Field):
            continue
        if isinstance(node, Invoke) and (missing := _missing_code(node)):
            yield Doubt(node.source, "host-needed", missing.advice)
        if isinstance(node, Convert) and (quotient := _truncated_quotient(node)):
            message = (
                "Dividing whole numbers drops the remainder (1 / 2 is 0), yet the result is used as a fraction. "
                f"Put ({without_null(node.type)}) before the first number, or (long) before the whole to keep it so."
            )
            yield Doubt(quotient.source, "whole-quotient", message)
        yield from _enum_numbers(node)
        if scope.is_imported:
            yield from _guesses_that_matter(node)


def _missing_code(node: Invoke) -> Unbound | None:
    callee = node.callee
    call = callee.call if isinstance(callee, Function) else callee.get
    if not isinstance(call, Unbound) or call.kind == "index":
        return None
    could_be_library = any(call.name in instance_members(each) for each in (STRING, ListType(STRING)))
    return None if could_be_library and node.target and is_unsettled(node.target.type) else call


def _truncated_quotient(node: Convert) -> Operation | None:
    """A quotient of `integer`s that is about to become a fraction."""
    if without_null(node.type) not in FRACTIONS or node.is_cast:
        return None
    waiting = [node.operand]
    while waiting:
        each = waiting.pop()
        if without_null(each.type) is INTEGER and isinstance(each, Operation):
            if each.symbol == "/":
                return each
            waiting += each.parts()
    return None


def _enum_numbers(node: Typed) -> Iterator[Doubt]:
    if isinstance(node, Convert):
        types = [without_null(node.type), without_null(node.operand.type)]
        needs_numbers = any(each in NUMBERS for each in types)
    else:
        types = [without_null(each.type) for each in node.parts()]
        needs_numbers = isinstance(node, Operation) and node.symbol != "=="
        needs_numbers = needs_numbers and STRING not in types
    for type_ in dict.fromkeys(types):
        if needs_numbers and isinstance(type_, EnumType) and type_.is_open:
            example = f"enum {type_}: {', '.join(type_.numbers)}"
            message = f"This depends on the order of {type_}'s values, which the file does not give."
            yield Doubt(node.source, "type-needed", f"{message} Give a schema, or declare them in order: {example}.")


def _guesses_that_matter(node: Typed) -> Iterator[Doubt]:
    guessed: list[Field | Invoke] = []
    if isinstance(node, Operation) and node.symbol == "/":
        guessed, effect = _guesses(node) or [], "7 / 2 is 3 for whole numbers and 3.5 for others"
    elif isinstance(node, Convert) and node.is_cast:
        guessed, effect = _guesses(node.operand) or [], "a cast treats each kind of number in its own way"
    elif node.type is STRING and isinstance(node, Operation | Invoke) and not _is_host(node):
        guessed = [each for part in _operands(node) for each in _guesses(part) or []]
        effect = "each kind of number is written in its own way (5, 5.0, 5.00)"
    for each in dict.fromkeys(guessed):
        if isinstance(each, Field):
            path = _path(each)
            question = f"What kind of number is {'.'.join(path)}? The file does not say, and {effect}."
            yield Doubt(node.source, "type-needed", f"{question} Choose its type, or give a schema.", path)
        elif isinstance(each.callee, Function):
            question = f"What kind of number does {each.callee.name} give? The file does not say, and {effect}."
            yield Doubt(node.source, "type-needed", f"{question} Annotate its result in a host module.")


def _is_host(node: Typed) -> bool:
    return isinstance(node, Invoke) and (node.callee.is_host or not isinstance(node.callee, Function))


def _operands(node: Typed) -> Iterator[Typed]:
    for part in node.parts():
        yield from part.parts() if isinstance(part.type, ListType) and not isinstance(part, Field) else (part,)


def _guesses(node: Typed) -> list[Field | Invoke] | None:
    """The guesses on which it hangs whether a value is whole, or None if it is surely a fraction or no number."""
    if without_null(node.type) in WHOLE_NUMBERS:
        return []
    parts: Iterable[Typed]
    match node:
        case Constant(source=source):
            written = getattr(getattr(source, "operand", source), "type", None)
            return [] if written in WHOLE_NUMBERS else None
        case Field(member=member):
            return [node] if member.is_guessed else None
        case Invoke(callee=Function(is_guessed=True)):
            return [node]
        case Invoke(callee=Indexer(), target=Typed() as target):
            parts = (target,)
        case Invoke(callee=callee) if not isinstance(callee, Indexer) and callee.name in _KEEPS_ITS_KIND:
            parts = node.parts()
        case Convert(is_cast=True):
            return None
        case Operation() | Wrapper() if node.type not in (BOOL, STRING):
            parts = node.parts()
        case _:
            return None
    found = [_guesses(each) for each in parts]
    return None if None in found else [each for guesses in found for each in guesses or []]


def _path(node: Typed) -> tuple[str, ...]:
    if isinstance(node, Field):
        return (*_path(node.owner), node.member.name)
    return _path(node.target) if isinstance(node, Invoke) and node.target else ()
