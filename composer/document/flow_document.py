"""A decision flow that is being edited, and how a flow's file is told from one of rules."""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from dataclasses import dataclass, replace
from itertools import takewhile
from operator import add, eq
from pathlib import Path
from typing import NamedTuple, TypeAlias

from composer.document.open_document import MergeStep, OpenDocument, UndoStep
from composer.document.storage import StoredFile, with_test_facts
from engine.facts.input_files import file_bytes
from engine.facts.json_codec import parse_json
from engine.facts.tabular.dialect import UNSTATED, Dialect
from engine.formats.files import read_bytes
from engine.model.documents import Document
from engine.model.errors import FileError, RuleError
from engine.model.source import Source, decode

FLOW_ENDING = ".json"

_FLOW_KEY = re.compile(r'"(definition|actions|triggers|contentVersion)"\s*:|"kind"\s*:\s*"State|/Microsoft\.Logic/')
_LINE_END = re.compile(r"\r\n?|\n")
_EMPTY_FLOW = """{
  "definition": {
    "$schema": "https://schema.management.azure.com/providers/Microsoft.Logic/schemas/2016-06-01/workflowdefinition.json#",
    "contentVersion": "1.0.0.0",
    "triggers": {
      "Request": {"type": "Request", "kind": "Http"}
    },
    "actions": {}
  },
  "kind": "Stateful"
}
"""

Keys: TypeAlias = tuple[str | int, ...]  # those that lead to a value in the JSON


@dataclass(frozen=True, slots=True)
class FlowContent:
    """A flow's JSON, with the encoding and the line ends of its file."""

    source: Source

    @property
    def text(self) -> str:
        """The JSON with plain line ends."""
        return self.source.text.replace("\r\n", "\n").replace("\r", "\n")

    def with_text(self, text: str) -> FlowContent:
        """An edited copy. The lines before and after the change keep their ends, even in a file that mixes them."""
        old, new = self.text.split("\n"), text.split("\n")
        ends = _LINE_END.findall(self.source.text)
        head = min(_alike(old, new), len(old) - 1, len(new) - 1)
        tail = max(_alike(old[head:][::-1], new[head:][::-1]) - 1, 0)
        ends[head : len(ends) - tail] = [self.source.newline] * (len(new) - 1 - head - tail)
        return FlowContent(replace(self.source, text="".join(map(add, new, (*ends, "")))))

    def to_bytes(self) -> bytes:
        try:
            return self.source.encode(self.source.text)
        except UnicodeError:
            raise FileError("The text holds half of a character, which no file can. Remove it.") from None


EMPTY_FLOW = FlowContent(Source(_EMPTY_FLOW))


def _alike(first: list[str], second: list[str]) -> int:
    return sum(takewhile(bool, map(eq, first, second)))


class _State(NamedTuple):
    content: FlowContent
    selection: Keys

    def differs_from(self, other: _State) -> bool:
        return self.content != other.content


class FlowDocument(OpenDocument[FlowContent]):
    """An open flow. Any text is its content, even JSON that cannot be read. `selection` leads to an action."""

    def __init__(self, content: FlowContent, name: str, file: StoredFile | None) -> None:
        super().__init__(content, name, file)
        self.selection: Keys = ()

    def select(self, action: Keys) -> None:
        self._restore(_State(self.content, action))

    def edit(self, label: str, content: FlowContent, selection: Keys, burst: object = None) -> None:
        """Make one undoable change. Consecutive changes with the same `burst` become one."""
        if content != self.content:
            before = _State(self.content, self.selection)
            self.history.push(UndoStep(label, before, _State(content, selection), self._restore, burst))

    def take_in(self, label: str, content: FlowContent) -> None:
        before = _State(self.content, self.selection)
        self.history.push(MergeStep(label, before, _State(content, ()), self._restore, self, self.merge_base))

    def _restore(self, state: _State) -> None:
        self.content, self.selection = state
        self.changed.emit()


def load_rules_or_flow(path: Path, dialect: Dialect = UNSTATED) -> tuple[Document | FlowContent, StoredFile]:
    data = file_bytes(path)
    content = read_content(data, str(path), dialect)
    return with_test_facts(content, path, data) if isinstance(content, Document) else (content, StoredFile(path, data))


def read_content(data: bytes, name: str, dialect: Dialect = UNSTATED) -> Document | FlowContent:
    """Reads rules or a flow. A flow is known by its keys, so that a damaged one opens and can be mended."""
    is_named = name.lower().endswith(FLOW_ENDING)
    may_be_json = is_named or data.removeprefix(BOM_UTF8).startswith(b"{")
    if may_be_json and _FLOW_KEY.search((source := decode(data, name)).text):
        return FlowContent(source)
    try:
        return read_bytes(data, name, None, dialect)
    except FileError:
        if not is_named or _holds_data(data):
            raise
    return FlowContent(decode(data, name))  # so little is left that it is nothing else either


def _holds_data(data: bytes) -> bool:
    try:
        return bool(parse_json(data))
    except RuleError:
        return False
