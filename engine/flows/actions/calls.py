"""The actions that call something: Http and connectors, with their retries and polls, rulesets and host functions."""

from __future__ import annotations

import asyncio
import inspect
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from random import SystemRandom
from threading import Event
from typing import Any

from engine.flows.definitions import CONNECTOR, FlowStatus, RetryPolicy, has_option, is_retried, read_policy
from engine.flows.running.evaluation import UNKNOWN_FUNCTION
from engine.flows.running.http import HttpAnswer, HttpRequest, check_can_authenticate, request_of, status_name
from engine.flows.running.records import Attempt, RulesCall
from engine.flows.running.rule_loading import LoadedRules, RulesReference, as_given, document_types, facts_for
from engine.flows.running.runner import ActionStep
from engine.flows.values import ActionError, expect, from_python, leaves, member, size_of, text_of
from engine.language.suggestions import suggestion

MAX_POLLS = 5000
_LONGEST_PAUSE = 10**8  # seconds: over three years, and still within the calendar after every retry
_ADDRESSING = ("uri", "headers", "queries", "authentication", "cookie")
_SILENCES = {
    "timeout": ("RequestTimeout", "The service did not answer in time."),
    "unreachable": ("ConnectionFailed", "The service could not be reached."),
}

_OF_THE_CALL = ("ruleSetName", "ruleSetVersion", "documentType", "inputXml")


def _call_inputs(step: ActionStep) -> dict[str, Any]:
    """A call's inputs. A secret that only gets it through is hidden alone; one in its data hides everything."""
    secrets, inputs, reads = step.runner.secrets, {}, 0
    for key in expect(step.definition.used_inputs or {}, "inputs", dict):
        step.secured.clear()
        try:
            inputs[key] = step.setting_value("inputs", key)
        except ActionError as error:
            if error.kind != UNKNOWN_FUNCTION:
                raise
        if key in _ADDRESSING:
            secrets.add(step.secured)
            step.secure_reads = reads
        reads = step.secure_reads
    size_of(inputs)
    secrets.learn(inputs)
    secrets.learn_data(inputs)
    if "inputs" in step.secured_parts:  # in case the service repeats them
        sent = [each for key, each in inputs.items() if key not in ("method", "retryPolicy")]
        secrets.add([each for each in leaves(sent) if len(text_of(each)) > 3 and each != "application/json"])
    step.record.raw_inputs = inputs
    return inputs


async def _simulated_answer(step: ActionStep) -> HttpAnswer | None:
    """The next answer that was given for this action; the last goes on for ever. None if the call is live."""
    runner, name = step.runner, step.record.name
    if answers := runner.inputs.answers.get(name):
        answer = answers[min(runner.answered[name], len(answers) - 1)]
        runner.answered[name] += 1
        await asyncio.sleep(answer.seconds)
        return answer
    if step.definition.kind == CONNECTOR:
        advice = "Simulate the run" if step.definition.saved_answers else "Give it a simulated result"
        cause = f'"{name}" is of type {step.definition.type}, which runs only on Azure. {advice}.'
        raise ActionError(cause, "UnsupportedAction")
    if runner.inputs.is_simulated:
        raise ActionError(f'The run is simulated, and "{name}" has been given no answer.', "NoAnswer")
    return None


def _conclude(step: ActionStep, answer: HttpAnswer) -> None:
    if answer.silence:
        code, message = _described(answer)
        step.record.end(FlowStatus.FAILED, code, code, message)
        return
    step.record.raw_outputs = {"statusCode": answer.status, "headers": answer.headers, "body": answer.body}
    step.runner.secrets.learn(step.record.raw_outputs)
    step.record.end(FlowStatus.SUCCEEDED if answer.status < 300 else FlowStatus.FAILED, status_name(answer.status))


