"""Declares the classes of an assembly as WF sees them from a root class. Nothing in the assembly is run."""

from __future__ import annotations

import re
import struct
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from decimal import Decimal
from math import isfinite
from pathlib import Path
from typing import Any, NamedTuple

from engine.background import give_way
from engine.facts.declarations import type_name, written_type
from engine.facts.dotnet import tables
from engine.facts.dotnet.tables import (
    FIELD,
    METHOD,
    PARAM,
    PROPERTY,
    TYPE_DEF,
    UNUSABLE,
    ClrType,
    MetadataTables,
    Token,
)
from engine.facts.json_codec import json_text
from engine.language.scope import TypeScope, full_name
from engine.language.suggestions import suggestion
from engine.language.type_traversal import ACTIVITIES
from engine.library.clr_types import find_type
from engine.model.documents import (
    CodeDeclaration,
    EnumDeclaration,
    FactDeclaration,
    MemberDeclaration,
    ParameterDeclaration,
    RuleSet,
)
from engine.model.errors import FileError, Place
from engine.model.syntax import ARRAY, OPTIONAL, TypeName
from engine.model.types import INT, OBJECT, Dependency, Schema, Type

_RULE_ATTRIBUTE = re.compile(r"System\.Workflow\.Activities\.Rules\.Rule(Read|Write|Invoke)Attribute")
_FRAMEWORK = re.compile(r"mscorlib|netstandard|System(\..*)?|")
_PLAIN_BASES = ("System.Object", "System.ValueType", "System.MarshalByRefObject")
_CONSTANT_LAYOUTS = dict(zip(range(2, 14), "?HbBhHiIqQfd", strict=True))
_PRIVATE, _INTERNAL, _PUBLIC = 1, 3, 6  # the low bits of a member's flags
_STATIC, _LITERAL, _VIRTUAL, _NEW_SLOT, _SPECIAL = 0x10, 0x40, 0x40, 0x100, 0x800
_INTERFACE, _ABSTRACT = 0x20, 0x80
_MOST_BYTES = 256 * 2**20
_MOST_KEPT_WHOLE = 200  # types
_DEEPEST = 4  # of type arguments: a generic class may name ever deeper ones


class AssemblyTypes(NamedTuple):
    """A ruleset without rules that declares an assembly's types, and what could not be found."""

    declared: RuleSet
    notices: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class AssemblySchema(Schema):
    """An assembly's types, with the declarations that they were made from."""

    declared: RuleSet = field(kw_only=True, compare=False, repr=False)


def read_assembly(path: Path, root: str | None = None) -> Schema:
    """The types of an assembly. `root` names the class of `this`, whose private members rules may use too."""
    declared, notices = assembly_types(path, root)
    return replace(declared_schema(declared), notices=notices)


def declared_schema(declared: RuleSet) -> Schema:
    """The types that an assembly's declarations give."""
    scope = TypeScope(declared, None, lambda item, message: None)
    return AssemblySchema(scope.root if declared.this else None, tuple(scope.named_types), declared=declared)


def assembly_types(
    path: Path,
    root: str | None,
    wanted: Collection[str] | None = None,
    names: Mapping[str, str] = {},
    *,
    is_sparing: bool = False,
) -> AssemblyTypes:
    """Its types. Of a large one, only the root, those that are `wanted` by a full or short name, and all they lead to.

    `names` says, by their full names, what to call some of them. `is_sparing` treats any assembly as a large one.
    """
    with _reading(path):
        return _Declarer(path, root).declared(wanted, names, is_sparing)


def class_members(path: Path) -> dict[str, set[str]]:
    """Each class that could be `this`, by its full name, with the names of its members and those of its bases."""
    with _reading(path):
        declarer = _Declarer(path, None)
        return {
            full_name(each.name): {name for base in declarer.lineage(each) for name in _member_names(base)}
            for each in declarer.own_types()
            if not _row(each)[0] & _INTERFACE and _base_name(each) not in ("System.Enum", "System.MulticastDelegate")
        }


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FileError(f"The assembly cannot be read: {error.strerror}.", Place(str(path))) from None
    except (ValueError, LookupError, TypeError, struct.error, RecursionError):
        advice = "Choose the .dll that the C# or Visual Basic project builds, in its bin folder."
        raise FileError(f"This is not a .NET assembly, or it is damaged. {advice}", Place(str(path))) from None


