""".NET counts text in UTF-16 units, so a character beyond U+FFFF, such as an emoji, counts as two."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any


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
    """Lets a method of text count Python characters where .NET counts units."""

    def call(text: str, *arguments: Any) -> Any:
        if text.isascii():
            return function(text, *arguments)
        result = function(*(units(each) if isinstance(each, str) else each for each in (text, *arguments)))
        return rejoined(result) if isinstance(result, str) else result

    return call
