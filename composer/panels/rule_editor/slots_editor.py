"""A rule's For line, which names facts, beside all the facts that the rule uses."""

from __future__ import annotations

from dataclasses import replace

from composer.panels.rule_editor.part_editor import PartEditor
from composer.state.context import Context
from composer.widgets.parts import ElidedLabel, named
from composer.wording import listing
from engine.language.parsing import parse_slots
from engine.language.printing import slots_text
from engine.model.diagnostics import Diagnostic
from engine.model.documents import Rule
from engine.model.errors import RuleError

SLOT_CODES = ("slot", "unrelated-selectors")


class SlotsEditor(PartEditor):
    """A rule can hold only a line that parses. Any other is kept here, with its fault, until it is mended."""

    def __init__(self, context: Context) -> None:
        uses = named(ElidedLabel(look="muted"), "Uses")
        super().__init__("For", "Names, if needed, such as a: Order", uses)
        self._workspace, self._checks, self._uses = context.workspace, context.checks, uses
        self._shown: tuple[object, ...] = ()
        self._drafts: dict[tuple[object, ...], tuple[str, Diagnostic]] = {}
        self.code.setToolTip("Gives facts names. Without one, a type's name stands for each fact of that type in turn.")
        self.code.edited.connect(self._write)

    def refresh(self) -> None:
        rule, key = self._workspace.item, self._workspace.selection.item
        self.setVisible(isinstance(rule, Rule) and (self._workspace.is_inference or bool(rule.slots)))
        if not isinstance(rule, Rule) or key is None:
            return
        subject, checked = self._subject(rule), self._checks.fresh
        draft = self._drafts.get(subject)
        if subject != self._shown:
            self._shown = subject
            self.code.show_text(draft[0] if draft else slots_text(rule.slots))
        if checked:
            slots = checked.slots_of(key[1])
            names = [name if name == str(type_) else f"{name} ({type_})" for name, type_ in slots]
            self._uses.say(f"Uses {listing(names) or 'no facts'}")
        self._show_faults([draft[1]] if draft else [e for e in self._checks.about(rule) if e.code in SLOT_CODES])

    def _subject(self, rule: Rule) -> tuple[object, ...]:
        return self._checks.subject.place, rule.name, rule.slots

    def _write(self, text: str, burst: object) -> None:
        if not isinstance(rule := self._workspace.item, Rule):
            return
        self._drafts.pop(self._shown, None)
        try:
            rule = replace(rule, slots=parse_slots(text))
        except RuleError as error:
            self._drafts[self._shown] = text, Diagnostic("syntax", f"{error.message} Until then, this is not used.")
        else:
            self._shown = self._subject(rule)
            self._workspace.edit_item("typing", rule, burst)
        self.refresh()
