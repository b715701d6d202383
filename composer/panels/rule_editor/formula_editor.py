"""The editor of a formula, which reads like a cell: `member = expression`, with its value below."""

from __future__ import annotations

from dataclasses import replace

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent

from composer.editors.rule_text import Assistant, PartEditor, snippet_in
from composer.editors.run_outcomes import ValuesInPlace
from composer.state.context import Context
from composer.widgets.controls import Message, action_button, button, is_enter, named
from composer.widgets.layouts import STRETCH, boxed, column, row
from composer.wording import FORMULA_SIGN, type_words
from engine.assistance.quick_fixes import MissingMember, member_to_create
from engine.facts.declarations import written_type
from engine.facts.display import exact_text
from engine.language.declarations import with_line
from engine.language.syntax.parser import parse_actions
from engine.model.documents import Clause, MemberDeclaration, Rule
from engine.model.errors import Diagnostic
from engine.model.syntax import Unparsed

_PLACEHOLDER = "Type a member and its value, such as Total = Price * Quantity"


class FormulaEditor(PartEditor):
    """Every keystroke goes into the document. Enter, or leaving the formula, declares a member that is new."""

    def __init__(self, context: Context) -> None:
        pick = named(button("fx", self._pick_function), "Insert a function in Formula")
        pick.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the command has a key
        pick.setToolTip(context.actions["insert_function"].toolTip())
        context.actions["insert_function"].enabledChanged.connect(pick.setEnabled)
        super().__init__("Formula", _PLACEHOLDER, pick)
        self.title.setText(f"{FORMULA_SIGN} Set")
        self._context, self._workspace, self._checks = context, context.workspace, context.checks
        self._clause: Clause | None = None
        self._mended: object = None
        self._is_typed = False  # since its member was last looked for
        self._value = named(Message(), "Value of the formula")
        self._order = action_button(context.actions["order_by_dependencies"])
        below = column(self._value, row(self._order, STRETCH), margins=(self.title.width() + 2, 2, 0, 0))
        self._lines.addWidget(boxed(below))
        self._locate = snippet_in(context, self.code, "actions", lambda: getattr(self._workspace.item, "slots", ()))
        self.code.installEventFilter(self)  # before the assistant does, so that its list gets Enter first
        self._assistant = Assistant(context, self.code, self._locate)
        self._values = ValuesInPlace(context, self.code, "then")
        self.code.edited.connect(self._write)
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
        if rule.then is not self._clause:
            self._clause, self._is_typed = rule.then, False
            self.code.show_text(self._workspace.clause_text(rule.then))
            self.show_faults([])
        self._values.refresh()
        found = [each for each in self._checks.about(rule) if each.place.part]
        if unparsed := [each for each in rule.then.nodes if isinstance(each, Unparsed)]:
            found = [Diagnostic("syntax", each.message, span=each.span) for each in unparsed]
        new = self._new_member() if found else None
        if new or not self.code.text.strip():
            self.show_faults([])
        elif found or self._checks.fresh:
            self.show_faults(found)
        else:
            self.code.underline([])  # the message stays until the check answers, so that the layout does not jump
        words = f"{new.name} is new. Press Enter to add it, as {type_words(new.type)}." if new else self._words(rule)
        self._value.say(words, "muted" if new else "plain-box")
        latest = self._context.results.latest
        self._order.setVisible(bool(latest and latest.premature_read))

    def show_faults(self, faults: list[Diagnostic]) -> None:
        super().show_faults(faults)
        if (subject := (self.code.text, faults, self._checks.checked)) != self._mended:
            self._mended = subject
            self.fixes.offer(self._assistant.fixes(faults) if faults else [])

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

    def _pick_function(self) -> None:
        self.code.setFocus()
        self._assistant.pick_function()

    def _words(self, rule: Rule) -> str:
        """What the member comes to on the test facts. During a run, the step's own value stands in the box."""
        latest = self._context.results.latest
        if latest is None or latest.checked.errors or not rule.active or self._context.player.is_active:
            return ""
        if latest.outcome.error:
            return f"No value: {latest.premature_read or latest.outcome.error.message}"
        path = tuple(rule.member.split("."))
        for each in latest.outcome.values or ():
            if each.is_set and (each.path[1:] == path[1:] and each.fact == path[0] if each.fact else each.path == path):
                place = each.place(latest.checked)
                return f"= {exact_text(each.value, place.type, place.shown)}"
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
        if rule := self.formula:
            self._clause, self._is_typed = parse_actions(text), True
            self._workspace.edit_item("typing", replace(rule, then=self._clause), burst)
