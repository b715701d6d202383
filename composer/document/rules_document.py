"""Rules that are being edited, as items or as `.ruleset` text."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtCore import QObject

from composer.document.edits import Selection, first_selection, nearest_selection
from composer.document.open_document import MergeBase, MergeStep, OpenDocument, TypeSource, UndoStep
from composer.document.storage import StoredFile
from engine.formats.rebasing import rebased
from engine.formats.registry import RULESET, format_of
from engine.formats.ruleset.declarations import for_text
from engine.formats.saving import without_scenarios
from engine.model.documents import Document, NamedCondition, Rule, RuleSet, Vocabulary
from engine.model.errors import FileError
from engine.model.source import Source
from engine.repository.records import Version

if TYPE_CHECKING:
    from engine.execution.loading import RuleSource
    from engine.execution.rules import Rules
    from engine.repository.contents import VersionContent
    from engine.repository.releases import Release
    from engine.repository.repository import Repository

# These stand in for a file's first ruleset until an edit adds it.
_NO_RULESET = RuleSet("New ruleset")
_NO_POLICY = RuleSet("New ruleset", mode="inference")


@dataclass(frozen=True, slots=True, eq=False)
class UnreadText:
    """What was typed in the Text tab and cannot be applied, why not, and the content that it was to replace."""

    text: str
    message: str
    base: Document


class _State(NamedTuple):
    content: Document
    selection: Selection
    unread_text: UnreadText | None

    def differs_from(self, other: _State) -> bool:
        if self.unread_text is not other.unread_text or self.selection.empty_folders != other.selection.empty_folders:
            return True
        return differs(self.content, other.content)

    def without_scenarios(self) -> _State:
        return self._replace(content=without_scenarios(self.content))


class RulesDocument(OpenDocument[Document]):
    """Open rules. They belong to a file, to a version in the repository (`stored`), or as yet to neither."""

    def __init__(self, content: Document, name: str, file: StoredFile | None, parent: QObject | None = None) -> None:
        self._joint_burst: object = None
        super().__init__(content, name, file, parent)
        self.selection = first_selection(content)
        self.unread_text: UnreadText | None = None
        self.stored: VersionContent | None = None  # the save that is being edited
        self.version: Version | None = None  # as last heard of, since others publish and deploy it
        self._compared = content, content, False  # a content, a save, and whether they differ
        self._repository: Callable[[], Repository] | None = None

    @classmethod
    def of_version(cls, stored: VersionContent, repository: Callable[[], Repository]) -> RulesDocument:
        document = cls(stored.document, "", None)
        document._repository = repository
        document.mark_stored(stored.document, stored)
        return document

    def resolver(self) -> Callable[[str], Rules] | None:
        """For a version, finds the deployed rulesets that `Run` names. The result is for any thread."""
        stored, repository, host = self.stored, self._repository, self.types.host_name
        if stored is None or repository is None:
            return None

        @cache
        def release() -> Callable[[str], Rules]:
            from engine.repository.releases import Release

            return Release(stored, repository()).resolver(host)

        return lambda name: release()(name)

    def release(self) -> Release | None:
        """For a version, its last save with all that it depends on. This is for any thread but the UI's."""
        from engine.repository.releases import Release

        return Release(self.stored, self._repository()) if self.stored and self._repository else None

    @property
    def is_read_only(self) -> bool:
        """Whether it is published. Test facts can still be changed, to try the rules, but are not kept."""
        return self.version is not None and self.version.is_frozen

    @property
    def is_text(self) -> bool:
        """Whether it is kept as `.ruleset` text, with all its comments and its layout."""
        return self.file_name.lower().endswith(RULESET.ending)

    @property
    def file_name(self) -> str:
        if self.version is None:
            return self.name
        return re.sub(r'[\\/:*?"<>|]', "_", self.name) + format_of(self.saved).ending

    @property
    def shared_vocabularies(self) -> tuple[Vocabulary, ...]:
        """The repository's vocabularies that the version uses."""
        return self.stored.vocabularies if self.stored else ()

    @property
    def standalone_content(self) -> Document:
        """The content as a file must hold it: with the repository's vocabularies, which a file cannot reach."""
        return (
            replace(self.content, vocabularies=self.shared_vocabularies) if self.shared_vocabularies else self.content
        )

    @property
    def has_unsaved_work(self) -> bool:
        return self.is_modified or self.unread_text is not None

    @property
    def ruleset(self) -> RuleSet:
        if self.content.rulesets:
            return self.content.rulesets[self.selection.ruleset]
        return _NO_POLICY if self.content.vocabularies else _NO_RULESET

    @property
    def is_modified(self) -> bool:
        # Unchanged parts are mostly the same objects, which compare quickly. Those that were read twice are not.
        if self.is_read_only:
            return without_scenarios(self.content) != without_scenarios(self.saved)
        if self._compared[0] is not self.content or self._compared[1] is not self.saved:
            self._compared = self.content, self.saved, differs(self.content, self.saved)
        return self._compared[2]

    @property
    def merge_base(self) -> MergeBase:
        return MergeBase(self.file, self.stored)

    def use_merge_base(self, base: MergeBase) -> None:
        self.file, self.stored = base

    def edit(self, label: str, content: Document, selection: Selection, burst: object = None) -> None:
        """Make one undoable change. Consecutive changes with the same `burst` become one."""
        self._push(label, _State(content, selection, self.unread_text), burst)

    @contextmanager
    def one_step(self) -> Iterator[None]:
        """Joins the edits made meanwhile. Unlike a macro, it leaves the history alone if there are none."""
        self._joint_burst = object()
        try:
            yield
        finally:
            self._joint_burst = None

    def edit_text(self, label: str, outcome: Document | UnreadText, burst: object = None) -> None:
        """Make an undoable change from the Text tab, whose text replaces any that could not be applied."""
        if isinstance(outcome, UnreadText):
            self._push(label, _State(self.content, self.selection, outcome), burst)
        else:
            self._push(label, _State(outcome, nearest_selection(outcome, self.selection), None), burst)

    def show(self, content: Document, selection: Selection) -> None:
        self.content, self.selection = content, selection
        self.changed.emit()

    def mark_saved(self, content: Document, file: StoredFile) -> None:
        self.stored = self.version = None
        super().mark_saved(content, file)

    def mark_stored(self, content: Document, stored: VersionContent) -> None:
        before, self.file, self.stored, self.version = self.stored, None, stored, stored.version
        self.name = f"{stored.version.name} {stored.version.number}"
        if not self.types.names and stored.packed.types != (before.packed.types if before else None):
            self.types = TypeSource(schema=stored.schema)
        self._mark_clean(content)

    def mark_state(self, version: Version) -> None:
        if version.is_frozen and not self.is_read_only:
            self.history.clear()  # undoing would change a published version
        self.version = version
        self.changed.emit()

    def take_in(self, label: str, content: Document, own: StoredFile | None = None) -> None:
        """Show content that holds someone else's work, as a step that can be undone. `own` is the file without that."""
        after = _State(content, nearest_selection(content, self.selection), self.unread_text)
        base = MergeBase(own or self.file, self.stored)
        self.history.push(MergeStep(label, self._state(), after, self._restore, self, base))

    def take_over(self, content: Document) -> None:
        """Show content from which there is no way back, as the version has been renamed or published."""
        self.content, self.selection = content, nearest_selection(content, self.selection)
        self.history.clear()

    def refuse(self) -> None:
        self.refused.emit(f"{self.name} is published, and never changes. Choose Edit as new version.")

    def _push(self, label: str, after: _State, burst: object) -> None:
        before = self._state()
        if self.is_read_only and after.without_scenarios().differs_from(before.without_scenarios()):
            self.changed.emit()  # an editor must show what it held before
            self.refuse()
        elif after.differs_from(before):
            self.history.push(UndoStep(label, before, after, self._restore, self._joint_burst or burst))

    def _state(self) -> _State:
        return _State(self.content, self.selection, self.unread_text)

    def _restore(self, state: _State) -> None:
        self.unread_text = state.unread_text
        self.show(state.content, state.selection)


