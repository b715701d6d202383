"""Saves files and drafts, and exports. What someone else has saved meanwhile is merged in, and never overwritten."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, TypeVar
from weakref import WeakKeyDictionary

from PySide6.QtWidgets import QWidget

from composer.commands.base import Commands
from composer.commands.fact_types import FactTypeCommands
from composer.dialogs.saving import asking_about_classes, merged_by_choice, tested_types_text
from composer.document import storage
from composer.document.flow_document import FLOW_ENDING, FlowDocument
from composer.document.open_document import TypeSource
from composer.document.rules_document import RulesDocument, differs, load_types
from composer.document.samples import copy_samples_named
from composer.document.storage import StoredFile
from composer.document.user_data import remember_file
from composer.state.catalogue import loaded
from composer.state.context import Context
from composer.state.workspace import AnyDocument, Spot
from composer.widgets import prompts
from composer.widgets.controls import Label, text_field
from composer.widgets.prompts import choose_over, wait_for
from engine.formats.registry import BRL, EDITABLE, READABLE, RULESET, WF, Format, format_by_path
from engine.formats.saving import document_bytes, export_notice
from engine.model.documents import Document
from engine.model.errors import CheckError, Diagnostic, FileError, RuleError
from engine.model.types import Schema
from engine.repository.errors import FrozenError, RepositoryError, StaleError
from engine.repository.records import Address

if TYPE_CHECKING:
    from engine.batch.workers import Progress
    from engine.repository.contents import VersionContent
    from engine.repository.repository import Repository

T = TypeVar("T")

_AS_TEXT = f"Save as {RULESET.ending}…"


class _SaveElsewhere(Exception):  # noqa: N818
    """The user would rather save under another name, and perhaps with the ending that this holds."""


class Saving(Commands):
    """Saves and exports the document in view, asking whatever must be asked so that no work is lost."""

    def __init__(self, context: Context, window: QWidget) -> None:
        super().__init__(context, window)
        self._fact_types = FactTypeCommands(context, window)
        self.drafts = Drafts(context, window)

    def save(self, why: str = "") -> None:
        document = self._workspace.in_view
        if document.file:
            self._save(document.file.path)
        elif isinstance(document, RulesDocument) and document.version:
            try:
                self.drafts.save(document, why)
            except RuleError as error:
                self._offer_another_place(document.name, error)
        else:
            self.save_as()

    def save_unasked(self, documents: Sequence[AnyDocument]) -> list[AnyDocument]:
        """Saves, in one piece of work, the `.ruleset` files about which there is nothing to ask. Gives the others."""
        from engine.overwriting import note_export

        paths = Counter(each.file.path for each in self._workspace.open_documents if each.file)
        plain = [
            (each, each.content, each.file, each.types.schema)
            for each in documents
            if isinstance(each, RulesDocument) and each.file and each.is_text and paths[each.file.path] == 1
        ]
        saved: list[tuple[RulesDocument, Document, StoredFile]] = []
        writing = Lock()

        def work(progress: Progress) -> None:
            for done, (document, content, old, schema) in enumerate(plain):
                with suppress(RuleError):  # saving it by itself will say what is wrong
                    new = storage.prepared(content, old.path, old, schema)
                    with writing:
                        progress("Saving", done, len(plain))
                        if not old.has_changed():
                            storage.store(new, old)
                            note_export(new.path, None, str(new.path))
                            saved.append((document, content, new))

        try:
            prompts.wait_for_rows(self._window, "Saving all", work, "files")
        finally:  # after Cancel too, for those that were written by then
            with writing, self._workspace.changing_many():
                for document, content, file in saved:
                    document.mark_saved(content, file)
        done = {each for each, _, _ in saved}
        return [each for each in documents if each not in done]

    def save_as(self, ending: str = "") -> None:
        name = self._workspace.in_view.file_name
        name = Path(name).with_suffix(ending).name if ending else name
        ending = Path(name).suffix.lower()
        kinds = sorted(((each.title, each.ending) for each in EDITABLE), key=lambda kind: kind[1] != ending)
        if self._workspace.flow:
            kinds = [("Decision flow", FLOW_ENDING)]
        self._save(prompts.ask_target(self._window, "Save as", self._start_folder() / name, kinds))

    def save_as_new_version(self) -> None:
        """Gives the ruleset a higher number, its author and today's date, and saves it under a new name."""
        from engine.formats.brl.versions import as_new_version, next_version, version_fault
        from engine.repository.locations import default_author

        self._workspace.committing.emit()
        document = self._document
        content, ruleset = document.content, document.ruleset
        if document.version or document.is_read_only:
            self._refuse("These rules are not an editable file.", "In a repository, make a new draft instead.")
        author = text_field("Author", default_author())
        fault_in, number = partial(version_fault, content, ruleset), next_version(content, ruleset)
        number = prompts.ask_text(
            self._window, "Save as new version", "Version", number, fault_in, Label("Author"), author
        )
        new = as_new_version(ruleset, number, author.text().strip())
        old, format_ = Path(document.file_name), BRL if ruleset.target == "brl" else RULESET
        name = f"{old.stem.removesuffix(f'.{ruleset.version}')}.{new.version}{format_.ending}"
        kinds = [(format_.title, format_.ending)]
        path = prompts.ask_target(self._window, "Save as new version", self._start_folder() / name, kinds)
        rulesets = tuple(new if each is ruleset else each for each in content.rulesets)
        document.edit("New version", replace(content, rulesets=rulesets), document.selection)
        self._save(path)

    def export(self, format_: Format, *, with_classes: bool = False) -> None:
        document = self._document
        suggestion = (self._start_folder() / document.file_name).with_suffix(format_.ending)
        data = self._exported(suggestion)  # first, so that nobody chooses a name only to be refused
        classes = self._classes() if with_classes else None
        path = prompts.ask_target(self._window, "Export", suggestion, [(format_.title, format_.ending)])
        if (chosen := format_by_path(path)) in READABLE and chosen is not format_:
            data = self._exported(path)
        # Not plain `.cs`, which in a WF project is the workflow's own code.
        beside = [StoredFile(path.with_suffix(".classes.cs"), classes)] if classes else []
        is_open = self.document_at(path) is not None
        files = [StoredFile(path, data)] * (not is_open) + beside
        for file in files:
            with self._reporting(f"{file.path.name} could not be written."):
                self._confirm_replacing(file)
        if is_open:
            self._save(path)
        for file in files:
            with self._reporting(f"{file.path.name} could not be written."):
                self._store(file, is_export=bool(document.file or document.version))
        tested = tested_types_text(self._workspace, self._window, self._checks.fresh) if chosen is WF else ""
        tested = tested or self._notice(chosen or format_, StoredFile(path, data))
        also = "".join(f", with its classes in {each.path.name}" for each in beside)
        self._announce(f"Exported to {path}{also}{tested and f'. {tested}'}")

    def _classes(self) -> bytes:
        from engine.formats.csharp import csharp_bytes  # slow to import

        content, schema = self._document.standalone_content, self._document.types.schema
        with self._reporting("The C# classes cannot be written."):
            return self._wait("Preparing the classes", csharp_bytes, content, schema)

    def _notice(self, format_: Format, file: StoredFile) -> str:
        return self._wait(f"Looking at {file.path.name}", export_notice, format_, self._document.content, file.data)

    def has_changed(self, file: StoredFile) -> bool:
        return self._wait(f"Looking at {file.path.name}", file.has_changed)

    def document_at(self, path: Path) -> AnyDocument | None:
        """The open document of a file. That in view comes first, as recovered work may share its file."""
        documents = self._workspace.in_view, *self._workspace.open_documents
        return next((each for each in documents if each.file and each.file.path == path), None)

    def _declare_for(self, path: Path) -> None:
        """Before a save as a policy, which states its own selectors, declares those that only a schema gives."""
        if format_by_path(path) is BRL and not (self._workspace.flow or self._document.is_read_only):
            self._fact_types.keep_xml_types()

    def _save(self, path: Path) -> None:
        self._declare_for(path)
        document = self._workspace.in_view
        if self.document_at(path) not in (None, document):
            self._refuse(f"{path.name} is open in this window.", "Close it first, or choose another name.")
        is_merged = False
        try:
            if isinstance(document, FlowDocument):
                self._write_flow(document, path)
            else:
                write = partial(self._write, document, path)
                is_merged = asking_about_classes(self._workspace, self._window, write, is_save=True)
        except _SaveElsewhere as wish:
            self.save_as(*wish.args)
        except CheckError as error:
            self._offer_text_format(path, error)
        except RuleError as error:
            self._offer_another_place(path.name, error)
        else:
            remember_file(path)
            self._announce_saved(path, is_merged)

    def _announce_saved(self, path: Path, is_merged: bool) -> None:
        file = None if self._workspace.flow else self._document.file
        if is_merged:
            self._announce(f"Saved, together with the changes made elsewhere to {path.name}.")
        elif format_by_path(path) is WF and any(each.severity == "error" for each in self._checks.diagnostics):
            self._announce("Saved. WF may refuse the whole file until the errors in Problems are mended.")
        elif format_by_path(path) in (BRL, None) and any(each.code == "export" for each in self._checks.diagnostics):
            self._announce("Saved. Microsoft's engine will not see what Problems says cannot be exported.")
        elif format_by_path(path) is BRL and file and (notice := self._notice(BRL, file)):
            self._announce(f"Saved. {notice}")

    def _write(self, document: RulesDocument, path: Path) -> bool:
        """Writes rules, merging in what others saved meanwhile. Tells whether it had to merge."""
        self._bring_test_facts(document, path.parent)
        content, file = document.standalone_content, document.file
        own = new = self._prepared(content, path, file)
        if file is None or file.path != path:
            self._confirm_new_place(content, new)
        elif format_by_path(path) is BRL:
            self._confirm_reviving(content, file, new)
        while file and file.path == path and self.has_changed(file):
            if (found := self._read_theirs(file)) is None:
                continue
            # Mine is read back too, so that how the format spells a thing is not taken for a change.
            base, mine = (self._wait("Comparing", each.read) for each in (file, new))
            base = self._common_base(file, base, found[0])
            content, file = merged_by_choice(self._window, path.name, base, mine, found[0]), found[1]
            new = self._prepared(content, path, file)
        self._store(new, file)
        is_merged = file is not document.file
        if is_merged:
            document.take_in("merge", content, own)
        elif document.shared_vocabularies:
            document.take_over(content)
        document.mark_saved(content, new)
        return is_merged

    def _confirm_reviving(self, content: Document, old: StoredFile, new: StoredFile) -> None:
        """Asks before rules that an earlier release could not write come into force."""
        from engine.formats.policy_drift import has_skipped_rules, revived_rules

        if has_skipped_rules(content) and (
            names := self._wait("Comparing", lambda: revived_rules(old.read(), new.read()))
        ):
            headline = f"BizTalk skips these rules in {old.path.name}. Once it is saved, BizTalk will run them:"
            choose_over(self._window, headline, names, "Save")

    def _common_base(self, file: StoredFile, saved: Document, theirs: Document) -> Document:
        """The base of the merge: what I saved last, unless their file comes from a copy that is older."""
        from engine.analysis.losses import reversals

        first = self._wait("Comparing", file.first.read) if file.first else None
        if first and (undone := self._wait("Comparing", reversals, first, saved, theirs)):
            headline = f"{file.path.name} may have been replaced with an older copy. It undoes changes that you saved:"
            if choose_over(self._window, headline, undone, "Keep my changes", "Undo them") == "Keep my changes":
                return first
        return saved

    def _read_theirs(self, known: StoredFile) -> tuple[Document, StoredFile] | None:
        """Reads another's save. None if one of its two files was unreadable and has been replaced: ask again."""
        path = known.path
        try:
            content, file = self._wait(f"Reading {path.name}", storage.load, path)
            if file.scenarios and file.scenarios != known.scenarios:
                _ = file.scenarios.document
        except FileError as error:
            broken = Path(error.place.file or path)
            headline = f"{broken.name} cannot be read any more. Your work is still here."
            answer = prompts.choose(self._window, headline, str(error), "Save as…", "Replace it with mine")
            if answer == "Save as…":
                raise _SaveElsewhere from None
            wait_for(self._window, f"Writing {broken.name}", partial(storage.put_back, known, broken), can_cancel=False)
            return None
        return content, file

    def _confirm_new_place(self, content: Document, new: StoredFile) -> None:
        from engine.analysis.losses import lost_comments, lost_xml_comments

        if new.scenarios and (lost := self._wait("Comparing", lost_comments, content, new.read)):
            headline = f"{new.path.name} keeps comments only inside an If, Then or Else. These would be left out:"
            if choose_over(self._window, headline, lost, _AS_TEXT, "Save without them") == _AS_TEXT:
                raise _SaveElsewhere(RULESET.ending)
        if lost := self._wait("Comparing", lost_xml_comments, content, new.read):
            headline = f"{new.path.name} cannot keep the XML comments of the file that these rules came from:"
            choose_over(self._window, headline, lost, "Save without them")
        self._confirm_replacing(new)

    def _confirm_replacing(self, new: StoredFile) -> None:
        """Asks about the work that a file would replace. The file dialog has asked only about its name."""
        schema = self._workspace.in_view.types.schema
        if lost := self._wait(f"Looking at {new.path.name}", storage.work_replaced_by, new, schema):
            headline = f"Replacing {new.path.name} would lose work that is not in these rules:"
            choose_over(self._window, headline, lost, "Replace it", loses=True)

    def _bring_test_facts(self, document: RulesDocument, folder: Path) -> None:
        """Copies in the facts of the files that scenarios name, since those stay in the old folder."""
        from engine.scenarios.given import moved

        content, file = document.content, document.file
        if file and file.path.parent != folder:
            move = partial(moved, schema=document.types.schema, old=file.path.parent, new=folder)
            rulesets = self._wait("Reading test facts", lambda: tuple(map(move, content.rulesets)))
            if rulesets != content.rulesets:
                document.edit("copying of test facts", replace(content, rulesets=rulesets), document.selection)

    def _write_flow(self, document: FlowDocument, path: Path) -> None:
        """Writes a flow. Flows are never merged."""
        content, file = document.content, document.file
        if file and file.path == path and self.has_changed(file):
            raise FileError("It has changed on disk since it was opened. Save under another name to keep both.")
        new = StoredFile(path, content.to_bytes())
        if path.suffix.lower() != FLOW_ENDING and (file is None or file.path != path):
            self._confirm_replacing(new)
        if file is None and (copied := copy_samples_named(content.text, path.parent)):
            self._announce(f"The flow runs {', '.join(copied)}, which is now beside it.")
        self._store(new)
        document.mark_saved(content, new)

    def _offer_another_place(self, name: str, error: RuleError) -> None:
        prompts.choose(self._window, f"{name} could not be saved. Your work is still here.", str(error), "Save as…")
        self.save_as()

    def _offer_text_format(self, path: Path, error: CheckError) -> None:
        headline = f"{path.name} cannot hold these rules as they are, so it was not saved. A {RULESET.ending} file can."
        choose_over(self._window, headline, [*map(_fault_words, error.diagnostics)], _AS_TEXT)
        self.save_as(RULESET.ending)

    def _exported(self, path: Path) -> bytes:
        self._declare_for(path)
        with self._reporting(f"These rules cannot be exported as {path.suffix} yet."):
            return asking_about_classes(self._workspace, self._window, partial(self._export_bytes, path))

    def _export_bytes(self, path: Path) -> bytes:
        document, schema = self._document, self._document.types.schema
        if document.stored and not document.is_modified:  # the repository knows the file that it came from
            return self._wait(f"Preparing {path.name}", document.stored.file_bytes, path.suffix.lower(), schema=schema)
        content = storage.for_export(document.standalone_content, path)
        return self._wait(f"Preparing {path.name}", document_bytes, content, path.suffix, schema=schema)

    def _prepared(self, content: Document, path: Path, previous: StoredFile | None) -> StoredFile:
        schema = self._document.types.schema
        return self._wait(f"Preparing {path.name}", storage.prepared, content, path, previous, schema)

    def _store(self, file: StoredFile, previous: StoredFile | None = None, *, is_export: bool = False) -> None:
        from engine.overwriting import note_export

        source = self._workspace.in_view.file

        def work() -> None:
            storage.store(file, previous)
            note_export(file.path, file.data if is_export else None, str(source.path) if source else "")

        wait_for(self._window, f"Writing {file.path.name}", work, can_cancel=False)


