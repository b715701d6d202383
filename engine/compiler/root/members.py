"""Keeps the members of a root fact in local variables: for the whole run, or between calls to host code.

Each write also goes to the fact, so the facts are always up to date. A member that rules write may be missing at the
start; its variable is then None, which sends a read to the fact.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime
from decimal import Decimal, DecimalException
from functools import partial
from typing import Any

from engine.compiler.code import Code, Local
from engine.compiler.expressions import ExpressionCompiler, LocalMember
from engine.facts.validation import Validator, member_converter
from engine.facts.values import ABSENT, MismatchError, refuse_near_miss, usual_class
from engine.language import typed
from engine.language.queries import calls_host, every_node, fields_read, member_path, written_by
from engine.language.typed import ApplyRows, Field, Hits, Reference, Typed
from engine.library import decimals
from engine.model import types
from engine.model.types import EnumType, FactMember, FactType, ListType, MapType, Primitive, without_null
from engine.runtime.members import PlainClasses, is_stored_as_it_is, reader, writer

Path = tuple[str, ...]

_UNFIT = (KeyError, AttributeError, MismatchError, DecimalException)
_AS_DECIMAL = """
if type(V) is int:
    V = EXACT(V) if V else ZERO
else:
    V = EXACT(V) if type(V) is DECIMAL and V.is_finite() else CONVERT(V)
"""

_NOT_SEEN = object()
_EPOCH = "epoch"
_STORE = """
owner = OWNER
stamp = OWNERS_STAMP
value = VALUE
if IS_PLAIN:
    STORE
    FORGET_NAMESAKES
    KEPT, STAMP = value, stamp
else:
    WRITE(owner, value)
    epoch += 1
"""


class MemberUse:
    """Which members some rules read and write, and whether they run host code."""

    def __init__(self, roots: Sequence[Typed]) -> None:
        nodes = list(every_node(roots))
        self.paths: dict[Field, Path | None] = {each: member_path(each) for each in nodes if type(each) is Field}
        targets = [(node, target) for node in nodes if type(target := written_by(node)) is Field]
        self.written = {target for _, target in targets}
        self.passed = {target for node, target in targets if type(node) is Reference}  # as `out` or `ref`
        self.read = fields_read(roots, nodes)
        self.runs_host_code = any(map(calls_host, nodes)) or any(each.member.is_computed for each in self.paths)


def local_members(use: MemberUse, *, in_attributes: bool) -> dict[Path, LocalMember]:
    """The members that a run can hold in variables from its start. Owners come before their members."""
    if use.runs_host_code:
        return {}
    # Two paths can lead to one fact, so a name that is written must be reached by one path only.
    routes: dict[str, set[Path | None]] = defaultdict(set)
    for field, path in use.paths.items():
        routes[field.member.name].add(None if field in use.passed else path)
    changing = {each.member.name for each in use.written}
    read = {use.paths[each] for each in use.read}
    local: dict[Path, LocalMember] = {}
    for path, field in sorted({path: each for each, path in use.paths.items() if path}.items()):
        fact, member = field.owner.type, field.member
        assert isinstance(fact, FactType)
        is_written = member.name in changing
        owner = local.get(path[:-1])
        if (owner is None and len(path) > 1) or (is_written and routes[member.name] != {path}):
            continue
        if isinstance(member.type, FactType) and (is_written or member.is_optional):
            continue
        if in_attributes and not member.name.isidentifier():
            continue
        variable = Local(f"v{len(local)}")
        owner_variable = owner.variable if owner else Local("facts")
        local[path] = LocalMember(variable, fact, member, owner_variable, path in read, is_written)
    return local


def validation(code: Code, use: MemberUse, local: dict[Path, LocalMember]) -> list[ast.stmt]:
    """Code that checks the members that rules read, but for those that `load_members` checks in full."""
    loaded = {path for path, each in local.items() if not _has_parts(each.member.type)}
    validator = Validator(code.checked.root, {each.member for each in use.read}, loaded)
    return code.fill("VALIDATE(facts)", VALIDATE=validator.__call__) if validator.has_work else []


def _has_parts(type_: types.Type) -> bool:
    return isinstance(type_, MapType) or (isinstance(type_, ListType) and not isinstance(type_.item, Primitive))


def load_members(code: Code, local: dict[Path, LocalMember], *, in_attributes: bool) -> list[ast.stmt]:
    """Code that reads them in. It returns None, before any rule has run, if the facts are not as expected."""
    body = _owner_check(code, Local("facts"), local, in_attributes)
    for each in local.values():
        if isinstance(each.member.type, FactType):
            body += code.fill("V = VALUE", V=each.variable, VALUE=_fetch(code, each, in_attributes))
            body += _owner_check(code, each.variable, local, in_attributes)
        elif each.is_read:
            body += _load(code, each, in_attributes)
    return code.fill("try:\n BODY\nexcept UNFIT:\n return None", BODY=body, UNFIT=_UNFIT)


def _owner_check(code: Code, owner: Local, local: dict[Path, LocalMember], in_attributes: bool) -> list[ast.stmt]:
    if not in_attributes:
        return code.fill("if type(V) is not dict: return None", V=owner)
    members = [each for each in local.values() if each.owner == owner]
    plain = PlainClasses({m.member.name for m in members}, {m.member.name for m in members if m.is_written})
    return code.fill("if not PLAIN[type(V)]: return None", V=owner, PLAIN=plain)


def _fetch(code: Code, local: LocalMember, in_attributes: bool) -> ast.expr:
    return code.member(local.owner.name, local.member.name, is_attribute=in_attributes)


def _load(code: Code, local: LocalMember, in_attributes: bool) -> list[ast.stmt]:
    member = local.member
    template, holes = _conversion(code, without_null(member.type))
    convert = code.fill(template, V=local.variable, CONVERT=member_converter(member), **holes)
    if member.accepts_null:
        convert = code.fill("if V is not None:\n BODY", V=local.variable, BODY=convert)
    load = [*code.fill("V = VALUE", V=local.variable, VALUE=_fetch(code, local, in_attributes)), *convert]
    if not (local.may_be_missing or member.is_optional):
        return load
    test = "hasattr(OWNER, NAME)" if in_attributes else "NAME in OWNER"
    holes = {"V": local.variable, "OWNER": local.owner, "NAME": member.name, "LOAD": load}
    look_for_slip = partial(refuse_near_miss, fact=local.fact, member=member.name)
    otherwise = "V = SLIP(OWNER)" if member.is_optional else "V = None"
    return code.fill(f"if {test}:\n LOAD\nelse:\n {otherwise}", SLIP=look_for_slip, **holes)


def _conversion(code: Code, type_: types.Type) -> tuple[str, dict[str, Any]]:
    """Code that leaves a plainly right value alone, and hands any other to the member's converter."""
    if not code.options.inline_type_checks:
        return "V = CONVERT(V)", {}
    if type_ is types.DECIMAL:
        return _AS_DECIMAL, {"EXACT": decimals.exact, "DECIMAL": Decimal, "ZERO": decimals.ZERO}
    if isinstance(type_, ListType) and not _has_parts(type_):
        return "if type(V) is not list or V: V = CONVERT(V)", {}
    if bounds := types.INTEGER_RANGES.get(type_):
        low, high = code.bounds(bounds)
        return "if type(V) is not int or V < LOW or V > HIGH: V = CONVERT(V)", {"LOW": low, "HIGH": high}
    if type_ is types.DATETIME:
        return "if type(V) is not DATETIME or V.tzinfo is not None: V = CONVERT(V)", {"DATETIME": datetime}
    if isinstance(type_, EnumType) and type_.python_class is None:
        names = frozenset(map(type_.value_named, type_.numbers))
        return "if type(V) is not str or V not in NAMES: V = CONVERT(V)", {"NAMES": names}
    python_type = usual_class(type_)
    if python_type is None:
        return "V = CONVERT(V)", {}
    return "if type(V) is not EXPECTED: V = CONVERT(V)", {"EXPECTED": python_type}


