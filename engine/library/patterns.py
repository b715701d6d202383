"""Match, FindFirst and FindAll, with .NET's regular expressions."""

from __future__ import annotations

import time
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from engine.library.characters import rejoined, units
from engine.library.errors import null_argument, quoted
from engine.model.errors import RunError

if TYPE_CHECKING:
    import regex

TIME_LIMIT = 1.0  # seconds for one call


def is_match(pattern: str, text: str) -> bool:
    return find_first(pattern, text) is not None


def find_first(pattern: str, text: str) -> str | None:
    return next(_matches(pattern, text), None)


def find_all(pattern: str, text: str) -> list[str]:
    return list(_matches(pattern, text))


def pattern_problem(pattern: str) -> str | None:
    try:
        _compiled(pattern)
    except RunError as error:
        return error.message
    return None


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> regex.Pattern[str]:
    import regex

    from engine.library.pattern_syntax import PatternError, translated

    try:
        return regex.compile(translated(units(pattern)), regex.VERSION1)
    except PatternError as error:
        raise RunError("Argument", f"The pattern {quoted(pattern)} {error}.") from None


def _matches(pattern: str | None, text: str | None) -> Iterator[str]:
    if pattern is None or text is None:
        raise null_argument("The pattern" if pattern is None else "The text to search")
    search, subject = _compiled(pattern).search, units(text)
    deadline = time.process_time() + TIME_LIMIT
    position, remaining = 0, TIME_LIMIT
    try:
        while position <= len(subject) and (found := search(subject, position, timeout=remaining)):
            yield found[0] if subject is text else rejoined(found[0])
            # After an empty match .NET moves on, where Python would look for a longer one in the same place.
            position = found.end() + (not found[0])
            if (remaining := deadline - time.process_time()) <= 0:
                raise TimeoutError
    except (TimeoutError, MemoryError):
        raise RunError(
            "RegexMatchTimeout",
            f"The pattern {quoted(pattern)} took too long on {quoted(text)}. "
            "Look for a repeat inside a repeat, as in (a+)+, or for alternatives that match the same text.",
        ) from None
