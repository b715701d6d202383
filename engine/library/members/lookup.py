"""The members of the .NET library that rules can use. A type's members are built when they are first asked for."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import lru_cache

from engine.library import clr_types
from engine.library.clr_types import item_type
from engine.library.members import collections, numbers, objects, output, strings, times
from engine.library.members.signatures import Description, Table, described
from engine.model import types
from engine.model.types import Function, Indexer, LibraryType, MapType, Members, Nullable, Type

_TABLES: Mapping[Type, Callable[[], Table]] = {
    types.BOOL: numbers.bool_table,
    types.CHAR: strings.char_table,
    types.STRING: strings.string_table,
    types.DATETIME: times.date_table,
    types.TIMESPAN: times.span_table,
    clr_types.ARRAY_CLASS: collections.array_class_table,
    clr_types.CONSOLE: output.console_table,
    clr_types.CONVERT: numbers.convert_table,
    clr_types.CULTURE_INFO: objects.culture_table,
    clr_types.ENVIRONMENT: output.environment_table,
    clr_types.EXCEPTION: objects.exception_table,
    clr_types.EXCEPTION_THROWER: objects.thrower_table,
    clr_types.LINQ: numbers.linq_table,
    clr_types.MATH: numbers.math_table,
    clr_types.STRING_BUILDER: output.builder_table,
    clr_types.TYPE: objects.type_table,
}


def instance_members(type_: Type) -> Members:
    return _description(type_).instance


def static_members(type_: Type) -> Members:
    return _description(type_).static


def constructors(type_: Type) -> tuple[Function, ...]:
    return _description(type_).constructors


def indexer(type_: Type) -> Indexer | None:
    return _description(type_).indexer


# Bounded, since an editor makes fresh fact types with every check.
@lru_cache(maxsize=1024)
def _description(type_: Type) -> Description:
    table: Table = {}
    variables = {"Self": type_}
    if item := item_type(type_):
        variables["T"] = item
        table = collections.collection_table(type_, item)
    match type_:
        case Nullable(inner):
            variables["T"] = inner
            table = objects.nullable_table()
        case LibraryType("IEnumerator", _, arguments):
            variables |= zip("T", arguments, strict=False)
            table = collections.enumerator_table(*arguments)
        case LibraryType("ConcurrentQueue", _, (held,)):
            variables["T"] = held
            table = collections.queue_table(held)
        case MapType(key, value) | LibraryType("IDictionary" | "KeyValuePair", _, (key, value)):
            variables |= {"K": key, "V": value}
            table |= collections.map_table(type_, value) if item else collections.pair_table()
        case _ if type_ in types.NUMBERS:
            table = numbers.number_table(type_)
        case _ if type_ in _TABLES:
            table |= _TABLES[type_]()
    return described(objects.object_table(type_) | table, variables)
