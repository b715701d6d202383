"""Finds the files of rules and the flows in a folder, and tells them from the facts and schemas that lie there too."""

from __future__ import annotations

import os
import re
import stat
from pathlib import Path
from typing import NamedTuple

from engine.background import paced
from engine.facts.input_files import file_bytes
from engine.facts.json_codec import parse_json
from engine.formats.registry import EDITABLE, XmlReader
from engine.model.errors import FileError, Place, RuleError

MOST_FILES = 500  # of rules and flows
MOST_ENTRIES = 100_000  # files and folders of any kind

_OWN_ENDINGS = {each.ending for each in EDITABLE if not each.shares_ending}
_SHARED_ENDINGS = {one for each in EDITABLE for one in (each.ending, *each.other_endings)} - _OWN_ENDINGS
_ROOTS = {root.encode() for each in EDITABLE if isinstance(each.reader, XmlReader) for root in each.reader.roots}
_FLOW_ENDING = ".json"
_START_BYTES = 1 << 18
_ROOT = re.compile(rb"(?:[^<]++|<\?.*?\?>|<!--.*?-->|<![^>]*+>)*+<(?:[\w.-]+:)?([\w.-]+)", re.DOTALL)
_FLOW_SCHEMA = re.compile(rb'"\$schema"\s*:\s*"[^"]*/Microsoft\.Logic/')
_FLOW_KEY = re.compile(rb'"(?:actions|triggers)"\s*:\s*\{')
_ADVICE = "Open a folder inside it."


class FolderListing(NamedTuple):
    """The files of rules and flows in a folder, and why each that may be one was passed over."""

    files: list[Path]
    faults: dict[Path, str]


def list_folder(folder: Path) -> FolderListing:
    """Looks through a folder and those inside it. Raises FileError if it cannot be read, or is over a limit.

    No link is followed: what one leads to is either listed under its own name, or is no part of the folder.
    """
    found, waiting, seen = FolderListing([], {}), [folder], 0
    for inner in waiting:
        try:
            with os.scandir(inner) as entries:
                for entry in paced(entries):
                    if (seen := seen + 1) > MOST_ENTRIES:
                        message = f"It has over {MOST_ENTRIES:,} files and folders, too many to look through."
                        raise FileError(f"{message} {_ADVICE}", Place(str(folder)))
                    waiting += _take(entry, folder, found)
        except OSError as error:
            found.faults[inner] = f"The folder cannot be read: {error.strerror}."
        if folder in found.faults:
            raise FileError(found.faults[folder], Place(str(folder)))
        if len(found.files) > MOST_FILES:
            message = f"It has over {MOST_FILES:,} files of rules and flows, which is the limit of a project."
            raise FileError(f"{message} {_ADVICE}", Place(str(folder)))
    found.files.sort(key=lambda each: [part.casefold() for part in each.parts])
    return found


def _take(entry: os.DirEntry[str], folder: Path, found: FolderListing) -> list[Path]:
    """Adds a file to the listing if it belongs there. Gives a folder back, to be looked through."""
    path = Path(entry.path)
    try:
        if _is_hidden(entry):
            return []
        if entry.is_symlink():
            is_inside = Path(os.path.realpath(path)).is_relative_to(folder)
            if not is_inside and path.suffix.lower() in _OWN_ENDINGS:
                found.faults[path] = "It is a link that leads out of the folder. Open it by itself if you mean it."
        elif entry.is_dir():
            return [path] if Path(os.path.realpath(path)) == path else []  # a junction of Windows is no link
        elif entry.is_file() and _holds_rules(path):
            found.files.append(path)
    except OSError as error:
        found.faults[path] = f"The file cannot be read: {error.strerror}."
    return []


def _is_hidden(entry: os.DirEntry[str]) -> bool:
    attributes = getattr(entry.stat(follow_symlinks=False), "st_file_attributes", 0) if os.name == "nt" else 0
    return entry.name.startswith(".") or bool(attributes & stat.FILE_ATTRIBUTE_HIDDEN)


def _holds_rules(path: Path) -> bool:
    """Whether a file holds rules or a flow. Where its ending does not tell, its start does."""
    ending = path.suffix.lower()
    if ending not in _SHARED_ENDINGS and ending != _FLOW_ENDING:
        return ending in _OWN_ENDINGS
    with path.open("rb") as file:
        start = file.read(_START_BYTES).replace(b"\0", b"")  # which makes ASCII of UTF-16
    if ending == _FLOW_ENDING:
        return bool(_FLOW_SCHEMA.search(start) or (_FLOW_KEY.search(start) and _has_shape_of_flow(path)))
    root = _ROOT.match(start)
    return root is not None and root[1] in _ROOTS


def _has_shape_of_flow(path: Path) -> bool:
    """For a flow that names no schema. Facts may have a member `actions` too, but hardly one of typed actions."""
    try:
        value = parse_json(file_bytes(path))
    except RuleError:
        return False
    definition = value.get("definition", value) if isinstance(value, dict) else None
    if not isinstance(definition, dict):
        return False
    actions, triggers = definition.get("actions"), definition.get("triggers")
    if not isinstance(actions, dict) or not (definition is not value or isinstance(triggers, dict)):
        return False
    return all(isinstance(each, dict) and "type" in each for each in actions.values())
