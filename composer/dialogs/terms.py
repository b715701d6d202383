"""The forms for a term, for a range or set, and for a definition of a BRL vocabulary."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QComboBox, QFormLayout, QWidget

from composer.dialogs.fact_types import COMMON_TYPES
from composer.document.edits import name_fault, unused_name
from composer.editors.rule_text import Assistant, LocatedSnippet, PartEditor
from composer.state.background import LatestJob
from composer.state.context import Context
from composer.widgets.controls import Label, Message, button, combo_box, named
from composer.widgets.item_views import Cell, Row, Table, dialog_size, line_height
from composer.widgets.layouts import column, row
from composer.widgets.prompts import LabelledForm, cancellable, require
from composer.wording import choice_words
from engine.assistance.repeated_calls import RepeatedCall
from engine.assistance.search import spliced_text
from engine.assistance.snippets import Kind, Snippet
from engine.formats.brl.elements import TYPES
from engine.formats.brl.terms import constant_of, shown_parameters
from engine.formats.plain_language.sentences import Paraphraser
from engine.language.checking.rulesets import Checked, check
from engine.language.syntax.lexer import WORD, is_keyword
from engine.language.syntax.parser import parse_actions, parse_condition
from engine.language.syntax.printer import Printer, type_text
from engine.language.terms import value_sets_of
from engine.library.clr_types import find_type
from engine.model import syntax
from engine.model.documents import Clause, Definition, RuleSet, Term, TermParameter, ValueSet
from engine.model.syntax import Literal, TypeName, Unparsed
from engine.model.words import counted

_EXAMPLES = "A range such as [0..100] or >= 18, or a list such as EU, US."

_BLANK = re.compile(r"\{([^{}]*)\}")
_KINDS = {
    "A condition, or a value that is worked out": ("the order is large", "Subtotal > 10000"),
    "An action": ("give {percent} percent off", "Discount = percent / 100"),
    "A constant": ("the free shipping limit", "100"),
}
_CONDITION, _ACTION, _CONSTANT = range(3)
_PAUSE_MS = 150

_PLAIN_TYPES = {choice_words(each): TypeName(each.name) for each in COMMON_TYPES}
_DEFINITION_TYPES = {choice_words(TYPES[each]): TypeName(each) for each in ("decimal", "int", "string", "boolean")}


class ValuesForm(LabelledForm):
    """The form for a range or a set, which limits a term's blank. It is checked in the ruleset `around`."""

    def __init__(self, parent: QWidget, around: RuleSet, old: ValueSet | None, *, is_used: bool = False) -> None:
        super().__init__(parent, "Edit the range or set" if old else "New range or set")
        self._start = start = old or ValueSet("", TypeName("decimal"), "")
        others = tuple(each for each in around.value_sets if each is not old)
        self._around = replace(around, rules=(), conditions=(), value_sets=others)
        self._name = self.text_field("Name", start.name, "Percent")
        self._name.setReadOnly(is_used)
        self._name.setToolTip("It is in use, so change its name with Rename." if is_used else "")
        enums = {each.name: TypeName(each.name) for each in around.enums}
        self._type = _TypeBox("Type of the values", _PLAIN_TYPES | enums, start.type)
        self._test = self.text_field("Allowed values", start.test, "[0..100]")
        self._reading = named(Message(), "Reads as")
        self._description = self.text_field("Description", start.description, "Optional")
        self.add({"Name": self._name, "Type": self._type, "Allows": self._test})
        self.add({"": self._reading, "Description": self._description})
        for signal in (self._name.textChanged, self._test.textChanged, self._type.currentIndexChanged):
            signal.connect(self._validate)
        self._validate()

    @property
    def entry(self) -> ValueSet:
        from engine.formats.workbook.cells import CellConverter, kept_unread

        name, test = self._name.text().strip(), self._test.text().strip()
        if test != self._start.test and self._type.chosen in _PLAIN_TYPES.values():
            reader = CellConverter("if", find_type(self._type.chosen.name), expects_points=True)
            try:
                test = reader.rule_text(test)
            except ValueError:  # the check then finds a fault, as it would not in 20-10 by itself
                test = kept_unread(test, reader.type)
        return replace(self._start, name=name, type=self._type.chosen, test=test, description=self._description.text())

    def _validate(self) -> None:
        values, around = self.entry, self._around
        taken = [each.name for group in (around.value_sets, around.enums, around.facts) for each in group]
        fault = name_fault(values.name, taken) or ("" if values.test else "Say which values it allows.")
        if not fault:
            errors = check(replace(around, value_sets=(values, *around.value_sets))).errors
            fault = next((each.message for each in errors if each.item == ("values", 0)), "")
        self._reading.say(_EXAMPLES if fault else f"Reads as: {Paraphraser(around).cell('if', values.test)}", "muted")
        self.show_fault(fault)


