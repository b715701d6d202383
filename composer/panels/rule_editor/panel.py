"""The editors of a rule's name and settings and of its For, If, Then and Else, and the panel that holds them."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QCheckBox, QLineEdit, QScrollArea, QSpinBox

from composer.commands.terms import TermCommands
from composer.document.edits import HIGHEST, LOWEST, name_fault, siblings, with_items
from composer.editors.folder_page import FolderPage
from composer.editors.rule_text import SLOT_CODES, Assistant, PartEditor, snippet_in
from composer.editors.run_outcomes import EvaluationNote
from composer.panels.rule_editor.clause_box import ClauseBox
from composer.panels.rule_editor.formula_editor import FormulaEditor
from composer.state.background import LatestJob, soon
from composer.state.context import Context
from composer.state.workspace import Spot, tell_of_typing
from composer.widgets.controls import (
    ElidedLabel,
    Label,
    Message,
    action_button,
    button,
    check_box,
    named,
    styled,
    text_field,
)
from composer.widgets.item_views import line_height
from composer.widgets.layouts import STRETCH, boxed, column, row
from composer.widgets.panel import Hint, Panel
from composer.widgets.prompts import cancellable
from engine.assistance.search import with_expected_rule
from engine.formats.ruleset.blocks import FileLine
from engine.formats.ruleset.declarations import for_text, read_slots
from engine.language.periods import is_dated, period_words
from engine.model.documents import Rule, RuleSet, UnparsedSlot
from engine.model.errors import Diagnostic, Part
from engine.model.settings import FOLDER, ONCE, PRIORITY, RULE_FORM, Setting
from engine.model.syntax import Span
from engine.model.words import listing, shortened

if TYPE_CHECKING:
    from composer.editors.builder_rows import ClauseBuilder
    from composer.panels.rule_editor.table_editor import TableEditor
    from engine.assistance.repeated_calls import RepeatedCall

_PLACEHOLDERS = {
    "if": "Type a condition, such as Total > 100",
    "then": "Nothing happens. Type an action, such as Discount = 0.05",
    "else": "Nothing happens. Type an action for when the If is false.",
}

_NO_COMMENT = "This box holds only names and types. Put the comment in If, or in the description."

_PARTS: tuple[Part, ...] = ("if", "then", "else")
_BOTTOM_MARGIN = 4
_PAUSE_MS = 400
_LOW_LINES = 10  # in a lower panel, the name and the settings leave no room for the rule


class _PriorityBox(QSpinBox):
    def __init__(self) -> None:
        super().__init__()
        named(self, PRIORITY.label).setRange(LOWEST, HIGHEST)
        self.setKeyboardTracking(False)
        self.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
        self.setFixedWidth(self.fontMetrics().horizontalAdvance("0") * 9)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def wheelEvent(self, event: Any) -> None:
        event.ignore()  # scrolling past the box must not change a rule


class _Properties(Panel):
    """Edits the name and settings. A name or a priority counts once it is complete: half of one would move the rule."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._shown: object = None
        self._burst = object()
        self._name = styled(text_field("Name", placeholder="Name"), "name")
        self._name.editingFinished.connect(self._commit_name)
        self._name.returnPressed.connect(lambda: self._workspace.reveal(Spot.CLAUSE))
        self._name_fault = Message()
        self._priority = _PriorityBox()
        self._priority.valueChanged.connect(lambda value: self._change("change of priority", priority=value))
        self._priority.lineEdit().textEdited.connect(self._notice_typing)
        self._name.textEdited.connect(self._notice_typing)
        for box in (self._name, self._priority):
            box.editingFinished.connect(lambda: tell_of_typing(self._workspace, None))
        self._switches = {each: self._switch(each) for each in RULE_FORM if each.kind == "flag"}
        texts = (each for each in RULE_FORM if each.kind == "text" and each is not FOLDER)  # the tree sets that
        self._texts = {each: self._text_field(each) for each in texts}
        priority = row(Label(PRIORITY.label, "muted"), self._priority)
        self._of_rule = boxed(row(priority, *self._switches.values(), STRETCH, spacing=14))
        self._test = action_button(context.actions["test_conditions"], "primary", "Test")
        self._top = row(self._name, self._of_rule, self._test, spacing=4, grow=[self._name])
        self._period = action_button(context.actions["set_period"])
        below = row(*self._texts.values(), self._period, EvaluationNote(context))
        self.setMinimumWidth(1)  # `_fit_name` makes do with what there is
        self.setLayout(column(self._top, self._name_fault, below, spacing=0))
        self._workspace.committing.connect(self._commit)
        context.on_reveal(Spot.NAME, self._enter_name)
        context.on_reveal(Spot.PRIORITY, lambda: _enter(self._priority))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_name()

    def _enter_name(self) -> None:
        """A formula is named after its member, so that is what to type."""
        self._workspace.reveal(Spot.CLAUSE) if getattr(self._workspace.item, "is_formula", False) else _enter(
            self._name
        )

    def _fit_name(self) -> None:
        """Puts the settings below a name that they would cut short."""
        item, across, down = self._workspace.item, QBoxLayout.Direction.LeftToRight, QBoxLayout.Direction.TopToBottom
        name = self._name.fontMetrics().horizontalAdvance(f"{item.name if item else ''}000")
        is_tight = isinstance(item, Rule) and name + self._of_rule.sizeHint().width() > self.width()
        self._top.setDirection(down if is_tight else across)

    def _switch(self, setting: Setting) -> QCheckBox:
        box = check_box(setting.label, tip=setting.tip)
        box.clicked.connect(lambda is_on: self._change("switch", **{setting.field: is_on}))
        return box

    def _text_field(self, setting: Setting) -> QLineEdit:
        field = styled(text_field(setting.label, placeholder=setting.tip or setting.label), "quiet")
        field.textEdited.connect(lambda text: self._change("typing", self._burst, **{setting.field: text}))
        field.editingFinished.connect(self._end_burst)
        return field

    def _show_settings(self, rule: Rule) -> None:
        self._priority.setValue(rule.priority)
        words = period_words(rule.effective)
        self._period.setText(f"In effect {shortened(words, 48)}…" if is_dated(rule) else "Effective dates…")
        self._period.setAccessibleName(self._period.text())
        for setting, box in self._switches.items():
            box.setChecked(setting.value_in(rule))
        for setting, field in self._texts.items():
            _show_text(field, setting.value_in(rule))

    def refresh(self) -> None:
        item = self._workspace.item
        if item is None:
            self._shown = None
            return
        if item is not self._shown:
            self._shown = item
            _show_text(self._name, item.name)
            self._name.setVisible(not (isinstance(item, Rule) and item.is_formula))
            self._test.setVisible(not isinstance(item, Rule))
            self._of_rule.setVisible(isinstance(item, Rule))
            for field in (*self._texts.values(), self._period):
                field.setVisible(isinstance(item, Rule))
            if isinstance(item, Rule):
                self._show_settings(item)
        is_inference = self._workspace.is_inference
        once = self._switches[ONCE]
        once.setVisible(not is_inference or once.isChecked())  # one that is on must be within reach
        self._fit_name()
        ties = "place in the file" if is_inference else "name"
        self._priority.setToolTip(f"A higher priority is tried first. Equal priorities go by {ties}.")
        if not self._name.isModified():
            found = [each for each in self._checks.about(item) if not each.place.part and each.code not in SLOT_CODES]
            look = "error" if any(each.severity == "error" for each in found) else "warning"
            self._name_fault.say(" ".join(each.message for each in found), look)

    def _commit(self) -> None:
        if self._priority.text() != self._priority.textFromValue(self._priority.value()):
            self._priority.interpretText()
        self._commit_name()

    def _notice_typing(self) -> None:
        item, priority = self._workspace.item, self._priority.valueFromText(self._priority.text())
        if item and not self._validate_name():
            item = replace(item, name=self._name.text().strip())
        if isinstance(item, Rule) and self._priority.hasAcceptableInput():
            item = replace(item, priority=priority)
        tell_of_typing(self._workspace, item)

    def _validate_name(self) -> str:
        key = self._workspace.selection.item
        items = siblings(self._workspace.ruleset, key) if key else ()
        others = [each.name for each in items if each is not self._shown]
        self._name_fault.say(fault := name_fault(self._name.text().strip(), others))
        return fault

    def _commit_name(self) -> None:
        item = self._workspace.item
        if item is None or not self._name.isModified():
            return
        fault = self._validate_name()
        self._name.setModified(False)
        if fault:
            _show_text(self._name, item.name)
            self._name_fault.say("")
            self._workspace.announced.emit(f"The name was not changed. {fault}")
        elif key := self._workspace.selection.item:
            name = self._name.text().strip()
            ruleset = with_items(self._workspace.ruleset, key, replace(item, name=name))
            if isinstance(item, Rule):
                ruleset = with_expected_rule(ruleset, item.name, name)
            self._workspace.edit_ruleset("renaming", ruleset)

    def _change(self, label: str, burst: object = None, **changes: Any) -> None:
        if item := self._workspace.item:
            self._workspace.edit_item(label, replace(item, **changes), burst)

    def _end_burst(self) -> None:
        self._burst = object()