async def _http(step: ActionStep) -> None:
    inputs = _call_inputs(step)
    policy = read_policy(inputs.get("retryPolicy"), step.runner.flow.kind)
    first = request = request_of(inputs)
    step.runner.secrets.learn({"headers": first.headers})
    for polls in range(MAX_POLLS):
        answer = await _with_retries(step, policy, request)
        location = member(answer.headers, "Location")
        if answer.status != 202 or not location or has_option(step.definition.settings, "DisableAsyncPattern"):
            return _conclude(step, answer)
        request = first.poll(location, request)
        asked = _retry_after(answer, step.runner.clock.now())
        await _pause(step, min(2**polls, 20) if asked is None else asked)
    raise ActionError(f"The service was still working after {MAX_POLLS:,} polls.", "TooManyPolls")


async def _connector(step: ActionStep) -> None:
    if step.record.name not in step.runner.inputs.answers:
        await _simulated_answer(step)  # says that it is not supported, before anything about its inputs
    policy = read_policy(_call_inputs(step).get("retryPolicy"), step.runner.flow.kind)
    _conclude(step, await _with_retries(step, policy, None))


async def _with_retries(step: ActionStep, policy: RetryPolicy, request: HttpRequest | None) -> HttpAnswer:
    import tenacity

    def wait(state: tenacity.RetryCallState) -> float:
        assert state.outcome is not None
        asked = _retry_after(state.outcome.result(), step.runner.clock.now())
        return SystemRandom().uniform(*policy.wait_before(state.attempt_number)) if asked is None else asked

    async def sleep(seconds: float) -> None:
        *earlier, last = step.record.attempts
        step.record.attempts = (*earlier, replace(last, wait=float(seconds)))
        await _pause(step, seconds)

    retrying = tenacity.AsyncRetrying(
        stop=tenacity.stop_after_attempt(policy.count + 1),
        retry=tenacity.retry_if_result(lambda answer: bool(answer.silence) or is_retried(answer.status)),
        wait=wait,
        sleep=sleep,
        retry_error_callback=lambda state: state.outcome and state.outcome.result(),
    )
    return await retrying(_attempt, step, request)


async def _pause(step: ActionStep, seconds: float) -> None:
    step.record.status = FlowStatus.WAITING
    step.runner.show(step.record)
    await asyncio.sleep(seconds)
    step.record.status = FlowStatus.RUNNING
    step.runner.show(step.record)


async def _attempt(step: ActionStep, request: HttpRequest | None) -> HttpAnswer:
    runner = step.runner
    started = runner.clock.now()
    try:
        async with asyncio.timeout(runner.flow.request_timeout):
            answer = await _simulated_answer(step)
            if answer is None:
                assert request is not None
                check_can_authenticate(step.record.raw_inputs.get("authentication"))
                with runner.clock.in_real_time():
                    answer = await runner.network.send(request)
            elif answer.silence == "timeout":
                await asyncio.Future()
    except TimeoutError:
        answer = HttpAnswer(silence="timeout")
    code, message = _described(replace(answer, cause="") if step.is_secure else answer)
    status = None if answer.silence else answer.status
    step.record.attempts += (Attempt(started, runner.clock.now(), code, status, runner.secrets.hidden(message)),)
    return answer


def _described(answer: HttpAnswer) -> tuple[str, str]:
    if answer.silence:
        code, message = _SILENCES[answer.silence]
        return code, f"{message} {answer.cause}".strip()
    return status_name(answer.status), f"The service answered {answer.status}." if answer.status >= 300 else ""


def _retry_after(answer: HttpAnswer, now: datetime) -> float | None:
    """The seconds that a Retry-After header asks for, as a number or as a date."""
    text = text_of(member(answer.headers, "Retry-After")).strip()
    if text.isascii() and text.isdigit():
        return min(float(text), _LONGEST_PAUSE)
    with suppress(ValueError, TypeError, OverflowError):
        return min(max((parsedate_to_datetime(text) - now.replace(tzinfo=UTC)).total_seconds(), 0), _LONGEST_PAUSE)
    return None


