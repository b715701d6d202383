"""A file's text, with what it takes to write the same bytes again."""

from __future__ import annotations

import re
from dataclasses import dataclass

from engine.model.diagnostics import Place
from engine.model.errors import FileError

BOM = "\ufeff"

# As XML prescribes, a file's first character, or else its declaration, tells its encoding.
_SIGNATURES = {
    first.encode(codec): codec
    for codec in ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
    for first in (BOM, "<", " ", "\t", "\r", "\n")
}
_DECLARED = re.compile(rb"""<\?xml[^>]*?encoding\s*=\s*["'](?!(?i:utf-?(?:16|32)|unicode))([\w.-]+)""")


@dataclass(frozen=True, slots=True)
class Source:
    text: str = ""  # without the byte order mark
    codec: str = "utf-8"
    mark: str = ""
    name: str = ""

    @property
    def newline(self) -> str:
        first = re.search(r"\r\n?|\n", self.text)
        return first[0] if first else "\n"

    def encode(self, text: str, errors: str = "strict") -> bytes:
        return (self.mark + text).encode(self.codec, errors)


def with_plain_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def decode(data: bytes, name: str) -> Source:
    declared = _DECLARED.match(data)
    codec = _SIGNATURES.get(data[:4]) or _SIGNATURES.get(data[:2]) or (declared[1].decode() if declared else "utf-8")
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
    return Source(text.removeprefix(BOM), codec, BOM if text.startswith(BOM) else "", name)
