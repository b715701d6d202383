"""Nothing is merged away or replaced unseen."""

import hashlib
import json
import os
from pathlib import Path

import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication, QFileDialog, QMessageBox

from composer.document import storage
from composer.document.snapshots import Snapshot
from composer.window.main_window import MainWindow
from engine.formats.files import read_document
from engine.model.errors import FileError
from engine.repository.repository import Repository
from tests.composer.analyst import Analyst, copy_of_sample
from tests.composer.dialogs import push

ENTER = Qt.Key.Key_Return


def counts(ruleset):
    return len(ruleset.rules), len(ruleset.scenarios)


def scenarios_of(path):
    return [each.name for each in storage.load(path)[0].rulesets[0].scenarios]


def add_facts(analyst, name):
    with analyst.answering(name):
        analyst.command("New test facts")


@pytest.fixture
def cut(analyst, tmp_path):
    """The open sample, edited in the window and cut short on disk."""
    path = copy_of_sample("order-pricing.ruleset", tmp_path)
    analyst.open(path)
    analyst.select("Subtotal")
    analyst.fill("If", "Quantity > 1")
    path.write_bytes(path.read_bytes()[:850])
    return path


@pytest.fixture
def claims(tmp_path):
    return copy_of_sample("expense-claims.rules", tmp_path)


def test_a_file_that_was_cut_short_is_made_whole_by_default(analyst, cut):
    with analyst.answering(ENTER) as said:
        analyst.press("Ctrl+S")
    assert 'Scenario "Large gold order" removed' in said[0]
    saved = read_document(cut).rulesets[0]
    assert (counts(saved), saved.unread, saved.rules[0].condition.text) == ((6, 3), (), "Quantity > 1")


def test_a_merge_that_removes_can_be_cancelled_and_undone(analyst, cut):
    with analyst.answering("Cancel"):
        analyst.press("Ctrl+S")
    assert (len(cut.read_bytes()), counts(analyst.workspace.ruleset)) == (850, (6, 3))
    with analyst.answering("Remove them"):
        analyst.press("Ctrl+S")
    assert counts(analyst.workspace.ruleset) == (2, 0)
    analyst.press("Ctrl+Z")
    assert counts(analyst.workspace.ruleset) == (6, 3)
    with analyst.answering("Keep them"):
        analyst.press("Ctrl+S")
    assert counts(read_document(cut).rulesets[0]) == (6, 3)


def test_reading_again_shows_what_goes_and_can_be_undone(analyst, cut):
    analyst.press("Ctrl+Z")
    assert not analyst.document.is_modified
    with analyst.answering(cut, "Read it again") as said:
        analyst.press("Ctrl+O")
    assert 'Scenario "Large gold order" removed' in said[0]
    analyst.press("Ctrl+Z")
    assert (counts(analyst.workspace.ruleset), analyst.document.is_modified) == ((6, 3), True)


def test_a_file_that_cannot_be_read_any_more_can_be_replaced(analyst, claims):
    whole = claims.read_bytes()
    analyst.open(claims)
    claims.write_bytes(whole[:3000])
    with analyst.answering("Replace it with mine") as said:
        analyst.press("Ctrl+S")
    assert ("cannot be read" in said[0], claims.read_bytes()) == (True, whole)


def test_replacing_what_cannot_be_read_still_merges_the_other_file(analyst, claims):
    analyst.open(claims)
    add_facts(analyst, "Mine")
    Path(f"{claims}.scenarios").write_text("rulese")
    claims.write_bytes(claims.read_bytes().replace(b"HotelCap", b"HotelTop"))
    with analyst.answering("Replace it with mine"):
        analyst.press("Ctrl+S")
    assert (scenarios_of(claims), b"HotelTop" in claims.read_bytes()) == (["Mine"], True)


def test_what_a_policy_cannot_say_survives_a_crash_and_closing(analyst, tmp_path):
    copy_of_sample("product-returns.scenarios", tmp_path)
    analyst.open(path := copy_of_sample("product-returns.xml", tmp_path))
    before = path.read_bytes()
    analyst.fill("Then", "Item.Refund = Math.Abs(Item.Price)")
    add_facts(analyst, "Third")
    Snapshot.of(analyst.document).write(tmp_path / "crash", Repository)
    with analyst.answering("Discard"):
        analyst.press("Ctrl+W")
    analyst.workspace.add(Snapshot.read(tmp_path / "crash", Repository).reopened(Repository))
    analyst.settle()
    assert not analyst.document.file.has_changed()
    with analyst.answering("Save", "Cancel"):
        analyst.press("Ctrl+W")
    with analyst.answering("Save", ENTER, tmp_path / "returns") as said:
        analyst.press("Ctrl+W")
    assert ("Refund sealed items" in said[1], path.read_bytes(), analyst.workspace.documents) == (True, before, [])
    assert "Math.Abs(Item.Price)" in (tmp_path / "returns.ruleset").read_text(encoding="utf-8")
    assert len(scenarios_of(tmp_path / "returns.ruleset")) == 3


