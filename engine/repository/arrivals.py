"""How rulesets and vocabularies come to be drafts: by import, and by copy."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable
from pathlib import PurePath
from typing import NamedTuple

from engine.formats.vocabularies import among
from engine.model.documents import Document, RuleSet, Vocabulary
from engine.model.errors import Place
from engine.model.types import Schema
from engine.repository.errors import RepositoryError, TakenError
from engine.repository.ledger import Ledger, Stored
from engine.repository.packing import Packed, is_same, pack, sections_of
from engine.repository.records import Address, Kind, Section, Version, VersionNumber, kind_of

_LONGEST_NAME = 200


class Arrival(NamedTuple):
    section: Section
    name: str
    kind: Kind
    number: VersionNumber
    packed: Packed


def sound_name(name: str) -> str:
    name = name.strip()
    if not name or len(name) > _LONGEST_NAME or any(unicodedata.category(each) in ("Cc", "Cs") for each in name):
        raise RepositoryError(f"A name has 1 to {_LONGEST_NAME} characters, on one line.")
    if Address.of(name).number:
        raise RepositoryError(
            f'"{name}" would be taken for a version. Choose a name that does not end in @ and a number.'
        )
    return name


def arrivals_of(document: Document, schema: Schema | None, chosen: Section | None) -> list[Arrival]:
    """A ruleset that is chosen brings its file's vocabularies along."""
    sections = sections_of(document)
    if chosen is not None:
        sections = [*document.vocabularies, chosen] if isinstance(chosen, RuleSet) else [chosen]
    if not sections:
        raise RepositoryError("There is no ruleset or vocabulary here to add.", Place(document.file))
    found = []
    for section in sections:
        name, number = (
            sound_name(section.name.strip() or PurePath(document.file).stem),
            VersionNumber.of(section.version or "1"),
        )
        if number is None:
            cause = f'"{name}" has the version {section.version}. A repository needs MAJOR.MINOR, such as 1.0.'
            raise RepositoryError(cause, Place(document.file, section.line))
        packed = pack(document, section, schema if isinstance(section, RuleSet) else None)
        found.append(Arrival(section, name, kind_of(section), number, packed))
    return found


def admit(ledger: Ledger, arrival: Arrival, file: str, why: str, as_next: bool) -> Version | None:
    """Gives None for a vocabulary that is there already, as files that share one each carry a copy."""
    section, name, kind, number, packed = arrival
    entry = ledger.entry_row(Address(name, None, kind))
    live = {each.version.number: each for each in _live(ledger, entry.id)} if entry else {}
    is_taken = number in live if section.version else bool(live)
    if is_taken:
        rivals = [live[number]] if section.version else [*live.values()]
        if isinstance(section, Vocabulary) and any(is_same(section, ledger.content(each).section) for each in rivals):
            return None
        if not as_next:
            raise TakenError(f"The repository already has the {kind} {rivals[0].version}.", Place(file))
        number = _next_number([*live], rivals[0].version.number, major=False)
    revision = ledger.add_revision(packed)
    draft = ledger.add_draft(name, kind, number, revision)
    detail = file and f"from {PurePath(file).name}"
    return ledger.change(draft, "imported" if file else "created", why, detail, revision=revision).version


def refuse_other_meanings(ledger: Ledger, document: Document, admitted: Iterable[Arrival]) -> None:
    """Rules that arrive with their vocabulary must not get another version of it."""
    for ruleset in (each.section for each in admitted if isinstance(each.section, RuleSet)):
        for use in ruleset.uses:
            own, kept = among(document.vocabularies)(use), ledger.vocabulary(use)
            if own and kept and not is_same(own, kept.section):
                raise RepositoryError(
                    f'"{ruleset.name}" would use {kept.version}, which is not the vocabulary in this file. '
                    "Give that one a version of its own, and name it after `uses`.",
                    Place(document.file, ruleset.line),
                )


def copy(ledger: Ledger, source: Stored, major: bool, why: str) -> Version:
    version = source.version
    number = _next_number([each.version.number for each in _live(ledger, source.entry)], version.number, major)
    draft = ledger.add_draft(version.name, version.kind, number, version.revision)
    return ledger.change(draft, "copied", why, f"from {version.number}", revision=version.revision).version


def _live(ledger: Ledger, entry: int) -> list[Stored]:
    return [each for each in ledger.versions(entry) if each.version.state != "deleted"]


def _next_number(taken: list[VersionNumber], source: VersionNumber, major: bool) -> VersionNumber:
    if major:
        number = VersionNumber(max(taken).major + 1, 0)
    else:
        number = VersionNumber(source.major, max(each.minor for each in taken if each.major == source.major) + 1)
    if VersionNumber.of(str(number)) is None:
        raise RepositoryError(f"There is no version after {source}: each part has at most nine digits.")
    return number
