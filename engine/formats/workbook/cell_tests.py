"""Parses an `if` cell as people type it, into lists, comparisons and ranges whose values are still as typed.

It knows the signs and words of English and of some other languages. What looks like a test is read as one, or raises
ValueError, whose text is the cause.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import TypeAlias

from engine.language.syntax.cells import BLANKS, CellTest, Comparison, range_between
from engine.language.syntax.lexer import QUOTED_NAME, QUOTED_TEXT
from engine.language.syntax.literals import quoted
from engine.model.syntax import BinaryOperator
from engine.model.words import shortened

_FIRST_WORDS: set[str] = set()
_WORDS = re.compile(r"[^\W\d]\w*(?: \w+)*").fullmatch


def _any_of(phrases: str) -> str:
    """A pattern for any of the phrases, the longest first.

    One that starts or ends with a letter is a whole word there.
    """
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
_AND = _any_of("and, but, &&, &, und, et, y, e, en")
_OR = _any_of("or, oder, ou, and/or")
_BETWEEN = _any_of("between, zwischen, entre, tra, fra, tussen")
_FROM = _any_of("de, du, da, van")  # too common to be a comparison by themselves
_IN = _any_of("one of, any of, either, ∈")
_UNEQUAL = _any_of("!=, <>, ≠, =/=, ><")
_EXCEPT = _any_of(
    "not one of, none of, neither, not equal to, except, except for, other than, anything but, anything except, "
    "anything other than, any but, any except, all but, all except, everything but, everything except, excluding, "
    "excl., excl, apart from, !, ¬, ∉, außer, ausser, alle außer, ungleich, sauf, tous sauf, tout sauf, "
    "excepto, todos menos, tranne, exceto, behalve"
)
_NOT = _any_of("not, not in, is not, is not in, isn't, nicht, nicht in, niet, pas, não")  # a label may start so too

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


def _comparison_of(phrase: str) -> BinaryOperator:
    words = " ".join(phrase.replace("’", "'").casefold().split())
    if words not in _COMPARISONS:  # a pattern's idea of letter case is wider: it takes İ for i
        raise ValueError(f'"{phrase}" is not a comparison. Write a sign, such as >=.')
    return _COMPARISONS[words]


Alternative: TypeAlias = tuple[Comparison[str], ...]

_LONGEST_RANGE = 200  # each gap in it is tried
_PLAIN = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?"
_QUOTED = rf"(?<!\w)(?:{QUOTED_TEXT}|{QUOTED_NAME}|[“„][^“”]*[”“]|['‘][^'’]*['’](?!\w))"
_BRACKETS = r"(?P<close>[])}]|\[(?=\s*(?:[,;]|\Z)))|(?P<open>[\[({])"
_GAP = rf"(?:[;\n，、]|\|\|?|(?<=\s)(?:{_OR}|(?i:nor))\s|(?<=\s){_AND}\s+(?!{BEFORE})(?={_UNEQUAL}|{_NOT})|COMMA)"
_MAY_HAVE_GAP = re.compile(r"[,;\n，、|]|\s(?:[^\W\d]|&)").search
_TEXT_GAPS = re.compile(rf"{_QUOTED}|{_BRACKETS}|(?P<gap>{_GAP.replace('COMMA', ',')})")
_VALUE_GAPS = re.compile(
    rf"{_QUOTED}|{_BRACKETS}|{AFTER}(?=\s*(?:[,;\n]|\Z|{_OR}))|{BEFORE}"
    r"|(?<=[0-9])(?<![A-Za-z,] [0-9]{4}(?=,[0-9]{1,2} [A-Z]))"
    r"(?<![-/.][0-9]{2}[-/.][0-9]{4})(?<![0-9]{4}-[0-9]{2}-[0-9]{2}),(?=[0-9])"  # 4,90, but no dates
    r"|(?i:[a-z]{3}\.? [0-9]{1,2}(?:st|nd|rd|th)?), (?=[0-9]{4}\b(?!-))"  # Jan 31, 2024
    rf"|(?P<gap>{_GAP.replace('COMMA', ',')})"
)
_NEGATION = re.compile(rf"(?:(?P<sign>{_UNEQUAL})|{_EXCEPT}|(?P<word>{_NOT}))\s*(?P<rest>\S.*)", re.DOTALL).fullmatch
_MEMBERSHIP = re.compile(rf"(?:{_IN}|(?i:(?:is )?in)(?=\s*[\[({{])|in(?= [A-Z0-9\"]))\s*(.+)", re.DOTALL)
_COMPARED = re.compile(rf"(?:(?P<sign>{SIGN})|(?:(?i:is) )?(?P<words>{BEFORE}))\s*(?P<value>.+)").fullmatch
_OPEN_ENDED = re.compile(rf"(?P<value>.+?)\s*(?P<words>{AFTER})").fullmatch
_BRACKETED = re.compile(r"([\[(\]])\s*(.+?)\s*([\])\[])").fullmatch
_BOUNDED = re.compile(rf"(?:(?P<between>{_BETWEEN})|{_FROM}(?= ))?\s*(?P<ends>.+?)(?i:,? \(?inclusive\)?)?")
_JOINTS = re.compile(rf"(?=(?P<all>\s*(?:(?P<to>{TO})|(?P<dash>{DASH})|(?P<and>{_AND})|\s)\s*))")
_RUN_TOGETHER = re.compile(rf"{_PLAIN}(?:-{_PLAIN})?(?:,{_PLAIN}(?:-{_PLAIN})?)+").fullmatch
_JOINED = re.compile(r"(?<=\w)(?:\s*[/\\]\s*|\s+(?:and|und|et|&|\+)\s+)(?=\w)")  # as in Gold/Silver
_NAME = re.compile(r"[^\W\d][\w.]*").fullmatch
_TURNED: dict[str, BinaryOperator] = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "=="}

_CODE = r"(?!OK|SET|DUE|MET|YET|NEW)[A-Z]{2,3}"
_AMOUNT = r"[-−+]?[$€£¥₹]?\s?[0-9](?:[0-9.,:' ]*[0-9])?"
_UNIT = r"\s?(?:[%$€£°]|[^\W\d]{1,8}\b)?"
_TWO_AMOUNTS = re.compile(rf"\D*?({_AMOUNT}){_UNIT}\s*(?:{DASH}|{TO}|{_AND}|(?:do|till|til|tot|до) )\s*({_AMOUNT})\D*")
_TWO_CODES = re.compile(rf"([A-Z]+)([0-9]*) ?(?:{DASH}|{TO}) ?([A-Z]+)([0-9]*)").fullmatch
_BOUND_WORDS = "until|till|within|tot|od|do|powyżej|poniżej|över|fra|från|upp till|op til|yli|alle|nad|pod|от|до|від"
_BOUND_IN_TEXT = re.compile(
    rf"(?!<[^<>]+>\Z|<>|==?\s*[^\W\d]){SIGN}|(?![A-Z]{{2,3}}-)(?:{BEFORE}|{_BETWEEN}|(?i:{_BOUND_WORDS})\b)"
    rf"\s*{_AMOUNT}|.*[0-9].?(?:以上|以下|未満|이상|이하|미만)|.*[0-9]{_UNIT}\s*{AFTER}{_UNIT}\Z|.*[0-9]\s*[<>≤≥]|.*[<>≤≥=]\s*{_AMOUNT}"
    rf"|(?=[a-z]){BEFORE} [A-Z]\w+\Z|[\[(\]]{_AMOUNT}{_UNIT}\s*[,;]\s*{_AMOUNT}{_UNIT}[\])\[]"
).match
_DAY_OR_MONTH = (
    r"(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?|(?:jan|febr?)(?:uary)?|mar(?:ch)?|apr(?:il)?"
    r"|may|june?|july?|aug(?:ust)?|(?:sept?|nov|dec)(?:ember)?|oct(?:ober)?)"
)
_WITHOUT = r"(?i:no|non|without|w/o|ex|exclude[sd]?|ohne|keine?|hors|sans|sin|senza|zonder|geen)"
_TEST_IN_TEXT = re.compile(
    rf"(?:X+S ?(?:{DASH}|{TO}) ?(?:M|[2-6]?X*L)|S ?(?:{DASH}|{TO}) ?[2-6]?X*L|M ?(?:{DASH}|{TO}) ?[2-6]?X+L)\Z|"
    rf"[-~]{_CODE}\Z|(?i:not_?in ?[(\[]|excludes? \w)|"
    rf"(?i:(?:any|all|alle|tous les|toutes les|todos los|every|other|rest of|only|outside|unless|"
    rf"(?:less|more|greater|fewer) than) |.+ only\Z|{_DAY_OR_MONTH} ?(?:{DASH}|{TO}) ?"
    rf"{_DAY_OR_MONTH}\Z)|{_WITHOUT}[- ]{_CODE}\Z|.+\((?:{_EXCEPT}|{_NOT}) |.*(?:∞|[0-9] ?±)|[~≈] ?[0-9]|"
    r"[\[(]?(?:[0-9.,]+(?:\.\.|-)|\.\.[0-9.,]+)[\])]?\Z|"
    rf"(?i:(?:does not |doesn't )?(?:starts? with|begins? with|ends? with|contains?)|like|matches)\s"
    rf"|\*.|.+\*\Z|%\w|.*[^\W\d]%\Z|.*\w\.\.\w|(?:.*[\s(])?[\"“].*[\"”]"
    rf"|.+\s(?:{_UNEQUAL}|==?\s|{_EXCEPT}\s|(?i:but not) |(?i:without|w/o) {_CODE}\Z)|etc\.?\Z"
    rf"|{_CODE}(?:\s*(?:/|\+|\s{_AND}\s)\s*{_CODE})+\Z|{DASH}\Z|is "
).match

_NAME_ENDING = re.compile(r".+ of(?: the)?|The|(?:Inc|Ltd|Jr|U\.S)\.?|LLC").fullmatch  # after a comma

is_plain_number = re.compile(_PLAIN).fullmatch
is_quoted = re.compile(_QUOTED).fullmatch


def shown(text: str) -> str:
    """A cell's text as a message quotes it."""
    return quoted(shortened(text, 60))


