"""Changing a flow in its forms and its JSON, and keeping it safe."""

import json
from copy import deepcopy
from difflib import ndiff
from pathlib import Path

import pytest
from PySide6.QtCore import QMimeData, QPoint, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication

from composer.document import flow_edits
from composer.document.flow_document import EMPTY_FLOW, FlowContent, read_content
from composer.document.flow_edits import FlowOutline, with_name, with_value, without_action
from composer.document.flow_wording import KINDS, duration_words, new_action, read_duration
from composer.document.snapshots import Snapshot
from engine.flows import definitions
from engine.flows.values import ActionError
from engine.model.errors import FileError
from tests.composer.analyst import LEFT, copy_of_sample
from tests.composer.dialogs import dialog_button, push, working
from tests.composer.flow_analyst import DIAGRAM, JSON, FlowAnalyst
from tests.support import CORPUS


@pytest.fixture
def user(analyst):
    return FlowAnalyst(analyst.window, analyst.qtbot)


@pytest.fixture
def path(user, tmp_path):
    """The sample as a Windows editor saves it, open."""
    path = copy_of_sample("loan-flow.json", tmp_path)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    user.open(path)
    return path


def changed_lines(old, new):
    return [each[0] + each[1:].strip() for each in ndiff(old.splitlines(), new.splitlines()) if each[0] in "+-"]


def test_a_retry_policy_is_set_in_plain_words_and_saved_as_one_line(user, path):
    before = path.read_bytes()
    user.click_card("Ask_the_bureau")

    def fill():
        user.choose("Try again", "growing")
        user.enter("Interval", "2 s")
        assert user.reads("Verdict") == "✕ Interval is 2 s, but it must be from 5 s to 1 d."
        assert not dialog_button("OK").isEnabled()
        user.enter("Interval", "1 min 30 s")
        assert "5 s to 1 min 30 s, 1 min 30 s to 3 min: 4 min 30 s at most" in user.reads("Verdict")

    user.form("Change: Retries", fill)
    assert user.window.windowTitle().startswith("• loan-flow.json")
    user.press("Ctrl+S")
    assert path.read_bytes() == before.replace(b'"fixed"', b'"exponential"').replace(b"PT5S", b"PT1M30S")
    user.press("Ctrl+Z", "Ctrl+S")
    assert path.read_bytes() == before


def test_a_form_that_is_left_as_it_was_changes_nothing(user, path):
    user.form("Input…", lambda: None)
    for name, forms in {"Ask_the_bureau": ("Retries", "Simulated answers"), "Decide": ("Ruleset",)}.items():
        user.click_card(name)
        for each in (*forms, "Runs after"):
            user.form(f"Change: {each}", lambda: None)
    assert user.document.history.count() == 0


def test_run_after_refuses_a_cycle(user, path):
    user.click_card("Decide")

    def tick(name):
        user.find(name).setFocus()
        user.press("Space", settle=False)

    def fill():
        tick("Send the decision failed")
        assert "wait for each other" in user.reads("Verdict")
        tick("Send the decision failed")
        tick("Ask the bureau timed out")

    user.form("Change: Runs after", fill)
    assert user.action("Decide")["runAfter"] == {"Ask_the_bureau": ["Succeeded", "TimedOut"]}


def test_a_new_flow_is_built_in_forms_and_runs(user, tmp_path):
    rules = copy_of_sample("loan-decision.ruleset", tmp_path)
    user.command("new flow")
    user.form("Action", lambda: user.choose("What it does", "(Scope)"))
    user.form("Action", lambda: (user.choose("What it does", "(Http)"), user.enter("Name", "Ask them")))
    with working(user, lambda: push("OK"), lambda: (user.enter("Rules file", str(rules)), push("OK"))):
        user.click("Action")
    user.form("Input…", lambda: user.enter("Body", '{"Request": {"Borrower": "B", "Amount": 0.10}}'))
    assert "0.10" in user.text
    user.run()
    assert [*user.notes().items()][1:] == [(each, "✓ succeeded") for each in ("Group_actions", "Ask_them", "Run_rules")]
    user.click_card("Ask_them")
    user.press("Del")
    assert user.action("Run_rules")["runAfter"] == {}
    user.press(*["Ctrl+Z"] * 5)
    assert not user.document.is_modified


def test_json_that_does_not_parse_is_kept_saved_and_opened_again(user, path):
    user.click_card("Decide")
    user.find(JSON).setFocus()
    user.type("oops")
    user.settle()
    assert user.reads("Problem in the JSON").startswith("✕ Line ")
    assert "Decide" in user.notes()
    with user.answering("Save"):
        user.press("Ctrl+W")
    user.open(path)
    assert 'oops"Decide"' in user.text
    user.press("Ctrl+8")
    user.press("Down", "Return")
    user.press(*["Del"] * 4)
    assert (user.reads("Problem in the JSON"), "Decide" in user.notes()) == ("", True)


