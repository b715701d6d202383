"""A document's unsaved work, in a form that outlives the process."""

from __future__ import annotations

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from composer.document.edits import nearest_selection
from composer.document.flow_document import FlowContent, FlowDocument
from composer.document.rules_document import RulesDocument, UnreadText
from composer.document.storage import StoredFile
from composer.document.user_data import write_json
from engine.formats.atomic import write_atomically
from engine.formats.files import read_bytes
from engine.formats.rebasing import rebased
from engine.formats.registry import RULESET, format_of
from engine.formats.saving import document_bytes
from engine.formats.scenario_files import ScenarioFile, needs_scenario_file, scenarios_path
from engine.model.documents import Document
from engine.model.errors import FileError, RuleError
from engine.model.source import Source, decode
from engine.repository.records import Address, VersionNumber

if TYPE_CHECKING:
    from engine.repository.contents import VersionContent
    from engine.repository.repository import Repository

RECORD = "record.json"  # written last, and names the other files of its folder


@dataclass(frozen=True, slots=True, eq=False)
class Snapshot:
    """A document's unsaved work. It holds only what is immutable, so another thread can write it."""

    name: str
    content: Document | FlowContent
    unread: UnreadText | None
    file: StoredFile | None
    stored: VersionContent | None
    saved: Document | FlowContent
    edited: float = 0  # when it was last worked on, as `time.time` gives it
    project: Path | None = None  # the folder that was open

    @classmethod
    def of(cls, document: RulesDocument | FlowDocument) -> Snapshot:
        if isinstance(document, FlowDocument):
            return cls(document.name, document.content, None, document.file, None, document.saved)
        return cls(
            document.file_name, document.content, document.unread_text, document.file, document.stored, document.saved
        )

    def with_typing(self, typed: Document | UnreadText) -> Snapshot:
        return replace(self, unread=typed) if isinstance(typed, UnreadText) else replace(self, content=typed)

    def is_like(self, other: Snapshot) -> bool:
        """Whether both hold the very same work, so that it need not be written again."""
        parts = "content", "unread", "file", "stored", "project"
        return all(getattr(self, name) is getattr(other, name) for name in parts)

    def write(self, folder: Path, repository: Callable[[], Repository]) -> None:
        """Writes it into a folder of its own.

        Rules are kept as `.ruleset` text, which can say anything. The XML that they came from is kept too, for all that
        a save must leave alone.
        """
        folder.mkdir(exist_ok=True)
        needed = {RECORD}

        def part(value: str | bytes, data: Callable[[], bytes]) -> str:
            """A file can be large and stays the same from edit to edit, so it is written once."""
            needed.add(name := f"{hash(value):x}-{len(value)}")
            if not (folder / name).exists():
                write_atomically(folder / name, data())
            return name

        content, file = self.content, self.file
        text = content.to_bytes() if isinstance(content, FlowContent) else document_bytes(content, RULESET.ending)
        record: dict[str, Any] = {"name": self.name, "text": part(text, lambda: text)}
        record["is_flow"], record["edited"] = isinstance(content, FlowContent), self.edited
        if isinstance(content, Document) and (origin := content.origin) and format_of(content).keeps_original:
            record["original"] = part(origin.source.text, lambda: origin.source.data)
        if self.project:
            record["project"] = str(self.project)
        if self.unread:
            record["unread"] = self.unread.text, self.unread.message
        if file:
            record["file"] = str(file.path), part(file.data, lambda: file.data)
        if file and (beside := file.scenarios):
            record["scenarios"] = str(beside.path), part(beside.data, lambda: beside.data), beside.labels
        if self.stored:
            version = self.stored.version
            record["version"] = repository().label, version.name, version.kind, *version.number, self.stored.revision
            record["is_upgraded"] = True
        write_json(folder / RECORD, record)
        for each in folder.iterdir():
            if each.name not in needed:
                each.unlink()

    @classmethod
    def read(cls, folder: Path, repository: Callable[[], Repository]) -> Snapshot:
        """Reads what `write` wrote. Work on a version that cannot be reached comes back as a document of its own."""
        try:
            record = json.loads((folder / RECORD).read_bytes())
            edited = float(record.get("edited") or (folder / RECORD).stat().st_mtime)  # an earlier release has none
            project = Path(record["project"]) if "project" in record else None
            if record.get("is_flow"):
                return replace(cls._read_flow(record, folder), edited=edited, project=project)
            content = _content(record, folder)
            unread = UnreadText(*record["unread"], base=content) if "unread" in record else None  # type: ignore[misc]
            found = cls(record["name"], content, unread, None, None, Document(), edited, project)
            if file := _file(record, folder):
                if "scenarios" in record:
                    path, data, labels = record["scenarios"]
                    beside = ScenarioFile(file.path, tuple(labels), Path(path), (folder / data).read_bytes())
                    file = replace(file, scenarios=beside)
                elif needs_scenario_file(content):  # an earlier release wrote the record
                    file = replace(file, scenarios=ScenarioFile(file.path, (), scenarios_path(file.path)))
                return replace(found, file=file, saved=file.read())
            if "version" in record:
                label, name, kind, major, minor, revision = record["version"]
                with suppress(RuleError):
                    if repository().label == label:
                        stored = repository().open(Address(name, VersionNumber(major, minor), kind), revision)
                        # If it has been published since, saving says so, and offers a new version.
                        stored = replace(stored, version=replace(stored.version, state="draft"))
                        if not record.get("is_upgraded"):  # an earlier release wrote it, without the draft's header
                            rulesets = tuple(replace(each, **stored.upgrade) for each in content.rulesets)
                            found = replace(found, content=replace(content, rulesets=rulesets))
                        return replace(found, stored=stored, saved=stored.document)
        except (OSError, ValueError, TypeError, KeyError) as error:
            raise FileError(f"{folder} is damaged ({error}).") from None
        return found

    @classmethod
    def _read_flow(cls, record: dict[str, Any], folder: Path) -> Snapshot:
        content = FlowContent(decode((folder / record["text"]).read_bytes(), record["name"]))
        file = _file(record, folder)
        saved = decode(file.data, str(file.path)) if file else Source()
        return cls(record["name"], content, None, file, None, FlowContent(saved))

    def reopened(self, repository: Callable[[], Repository]) -> RulesDocument | FlowDocument:
        """The document with its unsaved work. One step of Undo leads back to what was last saved, if anything was."""
        document: RulesDocument | FlowDocument
        content, saved, is_saved = self.content, self.saved, bool(self.file or self.stored)
        if isinstance(content, FlowContent):
            assert isinstance(saved, FlowContent)
            document = FlowDocument(saved if is_saved else content, self.name, self.file)
            document.saved = saved
            document.edit("recovered edits", content, ())
        else:
            assert isinstance(saved, Document)
            if self.stored:
                document = RulesDocument.of_version(self.stored, repository)
            else:
                document = RulesDocument(saved if is_saved else content, self.name, self.file)
                document.saved = saved
            document.edit("recovered edits", content, nearest_selection(content, document.selection))
            if self.unread:
                document.edit_text("recovered text", replace(self.unread, base=document.content))
        document.is_recovered = True
        return document


def _file(record: dict[str, Any], folder: Path) -> StoredFile | None:
    if "file" not in record:
        return None
    name, data, *_ = record["file"]
    return StoredFile(Path(name), (folder / data).read_bytes())


def _content(record: dict[str, Any], folder: Path) -> Document:
    content = read_bytes((folder / record["text"]).read_bytes(), f"recovered{RULESET.ending}")
    if "original" not in record:
        return content
    original = read_bytes((folder / record["original"]).read_bytes(), record["name"])
    found: Document = rebased(original, read_bytes(document_bytes(original, RULESET.ending), ""), content)
    return found
