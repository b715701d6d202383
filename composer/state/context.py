"""What every panel is given."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject
from PySide6.QtGui import QAction

from composer.state.arrangement import Arrangement
from composer.state.catalogue import Catalogue
from composer.state.checks import Checks, Findings
from composer.state.folders import Folders
from composer.state.grid import Grid
from composer.state.player import Player
from composer.state.results import LiveResults
from composer.state.scenario_grid import ScenarioGrid
from composer.state.scenarios import FactSets, ScenarioRuns
from composer.state.vocabularies import Vocabularies
from composer.state.workspace import Spot, Workspace

if TYPE_CHECKING:
    from composer.state.flows import Flows


class Context:
    """All the state that panels and commands share, and the window's actions by name."""

    def __init__(self, owner: QObject) -> None:
        # Each part follows those before it, and so is up to date by the time a panel hears of a change.
        self.workspace = Workspace(owner)
        self.folders = Folders(self.workspace)
        self.catalogue = Catalogue(self.workspace)
        self.vocabularies = Vocabularies(self.workspace, self.catalogue)
        self.checks = Checks(self.workspace)
        self.findings = Findings(self.workspace, self.checks)
        self.grid = Grid(self.workspace, self.checks)
        self.fact_sets = FactSets(self.workspace, self.checks)
        self.player = Player(self.workspace, self.checks, self.fact_sets)
        self.results = LiveResults(self.workspace, self.checks, self.fact_sets, self.player)
        self.scenario_runs = ScenarioRuns(self.workspace, self.checks)
        self.arrangement = Arrangement(self.player)
        self.scenario_grid = ScenarioGrid(self.workspace, self.checks, self.scenario_runs)
        self.actions: dict[str, QAction] = {}

    @cached_property
    def flows(self) -> Flows:
        """The state of the open flows. It is made when one is first opened, since flows are slow to import."""
        from composer.state.flows import Flows

        return Flows(self.workspace, self.catalogue)

    def follow(self, refresh: Callable[[], None]) -> None:
        """Call `refresh` now, and whenever the documents, the selection, the checks or the run change."""
        for signal in (self.workspace.changed, self.checks.changed, self.player.changed):
            signal.connect(refresh)
        refresh()

    def on_reveal(self, spot: Spot, show: Callable[..., object]) -> None:
        """Call `show` whenever that spot is to be revealed, with the detail if the request has one."""

        def answer(wanted: Spot, detail: object) -> None:
            if wanted is spot:
                show(*(() if detail is None else (detail,)))

        self.workspace.revealing.connect(answer)