class TermForm(LabelledForm):
    """The form in which a term is worded and given its meaning.

    `around` is the ruleset in which it is checked, without the term. `value_sets` are those made meanwhile.
    """

    def __init__(self, context: Context, parent: QWidget, around: RuleSet, start: Term) -> None:
        super().__init__(parent, "Edit the term" if start.name else "New term")
        self._start, self._around, self._schema = start, around, context.workspace.document.types.schema
        self.value_sets: list[ValueSet] = []
        self._types = {each.name: each.type for each in start.parameters}
        self._boxes: dict[str, _TypeBox] = {}
        self._kind = combo_box("Kind of term", _KINDS)
        is_constant = not start.parameters and any(isinstance(each, Literal) for each in start.body.nodes)
        self._kind.setCurrentIndex(_ACTION if start.is_action else _CONSTANT if is_constant else _CONDITION)
        self._wording = self.text_field("Wording", start.name)
        self._add_blank = button("+ Blank", self._insert_blank)
        self._add_blank.setToolTip("A blank, in braces, is filled in by each rule that uses the term.")
        self._blanks = QFormLayout()
        self._meaning = PartEditor("Means", "")
        self._meaning.title.hide()  # the form has a column of labels
        self._meaning.code.setUndoRedoEnabled(True)
        self._meaning.code.show_text(Printer(around).text(start.body))
        self._checked: Checked | None = None
        self._assistant = Assistant(context, self._meaning.code, self._locate)
        self._meaning.code.menu_actions = []  # they are about the document, which this text has not joined yet
        self._reading = named(Message(), "Reads as")
        self._description = self.text_field("Description", start.description, "Optional")
        wording = column(row(self._wording, self._add_blank), self._blanks, spacing=6)
        self.add({"Kind": self._kind, "Wording": wording, "Means": self._meaning})
        self.add({"": self._reading, "Description": self._description})
        self._job = LatestJob(self)
        self._kind.currentIndexChanged.connect(self._validate)
        self._wording.textChanged.connect(self._show_blanks)
        self._meaning.code.edited.connect(self._notice_typing)
        self._show_blanks()
        self.resize(dialog_size(38, 25))  # with room for the list of completions

    @property
    def entry(self) -> Term:
        pieces, text = _BLANK.split(self._wording.text().strip()), self._meaning.code.text
        parameters = (TermParameter(name, self._types[name]) for name in self._blank_names())
        is_action = self._kind.currentIndex() == _ACTION
        is_untouched = (text, is_action) == (self._start.body.text, self._start.is_action)
        return replace(
            self._start,
            words=tuple(pieces[::2]),
            parameters=tuple(parameters),
            body=self._start.body if is_untouched else (parse_actions if is_action else parse_condition)(text),
            is_action=is_action,
            description=self._description.text(),
        )

    def _blank_names(self) -> list[str]:
        return [each.strip() for each in _BLANK.findall(self._wording.text())]

    def _insert_blank(self) -> None:
        selected = self._wording.selectedText()
        name = unused_name(selected if selected.isidentifier() else "amount", self._blank_names()).replace(" ", "")
        self._wording.insert(f"{{{name}}}")
        self._wording.setFocus()
        self._wording.setSelection(self._wording.cursorPosition() - len(name) - 1, len(name))

    def _show_blanks(self) -> None:
        names, former = list(dict.fromkeys(self._blank_names())), list(self._boxes)
        if names != former:
            # A blank that is being renamed keeps its type.
            gone = iter([each for each in former if each not in names])
            for name in names:
                if name not in former:
                    self._types[name] = self._types.get(next(gone, name), TypeName("decimal"))
            while self._blanks.rowCount():
                self._blanks.removeRow(0)
            self._last_in_order: QWidget = self._add_blank
            self._boxes = {name: self._blank_row(name) for name in names}
        self._validate()

    def _blank_row(self, name: str) -> _TypeBox:
        around = self._checked_in()
        sets = value_sets_of(around)
        named_types = {each.name: TypeName(each.name) for group in (sets, around.enums, around.facts) for each in group}
        box = _TypeBox(f"Type of {name}", _PLAIN_TYPES | named_types, self._types[name])
        box.currentIndexChanged.connect(lambda: self._retype(name, box.chosen))
        limit = named(button("Limit…", partial(self._limit, name)), f"Limit {name} to a range or set")
        self._blanks.addRow(Label(f"{name} is"), row(box, limit))
        self.setTabOrder(self._last_in_order, box)
        self.setTabOrder(box, limit)
        self._last_in_order = limit
        return box

    def _retype(self, name: str, type_: TypeName) -> None:
        self._types[name] = type_
        self._validate()

    @cancellable
    def _limit(self, name: str) -> None:
        form = ValuesForm(self, self._checked_in(), None)
        require(form)
        self.value_sets.append(form.entry)
        self._boxes[name].choose(TypeName(form.entry.name))

    def _checked_in(self) -> RuleSet:
        return replace(self._around, value_sets=(*self._around.value_sets, *self.value_sets))

    def _notice_typing(self) -> None:
        self.has_typing = True
        self._validate()

    def _validate(self) -> None:
        wording, meaning = _KINDS[self._kind.currentText()]
        self._wording.setPlaceholderText(f"For example: {wording}")
        self._meaning.code.set_placeholder(f"For example: {meaning}")
        self._add_blank.setEnabled(self._kind.currentIndex() != _CONSTANT)
        term = self.entry
        self.show_fault(self._fault(term))
        is_readable = term.body.nodes and not isinstance(term.body.nodes[0], Unparsed)
        self._reading.say(f"Reads as: {Paraphraser(self._around).item(term)}" if is_readable else "", "muted")
        self._job.debounce(_PAUSE_MS, self._check)

    def _fault(self, term: Term) -> str:
        names = [each.name for each in term.parameters]
        if fault := _wording_fault(term.words, names, self._start.words):
            return fault
        if names and self._kind.currentIndex() == _CONSTANT:
            return "A constant has no blanks. Remove them, or choose another kind."
        if any(each.key == term.key for each in self._around.terms):
            return "Another term has this wording."
        return "" if self._meaning.code.text.strip() else "Say what the term means."

    def _check(self) -> None:
        around, schema = self._checked_in(), self._schema
        ruleset = replace(around, terms=(self.entry, *around.terms))
        self._job.start(lambda _: check(ruleset, schema), self._show_faults)

    def _show_faults(self, checked: Checked) -> None:
        self._checked = checked
        is_started = bool(self._meaning.code.text.strip())
        faults = [each for each in checked.diagnostics if is_started and each.item == ("term", 0)]
        self._meaning.show_faults(faults)
        self._meaning.fixes.offer(self._assistant.fixes(faults) if faults else [])

    def _locate(self, position: int) -> LocatedSnippet | None:
        term = self.entry
        kind: Kind = "actions" if term.is_action else "condition"
        checked, text = self._checked, self._meaning.code.text
        return LocatedSnippet(Snippet(checked, text, kind, term.parameters)) if checked else None


