"""Changes to a flow. Each gives the new text, which differs from the old in as few lines as it can."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any

from composer.document.flow_document import Keys
from composer.document.flow_outline import Outline, an_object
from composer.document.json_edits import rewritten
from engine.facts.json_writing import json_text
from engine.flows.checking import NAMING_FUNCTIONS
from engine.flows.definition.model import RUN_AFTER, FlowAction, FlowStatus
from engine.flows.values import dig

_SUCCESS = (FlowStatus.SUCCEEDED,)
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')
_EXPRESSION = re.compile(r"^@(?![@{]).*|(?<!@)@\{(?:'[^']*'|[^'}])*+", re.DOTALL)


def with_setting(outline: Outline, path: Keys, value: Any) -> str:
    """Sets the value at a path. None removes it, and the object that held nothing else."""
    new = deepcopy(outline.value)
    holder = _holder(new, path[:-1])
    if value is not None:
        holder[path[-1]] = value
    elif holder.pop(path[-1], None) is None:
        return outline.text
    elif not holder:
        del _holder(new, path[:-2])[path[-2]]
    return rewritten(outline.text, outline.value, new)


def with_run_after(outline: Outline, action: FlowAction, wanted: Mapping[str, Sequence[FlowStatus]]) -> str:
    """Sets what an action runs after. What stays the same keeps its place and its spelling."""
    spelt = an_object(action.settings.get("runAfter"))
    kept = {name: spelt[name] for name, old in action.run_after.items() if {*wanted.get(name, ())} == {*old}}
    after = {name: kept.get(name) or _names(wanted[name]) for name in (*spelt, *wanted) if wanted.get(name)}
    return with_setting(outline, (*action.path, "runAfter"), after) if after or spelt else outline.text


def with_action(outline: Outline, path: Keys, settings: dict[str, Any], after: str | None) -> str:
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
                siblings[other.name]["runAfter"] = {name if each == after else each: waits[each] for each in waits}
    entries = [*siblings.items()]
    entries.insert(0 if after is None else [*siblings].index(after) + 1, (name, settings))
    siblings.clear()
    siblings.update(entries)
    return rewritten(outline.text, outline.value, new)


def with_name(outline: Outline, action: FlowAction, name: str) -> str:
    """Renames an action. Run-afters and expressions that name it follow, but plain text does not."""
    followers = (each for each in outline.within(action.path) if action.name in each.run_after)
    paths = (action.path, *((*each.path, "runAfter", action.name) for each in followers))
    keys = {outline.place(each).start for each in paths}
    old = re.escape(action.name.replace("'", "''"))
    call = re.compile(rf"(\b(?i:{'|'.join(NAMING_FUNCTIONS)})\s*\(\s*)'{old}'(?=\s*\))")

    def renamed(string: re.Match[str]) -> str:
        if string.start() in keys:
            return json_text(name)
        text = json.loads(string[0])
        new = _EXPRESSION.sub(lambda each: call.sub(lambda found: f"{found[1]}'{name}'", each[0]), text)
        return string[0] if new == text else json_text(new)

    return _STRING.sub(renamed, outline.text)


def without_action(outline: Outline, action: FlowAction) -> str:
    """Removes an action. Those that waited for it now wait for what it waited for."""
    new = deepcopy(outline.value)
    siblings = _holder(new, action.path[:-1])
    for follower in (each for each in outline.within(action.path) if action.name in each.run_after):
        waits = siblings[follower.name]["runAfter"]
        del waits[action.name]
        for name, statuses in action.run_after.items():
            wanted = _inherited(statuses, follower.run_after[action.name])
            if name not in (follower.name, action.name):
                waits.setdefault(name, dig(action.settings, "runAfter", name) if wanted == statuses else _names(wanted))
    del siblings[action.name]
    return rewritten(outline.text, outline.value, new)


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
