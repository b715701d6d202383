"""Checks a flow without running it: each action's settings, and what its expressions refer to."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

from engine.flows.actions.containers import EXECUTION_TYPES, MAX_AT_ONCE, MAX_UNTIL
from engine.flows.actions.data import RUN_STATUSES, STATIC_STATUSES, response_status, table_format
from engine.flows.definitions import (
    CONNECTOR,
    KINDS,
    LOOPS,
    MAX_RETRIES,
    VARIABLE_CHANGES,
    ActionGroup,
    FlowAction,
    FlowDefinition,
    JsonPath,
    operation_options,
    read_policy,
    secured_parts,
)
from engine.flows.expressions.functions import FUNCTIONS
from engine.flows.expressions.parsing import (
    RULE_CONDITION,
    FixedValue,
    FunctionCall,
    is_fixed,
    nodes_in,
    parse_condition,
    parse_value,
)
from engine.flows.running.clock import end_of_wait, utc_now
from engine.flows.running.evaluation import RUN_FUNCTIONS, VARIABLE_TYPES, check_change
from engine.flows.running.http import METHODS, checked_headers, read_answers
from engine.flows.running.rule_loading import RulesReference
from engine.flows.values import MAX_ITEMS, UNITS, ActionError, dig, expect, members_of, one_of, seconds_of, whole
from engine.language.suggestions import is_near_miss, suggestion
from engine.model.errors import Severity

_ALL: dict[str, Callable[..., Any]] = {
    **FUNCTIONS,
    **RUN_FUNCTIONS,
    **dict.fromkeys(("and", "or"), lambda first, *rest: None),
    "if": lambda test, then, otherwise: None,
}
_SPELLINGS = {name.lower(): name for name in _ALL}
_WITH_ITEMS = ("Foreach", "Replicator")
_OF_ACTIONS = (
    "actions",
    "outputs",
    "body",
    "result",
    "actionBody",
    "actionOutputs",
    "formDataValue",
    "formDataMultiValues",
    "multipartBody",
)
_OF_LOOPS = ("items", "iterationIndexes")
NAMING_FUNCTIONS = (*_OF_ACTIONS, *_OF_LOOPS)  # each takes the name of an action

MAX_ACTIONS, MAX_DEPTH, MAX_NAME, MAX_VARIABLES, MAX_CASES = 500, 8, 80, 250, 25

_NEEDED = {
    **dict.fromkeys(("If", "Switch", "Until", "While"), "expression"),
    **dict.fromkeys(("Foreach", "Replicator"), "foreach"),
    **dict.fromkeys(VARIABLE_CHANGES, "inputs.name"),
    "IfElse": "branches",
    "Compose": "inputs",
    "Query": "inputs.from inputs.where",
    "Select": "inputs.from inputs.select",
    "Join": "inputs.from inputs.joinWith",
    "Table": "inputs.from inputs.format",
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
    CONNECTOR: "tools",  # of an Agent
}
_INPUT_KEYS = {
    "Join": "from joinWith",
    "Table": "from format columns",
    "Http": "method uri headers queries body cookie authentication retryPolicy",
    "Response": "statusCode headers body schema",
    "Rules": "facts file ruleSet version schema",
    "InvokeFunction": "functionName parameters",
}
_INPUT_CHECKS: dict[str, dict[str, Callable[[Any], object]]] = {
    "Http": {"inputs.headers": checked_headers, "inputs.method": lambda value: one_of(value, "method", METHODS)},
    "Response": {"inputs.headers": checked_headers, "inputs.statusCode": response_status},
    "Table": {"inputs.format": table_format},
    "Terminate": {"inputs.runStatus": lambda value: one_of(value, "runStatus", RUN_STATUSES)},
    "Wait": {"inputs": lambda value: end_of_wait(expect(value, "inputs", dict), utc_now())},
}
_TRIGGER_KEYS = ("conditions", "splitOn", "operationOptions", "runtimeConfiguration")
_CONFIGURATION_KEYS = "secureData staticResult concurrency contentTransfer"
_OPERATION_OPTIONS = (
    *("Sequential", "DisableAsyncPattern", "FailWhenLimitsReached"),
    *("Asynchronous", "SuppressWorkflowHeaders", "SuppressWorkflowHeadersOnResponse"),  # these change no result
)


def check_flow(flow: FlowDefinition) -> set[str]:
    """Reports the flow's faults to its `places`, and gives the names of the parameters that it reads."""
    for key in ("parameters", "triggers", "outputs", "staticResults"):
        with flow.places.reporting("", (*flow.root.path, key)):
            for name, each in expect(flow.definition.get(key) or {}, key, dict).items():
                expect(each, f"{key}.{name}", dict)
    _check_trigger(flow)
    if len(flow.actions) > MAX_ACTIONS:
        flow.places.report("", flow.root.path, f"A flow may have {MAX_ACTIONS} actions, not {len(flow.actions):,}.")
        return set()
    variables: dict[str, str] = {}  # the type of each, by its name in lower case
    for action in flow.root.walk():
        if action.kind == "InitializeVariable":
            with flow.places.reporting(action.name, (*action.path, "inputs", "variables")):
                _declare(dig(action.inputs, "variables"), variables)
    _SettingsChecker(flow, variables).check(flow.root, ())
    return _ReferenceChecker(flow, variables).check()


