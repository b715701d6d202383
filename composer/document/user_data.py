"""The user's data folder: recent files and the repository in use."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from contextlib import suppress
from operator import itemgetter
from pathlib import Path
from typing import Any, TypeVar

from engine.formats.atomic import write_atomically
from engine.model.errors import FileError
from engine.repository.locations import data_folder

T = TypeVar("T")

_RECENT_FILES = 8


def recent_files() -> list[Path]:
    return _read("recent.json", lambda names: [*map(Path, names)]) or []


def remember_file(path: Path) -> None:
    paths = list(dict.fromkeys([path, *recent_files()]))[:_RECENT_FILES]
    with suppress(FileError):  # a convenience must not stand in the way of opening or saving
        write_json(data_folder() / "recent.json", [str(each) for each in paths])


def chosen_repository() -> str | None:
    """The repository that the environment names, or else the one last chosen. None means the user's own."""
    kept = _read("repository.json", itemgetter("location"))
    return os.environ.get("RULE_COMPOSER_REPOSITORY") or (kept if isinstance(kept, str) else None)


def remember_repository(label: str) -> None:
    """Keeps the choice for the next start. A repository's label never has a password."""
    write_json(data_folder() / "repository.json", {"location": label})


def chosen_schema(path: Path) -> Path | None:
    """The schema file that was last chosen for a file. A host module is never remembered."""
    name = _chosen_schemas().get(str(path))
    return Path(name) if name else None


def remember_schema(path: Path, schema: Path | None) -> None:
    old = _chosen_schemas()
    new = {file: name for file, name in (old | {str(path): str(schema or "")}).items() if name}
    if new != old:
        with suppress(OSError, FileError):  # a convenience must not stand in the way of saving
            write_json(data_folder() / "schemas.json", new)


def _chosen_schemas() -> dict[str, str]:
    return _read("schemas.json", lambda names: dict[str, str](names)) or {}


def _read(name: str | Path, convert: Callable[[Any], T]) -> T | None:
    """What `convert` makes of a JSON file in the data folder, or None if that is missing or damaged."""
    try:
        return convert(json.loads((data_folder() / name).read_bytes()))
    except (OSError, ValueError, TypeError, KeyError):
        return None


def write_json(path: Path, value: Any) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FileError(f"The folder {path.parent} cannot be made: {error.strerror}.") from None
    write_atomically(path, json.dumps(value, indent=1).encode())
