import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from PySide6.QtCore import QMimeData, QPoint, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication

from engine.execution.loading import RuleSource
from engine.formats.files import read_bytes
from engine.formats.saving import ruleset_text
from tests.composer.analyst import LEFT, RULES, copy_of_sample
from tests.composer.dialogs import dialog_button, push, working
from tests.composer.repositories import EXPLORER, FEES, caught_up, explorer, search, stored
from tests.support import PROJECT, document, rule

ENTER = Qt.Key.Key_Return


def save_elsewhere(repository, old, new):
    content = repository.open("Test@1.0")
    edited = read_bytes(ruleset_text(content.document).replace(old, new).encode(), "a.ruleset")
    repository.save("Test@1.0", edited, base=content.revision)


def changes(analyst):
    analyst.until(lambda: analyst.reads("Summary of changes") not in ("", "Comparing…"))
    return analyst.column("Changes", 2)


def marked(analyst, side):
    analyst.until(lambda: bool(analyst.find(side).toPlainText()))
    return [each.cursor.selectedText() for each in analyst.find(side).extraSelections()]


@pytest.mark.slow
def test_a_sample_is_published_deployed_edited_anew_and_rolled_back(pricing, repository):
    with pricing.answering("Add to the repository", "First release"):
        pricing.click("Publish…")
    with pricing.answering("Go live"):
        pricing.command("Deploy")
    assert explorer(pricing) == ["Order pricing", "1.0 live"]
    pricing.click("Edit as new version")
    assert pricing.reads("Version") == "1.1 draft"
    pricing.select("Subtotal")
    pricing.fill("If", "Quantity >= 1")

    def publish():
        assert pricing.reads("Summary of changes") == "Since 1.0: 1 changed"
        dialog = dialog_button("Publish").window()
        assert dialog.screen().availableSize().expandedTo(dialog.size()) == dialog.screen().availableSize()
        assert pricing.column("Changes", 2) == ["if: Quantity > 0 → Quantity >= 1"]
        pricing.type("Plainer test\n")

    with working(pricing, publish):
        pricing.click("Publish…")
    with pricing.answering(ENTER):
        pricing.command("Deploy")
    assert explorer(pricing) == ["Order pricing", "1.1 live", "1.0 published"]
    assert "Quantity >= 1" in stored(repository, "Order pricing")
    with pricing.answering("Not wanted"):
        pricing.command("Undeploy")
    assert "Quantity > 0" in stored(repository, "Order pricing")
    reasons = [each.why for each in repository.history("Order pricing") if each.why]
    assert reasons == ["Not wanted", "Plainer test", "Go live", "First release"]


def test_errors_stop_publishing(fees, repository):
    fees.fill("If", "Amount >")

    def look():
        assert 'rule "Fee"' in fees.reads("Errors")
        assert not dialog_button("Publish").isEnabled()
        push("Cancel")

    with working(fees, look):
        fees.click("Publish…")
    assert repository.version("Test@1.0").state == "draft"


def test_a_failing_scenario_needs_a_reason_which_is_recorded(fees, repository):
    fees.fill("Then", "Fee = 2")

    def give_reason():
        assert "Small" in fees.reads("Scenarios")
        assert not dialog_button("Publish").isEnabled()
        fees.find("Reason to publish although scenarios fail").setFocus()
        fees.type("The scenario is out of date\n")

    with working(fees, give_reason):
        fees.click("Publish…")
    assert "The scenario is out of date" in repository.history("Test")[0].detail


def test_a_published_version_cannot_be_edited_but_runs_on_other_facts(fees, repository):
    repository.publish("Test@1.0")
    caught_up(fees)
    before = fees.document.content
    assert fees.reads("Notice").startswith("Read-only")
    for editor in ("If", "Name", "Priority"):
        fees.fill(editor, "7")
    assert fees.find("If").toPlainText() == "Amount > 10"
    assert not fees.find("Active").isEnabled()
    fees.select("Fee")
    fees.press("Del", "Ctrl+R", "Ctrl+3")
    fees.until(lambda: bool(fees.find("Text of the document").toPlainText()))
    fees.fill("Text of the document", "nothing")
    assert "Amount > 10" in fees.find("Text of the document").toPlainText()
    fees.workspace.edit_ruleset("as any panel would", replace(fees.workspace.ruleset, rules=()))
    assert fees.document.content is before
    fees.click_row("Test facts", "Amount", column=1)
    fees.type("99")
    fees.press("F5")
    assert any(name == "Review" for name, _ in fees.rows("Facts at this step"))
    assert fees.reads("State of the file") == "Read-only"
    fees.click("Edit as new version")
    fees.press("Ctrl+1")
    fees.select("Fee")
    fees.fill("If", "Amount > 11")
    fees.press("Ctrl+S")
    assert "Amount > 11" in stored(repository, "Test@1.1")
    assert "99" not in stored(repository)


