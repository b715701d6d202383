"""Changes which vocabularies a ruleset uses, and tells what that would do."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from engine.formats.brl.terms import moved_links
from engine.formats.plain_language.sentences import Paraphraser, term_title, type_words
from engine.language.checking.rulesets import check
from engine.language.terms import keys_used_by, terms_by_key, value_sets_of
from engine.model.documents import NamedCondition, Rule, RuleSet, Vocabulary, VocabularyUse
from engine.model.errors import RuleError
from engine.model.types import Schema


@dataclass(frozen=True, slots=True)
class TermChange:
    """A change to a term, a range or a set. `before` and `after` are its readings."""

    wording: str
    kind: Literal["added", "removed", "changed"]
    before: str
    after: str
    rules: tuple[str, ...]  # those that use it


@dataclass(frozen=True, slots=True)
class VocabularyImpact:
    """What other vocabularies would do to a ruleset."""

    changes: tuple[TermChange, ...]  # those that touch a rule come first
    broken: tuple[tuple[str, str], ...]  # each rule that gains an error, with its message


def moved_to(ruleset: RuleSet, newer: Vocabulary) -> RuleSet:
    """The ruleset with that version wherever it names or links to the vocabulary. `shared` is left to be found."""
    for old in ruleset.shared:
        if old.name == newer.name and old.id and old.id != newer.id:
            ruleset = moved_links(ruleset, old, newer)
    uses = (VocabularyUse(each.name, newer.version) if each.name == newer.name else each for each in ruleset.uses)
    return replace(ruleset, uses=tuple(dict.fromkeys(uses)), shared=())


def vocabulary_impact(old: RuleSet, new: RuleSet, schema: Schema | None = None) -> VocabularyImpact:
    """Compares two states of one ruleset that differ in their vocabularies."""
    before, after = _meanings(old), _meanings(new)
    users = _users(old)
    changes = []
    for key in before | after:
        was, now = before.get(key), after.get(key)
        if was != now and (either := now or was):
            kind: Literal["added", "removed", "changed"] = "changed" if was and now else "added" if now else "removed"
            readings = (each[1] if each else "" for each in (was, now))
            changes.append(TermChange(either[0], kind, next(readings), next(readings), tuple(users.get(key, ()))))
    known = {(each.item, each.message) for each in check(old, schema).errors}
    errors = (each for each in check(new, schema).errors if (each.item, each.message) not in known)
    broken = dict.fromkeys((each.place.rule or each.place.term or new.name, each.message) for each in errors)
    return VocabularyImpact(tuple(sorted(changes, key=lambda each: not each.rules)), tuple(broken))


def _meanings(ruleset: RuleSet) -> dict[str, tuple[str, str, object]]:
    """The wording and reading of each term and value set, and whatever else bears on a run, by key."""
    reader = Paraphraser(ruleset)
    meanings: dict[str, tuple[str, str, object]] = {}
    for key, term in terms_by_key(ruleset).items():
        blanks = ", ".join(f"{each.name}: {type_words(each.type)}" for each in term.parameters)
        reading = f"{reader.item(term)}{blanks and f' ({blanks})'}"
        meanings[key] = term_title(term, "…"), reading, (term.body.nodes, term.parameters)
    for values in value_sets_of(ruleset):
        meanings.setdefault(_values_key(values.name), (values.name, reader.cell("if", values.test), values.type))
    return meanings


def _users(ruleset: RuleSet) -> dict[str, list[str]]:
    reader, terms = Paraphraser(ruleset), terms_by_key(ruleset)
    items: Sequence[Rule | NamedCondition] = (*ruleset.rules, *ruleset.conditions)
    users: dict[str, list[str]] = {}
    for item in items:
        keys = keys_used_by([item], terms)
        keys |= {each.key for each in reader.imported_terms([item] if isinstance(item, Rule) else [])}
        keys |= {_values_key(each.type.name) for key in keys & terms.keys() for each in terms[key].parameters}
        for key in keys:
            users.setdefault(key, []).append(item.name)
    return users


def _values_key(name: str) -> str:
    return f"\n{name}"  # no term's key has a line break


def sharing_terms(ruleset: RuleSet, vocabulary: Vocabulary) -> tuple[RuleSet, Vocabulary]:
    """Moves the ruleset's own terms, ranges and sets into the vocabulary, which it then uses."""
    terms = {each.key: each for each in vocabulary.terms}
    value_sets = {each.name: each for each in vocabulary.value_sets}
    clashes = [each.name for each in ruleset.terms if terms.setdefault(each.key, each) != each]
    clashes += [each.name for each in ruleset.value_sets if value_sets.setdefault(each.name, each) != each]
    if clashes:
        raise RuleError(f"{vocabulary.name} gives another meaning to: {', '.join(clashes)}. Rename those first.")
    others = tuple(each for each in ruleset.uses if each.name != vocabulary.name)
    uses = (VocabularyUse(vocabulary.name, vocabulary.version), *others)
    return (
        replace(ruleset, terms=(), value_sets=(), uses=uses, shared=()),
        replace(vocabulary, terms=tuple(terms.values()), value_sets=tuple(value_sets.values())),
    )
