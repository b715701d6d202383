"""Reads and writes of members in rules that run host code, which may change any fact at any call.

A value is kept from one read to the next, stamped with the *epoch*. The epoch moves on whenever code has run that we
cannot see into: a host's method or property, or the attribute access of a fact that is not plain.
"""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any

from engine.compiler.code import Code, Variable
from engine.compiler.expressions import ExpressionWriter
from engine.compiler.held_members import MemberUse, Path
from engine.facts.access import ABSENT
from engine.language import typed
from engine.language.typed import ApplyRows, Hits
from engine.model.types import FactMember, ListType, MapType, Schema
from engine.runtime.members import PlainClasses, is_stored_as_it_is, reader, writer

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


class WriterBesideHosts(ExpressionWriter):
    def __init__(self, code: Code, schema: Schema, use: MemberUse, in_attributes: bool) -> None:
        super().__init__(code, schema, None, in_attributes)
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
        """Goes before the code that this has written."""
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
            OWNERS_STAMP=Variable(self._stamps[path[:-1]]),
            IS_PLAIN=is_plain if is_stored_as_it_is(member) or not self._in_attributes else False,
            STORE=code.fill(store, WRITE=write, NAME=member.name),
            FORGET_NAMESAKES=self._setting([self._stamps[e] for e in self._namesakes[member.name] if e != path], 0),
            WRITE=write,
            **self._variables(path),
            **holes,
        )

    def _variables(self, path: Path) -> dict[str, Variable]:
        return {"STAMP": Variable(self._stamps[path]), "KEPT": Variable(f"kept_at_{self._stamps[path]}")}

    def _then_forgetting(self, value: ast.expr) -> ast.expr:
        return value if self._functions else self._code.expression("(VALUE, epoch := epoch + 1)[0]", VALUE=value)

    def _invoke(self, node: typed.Invoke, *, is_used: bool = True) -> ast.expr:
        call = super()._invoke(node, is_used=is_used)
        may_write = node.callee.is_host or any(isinstance(each, typed.Reference) for each in node.arguments)
        return self._then_forgetting(call) if may_write else call

    def _fold(self, node: typed.Aggregate) -> ast.expr:
        return self._in_functions(super()._fold, node)

    def _hits(self, node: Hits) -> ast.expr:
        return self._in_functions(super()._hits, node)

    def _in_functions(self, write: Callable[[Any], ast.expr], node: typed.Typed) -> ast.expr:
        """The node's parts become functions, which cannot set these variables."""
        self._functions += 1
        written = write(node)
        self._functions -= 1
        return self._then_forgetting(written)

    def _can_keep(self, node: typed.Field) -> bool:
        """A list or a map may be a copy, which goes stale while its source stays the same object."""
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
