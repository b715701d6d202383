"""The files and folders that facts come from."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple

from engine.facts.files import STANDARD_INPUT, check_facts_file
from engine.facts.tabular.dialect import UNSTATED, Dialect
from engine.model.errors import FileError


class Argument(NamedTuple):
    file: str
    type_name: str = ""
    dialect: Dialect = UNSTATED

    @property
    def ending(self) -> str:
        return "" if self.is_folder else Path(self.file).suffix.lower()

    @property
    def is_folder(self) -> bool:
        return self.file not in ("", STANDARD_INPUT) and Path(self.file).is_dir()


def argument_of(given: str | os.PathLike[str] | Argument, dialect: Dialect = UNSTATED) -> Argument:
    """`TYPE=file`, unless a file has that very name."""
    if isinstance(given, Argument):
        return given if dialect == UNSTATED else given._replace(dialect=dialect)
    text = os.fspath(given)
    type_name, equals, file = text.partition("=")
    argument = Argument(file, type_name) if equals and type_name and not os.path.lexists(text) else Argument(text)
    if argument.type_name and argument.file in ("", STANDARD_INPUT):
        raise FileError(f"Name a file after {type_name}=, with no space between.")
    if not argument.is_folder:
        check_facts_file(argument.file)
    return argument._replace(dialect=dialect)
