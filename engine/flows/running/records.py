"""What a run did. Everything here is safe to show, but for the members that say otherwise."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

from engine.flows.definitions import FlowStatus
from engine.flows.secrets import HIDDEN, Secrets
from engine.flows.values import timestamp

if TYPE_CHECKING:
    from engine.execution.rules import Rules
    from engine.model.documents import Document

WITHHELD = "The details are hidden, as the action works on secured data."


@dataclass(frozen=True, slots=True)
class Attempt:
    """One try of a call to a service."""

    started: datetime  # in UTC, like every time here
    ended: datetime
    code: str  # such as OK, ServiceUnavailable or RequestTimeout
    status_code: int | None  # None if there was no answer
    message: str  # empty unless it failed
    wait: float | None = None  # the seconds before the retry, if there is one


@dataclass(frozen=True, slots=True)
class RulesCall:
    """All that it takes to run the rules again, in the debugger."""

    rules: Rules
    document: Document = field(repr=False)
    source: str  # a file's path, or repo:NAME@1.2
    facts: Any = field(repr=False)  # as they went in, secured or not: JSON's values, with XML as text


@dataclass(slots=True, eq=False)
class ActionRecord:
    """One execution of one action."""

    name: str
    repetition: tuple[int, ...]  # the round of each loop around it, from 0, the outermost first
    tracking_id: str
    started: datetime
    secrets: Secrets = field(repr=False)
    status: FlowStatus = FlowStatus.RUNNING
    code: str = "NotSpecified"
    ended: datetime | None = None
    attempts: tuple[Attempt, ...] = ()
    rules_call: RulesCall | None = None
    has_secure_inputs: bool = False
    has_secure_outputs: bool = False
    # What expressions see, with nothing hidden.
    raw_inputs: Any = field(default=None, repr=False)
    raw_outputs: Any = field(default=None, repr=False)
    raw_error: dict[str, str] | None = field(default=None, repr=False)
    raw_tracked: dict[str, Any] | None = field(default=None, repr=False)
    children: list[ActionRecord] = field(default_factory=list, repr=False)  # the direct ones, of every round

    @property
    def inputs(self) -> Any:
        return HIDDEN if self.has_secure_inputs else self.secrets.hidden(self.raw_inputs)

    @property
    def outputs(self) -> Any:
        is_hidden = self.has_secure_outputs and self.raw_outputs is not None
        return HIDDEN if is_hidden else self.secrets.hidden(self.raw_outputs)

    @property
    def error(self) -> dict[str, str] | None:
        """The error's `code` and `message`, if there is one."""
        if self.raw_error is None:
            return None
        is_withheld = self.is_secure and self.status is FlowStatus.FAILED and self.raw_error["code"] != "ActionFailed"
        message = WITHHELD if is_withheld else self.secrets.hidden(self.raw_error["message"])
        return {"code": self.raw_error["code"], "message": message}

    @property
    def tracked(self) -> dict[str, Any]:
        return dict(self.secrets.hidden(self.raw_tracked or {}))

    @property
    def is_secure(self) -> bool:
        return self.has_secure_inputs or self.has_secure_outputs

    def end(self, status: FlowStatus, code: str, error_code: str = "", message: str = "") -> None:
        self.status, self.code = status, code
        self.raw_error = {"code": error_code, "message": message} if error_code else None

    def as_value(self, client_tracking_id: str) -> dict[str, Any]:
        """What `actions()` gives."""
        optional = {"inputs": self.raw_inputs, "outputs": self.raw_outputs, "error": self.raw_error}
        return {
            "name": self.name,
            **{key: value for key, value in optional.items() if value is not None},
            "startTime": timestamp(self.started),
            "endTime": timestamp(self.ended or self.started),
            "trackingId": self.tracking_id,
            "clientTrackingId": client_tracking_id,
            "code": self.code,
            "status": self.status.value,
        }


@dataclass(eq=False)
class FlowRun:
    """One run of a flow: how it ended, its response, and a record of each action."""

    id: str
    client_tracking_id: str
    started: datetime
    ended: datetime
    status: FlowStatus = FlowStatus.RUNNING
    error: dict[str, str] | None = None
    records: list[ActionRecord] = field(default_factory=list, repr=False)  # in the order in which they started
    # These two are the flow's answer to its caller, so nothing in them is hidden.
    response: dict[str, Any] = field(default_factory=dict, repr=False)  # statusCode, headers and body
    outputs: dict[str, Any] = field(default_factory=dict, repr=False)

    @cached_property
    def actions(self) -> dict[str, ActionRecord]:
        """Each action's record by its name. Within a loop, that of the last repetition."""
        last: dict[str, ActionRecord] = {}
        for record in self.records:
            if record.name not in last or record.repetition >= last[record.name].repetition:
                last[record.name] = record
        return last

    def summary(self) -> dict[str, Any]:
        actions = {name: {"status": each.status.value, "outputs": each.outputs} for name, each in self.actions.items()}
        return {"status": self.status.value, "actions": actions}
