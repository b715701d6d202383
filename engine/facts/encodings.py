"""The encoding of a CSV file."""

from __future__ import annotations

import re
from functools import partial
from itertools import filterfalse, islice
from pathlib import Path

from engine.facts.dialect import AmbiguityError, Notify
from engine.model.diagnostics import Place, located
from engine.model.errors import FileError
from engine.model.words import listing

# What Excel writes, on a Mac, for MS-DOS, and on Windows in each part of the world.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "mac_roman", "cp850"),
    *(f"cp{each}" for each in (*range(1250, 1258), 874, 932, 949, 950)),
    "gb18030",
)
# A file must read alike in these too. Turkish differs from Western in too few letters to tell, and UTF-8 may be a part.
_RIVALS = ("utf-8", "Windows-1254", "Windows-1252")
_DIGIT = re.compile("[0-9]").search
_BLOCK, _BLOCKS = 256, 512
_ACCENTED = re.compile(r"[^\s,;|\"]{0,20}[^\0-\x7f][^\s,;|\"]{0,20}").findall


def encoding_of(path: Path, stated: str, file: str, notify: Notify) -> str:
    """No file names its code page, so a guess stands only if it gives the Western letters. Any other is asked."""
    if stated:
        try:
            b"    ".decode(stated, "ignore")
        except (LookupError, ValueError):
            cause = f'There is no encoding "{stated}". Name one such as utf-8, utf-16 or windows-1252.'
            raise FileError(cause, Place(file)) from None
        return stated
    import chardet

    sample = _sample(path)
    guesses = [
        each["encoding"] for each in chardet.detect_all(sample, ignore_threshold=True, include_encodings=_ENCODINGS)
    ]
    found = guesses[0] or (None if b"\0" in sample else "utf-8")  # chardet takes a few control codes for binary
    if found is None:
        raise FileError("This is not text. If it is a workbook, end its name with .xlsx.", Place(file))
    if found.lower().startswith("utf") or sample.isascii():
        return found
    shown = _readings(sample, [found, *_RIVALS])
    if len(shown) > 1:
        shown = _readings(sample, [*filter(None, guesses[:2]), *_RIVALS])
        options = " or ".join(f"--encoding {each} ({words})" for each, words in shown.items())
        cause = f"The file's letters can be read in several ways. State {options}."
        raise AmbiguityError(cause, Place(file), "encoding", [*shown], shown)
    for each, words in shown.items():
        advice = "If those letters are wrong, save it as CSV UTF-8. A command also takes --encoding."
        notify(located(Place(file), f"It was read as {each}: {words}. {advice}"))
    return next(iter(shown), found)


def _readings(sample: bytes, encodings: list[str]) -> dict[str, str]:
    """Some words under the last encoding that gives them, those that differ first. £140 counts as no word."""
    texts = {each: [*dict.fromkeys(_ACCENTED(sample.decode(each, "ignore")))] for each in encodings}
    readings = {frozenset(filterfalse(_DIGIT, words)): each for each in encodings if (words := texts[each])}
    alike = next(iter(readings), frozenset[str]()).intersection(*readings)
    return {each: listing(sorted(texts[each], key=alike.__contains__)[:3]) for each in readings.values()}


def _sample(path: Path) -> bytes:
    """The start of the file, and the parts that are not ASCII, however far down they are."""
    with path.open("rb") as stream:
        start, blocks = stream.read(4 * _BLOCK), iter(partial(stream.read, _BLOCK), b"")
        return start + b"".join(islice((each for each in blocks if not each.isascii()), _BLOCKS))
