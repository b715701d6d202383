"""A decision flow as a document's content: no rules, and JSON text that is kept just as it was typed."""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from dataclasses import dataclass, replace
from itertools import takewhile
from operator import add, eq

from engine.facts.dialect import UNSTATED, Dialect
from engine.facts.json_reading import parse_json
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
class _FlowOrigin:
    source: Source
    ending: str = FLOW_ENDING


def is_flow(content: Document) -> bool:
    return isinstance(content.origin, _FlowOrigin)


def flow_content(source: Source) -> Document:
    return Document(origin=_FlowOrigin(source))


def empty_flow() -> Document:
    return flow_content(Source(_EMPTY_FLOW))


def read_content(data: bytes, name: str, dialect: Dialect = UNSTATED) -> Document:
    """A flow is known by its keys and not by parsing it, so that a damaged one opens and can be mended."""
    is_named = name.lower().endswith(FLOW_ENDING)
    may_be_json = is_named or data.removeprefix(BOM_UTF8).startswith(b"{")
    if may_be_json and _FLOW_KEY.search((source := decode(data, name)).text):
        return flow_content(source)
    try:
        return read_bytes(data, name, None, dialect)
    except FileError:
        if not is_named or _holds_data(data):
            raise
    return flow_content(decode(data, name))  # so little is left that it is nothing else either


def _holds_data(data: bytes) -> bool:
    try:
        return bool(parse_json(data))
    except RuleError:
        return False


def flow_text(content: Document) -> str:
    """With plain line ends."""
    text: str = content.origin.source.text
    return text.replace("\r\n", "\n").replace("\r", "\n")


def with_flow_text(content: Document, text: str) -> Document:
    """The lines before and after the change keep their ends, even in a file that mixes them."""
    source: Source = content.origin.source
    old, new = flow_text(content).split("\n"), text.split("\n")
    ends = _LINE_END.findall(source.text)
    head = min(_alike(old, new), len(old) - 1, len(new) - 1)
    tail = max(_alike(old[head:][::-1], new[head:][::-1]) - 1, 0)
    ends[head : len(ends) - tail] = [source.newline] * (len(new) - 1 - head - tail)
    return flow_content(replace(source, text="".join(map(add, new, (*ends, "")))))


def _alike(first: list[str], second: list[str]) -> int:
    return sum(takewhile(bool, map(eq, first, second)))


def flow_bytes(content: Document) -> bytes:
    source: Source = content.origin.source
    try:
        return source.encode(source.text)
    except UnicodeError:
        raise FileError("The text holds half of a character, which no file can. Remove it.") from None