def _check_trigger(flow: FlowDefinition) -> None:
    report, path = flow.places.report, flow.trigger_path
    with flow.places.reporting("", (*path, "conditions")):
        if len(expect(flow.trigger.get("conditions") or [], "conditions", list)) > len(flow.trigger_conditions):
            raise ActionError('Each of the trigger\'s conditions needs an "expression".')
    for given in flow.trigger:
        if meant := _meant_by(given, _TRIGGER_KEYS):
            report("", (*path, given), f"{given} is not known. Did you mean {meant}?")
    for name in [*members_of(flow.definition, "triggers")][1:]:
        message = f'Only the first trigger, "{flow.trigger_name}", starts the flow here.'
        report("", (*flow.root.path, "triggers", name), message, "warning")
    if "relativepathparameters" in flow.text.lower():
        report("", path, "relativePathParameters cannot be given here. Read those values from the queries or the body.")


def _meant_by(given: str, known: Iterable[str]) -> str | None:
    """The known name that `given` is a misspelling of, if there is one."""
    return next((each for each in known if each != given and is_near_miss(given, each)), None)


def _declare(given: Any, variables: dict[str, str]) -> None:
    for each in expect(given or [], "variables", list):
        name = expect(dig(each, "name"), "A variable's name", str)
        if not is_fixed(name):
            raise ActionError("A variable's name is written out: it cannot be an expression.")
        if name.lower() in variables:
            raise ActionError(f'The variable "{name}" is initialized twice.')
        variables[name.lower()] = one_of(each.get("type"), f'The type of "{name}"', VARIABLE_TYPES)
        if len(variables) > MAX_VARIABLES:
            raise ActionError(f"A flow may have {MAX_VARIABLES} variables at most.")


def _type_of(name: str, variables: dict[str, str]) -> str:
    if name.lower() not in variables:
        raise ActionError(f'There is no variable named "{name}".{suggestion(name, variables)}')
    return variables[name.lower()]


