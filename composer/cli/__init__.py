"""The command line."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from composer.cli.endings import Status, use_utf8


def main(arguments: Sequence[str] | None = None) -> None:
    use_utf8()
    try:
        from composer.cli.commands import dispatch

        dispatch(list(sys.argv[1:] if arguments is None else arguments))
    except KeyboardInterrupt:
        sys.exit(Status.INTERRUPTED)
