import base64
import gzip
import io
import json
import logging
from decimal import Decimal

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from engine.flows.definitions import read_policy
from tests.engine.flows.making import act, flow, http, seconds, variable

TWICE = {"type": "fixed", "count": 2, "interval": "PT30S"}
EXPONENTIAL = {"type": "exponential", "count": 4, "interval": "PT10S", "maximumInterval": "PT30S"}
DEFAULT = [(5, 7.5), (7.5, 15), (15, 30), (30, 45)]


def call(uri, **inputs):
    return flow({"Call": http(uri, **inputs)}).run(skip_waits=True).actions["Call"]


@pytest.mark.parametrize(
    ("policy", "ranges"),
    [
        (None, DEFAULT),
        ({"type": "Default"}, DEFAULT),
        ({"type": "none"}, []),
        (TWICE, [(30, 30)] * 2),
        (EXPONENTIAL, [(5, 10), (10, 20), (20, 30), (30, 30)]),
        (EXPONENTIAL | {"minimumInterval": "PT15S"}, [(15, 15), (15, 20), (20, 30), (30, 30)]),
    ],
)
def test_each_policy_waits_within_its_ranges(serve, policy, ranges):
    read = read_policy(policy, "Stateful")
    assert [read.wait_before(each + 1) for each in range(read.count)] == ranges
    server = serve(503)
    record = call(server.url, retryPolicy=policy)
    assert (record.status, record.code, len(server.seen)) == ("Failed", "ServiceUnavailable", len(ranges) + 1)
    for attempt, following, (least, most) in zip(record.attempts, record.attempts[1:], ranges, strict=False):
        assert least <= attempt.wait <= most
        assert (following.started - attempt.ended).total_seconds() == pytest.approx(attempt.wait, abs=1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "calls", "code"),
    [
        *[(each, 2, "OK") for each in (408, 429, 500, 503, 599, "drop", "hang")],
        *[(400, 1, "BadRequest"), (401, 1, "Unauthorized"), (404, 1, "NotFound"), (422, 1, "422")],
    ],
)
def test_what_is_retried(serve, first, calls, code):
    server = serve(first, 200)
    made = flow({"Call": http(server.url, retryPolicy=TWICE)})
    made.request_timeout = 1.5 if first == "hang" else 30
    record = made.run(skip_waits=True).actions["Call"]
    assert (len(record.attempts), record.code, record.error) == (calls, code, None)
    assert record.status == ("Succeeded" if code == "OK" else "Failed")


def test_retry_after_sets_the_wait_but_adds_no_attempt(serve):
    record = call(serve((429, {"Retry-After": "600"}, b"")).url, retryPolicy=TWICE)
    assert (record.code, [each.wait for each in record.attempts]) == ("429", [600, 600, None])


def test_a_timeout_counts_the_waits(serve):
    record = call(serve(500).url, retryPolicy=TWICE, more={"limit": {"timeout": "PT45S"}})
    assert (record.status, record.code, len(record.attempts), seconds(record)) == ("TimedOut", "ActionTimedOut", 2, 45)


def test_202_is_polled_and_numbers_stay_exact(serve):
    server = serve((202, {"Location": "/job", "Retry-After": "7"}, b""), (200, {}, b"[0.1000000000000000000001]"))
    record = call(server.url, method="POST", body={"n": "@add(0.1, 0.2)"}, queries={"q": "a&b=c"})
    assert record.outputs["body"] == [Decimal("0.1000000000000000000001")]
    assert [(path, body) for path, _, body in server.seen] == [("/?q=a%26b%3Dc", b'{"n":0.3}'), ("/job", b"")]


@pytest.mark.parametrize(("status", "visits"), [(202, 1), (302, 0), (307, 0)])
def test_credentials_never_go_to_another_server(serve, status, visits):
    other = serve(200)
    first = serve((status, {"Location": other.url}, b""))
    call(first.url, headers={"X-Own": "hunter22"}, authentication={"type": "Raw", "value": "Bearer hunter22"})
    assert first.seen[0][1]["Authorization"] == "Bearer hunter22"
    assert len(other.seen) == visits and "hunter22" not in str(other.seen)


@pytest.mark.parametrize("headers", [{"A": "@triggerBody()"}, {"@{triggerBody()}": "1"}])
def test_a_value_cannot_add_a_header(serve, headers):
    server = serve(200)
    run = flow({"Call": http(server.url, headers=headers)}).run("x\r\nB: 1")
    assert (run.actions["Call"].error["code"], server.seen) == ("InvalidHeader", [])


