"""The rows of the facts after a step, with what that step did to them."""

from __future__ import annotations

from functools import partial
from typing import Any

from composer.document.xml_changes import NodeChange, changed_nodes
from composer.panels.facts.slots import FactPath, Slot
from composer.state.player import Recording, last_operations
from composer.widgets.rows import Cell, Row
from composer.wording import fact_words, value_words
from engine.debugging.timeline import ABSENT
from engine.model import types
from engine.model.types import LibraryType

_SIGNS = {
    "asserted": ("+", "good", "good_fill"),
    "updated": ("↻", "accent", "selected"),
    "retracted": ("✕", "error", "error_fill"),
}
_MOST_OPENED = 30


class StepRows:
    def __init__(self, recording: Recording, position: int) -> None:
        self._recording = recording
        step = recording.timeline.steps[position - 1] if position else None
        self._facts = recording.timeline.facts_at(position)
        self.before: dict[FactPath, Any] = {each.path: each.old for each in step.changes} if step else {}
        self._activity = last_operations(step) if step else {}
        self.documents = {label: text for label, text in self._facts.items() if recording.is_document(label, text)}

    @property
    def touched(self) -> list[FactPath]:
        return [*self.before, *((label,) for label in self._activity)]

    def node_changes(self, label: str) -> tuple[NodeChange, ...]:
        old = self.before.get((label,))
        return changed_nodes(old, self.documents[label]) if isinstance(old, str) else ()

    def top(self) -> list[Row]:
        checked = self._recording.checked
        if not checked.scope.has_working_memory:
            return self._rows(Slot((), self._facts, checked.root))
        # The engine's own order stays the same whichever way the user came to this step.
        labels = [each for each in self._recording.timeline.fact_types if each in self._facts or (each,) in self.before]
        listed = set(labels)
        return [*map(self._fact_row, labels), *(self._heading(each) for each in self._activity if each not in listed)]

    def _fact_row(self, label: str) -> Row:
        if label in self.documents:
            nodes = [_node_row(label, each) for each in self.node_changes(label)]
            return self._heading(label, nodes, "XML document")
        is_gone = label not in self._facts
        value = self.before[label,] if is_gone else self._facts[label]
        slot = Slot((label,), value, self._recording.timeline.fact_types.get(label, types.UNKNOWN))
        if isinstance(value, str) and is_gone and self._recording.is_document(label, value):
            return self._heading(label, words="XML document")
        return self._heading(label, slot if slot.has_children else None, "" if slot.has_children else slot.words)

    def _heading(self, label: str, inside: Slot | list[Row] | None = None, words: str = "") -> Row:
        """An XML node, and a fact that came and went within the step, have nothing inside."""
        operation = self._activity.get(label, "")
        sign, tone, fill = _SIGNS.get(operation, ("", "muted", ""))
        note = f"{sign} {operation}" if operation else words
        shade = "muted" if operation == "retracted" else "text"
        name = Cell(fact_words(label), shade, is_bold=True, note=note, note_tone=tone, keeps_end=True)
        return Row(
            (name, Cell()),
            tip=f"{label} {note}".strip(),
            key=label,
            subject=(label, None) if label in self.documents else None,
            fill=fill,
            children=partial(self._rows, inside) if isinstance(inside, Slot) else inside.copy if inside else None,
            starts_open=len(self._facts) <= _MOST_OPENED,
            is_wide=True,
        )

    def _rows(self, parent: Slot) -> list[Row]:
        return [self._row(each) for each in parent.children()]

    def _row(self, slot: Slot) -> Row:
        is_changed = slot.path in self.before
        note = f"was {value_words(self.before[slot.path], is_name=slot.is_name)}" if is_changed else ""
        tone = "muted" if slot.value is ABSENT or slot.is_container else "text"
        # A record holds no enumerator or the like, so null would be a false report of one.
        if isinstance(slot.type, LibraryType) and slot.value is None:
            return Row((Cell(slot.title), Cell("not shown", "muted")), slot.key)
        value = Cell(slot.words, tone, is_bold=is_changed, is_code=True, note=note, note_tone="warning")
        fill = "warning_fill" if is_changed else ""
        children = partial(self._rows, slot) if slot.has_children else None
        return Row((Cell(slot.title), value), slot.key, fill=fill, children=children, starts_open=slot.starts_open)


def _node_row(label: str, change: NodeChange) -> Row:
    note = "new" if change.old is None else f"was {change.old or 'empty'}"
    value = Cell(change.new, is_bold=True, is_code=True, note=note, note_tone="warning")
    name = Cell(change.path.rpartition("/")[2])
    return Row((name, value), change.path, (label, change), "warning_fill", tip=f"{change.path}: {change.new}, {note}")
