"""The command line."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Sequence

from composer.cli.console import ExitStatus, finish, prepare_streams, print_version, tell
from engine.model.process import allow_collector_pauses, collect_seldom


def main(arguments: Sequence[str] | None = None) -> None:
    collect_seldom()
    allow_collector_pauses()
    os.environ.setdefault("DASK_LOGGING__DISTRIBUTED", "critical")  # it logs a traceback for each fault that we report
    prepare_streams()
    words = list(sys.argv[1:] if arguments is None else arguments)
    if _has_stray_address(words):
        tell("A database's address goes after --repository, at the end of the command.")
        sys.exit(ExitStatus.REFUSED)
    try:
        if words == ["--version"]:  # which has no need of Typer
            finish(print_version)
        elif words:
            from composer.cli.commands import dispatch

            dispatch(words)
        else:  # nor has the usual way to the window
            from composer.app import run

            finish(lambda: run([], None, None, None))
    except KeyboardInterrupt:
        sys.exit(ExitStatus.INTERRUPTED)


def _has_stray_address(words: list[str]) -> bool:
    """Whether a database's address is where none is expected, so that a message would repeat its password."""
    takes_one = words[:2] == ["repo", "toolkit"] and words[2:3] in (["pull"], ["push"])
    return any(
        re.search(r"(postgres|mssql)[\w+]*:/", word, re.IGNORECASE)
        and "--repository" not in (before, word.partition("=")[0])
        and not (takes_one and not word.startswith("-") and before not in ("--name", "--why", "--message", "-m"))
        for before, word in zip(["", *words], words, strict=False)
    )
