"""The window's layout and theme, as they are kept in the user's data folder between starts."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, TypeAlias, get_args

from composer.document.user_data import read_json, write_json
from engine.model.errors import FileError
from engine.repository.locations import data_folder

ThemeChoice: TypeAlias = Literal["system", "light", "dark"]

_FILE = "layout.json"
_MOST_PIXELS = 100_000


@dataclass(frozen=True, slots=True)
class SavedLayout:
    """What the user has chosen. Whatever is empty was left as it comes."""

    window: tuple[int, ...] = ()  # left, top, width and height, when it is not maximised
    is_maximised: bool = False
    splitters: Mapping[str, tuple[int, ...]] = field(default_factory=dict)  # the sizes of their parts
    hidden: tuple[str, ...] = ()  # the names of panes
    theme: ThemeChoice = "system"


def read_layout() -> SavedLayout:
    """The layout that was last kept. Each setting that is missing or damaged has its default."""
    stored = read_json(_FILE, dict[str, Any]) or {}
    window, splitters, hidden, theme = map(stored.get, ("window", "splitters", "hidden", "theme"))
    place, parts = _pixels(window, least=-_MOST_PIXELS), splitters.items() if isinstance(splitters, dict) else ()
    return SavedLayout(
        place if len(place) == 4 and min(place[2:]) > 0 else (),
        stored.get("is_maximised") is True,
        {name: sizes for name, each in parts if (sizes := _pixels(each, least=1))},
        tuple(each for each in hidden if isinstance(each, str)) if isinstance(hidden, list) else (),
        next((each for each in get_args(ThemeChoice) if each == theme), "system"),
    )


def write_layout(layout: SavedLayout) -> None:
    with suppress(OSError, FileError):  # a convenience must not stand in the way of closing
        write_json(data_folder() / _FILE, asdict(layout))


def _pixels(value: object, least: int) -> tuple[int, ...]:
    numbers = tuple(value) if isinstance(value, list) else ()
    return numbers if all(type(each) is int and least <= each <= _MOST_PIXELS for each in numbers) else ()
