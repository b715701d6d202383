"""Running a flow in the window, and stepping into its rules."""

import json
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import pytest
from PySide6.QtTest import QTest

from tests.composer.analyst import copy_of_sample
from tests.composer.flow_analyst import DIAGRAM, INSPECTOR, JSON, FlowAnalyst
from tests.support import CORPUS, python


@pytest.fixture
def user(analyst):
    return FlowAnalyst(analyst.window, analyst.qtbot)


@pytest.fixture
def loan(user):
    user.click("Sample: Loan flow")
    return user


@pytest.fixture
def service():
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(201)
            self.end_headers()

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/score", asked
        server.shutdown()


def test_the_sample_runs_through_a_failure_into_its_catch_scope_and_steps_into_the_ruleset(loan):
    loan.run()
    assert loan.notes()["Ask_the_bureau"] == "✓ succeeded, 3 tries"
    assert loan.notes()["Catch"] == "↷ skipped"
    loan.click_card("Ask_the_bureau")
    loan.form("Change: Simulated answers", lambda: loan.enter("Answer 3", "timeout"))
    assert loan.reads("Simulated answers") == "503, then 503, then timeout"
    assert "Edited since" in loan.reads("State of the flow")
    loan.run()
    assert loan.reads("State of the flow").startswith("✓ The simulated run succeeded after 3 min 5")
    assert [loan.notes()[each] for each in ("Try", "Ask_the_bureau", "Decide", "Catch")] == [
        *("✕ failed", "✕ failed, 3 tries", "↷ skipped", "✓ succeeded")
    ]
    assert loan.column(INSPECTOR, 1)[1:4] == ["503 waits 5 s", "503 waits 5 s", "RequestTimeout"]

    loan.click_card("Decide_with_caution")
    outputs = loan.flows.record.outputs["body"]
    loan.click("Step into its rules")
    assert loan.document.name == "loan-decision.ruleset"
    assert json.loads(loan.player.source.given)["Debt"]["Balance"] == 80000
    assert (loan.player.position, len(loan.player.steps) > 0) == (0, True)
    loan.press("F10")
    assert loan.reads("State of the run").startswith(("Paused after step 1", "Finished after 1 step"))
    loan.press("F8")
    assert outputs["Request"][0]["Status"] == "Declined"
    assert "Declined" in str(loan.rows("Facts at this step"))
    assert loan.window.minimumSizeHint().width() <= 1280

    loan.click("← Back to the flow")
    assert loan.flows.selected.name == "Decide_with_caution"
    assert loan.notes()["Catch"] == "✓ succeeded"


def test_a_saved_sample_still_finds_its_rules(loan, tmp_path):
    with loan.answering(tmp_path / "mine.json"):
        loan.press("Ctrl+S")
    loan.run()
    assert loan.notes()["Decide"] == "✓ succeeded"
    loan.click_card("Decide")
    loan.press("Ctrl+F11")
    assert loan.document.file.path == tmp_path / "loan-decision.ruleset"


def test_it_steps_into_a_version_in_the_repository(user, tmp_path):
    with user.answering(copy_of_sample("chaining.ruleset", tmp_path)):
        user.press("Ctrl+O")
    ruleset, repository = user.workspace.ruleset, user.window.context.catalogue.repository()
    user.command("add to the repository")
    address = user.document.version.address
    user.press("Ctrl+W")
    repository.publish(address)
    repository.deploy(address)
    facts = json.loads(ruleset.scenarios[0].given)
    user.open_flow({"Decide": {"type": "Rules", "inputs": {"ruleSet": ruleset.name, "facts": facts}}})
    user.run()
    user.click_card("Decide")
    user.press("Ctrl+F11")
    assert user.document.version.address == address
    assert user.player.steps


@pytest.mark.skipif(not (CORPUS / "flows").is_dir(), reason="needs the corpus")
def test_real_flows_are_drawn_whole_and_nothing_overlaps(user):
    paths = sorted((CORPUS / "flows").glob("*.json"))
    assert paths
    for path in paths:
        user.window.files.open_paths([path])
        user.settle()
        diagram, actions = user.find(DIAGRAM), user.flows.session.outline.flow.actions
        assert actions, path.name
        assert len(diagram.boxes) == len(actions) + 1
        waits = {(name, each.name) for each in actions.values() for name in each.run_after}
        assert waits <= {(each.arrow.source[-1], each.arrow.target[-1]) for each in diagram.arrows}
        areas = [each.area for each in diagram.boxes.values()] + [each.boundingRect() for each in diagram.labels]
        assert not [1 for at, first in enumerate(areas) for second in areas[:at] if first.intersects(second)], path.name


def test_the_diagram_and_the_json_select_each_other(loan):
    assert [each.text for each in loan.find(DIAGRAM).labels] == ["✕ failed  ◷ timed out"]
    loan.click_card("Decide")
    code = loan.find(JSON)
    assert code.extraSelections()[0].cursor.selectedText().strip().startswith('"Decide": {')
    loan.press("Down")
    assert loan.reads("Selected action") == "Send the decision"
    code.setFocus()
    loan.press("Up", "Up")
    assert loan.find(DIAGRAM).current[-1] == "Decide"


def test_a_group_folds_and_opens_for_what_is_selected_in_it(loan):
    loan.click_card("Try")
    loan.press("Return")
    assert (loan.notes()["Try"], "Decide" in loan.notes()) == ("3 actions inside", False)
    loan.find(JSON).setFocus()
    loan.press(*["Down"] * 4)
    assert "Decide" in loan.notes()


