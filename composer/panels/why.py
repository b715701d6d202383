"""The Why panel: why a value is what it is, why a rule waits, fired or did not, and why a run failed."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from threading import Event
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QModelIndex, QPointF, QRect, QSize
from PySide6.QtGui import QPainter, QPainterPath, QPaintEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QStyleOptionViewItem, QWidget

from composer.state.arrangement import Pane
from composer.state.background import LatestJob
from composer.state.context import Context
from composer.state.playhead import Recording
from composer.state.why_questions import AboutError, AboutRule, ForFacts, Question, WhyAnswer
from composer.state.workspace import Spot
from composer.widgets import theme
from composer.widgets.controls import Label, Message, button, named, tooltip
from composer.widgets.item_views import Cell, Index, Row, RowDelegate, Tree, line_height, paint_cell
from composer.widgets.layouts import STRETCH, column, row
from composer.widgets.painting import WRAPPED, paint_box, paint_text, pen, wrapped_height
from composer.widgets.panel import Panel
from engine.debugging.explaining.loops import Cycle, CycleLink, LoopRemedy
from engine.debugging.explaining.why import Explanation
from engine.facts.json_codec import json_text
from engine.model.errors import RuleError
from engine.model.words import shortened

if TYPE_CHECKING:
    from engine.analysis.proposals import ProposedFacts
    from engine.language.checking.rulesets import Checked

_MOST_DRAWN = 4
_LEFT = 42
_GAP = 14

_FURTHER = "further"  # the key of a row that shows its line at the top, since indenting has left no room

_DEEPEST = 8
_LOW_LINES = 30  # a lower window has no room for both the answer and the bottom panel
_TONES = {"set": "accent", "given": "muted", "note": "muted", "error": "error", "fired": "good"}


class _CycleDrawing(QWidget):
    """Draws the rules of a loop, one below the other, with an arrow wherever one wakes another."""

    def __init__(self) -> None:
        super().__init__()
        named(self, "The loop")
        self._boxes: list[Cell] = []
        self._arrows: set[tuple[int, int]] = set()
        self.setFixedWidth(line_height() * 15)
        self.hide()

    def show_cycle(self, cycle: Cycle | None, names: Sequence[str]) -> None:
        links, rules = (cycle.links, cycle.rules) if cycle else ((), ())
        self._boxes = [Cell(names[each], is_bold=True, note=f"through {_fields(links, each)}") for each in rules]
        if len(rules) > _MOST_DRAWN:
            self._boxes[_MOST_DRAWN - 1 :] = [Cell(f"{len(rules) - _MOST_DRAWN + 1:,} more rules", "muted")]
        box = {rule: min(number, _MOST_DRAWN - 1) for number, rule in enumerate(rules)}
        arrows = {(box[each.source], box[each.target]) for each in links}
        self._arrows = arrows - {(_MOST_DRAWN - 1,) * 2} if len(rules) > _MOST_DRAWN else arrows
        words = [f"“{names[e.source]}” wakes “{names[e.target]}” through {', '.join(e.fields)}" for e in links]
        self.setAccessibleDescription("\n".join(words))
        self.setToolTip(tooltip("\n".join(words)))
        self.setFixedHeight(self._area(len(self._boxes)).top() - _GAP + 6 if rules else 0)
        self.setVisible(bool(rules))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            for number, cell in enumerate(self._boxes):
                paint_box(painter, self._area(number), "page", "error")
                paint_cell(painter, self._area(number), cell)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for source, target in self._arrows:
                self._draw_arrow(painter, source, target)

    def _area(self, number: int) -> QRect:
        height = line_height() + 8
        return QRect(_LEFT, 2 + number * (height + _GAP), self.width() - _LEFT - 14, height)

    def _draw_arrow(self, painter: QPainter, source: int, target: int) -> None:
        start, end = self._area(source), self._area(target)
        if target == source + 1:
            tip, along = QPointF(_LEFT + 24, end.top()), QPointF(0, 1)
            path = QPainterPath(QPointF(tip.x(), start.bottom() + 1))
            path.lineTo(tip)
        else:
            tail, tip = QPointF(_LEFT, start.center().y() + 7), QPointF(_LEFT, end.center().y() - 5)
            along = QPointF(1, 0)
            path, bulge = QPainterPath(tail), along * (28 + 4 * abs(target - source))
            path.cubicTo(tail - bulge, tip - bulge, tip)
        across = QPointF(along.y(), along.x()) * 4
        painter.strokePath(path, pen("error", 1.5))
        painter.setPen(theme.colour("error"))
        painter.setBrush(theme.colour("error"))
        painter.drawPolygon([tip, tip - along * 6 + across, tip - along * 6 - across])


def _fields(links: Sequence[CycleLink], source: int) -> str:
    return ", ".join(dict.fromkeys(field for each in links if each.source == source for field in each.fields))


class _WrappingDelegate(RowDelegate):
    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        tree = self.parent()
        assert isinstance(tree, _LineTree)
        width = tree.viewport().width() - tree.indentation() * len(tree.keys_to(index.sibling(index.row(), 0))) - 6
        text = shortened(tree.rows.row_at(index).cells[0].text)
        return QSize(0, wrapped_height(text, width) + 6)


class _LineTree(Tree):
    """A tree of sentences, which wrap instead of being cut short."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.setItemDelegate(_WrappingDelegate(self))
        self.setUniformRowHeights(False)
        self.setIndentation(12)
        self.setVerticalScrollMode(Tree.ScrollMode.ScrollPerPixel)
        self.setExpandsOnDoubleClick(False)
        self.setMinimumHeight(40)

    def paint_item(self, painter: QPainter, area: QRect, index: Index) -> None:
        cell = self.rows.row_at(index).cells[0]
        paint_text(painter, area.adjusted(2, 0, -4, 0), shortened(cell.text), cell.tone, WRAPPED)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            self.scheduleDelayedItemsLayout()


