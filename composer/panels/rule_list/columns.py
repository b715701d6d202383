"""The columns of the rule list. Each makes its cell only for a row that is in view."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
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


def reading(line: ListedItem) -> str:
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
    ListColumn("Reads as", 0, lambda line: Cell(reading(line), "muted"), lambda line: reading(line).casefold()),
    OUTCOME,
    TESTED,
)
