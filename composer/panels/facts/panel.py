"""The facts panel: the results, the test facts as values, JSON or XML, and stand-ins for missing methods.

During a run it turns to the facts at the current step.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from pygments.lexers.data import JsonLexer
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QApplication, QLineEdit, QScrollArea, QSizePolicy, QStackedWidget, QToolButton, QWidget

from composer.dialogs.dialects import read_facts, without_folder
from composer.editors.run_outcomes import short_name
from composer.panels.facts.at_step import FactsAtStep
from composer.panels.facts.nodes import FactNode, memory_nodes
from composer.panels.facts.results import ResultsPanel
from composer.panels.facts.value_tree import ValuesEditor
from composer.state.background import LatestJob
from composer.state.context import Context
from composer.state.scenarios import FactKey, fact_label, in_lists
from composer.state.workspace import Spot
from composer.widgets.code_editor import CodeEditor, LazyXmlLexer
from composer.widgets.controls import (
    ElidedLabel,
    Label,
    Message,
    action_button,
    button,
    combo_box,
    named,
    set_entries,
    styled,
    tab_bar,
    text_field,
    tooltip,
)
from composer.widgets.item_views import line_height
from composer.widgets.layouts import STRETCH, boxed, column, row
from composer.widgets.panel import Hint, Panel, heading
from composer.widgets.prompts import cancellable, reporting, require, wait_for
from composer.wording import start_error_words, type_words
from engine.debugging.recording.calls import called_methods
from engine.debugging.recording.stand_ins import GUESSED, MissingMethod, missing_methods
from engine.facts.json_codec import json_text, parse_facts, parse_json
from engine.facts.tabular.dialect import UNSTATED, Dialect, unheard
from engine.facts.xml.documents import XmlDocument
from engine.language.checking.rulesets import Checked
from engine.language.syntax.calls import answered_calls
from engine.model.errors import CheckError, FileError, RuleError
from engine.model.types import DECIMAL, LONG, VOID
from engine.model.words import counted, listing
from engine.scenarios.given import facts_path, named_file, reading_givens

T = TypeVar("T")

_VALUES, _JSON, _XML = range(3)

_MOST_IN_VIEW = 4


def _show_parsed(box: CodeEditor, name: str, text: str, parse: Callable[[str], T]) -> tuple[T | None, str]:
    """Shows the text with any syntax error underlined. Gives what it holds, and the error in words."""
    box.show_text(text)
    try:
        content = parse(text)
    except FileError as error:
        box.underline_place(error.place)
        return None, f"{name}, line {error.place.line or 1}: {error.message}"
    box.underline([])
    return content, ""


class _XmlEditor(Panel):
    """Edits one XML document at a time. Every keystroke goes into the test facts, well-formed or not."""

    validated = Signal()

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._documents: dict[FactKey, str] = {}
        self.fault = ""
        self._choice = combo_box("Test document", least_characters=0)
        self._choice.activated.connect(lambda number: self.choose(list(self._documents)[number]))
        self._code = CodeEditor("Test document as XML", LazyXmlLexer())
        self._code.edited.connect(
            lambda text, burst: self._fact_sets.put_document(self._fact_sets.shown_document[0], text, burst)
        )
        load = named(action_button(context.actions["load_document"], text="Load…"), "Load from a file…")
        self.setLayout(column(row(self._choice, load, grow=[self._choice]), self._code, margins=(8, 2, 8, 8)))
        self.setFocusProxy(self._code)

    def show_documents(self, documents: dict[FactKey, str]) -> None:
        set_entries(self._choice, [*map(fact_label, documents)])
        self._documents, self.fault = documents, ""
        if documents:
            last = self._fact_sets.shown_document
            self.choose(last if last in documents else next(iter(documents)))

    def choose(self, key: FactKey) -> None:
        self._fact_sets.shown_document = key
        self._choice.setCurrentIndex(self._choice.findText(fact_label(key)))
        _, self.fault = _show_parsed(self._code, fact_label(key), self._documents[key], XmlDocument)
        self.validated.emit()


class _FactsEditor(Panel):
    """The Values, JSON and XML tabs, above the first fault of the test facts."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._file_job = LatestJob(self)
        self._shown: tuple[object, object] = None, None
        self._place: object = None
        self._syntax_fault = ""
        self._named_by: Checked | None = None
        self._names: set[object] = set()
        self._values = ValuesEditor(context)
        self._values.tree.on_current_changed(self._show_fault)
        self._values.document_chosen.connect(self._show_document)
        load = context.actions["load_facts"]
        self._hint = Hint("The values to try the rules on go here, once a rule uses some.", action_button(load))
        self._json = CodeEditor("Test facts as JSON", JsonLexer())
        self._json.edited.connect(self._fact_sets.write)
        self._xml = _XmlEditor(context)
        self._xml.validated.connect(self._show_fault)
        self._message = named(Message(), "Problem in the test facts")
        self._file = ""
        self._from_file = named(Message(), "Source of the test facts")
        self._copy_in = button("Copy them into the scenario", self._copy_from_file)
        source = column(self._from_file, self._copy_in, margins=(8, 0, 8, 0))
        pages = QStackedWidget()
        pages.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)  # it takes what the results leave
        pages.setMinimumHeight(7 * line_height())
        pages.addWidget(boxed(column(source, self._hint, self._values, spacing=0)))
        pages.addWidget(boxed(column(self._json, margins=(8, 2, 8, 8))))
        pages.addWidget(self._xml)
        self._tabs = styled(tab_bar("View of the test facts", "Values", "JSON", "XML"), "tight")
        self._tabs.currentChanged.connect(pages.setCurrentIndex)
        message = column(self._message, margins=(8, 2, 8, 2))
        self.setLayout(column(heading("GIVEN", self._tabs), pages, message, spacing=0, grow=[pages]))
        context.on_reveal(Spot.TEST_DOCUMENT, lambda: self._show_document(self._fact_sets.shown_document))
        context.follow(self._refresh)

    def focus(self) -> None:
        if self._syntax_fault:
            self._tabs.setCurrentIndex(_JSON)
        (self._values, self._json, self._xml)[self._tabs.currentIndex()].setFocus()

    def go_to_fault(self, cause: str) -> None:
        if self._syntax_fault or self._xml.fault:
            self._tabs.setCurrentIndex(_JSON if self._syntax_fault else _XML)
        self.focus()
        if self._tabs.currentIndex() == _VALUES:
            self._values.go_to_fault(cause)

    def _refresh(self) -> None:
        checked = self._checks.checked
        if self._shown != (self._fact_sets.stored, checked):
            self._shown = self._fact_sets.stored, checked
            self._file = named_file(self._fact_sets.current)
            self._show_source()
            self._copy_in.setVisible(bool(self._file))
            parse = (lambda _: None) if self._file else parse_facts
            facts, self._syntax_fault = _show_parsed(self._json, "JSON", self._fact_sets.current.given, parse)
            self._show(facts)
        self._show_fault()

    def _show_source(self) -> None:
        """Names the file that the facts come from, with whatever is left out of it."""
        source = self._file and f"These facts come from the file {self._file}."
        read, checked = self._fact_sets.reader(), self._checks.checked

        def lines(_: object) -> str:
            notices: list[str] = []
            with suppress(RuleError), reading_givens(UNSTATED, notices.append):  # a run says what is wrong
                if checked:
                    read(checked)
            return "\n".join((source, *map(without_folder, notices)))

        self._from_file.say(source, "plain-box")
        self._file_job.cancel()
        if source:
            self._file_job.start(lines, lambda text: self._from_file.say(text, "plain-box"))

    def _show(self, facts: dict[str, Any] | None) -> None:
        checked, nodes = self._checks.checked, []
        if checked and facts is not None and checked.scope.has_working_memory:
            nodes = memory_nodes(checked, facts := in_lists(facts))
        elif checked and facts is not None:
            nodes = FactNode((), facts, checked.root).children()
        self._values.show_facts(facts or {}, nodes, self._result_names(checked) if checked and nodes else ())
        is_empty = bool(checked) and facts is not None and not nodes
        self._hint.setVisible(is_empty)
        self._values.setVisible(not is_empty)
        documents = {(str(each.path[0]), int(each.path[1])): each.value for each in nodes if each.is_document}
        self._xml.show_documents(documents)
        if not documents and self._tabs.currentIndex() == _XML:
            self._tabs.setCurrentIndex(_VALUES)
        self._tabs.setTabVisible(_XML, bool(documents))
        self._tabs.updateGeometry()
        if checked and self._place != self._checks.subject.place:
            self._place = self._checks.subject.place
            if documents and len(documents) == len(nodes):
                self._tabs.setCurrentIndex(_XML)

    def _result_names(self, checked: Checked) -> set[object]:
        """The root's members that rules set. A rule with an error sets none, so then the last answer holds."""
        from engine.debugging.outcomes import result_paths  # the window starts without the debugger

        if checked is not self._named_by:
            kept = self._names if checked.errors and self._place == self._checks.subject.place else set()
            self._named_by, self._names = checked, kept | {each[0] for each in result_paths(checked) if not each[1:]}
        return self._names

    @cancellable
    def _copy_from_file(self) -> None:
        read, check = self._fact_sets.reader(), self._checks.subject.check

        def text(dialect: Dialect) -> str:
            with reading_givens(dialect, unheard):  # what it leaves out is on show already
                return json_text(read(check()), indent=2)

        with reporting(self, f"{self._file} could not be read."):
            checked = wait_for(self, "Checking the rules", check)
            path = facts_path(self._workspace.document.folder, self._file)
            self._fact_sets.write(read_facts(self._workspace, self, "Reading the facts", path, text, checked=checked))

    def _show_document(self, key: FactKey) -> None:
        if self._tabs.isTabVisible(_XML):
            self._xml.choose(key)
            self._tabs.setCurrentIndex(_XML)
            self._xml.setFocus()

    def _show_fault(self) -> None:
        node: FactNode | None = self._values.tree.current_subject
        error = self._player.start_error
        refused = start_error_words(error) if error and not isinstance(error, CheckError) else ""
        fault = (
            self._syntax_fault or self._xml.fault or (node and node.fault and f"{node.title}: {node.fault}") or refused
        )
        self._message.say(fault and f"✕ {fault}", "error-box")


