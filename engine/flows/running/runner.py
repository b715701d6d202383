"""Runs groups of actions: what starts when, what is skipped, and how each group and the run end."""

from __future__ import annotations

import asyncio
import uuid
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from typing import Any, Self, TextIO, TypeAlias

from engine.flows.definitions import FAILURES, ActionGroup, FlowAction, FlowDefinition, FlowStatus, secured_parts
from engine.flows.expressions.parsing import is_fixed
from engine.flows.running.clock import Clock
from engine.flows.running.evaluation import FlowEvaluator, FlowVariables, Round, RunInputs
from engine.flows.running.http import HttpClient
from engine.flows.running.records import WITHHELD, ActionRecord, FlowRun
from engine.flows.running.rule_loading import RulesLoader
from engine.flows.secrets import HIDDEN, Secrets, is_credential
from engine.flows.values import ActionError, compact_json, dig, expect, member, seconds_of, size_of, text_of
from engine.model.errors import FactError, RuleError
from engine.runtime.budget import Cancel

MAX_EXECUTIONS = 250_000
MAX_TRACKED = 8000

STATIC_RESULT = "StaticResult"  # its performer stands in for that of any kind

NOT_MET = "ActionConditionFailed"
NOT_TAKEN = "ActionBranchingConditionNotSatisfied"
NOT_REACHED = "ActionDependencyFailed"
_UNHANDLED = '"{}" failed, and nothing handled it.'

Performer: TypeAlias = Callable[["ActionStep"], Awaitable[None]]  # carries out an action of one kind


