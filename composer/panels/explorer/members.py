"""The fact types and their members, and the question of a type that the rules leave open."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QWidget

from composer.panels.explorer.commands import FactTypeCommands
from composer.panels.explorer.entries import Entry, MemberPath, Offer
from composer.panels.explorer.member_menu import MemberMenu
from composer.panels.explorer.member_rows import WORKED_OUT, MemberRows
from composer.panels.explorer.member_tree import MemberTree
from composer.panels.vocabulary.rows import term_rows
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.own_keys import with_own_keys
from composer.widgets.parts import Hint, Label, action_button, boxed, button, column, heading, menu_button, named
from composer.widgets.prompts import cancellable
from composer.widgets.rows import Index
from composer.wording import LIKELY_NUMBERS, choice_words
from engine.facts.xml.declarations import undeclared_xml_facts
from engine.language.printing import name_text
from engine.model.documents import Rule
from engine.model.types import Primitive

_MENU = (
    "add_member",
    "add_fact_type",
    "add_enum",
    "add_term",
    "reload_types",
    "choose_schema",
    "choose_host",
    "forget_types",
)


class MembersPanel(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._context, self._workspace, self._checks = context, context.workspace, context.checks
        self._commands = FactTypeCommands(context, self)
        self._shown: object = None
        self._needed: list[MemberPath] = []
        self._tree = MemberTree(self._text_at)
        self._tree.menu_wanted.connect(self._pop_up)
        self._tree.clicked.connect(self._offer_first_step)
        self._tree.doubleClicked.connect(self._insert)
        self._menu = MemberMenu(self, self._workspace, self._commands)
        rename, uses, delete = (partial(self._choose, each) for each in ("Rename…", "Find uses", "Delete"))
        with_own_keys(self._tree, rename=rename, rename_symbol=rename, find_uses=uses, delete=delete)
        self._asking = Label(wraps=True)
        self._asking.setMinimumWidth(1)
        answers = [button(choice_words(each), partial(self._answer, each)) for each in LIKELY_NUMBERS]
        self._question = boxed(column(self._asking, *answers, margins=(8, 8, 8, 6), spacing=0), "question")
        self._legend = Label(look="muted", wraps=True)
        self._legend.setMinimumWidth(1)
        self._keep = button("Keep these types in the file", cancellable(self._commands.keep_xml_types))
        self._hint = Hint(
            "The values that rules work on are listed here. Add them, or take them from a sample or a schema.",
            action_button(context.actions["add_member"], text="Add…"),
            action_button(context.actions["reload_types"], text="From a file…"),
        )
        add = named(action_button(context.actions["add_member"], text="+ Add"), "Add member")
        more = menu_button("", "More about types", (context.actions[each] for each in _MENU))
        self.setLayout(
            column(
                heading("FACTS AND TERMS", add, more),
                column(self._question, margins=(8, 0, 8, 0)),
                self._hint,
                self._tree,
                column(self._legend, self._keep, margins=(14, 4, 8, 6)),
                spacing=0,
            )
        )
        context.on_reveal(Spot.MEMBERS, self._focus)
        context.follow(self._refresh)

    def _refresh(self) -> None:
        checked, source = self._checks.checked, self._workspace.document.types
        self._question.setEnabled(self._checks.fresh is not None)
        self._keep.setEnabled(not self._workspace.document.is_read_only)
        if checked is self._shown and checked:
            return
        self._shown = checked
        members = MemberRows(checked) if checked else None
        self._needed = members.needed if members else []
        self._question.setVisible(bool(self._needed))
        if self._needed:
            self._asking.setText(f"The result depends on the type of {'.'.join(self._needed[0])}. Which is it?")
        rows = members.top() if members else []
        terms = term_rows(self._context)  # its own come first, or a fact of some size would push them out of sight
        self._tree.rows.show([*terms[:1], *rows, *terms[1:]] if checked else [])
        self._hint.setVisible(bool(checked) and not rows)
        self._keep.setVisible(bool(checked and self._workspace.is_inference and undeclared_xml_facts(checked)))
        notes = [f"From {name}" for name in source.names]
        if members and members.has_worked_out_types:
            notes.append(f"{WORKED_OUT} worked out from the rules. Click a type to choose it.")
        self._legend.setText("\n".join(notes))
        self._legend.setVisible(bool(notes))

    def _focus(self, member: MemberPath = ()) -> None:
        self._tree.setFocus()
        if member:
            index = self._tree.open_to(member if self._workspace.is_inference else ("", *member))
            self._tree.setCurrentIndex(index)
            self._pop_up(index)

    def _text_at(self, index: Index) -> str:
        """Where the selected rule has a name for the fact, that stands in for the type's."""
        entry, rule = self._tree.rows.row_at(index).subject, self._workspace.item
        if not isinstance(entry, Entry | Offer):
            return ""
        for slot in rule.slots if isinstance(rule, Rule) else ():
            if isinstance(entry, Entry) and slot.type.name == entry.type_name:
                return name_text(slot.name) + entry.text.removeprefix(name_text(entry.type_name))
        return entry.text

    def _insert(self, index: Index) -> None:
        if text := self._text_at(index):
            self._workspace.reveal(Spot.INSERT, text)
        else:
            self._tree.setExpanded(index, not self._tree.isExpanded(index))

    def _offer_first_step(self, index: Index) -> None:
        if self._tree.rows.row_at(index).cells[0].tone == "accent":
            self._pop_up(index)

    def _pop_up(self, index: Index) -> None:
        checked, entry = self._checks.checked, self._tree.rows.row_at(index).subject
        if checked is None or entry is None:
            return
        self._menu.fill(checked, entry, partial(self._insert, index))
        if not self._menu.isEmpty():
            area = self._tree.visualRect(index)
            self._menu.popup(self._tree.viewport().mapToGlobal(QPoint(area.center().x(), area.bottom())))

    def _choose(self, text: str) -> None:
        """Does what the current row's menu has under that wording."""
        checked, index = self._checks.checked, self._tree.currentIndex()
        if checked and index.isValid() and (entry := self._tree.rows.row_at(index).subject):
            self._menu.fill(checked, entry, partial(self._insert, index))
            if action := next((each for each in self._menu.actions() if each.text() == text), None):
                action.trigger()

    @cancellable
    def _answer(self, choice: Primitive) -> None:
        self._commands.choose_type(self._needed[0], choice)
