"""A flow in an analyst's words: the kinds of action and what a new one starts as, statuses, waits and answers."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from composer.document.flow_edits import TRIGGER, FlowOutline
from engine.facts.json_codec import json_text
from engine.flows.definitions import CONNECTOR, VARIABLE_CHANGES, ActionGroup, FlowAction, RetryPolicy
from engine.flows.values import ActionError, dig, seconds_of
from engine.model.words import counted, listing


class _ActionKind(NamedTuple):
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
    "Rules": _ActionKind("▤", "accent", "Run rules", {"inputs": {"facts": _BODY}}),
    "Http": _ActionKind("⇄", "name", "Call a service", {"inputs": _CALL, **_ANSWERED}),
    "Response": _ActionKind("↩", "name", "Answer the caller", {"inputs": {"statusCode": 200, "body": _BODY}}),
    "InvokeFunction": _ActionKind("ƒ", "name", "Call a function", {"inputs": {"functionName": "decide"}, **_ANSWERED}),
    "Scope": _ActionKind("▢", "muted", "Group actions", _INSIDE),
    "If": _ActionKind("◇", "muted", "Take one of two ways", {"expression": _TEST, **_INSIDE, "else": _INSIDE}),
    "Switch": _ActionKind(
        "◈",
        "muted",
        "Choose by a value",
        {"expression": "@string(triggerBody()?['kind'])", "cases": {"First": {"case": "first", **_INSIDE}}},
    ),
    "Foreach": _ActionKind("↻", "muted", "Repeat for each item", {"foreach": _ITEMS, **_INSIDE}),
    "Until": _ActionKind("↻", "muted", "Repeat until", {"expression": _TEST, "limit": {"count": 3}, **_INSIDE}),
    "Compose": _ActionKind("{}", "keyword", "Work out a value", {"inputs": _BODY}),
    "Query": _ActionKind("▽", "keyword", "Filter a list", {"inputs": {"from": _ITEMS, "where": "@greater(item(), 1)"}}),
    "Select": _ActionKind(
        "≡", "keyword", "Reshape a list", {"inputs": {"from": _ITEMS, "select": {"value": "@item()"}}}
    ),
    "Join": _ActionKind("&", "keyword", "Join a list into text", {"inputs": {"from": _ITEMS, "joinWith": ", "}}),
    "Table": _ActionKind(
        "≡",
        "keyword",
        "Make a CSV or HTML table",
        {"inputs": {"from": _ITEMS, "format": "CSV", "columns": [{"header": "Item", "value": "@item()"}]}},
    ),
    "ParseJson": _ActionKind("{}", "keyword", "Read JSON", {"inputs": {"content": _BODY, "schema": {}}}),
    "InitializeVariable": _ActionKind("x", "number", "Make a variable"),
    "SetVariable": _ActionKind("=", "number", "Set a variable"),
    "IncrementVariable": _ActionKind("+", "number", "Raise a variable", {"inputs": {"value": 1}}, "integer"),
    "DecrementVariable": _ActionKind(
        "\N{MINUS SIGN}", "number", "Lower a variable", {"inputs": {"value": 1}}, "integer"
    ),
    "AppendToArrayVariable": _ActionKind("+", "number", "Add to a list", {"inputs": {"value": _BODY}}, "array"),
    "AppendToStringVariable": _ActionKind("+", "number", "Add to a text", {"inputs": {"value": "more"}}, "string"),
    "Wait": _ActionKind("◷", "muted", "Wait", {"inputs": {"interval": {"count": 1, "unit": "Minute"}}}),
    "Terminate": _ActionKind("■", "muted", "End the run", {"inputs": {"runStatus": "Succeeded"}}),
    "IfElse": _ActionKind(
        "◇",
        "muted",
        "Take the first way that holds",
        {"branches": [{"name": "Urgent", "expression": _TEST, **_INSIDE}, {"name": "Otherwise", **_INSIDE}]},
    ),
    "While": _ActionKind("↻", "muted", "Repeat while", {"expression": _TEST, "limit": {"count": 100}, **_INSIDE}),
    "Replicator": _ActionKind("↻", "muted", "Repeat for items, until", {"foreach": _ITEMS, **_INSIDE}),
    "ConditionedActivityGroup": _ActionKind("↻", "muted", "Run each when it holds", _INSIDE),
}
SHOWN_KINDS = KINDS | {TRIGGER: _ActionKind("▶", "good", "Trigger"), CONNECTOR: _ActionKind("☁", "name", "Connector")}

_BLANKS = {"string": "", "integer": 0, "float": 0, "boolean": False, "array": [], "object": {}}


def new_action(outline: FlowOutline, kind: str, name: str) -> dict[str, Any]:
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


class _StatusStyle(NamedTuple):
    """How the status of an action is shown."""

    sign: str
    tone: str
    words: str
    fill: str

    def __str__(self) -> str:
        return f"{self.sign} {self.words}"


STATUS_STYLES = {
    "Succeeded": _StatusStyle("✓", "good", "succeeded", "good_fill"),
    "Failed": _StatusStyle("✕", "error", "failed", "error_fill"),
    "Skipped": _StatusStyle("↷", "muted", "skipped", "page"),
    "TimedOut": _StatusStyle("◷", "warning", "timed out", "warning_fill"),
    "Cancelled": _StatusStyle("■", "warning", "cancelled", "warning_fill"),
    "Running": _StatusStyle("▶", "accent", "running", "selected"),
    "Waiting": _StatusStyle("◷", "accent", "waiting to retry", "selected"),
}
NO_ANSWERS = {"timeout": "Timeout", "unreachable": "No connection"}

_UNITS = {"d": 86_400, "h": 3600, "min": 60, "s": 1}
_PART = re.compile(r"([0-9]{1,9}(?:\.[0-9]{1,3})?) *(d(?:ays?)?|h(?:ours?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?) *")
_HOST = re.compile(r"\w+://(?:[^/?#@]*@(?!\{))?([\w.-]+)(?::\d+)?(?:[/?#]|$)")


def title_of(name: str) -> str:
    return name.replace("_", " ")


def statuses_words(statuses: Sequence[str]) -> str:
    if len({*statuses}) == 4:
        return "however it ends"
    return "  ".join(str(look) for status, look in STATUS_STYLES.items() if status in statuses)


def branch_title(action: FlowAction, group: ActionGroup) -> str:
    if action.kind == "If":
        return "If so" if group is action.groups[0] else "If not"
    if action.kind == "Switch":
        return "Otherwise" if group is action.groups[-1] else f"Is {group.settings.get('case')}"
    return group.label


def action_words(action: FlowAction) -> str:
    """What the action does. It never tells more of the inputs than a name or a host, as they may hold a secret."""
    if action.runs_rules:
        named = dig(action.inputs, "ruleSet") or dig(action.inputs, "parameters", "ruleSetName")
        parts = dig(action.inputs, "file"), named, dig(action.inputs, "version")
        return " ".join(str(each) for each in parts if each) or "No ruleset yet"
    if action.kind == "Http" and (host := host_of(action)):
        return f"{dig(action.inputs, 'method') or ''} {host}".strip()
    if action.kind in (CONNECTOR, TRIGGER):
        return f"{SHOWN_KINDS[action.kind].title}: {action.type}"
    if action.kind in VARIABLE_CHANGES:
        return re.sub(r"a \w+$", lambda _: str(dig(action.inputs, "name")), SHOWN_KINDS[action.kind].title)
    return SHOWN_KINDS[action.kind].title


def host_of(action: FlowAction) -> str:
    """The host that an HTTP action calls, or nothing if that is worked out during the run."""
    found = _HOST.match(str(dig(action.inputs, "uri")))
    return found[1] if found else ""


def duration_words(seconds: float, digits: int = 3) -> str:
    parts, left = [], round(seconds, digits)
    for unit, size in _UNITS.items():
        count, left = divmod(left, size) if size > 1 else (round(left, digits), 0)
        if count:
            parts.append(f"{count:g} {unit}")
    return " ".join(parts) or "0 s"


def read_duration(text: str, what: str) -> float:
    """Seconds, from words such as "1 min 30 s" or from ISO 8601."""
    text = text.strip().lower()
    if text.startswith("p"):
        return seconds_of(text.upper(), what)
    if not text or _PART.sub("", text):
        raise ActionError(f"{what} needs a number and its unit, such as 30 s, 2 min or 1 h 30 min.")
    sizes = {unit[0]: size for unit, size in _UNITS.items()}
    return sum(float(number) * sizes[unit[0]] for number, unit in _PART.findall(text))


def waits_words(policy: RetryPolicy) -> str:
    if not policy.count:
        return "It is tried once only."
    ranges = [policy.wait_before(each + 1) for each in range(policy.count)]
    waits = [" to ".join(dict.fromkeys(map(duration_words, each))) for each in ranges]
    total = duration_words(sum(longest for _, longest in ranges))
    each = f"{waits[0]} each time" if len({*waits}) == 1 else listing(waits)
    return f"Up to {counted(policy.count + 1, 'attempt')}. Between them it waits {each}: {total} at most."


def answer_list(action: FlowAction) -> list[Any]:
    saved = action.saved_answers
    return saved if isinstance(saved, list) else [] if saved is None else [saved]


def answer_words(answer: Any) -> str:
    if isinstance(answer, dict):
        return f"{answer.get('statusCode', 200)}{' with a body' if 'body' in answer else ''}"
    return NO_ANSWERS.get(str(answer), json_text(answer)).lower()
