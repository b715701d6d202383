"""The `flow` command."""

from __future__ import annotations

from contextlib import nullcontext
from pathlib import Path
from typing import Any

from composer.cli.console import ExitStatus, printing_to_stderr, tell
from composer.cli.options import FlowOptions
from engine.facts.input_files import file_bytes
from engine.facts.json_codec import json_text, parse_json
from engine.flows.flow import load_flow
from engine.flows.running.records import ActionRecord, FlowRun
from engine.model.errors import FileError, Place
from engine.overwriting import check_results


def run_flow(file: Path, options: FlowOptions) -> ExitStatus:
    flow, log = load_flow(file), options.log
    inputs = file, options.body, options.parameters, options.settings
    if log and log.resolve() in [each.resolve() for each in inputs if each]:
        raise FileError("The log needs a file of its own.", Place(str(log)))
    if log and not options.force:
        check_results(log, "log")
    body = _json(options.body)
    parameters = {name: _unboxed(each) for name, each in _object(options.parameters).items()}
    settings = _object(options.settings)
    with printing_to_stderr(), log.open("a", encoding="utf-8") if log else nullcontext() as stream:
        run = flow.run(
            body,
            parameters=parameters,
            settings=settings.get("Values", settings),  # as in Azure's local.settings.json
            simulate=options.simulate,
            repository=options.repository,
            host=options.host,
            log=stream,
        )
    print(json_text(run.summary()) if options.as_json else _report(run))
    if run.status == "Succeeded":
        return ExitStatus.FINE
    for record in run.records:
        if record.status in ("Failed", "TimedOut") and record.code != "ActionFailed":
            tell(f'Action "{_label(record)}": {_cause(record)}')
    tell(run.error["message"] if run.error else "The run was cancelled.")
    return ExitStatus.FAILED


def _json(path: Path | None) -> Any:
    return parse_json(file_bytes(path), str(path)) if path else None


def _object(path: Path | None) -> dict[str, Any]:
    found = _json(path) if path else {}
    if not isinstance(found, dict):
        raise FileError('This file must hold one JSON object, such as {"Region": "EU"}.', Place(str(path)))
    return found


def _unboxed(value: Any) -> Any:
    """Azure's parameters.json gives each as `{"type", "value"}`."""
    return value["value"] if isinstance(value, dict) and value.keys() == {"type", "value"} else value


def _label(record: ActionRecord) -> str:
    return record.name + "".join(f"[{each}]" for each in record.repetition)


def _cause(record: ActionRecord) -> str:
    return record.error["message"] if record.error else f"It ended with {record.code}."


def _report(run: FlowRun) -> str:
    lines = []
    for record in run.actions.values():
        notes = [", ".join(str(each.status_code or each.code) for each in record.attempts)]
        if record.status in ("Failed", "TimedOut") and not record.attempts:
            notes.append(_cause(record))
        elif record.raw_outputs is run.response:
            notes.append(json_text(record.outputs))
        if record.rules_call and isinstance(outputs := record.outputs, dict):
            notes += (f"Warning: {each}" for each in outputs.get("warnings", ()))
        lines.append("  ".join(filter(None, (f"{record.status:9}", _label(record), *notes))))
    return "\n".join([*lines, f"Run: {run.status}"])
