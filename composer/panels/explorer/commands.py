"""Commands that declare fact types and members, and change their settings. Each is one step to undo."""

from __future__ import annotations

from dataclasses import replace

from PySide6.QtWidgets import QComboBox, QWidget

from composer.document import declarations
from composer.document.declarations import Declarations, declarer_of
from composer.document.edits import unused_name
from composer.state.context import Context
from composer.widgets.parts import Label, named
from composer.widgets.prompts import ask_choice, ask_name, ask_number, wait_for
from composer.wording import TYPE_CHOICES, choice_words
from engine.facts.xml.declarations import with_xml_facts
from engine.language.checking import Checked
from engine.language.declaring import declaration_of, declare_member
from engine.model.documents import FactDeclaration
from engine.model.syntax import TypeName
from engine.model.types import DECIMAL, Primitive

_INSTANCES = "How many {} facts does a run usually have?"
_SELECTIVITY = "What percentage of {} facts usually passes a rule's tests?"
_ONLY_A_HINT = "This helps to choose the order of matching, and never changes a result."


class FactTypeCommands:
    def __init__(self, context: Context, window: QWidget) -> None:
        self._workspace, self._checks, self._window = context.workspace, context.checks, window

    def add_type(self) -> None:
        checked = self._checked()
        taken = [each.name for each in checked.scope.named_types]
        name = ask_name(self._window, "New fact type", unused_name("NewFact", taken), taken)
        self._edit("new fact type", declarations.with_fact(checked, FactDeclaration(name)))
        self.add_member(name)

    def add_member(self, fact: str = "") -> None:
        """Outside inference mode, the member is the root fact's."""
        checked, path = self._checked(), (fact,)
        if not self._workspace.is_inference:
            owner = checked.root
        elif not checked.fact_types:
            self.add_type()
            return
        else:
            path = (fact or ask_choice(self._window, "New member", "Of which fact type?", list(checked.fact_types)),)
            owner = checked.fact_types[path[0]]
        box = named(QComboBox(), "Type")
        box.addItems([choice_words(each) for each in TYPE_CHOICES])
        box.setCurrentIndex(TYPE_CHOICES.index(DECIMAL))
        name = ask_name(self._window, f"New member of {owner}", "NewMember", owner.members, Label("Type"), box)
        type_ = TypeName(TYPE_CHOICES[box.currentIndex()].name)
        self._edit("new member", declare_member(checked, (*filter(None, path), name), type_).facts)

    def choose_type(self, path: tuple[str, ...], choice: Primitive) -> None:
        self._edit("choice of type", declare_member(self._checked(), path, TypeName(choice.name)).facts)

    def set_side_effects(self, fact: str, member: str, side_effects: bool) -> None:
        checked = self._checked()
        facts = declarations.with_side_effects(checked, checked.fact_types[fact], member, side_effects)
        self._edit("change of reading", facts)

    def set_instances(self, fact: str) -> None:
        self._set_hint(fact, "instances", _INSTANCES, range(2**31))

    def set_selectivity(self, fact: str) -> None:
        self._set_hint(fact, "selectivity", _SELECTIVITY, range(101))

    def keep_xml_types(self) -> None:
        if self._workspace.is_inference and self._workspace.document.types.schema:
            self._edit("copying of types", with_xml_facts(self._checked()))

    def remove_type(self, fact: str) -> None:
        self._edit("removal of fact type", tuple(each for each in self._workspace.ruleset.facts if each.name != fact))

    def remove_member(self, fact: str, member: str) -> None:
        checked = self._checked()
        if owner := declarer_of(checked, checked.fact_types[fact], member):
            self._edit("removal of member", declarations.without_member(checked, owner, member))

    def _set_hint(self, name: str, hint: str, question: str, allowed: range) -> None:
        checked = self._checked()
        fact = checked.fact_types[name]
        old = getattr(declaration_of(checked, fact), hint)
        number = ask_number(self._window, hint.capitalize(), f"{question.format(name)} {_ONLY_A_HINT}", old, allowed)
        self._edit(f"change of {hint}", declarations.with_settings(checked, fact, **{hint: number}))

    def _checked(self) -> Checked:
        self._workspace.committing.emit()
        return self._checks.fresh or wait_for(self._window, "Checking the rules", self._checks.subject.check)

    def _edit(self, label: str, facts: Declarations) -> None:
        self._workspace.edit_ruleset(label, replace(self._workspace.ruleset, facts=facts))
