"""The actions that neither call out nor hold others."""

from __future__ import annotations

import asyncio
import csv
import html
import io
from dataclasses import replace
from decimal import Decimal
from typing import Any

from engine.facts.json_codec import parse_json
from engine.flows.definitions import VARIABLE_CHANGES, FlowStatus
from engine.flows.running.clock import end_of_wait
from engine.flows.running.http import checked_headers, status_name
from engine.flows.running.records import WITHHELD
from engine.flows.running.runner import STATIC_RESULT, ActionStep
from engine.flows.values import ActionError, bounded, dig, expect, joined, one_of, size_of, text_of, unwrapped, whole
from engine.model.errors import RuleError

RUN_STATUSES = (FlowStatus.SUCCEEDED, FlowStatus.FAILED, FlowStatus.CANCELLED)
STATIC_STATUSES = (FlowStatus.SUCCEEDED, FlowStatus.FAILED, FlowStatus.TIMED_OUT)


async def _static_result(step: ActionStep) -> None:
    result = step.runner.flow.definition["staticResults"][step.definition.static_result]
    status = FlowStatus(one_of(result.get("status", "Succeeded"), "status", STATIC_STATUSES))
    step.record.raw_outputs = result.get("outputs")
    step.runner.secrets.learn(step.record.raw_outputs)
    code = result.get("code") or ("OK" if status is FlowStatus.SUCCEEDED else "BadRequest")
    step.record.end(status, text_of(code), *(text_of(dig(result, "error", key)) for key in ("code", "message")))


async def _compose(step: ActionStep) -> None:
    step.succeed(step.inputs(), "OK")


async def _query_or_select(step: ActionStep) -> None:
    action, around = step.definition, step.round
    items = expect(step.setting_value("inputs", "from"), "from", list)
    found, size = [], 0
    try:
        for index, item in enumerate(items):
            step.round = replace(around, outer=around, item=(item,), loop="", is_secure=False)
            if action.kind == "Select":
                found.append(step.setting_value("inputs", "select"))
                size = bounded(size + size_of(found[-1]))
            elif step.test(action.inputs, "where"):
                found.append(item)
            if index % 256 == 255:
                await asyncio.sleep(0)
    finally:
        step.round = around
    step.record.raw_inputs = {"from": items}
    step.succeed({"body": found})


async def _join(step: ActionStep) -> None:
    inputs = step.inputs(dict)
    step.succeed({"body": joined(expect(inputs["from"], "from", list), expect(inputs["joinWith"], "joinWith", str))})


def table_format(given: Any) -> str:
    return one_of(given, "format", ("CSV", "HTML"))


async def _table(step: ActionStep) -> None:
    items, around = expect(step.setting_value("inputs", "from"), "from", list), step.round
    format_ = table_format(step.setting_value("inputs", "format"))
    step.runner.secrets.learn_data(items)
    columns = step.definition.inputs.get("columns") or []
    if columns:
        headers = [step.value(step.runner.flow.parsed(each, "header")) for each in columns]
    else:
        headers = [*dict.fromkeys(name for each in items for name in expect(each, "Without columns, each item", dict))]
    values = [step.runner.flow.parsed(each, "value") for each in columns]
    lines = [_csv_line(headers) if format_ == "CSV" else _html_row(headers, "th")]
    size = len(lines[0])
    try:
        for index, item in enumerate(items):
            step.round = replace(around, outer=around, item=(item,), loop="", is_secure=False)
            cells = [step.value(each) for each in values] if columns else [item.get(name) for name in headers]
            step.note_secrets(dict(zip(map(text_of, headers), cells, strict=True)))
            lines.append(_csv_line(cells) if format_ == "CSV" else _html_row(cells, "td"))
            size = bounded(size + len(lines[-1]))
            if index % 256 == 255:
                await asyncio.sleep(0)
    finally:
        step.round = around
    step.record.raw_inputs = {"from": items, "format": format_}
    if format_ == "HTML":
        step.succeed({"body": f"<table><thead>{lines[0]}</thead><tbody>{''.join(lines[1:])}</tbody></table>"})
    else:
        step.succeed({"body": "".join(lines) if headers else ""})


