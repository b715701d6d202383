"""Expressions as inference mode writes them: over slots and entries, with tests that never short-circuit."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from typing import Any

from engine.compiler.code import Code
from engine.compiler.expressions import ExpressionCompiler
from engine.compiler.inference.network import IndexLookup, NetworkPlan, ProductionPlan
from engine.facts.values import usual_class
from engine.language import typed
from engine.language.built_ins import XML_HELPER, built_in_name
from engine.language.queries import Key, can_fail, is_logical, key_of
from engine.language.typed import Try, Typed
from engine.model.syntax import Call
from engine.model.types import INT, INTEGER_RANGES, LONG, FactType
from engine.runtime import members
from engine.runtime.agenda import BY_PLACE, FACT, by_arrival, candidates

_QUICK_READ = "VALUE if {}type(VALUE := {}) is CLASS{} else READ(OWNER)"
_CACHED = "m.RESULTS[AT] if (AT := KEY) in m.RESULTS else m.RESULTS.setdefault(AT, RESULT)"
_NO_ENTRIES: dict[int, Any] = {}
_IN_ORDER = "sorted(FOUND, key=BY_PLACE) if len(FOUND := ENTRIES) > 1 else [*FOUND]"


def entry_name(key: Key) -> str:
    return f"e{key}" if key >= 0 else f"y{-1 - key}"


class InferenceExpressions(ExpressionCompiler):
    """Compiles the expressions of one production, or with no plan those about the one fact under test.

    `facts` names the variables that hold facts; any other is reached through its entry. `at_hand` has the variables
    that already hold an expression about the fact under test, by its shape.
    """

    short_circuits = False

    def __init__(self, code: Code, network: NetworkPlan, plan: ProductionPlan | None) -> None:
        super().__init__(code)
        self.facts: Callable[[Key], str | None] = lambda key: None
        self.classes: dict[str, type] = {}  # of the facts in some variables
        self.at_hand: dict[int | None, str] = {}
        self._checked = network.checked
        self._shapes = network.shapes
        self._plan = plan
        self._followers = network.followers
        self._with_events = network.with_events
        self._listed: set[Key] = set()  # the variables of the list aggregates being written

    def value(self, node: Typed) -> ast.expr:
        return self._ready(node) or super().value(node)

    def _ready(self, node: Typed) -> ast.expr | None:
        if self._plan is not None and node in self._plan.kept:
            key, position = self._plan.kept[node]
            return self._code.item(entry_name(key), position)
        if self.at_hand and not self._shapes.keys(node) & self._listed:
            name = self.at_hand.get(self._shapes.shape_of_own(node))
            return self._code.load(name) if name else None
        return None

    def test(self, node: Typed) -> ast.expr:
        """A condition. BizTalk's tests have no order, so all of them run wherever that could be noticed."""
        code = self._code
        if ready := self._ready(node):
            return ready
        if not is_logical(node):
            return self.atom(node)
        if isinstance(node, typed.Logical):
            return self.tests(node.operands, is_and=node.is_and)
        return ast.UnaryOp(ast.Not(), self.test(*node.parts()), **code.at)

    def tests(self, nodes: Sequence[Typed], *, is_and: bool = True) -> ast.expr:
        code = self._code
        tests = [*map(self.test, nodes)]
        if len(tests) < 2:
            return code.all_of(tests)
        if any(can_fail(each, lambda node: self._ready(node) is not None) for each in nodes[1:]):
            return code.call(all if is_and else any, code.tuple_of(tests))
        return ast.BoolOp(ast.And() if is_and else ast.Or(), tests, **code.at)

    def atom(self, node: Typed) -> ast.expr:
        """One test, with its event."""
        code = self._code
        if not self._with_events:
            return self.condition(node)
        operation = node.operand if isinstance(node, typed.Not) else node
        if isinstance(operation, typed.Operation):
            left, left_again = self._keep(self.value(operation.left))
            right, right_again = self._keep(self.value(operation.right))
            result = self._operating(operation, left_again, right_again)
            result = result if operation is node else ast.UnaryOp(ast.Not(), result, **code.at)
        else:
            left, right, result = code.constant(None), code.constant(None), self.condition(node)
        text = self._checked.places.text_of(node.source)
        code.leave()
        return code.expression(
            "m.observer.tested(TEXT, LEFT, RIGHT, RESULT)", TEXT=text, LEFT=left, RIGHT=right, RESULT=result
        )

    def key(self, probes: Sequence[Typed]) -> ast.expr:
        return key_from(self._code, [*map(self.value, probes)])

    def entries(self, lookup: IndexLookup, *, in_order: bool = False) -> ast.expr:
        """The entries that a look-up finds. `in_order` gives a copy, in agenda order, which no change affects."""
        found = "m.INDEX.get(KEY, NONE).values()" if lookup.memory.can_lose else "m.INDEX.get(KEY, ())"
        holes = {"INDEX": lookup.found_in.attribute, "KEY": self.key(lookup.probes), "NONE": _NO_ENTRIES}
        if any(isinstance(each, Try) for each in lookup.probes):
            order = BY_PLACE if in_order else by_arrival
            return self._code.expression("CANDIDATES(m.INDEX, KEY, ORDER)", CANDIDATES=candidates, ORDER=order, **holes)
        entries = self._code.expression(found, **holes)
        if not in_order:
            return entries
        holes = {"ENTRIES": entries, "FOUND": self._temporary(), "BY_PLACE": BY_PLACE}
        return self._kept_in(lookup.found_in.in_order, lookup, self._code.expression(_IN_ORDER, **holes))

    def counted(self, entries: ast.expr) -> ast.expr:
        """Entries that count towards the rule's limit on combinations as they are reached."""
        assert self._plan is not None
        return self._code.expression("m.trying(PRODUCTION, ENTRIES)", PRODUCTION=self._plan.production, ENTRIES=entries)

    def _kept_in(self, results: str | None, lookup: IndexLookup, result: ast.expr) -> ast.expr:
        """A result that is worked out once for each key, if there is an attribute to keep it in."""
        if results is None:
            return result
        holes = {"RESULTS": results, "KEY": self.key(lookup.probes), "AT": self._temporary()}
        return self._code.expression(_CACHED, RESULT=result, **holes)

    def acting(self, node: Typed) -> list[ast.stmt]:
        return [self.action(node), *self._forgetting(node), *self._following(node)]

    def _following(self, action: Typed) -> list[ast.stmt]:
        target = action.target if isinstance(action, typed.Store) else None
        if not (isinstance(target, typed.Field) and isinstance(target.owner, typed.Variable)):
            return []
        follow = self._followers.get(target.member.name)
        return self._code.fill("FOLLOW(m, OWNER)", FOLLOW=follow, OWNER=self.value(target.owner)) if follow else []

    def _forgetting(self, action: Typed) -> list[ast.stmt]:
        """Drops the kept values that an action has made stale."""
        target = action.target if isinstance(action, typed.Store) else None
        if isinstance(target, typed.Field) and self._is_cached(target):
            return self._code.fill("m.forget(OWNER, NAME)", OWNER=self.value(target.owner), NAME=target.member.name)
        is_xml_helper = isinstance(action.source, Call) and XML_HELPER in (built_in_name(action.source) or "")
        return self._code.fill("m.cache.clear()") if is_xml_helper else []

    def _is_cached(self, node: typed.Field) -> bool:
        owner = node.owner
        is_fact = isinstance(owner, typed.Variable) and key_of(owner) not in self._listed
        return (
            is_fact and isinstance(owner.type, FactType) and self._checked.scope.is_cached(owner.type, node.member.name)
        )

    def _variable(self, node: typed.Variable) -> ast.expr:
        key = key_of(node)
        if key in self._listed:
            return super()._variable(node)
        name = self.facts(key)
        return self._code.item(entry_name(key), FACT) if name is None else self._code.load(name)

    def _field(self, node: typed.Field) -> ast.expr:
        code, owner = self._code, self.value(node.owner)
        read = self._accessor(members.reader, node)
        self.enter(node)
        if self._is_cached(node):
            return code.expression("m.cached(OWNER, NAME, READ)", OWNER=owner, NAME=node.member.name, READ=read)
        python_class = int if node.type in (INT, LONG) else usual_class(node.type)
        may_inline = code.options.inline_reads and not node.member.is_computed
        if python_class is None or not (may_inline and isinstance(owner, ast.Name)):
            return code.call(read, owner)
        name, known = node.member.name, self.classes.get(owner.id)
        is_plain = known is not None and known is not dict and members.PlainClasses({name}, set())[known]
        low, high = code.bounds(INTEGER_RANGES[INT])
        template = _QUICK_READ.format(
            "" if is_plain or known is dict else "type(OWNER) is dict and ",
            "getattr(OWNER, NAME, None)" if is_plain else "OWNER.get(NAME)",
            f" and VALUE >= {low} and VALUE <= {high}" if node.type in (INT, LONG) else "",
        )
        holes = {"OWNER": owner, "NAME": name, "CLASS": python_class, "READ": read}
        return code.expression(template, VALUE=self._temporary(), **holes)

    def _aggregate(self, node: typed.Aggregate) -> ast.expr:
        if node.items is not None:
            self._listed.add(key_of(node.variable))
            written = super()._aggregate(node)
            self._listed.remove(key_of(node.variable))
            return written
        assert self._plan is not None
        code, aggregate = self._code, self._plan.aggregates[node]
        lookup = aggregate.lookup
        if not aggregate.tests and node.value is None:
            template = "KEY in m.INDEX" if node.function == "any" else "len(m.INDEX.get(KEY, ()))"
            return code.expression(template, KEY=self.key(lookup.probes), INDEX=lookup.found_in.attribute)
        # The first of equal values wins, and sums round as they go, so the order must not depend on updates.
        entries = self.counted(self.entries(lookup, in_order=node.operator is not None))
        result = self._aggregating(node, entries, entry_name(key_of(node.variable)), aggregate.tests)
        return self._kept_in(aggregate.results, lookup, result)


def key_from(code: Code, values: Sequence[ast.expr]) -> ast.expr:
    return code.constant(None) if not values else values[0] if len(values) == 1 else code.tuple_of(values)