def _opened(path: Path) -> MetadataTables:
    if path.stat().st_size > _MOST_BYTES:
        raise FileError(f"An assembly may have up to {_MOST_BYTES >> 20} MB, and this has more.", Place(str(path)))
    return MetadataTables(path.read_bytes(), path.name)


def _place(type_: ClrType) -> tuple[MetadataTables, int]:
    assert type_.home
    return type_.home, type_.home.type_rows[type_.name]


def _row(type_: ClrType) -> tuple[int, ...]:
    home, number = _place(type_)
    return home.row(TYPE_DEF, number)


def _base(type_: ClrType) -> ClrType | None:
    token = tables.decoded("type", _row(type_)[3])
    return _place(type_)[0].type_at(token, type_.arguments) if token[1] else None


def _base_name(type_: ClrType) -> str:
    return base.name if (base := _base(type_)) else ""


def _members(type_: ClrType, table: int) -> Iterator[tuple[str, int, tuple[int, ...]]]:
    """The name, the number and the row of each of a type's own fields, methods or properties."""
    home, number = _place(type_)
    if table == PROPERTY:
        maps = home.rows_with(tables.PROPERTY_MAP, 0, number)
        numbers = home.owned(tables.PROPERTY_MAP, maps[0][-1], 1, table) if maps else range(0)
    else:
        numbers = home.owned(TYPE_DEF, number, 4 if table == FIELD else 5, table)
    for each in numbers:
        row = home.row(table, each)
        name = home.string(row[3 if table == METHOD else 1])
        if name.isidentifier() or name == ".ctor":
            yield name, each, row


def _member_names(type_: ClrType) -> Iterator[str]:
    give_way()
    return (name for table in (FIELD, PROPERTY, METHOD) for name, _, _ in _members(type_, table))


def _short_name(type_: ClrType) -> str:
    name = "Array" if type_.name == "[]" else re.split(r"[.+]", type_.name)[-1].partition("`")[0]
    return name + "Of" * bool(type_.arguments) + "And".join(map(_short_name, type_.arguments))


def _is_usable(type_: ClrType, depth: int = 0) -> bool:
    return type_ != UNUSABLE and depth <= _DEEPEST and all(_is_usable(each, depth + 1) for each in type_.arguments)


def _constant(home: MetadataTables, number: int) -> Any:
    """The value of a constant or of an enum's member, or None."""
    for kind, _, index, _ in home.rows_with(tables.CONSTANT, 1, tables.encoded("constant", (FIELD, number))):
        if kind in _CONSTANT_LAYOUTS:
            (value,) = struct.unpack("<" + _CONSTANT_LAYOUTS[kind], home.blob(index))
            return chr(value) if kind == 3 else value if isfinite(value) else None
        return home.blob(index).decode("utf-16-le", "surrogatepass") if kind == 14 else None
    for name, reader in home.attributes((FIELD, number)):
        if name == "System.Runtime.CompilerServices.DecimalConstantAttribute":
            scale, sign, high, middle, low = struct.unpack("<BBIII", reader.take(14))
            return Decimal(f"{'-' * bool(sign)}{high << 64 | middle << 32 | low}E-{scale}")
    return None


