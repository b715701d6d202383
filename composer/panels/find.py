"""Lists the places where a text stands or a name is used, in all the open files, and replaces text."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import groupby
from typing import NamedTuple, TypeAlias

from PySide6.QtGui import QShowEvent

from composer.editors.occurrences import excerpt, go_to, place_words
from composer.state.background import LatestJob
from composer.state.context import Context
from composer.state.project import OpenFiles
from composer.state.workspace import Spot
from composer.widgets.controls import ElidedLabel, button, check_box, combo_box, named, search_box
from composer.widgets.item_views import Cell, Row, Table
from composer.widgets.layouts import column, row, take_share
from composer.widgets.panel import Panel
from composer.widgets.prompts import cancellable, tell, wait_for
from engine.assistance.search import TextOccurrence
from engine.assistance.symbols import Symbol
from engine.model.errors import RuleError
from engine.model.words import counted, listing
from engine.projects.sections import ProjectFile, Section, SectionHits, find_in, replaced_in, sections_of
from engine.projects.uses import uses_across

_SHARE = 0.42  # of the window's height
_MOST_LISTED = 10_000  # places of a text; Replace all goes beyond them
_PAUSE_MS = 250  # after an edit
_SCOPES = ("All open files", "This file", "This ruleset")


class _Place(NamedTuple):
    section: Section
    occurrence: TextOccurrence


_Line: TypeAlias = _Place | Row  # a row heads the places of a file


class _Answer(NamedTuple):
    files: OpenFiles
    lines: list[_Line]
    found_in: set[ProjectFile]
    summary: str


class FindPanel(Panel):
    """The Find tab. While in view, its list follows edits."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._symbol: Symbol | None = None
        self._home: tuple[object, str, int] | None = None  # the document and section in which the symbol was chosen
        self._asked: tuple[object, ...] = ()
        self._answer = _Answer(self._workspace.open_files(), [], set(), "")
        self.job = LatestJob(self, cuts_short=True)
        self._list = Table("Found", {"Place": 0.45, "Text": 0}, padding=7)
        self._list.chosen.connect(self._go)
        self._query = search_box("Find", "Find")
        self._query.textChanged.connect(self._look_for_text)
        self._query.returnPressed.connect(lambda: self._go(self._list.currentIndex().row()))
        self._new = search_box("Replace with", "Replace with")
        self._case, self._word = check_box("Match case"), check_box("Whole word")
        for each in (self._case, self._word):
            each.clicked.connect(self._look_for_text)
        self._scope = combo_box("Where to look", _SCOPES)
        self._scope.currentIndexChanged.connect(lambda: self._search())
        self._replacers = (
            button("Replace", partial(self._replace, False)),
            button("Replace all", partial(self._replace, True)),
        )
        self._count = named(ElidedLabel(look="muted"), "Number found")
        boxes = row(self._query, self._new, *self._replacers, grow=(self._query, self._new))
        options = row(self._scope, self._case, self._word, self._count, spacing=12, grow=(self._count,))
        self.setLayout(column(column(boxes, options, margins=(14, 4, 8, 0)), self._list, grow=(self._list,)))
        context.on_reveal(Spot.FIND, self._focus)
        context.on_reveal(Spot.USES, self._look_for_uses)
        self._workspace.changed.connect(self._follow)
        self._show(self._answer)

    def showEvent(self, event: QShowEvent) -> None:
        take_share(self, _SHARE, lines=10)
        self._search()

    def _focus(self, text: str = "") -> None:
        self._query.setText(text or self._query.text())
        self._look_for_text()
        self._query.setFocus()
        self._query.selectAll()

    def _look_for_text(self) -> None:
        self._symbol = None
        self._search()

    def _look_for_uses(self, symbol: Symbol) -> None:
        self._query.clear()
        files = self._workspace.open_files()
        home = files.selected
        self._symbol, self._home = symbol, (files.documents[home.file], home.kind, home.index) if home else None
        self._search()
        self._list.setFocus()

    def _question(self) -> tuple[object, ...]:
        selection = self._workspace.selection
        where = (self._workspace.in_view, selection.ruleset, selection.vocabulary) if self._scope.currentIndex() else ()
        options = self._case.isChecked(), self._word.isChecked(), self._scope.currentIndex()
        return self._symbol, self._home, self._query.text(), options, where

    def _is_current(self) -> bool:
        return self._asked == self._question() and self._answer.files.is_current(self._workspace.open_documents)

    def _follow(self) -> None:
        self._offer_replacing()
        if self.isVisible() and (self.job.is_pending or not self._is_current()):
            self.job.debounce(_PAUSE_MS, self._search)

    def _sections(self, files: OpenFiles) -> list[Section]:
        scope, selected = self._scope.currentIndex(), files.selected
        if scope == 0:
            return sections_of(files.files)
        return [] if selected is None else selected.file.sections if scope == 1 else [selected]

    def _finder(self, files: OpenFiles, most: int | None = None) -> Callable[[], list[SectionHits]]:
        sections, symbol = self._sections(files), self._symbol
        if symbol is None:
            case, word = self._case.isChecked(), self._word.isChecked()
            return partial(find_in, sections, self._query.text(), match_case=case, whole_word=word, most=most)
        every = sections_of(files.files)
        home = next((each for each in every if (files.documents[each.file], each.kind, each.index) == self._home), None)

        def find() -> list[SectionHits]:
            uses, wanted = uses_across(files.files, home, symbol) if home else [], {*sections}
            sure = (each for each in uses if each.found and not each.doubt and each.section in wanted)
            return [SectionHits(each.section, each.found) for each in sure]

        return find

    def _search(self) -> None:
        if not self.isVisible():
            return
        symbol, question = self._symbol, self._question()
        # The files keep their places while clicks lead from one to another.
        files = self._workspace.open_files([*self._answer.files.documents.values()] if question == self._asked else ())
        find, is_asked = self._finder(files, _MOST_LISTED), bool(symbol or self._query.text())

        def answer(_: object) -> _Answer:
            hits = find()
            found_in = {each.section.file for each in hits}
            return _Answer(files, _lines(files, hits), found_in, _summary(hits, symbol) if is_asked else "")

        self.job.start(answer, partial(self._show, question=question))

    def _show(self, answer: _Answer, question: tuple[object, ...] = ()) -> None:
        at = max(self._list.currentIndex().row(), 0) if question == self._asked else 0
        self._answer, self._asked, lines = answer, question, answer.lines
        self._list.empty_text = (
            f"Nothing was found in {self._scope.currentText().lower().replace('all', 'the')}."
            if answer.summary
            else "Type what to find in rules, tables, terms, scenarios and flows. "
            "Or put the cursor on a name in a rule, and press Shift+F12 to list its uses."
        )
        self._list.rows.show_items(lines, _row)
        at = min(at, len(lines) - 1)
        self._list.mark(at + bool(lines and isinstance(lines[at], Row)))
        self._list.viewport().update()
        self._count.say(answer.summary)
        self._offer_replacing()

    def _offer_replacing(self) -> None:
        frozen = [each for each in self._workspace.documents if each.is_read_only]
        self._new.setEnabled(len(frozen) < len(self._workspace.open_documents))
        found_in = (self._answer.files.documents[each] for each in self._answer.found_in)
        can_replace = not self._symbol and any(each not in frozen for each in found_in)
        for each in self._replacers:
            each.setEnabled(can_replace)

    def _place_at(self, number: int) -> _Place | None:
        """The place in a row, or the first under a heading. None if an edit has overtaken the list."""
        self._workspace.committing.emit()
        lines = self._answer.lines[max(number, 0) :][:2] if self._is_current() else []
        return next((each for each in lines if isinstance(each, _Place)), None)

    def _go(self, number: int) -> None:
        if place := self._place_at(number):
            go_to(self._workspace, self._answer.files.documents[place.section.file], *place)

    @cancellable
    def _replace(self, is_all: bool) -> None:
        place, files, new = self._place_at(self._list.currentIndex().row()), self._answer.files, self._new.text()
        if is_all:
            files = self._workspace.open_files()
            hits = wait_for(self, "Finding", self._finder(files))
        elif place:
            hits = [SectionHits(place.section, [place.occurrence])]
        else:
            return
        try:
            contents = wait_for(self, "Replacing", partial(replaced_in, hits, new))
        except RuleError as error:
            tell(self, "Nothing was replaced.", error.message)
            return
        self._workspace.edit_files("replacing", files, contents)
        changed = [files.documents[each] for each in contents]
        if changed and self._workspace.in_view not in changed:  # or nothing would show it, and Undo not reach it
            self._workspace.switch_to(changed[0])
        if is_all and self.isVisible():
            self._list.setFocus()  # in a box, Ctrl+Z would undo only the typing
        frozen = [*dict.fromkeys(each.section.file.name for each in hits if each.section.file.is_read_only)]
        done = _summary([each for each in hits if each.section.file in contents], None, is_whole=True)
        spared = f" Published, and so not changed: {listing(frozen, 3)}." if frozen else ""
        self._workspace.announced.emit(f"Replaced the text in {done}.{spared}")


