"""What holds for the window as a whole."""

import sys
from collections import Counter
from threading import Event

import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QLabel, QScrollArea, QWidget

from composer.widgets import prompts, theme
from composer.widgets.item_views import Table, Tree
from composer.widgets.prompts import wait_for
from composer.window.launch import ErrorReporter
from tests.composer.analyst import RULES
from tests.support import python


def test_importing_the_entry_point_does_not_import_qt():
    assert python("import sys, composer.app; print('PySide6' in sys.modules)").stdout == "False\n"


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_without_a_display_it_says_what_to_do():
    result = python("import composer.app; print(composer.app.run([], None, None))")
    assert result.stdout == "2\n"
    assert "xvfb" in result.stderr or "apt-get install" in result.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="the advice is Debian's")
def test_without_qts_libraries_it_names_the_packages(tmp_path):
    (tmp_path / "libEGL.so.1").write_bytes(b"")
    result = python("import composer.app; print(composer.app.run([], None, None))", LD_LIBRARY_PATH=str(tmp_path))
    assert result.stdout == "2\n"
    assert "apt-get install libegl1" in result.stderr


def test_the_models_keep_qts_rules_through_edits_and_a_run(analyst, qtmodeltester):
    analyst.click("Sample: Parcel packing")
    views = [*analyst.window.findChildren(Table), *analyst.window.findChildren(Tree)]
    assert {"Agenda", "Steps", "Facts at this step", "Answer"} <= {each.accessibleName() for each in views}
    for chords in (("F10", "F10", "F10"), ("F8",), ("Ctrl+1", "Del", "F5"), ("Ctrl+Z", "Ctrl+N"), ("Ctrl+W",)):
        analyst.press(*chords)
        for view in views:
            qtmodeltester.check(view.model())


def test_every_control_has_an_accessible_name(pricing):
    controls = [
        each
        for each in pricing.window.findChildren(QWidget)
        if each.focusPolicy() & Qt.FocusPolicy.TabFocus and not each.focusProxy() and not isinstance(each, QScrollArea)
        if each.window() is pricing.window
    ]
    assert len(controls) > 40
    assert [
        each for each in controls if not (each.accessibleName() or (isinstance(each, QAbstractButton) and each.text()))
    ] == []


def test_no_shortcut_is_given_twice(analyst):
    keys = Counter(each.toString() for action in analyst.window.context.actions.values() for each in action.shortcuts())
    assert [each for each, count in keys.items() if count > 1] == []


def test_a_users_markup_stays_text(pricing):
    markup = "<img src=x> & <b>B"
    pricing.fill("Name", f"{markup}\n")
    assert {each.textFormat() for each in pricing.window.findChildren(QLabel) if each.window() is pricing.window} == {
        Qt.TextFormat.PlainText
    }
    view = pricing.find(RULES)
    assert "&lt;img src=x&gt; &amp; &lt;b&gt;B" in view.model().index(0, 2).data(Qt.ItemDataRole.ToolTipRole)
    pricing.select("Volume discount")
    assert markup in pricing.reads("Woken by")
    with pricing.answering(markup):
        pricing.command("rename ruleset")
    assert "&lt;img src=x&gt;" in pricing.find("Title").toolTip()


def test_light_and_dark_follow_the_system(pricing, themed):
    def lightness():
        QApplication.processEvents()
        return pricing.window.grab().toImage().pixelColor(600, 5).lightness()

    themed.styleHints().colorSchemeChanged.emit(Qt.ColorScheme.Dark)
    dark, name = lightness(), pricing.find("If").document().firstBlock().layout().formats()[0]
    assert name.format.foreground().color() == theme.colour("name")
    themed.styleHints().colorSchemeChanged.emit(Qt.ColorScheme.Light)
    assert dark < 60 < 200 < lightness()


def test_marks_in_a_text_follow_the_theme(pricing, themed):
    pricing.fill("If", "Missing >")
    for scheme in (Qt.ColorScheme.Dark, Qt.ColorScheme.Light):
        themed.styleHints().colorSchemeChanged.emit(scheme)
        QApplication.processEvents()
        (mark,) = pricing.find("If").extraSelections()
        assert mark.format.background().color() == theme.colour("error_fill")


def test_an_unexpected_error_is_reported_and_the_work_stays(pricing, monkeypatch, capsys):
    pricing.fill("If", "true")
    monkeypatch.setattr(sys, "excepthook", ErrorReporter(pricing.window))
    with pricing.answering("OK") as said:
        QTimer.singleShot(0, lambda: 1 / 0)
    assert "Your work is still here" in said[0]
    assert "ZeroDivisionError" in capsys.readouterr().err
    assert pricing.rule("Subtotal").condition.text == "true"


def test_long_work_can_be_cancelled(analyst):
    release = Event()
    QTimer.singleShot(0, lambda: QTest.keyClick(QApplication.activeModalWidget(), Qt.Key.Key_Escape))
    with pytest.raises(prompts.Cancelled):
        wait_for(analyst.window, "Opening", lambda: release.wait(30))
    release.set()
