"""Reads a flow's JSON into an outline, and changes it.

Each change gives the new text, which differs from the old in as few lines as it can.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from copy import deepcopy
from itertools import pairwise
from typing import Any

from composer.document.flow_document import Keys
from engine.facts.json_codec import json_text
from engine.flows.checking import NAMING_FUNCTIONS
from engine.flows.definitions import RUN_AFTER, FlowAction, FlowStatus
from engine.flows.flow import Flow
from engine.flows.json_spans import JsonSpan, member_spans, whole_span
from engine.flows.values import key_in, member
from engine.model.errors import Diagnostic

TRIGGER = "Trigger"  # a kind of action that only the window has

_SUCCESS = (FlowStatus.SUCCEEDED,)
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')
_EXPRESSION = re.compile(r"^@(?![@{]).*|(?<!@)@\{(?:'[^']*'|[^'}])*+", re.DOTALL)


class FlowOutline:
    """A flow that has been read, with its trigger among its actions, and the place of each in the text.

    Actions go by their paths, since in a flow with errors two may have one name.
    """

    def __init__(self, text: str, file: str) -> None:
        """Raises FileError if it is not JSON, or not a flow."""
        self.text, self.file = text, file
        self.flow = flow = Flow(text, file)
        self.value = flow.content
        path = (*flow.root.path, "triggers", flow.trigger_name)
        trigger = FlowAction(flow.trigger_name, str(flow.trigger.get("type", "")), TRIGGER, {}, (), path, flow.trigger)
        self.triggers = (trigger,) if flow.trigger_name else ()
        self.actions = {each.path: each for each in (*self.triggers, *flow.root.walk())}
        self._members: dict[Keys, dict[str | int, JsonSpan]] = {}
        self.places = {path: self.place(path) for path in self.actions}

    def place(self, path: Keys) -> JsonSpan:
        if not path:
            return whole_span(self.text)
        if path[:-1] not in self._members:
            self._members[path[:-1]] = member_spans(self.text, self.place(path[:-1]))
        return self._members[path[:-1]][path[-1]]

    def path_at(self, position: int) -> Keys:
        """The path of the innermost action at that position in the text."""
        return next((path for path, each in reversed(self.places.items()) if each.start <= position <= each.end), ())

    def within(self, path: Keys) -> list[FlowAction]:
        """The actions of the group that has, or would have, an action at that path."""
        return [each for each in self.actions.values() if each.path[:-1] == path[:-1]]

    def holders(self, path: Keys) -> list[FlowAction]:
        """The containers around the action at that path, outermost first."""
        return [self.actions[path[:end]] for end in range(len(path)) if path[:end] in self.actions]

    def diagnostics_of(self, action: FlowAction) -> list[Diagnostic]:
        """The action's diagnostics, errors first."""
        found = (each for each in self.flow.faults if each.action == action.name and action.kind != TRIGGER)
        return sorted(found, key=lambda each: each.severity != "error")


def an_object(value: Any) -> dict[str, Any]:
    """The value if it is a JSON object, and otherwise an empty one."""
    return value if isinstance(value, dict) else {}


def with_setting(outline: FlowOutline, path: Keys, value: Any) -> str:
    """Sets the value at a path. None removes it, and the object that held nothing else."""
    new = deepcopy(outline.value)
    holder = _holder(new, path[:-1])
    if value is not None:
        holder[path[-1]] = value
    elif holder.pop(path[-1], None) is None:
        return outline.text
    elif not holder:
        del _holder(new, path[:-2])[path[-2]]
    return with_value(outline.text, outline.value, new)


def with_run_after(outline: FlowOutline, action: FlowAction, wanted: Mapping[str, Sequence[FlowStatus]]) -> str:
    """Sets what an action runs after. What stays the same keeps its place and its spelling."""
    spelt = an_object(action.settings.get("runAfter"))
    kept = {name: member(spelt, name) for name, old in action.run_after.items() if {*wanted.get(name, ())} == {*old}}
    after = {name: kept.get(name) or _names(wanted[name]) for name in (*spelt, *wanted) if wanted.get(name)}
    return with_setting(outline, (*action.path, "runAfter"), after) if after or spelt else outline.text


def with_action(outline: FlowOutline, path: Keys, settings: dict[str, Any], after: str | None) -> str:
    """Adds an action between `after`, or the start, and those siblings that followed on its success."""
    new, name = deepcopy(outline.value), str(path[-1])
    siblings = _holder(new, path[:-1])
    if not any(each.kind == "ConditionedActivityGroup" for each in outline.holders(path)[-1:]):
        settings = {"type": None, "runAfter": {} if after is None else {after: _names(_SUCCESS)}} | settings
        for other in outline.within(path):
            if after is None and not other.run_after:
                _holder(siblings, (other.name, "runAfter"))[name] = _names(_SUCCESS)
            elif after is not None and other.run_after.get(after) == _SUCCESS:
                waits = siblings[other.name]["runAfter"]
                siblings[other.name]["runAfter"] = {
                    name if each == key_in(waits, after) else each: waits[each] for each in waits
                }
    entries = [*siblings.items()]
    entries.insert(0 if after is None else [*siblings].index(after) + 1, (name, settings))
    siblings.clear()
    siblings.update(entries)
    return with_value(outline.text, outline.value, new)


