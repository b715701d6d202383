"""Commands on rules, rulesets and sets of test facts. Each is one step to undo."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace

from PySide6.QtWidgets import QApplication, QWidget

from composer.commands.base import Commands
from composer.commands.folders import FolderCommands
from composer.commands.periods import PeriodCommands
from composer.dialogs.time_zone import ask_zone
from composer.document import edits
from composer.document.copied_rules import copied_text, pasted
from composer.document.edits import GAP, HIGHEST, LOWEST, Editable, Selection, as_new, item_at, unused_name
from composer.document.folder_edits import common_folder, empty_among
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.prompts import ask_name, ask_number, checked_now, choose, choose_over
from composer.wording import NEW_MODE
from engine.language.syntax.parser import parse_condition
from engine.model.documents import ALWAYS, Clause, ItemKey, Mode, NamedCondition, Rule, RuleSet, Scenario
from engine.model.errors import RuleError
from engine.model.folders import is_within, moved_path, name_of, parent_of
from engine.model.tables import DecisionTable
from engine.model.words import counted, listing

_LIMITS = range(1, 10**18)
_MOST_CIRCLES = 5
_KEEP = "Keep the rules"


class RuleCommands(Commands):
    """Adds, changes, moves, copies and deletes rules. All but those that add work on every selected item and folder."""

    def __init__(self, context: Context, window: QWidget) -> None:
        super().__init__(context, window)
        self._folders = context.folders
        self.on_folders = FolderCommands(context, window)
        self.on_periods = PeriodCommands(context, window)

    def add_rule(self) -> None:
        self._add_beside("new rule", Rule("New rule", parse_condition("true")))

    def add_formula(self) -> None:
        self._add_beside("new formula", Rule("", ALWAYS, Clause((), ""), is_formula=True))

    def add_condition(self) -> None:
        self._add("new condition", [NamedCondition("New condition", parse_condition("true"))])
        self._workspace.reveal(Spot.NAME)

    def add_table(self) -> None:
        # In inference mode a table picks the facts that it acts on, so there a miss is usual.
        table = DecisionTable(required=self._ruleset.mode != "inference")
        self._add_beside("new table", Rule("New table", Clause(), table=table))

    def rename(self) -> None:
        if self._workspace.item:
            self._workspace.reveal(Spot.NAME)
        else:
            self.on_folders.rename()

    def duplicate(self) -> None:
        outline, chosen, copies = self._folders.outline, self._folders.chosen_items, dict[str, str]()
        for folder in self._folders.selected:
            copies[folder] = unused_name(f"{folder} copy", outline.folders)
        originals = (as_new(item_at(self._ruleset, key)) for key in sorted(chosen))
        items = [_in_folder(replace(each, name=f"{each.name} copy"), copies) for each in originals]
        ruleset, keys = edits.with_added(self._ruleset, items, max(self._rules(), default=None))
        selection = self._workspace.selection
        if copies and not selection.item:
            selection = selection.on(None, folders=copies.values())
        else:
            selection = selection.on(keys[0], frozenset(keys), copies.values())
        empty = empty_among({*outline.folders, *(moved_path(each, copies) for each in outline.folders)}, ruleset)
        self._workspace.edit_ruleset("duplication", ruleset, replace(selection, empty_folders=empty))
        self._workspace.reveal(Spot.NAME if len(keys) == 1 and not copies else Spot.RULES)
        if copies and keys:
            self._announce(f"Duplicated {counted(len(keys), 'rule')}. Copies run too, unless they are switched off.")

    def delete(self) -> None:
        folders = self._folders.selected
        if count := sum(self._folders.outline.sizes[each] for each in folders):
            what = counted(len(folders), "folder") if folders[1:] else f"the folder “{name_of(folders[0])}”"
            explanation = f"You can keep the {counted(count, 'rule')} inside, one level further up."
            if choose(self._window, f"Delete {what}?", explanation, _KEEP, "Delete the rules too") == _KEEP:
                self.on_folders.dissolve()
                return
        self._remove("deletion")

    def switch(self) -> None:
        """Switches all on unless they all are. A folder goes off first, or it would wake a rule that was left off."""
        rules, is_folder = self._rules().values(), bool(self._workspace.selection.folders)
        active = not (any if is_folder else all)(each.active for each in rules)
        names = [each.name for each in rules if each.active != active]
        if is_folder and active:
            names = self.on_folders.rules_to_switch_on(names)
        elif is_folder:
            self.on_folders.note_switched_off(names)
        chosen = {*names}
        self._change("switch", lambda rule: replace(rule, active=active) if rule.name in chosen else rule)
        if is_folder:
            self._announce(f"Switched {'on' if active else 'off'} {counted(len(names), 'rule')}.")

    def switch_once(self) -> None:
        once = not all(each.once for each in self._rules().values())
        self._change("change of firing", lambda rule: replace(rule, once=once))

    def set_priority(self) -> None:
        rules = self._rules().values()
        if not (self._workspace.selection.also or self._workspace.selection.folders):
            self._workspace.reveal(Spot.PRIORITY)
            return
        question = f"Which priority is given to {counted(len(rules), 'rule')}? Higher numbers go first."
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
        selection = selection.on(
            keys.get(selection.item, selection.item) or min(keys.values()), frozenset(keys.values())
        )
        workspace.edit_ruleset("move", replace(ruleset, rules=rules), selection)
        changed = sum(rules[indexes[each]].priority != old.priority for each, old in enumerate(ruleset.rules))
        # The tree goes by folder, and so may not show what the move did.
        above = workspace.listed_items()[place - 1][1] if place else None
        where = "first" if above is None else f"after “{rules[above].name}”"
        self._announce(f"Now tried {where}. Changed the priority of {counted(changed, 'rule')}.")

    def order_by_dependencies(self) -> None:
        """Shows the priorities that would make each value before it is used, and sets them if the user agrees."""
        from engine.language.dependency_order import DataFlow  # the window starts without the checker

        checked = checked_now(self._context, self._window)
        if checked.errors:
            self._refuse("The rules have errors.", "Mend those first: until then it is not known what the rules read.")
        ruleset, found = self._ruleset, self._wait("Ordering", lambda: DataFlow(checked).order())
        circles = [listing([f"“{ruleset.rules[at].name}”" for at in each], most=6) for each in found.circles]
        notes = [f"{each} need each other’s results, so they keep their order." for each in circles]
        if not found.moved:
            if notes:
                self._refuse("No better order was found.", "\n".join(notes[:_MOST_CIRCLES]))
            self._announce("Each value is already made before it is used.")
            return
        rules, indexes = edits.with_active_in_order(ruleset.rules, found.order, found.moved, ruleset.mode)
        lines = []
        for above, at in zip([None, *found.order], found.order, strict=False):
            old, new = ruleset.rules[at], rules[indexes[at]]
            if at in found.moved or old.priority != new.priority:
                where = "first" if above is None else f"after “{ruleset.rules[above].name}”"
                lines.append(f"“{old.name}” goes {where}: priority {old.priority} → {new.priority}")
        headline = f"Move {counted(len(found.moved), 'rule')}, so that each value is made before it is used?"
        choose_over(self._window, headline, [*notes, *lines], "Reorder")
        selection = self._workspace.selection
        item: ItemKey | None = (
            ("rule", indexes[selection.item[1]]) if selection.item and selection.item[0] == "rule" else selection.item
        )
        self._workspace.edit_ruleset("ordering by dependencies", replace(ruleset, rules=rules), selection.on(item))
        self._announce(f"Moved {counted(len(found.moved), 'rule')}.")

    def copy(self) -> None:
        """The copy names only the folders from the selection down, so that it can be pasted into any other."""
        items = [item_at(self._ruleset, key) for key in self._folders.chosen_items]
        homes = [*map(parent_of, self._folders.selected), *(each.folder for each in self._rules().values())]
        moves = {common_folder(homes): ""}
        items = [_in_folder(each, moves) for each in items]
        text = self._wait("Copying", copied_text, self._document.content, self._ruleset, items)
        QApplication.clipboard().setText(text)
        self._announce(f"Copied {counted(len(items), 'rule')}.")

    def cut(self) -> None:
        self.copy()
        self._remove("cut")

    def paste(self) -> None:
        text, has_schema = QApplication.clipboard().text(), self._document.types.schema is not None
        try:
            found = self._wait("Pasting", pasted, self._document.content, self._ruleset, text, has_schema=has_schema)
        except RuleError as error:
            self._refuse("Nothing was pasted.", error.message)
        if found.clashes:
            headline = f"This ruleset gives another meaning to {listing([f'[{each}]' for each in found.clashes])}."
            choose(self._window, headline, "The pasted rules will take on the meaning that it has here.", "Paste")
        moves = {"": self._folders.current}
        self._add("paste", [_in_folder(each, moves) for each in found.items], to=found.ruleset)
        self._workspace.reveal(Spot.RULES)
        declared = f", and added {listing(found.declared)} to the fact types" if found.declared else ""
        self._announce(f"Pasted {counted(len(found.items), 'rule')}{declared}.")

    def _add_beside(self, label: str, rule: Rule) -> None:
        """Adds the rule after the selected one, or after the last in the selected folder."""
        key, folder = self._workspace.selection.item, self._folders.current
        if key is None and folder:
            key = next(reversed(self._folders.outline.items_in(folder)), None)
        after = key[1] if key and key[0] == "rule" else None
        ruleset, priority = self._ruleset, edits.priority_beside(self._ruleset.rules, after)
        if after is not None and ruleset.mode == "sequential":  # in a tie, its name would decide its turn
            rules, priority = edits.with_room_below(ruleset.rules, ruleset.rules[after].priority)
            ruleset = replace(ruleset, rules=rules)
        periods = {each.effective for each in ruleset.rules if folder and each.folder == folder}
        rule = replace(rule, effective=periods.pop()) if len(periods) == 1 else rule  # it joins its folder's period
        self._add(label, [replace(rule, folder=folder, priority=priority)], ruleset, after)
        self._workspace.reveal(Spot.NAME)

    def _add(self, label: str, items: Sequence[Editable], to: RuleSet | None = None, after: int | None = None) -> None:
        """Adds and selects items. `to` is the selected ruleset, with whatever else the same step changes."""
        workspace = self._workspace
        ruleset, keys = edits.with_added(to or workspace.ruleset, items, after)
        workspace.edit_ruleset(label, ruleset, workspace.selection.on(keys[0], frozenset(keys)))

    def _remove(self, label: str) -> None:
        """Removes the selected items and folders, and selects the item that comes next in the tree."""
        workspace, outline, folders = self._workspace, self._folders.outline, self._folders.selected
        entries, gone = [*outline.entries()], set(self._folders.chosen_items)
        place = next((at for at, each in enumerate(entries) if each in gone or each in folders), 0)
        left = (each for each in (*entries[place:], *reversed(entries[:place])) if each not in gone)
        nearest = next((_after_removal(each, gone) for each in left if not isinstance(each, str)), None)
        ruleset = edits.without_items(workspace.ruleset, gone)
        staying = (each for each in outline.folders if not any(is_within(each, folder) for folder in folders))
        selection = replace(workspace.selection.on(nearest), empty_folders=empty_among(staying, ruleset))
        workspace.edit_ruleset(label, ruleset, selection)

    def _rules(self) -> dict[int, Rule]:
        return {index: self._ruleset.rules[index] for kind, index in self._folders.chosen_items if kind == "rule"}

    def _change(self, label: str, change: Callable[[Rule], Rule]) -> None:
        rules = list(self._ruleset.rules)
        for index, rule in self._rules().items():
            rules[index] = change(rule)
        self._workspace.edit_ruleset(label, replace(self._ruleset, rules=tuple(rules)))


def _in_folder(item: Editable, moves: Mapping[str, str]) -> Editable:
    """The item where those moves of folders take it. A named condition is in no folder."""
    folder = moved_path(item.folder, moves) if isinstance(item, Rule) else ""
    return replace(item, folder=folder) if isinstance(item, Rule) and folder != item.folder else item


def _after_removal(key: ItemKey, removed: Collection[ItemKey]) -> ItemKey:
    return key[0], key[1] - sum(kind == key[0] and index < key[1] for kind, index in removed)


class RulesetCommands(Commands):
    """Adds and deletes rulesets, and sets their options."""

    def add(self) -> None:
        current, rulesets = self._ruleset, self._document.content.rulesets
        names = [each.name for each in rulesets]
        name = ask_name(self._window, "New ruleset", unused_name("New ruleset", names), names)
        # The rulesets of one file nearly always work on the same facts.
        facts, enums = tuple(map(as_new, current.facts)), tuple(map(as_new, current.enums))
        mode: Mode = "inference" if self._workspace.is_inference else NEW_MODE
        new = RuleSet(name, facts=facts, enums=enums, mode=mode, this=current.this, target=current.target)
        new = replace(new, arithmetic=current.arithmetic, timezone=current.timezone)
        self._replace("new ruleset", (*rulesets, new), len(rulesets))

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
