"""Finds what is wrong with each action's own settings, without running it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from engine.flows.answers import read_answers
from engine.flows.containers import MAX_AT_ONCE, MAX_UNTIL
from engine.flows.data_actions import RUN_STATUSES, STATIC_STATUSES, end_of_wait, response_status
from engine.flows.expressions import is_fixed
from engine.flows.model import (
    CONNECTOR,
    KINDS,
    LOOPS,
    VARIABLE_CHANGES,
    Action,
    Group,
    JsonPath,
    operation_options,
    secured_parts,
)
from engine.flows.reading import FlowDefinition
from engine.flows.references import References, check_rules_named
from engine.flows.requests import METHODS, checked_headers
from engine.flows.retries import MAX_COUNT, read_policy
from engine.flows.rule_activities import EXECUTION_TYPES
from engine.flows.times import UNITS, seconds_of
from engine.flows.values import MAX_ITEMS, Failure, dig, expect, one_of, whole
from engine.flows.variables import TYPES, check_change
from engine.language.spelling import is_near_miss, suggestion
from engine.model.errors import RuleError

MAX_ACTIONS, MAX_DEPTH, MAX_NAME, MAX_VARIABLES, MAX_CASES = 500, 8, 80, 250, 25

_NEEDED = {
    **dict.fromkeys(("If", "Switch", "Until", "While"), "expression"),
    **dict.fromkeys(("Foreach", "Replicator"), "foreach"),
    **dict.fromkeys(VARIABLE_CHANGES, "inputs.name"),
    "IfElse": "branches",
    "Compose": "inputs",
    "Query": "inputs.from inputs.where",
    "Select": "inputs.from inputs.select",
    "ParseJson": "inputs.content",
    "InitializeVariable": "inputs.variables",
    "Wait": "inputs",
    "Terminate": "inputs.runStatus",
    "Http": "inputs.method inputs.uri",
    "Rules": "inputs.facts",
    "InvokeFunction": "inputs.functionName",
}
# A slip in one of these would be passed over in silence, and change what the flow does or shows.
_OPTIONAL: dict[tuple[str, ...], str] = {
    (): "runAfter actions else cases default limit until when operationOptions runtimeConfiguration trackedProperties",
    ("limit",): "count timeout",
    ("runtimeConfiguration",): "secureData staticResult concurrency",
    ("runtimeConfiguration", "secureData"): "properties",
    ("inputs",): "retryPolicy headers queries body authentication statusCode value version ruleSet schema",
    ("inputs", "retryPolicy"): "minimumInterval maximumInterval",
}
# The keys that are applied, beside `type`. Any other is refused, as it might change what happens on Azure.
_COMMON_KEYS = (
    "type kind inputs runAfter description metadata limit operationOptions runtimeConfiguration trackedProperties "
    "when enabled"
)
_OWN_KEYS = {
    "Scope": "actions",
    "If": "expression actions else",
    "Switch": "expression cases default",
    "Foreach": "foreach actions",
    "Until": "expression actions",
    "While": "expression actions",
    "IfElse": "branches",
    "Replicator": "foreach actions until executionType",
    "ConditionedActivityGroup": "actions until",
}
_INPUT_KEYS = {
    "Http": "method uri headers queries body cookie authentication retryPolicy",
    "Response": "statusCode headers body schema",
    "Rules": "facts file ruleSet version schema",
    "InvokeFunction": "functionName parameters",
}
_TRIGGER_KEYS = ("conditions", "splitOn", "operationOptions", "runtimeConfiguration")
_CONFIGURATION_KEYS = "secureData staticResult concurrency contentTransfer"
_OPERATION_OPTIONS = (
    *("Sequential", "DisableAsyncPattern", "FailWhenLimitsReached"),
    *("Asynchronous", "SuppressWorkflowHeaders", "SuppressWorkflowHeadersOnResponse"),  # these change no result
)


class Checker:
    def __init__(self, flow: FlowDefinition) -> None:
        self._flow, self._report = flow, flow.places.report
        self._variables: dict[str, str] = {}
        self._seen: set[str] = set()

    def check(self) -> set[str]:
        """Reports the faults, and gives the names of the parameters that the actions read."""
        flow = self._flow
        for key in ("parameters", "triggers", "outputs", "staticResults"):
            with self._at(None, key):
                for name, each in expect(flow.definition.get(key) or {}, key, dict).items():
                    expect(each, f"{key}.{name}", dict)
        self._trigger()
        if len(flow.actions) > MAX_ACTIONS:
            self._report("", flow.root.path, f"A flow may have {MAX_ACTIONS} actions, not {len(flow.actions):,}.")
            return set()
        for action in flow.root.walk():
            if action.kind == "InitializeVariable":
                with self._at(action, "inputs", "variables"):
                    self._declare(dig(action.inputs, "variables"))
        self._group(flow.root, ())
        return References(flow, self._variables).check()

    def _trigger(self) -> None:
        flow, triggers = self._flow, self._flow.definition.get("triggers")
        with self._at(None, "triggers", flow.trigger_name, "conditions"):
            if len(expect(flow.trigger.get("conditions") or [], "conditions", list)) > len(flow.trigger_conditions):
                raise Failure('Each of the trigger\'s conditions needs an "expression".')
        for given in flow.trigger:
            if meant := next((key for key in _TRIGGER_KEYS if key != given and is_near_miss(given, key)), None):
                path = (*flow.root.path, "triggers", flow.trigger_name, given)
                self._report("", path, f"{given} is not known. Did you mean {meant}?")
        for name in [*triggers][1:] if isinstance(triggers, dict) else ():
            message = f'Only the first trigger, "{flow.trigger_name}", starts the flow here.'
            self._report("", (*flow.root.path, "triggers", name), message, "warning")
        if "relativepathparameters" in flow.text.lower():
            message = "relativePathParameters cannot be given here. Read those values from the queries or the body."
            self._report("", (*flow.root.path, "triggers", flow.trigger_name), message)

    @contextmanager
    def _at(self, action: Action | None, *keys: str | int) -> Iterator[None]:
        path: JsonPath = (*(action or self._flow.root).path, *keys)
        try:
            yield
        except (Failure, RuleError) as failure:
            self._report(action.name if action else "", path, failure.message)

    def _declare(self, variables: Any) -> None:
        for each in expect(variables or [], "variables", list):
            name = expect(dig(each, "name"), "A variable's name", str)
            if not is_fixed(name):
                raise Failure("A variable's name is written out: it cannot be an expression.")
            if name.lower() in self._variables:
                raise Failure(f'The variable "{name}" is initialized twice.')
            self._variables[name.lower()] = one_of(each.get("type"), f'The type of "{name}"', TYPES)
            if len(self._variables) > MAX_VARIABLES:
                raise Failure(f"A flow may have {MAX_VARIABLES} variables at most.")

    def _group(self, group: Group, around: tuple[Action, ...]) -> None:
        for action in group.actions:
            with self._at(action):
                self._placing(action, around)
            with self._at(action):
                self._keys(action)
                self._values(action)
                self._particulars(action)
            for inner in action.groups:
                self._group(inner, (*around, action))

    def _placing(self, action: Action, around: tuple[Action, ...]) -> None:
        if action.name in self._seen:
            raise Failure("Another action has this name. Names must differ throughout the flow.")
        self._seen.add(action.name)
        if not 0 < len(action.name) <= MAX_NAME:
            raise Failure(f"A name has 1 to {MAX_NAME} characters.")
        if len(around) == MAX_DEPTH + 1:
            raise Failure(f"Actions may be nested {MAX_DEPTH} deep at most.")
        if action.kind == "InitializeVariable" and around:
            raise Failure("Variables are initialized at the top level only.")
        if action.kind in ("Terminate", "Response") and any(each.kind in LOOPS for each in around):
            raise Failure(f"A {action.kind} cannot be inside a loop.")
        is_conditioned = bool(around) and around[-1].kind == "ConditionedActivityGroup"
        if is_conditioned and action.run_after:
            raise Failure("In a ConditionedActivityGroup, when says when an action starts. Remove its runAfter.")
        if not is_conditioned and action.settings.keys() & {"when", "enabled"}:
            raise Failure("Only the actions of a ConditionedActivityGroup can have when or enabled.")

    def _keys(self, action: Action) -> None:
        for path, keys in _OPTIONAL.items():
            members = dig(action.settings, *path)
            if path[:1] == ("inputs",) and action.kind == "Compose":
                continue
            if members is not None and path[:1] != ("inputs",):
                expect(members, ".".join(path), dict)
            for given in members if isinstance(members, dict) else ():
                if meant := next((key for key in keys.split() if key != given and is_near_miss(given, key)), None):
                    self._report(
                        action.name, (*action.path, *path, given), f"{given} is not known. Did you mean {meant}?"
                    )
        self._unapplied(action)
        for needed in _NEEDED.get(action.kind, "").split():
            *outer, key = needed.split(".")
            if not isinstance(holder := dig(action.settings, *outer), dict) or key not in holder:
                raise Failure(f"It needs {needed}.")

    def _unapplied(self, action: Action) -> None:
        """A connector is only ever simulated, so how it would make its call does not matter."""
        known: dict[tuple[str, ...], str] = {(): f"{_COMMON_KEYS} {_OWN_KEYS.get(action.kind, '')}"}
        if action.kind in _INPUT_KEYS:
            known["inputs",] = _INPUT_KEYS[action.kind]
        if action.kind != CONNECTOR:
            known["runtimeConfiguration",] = _CONFIGURATION_KEYS
            for option in operation_options(action.settings):
                one_of(option, "operationOptions", _OPERATION_OPTIONS)
        elif not action.type or any(is_near_miss(action.type, each) for each in KINDS):
            return  # its type is at fault
        for path, keys in known.items():
            members, slips = dig(action.settings, *path), _OPTIONAL[path].split()
            for given in members if isinstance(members, dict) else ():
                if given not in keys.split() and not any(each != given and is_near_miss(given, each) for each in slips):
                    message = f"{given} is not applied here, so the flow might do something else than on Azure."
                    hint = suggestion(given, keys.split()) or " Remove it."
                    self._report(action.name, (*action.path, *path, given), message + hint)
        if action.kind == "Http" and dig(action.settings, "runtimeConfiguration", "contentTransfer"):
            message = "contentTransfer is not applied here: the body is sent in one request."
            self._report(action.name, (*action.path, "runtimeConfiguration", "contentTransfer"), message, "warning")

    def _fixed(self, action: Action, *path: str) -> Iterator[Any]:
        """The setting, if it is there and holds no expression. Any other is checked when it has been worked out."""
        value = dig(action.settings, *path)
        try:
            if value is not None and is_fixed(value):
                yield value
        except Failure:
            return  # reported with the expressions

    def _values(self, action: Action) -> None:
        flow, kind = self._flow, action.kind
        most = MAX_UNTIL if kind == "Until" else MAX_ITEMS
        checks: dict[str, Any] = {
            "limit.timeout": lambda value: seconds_of(value, "limit.timeout"),
            "limit.count": lambda value: whole(value, "limit.count", 1, most),
            "runtimeConfiguration.concurrency.repetitions": lambda value: whole(value, "repetitions", 1, MAX_AT_ONCE),
            "executionType": lambda value: one_of(value, "executionType", EXECUTION_TYPES),
            "trackedProperties": lambda value: expect(value, "trackedProperties", dict),
            "foreach": lambda value: expect(value, "foreach", list),
        }
        if action.can_retry and [*self._fixed(action, "inputs", "retryPolicy")]:
            checks["inputs.retryPolicy"] = lambda value: read_policy(value, flow.kind)
        elif action.can_retry:
            checks["inputs.retryPolicy.count"] = lambda value: whole(value, "retryPolicy.count", 1, MAX_COUNT)
            checks["inputs.retryPolicy.interval"] = lambda value: seconds_of(value, "retryPolicy.interval")
        if kind in ("Http", "Response"):
            checks["inputs.headers"] = checked_headers
        by_kind: dict[str, dict[str, Any]] = {
            "Http": {"inputs.method": lambda value: one_of(value, "method", METHODS)},
            "Response": {"inputs.statusCode": response_status},
            "Terminate": {"inputs.runStatus": lambda value: one_of(value, "runStatus", RUN_STATUSES)},
            "Wait": {"inputs": lambda value: end_of_wait(expect(value, "inputs", dict), _now())},
        }
        checks |= by_kind.get(kind, {})
        if kind == "Wait" and not [*self._fixed(action, "inputs")]:
            checks["inputs.interval.unit"] = lambda value: one_of(value, "interval.unit", UNITS)
        for path, check in checks.items():
            with self._at(action, *path.split(".")):
                for value in self._fixed(action, *path.split(".")):
                    check(value)
        if action.saved_answers is not None:
            with self._at(action, "metadata", "answers"):
                read_answers(action.saved_answers)

    def _particulars(self, action: Action) -> None:
        for part in secured_parts(action.settings):
            one_of(part, "What secureData lists", ("inputs", "outputs"))
        if tracked := action.settings.get("trackedProperties"):
            if secured_parts(action.settings):
                raise Failure("An action with secured inputs or outputs cannot have trackedProperties.")
            if isinstance(tracked, str) and not is_fixed(tracked):
                raise Failure("trackedProperties must be an object.")
        if action.static_result is not None:
            result = dig(self._flow.definition, "staticResults", str(action.static_result))
            if not isinstance(result, dict) or not isinstance(action.static_result, str):
                raise Failure(f'The flow has no static result named "{action.static_result}".')
            one_of(result.get("status", "Succeeded"), "Its static result's status", STATIC_STATUSES)
        elif action.kind == CONNECTOR and action.type:
            if meant := next((each for each in KINDS if is_near_miss(action.type, each)), None):
                raise Failure(f"There is no type {action.type}. Did you mean {meant}?")
            message = f"{action.type} runs only on Azure. Here it fails, unless it is given a simulated result."
            self._report(action.name, action.path, message, "warning")
        if action.kind in VARIABLE_CHANGES:
            name = expect(action.inputs["name"], "inputs.name", str)
            if name.lower() not in self._variables:
                raise Failure(f'There is no variable named "{name}".{suggestion(name, self._variables)}')
            check_change(action.kind, name, self._variables[name.lower()])
        elif action.kind == "Rules":
            check_rules_named(action.inputs)
        elif action.kind == "Switch":
            _check_cases([each.settings.get("case") for each in action.groups[:-1]])
        elif action.kind == "IfElse":
            bare = [each for each in action.groups if "expression" not in each.settings]
            if not action.groups or (bare and (bare != [action.groups[-1]] or len(action.groups) == 1)):
                raise Failure("branches is a list, in which only the last of two or more may lack an expression.")


def _check_cases(cases: list[Any]) -> None:
    if len(cases) > MAX_CASES:
        raise Failure(f"A Switch may have {MAX_CASES} cases at most.")
    fixed = [expect(each, "Each case", str, int) for each in cases if not isinstance(each, str) or is_fixed(each)]
    if len({type(each) for each in fixed}) > 1:
        raise Failure("Its cases must be all text or all whole numbers.")
    if len(set(fixed)) != len(fixed):
        raise Failure("Two of its cases have the same value.")


def _now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)
