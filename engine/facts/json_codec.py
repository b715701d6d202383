"""Reads and writes facts as JSON, without passing a number through binary floating point.

Each value is written in one spelling. A member holds what the caller gave (an ISO text, a Decimal for a double) until a
rule writes it, and a running value after that. Both come out alike. A value that does not fit its member's type is
written as what it is. The standard library's writer is not used, as it cannot write a `Decimal` as a number.
"""

from __future__ import annotations

import decimal
import json
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import cached_property, lru_cache, partial
from itertools import chain, filterfalse, repeat
from json.encoder import encode_basestring as _quoted
from typing import Any, TypeAlias

from engine.facts.input_files import NOT_UTF8
from engine.library.boxes import Box, unboxed
from engine.library.dates import iso_text, parse_iso, parse_timespan, timespan_text
from engine.library.floats import shortest_single, to_single, whole_to_double
from engine.model import types
from engine.model.errors import FactError, FileError, Place
from engine.model.types import EnumType, FactType, ListType, MapType, Type, without_null

MAX_DEPTH = 100
MAX_DIGITS = 4000
MAX_EXPONENT = 400  # beyond any double, and small enough to write out in full

# Whatever this context would have to round or clamp is refused, so what it accepts is exact.
exact_number = decimal.Context(
    prec=MAX_DIGITS,
    Emin=-MAX_EXPONENT,
    Emax=MAX_EXPONENT,
    traps=[decimal.InvalidOperation, decimal.Overflow, decimal.Rounded, decimal.Subnormal, decimal.Clamped],
).create_decimal

_TOKEN = (
    r'(?P<text>"(?:[^"\\]|\\.)*+")(?P<key>\s*:)?|(?P<open>[\[{])|(?P<close>[\]}])'
    r"|(?P<number>\d++(?P<fraction>(?:\.\d+)?(?:[eE][-+]?\d+)?))"
)

# Half a surrogate pair cannot be encoded, and some readers of JSON lines break a line at the others.
_UNSAFE = re.compile("[\ud800-\udfff\x85\u2028\u2029]")

Encoder: TypeAlias = Callable[[Any], Any]

_ALREADY_PLAIN = frozenset({str, int, bool, type(None)})
_NUMBERS = frozenset({int, float, Decimal})
_WHOLE_SECONDS = len("2024-01-31T10:30:00")


def parse_facts(text: str | bytes, file: str = "") -> dict[str, Any]:
    """One set of facts. Numbers come as `int` or as an exact `Decimal`."""
    return as_facts(parse_json(text, file), Place(file))


def as_facts(value: Any, place: Place) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise FileError('A set of facts is one JSON object, such as {"Quantity": 3}.', place)
    return value


def parse_json(text: str | bytes, file: str = "", first_line: int = 1) -> Any:
    """Any JSON value. `first_line` is the line of the file on which the text starts."""
    try:
        if isinstance(text, bytes):
            text = text.decode(json.detect_encoding(text))
        return _parse(text.removeprefix("\ufeff"))
    except UnicodeDecodeError as error:
        line = first_line + error.object.count(b"\n", 0, error.start)
        raise FileError(NOT_UTF8, Place(file, line)) from None
    except json.JSONDecodeError as error:
        raise FileError(error.msg, Place(file, first_line + error.lineno - 1, error.colno)) from None


def _parse(text: str) -> Any:
    try:
        value = _decode(text)
    except json.JSONDecodeError as error:
        raise json.JSONDecodeError(_explained(error), text, error.pos) from None
    except (ValueError, ArithmeticError, RecursionError):
        _refuse_first_excess(text)
        raise
    if text.count("{") + text.count("[") > MAX_DEPTH and _is_too_deep(value):
        _refuse_first_excess(text)
    return value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) != len(pairs):
        raise ValueError("a name is repeated")
    return members


_DECODER: Any = json.JSONDecoder(parse_float=exact_number, object_pairs_hook=_without_repeats)