@pytest.mark.parametrize("is_edited", [True, False])
@pytest.mark.parametrize(("answer", "is_kept"), [("Keep them", True), ("Remove them", False)])
def test_a_rule_that_another_deleted_goes_only_once_it_is_shown(fees, repository, is_edited, answer, is_kept):
    if is_edited:
        fees.fill("Then", "Fee = 3")
    save_elsewhere(repository, rule("Amount > 50", "Review = true", name="Review"), "")
    caught_up(fees)
    assert fees.column(RULES, 2) == ["Fee", "Review"]
    with fees.answering(answer) as said:
        fees.press("Ctrl+S")
    assert 'Rule "Review" removed' in said[0]
    assert ('rule "Review"' in stored(repository), "Fee = 3" in stored(repository)) == (is_kept, is_edited)
    fees.press("Ctrl+Z")
    assert fees.column(RULES, 2) == ["Fee", "Review"]


def test_closing_a_published_version_asks_about_its_changed_test_facts(fees, repository):
    repository.publish("Test@1.0")
    caught_up(fees)
    fees.click_row("Test facts", "Amount", column=1)
    fees.type("33\n")
    with fees.answering(ENTER) as said:
        fees.press("Ctrl+W")
    assert ("test facts" in said[0], len(fees.workspace.documents)) == (True, 1)


def test_a_stale_save_merges_by_itself_and_cannot_be_undone_into_an_overwrite(fees, repository):
    fees.fill("Then", "Fee = 3")
    save_elsewhere(repository, "> 50", "> 60")
    fees.press("Ctrl+S", "Ctrl+Z", "Ctrl+S")
    assert "Fee = 3" in stored(repository) and "> 60" in stored(repository)
    assert "60" in fees.column(RULES, 3)[1]


@pytest.mark.parametrize(("answer", "kept"), [("Keep mine", "Fee = 3"), ("Keep theirs", "Fee = 4")])
def test_a_clash_is_shown_side_by_side_to_choose(fees, repository, answer, kept):
    fees.fill("Then", "Fee = 3")
    save_elsewhere(repository, "Fee = 1", "Fee = 4")
    with working(fees, lambda: push("Cancel")):
        fees.press("Ctrl+S")
    assert "Fee = 4" in stored(repository) and fees.document.is_modified

    def choose():
        assert (marked(fees, "Mine"), marked(fees, "Theirs")) == (["3"], ["4"])
        assert not dialog_button("Save").isEnabled()
        push(answer)
        push("Save")

    with working(fees, choose):
        fees.press("Ctrl+S")
    assert kept in stored(repository)
    assert (fees.find("Then").toPlainText(), fees.document.is_modified) == (kept, False)


def schema_with(member):
    path = Path(f"{member}.json").resolve()
    numbers = {name: {"type": "number"} for name in ("Amount", "Fee", member)}
    path.write_text(json.dumps({"type": "object", "properties": numbers | {"Review": {"type": "boolean"}}}))
    return path


@pytest.mark.parametrize(("answer", "kept"), [(None, b"Theirs"), ("Keep theirs", b"Theirs"), ("Keep mine", b"Mine")])
def test_another_authors_schema_is_replaced_only_by_choice(fees, repository, answer, kept):
    with fees.answering(schema_with("Mine")):
        fees.command("Use a JSON Schema")
    if answer is None:
        fees.press("Ctrl+S")
    content = repository.open("Test@1.0")
    repository.save(
        "Test@1.0", content.document, base=content.revision, schema=RuleSource(schema=schema_with("Theirs")).types
    )
    for fee, answers in (("Fee = 2", filter(None, [answer])), ("Fee = 3", ())):
        fees.fill("Then", fee)
        with fees.answering(*answers):
            fees.press("Ctrl+S")
    assert "Fee = 3" in stored(repository) and kept in repository.open("Test@1.0").packed.types


def test_edits_of_a_draft_that_was_published_meanwhile_go_into_a_new_version(fees, repository):
    fees.fill("Then", "Fee = 3")
    save_elsewhere(repository, "> 50", "> 60")
    repository.publish("Test@1.0")
    caught_up(fees)
    with fees.answering("Save as new version"):
        fees.press("Ctrl+S")
    assert "Fee = 3" not in stored(repository)
    assert "Fee = 3" in stored(repository, "Test@1.1") and "> 60" in stored(repository, "Test@1.1")


