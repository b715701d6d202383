"""What a user states about a CSV file or a workbook, which would otherwise be worked out or asked."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from engine.model.diagnostics import Place
from engine.model.errors import FileError

DialectSetting: TypeAlias = Literal["sheet", "encoding", "decimal", "dates"]


@dataclass(frozen=True, slots=True)
class Dialect:
    """How a table is written. Each setting has the name of its option, and is "" where it is not stated."""

    sheet: str = ""
    encoding: str = ""
    decimal: Literal["", "point", "comma"] = ""
    dates: Literal["", "dmy", "mdy"] = ""


UNSTATED = Dialect()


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
