"""Evaluates expressions against a run's state and variables, and notes whether anything secured went into them."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial
from typing import Any, Protocol

from engine.flows.definitions import LOOPS, FlowDefinition
from engine.flows.expressions.encodings import ENCODING_FUNCTIONS, form_value, form_values, part_body
from engine.flows.expressions.functions import FUNCTIONS, member_or_item
from engine.flows.expressions.parsing import Access, Array, FixedValue, FunctionCall, Node, Object, RuleCondition, Text
from engine.flows.expressions.times import moved, written
from engine.flows.running.clock import Clock
from engine.flows.running.http import HttpAnswer
from engine.flows.running.records import ActionRecord, FlowRun
from engine.flows.running.rule_loading import RulesLoader
from engine.flows.secrets import Secrets, is_credential
from engine.flows.values import (
    ActionError,
    bounded,
    dig,
    expect,
    joined,
    key_in,
    leaves,
    one_of,
    size_of,
    text_of,
    timestamp,
)
from engine.language.suggestions import suggestion
from engine.model.errors import RuleError
from engine.runtime.budget import Cancel, cancellable

# What each type accepts, and what it starts as.
VARIABLE_TYPES: dict[str, tuple[tuple[type, ...], Any]] = {
    "string": ((str, type(None)), ""),
    "integer": ((int,), 0),
    "float": ((int, Decimal), 0),
    "boolean": ((bool,), False),
    "array": ((list, type(None)), []),
    "object": ((dict, type(None)), None),
}
_NEEDS = {
    "IncrementVariable": ("integer", "float"),
    "DecrementVariable": ("integer", "float"),
    "AppendToArrayVariable": ("array",),
    "AppendToStringVariable": ("string",),
}

UNKNOWN_FUNCTION = "UnknownFunction"  # only a connector is let through with one


def check_change(kind: str, name: str, type_: str) -> None:
    """Refuses an action of a kind that does not suit the variable's type."""
    if type_ not in _NEEDS.get(kind, VARIABLE_TYPES):
        wanted = " or ".join(_NEEDS[kind])
        raise ActionError(f'{kind} needs a variable of type {wanted}, but "{name}" is of type {type_}.')


@dataclass(slots=True)
class FlowVariable:
    """A variable, with its declared type and its value."""

    name: str
    type: str
    value: Any = None
    is_secure: bool = False
    own_size: int | None = None  # of an array that nothing else holds, and which can therefore grow in place

    def assign(self, value: Any) -> None:
        if self.type == "integer" and isinstance(value, Decimal) and value == int(value):
            value = int(value)  # rules give 3.00
        self.value, self.own_size = expect(value, f'The value of "{self.name}"', *VARIABLE_TYPES[self.type][0]), None

    def append(self, item: Any) -> None:
        if self.own_size is None:
            self.value = list(self.value or ())
            self.own_size = size_of(self.value)
        self.own_size = bounded(self.own_size + size_of([item]))
        self.value.append(item)


class FlowVariables:
    """A run's variables. Each change is whole before any other action goes on, so parallel branches lose none."""

    def __init__(self) -> None:
        self._by_name: dict[str, FlowVariable] = {}
        self.changes = 0
        self._changed = asyncio.Event()

    def __getitem__(self, name: Any) -> FlowVariable:
        if (found := self._by_name.get(expect(name, "A variable's name", str).lower())) is None:
            raise ActionError(f'The variable "{name}" has not been initialized.')
        return found

    def initialize(self, given: dict[str, Any], is_secure: bool) -> None:
        variable = FlowVariable(given["name"], one_of(given["type"], "The type", VARIABLE_TYPES), is_secure=is_secure)
        variable.assign(VARIABLE_TYPES[variable.type][1] if given.get("value") is None else given["value"])
        self._by_name[variable.name.lower()] = variable

    def change(self, kind: str, variable: FlowVariable, value: Any) -> None:
        if kind == "SetVariable":
            variable.assign(value)
        elif kind == "AppendToArrayVariable":
            variable.append(value)
        elif kind == "AppendToStringVariable":
            variable.assign(FUNCTIONS["concat"](text_of(variable.value), value))
        else:
            step = FUNCTIONS["add" if kind == "IncrementVariable" else "sub"]
            variable.assign(step(variable.value, 1 if value is None else value))
        self.changes += 1
        self._changed.set()
        self._changed.clear()

    async def changed_since(self, changes: int) -> None:
        if changes == self.changes:
            await self._changed.wait()


@dataclass(frozen=True, slots=True, repr=False)
class RunInputs:
    """What the caller gave for one run."""

    trigger: dict[str, Any]
    parameters: dict[str, Any]
    settings: dict[str, Any]
    answers: dict[str, tuple[HttpAnswer, ...]]
    is_simulated: bool
    skips_waits: bool


class RunState(Protocol):
    """The part of a run that expressions can read."""

    flow: FlowDefinition
    inputs: RunInputs
    loader: RulesLoader
    cancel: Cancel | None
    clock: Clock
    secrets: Secrets
    variables: FlowVariables
    run: FlowRun


