"""The dialect of a CSV file or a workbook: what a user states about it, which would otherwise be inferred or asked."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, get_args

from engine.model.errors import FileError, Place

if TYPE_CHECKING:  # the command line needs `Dialect` before it knows whether it needs any rules
    from engine.model.documents import RuleSet

DialectSetting: TypeAlias = Literal["sheet", "encoding", "decimal", "dates"]
Notify: TypeAlias = Callable[[str], object]  # is told what a reader leaves out

COLUMN_DETAIL = "column "  # starts the name of a detail that says which member a heading gives, in any file
_CHOICES = {"decimal": ("point", "comma"), "dates": ("dmy", "mdy")}


@dataclass(frozen=True, slots=True)
class Dialect:
    """How a table is written. Each setting has the name of its option, and is "" where it is not stated."""

    sheet: str = ""
    encoding: str = ""
    decimal: Literal["", "point", "comma"] = ""
    dates: Literal["", "dmy", "mdy"] = ""
    columns: tuple[tuple[str, str], ...] = ()  # headings, each with the member that it gives, or "" for none

    @property
    def settings(self) -> dict[str, Any]:
        """Those that hold for one file, which is all but `columns`."""
        return {name: getattr(self, name) for name in get_args(DialectSetting)}

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in ("", *choices):
                raise FileError(f'The {name} of a table can be {" or ".join(choices)}, and not "{value}".')


UNSTATED = Dialect()


def unheard(_notice: str) -> None:
    """Drops a notice, for a reading that nobody is shown."""


def kept_dialect(ruleset: RuleSet, file: str, stated: Dialect = UNSTATED) -> Dialect:
    """What is stated, and otherwise what the ruleset keeps for a file of that name."""
    details = dict(ruleset.details)
    kept: dict[str, Any] = {
        name: each or details.get(dialect_detail(name, file), "") for name, each in stated.settings.items()
    }
    columns = {key.removeprefix(COLUMN_DETAIL): each for key, each in details.items() if key.startswith(COLUMN_DETAIL)}
    return Dialect(**kept, columns=tuple((columns | dict(stated.columns)).items()))


def keeping_dialect(ruleset: RuleSet, file: str, dialect: Dialect) -> RuleSet:
    """The ruleset with lines such as `detail "dates of orders.csv" "dmy"`."""
    new = {dialect_detail(name, file): each for name, each in dialect.settings.items() if each}
    new |= {COLUMN_DETAIL + heading: member for heading, member in dialect.columns}
    old = tuple((key, new.pop(key, each)) for key, each in ruleset.details)
    return replace(ruleset, details=(*old, *new.items()))


def dialect_detail(setting: str, file: str) -> str:
    """The name of the detail. An answer holds for one file, since the next may come from another country."""
    return f"{setting} of {PurePath(file).name}"


class AmbiguityError(FileError):
    """A table can be read in several ways. Stating `setting` as one of `choices` settles it.

    `previews` says what each choice would give.
    """

    def __init__(
        self,
        message: str,
        place: Place,
        setting: DialectSetting,
        choices: Sequence[str],
        previews: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message, place)
        self.setting = setting
        self.choices = tuple(choices)
        self.previews = dict(previews or {})
