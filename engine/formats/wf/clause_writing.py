"""One ruleset's conditions and actions as XML, keeping each element whose meaning has not changed."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, cast

from engine.formats.markup import notes
from engine.formats.markup.editing import Child, Kept
from engine.formats.markup.refusals import clauses_of
from engine.formats.markup.tree import Element, parse_xml
from engine.formats.markup.writing import Markup, New, Unsayable
from engine.formats.wf import labels, xaml
from engine.formats.wf.declarations import is_as_imported, is_from_xml, is_imported
from engine.formats.wf.expression_reading import ExpressionReader
from engine.formats.wf.expression_writing import ExpressionWriter, check_sayable, with_dates_built
from engine.formats.wf.origins import WfFileOrigin
from engine.formats.wf.refusals import is_declared_as_read
from engine.formats.wf.xaml_writing import XamlEdit, XamlLayout
from engine.language.canonical import canonical_trees
from engine.language.syntax.lexer import scan
from engine.language.syntax.printer import Printer
from engine.model import syntax
from engine.model.documents import Clause, RuleSet
from engine.model.syntax import Action, Expression
from engine.model.types import DATETIME, DOUBLE

if TYPE_CHECKING:
    from engine.language.checking.rulesets import Checked

_CONDITION = "RuleExpressionCondition"


class ClauseWriter:
    """Raises Unsayable, unless it keeps drafts."""

    def __init__(
        self, ruleset: RuleSet, file: WfFileOrigin, checked: Callable[[RuleSet], Checked], keep_drafts: bool
    ) -> None:
        self.has_kept_text = False
        self.ruleset = ruleset
        self._printer = Printer(ruleset)
        self._file = file
        self._checked = checked
        self._keep_drafts = keep_drafts
        self._expressions = ExpressionWriter(file)

    def stands(self, clause: Clause) -> bool:
        """Whether the XML that an unedited clause was read from still means what the clause does."""
        if is_from_xml(clause, self.ruleset):
            return True
        if not self._has_types_as_read or id(clause) in self._faulty:
            return False
        with suppress(Unsayable):  # text comes from a note, which is dropped once the XML beside it changes
            return clause.text is not None or self._explicit(clause) == (clause.nodes, False)
        return False

    @cached_property
    def _has_types_as_read(self) -> bool:
        """Whether this saves a ruleset whose declarations give all its types, and have not changed."""
        if not (self._keep_drafts and is_declared_as_read(self.ruleset)):
            return False
        scope = self._checked(self.ruleset).scope
        is_open = any(each.is_open for each in (scope.root, *scope.named_types))
        return not (is_open or scope.given_schema)

    def condition(self, clause: Clause, name: str | None, old: Element | None) -> Child:
        """`name` is None in a rule."""
        try:
            nodes, needs_text = self._explicit(clause)
            node = cast(Expression, next(iter(nodes), xaml.NO_CONDITION))
            markup = self._expressions.condition(node, name)
        except Unsayable as fault:
            note: str | None = self._draft(clause, fault)
            markup = self._expressions.condition(xaml.NO_CONDITION, name)
        else:
            note = self._wording(clause, needs_text, lambda: (self._reader().condition(self._reread(markup)),))
        reader = self._reader()
        if old and canonical_trees(reader.condition(old)) == canonical_trees(reader.condition(self._reread(markup))):
            edit = self._edit(old, name)
        elif old and isinstance(markup, New) and reader.is_workflow(old, _CONDITION):
            edit = self._edit(old, name)
            edit.set_property("Expression", [each for holder in markup.children for each in cast(New, holder).children])
        elif isinstance(markup, New):
            markup.children = [*filter(None, [note]), *markup.children]
            return markup
        else:
            edit = self._edit(parse_xml(markup), name)
            edit.set_note(note)
            return edit.text()
        edit.set_note(note)
        return edit.kept()

    def actions(self, clause: Clause, old: list[Element]) -> list[Child]:
        try:
            nodes, needs_text = self._explicit(clause)
            written = [self._expressions.action(node) for node in nodes]
        except Unsayable as fault:
            return [New(self._file.workflow, "RuleStatementAction", children=[self._draft(clause, fault)])]
        reader = self._reader()
        note = self._wording(clause, needs_text, lambda: tuple(reader.action(self._reread(each)) for each in written))
        unused: dict[str, list[Element]] = {}
        for element in old:
            unused.setdefault(canonical_trees(reader.action(element)), []).append(element)
        children: list[Child] = [note] if note else []
        for markup in written:
            same = unused.get(canonical_trees(reader.action(self._reread(markup)))) if old else None
            children.append(Kept(same[0], same.pop(0).source) if same else markup)
        return children

    def _explicit(self, clause: Clause) -> tuple[tuple[Action, ...], bool]:
        """The trees to write, and whether they would read back as something else than the author's text."""
        check_sayable(clause.nodes)
        if is_from_xml(clause, self.ruleset) or not clause.nodes or isinstance(clause.nodes[0], syntax.Unparsed):
            return clause.nodes, False
        from engine.formats.wf.exact import ExactSpeller

        if self._keep_drafts and id(clause) in self._faulty:
            raise Unsayable("It has an error, which WF might not mind.")
        speller = ExactSpeller(self._checked(self.ruleset))
        nodes = tuple(map(speller.action, clause.nodes))
        needs_text = speller.has_rewritten
        if clause.text is not None:
            literals = [each for each in syntax.walk(*nodes) if isinstance(each, syntax.Literal)]
            if any(each.type is DATETIME for each in literals):
                nodes = tuple(map(with_dates_built, nodes))
            if not needs_text and not is_as_imported(self.ruleset):
                # In XML 1.5d is 1.5, which a ruleset of ours would take for a decimal.
                needs_text = any(each.type is DOUBLE and not each.written for each in literals)
                if self._keep_drafts and clause.nodes[0].span:  # what has no span was written out from a table or term
                    needs_text |= self._printer.text(Clause(nodes)) != clause.text
        return nodes, needs_text

    @cached_property
    def _faulty(self) -> set[int]:
        """The ids of the clauses that stop a run here. Of imported rules WF is the judge, as it has their types."""
        errors = () if is_imported(self.ruleset) else self._checked(self.ruleset).errors
        places = {(each.place.rule, each.place.part) for each in errors if each.code != "opaque"}
        return {id(clause) for item, part, clause in clauses_of(self.ruleset) if (item.name, part) in places}

    def _edit(self, element: Element, name: str | None) -> XamlEdit:
        edit = XamlEdit(element, self._file.layout)
        if name is not None and name != (xaml.text_of(xaml.properties(element), "Name") or ""):
            edit.set_attribute("Name", name)
        return edit

    def _reader(self) -> ExpressionReader:
        return ExpressionReader(self._file.workflow)

    @staticmethod
    def _reread(markup: Markup) -> Element:
        """WF's XML spells many trees alike, so trees are compared as they read back."""
        return parse_xml(XamlLayout("", "").render(markup))

    def _draft(self, clause: Clause, fault: Unsayable) -> str:
        if not self._keep_drafts:
            raise fault
        return self._note(labels.DRAFT, self._printer.text(clause))

    def _wording(self, clause: Clause, is_needed: bool, read_back: Callable[[], tuple[Action, ...]]) -> str | None:
        """A note with the author's text. Only a save keeps its comments."""
        text = (clause.text or "") if self._keep_drafts else ""
        if is_needed or ("#" in text and any(token.type == "COMMENT" for token in scan(text))):
            return self._note(labels.wording_label(read_back()), text or self._printer.text(Clause(clause.nodes)))
        return None

    def _note(self, label: str, text: str) -> str:
        self.has_kept_text = True
        return notes.note_xml(label, text, self._file.source.newline)
