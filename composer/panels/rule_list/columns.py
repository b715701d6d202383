"""The columns of the rule list. Each makes its cell only for a row that is in view."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from composer.document.selection import Editable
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
    """What a cell is made from."""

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
    title: str
    width: int  # in characters; 0 takes the remaining room
    cell: Callable[[ListedItem], Cell]
    sort_key: Callable[[ListedItem], Any] | None = None  # left out, it sorts in firing order
    editor: Spot = Spot.CLAUSE  # where a double click leads


def _reading(line: ListedItem) -> str:
    if isinstance(line.item, Rule) and (table := line.item.table):
        return table_summary(table)
    return line.context.workspace.reading(line.item)


def tie_note(line: ListedItem) -> str:
    """Explains the rule's place among those of its priority, if there are others."""
    place, count = _among_equals(line)
    order = "place in the file" if line.context.workspace.is_inference else "name"
    return f"{count:,} rules have this priority. They go by {order}, so this is the {_ordinal(place)}." * (count > 1)


def _among_equals(line: ListedItem) -> tuple[int, int]:
    if not isinstance(line.item, Rule):
        return 1, 1
    workspace = line.context.workspace
    rules = workspace.ruleset.rules

    def rank(key: ItemKey) -> tuple[int, Any, int]:
        return -rules[key[1]].priority, 0 if workspace.is_inference else name_order(rules[key[1]].name), key[1]

    first, end = (
        search(line.listed, -line.item.priority, hi=len(rules), key=lambda key: -rules[key[1]].priority)
        for search in (bisect_left, bisect_right)
    )
    return bisect_right(line.listed, rank(line.key), first, end, key=rank) - first, end - first


def _ordinal(number: int) -> str:
    ending = "th" if 10 < number % 100 < 14 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number:,}{ending}"


def _grip(line: ListedItem) -> Cell:
    return Cell("⠿" if line.can_move else "", "muted")


def _priority(line: ListedItem) -> Cell:
    if not isinstance(line.item, Rule):
        return Cell("condition", "muted")
    place, count = _among_equals(line)
    return Cell(str(line.item.priority), line.tone, note=_ordinal(place) if count > 1 else "")


def _name(line: ListedItem) -> Cell:
    is_faulty = any(each.severity == "error" for each in line.context.checks.about(line.item))
    mark = "▦ " if isinstance(line.item, Rule) and line.item.table else ""
    is_current = line.key == line.context.workspace.selection.item
    return Cell(mark + line.item.name, line.tone, is_current, note="✕" if is_faulty else "", note_tone="error")


def _outcome(line: ListedItem) -> Cell:
    player, index = line.context.player, line.key[1]
    return rule_outcome(player, index, line.item) if isinstance(line.item, Rule) else condition_outcome(player, index)


def _tested(line: ListedItem) -> Cell:
    runs = line.context.scenario_runs
    covered = runs.report.coverage.get(line.key[1]) if runs.report and line.key[0] == "rule" else None
    if covered is None or covered.rule.name != line.item.name:  # the report lags behind an edit
        return Cell()
    if not covered.missed:
        return Cell("✓ all", "good" if runs.is_fresh else "muted")
    share = f"{covered.reached:,} of {covered.count:,}" if covered.rule.table else f"no {covered.gap}"
    return Cell(share if covered.reached else "✕ never", "warning" if runs.is_fresh else "muted")


PRIORITY = ListColumn("Priority", 11, _priority, editor=Spot.PRIORITY)
TESTED = ListColumn("Tested", 10, _tested, lambda line: _tested(line).text, Spot.SCENARIOS)
OUTCOME = ListColumn("This run", 14, _outcome, lambda line: _outcome(line).text)
COLUMNS = (
    ListColumn("", 5, _grip),
    PRIORITY,
    ListColumn("Rule", 20, _name, lambda line: name_order(line.item.name), Spot.NAME),
    ListColumn("Reads as", 0, lambda line: Cell(_reading(line), "muted"), lambda line: _reading(line).casefold()),
    OUTCOME,
    TESTED,
)

KINDS: dict[str, Callable[[ListedItem], object]] = {
    _EVERYTHING: lambda line: True,
    "Switched on": lambda line: isinstance(line.item, Rule) and line.item.active,
    "Switched off": lambda line: isinstance(line.item, Rule) and not line.item.active,
    "With problems": lambda line: line.context.checks.about(line.item),
}


@dataclass(frozen=True, slots=True)
class ListOptions:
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
    parts = [item.name, _reading(line), *map(line.context.workspace.clause_text, item.clauses.values())]
    if isinstance(item, Rule):
        parts += [item.description, *map(str, item.table.columns if item.table else ())]
    return texts.setdefault(id(item), (item, " ".join(parts).casefold()))[1]
