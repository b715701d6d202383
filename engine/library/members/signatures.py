"""Turns a table of C#-like signatures into members.

A table maps each signature to what carries it out:

    "int Length"                               a property: its getter, or a getter and a setter
    "const int MaxValue"                       a static field: its value
    "static bool TryParse(string, out int)"    a method
    "new(char, int count)"                     a constructor
    "T this[int]"                              the indexer: its getter, or a getter and a setter

Among parameters, `|` separates overloads, and a call may stop at any `;`. A `!` after a type refuses null. Only the
invariant culture exists, so a culture is accepted but not passed on. A later overload replaces an equal earlier one.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from engine.library.clr_types import CULTURE_INFO, FORMAT_PROVIDER, find_type
from engine.library.errors import null_argument
from engine.model.types import VOID, Function, Indexer, ListType, Parameter, Property, Type

Table: TypeAlias = dict[str, Any]
_Named: TypeAlias = dict[str, Property | tuple[Function, ...]]

_SIGNATURE = r"(?:(static|const) )?(?:(\S+) )?(\w+)(?:\((.*)\)|\[(.*)\])?"
_PARAMETER = r"(?:(out|params) )?([^ !]+)(!?)(?: (\w+))?"


@dataclass(slots=True)
class Description:
    """The members, constructors and indexer of a type."""

    instance: _Named = field(default_factory=dict)
    static: _Named = field(default_factory=dict)
    constructors: tuple[Function, ...] = ()
    indexer: Indexer | None = None


def described(table: Table, variables: Mapping[str, Type]) -> Description:
    """Builds a table's members. `variables` gives the types that `Self` and names such as `T` stand for."""
    description = Description()
    for signature, action in table.items():
        modifier, result, name, parameters, key = _groups(_SIGNATURE, signature)
        returns = _type(result or "Self", variables)
        members = description.static if modifier else description.instance
        get, set_ = action if isinstance(action, tuple) else (action, None)
        if modifier == "const":
            members[name] = Property(name, returns, _constant(action), is_field=True)
        elif key:
            description.indexer = Indexer((_type(key, variables),), returns, get, set_)
        elif parameters is None:
            members[name] = Property(name, returns, get, set=set_)
        else:
            for overload in _overloads(parameters):
                function = _function(name, overload, returns, action, bool(result and not modifier), variables)
                if result:
                    earlier = members.get(name, ())
                    members[name] = _with(earlier if isinstance(earlier, tuple) else (), function)
                else:
                    description.constructors = _with(description.constructors, function)
    return description


def _groups(pattern: str, text: str) -> tuple[Any, ...]:
    found = re.fullmatch(pattern, text)
    assert found, text
    return found.groups()


def _constant(value: Any) -> Callable[[], Any]:
    return lambda: value


def _type(text: str, variables: Mapping[str, Type]) -> Type:
    if text.endswith("[]"):
        return ListType(_type(text[:-2], variables), is_array=True)
    name, _, inner = text.removesuffix(">").partition("<")
    arguments = tuple(_type(each, variables) for each in inner.split(",") if each)
    found = VOID if name == "void" else variables.get(name) or find_type(name, arguments)
    assert found, text
    return found


def _overloads(parameters: str) -> Iterator[list[str]]:
    for alternative in parameters.split("|"):
        written: list[str] = []
        for part in alternative.split(";"):
            written = written + [each for each in part.strip().split(", ") if each]
            yield written


def _with(overloads: tuple[Function, ...], function: Function) -> tuple[Function, ...]:
    types = [each.type for each in function.parameters]
    return (*(other for other in overloads if [each.type for each in other.parameters] != types), function)


def _function(
    name: str,
    written: list[str],
    returns: Type,
    call: Callable[..., Any],
    has_target: bool,
    variables: Mapping[str, Type],
) -> Function:
    parameters, modifier = [], None
    required: dict[int, str] = {}
    cultures = set()
    for place, text in enumerate(written, start=has_target):
        modifier, type_text, is_required, label = _groups(_PARAMETER, text)
        type_ = _type(type_text, variables)
        if type_ in (CULTURE_INFO, FORMAT_PROVIDER):
            cultures.add(place)
            label = "culture"
        parameters.append(Parameter(label or "value", type_, "out" if modifier == "out" else "in"))
        if is_required:
            required[place] = f"The {parameters[-1].name} given to {name}"
    if cultures:
        call = _without(cultures, call)
    if required:
        call = _refusing_null(required, call)
    return Function(name, tuple(parameters), returns, call, is_variadic=modifier == "params")


def _without(places: set[int], call: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arguments: call(*(each for place, each in enumerate(arguments) if place not in places))


def _refusing_null(required: Mapping[int, str], call: Callable[..., Any]) -> Callable[..., Any]:
    def checked(*arguments: Any) -> Any:
        for place in required:
            if arguments[place] is None:
                raise null_argument(required[place])
        return call(*arguments)

    return checked