class MemberCacheCompiler(ExpressionCompiler):
    """Compiles rules that run host code, which may change any fact at any call.

    A value is kept from one read to the next, stamped with the *epoch*. The epoch moves on whenever code has run that
    we cannot see into: a host's method or property, or the attribute access of a fact that is not plain.
    """

    def __init__(self, code: Code, use: MemberUse, in_attributes: bool) -> None:
        super().__init__(code, None, in_attributes)
        self._paths = use.paths
        paths = sorted({each for each in use.paths.values() if each})
        self._stamps: dict[Path, str] = {(): _EPOCH} | {path: f"stamp{number}" for number, path in enumerate(paths)}
        self._owners = {name for path in paths for name in path[:-1]}
        self._namesakes: dict[str, list[Path]] = {}  # two paths can lead to one fact
        for path in paths:
            self._namesakes.setdefault(path[-1], []).append(path)
        self._numbers: dict[FactMember, int] = {}
        self._plain: dict[tuple[FactMember, bool], PlainClasses] = {}
        self._functions = 0

    def start(self) -> list[ast.stmt]:
        """Code that empties the cache. It goes before all that this has written."""
        self._code.leave()
        unseen = self._setting([f"seen{number}" for number in self._numbers.values()], _NOT_SEEN)
        return unseen + self._setting([*self._stamps.values()], 0) + self._setting([_EPOCH], 1)

    def _setting(self, names: list[str], value: object) -> list[ast.stmt]:
        code = self._code
        return [ast.Assign([*map(code.store, names)], code.constant(value), **code.at)] if names else []

    def action(self, node: typed.Typed) -> ast.stmt:
        if isinstance(node, typed.Invoke | ApplyRows):
            return super().action(node)
        assert isinstance(node, typed.Store)
        target = node.target
        if isinstance(target, typed.Field) and self._can_keep(target) and target.member.name not in self._owners:
            body = self._storing(target, node.value)
        else:
            body = [super().action(node), *self._code.fill("epoch += 1")]
        return self._code.branch(self._code.constant(True), body)

    def _storing(self, target: typed.Field, value: typed.Typed) -> list[ast.stmt]:
        code, path, member = self._code, self._paths[target], target.member
        assert path is not None
        holes: dict[str, Any] = {"OWNER": self.value(target.owner), "VALUE": self.stored(value)}
        self.enter(target)
        write = self._accessor(writer, target)
        store = "WRITE(owner, value)" if self._in_attributes else "owner[NAME] = value"
        is_plain = self._is_plain(member, code.load("owner"), is_written=True)
        return code.fill(
            _STORE,
            OWNERS_STAMP=Local(self._stamps[path[:-1]]),
            IS_PLAIN=is_plain if is_stored_as_it_is(member) or not self._in_attributes else False,
            STORE=code.fill(store, WRITE=write, NAME=member.name),
            FORGET_NAMESAKES=self._setting([self._stamps[e] for e in self._namesakes[member.name] if e != path], 0),
            WRITE=write,
            **self._variables(path),
            **holes,
        )

    def _variables(self, path: Path) -> dict[str, Local]:
        return {"STAMP": Local(self._stamps[path]), "KEPT": Local(f"kept_at_{self._stamps[path]}")}

    def _then_forgetting(self, value: ast.expr) -> ast.expr:
        return value if self._functions else self._code.expression("(VALUE, epoch := epoch + 1)[0]", VALUE=value)

    def _invoke(self, node: typed.Invoke, *, is_used: bool = True) -> ast.expr:
        call = super()._invoke(node, is_used=is_used)
        may_write = node.callee.is_host or any(isinstance(each, typed.Reference) for each in node.arguments)
        return self._then_forgetting(call) if may_write else call

    def _aggregate(self, node: typed.Aggregate) -> ast.expr:
        return self._in_functions(super()._aggregate, node)

    def _hits(self, node: Hits) -> ast.expr:
        return self._in_functions(super()._hits, node)

    def _in_functions(self, write: Callable[[Any], ast.expr], node: typed.Typed) -> ast.expr:
        """Writes a node whose parts become functions, which cannot set the cache's variables."""
        self._functions += 1
        written = write(node)
        self._functions -= 1
        return self._then_forgetting(written)

    def _can_keep(self, node: typed.Field) -> bool:
        """Whether it can be cached. A list or a map may be a copy, which goes stale while its source stays."""
        return bool(self._paths.get(node)) and not (
            self._functions or node.member.is_computed or isinstance(node.member.type, ListType | MapType)
        )

    def _is_plain(self, member: FactMember, owner: ast.expr, *, is_written: bool) -> ast.expr:
        code, names = self._code, {member.name}
        if not self._in_attributes:
            return code.compare(code.call(type, owner), ast.Is(), code.constant(dict))
        plain = self._plain.setdefault((member, is_written), PlainClasses(names, names if is_written else set()))
        return ast.Subscript(code.constant(plain), code.call(type, owner), ast.Load(), **code.at)

    def _field(self, node: typed.Field) -> ast.expr:
        if not self._can_keep(node):
            return self._then_forgetting(super()._field(node))
        code, path = self._code, self._paths[node]
        assert path is not None
        first, owner = self._keep(self.value(node.owner))
        self.enter(node)
        read = code.call(self._accessor(reader, node), owner)
        # The stamp comes first, so it is out of date at once if reading the owner moves the epoch on.
        stamp, kept = self._variables(path).values()
        stamping = ast.NamedExpr(code.store(stamp.name), code.load(_EPOCH), **code.at)
        is_plain = code.all_of([stamping, self._is_plain(node.member, first, is_written=False)])
        afresh = code.choice(is_plain, self._converted_once(node.member, owner, read), self._then_forgetting(read))
        is_current = code.compare(code.load(stamp.name), ast.Eq(), code.load(_EPOCH))
        return code.choice(is_current, code.load(kept.name), ast.NamedExpr(code.store(kept.name), afresh, **code.at))

    def _converted_once(self, member: FactMember, owner: ast.expr, read: ast.expr) -> ast.expr:
        """A read that finds the very object that it found last time skips converting it."""
        if not self._code.options.conversion_cache:
            return read
        code, number = self._code, self._numbers.setdefault(member, len(self._numbers))
        seen, converted, absent = f"seen{number}", f"converted{number}", code.constant(ABSENT)
        found = code.call(getattr if self._in_attributes else dict.get, owner, code.constant(member.name), absent)
        is_unchanged = code.compare(code.load(seen), ast.Is(), ast.NamedExpr(code.store(seen), found, **code.at))
        # What stands in for a missing member may depend on its owner, as the Length of text does.
        is_unchanged = code.all_of([is_unchanged, code.compare(code.load(seen), ast.IsNot(), absent)])
        return code.choice(is_unchanged, code.load(converted), ast.NamedExpr(code.store(converted), read, **code.at))
