"""A ruleset or a vocabulary as it is stored.

`.ruleset` text is the whole meaning. The file that it came from is kept beside it only so that an export can leave
alone whatever was not edited.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from engine.formats.files import read_bytes
from engine.formats.registry import RULESET, format_of
from engine.formats.saving import document_bytes
from engine.model.documents import Document, RuleSet, Vocabulary
from engine.model.types import Schema
from engine.repository.records import Kind, Section, kind_of
from engine.repository.stored_types import read_stored_schema, schema_bytes


class Packed(NamedTuple):
    text: bytes
    types: bytes | None = None  # from a schema
    givens: bytes | None = None  # JSON: the facts of each file that a scenario names
    original: bytes | None = None  # the imported file, unless that is just the text
    position: int = 0  # in the original, among the sections of its kind
    is_text: bool = True  # it was last edited as a `.ruleset` file, whose comments and layout count
    is_format_1: bool = False  # it was saved in that format of the repository; see `upgrading`


def sections_of(document: Document) -> list[Section]:
    return [*document.vocabularies, *document.rulesets]


def holding(document: Document, *sections: Section) -> Document:
    rulesets = tuple(each for each in sections if isinstance(each, RuleSet))
    vocabularies = tuple(each for each in sections if isinstance(each, Vocabulary))
    return replace(document, rulesets=rulesets, vocabularies=vocabularies)


def sections_of_kind(document: Document, kind: Kind) -> Sequence[Section]:
    return document.rulesets if kind == "ruleset" else document.vocabularies


def text_of(document: Document, section: Section) -> bytes:
    return document_bytes(holding(document, section), RULESET.ending)


def as_stored(section: Section) -> Section:
    """The section as it reads once it has been stored."""
    return sections_of(read_bytes(text_of(Document(), section), ""))[0]


def is_same(first: Section, second: Section) -> bool:
    """Apart from name and number."""
    return as_stored(replace(first, name="", version="")) == as_stored(replace(second, name="", version=""))


def pack(document: Document, section: Section, schema: Schema | None, earlier: Packed | None = None) -> Packed:
    """What the document and the schema do not bring is kept from `earlier`."""
    origin, is_text = document.origin, not format_of(document).keeps_original
    packed = (earlier or Packed(b""))._replace(text=text_of(document, section), is_text=is_text, is_format_1=False)
    if schema is not None:
        packed = packed._replace(types=schema_bytes(schema))
    if isinstance(section, RuleSet) and section.scenarios:
        from engine.repository.givens import read_givens

        types = read_stored_schema(packed.types) if packed.types else None
        packed = packed._replace(givens=read_givens(section, types, document.file, packed.givens))
    if origin and (not is_text or (earlier is None and len(sections_of(document)) > 1)):
        original = origin.source.data
        if original != packed.original:
            position = _position(section, read_bytes(original, document.file))
            if position is None:  # it was added to the document after that was read
                return packed._replace(is_text=True)
            packed = packed._replace(original=original, position=position)
    return packed


def _position(section: Section, original: Document) -> int | None:
    """The document may have been edited since it was read. A wrong guess costs only the layout of an export."""
    peers = sections_of_kind(original, kind_of(section))

    def likeness(at: int) -> tuple[bool, ...]:
        return peers[at].line == section.line, peers[at].name == section.name, peers[at].version == section.version

    return max(range(len(peers)), key=likeness, default=None)
