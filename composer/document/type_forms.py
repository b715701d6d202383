"""A member's type and default, taken apart as a form shows them."""

from __future__ import annotations

from typing import Any, NamedTuple

from composer.wording import type_words
from engine.facts.json_reading import parse_json
from engine.facts.json_writing import json_text
from engine.facts.values import MismatchError, converter
from engine.language.syntax.printer import type_text
from engine.library.clr_types import TYPE_NAMES, find_type
from engine.model.syntax import OPTIONAL, TypeName
from engine.model.types import STRING, Primitive, Type


class TypeParts(NamedTuple):
    """A member's type, taken apart as a form shows it."""

    kind: TypeName
    is_list: bool = False
    is_optional: bool = False

    @classmethod
    def of(cls, type_: TypeName) -> TypeParts:
        is_optional = type_.name == OPTIONAL
        type_ = type_.arguments[0] if is_optional else type_
        is_list = type_.name == "List" and len(type_.arguments) == 1
        return cls(type_.arguments[0] if is_list else type_, is_list, is_optional)

    @property
    def whole(self) -> TypeName:
        type_ = TypeName("List", (self.kind,)) if self.is_list else self.kind
        return TypeName(OPTIONAL, (type_,)) if self.is_optional else type_


def written_words(type_: TypeName) -> str:
    kind, is_list, is_optional = TypeParts.of(type_)
    known = find_type(kind.name) if kind.name in TYPE_NAMES else None
    words = type_words(known) if isinstance(known, Primitive) else type_text(kind)
    return f"{'list of ' * is_list}{words}{' or null' * is_optional}"


def default_json(text: str, type_: Type) -> str:
    """The JSON of a typed default, which is read as a cell of a table is. Raises ValueError with the cause."""
    from engine.facts.tabular.cells import cell_reader
    from engine.facts.tabular.dialect import Dialect

    if not text and type_ is not STRING:
        raise ValueError("Type the value that it starts with.")
    value = cell_reader(type_, Dialect(decimal="" if "," in text else "point"))(text)
    try:
        converter(type_)(parse_json(json_text(value)))
    except MismatchError as misfit:
        raise ValueError(f"That value does not fit: {misfit}.") from None
    return json_text(value)


def default_words(value: Any) -> str:
    """The text that `default_json` reads as this value."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return value if isinstance(value, str) else json_text(value)
