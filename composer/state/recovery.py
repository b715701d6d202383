"""Keeps unsaved work on disk, so that it comes back after a crash.

Each window has a folder of its own, with one inside it for each edited document. It holds a lock there for as
long as its process lives.
"""

from __future__ import annotations

import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from threading import Lock
from typing import NamedTuple, TypeAlias
from uuid import uuid4
from weakref import WeakKeyDictionary

from PySide6.QtCore import QLockFile, QObject

from composer.document.rules_document import RulesDocument, UnreadText
from composer.document.snapshots import RECORD, Snapshot
from composer.state.background import LatestJob, pause_timer
from composer.state.catalogue import Catalogue
from composer.state.workspace import AnyDocument, Workspace
from engine.model.documents import Document
from engine.model.errors import FileError, RuleError
from engine.repository.locations import data_folder

_PAUSE_MS = 500  # counted from the first change, so that steady typing is kept too
_LONGEST_PAUSE_MS = 5000
_REST = 15  # after a snapshot, the next waits this many times its cost, so that a huge document does not slow typing

_Outcome: TypeAlias = Callable[[], Document | UnreadText]  # for any thread


class _Typing(NamedTuple):
    """Text that is still in its box. It holds for as long as the document has that content."""

    document: RulesDocument
    content: Document
    outcome: _Outcome


class Recovery(QObject):
    """Writes snapshots of this window's unsaved work, and finds those that crashed windows left."""

    def __init__(self, workspace: Workspace, catalogue: Catalogue) -> None:
        super().__init__(workspace)
        self._workspace, self._catalogue = workspace, catalogue
        self._folder = data_folder() / "recovery" / uuid4().hex
        self._claim: QLockFile | None = None
        self._paths: dict[AnyDocument, Path] = {}
        self._written: dict[Path, Snapshot | None] = {}
        self._lock = Lock()  # held while the folder is being changed
        self._has_ended = False
        self._fault = ""
        self._rests_until = 0.0
        self._typing: _Typing | None = None
        self._edited: WeakKeyDictionary[AnyDocument, float] = WeakKeyDictionary()
        self.job = LatestJob(self)
        self._pause = pause_timer(self, self._keep)
        workspace.changed.connect(self._keep_soon)
        workspace.history_changed.connect(self._notice_edit)
        workspace.typing.connect(self._notice_typing)

    def abandoned(self) -> tuple[list[tuple[Path, Snapshot]], list[str]]:
        """Reads the work of windows that crashed, the latest last, and says what could not be read.

        This is for any thread but the UI's.
        """
        found, faults = [], []
        for folder in sorted(self._folder.parent.glob("*")):
            if folder != self._folder and (claim := _claimed(folder)):
                for path in sorted(each.parent for each in folder.glob(f"*/{RECORD}") if not each.parent.suffix):
                    try:
                        snapshot = Snapshot.read(path, self._catalogue.repository)
                        found.append((self._moved_here(path), snapshot))
                    except (RuleError, OSError) as error:
                        faults.append(f"{error} {_set_aside(path)}".strip())
                claim.unlock()
                with suppress(OSError):
                    folder.rmdir()
        return sorted(found, key=lambda each: each[1].edited), faults

    def reopen(self, path: Path, snapshot: Snapshot) -> None:
        document = snapshot.reopened(self._catalogue.repository)
        self._paths[document], self._edited[document] = path, snapshot.edited
        with self._lock:
            self._written[path] = None
        self._workspace.add(document)

    def end(self) -> None:
        """Deletes the snapshots as the window closes, once the user has said what is to become of all its work."""
        with self._lock:
            self._has_ended = True
            if self._claim:
                for path in self._written:
                    with suppress(OSError):
                        _forget(path)
                self._claim.unlock()
                with suppress(OSError):
                    self._folder.rmdir()

    def _notice_edit(self) -> None:
        self._edited[self._workspace.in_view] = time.time()

    def _notice_typing(self, outcome: _Outcome | None) -> None:
        if outcome:
            self._notice_edit()
        document = self._workspace.document
        self._typing = _Typing(document, document.content, outcome) if outcome else None
        self._keep_soon()

    def _keep_soon(self) -> None:
        if not self._pause.isActive():
            rest_ms = int((self._rests_until - time.monotonic()) * 1000)
            self._pause.start(min(max(_PAUSE_MS, rest_ms), _LONGEST_PAUSE_MS))

    def _keep(self) -> None:
        if self._typing and self._typing.document.content is not self._typing.content:
            self._typing = None
        typed: dict[AnyDocument, _Outcome] = {self._typing.document: self._typing.outcome} if self._typing else {}
        edited = (each for each in self._workspace.open_documents if each.has_unsaved_work or each in typed)
        self._paths = {each: self._paths.get(each) or self._folder / uuid4().hex for each in edited}
        project = self._workspace.project.folder if self._workspace.project else None
        # One that was never edited in view, but only along with another, comes before all that were.
        held = [
            (path, replace(Snapshot.of(each), edited=self._edited.get(each, 1), project=project), typed.get(each))
            for each, path in self._paths.items()
        ]

        def write(_: object) -> str:
            return self._write({path: each.with_typing(outcome()) if outcome else each for path, each, outcome in held})

        if held or self._written or self.job.is_busy:
            self.job.start(write, self._report)

    def _write(self, wanted: dict[Path, Snapshot]) -> str:
        fault, began = "", time.thread_time()
        with self._lock:
            for path in () if self._has_ended else {*wanted, *self._written}:
                try:
                    self._bring_up_to_date(path, wanted.get(path))
                except (RuleError, OSError) as error:
                    fault = str(error)
        self._rests_until = time.monotonic() + _REST * (time.thread_time() - began)
        return fault

    def _bring_up_to_date(self, path: Path, snapshot: Snapshot | None) -> None:
        if snapshot is None:
            _forget(path)
            del self._written[path]
        elif not ((written := self._written.get(path)) and written.is_like(snapshot)):
            self._claim_folder()
            self._written.setdefault(path, None)  # what a failed write leaves must be cleared away too
            snapshot.write(path, self._catalogue.repository)
            self._written[path] = snapshot

    def _report(self, fault: str) -> None:
        if fault and not self._fault:
            self._workspace.announced.emit(f"Unsaved edits would not come back after a crash, so save often. {fault}")
        self._fault = fault

    def _moved_here(self, path: Path) -> Path:
        with self._lock:
            self._claim_folder()
            return path.replace(self._folder / path.name)

    def _claim_folder(self) -> None:
        if self._claim is None:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._claim = _claimed(self._folder)
        if self._claim is None:
            raise FileError(f"The folder {self._folder} cannot be written.")


def _claimed(folder: Path) -> QLockFile | None:
    """Locks a window's folder. None while a live process holds it."""
    claim = QLockFile(str(folder / "lock"))
    claim.setStaleLockTime(0)
    return claim if claim.tryLock(0) else None


def _forget(snapshot: Path) -> None:
    (snapshot / RECORD).unlink(missing_ok=True)  # first, so that half of one is never taken for work
    shutil.rmtree(snapshot, ignore_errors=True)


def _set_aside(path: Path) -> str:
    """Renames a snapshot that cannot be read: it is someone's work, but must not be reported at every start."""
    try:
        return f"It is kept as {shutil.move(path, path.with_suffix('.damaged'))}."
    except OSError:
        return ""
