"""The types of the .NET library that rules may name, and which of them derive from which."""

from __future__ import annotations

import re
from collections.abc import Iterator

from engine.model import types
from engine.model.syntax import ARRAY, OPTIONAL, TypeName
from engine.model.types import EnumType, FactType, LibraryType, ListType, MapType, Nullable, Primitive, Type

MSCORLIB = "mscorlib, Version=4.0.0.0, Culture=neutral, PublicKeyToken=b77a5c561934e089"
_GENERIC = "System.Collections.Generic"

ANY_VALUE = (types.OBJECT, types.UNKNOWN)
_COVARIANT = ("IEnumerable", "IEnumerator", "IReadOnlyCollection", "IReadOnlyList")


def short_name(clr: str) -> str:
    return re.split(r"[.+]", clr)[-1]


def _class(clr: str) -> LibraryType:
    return LibraryType(short_name(clr), clr)


def _enum(clr: str, names: str = "", **numbers: int) -> EnumType:
    counted = {name: number for number, name in enumerate(names.split())}
    return EnumType(short_name(clr), f"{clr}, {MSCORLIB}", counted | numbers)


ARRAY_CLASS = _class("System.Array")
ARRAY_LIST = _class("System.Collections.ArrayList")
CONSOLE = _class("System.Console")
CONVERT = _class("System.Convert")
CULTURE_INFO = _class("System.Globalization.CultureInfo")
ENVIRONMENT = _class("System.Environment")
# With these two, plain rules can fail with a message of their own.
EXCEPTION = _class("System.InvalidOperationException")
EXCEPTION_THROWER = _class("System.Runtime.ExceptionServices.ExceptionDispatchInfo")
FORMAT_PROVIDER = _class("System.IFormatProvider")
LINQ = _class("System.Linq.Enumerable")
MATH = _class("System.Math")
STRING_BUILDER = _class("System.Text.StringBuilder")
TYPE = _class("System.Type")
# These are the interfaces without type arguments. `generic` gives their namesakes, such as IList<T>.
COLLECTION = _class("System.Collections.ICollection")
ENUMERABLE = _class("System.Collections.IEnumerable")
ENUMERATOR = _class("System.Collections.IEnumerator")
LIST = _class("System.Collections.IList")

DAY_OF_WEEK = _enum("System.DayOfWeek", "Sunday Monday Tuesday Wednesday Thursday Friday Saturday")
MIDPOINT_ROUNDING = _enum("System.MidpointRounding", "ToEven AwayFromZero")
SPLIT_OPTIONS = _enum("System.StringSplitOptions", "None RemoveEmptyEntries")
STRING_COMPARISON = _enum(
    "System.StringComparison",
    "CurrentCulture CurrentCultureIgnoreCase InvariantCulture InvariantCultureIgnoreCase Ordinal OrdinalIgnoreCase",
)
DATE_STYLES = _enum(
    "System.Globalization.DateTimeStyles",
    "None",
    AllowWhiteSpaces=7,
    AdjustToUniversal=16,
    AssumeLocal=32,
    AssumeUniversal=64,
    RoundtripKind=128,
)
NUMBER_STYLES = _enum(
    "System.Globalization.NumberStyles",
    "None AllowLeadingWhite AllowTrailingWhite",
    AllowLeadingSign=4,
    Integer=7,
    AllowTrailingSign=8,
    AllowParentheses=16,
    AllowDecimalPoint=32,
    AllowThousands=64,
    Number=111,
    AllowExponent=128,
    Float=167,
    AllowCurrencySymbol=256,
    Currency=383,
    Any=511,
    AllowHexSpecifier=512,
    HexNumber=515,
)

_NUMBERS = (*types.INTEGER_RANGES, *types.FRACTIONS)
_PRIMITIVES = (*_NUMBERS, types.BOOL, types.CHAR, types.STRING, types.DATETIME, types.TIMESPAN, types.OBJECT)
_CLASSES = (
    LINQ,
    ARRAY_CLASS,
    ARRAY_LIST,
    CONSOLE,
    CONVERT,
    CULTURE_INFO,
    ENVIRONMENT,
    EXCEPTION,
    EXCEPTION_THROWER,
    MATH,
    STRING_BUILDER,
    TYPE,
)
_INTERFACES = (COLLECTION, ENUMERABLE, ENUMERATOR, FORMAT_PROVIDER, LIST)
_ENUMS = (DATE_STYLES, DAY_OF_WEEK, MIDPOINT_ROUNDING, NUMBER_STYLES, SPLIT_OPTIONS, STRING_COMPARISON)

