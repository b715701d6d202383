"""Other people's flows, with the outcomes that their authors recorded. Every call is simulated."""

import pytest

from engine.flows.flow import load_flow
from tests.support import CORPUS

FOLDER = CORPUS / "flows"
pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="needs the corpus")


def simulated(name, body=None, **options):
    flow = load_flow(FOLDER / f"{name}.json")
    parameters = {each: "https://a.example" if "Url" in each else "right-key" for each in flow.needed_parameters}
    return flow.run(body, simulate=True, parameters=parameters, **options)


def test_all_open_without_errors():
    flows = [load_flow(each) for each in FOLDER.glob("*.json")]
    assert flows and all(each.actions and not each.errors for each in flows)


@pytest.mark.parametrize(("answer", "status"), [(200, "Succeeded"), (500, "Failed")])
def test_a_local_function(answer, status):
    queries = {"zipCode": "1", "tempScale": "C"}
    run = simulated("call-local-function", queries=queries, answers={"Get_Weather_Forecast": answer})
    assert (run.response["statusCode"], run.status) == (answer, status)


@pytest.mark.parametrize(
    ("key", "one", "two", "response"),
    [
        ("wrong", 200, 200, 401),
        ("right-key", 500, 200, 500),
        ("right-key", 200, 500, 500),
        ("right-key", 200, 200, 200),
    ],
)
def test_two_services(key, one, two, response):
    first = {"statusCode": one, "body": {"id": 1}}
    answers = {"Get_Customer_Details_from_Service_One": first, "Update_Customer_Details_in_Service_Two": two}
    options = {"headers": {"X-API-Key": key}, "settings": {"ServiceTwo-DefaultAddressType": "home"}}
    run = simulated("http-tracked-properties", {"customerId": 1}, answers=answers, **options)
    assert (run.response["statusCode"], run.status) == (response, "Succeeded")


def test_loops():
    answers = {"Call_Service_One": [200, 200, 200, 400, 200], "Call_Service_Two": [200, 400, 400, 200]}
    run = simulated("loops", {"numberOfIterations": 5}, answers=answers)
    assert (run.response["statusCode"], run.status) == (200, "Succeeded")
    assert [len(run.response["body"][f"service{each}Responses"]) for each in ("One", "Two")] == [5, 5]


@pytest.mark.parametrize(
    ("code", "expected"), [(None, ("Skipped", "Succeeded", "Succeeded")), ("xx", ("Succeeded", "Skipped", "Failed"))]
)
def test_connectors_and_terminate(code, expected):
    answers = {"Execute_Query_to_get_Language_Name": {"body": []}, "Send_message_to_Topic": 200}
    run = simulated("connector-retry-terminate", {"contentData": {"languageCode": code}}, answers=answers)
    assert (run.actions["Terminate"].status, run.actions["Send_message_to_Topic"].status, run.status) == expected


def test_why_each_action_is_skipped():
    run = simulated("conditional", answers={"HTTP": 200})
    by_branch = ("Compose_2", "Scope_1", "Increment_variable_3", "Increment_variable_4")
    assert run.status == "Succeeded"
    assert {name: each.error["code"] for name, each in run.actions.items() if each.status == "Skipped"} == {
        **dict.fromkeys(by_branch, "ActionBranchingConditionNotSatisfied"),
        **dict.fromkeys(("Compose", "Increment_variable_2"), "ActionConditionFailed"),
        **dict.fromkeys(("Scope_2", "Increment_variable_5"), "ActionDependencyFailed"),
    }
