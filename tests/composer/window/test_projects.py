"""A folder as a project: opening, finding and renaming in all its files, undoing that, saving and closing."""

from contextlib import ExitStack

import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication

from composer.document.user_data import recent_files
from composer.window.main_window import MainWindow
from engine.analysis.comparison import compare
from engine.formats.saving import ruleset_text
from tests.composer.analyst import LEFT, Analyst
from tests.composer.forms import filling
from tests.composer.recovery import kept
from tests.composer.text_tab import put_cursor
from tests.engine.projects.samples import AUDIT, FILES, write_project

FILES_PANEL = "Open files"


@pytest.fixture
def folder(tmp_path):
    return write_project(tmp_path / "shop", FILES | {"bad.rules": "<RuleSet", "order.json": '{"Total": 1}'})


@pytest.fixture
def project(analyst, folder):
    with analyst.answering(folder):
        analyst.click("Open a folder")
    return analyst


def edited(analyst):
    return sorted(each.name for each in analyst.workspace.open_documents if each.is_modified)


def rename_total(analyst, steps=lambda form: None):
    def answer(form):
        form.type("Net")
        steps(form)
        form.finish("Rename")

    analyst.click_row(FILES_PANEL, "audit.ruleset")
    put_cursor(analyst.find("If"), "Tot")
    with filling(analyst, "Rename", answer):
        analyst.press("Shift+F2")


def test_a_folder_is_listed_searched_and_closed(project, folder):
    names = project.column(FILES_PANEL, 0)
    assert names[:5] == ["shop project", "other", "audit.ruleset", "kitchen.ruleset", "✕ bad.rules"]
    assert names[5].startswith("Line 1: ")
    assert names[6:] == ["flow.json flow", "pricing.ruleset", "sales.ruleset", "Words.ruleset"]
    assert recent_files() == [folder]
    project.press("Ctrl+H")
    project.type("> 99")
    project.until(lambda: project.rows("Found") == [("pricing.ruleset", "1 place"), ("Bands · Row 1", "Total ‹> 99›")])
    project.click_row("Found", "Bands · Row 1")
    area = project.window.context.grid.area
    assert (project.document.name, area.rows.start, area.columns.start) == ("pricing.ruleset", 0, 1)
    project.fill("Find", "Price'")
    project.until(lambda: project.reads("Number found") == "2 places")
    project.click_row("Found", "Line 12")
    assert QApplication.focusWidget().textCursor().selectedText() == "Price'"
    project.press("Ctrl+H")
    project.type("1000")
    project.until(lambda: project.reads("Number found") == "2 places in 2 files")
    project.fill("Replace with", "500")
    project.click("Replace all")
    assert edited(project) == ["Words.ruleset", "sales.ruleset"]
    with project.answering("Cancel"):
        project.command("Close project")
    with project.answering("Save all") as said:
        project.command("Close project")
    assert "2 files" in said[0] and not project.workspace.open_documents
    assert "Total > 500" in (folder / "Words.ruleset").read_text(encoding="utf-8")
    project.click_row("Recent files", "shop")
    assert len(project.workspace.open_documents) == len(FILES)


def test_a_replacement_in_another_file_comes_into_view_where_it_can_be_compared_and_undone(project):
    project.click_row(FILES_PANEL, "audit.ruleset")
    project.press("Ctrl+H")
    project.type("> 99")
    project.fill("Replace with", "> 98")
    project.until(lambda: project.reads("Number found") == "1 place")
    project.click("Replace all")
    assert edited(project) == [project.document.name] == ["pricing.ruleset"]
    assert [each.name for each in compare(project.document.saved, project.document.content)] == ["Bands"]
    project.press("Ctrl+Z")
    assert not edited(project)