def test_a_draft_without_edits_follows_what_others_save(fees, repository):
    save_elsewhere(repository, "Fee = 1", "Fee = 4")
    caught_up(fees)
    assert fees.find("Then").toPlainText() == "Fee = 4"


@pytest.mark.parametrize("name", ["expense-claims.rules", "order-pricing.ruleset"])
def test_a_file_that_changed_on_disk_is_merged(analyst, tmp_path, name):
    path = copy_of_sample(name, tmp_path)
    analyst.open(path)
    named = (each.name for each in analyst.workspace.ruleset.rules[1:] if not each.is_formula)
    other = next(each for each in named if f'fired "{each}"'.encode() not in path.read_bytes())
    analyst.fill("Priority", "777")
    analyst.press("Ctrl+S")
    path.write_bytes(path.read_bytes().replace(f'"{other}"'.encode(), b'"Theirs"'))
    analyst.fill("Priority", "888")
    analyst.press("Ctrl+S")
    assert b"888" in path.read_bytes() and b'"Theirs"' in path.read_bytes()
    assert "Theirs" in analyst.column(RULES, 2) and not analyst.document.is_modified


def test_a_file_that_was_made_unreadable_is_not_overwritten(analyst, tmp_path):
    path = copy_of_sample("expense-claims.rules", tmp_path)
    analyst.open(path)
    analyst.fill("If", "true")
    path.write_bytes(b"<half")
    with analyst.answering("Cancel") as said:
        analyst.press("Ctrl+S")
    assert "Your work is still here" in said[0]
    assert path.read_bytes() == b"<half"


def test_the_compare_tab_shows_unsaved_edits_then_versions_then_any_file(fees, tmp_path):
    fees.fill("If", "Amount  >  12")
    fees.command("Compare")
    assert changes(fees) == ["if: Amount > 10 → Amount > 12"]
    assert (marked(fees, "Before"), marked(fees, "After")) == (["10"], ["12"])
    fees.command("Edit as new major version")
    caught_up(fees)
    assert fees.find("Compare").currentText() == "Test 1.0, draft"
    assert changes(fees) == []
    (tmp_path / "old.ruleset").write_text(ruleset_text(document(FEES.replace('"Review"', '"Look"'))))
    fees.find("Compare").setFocus()
    with fees.answering(tmp_path / "old.ruleset"):
        fees.type("A")
    assert changes(fees) == ["if: Amount > 10 → Amount > 12", 'renamed from "Look"']


def test_the_compare_tab_groups_by_folder_and_tells_a_renamed_folder_in_one_line(analyst, tmp_path):
    text = copy_of_sample("parcel-packing.ruleset", tmp_path).read_text("utf-8")
    analyst.open_text(
        "new.ruleset",
        text.replace('"Articles"\n', '"Goods"\n').replace('"Articles/', '"Goods/').replace("> 30", "> 25"),
    )
    analyst.command("Compare")
    analyst.find("Compare").setFocus()
    with analyst.answering(tmp_path / "parcel-packing.ruleset"):
        analyst.type("A")
    changes(analyst)
    assert analyst.rows("Changes") == [
        ("→ Renamed", "Goods folder", "from Articles changes no result"),
        ("In Service 1 changed", "", ""),
        ("± Changed", "Freight", "if: Kilos > 30 → Kilos > 25"),
    ]
    assert analyst.reads("Summary of changes") == "1 changed, 1 folder renamed"
    analyst.click_row("Changes", "Freight")
    analyst.until(lambda: marked(analyst, "After") == ["25"])


def test_history_says_who_and_why_and_any_save_is_compared_and_restored(fees, repository):
    fees.fill("Then", "Fee = 3")
    with fees.answering("Agreed with sales"):
        fees.command("Save with a note")
    fees.command("History")
    fees.until(lambda: len(fees.rows("History")) == 2)
    assert fees.column("History", 4)[0] == "Agreed with sales"
    fees.click_row("History", "Second author")
    fees.click("Compare this save with now")
    assert changes(fees) == ["then: Fee = 1 → Fee = 3"]
    fees.command("History")
    fees.click_row("History", "Second author")
    fees.click("Restore this save")
    assert "Fee = 1" in stored(repository)
    fees.until(lambda: len(fees.rows("History")) == 3)


def test_renaming_and_deleting_are_undone(fees):
    with fees.answering("Charges"):
        fees.command("Rename in the repository")
    assert explorer(fees) == ["Charges", "1.0 draft"]
    fees.command("Delete this draft")
    assert not fees.workspace.documents
    fees.command("Undo renaming or deletion")
    fees.command("Undo renaming or deletion")
    assert explorer(fees) == ["Test", "1.0 draft"]
    assert fees.workspace.ruleset.name == "Test"
    fees.command("Delete this draft")
    with fees.answering("Test"):
        fees.command("Bring back")
    assert explorer(fees) == ["Test", "1.0 draft"]


