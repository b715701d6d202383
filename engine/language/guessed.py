"""Traces a number back to the members whose kind of number is only a guess."""

from __future__ import annotations

from collections.abc import Iterable

from engine.language.typed import Constant, Convert, Field, Invoke, Operation, Typed, TypedNode, Wrapper
from engine.model.types import BOOL, STRING, WHOLE_NUMBERS, Function, Indexer, without_null

_KEEPS_ITS_KIND = frozenset({"Abs", "Max", "Min", "Value", "GetValueOrDefault", "Current"})


def guesses_in(node: Typed) -> list[Field | Invoke] | None:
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
        case Invoke(callee=Indexer(), target=TypedNode() as target):
            parts = (target,)
        case Invoke(callee=callee) if not isinstance(callee, Indexer) and callee.name in _KEEPS_ITS_KIND:
            parts = node.parts()
        case Convert(is_cast=True):
            return None
        case Operation() | Wrapper() if node.type not in (BOOL, STRING):
            parts = node.parts()
        case _:
            return None
    found = [guesses_in(each) for each in parts]
    return None if None in found else [each for guesses in found for each in guesses or []]
