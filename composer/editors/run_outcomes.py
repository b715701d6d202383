"""Shows what a rule came to in a run: as a word in a list, as values in its own text, or in its table's grid."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QEvent, QObject, QRect, QRectF, Qt
from PySide6.QtGui import QFont, QFontMetrics, QHelpEvent, QPainter, QPaintEvent, QTextCharFormat, QTextLayout
from PySide6.QtWidgets import QToolTip, QWidget

from composer.state.context import Context
from composer.state.grid import TableEvaluation
from composer.state.player import Player
from composer.widgets import theme
from composer.widgets.code_editor import CodeEditor
from composer.widgets.controls import Label, action_button, named, tooltip
from composer.widgets.item_views import Cell
from composer.widgets.layouts import row
from composer.widgets.painting import ALIGN_CENTRE, paint_rounded, paint_text
from composer.widgets.panel import Panel
from composer.wording import facts_words
from engine.debugging.changes import FactChange, path_words, value_words
from engine.debugging.explaining.inspection import (
    EvaluatedAction,
    EvaluatedClause,
    EvaluatedValue,
    IntegerWrap,
    actions_in,
    condition_in,
)
from engine.debugging.explaining.why import EvaluatedTable, table_in
from engine.debugging.explaining.why_not import NearMiss
from engine.debugging.outcomes import words_at
from engine.debugging.timeline import RecordedCall, Timeline
from engine.facts.values import ABSENT
from engine.library import characters
from engine.model.documents import Rule
from engine.model.errors import Part

RESULT_CELLS = {True: Cell("✓ true", "good"), False: Cell("– false", "muted"), None: Cell("✕ error", "error")}

_MARGIN = 7
_WIDEST = 240

_VERDICTS = {
    "true": ("✓", "good", "good_fill"),
    "false": ("✗", "warning", "warning_fill"),
    "skipped": ("", "muted", "hover"),
    "error": ("⚠ error", "error", "error_fill"),
}
_MOST_VALUES = 3

_LONGEST = 40


def rule_outcome(player: Player, index: int, rule: Rule) -> Cell:
    if not rule.active:
        return Cell("off", "muted")
    recording, position = player.recording, player.position
    if recording is None:
        return Cell()
    if player.error_in(position) and player.steps[-1].rule == index:
        return RESULT_CELLS[None]
    if not player.is_at_end and player.steps[player.agenda_step].rule == index:
        return Cell("▸ next" if player.action is None else "▸ acting", "accent")
    fired, unmet = (recording.count(index, result, position) for result in (True, False))
    if fired:
        return Cell(f"✓ fired{_times(fired)}", "good")
    if unmet and rule.effective and not player.is_inference:
        from engine.debugging.explaining.why import missed_period

        if missed_period(recording.timeline, recording.timeline.steps_of(index, position)[-1]):
            return Cell("– not in effect", "muted")
    if unmet:
        return Cell(f"↳ else{_times(unmet)}", "good") if rule.otherwise.nodes else Cell("– not met", "muted")
    if player.is_inference and not recording.is_waiting(index, player.agenda_step):
        return Cell("not reached" if player.is_at_end and recording.timeline.halted else "– no match", "muted")
    return Cell("not reached" if player.is_at_end else "waiting", "muted")


def condition_outcome(player: Player, index: int) -> Cell:
    if not player.verdicts:
        return Cell()
    verdict = player.verdicts[index]
    return RESULT_CELLS[verdict if isinstance(verdict, bool) else None]


def _times(count: int) -> str:
    return f" ×{count:,}" if count > 1 else ""


def short_name(method: str) -> str:
    """A method's name without its type or namespace, which would leave no room for the rest."""
    return ("new " if method.startswith("new ") and "." in method else "") + method.rpartition(".")[2]


def change_words(timeline: Timeline, change: FactChange, *, is_brief: bool, skipped: int = 0) -> str:
    """`Total £5.00 → £4.50`, less so many steps of the path. A brief one has no old value, and may round the new."""
    old, new = (
        words_at(timeline, change.path, each, may_round=is_brief) or value_words(each)
        for each in (change.old, change.new)
    )
    return f"{path_words(change.path[skipped:])}{'' if is_brief or change.old is ABSENT else f' {old}'} → {new}"


def call_words(call: RecordedCall) -> str:
    result = "" if call.result is None or call.result is ABSENT else f" → {value_words(call.result)}"
    return f"{short_name(call.name)}({', '.join(map(value_words, call.arguments))}){result}"


@dataclass(frozen=True, slots=True)
class _Pill:
    """A small label that stands in a text box, after the piece of text that it speaks of."""

    end: int  # of its piece of the text
    words: str
    tone: str
    fill: str
    tip: str = ""


