"""Commands that open and close documents and projects, load their types and test facts, and save and open traces."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import partial
from os.path import isdir, isfile
from pathlib import Path
from weakref import WeakKeyDictionary

from PySide6.QtWidgets import QWidget

from composer.commands.base import Commands
from composer.commands.saving import Saving
from composer.commands.workbooks import WorkbookCommands
from composer.dialogs.dialects import read_asking, tell_left_out
from composer.dialogs.time_zone import own_zone
from composer.document import storage
from composer.document.flow_document import EMPTY_FLOW, FlowContent, FlowDocument, load_rules_or_flow
from composer.document.open_document import ContentT, OpenDocument, TypeSource
from composer.document.rules_document import RulesDocument, load_types
from composer.document.samples import Sample
from composer.document.storage import StoredFile
from composer.document.user_data import chosen_schema, remember_file, remember_schema
from composer.state.context import Context
from composer.state.playhead import Recording
from composer.state.project import read_project
from composer.state.recovery import Recovery
from composer.state.scenarios import document_types
from composer.state.workspace import AnyDocument, Spot
from composer.widgets import prompts
from composer.widgets.prompts import cancellable, choose_over, require, wait_for, wait_for_rows
from composer.wording import NEW_MODE
from engine.facts.xml.documents import document_type_of, read_xml
from engine.formats.registry import READABLE, RULESET, file_patterns, format_read
from engine.model.documents import Document, RuleSet
from engine.model.errors import FileError, ForeignSheetError, NoTableError, RuleError
from engine.model.words import counted, listing

_WHOLE_TRACE = ("The whole run, for the debugger", ".trace")
_EVENT_TRACES = (("Tracking events as text", ".txt"), ("Tracking events as JSON lines", ".jsonl"))
_NO_CLASS = "None of them: the rules only call its methods"
_DATA_ENDINGS = (".csv", ".tsv", ".txt", ".jsonl", ".ndjson", ".xsd")  # such files never hold rules


class FileCommands(Commands):
    """Creates, opens, reads again and closes documents, and chooses their types."""

    def __init__(self, context: Context, window: QWidget) -> None:
        super().__init__(context, window)
        self.saving = Saving(context, window)
        self.traces = TraceCommands(context, window)
        self.recovery = Recovery(context.workspace, context.catalogue)
        self._seen_types: WeakKeyDictionary[AnyDocument, object] = WeakKeyDictionary()
        self._workspace.changed.connect(self._remember_schema)
        context.on_reveal(Spot.FILE, self._open_path)

    def new(self) -> None:
        content = Document((RuleSet("New ruleset", mode=NEW_MODE, timezone=own_zone()),))
        self._workspace.add(RulesDocument(content, f"Untitled{RULESET.ending}", None))

    def new_from_data(self, path: Path | None = None) -> None:
        """Asks for a sample or a schema, and opens a new ruleset that has its types."""
        from composer.dialogs.new_ruleset import NewRulesetDialog  # its readers are slow to import

        dialog = NewRulesetDialog(self._window)
        if path:
            dialog.start_from(path)
        require(dialog)
        name = re.sub(r'[\\/:*?"<>|]', " ", dialog.ruleset.name)
        document = RulesDocument(Document(), name + RULESET.ending, None)
        document.show(Document((dialog.ruleset,)), document.selection)  # unlike a sample, it is unsaved work
        self._workspace.add(document)

    def new_flow(self) -> None:
        self._workspace.add(FlowDocument(EMPTY_FLOW, "Untitled flow.json", None))

    def open_sample(self, sample: Sample) -> None:
        content = self._wait(f"Opening {sample.title}", sample.read)
        self._workspace.add(_new_document(content, sample.file, None))

    def open(self) -> None:
        kinds = f"Rules, policies, workbooks and flows ({file_patterns(READABLE, other_endings=True)} *.json)"
        self.open_paths(prompts.ask_files(self._window, "Open", self._start_folder(), kinds, several=True))

    def open_paths(self, paths: Iterable[Path]) -> None:
        """Opens the files, and a folder as a project. Traces come last, since each needs its rules."""
        from engine.debugging.traces import is_trace

        paths = [each.resolve() for each in paths]
        folders = [*filter(isdir, paths)]
        if folders[1:]:
            prompts.tell(self._window, "One folder can be open at a time.", "Open the folder that holds them all.")
        elif folders:
            self._open_project(folders[0])
        for path in sorted((each for each in paths if each not in folders), key=is_trace):
            (self.traces.open_path if is_trace(path) else self._open_path)(path)

    def open_folder(self) -> None:
        self.open_paths([prompts.ask_folder(self._window, "Open folder as project", self._start_folder())])

    @cancellable
    def _open_project(self, folder: Path) -> None:
        """Opens all the rules and flows of a folder, or else none. Opening it again takes in the files that are new."""
        workspace, name = self._workspace, folder.name or str(folder)
        known = {each.file.path for each in workspace.open_documents if each.file}
        with self._reporting(f"{name} could not be opened as a project."):
            project, read = wait_for_rows(
                self._window, f"Opening {name}", partial(read_project, folder, known), "files"
            )
            if not read and not known.intersection(project.paths):
                faults = [f"{path.relative_to(folder)}: {cause}" for path, cause in project.faults.items()]
                raise FileError("\n".join(["It holds no rules and no flows that can be read.", *faults]))
        if (old := workspace.project) and old.folder != folder:
            self._close_together(
                [each for each in workspace.open_documents if old.holds(each) and not project.holds(each)]
            )
        # The first comes into view, and should be a ruleset near the top.
        read.sort(key=lambda each: (not getattr(each.content, "rulesets", None), len(each.file.path.parts)))
        documents = [_new_document(each.content, each.file.path.name, each.file) for each in read]
        for document, each in zip(documents, read, strict=True):
            document.types = each.types
        recovered = workspace.in_view if workspace.in_view.is_recovered and project.holds(workspace.in_view) else None
        workspace.project = project
        workspace.add(*documents)
        if recovered:
            workspace.switch_to(recovered)
        workspace.reveal(Spot.EXPLORER)
        remember_file(folder)
        count = sum(map(project.holds, workspace.open_documents))
        unread = [f"{len(project.faults):,} could not be read: see Files."] if project.faults else []
        notices = listing([each.notice for each in read if each.notice], 2)
        self._announce(" ".join([f"Opened {counted(count, 'file')} of {name}.", *unread, notices]).strip())

    def close_project(self) -> None:
        if project := self._workspace.project:
            self._close_together([*filter(project.holds, self._workspace.open_documents)])

    def _close_together(self, documents: Sequence[AnyDocument]) -> None:
        self._settle_together(documents)
        self._workspace.project = None
        self._workspace.remove(*documents)

    def _settle_together(self, documents: Sequence[AnyDocument]) -> None:
        """As `settle`, with one question for all these files."""
        paths = {each: each.file.path for each in documents if each.file}
        there = self._wait("Closing", set, filter(isfile, paths.values()))
        gone = {each for each, path in paths.items() if path not in there}
        typed = [each for each in documents if isinstance(each, RulesDocument) and each.unread_text is not None]
        unsaved = [each for each in documents if each.is_modified or each in gone]
        lines = [f"{each.name}{' (deleted or moved since it was opened)' * (each in gone)}" for each in unsaved]
        lines += (f"{each.name} (the edits in its Text tab cannot be saved, and are lost)" for each in typed)
        headline = f"Save the changes to {counted(len({*unsaved, *typed}), 'file')} of the project?"
        answers = ("Save all", "Discard") if unsaved else ("Discard",)
        if lines and choose_over(self._window, headline, lines, *answers, loses=bool(typed)) == "Save all":
            self._save_each(unsaved)

    def save_all(self) -> None:
        edited = [each for each in self._workspace.open_documents if each.is_modified]
        self._save_each(edited)
        said = [f"Saved {counted(len(edited), 'file')}."] if edited else []
        if typed := [each.name for each in self._workspace.documents if each.unread_text]:
            said.append(f"Edits in the Text tab cannot be saved until they are mended: {listing(typed, 3)}.")
        self._announce(" ".join(said) or "Everything is saved already.")

    def _save_each(self, documents: Sequence[AnyDocument]) -> None:
        """Saves them all. One that needs a question comes into view for it, and stays there after Cancel."""
        workspace, shown = self._workspace, self._workspace.in_view
        for document in self.saving.save_unasked(documents):
            workspace.switch_to(document)
            self.saving.save()
        workspace.switch_to(shown)
        if workspace.project:  # its files must not push it off the recent list
            remember_file(workspace.project.folder)

    @cancellable
    def open_with_types(self, paths: Sequence[Path], schema: str | None, host: str | None) -> None:
        """Start with the unsaved work of any window that crashed, and with what the command line named."""
        folder = self._recover()
        self._catalogue.refresh()
        if not (paths or schema or host):
            if folder and self._wait("Opening", isdir, folder):
                latest = self._workspace.in_view  # it need not lie in the folder
                self._open_project(folder)
                self._workspace.switch_to(latest)
            return
        from engine.debugging.traces import is_trace

        traces = [each for each in paths if is_trace(each)]
        self.open_paths(paths := [each.resolve() for each in paths if each not in traces])
        if schema or host:
            types = self._load_types(schema, host)
            if not self._workspace.open_documents:
                self.new()
            named = [*filter(None, map(self.saving.document_at, paths))]
            if (project := self._workspace.project) and project.folder in paths:
                named += filter(project.holds, self._workspace.open_documents)
            for document in named if paths else self._workspace.open_documents:
                document.use_types(types)
        self.open_paths(traces)

    def _recover(self) -> Path | None:
        """Opens the unsaved work, and gives the folder of the project in which the latest was done."""
        found, faults = wait_for(self._window, "Recovering unsaved edits", self.recovery.abandoned, can_cancel=False)
        for path, snapshot in found:
            self.recovery.reopen(path, snapshot)
        for document in self._workspace.open_documents if found else ():
            self._use_remembered_schema(document)
        if faults:
            prompts.tell(self._window, "Some unsaved edits could not be recovered.", "\n".join(faults))
        return found[-1][1].project if found else None

    def close(self) -> None:
        document = self._workspace.in_view
        self.settle(document)
        self._workspace.remove(document)

    def settle_all(self) -> None:
        """Make sure that nothing is lost if the window closes now."""
        project, documents = self._workspace.project, self._workspace.open_documents
        together = [each for each in documents if project and project.holds(each)]
        if together:
            self._settle_together(together)
        for document in (each for each in documents if each not in together):
            self.settle(document)
        self.recovery.end()

    def settle(self, document: AnyDocument) -> None:
        """Asks what is to become of anything that closing the document would lose."""
        if isinstance(document, RulesDocument) and document.unread_text is not None:
            self._workspace.switch_to(document)
            self._workspace.reveal(Spot.TEXT)
            headline = f"The Text tab of {document.name} holds edits that cannot be saved."
            prompts.confirm_loss(self._window, headline, "Cancel to mend them.", "Close without them")
        if document.is_modified:
            self._workspace.switch_to(document)
            headline = f"Save the changes to {document.name}?"
            if prompts.choose(self._window, headline, "Otherwise they are lost.", "Save", "Discard") == "Save":
                self.saving.save()
        elif (file := document.file) and not self._wait("Closing", isfile, file.path):
            self._workspace.switch_to(document)
            headline = f"{document.name} has been deleted or moved since it was opened. Save it again?"
            cause = f"This window may hold the only copy. It was in {file.path.parent}."
            if prompts.choose(self._window, headline, cause, "Save", "Discard") == "Save":
                self.saving.save()
        elif isinstance(document, RulesDocument) and document.is_read_only and document.content != document.saved:
            self._workspace.switch_to(document)
            headline = f"{document.name} is published, so it does not keep your changes to its test facts."
            prompts.confirm_loss(self._window, headline, "Edit as new version takes them along.", "Close without them")

    def choose_schema(self) -> None:
        kinds = "JSON Schema, XSD or sample XML (*.json *.xsd *.xml)"
        path = self._ask_file("Choose a schema or a sample document", kinds)
        self._document.use_types(self._load_types(str(path), self._document.types.host_name))

    def choose_host(self) -> None:
        from engine.execution.loading import assembly_named

        path = self._ask_file("Choose a host (its code will run)", "Python module or .NET assembly (*.py *.dll *.exe)")
        document, host = self._workspace.in_view, str(path)
        if assembly_named(path):
            cause = (
                "Running and stepping will then run this file's own code, which can do all that you can on this "
                "computer: change files, reach databases, send mail. Go on only if you trust whoever made it."
            )
            prompts.confirm_loss(self._window, f"Run the code in {path.name}?", cause, "Run its code")
            host += self._ask_class(path)
        document.use_types(self._load_types(document.types.schema_name, host))

    def _ask_class(self, assembly: Path) -> str:
        """Asks for the root's class, unless the rules have none or name it. Gives what follows the file in a host."""
        document = self._workspace.in_view
        if not isinstance(document, RulesDocument) or document.types.schema_name:
            return ""
        from composer.dialogs.assemblies import ask_class
        from engine.facts.dotnet.keeping import kept_class

        ruleset = self._workspace.ruleset
        if ruleset.mode == "inference":
            return ""
        with self._reporting("The types could not be loaded."):
            name = kept_class(ruleset) or ask_class(self._window, ruleset, assembly, [_NO_CLASS])
        return "" if name == _NO_CLASS else f":{name}"

    def forget_types(self) -> None:
        self._document.use_types(TypeSource())

    def load_facts(self) -> None:
        path = self._ask_file("Load test facts", "JSON (*.json)")
        with self._reporting(f"{path.name} could not be loaded."):
            self._fact_sets.add(path.stem, self._wait("Loading", storage.load_facts, path))

    def load_document(self) -> None:
        path = self._ask_file("Load an XML test document", "XML (*.xml)")
        checked = self._checks.fresh or self._wait("Checking the rules", self._checks.subject.check)
        with self._reporting(f"{path.name} could not be loaded."):
            document = self._wait("Loading", read_xml, path)
            choices = document_types(checked)
            if not choices:
                raise FileError("These rules use no XML. First choose an XSD or a sample in the Facts menu.")
            question = f"No rule expects a document that starts with <{document.root_name}>. Which type is it?"
            found = document_type_of(document, checked.fact_types.values())
            type_name = found or prompts.ask_choice(self._window, "Type of document", question, choices)
            self._fact_sets.put_document(type_name, document.text())
        self._workspace.reveal(Spot.TEST_DOCUMENT)

    @cancellable
    def _open_path(self, path: Path) -> None:
        if path.suffix.lower() in _DATA_ENDINGS:
            self.new_from_data(path)
            return
        if older := self.saving.document_at(path):
            self._workspace.switch_to(older)
            if not self._should_read_again(older):
                return
        with self._reporting(f"{path.name} could not be opened."):
            try:
                (content, file), _ = read_asking(
                    self._window, f"Opening {path.name}", partial(load_rules_or_flow, path)
                )
            except (NoTableError, ForeignSheetError) as error:
                if isinstance(error, ForeignSheetError):
                    headline = f"{path.name} could not be opened as it stands."
                    prompts.choose_over(self._window, headline, error.message.splitlines(), "Pick its tables…")
                WorkbookCommands(self._context, self._window).open_with_wizard(path)
                return
        if isinstance(content, FlowContent):
            self._wait(f"Opening {path.name}", _import_flows)
        remember_file(path)
        if isinstance(content, Document) and not (format_ := format_read(file.data, content)).is_editable:
            # Save must not replace what was not read, such as a workbook's formulas, notes and layout.
            self._workspace.add(RulesDocument(content, path.stem + RULESET.ending, None))
            kind = format_.noun.partition(" ")[2]
            self._announce(f"Read the tables of {path.name}. Saving leaves the {kind} as it is.")
            tell_left_out(self._window, content.notices)
            return
        if isinstance(older, RulesDocument) and isinstance(content, Document):
            self._read_rules_again(older, content, file)
        elif isinstance(older, FlowDocument) and isinstance(content, FlowContent):
            self._confirm_reading_again(older, [])
            self._take_in(older, content, file)
        else:
            self._workspace.add(document := _new_document(content, path.name, file))
            self._use_remembered_schema(document)
        self._tell_of_test_facts(file)

    def _remember_schema(self) -> None:
        """Notes the schema of the file in view, if either has changed. One that has just opened has chosen nothing."""
        document = self._workspace.in_view
        state, name = (document.file and document.file.path, document.types), document.types.schema_name
        last, self._seen_types[document] = self._seen_types.get(document), state
        if document.file and state != last and (last or name):
            remember_schema(document.file.path, Path(name).resolve() if name and Path(name).is_file() else None)

    @cancellable
    def _use_remembered_schema(self, document: AnyDocument) -> None:
        if document.file:
            with self._reporting(f"{document.name} is open, but without the schema that it had last time."):
                if types := self._wait("Loading types", _remembered_types, document.file.path):
                    document.use_types(types)

    def _should_read_again(self, document: AnyDocument) -> bool:
        is_merged_by_saving = document.is_recovered and document.has_unsaved_work
        return bool(document.file and self.saving.has_changed(document.file)) and not is_merged_by_saving

    def _read_rules_again(self, document: RulesDocument, content: Document, file: StoredFile) -> None:
        from engine.analysis.losses import losses
        from engine.analysis.merging import removals

        compare = losses if document.has_unsaved_work else removals
        self._confirm_reading_again(document, self._wait("Comparing", compare, document.content, content))
        document.edit_text("discarding of text", document.content)
        self._take_in(document, content, file)

    def _confirm_reading_again(self, document: AnyDocument, lost: list[str]) -> None:
        if (is_edited := document.has_unsaved_work) or lost:
            cause = "and has unsaved changes here" if is_edited else "and has less in it than this window"
            headline = f"{document.name} has changed on disk, {cause}. If you read it again, you lose:"
            choose_over(self._window, headline, lost or ["Your unsaved changes."], "Read it again", loses=True)

    def _take_in(self, document: OpenDocument[ContentT], content: ContentT, file: StoredFile) -> None:
        document.take_in("reading again", content)
        document.mark_saved(content, file)
        self._announce(f"{document.name} had changed on disk, and was read again.")

    def _tell_of_test_facts(self, file: StoredFile) -> None:
        if notices := [*filter(None, [file.notice]), *(file.scenarios.notices if file.scenarios else ())]:
            self._announce(" ".join(notices))
        if file.scenarios and (fault := file.scenarios.first_error):
            headline = f"Not all the test facts of {file.path.name} could be read. Their file is left as it is."
            prompts.tell(self._window, headline, str(fault))

    def _load_types(self, schema: str | None, host: str | None) -> TypeSource:
        with self._reporting("The types could not be loaded."):
            return self._wait("Loading types", load_types, schema, host)


