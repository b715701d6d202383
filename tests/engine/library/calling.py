"""Calls members of the library's table with values that are spelled as text."""

import re
from decimal import Decimal

from engine.library import clr_types, dates, decimals, floats
from engine.library.boxes import unboxed
from engine.library.clr_types import find_type
from engine.library.conversions import conversion, default_value
from engine.library.members import lookup
from engine.library.members.output import StringBuilder
from engine.model import types
from engine.model.errors import RunError
from engine.model.types import EnumType, ListType, Property, Ref


def named(name):
    """The type for a name such as `int`, `string[]` or `Dictionary<string,int>`."""
    if name.endswith("[]"):
        return ListType(named(name[:-2]), is_array=True)
    outer, _, inner = name.removesuffix(">").partition("<")
    return find_type(outer, tuple(named(each) for each in re.findall("[^,]+", inner)))


def name_of(type_):
    match type_:
        case ListType(item, is_array):
            return f"{name_of(item)}[]" if is_array else f"List<{name_of(item)}>"
    return str(type_).replace(" ", "")


def converted(value, source, target=types.OBJECT):
    convert = conversion(source, target)
    return convert(value) if convert else value


def overload(functions, *parameters):
    (found,) = (each for each in functions if tuple(name_of(p.type) for p in each.parameters) == parameters)
    return found


def value_of(type_, text):
    """An `object` is spelled as its type's name and its own spelling; a collection as a list."""
    if text is None:
        return None
    if type_ is types.OBJECT or str(type_) == "Array":
        return converted(value_of(named(text[0]), text[1]), named(text[0]), type_)
    if isinstance(text, list):
        item = type_.item if isinstance(type_, ListType) else type_.arguments[0]
        return [value_of(item, each) for each in text]
    if type_ in types.WHOLE_NUMBERS:
        return int(text)
    return {
        clr_types.STRING_BUILDER: StringBuilder,
        types.BOOL: "True".__eq__,
        types.DECIMAL: Decimal,
        types.DOUBLE: float,
        types.FLOAT: lambda text: floats.to_single(float(text)),
        types.DATETIME: dates.parse_iso,
        types.TIMESPAN: dates.parse_timespan,
    }.get(type_, str)(text)


def spelled(type_, value):
    value = unboxed(value)
    if value is None:
        return None
    if isinstance(value, list):
        return [spelled(getattr(type_, "item", None), each) for each in value]
    if isinstance(type_, EnumType):
        return value
    return {
        types.DECIMAL: decimals.plain_text,
        types.FLOAT: floats.shortest_single,
        types.DATETIME: dates.iso_text,
        types.TIMESPAN: dates.timespan_text,
    }.get(type_, str)(value)


def outcome(signature, texts):
    """What `Type.Member(int,string)` gives: its result, then its `out` values and lists; or `!` and the error's kind.

    An instance member has `#` for the dot and takes its target first, and a constructor is named `new`.
    """
    owner, mark, name, parameters = re.fullmatch(r"(.+?)([.#])(\w+)(?:\((.*)\))?", signature).groups()
    owner = named(owner)
    members = lookup.instance_members(owner) if mark == "#" else lookup.static_members(owner)
    member = lookup.constructors(owner) if name == "new" else members[name]
    taken = [(owner, "in")] * (mark == "#")
    if isinstance(member, Property):
        call, returns = member.get, member.type
    else:
        function = overload(member, *re.findall("[^,]+", parameters))
        call, returns = function.call, function.returns
        taken += [(each.type, each.direction) for each in function.parameters]
    values = [
        Ref(default_value(type_)) if direction == "out" else value_of(type_, text)
        for (type_, direction), text in zip(taken, texts, strict=True)
    ]
    try:
        results = [spelled(returns, call(*values))]
    except RunError as error:
        return f"!{error.kind}"
    for (type_, direction), value in zip(taken, values, strict=True):
        if direction == "out":
            results.append(spelled(type_, value.value))
        elif isinstance(unboxed(value), list) and returns is types.VOID:
            results.append(spelled(getattr(value, "type", type_), value))
    return results
