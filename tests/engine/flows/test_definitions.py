"""Each key of a definition is applied as on Azure, or refused."""

import io
import json
from email import message_from_bytes
from threading import Event

import pytest

from engine.model.errors import FactError
from tests.composer.cli.conftest import command  # noqa: F401
from tests.engine.flows.making import act, flow, http, ok, statuses


def triggered(actions=None, **trigger):
    return flow(actions or {"A": ok()}, triggers={"t": {"type": "Request", **trigger}})


@pytest.mark.parametrize(("amount", "status"), [(5, "Skipped"), (50, "Succeeded"), (500, "Skipped"), ("x", "Failed")])
def test_the_flow_starts_only_if_the_triggers_conditions_hold(amount, status):
    tests = ["@greater(triggerBody().amount, 10)", "@less(triggerBody().amount, 100)"]
    run = triggered(conditions=[{"expression": each} for each in tests]).run(
        {"amount": amount}, log=(log := io.StringIO())
    )
    assert (run.status, statuses(run)) == (status, {"A": "Succeeded" if status == "Succeeded" else "Skipped"})
    if status != "Succeeded":
        assert "trigger" in run.error["message"]
        assert [json.loads(each)["properties"]["status"] for each in log.getvalue().splitlines()] == [status]


@pytest.mark.parametrize(
    "conditions", [["@true"], {"expression": "@true"}, [{"expression": "yes"}], [{"expression": "@f()"}]]
)
def test_faulty_conditions_are_refused(conditions):
    assert len(triggered(conditions=conditions).errors) == 1


def test_a_list_that_the_trigger_would_split_is_refused():
    made = triggered(splitOn="@triggerBody()?['rows']")
    assert made.run({"id": 1}).status == "Succeeded"
    with pytest.raises(FactError, match="Give one item"):
        made.run({"rows": [{"id": 1}]})


def test_the_triggers_schema_is_applied_if_it_says_so():
    inputs = {"schema": {"required": ["id"]}}
    assert triggered(inputs=inputs).run({}).status == "Succeeded"
    run = triggered(inputs=inputs, operationOptions="EnableSchemaValidation").run({})
    assert (run.status, run.response["statusCode"]) == ("Failed", 400)


def test_a_parameter_must_have_an_allowed_value():
    made = flow({"A": ok()}, parameters={"p": {"type": "String", "defaultValue": "EU", "allowedValues": ["EU", "US"]}})
    assert made.run(parameters={"p": "US"}).status == "Succeeded"
    with pytest.raises(FactError, match="allowedValues"):
        made.run(parameters={"p": "FR"})


@pytest.mark.parametrize(
    ("action", "key"),
    [
        (act("Compose", 1, conditions=[{"expression": "@false"}]), "conditions"),
        (act("Compose", 1, foreach=[1, 2]), "foreach"),
        (act("Scope", actions={}, **{"else": {}}), "else"),
        (http("https://a.example", more={"retryPolicy": {"type": "none"}}), "retryPolicy"),
        (http("https://a.example", more={"runtimeConfiguration": {"paginationPolicy": {}}}), "paginationPolicy"),
        (http("https://a.example", more={"operationOptions": "DisableAutomaticDecompression"}), "Decompression"),
        (http("https://a.example", path="/x"), "path"),
    ],
)
def test_a_key_that_is_not_applied_is_refused(action, key):
    (fault,) = flow({"A": action}).errors
    assert key in fault.message and fault.place.line


@pytest.mark.parametrize("key", ["Conditions", "condition"])
def test_a_slip_in_the_name_of_the_triggers_conditions_is_refused(key):
    (fault,) = triggered(**{key: [{"expression": "@false"}]}).faults
    assert "Did you mean conditions?" in fault.message


@pytest.mark.parametrize("key", ["$Content", "$multiPart", "$contents"])
def test_a_wrapped_body_that_is_not_understood_is_not_posted_as_json(serve, key):
    server = serve(200)
    run = flow({"A": http(server.url, method="POST", body={"$content-type": "image/png", key: "AAH/"})}).run()
    assert "$multipart" in run.actions["A"].error["message"] and not server.seen


def test_base64_to_binary_is_sent_as_its_bytes(serve):
    server = serve(200)
    flow({"A": http(server.url, method="POST", body="@base64ToBinary('AAH/')")}).run()
    assert server.seen[0][2] == b"\x00\x01\xff"


def test_multipart_and_form_bodies_are_sent_as_such(serve):
    server = serve(200)
    parts = [
        {"headers": {"Content-Disposition": 'form-data; name="to"'}, "body": "Zoë"},
        {
            "headers": {"Content-Disposition": 'form-data; name="f"; filename="a.png"'},
            "body": {"$content-type": "image/png", "$content": "AAH/"},
        },
    ]
    actions = {
        "A": http(server.url, method="POST", body={"$content-type": "multipart/form-data", "$multipart": parts}),
        "B": http(server.url, "A", method="POST", body={"$formdata": [{"key": "a b", "value": "1&2"}]}),
    }
    assert flow(actions).run().status == "Succeeded"
    (_, headers, body), (_, form_headers, form) = server.seen
    message = message_from_bytes(f"Content-Type: {headers['Content-Type']}\r\n\r\n".encode() + body)
    assert [
        (each.get_filename(), each.get_content_type(), each.get_payload(decode=True)) for each in message.walk()
    ] == [
        (None, "multipart/form-data", None),
        (None, "text/plain", "Zoë".encode()),
        ("a.png", "image/png", b"\x00\x01\xff"),
    ]
    assert (form_headers["Content-Type"], form) == ("application/x-www-form-urlencoded", b"a+b=1%262")


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ("1234.5,'N2','en-us'", "1,234.50"),
        ("1234567890,'0,0.00'", "1,234,567,890.00"),
        ("17.35,'C2'", "$17.35"),
        ("2.345,'F2'", "2.35"),
        ("7,'D3'", "007"),
    ],
)
def test_format_number(arguments, text):
    assert flow({"C": act("Compose", f"@formatNumber({arguments})")}).run().actions["C"].outputs == text


def test_an_unknown_locale_is_refused_by_name():
    record = flow({"C": act("Compose", "@formatNumber(1.5,'N2','xx-yy')")}).run().actions["C"]
    assert record.status == "Failed" and "xx-yy" in record.error["message"]


def test_stop_reaches_a_named_condition(tmp_path):
    slow = "any(a in L where any(b in L where a + b < 0))"
    (tmp_path / "r.ruleset").write_text(f'ruleset "R"\nfact this\n    L: list of int\ncondition "c" = {slow}\n')
    test = {"ruleCondition": {"file": "r.ruleset", "name": "c", "facts": {"L": "@range(0, 30000)"}}}
    made = flow({"A": act("If", expression=test)}, file=tmp_path / "flow.json")
    cancel = Event()
    run = made.run(cancel=cancel, watch=lambda record: cancel.set())
    assert (run.status, run.actions["A"].error["code"]) == ("Cancelled", "Cancelled")


def test_the_command_shows_what_rules_warn_of(tmp_path, command):  # noqa: F811
    rules = (
        'ruleset "R"\n    arithmetic wf\nfact this\n    N: int\nrule "r"\n    once\n    if true\n    then N = N * N\n'
    )
    (tmp_path / "r.ruleset").write_text(rules)
    (tmp_path / "f.json").write_text(flow({"A": act("Rules", {"file": "r.ruleset", "facts": {"N": 100_000}})}).text)
    assert "Succeeded  A  Warning: " in command("flow", str(tmp_path / "f.json")).out
