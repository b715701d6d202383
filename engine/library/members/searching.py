"""The members of string that compare and search."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from engine.library import collation
from engine.library.characters import upper
from engine.library.faults import check_between, check_not_negative, null_argument
from engine.library.names import STRING_COMPARISON
from engine.library.signatures import Table
from engine.library.utf16 import by_units, rejoined, units
from engine.model.errors import RunError

_PAIR = "string left, string right"
_PARTS = "string left, int leftStart, string right, int rightStart, int length"


def searching_table() -> Table:
    table: Table = {
        "bool Contains(string)": _contains,
        "bool StartsWith(string)": _starts_with,
        "bool EndsWith(string)": _ends_with,
        "bool Equals(string other, StringComparison mode)": _equals,
        f"static bool Equals({_PAIR}; StringComparison mode)": _equals,
        f"static int Compare({_PAIR}; bool ignoreCase; CultureInfo)": collation.compare,
        f"static int Compare({_PAIR}, StringComparison mode)": _compare,
        f"static int Compare({_PARTS}; bool ignoreCase; CultureInfo)": partial(_compare_parts, collation.compare),
        f"static int Compare({_PARTS}, StringComparison mode)": partial(_compare_parts, _compare),
        f"static int CompareOrdinal({_PAIR})": _compare_ordinal,
        f"static int CompareOrdinal({_PARTS})": partial(_compare_parts, _compare_ordinal),
    }
    for name, test in (("StartsWith", str.startswith), ("EndsWith", str.endswith)):
        table[f"bool {name}(string!, StringComparison mode)"] = _in_mode(test)
        table[f"bool {name}(string!, bool ignoreCase, CultureInfo)"] = partial(_folded, test)
    for name, find, find_char, choose in (("IndexOf", _first, _first, min), ("LastIndexOf", _last, _last_char, max)):
        table[f"int {name}(string!; int start; int count)"] = by_units(find)
        table[f"int {name}(char; int start; int count)"] = by_units(find_char)
        table[f"int {name}Any(char[]! chars; int start; int count)"] = by_units(partial(_any_of, find_char, choose))
        for middle in ("", "int start, ", "int start, int count, "):
            table[f"int {name}(string!, {middle}StringComparison mode)"] = by_units(_in_mode(find))
    return table


# These three are in many conditions, so they check for null themselves and save a call.
def _contains(text: str, part: str | None) -> bool:
    if part is None:
        raise null_argument("The value given to Contains")
    return part in text


def _starts_with(text: str, part: str | None) -> bool:
    if part is None:
        raise null_argument("The value given to StartsWith")
    return text.startswith(part)


def _ends_with(text: str, part: str | None) -> bool:
    if part is None:
        raise null_argument("The value given to EndsWith")
    return text.endswith(part)


def _ignores_case(mode: Any) -> bool:
    if mode not in STRING_COMPARISON.numbers:
        raise RunError("Argument", f"{mode} is not one of the values of StringComparison.")
    return str(mode).endswith("IgnoreCase")


def _folded(search: Callable[..., Any], text: str, part: str, ignore_case: bool, *where: int) -> Any:
    return search(upper(text), upper(part), *where) if ignore_case else search(text, part, *where)


def _in_mode(search: Callable[..., Any]) -> Callable[..., Any]:
    return lambda text, part, *rest: _folded(search, text, part, _ignores_case(rest[-1]), *rest[:-1])


def _compare_ordinal(left: str | None, right: str | None) -> int:
    if left is None or right is None:
        return collation.compare(left, right)
    left, right = units(left), units(right)
    if not left or not right:
        return ord(left[:1] or "\0") - ord(right[:1] or "\0") or len(left) - len(right)
    differences = (ord(first) - ord(second) for first, second in zip(left, right, strict=False) if first != second)
    return next(differences, len(left) - len(right))


def _compare(left: str | None, right: str | None, mode: Any) -> int:
    ignore_case = _ignores_case(mode)
    if not mode.startswith("Ordinal"):
        return collation.compare(left, right, ignore_case)
    if ignore_case:
        left, right = left and upper(left), right and upper(right)
    return _compare_ordinal(left, right)


def _equals(left: str | None, right: str | None, mode: Any = "Ordinal") -> bool:
    return _compare(left, right, mode) == 0


def _compare_parts(
    compare: Callable[..., int], left: str, left_start: int, right: str, right_start: int, length: int, *how: Any
) -> int:
    check_not_negative("length", length)
    return compare(_part(left, left_start, length), _part(right, right_start, length), *how)


def _part(text: str | None, start: int, length: int) -> str | None:
    if text is None:
        return None
    text = units(text)
    check_between("start", start, 0, len(text))
    return rejoined(text[start : start + length])


def span_end(size: int, start: int, count: int | None) -> int:
    """Where a stretch of a text or list ends; without a count it runs to the end."""
    check_between("start", start, 0, size)
    if count is None:
        return size
    check_between("count", count, 0, size - start)
    return start + count


def _first(text: str, part: str, start: int = 0, count: int | None = None) -> int:
    return text.find(part, start, span_end(len(text), start, count))


def _last(text: str, part: str, start: int | None = None, count: int | None = None) -> int:
    """Searches backwards from `start`."""
    if not text:
        return -1 if part else 0
    start = len(text) - 1 if start is None else start
    check_between("start", start, 0, len(text))
    count = start + 1 if count is None else count
    check_between("count", count, 0, start + 1)
    return text.rfind(part, start + 1 - count, start + 1) if part else min(start, len(text) - 1)


def _last_char(text: str, char: str, start: int | None = None, count: int | None = None) -> int:
    # A search for text may start just past the end, but one for a char may not.
    if text and start is not None:
        check_between("start", start, 0, len(text) - 1)
    return _last(text, char, start, count)


def _any_of(find: Callable[..., int], choose: Callable[..., int], text: str, chars: list[str], *where: int) -> int:
    places = (find(text, char, *where) for char in chars)
    return choose((place for place in places if place >= 0), default=-1)
