"""A flow as its file defines it: actions within groups within actions, their retry policies, and the reader.

The reader reports whatever is at fault and leaves it out, so that the rest can be drawn.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, TypeAlias

from engine.facts.json_codec import MAX_DEPTH, parse_json
from engine.flows.expressions.parsing import Node, parse_condition, parse_value
from engine.flows.secrets import is_credential
from engine.flows.values import (
    ActionError,
    dig,
    duration_text,
    expect,
    key_in,
    member,
    members_of,
    one_of,
    seconds_of,
    whole,
)
from engine.language.suggestions import suggestion
from engine.model.errors import Diagnostic, FileError, Place, RuleError, Severity
from engine.model.source import decode

JsonPath: TypeAlias = tuple[str | int, ...]  # keys and indexes, from the top of the file

RETRY_TYPES = ("default", "none", "fixed", "exponential")
MAX_RETRIES = 90
_DAY = 86_400

_EMPTY_MEMBER = re.compile(r'"[^"]*"\s*:\s*\{\s*\}\s*,')
_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*+")(\s*:)?|[\[\]{},]')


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
    *("Join", "Table", "InitializeVariable", *VARIABLE_CHANGES, *CONTAINERS),
)
_KINDS = {each.lower(): each for each in KINDS}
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


class FlowDefinition:
    """What a flow's file says: its trigger, parameters and actions. Faults of structure are left in `places`."""

    def __init__(self, text: str | bytes, file: str = "") -> None:
        self.text = text.removeprefix("\ufeff") if isinstance(text, str) else decode(text, file).text
        self.places = JsonPlaces(self.text, file)
        content = self.content = self.places.parsed()
        self.file = file
        location = Path(file or "flow.json").absolute()
        self.folder = location.parent
        # Each Standard workflow is a workflow.json in a folder of its name.
        self.name = self.folder.name if location.name == "workflow.json" else location.stem
        holders = (("definition",), ("properties", "definition"), ())
        path = next((each for each in holders if isinstance(dig(content, *each, "actions"), dict)), None)
        if path is None:
            raise FileError('This is not a flow: it has no "actions", at the top or under "definition".', Place(file))
        self.definition: dict[str, Any] = dig(content, *path)
        self.kind = {"stateful": "Stateful", "stateless": "Stateless"}.get(str(content.get("kind")).lower(), "")
        self.request_timeout: float = 225 if self.kind else 120
        self.trigger_name = next(iter(members_of(self.definition, "triggers")), "")
        self.trigger = members_of(self.definition, "triggers", self.trigger_name)
        self.trigger_path: JsonPath = (*path, "triggers", self.trigger_name)
        self.has_secure_trigger = bool(secured_parts(self.trigger))
        is_validated = has_option(self.trigger, "EnableSchemaValidation")
        self.enforced_schema = dig(self.trigger, "inputs", "schema") if is_validated else None  # of the request's body
        self.root = _Reader(self.places).group("", "", self.definition, path)
        self.actions = {each.name: each for each in self.root.walk()}
        self._parsed: dict[tuple[int, tuple[str, ...]], Node] = {}

    @property
    def sample_body(self) -> Any:
        return dig(self.trigger, "metadata", "sampleBody")

    @property
    def trigger_conditions(self) -> list[dict[str, Any]]:
        """The conditions whose `expression` must hold for the flow to start."""
        given = self.trigger.get("conditions")
        return [each for each in given if dig(each, "expression") is not None] if isinstance(given, list) else []

    def retry_policy(self, action: FlowAction) -> RetryPolicy | None:
        """The action's policy. None if it never retries, or if that is at fault or is worked out during the run."""
        try:
            return read_policy(dig(action.inputs, "retryPolicy"), self.kind) if action.can_retry else None
        except ActionError:
            return None

    def action_name(self, given: str) -> str:
        """The name as its action spells it. An expression may use any letter case."""
        return key_in(self.actions, given) or given

    def is_secure_parameter(self, name: str) -> bool:
        type_ = dig(member(self.definition.get("parameters") or {}, name), "type")
        return str(type_).lower().startswith("secure") or is_credential(name)

    def parsed(self, settings: dict[str, Any], *path: str, is_condition: bool = False) -> Node:
        """The parsed expression at a path within `settings`, which is part of this flow's JSON."""
        key = id(settings), path
        if key not in self._parsed:
            self._parsed[key] = (parse_condition if is_condition else parse_value)(dig(settings, *path))
        return self._parsed[key]


