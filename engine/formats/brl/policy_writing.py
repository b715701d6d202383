"""One ruleset as a policy's XML. If it was read from a policy, only what changed is written anew."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from engine.formats.brl import declarations, rule_notes
from engine.formats.brl.bindings import binding_xml
from engine.formats.brl.origins import PolicyOrigin, RuleOrigin, stored_for
from engine.formats.brl.reading import read_policy
from engine.formats.brl.refs import Refs
from engine.formats.brl.refusals import rule_refusal
from engine.formats.brl.rule_writing import Policy, rule_xml
from engine.formats.brl.spelling import carried, comments_within, listed, named, tag, well_formed
from engine.formats.brl.versions import Version, version_xml
from engine.formats.markup import notes
from engine.formats.markup.editing import Child, Edit, Kept, claimed, markup_of
from engine.formats.markup.merging import merged
from engine.formats.markup.noted_text import note_text
from engine.formats.markup.tree import Element, declaration, parse_xml
from engine.formats.markup.writing import Layout, New, Unsayable, xml_text
from engine.language.syntax.printer import Printer
from engine.model.documents import MemberDeclaration, Rule, RuleSet
from engine.model.errors import CheckError, Diagnostic

if TYPE_CHECKING:
    from engine.language.checking.rulesets import Checked


@dataclass(frozen=True, slots=True)
class Target:
    """The file that is being written."""

    layout: Layout
    newline: str
    namespaces: dict[str, str]
    checked: Callable[[RuleSet], Checked]
    is_save: bool  # it keeps the text of rules as it was typed
    file: str


@dataclass(slots=True)
class _Written:
    """A rule's elements. `forms` is empty if they stay as they are; `bases` are the forms that they had."""

    rule: Rule
    origin: RuleOrigin | None
    forms: Sequence[New] = ()
    bases: Sequence[New | None] = ()
    note: str = ""

    @property
    def stored(self) -> list[Element]:
        return [element for element, _ in self.origin.stored] if self.origin else []


def _header_xml(ruleset: RuleSet) -> New:
    version = version_xml(Version(ruleset.version, ruleset.description, ruleset.details))
    return tag("ruleset", *version, tag("configuration", *carried(ruleset.details, "configuration")), name=ruleset.name)


def _comment_xml(text: str, newline: str) -> str:
    return well_formed(f"<!--{text}-->").replace("\n", newline)


