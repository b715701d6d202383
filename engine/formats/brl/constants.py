"""Typed values, as elements such as `decimal`."""

from __future__ import annotations

from engine.formats.brl.spelling import TYPES, tag, truth
from engine.formats.markup.tree import NotUnderstood
from engine.formats.markup.values import element_name, read_value, value_text
from engine.formats.markup.writing import New
from engine.model import types
from engine.model.syntax import Literal
from engine.model.types import Primitive

_NAMES = {type_: name for name, type_ in TYPES.items()} | {types.INTEGER: "long"}


def type_spelling(type_: Primitive) -> str:
    return _NAMES.get(type_, type_.name)


def read_constant(name: str, text: str) -> Literal:
    """A double gets no `written` digits, so that it is never taken for a decimal."""
    if name not in TYPES:
        raise NotUnderstood
    if name == "boolean":
        text = str(truth(text))
    return Literal(TYPES[name], read_value(element_name(TYPES[name]), text).value)


def constant_xml(literal: Literal) -> New:
    text = value_text(literal)
    is_real = isinstance(literal.value, float)
    return tag(type_spelling(literal.type), text=text.replace("Infinity", "INF") if is_real else text)
