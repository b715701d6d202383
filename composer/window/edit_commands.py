"""Commands that add, change and remove rules, rulesets and sets of test facts. Each is one step to undo."""

from __future__ import annotations

from dataclasses import replace

from PySide6.QtWidgets import QWidget

from composer.document.edits import spliced, unused_name, with_items
from composer.document.priorities import GAP, LOWEST, moved, moved_in_file
from composer.document.selection import Editable, ItemKey, Selection, first_item, siblings
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.prompts import ask_name, ask_number
from composer.wording import counted
from engine.language.parsing import parse_condition
from engine.model.documents import Mode, NamedCondition, Rule, RuleSet

_LIMITS = range(1, 10**18)


class RuleCommands:
    def __init__(self, context: Context) -> None:
        self._workspace = context.workspace

    @property
    def place(self) -> int:
        """Where the selected item stands in the list."""
        key = self._workspace.selection.item
        return self._workspace.listed_items().index(key) if key else 0

    def add_rule(self) -> None:
        lowest = min((each.priority for each in self._workspace.ruleset.rules), default=GAP)
        self._add("new rule", Rule("New rule", parse_condition("true"), priority=max(lowest - GAP, LOWEST)))

    def add_condition(self) -> None:
        self._add("new condition", NamedCondition("New condition", parse_condition("true")))

    def duplicate(self) -> None:
        if item := self._workspace.item:
            self._add("duplication", replace(item, name=f"{item.name} copy", origin=None, line=None))

    def delete(self) -> None:
        workspace = self._workspace
        if key := workspace.selection.item:
            listed, place = workspace.listed_items(), self.place
            nearest = [*listed[place + 1 : place + 2], *listed[:place][-1:]]
            selection = workspace.selection.on(_after_removal(nearest[0], key) if nearest else None)
            workspace.edit_ruleset("deletion", with_items(workspace.ruleset, key), selection)

    def switch(self) -> None:
        if isinstance(rule := self._workspace.item, Rule):
            self._workspace.edit_item("switch", replace(rule, active=not rule.active))

    def move_to(self, place: int) -> None:
        key, ruleset = self._workspace.selection.item, self._workspace.ruleset
        if key is None or place == self.place:
            return
        if self._workspace.is_inference:
            rules, index = moved_in_file(ruleset.rules, key[1], place)
            selection = self._workspace.selection.on(("rule", index))
            self._workspace.edit_ruleset("move", replace(ruleset, rules=rules), selection)
        else:
            rules = moved(ruleset.rules, key[1], place)
            self._workspace.edit_ruleset("move", replace(ruleset, rules=rules))
            changed = sum(new.priority != old.priority for new, old in zip(rules, ruleset.rules, strict=True))
            self._workspace.announced.emit(f"Changed the priority of {counted(changed, 'rule')}.")

    def _add(self, label: str, item: Editable) -> None:
        workspace = self._workspace
        ruleset = workspace.ruleset
        key: ItemKey = (
            ("rule", len(ruleset.rules)) if isinstance(item, Rule) else ("condition", len(ruleset.conditions))
        )
        item = replace(item, name=unused_name(item.name, (each.name for each in siblings(ruleset, key))))
        workspace.edit_ruleset(label, with_items(ruleset, key, item), workspace.selection.on(key))
        workspace.reveal(Spot.NAME)


def _after_removal(key: ItemKey, removed: ItemKey) -> ItemKey:
    return (key[0], key[1] - 1) if key[0] == removed[0] and key[1] > removed[1] else key


class RulesetCommands:
    def __init__(self, context: Context, window: QWidget) -> None:
        self._workspace, self._window = context.workspace, window

    def add(self) -> None:
        current, rulesets = self._workspace.ruleset, self._workspace.document.content.rulesets
        names = [each.name for each in rulesets]
        name = ask_name(self._window, "New ruleset", unused_name("New ruleset", names), names)
        # The rulesets of one file nearly always work on the same facts.
        facts = tuple(replace(each, origin=None, line=None) for each in current.facts)
        enums = tuple(replace(each, origin=None, line=None) for each in current.enums)
        mode: Mode = "inference" if self._workspace.is_inference else "chaining"
        new = RuleSet(name, facts=facts, enums=enums, mode=mode, this=current.this, target=current.target)
        self._replace("new ruleset", (*rulesets, new), len(rulesets))

    def rename(self) -> None:
        ruleset = self._workspace.ruleset
        rulesets = self._workspace.document.content.rulesets
        others = [each.name for each in rulesets if each is not ruleset and each.version == ruleset.version]
        name = ask_name(self._window, "Rename ruleset", ruleset.name, others)
        self._workspace.edit_ruleset("renaming of ruleset", replace(ruleset, name=name))

    def switch_ties(self) -> None:
        ruleset = self._workspace.ruleset
        self._workspace.edit_ruleset("change of ties", replace(ruleset, ties_newest=not ruleset.ties_newest))

    def set_limit(self) -> None:
        ruleset = self._workspace.ruleset
        question = "After how many steps does a run count as a loop? Left empty, it is 65,536, or more for many facts."
        limit = ask_number(self._window, "Limit of a run", question, ruleset.limit, _LIMITS)
        self._workspace.edit_ruleset("change of limit", replace(ruleset, limit=limit))

    def delete(self) -> None:
        index = self._workspace.selection.ruleset
        self._replace(
            "deletion of ruleset", spliced(self._workspace.document.content.rulesets, index), max(index - 1, 0)
        )

    def _replace(self, label: str, rulesets: tuple[RuleSet, ...], selected: int) -> None:
        document = self._workspace.document
        selection = Selection(selected, first_item(rulesets[selected]))
        document.edit(label, replace(document.content, rulesets=rulesets), selection)


class FactSetCommands:
    def __init__(self, context: Context, window: QWidget) -> None:
        self._sets, self._window = context.fact_sets, window

    def add(self) -> None:
        self._add("New facts", self._sets.blank_text())

    def duplicate(self) -> None:
        self._add(f"{self._sets.current.name} copy", self._sets.current.given)

    def rename(self) -> None:
        name = self._sets.current.name
        self._sets.rename(ask_name(self._window, "Rename test facts", name, set(self._sets.names) - {name}))

    def _add(self, name: str, given: str) -> None:
        names = self._sets.names
        self._sets.add(ask_name(self._window, "New test facts", unused_name(name, names), names), given)
