"""The Unnoticed tab: how good the scenarios are, and the scenarios that would make them better."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from threading import Event
from typing import TYPE_CHECKING, TypeAlias

from PySide6.QtCore import QEvent, QItemSelectionModel, Qt, QTimer
from PySide6.QtGui import QGuiApplication, QShowEvent
from PySide6.QtWidgets import QProgressBar

from composer.document.rules_document import source_maker
from composer.state.background import LatestJob, or_error, soon
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.controls import ElidedLabel, Message, action_button, button, named, offer_in_context_menu
from composer.widgets.item_views import Cell, Index, Row, Table, is_plain_move
from composer.widgets.layouts import boxed, column, row, take_share
from composer.widgets.panel import Hint, Panel
from composer.widgets.prompts import cancellable, choose
from engine.analysis.mutations.reports import MutationReport, ScenarioIndex, UnnoticedChange, with_proposals
from engine.model.documents import Scenario
from engine.model.errors import RuleError
from engine.model.words import counted, listing, shortened

if TYPE_CHECKING:
    from engine.analysis.mutations.changes import Mutation

_Select: TypeAlias = QItemSelectionModel.SelectionFlag

_SHARE = 0.55  # of the window's height
_PROGRESS_MS = 150
_PROPOSAL = 2  # the column
_MARGINS = 14, 0, 12, 0
_MOST_EXPECTATIONS, _LONGEST_LINE = 8, 240  # below the list

_PURPOSE = (
    "How good are my scenarios? This makes small changes to a copy of the rules, such as a bound moved or a row "
    "dropped. It lists those that no scenario notices, each with a scenario that would."
)
_HOST_WARNING = "Each scenario will run many times, on changed rules, and so will the host's methods that they call."


@dataclass(frozen=True, slots=True)
class _Tested:
    """What a report is about."""

    rules: object
    scenarios: tuple[Scenario, ...]


class _ChangeList(Table):
    """A list in which several rows can be selected."""

    def __init__(self) -> None:
        super().__init__("Unnoticed changes", {"Place": 0.38, "Change": 0, "Proposal": 0.2}, padding=7)
        self.setSelectionMode(Table.SelectionMode.ExtendedSelection)

    def selectionCommand(self, index: Index, event: QEvent | None = None) -> _Select:
        return _Select.ClearAndSelect | _Select.Rows if is_plain_move(event) else super().selectionCommand(index, event)


class MutationsPanel(Panel):
    """Runs a mutation test on request, and lists the changes that no scenario notices."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        actions = context.actions
        self.job = LatestJob(self, cuts_short=True)
        self._place, self._tested = self._checks.subject.place, self._now()
        self._report: MutationReport | None = None
        self._shown: object = None
        self._latest: tuple[str, int, int | None] = "", 0, None
        self._held: tuple[tuple[Scenario, ...], ScenarioIndex] = (), ScenarioIndex(())
        self._list = _ChangeList()
        self._list.selectionModel().selectionChanged.connect(self._show_selected)
        self._list.clicked.connect(self._click)
        self._list.entered_by_key.connect(lambda: self._go(self._changes[self._list.currentIndex().row()].mutation))
        offer_in_context_menu(self._list, (actions["add_proposed"], actions["add_all_proposed"]))
        self._score = named(ElidedLabel(), "Score of the scenarios")
        self._score.setStyleSheet("font-weight: bold")
        self._notes = named(Message(), "What the score leaves out")
        self._notice = named(Message(), "State of the test")
        self._detail = named(Message(), "Proposed scenario")
        self._bar = named(QProgressBar(), "Changes tried so far")
        self._bar.setTextVisible(False)
        self._bar.setFixedSize(120, 8)
        self._cancel = named(button("Cancel", self.job.cancel), "Cancel the test")
        self._add, self._add_all = button("Add scenario", self._add_selected), button("Add all", self._add_every)
        self._again = action_button(actions["test_mutations"], text="Test again")
        tools = self._bar, self._cancel, self._add, self._add_all, self._again
        self._head = boxed(row(self._score, *tools, margins=(14, 2, 12, 0), spacing=12, grow=[self._score]))
        self._hint = Hint(_PURPOSE, action_button(actions["test_mutations"], "primary", "Test the scenarios"))
        above, below = column(self._notes, self._notice, margins=_MARGINS), column(self._detail, margins=(14, 2, 12, 4))
        self.setLayout(column(self._head, above, self._hint, self._list, below, spacing=2, grow=[self._list]))
        self._ticks = QTimer(self)
        self._ticks.timeout.connect(self._show_progress)
        self._fault = ""
        self.job.busy_changed.connect(self._refresh)
        context.arrangement.changed.connect(lambda: soon(self, self._take_room))  # the pane is back at its usual size
        context.on_reveal(Spot.MUTATIONS, self._reveal)
        context.follow(self._refresh)

    def showEvent(self, event: QShowEvent) -> None:
        self._take_room()

    def _take_room(self) -> None:
        if self._report and self.isVisible():
            take_share(self, _SHARE, lines=13)

    @property
    def _changes(self) -> Sequence[UnnoticedChange]:
        return self._report.unnoticed if self._report else ()

    @property
    def _selected(self) -> list[UnnoticedChange]:
        ranges = self._list.selectionModel().selection()
        spans = sorted((each.top(), each.bottom()) for each in map(ranges.at, range(ranges.count())))
        return [each for top, bottom in spans for each in self._changes[top : bottom + 1]]

    @property
    def _index(self) -> ScenarioIndex:
        """The scenarios as they are now, which after an undo no longer hold what was added."""
        if (scenarios := self._workspace.ruleset.scenarios) is not self._held[0]:
            self._held = scenarios, ScenarioIndex(scenarios)
        return self._held[1]

    @property
    def _is_outdated(self) -> bool:
        return self._tested.rules != self._now().rules

    def _now(self) -> _Tested:
        subject = self._checks.subject
        return _Tested(
            (subject.ruleset, subject.shared, subject.others, subject.types), self._workspace.ruleset.scenarios
        )

    def _reveal(self, request: str = "") -> None:
        {"start": self._start, "add": self._add_selected, "add all": self._add_every}.get(
            request, self._list.setFocus
        )()

    @cancellable
    def _start(self) -> None:
        self._workspace.committing.emit()
        if self._context.scenario_runs.waits_to_be_asked:
            choose(self, "Test with the host module?", _HOST_WARNING, "Test")
        document, tested = self._workspace.document, self._now()
        checked, source, folder = self._checks.checker(), source_maker(document), document.folder

        def work(cancel: Event) -> MutationReport:
            from engine.analysis.mutations.running import try_mutations

            def note(*latest: object) -> None:
                self._latest = self._latest if cancel.is_set() else latest  # type: ignore[assignment]

            return try_mutations(checked(), scenarios=tested.scenarios, folder=folder, progress=note, source=source())

        self._latest, self._fault = ("Starting", 0, None), ""
        self.job.start(lambda cancel: or_error(partial(work, cancel)), partial(self._accept, tested))
        (self._list if self._report else self._cancel).setFocus()

    def _accept(self, tested: _Tested, answer: MutationReport | RuleError) -> None:
        has_focus = self.isAncestorOf(self.window().focusWidget()) or not self.window().focusWidget()
        if isinstance(answer, RuleError):
            self._fault = f"The scenarios cannot be tested until this is mended. {answer}"
        else:
            self._tested, self._report = tested, answer
            self._workspace.announced.emit(f"{answer.summary}.")
        self._refresh()
        if self._report and self.isVisible():
            self._take_room()
            self._list.mark(0)
            if has_focus:
                self._list.setFocus()

    def _refresh(self) -> None:
        if self._place != self._checks.subject.place:
            self._place, self._report, self._fault = self._checks.subject.place, None, ""
            self.job.cancel()
        report, is_busy = self._report, self.job.is_busy
        is_outdated = report is not None and self._is_outdated
        is_editable = not (self._workspace.document.is_read_only or is_outdated)
        scenarios = self._workspace.ruleset.scenarios if report else ()
        shown = id(report), is_busy, is_outdated, is_editable, id(scenarios), self._fault
        if shown == self._shown:
            return
        self._shown = shown
        self._ticks.start(_PROGRESS_MS) if is_busy else self._ticks.stop()
        self._list.setVisible(bool(report) or is_busy)
        if not is_busy and self._cancel.hasFocus():  # or Qt would hand the focus to whatever comes next
            (self._list if report else self).setFocus()
        self._head.setVisible(bool(report) or is_busy)
        self._hint.setVisible(not (report or is_busy))
        for each in (self._bar, self._cancel):
            each.setVisible(is_busy)
        self._again.setVisible(not is_busy)
        for each in (self._add, self._add_all):
            each.setVisible(bool(self._changes) and not is_busy)
        self._notes.say(" ".join(report.notes) if report else "", "muted")
        self._show_notice(is_outdated, is_behind=report is not None and scenarios != self._tested.scenarios)
        self._list.empty_text = _PURPOSE if report is None else "✓ No change that was tried goes unnoticed."
        self._list.rows.show_items(self._changes, partial(self._row, is_outdated, is_editable))
        self._add_all.setEnabled(is_editable and any(map(self._is_lacking, self._changes)))
        self._show_progress()
        self._show_selected()

    def _show_notice(self, is_outdated: bool, *, is_behind: bool) -> None:
        if self._fault:
            self._notice.say(shortened(self._fault, _LONGEST_LINE), "error")
        elif is_outdated:
            self._notice.say("⚠ Out of date: the rules have been edited since this test. Test again.", "warning")
        else:
            self._notice.say("⚠ The scenarios have changed. Test again for a new score." * is_behind, "warning")

    def _show_progress(self) -> None:
        doing, done, total = self._latest
        if self.job.is_busy:
            self._bar.setRange(0, total or 0)
            self._bar.setValue(done)
            self._score.say(f"{doing}: {done:,} of {total:,}…" if total else f"{doing}…")
        else:
            self._score.say(self._report.summary if self._report else "")

    def _is_lacking(self, change: UnnoticedChange) -> bool:
        return change.scenario is not None and not self._index.holds(change)

    def _row(self, is_outdated: bool, is_editable: bool, change: UnnoticedChange) -> Row:
        mutation, tone = change.mutation, "muted" if is_outdated else "text"
        if change.scenario is None:
            proposal = Cell("None found", "muted")
        elif not self._is_lacking(change):
            proposal = Cell("✓ Added", "good")
        else:
            proposal = Cell(
                "Add expectation" if change.is_existing else "Add scenario", "accent" if is_editable else "muted"
            )
        cells = Cell(mutation.place, tone, keeps_end=True), Cell(mutation.words, tone), proposal
        return Row(cells, tip=f"{mutation}\n{change.advice}")

    def _show_selected(self) -> None:
        selected = self._selected
        self._add.setEnabled(self._add_all.isEnabled() and any(map(self._is_lacking, selected)))
        self._add.setText("Add scenarios" if len(selected) > 1 else "Add scenario")
        if len(selected) != 1:
            self._detail.say(f"{len(selected):,} changes are selected." if selected else "", "plain-box")
            return
        lines, proposed = [selected[0].advice], selected[0].scenario
        if proposed and not selected[0].is_existing:
            lines.append(f"It expects {listing(proposed.expectations, _MOST_EXPECTATIONS)}.")
        self._detail.say("\n".join(shortened(each, _LONGEST_LINE) for each in lines), "plain-box")

    def _click(self, index: Index) -> None:
        if QGuiApplication.keyboardModifiers() & (
            Qt.KeyboardModifier.ShiftModifier | Qt.KeyboardModifier.ControlModifier
        ):
            return
        change = self._changes[index.row()]
        if index.column() == _PROPOSAL and self._is_lacking(change):
            self._adopt([change])
        else:
            self._go(change.mutation)
            self._list.setFocus()

    def _go(self, mutation: Mutation) -> None:
        """Shows the change's place. The rule goes by its name, since edits may have moved it."""
        workspace, name = self._workspace, mutation.owner.name
        index, rule = next(((at, e) for at, e in enumerate(workspace.ruleset.rules) if e.name == name), (0, None))
        if mutation.rule is None:
            workspace.reveal(Spot.TERM, name)
        elif rule is None:
            workspace.announced.emit(f"There is no longer a rule named “{name}”.")
        else:
            workspace.select(("rule", index))
            if rule != mutation.owner or mutation.is_of_period:
                workspace.reveal(Spot.EDITOR)
            elif mutation.cell:
                workspace.reveal(Spot.CELL, mutation.cell)
            else:
                workspace.reveal(Spot.CLAUSE, (mutation.part, mutation.span))

    def _add_selected(self) -> None:
        self._adopt(self._selected)

    def _add_every(self) -> None:
        self._adopt(self._changes)

    def _adopt(self, changes: Sequence[UnnoticedChange]) -> None:
        """Adds what is proposed for these changes, as one step to undo."""
        workspace = self._workspace
        workspace.committing.emit()
        old = workspace.ruleset.scenarios
        if workspace.document.is_read_only:
            workspace.document.refuse()
        elif self._report is None or self._is_outdated:
            workspace.announced.emit("Test the scenarios first, on the rules as they are now.")
        elif (new := with_proposals(old, changes)) == old:
            workspace.announced.emit("There is no proposal to add. Select a change that has one.")
        else:
            workspace.edit_ruleset("addition of proposed scenarios", replace(workspace.ruleset, scenarios=new))
            extra = sum(len(a.expectations) - len(b.expectations) for a, b in zip(new, old, strict=False))
            counts = (len(new) - len(old), "scenario"), (extra, "expectation")
            added = " and ".join(counted(*each) for each in counts if each[0])
            workspace.announced.emit(f"Added {added}, for what the rules do now. See that this is right.")
