"""Which save a file was edited from. A file cannot say so itself, as an export must not differ from its import."""

from __future__ import annotations

import hashlib
import json
import os
from dataclasses import replace
from itertools import dropwhile, takewhile
from pathlib import Path

from composer.cli.endings import tell
from engine.formats.atomic import write_atomically
from engine.model.errors import FileError
from engine.repository.locations import data_folder
from engine.repository.records import Address, HistoryEvent, lineage
from engine.repository.repository import Repository

_KEPT = 100  # saves for each file, which may serve several versions


class Bases:
    def __init__(self, repository: Repository, file: Path) -> None:
        self._repository = repository
        key = os.fsencode(f"{repository.label}\n{file.resolve()}")
        self._note = data_folder() / "bases" / f"{hashlib.sha256(key).hexdigest()[:32]}.json"

    def _noted(self) -> list[tuple[int, str]]:
        try:
            return [(int(revision), mark) for revision, mark in json.loads(self._note.read_bytes())]
        except (OSError, ValueError, TypeError):
            return []

    def _mark(self, address: Address, revision: int) -> str:
        """A repository that was put back from a backup gives the same numbers to other saves."""
        return hashlib.sha256(self._repository.open(address, revision).packed.text).hexdigest()[:16]

    def note(self, address: Address, revision: int) -> None:
        noted = [(revision, self._mark(address, revision)), *self._noted()]
        try:
            self._note.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(self._note, json.dumps(noted[:_KEPT]).encode())
        except (OSError, FileError):
            tell(f"Warning: {self._note.parent} cannot be written. To save this file next, give --base {revision}.")

    def of(self, address: Address) -> int | None:
        """What was last exported to the file, or saved from it. A copy does not hide what others saved before it."""
        inherited = dropwhile(
            self._is_own, lineage(self._repository.history(replace(address, number=None)), address.number)
        )
        saves = {each.revision for each in (*self._repository.history(address), *inherited)}
        return next((each for each, mark in self._noted() if each in saves and mark == self._mark(address, each)), None)

    def assumed(self, address: Address) -> int:
        """A file of unknown past is taken to know nothing of what others have saved since the draft began."""
        saves = reversed([*lineage(self._repository.history(address), address.number)])
        return [*takewhile(self._is_own, saves)][-1].revision or 0

    def _is_own(self, save: HistoryEvent) -> bool:
        """Whether it brought nothing of another author's into the draft."""
        is_start = save.action in ("created", "imported", "copied")
        return is_start or (save.author == self._repository.author and save.action != "merged")
