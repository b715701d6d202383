"""The Problems tab: diagnostics and findings, each of which leads to its place."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from PySide6.QtCore import QRect, Signal
from PySide6.QtGui import QPainter

from composer.document.edits import key_of, siblings
from composer.editors.rule_text import SLOT_CODES
from composer.state.checks import Findings
from composer.state.context import Context
from composer.state.workspace import Spot
from composer.widgets.controls import offer_in_context_menu
from composer.widgets.item_views import PADDING, Cell, Index, Row, Table
from composer.widgets.layouts import take_share
from composer.widgets.painting import WRAPPED, paint_text, wrapped_height
from engine.model.errors import Diagnostic
from engine.model.tables import HEADING
from engine.model.words import shortened

if TYPE_CHECKING:
    from engine.analysis.checks.findings import Finding

# The command behind each link.
_MENU = ("debug_finding", "fix_finding", "waive_finding", "check_rules")
_LINKS = {
    "Debug example": "debug_finding",
    "Make required": "fix_finding",
    "Start at 0": "fix_finding",
    "Start empty": "fix_finding",
    "Start as no": "fix_finding",
    "Reorder…": "fix_finding",
    "Waive…": "waive_finding",
    "Unwaive": "waive_finding",
    "Cancel": "cancel_checks",
    "Check now": "check_rules",
}

_MESSAGE = 2  # the column
_MARGIN = 6
_FEW, _SHARE = 3, 0.38  # more problems than a few get that share of the height


def _finding_rows(findings: Findings, *, has_errors: bool, can_edit: bool) -> Iterator[Row]:
    """The rows that the deeper checks add. With errors in the rules, they do not say what was left unchecked."""
    report, tone = findings.report, "text" if findings.is_fresh else "muted"
    for each in report.findings if report else ():
        kind = Cell("⚠ Finding", "warning" if findings.is_fresh else "muted")
        link = each.fix or "Waive…" * each.can_be_waived
        yield _finding_row(kind, Cell(each.message, tone), each, link * can_edit)
    if findings.job.is_busy:
        yield _note("… Checking", "Looking for loops, gaps, hidden rules and other faults.", "Cancel")
    elif findings.is_cancelled:
        yield _note("? Not checked", "The search for loops, gaps and other faults was cancelled.", "Check now")
    for each, reason in report.waived if report else ():
        message = Cell(f"“{reason}” · {each.message}", "muted")
        yield _finding_row(Cell("✓ Waived", "muted"), message, each, "Unwaive" * can_edit)
    if report and report.doubts and not has_errors:
        yield _note("? Not checked", " ".join(map(str, report.doubts)))
    for assumption in report.assumed if report else ():
        yield _note("? Assumed", str(assumption))


def _finding_row(kind: Cell, message: Cell, finding: Finding, link: str) -> Row:
    place = ", ".join(finding.rules) or "Terms"
    place += "" if finding.row is None else f" · Row {finding.row + 1:,}"
    can_debug = finding.example is not None and finding.items[0][0] == "rule"
    links = Cell("Debug example" * can_debug, "accent"), Cell(link, "accent")
    return Row((kind, Cell(place, message.tone), message, *links), subject=finding)


def _note(kind: str, words: str, link: str = "") -> Row:
    return Row((Cell(kind, "muted"), Cell(), Cell(words, "muted"), Cell(), Cell(link, "accent")))


class ProblemsPanel(Table):
    """The checker's diagnostics, and then the findings. The current row is as tall as its message needs."""

    counted = Signal(int)

    def __init__(self, context: Context) -> None:
        super().__init__(
            "Problems", {"Kind": 0.2, "Place": 0.3, "Problem": 0, "Example": 0.2, "Action": 0.2}, padding=9
        )
        self._workspace, self._checks, self._findings = context.workspace, context.checks, context.findings
        self._links = {link: context.actions[name] for link, name in _LINKS.items()}
        self._tall = -1
        self.visited.connect(self._note)
        self.clicked.connect(self._click)
        self.entered_by_key.connect(lambda: self._go(self.currentIndex().row()))
        self.horizontalHeader().sectionResized.connect(self._fit)
        offer_in_context_menu(self, (context.actions[name] for name in _MENU))
        context.on_reveal(Spot.PROBLEMS, self._open)
        self._checks.changed.connect(self._refresh)
        self._findings.changed.connect(self._refresh)

    def _open(self) -> None:
        if self.rows.rowCount() > _FEW:
            take_share(self, _SHARE)
        self.setFocus()

    def _refresh(self) -> None:
        found, findings = self._checks.diagnostics, self._findings
        has_errors = any(each.severity == "error" for each in found)
        further = [*_finding_rows(findings, has_errors=has_errors, can_edit=not self._workspace.document.is_read_only)]
        verdict = "No problems. " if findings.is_fresh else ""
        self.empty_text = f"{verdict}Mistakes in the rules are listed here as you type." if self._checks.checked else ""
        self.rows.show(
            len(found) + len(further),
            lambda at: _diagnostic_row(found[at]) if at < len(found) else further[at - len(found)],
        )
        for column in (_MESSAGE + 1, _MESSAGE + 2):
            self.setColumnHidden(column, not further)
        self._note(self.currentIndex().row())
        self.viewport().update()
        self.counted.emit(len(found) + len(findings.report.findings if findings.report else ()))

    def _note(self, number: int) -> None:
        self._findings.chosen = self.rows.row_at(number).subject if number >= 0 else None
        self._fit()

    def _fit(self) -> None:
        usual = self.verticalHeader().defaultSectionSize()
        if 0 <= self._tall < self.rows.rowCount():
            self.setRowHeight(self._tall, usual)
        self._tall = self.currentIndex().row()
        if self._tall >= 0:
            text = shortened(self.rows.row_at(self._tall).cells[_MESSAGE].text)
            needed = wrapped_height(text, self.columnWidth(_MESSAGE) - 2 * PADDING)
            self.setRowHeight(self._tall, max(usual, needed + 2 * _MARGIN))
            self.scrollTo(self.currentIndex())

    def paint_item(self, painter: QPainter, area: QRect, index: Index) -> None:
        if (index.row(), index.column()) != (self._tall, _MESSAGE):
            super().paint_item(painter, area, index)
            return
        cell = self.rows.row_at(index.row()).cells[_MESSAGE]
        self.paint_ground(painter, area, index)
        paint_text(painter, area.adjusted(PADDING, 0, -PADDING, 0), shortened(cell.text), cell.tone, WRAPPED)

    def _click(self, index: Index) -> None:
        self._note(index.row())
        if index.column() > _MESSAGE and (link := self.rows.row_at(index.row()).cells[index.column()].text):
            self._links[link].trigger()
        else:
            self._go(index.row())

    def _go(self, number: int) -> None:
        if number < len(self._checks.diagnostics):
            self._go_to(self._checks.diagnostics[number])
        elif finding := self._findings.chosen:
            cell = None if finding.row is None else (finding.row, 0)
            self._go_to(Diagnostic(finding.code, "", item=finding.items[0], cell=cell), takes_focus=False)

    def _go_to(self, problem: Diagnostic, *, takes_focus: bool = True) -> None:
        workspace = self._workspace
        if problem.item is None:
            unread = (each.text.strip() for each in workspace.ruleset.unread if each.line == problem.place.line)
            workspace.reveal(Spot.TEXT, next(unread, "").partition("\n")[0])
        elif problem.item[0] in ("term", "values"):
            entries = workspace.ruleset.terms if problem.item[0] == "term" else workspace.ruleset.value_sets
            for each in entries[problem.item[1] :][:1]:
                workspace.reveal(Spot.TERM, each.name)
        elif (key := key_of(problem)) and key[1] < len(siblings(workspace.ruleset, key)):  # it may have been deleted
            workspace.select(key)
            if problem.cell:
                workspace.reveal(Spot.CELL, problem.cell)
            elif not takes_focus:
                workspace.reveal(Spot.RULES)
                self.setFocus()
            elif problem.place.part:
                workspace.reveal(Spot.CLAUSE, (problem.place.part, problem.span))
            else:
                workspace.reveal(Spot.SLOTS if problem.code in SLOT_CODES else Spot.NAME)
            if problem.member:
                workspace.reveal(Spot.MEMBERS, problem.member)


def _diagnostic_row(problem: Diagnostic) -> Row:
    place = problem.place
    if place.rule is None and place.term:
        where = f"Term: {place.term}"
    elif place.rule is None:
        where = f"Line {place.line}" if place.line else "Ruleset"
    elif problem.cell:
        row = problem.cell[0]
        where = f"{place.rule} · Heading" if row == HEADING else f"{place.rule} · Row {row + 1:,}"
    else:
        where = f"{place.rule} · {place.part.capitalize()}" if place.part else place.rule
    kind = Cell("✕ Error", "error") if problem.severity == "error" else Cell("⚠ Warning", "warning")
    return Row((kind, Cell(where), Cell(problem.message), Cell(), Cell()))
