"""The base class of every group of commands."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import NoReturn, ParamSpec, TypeVar

from PySide6.QtWidgets import QWidget

from composer.document.rules_document import RulesDocument
from composer.document.user_data import recent_folder
from composer.state.context import Context
from composer.widgets.prompts import Cancelled, ask_files, reporting, tell, wait_for
from engine.model.documents import RuleSet

P = ParamSpec("P")
T = TypeVar("T")


class Commands:
    """A group of commands: the state that they work on, and how they wait for work and answer the user."""

    def __init__(self, context: Context, window: QWidget) -> None:
        self._context, self._window = context, window
        self._workspace, self._checks, self._catalogue = context.workspace, context.checks, context.catalogue
        self._grid, self._fact_sets, self._player = context.grid, context.fact_sets, context.player

    @property
    def _document(self) -> RulesDocument:
        return self._workspace.document

    @property
    def _ruleset(self) -> RuleSet:
        return self._workspace.ruleset

    def _announce(self, text: str) -> None:
        self._workspace.announced.emit(text)

    def _refuse(self, headline: str, explanation: str) -> NoReturn:
        """Says why the command cannot go on, and ends it."""
        tell(self._window, headline, explanation)
        raise Cancelled

    def _reporting(self, headline: str) -> AbstractContextManager[None]:
        return reporting(self._window, headline)

    def _wait(self, doing: str, work: Callable[P, T], *arguments: P.args, **options: P.kwargs) -> T:
        """Calls `work` off the UI thread, with a progress dialog if it takes long."""
        return wait_for(self._window, doing, partial(work, *arguments, **options))

    def _start_folder(self) -> Path:
        """The folder in which file dialogs start."""
        return self._workspace.in_view.folder or recent_folder()

    def _ask_file(self, title: str, kinds: str) -> Path:
        return ask_files(self._window, title, self._start_folder(), kinds)[0]