@dataclass(slots=True)
class Round:
    """One round of a loop, or the run as a whole: what has ended there, and what `item()` is."""

    outer: Round | None = None
    loop: str = ""
    repetition: tuple[int, ...] = ()
    item: tuple[Any, ...] = ()  # one value, or none if the loop has no items
    is_secure: bool = False
    ended: dict[str, ActionRecord] = field(default_factory=dict)

    def inner(self, loop: str, index: int, *item: Any, is_secure: bool = False) -> Round:
        return Round(self, loop, (*self.repetition, index), item, is_secure)

    def nearest(self, test: Callable[[Round], object], otherwise: str) -> Round:
        found: Round | None = self
        while found is not None and not test(found):
            found = found.outer
        if found is None:
            raise ActionError(otherwise)
        return found


class FlowEvaluator:
    """Evaluates expressions for one execution of an action. `secured` gains each value that came from a secret."""

    def __init__(self, state: RunState, round_: Round, record: ActionRecord | None = None) -> None:
        self.state, self.round, self._record = state, round_, record
        self.secured: list[Any] = []
        self.secure_reads = 0

    def value(self, node: Node) -> Any:
        match node:
            case FixedValue(value):
                return value
            case Object(members):
                return {text_of(self.value(name)): self.value(each) for name, each in members}
            case Array(items):
                return [self.value(each) for each in items]
            case Text(parts):
                return joined(map(self.value, parts))
        reads = self.secure_reads
        found = self._computed(node)
        if self.secure_reads != reads:
            self.secured.append(found)
        return found

    def holds(self, node: Node, what: str = "The condition") -> bool:
        return bool(expect(self.value(node), what, bool))

    def _computed(self, node: Node) -> Any:
        match node:
            case FunctionCall(name, arguments):
                found = self._call(name, arguments)
            case Access(target, steps):
                found = self._computed(target)
                for key, is_guarded in steps:
                    found = member_or_item(found, self._computed(key), is_guarded)
            case RuleCondition(request):
                return cancellable(self.state.cancel, self.state.loader.condition, self.value(request))
            case _:
                return self.value(node)
        if isinstance(found, str):
            bounded(len(found))
            self.secure_reads += self.state.secrets.are_in(found)
        return found

    def _call(self, name: str, arguments: tuple[Node, ...]) -> Any:
        key = name.lower()
        if key in ("and", "or"):
            tests = (expect(self._computed(each), f"Each value of {name}()", bool) for each in arguments)
            return all(tests) if key == "and" else any(tests)
        if key == "if":
            is_met = expect(self._computed(arguments[0]), "The first value of if()", bool)
            return self._computed(arguments[1 if is_met else 2])
        if key not in _OF_THE_RUN and key not in _PURE:
            raise ActionError(f"There is no function {name}() here.", UNKNOWN_FUNCTION)
        values = [self._computed(each) for each in arguments]
        if key in _DISGUISING:
            for each in values:
                self.note_secrets(each)
        try:
            return _OF_THE_RUN[key](self, *values) if key in _OF_THE_RUN else _PURE[key](*values)
        except (ActionError, RuleError) as error:
            raise ActionError(f"{name}(): {error.message}") from None

    def note_secrets(self, value: Any) -> None:
        """Counts a credential within a value that is about to be respelled, after which it would not be recognized."""
        secrets = self.state.secrets
        secrets.learn_data(value)
        self.secure_reads += secrets.are_in(text_of(value)) or any(
            secrets.are_in(text_of(each)) for each in leaves(value)
        )

    def _name(self, given: Any) -> str:
        return self.state.flow.action_name(expect(given, "The name", str))

    def _read(self, value: Any, is_secure: bool) -> Any:
        self.secure_reads += is_secure
        return value

    def _ended(self, name: Any) -> ActionRecord:
        name = self._name(name)
        otherwise = f'"{name}" has not run here. For the actions in a loop, use result().'
        return self.round.nearest(lambda each: name in each.ended, otherwise).ended[name]

    def _described(self, record: ActionRecord) -> Any:
        return self._read(record.as_value(self.state.run.client_tracking_id), record.is_secure)

    def actions(self, name: Any) -> Any:
        return self._described(self._ended(name))

    def action(self) -> Any:
        if self._record is None:
            raise ActionError("There is no action here.")
        return self._described(self._record)

    def outputs(self, name: Any) -> Any:
        record = self._ended(name)
        return self._read(record.raw_outputs, record.has_secure_outputs)

    def body(self, name: Any) -> Any:
        return dig(self.outputs(name), "body")

    def result(self, name: Any) -> Any:
        record, action = self._ended(name), self.state.flow.actions[self._name(name)]
        if not action.groups:
            raise ActionError(f'"{name}" holds no actions.')
        if action.kind not in LOOPS:
            return [self._described(each) for each in record.children]
        rounds: dict[str, list[Any]] = {each.name: [] for each in action.groups[0].actions}
        for child in sorted(record.children, key=lambda each: each.repetition):
            if child.repetition != record.repetition:  # else it had no round
                rounds[child.name].append(self._described(child))
        return [{"name": child, "status": _worst(each), "outputs": each} for child, each in rounds.items()]

    def item(self) -> Any:
        found = self.round.nearest(
            lambda each: each.item, "There is no item outside a Foreach, Query, Select or Table."
        )
        return self._read(found.item[0], found.is_secure)

    def items(self, loop: Any) -> Any:
        loop = self._name(loop)
        found = self.round.nearest(lambda each: each.loop == loop and each.item, f'This is not inside "{loop}".')
        return self._read(found.item[0], found.is_secure)

    def iteration(self, loop: Any) -> int:
        loop = self._name(loop)
        found = self.round.nearest(lambda each: each.loop == loop and each.repetition, f'This is not inside "{loop}".')
        return found.repetition[-1]

    def variable(self, name: Any) -> Any:
        variable = self.state.variables[name]
        variable.own_size = None
        return self._read(variable.value, variable.is_secure)

    def parameter(self, name: Any) -> Any:
        return self._read(_given(self.state.inputs.parameters, name), self.state.flow.is_secure_parameter(name))

    def setting(self, name: Any) -> Any:
        return self._read(_given(self.state.inputs.settings, name), is_credential(name))

    def trigger_outputs(self) -> Any:
        return self._read(self.state.inputs.trigger, self.state.flow.has_secure_trigger)

    def trigger_body(self) -> Any:
        return self.trigger_outputs()["body"]

    def from_now(self, count: Any, unit: Any, format_: Any = None, *, sign: int = 1) -> str:
        return moved(timestamp(self.state.clock.now()), count, unit, format_, sign=sign)

    def field(self, read: Callable[[Any, Any], Any], body: Any, key: Any) -> Any:
        return self._read(read(body, key), is_credential(text_of(key)))

    def trigger(self) -> Any:
        run = self.state.run
        return {
            "name": self.state.flow.trigger_name,
            "outputs": self.trigger_outputs(),
            **dict.fromkeys(("startTime", "endTime"), timestamp(run.started)),
            "clientTrackingId": run.client_tracking_id,
            "status": "Succeeded",
        }

    def workflow(self) -> Any:
        name, run = self.state.flow.name, self.state.run.id
        return {"id": f"/workflows/{name}", "name": name, "run": {"id": f"/workflows/{name}/runs/{run}", "name": run}}


