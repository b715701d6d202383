"""Makes drafts, by import and by copy, and saves them without ever overwriting what someone else has saved."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePath
from typing import NamedTuple

from engine.formats.registry import RULESET
from engine.formats.saving import document_bytes
from engine.formats.vocabularies import among
from engine.model.documents import Document, RuleSet, Vocabulary
from engine.model.errors import Place
from engine.model.types import Schema
from engine.model.words import first_lines
from engine.repository.contents import PackedVersion, VersionContent, is_same, pack, sections_of, sections_of_kind
from engine.repository.errors import RemovalError, RepositoryError, StaleError, TakenError
from engine.repository.records import Action, Address, Kind, Section, Version, VersionNumber, kind_of
from engine.repository.store import Transaction, VersionRow, VersionStore

_LONGEST_NAME = 200


class NewDraft(NamedTuple):
    """A ruleset or vocabulary that is packed and ready to be added."""

    section: Section
    name: str
    kind: Kind
    number: VersionNumber
    packed: PackedVersion


def valid_name(name: str) -> str:
    """The name without blanks around it. Raises RepositoryError if a repository cannot have it."""
    name = name.strip()
    if not name or len(name) > _LONGEST_NAME or any(unicodedata.category(each) in ("Cc", "Cs") for each in name):
        raise RepositoryError(f"A name has 1 to {_LONGEST_NAME} characters, on one line.")
    if Address.of(name).number:
        raise RepositoryError(
            f'"{name}" would be taken for a version. Choose a name that does not end in @ and a number.'
        )
    return name


def new_drafts(document: Document, schema: Schema | None, chosen: Section | None) -> list[NewDraft]:
    """Packs each section of a document, or the chosen one. A chosen ruleset brings the file's vocabularies."""
    sections = sections_of(document)
    if chosen is not None:
        sections = [*document.vocabularies, chosen] if isinstance(chosen, RuleSet) else [chosen]
    if not sections:
        raise RepositoryError("There is no ruleset or vocabulary here to add.", Place(document.file))
    found = []
    for section in sections:
        name = valid_name(section.name.strip() or PurePath(document.file).stem)
        number = VersionNumber.of(section.version or "1")
        if number is None:
            cause = f'"{name}" has the version {section.version}. A repository needs MAJOR.MINOR, such as 1.0.'
            raise RepositoryError(cause, Place(document.file, section.line))
        packed = pack(document, section, schema if isinstance(section, RuleSet) else None)
        found.append(NewDraft(section, name, kind_of(section), number, packed))
    return found


def add_draft(db: Transaction, new: NewDraft, file: str, why: str, as_next: bool) -> Version | None:
    """Adds a draft. It gives None for a vocabulary that is there already, as many files carry a copy of one."""
    section, name, kind, number, packed = new
    entry = db.entry_row(Address(name, None, kind))
    live = {each.version.number: each for each in _live(db, entry.id)} if entry else {}
    is_taken = number in live if section.version else bool(live)
    if is_taken:
        rivals = [live[number]] if section.version else [*live.values()]
        if isinstance(section, Vocabulary) and any(is_same(section, db.content(each).section) for each in rivals):
            return None
        if not as_next:
            raise TakenError(f"The repository already has the {kind} {rivals[0].version}.", Place(file))
        number = _next_number([*live], rivals[0].version.number, major=False)
    revision = db.add_revision(packed)
    draft = db.add_draft(name, kind, number, revision)
    detail = file and f"from {PurePath(file).name}"
    return db.change(draft, "imported" if file else "created", why, detail, revision=revision).version


def refuse_other_meanings(db: Transaction, document: Document, added: Iterable[NewDraft]) -> None:
    """Refuses rules that come with their vocabulary, but would get another version of it here."""
    for ruleset in (each.section for each in added if isinstance(each.section, RuleSet)):
        for use in ruleset.uses:
            own, kept = among(document.vocabularies)(use), db.vocabulary(use)
            if own and kept and not is_same(own, kept.section):
                raise RepositoryError(
                    f'"{ruleset.name}" would use {kept.version}, which is not the vocabulary in this file. '
                    "Give that one a version of its own, and name it after `uses`.",
                    Place(document.file, ruleset.line),
                )


def copy_version(db: Transaction, source: VersionRow, major: bool, why: str) -> Version:
    version = source.version
    number = _next_number([each.version.number for each in _live(db, source.entry)], version.number, major)
    draft = db.add_draft(version.name, version.kind, number, version.revision)
    return db.change(draft, "copied", why, f"from {version.number}", revision=version.revision).version


def _live(db: Transaction, entry: int) -> list[VersionRow]:
    return [each for each in db.versions(entry) if each.version.state != "deleted"]


