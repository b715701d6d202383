"""Makes valid .NET names for proposed types and members."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable
from unicodedata import normalize

from engine.language.syntax.lexer import is_keyword
from engine.library.clr_types import TYPE_NAMES
from engine.model.words import free_name

_SINGULARS = (("ies", "y"), ("sses", "ss"), ("xes", "x"), ("ches", "ch"), ("ss", "ss"), ("us", "us"), ("s", ""))
# C# spells these in lower case, so a capital makes a name of each.
_KEYWORDS = (
    "abstract as base bool break byte case catch char checked class const continue decimal default delegate do double "
    "else enum event explicit extern false finally fixed float for foreach goto if implicit in int interface internal "
    "is lock long namespace new null object operator out override params private protected public readonly ref return "
    "sbyte sealed short sizeof stackalloc static string struct switch this throw true try typeof uint ulong unchecked "
    "unsafe ushort using virtual void volatile while"
)
_SIGNS = {"%": " percent ", "#": " number ", "&": " and ", "'": "", "’": ""}


def member_names(headings: Iterable[str]) -> dict[str, str]:
    """A name of its own for each heading, which .NET can have. One that is such a name already stays."""
    wishes = {each: _member_name(each) for each in headings}
    names = {heading: name for heading, name in wishes.items() if name == heading}
    taken = set(names)
    for heading, wish in wishes.items():
        if heading not in names:
            names[heading] = free_name([wish], taken)
            taken.add(names[heading])
    return names


def _member_name(heading: str) -> str:
    """A name for a heading: `Unit price` is UnitPrice, `Rate (%)` is RatePercent, `2024 sales` is Sales2024."""
    if heading.isidentifier() and heading not in _KEYWORDS.split():
        return heading
    spelled = "".join(
        _SIGNS.get(each, each if f"_{each}".isidentifier() else " ") for each in normalize("NFKC", heading)
    )
    words = spelled.split()
    start = next((at for at, each in enumerate(words) if each.isidentifier()), len(words))
    name = _joined(words[start:] or ["Value"]) + "_".join(words[:start])
    return name + "Value" * is_keyword(name)


def singular(label: str) -> str:
    return next((label[: -len(end)] + new for end, new in _SINGULARS if label.endswith(end) and len(label) > 3), label)


def is_reserved(name: str) -> bool:
    return name in TYPE_NAMES or is_keyword(name)


def type_name(label: str, taken: Container[str]) -> str:
    """One word that no other type has."""
    name = label if label.isidentifier() else _joined(re.findall(r"[^\W\d_][^\W_]*", label)) or "Fact"
    name += "Fact" * is_reserved(name)
    return free_name([name], taken)


def fact_label(text: str) -> str:
    """What to call one of the things that a file or a member of this name holds."""
    return singular(_joined(re.findall(r"[^\W\d_][^\W_]*", text)))


def _joined(words: list[str]) -> str:
    return "".join(each[:1].upper() + each[1:] for each in words)
