"""The errors that bad input raises."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from engine.model.diagnostics import Diagnostic, Place, located

_LISTED = 20


class RuleError(Exception):
    """Every error carries its cause, its place, and a kind for programs to act on."""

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
    if isinstance(error, MemoryError):
        return RunError("OutOfMemory", "The computer has too little memory for this.")
    kind = type(error).__name__
    return RunError("Internal", f"Rule Composer met a fault that it did not expect ({kind}: {error}).")
