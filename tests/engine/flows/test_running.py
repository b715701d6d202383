from decimal import Decimal
from threading import Event

import pytest

import engine
from tests.engine.flows.making import act, bad, flow, http, ok, seconds, statuses, variable, wait

S, F, K = "Succeeded", "Failed", "Skipped"


@pytest.mark.parametrize(
    ("actions", "expected", "status"),
    [
        ({"B": ok("A"), "C": ok("B")}, {"B": K, "C": K}, F),
        ({"H": ok({"A": F})}, {"H": S}, S),
        ({"B": ok("A"), "H": ok({"A": "FAILED"})}, {"B": K, "H": S}, F),
        ({"B": ok("A"), "H": ok({"B": F})}, {"B": K, "H": K}, F),
        ({"B": ok("A"), "H": ok({"B": "Failed Skipped"})}, {"B": K, "H": S}, S),
        ({"B": ok(), "H": ok({"A": S, "B": S})}, {"B": S, "H": K}, F),
    ],
)
def test_how_a_failure_spreads(actions, expected, status):
    run = flow({**actions, "A": bad()}).run()
    assert (statuses(run), run.status) == ({"A": F, **expected}, status)


@pytest.mark.parametrize(("handler", "status"), [(ok(), S), (bad(), F), (act("Terminate", {"runStatus": F}), F)])
def test_a_catch_scope_decides_the_run(handler, status):
    run = flow(
        {"Try": act("Scope", actions={"A": bad()}), "Catch": act("Scope", after={"Try": F}, actions={"H": handler})}
    ).run()
    assert (run.actions["Try"].status, run.status) == (F, status)


def test_the_codes_of_each_outcome():
    branch = {"actions": {"Other": act("Scope", actions={"Inner": ok()})}}
    run = flow(
        {
            "If": act("If", expression="@true", actions={"Fine": ok(), "A": bad(), "B": ok("A")}, **{"else": branch}),
            "V": variable("v", "array"),
        }
    ).run()
    assert {name: (each.code, each.error and each.error["code"]) for name, each in run.actions.items()} == {
        "Fine": ("OK", None),
        "V": ("NotSpecified", None),
        "A": ("BadRequest", "InvalidTemplate"),
        "If": ("ActionFailed", "ActionFailed"),
        "B": ("ActionSkipped", "ActionConditionFailed"),
        "Other": ("ActionSkipped", "ActionBranchingConditionNotSatisfied"),
        "Inner": ("ActionSkipped", "ActionDependencyFailed"),
    }


def test_a_timeout_cancels_what_is_inside():
    scope = act("Scope", actions={"W": wait(60), "Next": ok("W")}, limit={"timeout": "PT10S"})
    run = flow({"S": scope, "H": ok({"S": "TimedOut"})}).run(simulate=True)
    assert (statuses(run), run.status) == ({"S": "TimedOut", "W": "Cancelled", "Next": K, "H": S}, S)


def test_terminate_cancels_and_skips():
    scope = act("Scope", actions={"T": act("Terminate", {"runStatus": "Cancelled"})}, after="Short")
    run = flow({"Long": wait(60), "Short": wait(1), "S": scope, "Next": ok("S")}).run(simulate=True)
    assert statuses(run) == {"Long": "Cancelled", "Short": S, "S": "Cancelled", "T": S, "Next": K}


def test_cancel_ends_a_real_wait():
    cancel = Event()
    run = flow({"W": wait(600), "Next": ok("W")}).run(cancel=cancel, watch=lambda _: cancel.set())
    assert (run.status, statuses(run)) == ("Cancelled", {"W": "Cancelled", "Next": K})


@pytest.mark.parametrize(("more", "took"), [({}, 200), ({"operationOptions": "Sequential"}, 4000)])
def test_a_loop_keeps_each_item_apart_and_shares_variables(more, took):
    body = {
        "Own": act("Compose", "@div(item(), item())"),
        "W": wait(100, {"Own": "Succeeded Failed"}),
        "Add": act("IncrementVariable", {"name": "n", "value": "@mul(item(), outputs('Own'))"}, "W"),
    }
    loop = act("foreach", after="V", foreach="@range(0, 40)", actions=body, **more)
    seen = act("Compose", ["@variables('n')", "@length(result('L')[0].outputs)"], {"L": F})
    run = flow({"V": variable("n", "integer"), "L": loop, "Seen": seen}).run(simulate=True)
    assert run.actions["Seen"].outputs == [780, 40]
    assert seconds(run.actions["L"]) == pytest.approx(took, abs=2)


@pytest.mark.parametrize(("options", "status"), [("", S), ("FailWhenLimitsReached", F)])
def test_until_at_its_limit(options, status):
    run = flow({"U": act("Until", expression="@false", actions={"A": ok()}, operationOptions=options)}).run()
    assert (run.status, run.actions["A"].repetition) == (status, (59,))


