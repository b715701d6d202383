"""Writes a BRL file. If the document was read from one, only what changed is written anew."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

from engine.facts.xml.declarations import with_xml_facts
from engine.formats.brl import notes
from engine.formats.brl.bindings import BindingRefs, binding_xml, with_standard_paths
from engine.formats.brl.elements import (
    BRL,
    carried_xml,
    comments_within,
    listed,
    named,
    own_details,
    tag,
    version_xml,
    well_formed,
)
from engine.formats.brl.export_checks import export_errors, rule_error, save_errors, vocabulary_errors
from engine.formats.brl.origins import BrlFileOrigin, PolicyOrigin, RuleOrigin, is_skipped, stored_for
from engine.formats.brl.reading import PolicyReader
from engine.formats.brl.rule_writing import PolicyContext, rule_xml
from engine.formats.brl.vocabularies import vocabulary_xml
from engine.formats.markup.editing import ElementEdit, ElementOrigin, Kept, merged, own_origins, unchanged
from engine.formats.markup.export_checks import XmlExport
from engine.formats.markup.notes import DECLARATIONS, RULE_FOLDER, note_text, note_xml, notes_in
from engine.formats.markup.tree import Element, declaration, parse_xml
from engine.formats.markup.writing import ExportError, Markup, NewElement, XmlLayout, with_root, xml_text
from engine.language.syntax.printer import Printer
from engine.model.documents import Details, Document, MemberDeclaration, Rule, RuleSet, Vocabulary
from engine.model.errors import CheckError, Diagnostic, Part, Place
from engine.model.source import Source
from engine.model.types import Schema

_DECLARED = attrgetter("facts", "enums", "mode", "details", "arithmetic")  # what bears on the XML of a rule
_ELEMENT_PARTS: tuple[tuple[Part, Part], ...] = (("if", "then"), ("if", "else"))  # an `else` is a second element
_NEW_FILE = BrlFileOrigin(Source('<?xml version="1.0" encoding="utf-8"?>\n'))


@dataclass(frozen=True, slots=True)
class _TargetFile:
    """The file that is being written."""

    layout: XmlLayout
    newline: str
    namespaces: dict[str, str]
    export: XmlExport


def brl_file_bytes(document: Document, schema: Schema | None, keep_drafts: bool) -> bytes:
    """The bytes of the file. A save (`keep_drafts`) accepts rules with errors, but not what BRL cannot say."""
    file = document.origin if isinstance(document.origin, BrlFileOrigin) else _NEW_FILE
    source, root = file.source, file.root
    is_unedited = root and (document.rulesets, document.vocabularies) == (file.rulesets, file.vocabularies)
    # The notes of an earlier release may hold what BizTalk does not see.
    if is_unedited and "<!--rule-composer" not in source.text:
        return source.data
    export = XmlExport(document.file, schema, keep_drafts)
    if schema is not None:  # a policy carries its own selectors and fields
        declared = (replace(each, facts=with_xml_facts(export.checked(each))) for each in document.rulesets)
        document = replace(document, rulesets=tuple(declared))
    olds = map(PolicyOrigin.as_read, document.rulesets)
    standard = (with_standard_paths(*each, document.vocabularies) for each in zip(document.rulesets, olds, strict=True))
    document = replace(document, rulesets=tuple(standard))
    namespaces = root.scope.namespaces if root else {"": BRL}
    target = _TargetFile(XmlLayout.of(source, root, "  "), source.newline, namespaces, export)
    try:
        errors = [*export.storage_errors(document), *vocabulary_errors(document)]
        errors += save_errors(document, export) if keep_drafts else export_errors(document, export)
        if errors:
            raise CheckError(errors)
        return with_root(source, root, _root_text(document, file, target))
    except ExportError as error:
        raise CheckError([Diagnostic("export", str(error), Place(document.file))]) from None


def _root_text(document: Document, file: BrlFileOrigin, target: _TargetFile) -> str:
    root = file.root
    old_vocabularies, old_policies = (named(root, each) if root else [] for each in ("vocabulary", "ruleset"))
    vocabulary_origins = own_origins(document.vocabularies, ElementOrigin, old_vocabularies)
    policy_origins = own_origins(document.rulesets, PolicyOrigin, old_policies)
    vocabularies = [_vocabulary(*each, target) for each in zip(document.vocabularies, vocabulary_origins, strict=True)]
    policies = [_policy(*each, target) for each in zip(document.rulesets, policy_origins, strict=True)]
    if root is None:
        return xml_text(target.layout.render(tag("brl", *vocabularies, *policies)))
    # Each kind takes turns in the places that it had, and what is left over goes last.
    waiting = {"vocabulary": iter(vocabularies), "ruleset": iter(policies)}
    old = sorted((*old_vocabularies, *old_policies), key=lambda each: each.start)
    children = [child for each in old if (child := next(waiting[each.name], None))]
    edit = ElementEdit(root, target.layout)
    untouched = {each.start for each in root.children()} - {each.start for each in old}
    edit.set_children([*children, *waiting["vocabulary"], *waiting["ruleset"]], untouched)
    return xml_text(edit.text())


def _vocabulary(vocabulary: Vocabulary, origin: ElementOrigin[Vocabulary] | None, target: _TargetFile) -> Markup:
    if origin is None:
        return vocabulary_xml(vocabulary)
    if vocabulary == origin.item:
        return unchanged(origin.element)
    return merged(origin.element, vocabulary_xml(origin.item), vocabulary_xml(vocabulary), target.layout)


def _policy(ruleset: RuleSet, origin: PolicyOrigin | None, target: _TargetFile) -> Markup:
    if origin and ruleset == origin.item and not origin.skipped():
        return unchanged(origin.element)
    return _PolicyWriter(ruleset, origin, target).element()


@dataclass(slots=True)
class _Written:
    """A rule's elements. `forms` is empty if they stay as they are; `bases` are the forms that they had."""

    rule: Rule
    origin: RuleOrigin | None
    forms: Sequence[NewElement] = ()
    bases: Sequence[NewElement | None] = ()
    note: str = ""

    @property
    def stored(self) -> list[Element]:
        return [element for element, _ in self.origin.stored] if self.origin else []


