"""Keeps the tests from the machine's fonts and data folder, lets the engine's run without Qt, and adds `--quick`."""

import importlib
import math
import os
from collections import defaultdict
from pathlib import Path

import pytest

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

_QUICK_CASES = 20
_TESTS = Path(__file__).parent
if os.environ["QT_QPA_PLATFORM"] == "offscreen":  # Qt reads the second where there is no fontconfig
    os.environ["FONTCONFIG_FILE"] = str(_TESTS / "data" / "fonts" / "fonts.conf")
    os.environ["QT_QPA_FONTDIR"] = str(_TESTS / "data" / "fonts")


def _qt_advice():
    try:
        for module in ("QtWidgets", "QtTest"):
            importlib.import_module(f"PySide6.{module}")
    except ImportError as error:
        return (
            f"The window's tests cannot run, because Qt does not load ({error}). On Debian or Ubuntu:\n"
            "  sudo apt-get install libegl1 libgl1 libglib2.0-0 libfontconfig1 libdbus-1-3 libxkbcommon0"
        )
    return None


_QT_ADVICE = _qt_advice()

if _QT_ADVICE:
    collect_ignore = [f"composer/{each.name}" for each in (_TESTS / "composer").iterdir() if each.name != "cli"]


@pytest.fixture(autouse=True)
def private_data_folder(tmp_path_factory, monkeypatch, request):
    """It is made only if something is written there."""
    folder = tmp_path_factory.getbasetemp() / "data-folders" / str(abs(hash(request.node.nodeid)))
    monkeypatch.setenv("RULE_COMPOSER_DATA", str(folder))


def pytest_collection_modifyitems(config, items):
    """`--quick` keeps a sample: some cases of each test that is not slow, and one test of each file on the window."""
    if not config.getoption("quick"):
        return
    groups = defaultdict(list)
    for item in items:
        if not item.get_closest_marker("slow"):
            groups[item.path, "" if "themed" in item.fixturenames else item.originalname].append(item)
    kept = set()
    for (_, name), group in groups.items():
        kept.update(group[:: math.ceil(len(group) / _QUICK_CASES)] if name else group[:1])
    config.hook.pytest_deselected(items=[each for each in items if each not in kept])
    items[:] = [each for each in items if each in kept]


def pytest_addoption(parser, pluginmanager):
    parser.addoption("--quick", action="store_true", help="run a sample of the tests, in under two minutes")
    # The only hook that comes after pytest-qt has declared its settings and before it imports Qt.
    if _QT_ADVICE and pluginmanager.has_plugin("pytest-qt"):
        pluginmanager.unregister(name="pytest-qt")


def pytest_configure():
    if _QT_ADVICE and os.environ.get("CI") == "true":
        raise pytest.UsageError(_QT_ADVICE)


def pytest_terminal_summary(terminalreporter):
    if _QT_ADVICE:
        terminalreporter.section("skipped: the window's tests", yellow=True)
        terminalreporter.line(_QT_ADVICE)
