"""Fits a checked value to the type that its place needs."""

from engine.language.typed import Admit, Constant, Convert, Typed
from engine.library.conversions import conversion, converts_implicitly
from engine.model.errors import RunError
from engine.model.types import (
    INTEGER_RANGES,
    NULL,
    UNKNOWN,
    VOID,
    WHOLE_NUMBERS,
    EnumType,
    FactType,
    ListType,
    Primitive,
    Type,
    is_value_type,
    or_null,
    without_null,
)


def is_unsettled(type_: Type) -> bool:
    """A .NET class that we know only from the rules, so not what it derives from or implements."""
    return isinstance(type_, FactType) and type_.is_open and type_.python_class is None


def may_be_related(source: Type, target: Type) -> bool:
    """Whether we know too little of two classes to deny that one is the other."""
    if isinstance(source, ListType) and isinstance(target, ListType):
        return may_be_related(source.item, target.item)
    both_classes = not any(
        isinstance(each, Primitive) or is_value_type(without_null(each)) for each in (source, target)
    )
    return both_classes and (is_unsettled(source) or is_unsettled(target))


def narrowed_literal(value: Typed, target: Type) -> Constant | None:
    """A whole-number literal as any whole-number type that it fits, or 0 as an enum."""
    if not (isinstance(value, Constant) and value.is_literal and value.type in WHOLE_NUMBERS):
        return None
    plain = without_null(target)
    if value.value in INTEGER_RANGES.get(plain, ()):
        return Constant(target, value.source, value.value)
    if isinstance(plain, EnumType) and not plain.is_open and value.value == 0:
        return Constant(target, value.source, plain.value_numbered(0))
    return None


def implicit(value: Typed, target: Type) -> Typed | None:
    """`value` as a `target`, or None if that takes a cast."""
    source = value.type
    if source is VOID:
        return None
    if source == target or target is UNKNOWN or may_be_related(source, target):
        return value
    if source is UNKNOWN:
        return Admit(target, value.source, value)
    if source is NULL:
        return Constant(target, value.source, None) if or_null(target) == target else None
    if converts_implicitly(source, target):
        return converted(value, target)
    return narrowed_literal(value, target)


def converted(value: Typed, target: Type) -> Typed:
    if value.type == target:
        return value
    function = conversion(value.type, target)
    if isinstance(value, Constant) and isinstance(without_null(target), Primitive) and is_value_type(value.type):
        try:
            if is_value_type(without_null(target)):
                return Constant(target, value.source, value.value if function is None else function(value.value))
        except RunError:
            pass  # WF fails only if the run gets there
    return Convert(target, value.source, value, function)
