"""The folders of the selected ruleset: what they hold, which are closed, and what a selection of them takes in."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from itertools import compress, count
from operator import is_not

from PySide6.QtCore import QObject, Signal

from composer.document.folder_edits import outermost
from composer.state.workspace import Workspace
from engine.model.documents import ItemKey, Rule, RuleSet
from engine.model.outline import Outline


class Folders(QObject):
    """The folders of the selected ruleset. Which are closed is no part of the document, and outlasts its closing."""

    changed = Signal()  # one was opened or closed

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self._basis = RuleSet(""), frozenset[str]()
        self._outline = Outline(*self._basis)
        self._switched_off: tuple[object, Counter[str]] = None, Counter()  # with the rules that were counted
        self._closed: dict[object, frozenset[str]] = {}  # by the file, and the name of the ruleset
        self._place: object = None
        self._name: object = None
        workspace.changed.connect(self._follow)
        self._follow()

    @property
    def outline(self) -> Outline:
        """It is the same object for as long as edits leave it alone, as most do."""
        earlier, empty = self._basis
        self._basis = ruleset, now_empty = self._workspace.ruleset, self._workspace.selection.empty_folders
        if empty != now_empty or not _has_same_outline(earlier, ruleset):
            self._outline = Outline(ruleset, now_empty, order=self._workspace.listed_items())
        return self._outline

    @property
    def switched_off(self) -> Counter[str]:
        """How many of the rules in each folder are."""
        if (rules := self._workspace.ruleset.rules) is not self._switched_off[0]:
            self._switched_off = rules, self.outline.counts([each.folder for each in rules if not each.active])
        return self._switched_off[1]

    @property
    def closed(self) -> frozenset[str]:
        return self._closed.get(self._name, frozenset())

    @property
    def selected(self) -> list[str]:
        """The selected folders, less those that lie within another of them."""
        return outermost(self._workspace.selection.folders)

    @property
    def current(self) -> str:
        """The folder in which new things go: that of the selected rule, or else the selected one."""
        item = self._workspace.item
        return item.folder if isinstance(item, Rule) else next(iter(self.selected), "")

    @property
    def chosen_items(self) -> list[ItemKey]:
        """The selected items and all those in the selected folders, in firing order."""
        selection = self._workspace.selection
        if not (selection.also or selection.folders):
            return [selection.item] if selection.item else []
        keys = {selection.item, *selection.also}.union(*map(self.outline.items_in, self.selected))
        return [each for each in self._workspace.listed_items() if each in keys]

    def set_closed(self, folders: Iterable[str]) -> None:
        if (closed := frozenset(folders)) != self.closed:
            self._closed[self._name] = closed
            self.changed.emit()

    def _follow(self) -> None:
        document = self._workspace.document
        place = document, document.selection.ruleset
        name = document.file.path if document.file else document.name, document.ruleset.name
        if place == self._place and name != self._name:  # saved under another name, or renamed
            self._closed[name] = self.closed
        self._place, self._name = place, name


def _has_same_outline(old: RuleSet, new: RuleSet) -> bool:
    """Only rules that are not the very same are looked at, so this is quick however many there are."""
    if (len(old.rules), len(old.conditions), old.mode) != (len(new.rules), len(new.conditions), new.mode):
        return False
    changed = () if old.rules is new.rules else compress(count(), map(is_not, old.rules, new.rules))
    pairs = ((old.rules[at], new.rules[at]) for at in changed)
    return all((a.priority, a.name, a.folder) == (b.priority, b.name, b.folder) for a, b in pairs)
