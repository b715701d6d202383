"""The Files panel: the project as a tree, the other open files, what each holds, and then the repository."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable
from functools import partial
from os.path import isdir
from pathlib import Path

from PySide6.QtCore import QRect
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QPainter, QShowEvent

from composer.document.rules_document import RulesDocument
from composer.state.background import soon
from composer.state.catalogue import name_address
from composer.state.context import Context
from composer.state.project import Project
from composer.state.workspace import AnyDocument, Spot
from composer.widgets.controls import action_button, local_files, menu_button, offer_in_context_menu
from composer.widgets.item_views import PADDING, Cell, Index, Row, Tree, paint_cell
from composer.widgets.layouts import column
from composer.widgets.painting import paint_badge
from composer.widgets.panel import Panel, heading, with_own_keys
from composer.widgets.prompts import tell
from composer.wording import ruleset_title, time_text
from engine.repository.records import Address, RepositoryEntry, Version, VersionNumber

_COMMANDS = (
    *("add_to_repository", "import", "copy_minor"),
    *("review", "publish", "deploy", "deploy_later", "cancel_deployment", "roll_back"),
    *("rename_stored", "delete_draft"),
    *("add_ruleset", "rename_ruleset", "delete_ruleset", "save_all", "close", "close_project"),
)


class _VersionTree(Tree):
    """Paints the state of a version as a badge."""

    def paint_item(self, painter: QPainter, area: QRect, index: Index) -> None:
        row = self.rows.row_at(index)
        if not isinstance(row.key, VersionNumber):
            super().paint_item(painter, area, index)
            return
        cell = row.cells[0]
        state, _, edited = cell.note.partition(", ")
        paint_cell(painter, area.adjusted(-4, 0, 0, 0), Cell(cell.text, note=edited, note_tone="warning"))
        indent = self.fontMetrics().horizontalAdvance(max(cell.text, "0.00", key=len)) + 2 * PADDING
        paint_badge(painter, area.adjusted(indent, 0, 0, 0), state)


class _RepositoryRows:
    """Makes the rows of the repository. A name's versions are read only once it is unfolded."""

    def __init__(self, context: Context, tree: Tree) -> None:
        self._workspace, self._catalogue, self._tree = context.workspace, context.catalogue, tree
        self._choose: Callable[[], object] = context.actions["choose_repository"].trigger
        self._review: Callable[[], object] = context.actions["drafts_in_review"].trigger
        self._made: tuple[object, list[Row]] = None, []
        self._unfolded: set[object] = set()  # the tree forgets them when a row comes or goes above them
        tree.expanded.connect(lambda index: self._unfolded.add(tree.rows.row_at(index).key))
        tree.collapsed.connect(lambda index: self._unfolded.discard(tree.rows.row_at(index).key))

    def rows(self) -> list[Row]:
        listing, version = self._catalogue.listing, self._workspace.document.version
        current = name_address(version) if version else None
        inputs = listing.entries, listing.versions, current, frozenset(self._unfolded)
        if self._made[0] != inputs:
            self._made = inputs, [self._entry_row(each, each.address == current) for each in listing.entries]
        if listing.waiting:
            return [*self._made[1], Row((Cell(listing.waiting_text, "accent"),), "waiting", self._open_reviews)]
        if not listing.error:
            return self._made[1]
        tip = f"{listing.error}\n\nClick to give its password again, or to choose another."
        fault = Row((Cell("✕ Repository out of reach", "error"),), "fault", self._later(self._choose), tip=tip)
        return [fault, *self._made[1]]

    def _open_reviews(self) -> None:
        soon(self._tree, self._review)

    def _later(self, act: Callable[[], object]) -> Callable[[], None]:
        """Puts the act off, since it may ask or wait, which must not happen in the middle of a click."""
        return lambda: soon(self._tree, act)

    def _opener(self, address: Address) -> Callable[[], None]:
        return self._later(partial(self._catalogue.opening.emit, address, None))

    def _entry_row(self, entry: RepositoryEntry, is_current: bool) -> Row:
        deployed = f"{entry.deployed} is live" if entry.deployed else "not deployed"
        kind = "vocabulary" if entry.kind == "vocabulary" else ""
        return Row(
            (Cell(entry.name, is_bold=is_current, note=kind, keeps_end=True),),
            key=entry.address,
            subject=(lambda: None) if is_current else self._opener(Address(entry.name, entry.latest, entry.kind)),
            tip=f"{entry.name}, in the repository: {deployed}",
            children=partial(self._version_rows, entry),
            starts_open=entry.address in self._unfolded,
        )

    def _version_rows(self, entry: RepositoryEntry) -> list[Row]:
        versions = self._catalogue.versions_of(entry.address)
        if versions is None:
            return [Row((Cell("Reading…", "muted"),), subject=lambda: None)]
        return [self._version_row(each) for each in versions]

    def _version_row(self, version: Version) -> Row:
        document = self._catalogue.document_of(version.address)
        edited = ", edited" if document and document.has_unsaved_work else ""
        return Row(
            (Cell(str(version.number), note=f"{version.status}{edited}"),),
            key=version.number,
            subject=self._opener(version.address),
            fill="selected" if document is self._workspace.document else "",
            tip=f"Last changed by {version.author}, {time_text(version.time)}",
        )