def _line_rows(lines: Sequence[Explanation], depth: int = 0) -> list[Row]:
    return [
        Row(
            (Cell(each.words, _TONES.get(each.kind, "text") if depth or each.kind != "set" else "text"),),
            key=(number, each.words),
            subject=each,
            children=partial(_below, each, depth + 1) if each.more else None,
            starts_open=_starts_open(each, depth),
        )
        for number, each in enumerate(lines)
    ]


def _expanded(lines: Iterable[Explanation], depth: int = 0) -> list[Explanation]:
    """The lines with all that shows at first worked out, which may take too long for the UI thread."""
    return [
        replace(each, more=below.copy if (below := _expanded(each.children, depth + 1)) else None)
        if _starts_open(each, depth)
        else each
        for each in lines
    ]


def _starts_open(line: Explanation, depth: int) -> bool:
    return not depth or line.kind == "clause" or (depth == 1 and line.kind not in ("condition", "set"))


def _below(line: Explanation, depth: int) -> list[Row]:
    if depth > _DEEPEST:
        return [Row((Cell("Follow it further…", "accent"),), _FURTHER, line)]
    return _line_rows(line.children, depth)


class _ProposalBar(Panel):
    """Offers facts on which a rule that did not fire would."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.job = LatestJob(self, cuts_short=True)
        self._subject: tuple[Recording, int] | None = None
        self._name = ""
        self._facts: dict[str, Any] | None = None
        self._words = named(Message(), "Proposal")
        self._propose = button("Propose facts", self._start)
        self._cancel = named(button("Cancel", self._reset), "Cancel the proposal")
        self._offers = button("Debug with them", self._debug), button("Keep as test facts", self._keep)
        buttons = row(self._propose, self._cancel, *self._offers, STRETCH, spacing=10)
        self.setLayout(column(self._words, buttons, margins=(14, 0, 8, 2), spacing=2))
        self.hide()

    def offer(self, question: Question | None, recording: Recording | None) -> None:
        """Shows itself if the question is about a rule that never fires in that run."""
        rules = recording.checked.ruleset.rules if recording else ()
        source, subject = self._player.source, None
        if recording and isinstance(question, AboutRule) and (source is None or source.given):
            index = next((at for at, each in enumerate(rules) if each.name == question.name), None)
            if index is not None and not recording.count(index, True, len(recording.timeline.steps)):
                subject, self._name = (recording, index), question.name
        if subject != self._subject:
            self._subject = subject
            self._reset()
        self.setVisible(subject is not None)
        if isinstance(question, ForFacts) and not self._propose.isHidden():
            self._start()

    def _reset(self) -> None:
        self.job.cancel()
        self._show("", None)

    def _start(self) -> None:
        if self._subject:
            (recording, index), source = self._subject, self._player.source
            read = source.read if source else self._fact_sets.reader()
            self.job.start(partial(_proposal, recording.checked, index, read), self._accept)
            self._show("Looking for facts…", None)

    def _accept(self, proposal: ProposedFacts) -> None:
        self._show(proposal.words, proposal.facts)

    def _show(self, words: str, facts: dict[str, Any] | None) -> None:
        self._facts = facts
        self._words.say(words, "muted" if facts is None else "")
        self._propose.setVisible(not words)
        self._cancel.setVisible(self.job.is_busy)
        for each in self._offers:
            each.setVisible(facts is not None)

    def _debug(self) -> None:
        self._player.debug(self._facts or {}, f"Facts that fire “{self._name}”", self._name)

    def _keep(self) -> None:
        self._fact_sets.add(f"Fires {self._name}", json_text(self._facts, indent=2))


def _proposal(checked: Checked, index: int, read: Callable[[Checked], dict[str, Any]], _: object) -> ProposedFacts:
    from engine.analysis.proposals import ProposedFacts, propose_facts
    from engine.analysis.solver.process import run_in_solver_process

    try:
        return run_in_solver_process(propose_facts, checked, index, read(checked))
    except RuleError as error:
        return ProposedFacts(error.message)


class WhyPanel(Panel):
    """Shows the answer to the last question. It follows the run, except where one of its own lines leads."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._job = LatestJob(self, cuts_short=True)
        self._question: Question | None = None
        self._place: tuple[Recording | None, int, int | None] = None, 0, None
        self._answered: Recording | None = None
        self._is_leading = False
        self._title = named(Label(look="part", wraps=True), "Question")
        self._title.setMinimumWidth(1)
        self._proposal = _ProposalBar(context)
        self._cycle, self._tree = _CycleDrawing(), _LineTree("Answer")
        self._tree.clicked.connect(self._take)
        self._tree.doubleClicked.connect(partial(self._take, into_text=True))
        self._tree.entered_by_key.connect(self._take)
        close = named(button("Close", self._close), "Close the answer")
        top = row(self._title, close, margins=(14, 6, 8, 2), grow=[self._title])
        parts = row(self._tree, column(self._cycle, STRETCH), spacing=0, grow=[self._tree])
        self.setLayout(column(top, parts, self._proposal, spacing=0, grow=[parts]))
        context.on_reveal(Spot.WHY, self._ask)
        self._player.changed.connect(self._follow)
        self.hide()

    def showEvent(self, event: QShowEvent) -> None:
        if not event.spontaneous() and self.window().height() < _LOW_LINES * line_height():
            self._context.arrangement.hide(Pane.BOTTOM)

    def _ask(self, question: Question | None = None) -> None:
        if question is None:
            self._tree.setFocus()
            return
        self._player.ensure_run()
        self._question = question
        self._work_out()

    def _follow(self) -> None:
        player = self._player
        previous, self._place = self._place, (player.recording, player.position, player.action)
        if not player.is_active:
            self._close()
        elif self._place != previous and not self._is_leading:
            has_failed = player.is_at_end and player.error_in(player.position) and not player.lacks_code
            if has_failed and not self._is_awaited(previous[0]):
                self._question = AboutError()
            self._work_out()

    def _is_awaited(self, shown: Recording | None) -> bool:
        """Whether this run was made to answer a question."""
        return shown is None and self._question is not None and self._answered is None

    def _work_out(self) -> None:
        question, (recording, step, action) = self._question, self._place
        self._job.cancel()
        self._tree.setEnabled(recording is not None)
        if question is None or recording is None:
            return

        def work(cancel: Event) -> WhyAnswer | None:
            answer = question.answer(recording.timeline, step, action)
            return answer and replace(answer, lines=_expanded(answer.lines))

        self._job.start(work, partial(self._show, recording))

    def _show(self, recording: Recording, answer: WhyAnswer | None) -> None:
        if answer is None:
            self._close()
            return
        self._answered = recording
        self._proposal.offer(self._question, recording)
        self._title.setText(shortened(answer.title))
        self._cycle.show_cycle(answer.cycle, [each.name for each in recording.checked.ruleset.rules])
        ways = answer.cycle.remedies if answer.cycle else ()
        offers = [Row((Cell(f"→ {each.words}", "accent"),), each.words, each) for each in ways]
        lines = _line_rows(answer.lines)
        self._tree.rows.show([*offers, *lines] if answer.cycle and answer.cycle.links else [*lines, *offers])
        self._tree.scrollToTop()
        self.show()

    def _close(self) -> None:
        self._question = self._answered = None
        self._proposal.offer(None, None)
        self._job.cancel()
        self._tree.rows.show([])
        self.hide()

    def _take(self, index: QModelIndex, *, into_text: bool = False) -> None:
        chosen = self._tree.rows.row_at(index)
        if self._answered is None or self._answered is not self._player.recording:
            return
        if isinstance(chosen.subject, LoopRemedy):
            ruleset = replace(chosen.subject.ruleset, scenarios=self._workspace.ruleset.scenarios)
            self._workspace.edit_ruleset("way out of the loop", ruleset)
        elif chosen.key == _FURTHER:
            self._tree.rows.show(_line_rows([chosen.subject]))
        else:
            self._lead_to(chosen.subject, into_text)

    def _lead_to(self, line: Explanation, into_text: bool) -> None:
        self._is_leading = True
        if line.step is not None:
            self._player.go_to(line.step, select_rule=line.rule is None)
        self._is_leading = False
        if line.rule is not None:
            self._workspace.select(("rule", line.rule))
            if into_text and line.cell:
                self._workspace.reveal(Spot.CELL, line.cell)
            elif into_text and line.part:
                self._workspace.reveal(Spot.CLAUSE, (line.part, line.span))
