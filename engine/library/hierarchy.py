"""Which types derive from which, and which interfaces they offer."""

from __future__ import annotations

from collections.abc import Iterator

from engine.library.names import (
    ARRAY_CLASS,
    ARRAY_LIST,
    COLLECTION,
    CULTURE_INFO,
    ENUMERABLE,
    ENUMERATOR,
    FORMAT_PROVIDER,
    LIST,
    generic,
)
from engine.model.types import (
    CHAR,
    OBJECT,
    STRING,
    UNKNOWN,
    FactType,
    LibraryType,
    ListType,
    MapType,
    Nullable,
    Type,
    is_value_type,
)

ANY_VALUE = (OBJECT, UNKNOWN)
_COVARIANT = ("IEnumerable", "IEnumerator", "IReadOnlyCollection", "IReadOnlyList")
_PLAIN_PARENTS: dict[Type, Type] = {
    ARRAY_CLASS: LIST,
    ARRAY_LIST: LIST,
    COLLECTION: ENUMERABLE,
    CULTURE_INFO: FORMAT_PROVIDER,
    LIST: COLLECTION,
    STRING: generic("IEnumerable", CHAR),
}


def _parents(type_: Type) -> tuple[Type, ...]:
    match type_:
        case FactType(base=FactType() as base):
            return (base,)
        case ListType(item, is_array):
            return generic("IList", item), generic("IReadOnlyList", item), ARRAY_CLASS if is_array else LIST
        case MapType(key, value):
            return generic("IDictionary", key, value), COLLECTION
        case LibraryType("Collection", _, (item,)):
            return _parents(ListType(item))
        case LibraryType("IDictionary", _, (key, value)):
            return (generic("IEnumerable", generic("KeyValuePair", key, value)),)
        case LibraryType("KeyCollection", _, (item, _)) | LibraryType("ValueCollection", _, (_, item)):
            return generic("ICollection", item), COLLECTION
        case LibraryType("IList", _, (item,)):
            return (generic("ICollection", item),)
        case LibraryType("IReadOnlyList", _, (item,)):
            return (generic("IReadOnlyCollection", item),)
        case LibraryType("ICollection" | "IReadOnlyCollection", _, (item,)):
            return (generic("IEnumerable", item),)
        case LibraryType("IEnumerable", _, (_,)):
            return (ENUMERABLE,)
        case LibraryType("IEnumerator", _, (_,)):
            return (ENUMERATOR,)
    return (_PLAIN_PARENTS[type_],) if type_ in _PLAIN_PARENTS else ()


def _lineage(type_: Type) -> Iterator[Type]:
    yield type_
    for parent in _parents(type_):
        yield from _lineage(parent)


def is_subtype(source: Type, target: Type) -> bool:
    """Whether every `source` is a `target` too."""
    return target in ANY_VALUE or any(each == target or _varies_to(each, target) for each in _lineage(source))


def _varies_to(source: Type, target: Type) -> bool:
    """An array or a read-only sequence of references also serves as one of their base type."""
    match source, target:
        case ListType(item, is_array=True), ListType(wanted, is_array=True):
            pass
        case LibraryType(name, _, (item,)), LibraryType(other, _, (wanted,)) if name == other and name in _COVARIANT:
            pass
        case _:
            return False
    return not (is_value_type(item) or isinstance(item, Nullable)) and is_subtype(item, wanted)


def item_type(type_: Type) -> Type | None:
    """What enumerating a value of the type gives, or None if it is not a collection."""
    for each in _lineage(type_):
        match each:
            case LibraryType("IEnumerable", _, (item,)):
                return item
    return OBJECT if is_subtype(type_, ENUMERABLE) else None
