"""The command line."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from composer.cli.endings import Status, prepare_streams


def main(arguments: Sequence[str] | None = None) -> None:
    prepare_streams()
    try:
        from composer.cli.commands import dispatch

        dispatch(list(sys.argv[1:] if arguments is None else arguments))
    except KeyboardInterrupt:
        sys.exit(Status.INTERRUPTED)
