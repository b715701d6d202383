"""The window starts without what only an open file needs."""

import subprocess
import sys

import pytest
from PySide6.QtGui import QFontDatabase, QFontInfo
from PySide6.QtWidgets import QWidget

from composer.widgets import theme
from tests.composer.analyst import RULES, TREE
from tests.support import PROJECT

SLOW = {
    "engine.language.checking.rulesets",
    "engine.language.typed",
    "engine.compiler.code",
    "composer.window.workbench",
    "lark",
    "pygments",
    "typer",
}
START = """
import sys, composer.cli
from composer.window.launch import MainWindow, QApplication, theme
theme.follow_system(application := QApplication(["test", "-platform", "offscreen"]))
window = MainWindow()
print(*sys.modules)
"""


def test_the_start_imports_nothing_slow(monkeypatch):
    """Where this fails, `python -X importtime` shows which import has to move into the function that uses it."""
    monkeypatch.setenv("PYTHONPATH", str(PROJECT))
    imported = subprocess.run([sys.executable, "-c", START], capture_output=True, text=True, check=True).stdout.split()
    assert "composer.window.main_window" in imported
    assert not SLOW.intersection(imported)


def test_the_panels_of_rules_are_made_for_the_first_rules(analyst):
    analyst.command("New flow")
    assert analyst.workspace.flow
    assert TREE not in [each.accessibleName() for each in analyst.window.findChildren(QWidget)]
    analyst.command("Open sample: Order pricing")
    assert analyst.find(TREE).hasFocus()
    assert RULES not in [each.accessibleName() for each in analyst.window.findChildren(QWidget)]
    assert analyst.column(RULES, 2)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere Qt chooses among them without fontconfig")
def test_the_tests_see_only_their_own_fonts(themed):
    families = [QFontInfo(theme.font(is_code=each)).family() for each in (False, True)]
    assert families == ["DejaVu Sans", "DejaVu Sans Mono"]
    assert not any("Noto" in each or "Serif " in each for each in QFontDatabase.families())
