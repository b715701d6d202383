"""Writes the C# classes that a `.rules` export runs on."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from math import isfinite
from typing import Any

from engine.facts.declarations import CSHARP_KEYWORDS, named_types
from engine.facts.values import default_maker
from engine.formats.registry import WF
from engine.formats.saving import document_bytes
from engine.formats.vocabularies import linked
from engine.formats.wf.exact_expressions import stated_name
from engine.language.checking.rulesets import Checked, check
from engine.language.queries import every_node
from engine.language.scope import full_name
from engine.language.typed import Field, Reference, Store
from engine.library.boxes import unboxed
from engine.model import types
from engine.model.documents import Document
from engine.model.errors import FileError, Place
from engine.model.types import EnumType, FactMember, FactType, Function, Property, Schema, Type
from engine.model.words import free_name

_HEAD = "// The classes that the exported rules run on. They are partial, so your own code can go in another file."
_UNWRITTEN = "{ throw new global::System.NotImplementedException(); }"
_SUFFIXES: dict[Type, str] = {types.DECIMAL: "m", types.DOUBLE: "d", types.FLOAT: "f"}
_SPELLINGS: dict[Type, str] = {
    types.INTEGER: "long",
    types.DATETIME: "global::System.DateTime",
    types.TIMESPAN: "global::System.TimeSpan",
    types.UNKNOWN: "object",
    types.NULL: "object",
    types.VOID: "void",
}


def csharp_bytes(document: Document, schema: Schema | None = None) -> bytes:
    """The classes of all the document's rulesets. Raises RuleError if it cannot be exported as `.rules`."""
    document_bytes(document, WF.ending, schema=schema)
    found: dict[str, tuple[str, dict[str, str]]] = {}
    for ruleset in linked(document).rulesets:
        checked = check(ruleset, schema)
        if checked.root.assembly:
            cause = f"These rules run on the classes of {checked.root.assembly}, so there are none to write."
            raise FileError(cause, Place(document.file))
        for name, head, members in _ClassWriter(checked).types():
            first_head, known = found.setdefault(name, (head, {}))
            if head != first_head or any(known.setdefault(key, text) != text for key, text in members.items()):
                cause = f"The rulesets describe {name} in different ways. Export one at a time."
                raise FileError(cause, Place(document.file))
    blocks = [_placed(name, _block(head, members.values())) for name, (head, members) in found.items()]
    return ("\n\n".join([_HEAD, *blocks]) + "\n").encode("utf-8-sig")


def _block(head: str, parts: Iterable[str]) -> str:
    return "\n".join([head, "{", *(f"    {line}" for each in parts for line in each.split("\n")), "}"])


def _placed(name: str, text: str) -> str:
    """A type's text, inside its outer classes and its namespace."""
    space, _, nesting = name.rpartition(".")
    for outer in reversed(nesting.split("+")[:-1]):
        text = _block(f"public partial class {_identifier(outer)}", [text])
    return _block(f"namespace {_dotted(space)}", [text]) if space else text


def _identifier(name: str) -> str:
    if not name.isidentifier():
        raise FileError(f"{name!r} cannot be a name in C#. Rename it.", Place())
    return "@" * (name in CSHARP_KEYWORDS.split()) + name


def _dotted(name: str) -> str:
    return ".".join(map(_identifier, re.split(r"[.+]", name)))


def _quoted(text: str, mark: str = '"') -> str:
    def spelled(each: str) -> str:
        if each.isprintable():
            return "\\" * (each in ("\\", mark)) + each
        return f"\\u{ord(each):04x}" if ord(each) <= 0xFFFF else f"\\U{ord(each):08x}"

    return mark + "".join(map(spelled, text)) + mark


