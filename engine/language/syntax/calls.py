"""How a scenario speaks of calls: what follows `answer`, and an expectation such as `called Log("fine") once`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from engine.language.syntax.lexer import QUOTED_TEXT
from engine.model.syntax import Span

ANY = "any"  # in the place of an argument

_ARGUMENTS = rf'(?:\s*\((?P<arguments>(?:{QUOTED_TEXT}|[^"()])*+)\))?'
_ANSWERED = re.compile(rf'(?P<method>[^("]+?){_ARGUMENTS}(?:\s+sets\s+(?P<place>\S.*))?')
_CALLED = re.compile(
    # A member may be named `called`, and an operator then follows it.
    r"\s*(?P<negation>not\s+)?called\s+(?!(?i:and|or|not|in|between|mod)\b)"
    rf'(?P<method>\w[^("#]*?){_ARGUMENTS}(?:\s+(?P<count>once|[0-9]{{1,9}}\s+times?))?\s*(?:#.*)?',
    re.DOTALL,
)
_LINE = re.compile(rf'((?:{QUOTED_TEXT}|[^"=])*+)=(.*)', re.DOTALL)
_SIGN = re.compile(rf"{QUOTED_TEXT}|[][{{}},]")
_ARGUMENT = re.compile(r"argument\s+([1-9][0-9]{0,2})")


@dataclass(frozen=True, slots=True)
class CallPattern:
    """Calls of a method. Each argument is JSON or `any`, and without arguments it stands for every call."""

    method: str
    arguments: tuple[str, ...] | None = None
    place: str = ""  # what a stand-in sets, as `Total` or `argument 1.Status`
    count: int | None = None  # how many are expected, or None for at least one

    @classmethod
    def of(cls, method: str, arguments: Sequence[str], place: str = "", count: int | None = None) -> CallPattern:
        """The pattern, without arguments if any would do."""
        return cls(method, tuple(arguments) if {*arguments} - {ANY} else None, place, count)

    @property
    def text(self) -> str:
        """What stands between `answer` and the equals sign."""
        arguments = "" if self.arguments is None else f"({', '.join(self.arguments)})"
        return f"{self.method}{arguments}{self.place and f' sets {self.place}'}"

    @property
    def expectation(self) -> str:
        if self.count == 0:
            return f"not called {self.text}"
        return f"called {self.text}{'' if self.count is None else f' {times_words(self.count)}'}"


def times_words(count: int) -> str:
    return "once" if count == 1 else f"{count} times"


def split_answer(line: str) -> tuple[str, str] | None:
    """The two sides of an answer. An equals sign within an argument does not part them."""
    found = _LINE.fullmatch(line)
    return (found[1].strip(), found[2].strip()) if found and found[1].strip() else None


def argument_number(text: str) -> int | None:
    """For `argument 2`, its position from 0."""
    found = _ARGUMENT.fullmatch(text.strip())
    return int(found[1]) - 1 if found else None


@lru_cache(maxsize=4096)
def answered_calls(text: str) -> CallPattern:
    """Reads what stands between `answer` and the equals sign."""
    found = _ANSWERED.fullmatch(text)
    return CallPattern(found["method"].strip(), _arguments(found), found["place"] or "") if found else CallPattern(text)


def expected_calls(text: str) -> CallPattern | None:
    """Reads an expectation, if it is one on calls. `not` goes with no count."""
    found = _CALLED.fullmatch(text)
    if not found or (found["negation"] and found["count"]):
        return None
    count = int(found["count"].replace("once", "1").split()[0]) if found["count"] else None
    return CallPattern(found["method"].strip(), _arguments(found), count=0 if found["negation"] else count)


def part_spans(text: str) -> tuple[Span, list[Span], Span | None] | None:
    """Where the method, each argument and the place stand, in an answer's left side or an expectation on calls."""
    found = _CALLED.fullmatch(text) or _ANSWERED.fullmatch(text)
    if not found:
        return None
    place = found.span("place") if found.groupdict().get("place") else None
    return found.span("method"), [*_argument_spans(found)], place


def _arguments(found: re.Match[str]) -> tuple[str, ...] | None:
    pieces = (found.string[start:end].strip() for start, end in _argument_spans(found))
    return None if found["arguments"] is None else tuple(pieces)


def _argument_spans(found: re.Match[str]) -> Iterator[Span]:
    if not (found["arguments"] or "").strip():
        return
    (start, end), depth = found.span("arguments"), 0
    for sign in _SIGN.finditer(found.string, start, end):
        depth += (sign[0] in "[{") - (sign[0] in "]}")
        if sign[0] == "," and not depth:
            yield start, sign.start()
            start = sign.end()
    yield start, end
