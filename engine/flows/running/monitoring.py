"""The run log, in the shape of Azure's diagnostic events, and OpenTelemetry spans. Neither holds inputs or outputs."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime
from typing import Any, TextIO

from opentelemetry import trace

from engine.facts.json_codec import json_text
from engine.flows.definitions import FAILURES, FlowAction, FlowDefinition, FlowStatus
from engine.flows.running.records import ActionRecord, Attempt, FlowRun
from engine.flows.secrets import Secrets
from engine.flows.values import timestamp


class Monitor:
    """Writes one run's log events and spans."""

    def __init__(self, flow: FlowDefinition, run: FlowRun, secrets: Secrets, log: TextIO | None) -> None:
        self._flow_name, self._trigger = flow.name, {"triggerName": flow.trigger_name}
        self._run, self._secrets, self._log = run, secrets, log
        self._tracer = trace.get_tracer("engine.flows")

    @contextmanager
    def running(self) -> Iterator[None]:
        run = self._run
        self._write("RunStarted", run.started, None, FlowStatus.RUNNING)
        self._write("TriggerCompleted", run.started, run.started, FlowStatus.SUCCEEDED, self._trigger)
        with self._span(self._flow_name, run.started) as span:
            try:
                yield
            finally:
                self._end(span, run, {"flow.name": self._flow_name})
        self._write("RunCompleted", run.started, run.ended, run.status, error=run.error)

    def not_started(self) -> None:
        """Logs the trigger alone, as it started no run."""
        run = self._run
        self._write("TriggerCompleted", run.started, run.started, run.status, self._trigger, error=run.error)
        self._log = None

    @contextmanager
    def acting(self, action: FlowAction, record: ActionRecord) -> Iterator[None]:
        with self._span(action.name, record.started) as span:
            try:
                yield
            finally:
                if span.is_recording():
                    for attempt in record.attempts:
                        span.add_event("attempt", {"flow.code": attempt.code}, _nanoseconds(attempt.started))
                    attributes = {"flow.action.type": action.type, "flow.repetition": record.repetition}
                    self._end(span, record, attributes | {"flow.code": record.code})

    def ended(self, record: ActionRecord) -> None:
        if self._log is not None:
            call = record.rules_call
            self._write(
                "ActionCompleted",
                record.started,
                record.ended,
                record.status,
                {"actionName": record.name},
                {"actionTrackingId": record.tracking_id},
                code=record.code,
                error=record.error,
                repetition=list(record.repetition),
                rules=call and {"ruleSet": call.rules.name, "version": call.rules.version},
                trackedProperties=record.tracked,
                retryHistory=[_retry(each) for each in record.attempts if each.wait is not None],
            )

    def _span(self, name: str, started: datetime) -> AbstractContextManager[trace.Span]:
        span = self._tracer.start_span(name, start_time=_nanoseconds(started))
        # An exception's text could hold a secret.
        return trace.use_span(span, record_exception=False, set_status_on_exception=False)

    def _end(self, span: trace.Span, subject: FlowRun | ActionRecord, more: dict[str, Any]) -> None:
        span.set_attributes({"flow.run.id": self._run.id, "flow.status": subject.status.value, **more})
        if subject.status in FAILURES:
            span.set_status(trace.StatusCode.ERROR, subject.error["code"] if subject.error else more.get("flow.code"))
        span.end(_nanoseconds(subject.ended or subject.started))

    def _write(
        self,
        operation: str,
        started: datetime,
        ended: datetime | None,
        status: FlowStatus,
        resource: dict[str, str] | None = None,
        correlation: dict[str, str] | None = None,
        **more: Any,
    ) -> None:
        if self._log is None:
            return
        workflow = f"/workflows/{self._flow_name}"
        part = "".join(f"/{key.removesuffix('Name')}s/{name}" for key, name in (resource or {}).items())
        client_tracking_id = self._secrets.hidden(self._run.client_tracking_id)
        properties = {
            "startTime": timestamp(started),
            "endTime": ended and timestamp(ended),
            "status": status.value,
            "resource": {"workflowName": self._flow_name, "runId": self._run.id, **(resource or {})},
            "correlation": {**(correlation or {}), "clientTrackingId": client_tracking_id},
            **more,
        }
        event = {
            "time": timestamp(ended or started),
            "workflowId": workflow,
            "resourceId": f"{workflow}/runs/{self._run.id}{part}",
            "category": "WorkflowRuntime",
            "level": "Error" if status in FAILURES else "Information",
            "operationName": f"Microsoft.Logic/workflows/workflow{operation}",
            "properties": {key: value for key, value in properties.items() if value},
        }
        self._log.write(json_text(event) + "\n")
        self._log.flush()


def _retry(attempt: Attempt) -> dict[str, Any]:
    times = {"startTime": timestamp(attempt.started), "endTime": timestamp(attempt.ended)}
    return {**times, "code": attempt.code, "error": {"code": attempt.code, "message": attempt.message}}


def _nanoseconds(moment: datetime) -> int:
    return round(moment.replace(tzinfo=UTC).timestamp() * 1e6) * 1000
