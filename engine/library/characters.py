"""White space and letter case as .NET's invariant culture sees them."""

from __future__ import annotations

from collections.abc import Callable

WHITE_SPACE = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))


def upper(text: str) -> str:
    return text.upper() if text.isascii() else "".join(_recased(char, char.upper(), str.lower) for char in text)


def lower(text: str) -> str:
    return text.lower() if text.isascii() else "".join(_recased(char, char.lower(), str.upper) for char in text)


def _recased(char: str, other: str, back: Callable[[str], str]) -> str:
    # .NET changes one unit into one unit, and only where the change can be undone: ß and µ have no capital.
    return other if char <= "\uffff" and len(other) == 1 and back(other) == char else char
