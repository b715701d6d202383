"""Writes a `.rules` file. If the document was read from one, each element whose meaning has not changed is kept."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import cast

from engine.formats.markup.editing import ItemT, own_origins, unchanged
from engine.formats.markup.export_checks import XmlExport, clauses_of
from engine.formats.markup.notes import DECLARATIONS, find_note, note_xml
from engine.formats.markup.tree import Element, parse_xml
from engine.formats.markup.writing import ExportError, Markup, NewElement, with_root
from engine.formats.wf import notes, xaml
from engine.formats.wf.export_checks import export_errors, is_declared_as_read, save_errors, vocabulary_errors
from engine.formats.wf.expression_writing import CodeDomWriter, check_expressible, with_dates_built
from engine.formats.wf.reading import CodeDomReader
from engine.formats.wf.xaml import WfFileOrigin, WfOrigin, XamlEdit, XamlLayout, owner
from engine.language.canonical import canonical_trees
from engine.language.syntax.lexer import scan
from engine.language.syntax.printer import Printer
from engine.library.clr_types import TYPE_NAMES
from engine.model import syntax
from engine.model.documents import Clause, Document, NamedCondition, Rule, RuleSet, clause_nodes
from engine.model.errors import CheckError
from engine.model.syntax import Action, Expression
from engine.model.types import DATETIME, DOUBLE, Schema

_CONDITION = "RuleExpressionCondition"
_CHAINING = {mode: name for name, mode in xaml.MODES.items()}


def rules_file_bytes(document: Document, schema: Schema | None, keep_drafts: bool) -> bytes:
    """The bytes of the file. A save (`keep_drafts`) accepts rules that have errors. Raises CheckError."""
    if keep_drafts and document.vocabularies:
        raise CheckError(list(vocabulary_errors(document)))
    file = document.origin if isinstance(document.origin, WfFileOrigin) else WfFileOrigin()
    source = file.source
    if file.root and document.rulesets == file.rulesets:
        export = XmlExport(document.file, schema)
        is_judged = not keep_drafts and any(map(export.knows_classes, document.rulesets))
        if is_judged and (errors := export_errors(document, export, is_bare=len(document.rulesets) == 1)):
            raise CheckError(errors)
        return source.data
    document = replace(document, rulesets=tuple(map(notes.with_ties_settled, document.rulesets)))
    return with_root(source, file.root, _Writer(document, file, XmlExport(document.file, schema, keep_drafts)).text())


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
    nodes = syntax.walk(*clause_nodes(*ruleset.conditions, *ruleset.rules))
    names = {each.name for each in nodes if isinstance(each, syntax.Name | syntax.Member)}
    return names.union(TYPE_NAMES, (each.name for each in ruleset.facts))


def _with_note(element: NewElement, note: str | None) -> NewElement:
    if note:
        element.children = [note, *element.children]
    return element


class _Writer:
    def __init__(self, document: Document, file: WfFileOrigin, export: XmlExport) -> None:
        self._document = document
        self._file = file
        self._export = export
        self._clauses = {id(each): _ClauseWriter(each, file, export) for each in document.rulesets}
        self._unread = {
            each.origin.element.start
            for ruleset in document.rulesets
            for each in ruleset.unread
            if isinstance(each.origin, WfOrigin)
        }

    def text(self) -> str:
        document, export = self._document, self._export
        rulesets, root = document.rulesets, self._file.root
        is_lone = len(rulesets) == 1 and not rulesets[0].conditions
        is_bare = is_lone and (root.name == "RuleSet" if root else not rulesets[0].name)
        errors = list(export.storage_errors(document))
        errors += save_errors(document, export) if export.is_save else export_errors(document, export, is_bare)
        if errors:
            raise CheckError(errors)
        child = self._rulesets(rulesets, [root] if root else [])[0] if is_bare else self._definitions()
        return self._file.layout.render(child)

    def _definitions(self) -> Markup:
        root, all_rulesets = self._file.root, self._document.rulesets
        definitions = root if root and root.name == "RuleDefinitions" else None
        named = [(each, self._clauses[id(ruleset)]) for ruleset in all_rulesets for each in ruleset.conditions]
        origins = own_origins([each for each, _ in named], WfOrigin, _children(definitions, "Conditions"))
        conditions = [self._named_condition(*each, origin) for each, origin in zip(named, origins, strict=True)]
        real = [each for each in all_rulesets if not self._is_holder(each)]
        rulesets = self._rulesets(real, [root] if root and not definitions else _children(root, "RuleSets"))
        holder = all_rulesets[0] if all_rulesets and not real else None
        if definitions is None:
            new = owner(self._file.workflow, "RuleDefinitions", {}, Conditions=conditions, RuleSets=rulesets)
            return self._with_declarations(new, holder)
        edit = XamlEdit(definitions, self._file.layout)
        edit.set_property("Conditions", conditions)
        edit.set_property("RuleSets", rulesets, self._unread)
        self._update_declarations(edit, holder, self._file.rulesets[0])
        return edit.kept()

    def _is_holder(self, ruleset: RuleSet) -> bool:
        had_element = isinstance(ruleset.origin, WfOrigin) and ruleset.origin.element.name == "RuleSet"
        is_blank = _ruleset_attributes(ruleset) == _ruleset_attributes(RuleSet(xaml.HOLDER)) and not ruleset.rules
        # Beside other rulesets, a holder would have no place for its declarations.
        has_place = len(self._document.rulesets) == 1 or not notes.says_more_than_xml(ruleset)
        return is_blank and has_place and not had_element

    def _rulesets(self, rulesets: Sequence[RuleSet], elements: list[Element]) -> list[Markup]:
        return list(map(self._ruleset, rulesets, own_origins(rulesets, WfOrigin, elements)))

    def _ruleset(self, ruleset: RuleSet, origin: WfOrigin[RuleSet] | None) -> Markup:
        clauses = self._clauses[id(ruleset)]
        origins = own_origins(ruleset.rules, WfOrigin, _children(origin.element if origin else None, "Rules"))
        rules = [self._rule(rule, each, clauses) for rule, each in zip(ruleset.rules, origins, strict=True)]
        if origin is None:
            new = owner(self._file.workflow, "RuleSet", _ruleset_attributes(ruleset), Rules=rules)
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
        says_more = notes.says_more_than_xml(ruleset) or self._clauses[id(ruleset)].has_kept_text
        has_rules = bool(ruleset.rules or ruleset.conditions)
        keeps_header = notes.has_own_header(ruleset) and (has_rules or self._export.is_save)
        if not (says_more or keeps_header or (is_wanted and has_rules)):
            return None
        from engine.formats.wf.dotnet_classes import types_comment

        text = types_comment(self._export.checked(ruleset)) + notes.declarations_text(ruleset)
        return note_xml(DECLARATIONS, text, self._file.source.newline)

    def _with_declarations(self, element: NewElement, ruleset: RuleSet | None) -> NewElement:
        return _with_note(element, self._declarations_note(ruleset, is_wanted=self._file.root is None))

    def _update_declarations(self, edit: XamlEdit, ruleset: RuleSet | None, old: RuleSet) -> None:
        had_note = find_note(old.origin.element, DECLARATIONS) if isinstance(old.origin, WfOrigin) else None
        note = self._declarations_note(ruleset, is_wanted=bool(had_note) or self._needs_types(ruleset, old))
        if not (had_note and note == note_xml(had_note.label, had_note.text, self._file.source.newline)):
            edit.set_note(note)

    def _needs_types(self, ruleset: RuleSet | None, old: RuleSet) -> bool:
        """Whether this exports an import that now uses members which its classes may not have had."""
        return ruleset is not None and not self._export.is_save and not _names_in(ruleset) <= _names_in(old)

    def _rule(self, rule: Rule, origin: WfOrigin[Rule] | None, clauses: _ClauseWriter) -> Markup:
        element = origin.element if origin else None
        held: dict[str, list[Markup]] = {}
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
            except ExportError as error:
                raise CheckError([self._export.error(str(error), rule, part)]) from None
        lines = notes.rule_lines_text(rule)
        note = note_xml(notes.RULE_LINES, lines, self._file.source.newline) if lines else None
        if origin is None:
            return _with_note(owner(self._file.workflow, "Rule", _rule_attributes(rule), **held), note)
        edit = self._edit(origin, rule, _rule_attributes)
        if (rule.slots, lines) != (origin.item.slots, notes.rule_lines_text(origin.item)):
            edit.set_note(note)
        for name, children in held.items():
            edit.set_property(name, children)
        return edit.kept()

    def _named_condition(
        self, condition: NamedCondition, clauses: _ClauseWriter, origin: WfOrigin[NamedCondition] | None
    ) -> Markup:
        if origin and condition.condition == origin.item.condition and clauses.stands(condition.condition):
            return self._edit(origin, condition, lambda each: {"Name": each.name}).kept()
        try:
            return clauses.condition(condition.condition, condition.name, origin.element if origin else None)
        except ExportError as error:
            raise CheckError([self._export.error(str(error), condition, "if")]) from None


class _ClauseWriter:
    """Writes one ruleset's conditions and actions. Raises ExportError, unless it is for a save."""

    def __init__(self, ruleset: RuleSet, file: WfFileOrigin, export: XmlExport) -> None:
        self.has_kept_text = False
        self.ruleset = ruleset
        self._printer = Printer(ruleset)
        self._file = file
        self._export = export
        self._expressions = CodeDomWriter(file)

    def stands(self, clause: Clause) -> bool:
        """Whether the XML that an unedited clause was read from still means what the clause does."""
        if notes.is_from_xml(clause, self.ruleset):
            return True
        if not self._has_types_as_read or id(clause) in self._faulty:
            return False
        with suppress(ExportError):  # text comes from a note, which is dropped once the XML beside it changes
            return clause.text is not None or self._explicit(clause) == (clause.nodes, False)
        return False

    @cached_property
    def _has_types_as_read(self) -> bool:
        """Whether this saves a ruleset whose declarations give all its types, and have not changed."""
        if not (self._export.is_save and is_declared_as_read(self.ruleset)):
            return False
        scope = self._export.checked(self.ruleset).scope
        is_open = any(each.is_open for each in (scope.root, *scope.named_types))
        return not (is_open or scope.given_schema)

    def condition(self, clause: Clause, name: str | None, old: Element | None) -> Markup:
        """The element of a condition, made from the `old` one if possible. `name` is None in a rule."""
        try:
            nodes, needs_text = self._explicit(clause)
            node = cast(Expression, next(iter(nodes), xaml.NO_CONDITION))
            markup = self._expressions.condition(node, name)
        except ExportError as error:
            note: str | None = self._draft(clause, error)
            markup = self._expressions.condition(xaml.NO_CONDITION, name)
        else:
            note = self._wording(clause, needs_text, lambda: (self._reader().condition(self._reread(markup)),))
        reader = self._reader()
        if old and canonical_trees(reader.condition(old)) == canonical_trees(reader.condition(self._reread(markup))):
            edit = self._edit(old, name)
        elif old and isinstance(markup, NewElement) and reader.is_workflow(old, _CONDITION):
            edit = self._edit(old, name)
            held = [each for holder in markup.children for each in cast(NewElement, holder).children]
            edit.set_property("Expression", held)
        elif isinstance(markup, NewElement):
            return _with_note(markup, note)
        else:
            edit = self._edit(parse_xml(markup), name)
            edit.set_note(note)
            return edit.text()
        edit.set_note(note)
        return edit.kept()

    def actions(self, clause: Clause, old: list[Element]) -> list[Markup]:
        try:
            nodes, needs_text = self._explicit(clause)
            written = [self._expressions.action(node) for node in nodes]
        except ExportError as error:
            return [NewElement(self._file.workflow, "RuleStatementAction", children=[self._draft(clause, error)])]
        reader = self._reader()
        note = self._wording(clause, needs_text, lambda: tuple(reader.action(self._reread(each)) for each in written))
        unused: dict[str, list[Element]] = {}
        for element in old:
            unused.setdefault(canonical_trees(reader.action(element)), []).append(element)
        children: list[Markup] = [note] if note else []
        for markup in written:
            same = unused.get(canonical_trees(reader.action(self._reread(markup)))) if old else None
            children.append(unchanged(same.pop(0)) if same else markup)
        return children

    def _explicit(self, clause: Clause) -> tuple[tuple[Action, ...], bool]:
        """The trees to write, and whether they would read back as something else than the author's text."""
        check_expressible(clause.nodes)
        if notes.is_from_xml(clause, self.ruleset) or not clause.nodes or isinstance(clause.nodes[0], syntax.Unparsed):
            return clause.nodes, False
        from engine.formats.wf.exact_expressions import ExactSpeller

        if self._export.is_save and id(clause) in self._faulty:
            raise ExportError("It has an error, which WF might not mind.")
        speller = ExactSpeller(self._export.checked(self.ruleset))
        nodes = tuple(map(speller.action, clause.nodes))
        needs_text = speller.has_rewritten
        if clause.text is not None:
            literals = [each for each in syntax.walk(*nodes) if isinstance(each, syntax.Literal)]
            if any(each.type is DATETIME for each in literals):
                nodes = tuple(map(with_dates_built, nodes))
            if not needs_text and not notes.is_as_imported(self.ruleset):
                # In XML 1.5d is 1.5, which a ruleset of ours would take for a decimal.
                needs_text = any(each.type is DOUBLE and not each.written for each in literals)
                if (
                    self._export.is_save and clause.nodes[0].span
                ):  # what has no span was written out from a table or term
                    needs_text |= self._printer.text(Clause(nodes)) != clause.text
        return nodes, needs_text

    @cached_property
    def _faulty(self) -> set[int]:
        """The ids of the clauses that stop a run here. Of imported rules WF is the judge, as it has their types."""
        errors = () if notes.is_imported(self.ruleset) else self._export.checked(self.ruleset).errors
        places = {(each.place.rule, each.place.part) for each in errors if each.code != "opaque"}
        return {id(clause) for item, part, clause in clauses_of(self.ruleset) if (item.name, part) in places}

    def _edit(self, element: Element, name: str | None) -> XamlEdit:
        edit = XamlEdit(element, self._file.layout)
        if name is not None and name != (xaml.text_of(xaml.properties(element), "Name") or ""):
            edit.set_attribute("Name", name)
        return edit

    def _reader(self) -> CodeDomReader:
        return CodeDomReader(self._file.workflow)

    @staticmethod
    def _reread(markup: Markup) -> Element:
        """Parses new markup. WF's XML spells many trees alike, so trees are compared as they read back."""
        return parse_xml(XamlLayout("", "").render(markup))

    def _draft(self, clause: Clause, error: ExportError) -> str:
        if not self._export.is_save:
            raise error
        return self._note(notes.DRAFT, self._printer.text(clause))

    def _wording(self, clause: Clause, is_needed: bool, read_back: Callable[[], tuple[Action, ...]]) -> str | None:
        """A note with the author's text. Only a save keeps its comments."""
        text = (clause.text or "") if self._export.is_save else ""
        if is_needed or ("#" in text and any(token.type == "COMMENT" for token in scan(text))):
            return self._note(notes.wording_label(read_back()), text or self._printer.text(Clause(clause.nodes)))
        return None

    def _note(self, label: str, text: str) -> str:
        self.has_kept_text = True
        return note_xml(label, text, self._file.source.newline)