class _SettingsChecker:
    """Checks each action's place and settings."""

    def __init__(self, flow: FlowDefinition, variables: dict[str, str]) -> None:
        self._flow, self._variables = flow, variables
        self._seen: set[str] = set()

    def check(self, group: ActionGroup, around: tuple[FlowAction, ...]) -> None:
        for action in group.actions:
            with self._flow.places.reporting(action.name, action.path):
                self._placing(action, around)
            with self._flow.places.reporting(action.name, action.path):
                self._keys(action)
                self._values(action)
                self._particulars(action)
            for inner in action.groups:
                self.check(inner, (*around, action))

    def _report(self, action: FlowAction, keys: JsonPath, message: str, severity: Severity = "error") -> None:
        self._flow.places.report(action.name, (*action.path, *keys), message, severity)

    def _placing(self, action: FlowAction, around: tuple[FlowAction, ...]) -> None:
        if action.name in self._seen:
            raise ActionError("Another action has this name. Names must differ throughout the flow.")
        self._seen.add(action.name)
        if not 0 < len(action.name) <= MAX_NAME:
            raise ActionError(f"A name has 1 to {MAX_NAME} characters.")
        if len(around) == MAX_DEPTH + 1:
            raise ActionError(f"Actions may be nested {MAX_DEPTH} deep at most.")
        if action.kind == "InitializeVariable" and around:
            raise ActionError("Variables are initialized at the top level only.")
        if action.kind in ("Terminate", "Response") and any(each.kind in LOOPS for each in around):
            raise ActionError(f"A {action.kind} cannot be inside a loop.")
        is_conditioned = bool(around) and around[-1].kind == "ConditionedActivityGroup"
        if is_conditioned and action.run_after:
            raise ActionError("In a ConditionedActivityGroup, when says when an action starts. Remove its runAfter.")
        if not is_conditioned and action.settings.keys() & {"when", "enabled"}:
            raise ActionError("Only the actions of a ConditionedActivityGroup can have when or enabled.")

    def _keys(self, action: FlowAction) -> None:
        for path, keys in _OPTIONAL.items():
            if path[:1] == ("inputs",) and action.kind == "Compose":
                continue
            if (members := dig(action.settings, *path)) is not None and path[:1] != ("inputs",):
                expect(members, ".".join(path), dict)
            for given in members_of(members):
                if meant := _meant_by(given, keys.split()):
                    self._report(action, (*path, given), f"{given} is not known. Did you mean {meant}?")
        self._unapplied(action)
        for needed in _NEEDED.get(action.kind, "").split():
            *outer, key = needed.split(".")
            if key not in members_of(action.settings, *outer):
                raise ActionError(f"It needs {needed}.")

    def _unapplied(self, action: FlowAction) -> None:
        """Reports keys that are not applied here. A connector is only ever simulated, so its options do not matter."""
        known: dict[tuple[str, ...], str] = {(): f"{_COMMON_KEYS} {_OWN_KEYS.get(action.kind, '')}"}
        if action.kind in _INPUT_KEYS:
            known["inputs",] = _INPUT_KEYS[action.kind]
        if action.kind != CONNECTOR:
            known["runtimeConfiguration",] = _CONFIGURATION_KEYS
            for option in operation_options(action.settings):
                one_of(option, "operationOptions", _OPERATION_OPTIONS)
        elif not action.type or _meant_by(action.type, KINDS):
            return  # its type is at fault
        for path, keys in known.items():
            for given in members_of(action.settings, *path):
                if given not in keys.split() and not _meant_by(given, _OPTIONAL[path].split()):
                    message = f"{given} is not applied here, so the flow might do something else than on Azure."
                    hint = suggestion(given, keys.split()) or " Remove it."
                    self._report(action, (*path, given), message + hint)
        if action.kind == "Http" and dig(action.settings, "runtimeConfiguration", "contentTransfer"):
            message = "contentTransfer is not applied here: the body is sent in one request."
            self._report(action, ("runtimeConfiguration", "contentTransfer"), message, "warning")

    def _values(self, action: FlowAction) -> None:
        flow, kind = self._flow, action.kind
        most = MAX_UNTIL if kind == "Until" else MAX_ITEMS
        checks: dict[str, Callable[[Any], object]] = {
            "limit.timeout": lambda value: seconds_of(value, "limit.timeout"),
            "limit.count": lambda value: whole(value, "limit.count", 1, most),
            "runtimeConfiguration.concurrency.repetitions": lambda value: whole(value, "repetitions", 1, MAX_AT_ONCE),
            "executionType": lambda value: one_of(value, "executionType", EXECUTION_TYPES),
            "trackedProperties": lambda value: expect(value, "trackedProperties", dict),
            "foreach": lambda value: expect(value, "foreach", list),
        }
        if action.can_retry and _is_written_out(dig(action.inputs, "retryPolicy")):
            checks["inputs.retryPolicy"] = lambda value: read_policy(value, flow.kind)
        elif action.can_retry:
            checks["inputs.retryPolicy.count"] = lambda value: whole(value, "retryPolicy.count", 1, MAX_RETRIES)
            checks["inputs.retryPolicy.interval"] = lambda value: seconds_of(value, "retryPolicy.interval")
        checks |= _INPUT_CHECKS.get(kind, {})
        if kind == "Wait" and not _is_written_out(action.inputs):
            checks["inputs.interval.unit"] = lambda value: one_of(value, "interval.unit", UNITS)
        for path, check in checks.items():
            if _is_written_out(setting := dig(action.settings, *path.split("."))):
                with flow.places.reporting(action.name, (*action.path, *path.split("."))):
                    check(setting)
        if action.saved_answers is not None:
            with flow.places.reporting(action.name, (*action.path, "metadata", "answers")):
                read_answers(action.saved_answers)

    def _particulars(self, action: FlowAction) -> None:
        for part in secured_parts(action.settings):
            one_of(part, "What secureData lists", ("inputs", "outputs"))
        if tracked := action.settings.get("trackedProperties"):
            if secured_parts(action.settings):
                raise ActionError("An action with secured inputs or outputs cannot have trackedProperties.")
            if isinstance(tracked, str) and not is_fixed(tracked):
                raise ActionError("trackedProperties must be an object.")
        if action.static_result is not None:
            result = dig(self._flow.definition, "staticResults", str(action.static_result))
            if not isinstance(result, dict) or not isinstance(action.static_result, str):
                raise ActionError(f'The flow has no static result named "{action.static_result}".')
            one_of(result.get("status", "Succeeded"), "Its static result's status", STATIC_STATUSES)
        elif action.kind == CONNECTOR and action.type:
            if meant := _meant_by(action.type, KINDS):
                raise ActionError(f"There is no type {action.type}. Did you mean {meant}?")
            message = f"{action.type} runs only on Azure. Here it fails, unless it is given a simulated result."
            self._report(action, (), message, "warning")
        if action.kind in VARIABLE_CHANGES:
            name = expect(action.inputs["name"], "inputs.name", str)
            check_change(action.kind, name, _type_of(name, self._variables))
        elif action.kind == "Rules":
            _check_rules_named(action.inputs)
        elif action.kind == "Table":
            for column in expect(action.inputs.get("columns") or [], "columns", list):
                if expect(column, "Each column", dict).keys() != {"header", "value"}:
                    raise ActionError("Each column has a header and a value.")
        elif action.kind == "Switch":
            _check_cases([each.settings.get("case") for each in action.groups[:-1]])
        elif action.kind == "IfElse":
            bare = [each for each in action.groups if "expression" not in each.settings]
            if not action.groups or (bare and (bare != [action.groups[-1]] or len(action.groups) == 1)):
                raise ActionError("branches is a list, in which only the last of two or more may lack an expression.")


