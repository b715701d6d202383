"""The `flow` command."""

from __future__ import annotations

import sys
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from composer.cli.endings import Status, finish, tell
from composer.cli.options import Force, Host, Repository
from engine.model.errors import FileError, Place

if TYPE_CHECKING:
    from engine.flows.running.records import ActionRecord, FlowRun


def _file(option: str, metavar: str, help_: str) -> Any:
    return typer.Option(option, metavar=metavar, help=help_)


def flow_command(
    file: Annotated[Path, typer.Argument(metavar="FLOW.json", help="A Logic Apps workflow.")],
    body: Annotated[Path | None, _file("--input", "BODY.json", "The body of the request that starts it.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the statuses and outputs as JSON.")] = False,
    simulate: Annotated[
        bool, typer.Option("--simulate", help="Call nothing: use the answers saved in the flow, and skip the waits.")
    ] = False,
    parameters: Annotated[Path | None, _file("--parameters", "PATH", "JSON with what parameters() gives.")] = None,
    settings: Annotated[Path | None, _file("--settings", "PATH", "JSON with what appsetting() gives.")] = None,
    log: Annotated[Path | None, _file("--log", "PATH", "Add the run log to this file, an event a line.")] = None,
    host: Host = None,
    repository: Repository = None,
    force: Force = False,
) -> None:
    """Run a decision flow."""

    def command() -> int:
        from engine.facts.json_writing import json_text
        from engine.flows.flow import load_flow
        from engine.overwriting.guards import check_results

        flow = load_flow(file)
        if log and log.resolve() in [each.resolve() for each in (file, body, parameters, settings) if each]:
            raise FileError("The log needs a file of its own.", Place(str(log)))
        if log and not force:
            check_results(log, "log")
        given = _json(body), {name: _unboxed(each) for name, each in _object(parameters).items()}, _object(settings)
        with ExitStack() as stack:
            stack.enter_context(redirect_stdout(sys.stderr))  # rules and hosts may print
            run = flow.run(
                given[0],
                parameters=given[1],
                settings=given[2].get("Values", given[2]),  # as in Azure's local.settings.json
                simulate=simulate,
                repository=repository,
                host=host,
                log=stack.enter_context(log.open("a", encoding="utf-8")) if log else None,
            )
        print(json_text(run.summary()) if as_json else _account(run))
        if run.status == "Succeeded":
            return Status.FINE
        for record in run.records:
            if record.status in ("Failed", "TimedOut") and record.code != "ActionFailed":
                tell(f'Action "{_label(record)}": {_cause(record)}')
        tell(run.error["message"] if run.error else "The run was cancelled.")
        return Status.FAILED

    finish(command)


def _json(path: Path | None) -> Any:
    from engine.facts.input_files import file_bytes
    from engine.facts.json_reading import parse_json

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


def _account(run: FlowRun) -> str:
    from engine.facts.json_writing import json_text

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