def source_maker(document: RulesDocument) -> Callable[[], RuleSource]:
    """Gives the engine's `RuleSource` of the document as it is now, on any thread but the UI's."""
    content, types, resolver = document.content, document.types.schema, document.resolver()

    def make() -> RuleSource:
        from engine.execution.loading import RuleSource

        return RuleSource(content, types, resolver=resolver)

    return make


def load_types(schema: str | Path | None, host: str | None = None) -> TypeSource:
    """Reads a schema and imports a host. A `Path` is never taken for the name of a class."""
    from engine.execution.loading import RuleSource

    return TypeSource(str(schema) if schema else None, host, RuleSource(schema=schema, host=host).types)


def with_text(content: Document, shown: str, text: str, *, is_text_file: bool) -> Document:
    """The content after its text was edited from `shown` to `text`. Raises FileError.

    An XML file holds more than its text shows, so only what was changed is taken over.
    """
    from engine.formats.ruleset.reading import items_by_piece, pieces, read_around, reread  # slow to import

    before, after = pieces(shown), pieces(text)
    known = items_by_piece(content, before)
    if is_text_file:
        source = _text_source(content) or Source()
        return reread(after, known, replace(source, text=text.replace("\n", source.newline)))
    known = {piece: known[piece] for piece in after if piece in known}
    typed = read_around(after, known)
    if comment := min(_homeless_comments(text, typed, shown), default=""):
        raise FileError(
            f"This file keeps comments only inside an If, Then or Else. Move “{comment}” into one, or remove it."
        )
    merged: Document = rebased(content, read_around(before, known), typed)
    return merged


def differs(first: Document, second: Document) -> bool:
    """Whether two documents differ, if only in comments or layout, which the model leaves to the origin."""
    return first != second or _text_source(first) != _text_source(second)


def _text_source(content: Document) -> Source | None:
    return content.origin.source if content.origin and format_of(content) is RULESET else None


def _homeless_comments(text: str, typed: Document, shown: str) -> set[str]:
    """The new comments of the text that are part of nothing in the model."""
    if "#" not in text:
        return set()
    held = [shown]
    for ruleset in typed.rulesets:
        items: list[Rule | NamedCondition] = [*ruleset.rules, *ruleset.conditions]
        held += [clause.text or "" for item in items for clause in item.clauses.values()]
        held += [for_text(each.slots) for each in ruleset.rules] + [each.text for each in ruleset.unread]
        held += [each.body.text or "" for each in ruleset.terms]
        held += [part for each in ruleset.scenarios for part in (each.given, *each.expectations)]
    from engine.analysis.losses import comments_of

    return comments_of(text).keys() - comments_of("\n".join(held)).keys()
