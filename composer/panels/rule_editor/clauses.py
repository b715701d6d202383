"""The If, Then or Else of a rule, with its faults beneath it."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt

from composer.document.edits import with_clause
from composer.editors.assistant import Assistant, LocatedSnippet, snippet_in
from composer.editors.part_editor import SLOT_CODES, PartEditor
from composer.editors.values_in_place import ValuesInPlace
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.controls import ElidedLabel, action_button, named
from engine.formats.ruleset.blocks import Line
from engine.formats.ruleset.declarations import for_text, read_slots
from engine.language.assistance.snippets import Kind, Snippet
from engine.language.parsing import parse_actions, parse_condition
from engine.model.diagnostics import Diagnostic, Part
from engine.model.documents import Clause, Rule, UnparsedSlot
from engine.model.syntax import Unparsed
from engine.model.words import listing

if TYPE_CHECKING:
    from composer.editors.condition_builder import ConditionBuilder

_PLACEHOLDERS = {
    "if": "Type a condition, such as Total > 100",
    "then": "Nothing happens. Type an action, such as Discount = 0.05",
    "else": "Nothing happens. Type an action for when the If is false.",
}

_NO_COMMENT = "This box holds only names and types. Put the comment in If, or in the description."


class ClauseEditor(PartEditor):
    """Every keystroke goes straight into the document, so there is never typed text to lose."""

    def __init__(self, context: Context, part: Part) -> None:
        beside = [action_button(context.actions["build_condition"], text="Build")] if part == "if" else []
        super().__init__(part.capitalize(), _PLACEHOLDERS[part], *beside)
        self._workspace, self._checks, self._part = context.workspace, context.checks, part
        self._clause: Clause | None = None
        self._untouched = ("", Clause())
        self._mended: object = None
        self._builder: ConditionBuilder | None = None
        self._assistant = Assistant(context, self.code, self._locate)
        self._values = ValuesInPlace(context, self.code, part)
        self.code.edited.connect(self._write)
        for each in beside:
            self._toggle = each
            each.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # Tab leads from If to Then, and the command has a key
            each.setToolTip("Choose members, comparisons and values instead of typing (Ctrl+B)")
            context.on_reveal(Spot.BUILDER, self._switch_builder)

    def refresh(self) -> None:
        item = self._workspace.item
        clause = item.clauses.get(self._part) if item else None
        self.setVisible(clause is not None)
        if item is None or clause is None:
            return
        if clause is not self._clause:
            self._clause, self._untouched = clause, (self._workspace.clause_text(clause), clause)
            self.code.show_text(self._untouched[0])
            self._show_faults([])
        self._values.refresh()
        unparsed = [node for node in clause.nodes if isinstance(node, Unparsed)]
        found = [each for each in self._checks.about(item) if each.place.part == self._part]
        if unparsed:
            self._show_faults([Diagnostic("syntax", node.message, span=node.span) for node in unparsed])
        elif found or self._checks.fresh:
            self._show_faults(found)
        else:
            self.code.underline([])  # the message stays until the check answers, so that the layout does not jump
        if self._builder and not self._builder.isHidden() and self._workspace.document.is_read_only:
            self._switch_builder()
        if self._builder and not self._builder.isHidden():
            self._builder.refresh(self._snippet(), (self._checks.subject.place, self._workspace.selection.item))

    def _show_faults(self, faults: list[Diagnostic]) -> None:
        super()._show_faults(faults)
        subject = self.code.text, faults, self._checks.checked
        if subject != self._mended:
            self._mended = subject
            self._fixes.offer(self._assistant.fixes(faults) if faults else [])

    def _snippet(self) -> Snippet | None:
        checked, slots = self._checks.checked, getattr(self._workspace.item, "slots", ())
        kind: Kind = "condition" if self._part == "if" else "actions"
        return Snippet(checked, self.code.text, kind, slots) if checked else None

    def _locate(self, position: int) -> LocatedSnippet | None:
        return LocatedSnippet(snippet) if (snippet := self._snippet()) else None

    def _switch_builder(self) -> None:
        from composer.editors.condition_builder import ConditionBuilder

        if self._builder is None:
            self._builder = ConditionBuilder(self._toggle)
            self._builder.edited.connect(self._write_built)
            self._box.addWidget(self._builder)
            self._builder.hide()
        is_wanted = self._builder.isHidden()
        self._toggle.setFocusPolicy(Qt.FocusPolicy.TabFocus if is_wanted else Qt.FocusPolicy.NoFocus)
        self._builder.setVisible(is_wanted)
        self._builder.take_room(is_wanted)
        self._toggle.setText("Close" if is_wanted else "Build")
        self.refresh()
        if is_wanted:
            self._builder.focus()
        else:
            self.focus()

    def _write_built(self, text: str, burst: object) -> None:
        self.code.show_text(text)
        self._write(text, burst)

    def _write(self, text: str, burst: object) -> None:
        if item := self._workspace.item:
            parse = parse_condition if self._part == "if" else parse_actions
            # Text that is typed back to what it was gets its clause back, and an imported one then saves as it came.
            self._clause = self._untouched[1] if text == self._untouched[0] else parse(text)
            self._workspace.edit_item("typing", with_clause(item, self._part, self._clause), burst)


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