def test_a_value_that_doubles_is_stopped():
    double = act("SetVariable", {"name": "v", "value": "@concat(variables('v'), variables('v'))"})
    run = flow(
        {"V": variable("v", "string", "ab"), "W": act("While", after="V", expression="@true", actions={"D": double})}
    ).run()
    assert "10,000,000" in run.actions["D"].error["message"]


def test_replicator_takes_new_items_until_its_condition_holds():
    body = {"More": act("AppendToArrayVariable", {"name": "v", "value": "@add(item(), 1)"})}
    loop = act("Replicator", after="V", foreach="@variables('v')", until="@contains(variables('v'), 4)", actions=body)
    run = flow({"V": variable("v", "array", [1]), "R": loop}).run()
    assert (run.status, run.actions["More"].repetition) == (S, (2,))
    waiting = flow({"R": act("Replicator", foreach=[1], until="@false", actions={"A": ok()})}).run(simulate=True)
    assert waiting.actions["R"].status == "TimedOut"


@pytest.mark.parametrize(("slow", "goal", "status"), [(600, 3, S), (1, 9, F)])
def test_a_conditioned_group(slow, goal, status):
    children = {"Add": act("IncrementVariable", {"name": "n"}, when="@less(variables('n'), 3)"), "Slow": wait(slow)}
    group = act("ConditionedActivityGroup", after="V", until=f"@equals(variables('n'), {goal})", actions=children)
    run = flow({"V": variable("n", "integer"), "G": group}).run(simulate=True)
    assert (run.status, run.actions["Add"].repetition) == (status, (2,))
    assert run.actions["Slow"].status == ("Cancelled" if status == S else S)


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("@{add(1, 1)}", "2"),
        ("a@{null}@@{b} c@d", "a@{b} c@d"),
        ("@@x", "@x"),
        ("@{'}it''s'}", "}it's"),
        ("@ADD(0.1, 0.2)", Decimal("0.3")),
        ("@createArray(div(-7, 2), mod(-7, 2), div(7, 2.0))", [-3, -1, Decimal("3.5")]),
        ("@createArray(equals(true, 1), equals(7, '7'), or(true, div(1, 0)))", [True, False, True]),
        ("@createArray(indexOf('aBc', 'b'), contains('aBc', 'b'), coalesce(null, '', 1))", [1, False, ""]),
        ("@union(createArray(1, 2), createArray(2, 3))", [1, 2, 3]),
        ("@json('{\"a\": [1]}')?.b?[0]", None),
        ("@addDays('2026-02-28T09:30:00Z', 1)", "2026-03-01T09:30:00.0000000Z"),
        ("@formatDateTime('2026-03-01T09:30:00+02:00', 'dd MMM HH:mm')", "01 Mar 07:30"),
        ("@xpath(xml('<a><b>1</b><b>2</b></a>'), 'sum(//b)')", 3),
        (
            """@createArray(json('{"a": {"b": 1}}')?['a/b'], json('{"a/b": 2}')['a/b'], json('{}')?['a/b'])""",
            [1, 2, None],
        ),
        ("""@createArray(contains(json('{"A": 1}'), 'A'), contains(json('{"A": 1}'), 'a'))""", [True, False]),
        ("@addMinutes('2026-03-01T09:30:00.1234567Z', 1)", "2026-03-01T09:31:00.1234567Z"),
        ("@formatDateTime('2026-03-01T09:30:00Z', '''OK'' HH:mmK')", "OK 09:30Z"),
        ("@createArray(length(guid()), length(guid('N')), first(guid('b')))", [36, 32, "{"]),
        ("""@json(xml('<a x="1"><b>1</b><b>2</b><c/></a>'))""", {"a": {"@x": "1", "b": ["1", "2"], "c": None}}),
        (
            """@json(xml('<n:a xmlns:n="u"><n:b>1</n:b>t</n:a>'))""",
            {"n:a": {"@xmlns:n": "u", "n:b": "1", "#text": "t"}},
        ),
        ("""@string(xml(json('{"?xml": {"@version": "1.0"}, "a": 1}')))""", "<a>1</a>"),
        ("@string(setProperty(json('{}'), 'a', base64ToString(base64('é'))))", '{"a":"é"}'),
    ],
)
def test_expressions(expression, value):
    record = flow({"A": act("Compose", expression)}).run().actions["A"]
    assert (record.status, record.outputs) == (S, value)


