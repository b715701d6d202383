"""The types of the values that rules work on, and the members those types offer."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, Flag
from typing import Any, Literal, TypeAlias


@dataclass(frozen=True, slots=True, eq=False)
class Primitive:
    """A built-in type. There is one instance of each, so compare with `is`."""

    name: str
    clr: str

    def __str__(self) -> str:
        return self.name

    def __reduce__(self) -> str:
        # Another process then gets its own one instance.
        return next(name for name, each in globals().items() if each is self)


BOOL = Primitive("bool", "System.Boolean")
CHAR = Primitive("char", "System.Char")
SBYTE = Primitive("sbyte", "System.SByte")
BYTE = Primitive("byte", "System.Byte")
SHORT = Primitive("short", "System.Int16")
USHORT = Primitive("ushort", "System.UInt16")
INT = Primitive("int", "System.Int32")
UINT = Primitive("uint", "System.UInt32")
LONG = Primitive("long", "System.Int64")
ULONG = Primitive("ulong", "System.UInt64")
INTEGER = Primitive("integer", "System.Int64")  # no bounds here; the widest signed integer in an export
FLOAT = Primitive("float", "System.Single")
DOUBLE = Primitive("double", "System.Double")
DECIMAL = Primitive("decimal", "System.Decimal")
STRING = Primitive("string", "System.String")
DATETIME = Primitive("datetime", "System.DateTime")
TIMESPAN = Primitive("timespan", "System.TimeSpan")
OBJECT = Primitive("object", "System.Object")
NULL = Primitive("null", "System.Object")  # the type of the literal `null`
VOID = Primitive("nothing", "System.Void")
UNKNOWN = Primitive("any value", "System.Object")  # nothing declares it and no use settles it

INTEGER_RANGES: Mapping[Type, range] = {
    SBYTE: range(-(2**7), 2**7),
    BYTE: range(2**8),
    SHORT: range(-(2**15), 2**15),
    USHORT: range(2**16),
    INT: range(-(2**31), 2**31),
    UINT: range(2**32),
    LONG: range(-(2**63), 2**63),
    ULONG: range(2**64),
}
WHOLE_NUMBERS: frozenset[Type] = frozenset({*INTEGER_RANGES, INTEGER})
FRACTIONS: frozenset[Type] = frozenset({FLOAT, DOUBLE, DECIMAL})
NUMBERS = WHOLE_NUMBERS | FRACTIONS


@dataclass(frozen=True, slots=True)
class Nullable:
    """A value type that may also be null. Text, lists and facts can always hold null and are never wrapped."""

    inner: Type

    def __str__(self) -> str:
        return f"{self.inner}?"


@dataclass(frozen=True, slots=True)
class ListType:
    """A .NET `List<T>` or array. Both are Python lists when rules run."""

    item: Type
    is_array: bool = False

    def __str__(self) -> str:
        return f"{'array' if self.is_array else 'list'} of {self.item}"


@dataclass(frozen=True, slots=True)
class MapType:
    """A .NET `Dictionary<K, V>`, which is a Python dict when rules run."""

    key: Type
    value: Type

    def __str__(self) -> str:
        return f"map of {self.value}" if self.key is STRING else f"Dictionary<{self.key}, {self.value}>"


@dataclass(frozen=True, slots=True)
class LibraryType:
    """Any other type of the .NET library, such as `Math` or `IEnumerator<T>`. One that we lack has no `clr`."""

    name: str
    clr: str
    arguments: tuple[Type, ...] = ()
    is_value: bool = False

    def __str__(self) -> str:
        return f"{self.name}<{', '.join(map(str, self.arguments))}>" if self.arguments else self.name


@dataclass(frozen=True, slots=True, eq=False)
class EnumType:
    """Named whole numbers.

    When rules run, a value is its name, or the member of `python_class` if there is one. A number that has no name
    stays an int. An open enum was worked out from rules: it may have more names, and its numbers are not known.
    """

    name: str
    clr: str
    numbers: Mapping[str, int]
    python_class: type[Enum] | None = None
    is_open: bool = False

    def __str__(self) -> str:
        return self.name

    def value_named(self, name: str) -> Any:
        return name if self.is_open else self.value_numbered(self.numbers[name])

    def value_numbered(self, number: int) -> Any:
        for name, candidate in self.numbers.items():
            if candidate == number:
                return self.python_class[name] if self.python_class else name
        return self.python_class(number) if self.python_class and issubclass(self.python_class, Flag) else number

    def number_of(self, value: Any) -> int:
        if isinstance(value, Flag):
            return value.value
        return value if type(value) is int else self.numbers[self.name_of(value)]

    def name_of(self, value: Any) -> str:
        return (value.name or str(value.value)).replace("|", ", ") if isinstance(value, Enum) else str(value)


@dataclass(frozen=True, slots=True)
class Dependency:
    """WF's RuleRead or RuleWrite: a path from the object that a member is called on, or from a parameter."""

    kind: Literal["reads", "writes"]
    path: str
    on_parameter: bool = False


Direction: TypeAlias = Literal["in", "out", "ref"]


@dataclass(frozen=True, slots=True)
class Parameter:
    """A parameter of a method or a constructor."""

    name: str
    type: Type
    direction: Direction = "in"