class PolicyWriter:
    def __init__(self, ruleset: RuleSet, origin: PolicyOrigin | None, target: Target) -> None:
        self._ruleset = ruleset
        self._origin = origin
        self._target = target
        self._old: RuleSet = origin.item if origin else RuleSet("")
        bindings = [binding for _, binding in origin.bindings] if origin else []
        self._policy = Policy(ruleset, Refs(ruleset, bindings), target.checked)
        self._old_policy = Policy(replace(self._old, mode="inference"), Refs(self._old, bindings), target.checked)
        self._has_same_types = all(
            getattr(ruleset, each) == getattr(self._old, each)
            for each in ("facts", "enums", "mode", "details", "arithmetic")
        )
        origins = claimed(ruleset.rules, RuleOrigin, named(origin.element, "rule") if origin else [])
        self._faults: list[Diagnostic] = []
        self._rules = list(map(self._written, ruleset.rules, origins))
        if self._faults:
            raise CheckError(self._faults)
        self._note = ""

    def element(self) -> Child:
        """Notes are added for whatever the XML, when it is read again, turns out not to say."""
        element = self._assembled()
        stored = self._read_back(element)
        if declarations.says_more(self._ruleset, stored, self._unmissed()):
            text = note_text(declarations.declarations(self._ruleset))
            self._note = notes.note_xml(notes.DECLARATIONS, text, self._target.newline)
            stored = self._read_back(element := self._assembled())
        if self._target.is_save or any(map(rule_notes.needs_note_in_export, self._ruleset.rules)):
            self._add_rule_notes(stored)
        return self._assembled() if any(each.note for each in self._rules) else element

    def _unmissed(self) -> set[tuple[str, MemberDeclaration]]:
        """Members that were declared only because a rule used them."""
        origin = self._origin
        if not origin or notes.notes_in(origin.element):
            return set()
        return {(fact.name, member) for fact in self._old.facts for member in fact.members}

    def _read_back(self, element: Child) -> RuleSet:
        namespaces = self._target.namespaces
        declared = "".join(declaration(*each) for each in namespaces.items() if each[0] != "xml")
        text = f"<_{declared}>{self._target.layout.render(markup_of(element), '', namespaces)}</_>"
        return read_policy(parse_xml(xml_text(text)).children()[0], lambda _: 1)

    def _add_rule_notes(self, ruleset: RuleSet) -> None:
        remaining = iter([pair for each in ruleset.rules for pair in stored_for(each)])
        printer = Printer(self._ruleset)
        for each in self._rules:
            elements, rules = zip(*(next(remaining) for _ in each.forms or each.stored), strict=True)
            if each.forms and self._target.is_save and rule_notes.says_more(each.rule, rules[0], printer):
                each.note = rule_notes.rule_note(each.rule, elements, self._target.newline)
            elif each.forms and rule_notes.needs_note_in_export(each.rule):
                each.note = rule_notes.rule_note(
                    rule_notes.as_exported(each.rule, printer), elements, self._target.newline
                )

    def _written(self, rule: Rule, origin: RuleOrigin | None) -> _Written:
        written = _Written(rule, origin)
        is_unedited = origin is not None and rule == origin.item
        if is_unedited and self._has_same_types and not notes.notes_in(written.stored[0]):
            return written
        try:
            forms = rule_xml(rule, self._policy)
        except Unsayable as fault:
            self._faults.append(rule_refusal(fault, rule, self._ruleset, self._target.file))
            return written
        written.bases = [self._base(each) for _, each in origin.stored] if origin else []
        written.forms = () if is_unedited and forms == written.bases else forms
        return written

    def _base(self, rule: Rule) -> New | None:
        try:
            return rule_xml(rule, self._old_policy)[0]
        except Unsayable:
            return None

    def _rule_elements(self, written: _Written) -> list[Child]:
        if not written.forms:
            return [Kept(each, each.source) for each in written.stored]
        children: list[Child] = []
        for at, form in enumerate(written.forms):
            first = [written.note] if written.note and not at else []
            if at < len(written.bases) and (base := written.bases[at]):
                children.append(self._merged_rule(written.stored[at], base, form, first))
            else:
                comments = [] if at else listed(written.rule.details, "comment")
                first += [_comment_xml(each, self._target.newline) for each in comments]
                children.append(replace(form, children=(*first, *form.children)))
        return children

    def _merged_rule(self, element: Element, base: New, form: New, first: list[str]) -> Kept:
        """Comments within the parts that go move to the top of the rule."""
        layout, newline = self._target.layout, self._target.newline
        kept = merged(element, base, form, layout, first)
        text = kept.text.replace("\r\n", "\n")
        lost = [_comment_xml(each, newline) for each in comments_within(element) if f"<!--{each}-->" not in text]
        return merged(element, base, form, layout, [*first, *lost]) if lost else kept

    def _bindings(self, holder: Element | None) -> Child:
        """Those that the policy had stay in their order, and new ones follow."""
        layout, current = self._target.layout, {each.ref: each for each in self._policy.refs.bindings()}
        if holder is None or self._origin is None:
            return tag("bindings", *map(binding_xml, current.values()), *carried(self._ruleset.details, "binding"))
        before = {each.ref: each for each in Refs(self._old, [each for _, each in self._origin.bindings]).bindings()}
        own = [(each, found.ref) for each, found in self._origin.bindings]
        inside = {each.start for each in holder.children()}
        children: list[Child] = [
            merged(element, binding_xml(before[ref]), binding_xml(current[ref]), layout)
            for element, ref in own
            if ref in current and element.start in inside
        ]
        children += [binding_xml(each) for ref, each in current.items() if ref not in {old for _, old in own}]
        edit = Edit(holder, layout)
        edit.set_children(children, inside - {each.start for each, _ in own})
        return edit.kept()

    def _assembled(self) -> Child:
        ruleset, layout = self._ruleset, self._target.layout
        note = [self._note] if self._note else []
        rules = [child for each in self._rules for child in self._rule_elements(each)]
        header = _header_xml(ruleset)
        if self._origin is None:
            body = map(markup_of, (self._bindings(None), *rules, *carried(ruleset.details, "element")))
            return replace(header, children=(*note, *header.children, *body))
        element = self._origin.element
        edit = Edit(element, layout)
        if ruleset.name != self._old.name:
            edit.set_attribute("name", ruleset.name)
        versions, holder = named(element, "version"), next(iter(named(element, "bindings")), None)
        *_, base, _ = _header_xml(self._old).children
        *_, version, _ = header.children
        assert isinstance(base, New) and isinstance(version, New)
        top: list[Child] = [*note, *(Kept(each, each.source) for each in versions[:-1])]
        if versions or version != base:
            top.append(merged(versions[-1], base, version, layout) if versions else version)
        top += [Kept(each, each.source) for each in named(element, "configuration")]
        managed = {each.start for name in ("version", "configuration", "rule") for each in named(element, name)}
        untouched = {each.start for each in element.children()} - managed - {holder.start if holder else -1}
        edit.set_children([*top, self._bindings(holder), *rules], untouched)
        return edit.kept()