def _fault_words(fault: Diagnostic) -> str:
    return f"“{fault.place.rule}”: {fault.message}" if fault.place.rule else fault.message


class Drafts(Commands):
    """Opens versions and saves drafts, off the UI thread. What the repository refuses is raised."""

    def __init__(self, context: Context, window: QWidget) -> None:
        super().__init__(context, window)
        self._saved_types: WeakKeyDictionary[RulesDocument, TypeSource] = WeakKeyDictionary()

    def read(self, doing: str, work: Callable[[Repository], T]) -> T:
        return self._wait(doing, lambda: work(self._catalogue.repository()))

    def write(self, doing: str, work: Callable[[Repository], T]) -> T:
        """Changes the repository. It cannot be cancelled, since the user would not learn whether it was done."""
        try:
            return wait_for(self._window, doing, lambda: work(self._catalogue.repository()), can_cancel=False)
        finally:
            self._catalogue.refresh()

    def open(self, address: Address) -> RulesDocument:
        document = self._catalogue.document_of(address)
        if document:
            self._workspace.switch_to(document)
        else:
            stored = self.read(f"Opening {address}", lambda each: loaded(each.open(address)))
            document = RulesDocument.of_version(stored, self._catalogue.repository)
            self._workspace.add(document)
        self._catalogue.refresh()
        return document

    def require_applied_text(self) -> None:
        if self._document.unread_text:
            self._workspace.reveal(Spot.TEXT)
            self._refuse("The Text tab holds edits that cannot be used.", "Mend or discard them first.")

    def save(self, document: RulesDocument, why: str = "") -> None:
        if document.is_read_only and not document.is_modified:
            document.refuse()
            return
        assert document.stored is not None
        _refuse_what_would_be_dropped(document)
        try:
            self._save(document, document.content, document.stored, why)
        except FrozenError:
            headline = f"{document.name} has been published meanwhile."
            explanation = "A published version never changes. Your edits can go into a new version."
            prompts.choose(self._window, headline, explanation, "Save as new version")
            self.copy(document)
            self.save(document, why)

    def copy(self, document: RulesDocument, *, major: bool = False) -> None:
        """Makes a new draft of a version. The document goes on as that, and so takes along its unsaved edits."""
        assert document.stored is not None
        address = document.stored.version.address
        draft = self.write("Copying", lambda each: loaded(each.open(each.copy(address, major=major).address)))
        content = draft.document
        if differs(document.content, document.saved):
            content = merged_by_choice(self._window, document.name, document.saved, document.content, content)
        document.mark_stored(draft.document, draft)
        document.take_in("merge", content)

    def _save(
        self, document: RulesDocument, content: Document, base: VersionContent, why: str, is_merged: bool = False
    ) -> None:
        types = document.types
        has_new_types = types is not self._saved_types.get(document)

        def save(repository: Repository) -> VersionContent:
            # Sent with every save, a schema would undo another author's later choice.
            schema = own_schema(document) if has_new_types else None
            saved = repository.save(
                base.version.address, content, base=base.revision, schema=schema, why=why, may_remove=False
            )
            return loaded(saved) if saved.unmerged else saved

        try:
            saved = self.write(f"Saving {document.name}", save)
        except StaleError as stale:
            before, theirs = (self._wait("Reading", loaded, each).document for each in (stale.base, stale.theirs))
            merged = merged_by_choice(self._window, document.name, before, content, theirs, stale.theirs.version.author)
            if has_new_types and types.schema_name and stale.theirs.packed.types != base.packed.types:
                self._choose_types(document, stale.theirs)
            self._save(document, merged, stale.theirs, why, is_merged=True)
            return
        content = saved.document if saved.unmerged else content
        is_merged |= bool(saved.unmerged)
        if is_merged:
            document.take_in("merge", content)
        self._saved_types[document] = types
        document.mark_stored(content, saved)
        if is_merged:
            self._announce("Saved, together with the changes that were saved meanwhile by others.")

    def _choose_types(self, document: RulesDocument, theirs: VersionContent) -> None:
        headline = f"{theirs.version.author} has given {document.name} another schema, and so have you."
        if prompts.choose(self._window, headline, "A version holds one.", "Keep theirs", "Keep mine") == "Keep theirs":
            document.use_types(replace(document.types, schema_name=None, schema=theirs.schema))


def own_schema(document: RulesDocument) -> Schema | None:
    """The types to store with a version. A host's classes are code, and stay out of the repository."""
    types = document.types
    return load_types(types.schema_name).schema if types.host_name else types.schema if types.schema_name else None


def _refuse_what_would_be_dropped(document: RulesDocument) -> None:
    """Raises unless the document has the version's name, and one ruleset or vocabulary under it."""
    assert document.version is not None
    content, version = document.content, document.version
    if len(content.rulesets) > (version.kind == "ruleset") or (len(content.vocabularies) > 1 and not content.rulesets):
        raise RepositoryError(f"A version holds one {version.kind}. Remove the others, or save them all to a file.")
    if any(each.name != version.name for each in content.rulesets or content.vocabularies):
        raise RepositoryError(
            f'All versions share the name "{version.name}". Put it back, and use Rename in the Version menu.'
        )