def _show_text(field: QLineEdit, text: str) -> None:
    if text != field.text():
        field.setText(text)
        field.setCursorPosition(0)


def _enter(field: QLineEdit | QSpinBox) -> None:
    if field.isVisible():
        field.setFocus()
        field.selectAll()


class _TermOffer(Panel):
    """Offers a term for a call that the selected rule of an imported file shares with others."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._job = LatestJob(self, cuts_short=True)
        self._checked: object = None
        self._calls: list[RepeatedCall] = []
        self._link = named(button("", self._make_term), "Make a term from the call")
        self.setLayout(row(STRETCH, self._link))
        self.setMinimumWidth(1)
        self.hide()
        context.follow(self._refresh)

    def _refresh(self) -> None:
        if (checked := self._checks.checked) is not self._checked:
            self._checked = checked
            if checked and self._checks.subject.target:
                from engine.assistance.repeated_calls import repeated_calls

                self._job.debounce(_PAUSE_MS, lambda: self._job.start(lambda _: repeated_calls(checked), self._show))
            else:
                self._job.cancel()
                self._calls = []
        self._show(self._calls)

    @cancellable
    def _make_term(self) -> None:
        TermCommands(self._context, self.window()).term_from_call()

    def _show(self, calls: list[RepeatedCall]) -> None:
        self._calls, call = calls, None
        if calls and not self._workspace.document.is_read_only:
            from engine.assistance.repeated_calls import call_in

            if call := call_in(calls, self._workspace.selection.item):
                name = shortened(call.callee.rpartition(".")[2], 24)
                self._link.setText(f"{name} is called {len(call.sites):,} times. Make it a term…")
        self.setVisible(call is not None)


class _ClauseEditor(ClauseBox):
    """Edits an If, Then or Else, as text or with its builder."""

    def __init__(self, context: Context, part: Part) -> None:
        toggle = named(button("Build", self.switch_builder), f"Build {part.capitalize()}")
        super().__init__(context, part, part.capitalize(), _PLACEHOLDERS[part], build_clause=toggle)
        self._toggle = toggle
        self._builder: ClauseBuilder | None = None

    def refresh(self) -> None:
        item = self._workspace.item
        clause = item.clauses.get(self._part) if item else None
        self.setVisible(clause is not None)
        if item is None or clause is None:
            return
        found = [each for each in self._checks.about(item) if each.place.part == self._part]
        self._show_found(self._show_clause(clause) or found)
        if self._builder and not self._builder.isHidden() and self._workspace.document.is_read_only:
            self.switch_builder()
        if self._builder and not self._builder.isHidden():
            whole, subject = self._locate(0), (self._checks.subject.place, self._workspace.selection.item)
            self._builder.refresh(whole.snippet if whole else None, subject)

    def switch_builder(self) -> None:
        from composer.editors.action_builder import ActionBuilder
        from composer.editors.condition_builder import ConditionBuilder

        if self._builder is None:
            kind, name = (ConditionBuilder, "Condition") if self._part == "if" else (ActionBuilder, "Action")
            self._builder = kind(self._context, f"{name} builder", self._toggle)
            self._builder.edited.connect(self._write_built)
            self._lines.addWidget(self._builder)
            self._builder.hide()
        is_wanted = self._builder.isHidden()
        self._toggle.setFocusPolicy(Qt.FocusPolicy.TabFocus if is_wanted else Qt.FocusPolicy.NoFocus)
        self._builder.setVisible(is_wanted)
        self._toggle.setText("Close" if is_wanted else "Build")
        self.refresh()
        if is_wanted:
            self._builder.focus()
        else:
            self.focus()

    def _write_built(self, text: str, burst: object) -> None:
        self.code.show_text(text)
        self._write(text, burst)


class _SlotsEditor(PartEditor):
    """Edits the For line, which names facts, beside all the facts that the rule uses."""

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
            self.show_faults([Diagnostic("syntax", rule.slots[0].message, span=(0, len(self.code.text)))])
            return
        if checked := self._checks.fresh:
            slots = checked.slots_of(key[1])
            names = [name if name == str(type_) else f"{name} ({type_})" for name, type_ in slots]
            self._uses.say(f"Uses {listing(names) or 'no facts'}")
        self.show_faults([each for each in self._checks.about(rule) if each.code in SLOT_CODES])

    def _write(self, text: str, burst: object) -> None:
        if isinstance(rule := self._workspace.item, Rule):
            slots = read_slots(text)
            if FileLine(0, text, "").comment and not any(isinstance(each, UnparsedSlot) for each in slots):
                slots = (UnparsedSlot(text=" ".join(text.splitlines()).strip(), message=_NO_COMMENT),)
            self._shown = self._shown[0], slots
            self._workspace.edit_item("typing", replace(rule, slots=slots), burst)


class _LazyTableEditor(Panel):
    """Builds the table editor when a table is first selected, and takes no room while none is."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._editor: TableEditor | None = None
        self._layout = column()
        self.setLayout(self._layout)
        context.on_reveal(Spot.CELL, self.focus)
        context.follow(self._refresh)

    def focus(self, cell: tuple[int, int] | None = None) -> None:
        if self._editor and self._context.grid.table:
            self._editor.focus(cell)

    def use_room(self, room: int) -> None:
        if self._editor:
            self._editor.use_room(room, self.y())

    def _refresh(self) -> None:
        table = self._context.grid.table
        if table and self._editor is None:
            from composer.panels.rule_editor.table_editor import TableEditor

            self._editor = TableEditor(self._context)
            self._layout.addWidget(self._editor)
        self.setVisible(table is not None)
        if table and self._editor:
            self._editor.show_table(table)


