"""The members of string and char."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from engine.library import characters
from engine.library.characters import WHITE_SPACE, by_units, lower, rejoined, units, upper
from engine.library.clr_types import STRING_COMPARISON
from engine.library.errors import check_between, check_length, check_not_negative, null_argument, unreadable
from engine.library.formatting import composite, object_text
from engine.library.members.objects import trying
from engine.library.members.signatures import Table
from engine.model.errors import RunError
from engine.model.types import CHAR

_PAIR = "string left, string right"
_PARTS = "string left, int leftStart, string right, int rightStart, int length"
_SEPARATORS = "char[] separators", "string[] separators"


def string_table() -> Table:
    table: Table = {
        "const string Empty": "",
        "new(char, int count)": repeated,
        "new(char[] chars)": lambda chars: _from_chars(chars or []),
        "new(char[]! chars, int start, int count)": _from_chars,
        "int Length": characters.length,
        "char this[int]": _char_at,
        "string ToUpper(; CultureInfo)": upper,
        "string ToLower(; CultureInfo)": lower,
        "string ToUpperInvariant()": upper,
        "string ToLowerInvariant()": lower,
        "string Trim(; params char[] chars)": partial(_trimmed, str.strip),
        "string TrimStart(params char[] chars)": partial(_trimmed, str.lstrip),
        "string TrimEnd(params char[] chars)": partial(_trimmed, str.rstrip),
        "string Substring(int start; int length)": substring,
        "string Remove(int start; int count)": remove,
        "string Insert(int start, string!)": insert,
        "string Replace(char old, char new | string! old, string new)": replace,
        "string PadLeft(int width; char padding)": by_units(partial(_padded, str.rjust)),
        "string PadRight(int width; char padding)": by_units(partial(_padded, str.ljust)),
        "string Normalize()": partial(unicodedata.normalize, "NFC"),
        "char[] ToCharArray(; int start, int length)": lambda *part: list(characters.units(substring(*part))),
        "string[] Split(params char[] separators | char[] separators, int count)": _split,
        "static bool IsNullOrEmpty(string)": lambda text: not text,
        "static bool IsNullOrWhiteSpace(string)": lambda text: not (text and text.strip(WHITE_SPACE)),
        "static string Copy(string!)": str,
        "static string Concat(params string[]! values | params object[]! values)": partial(_joined, ""),
        "static string Concat(IEnumerable<string>! values)": partial(_joined, ""),
        "static string Concat(object; object; object | string, string; string; string)": lambda *all: _joined("", all),
        "static string Join(string separator, params string[]! values)": _joined,
        "static string Join(string separator, IEnumerable<string>! values)": _joined,
        "static string Join(string separator, params object[]! values)": _joined,
        "static string Join(string separator, string[]! values, int start, int count)": _joined_part,
        **format_methods("static string Format", composite),
        **format_methods("static string Format", composite, "IFormatProvider, "),
        **_searching_table(),
    }
    for separators in _SEPARATORS:
        table[f"string[] Split({separators}, int count, StringSplitOptions options)"] = _split
        table[f"string[] Split({separators}, StringSplitOptions options)"] = _split_all
    return table


def _searching_table() -> Table:
    table: Table = {
        "bool Contains(string)": _contains,
        "bool StartsWith(string)": _starts_with,
        "bool EndsWith(string)": _ends_with,
        "bool Equals(string other, StringComparison mode)": _equals,
        f"static bool Equals({_PAIR}; StringComparison mode)": _equals,
        f"static int Compare({_PAIR}; bool ignoreCase; CultureInfo)": characters.collate,
        f"static int Compare({_PAIR}, StringComparison mode)": _compare,
        f"static int Compare({_PARTS}; bool ignoreCase; CultureInfo)": partial(_compare_parts, characters.collate),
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


# Conditions use these three often, so they test for null themselves: a `!` in the signature would cost a call.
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
        return characters.collate(left, right)
    left, right = units(left), units(right)
    if not left or not right:
        return ord(left[:1] or "\0") - ord(right[:1] or "\0") or len(left) - len(right)
    differences = (ord(first) - ord(second) for first, second in zip(left, right, strict=False) if first != second)
    return next(differences, len(left) - len(right))


def _compare(left: str | None, right: str | None, mode: Any) -> int:
    ignore_case = _ignores_case(mode)
    if not mode.startswith("Ordinal"):
        return characters.collate(left, right, ignore_case)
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


def format_methods(method: str, call: Callable[..., Any], first: str = "") -> Table:
    """The overloads that take a format and its values. `call` takes the values last, as one list."""
    table: Table = {f"{method}({first}string! format, params object[]! values)": call}
    for count in (1, 2, 3):
        table[f"{method}({first}string! format{', object' * count})"] = partial(_with_values, call, count)
    return table


def _with_values(call: Callable[..., Any], count: int, *arguments: Any) -> Any:
    return call(*arguments[:-count], arguments[-count:])


def repeated(char: str, count: int) -> str:
    check_not_negative("count", count)
    check_length(count)
    return char * count


def _from_chars(chars: list[str], start: int = 0, count: int | None = None) -> str:
    return characters.rejoined("".join(chars[start : span_end(len(chars), start, count)]))


def _char_at(text: str, index: int) -> str:
    text = characters.units(text)
    if not 0 <= index < len(text):
        raise RunError("IndexOutOfRange", f"There is no character {index} in a text of {len(text)}; the first is 0.")
    return text[index]


def _trimmed(strip: Callable[[str, str], str], text: str, chars: list[str] | None = None) -> str:
    return strip(text, "".join(chars) if chars else WHITE_SPACE)


@by_units
def substring(text: str, start: int = 0, length: int | None = None) -> str:
    return text[start : span_end(len(text), start, length)]


@by_units
def remove(text: str, start: int, count: int | None = None) -> str:
    if count is None:
        check_between("start", start, 0, len(text) - 1)
    return text[:start] + text[span_end(len(text), start, count) :]


@by_units
def insert(text: str, start: int, part: str) -> str:
    check_between("start", start, 0, len(text))
    check_length(len(text) + len(part))
    return text[:start] + part + text[start:]


def replace(text: str, old: str, new: str | None) -> str:
    if not old:
        raise RunError("Argument", "The text to be replaced cannot be empty.")
    new = new or ""
    check_length(len(text) + text.count(old) * (len(new) - len(old)))
    return text.replace(old, new)


def _padded(justify: Callable[[str, int, str], str], text: str, width: int, padding: str = " ") -> str:
    check_not_negative("width", width)
    check_length(width)
    return justify(text, width, padding)


def _split_all(text: str, separators: list[str] | None, options: str) -> list[str]:
    return _split(text, separators, None, options)


def _split(text: str, separators: list[str] | None, count: int | None = None, options: str = "None") -> list[str]:
    """Gives at most `count` parts, of which the last holds the rest of the text."""
    check_not_negative("count", count or 0)
    pattern = "|".join(re.escape(each) for each in separators or WHITE_SPACE if each) or "(?!)"
    drops_empty = options == "RemoveEmptyEntries"
    if count in (0, 1):
        return [text][:count] if text or not drops_empty else []
    limit = count - 1 if count else 0
    if not drops_empty:
        return re.split(pattern, text, maxsplit=limit)
    text = re.sub(f"^(?:{pattern})++", "", text)
    return [part for part in re.split(f"(?:{pattern})++", text, maxsplit=limit) if part]


def _joined(separator: str | None, values: Iterable[Any]) -> str:
    separator = separator or ""
    texts = list(map(object_text, values))
    check_length(sum(map(len, texts)) + len(separator) * (len(texts) - 1))
    return separator.join(texts)


def _joined_part(separator: str | None, values: list[str], start: int, count: int) -> str:
    return _joined(separator, values[start : span_end(len(values), start, count)])


# The Unicode categories that each test accepts, by their beginnings.
_CATEGORIES = {
    "Control": ("Cc",),
    "Digit": ("Nd",),
    "Letter": ("L",),
    "LetterOrDigit": ("L", "Nd"),
    "Lower": ("Ll",),
    "Number": ("N",),
    "Punctuation": ("P",),
    "Separator": ("Z",),
    "Surrogate": ("Cs",),
    "Symbol": ("S",),
    "Upper": ("Lu",),
}


def char_table() -> Table:
    table: Table = {
        "const char MinValue": "\0",
        "const char MaxValue": "\uffff",
        "static char Parse(string! text)": parse_char,
        "static bool TryParse(string text, out char result)": trying(parse_char, CHAR),
        "static string ToString(char)": str,
        "static char ToUpper(char; CultureInfo)": upper,
        "static char ToLower(char; CultureInfo)": lower,
        "static char ToUpperInvariant(char)": upper,
        "static char ToLowerInvariant(char)": lower,
    }
    questions: Table = {f"bool Is{name}": partial(_is_in, categories) for name, categories in _CATEGORIES.items()}
    questions["bool IsWhiteSpace"] = WHITE_SPACE.__contains__
    questions["double GetNumericValue"] = lambda char: unicodedata.numeric(char, -1.0)
    for method, ask in questions.items():
        table[f"static {method}(char)"] = ask
        table[f"static {method}(string! text, int index)"] = partial(_ask_at, ask)
    return table


def parse_char(text: str) -> str:
    if characters.length(text) != 1:
        raise unreadable(text, "a single character")
    return text


def _is_in(categories: tuple[str, ...], char: str) -> bool:
    return unicodedata.category(char).startswith(categories)


def _ask_at(ask: Callable[[str], Any], text: str, index: int) -> Any:
    return ask(substring(text, index, 1))