def two_readings(text: str, first: str, second: str) -> ValueError:
    """The error for an ambiguous cell, with what to write for each meaning."""
    return ValueError(f"{shown(text)} can be read in two ways. Write {first}, or {second}.")


def joined_values(text: str) -> list[str]:
    """The parts of Gold/Silver, or of Trinidad and Tobago. Other text has none."""
    return parts if (parts := _JOINED.split(text))[1:] and not (is_quoted(text) or is_absent(text)) else []


def rule_text_of(test: CellTest[str]) -> str:
    def spelled(alternative: Alternative) -> str:
        (symbol, value), *upper = alternative
        if not upper:
            return value if symbol == "==" else f"{symbol} {value}"
        return f"{'[' if symbol == '>=' else '('}{value}..{upper[0].operand}{']' if upper[0].symbol == '<=' else ')'}"

    text = ", ".join(map(spelled, test.alternatives))
    return f"not({text})" if test.is_negated else text


def range_text(lower: str, upper: str) -> str | None:
    """The one test that says what a test of each end does, all being rule text. None if there is no such test."""
    if lower in BLANKS or upper in BLANKS:
        return upper if lower in BLANKS else lower
    low, high = re.fullmatch(r">(=?) *([^,]+)", lower), re.fullmatch(r"<(=?) *([^,]+)", upper)
    return f"{'[' if low[1] else '('}{low[2]}..{high[2]}{']' if high[1] else ')'}" if low and high else None


