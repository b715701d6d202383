"""The values in facts: reads and writes the members of a mapping or an object, and gives their defaults.

A `converter` turns a value as it was given into the one that rules work on, or refuses it if anything would be lost.
"""

from __future__ import annotations

import math
import re
import reprlib
from collections.abc import Callable, Collection, Mapping, MutableMapping, Set
from contextlib import suppress
from copy import deepcopy
from datetime import date, datetime, time, timedelta
from decimal import Decimal, DecimalException
from enum import Enum, Flag
from functools import lru_cache, partial
from numbers import Integral
from types import CodeType, FrameType, GeneratorType, ModuleType, TracebackType
from typing import Any, NoReturn, TypeAlias

from engine.language.suggestions import is_near_miss
from engine.library import decimals
from engine.library.boxes import unboxed
from engine.library.dates import parse_iso, parse_timespan, wall_time, with_zone
from engine.library.floats import to_single
from engine.model import types
from engine.model.errors import CheckError, Diagnostic, RunError
from engine.model.types import EnumType, FactMember, FactType, ListType, MapType, Nullable, Type, is_value_type

Converter: TypeAlias = Callable[[Any], Any]

_NUMERAL = re.compile(r"[-+]?(\d{1,400}\.?\d{0,400}|\.\d{1,400})([eE][-+]?\d{1,4})?", re.ASCII)
_NOT_FINITE = {"NaN": math.nan, "Infinity": math.inf, "-Infinity": -math.inf}
_MOST_DIGITS = 1000
_USUAL_CLASSES: dict[Type, type] = {types.BOOL: bool, types.STRING: str, types.DOUBLE: float, types.INTEGER: int}
_NEVER_FACTS = (int, float, Decimal)
_NEVER_CLOSED_FACTS = (*_NEVER_FACTS, str, list, date)
_NEUTRAL: dict[Type, Any] = {
    **dict.fromkeys(types.NUMBERS, 0),
    types.BOOL: False,
    types.STRING: "",
    types.CHAR: "A",
    types.DATETIME: "2025-01-01T00:00:00",  # .NET's default, the year 1, fails as soon as a rule subtracts a day
    types.TIMESPAN: "00:00:00",
}


class _Absent:
    def __reduce__(self) -> str:
        return "ABSENT"  # another process then gets its own


ABSENT: Any = _Absent()  # in place of the value of a member that a fact lacks

# Python's own machinery is never a fact, whatever a fact happens to hold.
MACHINERY = (type, ModuleType, FrameType, CodeType, GeneratorType, TracebackType)


class ForeignObject:
    """An object that lives outside Python, as one of .NET does. Its attributes only show it, and rules use these.

    The names start with an underscore to stay clear of its members.
    """

    __slots__ = ()

    @classmethod
    def _from_facts(cls, values: dict[str, Any]) -> Any:
        raise NotImplementedError

    def _read(self, name: str, type_: Type) -> Any:
        raise NotImplementedError

    def _write(self, name: str, type_: Type, value: Any) -> None:
        raise NotImplementedError


def is_foreign(fact: FactType) -> bool:
    return fact.python_class is not None and issubclass(fact.python_class, ForeignObject)


def _refuse_change(copy: Any, *_: Any, **__: Any) -> NoReturn:
    raise RunError("NotSupported", copy.advice)


class CopiedList(list[Any]):
    """The items of a tuple or a set. It cannot be changed, as the change would never reach the fact."""

    advice = "Rules can read a tuple or a set, but not change it. Give a list."

    append = extend = insert = remove = pop = clear = sort = reverse = _refuse_change
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse_change


class CopiedMap(dict[Any, Any]):
    """The entries of a mapping that is no dict. It cannot be changed, as the change would never reach the fact."""

    advice = "Rules can read this mapping, but not change it. Give a dict."

    pop = popitem = clear = update = setdefault = __setitem__ = __delitem__ = _refuse_change


