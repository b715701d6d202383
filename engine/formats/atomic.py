"""Writing that leaves either the old file or the whole new one."""

from __future__ import annotations

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from engine.model.diagnostics import Place
from engine.model.errors import FileError


def write_atomically(path: str | os.PathLike[str], data: bytes) -> None:
    with atomic_file(path) as file:
        file.write(data)


@contextmanager
def atomic_file(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` if the block ends well. It keeps permissions and follows links."""
    try:
        if Path(path).exists() and not Path(path).is_file():
            # A device or a pipe must not be replaced.
            with Path(path).open("wb") as file:
                yield file
        else:
            with _replacement(Path(os.path.realpath(path))) as file:
                yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        cause = "Its folder does not exist" if error.errno == errno.ENOENT else error.strerror or str(error)
        raise FileError(f"The file cannot be written. {cause}.", Place(os.fspath(path))) from error


@contextmanager
def _replacement(target: Path) -> Iterator[BinaryIO]:
    exists = target.exists()
    if exists and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, "It is read-only")
    if target.parent.is_dir() and not os.access(target.parent, os.W_OK):
        raise PermissionError(errno.EACCES, "Its folder is read-only")
    # Unlike tempfile's, a file opened by name gets the permissions of any new file.
    draft = target.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if exists:
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