@dataclass(frozen=True, slots=True)
class ValueTestParser:
    """Parses the tests of a column of numbers, dates, times, truths or an enum's values.

    `is_value` knows the column's literals, and `is_name` the members. `is_list` decides on the likes of `4,90`.
    """

    is_value: Callable[[str], object]
    is_name: Callable[[str], object]
    is_list: Callable[[str], bool] = lambda _: True
    subject: str = "x"

    def read(self, text: str) -> CellTest[str]:
        pieces, is_negated = _listed(text, _VALUE_GAPS, self._is_whole)
        found = [each for piece in pieces for each in self._alternatives(piece)]
        if pieces[1:] and re.match(_UNEQUAL, text) and any(each[0].symbol != "==" for each in found):
            raise two_readings(text, "not(…) around all that is ruled out", "a row for each test")
        return CellTest(tuple(found), is_negated)

    def _is_whole(self, text: str) -> bool:
        """Whether it is one alternative, though it starts like a negation or a list in brackets."""
        if self.is_value(text) or self._interval(text) or self._pair(text) or (text[0] != "<" and self._bound(text)):
            return True
        return text[0] in "[(" and len(_split(text[1:-1], _VALUE_GAPS)) == 1

    def _pair(self, text: str) -> tuple[str, str] | None:
        """Two values in brackets. A comma without a space parts them only if nothing else does."""
        inner = found[2][:_LONGEST_RANGE] if (found := _BRACKETED(text)) and ".." not in text else ""
        for gap in (r"\s*;\s*", r"\s*,\s+", ","):
            pairs = [(inner[: each.start()], inner[each.end() :]) for each in re.finditer(gap, inner)]
            if pairs := [each for each in pairs if all(each) and all(map(self._is_operand, each))]:
                if pairs[1:]:
                    raise ValueError(f"{shown(text)} can be read in several ways. Write a range like [1.5..10).")
                return pairs[0]
        return None

    def _alternatives(self, text: str) -> Iterator[Alternative]:
        if _RUN_TOGETHER(text) and self.is_value("0") and self._is_run_together(text):
            yield from map(self._alternative, text.split(","))
        elif (parts := joined_values(text)) and all(map(self._is_word, parts)) and not self.is_value(text):
            yield from map(self._alternative, parts)
        else:
            yield self._alternative(text)

    def _is_word(self, text: str) -> bool:
        return text[0].isalpha() and bool(self.is_value(text))

    def _is_run_together(self, text: str) -> bool:
        ranges = [each[0:2] for each in re.findall(rf"({_PLAIN})-({_PLAIN})", text)]
        if any(Decimal(low) > Decimal(high) for low, high in ranges):
            return False
        is_one = self.is_value(text) or self._range(text)
        return not is_one or ("." not in text and self.is_list(text))

    def _alternative(self, text: str) -> Alternative:
        if text[0] + text[-1] in ("[]", "()") and (pair := self._pair(text)):
            low, high = pair
            raise two_readings(text, f"[{low}..{high}] for a range with its ends", f"{low}, {high} for these two")
        if self.is_value(text):
            return (Comparison("==", text),)
        may_be_range = len(text) <= _LONGEST_RANGE
        if may_be_range and (found := self._interval(text) or self._about_subject(text) or self._range(text)):
            return found
        return (self._bound(text) or Comparison("==", text),)

    def _is_operand(self, text: str) -> bool:
        return bool(self.is_value(text) or self.is_name(text))

    def _bound(self, text: str) -> Comparison[str] | None:
        found = _COMPARED(text)
        if found and (found["sign"] or self._is_operand(found["value"])):
            return Comparison(_comparison_of(found["sign"] or found["words"]), found["value"])
        if len(text) <= _LONGEST_RANGE and (found := _OPEN_ENDED(text)) and self._is_operand(found["value"]):
            return Comparison(_comparison_of(found["words"]), found["value"])
        return None

    def _interval(self, text: str) -> Alternative | None:
        """A range in brackets. Two round or two square ones may hold a list, so only a mixed pair may have a comma."""
        if not (found := _BRACKETED(text)):
            return None
        opener, inner, closer = found.groups()
        low, dots, high = map(str.strip, inner.partition(".."))
        if dots and low and high and high[0] != ".":
            return range_between(opener, *_with_shared_percent(low, high), closer)
        if opener + closer not in ("[]", "()") and (pair := self._pair(text)):
            return range_between(opener, *_with_shared_percent(*pair), closer)
        ends = self._ends(inner) if opener + closer != "()" else None
        return ends and range_between(opener, ends[0].operand, ends[1].operand, closer)

    def _about_subject(self, text: str) -> Alternative | None:
        """A test that names what it is about, such as `Age > 18` or `18 <= x < 65`."""
        subject = rf"(?i:x|\?|{re.escape(self.subject)})"
        found = re.fullmatch(rf"(?:(.+?)\s*({SIGN})\s*)?{subject}(?:\s*({SIGN})\s*(.+))?", text)
        if not found or not (found[1] or found[3]):
            return None
        bounds = [Comparison(_TURNED[_comparison_of(found[2])], found[1])] if found[1] else []
        bounds += [Comparison(_comparison_of(found[3]), found[4])] if found[3] else []
        return _lower_first(*bounds) if bounds[1:] else tuple(bounds)

    def _range(self, text: str) -> Alternative | None:
        found = _BOUNDED.fullmatch(text)
        return self._ends(found["ends"], is_between=bool(found["between"])) if found else None

    def _ends(self, text: str, *, is_between: bool = False) -> Alternative | None:
        """The two ends of a range. Every gap is tried, as a dash or a space may also be part of a value."""
        readings = set()
        for joint in _JOINTS.finditer(text) if len(text) <= _LONGEST_RANGE else ():
            left, right = text[: joint.start()].strip(), text[joint.end("all") :]
            if not left or not right:
                continue
            low, high = self._bound(left), self._bound(right)
            ends = low.operand if low else left, high.operand if high else right
            if joint["dash"] and not high and not all(map(self.is_value, ends)):
                if not low and all(self.is_value(each) or _NAME(each) for each in ends) and not _NAME(text):
                    raise two_readings(text, f"[{left}..{right}] for a range", f"= {text} for a subtraction")
                continue
            is_joined = joint["to"] or joint["dash"] or (joint["and"] and is_between)
            if (low and high and joint["and"]) or ((is_joined or (low and high)) and all(map(self._is_operand, ends))):
                first, second = _with_shared_percent(*ends)
                start = Comparison(low.symbol if low else ">=", first)
                end = Comparison(high.symbol if high else "<=", second)
                readings.add(_lower_first(start, end))
        readings.discard(None)
        return readings.pop() if len(readings) == 1 else None


