"""Http and connectors: attempts, retries and polls, whether the answers are live or simulated."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from random import SystemRandom
from typing import Any

from engine.flows.definition.model import CONNECTOR, RetryPolicy, Status, is_retried, read_policy
from engine.flows.running.evaluation import UNKNOWN_FUNCTION
from engine.flows.running.http import Answer, Request, check_can_authenticate, request_of, status_name
from engine.flows.running.records import Attempt
from engine.flows.running.runner import Step
from engine.flows.values import Failure, expect, leaves, member, size_of, text_of

MAX_POLLS = 5000
_LONGEST_PAUSE = 10**8  # seconds: over three years, and still within the calendar after every retry
_ADDRESSING = ("uri", "headers", "queries", "authentication", "cookie")
_SILENCES = {
    "timeout": ("RequestTimeout", "The service did not answer in time."),
    "unreachable": ("ConnectionFailed", "The service could not be reached."),
}


def call_inputs(step: Step) -> dict[str, Any]:
    """A secret that only gets the call through is hidden alone. One among its data hides all inputs and outputs."""
    secrets, inputs, reads = step.runner.secrets, {}, 0
    for key in expect(step.definition.used_inputs or {}, "inputs", dict):
        step.secured.clear()
        try:
            inputs[key] = step.setting_value("inputs", key)
        except Failure as failure:
            if failure.kind != UNKNOWN_FUNCTION:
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


async def simulated_answer(step: Step) -> Answer | None:
    """The next that was given for this action, of which the last goes on for ever. None if the call is live."""
    runner, name = step.runner, step.record.name
    if answers := runner.inputs.answers.get(name):
        answer = answers[min(runner.answered[name], len(answers) - 1)]
        runner.answered[name] += 1
        await asyncio.sleep(answer.seconds)
        return answer
    if step.definition.kind == CONNECTOR:
        advice = "Simulate the run" if step.definition.saved_answers else "Give it a simulated result"
        cause = f'"{name}" is of type {step.definition.type}, which runs only on Azure. {advice}.'
        raise Failure(cause, "UnsupportedAction")
    if runner.inputs.is_simulated:
        raise Failure(f'The run is simulated, and "{name}" has been given no answer.', "NoAnswer")
    return None


def conclude(step: Step, answer: Answer) -> None:
    if answer.silence:
        code, message = _described(answer)
        step.record.end(Status.FAILED, code, code, message)
        return
    step.record.raw_outputs = {"statusCode": answer.status, "headers": answer.headers, "body": answer.body}
    step.runner.secrets.learn(step.record.raw_outputs)
    step.record.end(Status.SUCCEEDED if answer.status < 300 else Status.FAILED, status_name(answer.status))


async def _http(step: Step) -> None:
    inputs = call_inputs(step)
    policy = read_policy(inputs.get("retryPolicy"), step.runner.flow.kind)
    first = request = request_of(inputs)
    step.runner.secrets.learn({"headers": first.headers})
    for polls in range(MAX_POLLS):
        answer = await _with_retries(step, policy, request)
        location = member(answer.headers, "Location")
        if answer.status != 202 or not location or step.definition.has_option("DisableAsyncPattern"):
            return conclude(step, answer)
        request = first.poll(location, request)
        asked = _retry_after(answer, step.runner.clock.now())
        await _pause(step, min(2**polls, 20) if asked is None else asked)
    raise Failure(f"The service was still working after {MAX_POLLS:,} polls.", "TooManyPolls")


async def _connector(step: Step) -> None:
    if step.record.name not in step.runner.inputs.answers:
        await simulated_answer(step)  # says that it is not supported, before anything about its inputs
    policy = read_policy(call_inputs(step).get("retryPolicy"), step.runner.flow.kind)
    conclude(step, await _with_retries(step, policy, None))


async def _with_retries(step: Step, policy: RetryPolicy, request: Request | None) -> Answer:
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


async def _pause(step: Step, seconds: float) -> None:
    step.record.status = Status.WAITING
    step.runner.show(step.record)
    await asyncio.sleep(seconds)
    step.record.status = Status.RUNNING
    step.runner.show(step.record)


async def _attempt(step: Step, request: Request | None) -> Answer:
    runner = step.runner
    started = runner.clock.now()
    try:
        async with asyncio.timeout(runner.flow.request_timeout):
            answer = await simulated_answer(step)
            if answer is None:
                assert request is not None
                check_can_authenticate(step.record.raw_inputs.get("authentication"))
                with runner.clock.in_real_time():
                    answer = await runner.network.send(request)
            elif answer.silence == "timeout":
                await asyncio.Future()
    except TimeoutError:
        answer = Answer(silence="timeout")
    code, message = _described(replace(answer, cause="") if step.is_secure else answer)
    status = None if answer.silence else answer.status
    step.record.attempts += (Attempt(started, runner.clock.now(), code, status, runner.secrets.hidden(message)),)
    return answer


def _described(answer: Answer) -> tuple[str, str]:
    if answer.silence:
        code, message = _SILENCES[answer.silence]
        return code, f"{message} {answer.cause}".strip()
    return status_name(answer.status), f"The service answered {answer.status}." if answer.status >= 300 else ""


def _retry_after(answer: Answer, now: datetime) -> float | None:
    """Seconds, or a date."""
    text = text_of(member(answer.headers, "Retry-After")).strip()
    if text.isascii() and text.isdigit():
        return min(float(text), _LONGEST_PAUSE)
    with suppress(ValueError, TypeError, OverflowError):
        return min(max((parsedate_to_datetime(text) - now.replace(tzinfo=UTC)).total_seconds(), 0), _LONGEST_PAUSE)
    return None


PERFORMERS = {"Http": _http, CONNECTOR: _connector}