class _Reader:
    """Builds the groups and actions of a flow from its JSON."""

    def __init__(self, places: JsonPlaces) -> None:
        self._report, self._reporting = places.report, places.reporting

    def group(self, owner: str, label: str, settings: Any, path: JsonPath) -> ActionGroup:
        settings = self._object(owner, settings, path)
        members = self._object(owner, settings.get("actions"), (*path, "actions"))
        actions = {name: self._action(name, members, (*path, "actions", name)) for name in members}
        return ActionGroup(label, self._ordered(actions), path, settings)

    def _object(self, owner: str, value: Any, path: JsonPath) -> dict[str, Any]:
        if value is not None and not isinstance(value, dict):
            with self._reporting(owner, path):
                expect(value, str(path[-1]), dict)
        return members_of(value)

    def _action(self, name: str, siblings: dict[str, Any], path: JsonPath) -> FlowAction:
        settings = self._object(name, siblings[name], path)
        type_ = settings.get("type")
        if not isinstance(type_, str) or not type_:
            self._report(name, path, 'It has no type, such as "Compose" or "Http".')
            type_ = ""
        kind = _KINDS.get(type_.lower(), CONNECTOR)
        run_after = self._run_after(name, settings, siblings, (*path, "runAfter"))
        return FlowAction(name, type_, kind, run_after, self._groups(name, kind, settings, path), path, settings)

    def _groups(self, name: str, kind: str, settings: dict[str, Any], path: JsonPath) -> tuple[ActionGroup, ...]:
        def under(label: str, key: str) -> ActionGroup:
            return self.group(name, label, settings.get(key), (*path, key))

        if kind == "If":
            return self.group(name, "True", settings, path), under("False", "else")
        if kind == "Switch":
            cases = self._object(name, settings.get("cases"), (*path, "cases"))
            groups = [self.group(name, label, each, (*path, "cases", label)) for label, each in cases.items()]
            return *groups, under("Default", "default")
        if kind == "IfElse":
            branches = settings.get("branches")
            return tuple(
                self.group(name, str(dig(each, "name") or f"Branch {index + 1}"), each, (*path, "branches", index))
                for index, each in enumerate(branches if isinstance(branches, list) else ())
            )
        return (self.group(name, "", settings, path),) if kind in CONTAINERS else ()

    def _run_after(
        self, name: str, settings: dict[str, Any], siblings: dict[str, Any], path: JsonPath
    ) -> dict[str, tuple[FlowStatus, ...]]:
        found = {}
        for other, statuses in self._object(name, settings.get("runAfter"), path).items():
            with self._reporting(name, (*path, other)):
                if (sibling := key_in(siblings, other)) is None:
                    hint = suggestion(other, siblings.keys() - {name})
                    raise ActionError(f'It runs after "{other}", but no action beside it has that name.{hint}')
                if not expect(statuses, f'The statuses of "{other}"', list):
                    raise ActionError(f'It runs after "{other}", but lists no status. Add one, such as "Succeeded".')
                found[sibling] = tuple(FlowStatus(one_of(each, "A status in runAfter", RUN_AFTER)) for each in statuses)
        return found

    def _ordered(self, actions: dict[str, FlowAction]) -> tuple[FlowAction, ...]:
        try:
            order = TopologicalSorter({name: each.run_after for name, each in actions.items()}).static_order()
            return tuple(actions[name] for name in order)
        except CycleError as error:
            circle = error.args[1][::-1]
            chain = " runs after ".join(f'"{each}"' for each in circle)
            self._report(circle[0], (*actions[circle[0]].path, "runAfter"), f"runAfter goes in a cycle: {chain}.")
            return tuple(actions.values())


class JsonPlaces:
    """Where in the text each member of a JSON document stands, and the faults that were found there."""

    def __init__(self, text: str, file: str) -> None:
        self._text, self._file = text, file
        self.faults: list[Diagnostic] = []

    def parsed(self) -> Any:
        """The JSON. A member that comes twice is refused unless the first is empty, as it is in real files."""
        try:
            return parse_json(self._text, self._file)
        except FileError:
            text = list(self._text)
            with suppress(IndexError, ValueError):  # not JSON at all, which the parser says better
                seen: dict[JsonPath, int] = {}
                for path, offset in self._members():
                    if path in seen and (empty := _EMPTY_MEMBER.match(self._text, seen[path])):
                        text[empty.start() : empty.end()] = re.sub(r"\S", " ", empty[0])
                    seen[path] = offset
            return parse_json("".join(text), self._file)

    def report(self, action: str, path: JsonPath, message: str, severity: Severity = "error") -> None:
        self.faults.append(Diagnostic("flow", message, self.of(path), severity, action=action))

    @contextmanager
    def reporting(self, action: str, path: JsonPath) -> Iterator[None]:
        """Reports an error that is raised within as a fault at that path, and goes on."""
        try:
            yield
        except (ActionError, RuleError) as error:
            self.report(action, path, error.message)

    def of(self, path: JsonPath) -> Place:
        """The place of the member's name, or else of the nearest member around it."""
        while path not in self._offsets:
            path = path[:-1]
        offset = self._offsets[path]
        return Place(self._file, self._text.count("\n", 0, offset) + 1, offset - self._text.rfind("\n", 0, offset))

    @cached_property
    def _offsets(self) -> dict[JsonPath, int]:
        return {(): 0, **dict(self._members())}

    def _members(self) -> Iterator[tuple[JsonPath, int]]:
        path: list[str | int] = []
        for token in _TOKEN.finditer(self._text):
            if token[2]:
                path[-1] = json.loads(token[1])
                yield tuple(path), token.start()
            elif len(path) > MAX_DEPTH:
                return
            elif token[0] in "[{":
                path.append(0 if token[0] == "[" else "")
            elif token[0] in "]}":
                path.pop()
            elif token[0] == "," and isinstance(path[-1], int):
                path[-1] += 1
