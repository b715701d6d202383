"""The errors that several parts of the library raise, and the limits on what rules may build."""

from __future__ import annotations

from engine.model.errors import RunError

MAX_LENGTH = 10_000_000  # characters of a text, or items of a list
_QUOTED = 60


def quoted(text: str) -> str:
    return f'"{text}"' if len(text) <= _QUOTED else f'"{text[:_QUOTED]}…"'


def overflow(what: object, type_name: object) -> RunError:
    # Python refuses to print a whole number of thousands of digits.
    is_long = abs(what) >= 10**_QUOTED if isinstance(what, int) else len(str(what)) > 2 * _QUOTED
    shown = "A number of over 60 digits" if is_long else what
    return RunError("Overflow", f"{shown} is outside the range of {type_name}.")


def division_by_zero() -> RunError:
    return RunError("DivideByZero", "A number was divided by zero.")


def null_argument(what: str) -> RunError:
    return RunError("ArgumentNull", f"{what} is null, but it needs a value.")


def unreadable(text: str, what: str) -> RunError:
    return RunError("Format", f"{quoted(text)} cannot be read as {what}.")


def bad_format(format_: str, what: str) -> RunError:
    return RunError("Format", f"{quoted(format_)} is not a format for {what}.")


def check_between(what: str, value: int, least: int, most: int) -> None:
    if not least <= value <= most:
        raise RunError("ArgumentOutOfRange", f"The {what} is {value}, but it must be from {least} to {most}.")


def check_not_negative(what: str, value: int) -> None:
    if value < 0:
        raise RunError("ArgumentOutOfRange", f"The {what} is {value}, but it cannot be negative.")


def check_length(length: int) -> None:
    """Refuses a text or list so long that only a runaway rule would build it."""
    if length > MAX_LENGTH:
        raise RunError("OutOfMemory", f"A text or list would be {length:,} long; the limit is {MAX_LENGTH:,}.")
