"""The model of a flow: actions within groups within actions, their statuses and their retry policies."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, TypeAlias

from engine.flows.values import ActionError, dig, duration_text, expect, one_of, seconds_of, whole

JsonPath: TypeAlias = tuple[str | int, ...]  # keys and indexes, from the top of the file

RETRY_TYPES = ("default", "none", "fixed", "exponential")
MAX_RETRIES = 90
_DAY = 86_400


class FlowStatus(StrEnum):
    """Where an action or a whole run stands, or how it ended."""

    SUCCEEDED = "Succeeded"
    FAILED = "Failed"
    SKIPPED = "Skipped"
    TIMED_OUT = "TimedOut"
    CANCELLED = "Cancelled"
    RUNNING = "Running"
    WAITING = "Waiting"  # for the next attempt


RUN_AFTER = (FlowStatus.SUCCEEDED, FlowStatus.FAILED, FlowStatus.SKIPPED, FlowStatus.TIMED_OUT)
FAILURES = (FlowStatus.FAILED, FlowStatus.TIMED_OUT)

VARIABLE_CHANGES = (
    "SetVariable",
    "IncrementVariable",
    "DecrementVariable",
    "AppendToArrayVariable",
    "AppendToStringVariable",
)
LOOPS = ("Foreach", "Until", "While", "Replicator", "ConditionedActivityGroup")
CONTAINERS = ("Scope", "If", "Switch", "IfElse", *LOOPS)
OURS = ("Rules", "IfElse", "While", "Replicator", "ConditionedActivityGroup")  # Azure does not run these
KINDS = (
    *("Http", "Rules", "InvokeFunction", "Response", "Compose", "Query", "Select", "ParseJson", "Wait", "Terminate"),
    *("InitializeVariable", *VARIABLE_CHANGES, *CONTAINERS),
)
CONNECTOR = "Connector"  # the kind of every other type


@dataclass(frozen=True, slots=True, eq=False)
class ActionGroup:
    """The actions of a flow, a scope, a loop or one branch. Each comes after those that it waits for."""

    label: str  # of a branch: "True", "False", "Default", or a case's or a branch's name
    actions: tuple[FlowAction, ...]
    path: JsonPath  # of the object that has, or would have, the key "actions"
    settings: dict[str, Any] = field(repr=False)  # that object

    def walk(self) -> Iterator[FlowAction]:
        for action in self.actions:
            yield action
            for group in action.groups:
                yield from group.walk()


@dataclass(frozen=True, slots=True, eq=False)
class FlowAction:
    """One action as it is defined, with the groups of actions that it holds."""

    name: str
    type: str  # as written
    kind: str  # one of KINDS, or CONNECTOR
    run_after: dict[str, tuple[FlowStatus, ...]]  # only siblings that exist
    groups: tuple[ActionGroup, ...]
    path: JsonPath
    settings: dict[str, Any] = field(repr=False)  # its JSON

    @property
    def inputs(self) -> Any:
        return self.settings.get("inputs")

    @property
    def used_inputs(self) -> Any:
        """Its inputs, less a connector's `host`, which names a connection that only Azure has."""
        if self.kind == CONNECTOR and isinstance(self.inputs, dict):
            return {key: each for key, each in self.inputs.items() if key != "host"}
        return self.inputs

    @property
    def can_retry(self) -> bool:
        return self.kind in ("Http", CONNECTOR)

    @property
    def runs_rules(self) -> bool:
        names_rules = dig(self.inputs, "parameters", "ruleSetName") is not None
        return self.kind == "Rules" or (self.kind == "InvokeFunction" and names_rules)

    @property
    def calls_out(self) -> bool:
        """Whether it needs answers in a simulated run."""
        return self.can_retry or (self.kind == "InvokeFunction" and not self.runs_rules)

    @property
    def saved_answers(self) -> Any:
        return dig(self.settings, "metadata", "answers")

    @property
    def static_result(self) -> Any:
        """The name of the flow's static result that stands in for it, if that is switched on."""
        setting = dig(self.settings, "runtimeConfiguration", "staticResult")
        return dig(setting, "name") if str(dig(setting, "staticResultOptions")).lower() == "enabled" else None


def operation_options(settings: dict[str, Any]) -> list[str]:
    """The `operationOptions` of an action or a trigger."""
    return str(settings.get("operationOptions") or "").replace(",", " ").split()


def has_option(settings: dict[str, Any], option: str) -> bool:
    return option.lower() in map(str.lower, operation_options(settings))


def secured_parts(settings: Any) -> set[str]:
    """Which of "inputs" and "outputs" an action or a trigger secures."""
    parts = dig(settings, "runtimeConfiguration", "secureData", "properties") or ()
    return {str(each).lower() for each in (parts if isinstance(parts, list | tuple) else [parts])}


@dataclass(frozen=True, slots=True)
class RetryPolicy:
    """How often a call is tried again, and after what waits. Times are in seconds; `count` is of extra attempts."""

    type: str = "default"
    count: int = 4
    interval: float = 7.5
    minimum: float = 5
    maximum: float = 45

    def wait_before(self, retry: int) -> tuple[float, float]:
        """The range from which the wait is drawn. Retries count from 1."""
        if self.type == "fixed":
            return self.interval, self.interval
        longest = self.interval * 2.0 ** (retry - 1)
        return self._clamped(longest / 2 if retry > 1 else 0), self._clamped(longest)

    def _clamped(self, seconds: float) -> float:
        return min(max(seconds, self.minimum), self.maximum)


def is_retried(status: int) -> bool:
    return status in (408, 429) or status >= 500


def read_policy(given: Any, flow_kind: str) -> RetryPolicy:
    """Reads a `retryPolicy`. `flow_kind` is Stateful or Stateless for a Standard workflow, and else empty."""
    if given is None:
        return RetryPolicy()
    type_ = one_of(expect(given, "retryPolicy", dict).get("type"), "retryPolicy.type", RETRY_TYPES)
    if type_ in ("default", "none"):
        return RetryPolicy() if type_ == "default" else RetryPolicy(type_, 0)
    count = whole(given.get("count"), "retryPolicy.count", 1, MAX_RETRIES)
    least, most = (1, 60) if flow_kind == "Stateless" else (5, _DAY)

    def seconds(key: str, most: int, default: float | None = None) -> float:
        if default and key not in given:
            return default
        found = seconds_of(given.get(key), f"retryPolicy.{key}")
        if not least <= found <= most:
            limits = f"{duration_text(least)} to {duration_text(most)}"
            raise ActionError(f"retryPolicy.{key} is {given[key]}, but it must be from {limits}.")
        return found

    interval = seconds("interval", most)
    maximum = seconds("maximumInterval", _DAY, 3600 if flow_kind else _DAY)
    minimum = seconds("minimumInterval", _DAY, min(5, maximum))
    if minimum > maximum:
        raise ActionError(f"retryPolicy.minimumInterval is above the maximum, {duration_text(maximum)}.")
    return RetryPolicy(type_, count, interval, minimum, maximum)
