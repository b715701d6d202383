"""The columns of the rule list, and its filter and order. A cell is made only for a row that is in view."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from composer.document.edits import Editable
from composer.editors.run_outcomes import condition_outcome, rule_outcome
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.item_views import Cell
from engine.language.ordering import name_order
from engine.model.documents import ItemKey, Rule
from engine.model.words import table_summary

Texts = dict[int, tuple[Editable, str]]  # by identity; holding the item keeps its id from being reused

_EVERYTHING = "All rules"


class ListedItem(NamedTuple):
    """A rule or a named condition in the list, with all that its cells are made from."""

    context: Context
    key: ItemKey
    item: Editable
    listed: Sequence[ItemKey]  # everything, in firing order
    can_move: bool = False

    @property
    def tone(self) -> str:
        return "muted" if isinstance(self.item, Rule) and not self.item.active else "text"


@dataclass(frozen=True, slots=True)
class ListColumn:
    """How one column is made, sorted and edited."""

    title: str
    width: int  # in characters; 0 takes the remaining room
    cell: Callable[[ListedItem], Cell]
    sort_key: Callable[[ListedItem], Any] | None = None  # left out, it sorts in firing order
    editor: Spot = Spot.CLAUSE  # where a double click leads


def _reading(entry: ListedItem) -> str:
    if isinstance(entry.item, Rule) and (table := entry.item.table):
        return table_summary(table)
    return entry.context.workspace.reading(entry.item)


def tie_note(entry: ListedItem) -> str:
    """Explains the rule's place among those of its priority, if there are others."""
    place, count = _among_equals(entry)
    order = "place in the file" if entry.context.workspace.is_inference else "name"
    return f"{count:,} rules have this priority. They go by {order}, so this is the {_ordinal(place)}." * (count > 1)


def _among_equals(entry: ListedItem) -> tuple[int, int]:
    if not isinstance(entry.item, Rule):
        return 1, 1
    workspace = entry.context.workspace
    rules = workspace.ruleset.rules

    def rank(key: ItemKey) -> tuple[int, Any, int]:
        return -rules[key[1]].priority, 0 if workspace.is_inference else name_order(rules[key[1]].name), key[1]

    first, end = (
        search(entry.listed, -entry.item.priority, hi=len(rules), key=lambda key: -rules[key[1]].priority)
        for search in (bisect_left, bisect_right)
    )
    return bisect_right(entry.listed, rank(entry.key), first, end, key=rank) - first, end - first


def _ordinal(number: int) -> str:
    ending = "th" if 10 < number % 100 < 14 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number:,}{ending}"


def _grip(entry: ListedItem) -> Cell:
    return Cell("⠿" if entry.can_move else "", "muted")


def _priority(entry: ListedItem) -> Cell:
    if not isinstance(entry.item, Rule):
        return Cell("condition", "muted")
    place, count = _among_equals(entry)
    return Cell(str(entry.item.priority), entry.tone, note=_ordinal(place) if count > 1 else "")


def _name(entry: ListedItem) -> Cell:
    is_faulty = any(each.severity == "error" for each in entry.context.checks.about(entry.item))
    mark = "▦ " if isinstance(entry.item, Rule) and entry.item.table else ""
    is_current = entry.key == entry.context.workspace.selection.item
    return Cell(mark + entry.item.name, entry.tone, is_current, note="✕" if is_faulty else "", note_tone="error")


def _outcome(entry: ListedItem) -> Cell:
    player, index = entry.context.player, entry.key[1]
    return rule_outcome(player, index, entry.item) if isinstance(entry.item, Rule) else condition_outcome(player, index)


def _tested(entry: ListedItem) -> Cell:
    runs = entry.context.scenario_runs
    covered = runs.report.coverage.get(entry.key[1]) if runs.report and entry.key[0] == "rule" else None
    if covered is None or covered.rule.name != entry.item.name:  # the report lags behind an edit
        return Cell()
    if not covered.missed:
        return Cell("✓ all", "good" if runs.is_fresh else "muted")
    share = f"{covered.reached:,} of {covered.count:,}" if covered.rule.table else f"no {covered.gap}"
    return Cell(share if covered.reached else "✕ never", "warning" if runs.is_fresh else "muted")


PRIORITY = ListColumn("Priority", 11, _priority, editor=Spot.PRIORITY)
TESTED = ListColumn("Tested", 10, _tested, lambda entry: _tested(entry).text, Spot.SCENARIOS)
OUTCOME = ListColumn("This run", 14, _outcome, lambda entry: _outcome(entry).text)
COLUMNS = (
    ListColumn("", 5, _grip),
    PRIORITY,
    ListColumn("Rule", 20, _name, lambda entry: name_order(entry.item.name), Spot.NAME),
    ListColumn("Reads as", 0, lambda entry: Cell(_reading(entry), "muted"), lambda entry: _reading(entry).casefold()),
    OUTCOME,
    TESTED,
)

KINDS: dict[str, Callable[[ListedItem], object]] = {
    _EVERYTHING: lambda entry: True,
    "Switched on": lambda entry: isinstance(entry.item, Rule) and entry.item.active,
    "Switched off": lambda entry: isinstance(entry.item, Rule) and not entry.item.active,
    "With problems": lambda entry: entry.context.checks.about(entry.item),
}


@dataclass(frozen=True, slots=True)
class ListOptions:
    """Which rules the list shows, and in which order. None of it changes the ruleset."""

    words: tuple[str, ...] = ()
    kind: str = _EVERYTHING
    column: ListColumn = PRIORITY
    is_reversed: bool = False

    @property
    def is_plain(self) -> bool:
        return self == ListOptions()

    @property
    def summary(self) -> str:
        kind = "" if self.kind == _EVERYTHING else f", {self.kind.lower()}"
        is_sorted = self.column is not PRIORITY or self.is_reversed
        return kind + f", by “{self.column.title}”{' in reverse' * self.is_reversed}, not in firing order" * is_sorted

    def keys(self, entries: Iterable[ListedItem], kept: Container[object], texts: Texts) -> list[ItemKey]:
        """The items to show. Those `kept` stay even if they do not pass. Fills `texts`, to speed up the next call."""
        shown = [
            each for each in entries if each.key in kept or (KINDS[self.kind](each) and self._has_words(each, texts))
        ]
        if self.column.sort_key:
            shown.sort(key=self.column.sort_key)
        return [each.key for each in (reversed(shown) if self.is_reversed else shown)]

    def _has_words(self, entry: ListedItem, texts: Texts) -> bool:
        return not self.words or all(map(searched_text(entry, texts).__contains__, self.words))


def searched_text(entry: ListedItem, texts: Texts) -> str:
    item = entry.item
    if id(item) in texts:
        return texts[id(item)][1]
    parts = [item.name, _reading(entry), *map(entry.context.workspace.clause_text, item.clauses.values())]
    if isinstance(item, Rule):
        parts += [item.description, *map(str, item.table.columns if item.table else ())]
    return texts.setdefault(id(item), (item, " ".join(parts).casefold()))[1]