class FilesPanel(Panel):
    """The tree of files and versions. Files that are dropped on it are imported into the repository."""

    def __init__(self, context: Context, title: str = "") -> None:
        super().__init__(context)
        actions = [context.actions[name] for name in _COMMANDS]
        self._place: object = None
        self._basis: object = None
        self._tree = _VersionTree("Open files")
        self._stored = _RepositoryRows(context, self._tree)
        self._tree.pressed.connect(self._go)
        self._tree.entered_by_key.connect(self._go)
        offer_in_context_menu(self._tree, actions)
        with_own_keys(self._tree, rename=partial(self._rename, context.actions["rename_ruleset"].trigger))
        tools = (
            action_button(context.actions["search_repository"], text="Repository"),
            menu_button("Edit", "Edit rulesets", actions),
        )
        self.setLayout(column(heading(title, *tools), self._tree, spacing=0))
        context.on_reveal(Spot.EXPLORER, lambda: self.isVisible() and self._tree.setFocus())
        self._workspace.changed.connect(self._refresh)
        self._catalogue.changed.connect(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self.setAcceptDrops(True)
        self._refresh()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if (paths := local_files(event.mimeData())) and not any(map(isdir, paths)):  # the window opens a folder
            self._workspace.announced.emit("Drop here to import into the repository, or elsewhere just to open.")
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        # Importing may ask something, and the program that the files came from waits until the drop is over.
        soon(self, partial(self._catalogue.importing.emit, local_files(event.mimeData())))
        event.acceptProposedAction()

    def _refresh(self) -> None:
        workspace, is_listed = self._workspace, self._catalogue.is_listed
        document, project = workspace.document, workspace.project
        if project and not self.isVisible():  # its hundreds of rows would slow each keystroke
            return
        listed = [*filter(is_listed, workspace.documents)]
        documents = [each for each in workspace.open_documents if each not in listed]
        selection = workspace.in_view, document.selection.ruleset, document.selection.vocabulary
        edited = [each for each in listed if each.has_unsaved_work]
        basis, stored = (project, selection, edited, [*map(_outline, documents)]), self._stored.rows()
        if (basis, stored) != self._basis:
            self._basis = basis, stored
            self._tree.rows.show([*self._file_rows(documents), *stored])
        keys: tuple[Hashable, ...] = id(document), document.selection.ruleset
        if flow := workspace.flow:
            keys = id(flow), 0
        if document.selection.vocabulary is not None:
            keys = id(document), ("vocabulary", document.selection.vocabulary)
        if project and (file := workspace.in_view.file) and project.holds(workspace.in_view):
            keys = *(each for each in reversed(file.path.parents) if each.is_relative_to(project.folder)), *keys
        if document.version and is_listed(document):
            keys = name_address(document.version), document.version.number
        if (keys, len(documents)) != self._place:
            self._place = keys, len(documents)
            self._tree.setCurrentIndex(self._tree.open_to(keys))

    def _go(self, index: Index) -> None:
        self._tree.rows.row_at(index).subject()

    def _rename(self, rename_ruleset: Callable[[], None]) -> None:
        """Renames the ruleset at the cursor, which the arrow keys may have moved off the one that is shown."""
        index, rows = self._tree.currentIndex(), self._tree.rows
        files = [id(each) for each in self._workspace.documents]
        is_in_file = index.parent().isValid() and rows.row_at(index.parent()).key in files
        is_lone_ruleset = index.isValid() and rows.row_at(index).key in files and not rows.hasChildren(index)
        if is_lone_ruleset or (is_in_file and isinstance(rows.row_at(index).key, int)):
            self._go(index)
            rename_ruleset()

    def _show(self, document: AnyDocument, ruleset: int | None = None, condition: int | None = None) -> None:
        self._workspace.switch_to(document, ruleset)
        if condition is not None:
            self._workspace.select(("condition", condition))

    def _show_vocabulary(self, document: RulesDocument, number: int) -> None:
        self._workspace.switch_to(document)
        self._workspace.select_vocabulary(number)

    def _file_rows(self, documents: list[AnyDocument]) -> list[Row]:
        project = self._workspace.project
        if project is None:
            return [*map(self._file_row, documents)]
        own = [(each.file.path, each) for each in documents if each.file and project.holds(each)]
        rows = [(path, self._file_row(each, is_brief=True)) for path, each in own]
        absent = {*project.paths, *project.faults} - {path for path, _ in own}
        rows += ((each, self._absent_row(project, each)) for each in absent)
        others = (self._file_row(each) for each in documents if not project.holds(each))
        return [_folder_row(project.folder, rows, "project"), *others]

    def _absent_row(self, project: Project, path: Path) -> Row:
        """A file of the project that is not open. A click tries to open it, and so tells all of a fault."""
        fault = project.faults.get(path, "")
        cell = Cell(f"✕ {path.name}", "error", keeps_end=True) if fault else Cell(path.name, "muted", note="closed")
        act: Callable[[], object] = partial(self._workspace.reveal, Spot.FILE, path)
        if path not in project.paths:
            act = partial(tell, self, f"{path.name} is not in the project.", fault)
        later = partial(soon, self, act)
        reason = [Row((Cell(fault, "muted"),), subject=later, tip=fault)]
        children = (lambda: reason) if fault else None
        return Row((cell,), path, later, tip=f"{path}\n{fault}".strip(), children=children, starts_open=True)

    def _file_row(self, document: AnyDocument, *, is_brief: bool = False) -> Row:
        """If it `is_brief`, a file that holds just one thing has no row for that."""
        is_current, parts = document is self._workspace.in_view, []
        place = str(document.file.path) if document.file else "Not saved to a file yet"
        if isinstance(document, RulesDocument):
            parts += [self._ruleset_row(document, number) for number in range(len(document.content.rulesets))]
            parts += [self._vocabulary_row(document, number) for number in range(len(document.content.vocabularies))]
            place = "In the repository" if document.version and not document.file else place
        if is_brief and len(parts) == 1 and not parts[0].children:
            parts = []
        note = "edited" if document.has_unsaved_work else "flow" if not isinstance(document, RulesDocument) else ""
        tone = "warning" if document.has_unsaved_work else "muted"
        return Row(
            (Cell(document.name, is_bold=is_current, note=note, note_tone=tone, keeps_end=True),),
            key=id(document),
            subject=partial(self._show, document),
            fill="selected" if is_current and not parts else "",
            tip=place,
            children=(lambda: parts) if parts else None,
            starts_open=True,
        )

    def _ruleset_row(self, document: RulesDocument, number: int) -> Row:
        ruleset = document.content.rulesets[number]
        is_current = document is self._workspace.document and number == document.selection.ruleset
        names = [each.name for each in ruleset.conditions]
        return Row(
            (Cell(ruleset_title(ruleset), note=ruleset.version, keeps_end=True),),
            key=number,
            subject=partial(self._show, document, number),
            fill="selected" if is_current and document.selection.vocabulary is None else "",
            children=partial(self._condition_rows, document, number, names) if names else None,
            starts_open=True,
        )

    def _vocabulary_row(self, document: RulesDocument, number: int) -> Row:
        vocabulary = document.content.vocabularies[number]
        is_current = document is self._workspace.document and number == document.selection.vocabulary
        return Row(
            (Cell(f"{vocabulary.name} {vocabulary.version}".strip(), note="vocabulary", keeps_end=True),),
            key=("vocabulary", number),
            subject=partial(self._show_vocabulary, document, number),
            fill="selected" if is_current else "",
            tip=f"Vocabulary: {vocabulary.name} {vocabulary.version}",
        )

    def _condition_rows(self, document: RulesDocument, ruleset: int, names: list[str]) -> list[Row]:
        show = partial(self._show, document, ruleset)
        return [
            Row((Cell(name, "muted"),), key=number, subject=partial(show, number), tip=f"Named condition: {name}")
            for number, name in enumerate(names)
        ]


def _outline(document: AnyDocument) -> object:
    """All that the rows of a document show."""
    parts: object = None
    if isinstance(document, RulesDocument):
        rulesets = [(ruleset_title(e), e.version, [c.name for c in e.conditions]) for e in document.content.rulesets]
        parts = rulesets, [(each.name, each.version) for each in document.content.vocabularies], document.version
    return document, document.name, document.file and document.file.path, document.has_unsaved_work, parts


def _folder_row(folder: Path, files: list[tuple[Path, Row]], note: str = "") -> Row:
    """A folder's row, with its folders and then its files, each in the order of their names."""
    depth, inner, own = len(folder.parts), defaultdict(list), []
    for path, row in sorted(files, key=lambda each: [part.casefold() for part in each[0].parts]):
        if len(path.parts) > depth + 1:
            inner[path.parts[depth]].append((path, row))
        else:
            own.append(row)
    rows = [*(_folder_row(folder / name, each) for name, each in inner.items()), *own]
    cell = Cell(folder.name or str(folder), is_bold=True, note=note, keeps_end=True)
    return Row((cell,), folder, lambda: None, tip=str(folder), children=lambda: rows, starts_open=True)
