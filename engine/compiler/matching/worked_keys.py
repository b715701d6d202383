"""Look-ups for an equality that plain keys cannot answer, such as `a.Code.Trim() == b.Code.ToUpper()`.

Entries keep each side's value, or a mark if it could not be worked out. The look-up only narrows the search. The test
still runs on the pairs that it finds, so it fails, and refuses NaN, just where it would have done.
"""

from __future__ import annotations

from collections.abc import Sequence

from engine.compiler.matching.network import Plan, Use
from engine.language import typed
from engine.language.queries import ExpressionShapes, can_fail, equated
from engine.language.typed import Try, Typed
from engine.model.types import OBJECT, UNKNOWN, EnumType, Primitive, without_null


def keep_worked_keys(plan: Plan, shapes: ExpressionShapes, joins: Sequence[Typed]) -> None:
    """No other test may be able to fail, since it would not run on the pairs that a look-up leaves out."""
    risky = [each for each in joins if can_fail(each, plan.kept.__contains__)]
    keyed = {shapes.keys(test) for test in joins for sides in equated(test) if all(map(plan.kept.get, sides))}
    for test in joins if not risky else risky if len(risky) == 1 else ():
        if not (isinstance(test, typed.Operation) and test.symbol == "==" and test.operator.is_native):
            continue
        sides = test.left, test.right
        is_pair = len(shapes.keys(test)) == 2 and shapes.keys(test) not in keyed
        if is_pair and all(len(shapes.keys(each)) == 1 and _depends_only_on_entry(plan, each) for each in sides):
            left, right = (Try(each.type, each.source, each) for each in sides)
            for attempt in (left, right):
                (key,) = shapes.keys(attempt)
                use = Use(attempt, plan.rule, is_test=False)
                plan.kept[attempt] = key, plan.memories[key].keep(shapes.shape(attempt, key), use)
            plan.worked_keys += [(left, right), (right, left)]


def _depends_only_on_entry(plan: Plan, node: Typed) -> bool:
    """A list may change under it, and a library member that is given nothing may be the clock."""
    type_ = without_null(node.type)
    if not isinstance(type_, Primitive | EnumType) or type_ in (OBJECT, UNKNOWN):
        return False
    if node in plan.kept or isinstance(node, typed.Constant):
        return True
    is_library_call = isinstance(node, typed.Invoke) and not node.callee.is_host and bool([*node.parts()])
    is_pure = is_library_call or isinstance(node, typed.Operation | typed.Convert)
    return is_pure and all(_depends_only_on_entry(plan, each) for each in node.parts())
