"""Changed copies of whatever holds terms: a ruleset, or a vocabulary."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, TypeAlias, TypeVar

from engine.model.documents import Definition, Document, RuleSet, Term, ValueSet, Vocabulary

Holder: TypeAlias = RuleSet | Vocabulary
Entry: TypeAlias = Term | ValueSet | Definition
H = TypeVar("H", bound=Holder)

_FIELDS = {Term: "terms", ValueSet: "value_sets", Definition: "definitions"}


def entries_of(holder: Holder) -> list[Entry]:
    return [*holder.terms, *holder.value_sets, *(holder.definitions if isinstance(holder, Vocabulary) else ())]


def with_entry(holder: H, old: Entry | None, new: Entry | None) -> H:
    """Adds `new`, removes `old`, or puts one in the place of the other."""
    field = _FIELDS[type(new or old)]
    entries = [new if each is old else each for each in getattr(holder, field)] + [None if old else new]
    changes: dict[str, Any] = {field: tuple(filter(None, entries))}
    return replace(holder, **changes)


def rulesets_seeing(content: Document, holder: Holder) -> list[RuleSet]:
    if isinstance(holder, RuleSet):
        return [holder]
    return [r for r in content.rulesets if any((v.name, v.version) == (holder.name, holder.version) for v in r.shared)]


def with_rewording(content: Document, holder: Holder, old: Term, new: Term) -> Document:
    """The holder has the new term already. Its uses in this document follow, unless a ruleset's own term hides it."""
    from engine.language.assistance.renaming import with_uses_reworded

    seeing = {id(r) for r in rulesets_seeing(content, holder) if all(each.key != old.key for each in r.terms)}
    rulesets = (with_uses_reworded(each, old, new) if id(each) in seeing else each for each in content.rulesets)
    vocabularies = (
        replace(each, terms=with_uses_reworded(RuleSet("", terms=each.terms), old, new).terms)
        if each is holder
        else each
        for each in content.vocabularies
    )
    return replace(content, rulesets=tuple(rulesets), vocabularies=tuple(vocabularies))
