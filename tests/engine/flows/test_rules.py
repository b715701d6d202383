import json
from decimal import Decimal
from importlib.resources import files

import pytest

import engine
from composer.cli.console import finish
from composer.cli.flow import run_flow
from composer.cli.options import FlowOptions
from engine.flows.flow import load_flow
from engine.formats.files import read_bytes
from tests.engine.flows.making import act, flow, ok, statuses, variable, wait

SAMPLE = files("resources") / "samples" / "loan-flow.json"
RULES = """ruleset "Count"

fact this
    N: decimal

condition "More" = N < {}

rule "Triple"
    once
    if N > 0
    then N = N * 3
"""


def counting(file, /, **source):
    test = {"ruleCondition": {**source, "name": "More", "facts": {"N": "@variables('n')"}}}
    loop = act("While", after="V", expression=test, actions={"Add": act("IncrementVariable", {"name": "n"})})
    return flow({"V": variable("n", "integer"), "W": loop}, file=file)


def test_rules_keep_every_digit_and_are_compiled_once(tmp_path):
    (tmp_path / "Count.ruleset").write_text(RULES.format(1))
    function = {"functionName": "Any", "parameters": {"ruleSetName": "Count", "N": "@body('R').N"}}
    actions = {
        "R": act("Rules", {"file": "Count.ruleset", "facts": "@triggerBody()"}),
        "F": act("InvokeFunction", function, "R"),
    }
    made, given = flow(actions, file=tmp_path / "flow.json"), {"N": Decimal("0.100000000000000000001")}
    first, second = made.run(given).actions, made.run(given).actions
    assert first["F"].outputs["body"] == {"N": Decimal("0.900000000000000000009")}
    assert first["R"].rules_call.facts == given and first["R"].rules_call.rules is second["R"].rules_call.rules


def test_a_changed_file_reaches_a_running_loop(tmp_path):
    path = tmp_path / "count.ruleset"
    path.write_text(RULES.format(9))
    made = counting(tmp_path / "flow.json", file=path.name)
    run = made.run(watch=lambda record: record.repetition == (2,) and path.write_text(RULES.format(5)))
    assert (run.status, run.actions["Add"].repetition) == ("Succeeded", (4,))


@pytest.mark.parametrize(("version", "last"), [("", 4), ("0.0", 4), ("1.0", 8)])
def test_a_deployment_reaches_a_running_loop_unless_it_names_a_version(tmp_path, version, last):
    with engine.Repository(tmp_path / "rules.db") as repository:
        for number, limit in (("1.0", 9), ("1.1", 5)):
            text = RULES.format(limit).replace('"Count"', f'"Count"\n    version {number}')
            repository.add(read_bytes(text.encode(), "count.ruleset"))
            repository.publish(f"Count@{number}")
        repository.deploy("Count@1.0")

        def watch(record):
            if record.repetition == (2,) and record.ended:
                repository.deploy("Count@1.1")

        run = counting("flow.json", ruleSet="Count", version=version).run(repository=repository, watch=watch)
    assert (run.status, run.actions["Add"].repetition) == ("Succeeded", (last,))


def test_if_else_runs_the_first_branch_that_holds():
    branches = [
        {"expression": each, "actions": {name: ok()}}
        for name, each in zip("ABC", ("@false", "@true", "@true"), strict=True)
    ]
    run = flow({"I": act("IfElse", branches=branches)}).run()
    assert statuses(run) == {"I": "Succeeded", "A": "Skipped", "B": "Succeeded", "C": "Skipped"}


def test_a_host_function():
    def Rate(years):
        return {"rate": 0.3 / years}

    made = flow({"F": act("InvokeFunction", {"functionName": "Rate", "parameters": {"years": "@triggerBody()"}})})
    assert made.run(2, host=[Rate]).actions["F"].outputs == {"body": {"rate": Decimal("0.15")}}
    assert "ZeroDivisionError" in made.run(0, host=[Rate]).actions["F"].error["message"]


