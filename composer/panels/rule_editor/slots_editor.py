"""A rule's For line, which names facts, beside all the facts that the rule uses."""

from __future__ import annotations

from dataclasses import replace

from composer.panels.assistance.assistant import Assistant, snippet_in
from composer.panels.rule_editor.part_editor import PartEditor
from composer.state.context import Context
from composer.widgets.parts import ElidedLabel, named
from engine.formats.ruleset.blocks import Line
from engine.formats.ruleset.declarations import for_text, read_slots
from engine.model.diagnostics import Diagnostic
from engine.model.documents import Rule, UnparsedSlot
from engine.model.words import listing

SLOT_CODES = ("slot", "unrelated-selectors")
_NO_COMMENT = "This box holds only names and types. Put the comment in If, or in the description."


class SlotsEditor(PartEditor):
    def __init__(self, context: Context) -> None:
        uses = named(ElidedLabel(look="muted"), "Uses")
        super().__init__("For", "Names, if needed, such as a: Order", uses)
        self._workspace, self._checks, self._uses = context.workspace, context.checks, uses
        self._shown: tuple[object, object] = None, None
        self.code.setToolTip("Gives facts names. Without one, a type's name stands for each fact of that type in turn.")
        self.code.edited.connect(self._write)
        Assistant(context, self.code, snippet_in(context, self.code, "slots"))

    def refresh(self) -> None:
        rule, key = self._workspace.item, self._workspace.selection.item
        self.setVisible(isinstance(rule, Rule) and (self._workspace.is_inference or bool(rule.slots)))
        if not isinstance(rule, Rule) or key is None:
            return
        subject = self._checks.subject.place, key
        if self._shown != (subject, rule.slots):
            self._shown = subject, rule.slots
            self.code.show_text(for_text(rule.slots))
        if rule.slots and isinstance(rule.slots[0], UnparsedSlot):
            self._uses.say("")
            self._show_faults([Diagnostic("syntax", rule.slots[0].message, span=(0, len(self.code.text)))])
            return
        if checked := self._checks.fresh:
            slots = checked.slots_of(key[1])
            names = [name if name == str(type_) else f"{name} ({type_})" for name, type_ in slots]
            self._uses.say(f"Uses {listing(names) or 'no facts'}")
        self._show_faults([each for each in self._checks.about(rule) if each.code in SLOT_CODES])

    def _write(self, text: str, burst: object) -> None:
        if isinstance(rule := self._workspace.item, Rule):
            slots = read_slots(text)
            if Line(0, text, "").comment and not any(isinstance(each, UnparsedSlot) for each in slots):
                slots = (UnparsedSlot(text=" ".join(text.splitlines()).strip(), message=_NO_COMMENT),)
            self._shown = self._shown[0], slots
            self._workspace.edit_item("typing", replace(rule, slots=slots), burst)