def test_a_response_is_measured_unpacked(serve):
    server = serve((200, {"Content-Encoding": "gzip"}, gzip.compress(b" " * 6_000_000)))
    assert call(server.url).error["code"] == "ResponseTooLarge"


def test_a_simulated_run_calls_nothing(serve):
    server = serve(200)
    made = flow({"Call": http(server.url, retryPolicy=TWICE)})
    assert made.run(simulate=True).actions["Call"].error["code"] == "NoAnswer"
    record = made.run(simulate=True, answers={"Call": [503, "timeout", 200]}).actions["Call"]
    assert [each.code for each in record.attempts] == ["ServiceUnavailable", "RequestTimeout", "OK"]
    assert (seconds(record), server.seen) == (30 + 225 + 30, [])


def test_no_secret_is_shown_even_when_echoed(serve, monkeypatch, caplog):
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "get_tracer", provider.get_tracer)
    caplog.set_level(logging.INFO)
    server = serve(503, (200, {"Set-Cookie": "id=secret0"}, "echo"))
    tracked = {"trackedProperties": {"all": "@action()", "status": "@action().outputs.statusCode"}}
    secure = {"runtimeConfiguration": {"secureData": {"properties": ["inputs"]}}}
    headers = {"X-Api-Key": "secret3", "X-Own": "@toUpper(parameters('p'))"}
    actions = {
        "A": http(server.url.replace("//", "//me:secret1@") + "/?sig=secret2", more=tracked, headers=headers),
        "B": http(server.url, "A", authentication={"type": "Basic", "username": "me", "password": "secret5"}),
        "C": http(server.url, "B", secure, headers={"X-Own": "secret6"}),
        "Private": act("Compose", "secret7", **secure),
        "V": variable("v", "string"),
        "Set": act(
            "SetVariable",
            {"name": "v", "value": "@toUpper(outputs('Private'))"},
            {"Private": "Succeeded", "V": "Succeeded"},
        ),
        "Fault": act("Compose", "@int(variables('v'))", "Set"),
        "Stop": act(
            "Terminate",
            {"runStatus": "Failed", "runError": {"message": "@{actions('Fault')}"}},
            {"Fault": "Failed", "C": "Succeeded"},
        ),
    }
    log = io.StringIO()
    made = flow(actions, parameters={"p": {"type": "SecureString", "defaultValue": "secret4"}})
    run = made.run(skip_waits=True, log=log)
    spans = {each.name: each for each in exporter.get_finished_spans()}
    shown = [run, run.summary(), log.getvalue(), caplog.text, [each.to_json() for each in spans.values()]]
    shown = str([shown, [(each, each.inputs, each.error) for each in run.records]])
    assert "SECRET4" in str(server.seen) and run.status == "Failed"
    assert not [each for each in range(8) if f"secret{each}" in shown.lower()]
    assert base64.b64encode(b"me:secret5").decode() not in shown
    assert spans["A"].parent.span_id == spans["test"].context.span_id and not spans["Fault"].status.is_ok
    events = [json.loads(each) for each in log.getvalue().splitlines()]
    (logged,) = [each["properties"] for each in events if each["resourceId"].endswith("/actions/A")]
    assert logged["trackedProperties"]["status"] == 200
    assert [each["code"] for each in logged["retryHistory"]] == ["ServiceUnavailable"]
    assert (events[-1]["operationName"], events[-1]["level"]) == (
        "Microsoft.Logic/workflows/workflowRunCompleted",
        "Error",
    )


@pytest.mark.parametrize("text", ["base64(triggerOutputs())", "toUpper(triggerOutputs().headers.authorization)"])
def test_what_is_made_from_a_callers_credential_is_hidden(text):
    run = flow({"A": act("Compose", f"@{text}")}).run(headers={"Authorization": "Bearer hunter22"})
    assert (run.status, run.actions["A"].outputs) == ("Succeeded", "***")


def test_everyday_headers_hide_nothing(serve):
    given = {"Access-Control-Allow-Credentials": "true", "X-RateLimit-Tokens": "1000", "Set-Cookie": "lang=en; Path=/"}
    server, data = serve((200, given, b"")), ["construed", 1000, "en", "order-17"]
    call = http(server.url, headers={"Idempotency-Key": "@last(triggerBody())"})
    assert flow({"A": call, "B": act("Compose", "@triggerBody()", "A")}).run(data).actions["B"].outputs == data
    assert server.seen[0][1]["User-Agent"] == "rule-composer"