def _lines(files: OpenFiles, hits: list[SectionHits]) -> list[_Line]:
    """The places file by file, under headings if more than one file is open."""
    lines: list[_Line] = []
    order = {file: at for at, file in enumerate(files.files)}
    for file, group in groupby(sorted(hits, key=lambda each: order[each.section.file]), lambda each: each.section.file):
        places = [_Place(section, each) for section, found in group for each in found]
        if len(order) > 1:
            count = counted(len(places), "place") + ", published" * file.is_read_only
            cells = Cell(file.name, is_bold=True, keeps_end=True), Cell(count, "muted")
            lines.append(Row(cells, fill="hover", tip=str(file.path or file.name)))
        lines += places
    return lines


def _summary(hits: list[SectionHits], symbol: Symbol | None, *, is_whole: bool = False) -> str:
    count = sum(not one.is_definition for each in hits for one in each.found)
    files = len({each.section.file for each in hits})
    words = f"{counted(count, 'use')} of {symbol.name}" if symbol else counted(count, "place")
    is_cut = not symbol and not is_whole and count == _MOST_LISTED
    return f"The first {words}" if is_cut else f"{words} in {files:,} files" if files > 1 else words


def _row(line: _Line) -> Row:
    if isinstance(line, Row):
        return line
    text = Cell(excerpt(line.occurrence), is_code=True, note="definition" * line.occurrence.is_definition)
    return Row((Cell(place_words(*line), keeps_end=True), text))
