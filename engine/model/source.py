"""A file's text, with what it takes to write the same bytes again, and the decoder of XML and of rules."""

from __future__ import annotations

import re
from dataclasses import dataclass

from engine.model.errors import FileError, Place

_BOM = "\ufeff"
FORBIDDEN_IN_XML = re.compile(r"([\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff])")

_SIGNATURES = {
    first.encode(codec): codec
    for codec in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
    for first in (_BOM, "<", " ", "\t", "\r", "\n")
}
_DECLARED = re.compile(rb"""<\?xml[^>]*?encoding\s*=\s*["']([\w.-]+)""")
_WIDE = re.compile(r"utf-?(?:16|32)|unicode", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Source:
    """The text of a file, with its encoding and its name."""

    text: str = ""  # without the byte order mark
    codec: str = "utf-8"
    mark: str = ""
    name: str = ""

    @property
    def newline(self) -> str:
        first = re.search(r"\r\n?|\n", self.text)
        return first[0] if first else "\n"

    @property
    def data(self) -> bytes:
        """The bytes that the text was decoded from."""
        return self.encode(self.text)

    def encode(self, text: str, errors: str = "strict") -> bytes:
        """Other text, in this one's encoding."""
        return (self.mark + text).encode(self.codec, errors)


def stated_encoding(data: bytes) -> str:
    """The encoding by XML's rule: that of the first character, or else of the declaration, or else UTF-8."""
    declared = _DECLARED.match(data)
    return _signed_encoding(data) or (declared[1].decode() if declared else "utf-8")


def decode(data: bytes, name: str) -> Source:
    """Decodes a file in its stated encoding. Single bytes that declare UTF-16, as .NET's often do, are UTF-8."""
    codec = stated_encoding(data)
    if _WIDE.match(codec) and not _signed_encoding(data):
        codec = "utf-8"
    try:
        text = data.decode(codec)
    except UnicodeDecodeError as error:
        lines = data[: error.start].decode(codec, "replace").split("\n")
        cause = "The file is cut off" if error.end == len(data) else f"This is not {codec.upper()} text"
        raise FileError(
            f"{cause}. Use a whole copy, saved as UTF-8.", Place(name, len(lines), len(lines[-1]) + 1)
        ) from None
    except (LookupError, UnicodeError):
        raise FileError(f"The encoding {codec} is not known. Save the file as UTF-8.", Place(name, 1)) from None
    return Source(text.removeprefix(_BOM), codec, _BOM if text.startswith(_BOM) else "", name)


def with_plain_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _signed_encoding(data: bytes) -> str | None:
    return _SIGNATURES.get(data[:4]) or _SIGNATURES.get(data[:2])