@dataclass(eq=False, repr=False)
class FlowRunner:
    """Carries out one run. All of it happens on one thread, but for rules and host functions."""

    flow: FlowDefinition
    inputs: RunInputs
    loader: RulesLoader
    cancel: Cancel | None
    performers: Mapping[str, Performer]  # by kind of action
    log: TextIO | None
    watch: Callable[[ActionRecord], object] | None

    def __post_init__(self) -> None:
        from engine.flows.running.monitoring import Monitor  # OpenTelemetry is slow to import

        self.clock = Clock(self.inputs.skips_waits, self._poll_cancel)
        self.network = HttpClient()
        self.secrets = Secrets()
        self.variables = FlowVariables()
        self.answered: Counter[str] = Counter()
        self.run = FlowRun(uuid.uuid4().hex, "", self.clock.now(), self.clock.now())
        self.monitor = Monitor(self.flow, self.run, self.secrets, self.log)
        self._work: asyncio.Task[str | None] | None = None

    def perform(self) -> FlowRun:
        with asyncio.Runner(loop_factory=lambda: self.clock) as runner:
            runner.run(self._whole())
        return self.run

    def stop(self, status: FlowStatus, error: dict[str, str] | None = None) -> None:
        """Settles the run's status, cancels what is running and skips the rest."""
        if self.run.status is FlowStatus.RUNNING:
            self.run.status, self.run.error = status, error
            if self._work is not None:
                self._work.cancel()

    def _poll_cancel(self) -> None:
        if self.cancel is not None and self.cancel.is_set():
            self.stop(FlowStatus.CANCELLED)

    def _heed_stop(self) -> None:
        if self.run.status is not FlowStatus.RUNNING:
            raise asyncio.CancelledError

    async def _whole(self) -> None:
        run, top = self.run, Round()
        self._learn_secrets()
        run.client_tracking_id = self._client_tracking_id(top)
        if (reason := self._why_not_started(top)) is not None:
            self.stop(reason[0], self.secrets.hidden(reason[1]))
            self.monitor.not_started()
            self.skip(self.flow.root.actions, top, None, NOT_REACHED, "The trigger did not start the flow.")
            run.response = {"statusCode": 202 if run.status is FlowStatus.SKIPPED else 400, "headers": {}, "body": None}
            return
        with self.monitor.running():
            self._work = asyncio.create_task(self.group(self.flow.root, top, None))
            try:
                if failed := await self._work:
                    self.stop(FlowStatus.FAILED, {"code": "ActionFailed", "message": _UNHANDLED.format(failed)})
                elif run.status is FlowStatus.RUNNING:
                    self._collect_outputs(top)
                    self.stop(FlowStatus.SUCCEEDED)
            except asyncio.CancelledError:
                self.stop(FlowStatus.CANCELLED)
                self.skip(self.flow.root.actions, top, None, NOT_REACHED, "The run had ended.")
            finally:
                await self.network.close()
                run.ended, run.error = self.clock.now(), self.secrets.hidden(run.error)
        has_response = any(each.kind == "Response" for each in self.flow.actions.values())
        run.response = run.response or {"statusCode": 502 if has_response else 202, "headers": {}, "body": None}

    def _why_not_started(self, top: Round) -> tuple[FlowStatus, dict[str, str]] | None:
        """Why the trigger does not start the flow on this input, if it does not."""
        flow, evaluator = self.flow, FlowEvaluator(self, top)
        with suppress(ActionError):
            if "splitOn" in flow.trigger and isinstance(evaluator.value(flow.parsed(flow.trigger, "splitOn")), list):
                raise FactError("The trigger's splitOn would start a run for each item. Give one item as the input.")
        try:
            if flow.enforced_schema:
                from engine.flows.running.json_schemas import validate

                validate(self.inputs.trigger["body"], flow.enforced_schema)
            for number, condition in enumerate(flow.trigger_conditions, 1):
                if not evaluator.holds(flow.parsed(condition, "expression", is_condition=True)):
                    message = f"The flow did not start: condition {number} of its trigger does not hold."
                    return FlowStatus.SKIPPED, {"code": "TriggerConditionNotMet", "message": message}
        except ActionError as error:
            cause = WITHHELD if evaluator.secure_reads else error.message
            return FlowStatus.FAILED, {"code": error.kind, "message": f"The trigger failed. {cause}"}
        return None

    def _learn_secrets(self) -> None:
        self.secrets.add([each for name, each in self.inputs.parameters.items() if self.flow.is_secure_parameter(name)])
        self.secrets.add([each for name, each in self.inputs.settings.items() if is_credential(name)])
        for each in (*self.inputs.parameters.values(), *self.inputs.settings.values()):
            self.secrets.learn({"uri": each, "body": each})
        self.secrets.learn(self.inputs.trigger)
        for action in self.flow.actions.values():
            if action.calls_out and isinstance(action.inputs, dict):
                self.secrets.learn({key: each for key, each in action.inputs.items() if is_fixed(each)})

    def _client_tracking_id(self, top: Round) -> str:
        evaluator = FlowEvaluator(self, top)
        try:
            stated = text_of(evaluator.value(self.flow.parsed(self.flow.trigger, "correlation", "clientTrackingId")))
        except ActionError:
            stated = ""
        given = None if evaluator.secure_reads else stated
        return text_of(given or member(self.inputs.trigger["headers"], "x-ms-client-tracking-id") or self.run.id)

    def _collect_outputs(self, top: Round) -> None:
        evaluator = FlowEvaluator(self, top)
        for name, output in (self.flow.definition.get("outputs") or {}).items():
            try:
                self.run.outputs[name] = evaluator.value(self.flow.parsed(output, "value"))
            except ActionError as error:
                cause = WITHHELD if evaluator.secure_reads else error.message
                self.stop(FlowStatus.FAILED, {"code": error.kind, "message": f'Output "{name}": {cause}'})

    async def group(self, group: ActionGroup, round_: Round, owner: ActionRecord | None) -> str | None:
        """Runs a group. Gives the name of an action whose failure ends a branch, or None if there is none."""
        ended: dict[str, FlowStatus] = {}
        blamed: dict[str, str | None] = {}
        waiting = {each.name: len(each.run_after) for each in group.actions}
        followers: dict[str, list[FlowAction]] = {name: [] for name in waiting}
        for action in group.actions:
            for name in action.run_after:
                followers[name].append(action)
        ready = [each for each in group.actions if not each.run_after]

        async def settle(action: FlowAction) -> FlowStatus:
            for name, statuses in action.run_after.items():
                if ended[name] not in statuses:
                    why = f'It runs after "{name}" is {" or ".join(statuses)}, but that was {ended[name]}.'
                    self.skip([action], round_, owner, NOT_MET, why)
                    blamed[action.name] = next(filter(None, map(blamed.get, action.run_after)), None)
                    return FlowStatus.SKIPPED
            status = await self.action(action, round_, owner)
            blamed[action.name] = action.name if status in FAILURES else None
            return status

        try:
            async with Tasks() as tasks:
                while ready or tasks.running:
                    if len(ready) == 1 and not tasks.running:  # a plain chain needs no task
                        action = ready.pop()
                        status = await settle(action)
                    else:
                        while ready:
                            tasks.start(ready[0], settle(ready.pop(0)))
                        action, status = await tasks.next_ended()
                    self._heed_stop()
                    ended[action.name] = status
                    for follower in followers[action.name]:
                        waiting[follower.name] -= 1
                        if not waiting[follower.name]:
                            ready.append(follower)
        except asyncio.CancelledError:
            self.skip(group.actions, round_, owner, NOT_REACHED, "What it is part of was stopped before its turn.")
            raise
        return next(filter(None, (blamed[name] for name, after in followers.items() if not after)), None)

    def skip(
        self, actions: Iterable[FlowAction], round_: Round, owner: ActionRecord | None, reason: str, why: str
    ) -> None:
        """Marks as skipped the actions that have not ended in this round, and all within them."""
        for action in actions:
            if action.name not in round_.ended:
                record = self._new_record(action, round_, owner)
                record.end(FlowStatus.SKIPPED, "ActionSkipped", reason, why)
                for group in action.groups:
                    self.skip(group.actions, round_, record, NOT_REACHED, f'"{action.name}" was skipped.')
                self._close(record, round_)

    def pass_over(self, group: ActionGroup, step: ActionStep) -> None:
        """Skips a branch that is not taken."""
        for action in group.actions:
            reason = NOT_MET if action.run_after else NOT_TAKEN
            self.skip([action], step.round, step.record, reason, f'"{step.record.name}" took another branch.')

    async def action(self, action: FlowAction, round_: Round, owner: ActionRecord | None) -> FlowStatus:
        if len(self.run.records) >= MAX_EXECUTIONS:
            message = f'A run may execute {MAX_EXECUTIONS:,} actions, and "{action.name}" would be one more.'
            self.stop(FlowStatus.FAILED, {"code": "Loop", "message": message})
        self._heed_stop()
        record = self._new_record(action, round_, owner)
        step = ActionStep(self, round_, action, record)
        record.has_secure_inputs = "inputs" in step.secured_parts
        record.has_secure_outputs = "outputs" in step.secured_parts
        self.show(record)
        with self.monitor.acting(action, record):
            try:
                await self._within_limit(step)
            except ActionError as error:
                record.end(FlowStatus.FAILED, error.code, error.kind, error.message)
            except RuleError as error:
                record.end(FlowStatus.FAILED, "BadRequest", error.kind, str(error))
                self._poll_cancel()  # Cancel may be what stopped the rules
            except asyncio.CancelledError:
                record.end(FlowStatus.CANCELLED, "ActionCancelled")
                raise
            finally:
                self._finish(step)
        return record.status

    async def _within_limit(self, step: ActionStep) -> None:
        action = step.definition
        performer = self.performers[STATIC_RESULT if action.static_result else action.kind]
        if action.kind == "Until" or dig(action.settings, "limit", "timeout") is None:
            return await performer(step)
        limit = step.setting_value("limit", "timeout")
        try:
            async with asyncio.timeout(seconds_of(limit, "limit.timeout")):
                await performer(step)
        except TimeoutError:
            step.record.end(FlowStatus.TIMED_OUT, "ActionTimedOut", "ActionTimedOut", f"It did not end within {limit}.")

    def _finish(self, step: ActionStep) -> None:
        action, record = step.definition, step.record
        if step.secure_reads or (step.secured_parts and not action.calls_out):
            record.has_secure_inputs = record.has_secure_outputs = True
        if not record.children:
            for group in action.groups:
                self.skip(group.actions, step.round, record, NOT_REACHED, f'"{action.name}" did not run its actions.')
        self._close(record, step.round, action.settings.get("trackedProperties"))

    def _new_record(self, action: FlowAction, round_: Round, owner: ActionRecord | None) -> ActionRecord:
        tracking_id = f"{self.run.id}-{len(self.run.records)}"
        record = ActionRecord(action.name, round_.repetition, tracking_id, self.clock.now(), self.secrets)
        self.run.records.append(record)
        if owner is not None:
            owner.children.append(record)
        return record

    def _close(self, record: ActionRecord, round_: Round, tracked: dict[str, Any] | None = None) -> None:
        record.ended = self.clock.now()
        round_.ended[record.name] = record
        if tracked:
            record.raw_tracked = {name: self._tracked(tracked, name, record, round_) for name in tracked}
            if len(compact_json(record.raw_tracked)) > MAX_TRACKED:
                record.raw_tracked = {"error": f"Tracked properties may hold {MAX_TRACKED:,} characters at most."}
        self.monitor.ended(record)
        self.show(record)

    def _tracked(self, tracked: dict[str, Any], name: str, record: ActionRecord, round_: Round) -> Any:
        """A tracked property. It is null if it cannot be worked out, and never changes the action's status."""
        evaluator = FlowEvaluator(self, round_, record)
        try:
            value = evaluator.value(self.flow.parsed(tracked, name))
            size_of(value)
        except ActionError:
            return None
        return HIDDEN if evaluator.secure_reads else value

    def show(self, record: ActionRecord) -> None:
        if self.watch is not None:
            self.watch(copy(record))


