"""The one-line settings of each kind of item, and how their values are read."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, get_args

from engine.formats.ruleset import declarations, terms
from engine.formats.ruleset.blocks import Entry, RepeatedKeys
from engine.formats.ruleset.declarations import Unreadable, read_text
from engine.library.zones import zone_named
from engine.model.documents import Details, Mode, VocabularyUse
from engine.model.tables import Hit
from engine.model.types import INT, INTEGER_RANGES


def _whole_number(allowed: range, advice: str) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not re.fullmatch(r"[+-]?[0-9]{1,18}", text) or int(text) not in allowed:
            raise Unreadable(advice)
        return int(text)

    return read


def _one_of(word: str, choices: tuple[str, ...]) -> Callable[[str], str]:
    def read(text: str) -> str:
        if text not in choices:
            raise Unreadable(f"`{word}` is followed by one of: {', '.join(choices)}.")
        return text

    return read


def _zone_name(text: str) -> str:
    try:
        zone_named(name := read_text(text))
    except ValueError as error:
        raise Unreadable(str(error)) from None
    return name


def _flag(text: str) -> bool:
    if text:
        raise Unreadable(f"This word stands alone on its line. Remove `{text}`.")
    return True


HEADER: dict[str, Callable[[str], Any]] = {
    "mode": _one_of("mode", get_args(Mode)),
    "this": declarations.read_word,
    "description": read_text,
    "version": lambda text: text if re.fullmatch(r"[\w.+-]+", text) else read_text(text),
    "limit": _whole_number(range(1, 10**18), "A limit is a whole number above 0. Write, for example, limit 100000."),
    "target": _one_of("target", ("rules", "brl")),
    "arithmetic": _one_of("arithmetic", ("wf",)),
    "timezone": _zone_name,
    "ties": _one_of("ties", ("newest",)),
    "retriever": read_text,
    "uses": terms.read_use,
}
VOCABULARY_HEADER = {"description": read_text, "version": HEADER["version"], "id": read_text}
FACT_SETTINGS: dict[str, Callable[[str], Any]] = {
    "clr": read_text,
    "document": read_text,
    "selector": read_text,
    "table": read_text,
    "instances": _whole_number(INTEGER_RANGES[INT], "Write a whole number of facts, for example instances 16."),
    "selectivity": _whole_number(INTEGER_RANGES[INT], "Write a whole percentage, for example selectivity 10."),
}
RULE_SETTINGS: dict[str, Callable[[str], Any]] = {
    "priority": _whole_number(
        INTEGER_RANGES[INT], "A priority is a 32-bit whole number. Write, for example, priority 10."
    ),
    "once": _flag,
    "inactive": _flag,
    "description": read_text,
}
TABLE_SETTINGS = RULE_SETTINGS | {"hit": _one_of("hit", get_args(Hit))}


class Settings:
    """Reads the one-line settings of an item, and gathers its details."""

    def __init__(
        self, readers: dict[str, Callable[[str], Any]], advice: str = "", *, takes_waivers: bool = False
    ) -> None:
        self._takes_waivers = takes_waivers
        self.keys = RepeatedKeys()
        self.details: Details = ()
        self._readers = readers
        self._advice = advice

    def read(self, entry: Entry) -> tuple[object, Any]:
        line = entry.lines[0]
        if line.word == "detail" or (line.word == "waive" and self._takes_waivers):
            name, value = (declarations.read_detail if line.word == "detail" else declarations.read_waiver)(
                line.argument
            )
            self.details += ((name, value),)
            return self.keys.next(name), value
        if line.word not in self._readers:
            raise Unreadable(self._advice)
        value = self._readers[line.word](line.argument)
        return value if isinstance(value, VocabularyUse) else line.word, value

    def fields(self, parts: dict[Any, Any]) -> dict[str, Any]:
        return {word: parts[word] for word in self._readers if word in parts} | {"details": self.details}
