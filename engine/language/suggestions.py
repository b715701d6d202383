""" "Did you mean": suggestions for a name that was not found, and for a method that the library lacks."""

from collections.abc import Iterable
from functools import lru_cache

from engine.library.clr_types import MATH
from engine.model.types import STRING, ListType, Type


def suggestion(name: str, candidates: Iterable[str]) -> str:
    """A sentence that names the nearest candidate, to append to a message, or nothing."""
    from difflib import get_close_matches

    # Of `Person` and `person`, the one that starts as the name does.
    ordered = sorted(candidates, key=lambda each: (each[:1] == name[:1], each))
    by_spelling = {candidate.lower(): candidate for candidate in ordered}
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


_LATER = "is not in .NET Framework 4, whose library the rules have."
_LINQ = "LINQ is not part of the rules' library."
# What people know from later versions of .NET, or from Excel and Visual Basic.
_INSTEAD = {
    "Contains": (
        f"The form that ignores case {_LATER} "
        'For that, write Text.IndexOf("part", StringComparison.OrdinalIgnoreCase) >= 0.'
    ),
    "Replace": f'The form that ignores case {_LATER} Write Text.Replace("old", "new").',
    "Split": f"The form that takes a text {_LATER} Put one character in single quotes, as in Text.Split(',').",
    **dict.fromkeys(("Trim", "TrimStart", "TrimEnd"), "Put each character to remove in single quotes, as in '0'."),
    **dict.fromkeys(("StartsWith", "EndsWith", "Join"), 'Put text in double quotes, as in ",".'),
    "Clamp": f"It {_LATER} Write Math.Min(Math.Max(X, Least), Most).",
    "Cbrt": f"It {_LATER} Write Math.Pow(X, 1.0 / 3).",
    "Log2": f"It {_LATER} Write Math.Log(X, 2).",
    "Left": "Write Text.Substring(0, 2) for the first two characters.",
    "Right": "Write Text.Substring(Text.Length - 2) for the last two characters.",
    "Mid": "Write Text.Substring(Start, Length), where Start counts from 0.",
    **{each: f"{_LINQ} Write {each.lower()}(x for x in Items)." for each in ("Sum", "Min", "Max")},
    "Any": f"{_LINQ} Write Items.Count > 0, or any(x in Items where x > 0).",
    "All": f"{_LINQ} Write all(x > 0 for x in Items).",
    "Average": f"{_LINQ} Divide sum(x for x in Items) by Items.Count.",
    "First": f"{_LINQ} Write Items[0].",
    "Last": f"{_LINQ} Write Items[Items.Count - 1].",
}
_OF_LISTS = ("Sum", "Min", "Max", "Any", "All", "Average", "First", "Last")


def library_alternative(owner: Type, name: str) -> str:
    """What to write in place of a method, or a form of one, that a type of the library lacks. It may be empty."""
    if isinstance(owner, ListType):
        is_meant = name in _OF_LISTS
    elif name in ("Clamp", "Cbrt", "Log2"):
        is_meant = owner == MATH
    else:
        is_meant = owner is STRING and name not in _OF_LISTS
    return f" {_INSTEAD[name]}" if is_meant and name in _INSTEAD else ""