def _wording_fault(words: Sequence[str], names: Sequence[str], old: Sequence[str] = ()) -> str:
    if re.search("[{}]", "".join(words)) and words != old:
        return "Put each blank between braces, like {amount}."
    if not "".join(words).strip():
        return "Give the term its wording."
    if any(not re.fullmatch(WORD, each) or is_keyword(each) for each in names) or len(set(names)) < len(names):
        return "Give each blank a name of its own, in one word, like {amount}."
    return ""


class RepeatedCallForm(LabelledForm):
    """The form in which a repeated call is worded. It shows how each of its places will read."""

    def __init__(self, parent: QWidget, checked: Checked, calls: Sequence[RepeatedCall], chosen: RepeatedCall) -> None:
        super().__init__(parent, "Make a term from a repeated call")
        self._checked, self._calls, self.call = checked, calls, chosen
        self.term = Term(("",), Clause())
        self._choice = combo_box("Call", (f"{e.callee}, {len(e.sites)} times" for e in calls), least_characters=20)
        self._choice.setCurrentIndex(next(at for at, each in enumerate(calls) if each is chosen))
        self._wording, self._meaning = self.text_field("Wording", chosen.wording), named(Message(), "Means")
        self._preview = Table("Preview", {"Rule": 0.3, "Will read": 0}, has_header=True, padding=7)
        self._preview.setMinimumHeight(line_height() * 10)
        self.add({"Call": self._choice, "Wording": self._wording, "Means": self._meaning, "": self._preview})
        self._choice.currentIndexChanged.connect(self._choose)
        self._wording.textChanged.connect(self._validate)
        self._validate()
        self.resize(dialog_size(46, 24))

    def _choose(self, number: int) -> None:
        self.call = self._calls[number]
        self._wording.setText(self.call.wording)
        self._validate()

    def _validate(self) -> None:
        call, wording = self.call, self._wording.text().strip()
        pieces = _BLANK.split(wording)
        names = [each.strip() for each in pieces[1::2]]
        fault = _wording_fault(pieces[::2], names)
        if not fault and len(names) != len(call.blanks):
            fault = f"Keep {counted(len(call.blanks), 'blank')}, for the arguments that differ, in their order."
        if not fault:
            self.term = term = call.term(wording, names)
            used = [each.name for each in syntax.walk(*term.body.nodes) if isinstance(each, syntax.Name)]
            if term.key in self._checked.scope.terms.visible:
                fault = "Another term has this wording."
            elif taken := next((each for each in names if used.count(each) > 1), None):
                fault = f"The call already uses the name {taken}. Give that blank another."
            self._meaning.say(term.body.text or "", "muted")
        self._preview.rows.show(0 if fault else len(call.sites), partial(self._row, call, self.term))
        self.show_fault(fault)

    def _row(self, call: RepeatedCall, term: Term, number: int) -> Row:
        site = call.sites[number]
        (start, end), (kind, index, _) = site.span, site.passage.path
        edits = (((first - start, last - start), new) for (first, last), new in call.edits(site, term))
        text = re.sub(r"\s*\n\s*", " ", spliced_text(site.passage.text[start:end], edits))
        return Row((Cell(getattr(self._checked.ruleset, str(kind))[index].name), Cell(text, is_code=True)), tip=text)


