"""The FACTS arguments of `run`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple

from engine.facts.files import STANDARD_INPUT, check_facts_file
from engine.model.errors import FileError


class Argument(NamedTuple):
    file: str
    type_name: str = ""

    @property
    def ending(self) -> str:
        return Path(self.file).suffix.lower()


def argument_of(text: str) -> Argument:
    """`TYPE=file`, unless a file has that very name."""
    type_name, equals, file = text.partition("=")
    argument = Argument(file, type_name) if equals and type_name and not os.path.lexists(text) else Argument(text)
    if argument.type_name and argument.file in ("", STANDARD_INPUT):
        raise FileError(f"Name a file after {type_name}=, with no space between.")
    check_facts_file(argument.file)
    return argument
