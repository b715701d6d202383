"""A folder that is open as a project, the reading of its files, and the open documents as the engine sees them."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from composer.document.flow_document import FlowContent, FlowDocument, load_rules_or_flow
from composer.document.open_document import TypeSource
from composer.document.rules_document import RulesDocument, differs, load_types
from composer.document.storage import StoredFile
from composer.document.user_data import chosen_schema
from engine.formats.registry import format_read
from engine.model.documents import Document
from engine.model.errors import FileError, RuleError

if TYPE_CHECKING:
    from engine.batch.workers import Progress
    from engine.projects.sections import ProjectFile, Section


class Project(NamedTuple):
    """An open folder: the files that were found in it, and why some could not be read."""

    folder: Path
    paths: tuple[Path, ...]
    faults: dict[Path, str]

    def holds(self, document: RulesDocument | FlowDocument) -> bool:
        """Whether the document's file lies in the folder, as it may since it was saved there."""
        return document.file is not None and document.file.path.is_relative_to(self.folder)


class ReadFile(NamedTuple):
    """A file of a project that has been read, with the types of the schema last chosen for it."""

    content: Document | FlowContent
    file: StoredFile
    types: TypeSource
    notice: str


def read_project(folder: Path, already_open: Collection[Path], progress: Progress) -> tuple[Project, list[ReadFile]]:
    """Reads a folder's rules and flows, on any thread but the UI's. No code runs, since no host is remembered."""
    from engine.projects.listing import list_folder

    paths, faults = list_folder(folder)
    types_of, read = cache(load_types), []
    for done, path in enumerate(paths):
        progress("Reading", done, len(paths))
        if path in already_open:
            continue
        try:
            content, file = load_rules_or_flow(path)
            if isinstance(content, Document) and not (format_ := format_read(file.data, content)).is_editable:
                raise FileError(f"It is {format_.noun} under another name.")  # which a save would replace
        except RuleError as error:
            faults[path] = f"Line {error.place.line:,}: {error.message}" if error.place.line else error.message
            continue
        types, notice = TypeSource(), ""
        try:
            types = types_of(schema) if (schema := chosen_schema(path)) else types
        except RuleError:
            notice = f"{path.name} is open without the schema that it had last time."
        if file.scenarios and file.scenarios.first_error:
            notice = f"Not all the test facts of {path.name} could be read."
        read.append(ReadFile(content, file, types, notice))
    if any(isinstance(each.content, FlowContent) for each in read):
        import engine.flows.flow  # noqa: F401  # it is slow to import, and would hold up the UI thread
    return Project(folder, tuple(paths), faults), read


class OpenFiles:
    """The open documents as they are at one moment, for finding and renaming on another thread."""

    def __init__(
        self,
        documents: Iterable[RulesDocument | FlowDocument],
        in_view: RulesDocument | FlowDocument,
        project: Project | None,
    ) -> None:
        ordered = [*documents]
        self.documents = {_as_file(each, project): each for each in ordered}
        self.files = [*self.documents]
        self._contents = {each: each.content for each in ordered}
        self.selected: Section | None = None
        if isinstance(in_view, RulesDocument) and in_view in ordered:
            selection, file = in_view.selection, self.files[ordered.index(in_view)]
            at = (
                ("ruleset", selection.ruleset) if selection.vocabulary is None else ("vocabulary", selection.vocabulary)
            )
            self.selected = next((each for each in file.sections if (each.kind, each.index) == at), None)

    def is_current(self, documents: Collection[RulesDocument | FlowDocument]) -> bool:
        """Whether just these documents are open, and none has been edited since."""

        def is_same(old: Document | FlowContent, new: Document | FlowContent) -> bool:
            return not differs(old, new) if isinstance(old, Document) and isinstance(new, Document) else old == new

        known = self._contents
        return known.keys() == {*documents} and all(is_same(old, each.content) for each, old in known.items())


def _as_file(document: RulesDocument | FlowDocument, project: Project | None) -> ProjectFile:
    from engine.projects.sections import ProjectFile

    path, name = document.file.path if document.file else None, document.name
    if path and project and project.holds(document):
        name = path.relative_to(project.folder).as_posix()
    if isinstance(document, FlowDocument):
        return ProjectFile(name, document.content.text, path)
    is_version, has_text = document.version is not None, document.unread_text is not None
    return ProjectFile(name, document.content, path, document.types.schema, is_version, document.is_read_only, has_text)