class MismatchError(ValueError):
    """A value does not fit its type. `path` grows outwards as the error passes through lists and facts."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.path: list[str | int] = []
        self.member: FactMember | None = None

    def within(self, step: str | int) -> MismatchError:
        self.path.insert(0, step)
        return self


def stored_value(owner: Any, name: str) -> Any:
    """The member's value as the fact holds it, or ABSENT. A method is no value."""
    if isinstance(owner, Mapping):
        return owner.get(name, ABSENT)
    value = ABSENT if isinstance(owner, MACHINERY) else getattr(owner, name, ABSENT)
    return value if is_value(value) else ABSENT


def is_value(attribute: Any) -> bool:
    return not (callable(attribute) or isinstance(attribute, MACHINERY))


def store_value(owner: Any, name: str, value: Any) -> None:
    if type(owner) is dict or isinstance(owner, MutableMapping):
        owner[name] = value
        return
    is_computed = isinstance(getattr(type(owner), name, None), property)
    old = None if is_computed else getattr(owner, name, None)
    if isinstance(owner, MACHINERY) or callable(old):
        raise AttributeError(f"{name} is not a value")
    if isinstance(old, Enum) and type(value) is str:
        value = type(old)[value]
    elif isinstance(old, datetime) and old.tzinfo is not None and isinstance(value, datetime):
        value = with_zone(value)
    setattr(owner, name, value)


def store_default(owner: Any, name: str, value: Any) -> None:
    """Fills in a default. A fact that cannot be changed goes without, and each read then gives the default."""
    with suppress(AttributeError):
        store_value(owner, name, value)


def near_miss(owner: Any, fact: FactType, member: str) -> str | None:
    """An undeclared name that the fact carries, and that looks like a slip for `member`."""
    names = owner if isinstance(owner, dict | Mapping) else getattr(owner, "__dict__", ())
    for name in names:
        if name not in fact.members and isinstance(name, str) and is_near_miss(name, member):
            return name
    return None


def refuse_near_miss(owner: Any, fact: FactType, member: str) -> None:
    if given := near_miss(owner, fact, member):
        cause = f"it is missing, and there is a {given}. If that is a slip, spell it {member}"
        raise MismatchError(cause).within(member)


def as_date(value: Any) -> Any:
    """A datetime at midnight as a `date`, for host code that expects one."""
    if not isinstance(value, datetime):
        return value
    if value.time() != time():
        raise RunError("InvalidCast", f"{value} has a time of day, but only a date is expected. Add .Date.")
    return value.date()


def as_instance(python_class: type, owner: Any) -> Any:
    """Lets a class's methods work on a dict, by making the dict the attributes of an instance."""
    if type(owner) is not dict:
        return owner
    instance: Any = object.__new__(python_class)
    object.__setattr__(instance, "__dict__", owner)
    return instance


def default_maker(member: FactMember) -> Callable[[], Any]:
    """A function that gives the member's default. Each fact gets its own copy of one that can change."""
    is_null = member.default is None and member.accepts_null
    try:
        value = None if is_null else converter(member.type)(deepcopy(member.default))
    except MismatchError as mismatch:
        cause = f"The default of {member.name} does not fit: {mismatch}."
        raise CheckError([Diagnostic("declaration", cause)]) from None
    return (lambda: value) if is_value_type(member.type) or type(value) is str else partial(deepcopy, value)


def neutral_value(type_: Type) -> Any:
    """What a blank test fact has for a member of this type, as it would stand in JSON."""
    match type_:
        case ListType():
            return []
        case MapType():
            return {}
        case EnumType(numbers=numbers):
            return min(numbers, key=lambda name: numbers[name] != 0, default=0)
    return _NEUTRAL.get(type_)


@lru_cache(maxsize=1024)
def converter(type_: Type, is_given: bool = False) -> Converter:
    """The function that converts values to this type, or raises MismatchError.

    Lists and maps are converted in place. A fact's members are not looked at. Null passes where .NET allows it.
    `is_given` is for facts on their way in, where an enum's number that has no name is a slip. A rule may make one.
    """
    match type_:
        case Nullable(inner):
            return partial(_or_none, converter(inner, is_given))
        case ListType(item):
            return partial(_or_none, partial(_list, converter(item, is_given)))
        case MapType(key, value):
            return partial(_or_none, partial(_map, converter(key), converter(value, is_given)))
        case EnumType():
            return partial(_given_enum if is_given else _enum, type_)
        case FactType():
            return partial(_fact, type_)
    if type_ in types.WHOLE_NUMBERS:
        return partial(_whole, types.INTEGER_RANGES.get(type_))
    return _CONVERTERS.get(type_, _as_it_is)


