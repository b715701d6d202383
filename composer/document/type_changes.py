"""What a changed sample or schema would change in a ruleset's declarations.

A fact that came from one notes the members as they were proposed. What differs from that note is the user's work.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from composer.document.declarations import TypeParts, with_choices, without_type, written_words
from engine.facts.proposing import with_type_names
from engine.formats.brl.bindings import steps
from engine.formats.ruleset.blocks import FileLine
from engine.formats.ruleset.declarations import RulesetSyntaxError, code_text, enum_text, member_text, read_member
from engine.language.bindings import PROPOSED
from engine.language.declarations import with_member
from engine.model.documents import ROOT, EnumDeclaration, FactDeclaration, MemberDeclaration, RuleSet
from engine.model.syntax import TypeName
from engine.model.types import NUMBERS


@dataclass(frozen=True, slots=True)
class TypeChange:
    """One difference that the user may accept. Unless it `is_advised`, it would undo what may be the user's work."""

    kind: Literal["added", "changed", "removed"]
    subject: str
    detail: str
    apply: Callable[[RuleSet], RuleSet]
    is_advised: bool = True


def with_proposal_noted(ruleset: RuleSet, proposed: RuleSet) -> RuleSet:
    """The ruleset, with each fact noting the members that were proposed for the fact of its name."""
    notes = {fact.name: "\n".join(member_text(_as_proposed(m)) for m in fact.members) for fact in proposed.facts}

    def noted(fact: FactDeclaration) -> FactDeclaration:
        others = (each for each in fact.details if each[0] != PROPOSED)
        return replace(fact, details=(*others, (PROPOSED, notes[fact.name]))) if fact.name in notes else fact

    return replace(ruleset, facts=tuple(map(noted, ruleset.facts)))


def in_own_names(ruleset: RuleSet, proposed: RuleSet) -> RuleSet:
    """The proposal, with each fact named as the ruleset's that it stands for: by place, by name, or by its members.

    XML facts join the ruleset's own type of document.
    """
    own = {each.name: {m.path[0] for m in each.members} | _noted(each).keys() for each in ruleset.facts}
    own.pop(ROOT, None)
    names = {proposed.this: ruleset.this} if ruleset.this in own else {}
    names = _names_by_selector(ruleset, proposed) | names
    names |= {each.name: each.name for each in proposed.facts if each.name in own.keys() - {*names.values()} - {*names}}
    for fact in proposed.facts:
        members = {each.path[0] for each in fact.members}
        shared = {name: len(members & each) for name, each in own.items() if name not in names.values()}
        if fact.name not in names and 2 * max(shared.values(), default=0) >= max(len(members), 1):
            names[fact.name] = max(shared, key=shared.__getitem__)
    proposed = with_type_names(proposed, names)
    documents = {each.name: each.document for each in ruleset.facts if each.document}
    own_documents = {each.document: documents[each.name] for each in proposed.facts if each.name in documents}

    def own_form(fact: FactDeclaration) -> FactDeclaration:
        if not fact.selector:
            return fact
        members = tuple(map(_as_biztalk_reads, fact.members)) if ruleset.target == "brl" else fact.members
        return replace(fact, document=own_documents.get(fact.document, fact.document), members=members)

    return replace(proposed, facts=tuple(map(own_form, proposed.facts)))


def _names_by_selector(ruleset: RuleSet, proposed: RuleSet) -> dict[str, str]:
    own = {tuple(steps(each.selector)): each.name for each in reversed(ruleset.facts) if each.selector}
    found = {each.name: own.get(tuple(steps(each.selector)), "") for each in proposed.facts if each.selector}
    return {name: each for name, each in found.items() if each and (each == name or found.get(each, name))}


def _as_biztalk_reads(member: MemberDeclaration) -> MemberDeclaration:
    """The member without null or a default: BizTalk takes a field as it stands, and fails on a missing one."""
    type_ = member.type and TypeParts.of(member.type)._replace(is_optional=False).whole
    return MemberDeclaration(member.path, type_, source=member.source)


def type_changes(ruleset: RuleSet, proposed: RuleSet, *, is_sample: bool = False) -> list[TypeChange]:
    """How the proposal, which must be in the ruleset's own names, differs from its declarations.

    A sample is too little evidence to advise another kind of value.
    """
    facts, enums = {each.name: each for each in ruleset.facts}, {each.name: each for each in ruleset.enums}
    changes: list[TypeChange] = []
    for enum in proposed.enums:
        changes += _enum_changes(enums.get(enum.name), enum)
    for new in proposed.facts:
        if old := facts.pop(new.name, None):
            changes += _member_changes(old, new, is_sample)
        else:
            members = ", ".join(each.path[0] for each in new.members)
            is_root = new.name == proposed.this and ruleset.mode != "inference" and not ruleset.this
            is_wrapper = new.selector == "/" or (new.name == proposed.this and not is_root and bool(ruleset.facts))
            changes.append(TypeChange("added", new.name, members, partial(_add_fact, new, is_root), not is_wrapper))
    gone = (name for name, each in facts.items() if _noted(each))
    return changes + [TypeChange("removed", name, "fact type", partial(without_type, name=name)) for name in gone]


def line_changes(old: RuleSet, new: RuleSet) -> Iterator[TypeChange]:
    """How the lines of two sets of declarations differ. These changes are made all together, so none applies alone."""
    before, after = _lines(old), _lines(new)
    for subject in before | after:
        was, now = before.get(subject), after.get(subject)
        if was != now:
            detail = " → ".join("; ".join(each) for each in (was, now) if each)
            yield TypeChange("changed" if was and now else "added" if now else "removed", subject, detail, lambda e: e)


