"""Reads and writes a document's file, and remembers what was in it then."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from composer.document.user_data import legacy_test_facts, move_legacy_facts, recent_files, with_legacy_facts
from engine.facts.input_files import file_bytes
from engine.facts.json_codec import json_text, parse_facts
from engine.formats.atomic import write_atomically
from engine.formats.files import read_bytes
from engine.formats.registry import format_by_path, format_for, format_of
from engine.formats.saving import document_bytes
from engine.formats.scenario_files import ScenarioFile, needs_scenario_file, scenarios_path
from engine.model.documents import Document
from engine.model.errors import FileError
from engine.model.types import Schema


@dataclass(frozen=True, slots=True)
class StoredFile:
    """A file's bytes as they were last read or written, with those of the scenario file beside it."""

    path: Path
    data: bytes = field(repr=False)
    scenarios: ScenarioFile | None = None  # for a format that cannot hold them
    notice: str = ""  # of what opening it did
    first: StoredFile | None = field(default=None, repr=False, compare=False)  # as it was before this window's saves

    def has_changed(self) -> bool:
        """Whether saving would overwrite what someone else wrote."""
        known = {self.path: self.data}
        if self.scenarios:
            known |= {scenarios_path(self.path): b""} | {self.scenarios.path: self.scenarios.data}
        return any(_bytes_at(path) not in (None, data) for path, data in known.items())

    def read(self) -> Document:
        """The rules that these bytes hold."""
        content = read_bytes(self.data, str(self.path))
        return self.scenarios.joined(content) if self.scenarios else content


def load(path: Path) -> tuple[Document, StoredFile]:
    """Reads a file of rules, with its test facts."""
    data = file_bytes(path)
    return with_test_facts(read_bytes(data, str(path)), path, data)


def with_test_facts(content: Document, path: Path, data: bytes) -> tuple[Document, StoredFile]:
    """Joins to rules the test facts from their scenario file, and any that are still in the data folder."""
    kept = legacy_test_facts(path)
    if not needs_scenario_file(content):
        has_own = any(each.scenarios for each in content.rulesets)
        return (with_legacy_facts(content, kept) if kept and not has_own else content), StoredFile(path, data)
    beside = ScenarioFile.beside(path, content, recent_files())
    if not kept:
        return beside.joined(content), StoredFile(path, data, beside)
    whole = with_legacy_facts(beside.joined(content), kept)
    try:
        move_legacy_facts(whole, kept, beside)
    except FileError as error:
        return whole, StoredFile(path, data, beside, f"The test facts stay in your data folder for now. {error}")
    beside = ScenarioFile.beside(path, content)
    notice = f"The test facts have moved from your data folder to {beside.path.name}."
    return beside.joined(content), StoredFile(path, data, beside, notice)


def load_facts(path: Path) -> str:
    """The test facts in a JSON file, as text."""
    return json_text(parse_facts(file_bytes(path), str(path)), indent=2)


def prepared(content: Document, path: Path, previous: StoredFile | None, schema: Schema | None) -> StoredFile:
    """What a save writes. Raises CheckError for a rule that the format cannot say."""
    first = (previous.first or previous) if previous and previous.path == path else None
    write = partial(document_bytes, ending=path.suffix, schema=schema, keep_drafts=True)
    if (format_ := format_for(content, path.suffix)) and format_.holds_scenarios:
        return StoredFile(path, write(content), first=first)
    beside = previous.scenarios if previous else None
    if beside is None or (beside.rules != path and beside.first_error):
        beside = ScenarioFile(path, (), scenarios_path(path))
    file = StoredFile(path, write(content), beside.holding(content.rulesets, path), first=first)
    if needs_scenario_file(content):  # it came from XML, and so has no comment that XML cannot keep
        return file
    from engine.analysis.losses import lost_comments, with_remarks

    lost = lost_comments(content, file.read)
    return replace(file, data=write(with_remarks(content, lost))) if lost else file


def work_replaced_by(new: StoredFile, schema: Schema | None) -> list[str]:
    """Lists the work that is lost if `new` is written over other files of those names."""
    from engine.overwriting import work_at

    lost = work_at(new.path, new.data, schema=schema)
    if (beside := new.scenarios) and beside.data:
        lost += (f"In {beside.path.name}: {each}" for each in work_at(beside.path, beside.data))
    return lost


def store(file: StoredFile, previous: StoredFile | None = None) -> None:
    """Writes the files that differ from what is on disk, so test facts can be saved beside read-only rules."""
    if _bytes_at(file.path) != file.data:
        write_atomically(file.path, file.data)
    if (beside := file.scenarios) and beside.data and _bytes_at(beside.path) != beside.data:
        write_atomically(beside.path, beside.data, like=file.path)
    old = previous.scenarios if previous and previous.path == file.path else None
    if old and old.is_left_behind and not old.path.with_suffix("").exists() and _bytes_at(old.path) == old.data:
        with suppress(OSError):  # it now has its new name
            old.path.unlink()


def put_back(file: StoredFile, path: Path) -> None:
    """Gives the rules, or else the file of their scenarios, the bytes that were last seen there."""
    write_atomically(path, file.scenarios.data if file.scenarios and path != file.path else file.data)


def for_export(content: Document, path: Path) -> Document:
    """An export to `.xml` is BRL, even of a WF file that has that ending and would be saved as what it is."""
    named = format_by_path(path)
    is_ambiguous = named and named.shares_ending and format_of(content) is not named
    return replace(content, origin=None) if is_ambiguous else content


def _bytes_at(path: Path) -> bytes | None:
    try:
        return path.read_bytes() if path.is_file() else None
    except OSError:
        return None
