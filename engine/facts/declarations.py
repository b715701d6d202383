"""Writes types out as declarations with valid .NET names, so that a ruleset no longer needs their schema or classes."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING
from unicodedata import normalize

from engine.facts.json_codec import json_text, json_value
from engine.language.declarations import is_external_line, member_line, with_lines
from engine.language.display_formats import member_at, member_format_fault
from engine.language.syntax.lexer import is_keyword
from engine.language.type_traversal import leaf_types, reachable_facts
from engine.library.clr_types import TYPE_NAMES
from engine.model import types
from engine.model.documents import EnumDeclaration, FactDeclaration, MemberDeclaration, Mode, RuleSet
from engine.model.syntax import ARRAY, OPTIONAL, TypeName
from engine.model.types import EnumType, FactMember, FactType, LibraryType, ListType, MapType, Nullable, Schema, Type
from engine.model.words import free_name

if TYPE_CHECKING:
    from engine.language.checking.rulesets import Checked

_SINGULARS = (("ies", "y"), ("sses", "ss"), ("xes", "x"), ("ches", "ch"), ("ss", "ss"), ("us", "us"), ("s", ""))
# C# spells these in lower case, so a capital makes a name of each.
CSHARP_KEYWORDS = (
    "abstract as base bool break byte case catch char checked class const continue decimal default delegate do double "
    "else enum event explicit extern false finally fixed float for foreach goto if implicit in int interface internal "
    "is lock long namespace new null object operator out override params private protected public readonly ref return "
    "sbyte sealed short sizeof stackalloc static string struct switch this throw true try typeof uint ulong unchecked "
    "unsafe ushort using virtual void volatile while"
)
_SIGNS = {"%": " percent ", "#": " number ", "&": " and ", "'": "", "’": ""}

Names = Mapping[Type, str]  # for facts and enums that do not keep their own


def declarations_of(schema: Schema, title: str = "", mode: Mode = "chaining") -> RuleSet:
    """A ruleset without rules that declares the schema's types, each under a name of its own."""
    found = named_types([*filter(None, [schema.root]), *schema.types])
    names: dict[Type, str] = {}
    taken: set[str] = set()
    for each in found:
        names[each] = type_name(each.name, taken)
        taken.add(names[each])
    return RuleSet(
        title,
        facts=tuple(_declared_fact(each, names) for each in found if isinstance(each, FactType)),
        enums=tuple(_declared_enum(each, names) for each in found if isinstance(each, EnumType)),
        mode=mode,
        this=names[schema.root] if schema.root else "",
    )


def named_types(roots: Iterable[Type]) -> list[FactType | EnumType]:
    """The facts and enums among these, and all that they lead to."""
    found: dict[Type, None] = dict.fromkeys(roots)
    size = 0
    while size < len(found):
        size = len(found)
        for fact in list(reachable_facts(found)):
            found |= dict.fromkeys(types.lineage(fact))
            found |= dict.fromkeys(leaf for each in fact.members.values() for leaf in leaf_types(each.type))
    return [each for each in found if isinstance(each, FactType | EnumType)]


def written_type(type_: Type, names: Names) -> TypeName:
    match type_:
        case Nullable(inner):
            return TypeName(OPTIONAL, (written_type(inner, names),))
        case ListType(item, is_array):
            return TypeName(ARRAY if is_array else "List", (written_type(item, names),))
        case MapType(key, value):
            return TypeName("Dictionary", (written_type(key, names), written_type(value, names)))
        case LibraryType(name, clr, arguments):
            return TypeName(name, tuple(written_type(each, names) for each in arguments)) if clr else TypeName("object")
    return TypeName(names.get(type_) or str(types.OBJECT if type_ is types.UNKNOWN else type_))