def test_a_second_ruleset_typed_into_a_draft_is_not_dropped_by_saving(fees):
    fees.press("Ctrl+3")
    fees.until(lambda: not fees.find("Text of the document").isReadOnly())
    fees.press("Ctrl+End")
    fees.type('\nruleset "Other"\n')
    with fees.answering("Cancel") as said:
        fees.press("Ctrl+S")
    assert "holds one ruleset" in said[0]


def test_a_dropped_file_is_imported_and_exported_as_it_came(pricing, tmp_path):
    path = copy_of_sample("expense-claims.rules", tmp_path)
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path))])
    for kind in (QDragEnterEvent, QDropEvent):
        event = kind(QPoint(9, 9), Qt.DropAction.CopyAction, data, LEFT, Qt.KeyboardModifier.NoModifier)
        QApplication.sendEvent(pricing.find(EXPLORER).parent(), event)
    pricing.until(lambda: pricing.document.version is not None)
    pricing.settle()
    with pricing.answering(tmp_path / "out.rules"):
        pricing.press("Ctrl+E")
    assert (tmp_path / "out.rules").read_bytes() == path.read_bytes()
    with pricing.answering(path, "Add as next version"):
        pricing.command("Import files into")
    assert pricing.reads("Version") == "1.1 draft"


def test_search_leads_to_the_rule_and_the_explorer_reads_only_what_is_unfolded(fees, repository):
    other = document(rule("true", name="First") + rule("Coupon == 1", name="Winter"))
    for name in ("Zed", "Other"):
        repository.add(replace(other, rulesets=(replace(other.rulesets[0], name=name),)))
    assert explorer(fees) == ["Other", "Test", "1.0 draft", "Zed"]
    assert [each.name for each in fees.window.context.catalogue.listing.versions] == ["Test"]
    search(fees, "coupon")
    assert fees.workspace.item.name == "Winter"
    fees.click_row(EXPLORER, "Test")
    fees.until(lambda: fees.document.name == "Test 1.0")


def test_a_database_of_a_later_format_leaves_the_work_whole(fees, repository, tmp_path):
    fees.fill("Then", "Fee = 3")
    with closing(sqlite3.connect(repository.label)) as connection, connection:
        (table,) = connection.execute(
            "select name from sqlite_master where name like '%alembic%' or name like '%format%' and type = 'table'"
        ).fetchone()
        connection.execute(f"update {table} set version_num = '9999'")
    with fees.answering("Save as…", tmp_path / "rescued.ruleset") as said:
        fees.press("Ctrl+S")
    assert "later" in said[0]
    assert "Fee = 3" in (tmp_path / "rescued.ruleset").read_text()
    assert "✕ Repository out of reach" in explorer(fees)


def test_another_repository_is_chosen_and_remembered_and_a_bad_one_changes_nothing(fees, tmp_path):
    (tmp_path / "bad.db").write_text("not a database" * 20)
    with fees.answering(tmp_path / "bad.db", "OK"):
        fees.command("Choose another repository")
    assert explorer(fees) == ["Test", "1.0 draft"]
    with fees.answering(f"postgresql://me:secret@/rules?host={tmp_path}", "OK") as said:
        fees.command("Choose another repository")
    assert "secret" not in said[0]
    with fees.answering(tmp_path / "team.db"):
        fees.command("Choose another repository")
    assert not fees.workspace.documents
    assert "team.db" in (tmp_path / "data" / "repository.json").read_text()


def test_the_window_is_built_without_sqlalchemy():
    code = "import sys, composer.window.launch; sys.exit('sqlalchemy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=PROJECT, check=False).returncode == 0


def test_a_vocabulary_opens_and_a_published_ruleset_keeps_the_terms_that_it_was_published_with(analyst, repository):
    words = 'vocabulary "Words"\nterm [the fee] = 1\n'
    repository.add(read_bytes(words.encode(), "words.ruleset"))
    repository.publish("Words@1.0")
    repository.add(document(rule("true", "Fee = [the fee]"), 'uses "Words"'))
    repository.publish("Test@1.0")
    later = repository.open(repository.copy("Words@1.0").address)
    repository.save("Words@1.1", read_bytes(words.replace("1", "2").encode(), "words.ruleset"), base=later.revision)
    search(analyst, "")
    analyst.press("F5")
    assert analyst.player.recording.timeline.facts_at(1)["Fee"] == 1
    analyst.click_row(EXPLORER, "Words")
    analyst.until(lambda: analyst.reads("Version") == "1.1 draft")
    assert analyst.workspace.vocabulary.name == "Words"