def _is_written_out(setting: Any) -> bool:
    """Whether a setting is there and holds no expression. Any other is checked when it has been worked out."""
    try:
        return setting is not None and is_fixed(setting)
    except ActionError:
        return False  # reported with the expressions


def _check_cases(cases: list[Any]) -> None:
    if len(cases) > MAX_CASES:
        raise ActionError(f"A Switch may have {MAX_CASES} cases at most.")
    fixed = [expect(each, "Each case", str, int) for each in cases if not isinstance(each, str) or is_fixed(each)]
    if len({type(each) for each in fixed}) > 1:
        raise ActionError("Its cases must be all text or all whole numbers.")
    if len(set(fixed)) != len(fixed):
        raise ActionError("Two of its cases have the same value.")


def _check_rules_named(request: Any) -> None:
    """Refuses a computed file name, since data must not be able to choose which file is read."""
    RulesReference.of(expect(request, RULE_CONDITION, dict))
    if not is_fixed([request.get("file"), request.get("schema")]):
        raise ActionError("file and schema are written out: they cannot be expressions.")


class _Site(NamedTuple):
    """Where an expression stands, which decides what it may refer to."""

    action: FlowAction | None
    before: set[str]  # the actions that are sure to have ended
    around: tuple[FlowAction, ...] = ()


