"""Reads an assembly's classes, with their members and WF's attributes, into a `Schema`. The layout is ECMA-335's."""

from __future__ import annotations

import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

import dnfile  # type: ignore[import-untyped]

from engine.background import paced
from engine.language.checking.overloads import OPERATOR_METHODS
from engine.language.suggestions import suggestion
from engine.language.typed import Unbound
from engine.library.clr_types import find_type, runtime_name, short_name
from engine.model import types
from engine.model.errors import FileError, Place
from engine.model.types import (
    Dependency,
    Direction,
    EnumType,
    FactMember,
    FactType,
    Function,
    Indexer,
    LibraryType,
    ListType,
    Parameter,
    Property,
    Schema,
    Type,
)

# By their codes in a signature, from 1.
_ELEMENTS: dict[int, Type] = {
    **dict(enumerate((types.VOID, types.BOOL, types.CHAR, types.SBYTE, types.BYTE, types.SHORT, types.USHORT), 1)),
    **dict(enumerate((types.INT, types.UINT, types.LONG, types.ULONG, types.FLOAT, types.DOUBLE, types.STRING), 8)),
    0x1C: types.OBJECT,
}
_BY_REFERENCE, _VALUE_TYPE, _CLASS, _TYPE_PARAMETER, _GENERIC, _VECTOR = 0x10, 0x11, 0x12, 0x13, 0x15, 0x1D
_MODIFIERS = (0x1F, 0x20)
_ACCESS, _PUBLIC, _STATIC, _READ_ONLY, _LITERAL, _SPECIAL_NAME = 0x7, 0x6, 0x10, 0x20, 0x40, 0x800
_OUT, _HAS_TYPE_PARAMETERS = 0x2, 0x10
_DEEPEST_GENERIC = 4  # Tree<T> may have a member of type Tree<List<T>>, and so on for ever

Key = tuple[str, int]  # a table's name, and a row's number in it


class _UnusableError(Exception):
    """A signature holds what rules cannot use, such as a pointer."""


def read_assembly(path: Path, root: str | None = None) -> Schema:
    """All the types of an assembly. `root` names the class of the root fact, with or without its namespace."""
    place = Place(str(path))
    try:
        image = path.read_bytes()
    except OSError as error:
        raise FileError(f"The assembly cannot be read: {error.strerror}.", place) from None
    try:
        named = _AssemblyReader(dnfile.dnPE(data=image).net.mdtables).all_types()
    except (dnfile.PEFormatError, AttributeError, LookupError, TypeError, ValueError, struct.error, RecursionError):
        cause = "This is not a .NET assembly, or it is damaged. Choose the .dll or .exe that holds the rules' classes."
        raise FileError(cause, place) from None
    if root is None:
        return Schema(None, named)
    facts = {each.clr.partition(",")[0].replace("+", "."): each for each in named if isinstance(each, FactType)}
    found = [root] if root in facts else [name for name, each in facts.items() if each.name == root]
    if len(found) > 1:
        raise FileError(f"Several classes are named {root}. Write {' or '.join(found)}.", place)
    if not found:
        raise FileError(f"This assembly has no class named {root}.{suggestion(root, facts)}", place)
    return Schema(facts[found[0]], named)


def _key(index: Any) -> Key:
    return index.table.name, index.row_index


def _number(blob: BytesIO) -> int:
    """A compressed whole number."""
    first = blob.read(1)[0]
    if first < 0x80:
        return first
    return int.from_bytes(bytes([first & 0x3F]) + blob.read(1 if first < 0xC0 else 3))


