"""Commands on the folders of rules. Each is one step to undo."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from weakref import WeakKeyDictionary

from PySide6.QtWidgets import QWidget

from composer.commands.base import Commands
from composer.document.edits import Selection, unused_name
from composer.document.folder_edits import empty_among, folder_name_fault, namesake, refiled
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.prompts import ask_text, choose, choose_over
from engine.model.documents import ItemKey
from engine.model.folders import is_within, joined, lineage, moved_path, name_of, parent_of, tidy
from engine.model.words import counted


class FolderCommands(Commands):
    """Adds, renames and dissolves folders, and moves rules and folders into them."""

    def __init__(self, context: Context, window: QWidget) -> None:
        super().__init__(context, window)
        self._folders = context.folders
        # For each document, the ruleset and the names of the rules that went off together, the latest last.
        self._switched_off: WeakKeyDictionary[object, list[tuple[int, set[str]]]] = WeakKeyDictionary()

    def add(self) -> None:
        parent, selection = self._folders.current, self._workspace.selection
        others = self._folders.outline.names_in(parent)
        question = f"Name of the new folder in “{parent}”" if parent else "Name of the new folder"
        folder = joined(parent, self._ask_name("New folder", question, unused_name("New folder", others), others))
        selection = replace(selection.on(None, folders={folder}), empty_folders=selection.empty_folders | {folder})
        self._workspace.edit_ruleset("new folder", self._ruleset, selection)
        self._workspace.reveal(Spot.RULES)

    def rename(self) -> None:
        folder = self._folders.current
        parent, old = parent_of(folder), name_of(folder)
        others = [each for each in self._folders.outline.names_in(parent) if each != old]
        renamed = joined(parent, self._ask_name("Rename folder", "Name", old, others))
        if renamed != folder:
            self._refile("renaming of folder", {folder: renamed}, self._workspace.selection.on(None, folders={renamed}))

    def move(self) -> None:
        from composer.dialogs.folders import ask_folder  # the window starts without it

        folders = [each for each in self._folders.outline.entries() if isinstance(each, str)]
        self.move_to(ask_folder(self._window, self._moving_words(), folders, self._folders.selected))

    def obstacle(self, target: str) -> str:
        """Why the selection cannot be moved to that folder, or nothing."""
        folders, rules = self._folders.selected, self._ruleset.rules
        if any(is_within(target, each) for each in folders):
            return "A folder cannot be moved into itself."
        if {*map(parent_of, folders), *(rules[at].folder for _, at in self._loose_rules())} <= {target}:
            return f"Already {f'in “{name_of(target)}”' if target else 'at the top level'}."
        return ""

    def move_to(self, target: str) -> None:
        """Puts the selected rules and folders in the target, which need not exist yet."""
        if obstacle := self.obstacle(target):
            self._announce(f"{obstacle} To change the order in which rules are tried, drag them in Overview.")
            return
        taken, moves = self._folders.outline.names_in(target), dict[str, str]()
        place = f"“{target}”" if target else "the top level"
        for folder in self._folders.selected:
            name = name_of(folder)
            if parent_of(folder) != target and (existing := namesake(name, taken)):
                other = unused_name(existing, taken)
                headline = f"There is already a folder “{existing}” {'in' if target else 'at'} {place}."
                explanation = f"Keep both, with this one as “{other}”, or merge their rules into one folder."
                is_merged = choose(self._window, headline, explanation, "Keep both", "Merge") == "Merge"
                name = existing if is_merged else other
            taken.append(name)
            moves[folder] = joined(target, name)
        what, selection = self._moving_words(), replace(self._workspace.selection, folders=frozenset(moves.values()))
        self._refile("move to folder", moves, selection, self._loose_rules(), target)
        self._announce(f"Moved {what} to {place}. No priority changed.")

    def dissolve(self) -> None:
        """Removes the selected folders, and leaves what they held in their place."""
        keys, moves = self._folders.chosen_items, {each: parent_of(each) for each in self._folders.selected}
        self._refile("deletion of folder", moves, self._workspace.selection.on(keys[0], frozenset(keys)))

    def note_switched_off(self, names: list[str]) -> None:
        self._switched_off.setdefault(self._document, []).append((self._workspace.selection.ruleset, {*names}))

    def rules_to_switch_on(self, names: list[str]) -> list[str]:
        """Which of a folder's rules come back on. One that did not go off with the folder never does so unasked."""
        switches, ruleset = reversed(self._switched_off.get(self._document, [])), self._workspace.selection.ruleset
        together = next((each for at, each in switches if at == ruleset and not each.isdisjoint(names)), set[str]())
        others = [each for each in names if each not in together]
        if not (others and names[1:]):
            return names
        if together:
            headline = f"{counted(len(others), 'rule')} did not go off with the folder. Leave off, or switch on too?"
            if choose_over(self._window, headline, others, "Leave off", "Switch on too") == "Leave off":
                return [each for each in names if each in together]
        else:
            headline = f"Switch on all {len(names):,} rules? Some may have been off before the folder was."
            choose_over(self._window, headline, names, "Switch on all")
        return names

    def close_all(self) -> None:
        selection = self._workspace.selection
        if hiding := lineage(self._folders.current)[:1]:  # a command must not reach rules that are out of sight
            self._workspace.select(None, folders=frozenset(hiding))
        elif selection.item:
            self._workspace.select(selection.item)
        self._folders.set_closed(self._folders.outline.folders)

    def _ask_name(self, title: str, question: str, name: str, others: Collection[str]) -> str:
        return tidy(ask_text(self._window, title, question, name, lambda text: folder_name_fault(text, others)))

    def _loose_rules(self) -> set[ItemKey]:
        """The selected rules that are in none of the selected folders."""
        selection = self._workspace.selection
        keys = {each for each in (selection.item, *selection.also) if each and each[0] == "rule"}
        return keys.difference(*map(self._folders.outline.items_in, self._folders.selected))

    def _moving_words(self) -> str:
        folders, rules = self._folders.selected, self._loose_rules()
        if len(folders) + len(rules) == 1:
            return f"“{name_of(folders[0]) if folders else self._ruleset.rules[rules.pop()[1]].name}”"
        return " and ".join(counted(len(each), noun) for each, noun in ((folders, "folder"), (rules, "rule")) if each)

    def _refile(
        self,
        label: str,
        moves: Mapping[str, str],
        selection: Selection,
        loose: Collection[ItemKey] = (),
        target: str = "",
    ) -> None:
        folders, ruleset = self._folders, refiled(self._ruleset, moves, loose, target)
        empty = empty_among((moved_path(each, moves) for each in folders.outline.folders), ruleset)
        # The old paths stay closed too, for when this is undone.
        closed = {moved_path(each, moves) for each in folders.closed} - {*folders.outline.folders}
        folders.set_closed(folders.closed | closed)
        self._workspace.edit_ruleset(label, ruleset, replace(selection, empty_folders=empty))
