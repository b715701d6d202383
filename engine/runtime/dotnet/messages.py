"""What passes between the engine and the process that runs .NET, beside Python's own numbers, texts and times."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple


class Handle(NamedTuple):
    """An object that lives in .NET. On its way there, only the number counts."""

    number: int
    classes: tuple[str, ...] = ()  # its own, its bases and its interfaces
    shape: Literal["object", "list", "map", "enumerator"] = "object"
    version: int | None = None  # of a collection that counts its changes


class Typed(NamedTuple):
    """A number, a character or an enum's number, with its .NET type."""

    clr: str
    value: Any


class Items(NamedTuple):
    """A list or a map that .NET has yet to make. `of` names the types of its keys and items, as far as they show."""

    values: list[Any]
    of: tuple[str, ...]
    is_array: bool = False


class Walk(NamedTuple):
    """An enumerator over a collection, which has taken some steps."""

    over: Handle | Items
    steps: int


class Overload(NamedTuple):
    """Tells a method from its namesakes: each parameter's name, its type's name if plain, and if it is out or ref."""

    owner: str
    name: str  # ".ctor" for a constructor
    parameters: tuple[tuple[str, str, bool], ...]


class Fault(NamedTuple):
    """A request has failed. `kind` is that of a `RunError`."""

    kind: str
    message: str
