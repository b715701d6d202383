"""The encoding of a CSV file."""

from __future__ import annotations

import re
from functools import partial
from pathlib import Path

from engine.facts.dialect import AmbiguityError, Notify
from engine.model.diagnostics import Place, located
from engine.model.errors import FileError
from engine.model.words import listing

_WESTERN = "Windows-1252"
_LEAD = 1.7  # on a few Western words, other code pages score up to this much higher by chance
# What Excel writes, on a Mac, for MS-DOS, and on Windows in each part of the world.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "mac_roman", "cp850"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp932", "cp949", "cp950", "gb18030"),
)
_BLOCK, _CHUNK, _SAMPLE = 2**8, 2**20, 2**17
_ACCENTED = re.compile(r"[^\s,;|\"]{0,20}[^\0-\x7f][^\s,;|\"]{0,20}").findall


def encoding_of(path: Path, stated: str, file: str, notify: Notify) -> str:
    """No file names its code page, so the Western one is taken with a notice, and any other is asked about."""
    if stated:
        try:
            b"    ".decode(stated, "ignore")
        except (LookupError, ValueError):
            cause = f'There is no encoding "{stated}". Name one such as utf-8, utf-16 or windows-1252.'
            raise FileError(cause, Place(file)) from None
        return stated
    import chardet

    sample = _sample(path)
    guesses = chardet.detect_all(sample, ignore_threshold=True, include_encodings=_ENCODINGS)
    found = max(guesses, key=lambda each: each["confidence"] * (_LEAD if each["encoding"] == _WESTERN else 1))[
        "encoding"
    ]
    if found is None:
        raise FileError("This is not text. If it is a workbook, end its name with .xlsx.", Place(file))
    if found.lower().startswith("utf") or sample.isascii():
        return found
    readings = {tuple(_ACCENTED(sample.decode(each, "ignore"))): each for each in ("utf-8", found, _WESTERN)}
    shown = {each: listing([*dict.fromkeys(words)][:3]) for words, each in readings.items() if words}
    if len(shown) > 1:
        options = " or ".join(f"--encoding {each} ({words})" for each, words in shown.items())
        cause = f"The file's letters can be read in several ways. State {options}."
        raise AmbiguityError(cause, Place(file), "encoding", [*shown], shown)
    for each, words in shown.items():
        advice = "If those letters are wrong, save it as CSV UTF-8, or state --encoding."
        notify(located(Place(file), f"It was read as {each}: {words}. {advice}"))
    return next(iter(shown), found)


def _sample(path: Path) -> bytes:
    """The start of the file, and the parts that are not ASCII, however far down they are."""
    with path.open("rb") as stream:
        sample = bytearray(stream.read(16 * _BLOCK))
        for chunk in iter(partial(stream.read, _CHUNK), b""):
            if not chunk.isascii() or b"\0" in chunk:
                blocks = (chunk[at : at + _BLOCK] for at in range(0, len(chunk), _BLOCK))
                sample += b"".join(each for each in blocks if not each.isascii() or b"\0" in each)
            if len(sample) > _SAMPLE:
                break
    return bytes(sample)
