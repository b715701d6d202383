"""What is wrong, and where."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

Part: TypeAlias = Literal["if", "then", "else"]
ItemKind: TypeAlias = Literal["rule", "condition", "term", "values"]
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
    row: int | None = None  # of a decision table
    term: str | None = None  # the term in whose definition the place lies

    def __str__(self) -> str:
        position = ":".join(str(each) for each in (self.line, self.column) if each)
        where = ":".join(filter(None, (self.file, position))) if self.file or not position else f"line {position}"
        rule = "" if self.rule is None else f'rule "{self.rule}"'
        facts = f"for {' and '.join(self.facts)}" if self.facts else ""
        row, term = f"row {self.row}" if self.row else "", self.term and f"term [{self.term}]"
        excerpt = self.excerpt and f"at `{self.excerpt}`"
        return ", ".join(filter(None, (where, rule, row, term, self.part, excerpt, facts)))


@dataclass(frozen=True, slots=True)
class Diagnostic:
    """A fault found without running. An error stops its ruleset from running; a warning does not."""

    code: str
    message: str
    place: Place = Place()
    severity: Severity = "error"
    item: tuple[ItemKind, int] | None = None  # with its index in the ruleset
    span: tuple[int, int] | None = None  # in the text of the clause that `place.part` names, or of the cell
    member: tuple[str, ...] = ()  # for the code "type-needed": the member, from `this`, whose type to ask for
    cell: tuple[int, int] | None = None  # a table's row and column from 0; the headings are row `HEADING`
    replacement: str = ""  # text that a quick fix puts in the place of `span`
    action: str = ""  # in a flow, the name of the action that is at fault

    @property
    def full_message(self) -> str:
        """The message, after the flow's action if there is one."""
        return f'Action "{self.action}": {self.message}' if self.action else self.message

    def __str__(self) -> str:
        return located(self.place, self.full_message)


def located(place: Place, message: str) -> str:
    return f"{where}: {message}" if (where := str(place)) else message