def test_typing_in_the_json_redraws_and_is_one_undo_step(user, path):
    user.click_card("Refer_to_a_person")
    user.find(JSON).setFocus()
    user.press("Right")
    user.type("Now_")
    user.settle()
    assert "Now_Refer_to_a_person" in user.notes()
    assert user.find(JSON).position == user.text.index("Now_") + 4
    user.press("Ctrl+Z")
    assert not user.document.is_modified


def test_a_file_that_changed_on_disk_is_never_overwritten(user, path):
    user.click_card("Catch")
    user.press("Del")
    path.write_bytes(theirs := path.read_bytes().replace(b"202", b"203"))
    with user.answering("Save as…", path.with_name("mine.json")) as said:
        user.press("Ctrl+S")
    assert "changed on disk" in said[0]
    assert path.read_bytes() == theirs
    assert "Catch" not in Path("mine.json").read_text(encoding="utf-8")


def test_reading_again_can_be_undone_without_overwriting_the_newer_file(user, path):
    user.click_card("Catch")
    user.press("Del")
    mine = user.text
    path.write_bytes(theirs := path.read_bytes().replace(b"202", b"203"))
    with user.answering(path, "Read it again") as said:
        user.press("Ctrl+O")
    assert "Your unsaved changes." in said[-1]
    assert (user.document.content.to_bytes(), user.document.is_modified) == (theirs, False)
    user.press("Ctrl+Z")
    assert user.text == mine
    with user.answering("Cancel") as said:
        user.press("Ctrl+S")
    assert "changed on disk" in said[0]
    assert path.read_bytes() == theirs


def test_unsaved_work_comes_back_whatever_it_says(user, path, tmp_path):
    original = user.text
    user.fill(JSON, "no JSON yet")
    Snapshot.of(user.document).write(tmp_path / "kept", None)
    document = Snapshot.read(tmp_path / "kept", None).reopened(None)
    assert (document.content.text, document.file.path, document.is_modified) == ("no JSON yet", path, True)
    document.history.undo()
    assert document.content.text == original


def test_every_kind_of_action_starts_sound_and_runs(tmp_path):
    assert {*KINDS} == {*definitions.KINDS}
    variables = [{"name": each, "type": each} for each in ("integer", "array", "string")]
    start = {"actions": {"Make": {"type": "InitializeVariable", "inputs": {"variables": variables}}}}
    outline = FlowOutline(json.dumps(start), "")
    for kind in KINDS.keys() - {"Rules"}:
        text = flow_edits.with_action(outline, ("actions", "New"), new_action(outline, kind, "New"), "Make")
        assert FlowOutline(text, "").flow.run({}, simulate=True).actions["New"].status == "Succeeded", kind


@pytest.mark.parametrize(
    ("removed", "follower", "expected"),
    [
        (["SUCCEEDED"], ["Succeeded"], ["SUCCEEDED"]),
        (["Failed"], ["Succeeded"], ["Failed"]),
        (["Succeeded"], ["Failed", "TimedOut"], ["Failed", "TimedOut"]),
        (["Succeeded"], ["Succeeded", "Failed"], ["Succeeded", "Failed"]),
    ],
)
def test_removing_an_action_reconnects_those_after_it(removed, follower, expected):
    actions = {"A": {}, "B": {"runAfter": {"A": removed}}, "C": {"runAfter": {"B": follower}}}
    outline = FlowOutline(json.dumps({"actions": actions}), "")
    text = flow_edits.without_action(outline, outline.flow.actions["B"])
    assert json.loads(text)["actions"] == {"A": {}, "C": {"runAfter": {"A": expected}}}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{\n"actions":\n{}\n}', b'{\r\n"actions":\n{}\n}'),
        ('{\n"actions":\n{},\n"a": 1\n}', b'{\r\n"actions":\n{},\r\n"a": 1\r\n}'),
        ('\n{\n"actions":\n{}\n}', b'\r\n{\r\n"actions":\n{}\n}'),
        ("{\n}", b"{\r\n}"),
        ("", b""),
    ],
)
def test_mixed_line_ends_change_only_where_the_text_does(text, expected):
    assert read_content(b'{\r\n"actions":\n{}\n}', "a.txt").with_text(text).to_bytes() == expected


@pytest.mark.parametrize("indent", [None, 2, 4, "\t"])
def test_what_is_written_is_laid_out_like_the_rest(indent):
    old = json.loads(EMPTY_FLOW.text)
    new = deepcopy(old)
    new["definition"]["actions"]["A"] = {"inputs": [1, {"b": None}], "runAfter": {}}
    del new["definition"]["$schema"], new["kind"]
    assert with_value(json.dumps(old, indent=indent), old, new) == json.dumps(new, indent=indent)


