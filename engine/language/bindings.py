"""External facts: the .NET type names, fields, arrays and extension methods that an imported file shows.

Explicit trees know these and text does not. Stated once, they let a rule go to text and come back as it was.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from math import prod
from typing import Literal

from engine.language.syntax.lexer import is_keyword
from engine.library.clr_types import TYPE_NAMES, find_type
from engine.model import syntax
from engine.model.documents import ROOT, ClauseOwner, Details, FactDeclaration, MemberDeclaration, RuleSet, clause_nodes
from engine.model.syntax import ARRAY, OPTIONAL, Expression, TypeName
from engine.model.types import OBJECT

Binding = Literal["field", "property", "extension", "array"]

# Details of `this`, each a list of names. An export then has no need to ask what the imported XML has shown.
DOUBLES = "doubles"  # members that meet a Double
OVERLOADS = "overloads"  # methods that take more than one number of arguments
PRODUCTS = "products"  # members that are multiplied by a large whole number, or by each other
PROPOSED = "proposed"  # the detail of a fact that lists its members as a sample or a schema gave them


def binding_path(target: Expression) -> tuple[TypeName | None, tuple[str, ...]]:
    """The type that an explicit tree starts from (None for `this`), and the names that lead on from there.

    Indexes are skipped, so a list or an array stands for the type of its items.
    """
    names: list[str] = []
    while True:
        match target:
            case syntax.Member() | syntax.Call():
                names.append(target.name)
                target = target.target
            case syntax.Index():
                target = target.target
            case syntax.Binary():
                names.append(target.operator)
                target = target.left
            case _:
                return _start(target), tuple(reversed(names))


def _start(node: Expression) -> TypeName | None:
    match node:
        case syntax.This():
            return None
        case syntax.TypeReference(type_) | syntax.Cast(type_) | syntax.New(type_) | syntax.NewArray(type_):
            while type_.arguments and _is_builtin(type_):
                type_ = type_.arguments[-1]
            return type_
    return TypeName(OBJECT.clr)


def _is_builtin(type_: TypeName) -> bool:
    return type_.name in (ARRAY, OPTIONAL) or ("." in type_.name and type_.name in TYPE_NAMES)


def _library_type_that_lacks(node: syntax.Node) -> TypeName | None:
    """The owner of a static member that .NET has and our library has not. It is external like the user's own types."""
    if isinstance(node, syntax.Member | syntax.Call) and isinstance(node.target, syntax.TypeReference):
        owner = node.target.type
        if _is_builtin(owner) and (known := find_type(owner.name)):
            from engine.language.scope import has_static

            return None if has_static(known, node.name) else owner
    return None


def may_be_field(name: str, fields: Iterable[str]) -> bool:
    """Whether a member is named as fields are: in any class, or in the one that has these."""
    return name[:1] == "_" or any(each[:1] != "_" and each[:1].isupper() == name[:1].isupper() for each in fields)


def members_beside_fractions(nodes: Sequence[syntax.Action]) -> Iterator[syntax.Member]:
    """The members of each test or action that has a literal such as 0.9, a double or a decimal."""
    for node in nodes:
        if isinstance(node, syntax.Logical | syntax.Unary):
            yield from members_beside_fractions([*syntax.children(node)])
        elif any(isinstance(each, syntax.Literal) and each.written for each in syntax.walk(node)):
            yield from (each for each in syntax.walk(node) if isinstance(each, syntax.Member))


def names_in_large_products(nodes: Iterable[syntax.Node], *, literals_only: bool = False) -> set[str]:
    """The members that are multiplied by 1,000 or more, or by each other, and so may well wrap around as ints."""
    names: set[str] = set()
    for node in nodes:
        if isinstance(node, syntax.Binary) and node.operator == "*":
            factors = [node.left, node.right] if literals_only else [*_factors(node)]
            numbers = [each.value for each in factors if isinstance(each, syntax.Literal) and type(each.value) is int]
            members = [{x.name for x in syntax.walk(each) if isinstance(x, syntax.Member)} for each in factors]
            if abs(prod(numbers)) >= 1000 or (sum(map(bool, members)) > 1 and not literals_only):
                names.update(*members)
    return names


def _factors(node: syntax.Node) -> Iterator[syntax.Node]:
    if isinstance(node, syntax.Binary) and node.operator == "*":
        yield from (*_factors(node.left), *_factors(node.right))
    else:
        yield node


def argument_counts(nodes: Iterable[syntax.Node]) -> dict[str, set[int]]:
    """The numbers of arguments with which each method is called, by its name."""
    counts: dict[str, set[int]] = {}
    for node in nodes:
        if isinstance(node, syntax.Call):
            counts.setdefault(node.name, set()).add(len(node.arguments))
    return counts