def _next_number(taken: list[VersionNumber], source: VersionNumber, major: bool) -> VersionNumber:
    if major:
        number = VersionNumber(max(taken).major + 1, 0)
    else:
        number = VersionNumber(source.major, max(each.minor for each in taken if each.major == source.major) + 1)
    if VersionNumber.of(str(number)) is None:
        raise RepositoryError(f"There is no version after {source}: each part has at most nine digits.")
    return number


def save_draft(
    repository: VersionStore,
    address: Address,
    document: Document,
    base: int,
    schema: Schema | None,
    why: str,
    may_remove: bool = True,
) -> VersionContent:
    """Does the work of `Repository.save`."""
    with repository.transaction() as db:
        stored = db.draft(address)
        before = db.content(stored, base)
    packed = pack(document, _section_for(stored.version, document), schema, before.packed)
    mine = replace(before, packed=packed)
    _refuse_to_drop_vocabularies(repository, document, mine)
    # Merging takes time, so it is done between transactions, and again if yet another save has come meanwhile.
    expected, merged = before, packed
    while True:
        with repository.transaction(writes=True) as db:
            stored = db.draft(stored.version.address)
            theirs = db.content(stored)
            if theirs.packed == packed:
                return theirs
            if theirs.packed == before.packed:
                return _write(db, stored, "saved", packed, why)
            if theirs.packed == expected.packed:
                # What the author gave is kept too: it can be restored, and a file's next save starts from it.
                unmerged = _write(db, stored, "saved", packed, why).revision
                detail = f"with save {theirs.revision}"
                return replace(_write(db, stored, "merged", merged, "", detail), unmerged=unmerged)
        expected, merged = theirs, _merged(repository, before, mine, theirs, may_remove)


def _write(
    db: Transaction, stored: VersionRow, action: Action, packed: PackedVersion, why: str, detail: str = ""
) -> VersionContent:
    revision = db.add_revision(packed)
    return VersionContent(db.change(stored, action, why, detail, revision=revision).version, revision, packed)


def _merged(
    repository: VersionStore, before: VersionContent, mine: VersionContent, theirs: VersionContent, may_remove: bool
) -> PackedVersion:
    from engine.analysis.merging import merge  # both are slow to import, and few saves need them
    from engine.repository.scenario_facts import merged_givens

    outcome = merge(before.as_text, mine.as_text, theirs.as_text)
    clashes = [str(each) for each in outcome.clashes]
    old, own, other = before.packed, mine.packed, theirs.packed
    if len({old.types, own.types, other.types}) == 3:
        clashes.append("The types from a schema: Both changed them.")
    givens, disputed = merged_givens(old.givens, own.givens, other.givens)
    clashes += (f'The facts in "{each}": Both changed them.' for each in disputed)
    if clashes or (not may_remove and (removals := outcome.removals())):
        author = next(each.author for each in repository.history(theirs.version.address) if each.revision)
        head = f"{author} has saved {theirs.version} meanwhile, and"
        if clashes:
            raise StaleError("\n".join((f"{head} the changes clash. Nothing was saved.", *clashes)), before, theirs)
        cause = f"{head} a merge would remove what you still have. Nothing was saved."
        raise RemovalError(f"{cause}\n{first_lines(removals, 20)}", before, theirs)
    return (other if own.original == old.original else own)._replace(
        text=document_bytes(outcome.content, RULESET.ending),
        types=other.types if own.types == old.types else own.types,
        givens=givens,
        is_format_1=False,
        is_text=own.is_text or other.is_text,
    )


def _section_for(version: Version, document: Document) -> Section:
    """The section to save: the only one of the version's kind, or else the one of its name."""
    peers = sections_of_kind(document, version.kind)
    named = [each for each in peers if each.name == version.name]
    for found in (peers, named, [each for each in named if each.version == str(version.number)]):
        if len(found) == 1:
            return found[0]
    cause = f"There are {len(peers)} here, and it is not clear which is meant" if peers else "There is none here"
    raise RepositoryError(f"{version} holds one {version.kind}. {cause}.", Place(document.file))


def _refuse_to_drop_vocabularies(repository: VersionStore, document: Document, mine: VersionContent) -> None:
    """Refuses a vocabulary beside a ruleset that the repository lacks, since it is not saved with it."""
    for each in document.vocabularies if mine.version.kind == "ruleset" else ():
        known = repository.vocabulary(each.name, each.version) or repository.vocabulary(each.name)
        if not (known and is_same(each, known)) and not any(is_same(each, one) for one in mine.imported_vocabularies):
            raise RepositoryError(
                f'The vocabulary "{each.name}" here is not as the repository has it, and has versions of its own. '
                "Save or import it first.",
                Place(document.file, each.line),
            )
