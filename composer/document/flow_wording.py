"""Actions, statuses, waits and answers in an analyst's words."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from composer.document.flow_kinds import LOOKS
from composer.document.flow_outline import TRIGGER
from engine.facts.json_writing import json_text
from engine.flows.definition.model import CONNECTOR, VARIABLE_CHANGES, ActionGroup, FlowAction, RetryPolicy
from engine.flows.values import ActionError, dig, seconds_of
from engine.model.words import counted, listing


class Look(NamedTuple):
    """How the status of an action is shown."""

    sign: str
    tone: str
    words: str
    fill: str

    def __str__(self) -> str:
        return f"{self.sign} {self.words}"


STATUS_LOOKS = {
    "Succeeded": Look("✓", "good", "succeeded", "good_fill"),
    "Failed": Look("✕", "error", "failed", "error_fill"),
    "Skipped": Look("↷", "muted", "skipped", "page"),
    "TimedOut": Look("◷", "warning", "timed out", "warning_fill"),
    "Cancelled": Look("■", "warning", "cancelled", "warning_fill"),
    "Running": Look("▶", "accent", "running", "selected"),
    "Waiting": Look("◷", "accent", "waiting to retry", "selected"),
}
FAULT_SIGNS = {"error": "✕", "warning": "⚠"}
SILENCES = {"timeout": "Timeout", "unreachable": "No connection"}

_UNITS = {"d": 86_400, "h": 3600, "min": 60, "s": 1}
_PART = re.compile(r"([0-9]{1,9}(?:\.[0-9]{1,3})?) *(d(?:ays?)?|h(?:ours?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?) *")
_HOST = re.compile(r"\w+://(?:[^/?#@]*@(?!\{))?([\w.-]+)(?::\d+)?(?:[/?#]|$)")


def title_of(name: str) -> str:
    return name.replace("_", " ")


def statuses_words(statuses: Sequence[str]) -> str:
    if len({*statuses}) == 4:
        return "however it ends"
    return "  ".join(str(look) for status, look in STATUS_LOOKS.items() if status in statuses)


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
        return f"{LOOKS[action.kind].title}: {action.type}"
    if action.kind in VARIABLE_CHANGES:
        return re.sub(r"a \w+$", lambda _: str(dig(action.inputs, "name")), LOOKS[action.kind].title)
    return LOOKS[action.kind].title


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
    return SILENCES.get(str(answer), json_text(answer)).lower()