@pytest.mark.skipif(not (CORPUS / "flows").is_dir(), reason="needs the corpus")
def test_an_edit_of_a_real_flow_touches_only_its_own_lines():
    for path in (CORPUS / "flows").glob("*.json"):
        outline = FlowOutline(path.read_text(encoding="utf-8-sig"), "")
        action = [*outline.flow.actions.values()][-1]
        place = (*action.path[:-1], "New")
        added = FlowOutline(flow_edits.with_action(outline, place, {"type": "Compose", "inputs": 1}, action.name), "")
        assert len(changed_lines(outline.text, added.text)) <= 11, path.name
        assert flow_edits.without_action(added, added.actions[place]) == outline.text


@pytest.mark.parametrize(("text", "seconds"), [("7.5 s", 7.5), ("2 minutes", 120), ("1h30m", 5400), ("pt5s", 5)])
def test_durations_are_read_and_written_in_plain_words(text, seconds):
    assert read_duration(text, "It") == read_duration(duration_words(seconds), "It") == seconds


@pytest.mark.parametrize("text", ["", "30", "5 months", "5 ms", "-5 s", "1,5 s"])
def test_an_unclear_duration_is_refused(text):
    with pytest.raises(ActionError):
        read_duration(text, "It")


def test_a_renamed_action_is_followed_everywhere_in_one_undo_step(user, path):
    before = user.text
    user.click_card("Ask_the_bureau")

    def rename():
        user.enter("Name", "Decide")
        assert not dialog_button("OK").isEnabled()
        user.enter("Name", "Get the debts")
        push("OK")

    with working(user, rename):
        user.press("F2")
    assert user.text == before.replace("Ask_the_bureau", "Get_the_debts")
    assert user.reads("Selected action") == "Get the debts"
    user.press("Ctrl+Z")
    assert user.text == before


def test_renaming_leaves_plain_text_and_other_names_alone():
    def text(name):
        reads = f"body('A') @{{Outputs( '{name}' )}} @@{{body('A')}} @{{concat('}}', body('{name}'), body('AA'))}}"
        inputs = {"A": reads, "B": f"@concat('A', 'body(''A'')', variables('A'), result('{name}'))"}
        return json.dumps({"actions": {name: {}, "AA": {"runAfter": {name: ["Failed"]}, "inputs": inputs}}})

    outline = FlowOutline(text("A"), "flow.json")
    assert flow_edits.with_name(outline, outline.flow.actions["A"], "New") == text("New")


@pytest.mark.parametrize("text", ["", "{}", '{"defin', '{"kind": "Stateful"}'])
def test_a_flow_with_next_to_nothing_left_opens_again(text):
    assert isinstance(read_content(text.encode(), "flow.json"), FlowContent)


def test_a_file_of_facts_is_not_taken_for_a_flow():
    with pytest.raises(FileError):
        read_content(b'{"kind": "Order"}', "facts.json")


def test_a_dropped_flow_opens_and_is_among_the_recent_files(user, tmp_path):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(copy_of_sample("loan-flow.json", tmp_path)))])
    for kind in (QDragEnterEvent, QDropEvent):
        event = kind(QPoint(9, 99), Qt.DropAction.CopyAction, data, LEFT, Qt.KeyboardModifier.NoModifier)
        QApplication.sendEvent(user.window, event)
    user.until(lambda: bool(user.all(DIAGRAM)))
    user.press("Ctrl+W")
    user.click_row("Recent files", "loan-flow.json")
    assert "Ask_the_bureau" in user.notes()


def test_a_table_is_laid_out_in_its_form(user):
    user.open_flow({"Report": {"type": "Table", "inputs": {"from": [{"n": 1}], "format": "CSV"}}})
    user.click_card("Report")

    def fill():
        user.choose("Format", "HTML")
        user.find("Add a column").setFocus()
        user.press("Space", settle=False)
        user.enter("Column 1 header", "No")
        user.enter("Column 1 value", "@item().n")

    user.form("Change: Layout", fill)
    columns = [{"header": "No", "value": "@item().n"}]
    assert user.action("Report")["inputs"] == {"from": [{"n": 1}], "format": "HTML", "columns": columns}


def test_edits_follow_a_name_in_another_letter_case():
    second = {"type": "Compose", "inputs": "@outputs('FIRST')", "runAfter": {"first": ["Succeeded"]}}
    outline = FlowOutline(json.dumps({"actions": {"First": {"type": "Compose", "inputs": 1}, "Second": second}}), "")
    first = outline.flow.actions["First"]
    renamed = json.loads(with_name(outline, first, "One"))["actions"]["Second"]
    assert (renamed["inputs"], [*renamed["runAfter"]]) == ("@outputs('One')", ["One"])
    assert json.loads(without_action(outline, first))["actions"]["Second"]["runAfter"] == {}
