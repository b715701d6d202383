"""Commands that add, change and delete the terms of the selected ruleset or vocabulary. Each is one step to undo."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from PySide6.QtWidgets import QApplication

from composer.commands.base import Commands
from composer.document.edits import Editable, spliced
from composer.widgets.prompts import checked_now, choose, confirm_loss, require
from engine.formats.registry import BRL, format_of
from engine.language.terms import keys_used_by
from engine.library import characters
from engine.model.documents import Clause, Definition, Document, RuleSet, Term, ValueSet, Vocabulary
from engine.model.words import listing

if TYPE_CHECKING:
    from composer.state.project import OpenFiles
    from engine.projects.sections import FileContent, ProjectFile
    from engine.projects.uses import SymbolUses

TermOwner: TypeAlias = RuleSet | Vocabulary
VocabularyEntry: TypeAlias = Term | ValueSet | Definition
H = TypeVar("H", bound=TermOwner)

_FIELDS = {Term: "terms", ValueSet: "value_sets", Definition: "definitions"}

_FOLLOW = "Change them too"
_CLAUSES = ("If", "Then", "Else")


def entries_of(owner: TermOwner) -> list[VocabularyEntry]:
    return [*owner.terms, *owner.value_sets, *(owner.definitions if isinstance(owner, Vocabulary) else ())]


def _with_entry(owner: H, old: VocabularyEntry | None, new: VocabularyEntry | None) -> H:
    """Adds `new`, removes `old`, or puts one in the place of the other."""
    field = _FIELDS[type(new or old)]
    entries = [new if each is old else each for each in getattr(owner, field)] + [None if old else new]
    changes: dict[str, Any] = {field: tuple(filter(None, entries))}
    return replace(owner, **changes)


def _rulesets_seeing(content: Document, owner: TermOwner) -> list[RuleSet]:
    if isinstance(owner, RuleSet):
        return [owner]
    return [r for r in content.rulesets if any((v.name, v.version) == (owner.name, owner.version) for v in r.shared)]


def _with_rewording(content: Document, owner: TermOwner, old: Term, new: Term) -> Document:
    """Rewords the uses of a term that the owner has already changed, except where a ruleset's own term hides it."""
    from engine.assistance.refactoring import with_uses_reworded

    seeing = {id(r) for r in _rulesets_seeing(content, owner) if all(each.key != old.key for each in r.terms)}
    rulesets = (with_uses_reworded(each, old, new) if id(each) in seeing else each for each in content.rulesets)
    vocabularies = (
        replace(each, terms=with_uses_reworded(RuleSet("", terms=each.terms), old, new).terms)
        if each is owner
        else each
        for each in content.vocabularies
    )
    return replace(content, rulesets=tuple(rulesets), vocabularies=tuple(vocabularies))


def _uses_elsewhere(files: OpenFiles, term: Term) -> list[SymbolUses]:
    """The uses, in the other open files, of a term of the selected vocabulary."""
    from engine.assistance.symbols import Symbol
    from engine.projects.uses import uses_across

    home = files.selected
    if home is None or home.kind != "vocabulary":
        return []
    uses = uses_across(files.files, home, Symbol("term", term.name))
    return [
        each
        for each in uses
        if each.found and each.section.file is not home.file and not each.section.file.is_read_only
    ]


def _reworded_files(uses: list[SymbolUses], new: Term) -> dict[ProjectFile, FileContent]:
    from engine.assistance.refactoring import respelled
    from engine.projects.sections import contents_with

    return contents_with({each.section: respelled(each.checked, each.symbol, new.name, each.found) for each in uses})