def _decode(text: str) -> Any:
    """Most texts are one object with nothing around it, and `decode` takes as long again to look for spaces."""
    if text[:1] == "{" and text[-1] == "}" and (found := _DECODER.raw_decode(text))[1] == len(text):
        return found[0]
    return _DECODER.decode(text)


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        children = (child for each in level for child in (each.values() if type(each) is dict else each))
        level = [child for child in children if type(child) in (dict, list)]
    return bool(level)


def _explained(error: json.JSONDecodeError) -> str:
    rest = error.doc[error.pos :].strip()
    if not error.doc.strip():
        return 'There is nothing here. Write JSON, such as {"Quantity": 3}.'
    if not rest:
        return "The JSON stops too early. Is it cut off, or is a closing bracket missing?"
    if error.msg == "Extra data":
        return "More follows the end of the JSON. For several sets of facts, use a .jsonl file with one a line."
    # Python 3.13 points at the comma, and earlier versions at the bracket.
    if "trailing comma" in error.msg or (rest[0] in "}]" and error.doc[: error.pos].rstrip().endswith(",")):
        return "This is not valid JSON. Remove the comma before the closing bracket."
    return f"This is not valid JSON. {error.msg.removesuffix(' at').removesuffix(' starting')}."


def _refuse_first_excess(text: str) -> None:
    """Finds the place of a fault that the decoder's hooks can only notice."""
    open_names: list[set[str]] = []
    for token in re.finditer(_TOKEN, text):
        cause = ""
        if token["open"]:
            open_names.append(set())
            if len(open_names) > MAX_DEPTH:
                cause = f"The JSON is nested more than {MAX_DEPTH} levels deep."
        elif token["close"]:
            open_names.pop()
        elif token["key"]:
            name = json.loads(token["text"])
            if name in open_names[-1]:
                cause = f"{token['text']} is given twice in one object. Remove one of them."
            open_names[-1].add(name)
        elif token["number"]:
            try:
                (exact_number if token["fraction"] else int)(token["number"])
            except (ValueError, ArithmeticError):
                cause = f"This number is too long, too large or too small: the limits are {MAX_DIGITS:,} digits"
                cause += f" and an exponent of ±{MAX_EXPONENT}."
        if cause:
            raise json.JSONDecodeError(cause, text, token.start()) from None


def json_text(tree: Any, indent: int | None = None) -> str:
    """The text of a tree such as `json_value` gives: on one line, unless there is an indent."""
    try:
        text = _WRITERS[type(tree)](tree) if indent is None else _indented(tree, "\n", " " * indent)
    except ValueError:
        raise FactError("The facts hold a whole number with too many digits to write.") from None
    return text if text.isascii() else _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def _object_text(members: dict[str, Any]) -> str:
    return "{" + ", ".join([f"{_quoted(name)}: {_WRITERS[type(each)](each)}" for name, each in members.items()]) + "}"


def _array_text(items: list[Any] | tuple[Any, ...]) -> str:
    return "[" + ", ".join([_WRITERS[type(each)](each) for each in items]) + "]"


def _decimal_text(value: Decimal) -> str:
    text = str(value)  # much quicker than `format`, and nearly always the same
    return format(value, "f") if "E" in text or "e" in text else text


def _double_text(value: float) -> str:
    return repr(value) if math.isfinite(value) else f'"{json.dumps(value)}"'


_WRITERS: dict[type, Callable[[Any], str]] = {
    dict: _object_text,
    list: _array_text,
    tuple: _array_text,
    str: _quoted,
    int: repr,
    Decimal: _decimal_text,
    float: _double_text,
    **dict.fromkeys((bool, type(None)), {True: "true", False: "false", None: "null"}.__getitem__),
}


def _indented(tree: Any, margin: str, step: str) -> str:
    inner = margin + step
    if tree and isinstance(tree, dict):
        members = (f"{inner}{_quoted(name)}: {_indented(each, inner, step)}" for name, each in tree.items())
        return "{" + ",".join(members) + margin + "}"
    if tree and isinstance(tree, list | tuple):
        return "[" + ",".join(inner + _indented(each, inner, step) for each in tree) + margin + "]"
    return _WRITERS[type(tree)](tree)