def _awaited(follower: FlowAction, action: FlowAction) -> str:
    """The action's name as the follower's runAfter spells it."""
    return key_in(follower.settings["runAfter"], action.name) or action.name


def with_name(outline: FlowOutline, action: FlowAction, name: str) -> str:
    """Renames an action. Run-afters and expressions that name it follow, but plain text does not."""
    followers = (each for each in outline.within(action.path) if action.name in each.run_after)
    paths = (action.path, *((*each.path, "runAfter", _awaited(each, action)) for each in followers))
    keys = {outline.place(each).start for each in paths}
    old = re.escape(action.name.replace("'", "''"))
    call = re.compile(rf"(\b(?i:{'|'.join(NAMING_FUNCTIONS)})\s*\(\s*)'((?i:{old}))'(?=\s*[,)])")

    def followed(found: re.Match[str]) -> str:
        is_meant = outline.flow.action_name(found[2].replace("''", "'")) == action.name
        return f"{found[1]}'{name}'" if is_meant else found[0]

    def renamed(string: re.Match[str]) -> str:
        if string.start() in keys:
            return json_text(name)
        text = json.loads(string[0])
        new = _EXPRESSION.sub(lambda each: call.sub(followed, each[0]), text)
        return string[0] if new == text else json_text(new)

    return _STRING.sub(renamed, outline.text)


def without_action(outline: FlowOutline, action: FlowAction) -> str:
    """Removes an action. Those that waited for it now wait for what it waited for."""
    new = deepcopy(outline.value)
    siblings = _holder(new, action.path[:-1])
    for follower in (each for each in outline.within(action.path) if action.name in each.run_after):
        waits = siblings[follower.name]["runAfter"]
        del waits[_awaited(follower, action)]
        for name, statuses in action.run_after.items():
            wanted = _inherited(statuses, follower.run_after[action.name])
            if name not in (follower.name, action.name):
                waits.setdefault(
                    name, member(action.settings["runAfter"], name) if wanted == statuses else _names(wanted)
                )
    del siblings[action.name]
    return with_value(outline.text, outline.value, new)


def _inherited(removed: tuple[FlowStatus, ...], follower: tuple[FlowStatus, ...]) -> tuple[FlowStatus, ...]:
    """The statuses that a follower waits for. A handler of failures stays one, as does what follows a removed one."""
    if FlowStatus.SUCCEEDED not in follower:
        return follower
    wanted = {*removed, *follower} - {FlowStatus.SUCCEEDED} | {*removed}
    return removed if wanted == {*removed} else tuple(each for each in RUN_AFTER if each in wanted)


def _names(statuses: Sequence[FlowStatus]) -> list[str]:
    return [each.value for each in statuses]


def _holder(value: Any, path: Keys) -> Any:
    """The object at that path, which is made if there is none."""
    for key, following in zip(path, (*path[1:], ""), strict=False):
        if isinstance(following, str) and not isinstance(value[key] if isinstance(key, int) else value.get(key), dict):
            value[key] = {}
        value = value[key]
    return value


def with_value(text: str, old: Any, new: Any) -> str:
    """The text, which says `old`, changed to say `new`. What is added is laid out like its surroundings."""
    place = whole_span(text)
    return text[: place.start] + _rewritten(text, place, old, new, "\n", "  ") + text[place.end :]


def _rewritten(text: str, place: JsonSpan, old: Any, new: Any, line: str, step: str) -> str:
    """`line` starts a line as far in as this value's own. It is empty where all is on one line."""
    if old == new:
        return text[place.value : place.end]
    if not (old and new and type(old) is type(new) and isinstance(new, dict | list)):
        return _written(new, line, step)
    before = member_spans(text, place)
    places = [*before.values()]
    opening, closing = text[place.value : places[0].start], text[places[-1].end : place.end]
    inner = opening[opening.rfind("\n") :] if "\n" in opening else ""
    step = inner.removeprefix(closing[closing.rfind("\n") : -1]).strip("\n") or step
    gaps = {second: text[first.end : second.start] for first, second in pairwise(places)}
    usual_gap, pieces = f",{inner or ' '}", []
    for key, value in new.items() if isinstance(new, dict) else enumerate(new):
        if member := before.get(key):
            piece = text[member.start : member.value] + _rewritten(text, member, old[key], value, inner, step)
        else:
            piece = (f"{json_text(key)}: " if isinstance(new, dict) else "") + _written(value, inner, step)
        pieces += [gaps.get(member, usual_gap) if member else usual_gap, piece]
    return opening + "".join(pieces[1:]) + closing


def _written(value: Any, line: str, step: str) -> str:
    if not line:
        return json_text(value)
    return re.sub(r"\n( *)", lambda match: line + step * len(match[1]), json_text(value, indent=1))