class _Pills(QWidget):
    """Paints pills over a box. The text makes room for each through a wide spacing after the letter before it."""

    def __init__(self, code: CodeEditor) -> None:
        super().__init__(code.viewport())
        named(self, f"Values in {code.accessibleName()}")
        self._code = code
        self._pills: Sequence[_Pill] = ()
        self._text = ""
        self._font = theme.font(scale=0.88)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        code.further_formats = self._gaps
        code.viewport().installEventFilter(self)
        code.updateRequest.connect(self._cover)
        self.hide()

    def show_pills(self, pills: Sequence[_Pill]) -> None:
        if (pills, self._code.text) != (self._pills, self._text) and (pills or self._pills):
            self._pills, self._text = pills, self._code.text
            self.setAccessibleDescription("\n".join(each.words for each in pills))
            self.setVisible(bool(pills))
            self._code.recolour()
            self._cover()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if self._pills and event.type() == QEvent.Type.Resize:
            self._code.recolour()
        elif self._pills and isinstance(event, QHelpEvent):
            for pill, area in self._placed():
                if area.contains(event.pos()):
                    QToolTip.showText(event.globalPos(), tooltip(pill.tip or pill.words), self)
                    return True
        return False

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            for pill, area in self._placed():
                words = QFontMetrics(self._font).elidedText(pill.words, Qt.TextElideMode.ElideMiddle, _WIDEST)
                paint_rounded(painter, QRectF(area), area.height() / 2, pill.fill)
                paint_text(painter, area, words, pill.tone, ALIGN_CENTRE, self._font)

    def _cover(self) -> None:
        if self._pills:
            self.setGeometry(self._code.viewport().rect())
            self.update()

    def _width(self, pill: _Pill) -> int:
        return min(QFontMetrics(self._font).horizontalAdvance(pill.words), _WIDEST) + 2 * _MARGIN

    def _current(self) -> Sequence[_Pill]:
        return self._pills if self._text == self._code.text else ()

    def _placed(self) -> Iterator[tuple[_Pill, QRect]]:
        """The pills in view, with their areas. Qt counts some characters twice, so the search starts early enough."""
        view = self._code.viewport().rect()
        first, last = (self._code.cursorForPosition(each).position() for each in (view.topLeft(), view.bottomRight()))
        first -= characters.length(self._text) - len(self._text)
        for pill in (each for each in self._current() if first <= each.end <= last + 1):
            letter = self._code.cursorRect(self._code.cursor_over((pill.end - 1,) * 2))
            left = letter.left() + self._code.fontMetrics().horizontalAdvance(self._text[pill.end - 1]) + _MARGIN
            yield pill, QRect(left, letter.top() + 1, self._width(pill), letter.height() - 1)

    def _gaps(self, line: int) -> list[QTextLayout.FormatRange]:
        if not self._current():
            return []
        lines = self._text.split("\n")
        start, text = sum(len(each) + 1 for each in lines[:line]), lines[line] if line < len(lines) else ""
        pills = [each for each in self._pills if start < each.end <= start + len(text)]
        needed = self._code.fontMetrics().horizontalAdvance(text) + sum(self._width(e) + _MARGIN for e in pills)
        if pills and pills[-1].end == start + len(text) and needed < self._code.viewport().width() - 3 * _MARGIN:
            pills.pop()  # it has room as it is, and the cursor stays beside the text
        gaps = []
        for pill in pills:
            spacing = QTextCharFormat()
            spacing.setFontLetterSpacingType(QFont.SpacingType.AbsoluteSpacing)
            spacing.setFontLetterSpacing(self._width(pill) + _MARGIN)
            gap = QTextLayout.FormatRange()
            at = characters.length(self._text[start : pill.end - 1])
            gap.start, gap.length, gap.format = at, 1, spacing  # type: ignore[attr-defined]
            gaps.append(gap)
        return gaps


def _shown_step(context: Context) -> int:
    """The selected rule's last step up to the current one, or 0."""
    key, player = context.workspace.selection.item, context.player
    return player.recording.latest(key[1], player.position) if player.recording and key and key[0] == "rule" else 0


class ValuesInPlace(_Pills):
    """Puts the rule's latest evaluation beside the clauses or actions of one part."""

    def __init__(self, context: Context, code: CodeEditor, part: Part) -> None:
        super().__init__(code)
        context.player.nearest.found.connect(self.refresh)
        self._context, self._part = context, part

    def refresh(self) -> None:
        """Call it once the box holds the rule's text."""
        size = len(self._code.text)
        self.show_pills(sorted((e for e in self._found() if 0 < e.end <= size), key=lambda each: each.end))

    def _found(self) -> Iterator[_Pill]:
        player, number = self._context.player, _shown_step(self._context)
        nearest = player.nearest.match() if self._part == "if" else None
        if not player.recording:
            return
        timeline = player.recording.timeline
        if nearest:
            yield from _clause_pills(timeline, nearest.candidate.tests.values())
        if not number:
            return
        if self._part == "if":
            yield from _clause_pills(timeline, filter(None, [condition_in(timeline, number)]))
            return
        done = player.action if number == player.position else None
        actions = [each for each in actions_in(timeline, number) if each.part == self._part]
        coming = [each.number for each in actions if done is not None and each.number > done]
        for each in actions:
            if each.span and each.number not in coming:
                yield _action_pill(timeline, each, each.span[1])
            elif each.span and each.number == coming[0]:
                yield _Pill(each.span[1], "◂ next", "on_accent", "accent")


