"""Each kind of action: its sign, its name in an analyst's words, and what a new one starts as."""

from __future__ import annotations

from typing import Any, NamedTuple

from composer.document.flow_outline import TRIGGER, Outline
from engine.flows.definition.model import CONNECTOR
from engine.flows.values import dig


class Kind(NamedTuple):
    """How one kind of action is shown, and the settings that a new one starts with."""

    sign: str
    tone: str
    title: str
    start: dict[str, Any] = {}  # noqa: RUF012
    variable: str = ""  # the type of the variable that it changes, if it must be of one


_BODY = "@triggerBody()"
_ITEMS = "@createArray(1, 2, 3)"
_TEST = {"equals": ["@triggerBody()?['urgent']", True]}
_CALL = {"method": "GET", "uri": "https://service.example/"}
_ANSWERED = {"metadata": {"answers": [200]}}
_INSIDE: dict[str, Any] = {"actions": {}}

KINDS = {
    "Rules": Kind("▤", "accent", "Run rules", {"inputs": {"facts": _BODY}}),
    "Http": Kind("⇄", "name", "Call a service", {"inputs": _CALL, **_ANSWERED}),
    "Response": Kind("↩", "name", "Answer the caller", {"inputs": {"statusCode": 200, "body": _BODY}}),
    "InvokeFunction": Kind("ƒ", "name", "Call a function", {"inputs": {"functionName": "decide"}, **_ANSWERED}),
    "Scope": Kind("▢", "muted", "Group actions", _INSIDE),
    "If": Kind("◇", "muted", "Take one of two ways", {"expression": _TEST, **_INSIDE, "else": _INSIDE}),
    "Switch": Kind(
        "◈",
        "muted",
        "Choose by a value",
        {"expression": "@string(triggerBody()?['kind'])", "cases": {"First": {"case": "first", **_INSIDE}}},
    ),
    "Foreach": Kind("↻", "muted", "Repeat for each item", {"foreach": _ITEMS, **_INSIDE}),
    "Until": Kind("↻", "muted", "Repeat until", {"expression": _TEST, "limit": {"count": 3}, **_INSIDE}),
    "Compose": Kind("{}", "keyword", "Work out a value", {"inputs": _BODY}),
    "Query": Kind("▽", "keyword", "Filter a list", {"inputs": {"from": _ITEMS, "where": "@greater(item(), 1)"}}),
    "Select": Kind("≡", "keyword", "Reshape a list", {"inputs": {"from": _ITEMS, "select": {"value": "@item()"}}}),
    "ParseJson": Kind("{}", "keyword", "Read JSON", {"inputs": {"content": _BODY, "schema": {}}}),
    "InitializeVariable": Kind("x", "number", "Make a variable"),
    "SetVariable": Kind("=", "number", "Set a variable"),
    "IncrementVariable": Kind("+", "number", "Raise a variable", {"inputs": {"value": 1}}, "integer"),
    "DecrementVariable": Kind("\N{MINUS SIGN}", "number", "Lower a variable", {"inputs": {"value": 1}}, "integer"),
    "AppendToArrayVariable": Kind("+", "number", "Add to a list", {"inputs": {"value": _BODY}}, "array"),
    "AppendToStringVariable": Kind("+", "number", "Add to a text", {"inputs": {"value": "more"}}, "string"),
    "Wait": Kind("◷", "muted", "Wait", {"inputs": {"interval": {"count": 1, "unit": "Minute"}}}),
    "Terminate": Kind("■", "muted", "End the run", {"inputs": {"runStatus": "Succeeded"}}),
    "IfElse": Kind(
        "◇",
        "muted",
        "Take the first way that holds",
        {"branches": [{"name": "Urgent", "expression": _TEST, **_INSIDE}, {"name": "Otherwise", **_INSIDE}]},
    ),
    "While": Kind("↻", "muted", "Repeat while", {"expression": _TEST, "limit": {"count": 100}, **_INSIDE}),
    "Replicator": Kind("↻", "muted", "Repeat for items, until", {"foreach": _ITEMS, **_INSIDE}),
    "ConditionedActivityGroup": Kind("↻", "muted", "Run each when it holds", _INSIDE),
}
LOOKS = KINDS | {TRIGGER: Kind("▶", "good", "Trigger"), CONNECTOR: Kind("☁", "name", "Connector")}

_BLANKS = {"string": "", "integer": 0, "float": 0, "boolean": False, "array": [], "object": {}}


def new_action(outline: Outline, kind: str, name: str) -> dict[str, Any]:
    """The settings of a new action. One that changes a variable takes the first that fits, if there is any."""
    settings = {"type": kind, **KINDS[kind].start}
    if kind == "InitializeVariable":
        return settings | {"inputs": {"variables": [{"name": name, "type": "integer", "value": 0}]}}
    if not kind.endswith("Variable"):
        return settings
    lists = (dig(each.inputs, "variables") for each in outline.actions.values() if each.kind == "InitializeVariable")
    made = [each for listed in lists if isinstance(listed, list) for each in listed]
    types = {str(dig(each, "name")): str(dig(each, "type")).lower() for each in made}
    variable = next((each for each in types if KINDS[kind].variable in ("", types[each])), "total")
    blank = _BLANKS.get(types.get(variable, "integer"))
    return settings | {"inputs": {"name": variable, "value": blank, **settings.get("inputs", {})}}