class _StandIns(Panel):
    """A box for the answer of each missing method. It is hidden while none is missing."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._job = LatestJob(self)
        self._checked: Checked | None = None
        self._needs: Sequence[MissingMethod] = ()
        self._boxes: dict[str, QLineEdit] = {}
        self._cases: dict[str, QToolButton] = {}
        self._fill = named(button("Fill in the rest", lambda: self._write({}, fills=True)), "Fill in the stand-ins")
        self._fill.setToolTip("Each method without an answer returns 0, no or nothing, until you change that.")
        self._hint = named(Message(), "About the stand-ins")
        self._list = QScrollArea()
        self._list.setWidgetResizable(True)
        self._list.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        hint = column(self._hint, margins=(14, 0, 8, 2))
        self.setLayout(column(heading("STAND-INS", self._fill), hint, self._list, spacing=0))
        self.hide()
        context.follow(self._refresh)

    def focus(self) -> None:
        boxes = (self._boxes[each.name] for each in self._missing() if each.name in self._boxes)
        next(boxes, self._fill).setFocus()

    def _answers(self) -> dict[str, str]:
        return dict(self._fact_sets.stored.answers) if self._fact_sets.stored else {}

    def _missing(self) -> list[MissingMethod]:
        answered = {answered_calls(each).method for each in self._answers()}
        return [each for each in self._needs if each.name not in answered]

    def _refresh(self) -> None:
        checked = self._checks.checked
        if checked is not self._checked:
            self._checked = checked
            # Only imported rules make .NET objects, and the search is too slow to repeat for nothing.
            if checked and (self._checks.subject.target or any(e.code == "host-needed" for e in checked.diagnostics)):
                self._job.start(lambda _: missing_methods(checked), self._show_needs)
            else:
                self._job.cancel()
                self._show_needs([])
        self._show_answers()

    def _show_needs(self, needs: Sequence[MissingMethod]) -> None:
        is_same = [(e.name, _answer_type_words(e)) for e in needs] == [
            (e.name, _answer_type_words(e)) for e in self._needs
        ]
        self._needs = needs
        if not is_same:
            self._boxes, self._cases = {}, {}
            lines = [self._line(each) for each in needs]
            self._list.setWidget(boxed(column(*lines, STRETCH, margins=(14, 0, 8, 4), spacing=2), "clear"))
            self._list.setFixedHeight(sum(each.sizeHint().height() + 2 for each in lines[:_MOST_IN_VIEW]) + 6)
        self.setVisible(bool(needs))
        self._show_answers()

    def _line(self, need: MissingMethod) -> QWidget:
        name = ElidedLabel()
        name.say(short_name(need.name))
        rules = self._checked.ruleset.rules if self._checked else ()
        name.setToolTip(
            tooltip(
                f"{need.name}, called by {listing([rules[each].name for each in need.rules]) or 'a named condition'}"
            )
        )
        answer: QWidget = Label("returns nothing", "muted")
        if need.type is not VOID:
            answer = box = self._boxes[need.name] = text_field(
                f"Answer of {need.name}", placeholder=_answer_type_words(need)
            )
            box.textEdited.connect(partial(self._type, need))
        answer.setFixedWidth(self.fontMetrics().horizontalAdvance("0") * 14)
        cases = self._cases[need.name] = named(button("…", partial(self._edit, need.name)), f"Cases of {need.name}")
        cases.setToolTip("Answer by arguments, or say what the method sets.")
        cases.setEnabled(self._checked is not None and need.name in called_methods(self._checked))
        return boxed(row(name, answer, cases, grow=[name], spacing=4))

    @cancellable
    def _edit(self, name: str) -> None:
        from composer.editors.call_forms import StandInForm

        if self._checked and (method := called_methods(self._checked).get(name)):
            require(form := StandInForm(self.window(), method, [*self._answers().items()]))
            self._fact_sets.answer(form.answers)

    def _show_answers(self) -> None:
        answers, is_wanting = self._answers(), bool(self._missing())
        self._fill.setVisible(is_wanting)
        if self._fact_sets.stored and GUESSED in self._fact_sets.stored.name:
            self._hint.say("These are guesses. Compare them with the real code, then rename the scenario.", "warning")
        else:
            self._hint.say("What should the missing code return?" * is_wanting, "muted")
        for name, cases in self._cases.items():
            count = sum(each != name and answered_calls(each).method == name for each in answers)
            cases.setText(f"+{count}…" if count else "…")
            cases.setAccessibleDescription(counted(count, "further case"))
        for need in (each for each in self._needs if each.name in self._boxes):
            box, answer = self._boxes[need.name], answers.get(need.name, "")
            node = _answer_node(need, answer) if answer else None
            if _answer_json(need, box.text()) != answer:
                box.setText(node.editable_text if node else "")
            box.setToolTip(tooltip(node.fault if node else ""))
            styled(box, "faulty" if node and node.fault else "")

    def _type(self, need: MissingMethod, text: str) -> None:
        self._write({need.name: _answer_json(need, text)}, burst=self._boxes[need.name])

    def _write(self, changes: dict[str, str], *, fills: bool = False, burst: object = None) -> None:
        """Stores the answers. A method that returns nothing has nothing to ask, so it is answered with any other."""
        blanks = {each.name: each.blank for each in self._missing() if fills or each.type is VOID}
        answers = self._answers() | blanks | changes
        self._fact_sets.answer(tuple((name, text) for name, text in answers.items() if text), burst)


def _answer_type_words(need: MissingMethod) -> str:
    """The type of an answer. All numbers read alike, since an answer may change their kind while it is typed."""
    return "number" if need.type in (DECIMAL, LONG) else type_words(need.type)


def _answer_node(need: MissingMethod, answer: str) -> FactNode:
    try:
        return FactNode((need.name,), parse_json(answer), need.type)
    except FileError:
        return FactNode((need.name,), answer, need.type)


def _answer_json(need: MissingMethod, typed: str) -> str:
    node = FactNode((need.name,), None, need.type)
    choices = {words.casefold(): value for words, value in node.choices.items()}
    return json_text(choices.get(typed.strip().casefold(), node.parsed(typed))) if typed.strip() else ""


class FactsPanel(QWidget):
    """Turns between the test facts and the run. While they are edited, the run shows again only on a move in it."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self._player = context.player
        self._editor, self._at_step, self._stand_ins = _FactsEditor(context), FactsAtStep(context), _StandIns(context)
        self._back = boxed(row(button("◂ Back to the run", self._show_run), STRETCH, margins=(12, 2, 8, 2)))
        self._results = ResultsPanel(context)
        self._results.asking.connect(self._stay)
        self._results.value_wanted.connect(self._editor.go_to_fault)
        self._results.stand_ins_wanted.connect(self._stand_ins.focus)
        parts = self._results, self._editor, self._stand_ins, self._back
        self._editing = boxed(column(*parts, spacing=0, grow=[self._editor]))
        self._is_asked = False  # the next run, or move in it, only serves a question about a result
        self._is_editing = False
        self._place: tuple[object, ...] = (None,)
        self._was_outdated = False
        self.setLayout(column(self._editing, self._at_step))  # a stack would keep the height of the hidden page too
        self._page = self._editing
        self._at_step.hide()
        self._at_step.editing_wanted.connect(self._edit)
        context.on_reveal(Spot.FACTS, self._focus)
        context.on_reveal(Spot.RESULTS, self._focus_results)
        self._player.changed.connect(self._follow)
        self._show()

    def _follow(self) -> None:
        player = self._player
        previous, self._place = self._place, (player.recording, player.position, player.action)
        if self._place != previous and player.recording:
            was_editing = self._was_outdated and (self._is_editing or self._editing is self._page)
            lacks_code = player.lacks_code and not self._stand_ins.isHidden()
            self._is_editing, self._is_asked = was_editing or lacks_code or self._is_asked, False
        self._is_asked = self._is_asked and player.is_active
        self._was_outdated = player.is_outdated
        self._show()

    def _show(self) -> None:
        player = self._player
        if player.is_outdated:
            is_run = self._page is self._at_step and not (player.start_error or self._is_editing)
        else:
            is_run = player.recording is not None and not self._is_editing
        self._back.setVisible(player.recording is not None or player.is_outdated)
        had_focus = self.isAncestorOf(QApplication.focusWidget())
        if self._page is not (page := self._at_step if is_run else self._editing):
            self._turn_to(page)
            if had_focus:
                self._focus()

    def _turn_to(self, page: QWidget) -> None:
        earlier, self._page = self._page, page
        if earlier is not page:
            if earlier.isAncestorOf(focused := QApplication.focusWidget()):
                focused.clearFocus()  # or Qt would pass it to another panel
            earlier.hide()
            page.show()

    def _stay(self) -> None:
        self._is_asked = not (self._player.recording and self._player.is_at_end)

    def _focus_results(self) -> None:
        if self._page is self._at_step:
            self._at_step.setFocus()
        else:
            self._results.focus()

    def _edit(self) -> None:
        self._is_editing = True
        self._show()
        self._focus()

    def _show_run(self) -> None:
        self._player.ensure_run()
        self._is_editing = self._was_outdated = False
        self._turn_to(self._at_step)
        self._at_step.setFocus()

    def _focus(self) -> None:
        if self._page is self._at_step:
            self._at_step.setFocus()
        elif self._player.lacks_code and self._stand_ins.isVisible():
            self._stand_ins.focus()
        else:
            self._editor.focus()
