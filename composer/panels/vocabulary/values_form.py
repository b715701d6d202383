"""The dialog for a range or a set, which limits a term's blank."""

from __future__ import annotations

from dataclasses import replace

from PySide6.QtWidgets import QWidget

from composer.document.edits import name_fault
from composer.panels.vocabulary.forms import PLAIN_TYPES, Form, TypeBox
from composer.widgets.parts import Message, named
from engine.formats.plain.reading import Reader
from engine.language.checking import check
from engine.library.names import find_type
from engine.model.documents import RuleSet, ValueSet
from engine.model.syntax import TypeName

_EXAMPLES = "A range such as [0..100] or >= 18, or a list such as EU, US."


class ValuesForm(Form):
    """`around` is the ruleset in which it is checked."""

    def __init__(self, parent: QWidget, around: RuleSet, old: ValueSet | None, *, is_used: bool = False) -> None:
        super().__init__(parent, "Edit the range or set" if old else "New range or set")
        self._start = start = old or ValueSet("", TypeName("decimal"), "")
        others = tuple(each for each in around.value_sets if each is not old)
        self._around = replace(around, rules=(), conditions=(), value_sets=others)
        self._name = self.text_field("Name", start.name, "Percent")
        self._name.setReadOnly(is_used)
        self._name.setToolTip("It is in use, so change its name with Rename." if is_used else "")
        enums = {each.name: TypeName(each.name) for each in around.enums}
        self._type = TypeBox("Type of the values", PLAIN_TYPES | enums, start.type)
        self._test = self.text_field("Allowed values", start.test, "[0..100]")
        self._reading = named(Message(), "Reads as")
        self._description = self.text_field("Description", start.description, "Optional")
        self.add("Name", self._name)
        self.add("Type", self._type)
        self.add("Allows", self._test)
        self.add("", self._reading)
        self.add("Description", self._description)
        for signal in (self._name.textChanged, self._test.textChanged, self._type.currentIndexChanged):
            signal.connect(self._judge)
        self._judge()

    @property
    def entry(self) -> ValueSet:
        from engine.formats.workbook.cells import ColumnCells, kept_unread  # its patterns take time to compile

        name, test = self._name.text().strip(), self._test.text().strip()
        if test != self._start.test and self._type.chosen in PLAIN_TYPES.values():
            reader = ColumnCells("if", find_type(self._type.chosen.name), expects_points=True)
            try:
                test = reader.rule_text(test)
            except ValueError:  # the check then finds a fault, as it would not in 20-10 by itself
                test = kept_unread(test, reader.type)
        return replace(self._start, name=name, type=self._type.chosen, test=test, description=self._description.text())

    def _judge(self) -> None:
        values, around = self.entry, self._around
        taken = [each.name for group in (around.value_sets, around.enums, around.facts) for each in group]
        fault = name_fault(values.name, taken) or ("" if values.test else "Say which values it allows.")
        if not fault:
            errors = check(replace(around, value_sets=(values, *around.value_sets))).errors
            fault = next((each.message for each in errors if each.item == ("values", 0)), "")
        self._reading.say(_EXAMPLES if fault else f"Reads as: {Reader(around).cell('if', values.test)}", "muted")
        self.object_to(fault)
