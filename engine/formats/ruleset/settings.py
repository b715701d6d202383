"""The lines of a `.ruleset` file that state an item's settings and details, read and written."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, assert_never

from engine.formats.ruleset import declarations, terms
from engine.formats.ruleset.blocks import Entry, RepeatedKeys
from engine.formats.ruleset.declarations import Unreadable, read_text
from engine.language.literals import quoted_text, word_text
from engine.library.zones import zone_named
from engine.model.documents import Details
from engine.model.settings import SETTINGS, Setting


def read_value(setting: Setting, text: str) -> object:
    """The value of a setting, from the text after its keyword."""
    match setting.kind:
        case "flag":
            if text:
                raise Unreadable(f"This word stands alone on its line. Remove `{text}`.")
            return not setting.default
        case "number":
            if not re.fullmatch(r"[+-]?[0-9]{1,18}", text) or int(text) not in setting.numbers:
                raise Unreadable(setting.advice.format(f"{setting.keyword} "))
            return int(text)
        case "choice":
            if text not in (choices := dict(setting.choices)):
                raise Unreadable(f"`{setting.keyword}` is followed by one of: {', '.join(choices)}.")
            return choices[text]
        case "text":
            return read_text(text)
        case "name":
            return declarations.read_word(text)
        case "version":
            return text if re.fullmatch(r"[\w.+-]+", text) else read_text(text)
        case "zone":
            try:
                zone_named(name := read_text(text))
            except ValueError as error:
                raise Unreadable(str(error)) from None
            return name
        case _:
            assert_never(setting.kind)


def _value_text(setting: Setting, value: Any) -> str:
    match setting.kind:
        case "flag":
            return ""
        case "number":
            return str(value)
        case "choice":
            return setting.word_for(value)
        case "text" | "zone":
            return quoted_text(value)
        case "name":
            return word_text(value)
        case "version":
            return terms.version_text(value)
        case _:
            assert_never(setting.kind)


def setting_lines(item: object) -> Iterator[tuple[str, str]]:
    """The keyword and the line of each setting that the item has to state."""
    for each in SETTINGS[type(item)]:
        if each.is_stated_in(item):
            yield each.keyword, f"{each.keyword} {_value_text(each, each.value_in(item))}".rstrip()


def detail_lines(details: Details) -> list[tuple[object, str]]:
    keys = RepeatedKeys()
    return [(keys.next(name), declarations.detail_text(name, value)) for name, value in details]


class SettingsReader:
    """Reads the settings of one item, which is of these kinds, and gathers its details.

    `advice` is the message for a line that is neither.
    """

    def __init__(self, *kinds: type, advice: str = "", takes_waivers: bool = False) -> None:
        self.keys = RepeatedKeys()
        self.details: Details = ()
        self._settings = {each.keyword: each for kind in kinds for each in SETTINGS[kind]}
        self._advice = advice
        self._takes_waivers = takes_waivers

    def read(self, entry: Entry) -> tuple[object, object]:
        """The entry's key and its value."""
        line = entry.lines[0]
        if line.word == "detail" or (line.word == "waive" and self._takes_waivers):
            read = declarations.read_detail if line.word == "detail" else declarations.read_waiver
            name, value = read(line.argument)
            self.details += ((name, value),)
            return self.keys.next(name), value
        if line.word not in self._settings:
            raise Unreadable(self._advice)
        return line.word, read_value(self._settings[line.word], line.argument)


def stated_fields(kind: type, entries: dict[Any, Any]) -> dict[str, Any]:
    """Of the values of an item's entries, those that are settings of this kind, by their fields."""
    return {each.field: entries[each.keyword] for each in SETTINGS[kind] if each.keyword in entries}
