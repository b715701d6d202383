"""The sets of characters in .NET's patterns, spelled for the `regex` package."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache

import regex

WORD = r"\p{L}\p{Mn}\p{Nd}\p{Pc}"
_SHORTHANDS = {"d": r"\p{Nd}", "s": r"\t-\r\x85\p{Z}", "w": WORD}
SHORTHANDS = {
    **{letter: f"[{members}]" for letter, members in _SHORTHANDS.items()},
    **{letter.upper(): f"[^{members}]" for letter, members in _SHORTHANDS.items()},
}
_CATEGORY = regex.compile("L[ultmo]?|M[nce]?|N[dlo]?|P[cdseifo]?|S[mcko]?|Z[slp]?|C[cfson]?").fullmatch


def escaped(characters: Iterable[str]) -> str:
    return "".join(each if each.isascii() and each.isalnum() else f"\\u{ord(each):04x}" for each in characters)


def named_set(name: str, is_negated: bool, ignores_case: bool) -> str | None:
    r"""What \p{name} stands for."""
    if _CATEGORY(name):
        members = r"\p{Lu}\p{Ll}\p{Lt}" if ignores_case and name in ("Lu", "Ll", "Lt") else rf"\p{{{name}}}"
    elif regex.fullmatch("Is[A-Z][A-Za-z0-9-]+", name):
        members = rf"\p{{Block={name[2:]}}}"
        try:
            regex.compile(members)
        except regex.error:
            return None
    else:
        return None
    return f"[{'^' * is_negated}{members}]"


@cache
def _small_letters() -> dict[str, str]:
    """Each capital's small letter. The invariant culture maps no other character into ASCII."""
    pairs = ((each, each.lower()) for each in map(chr, range(0x10000)))
    letters = {big: small for big, small in pairs if big != small and len(small) == 1 and small.upper() == big}
    return letters | {"\u03a2": "ς"}  # the gap among the Greek capitals, by which [Α-Ω] takes in the final sigma


@dataclass
class CharacterSet:
    ranges: list[tuple[str, str]] = field(default_factory=list)
    named: list[str] = field(default_factory=list)
    is_negated: bool = False
    subtracted: CharacterSet | None = None

    def spelled(self, ignores_case: bool) -> str:
        """To ignore case, .NET adds the small letters to the set, and tests the small form of each character."""
        plain = self._spelled(ignores_case)
        if not ignores_case:
            return plain
        holds = regex.compile(plain, regex.VERSION1).match
        differing = [big for big, small in _small_letters().items() if bool(holds(big)) != bool(holds(small))]
        return f"[{plain}~~[{escaped(differing)}]]" if differing else plain

    def _spelled(self, adds_small_letters: bool) -> str:
        members = [escaped(low) if low == high else f"{escaped(low)}-{escaped(high)}" for low, high in self.ranges]
        if adds_small_letters:
            letters = _small_letters().items()
            members += [escaped(small for big, small in letters if low <= big <= high) for low, high in self.ranges]
        whole = f"[{'^' * self.is_negated}{''.join(members + self.named)}]"
        return f"[{whole}--{self.subtracted._spelled(adds_small_letters)}]" if self.subtracted else whole