def test_faults_are_shown_by_action_and_stop_a_run(user):
    after = lambda name: {"type": "Compose", "inputs": 1, "runAfter": {name: ["Failed"]}}  # noqa: E731
    user.open_flow({"A": after("B"), "B": after("A"), "C": after("Z"), "D": after("D"), "E": 3})
    assert user.notes()["C"].startswith('✕ It runs after "Z"')
    user.press("F5")
    assert user.flows.session.run is None
    user.click_row("Problems of the flow", "✕ C")
    assert user.reads("Selected action") == "C"
    assert '"Z"' in user.find(JSON).textCursor().block().text()


def test_each_round_of_a_loop_can_be_inspected_and_the_log_saved(user, tmp_path):
    share = {"Share": {"type": "Compose", "inputs": "@div(12, item())"}}
    user.open_flow({"Each": {"type": "Foreach", "foreach": [4, 0, 6], "actions": share}})
    user.run()
    assert user.notes()["Share"] == "✕ failed in 1 of 3"
    assert user.find("Round").currentText() == "Round 2: ✕ failed"
    user.find("Round").setFocus()
    user.press("Down")
    assert ("Outputs", "2") in user.rows(INSPECTOR)
    user.click_tab("Results of the flow", 2)
    assert user.column("Run log", 1) == ["Share round 1", "Share round 2", "Share round 3", "Each"]
    with user.answering(tmp_path / "log.jsonl"):
        user.click("Save the log…")
    assert json.loads(Path("log.jsonl").read_text().splitlines()[-1])["properties"]["status"] == "Failed"


def test_calls_are_live_only_when_asked_for_and_never_remembered(user, service):
    address, asked = service
    call = {"type": "Http", "inputs": {"method": "GET", "uri": address}, "metadata": {"answers": [404]}}
    path = user.open_flow({"Call": call})
    user.run()
    with user.answering("Cancel"):
        user.command("make live calls")
    user.run()
    assert (asked, user.notes()["Call"], user.find("Calls").currentIndex()) == ([], "✕ failed", 0)
    with user.answering("Make live calls") as said:
        user.choose("Calls", "Live")
    assert "127.0.0.1" in said[0]
    user.run()
    assert (asked, user.notes()["Call"]) == (["/score"], "✓ succeeded")
    user.press("Ctrl+W")
    user.open(path.resolve())
    user.run()
    assert (asked, user.find("Calls").currentIndex()) == (["/score"], 0)


def test_a_live_wait_is_watched_and_can_be_stopped(user):
    user.open_flow({"Pause": {"type": "Wait", "inputs": {"interval": {"count": 1, "unit": "Hour"}}}})
    with user.answering("Make live calls"):
        user.command("make live calls")
    user.press("F5")
    user.until(lambda: user.notes()["Pause"] == "▶ running")
    user.press("Shift+F5")
    user.until(lambda: user.notes()["Pause"] == "■ cancelled" and not user.flows.session.is_running)
    user.press("Shift+F5")
    assert user.notes()["Pause"] == "Wait"


def test_secured_values_stay_hidden_and_are_not_saved(user, tmp_path):
    rules = copy_of_sample("loan-decision.ruleset", tmp_path).name
    facts = {"Request": {"Borrower": "@parameters('who')", "Amount": 1}}
    actions = {"Decide": {"type": "Rules", "inputs": {"file": rules, "facts": facts}}}
    user.open_flow(actions, parameters={"who": {"type": "SecureString"}})
    shown = []
    assert "Needs a value for who" in user.reads("Input")
    user.form("Input…", lambda: user.enter("Parameters and headers", '{"parameters": {"who": "hush-1234"}}'))
    user.form("Input…", lambda: shown.append(user.find("Parameters and headers").toPlainText()))
    assert '"who": "***"' in shown[0]
    assert user.flows.session.given["parameters"] == {"who": "hush-1234"}
    user.run()
    user.click_card("Decide")
    assert user.rows(INSPECTOR) == [("Outputs", '"***"'), ("Inputs", '"***"')]
    with user.answering("OK") as said:
        user.click_card("Decide", QTest.mouseDClick)
    assert "secured" in said[0]
    assert user.workspace.flow
    assert "hush" not in user.text + user.flows.session.run.log.getvalue()


def test_only_commands_that_suit_a_flow_are_on(loan):
    actions = loan.window.context.actions
    assert not any(actions[each].isEnabled() for each in ("add_rule", "step", "export_rules", "publish", "paste_rules"))
    assert loan.window.minimumSizeHint().width() <= 1280
    loan.press("Ctrl+N")
    assert [actions[each].isEnabled() for each in ("add_rule", "add_action", "back_to_flow")] == [True, False, True]


def test_nothing_of_flows_is_imported_until_one_is_opened():
    code = """
import sys
from PySide6.QtWidgets import QApplication
from composer.widgets import theme
from composer.window.main_window import MainWindow
theme.follow_system(application := QApplication(["test", "-platform", "offscreen"]))
window = MainWindow()
for start in (window.files.new, window.files.new_flow):
    start()
    print(any(".flows" in each for each in sys.modules), flush=True)
"""
    assert python(code).stdout.split() == ["False", "True"]


def test_a_run_on_given_facts_leaves_the_window_as_wide_as_it_was(loans):
    loans.player.debug({"Request": {"Borrower": "B", "Amount": 1}}, "Decide", at_start=True)
    loans.settle()
    loans.press("Ctrl+N")
    loans.qtbot.wait(20)
    assert loans.window.width() == 1280
