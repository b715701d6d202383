"""Shows the changes between two versions: as a list, and each one side by side."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, islice
from typing import NamedTuple

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from composer.state.background import LatestJob
from composer.widgets.code_editor import CodeEditor
from composer.widgets.controls import ElidedLabel
from composer.widgets.item_views import Cell, Row, Table
from composer.widgets.layouts import boxed, column, row, splitter
from engine.analysis.comparison import Change, by_folder, summary
from engine.analysis.items import stretches
from engine.language.syntax.highlighting import RulesetLexer
from engine.model.syntax import Span

_WORD = re.compile(r"[\w.]+|\S")
_MOST_MARKS = 300
_MOST_CHARACTERS = 50_000

_MARKS = {"added": ("+ Added", "good"), "removed": ("− Removed", "error"), "reprioritised": ("± Priority", "warning")}
_ROW_START = 40  # characters
_CONTEXT = 2  # words before the first that differs


@dataclass(frozen=True, slots=True)
class Differences:
    """Two texts, and the spans in which each differs from the other."""

    texts: tuple[str, str] = ("", "")
    spans: tuple[tuple[Span, ...], ...] = ((), ())

    @classmethod
    def of(cls, first: str, second: str) -> Differences:
        """Matches the lines first, and then the words of those that differ."""
        texts = _cut(first), _cut(second)
        if not all(texts):
            return cls(texts)
        lines = [each.splitlines(keepends=True) for each in texts]
        starts = [[0, *accumulate(map(len, each))] for each in lines]
        spans: tuple[list[Span], ...] = [], []
        for ranges in islice(stretches(*([line.strip() for line in each] for each in lines)), _MOST_MARKS):
            words = [
                list(_WORD.finditer(texts[at], starts[at][each.start], starts[at][each.stop]))
                for at, each in enumerate(ranges)
            ]
            for changed in stretches(*([word[0] for word in each] for each in words)):
                for at, each in enumerate(changed):
                    if each:
                        spans[at].append((words[at][each.start].start(), words[at][each.stop - 1].end()))
        return cls(texts, tuple(tuple(each[:_MOST_MARKS]) for each in spans))


def _cut(text: str) -> str:
    return text if len(text) <= _MOST_CHARACTERS else f"{text[:_MOST_CHARACTERS]}\n# … and more, which is not shown"


class SideBySide(QWidget):
    """Two texts beside each other, with the words that differ marked."""

    def __init__(self, names: tuple[str, str], tones: tuple[str, str], *, missing: str) -> None:
        super().__init__()
        self._tones, self._missing = tones, missing
        self._titles = [ElidedLabel(name, "part") for name in names]
        self._boxes = [CodeEditor(name, RulesetLexer(), is_read_only=True) for name in names]
        sides = [column(title, box) for title, box in zip(self._titles, self._boxes, strict=True)]
        self.setLayout(row(*sides, spacing=10, grow=sides))

    def set_titles(self, *titles: str) -> None:
        for label, title in zip(self._titles, titles, strict=True):
            label.say(title)

    def show_differences(self, found: Differences) -> None:
        for box, text, spans, tone in zip(self._boxes, found.texts, found.spans, self._tones, strict=True):
            box.setPlaceholderText(self._missing if any(found.texts) else "")
            is_table = re.search(r"^ *\|", text, re.MULTILINE)
            box.setLineWrapMode(CodeEditor.LineWrapMode.NoWrap if is_table else CodeEditor.LineWrapMode.WidgetWidth)
            box.show_text(text)
            box.move_to(spans[0][0] if spans else 0)
            box.underline(((each, tone) for each in spans), is_wavy=False)


class _FolderHeading(NamedTuple):
    path: str
    changes: Sequence[Change]


class ChangesView(QWidget):
    """A list of changes by folder, above the chosen one side by side."""

    chosen = Signal(object)  # the user has gone to this change

    def __init__(self) -> None:
        super().__init__()
        self._entries: list[Change | _FolderHeading] = []
        self._job = LatestJob(self)
        self._list = Table("Changes", {"Kind": 15, "What": 0.48, "Change": 0})
        self._list.visited.connect(self._show)
        for signal in (self._list.visited, self._list.chosen):
            signal.connect(lambda at: self.chosen.emit(self._change_at(at)))
        self._sides = SideBySide(("Before", "After"), ("error", "good"), missing="It is not there.")
        self._below = boxed(column(self._sides, margins=(14, 6, 14, 8)))
        self.setLayout(column(splitter(Qt.Orientation.Vertical, (self._list, 170, 1), (self._below, 170, 1))))

    def show_changes(self, changes: Sequence[Change], titles: tuple[str, str], if_none: str) -> None:
        self._entries = []
        for path, group in by_folder(changes):
            self._entries += [_FolderHeading(path, group)] if path else []
            self._entries += group
        self._sides.set_titles(f"Before: {titles[0]}", f"After: {titles[1]}")
        self._list.empty_text = if_none
        self._list.rows.show_items(self._entries, _row)
        self._list.clearSpans()
        for at, each in enumerate(self._entries):
            if isinstance(each, _FolderHeading):
                self._list.setSpan(at, 0, 1, self._list.rows.columnCount())
        self._list.viewport().update()
        self._below.setVisible(bool(changes))
        if changes:
            self._list.mark(first := int(isinstance(self._entries[0], _FolderHeading)))
            self._show(first)

    def _change_at(self, at: int) -> Change:
        entry = self._entries[at]
        return entry.changes[0] if isinstance(entry, _FolderHeading) else entry

    def _show(self, at: int) -> None:
        change = self._change_at(at)
        self._job.start(lambda _: Differences.of(*change.texts()), self._sides.show_differences)


def _row(change: Change | _FolderHeading) -> Row:
    if isinstance(change, _FolderHeading):
        title = Cell(f"In {change.path}", is_bold=True, note=summary(change.changes), keeps_end=True)
        return Row((title, Cell(), Cell()), fill="panel")
    if change.is_refiling:
        return _refiling_row(change)
    mark, tone = _MARKS.get(change.kind, (f"± {change.kind.capitalize()}", "warning"))
    what = Cell(change.name, note="" if change.item == "rule" else change.item)
    return Row((Cell(mark, tone), what, Cell(_gist(change))), tip=str(change))


def _refiling_row(change: Change) -> Row:
    old, new = (each or "the top level" for each in (change.old, change.new))
    what = Cell(
        change.subject if change.item == "rules" else change.name, note="folder" if change.item == "folder" else ""
    )
    where = Cell(f"from {old}" if change.item == "folder" else f"{old} → {new}", note="changes no result")
    return Row((Cell(f"→ {change.kind.capitalize()}", "muted"), what, where), tip=str(change))


def _gist(change: Change) -> str:
    """The change in one line, without a long common start that would push the difference out of view."""
    old, new = (each.split(" ") for each in change.displayed or (change.old, change.new))
    same = next((at for at, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]), 0) - _CONTEXT
    cells = max((at + 1 for at, each in enumerate(old[: max(same + _CONTEXT, 0)]) if each == "|"), default=0)
    if cells and len(" ".join(old[:cells])) <= _ROW_START:  # the tests, which say which row it is
        change = replace(change, displayed=(" ".join(old), " ".join(new[cells:])))
    elif same > _CONTEXT:
        change = replace(change, displayed=(" ".join(["…", *old[same:]]), " ".join(["…", *new[same:]])))
    return "" if change.detail == change.kind else change.detail