def usual_class(type_: Type) -> type | None:
    """The Python class whose every instance is a value of this type as it stands, items aside."""
    match type_:
        case Nullable(inner):
            return usual_class(inner)
        case ListType():
            return list
        case MapType() | FactType():
            return dict
        case EnumType():
            return type_.python_class
    return _USUAL_CLASSES.get(type_)


def _refuse(value: Any, needed: str) -> NoReturn:
    raise MismatchError(f"it is {_shown(value)}, but {needed} is needed")


def _shown(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if isinstance(value, str):
        return f'the text "{value[:60]}"'
    if isinstance(value, int | float | Decimal):
        return "a huge number" if isinstance(value, int) and value.bit_length() > 256 else str(value)[:60]
    return "a list" if isinstance(value, list) else "an object" if isinstance(value, dict) else reprlib.repr(value)


def _as_it_is(value: Any) -> Any:
    return value


def _or_none(convert: Converter, value: Any) -> Any:
    return None if value is None else convert(value)


def _exact_number(value: Any, needed: str) -> Decimal:
    """The value as a Decimal. A float counts as the digits that Python shows for it, so 19.99 is 19.99."""
    value = unboxed(value)
    if isinstance(value, float):
        number = Decimal(float.__repr__(value))
    elif isinstance(value, Decimal) or (isinstance(value, str) and _NUMERAL.fullmatch(value.strip())):
        number = Decimal(value)
    elif isinstance(value, Integral) and not isinstance(value, bool):
        number = Decimal(int(value))
    else:
        _refuse(value, needed)
    if not number.is_finite() or (number and number.adjusted() > _MOST_DIGITS):
        _refuse(value, needed)
    return number


def _whole(bounds: range | None, value: Any) -> int:
    if type(value) is not int:
        number = _exact_number(value, "a whole number")
        if number != number.to_integral_value():
            _refuse(value, "a whole number")
        value = int(number)
    if bounds is not None and not bounds.start <= value < bounds.stop:
        _refuse(value, f"a whole number from {bounds.start:,} to {bounds.stop - 1:,}")
    return value  # type: ignore[no-any-return]


def _decimal(value: Any) -> Decimal:
    number = value if type(value) is int or (type(value) is Decimal and value.is_finite()) else None
    number = _exact_number(value, "a number") if number is None else number
    try:
        return decimals.exact(number)
    except DecimalException:
        with suppress(RunError):
            if (fitted := decimals.fit(number)) == number:
                return fitted
    _refuse(value, "a decimal, which has up to 28 digits and 28 decimal places,")


def _double(value: Any) -> float:
    if isinstance(value, float):
        return float(value)
    if isinstance(value, str) and value in _NOT_FINITE:
        return _NOT_FINITE[value]
    number = float(_exact_number(value, "a number"))
    return number if math.isfinite(number) else _refuse(value, "a number that a double can hold")


def _single(value: Any) -> float:
    number = _double(value)
    single = to_single(number)
    if math.isfinite(single) != math.isfinite(number):
        _refuse(value, "a number that a float can hold")
    return single


def _bool(value: Any) -> bool:
    return value if isinstance(value, bool) else _refuse(value, "true or false")


def _string(value: Any) -> str | None:
    if value is None or type(value) is str:
        return value
    return str.__str__(value) if isinstance(value, str) else _refuse(value, "text, in quotes,")


def _char(value: Any) -> str:
    return str(value) if isinstance(value, str) and len(value) == 1 else _refuse(value, "a single character")


def _datetime(value: Any) -> datetime:
    """The value as a datetime. One with an offset is moved to the ruleset's zone, whatever the machine's."""
    try:
        if isinstance(value, str):
            return parse_iso(value)
        if isinstance(value, datetime):
            return wall_time(value)
        if isinstance(value, date):
            return datetime.combine(value, time())
    except (ValueError, OverflowError):
        pass
    _refuse(value, "a date such as 2024-01-31 or 2024-01-31T10:30:00")


def _timespan(value: Any) -> timedelta:
    try:
        if isinstance(value, str | timedelta):
            return parse_timespan(value) if isinstance(value, str) else value
    except ValueError:
        pass
    _refuse(value, "a duration such as 02:30:00 or 1.12:00:00")


def _enum(enum: EnumType, value: Any) -> Any:
    if type(value) is str and enum.python_class is None and value in enum.numbers:
        return enum.value_named(value)
    value = unboxed(value)
    name = value.name if isinstance(value, Enum) else value
    if isinstance(name, str):
        if name in enum.numbers:
            return enum.value_named(name)
        if len(alike := [each for each in enum.numbers if each.casefold() == name.strip().casefold()]) == 1:
            return enum.value_named(alike[0])
        if enum.is_open and not any(is_near_miss(name, each) for each in enum.numbers):
            return name
    elif type(value) is int and not enum.is_open:
        return enum.value_numbered(value)
    _refuse(value, f"one of {', '.join(enum.numbers)}")


def _given_enum(enum: EnumType, value: Any) -> Any:
    if type(value) is int:
        if str(value) in enum.numbers:
            value = str(value)
        elif any(map(str.isdigit, enum.numbers)) or not _has_number(enum, value):
            _refuse(value, f"one of {', '.join(enum.numbers)}")
    return _enum(enum, value)


def _has_number(enum: EnumType, number: int) -> bool:
    """Whether the number is a value of the enum.

    0 always is, as .NET starts any enum with it. A sum of flags is too, but 3 is no value of an enum that counts up,
    such as Basic, Silver and Gold.
    """
    numbers = set(enum.numbers.values())
    if number == 0 or number in numbers:
        return True
    bits = sum(each for each in numbers if each > 0 and each.bit_count() == 1)
    if enum.python_class:
        return issubclass(enum.python_class, Flag) and not number & ~bits
    counts_up = max(numbers, default=0) < len(numbers | {0}) and enum.numbers.get("None") != 0 and numbers != {1, 2}
    return not counts_up and not any(each & ~bits for each in (number, *numbers))


def _list(convert: Converter, value: Any) -> list[Any]:
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Collection):
        _refuse(value, "a list")
    if isinstance(value, CopiedList):
        return value
    # A set is sorted, or results would depend on Python's hash seed.
    items = value if isinstance(value, list) else sorted(value, key=str) if isinstance(value, Set) else list(value)
    for index, item in enumerate(items):
        try:
            if (converted := convert(item)) is not item:
                items[index] = converted
        except MismatchError as mismatch:
            raise mismatch.within(index) from None
    return items if items is value else CopiedList(items)


def _map(convert_key: Converter, convert: Converter, value: Any) -> dict[Any, Any]:
    if not isinstance(value, Mapping):
        _refuse(value, "an object of names and values")
    converted = {}
    for key, item in value.items():
        try:
            converted[convert_key(key)] = convert(item)
        except MismatchError as mismatch:
            raise mismatch.within(str(key)) from None
    if isinstance(value, CopiedMap) or not isinstance(value, dict):
        return CopiedMap(converted)
    if value.keys() != converted.keys():
        value.clear()
    value.update(converted)
    return value


def _fact(fact: FactType, value: Any) -> Any:
    """Refuses what cannot be a fact. An open one may turn out to be text, a date or a list."""
    if issubclass(type(value), _NEVER_FACTS if fact.is_open else _NEVER_CLOSED_FACTS):
        _refuse(value, f"an object with the members of {fact}")
    return value


_CONVERTERS: dict[Type, Converter] = {
    types.DECIMAL: _decimal,
    types.DOUBLE: _double,
    types.FLOAT: _single,
    types.BOOL: _bool,
    types.STRING: _string,
    types.CHAR: _char,
    types.DATETIME: _datetime,
    types.TIMESPAN: _timespan,
}