@pytest.mark.parametrize(
    "text", ["greater('7', 1)", "substring('ab', 1, 2)", "json('{}')?.a.b", "int('1.5')", "range(0, 1000000)"]
)
def test_expressions_that_fail(text):
    assert flow({"A": act("Compose", f"@{text}")}).run().actions["A"].error["code"] == "InvalidTemplate"


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        (ok("A"), "cycle"),
        (ok("Bee"), '"Bee"'),
        (ok({"B": "Done"}), "Done"),
        (ok({"B": ""}), "no status"),
        (ok() | {"runafter": {}}, "Did you mean runAfter"),
        (ok() | {"limit": {"timeout": "PT"}}, "duration"),
        (http("https://a.example", retryPolicy={"type": "fixed", "count": 91, "interval": "PT5S"}), "1 to 90"),
        (http("https://a.example", retryPolicy={"type": "fixed", "count": 1, "interval": "PT1S"}), "PT5S to P1D"),
        (http("https://a.example", retryPolicy={"type": "fixed", "count": 1, "interval": "P1M"}), "duration"),
        (
            http("https://a.example", retryPolicy={"type": "fixed", "count": 91, "interval": "@triggerBody()"}),
            "1 to 90",
        ),
        (act("If", expression="equals(1, 1)"), "starts with @"),
        (act("While", expression={"not": "@{false}"}), "starts with @"),
        (act("Foreach", foreach="triggerBody()"), "must be an array"),
        (ok("B") | {"trackedProperties": {"b": "@outputs('B')"}}, "Tracked properties may read only"),
        (variable("@triggerBody()", "string"), "cannot be an expression"),
        (act("Until", expression="@true", limit={"count": 5001}), "5,000"),
        (act("Compose", "@outputs('C')"), "no action named"),
        (act("Compose", "@outputs('B')"), "may not have ended"),
        (act("Compose", "@variables('n')"), "no variable"),
        (act("Compose", "@parameters('p')"), "parameter"),
        (act("Compose", "@concatt('a')"), "Did you mean concat"),
        (act("Compose", "@add(1)"), "cannot take"),
        (act("Compose", "@1 + 2"), "no operators"),
        (act("Rules", {"file": "@triggerBody()", "facts": {}}), "cannot be expressions"),
    ],
)
def test_faults_are_refused_before_anything_runs(action, cause):
    made, seen = flow({"B": ok(), "A": action}), []
    with pytest.raises(engine.CheckError, match=f'test.json:\\d+:\\d+: Action "A": .*{cause}'):
        made.run(simulate=True, watch=seen.append)
    assert not seen


def test_a_connector_fails_by_name_unless_it_has_a_result():
    static = {"staticResult": {"name": "R", "staticResultOptions": "Enabled"}}
    actions = {"A": act("ApiConnection"), "B": act("ApiConnection", runtimeConfiguration=static)}
    run = flow(actions, staticResults={"R": {"status": S, "outputs": {"body": 1}}}).run()
    assert '"A" is of type ApiConnection' in run.actions["A"].error["message"]
    assert run.actions["B"].outputs == {"body": 1}


def test_a_simulated_connector_needs_nothing_that_only_azure_has():
    inputs = {"host": "@parameters('$connections')['sql']", "body": "@listCallbackUrl()", "path": "@triggerBody().id"}
    made = flow({"A": act("ApiConnectionWebhook", inputs, metadata={"answers": [200]})})
    record = made.run({"id": 7}, simulate=True).actions["A"]
    assert (record.status, record.inputs) == (S, {"path": 7})
    assert made.run({}, simulate=True).actions["A"].status == F
    assert "Simulate the run" in made.run({"id": 7}).actions["A"].error["message"]


@pytest.mark.parametrize("order", [1, -1])
def test_terminate_cancels_a_branch_beside_it_wherever_that_is_written(order):
    actions = [("T", act("Terminate", {"runStatus": S})), ("W", wait(600))]
    assert statuses(flow(dict(actions[::order])).run(simulate=True)) == {"T": S, "W": "Cancelled"}


def test_the_result_of_a_loop_with_no_items_has_no_records():
    run = flow({"L": act("Foreach", foreach=[], actions={"A": ok()}), "R": act("Compose", "@result('L')", "L")}).run()
    assert run.actions["R"].outputs == [{"name": "A", "status": "Skipped", "outputs": []}]


@pytest.mark.parametrize(("value", "status"), [("String", S), ("string", F), (1, F)])
def test_a_schema_names_its_types_in_any_case(value, status):
    schema = {"type": "Object", "properties": {"type": {"type": ["String", "Null"], "enum": ["String", 1]}}}
    assert flow({"P": act("ParseJson", {"content": {"type": value}, "schema": schema})}).run().status == status


def test_odd_settings_that_mean_nothing_are_passed_over():
    trigger = {"correlation": {"clientTrackingId": {"$content-type": "text/plain", "$content": "!"}}}
    run = flow({"V": act("InitializeVariable", {"variables": None})}, triggers={"T": trigger}).run()
    assert (run.status, run.client_tracking_id) == (S, run.id)