def _given(values: dict[str, Any], name: Any) -> Any:
    if (key := key_in(values, expect(name, "The name", str))) is None:
        raise ActionError(f'No value was given for "{name}".{suggestion(name, values)}')
    return values[key]


def _worst(records: list[dict[str, Any]]) -> str:
    statuses = {each["status"] for each in records}
    return next((each for each in ("Failed", "TimedOut", "Cancelled", "Succeeded") if each in statuses), "Skipped")


RUN_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "actions": FlowEvaluator.actions,
    "action": FlowEvaluator.action,
    "outputs": FlowEvaluator.outputs,
    "body": FlowEvaluator.body,
    "result": FlowEvaluator.result,
    "item": FlowEvaluator.item,
    "items": FlowEvaluator.items,
    "iterationIndexes": FlowEvaluator.iteration,
    "variables": FlowEvaluator.variable,
    "parameters": FlowEvaluator.parameter,
    "appsetting": FlowEvaluator.setting,
    "trigger": FlowEvaluator.trigger,
    "triggerOutputs": FlowEvaluator.trigger_outputs,
    "triggerBody": FlowEvaluator.trigger_body,
    "actionBody": FlowEvaluator.body,
    "actionOutputs": FlowEvaluator.outputs,
    "formDataValue": lambda evaluator, name, key: evaluator.field(form_value, evaluator.body(name), key),
    "formDataMultiValues": lambda evaluator, name, key: evaluator.field(form_values, evaluator.body(name), key),
    "multipartBody": lambda evaluator, name, index: part_body(evaluator.body(name), index),
    "triggerFormDataValue": lambda evaluator, key: evaluator.field(form_value, evaluator.trigger_body(), key),
    "triggerFormDataMultiValues": lambda evaluator, key: evaluator.field(form_values, evaluator.trigger_body(), key),
    "triggerMultipartBody": lambda evaluator, index: part_body(evaluator.trigger_body(), index),
    "getFutureTime": FlowEvaluator.from_now,
    "getPastTime": partial(FlowEvaluator.from_now, sign=-1),
    "workflow": FlowEvaluator.workflow,
    "utcNow": lambda evaluator, format_=None: written(evaluator.state.clock.now(), format_),
}
_OF_THE_RUN = {name.lower(): each for name, each in RUN_FUNCTIONS.items()}
_PURE = {name.lower(): each for name, each in FUNCTIONS.items()}
_DISGUISING = {name.lower() for name in ENCODING_FUNCTIONS}
