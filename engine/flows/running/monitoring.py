"""The run log, in the shape of Azure's diagnostic events, and OpenTelemetry spans. Neither holds inputs or outputs."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime
from typing import Any, TextIO

from opentelemetry import trace

from engine.facts.json_codec import json_text
from engine.flows.definition.model import FAILURES, FlowAction, FlowStatus
from engine.flows.running.records import ActionRecord, Attempt, FlowRun
from engine.flows.secrets import Secrets
from engine.flows.values import timestamp


class Monitor:
    """Writes one run's log events and spans."""

    _run: FlowRun
    _secrets: Secrets

    def __init__(self, flow_name: str, trigger_name: str, log: TextIO | None) -> None:
        self._flow_name, self._trigger_name, self._log = flow_name, trigger_name, log
        self._tracer = trace.get_tracer("engine.flows")

    @contextmanager
    def running(self, run: FlowRun, secrets: Secrets) -> Iterator[None]:
        self._run, self._secrets = run, secrets
        self._write("RunStarted", run.started, None, FlowStatus.RUNNING)
        self._write(
            "TriggerCompleted", run.started, run.started, FlowStatus.SUCCEEDED, {"triggerName": self._trigger_name}
        )
        with self._span(self._flow_name, run.started) as span:
            try:
                yield
            finally:
                self._end(span, run.ended, run.status, run.error, {"flow.name": self._flow_name})
        self._write("RunCompleted", run.started, run.ended, run.status, error=run.error)

    def not_started(self, run: FlowRun, secrets: Secrets) -> None:
        """Logs the trigger alone, as it started no run."""
        self._run, self._secrets = run, secrets
        trigger = {"triggerName": self._trigger_name}
        self._write("TriggerCompleted", run.started, run.started, run.status, trigger, error=run.error)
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
                    attributes |= {"flow.code": record.code}
                    self._end(span, record.ended or record.started, record.status, record.error, attributes)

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
        # An exception's text could hold a secret.
        return self._tracer.start_as_current_span(
            name,
            start_time=_nanoseconds(started),
            record_exception=False,
            set_status_on_exception=False,
            end_on_exit=False,
        )

    def _end(
        self, span: trace.Span, ended: datetime, status: FlowStatus, error: dict[str, str] | None, more: dict[str, Any]
    ) -> None:
        span.set_attributes({"flow.run.id": self._run.id, "flow.status": status.value, **more})
        if status in FAILURES:
            span.set_status(trace.StatusCode.ERROR, error["code"] if error else more.get("flow.code"))
        span.end(_nanoseconds(ended))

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
        properties = {
            "startTime": timestamp(started),
            "endTime": ended and timestamp(ended),
            "status": status.value,
            "resource": {"workflowName": self._flow_name, "runId": self._run.id, **(resource or {})},
            "correlation": {
                **(correlation or {}),
                "clientTrackingId": self._secrets.hidden(self._run.client_tracking_id),
            },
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
