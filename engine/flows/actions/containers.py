"""The actions that hold others: Logic Apps' scopes, branches and loops, and WF's activities that conditions drive."""

from __future__ import annotations

import asyncio
from collections import Counter, deque
from collections.abc import Hashable
from itertools import count
from typing import Any

from engine.flows.definitions import FAILURES, ActionGroup, FlowStatus, has_option
from engine.flows.running.evaluation import Round
from engine.flows.running.runner import NOT_MET, ActionStep, Tasks
from engine.flows.values import MAX_ITEMS, ActionError, expect, identity, seconds_of, whole

MAX_AT_ONCE = 50
MAX_UNTIL = 5000

EXECUTION_TYPES = ("Sequence", "Parallel")

_ROUNDS = 65_536
_LONGEST_IDLE = 3600  # seconds, for a Replicator with no timeout of its own
_CHANGE = "change"  # the key of a task that waits for a reason to test the conditions again


async def _take_branch(step: ActionStep, taken: ActionGroup | None) -> None:
    for group in step.definition.groups:
        if group is not taken:
            step.runner.pass_over(group, step)
    step.conclude(await step.runner.group(taken, step.round, step.record) if taken else None)


async def _go_round(step: ActionStep, round_: Round) -> str | None:
    await asyncio.sleep(0)  # lets other branches, timeouts and Cancel in
    return await step.runner.group(step.definition.groups[0], round_, step.record)


def _items_of(step: ActionStep) -> list[Any]:
    items: list[Any] = expect(step.setting_value("foreach"), "foreach", list)
    if len(items) > MAX_ITEMS:
        raise ActionError(f"A loop takes {MAX_ITEMS:,} items at most, but it is given {len(items):,}.")
    return items


async def _scope(step: ActionStep) -> None:
    await _take_branch(step, step.definition.groups[0])


async def _if(step: ActionStep) -> None:
    holds = step.test(step.definition.settings, "expression")
    step.record.raw_inputs = {"expressionResult": holds}
    await _take_branch(step, step.definition.groups[0 if holds else 1])


async def _switch(step: ActionStep) -> None:
    *cases, default = step.definition.groups
    value = step.setting_value("expression")
    step.record.raw_inputs = {"expressionResult": value}
    values = [step.value(step.runner.flow.parsed(each.settings, "case")) for each in cases]
    if type(value) is not bool and type(values[0] if values else 0) is int and value in values:
        value = int(value)  # rules give 2.00
    expect(value, "The value to switch on", *({type(each) for each in values} or (str, int)))
    await _take_branch(step, cases[values.index(value)] if value in values else default)


async def _foreach(step: ActionStep) -> None:
    action, items = step.definition, _items_of(step)
    at_once = step.setting_value("runtimeConfiguration", "concurrency", "repetitions", default=20)
    at_once = whole(at_once, "The number of repetitions at once", 1, MAX_AT_ONCE)
    if has_option(action.settings, "Sequential") or step.round.repetition:
        at_once = 1
    step.record.raw_inputs = {"count": len(items)}
    queue, failed = enumerate(items), []

    async def work() -> None:
        for index, item in queue:
            failed.append(await _go_round(step, step.round.inner(action.name, index, item, is_secure=step.is_secure)))

    async with Tasks() as tasks:
        for worker in range(min(at_once, len(items))):
            tasks.start(worker, work())
        while tasks.running:
            await tasks.next_ended()
    step.conclude(next(filter(None, failed), None))


async def _until(step: ActionStep) -> None:
    action, clock = step.definition, step.runner.clock
    count = whole(step.setting_value("limit", "count", default=60), "limit.count", 1, MAX_UNTIL)
    deadline = clock.time() + seconds_of(step.setting_value("limit", "timeout", default="PT1H"), "limit.timeout")
    for index in range(count):
        round_ = step.round.inner(action.name, index)
        failed = await _go_round(step, round_)
        step.round.ended |= round_.ended
        if step.test(action.settings, "expression", round_):
            return step.conclude(failed)
        if clock.time() >= deadline:
            break
    if has_option(action.settings, "FailWhenLimitsReached"):
        raise ActionError(f"Its condition did not hold after {index + 1:,} rounds.", "LoopLimitReached", "ActionFailed")
    return step.conclude(failed)


def _is_enabled(settings: dict[str, Any]) -> bool:
    return settings.get("enabled") is not False


def _check_rounds(step: ActionStep, done: int) -> None:
    if done >= whole(step.setting_value("limit", "count", default=_ROUNDS), "limit.count", 1, MAX_ITEMS):
        raise ActionError(f"It has not ended after {done:,} rounds. limit.count sets how many it may take.", "Loop")