def declared_member(member: FactMember, names: Names) -> MemberDeclaration:
    type_ = written_type(types.without_null(member.type), names)
    if member.is_optional or member.accepts_null:
        type_ = TypeName(OPTIONAL, (type_,))
    has_default = member.default is not types.NO_DEFAULT and member.default is not None
    default = json_text(json_value(member.default, member.type)) if has_default else None
    line = MemberDeclaration((member.name,), type_, default, "field" if member.is_field else None, member.source)
    return replace(line, spaces=member.spaces, when_empty=member.when_empty, form=member.form, shown=member.shown)


def with_formats(checked: Checked, formats: Mapping[tuple[str, ...], str]) -> RuleSet:
    """The ruleset with these display formats. "" removes one, and one that does not suit its member is left out.

    A path starts at `this`, or in inference mode with a fact.
    """
    lines: list[tuple[FactType, tuple[str, ...], MemberDeclaration | None]] = []
    for path, shown in formats.items():
        start: FactType | None = checked.root
        if checked.scope.has_working_memory:
            start, path = checked.fact_types.get(path[0]), path[1:]
        member = member_at(start, path) if start else None
        if start is None or member is None or (shown and member_format_fault(shown, member.type)):
            continue
        old = member_line(checked, start, path)
        line = replace(old, shown=shown)
        if shown and line.type is None and not is_external_line(checked, start, path):
            line = replace(line, type=declared_member(member, {}).type)
        if line != old:
            lines.append((start, path, None if line == MemberDeclaration(line.path) else line))
    return with_lines(checked, lines)


def _declared_fact(fact: FactType, names: Names) -> FactDeclaration:
    inherited = fact.base.members if fact.base else {}
    return FactDeclaration(
        names.get(fact, fact.name),
        tuple(declared_member(each, names) for name, each in fact.members.items() if name not in inherited),
        base=names.get(fact.base, fact.base.name) if fact.base else "",
        clr=fact.clr,
        is_external=fact.is_open and not fact.members,
        document=fact.document,
        selector=fact.selector,
    )


def _declared_enum(enum: EnumType, names: Names) -> EnumDeclaration:
    return EnumDeclaration(names.get(enum, enum.name), tuple(enum.numbers.items()), enum.clr)


def member_names(headings: Iterable[str]) -> dict[str, str]:
    """A name of its own for each heading, which .NET can have. One that is such a name already stays."""
    wishes = {each: _member_name(each) for each in headings}
    names = {heading: name for heading, name in wishes.items() if name == heading}
    taken = set(names)
    for heading, wish in wishes.items():
        if heading not in names:
            names[heading] = free_name([wish], taken)
            taken.add(names[heading])
    return names


def _member_name(heading: str) -> str:
    """A name for a heading: `Unit price` is UnitPrice, `Rate (%)` is RatePercent, `2024 sales` is Sales2024."""
    if heading.isidentifier() and heading not in CSHARP_KEYWORDS.split():
        return heading
    spelled = "".join(
        _SIGNS.get(each, each if f"_{each}".isidentifier() else " ") for each in normalize("NFKC", heading)
    )
    words = spelled.split()
    start = next((at for at, each in enumerate(words) if each.isidentifier()), len(words))
    name = _joined(words[start:] or ["Value"]) + "_".join(words[:start])
    return name + "Value" * is_keyword(name)


def _singular(label: str) -> str:
    return next((label[: -len(end)] + new for end, new in _SINGULARS if label.endswith(end) and len(label) > 3), label)


def is_reserved(name: str) -> bool:
    return name in TYPE_NAMES or is_keyword(name)


def type_name(label: str, taken: Container[str]) -> str:
    """One word that no other type has."""
    name = label if label.isidentifier() else _joined(re.findall(r"[^\W\d_][^\W_]*", label)) or "Fact"
    name += "Fact" * is_reserved(name)
    return free_name([name], taken)


def fact_label(text: str) -> str:
    """What to call one of the things that a file or a member of this name holds."""
    return _singular(_joined(re.findall(r"[^\W\d_][^\W_]*", text)))


def _joined(words: list[str]) -> str:
    return "".join(each[:1].upper() + each[1:] for each in words)
