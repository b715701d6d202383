"""The editor of a formula, which reads like a cell: `member = expression`, with its value below."""

from __future__ import annotations

from dataclasses import replace

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent

from composer.panels.rule_editor.clause_box import ClauseBox
from composer.state.context import Context
from composer.widgets.controls import Message, action_button, is_enter, named
from composer.widgets.layouts import STRETCH, boxed, column, row
from composer.wording import FORMULA_SIGN, type_words
from engine.assistance.quick_fixes import MissingMember, member_to_create
from engine.facts.declarations import written_type
from engine.facts.display import exact_text
from engine.language.declarations import with_line
from engine.model.documents import MemberDeclaration, Rule

_PLACEHOLDER = "Type a member and its value, such as Total = Price * Quantity"
_UNNAMED = "Put a name for the result before the =, as in Total = Price * Quantity."


class FormulaEditor(ClauseBox):
    """Enter, or leaving the formula, declares a member that is new."""

    def __init__(self, context: Context) -> None:
        super().__init__(context, "then", "Formula", _PLACEHOLDER)
        self.title.setText(f"{FORMULA_SIGN} Set")
        self._is_typed = False  # since its member was last looked for
        self._value = named(Message(), "Value of the formula")
        self._order = action_button(context.actions["order_by_dependencies"])
        below = column(self._value, row(self._order, STRETCH), margins=(self.title.width() + 2, 2, 0, 0))
        self._lines.addWidget(boxed(below))
        self._workspace.committing.connect(self._leave)
        context.results.changed.connect(self.refresh)

    @property
    def formula(self) -> Rule | None:
        item = self._workspace.item
        return item if isinstance(item, Rule) and item.is_formula else None

    def refresh(self) -> None:
        self.setVisible((rule := self.formula) is not None)
        if rule is None:
            return
        self._is_typed &= rule.then is self._clause
        found = self._show_clause(rule.then) or [each for each in self._checks.about(rule) if each.place.part]
        if found and self.code.text.lstrip().startswith("="):
            found = [replace(found[0], message=_UNNAMED)]
        new = self._new_member() if found else None
        if new or not self.code.text.strip():
            self.show_faults([])
        else:
            self._show_found(found)
        words = f"{new.name} is new. Press Enter to add it, as {type_words(new.type)}." if new else self._words(rule)
        self._value.say(words, "muted" if new else "plain-box")
        latest = self._context.results.latest
        self._order.setVisible(bool(latest and latest.premature_read))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        is_end = (
            isinstance(event, QKeyEvent)
            and is_enter(event)
            and not event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        )
        if is_end and event.type() == QEvent.Type.KeyPress:
            self._declare()
            return True
        return False

    def _words(self, rule: Rule) -> str:
        """What the member comes to on the test facts. During a run, the step's own value stands in the box."""
        latest = self._context.results.latest
        if latest is None or latest.checked.errors or not rule.active or self._context.player.is_active:
            return ""
        if latest.outcome.error:
            return f"No value: {latest.premature_read or latest.outcome.error.message}"
        if any(latest.checked.ruleset.rules[each] == rule for each in latest.outcome.idle):
            return "It is not in effect for these test facts."
        path = tuple(rule.member.split("."))
        for each in latest.outcome.values or ():
            if each.is_set and (each.path[1:] == path[1:] and each.fact == path[0] if each.fact else each.path == path):
                place = each.place(latest.checked)
                return f"= {exact_text(each.value, place.type, place.shown) or 'empty'}"
        return "It is not worked out for these test facts." if latest.outcome.values is not None else ""

    def _new_member(self) -> MissingMember | None:
        found = self._locate(0)
        return member_to_create(found.snippet) if found and not self._workspace.document.is_read_only else None

    def _leave(self) -> None:
        if self._is_typed:
            self._declare()

    def _declare(self) -> None:
        """Declares the member without a default, so that it cannot be read before it is worked out."""
        self._is_typed = False
        checked, ruleset = self._checks.checked, self._workspace.ruleset
        if self.formula and checked and checked.ruleset.facts == ruleset.facts and (new := self._new_member()):
            owner = checked.fact_types.get(new.fact, checked.root)
            line = MemberDeclaration((new.name,), written_type(new.type, {}))
            self._workspace.edit_ruleset(
                "new member", with_line(replace(checked, ruleset=ruleset), owner, line.path, line)
            )
            self._workspace.announced.emit(f"Added {new.name} to {owner}, as {type_words(new.type)}.")

    def _write(self, text: str, burst: object) -> None:
        if self.formula:
            self._is_typed = True
            super()._write(text, burst)