def _with_shared_percent(low: str, high: str) -> tuple[str, str]:
    """Both ends with a percent sign if either has one, since 60-75% starts at 60%."""
    if "%" in (low[-1], high[-1]):
        low, high = (f"{each}%" if re.fullmatch(r"[-−+]?[0-9.,]+", each) else each for each in (low, high))
    return low, high


def _lower_first(first: Comparison[str], second: Comparison[str]) -> Alternative | None:
    return {"><": (first, second), "<>": (second, first)}.get(first.symbol[0] + second.symbol[0])


@lru_cache(maxsize=2**16)
def text_test(text: str) -> CellTest[str]:
    """The test of a column of text, where only what is in quotes can be compared."""
    pieces, is_negated = _listed(text, _TEXT_GAPS, _is_one_text)
    if re.search(rf"\s(?!\+|(?i:plus))(?:{AFTER}|or better|or worse)\s*(?:,|\Z)", text):
        raise two_readings(text, "each of the values, with commas", f"{shown(text)} in quotes for that text")
    negation = _NEGATION(text)
    if negation and negation["word"] and is_negated and not _is_sure(negation["word"], negation["rest"], pieces[0]):
        raise two_readings(text, f"{shown(text)} in quotes for that text", f"not({negation['rest']}) for all but that")
    if pieces[1:] and [at for at, each in enumerate(pieces) if re.match(rf"{_WITHOUT} [^\W\d]", each)] == [0]:
        raise two_readings(text, "not(…) around the values that are ruled out", f"{shown(pieces[0])} in quotes")
    if ending := next(filter(_NAME_ENDING, pieces[1:]), None):
        raise ValueError(f"{shown(text)} looks like a list, but {shown(ending)} ends a name. Put that name in quotes.")
    is_either = len(pieces) == 2 and re.search(rf"\s{_OR}\s", text)
    if is_either and any(" " in each and not is_quoted(each) for each in pieces):
        raise two_readings(text, f"{shown(text)} in quotes for that text", f"{', '.join(pieces)} for either")
    if is_negated and any(not is_quoted(each) and re.search(r"\s(?i:and|und|et|&)\s", each) for each in pieces):
        raise two_readings(text, "commas between the values", "quotes around one that has and in it")
    return CellTest(tuple(map(_text_alternative, pieces)), is_negated)


