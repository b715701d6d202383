"""Commands on rules, rulesets and sets of test facts. Each is one step to undo."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace

from PySide6.QtWidgets import QApplication

from composer.commands.base import Commands
from composer.dialogs.time_zone import ask_zone
from composer.document import edits
from composer.document.copied_rules import copied_text, pasted
from composer.document.edits import GAP, HIGHEST, LOWEST, Editable, Selection, as_new, item_at, unused_name
from composer.state.workspace import Spot
from composer.widgets.prompts import ask_name, ask_number, choose
from engine.language.syntax.parser import parse_condition
from engine.model.documents import Clause, ItemKey, Mode, NamedCondition, Rule, RuleSet, Scenario
from engine.model.errors import RuleError
from engine.model.tables import DecisionTable
from engine.model.words import counted, listing

_LIMITS = range(1, 10**18)


class RuleCommands(Commands):
    """Adds, changes, moves, copies and deletes rules. All but those that add work on every selected item."""

    @property
    def chosen(self) -> list[ItemKey]:
        """The selected items, in the order of the list."""
        selection = self._workspace.selection
        if not selection.also:
            return [selection.item] if selection.item else []
        return [each for each in self._workspace.listed_items() if each == selection.item or each in selection.also]

    def add_rule(self) -> None:
        self.add("new rule", Rule("New rule", parse_condition("true"), priority=self._next_priority()))

    def add_condition(self) -> None:
        self.add("new condition", NamedCondition("New condition", parse_condition("true")))

    def add_table(self) -> None:
        self.add("new table", Rule("New table", Clause(), priority=self._next_priority(), table=DecisionTable()))

    def _next_priority(self) -> int:
        return max(min((each.priority for each in self._ruleset.rules), default=GAP) - GAP, LOWEST)

    def add(self, label: str, *items: Editable, to: RuleSet | None = None) -> None:
        """Adds and selects items. `to` is the selected ruleset, with whatever else the same step changes."""
        workspace = self._workspace
        ruleset, keys = edits.with_added(to or workspace.ruleset, items)
        workspace.edit_ruleset(label, ruleset, workspace.selection.on(keys[0], frozenset(keys)))
        workspace.reveal(Spot.NAME if len(items) == 1 and to is None else Spot.RULES)

    def duplicate(self) -> None:
        items = (item_at(self._ruleset, key) for key in self.chosen)
        self.add("duplication", *(replace(as_new(each), name=f"{each.name} copy") for each in items))

    def delete(self, label: str = "deletion") -> None:
        workspace, chosen = self._workspace, self.chosen
        listed, gone = workspace.listed_items(), set(chosen)
        left, place = [each for each in listed if each not in gone], listed.index(chosen[0])
        nearest = _after_removal(left[min(place, len(left) - 1)], gone) if left else None
        workspace.edit_ruleset(label, edits.without_items(workspace.ruleset, gone), workspace.selection.on(nearest))

    def switch(self) -> None:
        active = not all(each.active for each in self._rules().values())
        self._change("switch", lambda rule: replace(rule, active=active))

    def switch_once(self) -> None:
        once = not all(each.once for each in self._rules().values())
        self._change("change of firing", lambda rule: replace(rule, once=once))

    def set_priority(self) -> None:
        rules = self._rules().values()
        if not self._workspace.selection.also:
            self._workspace.reveal(Spot.PRIORITY)
            return
        question = f"Which priority do these {len(rules):,} rules get? Higher numbers go first."
        allowed = range(LOWEST, HIGHEST + 1)
        number = ask_number(self._window, "Set priority", question, max(each.priority for each in rules), allowed)
        if number is not None:
            self._change("change of priority", lambda rule: replace(rule, priority=number))

    def shift_priority(self) -> None:
        numbers = [each.priority for each in self._rules().values()]
        question = f"How much is added to the priority of {counted(len(numbers), 'rule')}? Type -10 to lower it by 10."
        allowed = range(LOWEST - min(numbers), HIGHEST - max(numbers) + 1)
        if by := ask_number(self._window, "Raise or lower priority", question, GAP, allowed):
            self._change("change of priority", lambda rule: replace(rule, priority=rule.priority + by))

    def move_by(self, step: int) -> None:
        """Moves the selected rules past the next one above (-1) or below (1)."""
        chosen = self._rules()
        places = [at for at, key in enumerate(self._workspace.listed_items()) if key[0] == "rule" and key[1] in chosen]
        self.move_to(places[0] - 1 if step < 0 else places[-1] + 2)

    def move_to(self, gap: int) -> None:
        """Puts the selected rules above the one at this place in the list."""
        workspace, chosen = self._workspace, self._rules()
        ruleset, selection = workspace.ruleset, workspace.selection
        place = sum(key[0] == "rule" and key[1] not in chosen for key in workspace.listed_items()[: max(gap, 0)])
        rules, indexes = edits.with_rules_moved(ruleset.rules, chosen, place, ruleset.mode)
        keys: dict[ItemKey | None, ItemKey] = {("rule", each): ("rule", indexes[each]) for each in chosen}
        selection = selection.on(keys.get(selection.item, selection.item), frozenset(keys.values()))
        workspace.edit_ruleset("move", replace(ruleset, rules=rules), selection)
        changed = sum(rules[indexes[each]].priority != old.priority for each, old in enumerate(ruleset.rules))
        self._announce(f"Changed the priority of {counted(changed, 'rule')}.")

    def copy(self) -> None:
        items = [item_at(self._ruleset, key) for key in self.chosen]
        text = self._wait("Copying", copied_text, self._document.content, self._ruleset, items)
        QApplication.clipboard().setText(text)
        self._announce(f"Copied {counted(len(items), 'rule')}.")

    def cut(self) -> None:
        self.copy()
        self.delete("cut")

    def paste(self) -> None:
        text, has_schema = QApplication.clipboard().text(), self._document.types.schema is not None
        try:
            found = self._wait("Pasting", pasted, self._document.content, self._ruleset, text, has_schema=has_schema)
        except RuleError as error:
            self._refuse("Nothing was pasted.", error.message)
        if found.clashes:
            headline = f"This ruleset gives another meaning to {listing([f'[{each}]' for each in found.clashes])}."
            choose(self._window, headline, "The pasted rules will take on the meaning that it has here.", "Paste")
        self.add("paste", *found.items, to=found.ruleset)
        declared = f", and added {listing(found.declared)} to the fact types" if found.declared else ""
        self._announce(f"Pasted {counted(len(found.items), 'rule')}{declared}.")

    def _rules(self) -> dict[int, Rule]:
        return {index: self._ruleset.rules[index] for kind, index in self.chosen if kind == "rule"}

    def _change(self, label: str, change: Callable[[Rule], Rule]) -> None:
        ruleset, chosen = self._ruleset, self._rules()
        rules = tuple(change(each) if index in chosen else each for index, each in enumerate(ruleset.rules))
        self._workspace.edit_ruleset(label, replace(ruleset, rules=rules))


def _after_removal(key: ItemKey, removed: Collection[ItemKey]) -> ItemKey:
    return key[0], key[1] - sum(kind == key[0] and index < key[1] for kind, index in removed)


class RulesetCommands(Commands):
    """Adds, renames and deletes rulesets, and sets their options."""

    def add(self) -> None:
        current, rulesets = self._ruleset, self._document.content.rulesets
        names = [each.name for each in rulesets]
        name = ask_name(self._window, "New ruleset", unused_name("New ruleset", names), names)
        # The rulesets of one file nearly always work on the same facts.
        facts, enums = tuple(map(as_new, current.facts)), tuple(map(as_new, current.enums))
        mode: Mode = "inference" if self._workspace.is_inference else "chaining"
        new = RuleSet(name, facts=facts, enums=enums, mode=mode, this=current.this, target=current.target)
        new = replace(new, arithmetic=current.arithmetic, timezone=current.timezone)
        self._replace("new ruleset", (*rulesets, new), len(rulesets))

    def rename(self) -> None:
        ruleset = self._ruleset
        rulesets = self._document.content.rulesets
        others = [each.name for each in rulesets if each is not ruleset and each.version == ruleset.version]
        name = ask_name(self._window, "Rename ruleset", ruleset.name, others)
        self._workspace.edit_ruleset("renaming of ruleset", replace(ruleset, name=name))

    def switch_ties(self) -> None:
        ties_newest = not self._ruleset.ties_newest
        self._workspace.edit_ruleset("change of ties", replace(self._ruleset, ties_newest=ties_newest))

    def switch_arithmetic(self) -> None:
        changed = replace(self._ruleset, arithmetic="" if self._ruleset.arithmetic else "wf")
        self._workspace.edit_ruleset("change of arithmetic", changed)

    def set_timezone(self) -> None:
        zone = ask_zone(self._window, self._ruleset.timezone)
        self._workspace.edit_ruleset("change of time zone", replace(self._ruleset, timezone=zone))

    def set_limit(self) -> None:
        question = "After how many steps does a run count as a loop? Left empty, it is 65,536, or more for many facts."
        limit = ask_number(self._window, "Limit of a run", question, self._ruleset.limit, _LIMITS)
        self._workspace.edit_ruleset("change of limit", replace(self._ruleset, limit=limit))

    def delete(self) -> None:
        index = self._workspace.selection.ruleset
        self._replace("deletion of ruleset", edits.spliced(self._document.content.rulesets, index), max(index - 1, 0))

    def _replace(self, label: str, rulesets: tuple[RuleSet, ...], selected: int) -> None:
        selection = Selection(selected, edits.first_item(rulesets[selected]))
        self._document.edit(label, replace(self._document.content, rulesets=rulesets), selection)


class FactSetCommands(Commands):
    """Adds and renames sets of test facts."""

    def add(self) -> None:
        self._add(Scenario("New facts", self._fact_sets.blank_text()))

    def duplicate(self) -> None:
        current = self._fact_sets.current
        self._add(Scenario(f"{current.name} copy", current.given, answers=current.answers))

    def rename(self) -> None:
        name = self._fact_sets.current.name
        self._fact_sets.rename(ask_name(self._window, "Rename test facts", name, set(self._fact_sets.names) - {name}))

    def _add(self, facts: Scenario) -> None:
        names = self._fact_sets.names
        name = ask_name(self._window, "New test facts", unused_name(facts.name, names), names)
        self._fact_sets.extend([replace(facts, name=name)])
