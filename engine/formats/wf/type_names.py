"""Type names as .NET writes them, such as ``List`1[[System.String, mscorlib]][], mscorlib``."""

from __future__ import annotations

import re
from dataclasses import replace

from engine.formats.markup.tree import NotUnderstood
from engine.language.syntax.lexer import MAX_TYPE_DEPTH
from engine.model.syntax import ARRAY, TypeName

_NAME = re.compile(r"\s*([^\[\],*&\s][^\[\],*&]*)")
_ASSEMBLY = re.compile(r"\s*,([^\[\]]*)")
_ARITY = re.compile(r"`\d+")


def read_type(text: str) -> TypeName:
    type_, rest = _qualified(text, 0)
    if rest.strip():
        raise NotUnderstood
    return type_


def _qualified(text: str, depth: int) -> tuple[TypeName, str]:
    """The type at the start of the text, with its assembly if one follows, and the rest of the text."""
    type_, ranks, rest = _element_type(text, depth)
    if assembly := _ASSEMBLY.match(rest):
        type_, rest = replace(type_, assembly=assembly[1].strip()), rest[assembly.end() :]
    return _array_of(type_, ranks), rest


def _element_type(text: str, depth: int) -> tuple[TypeName, int, str]:
    name = _NAME.match(text)
    if name is None or depth > MAX_TYPE_DEPTH // 2:
        raise NotUnderstood
    rest = text[name.end() :]
    arguments: list[TypeName] = []
    if _ARITY.search(name[1]):
        while rest.startswith("," if arguments else "["):
            argument, rest = _argument(rest[1:].lstrip(), depth + 1)
            arguments.append(argument)
        rest = _after("]", rest)
    ranks = 0
    while rest.startswith(ARRAY):
        ranks, rest = ranks + 1, rest.removeprefix(ARRAY)
    if ranks > MAX_TYPE_DEPTH // 2:
        raise NotUnderstood
    return TypeName(_ARITY.sub("", name[1]).strip(), tuple(arguments)), ranks, rest


def _argument(text: str, depth: int) -> tuple[TypeName, str]:
    if text.startswith("["):
        type_, rest = _qualified(text[1:], depth)
        return type_, _after("]", rest)
    type_, ranks, rest = _element_type(text, depth)
    return _array_of(type_, ranks), rest


def _after(sign: str, text: str) -> str:
    if not text.lstrip().startswith(sign):
        raise NotUnderstood
    return text.lstrip()[1:]


def _array_of(type_: TypeName, ranks: int) -> TypeName:
    for _ in range(ranks):
        type_ = TypeName(ARRAY, (type_,))
    return type_


def write_type(type_: TypeName) -> str:
    ranks = ""
    while type_.name == ARRAY:
        type_, ranks = type_.arguments[0], ranks + ARRAY
    name, assembly = type_.name, type_.assembly
    if type_.arguments:
        arguments = [write_type(each) for each in type_.arguments]
        listed = ",".join(f"[{each}]" if _has_assembly(each) else each for each in arguments)
        outer, plus, nested = name.partition("+") if name.startswith("System.") else (name, "", "")
        name = f"{outer}`{len(arguments)}{plus}{nested}[{listed}]"
    return f"{name}{ranks}, {assembly}" if assembly else name + ranks


def _has_assembly(text: str) -> bool:
    return "," in text.rpartition("]")[2]


def without_assemblies(type_: TypeName) -> TypeName:
    return TypeName(type_.name, tuple(map(without_assemblies, type_.arguments)))
