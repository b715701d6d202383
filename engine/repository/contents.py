"""One save of a version: packed to be stored, and read back to run, to edit or to export.

`.ruleset` text is the whole meaning. The file that it came from is kept beside it only so that an export can leave
alone whatever was not edited. Name and number are the repository's, and are laid over the stored text, so a rename or a
copy rewrites nothing.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import PurePath
from typing import Any, NamedTuple

from engine.formats.atomic import write_atomically
from engine.formats.files import read_bytes
from engine.formats.rebasing import rebased
from engine.formats.registry import RULE_BOOK, RULESET, TARGETS, Format, format_by_ending, format_of
from engine.formats.ruleset.reading import read_ruleset_file
from engine.formats.saving import document_bytes
from engine.formats.vocabularies import among, found_for, wanted_by, with_vocabularies
from engine.model.documents import Document, RuleSet, Vocabulary, VocabularyUse
from engine.model.errors import FileError, Place
from engine.model.source import decode
from engine.model.types import Schema
from engine.repository.records import PREFIX, Kind, Section, Version, VersionNumber, kind_of
from engine.repository.schemas import read_stored_schema, schema_bytes, with_declared_types


class PackedVersion(NamedTuple):
    """A ruleset or a vocabulary as it is stored."""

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
    """The document with just these sections."""
    rulesets = tuple(each for each in sections if isinstance(each, RuleSet))
    vocabularies = tuple(each for each in sections if isinstance(each, Vocabulary))
    return replace(document, rulesets=rulesets, vocabularies=vocabularies)


def sections_of_kind(document: Document, kind: Kind) -> Sequence[Section]:
    return document.rulesets if kind == "ruleset" else document.vocabularies


def _text_of(document: Document, section: Section) -> bytes:
    return document_bytes(holding(document, section), RULESET.ending)


def _as_stored(section: Section) -> Section:
    """The section as it reads once it has been stored."""
    return sections_of(read_bytes(_text_of(Document(), section), ""))[0]


def is_same(first: Section, second: Section) -> bool:
    """Whether two sections are stored alike, apart from name and number."""
    return _as_stored(replace(first, name="", version="")) == _as_stored(replace(second, name="", version=""))


def pack(
    document: Document, section: Section, schema: Schema | None, earlier: PackedVersion | None = None
) -> PackedVersion:
    """Packs a section of a document. What the document and the schema do not bring is kept from `earlier`."""
    origin, is_text = document.origin, not format_of(document).keeps_original
    packed = (earlier or PackedVersion(b""))._replace(
        text=_text_of(document, section), is_text=is_text, is_format_1=False
    )
    if schema is not None:
        packed = packed._replace(types=schema_bytes(schema))
    if isinstance(section, RuleSet) and section.scenarios:
        from engine.repository.scenario_facts import read_givens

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
    """Guesses the section's place in the file as it was read. A wrong guess costs only the layout of an export."""
    peers = sections_of_kind(original, kind_of(section))

    def likeness(at: int) -> tuple[bool, ...]:
        return peers[at].line == section.line, peers[at].name == section.name, peers[at].version == section.version

    return max(range(len(peers)), key=likeness, default=None)


