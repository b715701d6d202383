"""Works a flow's workbench as the analyst does."""

import json
from pathlib import Path

from PySide6.QtTest import QTest

from tests.composer.analyst import LEFT, Analyst
from tests.composer.dialogs import push, working

DIAGRAM = "Diagram of the flow"
JSON = "JSON of the flow"
INSPECTOR = "Inputs, outputs and attempts"


class FlowAnalyst(Analyst):
    @property
    def flows(self):
        return self.window.context.flows

    @property
    def text(self):
        return self.document.content.text

    def action(self, name):
        return self.flows.session.outline.flow.actions[name].settings

    def settle(self):
        super().settle()
        if self.workspace.flow and self.window.isVisible():
            self.until(lambda: self.flows.is_read and not self.find(DIAGRAM).job.is_busy)

    def open_flow(self, actions, **more):
        definition = {"triggers": {"Start": {"type": "Request"}}, "actions": actions, **more}
        self.open_text("flow.json", json.dumps({"definition": definition}, indent=2))
        return Path("flow.json")

    def card(self, name):
        return next(each for path, each in self.find(DIAGRAM).boxes.items() if path[-1] == name)

    def notes(self):
        return {path[-1]: each.box.note for path, each in self.find(DIAGRAM).boxes.items()}

    def click_card(self, name, how=QTest.mouseClick):
        diagram, area = self.find(DIAGRAM), self.card(name).area
        diagram.centerOn(area.center())
        how(diagram.viewport(), LEFT, pos=diagram.mapFromScene(area.center()))
        self.settle()

    def run(self):
        self.press("F5")
        self.until(lambda: not self.flows.session.is_running)
        self.settle()

    def enter(self, name, text):
        """Types over a field of the open dialog."""
        self.find(name).setFocus()
        self.press("Ctrl+A", "Del", settle=False)
        self.type(text)

    def choose(self, name, start):
        box = self.find(name)
        box.setFocus()
        wanted = next(each for each in range(box.count()) if start in box.itemText(each))
        self.press("Home", *["Down"] * wanted, settle=False)

    def form(self, button, fill):
        """Opens a form with that button, fills it in and presses OK."""
        with working(self, lambda: (fill(), push("OK"))):
            self.click(button)