def json_value(value: Any, type_: Type) -> Any:
    """A fresh tree of dicts, lists, text, numbers, Booleans and None. What JSON cannot spell becomes None."""
    try:
        return _encoder(type_)(value)
    except RecursionError:
        raise FactError("The facts refer to each other in a circle, or nest too deeply to write as JSON.") from None


class ValueColumn(list[Any]):
    """Many values of one type. Work on a column takes a fraction of the time that it takes value by value."""

    @cached_property
    def kinds(self) -> set[type]:
        """The classes of its values. It must not change after this is asked."""
        return {*map(type, self)}

    def members(self) -> dict[Any, ValueColumn]:
        """The columns of a column of dicts, with None for what one lacks."""
        if names := self.shared_names():
            return dict(zip(names, map(ValueColumn, zip(*map(dict.values, self), strict=True)), strict=True))
        return {each: ValueColumn(map(dict.get, self, repeat(each))) for each in dict.fromkeys(chain(*self))}

    def shared_names(self) -> list[Any]:
        """The keys of its dicts, if all have the same in the same order."""
        return names if self and [*chain.from_iterable(self)] == (names := [*self[0]]) * len(self) else []


def json_values(values: ValueColumn, type_: Type) -> ValueColumn:
    """`json_value` of each."""
    kinds, encode = values.kinds, _encoder(type_)
    if encode is _decimal and kinds == {Decimal}:
        is_plain = all(map(Decimal.is_finite, values)) and not any(map(Decimal.is_signed, filterfalse(None, values)))
    else:
        is_plain = kinds <= (_ALREADY_PLAIN if encode in (_untyped, _whole) else {type(None)})
    if is_plain:
        return values
    if kinds == {str}:
        encode = {each: encode(each) for each in {*values}}.__getitem__
    elif kinds == {datetime} and encode is _datetime:
        encode = iso_text
    return ValueColumn(map(encode, values))


def plain_texts(values: ValueColumn) -> list[str]:
    """The text of each of many trees such as `json_value` gives."""
    kinds = values.kinds
    if kinds <= {int, Decimal}:
        with suppress(ValueError):
            if "E" not in (whole := "".join(texts := [*map(str, values)])) and "e" not in whole:
                return texts
    elif kinds in ({str}, {bool}) and "".join(texts := [*map(_WRITERS[type(values[0])], values)]).isascii():
        return texts
    return [*map(json_text, values)]


def json_texts(values: ValueColumn, type_: Type) -> list[str]:
    """`json_text` of the `json_value` of each. Facts with the same members are written by column."""
    fact = without_null(type_)
    if not (isinstance(fact, FactType) and values.kinds == {dict} and all(values)):
        return plain_texts(json_values(values, type_))
    if not (names := values.shared_names()):
        shapes, groups = [*map(tuple, values)], defaultdict[tuple[Any, ...], ValueColumn](ValueColumn)
        for shape, each in zip(shapes, values, strict=True):
            groups[shape].append(each)
        texts = {shape: iter(json_texts(group, fact)) for shape, group in groups.items()}
        return [next(texts[each]) for each in shapes]
    pieces: list[Iterable[str]] = []
    for name, column in zip(names, zip(*map(dict.values, values), strict=True), strict=True):
        pieces.append(repeat((", " if pieces else "{") + json_text(str(name)) + ": "))
        pieces.append(
            json_texts(ValueColumn(column), fact.members[name].type if name in fact.members else types.UNKNOWN)
        )
    return [*map("".join, zip(*pieces, repeat("}")))]


@lru_cache(maxsize=1024)
def _encoder(type_: Type) -> Encoder:
    match without_null(type_):
        case FactType() as fact:
            return _fact_encoder(fact)
        case ListType(item):
            return partial(_list, _encoder(item))
        case MapType(key, value):
            return partial(_map, _encoder(key), _encoder(value))
        case EnumType() as enum:
            return partial(_enum, enum)
        case other:
            return _whole if other in types.WHOLE_NUMBERS else _ENCODERS.get(other, _untyped)


