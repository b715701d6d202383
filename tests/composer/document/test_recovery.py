"""`edit_and_wait` is the window that gets killed."""

import subprocess
import sys
import time
from pathlib import Path

import pytest

from engine.formats.saving import ruleset_text
from engine.repository.records import Address
from engine.repository.repository import Repository
from tests.composer.analyst import copy_of_sample
from tests.composer.recovery import kept, recovered
from tests.support import PROJECT, document, rule

TEXT = "Text of the document"
TABLE = 'ruleset "Post"\n\ntable "Rates"\n    | if Region | then Fee |\n    | "EU" | 4.90 |\n'


def start(analyst):
    analyst.window.files.open_with_types([], None, None)
    analyst.settle()
    return {each.name: each for each in analyst.workspace.documents}


@pytest.fixture
def other_window(tmp_path):
    with Repository() as repository:
        repository.add(document(rule("true", "Fee = 1")))
    copy_of_sample("expense-claims.rules", tmp_path)
    code = f"import sys; sys.path[:0] = [{str(PROJECT)!r}]; import {__name__} as m; m.edit_and_wait()"
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == b"kept\n"
            yield process
        finally:
            process.kill()


@pytest.mark.slow
def test_every_kind_of_unsaved_work_comes_back_after_a_kill_and_not_before(other_window, analyst, tmp_path):
    assert start(analyst) == {}
    other_window.kill()
    other_window.wait()
    path = tmp_path / "expense-claims.rules"
    original = path.read_bytes()
    found = start(analyst)
    assert sorted(found) == ["Test 1.0", "Untitled.ruleset", "expense-claims.rules"]
    assert found["Untitled.ruleset"].unread_text.text == "no ruleset here"
    assert analyst.reads("Notice").startswith("Recovered")

    analyst.workspace.switch_to(found["Test 1.0"])
    analyst.press("Ctrl+S")
    with Repository() as repository:
        assert "Fee = (2 +" in ruleset_text(repository.open("Test@1.0").document)

    analyst.workspace.switch_to(found["expense-claims.rules"])
    path.write_bytes(original.replace(b"HotelCap", b"HotelTop"))
    analyst.press("Ctrl+S")
    lines = zip(original.splitlines(), path.read_bytes().splitlines(), strict=True)
    changed = b" ".join(new for old, new in lines if old != new)
    assert b'Priority="777"' in changed and b"HotelTop" in changed and len(changed) < 400
    kept(analyst, 1)


def test_the_window_keeps_its_size_when_work_comes_back(other_window, analyst):
    other_window.kill()
    other_window.wait()
    window = analyst.window
    window.resize(1280, height := window.minimumHeight())
    assert start(analyst)
    assert window.height() == height


def test_nothing_comes_back_once_it_is_saved_undone_or_discarded(pricing):
    pricing.fill("If", "true")
    kept(pricing, 1)
    pricing.press("Ctrl+Z")
    kept(pricing, 0)
    pricing.fill("If", "false")
    kept(pricing, 1)
    with pricing.answering("Discard"):
        pricing.window.close()
    assert not list(Path("data/recovery").iterdir())


@pytest.mark.parametrize(
    ("box", "typed", "expected"), [("Name", "Half a na", 'rule "Half a na"'), ("Priority", "4321", "priority 4321")]
)
def test_typing_is_kept_before_its_box_is_left(pricing, box, typed, expected):
    pricing.fill(box, typed)
    kept(pricing, 1)
    assert not pricing.document.is_modified and expected in recovered()


def test_typing_in_a_cell_is_kept_until_it_is_called_off(analyst):
    analyst.open_text("a.ruleset", TABLE)
    analyst.click_row("Decision table", "4.90", column=1)
    analyst.type("12.75")
    kept(analyst, 1)
    assert not analyst.document.is_modified and "12.75" in recovered()
    analyst.press("Escape")
    kept(analyst, 0)


def test_typing_in_the_text_is_kept_without_a_pause(pricing, monkeypatch):
    monkeypatch.setattr("composer.panels.text._PAUSE_MS", 60_000)
    pricing.press("Ctrl+3")
    pricing.until(lambda: not pricing.find(TEXT).isReadOnly())
    pricing.press("Ctrl+End")
    pricing.type("# a thought")
    kept(pricing, 1)
    assert not pricing.document.is_modified and "# a thought" in recovered()


def test_a_damaged_record_is_reported_once_and_kept(analyst):
    folder = Path("data/recovery/earlier/a")
    folder.mkdir(parents=True)
    (folder / "record.json").write_text('{"name": ')
    with analyst.answering("OK") as said:
        start(analyst)
    assert "a.damaged" in said[0] and (folder.with_suffix(".damaged") / "record.json").exists()
    assert start(analyst) == {}


def test_the_user_is_told_if_edits_cannot_be_kept(pricing):
    Path("data").write_text("a file stands where the data folder should be")
    pricing.fill("If", "true")
    pricing.until(lambda: "save often" in pricing.window.statusBar().currentMessage())


def edit_and_wait():
    from PySide6.QtWidgets import QApplication

    from composer.widgets import theme
    from composer.window.main_window import MainWindow
    from tests.composer.analyst import Analyst

    class Waiter:
        def waitUntil(self, condition, timeout):
            while not condition():
                QApplication.processEvents()
                time.sleep(0.005)

    application = QApplication([])
    theme.follow_system(application)
    window = MainWindow()
    window.show()
    analyst = Analyst(window, Waiter())
    analyst.settle()
    window.context.catalogue.opening.emit(Address.of("Test@1.0"), None)
    analyst.fill("Then", "Fee = (2 +")
    analyst.open(Path("expense-claims.rules").resolve())
    analyst.fill("Priority", "777")
    analyst.press("Return", "Ctrl+N", "Ctrl+3")
    analyst.until(lambda: not analyst.find(TEXT).isReadOnly())
    analyst.fill(TEXT, "no ruleset here")
    kept(analyst, 3)
    print("kept", flush=True)
    application.exec()
