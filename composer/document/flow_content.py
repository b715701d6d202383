"""A decision flow's JSON, kept just as it was typed, and how a flow's file is told from one of rules."""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from dataclasses import dataclass, replace
from itertools import takewhile
from operator import add, eq

from engine.facts.json_reading import parse_json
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


def _alike(first: list[str], second: list[str]) -> int:
    return sum(takewhile(bool, map(eq, first, second)))