def test_two_windows_keep_the_test_facts_of_both(analyst, claims, qtbot):
    analyst.open(claims)
    add_facts(analyst, "From A")
    other = Analyst(MainWindow(), qtbot)
    other.window.show()
    other.settle()
    other.open(claims)
    add_facts(other, "From B")
    for each in (other, analyst):
        each.settle()
        each.press("Ctrl+S")
    other.window.close()
    other.window.deleteLater()
    assert sorted(scenarios_of(claims)) == ["From A", "From B"]


def test_test_facts_follow_save_as_and_a_rename_on_disk(pricing, tmp_path):
    with pricing.answering(tmp_path / "p.rules"):
        pricing.press("Ctrl+Shift+S")
    pricing.press("Ctrl+W")
    pricing.open((tmp_path / "p.rules").rename(tmp_path / "q.rules"))
    assert len(pricing.workspace.ruleset.scenarios) == 3
    assert "come from p.rules.scenarios" in pricing.window.statusBar().currentMessage()
    pricing.press("Ctrl+S")
    with pricing.answering(tmp_path / "r.rules"):
        pricing.press("Ctrl+Shift+S")
    assert sorted(each.name for each in tmp_path.glob("*.scenarios")) == ["q.rules.scenarios", "r.rules.scenarios"]
    assert len(scenarios_of(tmp_path / "r.rules")) == 3


def test_what_else_the_file_of_test_facts_holds_is_kept(analyst, claims):
    beside = claims.with_suffix(".scenarios")
    text = (
        'ruleset "Expense claims"\n# Audit\nscenario "A"\n    given {}\n\nruleset "Old"\nscenario "B"\n    given {}\n'
    )
    beside.write_text(text)
    analyst.open(claims)
    add_facts(analyst, "C")
    analyst.press("Ctrl+S")
    assert (scenarios_of(claims), set(text.splitlines()) - set(beside.read_text().splitlines())) == (["A", "C"], set())


def test_a_file_of_test_facts_that_cannot_be_read_is_never_overwritten(analyst, claims):
    (beside := Path(f"{claims}.scenarios")).write_text("my notes")
    with analyst.answering(claims, "OK"):
        analyst.press("Ctrl+O")
    add_facts(analyst, "C")
    with analyst.answering("Cancel") as said:
        analyst.press("Ctrl+S")
    assert (beside.name in said[0], beside.read_text()) == (True, "my notes")


def keep_as_before(path, *sets):
    """As the release that kept test facts in the data folder did."""
    folder = Path(os.environ["RULE_COMPOSER_DATA"], "test-facts")
    folder.mkdir(parents=True, exist_ok=True)
    entry = {"file": str(path), "rulesets": [["Expense claims", sets]]}
    (folder / f"{hashlib.sha256(os.fsencode(path)).hexdigest()[:32]}.json").write_text(json.dumps(entry))


def test_test_facts_in_the_data_folder_join_a_colleagues_beside_the_file(analyst, claims):
    (beside := Path(f"{claims}.scenarios")).write_text('ruleset "Expense claims"\nscenario "A"\n    given {}\n')
    keep_as_before(claims, ["A", '{\n  "approved": 1', "approved == 1", ["Clock.Now", "7"]], ["B", "{}"])
    analyst.open(claims)
    moved = read_document(beside).rulesets[0].scenarios
    assert [each.name for each in moved] == ["A", "A 2", "B"]
    assert (moved[1].given, moved[1].expectations) == ('{\n  "approved": 1', ("approved == 1",))
    assert moved[1].answers == (("Clock.Now", "7"),)
    assert (scenarios_of(claims), analyst.document.is_modified) == (["A", "A 2", "B"], False)


def test_they_stay_there_while_the_folder_is_read_only(claims, monkeypatch):
    def refuse(*_, **__):
        raise FileError("Its folder is read-only.")

    keep_as_before(claims, ["A", "{}"])
    with monkeypatch.context() as patch:
        patch.setattr("composer.document.user_data.write_atomically", refuse)
        assert "stay in your data folder" in storage.load(claims)[1].notice
        assert scenarios_of(claims) == ["A"]
    assert (scenarios_of(claims), Path(f"{claims}.scenarios").exists()) == (["A"], True)


@pytest.mark.parametrize(("ending", "mode"), [(".rules", "chaining"), (".xml", "inference")])
def test_save_as_keeps_comments_in_any_format(analyst, tmp_path, ending, mode):
    text = f'# Draft\nruleset "P"\n    mode {mode}\n# Agreed with Finance\nrule "A"\n    if 1 < 2  # always\n'
    analyst.open_text("p.ruleset", text)
    with analyst.answering(path := tmp_path / f"q{ending}"):
        analyst.press("Ctrl+Shift+S")
    ruleset = read_document(path).rulesets[0]
    assert (dict(ruleset.details)["remark 1"], ruleset.rules[0].condition.text) == ("# Draft", "1 < 2  # always")
    assert ruleset.rules[0].details == (("remark 1", "# Agreed with Finance"),)


