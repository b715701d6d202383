"""Logic Apps' actions that hold other actions."""

from __future__ import annotations

import asyncio
from typing import Any

from engine.flows.evaluation import Round
from engine.flows.model import Group
from engine.flows.runner import Step, Tasks
from engine.flows.times import seconds_of
from engine.flows.values import MAX_ITEMS, Failure, expect, whole

MAX_AT_ONCE = 50
MAX_UNTIL = 5000


async def take_branch(step: Step, taken: Group | None) -> None:
    for group in step.definition.groups:
        if group is not taken:
            step.runner.pass_over(group, step)
    step.conclude(await step.runner.group(taken, step.round, step.record) if taken else None)


async def go_round(step: Step, round_: Round) -> str | None:
    await asyncio.sleep(0)  # lets other branches, timeouts and Cancel in
    return await step.runner.group(step.definition.groups[0], round_, step.record)


def items_of(step: Step) -> list[Any]:
    items: list[Any] = expect(step.setting_value("foreach"), "foreach", list)
    if len(items) > MAX_ITEMS:
        raise Failure(f"A loop takes {MAX_ITEMS:,} items at most, but it is given {len(items):,}.")
    return items


def limit_of(step: Step, key: str, default: Any) -> Any:
    given = step.setting_value("limit", key)
    return default if given is None else given


async def _scope(step: Step) -> None:
    await take_branch(step, step.definition.groups[0])


async def _if(step: Step) -> None:
    holds = step.test(step.definition.settings, "expression")
    step.record.raw_inputs = {"expressionResult": holds}
    await take_branch(step, step.definition.groups[0 if holds else 1])


async def _switch(step: Step) -> None:
    *cases, default = step.definition.groups
    value = step.setting_value("expression")
    step.record.raw_inputs = {"expressionResult": value}
    values = [step.value(step.runner.flow.parsed(each.settings, "case")) for each in cases]
    if type(value) is not bool and type(values[0] if values else 0) is int and value in values:
        value = int(value)  # rules give 2.00
    expect(value, "The value to switch on", *({type(each) for each in values} or (str, int)))
    await take_branch(step, cases[values.index(value)] if value in values else default)


async def _foreach(step: Step) -> None:
    action, items = step.definition, items_of(step)
    at_once = step.setting_value("runtimeConfiguration", "concurrency", "repetitions")
    at_once = whole(20 if at_once is None else at_once, "The number of repetitions at once", 1, MAX_AT_ONCE)
    if action.has_option("Sequential") or step.round.repetition:
        at_once = 1
    step.record.raw_inputs = {"count": len(items)}
    queue, failed = enumerate(items), []

    async def work() -> None:
        for index, item in queue:
            failed.append(await go_round(step, step.round.inner(action.name, index, item, is_secure=step.is_secure)))

    async with Tasks() as tasks:
        for worker in range(min(at_once, len(items))):
            tasks.start(worker, work())
        while tasks.running:
            await tasks.next_ended()
    step.conclude(next(filter(None, failed), None))


async def _until(step: Step) -> None:
    action, clock = step.definition, step.runner.clock
    count = whole(limit_of(step, "count", 60), "limit.count", 1, MAX_UNTIL)
    deadline = clock.time() + seconds_of(limit_of(step, "timeout", "PT1H"), "limit.timeout")
    for index in range(count):
        round_ = step.round.inner(action.name, index)
        failed = await go_round(step, round_)
        step.round.ended |= round_.ended
        if step.test(action.settings, "expression", round_):
            return step.conclude(failed)
        if clock.time() >= deadline:
            break
    if action.has_option("FailWhenLimitsReached"):
        raise Failure(f"Its condition did not hold after {index + 1:,} rounds.", "LoopLimitReached", "ActionFailed")
    return step.conclude(failed)


PERFORMERS = {"Scope": _scope, "If": _if, "Switch": _switch, "Foreach": _foreach, "Until": _until}
