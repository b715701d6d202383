"""Checks a flow's expressions: that they parse, and that what they name is there when they run."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Iterator
from functools import cache
from typing import Any

from engine.flows.evaluation import RUN_FUNCTIONS
from engine.flows.expressions import RULE_CONDITION, Call, Constant, is_fixed, nodes_in, parse_condition, parse_value
from engine.flows.functions import FUNCTIONS
from engine.flows.model import CONNECTOR, LOOPS, Action, Group, JsonPath
from engine.flows.reading import FlowDefinition
from engine.flows.rulebook import Wanted
from engine.flows.values import Failure, dig, expect
from engine.language.spelling import suggestion

_ALL: dict[str, Callable[..., Any]] = {
    **FUNCTIONS,
    **RUN_FUNCTIONS,
    **dict.fromkeys(("and", "or"), lambda first, *rest: None),
    "if": lambda test, then, otherwise: None,
}
_SPELLINGS = {name.lower(): name for name in _ALL}
_WITH_ITEMS = ("Foreach", "Replicator")
_OF_ACTIONS = ("actions", "outputs", "body", "result")
_OF_LOOPS = ("items", "iterationIndexes")
NAMING_FUNCTIONS = (*_OF_ACTIONS, *_OF_LOOPS)  # each takes the name of an action


def check_rules_named(request: Any) -> None:
    """Data must not be able to choose which file is read."""
    Wanted.of(expect(request, RULE_CONDITION, dict))
    if not is_fixed([request.get("file"), request.get("schema")]):
        raise Failure("file and schema are written out: they cannot be expressions.")


class References:
    def __init__(self, flow: FlowDefinition, variables: Collection[str]) -> None:
        self._flow, self._variables = flow, variables
        self._parameters: set[str] = set()

    def check(self) -> set[str]:
        flow = self._flow
        self._group(flow.root, set(), ())
        self._expressions(None, flow.root.path, flow.definition, ("outputs",), set(flow.actions), ())
        trigger = (*flow.root.path, "triggers", flow.trigger_name)
        self._expressions(None, trigger, flow.trigger, ("correlation", "splitOn"), set(), ())
        for index, condition in enumerate(flow.trigger_conditions):
            self._expressions(None, (*trigger, "conditions", index), condition, ("expression",), set(), ())
        return self._parameters

    def _group(self, group: Group, earlier: set[str], around: tuple[Action, ...]) -> None:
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

    def _action(self, action: Action, before: set[str], within: set[str], around: tuple[Action, ...]) -> None:
        path, settings = action.path, action.settings
        keys = ("inputs", "foreach", "limit", "runtimeConfiguration", "when")
        self._expressions(action, path, settings, keys, before, around)
        self._expressions(action, path, settings, ("trackedProperties",), before | {action.name}, around)
        seen, inside = (before | within, (*around, action)) if action.kind in LOOPS else (before, around)
        self._expressions(action, path, settings, ("expression", "until"), seen, inside)
        for group in action.groups if action.kind in ("Switch", "IfElse") else ():
            self._expressions(action, group.path, group.settings, ("expression", "case"), before, around)

    def _expressions(
        self,
        action: Action | None,
        path: JsonPath,
        settings: dict[str, Any],
        keys: tuple[str, ...],
        before: set[str],
        around: tuple[Action, ...],
    ) -> None:
        for place, value, is_condition in _pieces(action, path, settings, keys):
            try:
                if is_condition:
                    _check_condition(value)
                for node in nodes_in((parse_condition if is_condition else parse_value)(value)):
                    if isinstance(node, Call):
                        self._call(node, action, before, around)
                        if action and "trackedProperties" in keys:
                            _check_tracked(node, action)
            except Failure as failure:
                self._flow.places.report(action.name if action else "", place, failure.message)

    def _call(self, call: Call, action: Action | None, before: set[str], around: tuple[Action, ...]) -> None:
        function = _SPELLINGS.get(call.name.lower())
        if function is None:
            if action and action.kind == CONNECTOR:
                return  # such as listCallbackUrl(), which only matters on Azure
            raise Failure(f"There is no function {call.name}() here.{suggestion(call.name, _ALL)}")
        _check_count(function, len(call.arguments))
        has_item = any(each.kind in _WITH_ITEMS for each in around) or (action and action.kind in ("Query", "Select"))
        if function == "item" and not has_item:
            raise Failure("item() works only inside a Foreach, Replicator, Query or Select.")
        if not call.arguments or not isinstance(first := call.arguments[0], Constant):
            return
        name, actions = str(first.value), self._flow.actions
        if function == "parameters":
            self._parameters.add(name)
        elif function == "variables" and name.lower() not in self._variables:
            raise Failure(f'There is no variable named "{name}".{suggestion(name, self._variables)}')
        elif function in _OF_LOOPS:
            if not any(each.name == name and each.kind in LOOPS for each in around):
                raise Failure(f'It is not inside a loop named "{name}".')
        elif function in _OF_ACTIONS:
            if name not in actions:
                raise Failure(f'There is no action named "{name}".{suggestion(name, actions)}')
            if name not in before:
                raise Failure(f'It reads "{name}", which may not have ended by then. Make it run after "{name}".')


def _pieces(
    action: Action | None, path: JsonPath, settings: dict[str, Any], keys: tuple[str, ...]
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


def _check_tracked(call: Call, action: Action) -> None:
    function = call.name.lower()
    if function == "variables" or (function in _OF_ACTIONS and call.arguments != (Constant(action.name),)):
        raise Failure("Tracked properties may read only parameters, the trigger, and this action's inputs and outputs.")


def _check_condition(tree: Any) -> None:
    if isinstance(tree, str) and (not tree.startswith("@") or tree.startswith(("@@", "@{"))):
        raise Failure("This condition is text. Write one expression that starts with @, such as @equals(1, 2).")
    for name, given in tree.items() if isinstance(tree, dict) else ():
        if name.lower() == RULE_CONDITION.lower():
            check_rules_named(given)
            if not given.keys() >= {"name", "facts"}:
                raise Failure(f"{RULE_CONDITION} needs the condition's name, and facts.")
        elif name.lower() in ("and", "or", "not"):
            for each in given if isinstance(given, list) else [given]:
                _check_condition(each)


@cache
def _check_count(function: str, count: int) -> None:
    try:
        inspect.signature(_ALL[function]).bind(*range(count + (function in RUN_FUNCTIONS)))
    except TypeError:
        raise Failure(f"{function}() cannot take {count} {'value' if count == 1 else 'values'}.") from None
