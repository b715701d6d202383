"""The toolbar's choice of test facts."""

from __future__ import annotations

from composer.state.context import Context
from composer.state.scenarios import BLANK
from composer.state.workspace import Spot
from composer.widgets.controls import combo_box, menu_button, set_entries
from composer.widgets.layouts import row
from composer.widgets.panel import Panel

_NEARBY = 50  # the sets that are listed on either side of the chosen one


class FactsSelector(Panel):
    """Chooses the set of test facts that a run uses. Of many it lists the nearest, and leads to the grid."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._box = combo_box("Set of test facts", least_characters=22)
        # It gives way in a small window, where the toolbar would otherwise hide its last buttons.
        self._box.setMinimumWidth(self.fontMetrics().horizontalAdvance("0") * 18)
        self._box.activated.connect(self._choose)
        self._listed = range(0)
        names = ("new_facts", "copy_facts", "load_facts", "rename_facts", "delete_facts")
        menu = menu_button("Facts", "Edit sets of test facts", (context.actions[name] for name in names), "")
        self.setLayout(row(menu, self._box, margins=(0, 0, 6, 0), spacing=2))
        context.on_reveal(Spot.FACT_SETS, self._open)
        self._workspace.changed.connect(self._refresh)

    def _refresh(self) -> None:
        scenarios, chosen = self._workspace.ruleset.scenarios, self._workspace.selection.facts
        self._listed = range(len(scenarios))[max(chosen - _NEARBY, 0) :][: 2 * _NEARBY + 1]
        rest = [f"Find among all {len(scenarios):,}…"] if len(self._listed) < len(scenarios) else []
        set_entries(self._box, [*(scenarios[each].name for each in self._listed), *rest] or [BLANK])
        self._box.setCurrentIndex(chosen - self._listed.start)

    def _choose(self, entry: int) -> None:
        if entry < len(self._listed):
            self._workspace.select_facts(self._listed[entry])
        elif self._listed:
            self._refresh()
            self._workspace.reveal(Spot.SCENARIOS, "filter")

    def _open(self) -> None:
        self._box.setFocus()
        self._box.showPopup()