async def _rules(step: ActionStep) -> None:
    inputs = step.inputs(dict)
    loaded = await _find(step, RulesReference.of(inputs))
    step.succeed(await _run(step, loaded, inputs["facts"]), "OK")


async def _find(step: ActionStep, reference: RulesReference) -> LoadedRules:
    return await step.runner.clock.on_thread(lambda _: step.runner.loader.find(reference))


async def _run(step: ActionStep, loaded: LoadedRules, facts: Any) -> dict[str, Any]:
    rules = loaded.rules
    step.record.rules_call = RulesCall(rules, loaded.source.document, loaded.label, as_given(facts))

    def run(cancel: Event) -> dict[str, Any]:
        result = rules.run(facts_for(rules, facts), cancel=cancel)
        outputs = {"ruleSet": rules.name, "version": rules.version, "halted": result.halted}
        warnings = {"warnings": list(result.warnings)} if result.warnings else {}
        return {"body": from_python(rules.plain(result.facts)), **outputs, **warnings}

    return await step.runner.clock.on_thread(run)


async def _function(step: ActionStep) -> None:
    if step.definition.runs_rules:
        return await _rules_function(step)
    inputs = _call_inputs(step)
    if (answer := await _simulated_answer(step)) is not None:
        return _conclude(step, answer)
    name = expect(inputs["functionName"], "functionName", str)
    parameters = from_python(expect(inputs.get("parameters") or {}, "parameters", dict))
    functions = {each.__name__: each for each in step.runner.loader.host if not isinstance(each, type)}
    if name not in functions:
        hint = suggestion(name, functions) or " Name a host module that has it, or give a simulated result."
        raise ActionError(f'There is no function named "{name}".{hint}', "FunctionNotFound", "NotFound")

    def call(_: Event) -> Any:
        try:
            result = functions[name](**parameters)
            return from_python(asyncio.run(result) if inspect.iscoroutine(result) else result)
        except (Exception, SystemExit) as error:
            cause = f"{name} raised {type(error).__name__}: {error}"
            raise ActionError(cause, "FunctionFailed", "InternalServerError") from None

    body = await step.runner.clock.on_thread(call)
    step.runner.secrets.learn_data(body)
    return step.succeed({"body": body}, "OK")


async def _rules_function(step: ActionStep) -> None:
    """Runs rules as Microsoft's starter function does: other parameters are facts, and XML comes back as XmlDoc."""
    parameters = step.inputs(dict)["parameters"]
    name = expect(parameters["ruleSetName"], "ruleSetName", str)
    loaded = await _find(step, RulesReference.of({"ruleSet": name, "version": parameters.get("ruleSetVersion")}))
    facts: Any = {key: each for key, each in parameters.items() if key not in _OF_THE_CALL}
    type_name = None
    if "inputXml" in parameters:
        xml = text_of(expect(parameters["inputXml"], "inputXml", str, dict))
        if loaded.rules.checked.ruleset.mode == "inference":
            type_name = _document_type(loaded, text_of(parameters.get("documentType")))
        elif facts:
            message = f'"{name}" runs on the document alone, so it cannot use {", ".join(facts)}.'
            raise ActionError(message, "InvalidFact")
        facts = facts | {type_name: xml} if type_name else xml
    outputs = await _run(step, loaded, facts)
    if type_name:
        outputs["body"]["XmlDoc"] = next(iter(outputs["body"].pop(type_name, ())), None)
    elif "inputXml" in parameters:
        outputs["body"] = {"XmlDoc": outputs["body"]}
    step.succeed(outputs, "OK")


def _document_type(loaded: LoadedRules, given: str) -> str:
    types = document_types(loaded.rules)
    known = sorted(set(types.values()))
    if given in types or (not given and len(known) == 1):
        return types.get(given, known[0])
    message = f'The rules have no document of type "{given}". They have {", ".join(known) or "none"}.'
    raise ActionError(message, "InvalidFact")


PERFORMERS = {"Http": _http, CONNECTOR: _connector, "Rules": _rules, "InvokeFunction": _function}
