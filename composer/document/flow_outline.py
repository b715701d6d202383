"""A flow as the window needs it: with its trigger among its actions, and each one's place in the text."""

from __future__ import annotations

from typing import Any

from composer.document.flow_document import Keys
from composer.document.json_edits import Member, members, whole
from engine.flows.definition.model import FlowAction
from engine.flows.flow import Flow
from engine.model.errors import Diagnostic

TRIGGER = "Trigger"  # a kind of action that only the window has


class Outline:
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
        self._members: dict[Keys, dict[str | int, Member]] = {}
        self.places = {path: self.place(path) for path in self.actions}

    def place(self, path: Keys) -> Member:
        if not path:
            return whole(self.text)
        if path[:-1] not in self._members:
            self._members[path[:-1]] = members(self.text, self.place(path[:-1]))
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

    def faults_of(self, action: FlowAction) -> list[Diagnostic]:
        """The action's diagnostics, errors first."""
        found = (each for each in self.flow.faults if each.action == action.name and action.kind != TRIGGER)
        return sorted(found, key=lambda each: each.severity != "error")


def an_object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
