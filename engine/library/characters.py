"""Text as .NET's invariant culture sees it: white space, letter case, UTF-16 units and sort order.

.NET counts in UTF-16 units, so a character beyond U+FFFF, such as an emoji, counts as two.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, NamedTuple

WHITE_SPACE = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))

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


def upper(text: str) -> str:
    return text.upper() if text.isascii() else "".join(_recased(char, char.upper(), str.lower) for char in text)


def lower(text: str) -> str:
    return text.lower() if text.isascii() else "".join(_recased(char, char.lower(), str.upper) for char in text)


def _recased(char: str, other: str, back: Callable[[str], str]) -> str:
    # .NET changes one unit into one unit, and only where the change can be undone: ß and µ have no capital.
    return other if char <= "\uffff" and len(other) == 1 and back(other) == char else char


def units(text: str) -> str:
    """The text with one Python character for each unit."""
    return text if text.isascii() else re.sub("[\U00010000-\U0010ffff]", _surrogates, text)


def _surrogates(found: re.Match[str]) -> str:
    high, low = divmod(ord(found[0]) - 0x10000, 0x400)
    return chr(0xD800 + high) + chr(0xDC00 + low)


def rejoined(text: str) -> str:
    """Undoes `units`. Half a pair stays as it is."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")


def length(text: str) -> int:
    return len(text) if text.isascii() else len(units(text))


def by_units(function: Callable[..., Any]) -> Callable[..., Any]:
    """Wraps a string method so that the positions and lengths it takes and gives count UTF-16 units."""

    def call(text: str, *arguments: Any) -> Any:
        if text.isascii():
            return function(text, *arguments)
        result = function(*(units(each) if isinstance(each, str) else each for each in (text, *arguments)))
        return rejoined(result) if isinstance(result, str) else result

    return call


class SortKey(NamedTuple):
    """What texts are ordered by: letters, digits and symbols; then accents; then case, lower first.

    Hyphens, apostrophes and control characters, the `minors`, only break a tie. The exception is those at the end of a
    text, whose number counts right after the letters.
    """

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


def collate(left: str | None, right: str | None, ignore_case: bool = False) -> int:
    """-1, 0 or 1, as the left text sorts before, with or after the right. Null sorts first."""
    if left is None or right is None:
        return (left is not None) - (right is not None)
    first, second = sort_key(left), sort_key(right)
    if ignore_case:
        first, second = first._replace(capitals=()), second._replace(capitals=())
    return (first > second) - (first < second)
