"""Copies checked rules with some nodes changed. The compiler takes the copy as it would any rules."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias, TypeVar

from engine.background import paced
from engine.language.checking.rulesets import Checked, CheckedRule
from engine.language.queries import call_name
from engine.language.typed import Invoke, Typed, TypedNode
from engine.model.types import Function, Indexer, Property, Type

T = TypeVar("T", bound=Typed)
Callee: TypeAlias = Function | Property | Indexer
Implementation: TypeAlias = Callable[..., Any]

_CLOCKS = frozenset({"Now", "UtcNow", "Today"})


def rebuilt(node: T, change: Callable[[Typed], Typed]) -> T:
    """A copy with each part changed. A node without parts stays itself, as variables are known by identity."""
    parts = {*node.parts()}
    if not parts:
        return node

    def changed(value: Any) -> Any:
        if isinstance(value, TypedNode):
            return change(value) if value in parts else value
        return tuple(map(changed, value)) if type(value) is tuple else value

    twin = object.__new__(type(node))
    for name in node.__dataclass_fields__:
        setattr(twin, name, changed(getattr(node, name)))
    return twin


def rewriter(change: Callable[[Typed], Typed]) -> Callable[[Typed], Typed]:
    """Changes every node of a tree, parts first. What was shared stays shared, and what does not change is kept."""
    done: dict[Typed, Typed] = {}

    def rewrite(node: Typed) -> Typed:
        if node not in done:
            changed = [each for each in node.parts() if rewrite(each) is not each]
            done[node] = change(rebuilt(node, rewrite) if changed else node)
        return done[node]

    return rewrite


def rewritten(checked: Checked, change: Callable[[Typed], Typed]) -> Checked:
    rewrite = rewriter(change)

    def rule(old: CheckedRule) -> CheckedRule:
        then, otherwise = (replace(b, actions=tuple(map(rewrite, b.actions))) for b in (old.then, old.otherwise))
        condition, period = (each and rewrite(each) for each in (old.condition, old.period))
        return replace(old, condition=condition, period=period, then=then, otherwise=otherwise)

    conditions = tuple(each and rewrite(each) for each in checked.conditions)
    return replace(checked, agenda=tuple(map(rule, paced(checked.agenda))), conditions=conditions)


def python_call(type_: Type, at: Typed, function: Implementation, *arguments: Typed) -> Invoke:
    """A node that calls a function of ours."""
    return Invoke(type_, at.source, Function("", (), type_, function), None, arguments)


def reaches_outside(node: Typed) -> bool:
    """Whether the node itself asks a host or the clock, so that its value cannot be worked out again."""
    if not isinstance(node, Invoke):
        return False
    return node.callee.is_host or (isinstance(node.callee, Property) and node.callee.name in _CLOCKS)


def redirecting(wrap: Callable[[Invoke, Implementation], Implementation]) -> Callable[[Typed], Typed]:
    """A change that has calls to the outside run other code. Equal calls stay equal, so the matcher shares them."""
    callees: dict[tuple[Callee, str], Callee] = {}

    def change(node: Typed) -> Typed:
        if not (isinstance(node, Invoke) and reaches_outside(node)):
            return node
        old = node.callee
        if (key := (old, call_name(node))) not in callees:
            if isinstance(old, Function):
                callees[key] = replace(old, call=wrap(node, old.call))
            else:
                callees[key] = replace(old, get=wrap(node, old.get), set=old.set and wrap(node, old.set))
        return replace(node, callee=callees[key])

    return change
