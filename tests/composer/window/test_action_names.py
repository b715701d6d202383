"""Panels fetch the window's actions by name, and mypy cannot tell a wrong one."""

import ast
import sys
from pathlib import Path

import pytest

from composer.state.context import Context
from composer.widgets.panes import Pages
from tests.support import PROJECT

SPELLINGS = {"context.actions", "self._context.actions", "self._actions", "actions"}


def lookups():
    """The file, the line and the key of each `actions[key]` in the window's source."""
    for path in (PROJECT / "composer").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            is_read = isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load)
            if is_read and ast.unparse(node.value) in SPELLINGS:
                yield path, node.lineno, node.slice


@pytest.fixture
def lines_run(monkeypatch):
    """The lines that have fetched an action."""
    lines, plain_init = set(), Context.__init__

    class NotedActions(dict):
        def __getitem__(self, name):
            caller = sys._getframe(1)
            lines.add((Path(caller.f_code.co_filename), caller.f_lineno))
            return super().__getitem__(name)

    def init(context, owner):
        plain_init(context, owner)
        context.actions = NotedActions()

    monkeypatch.setattr(Context, "__init__", init)
    return lines


def test_every_name_that_is_spelt_out_is_a_command(analyst):
    keys = [key.value for _, _, key in lookups() if isinstance(key, ast.Constant) and isinstance(key.value, str)]
    assert len(keys) > 50
    assert set(keys) - analyst.window.context.actions.keys() == set()


def test_every_other_name_is_fetched_while_the_panels_are_made(lines_run, pricing):
    """A wrong one raises KeyError there. So fetch the actions for a list of names when a panel is made, not later."""
    for pages in pricing.window.findChildren(Pages):
        for number in range(pages.count()):
            pages.tabs.setCurrentIndex(number)
    pricing.command("Add table")
    pricing.command("New flow")
    computed = {(path, line) for path, line, key in lookups() if not isinstance(key, ast.Constant)}
    assert len(computed) > 10
    assert computed - lines_run == set()