def test_a_rename_of_many_files_is_previewed_and_is_one_step(project, folder):
    def leave_out_the_flow(form):
        assert ("☐", "other/kitchen.ruleset", "Not changed: declares Order differently") in form.rows("Uses to rename")
        form.click_row("Uses to rename", "flow.json")
        assert "3 places, where it will no longer work" in form.reads("What is not renamed")

    rename_total(project, leave_out_the_flow)
    changed = ["Words.ruleset", "audit.ruleset", "pricing.ruleset", "sales.ruleset"]
    assert edited(project) == changed
    project.click_row(FILES_PANEL, "pricing.ruleset")
    assert not project.window.context.checks.diagnostics
    project.press("Ctrl+Z")
    assert not edited(project)
    project.press("Ctrl+Shift+Z")
    project.fill("Name", "Later\n")
    project.click_row(FILES_PANEL, "audit.ruleset")
    with project.answering("Undo them too") as said:
        project.press("Ctrl+Z")
    assert "later edits in pricing.ruleset" in said[0] and not edited(project)
    theirs = folder / "pricing.ruleset"
    theirs.write_text(FILES[theirs.name].replace("then Review = true", "then Review = false"), encoding="utf-8")
    project.press("Ctrl+Shift+Z", "Ctrl+Alt+S")
    assert not edited(project)
    assert all(each in theirs.read_text(encoding="utf-8") for each in ("Review = false", "Net: decimal"))
    audit = AUDIT.replace("Total", "Net").replace("this Order\n", 'this Order\n    detail "column Total" "Net"\n')
    assert (folder / "other/audit.ruleset").read_text(encoding="utf-8") == audit
    with project.answering("Undo them too"):  # the merge
        project.press("Ctrl+Z")
    project.fill("Name", "Instead\n")
    project.click_row(FILES_PANEL, "sales.ruleset")
    with project.answering("OK") as said:
        project.press("Ctrl+Shift+Z")
    assert "cannot be redone" in said[0] and "Net" not in ruleset_text(project.document.content)


def test_a_dropped_folder_opens_and_a_file_that_was_closed_stays_in_sight(analyst, folder):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(folder))])
    how = Qt.DropAction.CopyAction, data, LEFT, Qt.KeyboardModifier.NoModifier
    for event in (QDragEnterEvent(QPoint(9, 99), *how), QDropEvent(QPointF(9, 99), *how)):
        QApplication.sendEvent(analyst.window, event)
    analyst.until(lambda: analyst.workspace.project is not None)
    analyst.settle()
    rename_total(analyst)
    with analyst.answering("Save"):
        analyst.press("Ctrl+W")
    analyst.click_row(FILES_PANEL, "pricing.ruleset")
    with analyst.answering("Cancel") as said:
        analyst.press("Ctrl+Z")
    assert "stay as they are: audit.ruleset" in said[0] and len(edited(analyst)) == 4
    assert "audit.ruleset closed" in analyst.column(FILES_PANEL, 0)
    analyst.click_row(FILES_PANEL, "audit.ruleset")
    analyst.until(lambda: analyst.document.name == "audit.ruleset")
    with analyst.answering("Discard") as said:
        analyst.press("Ctrl+Q", settle=False)
    assert "4 files" in said[0] and not analyst.window.isVisible()


def test_save_all_names_a_file_whose_text_cannot_be_saved(project):
    project.click_row(FILES_PANEL, "audit.ruleset")
    project.press("Ctrl+3")
    project.until(lambda: "Total" in project.find("Text of the document").toPlainText())
    project.press("Ctrl+Home")
    project.type("format 99\n")
    project.click_row(FILES_PANEL, "sales.ruleset")
    project.press("Ctrl+Alt+S")
    assert project.window.statusBar().currentMessage().endswith("until they are mended: audit.ruleset.")


def test_rewording_a_term_in_its_vocabulary_reaches_the_files_that_use_it(project):
    def reword(form):
        form.fill("Wording", "it is huge")
        form.finish()
        answers.enter_context(project.answering("Change them too"))

    project.click_row(FILES_PANEL, "Words.ruleset")
    project.click_row("Definitions", "it is large")
    with ExitStack() as answers, filling(project, "", reword):
        project.press("Return")
    assert edited(project) == ["Words.ruleset", "pricing.ruleset", "sales.ruleset"]
    project.press("Ctrl+Z")
    assert not edited(project)


def test_after_a_crash_the_project_is_open_with_the_last_edited_document_in_view(project, folder):
    for name in ("audit", "pricing", "sales", "kitchen", "pricing"):
        project.click_row(FILES_PANEL, f"{name}.ruleset")
        project.fill("Name", f"{project.workspace.item.name}x\n")
    project.click_row(FILES_PANEL, "sales.ruleset")
    recovery = project.window.files.recovery
    project.until(lambda: not recovery._pause.isActive() and not recovery.job.is_busy)
    kept(project, 4)
    recovery._claim.unlock()  # as the end of its process would
    window = MainWindow()
    window.files.open_with_types([], None, None)
    workspace = window.context.workspace
    assert [each.name[0] for each in workspace.open_documents if each.is_modified] == [*"askp"]
    assert workspace.project.folder == folder and len(workspace.open_documents) == len(project.workspace.open_documents)
    assert workspace.in_view.name == "pricing.ruleset"
    window.show()
    later = Analyst(window, project.qtbot)
    later.settle()
    assert "with 3 other files" in later.reads("Notice") and later.all("Save all")
    later.press("Ctrl+S")
    assert later.reads("State of the file") == "3 other files unsaved"
    window.hide()
    window.deleteLater()
