"""Which rules the list shows, and in which order. None of it changes the ruleset."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass

from composer.document.selection import Editable
from composer.panels.rule_list.columns import PRIORITY, ListColumn, ListedItem, reading
from engine.model.documents import ItemKey, Rule

Texts = dict[int, tuple[Editable, str]]  # by identity; holding the item keeps its id from being reused

EVERYTHING = "All rules"
KINDS: dict[str, Callable[[ListedItem], object]] = {
    EVERYTHING: lambda line: True,
    "Switched on": lambda line: isinstance(line.item, Rule) and line.item.active,
    "Switched off": lambda line: isinstance(line.item, Rule) and not line.item.active,
    "With problems": lambda line: line.context.checks.about(line.item),
}


@dataclass(frozen=True, slots=True)
class ListOptions:
    words: tuple[str, ...] = ()
    kind: str = EVERYTHING
    column: ListColumn = PRIORITY
    is_reversed: bool = False

    @property
    def is_plain(self) -> bool:
        return self == ListOptions()

    @property
    def summary(self) -> str:
        kind = "" if self.kind == EVERYTHING else f", {self.kind.lower()}"
        is_sorted = self.column is not PRIORITY or self.is_reversed
        return kind + f", by “{self.column.title}”{' in reverse' * self.is_reversed}, not in firing order" * is_sorted

    def keys(self, lines: Iterable[ListedItem], kept: Container[object], texts: Texts) -> list[ItemKey]:
        """Those `kept` stay, even if they do not pass. `texts` is filled, to speed up the next call."""
        shown = [
            each for each in lines if each.key in kept or (KINDS[self.kind](each) and self._has_words(each, texts))
        ]
        if self.column.sort_key:
            shown.sort(key=self.column.sort_key)
        return [each.key for each in (reversed(shown) if self.is_reversed else shown)]

    def _has_words(self, line: ListedItem, texts: Texts) -> bool:
        return not self.words or all(map(searched_text(line, texts).__contains__, self.words))


def searched_text(line: ListedItem, texts: Texts) -> str:
    item = line.item
    if id(item) in texts:
        return texts[id(item)][1]
    parts = [item.name, reading(line), *map(line.context.workspace.clause_text, item.clauses.values())]
    if isinstance(item, Rule):
        parts += [item.description, *map(str, item.table.columns if item.table else ())]
    return texts.setdefault(id(item), (item, " ".join(parts).casefold()))[1]
