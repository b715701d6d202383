"""Pieces of a reading, and the wording of calls.

A phrase knows how tightly it holds together, and is bracketed wherever its end could be mistaken.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple


class Hold(IntEnum):
    LOOSE = 0  # has an `and`, an `or` or a `where` of its own
    TEST = 1
    WORDS = 2  # "the length of Name"
    SUM = 3
    PRODUCT = 4
    WHOLE = 5


class Phrase(NamedTuple):
    text: str
    hold: Hold = Hold.WHOLE
    negated: str = ""  # the opposite test, where there is a plainer way to say it than `not (…)`

    def within(self, least: Hold) -> str:
        return self.text if self.hold >= least else f"({self.text})"


class Wording(NamedTuple):
    """`{0}` is the value that a method is called on, or else the first argument."""

    pattern: str
    hold: Hold = Hold.WORDS
    negated: str = ""

    def of(self, parts: Sequence[Phrase]) -> Phrase:
        texts = [each.within(Hold.WORDS if self.hold is Hold.TEST else Hold.WHOLE) for each in parts]
        return Phrase(self.pattern.format(*texts), self.hold, self.negated.format(*texts))


_JOINING = re.compile(r"(?i)\b(and|or|not|if|then|otherwise|where|unless)\b|[;,]")
_COMPARING = re.compile(r"(?i)\b(is|are|has|have)\b|[<>=≤≥]")


def users_phrase(words: Sequence[str], arguments: Sequence[Phrase]) -> Phrase:
    """A term's own words, with its arguments between them."""
    first, *rest = (re.sub(r"\s+", " ", each) for each in words)
    if len(arguments) > 1 and not "".join(rest).strip():  # nothing but spaces would part the arguments
        return Phrase(f"{first.strip()} ({', '.join(each.within(Hold.TEST) for each in arguments)})")
    text = first + "".join(each.within(Hold.WHOLE) + word for each, word in zip(arguments, rest, strict=True))
    own, text = " ".join(words), text.strip()
    if re.fullmatch(r"\s*\([^()]*\)\s*|\s*\w+\s*", own if not arguments or "(" in own else ""):
        return Phrase(text)
    return Phrase(text, Hold.LOOSE if _JOINING.search(own) else Hold.TEST if _COMPARING.search(own) else Hold.WORDS)


def _test(pattern: str, negated: str) -> Wording:
    return Wording(pattern, Hold.TEST, negated)


def _loose(pattern: str) -> Wording:
    return Wording(pattern, Hold.LOOSE)


_RANGE = _test("{0} is from {1} to {2} inclusive", "")
_WHOLE = ("Byte", "SByte", "Int16", "Int32", "Int64", "UInt16", "UInt32", "UInt64")
TO_EVEN = "halves to the even digit"  # .NET's way, unless it is told another. Excel's go away from zero
_UNITS = ("Years", "Months", "Days", "Hours", "Minutes", "Seconds")

# By name and number of arguments. A static method's name has its type before it, and any other starts with a dot.
VALUES: dict[tuple[str, int], Wording] = {
    (".Contains", 1): _test("{0} contains {1}", "{0} does not contain {1}"),
    (".ContainsKey", 1): _test("{0} has an entry for {1}", "{0} has no entry for {1}"),
    (".StartsWith", 1): _test("{0} starts with {1}", "{0} does not start with {1}"),
    (".EndsWith", 1): _test("{0} ends with {1}", "{0} does not end with {1}"),
    (".Equals", 1): _test("{0} equals {1}", "{0} does not equal {1}"),
    (".ToString", 0): Wording("{0} as text"),
    (".Trim", 0): Wording("{0} without outer spaces"),
    (".Replace", 2): Wording("{0} with {1} replaced by {2}"),
    **{(f".ToUpper{each}", 0): Wording("{0} in upper case") for each in ("", "Invariant")},
    **{(f".ToLower{each}", 0): Wording("{0} in lower case") for each in ("", "Invariant")},
    **{(f".Add{each}", 1): Wording(f"{{1}} {each.lower()} after {{0}}") for each in _UNITS},
    **{(f"TimeSpan.From{each}", 1): Wording(f"{{0}} {each.lower()}") for each in _UNITS[2:]},
    ("string.IsNullOrEmpty", 1): _test("{0} is empty", "{0} is not empty"),
    ("string.IsNullOrWhiteSpace", 1): _test("{0} is blank", "{0} is not blank"),
    ("string.Equals", 2): _test("{0} equals {1}", "{0} does not equal {1}"),
    ("int.Parse", 1): Wording("{0} read as a whole number"),
    ("decimal.Parse", 1): Wording("{0} read as a decimal"),
    ("DateTime.Parse", 1): Wording("{0} read as a date"),
    **{(f"Convert.To{each}", 1): Wording(f"{{0}} rounded to a whole number ({TO_EVEN})") for each in _WHOLE},
    **{(f"decimal.To{each}", 1): Wording("{0} without its fraction") for each in _WHOLE},
    ("Math.Abs", 1): Wording("{0} without its sign"),
    ("Math.Sqrt", 1): Wording("the square root of {0}"),
    ("Math.Pow", 2): Wording("{0} to the power of {1}"),
    ("Math.Max", 2): _loose("the larger of {0} and {1}"),
    ("Math.Min", 2): _loose("the smaller of {0} and {1}"),
    **{
        (f"{owner}.{name}", count): Wording(pattern)
        for owner in ("Math", "decimal")
        for name, count, pattern in (
            ("Round", 1, "{0} rounded to a whole number"),
            ("Round", 2, "{0} rounded to {1} decimal places"),
            ("Floor", 1, "the nearest whole number at or below {0}"),
            ("Ceiling", 1, "the nearest whole number at or above {0}"),
            ("Truncate", 1, "the whole part of {0}"),
        )
    },
}
ACTIONS: dict[tuple[str, int], Wording] = {
    (".Add", 1): Wording("add {1} to {0}"),
    (".Remove", 1): Wording("remove {1} from {0}"),
    (".Clear", 0): Wording("empty {0}"),
    ("Console.WriteLine", 1): Wording("print {0}"),
}
INFERENCE: dict[tuple[str, int], Wording] = {
    ("Exists", 1): _test("{0} is present", "{0} is not present"),
    ("Exists", 2): _test("{1} is present in {0}", "{1} is not present in {0}"),
    ("Match", 2): _test("{1} matches the pattern {0}", "{1} does not match the pattern {0}"),
    ("Before", 2): _test("{0} is before {1}", ""),
    ("After", 2): _test("{0} is after {1}", ""),
    ("Range", 3): _RANGE,
    ("Between", 3): _RANGE,
    ("Power", 2): Wording("{0} to the power of {1}"),
    ("FindFirst", 2): Wording("the first match of {0} in {1}"),
    ("FindAll", 2): Wording("all matches of {0} in {1}"),
    ("Assert", 1): Wording("add {0} to the facts"),
    ("Retract", 1): Wording("remove {0} from the facts"),
    ("RetractByType", 1): Wording("remove all {0} facts"),
    ("Clear", 0): Wording("remove all facts"),
}
EARLIER = {f"Add{each}": Wording(f"{{1}} {each.lower()} before {{0}}") for each in _UNITS}  # for a negative count
STATICS = {"DateTime.Now": "the time now", "DateTime.Today": "today's date", "string.Empty": '""'}
MIDPOINTS = {"MidpointRounding.AwayFromZero": "halves away from zero", "MidpointRounding.ToEven": TO_EVEN}
