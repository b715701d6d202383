"""Saves a draft without ever overwriting what someone else has saved."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from engine.analysis.merging import merge
from engine.formats.registry import RULESET
from engine.formats.saving import document_bytes
from engine.model.documents import Document
from engine.model.errors import Place
from engine.model.types import Schema
from engine.model.words import first_lines
from engine.repository.contents import VersionContent
from engine.repository.errors import RemovalError, RepositoryError, StaleError
from engine.repository.givens import merged_givens
from engine.repository.ledger import Ledger, Stored
from engine.repository.packing import Packed, is_same, pack, sections_of_kind
from engine.repository.records import Action, Address, Section, Version

if TYPE_CHECKING:
    from engine.repository.repository import Repository


def save(
    repository: Repository,
    address: Address,
    document: Document,
    base: int,
    schema: Schema | None,
    why: str,
    may_remove: bool = True,
) -> VersionContent:
    with repository.ledger() as ledger:
        stored = ledger.numbered(address)
        stored.refuse_if_frozen()
        before = ledger.content(stored, base)
    packed = pack(document, _section_for(stored.version, document), schema, before.packed)
    mine = replace(before, packed=packed)
    _refuse_to_drop_vocabularies(repository, document, mine)
    # Merging takes time, so it is done between transactions, and again if yet another save has come meanwhile.
    expected, merged = before, packed
    while True:
        with repository.ledger(writes=True) as ledger:
            stored = ledger.numbered(stored.version.address)
            stored.refuse_if_frozen()
            theirs = ledger.content(stored)
            if theirs.packed == packed:
                return theirs
            if theirs.packed == before.packed:
                return _write(ledger, stored, "saved", packed, why)
            if theirs.packed == expected.packed:
                # What the author gave is kept too: it can be restored, and a file's next save starts from it.
                unmerged = _write(ledger, stored, "saved", packed, why).revision
                detail = f"with save {theirs.revision}"
                return replace(_write(ledger, stored, "merged", merged, "", detail), unmerged=unmerged)
        expected, merged = theirs, _merged(repository, before, mine, theirs, may_remove)


def _write(
    ledger: Ledger, stored: Stored, action: Action, packed: Packed, why: str, detail: str = ""
) -> VersionContent:
    revision = ledger.add_revision(packed)
    return VersionContent(ledger.change(stored, action, why, detail, revision=revision).version, revision, packed)


def _merged(
    repository: Repository, before: VersionContent, mine: VersionContent, theirs: VersionContent, may_remove: bool
) -> Packed:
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
    """The only one of the version's kind, or else the one of its name."""
    peers = sections_of_kind(document, version.kind)
    named = [each for each in peers if each.name == version.name]
    for found in (peers, named, [each for each in named if each.version == str(version.number)]):
        if len(found) == 1:
            return found[0]
    cause = f"There are {len(peers)} here, and it is not clear which is meant" if peers else "There is none here"
    raise RepositoryError(f"{version} holds one {version.kind}. {cause}.", Place(document.file))


def _refuse_to_drop_vocabularies(repository: Repository, document: Document, mine: VersionContent) -> None:
    """A vocabulary beside a ruleset is not saved with it, so it must be one that the repository has."""
    for each in document.vocabularies if mine.version.kind == "ruleset" else ():
        known = repository.vocabulary(each.name, each.version) or repository.vocabulary(each.name)
        if not (known and is_same(each, known)) and not any(is_same(each, one) for one in mine.imported_vocabularies):
            raise RepositoryError(
                f'The vocabulary "{each.name}" here is not as the repository has it, and has versions of its own. '
                "Save or import it first.",
                Place(document.file, each.line),
            )
