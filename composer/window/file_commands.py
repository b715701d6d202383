"""Opening, saving, exporting and closing. Backing out of any question raises `Cancelled`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from composer.document import storage
from composer.document.given_facts import document_types
from composer.document.open_document import OpenDocument, TypeSource
from composer.document.samples import Sample
from composer.document.storage import StoredFile
from composer.document.user_data import recent_files, remember_file
from composer.panels.explorer.commands import FactTypeCommands
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets import prompts
from composer.widgets.prompts import Cancelled, cancellable, wait_for
from engine.execution.loading import load_schema
from engine.facts.xml.documents import document_type_of, read_xml
from engine.formats.files import document_bytes
from engine.model.documents import Document, RuleSet
from engine.model.errors import FileError, RuleError
from engine.runtime.traces import Trace

_FORMATS = {
    ".ruleset": "Rule Composer text",
    ".rules": "Workflow Foundation rules",
    ".xml": "BizTalk or Logic Apps policy",
}
_TRACE_FORMATS = (("Text", ".txt"), ("JSON lines", ".jsonl"))
_FACTS_PAUSE_MS = 500


class FileCommands:
    def __init__(self, context: Context, window: QWidget) -> None:
        self._workspace, self._fact_sets, self._window = context.workspace, context.fact_sets, window
        self._checks, self._player = context.checks, context.player
        self._fact_types = FactTypeCommands(context, window)
        self._facts_pause = QTimer(window)
        self._facts_pause.setSingleShot(True)
        self._facts_pause.setInterval(_FACTS_PAUSE_MS)
        self._facts_pause.timeout.connect(self._keep_test_facts)
        self._workspace.changed.connect(self._facts_pause.start)

    def new(self) -> None:
        self._workspace.add(OpenDocument(Document((RuleSet("New ruleset"),)), "Untitled.ruleset", None))

    def open_sample(self, sample: Sample) -> None:
        content = wait_for(self._window, f"Opening {sample.title}", sample.read)
        self._workspace.add(OpenDocument(content, sample.file, None))

    def open(self) -> None:
        kinds = "Rules and policies (*.rules *.ruleset *.xml *.module)"
        self.open_paths(prompts.ask_files(self._window, "Open", self._folder(), kinds, several=True))

    def open_paths(self, paths: Iterable[Path]) -> None:
        for path in paths:
            self._open_path(path.resolve())

    @cancellable
    def open_with_types(self, paths: Iterable[Path], schema: str | None, host: str | None) -> None:
        """Start with what the command line named."""
        self.open_paths(paths)
        if schema or host:
            types = self._load_types(schema, host)
            if not self._workspace.documents:
                self.new()
            for document in self._workspace.documents:
                document.use_types(types)

    def save(self) -> None:
        document = self._workspace.document
        if document.file:
            self._save(document.file.path)
        else:
            self.save_as()

    def save_as(self) -> None:
        document = self._workspace.document
        ending = Path(document.name).suffix.lower()
        kinds = sorted(((name, each) for each, name in _FORMATS.items()), key=lambda kind: kind[1] != ending)
        self._save(prompts.ask_target(self._window, "Save as", self._folder() / document.name, kinds))

    def export(self, ending: str) -> None:
        document = self._workspace.document
        suggestion = (self._folder() / document.name).with_suffix(ending)
        data = self._exported(suggestion)  # first, so that nobody chooses a name only to be refused
        path = prompts.ask_target(self._window, "Export", suggestion, [(_FORMATS[ending], ending)])
        if path.suffix.lower() in _FORMATS.keys() - {ending}:
            data = self._exported(path)
        if self._document_at(path):
            self._save(path)
        else:
            with self._reporting(f"{path.name} could not be written."):
                self._store(data, path, None)
        self._workspace.announced.emit(f"Exported to {path}")

    def close(self) -> None:
        document = self._workspace.document
        self._settle(document)
        self._workspace.remove(document)

    def settle_all(self) -> None:
        """Make sure that nothing is lost if the window closes now."""
        for document in self._workspace.documents:
            self._settle(document)

    def choose_schema(self) -> None:
        kinds = "JSON Schema, XSD or sample XML (*.json *.xsd *.xml)"
        path = prompts.ask_files(self._window, "Choose a schema or a sample document", self._folder(), kinds)[0]
        document = self._workspace.document
        document.use_types(self._load_types(str(path), document.types.host_name))

    def choose_host(self) -> None:
        title = "Choose a host module (its Python code will run)"
        path = prompts.ask_files(self._window, title, self._folder(), "Python module (*.py)")[0]
        document = self._workspace.document
        document.use_types(self._load_types(document.types.schema_name, str(path)))

    def forget_types(self) -> None:
        self._workspace.document.use_types(TypeSource())

    def load_facts(self) -> None:
        path = prompts.ask_files(self._window, "Load test facts", self._folder(), "JSON (*.json)")[0]
        with self._reporting(f"{path.name} could not be loaded."):
            self._fact_sets.add(path.stem, wait_for(self._window, "Loading", partial(storage.load_facts, path)))

    def load_document(self) -> None:
        path = prompts.ask_files(self._window, "Load an XML test document", self._folder(), "XML (*.xml)")[0]
        checked = self._checks.fresh or wait_for(self._window, "Checking the rules", self._checks.subject.check)
        with self._reporting(f"{path.name} could not be loaded."):
            document = wait_for(self._window, "Loading", partial(read_xml, path))
            choices = document_types(checked)
            if not choices:
                raise FileError("These rules use no XML. Take fact types from an XSD or a sample under Types first.")
            question = f"No rule expects a document that starts with <{document.root_name}>. Which type is it?"
            found = document_type_of(document, checked.fact_types.values())
            type_name = found or prompts.ask_choice(self._window, "Type of document", question, choices)
            self._fact_sets.put_document(type_name, document.text())
        self._workspace.reveal(Spot.TEST_DOCUMENT)

    def save_trace(self) -> None:
        suggestion = self._folder() / f"{Path(self._workspace.document.name).stem} trace.txt"
        trace = Trace(self._player.events)
        path = prompts.ask_target(self._window, "Save the trace", suggestion, _TRACE_FORMATS)
        with self._reporting(f"{path.name} could not be written."):
            wait_for(self._window, f"Writing {path.name}", partial(trace.save, path), can_cancel=False)
        self._workspace.announced.emit(f"Saved the trace to {path}")

    @cancellable
    def _open_path(self, path: Path) -> None:
        if older := self._document_at(path):
            self._workspace.switch_to(older)
            if not self._should_read_again(older):
                return
        with self._reporting(f"{path.name} could not be opened."):
            if older:
                older.keep_test_facts()
            content, file = wait_for(self._window, f"Opening {path.name}", partial(storage.load, path))
        remember_file(path)
        self._workspace.add(document := OpenDocument(content, path.name, file))
        if older:
            document.use_types(older.types)
            self._workspace.remove(older)
            self._workspace.announced.emit(f"{path.name} had changed on disk, and was read again.")

    def _should_read_again(self, document: OpenDocument) -> bool:
        if not (document.file and self._has_changed(document.file)):
            return False
        if document.is_modified or document.unread_text:
            headline = f"{document.name} has changed on disk, and has unsaved changes here."
            prompts.confirm_loss(self._window, headline, "If you read it again, yours are lost.", "Read it again")
        return True

    def _has_changed(self, file: StoredFile) -> bool:
        return wait_for(self._window, f"Looking at {file.path.name}", file.has_changed)

    def _declare_for(self, path: Path) -> None:
        """A policy states its own selectors, so those that only a schema gives must join the ruleset first."""
        if path.suffix.lower() == ".xml":
            self._fact_types.keep_xml_types()

    def _save(self, path: Path) -> None:
        self._declare_for(path)
        document = self._workspace.document
        content, previous = document.content, document.file
        if self._document_at(path) not in (None, document):
            prompts.tell(
                self._window, f"{path.name} is open in this window.", "Close it first, or choose another name."
            )
            raise Cancelled
        try:
            data = self._bytes_for(path, previous, keep_drafts=True)
            if previous and previous.path == path and not self._may_overwrite(previous):
                self.save_as()
                return
            document.mark_saved(content, self._store(data, path, previous))
        except RuleError as error:
            headline = f"{path.name} could not be saved. Your work is still here."
            prompts.choose(self._window, headline, str(error), "Save as…")
            self.save_as()
            return
        remember_file(path)
        if path.suffix.lower() != ".ruleset" and any(each.code == "export" for each in self._checks.diagnostics):
            self._workspace.announced.emit(
                "Saved. Microsoft's engine will not see what Problems says cannot be exported."
            )

    def _exported(self, path: Path) -> bytes:
        self._declare_for(path)
        with self._reporting(f"These rules cannot be exported as {path.suffix} yet."):
            return self._bytes_for(path, None, keep_drafts=False)

    def _bytes_for(self, path: Path, previous: StoredFile | None, *, keep_drafts: bool) -> bytes:
        document = self._workspace.document
        content = storage.content_for(document.content, path, previous)
        if not keep_drafts:
            content = storage.for_export(content, path)
        work = partial(document_bytes, content, path.suffix, schema=document.types.schema, keep_drafts=keep_drafts)
        return wait_for(self._window, f"Preparing {path.name}", work)

    def _store(self, data: bytes, path: Path, previous: StoredFile | None) -> StoredFile:
        work = partial(storage.store, data, path, previous)
        return wait_for(self._window, f"Writing {path.name}", work, can_cancel=False)

    def _may_overwrite(self, file: StoredFile) -> bool:
        if not self._has_changed(file):
            return True
        headline = f"{file.path.name} has changed on disk since you opened or saved it."
        explanation = "If you overwrite it, the changes made elsewhere are lost."
        return prompts.choose(self._window, headline, explanation, "Save as…", "Overwrite") == "Overwrite"

    def _settle(self, document: OpenDocument) -> None:
        if document.unread_text is not None:
            self._workspace.switch_to(document)
            self._workspace.reveal(Spot.TEXT)
            headline = f"The Text tab of {document.name} holds edits that cannot be saved."
            prompts.confirm_loss(self._window, headline, "Cancel to mend them.", "Close without them")
        if document.is_modified:
            self._workspace.switch_to(document)
            headline = f"Save the changes to {document.name}?"
            if prompts.choose(self._window, headline, "Otherwise they are lost.", "Save", "Discard") == "Save":
                self.save()
        try:
            document.keep_test_facts()
        except RuleError as error:
            headline = f"The test facts of {document.name} could not be kept."
            prompts.confirm_loss(self._window, headline, str(error), "Close without them")

    def _keep_test_facts(self) -> None:
        try:
            for document in self._workspace.documents:
                document.keep_test_facts()
        except RuleError as error:
            self._workspace.announced.emit(f"The test facts could not be kept. {error}")

    def _load_types(self, schema: str | None, host: str | None) -> TypeSource:
        with self._reporting("The types could not be loaded."):
            return TypeSource(schema, host, wait_for(self._window, "Loading types", partial(load_schema, schema, host)))

    def _document_at(self, path: Path) -> OpenDocument | None:
        return next((each for each in self._workspace.documents if each.file and each.file.path == path), None)

    def _folder(self) -> Path:
        file = self._workspace.document.file
        paths = [file.path] if file else recent_files()
        return paths[0].parent if paths else Path.cwd()

    @contextmanager
    def _reporting(self, headline: str) -> Iterator[None]:
        try:
            yield
        except RuleError as error:
            prompts.tell(self._window, headline, str(error))
            raise Cancelled from error