def _fact_encoder(fact: FactType) -> Encoder:
    encoders: dict[str, Encoder] = {}

    def encode(value: Any) -> Any:
        if not encoders:  # filled on first use, since a type may refer to itself
            encoders.update({name: _encoder(member.type) for name, member in fact.members.items()})
        if type(value) is not dict:
            value = unboxed(value)
            if value is None or isinstance(value, str | int | float | Decimal | list):
                return _untyped(value)
            if not isinstance(value, Mapping):
                value = {**dict(_declared_attributes(value, fact)), **_public_attributes(value)}
        encoder = encoders.get
        return {str(name): encoder(name, _untyped)(each) for name, each in value.items()}

    return encode


def _declared_attributes(value: Any, fact: FactType) -> Iterator[tuple[str, Any]]:
    for name in fact.members:
        try:
            yield name, getattr(value, name)
        except Exception:  # a host's property may fail in any way, and then has no value to show
            continue


def _public_attributes(value: Any) -> dict[str, Any]:
    names = [*getattr(value, "__dataclass_fields__", ()), *getattr(value, "__dict__", ())]
    return {name: getattr(value, name, None) for name in names if not name.startswith("_")}


def _list(encode: Encoder, value: Any) -> Any:
    return [encode(each) for each in value] if isinstance(value, list | tuple) else _untyped(value)


def _map(encode_key: Encoder, encode: Encoder, value: Any) -> Any:
    if type(value) is not dict and not isinstance(value, Mapping):
        return _untyped(value)
    return {_key_text(encode_key(key)): encode(each) for key, each in value.items()}


def _key_text(key: Any) -> str:
    return key if type(key) is str else json_text(key)


def _enum(enum: EnumType, value: Any) -> Any:
    return _untyped(enum.value_numbered(value) if type(value) is int else value)


def _whole(value: Any) -> Any:
    if type(value) is int:
        return value
    return int(value) if type(value) in _NUMBERS and math.isfinite(value) and value == int(value) else _untyped(value)


def _decimal(value: Any) -> Any:
    if type(value) is float:
        value = Decimal(repr(value))
    if type(value) is Decimal and value.is_finite():
        return value or value.copy_abs()  # .NET writes no sign before a decimal zero
    return _untyped(value)


def _double(value: Any) -> Any:
    if type(value) not in _NUMBERS:
        return _untyped(value)
    number = whole_to_double(value) if type(value) is int else float(value)
    return number if math.isfinite(number) else json.dumps(number)


def _single(value: Any) -> Any:
    number = _double(value)
    if type(number) is not float:
        return number
    number = to_single(number)
    return float(shortest_single(number)) if math.isfinite(number) else _double(number)


def _datetime(value: Any) -> Any:
    if type(value) is str and len(value) == _WHOLE_SECONDS and value[10] == "T" and value[16] == ":":
        return value
    return _normalised(parse_iso, value)


def _normalised(parse: Callable[[str], Any], value: Any) -> Any:
    try:
        return _untyped(parse(value) if isinstance(value, str) else value)
    except ValueError:
        return _untyped(value)


_ENCODERS: dict[Type, Encoder] = {
    types.DECIMAL: _decimal,
    types.DOUBLE: _double,
    types.FLOAT: _single,
    types.DATETIME: _datetime,
    types.TIMESPAN: partial(_normalised, parse_timespan),
}


def _untyped(value: Any) -> Any:
    if type(value) in _ALREADY_PLAIN:
        return value
    match value:
        case Box():
            return _encoder(value.type)(value.value)
        case Enum():
            return value.name
        case str():
            return str(value)
        case int():
            return int(value)
        case Decimal() if value.is_finite():
            return Decimal(value)
        case float() | Decimal():
            return _double(float(value))
        case datetime():
            return iso_text(value)
        case date():
            return iso_text(datetime.combine(value, time()))
        case timedelta():
            return timespan_text(value)
        case Mapping():
            return _map(_untyped, _untyped, value)
        case list() | tuple():
            return _list(_untyped, value)
    # The library's own objects, such as enumerators, are machinery and hold no data of the user's.
    if callable(value) or isinstance(value, Iterator) or type(value).__module__.startswith("engine."):
        return None
    return _map(_untyped, _untyped, _public_attributes(value)) or None