def _header_xml(ruleset: RuleSet) -> NewElement:
    version = version_xml(ruleset.version, ruleset.description, ruleset.details)
    configuration = tag("configuration", *carried_xml(ruleset.details, "configuration"))
    return tag("ruleset", *version, configuration, name=ruleset.name)


def _in_xml(details: Details) -> set[tuple[str, str]]:
    return {*details} - {*own_details(details)}


def _comment_xml(text: str, newline: str) -> str:
    return well_formed(f"<!--{text}-->").replace("\n", newline)


class _PolicyWriter:
    """Writes one ruleset as a policy."""

    def __init__(self, ruleset: RuleSet, origin: PolicyOrigin | None, target: _TargetFile) -> None:
        self._ruleset = ruleset
        self._origin = origin
        self._target = target
        self._old: RuleSet = origin.item if origin else RuleSet("")
        self._old_bindings = [binding for _, binding in origin.bindings] if origin else []
        self._policy = PolicyContext(ruleset, BindingRefs(ruleset, self._old_bindings), target.export)
        old_refs = BindingRefs(self._old, self._old_bindings)
        self._old_policy = PolicyContext(replace(self._old, mode="inference"), old_refs, target.export)
        self._has_same_types = _DECLARED(ruleset) == _DECLARED(self._old)
        origins = own_origins(ruleset.rules, RuleOrigin, named(origin.element, "rule") if origin else [])
        self._errors: list[Diagnostic] = []
        self._rules = list(map(self._written, ruleset.rules, origins))
        if self._errors:
            raise CheckError(self._errors)
        self._note = ""

    def element(self) -> Markup:
        """The policy's element, with notes for whatever the XML, when it is read again, turns out not to say."""
        element = self._assembled()
        stored = self._read_back(element)
        if notes.declares_more(self._ruleset, stored, self._unmissed()):
            text = note_text(notes.noted_declarations(self._ruleset))
            self._note = note_xml(DECLARATIONS, text, self._target.newline)
            stored = self._read_back(element := self._assembled())
        if self._target.export.is_save or any(map(notes.needs_note_in_export, self._ruleset.rules)):
            self._add_rule_notes(stored)
        return self._assembled() if any(each.note for each in self._rules) else element

    def _unmissed(self) -> set[tuple[str, MemberDeclaration]]:
        """Members that were declared only because a rule used them."""
        origin = self._origin
        if not origin or notes_in(origin.element):
            return set()
        return {(fact.name, member) for fact in self._old.facts for member in fact.members}

    def _read_back(self, element: Markup) -> RuleSet:
        namespaces = self._target.namespaces
        declared = "".join(declaration(*each) for each in namespaces.items() if each[0] != "xml")
        text = f"<_{declared}>{self._target.layout.render(element, '', namespaces)}</_>"
        return PolicyReader(parse_xml(xml_text(text)).children()[0], lambda _: 1).ruleset()

    def _add_rule_notes(self, ruleset: RuleSet) -> None:
        remaining = iter([pair for each in ruleset.rules for pair in stored_for(each)])
        printer = Printer(self._ruleset)
        for each in self._rules:
            elements, rules = zip(*(next(remaining) for _ in each.forms or each.stored), strict=True)
            if each.forms and self._target.export.is_save and notes.rule_says_more(each.rule, rules[0], printer):
                each.note = notes.rule_note(each.rule, elements, self._target.newline)
            elif each.forms and notes.needs_note_in_export(each.rule):
                each.note = notes.rule_note(notes.as_exported(each.rule, printer), elements, self._target.newline)

    def _written(self, rule: Rule, origin: RuleOrigin | None) -> _Written:
        written = _Written(rule, origin)
        is_unedited = origin is not None and rule == origin.item
        if is_unedited and self._has_same_types and not notes_in(written.stored[0]):
            return written
        try:
            forms = rule_xml(rule, self._policy)
        except ExportError as error:
            self._errors.append(rule_error(error, rule, self._ruleset, self._target.export))
            return written
        if origin:
            written.bases = [next(iter(self._old_forms(each)), None) for _, each in origin.stored]
            if not is_skipped(origin.item):
                forms = self._with_unedited_clauses(forms, written.bases, rule, origin)
        written.forms = () if is_unedited and forms == written.bases else forms
        return written

    def _old_forms(self, rule: Rule) -> list[NewElement]:
        try:
            return rule_xml(rule, self._old_policy)
        except ExportError:
            return []

    def _with_unedited_clauses(
        self, forms: list[NewElement], bases: Sequence[NewElement | None], rule: Rule, origin: RuleOrigin
    ) -> list[NewElement]:
        """The forms, with its base for each clause that no edit bears on, however we would write that today."""
        old, stored, forms = origin.item, origin.stored[0][1], [*forms]
        # Links are handed out in turn, so an edit of the condition would shift those of the actions.
        is_alike = self._has_same_types and rule.slots == stored.slots and _in_xml(rule.details) == _in_xml(old.details)
        olds = bases if old == stored else self._old_forms(old)
        for at, (form, base, was) in enumerate(zip(forms, bases, olds, strict=False)):
            if base and was:
                children = [*form.children]
                for place, part in enumerate(_ELEMENT_PARTS[at]):
                    if children[place] == was.children[place] or (is_alike and rule.clauses[part] == old.clauses[part]):
                        children[place] = base.children[place]
                forms[at] = replace(form, children=tuple(children))
        return forms

    def _rule_elements(self, written: _Written) -> list[Markup]:
        if not written.forms:
            return [unchanged(each) for each in written.stored]
        children: list[Markup] = []
        folder = [note_xml(RULE_FOLDER, written.rule.folder, self._target.newline)] if written.rule.folder else []
        for at, form in enumerate(written.forms):
            first = [*folder, *([written.note] if written.note and not at else [])]
            if at < len(written.bases) and (base := written.bases[at]):
                children.append(self._merged_rule(written.stored[at], base, form, first))
            else:
                comments = [] if at else listed(written.rule.details, "comment")
                first += [_comment_xml(each, self._target.newline) for each in comments]
                children.append(replace(form, children=(*first, *form.children)))
        return children

    def _merged_rule(self, element: Element, base: NewElement, form: NewElement, first: list[str]) -> Kept:
        """A rule's element with its changes. Comments within the parts that go move to the top of the rule."""
        layout, newline = self._target.layout, self._target.newline
        kept = merged(element, base, form, layout, first)
        text = kept.replace("\r\n", "\n")
        lost = [_comment_xml(each, newline) for each in comments_within(element) if f"<!--{each}-->" not in text]
        return merged(element, base, form, layout, [*first, *lost]) if lost else kept

    def _bindings(self, holder: Element | None) -> Markup:
        """The bindings. Those that the policy had stay in their order, and new ones follow."""
        layout, current = self._target.layout, {each.ref: each for each in self._policy.refs.bindings()}
        if holder is None or self._origin is None:
            return tag("bindings", *map(binding_xml, current.values()), *carried_xml(self._ruleset.details, "binding"))
        before = {each.ref: each for each in BindingRefs(self._old, self._old_bindings).bindings()}
        own = [(each, found.ref) for each, found in self._origin.bindings]
        inside = {each.start for each in holder.children()}
        children: list[Markup] = [
            merged(element, binding_xml(before[ref]), binding_xml(current[ref]), layout)
            for element, ref in own
            if ref in current and element.start in inside
        ]
        children += [binding_xml(each) for ref, each in current.items() if ref not in {old for _, old in own}]
        edit = ElementEdit(holder, layout)
        edit.set_children(children, inside - {each.start for each, _ in own})
        return edit.kept()

    def _assembled(self) -> Markup:
        ruleset, layout = self._ruleset, self._target.layout
        note = [self._note] if self._note else []
        rules = [child for each in self._rules for child in self._rule_elements(each)]
        header = _header_xml(ruleset)
        if self._origin is None:
            body = self._bindings(None), *rules, *carried_xml(ruleset.details, "element")
            return replace(header, children=(*note, *header.children, *body))
        element = self._origin.element
        edit = ElementEdit(element, layout)
        if ruleset.name != self._old.name:
            edit.set_attribute("name", ruleset.name)
        versions, holder = named(element, "version"), next(iter(named(element, "bindings")), None)
        *_, base, _ = _header_xml(self._old).children
        *_, version, _ = header.children
        assert isinstance(base, NewElement) and isinstance(version, NewElement)
        top: list[Markup] = [*note, *(unchanged(each) for each in versions[:-1])]
        if versions or version != base:
            top.append(merged(versions[-1], base, version, layout) if versions else version)
        top += [unchanged(each) for each in named(element, "configuration")]
        managed = {each.start for name in ("version", "configuration", "rule") for each in named(element, name)}
        untouched = {each.start for each in element.children()} - managed - {holder.start if holder else -1}
        edit.set_children([*top, self._bindings(holder), *rules], untouched)
        return edit.kept()