@dataclass(frozen=True, slots=True, eq=False)
class Function:
    """One overload of a method or a constructor.

    `call` takes the target first, unless the function is static, and that target is never None. Each argument has its
    parameter's type; an `out` or `ref` one comes as a `Ref`. If `is_variadic`, the last parameter is an array, which
    may be written out as separate arguments and reaches `call` as one list.
    """

    name: str
    parameters: tuple[Parameter, ...]
    returns: Type
    call: Callable[..., Any]
    is_variadic: bool = False
    is_host: bool = False  # the user's Python, which may read or change any fact
    is_extension: bool = False  # static, but written as a method of its first argument
    is_guessed: bool = False  # it returns a number, but the rules do not show of which kind
    dependencies: tuple[Dependency, ...] = ()
    is_declared: bool = False  # its class states its parameters, so they were not worked out from the rules
    is_dotnet: bool = False  # real .NET code, which gets a value of type `object` with its box


@dataclass(frozen=True, slots=True, eq=False)
class Property:
    """A value that a library or host type works out. `get` takes the target, or nothing if it is static."""

    name: str
    type: Type
    get: Callable[..., Any]
    is_field: bool = False  # a .NET field or constant, as `int.MaxValue` is
    is_host: bool = False
    set: Callable[..., None] | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Indexer:
    """What `target[keys]` does: `get(target, *keys)` and `set(target, *keys, value)`."""

    keys: tuple[Type, ...]
    type: Type
    get: Callable[..., Any]
    set: Callable[..., None] | None = None
    is_host: bool = False


Members: TypeAlias = Mapping[str, Property | tuple[Function, ...]]


class Ref:
    """Carries an `out` or `ref` argument: the method reads and sets `value`."""

    __slots__ = ("value",)

    def __init__(self, value: Any = None) -> None:
        self.value = value


class NodeFact:
    """A fact that keeps its members elsewhere, as an XML node does. Its methods raise `RuleError`."""

    __slots__ = ()

    @property
    def label(self) -> str:
        raise NotImplementedError

    def has(self, member: FactMember) -> bool:
        raise NotImplementedError

    def read(self, member: FactMember) -> Any:
        raise NotImplementedError

    def write(self, member: FactMember, value: Any) -> None:
        raise NotImplementedError


class _NoDefault:
    def __reduce__(self) -> str:
        return "NO_DEFAULT"


NO_DEFAULT: Any = _NoDefault()


@dataclass(frozen=True, slots=True, eq=False)
class FactMember:
    """A member of a type of fact, with what facts may give for it and where it comes from."""

    name: str
    type: Type
    accepts_null: bool = False  # the facts may give null
    is_optional: bool = False  # the facts may leave it out, and it then reads as null
    default: Any = NO_DEFAULT  # as it would stand in JSON facts
    is_field: bool = False  # a .NET field, not a property
    is_read_only: bool = False
    is_computed: bool = False  # a Python property, whose value can change without an assignment to it
    holds_date: bool = False  # a Python `date`, which has no time of day
    is_inferred: bool = False  # its type was worked out from the rules
    is_guessed: bool = False  # a number, but the rules do not show of which kind
    source: str = ""  # an XML field's XPath, or a table's column, where that is not simply the member's name
    dependencies: tuple[Dependency, ...] = ()
    is_omissible: bool = False  # a schema does not require it, so a test may ask whether it is null
    spaces: str = ""  # XML Schema's "replace" or "collapse", for the text of an XML field
    when_empty: str = ""  # the text that an empty XML element stands for
    form: str = ""  # "date" or "time", for an XML field that holds only that part of a datetime
    choices: tuple[str, ...] = ()  # the texts that a schema lists for it
    shown: str = ""  # the Excel number format in which its values are displayed
    is_private: bool = False  # in a .NET class


@dataclass(slots=True, eq=False, repr=False)
class FactType:
    """A kind of fact. Facts may refer to each other, so one is made first and filled in; after that it never changes.

    `members` includes those of `base`. An open type has further members, whose types are worked out from the rules.
    """

    name: str
    clr: str = ""
    members: dict[str, FactMember] = field(default_factory=dict)
    methods: dict[str, tuple[Function, ...]] = field(default_factory=dict)
    statics: dict[str, Property | tuple[Function, ...]] = field(default_factory=dict)
    constructors: tuple[Function, ...] = ()
    indexer: Indexer | None = None
    base: FactType | None = None
    python_class: type | None = None
    is_open: bool = False
    document: str = ""  # with `selector`, for facts that are nodes of an XML document of that type
    selector: str = ""
    table: str = ""
    assembly: str = ""  # the file whose metadata describes it
    interfaces: tuple[str, ...] = ()  # by their `clr`

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"FactType({self.name!r})"


Type: TypeAlias = Primitive | Nullable | ListType | MapType | LibraryType | EnumType | FactType


@dataclass(frozen=True, slots=True)
class Schema:
    """Types that come from outside a document: from a JSON Schema, or from Python classes."""

    root: FactType | None = None
    types: tuple[FactType | EnumType, ...] = ()  # every type that rules may name
    # Methods that any value offers: the first parameter takes the target.
    extensions: Mapping[str, tuple[Function, ...]] = field(default_factory=dict)
    notices: tuple[str, ...] = ()  # what could not be read


def lineage(type_: Type) -> list[Type]:
    """A type and the facts that it extends."""
    return [type_, *lineage(type_.base)] if isinstance(type_, FactType) and type_.base else [type_]


def is_value_type(type_: Type) -> bool:
    """Whether null is not among the type's values."""
    if isinstance(type_, Primitive):
        return type_ not in (STRING, OBJECT, NULL, VOID, UNKNOWN)
    return isinstance(type_, EnumType) or (isinstance(type_, LibraryType) and type_.is_value)


def or_null(type_: Type) -> Type:
    return Nullable(type_) if is_value_type(type_) else type_


def without_null(type_: Type) -> Type:
    return type_.inner if isinstance(type_, Nullable) else type_
