"""The fixtures of every folder of tests that opens the window."""

from functools import cache

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QSpacerItem, QWidgetItem
from shiboken6 import Shiboken

from composer.widgets import theme
from composer.window.main_window import MainWindow
from engine.repository.repository import Repository
from tests.composer.analyst import Analyst
from tests.composer.repositories import FEES, search
from tests.support import document

_follow_system = cache(theme.follow_system)  # each folder has a fixture of its own, but there is one application


@pytest.fixture(scope="session")
def themed(qapp):
    _follow_system(qapp)
    return qapp


@pytest.fixture(autouse=True)
def private_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("RULE_COMPOSER_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "settings"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        "composer.state.checks._SOLVER_PAUSE_MS", 10**7
    )  # only the tests of findings wait for the solver


@pytest.fixture(autouse=True)
def no_question_left_open(themed):
    """A dialog that a test does not expect fails it, where it would otherwise wait for ever."""
    seen, unanswered = [None], []

    def look():
        dialog = themed.activeModalWidget()
        if dialog is not None and dialog is seen[0]:
            unanswered.append(getattr(dialog, "text", dialog.windowTitle)())
            dialog.reject()
        seen[0] = dialog

    timer = QTimer(interval=60_000, timeout=look)
    timer.start()
    yield
    timer.stop()
    assert not unanswered


@pytest.fixture
def analyst(themed, qtbot):
    window = MainWindow()
    window.resize(1280, 720)
    window.show()
    analyst = Analyst(window, qtbot)
    analyst.settle()
    yield analyst
    # PySide is not told when Qt deletes a layout's item, and then takes the next object at its address for it.
    assert not [each for each in Shiboken.getAllValidWrappers() if isinstance(each, QWidgetItem | QSpacerItem)]
    window.context.player.stop()
    window.hide()
    window.deleteLater()


@pytest.fixture
def pricing(analyst):
    """The analyst, with the first sample open."""
    analyst.click("Sample: Order pricing")
    return analyst


@pytest.fixture
def loans(analyst):
    analyst.click("Sample: Loan decision")
    return analyst


@pytest.fixture
def returns(analyst):
    """The analyst, with the sample BRL policy open."""
    analyst.click("Sample: Product returns")
    return analyst


@pytest.fixture
def repository():
    with Repository(author="Second author") as repository:
        yield repository


@pytest.fixture
def fees(analyst, repository):
    """The analyst, with the draft Test 1.0 open."""
    repository.add(document(FEES))
    search(analyst, "")
    return analyst
