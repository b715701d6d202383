"""A document's unsaved work, in a form that outlives the process."""

from __future__ import annotations

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from composer.document.flow_content import flow_bytes, flow_content, is_flow
from composer.document.open_document import OpenDocument, UnreadText
from composer.document.selection import nearest_selection
from composer.document.storage import StoredFile
from composer.document.user_data import write_json
from engine.formats.atomic import write_atomically
from engine.formats.files import read_bytes
from engine.formats.grafting import grafted
from engine.formats.saving import document_bytes
from engine.formats.scenario_files import ScenarioFile, needs_scenario_file, scenarios_path
from engine.model.documents import Document
from engine.model.errors import FileError, RuleError
from engine.model.source import decode
from engine.repository.records import Address, Number

if TYPE_CHECKING:
    from engine.repository.contents import Content
    from engine.repository.repository import Repository

RECORD = "record.json"  # written last, and names the other files of its folder
_TEXT = ".ruleset"


@dataclass(frozen=True, slots=True, eq=False)
class Snapshot:
    """It holds only what is immutable, so another thread can write it."""

    name: str
    content: Document
    unread: UnreadText | None
    file: StoredFile | None
    stored: Content | None
    saved: Document

    @classmethod
    def of(cls, document: OpenDocument) -> Snapshot:
        return cls(
            document.file_name, document.content, document.unread_text, document.file, document.stored, document.saved
        )

    def with_typing(self, typed: Document | UnreadText) -> Snapshot:
        return replace(self, unread=typed) if isinstance(typed, UnreadText) else replace(self, content=typed)

    def is_like(self, other: Snapshot) -> bool:
        return all(getattr(self, name) is getattr(other, name) for name in ("content", "unread", "file", "stored"))

    def write(self, folder: Path, repository: Callable[[], Repository]) -> None:
        """`.ruleset` text can say anything. The XML that it came from is kept for all that a save must leave alone."""
        folder.mkdir(exist_ok=True)
        needed = {RECORD}

        def part(value: str | bytes, data: Callable[[], bytes]) -> str:
            """A file can be large and stays the same from edit to edit, so it is written once."""
            needed.add(name := f"{hash(value):x}-{len(value)}")
            if not (folder / name).exists():
                write_atomically(folder / name, data())
            return name

        origin, file = self.content.origin, self.file
        text = flow_bytes(self.content) if is_flow(self.content) else document_bytes(self.content, _TEXT)
        record: dict[str, Any] = {"name": self.name, "text": part(text, lambda: text), "is_flow": is_flow(self.content)}
        if origin and origin.ending in (".rules", ".xml"):
            record["original"] = part(origin.source.text, lambda: origin.source.encode(origin.source.text))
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
        """Work on a version that cannot be reached now comes back as a document of its own."""
        try:
            record = json.loads((folder / RECORD).read_bytes())
            content = _content(record, folder)
            unread = UnreadText(*record["unread"], base=content) if "unread" in record else None  # type: ignore[misc]
            found = cls(record["name"], content, unread, None, None, Document())
            if "file" in record:
                name, data, *_ = record["file"]
                file = StoredFile(Path(name), (folder / data).read_bytes())
                if "scenarios" in record:
                    path, data, labels = record["scenarios"]
                    beside = ScenarioFile(file.path, tuple(labels), Path(path), (folder / data).read_bytes())
                    file = replace(file, scenarios=beside)
                elif needs_scenario_file(content):  # an earlier release wrote the record
                    file = replace(file, scenarios=ScenarioFile(file.path, (), scenarios_path(file.path)))
                saved = flow_content(decode(file.data, name)) if is_flow(content) else file.read()
                return replace(found, file=file, saved=saved)
            if "version" in record:
                label, name, kind, major, minor, revision = record["version"]
                with suppress(RuleError):
                    if repository().label == label:
                        stored = repository().open(Address(name, Number(major, minor), kind), revision)
                        # If it has been published since, saving says so, and offers a new version.
                        stored = replace(stored, version=replace(stored.version, state="draft"))
                        if not record.get("is_upgraded"):  # an earlier release wrote it, without the draft's header
                            rulesets = tuple(replace(each, **stored.upgrade) for each in content.rulesets)
                            found = replace(found, content=replace(content, rulesets=rulesets))
                        return replace(found, stored=stored, saved=stored.document)
        except (OSError, ValueError, TypeError, KeyError) as error:
            raise FileError(f"{folder} is damaged ({error}).") from None
        return found

    def reopened(self, repository: Callable[[], Repository]) -> OpenDocument:
        """One step of Undo leads back to what was last saved."""
        if self.file is None and self.stored is None:
            document = OpenDocument(self.content, self.name, None)
            document.saved = self.saved
        else:
            document = (
                OpenDocument.of_version(self.stored, repository)
                if self.stored
                else OpenDocument(self.saved, self.name, self.file)
            )
            document.edit("recovered edits", self.content, nearest_selection(self.content, document.selection))
        if self.unread:
            document.edit_text("recovered text", replace(self.unread, base=document.content))
        document.is_recovered = True
        return document


def _content(record: dict[str, Any], folder: Path) -> Document:
    if record.get("is_flow"):
        return flow_content(decode((folder / record["text"]).read_bytes(), record["name"]))
    content = read_bytes((folder / record["text"]).read_bytes(), f"recovered{_TEXT}")
    if "original" not in record:
        return content
    original = read_bytes((folder / record["original"]).read_bytes(), record["name"])
    found: Document = grafted(original, read_bytes(document_bytes(original, _TEXT), ""), content)
    return found
