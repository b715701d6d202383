"""What explicit trees know about .NET and text does not say: full type names, fields, arrays and extension methods.

Stated once as external facts, these let a rule go to text and come back as it was.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, Literal

from engine.language.tokens import is_keyword
from engine.library.names import TYPE_NAMES, find_type
from engine.model import syntax
from engine.model.documents import ROOT, FactDeclaration, MemberDeclaration, NamedCondition, Rule
from engine.model.syntax import ARRAY, OPTIONAL, Action, Expression, TypeName
from engine.model.types import OBJECT

Binding = Literal["field", "property", "extension"]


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


def _array_key(index: syntax.Index) -> tuple[str | None, tuple[str, ...]]:
    """An array is declared by a path that ends in `ARRAY`, once for each index up to the array's own."""
    owner, path = binding_path(index)
    step: Expression = index
    while isinstance(step, syntax.Index):
        step, path = step.target, (*path, ARRAY)
    return owner.name if owner else None, path


def array_marker(facts: Iterable[FactDeclaration]) -> Callable[[Action], Action]:
    """Marks, in an explicit tree, the indexes that these facts declare to be on arrays."""
    arrays = {
        (None if fact.name == ROOT else fact.clr.partition(",")[0] or fact.name, member.path)
        for fact in facts
        for member in fact.members
        if member.path[-1] == ARRAY
    }

    def marked(node: Any) -> Any:
        node = syntax.map_children(node, marked)
        return replace(node, on_array=True) if isinstance(node, syntax.Index) and _array_key(node) in arrays else node

    return marked if arrays else lambda node: node


def _library_type_that_lacks(node: syntax.Node) -> TypeName | None:
    """The owner of a static member that .NET has and our library has not. It is external like the user's own types."""
    if isinstance(node, syntax.Member | syntax.Call) and isinstance(node.target, syntax.TypeReference):
        owner = node.target.type
        if _is_builtin(owner) and (known := find_type(owner.name)):
            from engine.language.names import has_static

            return None if has_static(known, node.name) else owner
    return None


def external_facts(items: Iterable[Rule | NamedCondition]) -> tuple[FactDeclaration, ...]:
    """`this`, and each type that the library lacks, with those members that an export would otherwise get wrong."""
    assemblies: dict[str, str] = {}
    bindings: dict[str | None, dict[tuple[str, ...], Binding | None]] = {}

    def note_type(type_: TypeName) -> None:
        if not _is_builtin(type_):
            assemblies[type_.name] = assemblies.get(type_.name) or type_.assembly
        for argument in type_.arguments:
            note_type(argument)

    for node in syntax.walk(*(node for item in items for clause in item.clauses.values() for node in clause.nodes)):
        if lacking := _library_type_that_lacks(node):
            assemblies[lacking.name] = lacking.assembly
        match node:
            case syntax.Member(target, _, is_field) if is_field != isinstance(target, syntax.TypeReference):
                owner, path = binding_path(node)
                bindings.setdefault(owner.name if owner else None, {})[path] = "field" if is_field else "property"
            case syntax.Index(on_array=True):
                array_owner, path = _array_key(node)
                if path[0] != ARRAY:
                    bindings.setdefault(array_owner, {})[path] = None
            case syntax.Call(_, name, _, extension) if extension:
                class_name, _, assembly = (each.strip() for each in extension.partition(","))
                note_type(TypeName(class_name, assembly=assembly))
                bindings.setdefault(class_name, {})[name,] = "extension"
            case syntax.TypeReference(type_) | syntax.Cast(type_) | syntax.New(type_) | syntax.NewArray(type_):
                note_type(type_)

    def declaration(name: str, full_name: str | None) -> FactDeclaration:
        members = sorted(bindings.get(full_name, {}).items())
        return FactDeclaration(
            name,
            tuple(MemberDeclaration(path, binding=binding) for path, binding in members),
            clr=", ".join(filter(None, (full_name, assemblies.get(full_name or "")))),
            is_external=True,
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
