"""Chooses the order of a join, and which of its tests become hash look-ups."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from engine.compiler.matching.network import Cells, JoinStep, Lookup, Plan, Seed
from engine.language.queries import ExpressionShapes, Key, can_fail, equated, every_node
from engine.language.typed import Invoke, Typed


def take_keys(
    plan: Plan, shapes: ExpressionShapes, key: Key, tests: Sequence[Typed], is_bound: Callable[[frozenset[Key]], bool]
) -> tuple[tuple[int, ...], tuple[Typed, ...], list[Typed]]:
    """The positions in this variable's entries that equalities fix, their values, and the other tests."""
    probes: dict[int, Typed] = {}
    rest = []
    for test in tests:
        for own, other in equated(test) if plan.options.hash_joins else ():
            owner, position = plan.kept.get(own, (None, 0))
            if owner == key and position not in probes and is_bound(shapes.keys(other)) and _is_pure(other):
                probes[position] = other
                break
        else:
            rest.append(test)
    for own, other in plan.worked_keys:
        if not probes and plan.kept[own][0] == key and is_bound(shapes.keys(other)):
            probes[plan.kept[own][1]] = other
    positions = tuple(sorted(probes))
    return positions, tuple(probes[each] for each in positions), rest


def _is_pure(node: Typed) -> bool:
    return not any(isinstance(each, Invoke) and each.callee.is_host for each in every_node([node]))


def plan_seed(
    plan: Plan,
    shapes: ExpressionShapes,
    cells: Cells,
    first: Key | None,
    tests: Sequence[Typed],
    sizes: Mapping[Key, int],
) -> Seed:
    """Takes next a slot that can be looked up, and among those the one expected to be smallest."""
    bound = set() if first is None else {first}
    waiting = [*tests]

    def decidable() -> tuple[Typed, ...]:
        found = [each for each in waiting if shapes.keys(each) <= bound and not can_fail(each, plan.kept.__contains__)]
        waiting[:] = [each for each in waiting if each not in found]
        return tuple(found)

    first_tests = decidable()
    steps = []
    while others := [slot for slot in plan.memories if slot not in bound]:
        options = {slot: take_keys(plan, shapes, slot, waiting, bound.issuperset) for slot in others}
        slot = (
            min(others, key=lambda each: (not options[each][0], sizes[each], each))
            if plan.options.join_order
            else others[0]
        )
        positions, probes, waiting[:] = options[slot]
        bound.add(slot)
        memory = plan.memories[slot]
        steps.append(JoinStep(slot, Lookup(memory, memory.index(positions, cells), probes), decidable()))
    # A product of unrelated slots can be huge. If it comes in agenda order, only as much as fires is worked out.
    order = [each.slot for each in steps]
    is_in_slot_order = order == sorted(order)
    is_streamed = (
        plan.options.streamed_products
        and is_in_slot_order
        and not plan.is_eager
        and any(not each.lookup.probes for each in steps)
    )
    return Seed(first, cells.new(list), first_tests, tuple(steps), tuple(waiting), is_in_slot_order, is_streamed)
