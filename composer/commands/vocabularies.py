"""Commands that make vocabularies, and choose those that a ruleset uses."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from composer.commands.base import Commands
from composer.dialogs.vocabularies import VocabularyChoice, ask_uses, show_effects
from composer.document.edits import nearest_selection, spliced
from composer.document.rules_document import RulesDocument
from composer.widgets.controls import combo_box
from composer.widgets.prompts import LabelledForm, ask_choice, ask_name, confirm_loss, require, tell, wait_for
from engine.formats.registry import RULESET
from engine.formats.saving import write_document
from engine.formats.vocabularies import found_for, in_folder, version_order, wanted_by, with_vocabularies
from engine.model.documents import Document, RuleSet, Vocabulary, VocabularyUse
from engine.model.errors import RuleError
from engine.model.words import listing

if TYPE_CHECKING:
    from engine.repository.repository import Repository

_HERE, _BESIDE = "In this file", "In a file of its own, for any ruleset in this folder"
_STORED = "In the repository, as a draft"
_NOT_IN_FILE_NAMES = re.compile(r'[\\/:*?"<>|\x00-\x1f]')


class SharingCommands(Commands):
    """Makes, describes and deletes shared vocabularies, and changes which of them a ruleset uses."""

    def new_vocabulary(self) -> None:
        name = ask_name(self._window, "New vocabulary", "New vocabulary", ())
        content = Document(vocabularies=(Vocabulary(name, version="1.0"),))
        self._workspace.add(RulesDocument(content, _NOT_IN_FILE_NAMES.sub("-", name) + RULESET.ending, None))

    def describe(self) -> None:
        """Asks for the vocabulary's name, version and description. Rulesets of the same document follow it."""
        old, content = self._workspace.vocabulary, self._document.content
        assert old is not None
        form = LabelledForm(self._window, "Vocabulary")
        titles = {"Name": old.name, "Version": old.version, "Description": old.description}
        name, version, description = fields = [form.text_field(*each) for each in titles.items()]
        taken = [(each.name, each.version) for each in content.vocabularies if each is not old]

        def validate() -> None:
            if (name.text().strip(), version.text().strip()) in taken:
                form.show_fault("This file has that version already.")
            else:
                form.show_fault("" if name.text().strip() else "Name it.")

        form.add(dict(zip(titles, fields, strict=True)))
        for field in fields:
            field.textChanged.connect(validate)
        require(form)
        new = replace(old, name=name.text().strip(), version=version.text().strip(), description=description.text())
        uses = {VocabularyUse(old.name, old.version): VocabularyUse(new.name, new.version)}
        uses[VocabularyUse(old.name)] = VocabularyUse(new.name)
        rulesets = (replace(each, uses=tuple(uses.get(use, use) for use in each.uses)) for each in content.rulesets)
        vocabularies = (new if each is old else each for each in content.vocabularies)
        self._edit("change of vocabulary", replace(content, rulesets=tuple(rulesets), vocabularies=tuple(vocabularies)))

    def delete(self) -> None:
        old, content = self._workspace.vocabulary, self._document.content
        assert old is not None
        users = [each.name for each in content.rulesets if any(use.name == old.name for use in each.uses)]
        if users:
            confirm_loss(self._window, f"Delete {old.name}?", f"These use it: {listing(users)}.", "Delete")
        self._edit("deletion", replace(content, vocabularies=tuple(e for e in content.vocabularies if e is not old)))

    def share_terms(self) -> None:
        from engine.analysis.vocabulary_changes import sharing_terms

        document, ruleset = self._document, self._ruleset
        content, file = document.content, document.file
        can_hold = document.is_text and not document.stored
        if not (file or can_hold or document.stored):
            self._refuse("Save this file first.", "The vocabulary will be kept in a file beside it.")
        places = [_BESIDE] * bool(file) + [_HERE] * can_hold + [_STORED] * bool(document.stored)
        where = combo_box("Where to keep it", places)
        suggestion = next((each.name for each in content.vocabularies), f"{ruleset.name} words")
        name = ask_name(self._window, "Move the terms to a shared vocabulary", suggestion, (), where)
        at = next((at for at, each in enumerate(content.vocabularies) if each.name == name and can_hold), None)
        with self._reporting("The terms were not moved."):
            old = Vocabulary(name, version="1.0") if at is None else content.vocabularies[at]
            ruleset, vocabulary = sharing_terms(ruleset, old)
            if document.stored:
                self._store(vocabulary)
            elif file and at is None and where.currentText() == _BESIDE:
                self._write_beside(document, vocabulary)
            else:
                at = len(content.vocabularies) if at is None else at
                content = replace(content, vocabularies=spliced(content.vocabularies, at, vocabulary))
        rulesets = spliced(content.rulesets, document.selection.ruleset, ruleset)
        self._edit("sharing of terms", replace(content, rulesets=rulesets))

    def choose(self) -> None:
        ruleset = self._ruleset
        uses = ask_uses(self._window, ruleset.uses, self._candidates())
        if uses != ruleset.uses:
            self._change("choice of vocabularies", "Use these vocabularies", replace(ruleset, uses=uses))

    def move_to_newer(self) -> None:
        from engine.analysis.vocabulary_changes import moved_to

        ruleset = self._ruleset
        now = {each.name: each for each in sorted(ruleset.shared, key=lambda v: version_order(v.version), reverse=True)}
        newer = {
            f"{each.name} {each.version} ({where})": each
            for each, where in self._candidates()
            if each.name in now and version_order(each.version) > version_order(now[each.name].version)
        }
        if not newer:
            self._refuse("There is no newer version.", "This folder, the open files and the repository have none.")
        labels = [*newer]
        label = ask_choice(self._window, "Newer vocabulary", "Move to", labels) if labels[1:] else labels[0]
        moved = moved_to(ruleset, newer[label])
        self._change("move to a newer vocabulary", f"Move to {label}", moved, always_asks=True)

    def _candidates(self) -> list[VocabularyChoice]:
        """The vocabularies that the ruleset could use, highest versions first."""
        workspace, repository = self._workspace, self._context.vocabularies.repository
        documents = sorted(workspace.documents, key=lambda each: each is not workspace.document)
        found = [
            VocabularyChoice(vocabulary, "this file" if each is workspace.document else each.name)
            for each in documents
            if each.stored or not workspace.document.stored
            for vocabulary in each.content.vocabularies
        ]
        try:
            found += self._wait("Looking for vocabularies", _elsewhere, workspace.document, repository)
        except RuleError as error:
            tell(self._window, "Some vocabularies could not be listed.", str(error))
        unique = {(each.vocabulary.name, each.vocabulary.version): each for each in reversed(found)}.values()
        return sorted(unique, key=lambda each: version_order(each.vocabulary.version), reverse=True)

    def _change(self, label: str, title: str, new: RuleSet, *, always_asks: bool = False) -> None:
        from engine.analysis.vocabulary_changes import VocabularyImpact, vocabulary_impact

        old, schema, find = self._ruleset, self._document.types.schema, self._context.vocabularies.finder()

        def work() -> VocabularyImpact:
            return vocabulary_impact(old, with_vocabularies(new, found_for(wanted_by(new, to_read=True), find)), schema)

        with self._reporting("A vocabulary could not be read."):
            effects = self._wait("Comparing the terms", work)
        if always_asks or effects.broken or any(each.rules and each.before for each in effects.changes):
            show_effects(self._window, title, effects)
        self._workspace.edit_ruleset(label, new)

    def _write_beside(self, document: RulesDocument, vocabulary: Vocabulary) -> None:
        assert document.file is not None
        if _NOT_IN_FILE_NAMES.search(vocabulary.name):
            raise RuleError(
                'The file takes the name of the vocabulary, which therefore cannot hold \\ / : * ? " < > |.'
            )
        path = document.file.path.with_name(vocabulary.name + RULESET.ending)
        if path.exists():
            raise RuleError(f"There is a file {path.name} already. Choose another name.")
        write_document(Document(vocabularies=(vocabulary,)), path)
        self._announce(f"Saved the vocabulary to {path}")

    def _store(self, vocabulary: Vocabulary) -> None:
        def add() -> None:
            self._catalogue.repository().add(Document(vocabularies=(vocabulary,)))

        if any((each.name, each.kind) == (vocabulary.name, "vocabulary") for each in self._catalogue.listing.entries):
            raise RuleError(f"The repository has a vocabulary {vocabulary.name} already. Choose another name.")
        wait_for(self._window, "Adding the vocabulary", add, can_cancel=False)
        self._catalogue.refresh()

    def _edit(self, label: str, content: Document) -> None:
        self._document.edit(label, content, nearest_selection(content, self._workspace.selection))


def _elsewhere(document: RulesDocument, repository: Repository | None) -> list[VocabularyChoice]:
    beside = in_folder(str(document.file.path) if document.file else "")
    found = [VocabularyChoice(each, path.name) for path, each in beside]
    if repository:
        from engine.repository.repository import stored_vocabularies

        stored = stored_vocabularies(repository)
        found += [VocabularyChoice(each, f"{state} in the repository") for each, state in stored]
    return found
