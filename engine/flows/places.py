"""Where in the text each member of a JSON document stands."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from engine.facts.json_reading import MAX_DEPTH, parse_json
from engine.flows.model import JsonPath
from engine.model.diagnostics import Diagnostic, Place, Severity
from engine.model.errors import FileError

_EMPTY_MEMBER = re.compile(r'"[^"]*"\s*:\s*\{\s*\}\s*,')
_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*+")(\s*:)?|[\[\]{},]')


class Places:
    """It also gathers the faults that are found there."""

    def __init__(self, text: str, file: str) -> None:
        self._text, self._file = text, file
        self.faults: list[Diagnostic] = []

    def parsed(self) -> Any:
        """Real files give a member twice, first empty. Nothing is lost with that one, but any other is refused."""
        try:
            return parse_json(self._text, self._file)
        except FileError:
            text = list(self._text)
            with suppress(IndexError, ValueError):  # not JSON at all, which the parser says better
                seen: dict[JsonPath, int] = {}
                for path, offset in self._members():
                    if path in seen and (empty := _EMPTY_MEMBER.match(self._text, seen[path])):
                        text[empty.start() : empty.end()] = re.sub(r"\S", " ", empty[0])
                    seen[path] = offset
            return parse_json("".join(text), self._file)

    def report(self, action: str, path: JsonPath, message: str, severity: Severity = "error") -> None:
        self.faults.append(Diagnostic("flow", message, self.of(path), severity, action=action))

    def of(self, path: JsonPath) -> Place:
        """Of the member's name, or else of the nearest member around it."""
        while path not in self._offsets:
            path = path[:-1]
        offset = self._offsets[path]
        return Place(self._file, self._text.count("\n", 0, offset) + 1, offset - self._text.rfind("\n", 0, offset))

    @cached_property
    def _offsets(self) -> dict[JsonPath, int]:
        return {(): 0, **dict(self._members())}

    def _members(self) -> Iterator[tuple[JsonPath, int]]:
        path: list[str | int] = []
        for token in _TOKEN.finditer(self._text):
            if token[2]:
                path[-1] = json.loads(token[1])
                yield tuple(path), token.start()
            elif len(path) > MAX_DEPTH:
                return
            elif token[0] in "[{":
                path.append(0 if token[0] == "[" else "")
            elif token[0] in "]}":
                path.pop()
            elif token[0] == "," and isinstance(path[-1], int):
                path[-1] += 1