class TermCommands(Commands):
    """Edits terms, ranges, sets and definitions. It imports its dialogs late, as they need the parser."""

    @property
    def owner(self) -> TermOwner:
        return self._workspace.vocabulary or self._ruleset

    @property
    def holds_definitions(self) -> bool:
        """Whether the selected vocabulary is in a BRL file, which has no room for terms."""
        return bool(self._workspace.vocabulary) and format_of(self._document.content) is BRL

    def add_term(self) -> None:
        if self.holds_definitions:
            self._edit_definition(None)
        else:
            self._put("new term", self._ask_term(Term(("",), Clause(text="")), None)[0])

    def add_values(self) -> None:
        self._edit_values(None)

    def term_from_selection(self) -> None:
        from composer.widgets.code_editor import CodeEditor
        from engine.assistance.refactoring import term_for
        from engine.language.syntax.printer import term_text

        editor, term = QApplication.focusWidget(), None
        if isinstance(editor, CodeEditor) and editor.accessibleName() in _CLAUSES:
            cursor = editor.textCursor()
            ends = [characters.length(editor.text[:at]) for at in range(len(editor.text) + 1)]
            span = ends.index(cursor.selectionStart()), ends.index(cursor.selectionEnd())
            term = term_for(editor.text, span, is_condition=editor.accessibleName() == "If")
        if term is None:
            advice = "In a rule's If, Then or Else, select a whole test, value or action, such as Total > 100."
            self._refuse("Select the text that the term should stand for.", advice)
        owner, term = self._ask_term(term, None)
        history = self._document.history
        history.beginMacro("new term")
        self._put("new term", owner)
        cursor.insertText(term_text(term))
        history.endMacro()

    def term_from_call(self) -> None:
        """Puts one term in all the places of a call. It starts from the selected rule's most repeated one."""
        from composer.dialogs.terms import RepeatedCallForm
        from engine.assistance.repeated_calls import call_in, repeated_calls

        checked = checked_now(self._context, self._window)
        if not (calls := self._wait("Finding the calls", repeated_calls, checked)):
            advice = "A term can stand for a method of .NET code or of a host that rules call more than once."
            self._refuse("No call is repeated.", advice)
        chosen = call_in(calls, self._workspace.selection.item) or calls[0]
        require(form := RepeatedCallForm(self._window, checked, calls, chosen))
        with self._reporting("The term was not made."):
            self._put("new term", self._wait("Making the term", form.call.applied, checked, form.term))
        self._announce(f"“{form.term.name}” now stands in {len(form.call.sites):,} places.")

    def edit(self, entry: VocabularyEntry) -> None:
        if self._document.is_read_only:
            self._document.refuse()
        elif isinstance(entry, Term):
            self._edit_term(entry)
        elif isinstance(entry, ValueSet):
            self._edit_values(entry)
        else:
            self._edit_definition(entry)

    def delete(self, entry: VocabularyEntry) -> None:
        if users := listing(self._users(entry)):
            confirm_loss(self._window, f"Delete “{entry.name}”?", f"These would stop working: {users}.", "Delete")
        self._put("deletion", _with_entry(self.owner, entry, None))

    def show(self, name: str) -> None:
        """Opens the term, range or set of that name, or the vocabulary that has it."""
        workspace = self._workspace
        if own := next((each for each in entries_of(self.owner) if each.name == name), None):
            self.edit(own)
        elif source := next((v for v in workspace.ruleset.shared if any(e.name == name for e in entries_of(v))), None):
            for document in sorted(workspace.documents, key=lambda each: each is not workspace.document):
                for at, each in enumerate(document.content.vocabularies):
                    if (each.name, each.version) == (source.name, source.version):
                        workspace.switch_to(document)
                        workspace.select_vocabulary(at)
                        return
            self._announce(f"“{name}” is in the vocabulary {source.name}. Open that to change it.")

    def _ask_term(self, start: Term, old: Term | None) -> tuple[TermOwner, Term]:
        from composer.dialogs.terms import TermForm

        around = self._around()
        around = replace(around, terms=tuple(each for each in around.terms if each is not old))
        form = TermForm(self._context, self._window, around, start)
        require(form)
        term, owner = form.entry, self.owner
        owner = replace(owner, value_sets=(*owner.value_sets, *form.value_sets))
        return _with_entry(owner, old, term), term

    def _edit_term(self, old: Term) -> None:
        owner, new = self._ask_term(old, old)
        files = self._workspace.open_files()
        elsewhere = self._wait("Finding the uses", _uses_elsewhere, files, old) if new.key != old.key else []
        names = [*self._users(old), *dict.fromkeys(each.section.file.name for each in elsewhere)]
        users = listing(names) if new.key != old.key else ""
        content, headline = self._with(owner), "Change the wording where it is used?"
        if users and [each.name for each in new.parameters] == [each.name for each in old.parameters]:
            if choose(self._window, headline, f"That is in: {users}.", _FOLLOW, "Only the term") == _FOLLOW:
                content = self._wait("Rewording", _with_rewording, content, owner, old, new)
                if elsewhere and files.selected:
                    others = self._wait("Rewording", _reworded_files, elsewhere, new)
                    self._workspace.edit_files("change of term", files, {files.selected.file: content, **others})
                    return
        elif users:
            confirm_loss(self._window, "Change the blanks?", f"These must then be mended: {users}.", "Change")
        self._document.edit("change of term", content, self._workspace.selection)

    def _edit_values(self, old: ValueSet | None) -> None:
        from composer.dialogs.terms import ValuesForm

        form = ValuesForm(self._window, self._around(), old, is_used=bool(old and self._users(old)))
        require(form)
        self._put("change of range or set", _with_entry(self.owner, old, form.entry))

    def _edit_definition(self, old: Definition | None) -> None:
        from composer.dialogs.terms import DefinitionForm

        form = DefinitionForm(self._window, old, {each.name for each in entries_of(self.owner) if each is not old})
        require(form)
        self._put("change of definition", _with_entry(self.owner, old, form.entry))

    def _rulesets(self) -> list[RuleSet]:
        return _rulesets_seeing(self._document.content, self.owner)

    def _around(self) -> RuleSet:
        """The ruleset in which a term is checked. It has rules only if types are worked out from them."""
        owner, ruleset = self.owner, next(iter(self._rulesets()), RuleSet(""))
        if isinstance(owner, Vocabulary):
            ruleset = replace(ruleset, terms=owner.terms, value_sets=owner.value_sets, uses=(), shared=(), rules=())
        return replace(ruleset, rules=() if ruleset.facts else ruleset.rules, scenarios=())

    def _users(self, entry: VocabularyEntry) -> list[str]:
        rulesets = self._rulesets()
        terms = [*self.owner.terms, *(term for each in rulesets if each is not self.owner for term in each.terms)]
        if not isinstance(entry, Term):
            return [term.name for term in terms if any(each.type.name == entry.name for each in term.parameters)]
        items: list[Term | Editable] = [*terms]
        for ruleset in rulesets:
            items += (*ruleset.rules, *ruleset.conditions)
        return [each.name for each in items if entry.key in keys_used_by([each], {})]

    def _with(self, owner: TermOwner) -> Document:
        content, selection = self._document.content, self._workspace.selection
        if isinstance(owner, RuleSet):
            return replace(content, rulesets=spliced(content.rulesets, selection.ruleset, owner))
        return replace(content, vocabularies=spliced(content.vocabularies, selection.vocabulary or 0, owner))

    def _put(self, label: str, owner: TermOwner) -> None:
        self._document.edit(label, self._with(owner), self._workspace.selection)
