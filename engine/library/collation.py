"""The order of texts under .NET's invariant culture.

Texts compare first by their letters, digits and symbols; then by accents; then by case, lower first; and last by
hyphens, apostrophes and control characters, which before that count only at the very end of a text.
"""

from __future__ import annotations

import unicodedata
from functools import cache, lru_cache
from typing import NamedTuple

_SYMBOLS = ' \xa0\t\n\v\f\r!"#$%&()*,./:;?@[\\]^_`{|}~¡¦¨¯´¸¿‘’‚“”„‹›+<=>±«»×÷¢£¤¥§©¬®°µ¶·†‡•…‰€'
_RANKED = _SYMBOLS + "0¼½¾123456789abcdefghijklmnopqrstuvwxyz"
_MINOR = "".join(map(chr, [*range(1, 9), *range(14, 32), *range(127, 160)])) + "'-\xad‐‑‒–—―"
_IGNORED = "\0\u200c\u200d\u200e\u200f\ufeff"
# Acute, grave, dot, middle dot, circumflex, diaeresis, caron, breve, macron, tilde, ring, ogonek, cedilla,
# double acute, bar, stroke and slash.
_ACCENTS = "\u0301\u0300\u0307\u0358\u0302\u0308\u030c\u0306\u0304\u0303\u030a\u0328\u0327\u030b\u0335\u0337\u0338"
# Letters that sort as others, although Unicode does not take them apart.
_SPELLED = {
    "ß": "ss",
    "æ": "ae",
    "œ": "oe",
    "þ": "th",
    "ĳ": "ij",
    "ø": "o\u0338",
    "ł": "l\u0337",
    "đ": "d\u0335",
    "ħ": "h\u0335",
    "ŧ": "t\u0335",
    "ð": "d\u0360",
    "ŋ": "n\u0360",
    "ı": "i\u0360",
}


class SortKey(NamedTuple):
    letters: tuple[int, ...]
    trailing_minors: int
    accents: tuple[int, ...]
    capitals: tuple[bool, ...]
    minors: tuple[tuple[int, int], ...]


@cache
def _weights(char: str) -> tuple[tuple[int, int], ...]:
    """The rank and accent of each letter that the character stands for. A lone accent has the rank 0."""
    lower = char.lower()
    weights = []
    for part in _SPELLED.get(lower) or (lower if lower in _RANKED else unicodedata.normalize("NFKD", lower).lower()):
        if unicodedata.combining(part):
            weights.append((0, _ACCENTS.find(part) + 1 or ord(part)))
        elif part in _RANKED:
            weights.append((_RANKED.index(part) + 1, 0))
        elif part.isalnum():
            weights.append((0x200000 + ord(part), 0))
        else:
            weights.append((len(_SYMBOLS), ord(part)))
    return tuple(weights)


@lru_cache(maxsize=4096)
def sort_key(text: str) -> SortKey:
    letters: list[int] = []
    accents: list[int] = []
    capitals: list[bool] = []
    minors: list[tuple[int, int]] = []
    for char in text:
        if char in _MINOR:
            minors.append((-len(letters), _MINOR.index(char)))
        elif char not in _IGNORED:
            for rank, accent in _weights(char):
                if not rank and letters:
                    accents[-1] += accent
                else:
                    letters.append(rank)
                    accents.append(accent)
                    capitals.append(char.isupper())
    trailing = len(text) - len(text.rstrip(_MINOR))
    return SortKey(tuple(letters), trailing, tuple(accents), tuple(capitals), tuple(minors))


def compare(left: str | None, right: str | None, ignore_case: bool = False) -> int:
    """-1, 0 or 1. Null sorts first."""
    if left is None or right is None:
        return (left is not None) - (right is not None)
    first, second = sort_key(left), sort_key(right)
    if ignore_case:
        first, second = first._replace(capitals=()), second._replace(capitals=())
    return (first > second) - (first < second)
