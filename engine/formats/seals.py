"""The digest by which an export shows, on any machine, that nobody has changed it since it was written."""

from __future__ import annotations

import re
import zlib
from io import BytesIO

_COMMENT = b"<!--rule-composer export %08x-->\n"
_FOUND = re.compile(rb"<!--rule-composer export ([0-9a-f]{8})-->")


def sealed_xml(data: bytes) -> bytes:
    """UTF-8 XML with a seal as its last comment. A file that needs no comment of ours stays as Microsoft writes it."""
    if b"<!--rule-composer " not in data:
        return data
    return data + (_COMMENT % _text_digest(data)).replace(b"\n", b"\r\n" if b"\r\n" in data else b"\n")


def sealed_workbook(data: bytes) -> bytes:
    """A workbook with a seal as the comment of its zip file, which any program that saves it drops."""
    from zipfile import ZipFile

    with ZipFile(buffer := BytesIO(data), "a") as archive:
        archive.comment = _COMMENT % (_parts_digest(data) or 0)
    return buffer.getvalue()


def is_seal_intact(data: bytes) -> bool | None:
    """Whether a file is as it was sealed. None if there is no seal."""
    if (seal := _FOUND.search(data)) is None:
        return None
    if data.startswith(b"PK"):
        return int(seal[1], 16) == _parts_digest(data)
    return int(seal[1], 16) == _text_digest(data[: seal.start()] + data[seal.end() :])


def _text_digest(data: bytes) -> int:
    """A digest that ignores line ends, which version control changes."""
    return zlib.crc32(data.replace(b"\r\n", b"\n").rstrip())


def _parts_digest(workbook: bytes) -> int | None:
    from zipfile import BadZipFile, ZipFile

    try:
        with ZipFile(BytesIO(workbook)) as archive:
            return zlib.crc32(ascii([(each.filename, each.CRC) for each in archive.infolist()]).encode())
    except BadZipFile:
        return None
