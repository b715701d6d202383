"""A ruleset's items arranged by folder, as the window's tree shows them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Container, Iterable, Iterator
from functools import cached_property
from typing import TypeAlias

from engine.model.documents import ItemKey, RuleSet
from engine.model.folders import lineage, name_of, parent_of

OutlineEntry: TypeAlias = ItemKey | str  # an item, or the path of a folder


class Outline:
    """The folders of a ruleset and what each holds: in `order`, or else by priority and as in the file.

    A folder stands where its first rule would. Those that are `empty` come last, and then the named conditions.
    `sizes` counts the rules in each folder and in those inside it.
    """

    def __init__(
        self,
        ruleset: RuleSet,
        empty: Iterable[str] = (),
        only: Collection[ItemKey] | None = None,
        order: Iterable[ItemKey] | None = None,
    ) -> None:
        rules = ruleset.rules
        self._children: dict[str, list[OutlineEntry]] = {"": []}
        priorities, homes = [each.priority for each in rules], [each.folder for each in rules]
        if order is None:
            indexes = sorted(range(len(rules)), key=priorities.__getitem__, reverse=True)
        else:
            indexes = [at for kind, at in order if kind == "rule"]
        self._order = indexes = [at for at in indexes if only is None or ("rule", at) in only]
        for index in indexes:
            (self._children.get(homes[index]) or self._entries_of(homes[index])).append(("rule", index))
        for folder in sorted(empty):
            self._entries_of(folder)
        conditions: list[ItemKey] = [("condition", at) for at in range(len(ruleset.conditions))]
        self._children[""] += [each for each in conditions if only is None or each in only]
        self.folders = [*self._children][1:]
        self.sizes = self.counts(map(homes.__getitem__, indexes))

    @cached_property
    def is_in_order(self) -> bool:
        """Whether reading from the top down gives the rules in their order. It does not where folders take turns."""
        return not self.folders or self._order == [at for kind, at in self.items_in("") if kind == "rule"]

    def counts(self, homes: Iterable[str]) -> Counter[str]:
        """How many of some rules lie in each folder or in those inside it, given the folder of each."""
        counts = Counter(homes)
        for folder in reversed(self.folders):  # each is listed after the one that holds it
            counts[parent_of(folder)] += counts[folder]
        return counts

    def entries(self, folder: str = "", closed: Container[str] = ()) -> Iterator[OutlineEntry]:
        """All that is in the folder, from the top down, without the contents of those that are closed."""
        waiting = self._children.get(folder, [])[::-1]
        while waiting:
            yield (entry := waiting.pop())
            if isinstance(entry, str) and entry not in closed:
                waiting += reversed(self._children[entry])

    def items_in(self, folder: str) -> list[ItemKey]:
        return [each for each in self.entries(folder) if not isinstance(each, str)]

    def names_in(self, folder: str) -> list[str]:
        """The names of the folders that lie directly in this one."""
        return [name_of(each) for each in self.folders if parent_of(each) == folder]

    def _entries_of(self, folder: str) -> list[OutlineEntry]:
        if folder not in self._children:
            for each in lineage(folder):
                if each not in self._children:
                    self._children[each] = []
                    self._children[parent_of(each)].append(each)
        return self._children[folder]
