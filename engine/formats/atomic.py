"""Writing that leaves either the old file or the whole new one."""

from __future__ import annotations

import errno
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO

from engine.model.errors import FileError, Place

_IN_USE = "It may be open in another program, such as Excel"


def write_atomically(
    path: str | os.PathLike[str], data: bytes, *, like: Path | None = None, is_result: bool = False
) -> None:
    with atomic_file(path, like=like, is_result=is_result) as file:
        file.write(data)


@contextmanager
def atomic_file(
    path: str | os.PathLike[str], *, like: Path | None = None, is_result: bool = False
) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` if the block ends well. It follows links.

    It keeps the owner, group and permissions, which a new file takes from `like`. A result that turns out unable to
    take the place is kept under another name, which the error gives.
    """
    try:
        if Path(path).exists() and not Path(path).is_file():
            # A device or a pipe must not be replaced.
            with Path(path).open("wb") as file:
                yield file
        else:
            with _replacement(Path(os.path.realpath(path)), like, is_result) as file:
                yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        cause = "Its folder does not exist" if error.errno == errno.ENOENT else error.strerror or str(error)
        raise FileError(f"The file cannot be written. {cause}.", Place(os.fspath(path))) from error


@contextmanager
def _replacement(target: Path, like: Path | None, is_result: bool) -> Iterator[BinaryIO]:
    exists = target.exists()
    if exists and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, "It is read-only")
    if target.parent.is_dir() and not os.access(target.parent, os.W_OK):
        raise PermissionError(errno.EACCES, "Its folder is read-only")
    if exists:
        try:  # Windows refuses this for a file that is open in Excel, so no work is done in vain
            target.open("r+b").close()
        except PermissionError:
            raise PermissionError(errno.EACCES, _IN_USE) from None
    # Unlike tempfile's, a file opened by name gets the permissions of any new file.
    draft = target.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if model := target if exists else like:
                _copy_access(model, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        try:
            draft.replace(target)
        except OSError as error:
            if not is_result:
                raise
            spare = next(each for n in count(2) if not (each := target.with_stem(f"{target.stem} ({n})")).exists())
            draft.rename(spare)
            cause = _IN_USE if isinstance(error, PermissionError) else error.strerror
            raise OSError(errno.EBUSY, f"{cause}. The results are in {spare} instead") from None
    finally:
        draft.unlink(missing_ok=True)


def _copy_access(model: Path, draft: Path) -> None:
    """Copies owner, group and permissions, as far as this user may. Only root can give a file away."""
    status = model.stat()
    if hasattr(os, "chown"):
        for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError):
                os.chown(draft, owner, group)
    with suppress(OSError):  # some shares keep no permissions
        shutil.copystat(model, draft)  # unlike copymode, it takes the access list too
        os.utime(draft)
        if not os.access(draft, os.W_OK):
            draft.chmod(status.st_mode | stat.S_IWUSR)