class _Declarer:
    """Declares types as they are met, in the assembly and in those beside it that it refers to."""

    def __init__(self, path: Path, root: str | None) -> None:
        self._path, self._main = path, _opened(path)
        self._siblings: dict[str, MetadataTables | None] = {}
        self._names: dict[ClrType, str] = {}
        self._taken: set[str] = set()
        self._given_names: dict[str, str] = {}
        self._waiting: list[ClrType] = []
        self._notices: dict[str, None] = {}
        self._root = self._class_named(root) if root else None
        self._root_lineage = self.lineage(self._root) if self._root else []

    def own_types(self) -> list[ClrType]:
        return [ClrType(name, home=self._main) for name in self._main.type_rows if "`" not in name]

    def _class_named(self, name: str) -> ClrType:
        classes = {full_name(each.name): each for each in self.own_types() if _base_name(each) != "System.Enum"}
        name = full_name(name)
        found = [name] if name in classes else [each for each in classes if each.endswith(f".{name}")]
        if len(found) == 1:
            return classes[found[0]]
        cause = f"Several classes are named {name}. Write {' or '.join(found)}."
        lack = f"This assembly has no class named {name}.{suggestion(name, classes)}"
        raise FileError(cause if found else lack, Place(str(self._path)))

    def declared(self, wanted: Collection[str] | None, names: Mapping[str, str], is_sparing: bool) -> AssemblyTypes:
        self._given_names, self._taken = dict(names), {*names.values()}
        wanted = wanted if is_sparing or len(self._main.type_rows) > _MOST_KEPT_WHOLE else None
        this = self._name(self._root) if self._root else ""
        for each in self.own_types():
            if wanted is None or full_name(each.name) in wanted or _short_name(each) in wanted:
                self._name(each)
        found = [self._declaration(each) for each in self._waiting]  # which grows meanwhile
        facts = tuple(each for each in found if isinstance(each, FactDeclaration))
        enums = tuple(each for each in found if isinstance(each, EnumDeclaration))
        return AssemblyTypes(RuleSet("", facts=facts, enums=enums, this=this), tuple(self._notices))

    def _located(self, type_: ClrType) -> ClrType:
        """The type with its home, if that is at hand."""
        type_ = type_._replace(arguments=tuple(map(self._located, type_.arguments)))
        if _FRAMEWORK.fullmatch(name := type_.assembly):
            return type_._replace(assembly="")
        if name not in self._siblings:
            files = {each.name.casefold(): each for each in self._path.parent.iterdir()}
            file = files.get(f"{name}.dll".casefold()) or files.get(f"{name}.exe".casefold())
            with _reading(file or self._path):
                self._siblings[name] = self._main if file == self._path else _opened(file) if file else None
        if (home := self._siblings[name]) and type_.name in home.type_rows:
            return type_._replace(assembly="", home=home)
        lack = f"{home.file} has no {type_.name}" if home else f"{self._path.name} needs {name}.dll"
        advice = f"Put the right {name}.dll beside {self._path.name}. Until then, its types are not checked."
        self._notices[f"{lack}. {advice}"] = None
        return type_

    def lineage(self, type_: ClrType) -> list[ClrType]:
        """A class and those of its bases that are at hand."""
        base = _base(type_)
        return [type_, *self.lineage(base)] if base and (base := self._located(base)).home else [type_]

    def _name(self, type_: ClrType) -> str:
        if type_ not in self._names:
            given = self._given_names.pop(full_name(str(type_)), "")
            self._names[type_] = name = given or type_name(_short_name(type_), self._taken)
            self._taken.add(name)
            self._waiting.append(type_)
        return self._names[type_]

    def _written(self, type_: ClrType) -> TypeName:
        if type_.name in ("[]", "System.Nullable`1"):
            return TypeName(ARRAY if type_.name == "[]" else OPTIONAL, (self._written(type_.arguments[0]),))
        if type_.name == "&":
            return self._written(type_.arguments[0])
        if known := self._in_library(type_):
            return replace(written_type(known, {}), arguments=tuple(map(self._written, type_.arguments)))
        return TypeName(self._name(self._located(type_)))

    def _in_library(self, type_: ClrType) -> Type | None:
        """Our library's type of that name, if it takes such arguments: not every type can be a dictionary's key."""
        name = full_name(re.sub(r"`\d+", "", type_.name))
        if not name.startswith("System."):
            return None
        given = map(self._located, type_.arguments)
        kinds = (self._in_library(e) or (INT if e.home and _base_name(e) == "System.Enum" else OBJECT) for e in given)
        return find_type(name, tuple(kinds))

    def _declaration(self, type_: ClrType) -> FactDeclaration | EnumDeclaration:
        give_way()
        name, clr, home = self._names[type_], str(type_), type_.home
        if home is None or type_.name not in home.type_rows or _base_name(type_) == "System.MulticastDelegate":
            return FactDeclaration(name, clr=clr, is_external=True)
        if _base_name(type_) == "System.Enum":
            values = ((each, _constant(home, at)) for each, at, row in _members(type_, FIELD) if row[0] & _LITERAL)
            return EnumDeclaration(name, tuple((each, int(number)) for each, number in values), clr)
        lineage, interfaces = self.lineage(type_), self._interfaces(type_)
        unknown_base = _base_name(lineage[-1]) not in ("", *_PLAIN_BASES)
        if _base_name(lineage[-1]) in ACTIVITIES:
            lineage.append(ClrType(_base_name(lineage[-1])))
        elif unknown_base and type_ == self._root:
            cause = f"{name} extends {_base_name(lineage[-1])}, whose members are not known"
            self._notices[f"{cause}. A name that {name} itself lacks is taken for one of those."] = None
        is_interface = bool(_row(type_)[0] & _INTERFACE)
        owners = [type_, *(each for each in interfaces if is_interface and each.home)]
        lines = [line for each in owners for line in (*self._fields(each), *self._properties(each))]
        lines += (line for each in owners for line in self._methods(each))
        lines += (CodeDeclaration("implements", type=self._written(each)) for each in interfaces if each.home)
        found = (each for each in lines if isinstance(each, MemberDeclaration))
        members = {each.path: each for each in sorted(found, key=lambda each: each.is_private)}
        if _base_name(type_) == "System.ValueType":  # WF would change only a copy
            members = {path: replace(each, is_read_only=True) for path, each in members.items()}
        return FactDeclaration(
            name,
            tuple(members.values()),
            base=self._name(lineage[1]) if lineage[1:] else "",
            clr=clr,
            is_external=unknown_base or (is_interface and not all(each.home for each in interfaces)),
            assembly=home.file,
            code=tuple(each for each in lines if isinstance(each, CodeDeclaration)),
        )

    def _interfaces(self, type_: ClrType) -> list[ClrType]:
        home, number = _place(type_)
        tokens = (tables.decoded("type", row[1]) for row in home.rows_with(tables.INTERFACE, 0, number))
        return [self._located(found) for each in tokens if _is_usable(found := home.type_at(each, type_.arguments))]

    def _is_visible(self, owner: ClrType, flags: int) -> bool:
        """WF sees the private members of the root class alone, and all others of the root's assembly."""
        access = flags & 7
        if access == _PUBLIC or self._root is None:
            return access == _PUBLIC
        if access <= _PRIVATE:
            return owner == self._root
        return owner.home is self._main or (access > _INTERNAL and owner in self._root_lineage)

    def _fields(self, owner: ClrType) -> Iterator[MemberDeclaration | CodeDeclaration]:
        home, _ = _place(owner)
        for name, number, (flags, _, signature) in _members(owner, FIELD):
            if not (
                self._is_visible(owner, flags) and _is_usable(type_ := home.signature(signature, owner.arguments)[0])
            ):
                continue
            written = self._written(type_)
            if flags & _STATIC:
                value = _constant(home, number)
                text, is_fixed = None if value is None else json_text(value), bool(flags & (_LITERAL | 0x20))
                yield CodeDeclaration("static field", name, type=written, value=text, is_read_only=is_fixed)
            else:
                yield MemberDeclaration((name,), written, binding="field", is_private=flags & 7 != _PUBLIC)

    def _properties(self, owner: ClrType) -> Iterator[MemberDeclaration | CodeDeclaration]:
        home, _ = _place(owner)
        for name, number, row in _members(owner, PROPERTY):
            accessors = home.rows_with(tables.SEMANTICS, 2, tables.encoded("accessed", (PROPERTY, number)))
            seen = {kind: at for kind, at, *_ in accessors if self._is_visible(owner, home.row(METHOD, at)[2])}
            type_, *keys = signature = home.signature(row[2], owner.arguments)
            if not (seen and all(map(_is_usable, signature))):
                continue
            method = seen.get(2) or min(seen.values())  # 1 sets, and 2 gets
            flags, written, is_fixed = home.row(METHOD, method)[2], self._written(type_), 1 not in seen
            if keys:
                yield CodeDeclaration("indexer", "", self._parameters(home, method, keys), written, None, is_fixed)
            elif flags & _STATIC:
                yield CodeDeclaration("static property", name, type=written, is_read_only=is_fixed)
            else:
                line = MemberDeclaration((name,), written, is_read_only=is_fixed, is_private=flags & 7 != _PUBLIC)
                yield replace(line, dependencies=self._dependencies(owner, (PROPERTY, number), set()))

    def _methods(self, owner: ClrType) -> Iterator[CodeDeclaration]:
        home, _ = _place(owner)
        if _base_name(owner) == "System.ValueType":
            yield CodeDeclaration("constructor")
        for name, number, (_, _, flags, _, index, _) in _members(owner, METHOD):
            is_accessor = flags & _SPECIAL and not name.startswith((".ctor", "op_"))
            if is_accessor or not self._is_visible(owner, flags):
                continue
            returns, *given = signature = home.signature(index, owner.arguments)
            if not all(map(_is_usable, signature)):
                continue
            parameters = self._parameters(home, number, given)
            if name == ".ctor":
                if not _row(owner)[0] & _ABSTRACT:
                    yield CodeDeclaration("constructor", "", parameters)
                continue
            written = None if returns.name == "System.Void" else self._written(returns)
            if not flags & _SPECIAL:
                line = CodeDeclaration("static method" if flags & _STATIC else "method", name, parameters, written)
                yield replace(line, dependencies=self._dependencies(owner, (METHOD, number), set()))
            elif given[:1] == [owner] and (given[1:] or (name == "op_Implicit" and returns.name.startswith("System."))):
                # An operator is a method of its left operand. A conversion is listed since WF compares by it.
                yield CodeDeclaration("method", name, parameters[1:], written)

    def _parameters(self, home: MetadataTables, method: int, given: list[ClrType]) -> tuple[ParameterDeclaration, ...]:
        rows = {home.row(PARAM, each)[1]: each for each in home.owned(METHOD, method, 5, PARAM)}
        parameters = []
        for at, type_ in enumerate(given, 1):
            flags, _, name = home.row(PARAM, rows[at]) if at in rows else (0, 0, 0)
            line = ParameterDeclaration(home.string(name) or f"value{at}", self._written(type_))
            if type_.name == "&":
                line = replace(line, passing="out" if flags & 3 == 2 else "ref")
            elif type_.name == "[]" and "System.ParamArrayAttribute" in dict(home.attributes((PARAM, rows.get(at, 0)))):
                line = replace(line, passing="params")
            parameters.append(line)
        return tuple(parameters)

    def _dependencies(self, owner: ClrType, member: Token, seen: set[tuple[ClrType, Token]]) -> tuple[Dependency, ...]:
        """Its RuleRead and RuleWrite, with those of what its RuleInvoke names and of the method that it overrides."""
        if (owner, member) in seen:
            return ()
        seen.add((owner, member))
        home, _ = _place(owner)
        found: list[Dependency] = []
        others = [*self._overridden(owner, member[1])][:1] if member[0] == METHOD else []
        for name, reader in home.attributes(member):
            if not (kind := _RULE_ATTRIBUTE.fullmatch(name)):
                continue
            text = reader.text()
            if kind[1] == "Invoke":
                tokens = ((each, table) for each in self.lineage(owner) for table in (METHOD, PROPERTY))
                others += (
                    (each, (table, at)) for each, table in tokens for n, at, _ in _members(each, table) if n == text
                )
            else:  # after the path comes its target, if it has one
                found.append(Dependency("reads" if kind[1] == "Read" else "writes", text, reader.take(4) == bytes(4)))
        found += (each for other in others for each in self._dependencies(*other, seen))
        return tuple(dict.fromkeys(found))

    def _overridden(self, owner: ClrType, method: int) -> Iterator[tuple[ClrType, Token]]:
        def shape(type_: ClrType, index: int) -> list[str]:
            return [*map(str, _place(type_)[0].signature(index, type_.arguments))]

        home, _ = _place(owner)
        _, _, flags, name, signature, _ = home.row(METHOD, method)
        for base in self.lineage(owner)[1:] if flags & (_VIRTUAL | _NEW_SLOT) == _VIRTUAL else ():
            for each, number, row in _members(base, METHOD):
                if each == home.string(name) and shape(base, row[4]) == shape(owner, signature):
                    yield base, (METHOD, number)
