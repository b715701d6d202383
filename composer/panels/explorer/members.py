"""The members of the facts, and the choice of their types."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QMenu, QWidget

from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.parts import Hint, Label, action_button, boxed, button, column, heading, menu_button, named
from composer.widgets.prompts import cancellable, wait_for
from composer.widgets.rows import Cell, Index, Row
from composer.widgets.tree import Tree
from composer.wording import type_words
from engine.language.declaring import declare_member
from engine.language.retyping import leaf_types
from engine.model import types
from engine.model.syntax import TypeName
from engine.model.types import FactMember, FactType, Primitive

MemberPath = tuple[str, ...]

_LIKELY_NUMBERS = (types.INT, types.DECIMAL, types.DOUBLE)
_CHOICES = (*_LIKELY_NUMBERS, types.LONG, types.FLOAT, types.STRING, types.BOOL, types.DATETIME, types.TIMESPAN)
_WORKED_OUT = "≈"


class MembersPanel(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._workspace, self._checks = context.workspace, context.checks
        self._shown: object = None
        self._needed: list[MemberPath] = []
        self._tree = Tree("Fact members")
        self._tree.clicked.connect(self._offer_types)
        self._tree.entered_by_key.connect(self._offer_types)
        self._menu = named(QMenu(self), "Types")
        self._asking = Label(wraps=True)
        self._asking.setMinimumWidth(1)
        answers = [button(_choice_words(each), partial(self._answer, each)) for each in _LIKELY_NUMBERS]
        self._question = boxed(column(self._asking, *answers, margins=(8, 8, 8, 6), spacing=0), "question")
        self._legend = Label(look="muted", wraps=True)
        self._legend.setMinimumWidth(1)
        self._hint = Hint(
            "The facts that your rules use are listed here. Write a rule, or take them from a schema.",
            action_button(context.actions["choose_schema"]),
        )
        sources = [context.actions[name] for name in ("choose_schema", "choose_host", "forget_types")]
        self.setLayout(
            column(
                heading("FACT MEMBERS", menu_button("Types", "Source of types", sources)),
                column(self._question, margins=(8, 0, 8, 0)),
                self._hint,
                self._tree,
                column(self._legend, margins=(14, 4, 8, 6)),
                spacing=0,
            )
        )
        context.on_reveal(Spot.MEMBERS, self._focus)
        context.follow(self._refresh)

    def _refresh(self) -> None:
        checked = self._checks.checked
        self._question.setEnabled(self._checks.fresh is not None)
        if checked is self._shown and checked:
            return
        self._shown = checked
        self._needed = [each.member for each in self._checks.diagnostics if each.code == "type-needed" and each.member]
        self._question.setVisible(bool(self._needed))
        if self._needed:
            self._asking.setText(f"The result depends on the type of {'.'.join(self._needed[0])}. Which is it?")
        rows = self._rows(checked.root, ()) if checked else []
        self._tree.rows.show(rows)
        self._tree.setVisible(bool(rows) or not checked)
        self._hint.setVisible(bool(checked) and not rows)
        source = self._workspace.document.types
        notes = [f"From {name}" for name in source.names]
        if checked and any(each.is_inferred for each in checked.root.members.values()):
            notes.append(f"{_WORKED_OUT} worked out from the rules. Click one to choose its type.")
        self._legend.setText("\n".join(notes))
        self._legend.setVisible(bool(notes))

    def _rows(self, owner: FactType, path: MemberPath) -> list[Row]:
        return [self._row(member, (*path, name)) for name, member in owner.members.items()]

    def _row(self, member: FactMember, path: MemberPath) -> Row:
        inner = next((each for each in leaf_types(member.type) if isinstance(each, FactType) and each.members), None)
        is_nameless = isinstance(member.type, FactType) and member.is_inferred and member.type.name == member.name
        words = "fact" if is_nameless else type_words(member.type)
        words = f"{_WORKED_OUT} {words}" if member.is_inferred else words
        note, tone = ("which type?", "warning") if path in self._needed else (words, "muted")
        # A schema describes the facts that will really come, so a choice made here could not override it.
        is_ours = member.is_inferred or member.type is types.UNKNOWN or not self._workspace.document.types.schema
        can_choose = is_ours and isinstance(member.type, Primitive)
        return Row(
            (Cell(member.name, note=note, note_tone=tone),),
            key=member.name,
            subject=path if can_choose else None,
            tip=f"{'.'.join(path)}: {member.type}{', worked out from the rules' if member.is_inferred else ''}",
            children=partial(self._rows, inner, path) if inner else None,
            starts_open=len(path) == 1,
        )

    def _focus(self, member: MemberPath = ()) -> None:
        self._tree.setFocus()
        if member:
            index = self._tree.open_to(member)
            self._tree.setCurrentIndex(index)
            self._pop_up(member, index)

    def _offer_types(self, index: Index) -> None:
        if path := self._tree.rows.row_at(index).subject:
            self._pop_up(path, index)

    def _pop_up(self, path: MemberPath, index: Index) -> None:
        self._menu.clear()
        for choice in _CHOICES:
            self._menu.addAction(_choice_words(choice), partial(self._declare, path, choice))
        area = self._tree.visualRect(index)
        self._menu.popup(self._tree.viewport().mapToGlobal(QPoint(area.center().x(), area.bottom())))

    def _answer(self, choice: Primitive) -> None:
        self._declare(self._needed[0], choice)

    @cancellable
    def _declare(self, path: MemberPath, choice: Primitive) -> None:
        self._workspace.committing.emit()
        checks, ruleset = self._checks, self._workspace.ruleset
        checked = checks.fresh or wait_for(self, "Checking the rules", checks.subject.check)
        facts = declare_member(checked, path, TypeName(choice.name)).facts
        self._workspace.edit_ruleset("choice of type", replace(ruleset, facts=facts))


def _choice_words(choice: Primitive) -> str:
    words = type_words(choice)
    return words.capitalize() if words == choice.name else f"{words.capitalize()} ({choice.name})"