class _ClassWriter:
    """Writes the types of one ruleset."""

    def __init__(self, checked: Checked) -> None:
        self._checked = checked
        self._written: set[FactMember] = set()
        for node in every_node(checked.all_nodes):
            target = node.target if isinstance(node, Store) else node.operand if isinstance(node, Reference) else None
            if isinstance(target, Field):
                self._written.add(target.member)
        self._waiting = named_types([checked.root, *checked.scope.named_types])

    def types(self) -> Iterator[tuple[str, str, dict[str, str]]]:
        """Each type's full name, its first line, and the text of each of its members."""
        for each in self._waiting:  # which grows with the types of methods
            name = self._clr(each)
            short = re.split(r"[.+]", name)[-1]
            if name.startswith("System.") or (isinstance(each, FactType) and each.assembly):
                continue
            if isinstance(each, EnumType):
                is_wide = any(number not in types.INTEGER_RANGES[types.INT] for number in each.numbers.values())
                values = {key: f"{_identifier(key)} = {number}," for key, number in each.numbers.items()}
                yield name, f"public enum {_identifier(short)}" + " : long" * is_wide, values
                continue
            base, members = f" : {self._type(each.base)}" if each.base else "", dict(self._members(each, short))
            if short in members:  # C# lets a class inherit a member of its own name, but not declare one
                yield f"{name}Base", f"public partial class {short}Base{base}", {short: members.pop(short)}
                base = f" : global::{_dotted(name)}Base"
            yield name, f"public partial class {_identifier(short)}{base}", members

    def _clr(self, type_: FactType | EnumType) -> str:
        return (stated_name(self._checked, type_) or type_.name).partition(",")[0].strip()

    def _type(self, type_: Type) -> str:
        match type_:
            case types.Nullable(inner):
                return f"{self._type(inner)}?"
            case types.ListType(item, is_array):
                return f"{self._type(item)}[]" if is_array else self._generic("System.Collections.Generic.List", item)
            case types.MapType(key, value):
                return self._generic("System.Collections.Generic.Dictionary", key, value)
            case types.LibraryType(_, clr, arguments):
                return self._generic(full_name(clr).partition("`")[0], *arguments) if clr else "object"
            case FactType() | EnumType():
                is_own = type_ not in self._waiting and not self._clr(type_).startswith("System.")
                self._waiting += [type_] * is_own
                return f"global::{_dotted(self._clr(type_))}"
        return _SPELLINGS.get(type_, str(type_))

    def _generic(self, name: str, *arguments: Type) -> str:
        return f"global::{_dotted(name)}" + f"<{', '.join(map(self._type, arguments))}>" * bool(arguments)

    def _members(self, fact: FactType, short: str) -> Iterator[tuple[str, str]]:
        base = fact.base or FactType("")
        declared = self._checked.scope.declarations.get(fact)
        fields = {each.path for each in (declared.members if declared else ()) if each.binding == "field"}
        taken = {short, *fact.members, *fact.methods}
        for name, member in fact.members.items():
            if base.members.get(name) is not member and name.isidentifier():  # an export has refused any other's use
                yield name, self._member(member, member.is_field or (name,) in fields, taken)
        for prefix, listed in (("", fact.methods), ("static ", fact.statics)):
            for name, found in listed.items():
                if isinstance(found, Property):
                    start = f"public static {self._type(found.type)} {_identifier(name)}"
                    yield name, start + (f" = new {self._type(fact)}();" if found.type is fact else ";")
                    continue
                for each in () if name.startswith("op_") else found:
                    signature = f"{_identifier(name)}({self._parameters(each)})"
                    yield signature, f"public {prefix}{self._type(each.returns)} {signature} {_UNWRITTEN}"
        if made := [*filter(None, map(self._parameters, fact.constructors))]:
            yield "()", f"public {_identifier(short)}() {{ }}"
            yield from ((each, f"public {_identifier(short)}({each}) {_UNWRITTEN}") for each in made)
        if indexer := fact.indexer:
            keys = ", ".join(f"{self._type(each)} key{at}" for at, each in enumerate(indexer.keys, 1))
            yield "[]", f"public {self._type(indexer.type)} this[{keys}] {{ get {_UNWRITTEN} set {_UNWRITTEN} }}"

    def _parameters(self, function: Function) -> str:
        words = (f"{each.direction} ".removeprefix("in ") + self._type(each.type) for each in function.parameters)
        return ", ".join(f"{each} value{at}" for at, each in enumerate(words, 1))

    def _member(self, member: FactMember, is_field: bool, taken: set[str]) -> str:
        type_, name = self._type(member.type), member.name
        head = f"public {type_} {_identifier(name)}"
        has_default = member.default is not types.NO_DEFAULT
        start = f" = {self._value(default_maker(member)(), member.type)};" if has_default else ""
        if is_field:
            return head + (start or ";")
        if has_default or member.is_optional or member not in self._written:
            return f"{head} {{ get; set; }}{start}"
        held, is_set = (free_name([each], taken) for each in (f"_{name}", f"_has{name}"))
        taken |= {held, is_set}
        fault = _quoted(f"{name} is read before the facts or a rule have given it a value.")
        getter = f"get {{ if (!{is_set}) throw new global::System.InvalidOperationException({fault}); return {held}; }}"
        accessors = _block(head, [getter, f"set {{ {held} = value; {is_set} = true; }}"])
        test = f"public bool ShouldSerialize{name}() {{ return {is_set}; }}"  # serializers then pass over an unset one
        return f"{type_} {held};\nbool {is_set};\n{accessors}\n{test}"

    def _value(self, value: Any, type_: Type) -> str:
        value, type_ = unboxed(value), types.without_null(type_)
        name = self._type(type_)
        match value, type_:
            case None, _:
                return "null"
            case _, EnumType() as enum:
                is_named = value in enum.numbers
                return f"{name}.{_identifier(value)}" if is_named else f"({name})({enum.number_of(value)})"
            case bool(), _:
                return str(value).lower()
            case str(), _:
                return _quoted(value, "'" if type_ is types.CHAR else '"')
            case datetime(), _:
                made = f"new {name}({', '.join(map(str, value.timetuple()[:6]))})"
                return made + f".AddTicks({value.microsecond * 10})" * bool(value.microsecond)
            case timedelta(), _:
                return f"new {name}({value // timedelta(microseconds=1) * 10}L)"
            case _, types.ListType(item):
                parts = [self._value(each, item) for each in value]
            case _, types.MapType(key, item):
                parts = [f"{{ {self._value(one, key)}, {self._value(each, item)} }}" for one, each in value.items()]
            case _, FactType(members=members):
                given = (each for each in members.values() if each.name in value)
                parts = [f"{_identifier(each.name)} = {self._value(value[each.name], each.type)}" for each in given]
            case dict() | list(), _:
                raise FileError(
                    "A list or an object is the default of a member of type object. Give it a type.", Place()
                )
            case float(), _ if not isfinite(value):
                return f"{name}.{'PositiveInfinity' if value > 0 else 'NegativeInfinity' if value < 0 else 'NaN'}"
            case _:
                return f"{value}{_SUFFIXES.get(type_, '' if isinstance(value, int) else 'm')}"
        return f"new {name} {{ {', '.join(parts)} }}".replace("{  }", "{ }", not parts)