class RuleEditorPanel(QScrollArea):
    """The selected rule: its properties, its parts or its table, and the rules that it wakes."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._workspace, self._checks, self._player = context.workspace, context.checks, context.player
        self._linked: tuple[object, object] = None, None
        self._watched: object = None  # the item that is looked at during a run
        self._properties = _Properties(context)
        self._outcome = named(Message(), "Outcome")
        self._reading = named(Message(), "In the vocabulary's words")
        self._slots = _SlotsEditor(context)
        self._clauses = {part: _ClauseEditor(context, part) for part in _PARTS}
        self._formula = FormulaEditor(context)
        self._grid, self._table = context.grid, _LazyTableEditor(context)
        self._wakes = named(Message(), "Wakes")
        self._woken_by = named(Message(), "Woken by")
        self._links = boxed(column(self._wakes, self._woken_by, STRETCH, margins=(4, 0, 0, 0), spacing=2))
        above = self._properties, self._outcome, self._reading
        parts = (
            *above,
            self._slots,
            self._formula,
            *self._clauses.values(),
            _TermOffer(context),
            self._table,
            self._links,
        )
        self._form = boxed(
            column(*parts, margins=(14, 6, 14, _BOTTOM_MARGIN), spacing=4, grow=[self._table, self._links])
        )
        self._hint = Hint("The If, Then and Else of the selected rule are edited here.")
        self.setWidget(boxed(column(self._hint, FolderPage(context), self._form), "clear"))
        self.setWidgetResizable(True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        context.on_reveal(Spot.CLAUSE, self._focus)
        context.on_reveal(Spot.BUILDER, self._switch_builder)
        context.on_reveal(Spot.SLOTS, self._slots.focus)
        context.follow(self._refresh)
        self.verticalScrollBar().rangeChanged.connect(self._scroll_to_grid)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        soon(self, self._make_room_for_grid)

    def _focus(self, place: tuple[Part, Span | None] = ("if", None)) -> None:
        if self._grid.table:
            self._table.focus()
            return
        editor = self._formula if self._formula.formula else self._clauses[place[0]]
        editor.focus(place[1])
        self.ensureWidgetVisible(editor, 0, 8)

    def _switch_builder(self) -> None:
        """Opens or closes the builder of the clause that has the focus, or else of the first."""
        if not any(each.isAncestorOf(self.window().focusWidget()) for each in self._clauses.values()):
            self._workspace.reveal(Spot.CLAUSE)
        for each in self._clauses.values():
            if each.isAncestorOf(self.window().focusWidget()):
                each.switch_builder()

    def _refresh(self) -> None:
        self._form.setVisible(self._workspace.item is not None)
        self._hint.setVisible(self._workspace.item is None and not self._workspace.selection.folders)
        self._properties.refresh()
        self._slots.refresh()
        self._formula.refresh()
        for each in self._clauses.values():
            each.hide() if self._grid.table or self._formula.formula else each.refresh()
        self._links.setVisible(self._grid.table is None)
        self._outcome.say(*self._outcome_words())
        self._reading.say(self._reading_words(), "plain-box")
        self._show_links()
        watched = self._workspace.selection.item if self._player.is_active else None
        if watched != self._watched:
            self._watched = watched
            soon(self, self._scroll_past_settings)

    def _scroll_past_settings(self) -> None:
        self._make_room_for_grid()
        if self._watched and self.height() < _LOW_LINES * line_height():
            self.verticalScrollBar().setValue(self._properties.geometry().bottom())
        elif not self.isAncestorOf(self.window().focusWidget()):
            self.verticalScrollBar().setValue(0)
        self._scroll_to_grid()

    def _make_room_for_grid(self) -> None:
        """During a run the timeline takes height, and a table's rows matter more than its settings."""
        self._table.use_room(self.viewport().height() - _BOTTOM_MARGIN if self._watched else 0)

    def _scroll_to_grid(self) -> None:
        if self._watched and self._grid.table and not self._properties.isAncestorOf(self.window().focusWidget()):
            self.verticalScrollBar().setValue(self.verticalScrollBar().maximum())

    def _reading_words(self) -> str:
        """An imported rule in its vocabulary's words, which its text does not have."""
        item = self._workspace.item
        is_worded = any(each.definitions for each in self._workspace.ruleset.shared)
        return f"Reads as: {self._workspace.reading(item)}" if item and is_worded else ""

    def _outcome_words(self) -> tuple[str, str]:
        key, player = self._workspace.selection.item, self._player
        if key and key[0] == "condition" and player.verdicts:
            verdict = player.verdicts[key[1]]
            if isinstance(verdict, bool):
                return ("✓ True for these facts.", "good-box") if verdict else ("– False for these facts.", "plain-box")
            return f"✕ {verdict.message}", "error-box"
        if (error := player.error_in(player.position)) and key == ("rule", player.steps[-1].rule):
            where = f" It struck at {error.place.excerpt}" if error.place.excerpt else ""
            facts = f", for {listing(error.place.facts)}" if error.place.facts else ""
            return f"✕ Step {player.position:,}{facts}: {error.message}{where}", "error-box"
        return "", ""

    def _show_links(self) -> None:
        key, checked = self._workspace.selection.item, self._checks.fresh
        if self._linked == (key, checked):
            return
        is_chained = self._workspace.ruleset.mode != "sequential"
        if checked and key and key[0] == "rule" and is_chained:
            self._wakes.say(f"Wakes: {_names(checked.ruleset, checked.wakes(key[1]))}", "muted")
            self._woken_by.say(f"Woken by: {_names(checked.ruleset, checked.woken_by(key[1]))}", "muted")
        elif not (self._checks.checked and self._linked[0] == key and is_chained):
            self._wakes.say("")
            self._woken_by.say("")
        self._linked = key, checked


def _names(ruleset: RuleSet, links: dict[int, tuple[str, ...]]) -> str:
    names = [f"{ruleset.rules[index].name} (through {', '.join(members)})" for index, members in links.items()]
    return listing(names) or "no rule"