def _csv_line(cells: list[Any]) -> str:
    from engine.facts.tabular.sheet_writing import is_like_a_formula

    line = io.StringIO()
    csv.writer(line).writerow(
        f"'{each}" if isinstance(each, str) and is_like_a_formula(each) else text_of(each) for each in cells
    )
    return line.getvalue()


def _html_row(cells: list[Any], tag: str) -> str:
    return f"<tr>{joined(f'<{tag}>{html.escape(text_of(each))}</{tag}>' for each in cells)}</tr>"


async def _parse_json(step: ActionStep) -> None:
    inputs = step.inputs(dict)
    content = unwrapped(inputs["content"]) or inputs["content"]
    try:
        content = parse_json(content) if isinstance(content, str | bytes) else content
    except RuleError as error:
        raise ActionError(f"content: {error}", "InvalidJSON") from None
    step.runner.secrets.learn_data(content)
    if inputs.get("schema"):
        from engine.flows.running.json_schemas import validate

        await step.runner.clock.on_thread(lambda _: validate(content, inputs["schema"]))
    step.succeed({"body": content}, "OK")


async def _initialize(step: ActionStep) -> None:
    for each in step.inputs(dict)["variables"] or ():
        step.runner.variables.initialize(each, step.is_secure)
    step.succeed()


async def _change(step: ActionStep) -> None:
    inputs, kind, variables = step.inputs(dict), step.definition.kind, step.runner.variables
    variable = variables[inputs["name"]]
    step.secure_reads += variable.is_secure and kind != "SetVariable"
    variables.change(kind, variable, inputs.get("value"))
    variable.is_secure = step.is_secure
    value = inputs.get("value") if kind.startswith("Append") else variable.value
    step.succeed({"body": {"name": variable.name, "value": value}})


async def _wait(step: ActionStep) -> None:
    now = step.runner.clock.now()
    await asyncio.sleep((end_of_wait(step.inputs(dict), now) - now).total_seconds())
    step.succeed(code="OK")


async def _terminate(step: ActionStep) -> None:
    await asyncio.sleep(0)  # the branches beside it start, wherever they stand in the file
    inputs = step.inputs(dict)
    status = FlowStatus(one_of(inputs["runStatus"], "runStatus", RUN_STATUSES))
    stated = {} if step.is_secure else inputs.get("runError")
    message = WITHHELD if step.is_secure else f'"{step.record.name}" ended the run.'
    error = {"code": dig(stated, "code") or "Terminated", "message": dig(stated, "message") or message}
    step.succeed()
    step.runner.stop(
        status, {key: text_of(each) for key, each in error.items()} if status is FlowStatus.FAILED else None
    )


def response_status(given: Any) -> int:
    status = whole(int(given) if isinstance(given, Decimal) and given == int(given) else given, "statusCode", 200, 599)
    if status // 100 == 3:
        raise ActionError(f"statusCode is {status}, but a response cannot redirect.")
    return status


async def _response(step: ActionStep) -> None:
    inputs, run = step.inputs(dict, type(None)) or {}, step.runner.run
    step.runner.secrets.learn(inputs)
    status = response_status(inputs.get("statusCode", 200))
    response = {"statusCode": status, "headers": checked_headers(inputs.get("headers")), "body": inputs.get("body")}
    if run.response:
        raise ActionError("The caller already has its response.", "ActionResponseAlreadyCompleted", "Conflict")
    run.response = response
    step.succeed(response, status_name(status))


PERFORMERS = {
    STATIC_RESULT: _static_result,
    "Compose": _compose,
    "Query": _query_or_select,
    "Select": _query_or_select,
    "Join": _join,
    "Table": _table,
    "ParseJson": _parse_json,
    "InitializeVariable": _initialize,
    **dict.fromkeys(VARIABLE_CHANGES, _change),
    "Wait": _wait,
    "Terminate": _terminate,
    "Response": _response,
}