def _is_done(step: ActionStep) -> bool:
    return "until" in step.definition.settings and step.test(step.definition.settings, "until")


async def _if_else(step: ActionStep) -> None:
    branches = (each for each in step.definition.groups if _is_enabled(each.settings))
    taken = (each for each in branches if "expression" not in each.settings or step.test(each.settings, "expression"))
    await _take_branch(step, next(taken, None))


async def _while(step: ActionStep) -> None:
    action, failed = step.definition, None
    for index in count():
        round_ = step.round.inner(action.name, index)
        if failed or not step.test(action.settings, "expression", round_):
            break
        _check_rounds(step, index)
        failed = await _go_round(step, round_)
        step.round.ended |= round_.ended
    step.conclude(failed)


async def _replicator(step: ActionStep) -> None:
    action, variables = step.definition, step.runner.variables
    is_parallel = str(action.settings.get("executionType")).lower() == "parallel"
    items, changes = _items_of(step), variables.changes
    pending, started = deque(items), list[Any]()
    failed = None
    async with Tasks() as tasks:
        while not failed and not _is_done(step):
            if changes != variables.changes:
                before, items, changes = items, _items_of(step), variables.changes
                if items is not before and items != before:
                    pending = _not_started(items, started)
            while pending and (is_parallel or not tasks.running):
                round_ = step.round.inner(action.name, len(started), pending[0], is_secure=step.is_secure)
                started.append(pending.popleft())
                tasks.start(None, _go_round(step, round_))
            if tasks.running:
                _, failed = await tasks.next_ended()
            elif "until" not in action.settings:
                break
            elif not await _idle(step, changes):
                message = "Every item has run, and its until condition still did not hold an hour later."
                return step.record.end(FlowStatus.TIMED_OUT, "ActionTimedOut", "ActionTimedOut", message)
    return step.conclude(failed)


def _not_started(items: list[Any], started: list[Any]) -> deque[Any]:
    seen: Counter[Hashable] = Counter(map(identity, started))
    pending: deque[Any] = deque()
    for item in items:
        key = identity(item)
        seen[key] -= 1
        if seen[key] < 0:
            pending.append(item)
    return pending


async def _idle(step: ActionStep, changes: int) -> bool:
    """Whether a variable or a named condition changed in time."""
    async with Tasks() as tasks:
        tasks.start(_CHANGE, step.runner.variables.changed_since(changes))
        tasks.start(_CHANGE, _new_rules(step))
        if step.setting_value("limit", "timeout") is None:
            tasks.start(None, asyncio.sleep(_LONGEST_IDLE))
        return bool((await tasks.next_ended())[0] == _CHANGE)


async def _new_rules(step: ActionStep) -> None:
    loader = step.runner.loader
    known = loader.stamps()
    while known == loader.stamps():
        await step.runner.clock.real_pause(0.5)


async def _conditioned_group(step: ActionStep) -> None:
    action, runner = step.definition, step.runner
    children = action.groups[0].actions
    executions: Counter[str] = Counter()
    failed = None
    async with Tasks() as tasks:
        while not failed and not _is_done(step):
            for child in children:
                if child.name in tasks.running.values() or not _is_enabled(child.settings):
                    continue
                if step.test(child.settings, "when") if "when" in child.settings else not executions[child.name]:
                    _check_rounds(step, executions[child.name])
                    tasks.start(child.name, _execute(step, child.name, executions[child.name]))
                    executions[child.name] += 1
            if not any(tasks.running.values()):
                if "until" in action.settings:
                    message = "No action is running or can start, but its until condition does not hold."
                    raise ActionError(message, "Stuck")
                break
            if None not in tasks.running.values():
                tasks.start(None, _new_rules(step))
            name, status = await tasks.next_ended()
            failed = name if status in FAILURES else None
    unused = [each for each in children if not executions[each.name]]
    runner.skip(unused, step.round, step.record, NOT_MET, "Its when condition never held.")
    step.conclude(failed)


async def _execute(step: ActionStep, name: str, index: int) -> FlowStatus:
    round_ = step.round.inner(step.definition.name, index)
    try:
        return await step.runner.action(step.runner.flow.actions[name], round_, step.record)
    finally:
        step.round.ended |= round_.ended


PERFORMERS = {
    "Scope": _scope,
    "If": _if,
    "Switch": _switch,
    "Foreach": _foreach,
    "Until": _until,
    "IfElse": _if_else,
    "While": _while,
    "Replicator": _replicator,
    "ConditionedActivityGroup": _conditioned_group,
}