def test_save_as_asks_about_comments_that_have_no_place(analyst, tmp_path):
    analyst.open_text("p.ruleset", '# Agreed with Finance\nvocabulary "Words"\n')
    with analyst.answering(tmp_path / "q.xml", ENTER, tmp_path / "q") as said:
        analyst.press("Ctrl+Shift+S")
    assert "Agreed with Finance" in said[0]
    assert ("Agreed" in (tmp_path / "q.ruleset").read_text(), (tmp_path / "q.xml").exists()) == (True, False)


@pytest.mark.parametrize(("answer", "condition"), [(ENTER, "Quantity > 1"), ("Undo them", "Quantity > 0")])
def test_an_older_copy_does_not_undo_what_was_saved_unseen(analyst, tmp_path, answer, condition):
    analyst.open(path := copy_of_sample("order-pricing.ruleset", tmp_path))
    older = path.read_bytes()
    analyst.select("Subtotal")
    analyst.fill("If", "Quantity > 1")
    analyst.press("Ctrl+S")
    path.write_bytes(older.replace(b"priority 50", b"priority 55"))
    with analyst.answering(answer) as said:
        analyst.press("Ctrl+S")
    rules = read_document(path).rulesets[0].rules
    assert ("Quantity > 1 → Quantity > 0" in said[0], rules[0].condition.text, rules[1].priority) == (
        True,
        condition,
        55,
    )


def test_a_merge_shows_the_lines_of_theirs_that_cannot_be_read(analyst, tmp_path):
    analyst.open(path := copy_of_sample("order-pricing.ruleset", tmp_path))
    conflict = b"<<<<<<< HEAD\n    priority 50\n=======\n    priority 55\n>>>>>>> main"
    path.write_bytes(path.read_bytes().replace(b"    priority 50", conflict))
    with analyst.answering("Cancel") as said:
        analyst.press("Ctrl+S")
    assert "priority 55" in said[0]


def test_test_facts_follow_rules_that_were_moved_to_another_folder(analyst, claims, tmp_path):
    analyst.open(claims)
    add_facts(analyst, "Mine")
    analyst.press("Ctrl+S", "Ctrl+W")
    (tmp_path / "new").mkdir()
    analyst.open(moved := claims.rename(tmp_path / "new" / claims.name))
    assert f"come from {claims}.scenarios" in analyst.window.statusBar().currentMessage()
    analyst.press("Ctrl+S")
    assert ([*tmp_path.rglob("*.scenarios")], scenarios_of(moved)) == ([Path(f"{moved}.scenarios")], ["Mine"])


@pytest.mark.parametrize("keys", ["Ctrl+Shift+S", "Ctrl+E"])
def test_save_as_and_export_say_what_the_other_file_holds(pricing, claims, keys):
    def agree():  # to the file dialog's own question, which comes while that is being answered
        if isinstance(box := QApplication.activeModalWidget(), QMessageBox) and isinstance(box.parent(), QFileDialog):
            push("Yes")

    before, timer = claims.read_bytes(), QTimer(pricing.window)
    timer.timeout.connect(agree)
    timer.start(5)
    with pricing.answering(claims, ENTER) as said:
        pricing.press(keys)
    assert ('Rule "HotelCap" removed' in said[-1], claims.read_bytes()) == (True, before)
    with pricing.answering(claims, "Replace it"):
        pricing.press(keys)
    assert len(read_document(claims).rulesets[0].rules) >= 6
    assert b"HotelCap" not in claims.read_bytes()


def test_closing_an_unedited_file_that_has_been_deleted_offers_to_save_it(analyst, tmp_path):
    path = copy_of_sample("order-pricing.ruleset", tmp_path)
    data = path.read_bytes()
    analyst.open(path)
    path.unlink()
    with analyst.answering("Cancel") as said:
        analyst.press("Ctrl+W")
    assert "has been deleted or moved" in said[0]
    assert analyst.workspace.documents
    with analyst.answering("Save"):
        analyst.press("Ctrl+W")
    assert path.read_bytes() == data
    assert not analyst.workspace.documents


def test_save_as_lists_the_xml_comments_that_it_would_leave_out(analyst, claims):
    claims.write_bytes(claims.read_bytes() + b"<!-- Agreed with Finance -->")
    analyst.open(claims)
    target = claims.with_suffix(".ruleset")
    with analyst.answering(target, "Cancel") as said:
        analyst.press("Ctrl+Shift+S")
    assert "Agreed with Finance" in said[0]
    assert not target.exists()
    with analyst.answering(target, "Save without them"):
        analyst.press("Ctrl+Shift+S")
    assert read_document(target).rulesets[0].rules
