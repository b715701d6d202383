"""Tells a command from files for the window, and from a slip."""

import os
import sys
from copy import copy
from pathlib import Path
from typing import Annotated

import typer

from composer.cli.commands import PROGRAM, commands
from composer.cli.endings import Status, finish
from composer.cli.options import SETTINGS, Host, Repository, Schema
from engine.model.errors import FileError, Place, RuleError

_COMMANDS = {each.name: each for each in commands.registered_commands if each.name}
_window = typer.Typer(**SETTINGS)


def dispatch(arguments: list[str]) -> None:
    """Whatever does not start with a command is meant for the window."""
    first = arguments[0]
    if first in _COMMANDS:
        alone = copy(commands)  # Typer would take a millisecond over each of the others
        alone.registered_commands = [_COMMANDS[first]]
        alone(arguments, prog_name=PROGRAM)
    elif first in ("-h", "--help", "--version"):
        commands(arguments, prog_name=PROGRAM)
    elif not first.startswith("-") and not os.path.lexists(first):
        # Said before the options are parsed, as they may belong to the command that was meant.
        print(_missing(Path(first)), file=sys.stderr)
        sys.exit(Status.REFUSED)
    else:
        _window(arguments, prog_name=PROGRAM)


@_window.command()
def _open(
    files: Annotated[list[Path] | None, typer.Argument(metavar="[FILE...]", help="Files to open.")] = None,
    schema: Schema = None,
    host: Host = None,
    repository: Repository = None,
) -> None:
    """Open the window. `rule-composer --help` lists the commands that need none."""
    finish(lambda: _open_window(files or [], schema, host, repository))


def _open_window(files: list[Path], schema: str | None, host: str | None, repository: str | None) -> int:
    for file in files:
        if not file.exists():
            raise _missing(file)
    from composer.app import run

    return run(files, schema, host, repository)


def _missing(file: Path) -> RuleError:
    if file.suffix or file.name != str(file):
        return FileError("There is no such file.", Place(str(file)))
    if file.name in _COMMANDS:
        return RuleError(f"Write the command first and its options last: {PROGRAM} {file.name} …")
    from difflib import get_close_matches

    near = get_close_matches(file.name.lower(), _COMMANDS, n=1)
    hint = f'Did you mean "{near[0]}"?' if near else f"The commands are {', '.join(_COMMANDS)}."
    return RuleError(f'"{file}" is neither a command nor a file. {hint}')
