"""Translates a .NET pattern into one for the `regex` package, with options such as (?i) written out in its parts."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import regex

_WORD = r"\p{L}\p{Mn}\p{Nd}\p{Pc}"
_SHORTHAND_MEMBERS = {"d": r"\p{Nd}", "s": r"\t-\r\x85\p{Z}", "w": _WORD}
_SHORTHANDS = {
    **{letter: f"[{members}]" for letter, members in _SHORTHAND_MEMBERS.items()},
    **{letter.upper(): f"[^{members}]" for letter, members in _SHORTHAND_MEMBERS.items()},
}
_CATEGORY = regex.compile("L[ultmo]?|M[nce]?|N[dlo]?|P[cdseifo]?|S[mcko]?|Z[slp]?|C[cfson]?").fullmatch

MAX_LENGTH = 10_000
MAX_DEPTH = 40
MAX_SIZE = 100_000  # `regex` writes out the least count of every repeat

_WORD_PART = rf"[{_WORD}\u200c\u200d]"
_ANCHORS = {
    "A": r"\A",
    "z": r"\Z",
    "Z": r"(?=\n?\Z)",
    "b": f"(?:(?<={_WORD_PART})(?!{_WORD_PART})|(?<!{_WORD_PART})(?={_WORD_PART}))",
    "B": f"(?:(?<={_WORD_PART})(?={_WORD_PART})|(?<!{_WORD_PART})(?!{_WORD_PART}))",
}
_CONTROLS = {"a": "\a", "b": "\b", "e": "\x1b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
_REPEAT = r"[*+?]|\{([0-9]+)(?:,([0-9]*))?\}"
_GROUP_NAME = r"[1-9][0-9]{0,8}|[^\W0-9]\w*"


def _escaped(characters: Iterable[str]) -> str:
    return "".join(each if each.isascii() and each.isalnum() else f"\\u{ord(each):04x}" for each in characters)


def _category_set(name: str, is_negated: bool, ignores_case: bool) -> str | None:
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
class _CharacterSet:
    """A class of characters, such as `[a-z0-9]`."""

    ranges: list[tuple[str, str]] = field(default_factory=list)
    named: list[str] = field(default_factory=list)
    is_negated: bool = False
    subtracted: _CharacterSet | None = None

    def spelled(self, ignores_case: bool) -> str:
        """The set for the `regex` package. To ignore case, .NET adds the small letters, and tests those."""
        plain = self._spelled(ignores_case)
        if not ignores_case:
            return plain
        holds = regex.compile(plain, regex.VERSION1).match
        differing = [big for big, small in _small_letters().items() if bool(holds(big)) != bool(holds(small))]
        return f"[{plain}~~[{_escaped(differing)}]]" if differing else plain

    def _spelled(self, adds_small_letters: bool) -> str:
        members = [_escaped(low) if low == high else f"{_escaped(low)}-{_escaped(high)}" for low, high in self.ranges]
        if adds_small_letters:
            letters = _small_letters().items()
            members += [_escaped(small for big, small in letters if low <= big <= high) for low, high in self.ranges]
        whole = f"[{'^' * self.is_negated}{''.join(members + self.named)}]"
        return f"[{whole}--{self.subtracted._spelled(adds_small_letters)}]" if self.subtracted else whole


class PatternError(Exception):
    """A pattern is not valid, or not supported. The text completes the sentence "The pattern …"."""


class _Part(NamedTuple):
    text: str
    size: int = 1
    may_be_empty: bool = False


def translated(pattern: str) -> str:
    if len(pattern) > MAX_LENGTH:
        raise PatternError(f"is over {MAX_LENGTH:,} characters long")
    # What \12 means depends on groups that may come later, so a first reading finds them.
    survey = _Reader(pattern, None)
    survey.whole()
    return _Reader(pattern, _numbered(survey.groups)).whole()


def _numbered(groups: list[str]) -> dict[str, int]:
    """Each group's number, by name and by number. Named groups are counted after all the others."""
    numbers = {name: int(name) for name in groups if name.isascii() and name.isdigit()}
    free = (each for each in range(1, len(groups) + 1) if str(each) not in numbers)
    for name in groups:
        if name not in numbers:
            number = next(free)
            numbers |= {name: number, str(number): number}
    return numbers