def _is_one_text(text: str) -> bool:
    """Whether text in brackets is no list: `(none)` and `[deleted]` are labels, and `(10, 20)` is a range."""
    if text[0] in "[(]" and has_bounds(text):
        return True
    return text[0] in "[(" and len(_split(text[1:-1], _TEXT_GAPS)) == 1 and not is_quoted(text[1:-1].strip())


def _is_sure(word: str, rest: str, first: str) -> bool:
    """Whether a `not` surely rules a value out, as in `not Germany` and `Not EU`. `Not started` may be a value."""
    if rest[0] in "[({" or is_quoted(first) or re.fullmatch(rf"{_CODE}|[A-Z]*[0-9]+|null|NULL", first):
        return True
    return (word.islower() and first[0].isupper()) or (word.isupper() and not first.isupper())


def _text_alternative(text: str) -> Alternative:
    found = _COMPARED(text)
    if found and found["sign"] and (found["value"][0] == '"' or found["sign"][-1] == "=" == text[0]):
        return (Comparison(_comparison_of(found["sign"]), found["value"]),)
    if (found := _BRACKETED(text)) and (ends := re.fullmatch(rf"({QUOTED_TEXT})\s*\.\.\s*({QUOTED_TEXT})", found[2])):
        return range_between(found[1], ends[1], ends[2], found[3])
    if not is_quoted(text) and not re.match(rf"{QUOTED_TEXT}\s*\+", text):
        as_text = f"If it is text, put it in quotes: {shown(text)}."
        if has_bounds(text):
            if (codes := re.fullmatch(rf"([0-9]{{4,}}) ?{DASH} ?([0-9]+)", text)) and len(codes[1]) == len(codes[2]):
                as_text = f'For the codes between these, write ["{codes[1]}".."{codes[2]}"]. {as_text}'
            raise ValueError(f"{shown(text)} looks like a comparison or a range, but this column holds text. {as_text}")
        if _TEST_IN_TEXT(text[:_LONGEST_RANGE]) or is_any(text) or _is_range_of_codes(text):
            raise ValueError(f"{shown(text)} looks like a test. List its values with commas, or use not(…). {as_text}")
        if is_otherwise(word := text.strip("()<>[]")) or is_other(word):
            raise two_readings(text, f"{shown(text)} in quotes for that text", "leave the cell blank for any value")
        if is_absent(word):
            blanks = "null for a missing value, or leave the cell blank for any value"
            raise two_readings(text, f"{shown(text)} in quotes for that text", blanks)
    return (Comparison("==", text),)