def shown_by_import(ruleset: RuleSet, detail: str) -> set[str]:
    """The names that an import listed under one of the details above."""
    details = (*ruleset.details, *(each for fact in ruleset.facts for each in fact.details))
    return {name for key, names in details if key == detail for name in names.split()}


def _evidence(roots: list[syntax.Action], nodes: list[syntax.Node]) -> Details:
    has_fractions = any(isinstance(each, syntax.Literal) and each.written for each in nodes)
    doubles = " ".join(sorted({each.name for each in members_beside_fractions(roots if has_fractions else [])}))
    shown = (DOUBLES, doubles), (PRODUCTS, " ".join(sorted(names_in_large_products(nodes))))
    return tuple(each for each in shown if each[1]) + overloads_detail(nodes)


def overloads_detail(nodes: Iterable[syntax.Node]) -> Details:
    """The `OVERLOADS` detail for these nodes, if it would name anything."""
    own_calls = (each for each in nodes if isinstance(each, syntax.Call) and not _is_library_call(each))
    names = " ".join(sorted(name for name, counts in argument_counts(own_calls).items() if len(counts) > 1))
    return ((OVERLOADS, names),) * bool(names)


def _is_library_call(node: syntax.Call) -> bool:
    owner = node.target
    return isinstance(owner, syntax.TypeReference) and _is_builtin(owner.type) and not _library_type_that_lacks(node)


def external_facts(items: Iterable[ClauseOwner]) -> tuple[FactDeclaration, ...]:
    """Declares `this`, and each type that the library lacks, with the members that an export could get wrong."""
    assemblies: dict[str, str] = {}
    bindings: dict[str | None, set[tuple[tuple[str, ...], Binding]]] = {}

    def note_binding(node: Expression, binding: Binding) -> None:
        owner, path = binding_path(node)
        if path:
            bindings.setdefault(owner.name if owner else None, set()).add((path, binding))

    def note_type(type_: TypeName) -> None:
        if not _is_builtin(type_):
            assemblies[type_.name] = assemblies.get(type_.name) or type_.assembly
        for argument in type_.arguments:
            note_type(argument)

    roots = clause_nodes(*items)
    nodes = [*syntax.walk(*roots)]
    for node in nodes:
        if lacking := _library_type_that_lacks(node):
            assemblies[lacking.name] = lacking.assembly
        match node:
            case syntax.Member(target, _, is_field) if is_field != isinstance(target, syntax.TypeReference):
                note_binding(node, "field" if is_field else "property")
            case syntax.Index(target, on_array=True):
                note_binding(target, "array")
            case syntax.Call(_, name, _, extension) if extension:
                class_name, _, assembly = (each.strip() for each in extension.partition(","))
                note_type(TypeName(class_name, assembly=assembly))
                bindings.setdefault(class_name, set()).add(((name,), "extension"))
            case syntax.TypeReference(type_) | syntax.Cast(type_) | syntax.New(type_) | syntax.NewArray(type_):
                note_type(type_)

    members = [each for each in nodes if isinstance(each, syntax.Member)]
    members = [each for each in members if not isinstance(each.target, syntax.TypeReference)]
    fields: dict[object, set[str]] = {}
    for each in members:
        if each.is_field:
            fields.setdefault(binding_path(each.target), set()).add(each.name)
    for each in members:
        if not each.is_field and may_be_field(each.name, fields.get(binding_path(each.target), ())):
            note_binding(each, "property")

    def declaration(name: str, full_name: str | None) -> FactDeclaration:
        members = sorted(bindings.get(full_name, ()))
        return FactDeclaration(
            name,
            tuple(MemberDeclaration(path, binding=binding) for path, binding in members),
            clr=", ".join(filter(None, (full_name, assemblies.get(full_name or "")))),
            is_external=True,
            details=() if full_name else _evidence(roots, nodes),
        )

    names = _short_names(sorted(assemblies))
    return declaration(ROOT, None), *(declaration(short, full) for short, full in sorted(names.items()))


def _short_names(full_names: list[str]) -> dict[str, str]:
    """A type goes by its last name. Where that would be ambiguous, the one before is joined on."""
    segments = {full: re.split(r"[.+]", full) for full in full_names}
    last_names = Counter(each[-1] for each in segments.values())
    names: dict[str, str] = {}
    for full, parts in segments.items():
        name = parts[-1]
        if last_names[name] > 1 or name in TYPE_NAMES or is_keyword(name):
            name = "_".join(parts[-2:])
        while name in names or name in TYPE_NAMES or is_keyword(name):
            name += "_"
        names[name] = full
    return names
