"""Finds the members that a run can hold in local variables, and writes the code that loads them.

Each write also goes to the fact, so the facts are always up to date. A member that rules write may be missing at the
start; its variable is then None, which sends a read to the fact.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal, DecimalException
from functools import partial
from typing import Any

from engine.compiler.code import Code, Variable
from engine.facts.access import refuse_near_miss
from engine.facts.validation import member_converter
from engine.facts.values import MismatchError, usual_class
from engine.language.queries import calls_host, every_node, fields_read, member_path, written_by
from engine.language.typed import Field, Reference, Typed
from engine.library import decimals
from engine.model import types
from engine.model.types import EnumType, FactMember, FactType, ListType, MapType, Primitive, without_null
from engine.runtime.members import PlainClasses

Path = tuple[str, ...]

_UNFIT = (KeyError, AttributeError, MismatchError, DecimalException)
_AS_DECIMAL = """
if type(V) is INT:
    V = EXACT(V) if V else ZERO
else:
    V = EXACT(V) if type(V) is DECIMAL and V.is_finite() else CONVERT(V)
"""


@dataclass(frozen=True, slots=True)
class Held:
    variable: Variable
    fact: FactType
    member: FactMember
    owner: Variable
    is_read: bool
    is_written: bool

    @property
    def may_be_missing(self) -> bool:
        return self.is_written and self.member.default is types.NO_DEFAULT and not self.member.is_optional

    @property
    def may_be_null(self) -> bool:
        return self.is_written or (self.member.accepts_null and not isinstance(self.member.type, FactType))


class MemberUse:
    """How the rules use members."""

    def __init__(self, roots: Sequence[Typed]) -> None:
        nodes = list(every_node(roots))
        self.paths: dict[Field, Path | None] = {each: member_path(each) for each in nodes if type(each) is Field}
        targets = [(node, target) for node in nodes if type(target := written_by(node)) is Field]
        self.written = {target for _, target in targets}
        self.passed = {target for node, target in targets if type(node) is Reference}  # as `out` or `ref`
        self.read = fields_read(roots)
        self.runs_host_code = any(map(calls_host, nodes)) or any(each.member.is_computed for each in self.paths)


def held_members(use: MemberUse, *, in_attributes: bool) -> dict[Path, Held]:
    """Owners come before their members."""
    if use.runs_host_code:
        return {}
    # Two paths can lead to one fact, so a name that is written must be reached by one path only.
    routes: dict[str, set[Path | None]] = defaultdict(set)
    for field, path in use.paths.items():
        routes[field.member.name].add(None if field in use.passed else path)
    changing = {each.member.name for each in use.written}
    read = {use.paths[each] for each in use.read}
    held: dict[Path, Held] = {}
    for path, field in sorted({path: each for each, path in use.paths.items() if path}.items()):
        fact, member = field.owner.type, field.member
        assert isinstance(fact, FactType)
        is_written = member.name in changing
        owner = held.get(path[:-1])
        if (owner is None and len(path) > 1) or (is_written and routes[member.name] != {path}):
            continue
        if isinstance(member.type, FactType) and (is_written or member.is_optional):
            continue
        if in_attributes and not member.name.isidentifier():
            continue
        variable = Variable(f"v{len(held)}")
        owner_variable = owner.variable if owner else Variable("facts")
        held[path] = Held(variable, fact, member, owner_variable, path in read, is_written)
    return held


def paths_checked_on_loading(held: dict[Path, Held]) -> set[Path]:
    return {path for path, each in held.items() if not _has_parts(each.member.type)}


def _has_parts(type_: types.Type) -> bool:
    return isinstance(type_, MapType) or (isinstance(type_, ListType) and not isinstance(type_.item, Primitive))


def loading(code: Code, held: dict[Path, Held], *, in_attributes: bool) -> list[ast.stmt]:
    """Returns None from the function, before any rule has run, if the facts are not as this code expects."""
    body = _owner_check(code, Variable("facts"), held, in_attributes)
    for each in held.values():
        if isinstance(each.member.type, FactType):
            body += code.fill("V = VALUE", V=each.variable, VALUE=_fetch(code, each, in_attributes))
            body += _owner_check(code, each.variable, held, in_attributes)
        elif each.is_read:
            body += _load(code, each, in_attributes)
    return code.fill("try:\n BODY\nexcept UNFIT:\n return None", BODY=body, UNFIT=_UNFIT)


def _owner_check(code: Code, owner: Variable, held: dict[Path, Held], in_attributes: bool) -> list[ast.stmt]:
    if not in_attributes:
        return code.fill("if type(V) is not DICT: return None", V=owner, DICT=dict)
    members = [each for each in held.values() if each.owner == owner]
    plain = PlainClasses({m.member.name for m in members}, {m.member.name for m in members if m.is_written})
    return code.fill("if not PLAIN[type(V)]: return None", V=owner, PLAIN=plain)


def _fetch(code: Code, held: Held, in_attributes: bool) -> ast.expr:
    return code.member(held.owner.name, held.member.name, is_attribute=in_attributes)


def _load(code: Code, held: Held, in_attributes: bool) -> list[ast.stmt]:
    member = held.member
    template, holes = _conversion(code, without_null(member.type))
    convert = code.fill(template, V=held.variable, CONVERT=member_converter(member), **holes)
    if member.accepts_null:
        convert = code.fill("if V is not None:\n BODY", V=held.variable, BODY=convert)
    load = [*code.fill("V = VALUE", V=held.variable, VALUE=_fetch(code, held, in_attributes)), *convert]
    if not (held.may_be_missing or member.is_optional):
        return load
    test = "HAS(OWNER, NAME)" if in_attributes else "NAME in OWNER"
    holes = {"V": held.variable, "OWNER": held.owner, "NAME": member.name, "HAS": hasattr, "LOAD": load}
    look_for_slip = partial(refuse_near_miss, fact=held.fact, member=member.name)
    otherwise = "V = SLIP(OWNER)" if member.is_optional else "V = None"
    return code.fill(f"if {test}:\n LOAD\nelse:\n {otherwise}", SLIP=look_for_slip, **holes)


def _conversion(code: Code, type_: types.Type) -> tuple[str, dict[str, Any]]:
    """Code that leaves a plainly right value alone, and hands any other to the member's converter."""
    if not code.options.inline_type_checks:
        return "V = CONVERT(V)", {}
    if type_ is types.DECIMAL:
        return _AS_DECIMAL, {"EXACT": decimals.exact, "INT": int, "DECIMAL": Decimal, "ZERO": decimals.ZERO}
    if isinstance(type_, ListType) and not _has_parts(type_):
        return "if type(V) is not LIST or V: V = CONVERT(V)", {"LIST": list}
    if bounds := types.INTEGER_RANGES.get(type_):
        low, high = code.bounds(bounds)
        return "if type(V) is not INT or V < LOW or V > HIGH: V = CONVERT(V)", {"INT": int, "LOW": low, "HIGH": high}
    if type_ is types.DATETIME:
        return "if type(V) is not DATETIME or V.tzinfo is not None: V = CONVERT(V)", {"DATETIME": datetime}
    if isinstance(type_, EnumType) and type_.python_class is None:
        names = frozenset(map(type_.value_named, type_.numbers))
        return "if type(V) is not STR or V not in NAMES: V = CONVERT(V)", {"STR": str, "NAMES": names}
    python_type = usual_class(type_)
    if python_type is None:
        return "V = CONVERT(V)", {}
    return "if type(V) is not EXPECTED: V = CONVERT(V)", {"EXPECTED": python_type}
