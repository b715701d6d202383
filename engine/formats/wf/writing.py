"""A document to a `.rules` file. If it was read from one, only what changed is written anew."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from engine.formats.markup import notes
from engine.formats.markup.editing import Child, ItemT, claimed, markup_of
from engine.formats.markup.refusals import checker, clauses_of, storage_faults
from engine.formats.markup.tree import Element
from engine.formats.markup.writing import New, Unsayable, with_root
from engine.formats.wf import labels, xaml
from engine.formats.wf.clause_writing import ClauseWriter
from engine.formats.wf.declarations import (
    declarations_text,
    has_own_header,
    rule_lines_text,
    says_more_than_xml,
)
from engine.formats.wf.origins import WfFileOrigin, WfOrigin
from engine.formats.wf.refusals import export_faults, save_faults, vocabulary_faults
from engine.formats.wf.ties import with_ties_settled
from engine.formats.wf.xaml_writing import XamlEdit, owner
from engine.library.clr_types import TYPE_NAMES
from engine.model import syntax
from engine.model.documents import Document, NamedCondition, Rule, RuleSet
from engine.model.errors import CheckError, Diagnostic, Part, Place
from engine.model.types import Schema

_CHAINING = {mode: name for name, mode in xaml.MODES.items()}


def rules_file_bytes(document: Document, schema: Schema | None, keep_drafts: bool) -> bytes:
    if keep_drafts and document.vocabularies:
        raise CheckError(list(vocabulary_faults(document)))
    file = document.origin if isinstance(document.origin, WfFileOrigin) else WfFileOrigin()
    source = file.source
    if file.root and document.rulesets == file.rulesets:
        return source.data
    document = replace(document, rulesets=tuple(map(with_ties_settled, document.rulesets)))
    return with_root(source, file.root, _Writer(document, file, schema, keep_drafts).text())


def _ruleset_attributes(ruleset: RuleSet) -> dict[str, str | None]:
    return {
        "ChainingBehavior": _CHAINING.get(ruleset.mode, "Full"),
        "Name": ruleset.name or None,
        "Description": ruleset.description or None,
    }


def _rule_attributes(rule: Rule) -> dict[str, str | None]:
    return {
        "Active": str(rule.active),
        "Name": rule.name,
        "ReevaluationBehavior": "Never" if rule.once else "Always",
        "Priority": str(rule.priority),
        "Description": rule.description or None,
    }


def _children(element: Element | None, name: str) -> list[Element]:
    return xaml.objects(xaml.properties(element), name) if element else []


def _names_in(ruleset: RuleSet) -> set[str]:
    nodes = syntax.walk(*(node for _, _, clause in clauses_of(ruleset) for node in clause.nodes))
    names = {each.name for each in nodes if isinstance(each, syntax.Name | syntax.Member)}
    return names.union(TYPE_NAMES, (each.name for each in ruleset.facts))


def _with_note(element: New, note: str | None) -> New:
    if note:
        element.children = [note, *element.children]
    return element


class _Writer:
    def __init__(self, document: Document, file: WfFileOrigin, schema: Schema | None, keep_drafts: bool) -> None:
        self._document = document
        self._file = file
        self._schema = schema
        self._keep_drafts = keep_drafts
        self._checked = checker(schema, document.file)
        self._clauses = {id(each): ClauseWriter(each, file, self._checked, keep_drafts) for each in document.rulesets}
        self._unread = {
            each.origin.element.start
            for ruleset in document.rulesets
            for each in ruleset.unread
            if isinstance(each.origin, WfOrigin)
        }

    def text(self) -> str:
        rulesets, root = self._document.rulesets, self._file.root
        is_lone = len(rulesets) == 1 and not rulesets[0].conditions
        is_bare = is_lone and (root.name == "RuleSet" if root else not rulesets[0].name)
        faults = list(storage_faults(self._document))
        if self._keep_drafts:
            faults += save_faults(self._document, self._checked)
        else:
            faults += export_faults(self._document, self._checked, is_bare, self._schema is not None)
        if faults:
            raise CheckError(faults)
        child = self._rulesets(rulesets, [root] if root else [])[0] if is_bare else self._definitions()
        return self._file.layout.render(markup_of(child))

    def _definitions(self) -> Child:
        root, all_rulesets = self._file.root, self._document.rulesets
        definitions = root if root and root.name == "RuleDefinitions" else None
        origins = iter(
            claimed(
                [each for ruleset in all_rulesets for each in ruleset.conditions],
                WfOrigin,
                _children(definitions, "Conditions"),
            )
        )
        conditions = [
            self._named_condition(each, next(origins), self._clauses[id(ruleset)])
            for ruleset in all_rulesets
            for each in ruleset.conditions
        ]
        real = [each for each in all_rulesets if not self._is_holder(each)]
        rulesets = self._rulesets(real, [root] if root and not definitions else _children(root, "RuleSets"))
        holder = all_rulesets[0] if all_rulesets and not real else None
        if definitions is None:
            held = {"Conditions": list(map(markup_of, conditions)), "RuleSets": list(map(markup_of, rulesets))}
            return self._with_declarations(owner(self._file.workflow, "RuleDefinitions", {}, **held), holder)
        edit = XamlEdit(definitions, self._file.layout)
        edit.set_property("Conditions", conditions)
        edit.set_property("RuleSets", rulesets, self._unread)
        self._update_declarations(edit, holder, self._file.rulesets[0])
        return edit.kept()

    def _is_holder(self, ruleset: RuleSet) -> bool:
        had_element = isinstance(ruleset.origin, WfOrigin) and ruleset.origin.element.name == "RuleSet"
        is_blank = _ruleset_attributes(ruleset) == _ruleset_attributes(RuleSet(xaml.HOLDER)) and not ruleset.rules
        # Beside other rulesets, a holder would have no place for its declarations.
        has_place = len(self._document.rulesets) == 1 or not says_more_than_xml(ruleset)
        return is_blank and has_place and not had_element

    def _rulesets(self, rulesets: Sequence[RuleSet], elements: list[Element]) -> list[Child]:
        return list(map(self._ruleset, rulesets, claimed(rulesets, WfOrigin, elements)))

    def _ruleset(self, ruleset: RuleSet, origin: WfOrigin[RuleSet] | None) -> Child:
        clauses = self._clauses[id(ruleset)]
        origins = claimed(ruleset.rules, WfOrigin, _children(origin.element if origin else None, "Rules"))
        rules = [self._rule(rule, each, clauses) for rule, each in zip(ruleset.rules, origins, strict=True)]
        if origin is None:
            held = list(map(markup_of, rules))
            new = owner(self._file.workflow, "RuleSet", _ruleset_attributes(ruleset), Rules=held)
            return self._with_declarations(new, ruleset)
        edit = self._edit(origin, ruleset, _ruleset_attributes)
        edit.set_property("Rules", rules, self._unread)
        self._update_declarations(edit, ruleset, origin.item)
        return edit.kept()

    def _edit(
        self, origin: WfOrigin[ItemT], item: ItemT, attributes: Callable[[ItemT], dict[str, str | None]]
    ) -> XamlEdit:
        edit, old = XamlEdit(origin.element, self._file.layout), attributes(origin.item)
        for name, value in attributes(item).items():
            if value != old[name]:
                edit.set_attribute(name, value or "")
        return edit

    def _declarations_note(self, ruleset: RuleSet | None, is_wanted: bool) -> str | None:
        if ruleset is None:
            return None
        # Text that is kept names types as the declarations do, which the XML alone might not repeat.
        says_more = says_more_than_xml(ruleset) or self._clauses[id(ruleset)].has_kept_text
        has_rules = bool(ruleset.rules or ruleset.conditions)
        keeps_header = has_own_header(ruleset) and (has_rules or self._keep_drafts)
        if not (says_more or keeps_header or (is_wanted and has_rules)):
            return None
        from engine.formats.wf.tested_types import types_comment

        text = types_comment(self._checked(ruleset)) + declarations_text(ruleset)
        return notes.note_xml(notes.DECLARATIONS, text, self._file.source.newline)

    def _with_declarations(self, element: New, ruleset: RuleSet | None) -> New:
        return _with_note(element, self._declarations_note(ruleset, is_wanted=self._file.root is None))

    def _update_declarations(self, edit: XamlEdit, ruleset: RuleSet | None, old: RuleSet) -> None:
        had_note = notes.find_note(old.origin.element, notes.DECLARATIONS) if isinstance(old.origin, WfOrigin) else None
        note = self._declarations_note(ruleset, is_wanted=bool(had_note) or self._needs_types(ruleset, old))
        if not (had_note and note == notes.note_xml(had_note.label, had_note.text, self._file.source.newline)):
            edit.set_note(note)

    def _needs_types(self, ruleset: RuleSet | None, old: RuleSet) -> bool:
        """Whether this exports an import that now uses members which its classes may not have had."""
        return ruleset is not None and not self._keep_drafts and not _names_in(ruleset) <= _names_in(old)

    def _rule(self, rule: Rule, origin: WfOrigin[Rule] | None, clauses: ClauseWriter) -> Child:
        element = origin.element if origin else None
        held: dict[str, list[Child]] = {}
        for part, clause in rule.clauses.items():
            name = xaml.CLAUSE_PROPERTIES[part]
            if origin and clause == origin.item.clauses[part] and clauses.stands(clause):
                continue
            old = _children(element, name)
            try:
                if part == "if":
                    held[name] = [clauses.condition(clause, None, old[0] if old else None)]
                else:
                    held[name] = clauses.actions(clause, old)
            except Unsayable as fault:
                raise self._refusal(fault, rule, part) from None
        lines = rule_lines_text(rule)
        note = notes.note_xml(labels.RULE_LINES, lines, self._file.source.newline) if lines else None
        if origin is None:
            written = {name: list(map(markup_of, children)) for name, children in held.items()}
            return _with_note(owner(self._file.workflow, "Rule", _rule_attributes(rule), **written), note)
        edit = self._edit(origin, rule, _rule_attributes)
        if (rule.slots, lines) != (origin.item.slots, rule_lines_text(origin.item)):
            edit.set_note(note)
        for name, children in held.items():
            edit.set_property(name, children)
        return edit.kept()

    def _named_condition(
        self, condition: NamedCondition, origin: WfOrigin[NamedCondition] | None, clauses: ClauseWriter
    ) -> Child:
        if origin and condition.condition == origin.item.condition and clauses.stands(condition.condition):
            return self._edit(origin, condition, lambda each: {"Name": each.name}).kept()
        try:
            return clauses.condition(condition.condition, condition.name, origin.element if origin else None)
        except Unsayable as fault:
            raise self._refusal(fault, condition, "if") from None

    def _refusal(self, fault: Unsayable, item: Rule | NamedCondition, part: Part) -> CheckError:
        place = Place(self._document.file, item.line, rule=item.name, part=part)
        return CheckError([Diagnostic("export", str(fault), place)])