class _AssemblyReader:
    def __init__(self, tables: Any) -> None:
        self._tables = tables
        self._assembly = next((str(each.Name) for each in self._rows("Assembly")), "")
        self._outer = {each.NestedClass.row_index: each.EnclosingClass.row_index for each in self._rows("NestedClass")}
        self._constants = {_key(each.Parent): each for each in self._rows("Constant")}
        self._properties = {each.Parent.row_index: each.PropertyList for each in self._rows("PropertyMap")}
        self._generic = {_key(each.Owner) for each in self._rows("GenericParam")}
        self._accessors: dict[Key, list[Any]] = defaultdict(list)
        for each in self._rows("MethodSemantics"):
            self._accessors[_key(each.Association)].append(each.Method.row)
        self._attributes: dict[Key, list[tuple[str, bytes]]] = defaultdict(list)
        for each in self._rows("CustomAttribute"):
            self._attributes[_key(each.Parent)].append((self._attribute_name(each.Type), each.Value.value))
        self._types: dict[tuple[int, tuple[Type, ...]], FactType | EnumType] = {}
        self._unfilled: dict[FactType, tuple[int, tuple[Type, ...]]] = {}
        self._foreign: dict[str, FactType] = {}
        self._marks: dict[FactType, dict[str, list[Dependency | str]]] = {}

    def _rows(self, table: str) -> Any:
        return getattr(getattr(self._tables, table), "rows", ())

    def _attribute_name(self, constructor: Any) -> str:
        if constructor.table.name == "MemberRef":
            return str(getattr(constructor.row.Class.row, "TypeName", ""))
        owners = (
            e for e in self._rows("TypeDef") if e.MethodList and e.MethodList[-1].row_index >= constructor.row_index
        )
        return str(next(owners).TypeName)

    def all_types(self) -> tuple[FactType | EnumType, ...]:
        numbers = range(1, len(self._rows("TypeDef")) + 1)
        own = [each for each in numbers if "<" not in self._name(each) and ("TypeDef", each) not in self._generic]
        named = tuple(self._defined(each, ()) for each in paced(own))
        while self._unfilled:  # not by recursion, as hundreds of types may lead one to the next
            self._fill(next(iter(self._unfilled)))
        return named

    def _name(self, number: int) -> str:
        row = self._rows("TypeDef")[number - 1]
        if number in self._outer:
            return f"{self._name(self._outer[number])}+{row.TypeName}"
        return f"{row.TypeNamespace}.{row.TypeName}".lstrip(".")

    def _defined(self, number: int, arguments: tuple[Type, ...]) -> FactType | EnumType:
        if (number, arguments) not in self._types:
            row, name = self._rows("TypeDef")[number - 1], self._name(number)
            full = f"{name}[{','.join(map(runtime_name, arguments))}]" if arguments else name
            if full.count("[") > _DEEPEST_GENERIC:
                raise _UnusableError
            short, clr = short_name(name).partition("`")[0], f"{full}, {self._assembly}"
            if row.Extends and str(getattr(row.Extends.row, "TypeName", "")) == "Enum":
                constants = (each for each in row.FieldList if _key(each) in self._constants)
                numbers = {str(each.row.Name): self._whole_constant(_key(each)) for each in constants}
                self._types[number, arguments] = EnumType(short, clr, numbers)
            else:
                self._types[number, arguments] = fact = FactType(short, clr)
                self._unfilled[fact] = number, arguments
        return self._types[number, arguments]

    def _whole_constant(self, key: Key) -> int:
        constant = self._constants[key]
        return int.from_bytes(constant.Value.value, "little", signed=constant.Type % 2 == 0)

    def _named(
        self, key: Key, arguments: tuple[Type, ...], given: tuple[Type, ...] = (), is_value: bool = False
    ) -> Type:
        """The type that a row names, over `arguments`. `given` are those of the class that is being read."""
        table, number = key
        row = self._rows(table)[number - 1]
        if table == "TypeDef":
            return self._defined(number, arguments)
        if table == "TypeSpec":
            return self._type(BytesIO(row.Signature.value), given)
        name, scope = f"{row.TypeNamespace}.{row.TypeName}".lstrip("."), row.ResolutionScope
        while scope and scope.table.name == "TypeRef":
            name, scope = (
                f"{scope.row.TypeNamespace}.{scope.row.TypeName}+{name}".lstrip("."),
                scope.row.ResolutionScope,
            )
        plain = name.partition("`")[0] if "+" not in name else name
        if name.startswith("System.") and (found := find_type(plain, arguments)):
            return found
        if name.startswith("System.") or arguments or is_value:
            return LibraryType(short_name(plain), "", arguments, is_value)
        # A class of another assembly is known only from what rules do with it.
        clr = f"{name}, {scope.row.Name}" if scope else name
        return self._foreign.setdefault(name, FactType(short_name(name), clr, is_open=True))

    def _type(self, blob: BytesIO, given: tuple[Type, ...]) -> Type:
        while (code := blob.read(1)[0]) in _MODIFIERS:
            _number(blob)
        if code in _ELEMENTS:
            return _ELEMENTS[code]
        if code == _VECTOR:
            return ListType(self._type(blob, given), is_array=True)
        if code == _TYPE_PARAMETER:
            return given[_number(blob)]
        if code not in (_VALUE_TYPE, _CLASS, _GENERIC):
            raise _UnusableError
        kind = blob.read(1)[0] if code == _GENERIC else code
        number, table = divmod(_number(blob), 4)
        arguments = tuple(self._type(blob, given) for _ in range(_number(blob) if code == _GENERIC else 0))
        return self._named((("TypeDef", "TypeRef", "TypeSpec")[table], number), arguments, given, kind == _VALUE_TYPE)

    def _signature(self, signature: bytes, given: tuple[Type, ...]) -> Iterator[tuple[Type, bool]]:
        """What a method or property gives and then what it takes, each with whether it is passed by reference."""
        blob = BytesIO(signature)
        if blob.read(1)[0] & _HAS_TYPE_PARAMETERS:
            raise _UnusableError
        for _ in range(_number(blob) + 1):
            is_by_reference = signature[blob.tell()] == _BY_REFERENCE
            blob.read(is_by_reference)
            yield self._type(blob, given), is_by_reference

    def _fill(self, fact: FactType) -> None:
        number, given = self._unfilled.pop(fact)
        row = self._rows("TypeDef")[number - 1]
        self._marks[fact] = marks = {}
        try:
            base = self._named(_key(row.Extends), (), given) if row.Extends and row.Extends.row_index else None
        except _UnusableError:
            base = None
        if isinstance(base, FactType):
            if base in self._unfilled:
                self._fill(base)
            fact.base, fact.is_open, fact.indexer = base, base.is_open, base.indexer
            # WF sees a class's own private members, but not those of its bases.
            fact.members = {name: each for name, each in base.members.items() if not each.is_private}
            fact.methods, fact.statics = dict(base.methods), dict(base.statics)
            marks |= self._marks.get(base, {})
        elif base is not None and str(base) not in ("object", "ValueType"):
            fact.is_open = True  # it inherits members from .NET's library
        properties = self._properties.get(number, ())
        for each in (*properties, *row.MethodList):
            name = str(each.row.Name)
            marks[name] = [*marks.get(name, ()), *self._marks_on(_key(each))]
        readers = (
            (self._add_property, properties),
            (self._add_field, row.FieldList),
            (self._add_method, row.MethodList),
        )
        for add, members in readers:
            for each in members:
                try:
                    if "<" not in str(each.row.Name):  # the compiler's own
                        add(fact, each, given)
                except _UnusableError:
                    continue
        if str(base) == "ValueType":
            fact.constructors += (Function(f"new {fact}", (), fact, Unbound("static", f"new {fact}"), is_host=True),)

    def _marks_on(self, key: Key) -> Iterator[Dependency | str]:
        """The paths of RuleRead and RuleWrite, and the names of RuleInvoke."""
        for name, value in self._attributes.get(key, ()):
            if name in ("RuleReadAttribute", "RuleWriteAttribute", "RuleInvokeAttribute") and value[2] != 0xFF:
                blob = BytesIO(value[2:])
                text, target = blob.read(_number(blob)).decode(), blob.read()[:-2]
                kind: Any = "reads" if name == "RuleReadAttribute" else "writes"
                yield text if name == "RuleInvokeAttribute" else Dependency(kind, text, target == bytes(4))

    def _dependencies(self, fact: FactType, key: Key) -> tuple[Dependency, ...]:
        marks = [*self._marks_on(key)]
        for each in marks:  # grows as invoked members invoke others
            if isinstance(each, str):
                marks += (mark for mark in self._marks[fact].get(each, ()) if mark not in marks)
        return tuple(each for each in marks if isinstance(each, Dependency))

    def _add_data(self, fact: FactType, member: FactMember, flags: int) -> None:
        if flags & _STATIC:
            code = Unbound("static", f"{fact}.{member.name}")
            setter = None if member.is_read_only else code
            fact.statics[member.name] = Property(member.name, member.type, code, member.is_field, True, setter)
        else:
            traits = {"accepts_null": not types.is_value_type(member.type), "is_private": flags & _ACCESS != _PUBLIC}
            fact.members[member.name] = replace(member, **traits)  # type: ignore[arg-type]

    def _add_field(self, fact: FactType, field: Any, given: tuple[Type, ...]) -> None:
        flags, type_ = field.row.struct.Flags, self._type(BytesIO(field.row.Signature.value[1:]), given)
        is_read_only = bool(flags & (_READ_ONLY | _LITERAL))
        self._add_data(fact, FactMember(str(field.row.Name), type_, is_field=True, is_read_only=is_read_only), flags)

    def _add_property(self, fact: FactType, property_: Any, given: tuple[Type, ...]) -> None:
        name, accessors = str(property_.row.Name), self._accessors[_key(property_)]
        type_, *keys = (each for each, _ in self._signature(property_.row.Type.value, given))
        can_write = any(str(each.Name).startswith("set_") for each in accessors)
        if keys:
            get, store = map(partial(Unbound, name=f"{fact}[ ]"), ("index", "store"))  # type: ignore[arg-type]
            fact.indexer = Indexer(tuple(keys), type_, get, store if can_write else None, is_host=True)
        elif "." not in name:  # else it is an interface's
            member = FactMember(name, type_, is_read_only=not can_write, is_computed=not can_write)
            member = replace(member, dependencies=self._dependencies(fact, _key(property_)))
            self._add_data(fact, member, max((each.struct.Flags for each in accessors), key=lambda e: e & _ACCESS))

    def _add_method(self, fact: FactType, method: Any, given: tuple[Type, ...]) -> None:
        name, flags = str(method.row.Name), method.row.struct.Flags
        is_operator = name in OPERATOR_METHODS.values()
        if (flags & _SPECIAL_NAME or "." in name) and not (is_operator or name == ".ctor"):
            return
        (returns, _), *taken = self._signature(method.row.Signature.value, given)
        rows = {each.row.Sequence: each for each in method.row.ParamList}
        parameters, is_variadic = [], False
        for number, (type_, is_by_reference) in enumerate(taken, 1):
            row = rows.get(number)
            direction: Direction = (
                "in" if not is_by_reference else "out" if row and row.row.struct.Flags & _OUT else "ref"
            )
            parameters.append(Parameter(str(row.row.Name) if row else f"value{number}", type_, direction))
            is_variadic = bool(row) and any(e == "ParamArrayAttribute" for e, _ in self._attributes.get(_key(row), ()))
        is_static = bool(flags & _STATIC) and not is_operator
        code = (
            Unbound("static", f"{fact}.{name}") if is_static else Unbound("operator" if is_operator else "method", name)
        )
        dependencies = self._dependencies(fact, _key(method))
        function = Function(
            name, tuple(parameters), returns, code, is_variadic, is_host=True, dependencies=dependencies
        )
        if name == ".ctor":
            name = f"new {fact}"
            fact.constructors += (replace(function, name=name, returns=fact, call=Unbound("static", name)),)
            return
        if is_operator:  # rules look for one on its left operand
            if parameters[0].type is not fact:
                return
            function = replace(function, parameters=function.parameters[1:])
        table: Any = fact.statics if is_static else fact.methods
        known = table.get(name)
        wanted = [(each.type, each.direction) for each in function.parameters]
        others = known if isinstance(known, tuple) else ()
        table[name] = (*(e for e in others if [(p.type, p.direction) for p in e.parameters] != wanted), function)
