"""Turns records into facts that are ready to run, working out the steps once for all records of one shape."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from itertools import repeat
from operator import eq
from typing import TYPE_CHECKING, Any

from engine.execution.rules import Rules
from engine.facts.building import Builder, GivenValue, facts_builder
from engine.facts.files import FactRecord, ParsedJson
from engine.library.dates import in_zone
from engine.model.errors import RuleError

if TYPE_CHECKING:
    from engine.facts.tabular.tables import FactRow, RowLayout

_MOST_SHAPES = 200  # a builder costs as much as some fifty records
_REMEMBERED_CELLS = 2**16  # of all columns together
_NO_ROWS = frozenset({str, bytes, ParsedJson})


class Conformer:
    """Gives the facts of records for rules with one root fact.

    A shape is the names that a line of JSON gives, or the cells that a row fills. A record that its shape's builder
    refuses is read again step by step, which gives the error its words.
    """

    def __init__(self, rules: Rules) -> None:
        self._rules, self._root = rules, rules.checked.root
        self._builder_for = in_zone(rules.checked.ruleset.timezone, facts_builder)
        self._builders: dict[Any, Builder | None] = {}
        self._columns = lru_cache(4)(self._columns_of)
        self._layout: RowLayout | None = None
        self._width = 0
        self._full_row: Builder | None = None  # for that layout

    def facts(self, record: FactRecord) -> Any:
        content: Any = record[2]
        try:
            if type(content) is str:
                given = record.facts(self._root)
                build = self._builders.get(names := tuple(given)) or self._builder(names, lambda: _named(names))
                return build(given) if build else self._rules.conformed(given)
            if type(content) not in _NO_ROWS and isinstance(content, tuple):
                cells = content[1]
                is_usual = content[0] is self._layout and "" not in cells and len(cells) == self._width
                if build := self._full_row if is_usual else self._row_builder(content):  # type: ignore[arg-type]
                    return build(cells)
        except (ValueError, RecursionError):
            pass
        return self._rules.conformed(record.facts(self._root))

    def _row_builder(self, row: FactRow) -> Builder | None:
        layout, cells, _ = row
        if len(cells) != len(layout.headings) and not layout.is_grid:
            return None
        blanks = (*map(eq, cells, repeat("")), *[True] * (len(layout.headings) - len(cells)))
        build = self._builder(
            (layout, blanks), lambda: [each for each in self._columns(layout) if not blanks[each.key]]
        )
        if not any(blanks):
            self._layout, self._width, self._full_row = layout, len(cells), build
        return build

    def _columns_of(self, layout: RowLayout) -> list[GivenValue]:
        columns = layout.readers(self._root)
        remembered = max(_REMEMBERED_CELLS // max(len(columns), 4), 1)
        remember = lru_cache(remembered, typed=layout.is_grid)  # in a sheet, 1 and TRUE are equal
        return [GivenValue(each.position, each.path, read, remember) for each, read in columns]

    def _builder(self, shape: Any, values: Callable[[], list[GivenValue]]) -> Builder | None:
        if shape not in self._builders and len(self._builders) < _MOST_SHAPES:
            try:
                self._builders[shape] = self._builder_for(self._root, values())
            except RuleError:
                self._builders[shape] = None
        return self._builders.get(shape)


def _named(names: tuple[str, ...]) -> list[GivenValue]:
    return [GivenValue(name, (name,)) for name in names]