def test_the_sample_falls_into_its_catch_scope():
    run = load_flow(SAMPLE).run(simulate=True, answers={"Ask_the_bureau": 503})
    because = "Ask_the_bureau failed with ServiceUnavailable"
    assert run.status == "Succeeded"
    assert run.response["body"] == {"decision": "Referred", "advice": "Declined", "because": because}


@pytest.mark.parametrize(("amount", "status"), [("120000", 0), ('"much"', 1)])
def test_the_command(tmp_path, capsys, amount, status):
    (body := tmp_path / "body.json").write_text(f'{{"borrower": "B-1", "income": 40000, "amount": {amount}}}')
    with pytest.raises(SystemExit) as ending:
        finish(lambda: run_flow(SAMPLE, FlowOptions(body, as_json=True, simulate=True)))
    out, err = capsys.readouterr()
    printed = json.loads(out)
    assert (ending.value.code, printed["status"]) == (status, "Failed" if status else "Succeeded")
    if status:
        assert 'Action "Decide"' in err and "Amount" in err
    else:
        assert printed["actions"]["Send_the_decision"]["outputs"]["body"] == {"decision": "Approved", "rate": 5.2}


WORDS = 'vocabulary "Words"\n\nterm [it is large] = N > {}\n'
USING = """ruleset "Uses"
    uses "Words"

fact this
    N: decimal

rule "Cut"
    if [it is large]
    then N = 0
"""


def test_vocabularies_are_looked_up_at_each_use(tmp_path):
    (tmp_path / "uses.ruleset").write_text(USING)
    made = flow({"R": act("Rules", {"file": "uses.ruleset", "facts": {"N": 5}})}, file=tmp_path / "flow.json")
    with engine.Repository(tmp_path / "rules.db") as repository:
        repository.add(read_bytes(WORDS.format(1).encode(), "Words.ruleset"))
        records = [made.run(repository=repository).actions["R"]]
    for limit in (9, 2, 2):
        (tmp_path / "Words.ruleset").write_text(WORDS.format(limit))
        records.append(made.run().actions["R"])
    assert [each.outputs["body"]["N"] for each in records] == [0, 5, 0, 0]
    assert records[-1].rules_call.rules is records[-2].rules_call.rules


@pytest.mark.parametrize("kind", ["Replicator", "ConditionedActivityGroup"])
def test_a_changed_condition_wakes_a_loop_that_waits(tmp_path, kind):
    (path := tmp_path / "count.ruleset").write_text(RULES.format(0))
    until = {"ruleCondition": {"file": path.name, "name": "More", "facts": {"N": 1}}}
    more = {"foreach": [], "actions": {"A": ok()}} if kind == "Replicator" else {"actions": {"A": wait(600)}}
    made = flow(
        {"L": act(kind, until=until, limit={"timeout": "PT20S"}, **more), "W": wait(0)}, file=tmp_path / "f.json"
    )
    run = made.run(watch=lambda record: record.name == "W" and record.ended and path.write_text(RULES.format(2)))
    assert run.actions["L"].status == "Succeeded"


def test_xml_goes_through_rules_and_comes_back():
    sent = "<Return><Days>45</Days><Decision><Total>0</Total><Status>New</Status></Decision></Return>"
    given = {"ruleSetName": "product-returns", "documentType": "Shop.Return", "inputXml": "@triggerBody()"}
    actions = {
        "F": act("InvokeFunction", {"functionName": "Any", "parameters": given}),
        "R": act("Rules", {"file": "product-returns.xml", "facts": "@xml(triggerBody())"}),
        "C": act("Compose", "@json(xml(body('F').XmlDoc)).Return.Decision.Status", "F"),
    }
    run = flow(actions, file=SAMPLE).run(sent)
    assert run.actions["C"].outputs == "Too late"
    assert run.actions["R"].outputs["body"] == {"Shop.Return": [sent.replace("New", "Too late")]}