@dataclass(frozen=True, eq=False)
class VersionContent:
    """One save of a version. Each part is read when it is first asked for, with no use of the database.

    `vocabularies` are the shared ones that a ruleset uses: as they are now for a draft, and otherwise as they were when
    it was published.
    """

    version: Version
    revision: int  # the base to give when saving an edit of this
    packed: PackedVersion = field(repr=False)
    vocabularies: tuple[Vocabulary, ...] = field(default=(), repr=False)
    unmerged: int | None = None  # after a save that was merged, the revision that holds what the author gave

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @property
    def label(self) -> str:
        return f"{PREFIX}{self.version}"

    @cached_property
    def schema(self) -> Schema | None:
        """The types that came from a schema, and not from declarations."""
        return read_stored_schema(self.packed.types) if self.packed.types else None

    @cached_property
    def section(self) -> Section:
        """The ruleset or vocabulary, with the repository's name and number."""
        numbered = replace(self._stored, name=self.version.name, version=str(self.version.number))
        return self._completed(replace(numbered, **self.upgrade))

    @property
    def runnable(self) -> Document:
        """A document with all that checking and running need, beside `schema`."""
        return holding(self._text, *self.vocabularies, self.section)

    @cached_property
    def document(self) -> Document:
        """The ruleset or vocabulary alone, to edit and save."""
        home = self._text if self.packed.is_text else self._original
        return holding(home, self._completed(self._stamped(self._within(home))))

    @property
    def as_text(self) -> Document:
        return holding(self._text, self._stamped(self._stored))

    @property
    def uses(self) -> list[VocabularyUse]:
        if not re.search(r"\b(uses|brl)\b", decode(self.packed.text, "").text):
            return []  # without the cost of parsing
        return wanted_by(self._stored, to_read=True) if isinstance(self._stored, RuleSet) else []

    @property
    def imported_vocabularies(self) -> tuple[Vocabulary, ...]:
        return self._original.vocabularies

    def using(self, used: Sequence[VersionContent]) -> VersionContent:
        """This save with those vocabularies."""
        if not used:
            return self
        found = replace(self, vocabularies=tuple(one for each in used for one in each.runnable.vocabularies))
        vars(found)["_text"] = self._text  # spares parsing it again
        return found

    def export(self, path: str | os.PathLike[str], **options: Any) -> None:
        """Writes a file, whose ending gives the format. The options are those of `file_bytes`."""
        try:
            data = self.file_bytes(PurePath(path).suffix.lower(), **options)
        except FileError as error:
            raise FileError(error.message, Place(os.fspath(path))) from None
        write_atomically(path, data)

    def file_bytes(
        self, ending: str, *, schema: Schema | None = None, whole_file: bool = False, together: bool = False
    ) -> bytes:
        """An export. `whole_file` keeps all else of the imported file; `together` adds vocabularies and types."""
        format_ = format_by_ending(ending)
        if format_ is RULE_BOOK and isinstance(readable := self._linked(self.section, to_read=True), RuleSet):
            from engine.formats.plain_language.book import book_html

            return book_html([readable], self.version.state).encode()
        is_native = format_of(self._original) is format_
        format_ = format_ or RULESET  # `document_bytes` refuses such an ending
        home = self._original if is_native or not self.packed.is_text else self._text
        section = self._linked(self._stamped(self._within(home), format_))
        if is_native and format_ is not RULESET and isinstance(section, RuleSet) and "timezone" in self.upgrade:
            section = replace(section, timezone="")  # in Microsoft's engines, Now is the host's clock as it stands
        if is_native and not format_.holds_versions:  # a file that had no name or number gets none
            imported = self._imported
            section = replace(
                section, name=imported.name and section.name, version=imported.version and section.version
            )
        if together and self.schema and isinstance(section, RuleSet):
            section = with_declared_types(section, self.schema)
        has_vocabularies = whole_file or (isinstance(section, RuleSet) and format_.holds_vocabularies)
        kept = [
            section if each is self._imported else self._updated(each)
            for each in sections_of(self._original)
            if each is self._imported or (has_vocabularies if isinstance(each, Vocabulary) else whole_file)
        ]
        names = {each.name for each in kept if isinstance(each, Vocabulary)}
        added = [each for each in self.vocabularies if together and has_vocabularies and each.name not in names]
        if self.version.is_frozen and format_.holds_versions:
            kept = [
                self._pinned(each, names | {one.name for one in added}) if each is section else each for each in kept
            ]
        return document_bytes(holding(home, *added, *kept), ending, schema=schema or self.schema)

    def _pinned(self, section: Section, in_file: set[str]) -> Section:
        """Numbers the vocabularies, since in a file only that ties a ruleset to the terms it was published with."""
        if isinstance(section, Vocabulary):
            return replace(section, version=section.version or str(self.version.number))
        numbers = {each.name: each.version for each in self.vocabularies if each.name not in in_file}
        uses = (replace(each, version=each.version or numbers.get(each.name, "")) for each in section.uses)
        return replace(section, uses=tuple(uses))

    @cached_property
    def _text(self) -> Document:
        return read_bytes(self.packed.text, self.label)

    @property
    def _stored(self) -> Section:
        return sections_of(self._text)[0]

    @cached_property
    def upgrade(self) -> dict[str, Any]:
        """Settings to lay over a save of format 1, so that it gives the results that it gave."""
        if not (self.packed.is_format_1 and isinstance(ruleset := self._linked(self._stored), RuleSet)):
            return {}
        from engine.repository.upgrading import format_1_settings

        return format_1_settings(ruleset, self.schema)

    @cached_property
    def _original(self) -> Document:
        return read_bytes(self.packed.original, self.label) if self.packed.original else self._text

    @property
    def _imported(self) -> Section:
        return sections_of_kind(self._original, self.version.kind)[self.packed.position]

    def _within(self, home: Document) -> Section:
        """What is stored, made as far as possible of the items that were read from `home`."""
        if home is self._text:
            return self._stored
        if _text_of(home, self._imported) == self.packed.text:
            return self._imported
        if format_of(home).keeps_original:
            return _edited_like(self._imported, self._stored)
        # Sections are written in the order of their lines, so this one is read as if it stood where it was imported.
        first_line = 1 + (self._imported.line or 1) - (self._stored.line or 1)
        return sections_of(read_ruleset_file(decode(self.packed.text, self.label), first_line))[0]

    def _stamped(self, section: Section, format_: Format | None = None) -> Section:
        """Sets the repository's name and number. A `.rules` file that had no number gets none: WF has none."""
        number = self.version.number
        if format_ is None and isinstance(section, RuleSet):
            format_ = TARGETS.get(section.target)
        is_unnumbered = format_ is not None and not format_.holds_versions
        is_told = VersionNumber.of(section.version or "1") == number or (is_unnumbered and not section.version)
        version = section.version if is_told else str(number)
        return replace(section, name=self.version.name, version=version, **self.upgrade)

    def _linked(self, section: Section, *, to_read: bool = False) -> Section:
        if not (isinstance(section, RuleSet) and self.vocabularies):
            return section
        uses = map(_normal, wanted_by(section, to_read=to_read))
        return with_vocabularies(section, found_for(uses, among(self.vocabularies)))

    def _completed(self, section: Section) -> Section:
        if isinstance(section, RuleSet) and self.packed.givens:
            from engine.repository.scenario_facts import with_givens

            section = with_givens(section, self.packed.givens)
        return self._linked(section)

    def _updated(self, imported: Section) -> Section:
        """An imported section to export. A vocabulary in use goes out as the rules have it now."""
        names = {each.name for each in self.uses}
        used = next((each for each in self.vocabularies if each.name == imported.name and each.name in names), None)
        if used is None or isinstance(imported, RuleSet):
            return imported
        is_same_number = VersionNumber.of(imported.version or "1") == VersionNumber.of(used.version)
        return _edited_like(imported, replace(used, version=imported.version) if is_same_number else used)


def _normal(use: VocabularyUse) -> VocabularyUse:
    """Spells the version in full: `uses "Words" 2` means 2.0."""
    return replace(use, version=str(VersionNumber.of(use.version) or use.version))


def _edited_like(imported: Section, edited: Section) -> Section:
    found: Section = rebased(imported, _as_stored(imported), edited)
    return found