class _ReferenceChecker:
    """Checks that expressions parse, and that what they name is there when they run."""

    def __init__(self, flow: FlowDefinition, variables: dict[str, str]) -> None:
        self._flow, self._variables = flow, variables
        self._parameters: set[str] = set()

    def check(self) -> set[str]:
        flow, start = self._flow, _Site(None, set())
        self._group(flow.root, set(), ())
        self._expressions(_Site(None, set(flow.actions)), flow.root.path, flow.definition, "outputs")
        self._expressions(start, flow.trigger_path, flow.trigger, "correlation", "splitOn")
        for index, condition in enumerate(flow.trigger_conditions):
            self._expressions(start, (*flow.trigger_path, "conditions", index), condition, "expression")
        return self._parameters

    def _group(self, group: ActionGroup, earlier: set[str], around: tuple[FlowAction, ...]) -> None:
        """`earlier` holds the actions that are sure to have ended when the group starts."""
        through: dict[str, set[str]] = {}
        for action in group.actions:
            before = earlier.union(*(through.get(name, self._flow.actions) for name in action.run_after))
            within = {each.name for inner in action.groups for each in inner.walk()}
            through[action.name] = before | within | {action.name}
            self._action(action, before, within, around)
            for inner in action.groups:
                is_unordered = action.kind == "ConditionedActivityGroup"
                self._group(inner, before | within if is_unordered else before, (*around, action))

    def _action(self, action: FlowAction, before: set[str], within: set[str], around: tuple[FlowAction, ...]) -> None:
        path, settings, start = action.path, action.settings, _Site(action, before, around)
        self._expressions(start, path, settings, "inputs", "foreach", "limit", "runtimeConfiguration", "when")
        self._expressions(_Site(action, before | {action.name}, around), path, settings, "trackedProperties")
        test = _Site(action, before | within, (*around, action)) if action.kind in LOOPS else start
        self._expressions(test, path, settings, "expression", "until")
        for group in action.groups if action.kind in ("Switch", "IfElse") else ():
            self._expressions(start, group.path, group.settings, "expression", "case")

    def _expressions(self, site: _Site, path: JsonPath, settings: dict[str, Any], *keys: str) -> None:
        for place, value, is_condition in _pieces(site.action, path, settings, keys):
            with self._flow.places.reporting(site.action.name if site.action else "", place):
                if is_condition:
                    _check_condition(value)
                for node in nodes_in((parse_condition if is_condition else parse_value)(value)):
                    if isinstance(node, FunctionCall):
                        self._call(node, site)
                        if site.action and "trackedProperties" in keys:
                            _check_tracked(node, site.action)

    def _call(self, call: FunctionCall, site: _Site) -> None:
        action, before, around = site
        function = _SPELLINGS.get(call.name.lower())
        if function is None:
            if action and action.kind == CONNECTOR:
                return  # such as listCallbackUrl(), which only matters on Azure
            raise ActionError(f"There is no function {call.name}() here.{suggestion(call.name, _ALL)}")
        _check_count(function, len(call.arguments))
        has_item = any(each.kind in _WITH_ITEMS for each in around) or (
            action and action.kind in ("Query", "Select", "Table")
        )
        if function == "item" and not has_item:
            raise ActionError("item() works only inside a Foreach, Replicator, Query, Select or Table.")
        if not call.arguments or not isinstance(first := call.arguments[0], FixedValue):
            return
        name, actions = str(first.value), self._flow.actions
        if function in NAMING_FUNCTIONS:
            name = self._flow.action_name(name)
        if function == "parameters":
            self._parameters.add(name)
        elif function == "variables":
            _type_of(name, self._variables)  # refuses one that is not declared
        elif function in _OF_LOOPS:
            if not any(each.name == name and each.kind in LOOPS for each in around):
                raise ActionError(f'It is not inside a loop named "{name}".')
        elif function in _OF_ACTIONS:
            if name not in actions:
                raise ActionError(f'There is no action named "{name}".{suggestion(name, actions)}')
            if name not in before:
                raise ActionError(f'It reads "{name}", which may not have ended by then. Make it run after "{name}".')


def _pieces(
    action: FlowAction | None, path: JsonPath, settings: dict[str, Any], keys: tuple[str, ...]
) -> Iterator[tuple[JsonPath, Any, bool]]:
    """Each name, string and condition, so that a fault has an exact place."""
    for key in keys:
        value = action.used_inputs if action and key == "inputs" else settings.get(key)
        is_query = key == "inputs" and action is not None and action.kind == "Query" and isinstance(value, dict)
        if key in ("until", "when") or (key == "expression" and not (action and action.kind == "Switch")):
            yield (*path, key), value, True
        elif is_query:
            yield from _strings((*path, key, "from"), dig(value, "from"))
            yield (*path, key, "where"), dig(value, "where"), True
        else:
            yield from _strings((*path, key), value)


def _strings(path: JsonPath, value: Any) -> Iterator[tuple[JsonPath, Any, bool]]:
    if isinstance(value, str) and "@" in value:
        yield path, value, False
    elif isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _strings((*path, key), key)
            yield from _strings((*path, key), each)


def _check_tracked(call: FunctionCall, action: FlowAction) -> None:
    function, first = _SPELLINGS.get(call.name.lower()), next(iter(call.arguments), None)
    is_own = isinstance(first, FixedValue) and str(first.value).lower() == action.name.lower()
    if function == "variables" or (function in _OF_ACTIONS and not is_own):
        allowed = "parameters, the trigger, and this action's inputs and outputs"
        raise ActionError(f"Tracked properties may read only {allowed}.")


def _check_condition(tree: Any) -> None:
    if isinstance(tree, str) and (not tree.startswith("@") or tree.startswith(("@@", "@{"))):
        raise ActionError("This condition is text. Write one expression that starts with @, such as @equals(1, 2).")
    for name, given in members_of(tree).items():
        if name.lower() == RULE_CONDITION.lower():
            _check_rules_named(given)
            if not given.keys() >= {"name", "facts"}:
                raise ActionError(f"{RULE_CONDITION} needs the condition's name, and facts.")
        elif name.lower() in ("and", "or", "not"):
            for each in given if isinstance(given, list) else [given]:
                _check_condition(each)


@cache
def _check_count(function: str, count: int) -> None:
    try:
        inspect.signature(_ALL[function]).bind(*range(count + (function in RUN_FUNCTIONS)))
    except TypeError:
        raise ActionError(f"{function}() cannot take {count} {'value' if count == 1 else 'values'}.") from None
