"""All that the manual shows of Python comes from `engine` itself."""

import ast
import inspect
import re
import subprocess
import sys
from importlib import import_module

import pytest

import engine
from tests.manual.pages import PAGES, ROOT, blocks

MANUAL = [each for each in PAGES if each.name not in ("CHANGELOG.md", "development.md")]
PYTHON_PAGES = [each for each in MANUAL if any(kind == "python" for kind, _ in blocks(each))]
SOURCES = [each.read_text(encoding="utf-8") for each in (ROOT / "engine").rglob("*.py")]
CLASSES = {name for each in SOURCES for name in re.findall(r"^class (\w+)", each, re.MULTILINE)}
LOGGERS = {"trace", "repository"}
# In the manual these are words of the rules, of .NET or of Python, or kinds of error, and not our classes.
OTHER_MEANINGS = {"Database", "Event", "Halt", "Match", "Run", "Update", "Value"}
RELEASED_PATHS = [
    "engine.analysis.behaviour.compare_behaviour",
    "engine.analysis.checks.running.find_faults",
    "engine.analysis.comparison.compare",
    "engine.analysis.merging.merge",
    "engine.formats.files.read_document",
]


def test_each_name_that_type_checkers_see_is_exported_from_the_module_that_defines_it():
    _, *imports = ast.parse((ROOT / "engine" / "__init__.pyi").read_bytes()).body
    declared = {alias.asname: f"engine.{each.module}" for each in imports for alias in each.names}
    assert set(engine.__all__) == declared.keys()
    for name, module in declared.items():
        assert re.search(rf"^(class |def )?{name}\b", inspect.getsource(import_module(module)), re.MULTILINE), name
        assert getattr(engine, name) is getattr(import_module(module), name)


def test_another_name_is_refused():
    with pytest.raises(AttributeError, match="lode"):
        _ = engine.lode


def test_importing_the_package_imports_none_of_its_modules():
    code = "import sys, engine; assert 'load' in dir(engine); print(*(e for e in sys.modules if e[:7] == 'engine.'))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_a_page_shows_no_deep_import(page):
    text = page.read_text(encoding="utf-8")
    assert re.findall(r"(?:from|import) engine\.\S+", text) == []
    assert set(re.findall(r"(?<![\w/-])engine\.(\w+)", text)) - LOGGERS <= set(engine.__all__)


@pytest.mark.parametrize("page", PYTHON_PAGES, ids=lambda page: page.name)
def test_each_class_that_a_page_on_python_names_is_exported(page):
    named = set(re.findall(r"`(\w+)[`(]", page.read_text(encoding="utf-8")))
    assert (named & CLASSES) - OTHER_MEANINGS <= set(engine.__all__)


@pytest.mark.parametrize("path", RELEASED_PATHS)
def test_the_deep_paths_of_an_earlier_manual_stay(path):
    module, _, name = path.rpartition(".")
    assert getattr(import_module(module), name) is getattr(engine, name)
    assert getattr(engine, name).__module__ == module