def _remembered_types(path: Path) -> TypeSource | None:
    """The types of the schema last chosen for a file. Raises RuleError, once, if that can no longer be read."""
    try:
        return load_types(schema) if (schema := chosen_schema(path)) else None
    except RuleError:
        remember_schema(path, None)
        raise


def _import_flows() -> None:
    """Imports the engine's flows, which are slow to import and would otherwise hold up the UI thread."""
    import engine.flows.flow  # noqa: F401


def _new_document(content: Document | FlowContent, name: str, file: StoredFile | None) -> AnyDocument:
    return FlowDocument(content, name, file) if isinstance(content, FlowContent) else RulesDocument(content, name, file)


class TraceCommands(Commands):
    """Saves a run, and opens one that was saved here, by the command line or by a host."""

    def save(self) -> None:
        from engine.debugging.traces import write_trace
        from engine.runtime.tracking import Trace

        assert self._player.recording is not None
        timeline = self._player.recording.timeline
        kinds = (_WHOLE_TRACE, *(_EVENT_TRACES if timeline.events else ()))
        suggestion = self._start_folder() / f"{Path(self._document.file_name).stem}.trace"
        path = prompts.ask_target(self._window, "Save the trace", suggestion, kinds)
        is_events = any(path.suffix.lower() == ending for _, ending in kinds[1:])
        write = Trace(timeline.events).save if is_events else partial(write_trace, timeline)
        with self._reporting(f"{path.name} could not be written."):
            wait_for(self._window, f"Writing {path.name}", partial(write, path), can_cancel=False)
        self._announce(f"Saved the trace to {path}")

    def open(self) -> None:
        self.open_path(self._ask_file("Open a trace", "Traces (*.trace *.jsonl)"))

    @cancellable
    def open_path(self, path: Path) -> None:
        from engine.debugging.traces import read_trace, traced_ruleset

        with self._reporting(f"{path.name} could not be opened."):
            self._turn_to(traced_ruleset(path))
            subject, check = self._checks.subject, self._checks.checker()
            recording = self._wait(f"Opening {path.name}", lambda: Recording(read_trace(path, check())))
        if subject == self._checks.subject:
            self._player.show_trace(recording, path.name)

    def _turn_to(self, name: str | None) -> None:
        """Selects the ruleset of that name if only another has it. Otherwise the selected one is tried."""
        workspace = self._workspace
        if not workspace.documents:
            rules = f"the rules “{name}”" if name else "its rules"
            raise FileError(f"This is the trace of a run. Open {rules} first, and then the trace.")
        for document in (workspace.document, *workspace.documents) if name != workspace.ruleset.name else ():
            for index, ruleset in enumerate(document.content.rulesets):
                if ruleset.name == name:
                    workspace.switch_to(document, index)
                    return
