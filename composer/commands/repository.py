"""Commands on the repository and on the version in view: add, find, rename, delete, copy, restore.

They also pull from, and push to, the table that the External RuleSet Toolkit's hosts read.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from composer.commands.base import Commands
from composer.commands.files import FileCommands
from composer.commands.saving import own_schema
from composer.dialogs.releases.toolkit import ToolkitChoice, ask_to_push, ask_toolkit, show_pull
from composer.dialogs.repository import ask_location, ask_note, ask_version
from composer.document import storage
from composer.document.edits import nearest_selection
from composer.document.rules_document import RulesDocument
from composer.document.user_data import read_json, remember_repository, write_json
from composer.state.catalogue import loaded, name_address
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets import prompts
from composer.widgets.prompts import Cancelled, cancellable
from engine.formats.registry import READABLE, file_patterns
from engine.model.documents import Document
from engine.model.errors import RuleError
from engine.model.types import Schema
from engine.model.words import counted, first_lines, listing
from engine.repository.errors import RepositoryError, TakenError
from engine.repository.locations import data_folder, default_file, location_of
from engine.repository.records import Address, SearchMatch, Version

if TYPE_CHECKING:
    from engine.repository.repository import Repository
    from engine.repository.toolkit import Toolkit

_TOOLKIT_SETTINGS = "toolkit.json"


class RepositoryCommands(Commands):
    """Manages the rules in the repository, and the life cycle of the version in view."""

    def __init__(self, context: Context, window: QWidget, files: FileCommands) -> None:
        super().__init__(context, window)
        self._files, self._drafts = files, files.saving.drafts
        self.reversals: list[Callable[[], object]] = []
        self._catalogue.opening.connect(self.open)
        self._catalogue.importing.connect(self.import_paths)
        self._catalogue.restoring.connect(self.restore)

    @cancellable
    def open(self, address: Address, match: SearchMatch | None = None) -> None:
        with self._reporting(f"{address.name} {address.number} could not be opened."):
            document = self._drafts.open(address)
        if match is None or match.item.startswith(match.version.kind):
            return
        kind, _, name = match.item.partition(" ")
        names = [f'"{each.name}"' for each in document.ruleset.rules]
        if kind in ("rule", "formula", "table") and name in names:
            self._workspace.select(("rule", names.index(name)))
            self._workspace.reveal(Spot.RULES)
        else:
            self._workspace.reveal(Spot.TEXT, match.text)

    def search(self) -> None:
        self.open(*ask_version(self._window, self._catalogue, "Open from the repository"))

    def add(self) -> None:
        """Adds the rules in view as a draft, which takes their place in the window. Their file is left alone."""
        document = self._document
        self._drafts.require_applied_text()
        content = replace(document.content, file=str(document.file.path) if document.file else document.content.file)
        if self._add(document.name, content, partial(own_schema, document)):
            if document.types.names:
                self._document.use_types(document.types)
            self._workspace.remove(document)

    def import_files(self) -> None:
        kinds = f"Rules and policies ({file_patterns(READABLE)})"
        folder = self._start_folder()
        self.import_paths(prompts.ask_files(self._window, "Import into the repository", folder, kinds, several=True))

    def import_paths(self, paths: Iterable[Path]) -> None:
        for path in paths:
            self._import(path.resolve())

    @cancellable
    def _import(self, path: Path) -> None:
        with self._reporting(f"{path.name} could not be imported."):
            content, _ = self._wait(f"Reading {path.name}", storage.load, path)
        self._add(path.name, content, lambda: None)

    def _add(self, name: str, content: Document, schema: Callable[[], Schema | None]) -> list[Version]:
        from engine.repository.scenario_facts import files_to_store

        def add(as_next: bool) -> list[Version]:
            return self._drafts.write(
                f"Adding {name}", lambda each: each.add(content, schema=schema(), as_next=as_next)
            )

        with self._reporting(f"{name} could not be added to the repository."):
            if files := files_to_store(content):
                headline = f"The scenarios of {name} take their facts from {counted(len(files), 'file')}."
                explanation = "These facts are stored too, for good, and all who use the repository can read them:"
                prompts.choose(self._window, headline, f"{explanation}\n{first_lines(files, 20)}", "Add all")
            try:
                added = add(False)
            except TakenError as error:
                explanation = "Nothing in it is replaced. These rules can become its next version, as a draft."
                prompts.choose(self._window, error.message, explanation, "Add as next version")
                added = add(True)
            if added:
                self._drafts.open(next((each for each in added if each.kind == "ruleset"), added[0]).address)
        names = listing([f"{each.name} {each.number}" for each in added])
        self._announce(f"Added to the repository: {names}" if added else "The repository has all this already.")
        return added

    def rename(self) -> None:
        version = self.version
        taken = {each.name for each in self._catalogue.listing.entries if each.kind == version.kind} - {version.name}
        name = prompts.ask_name(self._window, f"Rename every version of {version.name}", version.name, taken)
        if name != version.name:
            renamed = self._rename(name_address(version), name)
            self.reversals.append(partial(self._rename, renamed, version.name))
            self._announce(f"Renamed to {name}. The Version menu can undo this.")

    def _rename(self, address: Address, name: str) -> Address:
        shown, documents = self._document, self._workspace.documents
        affected = [each for each in documents if each.version and name_address(each.version) == address]
        with self._reporting(f"{address.name} could not be renamed."):
            for document in affected:
                if document.is_modified:
                    self._drafts.save(document)
            renamed = self._drafts.write("Renaming", lambda each: each.rename(address, name))
            for document in affected:
                self._read_again(document, renamed)
        self._workspace.switch_to(shown)
        self._catalogue.refresh()
        return renamed

    def _read_again(self, document: RulesDocument, name: Address) -> None:
        assert document.version is not None
        address = replace(name, number=document.version.number)
        stored = self._drafts.write("Renaming", lambda each: loaded(each.open(address)))
        document.take_over(stored.document)
        document.mark_stored(stored.document, stored)

    def delete(self) -> None:
        document = self._document
        self._files.settle(document)
        if document.version is None:
            return
        address = document.version.address
        with self._reporting(f"{document.name} could not be deleted."):
            self._drafts.write("Deleting", lambda each: each.delete(address))
        self._workspace.remove(document)
        self.reversals.append(partial(self._bring_back, address))
        self._announce(f"Deleted {document.name}. The Version menu can undo this.")

    def reverse(self) -> None:
        self.reversals.pop()()

    def bring_back(self) -> None:
        with self._reporting("The repository could not be read."):
            known = self._drafts.read("Looking for deleted drafts", lambda each: each.versions(with_deleted=True))
        live = {each.address for each in known if each.state != "deleted"}
        deleted = {f"{each.name} {each.number}": each.address for each in known if each.address not in live}
        if not deleted:
            self._refuse("There is no deleted draft to bring back.", "Deleted drafts are listed here.")
        self._bring_back(deleted[prompts.ask_choice(self._window, "Deleted drafts", "Which draft?", [*deleted])])

    def _bring_back(self, address: Address) -> None:
        with self._reporting(f"{address.name} {address.number} could not be brought back."):
            self._drafts.write("Restoring", lambda each: each.restore(address))
            self._drafts.open(address)

    def choose(self) -> None:
        with self._reporting("That repository cannot be used. Nothing has changed."):
            label = self._wait("Looking at the repository", self._label)
            place, password = ask_location(self._window, label)
            repository = self._wait("Opening the repository", _opened, place, password)
            if repository.label != label:
                for document in [each for each in self._workspace.documents if each.version]:
                    self._files.settle(document)
                    self._workspace.remove(document)
                self.reversals.clear()
            remember_repository(repository.label)
        self._catalogue.use(repository)
        self._announce(f"The repository is now {repository.label}")

    def _label(self) -> str:
        try:
            return location_of(self._catalogue.location).label
        except RepositoryError:
            return str(default_file())

    @property
    def version(self) -> Version:
        version = self._document.version
        if version is None:  # it could not be saved to the repository, and went to a file instead
            raise Cancelled
        return version

    def save_with_note(self) -> None:
        self._files.saving.save(ask_note(self._window))

    def copy(self, *, major: bool = False) -> None:
        document, old = self._document, self.version
        if document.is_modified:
            self._files.saving.save()
        if self.version.number != old.number:  # it had been published meanwhile, so saving made the new version
            return
        with self._reporting(f"{document.name} could not be copied."):
            self._drafts.copy(document, major=major)
        self._announce(f"You are editing {document.name}, a new draft. {old.number} stays as it is.")

    @cancellable
    def restore(self, address: Address, revision: int) -> None:
        """Makes any save the content of the draft in view. All that it held stays in the history."""
        document = self._document
        self._workspace.committing.emit()
        with self._reporting("That save could not be read."):
            content = self._drafts.read("Reading the save", lambda each: each.open(address, revision).document)
        if document.is_read_only:
            explanation = "A published version never changes. The save can be restored as a new draft."
            prompts.choose(self._window, f"{document.name} is published.", explanation, "Restore as new version")
            self.copy()
        elif document.is_modified:
            self._files.saving.save()
        if (own := self.version.address) != address and (source := address.number):
            with self._reporting("That save could not be restored."):
                self._drafts.write("Restoring", lambda each: each.draw_on(own, source))
        content = _numbered_like(content, document.content)
        document.edit("restoring", content, nearest_selection(content, document.selection))
        self._files.saving.save(f"Restored save {revision}, of {address.number}.")


class ToolkitCommands(Commands):
    """Keeps the repository and the toolkit's table in step."""

    def __init__(self, context: Context, window: QWidget, files: FileCommands) -> None:
        super().__init__(context, window)
        self._drafts = files.saving.drafts

    def pull(self) -> None:
        with self._reporting("Nothing was pulled."):
            toolkit = self._toolkit(ask_toolkit(self._window, _last_toolkit()))
            add = prompts.wait_for_rows(self._window, f"Pulling from {toolkit.label}", toolkit.prepare_pull)
            result = self._drafts.write("Adding the drafts", lambda _: add(""))
        show_pull(self._window, toolkit.label, result)

    def push(self) -> None:
        with self._reporting("Nothing was pushed."):
            entries = self._drafts.read("Looking at the repository", lambda each: each.entries())
            live = [each.name for each in entries if each.kind == "ruleset" and each.deployed]
            if not live:
                self._refuse("No ruleset is live, so there is nothing to push.", "Publish and deploy one first.")
            choice = ask_toolkit(self._window, _last_toolkit(), live)
            toolkit = self._toolkit(choice)
            plan = self._wait("Comparing with the table", toolkit.plan, choice.names, create=choice.create)
            why = ask_to_push(self._window, toolkit.label, plan)
            if not plan.changes:
                return
            done = self._drafts.write("Pushing", lambda _: toolkit.push(plan, why=why))
        self._announce(f"Pushed. {done.outcome}")
        if unseen := [each for each in done.notices if each not in plan.notices]:
            prompts.tell(self._window, "The rules were pushed.", "\n".join(unseen))

    def _toolkit(self, choice: ToolkitChoice) -> Toolkit:
        def made(repository: Repository) -> Toolkit:
            from engine.repository.toolkit import Toolkit

            return Toolkit(repository, choice.url, password=choice.password)

        toolkit = self._drafts.read("Looking at the repository", made)
        with suppress(RuleError):  # it only saves typing
            write_json(data_folder() / _TOOLKIT_SETTINGS, {"location": toolkit.label})
        return toolkit


def _last_toolkit() -> str:
    kept = read_json(_TOOLKIT_SETTINGS, itemgetter("location"))
    return kept if isinstance(kept, str) else ""


def _opened(place: str, password: str) -> Repository:
    from engine.repository.repository import Repository

    url = location_of(place).url
    repository = Repository(url.set(password=password).render_as_string(False) if url and password else place)
    repository.entries()
    return repository


def _numbered_like(content: Document, model: Document) -> Document:
    """Another save's content, under the version number that the model has."""
    version = (model.rulesets or model.vocabularies)[0].version
    if content.rulesets:
        return replace(content, rulesets=(replace(content.rulesets[0], version=version),))
    return replace(content, vocabularies=(replace(content.vocabularies[0], version=version),))
