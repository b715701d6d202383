"""What can be set on a fact type or a member."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QWidget

from composer.document.declarations import declarer_of
from composer.panels.explorer.commands import FactTypeCommands
from composer.panels.explorer.member_rows import Entry
from composer.widgets.parts import named
from composer.widgets.prompts import cancellable
from composer.wording import TYPE_CHOICES, choice_words
from engine.language.checking import Checked
from engine.language.declaring import declaration_of
from engine.model.types import FactType

_READINGS = {
    True: ("Read afresh each time", "SideEffects is true: a rule always sees the current value."),
    False: ("Read once and keep", "SideEffects is false: kept until a rule sets it, or asserts or updates its fact."),
}


class MemberMenu(QMenu):
    def __init__(self, parent: QWidget, commands: FactTypeCommands) -> None:
        super().__init__(parent)
        self._commands = commands
        named(self, "Types").setToolTipsVisible(True)

    def fill(self, checked: Checked, entry: Entry) -> None:
        self.clear()
        for choice in TYPE_CHOICES if entry.can_choose_type else ():
            self._offer(choice_words(choice), partial(self._commands.choose_type, entry.path, choice))
        if checked.scope.has_working_memory:
            fact = checked.fact_types[entry.path[0]]
            if len(entry.path) == 1:
                self._offer_for_fact(checked, fact)
            elif len(entry.path) == 2:
                self._offer_for_member(checked, fact, entry.path[1])

    def _offer_for_fact(self, checked: Checked, fact: FactType) -> None:
        commands, declared = self._commands, declaration_of(checked, fact)
        instances = "not set" if declared.instances is None else f"{declared.instances:,}"
        selectivity = "not set" if declared.selectivity is None else f"{declared.selectivity}%"
        self._offer("Add member…", partial(commands.add_member, fact.name))
        self.addSeparator()
        self._offer(f"How many to expect (Instances): {instances}…", partial(commands.set_instances, fact.name))
        self._offer(f"How many pass (Selectivity): {selectivity}…", partial(commands.set_selectivity, fact.name))
        if fact in checked.scope.declarations:
            self.addSeparator()
            self._offer("Remove fact type", partial(commands.remove_type, fact.name))

    def _offer_for_member(self, checked: Checked, fact: FactType, member: str) -> None:
        self.addSeparator()
        for side_effects, (text, explanation) in _READINGS.items():
            is_in_force = side_effects != checked.scope.is_cached(fact, member)
            action = self._offer(text, partial(self._commands.set_side_effects, fact.name, member, side_effects))
            action.setCheckable(True)
            action.setChecked(is_in_force)
            action.setToolTip(explanation)
        if (owner := declarer_of(checked, fact, member)) and not owner.is_external:
            self.addSeparator()
            self._offer("Remove member", partial(self._commands.remove_member, fact.name, member))

    def _offer(self, text: str, command: Callable[[], None]) -> QAction:
        action = self.addAction(text)
        action.triggered.connect(lambda: cancellable(command)())
        return action
