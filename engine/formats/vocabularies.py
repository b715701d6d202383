"""Finds the vocabularies that a ruleset uses: in its document, in a file beside it, or through a finder."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import chain, compress, repeat
from operator import is_not
from os import PathLike
from pathlib import Path
from typing import TypeAlias

from engine.facts.input_files import file_bytes
from engine.formats.files import read_document
from engine.formats.registry import EDITABLE
from engine.language.terms import keys_used_by, used_terms
from engine.model import syntax
from engine.model.documents import Document, FactDeclaration, Rule, RuleSet, Vocabulary, VocabularyUse
from engine.model.errors import RuleError
from engine.model.source import decode

# A policy's link is asked for as a use whose name is the vocabulary's id, in lower case.
Finder: TypeAlias = Callable[[VocabularyUse], Vocabulary | None]
VocabularySource: TypeAlias = Finder | Iterable[str | PathLike[str] | Vocabulary]

_ENDINGS = [each.ending for each in EDITABLE if each.holds_vocabularies]
_ID = "[0-9a-f]{8}-[0-9a-f-]{27}"


def linked(document: Document, source: VocabularySource | None = None, *, to_read: bool = False) -> Document:
    """Gives each ruleset that lacks them its `shared` vocabularies. The check reports any that is not found.

    A policy runs without the vocabularies that it only links to, so those are looked for if it is `to_read`.
    """
    wanted = [[] if each.shared else wanted_by(each, to_read=to_read) for each in document.rulesets]
    if not any(wanted):
        return document
    files, finders = ((), [source]) if callable(source) else (source or (), [])
    given = among([each for file in files for each in _held_by(file)])
    find = first_of(among(document.vocabularies), given, beside(document.file), *finders)
    rulesets = (
        with_vocabularies(each, found_for(uses, find)) if uses else each
        for each, uses in zip(document.rulesets, wanted, strict=True)
    )
    return replace(document, rulesets=tuple(rulesets))


def found_for(uses: Iterable[VocabularyUse], find: Finder) -> list[Vocabulary]:
    return list({(each.name, each.version): each for each in map(find, uses) if each}.values())


def wanted_by(ruleset: RuleSet, *, to_read: bool = False) -> list[VocabularyUse]:
    """The vocabularies that a ruleset uses and, if it has terms or is `to_read`, those that a policy links to."""
    if ruleset.target != "brl" or not (to_read or keys_used_by((*ruleset.rules, *ruleset.terms), {})):
        return list(ruleset.uses)
    from engine.formats.brl.links import linked_vocabularies

    return [*ruleset.uses, *map(VocabularyUse, linked_vocabularies(ruleset))]


def among(vocabularies: Sequence[Vocabulary]) -> Finder:
    """A finder among these. A use that names no version gets the highest."""

    def find(use: VocabularyUse) -> Vocabulary | None:
        fitting = (each for each in vocabularies if is_meant(use, each))
        return max(fitting, key=lambda each: version_order(each.version), default=None)

    return find


def is_meant(use: VocabularyUse, vocabulary: Vocabulary) -> bool:
    return use.name in (vocabulary.name, vocabulary.id.lower() or None) and use.version in ("", vocabulary.version)


def version_order(version: str) -> list[int]:
    return [int(each) for each in re.findall(r"[0-9]{1,18}", version)]


def first_of(*finders: Finder) -> Finder:
    return lambda use: next(filter(None, (each(use) for each in finders)), None)


def beside(file: str, read: Callable[[Path], Sequence[Vocabulary]] | None = None) -> Finder:
    """A finder in the folder of `file`: in files named after the vocabulary, perhaps with a version, or with its id.

    The folder is listed, so that a name is never read as a path.
    """
    held_by, ids_in, neighbours = cache(read or _held_by), cache(_ids_in), cache(_neighbours)

    def find(use: VocabularyUse) -> Vocabulary | None:
        is_id = re.fullmatch(_ID, use.name)
        paths = (each for each in neighbours(file) if _is_named(each, use.name) or (is_id and use.name in ids_in(each)))
        return among([each for path in paths for each in held_by(path)])(use)

    return find


def in_folder(file: str) -> Iterator[tuple[Path, Vocabulary]]:
    """Every vocabulary that `beside` would find by name. A file that cannot be read has none."""
    for path in _neighbours(file):
        with suppress(OSError, RuleError):
            if re.search(r"(?m)^vocabulary\b|<vocabulary\s", _text_of(path)):
                yield from ((path, each) for each in _held_by(path) if _is_named(path, each.name))


def _neighbours(file: str) -> list[Path]:
    with suppress(OSError):
        if Path(file).is_file():
            paths = Path(file).parent.iterdir()
            return sorted(each for each in paths if each.suffix.lower() in _ENDINGS and each.is_file())
    return []


def _is_named(path: Path, name: str) -> bool:
    return bool(re.fullmatch(rf"{re.escape(name)}([ ._@-]v?[0-9][0-9.]*)?", path.stem, re.IGNORECASE))


def _ids_in(path: Path) -> list[str]:
    """The ids of the vocabularies in a file, found without the cost of reading it as XML."""
    with suppress(OSError, RuleError):
        return re.findall(f'<vocabulary [^>]*?id="({_ID})"', _text_of(path).lower())
    return []


def _text_of(path: Path) -> str:
    return decode(file_bytes(path), str(path)).text


def _held_by(source: str | PathLike[str] | Vocabulary) -> Sequence[Vocabulary]:
    return [source] if isinstance(source, Vocabulary) else read_document(source).vocabularies


def with_vocabularies(ruleset: RuleSet, found: Sequence[Vocabulary]) -> RuleSet:
    """The ruleset with these as its `shared` vocabularies, and with the facts that their terms need."""
    shared, facts = worded_for(ruleset, found)
    return with_needed_facts(replace(ruleset, shared=shared), facts)


def worded_for(ruleset: RuleSet, found: Sequence[Vocabulary]) -> tuple[tuple[Vocabulary, ...], list[FactDeclaration]]:
    """Turns BRL definitions into terms. The facts are those that such terms need and the ruleset lacks in part."""
    if not any(each.definitions for each in found):
        return tuple(found), []
    from engine.formats.brl.terms import with_terms

    shared, facts = with_terms(found, ruleset)
    return tuple(shared), [each for each in facts if each not in ruleset.facts]


def with_needed_facts(ruleset: RuleSet, facts: Sequence[FactDeclaration], known: Sequence[Rule] = ()) -> RuleSet:
    """Declares those of the facts, and of their fields, that the rules reach through a term.

    `known` are the rules as they were when this was last done, of which those that are still in place are skipped.
    """
    if not facts:
        return ruleset
    changed = compress(ruleset.rules, map(is_not, ruleset.rules, chain(known, repeat(None))))
    reached = set(_reached(replace(ruleset, rules=tuple(changed))))
    declared = {each.name: each for each in ruleset.facts}
    for fact in facts:
        if (fact.name, "") in reached:
            old = declared.get(fact.name, replace(fact, members=()))
            new = (each for each in fact.members if each not in old.members and (fact.name, *each.path) in reached)
            declared[fact.name] = replace(old, members=(*old.members, *new))
    is_same = all(declared[each.name] == each for each in ruleset.facts) and len(declared) <= len(ruleset.facts)
    return ruleset if not reached or is_same else replace(ruleset, facts=tuple(declared.values()))


def _reached(ruleset: RuleSet) -> Iterator[tuple[str, str]]:
    for node in syntax.walk(*(node for term in used_terms(ruleset) for node in term.body.nodes)):
        if isinstance(node, syntax.Name):
            yield node.name, ""
        elif isinstance(node, syntax.Member) and isinstance(node.target, syntax.Name):
            yield node.target.name, node.name
