"""Tells whether a name, or the start of a dotted name, means a member of `this` or a type."""

from collections.abc import Container

from engine.language.advice import for_lacking
from engine.language.scope import Scope
from engine.library.members.lookup import static_members
from engine.model.syntax import Expression, Member, Name, TypeReference
from engine.model.types import EnumType, FactType, Type


def dotted_name(node: Expression) -> list[str] | None:
    if isinstance(node, Name):
        return [node.name]
    if isinstance(node, Member) and (start := dotted_name(node.target)):
        return [*start, node.name]
    return None


def static_owner(scope: Scope, target: Expression, member: str, variables: Container[str] = ()) -> Type | None:
    """The type that `target` names in `target.member`, or None if it is a value.

    A member of `this` hides a type of its name, as in WF, unless only the type has `member`.
    """
    if isinstance(target, TypeReference):
        return scope.resolve(target.type)
    parts = dotted_name(target)
    if parts is None or parts[0] in variables:
        return None
    hiding = scope.root.members.get(parts[0])
    if hiding is not None and isinstance(hiding.type, FactType) and member in hiding.type.members:
        return None
    found = scope.find(".".join(parts))
    if scope.has_working_memory and isinstance(found, FactType):
        # A fact's name stands for each such fact. BizTalk asks for one even to call a static member.
        return found if has_static(found, member) and member not in found.members and not scope.is_imported else None
    if found is None or has_static(found, member) or (hiding is None and for_lacking(found, member)):
        return found
    if isinstance(found, FactType) and found.is_open and found.python_class is None and found in scope.declarations:
        return found if hiding is None or hiding.is_inferred else None
    could_be_member = hiding is not None or (scope.root.is_open and not isinstance(found, EnumType))
    return None if could_be_member else found


def has_static(type_: Type, member: str) -> bool:
    if isinstance(type_, EnumType) and member in type_.numbers:
        return True
    if isinstance(type_, FactType):
        return member in type_.statics
    return member in static_members(type_)
