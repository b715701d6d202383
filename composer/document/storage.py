"""A document's file, and what was in it when it was last read or written."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

from composer.document.edits import without_test_facts
from composer.document.user_data import with_kept_test_facts
from engine.facts.json_text import json_text, parse_facts
from engine.formats.atomic import write_atomically
from engine.formats.files import read_document
from engine.model.diagnostics import Place
from engine.model.documents import Document
from engine.model.errors import FileError


@dataclass(frozen=True, slots=True)
class StoredFile:
    path: Path
    digest: bytes | None
    holds_test_facts: bool

    def has_changed(self) -> bool:
        """Whether saving would overwrite what someone else wrote."""
        return _digest(self.path) not in (self.digest, None)


def load(path: Path) -> tuple[Document, StoredFile]:
    digest = _digest(path)  # taken first: a write during the reading then counts as a change
    content = read_document(path)
    holds_test_facts = _is_text_format(path) or any(each.scenarios for each in content.rulesets)
    if not holds_test_facts:
        content = with_kept_test_facts(content, path)
    return content, StoredFile(path, digest, holds_test_facts)


def load_facts(path: Path) -> str:
    """The test facts in a JSON file, as text."""
    try:
        return json_text(parse_facts(path.read_bytes(), str(path)), indent=2)
    except OSError as error:
        raise FileError(f"The file cannot be read: {error.strerror}.", Place(str(path))) from None


def store(data: bytes, path: Path, previous: StoredFile | None) -> StoredFile:
    write_atomically(path, data)
    return StoredFile(path, hashlib.sha256(data).digest(), _holds_test_facts(path, previous))


def content_for(content: Document, path: Path, previous: StoredFile | None) -> Document:
    """The part of the content that a file of that name can hold."""
    return content if _holds_test_facts(path, previous) else without_test_facts(content)


def for_export(content: Document, path: Path) -> Document:
    """An export to `.xml` is BRL, even of a WF file that has that ending and would be saved as what it is."""
    is_ambiguous = path.suffix.lower() == ".xml" and content.origin and content.origin.ending != ".xml"
    return replace(content, origin=None) if is_ambiguous else content


def _holds_test_facts(path: Path, previous: StoredFile | None) -> bool:
    return previous.holds_test_facts if previous and previous.path == path else _is_text_format(path)


def _is_text_format(path: Path) -> bool:
    return path.suffix.lower() == ".ruleset"


def _digest(path: Path) -> bytes | None:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
    except OSError:
        return None
