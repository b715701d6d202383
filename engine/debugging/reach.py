"""Which members of the root fact a rule can change, so that recording a step need not compare all the facts."""

from __future__ import annotations

from collections.abc import Iterable

from engine.language.typed import Field, Invoke, Root, Typed, every_node, written_by
from engine.model.types import (
    OBJECT,
    UNKNOWN,
    FactType,
    Function,
    LibraryType,
    ListType,
    MapType,
    Primitive,
    Type,
    is_value_type,
    without_null,
)


def members_at_risk(root: FactType, nodes: Iterable[Typed]) -> set[str] | None:
    """None if any may change. A list or fact can be reached by several paths, so all that could hold it count."""
    names: set[str] = set()
    changed: list[Type] = []
    for node in every_node(nodes):
        if (isinstance(node, Invoke) and node.callee.is_host) or (isinstance(node, Field) and node.member.is_computed):
            return None
        if isinstance(node, Invoke) and isinstance(node.callee, Function):
            changed += [each.type for each in node.parts() if not _is_walked(node, each)]
        target = written_by(node)
        if isinstance(target, Field) and isinstance(target.owner, Root):
            names.add(target.member.name)
        elif target is not None:
            changed += [each.type for each in target.parts()]
    if root in changed or (root.python_class is not None and (names or changed)):
        return None
    kinds = {_kind(each) for each in changed if not (isinstance(each, Primitive) or is_value_type(without_null(each)))}
    if kinds:
        names |= {name for name, member in root.members.items() if _may_hold(member.type, kinds, set())}
    return names


def _is_walked(call: Invoke, part: Typed) -> bool:
    """An enumerator moves on without changing anything that can be shown."""
    return isinstance(call.callee, Function) and call.callee.name == "MoveNext" and part is call.target


def _kind(type_: Type) -> type:
    return FactType if isinstance(type_, FactType) else ListType


def _may_hold(type_: Type, kinds: set[type], seen: set[Type]) -> bool:
    if type_ in seen:
        return False
    seen.add(type_)
    if isinstance(type_, FactType):
        return FactType in kinds or any(_may_hold(each.type, kinds, seen) for each in type_.members.values())
    if isinstance(type_, ListType | MapType):
        return ListType in kinds or _may_hold(type_.item if isinstance(type_, ListType) else type_.value, kinds, seen)
    return type_ in (OBJECT, UNKNOWN) or isinstance(type_, LibraryType)
