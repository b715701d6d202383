"""The signs and words with which people write a test, in English and some other languages, as patterns."""

from __future__ import annotations

import re

from engine.model.syntax import BinaryOperator

_FIRST_WORDS: set[str] = set()
_WORDS = re.compile(r"[^\W\d]\w*(?: \w+)*").fullmatch


def _any_of(phrases: str) -> str:
    """The longest comes first. One that starts or ends with a letter does not do so inside a word."""
    _FIRST_WORDS.update(each.split()[0].casefold() for each in phrases.split(", "))
    patterns = (
        (r"(?<![^\W\d])" if each[0].isalpha() else "")
        + re.escape(each).replace(r"\ ", r"\s+").replace("'", "['’]")
        + (r"(?!\w)" if each[-1].isalpha() else "")
        for each in sorted(phrases.split(", "), key=len, reverse=True)
    )
    return f"(?i:{'|'.join(patterns)})"


def _by_phrase(table: dict[BinaryOperator, str]) -> dict[str, BinaryOperator]:
    return {phrase.casefold(): symbol for symbol, phrases in table.items() for phrase in phrases.split(", ")}


_SIGNS: dict[BinaryOperator, str] = {
    ">=": ">=, =>, ≥, ≧, ⩾, > =, >/=, ＞＝",
    "<=": "<=, =<, ≤, ≦, ⩽, < =, </=, ＜＝",
    ">": ">, ＞",
    "<": "<, ＜",
    "==": "==, =",
}
_BEFORE: dict[BinaryOperator, str] = {
    ">=": "at least, from, since, min, min., minimum, no less than, not less than, no fewer than, not under, "
    "not below, not before, no earlier than, on or after, at or above, greater than or equal to, "
    "more than or equal to, equal to or greater than, equal to or more than, ab, von, mindestens, mind., "
    "au moins, à partir de, dès, al menos, desde, a partir de, almeno, vanaf, minstens",
    "<=": "at most, up to, upto, up to and including, to, through, max, max., maximum, no more than, not more than, "
    "no greater than, not over, not above, not exceeding, not after, no later than, on or before, at or below, "
    "less than or equal to, equal to or less than, bis, bis zu, bis einschließlich, höchstens, au plus, jusqu'à, "
    "hasta, fino a, até, tot en met, t/m, hoogstens",
    ">": "over, above, more than, greater than, higher than, older than, later than, after, exceeding, exceeds, "
    "über, mehr als, größer als, nach, plus de, après, más de, mayor que, più di, oltre, mais de, meer dan, boven",
    "<": "under, below, less than, fewer than, lower than, younger than, earlier than, before, "
    "up to but not including, unter, weniger als, kleiner als, vor, moins de, avant, menos de, menor que, meno di, "
    "minder dan, onder",
    "==": "equals, equal to, exactly",
}
_AFTER: dict[BinaryOperator, str] = {
    ">=": "+, plus, or more, or over, or above, or greater, or higher, or older, or later, or after, and over, "
    "and above, and up, and more, and higher, and older, and later, & over, & above, & up, onwards, onward, "
    "oder mehr, und mehr, ou plus, et plus, o más, ou mais, of meer, 以上",
    "<=": "or less, or fewer, or under, or below, or lower, or younger, or earlier, or before, and under, and below, "
    "and less, and younger, and earlier, & under, & below, oder weniger, ou moins, et moins, o menos, ou menos, "
    "of minder, 以下",
    "<": "未満",
}
_COMPARISONS = _by_phrase(_SIGNS) | _by_phrase(_BEFORE) | _by_phrase(_AFTER)

SIGN, BEFORE, AFTER = (_any_of(", ".join(each.values())) for each in (_SIGNS, _BEFORE, _AFTER))
DASH = "[-‐‑‒–—―−]"
TO = _any_of("to, up to, through, thru, bis, à, au, a, hasta, até, t/m, tot en met, ..., .., …, ~, ～")
AND = _any_of("and, but, &&, &, und, et, y, e, en")
OR = _any_of("or, oder, ou, and/or")
BETWEEN = _any_of("between, zwischen, entre, tra, fra, tussen")
FROM = _any_of("de, du, da, van")  # too common to be a comparison by themselves
IN = _any_of("one of, any of, either, ∈")
UNEQUAL = _any_of("!=, <>, ≠, =/=, ><")
EXCEPT = _any_of(
    "not one of, none of, neither, not equal to, except, except for, other than, anything but, anything except, "
    "anything other than, any but, any except, all but, all except, everything but, everything except, excluding, "
    "excl., excl, apart from, !, ¬, ∉, außer, ausser, alle außer, ungleich, sauf, tous sauf, tout sauf, "
    "excepto, todos menos, tranne, exceto, behalve"
)
NOT = _any_of("not, not in, is not, is not in, isn't, nicht, nicht in, niet, pas, não")  # a label may start so too

is_any = re.compile(
    _any_of(
        "*, any, all, anything, any value, all values, everything, don't care, doesn't matter, irrelevant, --, ---, "
        "alle, beliebig, egal, tous, toutes, todos, todas, cualquiera, tutti, qualsiasi, qualquer"
    )
).fullmatch
is_otherwise = re.compile(
    _any_of(
        "otherwise, else, all other, all others, any other, anything else, everything else, all else, the rest, "
        "everywhere else, sonst, ansonsten, alle anderen, sinon, altrimenti"
    )
).fullmatch
# Each is a value in some tables, and stands for the remaining values in others.
is_other = re.compile(
    _any_of(
        "other, others, default, rest, both, either, remaining, elsewhere, worldwide, sonstige, andere, autre, autres, "
        "otro, otros, altri, overig, anyone, anybody, everyone, everybody, anywhere, everywhere, whatever, whichever, "
        "no matter, no restriction, no restrictions, fallback, catch-all, catch all, übrige, _"
    )
).fullmatch
is_absent = re.compile(
    _any_of("n/a, n.a., n.a, not applicable, ?, %, blank, empty, blanks, is blank, is empty")
).fullmatch
is_ditto = re.compile(_any_of('", ”, 〃, -"-, ditto, same as above, as above, see above, dito, idem')).fullmatch
is_endless = re.compile(_any_of(f"{_AFTER['>=']}, max, max., ∞, no limit, no max, unlimited, open")).fullmatch


def is_label(text: str) -> bool:
    """Whether it is only words, of which none starts a phrase. Most text is, and needs no closer look."""
    return bool(_WORDS(text)) and text.isascii() and _FIRST_WORDS.isdisjoint(re.findall("[a-z]+", text.lower()))


def comparison_of(phrase: str) -> BinaryOperator:
    words = " ".join(phrase.replace("’", "'").casefold().split())
    if words not in _COMPARISONS:  # a pattern's idea of letter case is wider: it takes İ for i
        raise ValueError(f'"{phrase}" is not a comparison. Write a sign, such as >=.')
    return _COMPARISONS[words]
