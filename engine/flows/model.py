"""A flow as it was read: actions within groups within actions."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, TypeAlias

from engine.flows.values import dig

JsonPath: TypeAlias = tuple[str | int, ...]  # keys and indexes, from the top of the file


class Status(StrEnum):
    SUCCEEDED = "Succeeded"
    FAILED = "Failed"
    SKIPPED = "Skipped"
    TIMED_OUT = "TimedOut"
    CANCELLED = "Cancelled"
    RUNNING = "Running"
    WAITING = "Waiting"  # for the next attempt


RUN_AFTER = (Status.SUCCEEDED, Status.FAILED, Status.SKIPPED, Status.TIMED_OUT)
FAILURES = (Status.FAILED, Status.TIMED_OUT)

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
class Group:
    """The actions of a flow, a scope, a loop or one branch. Each comes after those that it waits for."""

    label: str  # of a branch: "True", "False", "Default", or a case's or a branch's name
    actions: tuple[Action, ...]
    path: JsonPath  # of the object that has, or would have, the key "actions"
    settings: dict[str, Any] = field(repr=False)  # that object

    def walk(self) -> Iterator[Action]:
        for action in self.actions:
            yield action
            for group in action.groups:
                yield from group.walk()


@dataclass(frozen=True, slots=True, eq=False)
class Action:
    name: str
    type: str  # as written
    kind: str  # one of KINDS, or CONNECTOR
    run_after: dict[str, tuple[Status, ...]]  # only siblings that exist
    groups: tuple[Group, ...]
    path: JsonPath
    settings: dict[str, Any] = field(repr=False)  # its JSON

    @property
    def inputs(self) -> Any:
        return self.settings.get("inputs")

    @property
    def used_inputs(self) -> Any:
        """Without a connector's `host`, which names a connection that only Azure has."""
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

    def has_option(self, option: str) -> bool:
        return option.lower() in map(str.lower, operation_options(self.settings))


def operation_options(settings: dict[str, Any]) -> list[str]:
    """Of an action or a trigger."""
    return str(settings.get("operationOptions") or "").replace(",", " ").split()


def secured_parts(settings: Any) -> set[str]:
    """Which of "inputs" and "outputs" an action or a trigger secures."""
    parts = dig(settings, "runtimeConfiguration", "secureData", "properties") or ()
    return {str(each).lower() for each in (parts if isinstance(parts, list | tuple) else [parts])}
