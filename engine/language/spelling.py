"""Suggestions for a name that was not found."""

from collections.abc import Iterable
from functools import lru_cache


def suggestion(name: str, candidates: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing."""
    from difflib import get_close_matches

    by_spelling = {candidate.lower(): candidate for candidate in sorted(candidates)}
    close = get_close_matches(name.lower(), by_spelling, n=1, cutoff=0.7)
    return f" Did you mean {by_spelling[close[0]]}?" if close else ""


@lru_cache(maxsize=4096)
def is_near_miss(given: str, name: str) -> bool:
    """Whether `given` is likely a slip for `name`: another case or separator, or one letter off."""
    first, second = ("".join(filter(str.isalnum, each)).casefold() for each in (given, name))
    if first == second:
        return True
    # Short names and numbered ones (Tax and Max, Line1 and Line2) differ by one character on purpose.
    if max(len(first), len(second)) < 4 or [*filter(str.isdigit, first)] != [*filter(str.isdigit, second)]:
        return False
    while first and second and first[0] == second[0]:
        first, second = first[1:], second[1:]
    while first and second and first[-1] == second[-1]:
        first, second = first[:-1], second[:-1]
    return max(len(first), len(second)) == 1 or (len(first) == 2 and first == second[::-1])
