"""Credentials in bodies of every kind stay out of records, summaries and the log."""

import base64
import html
import io
import json
import time
from urllib.parse import quote_plus

import pytest

from engine.flows.secrets import Secrets
from tests.engine.flows.making import act, flow, http
from tests.support import work_of

TRACKED = {"trackedProperties": {"out": "@action().outputs.body", "all": "@action()"}}
PART = {"headers": {"Content-Disposition": 'form-data; name="password"'}, "body": "S3cretPw"}
BODIES = [
    "grant_type=client_credentials&client_secret=S3cretPw&scope=orders",
    "user=me&password=S3cret&Pw&scope=orders",
    "user=me&pwd=S3cret%26Pw&scope=orders",
    'orders: {"access_token": "S3cretPw"}',
    json.dumps({"orders": json.dumps({"password": "S3cretPw"})}),
    "orders {'apiKey': 'S3cretPw'}",
    '<orders><w:Password Type="text">S3cretPw</w:Password></orders>',
    '<orders password="S3cretPw"/>',
    "Database=orders;Password=S3cretPw;",
    "scope=orders&pass=S3cretPw",
    "scope=orders&user[password]=S3cretPw",
    "scope=orders&user%5Bpassword%5D=S3cretPw",
    "password=S3cretPw and Pw again&scope=orders",
    "scope=orders&code_verifier=S3cretPw",
    '<orders><add key="Password" value="S3cretPw"/></orders>',
    '<orders><param name="password">S3cretPw</param></orders>',
    "<orders><sessionId>S3cretPw</sessionId></orders>",
    {"orders": [{"Name": "Password", "Value": "S3cretPw"}]},
    {"orders": 1, "password": {"value": "S3cretPw"}},
    {"orders": 1, "password_confirmation": "S3cretPw"},
    {"orders": 1, "SecretString": "S3cretPw"},
    {"orders": 1, "primaryKey": "S3cretPw"},
    {"orders": 1, "jwt": "S3cretPw"},
    "Server for orders\npassword: S3cretPw\n",
    "orders need Authorization: Bearer S3cretPw",
    "orders at postgresql://me:S3cret#/Pw@db/x",
    '--b\r\nContent-Disposition: form-data; name="token"\r\n\r\nS3cretPw\r\n--b-- orders',
    {"orders": {"next": "https://a.example/?token=S3cretPw"}},
    {"$content-type": "multipart/form-data", "$multipart": [PART, {"body": "orders"}]},
    {"$formdata": [{"key": "client_secret", "value": "S3cretPw"}, {"key": "scope", "value": "orders"}]},
]


def shown(made, **options):
    run = made.run(simulate=True, log=(log := io.StringIO()), **options)
    return str([run.summary(), run.error, log.getvalue(), [(each.inputs, each.error) for each in run.records]])


@pytest.mark.parametrize("body", BODIES)
def test_a_secret_that_is_sent_is_hidden_and_the_rest_is_not(body):
    made = flow({"A": http("https://a.example", more=TRACKED, method="POST", body=body)})
    echo = "S3cret&Pw" if "S3cretPw" not in str(body) else "S3cretPw"
    echo = "S3cret#/Pw" if "#" in str(body) else echo
    text = shown(made, answers={"A": {"body": f"Wrong: {echo} for you"}})
    assert "S3cret" not in text and "Pw" not in text
    assert "orders" in text and "for you" in text


@pytest.mark.parametrize("body", BODIES)
def test_a_secret_in_an_answer_or_the_input_is_hidden(body):
    stop = act("Terminate", {"runStatus": "Failed", "runError": {"message": "@{body('A')}"}}, "A")
    made = flow({"A": http("https://a.example", more=TRACKED), "B": act("Compose", "@triggerOutputs()"), "Stop": stop})
    assert "S3cret" not in shown(made, answers={"A": {"body": body}})
    assert "S3cret" not in shown(made, body=body, answers={"A": 200})


@pytest.mark.parametrize(
    "echo", [quote_plus, html.escape, lambda text: text.partition("&")[0], lambda text: text.replace("&", "\\u0026")]
)
def test_a_password_with_signs_is_hidden_however_it_comes_back(echo):
    call = http("https://a.example/?p=@{parameters('login')}", more=TRACKED)
    made = flow({"A": call}, parameters={"login": {"type": "SecureString"}})
    text = shown(made, parameters={"login": "S3cret&Tail99"}, answers={"A": {"body": ["no", echo("S3cret&Tail99")]}})
    assert "S3cret" not in text and "Tail99" not in text


def test_a_signed_token_is_known_by_its_form():
    assert Secrets().hidden("Use eyJhbGciOi.eyJpc3MiOi.c2ln-_A.") == "Use ***."


def test_a_password_with_an_accent_is_hidden_when_it_comes_back_escaped():
    (secrets := Secrets()).learn_data({"password": "S3crét99"})
    assert secrets.hidden("Wrong login S3cr\\u00e9t99") == "Wrong login ***"


def test_base64_does_not_carry_a_secret_out():
    made = flow(
        {
            "A": act("Compose", {"user": "me", "password": "S3cretPw"}),
            "B": act("Compose", "@outputs('A').password", "A"),
        }
    )
    assert "S3cret" not in shown(made)
    content = base64.b64encode(b"<a><Token>S3cretPw</Token></a>").decode()
    assert Secrets().hidden({"$content-type": "application/xml", "$content": content})["$content"] == "***"


def test_everyday_data_stays_visible():
    data = [
        "https://a.example:8080/x?mail=a@b.example",
        "key=Gold&code=DE",
        {"maxToken": 4000, "code": "x" * 30},
        "a token of thanks",
        "Invalid token: expired",
        '{"code": "InvalidAuthenticationToken"}',
        {"priorAuthorization": "Approved", "decision": "Approved"},
        {"pass": "yes", "credentials": "MD, PhD", "primaryKey": "20240117", "boardingPass": "LH400A17B"},
    ]
    assert flow({"A": act("Compose", "@triggerBody()")}).run(data).actions["A"].outputs == data


def test_ten_times_the_secrets_take_ten_times_the_work():
    def hide_all(count):
        secrets, rows = Secrets(), [{"deviceToken": f"tok{each:09}"} for each in range(count)]
        secrets.learn_data(rows)
        assert {secrets.hidden(f"sent {each['deviceToken']}!") for each in rows} == {"sent ***!"}

    assert work_of(hide_all, 2500) < 11 * work_of(hide_all, 250)


def test_long_texts_take_time_in_proportion():
    secrets, began = Secrets(), time.process_time()
    secrets.add([f"tok{each:09}" for each in range(10_000)])
    for filler in ("a", "a=", "a:", "<a ", 'a="', "://a:", "eyJ-", "code=a", ' name="', "&pass"):
        assert secrets.hidden(text := "key " + filler * 30_000) == text
    assert time.process_time() - began < 10