# Each generic type's full name, with the number of its arguments.
_ARITIES = {
    "System.Nullable": 1,
    "System.Collections.Concurrent.ConcurrentQueue": 1,
    "System.Collections.ObjectModel.Collection": 1,
    f"{_GENERIC}.Dictionary": 2,
    f"{_GENERIC}.Dictionary+KeyCollection": 2,
    f"{_GENERIC}.Dictionary+ValueCollection": 2,
    f"{_GENERIC}.ICollection": 1,
    f"{_GENERIC}.IDictionary": 2,
    f"{_GENERIC}.IEnumerable": 1,
    f"{_GENERIC}.IEnumerator": 1,
    f"{_GENERIC}.IList": 1,
    f"{_GENERIC}.IReadOnlyCollection": 1,
    f"{_GENERIC}.IReadOnlyList": 1,
    f"{_GENERIC}.KeyValuePair": 2,
    f"{_GENERIC}.List": 1,
}
_GENERICS = {name: clr for clr in _ARITIES for name in (clr, short_name(clr))}


def generic(name: str, *arguments: Type) -> Type:
    """The generic type of that short or full name, over the arguments."""
    clr = _GENERICS[name]
    match short_name(clr):
        case "Nullable":
            return Nullable(*arguments)
        case "List":
            return ListType(arguments[0])
        case "Dictionary":
            return MapType(*arguments)
        case short:
            return LibraryType(short, clr, arguments, is_value=short == "KeyValuePair")


def clr_name(type_: Type) -> TypeName:
    """The type's explicit .NET name."""
    match type_:
        case ListType(item, is_array=True):
            return TypeName(ARRAY, (clr_name(item),))
        case ListType(item):
            return _framework_name(_GENERICS["List"], item)
        case Nullable(inner):
            return _framework_name(_GENERICS["Nullable"], inner)
        case MapType(key, value):
            return _framework_name(_GENERICS["Dictionary"], key, value)
        case LibraryType(clr=LINQ.clr):
            return TypeName(LINQ.clr, (), MSCORLIB.replace("mscorlib", "System.Core"))
        case LibraryType():
            return _framework_name(type_.clr, *type_.arguments)
        case Primitive():
            return _framework_name(type_.clr)
    # Commas within a generic type's brackets do not start the assembly.
    name, *assembly = re.split(r",(?!.*\])", type_.clr or type_.name, maxsplit=1)
    return TypeName(name.strip(), assembly="".join(assembly).strip())


def _framework_name(clr: str, *arguments: Type) -> TypeName:
    return TypeName(clr, tuple(map(clr_name, arguments)), MSCORLIB)


def runtime_name(type_: Type) -> str:
    """The name as .NET prints it, such as ``System.Collections.Generic.List`1[System.String]``."""
    return _printed(clr_name(type_))


def _printed(name: TypeName) -> str:
    arguments = ",".join(map(_printed, name.arguments))
    if name.name == ARRAY:
        return f"{arguments}[]"
    if not arguments:
        return name.name
    outer, plus, nested = name.name.partition("+")
    return f"{outer}`{len(name.arguments)}{plus}{nested}[{arguments}]"


_PLAIN: dict[str, Type] = {
    name: type_
    for type_ in (*_PRIMITIVES, *_CLASSES, *_INTERFACES, *_ENUMS)
    for name in (str(type_), runtime_name(type_), short_name(runtime_name(type_)))
} | {types.INTEGER.name: types.INTEGER}

TYPE_NAMES = frozenset({*_PLAIN, *_GENERICS})


def find_type(name: str, arguments: tuple[Type, ...] = ()) -> Type | None:
    """The library's type of that keyword, short name or full name, if it takes those arguments."""
    if not arguments:
        return _PLAIN.get(name)
    first = arguments[0]
    if name in (ARRAY, OPTIONAL) and len(arguments) == 1:
        return ListType(first, is_array=True) if name == ARRAY else types.or_null(first)
    clr = _GENERICS.get(name)
    if clr is None or _ARITIES[clr] != len(arguments):
        return None
    if clr.endswith("Nullable") and not types.is_value_type(first):
        return None
    # Facts and lists are keyed by reference in .NET, which a Python dict cannot do.
    if clr.endswith(".Dictionary") and (first is types.OBJECT or isinstance(first, FactType | ListType | MapType)):
        return None
    return generic(name, *arguments)


_PLAIN_PARENTS: dict[Type, Type] = {
    ARRAY_CLASS: LIST,
    ARRAY_LIST: LIST,
    COLLECTION: ENUMERABLE,
    CULTURE_INFO: FORMAT_PROVIDER,
    LIST: COLLECTION,
    types.STRING: generic("IEnumerable", types.CHAR),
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
    """An array or a read-only sequence of references also serves as one of their base type.

    A class serves as an interface that it implements.
    """
    match source, target:
        case FactType(interfaces=interfaces), FactType(clr=clr):
            return clr in interfaces
        case ListType(item, is_array=True), ListType(wanted, is_array=True):
            pass
        case LibraryType(name, _, (item,)), LibraryType(other, _, (wanted,)) if name == other and name in _COVARIANT:
            pass
        case _:
            return False
    return not (types.is_value_type(item) or isinstance(item, Nullable)) and is_subtype(item, wanted)


def item_type(type_: Type) -> Type | None:
    """What enumerating a value of the type gives, or None if it is not a collection."""
    for each in _lineage(type_):
        match each:
            case LibraryType("IEnumerable", _, (item,)):
                return item
    return types.OBJECT if is_subtype(type_, ENUMERABLE) else None
