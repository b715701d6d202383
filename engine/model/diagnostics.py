"""What is wrong, and where."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

Part: TypeAlias = Literal["if", "then", "else"]
Severity: TypeAlias = Literal["error", "warning"]


@dataclass(frozen=True, slots=True)
class Place:
    """Lines and columns count from 1. Whatever is not known is left out."""

    file: str = ""
    line: int | None = None
    column: int | None = None
    rule: str | None = None  # or a named condition
    part: Part | None = None
    excerpt: str = ""  # the author's text at the place
    facts: tuple[str, ...] = ()  # in inference mode, those that the rule was working on

    def __str__(self) -> str:
        position = ":".join(str(each) for each in (self.line, self.column) if each)
        where = ":".join(filter(None, (self.file, position))) if self.file or not position else f"line {position}"
        rule = "" if self.rule is None else f'rule "{self.rule}"'
        facts = f"for {' and '.join(self.facts)}" if self.facts else ""
        return ", ".join(filter(None, (where, rule, self.part, self.excerpt and f"at `{self.excerpt}`", facts)))


@dataclass(frozen=True, slots=True)
class Diagnostic:
    """A fault found without running. An error stops its ruleset from running; a warning does not."""

    code: str
    message: str
    place: Place = Place()
    severity: Severity = "error"
    item: tuple[Literal["rule", "condition"], int] | None = None  # with its index in the ruleset
    span: tuple[int, int] | None = None  # in the text of the clause that `place.part` names
    member: tuple[str, ...] = ()  # for the code "type-needed": the member, from `this`, whose type to ask for

    def __str__(self) -> str:
        return located(self.place, self.message)


def located(place: Place, message: str) -> str:
    return f"{where}: {message}" if (where := str(place)) else message