def _clause_pills(timeline: Timeline, tests: Iterable[EvaluatedClause]) -> Iterator[_Pill]:
    return (_clause_pill(timeline, each, each.span[1]) for test in tests for each in test.clauses() if each.span)


def _clause_pill(timeline: Timeline, test: EvaluatedClause, end: int) -> _Pill:
    sign, tone, fill = _VERDICTS[test.verdict]
    values = test.every_value()
    # A test may turn on the last digit, so its values are never rounded.
    outermost = _outermost(values)[:_MOST_VALUES] if test.kind == "test" else ()
    shown = ", ".join(words_at(timeline, each.path, each.value) or each.words for each in outermost)
    words = sign if test.verdict == "error" else f"{sign} {shown or test.verdict}{_wrapped(test.wraps)}".strip()
    return _Pill(end, words, tone, fill, _tip(f"{test.text}: {test.verdict}", values, test.wraps, test.note))


def _action_pill(timeline: Timeline, action: EvaluatedAction, end: int) -> _Pill:
    tip = _tip(action.meaning or action.text, action.values, action.wraps, *map(call_words, action.calls))
    if action.state != "done":
        sign, tone, fill = _VERDICTS[action.state]
        return _Pill(end, sign or "skipped", tone, fill, tip)
    changes = (change_words(timeline, each, is_brief=True) for each in action.changes if action.meaning)
    words = action.words or ", ".join(changes) or "✓ done"
    if (old := action.old) and action.new and (new := words_at(timeline, old.path, action.new.value, may_round=True)):
        tip, words = (
            f"{tip}\n{words}",
            f"{words_at(timeline, old.path, old.value, may_round=True) or old.words} → {new}",
        )
    tone, fill = ("warning", "warning_fill") if action.wraps else ("accent", "selected")
    return _Pill(end, words + _wrapped(action.wraps), tone, fill, tip)


def _outermost(values: Sequence[EvaluatedValue]) -> list[EvaluatedValue]:
    spans = [each.span for each in values if each.span]
    return [
        each
        for each in values
        if (own := each.span) and not any(span != own and span[0] <= own[0] and own[1] <= span[1] for span in spans)
    ]


def _wrapped(wraps: Sequence[IntegerWrap]) -> str:
    return " ⚠ wrapped" if wraps else ""


def _tip(heading: str, values: Sequence[EvaluatedValue], wraps: Sequence[IntegerWrap], *notes: str) -> str:
    wrapped = (each.words for each in wraps)
    return "\n".join(filter(None, (heading, *(f"{each.text} is {each.words}" for each in values), *wrapped, *notes)))


def _evaluation_of(reading: EvaluatedTable, rows: int) -> TableEvaluation:
    """A row is tried only when the grid shows it."""
    return TableEvaluation(frozenset(reading.hits), lambda at: reading.row(at).column if 0 <= at < rows else None)


class EvaluationNote(Panel):
    """Says which step the values come from, offers to explain it, and marks the rows of a table."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._marked: object = None
        self._step = named(Label(look="muted"), "Values shown")
        self._why = named(action_button(context.actions["why_not"], text="Why not?"), "Why or why not")
        self.setLayout(row(self._step, self._why, spacing=8))
        context.player.nearest.found.connect(self._refresh)
        context.results.changed.connect(self._refresh)
        context.follow(self._refresh)

    def _refresh(self) -> None:
        player, number = self._player, _shown_step(self._context)
        step, nearest = player.steps[number - 1] if number else None, player.nearest.match()
        self._mark_table(number, nearest)
        self.setVisible(isinstance(self._workspace.item, Rule))
        facts = facts_words(step.facts if step else nearest.candidate.facts if nearest else ())
        untaken = f"Values of {facts if len(facts) <= _LONGEST else 'the nearest facts'}" if facts else ""
        self._step.setText(f"Values of step {number:,}" if step else untaken)
        nearness = ", the facts that come nearest" if nearest and nearest.candidate.failures else ""
        self._step.setToolTip(tooltip(facts and f"For {facts}{nearness}"))
        self._why.setText("Why?" if step and step.result else "Why not?")

    def _mark_table(self, number: int, nearest: NearMiss | None) -> None:
        grid, recording = self._context.grid, self._player.recording
        key, is_live = self._workspace.selection.item, grid.table and not self._player.is_active
        hits = self._context.results.rows_hit(key[1]) if key and is_live else frozenset()
        marked = self._marked
        self._marked = grid.place, recording and number and (id(recording), number), nearest, hits
        if grid.table and marked != self._marked:
            reading = table_in(recording.timeline, number) if recording and number else nearest and nearest.table
            grid.show_evaluation(_evaluation_of(reading, len(grid.table.rows)) if reading else TableEvaluation(hits))
