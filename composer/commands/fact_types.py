"""Commands that declare fact types, members and enums, and change them. Each is one step to undo."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from composer.commands.base import Commands
from composer.dialogs.fact_types import ask_enum, ask_format, ask_member, ask_type_name
from composer.document import declarations
from composer.widgets.prompts import Cancelled, ask_choice, ask_name, ask_number, cancellable, checked_now, confirm_loss
from engine.facts.declarations import declared_member, type_name, with_formats, written_type
from engine.facts.display import has_formats
from engine.language.declarations import declaration_of, declare_member, member_line, with_fact, with_line
from engine.language.display_formats import member_at
from engine.language.type_traversal import leaf_types
from engine.model.documents import FactDeclaration, MemberDeclaration, RuleSet
from engine.model.syntax import TypeName
from engine.model.types import FactMember, FactType, Primitive
from engine.model.words import first_lines

if TYPE_CHECKING:
    from engine.assistance.quick_fixes import MissingMember
    from engine.language.checking.rulesets import Checked

MemberPath = tuple[str, ...]

_INSTANCES = "How many {} facts does a run usually have?"
_SELECTIVITY = "What percentage of {} facts usually passes a rule's tests?"
_ONLY_A_HINT = "This helps to choose the order of matching, and never changes a result."


class FactTypeCommands(Commands):
    """Edits the declared types. A fact is given by its name, the root fact by none, and a member by its path."""

    def add_type(self) -> None:
        checked = self._checked()
        taken = [each.name for each in checked.scope.named_types]
        name = ask_type_name(self._window, "New fact type", type_name("NewFact", taken), taken)
        self._edit("new fact type", with_fact(checked, FactDeclaration(name)))
        self.add_member(name)

    def add_enum(self) -> None:
        taken = [each.name for each in self._checked().scope.named_types]
        name, values = ask_enum(self._window, type_name("NewChoices", taken), taken)
        self._edit("new list of choices", declarations.with_choices(self._ruleset, name, values))

    def add_member(self, fact: str = "", path: MemberPath = ()) -> None:
        """Asks for a new member. `path` leads to the member that is to hold it."""
        checked = self._checked()
        if self._workspace.is_inference and not fact:
            if not (names := list(checked.fact_types)):
                self.add_type()
                return
            fact = ask_choice(self._window, "New member", "Of which fact type?", names) if names[1:] else names[0]
        start = _fact(checked, fact)
        owner = held_fact(_member(start, path)) or start if path else start
        line = MemberDeclaration((type_name("NewMember", owner.members),))
        self._add_line(checked, start, owner, path, line)

    @cancellable
    def add_lacking(self, lacking: MissingMember) -> None:
        """Declares a member that a rule names. It gets no starting value, so reading it too early is an error."""
        checked = self._checked()
        owner = _fact(checked, lacking.fact)
        line = MemberDeclaration((lacking.name,), written_type(lacking.type, {}))
        self._add_line(checked, owner, owner, (), line)

    def _add_line(
        self, checked: Checked, start: FactType, owner: FactType, path: MemberPath, line: MemberDeclaration
    ) -> None:
        line = ask_member(self._window, f"New member of {owner}", line, checked.scope, owner.members)
        path = (*path, line.path[-1])
        line = replace(line, path=member_line(checked, start, path).path)
        self._edit("new member", with_line(checked, start, path, line))
        self._announce(f"Added {path[-1]} to {owner}.")

    def change_member(self, fact: str, path: MemberPath) -> None:
        checked = self._checked()
        start = _fact(checked, fact)
        line = member_line(checked, start, path)
        line = replace(line, type=line.type or declared_member(_member(start, path), {}).type)
        line = ask_member(self._window, f"Type of {path[-1]}", line, checked.scope, None)
        self._edit_if_agreed("change of member", with_line(checked, start, path, line), "Change it anyway")

    def set_format(self, path: MemberPath = (), example: object = None) -> None:
        """Asks for the display format of a member, whose path is as a diagnostic gives it, or first for the member."""
        checked = self._checked()
        facts = checked.fact_types if self._workspace.is_inference else {"": checked.root}
        path = path or self._ask_member_to_format(facts)
        start, rest = (facts.get(path[0]), path[1:]) if self._workspace.is_inference else (checked.root, path)
        if start and (member := member_at(start, rest)):
            shown = ask_format(self._window, member.name, member.type, member_line(checked, start, rest).shown, example)
            self._edit("change of display format", with_formats(checked, {path: shown}))

    def _ask_member_to_format(self, facts: Mapping[str, FactType]) -> MemberPath:
        members = ((name, each) for name, fact in facts.items() for each in fact.members.values())
        paths = [(*filter(None, [name]), each.name) for name, each in members if has_formats(each.type)]
        if not paths:
            self._announce("No member is a number, a date or a duration, and only those have display formats.")
            raise Cancelled
        names = [".".join(each) for each in paths]
        return paths[names.index(ask_choice(self._window, "Display format", "Of which member?", names))]

    def choose_type(self, path: MemberPath, choice: Primitive) -> None:
        """Declares the type of a member, whose path is as a diagnostic gives it."""
        self._edit("choice of type", declare_member(self._checked(), path, TypeName(choice.name)))

    def add_value(self, enum: str) -> None:
        values = self._values(enum)
        name = ask_name(self._window, f"New choice of {enum}", type_name("NewChoice", values), values)
        self._edit("new choice", declarations.with_choices(self._ruleset, enum, [*values, name]))

    def set_side_effects(self, fact: str, member: str, side_effects: bool) -> None:
        checked = self._checked()
        changed = declarations.with_side_effects(checked, _fact(checked, fact), member, side_effects)
        self._edit("change of reading", changed)

    def set_instances(self, fact: str) -> None:
        self._set_hint(fact, "instances", _INSTANCES, range(2**31))

    def set_selectivity(self, fact: str) -> None:
        self._set_hint(fact, "selectivity", _SELECTIVITY, range(101))

    def keep_xml_types(self) -> None:
        from engine.facts.xml.declarations import with_xml_facts

        if self._workspace.is_inference and self._document.types.schema:
            self._edit("copying of types", replace(self._ruleset, facts=with_xml_facts(self._checked())))

    def delete_type(self, name: str) -> None:
        self._edit_if_agreed("deletion of type", declarations.without_type(self._checked().ruleset, name))

    def delete_member(self, fact: str, path: MemberPath) -> None:
        checked = self._checked()
        self._edit_if_agreed("deletion of member", with_line(checked, _fact(checked, fact), path, None))

    def delete_value(self, enum: str, value: str) -> None:
        values = [each for each in self._values(enum) if each != value]
        self._edit_if_agreed("deletion of choice", declarations.with_choices(self._checked().ruleset, enum, values))

    def _values(self, enum: str) -> list[str]:
        return [name for each in self._ruleset.enums if each.name == enum for name, _ in each.values]

    def _set_hint(self, name: str, hint: str, question: str, allowed: range) -> None:
        checked = self._checked()
        fact = _fact(checked, name)
        old = getattr(declaration_of(checked, fact), hint)
        number = ask_number(self._window, hint.capitalize(), f"{question.format(name)} {_ONLY_A_HINT}", old, allowed)
        self._edit(f"change of {hint}", declarations.with_settings(checked, fact, **{hint: number}))

    def _checked(self) -> Checked:
        return checked_now(self._context, self._window)

    def _edit_if_agreed(self, label: str, changed: RuleSet, answer: str = "Delete it anyway") -> None:
        before, scenarios = self._checked(), self._ruleset.scenarios
        after = replace(self._checks.subject, ruleset=changed)
        if faults := self._wait(
            "Checking the rules", lambda: declarations.newly_broken(before, after.check(), scenarios)
        ):
            confirm_loss(self._window, "This would break what follows.", first_lines(faults), answer)
        self._edit(label, changed)

    def _edit(self, label: str, changed: RuleSet) -> None:
        ruleset = replace(self._ruleset, facts=changed.facts, enums=changed.enums, this=changed.this)
        self._workspace.edit_ruleset(label, ruleset)


def _fact(checked: Checked, name: str) -> FactType:
    facts = (each for each in checked.scope.named_types if isinstance(each, FactType) and each.name == name)
    return next(facts) if name else checked.root


def _member(start: FactType, path: MemberPath) -> FactMember:
    member = start.members[path[0]]
    return _member(inner, path[1:]) if path[1:] and (inner := held_fact(member)) else member


def held_fact(member: FactMember) -> FactType | None:
    """The fact type that the member holds, by itself or in a list or a map."""
    return next((each for each in leaf_types(member.type) if isinstance(each, FactType)), None)
