"""Holds the source to the layout that docs/development.md describes. import-linter holds who may import whom."""

import ast
import re
from collections import Counter

import pytest

from tests.support import PROJECT

SOURCE = [each for package in ("composer", "engine") for each in (PROJECT / package).rglob("*.py")]
SHARED_BY_THE_TWO_TREES = {"Aggregate", "Conditional", "Halt", "Logical", "Update"}
MOST_FILES = 20


def test_no_two_public_classes_share_a_name():
    modules = (ast.parse(each.read_bytes()) for each in SOURCE)
    names = Counter(each.name for module in modules for each in module.body if isinstance(each, ast.ClassDef))
    assert {name for name, count in names.items() if count > 1 and name[0] != "_"} == SHARED_BY_THE_TWO_TREES


def test_no_package_has_too_many_modules_to_take_in():
    sizes = Counter(each.parent for each in SOURCE if each.name != "__init__.py")
    assert {folder.name: size for folder, size in sizes.items() if size > MOST_FILES} == {}


@pytest.mark.parametrize("package", ["composer", "engine"])
def test_each_folder_of_tests_mirrors_a_package(package):
    folders = {each.parent.relative_to(PROJECT / "tests") for each in (PROJECT / "tests" / package).rglob("*.py")}
    assert [each for each in folders if not (PROJECT / each / "__init__.py").exists()] == []


def test_no_test_module_imports_another():
    imports_one = re.compile(r"^ *from tests[\w.]*\.test_", re.MULTILINE).search
    assert [each.name for each in (PROJECT / "tests").rglob("*.py") if imports_one(each.read_text("utf-8"))] == []


@pytest.mark.parametrize("page", ["compiler.md", "development.md", "glossary.md"])
def test_each_file_that_the_guide_names_exists(page):
    paths = [each.as_posix() for folder in ("composer", "engine", "tests") for each in (PROJECT / folder).rglob("*")]
    named = re.findall(r"`([\w/]+\.(?:pyi?|lark)|\w+(?:/\w+)+)/?`", (PROJECT / "docs" / page).read_text("utf-8"))
    assert [name for name in named if "NAME" not in name and not any(e.endswith(f"/{name}") for e in paths)] == []
