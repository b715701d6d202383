"""The open documents, and the one place through which they are selected and edited."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from enum import Enum, auto
from itertools import compress, count
from operator import is_not
from typing import TYPE_CHECKING, TypeAlias

from PySide6.QtCore import QObject, QSignalBlocker, Signal

from composer.document.edits import Editable, Selection, first_item, item_at, listed_items, with_items, with_ruleset
from composer.document.flow_document import FlowDocument
from composer.document.joint_edits import JointEdits
from composer.document.rules_document import RulesDocument
from composer.state.project import OpenFiles, Project
from engine.language.syntax.printer import ShownPrinter
from engine.model.documents import Clause, Document, ItemKey, NamedCondition, Rule, RuleSet, Term, Vocabulary

if TYPE_CHECKING:
    from engine.formats.plain_language.sentences import Paraphraser
    from engine.projects.sections import FileContent, ProjectFile

AnyDocument: TypeAlias = RulesDocument | FlowDocument


class Spot(Enum):
    """A part of the window that a command can bring into view and give the focus."""

    EXPLORER = auto()
    FILE = auto()  # detail: the path of a file to open
    MEMBERS = auto()  # detail: the path of a member whose type to ask for
    NEW_MEMBER = auto()  # detail: the Lacking member to ask about and declare
    TERMS = auto()
    RULES = auto()  # the tree
    OVERVIEW = auto()
    EDITOR = auto()  # turns to the selected item, and leaves the focus where it is
    FILTER = auto()
    DAY = auto()  # asks for the day whose rules the tree is to show
    LIST_OPTIONS = auto()  # opens the menu that shows and sorts the rules
    TEXT = auto()  # detail: text to select, or several texts, each of which is looked for after the one before
    NAME = auto()
    PRIORITY = auto()
    SLOTS = auto()
    CLAUSE = auto()  # detail: the part, and a span in it
    RESULTS = auto()
    FACTS = auto()
    TEST_DOCUMENT = auto()
    FACT_SETS = auto()
    SCENARIOS = auto()
    MUTATIONS = auto()  # detail: "start" a test, "add" the selected proposals, or "add all"
    GRAPH = auto()
    DIAGRAM = auto()  # of a flow
    FLOW_PICTURE = auto()  # saves that diagram; detail: the path to suggest
    FLOW_TEXT = auto()  # detail: the span to select
    FLOW_PROBLEMS = auto()
    AGENDA = auto()
    TIMELINE = auto()
    PROBLEMS = auto()
    TRACE = auto()
    BREAKPOINTS = auto()  # detail: "stop" or "watch", for the box in which to type one
    WHY = auto()  # detail: the Question to answer
    PALETTE = auto()
    INSERT = auto()  # detail: text for the editor that last had the focus
    FIND = auto()  # detail: text to look for
    USES = auto()  # detail: the Symbol whose uses to list
    RENAME = auto()  # detail: the Symbol to rename
    BUILDER = auto()  # opens the condition builder, or closes it
    COMPARE = auto()  # detail: the Source to compare the document with
    IMPACT = auto()
    HISTORY = auto()
    CELL = auto()  # detail: the row and column, in the selected table
    TERM = auto()  # detail: the name of the term or set of values to show


class Workspace(QObject):
    """The open documents of both kinds, and the one that is `in_view`.

    `document` and `documents` are only the rules, with which most panels deal. They always have a `document` to show:
    it is an empty one while the welcome page or a flow hides them.
    """

    changed = Signal()
    adding = Signal(object)  # the document that is about to be added
    history_changed = Signal()
    committing = Signal()  # editors that hold typed text must now hand it over
    typing = Signal(object)  # a function that gives the content with such text in it, or None if that was dropped
    revealing = Signal(object, object)  # a Spot and its detail
    announced = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.open_documents: list[AnyDocument] = []
        self.project: Project | None = None
        self.joint_edits = JointEdits()
        self._nothing = RulesDocument(Document(), "", None, self)
        self.in_view: AnyDocument = self._nothing
        self._listed: tuple[RuleSet, list[ItemKey]] = RuleSet(""), []
        self._readings = _ReadingCache()

    @property
    def document(self) -> RulesDocument:
        return self.in_view if isinstance(self.in_view, RulesDocument) else self._nothing

    @property
    def documents(self) -> list[RulesDocument]:
        return [each for each in self.open_documents if isinstance(each, RulesDocument)]

    @property
    def flow(self) -> FlowDocument | None:
        """The flow in view."""
        return self.in_view if isinstance(self.in_view, FlowDocument) else None

    @property
    def flows(self) -> list[FlowDocument]:
        return [each for each in self.open_documents if isinstance(each, FlowDocument)]

    @property
    def selection(self) -> Selection:
        return self.document.selection

    @property
    def ruleset(self) -> RuleSet:
        return self.document.ruleset

    @property
    def is_inference(self) -> bool:
        return self.ruleset.mode == "inference"

    @property
    def vocabulary(self) -> Vocabulary | None:
        index = self.selection.vocabulary
        return None if index is None else self.document.content.vocabularies[index]

    @property
    def item(self) -> Editable | None:
        key = self.selection.item
        return item_at(self.ruleset, key) if key else None

    def rule_name(self) -> str:
        """The name of the selected rule, or nothing if no rule is selected."""
        return self.item.name if isinstance(self.item, Rule) else ""

    def clause_text(self, clause: Clause) -> str:
        return ShownPrinter(self.ruleset).text(clause)

    def listed_items(self) -> list[ItemKey]:
        """`listed_items` of the selected ruleset. Sorting is slow enough to notice, and most edits do not affect it."""
        (earlier, listed), ruleset = self._listed, self.ruleset
        if earlier is not ruleset:
            self._listed = ruleset, listed if _has_same_order(earlier, ruleset) else listed_items(ruleset)
        return self._listed[1]

    def reading(self, item: Editable | Term) -> str:
        """The whole of it in plain language, on one line."""
        return self._readings.of(self.ruleset, item)

    def open_files(self, first: Sequence[AnyDocument] = ()) -> OpenFiles:
        """The documents as they are now: those that are to come `first`, that in view, and then the others."""
        still_open = {*self.open_documents}
        ordered = dict.fromkeys((*first, self.in_view, *self.open_documents))
        return OpenFiles((each for each in ordered if each in still_open), self.in_view, self.project)

    def add(self, *documents: AnyDocument) -> None:
        """Opens the documents, with the first in view."""
        self.committing.emit()
        for document in documents:
            self.adding.emit(document)
        for document in documents:
            document.setParent(self)
            document.changed.connect(self.changed)
            document.refused.connect(self.announced)
            document.history.indexChanged.connect(self.history_changed)
        self.open_documents += documents
        self.in_view = documents[0] if documents else self.in_view
        self.changed.emit()

    def remove(self, *documents: AnyDocument) -> None:
        for document in documents:
            self.open_documents.remove(document)
        self._readings = _ReadingCache()
        if self.in_view in documents:
            self.in_view = self.open_documents[-1] if self.open_documents else self._nothing
        if not self.open_documents:
            self.project = None
        self.changed.emit()
        for document in documents:
            document.deleteLater()

    def edit_files(self, label: str, files: OpenFiles, contents: Mapping[ProjectFile, FileContent]) -> None:
        """Changes any number of documents, as one step to undo in any of them."""
        with self.changing_many():
            self.joint_edits.make(label, {files.documents[file]: content for file, content in contents.items()})

    @contextmanager
    def changing_many(self) -> Iterator[None]:
        """Tells the panels once, at the end, so that none sees a change that is only in some of the documents."""
        with QSignalBlocker(self):
            yield
        self.changed.emit()
        self.history_changed.emit()

    def switch_to(self, document: AnyDocument, ruleset: int | None = None) -> None:
        self.committing.emit()
        self.in_view = document
        if ruleset is not None and (ruleset != self.selection.ruleset or self.selection.vocabulary is not None):
            self.document.selection = Selection(ruleset, first_item(self.document.content.rulesets[ruleset]))
        document.changed.emit()

    def select(self, item: ItemKey | None, also: frozenset[ItemKey] = frozenset(), folders: Iterable[str] = ()) -> None:
        self._move(self.selection.on(item, also, folders))

    def select_vocabulary(self, index: int) -> None:
        self._move(replace(self.selection.on(None), vocabulary=index))

    def select_facts(self, index: int) -> None:
        self._move(replace(self.selection, facts=index))

    def reveal(self, spot: Spot, detail: object = None) -> None:
        self.revealing.emit(spot, detail)

    def edit_ruleset(
        self, label: str, ruleset: RuleSet, selection: Selection | None = None, burst: object = None
    ) -> None:
        content = with_ruleset(self.document.content, self.selection.ruleset, ruleset)
        self.document.edit(label, content, selection or self.selection, burst)

    def edit_item(self, label: str, item: Editable, burst: object = None) -> None:
        if key := self.selection.item:
            self.edit_ruleset(label, with_items(self.ruleset, key, item), burst=burst)

    def _move(self, selection: Selection) -> None:
        if selection != self.selection:
            self.committing.emit()
            self.document.show(self.document.content, selection)


def tell_of_typing(workspace: Workspace, item: Editable | None) -> None:
    """Passes on typing that is still in its box, and so no part of the document, to outlive a crash.

    `item` is the selected one as the typing would leave it, or None if that would change nothing.
    """
    if item is None or workspace.selection.item is None:
        workspace.typing.emit(None)
        return
    content, ruleset = workspace.document.content, with_items(workspace.ruleset, workspace.selection.item, item)
    typed = with_ruleset(content, workspace.selection.ruleset, ruleset)
    workspace.typing.emit(lambda: typed)


class _ReadingCache:
    """A cache of the plain-language reading of each item, made when it is first asked for."""

    def __init__(self) -> None:
        self._basis: object = None
        self._reader: Paraphraser | None = None
        # By identity, since hashing a rule visits every node. Holding the item keeps its id from being reused.
        self._made: dict[int, tuple[object, str]] = {}

    def of(self, ruleset: RuleSet, item: Rule | NamedCondition | Term) -> str:
        basis = ruleset.facts, ruleset.enums, ruleset.mode, ruleset.shared
        if self._reader is None or basis != self._basis:
            from engine.formats.plain_language import sentences  # the window starts without the parser

            self._basis, self._reader, self._made = basis, sentences.Paraphraser(ruleset), {}
        if id(item) not in self._made:
            self._made[id(item)] = item, self._reader.item(item)
        return self._made[id(item)][1]


def _has_same_order(old: RuleSet, new: RuleSet) -> bool:
    """Only rules that are not the very same are looked at, so this is quick however many there are."""
    if (len(old.rules), len(old.conditions), old.mode) != (len(new.rules), len(new.conditions), new.mode):
        return False
    pairs = ((old.rules[at], new.rules[at]) for at in compress(count(), map(is_not, old.rules, new.rules)))
    return all((first.priority, first.name) == (second.priority, second.name) for first, second in pairs)