def _lines(ruleset: RuleSet) -> dict[str, list[str]]:
    lines = {each.name: [enum_text(each)] for each in ruleset.enums}
    for fact in (each for each in ruleset.facts if each.assembly or not each.is_external):
        for member in fact.members:
            lines[f"{fact.name}.{member.path[0]}"] = [member_text(member).removeprefix(f"{member.path[0]}: ")]
        for code in fact.code:
            lines.setdefault(f"{fact.name}.{code.name or code.kind}", []).append(code_text(code))
    return lines


def applied(ruleset: RuleSet, proposed: RuleSet, changes: Iterable[TypeChange]) -> RuleSet:
    for each in changes:
        ruleset = each.apply(ruleset)
    return with_proposal_noted(ruleset, proposed)


def _as_proposed(member: MemberDeclaration) -> MemberDeclaration:
    return replace(member, binding=None, source="", side_effects=None, details=())


def _noted(fact: FactDeclaration) -> dict[str, MemberDeclaration]:
    members = {}
    for text in dict(fact.details).get(PROPOSED, "").split("\n"):
        with suppress(RulesetSyntaxError):
            member = read_member(FileLine(0, text, ""), is_external=False)
            members[member.path[0]] = member
    return members


def _member_changes(fact: FactDeclaration, proposed: FactDeclaration, is_sample: bool) -> Iterator[TypeChange]:
    before = _noted(fact)
    own = {each.path[0]: each for each in fact.members if len(each.path) == 1}
    bound = {each.source or name: name for name, each in own.items()}
    for new in proposed.members:
        name = new.path[0]
        old, base = own.pop(bound.get(new.source or name, name), None), before.get(name)
        if old is None:
            add = partial(_put_member, fact.name, new.path, new)
            yield TypeChange("added", f"{fact.name}.{name}", _words(new), add, not base)
        elif base is None or _as_proposed(base) != _as_proposed(new):
            default = new.default if old.default == (base and base.default) else old.default
            type_ = old.type if base and base.type == new.type else new.type
            if base and old.type and new.type and base.type and _optional(base.type) == new.type != base.type:
                type_ = _optional(old.type)
            merged = replace(old, type=type_, default=default)
            if new.shown and old.shown == (base.shown if base else ""):
                merged = replace(merged, shown=new.shown if _kind(type_) == _kind(new.type) else old.shown)
            if not is_sample:
                merged = replace(merged, spaces=new.spaces, when_empty=new.when_empty, form=new.form)
            if merged != old:
                put = partial(_put_member, fact.name, old.path, merged)
                is_kept = old.type is None or type_ in (old.type, _optional(old.type))
                is_advised = is_kept or (not is_sample and base is not None and old.type == base.type)
                detail = f"{_words(old)} → {_words(merged)}"
                yield TypeChange("changed", f"{fact.name}.{old.path[0]}", detail, put, is_advised)
    for name, old in own.items():
        if not before or name in before or old.source in before:
            remove = partial(_put_member, fact.name, old.path, None)
            yield TypeChange("removed", f"{fact.name}.{name}", _words(old), remove, bool(before))


def _kind(type_: TypeName | None) -> str:
    """What decides which display formats suit a type."""
    name = TypeParts.of(type_).kind.name if type_ else ""
    return "number" if name in map(str, NUMBERS) else name


def _optional(type_: TypeName) -> TypeName:
    return TypeParts.of(type_)._replace(is_optional=True).whole


def _enum_changes(old: EnumDeclaration | None, new: EnumDeclaration) -> Iterator[TypeChange]:
    if old is None:
        values = ", ".join(dict(new.values))
        yield TypeChange("added", new.name, values, lambda ruleset: replace(ruleset, enums=(*ruleset.enums, new)))
        return
    had, has = dict(old.values), dict(new.values)
    for value in (each for each in has if each not in had):
        yield TypeChange("added", f"{new.name}.{value}", "choice", partial(_switch_value, new.name, value))
    for value in (each for each in had if each not in has):
        yield TypeChange("removed", f"{new.name}.{value}", "choice", partial(_switch_value, new.name, value), False)


def _words(member: MemberDeclaration) -> str:
    words = written_words(member.type) if member.type else "any value"
    words += f", only the {member.form}" * bool(member.form) + ", with its spaces tidied" * bool(member.spaces)
    words += f", {member.when_empty} if it is empty" * bool(member.when_empty)
    words += f", shown as {member.shown}" * bool(member.shown)
    return words if member.default is None else f"{words}, starts as {member.default}"


def _add_fact(new: FactDeclaration, is_root: bool, ruleset: RuleSet) -> RuleSet:
    return replace(ruleset, facts=(*ruleset.facts, new), this=new.name if is_root else ruleset.this)


def _put_member(fact: str, path: tuple[str, ...], new: MemberDeclaration | None, ruleset: RuleSet) -> RuleSet:
    facts = (with_member(each, path, new) if each.name == fact else each for each in ruleset.facts)
    return replace(ruleset, facts=tuple(facts))


def _switch_value(enum: str, value: str, ruleset: RuleSet) -> RuleSet:
    values = next(dict(each.values) for each in ruleset.enums if each.name == enum)
    switched = [each for each in values if each != value] if value in values else [*values, value]
    return with_choices(ruleset, enum, switched)