def has_bounds(text: str) -> bool:
    """Whether it looks like a comparison or a range of amounts, in whatever unit. 02134-1234 and A-1 do not."""
    if len(text) > _LONGEST_RANGE:
        return False
    if _BOUND_IN_TEXT(text):
        return True
    if not (found := _TWO_AMOUNTS.fullmatch(text)) or re.match(r"[^\W\d]+[-0-9]|0[0-9]+-|[0-9]+[A-Z]-[0-9]+\Z", text):
        return bool(re.fullmatch(r"(0[0-9]+)-([0-9]+)", text)) and len({*map(len, text.split("-"))}) == 1
    low, high = (int(re.sub(r"\D", "", each)) for each in found.groups())
    return low < high or not re.fullmatch(r"[^.,:%]*[0-9]-[0-9][^.,:%]*", text)


def _is_range_of_codes(text: str) -> bool:
    """Whether it is a range such as A-F, or AB10-AB16."""
    if not (found := _TWO_CODES(text)):
        return False
    first, low, second, high = found.groups()
    return first == second if low and high else not low and not high and len(first + second) == 2 and first < second


def _listed(text: str, gaps: re.Pattern[str], is_whole: Callable[[str], bool]) -> tuple[list[str], bool]:
    """The alternatives, and whether they are ruled out. `not a, b` rules out both, and so does `<> a, <> b`."""
    if len(outer := _split(text, gaps)) > 1 and is_whole(text) and not any(map(is_whole, outer)):
        return [text], False
    pieces, is_negated = list[str](), False
    for piece in outer or [text]:
        negation = None if is_whole(piece) else _NEGATION(piece)
        if negation and pieces and not is_negated:
            raise ValueError(f"{shown(text)} both allows values and rules them out. Give each a row of its own.")
        is_negated |= bool(negation)
        membership = _MEMBERSHIP.fullmatch(rest := negation["rest"] if negation else piece)
        rest = membership[1] if membership else rest
        is_listed = (membership or negation) and rest[0] + rest[-1] in ("()", "{}")
        if (membership or piece.lower().startswith("not in")) and ".." in rest and not _split(rest[1:-1], gaps)[1:]:
            is_listed = False  # in (1..5)
        inner = _split(rest[1:-1], gaps) if _is_enclosed(rest) and (is_listed or not is_whole(rest)) else []
        pieces += inner if inner and (is_listed or inner[1:] or rest[0] == "{" or is_quoted(inner[0])) else [rest]
    if any(_NEGATION(each) and not is_whole(each) for each in pieces):
        raise ValueError(f"{shown(text)} has a not within its list. If that is part of a text, put it in quotes.")
    return pieces, is_negated


def _is_enclosed(text: str) -> bool:
    return text[0] + text[-1] in ("()", "[]", "{}") and len(_split(f"{text[:-1]},{text[-1]}", _TEXT_GAPS)) == 1


def _split(text: str, gaps: re.Pattern[str]) -> list[str]:
    """The pieces between the gaps that are outside quotes and brackets."""
    if not _MAY_HAVE_GAP(text):
        return [text.strip()] if text.strip() else []
    pieces, start, depth = [], 0, 0
    for found in gaps.finditer(text):
        is_outward = found[0] == "]" and not text[start : found.start()].strip()  # as in ]1;5]
        depth = max(depth + (1 if found["open"] or is_outward else -bool(found["close"])), 0)
        if found["gap"] and not depth:
            pieces.append(text[start : found.start()])
            start = found.end()
    return [piece for each in (*pieces, text[start:]) if (piece := each.strip())]