class ActionStep(FlowEvaluator):
    """One execution of an action, as its performer sees it."""

    def __init__(self, runner: FlowRunner, round_: Round, action: FlowAction, record: ActionRecord) -> None:
        super().__init__(runner, round_, record)
        self.runner, self.definition, self.record = runner, action, record
        self.secured_parts = secured_parts(action.settings)

    @property
    def is_secure(self) -> bool:
        """Whether what it works out must be hidden."""
        return bool(self.secure_reads or self.secured_parts)

    def setting_value(self, *path: str, default: Any = None) -> Any:
        """Works out one of its settings, such as "foreach"."""
        found = self.value(self.runner.flow.parsed(self.definition.settings, *path))
        return default if found is None else found

    def inputs(self, *types: type) -> Any:
        found = self.setting_value("inputs")
        size_of(found)
        self.runner.secrets.learn_data(found)
        self.record.raw_inputs = expect(found, "inputs", *types) if types else found
        return found

    def test(self, settings: dict[str, Any], key: str, round_: Round | None = None) -> bool:
        """Whether the condition under this key holds."""
        around, self.round = self.round, round_ or self.round
        try:
            return self.holds(self.runner.flow.parsed(settings, key, is_condition=True))
        finally:
            self.round = around

    def succeed(self, outputs: Any = None, code: str = "NotSpecified") -> None:
        size_of(outputs)
        self.record.raw_outputs = outputs
        self.record.end(FlowStatus.SUCCEEDED, code)

    def conclude(self, failed: str | None) -> None:
        """Ends a container. `failed` is the action whose failure nothing in it handled."""
        if failed is None:
            self.succeed()
        else:
            self.record.end(FlowStatus.FAILED, "ActionFailed", "ActionFailed", _UNHANDLED.format(failed))


class Tasks:
    """Work that goes on side by side. Whatever is still running on leaving is cancelled, and waited for."""

    def __init__(self) -> None:
        self.running: dict[asyncio.Task[Any], Any] = {}
        self._ended: asyncio.Queue[asyncio.Task[Any]] = asyncio.Queue()

    def start(self, key: Any, work: Coroutine[Any, Any, Any]) -> None:
        task = asyncio.create_task(work)
        task.add_done_callback(self._ended.put_nowait)
        self.running[task] = key

    async def next_ended(self) -> tuple[Any, Any]:
        """Waits for a task to end, and gives its key and its result."""
        task = await self._ended.get()
        return self.running.pop(task), task.result()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for task in self.running:
            task.cancel()
        await asyncio.gather(*self.running, return_exceptions=True)
