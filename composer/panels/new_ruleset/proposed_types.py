"""Lists proposed fact types and their members, and lets the selected one be corrected."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit, QWidget

from composer.document.edits import name_fault
from composer.document.type_forms import default_words, written_words
from composer.panels.explorer.forms import type_name_fault
from composer.widgets.parts import Label, column, named, row
from composer.widgets.rows import Cell, Row
from composer.widgets.table import ListModel, Table
from composer.widgets.type_picker import TypePicker
from engine.facts.cells import Unreadable, loosely
from engine.facts.proposals.corrections import Corrections, MemberKey, renamed_type
from engine.facts.proposals.sources import Proposal
from engine.model.documents import RuleSet
from engine.model.syntax import TypeName

_EXAMPLES = 3


class ProposedTypes(QWidget):
    changed = Signal()

    def __init__(self, corrections: Corrections) -> None:
        super().__init__()
        self._corrections = corrections
        self._proposal = Proposal(RuleSet(""))
        self._keys: list[MemberKey] = []  # a type's own row has no member's name
        self._types: dict[MemberKey, TypeName] = {}
        self._headings: dict[MemberKey, str] = {}
        titles = ("Name", "Type", "In the sample")
        self._table = Table("Proposed types", ListModel(titles), (26, 24, 0), has_header=True)
        self._table.visited.connect(self._load)
        self._name = named(QLineEdit(), "Name of the selected line")
        self._name.textEdited.connect(self._rename)
        self._table.doubleClicked.connect(lambda: self._name.setFocus())
        self._picker = TypePicker()
        self._picker.changed.connect(self._retype)
        form = row(Label("Name"), self._name, Label("Type"), self._picker)
        self.setLayout(column(self._table, form, spacing=10))
        self.setFocusProxy(self._table)

    @property
    def fault(self) -> str:
        """Why some name cannot be used, or nothing."""
        for key in (*self._corrections.member_names, *((each, "") for each in self._corrections.type_names)):
            rivals = (
                each
                for each in self._keys
                if each != key and (each[0] == key[0] and each[1] if key[1] else not each[1])
            )
            judge = name_fault if key[1] else type_name_fault
            if fault := judge(self._name_of(key), [self._name_of(each) for each in rivals]):
                return fault
        return ""

    def offer(self, proposal: Proposal) -> None:
        self._proposal, facts = proposal, proposal.ruleset.facts
        self._types = {(fact.name, each.path[0]): each.type for fact in facts for each in fact.members if each.type}
        self._headings = {(fact.name, m.path[0]): m.source or m.path[0] for fact in facts for m in fact.members}
        self._keys = [(fact.name, name) for fact in facts for name in ("", *(each.path[0] for each in fact.members))]
        self._keys += [(each.name, "") for each in proposal.ruleset.enums]
        self._refresh()
        self._table.mark(0)
        self._load(0)

    def _name_of(self, key: MemberKey) -> str:
        corrections = self._corrections
        return corrections.member_names.get(key, key[1]) if key[1] else corrections.type_names.get(key[0], key[0])

    def _type_of(self, key: MemberKey) -> TypeName:
        return self._corrections.member_types.get(key, self._types[key])

    def _refresh(self) -> None:
        self._table.rows.show(len(self._keys), self._row)
        self.changed.emit()

    def _row(self, number: int) -> Row:
        key = self._keys[number]
        if not key[1]:
            values = next((", ".join(dict(e.values)) for e in self._proposal.ruleset.enums if e.name == key[0]), "")
            kind = Cell("list of choices" if values else "fact type", "muted")
            return Row((Cell(self._name_of(key), is_bold=True), kind, Cell(values, "muted")))
        words = written_words(renamed_type(self._type_of(key), self._corrections.type_names))
        examples = islice(dict.fromkeys(_examples(self._proposal.examples, loosely(self._headings[key]))), _EXAMPLES)
        return Row((Cell(f"    {self._name_of(key)}"), Cell(words), Cell(" · ".join(examples), "muted")))

    def _load(self, number: int) -> None:
        key = self._keys[number]
        self._name.setText(self._name_of(key))
        own_types = {name: self._name_of((name, "")) for name, member in self._keys if not member}
        self._picker.offer(self._type_of(key) if key[1] else TypeName(key[0]), own_types)
        self._picker.setEnabled(bool(key[1]))

    def _rename(self, name: str) -> None:
        key = self._keys[self._table.currentIndex().row()]
        if key[1]:
            self._corrections.member_names[key] = name.strip()
        else:
            self._corrections.type_names[key[0]] = name.strip()
        self._refresh()

    def _retype(self) -> None:
        self._corrections.member_types[self._keys[self._table.currentIndex().row()]] = self._picker.chosen
        self._refresh()


def _examples(values: Sequence[Any], name: str) -> Iterator[str]:
    """The simple values under that name, at any depth."""
    for value in values:
        if isinstance(value, list):
            yield from _examples(value, name)
        for key, each in value.items() if isinstance(value, dict) else ():
            if isinstance(each, dict | list):
                yield from _examples([each], name)
            elif name in (loosely(key), loosely(key.rpartition(".")[2])) and each not in ("", None):
                yield (
                    "error"
                    if isinstance(each, Unreadable)
                    else default_words(each)
                    if type(each) is bool
                    else str(each)
                )