class _Reader:
    def __init__(self, pattern: str, numbers: dict[str, int] | None) -> None:
        self._pattern = pattern
        self._at = 0
        self._numbers = numbers
        self._options: set[str] = set()
        self._unnamed = 0
        self._closed: list[int] = []
        self.groups: list[str] = []

    def whole(self) -> str:
        text = self._alternatives(0).text
        if self._at < len(self._pattern):
            raise PatternError(r"has a ) that closes nothing. For the character itself, write \)")
        return text

    def _peek(self, expression: str) -> re.Match[str] | None:
        return re.compile(expression, re.DOTALL).match(self._pattern, self._at)

    def _take(self, expression: str) -> re.Match[str] | None:
        if found := self._peek(expression):
            self._at = found.end()
        return found

    def _next(self, cause: str) -> str:
        if not (found := self._take(".")):
            raise PatternError(cause)
        return found[0]

    def _skip_comments(self) -> None:
        self._take(r"(?:\(\?#[^)]*\)|[ \t\n\f\r]|#[^\n]*)*" if "x" in self._options else r"(?:\(\?#[^)]*\))*")

    def _alternatives(self, depth: int) -> _Part:
        if depth > MAX_DEPTH:
            raise PatternError(f"has brackets nested over {MAX_DEPTH} deep")
        branches: list[list[_Part]] = [[]]
        self._skip_comments()
        while not self._peek(r"\)|\Z"):
            if self._take(r"\|"):
                branches.append([])
            elif options := self._take(r"\(\?([imnsxIMNSX+-]+)\)"):
                self._set_options(options[1])
            else:
                branches[-1].append(self._repeated(self._atom(depth)))
            self._skip_comments()
        size = sum(each.size for branch in branches for each in branch)
        if size > MAX_SIZE:
            raise PatternError(f"repeats its parts over {MAX_SIZE:,} times in all")
        text = "|".join("".join(each.text for each in branch) for branch in branches)
        return _Part(text, size or 1, any(all(each.may_be_empty for each in branch) for branch in branches))

    def _set_options(self, letters: str) -> None:
        is_on = True
        for letter in letters.lower():
            if letter in "+-":
                is_on = letter == "+"
            else:
                self._options = self._options | {letter} if is_on else self._options - {letter}

    def _repeated(self, atom: _Part) -> _Part:
        self._skip_comments()
        if not (repeat := self._take(_REPEAT)):
            return atom
        least, most = (int(each[:20]) if each else None for each in repeat.groups())
        if max(least or 0, most or 0) >= 2**31 or (least and most is not None and most < least):
            raise PatternError(f"has the repeat {repeat[0]}, whose counts are too large or the wrong way round")
        self._skip_comments()
        laziness = "?" if self._take(r"\?") else ""
        if laziness and atom.may_be_empty and repeat[0] != "?":
            # .NET itself gives wrong matches for these, or runs out of memory.
            raise PatternError(
                f"has a lazy repeat, {repeat[0]}?, of a part that can match nothing, which is not supported"
            )
        copies = (least or 0) + 1 + (repeat[0] == "+")
        return _Part(
            f"(?:{atom.text}){repeat[0]}{laziness}",
            atom.size * copies,
            atom.may_be_empty or not (least or repeat[0] == "+"),
        )

    def _atom(self, depth: int) -> _Part:
        if repeat := self._peek(_REPEAT):
            raise PatternError(
                rf"has a {repeat[0]} with nothing to repeat. For the character itself, write \{repeat[0][0]}"
            )
        match character := self._next("ends too soon"):
            case "(":
                return self._group(depth)
            case "[":
                return _Part(self._set(depth).spelled("i" in self._options))
            case "\\":
                return self._escape()
            case ".":
                return _Part("(?s:.)" if "s" in self._options else r"[^\n]")
            case "^":
                return _Part(r"(?<![^\n])" if "m" in self._options else _ANCHORS["A"], may_be_empty=True)
            case "$":
                return _Part(r"(?![^\n])" if "m" in self._options else _ANCHORS["Z"], may_be_empty=True)
        return _Part(self._literal(character))

    def _literal(self, character: str) -> str:
        if "i" in self._options and character.lower() != character.upper():
            return _CharacterSet([(character, character)]).spelled(ignores_case=True)
        return _escaped(character)

    def _group(self, depth: int) -> _Part:
        outer_options, opening, name = self._options, "?:", None
        if kind := self._take(r"\?(?:[=!>]|<[=!])"):
            opening = kind[0]
        elif options := self._take(r"\?([imnsxIMNSX+-]*):"):
            self._set_options(options[1])
        elif named := self._take(rf"\?(?:<({_GROUP_NAME})>|'({_GROUP_NAME})')"):
            name = named[1] or named[2]
        elif self._peek(r"\?"):
            raise PatternError(self._unknown_group())
        elif "n" not in self._options:
            self._unnamed += 1
            name = str(self._unnamed)
        number = self._numbers[name] if name and self._numbers else 0
        if name:
            self.groups.append(name)
            opening = f"?P<g{number}>"
        inner = self._alternatives(depth + 1)
        self._next(r"has a ( that is not closed. For the character itself, write \(")
        self._options = outer_options
        self._closed.append(number)
        return _Part(f"({opening}{inner.text})", inner.size, inner.may_be_empty or opening[-1] in "=!")

    def _unknown_group(self) -> str:
        if self._peek(r"\?[<']\w*-"):
            return "has a balancing group, (?<a-b>…), which is not supported"
        if self._peek(r"\?\("):
            return "has a conditional group, (?(…)…), which is not supported"
        return f"has a group that starts ({self._pattern[self._at : self._at + 3]}, which .NET does not know"

    def _escape(self) -> _Part:
        if anchor := self._take("[AzZbB]"):
            return _Part(_ANCHORS[anchor[0]], may_be_empty=True)
        if self._peek("G"):
            raise PatternError(r"has the anchor \G, which is not supported")
        if named := self._named_set():
            return _Part(_CharacterSet(named=[named]).spelled("i" in self._options))
        if reference := self._take(r"k?(?:<(\w+)>|'(\w+)')"):
            return self._backreference(reference[1] or reference[2])
        digits = self._peek("[1-9][0-9]*")
        if digits and (len(digits[0]) == 1 or self._numbers is None or digits[0] in self._numbers):
            self._at = digits.end()
            return self._backreference(digits[0])
        return _Part(self._literal(self._escaped_character()))

    def _backreference(self, name: str) -> _Part:
        if self._numbers is None:
            return _Part("")
        if name not in self._numbers:
            raise PatternError(f"refers to the group {name}, which it does not have")
        number = self._numbers[name]
        if number not in self._closed or sum(self._numbers[each] == number for each in self.groups) > 1:
            raise PatternError(
                f"has a backreference to {name} before that group ends, or to two groups; it is not supported"
            )
        return _Part(f"(?{'i-f' * ('i' in self._options)}:(?P=g{number}))", may_be_empty=True)

    def _named_set(self) -> str | None:
        if shorthand := self._take("[dDsSwW]"):
            return _SHORTHANDS[shorthand[0]]
        if not (found := self._take(r"([pP])(?:\{([^}]*)\})?")):
            return None
        if spelled := _category_set(found[2] or "", found[1] == "P", "i" in self._options):
            return spelled
        raise PatternError(rf"has \{found[0]}, which names no Unicode category or block. Write one such as \p{{Lu}}")

    def _escaped_character(self) -> str:
        if octal := self._take("[0-7]{1,3}"):
            return chr(int(octal[0], 8) & 0xFF)
        if code := self._take("x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}"):
            return chr(int(code[0][1:], 16))
        if control := self._take("c[@-_a-z]"):
            return chr(ord(control[0][1].upper()) - ord("@"))
        character = self._next(r"ends in a backslash. For the character itself, write \\")
        if character not in _CONTROLS and re.match(r"\w", character):
            raise PatternError(rf"has the escape \{character}, which is incomplete or means nothing in .NET")
        return _CONTROLS.get(character, character)

    def _set(self, depth: int) -> _CharacterSet:
        if depth > MAX_DEPTH:
            raise PatternError(f"has brackets nested over {MAX_DEPTH} deep")
        found = _CharacterSet(is_negated=bool(self._take(r"\^")))
        is_first = True
        while is_first or not self._take(r"\]"):
            if not is_first and self._take(r"-\["):
                found.subtracted = self._set(depth + 1)
                if not self._peek(r"\]"):
                    raise PatternError("has a subtraction, -[…], that is not the last thing in its set")
            else:
                self._set_member(found)
            is_first = False
        return found

    def _set_member(self, found: _CharacterSet) -> None:
        if self._peek(r"\[:\w*:\]"):
            raise PatternError(r"has a POSIX class such as [:alpha:], which .NET does not have. Write \p{L} or \d")
        if self._peek(r"\\[dDsSwWpP]"):
            self._at += 1
            found.named.append(self._named_set() or "")
            return
        starts_no_range = self._peek(r"\\-")
        low = high = self._set_character()
        is_range = not starts_no_range and self._take(r"-(?![\[\]]|\Z)")
        if is_range and (self._peek(r"\\[-dDsSwWpP]") or (high := self._set_character()) < low):
            raise PatternError(f"has a range from {low} that does not end in a later character. Put a plain - last")
        found.ranges.append((low, high))

    def _set_character(self) -> str:
        character = self._next(r"has a [ that is not closed. For the character itself, write \[")
        return self._escaped_character() if character == "\\" else character
