"""What is wrong, and where: places, diagnostics, and the errors that bad input raises."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

Part: TypeAlias = Literal["if", "then", "else"]
ItemKind: TypeAlias = Literal["rule", "condition", "term", "values"]
Severity: TypeAlias = Literal["error", "warning"]


@dataclass(frozen=True, slots=True)
class Place:
    """Where something is, in a file and in a rule. Lines and columns count from 1; what is not known is left out."""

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
    """The message after its place, if that is known."""
    return f"{where}: {message}" if (where := str(place)) else message


_LISTED = 20


class RuleError(Exception):
    """The base of our errors. Each carries its cause, its place, and a kind for programs to act on."""

    kind = "Error"

    def __init__(self, message: str, place: Place | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.place = place or Place()

    @property
    def rule(self) -> str | None:
        return self.place.rule

    def __str__(self) -> str:
        return located(self.place, self.message)

    def __reduce__(self) -> tuple[Any, ...]:
        # Subclasses take other arguments than `args` holds, and errors cross between processes.
        return Exception.__new__, (type(self), self.message), self.__dict__


class FileError(RuleError):
    """A file cannot be read or written, or is not what its name promises."""

    kind = "File"


class ForeignSheetError(FileError):
    """Sheets with `if` and `then` headings have faults, and were not exported from here. The wizard may read them."""


class NoTableError(FileError):
    """No sheet of a workbook has `if` and `then` headings."""


class CheckError(RuleError):
    """Rules cannot be run or exported as they stand."""

    kind = "Check"

    def __init__(self, diagnostics: Sequence[Diagnostic]) -> None:
        super().__init__(diagnostics[0].full_message, diagnostics[0].place)
        self.diagnostics = tuple(diagnostics)

    def __str__(self) -> str:
        lines = [str(each) for each in self.diagnostics[:_LISTED]]
        if len(self.diagnostics) > _LISTED:
            lines.append(f"… and {len(self.diagnostics) - _LISTED} more.")
        return "\n".join(lines)


class FactError(RuleError):
    """The facts hold a value that does not fit its member, or a misspelt name."""

    kind = "InvalidFact"


class RunError(RuleError):
    """A run stopped. `kind` is the name of .NET's exception less "Exception", or one of ours such as `Loop`."""

    def __init__(self, kind: str, message: str, place: Place | None = None) -> None:
        super().__init__(message, place)
        self.kind = kind


def unexpected(error: Exception) -> RunError:
    """The error to report for an exception that no rule or fact explains."""
    if isinstance(error, MemoryError):
        return RunError("OutOfMemory", "The computer has too little memory for this.")
    kind = type(error).__name__
    return RunError("Internal", f"Rule Composer met a fault that it did not expect ({kind}: {error}).")