class _TypeBox(QComboBox):
    def __init__(self, name: str, choices: dict[str, TypeName], chosen: TypeName) -> None:
        super().__init__()
        self._types = list(choices.values())
        named(self, name).addItems(list(choices))
        self.choose(chosen)

    @property
    def chosen(self) -> TypeName:
        return self._types[self.currentIndex()]

    def choose(self, type_: TypeName) -> None:
        if type_ not in self._types:
            self._types.append(type_)
            self.addItem(type_text(type_))
        self.setCurrentIndex(self._types.index(type_))


class DefinitionForm(LabelledForm):
    """The form for a BRL definition: its wording and, for a constant, its value."""

    def __init__(self, parent: QWidget, old: Definition | None, taken: Collection[str]) -> None:
        super().__init__(parent, "Edit the definition" if old else "New constant")
        self._start = start = old or Definition("", type="decimal", constant="")
        self._taken = taken
        self._name = self.text_field("Name", start.name)
        self._reads = self.text_field("Reads as", start.reads or "", "As its name")
        self._type = _TypeBox("Type", _DEFINITION_TYPES, TypeName(start.type))
        self._value = self.text_field("Value", start.constant or "")
        self._description = self.text_field("Description", start.description, "Optional")
        self.add({"Name": self._name, "Reads as": self._reads})
        if start.constant is not None:
            self.add({"Type": self._type, "Value": self._value})
        self.add({"Description": self._description})
        for signal in (*(each.textChanged for each in (self._name, self._reads, self._value)), self._type.activated):
            signal.connect(self._validate)
        self._validate()

    @property
    def entry(self) -> Definition:
        return replace(
            self._start,
            name=self._name.text(),
            reads=self._reads.text() or None,
            type=self._type.chosen.name,
            constant=None if self._start.constant is None else self._value.text(),
            description=self._description.text(),
        )

    def _validate(self) -> None:
        definition = self.entry
        fault = name_fault(definition.name, self._taken)
        if definition.constant is not None and constant_of(definition) is None:
            fault = fault or f"The value does not fit the type {self._type.currentText()}."
        if shown_parameters(definition, definition.reads or "") is None:
            blanks = ", ".join(f"{{{at}}}" for at in range(len(definition.parameters)))
            fault = fault or (f"The wording can have each of these once: {blanks}." if blanks else "It has no blanks.")
        self.show_fault(fault)
